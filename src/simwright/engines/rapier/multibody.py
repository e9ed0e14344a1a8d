"""A kinematic tree as a Rapier multibody: a fixed root, then a multibody joint for each DOF."""

from typing import NamedTuple

import numpy as np
import rapier3d as rp
from numpy.typing import ArrayLike

from simwright.arrays import Floats, Ints
from simwright.engines.protocol import ORIENTATION_SLICE, Indices
from simwright.engines.rapier.bindings import create_locked_axes_mask, to_isometry, to_rapier_vector
from simwright.engines.rapier.joint_frames import JointAttachment, JointFrames
from simwright.engines.rapier.joint_partition import MultibodyEdge
from simwright.engines.rapier.units import LENGTH_SCALE
from simwright.engines.rapier.world import RapierWorld
from simwright.geometry import multiply_quaternions, to_rotation_matrix

_BASE_PROXY_MASS_RATIO = 1e4  # of the link that follows a kinematic base, to the whole tree
_INTERMEDIATE_LINK_MASS_RATIO = 1e-4  # of a link between two DOFs of one joint, to the joint's child
_EXTRA_ITERATION_COUNT = 3  # PGS iterations, since Rapier does not warm-start multibody motors and limits


class MultibodyJoint(NamedTuple):
    """One joint of a multibody."""

    handle: rp.MultibodyJointHandle
    axis_indices: list[int]  # rows of `model.axes`; empty for a fixed or floating joint
    link: int  # the child body of the model's joint, or -1 for a base proxy


