"""The inertia and the gravity load of a mechanism's axes, from its kinematic tree and with no engine."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, group_indices_by_key
from simwright.geometry import (
    Pose,
    create_axis_angle_quaternion,
    multiply_quaternions,
    rotate_vectors,
    to_rotation_matrix,
)
from simwright.model.forward_kinematics import (
    compute_body_poses,
    compute_initial_joint_positions,
    compute_rotation_order,
)
from simwright.model.model import Model
from simwright.trials.mechanism import Mechanism

MAX_AXIS_COUNT = 500  # of one mechanism; the Jacobians grow with its square
_SEARCH_ROUND_COUNT = 8
_MAX_ROUND_POSE_COUNT = 256
_MIN_ROUND_POSE_COUNT = 8
_MAX_JACOBIAN_SIZE = 150_000  # poses times axes times bodies in a round
_MUTATED_AXIS_FRACTION = 0.4


class JointLoads(NamedTuple):
    """Values by axis, with any leading dimensions. Each includes the axes that are coupled to it."""

    inertia: Floats  # kg m² or kg, with the armature, and with every other joint locked
    gravity_effort: Floats  # N m or N, that gravity exerts along the axis


class JointLoadModel:
    """Computes `JointLoads` at any joint positions. Joints that close loops carry no load.

    Args:
        mechanism: The tree.
        gravity: The acceleration, in m/s² on the world's axes.
    """

    def __init__(self, mechanism: Mechanism, gravity: Floats) -> None:
        self._mechanism, self._model, self._gravity = mechanism, mechanism.model, gravity
        model = self._model
        self.initial_positions = compute_initial_joint_positions(model)
        self._coupling_ratios = _compute_coupling_ratios(model)
        is_descendant = np.eye(len(model.bodies) + 1, dtype=bool)
        joint_children = np.full(len(model.joints), -1)
        for joint, parent, child in reversed(mechanism.edges):
            is_descendant[parent] |= is_descendant[child]
            joint_children[joint] = child
        children = joint_children[model.axes.joint]
        self.moved_mask: Bools = is_descendant[children, :-1] & (children >= 0)[:, None]  # (axes, bodies)

    def compute_loads(self, positions: Floats) -> JointLoads:
        """Return the loads for `positions` of shape (poses, axes), in radians and metres."""
        masses, poses = self._mechanism.masses, compute_body_poses(self._model, positions)
        linear, angular = self._compute_jacobians(positions, poses, poses.transform_points(masses.center))
        principal_axes = to_rotation_matrix(multiply_quaternions(poses.orientation, masses.axes))
        principal_rates = np.swapaxes(angular, 1, 2) @ principal_axes  # (poses, bodies, axes, 3)
        inertia = np.einsum("pabi,pabi,b->pa", linear, linear, masses.mass)
        inertia += np.einsum("pbai,pbai,bi->pa", principal_rates, principal_rates, masses.inertia)
        inertia += self._coupling_ratios**2 @ self._model.axes.armature
        return JointLoads(inertia, linear @ self._gravity @ (masses.mass * self._model.bodies.gravity))

    def compute_support_efforts(self, body_forces: Floats) -> Floats:
        """Return each axis's initial effort from (bodies, 3) forces, in N, at the centres of mass."""
        positions = self.initial_positions[None]
        poses = compute_body_poses(self._model, positions)
        centers = poses.transform_points(self._mechanism.masses.center)
        return np.asarray(
            np.einsum("abi,bi->a", self._compute_jacobians(positions, poses, centers)[0][0], body_forces)
        )

    def find_max_loads(self, varied_mask: Bools) -> JointLoads:
        """Search the ranges of the axes in `varied_mask` for each axis's largest inertia and absolute load.

        It is a seeded random search. Each round mutates the best poses so far, by less than the one before.
        """
        axes, start, random = self._model.axes, self.initial_positions, np.random.default_rng(0)
        unlimited_reach = np.where(axes.angular, np.pi, 0)
        lower = np.where(np.isfinite(axes.lower), axes.lower, start - unlimited_reach)
        upper = np.where(np.isfinite(axes.upper), axes.upper, start + unlimited_reach)
        spans = np.where(axes.angular, np.minimum(upper - lower, 2 * np.pi), upper - lower) * varied_mask
        pose_count = int(
            np.clip(_MAX_JACOBIAN_SIZE / self.moved_mask.size, _MIN_ROUND_POSE_COUNT, _MAX_ROUND_POSE_COUNT)
        )
        best_values = np.abs(np.hstack(self.compute_loads(start[None])))[0]  # inertias, then efforts
        best_positions = np.tile(start, (len(best_values), 1))
        objectives = np.flatnonzero(np.tile(varied_mask, 2))
        for round_index in range(_SEARCH_ROUND_COUNT):
            parents = best_positions[random.choice(objectives, pose_count)]
            is_mutated = (random.random(parents.shape) < _MUTATED_AXIS_FRACTION) | (round_index == 0)
            steps = random.normal(size=parents.shape) * spans * 0.5 * 0.7**round_index * is_mutated
            candidates = np.where(varied_mask, np.clip(parents + steps, lower, upper), start)
            values = np.abs(
                np.hstack(self.compute_loads(start + (candidates - start) @ self._coupling_ratios))
            )
            is_better = values.max(axis=0) > best_values
            best_positions[is_better] = candidates[values.argmax(axis=0)[is_better]]
            best_values = np.maximum(best_values, values.max(axis=0))
        return JointLoads(*best_values.reshape(2, -1))

    def _compute_jacobians(self, positions: Floats, poses: Pose, points: Floats) -> tuple[Floats, Floats]:
        """Return the velocities of `points` and of rotation, (poses, axes, bodies, 3), at unit axis rates."""
        axes, joints = self._model.axes, self._model.joints
        frame0, frame1 = (
            _gather_body_poses(poses, bodies[axes.joint])
            @ Pose(position[axes.joint], orientation[axes.joint])
            for bodies, position, orientation in (
                (joints.body0, joints.position0, joints.orientation0),
                (joints.body1, joints.position1, joints.orientation1),
            )
        )
        signs = np.where(joints.reversed[axes.joint], -1, 1)[:, None]
        directions = (signs * rotate_vectors(frame0.orientation, self._compute_local_directions(positions)))[
            :, :, None
        ]
        is_angular, is_moved = axes.angular[:, None, None], self.moved_mask[..., None]
        arms = points[:, None] - frame1.position[:, :, None]
        linear = np.where(is_angular, np.cross(directions, arms), directions) * is_moved
        angular = directions * (is_angular & is_moved)
        linear, angular = (
            (self._coupling_ratios @ jacobian.reshape(*positions.shape, -1)).reshape(jacobian.shape)
            for jacobian in (linear, angular)
        )
        return linear, angular

    def _compute_local_directions(self, positions: Floats) -> Floats:
        """Return each axis's direction in its joint's frame 0, after the joint's earlier serial rotations."""
        axes, order = self._model.axes, compute_rotation_order(self._model)
        unit_vectors = np.eye(3)[axes.axis % 3]
        directions = np.tile(unit_vectors, (len(positions), 1, 1))
        for row in np.flatnonzero(order):
            earlier_rows = np.flatnonzero(
                (axes.joint == axes.joint[row]) & axes.angular & (order < order[row])
            )
            for earlier in earlier_rows[np.argsort(-order[earlier_rows])]:
                rotation = create_axis_angle_quaternion(unit_vectors[earlier], positions[:, earlier])
                directions[:, row] = rotate_vectors(rotation, directions[:, row])
        return directions


def _gather_body_poses(poses: Pose, bodies: np.ndarray) -> Pose:
    """Index (poses, bodies) `poses` by `bodies`, in which -1 is the world."""
    is_body = (bodies >= 0)[:, None]
    return Pose(
        poses.position[:, bodies] * is_body, np.where(is_body, poses.orientation[:, bodies], (1, 0, 0, 0))
    )


def _compute_coupling_ratios(model: Model) -> Floats:
    """Return the (axes, axes) matrix whose row i has the rate of every axis when axis i has a unit rate."""
    couplings = model.couplings.take_rows(model.couplings.gearing != 0)
    sources = np.concatenate([couplings.leader, couplings.follower])
    targets = np.concatenate([couplings.follower, couplings.leader])
    factors = -np.concatenate([couplings.gearing, 1 / couplings.gearing])
    edges_by_source = dict(group_indices_by_key(sources))
    ratios = np.eye(len(model.axes))
    for axis in edges_by_source:
        pending = [axis]
        while pending:
            for edge in edges_by_source[source := pending.pop()]:
                if not ratios[axis, targets[edge]]:
                    ratios[axis, targets[edge]] = ratios[axis, source] * factors[edge]
                    pending.append(int(targets[edge]))
    return ratios
