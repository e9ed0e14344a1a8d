"""Lookups in the contract table: the schemas that apply to a prim, and the columns that they declare."""

from functools import cache
from typing import NamedTuple

from simwright.contract.schema import Column, Schema
from simwright.contract.table import JOINT_SCHEMA, ROTATION_AXES, SCHEMAS

JOINT_TYPES = (JOINT_SCHEMA, *(name for name, schema in SCHEMAS.items() if schema.base == JOINT_SCHEMA))
SHAPE_TYPES = ("Plane", "Cube", "Sphere", "Capsule", "Cylinder", "Cone", "Mesh")
GPRIM_TYPES = (*SHAPE_TYPES, "BasisCurves")
ANGULAR_INSTANCES = ("angular", "cone", *ROTATION_AXES)

_DIRECT_BUILT_INS = {
    **{f"Newton{solver}SceneAPI": ("NewtonSceneAPI",) for solver in ("Xpbd", "Kamino", "Vbd", "MPM")},
    "NewtonCollisionAPI": ("PhysicsCollisionAPI",),
    "NewtonMeshCollisionAPI": ("NewtonCollisionAPI", "PhysicsMeshCollisionAPI"),
    "NewtonSDFCollisionAPI": ("NewtonCollisionAPI",),
    "NewtonArticulationRootAPI": ("PhysicsArticulationRootAPI",),
    **{f"Newton{kind}MaterialAPI": ("PhysicsMaterialAPI",) for kind in ("", "MPM", "CurvesDeformable")},
    "NewtonMassAPI": ("PhysicsMassAPI",),
    **{f"Newton{law}ControlAPI": ("NewtonActuatorControlBaseAPI",) for law in ("PD", "PID", "Neural")},
    **{
        f"Newton{clamp}ClampingAPI": ("NewtonActuatorClampingBaseAPI",)
        for clamp in ("MaxEffort", "DCMotor", "PositionBased")
    },
    **{
        f"Mjc{concept}API": (f"Newton{concept}API",)
        for concept in ("Scene", "Site", "Collision", "MeshCollision", "Joint", "Material")
    },
    "MjcEqualityConnectAPI": ("MjcEqualityAPI",),
    "MjcEqualityWeldAPI": ("MjcEqualityAPI",),
    "MjcEqualityJointAPI": ("NewtonMimicAPI",),
}


def _list_built_ins(schema: str) -> tuple[str, ...]:
    direct = _DIRECT_BUILT_INS.get(schema, ())
    return tuple(name for built_in in direct for name in (built_in, *_list_built_ins(built_in)))


BUILT_IN_API_SCHEMAS = {schema: _list_built_ins(schema) for schema in _DIRECT_BUILT_INS}
"""The API schemas that USD applies with each MuJoCo or Newton one, transitively."""


class ColumnDeclaration(NamedTuple):
    """A column as one schema, or one instance of it, declares it."""

    schema: Schema
    instance: str
    column: Column

    @property
    def applied_name(self) -> str:
        """The schema's name as it is written in `apiSchemas`."""
        return f"{self.schema.name}:{self.instance}" if self.instance else self.schema.name


@cache
def get_declarations_by_name() -> dict[str, list[ColumnDeclaration]]:
    """Return the declarations of each full column name. Several schemas may declare one name."""
    declarations: dict[str, list[ColumnDeclaration]] = {}
    for schema in SCHEMAS.values():
        for instance in schema.instance_names or ("",):
            for column in schema.columns:
                declaration = ColumnDeclaration(schema, instance, column)
                declarations.setdefault(column.get_full_name(instance), []).append(declaration)
    return declarations


@cache
def get_prim_declarations(type_name: str, applied: tuple[str, ...]) -> dict[str, ColumnDeclaration]:
    """Return, by full name, the columns of a prim with this type and `applied` API schemas (B3, B6)."""
    names = [JOINT_SCHEMA, "PhysxJointAPI"] if type_name in JOINT_TYPES else []
    columns: dict[str, ColumnDeclaration] = {}
    for name in (*names, type_name, "MaterialBindingAPI", *applied):
        schema_name, _, instance = name.partition(":")
        schema = SCHEMAS.get(schema_name)
        if schema and bool(instance) == bool(schema.instance_names):
            for column in schema.columns:
                columns[column.get_full_name(instance)] = ColumnDeclaration(schema, instance, column)
    if type_name == "PhysicsScene":
        for column in SCHEMAS["PhysxSceneAPI"].columns:
            if column.schema_optional:
                columns[column.name] = ColumnDeclaration(SCHEMAS["PhysxSceneAPI"], "", column)
    return columns


def is_schema_applicable(schema: Schema, type_name: str, xformable: bool) -> bool:
    """Return whether the API schema `schema` can be applied to a prim of type `type_name`."""
    applicable_by_category = {"": True, "Xformable": xformable, "Joint": type_name in JOINT_TYPES}
    return applicable_by_category.get(schema.applies_to, schema.applies_to == type_name)
