"""Approximate convex decomposition, without voxelization.

Space is split recursively into convex cells, each along the best of a set of candidate planes. A part is the
intersection of the solid with a cell, so parts are exact and disjoint. More parts than `max_hulls` are
created, and the pairs with the lowest merge cost are then merged.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import count, repeat

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Floats
from simwright.cooking.decomposition.hull_error import (
    compute_omitted_distance,
    find_max_gap,
    is_merge_within_tolerance,
)
from simwright.cooking.decomposition.hull_fitting import compute_conditioning_matrix, fit_output_hull
from simwright.cooking.decomposition.merging import merge_hulls
from simwright.cooking.decomposition.parts import DecompositionPart, create_root_part, split_part
from simwright.cooking.decomposition.quickhull import MAX_VERTEX_COUNT
from simwright.cooking.decomposition.split_kernels import PROBE_LENGTH_COLUMN
from simwright.cooking.decomposition.split_planes import (
    compute_bisecting_plane,
    find_candidate_planes,
    find_gap_planes,
)
from simwright.cooking.kernels.jit import MAX_KERNEL_THREAD_COUNT
from simwright.cooking.kernels.solid_mesh import SolidMesh, create_solid_mesh
from simwright.cooking.validation import validate_range
from simwright.meshes.mesh_types import Hull, Mesh
from simwright.threads import map_parallel

# so that the usual 10% keeps the volume within 5%, if max_hulls allows
_CONCAVITY_FRACTION_PER_PERCENT = 0.0025
_EXTRA_PART_COUNT = 20  # parts created beyond 1.25 times max_hulls
_DEEP_CONCAVITY_DIAGONALS = 0.003  # the mean concavity depth from which all extra parts are created
_SPLIT_ERROR_FRACTION = 0.3  # of the largest error: parts above it are split in the same level
_MIN_PARALLEL_TRIANGLE_COUNT = 1500  # per part, from which threads are faster
_CLEARANCE_FRACTION = 0.8  # of the tolerance, between a surface and a split plane tangent to it
_TOLERANCE_SAFETY_FACTOR = 0.95  # samples miss the exact maximum error
_MIN_RELAXED_TOLERANCE_DIAGONALS = 5e-4  # the lowest starting value when the tolerance is relaxed
# Near a hole, the solid ends far from any triangle, so a hull that reached its end could meet no tolerance.
_TOLERANCE_MIN_WINDING = 0.8
_MAX_PARTS_PER_HULL = 3  # merging seldom divides the part count by more
_RELAXATION_FACTOR = 1.3
_MAX_MERGE_COST_FRACTION = 1 / 8  # of the allowed concavity volume


def convex_decomposition(
    points: ArrayLike,
    triangles: ArrayLike,
    *,
    max_hulls: int = 32,
    max_vertices: int = 64,
    error_percentage: float = 1.0,
    voxel_resolution: int = 500_000,
    min_thickness: float = 0.001,
    shrink_wrap: bool = False,
    tolerance: float | None = None,
) -> list[Hull]:
    """Compute convex hulls that together fill the mesh and preserve its cavities, largest first.

    Args:
        points: The (n, 3) points, in any length unit. The result is in the same unit.
        triangles: The (m, 3) point indices. Parts may overlap, and holes in the surface are bridged.
            A surface too open to enclose a volume, like a tray, is treated as a thin wall. So is one
            with a wide opening and inward normals, like the lining of a bin.
        max_hulls: The maximum hull count. A convex mesh gives one.
        max_vertices: The maximum vertex count of a hull, at least 8.
        error_percentage: The stopping criterion, in percent. Fewer than `max_hulls` are created if they
            add less than a quarter of this percentage to the mesh's volume.
        voxel_resolution: A voxel count that sets the smallest feature. A concavity smaller than the
            volume of the mesh's AABB divided by this is filled.
        min_thickness: The thickness given to a flat mesh or a thin wall, in the unit of `points`.
        shrink_wrap: Keep every vertex on or inside the mesh. Otherwise a rounded hull that loses volume
            to `max_vertices` is inflated to compensate.
        tolerance: A distance in the unit of `points`. If given, create the fewest hulls, up to
            `max_hulls`, that stay within about this distance of the surface. It replaces
            `error_percentage` and `voxel_resolution`, and implies `shrink_wrap`.
    """
    limits = max_hulls, max_vertices, error_percentage, voxel_resolution
    return _decompose(points, triangles, *limits, min_thickness, shrink_wrap, tolerance, is_strict=False)


def decompose_within_tolerance(
    mesh: Mesh, tolerance: float, max_hulls: int, min_thickness: float
) -> list[Hull]:
    """Return the hulls of `convex_decomposition`, or none if `tolerance` takes more than `max_hulls`."""
    limits = max_hulls, 64, 0.0, 1
    return _decompose(mesh.vertices, mesh.triangles, *limits, min_thickness, True, tolerance, is_strict=True)


def _decompose(
    points: ArrayLike,
    triangles: ArrayLike,
    max_hulls: int,
    max_vertices: int,
    error_percentage: float,
    voxel_resolution: int,
    min_thickness: float,
    shrink_wrap: bool,
    tolerance: float | None,
    is_strict: bool,
) -> list[Hull]:
    max_hulls = int(validate_range("max_hulls", max_hulls, 1, 2048))
    max_vertices = int(min(validate_range("max_vertices", max_vertices, 8), MAX_VERTEX_COUNT))
    error_percent = validate_range("error_percentage", error_percentage, 0, 100)
    voxel_count = validate_range("voxel_resolution", voxel_resolution, 1)
    solid = create_solid_mesh(points, triangles, min_thickness)
    to_mesh_space: Callable[[Floats], Floats] = solid.to_mesh_space
    if (stretch := compute_conditioning_matrix(solid.points)).trace() > 3:
        solid, to_mesh_space = _stretch_solid(solid, stretch)
    root = create_root_part(solid, 0.5 if tolerance is None else _TOLERANCE_MIN_WINDING)
    if max_hulls == 1:
        parts, groups = [root], [[0]]
    elif tolerance is None:
        volume = min(max(solid.volume, 0.01 * root.hull.volume), root.hull.volume)
        voxel_volume = float(np.ptp(root.hull.vertices, axis=0).prod()) / voxel_count
        max_concavity = _CONCAVITY_FRACTION_PER_PERCENT * error_percent * volume
        parts, groups = _decompose_by_volume(solid, root, max_hulls, max_concavity, voxel_volume)
    else:
        max_error = _TOLERANCE_SAFETY_FACTOR * validate_range("tolerance", tolerance, 0) / solid.scale
        parts, groups = _decompose_by_distance(solid, root, max_hulls, max_vertices, max_error, is_strict)
        shrink_wrap = True
    point_sets = (np.concatenate([parts[index].points for index in group]) for group in groups)
    fit_hull = partial(fit_output_hull, max_vertices=max_vertices, shrink_wrap=shrink_wrap)
    hulls = map_parallel(fit_hull, point_sets, MAX_KERNEL_THREAD_COUNT)
    hulls.sort(key=lambda hull_and_volume: -hull_and_volume[1])
    return [Hull(to_mesh_space(hull.vertices), hull.triangles) for hull, _ in hulls]


def _stretch_solid(solid: SolidMesh, stretch: Floats) -> tuple[SolidMesh, Callable[[Floats], Floats]]:
    """Return the solid stretched about its centre, and the transform from it back to the mesh's space."""
    stretched = SolidMesh(Mesh(solid.points @ stretch * solid.scale, solid.triangles))
    return stretched, lambda points: stretched.to_mesh_space(points) @ np.linalg.inv(stretch) + solid.center


