import math

import pytest

import collider_meshes
import simwright
from simwright import cooking
from stage_helpers import (
    COLLISION_API,
    MASS_API,
    RIGID_BODY_API,
    SI_HEADER,
    list_corpus_assets,
    load_prims,
    make_prim,
    make_usda,
)

CENTIMETER_HEADER = 'metersPerUnit = 0.01\nupAxis = "Z"'


def get_facts_by_name(asset, path):
    return {fact.name: fact for fact in asset.explain(path)}


def test_collider_mass_facts_name_their_origin():
    default_density = make_prim("Cube", "Wet", COLLISION_API, "double size = 0.1")
    authored_density = make_prim(
        "Cube", "Dense", (COLLISION_API, MASS_API), "double size = 0.1", "float physics:density = 3000"
    )
    authored_mass = make_prim("Cube", "Given", (COLLISION_API, MASS_API), "float physics:mass = 5")
    facts = get_facts_by_name(
        load_prims(
            make_prim("Xform", "Cart", RIGID_BODY_API, default_density, authored_density, authored_mass)
        ),
        "/Cart",
    )
    assert facts["physics:mass"].effective == "9 kg"
    assert [facts[f"from {name}"].effective for name in ("Given", "Dense", "Wet")] == ["5 kg", "3 kg", "1 kg"]
    assert "physics:mass" in facts["from Given"].why
    assert "3000 kg/m³" in facts["from Dense"].why and "water" in facts["from Wet"].why


def test_authored_mass_reports_implied_density():
    facts = get_facts_by_name(
        load_prims(
            make_prim("Cube", "Box", (RIGID_BODY_API, COLLISION_API, MASS_API), "float physics:mass = 16")
        ),
        "Box",
    )
    assert facts["from its shape"].why.endswith("2 kg/m³")
    assert facts["physics:density"].effective == "unset"


def test_belt_reports_effective_speed_and_direction():
    lines = (
        "bool physics:kinematicEnabled = true",
        "vector3f physxSurfaceVelocity:surfaceVelocity = (50, 0, 0)",
    )
    belt = make_prim(
        "Cube",
        "Belt",
        (RIGID_BODY_API, COLLISION_API, "PhysxSurfaceVelocityAPI"),
        *lines,
        rotation=(0, 0, 90),
        scale=(3, 1, 1),
    )
    facts = get_facts_by_name(load_prims(belt, header=CENTIMETER_HEADER), "/Belt")
    assert facts["surface"].effective == "1.5 m/s along world +Y"
    velocity = facts["physxSurfaceVelocity:surfaceVelocity"]
    assert velocity.change == "(50, 0, 0) → (1.5, 0, 0) m/s" and "scale" in velocity.why


def test_drive_reports_gains_per_degree_and_per_radian():
    lines = "rel physics:body1 = </Arm>", "float drive:angular:physics:stiffness = 2"
    joint = make_prim("PhysicsRevoluteJoint", "Hinge", "PhysicsDriveAPI:angular", *lines)
    facts = get_facts_by_name(
        load_prims(make_prim("Cube", "Arm", (RIGID_BODY_API, COLLISION_API)), joint), "/Hinge"
    )
    assert facts["drive:angular:physics:stiffness"].change == f"2 → {360 / math.pi:.5g} N m/rad = 2 N m/°"


def test_fact_names_layer_with_strongest_opinion(tmp_path):
    lines = "float physics:mass = 1", "vector3f physics:velocity = (1, 0, 0)"
    (tmp_path / "base.usda").write_text(
        make_usda(make_prim("Cube", "Box", (RIGID_BODY_API, MASS_API), *lines))
    )
    over = 'over "Box" {\nfloat physics:mass = 3\n}'
    (tmp_path / "top.usda").write_text(make_usda(over, header=SI_HEADER + "\nsubLayers = [@./base.usda@]"))
    facts = get_facts_by_name(simwright.load(tmp_path / "top.usda"), "/Box")
    assert (facts["physics:mass"].change, facts["physics:mass"].why) == ("3 kg", "in top.usda")
    assert facts["physics:velocity"].why == "in base.usda"
    assert facts["physics:startsAsleep"].why == "default"


def test_attribute_without_schema_names_required_api():
    facts = get_facts_by_name(
        load_prims(
            make_prim(
                "Cube", "Box", (RIGID_BODY_API, COLLISION_API), "float physxRigidBody:linearDamping = 3"
            )
        ),
        "/Box",
    )
    damping = facts["physxRigidBody:linearDamping"]
    assert (damping.effective, damping.why) == ("no effect", "in stage; it needs PhysxRigidBodyAPI")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Tip", "could be /Left/Tip, /Right/Tip"),
        ("/left", r"did you mean /Left\?"),
        ("Elbow", "no prim 'Elbow'"),
    ],
)
def test_ambiguous_or_unknown_prim_name_raises(name, message):
    asset = load_prims(
        *(make_prim("Xform", side, (), make_prim("Cube", "Tip")) for side in ("Left", "Right"))
    )
    with pytest.raises(simwright.InputError, match=message):
        asset.explain(name)


def test_every_corpus_prim_is_explained(corpus):
    for file in list_corpus_assets(corpus):
        asset = simwright.load(file)
        physics_paths = {*asset.model.bodies.path, *asset.model.colliders.path, *asset.model.joints.path}
        assert all(asset.explain(path) or path not in physics_paths for path in asset.model.store.path), file


def test_explaining_one_prim_cooks_no_other_body(monkeypatch, tmp_path):
    monkeypatch.setenv("SIMWRIGHT_CACHE", str(tmp_path))
    parts = [
        collider_meshes.make_mesh_collider(name, collider_meshes.make_box_mesh(x), "convexHull")
        for name, x in (("A", 0.1), ("B", 0.3))
    ]
    prims = (
        make_prim("Xform", "Cart", RIGID_BODY_API, *parts),
        collider_meshes.make_mesh_collider(
            "Elbow", collider_meshes.make_l_mesh(), "convexDecomposition", RIGID_BODY_API
        ),
    )
    asset = load_prims(*prims)
    with monkeypatch.context() as patch:
        patch.setattr(cooking, "convex_decomposition", lambda *_, **__: pytest.fail("the elbow was cooked"))
        assert get_facts_by_name(asset, "/Cart")["physics:mass"].effective == "8 kg"
        assert get_facts_by_name(load_prims(*prims), "/Cart/A")["mass"].effective == "2 kg"
    assert get_facts_by_name(asset, "/Elbow")["physics:mass"].effective == "4 kg"


def test_array_attribute_is_shown_as_authored():
    box = make_prim(
        "Cube", "Box", (COLLISION_API, "PhysicsFilteredPairsAPI"), "rel physics:filteredPairs = </Floor>"
    )
    facts = get_facts_by_name(load_prims(box, make_prim("Cube", "Floor", COLLISION_API)), "/Box")
    assert (facts["physics:filteredPairs"].effective, facts["physics:filteredPairs"].change) == (
        "as authored",
        "/Floor",
    )
