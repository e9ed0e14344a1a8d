"""The parser as a whole: bad values in every column, and independence from schema plugins."""

import json
import os
import random
import subprocess
import sys
import zlib
from dataclasses import fields
from math import inf, nan

import numpy as np
import pytest

import simwright
from parser_prims import (
    CUBE_MESH_ATTRIBUTES,
    format_attributes,
    format_usd_literal,
    make_api,
    make_articulation_root,
    make_body,
    make_collider,
    make_cube_collider,
    make_joint,
    make_kinematic_body,
    make_mass_api,
    make_material,
    make_material_binding,
    make_mesh_collider,
    make_scene,
    make_typed_prim,
    make_xform,
)
from simwright.contract import schema as types
from simwright.contract.table import SCHEMAS
from simwright.model.mesh_colliders import COOKING_API_BY_SHAPE, SHAPE_BY_APPROXIMATION
from simwright.model.table_base import Table
from stage_helpers import load_prims, make_prim, make_stage, make_usda

REVOLUTE_LIMITS = {"lowerLimit": -45, "upperLimit": 45}
BODY_PAIR = (
    make_body("A", make_cube_collider(), position=(0, 0, 2)),
    make_body("B", make_cube_collider(), position=(2, 0, 2)),
)
CURVE = {"points": [(0, 0, 0), (1, 0, 0), (2, 1, 0), (2, 2, 0)], "curveVertexCounts": [4]}
PARCEL = make_body("Parcel", make_cube_collider(size=0.2), position=(0, 0, 0.6))
UNRELATED_BODY = make_body("Bystander", make_cube_collider(), make_mass_api(mass=3), position=(100, 0, 50))
# Cooking at the top of these ranges is valid, but slow.
SLOW_COOKING_KEYS = (
    "sdfResolution",
    "sdfSubgridResolution",
    "voxelResolution",
    "maxSpheres",
    "seedCount",
    "sdfNarrowBandThickness",
)
FAST_COOKING_VALUES = {
    "PhysxSDFMeshCollisionAPI": {"sdfResolution": 16},
    "PhysxSphereFillCollisionAPI": {"maxSpheres": 4, "voxelResolution": 10_000},
}


