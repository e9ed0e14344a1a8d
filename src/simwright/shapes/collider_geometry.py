"""Colliders as triangle meshes and as AABBs, for rendering, placement and inspection."""

import numpy as np

from simwright.arrays import Floats, group_indices_by_key
from simwright.geometry import Pose, to_rotation_matrix
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import create_box_hull, create_primitive_mesh, create_sphere_meshes
from simwright.meshes.triangle_mesh import scale_mesh
from simwright.model.model import Model
from simwright.shapes.tables import Shape, Shapes

PLANE_HALF_EXTENT_METERS = 10.0  # of the square that represents an infinite plane
_BATCH_ELEMENT_COUNT = 1 << 22  # dot products computed at a time


def create_shape_meshes(shape: Shape, prefer_hulls: bool = False) -> list[Mesh]:
    """Return an unscaled mesh for each hull, sphere, box or triangle mesh of a cooked shape.

    With `prefer_hulls`, an SDF gives its convex decomposition instead of its mesh.
    """
    shape = shape.with_hulls if prefer_hulls else shape
    if shape.mesh and not shape.hulls:
        return [shape.mesh]
    if shape.spheres:
        return create_sphere_meshes(shape.spheres)
    return [create_box_hull(shape.box)] if shape.box else list(shape.hulls)


def create_collider_meshes(
    model: Model, shapes: Shapes, collider: int, prefer_hulls: bool = False
) -> list[Mesh]:
    """Return a collider's meshes, in metres and in its own frame. Empty if it could not be cooked."""
    table = model.colliders
    shape_type, recipe = table.shape[collider], table.recipe[collider]
    if recipe < 0:
        plane_size = PLANE_HALF_EXTENT_METERS, PLANE_HALF_EXTENT_METERS, 0
        size = plane_size if shape_type == "plane" else table.size[collider]
        return [create_primitive_mesh(shape_type, size, table.margin[collider])]
    if not (shape := shapes.cooked[recipe]):
        return []
    return [scale_mesh(piece, table.scale[collider]) for piece in create_shape_meshes(shape, prefer_hulls)]


def compute_exact_collider_aabbs(
    model: Model, shapes: Shapes, poses: Pose | None = None
) -> tuple[Floats, Floats]:
    """Return the (n, 3) minimum and maximum corners of every collider's exact AABB.

    `poses` defaults to the colliders' initial world poses. A plane, and a mesh that could not be cooked, have
    NaN.
    """
    table = model.colliders
    position, orientation = poses or model.compute_collider_poses()
    rotations = to_rotation_matrix(orientation)
    lower_extents, upper_extents = np.full((2, len(table), 3), np.nan)
    for shape_type in set(table.shape[table.recipe < 0].tolist()) - {"plane"}:
        rows = np.flatnonzero(table.shape == shape_type)
        for side, extents in ((-1, lower_extents), (1, upper_extents)):
            support = _compute_primitive_support(shape_type, table.size[rows], side * rotations[rows])
            extents[rows] = support + table.margin[rows, None]
    for recipe, recipe_rows in group_indices_by_key(table.recipe):
        if recipe >= 0 and (shape := shapes.cooked[recipe]):
            matrices = rotations[recipe_rows] * table.scale[recipe_rows, None, :]
            lower_extents[recipe_rows], upper_extents[recipe_rows] = _compute_shape_extents(shape, matrices)
    return position - lower_extents, position + upper_extents


def _compute_primitive_support(shape_type: str, size: Floats, directions: Floats) -> Floats:
    """Return each primitive's support distance along its three (n, 3, 3) unit `directions`."""
    if shape_type == "box":
        return np.asarray(np.einsum("nij,nj->ni", np.abs(directions), size))
    radius, axial = size[:, :1], size[:, 2:] * directions[:, :, 2]
    radial = radius * np.hypot(directions[:, :, 0], directions[:, :, 1])
    if shape_type == "cone":
        return np.asarray(np.maximum(axial, radial - axial))
    axial_support = np.abs(axial) * (shape_type != "sphere")
    return np.asarray((radial if shape_type == "cylinder" else radius) + axial_support)


def _compute_shape_extents(shape: Shape, matrices: Floats) -> tuple[Floats, Floats]:
    """Return a shape's extents in the negative and positive axis directions, for (n, 3, 3) `matrices`."""
    if shape.spheres:
        points, radii = shape.spheres.centers, shape.spheres.radii
    else:
        points, radii = np.concatenate([piece.vertices for piece in create_shape_meshes(shape)]), None
    directions = matrices.reshape(-1, 3)
    lower_extents, upper_extents = np.empty((2, len(directions)))
    batch_size = max(_BATCH_ELEMENT_COUNT // len(points), 1)
    for start in range(0, len(directions), batch_size):
        batch = slice(start, start + batch_size)
        heights = directions[batch] @ points.T
        if radii is None:
            lower_extents[batch], upper_extents[batch] = -heights.min(axis=1), heights.max(axis=1)
        else:
            padding = np.linalg.norm(directions[batch], axis=1, keepdims=True) * radii
            lower_extents[batch] = (padding - heights).max(axis=1)
            upper_extents[batch] = (padding + heights).max(axis=1)
    return lower_extents.reshape(-1, 3), upper_extents.reshape(-1, 3)
