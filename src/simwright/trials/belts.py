"""The belt_carries trial: a parcel on each conveyor reaches the authored surface velocity."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats
from simwright.cooking import sampling
from simwright.formatting import format_quantity
from simwright.geometry import Pose, normalize_vectors, rotate_vectors
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_area_vectors, concatenate_meshes
from simwright.trials.authored_belts import AuthoredBelt, find_belts
from simwright.trials.context import TrialContext
from simwright.trials.results import (
    NONE_OF_ONE_REQUIRED,
    FailureKind,
    TrialMetric,
    TrialResult,
    aggregate_results,
    create_failed_result,
    create_passed_result,
    create_skipped_result,
)
from simwright.trials.runner import POLL_INTERVAL_SECONDS, TrialFrames, TrialRunner
from simwright.trials.scene import TrialScene, compute_look_rotation, create_primitive_bodies

VELOCITY_TOLERANCE_FRACTION = 0.05
TIMEOUT_SECONDS = 5.0
STEADY_FRAME_COUNT = 3
_MAX_STEADY_METERS_PER_SECOND_SQUARED = 1.0  # a parcel that accelerates faster is still slipping
_PARCEL_METERS_PER_SECOND_SQUARED = 4.0  # roughly the acceleration that the default friction gives
_MIN_TOP_FACE_COSINE = np.cos(np.radians(60))
_MAX_PARCEL_HALF_WIDTH_METERS = 0.2
_SURFACE_SAMPLE_COUNT = 600
_START_CANDIDATE_COUNT = 32
_ADVECTION_STEP_COUNT = 16


class Parcel(NamedTuple):
    """A flat box whose X axis is along its belt."""

    position: Floats
    orientation: Floats
    half_extents: Floats
    is_on_roller: bool  # its belt is too short to balance it, so its rotation is locked


class _TopSurface(NamedTuple):
    """Points sampled on the upward faces of a belt."""

    points: Floats
    normals: Floats
    area: float

    @property
    def sample_spacing(self) -> float:
        """An upper estimate of the distance from a point of the surface to the nearest sample."""
        return float(1.5 * np.sqrt(self.area / _SURFACE_SAMPLE_COUNT))


class _FrameScore(NamedTuple):
    """How well a frame represents a parcel's transport. Scores compare lexicographically."""

    is_carried: bool = False  # steady, and at the authored velocity
    is_steady: bool = False  # on its belt, and not accelerating
    is_on_belt: bool = False
    speed: float = 0.0


def run_belt_transport(context: TrialContext) -> TrialResult:
    """Test that a parcel placed on each conveyor comes within 5% of the authored velocity."""
    belts = find_belts(context)
    if not belts:
        return create_skipped_result("It has no conveyor that is set to run")
    trackers = {
        index: _ParcelTracker(belt, surface, _create_parcel(context, belt, surface))
        for index, belt in enumerate(belts)
        if (surface := _sample_top_surface(context, belt))
    }
    runner = _simulate_parcels(context, list(trackers.values())) if trackers else None
    results = [
        trackers[index].create_result() if index in trackers else _create_no_surface_result(belt)
        for index, belt in enumerate(belts)
    ]
    result = aggregate_results(results, "conveyors")
    return runner.attach_replay(result) if runner else result


def _create_no_surface_result(belt: AuthoredBelt) -> TrialResult:
    if belt.ignored_spline_speed:
        template = "runs at {measured}, not the authored {threshold}, because the simulator ignores its curve"
        metric = TrialMetric(0, belt.ignored_spline_speed, "m/s")
        return create_failed_result(belt.path, template, metric, 0, FailureKind.BELT_VELOCITY)
    if len(belt.colliders):
        return create_skipped_result(f"{belt.path} has no surface that faces up, to set a parcel on")
    template = "has {measured} colliders to carry a parcel on, and needs {threshold}"
    return create_failed_result(
        belt.path, template, NONE_OF_ONE_REQUIRED, 0, FailureKind.BELT_WITHOUT_COLLIDER
    )


def _sample_top_surface(context: TrialContext, belt: AuthoredBelt) -> _TopSurface | None:
    if not (pieces := context.build_collider_meshes(belt.colliders)):
        return None
    mesh = concatenate_meshes(pieces)
    is_top_face = (
        normalize_vectors(compute_area_vectors(mesh)) @ context.model.scene.up >= _MIN_TOP_FACE_COSINE
    )
    if not is_top_face.any():
        return None
    mesh = Mesh(mesh.vertices, mesh.triangles[is_top_face])
    area_vectors = compute_area_vectors(mesh)
    faces, weights = sampling.sample_triangles_by_area(mesh, _SURFACE_SAMPLE_COUNT)
    points = sampling.interpolate_barycentric(mesh, faces, weights)
    area = float(np.linalg.norm(area_vectors, axis=1).sum())
    return _TopSurface(points, normalize_vectors(area_vectors[faces]), area)


