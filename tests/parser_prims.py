"""Prims for the parser's tests, with attributes given by the last part of their names."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from simwright.contract.table import JOINT_SCHEMA, SCHEMAS
from stage_helpers import COLLISION_API, MASS_API, RIGID_BODY_API, make_prim

CENTIMETER_HEADER = 'metersPerUnit = 0.01\nupAxis = "Z"'
RADIANS_PER_DEGREE = np.pi / 180
SQRT_HALF = np.sqrt(0.5)

# A cube with an edge of 2 about the origin, wound outwards. Its faces are -Z, +Z, -Y, +Y, -X and +X.
CUBE_POINTS = [(x, y, z) for z in (-1, 1) for y in (-1, 1) for x in (-1, 1)]
CUBE_FACE_INDICES = [0, 2, 3, 1, 4, 5, 7, 6, 0, 1, 5, 4, 2, 6, 7, 3, 0, 4, 6, 2, 1, 3, 7, 5]
CUBE_MESH_ATTRIBUTES = {
    "points": CUBE_POINTS,
    "faceVertexCounts": [4] * 6,
    "faceVertexIndices": CUBE_FACE_INDICES,
}


class AppliedSchema(NamedTuple):
    name: str
    lines: list[str]


def format_usd_literal(value):
    """Format a Python value as USD text. A string that starts with a slash is a path."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f"<{value}>" if value.startswith("/") else f'"{value}"'
    if isinstance(value, list | tuple):
        items = ", ".join(map(format_usd_literal, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    return str(value)


def format_attributes(schema, instance="", /, **values):
    """Return lines that author some of a schema's attributes, whether or not it is applied."""
    schema_columns = SCHEMAS[schema].columns_by_key if values else {}
    columns = (
        SCHEMAS[JOINT_SCHEMA].columns_by_key | schema_columns if schema.endswith("Joint") else schema_columns
    )
    return [
        f"{columns[k].type.usd_name} {columns[k].get_full_name(instance)} = {format_usd_literal(v)}"
        for k, v in values.items()
    ]


def make_api(name, /, **values):
    """Return an applied schema, such as "PhysicsDriveAPI:angular", with values."""
    schema, _, instance = name.partition(":")
    return AppliedSchema(name, format_attributes(schema, instance, **values))


def make_typed_prim(type_name, name, *parts, position=None, rotation=None, scale=None, metadata="", **values):
    """Return a prim. `parts` are `make_api` results, children and lines; `values` are typed attributes."""
    apis = [part for part in parts if isinstance(part, AppliedSchema)]
    lines = [part for part in parts if not isinstance(part, AppliedSchema)]
    lines += format_attributes(type_name, **values) + [line for api in apis for line in api.lines]
    return make_prim(
        type_name,
        name,
        [a.name for a in apis],
        *lines,
        position=position,
        rotation=rotation,
        scale=scale,
        metadata=metadata,
    )


def make_xform(name, *parts, **transform):
    return make_typed_prim("Xform", name, *parts, **transform)


def make_body(name, *parts, position=None, rotation=None, scale=None, metadata="", **values):
    return make_xform(
        name,
        make_api(RIGID_BODY_API, **values),
        *parts,
        position=position,
        rotation=rotation,
        scale=scale,
        metadata=metadata,
    )


def make_kinematic_body(name, *parts, **options):
    return make_body(name, *parts, kinematicEnabled=True, **options)


def make_collider(type_name, name, *parts, **options):
    return make_typed_prim(type_name, name, make_api(COLLISION_API), *parts, **options)


def make_cube_collider(name="Shape", *parts, **options):
    """Return a cube collider with an edge of 1."""
    return make_collider("Cube", name, *parts, **{"size": 1} | options)


def make_mesh_collider(name, *parts, approximation=None, **options):
    """Return a mesh collider, by default a cube with an edge of 2. An array of None is omitted."""
    approximation_apis = (
        [make_api("PhysicsMeshCollisionAPI", approximation=approximation)] if approximation else []
    )
    options = {key: value for key, value in (CUBE_MESH_ATTRIBUTES | options).items() if value is not None}
    return make_collider("Mesh", name, *approximation_apis, *parts, **options)


def make_mass_api(**values):
    return make_api(MASS_API, **values)


def make_scene(*parts, name="Scene", **values):
    return make_typed_prim("PhysicsScene", name, *parts, **values)


def make_material(name, *parts, friction=0.5, **values):
    frictions = {} if friction is None else {"staticFriction": friction, "dynamicFriction": friction}
    return make_typed_prim("Material", name, make_api("PhysicsMaterialAPI", **frictions | values), *parts)


def make_material_binding(path):
    return make_api("MaterialBindingAPI", physics=path)


def make_joint(type_name, name, body0, body1, *parts, **values):
    """Return a joint of a type such as "Revolute"; "" is a D6. A side of None has no target."""
    targets = {f"body{side}": path for side, path in enumerate((body0, body1)) if path}
    return make_typed_prim(f"Physics{type_name}Joint", name, *parts, **targets | values)


def make_articulation_root(*parts):
    """Return PhysicsArticulationRootAPI followed by `parts`."""
    return make_api("PhysicsArticulationRootAPI"), *parts


def list_note_names(notes, *, min_severity="info"):
    """Return the noted paths by note name, without the notes that nearly every test stage has."""
    paths_by_name = defaultdict(list)
    for note in notes:
        is_routine = note.kind.name in ("no-scene", "articulation-thresholds-differ")
        if not is_routine and (min_severity == "info" or note.severity != "info"):
            paths_by_name[note.kind.name].append(note.path)
    return {name: sorted(paths) for name, paths in paths_by_name.items()}


def list_warning_names(notes):
    return list_note_names(notes, min_severity="warning")


def get_single_note(notes, name):
    """Return the only note named `name`."""
    (note,) = (note for note in notes if note.kind.name == name)
    return note


def assert_allclose(actual, expected, tolerance=1e-6):
    """Assert that numbers agree to single precision, and that arrays have the same shape."""
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(np.asarray(actual, float), expected, rtol=tolerance, atol=tolerance)
