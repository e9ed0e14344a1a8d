"""The expected sizes are those of PhysX 5.3.1, which each stage's header records."""

import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import simwright

DATA_DIRECTORY = Path(__file__).parents[2] / "data/physx"
BENCHMARK_DIRECTORY = Path(__file__).parents[3] / "benchmarks"
TUNNELLING_STAGE = "small_parts_tunnel_through_table"
RAMP_STAGE = "static_friction_near_its_limit"
FIXABLE_STAGES = [
    TUNNELLING_STAGE,
    "stiff_arm_sags",
    "heavy_chain_stretches",
    "arm_without_articulation_droops",
    "tall_stack_falls",
]
CODES = [f"SW{number}" for number in range(501, 507)]


@pytest.fixture
def stages(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARK_DIRECTORY)
    return import_module("physx_stages")


@pytest.fixture
def check_text(tmp_path):
    def check_stage_text(text, select=CODES):
        file = tmp_path / f"stage{len(list(tmp_path.iterdir()))}.usda"
        file.write_text(text)
        findings = simwright.load(file).check(select=select)
        assert not findings.not_checked
        return list(findings)

    return check_stage_text


def read_stage(name, extra_prims=""):
    return (DATA_DIRECTORY / f"{name}.usda").read_text().rstrip()[:-1] + extra_prims + "}\n"


def parse_size_meters(finding):
    value, unit = re.search(r"(?:about|up to) ([\d.]+) (m?m)\b", finding.message).groups()
    return float(value) / (1000 if unit == "mm" else 1)


@pytest.mark.parametrize(
    ("name", "code", "path", "expected_meters"),
    [
        ("stiff_arm_sags", "SW502", "/World/Root", 0.03734),
        ("heavy_chain_stretches", "SW503", "/World/J0", 0.03201),
        ("arm_without_articulation_droops", "SW503", "/World/J0", 0.23889),
        ("tall_stack_falls", "SW505", "/World/B00", 1.9),
        (RAMP_STAGE, "SW506", "/World/B", 1.63),
    ],
)
def test_the_finding_has_the_size_measured_in_physx(check_text, name, code, path, expected_meters):
    (finding,) = check_text(read_stage(name))
    assert (finding.code, finding.path) == (code, path)
    assert parse_size_meters(finding) == pytest.approx(expected_meters, rel=0.15)


def test_four_of_ten_parts_tunnel_and_the_rest_may(check_text):
    codes = [finding.code for finding in check_text(read_stage(TUNNELLING_STAGE), ["SW501", "SW507"])]
    assert sorted(codes) == ["SW501"] * 4 + ["SW507"] * 6


@pytest.mark.parametrize("name", FIXABLE_STAGES)
def test_the_fix_removes_the_finding(name, tmp_path):
    fixed = simwright.load(DATA_DIRECTORY / f"{name}.usda").fix(tmp_path / "fixed.usda", select=CODES)
    assert fixed.changes and not fixed.withheld and not list(fixed.left)


def test_the_sag_fix_keeps_self_collision_off(tmp_path):
    text = read_stage("stiff_arm_sags").replace("PhysxArticulationAPI", "NewtonArticulationRootAPI")
    text = text.replace("physxArticulation:enabledSelfCollisions", "newton:selfCollisionEnabled")
    (tmp_path / "arm.usda").write_text(text)
    simwright.load(tmp_path / "arm.usda").fix(tmp_path / "fixed.usda", select="SW502")
    articulations = simwright.load(tmp_path / "fixed.usda").model.articulations
    assert articulations.position_iterations[0] > 32 and not articulations.self_collision[0]


def test_fifteen_boxes_stand(check_text):
    text = re.sub(r'def Cube "B1[5-9]"', lambda match: "over" + match[0][3:], read_stage("tall_stack_falls"))
    assert not check_text(text)


@pytest.mark.parametrize(
    ("size", "height"), [((4, 1, 0.5), -0.27), ((4, 1, 0.3), 0.5)], ids=["below", "above"]
)
def test_a_thick_collider_at_the_table_catches_the_parts(check_text, stages, size, height):
    assert not check_text(read_stage(TUNNELLING_STAGE, stages.format_collider("Block", size, (0, 0, height))))


