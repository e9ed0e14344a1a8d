"""The grasp_and_lift trial: a parallel-jaw gripper closes, lifts, holds, shakes and releases a prop."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats, group_indices_by_key
from simwright.geometry import Pose, create_axis_angle_quaternion, normalize_vectors
from simwright.model import tables as t
from simwright.model.editing import replace_columns
from simwright.model.model import Model
from simwright.model.tables import EARTH_GRAVITY_METERS_PER_SECOND_SQUARED
from simwright.trials.axis_controller import compute_smoothstep
from simwright.trials.context import Assembly, TrialAabb, TrialContext, run_for_each
from simwright.trials.duplicates import hash_rows, round_coordinates, select_distinct_assemblies
from simwright.trials.props import (
    append_prop_diagnosis,
    create_floor_below,
    create_isolated_scene,
    run_until_bodies_settle,
)
from simwright.trials.results import (
    NONE_OF_ONE_REQUIRED,
    FailureKind,
    TrialMetric,
    TrialResult,
    append_detail,
    create_failed_result,
    create_passed_result,
    create_skipped_result,
    format_prim_names,
    format_quantifier,
)
from simwright.trials.runner import POLL_INTERVAL_SECONDS, TrialFrames, TrialRunner
from simwright.trials.scene import (
    FIXTURE_ROOT_PATH,
    TrialScene,
    compute_look_rotation,
    create_fixture_table,
)

GRASP_LINE_PREFIX = "grasp_identifier"
MIN_LINE_LENGTH_METERS = 1e-6
MIN_RISE_METERS = 0.02
MAX_SINK_METERS = 0.1
MAX_SLIP_METERS = 0.05
MIN_FALL_METERS = 0.05
SETTLE_TIMEOUT_SECONDS = 3.0
HOLD_SECONDS = 1.0
FALL_TIMEOUT_SECONDS = 3.0
SHAKE_RADIUS_METERS = 0.01
SHAKE_FREQUENCY_HZ = 2.0
SHAKE_SECONDS = 1.5
GRIP_FORCE_TO_WEIGHT_RATIO = 5.0  # of each jaw
PAD_FRICTION = 5.0
_PRELOAD_METERS = 0.005  # how far past the surface a jaw's target is at the full grip force
# The time by which a critically damped jaw lags a moving target.
_JAW_LAG_SECONDS = 2 * np.sqrt(
    _PRELOAD_METERS / (GRIP_FORCE_TO_WEIGHT_RATIO * EARTH_GRAVITY_METERS_PER_SECOND_SQUARED)
)
_MIN_CLOSING_METERS_PER_SECOND = 0.04
_OPENING_SECONDS = 0.5
_SETTLE_TOLERANCE = 1e-3
_PALM_PATH = f"{FIXTURE_ROOT_PATH}/Palm"
_FLOOR_PATH = f"{FIXTURE_ROOT_PATH}/Floor"
_JAW_NAMES = ["LeftJaw", "RightJaw"]


class GraspLine(NamedTuple):
    """A line segment along which the jaws close, from its two endpoints."""

    path: str
    endpoints: Floats  # (2, 3) in the world


def run_grasp_and_lift(context: TrialContext) -> TrialResult:
    """Test that each prop can be lifted, held, shaken and released on at least one of its grasp lines."""
    lines = _find_grasp_lines(context)
    if not lines:
        return create_skipped_result(f"It has no grasp line: a BasisCurves prim named {GRASP_LINE_PREFIX}…")
    bodies = np.array([_find_grasped_body(context, line) for line in lines])
    line_labels = context.joint_graph.get_labels(bodies)
    line_indices_by_label = dict(group_indices_by_key(line_labels))
    local_endpoints = [
        context.model.get_body_poses(bodies[[index]]).compute_inverse().transform_points(line.endpoints)
        for index, line in enumerate(lines)
    ]
    line_hashes = hash_rows(round_coordinates(np.array(local_endpoints)), bodies - line_labels)
    labels = np.array([label for label in line_indices_by_label if label >= 0], int)
    keys = np.array([hash(line_hashes[line_indices_by_label[label]].tobytes()) for label in labels])
    distinct_labels = select_distinct_assemblies(context, labels, keys).tolist()
    if -1 in line_indices_by_label:  # the lines with no dynamic body
        distinct_labels.insert(0, -1)
    line_groups = [[lines[index] for index in line_indices_by_label[label]] for label in distinct_labels]
    return run_for_each(line_groups, lambda group: _try_grasp_lines(context, group), "props")


def _try_grasp_lines(context: TrialContext, lines: list[GraspLine]) -> TrialResult:
    """Return the first pass on any of the `lines` of one prop, or else the first failure."""
    failures: dict[str, TrialResult] = {}
    for line in lines:
        result = _try_grasp_line(context, line)
        if result.verdict == "pass":
            detail = f"These lines failed first: {format_prim_names(failures)}"
            return append_detail(result, detail if failures else "")
        if result.verdict == "fail":
            failures[line.path] = result
    detail = f"{format_quantifier(len(failures))} grasp lines fail" if len(failures) > 1 else ""
    return append_detail(next(iter(failures.values()), result), detail)


def _find_grasp_lines(context: TrialContext) -> list[GraspLine]:
    """Return the BasisCurves whose name, or whose parent's name, starts with `GRASP_LINE_PREFIX`."""
    store, lines = context.model.store, []
    for row in store.list_rows_by_path(store.is_type("BasisCurves")):
        path, matrix = store.path[row], store.world_transforms[row]
        if any(name.startswith(GRASP_LINE_PREFIX) for name in path.split("/")[-2:]):
            points = np.asarray(context.asset.source.get_authored_value(path, "points"))
            is_valid = points.dtype.kind == "f" and points.ndim == 2 and points[:2].shape == (2, 3)
            endpoints = (points[:2] if is_valid else np.zeros((2, 3))) @ matrix[:3, :3] + matrix[3, :3]
            lines.append(GraspLine(path, endpoints * context.model.scene.meters_per_unit))
    return lines


