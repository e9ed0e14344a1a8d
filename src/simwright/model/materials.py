"""Physics materials, and their bindings to shapes and faces (B88 to B96, B152)."""

from dataclasses import replace

import numpy as np

from simwright.arrays import Bools, Ints, group_indices_by_key, take_or_default, to_object_array
from simwright.contract.table import COMBINE_MODES, MESH_MERGE_API
from simwright.diagnostics.contacts import (
    COMBINE_MODE_OUTRANKED,
    COMPLIANT_CONTACT_DISCARDS_RESTITUTION,
    FACE_MATERIALS_LOST,
    FRICTION_NOT_AUTHORED,
    NOT_A_PHYSICS_MATERIAL,
    STATIC_FRICTION_RAISED,
)
from simwright.diagnostics.meshes import FACE_INDEX_OUT_OF_RANGE
from simwright.model.context import ParseContext
from simwright.model.row_maps import map_rows_to_indices
from simwright.model.tables import Colliders, Materials, Recipe

MATERIAL_API = "PhysicsMaterialAPI"


def parse_materials(
    context: ParseContext, colliders: Colliders, recipes: list[Recipe]
) -> tuple[Materials, Colliders]:
    """Return the materials, and `colliders` with their material columns set."""
    store = context.store
    rows = store.list_rows_by_path(
        store.has_schema(MATERIAL_API) & (context.template_row == np.arange(len(store)))
    )
    default_index = len(rows)
    material_by_row = take_or_default(map_rows_to_indices(store, rows), _resolve_bindings(context), -1)
    bound_materials = material_by_row[colliders.row]
    colliders = replace(colliders, material=np.where(bound_materials < 0, default_index, bound_materials))
    colliders = _assign_face_materials(context, colliders, recipes, material_by_row, default_index)

    view, physx = context.get_view(MATERIAL_API, rows), context.get_view("PhysxMaterialAPI", rows)
    # The gains of an acceleration spring have no mass dimension.
    mass_unit = np.where(physx["compliantContactAccelerationSpring"], store.units.kilograms_per_unit, 1.0)
    materials = Materials(
        path=store.path[rows],
        static_friction=view["staticFriction"],
        dynamic_friction=view["dynamicFriction"],
        restitution=view["restitution"],
        density=np.where(view["density"] > 0, view["density"], np.nan),
        friction_combine=physx["frictionCombineMode"],
        restitution_combine=physx["restitutionCombineMode"],
        damping_combine=physx["dampingCombineMode"],
        stiffness=physx["compliantContactStiffness"] / mass_unit,
        damping=physx["compliantContactDamping"] / mass_unit,
        acceleration_spring=physx["compliantContactAccelerationSpring"],
    )
    scene_materials = material_by_row[context.scene_rows]
    scene_materials = scene_materials[scene_materials >= 0]
    default = Materials(path=to_object_array([""]))
    if len(scene_materials):
        scene_material = materials.take_rows(scene_materials)
        default = replace(scene_material, path=default.path, stiffness=np.zeros(1), damping=np.zeros(1))

    references = [colliders.material, scene_materials]
    if colliders.slot_materials.strides[0]:  # otherwise the column is the broadcast default, None
        references += [slots for slots in colliders.slot_materials if slots is not None]
    is_used = np.bincount(np.concatenate(references), minlength=len(rows))[: len(rows)] > 0
    _note_material_values(context, rows[is_used], materials.take_rows(is_used))
    materials = replace(materials, restitution=np.where(materials.stiffness > 0, 0.0, materials.restitution))
    return Materials.concatenate_rows([materials, default]), colliders


def _resolve_bindings(context: ParseContext) -> Ints:
    """Return, for each store row, the row of the material that USD binds for the purpose `physics`, or -1."""
    store = context.store
    view, bound_rows = context.get_view("MaterialBindingAPI", np.arange(len(store))), np.full(len(store), -1)
    for key, strength_key in (("binding", "stronger"), ("physics", "physicsStronger")):
        rows = np.flatnonzero(view.is_authored(key))
        if not len(rows):
            continue
        paths = context.get_view("MaterialBindingAPI", rows).get_first_targets(key)
        target_rows = np.full(len(store), -1)
        target_rows[rows] = store.find_rows(paths.tolist())
        stronger_rows = store.find_topmost_ancestor((target_rows >= 0) & view[strength_key])
        binding_rows = np.where(
            stronger_rows >= 0, stronger_rows, store.find_self_or_ancestor(target_rows >= 0)
        )
        bound_rows = np.where(binding_rows >= 0, target_rows[binding_rows], bound_rows)
        if key == "physics":
            is_invalid = ~take_or_default(store.has_schema(MATERIAL_API), target_rows[rows], False) & (
                paths != ""
            )
            reason = np.where(target_rows[rows] < 0, "does not exist", "has no PhysicsMaterialAPI")
            message = "{attribute} names {authored}, which {reason}, so it sets no physics values."
            fields = {"attribute": view.get_attribute_name(key), "authored": paths, "reason": reason}
            context.add_note(NOT_A_PHYSICS_MATERIAL, rows, is_invalid, message, **fields)
    return bound_rows[context.template_row]


