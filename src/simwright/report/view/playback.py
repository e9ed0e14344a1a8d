"""A trajectory as the tracks that `web/src/timeline.js` plays and plots."""

from typing import Any

import numpy as np

from simwright.arrays import Floats
from simwright.model.tables import AXIS_NAMES
from simwright.report.view.packing import quantize_floats
from simwright.simulation.trajectory import Trajectory

MAX_POSE_COUNT = 1_500_000  # frames × moving bodies; above it, frames are subsampled evenly
MAX_FRAME_COUNT = 10_000
_XYZW_ORDER = [1, 2, 3, 0]


def build_pose_table(position: Floats, orientation: Floats, origin: Floats) -> Floats:
    """Build the pose table: the world's row, then each body's, as (x, y, z, 1, qx, qy, qz, qw)."""
    rows = np.column_stack([position - origin, np.ones(len(position)), orientation[:, _XYZW_ORDER]])
    return np.vstack([(0, 0, 0, 1, 0, 0, 0, 1), rows])


def build_playback_data(
    trajectory: Trajectory, prim_indices: dict[str, int], origin: Floats, run_count: int = 1
) -> dict[str, Any]:
    """Build the concatenated tracks of moving bodies and joint axes. An absent body's position is NaN.

    The page's `run_count` trajectories share `MAX_POSE_COUNT` equally.
    """
    model, total_frame_count = trajectory.model, len(trajectory.times)
    # A dynamic body at rest still has a speed and a height to plot.
    is_dynamic = (model.bodies.motion == "dynamic")[trajectory.template]
    is_plotted = is_dynamic | (trajectory.removed < total_frame_count)
    rows = np.union1d(trajectory.moving, np.flatnonzero(is_plotted))
    max_frame_count = max(MAX_POSE_COUNT // max(run_count * len(rows), 1), 2)
    frame_count = min(total_frame_count, MAX_FRAME_COUNT, max_frame_count)
    frames = np.linspace(0, total_frame_count - 1, frame_count).round().astype(np.int64)

    position = np.empty((len(rows), 3, frame_count), np.float32)
    speed = np.empty((len(rows), frame_count), np.float32)
    orientation = np.empty((len(rows), 4, frame_count), np.int16)
    for batch, states in trajectory.batches(rows):
        track_rows = np.searchsorted(rows, batch)
        is_spawned = frames[:, None] >= trajectory.born[batch]
        exists_mask = is_spawned & (frames[:, None] < trajectory.removed[batch])
        positions = np.where(exists_mask[..., None], states.position[frames] - origin, np.nan)
        position[track_rows] = positions.transpose(1, 2, 0)
        quaternions = np.nan_to_num(states.orientation[frames][..., _XYZW_ORDER])
        orientation[track_rows] = (32767 * quaternions).round().transpose(1, 2, 0)
        speed[track_rows] = np.where(exists_mask, np.linalg.norm(states.velocity[frames], axis=2), np.nan).T

    axes, up_axis = model.axes, int(model.scene.up.argmax())
    multi_dof_mask = np.bincount(axes.joint)[axes.joint] > 1
    joints = [
        {
            "prim": prim_indices[path],
            "name": AXIS_NAMES[axis] if is_multi_dof else "Position",
            "unit": "°" if is_angular else " m",
        }
        for path, axis, is_multi_dof, is_angular in zip(
            axes.path, axes.axis, multi_dof_mask, axes.angular, strict=True
        )
    ]
    return {
        "engine": trajectory.engine,
        "times": trajectory.times[frames],
        "bodies": rows + 1,
        "position": quantize_floats(position, 19),
        "orientation": orientation,
        "speed": quantize_floats(speed, 15),
        "maxSpeed": np.fmax.reduce(speed, axis=0, initial=0),
        "upAxis": up_axis,
        "originHeight": origin[up_axis],
        "joints": joints,
        "coordinates": (trajectory.axis_position[frames] * np.where(axes.angular, np.degrees(1), 1)).T,
    }
