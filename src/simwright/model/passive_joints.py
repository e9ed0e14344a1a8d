"""The passive joint values that only MuJoCo or Newton reads: `ref`, springs, soft limits and friction."""

from dataclasses import replace

import numpy as np

from simwright.arrays import Floats
from simwright.contract.actuation import MJC_JOINT_API
from simwright.contract.simulators import ALL_SIMULATORS, MUJOCO, NEWTON
from simwright.diagnostics.robots import ROBOT_FEATURE_NOT_SIMULATED
from simwright.model.context import ParseContext
from simwright.model.mujoco_values import get_radians_per_compiler_angle, read_parameters
from simwright.model.tables import DISTANCE, Axes, Joints


def parse_passive_values(context: ParseContext, joints: Joints, axes: Axes) -> Axes:
    """Return `axes` with Newton's soft limits and the values of MjcJointAPI."""
    if "newton:limitStiffness" in context.store.columns:
        axes = _parse_soft_limits(context, joints, axes)
    if len(axes) and context.has_schema(MJC_JOINT_API).any():
        axes = _parse_mujoco_values(context, joints, axes)
    return axes


def _read_axis_values(context: ParseContext, joints: Joints, axes: Axes, schema: str, key: str) -> Floats:
    """Return the attribute `key` of each axis's joint, in the SI unit of that axis."""
    rows = joints.row[axes.joint]
    linear, angular = (context.get_view(schema, rows, angular=flag)[key] for flag in (False, True))
    return np.where(axes.axis == DISTANCE, 0.0, np.where(axes.angular, angular, linear))


def _parse_soft_limits(context: ParseContext, joints: Joints, axes: Axes) -> Axes:
    stiffness, damping = (
        _read_axis_values(context, joints, axes, "NewtonJointAPI", key)
        for key in ("limitStiffness", "limitDamping")
    )
    is_soft = np.isfinite(stiffness) & (stiffness > 0) & (np.isfinite(axes.lower) | np.isfinite(axes.upper))
    is_soft &= (axes.limit_stiffness == 0) & (axes.limit_damping == 0)
    return replace(
        axes,
        limit_stiffness=np.where(is_soft, stiffness, axes.limit_stiffness),
        limit_damping=np.where(is_soft & np.isfinite(damping), damping.clip(0), axes.limit_damping),
        soft_limit_readers=np.where(is_soft, NEWTON, ALL_SIMULATORS),
    )


def _parse_mujoco_values(context: ParseContext, joints: Joints, axes: Axes) -> Axes:
    def read_values(key: str) -> Floats:
        return _read_axis_values(context, joints, axes, MJC_JOINT_API, key)

    view = context.get_view(MJC_JOINT_API, joints.row)
    message = "{attribute} is left out: author mjc:stiffness and newton:damping instead."
    has_spring_damper = (read_parameters(view, "springdamper", (0, 0)) > 0).all(axis=1)
    context.add_note(
        ROBOT_FEATURE_NOT_SIMULATED, joints.row, has_spring_damper, message, attribute="mjc:springdamper"
    )

    is_single_dof = np.isin(joints.type, ("revolute", "prismatic"))[axes.joint]
    position_unit = np.where(axes.angular, get_radians_per_compiler_angle(context), 1.0) * is_single_dof
    reference, stiffness = read_values("ref") * position_unit, read_values("stiffness")

    # Converters write the deprecated attributes beside their Newton replacements, so the two never add up.
    is_articulated = joints.articulation[axes.joint] >= 0
    damping = np.where(axes.viscous_friction > 0, 0.0, read_values("damping"))
    armature, friction = read_values("armature"), read_values("frictionloss")
    uses_armature = is_articulated & (axes.armature == 0) & (armature > 0)
    uses_friction = is_articulated & (axes.static_friction == 0) & (friction > 0)
    return replace(
        axes,
        reference=reference,
        lower=axes.lower - reference,
        upper=axes.upper - reference,
        spring_stiffness=stiffness,
        spring_damping=damping,
        spring_position=np.where(stiffness > 0, read_values("springref") * position_unit - reference, 0.0),
        spring_readers=np.where((stiffness > 0) | (damping > 0), MUJOCO | NEWTON, ALL_SIMULATORS),
        armature=np.where(uses_armature, armature, axes.armature),
        armature_readers=np.where(uses_armature, MUJOCO | NEWTON, ALL_SIMULATORS),
        static_friction=np.where(uses_friction, friction, axes.static_friction),
        dynamic_friction=np.where(uses_friction, friction, axes.dynamic_friction),
        friction_readers=np.where(uses_friction, MUJOCO | NEWTON, ALL_SIMULATORS),
    )
