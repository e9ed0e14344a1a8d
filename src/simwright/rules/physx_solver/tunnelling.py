"""Free bodies that PhysX steps through a thin static or kinematic collider.

PhysX finds contacts once per step. A body that is further from a face than the sum of their contact offsets
moves for a whole step unchecked. It passes if its centre is then beyond the middle of a convex collider,
which pushes it out of the far side, or behind a triangle, which is one-sided.
"""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints, compute_norms
from simwright.pipeline import Pipeline
from simwright.rules.physx_solver.aabb_tree import find_overlapping_pairs
from simwright.rules.physx_solver.faces import (
    Faces,
    FreeBodies,
    compute_crossing_times,
    compute_height_ranges,
    create_free_bodies,
    find_faces,
    find_hits,
    get_world_aabbs,
)
from simwright.rules.physx_solver.prediction import MAX_REMEDY_STEP_RATE_HZ, Prediction, Remedy, format_length
from simwright.rules.physx_solver.supports import (
    cache_by_asset,
    compute_collision_mask,
    compute_free_body_mask,
    compute_gravity_frame,
    get_collider_boxes,
)

_MAX_FLIGHT_SECONDS = 5.0
_COPLANAR_TOLERANCE_METERS = 1e-3
_MIN_REPORTED_PROBABILITY = 0.1
_TRIANGLE_SHAPES = ("triangle_mesh", "simplified_mesh")
_CONVEX_SHAPES = ("box", "sphere", "capsule", "cylinder", "cone", "convex_hull", "bounding_box")


class Tunnelling(NamedTuple):
    """The bodies that are fast enough to pass through the first collider that they reach."""

    certain: list[Prediction]  # from the initial state, the steps fall so that the body passes
    possible: list[Prediction]  # it is caught, but would pass from a slightly different state


@cache_by_asset
def predict_tunnelling(asset: Pipeline) -> Tunnelling:
    """Return the bodies that pass through a collider, and those that only the phase of the steps saves."""
    model, tunnelling = asset.model, Tunnelling([], [])
    bodies, durations = _select_fast_bodies(asset)
    if not len(bodies.rows):
        return tunnelling
    boxes, dt = get_collider_boxes(asset), 1 / model.scene.step_rate
    faces = find_faces(
        asset, bodies, bodies.compute_swept_aabbs(durations), np.flatnonzero(~boxes.is_dynamic)
    )
    hits, times = find_hits(bodies, faces)
    hit_bodies, first_hits, hit_groups = np.unique(hits.bodies, return_index=True, return_inverse=True)
    if not len(hit_bodies):
        return tunnelling
    bodies, first = (
        bodies.select(hit_bodies),
        hits.select(first_hits)._replace(bodies=np.arange(len(hit_bodies))),
    )
    gaps, tops = compute_height_ranges(asset, bodies.rows, first)
    contact_offsets = model.colliders.contact_offset
    offsets = contact_offsets[bodies.colliders] + contact_offsets[first.colliders]
    penetrations, travels, is_detected = _find_impact_step(asset, bodies, first, gaps, offsets)

    # The penetration beyond which each face that the path enters lets the body pass.
    hit_points = bodies.select(hit_groups).compute_centers(times[:, None])
    depths = -first.select(hit_groups).compute_heights(hit_points)
    thicknesses = _compute_thicknesses(asset, hits.colliders, first.normals[hit_groups])
    limits = depths + ((tops - gaps)[hit_groups] + thicknesses) / 2

    def compute_max_limits(reaches: Floats) -> Floats:
        max_limits, is_reached = limits[first_hits], depths < reaches[hit_groups]
        np.maximum.at(max_limits, hit_groups[is_reached], limits[is_reached])
        return max_limits

    is_passing = ~is_detected & (penetrations > compute_max_limits(penetrations))
    safe_travels = compute_max_limits(travels)
    probabilities = (travels - offsets - safe_travels) / travels
    is_candidate = (is_passing | (probabilities >= _MIN_REPORTED_PROBABILITY)) & (gaps > offsets)
    indices = np.flatnonzero(is_candidate & (times[first_hits] <= durations[hit_bodies]))
    indices = indices[
        _compute_clear_path_mask(
            asset, bodies.select(indices), first.select(indices), times[first_hits][indices]
        )
    ]
    for index in indices.tolist():
        thickness, obstacle = thicknesses[first_hits[index]], model.colliders.path[first.colliders[index]]
        shape = f"is {format_length(thickness)} thick" if thickness else "is a one-sided triangle mesh"
        outcome = (
            "PhysX steps it straight through."
            if is_passing[index]
            else f"PhysX 5.3 catches it from this exact pose, but misses about {probabilities[index]:.0%} of "
            "such impacts."
        )
        message = (
            f"This body reaches {obstacle}, which {shape}, at {travels[index] / dt:.1f} m/s: "
            f"{format_length(travels[index])} per step at {model.scene.step_rate} Hz. {outcome}"
        )
        step_rate = model.scene.step_rate * int(np.ceil(1.1 * travels[index] / safe_travels[index]))
        remedy = Remedy(step_rate=step_rate * (step_rate <= MAX_REMEDY_STEP_RATE_HZ))
        prediction = Prediction(model.bodies.path[bodies.rows[index]], travels[index], message, remedy)
        (tunnelling.certain if is_passing[index] else tunnelling.possible).append(prediction)
    return tunnelling


