"""Rules for joints and drives that are valid, but will not move as intended."""

import re

import numpy as np

from simwright.arrays import Bools, Floats, take_or_default
from simwright.contract.table import D6_AXES
from simwright.diagnostics.joints import JOINT_PULLS_TO_ORIGIN
from simwright.geometry import rotate_vectors
from simwright.model.stacked_joints import FRAME_MASS_KILOGRAMS
from simwright.pipeline import Pipeline
from simwright.rules.load_inertia import compute_load_inertias
from simwright.rules.measurements import (
    compute_dynamic_side_mask,
    compute_joint_frame_offsets,
    compute_note_mask,
    compute_rotation_angles,
    round_for_message,
)
from simwright.rules.rule import Report, declare_rule

_DEGREES_PER_RADIAN = np.degrees(1.0)
_TYPES_WITHOUT_LOCKED_AXES = ("distance", "gear", "rack")
_BASE_NAME_PATTERN = re.compile(r"[/_](base(_?link)?|link_?0+)$", re.IGNORECASE)
_MAX_FRAME_GAP_METERS = 1e-3
_MAX_FRAME_ANGLE_RADIANS = np.radians(1)


@declare_rule(
    "SW407",
    "joint-frames-disagree",
    "warning",
    "correct the joint's localPos and localRot, or move the body",
    needs="model",
)
def check_joint_frames_disagree(asset: Pipeline, report: Report) -> None:
    """A joint's two frames are offset along a locked DOF.

    The solver corrects the offset in the first steps, so the bodies jump. The tolerance is 1 mm and 1°. For a
    side that is the world, `physics:localPos` and `physics:localRot` are in world coordinates; SW075 covers
    the case that neither is authored.

    ```diff
     def Xform "Door" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
         double3 xformOp:translate = (2, 0, 0)
         uniform token[] xformOpOrder = ["xformOp:translate"]
     }
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body1 = </Door>
    -    point3f physics:localPos0 = (0.5, 0, 0)
    +    point3f physics:localPos0 = (2, 0, 0)
     }
    ```
    """
    model, joints = asset.model, asset.model.joints
    is_free = np.zeros((len(joints), len(D6_AXES) + 1), bool)  # the last column is the distance axis
    is_free[model.axes.joint, model.axes.axis] = True
    is_translation_free, is_rotation_free = is_free[:, :3], is_free[:, 3:6]
    offsets = compute_joint_frame_offsets(model)
    gap = np.linalg.norm(offsets.position * ~is_translation_free, axis=1)
    free_axis = is_rotation_free.astype(float)
    axis_cosine = np.einsum("ni,ni->n", rotate_vectors(offsets.orientation, free_axis), free_axis)
    full_angle, swing_angle = compute_rotation_angles(offsets.orientation), np.arccos(axis_cosine.clip(-1, 1))
    free_rotation_counts = is_rotation_free.sum(axis=1)
    angle = np.select([free_rotation_counts == 0, free_rotation_counts == 1], [full_angle, swing_angle], 0)

    is_checked = ~np.isin(joints.type, _TYPES_WITHOUT_LOCKED_AXES)
    is_checked &= ~np.isin(np.arange(len(joints)), model.articulations.base_joint)
    is_checked &= ~compute_note_mask(model, JOINT_PULLS_TO_ORIGIN)[joints.row]
    float32_error = 2e-7 * np.abs([joints.position0, joints.position1]).max(axis=(0, 2), initial=0)
    is_displaced = is_checked & (gap > _MAX_FRAME_GAP_METERS + float32_error)
    is_rotated = is_checked & (angle > _MAX_FRAME_ANGLE_RADIANS)
    for mask, amount in (
        (is_displaced & ~is_rotated, "{gap} m"),
        (is_rotated & ~is_displaced, "{angle}°"),
        (is_displaced & is_rotated, "{gap} m and {angle}°"),
    ):
        report(
            joints.path[mask],
            f"This joint's frames start {amount} apart in directions that it locks, so its bodies will jump.",
            gap=round_for_message(gap[mask]),
            angle=round_for_message(np.degrees(angle[mask])),
        )


