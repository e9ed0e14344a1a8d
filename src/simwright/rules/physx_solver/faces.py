"""The faces of static and kinematic colliders that the ballistic path of a free body crosses."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats, Ints, group_indices_by_key, take_or_default
from simwright.geometry import (
    Pose,
    from_rotation_matrix,
    multiply_quaternions,
    normalize_vectors,
    rotate_vectors,
)
from simwright.pipeline import Pipeline
from simwright.rules.measurements import AabbArray
from simwright.rules.physx_solver.aabb_tree import find_overlapping_pairs
from simwright.rules.physx_solver.supports import (
    cache_by_asset,
    compute_collision_mask,
    create_frames,
    get_collider_boxes,
)

_ROUND_SHAPE_SEGMENT_COUNT = 12


class FreeBodies(NamedTuple):
    """Bodies in free flight, in SI units and world axes."""

    rows: Ints  # of `model.bodies`
    colliders: Ints  # one solid collider of each
    center: Floats  # (n, 3) of the AABB
    half_size: Floats  # (n, 3) of the AABB
    velocity: Floats  # (n, 3)
    acceleration: Floats  # (n, 3)

    def select(self, indices: Ints) -> FreeBodies:
        """Return the bodies at `indices`."""
        return FreeBodies(
            self.rows[indices], self.colliders[indices], *(column[indices] for column in self[2:])
        )

    def compute_centers(self, times: Floats) -> Floats:
        """Return each centre after `times`, which are (n, 1) or (n, 3) seconds."""
        return self.center + times * (self.velocity + times / 2 * self.acceleration)

    def compute_swept_aabbs(self, durations: Floats) -> AabbArray:
        """Return the AABB of each body's path over its duration in seconds."""
        apex_times = np.clip(np.nan_to_num(-self.velocity / self.acceleration), 0, durations[:, None])
        points = [self.center, self.compute_centers(apex_times), self.compute_centers(durations[:, None])]
        return AabbArray(np.min(points, axis=0) - self.half_size, np.max(points, axis=0) + self.half_size)


class Faces(NamedTuple):
    """A row for each pair of a free body and a triangle."""

    bodies: Ints  # into `FreeBodies`
    colliders: Ints  # the triangle's
    vertices: Floats  # (n, 3, 3) in the world
    normals: Floats  # (n, 3) outward

    def select(self, indices: Ints) -> Faces:
        """Return the pairs at `indices`."""
        return Faces(
            self.bodies[indices], self.colliders[indices], self.vertices[indices], self.normals[indices]
        )

    def compute_heights(self, points: Floats) -> Floats:
        """Return the signed distance in metres of each of the (n, 3) `points` from its face's plane."""
        return np.asarray(np.einsum("ni,ni->n", points - self.vertices[:, 0], self.normals))


@cache_by_asset
def get_world_aabbs(asset: Pipeline) -> AabbArray:
    """Return the world AABB of each collider's box."""
    return AabbArray(*get_collider_boxes(asset).compute_aabbs(np.eye(3)))


def create_free_bodies(asset: Pipeline, rows: Ints) -> FreeBodies:
    """Return the initial state of those bodies of `rows` that have a solid collider."""
    model, aabbs = asset.model, get_world_aabbs(asset)
    solid_colliders, colliders = (
        np.flatnonzero(np.isfinite(aabbs.diagonal_length)),
        np.full(len(model.bodies) + 1, -1),
    )
    colliders[model.colliders.body[solid_colliders]] = solid_colliders
    rows = rows[colliders[rows] >= 0]
    aabb_min, aabb_max = (
        corner[rows] for corner in aabbs.compute_group_unions(model.colliders.body, len(model.bodies))
    )
    acceleration = np.outer(model.bodies.gravity[rows], model.scene.gravity)
    center, half_size = (aabb_min + aabb_max) / 2, (aabb_max - aabb_min) / 2
    return FreeBodies(rows, colliders[rows], center, half_size, model.bodies.velocity[rows], acceleration)


def find_faces(asset: Pipeline, bodies: FreeBodies, regions: AabbArray, collider_rows: Ints) -> Faces:
    """Return the triangles of `collider_rows` that overlap each body's region, and that it collides with."""
    aabb_min, aabb_max = get_world_aabbs(asset)
    leaves = find_overlapping_pairs(*regions, aabb_min[collider_rows], aabb_max[collider_rows])[1]
    colliders, vertices = _create_triangles(asset, collider_rows[np.unique(leaves)])
    queries, triangles = find_overlapping_pairs(*regions, vertices.min(axis=1), vertices.max(axis=1))
    mask = compute_collision_mask(asset, bodies.colliders[queries], colliders[triangles])
    normals = normalize_vectors(np.cross(vertices[:, 1] - vertices[:, 0], vertices[:, 2] - vertices[:, 0]))
    triangles = triangles[mask]
    return Faces(queries[mask], colliders[triangles], vertices[triangles], normals[triangles])


