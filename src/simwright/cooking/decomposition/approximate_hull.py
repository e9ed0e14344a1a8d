"""Vertex-limited convex hulls for the decomposition search."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.cooking.decomposition.quickhull import allocate_workspace, index_vertices, run_quickhull
from simwright.cooking.kernels.solid_mesh import MIN_SHEET_THICKNESS_DIAGONALS


class ApproximateHull(NamedTuple):
    """A convex hull."""

    vertices: Floats  # (n, 3)
    triangles: Ints  # (m, 3)
    planes: Floats  # (4, m) unit normals and offsets
    volume: float  # with an allowance for the points that the vertex limit left out
    max_omitted_distance: float  # the largest distance of an omitted point from the hull
    point_indices: Ints  # (n,) the input point of each vertex


def compute_approximate_hull(points: Floats, max_vertices: int = 96) -> ApproximateHull:
    """Compute the hull of at most `max_vertices` of the points. Coplanar points are thickened slightly."""
    next_points, faces, planes = allocate_workspace(len(points))
    snapped = points.copy()
    face_count, volume, max_omitted_distance = run_quickhull(
        snapped, len(points), max_vertices, next_points, faces, planes
    )
    if not face_count:
        centered = points - points.mean(axis=0)
        offset = np.linalg.eigh(centered.T @ centered)[1][:, 0] * MIN_SHEET_THICKNESS_DIAGONALS / 2
        hull = compute_approximate_hull(np.vstack([points - offset, points + offset]), max_vertices)
        return hull._replace(point_indices=hull.point_indices % len(points))
    point_indices, triangles = np.empty(face_count // 2 + 2, np.int64), np.empty((face_count, 3), np.int64)
    index_vertices(faces, next_points, point_indices, triangles)
    vertices, face_planes = snapped.take(point_indices, axis=0), planes[:4, :face_count].copy()
    return ApproximateHull(vertices, triangles, face_planes, volume, max_omitted_distance, point_indices)
