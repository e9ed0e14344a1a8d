import csv
import random

import pytest

import simwright
from simwright.rules.runner import check_asset
from stage_helpers import COLLISION_API, DATA_DIRECTORY, MASS_API, RIGID_BODY_API, load_prims, make_prim

with (DATA_DIRECTORY / "rb011/expected.tsv").open() as table:
    VERDICTS = list(csv.DictReader(table, delimiter="\t"))


def list_rb011_findings(asset, profile=None):
    return [
        (finding.path, finding.severity)
        for finding in check_asset(asset, profile=profile)
        if finding.code == "RB.011"
    ]


@pytest.mark.parametrize("file", sorted({row["file"] for row in VERDICTS}))
def test_rb011_matches_the_verdicts_of_the_specification(file):
    expected_paths = sorted(
        row["prim"] for row in VERDICTS if row["file"] == file and row["verdict_text"] == "fail"
    )
    asset = simwright.load(DATA_DIRECTORY / "rb011" / file)
    assert [path for path, _ in list_rb011_findings(asset)] == expected_paths
    assert list_rb011_findings(asset, "robot") == [(path, "error") for path in expected_paths]


def test_the_default_profile_only_warns_if_a_body_is_not_dynamic_or_has_a_density():
    def make_body(name, *lines, shape=()):
        return make_prim(
            "Xform",
            name,
            [RIGID_BODY_API, MASS_API],
            *lines,
            make_prim("Cube", "Shape", [COLLISION_API, MASS_API], *shape),
        )

    asset = load_prims(
        make_prim("Material", "Oak", "PhysicsMaterialAPI", "float physics:density = 700"),
        make_body("Bare"),
        make_body("Bound", "rel material:binding:physics = </Oak>"),
        make_body("Dense", "float physics:density = 700"),
        make_body("DenseNegative", "float physics:density = 700", shape=["float physics:mass = -1"]),
        make_body("DenseShape", shape=["float physics:density = 700"]),
        make_body("Disabled", "bool physics:rigidBodyEnabled = false"),
        make_body("Kinematic", "bool physics:kinematicEnabled = true"),
        make_body("KinematicNegative", "bool physics:kinematicEnabled = true", "float physics:mass = -1"),
        make_body("ZeroDensity", "float physics:density = 0"),
    )
    findings = list_rb011_findings(asset)
    assert [path for path, severity in findings if severity == "warning"] == [
        *("/Bound", "/Dense", "/DenseShape", "/Disabled", "/Kinematic")
    ]
    assert [path for path, severity in findings if severity == "error"] == [
        *("/Bare", "/DenseNegative", "/DenseNegative/Shape", "/KinematicNegative", "/ZeroDensity")
    ]


def create_random_tree(rng, depth):
    apis = [api for api in (RIGID_BODY_API, COLLISION_API, MASS_API) if rng.random() < 0.45]
    children = [create_random_tree(rng, depth - 1) for _ in range(rng.randint(0, 3) if depth else 0)]
    return apis, rng.choice([None, None, 0, 2, 2, -1]), children


def format_tree(name, tree):
    apis, mass, children = tree
    lines = [] if mass is None else [f"float physics:mass = {mass}"]
    return make_prim(
        "Xform", name, apis, *lines, *(format_tree(f"P{i}", child) for i, child in enumerate(children))
    )


def walk_tree(path, tree, prune):
    yield path, tree
    for index, child in enumerate(tree[2]):
        if not (prune and RIGID_BODY_API in child[0]):
            yield from walk_tree(f"{path}/P{index}", child, prune)


@pytest.mark.parametrize("seed", range(10))
def test_rb011_matches_a_recursive_reference_implementation(seed):
    root, expected_paths = create_random_tree(random.Random(seed), 5), set()
    for path, tree in walk_tree("/Root", root, prune=False):
        scope = list(walk_tree(path, tree, prune=True)) if RIGID_BODY_API in tree[0] else []
        expected_paths |= {prim_path for prim_path, (_, mass, _) in scope if mass == -1}
        sources = [
            mass
            for prim_path, (apis, mass, _) in scope
            if MASS_API in apis and (prim_path == path or COLLISION_API in apis)
        ]
        if scope and 2 not in sources:
            expected_paths.add(path)
    assert [
        finding.path for finding in check_asset(load_prims(format_tree("Root", root)), select="RB.011")
    ] == sorted(expected_paths)


def test_a_thin_plate_satisfies_the_triangle_inequality():
    plate = make_prim(
        "Xform", "Plate", [RIGID_BODY_API, MASS_API], "float3 physics:diagonalInertia = (0.1, 0.7, 0.8000001)"
    )
    assert not check_asset(load_prims(plate), select="RB.008")
