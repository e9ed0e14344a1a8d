"""The trials of authored drives: drive_gains, full_range_sweep, state_accuracy and velocity_limit."""

from collections.abc import Callable

import numpy as np

from simwright.formatting import format_quantity
from simwright.model.tables import EARTH_GRAVITY_METERS_PER_SECOND_SQUARED
from simwright.model.unlimited import is_speed_limited
from simwright.trials.axis_controller import SETTLED_SPEED_SI, AxisController, AxisTrial, run_for_each_axis
from simwright.trials.axis_masks import compute_independent_axis_mask, compute_position_drive_mask
from simwright.trials.context import TrialContext
from simwright.trials.joint_fixture import JointFixture, create_joint_fixture, select_distinct_axes
from simwright.trials.results import (
    FailureKind,
    TrialMetric,
    TrialResult,
    aggregate_results,
    append_detail,
    create_skipped_result,
)

# A constant in SI is in radians on an angular axis and in metres on a linear one.
STEP_SIZE_SI = np.radians(30)
STEP_TIMEOUT_SECONDS = 5.0
MAX_OVERSHOOT_FRACTION = 0.5  # of the step
SETTLING_BAND_FRACTION = 0.05  # of the step
MAX_REVERSAL_COUNT = 20
SWEEP_SECONDS = 1.25
DWELL_SECONDS = 0.15
END_TOLERANCE_SI = 0.1
RETURN_TOLERANCE_SI = 0.01
WAYPOINT_SPACING_SI = np.radians(15)
WAYPOINT_TOLERANCE_RADIANS = np.radians(5)
WAYPOINT_RAMP_SECONDS = 0.125
WAYPOINT_HOLD_SECONDS = 0.5
VELOCITY_LIMIT_TIMEOUT_SECONDS = 2.0
VELOCITY_LIMIT_MARGIN_FRACTION = 0.05
TRANSIENT_STEP_COUNT = 5
_MIN_REPORTED_LAG_SECONDS = 0.08  # a sweep dwells at each end for twice this


def run_drive_gains(context: TrialContext) -> TrialResult:
    """Test that each drive's response to a 30° step settles on target, with little overshoot or ringing."""
    return _run_for_position_drives(context, _measure_step_response)


def run_full_range_sweep(context: TrialContext) -> TrialResult:
    """Test that each drive moves its joint to both ends of its range, and back to zero."""
    return _run_for_position_drives(context, _sweep_range)


def run_state_accuracy(context: TrialContext) -> TrialResult:
    """Test that, without gravity, each drive reaches five nearby targets."""
    return _run_for_position_drives(context, _track_waypoints, gravity=0)


def run_velocity_limit(context: TrialContext) -> TrialResult:
    """Test that each driven joint, commanded to the far end of its range, obeys its velocity limit."""
    model, axes = context.model, context.model.axes
    limits = np.minimum(axes.max_velocity, axes.actuator_velocity)
    limits = np.where(
        np.isinf(limits), axes.authored_max_velocity, limits
    )  # even if the simulator ignores it
    has_velocity_drive = compute_independent_axis_mask(model) & axes.driven & (axes.damping > 0)
    is_driven = compute_position_drive_mask(model) | has_velocity_drive
    rows = select_distinct_axes(context, is_driven & is_speed_limited(limits), limits)
    if not rows:
        return create_skipped_result("No driven joint has a speed limit")

    def measure_peak_speed(controller: AxisController) -> TrialResult:
        return _measure_peak_speed(controller, float(limits[controller.fixture.model_axis]))

    return aggregate_results(run_for_each_axis(context, rows, measure_peak_speed), "drives")


def _run_for_position_drives(
    context: TrialContext, run_trial: AxisTrial, gravity: float = EARTH_GRAVITY_METERS_PER_SECOND_SQUARED
) -> TrialResult:
    """Aggregate `run_trial` over every distinct position drive, and diagnose the first failure."""
    rows = select_distinct_axes(context, compute_position_drive_mask(context.model))
    if not rows:
        return create_skipped_result("No joint has a drive with a stiffness")
    results = run_for_each_axis(context, rows, run_trial, gravity=gravity)
    index = next((index for index, result in enumerate(results) if result.verdict == "fail"), None)
    if index is not None and results[index].failure_kind is FailureKind.DRIVE_TRACKING:
        fixture = create_joint_fixture(context, rows[index], gravity)
        results[index] = diagnose_drive_failure(
            results[index], fixture, lambda variant: run_trial(AxisController(variant))
        )
    return aggregate_results(results, "drives")