def make_host_prims(schema):
    """Return prims in which `schema` takes effect, the path of the prim that has it, and its instance."""
    name, instance = schema.name, next(iter(schema.instance_names), "").replace("*", "set")
    schema_apis = (
        [make_api(f"{name}:{instance}" if instance else name, **FAST_COOKING_VALUES.get(name, {}))]
        if schema.is_api
        else []
    )
    approximation = next(
        (
            key
            for key, value in SHAPE_BY_APPROXIMATION.items()
            if COOKING_API_BY_SHAPE.get(value, [0])[0] == name
        ),
        None,
    )
    geared_joints = (
        make_joint("Revolute", "H0", None, "/A"),
        make_joint("Revolute", "H1", None, "/B"),
        make_joint("Prismatic", "P", None, "/B"),
    )
    points = make_typed_prim(
        "PointInstancer",
        "I",
        make_body("Box", make_cube_collider()),
        prototypes="/I/Box",
        protoIndices=[0, 0],
        positions=[(0, 0, 0), (2, 0, 0)],
    )
    path = "/X"
    if "Scene" in name:
        prims = make_scene(*schema_apis, name="X"), PARCEL
    elif name == "BasisCurves" or "Splines" in name:
        belt = make_api(
            "PhysxSplinesSurfaceVelocityAPI", surfaceVelocityMagnitude=1, surfaceVelocityCurve="/X/Curve"
        )
        prims = (
            make_kinematic_body(
                "X", belt, make_cube_collider(), make_typed_prim("BasisCurves", "Curve", **CURVE)
            ),
            PARCEL,
        )
        path = "/X" if schema_apis else "/X/Curve"
    elif name == "GeomSubset":
        prims, path = (
            (
                make_material("M"),
                make_mesh_collider(
                    "X", make_typed_prim(name, "Top", make_material_binding("/M"), indices=[1])
                ),
                PARCEL,
            ),
            "/X/Top",
        )
    elif name in ("PhysicsMaterialAPI", "PhysxMaterialAPI"):
        prims = (
            make_material("X", *schema_apis[: "Physx" in name]),
            make_body("A", make_cube_collider("S", make_material_binding("/X"))),
            PARCEL,
        )
    elif name == "PhysicsCollisionGroup":
        prims = make_typed_prim(name, "X", includes="/A"), *BODY_PAIR
    elif name == "PointInstancer":
        prims, path = [points], "/I"
    elif name == "PhysxPhysicsJointInstancer":
        body_pairs = {"body0s": "/I", "body0Indices": [0, 1], "protoIndices": [0, 0], "prototypes": "/X/J"}
        prims = points, make_typed_prim(name, "X", make_joint("Spherical", "J", None, None), **body_pairs)
    elif name == "PhysxPhysicsGearJoint":
        prims = *BODY_PAIR, *geared_joints[:2], make_typed_prim(name, "X", hinge0="/H0", hinge1="/H1")
    elif name == "PhysxPhysicsRackAndPinionJoint":
        prims = *BODY_PAIR, *geared_joints[::2], make_typed_prim(name, "X", hinge="/H0", prismatic="/P")
    elif name.endswith("Joint") or name in (
        "PhysicsLimitAPI",
        "PhysxPhysicsDistanceJointAPI",
        "PhysxLimitAPI",
    ):
        type_name = (
            {"PhysicsLimitAPI": "", "PhysxLimitAPI": "Revolute"}.get(name, "Distance")
            if schema_apis
            else name[7:-5]
        )
        prims = (
            *BODY_PAIR,
            make_joint(
                type_name,
                "X",
                "/A",
                "/B",
                *schema_apis,
                localPos0=(2, 0, 0),
                **REVOLUTE_LIMITS if type_name == "Revolute" else {},
            ),
        )
    elif schema.applies_to == "Joint":
        leader = {"PhysxMimicJointAPI": {"referenceJoint": "/L"}, "NewtonMimicAPI": {"mimicJoint": "/L"}}.get(
            name
        )
        schema_apis = [make_api(schema_apis[0].name, **leader)] if leader else schema_apis
        drive = (
            [] if name == "PhysicsDriveAPI" else [make_api("PhysicsDriveAPI:angular", stiffness=1, damping=1)]
        )
        revolute_joints = (
            make_joint("Revolute", "X", "/A", "/B", *schema_apis, *drive, **REVOLUTE_LIMITS),
            make_joint("Revolute", "L", None, "/A", *make_articulation_root(), **REVOLUTE_LIMITS),
        )
        prims = *BODY_PAIR, *revolute_joints
    elif "Articulation" in name:
        prims = (
            make_body("X", make_cube_collider(), *make_articulation_root(*schema_apis)),
            *BODY_PAIR,
            make_joint("Revolute", "J", "/X", "/A"),
        )
    elif name == "PhysxMeshMergeCollisionAPI":
        prims = (
            make_xform(
                "X",
                make_api("PhysicsCollisionAPI"),
                make_api(name, includes="/M"),
                make_mesh_collider("Part"),
            ),
            make_mesh_collider("M"),
        )
    elif approximation or name in ("Mesh", "PhysicsMeshCollisionAPI", "NewtonMeshCollisionAPI"):
        body_apis = make_api("PhysicsRigidBodyAPI"), make_mass_api(mass=1)
        prims = (
            make_mesh_collider(
                "X",
                *schema_apis,
                *body_apis * (name not in FAST_COOKING_VALUES and "Triangle" not in name),
                approximation=approximation,
            ),
            PARCEL,
        )
    elif not schema_apis:
        prims = make_collider(name, "X", *[make_api("PhysicsRigidBodyAPI")] * (name != "Plane")), PARCEL
    else:
        parts = dict.fromkeys(["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", schema_apis[0].name])
        prims = make_typed_prim("Cube", "X", *map(make_api, parts), size=1), PARCEL
    return prims, path, instance