def test_parts_that_rest_on_a_high_shelf_do_not_fall(check_text, stages):
    part = stages.format_collider("Shape", (0.03, 0.03, 0.03))
    prims = [stages.format_collider("Floor", (9, 9, 0.002))]
    for index in range(10):
        height = 2 + index / 100
        prims.append(stages.format_body(f"Part{index}", part, (index / 4, 0, height + 0.02), 1))
        for side in (-1, 1):
            position = (index / 4, side * 0.012, height)
            prims.append(stages.format_collider(f"Rail{index}_{side + 1}", (0.1, 0.01, 0.01), position))
    assert not check_text(stages.format_stage(prims), ["SW501", "SW507"])
    assert check_text(stages.format_stage([prim for prim in prims if "Rail" not in prim]))


def test_speculative_ccd_prevents_tunnelling(check_text):
    text = read_stage(TUNNELLING_STAGE).replace('"PhysicsMassAPI"', '"PhysicsMassAPI", "PhysxRigidBodyAPI"')
    flag = "bool physxRigidBody:enableSpeculativeCCD = 1\nfloat physics:mass"
    assert not check_text(text.replace("float physics:mass", flag))


def test_a_stop_holds_the_box_on_the_ramp(check_text, stages):
    tilt = (np.cos(np.pi / 12), 0, np.sin(np.pi / 12), 0)
    position = stages.rotate_vectors(tilt, (0.15, 0, 0.025))
    assert not check_text(
        read_stage(RAMP_STAGE, stages.format_collider("Stop", (0.1, 1, 0.05), position, tilt))
    )


def test_a_load_is_shared_by_its_supports(check_text, stages):
    def format_loaded_boxes(count):
        box, plate = stages.format_collider("Shape", (0.2,) * 3), stages.format_collider("Shape", (2, 2, 0.2))
        positions = [(0.4 * (index % 4) - 0.6, 0.4 * (index // 4) - 0.6, 0.1) for index in range(count)]
        boxes = [
            stages.format_body(f"B{index}", box, position, 1) for index, position in enumerate(positions)
        ]
        return stages.format_stage(
            [stages.GROUND, *boxes, stages.format_body("Plate", plate, (0, 0, 0.3), 1000)]
        )

    assert [finding.code for finding in check_text(format_loaded_boxes(3))] == ["SW504"]
    assert not check_text(format_loaded_boxes(16))


@pytest.mark.parametrize("name", [*FIXABLE_STAGES, RAMP_STAGE])
def test_findings_do_not_depend_on_the_up_axis_or_the_origin(check_text, name):
    transform = (
        'def Xform "World"\n{\ndouble3 xformOp:translate = (100, -30, 7)\ndouble xformOp:rotateX = -90\n'
        'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateX"]\n'
    )
    text = read_stage(name)
    moved_text = text.replace('upAxis = "Z"', 'upAxis = "Y"').replace('def Xform "World"\n{\n', transform)
    moved_text = re.sub(
        r"(rel physics:body1 = \S+\s+point3f physics:localPos0 = \(0, 0, 2\))",
        r"rel physics:body0 = </World>\n\1",
        moved_text,
    )
    assert list(map(list_fields, check_text(moved_text))) == list(map(list_fields, check_text(text)))


def list_fields(finding):
    return finding.code, finding.path, finding.message, finding.help


@pytest.mark.parametrize("index", range(len(CODES)), ids=CODES)
def test_predictions_and_fixes_hold_in_physx(stages, index, tmp_path):
    pytest.importorskip("simwright.engines.physx.native", exc_type=ImportError)
    benchmark = import_module("physx_predictions")
    with np.errstate(all="ignore"):
        rates = benchmark.evaluate_kind(benchmark.KINDS[index], range(2_000_000, 2_000_016), tmp_path)
    assert rates.found_count >= 2
    assert rates.failure_count - rates.found_count + rates.false_alarm_count <= 2
    assert all(rates.cures)
