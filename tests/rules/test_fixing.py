import random

import numpy as np
import pytest
from pxr import Usd

import simwright
from rule_examples import OPEN_BOX_ATTRIBUTES, create_example_asset
from simwright.rules.catalog import load_rules
from simwright.rules.fixers.registry import FIXERS, FOLLOW_UP_CODES
from simwright.rules.manual import create_manual_page
from stage_helpers import (
    COLLISION_API,
    DATA_DIRECTORY,
    MASS_API,
    RIGID_BODY_API,
    SI_HEADER,
    WEDGE_ATTRIBUTES,
    list_corpus_assets,
    make_prim,
    make_usda,
)
from validators import list_validation_errors

SURFACE_VELOCITY_API = "PhysxSurfaceVelocityAPI"
MESH_COLLISION_API = "PhysicsMeshCollisionAPI"
KINEMATIC_ATTRIBUTE = "bool physics:kinematicEnabled = true"
MASS_ATTRIBUTE = "float physics:mass = 2"
SURFACE_VELOCITY_ATTRIBUTE = "vector3f physxSurfaceVelocity:surfaceVelocity = (0.5, 0, 0)"


def collect_problems(findings):
    return {(finding.code, finding.path) for finding in findings if finding.severity != "info"}


def fix_and_verify(file, output_directory, **options):
    """Fix `file`, assert the invariants of `fix`, and return its result and the loaded fix layer."""
    original_bytes, asset = file.read_bytes(), simwright.load(file)
    result = asset.fix(output_directory / "fixed.usda", **options)
    fixed_asset = simwright.load(output_directory / "fixed.usda")
    assert file.read_bytes() == original_bytes
    assert list_validation_errors(output_directory / "fixed.usda") <= list_validation_errors(file)
    assert collect_problems(fixed_asset.check()) <= collect_problems(asset.check())
    assert collect_problems(result.left) == collect_problems(fixed_asset.check(**options))
    assert not fixed_asset.fix(output_directory / "again.usda", **options).changes
    return result, fixed_asset


@pytest.fixture
def fix_prims(tmp_path):
    def write_and_fix(*prims, header=SI_HEADER, **options):
        (tmp_path / "asset.usda").write_text(make_usda(*prims, header=header))
        return fix_and_verify(tmp_path / "asset.usda", tmp_path, **options)

    return write_and_fix


def list_codes(changes):
    return sorted(change.code for change in changes)


@pytest.mark.parametrize("code", sorted({*FIXERS} - FOLLOW_UP_CODES - {"SW402", "PHYSX.COL.002"}))
def test_fixer_resolves_the_failing_manual_example(code, tmp_path):
    text = (
        create_manual_page(load_rules()[code])
        .format_example(is_fixed=False)
        .replace("{}", "{\n" + WEDGE_ATTRIBUTES + "}", code.endswith("002"))
    )
    result, fixed_asset = fix_and_verify(create_example_asset(tmp_path / "bad", text), tmp_path, select=code)
    assert code in list_codes(result.changes)
    assert not fixed_asset.check(select=code)


def test_a_missing_api_is_applied_so_that_the_authored_value_counts(fix_prims):
    result, fixed_asset = fix_prims(make_prim("Cube", "Box", [RIGID_BODY_API, COLLISION_API], MASS_ATTRIBUTE))
    assert list_codes(result.changes) == ["SW099"]
    assert fixed_asset.masses.mass.tolist() == [2]


def test_an_inertia_without_axes_gets_the_identity(fix_prims):
    _, fixed_asset = fix_prims(
        make_prim(
            "Cube",
            "Box",
            [RIGID_BODY_API, COLLISION_API],
            MASS_ATTRIBUTE,
            "float3 physics:diagonalInertia = (2, 3, 4)",
        )
    )
    assert fixed_asset.masses.inertia.tolist() == [[2, 3, 4]]


