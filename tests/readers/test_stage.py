import os

import pytest
from pxr import Sdf, Usd

import simwright
from simwright.readers.prim_edits import author_edits
from simwright.writers.authoring import write_overlay
from simwright.writers.opinions import Opinions, PropertyOpinion
from stage_helpers import (
    COLLISION_API,
    MASS_API,
    RIGID_BODY_API,
    list_noted_paths,
    make_prim,
    make_stage,
    make_usda,
)

SIZE_VARIANT_SET = (
    'variantSet "size" = {\n"light" {\nfloat physics:mass = 1\n}\n"heavy" {\nfloat physics:mass = 9\n}\n}'
)
SIZE_SELECTION = 'variants = {string size = "light"}\nprepend variantSets = "size"'
CRATE = make_prim(
    "Cube", "Crate", (RIGID_BODY_API, COLLISION_API, MASS_API), SIZE_VARIANT_SET, metadata=SIZE_SELECTION
)
KIT_CLASS = make_prim("Xform", "Kit", (), CRATE).replace("def", "class", 1)
INSTANCES = [make_prim("Xform", name, metadata="references = </Kit>\ninstanceable = true") for name in "AB"]


@pytest.mark.parametrize("prims", [[CRATE], [KIT_CLASS, *INSTANCES]], ids=["plain", "inside instances"])
def test_a_variant_is_selected_wherever_its_set_occurs_and_the_stage_is_untouched(prims):
    stage = make_stage(*prims)
    before = stage.GetRootLayer().ExportToString(), stage.GetSessionLayer().ExportToString()
    assert set(simwright.load(stage, variants={"size": "heavy"}).model.authored_masses.mass) == {9}
    assert set(simwright.load(stage).model.authored_masses.mass) == {1}
    assert (stage.GetRootLayer().ExportToString(), stage.GetSessionLayer().ExportToString()) == before


@pytest.mark.parametrize(("variants", "hint"), [({"Size": "heavy"}, "size"), ({"size": "hevy"}, "heavy")])
def test_an_unknown_variant_error_suggests_the_nearest_name(variants, hint):
    with pytest.raises(simwright.InputError, match=f"did you mean {hint}"):
        simwright.load(make_stage(CRATE), variants=variants)


def test_a_modified_file_is_reloaded_while_its_layer_is_open(tmp_path):
    (file := tmp_path / "a.usda").write_text(make_usda(CRATE))
    old_asset = simwright.load(file)
    file.write_text(make_usda(CRATE.replace("mass = 1", "mass = 4")))
    os.utime(file, (0, file.stat().st_mtime + 5))
    assert (old_asset.masses.mass[0], simwright.load(file).masses.mass[0]) == (1, 4)


def test_a_payload_left_unloaded_is_an_error(tmp_path):
    (tmp_path / "part.usda").write_text(make_usda(CRATE))
    (tmp_path / "a.usda").write_text(
        make_usda(make_prim("Xform", "A", metadata="payload = @./part.usda@</Crate>"))
    )
    asset = simwright.load(Usd.Stage.Open(str(tmp_path / "a.usda"), Usd.Stage.LoadNone))
    assert list_noted_paths(asset.model.notes, "part-not-loaded") == ["/A"]


def test_a_part_missing_from_a_prototype_is_missing_from_each_instance():
    kit = make_prim("Xform", "Kit", (), make_prim("Xform", "Part", metadata="payload = @./gone.usda@"))
    asset = simwright.load(make_stage(kit, *INSTANCES))
    assert list_noted_paths(asset.model.notes, "part-not-loaded") == ["/A/Part", "/B/Part", "/Kit/Part"]


def test_a_non_utf8_file_name_is_reported():
    with pytest.raises(simwright.InputError, match="its name is not UTF-8"):
        simwright.load("caf\udce9.usda")


def test_an_overlay_keeps_units_and_variants_and_is_relocatable(tmp_path):
    (tmp_path / "old").mkdir()
    header = 'metersPerUnit = 0.001\nupAxis = "Y"\ndefaultPrim = "Crate"'
    (tmp_path / "old" / "a.usda").write_text(make_usda(CRATE, header=header))
    asset = simwright.load(tmp_path / "old" / "a.usda", variants={"size": "heavy"})
    with write_overlay(asset.source, tmp_path / "old" / "out" / "over.usda"):
        pass
    (tmp_path / "old").rename(tmp_path / "new")
    overlay = simwright.load(tmp_path / "new" / "out" / "over.usda")
    assert (overlay.model.scene.meters_per_unit, overlay.model.scene.up_axis) == (0.001, "Y")
    assert (overlay.source.default_prim, overlay.masses.mass[0]) == ("/Crate", 9)


def test_equal_edits_inside_instances_keep_one_prototype():
    stage, mass_edit = (
        make_stage(KIT_CLASS, *INSTANCES),
        Opinions(properties=(PropertyOpinion("physics:mass", "float", 5.0),)),
    )
    author_edits(stage, stage.GetSessionLayer(), {"/A/Crate": mass_edit, "/B/Crate": mass_edit})
    assert [stage.GetAttributeAtPath(Sdf.Path(f"/{name}/Crate.physics:mass")).Get() for name in "AB"] == [
        5,
        5,
    ]
    assert len(stage.GetPrototypes()) == 1
