"""Decomposition parts. A part is the solid's intersection with a convex cell; a plane splits it in two."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.cooking.decomposition import split_kernels
from simwright.cooking.decomposition.approximate_hull import ApproximateHull, compute_approximate_hull
from simwright.cooking.decomposition.quickhull import allocate_workspace
from simwright.cooking.decomposition.split_kernels import (
    PROBE_AREA_COLUMN,
    PROBE_LENGTH_COLUMN,
    PROBE_TRIANGLE_COLUMN,
    create_probe_rays,
)
from simwright.cooking.kernels.solid_mesh import SolidMesh

_SAMPLED_PROBE_COUNT = 384
_CONCAVITY_SAMPLE_COUNT = 32  # samples that estimate the empty fraction of a hull
# Samples that find the interior of a mesh with holes.
_OPEN_SAMPLE_COUNT = 2048
_WIDE_OPEN_SAMPLE_COUNT = 16384
_PROBE_VOLUME_FACTOR = 0.3  # concavity volume per unit of probe area times length
_OPEN_HOLE_AREA_RATIO = 0.003  # above this, the solid extends past the hull of its triangles
_WIDE_OPEN_HOLE_AREA_RATIO = 0.1  # above this, much of the solid does
_AABB_NORMALS = np.vstack([np.eye(3), -np.eye(3)])
_EDGE_WEIGHTS = np.linspace((1, 0), (0, 1), 7)
_TETRAHEDRON_WEIGHTS = np.random.default_rng(0).dirichlet(np.ones(4), _WIDE_OPEN_SAMPLE_COUNT)


class ConvexCell(NamedTuple):
    """A convex region of space."""

    planes: Floats  # the cell is below all of them
    edges: Floats  # (e, 2, 3) as far as they are near the solid
    interior_samples: Floats  # (s, 3) solid points in the cell; only for a mesh with large holes


@dataclass(eq=False)
class DecompositionPart:
    """The solid within a cell. What only a split or the volume criterion needs is computed on first use."""

    solid: SolidMesh
    points: Floats  # (n, 3) the triangles' corners, then points inside the solid
    triangles: Ints  # (m, 4) three points, and 1 if two-sided
    cell: ConvexCell
    min_winding: float  # of the points that count as inside the solid

    @cached_property
    def hull(self) -> ApproximateHull:
        return compute_approximate_hull(self.points)

    @cached_property
    def probe_rays(self) -> Floats:
        """The (p, 9) rays through the hull's concavities, sampled in proportion to their size."""
        probes, areas = np.empty((2 * _SAMPLED_PROBE_COUNT, 9)), np.empty(len(self.triangles))
        arguments = self.points, self.triangles, self.hull.vertices, self.solid.arrays, areas, probes
        return probes[: create_probe_rays(*arguments) if len(areas) else 0].copy()

    @cached_property
    def concavity_volume(self) -> float:
        """An estimate of the hull's volume outside the solid."""
        if not len(probes := self.probe_rays):
            return 0.0
        samples = _sample_hull(self.hull, _CONCAVITY_SAMPLE_COUNT)
        samples = samples[self.solid.compute_inside_mask(samples)]
        if self.solid.hole_area_ratio > _OPEN_HOLE_AREA_RATIO:
            self.cell = self.cell._replace(interior_samples=np.vstack([self.cell.interior_samples, samples]))
        # Samples miss shallow dents, and probes miss the hole of a ring, so both contribute.
        probe_volume = probes[:, PROBE_AREA_COLUMN] @ probes[:, PROBE_LENGTH_COLUMN]
        empty_fraction = 1 - len(samples) / _CONCAVITY_SAMPLE_COUNT
        return float(self.hull.volume * empty_fraction + _PROBE_VOLUME_FACTOR * probe_volume)


def create_root_part(solid: SolidMesh, min_winding: float) -> DecompositionPart:
    """Create the part that contains the whole solid, where the winding number exceeds `min_winding`."""
    samples: Floats = np.empty((0, 3))
    if solid.hole_area_ratio > _OPEN_HOLE_AREA_RATIO:
        is_wide_open = solid.hole_area_ratio > _WIDE_OPEN_HOLE_AREA_RATIO
        sample_count = _WIDE_OPEN_SAMPLE_COUNT if is_wide_open else _OPEN_SAMPLE_COUNT
        samples = _sample_hull(compute_approximate_hull(solid.points), sample_count)
        samples = samples[solid.compute_inside_mask(samples, min_winding)]
    cell = ConvexCell(np.empty((0, 4)), np.empty((0, 2, 3)), samples)
    triangles = np.column_stack([solid.triangles, solid.two_sided_mask])
    return DecompositionPart(solid, solid.points, triangles, cell, min_winding)


