"""The stands trial: a prop that is placed in its authored orientation neither tips nor moves."""

from collections import defaultdict

import numpy as np

from simwright.arrays import Bools, Floats, Ints
from simwright.geometry import Pose, invert_quaternions, rotate_vectors
from simwright.graph import label_connected_components
from simwright.model.tables import EARTH_GRAVITY_METERS_PER_SECOND_SQUARED
from simwright.trials.axis_masks import compute_tendon_axis_mask
from simwright.trials.context import Assembly, TrialContext
from simwright.trials.duplicates import select_distinct_assemblies
from simwright.trials.mechanism import Mechanism
from simwright.trials.props import (
    append_prop_diagnosis,
    create_floor_below,
    create_isolated_scene,
    create_no_prop_result,
    run_until_bodies_settle,
)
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
from simwright.trials.scene import TrialScene

DURATION_SECONDS = 3.0
MAX_TILT_RADIANS = np.radians(5)
MAX_DISPLACEMENT_FRACTION = 0.1  # of the diagonal of the prop's AABB
MIN_DISPLACEMENT_TOLERANCE_METERS = 0.001
MAX_OFF_FOOT_WEIGHT_FRACTION = 0.05
_PERTURBATION_WIDTHS_PER_SECOND = 0.003  # a ball then rolls by under 1° in the trial
_PERTURBATION_DIRECTION = np.array([0.8, 0.6, 0.0])
_MIN_LEGGED_JOINT_COUNT = 4
_MIN_UPRIGHT_COSINE = np.cos(np.radians(1))
_MIN_SUPPORT_COSINE = 0.1  # a contact whose normal has a smaller vertical component supports nothing


def run_static_stability(context: TrialContext) -> TrialResult:
    """Test the supported props together where they are authored, and each other prop alone on a floor.

    An unsupported prop that is tilted is meant to tumble, and is left out.
    """
    graph = context.joint_graph
    if not len(graph.unanchored_labels):
        return create_no_prop_result(context)
    supported_labels = _find_supported_props(context)
    airborne_labels = _select_upright_props(context, np.setdiff1d(graph.unanchored_labels, supported_labels))
    if not len(supported_labels) and not len(airborne_labels):
        return create_skipped_result("Its props are tilted in mid-air, so they are meant to tumble")

    def run_on_floor(prop: Assembly) -> TrialResult:
        return _simulate_props(context, [prop], _create_floor_scene(context, prop.bodies))[0]

    props = [context.get_assembly(label) for label in supported_labels]
    results = (
        _simulate_props(context, props, _create_support_scene(context, supported_labels)) if props else []
    )
    return context.run_for_each_prop(airborne_labels, run_on_floor, results)


def _has_environment(context: TrialContext) -> bool:
    return bool((context.solid_collider_labels < 0).any())


def _create_floor_scene(context: TrialContext, bodies: Ints) -> TrialScene:
    aabb = context.compute_collider_aabb(bodies)
    floor = create_floor_below(context, aabb, aabb.min_corner[2])
    return create_isolated_scene(context, bodies).add_fixture(floor)


def _create_support_scene(context: TrialContext, labels: Ints) -> TrialScene:
    """Return the assemblies `labels` in the asset's static environment or, if it has none, on a floor."""
    bodies = context.joint_graph.list_bodies(labels)
    if not _has_environment(context):
        return _create_floor_scene(context, bodies)
    return context.create_scene_with_environment(bodies)[0].reset_with_gravity()


def _find_supported_props(context: TrialContext) -> Ints:
    """Return the labels of the props that a chain of supporting contacts connects to the environment."""
    graph, body_by_path = context.joint_graph, context.model.bodies.index
    labels, has_environment = graph.unanchored_labels, _has_environment(context)
    if len(labels) == 1 and not has_environment:
        return labels
    body_pairs = [
        (body_by_path.get(contact.path, -1), body_by_path.get(contact.other, -1))
        for contact in TrialRunner(context, _create_support_scene(context, labels)).simulation.contacts()
        if abs(contact.normal @ context.model.scene.up) > _MIN_SUPPORT_COSINE
    ]
    if not has_environment:  # the lowest prop is on the floor, even if it has no collider
        heights = [context.compute_collider_aabb(graph.list_bodies(label)).min_corner[2] for label in labels]
        body_pairs.append((labels[np.argmin(heights)], -1))
    nodes = graph.get_labels(np.array(body_pairs, int).ravel()) + 1  # node 0 is the environment
    components = label_connected_components(len(body_by_path) + 1, nodes[::2], nodes[1::2])
    is_supported: Bools = components[labels + 1] == 0
    return labels[is_supported]


def _select_upright_props(context: TrialContext, labels: Ints) -> Ints:
    """Return those of `labels` in which a body has a vertical local axis, without duplicates."""
    local_up = rotate_vectors(invert_quaternions(context.model.bodies.orientation), context.model.scene.up)
    is_upright = np.abs(local_up).max(axis=1) >= _MIN_UPRIGHT_COSINE
    upright_labels = np.intersect1d(labels, context.joint_graph.body_labels[is_upright])
    return select_distinct_assemblies(context, upright_labels)


