"""Record the frames of a running simulation."""

import math
from copy import copy
from typing import Self

import numpy as np

from simwright import limits
from simwright.arrays import Floats, Ints
from simwright.engines.protocol import Engine, Indices, Samples, StepResult
from simwright.simulation.body_paths import BodyPaths
from simwright.simulation.trajectory import FrameBlock

_MAX_BLOCK_FRAME_COUNT = 24


class TrajectoryRecorder:
    """Stores, for each frame, only the dirty bodies: those that may have changed since the previous frame."""

    def __init__(self, engine: Engine, body_paths: BodyPaths, time: float, dt: float, fps: float) -> None:
        self._engine, self._paths, self._start_time, self._dt = engine, body_paths.paths, time, dt
        self.fps = fps
        self.times: list[float] = []
        self.axis_positions: list[Floats] = []
        self.axis_velocities: list[Floats] = []
        self.spawn_frames: list[int] = []  # by body
        self.removal_frames = {
            body: 0 for body, path in enumerate(self._paths) if path not in body_paths.index_by_path
        }
        self._next_sample_index = 0  # counted at `fps` from the start time
        self._blocks: list[FrameBlock] = []
        self._open_frames: list[Floats] = []  # the latest frames, which all hold `_open_bodies`
        self._open_bodies: Ints = np.zeros(0, np.int64)
        self._dirty_mask = np.ones(len(self._paths), bool)
        self._awake_bodies: Ints = np.zeros(0, np.int64)
        self._state_count = 0
        self._record_frame(time)

    def is_frame_due(self, time: float) -> bool:
        """Return whether a step that ends at `time` is within `dt / 2` of the next sample time, or later."""
        return self._compute_sample_position(time) > self._next_sample_index

    def list_due_steps(self, first_step: int, step_count: int) -> list[int]:
        """Return after how many steps, from 1 to `step_count`, frames are due. `first_step` have been run."""
        offsets = np.arange(1, step_count + 1)
        indices = np.ceil(self._compute_sample_position((first_step + offsets) * self._dt))
        previous_indices = np.maximum(np.append(0, indices[:-1]), self._next_sample_index)
        due_steps: list[int] = offsets[indices > previous_indices].tolist()
        return due_steps

    def record_samples(self, times: list[float], moved_bodies: Indices, samples: Samples) -> None:
        """Append a frame for each of `times` from the first `samples`, in which only `moved_bodies` moved."""
        self.mark_dirty(moved_bodies)
        self._close_block()
        bodies, count = np.flatnonzero(self._dirty_mask), len(times)
        for start in range(0, count, _MAX_BLOCK_FRAME_COUNT):
            states = samples.body_states[start : min(start + _MAX_BLOCK_FRAME_COUNT, count)]
            if start:
                bodies = np.flatnonzero((states != samples.body_states[start - 1]).any(axis=(0, 2)))
            self._count_states(start + len(states), len(states) * len(bodies))
            self._blocks.append(FrameBlock(len(self.times) + start, bodies, states[:, bodies]))
        self.axis_positions += list(samples.axis_positions[:count].copy())
        self.axis_velocities += list(samples.axis_velocities[:count].copy())
        self.times += times
        self._next_sample_index = math.ceil(self._compute_sample_position(times[-1]))

    def record_steps(self, time: float, result: StepResult) -> None:
        """Mark the moved bodies dirty, and record a frame if one is due at `time`, the end of the steps."""
        self.mark_dirty(result.moved_bodies)
        self._awake_bodies = result.awake_bodies
        if self.is_frame_due(time):
            self._next_sample_index = math.ceil(self._compute_sample_position(time)) - 1
            self._record_frame(time, result.states)

    def record_removal(self, body: int) -> None:
        """Mark `body` as absent from the next frame on."""
        self.removal_frames[body] = len(self.times)
        self.mark_dirty([body])

    def mark_dirty(self, bodies: Indices) -> None:
        """Include `bodies` in the next frame."""
        if len(self._dirty_mask) < len(self._paths):
            self._dirty_mask = np.pad(self._dirty_mask, (0, len(self._paths)))
        self._dirty_mask[np.asarray(bodies, np.int64)] = True

    def create_snapshot(self, time: float | None) -> Self:
        """Return a copy that ends with a frame at `time`, in seconds. This recorder is not modified.

        No frame is appended if `time` is None or is already the time of the last frame.
        """
        snapshot = copy(self)
        public_names = "times", "axis_positions", "axis_velocities", "spawn_frames"
        for name in (*public_names, "_blocks", "_open_frames", "_dirty_mask"):
            setattr(snapshot, name, copy(getattr(self, name)))
        if time is not None and time > self.times[-1]:
            snapshot._record_frame(time)
        return snapshot

    def flush_blocks(self) -> list[FrameBlock]:
        """Return all frames so far."""
        self._close_block()
        return list(self._blocks)

    def _count_states(self, frame_count: int, state_count: int) -> None:
        self._state_count += state_count
        limits.MAX_RECORDED_FRAMES.validate_count(len(self.times) + frame_count)
        limits.MAX_RECORDED_POSES.validate_count(self._state_count)

    def _compute_sample_position[T: (float, Floats)](self, time: T) -> T:
        return (time + self._dt / 2 - self._start_time) * self.fps

    def _record_frame(self, time: float, awake_states: Floats | None = None) -> None:
        """Append the current state. `awake_states` is used if no other body is dirty."""
        frame = len(self.times)
        bodies = np.flatnonzero(self._dirty_mask)
        self._dirty_mask[:] = False
        self._dirty_mask[self._awake_bodies] = True  # the next frame needs them even if they fall asleep
        self._count_states(1, len(bodies))
        if len(self._open_frames) == _MAX_BLOCK_FRAME_COUNT or not np.array_equal(bodies, self._open_bodies):
            self._close_block()
        self._open_bodies = bodies
        states = awake_states
        if states is None or len(states) != len(bodies):
            states = self._engine.get_body_states(bodies)
        self._open_frames.append(states.astype(np.float32))
        self.spawn_frames += [frame] * (len(self._paths) - len(self.spawn_frames))
        position, velocity = self._engine.get_joint_states()
        self.axis_positions.append(position.astype(np.float32))
        self.axis_velocities.append(velocity.astype(np.float32))
        self.times.append(time)
        self._next_sample_index += 1

    def _close_block(self) -> None:
        if self._open_frames:
            first_frame = len(self.times) - len(self._open_frames)
            self._blocks.append(FrameBlock(first_frame, self._open_bodies, np.stack(self._open_frames)))
            self._open_frames = []
