"""The scene's AABB, which the camera frames initially, and the grid below it."""

from typing import Any, NamedTuple

import numpy as np

from simwright.arrays import Floats, take_or_default
from simwright.geometry import compose_transforms, rotate_vectors
from simwright.model.model import Model
from simwright.report.view.draw_list import DrawList

_MAX_COORDINATE_METERS = 1e9  # geometry beyond this is an authoring error, and is not framed


class SceneBounds(NamedTuple):
    """The scene's AABB and grid height, in world coordinates and metres."""

    aabb_min: Floats  # of everything except wide floors
    aabb_max: Floats
    grid_height: float
    up: Floats

    @property
    def center(self) -> Floats:
        return (self.aabb_min + self.aabb_max) / 2

    @property
    def diagonal(self) -> float:
        return float(np.linalg.norm(self.aabb_max - self.aabb_min))

    def to_page_data(self) -> dict[str, Any]:
        """Build the camera and grid data relative to `center`. Grid lines are at multiples of the step."""
        decade = 10.0 ** np.floor(np.log10(self.diagonal / 6))
        step = max(size for size in decade * np.array([0.5, 1, 2, 5]) if size <= self.diagonal / 6)
        grid_center = np.where(self.up, self.grid_height, np.round(self.center / step) * step)
        return {
            "up": self.up.tolist(),
            "eye": [0.75, -1.0, 0.72] if self.up[2] else [0.75, 0.72, 1.0],
            "bounds": np.array([self.aabb_min, self.aabb_max]) - self.center,
            "grid": {
                "center": grid_center - self.center,
                "step": step,
                "cellCount": np.ceil(1.1 * self.diagonal / step),
            },
        }


def compute_scene_bounds(draw_list: DrawList, model: Model) -> SceneBounds:
    """Compute the bounds of the visual meshes and colliders in `draw_list`."""
    instances, up = draw_list.get_instances("visuals", "colliders", "ghosts"), model.scene.up
    body_matrices = compose_transforms(*model.get_body_poses(instances.body))
    minima, maxima = draw_list.compute_aabbs(instances, body_matrices)
    is_in_range = np.maximum(-minima, maxima).max(axis=1) < _MAX_COORDINATE_METERS
    bodies, minima, maxima = instances.body[is_in_range], minima[is_in_range], maxima[is_in_range]
    widths = (maxima - minima).max(axis=1)
    is_static = take_or_default(model.bodies.motion, bodies, "static") == "static"
    is_floor = is_static & ((maxima - minima) @ up < widths / 3)
    if not is_floor.all():
        other_extents = maxima[~is_floor].max(axis=0) - minima[~is_floor].min(axis=0)
        is_floor &= widths > 2.5 * np.linalg.norm(other_extents)
    is_floor &= not is_floor.all()
    # A body without geometry contributes its position.
    empty_body_positions = np.delete(model.bodies.position, bodies[bodies >= 0], axis=0)
    points = np.vstack([minima[~is_floor], maxima[~is_floor], empty_body_positions])
    points = points[np.abs(points).max(axis=1) < _MAX_COORDINATE_METERS]
    aabb_min, aabb_max = (points.min(axis=0), points.max(axis=0)) if len(points) else np.zeros((2, 3))
    diagonal = np.linalg.norm(aabb_max - aabb_min)
    padding = 0.5 if diagonal < 1e-6 else 0.0

    poses = model.compute_collider_poses()
    is_horizontal = rotate_vectors(poses.orientation, (0, 0, 1)) @ up > 0.999
    plane_positions = poses.position[(model.colliders.shape == "plane") & is_horizontal]
    ground_heights = np.vstack([plane_positions, maxima[is_floor]]) @ up
    ground_heights = ground_heights[np.abs(ground_heights) < _MAX_COORDINATE_METERS]
    min_height = aabb_min @ up
    grid_height = ground_heights.min() if len(ground_heights) else min_height
    aabb_min = np.where(up, min(min_height, max(grid_height, min_height - diagonal)), aabb_min)
    return SceneBounds(aabb_min - padding, aabb_max + padding, float(grid_height), up)


def compute_body_diagonals(draw_list: DrawList, model: Model, default: float) -> Floats:
    """Compute the AABB diagonal of each body, or `default` for a body without geometry."""
    instances = draw_list.get_instances("visuals", "colliders")
    shape = len(model.bodies) + 1, 3  # the last row is for body -1, the world
    aabb_min, aabb_max = np.full(shape, np.inf), np.full(shape, -np.inf)
    minima, maxima = draw_list.compute_aabbs(instances)
    np.minimum.at(aabb_min, instances.body, minima)
    np.maximum.at(aabb_max, instances.body, maxima)
    diagonals = np.linalg.norm(aabb_max - aabb_min, axis=1)[:-1]
    return np.where(np.isfinite(diagonals) & (diagonals > 0), diagonals, default)
