"""AABBs, joint frame offsets and other measurements of an asset's initial state that rules share."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints, take_or_default
from simwright.diagnostics.note_type import NoteType
from simwright.formatting import round_significant
from simwright.geometry import Pose
from simwright.pipeline import Pipeline

if TYPE_CHECKING:
    from simwright.model.model import Model


class AabbArray(NamedTuple):
    """World-space axis-aligned bounding boxes, in metres. An empty AABB is NaN."""

    aabb_min: Floats  # (n, 3)
    aabb_max: Floats

    @property
    def size(self) -> Floats:
        """(n, 3): the edge lengths."""
        return self.aabb_max - self.aabb_min

    @property
    def diagonal_length(self) -> Floats:
        """The length of each diagonal."""
        return np.asarray(np.linalg.norm(self.size, axis=1))

    def compute_distance(self, other: AabbArray) -> Floats:
        """Return the distance from each AABB to the corresponding one of `other`, or 0 if they overlap."""
        separation = np.maximum(self.aabb_min - other.aabb_max, other.aabb_min - self.aabb_max)
        return np.asarray(np.linalg.norm(np.maximum(separation, 0), axis=1))

    def compute_union(self, other: AabbArray) -> AabbArray:
        """Return the union of each AABB with the corresponding one of `other`."""
        return AabbArray(np.fmin(self.aabb_min, other.aabb_min), np.fmax(self.aabb_max, other.aabb_max))

    def compute_group_unions(self, group_indices: Ints, group_count: int) -> AabbArray:
        """Return the union of the AABBs in each of `group_count` groups. Group -1 is omitted."""
        aabb_min, aabb_max = np.full((2, group_count + 1, 3), np.nan)
        np.fmin.at(aabb_min, group_indices, self.aabb_min)
        np.fmax.at(aabb_max, group_indices, self.aabb_max)
        return AabbArray(aabb_min[:-1], aabb_max[:-1])


def get_collider_aabbs(asset: Pipeline) -> AabbArray:
    """Return each collider's AABB. That of a plane is NaN."""
    from simwright.shapes.collider_geometry import compute_exact_collider_aabbs

    return AabbArray(*compute_exact_collider_aabbs(asset.model, asset.shapes))


def compute_visual_aabbs(asset: Pipeline) -> tuple[Ints, AabbArray]:
    """Return each visual mesh's row in the model's store, or -1, and its AABB."""
    visuals = asset.source.get_visual_meshes()
    bounds = np.reshape(
        [(points.min(axis=0), points.max(axis=0)) for points, _ in visuals.meshes], (-1, 2, 3)
    )
    local_centers = bounds.mean(axis=1)[visuals.mesh]
    local_half_sizes = np.diff(bounds, axis=1)[visuals.mesh, 0] / 2
    axes = visuals.matrix[:, :3, :3]
    centers = np.einsum("ni,nij->nj", local_centers, axes) + visuals.matrix[:, 3, :3]
    half_sizes = np.einsum("ni,nij->nj", local_half_sizes, np.abs(axes))
    rows = asset.model.store.find_rows(visuals.path.tolist())
    return rows, AabbArray(centers - half_sizes, centers + half_sizes)


def compute_body_aabbs(asset: Pipeline, *, include_visuals: bool = False) -> AabbArray:
    """Return the AABB of each body's colliders and, with `include_visuals`, of its visual meshes."""
    model = asset.model
    aabbs = get_collider_aabbs(asset).compute_group_unions(model.colliders.body, len(model.bodies))
    if not include_visuals:
        return aabbs
    visual_rows, visual_aabbs = compute_visual_aabbs(asset)
    visual_bodies = take_or_default(model.map_rows_to_bodies(), visual_rows, -1)
    return aabbs.compute_union(visual_aabbs.compute_group_unions(visual_bodies, len(model.bodies)))


def compute_jointed_mask(model: Model) -> Bools:
    """Return the mask of bodies that are body0 or body1 of any joint."""
    return np.isin(np.arange(len(model.bodies)), [model.joints.body0, model.joints.body1])


def compute_dynamic_side_mask(model: Model) -> Bools:
    """Return the (n, 2) mask of whether each joint's body0 and body1 are dynamic bodies."""
    is_dynamic, joints = model.bodies.motion == "dynamic", model.joints
    return np.column_stack(
        [take_or_default(is_dynamic, side, False) for side in (joints.body0, joints.body1)]
    )


def compute_note_mask(model: Model, note_type: NoteType) -> Bools:
    """Return the mask of the rows of `model.store` on which the parser recorded `note_type`."""
    # A note may override its type's severity or help, so types are compared by code.
    variants = (variant for variant in model.notes.count_by_type() if variant.code == note_type.code)
    paths = (note.path for note in model.notes.iter_by_type(*variants))
    return model.store.create_row_mask(model.store.find_rows(paths))


def compute_joint_frame_offsets(model: Model) -> Pose:
    """Return the pose of each joint's frame 1 relative to its frame 0."""
    frames0, frames1 = model.compute_joint_frames()
    return frames0.compute_inverse() @ frames1


def compute_rotation_angles(rotations: Floats) -> Floats:
    """Return each quaternion's rotation angle in radians, from 0 to π."""
    return np.asarray(2 * np.arctan2(np.linalg.norm(rotations[:, 1:], axis=1), np.abs(rotations[:, 0])))


def round_for_message(values: Floats) -> Floats:
    """Round `values` to three significant digits."""
    return np.reshape([round_significant(value, 3) for value in np.ravel(values).tolist()], np.shape(values))
