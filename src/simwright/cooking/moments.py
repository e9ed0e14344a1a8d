"""Volume, centroid and covariance of cooked shapes, from which their mass properties follow."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats
from simwright.geometry import to_rotation_matrix
from simwright.meshes.mesh_types import Box, Mesh
from simwright.meshes.triangle_mesh import compute_aabb, compute_row_norms, cross, get_triangle_vertices

_SHELL_THICKNESS_DIAGONALS = 1e-3  # assumed for a mesh that encloses no volume


class Moments(NamedTuple):
    """A solid of uniform density. Its inertia per kilogram is `trace(covariance) * I - covariance`."""

    volume: float
    center: Floats  # (3,)
    covariance: Floats  # (3, 3) the covariance of its points


def compute_mesh_moments(mesh: Mesh) -> Moments:
    """Return the moments of a mesh of either winding. One that encloses no volume is a thin shell."""
    return compute_solid_moments(mesh) or _integrate_moments(mesh, as_shell=True)[0]


def compute_solid_moments(mesh: Mesh) -> Moments | None:
    """Return the moments of a mesh of either winding, or None if no solid can have them."""
    solid, diagonal = _integrate_moments(mesh, as_shell=False)
    min_variance, _, max_variance = np.linalg.eigvalsh(solid.covariance)
    return (
        solid
        if solid.volume > 1e-14 * diagonal**3
        and min_variance >= -1e-9 * max_variance
        and max_variance <= diagonal**2
        else None
    )


def _integrate_moments(mesh: Mesh, as_shell: bool) -> tuple[Moments, float]:
    """Return the moments of the triangles, or of their tetrahedra to the AABB centre, and the diagonal."""
    aabb_min, aabb_max = compute_aabb(mesh.vertices)
    origin, diagonal = (aabb_min + aabb_max) / 2, float(np.linalg.norm(aabb_max - aabb_min)) or 1.0
    a, b, c = get_triangle_vertices(Mesh((mesh.vertices - origin) / diagonal, mesh.triangles))
    normals, corner_sums = cross(b - a, c - a), a + b + c
    corner_count = 3 if as_shell else 4
    if as_shell:
        weights = compute_row_norms(normals) / 2 * _SHELL_THICKNESS_DIAGONALS + 1e-100
    else:
        weights = np.einsum("ij,ij->i", a, normals) / 6
    total_weight = weights.sum()
    fractions = weights / (total_weight if as_shell or abs(total_weight) > 1e-14 else 1)
    center = fractions @ corner_sums / corner_count
    second_moments = sum((p.T * fractions) @ p for p in (a, b, c, corner_sums)) / (
        corner_count * (corner_count + 1)
    )
    covariance = second_moments - np.outer(center, center)
    return Moments(
        float(abs(total_weight)) * diagonal**3, origin + center * diagonal, covariance * diagonal**2
    ), diagonal


def compute_point_moments(points: Floats, volume: float, weights: Floats | None = None) -> Moments:
    """Return the moments of a solid of `volume`, from uniform interior samples."""
    center = np.average(points, axis=0, weights=weights)
    return Moments(volume, center, np.cov(points.T, aweights=weights, bias=True))


def compute_box_moments(box: Box) -> Moments:
    """Return the moments of an oriented box."""
    rotation = to_rotation_matrix(box.orientation)
    return Moments(
        8 * float(box.half_extents.prod()), box.center, rotation * box.half_extents**2 / 3 @ rotation.T
    )


def combine_moments(volumes: Floats, centers: Floats, covariances: Floats) -> Moments:
    """Return the moments of the union of disjoint solids, given one row for each."""
    fractions = volumes / volumes.sum()
    center = fractions @ centers
    offsets = centers - center
    return Moments(
        float(volumes.sum()),
        center,
        np.tensordot(fractions, covariances, 1) + (offsets.T * fractions) @ offsets,
    )
