"""What the adapters share in setting up a simulation."""

import numpy as np

from simwright.arrays import Floats
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.simulation import JOINT_MOVED_INTO_LIMITS
from simwright.geometry import rotate_vectors
from simwright.model.forward_kinematics import compute_authored_joint_positions
from simwright.model.model import Model
from simwright.shapes.tables import Masses

_ORIGIN_GRID_METERS = 16.0  # the origin is a multiple of this, so that most assets keep their own
_MIN_REPORTED_CORRECTION_SI = 1e-3


def compute_engine_origin(model: Model, masses: Masses) -> Floats:
    """Return a point near the median of the dynamic bodies."""
    bodies = model.bodies
    centers = bodies.position + rotate_vectors(bodies.orientation, masses.center)
    if (is_dynamic := bodies.motion == "dynamic").any():
        centers = centers[is_dynamic]
    if not len(centers):
        return np.zeros(3)
    return np.asarray(np.round(np.median(centers, axis=0) / _ORIGIN_GRID_METERS) * _ORIGIN_GRID_METERS)


def note_joints_moved_into_limits(model: Model, initial_positions: Floats, notes: NoteCollection) -> None:
    """Record each axis whose initial position, in metres or radians, is not the authored one."""
    axes = model.axes
    is_at_limit = (initial_positions == axes.lower) | (initial_positions == axes.upper)
    if not is_at_limit.any():
        return
    authored = np.where(np.isnan(axes.position), compute_authored_joint_positions(model), axes.position)
    is_moved = is_at_limit & (np.abs(initial_positions - authored) > _MIN_REPORTED_CORRECTION_SI)
    scale = np.where(axes.angular[is_moved], 180 / np.pi, 1)
    notes.add(
        JOINT_MOVED_INTO_LIMITS,
        axes.path[is_moved],
        "This joint is authored at {authored}{unit}, beyond a limit, so it starts at {effective}{unit}.",
        authored=np.round(authored[is_moved] * scale, 4),
        effective=np.round(initial_positions[is_moved] * scale, 4),
        unit=np.where(axes.angular[is_moved], "°", " m"),
    )
