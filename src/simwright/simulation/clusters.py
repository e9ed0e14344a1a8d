"""Refuse a scene whose clustered colliders would take quadratic time and memory in the engine."""

from simwright import limits
from simwright.engines.protocol import Engine
from simwright.errors import LimitError
from simwright.model.model import Model
from simwright.shapes.clusters import (
    create_collision_predicate,
    estimate_pair_counts,
    find_clusters,
    format_bodies,
)
from simwright.shapes.tables import Shapes


def enforce_cluster_limits(model: Model, shapes: Shapes, adapter: type[Engine], asset_name: str) -> None:
    """Raise `LimitError`, prefixed with `asset_name`, if `adapter` would test too many collider pairs."""
    clusters = find_clusters(model, shapes)
    if not clusters:
        return
    tested_counts = estimate_pair_counts(clusters, adapter.create_broad_phase_filter(model))
    try:
        limits.MAX_CLUSTER_PAIRS.validate_count(int(tested_counts.sum()))
        limits.MAX_FILTERED_CLUSTER_PAIRS.validate_count(sum(cluster.pair_count for cluster in clusters))
    except LimitError as error:
        colliding_counts = estimate_pair_counts(clusters, create_collision_predicate(model))
        if colliding_counts.sum() > limits.MAX_CLUSTER_PAIRS.max_count:
            cluster = clusters[colliding_counts.argmax()]
            advice = "Move them apart, or filter them with collision groups (see SW430)"
        else:
            cluster = clusters[tested_counts.argmax()]
            advice = (
                "Most of the pairs do not collide, so the asset may be valid: simulate fewer copies at once"
            )
        bodies = format_bodies(model, cluster.dynamic_bodies)
        raise LimitError(f"{asset_name}: {bodies} start at one position: {error}. {advice}") from error
