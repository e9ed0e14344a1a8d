"""Interpolate kinematic targets, which Rapier would reach in the first collision step of a step."""

import rapier3d as rp

from simwright.engines.rapier.world import RapierWorld


class KinematicBodies:
    """Moves each kinematic body at constant velocity to its target pose for the end of the step."""

    def __init__(self, world: RapierWorld) -> None:
        self.world = world
        self._target_by_body: dict[int, rp.Isometry3] = {}

    def set_target(self, body: int, pose: rp.Isometry3) -> None:
        """Set the pose of `body` at the end of the next step."""
        self.cancel_target(body)  # Rapier receives the targets in the order of their last update
        self._target_by_body[body] = pose

    def cancel_target(self, body: int) -> None:
        """Discard the target of `body`, if it has one."""
        self._target_by_body.pop(body, None)

    def prepare_collision_step(self, remaining_count: int) -> None:
        """Set each body's next pose. `remaining_count` includes this collision step."""
        is_last = remaining_count == 1
        for row, target in self._target_by_body.items():
            body = self.world.bodies[row]
            pose = target if is_last else body.position.lerp_slerp(target, 1 / remaining_count)
            body.set_next_kinematic_position(pose)
        if is_last:
            self._target_by_body.clear()
