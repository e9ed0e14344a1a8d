"""Joint axes (DOFs): joint limits, drives, initial state, armature and friction (B125 to B136)."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from simwright.arrays import Bools, Floats, Ints
from simwright.contract.lookup import ANGULAR_INSTANCES
from simwright.contract.table import D6_AXES, ROTATION_AXES, TRANSLATION_AXES
from simwright.diagnostics.articulations import IGNORED_IN_ARTICULATION, NEEDS_ARTICULATION
from simwright.diagnostics.joints import (
    CONE_ANGLES_SWAPPED,
    CONE_NEEDS_BOTH_ANGLES,
    DRIVE_WITHOUT_GAINS,
    GAINS_PER_DEGREE,
    HINGE_LIMIT_PAST_HALF_TURN,
    INSTANCE_OF_OTHER_JOINT,
    JOINT_FRICTION_REFUSED,
    LIMITS_REVERSED,
    ONE_SIDED_HINGE_LIMIT,
    REMOVED_JOINT_ATTRIBUTE,
    SOFT_LIMIT_DIFFERS,
)
from simwright.diagnostics.meshes import NEWTON_VALUE_OVERRIDDEN
from simwright.diagnostics.note_type import NoteType
from simwright.diagnostics.stage import VALUE_OUT_OF_RANGE
from simwright.model.context import ParseContext
from simwright.model.schema_reader import SchemaView
from simwright.model.tables import AXIS_NAMES, DISTANCE, ROT_X, ROT_Y, ROT_Z, TRANS_X, Axes, Joints
from simwright.model.unlimited import is_authored_speed_limited

_ARTICULATION_APIS = ("PhysicsJointStateAPI", "PhysxJointAxisAPI", "PhysxDrivePerformanceEnvelopeAPI")
_AXIS_APIS = ("PhysicsDriveAPI", "PhysxLimitAPI", *_ARTICULATION_APIS)
# The instances of multiple-apply schemas that each joint type reads (B125).
AXIS_APIS_BY_JOINT_TYPE: dict[str, set[str]] = {
    "revolute": {f"{api}:angular" for api in _AXIS_APIS},
    "prismatic": {f"{api}:linear" for api in _AXIS_APIS},
    "spherical": {"PhysxLimitAPI:cone", *(f"PhysxJointAxisAPI:{axis}" for axis in ROTATION_AXES)},
    "distance": {"PhysxLimitAPI:distance"},
    "d6": {f"{api}:{axis}" for api in (*_AXIS_APIS, "PhysicsLimitAPI") for axis in D6_AXES}
    - {f"{api}:{axis}" for api in _ARTICULATION_APIS for axis in TRANSLATION_AXES}
    | {"PhysicsLimitAPI:distance", "PhysxLimitAPI:distance"},
}
_SOFT_LIMIT_KEY_BY_COLUMN = {
    "limit_stiffness": "stiffness",
    "limit_damping": "damping",
    "limit_restitution": "restitution",
    "limit_bounce_threshold": "bounceThreshold",
}
_NEEDS_ARTICULATION_MESSAGE = "{attribute} acts only inside an articulation, and this joint is in none."


@dataclass
class _AxisParser:
    """One axis of all the joints of one type. `instance` is its name in multiple-apply schemas."""

    context: ParseContext
    joint_type: str
    joint_indices: Ints
    rows: Ints
    is_articulated: Bools
    instance: str = ""

    def get_view(self, schema: str, instance: str | None = None) -> SchemaView:
        name = self.instance if instance is None else instance
        return self.context.get_view(schema, self.rows, name, self.instance in ANGULAR_INSTANCES)

    def is_schema_used(self, schema: str) -> bool:
        """Return whether this axis reads `schema`, and some prim on the stage applies its instance."""
        name = f"{schema}:{self.instance}"
        is_read = name in AXIS_APIS_BY_JOINT_TYPE[self.joint_type]
        return is_read and bool(self.context.store.has_schema(name).any())

    def add_note(self, note_type: NoteType, mask: Bools, template: str, **fields: Any) -> None:
        self.context.add_note(note_type, self.rows, mask, template, **fields)

    def select_joints(self, mask: Bools) -> Self:
        indices, rows = self.joint_indices[mask], self.rows[mask]
        return replace(self, joint_indices=indices, rows=rows, is_articulated=self.is_articulated[mask])

    def build_table(self, axis: int, lower: Floats, upper: Floats, limit_instance: str = "") -> Axes:
        """Return the rows of this axis. `limit_instance` overrides the instance of its PhysxLimitAPI."""
        is_limited = np.isfinite(lower) | np.isfinite(upper)
        columns = _parse_soft_limit(replace(self, instance=limit_instance or self.instance), is_limited)
        columns |= _parse_drive(self) | _parse_articulation_columns(self)
        columns |= {"joint": self.joint_indices, "axis": np.array(axis), "lower": lower, "upper": upper}
        return Axes(path=self.context.store.path[self.rows], **columns)


def parse_joint_axes(context: ParseContext, joints: Joints) -> Axes:
    """Return a row for each degree of freedom of each joint, sorted by joint and axis."""
    if not len(joints):
        return Axes()
    _note_ignored_attributes(context, joints)
    tables: list[Axes] = []
    for joint_type, parse_axes in (
        ("revolute", _parse_revolute_axes),
        ("prismatic", _parse_prismatic_axes),
        ("spherical", _parse_spherical_axes),
        ("distance", _parse_distance_axes),
        ("d6", _parse_d6_axes),
    ):
        indices = np.flatnonzero(joints.type == joint_type)
        if len(indices):
            is_articulated = joints.articulation[indices] >= 0
            tables += parse_axes(
                _AxisParser(context, joint_type, indices, joints.row[indices], is_articulated)
            )
    axes = Axes.concatenate_rows(tables)
    axes = axes.take_rows(np.lexsort((axes.axis, axes.joint)))
    return replace(axes, authored_max_velocity=_read_authored_max_velocity(context, joints, axes))


def _read_authored_max_velocity(context: ParseContext, joints: Joints, axes: Axes) -> Floats:
    """Return each axis's positive physxJoint:maxJointVelocity in SI units, with or without PhysxJointAPI."""
    is_authored, values = context.store.read_column("physxJoint:maxJointVelocity", joints.row[axes.joint])
    max_velocity = np.full(len(axes), np.inf)
    max_velocity[is_authored] = values
    max_velocity *= np.where(axes.angular, np.pi / 180, context.meters_per_unit)
    return np.where(max_velocity > 0, max_velocity, np.inf)


