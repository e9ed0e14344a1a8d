"""Agreement with SimReady's validator on real assets, and with OpenUSD's on random stages."""

import json
import random

import pytest
from pxr import UsdValidation

import simwright
from simwright.rules.catalog import resolve_rule_codes
from stage_helpers import (
    COLLISION_API,
    DATA_DIRECTORY,
    MASS_API,
    RIGID_BODY_API,
    list_corpus_assets,
    make_prim,
    make_stage,
)

ARTICULATION_ROOT_API = "PhysicsArticulationRootAPI"
FIRST_VIOLATION_ONLY_CODES = ("COL.001", "PMT.001")  # SimReady stops at the first violation


def is_known_disagreement(asset, code, path, actual, expected):
    """Return whether docs/checking.md lists the disagreement on `code` and `path`."""
    if (code, path) in actual:
        is_after_first_violation = code in FIRST_VIOLATION_ONLY_CODES and any(
            code == other for other, _ in expected
        )
        has_other_code = code == "RB.COL.003" and ("RB.COL.002", path) in expected
        is_uncoded = code.startswith("usdPhysics") and ("uncoded", path) in expected
        is_advice, validator_aborted = code == "JT.ART.001", ("uncoded", "/") in expected
        has_nested_body = code == "RB.013" and any(
            body_path.startswith(f"{path}/") for body_path in asset.model.bodies.path
        )
        return (
            is_after_first_violation
            or has_other_code
            or is_uncoded
            or is_advice
            or validator_aborted
            or has_nested_body
        )
    joints, bodies = asset.model.joints, asset.model.bodies
    return {
        "RB.013": lambda: bodies.index[path] in (*joints.body0, *joints.body1),
        "RB.COL.003": lambda: ("RB.COL.004", path) in actual,
        "PMT.001": lambda: path not in asset.model.colliders.owner,
        "uncoded": lambda: path == "/" or ("usdPhysics:InertiaInvalidValues", path) in actual,
    }.get(code, bool)()


def test_disagreements_with_simready_on_real_assets_are_documented(corpus):
    verdicts = json.loads((DATA_DIRECTORY / "peers" / "simready_verdicts.json").read_text("utf-8"))[
        "verdicts"
    ]
    shared_count = 0
    for file in list_corpus_assets(corpus):
        asset = simwright.load(file)
        actual = {(finding.code, finding.path) for finding in asset.check(select="RB,COL,JT,PMT,usdPhysics")}
        paths_by_code = verdicts[file.relative_to(corpus / "assets").as_posix()]
        expected = {(code, path) for code, paths in paths_by_code.items() for path in paths}
        assert [
            key for key in actual ^ expected if not is_known_disagreement(asset, *key, actual, expected)
        ] == [], file
        shared_count += len(actual & expected)
    assert shared_count > 300


def test_every_rule_runs_on_every_real_asset(corpus):
    for file in list_corpus_assets(corpus):
        findings = simwright.load(file).check(select="all", ignore="BA.002,SW416,SW204,SW207,SW209")
        assert not findings.not_checked, file


def make_random_prim(rng, name, depth):
    type_name = rng.choice(["Xform", "Xform", "Scope", "Cube", "Sphere", "Capsule", "Cone"])
    apis = [
        api for api in (RIGID_BODY_API, COLLISION_API, MASS_API, ARTICULATION_ROOT_API) if rng.random() < 0.4
    ]
    values = ["bool physics:rigidBodyEnabled = false", "bool physics:kinematicEnabled = true"]
    values += ["float physics:mass = -1", "float physics:density = -1"]
    values += [f"float3 physics:diagonalInertia = (1, 1, {rng.choice([0, 1])})"]
    values += [f"quatf physics:principalAxes = ({rng.choice([1, 2])}, 0, 0, 0)"]
    lines = [line for line in values if rng.random() < 0.25]
    lines += [make_random_prim(rng, f"P{i}", depth - 1) for i in range(2 * (depth > 0))]
    transform = {
        "rotation": (0, 0, rng.choice([0, 30])),
        "scale": rng.choice([(1, 1, 1), (2, 2, 2), (1, 3, 1)]),
    }
    return make_prim(type_name, name, apis, *lines, **({} if type_name == "Scope" else transform))


def make_random_joint(rng, name):
    paths = ["/A", "/B", "/A/P0", "/B/P1/P0", "/Gone"]
    target_lists = [
        ", ".join(f"<{path}>" for path in rng.sample(paths, rng.choice([0, 1, 1, 2]))) for _ in "01"
    ]
    return make_prim(
        "PhysicsFixedJoint",
        name,
        (),
        *(f"rel physics:body{i} = [{targets}]" for i, targets in enumerate(target_lists)),
    )


@pytest.mark.parametrize("seed", range(25))
def test_usd_physics_rules_match_openusd_validators(seed):
    rng = random.Random(seed)
    stage = make_stage(
        *(make_random_prim(rng, n, 2) for n in "AB"), *(make_random_joint(rng, f"J{i}") for i in range(4))
    )
    expected = set()
    for error in UsdValidation.ValidationContext(keywords=["UsdPhysicsValidators"]).Validate(stage):
        (code,) = resolve_rule_codes(f"usdPhysics:{error.GetName()}")
        expected.add((code, error.GetSites()[0].GetPrim().GetPath().pathString))
    assert (
        expected
        and {(finding.code, finding.path) for finding in simwright.load(stage).check(select="usdPhysics")}
        == expected
    )
