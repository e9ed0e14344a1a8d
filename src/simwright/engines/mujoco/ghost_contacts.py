"""Ghost contacts: speculative ones that the motion misses, and those on the seam of flush colliders."""

import math

import mujoco
import numpy as np

from simwright.cooking.kernels.jit import kernel_helper
from simwright.cooking.kernels.vectors import (
    Vector,
    add_scaled_vector,
    dot,
    max_scalar,
    min_scalar,
    normalize_vector,
    scale_vector,
)
from simwright.engines.mujoco.kernel_math import Record, read_vector
from simwright.engines.mujoco.native import view_array
from simwright.engines.mujoco.records import GEOM, UNBOUNDED

_PLANE = int(mujoco.mjtGeom.mjGEOM_PLANE)
_SPHERE = int(mujoco.mjtGeom.mjGEOM_SPHERE)
_CAPSULE = int(mujoco.mjtGeom.mjGEOM_CAPSULE)
_CYLINDER = int(mujoco.mjtGeom.mjGEOM_CYLINDER)
_BOX = int(mujoco.mjtGeom.mjGEOM_BOX)
_PROXY = int(mujoco.mjtGeom.mjGEOM_SDF)  # the concave narrow phase makes no ghost contacts
_MIN_SPECULATIVE_GAP_METERS = 5e-4
_SWEEP_TOLERANCE_METERS = 2e-5
_MAX_SEAM_HEIGHT_METERS = 1e-3
_MAX_SEAM_RADIUS_FRACTION = 0.05  # of the moving geom
_MAX_SIDE_COSINE = 0.7  # between the up axis and the normal of a side face
_MAX_LATERAL_COSINE = 0.9  # between the contact normal and an axis on which the geoms may pass each other


@kernel_helper
def is_ghost_contact(
    model: Record, data: Record, world: Record, contact: Record, gap: float, velocity: Vector
) -> bool:
    """Return whether a contact's convex geoms will not collide. `velocity` is the second's relative one."""
    first, second, normal = contact.geom[0], contact.geom[1], read_vector(contact.frame, 0)
    geom_types, geoms = view_array(model.geom_type, np.int32), view_array(world.geoms, GEOM)
    if geom_types[first] == _PLANE or geom_types[second] == _PROXY:  # MuJoCo orders a pair by type
        return False
    up = read_vector(world.up, 0)
    if abs(dot(normal, up)) < _MAX_SIDE_COSINE and geoms[first].is_dynamic != geoms[second].is_dynamic:
        fixed, moving = (second, first) if geoms[first].is_dynamic else (first, second)
        if _is_on_top(model, data, fixed, moving, up):
            return True
    displacement = scale_vector(velocity, world.timestep)
    if gap < _MIN_SPECULATIVE_GAP_METERS or gap + dot(displacement, normal) > 0:
        return False

    direction = normalize_vector(velocity)
    for index in range(7):
        if index == 6:
            axis = normalize_vector(add_scaled_vector(normal, direction, -dot(normal, direction)))
        else:
            geom = first if index < 3 else second
            axis = _get_geom_axis(data, geom, index % 3)
        if dot(axis, axis) > 0.5 and abs(dot(axis, normal)) < _MAX_LATERAL_COSINE:
            for sign in (1.0, -1.0):
                outward = scale_vector(axis, sign)
                separation = _compute_separation(model, data, first, second, outward)
                if separation + min_scalar(dot(displacement, outward), 0.0) > -_SWEEP_TOLERANCE_METERS:
                    return True
    return False


@kernel_helper
def _is_on_top(model: Record, data: Record, fixed: int, moving: int, up: Vector) -> bool:
    """Return whether the geom `moving` is level with the top of `fixed`, so that it can slide onto it."""
    top_normal = up
    if view_array(model.geom_type, np.int32)[fixed] == _BOX:
        for index in range(3):
            axis = _get_geom_axis(data, fixed, index)
            if abs(dot(axis, up)) > _MAX_SIDE_COSINE:
                top_normal = scale_vector(axis, math.copysign(1.0, dot(axis, up)))
    radius = view_array(model.geom_rbound, np.float64)[moving]
    max_height = min_scalar(_MAX_SEAM_HEIGHT_METERS, _MAX_SEAM_RADIUS_FRACTION * radius)
    return _compute_separation(model, data, fixed, moving, top_normal) > -max_height


@kernel_helper
def _get_geom_axis(data: Record, geom: int, index: int | np.int64) -> Vector:
    matrices, offset = view_array(data.geom_xmat, np.float64), 9 * geom + index
    return matrices[offset], matrices[offset + 3], matrices[offset + 6]


@kernel_helper
def _compute_separation(model: Record, data: Record, first: int, second: int, direction: Vector) -> float:
    """Return how far the geom `second` lies beyond the geom `first` along a unit `direction`."""
    nearest = -_compute_support(model, data, second, scale_vector(direction, -1.0))
    return nearest - _compute_support(model, data, first, direction)


@kernel_helper
def _compute_support(model: Record, data: Record, geom: int, direction: Vector) -> float:
    """Return the maximum world coordinate of a convex geom along a unit `direction`."""
    center = dot(read_vector(view_array(data.geom_xpos, np.float64), 3 * geom), direction)
    x = dot(_get_geom_axis(data, geom, np.int64(0)), direction)
    y = dot(_get_geom_axis(data, geom, np.int64(1)), direction)
    z = dot(_get_geom_axis(data, geom, np.int64(2)), direction)
    size = read_vector(view_array(model.geom_size, np.float64), 3 * geom)
    geom_type = view_array(model.geom_type, np.int32)[geom]
    if geom_type == _BOX:
        return center + dot(size, (abs(x), abs(y), abs(z)))
    if geom_type == _SPHERE:
        return center + size[0]
    if geom_type == _CAPSULE:
        return center + size[0] + size[1] * abs(z)
    if geom_type == _CYLINDER:
        return center + size[0] * math.sqrt(x * x + y * y) + size[1] * abs(z)
    mesh, vertices = view_array(model.geom_dataid, np.int32)[geom], view_array(model.mesh_vert, np.float32)
    start, extent = view_array(model.mesh_vertadr, np.int32)[mesh], -UNBOUNDED
    for vertex in range(start, start + view_array(model.mesh_vertnum, np.int32)[mesh]):
        extent = max_scalar(
            extent, vertices[3 * vertex] * x + vertices[3 * vertex + 1] * y + vertices[3 * vertex + 2] * z
        )
    return center + extent