def _note_ignored_attributes(context: ParseContext, joints: Joints) -> None:
    store, rows = context.store, joints.row
    for name in sorted({name for signature in store.signatures for name in signature.schemas if ":" in name}):
        if name.partition(":")[0] in (*_AXIS_APIS, "PhysicsLimitAPI"):
            reading_types = [
                joint_type for joint_type, apis in AXIS_APIS_BY_JOINT_TYPE.items() if name in apis
            ]
            is_unread = store.has_schema(name)[rows] & ~np.isin(joints.type, reading_types)
            message = "A {type} joint does not read {attribute}, so it does nothing."
            context.add_note(
                INSTANCE_OF_OTHER_JOINT, rows, is_unread, message, attribute=name, type=joints.type
            )
    newton, physx = context.get_view("NewtonJointAPI", rows), context.get_view("PhysxJointAPI", rows)
    is_standalone = (joints.articulation < 0) & (joints.type != "fixed")
    set_masks = {
        newton.get_attribute_name(key): newton[key] > 0 for key in ("armature", "friction", "damping")
    }
    for view, key in ((newton, "velocityLimit"), (physx, "maxJointVelocity")):
        set_masks[view.get_attribute_name(key)] = is_authored_speed_limited(view.get_raw_values(key))
    for name, is_set in set_masks.items():
        mask = is_standalone & is_set
        context.add_note(NEEDS_ARTICULATION, rows, mask, _NEEDS_ARTICULATION_MESSAGE, attribute=name)
    for key in ("armature", "jointFriction"):
        message = (
            "{attribute} is {authored}. Omni PhysX reads it up to release 110.0; later versions and "
            "simwright ignore it."
        )
        fields = {"attribute": physx.get_attribute_name(key), "authored": physx[key]}
        context.add_note(REMOVED_JOINT_ATTRIBUTE, rows, physx[key] != 0, message, **fields)


