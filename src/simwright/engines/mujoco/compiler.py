"""Compiling a model, with its spawned copies and without its released joints, to an MjModel."""

from itertools import combinations
from typing import Any, NamedTuple

import mujoco
import numpy as np

from simwright.arrays import Array, Bools, Floats, Ints, group_indices_by_key
from simwright.engines.joint_measurement import JointMeasurer
from simwright.engines.masks import compute_breakable_mask
from simwright.engines.mujoco.cone_limits import SITE_DISTANCE_METERS
from simwright.engines.mujoco.geoms import GeomTable
from simwright.engines.mujoco.records import RECORDS_PER_TENDON, UNBOUNDED, USERDATA_SIZE
from simwright.engines.mujoco.rows import EQUALITY_ERROR_REDUCTION_FRACTION
from simwright.engines.mujoco.tables import get_prim_frames
from simwright.engines.topology import JointEdge, Topology
from simwright.geometry import IDENTITY_QUATERNION, Pose, to_rotation_matrix
from simwright.model.forward_kinematics import compute_rotation_order
from simwright.model.model import Model
from simwright.model.tables import DISTANCE, ROT_X

_JOINT_TYPES = mujoco.mjtJoint
# The callback has the real range.
_ALWAYS_ACTIVE_LIMIT = {"limited": True, "range": (0, 1), "margin": UNBOUNDED}
_WELD_DATA = [*[0.0] * 6, *IDENTITY_QUATERNION, 1.0]  # the anchor, the relative pose and the torque scale
_MAX_ITERATION_COUNT = 300  # conjugate gradients need them in a large pile
_RIGID_IMPEDANCE = (0.9999, 0.9999, 0.001, 0.5, 2)
_SPRING_IMPEDANCE = (0.01, 0.01, 0.001, 0.5, 2)  # near 0, so that a load deflects the constraint as a spring

_BASE_ARENA_BYTES, _ARENA_BYTES_PER_GEOM = 1 << 28, 1 << 18  # address space; only what is used gets pages


class SceneDescription(NamedTuple):
    """What stays the same when a scene is compiled again."""

    model: Model
    geoms: GeomTable
    measurer: JointMeasurer
    tree_model: Model  # of `create_tree_model`
    coupling_offsets: Floats  # with the initial positions of gears and racks folded in
    timestep: float


class BallJoint(NamedTuple):
    """A MuJoCo ball joint, for three rotations that have neither a limit nor a drive."""

    axes: list[int]
    mj_joint: Any
    frame_orientation: Floats  # of the joint's frame, in the child's slot
    is_reversed: bool


