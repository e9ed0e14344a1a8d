"""Row masks of a model that the adapters and the simulation share."""

from itertools import product

import numpy as np

from simwright.arrays import Bools, Ints
from simwright.model.model import Model
from simwright.model.unlimited import is_breakable

# The motion type of a collider's body, and whether the collider is a trigger.
_CATEGORIES = [
    (motion, is_trigger) for is_trigger in (False, True) for motion in ("static", "kinematic", "dynamic")
]


def compute_geared_mask(model: Model) -> Bools:
    """Return, for each joint, whether it is a gear or rack joint, which constrains no body itself."""
    return np.isin(model.joints.type, ["gear", "rack"])


def compute_breakable_mask(model: Model) -> Bools:
    """Return, for each joint, whether it can break. Articulation, gear and rack joints cannot."""
    has_threshold = is_breakable(model.joints.break_force, model.joints.break_torque)
    return has_threshold & (model.joints.articulation < 0) & ~compute_geared_mask(model)


def classify_colliders_by_filter(model: Model) -> tuple[Ints, Ints]:
    """Return each collider's class, and each class's (filtering group or -1, index into `_CATEGORIES`)."""
    colliders, groups = model.colliders, model.groups
    motions = np.append(model.bodies.motion, "static")[colliders.body]
    categories = (motions == "kinematic") + 2 * (motions == "dynamic") + 3 * colliders.trigger
    has_filter = np.array([*map(groups.has_filter, range(len(groups))), False])
    keys = (np.where(has_filter[colliders.group], colliders.group, -1) + 1) * len(_CATEGORIES) + categories
    unique_keys, classes = np.unique(keys, return_inverse=True)
    return classes, np.column_stack(np.divmod(unique_keys, len(_CATEGORIES))) - (1, 0)


def compute_filter_classes(model: Model) -> tuple[Ints, Bools]:
    """Return each collider's class, and whether collision groups and motion types let two classes meet."""
    classes, descriptions = classify_colliders_by_filter(model)
    scene, collides = model.scene, np.zeros((len(descriptions),) * 2, bool)
    is_detected = {
        frozenset({"static"}): False,
        frozenset({"kinematic"}): scene.report_kinematic_kinematic,
        frozenset({"kinematic", "static"}): scene.report_kinematic_static,
    }
    for (first, (group1, category1)), (second, (group2, category2)) in product(
        enumerate(descriptions.tolist()), repeat=2
    ):
        (motion1, is_trigger1), (motion2, is_trigger2) = _CATEGORIES[category1], _CATEGORIES[category2]
        if is_trigger1 or is_trigger2:
            can_meet = is_trigger1 != is_trigger2 and not motion1 == motion2 == "static"
        else:
            can_meet = is_detected.get(frozenset({motion1, motion2}), True)
        collides[first, second] = can_meet and not model.groups.is_filtered(group1, group2)
    return classes, collides