def _try_grasp_line(context: TrialContext, line: GraspLine) -> TrialResult:
    length = np.nan_to_num(np.linalg.norm(line.endpoints[1] - line.endpoints[0]), posinf=0)
    if length < MIN_LINE_LENGTH_METERS:
        template = "is {measured} long; a grasp line needs two points {threshold} or more apart"
        metric = TrialMetric(length, MIN_LINE_LENGTH_METERS, "m")
        return create_failed_result(line.path, template, metric, 0, FailureKind.INVALID_GRASP_LINE)
    body = _find_grasped_body(context, line)
    if body < 0:
        template = "has {measured} dynamic bodies to lift, and needs {threshold}"
        return create_failed_result(line.path, template, NONE_OF_ONE_REQUIRED, 0, FailureKind.NOT_FALLING)
    prop = context.get_assembly(body)
    if prop.is_anchored:
        return create_skipped_result("It is anchored to the world")
    result = _GraspAttempt(context, prop, body, line).run_sequence()
    return append_prop_diagnosis(
        context, prop.bodies, append_detail(result, f"The grasp line is {line.path}")
    )


def _find_grasped_body(context: TrialContext, line: GraspLine) -> int:
    """Return the body above `line`, or else the nearest dynamic body; -1 if that is not dynamic."""
    is_dynamic = context.joint_graph.body_labels >= 0
    body = context.model.find_owning_bodies([line.path])[0]
    if body >= 0 or not is_dynamic.any():
        return int(body) if body >= 0 and is_dynamic[body] else -1
    midpoint, collider_bodies = (
        line.endpoints.mean(axis=0) @ context.trial_basis,
        context.model.colliders.body,
    )
    distances = np.linalg.norm(np.clip(midpoint, *context.collider_aabbs) - midpoint, axis=1)
    distances[(context.joint_graph.get_labels(collider_bodies) < 0) | np.isnan(distances)] = np.inf
    return int(collider_bodies[distances.argmin()] if np.isfinite(distances).any() else is_dynamic.argmax())


