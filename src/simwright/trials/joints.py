"""The trials that move joints with a drive of their own: joint_movement and mimic."""

import numpy as np

from simwright.engines.protocol import DriveGains
from simwright.trials.axis_controller import AxisController, run_for_each_axis
from simwright.trials.axis_masks import (
    compute_independent_axis_mask,
    compute_mimic_axis_mask,
    compute_servo_mask,
)
from simwright.trials.context import TrialContext, run_for_each
from simwright.trials.joint_fixture import JointFixture, create_joint_fixture, select_distinct_axes
from simwright.trials.results import (
    NONE_OF_ONE_REQUIRED,
    FailureKind,
    TrialMetric,
    TrialResult,
    aggregate_results,
    append_detail,
    create_failed_result,
    create_skipped_result,
)
from simwright.trials.scene import TrialScene

MIN_ROTATION_RADIANS = np.radians(1)
MIN_TRANSLATION_FRACTION = 0.02  # of the diagonal of the moving body's AABB
PUSH_RADIANS_PER_SECOND = np.radians(45)
MIN_PUSH_METERS_PER_SECOND = 0.05
PUSH_SECONDS = 1.0  # in each direction
MIMIC_SECONDS = 2.0
GEARING_TOLERANCE = 0.1
MIN_SWEPT_FRACTION = 0.5  # of the leader's sweep range
_DEFAULT_BODY_SIZE_METERS = 0.05  # for a body with no geometry
_PUSH_POLL_COUNT = 20
_OVERRIDE_GAIN_SI = 1e4  # of an acceleration drive: 1/s² as stiffness, 1/s as damping


def run_joint_movement(context: TrialContext) -> TrialResult:
    """Test that every joint moves when it is pushed without gravity."""
    axes = select_distinct_axes(context, compute_independent_axis_mask(context.model))
    if not axes:
        dropped = context.model.dropped_joints
        if not len(paths := dropped.path[dropped.type != "mimic"]):
            return create_skipped_result("No dynamic body is on a revolute, prismatic or spherical joint")
        template = (
            "is dropped by the simulator, which leaves {measured} joints that move; it needs {threshold}"
        )
        return create_failed_result(paths[0], template, NONE_OF_ONE_REQUIRED, 0, FailureKind.IMMOBILE_JOINT)
    results = run_for_each_axis(context, axes, _push_axis, gravity=0, prepare_scene=_remove_opposing_drives)
    results_by_joint: dict[str, TrialResult] = {}
    for result in results:  # a joint with several axes moves if one of them does
        if results_by_joint.setdefault(result.path, result).verdict == "fail" and result.verdict == "pass":
            results_by_joint[result.path] = result
    return aggregate_results(list(results_by_joint.values()), "joints")


def _remove_opposing_drives(scene: TrialScene) -> TrialScene:
    """Give each independent axis a drive to override, and remove the drives of tendons and followers."""
    is_dependent = ~compute_independent_axis_mask(scene.model)
    return (
        scene.replace_columns("axes", actuator_velocity=np.inf, actuator_resistance=0, actuator_gradient=0)
        .replace_columns("axes", ~is_dependent, driven=True)
        .replace_columns("axes", is_dependent, driven=False, stiffness=0, damping=0)
        .replace_columns("tendons", driven=False, stiffness=0, damping=0)
    )


def _push_axis(controller: AxisController) -> TrialResult:
    """Drive the axis in each direction until it has moved far enough."""
    fixture = controller.fixture
    context, model = fixture.context, fixture.scene.model
    if model.axes.angular[fixture.axis]:
        min_travel, speed = MIN_ROTATION_RADIANS, PUSH_RADIANS_PER_SECOND
    else:
        joint = model.axes.joint[fixture.axis]
        bodies = model.joints.body1[joint], model.joints.body0[joint]
        child = next(body for body in bodies if body >= 0 and model.bodies.motion[body] == "dynamic")
        size = context.compute_aabb(np.array([context.model.bodies.index[model.bodies.path[child]]])).diagonal
        min_travel = MIN_TRANSLATION_FRACTION * (size or _DEFAULT_BODY_SIZE_METERS)
        speed = max(MIN_PUSH_METERS_PER_SECOND, 4 * min_travel / PUSH_SECONDS)
    controller.override_drive(DriveGains(0, _OVERRIDE_GAIN_SI, np.inf, acceleration=True))
    start = controller.run_until_settled(0.5).position[-1]  # motion into the joint limits does not count
    first_direction = 1 if controller.upper_limit - start >= start - controller.lower_limit else -1
    travel = 0.0
    for direction in (first_direction, -first_direction):
        controller.set_target(velocity=direction * speed)
        for _ in range(_PUSH_POLL_COUNT):
            trace = controller.record_trace(PUSH_SECONDS / _PUSH_POLL_COUNT)
            travel = max(travel, np.abs(trace.position - start).max())
            metric = TrialMetric(travel, min_travel, controller.unit)
            if travel >= min_travel:
                return controller.create_pass("moved {measured}, of {threshold} needed", metric)
    template = "moved {measured} when pushed both ways; it must move {threshold}"
    return controller.create_failure(template, metric, FailureKind.IMMOBILE_JOINT)


