"""Capsules and cylinders around a convex hull."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats
from simwright.cooking import moments, sampling
from simwright.geometry import Pose, from_rotation_matrix, to_rotation_matrix
from simwright.meshes.mesh_types import Box, Hull
from simwright.meshes.primitives import create_primitive_mesh
from simwright.meshes.triangle_mesh import compute_aabb, compute_row_norms

ROUND_SHAPE_TYPES = ("capsule", "cylinder")
_SEGMENT_COUNTS = {"capsule": 48, "cylinder": 192}
_SUPPORT_DIRECTIONS = sampling.sample_unit_sphere(256)


class RoundShape(NamedTuple):
    """A capsule or a cylinder, whose axis is +Z of `orientation`."""

    shape_type: str  # one of ROUND_SHAPE_TYPES
    center: tuple[float, ...]
    orientation: tuple[float, ...]  # w, x, y, z
    radius: float
    half_height: float  # excludes a capsule's caps

    def create_hull(self) -> Hull:
        """Create a tessellation whose vertices are on the surface."""
        size = self.radius, self.radius, max(self.half_height, 1e-6 * self.radius)
        mesh = create_primitive_mesh(self.shape_type, size, segments=_SEGMENT_COUNTS[self.shape_type])
        pose = Pose(np.array(self.center), np.array(self.orientation))
        return Hull(pose.transform_points(mesh.vertices), mesh.triangles)

    @property
    def tessellation_error(self) -> float:
        """An upper bound on the distance between the surface and `create_hull`."""
        curved_direction_count = 2 if self.shape_type == "capsule" else 1
        sagitta = self.radius * (1 - np.cos(np.pi / _SEGMENT_COUNTS[self.shape_type]))
        return float(curved_direction_count * sagitta)

    def create_inset(self, distance: float) -> RoundShape:
        """Return the shape with its surface moved inwards by `distance`, or by at most half of its size."""
        radius = max(self.radius - distance, self.radius / 2)
        if self.shape_type == "capsule":
            return self._replace(radius=radius)
        return self._replace(
            radius=radius, half_height=max(self.half_height - distance, self.half_height / 2)
        )

    def estimate_protrusion(self, points: Floats) -> float:
        """Return a lower bound on how far the shape protrudes from the convex hull of `points`."""
        cosines = np.abs(_SUPPORT_DIRECTIONS @ to_rotation_matrix(self.orientation)[:, 2])
        radial = 1 if self.shape_type == "capsule" else np.sqrt(np.maximum(1 - cosines**2, 0))
        hull_support = ((points - self.center) @ _SUPPORT_DIRECTIONS.T).max(axis=0)
        return float((self.half_height * cosines + self.radius * radial - hull_support).max())


def fit_round_shapes(points: Floats, hull: Hull, box: Box) -> list[RoundShape]:
    """Return the capsule and the cylinder that contain `points` and protrude least from their hull.

    Args:
        points: The (n, 3) points, in any length unit. The result is in the same unit.
        hull: Their convex hull. Its principal axes are candidates for the shape's axis.
        box: Their bounding box, whose axes are candidates too.
    """
    _, centroid, covariance = moments.compute_mesh_moments(hull)
    principal_axes = np.linalg.eigh(covariance)[1]
    frames = [to_rotation_matrix(box.orientation), principal_axes * np.sign(np.linalg.det(principal_axes))]
    shapes = [
        shape
        for frame in frames
        for shift in range(3)
        for shape in _iter_bounding_shapes(points, centroid, np.roll(frame, shift, axis=1))
    ]
    shapes.sort(key=lambda shape: shape.estimate_protrusion(hull.vertices))
    return [next(shape for shape in shapes if shape.shape_type == name) for name in ROUND_SHAPE_TYPES]


def _iter_bounding_shapes(points: Floats, centroid: Floats, frame: Floats) -> Iterator[RoundShape]:
    """Yield the capsule and the cylinder around `points` whose axis is the last column of `frame`."""
    local_points = (points - centroid) @ frame
    aabb_min, aabb_max = compute_aabb(local_points)
    axis_positions = np.zeros(2), (aabb_min + aabb_max)[:2] / 2
    axis_position = min(axis_positions, key=lambda xy: compute_row_norms(local_points[:, :2] - xy).max())
    distances, heights = compute_row_norms(local_points[:, :2] - axis_position), local_points[:, 2]
    radius = float(distances.max())
    orientation = tuple(from_rotation_matrix(frame).tolist())
    for shape_type, cap_heights in (("capsule", np.sqrt(np.abs(radius**2 - distances**2))), ("cylinder", 0)):
        bottom, top = (heights + cap_heights).min(), (heights - cap_heights).max()
        center = centroid + frame @ np.append(axis_position, (bottom + top) / 2)
        half_height = max(float(top - bottom) / 2, 0.0)
        yield RoundShape(shape_type, tuple(center.tolist()), orientation, radius, half_height)
