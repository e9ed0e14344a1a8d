"""Authored forces, external wrenches and velocity limits on single bodies (B43, B45)."""

from typing import NamedTuple

import numpy as np
import rapier3d as rp

from simwright.arrays import Floats, Ints, compute_norms, group_indices_by_key
from simwright.engines.protocol import ANGULAR_VELOCITY_SLICE, VELOCITY_SLICE
from simwright.engines.rapier.bindings import to_rapier_vector
from simwright.engines.rapier.joints import JointRegistry
from simwright.engines.rapier.units import LENGTH_SCALE
from simwright.engines.rapier.world import RapierWorld
from simwright.geometry import to_rotation_matrix

_NATIVE_MAX_SPEED_ENGINE_UNITS = 1e5 * LENGTH_SCALE  # Rapier's own clamp; a higher limit has no effect
_STATE_SLICES = {"linvel": VELOCITY_SLICE, "angvel": ANGULAR_VELOCITY_SLICE}  # by attribute of `rp.RigidBody`


class _AuthoredForce(NamedTuple):
    force: rp.Vec3
    torque: rp.Vec3
    lever_arm: rp.Vec3  # from the centre of mass, on the body's axes
    inertia_tensor: Floats | None  # set if `torque` is an angular acceleration
    is_world_frame: bool


class ExternalForces:
    """Applies forces at each collision step. Rapier keeps a force until it is reset."""

    def __init__(self, world: RapierWorld) -> None:
        self.world = world
        self.wrench_by_body: dict[int, Floats] = {}  # a force, then a torque, in engine units
        self._forces_by_body = {
            body: [self._create_force(row) for row in rows]
            for body, rows in group_indices_by_key(world.model.forces.body)
        }
        self._loaded_bodies: set[int] = set()  # given a force in the last collision step

    def copy_from_template(self, template: int, body: int) -> None:
        """Give a spawned body its template's authored forces."""
        if template in self._forces_by_body:
            self._forces_by_body[body] = self._forces_by_body[template]

    def prepare_collision_step(self) -> None:
        """Replace each body's forces with those for its current orientation."""
        world = self.world
        if not (self._loaded_bodies or self._forces_by_body or self.wrench_by_body):
            return
        for row in filter(world.has_body, self._loaded_bodies):
            world.bodies[row].reset_forces(False)
            world.bodies[row].reset_torques(False)
        self._loaded_bodies = set(filter(world.has_body, self._forces_by_body.keys() | self.wrench_by_body))
        for row in sorted(self._loaded_bodies):
            body = world.bodies[row]
            if row in self.wrench_by_body:
                body.add_force(to_rapier_vector(self.wrench_by_body[row][:3]))
                body.add_torque(to_rapier_vector(self.wrench_by_body[row][3:]))
            for force, torque, lever_arm, inertia_tensor, is_world_frame in self._forces_by_body.get(row, ()):
                rotation = body.rotation
                if not is_world_frame:
                    force, torque = rotation.transform_vector(force), rotation.transform_vector(torque)
                if inertia_tensor is not None:
                    local_acceleration = tuple(rotation.inverse().transform_vector(torque))
                    torque = rotation.transform_vector(to_rapier_vector(inertia_tensor @ local_acceleration))
                body.add_force(force)
                body.add_torque(torque + rotation.transform_vector(lever_arm).cross(force))

    def _create_force(self, row: int) -> _AuthoredForce:
        table, masses = self.world.model.forces, self.world.masses
        body, is_acceleration = table.body[row], table.acceleration[row]
        principal_axes = to_rotation_matrix(masses.axes[body])
        return _AuthoredForce(
            to_rapier_vector(table.force[row] * (masses.mass[body] if is_acceleration else 1)),
            to_rapier_vector(table.torque[row]),
            to_rapier_vector(np.nan_to_num(table.point[row] - masses.center[body])),
            principal_axes * masses.inertia[body] @ principal_axes.T if is_acceleration else None,
            bool(table.world_frame[row]),
        )


class VelocityLimiter:
    """Emulates maxLinearVelocity, maxAngularVelocity and quasistatic bodies, which Rapier lacks."""

    def __init__(self, world: RapierWorld, joints: JointRegistry) -> None:
        self.world, self.joints = world, joints
        self.has_changed_states = False  # since the states that `clamp_velocities` last received
        table = world.model.bodies
        dynamic_mask = table.motion == "dynamic"
        self._max_speeds = {
            attribute: np.where(dynamic_mask, max_speeds, np.inf)
            for attribute, max_speeds in (
                ("linvel", table.max_velocity),
                ("angvel", table.max_angular_velocity),
            )
            if (max_speeds[dynamic_mask] < _NATIVE_MAX_SPEED_ENGINE_UNITS).any()
        }
        self._quasistatic_templates = np.flatnonzero(dynamic_mask & table.quasistatic)
        self._templates = np.arange(len(table))

    def clamp_velocities(self, rows: Ints, states: Floats) -> None:
        """Scale down each velocity in `states`, which are those of `rows`, that exceeds its limit."""
        self.has_changed_states = False
        templates = self._get_templates(rows)
        for attribute, template_max_speeds in self._max_speeds.items():
            speeds = compute_norms(states[:, _STATE_SLICES[attribute]])
            max_speeds = template_max_speeds[templates]
            for index in (speeds > max_speeds * (1 + 1e-6)).nonzero()[0].tolist():
                self._scale_velocity(int(rows[index]), attribute, max_speeds[index] / speeds[index])

    def stop_quasistatic_bodies(self, rows: Ints) -> None:
        """Zero the velocities of the quasistatic bodies among `rows`."""
        if len(self._quasistatic_templates):
            for row in rows[np.isin(self._get_templates(rows), self._quasistatic_templates)].tolist():
                self._scale_velocity(row, "linvel", 0.0)
                self._scale_velocity(row, "angvel", 0.0)

    def _get_templates(self, rows: Ints) -> Ints:
        if len(self._templates) < len(self.world.template_indices):
            self._templates = np.append(self._templates, self.world.template_indices[len(self._templates) :])
        return self._templates[rows]

    def _scale_velocity(self, row: int, attribute: str, factor: float) -> None:
        self.has_changed_states = True
        body = self.world.bodies[row]
        setattr(body, attribute, getattr(body, attribute) * factor)
        if multibody := self.joints.multibody_by_link.get(row):  # a link is slowed through its inbound joint
            dofs = multibody.dofs_by_link[row]
            if row in multibody.floating_joints:
                dofs = dofs[:3] if attribute == "linvel" else dofs[3:]
            multibody.scale_dof_velocities(dofs, factor)
            self.joints.invalidate_states()
