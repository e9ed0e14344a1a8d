"""The reference page of attributes, from the contract table.

Write it with `python -m simwright.report.attributes docs/attributes.md`.
"""

import math
import sys
from typing import Any

from simwright.contract.schema import Column, Schema, SiDefault
from simwright.contract.table import SCHEMAS_BY_SECTION
from simwright.files import write_text_atomically
from simwright.formatting import format_value
from simwright.store.builders import format_builder_name

_INTRODUCTION = """\
# Attributes

Every attribute that simwright reads, by schema. An API's attributes count only where it is applied. This page
is generated from the contract table by `python -m simwright.report.attributes docs/attributes.md`.

- **Unit** is for a stage in metres and kilograms; other stages author in their own. Where there are two, the
  second is for rotational axes.
- **Default** is the value when the schema is applied and nothing is authored. One with a unit is the same
  physical quantity on every stage. *Absent* is the value without the schema, or in a
  [built store](builders.md) that leaves the column out. A default that could not be meant, such as
  -inf for an offset or 0 for a mass, stands for unset: the value is then computed.
- A value outside its range is clamped, and an unknown token replaced. `check` reports both.
- **Solver tuning** marks what tunes PhysX's solver. It has no effect in simwright's, and `run` lists it."""
_TABLE_HEADER = "| Attribute | Type | Unit | Default | Remarks |\n| --- | --- | --- | --- | --- |"


def format_attribute_reference() -> str:
    """Return docs/attributes.md."""
    links = " · ".join(f"[{title}](#{title.lower().replace(' ', '-')})" for title in SCHEMAS_BY_SECTION)
    parts = [_INTRODUCTION, links]
    for title, schemas in SCHEMAS_BY_SECTION.items():
        parts += [f"## {title}", *map(_format_schema_section, schemas)]
    return "\n\n".join(parts) + "\n"


def _format_schema_section(schema: Schema) -> str:
    sentences = [f"Builder: `{format_builder_name(schema)}`."]
    if schema.base:
        sentences.append(f"Needs {schema.base}." if schema.is_api else f"Has {schema.base}'s attributes too.")
    if schema.applies_to:
        article = "an" if schema.applies_to == "Xformable" else "a"
        sentences.append(f"For a prim that is {article} {schema.applies_to}.")
    if schema.instance_names:
        names = "any name" if "*" in schema.instance_names else _format_choices(schema.instance_names)
        sentences.append(f"`<inst>` is {names}.")
    table = ["\n".join([_TABLE_HEADER, *map(_format_column_row, schema.columns)])] if schema.columns else []
    return "\n\n".join([f"### {schema.name}", " ".join(sentences), *table])


def _format_column_row(column: Column) -> str:
    units = ", ".join(
        unit.si_symbol.replace("rad", "deg") if unit.degree_exponent else unit.si_symbol
        for unit in (column.unit, column.angular_unit)
        if unit
    )
    default = _format_default(column, column.fallback)
    if column.absent_default is not None:
        default += f"; absent: {_format_default(column, column.absent_default)}"
    remarks = " ".join(_list_remarks(column))
    return f"| `{column.name}` | {column.type.usd_name} | {units} | {default} | {remarks} |"


def _format_default(column: Column, value: Any) -> str:
    if isinstance(value, SiDefault):
        return f"{format_value(value.value)} {column.unit.si_symbol}"
    if isinstance(value, str):
        return f"`{value}`" if value else "none"
    return "" if value is None else format_value(value)


def _list_remarks(column: Column) -> list[str]:
    has_minimum, has_maximum = column.minimum > -math.inf, column.maximum < math.inf
    remarks = {
        "**Solver tuning: no effect.**": column.solver_tuning,
        "**Ignored**, as in PhysX.": column.ignored,
        f"One of {_format_choices(column.tokens)}.": bool(column.tokens),
        f"From {format_value(column.minimum)} to {format_value(column.maximum)}.": has_minimum
        and has_maximum,
        f"At least {format_value(column.minimum)}.": has_minimum and not has_maximum,
        f"At most {format_value(column.maximum)}.": has_maximum and not has_minimum,
        "Ignored if negative.": column.ignore_negative,
        "Read without its schema too.": column.schema_optional and not column.ignored,
    }
    return [remark for remark, is_applicable in remarks.items() if is_applicable]


def _format_choices(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    write_text_atomically(sys.argv[1], format_attribute_reference())
