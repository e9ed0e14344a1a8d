"""The joints of a world, as multibodies and impulse joints, and the state of each axis."""

from typing import Any

import numpy as np
import rapier3d as rp

from simwright.arrays import Bools, Floats, Ints
from simwright.engines.features import create_unsupported_error
from simwright.engines.masks import compute_geared_mask
from simwright.engines.protocol import TreeLayout
from simwright.engines.rapier.bindings import RAPIER_JOINT_AXES, clamp_to_finite, create_locked_axes_mask
from simwright.engines.rapier.joint_frames import JointAttachment, JointFrames
from simwright.engines.rapier.joint_partition import partition_joints
from simwright.engines.rapier.motors import JointMotor
from simwright.engines.rapier.multibody import Multibody
from simwright.engines.rapier.units import AxisUnitScales
from simwright.engines.rapier.world import RapierWorld
from simwright.model.joint_coordinates import unwrap_angles
from simwright.model.tables import DISTANCE, ROT_X

_EXTRA_ITERATION_COUNT = 3  # PGS iterations for the bodies of an impulse joint
# An impulse joint measures its angle modulo 2 pi. A wider joint limit becomes a window around the angle.
_MAX_NATIVE_LIMIT_RANGE_RADIANS = 6
_LIMIT_WINDOW_RADIUS_RADIANS = 2.5
# A multibody's limit acts only while it is violated. A rigid one removes the violation, and so chatters.
_MULTIBODY_LIMIT_SOFTNESS = rp.SpringCoefficients(1000, 30)  # Hz, and the damping ratio


