"""The geometric error between a collider and its source mesh. Importing this loads Numba.

The error is two-sided: the mesh protrudes from the collider, or the collider from the mesh. Faces inside the
other solid do not count.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints
from simwright.cooking import sampling
from simwright.cooking.enclosed_volume import compute_enclosed_moments
from simwright.cooking.kernels.bvh import SolidArrays, compute_solid_winding_numbers
from simwright.cooking.kernels.protrusion import (
    SIGN_PROBE_HEIGHT_DIAGONALS,
    ZERO_DISTANCE_DIAGONALS,
    find_max_protrusion,
)
from simwright.cooking.kernels.solid_mesh import SolidMesh
from simwright.cooking.kernels.triangle_bvh import TriangleBvh
from simwright.geometry import normalize_vectors
from simwright.meshes.mesh_types import Mesh, Spheres
from simwright.meshes.primitives import create_sphere_meshes
from simwright.meshes.triangle_mesh import (
    compute_area_vectors,
    compute_row_norms,
    concatenate_meshes,
    get_triangle_vertices,
    weld_vertices,
)

# Samples on each surface, for the mean error.
_MIN_SAMPLE_COUNT = 256
_MAX_SAMPLE_COUNT = 2048
_SAMPLES_PER_TRIANGLE = 2  # of both surfaces
_MIN_SOLID_VOLUME_CUBIC_DIAGONALS = 1e-6  # above that of an extruded sheet
_THIN_WALL_AREA_FRACTION = 0.05
_MAX_PIT_PROBE_COUNT = 100_000

# Closed shells that face outwards and may overlap, such as hulls; spheres; or any triangle mesh.
type ColliderGeometry = Sequence[Mesh] | Spheres | Mesh


class _SearchBudget(NamedTuple):
    """Upper limits on the work of one search."""

    vertex_count: int
    triangle_count: int
    split_count: int


_REPORT_BUDGET = _SearchBudget(8192, 1024, 2048)
_TOLERANCE_BUDGET = _SearchBudget(2_000_000, 200_000, 200_000)


class _Solid(NamedTuple):
    """A mesh or a collider, in the reference mesh's normalized space."""

    surface: Mesh
    bvh: TriangleBvh
    arrays: SolidArrays

    def contains(self, points: Floats) -> Bools:
        winding_numbers = np.empty(len(points))
        compute_solid_winding_numbers(self.arrays, points, winding_numbers)
        return np.abs(winding_numbers) > 0.5


class ReferenceMesh:
    """A mesh, prepared for measuring any number of colliders against it. Distances are in its units."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        self._solid = solid = SolidMesh(weld_vertices(mesh))
        surface = Mesh(solid.points, solid.triangles)
        self._queries = _Solid(surface, solid.bvh, solid.arrays)

    def compute_volume(self) -> float | None:
        """Return the enclosed volume, counting overlaps once, or None if it is negligible."""
        if self._solid.is_single_closed_shell and self._solid.volume > _MIN_SOLID_VOLUME_CUBIC_DIAGONALS:
            return self._solid.volume * self._solid.scale**3
        moments = compute_enclosed_moments(self._mesh)
        return moments.volume if moments else None

    def compute_deviation(self, collider: ColliderGeometry) -> tuple[float, float]:
        """Return the maximum two-sided error, and its mean over both surfaces."""
        mesh, other = self._queries, self._create_queries(collider)
        max_error = _find_max_protrusion(other.surface, mesh, _REPORT_BUDGET)
        max_error = _find_max_protrusion(mesh.surface, other, _REPORT_BUDGET, max_error)
        has_pieces = not isinstance(collider, Mesh)
        total = _integrate_error(mesh, other) + _integrate_error(other, mesh, skip_interior=has_pieces)
        mean = total / (2 * compute_row_norms(compute_area_vectors(mesh.surface)).sum())
        return self._solid.scale * max_error, self._solid.scale * min(float(mean), max_error)

    def compute_max_error(self, collider: ColliderGeometry, tolerance: float) -> float:
        """Return the maximum error, from a thorough search. It is exact only near `tolerance`."""
        mesh, other, tolerance = self._queries, self._create_queries(collider), tolerance / self._solid.scale
        max_error = 0.0
        for surface, solid in ((other.surface, mesh), (mesh.surface, other)):
            if max_error <= tolerance:
                max_error = _find_max_protrusion(surface, solid, _TOLERANCE_BUDGET, max_error, tolerance)
        if max_error <= tolerance:
            max_error = max(max_error, _find_max_error_over_pits(mesh, other, 1.05 * tolerance))
        return self._solid.scale * max_error

    def compute_distances(self, points: Floats) -> Floats:
        """Return the distance from each point to the mesh's surface."""
        return self._solid.compute_distances(self._solid.to_normalized(points)) * self._solid.scale

    def estimate_wall_thickness(self) -> float:
        """Return the thickness of the thinnest walls that have a notable area. That of a sheet is 0."""
        surface = self._queries.surface
        triangle_indices, weights = sampling.sample_triangles_by_area(surface, _MAX_SAMPLE_COUNT)
        points = sampling.interpolate_barycentric(surface, triangle_indices, weights)
        directions = -normalize_vectors(compute_area_vectors(surface)[triangle_indices])
        origins = _offset_along_normals(points, directions)
        depths = self._solid.bvh.cast_rays(origins, np.ascontiguousarray(directions))[0]
        depths[~self._solid.compute_inside_mask(origins)] = 0
        return self._solid.scale * float(np.quantile(np.minimum(depths, 1), _THIN_WALL_AREA_FRACTION))

    def _create_queries(self, collider: ColliderGeometry) -> _Solid:
        to_normalized = self._solid.to_normalized
        if isinstance(collider, Mesh):
            solid = SolidMesh(Mesh(to_normalized(collider.vertices), collider.triangles), is_normalized=True)
            return _Solid(Mesh(solid.points, solid.triangles), solid.bvh, solid.arrays)
        shells = concatenate_meshes(
            create_sphere_meshes(collider, 128) if isinstance(collider, Spheres) else collider
        )
        surface = Mesh(to_normalized(shells.vertices), np.ascontiguousarray(shells.triangles, np.int64))
        bvh = TriangleBvh(surface.vertices, surface.triangles)
        return _Solid(surface, bvh, bvh.to_closed_solid())


