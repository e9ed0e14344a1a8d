"""A recorded run. A frame stores only the awake bodies; dense time series are built on request."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints, Objects
from simwright.diagnostics.notes import NoteCollection
from simwright.engines.protocol import (
    ANGULAR_VELOCITY_SLICE,
    BODY_STATE_SIZE,
    ORIENTATION_SLICE,
    POSE_SLICE,
    POSITION_SLICE,
    VELOCITY_SLICE,
)
from simwright.errors import create_unknown_name_error
from simwright.model.model import Model
from simwright.shapes.tables import Masses, Shapes
from simwright.simulation.events import Event
from simwright.simulation.joint_names import list_axis_names
from simwright.store.source import Source

_MAX_BATCH_STATE_COUNT = 500_000


class FrameBlock(NamedTuple):
    """Consecutive frames that store the same bodies. All other bodies keep their previous states."""

    first_frame: int
    body_indices: Ints  # ascending
    states: Floats  # (frames, bodies, BODY_STATE_SIZE), with positions relative to the trajectory's origin


class BodyStates(NamedTuple):
    """Bodies' states, each as (frames, bodies, k)."""

    position: Floats  # of the prim's origin
    orientation: Floats
    velocity: Floats  # of the centre of mass
    angular_velocity: Floats


def unpack_body_states(states: Floats, origin: Floats) -> BodyStates:
    """Split states whose last axis has `BODY_STATE_SIZE` entries, and add `origin` to the positions."""
    other_arrays = (
        states[..., columns].astype(float)
        for columns in (ORIENTATION_SLICE, VELOCITY_SLICE, ANGULAR_VELOCITY_SLICE)
    )
    return BodyStates(states[..., POSITION_SLICE] + origin, *other_arrays)