class JointRegistry:
    """A multibody for each tree of `partition_joints`, and an impulse joint for each other joint.

    A `row` is a row of `model.axes`, and a `joint` is a row of `model.joints`.
    """

    def __init__(self, world: RapierWorld) -> None:
        self.world = world
        joints, axes = world.model.joints, world.model.axes
        self.units = AxisUnitScales(axes)
        trees = partition_joints(world.model, world.masses.mass, world.notes)
        multibody_mask = np.isin(np.arange(len(joints)), [edge.joint for edges in trees for edge in edges])
        self.frames = JointFrames(world, multibody_mask)
        self.multibodies = [Multibody(world, self.frames, edges) for edges in trees]
        self.multibody_by_link: dict[int, Multibody] = {}
        self.dof_by_axis: dict[int, tuple[Multibody, int]] = {}
        self.attachments: dict[int, JointAttachment] = {}  # by axis
        for multibody in self.multibodies:
            self.multibody_by_link |= dict.fromkeys(multibody.links, multibody)
            self.dof_by_axis |= {row: (multibody, dof) for row, dof in multibody.dof_by_axis.items()}
            self.attachments |= multibody.attachments
        self.native_joints: dict[int, rp.GenericJoint] = {}  # by axis: a live view of its joint
        self.handles: list[list[rp.ImpulseJointHandle]] = [[] for _ in range(len(joints))]
        self.removed_mask = np.zeros(len(joints), bool)  # removed with a body
        self.inertia = np.ones(len(axes))  # at the start, with the other DOFs locked
        self.min_effective_inertia = np.full(len(axes), np.inf)  # with them free; infinite if there are none

        self.multibody_axis_mask = multibody_mask[axes.joint] & (axes.axis != DISTANCE)
        limited_mask = np.isfinite(axes.lower) | np.isfinite(axes.upper)
        wide_mask = axes.angular & limited_mask & (axes.upper - axes.lower > _MAX_NATIVE_LIMIT_RANGE_RADIANS)
        self._multi_turn_limit_axes = set(np.flatnonzero(wide_mask).tolist()) - self.dof_by_axis.keys()

        self._position = self._compute_initial_positions(multibody_mask[axes.joint])
        self._velocity = axes.velocity.copy()
        promoted_rows = np.flatnonzero((multibody_mask & (joints.articulation < 0))[axes.joint])
        self._velocity[promoted_rows] = self.frames.compute_axis_states(promoted_rows)[1]
        self.initial_positions = self._position.copy()
        self._add_native_couplings()
        for multibody in self.multibodies:
            self._initialize_multibody(multibody)
        for joint in np.flatnonzero(~multibody_mask & ~compute_geared_mask(world.model)).tolist():
            self._add_impulse_joint(joint)
        for joint in np.flatnonzero(~joints.collision).tolist():
            if not self.handles[joint]:
                self._disable_contacts(joint)
        for row in np.flatnonzero(limited_mask & (axes.axis != DISTANCE)).tolist():
            self._set_limits(row)
        for row in np.flatnonzero(np.isfinite(axes.upper) & (axes.axis == DISTANCE)).tolist():
            rope_joint = self.create_auxiliary_motor(row).joint
            rope_joint.coupled_axes = rp.JointAxesMask.LIN_AXES
            rope_joint.set_limits(RAPIER_JOINT_AXES[0], 0.0, clamp_to_finite(axes.upper[row]))

        # Rapier has a usable coordinate only for a 1-DOF multibody joint. Other axes are measured from poses.
        self._generalized_rows = {
            joint.axis_indices[0]
            for multibody in self.multibodies
            for joint in multibody.multibody_joints
            if len(joint.axis_indices) == 1
        }
        self._measured_rows = np.setdiff1d(np.arange(len(axes)), list(self._generalized_rows))
        single_angle_mask = axes.angular & (np.bincount(axes.joint, axes.angular)[axes.joint] == 1)
        self._unwrapped_rows = self._measured_rows[single_angle_mask[self._measured_rows]]
        self.needs_angle_unwrapping = bool(((axes.upper - axes.lower)[self._unwrapped_rows] > np.pi).any())
        self._has_current_states = False

    def create_tree_layout(self) -> TreeLayout:
        """Describe the multibodies for `Engine.tree_layout`."""
        body_count = len(self.world.model.bodies)
        body_trees, axis_trees = np.full(body_count, -1), np.full(len(self.inertia), -1)
        floating_root_mask = np.zeros(body_count, bool)
        for tree, multibody in enumerate(self.multibodies):
            body_trees[multibody.links] = axis_trees[multibody.axis_indices] = tree
            floating_root_mask[list(multibody.floating_joints)] = True
        parents = [edge.parent for multibody in self.multibodies for edge in multibody.edges]
        removable_mask = (body_trees < 0) & ~np.isin(np.arange(body_count), parents)
        return TreeLayout(body_trees, floating_root_mask, removable_mask, axis_trees)

    def get_states(self) -> tuple[Floats, Floats]:
        """Return the position and velocity of each axis, in engine units. The arrays must not be modified."""
        position, velocity = self._position, self._velocity
        if not self._has_current_states:
            unwrapped_rows, measured_rows = self._unwrapped_rows, self._measured_rows
            predicted = (
                position[unwrapped_rows] + velocity[unwrapped_rows] * self.world.step_config.collision_dt
            )
            for multibody in self.multibodies:
                rows, dofs, native = multibody.axis_indices, multibody.axis_dofs, multibody.native_multibody
                position[rows] = multibody.axis_signs * np.take(native.generalized_position(), dofs)
                velocity[rows] = multibody.axis_signs * np.take(native.generalized_velocity(), dofs)
            if len(measured_rows):
                position[measured_rows], velocity[measured_rows] = self.frames.compute_axis_states(
                    measured_rows
                )
                position[unwrapped_rows] = unwrap_angles(position[unwrapped_rows], predicted)
            self._has_current_states = True
        return position, velocity

    def get_axis_state(self, row: int) -> tuple[float, float]:
        """Return one row of `get_states`, reading only that axis's multibody if possible."""
        if self._has_current_states or row not in self._generalized_rows:
            position, velocity = self.get_states()
            return position[row], velocity[row]
        (multibody, dof), sign = self.dof_by_axis[row], self.attachments[row].sign
        native = multibody.native_multibody
        return sign * native.generalized_position()[dof], sign * native.generalized_velocity()[dof]

    def invalidate_states(self) -> None:
        """Discard the cache of `get_states`, after bodies have moved."""
        self._has_current_states = False

    def create_drive_motor(self, row: int) -> JointMotor:
        """Create the motor for an axis's drive."""
        attachment = self.attachments[row]
        if row not in self.dof_by_axis and self._has_half_angle_defect(attachment):
            return self.create_auxiliary_motor(row)
        return JointMotor(self.native_joints[row], attachment.axis, attachment.sign)

    def create_auxiliary_motor(self, row: int) -> JointMotor:
        """Add a parallel impulse joint that locks nothing, since an axis has only one motor and one limit."""
        attachment = self.attachments[row]
        native_joint = self._insert_joint(int(self.world.model.axes.joint[row]), attachment)
        parent_frame = attachment.parent_frame if self._has_half_angle_defect(attachment) else None
        return JointMotor(native_joint, attachment.axis, attachment.sign, parent_frame)

    def prepare_collision_step(self) -> None:
        """Move the window of each multi-turn limit to its joint's current angle."""
        for row in filter(self.is_axis_active, self._multi_turn_limit_axes):
            self.get_states()
            self._set_limits(row)

    def _set_limits(self, row: int) -> None:
        axes, attachment = self.world.model.axes, self.attachments[row]
        lower, upper = axes.lower[row], axes.upper[row]
        if row in self._multi_turn_limit_axes:
            center = min(max(self._position[row], lower), upper)
            lower = max(lower, center - _LIMIT_WINDOW_RADIUS_RADIANS)
            upper = min(upper, center + _LIMIT_WINDOW_RADIUS_RADIANS)
        bounds = sorted(clamp_to_finite(attachment.sign * bound) for bound in (lower, upper))
        self.native_joints[row].set_limits(RAPIER_JOINT_AXES[attachment.axis], *bounds)
        if self.multibody_axis_mask[row]:
            self.native_joints[row].softness = _MULTIBODY_LIMIT_SOFTNESS

    def remove_joint(self, joint: int) -> None:
        """Remove a joint that is in no multibody, with its auxiliary joints."""
        self.removed_mask[joint] = True
        for handle in self.handles[joint]:
            self.world.physics_world.impulse_joints.remove(handle)
        self.handles[joint] = []

    def is_axis_active(self, row: int) -> bool:
        """Return whether an axis's joint has not been removed."""
        return not self.removed_mask[self.world.model.axes.joint[row]]

    def disable_axis_sleep(self, row: int) -> None:
        """Keep the bodies of an axis awake: a drive may move them slower than the sleep threshold."""
        joints, joint = self.world.model.joints, self.world.model.axes.joint[row]
        self.world.disable_sleep(joints.body0[joint])
        self.world.disable_sleep(joints.body1[joint])

    def disable_self_collisions(self) -> list[tuple[Ints, Ints]]:
        """Apply enabledSelfCollisions. Return the pairs of collider lists left to the pair filter."""
        model = self.world.model
        pending = set(np.flatnonzero(~model.articulations.self_collision).tolist())
        for multibody in self.multibodies:
            articulations = set(model.bodies.articulation[multibody.links].tolist())
            if len(articulations) == 1 and articulations <= pending:
                multibody.native_multibody.set_self_contacts_enabled(False)
                pending -= articulations
        collider_articulations = np.append(model.bodies.articulation, -1)[model.colliders.body]
        collider_lists = [np.flatnonzero(collider_articulations == index) for index in sorted(pending)]
        return [(colliders, colliders) for colliders in collider_lists]

    def _compute_coupling_offset(self, coupling: int) -> float:
        """Compute a coupling's offset. Gear and rack joints are relative to the initial positions."""
        table = self.world.model.couplings
        follower, leader = self.initial_positions[[table.follower[coupling], table.leader[coupling]]]
        initial_error = 0 if table.type[coupling] == "mimic" else follower + table.gearing[coupling] * leader
        return float(table.offset[coupling] - initial_error)

    def _has_half_angle_defect(self, attachment: JointAttachment) -> bool:
        """Return whether an impulse joint's motor here needs `JointMotor.parent_frame`."""
        find_link = self.world.physics_world.multibody_joints.rigid_body_link
        return attachment.axis >= ROT_X and bool(find_link(attachment.parent) or find_link(attachment.child))

    def _disable_contacts(self, joint: int) -> None:
        """Disable collisions between the bodies of a joint that has no impulse joint."""
        attachment, table = self.frames.create_attachment(joint), self.world.model.joints
        if min(table.body0[joint], table.body1[joint]) >= 0 and attachment.parent != attachment.child:
            multibody_joints = self.world.physics_world.multibody_joints
            existing = multibody_joints.joint_between(attachment.parent, attachment.child)
            native_joint = (
                multibody_joints[existing[0]].data if existing else self._insert_joint(joint, attachment)
            )
            native_joint.contacts_enabled = False

    def _compute_initial_positions(self, multibody_mask: Bools) -> Floats:
        axes = self.world.model.axes
        has_joint_state = multibody_mask & ~np.isnan(axes.position)
        authored = np.where(has_joint_state, axes.position, self.frames.compute_authored_positions())
        return np.where(multibody_mask, np.clip(authored, axes.lower, axes.upper), authored)

    def _add_native_couplings(self) -> None:
        """Add the couplings. Rapier couples only the DOFs of a multibody, so any other is refused."""
        table = self.world.model.couplings
        supported_mask = self.multibody_axis_mask[table.leader] & self.multibody_axis_mask[table.follower]
        for path in table.path[~supported_mask]:
            description = "a mimic, gear or rack on a joint that closes a loop or is solved as a constraint"
            raise create_unsupported_error(path, "rapier", description)

        def edit_snapshot(payload: list[Any]) -> None:
            multibodies = next(part["multibodies"] for part in payload if "multibodies" in part)["items"]
            for coupling in range(len(table)):
                leader, follower = table.leader[coupling], table.follower[coupling]
                multibody_index, leader_fields = self._locate_in_snapshot(leader, suffix=1)
                entry = leader_fields | self._locate_in_snapshot(follower, suffix=2)[1]
                leader_sign, follower_sign = self.attachments[leader].sign, self.attachments[follower].sign
                entry["coeff"] = clamp_to_finite(-table.gearing[coupling] * leader_sign * follower_sign)
                entry["offset"] = clamp_to_finite(-self._compute_coupling_offset(coupling) * follower_sign)
                multibodies[multibody_index]["Occupied"]["value"]["couplings"].append(entry)

        if len(table):
            self.world.patch_snapshot(edit_snapshot)

    def _locate_in_snapshot(self, row: int, suffix: int) -> tuple[int, dict[str, float]]:
        """Return the snapshot index of an axis's multibody, and the coupling fields that address the axis."""
        attachment, multibody = self.attachments[row], self.dof_by_axis[row][0]
        link = self.world.physics_world.multibody_joints.rigid_body_link(attachment.child)
        assert link is not None
        joint = next(joint for joint in multibody.multibody_joints if row in joint.axis_indices)
        fields = {"link": link.id, "dof": joint.axis_indices.index(row), "axis": attachment.axis}
        return link.multibody.index, {f"{name}{suffix}": value for name, value in fields.items()}

    def _initialize_multibody(self, multibody: Multibody) -> None:
        locked_inertia, free_inertia = multibody.initialize_state(self._position, self._velocity)
        self.inertia[multibody.axis_indices] = locked_inertia
        if multibody.dof_count > 1:
            self.min_effective_inertia[multibody.axis_indices] = free_inertia
        for joint in multibody.multibody_joints:
            native_joint = self.world.physics_world.multibody_joints[joint.handle].data
            self.native_joints |= dict.fromkeys(joint.axis_indices, native_joint)

    def _insert_joint(
        self, joint: int, attachment: JointAttachment, locked_axes: rp.JointAxesMask | None = None
    ) -> rp.GenericJoint:
        impulse_joints = self.world.physics_world.impulse_joints
        handle = impulse_joints.insert(
            attachment.parent, attachment.child, attachment.create_joint(locked_axes), False
        )
        self.handles[joint].append(handle)
        return impulse_joints[handle].data

    def _add_impulse_joint(self, joint: int) -> None:
        world, table, axes = self.world, self.world.model.joints, self.world.model.axes
        rows, attachment = (
            self.frames.axis_indices_by_joint.get(joint, []),
            self.frames.create_attachment(joint),
        )
        free_axes = range(6) if table.type[joint] == "distance" else axes.axis[rows].tolist()
        native_joint = self._insert_joint(joint, attachment, create_locked_axes_mask(free_axes))
        native_joint.contacts_enabled = bool(table.collision[joint])
        bodies = [body for body in (table.body0[joint], table.body1[joint]) if body >= 0]
        for body in bodies:
            iteration_count = max(world.bodies[body].additional_pgs_iterations, _EXTRA_ITERATION_COUNT)
            world.bodies[body].additional_pgs_iterations = iteration_count
            if world.model.bodies.motion[body] == "kinematic":
                world.disable_sleep(body)
        dynamic_bodies = [body for body in bodies if world.model.bodies.motion[body] == "dynamic"]
        masses, max_moments = (
            world.masses.mass[dynamic_bodies],
            world.masses.inertia[dynamic_bodies].max(axis=1),
        )
        for row in rows:
            axis = int(axes.axis[row])
            self.attachments[row] = attachment._replace(axis=0 if axis == DISTANCE else axis)
            self.native_joints[row] = native_joint
            if dynamic_bodies:
                self.inertia[row] = (max_moments if axis != DISTANCE and axis >= ROT_X else masses).min()
