"""Approximate a mesh by a union of spheres.

Spheres are selected greedily from seeds inside the voxelized solid. Their centres and radii are then
optimized together, to minimize both the uncovered volume and the volume outside the solid.
"""

import heapq

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from simwright.arrays import Bools, Floats
from simwright.cooking.kernels.solid_mesh import SolidMesh, create_solid_mesh
from simwright.cooking.kernels.sphere_coverage import accumulate_coverage_gradients, compute_coverage_gain
from simwright.cooking.sdf_cooker import compute_distance_field
from simwright.cooking.sdf_field import DistanceField
from simwright.cooking.validation import validate_range
from simwright.errors import create_unknown_name_error
from simwright.meshes.mesh_types import Spheres
from simwright.meshes.triangle_mesh import compute_aabb

FILL_MODES = ("flood", "raycast", "surface")
_EXCESS_TO_UNCOVERED_RATIO = 1.5  # the target balance of the two volume errors
_ROUND_COUNT = 3
_OPTIMIZER_STEP_COUNT = 16
_MIN_RADIUS_VOXELS = 0.6  # a lower bound during optimization
_MAX_VOXEL_COUNT = 20_000_000


def sphere_fill(
    points: ArrayLike,
    triangles: ArrayLike,
    *,
    max_spheres: int = 128,
    seed_count: int = 1000,
    voxel_resolution: int = 50_000,
    fill_mode: str = "flood",
) -> Spheres:
    """Compute overlapping spheres whose union approximates the mesh, largest first.

    Args:
        points: The (n, 3) points, in any length unit. The result is in the same unit.
        triangles: The (m, 3) point indices. Parts may overlap, and holes in the surface are bridged.
        max_spheres: The maximum sphere count. A spherical mesh gives one.
        seed_count: The number of candidate centres tried in each of three rounds.
        voxel_resolution: The approximate voxel count in and near the solid. It sets the smallest feature.
        fill_mode: The region to fill. "flood" is everything unreachable from outside, "raycast" is the
            solid without its sealed cavities, and "surface" is a shell about two voxels thick.
    """
    max_spheres = int(validate_range("max_spheres", max_spheres, 1, 100_000))
    seed_count = int(validate_range("seed_count", seed_count, 1, 100_000))
    if fill_mode not in FILL_MODES:
        raise create_unknown_name_error("fill mode", fill_mode, FILL_MODES)
    solid = create_solid_mesh(points, triangles)
    field = _compute_coarse_field(solid, validate_range("voxel_resolution", voxel_resolution, 1))
    spheres = _pack_spheres(_compute_occupancy(field, fill_mode), max_spheres, seed_count)
    spheres = spheres[np.argsort(-spheres[:, 3], kind="stable")]
    return Spheres(field.origin + spheres[:, :3] * field.cell, spheres[:, 3] * field.cell)


def _compute_coarse_field(solid: SolidMesh, voxel_count: float) -> DistanceField:
    """Compute a coarse SDF, with a margin into which the spheres may protrude."""
    size = 2 * compute_aabb(solid.points)[1]
    margin = min(0.08, float(np.median(size)) / 2)
    grid_volume = float((size + 2 * margin).prod())
    cell_volume = max(3 * solid.volume / voxel_count, grid_volume / min(8 * voxel_count, _MAX_VOXEL_COUNT))
    cell_size = cell_volume ** (1 / 3)
    resolution = int(np.clip(size.max() / cell_size, 8, 2048))
    return compute_distance_field(
        solid, resolution, subgrid_spacing=resolution, bits=16, narrow_band=0, margin=margin
    )


def _compute_occupancy(field: DistanceField, fill_mode: str) -> Floats:
    """Return the fraction of each voxel to fill, from 0 to 1."""
    distances = field.grid() / np.float32(field.cell)
    if fill_mode == "surface" or distances.min() > -0.25:  # too thin to have an inside
        distances = np.abs(distances) - 1
    occupancy = np.clip(0.5 - distances, 0, 1)
    if fill_mode == "flood":
        empty_labels, label_count = ndimage.label(distances > 0)
        if label_count > 1:
            sealed_mask = (empty_labels > 0) & (empty_labels != empty_labels[0, 0, 0])
            occupancy[ndimage.binary_dilation(sealed_mask)] = 1
    return np.asarray(occupancy)


