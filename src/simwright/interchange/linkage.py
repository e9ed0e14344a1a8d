"""A model's joints as screw axes in the world, at the pose in which a simulation starts.

In this product-of-exponentials form, kinematics depends on neither link frames nor joint frames.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Floats, group_indices_by_key
from simwright.engines.topology import build_topology
from simwright.geometry import IDENTITY_QUATERNION, Pose, create_axis_angle_quaternion, rotate_vectors
from simwright.model.forward_kinematics import (
    compute_body_poses,
    compute_initial_joint_positions,
    compute_rotation_order,
)
from simwright.model.model import Model
from simwright.model.tables import DISTANCE, ROT_X
from simwright.shapes.tables import Masses

IDENTITY_POSE = Pose(np.zeros(3), np.array(IDENTITY_QUATERNION))
Y_UP_TO_Z_UP = Pose(np.zeros(3), np.array([np.sqrt(0.5), np.sqrt(0.5), 0.0, 0.0]))
_UNIT_VECTORS = np.eye(3)


def get_z_up_transform(model: Model) -> Pose:
    """Return the transform from the world of `model` to a world whose up axis is Z."""
    return Y_UP_TO_Z_UP if model.scene.up_axis == "Y" else IDENTITY_POSE


def take_pose(poses: Pose, index: int) -> Pose:
    """Return one of an array of poses."""
    return Pose(poses.position[index], poses.orientation[index])


class Screw(NamedTuple):
    """One DOF: a rotation about, or a translation along, a line."""

    row: int  # of `model.axes`
    is_angular: bool
    direction: Floats  # a unit vector; increasing the joint position moves the child along or about it
    anchor: Floats  # a point on the line, in metres

    def transform(self, pose: Pose) -> Screw:
        """Return this screw in the parent frame of `pose`."""
        direction, anchor = (
            rotate_vectors(pose.orientation, self.direction),
            pose.transform_points(self.anchor),
        )
        return self._replace(direction=direction, anchor=anchor)

    def compute_motion(self, displacement: ArrayLike) -> Pose:
        """Return the child's motion for joint displacements of any shape, in metres or radians."""
        values = np.asarray(displacement, float)
        rotation = create_axis_angle_quaternion(self.direction, values * self.is_angular)
        if self.is_angular:
            return Pose(self.anchor - rotate_vectors(rotation, self.anchor), rotation)
        return Pose(values[..., None] * self.direction, rotation)


def reverse_screws(screws: Sequence[Screw]) -> list[Screw]:
    """Return the same serial chain from its other end. Joint positions keep their signs."""
    return [screw._replace(direction=-screw.direction) for screw in reversed(screws)]


def displace_screws(screws: Sequence[Screw], displacements: Sequence[float]) -> tuple[list[Screw], Pose]:
    """Return a serial chain after its DOFs move by `displacements`, and the motion of its last link."""
    moved_screws, motion = [], IDENTITY_POSE
    for screw, displacement in zip(screws, displacements, strict=True):
        moved_screws.append(screw if motion is IDENTITY_POSE else screw.transform(motion))
        if displacement:
            motion = motion @ screw.compute_motion(displacement)
    return moved_screws, motion


def is_ball(model: Model, screws: Sequence[Screw]) -> bool:
    """Return whether `screws` are three alike rotations about one point, with no limit, drive or spring."""
    if len(screws) != 3 or not all(screw.is_angular for screw in screws):
        return False
    axes, rows = model.axes, [screw.row for screw in screws]
    is_limited = np.isfinite(axes.lower[rows]) | np.isfinite(axes.upper[rows])
    has_gains = axes.stiffness[rows] + axes.damping[rows] + axes.spring_stiffness[rows] > 0
    columns = axes.armature, axes.viscous_friction, axes.dynamic_friction
    is_isotropic = not any(np.ptp(column[rows]) for column in columns)
    is_concurrent = np.ptp([screw.anchor for screw in screws], axis=0).max() < 1e-6
    return bool(
        is_isotropic and is_concurrent and not (is_limited | has_gains | axes.direct_effort[rows]).any()
    )


def find_ball_rows(model: Model, screws: Sequence[Screw]) -> list[int]:
    """Return the rows of the rotations among `screws` if they form a ball, whose axes are arbitrary."""
    rotations = [screw for screw in screws if screw.is_angular]
    return [screw.row for screw in rotations] if is_ball(model, rotations) else []