def test_a_fix_keeps_the_declared_type_of_an_attribute(fix_prims):
    belt = make_prim(
        "Cube",
        "Belt",
        [COLLISION_API, SURFACE_VELOCITY_API],
        SURFACE_VELOCITY_ATTRIBUTE.replace("vector3f", "float3"),
        scale=(2, 1, 1),
    )
    _, fixed_asset = fix_prims(
        belt,
        make_prim(
            "Cube",
            "Box",
            [RIGID_BODY_API, COLLISION_API, MASS_API],
            "double physics:Mass = 3",
            position=(0, 0, 5),
        ),
    )
    assert fixed_asset.model.surface_velocities.linear.tolist() == [[0.5, 0, 0]]
    assert fixed_asset.masses.mass[fixed_asset.model.bodies.index["/Box"]] == 3


def test_a_fix_that_an_openusd_validator_rejects_is_withheld(fix_prims):
    belt = make_prim(
        "Cube", "Belt", [COLLISION_API, SURFACE_VELOCITY_API], SURFACE_VELOCITY_ATTRIBUTE, rotation=(0, 0, 30)
    )
    result, _ = fix_prims(make_prim("Xform", "Sheared", (), belt, scale=(2, 1, 1)))
    assert not result.changes and "RigidBodyOrientationScale" in result.withheld[0].change


def test_an_obsolete_value_creates_no_body(fix_prims):
    result, fixed_asset = fix_prims(
        make_prim("Cube", "Box", [COLLISION_API, "PhysxRigidBodyAPI"], KINEMATIC_ATTRIBUTE)
    )
    assert not result.changes and not len(fixed_asset.model.bodies)


def test_only_case_errors_are_renamed(fix_prims):
    result, fixed_asset = fix_prims(
        make_prim("Cube", "A", [RIGID_BODY_API, COLLISION_API, MASS_API], "float physics:Mass = 3"),
        make_prim("Cube", "B", [RIGID_BODY_API, COLLISION_API, MASS_API], "float physics:mas = 3"),
    )
    assert [(change.code, change.path) for change in result.changes] == [("SW402", "/A")]
    assert fixed_asset.masses.mass[0] == 3
    assert collect_problems(result.left) == {("SW402", "/B"), ("RB.011", "/B")}


def test_the_computed_mass_is_authored_in_stage_units(fix_prims):
    box = make_prim("Cube", "Box", [RIGID_BODY_API, COLLISION_API], "double size = 10")
    _, fixed_asset = fix_prims(box, header='metersPerUnit = 0.01\nkilogramsPerUnit = 0.001\nupAxis = "Y"')
    authored_mass = fixed_asset.source.get_authored_value("/Box", "physics:mass")
    assert authored_mass == pytest.approx(1000)  # a litre of water, in grams
    assert fixed_asset.check().passed


@pytest.mark.parametrize(
    "body",
    [
        make_prim("Xform", "Box", RIGID_BODY_API),
        make_prim("Cube", "Box", [RIGID_BODY_API, COLLISION_API, MASS_API], "float physics:mass = -2"),
        make_prim("Cube", "Box", [RIGID_BODY_API, COLLISION_API, MASS_API], 'string physics:mass = "2"'),
        make_prim("Cube", "Box", [RIGID_BODY_API, COLLISION_API], "double size = 80"),
        make_prim("Cube", "Box", [RIGID_BODY_API, COLLISION_API], metadata="references = @missing.usda@"),
    ],
    ids=["no collider", "negative", "wrong type", "wrong units", "missing part"],
)
def test_an_unreliable_mass_is_not_authored(fix_prims, body):
    result, _ = fix_prims(body)
    assert not result.changes and not result.left.passed


