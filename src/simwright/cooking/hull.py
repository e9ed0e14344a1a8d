"""Convex hulls with a vertex limit.

Qhull receives at most a few hundred points. Starting from the support points in fixed directions, each
iteration finds the farthest point above every face, and adds those that gain the most volume.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Floats, Ints
from simwright.cooking.thicken import DEFAULT_MIN_THICKNESS, thicken_points
from simwright.errors import InputError
from simwright.meshes.mesh_types import Hull, Mesh
from simwright.meshes.primitives import CUBE_CORNERS
from simwright.meshes.triangle_mesh import compute_area_vectors, cross

_COPLANAR_FRACTION = 2e-6  # of the hull's size: a point no higher than this above a face is on it
_PREFILTER_POINT_COUNT = 6000  # above this, the outermost point per direction is tried first
_DIRECTION_BIN_COUNT = 24  # along each edge of a cube
_BATCH_ELEMENT_COUNT = 1 << 19  # dot products computed at a time
_SEED_DIRECTIONS = (
    np.vstack([CUBE_CORNERS, *(np.roll(CUBE_CORNERS[::2] * (1.6, 0.6, 0), k, axis=1) for k in range(3))])
    + 0.013
)


def convex_hull(
    points: ArrayLike,
    triangles: ArrayLike | None = None,
    *,
    max_vertices: int = 64,
    min_thickness: float = DEFAULT_MIN_THICKNESS,
) -> Hull:
    """Compute the convex hull of all the points, whether or not a triangle uses them.

    Args:
        points: The (n, 3) points, in any length unit. The result is in the same unit.
        triangles: The (m, 3) point indices. They only help to detect a flat mesh.
        max_vertices: The maximum vertex count, at least 8. The vertices kept preserve most of the volume,
            and the full extent along the three axes.
        min_thickness: The thickness given to flat input, in the unit of `points`.
    """
    if not max_vertices >= 8:
        raise InputError(f"max_vertices must be at least 8, not {max_vertices}")
    vertices = thicken_points(points, triangles, min_thickness)
    columns = np.ascontiguousarray(vertices.T)
    extreme_indices = np.concatenate([columns.argmin(axis=1), columns.argmax(axis=1)])
    whitened_points = _whiten_points(columns, extreme_indices)
    point_indices, qhull = _grow_hull(whitened_points, extreme_indices, int(min(max_vertices, len(vertices))))
    vertex_indices, triangles = np.unique(point_indices[qhull.simplices], return_inverse=True)
    triangles = triangles.reshape(-1, 3)
    area_vectors = compute_area_vectors(Mesh(qhull.points, qhull.simplices))
    orientations = np.einsum("ij,ij->i", area_vectors, qhull.equations[:, :3])
    return Hull(vertices[vertex_indices], np.where(orientations[:, None] < 0, triangles[:, ::-1], triangles))


def compute_face_planes(hull: Mesh) -> tuple[Floats, Floats]:
    """Return each face's unit normal and offset. A point `p` is inside if `normals @ p <= offsets`."""
    area_vectors = compute_area_vectors(hull)
    areas = np.linalg.norm(area_vectors, axis=1)
    valid_mask = areas > 1e-12 * areas.max()
    normals = area_vectors[valid_mask] / areas[valid_mask, None]
    return normals, (normals @ hull.vertices.T).max(axis=1)


