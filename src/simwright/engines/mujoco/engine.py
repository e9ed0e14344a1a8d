"""`MujocoEngine`: the `Engine` protocol on MuJoCo."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ClassVar

import mujoco
import numpy as np

from simwright.arrays import Floats, Ints
from simwright.diagnostics.notes import NoteCollection
from simwright.engines import protocol
from simwright.engines.belt_notes import BeltNoteRecorder, SurfaceNote
from simwright.engines.features import Feature
from simwright.engines.initial_state import compute_engine_origin, note_joints_moved_into_limits
from simwright.engines.joint_measurement import JointMeasurer
from simwright.engines.masks import compute_breakable_mask, compute_filter_classes
from simwright.engines.mujoco.compiler import SceneDescription
from simwright.engines.mujoco.contacts import PairTracker, gather_geom_pairs
from simwright.engines.mujoco.geoms import SOLID_GROUP, GeomTable
from simwright.engines.mujoco.joint_loads import find_broken_joints
from simwright.engines.mujoco.records import UNBOUNDED
from simwright.engines.mujoco.scene import CompiledScene
from simwright.engines.mujoco.substeps import select_substep_rate
from simwright.engines.mujoco.surface_motion import MIN_END_CONTACT_SECONDS
from simwright.engines.mujoco.tables import (
    compute_running_surface_mask,
    create_axis_records,
    create_slot_records,
)
from simwright.engines.mujoco.tree_model import create_tree_model
from simwright.engines.protocol import (
    BODY_STATE_SIZE,
    ORIENTATION_SLICE,
    POSE_SLICE,
    POSITION_SLICE,
    TWIST_SLICE,
    Indices,
)
from simwright.engines.topology import build_topology
from simwright.geometry import Pose, compute_rotation_vectors, invert_quaternions, multiply_quaternions
from simwright.model import forward_kinematics
from simwright.model.model import Model
from simwright.model.unlimited import is_effort_limited

_MAX_SPEED_SI = 5e4
_MAX_PIVOT_OFFSET_METERS = 0.005
_RAY_GROUPS = (np.arange(mujoco.mjNGROUP) == SOLID_GROUP).astype(np.uint8)
_UNSUPPORTED_FEATURES = frozenset({Feature.MANY_COLLISION_GROUPS, Feature.MANY_BODIES})
_APPROXIMATED_FEATURES = frozenset[Feature]()


class MujocoEngine:
    """A model in MuJoCo. `simwright.engines.protocol.Engine` documents the methods.

    An MjModel has a fixed structure. Copies of bodies therefore take spare slots, and the scene is compiled
    again, from its current state, when those run out or a joint is released.
    """

    name: ClassVar[str] = "mujoco"
    features: ClassVar[frozenset[Feature]] = (
        frozenset(Feature) - _UNSUPPORTED_FEATURES - _APPROXIMATED_FEATURES
    )
    approximated_features: ClassVar[frozenset[Feature]] = _APPROXIMATED_FEATURES

    def __init__(self, engine_input: protocol.EngineInput, notes: NoteCollection) -> None:
        self._input, self._model = engine_input, engine_input.model
        model, masses = engine_input.model, engine_input.masses
        self.origin = compute_engine_origin(model, masses)
        self._initial_topology = build_topology(model, masses.mass, np.zeros(len(model.joints), bool))
        self._template_slots = create_slot_records(model, masses, self.origin)

        tree_model = create_tree_model(model, model.axes.driven)
        self._initial_positions = forward_kinematics.compute_initial_joint_positions(tree_model)
        note_joints_moved_into_limits(tree_model, self._initial_positions, notes)
        couplings, positions = model.couplings, self._initial_positions
        initial_offsets = positions[couplings.follower] + couplings.gearing * positions[couplings.leader]
        geoms = GeomTable(model, engine_input.shapes, self._template_slots, self.origin, notes)
        min_rate = select_substep_rate(model, engine_input.shapes, self._initial_topology, geoms.body_radii)
        self._substep_count = math.ceil(min_rate / engine_input.step_rate)
        self._initial_description = SceneDescription(
            model,
            geoms,
            JointMeasurer(model, masses.center, self.origin),
            tree_model,
            couplings.offset - initial_offsets * (couplings.type != "mimic"),
            1 / (engine_input.step_rate * self._substep_count),
        )
        self._breakable_joints = np.flatnonzero(compute_breakable_mask(model)).tolist()
        self._quasistatic_mask = model.bodies.quasistatic & (model.bodies.motion == "dynamic")
        self._has_reports = self._initial_description.geoms.has_reports
        self._belt_notes = BeltNoteRecorder(model, notes)
        self._belt_notes.record_free_surfaces(
            np.flatnonzero(self._template_slots["has_surface_velocity"]).tolist()
        )
        self._template_slots["is_movable"][engine_input.animated_bodies] = True
        self._template_slots["is_movable"] |= (model.bodies.motion == "kinematic") & self._has_reports
        self._is_observed = (
            self._has_reports or bool(self._breakable_joints) or bool(self._quasistatic_mask.any())
        )
        self.reset()

    @staticmethod
    def create_broad_phase_filter(model: Model) -> Callable[[int, int], bool]:
        classes, collides = compute_filter_classes(model)
        return lambda first, second: bool(collides[classes[first], classes[second]])

    def reset(self) -> None:
        bodies, axes, engine_input = self._model.bodies, self._model.axes, self._input
        self._slots, self._axis_records = self._template_slots.copy(), create_axis_records(self._model)
        self._description = self._initial_description
        self._axes = self._axis_records[: len(axes)]
        self._templates = np.arange(len(bodies))  # by slot
        self._slot_bodies = np.arange(len(bodies))  # by slot; -1 if it is spare
        self._body_slots = np.arange(len(bodies))  # by body
        self._body_count = len(bodies)
        self._removed_states: dict[int, Floats] = {}
        self._released_mask = np.zeros(len(self._model.joints), bool)
        self._kinematic_targets: dict[int, Floats] = {}  # a state for each slot
        self._moving_kinematic_slots: list[int] = []
        self._pair_tracker = PairTracker(self._model.colliders.trigger)
        self._completed_substep_count = 0

        twists = (
            np.hstack([bodies.velocity, bodies.angular_velocity])
            * ~bodies.locked
            * self._slots["is_dynamic"][:, None]
        )
        states = np.hstack([bodies.position, bodies.orientation, twists])
        states[engine_input.animated_bodies, POSE_SLICE] = np.hstack(engine_input.animated_poses)
        states[:, POSITION_SLICE] -= self.origin
        self._compile(states, protocol.JointStates(self._initial_positions, axes.velocity))
        # Outside an articulation the bodies' velocities are authored, and their joints may not allow them.
        loose_links = np.flatnonzero((self.tree_layout.body_trees >= 0) & (bodies.articulation < 0))
        if twists[loose_links].any():
            self._scene.project_link_twists(loose_links, twists[loose_links])
        self._scene.put_to_sleep(bodies.starts_asleep & ~twists.any(axis=1))
        self._wake_cargo(np.flatnonzero(self._slots["has_surface_velocity"]))

    def close(self) -> None:
        del self._scene

    def _compile(self, states: Floats, joint_states: protocol.JointStates) -> None:
        model, slots, body_count = self._model, self._slots, len(self._model.bodies)
        topology = self._initial_topology
        if self._released_mask.any():
            topology = build_topology(model, self._input.masses.mass, self._released_mask)
        self._scene = scene = CompiledScene(
            self._description, topology, slots, self._templates, self._axis_records, states
        )
        scene.set_joint_states(*joint_states)
        scene.update_drives(np.arange(len(self._axis_records)))
        self._axis_addresses: list[tuple[int, int]] = self._axes[["qpos", "dof"]].tolist()
        self._measured_axes = np.flatnonzero(self._axes["dof"] < 0)
        self._loop_axes = np.flatnonzero(
            np.isin(model.axes.joint, [edge.joint for edge in topology.loop_edges])
        )
        self._rest_seconds, self._dof_trees = scene.trees["rest_seconds"], scene.model.dof_treeid.tolist()
        self._target_columns = self._axes["target_position"], self._axes["target_velocity"]

        edges = topology.tree_edges + topology.loop_edges
        is_child = np.isin(np.arange(body_count), [edge.child for edge in topology.tree_edges])
        is_parent = np.isin(np.arange(body_count), [edge.parent for edge in edges])
        is_link = is_child | (is_parent & slots["is_dynamic"][:body_count])
        articulation_joints = model.joints.articulation >= 0
        articulated_bodies = self._description.measurer.bodies[:, articulation_joints]
        body_trees = np.where(is_link, scene.model.body_rootid[slots["mj_body"][:body_count]], -1)
        joint_trees = np.full(len(model.joints), -1)
        joint_trees[[edge.joint for edge in edges]] = body_trees[[edge.child for edge in edges]]
        self.tree_layout = protocol.TreeLayout(
            body_trees=body_trees,
            floating_root_mask=is_link & ~is_child,
            removable_mask=~np.isin(np.arange(body_count), articulated_bodies),
            axis_trees=joint_trees[model.axes.joint],
        )

    def _recompile(self, edit_states: Callable[[Floats], None] | None = None) -> None:
        """Compile the scene again in its current state, after slots were appended or joints were released."""
        old_slot_count, joint_states = len(self._scene.slots), self._get_dof_states(self._measured_axes)
        sleeping_mask = self._scene.compute_sleeping_mask()
        states = np.zeros((len(self._slots), BODY_STATE_SIZE))
        states[:, ORIENTATION_SLICE.start] = 1
        states[:old_slot_count] = self._scene.get_slot_states(np.arange(old_slot_count))
        if edit_states:
            edit_states(states)
        self._compile(states, joint_states)
        self._scene.put_to_sleep(np.pad(sleeping_mask, (0, len(states) - old_slot_count)))

    def step(
        self, step_count: int, listener: Callable[[protocol.CollisionStep], None]
    ) -> protocol.StepResult:
        first_substep, remaining_count = self._completed_substep_count, step_count
        if self._kinematic_targets or self._moving_kinematic_slots:
            self._step_kinematic_bodies(listener, first_substep)
            remaining_count -= 1
            if remaining_count:
                self._stop_kinematic_bodies()
        if remaining_count:
            self._run_steps(remaining_count, listener, first_substep)

        slots = self._slots
        if self._scene.world["has_belt_notes"][0]:
            self._record_belt_contacts()
        moved_slots = slots["has_moved"].nonzero()[0]
        slots["has_moved"] = False
        moved_bodies = self._slot_bodies[moved_slots]
        if len(slots) > len(self._model.bodies):
            order = np.argsort(moved_bodies)
            moved_slots, moved_bodies = moved_slots[order], moved_bodies[order]
        is_awake = slots["is_awake"][moved_slots]
        return protocol.StepResult(moved_bodies, moved_bodies[is_awake], None)

    @property
    def can_sample(self) -> bool:
        has_python_steps = self._is_observed or self._kinematic_targets or self._moving_kinematic_slots
        return not (has_python_steps or len(self._slots) > len(self._model.bodies) or self._removed_states)

    def request_samples(self, step_counts: Sequence[int]) -> None:
        self._samples = self._scene.request_samples(self._substep_count * np.array(step_counts, np.int64))

    def get_samples(self) -> protocol.Samples:
        states, axis_values = np.hsplit(self._samples, [BODY_STATE_SIZE * len(self._slots)])
        states = states.reshape(len(states), -1, BODY_STATE_SIZE)
        positions, velocities = np.hsplit(axis_values, 2)
        if len(rows := self._measured_axes):
            positions[:, rows], velocities[:, rows] = self._description.measurer.measure_frames(rows, states)
        return protocol.Samples(states, positions, velocities)

    def _record_belt_contacts(self) -> None:
        self._scene.world["has_belt_notes"] = False
        for note, mask in (
            (SurfaceNote.TWO_SURFACES, self._slots["touches_other_surface"]),
            (SurfaceNote.NORMAL_VELOCITY, self._slots["end_contact_seconds"] >= MIN_END_CONTACT_SECONDS),
        ):
            self._belt_notes.record_note(note, self._templates[mask].tolist())

    def _wake_cargo(self, belt_slots: Ints) -> None:
        """Wake the bodies that touch some running belts (B105)."""
        scene = self._scene
        if not len(belt_slots) or not (is_asleep := scene.compute_sleeping_mask()).any():
            return
        pairs = gather_geom_pairs(scene.compute_contacts(), scene.geoms)
        sides = pairs.geoms["slot"][pairs.touching_mask]
        belts, cargo = np.vstack([sides, sides[:, ::-1]]).T
        is_woken = np.isin(belts, belt_slots) & np.append(is_asleep, False)[cargo]
        scene.wake_trees(self._slots["tree"][cargo[is_woken]])
        self._belt_notes.record_note(SurfaceNote.SLEEPING_BODIES, self._templates[belts[is_woken]].tolist())

    def _prepare_kinematic_motion(self, indices: Ints, positions: Floats) -> None:
        """Let the kinematic ones among some slots move, to `positions` of their prims."""
        slots = self._slots[indices]
        is_displaced = np.linalg.norm(positions - slots["surface_pivot"], axis=1) > _MAX_PIVOT_OFFSET_METERS
        is_turntable = ~slots["is_dynamic"] & slots["surface_angular"].any(axis=1)
        self._belt_notes.record_note(
            SurfaceNote.STATIONARY_PIVOT, self._templates[indices[is_turntable & is_displaced]].tolist()
        )
        if not (slots["is_dynamic"] | slots["is_movable"]).all():
            # Other kinematic bodies are likely to move later, and each would compile again. Belts are not.
            self._slots["is_movable"] |= (
                self._model.bodies.motion[self._templates] == "kinematic"
            ) & ~self._slots["has_surface_velocity"]
            self._slots["is_movable"][indices] = ~slots["is_dynamic"]
            self._recompile()

    def _stop_kinematic_bodies(self) -> None:
        for name in ("kinematic_velocity", "kinematic_angular_velocity"):
            self._slots[name][self._moving_kinematic_slots] = 0
        self._moving_kinematic_slots = []

    def _step_kinematic_bodies(
        self, listener: Callable[[protocol.CollisionStep], None], first_substep: int
    ) -> None:
        """Run one step in which the kinematic bodies move to their targets, and the others stop."""
        self._stop_kinematic_bodies()
        indices = np.fromiter(self._kinematic_targets, int)
        targets = np.reshape(list(self._kinematic_targets.values()), (-1, BODY_STATE_SIZE))
        self._moving_kinematic_slots, self._kinematic_targets = indices.tolist(), {}
        self._prepare_kinematic_motion(indices, targets[:, POSITION_SLICE])
        states, rate = self._scene.get_slot_states(indices), self._input.step_rate
        rotations = multiply_quaternions(
            targets[:, ORIENTATION_SLICE], invert_quaternions(states[:, ORIENTATION_SLICE])
        )
        self._slots["kinematic_velocity"][indices] = rate * (
            targets[:, POSITION_SLICE] - states[:, POSITION_SLICE]
        )
        self._slots["kinematic_angular_velocity"][indices] = rate * compute_rotation_vectors(rotations)
        self._scene.invalidate()
        self._run_steps(1, listener, first_substep)

    def _run_steps(
        self, step_count: int, listener: Callable[[protocol.CollisionStep], None], first_substep: int
    ) -> None:
        if not self._is_observed:
            self._advance(step_count * self._substep_count, first_substep)
            return
        for _ in range(step_count):
            for _ in range(self._substep_count):
                self._advance(1, first_substep)
                self._report_collision_step(listener)
            if (is_quasistatic := self._quasistatic_mask[self._templates] & self._slots["is_single"]).any():
                self._scene.stop_single_bodies(np.flatnonzero(is_quasistatic))

    def _advance(self, substep_count: int, first_substep: int) -> None:
        """Run substeps. `first_substep` is the number of substeps before the current call of `step`."""
        scene, timestep, cause = self._scene, self._description.timestep, ""
        start_time = scene.data.time
        try:
            scene.advance(substep_count)
        except mujoco.FatalError as error:
            cause = f"the solver failed ({error})"
        max_speed = np.abs(scene.qvel).max(initial=0)
        divergence_time = scene.world["divergence_time"].item()
        if divergence_time >= 0 or not max_speed < _MAX_SPEED_SI:
            cause = (
                "its speed has diverged"
                if divergence_time >= 0 or np.isfinite(max_speed)
                else "its state is no longer finite"
            )
        if not cause:
            self._completed_substep_count += substep_count
            return

        elapsed_seconds = (divergence_time if divergence_time >= 0 else scene.data.time) - start_time
        substep = self._completed_substep_count + max(round(elapsed_seconds / timestep), 1)
        active_slots = np.flatnonzero(self._slots["is_active"])
        speeds = np.nan_to_num(
            np.abs(scene.get_slot_states(active_slots)[:, TWIST_SLICE]).max(axis=1), nan=np.inf
        )
        slot = (
            scene.world["divergence_slot"].item() if divergence_time >= 0 else active_slots[speeds.argmax()]
        )
        body = int(self._slot_bodies[slot])
        raise protocol.DivergenceError(
            body, substep * timestep, cause, (substep - 1 - first_substep) // self._substep_count
        )

    def _report_collision_step(self, listener: Callable[[protocol.CollisionStep], None]) -> None:
        changes = []
        if self._has_reports:
            changes = self._pair_tracker.update(
                gather_geom_pairs(self._scene.data, self._scene.geoms), self._get_bodies
            )
        broken_joints = (
            find_broken_joints(self._scene, self._breakable_joints) if self._breakable_joints else []
        )
        if broken_joints:
            self._released_mask[[broken.joint for broken in broken_joints]] = True
            self._recompile()
        if changes or broken_joints or self._pair_tracker.forces:
            time = round(self._completed_substep_count * self._description.timestep, 9)
            listener(protocol.CollisionStep(time, changes, broken_joints))

    def _get_bodies(self, slots: Ints) -> Ints:
        return np.append(self._slot_bodies, -1)[slots]

    def get_pair_force(self, pair_id: int) -> float | None:
        return self._pair_tracker.forces.get(pair_id)

    def get_body_states(self, bodies: Indices) -> Floats:
        states = self._scene.get_slot_states(self._body_slots[np.asarray(bodies, int)])
        for row, body in enumerate(bodies) if self._removed_states else ():
            states[row] = self._removed_states.get(body, states[row])
        return states

    def set_body_states(self, bodies: Indices, states: Floats) -> None:
        indices = self._body_slots[np.asarray(bodies, int)]
        has_pose, has_twist = ~np.isnan(states[:, 0]), ~np.isnan(states[:, -1])
        new_states = np.where(np.isnan(states), self._scene.get_slot_states(indices), states)
        for slot in indices[has_pose].tolist():
            self._kinematic_targets.pop(slot, None)
        self._prepare_kinematic_motion(indices[has_pose], new_states[has_pose, POSITION_SLICE])
        if np.isin(indices[has_pose], self._scene.compiler.locked_roots).any():  # their poses are compiled in
            self._recompile(lambda all_states: all_states.__setitem__(indices, new_states))
            self._scene.wake_trees(self._slots["tree"][indices[self._slots["tree"][indices] >= 0]])
            return
        scene, is_dynamic = self._scene, self._slots["is_dynamic"][indices]
        scene.set_root_poses(indices[has_pose], new_states[has_pose])
        orientations = scene.update_kinematics().xquat[self._slots["mj_body"][indices[is_dynamic]]]
        scene.set_root_twists(indices[is_dynamic], new_states[is_dynamic], orientations)
        scene.wake_trees(
            self._slots["tree"][indices[(has_pose | has_twist) & (self._slots["tree"][indices] >= 0)]]
        )

    def get_joint_states(self) -> protocol.JointStates:
        scene, rows = self._scene, self._measured_axes
        if len(rows) == len(self._axes):
            states = protocol.JointStates(np.zeros(len(rows)), np.zeros(len(rows)))
        else:
            states = protocol.JointStates(scene.qpos[self._axes["qpos"]], scene.qvel[self._axes["dof"]])
        if len(rows):
            states.position[rows], states.velocity[rows] = self._description.measurer.measure_axes(
                rows, self.get_body_states
            )
        return states

    def _get_dof_states(self, measured_rows: Ints) -> protocol.JointStates:
        """Return states for `CompiledScene.set_joint_states`, with `measured_rows` taken from the bodies."""
        states, model = self.get_joint_states(), self._description.tree_model
        if len(measured_rows):
            body_states = self.get_body_states(range(len(model.bodies)))
            positions, orientations = (
                body_states[:, POSITION_SLICE] + self.origin,
                body_states[:, ORIENTATION_SLICE],
            )
            posed_model = replace(
                model, bodies=replace(model.bodies, position=positions, orientation=orientations)
            )
            states.position[measured_rows] = forward_kinematics.compute_authored_joint_positions(posed_model)[
                measured_rows
            ]
            states.velocity[measured_rows] = self._description.measurer.measure_axes(
                measured_rows, body_states.__getitem__
            ).velocity
        return states

    def get_joint_state(self, axis: int) -> tuple[float, float]:
        position_address, dof = self._axis_addresses[axis]
        if dof >= 0:
            return self._scene.qpos.item(position_address), self._scene.qvel.item(dof)
        position, velocity = self.get_joint_states()
        return position.item(axis), velocity.item(axis)

    def set_joint_states(
        self, axes: Indices, positions: Sequence[float], velocities: Sequence[float]
    ) -> None:
        states, rows = self._get_dof_states(self._measured_axes), np.asarray(axes, int)
        for current, new in zip(states, (positions, velocities), strict=True):
            current[rows] = np.where(np.isnan(new), current[rows], new)
        self._scene.set_joint_states(*states)
        if len(self._loop_axes):  # the joints that close loops follow the others
            self._scene.set_joint_states(
                *self._get_dof_states(np.union1d(self._loop_axes, self._measured_axes))
            )
        self._scene.wake_trees(slice(None))

    def set_drive_targets(
        self, axes: Indices, positions: Sequence[float], velocities: Sequence[float]
    ) -> None:
        qvel = self._scene.qvel
        for column, values in zip(self._target_columns, (positions, velocities), strict=True):
            for axis, value in zip(axes, values, strict=True):
                if value != column.item(axis) and not math.isnan(value):
                    column[axis], dof = value, self._axis_addresses[axis][1]
                    if dof >= 0:
                        self._rest_seconds[self._dof_trees[dof]] = 0
                        qvel[dof] = (
                            qvel.item(dof) or -0.0
                        )  # MuJoCo wakes a tree whose velocity is not bitwise 0

    def get_drive_efforts(self) -> Floats:
        axes, (position, velocity) = self._axes, self.get_joint_states()
        spring_efforts = axes["position_gain"] * (axes["target_position"] - position)
        efforts = spring_efforts + axes["velocity_gain"] * (axes["target_velocity"] - velocity)
        return np.asarray(efforts.clip(-axes["max_effort"], axes["max_effort"]) * (axes["dof"] >= 0))

    def set_drive_gains(self, axis: int, gains: protocol.DriveGains) -> None:
        max_effort = (
            gains.max_effort if gains.max_effort is None or is_effort_limited(gains.max_effort) else UNBOUNDED
        )
        names = "stiffness", "damping", "max_effort", "acceleration_drive"
        for name, value in zip(names, gains._replace(max_effort=max_effort), strict=True):
            if value is not None:
                self._axes[name][axis] = min(value, UNBOUNDED)
        if self._axes["dof"][axis] < 0 and self.tree_layout.axis_trees[axis] >= 0:
            self._convert_ball_to_hinges(self._model.axes.joint[axis])
        self._scene.update_drives(np.array([axis]))

    def _convert_ball_to_hinges(self, joint: int) -> None:
        """Compile a ball joint again as three hinges, which can be driven, in its current state."""
        axes, trees = self._model.axes, self.tree_layout
        links = np.flatnonzero(trees.body_trees == trees.axis_trees[axes.joint == joint][0])
        twists = self.get_body_states(links)[:, TWIST_SLICE]
        driven_mask = self._description.tree_model.axes.driven | (axes.joint == joint)
        self._description = self._description._replace(tree_model=create_tree_model(self._model, driven_mask))
        self._recompile()
        self._scene.project_link_twists(links, twists)

    def set_kinematic_targets(self, bodies: Indices, poses: Pose) -> None:
        states = np.zeros((len(bodies), BODY_STATE_SIZE))
        states[:, POSITION_SLICE], states[:, ORIENTATION_SLICE] = (
            poses.position - self.origin,
            poses.orientation,
        )
        self._kinematic_targets |= zip(
            self._body_slots[np.asarray(bodies, int)].tolist(), states, strict=True
        )

    def set_external_wrenches(self, bodies: Indices, wrenches: Floats) -> None:
        indices, slots = self._body_slots[np.asarray(bodies, int)], self._slots
        slots["external_force"] = slots["external_torque"] = 0
        slots["external_force"][indices], slots["external_torque"][indices] = wrenches[:, :3], wrenches[:, 3:]
        self._scene.wake_trees(slots["tree"][indices[slots["tree"][indices] >= 0]])

    def set_surface_velocity(
        self, body: int, linear: Floats | None, angular: Floats | None, speed: float | None
    ) -> None:
        slot = self._slots[self._body_slots[body]]
        if np.isnan(slot["surface_pivot"][0]):
            slot["surface_pivot"] = self.get_body_states([body])[0, POSITION_SLICE]
        for name, value in (
            ("surface_linear", linear),
            ("surface_angular", angular),
            ("surface_speed", speed),
        ):
            if value is not None:
                slot[name] = value
        slot["has_surface_velocity"] = compute_running_surface_mask(slot)
        if slot["has_surface_velocity"]:
            self._wake_cargo(self._body_slots[[body]])

    def get_contacts(self, body: int | None = None) -> protocol.ContactArrays:
        pairs = gather_geom_pairs(self._scene.compute_contacts(), self._scene.geoms)
        bodies, colliders, normal = (
            self._get_bodies(pairs.geoms["slot"]),
            pairs.geoms["collider"],
            pairs.normal,
        )
        if not self._completed_substep_count:
            pairs = pairs._replace(force=np.zeros(len(bodies)))
        is_listed = pairs.touching_mask & ~self._model.colliders.trigger[colliders].any(axis=1)
        if body is not None:
            is_listed &= (bodies == body).any(axis=1)
            is_swapped = (bodies[:, 1] == body)[:, None]
            bodies, colliders = (np.where(is_swapped, sides[:, ::-1], sides) for sides in (bodies, colliders))
            normal = np.where(is_swapped, -normal, normal)
        columns = (
            bodies,
            colliders,
            pairs.position + self.origin,
            normal,
            np.maximum(-pairs.gap, 0),
            pairs.force,
        )
        return protocol.ContactArrays(*(column[is_listed] for column in columns))

    def cast_ray(self, origin: Floats, direction: Floats, max_distance: float) -> protocol.RayHit | None:
        scene, geom_id, normal = self._scene, np.zeros(1, np.int32), np.zeros(3)
        data = scene.update_kinematics()
        distance = mujoco.mj_ray(
            scene.model, data, origin - self.origin, direction, _RAY_GROUPS, True, -1, geom_id, normal
        )
        if (
            distance >= 0 and normal @ direction > 0
        ):  # MuJoCo returns where a ray leaves the geom that it starts in
            distance = 0.0
        if concave := self._description.geoms.concave:
            hit = concave.cast_ray(scene.model, data, origin - self.origin, direction)
            if hit[0] >= 0 and not 0 <= distance <= hit[0]:
                distance, geom_id[0], normal[:] = hit
        if not 0 <= distance <= max_distance:
            return None
        geom = scene.geoms[geom_id[0]]
        return protocol.RayHit(int(self._get_bodies(geom["slot"])), int(geom["collider"]), distance, normal)

    def add_body(self, template: int, pose: Pose) -> int:
        is_copy = self._templates == template
        if not (is_spare := is_copy & (self._slot_bodies < 0)).any():
            count = int(is_copy.sum())  # doubling keeps the cost of compiling constant for each copy
            spare_slots = np.repeat(self._template_slots[[template]], count)
            spare_slots["is_active"], spare_slots["is_movable"] = False, ~spare_slots["is_dynamic"]
            self._slots = np.concatenate([self._slots, spare_slots], dtype=self._slots.dtype)
            self._templates = np.append(self._templates, [template] * count)
            self._slot_bodies = np.append(self._slot_bodies, [-1] * count)
            self._recompile()
            is_spare = (self._templates == template) & (self._slot_bodies < 0)
        slot, body = int(is_spare.argmax()), self._body_count
        if body == len(self._body_slots):
            self._body_slots = np.pad(self._body_slots, (0, body))
        self._body_slots[body], self._slot_bodies[slot], self._body_count = slot, body, body + 1
        for name in ("has_surface_velocity", "surface_linear", "surface_angular", "surface_speed"):
            self._slots[name][slot] = self._slots[name][template]
        self._slots["surface_pivot"][slot] = pose.position - self.origin
        self._scene.set_slot_activity(np.array([slot]), True)
        state = np.concatenate([pose.position - self.origin, pose.orientation, np.zeros(6)])
        self.set_body_states([body], state[None])
        return body

    def remove_body(self, body: int) -> None:
        slot = int(self._body_slots[body])
        self._removed_states[body] = self.get_body_states([body])[0]
        self._kinematic_targets.pop(slot, None)
        if slot >= len(self._model.bodies):
            self._slot_bodies[slot] = -1
        is_attached = (self._description.measurer.bodies == body).any(axis=0) & ~self._released_mask
        if is_attached.any():
            self._released_mask |= is_attached
            self._recompile()
        self._scene.set_slot_activity(np.array([slot]), False)
        self._slots["has_moved"][slot] = False
        self._scene.wake_trees(self._slots["tree"][self._scene.compute_movable_mask()])
