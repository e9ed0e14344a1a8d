"""Select the axes of a mechanism to tune, and measure what their gains depend on."""

import numpy as np

from simwright.arrays import Bools, Floats
from simwright.errors import LimitError
from simwright.trials.axis_masks import compute_tendon_axis_mask, compute_velocity_drive_mask
from simwright.trials.joint_loads import MAX_AXIS_COUNT, JointLoadModel
from simwright.trials.mechanism import Mechanism
from simwright.tuning.gains import AxisDynamics

# Legs balance a robot once their stiffnesses add up to its weight times the height of its centre of mass.
_BALANCE_SAFETY_FACTOR = 4.0
_MIN_WHEEL_HEIGHT_FRACTION = 0.5  # of the longest side of its AABB
_DRIVABLE_JOINT_TYPES = ("revolute", "prismatic", "d6")


def compute_drivable_mask(mechanism: Mechanism) -> Bools:
    """Mark the axes that can take a drive of their own: not mimic followers, nor driven by a tendon."""
    model = mechanism.model
    has_drivable_type = np.isin(model.joints.type[model.axes.joint], _DRIVABLE_JOINT_TYPES)
    return np.asarray(
        mechanism.movable_mask & has_drivable_type & ~compute_tendon_axis_mask(model, model.tendons.driven)
    )


def compute_actuated_mask(mechanism: Mechanism) -> Bools:
    """Mark the drivable axes that are meant to be driven. In a robot with no such marks, that is all."""
    axes, is_drivable = mechanism.model.axes, compute_drivable_mask(mechanism)
    is_actuated = mechanism.motor_mask | (axes.driven & ((axes.stiffness > 0) | (axes.target_velocity != 0)))
    if mechanism.is_robot:
        is_actuated |= axes.driven
        if not is_actuated.any():
            return np.asarray(is_drivable & (axes.spring_stiffness == 0))
        is_actuated |= mechanism.limp_mask & mechanism.assembly.is_anchored
    return np.asarray(is_actuated & is_drivable)


def compute_velocity_mode_mask(mechanism: Mechanism) -> Bools:
    """Mark the axes that get a velocity drive: wheels with no stiffness, and those that have one."""
    axes = mechanism.model.axes
    is_running = (axes.target_velocity != 0) | (axes.angular & np.isinf(axes.upper - axes.lower))
    is_wheel = mechanism.wheel_mask & (axes.stiffness == 0)
    return np.asarray(is_wheel | (compute_velocity_drive_mask(mechanism.model) & is_running))


def measure_axes(mechanism: Mechanism, tuned_mask: Bools) -> list[AxisDynamics]:
    """Return the dynamics of each axis in `tuned_mask`, under the scene's gravity."""
    context, axes = mechanism.context, mechanism.model.axes
    if len(axes) > MAX_AXIS_COUNT:
        path = mechanism.base_path
        raise LimitError(
            f"{context.asset.name}: {path}: this mechanism has {len(axes):,} joint axes, and tune takes at "
            f"most {MAX_AXIS_COUNT}"
        )
    gravity = np.array(context.model.scene.gravity)
    load_model = JointLoadModel(mechanism, gravity)
    inertia, initial_load = (
        values[0] for values in load_model.compute_loads(load_model.initial_positions[None])
    )
    max_inertia, max_load = load_model.find_max_loads(tuned_mask | (axes.driven & mechanism.movable_mask))
    stance_load, min_stiffness = _compute_stance_demands(mechanism, load_model, gravity)
    rolling_inertia = _compute_rolling_inertia(mechanism, load_model, tuned_mask)

    travel = axes.upper - axes.lower
    spring_travel = np.maximum(axes.upper - axes.spring_position, axes.spring_position - axes.lower)
    urdf_efforts = context.urdf_efforts[mechanism.axis_rows]
    columns = (
        axes.angular,
        inertia + rolling_inertia,
        max_inertia + rolling_inertia,
        np.maximum(max_load, np.abs(initial_load + stance_load)),
        axes.static_friction + axes.spring_stiffness * np.nan_to_num(spring_travel, posinf=np.pi),
        axes.viscous_friction + axes.spring_damping,
        min_stiffness,
        np.where(np.isfinite(axes.max_effort) & (axes.max_effort > 0), axes.max_effort, urdf_efforts),
        travel,
    )
    return [AxisDynamics(*(column[row].item() for column in columns)) for row in np.flatnonzero(tuned_mask)]


def _compute_stance_demands(
    mechanism: Mechanism, load_model: JointLoadModel, gravity: Floats
) -> tuple[Floats, Floats]:
    """Return each axis's effort from the ground under a legged robot, and its stiffness to balance."""
    model, masses, feet = mechanism.model, mechanism.masses, mechanism.foot_links
    if not len(feet):
        return np.zeros(len(model.axes)), np.zeros(len(model.axes))
    is_leg_axis = load_model.moved_mask[:, feet].any(axis=1)
    forces = np.zeros((len(model.bodies), 3))
    forces[feet] = -masses.mass.sum() * gravity / len(feet)
    centers = model.get_body_poses(np.arange(len(model.bodies))).transform_points(masses.center)
    floor_height = min(aabb.min_corner[2] for aabb in mechanism.link_aabbs.values())
    center_height = np.average(centers @ model.scene.up, weights=masses.mass) - floor_height
    stiffness = _BALANCE_SAFETY_FACTOR * np.linalg.norm(forces[feet[0]]) * center_height
    return load_model.compute_support_efforts(forces), stiffness * (is_leg_axis & model.axes.angular)


def _compute_rolling_inertia(mechanism: Mechanism, load_model: JointLoadModel, tuned_mask: Bools) -> Floats:
    """Return for each tuned wheel its share of the vehicle's mass, as an inertia. A rotor is no wheel."""
    wheels, inertia = np.flatnonzero(mechanism.wheel_mask & tuned_mask), np.zeros(len(tuned_mask))
    is_vehicle = mechanism.is_robot or not mechanism.assembly.is_anchored  # converters weld a vehicle down
    for row in wheels if is_vehicle else ():
        aabb = mechanism.link_aabbs.get(int(mechanism.links[load_model.moved_mask[row].argmax()]))
        if aabb and aabb.size[2] >= _MIN_WHEEL_HEIGHT_FRACTION * aabb.size.max():
            inertia[row] = mechanism.masses.mass.sum() / len(wheels) * (aabb.size[2] / 2) ** 2
    return inertia
