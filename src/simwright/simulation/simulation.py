"""`Simulation`: the scripting interface, by prim path, over any engine."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from simwright import limits
from simwright.arrays import Floats, Ints, to_object_array
from simwright.diagnostics.notes import NoteCollection
from simwright.engines.features import note_approximations, validate_features
from simwright.engines.protocol import (
    ANGULAR_VELOCITY_SLICE,
    BODY_STATE_SIZE,
    ORIENTATION_SLICE,
    POSITION_SLICE,
    VELOCITY_SLICE,
    DivergenceError,
    DriveGains,
    EngineInput,
    Indices,
    SamplingEngine,
    StepResult,
)
from simwright.engines.registry import select_engine
from simwright.errors import InputError, SimulationError
from simwright.geometry import IDENTITY_QUATERNION, Pose, normalize_vectors
from simwright.model.model import Model
from simwright.model.tables import DISTANCE
from simwright.progress import track_progress
from simwright.shapes.tables import Masses, Shapes
from simwright.simulation.animated_bodies import AnimatedBodies
from simwright.simulation.body_paths import BodyPaths
from simwright.simulation.clusters import enforce_cluster_limits
from simwright.simulation.diagnosis import diagnose_divergence
from simwright.simulation.event_tracker import EventTracker
from simwright.simulation.events import Contact, Event, Hit, JointState, Velocity
from simwright.simulation.ground import add_ground_plane, compute_ground_height
from simwright.simulation.joint_names import AxisResolver, list_axis_names
from simwright.simulation.joint_wrenches import iter_joint_wrenches
from simwright.simulation.recorder import TrajectoryRecorder
from simwright.simulation.trajectory import BodyStates, Trajectory, unpack_body_states
from simwright.simulation.validation import (
    validate_finite_array,
    validate_finite_number,
    validate_optional_array,
    validate_optional_number,
    validate_optional_vector,
    validate_pose,
    validate_positive,
    validate_prim_path,
    validate_upper_bound,
)
from simwright.store.prim_names import find_prim_path
from simwright.store.source import Source

DEFAULT_FPS = 60
# An engine call delays progress reports and KeyboardInterrupt, so it takes fewer steps in a larger scene.
_MIN_BATCH_STEP_COUNT, _MAX_BATCH_STEP_COUNT = 16, 256
_BATCH_BODY_STEP_COUNT = 32_000


class Simulation:
    """A running simulation, in metres, kilograms, seconds and radians on the stage's world axes.

    Bodies and joints are identified by a prim path, the end of one, or a display name.
    Quaternions are (w, x, y, z).

    Args:
        model: The parsed asset.
        shapes: Its cooked collision shapes.
        masses: Its mass properties.
        source: Its file name and time-sampled transforms.
        ground: Whether to add a ground plane. By default, only if there is nothing to land on.
        step_rate: Steps a second, in Hz. By default, the scene's timeStepsPerSecond.
        engine: "mujoco", "rapier", "physx", or "auto" to choose from the features that the model uses.

    Raises:
        SimulationError: The model uses a feature that the engine lacks.
    """

    def __init__(
        self,
        model: Model,
        shapes: Shapes,
        masses: Masses,
        *,
        source: Source | None = None,
        ground: bool | None = None,
        step_rate: float | None = None,
        engine: str = "auto",
    ) -> None:
        self.model, self.shapes, self.masses, self.source = model, shapes, masses, source or Source()
        step_rate = model.scene.step_rate if step_rate is None else step_rate
        self.step_rate = validate_positive("step_rate", step_rate)
        self.notes = NoteCollection()
        self.display: Callable[[Trajectory], str] | None = None  # passed on to its trajectories
        self.ground = compute_ground_height(model, shapes, ground, self.notes)  # the height, or None
        full_model = model if self.ground is None else add_ground_plane(model, self.ground)

        adapter = select_engine(engine, model)
        self.engine_name = adapter.name
        validate_features(
            model, adapter.features | adapter.approximated_features, adapter.name, self.source.name
        )
        note_approximations(model, adapter.approximated_features, adapter.name, self.notes)
        enforce_cluster_limits(full_model, shapes, adapter, self.source.name)
        self._animated = AnimatedBodies(model, self.source)
        engine_input = EngineInput(
            full_model, shapes, masses, self.step_rate, *self._animated.sample_poses(0.0)
        )
        self._engine = adapter(engine_input, self.notes)

        is_sampling = isinstance(self._engine, SamplingEngine) and model.scene.stepped
        self._sampler = cast(SamplingEngine, self._engine) if is_sampling else None
        self._max_batch_step_count = min(
            max(_BATCH_BODY_STEP_COUNT // (len(model.bodies) + 1), _MIN_BATCH_STEP_COUNT),
            _MAX_BATCH_STEP_COUNT,
        )
        self._full_model, self._axis_resolver = full_model, AxisResolver(model, self.source)
        self._reset_script_state()

    def _reset_script_state(self) -> None:
        model = self.model
        self._paths = BodyPaths(self._full_model, self.source)
        self._event_tracker = EventTracker(self._full_model, self._engine, self._paths)
        self._driven_mask = model.axes.driven & (model.axes.axis != DISTANCE)
        self._wrenches: dict[int, Floats] = defaultdict(partial(np.zeros, 6))  # by body, for the next step
        self._joint_efforts = np.zeros(len(model.axes))  # likewise, by axis
        self._has_wrench_changes = False
        self._step_count = 0
        self._awake_bodies: Ints | None = None
        self._recorder: TrajectoryRecorder | None = None
        self._recorded_events: list[Event] = []
        self._failure: SimulationError | None = None

    def __repr__(self) -> str:
        return (
            f"<Simulation: {len(self._paths.index_by_path)} bodies at {self.time:g} s, in {self.engine_name}>"
        )

    @property
    def dt(self) -> float:
        """The duration of a step, in seconds."""
        return 1 / self.step_rate

    @property
    def time(self) -> float:
        """The simulated time, in seconds."""
        return self._step_count / self.step_rate

    @property
    def bodies(self) -> list[str]:
        """The paths of the bodies that exist now."""
        return list(self._paths.index_by_path)

    @property
    def joints(self) -> list[str]:
        """The name of each joint axis, in the order of the arrays of joint states, targets and efforts."""
        return list_axis_names(self.model)

    @property
    def is_asleep(self) -> bool:
        """Whether no dynamic body was awake in the last step. False before the first step."""
        awake_bodies = self._awake_bodies
        return awake_bodies is not None and "dynamic" not in map(self._paths.get_motion, awake_bodies)

    # Stepping and recording

    def step(self) -> list[Event]:
        """Advance by `dt`, and return the events of the step.

        Raises:
            SimulationError: A body diverged, in this step or an earlier one.
        """
        return self._advance(1)

    def run(self, seconds: float) -> list[Event]:
        """Advance by a duration, and return its events.

        Args:
            seconds: The duration, which is rounded to whole steps.

        Raises:
            LimitError: The run or its recording would exceed a limit.
            SimulationError: A body diverged.
        """
        seconds = validate_positive("seconds", seconds, allow_zero=True)
        self._enforce_run_limits(seconds)
        step_count = round(seconds * self.step_rate)
        start, end = self._step_count, self._step_count + step_count
        events: list[Event] = []
        for step_index in track_progress(range(start, end), "Simulating", step_count):
            if step_index == self._step_count:
                events += self._advance_batch(end - step_index)
        return events

    def reset(self) -> None:
        """Return to time 0, undoing every change that the script made, and discard the recording."""
        self._engine.reset()
        self._animated = AnimatedBodies(self.model, self.source)
        self._reset_script_state()

    def record(self, fps: float | None = None) -> None:
        """Start a new recording at the current time.

        Args:
            fps: Frames a second, by default 60. At most one frame is recorded in a step.
        """
        fps = DEFAULT_FPS if fps is None else validate_positive("fps", fps)
        self._recorder = TrajectoryRecorder(self._engine, self._paths, self.time, self.dt, fps)
        self._recorded_events = []

    def trajectory(self) -> Trajectory:
        """Return the recorded frames, ending with the current state. The recording is not affected."""
        if not self._recorder:
            raise InputError("nothing has been recorded: call record() before stepping")
        recorder = self._recorder.create_snapshot(None if self._failure else self.time)
        body_count = len(recorder.spawn_frames)
        removal_frames = [
            recorder.removal_frames.get(body, len(recorder.times)) for body in range(body_count)
        ]
        return Trajectory(
            times=np.array(recorder.times),
            path=to_object_array(self._paths.paths[:body_count]),
            template=np.array(self._paths.templates[:body_count], np.int64),
            born=np.array(recorder.spawn_frames, np.int64),
            removed=np.array(removal_frames, np.int64),
            axis_position=np.array(recorder.axis_positions),
            axis_velocity=np.array(recorder.axis_velocities),
            events=list(self._recorded_events),
            notes=NoteCollection(self.notes),
            ground=self.ground,
            engine=self.engine_name,
            model=self.model,
            shapes=self.shapes,
            masses=self.masses,
            source=self.source,
            origin=self._engine.origin,
            blocks=recorder.flush_blocks(),
            display=self.display,
        )

    # Queries

    def pose(self, path: str) -> Pose:
        """Return the world position, in metres, and the orientation of a prim.

        Args:
            path: A body, or any prim on one, such as a tool frame.
        """
        body, local_pose = self._paths.resolve_frame(path)
        state = self._engine.get_body_states([body])[0]
        pose = Pose(state[POSITION_SLICE] + self._engine.origin, state[ORIENTATION_SLICE])
        return pose if local_pose is None else pose @ local_pose

    def velocity(self, path: str) -> Velocity:
        """Return the velocity of a body's centre of mass, in m/s, and its angular velocity, in rad/s.

        Args:
            path: The body.
        """
        state = self._engine.get_body_states([self._paths.resolve_body(path)])[0]
        return Velocity(state[VELOCITY_SLICE], state[ANGULAR_VELOCITY_SLICE])

    def joint_state(self, path: str, axis: str | None = None) -> JointState:
        """Return a joint's position, in metres or radians, and its velocity.

        Args:
            path: The joint.
            axis: The DOF, such as "rotY". Required if the joint has several.
        """
        return JointState(*self._engine.get_joint_state(self._axis_resolver.resolve_axis(path, axis)))

    def states(self) -> BodyStates:
        """Return the state of every row of `model.bodies`, as arrays of shape (bodies, k)."""
        states = self._engine.get_body_states(range(len(self.model.bodies)))
        return unpack_body_states(states, self._engine.origin)

    def joint_states(self) -> tuple[Floats, Floats]:
        """Return the position and the velocity of every row of `model.axes`."""
        return self._engine.get_joint_states()

    def joint_efforts(self, joints: Sequence[str] | None = None) -> Floats:
        """Return the effort that the drive of each joint axis exerts now, in N or N m; 0 without a drive.

        Args:
            joints: The joints, with a suffix such as ":rotY" if one has several axes. By default, `joints`.
        """
        return self._engine.get_drive_efforts()[self._axis_resolver.resolve_axes(joints)]

    def contacts(self, path: str | None = None) -> list[Contact]:
        """Return the contacts of the last step or, before the first step, those of the initial poses.

        Args:
            path: The body whose contacts are returned, each with it as `Contact.path`. By default, all.
        """
        try:
            arrays = self._engine.get_contacts(None if path is None else self._paths.resolve_body(path))
        except DivergenceError as error:
            raise self._describe_divergence(error) from None
        contacts = []
        for bodies, colliders, position, normal, depth, force in zip(
            arrays.bodies.tolist(), arrays.colliders.tolist(), *arrays[2:], strict=True
        ):
            body_path, other_path = map(self._paths.get_body_path, bodies, colliders, strict=True)
            collider_path, other_collider_path = map(
                self._paths.get_collider_path, bodies, colliders, strict=True
            )
            paths = body_path, other_path, collider_path, other_collider_path
            contacts.append(Contact(*paths, position, normal, float(depth), float(force)))
        return contacts

    def raycast(self, origin: ArrayLike, direction: ArrayLike, max_distance: float = np.inf) -> Hit | None:
        """Return the first collider along a ray, or None. Rays pass through triggers.

        Args:
            origin: The start, in metres. A ray that starts inside a collider hits it at distance 0.
            direction: A nonzero vector of any length.
            max_distance: The length of the ray, in metres.
        """
        start = validate_finite_array("origin", origin)
        unit_direction = normalize_vectors(validate_finite_array("direction", direction))
        if not unit_direction.any():
            raise InputError("direction must not be zero")
        max_distance = validate_upper_bound("max_distance", max_distance)
        hit = self._engine.cast_ray(start, unit_direction, max_distance) if self.model.scene.queries else None
        if hit is None:
            return None
        body_path = self._paths.get_body_path(hit.body, hit.collider)
        collider_path = self._paths.get_collider_path(hit.body, hit.collider)
        return Hit(body_path, collider_path, hit.distance, start + hit.distance * unit_direction, hit.normal)

    # Belts and joints

    def set_surface_velocity(
        self,
        path: str,
        linear: ArrayLike | None = None,
        angular: ArrayLike | None = None,
        *,
        speed: float | None = None,
    ) -> None:
        """Change a belt's surface velocity, and wake the bodies on it. An omitted value is unchanged.

        Args:
            path: A dynamic or kinematic body.
            linear: In m/s, on the body's axes unless the belt is authored in world space. It is not scaled.
            angular: In rad/s, on the same axes.
            speed: In m/s. A belt that follows a curve takes this instead of `linear` and `angular`.
        """
        body = self._paths.resolve_body(path, "dynamic", "kinematic")
        template, constant = self._paths.templates[body], self.model.surface_velocities
        has_curve = (
            template in self.model.spline_velocities.body and template not in constant.body[constant.enabled]
        )
        if has_curve and (linear is not None or angular is not None):
            raise InputError(f"{path} follows a curve: give its speed, as speed=...")
        if not has_curve and speed is not None:
            raise InputError(f"{path} follows no curve: give its velocity, as linear=(x, y, z)")
        self._engine.set_surface_velocity(
            body,
            validate_optional_vector("linear", linear),
            validate_optional_vector("angular", angular),
            None if speed is None else validate_finite_number("speed", speed),
        )

    def set_joint_target(
        self,
        path: str,
        position: float | None = None,
        velocity: float | None = None,
        *,
        axis: str | None = None,
    ) -> None:
        """Change the targets of a joint's drive. An omitted target is unchanged.

        Args:
            path: The joint.
            position: The target position, in metres or radians.
            velocity: The target velocity, in m/s or rad/s.
            axis: The DOF, such as "rotY". Required if the joint has several.
        """
        row = self._axis_resolver.resolve_axis(path, axis)
        if position is None and velocity is None:
            raise InputError(f"set_joint_target({path!r}) requires a position or a velocity; both are None")
        if not self._driven_mask[row]:
            raise _create_missing_drive_error(path)
        position = validate_optional_number("position", position)
        velocity = validate_optional_number("velocity", velocity)
        self._engine.set_drive_targets([row], [position], [velocity])

    def set_joint_targets(
        self,
        positions: ArrayLike | None = None,
        velocities: ArrayLike | None = None,
        *,
        joints: Sequence[str] | None = None,
    ) -> None:
        """Change the targets of many drives. An omitted array, or a NaN in one, is unchanged.

        Args:
            positions: A target position for each of `joints`, in metres or radians.
            velocities: A target velocity for each of `joints`, in m/s or rad/s.
            joints: Joints that have drives. By default, all of `joints`; those without a drive are skipped.
        """
        rows = self._axis_resolver.resolve_axes(joints)
        positions = validate_optional_array("positions", positions, len(rows))
        velocities = validate_optional_array("velocities", velocities, len(rows))
        is_driven = self._driven_mask[rows]
        if joints is not None and not is_driven.all():
            raise _create_missing_drive_error(joints[is_driven.argmin()])
        self._engine.set_drive_targets(
            *(values[is_driven].tolist() for values in (rows, positions, velocities))
        )

    def apply_joint_efforts(self, efforts: ArrayLike, *, joints: Sequence[str] | None = None) -> None:
        """Add an effort on joint axes throughout the next step. It adds to the drive's, and has no limit.

        Args:
            efforts: A force in N, or a torque in N m, for each of `joints`.
            joints: The joints, with a suffix such as ":rotY" if one has several axes. By default, `joints`.
        """
        rows = self._axis_resolver.resolve_axes(joints)
        np.add.at(self._joint_efforts, rows, validate_finite_array("efforts", efforts, rows.shape))
        self._has_wrench_changes = True

    def set_drive(
        self,
        path: str,
        *,
        axis: str | None = None,
        stiffness: float | None = None,
        damping: float | None = None,
        max_effort: float | None = None,
        acceleration: bool | None = None,
    ) -> None:
        """Change a drive's parameters, or add a drive to a joint. An omitted parameter is unchanged.

        Args:
            path: The joint.
            axis: The DOF, such as "rotY". Required if the joint has several.
            stiffness: In N/m or N m/rad (not per degree, as in USD).
            damping: In N s/m or N m s/rad.
            max_effort: The drive's maxForce, in N or N m. It may be infinite.
            acceleration: Whether the gains give an acceleration, in 1/s² and 1/s, instead of an effort.
        """
        row = self._axis_resolver.resolve_axis(path, axis)
        if self.model.axes.axis[row] == DISTANCE:
            raise InputError(f"{path}: a distance cannot be driven")
        stiffness, damping, max_effort = (
            None if value is None else validate_upper_bound(name, value)
            for name, value in (("stiffness", stiffness), ("damping", damping), ("max_effort", max_effort))
        )
        self._engine.set_drive_gains(row, DriveGains(stiffness, damping, max_effort, acceleration))
        self._driven_mask[row] = True

    def set_joint_state(
        self,
        path: str,
        position: float | None = None,
        velocity: float | None = None,
        *,
        axis: str | None = None,
    ) -> None:
        """Teleport a joint of an articulation, with its descendant links. An omitted value is unchanged.

        Args:
            path: The joint.
            position: In metres or radians.
            velocity: In m/s or rad/s.
            axis: The DOF, such as "rotY". Required if the joint has several.
        """
        row = self._axis_resolver.resolve_axis(path, axis)
        tree = self._engine.tree_layout.axis_trees[row]
        if tree < 0:
            raise InputError(f"{path} is not in an articulation: use set_pose on its bodies")
        position = validate_optional_number("position", position)
        velocity = validate_optional_number("velocity", velocity)
        self._engine.set_joint_states([row], [position], [velocity])
        self._mark_dirty(int(np.argmax(self._engine.tree_layout.body_trees == tree)))

    # Bodies

    def move_kinematic(
        self, path: str, position: ArrayLike | None = None, orientation: ArrayLike | None = None
    ) -> None:
        """Move a kinematic body to a pose during the next step, pushing and carrying what it touches.

        Args:
            path: The body. It stops following its time samples.
            position: In metres. By default, unchanged.
            orientation: A quaternion. By default, unchanged.
        """
        body = self._paths.resolve_body(path, "kinematic")
        pose = validate_pose(position, orientation, partial(self.pose, path))
        self._animated.stop_animation(body)
        self._engine.set_kinematic_targets([body], Pose(pose.position[None], pose.orientation[None]))

    def set_pose(
        self, path: str, position: ArrayLike | None = None, orientation: ArrayLike | None = None
    ) -> None:
        """Teleport a body.

        Args:
            path: A dynamic or kinematic body, or the root of a floating articulation, whose links follow.
            position: In metres. By default, unchanged.
            orientation: A quaternion. By default, unchanged.
        """
        body = self._resolve_free_body(path, "dynamic", "kinematic")
        pose = validate_pose(position, orientation, partial(self.pose, path))
        self._animated.stop_animation(body)
        states = np.full((1, BODY_STATE_SIZE), math.nan)
        states[0, POSITION_SLICE] = pose.position - self._engine.origin
        states[0, ORIENTATION_SLICE] = pose.orientation
        self._engine.set_body_states([body], states)
        self._mark_dirty(body)

    def set_velocity(
        self, path: str, linear: ArrayLike | None = None, angular: ArrayLike | None = None
    ) -> None:
        """Change a body's velocity.

        Args:
            path: A dynamic body, or the root of a floating articulation.
            linear: The velocity of its centre of mass, in m/s. By default, unchanged.
            angular: In rad/s. By default, unchanged.
        """
        body, current = self._resolve_free_body(path, "dynamic"), self.velocity(path)
        states = np.full((1, BODY_STATE_SIZE), math.nan)
        states[0, VELOCITY_SLICE] = (
            current.linear if linear is None else validate_finite_array("linear", linear)
        )
        states[0, ANGULAR_VELOCITY_SLICE] = (
            current.angular if angular is None else validate_finite_array("angular", angular)
        )
        self._engine.set_body_states([body], states)
        self._mark_dirty(body)

    def apply_force(
        self,
        path: str,
        force: ArrayLike = (0, 0, 0),
        torque: ArrayLike = (0, 0, 0),
        *,
        point: ArrayLike | None = None,
    ) -> None:
        """Add a force and a torque for the next step, or for all steps if the body has retainAccelerations.

        Args:
            path: A dynamic body.
            force: In N.
            torque: In N m.
            point: The world position, in metres, at which `force` acts. By default, the centre of mass.
        """
        body = self._paths.resolve_body(path, "dynamic")
        force, torque = validate_finite_array("force", force), validate_finite_array("torque", torque)
        if point is not None:
            center = self.pose(path).transform_points(self.masses.center[self._paths.templates[body]])
            torque = torque + np.cross(validate_finite_array("point", point) - center, force)
        self._wrenches[body] += (*force, *torque)
        self._has_wrench_changes = True

    def spawn(
        self,
        path: str,
        position: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        *,
        velocity: ArrayLike | None = None,
        angular_velocity: ArrayLike | None = None,
    ) -> str:
        """Add a copy of a body, without its joints, and return the copy's path.

        Args:
            path: The body to copy. A body of the asset can be copied even after its removal.
            position: In metres. By default, the authored position.
            orientation: A quaternion. By default, the authored orientation.
            velocity: In m/s, for a dynamic body. By default, zero.
            angular_velocity: In rad/s, for a dynamic body. By default, zero.
        """
        table, path = self.model.bodies, validate_prim_path(path)
        asset_path = (
            None if path in self._paths.index_by_path else find_prim_path(path, table.index, self.source)
        )
        template = table.index.get(asset_path or path)
        if template is None:
            template = self._paths.templates[self._paths.resolve_body(path)]
        authored_pose = Pose(table.position[template], table.orientation[template])
        pose = validate_pose(position, orientation, lambda: authored_pose)
        has_velocity = velocity is not None or angular_velocity is not None
        if has_velocity and table.motion[template] != "dynamic":
            raise InputError(f"{path} is {table.motion[template]}, so its copy cannot be given a velocity")
        velocity = validate_optional_vector("velocity", velocity)
        angular_velocity = validate_optional_vector("angular_velocity", angular_velocity)
        copy_path = self._paths.add_copy(template)
        self._mark_dirty(self._engine.add_body(template, pose))
        if has_velocity:
            self.set_velocity(copy_path, velocity, angular_velocity)
        return copy_path

    def remove(self, path: str) -> None:
        """Remove a body and its joints.

        Args:
            path: A body that is not part of an articulation or a driven mechanism.
        """
        body = self._paths.resolve_body(path)
        if body < len(self.model.bodies) and not self._engine.tree_layout.removable_mask[body]:
            raise InputError(
                f"{path} is part of an articulation or a driven mechanism, so it cannot be removed"
            )
        self._engine.remove_body(body)
        del self._paths.index_by_path[self._paths.paths[body]]
        self._animated.stop_animation(body)
        self._has_wrench_changes |= self._wrenches.pop(body, None) is not None
        if self._recorder:
            self._recorder.record_removal(body)

    def _enforce_run_limits(self, seconds: float) -> None:
        scene, asset_name = self.model.scene, self.source.name
        if self.step_rate == scene.step_rate > limits.MAX_STEP_RATE_HZ:
            cause = f"timeStepsPerSecond is {scene.step_rate:,} and the run lasts {seconds:g} s"
            location = f"{asset_name}: {scene.path}: {cause}"
            limits.MAX_HIGH_RATE_STEPS.validate_count(round(seconds * self.step_rate, 0), location)
        limits.MAX_RUN_STEPS.validate_count(seconds * self.step_rate, asset_name)
        if self._recorder:
            frame_count = seconds * min(self._recorder.fps, self.step_rate)
            dynamic_count = int((self.model.bodies.motion == "dynamic").sum())
            limits.MAX_RECORDED_FRAMES.validate_count(frame_count, asset_name)
            limits.MAX_RECORDED_POSES.validate_count(frame_count * dynamic_count, asset_name)

    def _advance_batch(self, remaining_count: int) -> list[Event]:
        """Run as many steps as the engine can take before an input changes or a frame needs Python."""
        if self._animated.path_by_body or self._has_wrench_changes:
            return self._advance(1)
        step_count = min(remaining_count, self._max_batch_step_count)
        due_steps = self._recorder.list_due_steps(self._step_count, step_count - 1) if self._recorder else []
        if due_steps and not (self._sampler and self._sampler.can_sample):
            return self._advance(due_steps[0])
        return self._advance(step_count, due_steps)

    def _advance(self, step_count: int, sampled_steps: Sequence[int] = ()) -> list[Event]:
        if self._failure:
            raise self._failure
        if self._sampler and sampled_steps:
            self._sampler.request_samples(sampled_steps)
        if not self.model.scene.stepped:
            result = StepResult(np.zeros(0, np.int64), np.zeros(0, np.int64), None)
        else:
            self._send_step_inputs()
            try:
                result = self._engine.step(step_count, self._event_tracker.handle_collision_step)
            except DivergenceError as error:
                completed_steps = [step for step in sampled_steps if step <= error.completed_step_count]
                self._record_samples(completed_steps, range(len(self.model.bodies)))
                self._step_count += error.completed_step_count
                events = self._event_tracker.drain_events()
                self._recorded_events += [event for event in events if event.time <= self.time + 1e-9]
                self._failure = self._describe_divergence(error)
                raise self._failure from None
        self._record_samples(sampled_steps, result.moved_bodies)
        self._step_count += step_count
        self._awake_bodies = result.awake_bodies
        events = self._event_tracker.drain_events()
        if self._recorder:
            self._recorded_events += events
            self._recorder.record_steps(self.time, result)
        return events

    def _record_samples(self, steps: Sequence[int], moved_bodies: Indices) -> None:
        if self._recorder and self._sampler and steps:
            times = [(self._step_count + step) / self.step_rate for step in steps]
            self._recorder.record_samples(times, moved_bodies, self._sampler.get_samples())

    def _send_step_inputs(self) -> None:
        if self._animated.path_by_body:
            self._engine.set_kinematic_targets(*self._animated.sample_poses(self.time + self.dt))
        if self._has_wrench_changes:
            wrenches, rows = self._wrenches.copy(), np.flatnonzero(self._joint_efforts)
            if len(rows):
                efforts, centers = self._joint_efforts[rows], self.masses.center
                for body, wrench in iter_joint_wrenches(self.model, centers, rows, efforts, self._get_poses):
                    if self._paths.paths[body] in self._paths.index_by_path:
                        wrenches[body] = wrenches.get(body, 0) + wrench
                self._joint_efforts[rows] = 0
            self._engine.set_external_wrenches(list(wrenches), np.reshape(list(wrenches.values()), (-1, 6)))
            retain_mask, templates = self.model.bodies.retain_forces, self._paths.templates
            expired_bodies = [body for body in self._wrenches if not retain_mask[templates[body]]]
            for body in expired_bodies:
                del self._wrenches[body]
            self._has_wrench_changes = bool(expired_bodies or len(rows))

    def _get_poses(self, bodies: Ints) -> Pose:
        """Return the world poses of `bodies`, and the identity for -1."""
        states, is_body = self._engine.get_body_states(bodies.clip(0)), bodies[:, None] >= 0
        position = (states[:, POSITION_SLICE] + self._engine.origin) * is_body
        return Pose(position, np.where(is_body, states[:, ORIENTATION_SLICE], IDENTITY_QUATERNION))

    def _describe_divergence(self, error: DivergenceError) -> SimulationError:
        path = self._paths.paths[error.body]
        diagnosis = diagnose_divergence(self.model, self.masses, self._paths.templates[error.body])
        reason = f"{path} blew up at {error.time:.3g} s: {error.cause}. Most likely {diagnosis}"
        return SimulationError(reason, path=path, asset_name=self.source.name)

    def _get_tree(self, body: int) -> int:
        return int(self._engine.tree_layout.body_trees[body]) if body < len(self.model.bodies) else -1

    def _mark_dirty(self, body: int) -> None:
        """Include `body`, and the other links of its tree, in the next recorded frame."""
        if self._recorder:
            tree = self._get_tree(body)
            self._recorder.mark_dirty(
                [body] if tree < 0 else np.flatnonzero(self._engine.tree_layout.body_trees == tree)
            )

    def _resolve_free_body(self, path: str, *motions: str) -> int:
        body = self._paths.resolve_body(path, *motions)
        if self._get_tree(body) >= 0 and not self._engine.tree_layout.floating_root_mask[body]:
            raise InputError(f"{path} is a link whose joints determine its state: use set_joint_state")
        return body


def _create_missing_drive_error(path: str) -> InputError:
    return InputError(f"{path} has no drive: apply PhysicsDriveAPI to it, or call set_drive first")