def _select_fast_bodies(asset: Pipeline) -> tuple[FreeBodies, Floats]:
    """Return the free bodies without CCD that can move half their size in a step, and their flight times."""
    model, table = asset.model, asset.model.bodies
    is_free = compute_free_body_mask(asset) & ~(table.ccd | table.speculative_ccd | table.starts_asleep)
    is_obstacle = np.append(table.motion != "dynamic", True)[model.colliders.body] & (
        model.colliders.shape != "plane"
    )
    if not is_free.any() or not is_obstacle.any():
        return FreeBodies(*np.zeros((2, 0), np.int64), *np.zeros((4, 0, 3))), np.zeros(0)
    bodies, boxes, frame = (
        create_free_bodies(asset, np.flatnonzero(is_free)),
        get_collider_boxes(asset),
        compute_gravity_frame(asset),
    )
    min_height = np.fmin.reduce(boxes.compute_aabbs(frame)[0][is_obstacle, 2])
    heights = bodies.center @ frame[2] - min_height
    durations = compute_crossing_times(heights, bodies.velocity @ frame[2], bodies.acceleration @ frame[2])
    durations = np.minimum(durations, _MAX_FLIGHT_SECONDS)
    dt = 1 / model.scene.step_rate
    final_speeds = compute_norms(bodies.velocity + (durations[:, None] + dt) * bodies.acceleration)
    speeds = np.minimum(
        np.maximum(final_speeds, compute_norms(bodies.velocity)), table.max_velocity[bodies.rows]
    )
    indices = np.flatnonzero(speeds * dt > boxes.half_size[bodies.colliders].min(axis=1))
    return bodies.select(indices), durations[indices]


def _find_impact_step(
    asset: Pipeline, bodies: FreeBodies, faces: Faces, gaps: Floats, offsets: Floats
) -> tuple[Floats, Floats, Bools]:
    """Return the penetration after the step that closes each gap, the travel in that step, and whether a
    contact existed before it. Positions follow the semi-implicit Euler method, with linear damping.
    """
    table, dt = asset.model.bodies, 1 / asset.model.scene.step_rate
    velocities, accelerations = ((vectors * faces.normals).sum(axis=1) for vectors in bodies[4:])
    # The minimum loss keeps the sums of the geometric series finite without damping.
    losses = np.clip(table.linear_damping[bodies.rows] * dt, 1e-7, 1 - 1e-7)
    terminal_velocities = accelerations * dt * (1 - losses) / losses

    def compute_gaps(step_counts: Ints) -> Floats:
        decay_sums = -np.expm1(step_counts * np.log1p(-losses)) * (1 - losses) / losses
        velocity_sums = terminal_velocities * (step_counts - decay_sums) + velocities * decay_sums
        return np.asarray(gaps + dt * velocity_sums)

    # Bisect for the last step before the impact. A body that rises again is searched until it turns.
    durations = np.where(
        accelerations > 1e-9,
        np.minimum(-velocities / accelerations, _MAX_FLIGHT_SECONDS),
        _MAX_FLIGHT_SECONDS,
    )
    before, after = np.zeros(len(gaps), np.int64), np.ceil(durations / dt).astype(np.int64)
    while (after - before > 1).any():
        middle = (before + after) // 2
        is_clear = compute_gaps(middle) > 0
        before, after = np.where(is_clear, middle, before), np.where(is_clear, after, middle)
    previous_gaps, next_gaps = compute_gaps(before), compute_gaps(before + 1)
    travels = np.minimum(previous_gaps - next_gaps, table.max_velocity[bodies.rows] * dt) * (next_gaps <= 0)
    return travels - previous_gaps, travels, previous_gaps <= offsets


def _compute_thicknesses(asset: Pipeline, rows: Ints, normals: Floats) -> Floats:
    """Return the colliders' extents along `normals`: 0 for triangles, and infinity if it is not known."""
    boxes, shapes = get_collider_boxes(asset), asset.model.colliders.shape[rows]
    extents = 2 * boxes.compute_half_extents(rows, normals)
    return np.select(
        [np.isin(shapes, _TRIANGLE_SHAPES), np.isin(shapes, _CONVEX_SHAPES)], [0, extents], np.inf
    )


def _compute_clear_path_mask(asset: Pipeline, bodies: FreeBodies, targets: Faces, times: Floats) -> Bools:
    """Return whether nothing can touch each body before its centre reaches its face of `targets`."""
    boxes, aabbs, regions = (
        get_collider_boxes(asset),
        get_world_aabbs(asset),
        bodies.compute_swept_aabbs(times),
    )
    is_clear = np.ones(len(times), bool)
    faces = find_faces(asset, bodies, regions, np.flatnonzero(~boxes.is_dynamic))
    planes = targets.select(faces.bodies)
    heights = np.max([planes.compute_heights(faces.vertices[:, corner]) for corner in range(3)], axis=0)
    is_clear[faces.bodies[heights > _COPLANAR_TOLERANCE_METERS]] = False
    rows = np.flatnonzero(boxes.is_dynamic)
    queries, leaves = find_overlapping_pairs(*regions, aabbs.aabb_min[rows], aabbs.aabb_max[rows])
    is_clear[queries[compute_collision_mask(asset, bodies.colliders[queries], rows[leaves])]] = False
    return is_clear