class Linkage:
    """The bodies of a model, assembled along a spanning forest of its joints.

    Attributes:
        topology: The tree joints, and those that close loops.
        joint_positions: The initial position of each row of `model.axes`, in metres or radians. It is 0 for
            three free rotations, to which any orientation is a valid zero.
        poses: The assembled world pose of each body. An extra last row, index -1, is the world.
        frames: The assembled world poses of frame 0 and of frame 1 of each joint.
        gaps: For each body, how far assembly moves it from where the simulation starts it, in metres.
    """

    def __init__(self, model: Model, masses: Masses) -> None:
        self.model, joints = model, model.joints
        self.topology = build_topology(model, masses.mass, np.zeros(len(joints), bool))
        articulation, is_reversed = np.full(len(joints), -1), np.zeros(len(joints), bool)
        for joint, _, child in self.topology.tree_edges:
            articulation[joint], is_reversed[joint] = 0, joints.body0[joint] == child
        tree_model = replace(model, joints=replace(joints, articulation=articulation, reversed=is_reversed))
        self.joint_positions = compute_initial_joint_positions(tree_model)
        poses = compute_body_poses(tree_model, self.joint_positions)
        self.poses = Pose(*(np.vstack(parts) for parts in zip(poses, IDENTITY_POSE, strict=True)))
        self.frames = (
            self.get_poses(joints.body0) @ Pose(joints.position0, joints.orientation0),
            self.get_poses(joints.body1) @ Pose(joints.position1, joints.orientation1),
        )
        distances = np.linalg.norm(poses.position - model.bodies.position, axis=1)
        self.gaps = np.where(model.bodies.articulation < 0, distances, 0.0)
        self._rotation_order = compute_rotation_order(tree_model)
        axes = model.axes
        is_free = axes.angular & np.isinf(axes.lower) & np.isinf(axes.upper) & ~axes.driven
        self.joint_positions[is_free & (np.bincount(axes.joint, is_free)[axes.joint] == 3)] = 0
        self._rows_by_joint = dict(group_indices_by_key(model.axes.joint))

    def get_poses(self, bodies: ArrayLike) -> Pose:
        """Return the assembled world poses of one body or an array of them; -1 is the world."""
        indices = np.asarray(bodies, int)
        return Pose(self.poses.position[indices], self.poses.orientation[indices])

    def list_rows(self, joint: int) -> list[int]:
        """Return a joint's rows of `model.axes`."""
        return self._rows_by_joint[joint].tolist() if joint in self._rows_by_joint else []

    def is_weld(self, joint: int) -> bool:
        """Return whether a joint that constrains its frames leaves no DOF."""
        return all(self.model.axes.axis[row] == DISTANCE for row in self.list_rows(joint))

    def list_screws(self, joint: int, parent: int) -> list[Screw]:
        """Return a joint's DOFs in serial order from the side of its body `parent`, except a distance."""
        axes, frame = self.model.axes, take_pose(self.frames[0], joint)
        rows = [row for row in self.list_rows(joint) if axes.axis[row] != DISTANCE]
        rows.sort(key=lambda row: (axes.axis[row] >= ROT_X, self._rotation_order[row]))
        anchor = self.frames[1].position[joint]
        screws = []
        for row in rows:
            direction = rotate_vectors(frame.orientation, _UNIT_VECTORS[axes.axis[row] % 3])
            screws.append(Screw(row, bool(axes.axis[row] >= ROT_X), direction, anchor))
        rotations = [screw for screw in screws if screw.is_angular]
        if len(rotations) > 1 and self._rotation_order[rows].any():
            rotations = displace_screws(rotations, [self.joint_positions[s.row] for s in rotations])[0]
            screws[-len(rotations) :] = rotations
        return screws if self.model.joints.body0[joint] == parent else reverse_screws(screws)

    def get_coupling_offset(self, coupling: int) -> float:
        """Return a coupling's offset for joint positions that are measured from their initial values."""
        table, positions = self.model.couplings, self.joint_positions
        initial = (
            positions[table.follower[coupling]] + table.gearing[coupling] * positions[table.leader[coupling]]
        )
        return float(table.offset[coupling] + initial * (table.type[coupling] == "mimic"))
