"""Command one axis of a `JointFixture`, and run a trial for each of many axes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats
from simwright.engines.features import UnsupportedFeatureError
from simwright.engines.masks import compute_breakable_mask
from simwright.engines.protocol import DriveGains
from simwright.model import tables as t
from simwright.model.model import Model
from simwright.model.tables import EARTH_GRAVITY_METERS_PER_SECOND_SQUARED
from simwright.progress import track_progress
from simwright.trials.axis_masks import find_codriven_couplings
from simwright.trials.context import TrialContext
from simwright.trials.joint_fixture import JointFixture, create_joint_fixture
from simwright.trials.results import (
    FailureKind,
    TrialMetric,
    TrialResult,
    create_failed_result,
    create_passed_result,
)
from simwright.trials.runner import TrialDivergedError, TrialRunner
from simwright.trials.scene import TrialScene

CONTROL_RATE_HZ = 60  # at which a ramp updates its target, and a trace is sampled by default
SETTLED_SPEED_SI = 0.01  # rad/s; a linear axis has settled below a tenth of this, in m/s
RANGE_INSET_FRACTION = 0.1  # a sweep leaves this fraction of the range at each joint limit
_SETTLE_TIMEOUT_SECONDS = 1.0
_SETTLE_POLL_SECONDS = 0.1
_MAX_RAMP_SECONDS = 60.0

type AxisTrial = Callable[[AxisController], TrialResult]


class AxisTrace(NamedTuple):
    """Samples of the state of an axis."""

    times: Floats
    position: Floats
    velocity: Floats


class AxisController:
    """Commands the axis of a `JointFixture`, whose target velocity starts at 0. Units are radians or metres.

    Args:
        fixture: The scene and the axis.
        runner: A simulation of that scene in its initial state. By default, a new one that records.
    """

    def __init__(self, fixture: JointFixture, runner: TrialRunner | None = None) -> None:
        model, row = fixture.scene.model, fixture.axis
        axes = model.axes
        self.fixture, self.axis_index = fixture, row
        self.runner = runner or TrialRunner(fixture.context, fixture.scene)
        self.path, self.is_angular = str(axes.path[row]), bool(axes.angular[row])
        # An actuator's control range may be narrower than the joint's.
        target_range = np.clip([axes.min_target[row], axes.max_target[row]], axes.lower[row], axes.upper[row])
        self.lower_limit, self.upper_limit = target_range.tolist()
        self.unit = "rad" if self.is_angular else "m"
        self.max_velocity = float(min(axes.max_velocity[row], axes.actuator_velocity[row]))
        self.axis_label = format_axis_label(model, row)
        self._control_step_count = self.runner.count_steps(1 / CONTROL_RATE_HZ)
        self._codriven_couplings = find_codriven_couplings(model, row).tolist()
        self._has_override = False
        if axes.driven[row]:
            self.set_target(velocity=0)

    @property
    def position(self) -> float:
        return self.runner.get_axis_state(self.axis_index)[0]

    def set_target(self, position: float | None = None, velocity: float | None = None) -> None:
        self.runner.set_drive_target(self.axis_index, position, velocity)
        couplings = self.runner.model.couplings
        for row in self._codriven_couplings if position is not None else ():
            follower_position = -(couplings.gearing[row] * position + couplings.offset[row])
            self.runner.set_drive_target(couplings.follower[row], follower_position)

    def override_drive(self, gains: DriveGains) -> None:
        """Replace the axis's drive, or give it one."""
        self.runner.set_drive_gains(self.axis_index, gains)
        self.lower_limit = float(self.runner.model.axes.lower[self.axis_index])
        self.upper_limit = float(self.runner.model.axes.upper[self.axis_index])
        self._has_override = True

    def restore_drives(self) -> None:
        """Undo every change to a drive or its targets."""
        model, row = self.runner.model, self.axis_index
        axes = model.axes
        if self._has_override:
            values = axes.stiffness[row], axes.damping[row], axes.max_effort[row]
            self.runner.set_drive_gains(row, DriveGains(*values, bool(axes.acceleration_drive[row])))
        for axis in (row, *model.couplings.follower[self._codriven_couplings]):
            self.runner.set_drive_target(axis, axes.target_position[axis], axes.target_velocity[axis])

    def compute_sweep_range(self, inset_fraction: float = RANGE_INSET_FRACTION) -> tuple[float, float]:
        """Return the joint limits, cut to 2 pi rad or (if unlimited) 1 m, and inset at both ends."""
        span = self.upper_limit - self.lower_limit
        max_span = 2 * np.pi if self.is_angular else 1.0 if np.isinf(span) else np.inf
        span = min(span, max_span)
        lower = float(np.clip(-span / 2, self.lower_limit, max(self.upper_limit - span, self.lower_limit)))
        return lower + inset_fraction * span, lower + (1 - inset_fraction) * span

    def record_trace(self, seconds: float, *, sample_each_step: bool = False) -> AxisTrace:
        """Simulate `seconds`, and sample the axis at `CONTROL_RATE_HZ` or after each step."""
        runner, step_count, states = self.runner, self.runner.count_steps(seconds), []
        stride = 1 if sample_each_step else self._control_step_count
        for first_step in range(0, step_count, stride):
            runner.step(min(stride, step_count - first_step))
            states.append((runner.time, *runner.get_axis_state(self.axis_index)))
        return AxisTrace(*np.array(states).T)

    def ramp_target(self, target: float, seconds: float) -> None:
        """Move the drive's target smoothly to `target`, in `seconds` or as `max_velocity` allows."""
        start = self.position
        if np.isfinite(self.max_velocity):  # a smoothstep peaks at 1.5 times its mean speed
            min_seconds = 1.5 * abs(target - start) / (0.8 * max(self.max_velocity, 1e-9)) + 0.25
            seconds = max(seconds, min(min_seconds, _MAX_RAMP_SECONDS))
        step_count, distance = self.runner.count_steps(seconds), float(target - start)
        for first_step in range(0, step_count, self._control_step_count):
            stride = min(self._control_step_count, step_count - first_step)
            self.set_target(
                start + distance * compute_smoothstep((first_step + (stride + 1) / 2) / step_count)
            )
            self.runner.step(stride)
        self.set_target(target)

    def run_until_settled(
        self,
        timeout: float = _SETTLE_TIMEOUT_SECONDS,
        is_done: Callable[[AxisTrace], bool] = lambda _: True,
        *,
        sample_each_step: bool = False,
    ) -> AxisTrace:
        """Simulate until the axis is at rest and its latest trace `is_done`, or for `timeout` seconds."""
        settled_speed, traces = SETTLED_SPEED_SI * (1 if self.is_angular else 0.1), []
        for _ in range(round(timeout / _SETTLE_POLL_SECONDS)):
            traces.append(trace := self.record_trace(_SETTLE_POLL_SECONDS, sample_each_step=sample_each_step))
            if np.abs(trace.velocity).max() < settled_speed and is_done(trace):
                break
        return AxisTrace(*np.concatenate(traces, axis=1))

    def create_pass(self, template: str, metric: TrialMetric) -> TrialResult:
        return create_passed_result(self.path, self.axis_label + template, metric)

    def create_failure(
        self, template: str, metric: TrialMetric, kind: FailureKind, time: float | None = None
    ) -> TrialResult:
        """Return a failure, with its replay, at `time` seconds or else at the current time."""
        time = self.runner.time if time is None else time
        result = create_failed_result(self.path, self.axis_label + template, metric, time, kind)
        return self.runner.attach_replay(result)