@declare_rule(
    "SW408",
    "extreme-mass-ratio",
    "warning",
    "give the lighter body a realistic mass, or merge it into its neighbour",
    needs="hulls",
)
def check_extreme_mass_ratio(asset: Pipeline, report: Report) -> None:
    """A joint connects two bodies with an extreme mass ratio.

    Iterative solvers let such a joint stretch and jitter. The limit is 1,000 to 1, and 100 to 1 for a light
    body between two joints. An articulation is more robust: its fixed joints are exempt, and its limits are
    10,000 to 1 and 1,000 to 1. A link of 0.01 g with no collider stands for a frame, and is exempt too.

    ```diff
     def Xform "Load" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
         float physics:mass = 500
     }
     def Xform "Hook" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
    -    float physics:mass = 0.01
    +    float physics:mass = 10
     }
     def PhysicsSphericalJoint "Link" {
         rel physics:body0 = </Hook>
         rel physics:body1 = </Load>
     }
    ```
    """
    bodies, joints = asset.model.bodies, asset.model.joints
    body_pairs, is_articulated = np.column_stack([joints.body0, joints.body1]), joints.articulation >= 0
    is_dynamic_pair = compute_dynamic_side_mask(asset.model).all(axis=1)
    rows = np.flatnonzero(is_dynamic_pair & ~(is_articulated & (joints.type == "fixed")))
    if not len(rows):
        return
    mass = asset.masses.mass
    order = mass[body_pairs[rows]].argsort(axis=1)
    light_bodies, heavy_bodies = np.take_along_axis(body_pairs[rows], order, axis=1).T
    is_between_joints = np.bincount(body_pairs[body_pairs >= 0])[light_bodies] > 1
    ratio = mass[heavy_bodies] / mass[light_bodies]
    max_ratio = 0.999 * 100 * np.where(is_between_joints, 1, 10) * np.where(is_articulated[rows], 10, 1)
    is_frame = is_articulated[rows] & ~np.isin(light_bodies, asset.model.colliders.body)
    is_extreme = (ratio > max_ratio) & ~(is_frame & np.isclose(mass[light_bodies], FRAME_MASS_KILOGRAMS))
    report(
        joints.path[rows[is_extreme]],
        "{heavy} is {ratio} times as heavy as {light}, so this joint may stretch or jitter.",
        heavy=bodies.path[heavy_bodies[is_extreme]],
        light=bodies.path[light_bodies[is_extreme]],
        ratio=round_for_message(ratio[is_extreme]),
    )


@declare_rule(
    "SW409",
    "gain-per-radian",
    "warning",
    "angular gains are per degree: multiply per-radian gains by π/180",
    needs="hulls",
)
def check_gain_per_radian(asset: Pipeline, report: Report) -> None:
    """An angular drive's stiffness or damping appears to be off by the radian factor, 57.3.

    USD's gains are per degree, and nearly every other tool's are per radian. A gain that is a round number
    times 57.2958 was converted in the wrong direction, and a round number divided by its square was converted
    twice. A gain was probably not converted if the drive's natural frequency exceeds half the step rate, but
    would not with a stiffness per radian. Since stiff drives can be intentional, that is only info, unless
    some of the asset's joint limits are in radians too.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysicsDriveAPI:angular"]) {
         rel physics:body1 = </Arm>
    -    float drive:angular:physics:stiffness = 114.5916
    +    float drive:angular:physics:stiffness = 0.0349066
     }
    ```
    """
    model, axes = asset.model, asset.model.axes
    rows = np.flatnonzero(axes.driven & axes.angular & ~axes.acceleration_drive & (axes.actuator == ""))
    if not len(rows):
        return
    torque_unit = model.scene.meters_per_unit**2 * model.scene.kilograms_per_unit
    stiffness = axes.stiffness[rows] / _DEGREES_PER_RADIAN / torque_unit  # as authored
    damping = axes.damping[rows] / _DEGREES_PER_RADIAN / torque_unit
    gain = np.where(stiffness > 0, stiffness, damping)
    is_inverted = _is_round(gain / _DEGREES_PER_RADIAN) & ~_is_round(gain, 3)
    report(
        axes.path[rows[is_inverted]],
        "The gain {gain} is {round} × 57.3. If {round} was per radian it was converted the wrong way, and "
        "the drive is 3,283 times too strong.",
        gain=gain[is_inverted],
        round=round_for_message(gain[is_inverted] / _DEGREES_PER_RADIAN),
    )
    is_converted_twice = _is_round(gain * _DEGREES_PER_RADIAN**2) & ~is_inverted
    is_converted_twice &= ~_is_round(gain, 3) & ~_is_round(gain * _DEGREES_PER_RADIAN, 3)
    report(
        axes.path[rows[is_converted_twice]],
        "The gain {gain} is {round} / 57.3². If {round} was per radian it was converted twice, and the drive "
        "is 57.3 times too weak.",
        gain=gain[is_converted_twice],
        round=round_for_message(gain[is_converted_twice] * _DEGREES_PER_RADIAN**2),
    )

    frequency = np.sqrt(axes.stiffness[rows] / compute_load_inertias(asset, rows)) / (2 * np.pi)
    nyquist_frequency = model.scene.step_rate / 2
    is_unconverted = ~is_inverted & (frequency > nyquist_frequency) & _is_round(stiffness, 3)
    is_unconverted &= frequency / np.sqrt(_DEGREES_PER_RADIAN) <= nyquist_frequency
    report(
        axes.path[rows[is_unconverted]],
        "A stiffness of {gain} per degree gives this joint a natural frequency of {frequency} Hz, over half "
        "the step rate. If it was meant per radian, the drive is 57.3 times too strong.",
        severity=None if _has_limits_in_radians(asset).any() else "info",
        gain=stiffness[is_unconverted],
        frequency=round_for_message(frequency[is_unconverted]),
    )


