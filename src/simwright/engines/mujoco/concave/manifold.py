"""Reducing the candidates of a query to the few that constrain the motion.

A candidate's wrench is its normal and that normal's moment. A motion of size `s` can violate a candidate, and
not a selected one, only if their gaps differ by less than `s` times the distance between their wrenches. The
candidate with the greatest such excess is selected next: first for a small motion, then for a large one.
"""

import math

import numpy as np

from simwright.cooking.kernels.jit import kernel_helper, to_int64
from simwright.cooking.kernels.vectors import (
    add_scaled_vector,
    cross,
    dot,
    max_scalar,
    min_scalar,
    scale_vector,
    subtract_vectors,
)
from simwright.engines.mujoco.concave.records import CANDIDATE, MAX_CANDIDATE_COUNT
from simwright.engines.mujoco.kernel_math import ZERO, Record, read_vector, write_vector
from simwright.engines.mujoco.native import view_array

MAX_MANIFOLD_POINT_COUNT = 14
_MAX_TOUCHING_POINT_COUNT = 9
_TOUCHING_MOTION_FRACTION = 0.05  # of the margin
_MIN_TOUCHING_WRENCH_DISTANCE = 0.15
_MIN_SPECULATIVE_WRENCH_DISTANCE = 0.3
_MIN_PATCH_RADIUS_METERS = 1e-4
_CANDIDATE_VALUE_COUNT = CANDIDATE.itemsize // 8


@kernel_helper
def reduce_candidates(query: Record) -> None:
    """Move the selected candidates to the start of the buffer, and drop the others."""
    candidates, count = (
        view_array(query.candidates, CANDIDATE),
        min(query.candidate_count, MAX_CANDIDATE_COUNT),
    )
    if count < 2:
        return
    center, squared_radius, best = ZERO, _MIN_PATCH_RADIUS_METERS**2, to_int64(0)
    for index in range(count):
        center = add_scaled_vector(center, read_vector(candidates[index].point, 0), 1 / count)
    for index in range(count):
        arm = subtract_vectors(read_vector(candidates[index].point, 0), center)
        squared_radius = max_scalar(squared_radius, dot(arm, arm))
    small_motion, inverse_radius, min_key = (
        _TOUCHING_MOTION_FRACTION * query.margin,
        squared_radius**-0.5,
        1e30,
    )
    for index in range(count):
        candidate = candidates[index]
        arm = scale_vector(subtract_vectors(read_vector(candidate.point, 0), center), inverse_radius)
        write_vector(candidate.moment, 0, cross(arm, read_vector(candidate.normal, 0)))
        candidate.scores[0] = candidate.scores[1] = 1e30
        key = candidate.final_gap - small_motion * dot(arm, arm) / 2  # of equally deep points, the outermost
        if key < min_key:
            best, min_key = index, key

    selected_count = 0
    while best >= 0:
        _swap_candidates(query, to_int64(selected_count), best)
        selected = candidates[selected_count]
        selected_count += 1
        if selected_count == MAX_MANIFOLD_POINT_COUNT:
            break
        normal, moment = read_vector(selected.normal, 0), read_vector(selected.moment, 0)
        best, max_score, best_speculative, max_speculative_score = to_int64(-1), 0.0, to_int64(-1), 0.0
        for index in range(selected_count, count):
            candidate = candidates[index]
            force = subtract_vectors(read_vector(candidate.normal, 0), normal)
            torque = subtract_vectors(read_vector(candidate.moment, 0), moment)
            distance = math.sqrt(dot(force, force) + dot(torque, torque))
            excess = selected.final_gap - candidate.final_gap
            score = small_motion * (distance - _MIN_TOUCHING_WRENCH_DISTANCE) + excess
            speculative_score = 4 * query.margin * (distance - _MIN_SPECULATIVE_WRENCH_DISTANCE) + excess
            candidate.scores[0] = score = min_scalar(candidate.scores[0], score)
            candidate.scores[1] = speculative_score = min_scalar(candidate.scores[1], speculative_score)
            if score > max_score:
                best, max_score = index, score
            if speculative_score > max_speculative_score:
                best_speculative, max_speculative_score = index, speculative_score
        if best < 0 or selected_count >= _MAX_TOUCHING_POINT_COUNT:
            best = best_speculative
    query.candidate_count = selected_count


@kernel_helper
def _swap_candidates(query: Record, first: int, second: int) -> None:
    values = view_array(query.candidates, np.float64)
    for offset in range(_CANDIDATE_VALUE_COUNT):
        i, j = first * _CANDIDATE_VALUE_COUNT + offset, second * _CANDIDATE_VALUE_COUNT + offset
        values[i], values[j] = values[j], values[i]
