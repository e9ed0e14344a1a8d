"""The holds trial: a container's collider preserves the cavity of its visual mesh."""

from functools import cache
from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints
from simwright.cooking import sampling
from simwright.cooking.cavity import find_cavity
from simwright.formatting import format_quantity
from simwright.geometry import Pose, compose_transforms, decompose_transforms
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_aabb
from simwright.model import tables as t
from simwright.model.tables import EARTH_GRAVITY_METERS_PER_SECOND_SQUARED
from simwright.trials.context import TrialContext, run_for_each
from simwright.trials.duplicates import (
    compute_heading_frames,
    hash_collider_properties,
    hash_rows,
    round_coordinates,
)
from simwright.trials.props import append_prop_diagnosis
from simwright.trials.results import (
    FailureKind,
    TrialMetric,
    TrialResult,
    append_detail,
    create_failed_result,
    create_passed_result,
    create_skipped_result,
)
from simwright.trials.runner import TrialRunner
from simwright.trials.scene import create_primitive_bodies

MIN_REACHED_DEPTH_FRACTION = 0.75  # of the cavity's depth
MIN_CAVITY_DEPTH_METERS = 0.005
MIN_CAVITY_VOLUME_FRACTION = 0.1  # of the mesh's AABB
_HEIGHT_MAP_CELL_COUNT = 32  # along each side
_SURFACE_SAMPLE_COUNT = 40_000
_MAX_PROBE_COUNT = 9
_TIMEOUT_SECONDS = 30.0


class CavityProbes(NamedTuple):
    """Where probe spheres would rest in a visual mesh that is open at the top, in the trial frame."""

    rest_positions: Floats  # (n, 3) sphere centers
    radius: float
    depths: Floats  # (n,) from the bottom of each sphere up to the rim
    mesh_top_height: float


class CavityContainer(NamedTuple):
    """A body or a static mesh whose visuals have a cavity."""

    path: str
    body: int  # -1 for a static mesh
    static_colliders: Ints  # the colliders of a static mesh
    probes: CavityProbes


def run_containment(context: TrialContext) -> TrialResult:
    """Test that spheres dropped into each cavity that is open at the top reach its floor, and stop there."""
    containers = _find_containers(context)
    if not containers:
        return create_skipped_result("No mesh with a collider shows a cavity that is open at the top")
    return run_for_each(containers, lambda container: _drop_probes(context, container), "containers")


def _find_containers(context: TrialContext) -> list[CavityContainer]:
    """Return each body, and each static mesh with a collider, that has a cavity, without duplicates."""
    model, visuals = context.model, context.visuals
    jointed_bodies = {*model.joints.body0.tolist(), *model.joints.body1.tolist()} - {-1}
    is_robot_link = _compute_robot_link_mask(context)
    candidates = [
        (body, rows)
        for body, rows in context.visual_rows_by_body.items()
        if body >= 0 and not is_robot_link[body]
    ]
    candidates += [(-1, rows) for rows in context.get_visual_rows(-1)[:, None]]
    has_cavity = cache(lambda mesh: find_cavity(Mesh(*visuals.meshes[mesh])) is not None)
    containers, seen_hashes = [], set()
    for body, visual_rows in candidates:
        if len(visual_rows) == 1 and not has_cavity(visuals.mesh[visual_rows[0]]):
            continue
        if body >= 0:
            path, colliders = model.bodies.path[body], context.get_solid_collider_rows(body)
        else:
            path, colliders = visuals.path[visual_rows[0]], _find_static_colliders(context, visual_rows)
        geometry_hash = _hash_geometry(context, visual_rows, colliders)
        if geometry_hash in seen_hashes or (body < 0 and not len(colliders)):
            continue
        seen_hashes.add(geometry_hash)
        mesh = context.build_visual_mesh(visual_rows)
        mesh = Mesh(mesh.vertices @ context.trial_basis, mesh.triangles)
        if probes := _find_cavity_probes(mesh, allow_channels=body not in jointed_bodies):
            containers.append(CavityContainer(path, body, colliders if body < 0 else colliders[:0], probes))
    return containers


def _compute_robot_link_mask(context: TrialContext) -> Bools:
    """Mark the bodies of assemblies with a chain of three movable joints: a housing is not a container."""
    joints, graph = context.model.joints, context.joint_graph
    movable_joints = np.unique(context.model.axes.joint)
    parents, children = joints.body0[movable_joints], joints.body1[movable_joints]
    is_interior = (parents >= 0) & np.isin(parents, children) & np.isin(children, parents)
    robot_labels = graph.joint_labels[movable_joints[is_interior]]
    return np.isin(graph.body_labels, robot_labels) & (graph.body_labels >= 0)


