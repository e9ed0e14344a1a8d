"""Rule selection, profiles, ignores and user-defined rules."""

import csv

import pytest

import simwright
from simwright import InputError, NotChecked, PrimBatch, Settings, Store
from simwright.rules.catalog import load_rules, resolve_rule_codes
from simwright.rules.profiles import PROFILES
from simwright.settings import PathIgnore
from stage_helpers import (
    COLLISION_API,
    DATA_DIRECTORY,
    MASS_API,
    RIGID_BODY_API,
    SI_HEADER,
    load_prims,
    make_prim,
)

MASSLESS_BODY = make_prim("Cube", "Box", [RIGID_BODY_API, COLLISION_API])
FAMILIES = ("RB", "COL", "JT", "BA", "DJ", "PMT", "GSP", "PHYSX", "NEWTON", "UN", "HI", "usdPhysics")


def list_codes(findings):
    return sorted({finding.code for finding in findings})


def test_every_requirement_of_the_listed_families_is_a_rule(corpus):
    with (corpus / "rules/requirements.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    expected_codes = {row["code"] for row in rows if row["code"].replace(":", ".").split(".")[0] in FAMILIES}
    assert len(expected_codes) > 70
    assert expected_codes <= {label for rule in load_rules().values() for label in (rule.code, rule.alias)}


def test_rules_are_named_by_code_name_or_prefix_in_any_case():
    assert resolve_rule_codes("rb.011, Mesh-Becomes-Hull") == {"RB.011", "SW001"}
    assert resolve_rule_codes("JT.ART") == {f"JT.ART.00{number}" for number in (1, 2, 3, 4)}
    assert resolve_rule_codes("COL") == {"COL.001"}
    assert resolve_rule_codes("usdPhysics:NestedArticulation") == {"JT.ART.002"}
    with pytest.raises(InputError, match="did you mean mesh-becomes-hull"):
        resolve_rule_codes("mesh-become-hull")


def test_select_overrides_the_profile_and_ignore_filters_it():
    asset = load_prims(MASSLESS_BODY)
    assert list_codes(asset.check(select="PMT,RB.007", profile="robot")) == ["PMT.001", "RB.007"]
    assert list_codes(asset.check(select="PMT,RB.007", ignore="RB")) == ["PMT.001"]


def test_the_default_profile_has_no_convention_rules():
    valid_body = make_prim(
        "Cube", "Box", [RIGID_BODY_API, COLLISION_API, MASS_API], "double size = 10", "float physics:mass = 1"
    )
    asset = load_prims(
        valid_body, make_prim("PhysicsScene", "Scene"), header='metersPerUnit = 0.01\nupAxis = "Y"'
    )
    assert not asset.check() and not asset.check().not_checked
    errors = list_codes(entry for entry in asset.check(profile="prop") if entry.severity == "error")
    assert errors == ["HI.004", "UN.006", "UN.007"]


def test_an_optional_requirement_is_only_info_and_a_required_one_fails():
    asset = load_prims(
        make_prim("Xform", "Root", (), MASSLESS_BODY), header=f'{SI_HEADER}\ndefaultPrim = "Root"'
    )
    for profile, severity in (("prop", "info"), ("robot", "error"), ("gripper", "error")):
        assert [entry.severity for entry in asset.check(profile=profile) if entry.code == "RB.MB.001"] == [
            severity
        ]


@pytest.mark.parametrize("name", ["prop", "robot", "gripper"])
def test_each_code_of_a_profile_is_run_or_listed_as_not_checked(name):
    profile_codes = PROFILES[name].required | PROFILES[name].optional
    unchecked_codes = {entry.code for entry in load_prims(MASSLESS_BODY).check(profile=name).not_checked}
    assert "RV.001" in unchecked_codes and unchecked_codes == profile_codes - {*load_rules()}


def test_a_rule_that_cannot_run_is_not_checked():
    store = Store()
    PrimBatch("/Box").define_cube().write(store)
    findings = simwright.load(store).check(select="UN.001,SW301,RB.011")
    assert not findings and [entry.code for entry in findings.not_checked] == ["SW301", "UN.001"]
    with pytest.raises(InputError, match=r"none of the selected rules could run \(SW301: only a simulation"):
        simwright.load(store).check(select="UN.001,SW301")


@pytest.mark.parametrize(
    "options",
    [
        {"ignore": "all"},
        {"select": "SW072", "ignore": "SW"},
        {"settings": Settings(select=("RB",), ignore=("RB",))},
        {"select": "RV.001"},
    ],
)
def test_a_selection_under_which_no_rule_runs_is_an_error(options):
    with pytest.raises(InputError, match="selected rule"):
        load_prims(MASSLESS_BODY).check(**options)


def test_none_selects_and_ignores_nothing():
    assert load_prims(MASSLESS_BODY).check(select=None, ignore=None) == load_prims(MASSLESS_BODY).check()


@pytest.mark.parametrize("arc", ["references = @gone.usda@", "payload = @gone.usda@", "references = </Gone>"])
@pytest.mark.parametrize(
    "options",
    [
        {"select": "JT"},
        {"ignore": "SW"},
        {"profile": "prop", "ignore": "default"},
        {"settings": Settings(ignore=("SW",), per_path_ignores=(PathIgnore("", "/Part", ("all",)),))},
    ],
)
def test_an_asset_with_a_missing_part_never_passes(arc, options):
    assert not load_prims(make_prim("Xform", "Part", metadata=arc)).check(**options).passed


def test_a_per_path_ignore_applies_only_to_its_rules_and_subtree():
    asset = load_prims(make_prim("Xform", "Decor", (), MASSLESS_BODY), MASSLESS_BODY)
    settings = Settings(per_path_ignores=(PathIgnore("", "/Decor", ("RB",)),))
    actual = [(entry.code, entry.path) for entry in asset.check(select="RB.011,PMT", settings=settings)]
    assert actual == [("PMT.001", "/Box"), ("RB.011", "/Box"), ("PMT.001", "/Decor/Box")]


def test_a_fault_in_instances_is_found_on_each_with_the_prim_to_edit():
    findings = simwright.load(DATA_DIRECTORY / "cases/one_fault_in_many_instances.usda").check(select="SW001")
    expected = [(f"/World/Wedge_{number}/Shape", "/Wedge/Shape") for number in range(4)]
    assert [(finding.path, finding.source) for finding in findings] == expected


def test_the_layer_to_edit_is_the_one_that_holds_the_physics(tmp_path):
    (tmp_path / "looks.usda").write_text('#usda 1.0\ndef Cube "Box" {}\n')
    (tmp_path / "physics.usda").write_text(
        f'#usda 1.0\nover "Box" (apiSchemas = ["{RIGID_BODY_API}"]) {{}}\n'
    )
    (tmp_path / "asset.usda").write_text("#usda 1.0\n(subLayers = [@looks.usda@, @physics.usda@])\n")
    (finding,) = simwright.load(tmp_path / "asset.usda").check(select="RB.011")
    assert (tmp_path / "physics.usda").samefile(finding.layer)


def test_user_rules_run_and_one_that_raises_fails_the_asset(restore_rule_registry):
    @simwright.rule("ACME001", "error", "rename it")
    def no_box(asset, report):
        report([path for path in asset.model.bodies.path if "Box" in path], "It is called {a} box.")

    @simwright.rule("ACME002", "error", "nothing")
    def skip_asset(asset, report):
        raise NotChecked("the catalogue is not there")

    @simwright.rule("ACME003", "error", "nothing")
    def broken(asset, report):
        raise KeyError("oops")

    findings = load_prims(MASSLESS_BODY).check(ignore="SW,RB")
    assert [(entry.code, entry.name, entry.path, entry.message) for entry in findings] == [
        ("ACME003", "broken", "/", "The asset was not examined: the rule failed with KeyError: 'oops'"),
        ("ACME001", "no-box", "/Box", "It is called {a} box."),
    ]
    assert not load_prims(MASSLESS_BODY).check(select="ACME003,SW001").passed
    assert [entry.code for entry in findings.not_checked] == ["ACME002", "ACME003"]
    with pytest.raises(InputError, match="taken by nested-rigid-body-mass"):
        simwright.rule("RB.011", "error", "nothing")(no_box)


@pytest.fixture
def restore_rule_registry():
    built_in_rules = dict(load_rules())
    yield
    load_rules().clear()
    load_rules().update(built_in_rules)