@pytest.mark.parametrize("approximation", ["none", "convexHull"])
def test_a_filled_container_is_decomposed_before_its_mass_is_computed(fix_prims, approximation):
    token = f'uniform token physics:approximation = "{approximation}"'
    result, fixed_asset = fix_prims(
        make_prim(
            "Mesh", "Bin", [RIGID_BODY_API, COLLISION_API, MESH_COLLISION_API], OPEN_BOX_ATTRIBUTES, token
        )
    )
    assert fixed_asset.model.colliders.shape.tolist() == ["convex_decomposition"]
    assert fixed_asset.masses.mass[0] == pytest.approx(1000 * (0.4**3 - 0.36**2 * 0.38), rel=0.02)
    assert not collect_problems(result.left)


def get_world_surface_velocity(asset):
    belts = asset.model.surface_velocities
    assert len(belts) == 1 and asset.model.bodies.motion[belts.body[0]] == "kinematic"
    rotation = asset.model.get_body_poses(belts.body)._replace(position=np.zeros((1, 3)))
    return belts.path[0], (rotation.transform_points(belts.linear) if belts.local_space[0] else belts.linear)[
        0
    ]


def test_an_existing_scaled_surface_velocity_is_not_changed(fix_prims):
    belt = make_prim(
        "Cube",
        "Belt",
        [RIGID_BODY_API, COLLISION_API, MASS_API, SURFACE_VELOCITY_API],
        KINEMATIC_ATTRIBUTE,
        MASS_ATTRIBUTE,
        SURFACE_VELOCITY_ATTRIBUTE,
        scale=(4, 1, 1),
    )
    assert collect_problems(fix_prims(belt)[0].left) == {("SW060", "/Belt")}


@pytest.mark.parametrize("apis", [[COLLISION_API, SURFACE_VELOCITY_API], [COLLISION_API]])
@pytest.mark.parametrize("scale", [(1, 1, 1), (4, 1, 0.1)])
def test_a_static_belt_becomes_a_kinematic_body_at_the_authored_speed(fix_prims, apis, scale):
    result, fixed_asset = fix_prims(
        make_prim("Cube", "Belt", apis, SURFACE_VELOCITY_ATTRIBUTE, rotation=(0, 0, 90), scale=scale)
    )
    assert get_world_surface_velocity(fixed_asset) == ("/Belt", pytest.approx([0, 0.5, 0], abs=1e-6))
    assert not collect_problems(result.left)


def test_a_surface_velocity_moves_from_a_rotated_collider_to_its_body(fix_prims):
    surface = make_prim(
        "Cube",
        "Surface",
        [COLLISION_API, SURFACE_VELOCITY_API],
        SURFACE_VELOCITY_ATTRIBUTE,
        rotation=(0, 0, 90),
        scale=(4, 1, 0.1),
    )
    _, fixed_asset = fix_prims(
        make_prim(
            "Xform",
            "Belt",
            [RIGID_BODY_API, MASS_API],
            KINEMATIC_ATTRIBUTE,
            MASS_ATTRIBUTE,
            surface,
            rotation=(0, 0, 90),
        )
    )
    assert get_world_surface_velocity(fixed_asset) == ("/Belt", pytest.approx([-0.5, 0, 0], abs=1e-6))


def test_sibling_colliders_of_a_belt_get_no_surface_velocity(fix_prims):
    parts = (
        make_prim("Cube", "Surface", [COLLISION_API, SURFACE_VELOCITY_API], SURFACE_VELOCITY_ATTRIBUTE),
        make_prim("Cube", "Rail", COLLISION_API),
    )
    _, fixed_asset = fix_prims(
        make_prim(
            "Xform", "Conveyor", [RIGID_BODY_API, MASS_API], KINEMATIC_ATTRIBUTE, MASS_ATTRIBUTE, *parts
        )
    )
    assert get_world_surface_velocity(fixed_asset) == ("/Conveyor/Surface", pytest.approx([0.5, 0, 0]))


def test_faults_inside_instances_are_fixed_and_the_instances_stay_shared(tmp_path):
    result, fixed_asset = fix_and_verify(DATA_DIRECTORY / "cases/one_fault_in_many_instances.usda", tmp_path)
    assert not collect_problems(result.left)
    assert fixed_asset.masses.mass == pytest.approx([18] * 4)
    stage = Usd.Stage.Open(str(tmp_path / "fixed.usda"))
    assert [len(prototype.GetInstances()) for prototype in stage.GetPrototypes()] == [4]


