from simwright.contract.lookup import get_declarations_by_name, get_prim_declarations, is_schema_applicable
from simwright.contract.table import SCHEMAS


def test_b3_a_prim_has_the_columns_of_its_type_and_of_each_applied_instance():
    columns = get_prim_declarations(
        "PhysicsRevoluteJoint", ("PhysicsDriveAPI:angular", "PhysicsLimitAPI", "UnknownAPI")
    )
    assert {"physics:body0", "physics:lowerLimit", "drive:angular:physics:damping"} <= set(columns)
    assert not any(name.startswith(("drive:linear", "limit:")) for name in columns)
    assert columns["drive:angular:physics:damping"].applied_name == "PhysicsDriveAPI:angular"


def test_b6_schema_optional_columns_need_no_api():
    assert "physxJoint:maxJointVelocity" in get_prim_declarations("PhysicsJoint", ())
    assert "physxConvexGeometry:margin" in get_prim_declarations("Cone", ())
    assert "material:binding:physics" in get_prim_declarations("Xform", ())
    assert [name for name in get_prim_declarations("PhysicsScene", ()) if name.startswith("physxScene")] == [
        "physxScene:envIdInBoundsBitCount"
    ]


def test_column_name_can_be_declared_by_several_schemas():
    assert {entry.schema.name for entry in get_declarations_by_name()["physics:density"]} == {
        "PhysicsMassAPI",
        "PhysicsMaterialAPI",
    }


def test_api_schema_applies_only_to_its_prim_types():
    assert is_schema_applicable(SCHEMAS["PhysicsDriveAPI"], "PhysicsJoint", False)
    assert not is_schema_applicable(SCHEMAS["PhysicsDriveAPI"], "Xform", True)
    assert is_schema_applicable(SCHEMAS["PhysicsRigidBodyAPI"], "Cube", True)
    assert not is_schema_applicable(SCHEMAS["PhysicsRigidBodyAPI"], "Scope", False)
    assert not is_schema_applicable(SCHEMAS["PhysxSceneAPI"], "Xform", True)


def test_column_keys_are_unique_within_a_schema():
    assert [
        schema.name for schema in SCHEMAS.values() if len(schema.columns_by_key) != len(schema.columns)
    ] == []
