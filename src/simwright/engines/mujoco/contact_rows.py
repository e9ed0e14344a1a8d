"""The contact law: rigid contacts with Coulomb friction, restitution, compliance and belts (B93, B94, B102).

Each contact bounds the velocity at the end of the step. MuJoCo's convex friction cone makes a sliding contact
separate at `friction * slip`, so that term is subtracted from the bound (De Saxcé's correction).
"""

import math

import numpy as np

from simwright.cooking.kernels.jit import kernel_helper
from simwright.cooking.kernels.vectors import (
    Vector,
    add_scaled_vector,
    dot,
    max_scalar,
    min_scalar,
    scale_vector,
    subtract_vectors,
)
from simwright.engines.mujoco.ghost_contacts import is_ghost_contact
from simwright.engines.mujoco.kernel_math import (
    ZERO,
    Record,
    add_vectors,
    compute_length,
    get_slot_pose,
    read_vector,
)
from simwright.engines.mujoco.native import MJ_CONTACT, view_array
from simwright.engines.mujoco.records import GEOM, MATERIAL, SLOT, TREE, UNBOUNDED
from simwright.engines.mujoco.rows import (
    INACTIVE_REFERENCE,
    compute_min_separation_velocity,
    compute_rebound_velocity,
    compute_spring_row,
    write_row,
)
from simwright.engines.mujoco.surface_motion import (
    compute_kinematic_velocity,
    compute_surface_velocity,
    flag_belt_contact,
)

_COMPLIANCE_FRACTION = 0.01  # of the inverse mass, for a contact that just touches
_STIFFENING_DEPTH_METERS = 5e-5  # beyond this depth, the stiffness grows with the square of the depth
# Stiffer contacts take the solver more iterations, so its maximum stiffening grows only past this depth.
_DEEP_PENETRATION_METERS = 2e-3
# A deeper overlap is authored. Links may be unable to leave it, so it softens again to bound their forces.
_OVERLAP_METERS = 5e-3
_FRICTION_COMPLIANCE_RATIO = 0.1  # to the normal compliance; lower creeps less and converges more slowly
_MAX_DEPENETRATION_METERS_PER_SECOND = 0.5
_STATIC_SLIP_METERS_PER_SECOND = 0.02
_MIN_FRICTION = 1e-5  # MuJoCo's cone divides by it
_MAX_FRICTION = 1e3
_BELT_NOTE_GAP_METERS = 1e-3
_IMPACT_SLIP_FACTOR = 2.0  # the slip that an impact removes, per friction times the approach speed


@kernel_helper
def write_contact_rows(model: Record, data: Record, world: Record) -> None:
    """Write the three rows of every contact."""
    contacts, geoms = view_array(data.contact, MJ_CONTACT), view_array(world.geoms, GEOM)
    for index in range(data.ncon):
        contact = contacts[index]
        first, second = geoms[contact.geom[0]], geoms[contact.geom[1]]
        if first.is_reported or second.is_reported:  # MuJoCo drops the contacts of a sleeping tree
            _keep_awake(world, first)
            _keep_awake(world, second)
        if contact.efc_address < 0:
            continue
        if not (first.is_solid and second.is_solid and (first.is_dynamic or second.is_dynamic)):
            view_array(data.efc_aref, np.float64)[contact.efc_address] = INACTIVE_REFERENCE
        else:
            _write_contact(model, data, world, contact, first, second)


@kernel_helper
def _keep_awake(world: Record, geom: Record) -> None:
    if geom.slot >= 0:
        tree = view_array(world.slots, SLOT)[geom.slot].tree
        if tree >= 0:
            view_array(world.trees, TREE)[tree].rest_seconds = 0.0


@kernel_helper
def _discard_contact(data: Record, contact: Record) -> None:
    """Make a contact exert no force, and not be reported."""
    contact.dist = UNBOUNDED
    view_array(data.efc_aref, np.float64)[contact.efc_address] = INACTIVE_REFERENCE


@kernel_helper
def _combine_values(first: float, second: float, first_mode: int, second_mode: int) -> float:
    """Combine two material values by the higher of two indices into `COMBINE_MODES`."""
    mode = max(first_mode, second_mode)
    if mode == 0:
        return (first + second) / 2
    if mode == 2:
        return first * second
    return min_scalar(first, second) if mode == 1 else max_scalar(first, second)


@kernel_helper
def _combine_springs(a: Record, b: Record) -> tuple[float, float, bool]:
    """Return the stiffness, damping and acceleration flag of two materials, of which one is compliant."""
    if b.stiffness == 0 or (a.stiffness > 0 and a.acceleration_spring and not b.acceleration_spring):
        return a.stiffness, a.damping, a.acceleration_spring
    if a.stiffness == 0 or a.acceleration_spring != b.acceleration_spring:
        return b.stiffness, b.damping, b.acceleration_spring
    stiffness = _combine_values(-a.stiffness, -b.stiffness, a.restitution_combine, b.restitution_combine)
    damping = _combine_values(a.damping, b.damping, a.damping_combine, b.damping_combine)
    return abs(stiffness), damping, a.acceleration_spring


