"""One compiled MjModel with its MjData, bound to the records that the callback reads."""

import warnings
from typing import Any

import mujoco
import numpy as np

from simwright.arrays import Array, Bools, Floats, Ints
from simwright.engines.mujoco import records
from simwright.engines.mujoco.body_updates import BASE_MARGIN_METERS, CARRIER_ARMATURE, READY_TO_SLEEP
from simwright.engines.mujoco.callback import CONSTRAINT_CALLBACK, read_slot_states, update_slot_margins
from simwright.engines.mujoco.chains import compute_tension_armature
from simwright.engines.mujoco.compiler import SceneCompiler, SceneDescription
from simwright.engines.mujoco.drives import compute_implicit_gains, derive_drive_gains
from simwright.engines.mujoco.free_joints import add_free_joints
from simwright.engines.mujoco.geoms import HIDDEN_GROUP
from simwright.engines.mujoco.native import SOLVER_OFFSET_BYTES
from simwright.engines.mujoco.tables import (
    create_force_records,
    create_material_records,
    create_segment_records,
    get_prim_frames,
    list_filtered_pair_keys,
)
from simwright.engines.protocol import (
    ANGULAR_VELOCITY_SLICE,
    BODY_STATE_SIZE,
    ORIENTATION_SLICE,
    POSITION_SLICE,
    VELOCITY_SLICE,
)
from simwright.engines.topology import Topology
from simwright.errors import SimulationError
from simwright.geometry import (
    Pose,
    create_axis_angle_quaternion,
    invert_quaternions,
    multiply_quaternions,
    normalize_vectors,
    rotate_vectors,
)
from simwright.model.tables import ROT_Z

_SOLVER_TOLERANCE = 1e-8
_DRIVEN_SLEEP_SPEED_METERS_PER_SECOND = 2e-6  # a drive may move its bodies very slowly
_FROZEN_ARMATURE = 1e30  # of an inactive slot, which then does not fall


