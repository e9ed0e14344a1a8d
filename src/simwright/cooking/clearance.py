"""Whether one rigid part passes through another along a path of relative poses.

Surface points of each part are traced as line segments against the other's triangles, so a wall of any
thickness is found at any step size. A point is blocked only if it stays so when it is offset by the
tolerance in every direction: sliding contact and slight interference do not count. Nor does a point that
enters where the parts already overlap at the start, like a piston in a cylinder that has no bore.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats
from simwright.cooking import sampling
from simwright.cooking.kernels.solid_mesh import SolidMesh
from simwright.geometry import Pose, normalize_vectors, to_rotation_matrix
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_aabb, compute_row_norms, weld_vertices

TOLERANCE_DIAGONALS = 0.01  # of the smaller part
_CONTACT_TOLERANCES = 1e-3  # a point that is less deep than this lies on the surface
_SAMPLE_COUNT = 600  # on a part's surface, and at most as many of its vertices
_MIN_EMBEDDED_FRACTION = 0.5  # of a part's sample points
_HINGE_RADIUS_RATIO = 1.5  # of the exempt radius to that of the initial overlap; above a square's sqrt(2)
_MIN_HINGE_RADIUS_DIAGONALS = 0.1  # of the smaller part: square corners at a hinge clip each other
_OFFSET_DIRECTIONS = normalize_vectors(np.array([*np.eye(3), *-np.eye(3), *product((-1, 1), repeat=3)]))


class Crossing(NamedTuple):
    """How far one part passes into or through another."""

    depth: float  # the greatest distance of a point from where it met the surface, in metres
    first_step: float  # the fractional index of the pose at which that point met the surface
    deepest_step: int  # the index of the pose with that `depth`
    blocked_fraction: float  # of the sample points of one part


NO_CROSSING = Crossing(0.0, 0.0, 0, 0.0)


class SweptPart:
    """A solid, and sample points on its surface, in metres. The mesh must have a positive area."""

    def __init__(self, mesh: Mesh, sample_count: int = _SAMPLE_COUNT) -> None:
        mesh = weld_vertices(mesh)
        self.solid = SolidMesh(mesh)
        self.aabb_min, self.aabb_max = compute_aabb(mesh.vertices)
        samples = sampling.interpolate_barycentric(
            mesh, *sampling.sample_triangles_by_area(mesh, sample_count)
        )
        self.points = np.concatenate([samples, mesh.vertices[:: 1 + len(mesh.vertices) // sample_count]])

    @property
    def diagonal(self) -> float:
        return self.solid.scale

    def compute_inside_mask(self, points: Floats, min_depth: float = 0.0) -> Bools:
        """Return whether each of the (n, 3) `points` is more than `min_depth` metres inside the solid."""
        mask: Bools = ((points >= self.aabb_min) & (points <= self.aabb_max)).all(axis=1)
        if mask.any():
            mask[mask] = self.solid.compute_inside_mask(self.solid.to_normalized(points[mask]))
        if min_depth and mask.any():
            distances = self.solid.compute_distances(self.solid.to_normalized(points[mask]))
            mask[mask] = distances * self.solid.scale > min_depth
        return mask

    def trace_paths(self, paths: Floats) -> tuple[Floats, Floats, Floats]:
        """Return where each of the (steps, n, 3) polylines first meets the surface.

        Returns:
            The fractional step, which is infinite with no hit; the point; and the unit direction of travel.
        """
        starts, ends = paths[:-1], paths[1:]
        lengths = np.linalg.norm(ends - starts, axis=-1)
        directions = (ends - starts) / np.maximum(lengths, 1e-300)[..., None]
        is_near = (np.maximum(starts, ends) >= self.aabb_min) & (np.minimum(starts, ends) <= self.aabb_max)
        is_cast = is_near.all(axis=-1) & (lengths > 0)
        fractions = np.full(lengths.shape, np.inf)
        if is_cast.any():
            origins = self.solid.to_normalized(starts[is_cast])
            distances = self.solid.bvh.cast_rays(origins, directions[is_cast])[0] * self.solid.scale
            fractions[is_cast] = distances / lengths[is_cast]
        steps = np.where(fractions <= 1, fractions + np.arange(len(starts))[:, None], np.inf)
        first = steps.argmin(axis=0), np.arange(paths.shape[1])
        points = starts[first] + np.minimum(fractions[first], 1)[:, None] * (ends[first] - starts[first])
        return steps[first], points, directions[first]


def find_crossing(part: SweptPart, other: SweptPart, poses: Pose, hinge: Floats | None = None) -> Crossing:
    """Return the deepest crossing of the two parts.

    Args:
        part: The moving part.
        other: The stationary part.
        poses: The (steps,) poses of `part` in the frame of `other`. An overlap in the first is by design.
        hinge: For a rotation, a point on its axis and its unit direction, as (2, 3) in the frame of `other`.
            A cylinder about the axis, which contains the initial overlap, is exempt.
    """
    diagonal = min(part.diagonal, other.diagonal)
    tolerance = TOLERANCE_DIAGONALS * diagonal
    inverse_poses = poses.compute_inverse()
    point_masks = [np.ones(len(part.points), bool), np.ones(len(other.points), bool)]
    if hinge is not None:
        points = [_transform_points(poses, part.points)[0], other.points]
        overlap_masks = [
            other.compute_inside_mask(points[0], tolerance),
            part.compute_inside_mask(_transform_points(inverse_poses, other.points)[0], tolerance),
        ]
        radii = [compute_row_norms(np.cross(side - hinge[0], hinge[1])) for side in points]
        overlap_radius = np.concatenate(radii)[np.concatenate(overlap_masks)].max(initial=0)
        exempt_radius = max(_HINGE_RADIUS_RATIO * overlap_radius, _MIN_HINGE_RADIUS_DIAGONALS * diagonal)
        point_masks = [side >= exempt_radius for side in radii]
    crossings = [
        _trace_points(part.points[point_masks[0]], part, other, poses, tolerance),
        _trace_points(other.points[point_masks[1]], other, part, inverse_poses, tolerance),
    ]
    if hinge is None:
        crossings.append(_trace_embedded_part(part, other, poses, tolerance))
    return max(crossings)._replace(blocked_fraction=max(item.blocked_fraction for item in crossings))


def _trace_points(
    points: Floats, part: SweptPart, other: SweptPart, poses: Pose, tolerance: float
) -> Crossing:
    """Return the deepest crossing of `other` by the `points` of `part`."""
    other_in_part = Pose(poses.position[0], poses.orientation[0]).compute_inverse()
    # A point that starts on the surface has its hit from the offsets that move it clear.
    is_outside_once = np.zeros(len(points), bool)
    first_steps, hit_points = np.full(len(points), np.inf), np.zeros((len(points), 3))
    start_points = _transform_points(poses, points)[0]
    is_interfering = other.compute_inside_mask(start_points, _CONTACT_TOLERANCES * tolerance)
    rows = np.flatnonzero(~other.compute_inside_mask(start_points, tolerance / 2))
    for offset in tolerance * _OFFSET_DIRECTIONS:
        if not len(rows):
            return NO_CROSSING
        paths = _transform_points(poses, points[rows] + offset)
        is_outside = ~other.compute_inside_mask(paths[0])
        # An offset must not jump across a thin wall.
        near_points = start_points[rows] + 10 * _CONTACT_TOLERANCES * (paths[0] - start_points[rows])
        is_outside &= is_interfering[rows] | np.isinf(other.trace_paths(np.stack([near_points, paths[0]]))[0])
        steps, hits, directions = other.trace_paths(paths)
        is_blocked = np.isfinite(steps)
        entry_points = other_in_part.transform_points((hits + tolerance * directions)[is_blocked])
        is_blocked[is_blocked] = ~part.compute_inside_mask(entry_points)
        is_earlier = is_outside & is_blocked & (steps < first_steps[rows])
        first_steps[rows[is_earlier]], hit_points[rows[is_earlier]] = steps[is_earlier], hits[is_earlier]
        is_outside_once[rows[is_outside]] = True
        rows = rows[is_blocked | ~is_outside]
    if not len(rows := rows[is_outside_once[rows]]):
        return NO_CROSSING
    paths = _transform_points(poses, points[rows])
    exact_steps, exact_hits, _ = other.trace_paths(paths)
    is_exact = np.isfinite(exact_steps) & ~other.compute_inside_mask(paths[0])
    is_exact &= np.abs(exact_steps - first_steps[rows]) <= 1
    steps = np.where(is_exact, exact_steps, first_steps[rows])
    depths = np.linalg.norm(paths - np.where(is_exact[:, None], exact_hits, hit_points[rows]), axis=-1)
    depths[np.arange(len(paths))[:, None] < steps] = 0
    deepest_step, index = np.unravel_index(depths.argmax(), depths.shape)
    return Crossing(float(depths.max()), float(steps[index]), int(deepest_step), len(rows) / len(part.points))


def _trace_embedded_part(part: SweptPart, other: SweptPart, poses: Pose, tolerance: float) -> Crossing:
    """Return the crossing of a sliding `part` that starts mostly inside an `other` that has no cavity.

    The side at which `part` reaches the surface stands for the opening, and it may leave only there. A part
    that reaches no surface shows no opening, and may leave anywhere.
    """
    paths = _transform_points(poses, part.points)
    is_embedded = other.compute_inside_mask(paths[0], tolerance)
    if is_embedded.all() or is_embedded.mean() < _MIN_EMBEDDED_FRACTION:
        return NO_CROSSING
    steps, exits, _ = other.trace_paths(paths[:, is_embedded])
    if not (has_exit := np.isfinite(steps)).any():
        return NO_CROSSING
    direction = normalize_vectors(paths[-1, 0] - paths[0, 0])
    if (exits[has_exit] @ direction).min() <= (paths[0] @ direction).max() + tolerance:
        return NO_CROSSING
    depths = compute_row_norms(paths[-1, is_embedded] - exits) * has_exit
    blocked_fraction = float(has_exit.sum() / len(part.points))
    return Crossing(float(depths.max()), float(steps[depths.argmax()]), len(paths) - 1, blocked_fraction)


def _transform_points(poses: Pose, points: Floats) -> Floats:
    """Return the (n, 3) `points` at each of the (steps,) `poses`, as (steps, n, 3)."""
    rotations = np.swapaxes(to_rotation_matrix(poses.orientation), -1, -2)
    return np.asarray(points @ rotations + poses.position[:, None])