def _create_parcel(context: TrialContext, belt: AuthoredBelt, surface: _TopSurface) -> Parcel:
    """Size a parcel for `belt`, and position it where it is carried longest."""
    points, up = surface.points, context.model.scene.up
    normal = normalize_vectors(surface.normals.sum(axis=0), up)
    velocities = belt.velocity_field(points, normal)
    mean_velocity, max_speed = velocities.mean(axis=0), np.linalg.norm(velocities, axis=1).max()
    forward = normalize_vectors(mean_velocity - normal * (mean_velocity @ normal), np.roll(up, 1))
    length, width = np.ptp(points @ forward), np.ptp(points @ np.cross(normal, forward))
    is_on_roller = bool(length < width / 2 and np.linalg.norm(mean_velocity) > max_speed / 2)
    if is_on_roller:
        half_width = min(0.2 * width, _MAX_PARCEL_HALF_WIDTH_METERS)
        half_length = max(half_width, max_speed**2 / _PARCEL_METERS_PER_SECOND_SQUARED)
        start, support_points = points.mean(axis=0), points
    else:
        half_length = half_width = min(
            0.2 * surface.area / np.hypot(length, width), _MAX_PARCEL_HALF_WIDTH_METERS
        )
        start = _find_upstream_point(context, belt, surface, half_width)
        is_nearby = np.linalg.norm(points - start, axis=1) <= 1.5 * half_width
        normal, support_points = (
            normalize_vectors(surface.normals[is_nearby].sum(axis=0), up),
            points[is_nearby],
        )
        velocity = belt.velocity_field(start[None], normal)[0]
        forward = normalize_vectors(velocity - normal * (velocity @ normal), forward)
    half_extents = np.array([half_length, half_width, half_width / 4])
    height = ((support_points - start) @ normal).max() + 1.05 * half_extents[2]
    return Parcel(start + height * normal, compute_look_rotation(forward, normal), half_extents, is_on_roller)


