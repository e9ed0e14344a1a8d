"""Detect cavities: the open space between a mesh's walls, such as the inside of a mug.

The surface is voxelized in a coarse grid, along the coordinate axes and along the principal axes. A cell is
in a cavity if it is visible from outside along some axis, has walls on both sides along another, and has a
wall on at least one more side. This needs no inside test, so it works on open meshes, and it takes a few
milliseconds without Numba.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats
from simwright.cooking import sampling
from simwright.cooking.thicken import compute_principal_axes
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_aabb, compute_area_vectors, compute_row_norms

_GRID_RESOLUTION = 24  # cells along each edge of the mesh's AABB
_SAMPLES_PER_CELL_FACE = 6  # surface sampling density
_MAX_SAMPLE_COUNT = 60_000
_MIN_VOLUME_FRACTION = 0.08  # of the AABB; smaller cavities, such as bolt holes, are ignored
_SOLID_WINDING = 0.88  # above this, the space is inside a solid that lacks some faces
_COARSE_SAMPLE_COUNT = 1024  # for the principal axes and the winding number
_MAX_PROBE_COUNT = 127
CAVITY_KINDS = ("channel", "hole", "container")  # walled on three, four and five sides


class MeshCavity(NamedTuple):
    """The space between a mesh's walls."""

    kind: str  # the predominant one of CAVITY_KINDS
    volume: float
    interior_points: Floats  # (n, 3) points well inside it


def find_cavity(mesh: Mesh, hull_volume: float = np.inf) -> MeshCavity | None:
    """Return the mesh's cavities as one, or None if they are negligible.

    `hull_volume` is that of a convex shape around the mesh, if known. A mesh that fills it has no cavity.
    """
    area_vectors = compute_area_vectors(mesh)
    offsets = mesh.vertices.take(mesh.triangles[:, 0], axis=0) - mesh.vertices.mean(axis=0)
    enclosed_volume = abs(np.einsum("ij,ij->", area_vectors, offsets)) / 3
    if not area_vectors.any() or enclosed_volume > (1 - _MIN_VOLUME_FRACTION) * hull_volume:
        return None
    samples = sampling.sample_surface_points(mesh, compute_row_norms(area_vectors), _COARSE_SAMPLE_COUNT)
    frames = [np.eye(3), compute_principal_axes(samples)]
    is_oblique = np.abs(frames[1]).max(axis=1).min() < 0.98
    cavities = (_find_cavity_in_grid(axes, mesh, area_vectors) for axes in frames[: 1 + is_oblique])
    cavity = max(filter(None, cavities), key=lambda cavity: cavity.volume, default=None)
    if cavity and _estimate_winding_number(mesh, area_vectors, cavity.interior_points) > _SOLID_WINDING:
        return None
    return cavity