class _GraspAttempt:
    """One grasp of `body` along `line`, after `prop` has settled on the floor."""

    def __init__(self, context: TrialContext, prop: Assembly, body: int, line: GraspLine) -> None:
        self.context, self.bodies = context, np.array([body])
        self.scene_row = int(np.searchsorted(prop.bodies, body))
        self.path, self.up = context.model.bodies.path[body], context.model.scene.up
        self.body_size = context.compute_aabb(self.bodies).size
        aabb = context.compute_collider_aabb(prop.bodies)
        scene, endpoints = self._settle_prop(prop, line, aabb)
        line_vector = endpoints[1] - endpoints[0]
        self.stroke = float(np.linalg.norm(line_vector) / 2)  # of each jaw
        palm_orientation = compute_look_rotation(normalize_vectors(line_vector), self.up)
        self.palm_pose = Pose(endpoints.mean(axis=0), palm_orientation)
        pad_size, mass = _compute_pad_size(self.body_size), float(scene.masses.mass.sum())
        gripper = _create_gripper(self.palm_pose, self.stroke, pad_size, mass)
        floor = create_floor_below(context, aabb, aabb.min_corner[2], kinematic=True)
        # A jaw that arrives first pushes the prop along the floor, where friction could wedge it.
        floor = replace_columns(
            floor, "materials", static_friction=0, dynamic_friction=0, friction_combine="min"
        )
        self.runner = TrialRunner(context, scene.add_fixture(gripper.append_model(floor)))
        self.jaw_axes = [len(scene.model.axes), len(scene.model.axes) + 1]
        self.grip_target = 0.0
        body_pose = scene.model.get_body_poses(np.array([self.scene_row]))
        self.local_grasp_point = body_pose.compute_inverse().transform_points(self.palm_pose.position)[0]

    def _settle_prop(self, prop: Assembly, line: GraspLine, aabb: TrialAabb) -> tuple[TrialScene, Floats]:
        """Return the scene of the settled prop, and the line's endpoints on it, outside its colliders."""
        context, scene = self.context, create_isolated_scene(self.context, prop.bodies)
        runner = TrialRunner(
            context, scene.add_fixture(create_floor_below(context, aabb, aabb.min_corner[2]))
        )
        initial_pose = context.initial_model.get_body_poses(self.bodies)
        authored_to_initial = initial_pose @ context.model.get_body_poses(self.bodies).compute_inverse()
        endpoints = _extend_line(runner, authored_to_initial.transform_points(line.endpoints), aabb.diagonal)
        local_endpoints = initial_pose.compute_inverse().transform_points(endpoints)
        if not context.has_solid_collider(prop.bodies):
            return scene, initial_pose.transform_points(local_endpoints)
        rows = np.arange(len(prop.bodies))
        frames = run_until_bodies_settle(
            runner, rows, SETTLE_TIMEOUT_SECONDS, aabb.diagonal, _SETTLE_TOLERANCE
        )
        position, orientation = frames.position[-1, rows], frames.orientation[-1, rows]
        scene = scene.replace_columns("bodies", position=position, orientation=orientation)
        endpoints = Pose(position[self.scene_row], orientation[self.scene_row]).transform_points(
            local_endpoints
        )
        return scene.replace_columns("axes", position=np.nan), endpoints

    def run_sequence(self) -> TrialResult:
        """Close, lift, hold, shake, hold and release. Return the first failure, or a pass."""
        has_contact = self._close_jaws()
        start = self.palm_pose.position
        top = start + self.up * np.clip(2 * self.body_size.max(), 0.3, 0.5)
        start_height = self._compute_heights(self.runner.run_for_duration(0.05))[-1]
        frames = self._move_palm(1.0, lambda progress: start + (top - start) * compute_smoothstep(progress))
        rise = TrialMetric(self._compute_heights(frames)[-1] - start_height, MIN_RISE_METERS, "m")
        if rise.measured < MIN_RISE_METERS:
            result = self._create_failure("rose {measured} with the gripper; it must rise {threshold}", rise)
            return append_detail(result, "" if has_contact else "The jaws closed on nothing")
        failure = self._hold_prop() or self._shake_prop(top) or self._hold_prop() or self._release_prop()
        template = "was lifted {measured}, of {threshold} needed, held, shaken and dropped"
        return failure or create_passed_result(self.path, template, rise)

    def _close_jaws(self) -> bool:
        """Close the jaws to the full grip force, and return whether anything is between them."""
        speed = max(_MIN_CLOSING_METERS_PER_SECOND, 2 * self.stroke)
        stall_error = 2 * _PRELOAD_METERS + 1.5 * speed * _JAW_LAG_SECONDS  # the tracking error when blocked
        for target in np.arange(0, self.stroke + stall_error, speed / self.context.step_rate):
            self._set_jaw_targets(target)
            self.runner.step()
            if target - self._get_mean_jaw_position() >= stall_error:
                break
        self.runner.run_for_duration(0.1)
        self.grip_target = self._get_mean_jaw_position() + _PRELOAD_METERS
        self._set_jaw_targets(self.grip_target)
        self.runner.run_for_duration(0.2)
        return self._get_mean_jaw_position() < self.stroke

    def _get_mean_jaw_position(self) -> float:
        return sum(self.runner.get_axis_state(axis)[0] for axis in self.jaw_axes) / 2

    def _set_jaw_targets(self, position: float) -> None:
        for axis in self.jaw_axes:
            self.runner.set_drive_target(axis, position=position)

    def _move_palm(self, seconds: float, get_position: Callable[[float], Floats]) -> TrialFrames:
        """Simulate `seconds`. `get_position` maps the progress, 0 to 1, to the palm's position."""
        move_kinematic, orientation = self.runner.simulation.move_kinematic, self.palm_pose.orientation
        return self.runner.run_for_duration(
            seconds, lambda progress: move_kinematic(_PALM_PATH, get_position(progress), orientation)
        )

    def _compute_heights(self, frames: TrialFrames) -> Floats:
        return self.context.compute_aabb(self.bodies, frames.get_poses([self.scene_row])).center[:, 2]

    def _hold_prop(self) -> TrialResult | None:
        """Hold the gripper still for `HOLD_SECONDS`, or until the body settles. Return any failure."""
        rows, size = np.array([self.scene_row]), float(np.linalg.norm(self.body_size))
        frames = run_until_bodies_settle(self.runner, rows, HOLD_SECONDS, size, _SETTLE_TOLERANCE)
        heights = self._compute_heights(frames)
        sink = TrialMetric(heights[0] - heights.min(), MAX_SINK_METERS, "m")
        return self._check_limit("sank {measured} while held still; the limit is {threshold}", sink)

    def _shake_prop(self, center: Floats) -> TrialResult | None:
        """Move the palm in horizontal circles about `center`. Return any failure."""

        def compute_position(progress: float) -> Floats:
            angle = 2 * np.pi * SHAKE_FREQUENCY_HZ * SHAKE_SECONDS * progress
            radius = SHAKE_RADIUS_METERS * compute_smoothstep(min(6 * progress, 6 - 6 * progress, 1))
            offset = radius * np.cos(angle), radius * np.sin(angle)
            return np.asarray(center + self.context.trial_basis[:, :2] @ offset)

        frames = self._move_palm(SHAKE_SECONDS, compute_position)
        palm_positions = frames.position[:, self.runner.model.bodies.index[_PALM_PATH]]
        offsets = frames.get_poses(self.scene_row).transform_points(self.local_grasp_point) - palm_positions
        slip = TrialMetric(np.linalg.norm(offsets - offsets[0], axis=1).max(), MAX_SLIP_METERS, "m")
        return self._check_limit("slipped {measured} in the shake; the limit is {threshold}", slip)

    def _release_prop(self) -> TrialResult | None:
        """Open the jaws, and return a failure unless the body falls by its height.

        The floor is lowered to give a tall prop room to fall, and the gripper so that no handle hangs on it.
        """
        runner, simulation = self.runner, self.runner.simulation
        aabb = self.context.compute_aabb(
            self.bodies, runner.run_for_duration(0.05).get_poses([self.scene_row])
        )
        start_height, min_fall = aabb.center[-1, 2], max(MIN_FALL_METERS, aabb.size[-1, 2])
        end_time = runner.time + _OPENING_SECONDS + FALL_TIMEOUT_SECONDS
        clearance = 2 * (min_fall + self.stroke + np.linalg.norm(self.body_size)) * self.up
        simulation.set_pose(_FLOOR_PATH, simulation.pose(_FLOOR_PATH).position - clearance)
        frames = runner.run_for_duration(
            _OPENING_SECONDS,
            lambda progress: self._set_jaw_targets(self.grip_target * (1 - compute_smoothstep(progress))),
        )
        simulation.set_pose(_PALM_PATH, simulation.pose(_PALM_PATH).position - clearance)
        while (
            fall := start_height - self._compute_heights(frames).min()
        ) < min_fall and runner.time < end_time:
            frames = runner.run_for_duration(POLL_INTERVAL_SECONDS)
        if fall >= min_fall:
            return None
        template = "fell {measured} when released; it must fall {threshold}"
        return self._create_failure(template, TrialMetric(fall, min_fall, "m"), FailureKind.NOT_FALLING)

    def _check_limit(self, template: str, metric: TrialMetric) -> TrialResult | None:
        """Return a failure if `metric` has reached its threshold."""
        return self._create_failure(template, metric) if metric.measured >= metric.threshold else None

    def _create_failure(
        self, template: str, metric: TrialMetric, kind: FailureKind = FailureKind.GRASP_SLIP
    ) -> TrialResult:
        result = create_failed_result(self.path, template, metric, self.runner.time, kind)
        return self.runner.attach_replay(result)


