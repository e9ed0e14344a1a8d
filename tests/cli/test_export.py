import json

from simulation_prims import make_belt
from stage_helpers import make_usda, run_cli


def test_losses_are_named_in_text_and_in_json(tmp_path):
    (asset := tmp_path / "line.usda").write_text(make_usda(make_belt("Belt", (1, 0, 0))))
    text, document = (
        run_cli("export", asset, "-o", tmp_path / "line.xml", "--format", name) for name in ("text", "json")
    )
    assert text.exit_code == document.exit_code == 0
    assert "surface velocity is left out  (Belt)" in text.stdout
    losses = json.loads(document.stdout)["losses"]
    assert ("/Belt", "surface_velocity") in [(loss["path"], loss["quantity"]) for loss in losses]


def test_foreign_file_is_replaced_only_with_force(tmp_path):
    (asset := tmp_path / "line.usda").write_text(make_usda(make_belt("Belt", (1, 0, 0))))
    (output := tmp_path / "line.urdf").write_text("<robot/>")
    assert run_cli("export", asset, "-o", output).exit_code == 2
    assert output.read_text() == "<robot/>"
    assert run_cli("export", asset, "-o", output, "--force").exit_code == 0
    assert 'name="Belt"' in output.read_text()
