"""Facts on a collider: its effective shape, its body and its physics materials."""

import math
from collections.abc import Iterator
from functools import partial

from simwright.diagnostics.meshes import MESH_BECOMES_HULL
from simwright.explain.attributes import AttributeExplainer
from simwright.explain.bodies import describe_collider_mass_origin
from simwright.explain.facts import Fact, create_derived_fact, format_vector, is_unit_scale
from simwright.formatting import format_count, format_number, format_value

_create_fact = partial(create_derived_fact, "Shape")


def iter_collider_facts(attributes: AttributeExplainer, collider: int) -> Iterator[Fact]:
    """Yield the shape, body, mass and materials of the row `collider`."""
    model = attributes.asset.model
    colliders, materials = model.colliders, model.materials
    iter_shape_facts = _iter_primitive_facts if colliders.recipe[collider] < 0 else _iter_cooked_facts
    yield from iter_shape_facts(attributes, collider)
    body, owner = colliders.body[collider], colliders.owner[collider]
    why = "" if owner == colliders.path[collider] else f"the collider is {owner}"
    yield _create_fact("body", model.bodies.path[body] if body >= 0 else "none: it is static", why)
    frame = "in its body's frame" if body >= 0 else "in the world"
    yield _create_fact("position", format_vector(colliders.position[collider].tolist(), "m"), frame)
    if body >= 0 and model.bodies.motion[body] != "static":
        mass = format_number(attributes.asset.masses.collider_mass[collider], "kg")
        yield _create_fact("mass", mass, describe_collider_mass_origin(attributes, collider))
    if colliders.trigger[collider]:
        yield _create_fact("trigger", "true", "it reports overlaps, and applies no contact force")
    if (group := colliders.group[collider]) >= 0 and model.groups.path[group]:
        yield _create_fact("collision group", model.groups.path[group])
    owner_row = model.store.index[owner]
    for name, offsets in (
        ("physxCollision:contactOffset", colliders.contact_offset),
        ("physxCollision:restOffset", colliders.rest_offset),
    ):
        if attributes.get_authored_value(owner_row, name) is not None:
            yield attributes.explain_attribute(
                "Shape", owner_row, name, format_number(offsets[collider], "m")
            )

    slots = colliders.slot_materials[collider]
    for material in dict.fromkeys([colliders.material[collider]] if slots is None else slots.tolist()):
        coefficients = (
            f"friction {format_number(materials.static_friction[material])} static, "
            f"{format_number(materials.dynamic_friction[material])} dynamic; "
            f"restitution {format_number(materials.restitution[material])}"
        )
        why = f"bound to {materials.path[material]}" if materials.path[material] else "default: none is bound"
        yield _create_fact("material" if slots is None else "material of some faces", coefficients, why)


def _iter_primitive_facts(attributes: AttributeExplainer, collider: int) -> Iterator[Fact]:
    model = attributes.asset.model
    shape, row = model.colliders.shape[collider], int(model.colliders.row[collider])
    yield _create_fact("shape", shape, "infinite" if shape == "plane" else "exact")
    if shape == "plane":
        return
    radius, _, half_height = half_extents = model.colliders.size[collider].tolist()
    if shape == "box":
        dimensions = {"size": format_vector([2 * half_extent for half_extent in half_extents], "m")}
    elif shape == "sphere":
        dimensions = {"radius": format_number(radius, "m")}
    else:
        dimensions = {"radius": format_number(radius, "m"), "height": format_number(2 * half_height, "m")}
    scale = [math.hypot(*axis) for axis in model.store.world_transforms[row, :3, :3].tolist()]
    scale_reason = "" if is_unit_scale(scale) else f"× its world scale, {format_vector(scale)}"
    meters_per_unit = model.scene.meters_per_unit
    unit_reason = "" if meters_per_unit == 1 else f"× {format_number(meters_per_unit)} m a unit"
    for name, text in dimensions.items():
        default_reason = "default" if attributes.get_authored_value(row, name) is None else ""
        yield attributes.explain_attribute(
            "Shape", row, name, text, default_reason, scale_reason, unit_reason
        )


def _iter_cooked_facts(attributes: AttributeExplainer, collider: int) -> Iterator[Fact]:
    model = attributes.asset.model
    colliders, recipe_index = model.colliders, model.colliders.recipe[collider]
    recipe, cooked = model.recipes[recipe_index], attributes.asset.shapes.cooked[recipe_index]
    note_codes = {note.code for note in attributes.notes_by_path.get(colliders.path[collider], ())}
    why = "a dynamic body cannot have a triangle mesh" if MESH_BECOMES_HULL.code in note_codes else ""
    owner_row = model.store.index[colliders.owner[collider]]
    yield attributes.explain_attribute("Shape", owner_row, "physics:approximation", recipe.shape, why)
    result, why = "no shape", f"from {len(recipe.geometry.counts):,} faces"
    if cooked is not None:
        result = "a distance field" if cooked.field_parameters else format_count(cooked.pieces, "piece")
        why += f"; fills in a {cooked.cavity}" if cooked.cavity else ""
    yield _create_fact("cooked as", result, why)
    if recipe.parameters:
        parameters = ", ".join(f"{key} {format_value(value)}" for key, value in recipe.parameters)
        yield _create_fact("cooked with", parameters)
    if not is_unit_scale(scale := colliders.scale[collider].tolist()):
        yield _create_fact(
            "scale", format_vector(scale), "from the mesh's coordinates to metres, after cooking"
        )
