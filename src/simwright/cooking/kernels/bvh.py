"""A bounding volume hierarchy (BVH) over triangles, with ray, winding number and closest point queries.

Nodes are stored depth first, so a node's first child follows it. `links` holds each node's triangle range and
the first node after its subtree. `boxes` holds the centre and half extents of its AABB.
"""

import math

import numpy as np

from simwright.arrays import Array
from simwright.cooking.kernels.jit import kernel, kernel_helper, to_int64
from simwright.cooking.kernels.vectors import (
    Vector,
    add_scaled_vector,
    cross,
    dot,
    load_triangle,
    load_vector,
    max_scalar,
    min_scalar,
    store_vector,
    subtract_vectors,
)

MAX_LEAF_TRIANGLE_COUNT = 6
TRAVERSAL_STACK_SIZE = 128  # exceeds any depth, since deep nodes are split at the median
_MAX_SPATIAL_SPLIT_DEPTH = 48
_DIPOLE_SQUARED_DISTANCE_RATIO = 5.0  # a node is one dipole beyond this many squared half diagonals
RAY_DIRECTION = (0.0137035999, 0.0271828183, 1.0)  # nearly an axis, but in no plane of a real mesh

type BvhArrays = tuple[Array, Array, Array, Array]  # points, triangles, links and boxes
# The BVH of a surface, that of the caps over its holes, and the caps' dipoles.
type SolidArrays = tuple[BvhArrays, BvhArrays, Array]


@kernel
def build_bvh(aabbs: Array, order: Array, links: Array, boxes: Array, stack: Array) -> int:
    """Build the BVH from each triangle's row of `aabbs` (minimum, maximum), and return the node count.

    `aabbs` and `order` are permuted together, so that each node's triangles are contiguous.
    """
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, len(order), 0
    stack_size, node_count = 1, 0
    while stack_size:
        stack_size -= 1
        start, stop, depth = stack[stack_size, 0], stack[stack_size, 1], stack[stack_size, 2]
        links[node_count, 0], links[node_count, 1] = start, stop
        axis, max_extent, midpoint = 0, -1.0, 0.0
        for k in range(3):
            node_min, node_max, min_key, max_key = np.inf, -np.inf, np.inf, -np.inf
            for i in range(start, stop):
                a, b = aabbs[i, k], aabbs[i, k + 3]
                node_min, node_max = min_scalar(node_min, a), max_scalar(node_max, b)
                min_key, max_key = min_scalar(min_key, a + b), max_scalar(max_key, a + b)
            boxes[node_count, k] = (node_min + node_max) / 2
            boxes[node_count, k + 3] = (node_max - node_min) / 2 + 1e-12
            if max_key - min_key > max_extent:
                axis, max_extent, midpoint = k, max_key - min_key, (min_key + max_key) / 2
        node_count += 1
        if stop - start <= MAX_LEAF_TRIANGLE_COUNT:
            continue
        split = start
        for i in range(start, stop):
            if aabbs[i, axis] + aabbs[i, axis + 3] < midpoint:
                for k in range(6):
                    aabbs[i, k], aabbs[split, k] = aabbs[split, k], aabbs[i, k]
                order[i], order[split] = order[split], order[i]
                split += 1
        if not start < split < stop or depth > _MAX_SPATIAL_SPLIT_DEPTH:
            split = (start + stop) // 2
        stack[stack_size, 0], stack[stack_size, 2] = split, depth + 1
        stack[stack_size + 1, 0], stack[stack_size + 1, 1], stack[stack_size + 1, 2] = start, split, depth + 1
        stack_size += 2
    for reverse_index in range(node_count):
        node = node_count - 1 - reverse_index
        is_leaf = links[node, 1] - links[node, 0] <= MAX_LEAF_TRIANGLE_COUNT
        links[node, 2] = node + 1 if is_leaf else links[links[node + 1, 2], 2]
    return node_count


@kernel
def cast_rays(bvh: BvhArrays, origins: Array, directions: Array, out: Array) -> None:
    """Write each ray's distance to its first hit, and its signed crossing count: exits minus entries."""
    for ray in range(len(origins)):
        out[ray, 0], out[ray, 1] = cast_ray(bvh, load_vector(origins, ray), load_vector(directions, ray))


