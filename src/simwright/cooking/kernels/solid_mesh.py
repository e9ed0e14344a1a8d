"""The solid that a mesh bounds, with inside tests and distance queries."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Array, Bools, Floats, Ints
from simwright.cooking import sampling
from simwright.cooking.kernels.bvh import RAY_DIRECTION, SolidArrays, compute_solid_winding_numbers
from simwright.cooking.kernels.jit import MAX_KERNEL_THREAD_COUNT
from simwright.cooking.kernels.orientation import find_shells, orient_shells_outward
from simwright.cooking.kernels.triangle_bvh import TriangleBvh
from simwright.cooking.thicken import DEFAULT_MIN_THICKNESS, thicken_mesh
from simwright.geometry import normalize_vectors
from simwright.graph import label_connected_components
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import (
    compute_aabb,
    compute_area_vectors,
    compute_row_norms,
    concatenate_meshes,
    extrude_sheet,
    find_boundary_edges,
    find_first_occurrences,
    remove_unused_vertices,
    validate_mesh,
    weld_vertices,
)
from simwright.threads import map_parallel

MIN_SHEET_THICKNESS_DIAGONALS = 1e-3  # for sheets that must have a volume
_BATCH_QUERY_COUNT = 8192
# The hole area over the mesh area below which a mesh is a solid, for inward and for outward normals.
_MAX_INWARD_HOLE_AREA_RATIO = 0.08
_MAX_OUTWARD_HOLE_AREA_RATIO = 0.2
_MIN_SOLID_WINDING_NUMBER = 0.88  # the mean just inside: 0.9 for a cube less one face, 0.8 for a hemisphere


class SolidMesh:
    """A welded mesh, centred and normalized to a diagonal of 1, with its closed shells facing outwards.

    A point is inside if its generalized winding number exceeds 0.5 in magnitude. So overlapping parts are
    united, an inward-facing shell within a shell is a cavity, and holes are bridged. A surface too open to
    enclose a volume, like a tray or a chute, is extruded to `sheet_thickness` diagonals. So is an
    inward-facing surface with an opening, like the lining of a bin.
    """

    def __init__(self, mesh: Mesh, sheet_thickness: float = 1e-9, is_normalized: bool = False) -> None:
        """`is_normalized` keeps the coordinates, for a mesh that is in the normalized space of another."""
        aabb_min, aabb_max = compute_aabb(np.zeros((1, 3)) if is_normalized else mesh.vertices)
        self.center: Floats = aabb_min / 2 + aabb_max / 2
        self.scale = float(np.hypot.reduce(aabb_max - aabb_min)) or 1.0
        self._set_mesh(Mesh(self.to_normalized(mesh.vertices), mesh.triangles))
        if len(self.boundary_edges) and (
            deduplicated := _remove_duplicate_triangles(Mesh(self.points, mesh.triangles))
        ):
            self._set_mesh(deduplicated)
        if abs(self.volume) < 1e-12 and not len(self.boundary_edges):  # the mesh may be double-sided
            unique_mask = find_first_occurrences(np.sort(self.triangles, axis=1))
            self._set_mesh(Mesh(self.points, self.triangles[unique_mask]))
        is_lining = self.hole_area_ratio > _MAX_INWARD_HOLE_AREA_RATIO and _is_inward_facing(
            Mesh(self.points, mesh.triangles)
        )
        if (sheet_mask := self.two_sided_mask if is_lining else self._find_sheet_triangles()).any():
            slab = _extrude_along_normals(
                remove_unused_vertices(Mesh(self.points, self.triangles[sheet_mask])), sheet_thickness
            )
            self._set_mesh(
                remove_unused_vertices(
                    concatenate_meshes([slab, Mesh(self.points, self.triangles[~sheet_mask])])
                )
            )

    def to_normalized(self, points: ArrayLike) -> Floats:
        """Transform points from the mesh's space to the normalized space."""
        return np.ascontiguousarray((np.reshape(points, (-1, 3)) - self.center) / self.scale, np.float64)

    def to_mesh_space(self, points: Floats) -> Floats:
        """Transform points from the normalized space to the mesh's space."""
        return points * self.scale + self.center

    def compute_inside_mask(self, queries: Floats, min_winding: float = 0.5) -> Bools:
        """Return whether each query point, in normalized space, is inside the solid.

        A higher `min_winding` excludes the points near a hole in the surface.
        """
        return np.abs(_query_in_batches(self._query_winding_numbers, queries)) > min_winding

    def create_capped_mesh(self) -> Mesh:
        """Return the mesh with a triangle fan over each hole, in the solid's space."""
        mesh = Mesh(self.points, self.triangles)
        return concatenate_meshes([mesh, self._caps]) if len(self.boundary_edges) else mesh

    def is_enclosed(self, queries: Floats) -> Bools:
        """Return whether each query point, in normalized space, is inside the capped mesh.

        Unlike `compute_inside_mask`, this includes all of a short tube whose end faces are missing.
        """
        directions = np.tile(RAY_DIRECTION, (len(queries), 1))
        surfaces = [self.bvh, self._cap_bvh] if len(self.boundary_edges) else [self.bvh]
        return np.asarray(
            np.abs(sum(surface.cast_rays(queries, directions)[1] for surface in surfaces)) > 0.5
        )

    def compute_distances(self, queries: Floats) -> Floats:
        """Return each query point's distance to the surface, in normalized space."""
        return _query_in_batches(self.bvh.compute_distances, queries)

    @property
    def is_single_closed_shell(self) -> bool:
        """Whether nothing overlaps and nothing is open, so that `volume` is exact."""
        return not (self._shell_indices.any() or self.two_sided_mask.any())

    @cached_property
    def arrays(self) -> SolidArrays:
        """The solid, as kernels take it."""
        if self.hole_area_ratio > 1e-9:
            return self.bvh.arrays, self._cap_bvh.arrays, self._cap_bvh.dipoles
        return self.bvh.to_closed_solid()

    @cached_property
    def area(self) -> float:
        return max(_compute_surface_area(Mesh(self.points, self.triangles)), 1e-300)

    @cached_property
    def bvh(self) -> TriangleBvh:
        """The BVH of the triangles."""
        return TriangleBvh(self.points, self.triangles)

    @cached_property
    def _cap_bvh(self) -> TriangleBvh:
        return TriangleBvh(self._caps.vertices, self._caps.triangles)

    def _query_winding_numbers(self, queries: Floats) -> Floats:
        winding_numbers = np.empty(len(queries))
        compute_solid_winding_numbers(self.arrays, np.ascontiguousarray(queries), winding_numbers)
        return winding_numbers

    def _set_mesh(self, mesh: Mesh) -> None:
        for name in ("area", "arrays", "bvh", "_cap_bvh"):
            vars(self).pop(name, None)
        shells = find_shells(mesh.triangles)
        self.points, self._shell_indices = mesh.vertices, shells.shell_indices
        self.triangles, self.volume = orient_shells_outward(self.points, shells)
        # The triangles whose outer side is ambiguous.
        self.two_sided_mask: Bools = ~shells.closed_mask[shells.shell_indices]
        self.boundary_edges: Ints = np.empty((0, 2), int)  # the edges of its holes
        self.hole_area_ratio = 0.0  # the holes' area over the mesh's
        if not shells.closed_mask.all() and len(
            edges := find_boundary_edges(Mesh(self.points, self.triangles))
        ):
            self.boundary_edges, self._caps = edges, _create_hole_caps(self.points, edges)
            self.hole_area_ratio = _compute_surface_area(self._caps) / self.area

    def _find_sheet_triangles(self) -> Bools:
        """Return the mask of triangles in open shells that enclose little, if the whole mesh does too."""
        if self.hole_area_ratio < _MAX_OUTWARD_HOLE_AREA_RATIO:
            return np.zeros(len(self.triangles), bool)
        mesh = Mesh(self.points, self.triangles)
        triangle_indices, weights = sampling.sample_triangles_by_area(mesh, 512)
        normals = normalize_vectors(compute_area_vectors(Mesh(self.points, self.triangles[triangle_indices])))
        front_winding = self.bvh.compute_winding_numbers(
            sampling.interpolate_barycentric(mesh, triangle_indices, weights) + 1e-7 * normals
        )
        surplus = (
            np.minimum(np.maximum(np.abs(front_winding), np.abs(front_winding + 1)), 1)
            - _MIN_SOLID_WINDING_NUMBER
        )
        enclosing_mask = (
            np.bincount(self._shell_indices[triangle_indices], surplus, self._shell_indices.max() + 1) > 0
        )
        return np.asarray(self.two_sided_mask & ~enclosing_mask[self._shell_indices] & (surplus.mean() < 0))


