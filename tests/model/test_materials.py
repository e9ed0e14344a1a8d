import pytest

import simwright
from parser_prims import (
    assert_allclose,
    get_single_note,
    list_note_names,
    list_warning_names,
    make_api,
    make_body,
    make_cube_collider,
    make_mass_api,
    make_material,
    make_material_binding,
    make_mesh_collider,
    make_scene,
    make_typed_prim,
    make_xform,
)
from simwright import PrimBatch, Store
from stage_helpers import COLLISION_API, load_prims

PHYSX = "PhysxMaterialAPI"
MATERIALS = make_material("Ice", friction=0.1), make_material("Rubber", friction=0.9)


def list_material_paths(model):
    """Return the material path of each collider."""
    return list(model.materials.path[model.colliders.material])


def format_stronger_binding(path):
    return f'rel material:binding:physics = <{path}> (bindMaterialAs = "strongerThanDescendants")'


def make_geom_subset(name, faces, *parts, element_type="face"):
    return make_typed_prim("GeomSubset", name, *parts, indices=faces, elementType=element_type)


def test_b88_any_prim_with_the_api_is_a_material_bound_or_not():
    invalid = make_xform(
        "Odd", make_api("PhysicsMaterialAPI", staticFriction=0.8, dynamicFriction=0.7, restitution=0.25)
    )
    model = load_prims(
        invalid,
        make_material("Unused", friction=None),
        make_cube_collider("A", make_material_binding("/Odd")),
    ).model
    table = model.materials
    assert (list(table.path), list_material_paths(model), list_note_names(model.notes)) == (
        ["/Odd", "/Unused", ""],
        ["/Odd"],
        {},
    )
    assert_allclose(
        [table.static_friction[0], table.dynamic_friction[0], table.restitution[0]], [0.8, 0.7, 0.25]
    )


def test_b88_a_binding_to_anything_else_leaves_the_default():
    visual = make_cube_collider("C", make_api("MaterialBindingAPI", binding="/Paint"))
    model = load_prims(
        make_typed_prim("Material", "Paint"),
        make_cube_collider("A", make_material_binding("/Paint")),
        make_cube_collider("B", make_material_binding("/Typo")),
        visual,
    ).model
    assert list_material_paths(model) == ["", "", ""]
    assert list_note_names(model.notes) == {"not-a-physics-material": ["/A", "/B"]}


def test_b6_b89_bindings_are_inherited_and_follow_purpose_and_strength():
    all_faces = make_api("MaterialBindingAPI", binding="/Rubber")
    model = load_prims(
        *MATERIALS,
        make_xform("A", make_material_binding("/Ice"), make_xform("G", make_cube_collider())),
        make_xform(
            "B", make_material_binding("/Ice"), make_cube_collider("Shape", make_material_binding("/Rubber"))
        ),
        make_xform(
            "C",
            format_stronger_binding("/Ice"),
            make_cube_collider("Shape", make_material_binding("/Rubber")),
        ),
        make_xform("D", make_material_binding("/Ice"), make_cube_collider("Shape", all_faces)),
        make_xform("E", all_faces, make_cube_collider()),
    ).model
    assert list_material_paths(model) == ["/Ice", "/Rubber", "/Ice", "/Ice", "/Rubber"]
    assert list_note_names(model.notes) == {}


def test_b89_a_binding_through_a_collection():
    binding = "rel material:binding:collection:physics:feet = [</A.collection:feet>, </Rubber>]"
    parts = make_api("MaterialBindingAPI"), make_api("CollectionAPI:feet", includes="/A/Foot"), binding
    assert list_material_paths(
        load_prims(
            *MATERIALS, make_xform("A", *parts, make_cube_collider("Foot"), make_cube_collider("Leg"))
        ).model
    ) == ["/Rubber", ""]


def test_b90_with_no_material_friction_is_0_5():
    table = load_prims(make_cube_collider()).model.materials
    assert (table.static_friction[0], table.dynamic_friction[0], table.restitution[0]) == (0.5, 0.5, 0)
    assert (table.friction_combine[0], table.restitution_combine[0]) == ("average", "average")


