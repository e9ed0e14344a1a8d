"""Candidate split planes for a part."""

import math

import numpy as np

from simwright.arrays import Array, Floats
from simwright.cooking.decomposition.approximate_hull import ApproximateHull
from simwright.cooking.decomposition.split_kernels import (
    PLANE_TOLERANCE_DIAGONALS,
    PROBE_AREA_COLUMN,
    PROBE_LENGTH_COLUMN,
)
from simwright.cooking.kernels.jit import kernel, kernel_helper, to_int64
from simwright.cooking.kernels.vectors import (
    add_scaled_vector,
    cross,
    dot,
    load_vector,
    max_scalar,
    normalize_vector,
    scale_vector,
    store_vector,
    subtract_vectors,
)
from simwright.cooking.thicken import compute_principal_axes

# Candidates from each family: tangent planes, bisectors and central planes.
_FAMILY_PLANE_COUNT = 5
_SMALL_FAMILY_PLANE_COUNT = 2
_SMALL_CONCAVITY_CUBIC_DIAGONALS = 3e-4  # probe area times length below which the small count suffices
_BISECTOR_COUNT = 48
_CENTRAL_PLANE_COUNT = 6
_FAN_PLANE_COUNT = 4
_SCORE_COLUMN = 4  # of a candidate, after its plane; negative if it is invalid or taken
_PROBE_INSET_DIAGONALS = 2 * PLANE_TOLERANCE_DIAGONALS
_DUPLICATE_DISTANCE = 2 * PLANE_TOLERANCE_DIAGONALS  # between two planes' coefficients
_AXES = np.eye(3)
_OBLIQUE_DIRECTION = (0.7548776662, 0.5698402910, 0.3247179572)


def find_candidate_planes(probes: Floats, vertices: Floats, clearance: float = 0.0) -> Floats:
    """Return planes, as rows of unit normal and offset, that separate surfaces facing each other.

    Tangent planes suit machined shapes. They are `clearance` above the surface, so that a fillet or a draft
    leaves no sliver on the other side. Bisectors of two facing probes suit curved shapes. The rest pass
    through the concavity's centroid.
    """
    if len(probes) < 2:
        return compute_bisecting_plane(vertices)
    weights = probes[:, PROBE_AREA_COLUMN] * probes[:, PROBE_LENGTH_COLUMN]
    total_weight = weights.sum()
    is_large = total_weight > _SMALL_CONCAVITY_CUBIC_DIAGONALS
    quota = _FAMILY_PLANE_COUNT if is_large else _SMALL_FAMILY_PLANE_COUNT
    weights /= total_weight
    candidates = np.empty((len(probes) + _BISECTOR_COUNT + _CENTRAL_PLANE_COUNT, _SCORE_COLUMN + 1))
    candidates[-_CENTRAL_PLANE_COUNT:, :4] = _compute_central_planes(probes[:, :3], weights)
    facing_weights, planes = np.empty((len(probes) + 1, len(probes))), np.empty((3 * quota, 4))
    return planes[: _select_planes(probes, weights, clearance, facing_weights, candidates, planes)]


