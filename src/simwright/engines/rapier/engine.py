"""`RapierEngine`: the `Engine` protocol over Rapier, with the unit conversions and the order of a step."""

import math
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
import rapier3d as rp

from simwright.arrays import Floats, Ints
from simwright.diagnostics.notes import NoteCollection
from simwright.engines.features import Feature
from simwright.engines.initial_state import compute_engine_origin, note_joints_moved_into_limits
from simwright.engines.protocol import (
    ANGULAR_VELOCITY_SLICE,
    ORIENTATION_SLICE,
    POSITION_SLICE,
    TWIST_SLICE,
    VELOCITY_SLICE,
    CollisionStep,
    ContactArrays,
    DivergenceError,
    DriveGains,
    Engine,
    EngineInput,
    Indices,
    JointStates,
    RayHit,
    StepResult,
)
from simwright.engines.rapier.bindings import clamp_to_finite, to_isometries, to_isometry, to_rapier_vector
from simwright.engines.rapier.colliders import ColliderRegistry
from simwright.engines.rapier.collision_filter import RapierCollisionFilter
from simwright.engines.rapier.contact_modification import ContactModifier
from simwright.engines.rapier.contact_reporting import ContactReporter
from simwright.engines.rapier.drives import JointDrives
from simwright.engines.rapier.forces import ExternalForces, VelocityLimiter
from simwright.engines.rapier.joint_friction import JointFriction
from simwright.engines.rapier.joints import JointRegistry
from simwright.engines.rapier.kinematic_bodies import KinematicBodies
from simwright.engines.rapier.materials import MaterialCombiner
from simwright.engines.rapier.step_selection import select_step_config
from simwright.engines.rapier.surface_velocity import MovingSurfaceRegistry
from simwright.engines.rapier.units import BODY_STATE_SCALE, LENGTH_SCALE, WRENCH_SCALE, scale_to_engine_units
from simwright.engines.rapier.world import RapierWorld
from simwright.engines.sleep import compute_sleep_speeds
from simwright.geometry import Pose
from simwright.model.model import Model

_DIVERGENCE_SPEED_ENGINE_UNITS = 5e4 * LENGTH_SCALE  # half the speed at which Rapier silently clamps
_INITIAL_CONTACT_DT_SECONDS = 1e-7
_APPROXIMATED_FEATURES = frozenset(
    {
        Feature.HULL_IMPACT,
        Feature.NONUNIFORM_SURFACE_VELOCITY,  # its friction model slides with about 12% too little friction
        Feature.SDF_CONTACT,
        Feature.THROWN_BODY_SLIDING,
        Feature.WIDE_SCENE,
    }
)
_UNSUPPORTED_FEATURES = frozenset(
    {
        Feature.BREAKABLE_JOINT,
        Feature.COMPLIANT_CONTACT,
        Feature.CONE_LIMIT,
        Feature.DRIVE_ENVELOPE,
        Feature.JOINT_SPRING,
        Feature.MIN_DISTANCE_LIMIT,
        Feature.SOFT_JOINT_COUPLING,
        Feature.SOFT_JOINT_LIMIT,
        Feature.TENDON,
    }
)