def list_bad_values(column):
    """Return (USD type, value, whether a note is expected) for invalid and extreme values of `column`."""
    type_name, numbers = column.type, [nan, inf, -inf, -1, 0, 1e-30, 1e12, 3e38, -3e38]
    wrong_types = [("string[]", ["x"], True), ("matrix2d", ((1, 0), (0, 1)), True)]
    if type_name is types.REL:
        return [
            ("float", 1, True),
            *(("rel", value, False) for value in ([], "/Typo", "/X", "/X.size", ["/A", "/B"])),
        ]
    if type_name is types.TOKEN:
        return [*wrong_types, ("token", "Nonsense", bool(column.tokens)), ("token", "", bool(column.tokens))]
    if type_name.dtype is np.bool_:
        return [*wrong_types, ("bool", not column.fallback, False)]
    if np.issubdtype(type_name.dtype, np.integer):
        values = [-(2**31), -1, 0, 1, 2**31 - 1][: 4 if column.key in SLOW_COOKING_KEYS else None]
        if type_name.ragged:
            return [
                *wrong_types,
                *(
                    (type_name.usd_name, [value] * count, False)
                    for value in values
                    for count in (0, 1, 2, 6, 24)
                ),
            ]
        return [*wrong_types, ("double", nan, True), *(("int", value, False) for value in values)]
    result = []
    for number in numbers[: 5 if column.key in SLOW_COOKING_KEYS else None]:
        value = (number, *[0] * (type_name.element_shape[0] - 1)) if type_name.element_shape else number
        for item in [[value] * count for count in (1, 2, 4, 8)] if type_name.ragged else [value]:
            result.append((type_name.usd_name, item, number is nan))
    return [*wrong_types, *result]


def assert_bad_value_reported(schema, column, usd_type, value, has_note):
    """Load and run an asset with one bad value."""
    prims, path, instance = make_host_prims(schema)
    stage, name = make_stage(*prims, UNRELATED_BODY), column.get_full_name(instance)
    over = f"{usd_type} {name} = {format_usd_literal(value)}"
    for part in path.split("/")[:0:-1]:
        over = f'over "{part}" {{\n{over}\n}}'
    stage.GetSessionLayer().ImportFromString(f"#usda 1.0\n{over}")
    asset = simwright.load(stage)
    model, masses = asset.model, asset.masses

    notes = {(note.path, note.attribute) for note in asset.notes}
    assert not has_note or (path, name) in notes
    for table in (item for item in vars(model).values() if isinstance(item, Table)):
        for column_field in fields(table)[1:]:
            values, default = getattr(table, column_field.name), np.asarray(column_field.metadata["default"])
            if values.dtype == float:
                assert np.isnan(default).any() or not np.isnan(values).any(), column_field.name
                assert (
                    np.isinf(default).any()
                    or column_field.name in ("max_angular_velocity", "max_depenetration_velocity")
                    or not np.isinf(values).any()
                ), column_field.name
    assert np.isfinite([masses.mass, *masses.inertia.T, *masses.center.T]).all() and (masses.mass > 0).all()
    assert masses.mass[model.bodies.index["/Bystander"]] == 3
    try:
        simulation = asset.simulation(ground=False)
        for _ in range(3):
            simulation.step()
    except simwright.SimulationError as error:  # a huge value may diverge, if the error names the body
        assert np.abs(value).max() >= 1e12 and any(item in str(error) for item in model.bodies.path)
    except simwright.LimitError as error:
        assert np.abs(value).max() >= 1e12 and path in str(error)
    else:
        assert np.isfinite(simulation.pose("/Bystander")[0]).all()


def list_attribute_columns(schema):
    """Return the columns that are attributes or relationships, and not metadata."""
    return [
        c
        for c in schema.columns
        if not c.name.startswith(("customData:", "metadata:")) and "tronger" not in c.name
    ]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "schema", [item for item in SCHEMAS.values() if item.columns], ids=lambda item: item.name
)
def test_bad_value_in_any_column_is_named_and_the_rest_loads_and_runs(schema):
    for column in list_attribute_columns(schema):
        rng = np.random.default_rng(zlib.crc32(column.name.encode()))
        cases = list_bad_values(column)
        for index in rng.permutation(len(cases))[:3]:
            try:
                assert_bad_value_reported(schema, column, *cases[index])
            except Exception as error:
                error.add_note(f"{column.name}: {cases[index]}")
                raise


