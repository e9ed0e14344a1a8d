"""Arrows on each conveyor belt that show its effective surface velocity."""

from typing import Any

import numpy as np

from simwright.arrays import Floats, group_indices_by_key
from simwright.geometry import Pose, invert_quaternions, normalize_vectors, rotate_vectors
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import (
    compute_aabb,
    compute_area_vectors,
    concatenate_meshes,
    get_triangle_vertices,
)
from simwright.model.model import Model
from simwright.model.surface_velocity_field import compute_surface_velocities
from simwright.report.view.draw_list import DrawInstances, DrawList

_MAX_ARROWS_PER_BELT = 120
_ARROW_FILL_POLYGON = np.array(
    [(0.5, 0), (0.06, 0.27), (0.06, 0.09), (-0.5, 0.09), (-0.5, -0.09), (0.06, -0.09), (0.06, -0.27)]
)
_ARROW_BORDER_POLYGON = np.array(
    [(0.58, 0), (0.02, 0.345), (0.02, 0.13), (-0.54, 0.13), (-0.54, -0.13), (0.02, -0.13), (0.02, -0.345)]
)
_ARROW_TRIANGLES = np.array([(0, 1, 6), (2, 3, 4), (2, 4, 5)])


def draw_belt_arrows(draw_list: DrawList, model: Model) -> list[dict[str, Any]]:
    """Add arrows whose length is proportional to the surface speed. Return a speed label for each belt."""
    curves = dict(zip(model.spline_velocities.body.tolist(), model.spline_velocities.curve, strict=True))
    colliders = draw_list.get_instances("colliders", "planes")
    belts = colliders.take_rows(np.isin(colliders.body, [*model.surface_velocities.body, *curves]))
    arrow_meshes = [
        Mesh(np.column_stack([polygon, [height] * 7]), _ARROW_TRIANGLES)
        for polygon, height in ((_ARROW_BORDER_POLYGON, 0.02), (_ARROW_FILL_POLYGON, 0.03))
    ]
    geometry = draw_list.add_geometry(concatenate_meshes(arrow_meshes), np.repeat([0.88, 0.0], 7))
    labels = []
    for body, rows in group_indices_by_key(belts.body):
        path, belt = model.bodies.path[body], draw_list.merge_instances(belts, rows)
        pose = Pose(model.bodies.position[body], model.bodies.orientation[body])
        inverse_orientation = invert_quaternions(pose.orientation)
        curve_points = curves[body].starts if body in curves else None
        directions = _select_view_directions(belt, rotate_vectors(inverse_orientation, model.scene.up))
        samples = [_sample_surface(belt, direction, curve_points) for direction in directions]
        side_points, side_normals, spacings = zip(*samples, strict=True)
        points, normals = np.concatenate(side_points), np.concatenate(side_normals)
        if not len(points):
            continue
        world_points, world_normals = pose.transform_points(points), rotate_vectors(pose.orientation, normals)
        world_velocities = compute_surface_velocities(model, body, world_points, world_normals)
        velocities = rotate_vectors(inverse_orientation, world_velocities)
        speeds = np.linalg.norm(velocities, axis=1)
        anchor = points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]
        speed_labels = dict.fromkeys(f"{speed.round(4):.3g}" for speed in (speeds.min(), speeds.max()))
        text = f"{' to '.join(speed_labels)} m/s"
        labels.append({"path": path, "body": body + 1, "point": anchor.tolist(), "text": text})
        if speeds.max() > 0:
            arrow_vectors = velocities * (0.72 * max(spacings) / speeds.max())
            matrix = _compute_arrow_matrices(points, normals, arrow_vectors)
            paths = np.full(len(points), path)
            arrows = DrawInstances(path=paths, geometry=geometry, body=body, matrix=matrix, color=(1, 1, 1))
            draw_list.add_instances("belts", arrows)
    return labels


def _select_view_directions(belt: Mesh, up: Floats) -> Floats:
    """Return the local directions to place arrows from: above, or both sides of a vertical belt."""
    projected_areas, up_axis = np.abs(compute_area_vectors(belt)).sum(axis=0), np.abs(up).argmax()
    if projected_areas[up_axis] < projected_areas.max() / 5:
        return np.outer((1.0, -1.0), np.eye(3)[projected_areas.argmax()])
    return np.outer(np.sign(up[up_axis]), np.eye(3)[up_axis])