def create_solid_mesh(
    points: ArrayLike, triangles: ArrayLike, min_thickness: float = DEFAULT_MIN_THICKNESS
) -> SolidMesh:
    """Validate the arrays and return their solid, with sheets thickened to about `min_thickness`."""
    mesh = weld_vertices(thicken_mesh(validate_mesh(points, triangles), min_thickness))
    aabb_min, aabb_max = compute_aabb(mesh.vertices)
    thickness = max(MIN_SHEET_THICKNESS_DIAGONALS, min_thickness / np.hypot.reduce(aabb_max - aabb_min))
    return SolidMesh(mesh, min(thickness, 10 * MIN_SHEET_THICKNESS_DIAGONALS))


def _query_in_batches(query: Callable[[Floats], Array], points: Floats) -> Array:
    """Return `query(points)`, computed on several threads if there are many points."""
    if len(points) <= _BATCH_QUERY_COUNT:
        return query(points)
    first = query(points[:_BATCH_QUERY_COUNT])  # builds the BVHs, which the threads then share
    starts = range(_BATCH_QUERY_COUNT, len(points), _BATCH_QUERY_COUNT)
    batches = (points[i : i + _BATCH_QUERY_COUNT] for i in starts)
    rest = map_parallel(query, batches, MAX_KERNEL_THREAD_COUNT)
    return np.concatenate([first, *rest])


