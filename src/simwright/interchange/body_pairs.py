"""The pairs of bodies that a model's joints, articulations and filtered pairs stop from colliding."""

from itertools import combinations, product

import numpy as np

from simwright.arrays import group_indices_by_key
from simwright.model.model import Model


def list_filtered_body_pairs(model: Model) -> list[tuple[int, int]]:
    """Return the sorted pairs of bodies between which some contact is filtered, other than by a group.

    Both bodies have colliders. Body -1 holds the colliders that have no body.
    """
    joints, collider_bodies = model.joints, model.colliders.body
    pairs = list(
        zip(joints.body0[~joints.collision].tolist(), joints.body1[~joints.collision].tolist(), strict=True)
    )
    for articulation, links in group_indices_by_key(model.bodies.articulation):
        if articulation >= 0 and not model.articulations.self_collision[articulation]:
            pairs += combinations(links.tolist(), 2)
    for sides in zip(model.filtered_pairs.colliders, model.filtered_pairs.others, strict=True):
        pairs += product(*(np.unique(collider_bodies[side]).tolist() for side in sides))
    solid_bodies = set(collider_bodies.tolist())
    return sorted({(min(pair), max(pair)) for pair in pairs if len(solid_bodies.intersection(pair)) == 2})
