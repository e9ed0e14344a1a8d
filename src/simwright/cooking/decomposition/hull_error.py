"""Measure the distance between a hull and the solid, to test it against a tolerance."""

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.cooking.decomposition.approximate_hull import ApproximateHull, compute_approximate_hull
from simwright.cooking.kernels.protrusion import Protrusion, find_max_protrusion
from simwright.cooking.kernels.solid_mesh import SolidMesh

_MAX_SPLIT_COUNT = 20_000  # for one hull
_GAP_REFINEMENT_COUNT = 32
_MIN_WINDING = 0.55  # above the solid's 0.5, as a margin: near a hole, the distance to it is discontinuous


def find_max_gap(solid: SolidMesh, hull: ApproximateHull, tolerance: float) -> Protrusion:
    """Return about the farthest point of the hull's surface from the solid, if it is beyond `tolerance`."""
    return _find_gap(
        solid, hull.vertices, hull.triangles, tolerance, len(hull.triangles) + _GAP_REFINEMENT_COUNT
    )


def _find_gap(
    solid: SolidMesh, vertices: Floats, triangles: Ints, tolerance: float, refinement_count: int
) -> Protrusion:
    return find_max_protrusion(
        vertices, triangles, solid.arrays, _MAX_SPLIT_COUNT, 0.0, tolerance, refinement_count, _MIN_WINDING
    )


def compute_omitted_distance(hull: ApproximateHull, max_vertices: int) -> float:
    """Return how far the points of `hull` protrude from it once it is limited to `max_vertices`."""
    if len(hull.vertices) <= max_vertices:
        return hull.max_omitted_distance
    return (
        hull.max_omitted_distance + compute_approximate_hull(hull.vertices, max_vertices).max_omitted_distance
    )


def is_merge_within_tolerance(
    solid: SolidMesh, max_vertices: int, tolerance: float, _cost: float, first: Floats, second: Floats
) -> bool:
    """Return whether the joint hull of two hulls' vertices is within `tolerance`, given that each hull is."""
    hull = compute_approximate_hull(np.concatenate([first, second]))
    in_first_mask = hull.point_indices[hull.triangles] < len(first)
    new_triangles = hull.triangles[in_first_mask.sum(axis=1) % 3 > 0]
    gap = _find_gap(solid, hull.vertices, new_triangles, tolerance, 0)
    return gap.distance <= tolerance and compute_omitted_distance(hull, max_vertices) <= tolerance