@kernel
def _select_planes(
    probes: Array, weights: Array, clearance: float, facing_weights: Array, candidates: Array, planes: Array
) -> int:
    """Write the distinct `candidates` of each family that best separate facing probes. Return their count.

    The central planes are given, in the last rows of `candidates`. The others are computed here.
    """
    probe_count = len(probes)
    for i in range(probe_count):
        normal = probes[i, 3], probes[i, 4], probes[i, 5]
        store_vector(candidates, i, normal)
        candidates[i, 3] = dot(normal, load_vector(probes, i))
    total_weight = _compute_facing_weights(probes, weights, candidates, facing_weights)
    _sample_bisector_planes(facing_weights, total_weight, candidates)
    below = facing_weights[probe_count]
    for k in range(len(candidates)):
        normal, score = load_vector(candidates, k), 0.0
        for i in range(probe_count):
            inset = add_scaled_vector(
                load_vector(probes, i), load_vector(candidates, i), -_PROBE_INSET_DIAGONALS
            )
            below[i] = dot(normal, inset) <= candidates[k, 3]
        for i in range(probe_count):
            if not below[i]:
                for j in range(probe_count):
                    score += facing_weights[i, j] * below[j]
        candidates[k, _SCORE_COLUMN] = score if dot(normal, normal) > 0.5 else -1.0
    plane_count, start = to_int64(0), to_int64(0)
    for stop in (probe_count, probe_count + _BISECTOR_COUNT, len(candidates)):
        for _ in range(len(planes) // 3):
            best = start
            for k in range(start, stop):
                best = k if candidates[k, _SCORE_COLUMN] > candidates[best, _SCORE_COLUMN] else best
            if candidates[best, _SCORE_COLUMN] < 0:
                break
            normal, offset = load_vector(candidates, best), candidates[best, 3]
            store_vector(planes, plane_count, normal)
            planes[plane_count, 3] = offset + clearance * (best < probe_count)
            plane_count += 1
            for k in range(len(candidates)):
                sign = 1.0 if dot(normal, load_vector(candidates, k)) > 0 else -1.0
                change = add_scaled_vector(normal, load_vector(candidates, k), -sign)
                if (
                    math.sqrt(dot(change, change)) + abs(offset - sign * candidates[k, 3])
                    < _DUPLICATE_DISTANCE
                ):
                    candidates[k, _SCORE_COLUMN] = -1.0
        start = stop
    return plane_count


def compute_bisecting_plane(vertices: Floats) -> Floats:
    """Return the (1, 4) plane through the vertices' mean, normal to their longest principal axis."""
    axis = compute_principal_axes(vertices)[2]
    return np.append(axis, axis @ vertices.mean(axis=0))[None]


def find_gap_planes(point: Floats, closest_point: Floats, hull: ApproximateHull, clearance: float) -> Floats:
    """Return planes through the gap between a hull's `point` and the solid's `closest_point`.

    One is tangent to the solid, at `clearance`. The others are normal to the hull's face.
    """
    planes = np.empty((_FAN_PLANE_COUNT + 1, 4))
    face = (point @ hull.planes[:3] - hull.planes[3]).argmax()
    _write_gap_planes(np.array([point, closest_point, hull.planes[:3, face]]), clearance, planes)
    return planes


@kernel
def _write_gap_planes(vectors: Array, clearance: float, planes: Array) -> None:
    point, closest_point = load_vector(vectors, to_int64(0)), load_vector(vectors, to_int64(1))
    face_normal, direction = (
        load_vector(vectors, to_int64(2)),
        normalize_vector(subtract_vectors(point, closest_point)),
    )
    tangent = normalize_vector(cross(face_normal, add_scaled_vector(direction, _OBLIQUE_DIRECTION, 1e-3)))
    for k in range(_FAN_PLANE_COUNT):
        angle = k * math.pi / _FAN_PLANE_COUNT
        normal = add_scaled_vector(
            scale_vector(tangent, math.cos(angle)), cross(tangent, face_normal), math.sin(angle)
        )
        store_vector(planes, k, normal)
        planes[k, 3] = dot(normal, point)
    store_vector(planes, to_int64(_FAN_PLANE_COUNT), direction)
    planes[_FAN_PLANE_COUNT, 3] = dot(direction, closest_point) + clearance


@kernel_helper
def _compute_facing_weights(probes: Array, weights: Array, tangents: Array, facing_weights: Array) -> float:
    """Write the symmetric matrix of how much each pair of probes face each other, and return its sum."""
    total_weight = 0.0
    for i in range(len(probes)):
        row_sum = 1e-30
        for j in range(len(probes)):
            offset = subtract_vectors(load_vector(probes, j), load_vector(probes, i))
            height = max_scalar(dot(load_vector(tangents, i), offset) - PLANE_TOLERANCE_DIAGONALS, 0.0)
            height *= max_scalar(-dot(load_vector(tangents, j), offset) - PLANE_TOLERANCE_DIAGONALS, 0.0)
            facing_weights[i, j] = math.sqrt(height / (dot(offset, offset) + 1e-12)) * weights[j]
            row_sum += facing_weights[i, j]
        for j in range(len(probes)):
            facing_weights[i, j] *= weights[i] / row_sum
    for i in range(len(probes)):
        for j in range(i):
            facing_weights[i, j] = facing_weights[j, i] = facing_weights[i, j] + facing_weights[j, i]
            total_weight += 2 * facing_weights[i, j]
    return total_weight


@kernel_helper
def _sample_bisector_planes(facing_weights: Array, total_weight: float, candidates: Array) -> None:
    """After the tangent planes in `candidates`, write bisectors of pairs of them. An invalid one is zero."""
    probe_count = facing_weights.shape[1]
    pair, cumulative = 0, 0.0
    for k in range(_BISECTOR_COUNT):
        while (
            pair + 1 < probe_count * probe_count and cumulative < (k + 0.5) / _BISECTOR_COUNT * total_weight
        ):
            pair += 1
            cumulative += facing_weights[pair // probe_count, pair % probe_count]
        i, j = pair // probe_count, pair % probe_count
        normal = subtract_vectors(load_vector(candidates, i), load_vector(candidates, j))
        factor = 1 / math.sqrt(dot(normal, normal)) if dot(normal, normal) > 1e-6 else 0.0
        store_vector(candidates, probe_count + k, scale_vector(normal, factor))
        candidates[probe_count + k, 3] = (candidates[i, 3] - candidates[j, 3]) * factor


def _compute_central_planes(origins: Floats, weights: Floats) -> Floats:
    """Return planes through the probes' centroid, normal to the coordinate axes and the principal axes."""
    center = weights @ origins
    offsets = origins - center
    axes = np.concatenate([_AXES, np.linalg.eigh(offsets.T * weights @ offsets)[1].T])
    return np.concatenate([axes, axes @ center[:, None]], axis=1)
