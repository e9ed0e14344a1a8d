"""Mesh simplification by quadric error metrics."""

import threading

import fast_simplification
import numpy as np
from numpy.typing import ArrayLike

from simwright.cooking.validation import validate_range
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_aabb, triangle_mesh, weld_vertices

MIN_TRIANGLE_COUNT = 32  # the lowest target
_NORMALIZED_DIAGONAL = 300.0  # the library's error thresholds are absolute, and suit a mesh of this size
_LIBRARY_LOCK = threading.Lock()  # the library keeps the mesh in global variables


def simplify(points: ArrayLike, triangles: ArrayLike, *, metric: float = 0.55) -> Mesh:
    """Reduce the mesh's triangle count.

    It keeps more triangles than requested rather than move a boundary edge, fold over or create slivers.

    Args:
        points: The (n, 3) points, in any length unit. Equal points are welded.
        triangles: The (m, 3) point indices.
        metric: The fraction of the triangles to keep, from 0 to 1. The target is at least 32 triangles.
    """
    mesh = triangle_mesh(points, triangles)
    target_count = max(MIN_TRIANGLE_COUNT, int(validate_range("metric", metric, 0, 1) * len(mesh.triangles)))
    if target_count >= len(mesh.triangles):
        return mesh
    aabb_min, aabb_max = compute_aabb(mesh.vertices)
    center, scale = (aabb_min + aabb_max) / 2, np.hypot.reduce(aabb_max - aabb_min) / _NORMALIZED_DIAGONAL
    with _LIBRARY_LOCK:
        vertices, faces = fast_simplification.simplify(
            (mesh.vertices - center) / scale, mesh.triangles, target_count=target_count, preserve_border=True
        )
    if not len(faces) or not np.isfinite(vertices).all():
        return mesh
    return weld_vertices(Mesh(vertices * scale + center, faces.astype(np.int64)))