def run_mimic(context: TrialContext) -> TrialResult:
    """Test that each mimic joint moves by its gearing as its leader sweeps its range."""
    dropped = context.model.dropped_joints
    if len(paths := dropped.path[dropped.type == "mimic"]):
        template = "has a mimic that the simulator drops, so it follows {measured} of {threshold} leaders"
        return create_failed_result(paths[0], template, NONE_OF_ONE_REQUIRED, 0, FailureKind.MIMIC_TRACKING)
    axes = select_distinct_axes(context, compute_mimic_axis_mask(context.model))
    if not axes:
        return create_skipped_result("It has no mimic joint")
    return run_for_each(
        axes, lambda axis: _sweep_mimic_pair(create_joint_fixture(context, axis)), "mimic joints"
    )


def _sweep_mimic_pair(fixture: JointFixture) -> TrialResult:
    """Sweep a mimic pair by its driven joint, and compare the ratio of their travels with the gearing."""
    axes, couplings, follower = fixture.scene.model.axes, fixture.scene.model.couplings, fixture.axis
    coupling = np.flatnonzero(couplings.follower == follower)[0]
    leader, is_servo = int(couplings.leader[coupling]), compute_servo_mask(fixture.scene.model)
    is_follower_commanded = (
        is_servo[follower] and compute_independent_axis_mask(fixture.scene.model)[follower]
    )
    fixture = fixture._replace(axis=follower if is_follower_commanded else leader)
    if is_servo[fixture.axis]:
        controller = AxisController(fixture)
    else:
        controller = AxisController(fixture._replace(scene=_remove_opposing_drives(fixture.scene)))
        gains = DriveGains(_OVERRIDE_GAIN_SI, 2 * np.sqrt(_OVERRIDE_GAIN_SI), np.inf, acceleration=True)
        controller.override_drive(gains)
    lower, upper = controller.compute_sweep_range()
    end_positions = []
    for target in (lower, upper):
        controller.ramp_target(target, MIMIC_SECONDS / 2)
        controller.run_until_settled(0.5)
        end_positions.append([controller.runner.get_axis_state(axis)[0] for axis in (leader, follower)])
    signed_travels = np.diff(end_positions, axis=0)[0]
    leader_travel, follower_travel = np.abs(signed_travels)
    commanded_travel = follower_travel if is_follower_commanded else leader_travel
    sweep = TrialMetric(commanded_travel, MIN_SWEPT_FRACTION * (upper - lower), controller.unit)
    if sweep.measured < sweep.threshold:
        template = "drives a mimic joint, and swept only {measured} of its range; it must sweep {threshold}"
        return controller.create_failure(template, sweep, FailureKind.MIMIC_TRACKING)
    gearing, ratio = abs(couplings.gearing[coupling]), follower_travel / (leader_travel or 1)
    error = TrialMetric(abs(ratio - gearing), GEARING_TOLERANCE, "")
    controller.path, controller.axis_label = str(axes.path[follower]), ""
    prefix = f"moved {ratio:.3g} times as far as its leader, {{measured}} from its gearing of {gearing:.3g}"
    if error.is_exceeded:
        template = prefix + "; the limit is {threshold}"
        return controller.create_failure(template, error, FailureKind.MIMIC_TRACKING)
    result = controller.create_pass(prefix + ", of {threshold} allowed", error)
    is_reversed = signed_travels.prod() * couplings.gearing[coupling] > 0 and ratio > GEARING_TOLERANCE
    return append_detail(result, "But it moved the wrong way" if is_reversed else "")
