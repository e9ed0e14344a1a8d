"""A cooked signed distance field. Reading one needs only NumPy."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Array, Bools, Floats, Ints
from simwright.errors import InputError
from simwright.geometry import normalize_vectors
from simwright.meshes.mesh_types import Mesh

# The entries of a brick table for bricks that are not stored.
OUTSIDE_BRICK = -1
INSIDE_BRICK = -2
_CELL_CORNERS = np.indices((2, 2, 2)).reshape(3, 8).T
_NEIGHBORHOOD_OFFSETS = sorted(
    np.indices((4, 4, 4)).reshape(3, -1).T - 1, key=lambda x: np.abs(x - 0.5).sum()
)
_EDGE_CELL_OFFSETS = np.array([[0, -1, -1], [0, 0, -1], [0, 0, 0], [0, -1, 0]])  # around an edge along X
_BATCH_POINT_COUNT = 1 << 11
_CREASE_WEIGHT = 0.75  # a weight of 1 would overshoot where the field is smooth


@dataclass(frozen=True, eq=False)
class DistanceField:
    """Distances on a grid, exact near the surface and within about a cell elsewhere.

    Sample (i, j, k) lies at `origin + cell * (i, j, k)`. Those near the surface are stored, in bricks
    of 4 x 4 x 4. Elsewhere a coarse grid stores the nearest surface sample.
    """

    origin: Floats  # (3,)
    cell: float  # the distance between samples
    band: float  # the greatest distance that a brick holds
    table: Ints  # (x, y, z) each brick's row of `values`, OUTSIDE_BRICK or INSIDE_BRICK
    values: Array  # (bricks, 64) signed, z fastest; the band is 1.0, or the greatest integer of the type
    spacing: int  # cells between the nodes of the coarse grid
    nearest: Ints  # (x, y, z, 3) for each node, the sample on the surface that is nearest to it
    volume: float
    center: Floats  # (3,) of the volume
    second_moments: Floats  # (3, 3) the integral of r r^T over the volume, with r taken from its centre

    def sample(self, points: ArrayLike) -> Floats:
        """Return the signed distance at each point, negative inside, in the length unit of the mesh.

        Args:
            points: The (..., 3) points, in the length unit of the mesh. They may lie outside the grid.
        """
        queries = np.asarray(points, np.float64)
        if queries.shape[-1:] != (3,) or not np.isfinite(queries).all():
            raise InputError(f"points must be finite and of shape (n, 3); these are of shape {queries.shape}")
        grid_points = (queries.reshape(-1, 3) - self.origin) / self.cell
        distances = np.empty(len(grid_points))
        for start in range(0, len(grid_points), _BATCH_POINT_COUNT):
            batch = slice(start, start + _BATCH_POINT_COUNT)
            distances[batch] = self._sample_batch(grid_points[batch])
        return distances.reshape(queries.shape[:-1])

    def is_near_interior(self, points: Floats, max_cells: float) -> Bools:
        """Return whether each of (n, 3) `points` is within `max_cells`, at most 2, of an interior sample."""
        grid_points, is_near = (points - self.origin) / self.cell, np.zeros(len(points), bool)
        rows, max_indices = np.arange(len(points)), 4 * np.array(self.table.shape) - 1
        for offset in _NEIGHBORHOOD_OFFSETS:
            samples = np.clip(grid_points.astype(np.int64) + offset, 0, max_indices)
            is_found = self._get_values(*samples.T) < 0
            is_found &= np.vecdot(samples - grid_points, samples - grid_points) <= max_cells**2
            is_near[rows[is_found]] = True
            rows, grid_points = rows[~is_found], grid_points[~is_found]
        return is_near

    def grid(self) -> Floats:
        """Return every sample as one dense (x, y, z) array of distances, clamped to `band`."""
        stored_fractions = self.values / get_quantization_scale(self.values.dtype)
        band_fractions = np.concatenate([stored_fractions, np.full((2, 64), [[-1], [1]])])
        distances = (band_fractions * self.band).astype(np.float32)
        bricks = distances[self.table].reshape(*self.table.shape, 4, 4, 4)
        return np.asarray(bricks.transpose(0, 3, 1, 4, 2, 5).reshape(4 * np.array(self.table.shape)))

    def surface(self) -> Mesh:
        """Return the zero isosurface: what this resolution preserves of the mesh. It may have no triangles.

        A wall that passes between samples has holes here, or is missing, as it is for a simulator.
        """
        brick_indices = np.argwhere(self.table >= 0)
        brick_origins = np.empty_like(brick_indices)
        brick_origins[self.table[tuple(brick_indices.T)]] = 4 * brick_indices
        max_depth = get_quantization_scale(self.values.dtype) * min(1.01 * self.cell / self.band, 1)
        brick, sample = np.nonzero((self.values < 0) & (self.values >= -max_depth))
        inside_samples = brick_origins[brick] + np.column_stack([sample >> 4, sample >> 2 & 3, sample & 3])
        edges = [
            self._find_zero_crossings(inside_samples, axis, direction)
            for axis in range(3)
            for direction in (1, -1)
        ]
        crossings, cells = (np.concatenate(arrays) for arrays in zip(*edges, strict=True))
        # One vertex for each cell, at the mean of its edges' crossings, and one quad for each edge.
        _, quads, counts = np.unique(cells.ravel(), return_inverse=True, return_counts=True)
        vertices = np.column_stack([np.bincount(quads, x.repeat(4)) / counts for x in crossings.T])
        triangles = quads.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        return Mesh(self.origin + self.cell * vertices, triangles)

    def _find_zero_crossings(self, inside_samples: Ints, axis: int, direction: int) -> tuple[Floats, Ints]:
        """Return the zero crossings on edges from `inside_samples` along `axis`, and each edge's cells."""
        step = direction * np.eye(3, dtype=int)[axis]
        outer_values = self._get_values(*(inside_samples + step).T)
        inside_samples, outer_values = inside_samples[outer_values >= 0], outer_values[outer_values >= 0]
        inner_values = self._get_values(*inside_samples.T)
        sample_counts = 4 * np.array(self.table.shape)
        strides = np.array([sample_counts[1] * sample_counts[2], sample_counts[2], 1])
        edge_cells = np.roll(_EDGE_CELL_OFFSETS, axis, axis=1)[::direction]
        cell_offsets = (edge_cells + np.minimum(step, 0)) @ strides
        crossings = inside_samples + step * (inner_values / (inner_values - outer_values))[:, None]
        return crossings, (inside_samples @ strides)[:, None] + cell_offsets

    def _get_values(self, i: Ints, j: Ints, k: Ints) -> Floats:
        """Return the values of samples (i, j, k), as fractions of `band`."""
        brick = self.table[i >> 2, j >> 2, k >> 2]
        stored = self.values[np.maximum(brick, 0), (i & 3) << 4 | (j & 3) << 2 | k & 3]
        band_fractions = stored / np.float32(get_quantization_scale(self.values.dtype))
        unstored_fractions = np.where(brick == INSIDE_BRICK, np.float32(-1), np.float32(1))
        return np.where(brick >= 0, band_fractions, unstored_fractions)

    def _sample_batch(self, grid_points: Floats) -> Floats:
        distances, _, far_mask = self._interpolate(grid_points)
        if far_mask.any():
            grid_points, band_distances = grid_points[far_mask], distances[far_mask]
            far_distances = self._estimate_far_distances(grid_points, np.sign(band_distances))
            distances[far_mask] = np.copysign(
                np.maximum(far_distances, np.abs(band_distances)), band_distances
            )
        return distances * self.cell

    def _interpolate(self, grid_points: Floats) -> tuple[Floats, Floats, Bools]:
        """Return distances in cells, gradients, and a mask of those truncated by the band or the grid."""
        max_indices = 4 * np.array(self.table.shape) - 1
        clamped_points = np.clip(grid_points, 0, max_indices - 1e-6)
        base = clamped_points.astype(np.int64)
        i, j, k = np.clip(base.T[:, None] + np.arange(-1, 3)[:, None], 0, max_indices[:, None, None])
        values = self._get_values(i[:, None, None], j[:, None], k)
        corners = values[1:3, 1:3, 1:3]
        gradients = np.column_stack([np.diff(corners, axis=axis).sum(axis=(0, 1, 2)) for axis in range(3)])
        clamped_mask = (clamped_points != grid_points).any(axis=1)
        far_mask = (np.abs(corners) > 0.9999).any(axis=(0, 1, 2)) | clamped_mask
        for fraction in (clamped_points - base).T.astype(np.float32):
            values = _interpolate_with_crease(values, fraction)
        distances = np.clip(values.astype(np.float64), -1, 1) * (self.band / self.cell)
        return (distances, gradients, np.asarray(far_mask))

    def _estimate_far_distances(self, grid_points: Floats, signs: Floats) -> Floats:
        """Estimate distances beyond the band, in cells: the path to a waypoint in it plus the value there.

        The first waypoint is beside a surface sample. Each later one is a projection onto the surface found.
        """
        seeds = self._find_nearest_seeds(grid_points)
        waypoints = seeds + normalize_vectors(grid_points - seeds) / 2
        distances = np.linalg.norm(grid_points - seeds, axis=1) + 1
        for _ in range(3):
            values, gradients, far_mask = self._interpolate(waypoints)
            offsets, normals = grid_points - waypoints, normalize_vectors(gradients * signs[:, None])
            path_lengths = np.linalg.norm(offsets, axis=1) + signs * values
            distances = np.where(far_mask, distances, np.minimum(distances, path_lengths))
            waypoints = grid_points - normals * (np.vecdot(offsets, normals) + signs * values - 1)[:, None]
        return np.asarray(distances)

    def _find_nearest_seeds(self, grid_points: Floats) -> Floats:
        """Return the nearest of the surface samples that the coarse grid stores."""
        max_indices = np.array(self.nearest.shape[:3]) - 2
        nodes = np.clip(grid_points // self.spacing, 0, max_indices).astype(np.int64) + _CELL_CORNERS[:, None]
        node_seeds = self.nearest[nodes[..., 0], nodes[..., 1], nodes[..., 2]]
        # What is nearest to a point outside the grid need not be what is nearest to the grid's side.
        subgrid = np.ix_(*(np.linspace(0, size + 1, 8).astype(int) for size in max_indices))
        subgrid_seeds = self.nearest[subgrid].reshape(-1, 3).astype(float)
        scores = grid_points @ subgrid_seeds.T - np.vecdot(subgrid_seeds, subgrid_seeds) / 2
        closest_indices = (scores).argmax(axis=1)
        seeds = np.concatenate([node_seeds, subgrid_seeds[None, closest_indices]])
        squared_distances = np.vecdot(seeds - grid_points, seeds - grid_points)
        return np.asarray(seeds[squared_distances.argmin(axis=0), np.arange(len(grid_points))])


def _interpolate_with_crease(values: Floats, fraction: Floats) -> Floats:
    """Interpolate between the middle two of four samples.

    A distance field has a crease in the middle of a wall, which linear interpolation would cut off. So where
    the samples curve one way, the slopes from both sides are extrapolated until they meet.
    """
    before, left, right, after = values
    linear = left + (right - left) * fraction
    from_left, from_right = left + (left - before) * fraction, right + (right - after) * (1 - fraction)
    creased = np.clip(linear, np.minimum(from_left, from_right), np.maximum(from_left, from_right))
    return np.asarray(linear + _CREASE_WEIGHT * (creased - linear))


def get_quantization_scale(dtype: np.dtype) -> float:
    """Return the stored value that represents the full band width."""
    return float(np.iinfo(dtype).max) if dtype.kind == "i" else 1.0
