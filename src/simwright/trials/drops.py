"""The trials that drop a prop on a floor or a ramp: ground_drop, ground_stability and slope_drop."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from simwright.arrays import Bools, Floats
from simwright.formatting import format_quantity
from simwright.geometry import create_axis_angle_quaternion, multiply_quaternions
from simwright.model import tables as t
from simwright.model.model import Model
from simwright.trials.context import Assembly, TrialAabb, TrialContext
from simwright.trials.duplicates import select_distinct_assemblies
from simwright.trials.props import (
    append_prop_diagnosis,
    create_floor_below,
    create_isolated_scene,
    create_no_prop_result,
)
from simwright.trials.results import (
    FailureKind,
    TrialMetric,
    TrialResult,
    append_detail,
    create_failed_result,
    create_passed_result,
)
from simwright.trials.runner import FRAME_RATE_HZ, POLL_INTERVAL_SECONDS, TrialRunner
from simwright.trials.scene import create_fixture_table, create_floor

TIMEOUT_SECONDS = 10.0
FLOOR_MARGIN_METERS = 0.1  # a prop has landed this far above the floor, and has penetrated this far below
REST_TOLERANCE_METERS = 0.02
REST_WINDOW_SECONDS = 2.0
REST_TIMEOUT_SECONDS = 8.0  # from the landing
RAMP_CONTACT_DISTANCE_METERS = 0.02
MIN_RAMP_TRAVEL_METERS = 0.01
MAX_RAMP_PENETRATION_METERS = 0.02
MAX_RAMP_CLEARANCE_METERS = 0.05
MAX_AIRBORNE_SECONDS = 0.1
RAMP_OBSERVATION_SECONDS = 3.0  # from when the prop starts downhill
_MIN_REPORTED_RADIANS_PER_SECOND = np.radians(1)


def run_ground_drop(context: TrialContext) -> TrialResult:
    """Test that each prop, dropped from twice its height, lands and does not penetrate the floor."""
    return _run_for_distinct_props(context, lambda prop: _get_drop_results(context, prop)[0])


def run_ground_stability(context: TrialContext) -> TrialResult:
    """Test that, after the same drop, each prop comes to rest on the floor."""
    return _run_for_distinct_props(context, lambda prop: _get_drop_results(context, prop)[1])


def run_slope_drop(context: TrialContext) -> TrialResult:
    """Test that each prop, dropped on a 45° ramp, moves downhill without penetrating it or leaving it."""
    return _run_for_distinct_props(context, lambda prop: _drop_on_ramp(context, prop))


def _run_for_distinct_props(
    context: TrialContext, run_trial: Callable[[Assembly], TrialResult]
) -> TrialResult:
    labels = context.joint_graph.unanchored_labels
    if not len(labels):
        return create_no_prop_result(context)
    return context.run_for_each_prop(select_distinct_assemblies(context, labels), run_trial)


class _DropTracker:
    """Simulates a prop on `fixture`, and records its AABB relative to `origin` in the trial frame."""

    def __init__(self, context: TrialContext, prop: Assembly, fixture: Model, origin: Floats) -> None:
        self.context, self.bodies, self.origin = context, prop.bodies, origin
        self.path = context.model.bodies.path[prop.base_body]  # the body that a result names
        scene = create_isolated_scene(context, prop.bodies, allow_sleep=True)
        self.runner = TrialRunner(context, scene.add_fixture(fixture))
        self.times, self.aabb_min, self.aabb_max = np.zeros(0), np.zeros((0, 3)), np.zeros((0, 3))
        self.time, self.frame_rate = 0.0, min(FRAME_RATE_HZ, context.step_rate)
        self.poll_frame_count = math.ceil(POLL_INTERVAL_SECONDS * self.frame_rate)
        self.rest_frame_count = round(REST_WINDOW_SECONDS * self.frame_rate)

    def advance_time(self) -> bool:
        """Record one poll interval, or return False at the timeout. A sleeping prop is not simulated."""
        if self.time >= TIMEOUT_SECONDS - 1e-9:
            return False
        if self.runner.simulation.is_asleep:
            times: Floats = self.time + np.arange(1, self.poll_frame_count + 1) / self.frame_rate
            aabb_min, aabb_max = (
                np.tile(bound[-1], (len(times), 1)) for bound in (self.aabb_min, self.aabb_max)
            )
        else:
            frames = self.runner.run_for_duration(POLL_INTERVAL_SECONDS)
            times, poses = frames.times, frames.get_poses(slice(len(self.bodies)))
            aabb_min, aabb_max = np.array(self.context.compute_aabb(self.bodies, poses)) - self.origin
        self.time, self.times = float(times[-1]), np.concatenate([self.times, times])
        self.aabb_min = np.vstack([self.aabb_min, aabb_min])
        self.aabb_max = np.vstack([self.aabb_max, aabb_max])
        return True

    def find_first_time(self, frame_mask: Bools) -> float:
        """Return the time of the first frame in `frame_mask`, or infinity."""
        return float(self.times[frame_mask.argmax()]) if frame_mask.any() else np.inf

    def create_failure(
        self, template: str, metric: TrialMetric, kind: FailureKind | None, time: float = TIMEOUT_SECONDS
    ) -> TrialResult:
        result = create_failed_result(self.path, template, metric, min(time, self.time), kind)
        return append_prop_diagnosis(self.context, self.bodies, self.runner.attach_replay(result))

    def find_most_displaced_body(self) -> str:
        """Return the body that moves most in one more second, such as a wheel of a stationary cart."""
        frames = self.runner.run_for_duration(1.0)
        displacements = [
            np.ptp(self.context.transform_support_points(body, frames.get_poses([row])), axis=0).max()
            for row, body in enumerate(self.bodies[:, None])
        ]
        return str(self.runner.model.bodies.path[np.argmax(displacements)])

    def check_floor_penetration(self) -> TrialResult | None:
        """Return a failure if the AABB has been more than `FLOOR_MARGIN_METERS` below the floor."""
        is_below = self.aabb_min[:, 2] < -FLOOR_MARGIN_METERS
        if not is_below.any():
            return None
        depth = TrialMetric(-self.aabb_min[:, 2].min(), FLOOR_MARGIN_METERS, "m")
        template = "went {measured} below the floor; the limit is {threshold}"
        return self.create_failure(template, depth, FailureKind.PENETRATION, self.find_first_time(is_below))


def _get_drop_results(context: TrialContext, prop: Assembly) -> list[TrialResult]:
    """Return `_drop_on_floor`, cached. Only the first failure of each of the two trials has a replay."""
    cache = context.drop_results
    if prop.base_body not in cache:
        cache[prop.base_body] = [
            replace(result, replay=None) if any(prior[index].replay for prior in cache.values()) else result
            for index, result in enumerate(_drop_on_floor(context, prop))
        ]
    return cache[prop.base_body]


def _drop_on_floor(context: TrialContext, prop: Assembly) -> tuple[TrialResult, TrialResult]:
    """Drop `prop`, and return its results for ground_drop and ground_stability."""
    aabb, collider_aabb = context.compute_aabb(prop.bodies), context.compute_collider_aabb(prop.bodies)
    drop_height = max(2 * aabb.size[2], 2 * FLOOR_MARGIN_METERS)
    floor_height = min(aabb.min_corner[2] - drop_height, collider_aabb.min_corner[2] - FLOOR_MARGIN_METERS)
    floor = create_floor_below(context, aabb, floor_height)
    tracker = _DropTracker(context, prop, floor, np.array([0, 0, floor_height]))
    landing_time, min_motion = np.inf, np.inf
    while (
        min_motion > REST_TOLERANCE_METERS
        and tracker.time < landing_time + REST_TIMEOUT_SECONDS
        and tracker.advance_time()
    ):
        if failure := tracker.check_floor_penetration():
            return failure, failure
        landing_time = tracker.find_first_time(tracker.aabb_min[:, 2] <= FLOOR_MARGIN_METERS)
        min_motion = min(min_motion, _compute_min_window_motion(tracker, landing_time))
    min_height = tracker.aabb_min[:, 2].min()
    if landing_time == np.inf:
        template = "came no closer to the floor than {measured}; it must come within {threshold}"
        height = TrialMetric(min_height, FLOOR_MARGIN_METERS, "m")
        failure = tracker.create_failure(template, height, FailureKind.NOT_FALLING)
        return failure, failure
    depth = TrialMetric(max(-min_height, 0), FLOOR_MARGIN_METERS, "m")
    landing = create_passed_result(tracker.path, "landed and sank {measured}, of {threshold} allowed", depth)
    return landing, _evaluate_rest(tracker, min_motion)


def _evaluate_rest(tracker: _DropTracker, min_motion: float) -> TrialResult:
    """Return the result of ground_stability for a landed prop that moved `min_motion` m in a window."""
    motion = TrialMetric(min_motion, REST_TOLERANCE_METERS, "m")
    if not motion.is_exceeded:
        template = "came to rest: it moved {measured} in 2 s, of {threshold} allowed"
        return create_passed_result(tracker.path, template, motion)
    if min_motion == np.inf:
        height = TrialMetric(tracker.aabb_min[-tracker.rest_frame_count :, 2].max(), FLOOR_MARGIN_METERS, "m")
        template = "never stayed on the floor for 2 s: it rose {measured} above it; the limit is {threshold}"
        return tracker.create_failure(template, height, FailureKind.NOT_SETTLING)
    tracker.path = tracker.find_most_displaced_body()
    template = "never came to rest: it moved at least {measured} in every 2 s; the limit is {threshold}"
    result = tracker.create_failure(template, motion, FailureKind.NOT_SETTLING)
    angular_speed = float(np.linalg.norm(tracker.runner.simulation.velocity(tracker.path).angular))
    if angular_speed > _MIN_REPORTED_RADIANS_PER_SECOND:
        return append_detail(result, f"It was still rotating at {format_quantity(angular_speed, 'rad/s')}")
    return result


def _compute_min_window_motion(tracker: _DropTracker, landing_time: float) -> float:
    """Return the least motion of the AABB over the rest windows that end in the latest poll interval.

    Only windows spent on the floor count. With none, the result is infinity.
    """
    window_length = tracker.rest_frame_count + 1
    is_in_period = (tracker.times >= landing_time) & (tracker.times <= landing_time + REST_TIMEOUT_SECONDS)
    bounds = np.hstack([tracker.aabb_min, tracker.aabb_max])[is_in_period]
    bounds = bounds[-window_length - tracker.poll_frame_count :]
    if len(bounds) < window_length:
        return np.inf
    windows = np.lib.stride_tricks.sliding_window_view(bounds, window_length, axis=0)
    is_on_floor = windows[:, 2].max(axis=1) <= FLOOR_MARGIN_METERS
    return float(np.ptp(windows[is_on_floor], axis=2).max(axis=1).min(initial=np.inf))


def _drop_on_ramp(context: TrialContext, prop: Assembly) -> TrialResult:
    """Drop `prop` on a ramp that descends towards +X. Its foot is the origin, so its surface is x + z = 0."""
    visual_aabb, collider_aabb = context.compute_aabb(prop.bodies), context.compute_collider_aabb(prop.bodies)
    aabb = TrialAabb(
        np.minimum(visual_aabb.min_corner, collider_aabb.min_corner),
        np.maximum(visual_aabb.max_corner, collider_aabb.max_corner),
    )
    run = max(aabb.size[0] + 2 * aabb.diagonal, 0.5)  # the horizontal distance to the foot
    foot = np.array(
        [aabb.min_corner[0] + run, aabb.center[1], aabb.min_corner[2] - FLOOR_MARGIN_METERS - run]
    )
    half_width = max(2 * aabb.diagonal, run)
    tracker = _DropTracker(context, prop, _create_ramp(context, foot, run, half_width), foot)
    start_x, contact_time, travel_time = (visual_aabb.center - foot)[0], np.inf, np.inf
    while tracker.time < travel_time + RAMP_OBSERVATION_SECONDS and tracker.advance_time():
        (min_x, min_y, min_z), (max_x, max_y, max_z) = tracker.aabb_min.T, tracker.aabb_max.T
        clearance, top_clearance = (min_x + min_z) / np.sqrt(2), (max_x + max_z) / np.sqrt(2)
        travel = (min_x + max_x) / 2 - start_x
        contact_time = tracker.find_first_time(clearance <= RAMP_CONTACT_DISTANCE_METERS)
        is_after_contact = tracker.times >= contact_time
        travel_time = tracker.find_first_time((travel >= MIN_RAMP_TRAVEL_METERS) & is_after_contact)
        is_over_ramp = (max_x <= 0) & (min_y >= -half_width) & (max_y <= half_width)
        is_below = (top_clearance < -MAX_RAMP_PENETRATION_METERS) & is_over_ramp
        if is_below.any():
            template = "went {measured} beneath the ramp; the limit is {threshold}"
            depth = TrialMetric(-top_clearance[is_below].min(), MAX_RAMP_PENETRATION_METERS, "m")
            time = tracker.find_first_time(is_below)
            return tracker.create_failure(template, depth, FailureKind.PENETRATION, time)
        is_airborne = (clearance > MAX_RAMP_CLEARANCE_METERS) & is_after_contact & is_over_ramp
        frame_count = round(MAX_AIRBORNE_SECONDS * tracker.frame_rate) + 1
        airborne_counts = np.convolve(is_airborne, np.ones(frame_count))[: len(is_airborne)]
        if (time := tracker.find_first_time(airborne_counts >= frame_count)) < np.inf:
            template = "flew {measured} clear of the ramp for over 0.1 s; the limit is {threshold}"
            height = TrialMetric(clearance[is_airborne].max(), MAX_RAMP_CLEARANCE_METERS, "m")
            return tracker.create_failure(template, height, FailureKind.NOT_SETTLING, time)
        if failure := tracker.check_floor_penetration():
            return failure
    if contact_time == np.inf:
        template = "came no closer to the ramp than {measured}; it must come within {threshold}"
        height = TrialMetric(clearance.min(), RAMP_CONTACT_DISTANCE_METERS, "m")
        return tracker.create_failure(template, height, FailureKind.NOT_FALLING)
    distance = TrialMetric(travel.max(), MIN_RAMP_TRAVEL_METERS, "m")
    if travel_time == np.inf:
        template = "stuck on the ramp: it moved {measured} of the {threshold} needed"
        return tracker.create_failure(template, distance, None)
    template = "went {measured} downhill, of {threshold} needed, and stayed on the ramp"
    return create_passed_result(tracker.path, template, distance)


def _create_ramp(context: TrialContext, foot: Floats, run: float, half_width: float) -> Model:
    """Create a floor at `foot`, and a thick 45° box that extends from below it to above the prop."""
    half_length = run * np.sqrt(2) * 0.6
    half_thickness = half_length / 4
    downhill, normal = np.array([1, 0, -1]) / np.sqrt(2), np.array([1, 0, 1]) / np.sqrt(2)
    tilt = create_axis_angle_quaternion((0, 1, 0), np.pi / 4)
    center = foot - downhill * half_length * 0.95 - normal * half_thickness
    pose = context.to_world_pose(center, multiply_quaternions(context.z_up_rotation, tilt))
    half_extents = (half_length, half_width, half_thickness)
    ramp = create_fixture_table(t.Colliders, ["Ramp"], size=half_extents, **pose._asdict())
    return create_floor(context.to_world_pose(foot), 8 * run).append_model(Model(colliders=ramp))
