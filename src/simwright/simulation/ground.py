"""The ground plane that is added under an asset with nothing to land on."""

from dataclasses import replace

import numpy as np

from simwright.arrays import to_object_array
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.simulation import GROUND_ADDED
from simwright.geometry import IDENTITY_QUATERNION, create_axis_angle_quaternion
from simwright.model.collider_masks import compute_fixed_collider_mask, compute_solid_collider_mask
from simwright.model.joint_graph import JointGraph
from simwright.model.model import Model
from simwright.model.tables import Colliders
from simwright.shapes.collider_geometry import compute_exact_collider_aabbs
from simwright.shapes.tables import Shapes

GROUND_PATH = "ground"  # its path in contacts and ray hits

_MAX_DROP_HEIGHT_METERS = 1000.0  # a higher asset gets its plane directly below it
_MIN_SUPPORT_OVERLAP_METERS = 1e-6  # a smaller horizontal AABB overlap supports nothing
_MAX_SAMPLED_COLLIDER_COUNT = 500  # falling colliders that are tested for support


def compute_ground_height(
    model: Model, shapes: Shapes, ground: bool | None, notes: NoteCollection
) -> float | None:
    """Return the ground plane's height along the up axis, or None if there is to be no plane.

    The height is 0, or the asset's lowest point if that is below 0 or very high. If `ground` is None, a plane
    is added, with a note, only if there is nothing to land on.
    """
    if ground is False or (ground is None and not _needs_ground(model, shapes)):
        return None
    aabb_min = compute_exact_collider_aabbs(model, shapes)[0]
    min_height = np.nanmin(
        aabb_min[compute_solid_collider_mask(model), int(model.scene.up.argmax())], initial=np.inf
    )
    height = float(min_height) if min_height < 0 or _MAX_DROP_HEIGHT_METERS < min_height < np.inf else 0.0
    if ground is None:
        message = "There is nothing to land on, so a ground plane is added at {axis} = {height} m."
        notes.add(GROUND_ADDED, "/", message, axis=model.scene.up_axis.lower(), height=round(height, 6))
    return height


def add_ground_plane(model: Model, height: float) -> Model:
    """Return `model` with a plane at `height`, of the default material, as its last collider."""
    orientation = (
        create_axis_angle_quaternion((1, 0, 0), -np.pi / 2)
        if model.scene.up_axis == "Y"
        else np.array(IDENTITY_QUATERNION)
    )
    plane = Colliders(
        path=to_object_array([GROUND_PATH]),
        shape=to_object_array(["plane"]),
        position=height * model.scene.up,
        orientation=orientation,
    )
    default_material = model.materials.take_rows(np.array([model.materials.index.get("", 0)]))
    return replace(model.append_model(Model(colliders=plane, materials=default_material)), notes=model.notes)


def _needs_ground(model: Model, shapes: Shapes) -> bool:
    """Return whether some collider can fall, and none of those has a non-dynamic collider below it."""
    table = model.colliders
    falling_body_mask = JointGraph(model).unanchored_mask & model.bodies.gravity
    falling_mask = compute_solid_collider_mask(model) & np.append(falling_body_mask, False)[table.body]
    fixed_mask = compute_fixed_collider_mask(model)
    if not falling_mask.any() or np.dot(model.scene.gravity, model.scene.up) >= 0:
        return False
    if not fixed_mask.any() or (table.shape[fixed_mask] == "plane").any():
        return not fixed_mask.any()
    aabb_min, aabb_max = compute_exact_collider_aabbs(model, shapes)
    aabb_min[falling_mask, int(model.scene.up.argmax())] = -np.inf  # extend each AABB downwards
    support_min, support_max = (
        aabb_min[fixed_mask] + _MIN_SUPPORT_OVERLAP_METERS,
        aabb_max[fixed_mask] - _MIN_SUPPORT_OVERLAP_METERS,
    )
    rows = np.flatnonzero(falling_mask)
    rows = rows[:: 1 + len(rows) // _MAX_SAMPLED_COLLIDER_COUNT]
    return not any(
        ((aabb_min[row] < support_max) & (aabb_max[row] > support_min)).all(axis=1).any() for row in rows
    )