def _extend_line(runner: TrialRunner, endpoints: Floats, prop_size: float) -> Floats:
    """Move each of `endpoints` outwards, by at most `prop_size` metres, until it is outside the prop.

    This relies on the engine protocol's rule that a ray from inside a collider hits it at distance 0.
    """
    endpoints, direction = endpoints.copy(), normalize_vectors(endpoints[1] - endpoints[0])
    for endpoint, outward in zip(endpoints, (-direction, direction), strict=True):
        for _ in range(25):
            hit = runner.simulation.raycast(endpoint, outward, max_distance=prop_size / 1000)
            if not hit or hit.collider.startswith(FIXTURE_ROOT_PATH):
                break
            endpoint += outward * prop_size / 25
    return endpoints


def _compute_pad_size(body_size: Floats) -> float:
    """Return the edge length, in metres, of the pads for a body whose AABB has `body_size`."""
    is_slender = body_size.max() > 5 * body_size.min()
    return float(max(0.3 * body_size.min() if is_slender else 0.1 * np.cbrt(body_size.prod()), 0.005))


def _create_gripper(palm_pose: Pose, stroke: float, pad_size: float, mass: float) -> Model:
    """Create a kinematic palm, and two cubic jaws on prismatic joints whose faces start `stroke` from it."""
    offsets = np.array([[0, 0, 0], [-1, 0, 0], [1, 0, 0]]) * (stroke + pad_size / 2)
    inward_rotations = create_axis_angle_quaternion((0, 0, 1), np.array([0, np.pi]))
    stiffness = GRIP_FORCE_TO_WEIGHT_RATIO * mass * EARTH_GRAVITY_METERS_PER_SECOND_SQUARED / _PRELOAD_METERS
    motions = ["kinematic", "dynamic", "dynamic"]
    poses = {"position": palm_pose.transform_points(offsets), "orientation": palm_pose.orientation}
    frames = {"position0": offsets[1:], "orientation0": inward_rotations, "orientation1": inward_rotations}
    joint_names = [f"{name}Slide" for name in _JAW_NAMES]
    drive = {"driven": True, "stiffness": stiffness, "damping": 2 * np.sqrt(stiffness * mass)}
    friction = {"static_friction": PAD_FRICTION, "dynamic_friction": PAD_FRICTION}
    return Model(
        bodies=create_fixture_table(
            t.Bodies, ["Palm", *_JAW_NAMES], motion=motions, gravity=False, authored_mass=0, **poses
        ),
        authored_masses=create_fixture_table(t.AuthoredMasses, ["JawMass"], mass=mass),
        colliders=create_fixture_table(t.Colliders, _JAW_NAMES, body=[1, 2], size=pad_size / 2),
        materials=create_fixture_table(t.Materials, ["Pad"], friction_combine="average", **friction),
        joints=create_fixture_table(t.Joints, joint_names, type="prismatic", body0=0, body1=[1, 2], **frames),
        axes=create_fixture_table(t.Axes, joint_names, joint=[0, 1], axis=t.TRANS_X, **drive),
    )
