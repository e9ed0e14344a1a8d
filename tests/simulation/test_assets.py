"""Real assets, simulated as authored."""

import json

import numpy as np
import pytest
from pxr import Usd, UsdGeom
from pytest import approx

import simwright
from simwright.geometry import Pose
from simwright.model.tables import AXIS_NAMES
from simwright.shapes.collider_geometry import compute_exact_collider_aabbs
from simwright.simulation.summary import summarize_trajectory
from stage_helpers import list_corpus_assets, run_cli


@pytest.fixture(scope="module")
def trajectories(corpus, engine_name):
    """A 5 s trajectory of each asset, by its file's stem."""
    return {path.stem: simwright.load(path).simulate(5) for path in list_corpus_assets(corpus)}


def get_outcomes(trajectory):
    return dict(zip(trajectory.path, summarize_trajectory(trajectory).outcome, strict=True))


def compute_final_height_ranges(trajectory):
    """Compute the minimum and maximum height of each collider's final AABB."""
    colliders, final, up = (
        trajectory.model.colliders,
        trajectory.final,
        int(trajectory.model.scene.up.argmax()),
    )
    position, orientation = (
        np.vstack([final.position, (0, 0, 0)]),
        np.vstack([final.orientation, (1, 0, 0, 0)]),
    )
    bodies = Pose(position[colliders.body], orientation[colliders.body])
    min_heights, max_heights = compute_exact_collider_aabbs(
        trajectory.model, trajectory.shapes, bodies @ Pose(colliders.position, colliders.orientation)
    )
    return min_heights[:, up], max_heights[:, up]


def test_no_asset_diverges(trajectories):
    assert len(trajectories) == 33
    assert [
        name for name, trajectory in trajectories.items() if "blew_up" in get_outcomes(trajectory).values()
    ] == []


def test_kinematic_support_carries_its_riders_and_plays_back(corpus, tmp_path):
    asset, output = corpus / "assets/physx/kinematic_support.usda", tmp_path / "out.usda"
    document = json.loads(run_cli("run", asset, "--seconds", 2, "-o", output, "--format", "json").stdout)
    bodies = {body["path"].removeprefix("/World/"): body for body in document["bodies"]}
    for name, speed in {"ConveyorRider": 1, "CombinedRider": 1, "TargetRider": 0}.items():
        assert bodies[name]["velocity"] == approx([speed, 0, 0], abs=0.005)
    stage = Usd.Stage.Open(str(output))
    cache = UsdGeom.XformCache(stage.GetEndTimeCode())
    for body in bodies.values():
        written_position = cache.GetLocalToWorldTransform(
            stage.GetPrimAtPath(body["path"])
        ).ExtractTranslation()
        assert np.array(written_position) * UsdGeom.GetStageMetersPerUnit(stage) == approx(
            body["position"], abs=1e-4
        )


@pytest.mark.parametrize(
    "name",
    [
        "boxes_falling_on_groundplane",
        "negative_scale_mesh_pair",
        "usdPhysicsSpheresWithMaterial",
        "usdPhysicsGroupFiltering",
        "usdPhysicsDistanceJoint",
        "upAxisY",
        "upAxisZ",
        "ovstage_output_instancer",
        "convex_decomposition_shape",
        "needle",
        "needle_sdf",
    ],
)
def test_free_bodies_come_to_rest_on_what_is_under_them(trajectories, name):
    trajectory = trajectories[name]
    colliders, (min_heights, max_heights) = (
        trajectory.model.colliders,
        compute_final_height_ranges(trajectory),
    )
    dynamic_mask = np.append(trajectory.model.bodies.motion == "dynamic", False)[colliders.body]
    planes = (
        trajectory.model.compute_collider_poses().position[colliders.shape == "plane"]
        @ trajectory.model.scene.up
    )
    support_heights = np.array(
        [*max_heights[~dynamic_mask], *planes, np.nan if trajectory.ground is None else trajectory.ground]
    )
    for row in np.unique(colliders.body[dynamic_mask]):
        assert get_outcomes(trajectory)[trajectory.path[row]] in ("came_to_rest", "still")
        assert np.nanmin(np.abs(support_heights - min_heights[colliders.body == row].min())) < 5e-4


