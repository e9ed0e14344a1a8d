"""Fixers that correct names, tokens, applied schemas and instancing."""

from collections.abc import Iterator

from simwright.contract.lookup import get_declarations_by_name, is_schema_applicable
from simwright.contract.table import (
    ARTICULATION_ROOT_API,
    COLLISION_API,
    MASS_API,
    MESH_COLLISION_API,
    RIGID_BODY_API,
    SCHEMAS,
)
from simwright.diagnostics.notes import Note
from simwright.pipeline import Pipeline
from simwright.rules import prims
from simwright.rules.fixers.conveyors import SPLINES_SURFACE_VELOCITY_API, SURFACE_VELOCITY_API
from simwright.rules.fixers.fix import Fix
from simwright.writers.fixes import IDENTITY_AXES, clear_instanceable, create_rename_edit
from simwright.writers.opinions import Opinions, PropertyOpinion


def fix_name_case(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Corrects an API's or an attribute's name if only its case is wrong."""
    store = asset.model.store
    for note in notes:
        old_name, new_name = note.attribute, note.effective
        signature = store.signatures[store.signature[store.index[note.path]]]
        differs_only_in_case = old_name.casefold() == new_name.casefold()
        if not differs_only_in_case or new_name in signature.properties or old_name == signature.type:
            continue
        edit = (
            Opinions((new_name,), (old_name,))
            if old_name in signature.schemas
            else create_rename_edit(asset.source, note.path, old_name, new_name)
        )
        yield Fix(note, f"renamed {old_name} to {new_name}", {note.path: edit})


def fix_token_case(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Corrects the token if only its case is wrong."""
    for note in notes:
        declarations = get_declarations_by_name().get(note.attribute, ())
        for token in {token for declaration in declarations for token in declaration.column.tokens}:
            if token.casefold() == str(note.authored).casefold():
                opinion = PropertyOpinion(note.attribute, "token", token, is_uniform=True)
                edit = Opinions(properties=(opinion,))
                yield Fix(note, f"set {note.attribute} to {token}", {note.path: edit})


def disable_instancing(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Sets `instanceable` to false on each instance that contains the body."""
    store = asset.model.store
    enclosing_rows = store.find_ancestor(store.match_signatures(lambda signature: signature.instance))
    for note in notes:
        instance_rows = [enclosing_rows[store.index[note.path]]]
        while enclosing_rows[instance_rows[-1]] >= 0:
            instance_rows.append(enclosing_rows[instance_rows[-1]])
        paths = store.path[instance_rows].tolist()
        description = f"turned instancing off on {', '.join(paths)}"
        yield Fix(note, description, dict.fromkeys(paths, clear_instanceable))


def apply_missing_schema(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Applies the schema, unless that would create a body or collider, since the value may be obsolete."""
    store = asset.model.store
    for note in notes:
        signature = store.signatures[store.signature[store.index[note.path]]]
        applied_schemas = set(signature.schemas)
        for declaration in get_declarations_by_name().get(note.attribute, ()):
            schema, name = declaration.schema, declaration.applied_name
            if name == MASS_API:
                is_applicable = bool(applied_schemas & {RIGID_BODY_API, COLLISION_API})
            elif name == "PhysicsMaterialAPI":
                is_applicable = signature.type == "Material"
            else:
                is_belt_api = name in (SURFACE_VELOCITY_API, SPLINES_SURFACE_VELOCITY_API)
                has_base = not schema.base or is_belt_api or schema.base in applied_schemas
                is_applicable = has_base and is_schema_applicable(schema, signature.type, signature.xformable)
            if (
                is_applicable
                and schema.is_api
                and name not in (RIGID_BODY_API, COLLISION_API, *applied_schemas)
            ):
                authored_names = signature.properties
                lacks_axes = (
                    "physics:diagonalInertia" in authored_names and IDENTITY_AXES.name not in authored_names
                )
                properties = (IDENTITY_AXES,) if name == MASS_API and lacks_axes else ()
                yield Fix(note, f"applied {name}", {note.path: Opinions((name,), properties=properties)})
                break


def apply_base_schema(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Applies the required base schema, unless that would create a body or an articulation."""
    store = asset.model.store
    is_in_collider = store.find_self_or_ancestor(store.has_schema(COLLISION_API)) >= 0
    can_become_collider = prims.compute_gprim_mask(store) & ~is_in_collider
    for note in notes:
        schema_name, separator, instance_name = (note.attribute or MESH_COLLISION_API).partition(":")
        base = SCHEMAS[schema_name].base
        if not base or base in (RIGID_BODY_API, ARTICULATION_ROOT_API):
            continue
        if base != COLLISION_API or can_become_collider[store.index[note.path]]:
            name = base + separator + instance_name
            yield Fix(note, f"applied {name}", {note.path: Opinions((name,))})


def set_guide_purpose(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Sets the purpose to `guide`."""
    edit = Opinions(properties=(PropertyOpinion("purpose", "token", "guide", is_uniform=True),))
    return (Fix(note, "set purpose to guide", {note.path: edit}) for note in notes)
