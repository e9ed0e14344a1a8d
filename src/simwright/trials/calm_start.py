"""The calm_start trial: no initial overlap or misaligned joint displaces a body in the first steps."""

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.formatting import format_quantity
from simwright.geometry import Pose, invert_quaternions, multiply_quaternions
from simwright.trials.context import TrialContext
from simwright.trials.results import (
    FailureKind,
    TrialMetric,
    TrialResult,
    append_detail,
    create_failed_result,
    create_passed_result,
    create_skipped_result,
    format_prim_names,
)
from simwright.trials.runner import TrialRunner

DURATION_SECONDS = 0.1
TOLERANCE_SIZE_FRACTION = 0.1  # of the diagonal of a body's AABB
MIN_TOLERANCE_METERS = 0.001
MAX_TOLERANCE_METERS = 0.01


def run_calm_start(context: TrialContext) -> TrialResult:
    """Test that, with gravity, drives and belts disabled, every body stays at its authored pose."""
    bodies = np.flatnonzero(context.model.bodies.motion == "dynamic")
    if not len(bodies):
        return create_skipped_result("It has no dynamic body")
    scene = context.full_scene.reset_with_gravity(0).disable_motion_sources()
    for table_name in ("axes", "tendons"):
        scene = scene.replace_columns(table_name, driven=False, stiffness=0, damping=0, spring_stiffness=0)
    runner = TrialRunner(context, scene)
    overlaps = [contact for contact in runner.simulation.contacts() if contact.depth > MIN_TOLERANCE_METERS]
    frames = runner.run_for_duration(DURATION_SECONDS)

    poses, expected_poses = frames.get_poses(bodies), _get_expected_poses(context, bodies)
    centers, sizes = context.asset.masses.center[bodies], _compute_body_sizes(context)[bodies]
    rotations = multiply_quaternions(poses.orientation, invert_quaternions(expected_poses.orientation))
    half_angle_sines = np.linalg.norm(rotations[..., 1:], axis=-1)
    translations = poses.transform_points(centers) - expected_poses.transform_points(centers)
    displacements = np.linalg.norm(translations, axis=-1) + half_angle_sines * sizes
    tolerances = np.clip(TOLERANCE_SIZE_FRACTION * sizes, MIN_TOLERANCE_METERS, MAX_TOLERANCE_METERS)
    tolerances = np.where(sizes > 0, tolerances, MAX_TOLERANCE_METERS)
    ratios = displacements.max(axis=0) / tolerances
    worst, *other_failures = np.argsort(-ratios, kind="stable")[: max((ratios > 1).sum(), 1)]

    paths = context.model.bodies.path
    path, metric = paths[bodies[worst]], TrialMetric(displacements[:, worst].max(), tolerances[worst], "m")
    if ratios[worst] <= 1:
        return create_passed_result(path, "moved most, by {measured} of {threshold} allowed", metric)
    template = "was thrown {measured} with no gravity, drive or belt acting; the limit is {threshold}"
    time = frames.times[(displacements[:, worst] > tolerances[worst]).argmax()]
    result = create_failed_result(path, template, metric, time, FailureKind.INITIAL_DISPLACEMENT)
    if other_failures:
        result = append_detail(result, f"Also thrown: {format_prim_names(paths[bodies[other_failures]])}")
    assembly_paths = set(paths[context.get_assembly(bodies[worst]).bodies])
    if overlaps := [contact for contact in overlaps if assembly_paths & {contact.path, contact.other}]:
        deepest = max(overlaps, key=lambda contact: contact.depth)
        names = ["/".join(path.split("/")[-2:]) for path in (deepest.collider, deepest.other_collider)]
        depth = format_quantity(deepest.depth, "m")
        result = append_detail(result, f"The colliders {' and '.join(names)} start {depth} into each other")
    return runner.attach_replay(result)


def _get_expected_poses(context: TrialContext, bodies: Ints) -> Pose:
    """Return the authored poses of `bodies`, or the initial ones in an articulation with joint states."""
    model = context.model
    has_joint_state = np.abs(np.nan_to_num(model.axes.position)) > 0
    articulations = model.joints.articulation[model.axes.joint[has_joint_state]]
    is_posed = np.isin(model.bodies.articulation[bodies], articulations[articulations >= 0])
    parts = zip(context.initial_model.get_body_poses(bodies), model.get_body_poses(bodies), strict=True)
    return Pose(*(np.where(is_posed[:, None], initial, authored) for initial, authored in parts))


def _compute_body_sizes(context: TrialContext) -> Floats:
    """Return for each body the diagonal of the AABB of its colliders, or 0 if it has none."""
    body_count, collider_bodies = len(context.model.bodies), context.model.colliders.body
    aabb_min, aabb_max = np.full((2, body_count + 1, 3), np.nan)  # the last row takes bodiless colliders
    np.fmin.at(aabb_min, collider_bodies, context.collider_aabbs.min_corner)
    np.fmax.at(aabb_max, collider_bodies, context.collider_aabbs.max_corner)
    return np.asarray(np.nan_to_num(np.linalg.norm(aabb_max - aabb_min, axis=1))[:body_count])