def test_a_box_whose_centre_of_mass_is_outside_it_ends_on_its_corner(trajectories):
    trajectory = trajectories["usdPhysicsBoxOnQuad"]
    min_heights, max_heights = compute_final_height_ranges(trajectory)
    assert min_heights[0] == approx(max_heights[1], abs=1e-3)
    assert trajectory.position["/World/BoxActor"][-60:, 2].max() - max_heights[1] == approx(
        0.125 * 3**0.5, abs=0.01
    )


def test_a_drone_stands_still_on_its_legs(trajectories):
    assert np.ptp(trajectories["iris"].position["/vehicle/body"][120:], axis=0).max() < 1e-4


def test_a_chain_of_stiff_dampers_does_not_sag(trajectories):
    assert np.abs(trajectories["links_chain_sample"].axis_position).max() < 1e-3


def open_stage_in_meters(path):
    stage = Usd.Stage.Open(str(path))
    stage.GetSessionLayer().pseudoRoot.SetInfo("metersPerUnit", 1.0)
    return stage


@pytest.mark.parametrize(
    "name, angle, tolerance",
    [
        ("orbit_surgical/ecm.usd", 0.3, 1e-3),
        ("leap_hand/leap_hand_right.usd", 0.15, 0.02),
        ("newton/ant.usda", 0.2, 0.02),
        ("newton/humanoid.usda", 0.08, 0.01),  # any farther, and its thighs touch
        ("space_robotics_bench/canadarm3_large.usdz", 0.3, 0.05),  # its drives have no damping
    ],
)
def test_a_driven_robot_holds_its_pose_and_reaches_a_target(corpus, name, angle, tolerance):
    asset = simwright.load(open_stage_in_meters(corpus / "assets" / name))
    simulation, axes = asset.simulation(ground=False), asset.model.axes
    rows = np.flatnonzero(axes.stiffness > 0)
    simulation.run(1.5)
    assert simulation.joint_states()[0][rows] == approx(axes.target_position[rows], abs=tolerance)
    final_targets = np.clip(
        axes.target_position + np.where(axes.angular, angle, 0.02), axes.lower, axes.upper
    )
    for fraction in np.linspace(0, 1, 240):
        targets = (
            axes.target_position + (final_targets - axes.target_position) * (1 - np.cos(np.pi * fraction)) / 2
        )
        for row in rows:
            simulation.set_joint_target(axes.path[row], targets[row], axis=AXIS_NAMES[axes.axis[row]])
        simulation.step()
    simulation.run(0.5)
    assert simulation.joint_states()[0][rows] == approx(final_targets[rows], abs=tolerance)


@pytest.mark.parametrize("name", ["panda_converted/panda.usda", "ur5e_converted/ur5e.usda"])
def test_an_arm_that_is_given_drives_reaches_a_target(corpus, name):
    simulation = simwright.load(corpus / "assets" / name).simulation()
    axes = simulation.model.axes
    targets = 0.45 * axes.lower + 0.55 * axes.upper
    for path, target in zip(axes.path, targets, strict=True):
        simulation.set_drive(path, stiffness=1e5, damping=1e4, max_effort=150)
        simulation.set_joint_target(path, target)
    simulation.run(1.5)
    assert simulation.joint_states()[0] == approx(targets, abs=1e-3)


def test_the_rover_drives_at_the_speed_of_its_rims(corpus):
    simulation = simwright.load(corpus / "assets/space_robotics_bench/leo_rover.usdc").simulation()
    radius = simulation.pose("/root/wheel_FL").position[2] - simulation.ground
    for path in simulation.model.joints.path:
        if "wheel" in path:
            simulation.set_joint_target(path, velocity=5)
    simulation.run(0.5)
    start_position = simulation.pose("/root/chassis").position
    simulation.run(2)
    assert simulation.pose("/root/chassis").position - start_position == approx(
        (2 * 5 * radius, 0, 0), abs=0.015
    )