def _find_upstream_point(
    context: TrialContext, belt: AuthoredBelt, surface: _TopSurface, half_width: float
) -> Floats:
    """Return the sample, away from the edges, that takes longest to be advected off the belt."""
    points, up = surface.points, context.model.scene.up
    candidates = points[:: _SURFACE_SAMPLE_COUNT // _START_CANDIDATE_COUNT]
    neighbor_counts = (np.linalg.norm(candidates[:, None] - points, axis=2) <= 2 * half_width).sum(axis=1)
    candidates = candidates[neighbor_counts >= 0.8 * np.quantile(neighbor_counts, 0.75)]
    step_length = np.linalg.norm(np.ptp(points, axis=0)) / _ADVECTION_STEP_COUNT / 2
    positions, is_on_belt, step_counts = candidates, np.ones(len(candidates), bool), np.ones(len(candidates))
    for _ in range(_ADVECTION_STEP_COUNT):
        positions = positions + step_length * normalize_vectors(belt.velocity_field(positions, up))
        horizontal_offsets = (positions[:, None] - points) @ context.trial_basis[:, :2]
        is_on_belt &= np.linalg.norm(horizontal_offsets, axis=2).min(axis=1) <= surface.sample_spacing
        step_counts += is_on_belt
    speeds = np.linalg.norm(belt.velocity_field(candidates, up), axis=1)
    durations = step_counts * (speeds >= speeds.max() / 2) / (speeds + 1e-9)
    return np.asarray(candidates[np.argmax(durations)])


def _simulate_parcels(context: TrialContext, trackers: list[_ParcelTracker]) -> TrialRunner:
    """Simulate all parcels in one scene, where they do not collide with each other."""
    scene = _create_conveyor_scene(context, [tracker.belt for tracker in trackers])
    columns = zip(*(tracker.parcel for tracker in trackers), strict=True)
    position, orientation, half_extents, is_on_roller = map(np.array, columns)
    names = [f"Parcel{index}" for index in range(len(trackers))]
    locked = is_on_roller[:, None] & (np.arange(6) >= 3)
    parcels = create_primitive_bodies(names, "box", half_extents, Pose(position, orientation), locked=locked)
    runner = TrialRunner(context, scene.add_fixture(parcels))
    while runner.time < TIMEOUT_SECONDS and not all(tracker.score.is_carried for tracker in trackers):
        frames = runner.run_for_duration(POLL_INTERVAL_SECONDS)
        for body, tracker in enumerate(trackers, len(scene.model.bodies)):
            if not tracker.score.is_carried:
                tracker.score_frames(frames, body)
    return runner


def _create_conveyor_scene(context: TrialContext, belts: list[AuthoredBelt]) -> TrialScene:
    """Return `belts` in the static environment, with no other prop. An unanchored belt's base is fixed."""
    graph = context.joint_graph
    belt_bodies = context.model.colliders.body[np.concatenate([belt.colliders for belt in belts])]
    labels = np.setdiff1d(graph.get_labels(belt_bodies), [-1])
    scene, bodies = context.create_scene_with_environment(graph.list_bodies(labels))
    for label in labels[graph.unanchored_mask[labels]]:
        scene = scene.fix_base(int(np.searchsorted(bodies, context.get_assembly(label).base_body)))
    return scene.reset_with_gravity()


class _ParcelTracker:
    """Finds the frame of one parcel that decides the verdict: the one with the highest `_FrameScore`.

    Accelerating through the authored speed, or reaching it on the next belt, is not a pass.
    """

    def __init__(self, belt: AuthoredBelt, surface: _TopSurface, parcel: Parcel) -> None:
        self.belt, self.surface, self.parcel = belt, surface, parcel
        self.score, self.time = _FrameScore(), 0.0
        self.velocity, self.expected_velocity = np.zeros(3), np.zeros(3)

    def score_frames(self, frames: TrialFrames, body: int) -> None:
        """Update the best frame from `frames`, in which the parcel is the row `body`."""
        parcel, velocities = self.parcel, frames.velocity[:, body]
        local_bottom = (0, 0, -1.05 * parcel.half_extents[2])
        bottom_points = frames.get_poses(body).transform_points(local_bottom)
        distances = np.linalg.norm(bottom_points[:, None] - self.surface.points, axis=2).min(axis=1)
        overhang = parcel.half_extents[0] * (1 if parcel.is_on_roller else 0.5)
        on_belt_mask = distances <= self.surface.sample_spacing + overhang
        if parcel.is_on_roller:
            bottom_points[:] = Pose(parcel.position, parcel.orientation).transform_points(local_bottom)
        normal = rotate_vectors(parcel.orientation, (0, 0, 1))
        expected_velocities = _compute_expected_velocities(self.belt, bottom_points, normal)
        tolerances = VELOCITY_TOLERANCE_FRACTION * np.linalg.norm(expected_velocities, axis=1)
        matching_mask = np.linalg.norm(velocities - expected_velocities, axis=1) <= tolerances
        speeds = np.linalg.norm(velocities, axis=1)
        for frame in range(STEADY_FRAME_COUNT - 1, len(speeds)):
            window = slice(frame + 1 - STEADY_FRAME_COUNT, frame + 1)
            is_on_belt = bool(on_belt_mask[window].all())
            max_speed_change = _MAX_STEADY_METERS_PER_SECOND_SQUARED * np.ptp(frames.times[window])
            is_steady = is_on_belt and bool(np.ptp(speeds[window]) <= max_speed_change)
            is_carried = is_steady and bool(matching_mask[window].all())
            score = _FrameScore(is_carried, is_steady, is_on_belt, round(speeds[frame], 3))
            if score >= self.score:
                self.score, self.time = score, frames.times[frame]
                self.velocity, self.expected_velocity = velocities[frame], expected_velocities[frame]

    def create_result(self) -> TrialResult:
        expected_speed = float(np.linalg.norm(self.expected_velocity))
        direction = normalize_vectors(self.expected_velocity)
        metric = TrialMetric(float(self.velocity @ direction), expected_speed, "m/s")
        template = "carried a parcel at {measured}; its authored speed is {threshold}"
        if self.score.is_carried:
            return create_passed_result(self.belt.path, template, metric)
        lateral_speed = float(np.linalg.norm(self.velocity - metric.measured * direction))
        if lateral_speed > VELOCITY_TOLERANCE_FRACTION * expected_speed:
            template += f", and it went {format_quantity(lateral_speed, 'm/s')} in another direction"
        return create_failed_result(self.belt.path, template, metric, self.time, FailureKind.BELT_VELOCITY)


def _compute_expected_velocities(belt: AuthoredBelt, points: Floats, normal: Floats) -> Floats:
    """Return the authored velocities at `points`, rotated into the surface if they are mostly tangential."""
    velocities = belt.velocity_field(points, normal)
    speeds = np.linalg.norm(velocities, axis=1)
    tangential = velocities - np.outer(velocities @ normal, normal)
    is_tangential = np.linalg.norm(tangential, axis=1) > speeds / 2
    return np.where(is_tangential[:, None], normalize_vectors(tangential) * speeds[:, None], velocities)
