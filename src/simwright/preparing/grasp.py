"""Choosing the horizontal lines along which a parallel-jaw gripper can hold a prop."""

import numpy as np

from simwright.arrays import Floats
from simwright.cooking.kernels.triangle_bvh import TriangleBvh
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_aabb

MAX_GRASP_LINE_COUNT = 2
_DIRECTION_COUNT = 12  # in a half turn
# Offsets from the centre of mass, as fractions of the prop's size across the line and upwards.
_OFFSET_FRACTIONS = np.array([0, 0.08, -0.08, 0.18, -0.18, 0.3, -0.3, 0.45, -0.45, 0.7, -0.7])
_PAD_CORNERS = np.array([(0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])
_PAD_HALF_SIZE_FRACTION = 0.05  # of the cube root of the AABB's volume
_MIN_PAD_HALF_SIZE_METERS = 0.0025
_CLEARANCE_DIAGONALS = 0.05  # between each endpoint and the surface
_MIN_SEPARATION_DIAGONALS = 0.25  # between the endpoints of two lines
_WIDTH_WEIGHT = 0.5  # of the cost: a narrow grasp suits more grippers
_LEVER_WEIGHT = 4.0
_LOW_GRASP_WEIGHT = 3.0  # below its centre of mass, a prop turns over in the jaws
_MAX_SLOPE = 2.0  # of a surface under a pad; also that of a pad corner that misses


def find_grasp_lines(colliders: Mesh, center_of_mass: Floats, floor_height: float) -> list[Floats]:
    """Return the (2, 3) endpoints of the best few lines. Everything is in metres, with Z up.

    A line costs less the closer it passes above `center_of_mass`, the more squarely it meets the surfaces
    of `colliders`, and the shorter it is. The pads stay above `floor_height` if they can.
    """
    aabb_min, aabb_max = compute_aabb(colliders.vertices)
    diagonal = float(np.linalg.norm(size := aabb_max - aabb_min))
    points = (colliders.vertices - center_of_mass) / diagonal
    pad = max(_PAD_HALF_SIZE_FRACTION * np.cbrt(size.prod()), _MIN_PAD_HALF_SIZE_METERS) / diagonal
    floor = (floor_height - center_of_mass[2]) / diagonal

    grids = np.meshgrid(np.arange(_DIRECTION_COUNT), _OFFSET_FRACTIONS, _OFFSET_FRACTIONS, indexing="ij")
    direction_indices, lateral_fractions, height_fractions = (grid.ravel() for grid in grids)
    angles = np.pi * np.arange(_DIRECTION_COUNT) / _DIRECTION_COUNT
    laterals = np.column_stack([-np.sin(angles), np.cos(angles), 0 * angles])
    widths = np.array([np.ptp(points @ lateral) for lateral in laterals])
    laterals, up = laterals[direction_indices], np.array([0.0, 0.0, 1.0])
    directions = np.cross(laterals, up)
    levers, heights = lateral_fractions * widths[direction_indices], height_fractions * size[2] / diagonal
    centers = levers[:, None] * laterals + heights[:, None] * up

    # For each side, pad corner and candidate: the distance from the line's centre out to the surface.
    corners = centers + pad * (_PAD_CORNERS[:, :1, None] * laterals + _PAD_CORNERS[:, 1:, None] * up)
    outwards = np.broadcast_to(np.array([-directions, directions])[:, None], (2, *corners.shape))
    bvh = TriangleBvh(np.ascontiguousarray(points), colliders.triangles)
    hits = bvh.cast_rays((corners + 2 * outwards).reshape(-1, 3), -outwards.reshape(-1, 3))[0]
    reaches = np.where(hits < 4, 2 - hits, np.nan).reshape(outwards.shape[:3])
    slopes = np.fmin(np.abs(reaches[:, 1:] - reaches[:, :1]) / pad, _MAX_SLOPE).mean(axis=(0, 1))
    outermost = np.fmax.reduce(reaches, axis=1)
    grasp_centers = (outermost[1] - outermost[0]) / 2
    costs = (
        slopes
        + _WIDTH_WEIGHT * reaches[:, 0].sum(axis=0)
        + _LEVER_WEIGHT * np.hypot(levers, grasp_centers)
        + np.maximum(heights, -_LOW_GRASP_WEIGHT * heights)
        + _MAX_SLOPE * np.maximum(floor + pad - heights, 0) / pad
    )
    endpoints = (centers + outwards[:, 0] * (outermost + _CLEARANCE_DIAGONALS)[..., None]).swapaxes(0, 1)
    lines: list[Floats] = []
    while len(lines) < MAX_GRASP_LINE_COUNT and not np.isnan(costs).all():
        lines.append(line := endpoints[np.nanargmin(costs)])
        for ends in (line, line[::-1]):
            costs[np.linalg.norm(endpoints - ends, axis=2).max(axis=1) < _MIN_SEPARATION_DIAGONALS] = np.nan
    return [center_of_mass + diagonal * line for line in lines]
