"""The velocity field of a belt's surface, evaluated on arrays of points without an engine (B100, B107)."""

import numpy as np

from simwright.arrays import Floats
from simwright.geometry import IDENTITY_QUATERNION, rotate_vectors
from simwright.model.model import Model
from simwright.model.tables import Curve, IgnoredBelts, SurfaceVelocities

MIN_CURVATURE_RADIUS_METERS = 1e-5


class CurveVelocityField:
    """A curve with precomputed terms for closest-point queries."""

    def __init__(self, curve: Curve) -> None:
        self.starts, self.tangents, self.centers = curve.starts, curve.tangents, curve.centers
        self.segment_lengths = np.linalg.norm(curve.ends - curve.starts, axis=1)
        self._start_projections = (self.starts * self.tangents).sum(axis=1)
        self._start_squared_norms = (self.starts**2).sum(axis=1)
        self._projection_matrix = np.vstack([self.tangents, -2 * self.starts]).T.copy()

    def compute_unit_speed_velocities(self, points: Floats, normal: Floats) -> Floats:
        """Return the velocity at (n, 3) `points` of a contact with `normal`, for unit speed on the curve."""
        segment_count = len(self.starts)
        products = points @ self._projection_matrix
        projections = products[:, :segment_count] - self._start_projections
        clamped = np.minimum(np.maximum(projections, 0), self.segment_lengths)
        # Squared distances to the segments, less each point's own squared norm, which cannot change argmin.
        start_distances = products[:, segment_count:] + self._start_squared_norms
        segments = (start_distances + clamped * (clamped - 2 * projections)).argmin(axis=1)
        tangents, centers = self.tangents[segments], self.centers[segments]
        closest_points = self.starts[segments] + tangents * clamped[np.arange(len(points)), segments, None]

        offsets = np.array([points, closest_points]) - centers
        squared_radii = (offsets * offsets).sum(axis=2) - (offsets * normal).sum(axis=2) ** 2
        point_radius, curve_radius = np.sqrt(np.abs(squared_radii))
        is_curved = curve_radius > MIN_CURVATURE_RADIUS_METERS  # a straight segment's radius is NaN
        speeds = np.where(is_curved, point_radius / np.where(is_curved, curve_radius, 1), 1)
        return np.asarray(tangents * speeds[:, None])


def compute_surface_velocities(
    model: Model, body: int, points: Floats, normals: Floats | None = None
) -> Floats:
    """Return the world velocity in m/s of the surface of `body` at (n, 3) world `points`; 0 if it has none.

    `normals`, by default the up axis, affect only the curved segments of a spline.
    """
    surfaces, splines = model.surface_velocities, model.spline_velocities
    pose = model.get_body_poses(np.array([body]))
    for row in np.flatnonzero((surfaces.body == body) & surfaces.enabled).tolist():
        return _compute_rigid_velocities(surfaces, row, pose.orientation[0], points - surfaces.pivot[row])
    for row in np.flatnonzero(splines.body == body).tolist():
        world_to_body = pose.compute_inverse()
        normal = rotate_vectors(world_to_body.orientation, model.scene.up if normals is None else normals)
        field = CurveVelocityField(splines.curve[row])
        directions = field.compute_unit_speed_velocities(world_to_body.transform_points(points), normal)
        return rotate_vectors(pose.orientation, splines.speed[row] * directions)
    return np.zeros(np.shape(points))


def compute_ignored_belt_velocities(
    model: Model, belt: int, points: Floats, normals: Floats | None = None
) -> Floats:
    """Return the authored world velocity in m/s of a row of `model.ignored_belts` at (n, 3) world `points`.

    The spline speed is not included, so `normals` is unused; it mirrors `compute_surface_velocities`.
    """
    belts = model.ignored_belts
    return _compute_rigid_velocities(belts, belt, belts.orientation[belt], points - belts.position[belt])


def _compute_rigid_velocities(
    table: SurfaceVelocities | IgnoredBelts, row: int, orientation: Floats, pivot_offsets: Floats
) -> Floats:
    rotation = orientation if table.local_space[row] else IDENTITY_QUATERNION
    tangential_velocities = np.cross(rotate_vectors(rotation, table.angular[row]), pivot_offsets)
    return np.asarray(rotate_vectors(rotation, table.linear[row]) + tangential_velocities)