def split_part(part: DecompositionPart, planes: Floats) -> list[DecompositionPart]:
    """Split `part` along the best of `planes`. Return an empty list if none of them divides it."""
    probed_triangles = part.triangles[part.probe_rays[:, PROBE_TRIANGLE_COLUMN].astype(np.int64), :3]
    probed_points = part.points[list(set(probed_triangles.ravel().tolist()))]
    key_points = np.concatenate([part.hull.vertices, probed_points])
    cell_corners = _intersect_cell_edges(part, planes)
    capacity = len(key_points) + len(cell_corners) + 3 * len(part.triangles) + 1
    costs = np.empty(len(planes))
    workspace = np.empty(len(part.points)), np.empty((2, capacity, 3)), *allocate_workspace(capacity)
    split_kernels.compute_split_costs(
        part.points, part.triangles, key_points, part.probe_rays, planes, cell_corners, *workspace, costs
    )
    best = costs.argmin()
    if costs[best] == np.inf:
        return []
    below = _clip_part(part, planes[best : best + 1])
    above = _clip_part(part, -planes[best : best + 1])
    return [below, above] if below and above else []


def _clip_part(part: DecompositionPart, plane: Floats) -> DecompositionPart | None:
    """Return the part below `plane`, with the cell's corners in the solid, or hulls would be hollow."""
    point_count, capacity = len(part.points), 2 * len(part.triangles)
    points, triangles = np.empty((point_count + capacity, 3)), np.empty((capacity, 4), np.int64)
    workspace = np.empty(point_count), np.full(point_count, -1)
    clipped_point_count, triangle_count = split_kernels.clip_triangles(
        part.points, part.triangles, plane, *workspace, points, triangles
    )
    cell = _clip_cell(part.cell, plane, part.hull.vertices)
    # An edge can leave an open mesh through a hole, so there it is tested all along.
    is_open = part.solid.hole_area_ratio > _OPEN_HOLE_AREA_RATIO
    edge_points = (_EDGE_WEIGHTS @ cell.edges if is_open else cell.edges).reshape(-1, 3)
    solid_edge_points = edge_points[part.solid.compute_inside_mask(edge_points, part.min_winding)]
    points = np.concatenate([points[:clipped_point_count], solid_edge_points, cell.interior_samples])
    half = DecompositionPart(part.solid, points, triangles[:triangle_count].copy(), cell, part.min_winding)
    return half if len(points) else None


def _clip_cell(cell: ConvexCell, plane: Floats, hull_vertices: Floats) -> ConvexCell:
    offsets = (_AABB_NORMALS @ hull_vertices.T).max(axis=1, keepdims=True) + 0.02
    bounds = np.concatenate([_AABB_NORMALS, offsets], axis=1)
    planes, endpoints = np.concatenate([bounds, cell.planes, plane]), np.empty((256, 3))
    edges = endpoints[: split_kernels.compute_cell_edges(planes, len(bounds), endpoints)].reshape(-1, 2, 3)
    below_mask = cell.interior_samples @ plane[0, :3] < plane[0, 3]
    return ConvexCell(planes[len(bounds) :], edges, cell.interior_samples[below_mask])


def _intersect_cell_edges(part: DecompositionPart, planes: Floats) -> Floats:
    """Return where `planes` cross the cell's edges inside the solid, as rows of point and plane index."""
    edges = part.cell.edges
    heights = edges @ planes[:, :3].T - planes[:, 3]
    edge_indices, plane_indices = (heights[:, 0] * heights[:, 1] < 0).nonzero()
    u, v = heights[edge_indices, :, plane_indices].T[:, :, None]
    points = (edges[edge_indices, 1] * u - edges[edge_indices, 0] * v) / (u - v)
    rows = np.concatenate([points, plane_indices[:, None]], axis=1)
    return np.asarray(rows[part.solid.compute_inside_mask(points, part.min_winding)])


def _sample_hull(hull: ApproximateHull, count: int) -> Floats:
    samples = np.zeros((count, 3))
    split_kernels.sample_hull_interior(hull.vertices, hull.triangles, _TETRAHEDRON_WEIGHTS, samples)
    return samples