def _is_round(values: Floats, digit_count: int = 2) -> Bools:
    """Return whether each of `values` has at most `digit_count` significant digits."""
    scaled = values / 10 ** (np.floor(np.log10(values * 1.001)) + 1 - digit_count)
    return np.asarray(np.abs(scaled - np.rint(scaled)) < 2e-5 * scaled)


@declare_rule(
    "SW410",
    "limit-in-radians",
    "warning",
    "angular limits are in degrees: multiply radians by 180/π",
    needs="model",
)
def check_limit_in_radians(asset: Pipeline, report: Report) -> None:
    """An angular joint limit appears to be in radians instead of degrees.

    The joint's range is only a few degrees, and its limit is a simple fraction of π, such as 1.57 or 3.14. Or
    its articulation has three or more limited angles, the widest between 1° and 6.3°, that are not all equal,
    as a rope's would be.

    ```diff
     def Xform "Door" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body1 = </Door>
         float physics:lowerLimit = 0
    -    float physics:upperLimit = 1.57
    +    float physics:upperLimit = 90
     }
    ```
    """
    axes, is_in_radians = asset.model.axes, _has_limits_in_radians(asset)
    lower, upper = np.degrees(axes.lower[is_in_radians]), np.degrees(axes.upper[is_in_radians])
    report(
        axes.path[is_in_radians],
        "This joint's range is only {lower}° to {upper}°. In radians, its widest limit would be {intended}°.",
        lower=lower,
        upper=upper,
        intended=np.rint(np.degrees(np.maximum(np.abs(lower), np.abs(upper)))),
    )


def _has_limits_in_radians(asset: Pipeline) -> Bools:
    """Return the mask of axes whose limits appear to be authored in radians."""
    model, axes = asset.model, asset.model.axes
    limit_degrees = np.degrees(np.maximum(np.abs(axes.lower), np.abs(axes.upper)))
    is_limited = axes.angular & (axes.lower < axes.upper) & np.isfinite(limit_degrees)
    articulations = np.where(is_limited, model.joints.articulation[axes.joint], -1)
    min_limit, max_limit = np.full((2, len(model.articulations) + 1), np.nan)
    np.fmin.at(min_limit, articulations + 1, limit_degrees)
    np.fmax.at(max_limit, articulations + 1, limit_degrees)
    limit_counts = np.bincount(articulations + 1, minlength=len(max_limit))
    has_narrow_limits = (limit_counts >= 3) & (min_limit < max_limit) & (max_limit > 1) & (max_limit < 6.3)
    is_in_narrow_articulation = take_or_default(has_narrow_limits[1:], articulations, False)
    return np.asarray((is_limited & _is_fraction_of_pi(limit_degrees)) | is_in_narrow_articulation)


def _is_fraction_of_pi(values: Floats) -> Bools:
    common_angles = np.pi * np.array([1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 5 / 6, 1, 3 / 2, 2])
    return np.asarray((np.abs(np.abs(values)[:, None] - common_angles) < 0.0045).any(axis=1))


@declare_rule(
    "SW417", "angle-in-radians", "warning", "angles are in degrees: multiply radians by 180/π", needs="model"
)
def check_angle_in_radians(asset: Pipeline, report: Report) -> None:
    """A drive's target or a turntable's surface angular velocity appears to be in radians.

    It is a simple fraction of π, such as 0.785 or 1.57, which is negligible in degrees. Round numbers such as
    1.05 and 2.1 are not reported. SW410 covers a joint whose limits are in radians too.

    ```diff
     def Cylinder "Turntable" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI",
                                             "PhysxSurfaceVelocityAPI"]) {
         bool physics:kinematicEnabled = true
    -    vector3f physxSurfaceVelocity:surfaceAngularVelocity = (0, 0, 1.57)
    +    vector3f physxSurfaceVelocity:surfaceAngularVelocity = (0, 0, 90)
     }
    ```
    """
    model, axes, belts = asset.model, asset.model.axes, asset.model.surface_velocities
    is_driven = axes.driven & axes.angular & (axes.actuator == "") & ~_has_limits_in_radians(asset)
    angular_speed = np.linalg.norm(belts.angular, axis=1) * belts.enabled
    for paths, values, subject, unit in (
        (axes.path, axes.target_position * is_driven, "This drive's targetPosition is", "°"),
        (axes.path, axes.target_velocity * is_driven, "This drive's targetVelocity is", "°/s"),
        (model.bodies.path[belts.body], angular_speed, "This surface rotates at", "°/s"),
    ):
        degrees = np.degrees(values)
        is_in_radians = _is_fraction_of_pi(degrees) & ~_is_round(np.abs(degrees) * 2)
        report(
            paths[is_in_radians],
            f"{subject} only {{authored}}{unit}. In radians, that would be {{intended}}{unit}.",
            authored=degrees[is_in_radians],
            intended=np.rint(np.degrees(degrees[is_in_radians])),
        )