TYPES = [name for name, schema in SCHEMAS.items() if not schema.is_api] + ["Xform", "Cube", "Mesh"] * 4
APIS = [name for name, schema in SCHEMAS.items() if schema.is_api]
COMMON_APIS = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsArticulationRootAPI"]
SCALES = [None] * 6 + [(2, 2, 2), (1, 2, 3), (-1, 1, 1), (1, 0, 1)]


def make_random_prims(rng):
    """Return a small prim hierarchy with random types, schemas and relationship targets."""
    paths = [f"/P{i}" for i in range(6)]
    for index in range(6, 14):
        paths.append(f"{rng.choice(paths)}/P{index}")

    def make_random_values(name):
        result = (
            dict(CUBE_MESH_ATTRIBUTES) if name == "Mesh" else dict(CURVE) if name == "BasisCurves" else {}
        )
        columns = SCHEMAS[name].columns + (SCHEMAS["PhysicsJoint"].columns if name.endswith("Joint") else ())
        for column in (item for item in columns if item.key not in result and rng.random() < 0.7):
            if column.type is types.REL:
                result[column.key] = rng.sample(paths, rng.choice([1, 1, 1, 2]))
            elif column.type is types.INT_ARRAY and name != "Mesh":
                result[column.key] = [0, rng.randrange(2)]
            elif column.type is types.BOOL and column in list_attribute_columns(SCHEMAS[name]):
                result[column.key] = bool(column.fallback) ^ (rng.random() < 0.2)
            elif column.key == "approximation":
                result[column.key] = rng.choice(["none", "convexHull", "boundingCube", "boundingSphere"])
        return result

    def make_random_subtree(path):
        type_name = (
            rng.choice(TYPES)
            if rng.random() < 0.75
            else rng.choice([t for t in TYPES if t.endswith("Joint")])
        )
        names = dict.fromkeys(
            rng.sample(APIS, 3)
            + [
                n
                for n, probability in zip(COMMON_APIS, (0.5, 0.5, 0.15), strict=True)
                if rng.random() < probability
            ]
        )
        apis = [
            make_api(
                ":".join(
                    [n, *rng.sample(SCHEMAS[n].instance_names, bool(SCHEMAS[n].instance_names))]
                ).replace("*", "set"),
                **make_random_values(n),
            )
            for n in names
        ]
        lines = {
            line.split(" = ")[0]: line
            for line in [
                *format_attributes(type_name, **make_random_values(type_name)),
                *(line for item in apis for line in item.lines),
            ]
        }
        children = [make_random_subtree(item) for item in paths if item.rpartition("/")[0] == path]
        transform = {
            "position": [rng.uniform(-3, 3) for _ in range(3)],
            "rotation": (0, 0, rng.choice([0, 30])),
            "scale": rng.choice(SCALES),
        }
        return make_prim(
            type_name,
            path.rpartition("/")[2],
            [item.name for item in apis],
            *lines.values(),
            *children,
            **transform,
        )

    return [make_random_subtree(path) for path in paths[:6]]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(300, 340))
def test_any_mix_of_schemas_and_targets_gives_consistent_tables(seed):
    asset = load_prims(*make_random_prims(random.Random(seed)), UNRELATED_BODY)
    model = asset.model
    for table in (item for item in vars(model).values() if isinstance(item, Table)):
        for column_field in (item for item in fields(table)[1:] if item.metadata["refers"]):
            indices = np.hstack(
                [[], *(item for item in getattr(table, column_field.name) if item is not None)]
            )
            assert (
                (indices >= -1) & (indices < len(getattr(model, column_field.metadata["refers"])))
            ).all(), column_field.name
    assert all(note.path == "/" or note.path in model.store.index for note in asset.notes)
    assert np.isfinite(model.compute_collider_poses().position).all() and (asset.masses.mass > 0).all()
    links = np.bincount(model.bodies.articulation + 1, minlength=len(model.articulations) + 1)[1:]
    edges = np.bincount(model.joints.articulation + 1, minlength=len(model.articulations) + 1)[1:]
    assert (edges == links - (model.articulations.base_joint < 0)).all()


