"""PhysxForceAPI forces (B45)."""

from typing import Any

import numpy as np

from simwright.geometry import rotate_vectors
from simwright.model.tables import Forces


def apply_authored_force(actor: Any, forces: Forces, row: int) -> None:
    """Apply a row of `forces` to a dynamic actor or link, for the next step."""
    orientation = actor.entity_pose.q
    force, torque = forces.force[row], forces.torque[row]
    if not forces.world_frame[row]:
        force, torque = rotate_vectors(orientation, [force, torque])
    is_acceleration = forces.acceleration[row]
    actor.add_force_torque(force.tolist(), torque.tolist(), "acceleration" if is_acceleration else "force")
    if not np.isnan(forces.point[row]).any():
        lever_arm = rotate_vectors(orientation, forces.point[row] - actor.cmass_local_pose.p)
        moment = np.cross(lever_arm, force) * (actor.mass if is_acceleration else 1)
        actor.add_force_torque([0, 0, 0], moment.tolist())