def diagnose_drive_failure(
    failure: TrialResult, fixture: JointFixture, run_trial: Callable[[JointFixture], TrialResult]
) -> TrialResult:
    """Rerun a failed trial without contacts and then without gravity, and append what that shows."""
    if outcome := _describe_improvement(failure, run_trial(fixture.disable_contacts())):
        detail = f"It {outcome} with contacts off, so something is in its way"
        return append_detail(failure, detail, FailureKind.OBSTRUCTED_JOINT)
    has_gravity = any(fixture.scene.model.scene.gravity)
    if has_gravity and (outcome := _describe_improvement(failure, run_trial(fixture.disable_gravity()))):
        return append_detail(failure, f"It {outcome} without gravity, so the drive is weak for its load")
    axes, axis = fixture.scene.model.axes, fixture.axis
    if not axes.stiffness[axis]:
        return failure
    passive_damping = axes.viscous_friction[axis] + axes.spring_damping[axis]
    lag = (axes.damping[axis] + passive_damping * (not axes.acceleration_drive[axis])) / axes.stiffness[axis]
    if lag > _MIN_REPORTED_LAG_SECONDS:
        return append_detail(
            failure, f"Its damping is {lag:.3g} times its stiffness, so it lags by {lag:.3g} s"
        )
    return failure if lag or passive_damping else append_detail(failure, "The drive has no damping")


def _describe_improvement(failure: TrialResult, rerun: TrialResult) -> str:
    """Describe `rerun` if it passed or at least halved the ratio of measured to threshold; else return ""."""
    before, after = ((result.measured or 0) / (result.threshold or 1) for result in (failure, rerun))
    return "passes" if rerun.verdict == "pass" else "does far better" if after < before / 2 else ""


def _measure_step_response(controller: AxisController) -> TrialResult:
    start = controller.run_until_settled().position[-1]
    step_up = min(STEP_SIZE_SI, controller.upper_limit - start)
    step_down = min(STEP_SIZE_SI, start - controller.lower_limit)
    step = step_up if step_up >= step_down else -step_down
    target, tolerance = start + step, SETTLING_BAND_FRACTION * abs(step)
    controller.set_target(position=target)
    trace = controller.run_until_settled(
        STEP_TIMEOUT_SECONDS,
        lambda latest: abs(latest.position[-1] - target) <= tolerance,
        sample_each_step=True,
    )

    errors = (trace.position - target) * np.sign(step)  # positive beyond the target
    overshoot = TrialMetric(max(errors.max(), 0), MAX_OVERSHOOT_FRACTION * abs(step), controller.unit)
    final_error = TrialMetric(abs(errors[-1]), tolerance, controller.unit)
    is_moving = np.abs(trace.velocity) > SETTLED_SPEED_SI * abs(step)  # anything slower is solver noise
    reversal_times = trace.times[is_moving][1:][np.diff(np.sign(trace.velocity[is_moving])) != 0]
    reversals = TrialMetric(len(reversal_times), MAX_REVERSAL_COUNT, "")
    step_text, kind = f"a step of {format_quantity(abs(step), controller.unit)}", FailureKind.DRIVE_TRACKING
    if overshoot.is_exceeded:
        template = f"overshot {step_text} by {{measured}}; the limit is {{threshold}}"
        return controller.create_failure(template, overshoot, kind, trace.times[errors.argmax()])
    if reversals.is_exceeded:
        template = f"reversed {{measured}} times after {step_text}; the limit is {{threshold}}"
        return controller.create_failure(template, reversals, kind, reversal_times[MAX_REVERSAL_COUNT])
    if final_error.is_exceeded:
        template = f"was {{measured}} from its target 5 s after {step_text}; the limit is {{threshold}}"
        return controller.create_failure(template, final_error, kind)
    template = f"settled {{measured}} from its target after {step_text}, of {{threshold}} allowed"
    return controller.create_pass(template, final_error)


