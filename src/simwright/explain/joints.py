"""Facts on a joint: its bodies and frames, and each axis's joint limits, couplings and drive."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from simwright.contract.simulators import PHYSX
from simwright.explain.attributes import AttributeExplainer
from simwright.explain.facts import (
    Fact,
    create_derived_fact,
    format_angle,
    format_column_value,
    format_vector,
)
from simwright.explain.robots import iter_actuator_facts
from simwright.formatting import format_number
from simwright.geometry import Pose, rotate_vectors
from simwright.model.model import Model
from simwright.model.tables import AXIS_NAMES, ROT_X, ROT_Z

_INSTANCE_NAMES_BY_JOINT_TYPE = {"revolute": "angular", "prismatic": "linear"}


def get_axis_instance_name(model: Model, axis: int) -> str:
    """Return the schema instance name of the row `axis`: `angular`, `linear`, `rotX` and so on."""
    joint_type = model.joints.type[model.axes.joint[axis]]
    return _INSTANCE_NAMES_BY_JOINT_TYPE.get(joint_type, AXIS_NAMES[model.axes.axis[axis]])


def iter_joint_facts(attributes: AttributeExplainer, joint: int, frames: tuple[Pose, Pose]) -> Iterator[Fact]:
    """Yield the bodies, frames and axes of the row `joint`. `frames` are all joints' world frames."""
    model = attributes.asset.model
    joints = model.joints
    row, articulation = int(joints.row[joint]), joints.articulation[joint]
    explain = partial(attributes.explain_attribute, "Joint", row)
    why = f"in the articulation {model.articulations.path[articulation]}" if articulation >= 0 else ""
    yield create_derived_fact("Joint", "type", joints.type[joint], why or "in no articulation")
    for side, bodies, positions in ((0, joints.body0, joints.position0), (1, joints.body1, joints.position1)):
        yield explain(
            f"physics:body{side}", model.bodies.path[bodies[joint]] if bodies[joint] >= 0 else "the world"
        )
        why = f"at {format_vector(frames[side].position[joint], 'm')} in the world"
        yield explain(f"physics:localPos{side}", format_vector(positions[joint], "m"), why)
    if joints.type[joint] in ("revolute", "prismatic", "spherical"):
        direction = rotate_vectors(frames[0].orientation[joint], (1, 0, 0))
        yield explain("physics:axis", format_vector(direction), "in the world")
    for axis in range(*np.searchsorted(model.axes.joint, [joint, joint + 1])):
        yield from _iter_axis_facts(attributes, row, axis)


def _iter_axis_facts(attributes: AttributeExplainer, row: int, axis: int) -> Iterator[Fact]:
    model = attributes.asset.model
    axes, couplings, instance_name = model.axes, model.couplings, get_axis_instance_name(model, axis)
    section, is_angular = f"Axis {instance_name}", ROT_X <= axes.axis[axis] <= ROT_Z

    def format_coordinate(value: float, unit_suffix: str = "") -> str:
        if is_angular and not math.isinf(value):
            return format_angle(value, unit_suffix)
        return format_column_value(value, "m" + unit_suffix)

    def explain_drive(key: str, effective: str, why: str = "") -> Fact:
        return attributes.explain_attribute(
            section, row, f"drive:{instance_name}:physics:{key}", effective, why
        )

    limits = axes.lower[axis], axes.upper[axis]
    range_text = "free" if np.isinf(limits).all() else " to ".join(map(format_coordinate, limits))
    yield create_derived_fact(section, "range", range_text)
    for coupling in np.flatnonzero(couplings.follower == axis):
        gearing, offset = (
            format_number(-couplings.gearing[coupling]),
            format_number(-couplings.offset[coupling]),
        )
        formula = f"{gearing} × {axes.path[couplings.leader[coupling]]} + {offset}"
        yield create_derived_fact(section, "follows", formula, couplings.type[coupling])
    position_unit, effort_unit = ("rad", "N m") if is_angular else ("m", "N")
    if axes.reference[axis]:
        reference, why = format_coordinate(axes.reference[axis]), "subtracted from the limits and targets"
        yield attributes.explain_attribute(section, row, "mjc:ref", reference, why)
    if axes.spring_stiffness[axis]:
        stiffness = format_number(axes.spring_stiffness[axis], f"{effort_unit}/{position_unit}")
        why = "its drive is this spring, for PhysX" if axes.spring_readers[axis] & PHYSX else ""
        yield attributes.explain_attribute(section, row, "mjc:stiffness", stiffness, why)
        rest_position = format_coordinate(axes.spring_position[axis])
        yield attributes.explain_attribute(section, row, "mjc:springref", rest_position)
    for path, tendon_axes in zip(model.tendons.path, model.tendons.axes, strict=True):
        if axis in tendon_axes:
            yield create_derived_fact(section, "tendon", path)
    if axes.actuator[axis]:
        yield create_derived_fact(section, "actuator", axes.actuator[axis])
    if not axes.drive_readers[axis] & PHYSX:
        yield from iter_actuator_facts(section, axes, axis)
        return
    if not axes.driven[axis]:
        return
    output_unit = f"{position_unit}/s²" if axes.acceleration_drive[axis] else effort_unit
    for key, gain, unit in (
        ("stiffness", axes.stiffness[axis], output_unit),
        ("damping", axes.damping[axis], f"{output_unit} s"),
    ):
        text, why = format_number(gain, f"{unit}/{position_unit}"), ""
        if is_angular and gain:
            text, why = f"{text} = {format_number(math.radians(gain), f'{unit}/°')}", "authored per degree"
        yield explain_drive(key, text, why)
    yield explain_drive("targetPosition", format_coordinate(axes.target_position[axis]))
    yield explain_drive("targetVelocity", format_coordinate(axes.target_velocity[axis], "/s"))
    yield explain_drive("maxForce", format_column_value(axes.max_effort[axis], effort_unit))
