"""Rules for the values of a converted robot that MuJoCo or Newton reads, and PhysX does not."""

import numpy as np

from simwright.arrays import Bools, Ints, Objects, to_object_array
from simwright.contract.simulators import PHYSX
from simwright.formatting import format_number
from simwright.model.tables import Axes
from simwright.model.tendons import distribute_tendon_drive
from simwright.pipeline import Pipeline
from simwright.rules.rule import Report, declare_rule


def _is_lost(readers: Ints) -> Bools:
    return np.asarray(readers & PHYSX == 0)


def _list_first_axes(axes: Axes, mask: Bools) -> Ints:
    """Return the first row in `mask` of each joint, so that a spherical joint is reported once."""
    rows = np.flatnonzero(mask)
    return rows[np.unique(axes.joint[rows], return_index=True)[1]]


def format_axis_ranges(axes: Axes, rows: Ints, offsets: np.ndarray | float = 0.0) -> Objects:
    """Return the limits of the axes `rows`, plus `offsets`, as text in degrees or metres."""
    bounds = np.add([axes.lower[rows], axes.upper[rows]], offsets).T
    return to_object_array(
        " to ".join(format_axis_position(bound, is_angular) for bound in pair)
        for pair, is_angular in zip(bounds.tolist(), axes.angular[rows].tolist(), strict=True)
    )


def format_axis_position(position: float, is_angular: bool) -> str:
    """Return `position`, which is in radians or metres, as text in degrees or metres."""
    return f"{np.degrees(position):.5g}°" if is_angular else format_number(position, "m")


@declare_rule(
    "SW520", "actuator-not-in-physx", "warning", "author the same gains as a PhysicsDriveAPI", needs="model"
)
def check_actuator_not_in_physx(asset: Pipeline, report: Report) -> None:
    """Only a MuJoCo or Newton actuator drives a joint or a tendon.

    simwright simulates the actuator. PhysX reads only PhysicsDriveAPI, so there the robot is limp. A drive's
    angular gains are per degree, and an actuator's per radian. A motor has no gains: its drive carries only
    its effort limit.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    -def PhysicsRevoluteJoint "Hinge" {
    +def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysicsDriveAPI:angular"]) {
    +    float drive:angular:physics:stiffness = 1.7453293
         rel physics:body1 = </Arm>
     }
     def MjcActuator "Servo" {
         rel mjc:target = </Hinge>
         uniform token mjc:biasType = "affine"
         uniform double[] mjc:gainPrm = [100]
         uniform double[] mjc:biasPrm = [0, -100, 0]
     }
    ```
    """
    for table, noun in ((asset.model.axes, "joint"), (asset.model.tendons, "tendon")):
        is_lost = table.driven & _is_lost(table.drive_readers)
        for mask, outcome in (
            (is_lost & ~table.direct_effort, f"so there nothing holds this {noun}"),
            (is_lost & table.direct_effort, f"so there this {noun} has no motor and no effort limit"),
        ):
            message = f"PhysX does not read the actuator {{actuator}}, {outcome}."
            report(table.path[mask], message, actuator=table.actuator[mask])


@declare_rule(
    "SW521", "spring-not-in-physx", "warning", "author the spring as a PhysicsDriveAPI too", needs="model"
)
def check_spring_not_in_physx(asset: Pipeline, report: Report) -> None:
    """A joint has a MuJoCo spring, which PhysX does not read.

    A drive with the same stiffness and target is the spring in PhysX. simwright recognises such a drive, and
    applies the force once. A joint has one drive, so a spring beside an actuator has no equivalent.

    ```diff
     def Xform "Plunger" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    -def PhysicsPrismaticJoint "Slide" (apiSchemas = ["MjcJointAPI"]) {
    +def PhysicsPrismaticJoint "Slide" (apiSchemas = ["MjcJointAPI", "PhysicsDriveAPI:linear"]) {
    +    float drive:linear:physics:stiffness = 1500
         rel physics:body1 = </Plunger>
         uniform double mjc:stiffness = 1500
     }
    ```
    """
    axes = asset.model.axes
    rows = _list_first_axes(axes, (axes.spring_stiffness > 0) & _is_lost(axes.spring_readers))
    report(
        axes.path[rows],
        "PhysX does not read {attribute}, so there this joint lacks its spring of {stiffness} {unit}.",
        attribute="mjc:stiffness",
        stiffness=axes.spring_stiffness[rows],
        unit=np.where(axes.angular[rows], "N m/rad", "N/m"),
    )


@declare_rule(
    "SW522",
    "limits-offset-by-ref",
    "warning",
    "subtract mjc:ref from the limits, and set it to 0",
    needs="model",
)
def check_limits_offset_by_ref(asset: Pipeline, report: Report) -> None:
    """A joint's limits are in MuJoCo's coordinate, which is `mjc:ref` at the authored pose.

    PhysX measures the joint from 0 at that pose, so its range is displaced, and the joint may start outside
    it. simwright shifts the limits, as MuJoCo does.

    ```diff
     def Xform "Shin" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Knee" (apiSchemas = ["MjcJointAPI"]) {
         rel physics:body1 = </Shin>
    -    uniform double mjc:ref = -45
    -    float physics:lowerLimit = -164
    -    float physics:upperLimit = -37
    +    float physics:lowerLimit = -119
    +    float physics:upperLimit = 8
     }
    ```
    """
    axes = asset.model.axes
    rows = np.flatnonzero((axes.reference != 0) & (np.isfinite(axes.lower) | np.isfinite(axes.upper)))
    report(
        axes.path[rows],
        "Its limits, {authored}, count from {attribute}, which PhysX does not read. PhysX needs {effective}.",
        attribute="mjc:ref",
        authored=format_axis_ranges(axes, rows, axes.reference[rows]),
        effective=format_axis_ranges(axes, rows),
    )


