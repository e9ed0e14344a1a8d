"""The pose in which a prop that cannot stand as modelled rests on a floor."""

import numpy as np

from simwright.arrays import Floats
from simwright.geometry import compose_transforms, normalize_vectors

_MAX_TILT_RADIANS = np.radians(3)
_PLANE_TOLERANCE_DIAGONALS = 1e-9
_MIN_HEIGHT_RATIO = 1.02  # of the farthest face to the nearest: below it, the prop is a ball
_DOWN = np.array([0.0, 0.0, -1.0])


def find_rest_matrix(points: Floats, center_of_mass: Floats) -> Floats | None:
    """Return the (4, 4) row-vector matrix that lays a prop on a stable face, or None if it needs none.

    The face is the one that keeps the centre of mass lowest, unless the prop stands with Y up. It ends at
    the height of the prop's lowest point. `points` are the vertices of its colliders, in metres with Z up.
    """
    from scipy.spatial import ConvexHull, QhullError

    try:
        hull = ConvexHull(offsets := points - center_of_mass)
    except QhullError:  # they are coplanar
        return None
    normals, heights = hull.equations[:, :3], -hull.equations[:, 3]
    # A face is stable if the foot of the perpendicular from the centre of mass is on the hull.
    tolerance = _PLANE_TOLERANCE_DIAGONALS * np.linalg.norm(np.ptp(points, axis=0))
    is_stable = np.array(
        [(normals @ foot <= heights + tolerance).all() for foot in normals * heights[:, None]]
    )
    modelled_height = -offsets[:, 2].min()
    is_standing = (is_stable & (normals @ _DOWN >= np.cos(_MAX_TILT_RADIANS))).any()
    if is_standing or heights.max() <= _MIN_HEIGHT_RATIO * heights.min():
        return None
    is_y_up = is_stable & (-normals[:, 1] >= np.cos(_MAX_TILT_RADIANS))
    face = int(np.where(is_y_up if is_y_up.any() else is_stable, heights, np.inf).argmin())
    half_turn_axis = (0, 1, 0, 0)
    rotation = normalize_vectors([1 + normals[face] @ _DOWN, *np.cross(normals[face], _DOWN)], half_turn_axis)
    matrix: Floats = compose_transforms(np.zeros((1, 3)), rotation[None])[0]
    matrix[3, :3] = (
        center_of_mass + (modelled_height - heights[face]) * _DOWN - center_of_mass @ matrix[:3, :3]
    )
    return matrix
