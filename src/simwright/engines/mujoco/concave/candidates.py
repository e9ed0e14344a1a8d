"""Collecting the candidate contacts of a query, without the speculative ones that the motion misses."""

from simwright.cooking.kernels.jit import kernel_helper
from simwright.cooking.kernels.vectors import Vector, add_scaled_vector, cross, dot, max_scalar, min_scalar
from simwright.engines.mujoco.concave.distances import bound_distance, compute_distance
from simwright.engines.mujoco.concave.records import CANDIDATE, MAX_CANDIDATE_COUNT, PLANE
from simwright.engines.mujoco.kernel_math import (
    Record,
    add_vectors,
    compute_length,
    read_quaternion,
    read_vector,
    rotate_vector,
    write_vector,
)
from simwright.engines.mujoco.native import view_array

# A path that penetrates less than the sweep tolerance misses. A resting body sinks by a fraction of it.
_SWEEP_TOLERANCE_FRACTION = 2e-3  # of the target's radius
_MIN_SWEEP_TOLERANCE_METERS = 2e-5
_MAX_SWEEP_TOLERANCE_METERS = 1e-4
_MAX_SWEEP_ITERATION_COUNT = 8
_MIN_HEAD_ON_COSINE = 0.5
_MIN_SWEEP_METERS = 1e-6
_FIELD_TOLERANCE_CELLS = 0.1
_MAX_MARCH_STEP_COUNT = 64
_MAX_SAME_FACE_COSINE = 0.9
_OVERFLOW_STRIDE = 7919  # a prime


@kernel_helper
def transform_point(query: Record, point: Vector) -> Vector:
    """Transform a point from the source's frame to the target's."""
    rotated = rotate_vector(read_quaternion(query.orientation, 0), point)
    return add_vectors(rotated, read_vector(query.position, 0))


@kernel_helper
def compute_displacement(query: Record, point: Vector) -> Vector:
    """Return how far the source's material at `point` moves in one step."""
    return add_vectors(read_vector(query.translation, 0), cross(read_vector(query.rotation, 0), point))


@kernel_helper
def compute_reach(query: Record, center: Vector, radius: float) -> float:
    """Return the distance of `center` from the target beyond which a sphere has no candidate."""
    travel = compute_length(compute_displacement(query, center))
    radial_factor = 1 + compute_length(read_vector(query.rotation, 0))
    return float(query.margin + query.rest_offset + travel + radial_factor * radius)


@kernel_helper
def is_node_near(query: Record, target: Record, node: Record) -> bool:
    """Return whether a NODE of the source may have a candidate."""
    center, half_extents = (
        transform_point(query, read_vector(node.center, 0)),
        read_vector(node.half_extents, 0),
    )
    radius = compute_length(half_extents)
    reach = compute_reach(query, center, radius)
    w, x, y, z = read_quaternion(query.orientation, 0)
    for axis in range(3):  # the faces of the target's AABB
        row = rotate_vector((-w, x, y, z), (1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)))
        extent = dot(half_extents, (abs(row[0]), abs(row[1]), abs(row[2])))
        if abs(center[axis] - target.center[axis]) - target.half_extents[axis] - extent > reach - radius:
            return False
    return bound_distance(target, compute_distance(target, center)[0]) < reach


@kernel_helper
def add_candidate(query: Record, point: Vector, normal: Vector, gap: float) -> None:
    """Store a candidate if it is within the margin. In a full buffer, it may replace a shallower one."""
    final_gap = gap + min_scalar(dot(compute_displacement(query, point), normal), 0.0)
    if not final_gap < query.margin:
        return
    index = query.candidate_count
    query.candidate_count += 1
    is_full = index >= MAX_CANDIDATE_COUNT
    index = index * _OVERFLOW_STRIDE % MAX_CANDIDATE_COUNT if is_full else index
    candidate = view_array(query.candidates, CANDIDATE)[index]
    if not is_full or final_gap <= candidate.final_gap:
        write_vector(candidate.point, 0, point)
        write_vector(candidate.normal, 0, normal)
        candidate.gap, candidate.final_gap = gap, final_gap


