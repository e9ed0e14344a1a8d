import json

import pytest

from prop_models import format_usd_model, make_box, make_chest_parts, write_model
from stage_helpers import make_usda, run_cli

BLOCK = {"Block": make_box((0, 0, 0), (0.1, 0.1, 0.1))}


def test_the_report_lists_only_what_no_option_gave(tmp_path):
    model = write_model(tmp_path / "block.stl", BLOCK)
    result = run_cli("prepare", model, "-o", tmp_path / "prop.usda")
    assert result.exit_code == 0
    assert all(text in result.stdout for text in ("1 kg", "1 box", "--units", "--up", "--mass", "--material"))
    options = "--units", "m", "--up", "z", "--mass", "2", "--material", "wood", "--fit", "1mm", "--static"
    assert "assumed" not in run_cli("prepare", model, "-o", tmp_path / "prop.usda", *options).stdout


def test_json_describes_bodies_and_joints_in_si_units(tmp_path):
    model, joint = (
        write_model(tmp_path / "chest.glb", make_chest_parts()),
        "Lid,axis=-x,limits=0:180,pivot=+y+z",
    )
    result = run_cli(
        "prepare", model, "-o", tmp_path / "p.usdc", "--mass", "3", "--revolute", joint, "--format", "json"
    )
    [prop] = json.loads(result.stdout)["props"]
    assert sum(body["mass"] for body in prop["bodies"]) == pytest.approx(3)
    assert prop["joints"][0]["limits"] == pytest.approx([0, 3.14159265])


@pytest.mark.parametrize("name", ["block.usda", "block.obj"])
def test_neither_the_input_nor_an_edited_prop_is_overwritten(tmp_path, name):
    model, output = write_model(tmp_path / name, BLOCK), tmp_path / "prop.usda"
    assert run_cli("prepare", model, "-o", model, "--force").exit_code == 2
    assert [run_cli("prepare", model, "-o", output).exit_code for _ in range(2)] == [0, 0]
    output.write_text(edited_text := output.read_text() + "# edited\n")
    assert (run_cli("prepare", model, "-o", output).exit_code, output.read_text()) == (2, edited_text)
    assert run_cli("prepare", model, "-o", output, "--force").exit_code == 0


def test_a_directory_is_mirrored_and_one_bad_model_stops_no_other(tmp_path):
    (tmp_path / "kit").mkdir()
    for name in ("block.stl", "block.glb", "kit/block.obj"):
        write_model(tmp_path / name, BLOCK)
    (tmp_path / "kit" / "geometry.usda").write_text(format_usd_model(BLOCK))
    (tmp_path / "kit" / "crate.usda").write_text(make_usda('def "Crate" (references = @./geometry.usda@) {}'))
    (tmp_path / "bad.ply").write_text("junk")
    (output := tmp_path / "props").mkdir()
    write_model(output / "earlier.usda", BLOCK)
    result = run_cli("prepare", tmp_path, "-o", output, "--jobs", "1")
    assert (result.exit_code, "bad.ply" in result.stderr, "Prepared 4 of 5" in result.stdout) == (
        2,
        True,
        True,
    )
    written_files = {file.relative_to(output).as_posix() for file in output.rglob("*.usd")}
    assert written_files == {"block.stl.usd", "block.glb.usd", "kit/block.usd", "kit/crate.usd"}
    assert run_cli("prepare", tmp_path, "-o", tmp_path).exit_code == 2


def test_baking_a_visual_model_is_refused_and_points_to_prepare(tmp_path):
    result = run_cli("cook", write_model(tmp_path / "block.usda", BLOCK), "--bake", tmp_path / "baked.usda")
    assert (result.exit_code, "simwright prepare" in result.stderr) == (2, True)
    assert not (tmp_path / "baked.usda").exists()


def test_baking_only_primitives_is_a_warning(tmp_path):
    run_cli("prepare", write_model(tmp_path / "block.usda", BLOCK), "-o", tmp_path / "prop.usda")
    assert (
        "nothing was baked"
        in run_cli("cook", tmp_path / "prop.usda", "--bake", tmp_path / "baked.usda").stderr
    )