class RapierEngine(Engine):
    """The adapter. Its methods take SI units, and the objects that it owns take engine units."""

    name: ClassVar[str] = "rapier"
    approximated_features: ClassVar[frozenset[Feature]] = _APPROXIMATED_FEATURES
    features: ClassVar[frozenset[Feature]] = (
        frozenset(Feature) - _APPROXIMATED_FEATURES - _UNSUPPORTED_FEATURES
    )

    def __init__(self, engine_input: EngineInput, notes: NoteCollection) -> None:
        self._input = engine_input
        self._build(notes)

    def _build(self, notes: NoteCollection) -> None:
        model, masses = scale_to_engine_units(self._input.model, self._input.masses)
        step_config = select_step_config(model, masses, self._input.step_rate)
        self.origin = compute_engine_origin(self._input.model, self._input.masses)
        sleep_speeds = compute_sleep_speeds(self._input.model)
        self._world = world = RapierWorld(model, masses, step_config, notes, self.origin, sleep_speeds)
        animated_poses = self._to_engine_poses(self._input.animated_poses)
        for body, pose in zip(self._input.animated_bodies, animated_poses, strict=True):
            world.bodies[body].position = pose
        self._kinematic_bodies = KinematicBodies(world)
        self._joints = joints = JointRegistry(world)
        note_joints_moved_into_limits(
            self._input.model, joints.initial_positions / joints.units.coordinate, notes
        )
        self.tree_layout = joints.create_tree_layout()
        collision_filter = RapierCollisionFilter(model, joints.disable_self_collisions())
        material_combiner = MaterialCombiner(model)
        self._colliders = ColliderRegistry(world, self._input.shapes, collision_filter, material_combiner)
        self._surfaces = MovingSurfaceRegistry(self._colliders)
        self._forces = ExternalForces(world)
        self._drives = JointDrives(joints)
        self._contact_reporter = ContactReporter(self._colliders)
        self._contact_modifier = ContactModifier(self._colliders, self._surfaces)
        self._velocity_limiter = VelocityLimiter(world, joints)
        components = (
            self._surfaces,
            self._forces,
            self._drives,
            self._contact_modifier,
            joints,
            JointFriction(joints),
        )
        self._prepare_callbacks = [component.prepare_collision_step for component in components]
        self._step_count = self._call_start_step_count = 0
        self._is_query_pipeline_stale = True
        moving_mask = model.bodies.velocity.any(axis=1) | model.bodies.angular_velocity.any(axis=1)
        self._apply_speed_rules(np.flatnonzero(moving_mask))

    @staticmethod
    def create_broad_phase_filter(model: Model) -> Callable[[int, int], bool]:
        return RapierCollisionFilter(model).is_tested

    def step(self, step_count: int, listener: Callable[[CollisionStep], None]) -> StepResult:
        self._call_start_step_count = self._step_count
        awake_bodies, states = self._run_step(listener)
        moved_bodies = awake_bodies
        for _ in range(step_count - 1):
            awake_bodies, states = self._run_step(listener)
            if not np.array_equal(moved_bodies, awake_bodies):
                moved_bodies = np.union1d(moved_bodies, awake_bodies)
        self._is_query_pipeline_stale = False
        is_stale = self._velocity_limiter.has_changed_states
        return StepResult(moved_bodies, awake_bodies, None if is_stale else states / BODY_STATE_SCALE)

    def get_pair_force(self, pair_id: int) -> float | None:
        return self._contact_reporter.get_pair_force(pair_id)

    def get_body_states(self, bodies: Indices) -> Floats:
        return np.asarray(self._world.get_body_states(bodies) / BODY_STATE_SCALE)

    def set_body_states(self, bodies: Indices, states: Floats) -> None:
        for body, state in zip(map(int, bodies), states * BODY_STATE_SCALE, strict=True):
            multibody, native_body = self._joints.multibody_by_link.get(body), self._world.bodies[body]
            if not math.isnan(state[POSITION_SLICE.start]):
                pose = to_isometry(state[POSITION_SLICE], state[ORIENTATION_SLICE])
                self._kinematic_bodies.cancel_target(body)
                if multibody:
                    multibody.set_root_pose(body, pose)
                else:
                    native_body.position = pose
            if not math.isnan(state[TWIST_SLICE.start]):
                if multibody:
                    multibody.set_dof_velocities(multibody.dofs_by_link[body], state[TWIST_SLICE])
                else:
                    native_body.linvel = to_rapier_vector(state[VELOCITY_SLICE])
                    native_body.angvel = to_rapier_vector(state[ANGULAR_VELOCITY_SLICE])
            self._wake_and_invalidate(body)

    def get_joint_states(self) -> JointStates:
        position, velocity = self._joints.get_states()
        scale = self._joints.units.coordinate
        return JointStates(position / scale, velocity / scale)

    def get_joint_state(self, axis: int) -> tuple[float, float]:
        position, velocity = self._joints.get_axis_state(axis)
        scale = self._joints.units.coordinate[axis]
        return float(position / scale), float(velocity / scale)

    def set_joint_states(
        self, axes: Indices, positions: Sequence[float], velocities: Sequence[float]
    ) -> None:
        joints = self._joints
        for axis, position, velocity in zip(map(int, axes), positions, velocities, strict=True):
            multibody, dof = joints.dof_by_axis[axis]
            scale = joints.attachments[axis].sign * joints.units.coordinate[axis]
            if not math.isnan(position):
                displacement = position - self.get_joint_states().position[axis]
                multibody.apply_displacements(np.array([dof]), scale * displacement)
            if not math.isnan(velocity):
                multibody.set_dof_velocities([dof], scale * velocity)
            self._wake_and_invalidate(multibody.links[0])

    def set_drive_targets(
        self, axes: Indices, positions: Sequence[float], velocities: Sequence[float]
    ) -> None:
        for axis, position, velocity in zip(map(int, axes), positions, velocities, strict=True):
            self._drives.set_targets(axis, position, velocity)

    def set_drive_gains(self, axis: int, gains: DriveGains) -> None:
        self._drives.set_gains(axis, gains)

    def get_drive_efforts(self) -> Floats:
        return np.asarray(self._drives.compute_efforts() / self._joints.units.effort)

    def set_kinematic_targets(self, bodies: Indices, poses: Pose) -> None:
        for body, pose in zip(map(int, bodies), self._to_engine_poses(poses), strict=True):
            self._kinematic_bodies.set_target(body, pose)

    def set_external_wrenches(self, bodies: Indices, wrenches: Floats) -> None:
        self._forces.wrench_by_body = dict(zip(map(int, bodies), wrenches * WRENCH_SCALE, strict=True))

    def set_surface_velocity(
        self, body: int, linear: Floats | None, angular: Floats | None, speed: float | None
    ) -> None:
        surface = self._surfaces.get_or_create_surface(body)
        if linear is not None:
            surface.linear = to_rapier_vector(linear * LENGTH_SCALE)
        if angular is not None:
            surface.angular = to_rapier_vector(angular)
        if speed is not None:
            surface.speed = speed * LENGTH_SCALE
        self._surfaces.set_surface(surface)

    def get_contacts(self, body: int | None = None) -> ContactArrays:
        if self._step_count:
            return self._contact_reporter.get_contacts(body)
        # Rapier detects contacts only in a step, so a copy of the world takes a negligible one.
        world, original = self._world, self._world.physics_world
        world.physics_world = rp.PhysicsWorld.restore(original.snapshot())
        world.physics_world.set_num_threads(1)
        world.physics_world.integration_parameters.dt = _INITIAL_CONTACT_DT_SECONDS
        try:
            self._run_native_step(0.0)
            contacts = self._contact_reporter.get_contacts(body)
            return contacts._replace(force=np.zeros_like(contacts.force))
        finally:
            world.physics_world = original

    def cast_ray(self, origin: Floats, direction: Floats, max_distance: float) -> RayHit | None:
        physics_world = self._world.physics_world
        if self._is_query_pipeline_stale:
            physics_world.update_query_pipeline()
            self._is_query_pipeline_stale = False
        ray = rp.Ray(
            to_rapier_vector(origin * LENGTH_SCALE - self._world.origin), to_rapier_vector(direction)
        )
        max_toi = clamp_to_finite(max_distance * LENGTH_SCALE)
        query_filter = rp.QueryFilter(rp.QueryFilterFlags.EXCLUDE_SENSORS)
        result = physics_world.query_pipeline.cast_ray_and_get_normal(ray, max_toi, True, query_filter)
        if not result:
            return None
        handle, hit = result
        part = self._colliders.by_handle_index[handle.index]
        return RayHit(part.body, part.collider, hit.toi / LENGTH_SCALE, np.array(hit.normal.to_tuple()))

    def add_body(self, template: int, pose: Pose) -> int:
        position = (pose.position - self.origin) * LENGTH_SCALE
        body = self._world.add_body(template, to_isometry(position, pose.orientation))
        self._colliders.attach_to_body(body)
        self._surfaces.copy_from_template(template, body)
        self._forces.copy_from_template(template, body)
        self._contact_reporter.enable_contact_events(self._colliders.by_body[body])
        self._wake_and_invalidate(body)
        return body

    def remove_body(self, body: int) -> None:
        table = self._world.model.joints
        for joint in np.flatnonzero((table.body0 == body) | (table.body1 == body)).tolist():
            self._joints.remove_joint(joint)
        self._kinematic_bodies.cancel_target(body)
        self._surfaces.remove_body(body)
        self._colliders.detach_from_body(body)
        self._world.remove_body(body)

    def reset(self) -> None:
        self._build(NoteCollection())  # the caller already has the notes

    def close(self) -> None:
        vars(self).clear()  # Rapier frees a world with its last reference

    def _to_engine_poses(self, poses: Pose) -> list[rp.Isometry3]:
        return to_isometries((poses.position - self.origin) * LENGTH_SCALE, poses.orientation)

    def _wake_and_invalidate(self, body: int) -> None:
        self._world.physics_world.wake_up(self._world.handles[body])
        self._joints.invalidate_states()
        self._is_query_pipeline_stale = True

    def _run_step(self, listener: Callable[[CollisionStep], None]) -> tuple[Ints, Floats]:
        """Advance by one step. Return the awake bodies, and their states before any velocity clamping."""
        config, joints = self._world.step_config, self._joints
        start_time = self._step_count / self._input.step_rate
        for index in range(config.collision_step_count):
            time = round(start_time + (index + 1) * config.collision_dt, 9)
            self._kinematic_bodies.prepare_collision_step(config.collision_step_count - index)
            for prepare_collision_step in self._prepare_callbacks:
                prepare_collision_step()
            self._run_native_step(time)
            joints.invalidate_states()
            self._drives.finish_collision_step()
            awake_bodies = self._world.find_awake_bodies()
            states = self._apply_speed_rules(awake_bodies)
            if not np.abs(states[:, TWIST_SLICE]).max(initial=0) < _DIVERGENCE_SPEED_ENGINE_UNITS:
                raise self._create_divergence_error(time, "its speed has diverged")
            pair_changes = self._contact_reporter.drain_pair_changes()
            if pair_changes or self._contact_reporter.has_pairs:
                listener(CollisionStep(time, pair_changes, []))
        self._velocity_limiter.stop_quasistatic_bodies(awake_bodies)
        if joints.needs_angle_unwrapping:
            joints.get_states()
        self._step_count += 1
        return awake_bodies, states

    def _apply_speed_rules(self, bodies: Ints) -> Floats:
        """Clamp the velocities of `bodies` and update their speculative CCD. Return their earlier states."""
        states = self._world.get_body_states(bodies)
        self._velocity_limiter.clamp_velocities(bodies, states)
        self._world.update_speculative_ccd(bodies, states)
        return states

    def _run_native_step(self, time: float) -> None:
        physics_world = self._world.physics_world
        # Set only during the call: the garbage collector cannot see this reference cycle through Rapier.
        physics_world.physics_hooks = self._contact_modifier
        try:
            physics_world.step()
        except BaseException as error:
            if type(error).__name__ != "PanicException":  # a Rust panic; PyO3 does not export the class
                raise
            raise self._create_divergence_error(time, f"the solver failed ({error})") from None
        finally:
            physics_world.physics_hooks = None
        if not physics_world.quarantine.is_empty():
            raise self._create_divergence_error(time, "its state is no longer finite")

    def _create_divergence_error(self, time: float, cause: str) -> DivergenceError:
        world = self._world
        bodies = list(filter(world.has_body, range(len(world.bodies))))
        quarantined_handles = set(world.physics_world.quarantine.bodies)
        with np.errstate(all="ignore"):
            speeds = np.abs(world.get_body_states(bodies)[:, TWIST_SLICE]).max(axis=1)
        fastest_body = bodies[int(np.nan_to_num(speeds, nan=np.inf).argmax())]
        body = next((body for body in bodies if world.handles[body] in quarantined_handles), fastest_body)
        return DivergenceError(body, time, cause, self._step_count - self._call_start_step_count)