class SceneCompiler:
    """Builds an MjSpec. After `compile`, the `id` of each element that it keeps is valid.

    Args:
        description: The model and what is derived from it.
        topology: The joints that exist.
        slots: The SLOT records: first the rows of `model.bodies`, then copies.
        templates: Each slot's row of `model.bodies`.
        axes: The AXIS records.
        poses: The world pose of each slot's frame.
    """

    def __init__(
        self,
        description: SceneDescription,
        topology: Topology,
        slots: Array,
        templates: Ints,
        axes: Array,
        poses: Pose,
    ) -> None:
        self.description, self.model, self.slots, self.axes = description, description.model, slots, axes
        self.spec = mujoco.MjSpec()
        self.bodies: dict[int, Any] = {-1: self.spec.worldbody}  # by slot
        self.joint_bodies: dict[int, tuple[Any, int]] = {}  # by joint: the body that it carries, and its slot
        self.scalar_joints: dict[int, Any] = {}  # by axis
        self.ball_joints: list[BallJoint] = []
        self.tendons: dict[int, Any] = {}  # by AXIS record: a friction, a distance or a fixed tendon
        self.cone_sites: dict[
            int, tuple[Any, Any]
        ] = {}  # by the row of a ROT_Y axis: those of frames 0 and 1
        self.soft_couplings: list[tuple[Any, int]] = []  # each equality, and its row of `model.couplings`
        self.locked_roots: list[int] = []
        self._rotation_order = compute_rotation_order(description.tree_model)
        self._templates, self._name_count = templates.tolist(), 0
        self._has_gravity = (slots["gravity"].any(axis=1) | (not any(self.model.scene.gravity))).tolist()
        self._is_locked = (
            self.model.bodies.locked.any(axis=1) & (self.model.bodies.articulation < 0)
        ).tolist()
        self._axes_by_joint = {
            joint: rows.tolist() for joint, rows in group_indices_by_key(self.model.axes.joint)
        }
        # A point constraint closes a loop if that is exact, and else a weld to a duplicate of the child.
        is_point = self.model.joints.type == "spherical"
        is_point[self.model.axes.joint[(self._rotation_order > 0) | np.isfinite(self.model.axes.upper)]] = (
            False
        )
        is_point &= ~compute_breakable_mask(self.model)
        welded_edges = {edge for edge in topology.loop_edges if not is_point[edge.joint]}
        self.share_counts = 1 + np.bincount([edge.child for edge in welded_edges], minlength=len(slots))
        # The compiler rejects moments that break the triangle inequality. `CompiledScene` restores them.
        moments = slots["inertia"] / self.share_counts[:, None]
        self._valid_moments = np.maximum(moments, 0.501 * moments.max(axis=1, keepdims=True, initial=0))
        self.impossible_inertia_mask = 2 * moments.max(axis=1, initial=0) > moments.sum(axis=1) * (1 - 1e-12)
        self._valid_moments[~self.impossible_inertia_mask] = moments[~self.impossible_inertia_mask]
        prim_frames, measurer = get_prim_frames(slots), description.measurer
        self.joint_frames = (
            Pose(  # (2, joints), in the frames of their slots
                np.vstack([prim_frames.position, np.zeros(3)])[measurer.bodies],
                np.vstack([prim_frames.orientation, IDENTITY_QUATERNION])[measurer.bodies],
            )
            @ measurer.local_frames
        )
        self._frame_axes = to_rotation_matrix(self.joint_frames.orientation).swapaxes(-1, -2)
        own_frames, other_frames = self.joint_frames, Pose(*(part[::-1] for part in self.joint_frames))
        self._zero_poses = other_frames @ own_frames.compute_inverse()  # of each side's slot, in the other's

        self._configure_options()
        description.geoms.add_meshes(self.spec)
        description.geoms.add_geoms(self.spec.worldbody, -1)
        edges = topology.tree_edges + topology.loop_edges
        jointed_slots, children = (
            {edge.parent for edge in edges},
            {edge.child for edge in topology.tree_edges},
        )
        is_free = slots["is_dynamic"] & ~np.array(self._is_locked, bool)[templates]
        attached_bodies = description.measurer.bodies[:, topology.joints]
        is_free[attached_bodies[attached_bodies >= 0]] = False
        self.free_body_count = int(
            is_free.sum()
        )  # they are last, and `add_free_joints` gives them their joints
        positions, orientations = (part.tolist() for part in poses)
        for slot in np.flatnonzero(~is_free).tolist():
            if slot not in children:
                self._add_root(slot, positions[slot], orientations[slot], slot in jointed_slots)
        for edge in topology.tree_edges:
            self.bodies[edge.child] = self._add_link(edge)
            description.geoms.add_geoms(self.bodies[edge.child], edge.child)
        for edge in topology.loop_edges:
            self._close_loop(edge, edge in welded_edges)
        for slot in np.flatnonzero(is_free).tolist():
            self.bodies[slot] = self._add_dynamic_body(
                self.spec.worldbody, slot, positions[slot], orientations[slot]
            )
            description.geoms.add_geoms(self.bodies[slot], self._templates[slot])
        for row in topology.distance_axes:
            self._add_distance_axis(row)
        self._add_fixed_tendons()
        self._add_couplings()
        self._add_exclusions(topology.joints)

    def _configure_options(self) -> None:
        spec, option, scene = self.spec, self.spec.option, self.model.scene
        spec.compiler.degree, spec.compiler.inertiafromgeom = (
            False,
            mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE,
        )
        spec.nuserdata = USERDATA_SIZE
        spec.memory = _BASE_ARENA_BYTES + _ARENA_BYTES_PER_GEOM * (
            len(self.description.geoms.records) + len(self.slots)
        )
        option.timestep, option.gravity = self.description.timestep, scene.gravity
        option.cone, option.iterations = mujoco.mjtCone.mjCONE_ELLIPTIC, _MAX_ITERATION_COUNT
        # Euler uses the solver's accelerations. The others use its forces, which are huge until it converges.
        option.integrator = mujoco.mjtIntegrator.mjINT_EULER
        disable = mujoco.mjtDisableBit
        option.disableflags = (
            disable.mjDSBL_AUTORESET
            | disable.mjDSBL_FILTERPARENT
            | disable.mjDSBL_SENSOR
            | disable.mjDSBL_REFSAFE
        )
        option.sleep_tolerance = UNBOUNDED  # the callback decides

    def get_locked_axes(self, slot: int) -> Bools:
        """Return a slot's locked translations and rotations."""
        return np.asarray(self.model.bodies.locked[self._templates[slot]])

    def _get_name(self, element: Any) -> str:
        """Return an element's name, which it gets on first use: each name costs MuJoCo a search."""
        if not element.name:
            self._name_count += 1
            element.name = f"element{self._name_count}"
        return str(element.name)

    def _add_dynamic_body(self, parent: Any, slot: int, position: Any, orientation: Any) -> Any:
        return parent.add_body(
            pos=position,
            quat=orientation,
            mass=self.slots["mass"][slot] / self.share_counts[slot],
            inertia=self._valid_moments[slot],
            ipos=(0, 0, 0),
            explicitinertial=True,
            gravcomp=float(not self._has_gravity[slot]),
        )

    def _add_root(self, slot: int, position: Any, orientation: Any, has_joints: bool) -> None:
        bodies, template, world = self.model.bodies, self._templates[slot], self.spec.worldbody
        is_movable = self.slots["is_movable"][slot]
        if bodies.motion[template] == "dynamic":
            body = self._add_dynamic_body(world, slot, position, orientation)
            if self._is_locked[template]:
                self._add_unlocked_axes(body, bodies.locked[template], orientation)
                self.locked_roots.append(slot)
            else:
                body.add_joint(type=_JOINT_TYPES.mjJNT_FREE)
        elif is_movable and (
            has_joints or self.description.geoms.has_reports
        ):  # MuJoCo skips pairs without DOFs
            inertial = {"mass": 1, "inertia": (1, 1, 1), "ipos": (0, 0, 0), "explicitinertial": True}
            body = world.add_body(pos=position, quat=orientation, simple=False, **inertial)
            body.add_joint(type=_JOINT_TYPES.mjJNT_FREE)
        else:
            body = world.add_body(pos=position, quat=orientation, mocap=is_movable)
        self.bodies[slot] = body
        self.description.geoms.add_geoms(body, template)

    def _add_unlocked_axes(self, body: Any, locked: Bools, orientation: Any) -> None:
        """Give a root the translations and rotations, on the world's axes, that are not `locked`."""
        body.simple, world_axes = False, to_rotation_matrix(orientation)
        for axis in np.flatnonzero(~locked[:3]):
            body.add_joint(type=_JOINT_TYPES.mjJNT_SLIDE, axis=world_axes[axis])
        if not locked[3:].any():
            body.add_joint(type=_JOINT_TYPES.mjJNT_BALL)
            return
        for axis in np.flatnonzero(~locked[3:]):
            body.add_joint(type=_JOINT_TYPES.mjJNT_HINGE, axis=world_axes[axis])

    def _add_link(self, edge: JointEdge) -> Any:
        """Add the body that a joint carries, at its pose for joint positions of 0."""
        table, order = self.model.axes, self._rotation_order
        is_reversed = self.model.joints.body0[edge.joint] == edge.child
        index = int(not is_reversed), edge.joint
        body = self._add_dynamic_body(
            self.bodies[edge.parent], edge.child, *(part[index] for part in self._zero_poses)
        )
        body.simple = False  # a simple body's mass matrix ignores later changes of armature
        self.joint_bodies[edge.joint] = body, edge.child
        rows = self._axes_by_joint.get(edge.joint, [])
        rotations = sorted(
            (row for row in rows if ROT_X <= table.axis[row] < DISTANCE),
            key=lambda r: (order[r], table.axis[r]),
        )
        is_ball = len(rotations) == 3 and not order[rotations].any()
        serial_rows = [row for row in rows if table.axis[row] < ROT_X] + ([] if is_ball else rotations)
        anchor = self.joint_frames.position[index]
        directions = self._frame_axes[index] * (-1 if is_reversed else 1)
        for row in () if is_reversed else serial_rows:
            self._add_scalar_joint(body, row, anchor, directions[table.axis[row] % 3])
        if is_ball:
            ball = body.add_joint(type=_JOINT_TYPES.mjJNT_BALL, pos=anchor)
            self.ball_joints.append(
                BallJoint(rotations, ball, self.joint_frames.orientation[index], is_reversed)
            )
            if np.isfinite(table.upper[rotations]).any():
                self._add_cone_limit(
                    rotations[1], (self.bodies[edge.parent], body)[:: -1 if is_reversed else 1]
                )
        for row in serial_rows[::-1] if is_reversed else ():
            self._add_scalar_joint(body, row, anchor, directions[table.axis[row] % 3])
        return body

    def _close_loop(self, edge: JointEdge, is_welded: bool) -> None:
        if is_welded:
            first, second = self._get_name(self._add_link(edge)), self._get_name(self.bodies[edge.child])
            self._add_equality(
                mujoco.mjtEq.mjEQ_WELD, mujoco.mjtObj.mjOBJ_BODY, _WELD_DATA, name1=first, name2=second
            )
        else:
            first, second = self._add_anchor_sites(edge.joint)
            self._add_equality(
                mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtObj.mjOBJ_SITE, [], name1=first, name2=second
            )

    def _add_anchor_sites(self, joint: int) -> list[str]:
        """Add a site at each of a joint's frames, and return their names."""
        return [
            self._get_name(self.bodies[slot].add_site(pos=self.joint_frames.position[side, joint]))
            for side, slot in enumerate(self.description.measurer.bodies[:, joint].tolist())
        ]

    def _add_cone_limit(self, row: int, bodies: tuple[Any, ...]) -> None:
        joint = self.model.axes.joint[row]
        anchors, frame_axes = self.joint_frames.position[:, joint], self._frame_axes[:, joint]
        offsets = SITE_DISTANCE_METERS * frame_axes[0, 1], frame_axes[1, 0]
        first, second = (bodies[side].add_site(pos=anchors[side] + offsets[side]) for side in range(2))
        self.tendons[row], self.cone_sites[row] = (
            self.spec.add_tendon(**_ALWAYS_ACTIVE_LIMIT),
            (first, second),
        )
        for site in (first, second):
            self.tendons[row].wrap_site(self._get_name(site))

    def _add_scalar_joint(self, body: Any, row: int, anchor: Floats, direction: Floats) -> None:
        axis = self.axes[row]
        is_limited = min(-axis["lower"], axis["upper"], axis["max_velocity"]) < UNBOUNDED
        joint_type = (
            _JOINT_TYPES.mjJNT_HINGE if self.model.axes.axis[row] >= ROT_X else _JOINT_TYPES.mjJNT_SLIDE
        )
        self.scalar_joints[row] = joint = body.add_joint(
            type=joint_type,
            pos=anchor,
            axis=direction,
            armature=self.model.axes.armature[row],
            **(_ALWAYS_ACTIVE_LIMIT if is_limited else {}),
        )
        if axis["static_friction"] > 0:  # the joint's own friction-loss row is its drive
            self.tendons[row] = self.spec.add_tendon(frictionloss=1)
            self.tendons[row].wrap_joint(self._get_name(joint), 1)

    def _add_distance_axis(self, row: int) -> None:
        self.tendons[row] = tendon = self.spec.add_tendon(**_ALWAYS_ACTIVE_LIMIT)
        for site in self._add_anchor_sites(self.model.axes.joint[row]):
            tendon.wrap_site(site)

    def _add_fixed_tendons(self) -> None:
        """Add a MuJoCo tendon for each of a tendon's AXIS records that has an effect."""
        table = self.model.tendons
        for row in range(len(self.model.axes), len(self.axes)):
            index, part = divmod(row - len(self.model.axes), RECORDS_PER_TENDON)
            axis, armature = self.axes[row], table.armature[index] * (part == 0)
            is_limited = min(-axis["lower"], axis["upper"]) < UNBOUNDED
            has_row = max(axis["stiffness"], axis["damping"], axis["static_friction"]) > 0
            if (is_limited or has_row or armature) and self.scalar_joints.keys() >= set(table.axes[index]):
                self.tendons[row] = tendon = self.spec.add_tendon(
                    frictionloss=float(has_row),
                    armature=armature,
                    **(_ALWAYS_ACTIVE_LIMIT if is_limited else {}),
                )
                for joint_axis, coefficient in zip(table.axes[index], table.coefficients[index], strict=True):
                    tendon.wrap_joint(self._get_name(self.scalar_joints[joint_axis]), coefficient)

    def _add_equality(
        self,
        equality_type: Any,
        object_type: Any,
        data: list[float],
        spring: tuple[float, float] | None = None,
        **names: str,
    ) -> Any:
        """Add an equality that is rigid, or a `spring` of a natural frequency and a damping ratio."""
        rate = 1 / self.description.timestep
        stiffness, damping = (
            (spring[0] ** 2, 2 * spring[0] * spring[1])
            if spring
            else (EQUALITY_ERROR_REDUCTION_FRACTION * rate**2, rate)
        )
        return self.spec.add_equality(
            type=equality_type,
            objtype=object_type,
            data=[*data, *[0] * (mujoco.mjNEQDATA - len(data))],
            solref=(-stiffness, -min(damping, rate)),
            solimp=_SPRING_IMPEDANCE if spring else _RIGID_IMPEDANCE,
            **names,
        )

    def _add_couplings(self) -> None:
        table = self.model.couplings
        for row, (follower, leader) in enumerate(
            zip(table.follower.tolist(), table.leader.tolist(), strict=True)
        ):
            if follower in self.scalar_joints and leader in self.scalar_joints:
                frequency = table.natural_frequency[row]
                is_spring = 0 < frequency < 1 / self.description.timestep
                equality = self._add_equality(
                    mujoco.mjtEq.mjEQ_JOINT,
                    mujoco.mjtObj.mjOBJ_JOINT,
                    [-self.description.coupling_offsets[row], -table.gearing[row]],
                    (frequency, table.damping_ratio[row]) if is_spring else None,
                    name1=self._get_name(self.scalar_joints[follower]),
                    name2=self._get_name(self.scalar_joints[leader]),
                )
                if is_spring:
                    self.soft_couplings.append((equality, row))

    def _add_exclusions(self, joint_rows: list[int]) -> None:
        """Exclude the pairs of bodies that a joint or an articulation without self-collision filters."""
        model, joints = self.model, self.model.joints
        pairs = [(joints.body0[row], joints.body1[row]) for row in joint_rows if not joints.collision[row]]
        for articulation, links in group_indices_by_key(model.bodies.articulation):
            if articulation >= 0 and not model.articulations.self_collision[articulation]:
                pairs += combinations(links, 2)
        has_geoms = self.description.geoms.rows_by_body.keys() - {-1}
        for pair in sorted({tuple(sorted(map(int, pair))) for pair in pairs if has_geoms.issuperset(pair)}):
            first, second = (self._get_name(self.bodies[slot]) for slot in pair)
            self.spec.add_exclude(bodyname1=first, bodyname2=second)
