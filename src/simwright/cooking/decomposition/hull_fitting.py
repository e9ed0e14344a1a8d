"""Fit the output hull to a group of merged parts."""

import numpy as np

from simwright.arrays import Floats
from simwright.cooking.decomposition.approximate_hull import ApproximateHull, compute_approximate_hull
from simwright.cooking.decomposition.quickhull import MAX_VERTEX_COUNT
from simwright.cooking.thicken import compute_principal_axes
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_aabb, compute_area_vectors

_THIN_ASPECT_RATIO = 0.005
_ZERO_THICKNESS_DIAGONALS = 5e-7
_MIN_LOST_VOLUME_FRACTION = 0.01  # a smaller loss is not compensated
_MEAN_HEIGHT_FRACTION = 0.75  # a curved surface's mean height above a face, over its maximum


def fit_output_hull(points: Floats, max_vertices: int, shrink_wrap: bool) -> tuple[Mesh, float]:
    """Return a hull of `points` with at most `max_vertices`, and its volume. `shrink_wrap` may lose some."""
    stretch = compute_conditioning_matrix(points, 1.0)
    hull = _compute_limited_hull(points @ stretch, max_vertices, shrink_wrap)
    return Mesh(hull.vertices @ np.linalg.inv(stretch), hull.triangles), hull.volume / np.linalg.det(stretch)


def compute_conditioning_matrix(points: Floats, aspect_ratio: float = _THIN_ASPECT_RATIO) -> Floats:
    """Return a matrix that stretches a very thin point set to `aspect_ratio`. It preserves convexity.

    Quickhull's snapping grid would otherwise flatten the points.
    """
    axes = compute_principal_axes(points)
    obb_min, obb_max = compute_aabb(points @ axes.T)
    size = obb_max - obb_min
    if not _ZERO_THICKNESS_DIAGONALS < size.min() < _THIN_ASPECT_RATIO * size.max():
        return np.eye(3)
    return np.asarray(axes.T * np.maximum(aspect_ratio * size.max() / size, 1) @ axes)


def _compute_limited_hull(points: Floats, max_vertices: int, shrink_wrap: bool) -> ApproximateHull:
    full_hull = compute_approximate_hull(points, MAX_VERTEX_COUNT)
    if len(full_hull.vertices) <= max_vertices:
        return full_hull
    hull = compute_approximate_hull(full_hull.vertices, max_vertices)
    return hull if shrink_wrap else _inflate_hull(hull, full_hull)


def _inflate_hull(hull: ApproximateHull, full_hull: ApproximateHull) -> ApproximateHull:
    """Move each face out to the mean height of what it cut off `full_hull`. Flat sides do not move."""
    normals = hull.planes[:3].T
    gaps = (full_hull.vertices @ hull.planes[:3]).max(axis=0) - hull.planes[3]
    areas = np.linalg.norm(compute_area_vectors(Mesh(hull.vertices, hull.triangles)), axis=1)
    lost_volume = full_hull.volume - areas @ (hull.planes[3] - normals @ hull.vertices.mean(axis=0)) / 3
    if lost_volume < _MIN_LOST_VOLUME_FRACTION * full_hull.volume:
        return hull
    face_offsets = gaps * min(lost_volume / (gaps @ areas), _MEAN_HEIGHT_FRACTION)
    weights = areas * np.where(gaps < 0.01 * gaps.max(), 1000, 1)
    incidence = np.zeros((len(hull.vertices), len(areas)))
    incidence[hull.triangles.T, np.arange(len(areas))] = 1
    stiffness = np.einsum("vf,fi,fj->vij", incidence * weights, normals, normals)
    stiffness += 0.02 * (incidence @ areas)[:, None, None] * np.eye(3)
    loads = (incidence * weights * face_offsets) @ normals
    vertex_offsets = np.linalg.solve(stiffness, (loads)[..., None])[..., 0]
    vertices = np.clip(
        hull.vertices + vertex_offsets, full_hull.vertices.min(axis=0), full_hull.vertices.max(axis=0)
    )
    return compute_approximate_hull(vertices, len(vertices))