def _whiten_points(columns: Floats, extreme_indices: Ints) -> Floats:
    """Transform the (3, n) points to an isotropic covariance, which preserves the hull's vertex set."""
    for stride in (1 + columns.shape[1] // 256, 1):
        samples = np.hstack([columns[:, ::stride], columns[:, extreme_indices].repeat(4, axis=1)])
        center = samples.mean(axis=1, keepdims=True)
        samples -= center
        variances, axes = np.linalg.eigh(samples @ samples.T / samples.shape[1])
        if variances[0] > 1e-6 * variances[2]:
            break
    axes *= np.sign(np.linalg.det(axes))
    return np.asarray((axes / np.sqrt(np.maximum(variances, 1e-15 * variances[2]))).T @ (columns - center))


def _grow_hull(points: Floats, extreme_indices: Ints, max_vertices: int) -> tuple[Ints, Any]:
    """Return the indices of the selected (3, n) points, and their `scipy.spatial.ConvexHull`."""
    all_indices = np.arange(points.shape[1])
    if len(all_indices) <= 4 * max_vertices:
        qhull = _run_qhull(points)
        if len(qhull.vertices) <= max_vertices:
            return all_indices, qhull
    float32_points = points.astype(np.float32)
    needs_prefilter = len(all_indices) > _PREFILTER_POINT_COUNT
    pools = [_find_outermost_points(float32_points), all_indices] if needs_prefilter else [all_indices]
    point_indices = _select_seed_points(points, float32_points, pools[0], extreme_indices, max_vertices)
    qhull = _run_qhull(points[:, point_indices])
    for pool in pools:
        candidates = float32_points.take(pool, axis=1)
        for _ in range(64):
            vertex_indices = point_indices[qhull.vertices]
            free_count = min(max_vertices - len(vertex_indices), max(len(vertex_indices) * 2 // 3, 2))
            if free_count <= 0 or not len(
                new_indices := pool[_select_best_points(candidates, qhull, free_count)]
            ):
                break
            point_indices = np.concatenate([vertex_indices, new_indices])
            qhull = _run_qhull(points[:, point_indices])
    return point_indices, qhull


def _select_seed_points(
    points: Floats, float32_points: Floats, pool: Ints, extreme_indices: Ints, max_vertices: int
) -> Ints:
    """Return at most `max_vertices` point indices that span a volume and include `extreme_indices`."""
    directions = _SEED_DIRECTIONS[: max(max_vertices // 2 - 6, 0)]
    support_indices = _find_support_points(directions, float32_points.take(pool, axis=1))[0]
    seeds = np.unique(np.concatenate([extreme_indices, pool[support_indices]]))
    for _ in range(2):  # the extreme points span at least a line
        offsets = points[:, seeds] - points[:, seeds[:1]]
        variances, axes = np.linalg.eigh(offsets @ offsets.T)
        if variances[0] > 1e-4 * variances[2]:
            break
        heights = axes[:, 0] @ points
        seeds = np.append(seeds, np.abs(heights - heights[seeds[0]]).argmax())
    return seeds


def _select_best_points(points: Floats, qhull: Any, max_count: int) -> Ints:
    """Return the indices of up to `max_count` points outside the hull that add the most volume."""
    support_indices, heights = _find_support_points(qhull.equations[:, :3], points)
    heights += qhull.equations[:, 3]
    a, b, c = qhull.points.take(qhull.simplices.T, axis=0)
    areas = np.abs(np.einsum("ij,ij->i", cross(b - a, c - a), qhull.equations[:, :3]))
    above_mask = heights > _COPLANAR_FRACTION * np.abs(qhull.points).max()
    candidate_indices = np.unique(support_indices[above_mask])
    # A point's gain is the volume of the pyramids on all the faces visible from it.
    face_heights = qhull.equations[:, :3] @ points[:, candidate_indices] + qhull.equations[:, 3:]
    pyramid_volumes = np.maximum(face_heights, 0) * areas[:, None]
    gains = pyramid_volumes.sum(axis=0)
    order = np.argsort(-gains, kind="stable")
    if len(candidate_indices) > max_count:  # two points over the same faces add little more than one
        pyramid_volumes = pyramid_volumes[:, order].astype(np.float32)
        shared_volumes = pyramid_volumes.T @ (pyramid_volumes > 0).astype(np.float32)
        overlap = np.tril(shared_volumes, -1).max(axis=1)
        order = order[np.argsort(0.9 * overlap - gains[order], kind="stable")]
    return np.asarray(candidate_indices[order[:max_count]])


def _find_support_points(directions: Floats, points: Floats) -> tuple[Ints, Floats]:
    """Return the index and the height of the support point in each direction."""
    support_indices = np.empty(len(directions), np.int64)
    batch_size = max(_BATCH_ELEMENT_COUNT // points.shape[1], 1)
    for start in range(0, len(directions), batch_size):
        batch = slice(start, start + batch_size)
        support_indices[batch] = (directions[batch].astype(np.float32) @ points).argmax(axis=1)
    return support_indices, np.einsum("ij,ji->i", directions, points[:, support_indices])


def _find_outermost_points(points: Floats) -> Ints:
    """Return the index of the point farthest from the origin in each of some thousands of direction bins."""
    x, y, z = points
    squared_norms = x * x + y * y + z * z
    bin_scales = np.float32(_DIRECTION_BIN_COUNT / 2 - 0.01) / np.sqrt(squared_norms + np.float32(1e-30))
    i, j, k = (points * bin_scales + np.float32(_DIRECTION_BIN_COUNT / 2)).astype(np.int32)
    bins = (i * _DIRECTION_BIN_COUNT + j) * _DIRECTION_BIN_COUNT + k
    max_squared_norms = np.zeros(_DIRECTION_BIN_COUNT**3, np.float32)
    np.maximum.at(max_squared_norms, bins, squared_norms)
    return np.flatnonzero(squared_norms == max_squared_norms[bins])


def _run_qhull(points: Floats) -> Any:
    from scipy.spatial import ConvexHull, QhullError

    try:
        return ConvexHull(points.T)
    except QhullError:  # faces too nearly coplanar to merge; joggling the input avoids that
        return ConvexHull(points.T, qhull_options="QJ")
