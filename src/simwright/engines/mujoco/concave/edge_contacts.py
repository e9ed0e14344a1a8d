"""Candidates on the convex vertices and edges of a concave source."""

import numpy as np

from simwright.cooking.kernels.jit import kernel_helper
from simwright.cooking.kernels.vectors import (
    Vector,
    add_scaled_vector,
    dot,
    max_scalar,
    min_scalar,
    scale_vector,
    subtract_vectors,
)
from simwright.engines.mujoco.concave.candidates import (
    add_swept_candidate,
    compute_displacement,
    compute_reach,
    is_node_near,
    transform_point,
)
from simwright.engines.mujoco.concave.distances import bound_distance, compute_distance, prefetch_field
from simwright.engines.mujoco.concave.records import EDGE, FIELD, INTERVAL, MAX_INTERVAL_COUNT, NODE, VERTEX
from simwright.engines.mujoco.kernel_math import (
    Record,
    compute_length,
    conjugate_quaternion,
    read_quaternion,
    read_vector,
    rotate_vector,
    write_vector,
)
from simwright.engines.mujoco.native import view_array

MIN_FRONT_COSINE = -0.1  # between a feature's normal and the direction of a contact
_MAX_SLOPE = 0.35  # at which the source's surface may descend from a candidate towards the target
_MAX_INTERVAL_CELLS = 32.0
_LINEARITY_TOLERANCE_METERS = 2e-5
_LINEARITY_TOLERANCE_CELLS = 1.0
_MIN_BLEND_LENGTH = 0.2  # a shorter blend is of the opposite sides of a wall


@kernel_helper
def collide_edges(query: Record, source: Record, target: Record) -> None:
    """Add the candidates of every convex vertex and edge of `source` that is near `target`."""
    nodes, edges = view_array(source.edge_nodes, NODE), view_array(source.edges, EDGE)
    vertices, index = view_array(source.vertices, VERTEX), np.int64(0)
    while index < source.edge_node_count:
        node = nodes[index]
        if not is_node_near(query, target, node):
            index = node.next
            continue
        index += 1
        if node.next != index:
            continue
        for end in range(2 * node.start, 2 * node.stop):
            vertex = vertices[edges[end >> 1].vertices[end & 1]]
            if abs(vertex.query_id) != query.id:
                vertex.query_id = -query.id
                point = transform_point(query, read_vector(vertex.position, 0))
                write_vector(vertex.point, 0, point)
                if target.kind == FIELD:
                    prefetch_field(target, point)
        for row in range(node.start, node.stop):
            edge = edges[row]
            for side in range(2):
                if vertices[edge.vertices[side]].query_id != query.id:
                    _collide_vertex(query, source, target, vertices[edge.vertices[side]])
            first, second = vertices[edge.vertices[0]], vertices[edge.vertices[1]]
            if target.kind != FIELD or not _is_covered_by_vertices(target, first, second):
                _collide_edge(query, target, edge, first, second)


@kernel_helper
def is_vertex_exposed(shape: Record, vertex: Record, direction: Vector) -> bool:
    """Return whether a VERTEX can touch something in a unit `direction` before its neighbours do."""
    if dot(read_vector(vertex.normal, 0), direction) < vertex.min_cosine:
        return False
    vertices, neighbors = view_array(shape.vertices, VERTEX), view_array(shape.neighbors, np.int32)
    for index in range(vertex.neighbor_start, vertex.neighbor_stop):
        neighbor = vertices[neighbors[index]]
        offset = subtract_vectors(read_vector(neighbor.position, 0), read_vector(vertex.position, 0))
        height = dot(offset, direction)
        if height > 0 and height * height > _MAX_SLOPE**2 * dot(offset, offset):
            return False
    return True


@kernel_helper
def _get_contact_direction(query: Record, gradient: Vector) -> Vector:
    """Return the direction towards the target, in the source's frame."""
    to_source = conjugate_quaternion(read_quaternion(query.orientation, 0))
    return rotate_vector(to_source, scale_vector(gradient, -1.0))


@kernel_helper
def _collide_vertex(query: Record, source: Record, target: Record, vertex: Record) -> None:
    point = read_vector(vertex.point, 0)
    distance, gradient = compute_distance(target, point)
    vertex.query_id, vertex.distance = query.id, distance
    write_vector(vertex.gradient, 0, gradient)
    displacement = compute_displacement(query, point)
    final_gap = distance - query.rest_offset + min_scalar(dot(displacement, gradient), 0.0)
    if final_gap < query.margin and is_vertex_exposed(
        source, vertex, _get_contact_direction(query, gradient)
    ):
        add_swept_candidate(query, target, point, distance, gradient, displacement)