@kernel_helper
def _compute_side_motion(
    data: Record, world: Record, geom: Record, other: Record, point: Vector, normal: Vector
) -> tuple[Vector, Vector, Vector]:
    """Return a contact side's kinematic velocity, surface velocity and free acceleration."""
    if geom.slot < 0:
        return ZERO, ZERO, ZERO
    slot, surface_velocity = view_array(world.slots, SLOT)[geom.slot], ZERO
    if slot.has_surface_velocity:
        _keep_awake(world, other)
        surface_velocity = compute_surface_velocity(data, world, slot, point, normal)
        if other.is_dynamic:  # the tangent at the start of the step would carry cargo out of a circular path
            center = get_slot_pose(data, view_array(world.slots, SLOT)[other.slot])[0]
            start_velocity = compute_surface_velocity(data, world, slot, center, normal)
            tangential_velocity = add_scaled_vector(start_velocity, normal, -dot(start_velocity, normal))
            midpoint = add_scaled_vector(center, tangential_velocity, world.timestep / 2)
            change = subtract_vectors(
                compute_surface_velocity(data, world, slot, midpoint, normal), start_velocity
            )
            surface_velocity = add_vectors(surface_velocity, change)
    return (
        compute_kinematic_velocity(data, world, slot, point),
        surface_velocity,
        read_vector(slot.gravity, 0),
    )


@kernel_helper
def _write_contact(
    model: Record, data: Record, world: Record, contact: Record, first: Record, second: Record
) -> None:
    row, timestep, point = contact.efc_address, world.timestep, read_vector(contact.pos, 0)
    normal = read_vector(contact.frame, 0)
    tangent1, tangent2 = read_vector(contact.frame, 3), read_vector(contact.frame, 6)
    gap = contact.dist - first.rest_offset - second.rest_offset

    # Velocities are the second geom's, less the first's.
    kinematic0, surface0, acceleration0 = _compute_side_motion(data, world, first, second, point, normal)
    kinematic1, surface1, acceleration1 = _compute_side_motion(data, world, second, first, point, normal)
    components = read_vector(view_array(data.efc_vel, np.float64), row)
    velocity = add_scaled_vector(subtract_vectors(kinematic1, kinematic0), normal, components[0])
    velocity = add_vectors(
        velocity, add_scaled_vector(scale_vector(tangent1, components[1]), tangent2, components[2])
    )
    if is_ghost_contact(model, data, world, contact, gap, velocity):
        _discard_contact(data, contact)
        return
    if gap < _BELT_NOTE_GAP_METERS:
        flag_belt_contact(data, world, first, second, subtract_vectors(surface1, surface0), normal)
    slip_velocity = add_vectors(velocity, subtract_vectors(surface1, surface0))
    slip1, slip2, normal_velocity = (
        dot(slip_velocity, tangent1),
        dot(slip_velocity, tangent2),
        dot(velocity, normal),
    )
    slip = math.sqrt(slip1 * slip1 + slip2 * slip2)

    materials = view_array(world.materials, MATERIAL)
    a, b = materials[first.material], materials[second.material]
    friction = _combine_values(a.dynamic_friction, b.dynamic_friction, a.friction_combine, b.friction_combine)
    if slip < _STATIC_SLIP_METERS_PER_SECOND:
        static_friction = _combine_values(
            a.static_friction, b.static_friction, a.friction_combine, b.friction_combine
        )
        friction = max_scalar(friction, static_friction)
    friction = min_scalar(max_scalar(friction, _MIN_FRICTION), _MAX_FRICTION)

    inverse_mass = view_array(data.efc_diagA, np.float64)[row]
    min_velocity = compute_min_separation_velocity(gap, timestep, _MAX_DEPENETRATION_METERS_PER_SECOND)
    depth = max_scalar(
        max_scalar(-gap, 0.0), _COMPLIANCE_FRACTION * (min_velocity - normal_velocity) * timestep
    )
    deep_ratio, overlap_ratio = (
        min_scalar(gap, 0.0) / _DEEP_PENETRATION_METERS,
        min_scalar(gap, 0.0) / _OVERLAP_METERS,
    )
    max_stiffening = max_scalar(world.max_stiffening * (1 + deep_ratio**2) / (1 + overlap_ratio**6), 1.0)
    stiffening = min_scalar(1 + (depth / _STIFFENING_DEPTH_METERS) ** 2, max_stiffening)
    compliance = _COMPLIANCE_FRACTION * inverse_mass / stiffening
    friction_compliance = _FRICTION_COMPLIANCE_RATIO * compliance
    gravity_speed = compute_length(read_vector(world.gravity, 0)) * timestep
    if a.stiffness > 0 or b.stiffness > 0:
        stiffness, damping, is_acceleration = _combine_springs(a, b)
        scale = 1 / inverse_mass if is_acceleration else 1.0
        reference, compliance = compute_spring_row(
            gap, normal_velocity, scale * stiffness, scale * damping, timestep
        )
        impact_speed = 0.0
    else:
        restitution = _combine_values(
            a.restitution, b.restitution, a.restitution_combine, b.restitution_combine
        )
        acceleration = dot(subtract_vectors(acceleration1, acceleration0), normal)
        is_impact = normal_velocity + acceleration * timestep < min_velocity
        if (
            restitution > 0
            and is_impact
            and -normal_velocity > max_scalar(world.bounce_threshold, 2 * gravity_speed)
        ):
            rebound_velocity = compute_rebound_velocity(gap, normal_velocity, acceleration, restitution)
            if rebound_velocity > 0:
                min_velocity = rebound_velocity + acceleration * timestep
        reference = (min_velocity - normal_velocity) / timestep
        impact_speed = max_scalar(min_velocity - normal_velocity, 0.0)

    # Underestimating the final slip makes the contact hover slightly; overestimating it would make it sink.
    final_slip = max_scalar(slip - friction * (_IMPACT_SLIP_FACTOR * impact_speed + gravity_speed), 0.0)
    contact.friction[0] = contact.friction[1] = friction
    contact.mu = friction * math.sqrt(friction_compliance / compliance)
    write_row(data, row, reference - friction * final_slip / timestep, compliance)
    write_row(data, row + 1, -slip1 / timestep, friction_compliance)
    write_row(data, row + 2, -slip2 / timestep, friction_compliance)
