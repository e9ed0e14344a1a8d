"""Joints outside articulations, as PhysX D6 and distance joints.

The binding can lock a D6 joint's translations but not its rotations. A rotation is therefore locked by a
second D6 joint that locks a translation at a distant anchor. That equals PhysX's own lock for a joint to a
non-dynamic body. In a loaded chain it sags up to twice as much or as little, so such joints are refused.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Floats, Ints, group_indices_by_key
from simwright.engines.joint_measurement import JointMeasurer
from simwright.engines.physx.drives import Drive
from simwright.engines.physx.native import MAX_FLOAT32, MAX_LIMIT_SI, create_joint_frames, create_pose, physx
from simwright.engines.physx.refusals import raise_unsupported
from simwright.engines.protocol import DriveGains, EngineInput, JointStates
from simwright.model.forward_kinematics import compute_authored_joint_positions
from simwright.model.joint_coordinates import unwrap_angles

_ANCHOR_METERS = 1.0
_MAX_TWIST_RADIANS = math.pi - 1e-4  # PhysX clamps a standalone revolute joint's limits to this (B126)


class StandaloneJoints:
    """The joints outside articulations, between `actors` whose positions are relative to `origin`.

    Attributes:
        axes: Their rows of `model.axes`.
    """

    def __init__(self, engine_input: EngineInput, actors: Sequence[Any], origin: Floats) -> None:
        self._model = model = engine_input.model
        self._actors, self._origin = actors, origin
        self._measurer = JointMeasurer(model, engine_input.masses.center, origin)
        self.axes = np.flatnonzero(model.joints.articulation[model.axes.joint] < 0)
        self._components: dict[int, list[Any]] = {}  # by joint; the first has its limit and its drive
        self._drives: dict[int, Drive] = {}
        self._angles: dict[int, float] = {}  # by axis of a revolute joint, with whole revolutions
        self._is_distance = model.joints.type == "distance"

        axes_by_joint = dict(group_indices_by_key(model.axes.joint))
        authored_positions = compute_authored_joint_positions(model) if len(self.axes) else np.zeros(0)
        for joint in np.flatnonzero(model.joints.articulation < 0).tolist():
            rows = axes_by_joint.get(joint, np.zeros(0, int)).tolist()
            self._components[joint] = self._create_components(joint, rows[0] if len(rows) == 1 else None)
            if len(rows) == 1 and not self._is_distance[joint]:
                self._drives[rows[0]] = Drive.from_axis(model.axes, rows[0])
                self._apply_drive(rows[0])
                if model.axes.angular[rows[0]]:
                    self._angles[rows[0]] = authored_positions[rows[0]]

    def count_revolutions(self) -> None:
        """Read the angles of the revolute joints. Call it after each step."""
        for axis, angle in self._angles.items():
            if components := self._components[self._model.axes.joint[axis]]:
                w, x, _, _ = components[0].relative_pose.q.tolist()
                self._angles[axis] = angle + math.remainder(2 * math.atan2(x, w) - angle, math.tau)

    def get_states(self, get_body_states: Callable[[Ints], Floats]) -> JointStates:
        """Return the states of `axes`."""
        positions, velocities = self._measurer.measure_axes(self.axes, get_body_states)
        indices = np.searchsorted(self.axes, list(self._angles))
        positions[indices] = unwrap_angles(positions[indices], np.array(list(self._angles.values())))
        return JointStates(positions, velocities)

    def set_target(self, axis: int, position: float, velocity: float) -> None:
        """Set a drive's targets, in metres or radians and per second. NaN is unchanged."""
        self._get_drive(axis).set_targets(position, velocity)
        self._apply_drive(axis)

    def set_gains(self, axis: int, gains: DriveGains) -> None:
        """Change the drive of `axis`. None is unchanged."""
        self._get_drive(axis).set_gains(gains)
        self._apply_drive(axis)

    def remove_joints(self, body: int) -> None:
        """Remove the joints of a row of `model.bodies`."""
        joints = self._model.joints
        for joint in np.flatnonzero((joints.body0 == body) | (joints.body1 == body)).tolist():
            for component in self._components.get(joint, ()):
                component.entity.remove_component(component)
            self._components[joint] = []

    def _create_components(self, joint: int, axis: int | None) -> list[Any]:
        """Create the PhysX joints of a row of `model.joints`, whose only DOF, if it has one, is `axis`."""
        model, axes = self._model, self._model.axes
        bodies = [model.joints.body0[joint], model.joints.body1[joint]]
        is_reversed = bodies[0] >= 0 and (bodies[1] < 0 or model.bodies.motion[bodies[1]] != "dynamic")
        parent, child = bodies[::-1] if is_reversed else bodies
        parent_frame, child_frame = create_joint_frames(model, joint, axis, is_reversed, self._origin)
        actor = self._actors[child]

        def attach_component(component: Any, parent_anchor: ArrayLike, child_anchor: ArrayLike) -> Any:
            if parent >= 0:
                component.parent = self._actors[parent]
            component.pose_in_parent = parent_frame * create_pose(parent_anchor)
            component.pose_in_child = child_frame * create_pose(child_anchor)
            actor.entity.add_component(component)
            return component

        def create_d6(locked_axes: str, anchor: Floats, child_anchor: Floats | None = None) -> Any:
            component = physx.PhysxDriveComponent(actor)
            for name in locked_axes:
                getattr(component, f"set_limit_{name}")(0, 0)
            return attach_component(component, anchor, anchor if child_anchor is None else child_anchor)

        zero = np.zeros(3)
        lower, upper = (-math.inf, math.inf) if axis is None else (axes.lower[axis], axes.upper[axis])
        is_limited = math.isfinite(lower) or math.isfinite(upper)
        if self._is_distance[joint]:
            component = attach_component(physx.PhysxDistanceJointComponent(actor), zero, zero)
            component.set_limit(max(lower, 0), min(upper, MAX_FLOAT32))
            return [component]
        if model.joints.type[joint] == "spherical":
            return [create_d6("xyz", zero)]

        # PhysX orthogonalizes the rows of one joint. Anchors at the centre of mass do that for several.
        is_link = model.bodies.articulation[child] >= 0
        center = zero if is_link else (child_frame.inv() * actor.cmass_local_pose).p
        swing_arm, twist_arm, _ = _ANCHOR_METERS * np.eye(3)
        if axis is not None and axes.angular[axis]:
            hub = center * (1, 0, 0)
            locks = [create_d6("yz", hub + swing_arm), create_d6("x", hub, center)]
            main = create_d6("yz", hub)
            if is_limited:
                main.set_limit_twist(*np.clip([lower, upper], -_MAX_TWIST_RADIANS, _MAX_TWIST_RADIANS))
            return [main, *locks]
        locks = [create_d6("yz", center + swing_arm), create_d6("z", center + twist_arm)]
        if axis is None:
            return [create_d6("xyz", center), *locks]
        locks.append(create_d6("yz", center))
        main = create_d6("", zero)
        if is_limited:
            main.set_limit_x(max(lower, -MAX_LIMIT_SI), min(upper, MAX_LIMIT_SI))
        return [main, *locks]

    def _get_drive(self, axis: int) -> Drive:
        if axis not in self._drives:
            raise_unsupported(self._model.axes.path[axis], "a spherical joint's drive")
        return self._drives[axis]

    def _apply_drive(self, axis: int) -> None:
        drive, components = self._drives[axis], self._components[self._model.axes.joint[axis]]
        if not components:
            return
        joint, zero, rate = components[0], [0, 0, 0], [drive.velocity, 0, 0]
        if self._model.axes.angular[axis]:
            joint.set_drive_property_twist(*drive.get_properties())
            half_angle = drive.position / 2
            joint.set_drive_target(create_pose(zero, (math.cos(half_angle), math.sin(half_angle), 0, 0)))
            joint.set_drive_velocity_target(zero, [-drive.velocity, 0, 0])  # B132
        else:
            joint.set_drive_property_x(*drive.get_properties())
            joint.set_drive_target(create_pose((drive.position, 0, 0)))
            joint.set_drive_velocity_target(rate, zero)