class Multibody:
    """Built by the constructor and then `initialize_state`, since couplings are added between the two."""

    def __init__(self, world: RapierWorld, frames: JointFrames, edges: list[MultibodyEdge]) -> None:
        self.world, self.frames, self.edges = world, frames, edges
        self.links = [edge.child for edge in edges]
        self.attachments: dict[int, JointAttachment] = {}  # by row of `model.axes`
        self.dof_by_axis: dict[int, int] = {}
        self.multibody_joints: list[MultibodyJoint] = []
        self.dofs_by_link: dict[int, list[int]] = {link: [] for link in self.links}  # of its inbound joint
        self.floating_joints: dict[int, MultibodyJoint] = {}  # by root link
        self.dof_count = 0
        self._base_proxies: list[tuple[int, MultibodyJoint, rp.RigidBodyHandle]] = []  # base, joint, proxy
        self._root_handle = world.add_auxiliary_body(rp.RigidBody.fixed())
        for edge in edges:
            link, body = edge.child, world.bodies[edge.child]
            body.recompute_mass_properties_from_colliders(world.physics_world.colliders)
            body.additional_pgs_iterations = _EXTRA_ITERATION_COUNT
            if edge.joint >= 0:
                self._attach_link(edge)
            else:
                center = to_isometry(world.masses.center[link])
                self.floating_joints[link] = self._add_floating_joint(world.handles[link], center, link)
        self.axis_indices: Ints = np.array(list(self.dof_by_axis), np.int64)
        self.axis_dofs: Ints = np.array(list(self.dof_by_axis.values()), np.int64)
        self.axis_signs = np.array([self.attachments[row].sign for row in self.dof_by_axis])

    def initialize_state(self, positions: Floats, velocities: Floats) -> tuple[Floats, Floats]:
        """Set the initial state, by row of `model.axes`.

        Return the inertia of each of `axis_indices` with the other DOFs locked, and with them free.
        """
        world, bodies = self.world, self.world.model.bodies
        native_joints = world.physics_world.multibody_joints
        self.native_multibody = native = native_joints[self.multibody_joints[0].handle].multibody
        native.forward_kinematics(world.physics_world.rigid_bodies, True)
        self._link_ids = {link: native_joints[handle].link_id for handle, _, link in self.multibody_joints}
        for base, joint, proxy in self._base_proxies:
            self._set_floating_pose(joint, world.bodies[base].position)
            fixed_joint = rp.GenericJoint(create_locked_axes_mask(()))
            world.physics_world.impulse_joints.insert(world.handles[base], proxy, fixed_joint)
        dof_velocities = np.zeros(self.dof_count)
        dof_velocities[self.axis_dofs] = self.axis_signs * velocities[self.axis_indices]
        for link, joint in self.floating_joints.items():
            self._set_floating_pose(
                joint, world.bodies[link].position * to_isometry(world.masses.center[link])
            )
            dof_velocities[self.dofs_by_link[link]] = *bodies.velocity[link], *bodies.angular_velocity[link]
        native.set_generalized_velocity(dof_velocities.tolist())
        self.apply_displacements(self.axis_dofs, self.axis_signs * positions[self.axis_indices])
        jacobians = self._compute_principal_jacobians()
        armature = np.zeros(self.dof_count)
        armature[self.axis_dofs] = world.model.axes.armature[self.axis_indices]
        self._damping_by_source = {0: self._compute_passive_damping(jacobians)}
        native.set_damping(self._damping_by_source[0].tolist())
        native.set_armature(armature.tolist())
        return self._compute_joint_space_inertia(jacobians, armature)

    def apply_displacements(self, dofs: Ints, displacements: ArrayLike) -> None:
        """Add `displacements` to the generalized positions of `dofs`."""
        all_displacements = np.zeros(self.dof_count)
        all_displacements[dofs] = displacements
        self.native_multibody.apply_displacements(all_displacements.tolist())
        self._update_link_states()

    def set_dof_velocities(self, dofs: Indices, velocities: ArrayLike) -> None:
        """Set the generalized velocities of `dofs`."""
        all_velocities = np.array(self.native_multibody.generalized_velocity())
        all_velocities[dofs] = velocities
        self.native_multibody.set_generalized_velocity(all_velocities.tolist())
        self._update_link_states()

    def set_dof_damping(self, dof: int, source_id: int, damping: float) -> None:
        """Set one source's term of a DOF's damping, which is the sum over all sources."""
        self._damping_by_source.setdefault(source_id, np.zeros(self.dof_count))[dof] = damping
        self.native_multibody.set_damping(np.minimum(sum(self._damping_by_source.values()), 1e20).tolist())

    def scale_dof_velocities(self, dofs: list[int], factor: float) -> None:
        """Scale the velocities of `dofs`, and undo the excess motion of the last collision step."""
        velocities = np.array(self.native_multibody.generalized_velocity())
        displacements = np.zeros(self.dof_count)
        displacements[dofs] = velocities[dofs] * (factor - 1) * self.world.step_config.collision_dt / 2
        velocities[dofs] *= factor
        self.native_multibody.set_generalized_velocity(velocities.tolist())
        self.native_multibody.apply_displacements(displacements.tolist())

    def set_root_pose(self, root: int, pose: rp.Isometry3) -> None:
        """Teleport a floating root with its descendants."""
        self._set_floating_pose(
            self.floating_joints[root], pose * to_isometry(self.world.masses.center[root])
        )
        self._update_link_states()

    def _update_link_states(self) -> None:
        """Set the links' poses and velocities from the generalized coordinates."""
        world, native = self.world, self.native_multibody
        native.forward_kinematics(world.physics_world.rigid_bodies, False)
        native.update_rigid_bodies(world.physics_world.rigid_bodies, True)
        twists = self._compute_jacobians() @ native.generalized_velocity()
        for link, twist in zip(self.links, twists, strict=True):
            body = world.bodies[link]
            body.position = body.position  # the setter marks the body's colliders as moved
            body.linvel, body.angvel = to_rapier_vector(twist[:3]), to_rapier_vector(twist[3:])

    def _compute_jacobians(self) -> Floats:
        jacobians = [self.native_multibody.body_jacobian(self._link_ids[link]) for link in self.links]
        return np.array(jacobians).reshape(len(self.links), 6, self.dof_count)

    def _compute_principal_jacobians(self) -> Floats:
        """Compute the link Jacobians, with their angular rows on each link's principal axes of inertia."""
        jacobians = self._compute_jacobians()
        orientations = self.world.get_body_states(self.links)[:, ORIENTATION_SLICE]
        principal_axes = to_rotation_matrix(
            multiply_quaternions(orientations, self.world.masses.axes[self.links])
        )
        jacobians[:, 3:] = principal_axes.swapaxes(1, 2) @ jacobians[:, 3:]
        return jacobians

    def _compute_passive_damping(self, jacobians: Floats) -> Floats:
        """Project the links' body damping, which Rapier ignores, onto the DOFs, and add viscous friction."""
        model, masses, links = self.world.model, self.world.masses, self.links
        linear_inertia = masses.mass[links, None] * (jacobians[:, :3] ** 2).sum(axis=1)
        angular_inertia = (masses.inertia[links, :, None] * jacobians[:, 3:] ** 2).sum(axis=1)
        damping: Floats = model.bodies.linear_damping[links] @ linear_inertia
        damping += model.bodies.angular_damping[links] @ angular_inertia
        damping[self.axis_dofs] += model.axes.viscous_friction[self.axis_indices]
        return damping

    def _compute_joint_space_inertia(self, jacobians: Floats, armature: Floats) -> tuple[Floats, Floats]:
        masses, links = self.world.masses, self.links
        link_inertia = np.column_stack([*[masses.mass[links]] * 3, masses.inertia[links]])
        link_matrices = jacobians.swapaxes(1, 2) @ (link_inertia[..., None] * jacobians)
        mass_matrix = link_matrices.sum(axis=0) + np.diag(armature)
        locked_inertia = mass_matrix.diagonal() + 1e-30
        regularized_matrix = mass_matrix + np.diag(_INTERMEDIATE_LINK_MASS_RATIO * locked_inertia)
        link_dofs = [dof for dofs in self.dofs_by_link.values() for dof in dofs]  # excludes base proxies
        free_inertia = locked_inertia.copy()
        free_inertia[link_dofs] = (
            1 / np.linalg.inv(regularized_matrix[np.ix_(link_dofs, link_dofs)]).diagonal()
        )
        return locked_inertia[self.axis_dofs], free_inertia[self.axis_dofs]

    def _set_floating_pose(self, joint: MultibodyJoint, pose: rp.Isometry3) -> None:
        link = self.native_multibody.get_link(self.world.physics_world.multibody_joints[joint.handle].link_id)
        assert link is not None
        rotation = pose.rotation * link.joint_rot.inverse()
        translation = pose.translation - rp.Vec3(*link.coords[:3])
        displacements = [0.0] * self.dof_count
        displacements[link.assembly_id : link.assembly_id + 6] = *translation, *rotation.scaled_axis
        self.native_multibody.apply_displacements(displacements)

    def _add_joint(
        self, attachment: JointAttachment, free_axes: list[int], rows: list[int], link: int
    ) -> MultibodyJoint:
        native_joint = attachment.create_joint(create_locked_axes_mask(free_axes))
        native_joints = self.world.physics_world.multibody_joints
        handle = native_joints.insert(attachment.parent, attachment.child, native_joint, False)
        assert handle is not None
        self.multibody_joints.append(MultibodyJoint(handle, rows, link))
        self.dof_by_axis |= {row: self.dof_count + offset for offset, row in enumerate(rows)}
        self.dofs_by_link.get(link, []).extend(range(self.dof_count, self.dof_count + len(free_axes)))
        self.dof_count += len(free_axes)
        return self.multibody_joints[-1]

    def _add_floating_joint(
        self, child: rp.RigidBodyHandle, center: rp.Isometry3, link: int
    ) -> MultibodyJoint:
        attachment = JointAttachment(self._root_handle, child, rp.Isometry3(), center)
        return self._add_joint(attachment, list(range(6)), [], link)

    def _add_auxiliary_link(self, mass: float, moment: float, link: int) -> rp.RigidBodyHandle:
        """Add a body without gravity or colliders, with the sleep thresholds of `link`."""
        mass_properties = rp.MassProperties(None, mass, (moment, moment, moment))
        builder = rp.RigidBody.dynamic().additional_mass_properties(mass_properties).gravity_scale(0)
        handle = self.world.add_auxiliary_body(builder)
        body = self.world.physics_world.rigid_bodies[handle]
        body.activation = self.world.bodies[link].activation
        body.recompute_mass_properties_from_colliders(self.world.physics_world.colliders)
        return handle

    def _resolve_parent(
        self, edge: MultibodyEdge, frame: rp.Isometry3
    ) -> tuple[rp.RigidBodyHandle, rp.Isometry3]:
        """Return the link that represents `edge.parent`, and the joint's `frame` relative to that link."""
        world, bodies = self.world, self.world.model.bodies
        if edge.parent < 0:
            return self._root_handle, frame
        if bodies.motion[edge.parent] == "dynamic":
            return world.handles[edge.parent], frame
        if bodies.motion[edge.parent] == "static":
            return self._root_handle, world.bodies[edge.parent].position * frame
        # A kinematic root exerts no inertial force on Rapier's links. A heavy link that is fixed to it does.
        mass = _BASE_PROXY_MASS_RATIO * float(world.masses.mass[self.links].sum())
        extent = float(np.ptp(bodies.position[[edge.parent, *self.links]], axis=0).max())
        proxy = self._add_auxiliary_link(mass, mass * (LENGTH_SCALE**2 + extent**2), edge.child)
        self._base_proxies.append((edge.parent, self._add_floating_joint(proxy, rp.Isometry3(), -1), proxy))
        world.disable_sleep(edge.parent)
        return proxy, frame

    def _attach_link(self, edge: MultibodyEdge) -> None:
        world, axes, link = self.world, self.world.model.axes, edge.child
        direction = -1 if world.model.joints.body0[edge.joint] == link else 1
        parent_frame, link_frame = self.frames.get_local_frames(edge.joint)[::direction]
        parent, parent_frame = self._resolve_parent(edge, parent_frame)
        serial_joints = (self.frames.compute_serial_axis_order(edge.joint) or [[]])[::direction]
        for rows in serial_joints:
            child, child_frame = world.handles[link], link_frame
            if rows is not serial_joints[-1]:
                mass = _INTERMEDIATE_LINK_MASS_RATIO * world.masses.mass[link]
                moment = _INTERMEDIATE_LINK_MASS_RATIO * world.masses.inertia[link].max()
                child, child_frame = self._add_auxiliary_link(mass, moment, link), rp.Isometry3()
            attachment = JointAttachment(parent, child, parent_frame, child_frame, sign=float(direction))
            self._add_joint(attachment, axes.axis[rows].tolist(), rows, link)
            self.attachments |= {row: attachment._replace(axis=int(axes.axis[row])) for row in rows}
            parent, parent_frame = child, rp.Isometry3()