def _sample_surface(
    belt: Mesh, direction: Floats, curve_points: Floats | None
) -> tuple[Floats, Floats, float]:
    """Return evenly spaced points on the side of `belt` that faces `direction`, their normals and spacing.

    The points follow `curve_points` if that projects onto the belt, and a grid otherwise.
    """
    axis = np.abs(direction).argmax()
    plane_axes = [(axis + 1) % 3, (axis + 2) % 3]
    area_vectors = compute_area_vectors(belt)
    projected_areas = np.abs(area_vectors[:, axis])
    aabb_min, aabb_max = (corner[plane_axes] for corner in compute_aabb(belt.vertices))
    max_side_area = max(projected_areas[area_vectors[:, axis] * sign > 0].sum() for sign in (1, -1))
    area = min(max_side_area, np.prod(aabb_max - aabb_min))
    if not area > 0:
        return np.zeros((0, 3)), np.zeros((0, 3)), 0.0
    max_extent = (aabb_max - aabb_min).max()
    spacing = max(min(0.9 * area / max_extent, max_extent / 4), np.sqrt(area / _MAX_ARROWS_PER_BELT))
    counts = np.clip(np.round((aabb_max - aabb_min) / spacing), 1, _MAX_ARROWS_PER_BELT)
    grid_coordinates = [
        start + (np.arange(count) + 0.5) * length / count
        for start, length, count in zip(aabb_min, aabb_max - aabb_min, counts, strict=True)
    ]
    candidate_sets = [np.stack(np.meshgrid(*grid_coordinates), axis=-1).reshape(-1, 2)]
    if curve_points is not None:
        arc_lengths = np.concatenate([[0], np.linalg.norm(np.diff(curve_points, axis=0), axis=1).cumsum()])
        curve_spacing = max(spacing, arc_lengths[-1] / _MAX_ARROWS_PER_BELT)
        offsets = np.arange(spacing / 2, arc_lengths[-1], curve_spacing)
        curve_samples = [np.interp(offsets, arc_lengths, column) for column in curve_points.T[plane_axes]]
        candidate_sets.insert(0, np.column_stack(curve_samples))

    face_mask = projected_areas > 0
    a, b, c = (corner[face_mask] for corner in get_triangle_vertices(belt))
    signs = np.sign(area_vectors[face_mask] @ direction)
    normals = normalize_vectors(area_vectors[face_mask]) * signs[:, None]
    to_barycentric = np.linalg.inv(np.stack([(b - a)[:, plane_axes], (c - a)[:, plane_axes]], axis=-1))
    points: list[Floats] = []
    face_indices = []
    for candidates in candidate_sets:
        for candidate in candidates if not points else ():
            u, v = np.einsum("nij,nj->in", to_barycentric, candidate - a[:, plane_axes])
            hit_faces = np.flatnonzero(np.minimum(np.minimum(u, v), 1 - u - v) > -1e-9)
            if len(hit_faces):
                ab, ac = b[hit_faces] - a[hit_faces], c[hit_faces] - a[hit_faces]
                hits = a[hit_faces] + u[hit_faces, None] * ab + v[hit_faces, None] * ac
                points.append(hits[nearest_index := (hits @ direction).argmax()])
                face_indices.append(hit_faces[nearest_index])
    return np.reshape(points, (-1, 3)), normals[face_indices], float(spacing)


def _compute_arrow_matrices(points: Floats, normals: Floats, vectors: Floats) -> Floats:
    """Return matrices that align the arrow with each vector, raised so that it stays above the surface."""
    x_axes, lengths = normalize_vectors(vectors), np.linalg.norm(vectors, axis=1, keepdims=True)
    y_axes = normalize_vectors(np.cross(normals, x_axes).round(6), np.roll(x_axes, 1, axis=1))
    normal_offsets = np.abs(np.einsum("ij,ij->i", x_axes, normals))[:, None] * lengths / 2
    matrix = np.tile(np.eye(4), (len(points), 1, 1))
    matrix[:, :3, :3] = np.stack([x_axes, y_axes, np.cross(x_axes, y_axes)], axis=1) * lengths[:, None]
    matrix[:, 3, :3] = points + normal_offsets * normals
    return matrix
