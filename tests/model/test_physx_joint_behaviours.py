"""Joints on which PhysX differs from its documentation (B126, B127, B131, B134, B135 and B137)."""

import numpy as np
import pytest

import simwright
from parser_prims import get_single_note, list_warning_names, make_api, make_body, make_joint
from stage_helpers import DATA_DIRECTORY, load_prims


def load_case(name):
    return simwright.load(DATA_DIRECTORY / "joints" / f"{name}.usda")


def run_case(asset, seconds):
    simulation = asset.simulation(ground=False)
    simulation.run(seconds)
    return simulation


@pytest.mark.parametrize("side", [1, -1])
def test_b137_a_rack_moves_with_the_teeth_on_its_side_of_the_pinion(side, tmp_path):
    text = (DATA_DIRECTORY / "joints" / "rack_side.usda").read_text()
    (tmp_path / "rack.usda").write_text(text.replace("(0, 0.1, 0)", f"(0, {side * 0.1}, 0)"))
    position = run_case(simwright.load(tmp_path / "rack.usda"), 1).pose("/W/Rack").position
    assert position[0] == pytest.approx(np.cross((0, 0, 1), (0, side * 0.1, 0))[0], abs=0.005)


def test_b131_an_unlimited_articulation_hinge_wraps_its_target():
    asset = load_case("target_past_full_turn")
    assert list_warning_names(asset.model.notes) == {"drive-target-wrapped": ["/W/Hinge"]}
    assert run_case(asset, 2.5).joint_state("/W/Hinge").position == pytest.approx(np.pi / 2, abs=0.01)


@pytest.mark.parametrize(("target", "expected"), [(270, -90), (-200, 160), (180, 180), (90, 90)])
def test_b131_a_standalone_hinge_takes_the_short_way(target, expected):
    drive = make_api("PhysicsDriveAPI:angular", stiffness=1, targetPosition=target)
    model = load_prims(make_body("A"), make_joint("Revolute", "J", None, "/A", drive)).model
    assert np.degrees(model.axes.target_position) == pytest.approx([expected])
    assert ("drive-target-wrapped" in list_warning_names(model.notes)) == (target != expected)


def test_b134_static_friction_below_dynamic_is_refused():
    model = load_case("dynamic_friction_only").model
    assert list_warning_names(model.notes) == {"joint-friction-refused": ["/W/Hinge"]}
    assert model.axes.dynamic_friction.tolist() == [0]


def test_b126_a_limit_past_half_a_turn_is_kept_with_a_warning():
    model = load_case("hinge_limit_270").model
    assert list_warning_names(model.notes) == {"hinge-limit-past-half-turn": ["/W/Hinge"]}
    assert np.degrees(model.axes.upper) == pytest.approx([270])


def test_b127_unequal_cone_angles_have_a_warning():
    assert (
        "10° towards Y" in get_single_note(load_case("cone_axes").model.notes, "cone-angles-swapped").message
    )


def test_b135_the_note_names_the_last_version_that_reads_the_attribute():
    joint = make_joint("Revolute", "J", None, "/A", make_api("PhysxJointAPI", armature=0.1))
    notes = load_prims(make_body("A"), joint).model.notes
    assert "110.0" in get_single_note(notes, "removed-joint-attribute").message
