"""The compiled collision function for pairs with a proxy geom."""

import numba
import numpy as np

from simwright.cooking.kernels.jit import compile_callback, kernel_helper, to_int64
from simwright.cooking.kernels.vectors import Vector, add_scaled_vector, cross, scale_vector, subtract_vectors
from simwright.engines.mujoco.callback import KERNEL_CONSTANT_FILES as CALLBACK_CONSTANT_FILES
from simwright.engines.mujoco.concave import collision_table
from simwright.engines.mujoco.concave.candidates import add_obstacle_candidate
from simwright.engines.mujoco.concave.collision_table import PROXY_TYPE, call_replaced_function
from simwright.engines.mujoco.concave.edge_contacts import collide_edges
from simwright.engines.mujoco.concave.face_contacts import collide_convex_with_field, collide_triangles
from simwright.engines.mujoco.concave.manifold import reduce_candidates
from simwright.engines.mujoco.concave.records import (
    CANDIDATE,
    FIELD,
    INSTANCE,
    PLANE,
    QUERY,
    SHAPE,
    TRIANGLE_MESH,
)
from simwright.engines.mujoco.kernel_math import (
    ZERO,
    Quaternion,
    Record,
    add_vectors,
    compose_rotations,
    compute_length,
    conjugate_quaternion,
    read_quaternion,
    read_vector,
    rotate_vector,
    write_quaternion,
    write_vector,
)
from simwright.engines.mujoco.native import create_struct_dtype, view_array
from simwright.engines.mujoco.records import CALLBACK_TAG, GEOM, SLOT, USERDATA_SIZE, WORLD

KERNEL_CONSTANT_FILES = *CALLBACK_CONSTANT_FILES, collision_table.__file__

_MJ_MODEL = create_struct_dtype(
    "mjModel", "nuserdata geom_type geom_bodyid body_rootid body_weldid body_dofadr body_dofnum dof_parentid"
)
_MJ_DATA = create_struct_dtype("mjData", "userdata qvel xpos xquat cdof subtree_com")
_MJ_PRE_CONTACT = create_struct_dtype("mjPreContact", "dist pos normal tangent")
_MAX_QUERY_CONTACT_COUNT = 25  # half of mjMAXCONPAIR
_BASE_MARGIN_METERS = 1.2e-4
_FALL_MARGIN_FACTOR = 1.5  # times the distance that a body falls from rest in one step


@kernel_helper
def _compute_geom_motion(
    model: Record, data: Record, world: Record, instance: Record, geom: int
) -> tuple[Vector, Quaternion, Vector, Vector]:
    """Return a geom's position, orientation, velocity and angular velocity. mjData's velocities are stale."""
    body = to_int64(view_array(model.geom_bodyid, np.int32)[geom])
    origin = read_vector(view_array(data.xpos, np.float64), 3 * body)
    body_orientation = read_quaternion(view_array(data.xquat, np.float64), 4 * body)
    position = add_vectors(origin, rotate_vector(body_orientation, read_vector(instance.position, 0)))
    linear, angular, slot_index = ZERO, ZERO, view_array(world.geoms, GEOM)[geom].slot
    if slot_index >= 0 and view_array(world.slots, SLOT)[slot_index].mocap >= 0:
        slot = view_array(world.slots, SLOT)[slot_index]
        linear, angular = (
            read_vector(slot.kinematic_velocity, 0),
            read_vector(slot.kinematic_angular_velocity, 0),
        )
    else:
        root, weld = (
            view_array(model.body_rootid, np.int32)[body],
            view_array(model.body_weldid, np.int32)[body],
        )
        origin = read_vector(view_array(data.subtree_com, np.float64), 3 * root)
        dof = (
            view_array(model.body_dofadr, np.int32)[weld] + view_array(model.body_dofnum, np.int32)[weld] - 1
        )
        while dof >= 0:
            axes, speed = view_array(data.cdof, np.float64), view_array(data.qvel, np.float64)[dof]
            angular = add_scaled_vector(angular, read_vector(axes, 6 * dof), speed)
            linear = add_scaled_vector(linear, read_vector(axes, 6 * dof + 3), speed)
            dof = view_array(model.dof_parentid, np.int32)[dof]
    velocity = add_vectors(linear, cross(angular, subtract_vectors(position, origin)))
    return (
        position,
        compose_rotations(body_orientation, read_quaternion(instance.orientation, 0)),
        velocity,
        angular,
    )


