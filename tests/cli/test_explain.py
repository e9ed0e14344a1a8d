import json

import pytest

from stage_helpers import (
    COLLISION_API,
    MASS_API,
    RIGID_BODY_API,
    WEDGE_ATTRIBUTES,
    list_corpus_assets,
    make_prim,
    make_usda,
    run_cli,
)


def test_json_is_in_si_units_and_world_axes(tmp_path):
    cart = make_prim(
        "Xform",
        "Cart",
        (RIGID_BODY_API, MASS_API),
        "float physics:mass = 2",
        make_prim("Mesh", "Tray", COLLISION_API, WEDGE_ATTRIBUTES),
        position=(100, 0, 0),
        rotation=(0, 0, 90),
    )
    (tmp_path / "cart.usda").write_text(make_usda(cart, header='metersPerUnit = 0.01\nupAxis = "Z"'))
    document = json.loads(run_cli("explain", tmp_path / "cart.usda", "--format", "json").stdout)
    (body,), (collider,) = document["bodies"], document["colliders"]
    assert (document["format_version"], body["path"], body["motion"], body["mass"]) == (
        1,
        "/Cart",
        "dynamic",
        2,
    )
    assert body["center_of_mass"] == pytest.approx([1, 0.002, 0.001])
    assert (collider["path"], collider["body"], collider["shape"]) == ("/Cart/Tray", "/Cart", "convex_hull")
    assert ("SW001", "/Cart/Tray") in [(note["code"], note["path"]) for note in document["notes"]]


def test_prim_explanation_includes_its_findings(tmp_path):
    (tmp_path / "a.usda").write_text(
        make_usda(
            make_prim("Cube", "Box", (RIGID_BODY_API, COLLISION_API, MASS_API), "float physics:mas = 2")
        )
    )
    assert "physics:mass" in run_cli("explain", tmp_path / "a.usda", "Box").stdout.partition("SW402")[2]


def test_many_bodies_fit_one_screen(tmp_path):
    names = ["".join(chr(ord("a") + int(digit)) for digit in str(number)) for number in range(1000)]
    bodies = [
        make_prim("Cube", name, (RIGID_BODY_API, COLLISION_API, MASS_API), "float physics:mass = 2")
        for name in names
    ]
    (tmp_path / "many.usda").write_text(make_usda(*bodies))
    text = run_cli("explain", tmp_path / "many.usda").stdout
    assert len(text.splitlines()) <= 40
    assert "1,000 dynamic" in text and "2000 kg" in text and "1,000 box" in text


def test_every_real_asset_is_explained_in_sorted_lists(corpus):
    for file in list_corpus_assets(corpus):
        assert len(run_cli("explain", file).stdout.splitlines()) <= 40, file
        document = json.loads(run_cli("explain", file, "--format", "json").stdout)
        for key in ("bodies", "colliders", "joints", "notes"):
            paths = [entry["path"] for entry in document[key]]
            assert paths == sorted(paths), (file, key)
