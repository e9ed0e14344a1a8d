"""A summary of the mesh that colliders were made from, by which a later edit of that mesh is detected.

Unlike a checksum of the points, it tolerates rounding and a new vertex order, and it covers transforms.
"""

import numpy as np

from simwright.arrays import Floats
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import (
    compute_aabb,
    compute_area_vectors,
    compute_row_norms,
    get_triangle_vertices,
    remove_unused_vertices,
)

SIGNATURE_ATTRIBUTE = "simwright:sourceSignature"  # a double[] on the parent of the colliders
SOURCE_PATHS_ATTRIBUTE = "simwright:sourcePaths"  # a string[] beside it: the meshes, relative to that prim
_MAX_DIFFERENCE_DIAGONALS = 1e-5


def compute_source_signature(mesh: Mesh) -> tuple[float, ...]:
    """Compute 16 lengths: the AABB, and the surface's centroid, root of area and scaled covariance."""
    aabb_min, aabb_max = compute_aabb(remove_unused_vertices(mesh).vertices)
    center, diagonal = (aabb_min + aabb_max) / 2, float(np.linalg.norm(aabb_max - aabb_min)) or 1.0
    centered = Mesh(mesh.vertices - center, mesh.triangles)
    areas = compute_row_norms(compute_area_vectors(centered))
    weights, (a, b, c) = areas / (areas.sum() or 1), get_triangle_vertices(centered)
    centroid = weights @ (a + b + c) / 3
    second_moments: Floats = np.sum([(p.T * weights) @ p for p in (a, b, c, a + b + c)], axis=0) / 12
    lengths = (
        aabb_min,
        aabb_max,
        centroid,
        [areas.sum() ** 0.5],
        second_moments[np.triu_indices(3)] / diagonal,
    )
    return tuple(np.concatenate(lengths).tolist())


def is_signature_match(recorded: Floats, mesh: Mesh) -> bool:
    """Return whether `mesh`, in the frame of its colliders' parent, still has the `recorded` signature."""
    current = np.array(compute_source_signature(mesh))
    tolerance = _MAX_DIFFERENCE_DIAGONALS * np.linalg.norm(current[3:6] - current[:3])
    return recorded.shape == current.shape and bool(np.abs(recorded - current).max() <= tolerance)
