"""Numba code that the cookers share. Importing this loads Numba."""

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Bools, Floats
from simwright.cooking.kernels.solid_mesh import SolidMesh
from simwright.meshes.triangle_mesh import triangle_mesh, validate_points


def compute_surface_distances(points: ArrayLike, triangles: ArrayLike, queries: ArrayLike) -> Floats:
    """Return the exact distance from each query point to the nearest triangle."""
    solid = SolidMesh(triangle_mesh(points, triangles))
    return np.asarray(solid.compute_distances(_normalize_queries(solid, queries)) * solid.scale)


def compute_inside_mask(points: ArrayLike, triangles: ArrayLike, queries: ArrayLike) -> Bools:
    """Return whether each query point is inside the mesh, which may be open, inside out or overlap itself."""
    solid = SolidMesh(triangle_mesh(points, triangles))
    return solid.compute_inside_mask(_normalize_queries(solid, queries))


def _normalize_queries(solid: SolidMesh, queries: ArrayLike) -> Floats:
    return solid.to_normalized(validate_points(queries) if np.size(queries) else queries)
