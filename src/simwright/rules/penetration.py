"""Penetration depths of a model's colliders in its initial pose: sweep and prune, then polytope expansion."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints, take_or_default
from simwright.geometry import Pose, normalize_vectors
from simwright.model.collider_masks import compute_solid_collider_mask
from simwright.model.pair_filter import PairFilter
from simwright.pipeline import Pipeline
from simwright.rules.measurements import AabbArray, get_collider_aabbs

_CONTACT_TOLERANCE_METERS = 1e-3  # the penetration that counts as contact; for a small link, 1% of its size
_MAX_EXPANSION_COUNT = 64


class _ConvexPieces(NamedTuple):
    """The vertices and AABB of each convex piece of one collider, in world space."""

    vertices: list[Floats]
    aabbs: AabbArray


def find_penetrations(
    asset: Pipeline, collider_mask: Bools, is_pair_checked: Callable[[int, Ints], Bools]
) -> dict[tuple[str, str], float]:
    """Return the penetration depths in metres, by sorted pair of body paths or static collider paths.

    Only colliders in `collider_mask` are tested. `is_pair_checked(row, other_rows)` selects their pairs.
    """
    model, colliders = asset.model, asset.model.colliders
    collider_mask = collider_mask & compute_solid_collider_mask(model)
    if not collider_mask.any():
        return {}
    aabbs, get_pieces = get_collider_aabbs(asset), _create_piece_cache(asset)
    bodies, sizes = colliders.body, aabbs.diagonal_length
    paths = np.where(bodies >= 0, take_or_default(model.bodies.path, bodies, ""), colliders.path)
    pair_filter = PairFilter(model)
    depths: dict[tuple[str, str], float] = {}
    for row, candidates in _sweep_aabbs(aabbs, collider_mask):
        is_checked = is_pair_checked(row, candidates) & (bodies[candidates] != bodies[row])
        for other_row in candidates[is_checked].tolist():
            if pair_filter.is_jointed(row, other_row) or not pair_filter.is_allowed(row, other_row):
                continue
            tolerance = min(_CONTACT_TOLERANCE_METERS, 0.01 * float(sizes[[row, other_row]].min()))
            depth = _compute_max_depth(get_pieces(row), get_pieces(other_row), tolerance)
            pair = min(paths[[row, other_row]]), max(paths[[row, other_row]])
            if depth > max(tolerance, depths.get(pair, 0)):
                depths[pair] = depth
    return depths


def _create_piece_cache(asset: Pipeline) -> Callable[[int], _ConvexPieces]:
    from simwright.shapes.collider_geometry import create_collider_meshes

    poses = asset.model.compute_collider_poses()

    @cache
    def get_pieces(row: int) -> _ConvexPieces:
        pose = Pose(poses.position[row], poses.orientation[row])
        meshes = create_collider_meshes(asset.model, asset.shapes, row, prefer_hulls=True)
        vertices = [pose.transform_points(mesh.vertices) for mesh in meshes]
        aabb_min = np.array([points.min(axis=0) for points in vertices])
        aabb_max = np.array([points.max(axis=0) for points in vertices])
        return _ConvexPieces(vertices, AabbArray(aabb_min, aabb_max))

    return get_pieces


def _find_overlapping_aabbs(aabbs: AabbArray, index: int, others: AabbArray, tolerance: float) -> Ints:
    """Return the indices of `others` that overlap AABB `index` by more than `tolerance` on every axis."""
    overlap_min = np.maximum(others.aabb_min, aabbs.aabb_min[index])
    overlap_max = np.minimum(others.aabb_max, aabbs.aabb_max[index])
    return np.flatnonzero((overlap_max - overlap_min > tolerance).all(axis=1))


def _sweep_aabbs(aabbs: AabbArray, mask: Bools) -> Iterator[tuple[int, Ints]]:
    """Yield each row in `mask` with the rows that it overlaps, each pair once, sweeping the longest axis."""
    rows = np.flatnonzero(mask & np.isfinite(aabbs.diagonal_length))
    axis = int(np.ptp(aabbs.aabb_min[rows], axis=0).argmax()) if len(rows) else 0
    rows = rows[aabbs.aabb_min[rows, axis].argsort()]
    aabb_min, aabb_max = aabbs.aabb_min[rows], aabbs.aabb_max[rows]
    for start, stop in enumerate(np.searchsorted(aabb_min[:, axis], aabb_max[:, axis]).tolist(), 1):
        row, candidates = rows[start - 1], AabbArray(aabb_min[start:stop], aabb_max[start:stop])
        yield row, rows[start + _find_overlapping_aabbs(aabbs, row, candidates, 0)]


def _compute_max_depth(first: _ConvexPieces, second: _ConvexPieces, tolerance: float) -> float:
    depths = (
        compute_penetration_depth(vertices, second.vertices[other_index], tolerance)
        for index, vertices in enumerate(first.vertices)
        for other_index in _find_overlapping_aabbs(first.aabbs, index, second.aabbs, tolerance)
    )
    return max(depths, default=0.0)


def compute_penetration_depth(first: Floats, second: Floats, tolerance: float = 0.0) -> float:
    """Return the shortest translation that separates two point sets' hulls, or 0 if at most `tolerance`.

    As in EPA, a polytope expands inside the Minkowski difference until its face nearest the origin lies on
    the boundary.
    """
    from scipy.spatial import ConvexHull

    neighbour_offsets = np.delete(np.indices((3, 3, 3)).reshape(3, -1).T - 1.0, 13, axis=0)
    directions = normalize_vectors(neighbour_offsets)
    vertices, depth = np.zeros((0, 3)), np.inf
    for _ in range(_MAX_EXPANSION_COUNT):
        first_supports = first[(first @ directions.T).argmax(axis=0)]
        supports = first_supports - second[(second @ directions.T).argmin(axis=0)]
        depth = min(depth, np.einsum("ij,ij->i", supports, directions).min())
        if depth <= tolerance:
            return 0.0
        vertices = np.vstack([vertices, supports])
        planes = ConvexHull(vertices, qhull_options="QJ").equations
        if -planes[:, 3].max() >= 0.999 * depth:
            break
        directions = planes[np.argsort(-planes[:, 3])[:8], :3]
    return float(depth)
