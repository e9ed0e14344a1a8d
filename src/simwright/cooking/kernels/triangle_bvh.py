"""The array interface to the BVH kernels."""

from functools import cached_property

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.cooking.kernels import bvh
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import cross, get_triangle_vertices


class TriangleBvh:
    """A BVH over triangles, whose coordinates should be of order 1."""

    def __init__(self, points: Floats, triangles: Ints) -> None:
        a, b, c = get_triangle_vertices(Mesh(points, triangles))
        aabbs = np.hstack([np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)])
        order = np.arange(len(triangles))
        links, boxes = np.empty((2 * len(order), 3), np.int64), np.empty((2 * len(order), 6))
        node_count = bvh.build_bvh(
            aabbs, order, links, boxes, np.empty((bvh.TRAVERSAL_STACK_SIZE, 3), np.int64)
        )
        self.arrays: bvh.BvhArrays = (
            np.ascontiguousarray(points),
            triangles.take(order, axis=0),
            links[:node_count],
            boxes[:node_count],
        )

    def cast_rays(self, origins: Floats, directions: Floats) -> tuple[Floats, Floats]:
        """Return each ray's distance to its first hit, and its signed crossing count: exits minus entries."""
        out = np.empty((len(origins), 2))
        bvh.cast_rays(self.arrays, origins, directions, out)
        return out[:, 0], out[:, 1]

    def compute_winding_numbers(self, queries: Floats) -> Floats:
        """Return the generalised winding number about each query, which varies smoothly across holes."""
        out = np.empty(len(queries))
        bvh.compute_winding_numbers(self.arrays, self.dipoles, queries, out)
        return out

    def find_closest_points(self, queries: Floats) -> Floats:
        """Return the point of the surface that is nearest to each query."""
        out = np.full((len(queries), 3), np.inf)
        bvh.find_closest_points(self.arrays, queries, np.empty(bvh.TRAVERSAL_STACK_SIZE, np.int64), out)
        return out

    def compute_distances(self, queries: Floats) -> Floats:
        """Return each query point's distance to the surface."""
        return np.asarray(np.linalg.norm(self.find_closest_points(queries) - queries, axis=1))

    def to_closed_solid(self) -> bvh.SolidArrays:
        """Return the kernel arguments of the solid, if the triangles form closed shells of one winding."""
        return self.arrays, self.arrays, np.empty((0, 6))

    @cached_property
    def dipoles(self) -> Floats:
        """The centroid and the vector area of each node."""
        points, triangles, links, boxes = self.arrays
        a, b, c = get_triangle_vertices(Mesh(points, triangles))
        normals = cross(b - a, c - a) / 2
        areas = np.linalg.norm(normals, axis=1, keepdims=True)
        prefix_sums = np.zeros((len(triangles) + 1, 7))
        np.cumsum(np.hstack([areas * (a + b + c) / 3, normals, areas]), axis=0, out=prefix_sums[1:])
        sums = prefix_sums[links[:, 1]] - prefix_sums[links[:, 0]]
        centroids = sums[:, :3] / np.maximum(sums[:, 6:], 1e-300)
        clamped_centroids = np.clip(centroids, boxes[:, :3] - boxes[:, 3:], boxes[:, :3] + boxes[:, 3:])
        return np.hstack([clamped_centroids, sums[:, 3:6]])