def test_b90_the_scenes_material_is_the_default_without_its_spring():
    compliant = make_material(
        "Soft", make_api(PHYSX, compliantContactStiffness=100, frictionCombineMode="min"), friction=0.25
    )
    model = load_prims(compliant, make_scene(make_material_binding("/Soft")), make_cube_collider()).model
    used = model.materials.take_rows(model.colliders.material)
    assert (used.dynamic_friction[0], used.friction_combine[0], used.stiffness[0]) == (0.25, "min", 0)


def test_b91_unauthored_friction_is_zero():
    model = load_prims(
        make_material("M", friction=None, density=500),
        make_material("Zero", friction=0),
        make_cube_collider("A", make_material_binding("/M")),
        make_cube_collider("B", make_material_binding("/Zero")),
    ).model
    assert (model.materials.static_friction[0], model.materials.dynamic_friction[0]) == (0, 0)
    assert list_note_names(model.notes) == {"friction-not-authored": ["/M"]}


def test_b92_absent_friction_is_zero_in_a_store_too():
    store = Store()
    PrimBatch("/M").define("Material").apply("PhysicsMaterialAPI").write(store)
    PrimBatch("/A").define("Sphere").apply(COLLISION_API).apply("MaterialBindingAPI", physics=[["/M"]]).write(
        store
    )
    model = simwright.load(store).model
    assert (model.materials.static_friction[0], model.materials.dynamic_friction[0]) == (0, 0)
    assert list_note_names(model.notes) == {"absent-column": ["/M", "/M"], "friction-not-authored": ["/M"]}


def test_b11_b93_a_mode_that_another_overrides_is_noted():
    modes = {"Low": "min", "Top": "max", "Typo": "Max"}
    prims = [make_material(name, make_api(PHYSX, frictionCombineMode=mode)) for name, mode in modes.items()]
    model = load_prims(
        *prims, *(make_cube_collider(f"On{name}", make_material_binding(f"/{name}")) for name in modes)
    ).model
    assert list(model.materials.friction_combine) == ["min", "max", "average", "average"]
    assert list_note_names(model.notes) == {
        "combine-mode-outranked": ["/Low", "/Typo"],
        "unknown-token": ["/Typo"],
    }


@pytest.mark.parametrize(
    ("modes", "friction"),
    [("average average", 0.5), ("average min", 0.2), ("multiply min", 0.16), ("multiply max", 0.8)],
)
def test_b93_a_contact_takes_the_higher_ranked_mode(modes, friction):
    first, second = (make_api(PHYSX, frictionCombineMode=mode) for mode in modes.split())
    floor = make_cube_collider("Floor", make_material_binding("/F"), scale=(50, 50, 1), position=(0, 0, -0.5))
    puck = make_body(
        "Puck",
        make_cube_collider("Shape", make_material_binding("/P"), scale=(1, 1, 0.2)),
        position=(0, 0, 0.1),
        velocity=(8, 0, 0),
    )
    simulation = load_prims(
        make_material("F", first, friction=0.2), make_material("P", second, friction=0.8), floor, puck
    ).simulation()
    simulation.run(0.5)
    assert 8 - simulation.velocity("/Puck")[0][0] == pytest.approx(friction * 9.81 * 0.5, rel=0.05)


def test_b93_static_friction_below_dynamic_is_harmless():
    model = load_prims(
        make_material("M", friction=None, dynamicFriction=0.6),
        make_cube_collider("A", make_material_binding("/M")),
    ).model
    assert (list_note_names(model.notes), list_warning_names(model.notes)) == (
        {"static-friction-raised": ["/M"]},
        {},
    )


@pytest.mark.parametrize(("acceleration", "stiffness"), [(False, 200), (True, 100)])
def test_b94_a_spring_discards_restitution(acceleration, stiffness):
    spring = make_api(PHYSX, compliantContactStiffness=100, compliantContactAccelerationSpring=acceleration)
    header = 'metersPerUnit = 0.01\nkilogramsPerUnit = 2\nupAxis = "Z"'
    model = load_prims(
        make_material("M", spring, restitution=0.5),
        make_cube_collider("A", make_material_binding("/M")),
        header=header,
    ).model
    assert (model.materials.stiffness[0], model.materials.restitution[0]) == (stiffness, 0)
    assert list_note_names(model.notes) == {"compliant-contact-discards-restitution": ["/M"]}