def _pack_spheres(occupancy: Floats, max_spheres: int, seed_count: int) -> Floats:
    """Return rows of centre and radius, in voxels. Each round replaces the spheres of lowest gain."""
    spheres: Floats = np.empty((0, 4))
    penalty = 0.5
    depths = _compute_depths(occupancy >= min(0.5, float(occupancy.max()) / 2))
    min_gain = max(2e-4 * min(128 / max_spheres, 1) * float(occupancy.sum()), 0.1)
    generator = np.random.default_rng(0)
    for _ in range(_ROUND_COUNT):
        voxel_gains = occupancy * np.float32(1 + penalty) - np.float32(penalty)
        spheres = _prune_spheres(spheres, voxel_gains, min_gain, max_spheres * 17 // 20 + 1)
        coverage = _rasterize_spheres(spheres, voxel_gains)
        seeds = _sample_seed_spheres(depths * (coverage < 0.5), seed_count, generator)
        min_first_gain = min_gain if len(spheres) else -np.inf
        free_count = max_spheres - len(spheres)
        new_spheres = _select_spheres(seeds, voxel_gains, coverage, free_count, min_first_gain, min_gain)
        spheres, penalty = _optimize_spheres(np.concatenate([spheres, new_spheres]), occupancy, penalty)
    return spheres


def _compute_depths(inside_mask: Bools) -> Floats:
    """Return each voxel's distance to the nearest outside voxel."""
    box = tuple(slice(max(axis.min() - 1, 0), axis.max() + 2) for axis in inside_mask.nonzero())
    depths = np.zeros(inside_mask.shape, np.float32)
    depths[box] = ndimage.distance_transform_edt(inside_mask[box])
    return depths


def _sample_seed_spheres(depths: Floats, count: int, generator: np.random.Generator) -> Floats:
    """Sample spheres that extend just past the surface: the deepest, and others weighted by depth."""
    voxel_indices = np.flatnonzero(depths)
    if not len(voxel_indices):
        return np.empty((0, 4))
    voxel_depths = depths.ravel()[voxel_indices]
    sort_keys = generator.exponential(size=len(voxel_depths)) / voxel_depths
    sort_keys[voxel_depths.argmax()] = -1
    rows = np.argsort(sort_keys, kind="stable")[:count]
    radii = voxel_depths[rows] * generator.uniform(1, 1.3, len(rows))
    return np.column_stack([*np.unravel_index(voxel_indices[rows], depths.shape), radii])


def _select_spheres(
    seeds: Floats,
    voxel_gains: Floats,
    coverage: Floats,
    max_count: int,
    min_first_gain: float,
    min_gain: float,
) -> Floats:
    """Greedily select up to `max_count` seeds, while the gain exceeds `min_first_gain`, then `min_gain`."""
    gains = [(-np.inf, index) for index in range(len(seeds))]
    selected_indices: list[int] = []
    while gains and len(selected_indices) < max_count:
        index = heapq.heappop(gains)[1]
        gain = compute_coverage_gain(seeds, index, voxel_gains, coverage, False)
        if gain <= (min_gain if selected_indices else min_first_gain):
            continue
        if gains and -gain > gains[0][0]:  # lazy greedy: gains seldom grow, so only the best is updated
            heapq.heappush(gains, (-gain, index))
        else:
            compute_coverage_gain(seeds, index, voxel_gains, coverage, True)
            selected_indices.append(index)
    return seeds[selected_indices]


def _prune_spheres(spheres: Floats, voxel_gains: Floats, min_gain: float, max_count: int) -> Floats:
    return _select_spheres(spheres, voxel_gains, np.zeros_like(voxel_gains), max_count, -np.inf, min_gain)


def _rasterize_spheres(spheres: Floats, voxel_gains: Floats) -> Floats:
    coverage = np.zeros_like(voxel_gains)
    for index in range(len(spheres)):
        compute_coverage_gain(spheres, index, voxel_gains, coverage, True)
    return coverage


def _optimize_spheres(spheres: Floats, occupancy: Floats, penalty: float) -> tuple[Floats, float]:
    """Return the spheres after gradient ascent, and the excess-volume `penalty` that balances errors."""
    steps, previous_gradient = np.full(spheres.shape, 0.2), np.zeros(spheres.shape)
    max_indices, volume = np.array(occupancy.shape) - 1, float(occupancy.sum())
    for _ in range(_OPTIMIZER_STEP_COUNT):
        voxel_gains = occupancy * np.float32(1 + penalty) - np.float32(penalty)
        coverage, gradient = _rasterize_spheres(spheres, voxel_gains), np.zeros(spheres.shape)
        accumulate_coverage_gradients(spheres, voxel_gains, coverage, gradient)
        step_factors = np.where(gradient * previous_gradient < 0, 0.5, 1.2)
        steps = np.minimum(steps * step_factors, 0.25 * spheres[:, 3:])
        spheres, previous_gradient = spheres + steps * np.sign(gradient), gradient
        centers = spheres[:, :3] = np.clip(spheres[:, :3], 1, max_indices - 1)
        max_radii = np.minimum(centers, max_indices - centers).min(axis=1)
        spheres[:, 3] = np.clip(spheres[:, 3], _MIN_RADIUS_VOXELS, max_radii)
        intersection, union = float(np.minimum(coverage, occupancy).sum()), float(coverage.sum())
        uncovered, excess = _EXCESS_TO_UNCOVERED_RATIO * (1 - intersection / volume), 1 - intersection / union
        penalty_factor = np.exp(0.5 * (excess - uncovered) / (excess + uncovered + 0.01))
        penalty = min(max(penalty * penalty_factor, 0.05), 1.0)
    return spheres, penalty
