"""The `Engine` implementation for PhysX. `simwright.engines.protocol` documents its methods."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from simwright.arrays import Floats, group_indices_by_key
from simwright.diagnostics.notes import NoteCollection
from simwright.engines.belt_notes import BeltNoteRecorder, SurfaceNote
from simwright.engines.features import Feature, UnsupportedFeatureError
from simwright.engines.initial_state import compute_engine_origin, note_joints_moved_into_limits
from simwright.engines.physx.actors import ActorFactory
from simwright.engines.physx.articulations import Articulations
from simwright.engines.physx.contacts import ContactReader
from simwright.engines.physx.forces import apply_authored_force
from simwright.engines.physx.kinematics import KinematicBodies
from simwright.engines.physx.native import create_entity, create_pose, create_system, sapien
from simwright.engines.physx.refusals import (
    JOINTED_BELT_DESCRIPTION,
    MOVING_BASE_DESCRIPTION,
    list_articulation_mounts,
    list_jointed_bodies,
    raise_unsupported,
    validate_model,
)
from simwright.engines.physx.standalone_joints import StandaloneJoints
from simwright.engines.physx.tendons import create_tendons
from simwright.engines.protocol import (
    ANGULAR_VELOCITY_SLICE,
    BODY_STATE_SIZE,
    ORIENTATION_SLICE,
    POSE_SLICE,
    POSITION_SLICE,
    TWIST_SLICE,
    VELOCITY_SLICE,
    CollisionStep,
    ContactArrays,
    DivergenceError,
    DriveGains,
    EngineInput,
    Indices,
    JointStates,
    RayHit,
    StepResult,
    TreeLayout,
)
from simwright.geometry import Pose
from simwright.model.forward_kinematics import compute_body_poses, compute_initial_joint_positions
from simwright.model.model import Model
from simwright.model.physx_subset import select_physx_subset

_MAX_METERS_PER_SECOND = 1e4
_MAX_RAY_METERS = 1e8


class PhysxEngine:
    """One simulation in PhysX, with the authored solver settings and no substeps or corrections."""

    name: ClassVar[str] = "physx"
    features: ClassVar[frozenset[Feature]] = frozenset(
        {
            Feature.SURFACE_VELOCITY,
            Feature.TRIANGLE_MESH,
            Feature.RESTITUTION,
            Feature.STATIC_FRICTION,
            Feature.LOCKED_AXIS,
            Feature.STANDALONE_JOINT,
            Feature.MIN_DISTANCE_LIMIT,
            Feature.HULL_IMPACT,
            Feature.THROWN_BODY_SLIDING,
            Feature.MANY_BODIES,
        }
    )
    # PhysX reads a spring or a tendon only where it is also authored as drives.
    approximated_features: ClassVar[frozenset[Feature]] = frozenset(
        {
            Feature.EXACT_CYLINDER,
            Feature.JOINT_FRICTION,
            Feature.VISCOUS_JOINT_FRICTION,
            Feature.JOINT_COUPLING,
            Feature.SOFT_JOINT_COUPLING,
            Feature.JOINT_SPRING,
            Feature.TENDON,
            Feature.WIDE_SCENE,
        }
    )

    def __init__(self, engine_input: EngineInput, notes: NoteCollection) -> None:
        self._model = model = select_physx_subset(engine_input.model)
        self._input, self._notes = engine_input._replace(model=model), notes
        validate_model(model, engine_input.animated_bodies, notes)
        self._belt_notes = BeltNoteRecorder(model, notes)
        self._mounts = set(list_articulation_mounts(model).tolist())
        self.origin = compute_engine_origin(model, engine_input.masses)
        trees = model.bodies.articulation
        floating_roots = model.articulations.root[model.articulations.base_joint < 0]
        is_floating_root = np.isin(np.arange(len(trees)), floating_roots)
        axis_trees = model.joints.articulation[model.axes.joint]
        self.tree_layout = TreeLayout(trees, is_floating_root, trees < 0, axis_trees)
        self._initial_joint_positions = compute_initial_joint_positions(model)
        note_joints_moved_into_limits(model, self._initial_joint_positions, notes)
        self._forces_by_row = dict(group_indices_by_key(model.forces.body))
        self.reset()

    @staticmethod
    def create_broad_phase_filter(model: Model) -> Callable[[int, int], bool]:
        bodies = model.colliders.body.tolist()  # the filter shader runs after the broad phase
        return lambda first, second: bool(bodies[first] != bodies[second])

    def reset(self) -> None:
        model, bodies = self._model, self._model.bodies
        self._system = create_system(model, self._input.step_rate)
        self._scene = sapien.Scene([self._system])
        self._factory = ActorFactory(self._input, self._notes)
        self._removed_states: dict[int, Floats] = {}
        self._contacts = ContactReader(model, self._system, self._factory.shape_owners, self._removed_states)
        self._kinematics = KinematicBodies(model, 1 / self._input.step_rate)
        self._rows = list(range(len(bodies)))  # for each body index, its row of `model.bodies`
        self._forced_bodies = set(self._forces_by_row)
        self._dynamic_bodies = set(np.flatnonzero(bodies.motion == "dynamic").tolist())  # none is removed
        self._quasistatic_bodies = {body for body in self._dynamic_bodies if bodies.quasistatic[body]}
        self._wrenches: dict[int, Floats] = {}
        self._step_count = 0

        position, orientation = compute_body_poses(model, self._initial_joint_positions)
        animated_bodies = self._input.animated_bodies
        position[animated_bodies], orientation[animated_bodies] = self._input.animated_poses
        position -= self.origin
        self._articulations = Articulations(model, self._factory, Pose(position, orientation), self.origin)
        links = self._articulations.links
        self._actors = [links.get(row) or self._factory.create_actor(row, row) for row in self._rows]
        # An actor has only a weak reference to its entity.
        self._entities = [
            create_entity(actor, create_pose(position[row], orientation[row]))
            for row, actor in enumerate(self._actors)
        ]
        create_tendons(model, links, self._input.step_rate)
        self._joints = StandaloneJoints(self._input, self._actors, self.origin)
        world_entities = self._factory.create_world_entities(self.origin)
        for entity in world_entities + self._articulations.anchor_entities + self._entities:
            self._scene.add_entity(entity)
        self._articulations.initialize_states(self._initial_joint_positions)
        is_free = (bodies.motion == "dynamic") & (
            (bodies.articulation < 0) | self.tree_layout.floating_root_mask
        )
        for row in np.flatnonzero(is_free).tolist():
            self._set_twist(row, bodies.velocity[row], bodies.angular_velocity[row])
        for row in np.flatnonzero(bodies.starts_asleep & is_free & model.scene.sleeping).tolist():
            self._actors[row].put_to_sleep()

    def close(self) -> None:
        self._scene.clear()

    # Stepping

    def step(self, step_count: int, listener: Callable[[CollisionStep], None]) -> StepResult:
        unmoved_bodies, moved_kinematic_bodies = self._dynamic_bodies, set()
        for index in range(step_count):
            self._apply_forces()
            moving_kinematic_bodies = self._kinematics.begin_step(self._actors)
            moved_kinematic_bodies.update(moving_kinematic_bodies)
            unmoved_bodies = self._select_sleeping(unmoved_bodies)
            if index == step_count - 1:
                sleeping_bodies = self._select_sleeping(self._dynamic_bodies) if index else unmoved_bodies
            self._system.step()
            self._finish_step(index, listener)
        # A body that wakes in a step has moved in it, as has one that falls asleep in it.
        sleeping_bodies = self._select_sleeping(sleeping_bodies)
        awake_bodies = (self._dynamic_bodies - sleeping_bodies).union(moving_kinematic_bodies)
        moved_bodies = (self._dynamic_bodies - unmoved_bodies) | moved_kinematic_bodies | awake_bodies
        return StepResult(np.array(sorted(moved_bodies), int), np.array(sorted(awake_bodies), int), None)

    def _finish_step(self, completed_step_count: int, listener: Callable[[CollisionStep], None]) -> None:
        self._step_count += 1
        self._kinematics.end_step(self._actors)
        for body in self._quasistatic_bodies:
            self._set_twist(body, np.zeros(3), np.zeros(3))
        self._detect_divergence(completed_step_count)
        self._articulations.count_revolutions()
        self._joints.count_revolutions()
        pair_changes = self._contacts.update_pairs()
        if pair_changes or self._contacts.pair_forces:
            listener(CollisionStep(round(self._step_count / self._input.step_rate, 9), pair_changes, []))

    def _select_sleeping(self, bodies: set[int]) -> set[int]:
        actors, links = self._actors, self._articulations.links
        return {
            body for body in bodies if (actors[body].sleeping if body in links else actors[body].is_sleeping)
        }

    def _apply_forces(self) -> None:
        for body, wrench in self._wrenches.items():
            self._actors[body].add_force_torque(wrench[:3], wrench[3:])
        for body in self._forced_bodies:
            for row in self._forces_by_row[self._rows[body]]:
                apply_authored_force(self._actors[body], self._model.forces, row)

    def _detect_divergence(self, completed_step_count: int) -> None:
        # One call returns every pose and velocity, so the states are read only if one of those is large.
        if (np.abs(np.frombuffer(self._system.pack(), np.float32)) < _MAX_METERS_PER_SECOND / 2).all():
            return
        states = self.get_body_states(range(len(self._actors)))
        is_finite, speeds = np.isfinite(states).all(axis=1), np.linalg.norm(states[:, VELOCITY_SLICE], axis=1)
        time = self._step_count / self._input.step_rate
        if not is_finite.all():
            cause = "its state is no longer finite"
            raise DivergenceError(int(is_finite.argmin()), time, cause, completed_step_count)
        if speeds.max() > _MAX_METERS_PER_SECOND:
            cause = f"its speed, {speeds.max():.3g} m/s, exceeds {_MAX_METERS_PER_SECOND:g} m/s"
            raise DivergenceError(int(speeds.argmax()), time, cause, completed_step_count)

    # Bodies

    def get_body_states(self, bodies: Indices) -> Floats:
        states = np.zeros((len(bodies), BODY_STATE_SIZE))
        for state, body in zip(states, bodies, strict=True):
            if body in self._removed_states:
                state[:] = self._removed_states[body]
                continue
            actor = self._actors[body]
            pose = actor.entity_pose
            state[POSITION_SLICE], state[ORIENTATION_SLICE] = pose.p, pose.q
            state[VELOCITY_SLICE] = actor.linear_velocity - self._kinematics.belt_velocities.get(body, 0)
            state[ANGULAR_VELOCITY_SLICE] = actor.angular_velocity
        return states

    def set_body_states(self, bodies: Indices, states: Floats) -> None:
        for body, state in zip(bodies, states, strict=True):
            if not np.isnan(state[POSE_SLICE]).any():
                self._validate_movable(body)
                self._actors[body].entity_pose = create_pose(state[POSITION_SLICE], state[ORIENTATION_SLICE])
                self._kinematics.targets.pop(body, None)
            if not np.isnan(state[TWIST_SLICE]).any():
                self._set_twist(body, state[VELOCITY_SLICE], state[ANGULAR_VELOCITY_SLICE])
            self._wake_body(body)

    def get_drive_efforts(self) -> Floats:
        raise UnsupportedFeatureError("the physx engine cannot report the efforts of drives")

    def set_kinematic_targets(self, bodies: Indices, poses: Pose) -> None:
        for body, position, orientation in zip(bodies, *poses, strict=True):
            self._validate_movable(body)
            self._kinematics.targets[int(body)] = create_pose(position - self.origin, orientation)

    def set_external_wrenches(self, bodies: Indices, wrenches: Floats) -> None:
        self._wrenches = dict(zip(map(int, bodies), wrenches.astype(np.float32), strict=True))

    def set_surface_velocity(
        self, body: int, linear: Floats | None, angular: Floats | None, speed: float | None
    ) -> None:
        row = self._rows[body]
        bodies = self._model.bodies
        if bodies.motion[row] == "dynamic":
            raise_unsupported(bodies.path[row], "a surface velocity on a dynamic body")
        if angular is not None and angular.any():
            raise_unsupported(bodies.path[row], "an angular surface velocity")
        if body in list_jointed_bodies(self._model):
            raise_unsupported(bodies.path[row], JOINTED_BELT_DESCRIPTION)
        if linear is not None:
            self._kinematics.set_belt(body, linear)
        touching_bodies = self._dynamic_bodies.intersection(
            self._contacts.get_contacts(body).bodies[:, 1].tolist()
        )
        if sleeping_bodies := self._select_sleeping(touching_bodies):
            self._belt_notes.record_note(SurfaceNote.SLEEPING_BODIES, [row])
        for other in sleeping_bodies:
            self._wake_body(other)

    def add_body(self, template: int, pose: Pose) -> int:
        body = len(self._actors)
        self._rows.append(template)
        self._actors.append(actor := self._factory.create_actor(template, body))
        self._entities.append(
            create_entity(actor, create_pose(pose.position - self.origin, pose.orientation))
        )
        self._scene.add_entity(self._entities[body])
        self._kinematics.copy_belt(template, body)
        if template in self._forces_by_row:
            self._forced_bodies.add(body)
        if not actor.kinematic:
            self._dynamic_bodies.add(body)
            if self._model.bodies.quasistatic[template]:
                self._quasistatic_bodies.add(body)
        return body

    def remove_body(self, body: int) -> None:
        self._removed_states[body] = self.get_body_states([body])[0]
        joints = self._model.joints
        for other in np.append(
            joints.body0[joints.body1 == body], joints.body1[joints.body0 == body]
        ).tolist():
            self._wake_body(other)
        self._joints.remove_joints(body)
        self._scene.remove_entity(self._entities[body])
        self._kinematics.remove_body(body)
        for body_set in (self._dynamic_bodies, self._forced_bodies, self._quasistatic_bodies):
            body_set.discard(body)
        self._wrenches.pop(body, None)

    def _validate_movable(self, body: int) -> None:
        if body in self._mounts:
            raise_unsupported(self._model.bodies.path[body], MOVING_BASE_DESCRIPTION)

    def _set_twist(self, body: int, linear: Floats, angular: Floats) -> None:
        actor: Any = self._actors[body]
        if body in self._articulations.links:
            actor.articulation.root_linear_velocity = linear.tolist()
            actor.articulation.root_angular_velocity = angular.tolist()
        else:
            actor.linear_velocity, actor.angular_velocity = linear.tolist(), angular.tolist()

    def _wake_body(self, body: int) -> None:
        if body in self._dynamic_bodies:
            self._actors[body].wake_up()

    # Joints

    def get_joint_states(self) -> JointStates:
        states = self._articulations.get_states()
        if len(rows := self._joints.axes):
            states.position[rows], states.velocity[rows] = self._joints.get_states(self.get_body_states)
        return states

    def get_joint_state(self, axis: int) -> tuple[float, float]:
        if self.tree_layout.axis_trees[axis] >= 0:
            return self._articulations.get_state(axis)
        states = self.get_joint_states()
        return float(states.position[axis]), float(states.velocity[axis])

    def set_joint_states(
        self, axes: Indices, positions: Sequence[float], velocities: Sequence[float]
    ) -> None:
        self._articulations.set_states(axes, positions, velocities)

    def set_drive_targets(
        self, axes: Indices, positions: Sequence[float], velocities: Sequence[float]
    ) -> None:
        for axis, position, velocity in zip(axes, positions, velocities, strict=True):
            self._wake_axis(axis).set_target(axis, position, velocity)

    def set_drive_gains(self, axis: int, gains: DriveGains) -> None:
        self._wake_axis(axis).set_gains(axis, gains)

    def _wake_axis(self, axis: int) -> Articulations | StandaloneJoints:
        """Wake the bodies of a row of `model.axes`, and return the object that holds its drive."""
        joints, joint = self._model.joints, self._model.axes.joint[axis]
        self._wake_body(joints.body0[joint])
        self._wake_body(joints.body1[joint])
        return self._articulations if joints.articulation[joint] >= 0 else self._joints

    # Queries

    def get_pair_force(self, pair_id: int) -> float | None:
        return self._contacts.pair_forces.get(pair_id)

    def get_contacts(self, body: int | None = None) -> ContactArrays:
        if self._step_count:
            contacts = self._contacts.get_contacts(body)
            return contacts._replace(position=contacts.position + self.origin)
        # PhysX detects collisions only at the start of a step, so a copy of the scene takes that step.
        probe = PhysxEngine(self._input, NoteCollection())
        for row in self._rows[len(probe._rows) :]:
            probe.add_body(row, Pose(self.origin, np.array([1.0, 0.0, 0.0, 0.0])))
        for removed_body in self._removed_states:
            probe.remove_body(removed_body)
        probe._system.unpack(self._system.pack())
        probe._system.step()
        probe._step_count = 1
        contacts = probe.get_contacts(body)
        return contacts._replace(force=np.zeros_like(contacts.force))

    def cast_ray(self, origin: Floats, direction: Floats, max_distance: float) -> RayHit | None:
        start = (origin - self.origin).tolist()
        hit = self._system.raycast(start, direction.tolist(), min(max_distance, _MAX_RAY_METERS))
        if hit is None:
            return None
        return RayHit(*self._factory.shape_owners[hit.shape], hit.distance, hit.normal.astype(float))
