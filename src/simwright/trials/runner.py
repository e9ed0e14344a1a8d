"""Simulate a trial's scene, and record it so that a failure can be replayed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from simwright.arrays import Floats
from simwright.engines.protocol import DriveGains, JointStates
from simwright.errors import SimulationError
from simwright.geometry import Pose
from simwright.model.tables import AXIS_NAMES
from simwright.simulation.simulation import Simulation
from simwright.store.source import Source
from simwright.trials.context import TrialContext
from simwright.trials.results import FailureKind, TrialResult
from simwright.trials.scene import TrialScene

FRAME_RATE_HZ = 60
POLL_INTERVAL_SECONDS = 0.25  # simulated time between tests of a stop condition


class TrialFrames(NamedTuple):
    """Recorded frames: their times, and each body's state with shape (frames, bodies, k)."""

    times: Floats
    position: Floats
    orientation: Floats
    velocity: Floats

    def get_poses(self, bodies: Any) -> Pose:
        """Return the poses of `bodies`, which is any NumPy index, in every frame."""
        return Pose(self.position[:, bodies], self.orientation[:, bodies])


class TrialDivergedError(Exception):
    """The simulation diverged, which fails the trial with `result`."""

    def __init__(self, result: TrialResult) -> None:
        self.result = result


class TrialRunner:
    """A simulation whose bodies and axes are addressed by row. Authored animation is not played.

    Without `is_recording` it is faster, and has no frames and no replay.
    """

    def __init__(self, context: TrialContext, scene: TrialScene, *, is_recording: bool = True) -> None:
        self.source, self.model, self.is_recording = context.asset.source, scene.model, is_recording
        unanimated_source = Source()
        unanimated_source.name = self.source.name
        self.simulation = Simulation(
            scene.model,
            context.asset.shapes,
            scene.masses,
            source=unanimated_source,
            ground=False,
            step_rate=context.step_rate,
            engine=context.engine_name,
        )
        self._axis_names = [AXIS_NAMES[axis] for axis in self.model.axes.axis]
        if is_recording:
            self.simulation.record(FRAME_RATE_HZ)

    @property
    def time(self) -> float:
        return self.simulation.time

    def count_steps(self, seconds: float) -> int:
        """Return the number of steps, at least 1, that is nearest to `seconds`."""
        return max(round(seconds * self.simulation.step_rate), 1)

    def step(self, step_count: int = 1) -> None:
        """Advance by `step_count` steps. Raise `TrialDivergedError` if the simulation cannot continue."""
        try:
            self.simulation.run(step_count * self.simulation.dt)
        except SimulationError as error:
            result = TrialResult(
                "fail", error.reason, path=error.path, time=self.time, failure_kind=FailureKind.DIVERGENCE
            )
            raise TrialDivergedError(self.attach_replay(result)) from error

    def run_for_duration(
        self, seconds: float, before_step: Callable[[float], object] | None = None
    ) -> TrialFrames:
        """Simulate `seconds` and return the new frames. `before_step` receives the progress, 0 to 1."""
        start_time, step_count = self.time, self.count_steps(seconds)
        if before_step:
            for step in range(1, step_count + 1):
                before_step(step / step_count)
                self.step()
        else:
            self.step(step_count)
        trajectory = self.simulation.trajectory()
        is_new = trajectory.times > start_time
        position, orientation, velocity, _ = trajectory.states()
        return TrialFrames(trajectory.times[is_new], position[is_new], orientation[is_new], velocity[is_new])

    def sample_joint_states(self, seconds: float, sample_count: int) -> JointStates:
        """Simulate `seconds`, and return up to `sample_count` even samples, as (samples, axes)."""
        end_steps = np.unique(np.ceil(np.linspace(0, self.count_steps(seconds), sample_count + 1)))
        samples = []
        for step_count in np.diff(end_steps):
            self.step(int(step_count))
            samples.append(self.simulation.joint_states())
        return JointStates(*np.swapaxes(samples, 0, 1))

    def get_axis_state(self, axis: int) -> tuple[float, float]:
        """Return the position and velocity of the row `axis` of `model.axes`."""
        return self.simulation.joint_state(self.model.axes.path[axis], self._axis_names[axis])

    def set_axis_state(self, axis: int, position: float, velocity: float) -> None:
        """Teleport the row `axis` of `model.axes`, which is in an articulation."""
        path = self.model.axes.path[axis]
        self.simulation.set_joint_state(path, position, velocity, axis=self._axis_names[axis])

    def set_drive_gains(self, axis: int, gains: DriveGains) -> None:
        """Replace the drive of the row `axis` of `model.axes`."""
        self.simulation.set_drive(self.model.axes.path[axis], axis=self._axis_names[axis], **gains._asdict())

    def set_drive_target(
        self, axis: int, position: float | None = None, velocity: float | None = None
    ) -> None:
        """Set the drive target of the row `axis` of `model.axes`."""
        path = self.model.axes.path[axis]
        self.simulation.set_joint_target(path, position, velocity, axis=self._axis_names[axis])

    def attach_replay(self, result: TrialResult) -> TrialResult:
        """Return `result` with the recording so far as its replay, if it is a failure."""
        if result.verdict != "fail" or not self.is_recording:
            return result
        return replace(result, replay=replace(self.simulation.trajectory(), source=self.source))
