"""Masks over the rows of `model.colliders`."""

import numpy as np

from simwright.arrays import Bools
from simwright.model.model import Model


def compute_dynamic_collider_mask(model: Model) -> Bools:
    """Return, for each collider, whether it is on a dynamic body."""
    return np.append(model.bodies.motion == "dynamic", False)[model.colliders.body]


def compute_solid_collider_mask(model: Model) -> Bools:
    """Return, for each collider, whether it is enabled and is not a trigger."""
    return model.colliders.enabled & ~model.colliders.trigger


def compute_fixed_collider_mask(model: Model) -> Bools:
    """Return, for each collider, whether it is solid and is not on a dynamic body."""
    return compute_solid_collider_mask(model) & ~compute_dynamic_collider_mask(model)