def _estimate_winding_number(mesh: Mesh, area_vectors: Floats, probes: Floats) -> float:
    """Estimate the median generalized winding number at `probes` from samples of the surface."""
    areas = compute_row_norms(area_vectors)
    triangle_indices = sampling.sample_weighted_indices(areas, _COARSE_SAMPLE_COUNT)
    weights = sampling.sample_barycentric_coordinates(_COARSE_SAMPLE_COUNT)
    points = sampling.interpolate_barycentric(mesh, triangle_indices, weights)
    patch_scales = areas.sum() / _COARSE_SAMPLE_COUNT / areas[triangle_indices, None]
    patch_vectors = area_vectors[triangle_indices] * (patch_scales)
    offsets = points.T - probes[:: 1 + len(probes) // 9, :, None]
    squared_distances = np.einsum("pji,pji->pi", offsets, offsets) + 1e-300
    cubed_distances = squared_distances * np.sqrt(squared_distances)
    solid_angles = np.einsum("ij,pji->pi", patch_vectors, offsets) / (cubed_distances)
    return float(np.median(solid_angles.sum(axis=1)) / (4 * np.pi))


def _find_cavity_in_grid(axes: Floats, mesh: Mesh, area_vectors: Floats) -> MeshCavity | None:
    """Return the cavity found in a voxel grid aligned with the rows of `axes`."""
    aabb_min, aabb_max = compute_aabb(mesh.vertices @ axes.T)
    if (aabb_max - aabb_min).min() <= 1e-3 * (aabb_max - aabb_min).max():
        return None
    cell_size = (aabb_max - aabb_min) / _GRID_RESOLUTION
    grid_areas = compute_row_norms(area_vectors @ (axes.T * cell_size / cell_size.prod()))
    grid_vertices = ((mesh.vertices @ axes.T - aabb_min) / cell_size).astype(np.float32)
    surface_mask = _voxelize_surface(Mesh(grid_vertices, mesh.triangles), grid_areas)
    wall_counts, between_mask = np.zeros(surface_mask.shape, np.int8), np.zeros(surface_mask.shape, bool)
    for axis in range(3):
        wall_before_mask = np.logical_or.accumulate(surface_mask, axis)
        wall_after_mask = np.flip(np.logical_or.accumulate(np.flip(surface_mask, axis), axis), axis)
        wall_counts += wall_before_mask.view(np.int8) + wall_after_mask.view(np.int8)
        between_mask |= wall_before_mask & wall_after_mask
    cavity_mask = between_mask & (wall_counts >= 3) & (wall_counts <= 5)
    deep_mask = cavity_mask & ~_dilate_mask(wall_counts == 6)  # slits and pinholes have no depth
    cavity_mask &= _dilate_mask(deep_mask)
    if cavity_mask.mean() < _MIN_VOLUME_FRACTION:
        return None
    kind_scores = np.bincount(wall_counts[cavity_mask], minlength=6)[3:] * (1, 2, 3)
    cell_count = cavity_mask.sum() + (_dilate_mask(cavity_mask) & surface_mask).sum() / 2
    volume = float((cell_count) * cell_size.prod())
    deep_indices = np.flatnonzero(deep_mask)
    probe_indices = deep_indices[:: 1 + len(deep_indices) // _MAX_PROBE_COUNT]
    probes = np.column_stack(np.unravel_index(probe_indices, deep_mask.shape))
    interior_points = (aabb_min + (probes + 0.5) * cell_size) @ axes
    return MeshCavity(CAVITY_KINDS[kind_scores.argmax()], volume, interior_points)


def _voxelize_surface(mesh: Mesh, areas: Floats) -> Bools:
    """Return the mask of cells that `mesh` intersects. It and its triangle `areas` are in cell units."""
    sample_count = int(min(float(areas.sum()) * _SAMPLES_PER_CELL_FACE + 1, _MAX_SAMPLE_COUNT))
    corners = mesh.vertices.T.take(mesh.triangles.T, axis=1)
    a, b, c = corners.take(sampling.sample_weighted_indices(areas, sample_count), axis=2).transpose(1, 0, 2)
    u, v, w = _get_barycentric_table()[:, :sample_count]
    i, j, k = np.minimum((a * u + b * v + c * w).astype(np.int16), _GRID_RESOLUTION - 1)
    surface_mask = np.zeros(_GRID_RESOLUTION**3, bool)
    surface_mask[(i * _GRID_RESOLUTION + j) * _GRID_RESOLUTION + k] = True
    return surface_mask.reshape((_GRID_RESOLUTION,) * 3)


@cache
def _get_barycentric_table() -> Floats:
    return np.ascontiguousarray(sampling.sample_barycentric_coordinates(_MAX_SAMPLE_COUNT).T, np.float32)


def _dilate_mask(mask: Bools) -> Bools:
    """Return `mask` dilated by one cell, with 6-connectivity."""
    dilated_mask = mask.copy()
    for axis in range(3):
        target, source = dilated_mask.swapaxes(0, axis), mask.swapaxes(0, axis)
        target[1:] |= source[:-1]
        target[:-1] |= source[1:]
    return dilated_mask
