"""Remove ghost collisions at the seam between two non-dynamic colliders whose top faces are coplanar.

A resting body penetrates its support by some micrometres, so it would hit the side of the next collider. A
contact's normal is therefore set to the support's up direction if the other collider is wholly above its top.
"""

import numpy as np
import rapier3d as rp

from simwright.arrays import Bools
from simwright.engines.rapier.units import LENGTH_SCALE
from simwright.model.collider_masks import compute_fixed_collider_mask
from simwright.model.model import Model
from simwright.shapes.collider_geometry import compute_exact_collider_aabbs
from simwright.shapes.tables import Shapes

MIN_ALIGNED_NORMAL_COSINE = 0.9999  # a contact normal this close to the plane's needs no alignment
MANIFOLD_REFRESH_OFFSET_ENGINE_UNITS = 2e-3
_MAX_STEP_HEIGHT_ENGINE_UNITS = 1e-3 * LENGTH_SCALE  # tops this close are coplanar
_AXIS_DIRECTIONS = [tuple(row) for row in np.vstack([np.eye(3), -np.eye(3)]).tolist()]


def find_coplanar_colliders(model: Model, shapes: Shapes) -> Bools:
    """Return, for each collider, whether it and another are non-dynamic and have tops of equal height."""
    table = model.colliders
    fixed_mask = compute_fixed_collider_mask(model)
    coplanar_mask = np.zeros(len(table), bool)
    if fixed_mask.sum() > 1:
        aabb_max = np.where(
            table.shape[:, None] == "plane",
            model.compute_collider_poses().position,
            compute_exact_collider_aabbs(model, shapes)[1],
        )
        rows = np.flatnonzero(fixed_mask)
        rows = rows[np.argsort(aabb_max[rows] @ model.scene.up)]
        matches_next = np.diff(aabb_max[rows] @ model.scene.up) < _MAX_STEP_HEIGHT_ENGINE_UNITS
        coplanar_mask[rows[1:][matches_next]] = coplanar_mask[rows[:-1][matches_next]] = True
    return np.asarray(coplanar_mask & (table.shape != "plane"))


class SupportPlane:
    """The top plane of a collider: the face of its local AABB that most opposes gravity."""

    def __init__(self, collider: rp.Collider, gravity: rp.Vec3) -> None:
        self._gravity = gravity
        self._update_pose(collider)

    def _update_pose(self, collider: rp.Collider) -> None:
        self._pose = pose = collider.position
        local_up = min(_AXIS_DIRECTIONS, key=pose.rotation.inverse().transform_vector(self._gravity).dot)
        up = pose.transform_vector(local_up)
        self.up, self.down = up.to_tuple(), (-up).to_tuple()
        rotation = rp.Rotation3.face_toward(
            self.up, min(_AXIS_DIRECTIONS, key=lambda direction: abs(up.dot(direction)))
        )
        self._world_to_plane = rp.Isometry3(pose.translation, rotation).inverse()  # its Z axis is `up`
        aabb = collider.shape.compute_aabb(rp.Isometry3())
        self._height = (
            max(aabb.mins.coords.dot(local_up), aabb.maxs.coords.dot(local_up)) + collider.contact_skin
        )

    def align_contact_normal(self, context: rp.ContactModificationContext, is_collider1: bool) -> bool:
        """Align a contact's normal with the plane's, if the other collider is above the plane.

        `is_collider1` is whether the support is `context.collider1`. Return whether the manifold is stale:
        Rapier keeps one with the support's side, at any depth, until the other collider moves along that side
        by `MANIFOLD_REFRESH_OFFSET_ENGINE_UNITS`.
        """
        support, other_collider = (
            context.colliders[handle] for handle in (context.collider1, context.collider2)
        )
        support, other_collider = (support, other_collider) if is_collider1 else (other_collider, support)
        if not self._pose.bitwise_equal(support.position):
            self._update_pose(support)
        height = self._height + other_collider.contact_skin
        if (
            other_collider.shape.compute_aabb(self._world_to_plane * other_collider.position).mins.z
            < height - _MAX_STEP_HEIGHT_ENGINE_UNITS
        ):
            return False
        contacts = context.solver_contacts
        context.normal = rp.Vec3(*(self.up if is_collider1 else self.down))
        for index, contact in reversed(list(enumerate(contacts))):
            point = contact.point2 if is_collider1 else contact.point
            if contact.dist > _MAX_STEP_HEIGHT_ENGINE_UNITS:  # a speculative contact, which may never close
                context.remove_solver_contact(index)
            else:
                gap = self._world_to_plane.transform_point(point).z - height
                context.set_solver_contact(index, point=point, point2=point, dist=gap)
        return any(contact.dist < -_MAX_STEP_HEIGHT_ENGINE_UNITS for contact in contacts)
