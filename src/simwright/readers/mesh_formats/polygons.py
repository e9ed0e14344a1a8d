"""Triangulation of polygons that have values at their corners, such as UVs."""

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.errors import InputError
from simwright.meshes.triangle_mesh import validate_points
from simwright.meshes.triangulate import triangulate_polygons


def triangulate_corners(points: Floats, corner_counts: Ints, point_indices: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the (m, 3) triangles as indices of `points` and of `point_indices`, and the face of each."""
    points = validate_points(points)
    if not 0 <= point_indices.min() <= point_indices.max() < len(points):
        raise InputError(f"a face has a vertex index outside the {len(points):,} points")
    corners, faces = triangulate_polygons(points[point_indices], corner_counts, np.arange(len(point_indices)))
    return point_indices[corners], corners, faces
