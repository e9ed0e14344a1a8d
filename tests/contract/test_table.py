"""The contract table, compared with the contract's columns.tsv and with OpenUSD's schemas."""

import csv
import math
import re

import numpy as np
import pytest
from pxr import Usd

from simwright.contract import schema as types
from simwright.contract.table import SCHEMAS
from simwright.contract.units import StageUnits

CENTIMETER_UNITS = StageUnits(0.01, 1, "Z")
VALUE_TYPES_BY_DTYPE = {
    "bool": [types.BOOL],
    "token": [types.TOKEN],
    "rel": [types.REL],
    "float32": [types.FLOAT],
    "float64": [types.DOUBLE],
    "float32[3]": [types.VECTOR],
    "quat32": [types.QUAT],
    "int32[]": [types.INT_ARRAY],
    "int64[]": [types.INT64_ARRAY],
    "float32[3][]": [types.VECTOR_ARRAY],
    "quat16[]": [types.QUAT_ARRAY],
} | {name: [types.INT] for name in ("int32", "uint32", "uint64")}
# Upstream's internal storage columns, and those that it derives from others.
INTERNAL_COLUMNS = {
    "collection:quasistaticactors",
    "collection:colliders",
    "_instanceMaterialBinding",
    "material:binding:physics:winning-binding-purpose",
    "material:binding:physics:winning-binding-strength",
    "prototypes:usd-targets",
}
# Where the contract's absent value is a sentinel for "unset", the table has USD's sentinel.
UNSET_SENTINEL_COLUMNS = {
    "physics:mass",
    "physics:density",
    "physxCollision:contactOffset",
    "physxCollision:restOffset",
}
# The model resolves these, not the table: B32, B45, B46, B117, and B148 with B149.
MODEL_RESOLVED_COLUMNS = {
    "physxScene:bounceThreshold",
    "physxForce:torque",
    "physics:principalAxes",
    "physxContactReport:threshold",
    "physxArticulation:stabilizationThreshold",
    "customData:physics:localSpaceVelocities",
}


@pytest.fixture(scope="module")
def rows(corpus):
    """Each row of columns.tsv, paired with its column in the table."""
    with (corpus / "contract" / "columns.tsv").open(encoding="utf-8") as file:
        all_rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(all_rows) == 291
    columns = {(schema.name, column.name): column for schema in SCHEMAS.values() for column in schema.columns}
    public_rows = [
        row for row in all_rows if row["kind"] != "block" and row["column"] not in INTERNAL_COLUMNS
    ]
    return [
        (row, columns[row["schema"], row["column"].removeprefix("usd-").replace("metadata:custom", "custom")])
        for row in public_rows
    ]


def evaluate_cell(text, column):
    """Evaluate a cell of columns.tsv as a value on a centimetre stage."""
    if column.type is types.TOKEN:
        return "" if text == "-" else text
    names = {"true": True, "false": False, "inf": math.inf, "FLT_MAX": math.inf, "metersPerUnit": 0.01}
    value = eval(text.replace("^", "**").replace("1e16", "inf"), names)
    return np.roll(value, 1) if column.type is types.QUAT else value


def is_close(actual, expected):
    return (
        actual == expected if isinstance(expected, str) else np.allclose(actual, expected, rtol=1e-6, atol=0)
    )


def test_column_types_match_the_contract(rows):
    assert [
        row["column"] for row, column in rows if column.type not in VALUE_TYPES_BY_DTYPE[row["dtype"]]
    ] == []


def test_b3_b4_unauthored_defaults_match_the_contract(rows):
    mismatches = []
    for row, column in rows:
        formula = re.fullmatch(r"if unauthored: ([^(].*?)( \((also|on) .*)?", row["producer_writes"])
        text = formula[1] if formula else row["raw_fallback"]
        has_upstream_bug = row["schema"] == "PhysxArticulationAPI" and column.key.endswith("Threshold")
        is_comparable = text != "-" and not column.type.ragged and not has_upstream_bug
        if is_comparable and not is_close(
            column.get_default(CENTIMETER_UNITS, present=True), evaluate_cell(text, column)
        ):
            mismatches.append(column.name)
    assert mismatches == []


