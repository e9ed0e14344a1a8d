"""Joint coordinates from the relative pose of a joint's two frames."""

from collections.abc import Sequence

import numpy as np

from simwright.arrays import Floats
from simwright.geometry import Pose, to_rotation_matrix


def compute_joint_coordinates(relative: Pose) -> Floats:
    """Return (n, 7) coordinates, ordered as `AXIS_NAMES`, from the pose of frame 1 `relative` to frame 0.

    The angles are a swing-twist decomposition: a twist about X, then a swing.
    """
    w, x, y, z = (relative.orientation * np.where(relative.orientation[:, :1] < 0, -1, 1)).T
    half_twist = np.arctan2(x, w)
    cosine, sine = np.cos(half_twist), np.sin(half_twist)
    swing = np.stack([y * cosine - z * sine, y * sine + z * cosine], axis=1)
    half_swing_sine, half_swing_cosine = np.hypot(y, z), np.hypot(w, x)
    swing *= (2 * np.arctan2(half_swing_sine, half_swing_cosine) / np.maximum(half_swing_sine, 1e-30))[
        :, None
    ]
    half_twist[half_swing_cosine < 1e-6] = 0  # at a swing of 180 degrees, the twist is only rounding error
    distance = np.linalg.norm(relative.position, axis=1)
    return np.column_stack([relative.position, 2 * half_twist, swing, distance])


def compute_euler_angles(orientation: Floats, order: Sequence[int]) -> list[float]:
    """Return the intrinsic Euler angles of a quaternion about the three distinct axes in `order`."""
    i, j, k = order
    m = to_rotation_matrix(orientation)
    sign = 1 if (j - i) % 3 == 1 else -1
    middle_angle = np.arcsin(np.clip(sign * m[i, k], -1, 1))
    return [np.arctan2(-sign * m[j, k], m[k, k]), middle_angle, np.arctan2(-sign * m[i, j], m[i, i])]


def unwrap_angles(angles: Floats, reference: Floats) -> Floats:
    """Return `angles` plus the multiples of 2 pi that bring them nearest to `reference`."""
    return np.asarray(angles + 2 * np.pi * np.round((reference - angles) / (2 * np.pi)))