@kernel_helper
def _is_edge_exposed(query: Record, edge: Record, gradient: Vector) -> bool:
    direction = _get_contact_direction(query, gradient)
    max_slope = _MAX_SLOPE * compute_length(gradient)
    return (
        dot(read_vector(edge.normal, 0), direction) > MIN_FRONT_COSINE
        and dot(read_vector(edge.tangents, 0), direction) < max_slope
        and dot(read_vector(edge.tangents, 3), direction) < max_slope
    )


@kernel_helper
def _is_covered_by_vertices(field: Record, first: Record, second: Record) -> bool:
    """Return whether an edge is short, and a field does not dip between its ends."""
    vector = subtract_vectors(read_vector(second.point, 0), read_vector(first.point, 0))
    slope, end_slope = (
        dot(read_vector(first.gradient, 0), vector),
        dot(read_vector(second.gradient, 0), vector),
    )
    is_short = dot(vector, vector) <= (_MAX_INTERVAL_CELLS * field.cell_size) ** 2
    return bool(is_short and end_slope - slope < _LINEARITY_TOLERANCE_CELLS * field.cell_size)


@kernel_helper
def _collide_edge(query: Record, target: Record, edge: Record, first: Record, second: Record) -> None:
    """Bisect an edge until the target's distance is linear in each interval that is near it."""
    start = read_vector(first.point, 0)
    vector = subtract_vectors(read_vector(second.point, 0), start)
    edge_length, intervals = compute_length(vector), view_array(query.intervals, INTERVAL)
    tolerance = (
        _LINEARITY_TOLERANCE_CELLS * target.cell_size if target.kind == FIELD else _LINEARITY_TOLERANCE_METERS
    )
    fraction, distance, gradient = 0.0, first.distance, read_vector(first.gradient, 0)
    intervals[0].fraction, intervals[0].distance = 1.0, second.distance
    write_vector(intervals[0].gradient, 0, read_vector(second.gradient, 0))
    count = 1
    while count:
        end = intervals[count - 1]
        width, end_gradient = end.fraction - fraction, read_vector(end.gradient, 0)
        length, change = width * edge_length, end.distance - distance
        slope, end_slope = width * dot(gradient, vector), width * dot(end_gradient, vector)
        is_long = target.kind == FIELD and length > _MAX_INTERVAL_CELLS * target.cell_size
        sag = max_scalar(change - slope, end_slope - change)  # bounds how far the distance is below its chord
        is_curved = sag > tolerance and length > tolerance
        has_minimum = slope < 0 < end_slope and end_slope - slope > tolerance / 2
        is_steep = slope * end_slope > 0 and min_scalar(abs(slope), abs(end_slope)) > _MAX_SLOPE * length
        if is_long or ((is_curved or has_minimum) and not is_steep):
            point = add_scaled_vector(start, vector, fraction + width / 2)
            bound, end_bound = bound_distance(target, distance), bound_distance(target, end.distance)
            is_near = (bound + end_bound) / 2 < compute_reach(query, point, length / 2)
            if is_near and not is_long:
                displacement = compute_displacement(query, point)
                approach = max_scalar(
                    -min_scalar(dot(displacement, gradient), dot(displacement, end_gradient)), 0.0
                )
                is_near = min_scalar(bound, end_bound) - sag / 2 - approach < query.margin + query.rest_offset
            if is_near:
                is_split = (is_long or is_curved) and count < MAX_INTERVAL_COUNT
                if not is_split and has_minimum:  # where the tangents at both ends meet
                    weight = min_scalar(max_scalar((end_slope - change) / (end_slope - slope), 0.0), 1.0)
                    point = add_scaled_vector(start, vector, fraction + width * weight)
                new_distance, new_gradient = compute_distance(target, point)
                displacement = compute_displacement(query, point)
                if is_split:
                    intervals[count].fraction, intervals[count].distance = fraction + width / 2, new_distance
                    write_vector(intervals[count].gradient, 0, new_gradient)
                    count += 1
                elif has_minimum:
                    # The normal is perpendicular to the edge, and the minimum slides along the edge.
                    difference = subtract_vectors(end_gradient, gradient)
                    new_gradient = add_scaled_vector(gradient, difference, slope / (slope - end_slope))
                    slide = -dot(difference, displacement) / dot(difference, vector)
                    slide = min_scalar(max_scalar(slide, -end.fraction), 1 - fraction)
                    displacement = add_scaled_vector(displacement, vector, slide)
                if (
                    abs(dot(new_gradient, vector)) < _MAX_SLOPE * edge_length
                    and dot(new_gradient, new_gradient) > _MIN_BLEND_LENGTH**2
                    and _is_edge_exposed(query, edge, new_gradient)
                ):
                    add_swept_candidate(query, target, point, new_distance, new_gradient, displacement)
                if is_split:
                    continue
        fraction, distance, gradient = end.fraction, end.distance, end_gradient
        count -= 1