type GroupedParts = tuple[list[DecompositionPart], list[list[int]]]


def _decompose_by_volume(
    solid: SolidMesh, root: DecompositionPart, max_hulls: int, max_concavity: float, voxel_volume: float
) -> GroupedParts:
    """Split and merge parts so that their hulls add at most `max_concavity` to the solid's volume."""

    def split(part: DecompositionPart) -> list[DecompositionPart]:
        return split_part(part, find_candidate_planes(part.probe_rays, part.hull.vertices))

    error_threshold = max(max_concavity / max(max_hulls, 32), voxel_volume)
    parts = _split_parts([root], max_hulls, split, lambda part: part.concavity_volume, error_threshold)
    mean_depth = sum(part.concavity_volume for part in parts) / solid.area
    extra_fraction = min(mean_depth / _DEEP_CONCAVITY_DIAGONALS, 1)
    max_part_count = max_hulls + int(extra_fraction * (_EXTRA_PART_COUNT + max_hulls // 4))
    parts = _split_parts(parts, max_part_count, split, lambda part: part.concavity_volume, error_threshold)
    remaining_concavity = max_concavity - sum(part.concavity_volume for part in parts)

    def accept_merge(cost: float, *_: Floats) -> bool:
        nonlocal remaining_concavity
        max_cost = min(remaining_concavity, _MAX_MERGE_COST_FRACTION * max_concavity)
        is_accepted = cost <= max(voxel_volume, max_cost)
        remaining_concavity -= cost * is_accepted
        return is_accepted

    return parts, merge_hulls([part.hull for part in parts], max_hulls, accept_merge, repeat(lambda *_: True))


def _decompose_by_distance(
    solid: SolidMesh,
    root: DecompositionPart,
    max_hulls: int,
    max_vertices: int,
    max_error: float,
    is_strict: bool,
) -> GroupedParts:
    """Split and merge parts so that their hulls stay within `max_error` of the solid.

    If `max_hulls` is too low for that, return no groups if `is_strict`, and otherwise exceed `max_error`.
    """
    clearance = _CLEARANCE_FRACTION * max_error
    find_gap = cache(lambda part: find_max_gap(solid, part.hull, max_error))

    def compute_error(part: DecompositionPart) -> float:
        return max(find_gap(part).distance, compute_omitted_distance(part.hull, max_vertices))

    def split(part: DecompositionPart) -> list[DecompositionPart]:
        gap, point = find_gap(part)
        if gap <= max_error:  # the error comes from the limit of max_vertices
            return split_part(part, compute_bisecting_plane(part.hull.vertices))
        part.probe_rays = part.probe_rays[part.probe_rays[:, PROBE_LENGTH_COLUMN] > max_error]
        planes = find_candidate_planes(part.probe_rays, part.hull.vertices, clearance)
        closest_point = solid.bvh.find_closest_points(point[None])[0]
        return split_part(
            part, np.concatenate([planes, find_gap_planes(point, closest_point, part.hull, clearance)])
        )

    max_part_count = _MAX_PARTS_PER_HULL * max_hulls + _EXTRA_PART_COUNT
    parts = _split_parts([root], max_part_count, split, compute_error, max_error)
    if is_strict and len(parts) >= max_part_count:
        return parts, []
    # The tolerance is relaxed in steps, so that the maximum error stays small.
    steps = () if is_strict else count(1)
    relaxed_errors = (
        max(max_error, _MIN_RELAXED_TOLERANCE_DIAGONALS) * _RELAXATION_FACTOR**step for step in steps
    )
    is_within = partial(is_merge_within_tolerance, solid, max_vertices)
    relaxed_predicates = (partial(is_within, relaxed_error) for relaxed_error in relaxed_errors)
    groups = merge_hulls(
        [part.hull for part in parts], max_hulls, partial(is_within, max_error), relaxed_predicates
    )
    return parts, groups if len(groups) <= max_hulls else []


def _split_parts(
    parts: list[DecompositionPart],
    max_part_count: int,
    split: Callable[[DecompositionPart], list[DecompositionPart]],
    compute_error: Callable[[DecompositionPart], float],
    error_threshold: float,
) -> list[DecompositionPart]:
    """Split, level by level, the parts whose error exceeds `error_threshold` and is near the largest."""

    def split_and_score(part: DecompositionPart) -> list[tuple[float, DecompositionPart]]:
        return [(compute_error(half), half) for half in split(part)] or [(0.0, part)]

    level = [(compute_error(part), part) for part in parts]
    while len(level) < max_part_count:
        errors = np.array([error for error, _ in level])
        if errors.max() <= error_threshold:
            break
        split_mask = errors > max(error_threshold, _SPLIT_ERROR_FRACTION * errors.max())
        split_count = min(np.count_nonzero(split_mask), max_part_count - len(level))
        order = np.argsort(-errors, kind="stable")
        parts = [level[index][1] for index in order[:split_count]]
        is_parallel = sum(len(part.triangles) for part in parts) > _MIN_PARALLEL_TRIANGLE_COUNT * len(parts)
        results = map_parallel(split_and_score, parts, MAX_KERNEL_THREAD_COUNT if is_parallel else 1)
        halves = [half for result in results for half in result]
        level = [level[index] for index in order[split_count:]] + halves
    return [part for _, part in level]