@declare_rule(
    "SW523", "tendon-not-in-physx", "warning", "verify the robot in PhysX without the tendon", needs="model"
)
def check_tendon_not_in_physx(asset: Pipeline, report: Report) -> None:
    """A fixed tendon has a spring, limits, friction or armature, which PhysX does not read.

    Joint drives are equivalent to a tendon's actuator only if mimics couple its joints. Otherwise they hold
    each joint separately, so the joints no longer yield to each other on contact. That is reported as info.

    ```diff
     def Xform "Finger" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Knuckle" {
         rel physics:body1 = </Finger>
     }
     def MjcTendon "Flexor" {
         uniform token mjc:type = "fixed"
         rel mjc:path = </Knuckle>
         uniform double[] mjc:path:coef = [1]
    -    uniform double mjc:stiffness = 5
     }
    ```
    """
    tendons = asset.model.tendons
    for attribute, mask in {
        "mjc:stiffness": tendons.spring_stiffness > 0,
        "mjc:damping": tendons.spring_damping > 0,
        "mjc:range": np.isfinite(tendons.lower) | np.isfinite(tendons.upper),
        "mjc:frictionloss": tendons.friction > 0,
        "mjc:armature": tendons.armature > 0,
    }.items():
        message = "PhysX does not read this tendon, so there its {attribute} has no effect."
        report(tendons.path[mask], message, attribute=attribute)
    copied_rows = np.flatnonzero(tendons.driven & ~tendons.direct_effort & ~_is_lost(tendons.drive_readers))
    report(
        [
            tendons.path[row]
            for row in copied_rows.tolist()
            if not distribute_tendon_drive(asset.model, row).is_exact
        ],
        "In PhysX, drives hold this tendon's joints separately, so they do not yield to each other.",
        severity="info",
    )


@declare_rule(
    "SW524", "joint-value-not-in-physx", "warning", "author the value with NewtonJointAPI too", needs="model"
)
def check_joint_value_not_in_physx(asset: Pipeline, report: Report) -> None:
    """A joint has an armature, a damping, a friction or a soft limit that PhysX does not read.

    In an articulation, PhysX reads `newton:armature`, `newton:damping` and `newton:friction`, but not the
    deprecated MuJoCo attributes that they replace. It makes a limit with `newton:limitStiffness` hard.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["MjcJointAPI"]) {
         rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
         uniform double mjc:armature = 0.1
    +    float newton:armature = 0.1
     }
    ```
    """
    axes = asset.model.axes
    for attribute, mask in {
        "mjc:armature": _is_lost(axes.armature_readers),
        "mjc:damping": (axes.spring_damping > 0) & _is_lost(axes.spring_readers),
        "mjc:frictionloss": _is_lost(axes.friction_readers),
    }.items():
        message = "PhysX does not read {attribute}, so there it has no effect."
        report(axes.path[_list_first_axes(axes, mask)], message, attribute=attribute)
    report(
        axes.path[_list_first_axes(axes, _is_lost(axes.soft_limit_readers))],
        "PhysX does not read {attribute}, so there this joint's limits are hard.",
        help="verify the robot with hard limits",
        attribute="newton:limitStiffness",
    )


@declare_rule(
    "SW525",
    "equality-not-in-physx",
    "warning",
    "author it with newton:mimicJoint, between joints that have limits and are in an articulation",
    needs="model",
)
def check_equality_not_in_physx(asset: Pipeline, report: Report) -> None:
    """A MuJoCo joint equality is not a mimic joint that PhysX makes.

    PhysX reads NewtonMimicAPI's attributes, but not the deprecated `mjc:target`, `mjc:coef0` and `mjc:coef1`.
    It also needs both joints to be in an articulation, and a revolute joint to have limits.

    ```diff
     def Xform "Palm" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
     def Xform "Left" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def Xform "Right" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsPrismaticJoint "LeftSlide" {
         rel physics:body0 = </Palm>
         rel physics:body1 = </Left>
     }
     def PhysicsPrismaticJoint "RightSlide" (apiSchemas = ["MjcEqualityJointAPI"]) {
         rel physics:body0 = </Palm>
         rel physics:body1 = </Right>
    -    rel mjc:target = </LeftSlide>
    +    rel newton:mimicJoint = </LeftSlide>
     }
    ```
    """
    couplings = asset.model.couplings
    mask = _is_lost(couplings.readers)
    message = "In PhysX this joint does not follow {leader} as it does in MuJoCo."
    report(couplings.path[mask], message, leader=asset.model.axes.path[couplings.leader[mask]])
