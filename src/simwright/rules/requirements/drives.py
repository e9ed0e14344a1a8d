"""Requirements on a robot's driven joints."""

from typing import Any

import numpy as np

from simwright.arrays import Floats, take_or_default
from simwright.contract.table import D6_AXES, SINGLE_DOF_INSTANCES
from simwright.contract.units import STIFFNESS, TORQUE
from simwright.geometry import create_axis_angle_quaternion, multiply_quaternions
from simwright.graph import DisjointSet
from simwright.pipeline import Pipeline
from simwright.rules import prims
from simwright.rules.measurements import (
    compute_joint_frame_offsets,
    compute_rotation_angles,
    round_for_message,
)
from simwright.rules.requirements.authored_drives import (
    PRISMATIC_JOINT_TYPE,
    REVOLUTE_JOINT_TYPE,
    compute_driven_joint_mask,
    compute_movable_joint_mask,
    iter_authored_drives,
    report_invalid_max_force,
)
from simwright.rules.rule import Report, declare_requirement
from simwright.store.store import Store

_MIMIC_API = "PhysxMimicJointAPI"
_MIMIC_AXES = (*D6_AXES, "X", "Y", "Z")
_MAX_STIFFNESS_SI = 1e6  # in N/m, or N m per degree


@declare_requirement(
    "DJ.001",
    "physics-drive-and-joint-state",
    "error",
    "author the motor's real limit as the drive's maxForce",
)
def check_physics_drive_and_joint_state(asset: Pipeline, report: Report) -> None:
    """A drive has a finite `maxForce`, and its target matches the joint's initial state.

    With no force limit it moves any load. A drive whose target position is over 0.01 rad or 0.01 m from the
    joint's state jerks at the start. A velocity drive with no stiffness, such as a wheel's, is exempt from
    matching.

    ```diff
     def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysicsDriveAPI:angular"]) {
    +    float drive:angular:physics:maxForce = 40
     }
    ```
    """
    store = asset.store
    for drive in iter_authored_drives(store):
        is_active = drive.has_gains() | ~prims.has_schema_instance(store, _MIMIC_API)[drive.rows]
        report_invalid_max_force(report, drive, is_active)
        tolerance = np.degrees(0.01) if drive.is_angular else 0.01 / store.units.meters_per_unit
        has_state = is_active & store.has_schema(f"PhysicsJointStateAPI:{drive.axis}")[drive.rows]
        for key, target_key in (("position", "targetPosition"), ("velocity", "targetVelocity")):
            state = prims.read_dense_column(store, f"state:{drive.axis}:physics:{key}", 0.0)[drive.rows]
            target = drive.read_values(target_key)
            is_mismatched = (np.abs(state - target) > tolerance) & (drive.read_values("stiffness") > 0)
            is_invalid = has_state & (is_mismatched | ~np.isfinite(state - target))
            report(
                drive.rows[is_invalid],
                "{attribute} is {authored} but the joint's state is {state}, so it will jerk at the start.",
                help="make the drive's target and the joint's state agree",
                attribute=drive.format_attribute_name(target_key),
                authored=target[is_invalid],
                state=state[is_invalid],
            )


@declare_requirement(
    "DJ.002",
    "joint-has-joint-state-api",
    "error",
    "apply PhysicsJointStateAPI:angular to a revolute joint, or :linear to a prismatic joint",
)
def check_joint_has_joint_state_api(asset: Pipeline, report: Report) -> None:
    """A driven revolute or prismatic joint in an articulation has PhysicsJointStateAPI.

    It holds the joint's starting position, and is where the simulator writes its state. Passive joints
    need none.

    ```diff
    -def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysicsDriveAPI:angular"]) {}
    +def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysicsDriveAPI:angular",
    +                                                "PhysicsJointStateAPI:angular"]) {}
    ```
    """
    store, is_articulated = asset.store, prims.compute_articulation_joint_mask(asset.store)
    for drive in iter_authored_drives(store):
        if drive.axis in SINGLE_DOF_INSTANCES:
            schema = f"PhysicsJointStateAPI:{drive.axis}"
            lacks_state = (is_articulated & ~store.has_schema(schema))[drive.rows]
            message = "This driven joint has no {schema}, so its state cannot be set or read."
            report(drive.rows[lacks_state], message, schema=schema)


