"""Differences of form are no differences."""

from itertools import pairwise

import mujoco
import pytest

import simwright
from mechanisms import create_mechanism, format_mjcf, write_mechanism
from simulation_prims import make_box_body, make_revolute_joint
from simwright import diff
from stage_helpers import DATA_DIRECTORY, WEDGE_ATTRIBUTES, load_prims, make_prim

SEEDS = range(3)
BOX_INERTIA = 'pos="0 0 0" mass="2" diaginertia="0.1 0.2 0.25"'


def list_differences(a, b):
    return [(item.path, item.quantity, item.message) for item in diff(a, b, step_response=False)]


def write_mjcf(path, worldbody, rest=""):
    path.write_text(f'<mujoco><compiler angle="radian"/><worldbody>{worldbody}</worldbody>{rest}</mujoco>')
    return path


@pytest.mark.parametrize(
    "path", sorted((DATA_DIRECTORY / "cases").glob("*.usda")), ids=lambda path: path.stem
)
def test_asset_equals_itself(path):
    assert list_differences(path, path) == []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "form",
    [
        {"meters_per_unit": 0.01},
        {"meters_per_unit": 0.001, "kilograms_per_unit": 0.001},
        {"up_axis": "Y"},
        {"instanced": True},
        {"prefix": "part"},
        {"meters_per_unit": 0.01, "up_axis": "Y", "instanced": True, "prefix": "part"},
    ],
    ids=lambda form: "-".join(form),
)
def test_usd_forms_are_equal(tmp_path, seed, form):
    links = create_mechanism(seed)
    plain, other = (
        write_mechanism(tmp_path / "a.usda", links),
        write_mechanism(tmp_path / "b.usda", links, **form),
    )
    assert list_differences(plain, other) == list_differences(other, plain) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_mjcf_equals_usd_even_when_fused(tmp_path, seed):
    links = create_mechanism(seed)
    usd = write_mechanism(tmp_path / "a.usda", links, up_axis="Y", prefix="part" * (seed % 2))
    assert list_differences(usd, write_mechanism(tmp_path / "b.xml", links)) == []

    spec = mujoco.MjSpec.from_string(format_mjcf(links))
    spec.compiler.fusestatic = True
    assert spec.compile().nbody == 1 + len(links) - 2
    spec.compiler.savecompiled = True
    (fused := tmp_path / "fused.xml").write_text(spec.to_xml())
    assert 'name="link2"' not in fused.read_text()
    assert list_differences(fused, usd) == list_differences(usd, fused) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_urdf_lacks_only_what_the_format_lacks(tmp_path, seed):
    links = create_mechanism(seed)
    result = diff(
        write_mechanism(tmp_path / "a.usda", links),
        write_mechanism(tmp_path / "b.urdf", links),
        step_response=False,
    )
    assert {item.attribute for item in result} == {
        "stiffness",
        "damping",
        "armature",
        "static_friction",
        "dynamic_friction",
    }


def test_renamed_prims_are_matched_by_structure(tmp_path):
    links = create_mechanism(0)
    result = diff(
        write_mechanism(tmp_path / "a.usda", links),
        write_mechanism(tmp_path / "b.usda", links, prefix="part"),
        step_response=False,
    )
    assert ("body", "/Robot/link5", "/Robot/part1") in result.matches
    assert ("joint", "/Robot/joint3", "/Robot/part3_mount") in result.matches


def test_joint_zero_and_link_frames_are_form(tmp_path):
    a = write_mjcf(
        tmp_path / "a.xml",
        f'<body name="arm"><inertial {BOX_INERTIA}/><joint name="j" pos="1 0 0" range="-1 2"/></body>',
    )
    inertia = BOX_INERTIA.replace("0 0 0", "-1 0 -3")
    b = write_mjcf(
        tmp_path / "b.xml",
        f'<body name="arm" pos="1 0 3"><inertial {inertia}/>'
        '<joint name="j" ref="0.5" range="-0.5 2.5"/></body>',
    )
    assert list_differences(a, b) == []


def test_stacked_joints_equal_a_chain_of_light_links(tmp_path):
    joints = ['<joint name="x" type="slide" axis="1 0 0"/>', '<joint name="yaw" pos="0 1 0"/>']
    stacked = write_mjcf(
        tmp_path / "a.xml", f'<body name="cart"><inertial {BOX_INERTIA}/>{"".join(joints)}</body>'
    )
    chain = write_mjcf(
        tmp_path / "b.xml",
        f'<body name="carriage"><inertial pos="0 0 0" mass="1e-5" diaginertia="1e-9 1e-9 1e-9"/>{joints[0]}'
        f'<body name="cart"><inertial {BOX_INERTIA}/>{joints[1]}</body></body>',
    )
    reordered = write_mjcf(
        tmp_path / "c.xml", f'<body name="cart"><inertial {BOX_INERTIA}/>{"".join(joints[::-1])}</body>'
    )
    assert list_differences(stacked, chain) == list_differences(chain, stacked) == []
    assert [quantity for _, quantity, _ in list_differences(stacked, reordered)] == ["joint"]


def test_renamed_free_bodies_of_equal_mass_are_matched_by_position():
    def load_row(names):
        bodies = [make_box_body(name, (index, 0, 0)) for index, name in enumerate(names)]
        hinges = [make_revolute_joint(f"{b}Hinge", a, b, position0=(1, 0, 0)) for a, b in pairwise(names[:3])]
        return load_prims(*bodies, *hinges)

    assert list_differences(load_row("ABCDE"), load_row("ZYXWV")) == []


def test_baked_pieces_equal_their_decomposition(tmp_path):
    original = simwright.load(DATA_DIRECTORY / "cases" / "concave_collider_keeps_its_cavity.usda")
    assert original.bake(tmp_path / "baked.usda")
    assert list_differences(original, tmp_path / "baked.usda") == []


def test_triangulation_of_a_static_mesh_is_form():
    triangulated = WEDGE_ATTRIBUTES.replace("[3, 3, 4, 4, 4]", str([3] * 8)).replace(
        "0, 3, 4, 1, 1, 4, 5, 2, 2, 5, 3, 0]", "3, 4, 1, 3, 1, 0, 4, 5, 2, 4, 2, 1, 5, 3, 0, 5, 0, 2]"
    )
    with_hole = WEDGE_ATTRIBUTES + "int[] holeIndices = [2]"
    a, b, c = (
        load_prims(make_prim("Mesh", "Ramp", "PhysicsCollisionAPI", text))
        for text in (WEDGE_ATTRIBUTES, triangulated, with_hole)
    )
    assert list_differences(a, b) == []
    assert [item[:2] for item in list_differences(a, c)] == [("/Ramp", "collider")]