@kernel_helper
def add_swept_candidate(
    query: Record, target: Record, point: Vector, distance: float, gradient: Vector, displacement: Vector
) -> None:
    """Add a candidate for `point`. If it is about to hit the target's tangent plane, follow its path first.

    The candidate then has the plane at the point of impact, and there is none if the path misses the target.
    At a crease of the distance function, `gradient` is a blend that is shorter than 1.
    """
    initial_gap = gap = distance - query.rest_offset
    size = compute_length(read_vector(target.half_extents, 0))
    tolerance = min_scalar(
        max_scalar(_SWEEP_TOLERANCE_FRACTION * size, _MIN_SWEEP_TOLERANCE_METERS), _MAX_SWEEP_TOLERANCE_METERS
    )
    tolerance = max_scalar(tolerance, _FIELD_TOLERANCE_CELLS * target.cell_size)
    length, approach, fraction = compute_length(displacement), -dot(gradient, displacement), 0.0
    is_head_on = approach > _MIN_HEAD_ON_COSINE * length and length > _MIN_SWEEP_METERS
    is_hit_predicted = approach > 0 and gap - approach < (
        0.0 if is_head_on or gap > tolerance else -tolerance
    )
    if is_hit_predicted and gap > -tolerance and target.kind != PLANE:
        for _ in range(_MAX_SWEEP_ITERATION_COUNT):
            step = (gap + 2 * tolerance) / approach
            if approach < _MIN_HEAD_ON_COSINE * length:
                step = min_scalar(step, 1 - fraction)
            distance, next_gradient = compute_distance(
                target, add_scaled_vector(point, displacement, fraction + step)
            )
            next_gap = distance - query.rest_offset
            is_exact = gap < (target.band_cells - 1) * target.cell_size or target.cell_size == 0
            if next_gap < min_scalar(gap - approach * step + tolerance, -tolerance / 2) and is_exact:
                break
            gap, gradient, fraction = next_gap, next_gradient, fraction + step
            approach = -dot(gradient, displacement)
            if approach <= 0 or gap - approach * max_scalar(1 - fraction, 0.0) > -tolerance / 2:
                return
        gap = max_scalar(gap + approach * fraction, min_scalar(initial_gap, 0.0))
    scale = 1 / compute_length(gradient)
    add_candidate(query, point, (gradient[0] * scale, gradient[1] * scale, gradient[2] * scale), gap * scale)


@kernel_helper
def add_obstacle_candidate(query: Record, target: Record, candidate: Record) -> None:
    """Add a candidate for a wall of a field in the path of `candidate`, which has the nearest face."""
    point = read_vector(candidate.point, 0)
    displacement = compute_displacement(query, point)
    step_count = min(int(compute_length(displacement) / target.cell_size), _MAX_MARCH_STEP_COUNT)
    lifted_point = add_scaled_vector(point, read_vector(candidate.normal, 0), 2 * target.cell_size)
    for step in range(1, step_count + 1):
        fraction = step / step_count
        distance, gradient = compute_distance(target, add_scaled_vector(lifted_point, displacement, fraction))
        if distance - query.rest_offset < target.cell_size / 2:
            sample = add_scaled_vector(lifted_point, displacement, fraction)
            gap = distance - query.rest_offset + dot(gradient, add_scaled_vector(point, sample, -1.0))
            is_other_face = dot(gradient, read_vector(candidate.normal, 0)) < _MAX_SAME_FACE_COSINE
            if is_other_face and gap > 0 and gap + dot(gradient, displacement) < 0:
                hit_point = add_scaled_vector(point, displacement, -gap / dot(gradient, displacement))
                if compute_distance(target, hit_point)[0] - query.rest_offset < target.cell_size / 2:
                    add_candidate(query, point, gradient, gap)
            return