@declare_requirement(
    "DJ.003",
    "joint-has-correct-transform-and-state",
    "error",
    "correct the joint's localPos and localRot, or its state",
    needs="model",
)
def check_joint_has_correct_transform_and_state(asset: Pipeline, report: Report) -> None:
    """The body poses of a revolute or prismatic joint match its joint state.

    Frame 1 must be frame 0, moved by the joint's state position (0 if it has none), within 0.0001 stage
    units and 5.1°. Otherwise the robot jumps at the start.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
         point3f physics:localPos0 = (0, 0, 1)
    +    point3f physics:localPos1 = (0, 0, 1)
     }
    ```
    """
    joints, store = asset.model.joints, asset.model.store
    meters_per_unit = store.units.meters_per_unit
    linear_state, angular_state = (
        take_or_default(
            prims.read_dense_column(store, f"state:{axis}:physics:position", 0.0), joints.row, 0.0
        )
        for axis in ("linear", "angular")
    )
    translation = np.where(joints.type == "prismatic", linear_state * meters_per_unit, 0.0)
    rotation = np.where(joints.type == "revolute", np.radians(angular_state), 0.0)
    offsets, x_axis = compute_joint_frame_offsets(asset.model), np.array([1.0, 0.0, 0.0])
    gap = np.linalg.norm(offsets.position - translation[:, None] * x_axis, axis=1)
    inverse_state = create_axis_angle_quaternion(x_axis, -rotation)
    angle = compute_rotation_angles(multiply_quaternions(inverse_state, offsets.orientation))
    is_checked = np.isin(joints.type, ("revolute", "prismatic")) & (joints.body0 >= 0) & (joints.body1 >= 0)
    is_invalid = is_checked & ((gap > 1e-4 * meters_per_unit) | (1 - np.cos(angle / 2) > 1e-3))
    report(
        joints.path[is_invalid],
        "At its state position this joint's frames are {gap} m and {angle}° apart, so it will jump.",
        gap=round_for_message(gap[is_invalid].round(7)),
        angle=np.degrees(angle[is_invalid]).round(1),
    )


@declare_requirement(
    "DJ.004",
    "physics-joint-has-drive-or-mimic-api",
    "error",
    "apply PhysicsDriveAPI or PhysxMimicJointAPI, or exclude it from the articulation",
)
def check_physics_joint_has_drive_or_mimic_api(asset: Pipeline, report: Report) -> None:
    """Each movable joint of a robot has a drive or is a mimic joint, whose drive does not oppose it.

    A joint with neither is passive. For one that rotates without limits, such as a caster, that may be
    intended, so it is only a warning.

    ```diff
    -def PhysicsPrismaticJoint "Lift" {}
    +def PhysicsPrismaticJoint "Lift" (apiSchemas = ["PhysicsDriveAPI:linear"]) {}
    ```
    """
    store = asset.store
    is_actuated = compute_driven_joint_mask(store) | prims.has_schema_instance(store, _MIMIC_API)
    is_passive = compute_movable_joint_mask(store) & ~is_actuated
    is_continuous = store.is_type(REVOLUTE_JOINT_TYPE, "PhysicsSphericalJoint")
    is_continuous &= np.isinf(_read_joint_limits(store)).all(axis=1)
    prefix = "This joint has no drive and mimics no other joint"
    report(is_passive & ~is_continuous, f"{prefix}, so nothing holds its position.")
    report(is_passive & is_continuous, f"{prefix}, so it rotates freely.", severity="warning")
    _report_mimic_drive_gains(store, report)


def _report_mimic_drive_gains(store: Store, report: Report) -> None:
    for drive in iter_authored_drives(store):
        is_mimic = prims.has_schema_instance(store, _MIMIC_API)[drive.rows]
        if drive.axis == "linear":
            lacks_stiffness = drive.read_values("stiffness") == 0
            message = "This prismatic joint is a mimic joint, and its drive has no stiffness to hold it."
            report(drive.rows[is_mimic & lacks_stiffness], message, help="author a stiffness")
        else:
            message = "This is a mimic joint, but its own drive has gains that oppose the coupling."
            report(drive.rows[is_mimic & drive.has_gains()], message, help="set stiffness and damping to 0")


@declare_requirement(
    "DJ.005",
    "physics-joint-max-velocity",
    "error",
    "author the joint's real maximum velocity, in degrees or stage units per second",
)
def check_physics_joint_max_velocity(asset: Pipeline, report: Report) -> None:
    """A joint with PhysxJointAPI has a positive `physxJoint:maxJointVelocity`.

    Otherwise it cannot move.

    ```diff
     def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysxJointAPI"]) {
    -    float physxJoint:maxJointVelocity = 0
    +    float physxJoint:maxJointVelocity = 180
     }
    ```
    """
    store, name = asset.store, "physxJoint:maxJointVelocity"
    max_velocity = prims.read_dense_column(store, name, np.inf)
    is_invalid = store.has_schema("PhysxJointAPI") & ~(max_velocity > 0)
    message = "{attribute} is {authored}, so this joint cannot move."
    report(is_invalid, message, attribute=name, authored=max_velocity[is_invalid])


