"""The substep rate. It depends on the kinds and the sizes of the bodies, and never on their number."""

import math

import numpy as np

from simwright.arrays import Floats
from simwright.engines.masks import compute_breakable_mask
from simwright.engines.mujoco.chains import has_passive_chain
from simwright.engines.mujoco.geoms import MIN_SIZE_METERS
from simwright.engines.topology import Topology
from simwright.model.collider_masks import compute_dynamic_collider_mask
from simwright.model.model import Model
from simwright.model.tables import EARTH_GRAVITY_METERS_PER_SECOND_SQUARED
from simwright.shapes.tables import Shapes

_MIN_RATE_HZ = 60
_SMALL_BODY_RATE_HZ = 240
_JOINTED_RATE_HZ = 240  # drives are judged to a fraction of a degree
_CHAIN_RATE_HZ = 720
_SUBSTEPS_PER_FALL = 8.0  # in the time in which a body falls its own radius from rest
_SDF_SUBSTEPS_PER_FALL = 24.0  # in the time in which an SDF body falls half its own length from rest
_MAX_SDF_SUBSTEP_RATE_HZ = 2000.0


def select_substep_rate(model: Model, shapes: Shapes, topology: Topology, body_radii: Floats) -> float:
    """Return the minimum substep rate in hertz. `body_radii` bound the colliders of each body, in metres."""
    radii = body_radii[: len(model.bodies)][model.bodies.motion == "dynamic"]
    fall_seconds = math.sqrt(
        2 * radii[radii > 0].min(initial=np.inf) / EARTH_GRAVITY_METERS_PER_SECOND_SQUARED
    )
    has_fast_motion = model.surface_velocities.angular.any() or model.bodies.quasistatic.any()
    return max(
        _MIN_RATE_HZ * (2 if has_fast_motion else 1),
        min(_SUBSTEPS_PER_FALL / fall_seconds, _SMALL_BODY_RATE_HZ),
        _JOINTED_RATE_HZ if len(model.axes) or compute_breakable_mask(model).any() else 0,
        _CHAIN_RATE_HZ if has_passive_chain(model, topology) else 0,
        _compute_sdf_substep_rate(model, shapes),
    )


def _compute_sdf_substep_rate(model: Model, shapes: Shapes) -> float:
    """Return the substep rate in hertz that the smallest dynamic SDF collider needs, or 0 without one.

    A contact is a tangent plane, which is valid while the body turns by a small angle. Under gravity, angular
    speeds grow with the inverse square root of a body's size.
    """
    table = model.colliders
    rows = np.flatnonzero(table.enabled & (table.shape == "sdf") & compute_dynamic_collider_mask(model))
    recipes = np.unique(table.recipe[rows]).tolist()
    extents = {
        i: np.ptp(shape.mesh.vertices, axis=0) for i in recipes if (shape := shapes.cooked[i]) and shape.mesh
    }
    sizes = [
        np.abs(extents[table.recipe[row]] * table.scale[row]).max()
        for row in rows
        if table.recipe[row] in extents
    ]
    min_size = min((size for size in sizes if size >= MIN_SIZE_METERS), default=math.inf)
    rate = _SDF_SUBSTEPS_PER_FALL * math.sqrt(EARTH_GRAVITY_METERS_PER_SECOND_SQUARED / min_size)
    return min(rate, _MAX_SDF_SUBSTEP_RATE_HZ)