def _normalize_limits(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """Return (-inf, inf) where neither bound is finite, since the limit is then disabled (B126)."""
    is_limited = np.isfinite(lower) | np.isfinite(upper)
    return np.where(is_limited, lower, -np.inf), np.where(is_limited, upper, np.inf)


def _read_limits(parser: _AxisParser, schema: str) -> tuple[Floats, Floats]:
    view = parser.get_view(schema, "")
    lower, upper = _normalize_limits(view["lowerLimit"], view["upperLimit"])
    is_reversed = lower > upper
    message = "Its lower limit is above its upper one, so the joint is locked."
    parser.add_note(LIMITS_REVERSED, is_reversed, message, attribute="physics:lowerLimit")
    return np.where(is_reversed, 0.0, lower), np.where(is_reversed, 0.0, upper)


def _clamp_angular_limits(
    parser: _AxisParser, attribute: str, lower: Floats, upper: Floats, max_angle: float
) -> tuple[Floats, Floats]:
    """Clamp the enabled limits of joints outside articulations to ±`max_angle` radians (B126, B128)."""
    is_bounded = (np.isfinite(lower) | np.isfinite(upper)) & ~parser.is_articulated
    limits = np.stack([lower, upper])
    is_out_of_range = (np.isfinite(limits) & (np.abs(limits) > max_angle * 1.0001)).any(axis=0)
    message = "Outside an articulation, {attribute} and the upper limit are clamped to ±{effective} degrees."
    fields = {"attribute": attribute, "effective": math.degrees(max_angle)}
    parser.add_note(VALUE_OUT_OF_RANGE, is_bounded & is_out_of_range, message, **fields)
    lower, upper = np.where(is_bounded, limits.clip(-max_angle, max_angle), limits)
    return lower, upper


def _parse_revolute_axes(parser: _AxisParser) -> list[Axes]:
    parser = replace(parser, instance="angular")
    lower, upper = _read_limits(parser, "PhysicsRevoluteJoint")
    message = (
        "Only one of its limits is authored. simwright applies it; some loaders leave the joint unlimited."
    )
    parser.add_note(ONE_SIDED_HINGE_LIMIT, np.isfinite(lower) != np.isfinite(upper), message)
    authored = np.stack([lower, upper])
    lower, upper = _clamp_angular_limits(parser, "physics:lowerLimit", lower, upper, math.tau)
    is_past_half_turn = (np.abs(authored) > math.pi * 1.0001) & np.isfinite(authored)
    message = "Its range is {lower}° to {upper}°. Outside an articulation, PhysX stops it at ±180°."
    mask = is_past_half_turn.any(axis=0) & ~parser.is_articulated
    parser.add_note(
        HINGE_LIMIT_PAST_HALF_TURN, mask, message, lower=np.degrees(lower), upper=np.degrees(upper)
    )
    return [parser.build_table(ROT_X, lower, upper)]


def _parse_prismatic_axes(parser: _AxisParser) -> list[Axes]:
    parser = replace(parser, instance="linear")
    return [parser.build_table(TRANS_X, *_read_limits(parser, "PhysicsPrismaticJoint"))]


def _parse_spherical_axes(parser: _AxisParser) -> list[Axes]:
    view = parser.get_view("PhysicsSphericalJoint", "")
    # coneAngle0Limit limits the swing towards Y, which is a rotation about Z (B127).
    angles = np.stack([view["coneAngle1Limit"], view["coneAngle0Limit"]])
    is_valid = np.isfinite(angles) & (angles >= 0)
    message = "Only one of its cone angles is set, so its swing is not limited."
    parser.add_note(CONE_NEEDS_BOTH_ANGLES, is_valid[0] != is_valid[1], message)
    max_swing_y, max_swing_z = np.where(is_valid.all(axis=0), angles.clip(0, math.pi), np.inf)
    message = "It swings {y}° towards Y and {z}° towards Z, as UsdPhysics defines. PhysX swaps the two."
    mask = is_valid.all(axis=0) & (max_swing_y != max_swing_z)
    fields = {"y": np.degrees(max_swing_z), "z": np.degrees(max_swing_y)}
    parser.add_note(CONE_ANGLES_SWAPPED, mask, message, attribute="physics:coneAngle0Limit", **fields)
    max_twist = np.full(len(parser.rows), np.inf)
    return [
        replace(parser, instance="rotX").build_table(ROT_X, -max_twist, max_twist),
        replace(parser, instance="rotY").build_table(ROT_Y, -max_swing_y, max_swing_y, "cone"),
        replace(parser, instance="rotZ").build_table(ROT_Z, -max_swing_z, max_swing_z, "cone"),
    ]


def _parse_distance_axes(parser: _AxisParser) -> list[Axes]:
    parser = replace(parser, instance="distance")
    view, spring = (
        parser.get_view("PhysicsDistanceJoint", ""),
        parser.get_view("PhysxPhysicsDistanceJointAPI", ""),
    )
    lower = np.where(view["minDistance"] >= 0, view["minDistance"], -np.inf)
    upper = np.where(view["maxDistance"] >= 0, view["maxDistance"], np.inf)
    message = "{attribute} is above physics:maxDistance, so the joint holds that one distance."
    parser.add_note(LIMITS_REVERSED, lower > upper, message, attribute=view.get_attribute_name("minDistance"))
    axes = parser.build_table(DISTANCE, np.minimum(lower, upper), upper)
    stiffness = np.where(spring["springEnabled"], spring["springStiffness"], axes.limit_stiffness)
    damping = np.where(spring["springEnabled"], spring["springDamping"], axes.limit_damping)
    return [replace(axes, limit_stiffness=stiffness, limit_damping=damping)]


def _parse_d6_axes(parser: _AxisParser) -> list[Axes]:
    tables = [_parse_d6_axis(replace(parser, instance=name), axis) for axis, name in enumerate(AXIS_NAMES)]
    tables[ROT_Y] = _share_swing_soft_limit(parser, tables[ROT_Y], tables[ROT_Z])
    return tables


def _parse_d6_axis(parser: _AxisParser, axis: int) -> Axes:
    """Return a row for each D6 joint in which `axis` is not locked (B128)."""
    view, is_rotation = parser.get_view("PhysicsLimitAPI"), parser.instance in ROTATION_AXES
    lower, upper = _normalize_limits(view["low"], view["high"])
    low_attribute = view.get_attribute_name("low")
    has_axis = np.isfinite(upper) & (upper >= 0) if axis == DISTANCE else lower <= upper
    if not is_rotation:
        message = "In an articulation a D6 joint only rotates, so its {attribute} axis is locked."
        is_locked = has_axis & parser.is_articulated
        parser.add_note(IGNORED_IN_ARTICULATION, is_locked, message, attribute=parser.instance)
        has_axis = has_axis & ~is_locked
    if axis == DISTANCE:
        message = "A D6 joint has no minimum distance, so {attribute} does nothing."
        parser.add_note(INSTANCE_OF_OTHER_JOINT, lower > 0, message, attribute=low_attribute)
        lower = np.full(len(has_axis), -np.inf)
    if not has_axis.any():
        return Axes()
    parser, lower, upper = parser.select_joints(has_axis), lower[has_axis], upper[has_axis]
    if is_rotation:
        max_angle = math.tau if axis == ROT_X else math.pi
        lower, upper = _clamp_angular_limits(parser, low_attribute, lower, upper, max_angle)
    return parser.build_table(axis, lower, upper)


def _share_swing_soft_limit(parser: _AxisParser, y_axes: Axes, z_axes: Axes) -> Axes:
    """Return `y_axes` with the soft limit of rotZ on the joints where both swings are limited (B128)."""
    _, y_rows, z_rows = np.intersect1d(y_axes.joint, z_axes.joint, assume_unique=True, return_indices=True)
    is_limited = np.isfinite(y_axes.upper[y_rows]) & np.isfinite(z_axes.upper[z_rows])
    y_rows, z_rows = y_rows[is_limited], z_rows[is_limited]
    columns = {name: getattr(y_axes, name).copy() for name in _SOFT_LIMIT_KEY_BY_COLUMN}
    is_changed = np.zeros(len(y_rows), bool)
    for name, values in columns.items():
        is_changed |= values[y_rows] != getattr(z_axes, name)[z_rows]
        values[y_rows] = getattr(z_axes, name)[z_rows]
    rows = parser.rows[np.searchsorted(parser.joint_indices, y_axes.joint[y_rows])]
    message = "rotY and rotZ share one soft limit, so the values of rotZ are used for both."
    parser.context.add_note(SOFT_LIMIT_DIFFERS, rows, is_changed, message, attribute="PhysxLimitAPI:rotY")
    return replace(y_axes, **columns)


def _parse_soft_limit(parser: _AxisParser, is_limited: Bools) -> dict[str, Any]:
    if not parser.is_schema_used("PhysxLimitAPI"):
        return {}
    view, name = parser.get_view("PhysxLimitAPI"), f"PhysxLimitAPI:{parser.instance}"
    has_spring = is_limited & ((view["stiffness"] > 0) | (view["damping"] > 0))
    has_restitution = is_limited & (view["restitution"] > 0)
    is_articulated = parser.is_articulated
    message = "{attribute} has no effect on a joint of an articulation."
    is_ignored = (has_spring | has_restitution) & is_articulated
    parser.add_note(IGNORED_IN_ARTICULATION, is_ignored, message, attribute=name)
    if view.angular:
        message = "simwright takes {attribute} per degree, as declared. In PhysX it is 57.3 times weaker."
        parser.add_note(SOFT_LIMIT_DIFFERS, has_spring & ~is_articulated, message, attribute=name)
        message = "simwright takes {attribute} in degrees per second. In PhysX it is 57.3 times higher."
        mask = has_restitution & (view["bounceThreshold"] > 0) & ~is_articulated
        parser.add_note(
            SOFT_LIMIT_DIFFERS, mask, message, attribute=view.get_attribute_name("bounceThreshold")
        )
    return {
        column: np.where(is_articulated, 0.0, view[key]) for column, key in _SOFT_LIMIT_KEY_BY_COLUMN.items()
    }


def _parse_drive(parser: _AxisParser) -> dict[str, Any]:
    if not parser.is_schema_used("PhysicsDriveAPI"):
        return {}
    view, units = parser.get_view("PhysicsDriveAPI"), parser.context.store.units
    is_acceleration = view["type"] == "acceleration"
    # The gains of an acceleration drive have no mass dimension, and angular ones no length either.
    inertia_unit = units.kilograms_per_unit * units.meters_per_unit ** (2 * view.angular)
    stiffness, damping = (
        view[key] / np.where(is_acceleration, inertia_unit, 1.0) for key in ("stiffness", "damping")
    )
    has_target = (view["targetPosition"] != 0) | (view["targetVelocity"] != 0)
    is_inactive = has_target & (stiffness == 0) & (damping == 0)
    message = "It has a target, but its stiffness and damping are both 0, so the drive does nothing."
    parser.add_note(DRIVE_WITHOUT_GAINS, is_inactive, message, attribute=view.get_attribute_name("stiffness"))
    message = "Angular gains are per degree: a {key} of {authored} is {effective} per radian in SI units."
    for key, gain, mask in (
        ("stiffness", stiffness, stiffness > 0),
        ("damping", damping, (damping > 0) & (stiffness == 0)),
    ):
        fields = {"attribute": view.get_attribute_name(key), "authored": view.get_raw_values(key)}
        parser.add_note(GAINS_PER_DEGREE, mask & view.angular, message, effective=gain, key=key, **fields)
    return {
        "driven": view.is_applied,
        "acceleration_drive": is_acceleration,
        "stiffness": stiffness,
        "damping": damping,
        "max_effort": view["maxForce"],
        "target_position": view["targetPosition"],
        "target_velocity": view["targetVelocity"],
    }


def _is_set(view: SchemaView, key: str) -> Bools:
    values = view.get_raw_values(key)
    return np.asarray(is_authored_speed_limited(values) if key.startswith("max") else values != 0)


def _parse_articulation_columns(parser: _AxisParser) -> dict[str, Any]:
    """Parse the columns that need an articulation: state, armature, friction and so on (B133 to B136)."""
    if f"PhysxJointAxisAPI:{parser.instance}" not in AXIS_APIS_BY_JOINT_TYPE[parser.joint_type]:
        return {}
    physx, newton = parser.get_view("PhysxJointAxisAPI"), parser.get_view("NewtonJointAPI", "")
    joint_max_velocity = parser.get_view("PhysxJointAPI", "")["maxJointVelocity"]
    speed_limits = physx["maxJointVelocity"], newton["velocityLimit"], joint_max_velocity  # by precedence
    columns = {
        "max_velocity": np.select([np.isfinite(limit) for limit in speed_limits], speed_limits, np.inf)
    }
    has_friction = (physx["staticFrictionEffort"] > 0) | (physx["dynamicFrictionEffort"] > 0)
    message = "{attribute} is 0, which counts as unset, so {newton} is used instead."
    for column, key, newton_key, is_set in (
        ("armature", "armature", "armature", physx["armature"] > 0),
        (
            "viscous_friction",
            "viscousFrictionCoefficient",
            "damping",
            physx["viscousFrictionCoefficient"] > 0,
        ),
        ("static_friction", "staticFrictionEffort", "friction", has_friction),
        ("dynamic_friction", "dynamicFrictionEffort", "friction", has_friction),
    ):
        columns[column] = np.where(is_set, physx[key], newton[newton_key])
        is_overridden = physx.is_authored(key) & ~is_set & (newton[newton_key] > 0) & parser.is_articulated
        fields = {"attribute": physx.get_attribute_name(key), "newton": newton.get_attribute_name(newton_key)}
        parser.add_note(NEWTON_VALUE_OVERRIDDEN, is_overridden, message, **fields)
    is_refused = parser.is_articulated & (columns["static_friction"] < columns["dynamic_friction"])
    message = (
        "{attribute} is below the dynamic effort, which PhysX refuses, so the joint has no static, "
        "dynamic or viscous friction."
    )
    attribute = physx.get_attribute_name("staticFrictionEffort")
    parser.add_note(JOINT_FRICTION_REFUSED, is_refused, message, attribute=attribute)
    for column in ("static_friction", "dynamic_friction", "viscous_friction"):
        columns[column] = np.where(is_refused, 0.0, columns[column])
    views = [physx]
    if parser.is_schema_used("PhysicsJointStateAPI"):
        views.append(state := parser.get_view("PhysicsJointStateAPI"))
        columns["position"] = np.where(state.is_applied, state["position"], np.nan)
        columns["velocity"] = state["velocity"]
    if parser.is_schema_used("PhysxDrivePerformanceEnvelopeAPI"):
        views.append(envelope := parser.get_view("PhysxDrivePerformanceEnvelopeAPI"))
        is_driven = parser.get_view("PhysicsDriveAPI").is_applied
        for column, key in (
            ("actuator_velocity", "maxActuatorVelocity"),
            ("actuator_resistance", "velocityDependentResistance"),
            ("actuator_gradient", "speedEffortGradient"),
        ):
            columns[column] = np.where(is_driven, envelope[key], envelope.schema.columns_by_key[key].fallback)
    for view in views if not parser.is_articulated.all() else ():
        has_value = np.any([_is_set(view, key) for key in view.schema.columns_by_key], axis=0)
        mask, name = has_value & ~parser.is_articulated, f"{view.schema.name}:{parser.instance}"
        parser.add_note(NEEDS_ARTICULATION, mask, _NEEDS_ARTICULATION_MESSAGE, attribute=name)
    defaults = Axes(path=np.array([""], object))
    return {name: np.where(parser.is_articulated, v, getattr(defaults, name)) for name, v in columns.items()}