def test_faults_inside_point_instances_are_fixed_on_the_prototype(fix_prims):
    arrays = "int[] protoIndices = [0, 0]", "point3f[] positions = [(0, 0, 0), (2, 0, 0)]"
    rock = make_prim(
        "Xform", "Rock", RIGID_BODY_API, make_prim("Mesh", "Shape", COLLISION_API, WEDGE_ATTRIBUTES)
    )
    result, fixed_asset = fix_prims(
        make_prim("PointInstancer", "Rocks", (), "rel prototypes = </Rocks/Rock>", *arrays, rock)
    )
    assert not collect_problems(result.left)
    assert fixed_asset.source.get_authored_value("/Rocks/Rock", "physics:mass") == pytest.approx(18)


def test_only_the_fix_that_causes_a_regression_is_withheld(fix_prims):
    result, _ = fix_prims(
        make_prim("Cube", "Lead", [RIGID_BODY_API, COLLISION_API], "float physics:mass = 1e9"),
        make_prim("Cube", "Wood", [RIGID_BODY_API, COLLISION_API], "float physics:mass = 5000"),
    )
    assert [change.path for change in result.changes] == ["/Wood"]
    assert [(change.path, "SW405" in change.change) for change in result.withheld] == [("/Lead", True)]


def test_only_selected_rules_are_fixed(fix_prims):
    result, _ = fix_prims(
        make_prim("Mesh", "Rock", [RIGID_BODY_API, COLLISION_API], WEDGE_ATTRIBUTES), ignore="RB.011"
    )
    assert list_codes(result.changes) == ["SW001"]


def make_random_prim(rng, name, depth):
    apis = [
        api
        for api in (RIGID_BODY_API, COLLISION_API, MASS_API, SURFACE_VELOCITY_API, MESH_COLLISION_API)
        if rng.random() < 0.4
    ]
    lines = [
        line
        for line in (KINEMATIC_ATTRIBUTE, "float physics:mass = 20", SURFACE_VELOCITY_ATTRIBUTE)
        if rng.random() < 0.3
    ]
    type_name = rng.choice(["Xform", "Cube", "Mesh"])
    lines += [WEDGE_ATTRIBUTES] * (type_name == "Mesh") + ["double size = 0.3"] * (type_name == "Cube")
    lines += [
        make_random_prim(rng, f"P{i}", depth - 1) for i in range(2 * (type_name == "Xform" and depth > 0))
    ]
    return make_prim(
        type_name, name, apis, *lines, rotation=(0, 0, rng.choice([0, 30])), scale=[rng.choice([1, 2])] * 3
    )


@pytest.mark.parametrize("seed", range(12))
def test_fix_invariants_hold_on_random_stages_with_instances(fix_prims, seed):
    rng = random.Random(seed)
    prototype = make_prim("Xform", "Kit", (), make_random_prim(rng, "Part", 1)).replace("def", "class", 1)
    instances = [
        make_prim("Xform", f"Copy{i}", metadata="references = </Kit>\ninstanceable = true") for i in range(2)
    ]
    result, _ = fix_prims(prototype, *instances, *(make_random_prim(rng, f"Root{i}", 2) for i in range(4)))
    assert result.changes


def test_fix_invariants_hold_on_real_assets(corpus, tmp_path):
    slow_asset_prefixes = (
        "BoxWithCylinders",
        "needle",
        "iris",
        "cube_cylinder",
        "ecm",
    )  # their masses need heavy cooking
    files = [file for file in list_corpus_assets(corpus) if not file.name.startswith(slow_asset_prefixes)]
    assert sum(len(fix_and_verify(file, tmp_path / file.stem)[0].changes) for file in files) > 50