def _find_static_colliders(context: TrialContext, visual_rows: Ints) -> Ints:
    """Return the bodiless colliders inside the AABB of `visual_rows`, enlarged by 10% of its diagonal."""
    rows = context.get_solid_collider_rows(-1)
    collider_min, collider_max = (corner[rows] for corner in context.collider_aabbs)
    aabb_min, aabb_max = compute_aabb(context.build_visual_mesh(visual_rows).vertices @ context.trial_basis)
    margin = 0.1 * np.linalg.norm(aabb_max - aabb_min)
    is_inside: Bools = ((collider_min >= aabb_min - margin) & (collider_max <= aabb_max + margin)).all(axis=1)
    return rows[is_inside]


def _hash_geometry(context: TrialContext, visual_rows: Ints, colliders: Ints) -> bytes:
    """Return a hash that is invariant under translation and under rotation about the up axis."""
    visual_matrices = context.visuals.matrix[visual_rows]
    position, orientation, _, _ = decompose_transforms(visual_matrices[:1])
    heading_frame = compute_heading_frames(Pose(position, orientation), context.model.scene.up)
    world_to_local = compose_transforms(*heading_frame.compute_inverse())
    visual_matrices = round_coordinates(visual_matrices @ world_to_local)
    collider_matrices = compose_transforms(*context.compute_collider_poses(colliders))
    collider_matrices = round_coordinates(collider_matrices @ world_to_local)
    visual_hashes = hash_rows(context.visuals.mesh[visual_rows], visual_matrices)
    collider_hashes = hash_rows(hash_collider_properties(context)[colliders], collider_matrices)
    return visual_hashes.tobytes() + collider_hashes.tobytes()


