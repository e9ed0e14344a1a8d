"""Notes for attributes without their API schema, and for API schemas on the wrong prim (B6, B8)."""

import numpy as np

from simwright.contract.lookup import get_declarations_by_name, is_schema_applicable
from simwright.contract.table import JOINT_SCHEMA, SCHEMAS
from simwright.diagnostics.joints import INSTANCE_OF_OTHER_JOINT
from simwright.diagnostics.stage import API_WITHOUT_BASE, ATTRIBUTE_WITHOUT_API, WRONG_PRIM_TYPE
from simwright.model.context import ParseContext
from simwright.model.surface_velocity import SURFACE_VELOCITY_APIS
from simwright.store.store import SparseColumn


def note_unused_attributes(context: ParseContext) -> None:
    """Note the attributes and API schemas that have no effect, regardless of the rest of the stage."""
    for name, cells in context.reader.unread_columns.items():
        # Collections need no schema, and a joint of a misspelt type has its own note.
        if not name.startswith("collection:") and name not in ("physics:body0", "physics:body1"):
            _note_unread_attribute(context, name, cells)
    for name in sorted({name for signature in context.store.signatures for name in signature.schemas}):
        _note_misapplied_api(context, name)


def _note_unread_attribute(context: ParseContext, name: str, cells: SparseColumn) -> None:
    """Note the attribute `name` on prims that lack its schema, unless its value is the default."""
    (rows, values), store, declarations = cells, context.store, get_declarations_by_name()[name]
    column = declarations[0].column
    if column.type.ragged:
        mask = np.array([len(value) > 0 for value in values], bool)
    else:
        default = np.array(column.get_default(store.units, present=False), values.dtype)
        mask = (values != default).reshape(len(rows), -1).any(axis=1)
    mask &= context.simulated_mask[rows]
    types = store.get_type_names(rows)
    fields = {"attribute": name, "authored": values}
    if apis := [declaration.applied_name for declaration in declarations if declaration.schema.is_api]:
        required_api = np.where(types == "Material", apis[0], apis[-1])  # physics:density is in two schemas
        message = "{attribute} does nothing, because {api} is not applied."
        context.add_note(ATTRIBUTE_WITHOUT_API, rows, mask, message, **fields, api=required_api)
        return
    is_limit = (
        name.endswith("Limit") & context.has_schema(JOINT_SCHEMA)[rows] & (types != "PhysicsFixedJoint")
    )
    message = "{attribute} does nothing on a prim of type `{type}`."
    context.add_note(INSTANCE_OF_OTHER_JOINT, rows, mask & is_limit, message, **fields, type=types)
    context.add_note(WRONG_PRIM_TYPE, rows, mask & ~is_limit, message, **fields, type=types)


def _note_misapplied_api(context: ParseContext, name: str) -> None:
    store = context.store
    schema_name, colon, instance = name.partition(":")
    schema = SCHEMAS.get(schema_name)
    if not schema or not schema.is_api:
        return
    if schema.base and schema_name not in SURFACE_VELOCITY_APIS:  # an ignored belt has its own note
        base = schema.base + colon + instance
        rows = np.flatnonzero(store.match_signatures(lambda s: name in s.schemas and base not in s.schemas))
        message = "{attribute} does nothing, because {api} is not applied to the same prim."
        context.add_note(
            API_WITHOUT_BASE, rows, context.simulated_mask[rows], message, attribute=name, api=base
        )
    if schema.applies_to not in ("", "Xformable"):
        mask = store.match_signatures(
            lambda s: name in s.schemas and not is_schema_applicable(schema, s.type, True)
        )
        rows, message = np.flatnonzero(mask), "{attribute} does nothing on a prim that is not a {type}."
        fields = {"attribute": name, "type": schema.applies_to}
        context.add_note(WRONG_PRIM_TYPE, rows, context.simulated_mask[rows], message, **fields)
