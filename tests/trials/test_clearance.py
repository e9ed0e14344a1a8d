from pathlib import Path

import numpy as np
import pytest
from pxr import Usd

import simwright
from simwright.meshes.primitives import create_primitive_mesh
from simwright.meshes.triangle_mesh import concatenate_meshes
from simwright.trials.run import run_trials
from stage_helpers import COLLISION_API, RIGID_BODY_API, make_prim, make_stage
from trial_assets import ARTICULATION_ROOT_API, make_cube_collider, make_joint, make_robot, run_single_trial

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"


def list_shell_boxes(size, center, wall, open_side):
    """Return the (size, position) of the five walls of a box. `open_side` is an (axis, sign)."""
    return [
        (
            np.where(np.arange(3) == axis, wall, size),
            center + sign * np.eye(3)[axis] * (size[axis] - wall) / 2,
        )
        for axis in range(3)
        for sign in (-1, 1)
        if (axis, sign) != open_side
    ]


def make_part(name, boxes, scale, collider, apis=RIGID_BODY_API):
    """Return a body of `boxes`, as cubes or as one mesh with the approximation `collider`."""
    boxes = [(scale * np.array(size), scale * np.array(position)) for size, position in boxes]
    if collider in ("cubes", "invisible"):
        lines = ['token visibility = "invisible"'] * (collider == "invisible")
        cubes = [
            make_cube_collider(f"Box{index}", size, COLLISION_API, *lines, position=position)
            for index, (size, position) in enumerate(boxes)
        ]
        return make_prim("Xform", name, apis, *cubes)
    cube = create_primitive_mesh("box", (0.5, 0.5, 0.5), 0)
    mesh = concatenate_meshes([type(cube)(cube.vertices * size + at, cube.triangles) for size, at in boxes])
    lines = (
        f"point3f[] points = {[tuple(point) for point in mesh.vertices.tolist()]}",
        f"int[] faceVertexIndices = {mesh.triangles.ravel().tolist()}",
        f"int[] faceVertexCounts = {[3] * len(mesh.triangles)}",
        f'uniform token physics:approximation = "{collider}"',
    )
    mesh_prim = make_prim("Mesh", "Mesh", [COLLISION_API, "PhysicsMeshCollisionAPI"], *lines)
    return make_prim("Xform", name, apis, mesh_prim)


def make_cabinet(axis, travel, scale=1, collider="cubes", *, wall=0.01, gap=0.002, case_apis=RIGID_BODY_API):
    """Return a 0.4 m case that is open towards -Y, and a drawer that is `gap` from each of its walls."""
    size = np.array([0.4, 0.4, 0.2])
    case = list_shell_boxes(size, np.zeros(3), wall, (1, -1))
    drawer = list_shell_boxes(size - 2 * (wall + gap), np.zeros(3), wall, (2, 1))
    limits = sorted((0, travel * scale))
    joint = make_joint("Slide", "Drawer", kind="Prismatic", axis=axis, limits=limits)
    parts = make_part("Base", case, scale, collider, case_apis), make_part("Drawer", drawer, scale, collider)
    return make_prim("Xform", "Robot", (), *parts, joint)


def make_chest(anchor, limits, scale=1, collider="cubes", *joint_lines, apis=()):
    """Return an open 0.4 x 0.3 x 0.2 m box on the origin, and a lid that turns about X through `anchor`."""
    box = list_shell_boxes(np.array([0.4, 0.3, 0.2]), np.array([0, 0, 0.1]), 0.01, (2, 1))
    lid = make_part("Lid", [((0.4, 0.3, 0.01), (0, 0, 0.205))], scale, collider)
    anchor = tuple(scale * value for value in anchor)
    lines = f"point3f physics:localPos1 = {anchor}", *joint_lines
    joint = make_joint("Hinge", "Lid", *lines, axis="X", limits=limits, position=anchor)
    return make_prim("Xform", "Robot", apis, make_part("Base", box, scale, collider), lid, joint)


def run_clearance(prim, meters_per_unit=1):
    header = f'metersPerUnit = {meters_per_unit}\nupAxis = "Z"'
    return run_single_trial("joint_clearance", prim, header=header)


VARIANTS = pytest.mark.parametrize(
    ("scale", "meters_per_unit", "collider"),
    [(1, 1, "cubes"), (0.02, 1, "invisible"), (100, 0.01, "convexHull"), (30, 1, "boundingCube")],
)


@VARIANTS
@pytest.mark.parametrize(("axis", "travel"), [("X", -0.3), ("Y", 0.3), ("Z", 0.3)])
def test_drawer_through_a_wall_fails(axis, travel, scale, meters_per_unit, collider):
    result = run_clearance(make_cabinet(axis, travel, scale, collider), meters_per_unit)
    assert (result.verdict, result.path) == ("fail", "/Robot/Slide")
    assert result.measured == pytest.approx((0.3 - 0.002) * scale * meters_per_unit, rel=0.03)
    assert "moves /Robot/Drawer through /Robot/Base: at joint position" in result.message


