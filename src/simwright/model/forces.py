"""PhysxForceAPI: constant forces and torques that act on a body at every step (B45)."""

import numpy as np

from simwright.arrays import take_or_default
from simwright.diagnostics.bodies import FORCE_WITHOUT_DYNAMIC_BODY
from simwright.diagnostics.builders import ABSENT_COLUMN
from simwright.geometry import Pose, rotate_vectors
from simwright.model.context import ParseContext
from simwright.model.tables import Bodies, Forces

FORCE_API = "PhysxForceAPI"


def parse_forces(context: ParseContext, bodies: Bodies) -> Forces:
    """Return the enabled forces that are on or below a dynamic body."""
    rows = context.list_rows_with_schema(FORCE_API)
    if not len(rows):
        return Forces()
    rows = context.filter_valid_transforms(rows[context.get_view(FORCE_API, rows)["forceEnabled"]])
    is_dynamic = take_or_default(bodies.motion == "dynamic", context.body_index[rows], False)
    message = "{attribute} does nothing, because no dynamic body is at or above this prim."
    context.add_note(FORCE_WITHOUT_DYNAMIC_BODY, rows, ~is_dynamic, message, attribute=FORCE_API)
    rows = rows[is_dynamic]

    view, body_indices = context.get_view(FORCE_API, rows), context.body_index[rows]
    frames = context.decompose_world_transforms(rows)
    pose = bodies.get_poses(body_indices).compute_inverse() @ Pose(frames.position, frames.orientation)
    is_acceleration, is_world_frame = view["mode"] == "acceleration", view["worldFrameEnabled"]
    meters, kilograms = context.meters_per_unit, context.store.units.kilograms_per_unit
    force = view.get_raw_values("force") * meters * np.where(is_acceleration, 1, kilograms)[:, None]
    has_torque = view.is_present("torque")
    message = "{attribute} is absent, so the force vector is used as the torque as well."
    is_copied = ~has_torque & force.any(axis=1)
    context.add_note(ABSENT_COLUMN, rows, is_copied, message, attribute=view.get_attribute_name("torque"))
    torque = np.where(has_torque[:, None], view.get_raw_values("torque"), view.get_raw_values("force"))
    torque = torque * np.where(is_acceleration, 1, kilograms * meters**2)[:, None]
    return Forces(
        path=context.store.path[rows],
        body=body_indices,
        point=np.where((rows == bodies.row[body_indices])[:, None], np.nan, pose.position),
        force=np.where(is_world_frame[:, None], force, rotate_vectors(pose.orientation, force)),
        torque=np.where(is_world_frame[:, None], torque, rotate_vectors(pose.orientation, torque)),
        world_frame=is_world_frame,
        acceleration=is_acceleration,
    )