class TimeSeriesByPath(Mapping[str, Floats]):
    """One quantity over time, by path."""

    def __init__(self, noun: str, index: Mapping[str, int], get_series: Callable[[int], Floats]) -> None:
        self._noun, self._index, self._get_series = noun, index, get_series

    def __getitem__(self, path: str) -> Floats:
        if path not in self._index:
            raise KeyError(str(create_unknown_name_error(self._noun, path, self._index)))
        return self._get_series(self._index[path])

    def __contains__(self, path: object) -> bool:
        return path in self._index

    def __iter__(self) -> Iterator[str]:
        return iter(self._index)

    def __len__(self) -> int:
        return len(self._index)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Trajectory:
    """A recording, in SI units on the stage's world axes: `trajectory.position["/Cart"]` is (frames, 3).

    Bodies are the rows of `model.bodies`, then the spawned copies. Outside its lifetime, a body keeps its
    first or its last state.
    """

    times: Floats  # (frames,)
    path: Objects  # of each body
    template: Ints  # its row of `model.bodies`: its own, or that of the body it is a copy of
    born: Ints  # its first frame
    removed: Ints  # the first frame without it; `len(times)` if it is never removed
    axis_position: Floats  # (frames, rows of `model.axes`)
    axis_velocity: Floats
    events: Sequence[Event]
    notes: NoteCollection  # recorded by the simulation
    ground: float | None  # the height along the up axis of the plane that was added, if one was
    engine: str  # the name of the engine that ran
    model: Model
    shapes: Shapes
    masses: Masses
    source: Source
    origin: Floats
    blocks: Sequence[FrameBlock]
    display: Callable[[Trajectory], str] | None = None  # renders the HTML for a notebook

    def _repr_html_(self) -> str | None:
        return self.display(self) if self.display else None

    def __repr__(self) -> str:
        return f"<Trajectory: {len(self.path)} bodies, {len(self.times)} frames, {self.times[-1]:g} s>"

    @cached_property
    def index(self) -> dict[str, int]:
        """The row of each body."""
        return {path: row for row, path in enumerate(self.path.tolist())}

    @cached_property
    def axis_names(self) -> list[str]:
        """For each row of `model.axes`: its joint's path, with a suffix such as `:rotX` if it has several."""
        return list_axis_names(self.model)

    @property
    def position(self) -> TimeSeriesByPath:
        """(frames, 3) for each body: its prim's origin, in metres."""
        return self._create_body_series("position")

    @property
    def orientation(self) -> TimeSeriesByPath:
        """(frames, 4) for each body, as w, x, y, z."""
        return self._create_body_series("orientation")

    @property
    def velocity(self) -> TimeSeriesByPath:
        """(frames, 3) for each body: the velocity of its centre of mass, in m/s."""
        return self._create_body_series("velocity")

    @property
    def angular_velocity(self) -> TimeSeriesByPath:
        """(frames, 3) for each body, in rad/s."""
        return self._create_body_series("angular_velocity")

    @property
    def joint_position(self) -> TimeSeriesByPath:
        """(frames,) for each of `axis_names`, in metres or radians."""
        return self._create_axis_series(self.axis_position)

    @property
    def joint_velocity(self) -> TimeSeriesByPath:
        """(frames,) for each of `axis_names`, in m/s or rad/s."""
        return self._create_axis_series(self.axis_velocity)

    @property
    def alive(self) -> Bools:
        """(frames, bodies): whether each body exists."""
        frames = np.arange(len(self.times))[:, None]
        return (frames >= self.born) & (frames < self.removed)

    @cached_property
    def moving(self) -> Ints:
        """The rows of the spawned bodies, and of those whose pose ever differs from the model's."""
        bodies = self.model.bodies
        authored_poses = np.hstack([bodies.position - self.origin, bodies.orientation])[self.template]
        moved_mask = np.arange(len(self.path)) >= len(bodies)
        for _, rows, states in self.blocks:
            unmoved_indices = np.flatnonzero(~moved_mask[rows])
            poses = states[:, unmoved_indices, POSE_SLICE]
            moved_mask[rows[unmoved_indices]] = ~np.isclose(
                poses, authored_poses[rows[unmoved_indices]], rtol=1e-6, atol=1e-6
            ).all(axis=(0, 2))
        return np.flatnonzero(moved_mask)

    @cached_property
    def final(self) -> BodyStates:
        """Every body's last state, each as (bodies, k)."""
        final_states = np.zeros((len(self.path), BODY_STATE_SIZE))
        for _, rows, states in self.blocks:
            final_states[rows] = states[-1]
        return unpack_body_states(final_states, self.origin)

    def states(self, rows: Ints | Sequence[int] | None = None) -> BodyStates:
        """Return the states in every frame, as arrays of shape (frames, bodies, k).

        Args:
            rows: Indices of `path`. By default, all bodies.
        """
        bodies = np.arange(len(self.path)) if rows is None else np.asarray(rows, np.int64)
        result = np.empty((len(self.times), len(bodies), BODY_STATE_SIZE), np.float32)
        latest_states = np.zeros((len(bodies), BODY_STATE_SIZE), np.float32)
        for first_frame, block_bodies, states in self.blocks:
            frames = result[first_frame : first_frame + len(states)]
            frames[:] = latest_states
            if len(block_bodies):
                block_indices = np.searchsorted(block_bodies, bodies).clip(max=len(block_bodies) - 1)
                in_block_mask = block_bodies[block_indices] == bodies
                frames[:, in_block_mask] = states[:, block_indices[in_block_mask]]
                latest_states = frames[-1]
        for column in np.flatnonzero(self.born[bodies]):
            spawn_frame = self.born[bodies[column]]
            result[:spawn_frame, column] = result[spawn_frame, column]
        return unpack_body_states(result, self.origin)

    def batches(self, rows: Ints) -> Iterator[tuple[Ints, BodyStates]]:
        """Yield consecutive slices of `rows` with their `states`, in batches that bound the memory used.

        Args:
            rows: Indices of `path`.
        """
        batch_size = max(1, _MAX_BATCH_STATE_COUNT // len(self.times))
        for start in range(0, len(rows), batch_size):
            yield rows[start : start + batch_size], self.states(rows[start : start + batch_size])

    def _create_body_series(self, name: str) -> TimeSeriesByPath:
        return TimeSeriesByPath("body", self.index, lambda row: getattr(self.states([row]), name)[:, 0])

    def _create_axis_series(self, values: Floats) -> TimeSeriesByPath:
        index = {name: row for row, name in enumerate(self.axis_names)}
        return TimeSeriesByPath("joint axis", index, lambda row: values[:, row].astype(float))
