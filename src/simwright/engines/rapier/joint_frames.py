"""Joint frames in Rapier's types, and joint coordinates measured from body poses."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import rapier3d as rp

from simwright.arrays import Bools, Floats, Ints, group_indices_by_key
from simwright.engines.joint_measurement import JointMeasurer
from simwright.engines.protocol import JointStates
from simwright.engines.rapier.bindings import to_isometry
from simwright.engines.rapier.world import RapierWorld
from simwright.model.forward_kinematics import compute_authored_joint_positions, compute_rotation_order
from simwright.model.tables import DISTANCE, ROT_X


class JointAttachment(NamedTuple):
    """The bodies, local frames and axis that represent an axis of the model in Rapier."""

    parent: rp.RigidBodyHandle
    child: rp.RigidBodyHandle
    parent_frame: rp.Isometry3
    child_frame: rp.Isometry3
    axis: int = 0
    sign: float = 1.0  # -1 if the joint's body0 is the child

    def create_joint(self, locked_axes: rp.JointAxesMask | None = None) -> rp.GenericJoint:
        """Create a joint between the two frames."""
        joint = rp.GenericJoint(locked_axes)
        joint.local_frame1, joint.local_frame2 = self.parent_frame, self.child_frame
        return joint


class JointFrames:
    """The two local frames of each joint. `multibody_mask` selects the joints in reduced coordinates."""

    def __init__(self, world: RapierWorld, multibody_mask: Bools) -> None:
        self.world = world
        joints, axes = world.model.joints, world.model.axes
        self.axis_indices_by_joint = {
            joint: rows.tolist() for joint, rows in group_indices_by_key(axes.joint)
        }
        self._measurer = JointMeasurer(world.model, world.masses.center, world.origin)
        # Exactly the multibody joints have the coordinates of articulation joints.
        articulated_joints = replace(joints, articulation=np.where(multibody_mask, 0, -1))
        self._articulated_model = replace(world.model, joints=articulated_joints)
        self._rotation_order = compute_rotation_order(self._articulated_model)

    def get_local_frames(self, joint: int) -> list[rp.Isometry3]:
        """Return a joint's frames on body0 and body1."""
        positions, orientations = self._measurer.local_frames
        return [to_isometry(positions[side, joint], orientations[side, joint]) for side in (0, 1)]

    def create_attachment(self, joint: int) -> JointAttachment:
        """Create the attachment with body0 as the parent."""
        parent, child = map(self.world.get_body_handle, self._measurer.bodies[:, joint].tolist())
        parent_frame, child_frame = self.get_local_frames(joint)
        return JointAttachment(parent, child, parent_frame, child_frame)

    def compute_serial_axis_order(self, joint: int) -> list[list[int]]:
        """Split a multibody joint's axes into serial joints: of one DOF each, or a free spherical joint.

        Rapier's spherical joint has no coordinates for a limit or a drive, and it has no joint of two angles.
        """
        axes = self.world.model.axes
        rows = [row for row in self.axis_indices_by_joint.get(joint, []) if axes.axis[row] != DISTANCE]
        angular_rows = sorted((row for row in rows if axes.axis[row] >= ROT_X), key=axes.axis.__getitem__)
        prismatic_joints = [[row] for row in rows if row not in angular_rows]
        if len(angular_rows) == 3 and not self._rotation_order[angular_rows].any():
            return [*prismatic_joints, angular_rows]
        return prismatic_joints + [
            [row] for row in sorted(angular_rows, key=self._rotation_order.__getitem__)
        ]

    def compute_authored_positions(self) -> Floats:
        """Compute each axis's position from the authored poses of its bodies."""
        model = self._articulated_model
        positions = compute_authored_joint_positions(model)
        frame0, frame1 = model.compute_joint_frames()
        orientations = (frame0.compute_inverse() @ frame1).orientation
        for joint in np.flatnonzero(model.joints.articulation >= 0).tolist():
            for rows in self.compute_serial_axis_order(joint):
                if len(rows) == 3:  # Rapier applies this rotation vector in float32, so let it take the log
                    positions[rows] = tuple(to_isometry(orientation=orientations[joint]).rotation.scaled_axis)
        return positions

    def compute_axis_states(self, rows: Ints) -> JointStates:
        """Compute the positions and velocities of axes from their bodies' states. Angles are within ±pi."""
        return self._measurer.measure_axes(rows, self.world.get_body_states)
