"""Schemas that simwright does not simulate. Each gets a note, and none is parsed as a rigid body."""

import re

import numpy as np

from simwright.contract.table import SCHEMAS
from simwright.diagnostics.stage import NOT_SIMULATED, OTHER_SIMULATORS_SCHEMA
from simwright.model.context import ParseContext

# Each pattern matches the start of a schema name. The first match applies.
_PATTERN_BY_FEATURE = {
    "deformable attachments": r"(OmniPhysics|PhysxAuto|PhysxPhysics)\w*Attachment",
    "deformable bodies": r"OmniPhysics|(Physx|Physics)\w*Deformable",
    "particles": r"Physx(\w*Particle|PBDMaterial)",
    "vehicles": r"PhysxVehicle",
    "tendons": r"PhysxTendon",
    "character controllers": r"PhysxCharacterController",
    "force fields": r"PhysxForceField",
}
# A prim with one of these schemas has PhysicsCollisionAPI, but is not a static collider.
_SOFT_BODY_PATTERN = (
    r"(OmniPhysics|Physx|Physics)\w*(DeformableBody|DeformableSurface|ParticleCloth|ParticleSet)API"
)
_ENGINE_BY_PREFIX = {"Mjc": "MuJoCo", "Newton": "Newton"}


def exclude_unsupported_prims(context: ParseContext) -> None:
    """Note the unsupported schemas, and clear `context.simulated_mask` in deformables and particles."""
    store, soft_body_rows = context.store, []
    for name in sorted(
        {name for signature in store.signatures for name in (signature.type, *signature.schemas)}
    ):
        schema = name.partition(":")[0]
        if schema in SCHEMAS:
            continue
        feature = next(
            (key for key, pattern in _PATTERN_BY_FEATURE.items() if re.match(pattern, schema)), None
        )
        engine = next(
            (value for prefix, value in _ENGINE_BY_PREFIX.items() if schema.startswith(prefix)), None
        )
        if not feature and not engine:
            continue
        rows = np.flatnonzero(store.has_schema(name) | store.is_type(name))
        if feature:
            message = "{attribute} is left out: simwright does not simulate {feature}."
            context.add_note(NOT_SIMULATED, rows, True, message, attribute=name, feature=feature)
        else:
            message = "{attribute} is read by {engine}, and not by simwright or PhysX."
            context.add_note(OTHER_SIMULATORS_SCHEMA, rows, True, message, attribute=name, engine=engine)
        if re.match(_SOFT_BODY_PATTERN, schema):
            soft_body_rows.append(rows)
    if soft_body_rows:
        is_soft_body = store.create_row_mask(np.concatenate(soft_body_rows))
        context.simulated_mask = context.simulated_mask & (store.find_self_or_ancestor(is_soft_body) < 0)
