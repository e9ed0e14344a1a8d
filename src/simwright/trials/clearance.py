"""The joint_clearance trial: sweep each joint by forward kinematics, and test its two links for crossing."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from simwright.arrays import Bools, Floats, Ints, to_object_array
from simwright.cooking.clearance import Crossing, SweptPart, find_crossing
from simwright.diagnostics.notes import NoteCollection
from simwright.engines.protocol import BODY_STATE_SIZE, POSE_SLICE
from simwright.formatting import format_quantity
from simwright.geometry import Pose, rotate_vectors
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_aabb, compute_area_vectors, concatenate_meshes
from simwright.model.forward_kinematics import compute_authored_joint_positions, compute_body_poses
from simwright.model.tables import AXIS_NAMES, DISTANCE, ROT_X
from simwright.progress import track_progress
from simwright.simulation.trajectory import FrameBlock, Trajectory
from simwright.trials.axis_masks import compute_mimic_axis_mask
from simwright.trials.context import TrialContext
from simwright.trials.joint_fixture import group_axes_by_assembly, select_distinct_axes
from simwright.trials.mechanism import Mechanism
from simwright.trials.results import (
    FailureKind,
    TrialMetric,
    TrialResult,
    aggregate_results,
    create_skipped_result,
)

MAX_DEPTH_LARGER_DIAGONALS = 0.02  # of the larger part, so that a button may sink into a solid panel
MAX_DEPTH_SMALLER_DIAGONALS = 0.25  # of the smaller part; the lower of the two limits applies
MAX_REVOLUTE_BLOCKED_FRACTION = 0.01  # of a part's sample points
MAX_ROBOT_BLOCKED_FRACTION = 0.2  # likewise; the links of a folded elbow or knee overlap by design
SWEEP_SECONDS = 2.0  # of the replay, from the authored position to a limit
_STEP_COUNT = 24  # to each limit
_STATIC_REACH_DIAGONALS = 0.25  # static geometry this near a part that is jointed to the world is its parent


def run_joint_clearance(context: TrialContext) -> TrialResult:
    """Test that no joint moves its child through its parent anywhere in its range."""
    axes = select_distinct_axes(context, context.model.axes.axis != DISTANCE)
    results: list[TrialResult] = []
    groups = group_axes_by_assembly(context, axes) if axes else []
    has_failure = False
    for rows in track_progress(groups, "Mechanisms", len(groups)):
        sweeper = _JointSweeper(Mechanism(context, context.get_assembly(context.axis_labels[rows[0]])))
        for axis in np.flatnonzero(sweeper.swept_axis_mask).tolist():
            if result := sweeper.sweep_axis(axis, has_replay=not has_failure):
                results.append(result)
                has_failure |= result.verdict == "fail"
    if not results:
        return create_skipped_result("No joint with a range to sweep has geometry on both of its sides")
    return aggregate_results(results, "joints")


class _JointSweeper:
    """Sweeps the axes of one mechanism. Parts are in world coordinates, at the bodies' authored poses."""

    def __init__(self, mechanism: Mechanism) -> None:
        self.mechanism, self.context, self.model = mechanism, mechanism.context, mechanism.model
        self._authored_poses = self.context.model.get_body_poses(np.append(mechanism.body_rows, -1))
        authored_bodies = replace(
            self.model.bodies,
            position=self._authored_poses.position[:-1],
            orientation=self._authored_poses.orientation[:-1],
        )
        self.model = replace(self.model, bodies=authored_bodies)
        self._authored_positions = compute_authored_joint_positions(self.model)
        self._start_positions = np.clip(
            self._authored_positions, self.model.axes.lower, self.model.axes.upper
        )
        self._edges_by_child = {edge.child: edge for edge in mechanism.edges}
        self._edges_by_joint = {edge.joint: edge for edge in mechanism.edges}
        self._parts: dict[int, SweptPart | None] = {}

    @cached_property
    def swept_axis_mask(self) -> Bools:
        """The tree's axes that have limits, or that are revolute and that nothing else confines."""
        axes, joints = self.model.axes, self.model.joints
        is_continuous = (joints.type[axes.joint] == "revolute") & ~compute_mimic_axis_mask(self.model)
        is_continuous &= not (joints.articulation < 0).any()
        has_range = (axes.upper > axes.lower) & (np.isfinite(axes.upper - axes.lower) | is_continuous)
        return np.asarray(has_range & (joints.articulation[axes.joint] >= 0) & (axes.axis != DISTANCE))

    def sweep_axis(self, axis: int, *, has_replay: bool) -> TrialResult | None:
        """Return the result at the worse limit of `axis`, or None if one of its sides has no geometry."""
        edge = self._edges_by_joint[self.model.axes.joint[axis]]
        parent = self._find_parent_body(edge.parent)
        results = []
        for child in self._find_child_bodies(edge.child):
            part = self._get_part(child)
            if part and (other := self._get_part(parent) if parent >= 0 else self._build_static_part(part)):
                results += [
                    self._sweep_to_limit(axis, limit, (child, parent), (part, other), has_replay)
                    for limit in (self.model.axes.lower[axis], self.model.axes.upper[axis])
                ]
        return max(results, key=lambda item: (item.measured or 0) / (item.threshold or 1), default=None)

    def _sweep_to_limit(
        self,
        axis: int,
        limit: float,
        bodies: tuple[int, int],
        parts: tuple[SweptPart, SweptPart],
        has_replay: bool,
    ) -> TrialResult:
        axes, start = self.model.axes, self._start_positions[axis]
        if axes.angular[axis]:
            max_angle = 2 * np.pi if np.isfinite(limit) else np.pi
            limit = np.clip(limit, start - max_angle, start + max_angle)
        positions = np.tile(self._start_positions, (_STEP_COUNT + 2, 1))
        positions[1:, axis] = np.linspace(start, limit, _STEP_COUNT + 1)
        poses = compute_body_poses(self.model, positions)
        if np.array_equal(self._start_positions, self._authored_positions):
            # Joint frames that disagree move the child away from its authored pose at the start.
            poses.position[0], poses.orientation[0] = (
                self.model.bodies.position,
                self.model.bodies.orientation,
            )
        child_motion, parent_motion = (self._compute_motion(poses, body) for body in bodies)
        relative_poses = parent_motion.compute_inverse() @ child_motion
        crossing = find_crossing(*parts, relative_poses, self._compute_hinge(axis))
        smaller, larger = sorted(part.diagonal for part in parts)
        threshold = min(MAX_DEPTH_LARGER_DIAGONALS * larger, MAX_DEPTH_SMALLER_DIAGONALS * smaller)
        metric = TrialMetric(crossing.depth, threshold, "m")
        result = self._create_result(axis, bodies, positions[:, axis], crossing, metric)
        if has_replay and result.verdict == "fail":
            return replace(result, replay=self._create_replay(poses, positions))
        return result

    def _create_result(
        self, axis: int, bodies: tuple[int, int], positions: Floats, crossing: Crossing, metric: TrialMetric
    ) -> TrialResult:
        axes = self.model.axes
        path, unit = str(axes.path[axis]), "rad" if axes.angular[axis] else "m"
        is_multi_axis = np.count_nonzero(axes.joint == axes.joint[axis]) > 1
        label = f"{path} ({AXIS_NAMES[axes.axis[axis]]})" if is_multi_axis else path
        child, parent = (self.model.bodies.path[row] if row >= 0 else "static geometry" for row in bodies)
        depth, max_depth = format_quantity(metric.measured, "m"), format_quantity(metric.threshold, "m")
        message = f"{label} moves {child} {depth} into {parent} over its range, of {max_depth} allowed"
        result = TrialResult("pass", message, path=path, **metric._asdict())
        if not metric.is_exceeded:
            return result
        max_fraction = (
            MAX_ROBOT_BLOCKED_FRACTION if self.mechanism.is_robot else MAX_REVOLUTE_BLOCKED_FRACTION
        )
        if axes.angular[axis] and crossing.blocked_fraction <= max_fraction:
            message = (
                f"{label} overlaps {child} and {parent} by {crossing.blocked_fraction:.1%} of a surface "
                f"over its range, of {max_fraction:.0%} allowed"
            )
            return replace(
                result, message=message, measured=crossing.blocked_fraction, threshold=max_fraction, unit=""
            )
        first_position = np.interp(crossing.first_step, np.arange(len(positions)), positions)
        message = (
            f"{label} moves {child} through {parent}: at joint position "
            f"{format_quantity(positions[crossing.deepest_step], unit)} it is {depth} past the surface that "
            f"it met at {format_quantity(float(first_position), unit)}; the limit is {max_depth}. "
            "Check the joint's axis, anchor and limits"
        )
        time = SWEEP_SECONDS * crossing.deepest_step / (len(positions) - 1)
        return replace(result, verdict="fail", message=message, time=time, failure_kind=FailureKind.CLEARANCE)

    def _compute_motion(self, poses: Pose, body: int) -> Pose:
        """Return the world transforms that take `body`, or the world for -1, from its authored pose."""
        authored = Pose(*(column[body] for column in self._authored_poses))
        if body < 0:
            return Pose(*(np.tile(column, (len(poses.position), 1)) for column in authored))
        return Pose(poses.position[:, body], poses.orientation[:, body]) @ authored.compute_inverse()

    def _compute_hinge(self, axis: int) -> Floats | None:
        """Return a world point on an angular `axis` and its direction, or None for a linear one."""
        axes, frames = self.model.axes, self.model.compute_joint_frames()[0]
        if not axes.angular[axis]:
            return None
        joint, direction = axes.joint[axis], np.eye(3)[axes.axis[axis] - ROT_X]
        return np.array([frames.position[joint], rotate_vectors(frames.orientation[joint], direction)])

    def _find_parent_body(self, body: int) -> int:
        """Return `body` or its nearest ancestor whose link has geometry; -1 for the world."""
        while body >= 0 and not self._get_part(body):
            body = self._edges_by_child[body].parent if body in self._edges_by_child else -1
        return body

    def _find_child_bodies(self, body: int) -> list[int]:
        """Return `body` or, if its link has no geometry, its nearest descendants that have."""
        bodies, candidates = [], [body]
        for candidate in candidates:
            if self._get_part(candidate):
                bodies.append(candidate)
            else:
                candidates += [edge.child for edge in self.mechanism.edges if edge.parent == candidate]
        return bodies

    def _get_part(self, body: int) -> SweptPart | None:
        """Return the link of `body`: each of its bodies as it is drawn, or else as it collides."""
        link = int(self.mechanism.links[body])
        if link not in self._parts:
            rows = self.mechanism.body_rows[self.mechanism.links[:-1] == link]
            self._parts[link] = _create_part([mesh for row in rows for mesh in self._build_meshes(row)])
        return self._parts[link]

    def _build_meshes(self, model_body: int) -> list[Mesh]:
        context = self.context
        if len(visual_rows := context.get_visual_rows(model_body)):
            return [context.build_visual_mesh(visual_rows[[index]]) for index in range(len(visual_rows))]
        rows: Ints = context.get_solid_collider_rows(model_body)
        return context.build_collider_meshes(rows[context.model.colliders.shape[rows] != "plane"])

    @cached_property
    def _static_meshes(self) -> list[tuple[Mesh, Floats, Floats]]:
        return [(mesh, *compute_aabb(mesh.vertices)) for mesh in self._build_meshes(-1)]

    def _build_static_part(self, part: SweptPart) -> SweptPart | None:
        """Return the bodiless geometry near `part`, if the mechanism is anchored."""
        if not self.mechanism.assembly.is_anchored:
            return None
        reach = _STATIC_REACH_DIAGONALS * part.diagonal
        return _create_part(
            [
                mesh
                for mesh, aabb_min, aabb_max in self._static_meshes
                if (aabb_min <= part.aabb_max + reach).all() and (aabb_max >= part.aabb_min - reach).all()
            ]
        )

    def _create_replay(self, poses: Pose, positions: Floats) -> Trajectory:
        frame_count, body_count = poses.position.shape[:2]
        states = np.zeros((frame_count, body_count, BODY_STATE_SIZE))
        states[..., POSE_SLICE] = np.concatenate(poses, axis=-1)
        return Trajectory(
            times=np.linspace(0, SWEEP_SECONDS, frame_count),
            path=to_object_array(self.model.bodies.path),
            template=np.arange(body_count),
            born=np.zeros(body_count, int),
            removed=np.full(body_count, frame_count),
            axis_position=positions,
            axis_velocity=np.zeros_like(positions),
            events=[],
            notes=NoteCollection(),
            ground=None,
            engine=self.context.engine_name,
            model=self.model,
            shapes=self.context.asset.shapes,
            masses=self.mechanism.masses,
            source=self.context.asset.source,
            origin=np.zeros(3),
            blocks=[FrameBlock(0, np.arange(body_count), states)],
        )


def _create_part(meshes: list[Mesh]) -> SweptPart | None:
    """Return the union of `meshes`, or None if they have no area."""
    meshes = [mesh for mesh in meshes if compute_area_vectors(mesh).any()]
    return SweptPart(concatenate_meshes(meshes)) if meshes else None
