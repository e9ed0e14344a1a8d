"""Deterministic low-discrepancy sampling of the unit cube, of triangles and of the unit sphere."""

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_area_vectors, compute_row_norms

_PLASTIC_RATIO = 1.324717957244746  # the root of x³ = x + 1


def sample_unit_cube(count: int, start_index: int = 0) -> Floats:
    """Return (count, 3) points of the Halton sequence in the unit cube, from `start_index`."""
    columns = []
    for base in (2, 3, 5):
        column = np.array([0.5])
        while len(column) < start_index + count:
            column = (column[:, None] + np.arange(base)).ravel() / base
        columns.append(column[start_index : start_index + count])
    return np.column_stack(columns)


def _sample_unit_square(count: int) -> Floats:
    """Return (2, count) points of the R2 sequence, every contiguous range of which is uniform."""
    values = np.array([[_PLASTIC_RATIO**-1], [_PLASTIC_RATIO**-2]]) * np.arange(count) + 0.5
    return np.asarray(values - np.floor(values))


def sample_barycentric_coordinates(count: int) -> Floats:
    """Return (count, 3) barycentric coordinates, uniform over a triangle."""
    u, v = _sample_unit_square(count)
    root = np.sqrt(u)
    return np.column_stack([1 - root, root * v, root * (1 - v)])


def sample_weighted_indices(weights: Floats, count: int) -> Ints:
    """Return `count` ascending indices into `weights`, each repeated in proportion to its weight."""
    cumulative_weights = np.cumsum(weights)
    cumulative_counts = np.rint(cumulative_weights * (count / cumulative_weights[-1])).astype(int)
    return np.repeat(np.arange(len(cumulative_weights)), np.diff(cumulative_counts, prepend=0))


def sample_triangles_by_area(mesh: Mesh, count: int) -> tuple[Ints, Floats]:
    """Return the triangle indices and (count, 3) barycentric coordinates of uniform surface samples."""
    areas = compute_row_norms(compute_area_vectors(mesh))
    return sample_weighted_indices(areas, count), sample_barycentric_coordinates(count)


def sample_surface_points(mesh: Mesh, weights: Floats, count: int) -> Floats:
    """Return (count, 3) points, distributed over the triangles in proportion to `weights`."""
    return interpolate_barycentric(
        mesh, sample_weighted_indices(weights, count), sample_barycentric_coordinates(count)
    )


def interpolate_barycentric(mesh: Mesh, triangle_indices: Ints, weights: Floats) -> Floats:
    """Return the points with barycentric coordinates `weights` in the given triangles."""
    corners = mesh.vertices.take(mesh.triangles.take(triangle_indices, axis=0), axis=0)
    return np.asarray(np.einsum("ijk,ij->ik", corners, weights))


def sample_unit_sphere(count: int) -> Floats:
    """Return (count, 3) uniformly distributed unit vectors."""
    u, v = _sample_unit_square(count)
    z, angle = 2 * u - 1, 2 * np.pi * v
    return np.column_stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z])