def _collide_geoms(
    model_address: int, data_address: int, contacts_address: int, first: int, second: int, margin: float
) -> int:
    """Write the contacts of two geoms, of which `second` is a proxy, and return their count."""
    model, data = view_array(model_address, _MJ_MODEL)[0], view_array(data_address, _MJ_DATA)[0]
    first_type = view_array(model.geom_type, np.int32)[first]
    if model.nuserdata != USERDATA_SIZE or view_array(data.userdata, np.float64)[0] != CALLBACK_TAG:
        return call_replaced_function(
            first_type, (model_address, data_address, contacts_address, first, second, margin)
        )
    world = view_array(view_array(data.userdata, np.int64)[1], WORLD)[0]
    query, geoms = view_array(world.concave_query, QUERY)[0], view_array(world.geoms, GEOM)
    instances, shapes = view_array(query.instances, INSTANCE), view_array(query.shapes, SHAPE)
    contacts, contact_count, timestep = view_array(contacts_address, _MJ_PRE_CONTACT), 0, world.timestep
    if first_type != PROXY_TYPE and shapes[instances[first].shape].kind == PLANE:
        return 0  # the plane's own proxy collides instead
    for side in range(2):
        source_geom, target_geom = (first, second) if side else (second, first)
        source, target = shapes[instances[source_geom].shape], shapes[instances[target_geom].shape]
        if (
            source.kind == PLANE
            or target.kind == TRIANGLE_MESH
            or (source.kind < FIELD and target.kind != FIELD)
            or (source.kind == TRIANGLE_MESH and target.kind == PLANE)
        ):
            continue
        source_position, source_orientation, source_velocity, source_angular = _compute_geom_motion(
            model, data, world, instances[source_geom], source_geom
        )
        position, orientation, velocity, angular = _compute_geom_motion(
            model, data, world, instances[target_geom], target_geom
        )
        to_target, offset = conjugate_quaternion(orientation), subtract_vectors(source_position, position)
        write_vector(query.position, 0, rotate_vector(to_target, offset))
        write_quaternion(query.orientation, 0, compose_rotations(to_target, source_orientation))
        linear = subtract_vectors(subtract_vectors(source_velocity, cross(source_angular, offset)), velocity)
        write_vector(query.translation, 0, rotate_vector(to_target, scale_vector(linear, timestep)))
        rotation = scale_vector(subtract_vectors(source_angular, angular), timestep)
        write_vector(query.rotation, 0, rotate_vector(to_target, rotation))
        # Another contact may stop or deflect either body within the step.
        speed = compute_length(source_velocity) + compute_length(velocity)
        fall_speed = _FALL_MARGIN_FACTOR * compute_length(read_vector(world.gravity, 0)) * timestep
        query.margin = _BASE_MARGIN_METERS + (speed + fall_speed) * timestep
        query.rest_offset = geoms[first].rest_offset + geoms[second].rest_offset
        query.id, query.candidate_count = query.id + 1, 0

        if source.kind < FIELD:
            collide_convex_with_field(query, source, target)
        else:
            collide_edges(query, source, target)
        if source.kind == TRIANGLE_MESH:
            collide_triangles(query, source, target)
        reduce_candidates(query)
        candidates = view_array(query.candidates, CANDIDATE)
        for index in range(query.candidate_count if target.kind == FIELD else 0):
            add_obstacle_candidate(query, target, candidates[index])
        for index in range(min(query.candidate_count, _MAX_QUERY_CONTACT_COUNT)):
            candidate, contact = candidates[index], contacts[contact_count]
            normal = rotate_vector(orientation, read_vector(candidate.normal, 0))
            point = add_vectors(position, rotate_vector(orientation, read_vector(candidate.point, 0)))
            contact.dist = candidate.gap + query.rest_offset
            write_vector(contact.pos, 0, add_scaled_vector(point, normal, -contact.dist / 2))
            write_vector(contact.normal, 0, scale_vector(normal, -1.0 if side else 1.0))
            write_vector(contact.tangent, 0, ZERO)
            contact_count += 1
    return contact_count


COLLISION_FUNCTIONS = collision_table.CollisionFunctions(
    compile_callback(_collide_geoms, collision_table.ARGUMENT_TYPES, numba.int32)
)
