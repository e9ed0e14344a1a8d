"""The union of convex pieces that may overlap: point containment and volume moments."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.cooking import moments, sampling
from simwright.cooking.hull import compute_face_planes
from simwright.meshes.mesh_types import Hull, Spheres
from simwright.meshes.triangle_mesh import cross, get_triangle_vertices

_OVERLAP_SAMPLE_COUNT = 4096  # interior samples that measure the overlap


class ConvexUnion:
    """The union of some hulls or of some spheres."""

    def __init__(self, pieces: Sequence[Hull] | Spheres) -> None:
        self.pieces = pieces
        if isinstance(pieces, Spheres):
            self.aabb_mins = pieces.centers - pieces.radii[:, None]
            self.aabb_maxs = pieces.centers + pieces.radii[:, None]
        else:
            self.aabb_mins = np.array([hull.vertices.min(axis=0) for hull in pieces])
            self.aabb_maxs = np.array([hull.vertices.max(axis=0) for hull in pieces])

    def count_containing_pieces(self, points: Floats) -> Ints:
        """Return the number of pieces that contain each point."""
        counts = np.zeros(len(points), np.int64)
        for point_indices in self._iter_contained_indices(points):
            counts[point_indices] += 1
        return counts

    @cached_property
    def piece_moments(self) -> tuple[Floats, Floats, Floats]:
        """The volume, centroid and covariance of each piece."""
        if isinstance(self.pieces, Spheres):
            radii = self.pieces.radii
            return 4 / 3 * np.pi * radii**3, self.pieces.centers, np.eye(3) * radii[:, None, None] ** 2 / 5
        volumes, centers, covariances = zip(*map(moments.compute_mesh_moments, self.pieces), strict=True)
        return np.array(volumes), np.array(centers), np.array(covariances)

    def compute_moments(self) -> moments.Moments:
        """Compute the moments of the union, counting overlapping regions once."""
        volumes, centers, covariances = self.piece_moments
        summed = moments.combine_moments(volumes, centers, covariances)
        if len(volumes) == 1:
            return summed
        points = self._sample_interior(volumes, centers)
        weights = 1 / np.maximum(self.count_containing_pieces(points), 1)
        # The samples only correct the exact sums, so pieces that do not overlap get no noise.
        weighted = moments.compute_point_moments(points, 0, weights)
        unweighted = moments.compute_point_moments(points, 0)
        center = summed.center + weighted.center - unweighted.center
        covariance = summed.covariance + weighted.covariance - unweighted.covariance
        return moments.Moments(summed.volume * float(weights.mean()), center, covariance)

    @cached_property
    def _planes(self) -> list[tuple[Floats, Floats]]:
        return [] if isinstance(self.pieces, Spheres) else [compute_face_planes(hull) for hull in self.pieces]

    def _iter_contained_indices(self, points: Floats) -> Iterator[Ints]:
        """Yield, for each piece, the indices of the points that it contains."""
        axis = np.argmax(self.aabb_maxs.max(axis=0) - self.aabb_mins.min(axis=0))
        order = np.argsort(points[:, axis])
        columns = np.ascontiguousarray(points[order].T)
        aabb_mins, aabb_maxs = self.aabb_mins, self.aabb_maxs
        starts, ends = np.searchsorted(columns[axis], [aabb_mins[:, axis], aabb_maxs[:, axis]]).tolist()
        for piece, (start, end) in enumerate(zip(starts, ends, strict=True)):
            slab = columns[:, start:end]
            if isinstance(self.pieces, Spheres):
                deltas = slab - self.pieces.centers[piece, :, None]
                yield order[start:end][(deltas * deltas).sum(axis=0) <= self.pieces.radii[piece] ** 2]
                continue
            in_aabb_mask = (slab >= aabb_mins[piece, :, None]) & (slab <= aabb_maxs[piece, :, None])
            candidate_indices = np.flatnonzero(in_aabb_mask.all(axis=0))
            normals, offsets = self._planes[piece]
            inside_mask = (normals @ slab[:, candidate_indices] <= offsets[:, None]).all(axis=0)
            yield order[start + candidate_indices[inside_mask]]

    def _sample_interior(self, volumes: Floats, centers: Floats) -> Floats:
        """Sample every piece uniformly, so that the density is double where two overlap."""
        radial_fractions = np.cbrt((np.arange(_OVERLAP_SAMPLE_COUNT) * (np.sqrt(2) - 1) + 0.5) % 1)[:, None]
        if isinstance(self.pieces, Spheres):
            piece_indices = sampling.sample_weighted_indices(volumes, _OVERLAP_SAMPLE_COUNT)
            directions = sampling.sample_unit_sphere(_OVERLAP_SAMPLE_COUNT)
            offsets = directions * radial_fractions * self.pieces.radii[piece_indices, None]
            return np.asarray(centers[piece_indices] + offsets)
        piece_indices = np.repeat(np.arange(len(volumes)), [len(hull.triangles) for hull in self.pieces])
        corners = np.concatenate([get_triangle_vertices(hull) for hull in self.pieces], axis=1)
        a, b, c = corners - centers[piece_indices]
        triple_products = np.abs(np.einsum("ij,ij->i", a, cross(b, c)))
        tetrahedron_indices = sampling.sample_weighted_indices(triple_products, _OVERLAP_SAMPLE_COUNT)
        weights = sampling.sample_barycentric_coordinates(_OVERLAP_SAMPLE_COUNT)
        face_points = np.einsum("jik,ij->ik", np.array([a, b, c])[:, tetrahedron_indices], weights)
        return np.asarray(centers[piece_indices[tetrahedron_indices]] + radial_fractions * face_points)
