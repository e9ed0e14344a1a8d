"""Contact offsets and rest offsets (B65 to B67)."""

import numpy as np

from simwright.arrays import Bools, Floats, Ints
from simwright.diagnostics.colliders import OFFSETS_DISCARDED
from simwright.model.context import ParseContext
from simwright.model.schema_reader import MAX_VALUE_MAGNITUDE
from simwright.model.tables import Colliders, Scene

PLANE_CONTACT_OFFSET_METERS = 0.02
CONTACT_OFFSET_SIZE_FRACTION = 0.02


def parse_contact_offsets(
    context: ParseContext, scene: Scene, colliders: Colliders, owner_rows: Ints, mesh_extents: Floats
) -> tuple[Floats, Floats]:
    """Return each collider's contact and rest offset. `mesh_extents` is the shortest AABB edge of a mesh."""
    physx = context.get_view("PhysxCollisionAPI", owner_rows)
    contact, rest = physx["contactOffset"], physx["restOffset"]
    has_contact, has_rest = _is_distance(contact), _is_distance(np.abs(rest))

    has_conflict = has_contact & has_rest & (contact <= rest)
    message = "contactOffset is not above restOffset, so {discarded} discarded."
    discarded = np.where(contact < rest, "both are", "restOffset is")
    fields = {"attribute": physx.get_attribute_name("restOffset"), "discarded": discarded}
    context.add_note(OFFSETS_DISCARDED, colliders.row, has_conflict, message, **fields)
    has_contact, has_rest = has_contact & ~(has_conflict & (contact < rest)), has_rest & ~has_conflict

    newton = context.get_view("NewtonCollisionAPI", owner_rows)
    margin, gap = newton["contactMargin"], newton["contactGap"]
    rest = np.where(has_rest, rest, np.where(_is_distance(margin), margin, 0.0))
    is_from_gap = ~has_contact & _is_distance(gap)
    contact = np.where(is_from_gap, rest + gap, contact)

    gravity = max(float(np.linalg.norm(scene.gravity)), context.meters_per_unit)
    half_extents = np.where(colliders.shape == "capsule", colliders.size[:, 0], colliders.size.min(axis=1))
    extents = np.where(colliders.recipe >= 0, mesh_extents, 2 * half_extents)
    automatic = np.maximum(2 * gravity / scene.step_rate**2, CONTACT_OFFSET_SIZE_FRACTION * extents)
    automatic = np.where(
        colliders.shape == "plane", PLANE_CONTACT_OFFSET_METERS, automatic + np.maximum(rest, 0)
    )
    contact = np.where(has_contact | is_from_gap, contact, automatic)
    message = "{attribute} is not above the rest offset, so it is raised to just above it."
    is_raised = has_contact & (contact <= rest) & ~has_conflict
    attribute = physx.get_attribute_name("contactOffset")
    context.add_note(OFFSETS_DISCARDED, colliders.row, is_raised, message, attribute=attribute)
    return np.where(contact > rest, contact, rest + 1e-4 * context.meters_per_unit), rest


def _is_distance(values: Floats) -> Bools:
    return (values >= 0) & (values < MAX_VALUE_MAGNITUDE)