def test_absent_defaults_match_the_contract_or_declare_a_physx_default(rows):
    mismatches = []
    for row, column in rows:
        if not (
            column.type.ragged
            or column.name in UNSET_SENTINEL_COLUMNS | MODEL_RESOLVED_COLUMNS
            or row["parser_default"] == "unset"
        ):
            default = (
                column.get_default(CENTIMETER_UNITS, present=False)
                if column.physx_default is None
                else column.physx_default
            )
            mismatches += (
                [] if is_close(default, evaluate_cell(row["parser_default"], column)) else [column.name]
            )
    assert mismatches == []


def test_ranges_and_tokens_match_the_contract(rows):
    checked_count = 0
    for row, column in rows:
        if match := re.search(r"clamps? (?:to )?\[(\S+), (\w+)[\])]", row["range_or_clamp"]):
            low, high = (evaluate_cell(text.replace("4294967295", "inf"), column) for text in match.groups())
            is_resolved_by_model = column.name in (
                "physxScene:timeStepsPerSecond",
                "physxLimit:<inst>:restitution",
                *MODEL_RESOLVED_COLUMNS,
            )
            assert is_resolved_by_model or (column.minimum, column.maximum) == (low, high), column.name
            checked_count += 1
        if match := re.match(r"(\w+(?:, \w+)+); unknown gives (\w+)", row["range_or_clamp"]):
            assert set(column.tokens) == set(match[1].split(", ")), column.name
            assert column.get_default(CENTIMETER_UNITS, present=False).endswith(match[2]), column.name
            checked_count += 1
    assert checked_count > 60


def test_units_match_the_contract(rows):
    length, mass, degree = 2.0, 3.0, math.pi / 180
    names = {"length": length, "mass": mass, "deg": degree, "s": 1, "none": 1, "percent": 1}
    names |= {"force": mass * length, "torque": mass * length**2}
    for row, column in rows:
        if column.unit.si_symbol == "mesh units" or row["units"].startswith("fraction"):
            continue
        text = row["units"].split(" per the")[0].replace(" per ", "/").replace("^", "**")
        *angular, linear = (eval(part.split(" (")[0], names) for part in text.split(" or "))
        units = StageUnits(length, mass)
        assert column.unit.compute_si_factor(units) == pytest.approx(linear), column.name
        assert column.get_unit(True).compute_si_factor(units) == pytest.approx([*angular, linear][0]), (
            column.name
        )


def test_b149_articulation_thresholds_default_to_those_of_a_body():
    for key, coefficient in (("sleepThreshold", 5e-5), ("stabilizationThreshold", 1e-5)):
        column = SCHEMAS["PhysxArticulationAPI"].columns_by_key[key]
        for present in (True, False):
            assert column.get_default(CENTIMETER_UNITS, present=present) == pytest.approx(
                coefficient * (10 / 0.01) ** 2
            )


def test_usd_physics_attributes_are_columns_with_the_openusd_fallback():
    registry, attribute_count = Usd.SchemaRegistry(), 0
    for schema in (schema for schema in SCHEMAS.values() if schema.name.startswith("Physics")):
        definition = (
            registry.FindAppliedAPIPrimDefinition if schema.is_api else registry.FindConcretePrimDefinition
        )(schema.name)
        inherited = SCHEMAS[schema.base].columns if schema.base and not schema.is_api else ()
        columns = {
            column.get_full_name("__INSTANCE_NAME__"): column for column in (*inherited, *schema.columns)
        }
        for name in (n for n in (definition.GetPropertyNames() if definition else ()) if "physics:" in n):
            column, attribute_count = columns[name], attribute_count + 1
            if column.type in (types.BOOL, types.FLOAT, types.TOKEN) and not isinstance(
                column.fallback, types.SiDefault
            ):
                assert column.fallback == (
                    definition.GetAttributeFallbackValue(name) or type(column.fallback)()
                ), name
    assert attribute_count > 100
