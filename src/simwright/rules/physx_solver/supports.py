"""The colliders as oriented boxes, and which dynamic bodies rest on which colliders in the initial pose."""

from collections.abc import Callable
from functools import wraps
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from simwright.arrays import Bools, Floats, Ints, take_or_default
from simwright.geometry import IDENTITY_QUATERNION, Pose, normalize_vectors, to_rotation_matrix
from simwright.model.collider_masks import compute_solid_collider_mask
from simwright.model.pair_filter import PairFilter
from simwright.pipeline import Pipeline
from simwright.rules.measurements import compute_jointed_mask
from simwright.rules.physx_solver.aabb_tree import find_overlapping_pairs

_PLANE_HALF_SIZE_METERS = (1e4, 1e4, 10.0)
_MAX_GAP_FRACTION = 0.1  # of the upper collider's height, as a gap or as a penetration
_COPLANAR_TOLERANCE_METERS = 1e-3
_MIN_LEVEL_COSINE = 0.999
_MIN_HULL_FILL_FRACTION = 0.75  # of its box; a cylinder fills 0.785
_MIN_OVERLAP_FRACTION = 0.05  # of the smaller footprint


class ColliderBoxes(NamedTuple):
    """A box around each collider, along its own axes, in metres. It is NaN if the collider is not solid."""

    poses: Pose  # of the colliders
    center: Floats  # (n, 3) in the world
    rotation: Floats  # (n, 3, 3)
    half_size: Floats  # (n, 3)
    is_dynamic: Bools

    def compute_half_extents(self, rows: Ints, directions: Floats) -> Floats:
        """Return half of the extent of each box of `rows` along its unit vector of `directions`."""
        cosines = np.abs(directions[:, None] @ self.rotation[rows])[:, 0]
        return np.asarray((cosines * self.half_size[rows]).sum(axis=1))

    def compute_aabbs(self, frame: Floats) -> tuple[Floats, Floats]:
        """Return the minimum and maximum corners along the rows of the 3×3 rotation `frame`."""
        extents = np.einsum("nij,nj->ni", np.abs(frame @ self.rotation), self.half_size)
        return self.center @ frame.T - extents, self.center @ frame.T + extents


class Supports(NamedTuple):
    """A row for each collider of a dynamic body that rests on a level face."""

    upper: Ints  # the body
    lower: Ints  # the body below it, or -1 for a collider with no body
    height: Floats  # of the face, against gravity
    area: Floats  # of the overlap, in m²


def cache_by_asset[T](function: Callable[[Pipeline], T]) -> Callable[[Pipeline], T]:
    """Cache the result of `function` while its asset exists, so that several rules can share it."""
    results = WeakKeyDictionary[Pipeline, T]()

    @wraps(function)
    def get_result(asset: Pipeline) -> T:
        if asset not in results:
            results[asset] = function(asset)
        return results[asset]

    return get_result


def compute_free_body_mask(asset: Pipeline) -> Bools:
    """Return the mask of dynamic bodies that only gravity and contacts act on."""
    model, bodies = asset.model, asset.model.bodies
    is_free = (
        (bodies.motion == "dynamic") & bodies.solve_contact & ~bodies.quasistatic & ~bodies.locked.any(1)
    )
    is_free[model.forces.body] = False
    return np.asarray(is_free & ~compute_jointed_mask(model) & model.scene.stepped)


def create_frames(z_axes: Floats) -> Floats:
    """Return (..., 3, 3) rotations whose last row is the unit vector `z_axes`. World axes stay aligned."""
    x_axes = normalize_vectors(np.cross(np.eye(3)[np.abs(z_axes).argmin(axis=-1)], z_axes))
    return np.stack([x_axes, np.cross(z_axes, x_axes), z_axes], axis=-2)


def compute_gravity_frame(asset: Pipeline) -> Floats:
    """Return the rotation whose last row points against gravity."""
    scene = asset.model.scene
    return create_frames(normalize_vectors(np.negative(scene.gravity), scene.up))