def _find_cavity_probes(mesh: Mesh, *, allow_channels: bool) -> CavityProbes | None:
    """Find probes for a cavity in the height map of the Z-up `mesh`. A channel has only two walls."""
    cavity = find_cavity(mesh)
    if not cavity or not (allow_channels or cavity.kind == "container"):
        return None
    samples = sampling.sample_triangles_by_area(mesh, _SURFACE_SAMPLE_COUNT)
    points = sampling.interpolate_barycentric(mesh, *samples)
    aabb_min, aabb_max = compute_aabb(mesh.vertices)
    cell_size = (aabb_max - aabb_min)[:2] / _HEIGHT_MAP_CELL_COUNT
    cells = np.minimum((points - aabb_min)[:, :2] // cell_size, _HEIGHT_MAP_CELL_COUNT - 1).astype(int)
    heights = np.full((_HEIGHT_MAP_CELL_COUNT, _HEIGHT_MAP_CELL_COUNT), -np.inf)
    np.maximum.at(heights, tuple(cells.T), points[:, 2])
    has_floor = np.isfinite(heights)
    axis_rims = [_compute_rim_heights(heights, axis) for axis in (0, 1)]
    container_rim, channel_rim = np.minimum(*axis_rims), np.maximum(*axis_rims)
    min_mean_depth = MIN_CAVITY_VOLUME_FRACTION * (aabb_max - aabb_min)[2]
    for rim_heights in (container_rim, channel_rim) if allow_channels else (container_rim,):
        depths = np.where(has_floor, rim_heights - np.where(has_floor, heights, 0), 0)
        if depths.mean() >= min_mean_depth and depths.max() >= MIN_CAVITY_DEPTH_METERS:
            return _distribute_probes(points, depths, rim_heights, aabb_min[:2], cell_size)
    return None


def _compute_rim_heights(heights: Floats, axis: int) -> Floats:
    """Return for each cell the lower of the maximum heights on its two sides along `axis`."""
    suffix_max = np.flip(np.maximum.accumulate(np.flip(heights, axis), axis), axis)
    return np.minimum(np.maximum.accumulate(heights, axis), suffix_max)


def _distribute_probes(
    points: Floats, depths: Floats, rim_heights: Floats, grid_origin: Floats, cell_size: Floats
) -> CavityProbes | None:
    """Distribute probes over the central deep cells of `depths`, and rest each on the surface `points`."""
    cells = np.argwhere(np.ones((_HEIGHT_MAP_CELL_COUNT + 2,) * 2, bool)) - 1  # with a border of one cell
    typical_depth = np.median(depths[depths > depths.max() / 4])
    is_deep = np.pad(depths >= typical_depth / 2, 1).ravel()
    deep_cells, shallow_cells = cells[is_deep], cells[~is_deep]
    squared_distances = (((deep_cells[:, None] - shallow_cells) * cell_size) ** 2).sum(axis=2)
    clearances = np.sqrt(squared_distances.min(axis=1))
    central_cells = deep_cells[clearances >= 0.6 * clearances.max()]
    indices = ((np.arange(_MAX_PROBE_COUNT) + 0.5) / _MAX_PROBE_COUNT * len(central_cells)).astype(int)
    probe_cells = np.unique(central_cells[indices], axis=0)
    probe_xy = grid_origin + (probe_cells + 0.5) * cell_size
    radius = min(clearances.max(), depths.max()) / 4

    # The squared height of a sphere's center above each point that it could touch.
    squared_offsets = radius**2 - ((points[:, :2] - probe_xy[:, None]) ** 2).sum(axis=2)
    contact_heights = np.where(squared_offsets >= 0, points[:, 2] + np.sqrt(np.abs(squared_offsets)), -np.inf)
    rest_heights = contact_heights.max(axis=1)
    probe_depths = rim_heights[*probe_cells.T] - (rest_heights - radius)
    is_valid = np.isfinite(probe_depths) & (probe_depths >= MIN_CAVITY_DEPTH_METERS)
    if not is_valid.any():
        return None
    rest_positions = np.column_stack([probe_xy, rest_heights])[is_valid]
    return CavityProbes(rest_positions, float(radius), probe_depths[is_valid], float(points[:, 2].max()))


def _drop_probes(context: TrialContext, container: CavityContainer) -> TrialResult:
    """Drop the probes, which are locked to vertical motion, into the immobilized `container`."""
    rest_positions, radius, depths, mesh_top_height = container.probes
    up = context.model.scene.up
    bodies = np.array([container.body] if container.body >= 0 else [], int)
    colliders = np.concatenate([container.static_colliders, *map(context.get_solid_collider_rows, bodies)])
    collider_heights = [(mesh.vertices @ up).max() for mesh in context.build_collider_meshes(colliders)]
    start_height = max([mesh_top_height, *collider_heights]) + 1.5 * radius
    max_speed = radius * context.step_rate / 4  # too slow to tunnel through a thin floor
    spheres = create_primitive_bodies(
        [f"Ball{index}" for index in range(len(rest_positions))],
        "sphere",
        radius,
        context.to_world_pose(rest_positions * (1, 1, 0) + (0, 0, start_height)),
        locked=[*(up == 0), True, True, True],
        max_velocity=max_speed,
    )
    scene = (
        context.full_scene.select_bodies(bodies, container.static_colliders)
        .replace_columns("bodies", locked=True, gravity=False, articulation=-1)
        .replace_tables(joints=t.Joints(), axes=t.Axes(), articulations=t.Articulations())
        .disable_motion_sources()
        .reset_with_gravity()
        .add_fixture(spheres)
        .replace_columns("materials", restitution=0)
    )
    runner = TrialRunner(context, scene)
    max_fall = start_height - rest_positions[:, 2].min() + 2 * depths.max()
    duration = max_fall / max_speed + np.sqrt(2 * max_fall / EARTH_GRAVITY_METERS_PER_SECOND_SQUARED)
    frames = runner.run_for_duration(min(duration, _TIMEOUT_SECONDS))
    reached_depths = depths - (frames.position[-1, len(bodies) :] @ up - rest_positions[:, 2])
    median_probe = np.argsort(reached_depths / depths)[(len(depths) - 1) // 2]
    reached_depth, depth = reached_depths[median_probe], depths[median_probe]

    path, cavity = container.path, f"its cavity, which is {format_quantity(depth, 'm')} deep"
    metric = TrialMetric(reached_depth, (2 - MIN_REACHED_DEPTH_FRACTION) * depth + 2 * radius, "m")
    if metric.is_exceeded:
        template = f"let a ball fall {{measured}} below the rim of {cavity}; the limit is {{threshold}}"
        result = create_failed_result(path, template, metric, runner.time, FailureKind.PENETRATION)
        return runner.attach_replay(append_prop_diagnosis(context, bodies, result) if len(bodies) else result)
    metric = TrialMetric(max(reached_depth, 0), MIN_REACHED_DEPTH_FRACTION * depth, "m")
    if reached_depth < metric.threshold:
        template = f"stopped a ball {{measured}} into {cavity}; it must let it in {{threshold}}"
        result = create_failed_result(path, template, metric, runner.time, FailureKind.FILLED_CAVITY)
        if contacts := runner.simulation.contacts(spheres.bodies.path[median_probe]):
            result = append_detail(result, f"It lies on {contacts[0].other_collider}")
        return runner.attach_replay(result)
    return create_passed_result(
        path, f"let a ball {{measured}} into {cavity}, of {{threshold}} needed", metric
    )
