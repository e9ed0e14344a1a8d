"""Sample BasisCurves into line segments, each with its centre of curvature (B107, B108)."""

import numpy as np

from simwright.arrays import Floats
from simwright.model.tables import Curve

SAMPLES_PER_SEGMENT = 96  # line segments per cubic segment
# Each maps four control points to the coefficients of 1, t, t² and t³.
_BASIS_MATRICES = {
    "bezier": np.array([[1, 0, 0, 0], [-3, 3, 0, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 1,
    "bspline": np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6,
    "catmullRom": np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2,
}


def sample_curve(parts: list[Floats], basis: str, wrap: str) -> Curve | None:
    """Return the segments of the curves with the control points `parts`, or None. `basis` may be "linear"."""
    segments = [
        _sample_linear(points, wrap) if basis == "linear" else _sample_cubic(points, basis, wrap)
        for points in parts
        if len(points) > 1
    ]
    if not segments:
        return None
    starts, ends, centers = np.concatenate(segments, axis=1)
    has_length = (starts != ends).any(axis=1)
    return Curve(starts[has_length], ends[has_length], centers[has_length]) if has_length.any() else None


def _sample_linear(points: Floats, wrap: str) -> Floats:
    points = np.vstack([points, points[:1]]) if wrap == "periodic" else points
    return np.stack([points[:-1], points[1:], np.full_like(points[1:], np.nan)])


def _sample_cubic(points: Floats, basis: str, wrap: str) -> Floats:
    """Return the (3, n, 3) starts, ends and centres of curvature of the segments of a cubic curve."""
    stride = 3 if basis == "bezier" else 1
    if wrap == "periodic":
        points = np.vstack([points, points[: 4 - stride]]) if len(points) > 2 else points
    elif wrap == "pinned" and stride == 1:  # phantom points make the curve interpolate its end points
        points = np.vstack([2 * points[0] - points[1], points, 2 * points[-1] - points[-2]])
    control_indices = np.arange(0, len(points) - 3, stride)[:, None] + np.arange(4)
    coefficients = _BASIS_MATRICES[basis] @ points[control_indices]

    t = np.linspace(0, 1, SAMPLES_PER_SEGMENT + 1)
    samples = np.vander(t, 4, increasing=True) @ coefficients
    midpoint_powers = np.vander((t[:-1] + t[1:]) / 2, 4, increasing=True)
    velocity = midpoint_powers[:, :3] * (1, 2, 3) @ coefficients[:, 1:]
    binormal = np.cross(velocity, midpoint_powers[:, :2] * (2, 6) @ coefficients[:, 2:])
    speed_squared = (velocity**2).sum(-1, keepdims=True)
    binormal_squared = (binormal**2).sum(-1, keepdims=True)
    binormal_squared = np.where(binormal_squared > 1e-10 * speed_squared**2, binormal_squared, np.nan)
    centers = midpoint_powers @ coefficients + np.cross(binormal, velocity) * speed_squared / binormal_squared
    return np.stack([samples[:, :-1], samples[:, 1:], centers]).reshape(3, -1, 3)