def _remove_duplicate_triangles(mesh: Mesh) -> Mesh | None:
    """Return the mesh without duplicate triangles, or None if it has none or that would open a hole."""
    corner_order = (mesh.triangles.argmin(axis=1)[:, None] + np.arange(3)) % 3
    unique_mask = find_first_occurrences(np.take_along_axis(mesh.triangles, corner_order, axis=1))
    deduplicated = Mesh(mesh.vertices, mesh.triangles[unique_mask])
    if unique_mask.all() or len(find_boundary_edges(deduplicated)) > len(find_boundary_edges(mesh)):
        return None
    return deduplicated


def _is_inward_facing(mesh: Mesh) -> bool:
    """Return whether nearly all normals point at the centre, as on a surface meant to be seen from inside."""
    triple_products = np.vecdot(compute_area_vectors(mesh), mesh.vertices[mesh.triangles[:, 0]])
    return bool(triple_products.sum() < -0.9 * np.abs(triple_products).sum())


def _compute_surface_area(mesh: Mesh) -> float:
    return float(compute_row_norms(compute_area_vectors(mesh)).sum())


def _create_hole_caps(points: Floats, edges: Ints) -> Mesh:
    """Create a triangle fan over each loop of boundary `edges`."""
    (start, end), point_count = edges.T, len(points)
    labels = label_connected_components(point_count, start, end)
    hole_indices = np.unique(labels[start], return_inverse=True)[1]
    centers = np.column_stack(
        [np.bincount(hole_indices, x) / np.bincount(hole_indices) for x in points[start].T]
    )
    return Mesh(np.concatenate([points, centers]), np.column_stack([end, start, hole_indices + point_count]))


def _extrude_along_normals(sheet: Mesh, thickness: float) -> Mesh:
    """Return a closed solid of `thickness` around `sheet`."""
    normals, vertex_count = normalize_vectors(compute_area_vectors(sheet)), len(sheet.vertices)
    normal_sums = [np.bincount(sheet.triangles.ravel(), x.repeat(3), vertex_count) for x in normals.T]
    return extrude_sheet(sheet, normalize_vectors(np.column_stack(normal_sums)) * thickness / 2)