@declare_rule(
    "SW418",
    "base-not-fixed",
    "warning",
    "add a PhysicsFixedJoint whose body1 is the base, with PhysicsArticulationRootAPI on or above it",
    needs="model",
)
def check_base_not_fixed(asset: Pipeline, report: Report) -> None:
    """A robot arm's base is not fixed to the world.

    An articulation has a floating base unless a joint attaches it to the world, and converters often omit
    that joint. An arm is recognized by its base: a link named `base`, `base_link` or `link0`, with or without
    a prefix, from which a single chain of at least two revolute or prismatic joints starts. A robot with legs
    or wheels, or a gripper with fingers, branches at its base and is not reported.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsArticulationRootAPI"]) {
         def Xform "base_link" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
         def Xform "upper" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
         def Xform "lower" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    +    def PhysicsFixedJoint "mount" {
    +        rel physics:body1 = </Arm/base_link>
    +    }
         def PhysicsRevoluteJoint "shoulder" {
             rel physics:body0 = </Arm/base_link>
             rel physics:body1 = </Arm/upper>
         }
         def PhysicsRevoluteJoint "elbow" {
             rel physics:body0 = </Arm/upper>
             rel physics:body1 = </Arm/lower>
         }
     }
    ```
    """
    bodies, joints = asset.model.bodies, asset.model.joints
    body_pairs = np.column_stack([joints.body0, joints.body1])
    is_anchor = ~compute_dynamic_side_mask(asset.model).all(axis=1)
    anchored_articulations = take_or_default(bodies.articulation, body_pairs[is_anchor].ravel(), -1)
    is_floating_root = ~np.isin(np.arange(len(bodies)), joints.body1)
    is_floating_root &= ~np.isin(bodies.articulation, [-1, *anchored_articulations])
    roots = np.flatnonzero(is_floating_root).tolist()
    bases = [body for body in roots if _BASE_NAME_PATTERN.search(bodies.path[body])]
    if not bases:
        return
    children: dict[int, list[tuple[str, int]]] = {}
    for joint in np.flatnonzero(joints.articulation >= 0):
        children.setdefault(joints.body0[joint], []).append((joints.type[joint], joints.body1[joint]))

    def list_movable_joints(body: int) -> list[tuple[str, int]]:
        """Return the type and child of each movable joint on `body` or on a body that is fixed to it."""
        edges = list(children.get(body, ()))
        for joint_type, child in edges:
            edges += children.get(child, ()) if joint_type == "fixed" else ()
        return [(joint_type, child) for joint_type, child in edges if joint_type != "fixed"]

    def has_serial_chain(body: int, length: int) -> bool:
        edges = list_movable_joints(body)
        is_serial = len(edges) == 1 and edges[0][0] in ("revolute", "prismatic")
        return is_serial and (length == 1 or has_serial_chain(edges[0][1], length - 1))

    report(
        bodies.path[[base for base in bases if has_serial_chain(base, 2)]],
        "No joint attaches this base to the world, so the arm will fall, slide or topple as it moves.",
    )


@declare_rule(
    "SW423",
    "drive-without-force",
    "warning",
    "author the motor's real limit as maxForce, or remove it for none",
    needs="model",
)
def check_drive_without_force(asset: Pipeline, report: Report) -> None:
    """A drive has stiffness or damping, but its `maxForce` is 0.

    Converters copy `effort="0"`, which some formats use for "not given", into `maxForce`.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysicsDriveAPI:angular"]) {
         rel physics:body1 = </Arm>
         float drive:angular:physics:stiffness = 10
    -    float drive:angular:physics:maxForce = 0
    +    float drive:angular:physics:maxForce = 87
     }
    ```
    """
    axes = asset.model.axes
    is_inactive = axes.driven & (axes.max_effort == 0) & ((axes.stiffness > 0) | (axes.damping > 0))
    report(axes.path[is_inactive], "This drive's maxForce is 0, so its stiffness and damping have no effect.")