@kernel_helper
def cast_ray(bvh: BvhArrays, origin: Vector, d: Vector) -> tuple[float, float]:
    """Return the distance to the first hit in the direction `d`, and the signed crossing count."""
    points, triangles, links, boxes = bvh
    x, y, z = 1 / (d[0] + 1e-30), 1 / (d[1] + 1e-30), 1 / (d[2] + 1e-30)
    hit_distance, crossings, node = np.inf, 0.0, to_int64(0)
    while node < len(links):
        c = subtract_vectors(load_vector(boxes, node), origin)
        u, v, w = boxes[node, 3] * abs(x), boxes[node, 4] * abs(y), boxes[node, 5] * abs(z)
        entry_distance = max_scalar(max_scalar(c[0] * x - u, c[1] * y - v), max_scalar(c[2] * z - w, 0.0))
        if entry_distance > min_scalar(min_scalar(c[0] * x + u, c[1] * y + v), c[2] * z + w):
            node = links[node, 2]
            continue
        if links[node, 2] == node + 1:
            for i in range(links[node, 0], links[node, 1]):
                p, q, r = load_triangle(points, triangles, i)
                ab, ac = subtract_vectors(q, p), subtract_vectors(r, p)
                offset = subtract_vectors(p, origin)
                normal, moment = cross(ab, ac), cross(offset, d)
                determinant = dot(normal, d)
                if abs(determinant) > 1e-30:
                    s, t = dot(ac, moment) / determinant, -dot(ab, moment) / determinant
                    distance = dot(normal, offset) / determinant
                    if (s >= 0) & (t >= 0) & (s + t <= 1) & (distance > 0):
                        hit_distance = min_scalar(hit_distance, distance)
                        crossings += 1.0 if determinant > 0 else -1.0
        node += 1
    return hit_distance, crossings


@kernel
def compute_solid_winding_numbers(solid: SolidArrays, queries: Array, out: Array) -> None:
    """Write `compute_solid_winding_number` of each query."""
    for query in range(len(queries)):
        out[query] = compute_solid_winding_number(solid, load_vector(queries, query))


@kernel_helper
def compute_solid_winding_number(solid: SolidArrays, point: Vector) -> float:
    """Return the generalised winding number of the surface, from a ray and the caps alone."""
    return cast_ray(solid[0], point, RAY_DIRECTION)[1] + compute_hole_correction(solid, point, RAY_DIRECTION)


@kernel_helper
def compute_hole_correction(solid: SolidArrays, origin: Vector, direction: Vector) -> float:
    """Return the winding number at a ray's origin, less the ray's signed crossings of the surface.

    The crossings of the surface and the caps give their joint winding number. That of the caps is subtracted.
    """
    _, caps, dipoles = solid
    if not len(dipoles):
        return 0.0
    return cast_ray(caps, origin, direction)[1] - _compute_winding_number(caps, dipoles, origin)


@kernel
def compute_winding_numbers(bvh: BvhArrays, dipoles: Array, queries: Array, out: Array) -> None:
    """Write each query's generalised winding number. `dipoles` holds each node's centroid and vector area."""
    for query in range(len(queries)):
        out[query] = _compute_winding_number(bvh, dipoles, load_vector(queries, query))


@kernel_helper
def _compute_winding_number(bvh: BvhArrays, dipoles: Array, origin: Vector) -> float:
    points, triangles, links, boxes = bvh
    solid_angle, node = 0.0, to_int64(0)
    while node < len(links):
        offset = subtract_vectors(load_vector(boxes, node), origin)
        half_extents = boxes[node, 3], boxes[node, 4], boxes[node, 5]
        if dot(offset, offset) > _DIPOLE_SQUARED_DISTANCE_RATIO * dot(half_extents, half_extents):
            offset = subtract_vectors(load_vector(dipoles, node), origin)
            squared_distance = dot(offset, offset)
            area = dipoles[node, 3], dipoles[node, 4], dipoles[node, 5]
            solid_angle += dot(offset, area) / (squared_distance * math.sqrt(squared_distance))
            node = links[node, 2]
            continue
        if links[node, 2] == node + 1:
            for i in range(links[node, 0], links[node, 1]):
                p, q, r = load_triangle(points, triangles, i)
                a, b = subtract_vectors(p, origin), subtract_vectors(q, origin)
                c = subtract_vectors(r, origin)
                u, v, w = math.sqrt(dot(a, a)), math.sqrt(dot(b, b)), math.sqrt(dot(c, c))
                denominator = u * v * w + dot(a, b) * w + dot(b, c) * u + dot(c, a) * v
                solid_angle += 2 * _approximate_atan2(dot(a, cross(b, c)), denominator)
        node += 1
    return solid_angle / (4 * math.pi)


