"""The velocity_drive trial: a drive with damping and no stiffness reaches its target velocity."""

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.formatting import format_quantity
from simwright.trials.axis_controller import format_axis_label
from simwright.trials.axis_masks import compute_movable_axis_mask, compute_velocity_drive_mask
from simwright.trials.context import TrialContext, run_for_each
from simwright.trials.drives import diagnose_drive_failure
from simwright.trials.joint_fixture import (
    JointFixture,
    create_joint_fixture,
    group_axes_by_assembly,
    select_distinct_axes,
)
from simwright.trials.mechanism import Mechanism
from simwright.trials.results import (
    FailureKind,
    TrialMetric,
    TrialResult,
    aggregate_results,
    append_detail,
    create_failed_result,
    create_passed_result,
    create_skipped_result,
)
from simwright.trials.runner import TrialRunner

VELOCITY_TOLERANCE_FRACTION = 0.1
TIMEOUT_SECONDS = 5.0
WINDOW_SECONDS = 0.25  # the mean velocity must be on target in two windows in a row
TEST_RADIANS_PER_SECOND = 5.0  # for a robot's wheel whose target velocity is 0
_WINDOW_SAMPLE_COUNT = 15
_LIMIT_DISTANCE_FRACTION = 0.02  # of the range; a joint this near to its limit has reached it
_NO_DRIVE_REASON = "No joint has a velocity drive"


def run_velocity_drive(context: TrialContext) -> TrialResult:
    """Test that each velocity drive reaches its target velocity, or the joint limit that it runs towards."""
    model, axes = context.model, context.model.axes
    is_wheel = axes.angular & np.isinf(axes.lower) & np.isinf(axes.upper)
    is_candidate = compute_velocity_drive_mask(model) & compute_movable_axis_mask(model)
    rows = select_distinct_axes(context, is_candidate & (is_wheel | (axes.target_velocity != 0)))
    if not rows:
        return create_skipped_result(_NO_DRIVE_REASON)
    groups = group_axes_by_assembly(context, rows)
    return run_for_each(groups, lambda model_axes: _test_assembly(context, model_axes), "mechanisms")


def _test_assembly(context: TrialContext, model_axes: Ints) -> TrialResult:
    """Run the velocity drives `model_axes` of one assembly together."""
    axes = context.model.axes
    is_idle = axes.target_velocity[model_axes] == 0
    assembly = context.get_assembly(context.axis_labels[model_axes[0]])
    if is_idle.any() and not Mechanism(context, assembly).is_robot:
        model_axes = model_axes[~is_idle]  # outside a robot, such a drive is a damper
    if not len(model_axes):
        return create_skipped_result(_NO_DRIVE_REASON)
    max_speeds = np.minimum(axes.max_velocity, axes.actuator_velocity)[model_axes]
    targets = axes.target_velocity[model_axes]
    targets = np.where(targets != 0, targets, np.minimum(TEST_RADIANS_PER_SECOND, max_speeds / 2))
    fixture = create_joint_fixture(context, int(model_axes[0]))
    rows = np.searchsorted(fixture.axis_rows, model_axes)
    fixture = fixture._replace(scene=fixture.scene.replace_columns("axes", rows, target_velocity=targets))
    results = _measure_velocity_errors(fixture, rows)
    index = next((index for index, result in enumerate(results) if result.verdict == "fail"), None)
    if index is not None:
        results[index] = _diagnose_failure(results[index], fixture._replace(axis=int(rows[index])))
    return aggregate_results(results, "velocity drives")


