import csv
import json

import pytest
from pytest import approx

from simulation_prims import (
    GRAVITY_METERS_PER_SECOND_SQUARED,
    format_float_attributes,
    format_velocity,
    make_belt,
    make_box_body,
    make_joint,
    make_revolute_joint,
    make_sphere_body,
)
from simwright.report.run_csv import _escape_cell
from stage_helpers import make_prim, make_usda, run_cli


@pytest.fixture
def asset_path(tmp_path):
    prims = (
        make_prim("PhysicsScene", "Scene", "PhysxSceneAPI", 'uniform token physxScene:solverType = "PGS"'),
        make_belt("Belt", (1, 0, 0), size=(6, 1, 0.1)),
        make_box_body("Rider", (0, 0, 0.1)),
        make_box_body("Lost", (0, 3, 0.1)),
        make_box_body("Sign", (0, -3, 2), format_velocity((0, 0, 0))),
        make_joint(
            "Fixed",
            "Nail",
            None,
            "Sign",
            format_float_attributes("physics", breakForce=1),
            position0=(0, -3, 2),
        ),
        make_sphere_body("Bob", (1, 6, 0)),
        make_revolute_joint("Pivot", None, "Bob", position0=(0, 6, 0), position1=(-1, 0, 0)),
    )
    (path := tmp_path / "line.usda").write_text(make_usda(*prims))
    return path


def test_summary_lists_outcomes_events_and_ignored_settings(asset_path):
    result = run_cli("run", asset_path, "--seconds", 2)
    assert result.exit_code == 0
    for part in (
        "Fell off (2)",
        "Still moving (2)",
        "1.00 m/s",
        "Did not move (1)",
        "/Nail broke",
        "physxScene:solverType",
    ):
        assert part in result.stdout


def test_json_gives_the_state_at_the_end(asset_path):
    document = json.loads(run_cli("run", asset_path, "--seconds", 1, "--format", "json").stdout)
    bodies = {body["path"]: body for body in document["bodies"]}
    assert list(bodies) == sorted(bodies)
    assert bodies["/Rider"]["velocity"] == approx([1, 0, 0], abs=0.005)
    assert bodies["/Rider"]["orientation"] == approx([1, 0, 0, 0], abs=0.005)
    assert bodies["/Lost"]["position"] == approx(
        [0, 3, 0.1 - GRAVITY_METERS_PER_SECOND_SQUARED / 2], abs=0.02
    )
    assert [event["kind"] for event in document["events"]] == ["joint_break"]
    assert [entry["path"] for entry in document["joints"]] == ["/Pivot"]


def test_csv_has_a_line_for_each_frame_of_each_body_and_joint(asset_path, tmp_path):
    assert run_cli("run", asset_path, "--seconds", 1, "--fps", 10, "--csv", tmp_path / "t.csv").exit_code == 0
    with (tmp_path / "t.csv").open(newline="") as file:
        rows = list(csv.DictReader(file, strict=True))
    assert len(rows) == 11 * 6
    falling_rows = [row for row in rows if row["path"] == "/Lost"]
    assert [float(row["vz"]) for row in falling_rows] == approx(
        [-GRAVITY_METERS_PER_SECOND_SQUARED * float(row["time"]) for row in falling_rows], abs=1e-3
    )
    assert (rows[-1]["path"], rows[-1]["x"], rows[-1].get(None)) == ("/Pivot", "", None)
    assert float(rows[-1]["joint_position"]) > 1


@pytest.mark.parametrize(
    "text, cell", [("=1+1", "'=1+1"), ('/a,"b"\n', '/a,"b"\n'), ("/Kiste_ä", "/Kiste_ä")]
)
def test_csv_cell_is_quoted_and_not_a_formula(text, cell):
    assert next(csv.reader([_escape_cell(text)])) == [cell]


@pytest.mark.parametrize("option", ["-o", "--csv"])
def test_the_asset_cannot_be_overwritten(asset_path, option):
    original_bytes = asset_path.read_bytes()
    result = run_cli("run", asset_path, option, asset_path)
    assert (result.exit_code, asset_path.read_bytes()) == (2, original_bytes)
    assert "will not overwrite" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [("--seconds", "1e12"), ("--seconds", "nan"), ("--seconds", "1e12", "--fps", "1e-12"), ("-o", "out.txt")],
)
def test_invalid_arguments_are_rejected_before_the_run(asset_path, arguments):
    assert run_cli("run", asset_path, *arguments).exit_code == 2


def test_added_ground_is_reported(tmp_path):
    (path := tmp_path / "box.usda").write_text(make_usda(make_box_body("Box", (0, 0, 1))))
    assert "ground plane is added" in run_cli("run", path).stdout
    assert "Fell off (1)" in run_cli("run", path, "--no-ground").stdout


def test_asset_without_bodies_is_reported(tmp_path):
    (path := tmp_path / "empty.usda").write_text(make_usda(make_prim("Cube", "Cube")))
    result = run_cli("run", path, "-o", tmp_path / "out.usda", "--csv", tmp_path / "out.csv")
    assert result.exit_code == 0
    assert "Nothing here can move" in result.stdout


def test_divergence_is_an_error_and_the_partial_trajectory_is_written(tmp_path):
    force = 'vector3f physxForce:force = (3e5, 0, 0)\nuniform token physxForce:mode = "force"'
    (path := tmp_path / "rocket.usda").write_text(
        make_usda(make_sphere_body("Rocket", (0, 0, 1), force, apis=["PhysxForceAPI"]))
    )
    result = run_cli("run", path, "-o", tmp_path / "out.usda", "--format", "json")
    assert (result.exit_code, (tmp_path / "out.usda").exists()) == (1, True)
    assert "/Rocket blew up" in result.stderr
    assert "the force /Rocket is far too strong" in json.loads(result.stdout)["error"]
