import pytest

from parser_prims import (
    get_single_note,
    list_note_names,
    list_warning_names,
    make_api,
    make_body,
    make_cube_collider,
    make_mesh_collider,
    make_typed_prim,
    make_xform,
)
from stage_helpers import load_prims


@pytest.mark.parametrize(
    ("name", "feature"),
    [
        ("OmniPhysicsDeformableBodyAPI", "deformable bodies"),
        ("PhysxAutoDeformableBodyAPI", "deformable bodies"),
        ("PhysxSurfaceDeformableMaterialAPI", "deformable bodies"),
        ("PhysxAutoDeformableAttachmentAPI", "deformable attachments"),
        ("OmniPhysicsVtxXformAttachment", "deformable attachments"),
        ("PhysxParticleSystem", "particles"),
        ("PhysxDiffuseParticlesAPI", "particles"),
        ("PhysxPBDMaterialAPI", "particles"),
        ("PhysxVehicleWheelAttachmentAPI", "vehicles"),
        ("PhysxVehicleTireFrictionTable", "vehicles"),
        ("PhysxTendonAxisRootAPI:finger", "tendons"),
        ("PhysxTendonAttachmentAPI:pulley", "tendons"),
        ("PhysxCharacterControllerAPI", "character controllers"),
    ],
)
def test_what_is_not_simulated_is_named_and_the_rest_loads(name, feature):
    model = load_prims(
        make_xform("X", make_api(name)) if "API" in name else make_typed_prim(name, "X"),
        make_body("A", make_cube_collider()),
    ).model
    assert (len(model.colliders), list_note_names(model.notes)) == (1, {"not-simulated": ["/X"]})
    note = get_single_note(model.notes, "not-simulated")
    assert note.attribute == name and note.message.endswith(f"{feature}.")


def test_deformable_is_not_mistaken_for_a_static_collider():
    soft_body = make_xform(
        "Jelly",
        make_api("OmniPhysicsDeformableBodyAPI"),
        make_typed_prim("TetMesh", "Shape", make_api("PhysicsCollisionAPI")),
    )
    model = load_prims(soft_body, make_mesh_collider("Cloth", make_api("PhysxParticleClothAPI"))).model
    assert (len(model.colliders), list_note_names(model.notes)) == (
        0,
        {"not-simulated": ["/Cloth", "/Jelly"]},
    )


def test_vehicles_chassis_is_still_a_body():
    assert (
        len(load_prims(make_body("Car", make_api("PhysxVehicleAPI"), make_cube_collider())).model.colliders)
        == 1
    )


def test_other_engines_schemas_are_only_info():
    notes = load_prims(
        make_body("A", make_api("MjcImageableAPI"), make_api("IsaacLinkAPI")),
        make_typed_prim("Xform", "B", make_api("NewtonSiteAPI")),
    ).model.notes
    assert (list_note_names(notes), list_warning_names(notes)) == (
        {"other-simulators-schema": ["/A", "/B"]},
        {},
    )