def _sweep_range(controller: AxisController) -> TrialResult:
    controller.run_until_settled()
    lower, upper = controller.compute_sweep_range()
    home = 0.0 if controller.lower_limit <= 0 <= controller.upper_limit else float(np.clip(0, lower, upper))
    for name, target, is_home in (
        ("upper end", upper, False),
        ("lower end", lower, False),
        ("rest", home, True),
    ):
        controller.ramp_target(target, SWEEP_SECONDS)
        errors = np.abs(controller.record_trace(DWELL_SECONDS).position - target)
        if is_home:
            error = TrialMetric(errors[-1], RETURN_TOLERANCE_SI, controller.unit)
        else:
            error = TrialMetric(float(np.median(errors)), END_TOLERANCE_SI, controller.unit)
        if error.is_exceeded:
            target_text = format_quantity(target, controller.unit)
            template = f"missed its {name} at {target_text} by {{measured}}; the limit is {{threshold}}"
            return controller.create_failure(template, error, FailureKind.DRIVE_TRACKING)
    template = "reached both ends and came back within {measured}, of {threshold} allowed"
    return controller.create_pass(template, error)


def _track_waypoints(controller: AxisController) -> TrialResult:
    span = controller.upper_limit - controller.lower_limit
    spacing, margin = min(WAYPOINT_SPACING_SI, 0.1 * span), min(0.05, 0.1 * span)
    # A linear axis gets the same ratio of tolerance to spacing as an angular axis with a wide range.
    tolerance = WAYPOINT_TOLERANCE_RADIANS * (1 if controller.is_angular else spacing / WAYPOINT_SPACING_SI)
    lower, upper = controller.lower_limit + margin, controller.upper_limit - margin
    center = np.clip(0, lower, upper)
    if abs(controller.run_until_settled().position[-1] - center) > spacing:
        controller.ramp_target(center, SWEEP_SECONDS)  # the move to the first waypoint is not measured
    max_error = 0.0
    for target in np.clip(center + spacing * np.array([0, 1, 0, -1, 0]), lower, upper):
        controller.ramp_target(target, WAYPOINT_RAMP_SECONDS)
        position = controller.run_until_settled(WAYPOINT_HOLD_SECONDS).position[-1]
        max_error = max(max_error, abs(position - target))
        metric = TrialMetric(max_error, tolerance, controller.unit)
        if metric.is_exceeded:
            target_text = format_quantity(target, controller.unit)
            template = f"was {{measured}} from its target of {target_text}; the limit is {{threshold}}"
            return controller.create_failure(template, metric, FailureKind.DRIVE_TRACKING)
    return controller.create_pass("met five targets within {measured}, of {threshold} allowed", metric)


def _measure_peak_speed(controller: AxisController, max_speed: float) -> TrialResult:
    start = controller.run_until_settled().position[-1]
    target = max(controller.compute_sweep_range(0.05), key=lambda limit: abs(limit - start))
    if controller.runner.model.axes.stiffness[controller.axis_index] > 0:
        controller.set_target(position=target)
    else:
        controller.set_target(velocity=2 * max_speed * np.sign(target - start))
    trace = controller.run_until_settled(VELOCITY_LIMIT_TIMEOUT_SECONDS, sample_each_step=True)
    skipped_count = min(TRANSIENT_STEP_COUNT, len(trace.times) - 1)
    speeds = np.abs(trace.velocity[skipped_count:])
    peak = TrialMetric(speeds.max(), max_speed * (1 + VELOCITY_LIMIT_MARGIN_FRACTION), f"{controller.unit}/s")
    if peak.is_exceeded:
        template = "reached {measured}; its velocity limit plus 5% is {threshold}"
        time = trace.times[skipped_count + speeds.argmax()]
        return controller.create_failure(template, peak, FailureKind.VELOCITY_LIMIT, time)
    return controller.create_pass("reached {measured}, of {threshold} allowed", peak)
