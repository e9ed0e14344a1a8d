"""Kinematic targets, and belts.

The binding cannot modify contacts. A belt is therefore moved by its surface velocity during each step, so
that its contacts see that velocity, and is moved back afterwards.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from simwright.arrays import Floats
from simwright.engines.physx.native import create_pose
from simwright.model.model import Model


class _Belt(NamedTuple):
    velocity: Floats  # in m/s
    is_local: bool


class KinematicBodies:
    """The motion of the non-dynamic bodies of `model` in steps of `step_seconds`.

    Attributes:
        targets: By body, the pose to reach in the next step.
        belt_velocities: By body, the part of its PhysX velocity, in m/s, that is a surface velocity.
    """

    def __init__(self, model: Model, step_seconds: float) -> None:
        self._step_seconds = step_seconds
        self.targets: dict[int, Any] = {}
        self.belt_velocities: dict[int, Floats] = {}
        table = model.surface_velocities
        self._belts = {
            int(body): _Belt(table.linear[row] * table.enabled[row], table.local_space[row])
            for row, body in enumerate(table.body)
        }
        self._removed_bodies: set[int] = set()
        self._belt_poses: dict[int, Any] = {}  # where each running belt is after the current step

    def set_belt(self, body: int, velocity: Floats) -> None:
        """Set a body's surface velocity, in m/s. A new one is in local space."""
        self._belts[body] = _Belt(velocity.copy(), body not in self._belts or self._belts[body].is_local)

    def copy_belt(self, template: int, body: int) -> None:
        """Give `body` the current surface velocity of the body `template`."""
        if template in self._belts:
            self._belts[body] = self._belts[template]

    def remove_body(self, body: int) -> None:
        """Stop moving `body`."""
        self._removed_bodies.add(body)
        self.targets.pop(body, None)

    def begin_step(self, actors: Sequence[Any]) -> list[int]:
        """Pass the targets to PhysX, and return the bodies that move in the step."""
        targets, self.targets = self.targets, {}
        moving_bodies = list(targets)
        self._belt_poses, self.belt_velocities = {}, {}
        for body, (velocity, is_local) in self._belts.items():
            if body in self._removed_bodies or not velocity.any():
                continue
            self._belt_poses[body] = pose = targets.get(body) or actors[body].entity_pose
            offset = create_pose(velocity * self._step_seconds)
            targets[body] = pose * offset if is_local else offset * pose
            self.belt_velocities[body] = (targets[body].p - pose.p) / self._step_seconds
        for body, target in targets.items():
            actors[body].kinematic_target = target
        return moving_bodies

    def end_step(self, actors: Sequence[Any]) -> None:
        """Move the belts back."""
        for body, pose in self._belt_poses.items():
            actors[body].entity_pose = pose