@declare_requirement(
    "DJ.006",
    "drive-joint-value-reasonable",
    "error",
    "author a stiffness from 0 to 1e6; angular gains are per degree",
)
def check_drive_joint_value_reasonable(asset: Pipeline, report: Report) -> None:
    """A drive has an authored stiffness of at most a million N/m, or N m per degree.

    Stiffer drives make solvers unstable. A mimic joint has no gains, unless it is prismatic.

    ```diff
     def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysicsDriveAPI:angular"]) {
    -    float drive:angular:physics:stiffness = 1e9
    +    float drive:angular:physics:stiffness = 400
     }
    ```
    """
    store = asset.store
    for drive in iter_authored_drives(store):
        name, stiffness = drive.format_attribute_name("stiffness"), drive.read_values("stiffness")
        is_independent = ~prims.has_schema_instance(store, _MIMIC_API)[drive.rows]
        is_unauthored = ~store.read_column(name, drive.rows)[0]
        message = "{name} is not authored, so the drive holds no position."
        report(drive.rows[is_independent & is_unauthored], message, name=name)
        si_factor = (TORQUE if drive.is_angular else STIFFNESS).compute_si_factor(store.units)
        max_stiffness = _MAX_STIFFNESS_SI / si_factor
        is_in_range = (stiffness >= 0) & (stiffness <= max_stiffness)
        is_invalid = (is_independent | (drive.axis == "linear")) & ~is_in_range
        message = "{attribute} is {authored}, outside the range 0 to {maximum} in which solvers are stable."
        invalid_rows = drive.rows[is_invalid]
        report(invalid_rows, message, attribute=name, authored=stiffness[is_invalid], maximum=max_stiffness)
    _report_mimic_drive_gains(store, report)


@declare_requirement(
    "DJ.007",
    "mimic-api-check",
    "error",
    "correct the attributes of PhysxMimicJointAPI, or the limits of the two joints",
)
def check_mimic_api(asset: Pipeline, report: Report) -> None:
    """A mimic joint has one reference joint, and can follow it over that joint's whole range.

    Both are revolute or prismatic joints of the articulation, with `lowerLimit` at most `upperLimit`. The
    gearing is finite and not 0. The mimic joint's position is `-gearing * q - offset`, which must be within
    its own limits. The references form no cycle.

    ```diff
     def PhysicsRevoluteJoint "Left" {}
     def PhysicsRevoluteJoint "Right" (apiSchemas = ["PhysxMimicJointAPI:rotX"]) {
    +    rel physxMimicJoint:rotX:referenceJoint = </Left>
     }
    ```
    """
    store, limits = asset.store, _read_joint_limits(asset.store)
    can_couple = store.is_type(REVOLUTE_JOINT_TYPE, PRISMATIC_JOINT_TYPE) & (limits[:, 0] <= limits[:, 1])
    can_couple &= prims.compute_articulation_joint_mask(store)
    coupled_joints = DisjointSet()
    for row in store.list_rows_by_path(prims.has_schema_instance(store, _MIMIC_API)).tolist():
        path, schemas = store.path[row], store.signatures[store.signature[row]].schemas
        for axis in (schema.partition(":")[2] for schema in schemas if schema.startswith(f"{_MIMIC_API}:")):
            values = prims.read_prefixed_values(asset, row, f"physxMimicJoint:{axis}:")
            targets = store.find_rows(values.get("referenceJoint", ())).tolist()
            reference_row = targets[0] if len(targets) == 1 else -1
            if axis not in _MIMIC_AXES:
                report(path, f"{axis} is not a mimic axis, so this joint follows nothing.")
            elif reference_row < 0 or not coupled_joints.merge_sets(row, reference_row):
                report(path, "referenceJoint must target exactly one other joint, and form no cycle.")
            elif not can_couple[row] or not can_couple[reference_row]:
                report(path, "Both must be revolute or prismatic articulation joints with ordered limits.")
            elif message := _describe_gearing_error(values, limits[reference_row], limits[row]):
                report(path, message)


def _describe_gearing_error(values: dict[str, Any], reference_limits: Floats, limits: Floats) -> str:
    """Return why a mimic joint with `values` and `limits` cannot cover `reference_limits`, or ""."""
    defaults = {"gearing": 1.0, "offset": 0.0, "naturalFrequency": 0.0, "dampingRatio": 0.0}
    parameters = {key: values.get(key, default) for key, default in defaults.items()}
    for key, value in parameters.items():
        if not prims.is_finite_number(value) or (key == "gearing" and value == 0):
            return f"The mimic's {key} is {value}, so this joint cannot follow its reference."
    travel = np.sort(-parameters["gearing"] * reference_limits - parameters["offset"])
    magnitudes = np.abs(travel) + abs(parameters["offset"]) + np.abs(limits)
    float32_error = np.nan_to_num(2**-22 * magnitudes, posinf=0)
    if travel[0] < limits[0] - float32_error[0] or travel[1] > limits[1] + float32_error[1]:
        return (
            f"Following its reference takes this joint from {travel[0] + 0:g} to {travel[1] + 0:g}, but its "
            f"limits are {limits[0]:g} to {limits[1]:g}, so the two constraints conflict."
        )
    return ""


def _read_joint_limits(store: Store) -> Floats:
    lower = prims.read_dense_column(store, "physics:lowerLimit", -np.inf)
    upper = prims.read_dense_column(store, "physics:upperLimit", np.inf)
    return np.column_stack([lower, upper])
