"""A scene built from arrays and the same scene in USD give equal models, apart from known divergences."""

import numpy as np
import pytest

import simwright
from random_scenes import RandomScene, list_differences
from simwright.contract import schema as types
from simwright.contract.lookup import get_prim_declarations, is_schema_applicable
from simwright.contract.table import SCHEMAS
from simwright.diagnostics.builders import ABSENT_COLUMN
from simwright.store.builders import resolved_defaults
from simwright.store.store import expand_built_in_schemas
from stage_helpers import list_noted_paths

UNITS = [(1, 1, "Z"), (0.01, 1, "Y"), (0.001, 0.001, "Z")]


def sample_column_value(scene, column):
    """Sample a value of the column's type, which may be out of range."""
    if column.type is types.REL:
        return (scene.sample_choice(scene.prims).path,)
    if column.type is types.TOKEN:
        return scene.sample_choice([*column.tokens, "other"])
    if column.type is types.BOOL:
        return scene.sample_bool(0.7)
    if column.type is types.INT:
        return int(scene.rng.integers(-2, 300))
    return scene.rng.uniform(-0.5, 3, column.type.element_shape or None)


def make_scene_with_random_schemas(seed):
    """Return a random scene with extra schemas and values, sampled from the whole contract table."""
    scene = RandomScene(seed, *UNITS[seed % 3], sheared=True)
    apis = [schema for schema in SCHEMAS.values() if schema.is_api and "*" not in schema.instance_names]
    for prim in scene.prims:
        for schema in apis:
            instance = f":{scene.sample_choice(schema.instance_names)}" if schema.instance_names else ""
            has_base = not schema.base or schema.base + instance in prim.apis
            is_applicable = has_base and is_schema_applicable(schema, prim.type, bool(prim.transform))
            if (
                is_applicable
                and schema.name + instance not in prim.apis
                and scene.sample_bool(0.03 + 0.3 * is_specialized_schema(schema))
            ):
                prim.apis.append(schema.name + instance)
        prim.apis[:] = expand_built_in_schemas(prim.apis)
        for name, declaration in get_prim_declarations(prim.type, tuple(prim.apis)).items():
            column = declaration.column
            # The builders take a column through its schema, and USD keeps these as metadata.
            is_settable = not (declaration.schema.is_api and declaration.applied_name not in prim.apis)
            is_settable &= not name.startswith("customData") and not name.lower().endswith("stronger")
            is_settable &= column.type is types.REL or not column.type.ragged
            if (
                is_settable
                and name not in prim.values
                and (column.absent_default is not None or scene.sample_bool(0.2))
            ):
                prim.values[name] = sample_column_value(scene, column)
    return scene


def is_specialized_schema(schema):
    return bool(schema.base) or schema.applies_to not in ("", "Xformable")


def author_divergent_columns(scene):
    """Author the columns whose absence diverges from USD, or lets a Newton attribute take effect."""
    overriding_keys = ("timeStepsPerSecond", "hullVertexLimit", "enabledSelfCollisions")
    for prim in scene.prims:
        for name, declaration in get_prim_declarations(prim.type, tuple(prim.apis)).items():
            if name.endswith(overriding_keys) and name not in prim.values:
                prim.values[name] = declaration.column.fallback
        if "PhysxForceAPI" in prim.apis:
            prim.values.setdefault("physxForce:torque", (0, 0, 0))
    return scene


@pytest.mark.parametrize("seed", range(10))
def test_basic_scenes_give_equal_models_and_masses(seed):
    scene = RandomScene(seed, *UNITS[seed % 3], sheared=seed > 4)
    from_store, from_stage = simwright.load(scene.to_store()), simwright.load(scene.to_stage())
    assert len(from_store.model.bodies) == 8
    assert list_differences(from_store.model, from_stage.model) == []
    assert list_differences(from_store.masses.mass, from_stage.masses.mass) == []
    assert list_differences(from_store.masses.inertia, from_stage.masses.inertia) == []


@pytest.mark.parametrize("seed", range(40))
def test_scenes_with_random_schemas_give_equal_models_and_notes(seed):
    scene = author_divergent_columns(make_scene_with_random_schemas(seed))
    from_store, from_stage = simwright.load(scene.to_store()).model, simwright.load(scene.to_stage()).model
    assert list_differences(from_store, from_stage) == []
    store_notes, stage_notes = (
        {(note.code, note.path, note.attribute) for note in model.notes if note.kind != ABSENT_COLUMN}
        for model in (from_store, from_stage)
    )
    assert store_notes == stage_notes


def parse_decomposition(**values):
    """Return the parameters and the notes of a convex decomposition whose cooking API has `values`."""
    store = simwright.Store()
    triangle = {"points": np.eye(4, 3), "face_vertex_counts": [3], "face_vertex_indices": [0, 1, 2]}
    batch = simwright.PrimBatch("/Mesh").define_mesh(**triangle).apply_collision()
    batch.apply_mesh_collision(approximation="convexDecomposition")
    batch.apply_physx_convex_decomposition_collision(**values).write(store)
    model = simwright.load(store).model
    return dict(model.recipes[0].parameters), model.notes


def test_absent_column_uses_the_parser_default_with_a_note():
    parameters, notes = parse_decomposition()
    assert (parameters["max_hulls"], parameters["voxel_resolution"]) == (16, 100_000)
    assert list_noted_paths(notes, "absent-column") == ["/Mesh", "/Mesh"]


def test_resolved_defaults_give_the_usd_fallbacks():
    parameters, notes = parse_decomposition(**resolved_defaults("PhysxConvexDecompositionCollisionAPI"))
    assert (parameters["max_hulls"], parameters["voxel_resolution"]) == (32, 500_000)
    assert list_noted_paths(notes, "absent-column") == []