def _measure_velocity_errors(fixture: JointFixture, rows: Ints) -> list[TrialResult]:
    """Return the result for each of the `rows` of the fixture's axes. The first failure has a replay."""
    runner, model = TrialRunner(fixture.context, fixture.scene), fixture.scene.model
    axes = model.axes.take_rows(rows)
    targets, limits = axes.target_velocity, np.where(axes.target_velocity > 0, axes.upper, axes.lower)
    tolerances = VELOCITY_TOLERANCE_FRACTION * np.abs(targets)
    limit_distances = _LIMIT_DISTANCE_FRACTION * np.nan_to_num(axes.upper - axes.lower, posinf=0.1)
    velocities, errors = np.zeros(len(rows)), np.abs(targets)
    is_done = np.zeros(len(rows), bool)
    is_at_limit = is_done.copy()
    while runner.time < TIMEOUT_SECONDS - 1e-9 and not is_done.all():
        mean_velocities, positions = _measure_mean_velocities(runner, rows)
        window_errors = np.maximum(np.abs(mean_velocities - targets), np.abs(velocities - targets))
        errors, velocities = np.where(is_done, (errors, velocities), (window_errors, mean_velocities))
        is_at_limit |= ~is_done & (np.abs(positions - limits) <= limit_distances) & (errors > tolerances)
        is_done |= is_at_limit | (errors <= tolerances)
    results, has_replay = [], False
    for index, row in enumerate(rows):
        unit, path, label = (
            "rad" if axes.angular[index] else "m",
            axes.path[index],
            format_axis_label(model, row),
        )
        speed, target = (format_quantity(value[index], f"{unit}/s") for value in (velocities, targets))
        metric = TrialMetric(errors[index], tolerances[index], f"{unit}/s")
        prefix = f"{label}ran at {speed} for a target of {target}"
        if is_at_limit[index]:
            metric = TrialMetric(abs(positions[index] - limits[index]), limit_distances[index], unit)
            result = create_passed_result(path, f"{label}ran to its limit, for a target of {target}", metric)
        elif is_done[index]:
            result = create_passed_result(path, prefix + ", within {measured} of {threshold} allowed", metric)
        else:
            template = prefix + ", {measured} off; the limit is {threshold}"
            result = create_failed_result(path, template, metric, runner.time, FailureKind.DRIVE_TRACKING)
            result, has_replay = result if has_replay else runner.attach_replay(result), True
        results.append(result)
    return results


def _measure_mean_velocities(runner: TrialRunner, rows: Ints) -> tuple[Floats, Floats]:
    """Simulate one window. Return the mean velocities of the axes `rows`, and their last positions."""
    samples = runner.sample_joint_states(WINDOW_SECONDS, _WINDOW_SAMPLE_COUNT)
    return samples.velocity[:, rows].mean(axis=0), samples.position[-1, rows]


def _diagnose_failure(failure: TrialResult, fixture: JointFixture) -> TrialResult:
    """Append the limit or the friction that bounds the speed, or else what a rerun shows."""
    axes, row = fixture.scene.model.axes, fixture.axis
    target = abs(axes.target_velocity[row])
    speed_unit, effort_unit = ("rad/s", "N m") if axes.angular[row] else ("m/s", "N")
    if (max_speed := min(axes.max_velocity[row], axes.actuator_velocity[row])) < target:
        return append_detail(failure, f"Its velocity limit is {format_quantity(max_speed, speed_unit)}")
    resistance = axes.dynamic_friction[row] + (axes.viscous_friction[row] + axes.spring_damping[row]) * target
    damping_effort = np.inf if axes.acceleration_drive[row] else axes.damping[row] * target
    max_effort = min(axes.max_effort[row], VELOCITY_TOLERANCE_FRACTION * damping_effort)
    if resistance > max_effort:
        needed, available = (format_quantity(value, effort_unit) for value in (resistance, max_effort))
        bound = "its maxForce is" if max_effort == axes.max_effort[row] else "10% below it, its damping gives"
        return append_detail(
            failure, f"Friction and joint damping take {needed} at the target; {bound} {available}"
        )
    return diagnose_drive_failure(
        failure, fixture, lambda variant: _measure_velocity_errors(variant, np.array([row]))[0]
    )
