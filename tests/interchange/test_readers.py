"""MJCF and URDF files as models, checked against MuJoCo itself."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from mechanisms import create_mechanism, write_mechanism
from simwright import InputError, diff
from simwright.diffing.inputs import describe_input
from simwright.model.forward_kinematics import compute_body_poses

TETRAHEDRON_STL = (
    "solid t\n"
    + "".join(
        "facet normal 0 0 0\nouter loop\n"
        + "".join(f"vertex {vertex}\n" for vertex in face)
        + "endloop\nendfacet\n"
        for face in (
            ("0 0 0", "0 1 0", "1 0 0"),
            ("0 0 0", "1 0 0", "0 0 1"),
            ("0 0 0", "0 0 1", "0 1 0"),
            ("1 0 0", "0 1 0", "0 0 1"),
        )
    )
    + "endsolid t\n"
)
MESH_LINK = """<robot name="r"><link name="part">
    <visual><geometry><mesh filename="absent.dae"/></geometry></visual>
    <collision><geometry><mesh filename="{}" scale="2 1 1"/></geometry></collision></link></robot>"""


@pytest.mark.parametrize("seed", range(3))
def test_forward_kinematics_equals_mujoco(tmp_path, seed):
    path = write_mechanism(tmp_path / "arm.xml", create_mechanism(seed))
    stacked = '<joint name="extra" ref="0.3" pos="0.1 0 0" axis="0 1 1"/><joint name="joint3"'
    path.write_text(path.read_text().replace('<joint name="joint3"', stacked))
    compiled, model = mujoco.MjModel.from_xml_path(str(path)), describe_input(path).model
    data = mujoco.MjData(compiled)
    data.qpos = np.random.default_rng(seed).uniform(-1, 1, compiled.nq)
    mujoco.mj_kinematics(compiled, data)
    poses = compute_body_poses(model, data.qpos - model.axes.reference)
    assert_allclose(poses.position[~model.bodies.virtual], data.xpos[1:], atol=1e-12)


def test_drive_effort_equals_mujoco(tmp_path):
    (path := tmp_path / "servo.xml").write_text(
        """<mujoco><compiler angle="radian"/><worldbody>
        <body><joint name="j" ref="0.2"/><geom size="1"/></body>
        </worldbody><actuator><position joint="j" gear="3" kp="7" ctrlrange="0.5 1"/>
        <velocity joint="j" gear="-2" kv="5"/></actuator></mujoco>"""
    )
    compiled, axes = mujoco.MjModel.from_xml_path(str(path)), describe_input(path).model.axes
    data = mujoco.MjData(compiled)
    data.qpos, data.qvel = 0.9, -0.4
    mujoco.mj_forward(compiled, data)
    assert_allclose(
        axes.stiffness * (axes.target_position - (0.9 - 0.2)) + axes.damping * 0.4, data.qfrc_actuator
    )


def test_urdf_finds_a_text_stl_in_its_package(tmp_path):
    for name in ("meshes", "urdf"):
        (tmp_path / "checkout" / name).mkdir(parents=True)
    (tmp_path / "checkout" / "meshes" / "t.stl").write_text(TETRAHEDRON_STL)
    (path := tmp_path / "checkout" / "urdf" / "r.urdf").write_text(
        MESH_LINK.format("package://robot/meshes/t.stl")
    )
    assert_allclose(describe_input(path).masses.mass, 1000 * 2 / 6, rtol=1e-6)


def test_urdf_keeps_an_impossible_inertia_and_the_speed_limit(tmp_path):
    (path := tmp_path / "r.urdf").write_text(
        """<robot name="r"><link name="base"/><link name="arm"><inertial><mass value="1"/>
        <inertia ixx="1" iyy="1" izz="5" ixy="0" ixz="0" iyz="0"/></inertial></link>
        <joint name="j" type="continuous"><parent link="base"/><child link="arm"/>
        <limit effort="3" velocity="2"/></joint></robot>"""
    )
    description = describe_input(path)
    assert sorted(description.masses.inertia[1]) == [1, 1, 5]
    assert (description.model.axes.max_effort[0], description.model.axes.max_velocity[0]) == (3, 2)


def test_unrepresentable_elements_are_reported_as_skipped(tmp_path):
    (path := tmp_path / "r.xml").write_text(
        """<mujoco><worldbody><body><joint/><geom size="1"/><site name="s"/></body></worldbody>
        <actuator><motor name="thruster" site="s"/></actuator></mujoco>"""
    )
    assert {item.path for item in diff(path, path).skipped} == {"/actuator/thruster"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not well-formed XML"),
        ("<robot><link></robot>", "not well-formed XML"),
        ("<sdf/>", "its root element is <sdf>"),
        ("<mujoco><worldbody><bogus/></worldbody></mujoco>", "bogus"),
        ('<mujoco><include file="absent.xml"/></mujoco>', "absent.xml"),
        ('<robot xmlns:xacro="http://ros.org/wiki/xacro"><xacro:arm/></robot>', "xacro"),
        (MESH_LINK.format("absent.stl"), "link part collides with absent.stl, which is not found"),
        (MESH_LINK.format("part.dae"), "part.dae, which is not an OBJ, STL, PLY or glTF file"),
        (
            '<robot><link name="a"/><joint name="j" type="fixed">'
            '<parent link="a"/><child link="b"/></joint></robot>',
            "joint",
        ),
    ],
)
def test_bad_file_names_itself_and_the_cause(tmp_path, text, cause):
    (path := tmp_path / "bad.xml").write_text(text)
    with pytest.raises(InputError) as error:
        describe_input(path)
    assert str(path) in str(error.value) and cause in str(error.value)
