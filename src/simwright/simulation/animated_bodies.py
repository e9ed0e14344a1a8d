"""Kinematic bodies that follow the time samples of their transforms."""

import numpy as np

from simwright.arrays import Ints
from simwright.geometry import Pose, decompose_transforms
from simwright.model.model import Model
from simwright.store.source import Source


class AnimatedBodies:
    """Samples the poses of the animated kinematic bodies that no script has moved or removed."""

    def __init__(self, model: Model, source: Source) -> None:
        self._source, self._meters_per_unit = source, model.scene.meters_per_unit
        bodies = model.bodies
        rows = np.flatnonzero((bodies.motion == "kinematic") & (bodies.row >= 0))
        rows = rows[source.has_animated_transform(bodies.path[rows].tolist())]
        self.path_by_body: dict[int, str] = dict(zip(rows.tolist(), bodies.path[rows], strict=True))

    def stop_animation(self, body: int) -> None:
        """Ignore the time samples of `body`, if it has any, from now on."""
        self.path_by_body.pop(body, None)

    def sample_poses(self, time: float) -> tuple[Ints, Pose]:
        """Return the bodies whose transform is finite at `time`, in seconds, and their world poses."""
        bodies = np.fromiter(self.path_by_body, np.int64)
        if not len(bodies):
            return bodies, Pose(np.zeros((0, 3)), np.zeros((0, 4)))
        matrices = self._source.compute_world_transforms(list(self.path_by_body.values()), time)
        finite_mask = np.isfinite(matrices).all(axis=(1, 2))
        position, orientation, _, _ = decompose_transforms(matrices[finite_mask])
        return bodies[finite_mask], Pose(position * self._meters_per_unit, orientation)
