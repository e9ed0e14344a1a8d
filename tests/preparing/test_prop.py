"""The physics of a prepared prop."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import simwright
from prop_models import make_box, make_cabinet_parts, make_chest_parts, make_open_box, write_model
from simwright.geometry import to_rotation_matrix


def prepare_parts(directory, parts, **options):
    return simwright.prepare(write_model(directory / "model.glb", parts), directory / "prop.usda", **options)


def list_failures(prop):
    return [result.message for result in simwright.load(prop.output).test().failures]


@pytest.mark.parametrize("seed", range(3))
def test_mass_properties_match_trimesh(tmp_path, seed):
    points = np.random.default_rng(seed).normal(size=(12, 3)) * (0.1, 0.05, 0.03) + 0.2
    solid = trimesh.convex.convex_hull(points)
    solid.density = 7850
    asset = simwright.load(prepare_parts(tmp_path, {"Rock": solid}, material="steel", up="Y").output)
    axes = to_rotation_matrix(asset.masses.axes[0])
    assert asset.masses.mass[0] == pytest.approx(solid.mass, rel=1e-5)
    assert asset.masses.center[0] == pytest.approx(solid.center_mass, abs=1e-6)
    assert axes * asset.masses.inertia[0] @ axes.T == pytest.approx(solid.moment_inertia, rel=1e-3, abs=1e-7)


def test_an_open_box_passes_every_trial_and_stays_hollow(tmp_path):
    prop = prepare_parts(tmp_path, {"Bin": make_open_box((0, 0, 0), (0.3, 0.2, 0.15), (2, 1))}, mass=0.5)
    results = simwright.load(prop.output).test()
    assert (prop.mass, prop.findings.passed, results.passed) == (pytest.approx(0.5), True, True)
    assert [results[name].verdict for name in ("holds", "grasp_and_lift")] == ["pass", "pass"]


def test_a_lid_is_hinged_at_the_back_and_opens_upwards(tmp_path):
    prop = prepare_parts(tmp_path, make_chest_parts(), revolute="Lid,axis=x")
    [joint] = prop.joints
    assert (*joint.pivot, *joint.axis, *joint.limits) == pytest.approx(
        (0, 0.15, 0.2, -1, 0, 0, 0, np.pi / 2), abs=1e-6
    )
    assert list_failures(prop) == []


@pytest.mark.parametrize("static", [False, True])
def test_a_drawer_slides_out_of_the_open_side_with_its_handle(tmp_path, static):
    parts = make_cabinet_parts()
    prop = prepare_parts(tmp_path, parts, prismatic="Drawer+Handle,axis=y", static=static)
    assert prop.joints[0].axis == (0, -1, 0)
    assert prop.bodies[1].mass == pytest.approx(
        1000 * (parts["Drawer"].volume + parts["Handle"].volume), rel=1e-4
    )
    motions = simwright.load(prop.output).model.bodies.motion.tolist()
    assert (motions.count("dynamic"), prop.findings.passed, list_failures(prop)) == (2 - static, True, [])


@pytest.mark.parametrize("joint", ["Drawer+Handle,axis=x", "Drawer+Handle,axis=+y,limits=0:20cm"])
def test_a_drawer_that_passes_through_its_case_is_a_warning(tmp_path, joint):
    [warning] = prepare_parts(tmp_path, make_cabinet_parts(), prismatic=joint).warnings
    assert "Drawer passes through" in warning


def test_a_round_part_turns_freely_about_its_center_on_its_parent(tmp_path):
    knob = trimesh.creation.cylinder(0.02, 0.02).apply_translation((0.1, 0, 0.23))
    parts = {**make_chest_parts(), "Knob": knob}
    prop = prepare_parts(tmp_path, parts, revolute=["Knob,axis=z,parent=Lid", "Lid,axis=x"])
    assert (prop.joints[0].limits, prop.joints[0].parent, prop.bodies[1].shapes) == (
        None,
        "/model/Lid",
        ("cylinder",),
    )
    assert prop.joints[0].pivot == pytest.approx((0.1, 0, 0.23))


def test_a_nested_part_turns_about_the_origin_that_the_artist_set(tmp_path):
    parts, scene = make_chest_parts(), trimesh.Scene()
    scene.add_geometry(parts["Box"], node_name="Box")
    hinge = trimesh.transformations.translation_matrix((0, -0.15, 0.2))
    lid = parts["Lid"].apply_transform(np.linalg.inv(hinge))
    scene.add_geometry(lid, node_name="Lid", parent_node_name="Box", transform=hinge)
    scene.export(tmp_path / "chest.glb")
    prop = simwright.prepare(tmp_path / "chest.glb", tmp_path / "chest.usd", up="Z", revolute="Lid,axis=x")
    assert (*prop.joints[0].pivot, *prop.joints[0].axis) == pytest.approx((0, -0.15, 0.2, 1, 0, 0))
    assert [body.path for body in prop.bodies] == ["/chest/Box", "/chest/Lid"]
    assert [finding for finding in prop.findings if finding.severity != "info"] == []


def test_a_model_that_cannot_stand_is_laid_down_unless_its_up_axis_is_given(tmp_path):
    plank = make_box((0, 0, 0), (0.2, 0.1, 0.03))
    plank.vertices = Rotation.from_euler("xy", (40, 25), degrees=True).apply(plank.vertices)
    prop = prepare_parts(tmp_path, {"Plank": plank})
    asset = simwright.load(prop.output)
    height = asset.model.compute_collider_poses().position[0, 2] - plank.bounds[0, 2]
    assert ("stable face" in prop.warnings[0], height, list_failures(prop)) == (
        True,
        pytest.approx(0.015),
        [],
    )
    upright = prepare_parts(tmp_path, {"Plank": plank}, up="Y")
    assert "will fall over" in upright.warnings[0]
    assert not simwright.load(upright.output).test(select="stands").passed


def test_an_implausible_size_suggests_units(tmp_path):
    parts = {"Block": make_box((0, 0, 0), (800, 400, 200))}
    assert "0.8 m with --units mm" in prepare_parts(tmp_path, parts).warnings[0]
    prop = prepare_parts(tmp_path, parts, units="mm")
    assert (prop.warnings, prop.size) == ((), pytest.approx((0.8, 0.4, 0.2)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mass": 0}, "above 0"),
        ({"mass": float("nan")}, "above 0"),
        ({"material": "stel"}, "did you mean steel"),
        ({"units": "ft"}, "no unit"),
        ({"up": "X"}, "Y or Z"),
        ({"fit": "2"}, "2mm"),
        ({"max_pieces": 0}, "max_pieces"),
        ({"revolute": "Lid"}, "axis"),
        ({"revolute": "Lids,axis=x"}, "did you mean Lid"),
        ({"revolute": "Lid,axis=x,limit=0:9"}, "did you mean limits"),
        ({"revolute": "Lid,axis=x,limits=10:90"}, "modelled position"),
        ({"revolute": "Lid,axis=x,pivot=back"}, "pivot must be"),
        ({"revolute": "Lid,axis=x", "prismatic": "Lid,axis=z"}, "named twice"),
        ({"revolute": "Lid,axis=x,parent=Lid"}, "cycle"),
        ({"revolute": "Lid+Box,axis=x"}, "none of its own"),
        ({"revolute": "Mesh,axis=x"}, "several parts"),
    ],
)
def test_invalid_options_are_rejected_with_the_cause(tmp_path, options, cause):
    with pytest.raises(simwright.InputError, match=cause):
        prepare_parts(tmp_path, make_chest_parts(), **options)
    assert not (tmp_path / "prop.usda").exists()