def _find_max_protrusion(
    surface: Mesh, solid: _Solid, budget: _SearchBudget, known_error: float = 0.0, tolerance: float = 0.0
) -> float:
    """Return how far `surface` protrudes from `solid`, or `known_error` if that is larger.

    Triangles whose upper bound is below `tolerance` are pruned.
    """
    vertex_indices = np.arange(0, len(surface.vertices), 1 + len(surface.vertices) // budget.vertex_count)
    triangles = surface.triangles[_select_triangles(surface, budget.triangle_count)]
    queries = np.concatenate([triangles, vertex_indices[:, None].repeat(3, axis=1)])
    refinement_count = min(len(queries), _REPORT_BUDGET.vertex_count) + _REPORT_BUDGET.split_count
    return find_max_protrusion(
        surface.vertices, queries, solid.arrays, budget.split_count, known_error, tolerance, refinement_count
    ).distance


def _find_max_error_over_pits(mesh: _Solid, collider: _Solid, radius: float) -> float:
    """Return the collider's largest protrusion at the points where it would cover pits of `radius`.

    A pit too small for the search to hit still has its own triangles, whose normals point at its centre.
    """
    stride = 1 + len(mesh.surface.triangles) // _MAX_PIT_PROBE_COUNT
    surface = Mesh(mesh.surface.vertices, mesh.surface.triangles[::stride])
    centroids = np.mean(get_triangle_vertices(surface), axis=0)
    pit_centers = _offset_along_normals(centroids, compute_area_vectors(surface), radius)
    cover_points = collider.bvh.find_closest_points(pit_centers)
    queries = np.arange(len(cover_points))[:, None].repeat(3, axis=1)
    return find_max_protrusion(cover_points, queries, mesh.arrays, 0, 0.0, radius / 2, len(queries)).distance


def _select_triangles(surface: Mesh, max_count: int) -> Ints:
    """Return the indices of at most `max_count` triangles, including the large ones."""
    if len(surface.triangles) <= max_count:
        return np.arange(len(surface.triangles))
    areas = compute_row_norms(compute_area_vectors(surface))
    return np.unique(sampling.sample_weighted_indices(np.sqrt(areas), max_count))


def _offset_along_normals(
    points: Floats, normals: Floats, height: float = SIGN_PROBE_HEIGHT_DIAGONALS
) -> Floats:
    return np.ascontiguousarray(points + normals * (height / (compute_row_norms(normals) + 1e-300))[:, None])


def _integrate_error(solid: _Solid, other: _Solid, skip_interior: bool = False) -> float:
    """Integrate the protrusion over the surface of `solid`. `skip_interior` omits faces inside `solid`."""
    area_vectors = compute_area_vectors(solid.surface)
    areas = compute_row_norms(area_vectors)
    triangle_count = len(areas) + len(other.surface.triangles)
    sample_count = min(max(_SAMPLES_PER_TRIANGLE * triangle_count, _MIN_SAMPLE_COUNT), _MAX_SAMPLE_COUNT)
    triangle_indices = sampling.sample_weighted_indices(areas, sample_count)
    weights = sampling.sample_barycentric_coordinates(sample_count)
    points = sampling.interpolate_barycentric(solid.surface, triangle_indices, weights)
    probes = _offset_along_normals(points, area_vectors[triangle_indices])
    exposed_mask = ~other.contains(probes)
    if skip_interior:
        exposed_mask[exposed_mask] = ~solid.contains(probes[exposed_mask])
    distances = other.bvh.compute_distances(points[exposed_mask])
    return float(areas.sum() * distances[distances > ZERO_DISTANCE_DIAGONALS].sum() / sample_count)