# A mock PhysX schema plugin. Its fallbacks differ from the contract's, so that any use is detected.
PLUGIN_SCHEMAS = """#usda 1.0
class "PhysxRigidBodyAPI" {
    float physxRigidBody:angularDamping = 7
    float physxRigidBody:linearDamping = 7
}
class "PhysxSurfaceVelocityAPI" {
    bool physxSurfaceVelocity:surfaceVelocityLocalSpace = 0
    vector3f physxSurfaceVelocity:surfaceVelocity = (0, 0, 0)
}
class "PhysxLimitAPI" {
    float physxLimit:__INSTANCE_NAME__:stiffness = 7
    float physxLimit:__INSTANCE_NAME__:damping = 7
}
class PhysxPhysicsGearJoint "PhysxPhysicsGearJoint" {
    float physics:gearRatio = 7
}
"""
PLUGIN_TYPES = {
    "PhysxRigidBodyAPI": ("singleApplyAPI", "UsdAPISchemaBase"),
    "PhysxSurfaceVelocityAPI": ("singleApplyAPI", "UsdAPISchemaBase"),
    "PhysxLimitAPI": ("multipleApplyAPI", "UsdAPISchemaBase"),
    "PhysxPhysicsGearJoint": ("concreteTyped", "UsdPhysicsJoint"),
}
DUMP_SCRIPT = """
import sys, simwright
from pxr import Usd
from simwright.model.table_base import Table
stage = Usd.Stage.Open(sys.argv[1])
print(stage.GetPrimAtPath("/A").GetAttribute("physxRigidBody:angularDamping").Get())
model = simwright.load(stage).model
for table in vars(model).values():
    if isinstance(table, Table):
        print({name: column.tolist() for name, column in vars(table).items() if name != "index"})
print([(note.code, note.path, note.message) for note in model.notes])
"""


def test_b9_the_model_is_the_same_with_a_schema_plugin(tmp_path):
    registered = {
        f"StandIn{name}": {
            "alias": {"UsdSchemaBase": name},
            "bases": [base],
            "schemaKind": type_name,
            "schemaIdentifier": name,
        }
        for name, (type_name, base) in PLUGIN_TYPES.items()
    }
    plugin = {
        "Name": "standIn",
        "Type": "resource",
        "Root": ".",
        "ResourcePath": ".",
        "Info": {"Types": registered},
    }
    (tmp_path / "plugInfo.json").write_text(json.dumps({"Plugins": [plugin]}))
    (tmp_path / "generatedSchema.usda").write_text(PLUGIN_SCHEMAS)
    belt = make_api("PhysxSurfaceVelocityAPI", surfaceVelocity=(1, 0, 0))
    declared_only = "float physxRigidBody:angularDamping"
    prims = (
        make_body(
            "A", make_cube_collider(), make_api("PhysxRigidBodyAPI", linearDamping=2), belt, scale=(3, 3, 3)
        ),
        make_body("B", make_cube_collider(), make_api("PhysxRigidBodyAPI"), declared_only),
        make_joint(
            "Revolute", "H0", None, "/A", make_api("PhysxLimitAPI:angular", damping=2), **REVOLUTE_LIMITS
        ),
        make_joint("Revolute", "H1", None, "/B"),
        make_typed_prim("PhysxPhysicsGearJoint", "Gear", hinge0="/H0", hinge1="/H1"),
    )
    (tmp_path / "asset.usda").write_text(make_usda(*prims))

    def dump_model(**environment):
        command = [sys.executable, "-c", DUMP_SCRIPT, str(tmp_path / "asset.usda")]
        return subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True, check=True
        ).stdout.splitlines()

    without_plugin, with_plugin = dump_model(), dump_model(PXR_PLUGINPATH_NAME=str(tmp_path))
    assert (without_plugin[0], with_plugin[0]) == ("None", "7.0")
    assert without_plugin[1:] == with_plugin[1:]
    assert load_prims(*prims).model.couplings.gearing[0] == 1