def compute_smoothstep(progress: float) -> float:
    """Map 0..1 to 0..1 with zero slope at both ends."""
    return progress * progress * (3 - 2 * progress)


def format_axis_label(model: Model, axis: int) -> str:
    """Return a prefix such as "(rotY) " for the row `axis` if its joint has several axes, or else ""."""
    axes = model.axes
    return f"({t.AXIS_NAMES[axes.axis[axis]]}) " if (axes.joint == axes.joint[axis]).sum() > 1 else ""


def run_for_each_axis(
    context: TrialContext,
    axes: list[int],
    run_trial: AxisTrial,
    *,
    gravity: float = EARTH_GRAVITY_METERS_PER_SECOND_SQUARED,
    prepare_scene: Callable[[TrialScene], TrialScene] = lambda scene: scene,
) -> list[TrialResult]:
    """Return the result of `run_trial` for each of the rows `axes` of `context.model.axes`.

    The axes of one assembly share a simulation that does not record. The first failure is repeated in a
    simulation of its own, which gives its time and its replay.
    """
    results: list[TrialResult] = []
    shared_runner, has_failure = None, False
    for axis in track_progress(axes, "Joints", len(axes)):
        if shared_runner is None or axis not in shared_runner.model_axes:
            fixture = create_joint_fixture(context, axis, gravity)
            shared_runner = _SharedRunner(fixture._replace(scene=prepare_scene(fixture.scene)))
        try:
            result = shared_runner.run_axis_trial(axis, run_trial)
            if result.verdict == "fail" and not has_failure:
                result = run_trial(AxisController(shared_runner.fixture.select_axis(axis)))
        except UnsupportedFeatureError:
            if not has_failure:
                raise
            break  # the verdict is known without the other axes
        has_failure |= result.verdict == "fail"
        results.append(result)
    return results


class _SharedRunner:
    """Runs the trials of one assembly's axes in turn, each from the initial state."""

    def __init__(self, fixture: JointFixture) -> None:
        self.fixture, model = fixture, fixture.scene.model
        labels = fixture.context.axis_labels
        self.model_axes = set(np.flatnonzero(labels == labels[fixture.model_axis]).tolist())
        self._tree_axes = np.flatnonzero(model.joints.articulation[model.axes.joint] >= 0)
        self._is_restorable = _has_joint_space_state(model)
        self._runner: TrialRunner | None = None
        self._initial_positions: Floats = np.zeros(0)

    def run_axis_trial(self, model_axis: int, run_trial: AxisTrial) -> TrialResult:
        """Return the result, which has no replay. The time of a failure includes the earlier trials."""
        runner, self._runner = self._runner, None
        if runner:
            for axis in self._tree_axes.tolist():
                runner.set_axis_state(axis, self._initial_positions[axis], 0.0)
        else:
            runner = TrialRunner(self.fixture.context, self.fixture.scene, is_recording=False)
            self._initial_positions = runner.simulation.joint_states()[0]
        controller = AxisController(self.fixture.select_axis(model_axis), runner)
        try:
            result = run_trial(controller)
        except TrialDivergedError as error:
            return error.result
        if self._is_restorable:
            controller.restore_drives()
            self._runner = runner
        return result


def _has_joint_space_state(model: Model) -> bool:
    """Return whether the states of single-axis articulation joints are the whole state of `model`."""
    bodies, joints = model.bodies, model.joints
    axis_counts = np.bincount(model.axes.joint, minlength=len(joints))
    return bool(
        (bodies.articulation[bodies.motion == "dynamic"] >= 0).all()
        and (model.articulations.base_joint >= 0).all()
        and (axis_counts[joints.articulation >= 0] <= 1).all()
        and not compute_breakable_mask(model).any()
    )
