"""MJCF and URDF exports load in MuJoCo, behave there, and differ only in what is named."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

import simwright
from mechanisms import create_mechanism, format_mjcf, list_corpus_robots, write_mechanism
from random_scenes import RandomScene
from simulation_prims import make_box_body, make_joint, make_revolute_joint
from simwright import diff
from simwright.writers.export.exporter import export_asset
from stage_helpers import DATA_DIRECTORY, WEDGE_ATTRIBUTES, list_corpus_assets, load_prims, make_prim

SUFFIXES = ("xml", "urdf")
COLLIDER = "PhysicsCollisionAPI"


def assert_only_named_differences(asset, path):
    """Export `asset`, check it with MuJoCo and `diff`, and return the losses."""
    losses = export_asset(asset, path).losses
    mujoco.MjModel.from_xml_path(str(path))
    result, named = diff(asset, path, step_response=False), {loss[:2] for loss in losses}
    assert [item for item in result if (item.path, item.quantity) not in named] == [], asset.name
    return losses


def make_limits(axis, low, high):
    return f"float limit:{axis}:physics:low = {low}\nfloat limit:{axis}:physics:high = {high}"


def load_joint_zoo():
    """Joints of every type: reversed, away from their zero, with several DOFs, and in a loop."""
    limits = {
        "transX": (-1, 1),
        "transY": (1, -1),
        "transZ": (1, -1),
        "rotX": (-50, 50),
        "rotY": (-60, 40),
        "rotZ": (1, -1),
    }
    return load_prims(
        make_box_body("Door", (1, 0, 2), rotation=(0, 30, 0)),
        make_revolute_joint(
            "Reversed",
            "Door",
            None,
            "float physics:lowerLimit = -80",
            "float physics:upperLimit = 10",
            position1=(1, 0, 2),
        ),
        make_box_body("Head", (3.25, 0, 2), rotation=(20, 0, 0)),
        make_joint(
            "",
            "Gimbal",
            None,
            "Head",
            *(make_limits(axis, *bounds) for axis, bounds in limits.items()),
            position0=(3, 0, 2),
            apis=[f"PhysicsLimitAPI:{axis}" for axis in limits],
        ),
        make_box_body("Bob", (5, 0, 2), rotation=(10, 20, 30)),
        make_joint("Spherical", "Ball", None, "Bob", position0=(5, 0, 2)),
        make_box_body("Weight", (7, 0, 1)),
        make_joint("Distance", "Rope", "Bob", "Weight", "float physics:maxDistance = 3"),
        make_box_body("Slider", (9, 0, 1)),
        make_joint("Prismatic", "Rail", None, "Slider", "float physics:lowerLimit = -1", position0=(9, 0, 1)),
        make_revolute_joint(
            "Loop",
            "Slider",
            "Head",
            "float physics:lowerLimit = -5",
            "float physics:upperLimit = 90",
            position0=(-5.75, 0, 1),
        ),
    )


def load_shape_zoo():
    shapes = [
        make_prim(name, name, COLLIDER, position=(3 * i, 0, 0), rotation=(0, 90, 20))
        for i, name in enumerate(("Sphere", "Capsule", "Cylinder", "Cone"))
    ]
    hull = make_prim(
        "Mesh",
        "Hull",
        [COLLIDER, "PhysicsMeshCollisionAPI"],
        WEDGE_ATTRIBUTES,
        'token physics:approximation = "convexHull"',
        scale=(-1, 2, 1),
    )
    return load_prims(
        make_prim(
            "Xform",
            "world",
            "PhysicsRigidBodyAPI",
            *shapes,
            hull,
            position=(0, 0, 5),
            metadata='displayName = "<a> & \\"b\\" --"',
        ),
        make_prim("Plane", "Floor", COLLIDER),
        make_prim("Mesh", "Ramp", COLLIDER, WEDGE_ATTRIBUTES),
        make_prim("Cube", "Sensor", [COLLIDER, "PhysxTriggerAPI"]),
        make_prim(
            "Cube", "Pusher", [COLLIDER, "PhysicsRigidBodyAPI"], "bool physics:kinematicEnabled = true"
        ),
    )


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("load_asset", [load_joint_zoo, load_shape_zoo])
def test_every_joint_and_shape_is_held_or_named(tmp_path, suffix, load_asset):
    assert_only_named_differences(load_asset(), tmp_path / f"out.{suffix}")


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "path", sorted((DATA_DIRECTORY / "cases").glob("*.usda")), ids=lambda path: path.stem
)
def test_case_differs_only_in_what_is_named(tmp_path, path, suffix):
    assert_only_named_differences(simwright.load(path), tmp_path / f"out.{suffix}")


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("seed", [0, 1, 2, 15])  # 1 and 15 have D6 joints away from their zero
def test_random_scene_differs_only_in_what_is_named(tmp_path, seed, suffix):
    stage = RandomScene(seed, up_axis="YZ"[seed % 2], meters_per_unit=0.01).to_stage(instanced=seed == 0)
    assert_only_named_differences(simwright.load(stage), tmp_path / f"out.{suffix}")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_real_assets_and_robots_differ_only_in_what_is_named(corpus, tmp_path, suffix):
    robots = [list_corpus_robots(corpus)[name][0] for name in ("2f85", "cassie", "tidybot", "husky")]
    small_assets = [
        path for path in list_corpus_assets(corpus) if path.parent.name in ("openusd", "newton", "gz_usd")
    ]
    for index, path in enumerate(robots + small_assets):
        assert_only_named_differences(simwright.load(path), tmp_path / f"{index}.{suffix}")


@pytest.mark.parametrize("seed", range(2))
def test_mjcf_moves_in_mujoco_as_the_handwritten_model_does(tmp_path, seed):
    links = create_mechanism(seed)
    asset = simwright.load(write_mechanism(tmp_path / "arm.usda", links, up_axis="Y", meters_per_unit=0.01))
    losses = assert_only_named_differences(asset, tmp_path / "arm.xml")
    assert {loss.path for loss in losses} == {"/"}  # how friction combines, and appearance
    positions = []
    for compiled in (
        mujoco.MjModel.from_xml_path(str(tmp_path / "arm.xml")),
        mujoco.MjModel.from_xml_string(format_mjcf(links)),
    ):
        compiled.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        compiled.opt.disableflags = mujoco.mjtDisableBit.mjDSBL_CONTACT
        data = mujoco.MjData(compiled)
        mujoco.mj_step(compiled, data, 200)
        positions.append([data.joint(f"joint{index}").qpos[0] for index in (1, 3, 4, 5)])
    assert np.abs(positions[1]).max() > 0.01
    assert_allclose(*positions, atol=1e-5)


def test_mjcf_starts_at_the_authored_joint_position(tmp_path):
    export_asset(load_joint_zoo(), tmp_path / "zoo.xml")
    compiled = mujoco.MjModel.from_xml_path(str(tmp_path / "zoo.xml"))
    assert_allclose(np.degrees(compiled.joint("Reversed").qpos0), -30, atol=1e-4)
    assert_allclose(np.degrees(compiled.joint("Reversed").range), [-80, 10], atol=1e-4)


def test_mjcf_loop_stays_closed_and_keeps_the_mass(tmp_path):
    asset = simwright.load(DATA_DIRECTORY / "cases" / "four_bar_without_articulation.usda")
    assert not any(loss.quantity == "missing" for loss in export_asset(asset, tmp_path / "bar.xml").losses)
    compiled = mujoco.MjModel.from_xml_path(str(tmp_path / "bar.xml"))
    assert_allclose(compiled.body_mass.sum(), asset.masses.mass[asset.model.bodies.motion == "dynamic"].sum())
    compiled.opt.gravity = 5, 5, -5  # in place of the initial velocity, which is not exported
    data = mujoco.MjData(compiled)
    mujoco.mj_step(compiled, data, 200)
    assert np.abs(data.qpos - compiled.qpos0).max() > 0.1
    assert np.linalg.norm(data.xpos[compiled.eq_obj1id[0]] - data.xpos[compiled.eq_obj2id[0]]) < 1e-3


def test_urdf_of_a_y_up_prop_is_one_upright_link(tmp_path):
    prop = make_box_body("Bottle", (1, 2, 3), size=(10, 30, 10))
    asset = load_prims(prop, header='metersPerUnit = 0.01\nupAxis = "Y"')
    assert_only_named_differences(asset, tmp_path / "bottle.urdf")
    assert (tmp_path / "bottle.urdf").read_text().count("<link") == 1
    compiled = mujoco.MjModel.from_xml_path(str(tmp_path / "bottle.urdf"))
    data = mujoco.MjData(compiled)
    mujoco.mj_kinematics(compiled, data)
    assert_allclose(
        np.abs(data.geom_xmat[0].reshape(3, 3)) @ compiled.geom_size[0], [0.05, 0.05, 0.15], atol=1e-7
    )