def _assign_face_materials(
    context: ParseContext,
    colliders: Colliders,
    recipes: list[Recipe],
    material_by_row: Ints,
    default_index: int,
) -> Colliders:
    """Return `colliders` with the per-face materials that their GeomSubset children bind (B95, B96)."""
    store = context.store
    is_mesh = (colliders.recipe >= 0) & ~context.has_schema(MESH_MERGE_API)[colliders.row]
    subset_rows = np.flatnonzero(store.is_type("GeomSubset") & (material_by_row >= 0))
    parent_colliders = take_or_default(map_rows_to_indices(store, colliders.row), store.parent, -1)
    subset_rows = subset_rows[take_or_default(is_mesh, parent_colliders[subset_rows], False)]
    subset_rows = subset_rows[context.get_view("GeomSubset", subset_rows)["elementType"] == "face"]
    if not len(subset_rows):
        return colliders

    subset_rows = subset_rows[np.argsort(context.template_row[subset_rows], kind="stable")]  # in child order
    face_lists = context.get_view("GeomSubset", subset_rows).get_ragged_values("indices")
    face_slots, slot_materials = np.full((2, len(colliders)), None, object)
    material, is_discarded = colliders.material.copy(), np.zeros(len(colliders), bool)
    has_invalid_faces, slot_cache = np.zeros(len(subset_rows), bool), {}
    for collider, subsets in group_indices_by_key(parent_colliders[subset_rows]):
        slots = np.append(material_by_row[subset_rows[subsets]], material[collider])
        shape, recipe = colliders.shape[collider], colliders.recipe[collider]
        if shape == "triangle_mesh":
            key = (recipe, *map(id, face_lists[subsets]))  # instances share these arrays
            if key not in slot_cache:
                face_count = len(recipes[recipe].geometry.counts)
                slot_cache[key] = _compute_face_slots(face_lists[subsets].tolist(), face_count)
            face_slots[collider], has_invalid_faces[subsets] = slot_cache[key]
            slot_materials[collider] = slots
        elif shape in ("simplified_mesh", "sphere_fill") or (slots != slots[0]).any():
            material[collider], is_discarded[collider] = default_index, True
    message = "{attribute} names faces that the mesh does not have, which are ignored."
    context.add_note(FACE_INDEX_OUT_OF_RANGE, subset_rows, has_invalid_faces, message, attribute="indices")
    message = "Only a triangle mesh can have per-face materials. This one gets the default material."
    context.add_note(FACE_MATERIALS_LOST, colliders.row, is_discarded, message)
    return replace(colliders, material=material, face_slots=face_slots, slot_materials=slot_materials)


def _compute_face_slots(face_lists: list[Ints | None], face_count: int) -> tuple[Ints, Bools]:
    """Return the material slot of each face, and which of `face_lists` hold an index that is out of range."""
    slots, has_invalid_faces = np.full(face_count, len(face_lists), np.int32), np.zeros(len(face_lists), bool)
    for slot, faces in enumerate(face_lists):
        if faces is not None:
            is_valid = (faces >= 0) & (faces < face_count)
            slots[faces[is_valid]], has_invalid_faces[slot] = slot, not is_valid.all()
    return slots, has_invalid_faces


def _note_material_values(context: ParseContext, rows: Ints, materials: Materials) -> None:
    if not len(rows):
        return
    view = context.get_view(MATERIAL_API, rows)
    message = "{attribute} is not authored, so it is 0, and not the 0.5 of a shape with no material."
    fields = {"attribute": view.get_attribute_name("dynamicFriction"), "effective": 0.0}
    context.add_note(FRICTION_NOT_AUTHORED, rows, ~view.is_authored("dynamicFriction"), message, **fields)
    is_raised = materials.static_friction < materials.dynamic_friction
    message = "{attribute} is {authored}, below the dynamic friction, so contacts raise it to match."
    fields = {"attribute": view.get_attribute_name("staticFriction"), "authored": materials.static_friction}
    context.add_note(STATIC_FRICTION_RAISED, rows, is_raised, message, **fields)
    is_discarded = (materials.stiffness > 0) & (materials.restitution > 0)
    message = "compliantContactStiffness makes its contacts springs, so {attribute} is not used."
    fields = {"attribute": view.get_attribute_name("restitution"), "effective": 0.0}
    context.add_note(COMPLIANT_CONTACT_DISCARDS_RESTITUTION, rows, is_discarded, message, **fields)

    physx = context.get_view("PhysxMaterialAPI", rows)
    message = "{attribute} is {authored}, but against a material whose mode is {mode}, that mode is used."
    for key in ("frictionCombineMode", "restitutionCombineMode", "dampingCombineMode"):
        highest_mode = max(physx[key].tolist(), key=COMBINE_MODES.index)
        is_overridden = physx.is_authored(key) & (physx[key] != highest_mode)
        fields = {"attribute": physx.get_attribute_name(key), "authored": physx[key], "mode": highest_mode}
        context.add_note(COMBINE_MODE_OUTRANKED, rows, is_overridden, message, **fields)
