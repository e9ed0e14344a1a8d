"""The quantities of a run that are compared, with their tolerances."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats
from simwright.simulation.trajectory import Trajectory

TOLERANCE_METERS = 0.005
TOLERANCE_RADIANS = math.radians(2)
_TRAVEL_FRACTION = 0.05  # of the distance covered, added to the tolerance of a final value
_RANGE_FRACTION = 0.1  # of a joint's range of motion, added to the tolerance of its extremes
_LAG_FRACTION = 0.05  # of the duration: how far one engine's motion may lead another's
_FINAL_WINDOW_FRACTION = 0.2  # of the frames, over which the final speed is the maximum


class Measurement(NamedTuple):
    """One quantity of one run, with a row for each body or for each joint axis."""

    values: Floats
    travel: Floats  # the largest distance from the initial value, in metres or radians
    tolerance: Floats  # how far another run may differ, in metres or radians


def compute_angles(first: Floats, second: Floats) -> Floats:
    """Return the angles, in radians, between unit quaternions."""
    chords = np.minimum(np.linalg.norm(first - second, axis=-1), np.linalg.norm(first + second, axis=-1))
    return np.asarray(4 * np.arcsin(chords / 2))


DISTANCE_FUNCTIONS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "position": lambda first, second: np.linalg.norm(first - second, axis=-1),
    "orientation": compute_angles,
    "joint_position": lambda first, second: np.abs(first - second),
    "joint_range": lambda first, second: np.abs(first - second).max(axis=-1),
}
"""By quantity, the distance between two arrays of its values."""


def measure_trajectory(trajectory: Trajectory) -> dict[str, Measurement]:
    """Return each quantity of `DISTANCE_FUNCTIONS` for a run."""
    lag_seconds = _LAG_FRACTION * trajectory.times[-1]
    window = slice(-math.ceil(_FINAL_WINDOW_FRACTION * len(trajectory.times)), None)

    def measure_final_value(
        values: Floats, travel: Floats, speed: Floats, base: Floats | float
    ) -> Measurement:
        return Measurement(values, travel, base + _TRAVEL_FRACTION * travel + lag_seconds * speed)

    distances, angles, speeds, angular_speeds = np.zeros((4, len(trajectory.path)))
    for rows, states in trajectory.batches(trajectory.moving):
        distances[rows] = np.linalg.norm(states.position - states.position[0], axis=-1).max(axis=0)
        angles[rows] = compute_angles(states.orientation, states.orientation[0]).max(axis=0)
        # Differences of poses, since PhysX reports a residual velocity for a link that is at rest.
        frame_seconds = np.diff(trajectory.times)[:, None]
        steps = np.linalg.norm(np.diff(states.position, axis=0), axis=-1)
        speeds[rows] = (steps / frame_seconds)[window].max(axis=0)
        rotations = compute_angles(states.orientation[1:], states.orientation[:-1])
        angular_speeds[rows] = (rotations / frame_seconds)[window].max(axis=0)

    positions, final = trajectory.axis_position.astype(float), trajectory.final
    joint_speeds = np.abs(np.diff(positions, axis=0) / np.diff(trajectory.times)[:, None])[window].max(axis=0)
    joint_base = np.where(trajectory.model.axes.angular, TOLERANCE_RADIANS, TOLERANCE_METERS)
    joint_travel = np.abs(positions - positions[0]).max(axis=0)
    joint_position = measure_final_value(positions[-1], joint_travel, joint_speeds, joint_base)
    return {
        "position": measure_final_value(final.position, distances, speeds, TOLERANCE_METERS),
        "orientation": measure_final_value(final.orientation, angles, angular_speeds, TOLERANCE_RADIANS),
        "joint_position": joint_position,
        "joint_range": Measurement(
            np.column_stack([positions.min(axis=0), positions.max(axis=0)]),
            joint_travel,
            joint_base + _RANGE_FRACTION * joint_travel,
        ),
    }