@kernel_helper
def _approximate_atan2(y: float, x: float) -> float:
    """Approximate `atan2` to within 0.1%, at a fraction of its cost."""
    t = min_scalar(abs(x), abs(y)) / max_scalar(max_scalar(abs(x), abs(y)), 1e-300)
    s = t * t
    angle = t * (0.9992150 + s * (-0.3211819 + s * (0.1462766 - s * 0.0389929)))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    angle = math.pi - angle if x < 0 else angle
    return -angle if y < 0 else angle


@kernel
def find_closest_points(bvh: BvhArrays, queries: Array, stack: Array, out: Array) -> None:
    """Write the point of the surface that is nearest to each query."""
    triangle = to_int64(0)
    for query in range(len(queries)):
        origin = load_vector(queries, query)
        triangle = find_closest_triangle(bvh, origin, triangle, stack)[0]
        p, q, r = load_triangle(bvh[0], bvh[1], triangle)
        store_vector(out, query, add_scaled_vector(origin, _project_to_triangle(origin, p, q, r), 1.0))


@kernel_helper
def find_closest_triangle(bvh: BvhArrays, origin: Vector, guess: int, stack: Array) -> tuple[int, float]:
    """Return the index of the triangle nearest to `origin`, and its distance. A near `guess` saves time."""
    points, triangles, links, boxes = bvh
    p, q, r = load_triangle(points, triangles, guess)
    closest, min_squared_distance, stack_size = guess, compute_squared_triangle_distance(origin, p, q, r), 1
    stack[0] = 0
    while stack_size:
        stack_size -= 1
        node = stack[stack_size]
        if _compute_squared_box_distance(boxes, node, origin) >= min_squared_distance:
            continue
        if links[node, 2] > node + 1:
            near, far = node + 1, links[node + 1, 2]
            far_distance = _compute_squared_box_distance(boxes, far, origin)
            if far_distance < _compute_squared_box_distance(boxes, near, origin):
                near, far = far, near
            stack[stack_size], stack[stack_size + 1] = far, near
            stack_size += 2
            continue
        for i in range(links[node, 0], links[node, 1]):
            p, q, r = load_triangle(points, triangles, i)
            normal = cross(subtract_vectors(q, p), subtract_vectors(r, p))
            height = dot(normal, subtract_vectors(p, origin))
            if height * height > min_squared_distance * dot(normal, normal):  # even its plane is farther
                continue
            squared_distance = compute_squared_triangle_distance(origin, p, q, r)
            if squared_distance < min_squared_distance:
                closest, min_squared_distance = i, squared_distance
    return closest, math.sqrt(min_squared_distance)


@kernel_helper
def compute_squared_triangle_distance(point: Vector, p: Vector, q: Vector, r: Vector) -> float:
    """Return the squared distance from `point` to the triangle with the corners `p`, `q` and `r`."""
    offset = _project_to_triangle(point, p, q, r)
    return dot(offset, offset)


@kernel_helper
def _compute_squared_box_distance(boxes: Array, node: int, point: Vector) -> float:
    """Return the squared distance to a node's box."""
    x = max_scalar(abs(boxes[node, 0] - point[0]) - boxes[node, 3], 0.0)
    y = max_scalar(abs(boxes[node, 1] - point[1]) - boxes[node, 4], 0.0)
    z = max_scalar(abs(boxes[node, 2] - point[2]) - boxes[node, 5], 0.0)
    return x * x + y * y + z * z


@kernel_helper
def _project_to_triangle(point: Vector, p: Vector, q: Vector, r: Vector) -> Vector:
    """Return the vector from `point` to the nearest point of a triangle."""
    a, b, c = subtract_vectors(p, point), subtract_vectors(q, point), subtract_vectors(r, point)
    ab, bc, ca = subtract_vectors(b, a), subtract_vectors(c, b), subtract_vectors(a, c)
    n = cross(ab, bc)
    if dot(n, cross(a, ab)) > 0 and dot(n, cross(b, bc)) > 0 and dot(n, cross(c, ca)) > 0:
        return add_scaled_vector((0.0, 0.0, 0.0), n, dot(n, a) / dot(n, n))
    p, q, r = _project_origin_to_edge(a, ab), _project_origin_to_edge(b, bc), _project_origin_to_edge(c, ca)
    p = p if dot(p, p) < dot(q, q) else q
    return p if dot(p, p) < dot(r, r) else r


@kernel_helper
def _project_origin_to_edge(start: Vector, edge: Vector) -> Vector:
    fraction = -dot(start, edge) / max_scalar(dot(edge, edge), 1e-300)
    return add_scaled_vector(start, edge, min_scalar(max_scalar(fraction, 0.0), 1.0))