def compute_crossing_times(heights: Floats, velocities: Floats, accelerations: Floats) -> Floats:
    """Return when a point at `heights` above a plane descends through it, in seconds, or else infinity.

    `velocities` and `accelerations` are along the plane's normal.
    """
    times = 2 * heights / (np.sqrt(velocities**2 - 2 * accelerations * heights) - velocities)
    return np.where((heights > 0) & (times > 0), times, np.inf)


def find_hits(bodies: FreeBodies, faces: Faces) -> tuple[Faces, Floats]:
    """Return the `faces` that their body's centre enters, with the times in seconds, by body and time."""
    paired = bodies.select(faces.bodies)
    velocities, accelerations = ((vectors * faces.normals).sum(axis=1) for vectors in paired[4:])
    times = compute_crossing_times(faces.compute_heights(paired.center), velocities, accelerations)
    offsets = faces.vertices - paired.compute_centers(times[:, None])[:, None]
    areas = np.einsum("nki,ni->nk", np.cross(offsets, np.roll(offsets, -1, axis=1)), faces.normals)
    is_inside = np.isfinite(times) & (areas.min(axis=1) >= -1e-9 * areas.sum(axis=1))
    indices = np.flatnonzero(is_inside)
    indices = indices[np.lexsort((times[indices], faces.bodies[indices]))]
    return faces.select(indices), times[indices]


def compute_height_ranges(asset: Pipeline, body_rows: Ints, faces: Faces) -> tuple[Floats, Floats]:
    """Return the heights in metres of the lowest and highest point of each of `body_rows` above its face."""
    from simwright.shapes.collider_geometry import compute_exact_collider_aabbs

    model, boxes = asset.model, get_collider_boxes(asset)
    face_by_body = np.full(len(model.bodies) + 1, -1)
    face_by_body[body_rows] = np.arange(len(body_rows))
    groups = np.where(np.isfinite(boxes.half_size[:, 0]), face_by_body[model.colliders.body], -1)
    rotations = take_or_default(from_rotation_matrix(create_frames(faces.normals)), groups, (1, 0, 0, 0))
    positions = rotate_vectors(
        rotations, boxes.poses.position - take_or_default(faces.vertices[:, 0], groups, 0)
    )
    poses = Pose(positions, multiply_quaternions(rotations, boxes.poses.orientation))
    aabbs = AabbArray(*compute_exact_collider_aabbs(model, asset.shapes, poses))
    aabb_min, aabb_max = aabbs.compute_group_unions(groups, len(body_rows))
    return aabb_min[:, 2], aabb_max[:, 2]


def _create_triangles(asset: Pipeline, rows: Ints) -> tuple[Ints, Floats]:
    """Return the collider and the (n, 3, 3) world vertices of each triangle of the colliders `rows`."""
    from simwright.meshes.primitives import create_primitive_mesh
    from simwright.shapes.collider_geometry import create_shape_meshes

    colliders, boxes = asset.model.colliders, get_collider_boxes(asset)
    owners, triangles = [rows[:0]], [np.zeros((0, 3, 3))]
    # A primitive is a unit mesh that fills its box. For a capsule, that is a cylinder.
    primitives = ("box", "sphere", "cylinder", "cone")
    shapes = colliders.shape[rows]
    keys = -np.select(
        [shapes == "sphere", np.isin(shapes, ("cylinder", "capsule")), shapes == "cone"], [2, 3, 4], 1
    )
    for key, indices in group_indices_by_key(
        np.where(colliders.recipe[rows] >= 0, colliders.recipe[rows], keys)
    ):
        group = rows[indices]
        if key < 0:
            meshes = [
                create_primitive_mesh(primitives[-key - 1], (1, 1, 1), segments=_ROUND_SHAPE_SEGMENT_COUNT)
            ]
            scales, origins = boxes.half_size[group], boxes.center[group]
        else:
            meshes = create_shape_meshes(shape) if (shape := asset.shapes.cooked[key]) else []
            scales, origins = colliders.scale[group], boxes.poses.position[group]
        matrices, is_mirrored = boxes.rotation[group] * scales[:, None, :], scales.prod(axis=1) < 0
        for mesh in meshes:
            vertices = (mesh.vertices @ matrices.transpose(0, 2, 1) + origins[:, None])[:, mesh.triangles]
            vertices[is_mirrored] = vertices[is_mirrored, :, ::-1]
            owners.append(group.repeat(len(mesh.triangles)))
            triangles.append(vertices.reshape(-1, 3, 3))
    return np.concatenate(owners), np.concatenate(triangles)