def _simulate_props(context: TrialContext, props: list[Assembly], scene: TrialScene) -> list[TrialResult]:
    """Simulate `scene` with no input, and return the result of each of `props`."""
    scene = _perturb_props(context, props, scene.disable_motion_sources())
    runner, paths = TrialRunner(context, scene), context.model.bodies.path
    tracked_bodies = [_select_tracked_bodies(context, prop) for prop in props]
    scene_rows = [
        np.array([scene.model.bodies.index[path] for path in paths[rows]]) for rows in tracked_bodies
    ]
    min_size = min(context.compute_aabb(prop.bodies).diagonal for prop in props)
    frames = run_until_bodies_settle(runner, np.concatenate(scene_rows), DURATION_SECONDS, min_size)
    results = []
    for prop, bodies, rows in zip(props, tracked_bodies, scene_rows, strict=True):
        result = _evaluate_stability(context, prop, bodies, frames.times, frames.get_poses(rows))
        if len(prop.joints) >= _MIN_LEGGED_JOINT_COUNT:
            result = _check_feet(Mechanism(context, prop), runner, result)
        results.append(append_prop_diagnosis(context, prop.bodies, result))
    first_failure = next((result for result in results if result.verdict == "fail"), None)
    return [runner.attach_replay(result) if result is first_failure else result for result in results]


def _perturb_props(context: TrialContext, props: list[Assembly], scene: TrialScene) -> TrialScene:
    """Give each of `props` a slight horizontal velocity, so that no engine's symmetry keeps one balanced."""
    speeds, row_by_path = np.zeros(len(scene.model.bodies)), scene.model.bodies.index
    for prop in props:
        rows = [row_by_path[path] for path in context.model.bodies.path[prop.bodies]]
        speeds[rows] = _PERTURBATION_WIDTHS_PER_SECOND * context.compute_aabb(prop.bodies).size.min()
    direction = context.trial_basis @ _PERTURBATION_DIRECTION
    return scene.replace_columns("bodies", velocity=np.outer(speeds, direction))


def _check_feet(mechanism: Mechanism, runner: TrialRunner, result: TrialResult) -> TrialResult:
    """Return `result`, or for a legged robot that now rests on anything but its feet, a failure."""
    if not len(mechanism.foot_links):
        return result
    paths, up = mechanism.model.bodies.path, runner.model.scene.up
    is_foot_by_path = dict(zip(paths, np.isin(mechanism.links[:-1], mechanism.foot_links), strict=True))
    forces_by_path: dict[str, float] = defaultdict(float)
    for contact in runner.simulation.contacts():
        own_paths = [path for path in (contact.path, contact.other) if path in is_foot_by_path]
        if len(own_paths) == 1 and not is_foot_by_path[own_paths[0]]:
            forces_by_path[own_paths[0]] += contact.force * abs(float(contact.normal @ up))
    weight = float(mechanism.masses.mass.sum()) * EARTH_GRAVITY_METERS_PER_SECOND_SQUARED
    metric = TrialMetric(sum(forces_by_path.values()) / weight, MAX_OFF_FOOT_WEIGHT_FRACTION, "")
    if not metric.is_exceeded:
        return append_detail(result, "It is on its feet" if result.verdict == "pass" else "")
    names = format_prim_names(sorted(forces_by_path, key=forces_by_path.__getitem__, reverse=True))
    if result.verdict == "fail":
        return append_detail(result, f"It lies on {names}")
    template = f"is not on its feet: {{measured}} of its weight is on {names}; the limit is {{threshold}}"
    return create_failed_result(result.path, template, metric, runner.time, FailureKind.TIPPING)


def _select_tracked_bodies(context: TrialContext, prop: Assembly) -> Ints:
    """Return the base of `prop` and, unless a position drive or a spring may move them, its other bodies."""
    axes = context.model.axes
    is_posed = (axes.stiffness > 0) | (axes.spring_stiffness > 0)
    is_posed |= compute_tendon_axis_mask(context.model, context.model.tendons.stiffness > 0)
    if (np.isin(axes.joint, prop.joints) & is_posed).any():
        return np.array([prop.base_body])
    return np.array([prop.base_body, *np.setdiff1d(prop.bodies, prop.base_body)])


def _evaluate_stability(
    context: TrialContext, prop: Assembly, bodies: Ints, times: Floats, poses: Pose
) -> TrialResult:
    """Return a pass if, over `poses`, the first of `bodies` stays upright and none is displaced."""
    initial_poses, centers = context.initial_model.get_body_poses(bodies), context.asset.masses.center[bodies]
    paths, up = context.model.bodies.path[bodies], context.model.scene.up
    local_up = rotate_vectors(invert_quaternions(initial_poses.orientation[0]), up)
    tilts = np.arccos(np.clip(rotate_vectors(poses.orientation[:, 0], local_up) @ up, -1, 1))
    tilt_metric = TrialMetric(tilts.max(), MAX_TILT_RADIANS, "rad")
    translations = poses.transform_points(centers) - initial_poses.transform_points(centers)
    displacements = np.linalg.norm(translations, axis=-1)
    worst = displacements.max(axis=0).argmax()
    size = context.compute_aabb(prop.bodies).diagonal
    tolerance = max(MAX_DISPLACEMENT_FRACTION * size, MIN_DISPLACEMENT_TOLERANCE_METERS)
    for path, verb, values, metric in (
        (paths[0], "tipped by", tilts, tilt_metric),
        (paths[worst], "moved", displacements[:, worst], TrialMetric(displacements.max(), tolerance, "m")),
    ):
        if metric.is_exceeded:
            template = verb + " {measured} after being set down; the limit is {threshold}"
            time = times[(values > metric.threshold).argmax()]
            return create_failed_result(path, template, metric, time, FailureKind.TIPPING)
    return create_passed_result(paths[0], "stood, tilting {measured} of {threshold} allowed", tilt_metric)
