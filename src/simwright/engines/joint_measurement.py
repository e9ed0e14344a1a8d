"""Joint states, computed from the states of the jointed bodies."""

from collections.abc import Callable

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.engines.protocol import (
    ANGULAR_VELOCITY_SLICE,
    BODY_STATE_SIZE,
    ORIENTATION_SLICE,
    POSITION_SLICE,
    VELOCITY_SLICE,
    JointStates,
)
from simwright.geometry import (
    IDENTITY_QUATERNION,
    Pose,
    invert_quaternions,
    normalize_vectors,
    rotate_vectors,
)
from simwright.model.joint_coordinates import compute_joint_coordinates
from simwright.model.model import Model

_WORLD_STATE = np.concatenate([np.zeros(3), IDENTITY_QUATERNION, np.zeros(6)])


class JointMeasurer:
    """Measures the axes of `model`, whose bodies have `mass_centers` and positions relative to `origin`."""

    def __init__(self, model: Model, mass_centers: Floats, origin: Floats) -> None:
        joints, self._axes = model.joints, model.axes
        self.bodies = np.stack([joints.body0, joints.body1])
        positions = np.stack([joints.position0, joints.position1]) - origin * (self.bodies < 0)[..., None]
        self.local_frames = Pose(positions, np.stack([joints.orientation0, joints.orientation1]))
        self._mass_centers = np.vstack([mass_centers, np.zeros(3)])[self.bodies]

    def measure_axes(self, rows: Ints, get_body_states: Callable[[Ints], Floats]) -> JointStates:
        """Compute the positions and velocities of some rows of `model.axes`. Angles are within ±pi."""
        bodies = self.bodies[:, self._axes.joint[rows]]
        states = np.tile(_WORLD_STATE, (*bodies.shape, 1))
        states[bodies >= 0] = get_body_states(bodies[bodies >= 0])
        return self._measure(rows, states)

    def measure_frames(self, rows: Ints, body_states: Floats) -> JointStates:
        """Compute (frames, rows) positions and velocities from the (frames, bodies, 13) `body_states`."""
        bodies = self.bodies[:, self._axes.joint[rows]]
        states = np.where(bodies[..., None] >= 0, body_states[:, bodies], _WORLD_STATE).swapaxes(0, 1)
        result = self._measure(np.tile(rows, len(body_states)), states.reshape(2, -1, BODY_STATE_SIZE))
        return JointStates(*(values.reshape(-1, len(rows)) for values in result))

    def _measure(self, rows: Ints, states: Floats) -> JointStates:
        """Compute the states of `rows` from the (2, rows, 13) states of their bodies."""
        joints = self._axes.joint[rows]
        body_poses = Pose(states[..., POSITION_SLICE], states[..., ORIENTATION_SLICE])
        local_frames = Pose(self.local_frames.position[:, joints], self.local_frames.orientation[:, joints])
        position, orientation = body_poses @ local_frames
        relative_pose = Pose(position[0], orientation[0]).compute_inverse() @ Pose(
            position[1], orientation[1]
        )

        angular_velocity = states[..., ANGULAR_VELOCITY_SLICE]
        lever_arms = position[1] - body_poses.transform_points(self._mass_centers[:, joints])
        anchor_velocity = states[..., VELOCITY_SLICE] + np.cross(angular_velocity, lever_arms)
        relative_twist = [anchor_velocity[1] - anchor_velocity[0], angular_velocity[1] - angular_velocity[0]]
        linear_rates, angular_rates = rotate_vectors(invert_quaternions(orientation[0]), relative_twist)
        distance_rates = (linear_rates * normalize_vectors(relative_pose.position)).sum(axis=1)
        rates = np.column_stack([linear_rates, angular_rates, distance_rates])
        indices = np.arange(len(rows)), self._axes.axis[rows]
        return JointStates(compute_joint_coordinates(relative_pose)[indices], rates[indices])
