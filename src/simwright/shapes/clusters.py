"""Clusters: many colliders whose AABBs share one point at the start. Their pair count is quadratic."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simwright import limits
from simwright.arrays import Ints, take_or_default
from simwright.model.collider_masks import compute_dynamic_collider_mask
from simwright.model.model import Model
from simwright.model.pair_filter import PairFilter
from simwright.shapes.collider_geometry import compute_exact_collider_aabbs
from simwright.shapes.tables import Shapes

type PairPredicate = Callable[[int, int], bool]  # of two rows of `model.colliders`

_MIN_BODY_COUNT = 32  # a smaller cluster costs no more for each body than a pile does
_PROBE_COUNT = 256
_PAIR_SAMPLE_COUNT = 20_000
_LISTED_PATH_COUNT = 3


class Cluster(NamedTuple):
    """Colliders whose AABBs all contain one point."""

    colliders: Ints  # rows of `model.colliders`
    bodies: Ints  # for each collider: its dynamic body, or -1
    pair_count: int  # pairs on different bodies, of which at least one is dynamic

    @property
    def dynamic_bodies(self) -> Ints:
        """The distinct dynamic bodies, in ascending order."""
        return np.unique(self.bodies[self.bodies >= 0])


def find_clusters(model: Model, shapes: Shapes) -> list[Cluster]:
    """Return disjoint clusters, most pairs first, or none if they cannot exceed `limits.MAX_CLUSTER_PAIRS`.

    The centres of at most 256 dynamic colliders are probed, so the time is linear in the colliders. A cluster
    can be missed only if it holds a small fraction of them.
    """
    table = model.colliders
    if len(table) * (len(table) - 1) // 2 <= limits.MAX_CLUSTER_PAIRS.max_count:
        return []
    aabb_min, aabb_max = (
        np.ascontiguousarray(corner.T) for corner in compute_exact_collider_aabbs(model, shapes)
    )
    bodies = np.where(compute_dynamic_collider_mask(model), table.body, -1)
    unassigned_mask = table.enabled & np.isfinite(aabb_min[0])
    probes = np.flatnonzero(unassigned_mask & (bodies >= 0))
    clusters = []
    for probe in np.random.default_rng(0).permutation(probes)[:_PROBE_COUNT].tolist():
        if not unassigned_mask[probe]:
            continue
        point = (aabb_min[:, [probe]] + aabb_max[:, [probe]]) / 2
        rows = np.flatnonzero(unassigned_mask & ((aabb_min <= point) & (point <= aabb_max)).all(axis=0))
        collider_counts = np.unique(bodies[rows], return_counts=True)[1]
        if len(collider_counts) >= _MIN_BODY_COUNT:
            unassigned_mask[rows] = False
            pair_count = int(len(rows) ** 2 - (collider_counts**2).sum()) // 2
            clusters.append(Cluster(rows, bodies[rows], pair_count))
    if sum(cluster.pair_count for cluster in clusters) <= limits.MAX_CLUSTER_PAIRS.max_count:
        return []
    return sorted(clusters, key=lambda cluster: -cluster.pair_count)


def estimate_pair_counts(clusters: list[Cluster], predicate: PairPredicate) -> Ints:
    """Return how many pairs of each cluster satisfy `predicate`, from a seeded sample of the pairs."""
    generator, counts = np.random.default_rng(0), []
    for colliders, bodies, pair_count in clusters:
        sample_count = _PAIR_SAMPLE_COUNT // len(clusters)
        first = generator.choice(np.flatnonzero(bodies >= 0), sample_count)
        second = generator.integers(len(bodies), size=sample_count)
        pairs = colliders[np.column_stack([first, second])[bodies[first] != bodies[second]]].tolist()
        counts.append(pair_count * sum(predicate(*pair) for pair in pairs) // max(len(pairs), 1))
    return np.array(counts, np.int64)


def create_collision_predicate(model: Model) -> PairPredicate:
    """Return a test of whether two colliders push each other apart if they overlap as authored.

    Triggers, filtered pairs and directly jointed bodies do not. Neither do the links of one articulation,
    whose poses their joints determine.
    """
    table, pair_filter = model.colliders, PairFilter(model)
    solves_contact = take_or_default(model.bodies.solve_contact, table.body, True)
    is_solid = (table.enabled & ~table.trigger & solves_contact).tolist()

    def is_colliding(first: int, second: int) -> bool:
        if not (is_solid[first] and is_solid[second]) or pair_filter.is_same_articulation(first, second):
            return False
        return pair_filter.can_collide(first, second)

    return is_colliding


def format_bodies(model: Model, bodies: Ints) -> str:
    """Return the count and the first paths of some rows of `model.bodies`, for a message."""
    paths = ", ".join(model.bodies.path[bodies[:_LISTED_PATH_COUNT]])
    return f"{len(bodies):,} bodies ({paths}{', …' * (len(bodies) > _LISTED_PATH_COUNT)})"