class CompiledScene:
    """A scene whose bodies and joints are fixed. It fills in the addresses of `slots` and `axes`.

    Args:
        description: The model and what is derived from it.
        topology: The joints that exist.
        slots: The SLOT records, which the scene shares with its caller.
        templates: Each slot's row of `model.bodies`.
        axes: The AXIS records, likewise shared.
        states: The (slots, 13) body states. A link's state is ignored: call `set_joint_states`.

    """

    def __init__(
        self,
        description: SceneDescription,
        topology: Topology,
        slots: Array,
        templates: Ints,
        axes: Array,
        states: Floats,
    ) -> None:
        self.description, self.slots, self.axes = description, slots, axes
        poses = _compute_slot_poses(slots, states)
        self.compiler = compiler = SceneCompiler(description, topology, slots, templates, axes, poses)
        self.model = model = add_free_joints(self._compile_model(), compiler.free_body_count)
        self._bind_slots(topology, templates)
        self._bind_axes()
        self._bind_cones()
        self._bind_geoms(templates)
        self._scratch_data = mujoco.MjData(model)  # before sleep is enabled, so that all its trees stay awake
        mujoco.mj_kinematics(model, self._scratch_data)  # with sleep enabled, it skips static bodies
        if description.model.scene.sleeping:
            model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP

        with CONSTRAINT_CALLBACK:
            self.data = mujoco.MjData(model)
        self.qpos, self.qvel, self.sleep_states = self.data.qpos, self.data.qvel, self.data.tree_asleep
        self._bind_world()
        self._has_current_kinematics = self._has_current_margins = self.has_current_contacts = False
        self.set_slot_activity(np.flatnonzero(~slots["is_active"]), False)
        is_root = (slots["free_dof"] >= 0) | np.isin(np.arange(len(slots)), compiler.locked_roots)
        moving_roots = np.flatnonzero(is_root & states[:, VELOCITY_SLICE.start :].any(axis=1))
        self.set_root_twists(moving_roots, states[moving_roots], poses.orientation[moving_roots])

    def _compile_model(self) -> Any:
        """Compile the MjSpec, and restore the principal moments that its compiler would have rejected."""
        try:
            with warnings.catch_warnings(action="ignore"):  # about a trial step with MuJoCo's own constraints
                compiler, model = self.compiler, self.compiler.spec.compile()
        except ValueError as error:
            raise SimulationError(f"MuJoCo cannot build the scene: {' '.join(str(error).split())}") from None
        is_restored = compiler.impossible_inertia_mask & self.slots["is_dynamic"]
        if is_restored.any():
            own_bodies = [(compiler.bodies[slot], slot) for slot in np.flatnonzero(is_restored).tolist()]
            for body, slot in [*own_bodies, *compiler.joint_bodies.values()]:
                model.body_inertia[body.id] = self.slots["inertia"][slot] / compiler.share_counts[slot]
            mujoco.mj_setConst(model, mujoco.MjData(model))
        return model

    def _bind_slots(self, topology: Topology, templates: Ints) -> None:
        model, slots, compiler = self.model, self.slots, self.compiler
        slots["mj_body"] = ids = np.array([compiler.bodies[slot].id for slot in range(len(slots))], int)
        slots["tree"], slots["mocap"] = model.body_treeid[ids], model.body_mocapid[ids]
        is_free = (model.body_jntnum[ids] == 1) & (model.body_dofnum[ids] == 6)
        slots["free_dof"] = np.where(is_free, model.body_dofadr[ids], -1)
        slots["free_qpos"] = np.where(is_free, np.append(model.jnt_qposadr, -1)[model.body_jntadr[ids]], -1)
        parents = [edge.parent for edge in topology.tree_edges + topology.loop_edges]
        slots["is_single"] = is_free & slots["is_dynamic"] & ~np.isin(np.arange(len(slots)), parents)
        slots["previous_acceleration"] = slots["gravity"]
        slots["radius"] = self.description.geoms.body_radii[templates]

        for dof in slots["free_dof"][is_free & ~slots["is_dynamic"]]:
            model.dof_armature[dof : dof + 6] = CARRIER_ARMATURE

    def _bind_axes(self) -> None:
        model, axes, compiler = self.model, self.axes, self.compiler
        self.scalar_axes = rows = np.array(sorted(compiler.scalar_joints), int)
        joint_ids = np.array([compiler.scalar_joints[row].id for row in rows], int)
        axes["dof"] = axes["qpos"] = -1
        axes["dof"][rows], axes["qpos"][rows] = model.jnt_dofadr[joint_ids], model.jnt_qposadr[joint_ids]
        self._dof_axes, self._joint_axes, self._tendon_axes = (
            np.full(count, -1, np.int32) for count in (model.nv, model.njnt, model.ntendon)
        )
        dofs = axes["dof"][rows]
        self._dof_axes[dofs] = self._joint_axes[joint_ids] = rows
        for row, tendon in compiler.tendons.items():
            self._tendon_axes[tendon.id] = row
            # A distance of 0 has no direction, and so no inverse mass.
            inverse_mass = model.tendon_invweight0[tendon.id] or 1 / model.body_mass.sum()
            axes["inertia"][row] = axes["locked_inertia"][row] = 1 / inverse_mass
        axes["inertia"][rows], axes["locked_inertia"][rows] = (
            1 / model.dof_invweight0[dofs],
            model.dof_M0[dofs],
        )

        # The callback applies the spring and this damping. The armature makes them implicit.
        table, timestep = self.description.model.axes, self.description.timestep
        lead_gain, spring_inertia = compute_implicit_gains(
            table.spring_stiffness[rows],
            (damping := (table.viscous_friction + table.spring_damping)[rows]),
            axes["inertia"][rows],
            timestep,
        )
        axes["passive_damping"][rows] = damping + lead_gain
        model.dof_armature[dofs] += spring_inertia
        self._tension_armature = compute_tension_armature(model)
        model.dof_armature += self._tension_armature
        for equality, row in compiler.soft_couplings:  # MuJoCo's inverse mass of the row omits the gearing
            couplings = self.description.model.couplings
            follower, leader = 1 / axes["inertia"][[couplings.follower[row], couplings.leader[row]]]
            model.eq_solref[equality.id] *= (follower + leader) / (
                follower + couplings.gearing[row] ** 2 * leader
            )
        self.base_armature = model.dof_armature.copy()

    def _bind_cones(self) -> None:
        model, compiler, table = self.model, self.compiler, self.description.model.axes
        self._cones, self.axes["cone"] = np.zeros(len(compiler.cone_sites), records.CONE), -1
        for index, (row, (site, tip)) in enumerate(compiler.cone_sites.items()):
            frames = Pose(*(part[:, table.joint[row]] for part in compiler.joint_frames))
            z_row = np.flatnonzero((table.joint == table.joint[row]) & (table.axis == ROT_Z))[0]
            self._cones[index] = (
                *model.site_bodyid[[site.id, tip.id]],
                site.id,
                frames.position[0],
                frames.orientation[0],
                rotate_vectors(frames.orientation[1], (1, 0, 0)),
                *np.minimum(table.upper[[row, z_row]], np.pi),
                0,
            )
            self.axes["cone"][row] = index

    def _bind_geoms(self, templates: Ints) -> None:
        model, table = self.model, self.description.geoms
        slot_of_body = dict(zip(self.slots["mj_body"].tolist(), range(len(self.slots)), strict=True))
        template_list = [*templates.tolist(), -1]
        slots_in_order = [-1, *(slot_of_body[body] for body in sorted(slot_of_body))]
        rows_by_slot = [table.rows_by_body.get(template_list[slot], ()) for slot in slots_in_order]
        self._geom_rows = np.array([row for rows in rows_by_slot for row in rows], int)
        self.geoms = table.records[self._geom_rows]
        self.geoms["slot"] = np.repeat(slots_in_order, list(map(len, rows_by_slot)))
        model.geom_margin = BASE_MARGIN_METERS + np.maximum(self.geoms["rest_offset"], 0)
        np.maximum.at(model.body_margin, model.geom_bodyid, model.geom_margin)
        # A wheel's centre of mass does not move, so MuJoCo's estimate of a contact's inverse mass would be 0.
        weights, bodies = model.body_invweight0, self.slots["mj_body"]
        weights[bodies, 0] = np.maximum(
            weights[bodies, 0], 0.1 * weights[bodies, 1] * self.slots["radius"] ** 2
        )
        self._body_filters = model.body_contype.copy(), model.body_conaffinity.copy()

    def _bind_world(self) -> None:
        source, self.world = self.description.model, np.zeros(1, records.WORLD)
        self.trees = np.zeros(self.model.ntree, records.TREE)
        self._arrays: dict[str, Array] = {
            "slots": self.slots,
            "forces": create_force_records(source, self.slots),
            "segments": create_segment_records(source),
            "geoms": self.geoms,
            "materials": create_material_records(source),
            "axes": self.axes,
            "trees": self.trees,
            "cones": self._cones,
            "class_matrix": self.description.geoms.class_matrix,
            "site_world_positions": self.data.site_xpos,
            "site_positions": self.model.site_pos,
            "filtered_pairs": list_filtered_pair_keys(source),
            "dof_axes": self._dof_axes,
            "joint_axes": self._joint_axes,
            "tendon_axes": self._tendon_axes,
        }
        values: dict[str, Any] = {name: array.ctypes.data for name, array in self._arrays.items()}
        values |= {
            "slot_count": len(self.slots),
            "cone_count": len(self._cones),
            "class_count": len(self._arrays["class_matrix"]),
            "solver": self.model._address + SOLVER_OFFSET_BYTES,
            "axis_count": len(source.axes),
        }
        values |= {
            "filtered_pair_count": len(self._arrays["filtered_pairs"]),
            "timestep": self.description.timestep,
        }
        values |= {
            "gravity": source.scene.gravity,
            "up": source.scene.up,
            "last_step_time": -1,
            "divergence_time": -1,
        }
        if concave := self.description.geoms.concave:
            values["concave_query"] = concave.bind_model(self.model, self._geom_rows)
        for name, value in (values | {"bounce_threshold": source.scene.bounce_threshold}).items():
            self.world[name] = value
        for data in (self.data, self._scratch_data):
            data.userdata[0] = records.CALLBACK_TAG
            data.userdata.view(np.int64)[1:] = self.world.ctypes.data, data is self.data
        self._addresses = self.model._address, self._scratch_data._address, self.slots.ctypes.data
        self._state_copies = [
            (getattr(self._scratch_data, name), source_array)
            for name in ("qpos", "qvel", "mocap_pos", "mocap_quat")
            if (source_array := getattr(self.data, name)).size
        ]

    def advance(self, substep_count: int) -> None:
        """Run MuJoCo's steps."""
        with CONSTRAINT_CALLBACK, self.description.geoms.collision_functions:
            if not self._has_current_margins:
                self._update_margins()
            self._has_current_kinematics = False
            mujoco.mj_step(self.model, self.data, substep_count)
        self.has_current_contacts = True

    def request_samples(self, substeps: Ints) -> Array:
        """Return an array whose rows `sampling.py` fills after the ascending counts of `substeps`."""
        size = BODY_STATE_SIZE * len(self.slots) + 2 * len(self.description.model.axes)
        self._arrays |= {"samples": np.zeros((len(substeps), size), np.float32), "sample_substeps": substeps}
        for name in ("samples", "sample_substeps"):
            self.world[name] = self._arrays[name].ctypes.data
        self.world[["sample_count", "sample_index", "substep_index"]] = len(substeps), 0, 0
        return self._arrays["samples"]

    def _update_margins(self) -> None:
        """Set the collision margins for velocities that were set from outside."""
        self.update_kinematics()
        update_slot_margins(*self._addresses[:2], self.world.ctypes.data)
        self._has_current_margins = True

    def invalidate(self) -> None:
        """Record that the state was changed from outside."""
        self._has_current_kinematics = self._has_current_margins = self.has_current_contacts = False

    def update_kinematics(self) -> Any:
        """Return an MjData with the current poses and velocities. Queries on it cannot affect the run."""
        if not self._has_current_kinematics:
            for target, source in self._state_copies:
                target[...] = source
            mujoco.mj_kinematics(self.model, self._scratch_data)
            mujoco.mj_comPos(self.model, self._scratch_data)
            mujoco.mj_comVel(self.model, self._scratch_data)
            self._has_current_kinematics = True
        return self._scratch_data

    def compute_contacts(self) -> Any:
        """Return an MjData with the contacts and their forces, those of sleeping bodies included."""
        if self.has_current_contacts and not self.compute_sleeping_mask().any():
            return self.data
        with CONSTRAINT_CALLBACK, self.description.geoms.collision_functions:
            mujoco.mj_forward(self.model, self.update_kinematics())
        return self._scratch_data

    def compute_sleeping_mask(self) -> Bools:
        """Return, for each slot, whether it is active and asleep."""
        return np.asarray(
            self.slots["is_active"] & (np.append(self.sleep_states, -1)[self.slots["tree"]] >= 0)
        )

    def compute_movable_mask(self) -> Bools:
        """Return, for each slot, whether it is active and has DOFs."""
        return np.asarray(self.slots["is_active"] & (self.slots["tree"] >= 0))

    def get_slot_states(self, indices: Ints) -> Floats:
        """Return the (n, 13) states of some slots."""
        self.update_kinematics()
        states = np.empty((len(indices), BODY_STATE_SIZE))
        read_slot_states(*self._addresses, indices, states)
        return states

    def wake_trees(self, trees: Any) -> None:
        """Wake the trees at an index, a mask or a slice, and restart their sleep timers."""
        self.trees["rest_seconds"][trees] = 0
        dofs = np.atleast_1d(self.model.tree_dofadr[trees])[np.atleast_1d(self.sleep_states[trees]) >= 0]
        self.qvel[dofs[self.qvel[dofs] == 0]] = -0.0  # MuJoCo wakes a tree whose velocity is not bitwise 0

    def put_to_sleep(self, slot_mask: Bools) -> None:
        """Make slots at rest fall asleep before the next step moves them, unless they touch an awake body."""
        trees = self.slots["tree"][slot_mask & (self.slots["tree"] >= 0)]
        self.sleep_states[trees], self.trees["rest_seconds"][trees] = READY_TO_SLEEP, records.UNBOUNDED

    def project_link_twists(self, indices: Ints, twists: Floats) -> None:
        """Give the trees of some links the velocities that conserve the momentum of their (n, 6) `twists`."""
        model, data, momentum = self.model, self.update_kinematics(), np.zeros(self.model.nv)
        for slot, twist in zip(self.slots[indices], twists, strict=True):
            body = slot["mj_body"]
            rotation = data.xmat[body].reshape(3, 3)
            angular_momentum = rotation @ (slot["inertia"] * (twist[3:] @ rotation))
            linear_momentum = slot["mass"] * twist[:3]
            mujoco.mj_applyFT(model, data, linear_momentum, angular_momentum, data.xpos[body], body, momentum)
        drive_armature, model.dof_armature = model.dof_armature.copy(), self.base_armature
        mujoco.mj_tendon(model, data)
        mujoco.mj_makeM(model, data)
        mujoco.mj_factorM(model, data)
        mujoco.mj_solveM(model, data, momentum[None], momentum[None].copy())
        model.dof_armature = drive_armature
        is_projected = np.isin(model.dof_treeid, self.slots["tree"][indices])
        self.qvel[is_projected] = momentum[is_projected]
        self.invalidate()

    def set_slot_activity(self, indices: Ints, is_active: bool) -> None:
        """Make slots without joints take part in the simulation, or be frozen and touch nothing."""
        model, table = self.model, self.description.geoms
        self.slots["is_active"][indices] = is_active
        for body in self.slots["mj_body"][indices]:
            geoms = slice(model.body_geomadr[body], model.body_geomadr[body] + model.body_geomnum[body])
            rows = self._geom_rows[geoms]
            model.geom_contype[geoms] = table.contypes[rows] * is_active
            model.geom_conaffinity[geoms] = table.conaffinities[rows] * is_active
            model.geom_group[geoms] = table.groups[rows] if is_active else HIDDEN_GROUP
            model.body_contype[body], model.body_conaffinity[body] = (
                bits[body] * is_active for bits in self._body_filters
            )
            dofs = slice(model.body_dofadr[body], model.body_dofadr[body] + model.body_dofnum[body])
            model.dof_armature[dofs] = 0 if is_active else _FROZEN_ARMATURE
            if model.body_simple[body] and model.body_dofnum[body]:
                model.dof_M0[dofs] = [
                    *[model.body_mass[body]] * 3,
                    *model.body_inertia[body],
                ] + model.dof_armature[dofs]
            self.qvel[dofs] = self.data.qfrc_applied[dofs] = self.data.qacc_warmstart[
                dofs
            ] = self.data.xfrc_applied[body] = 0
        self.invalidate()

    def set_root_poses(self, indices: Ints, states: Floats) -> None:
        """Teleport kinematic slots, and slots with a free joint, to the poses of (n, 13) `states`."""
        slots = self.slots[indices]
        position, orientation = _compute_slot_poses(slots, states)
        is_mocap = slots["mocap"] >= 0
        self.data.mocap_pos[slots["mocap"][is_mocap]] = position[is_mocap]
        self.data.mocap_quat[slots["mocap"][is_mocap]] = orientation[is_mocap]
        self.qpos[slots["free_qpos"][~is_mocap, None] + np.arange(7)] = np.hstack([position, orientation])[
            ~is_mocap
        ]
        self.invalidate()

    def set_root_twists(self, indices: Ints, states: Floats, orientations: Floats) -> None:
        """Set the velocities of roots, whose slots have `orientations`, to those of (n, 13) `states`."""
        linear, angular = states[:, VELOCITY_SLICE], states[:, ANGULAR_VELOCITY_SLICE]
        local_angular, dofs = (
            rotate_vectors(invert_quaternions(orientations), angular),
            self.slots["free_dof"][indices],
        )
        is_free = dofs >= 0
        self.qvel[dofs[is_free, None] + np.arange(6)] = np.hstack([linear, local_angular])[is_free] + 0.0
        self.slots["previous_velocity"][indices] = linear
        for row in np.flatnonzero(~is_free):
            body, locked = self.slots["mj_body"][indices[row]], self.compiler.get_locked_axes(indices[row])
            rates = angular[row][~locked[3:]] if locked[3:].any() else local_angular[row]
            start = self.model.body_dofadr[body]
            self.qvel[start : start + self.model.body_dofnum[body]] = *linear[row][~locked[:3]], *rates
        self.invalidate()

    def stop_single_bodies(self, indices: Ints) -> None:
        """Zero the velocity of slots without joints, which have accelerated from rest for one step."""
        slots = self.slots[indices]
        dofs = slots["free_dof"][:, None] + np.arange(6)
        # Semi-implicit Euler has moved them half a substep too far.
        self.qpos[slots["free_qpos"][:, None] + np.arange(3)] -= (
            self.qvel[dofs[:, :3]] * self.description.timestep / 2
        )
        self.qvel[dofs] = self.slots["previous_velocity"][indices] = self.slots["previous_acceleration"][
            indices
        ] = 0
        self.invalidate()

    def update_drives(self, rows: Ints) -> None:
        """Apply the gains of some AXIS records."""
        axes, model = self.axes, self.model
        rows = rows[axes["inertia"][rows] > 0]
        derive_drive_gains(axes, rows, self.description.timestep)
        joints = axes[rows[axes["dof"][rows] >= 0]]
        dofs = joints["dof"]
        model.dof_frictionloss[dofs] = joints["has_drive_row"]
        replaced_armature = np.minimum(self._tension_armature[dofs], joints["drive_inertia"])
        drive_armature = joints["drive_inertia"] * ~joints["has_drive_row"]
        model.dof_armature[dofs] = self.base_armature[dofs] - replaced_armature + drive_armature

        # The solver's tolerance is relative to the inertia of an island, which armature may inflate.
        inertia, armature = (
            np.bincount(model.dof_treeid, values) for values in (model.dof_M0, model.dof_armature)
        )
        is_inflated = armature < _FROZEN_ARMATURE
        model.opt.tolerance = _SOLVER_TOLERANCE * (inertia / (inertia + armature))[is_inflated].min(initial=1)
        slots = np.flatnonzero(
            np.isin(self.slots["tree"], model.dof_treeid[dofs[joints["drive_inertia"] > 0]])
        )
        self.slots["sleep_speed"][slots] = np.minimum(
            self.slots["sleep_speed"][slots], _DRIVEN_SLEEP_SPEED_METERS_PER_SECOND
        )
        self.wake_trees(self.slots["tree"][slots])

    def set_joint_states(self, positions: Floats, velocities: Floats) -> None:
        """Set the state of every axis that is a DOF, from arrays over all the rows of `model.axes`."""
        rows = self.scalar_axes
        self.qpos[self.axes["qpos"][rows]], self.qvel[self.axes["dof"][rows]] = (
            positions[rows],
            velocities[rows] + 0.0,
        )
        for axes, mj_joint, frame, is_reversed in self.compiler.ball_joints:
            rotation = create_axis_angle_quaternion(
                normalize_vectors(positions[axes]), np.linalg.norm(positions[axes])
            )
            inverse = invert_quaternions(rotation)
            rates = -velocities[axes] if is_reversed else rotate_vectors(inverse, velocities[axes])
            in_frame = multiply_quaternions(frame, inverse if is_reversed else rotation)
            self.data.joint(mj_joint.id).qpos = multiply_quaternions(in_frame, invert_quaternions(frame))
            self.data.joint(mj_joint.id).qvel = rotate_vectors(frame, rates)
        self.invalidate()


def _compute_slot_poses(slots: Array, states: Floats) -> Pose:
    """Return the world poses of slots whose prims have the poses of (n, 13) `states`."""
    return (
        Pose(states[:, POSITION_SLICE], states[:, ORIENTATION_SLICE])
        @ get_prim_frames(slots).compute_inverse()
    )
