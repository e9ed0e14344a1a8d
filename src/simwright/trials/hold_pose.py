"""The hold_pose trial: a robot's drives hold its initial pose under gravity."""

from dataclasses import replace

import numpy as np

from simwright.arrays import Bools, Floats, Ints
from simwright.contract.simulators import PHYSX
from simwright.formatting import format_count, format_name_list, format_quantity
from simwright.model.forward_kinematics import compute_initial_joint_positions
from simwright.model.model import Model
from simwright.trials.axis_controller import SETTLED_SPEED_SI, format_axis_label
from simwright.trials.axis_masks import (
    compute_servo_mask,
    compute_tendon_axis_mask,
    compute_velocity_drive_mask,
)
from simwright.trials.context import TrialContext, run_for_each
from simwright.trials.drives import diagnose_drive_failure
from simwright.trials.joint_fixture import (
    JointFixture,
    create_joint_fixture,
    group_axes_by_assembly,
    select_distinct_axes,
)
from simwright.trials.joint_loads import MAX_AXIS_COUNT, JointLoadModel
from simwright.trials.mechanism import Mechanism
from simwright.trials.results import (
    FailureKind,
    TrialMetric,
    TrialResult,
    append_detail,
    create_failed_result,
    create_passed_result,
    create_skipped_result,
    format_prim_names,
)
from simwright.trials.robot_overrides import list_unmatched_patterns
from simwright.trials.runner import TrialRunner
from simwright.trials.scene import TrialScene

MAX_ERROR_RADIANS = np.radians(2)
MAX_ERROR_METERS = 0.005
TIMEOUT_SECONDS = 3.0
WINDOW_SECONDS = 0.5  # the error is the largest in the last window, so that an oscillation counts
_WINDOW_SAMPLE_COUNT = 15
_NO_POSE_REASON = "No joint has a drive with a stiffness"
_TUNING_ADVICE = "`simwright tune` writes gains, or the settings file can give them in [robot.gains]"


def run_hold_pose(context: TrialContext) -> TrialResult:
    """Test that each driven joint stays at its initial position, and that a robot has drives at all."""
    axes = select_distinct_axes(context, np.ones(len(context.model.axes), bool), context.urdf_efforts)
    if not axes:
        return create_skipped_result(_NO_POSE_REASON)
    result = run_for_each(
        group_axes_by_assembly(context, axes), lambda rows: _test_assembly(context, rows), "mechanisms"
    )
    patterns = format_name_list(
        f'"{text}"' for text in list_unmatched_patterns(context.asset, context.options.robot)
    )
    return append_detail(result, patterns and f"These patterns of the settings match no joint: {patterns}")


def _compute_held_axis_mask(model: Model) -> Bools:
    """Mark the axes with a stiffness in their own drive or in their tendon's."""
    tendons = model.tendons
    return compute_servo_mask(model) | compute_tendon_axis_mask(
        model, tendons.driven & (tendons.stiffness > 0)
    )


def _test_assembly(context: TrialContext, model_axes: Ints) -> TrialResult:
    mechanism = Mechanism(context, context.get_assembly(context.axis_labels[model_axes[0]]))
    model, axes = mechanism.model, mechanism.model.axes
    is_held, is_continuous = _compute_held_axis_mask(model), np.isinf(axes.upper - axes.lower)
    is_rotor = compute_velocity_drive_mask(model) & (is_continuous | (axes.target_velocity != 0))
    if mechanism.is_robot and not (is_held | is_rotor).any():
        joint_count = len(np.unique(axes.joint[mechanism.movable_mask]))
        template = (
            f"is a robot with {format_count(joint_count, 'joint')} that nothing drives: {{measured}} have a "
            "position or velocity drive with gains"
        )
        result = create_failed_result(
            mechanism.base_path, template, TrialMetric(0, 1, ""), 0, FailureKind.LIMP_JOINT
        )
        return append_detail(result, _TUNING_ADVICE)
    if not is_held.any():
        return create_skipped_result(_NO_POSE_REASON)
    # The passive joints of a floating robot, such as a rover's suspension, are held by the ground.
    is_limp = mechanism.limp_mask & mechanism.is_robot & mechanism.assembly.is_anchored
    is_judged = is_held | ((is_limp | (mechanism.motor_mask & mechanism.movable_mask)) & ~is_rotor)
    fixture = create_joint_fixture(context, int(model_axes[0]))
    fixture = fixture._replace(scene=_target_initial_pose(fixture.scene))
    judged_axes = np.searchsorted(fixture.axis_rows, mechanism.axis_rows[is_judged])
    result, worst_axis = _measure_pose_error(fixture, judged_axes)
    if result.verdict != "fail":
        return result
    fixture = fixture._replace(axis=worst_axis)
    axis = int(np.searchsorted(mechanism.axis_rows, fixture.model_axis))
    if not is_held[axis]:
        return append_detail(
            result, f"It has no drive with a stiffness. {_TUNING_ADVICE}", FailureKind.LIMP_JOINT
        )
    if context.engine_name == "physx" and not axes.drive_readers[axis] & PHYSX:
        detail = "PhysX does not read its actuator (SW520): `simwright check --fix` writes it as a drive"
        return append_detail(result, detail, FailureKind.LIMP_JOINT)
    target = fixture.scene.model.axes.target_position[worst_axis]
    if abs(target - _compute_expected_positions(fixture.scene.model)[worst_axis]) > (result.threshold or 0):
        detail = (
            f"Its actuator's control range ends at {format_quantity(target, result.unit)}, short of the pose"
        )
        return append_detail(replace(result, failure_kind=None), detail)
    result = diagnose_drive_failure(
        result, fixture, lambda variant: _measure_pose_error(variant, np.array([worst_axis]))[0]
    )
    if result.failure_kind is FailureKind.OBSTRUCTED_JOINT:
        return result
    return append_detail(result, _describe_load(mechanism, fixture, axis))