@VARIANTS
def test_drawer_that_opens_forwards_passes(scale, meters_per_unit, collider):
    assert run_clearance(make_cabinet("Y", -0.3, scale, collider), meters_per_unit).verdict == "pass"


@pytest.mark.parametrize(
    "options", [{"wall": 0.0003}, {"gap": 0}, {"gap": -0.001}, {"case_apis": ()}], ids=str
)
def test_thin_walls_tight_fits_and_static_cases_are_judged(options):
    assert run_clearance(make_cabinet("Y", -0.3, **options)).verdict == "pass"
    assert run_clearance(make_cabinet("Y", 0.3, **options)).verdict == "fail"
    assert run_clearance(make_cabinet("X", 0.3, **options)).verdict == "fail"


@VARIANTS
@pytest.mark.parametrize(
    ("anchor", "limits", "verdict"),
    [
        ((0, 0.15, 0.2), (-110, 0), "pass"),
        ((0, 0.145, 0.205), (-90, 0), "pass"),
        ((0, 0.15, 0.2), (0, 90), "fail"),
        ((0, 0, 0), (-90, 0), "fail"),
        ((0, 0, 0.205), (-90, 0), "fail"),
    ],
)
def test_lid_needs_its_hinge_at_an_edge(anchor, limits, verdict, scale, meters_per_unit, collider):
    assert run_clearance(make_chest(anchor, limits, scale, collider), meters_per_unit).verdict == verdict


@pytest.mark.parametrize(("anchor", "verdict"), [((0, 0.15, 0.2), "pass"), ((0, 0, 0), "fail")])
def test_actuated_lid_is_judged(anchor, verdict):
    chest = make_chest(
        anchor, (-90, 0), 1, "cubes", "float urdf:limit:effort = 5", apis=ARTICULATION_ROOT_API
    )
    assert run_clearance(chest).verdict == verdict


@pytest.mark.parametrize(
    ("kind", "axis", "limits"), [("Prismatic", "X", (-0.2, 0.1)), ("Revolute", "Z", None)]
)
def test_rod_that_starts_inside_a_solid_block_passes(kind, axis, limits):
    block = make_part("Base", [((0.2, 0.2, 0.2), (0, 0, 0))], 1, "cubes")
    rod = make_part("Rod", [((0.5, 0.04, 0.04), (0.2, 0, 0))], 1, "cubes")
    joint = make_joint("Joint", "Rod", kind=kind, axis=axis, limits=limits)
    assert run_clearance(make_prim("Xform", "Robot", (), block, rod, joint)).verdict == "pass"


@pytest.mark.parametrize(
    ("axis", "limits", "verdict"),
    [("Y", (-0.3, 0), "pass"), ("Y", (0, 0.3), "fail"), ("X", (0, 0.3), "fail")],
)
def test_drawer_leaves_a_solid_case_only_where_it_is_flush(axis, limits, verdict):
    case = make_part("Base", [((0.4, 0.4, 0.2), (0, 0, 0))], 1, "cubes")
    walls = list_shell_boxes(np.array([0.36, 0.38, 0.16]), np.array([0, -0.01, 0]), 0.01, (2, 1))
    joint = make_joint("Slide", "Drawer", kind="Prismatic", axis=axis, limits=limits)
    cabinet = make_prim("Xform", "Robot", (), case, make_part("Drawer", walls, 1, "cubes"), joint)
    assert run_clearance(cabinet).verdict == verdict


def test_fixed_joint_is_skipped():
    assert (
        run_clearance(make_robot(make_joint("Weld", "Arm", kind="Fixed", limits=None))).verdict == "skipped"
    )


def test_replay_ends_at_the_limit(tmp_path):
    make_stage(make_cabinet("X", -0.3)).Export(str(tmp_path / "cabinet.usda"))
    result = run_trials(simwright.load(tmp_path / "cabinet.usda"), select="joint_clearance")[0]
    assert result.replay.position["/Robot/Drawer"][-1] == pytest.approx([-0.3, 0, 0])
    result.save(tmp_path / "replay.usda")
    stage = Usd.Stage.Open(str(tmp_path / "replay.usda"))
    assert any(item.GetNumTimeSamples() for item in stage.GetPrimAtPath("/Robot/Drawer").GetAttributes())


def test_examples_pass(tmp_path):
    chest = tmp_path / "chest.usda"
    simwright.prepare(EXAMPLES_DIRECTORY / "chest.obj", chest, units="cm", mass=3, revolute=["Lid,axis=x"])
    for path in (chest, EXAMPLES_DIRECTORY / "pick_box.usda"):
        assert run_trials(simwright.load(path), select="joint_clearance")[0].verdict == "pass"


@pytest.mark.parametrize(
    "path",
    ["robots/t1/usd/T1.usda", "assets/newton/humanoid.usda", "assets/newton/boxes_fourbar.usda"],
)
def test_links_that_overlap_by_design_pass(corpus, path):
    assert run_trials(simwright.load(corpus / path), select="joint_clearance")[0].verdict == "pass"
