"""Minimal bounding spheres and oriented bounding boxes (OBB) of point sets."""

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Floats
from simwright.cooking import moments
from simwright.cooking.hull import convex_hull
from simwright.cooking.thicken import thicken_points
from simwright.geometry import from_rotation_matrix, normalize_vectors
from simwright.meshes.mesh_types import Box, Hull, Spheres
from simwright.meshes.triangle_mesh import compute_aabb, compute_area_vectors, get_triangle_vertices

_MAX_HULL_VERTEX_COUNT = 255
_DEGENERATE_MOMENT_FRACTION = 0.01  # principal moments this close leave their axes undetermined
_CANDIDATE_FACE_COUNT = 16  # the largest hull faces, with which candidate boxes are aligned
_CANDIDATE_ANGLES_RADIANS = np.radians(np.arange(90))


def bounding_sphere(points: ArrayLike) -> Spheres:
    """Compute the minimal sphere that contains the points.

    Args:
        points: The (n, 3) points, in any length unit. The result is in the same unit.
    """
    vertices = thicken_points(points)
    origin = vertices[0]
    local_points = vertices - origin
    squared_norms = np.einsum("ij,ij->i", local_points, local_points)
    support_points, center, squared_radius = local_points[:1], local_points[0], 0.0
    for _ in range(100):
        squared_distances = squared_norms - 2 * (local_points @ center) + center @ center
        if squared_distances.max() <= squared_radius * (1 + 1e-9):
            break
        farthest_point = local_points[squared_distances.argmax()]
        support_points, center, squared_radius = _compute_sphere_through(farthest_point, support_points)
    radius = np.linalg.norm(local_points - center, axis=1).max()
    return Spheres((origin + center)[None], np.array([radius]))


def _compute_sphere_through(point: Floats, support_points: Floats) -> tuple[Floats, Floats, float]:
    """Compute the minimal sphere through `point` that contains `support_points`.

    Returns its own support points, its centre and its squared radius.
    """
    spheres = []
    for count in range(1, min(len(support_points), 3) + 1):
        for subset in combinations(support_points, count):
            edges = np.array(subset) - point
            offset = np.linalg.lstsq(edges, (edges**2).sum(axis=1) / 2)[0]
            squared_radius = max(((support_points - point - offset) ** 2).sum(axis=1).max(), offset @ offset)
            spheres.append((np.array([point, *subset]), point + offset, float(squared_radius)))
    return min(spheres, key=lambda sphere: sphere[2])


def bounding_box(points: ArrayLike, *, tightest: bool = False) -> Box:
    """Compute an oriented bounding box: the smallest of those rotated about a principal axis of the hull.

    Args:
        points: The (n, 3) points, in any length unit. The result is in the same unit.
        tightest: Also try boxes aligned with the coordinate axes and with the hull's largest faces.
            These are always tried if a symmetry leaves the principal axes undetermined.
    """
    vertices = thicken_points(points)
    hull = convex_hull(vertices, max_vertices=_MAX_HULL_VERTEX_COUNT)
    variances, axes = np.linalg.eigh(moments.compute_mesh_moments(hull).covariance)
    frames = [np.roll(axes.T * np.sign(np.linalg.det(axes)), k, axis=0) for k in range(3)]
    if tightest or (np.diff(variances) < _DEGENERATE_MOMENT_FRACTION * variances[1:]).any():
        frames = [np.eye(3), *_compute_face_frames(hull), *frames]
    local_points = hull.vertices - hull.vertices.mean(axis=0)
    candidates = [_minimize_box_volume(local_points, frame) for frame in frames]
    min_volume = min(volume for volume, _ in candidates)
    frame = next(frame for volume, frame in candidates if volume <= min_volume * (1 + 1e-6))
    aabb_min, aabb_max = compute_aabb((vertices - vertices[0]) @ frame.T)
    center = vertices[0] + (aabb_min + aabb_max) / 2 @ frame
    return Box(center, from_rotation_matrix(frame.T), (aabb_max - aabb_min) / 2)


def _compute_face_frames(hull: Hull) -> list[Floats]:
    """Return frames whose Z axis is the normal of a large face and whose X axis is one of its edges."""
    area_vectors = compute_area_vectors(hull)
    face_indices = np.argsort(-np.linalg.norm(area_vectors, axis=1), kind="stable")[:_CANDIDATE_FACE_COUNT]
    areas = np.linalg.norm(area_vectors[face_indices], axis=1)
    face_indices = face_indices[areas > 1e-6 * areas[0]]
    a, b, c = (corner[face_indices] for corner in get_triangle_vertices(hull))
    normals = np.tile(normalize_vectors(area_vectors[face_indices]), (3, 1))
    edges = normalize_vectors(np.vstack([b - a, c - b, a - c]))
    return list(np.stack([edges, np.cross(normals, edges), normals], axis=1))


def _minimize_box_volume(points: Floats, frame: Floats) -> tuple[float, Floats]:
    """Return the volume and axes of the smallest box among rotations of `frame` about its Z axis."""
    cosines, sines = np.cos(_CANDIDATE_ANGLES_RADIANS)[:, None], np.sin(_CANDIDATE_ANGLES_RADIANS)[:, None]
    x_axes, y_axes = cosines * frame[0] + sines * frame[1], cosines * frame[1] - sines * frame[0]
    areas = np.ptp(x_axes @ points.T, axis=1) * np.ptp(y_axes @ points.T, axis=1)
    best_index = np.flatnonzero(areas <= areas.min() * (1 + 1e-9))[0]
    volume = float(areas[best_index] * np.ptp(points @ frame[2]))
    return volume, np.array([x_axes[best_index], y_axes[best_index], frame[2]])