@cache_by_asset
def get_collider_boxes(asset: Pipeline) -> ColliderBoxes:
    """Return the colliders' boxes. That of a plane is a large slab below it."""
    from simwright.shapes.collider_geometry import compute_exact_collider_aabbs

    model, colliders = asset.model, asset.model.colliders
    identities = Pose(np.zeros((len(colliders), 3)), np.tile(IDENTITY_QUATERNION, (len(colliders), 1)))
    local_min, local_max = compute_exact_collider_aabbs(model, asset.shapes, identities)
    is_plane = colliders.shape == "plane"
    local_min[is_plane] = np.negative(_PLANE_HALF_SIZE_METERS)
    local_max[is_plane] = *_PLANE_HALF_SIZE_METERS[:2], 0
    local_min[~compute_solid_collider_mask(model)] = np.nan
    poses = model.compute_collider_poses()
    center, rotation = (
        poses.transform_points((local_min + local_max) / 2),
        to_rotation_matrix(poses.orientation),
    )
    is_dynamic = take_or_default(model.bodies.motion == "dynamic", colliders.body, False)
    return ColliderBoxes(poses, center, rotation, (local_max - local_min) / 2, is_dynamic)


def compute_flat_face_mask(asset: Pipeline, rows: Ints, normals: Floats) -> Bools:
    """Return whether each collider of `rows` ends in flat faces perpendicular to the unit `normals`."""
    boxes, shapes = get_collider_boxes(asset), asset.model.colliders.shape[rows]
    is_aligned = np.abs(normals[..., None, :] @ boxes.rotation[rows])[:, 0] >= _MIN_LEVEL_COSINE
    is_cylinder = shapes == "cylinder"
    box_volumes = 8 * boxes.half_size[rows].prod(axis=1)
    is_boxlike = asset.masses.collider_volume[rows] >= _MIN_HULL_FILL_FRACTION * box_volumes
    is_flat = np.where(is_cylinder, is_aligned[:, 2], is_aligned.any(axis=1))
    return np.asarray(is_flat & ((is_boxlike & (shapes != "capsule")) | ~boxes.is_dynamic[rows]))


def compute_collision_mask(asset: Pipeline, first: Ints, second: Ints) -> Bools:
    """Return whether the colliders of each pair are on different bodies, and no filter separates them."""
    model, bodies = asset.model, asset.model.colliders.body
    mask = bodies[first] != bodies[second]
    if len(model.groups) or len(model.filtered_pairs):
        mask[mask] = list(
            map(PairFilter(model).is_allowed, first[mask].tolist(), second[mask].tolist(), strict=True)
        )
    return np.asarray(mask)


@cache_by_asset
def get_supports(asset: Pipeline) -> Supports:
    """Return the highest level faces directly below each dynamic body."""
    boxes, bodies, frame = get_collider_boxes(asset), asset.model.colliders.body, compute_gravity_frame(asset)
    aabb_min, aabb_max = boxes.compute_aabbs(frame)
    sizes, uppers = aabb_max - aabb_min, np.flatnonzero(boxes.is_dynamic)
    lowers = np.flatnonzero(compute_flat_face_mask(asset, np.arange(len(bodies)), frame[2]))
    bottom_min, bottom_max, top_min = aabb_min[uppers], aabb_max[uppers], aabb_min[lowers]
    max_gaps = _MAX_GAP_FRACTION * sizes[uppers, 2]
    bottom_min[:, 2], bottom_max[:, 2] = bottom_min[:, 2] - max_gaps, bottom_min[:, 2] + max_gaps
    top_min[:, 2] = aabb_max[lowers, 2]
    queries, leaves = find_overlapping_pairs(bottom_min, bottom_max, top_min, aabb_max[lowers])
    upper, lower = uppers[queries], lowers[leaves]

    overlaps = np.minimum(aabb_max[upper], aabb_max[lower]) - np.maximum(aabb_min[upper], aabb_min[lower])
    areas, footprints, heights = overlaps[:, :2].prod(axis=1), sizes[:, :2].prod(axis=1), aabb_max[lower, 2]
    mask = areas > _MIN_OVERLAP_FRACTION * np.minimum(footprints[upper], footprints[lower])
    mask[mask] = compute_collision_mask(asset, upper[mask], lower[mask])
    gaps, min_gaps = aabb_min[upper, 2] - heights, np.full(len(asset.model.bodies), np.inf)
    np.minimum.at(min_gaps, bodies[upper[mask]], gaps[mask])
    mask &= gaps <= min_gaps[bodies[upper]] + _COPLANAR_TOLERANCE_METERS
    return Supports(bodies[upper[mask]], bodies[lower[mask]], heights[mask], areas[mask])
