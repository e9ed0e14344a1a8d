"""Adaptive mesh subdivision, so that a distance field can be interpolated linearly across triangles."""

from collections.abc import Callable

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_row_norms

# Fractions of the mesh's size:
_MAX_EDGE_FRACTION = 1 / 6  # a longer edge is always split, so that no local maximum is missed
_MIN_EDGE_FRACTION = 1 / 64  # a shorter edge is never split
_NOISE_FRACTION = 1 / 1000  # a smaller interpolation error causes no split
_MAX_RELATIVE_ERROR = 0.03  # interpolation error as a fraction of the maximum distance
_MAX_ITERATION_COUNT = 7


def subdivide_and_sample_distance(
    mesh: Mesh, compute_distances: Callable[[Floats], Floats], size: float, max_vertex_count: int
) -> tuple[Mesh, Floats]:
    """Split the edges along which the distance is not linear. Return the mesh and its vertex distances.

    Subdivision stops at `max_vertex_count`, so a dense mesh is returned unchanged.
    """
    vertices, active_triangles, final_triangles = mesh.vertices, mesh.triangles, []
    distances = compute_distances(vertices)
    for _ in range(_MAX_ITERATION_COUNT):
        if (max_split_count := max_vertex_count - len(vertices)) <= 0 or not len(active_triangles):
            break
        tails, heads = active_triangles.ravel(), active_triangles[:, [1, 2, 0]].ravel()
        lengths = compute_row_norms(vertices[tails] - vertices[heads])
        long_half_edges = np.flatnonzero(lengths > _MIN_EDGE_FRACTION * size)
        keys = np.minimum(tails, heads)[long_half_edges] << 32 | np.maximum(tails, heads)[long_half_edges]
        _, first_indices, edge_indices = np.unique(keys, return_index=True, return_inverse=True)
        edges = long_half_edges[first_indices]
        a, b = tails[edges], heads[edges]
        midpoints = (vertices[a] + vertices[b]) / 2
        midpoint_distances = compute_distances(midpoints)

        tolerance = max(_NOISE_FRACTION * size, _MAX_RELATIVE_ERROR * distances.max())
        errors = np.abs(midpoint_distances - (distances[a] + distances[b]) / 2)
        priorities = np.maximum(errors / tolerance, lengths[edges] / (_MAX_EDGE_FRACTION * size))
        split_count = min(np.count_nonzero(priorities > 1), max_split_count)
        split_edges = np.argsort(-priorities, kind="stable")[:split_count]
        vertex_by_edge, split_vertices = np.full(len(edges), -1), np.full(active_triangles.shape, -1)
        vertex_by_edge[split_edges] = len(vertices) + np.arange(len(split_edges))
        split_vertices.flat[long_half_edges] = vertex_by_edge[edge_indices]
        vertices = np.concatenate([vertices, midpoints[split_edges]])
        distances = np.concatenate([distances, midpoint_distances[split_edges]])

        is_split = (split_vertices >= 0).any(axis=1)
        final_triangles.append(active_triangles[~is_split])
        lengths = lengths.reshape(-1, 3)[is_split]
        active_triangles = _split_triangles(active_triangles[is_split], split_vertices[is_split], lengths)
    return Mesh(vertices, np.concatenate([*final_triangles, active_triangles])), distances


def _split_triangles(triangles: Ints, split_vertices: Ints, edge_lengths: Floats) -> Ints:
    """Bisect `triangles`, longest edge first. `split_vertices` is each edge's midpoint vertex, or -1."""
    final_triangles, priorities = [triangles[:0]], np.where(split_vertices >= 0, edge_lengths, 0)
    while len(triangles):
        corner_order = np.arange(len(triangles)), (priorities.argmax(axis=1) + np.arange(3)[:, None]) % 3
        (a, b, c), (ab, bc, ca) = triangles[corner_order], split_vertices[corner_order]
        unsplit = np.full((len(triangles), 2), -1)
        triangles = np.vstack([np.column_stack([c, a, ab]), np.column_stack([b, c, ab])])
        split_vertices = np.vstack([np.column_stack([ca, unsplit]), np.column_stack([bc, unsplit])])
        is_final = split_vertices[:, 0] < 0
        final_triangles.append(triangles[is_final])
        triangles, split_vertices = triangles[~is_final], split_vertices[~is_final]
        priorities = split_vertices.astype(float)
    return np.concatenate(final_triangles)
