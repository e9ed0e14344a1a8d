"""Articulations as PhysX reduced-coordinate articulations."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.engines.physx.actors import ActorFactory
from simwright.engines.physx.drives import Drive
from simwright.engines.physx.native import (
    MAX_LIMIT_SI,
    create_entity,
    create_joint_frames,
    create_pose,
    physx,
)
from simwright.engines.protocol import DriveGains, Indices, JointStates
from simwright.geometry import Pose
from simwright.model.joint_coordinates import unwrap_angles
from simwright.model.model import Model
from simwright.model.tables import ROT_X

_MAX_JOINT_SPEED_SI = 1e6


class Articulations:
    """The articulations of `model`, whose bodies start at `poses`, in metres relative to `origin`.

    Attributes:
        links: The link of each row of `model.bodies` that is in an articulation.
        anchor_entities: The fixed links that represent the world, for base joints that have a DOF.
    """

    def __init__(self, model: Model, actors: ActorFactory, poses: Pose, origin: Floats) -> None:
        self._model, self._origin = model, origin
        self.links: dict[int, Any] = {}
        self.anchor_entities: list[Any] = []
        self._handles: list[Any] = []  # by row of `model.articulations`
        self._joints: dict[int, Any] = {}  # by row of `model.axes`
        self._drives: dict[int, Drive] = {}
        self._axis_by_joint = {joint: axis for axis, joint in enumerate(model.axes.joint.tolist())}
        axes, joints, table = model.axes, model.joints, model.articulations
        self._axis_trees = joints.articulation[axes.joint]
        self._is_wrapped = axes.angular & np.isinf(axes.lower) & np.isinf(axes.upper)
        self._wrapped_trees = np.unique(self._axis_trees[self._is_wrapped & (self._axis_trees >= 0)]).tolist()
        self._positions: Floats = np.zeros(len(axes))  # the last ones read, with whole revolutions
        self._axes_by_tree: list[Ints] = []  # in PhysX's DOF order

        parents = np.where(joints.reversed, joints.body1, joints.body0).tolist()
        children = np.where(joints.reversed, joints.body0, joints.body1).tolist()
        joints_by_parent = defaultdict(list)
        for joint in np.setdiff1d(np.flatnonzero(joints.articulation >= 0), table.base_joint).tolist():
            joints_by_parent[parents[joint]].append(joint)
        for tree, (root, base_joint) in enumerate(np.column_stack([table.root, table.base_joint]).tolist()):
            base = physx.PhysxArticulationLinkComponent()
            base.joint.type = "fixed" if base_joint >= 0 else "undefined"
            self._handles.append(base.articulation)
            actors.configure_solver(base.articulation, table, tree)
            if base_joint in self._axis_by_joint:
                mount = parents[base_joint]
                pose = (poses.position[mount], poses.orientation[mount]) if mount >= 0 else ()
                self.anchor_entities.append(create_entity(base, create_pose(*pose)))
                self.links[root] = self._create_link(base, base_joint)
            else:
                self.links[root] = base
            queue = [root]
            for parent in queue:
                actors.configure_actor(self.links[parent], parent, parent)
                for joint in joints_by_parent[parent]:
                    self.links[children[joint]] = self._create_link(self.links[parent], joint)
                    queue.append(children[joint])

    def initialize_states(self, positions: Floats) -> None:
        """Set the initial state, with `positions` in metres or radians. The links must be in a scene."""
        axis_by_handle = {joint: axis for axis, joint in self._joints.items()}
        self._axes_by_tree = [
            np.array([axis_by_handle[joint] for joint in handle.active_joints], int)
            for handle in self._handles
        ]
        self._dof_indices = {axis: index for rows in self._axes_by_tree for index, axis in enumerate(rows)}
        rows, axes = np.array(list(self._joints), int), self._model.axes
        self.set_states(rows, positions[rows].tolist(), axes.velocity[rows].tolist())
        for axis, drive in self._drives.items():
            self.set_target(axis, drive.position, drive.velocity)

    def count_revolutions(self) -> None:
        """Read the unlimited revolute joints, whose angles PhysX wraps. Call it after each step."""
        for tree in self._wrapped_trees:
            self._read_positions(tree)

    def get_states(self) -> JointStates:
        """Return the state of every row of `model.axes`; 0 for those outside articulations."""
        velocities = np.zeros(len(self._positions))
        for tree, rows in enumerate(self._axes_by_tree):
            self._read_positions(tree)
            velocities[rows] = self._handles[tree].qvel.ravel()
        return JointStates(self._positions.copy(), velocities)

    def get_state(self, axis: int) -> tuple[float, float]:
        """Return the position and velocity of one axis of an articulation."""
        handle, index = self._handles[self._axis_trees[axis]], self._dof_indices[axis]
        position = self._positions[axis] if self._is_wrapped[axis] else handle.qpos.item(index)
        return float(position), handle.qvel.item(index)

    def set_states(self, axes: Indices, positions: Sequence[float], velocities: Sequence[float]) -> None:
        """Set positions, in metres or radians, and their rates. NaN is unchanged."""
        rows, states = np.asarray(axes, int), self.get_states()
        for values, changes in zip(states, (positions, velocities), strict=True):
            values[rows] = np.where(np.isnan(changes), values[rows], changes)
        self._positions = states.position
        wrapped_positions = np.where(self._is_wrapped, np.fmod(states.position, math.tau), states.position)
        for tree in np.unique(self._axis_trees[rows]):
            handle, tree_rows = self._handles[tree], self._axes_by_tree[tree]
            handle.qpos, handle.qvel = wrapped_positions[tree_rows], states.velocity[tree_rows]
            handle.root.wake_up()

    def set_target(self, axis: int, position: float, velocity: float) -> None:
        """Set a drive's targets, in metres or radians and per second. NaN is unchanged."""
        joint = self._joints[axis]
        if not math.isnan(position):  # an unlimited revolute joint's target wraps (B131)
            joint.set_drive_target(math.fmod(position, math.tau) if self._is_wrapped[axis] else position)
        if not math.isnan(velocity):
            joint.set_drive_velocity_target(velocity)

    def set_gains(self, axis: int, gains: DriveGains) -> None:
        """Change the drive of `axis`. None is unchanged."""
        self._drives[axis].set_gains(gains)
        self._joints[axis].set_drive_properties(*self._drives[axis].get_properties())

    def _read_positions(self, tree: int) -> None:
        rows, positions = self._axes_by_tree[tree], self._handles[tree].qpos.ravel().astype(float)
        unwrapped_positions = unwrap_angles(positions, self._positions[rows])
        self._positions[rows] = np.where(self._is_wrapped[rows], unwrapped_positions, positions)

    def _create_link(self, parent: Any, joint: int) -> Any:
        """Create a child of the link `parent`, on a row of `model.joints`."""
        link = physx.PhysxArticulationLinkComponent(parent)
        model, handle, axis = self._model, link.joint, self._axis_by_joint.get(joint)
        frames = create_joint_frames(model, joint, axis, model.joints.reversed[joint], self._origin)
        handle.pose_in_parent, handle.pose_in_child = frames
        handle.friction = 0.0
        if axis is None:
            return link
        axes = model.axes
        self._joints[axis], self._drives[axis] = handle, Drive.from_axis(axes, axis)
        angular_type = "revolute" if self._is_wrapped[axis] else "revolute_unwrapped"
        handle.type = angular_type if axes.axis[axis] >= ROT_X else "prismatic"
        limits = np.array([[axes.lower[axis], axes.upper[axis]]])
        handle.limits = limits if np.isinf(limits).all() else limits.clip(-MAX_LIMIT_SI, MAX_LIMIT_SI)
        handle.armature = axes.armature[[axis]]
        handle.max_velocity = min(axes.max_velocity[axis], _MAX_JOINT_SPEED_SI)
        handle.set_drive_properties(*self._drives[axis].get_properties())
        return link