def test_b95_bound_face_subsets_take_slots_in_child_order_and_other_faces_the_next():
    subsets = (
        make_geom_subset("Z", [4, 5], make_material_binding("/Rubber")),
        make_geom_subset("Unbound", [2]),
        make_geom_subset("Corners", [3], make_material_binding("/Ice"), element_type="point"),
        make_geom_subset("A", [1], make_material_binding("/Ice")),
    )
    model = load_prims(*MATERIALS, make_mesh_collider("M", *subsets)).model
    assert model.colliders.face_slots[0].tolist() == [2, 1, 2, 2, 0, 0]
    assert list(model.materials.path[model.colliders.slot_materials[0]]) == ["/Rubber", "/Ice", ""]
    assert list_note_names(model.notes) == {}


def test_b95_a_subset_inherits_the_meshs_material_which_also_fills_the_last_slot():
    model = load_prims(
        *MATERIALS,
        make_mesh_collider(
            "M",
            make_material_binding("/Ice"),
            make_geom_subset("A", [0]),
            make_geom_subset("B", [], make_material_binding("/Rubber")),
        ),
    ).model
    assert model.colliders.face_slots[0].tolist() == [0, 2, 2, 2, 2, 2]
    assert list(model.materials.path[model.colliders.slot_materials[0]]) == ["/Ice", "/Rubber", "/Ice"]


def test_subset_that_names_no_face_is_noted_on_every_instance():
    source = (
        'class Xform "Source" {\n'
        + make_mesh_collider("M", make_geom_subset("S", [0, 6, -1], make_material_binding("/Source/Ice")))
        + MATERIALS[0]
        + "}"
    )
    model = load_prims(
        source, *(make_xform(name, metadata="instanceable = true\nreferences = </Source>") for name in "AB")
    ).model
    assert model.colliders.face_slots[1].tolist() == [0, 1, 1, 1, 1, 1]
    assert list_note_names(model.notes) == {"face-index-out-of-range": ["/A/M/S", "/B/M/S"]}


@pytest.mark.parametrize(
    ("approximation", "other", "expected"),
    [
        ("convexHull", "/Ice", "/Ice"),
        ("convexHull", "/Rubber", ""),
        ("boundingCube", "/Rubber", ""),
        ("meshSimplification", "/Ice", ""),
        ("sphereFill", "/Ice", ""),
    ],
)
def test_b96_an_approximated_mesh_keeps_a_material_only_if_its_slots_agree(approximation, other, expected):
    model = load_prims(
        *MATERIALS,
        make_mesh_collider(
            "M",
            make_material_binding("/Ice"),
            make_geom_subset("A", [0], make_material_binding(other)),
            approximation=approximation,
        ),
    ).model
    assert (list_material_paths(model), model.colliders.face_slots[0]) == ([expected], None)
    assert list_warning_names(model.notes) == ({} if expected else {"face-materials-lost": ["/M"]})


def test_b96_a_promoted_hull_loses_its_face_materials():
    model = load_prims(
        *MATERIALS,
        make_body(
            "A",
            make_mass_api(mass=1),
            make_mesh_collider("M", make_geom_subset("S", [0], make_material_binding("/Ice"))),
        ),
    ).model
    assert get_single_note(model.notes, "face-materials-lost").path == "/A/M"


def test_b152_materials_and_bindings_across_an_instances_boundary():
    inside = (
        make_material("Own"),
        make_cube_collider("Any", make_api("MaterialBindingAPI", binding="/Source/Own")),
        make_cube_collider("Physics", make_material_binding("/Source/Own")),
    )
    source = 'class Xform "Source" {\n' + "".join(inside) + "}"
    metadata = "instanceable = true\nreferences = </Source>"
    copies = (
        make_xform("A", metadata=metadata),
        make_xform("B", make_material_binding("/Ice"), make_xform("I", metadata=metadata)),
        make_xform("C", format_stronger_binding("/Ice"), metadata=metadata),
    )
    assert list_material_paths(load_prims(*MATERIALS, source, *copies).model) == [
        "/A/Own",
        "/A/Own",
        "/Ice",
        "/B/I/Own",
        "/Ice",
        "/Ice",
    ]