def _target_initial_pose(scene: TrialScene) -> TrialScene:
    """Set every drive's target to the initial position, as far as its control range allows."""
    axes, tendons = scene.model.axes, scene.model.tendons
    positions = compute_initial_joint_positions(scene.model)
    lengths = [
        positions[rows] @ weights for rows, weights in zip(tendons.axes, tendons.coefficients, strict=True)
    ]
    for name, table, targets in (("axes", axes, positions), ("tendons", tendons, lengths)):
        targets = np.clip(targets, table.min_target, table.max_target)
        scene = scene.replace_columns(name, target_position=targets, target_velocity=0)
    return scene


def _compute_expected_positions(model: Model) -> Floats:
    """Return the initial positions. One that no joint state specifies is clamped to its control range."""
    axes, positions = model.axes, compute_initial_joint_positions(model)
    return np.where(np.isnan(axes.position), np.clip(positions, axes.min_target, axes.max_target), positions)


def _measure_pose_error(fixture: JointFixture, judged_axes: Ints) -> tuple[TrialResult, int]:
    """Return the result for the worst of `judged_axes`, rows of the fixture's scene, and that row."""
    runner, model = TrialRunner(fixture.context, fixture.scene), fixture.scene.model
    is_angular = model.axes.angular[judged_axes]
    expected_positions = _compute_expected_positions(model)[judged_axes]
    for _ in range(round(TIMEOUT_SECONDS / WINDOW_SECONDS)):
        positions = runner.sample_joint_states(WINDOW_SECONDS, _WINDOW_SAMPLE_COUNT).position[:, judged_axes]
        # A tenth of the usual speed, so that an overdamped joint that creeps has not settled.
        max_travel = 0.1 * SETTLED_SPEED_SI * WINDOW_SECONDS * np.where(is_angular, 1, 0.1)
        if (np.ptp(positions, axis=0) < max_travel).all():
            break
    errors = np.abs(positions - expected_positions).max(axis=0)
    tolerances = np.where(is_angular, MAX_ERROR_RADIANS, MAX_ERROR_METERS)
    worst, *others = np.argsort(-errors / tolerances, kind="stable")
    axis = int(judged_axes[worst])
    metric = TrialMetric(errors[worst], tolerances[worst], "rad" if is_angular[worst] else "m")
    path, label = model.axes.path[axis], format_axis_label(model, axis)
    if not metric.is_exceeded:
        template = "strayed most from the pose, by {measured} of {threshold} allowed"
        return create_passed_result(path, label + template, metric), axis
    template = "strayed {measured} from the pose; the limit is {threshold}"
    result = create_failed_result(path, label + template, metric, runner.time, FailureKind.DRIVE_TRACKING)
    other_paths = dict.fromkeys(
        model.axes.path[judged_axes[row]] for row in others if errors[row] > tolerances[row]
    )
    other_paths.pop(path, None)
    result = append_detail(result, f"Also off: {format_prim_names(other_paths)}" if other_paths else "")
    return runner.attach_replay(result), axis


def _describe_load(mechanism: Mechanism, fixture: JointFixture, axis: int) -> str:
    """Return a sentence if gravity's load on the mechanism's `axis` exceeds its maxForce, or else ""."""
    axes = mechanism.model.axes
    if len(axes) > MAX_AXIS_COUNT:
        return ""
    load_model = JointLoadModel(mechanism, np.array(fixture.scene.model.scene.gravity))
    load = abs(load_model.compute_loads(load_model.initial_positions[None]).gravity_effort[0, axis])
    if load <= axes.max_effort[axis]:
        return ""
    unit = "N m" if axes.angular[axis] else "N"
    load_text, limit_text = format_quantity(load, unit), format_quantity(axes.max_effort[axis], unit)
    return f"Gravity loads it with {load_text}, above its maxForce of {limit_text}"
