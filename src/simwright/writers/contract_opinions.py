"""Opinions on the attributes of the contract table, typed by that table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pxr import Gf, Sdf

from simwright.contract.lookup import get_declarations_by_name
from simwright.contract.schema import QUAT, REL, TOKEN, VECTOR
from simwright.writers.opinions import Opinions, PropertyOpinion


@dataclass(frozen=True)
class PrimDefinition:
    """The edit that defines a new prim."""

    type_name: str
    opinions: Opinions

    def __call__(self, prim: Sdf.PrimSpec) -> None:
        prim.specifier, prim.typeName = Sdf.SpecifierDef, self.type_name
        self.opinions(prim)


def create_opinions(path: str, values: Mapping[str, Any], *schemas: str) -> Opinions:
    """Return the opinions for the prim `path` from contract attributes' `values`, in stage units."""
    properties = []
    for name, value in values.items():
        value_type = get_declarations_by_name()[name][0].column.type
        type_name = "point3f" if name.startswith("physics:localPos") else value_type.usd_name
        if value_type is REL:  # relative, so that instances can share the edit
            type_name, value = "", tuple(Sdf.Path(target).MakeRelativePath(path) for target in value)
        elif value_type in (VECTOR, QUAT):
            value = (Gf.Vec3f if value_type is VECTOR else Gf.Quatf)(*value)
        elif value_type is not TOKEN:
            value = tuple(map(float, value)) if value_type.ragged else float(value)
        properties.append(
            PropertyOpinion(name, type_name, value, value_type is TOKEN or name.startswith("mjc:"))
        )
    return Opinions(schemas, properties=tuple(properties))
