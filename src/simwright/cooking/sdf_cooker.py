"""Cook a signed distance field (SDF)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Array, Floats, Ints
from simwright.cooking import sampling
from simwright.cooking.kernels import distance_band as band_kernels
from simwright.cooking.kernels import scanlines
from simwright.cooking.kernels.jit import MAX_KERNEL_THREAD_COUNT
from simwright.cooking.kernels.solid_mesh import SolidMesh
from simwright.cooking.sdf_field import INSIDE_BRICK, OUTSIDE_BRICK, DistanceField, get_quantization_scale
from simwright.cooking.sdf_grid import SAMPLE_OFFSET_CELLS, plan_grid
from simwright.cooking.simplification import simplify
from simwright.cooking.validation import validate_range
from simwright.errors import InputError
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import triangle_mesh, weld_vertices
from simwright.threads import map_parallel

_DTYPES_BY_BITS = {8: np.int8, 16: np.int16, 32: np.float32}
_PROBED_CELL_COUNT = 4096
_SLAB_BRICK_COUNT = 1 << 15  # bricks, stored or not, in one thread's task
_SECOND_MOMENT_INDICES = ([0, 1, 2, 0, 1, 2], [0, 1, 2, 1, 2, 0])  # xx, yy, zz, xy, yz, zx


def sdf(
    points: ArrayLike,
    triangles: ArrayLike,
    *,
    resolution: int = 256,
    subgrid_resolution: int = 6,
    bits: int = 16,
    narrow_band: float = 0.01,
    margin: float = 0.01,
    remesh: bool = False,
    reduction: float = 1.0,
) -> DistanceField:
    """Compute the mesh's signed distance field.

    Args:
        points: The (n, 3) points, in any length unit. The result is in the same unit.
        triangles: The (m, 3) point indices. Parts may overlap, and holes in the surface are bridged.
        resolution: The cell count along the longest edge of the mesh's AABB.
        subgrid_resolution: The cell count between samples outside the narrow band; 0 keeps every sample.
        bits: The size of a stored distance, in bits: 8, 16 or 32.
        narrow_band: The distance from the surface within which values are exact, as a fraction of the
            AABB's diagonal. It is clamped to between 3 and 32 cells.
        margin: The grid's extent past the AABB, as a fraction of its diagonal. It is at least 2 cells.
        remesh: Cook again from the first field's isosurface, which has no interior faces.
        reduction: The fraction of the triangles to keep by simplifying the mesh first.
    """
    resolution = int(validate_range("resolution", resolution, 1, 16_384))
    spacing = max(int(validate_range("subgrid_resolution", subgrid_resolution, 0, 16_384)), 1)
    if bits not in _DTYPES_BY_BITS:
        raise InputError(f"bits must be 8, 16 or 32, not {bits}")
    narrow_band = validate_range("narrow_band", narrow_band, 0)
    options = resolution, spacing, bits, narrow_band, validate_range("margin", margin, 0, 100)
    if validate_range("reduction", reduction, 0, 1) < 1:
        mesh = simplify(points, triangles, metric=reduction)
    else:
        mesh = triangle_mesh(points, triangles)
    field = compute_distance_field(SolidMesh(mesh), *options)
    if remesh and len((surface := field.surface()).triangles):
        return compute_distance_field(SolidMesh(weld_vertices(surface)), *options)
    return field


def compute_distance_field(
    solid: SolidMesh, resolution: int, subgrid_spacing: int, bits: int, narrow_band: float, margin: float
) -> DistanceField:
    """Compute the field of `solid`. The options are those of `sdf`, already validated."""
    cell_size, narrow_band, grid_center, brick_counts, node_counts = plan_grid(
        Mesh(solid.points, solid.triangles), resolution, subgrid_spacing, narrow_band, margin
    )
    mesh = Mesh(solid.points / cell_size + grid_center, solid.triangles)
    table, values = _compute_narrow_band(
        mesh, solid.boundary_edges, narrow_band, brick_counts, np.dtype(_DTYPES_BY_BITS[bits])
    )
    brick_origins = np.empty((len(values), 3))
    stored_indices = np.flatnonzero(table >= 0)
    brick_origins[table.ravel()[stored_indices]] = 4 * np.column_stack(
        np.unravel_index(stored_indices, brick_counts)
    )
    moments, closest_keys = _apply_signs(mesh, not len(solid.boundary_edges), narrow_band, table, values)
    volume, center, second_moments = _sum_brick_moments(moments, brick_origins, table)
    origin, cell_size = solid.to_mesh_space(-grid_center * cell_size), cell_size * solid.scale
    nearest = _compute_far_field(closest_keys, brick_origins, subgrid_spacing, node_counts)
    mass_properties = volume * cell_size**3, origin + center * cell_size, second_moments * cell_size**5
    return DistanceField(
        origin, cell_size, narrow_band * cell_size, table, values, subgrid_spacing, nearest, *mass_properties
    )


def has_interior_sample(mesh: Mesh, resolution: int) -> bool:
    """Return whether any sample of the mesh's field is inside the mesh. The field is not cooked.

    The test covers the corners of up to 4,096 cells that the surface passes through.

    Args:
        mesh: The mesh, in any units.
        resolution: Cells along the longest edge of the mesh's AABB.
    """
    solid = SolidMesh(mesh)
    surface = Mesh(solid.points, solid.triangles)
    cell_size = np.ptp(solid.points, axis=0).max() / resolution
    points = sampling.interpolate_barycentric(
        surface, *sampling.sample_triangles_by_area(surface, _PROBED_CELL_COUNT)
    )
    first_corners = np.floor(points / cell_size + SAMPLE_OFFSET_CELLS) - SAMPLE_OFFSET_CELLS
    return any(
        solid.is_enclosed((first_corners + corner) * cell_size).any() for corner in np.ndindex(2, 2, 2)
    )


def _compute_narrow_band(
    mesh: Mesh, boundary_edges: Ints, band: float, brick_counts: tuple[int, ...], dtype: np.dtype
) -> tuple[Ints, Array]:
    """Return the brick table and the bricks' unsigned distances. `mesh` and `band` are in cells."""
    cosines = np.ones(len(mesh.vertices))
    cosines[boundary_edges] = 0
    band_kernels.compute_normal_cones(mesh.vertices, mesh.triangles, np.zeros_like(mesh.vertices), cosines)
    prism_margins = band * np.sin(2 * np.arccos(np.clip(cosines, math.sqrt(0.5), 1))) + 1e-3
    table = np.full(brick_counts, OUTSIDE_BRICK, np.int32)
    layer_count = min(
        max(_SLAB_BRICK_COUNT // (brick_counts[1] * brick_counts[2]), 1), -(-brick_counts[0] // 4)
    )
    a, b, c = mesh.vertices[:, 0].astype(np.float32).take(mesh.triangles.T)
    min_x, max_x = np.minimum(np.minimum(a, b), c) - band, np.maximum(np.maximum(a, b), c) + band

    def compute_slab(first_layer: int) -> Array:
        slab_table = table[first_layer : first_layer + layer_count]
        near_mask = (max_x >= 4 * first_layer - 1) & (min_x <= 4 * (first_layer + layer_count))
        near_triangles = mesh.triangles.compress(near_mask, axis=0)
        squared_distances = np.empty((slab_table.size, 64), np.float32)
        stored_count = band_kernels.compute_squared_distances(
            mesh.vertices, near_triangles, prism_margins, band, first_layer, slab_table, squared_distances
        )
        values = squared_distances[:stored_count]
        np.sqrt(values, out=values)
        values *= get_quantization_scale(dtype) / band
        return (np.rint(values, out=values) if dtype.kind == "i" else values).astype(dtype)

    starts = range(0, brick_counts[0], layer_count)
    slabs, brick_count = map_parallel(compute_slab, starts, MAX_KERNEL_THREAD_COUNT), 0
    for first_layer, values in zip(starts, slabs, strict=True):
        slab_table = table[first_layer : first_layer + layer_count]
        np.add(slab_table, brick_count, out=slab_table, where=slab_table >= 0)
        brick_count += len(values)
    return table, np.concatenate(slabs)


def _apply_signs(mesh: Mesh, is_closed: bool, band: float, table: Ints, values: Array) -> tuple[Floats, Ints]:
    """Sign `table` and `values` in place. Return each brick's moments and closest sample.

    One scanline axis suffices for a closed mesh. For an open one, the six axis directions vote.
    """
    steps, votes = np.zeros(values.shape, np.int8), np.zeros(values.shape, np.int16)
    empty_votes = np.zeros(table.shape, np.int16)
    axis_orders = [(0, 1, 2)] if is_closed else [(0, 1, 2), (1, 2, 0), (2, 0, 1)]
    for order in axis_orders:
        rolled_table, strides = np.ascontiguousarray(table.transpose(order)), np.array([16, 4, 1]).take(order)
        totals = np.zeros((4 * rolled_table.shape[0], 4 * rolled_table.shape[1]), np.int32)
        rolled_points = mesh.vertices.take(order, axis=1)
        scanlines.record_scanline_crossings(
            rolled_points, mesh.triangles, rolled_table, strides, steps, totals
        )
        axis_votes = np.zeros(rolled_table.shape, np.int16)
        scanlines.accumulate_winding_votes(rolled_table, strides, steps, totals, votes, axis_votes)
        empty_votes += axis_votes.transpose(np.argsort(order))
    table[np.abs(empty_votes) > len(axis_orders)] = INSIDE_BRICK
    moments, closest_keys = np.empty((len(values), 10), np.float32), np.empty(len(values), np.int64)
    scanlines.apply_distance_signs(
        values, votes, len(axis_orders), band / get_quantization_scale(values.dtype), moments, closest_keys
    )
    return moments, closest_keys


def _sum_brick_moments(moments: Floats, brick_origins: Floats, table: Ints) -> tuple[float, Floats, Floats]:
    """Return the volume, the centroid and the second moments about the centroid, in cells."""
    inside_centers = (
        4.0 * np.column_stack(np.unravel_index(np.flatnonzero(table == INSIDE_BRICK), table.shape)) + 1.5
    )
    volumes, first_moments = moments[:, 0].astype(float), moments[:, 1:4].astype(float)
    volume = float(volumes.sum() + 64 * len(inside_centers))
    if volume <= 0:
        return 0.0, brick_origins.mean(axis=0), np.zeros((3, 3))
    center = (
        np.einsum("n,ni", volumes, brick_origins)
        + first_moments.sum(axis=0)
        + 64 * inside_centers.sum(axis=0)
    ) / volume
    inside_centers, brick_origins = inside_centers - center, brick_origins - center
    second_moments = np.zeros((3, 3))
    local_moments = np.einsum("ni->i", moments[:, 4:], dtype=float)
    second_moments[_SECOND_MOMENT_INDICES] = second_moments[_SECOND_MOMENT_INDICES[::-1]] = local_moments
    cross_terms = brick_origins.T @ first_moments
    stored_terms = (brick_origins.T * volumes) @ brick_origins + cross_terms + cross_terms.T
    second_moments += stored_terms + 64 * inside_centers.T @ inside_centers
    return volume, center, second_moments + np.eye(3) * (80 * len(inside_centers) + volume / 12)


def _compute_far_field(
    closest_keys: Ints, brick_origins: Floats, spacing: int, node_counts: tuple[int, ...]
) -> Ints:
    """Return the nearest surface sample for each node of the coarse grid."""
    distances = closest_keys >> 6  # in 64ths of a cell
    surface_bricks = np.flatnonzero(distances <= max(56, int(distances.min())))
    sample_indices = closest_keys[surface_bricks] & 63
    local_samples = np.column_stack([sample_indices >> 4, sample_indices >> 2 & 3, sample_indices & 3])
    seeds = brick_origins[surface_bricks] + local_samples
    seed_indices = np.zeros(node_counts, np.int32)
    scanlines.propagate_nearest_seeds(seeds, spacing, seed_indices)
    compact_seeds: Ints = seeds.astype(np.int32 if max(node_counts) * spacing > 32_000 else np.int16)
    return compact_seeds.take(seed_indices, axis=0)
