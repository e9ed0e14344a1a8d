"""Completing a joint request: the pivot, direction and limits with which the part clears its parent."""

from itertools import product
from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats
from simwright.cooking.clearance import SweptPart
from simwright.formatting import round_significant
from simwright.geometry import create_axis_angle_quaternion, rotate_vectors
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_aabb
from simwright.preparing.options import JointRequest
from simwright.writers.prop_physics import JointGeometry

DEFAULT_SWING_RADIANS = np.pi / 2
DEFAULT_TRAVEL_FRACTION = 0.75  # of the part's length along the axis
_SAMPLE_COUNT = 2000  # on the part's surface
_STEP_COUNT = 12  # to each limit
_MIN_DEPTH_DIAGONALS = 2e-3  # of the part: a shallower point only touches the parent
_MIN_SHORTENED_FRACTION = 0.25  # of the default range: less free travel than this is a mistake
_MAX_ROUNDNESS_RATIO = 1.1  # of the largest to the smallest radius of a wheel or a knob
_ORIGIN_MARGIN_DIAGONALS = 0.05  # by which a usable origin may be outside the part's AABB
_PREFERRED_HINGE_SIDES = np.array([-1, 1, -1])  # left, back and bottom


class InferredJoint(NamedTuple):
    """A joint, and the fraction of its range in which the part does not enter its parent."""

    geometry: JointGeometry
    free_fraction: float


def infer_joint(
    request: JointRequest, part: Mesh, parent: Mesh, origin: Floats, is_origin_set: bool
) -> InferredJoint:
    """Choose what `request` leaves open, by moving `part` through each candidate's range.

    Args:
        request: The joint as the user gave it.
        part: The moving geometry, in metres.
        parent: The geometry that it is attached to, in metres.
        origin: The origin of the part's prim, in metres.
        is_origin_set: Whether that differs from the origin of the prim's parent.
    """
    sweep, axis = _ClearanceSweep(part, parent), np.eye(3)[request.axis_index]
    aabb_min, aabb_max = compute_aabb(part.vertices)
    center = (aabb_min + aabb_max) / 2
    pivots = _list_pivots(request, part, origin, is_origin_set)
    limits = request.limits
    if limits is None and request.type == "prismatic":
        limits = 0.0, round_significant(DEFAULT_TRAVEL_FRACTION * (aabb_max - aabb_min) @ axis, 2)
    elif limits is None:
        limits = (
            (-np.inf, np.inf)
            if _is_round(part, pivots[0], request.axis_index)
            else (0.0, DEFAULT_SWING_RADIANS)
        )
    finite_limits = limits if np.isfinite(limits).all() else None
    signs = [request.axis_sign] if request.axis_sign else [1, -1] if finite_limits else [1]
    parent_center = np.mean(compute_aabb(parent.vertices), axis=0)

    def rank_candidate(candidate: InferredJoint) -> tuple[float, ...]:
        joint = candidate.geometry
        end = _move_points(center[None], joint, max(joint.limits or [0.0], key=abs))[0]
        is_inward = (
            np.linalg.norm(end - parent_center) < np.linalg.norm(center - parent_center) - sweep.min_depth
        )
        gap = round(sweep.compute_distance(joint.pivot) / sweep.min_depth) if len(pivots) > 1 else 0
        return -candidate.free_fraction, bool(is_inward) and not request.limits, gap

    joints = [
        JointGeometry(request.type, pivot, sign * axis + 0, finite_limits)
        for pivot, sign in product(pivots, signs)
    ]
    best = min(
        (InferredJoint(joint, sweep.compute_free_fraction(joint)) for joint in joints), key=rank_candidate
    )
    if finite_limits and not request.limits and _MIN_SHORTENED_FRACTION <= best.free_fraction < 1:
        return InferredJoint(best.geometry._replace(limits=(0.0, finite_limits[1] * best.free_fraction)), 1.0)
    return best


def _list_pivots(request: JointRequest, part: Mesh, origin: Floats, is_origin_set: bool) -> list[Floats]:
    """List the candidate points on the axis, the preferred one first."""
    aabb_min, aabb_max = compute_aabb(part.vertices)
    center, half_size = (aabb_min + aabb_max) / 2, (aabb_max - aabb_min) / 2
    radial_mask = np.arange(3) != request.axis_index
    match request.pivot:
        case tuple(point):
            return [np.array(point)]
        case "origin":
            return [origin]
        case str(text):  # "center" has no sides
            return [center + half_size * [(f"+{name}" in text) - (f"-{name}" in text) for name in "xyz"]]
    if request.type == "prismatic" or _is_round(part, center, request.axis_index):
        return [center]
    margin = _ORIGIN_MARGIN_DIAGONALS * 2 * np.linalg.norm(half_size)
    offsets = np.abs(origin - center)[radial_mask]
    # An exporter puts an origin at the centre by default, and an artist moves it to the hinge.
    if is_origin_set and (offsets <= half_size[radial_mask] + margin).all() and offsets.max() > margin:
        return [np.where(radial_mask, origin, center)]
    sides = np.insert(np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]), request.axis_index, 0, axis=1)
    return list(center + half_size * sides * _PREFERRED_HINGE_SIDES)


def _is_round(part: Mesh, pivot: Floats, axis_index: int) -> bool:
    """Return whether the convex outline of `part` is nearly a circle about the axis through `pivot`."""
    points = np.delete(part.vertices - pivot, axis_index, axis=1)
    radii = [(points @ (np.cos(angle), np.sin(angle))).max() for angle in np.linspace(0, 2 * np.pi, 32)]
    return bool(max(radii) <= _MAX_ROUNDNESS_RATIO * min(radii))


def _move_points(points: Floats, joint: JointGeometry, position: float) -> Floats:
    if joint.type == "prismatic":
        return points + position * joint.axis
    return joint.pivot + rotate_vectors(
        create_axis_angle_quaternion(joint.axis, position), points - joint.pivot
    )


class _ClearanceSweep:
    """Points on a part, tested against its parent's solid. Those that start inside it are left out."""

    def __init__(self, part: Mesh, parent: Mesh) -> None:
        self._parent = SweptPart(parent)
        self.min_depth = _MIN_DEPTH_DIAGONALS * float(np.linalg.norm(np.ptp(part.vertices, axis=0)))
        points = SweptPart(part, _SAMPLE_COUNT).points
        self._points = points[~self._parent.compute_inside_mask(points, self.min_depth)]

    def compute_distance(self, point: Floats) -> float:
        """Return the distance from `point` to the parent's surface, in metres."""
        solid = self._parent.solid
        return float(solid.compute_distances(solid.to_normalized(point))[0] * solid.scale)

    def compute_free_fraction(self, joint: JointGeometry) -> float:
        """Return the fraction of the way to its limits, or of a half turn, that the part moves freely."""
        limits = joint.limits or ((-np.pi, np.pi) if joint.type == "revolute" else ())
        for step, limit in product(range(_STEP_COUNT), filter(None, limits)):
            points = _move_points(self._points, joint, limit * (step + 1) / _STEP_COUNT)
            if self._parent.compute_inside_mask(points, self.min_depth).any():
                return step / _STEP_COUNT
        return 1.0
