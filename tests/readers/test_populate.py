"""Population: from a stage to the store."""

import gc

import numpy as np
import pytest
from pxr import Usd, UsdGeom

import simwright
from random_scenes import RandomScene
from simwright import limits
from simwright.contract.table import SCHEMAS
from stage_helpers import (
    COLLISION_API,
    MASS_API,
    RIGID_BODY_API,
    WEDGE_ATTRIBUTES,
    list_noted_paths,
    load_prims,
    make_prim,
    make_stage,
)


def get_column_by_path(store, name):
    """Return the values of the column `name`, keyed by prim path."""
    rows, values = store.columns.get(name, ([], []))
    return dict(zip(store.path[rows].tolist(), values, strict=True))


def make_class(name, *children):
    return make_prim("Xform", name, (), *children).replace("def", "class", 1)


def make_instance(name, class_name, *lines, **options):
    return make_prim(
        "Xform", name, (), *lines, metadata=f"references = </{class_name}>\ninstanceable = true", **options
    )


def make_instancer(*lines):
    arrays = "int[] protoIndices = [0, 0, 0]", "point3f[] positions = [(0, 0, 1), (0, 0, 2), (0, 0, 3)]"
    return make_prim("PointInstancer", "Heap", (), *arrays, *lines, metadata="inactiveIds = [1]")


@pytest.mark.parametrize("seed", range(6))
def test_rows_parents_and_world_matrices_match_openusd(seed):
    stage = RandomScene(seed, sheared=True).to_stage(instanced=True, shuffled=True)
    store, cache = simwright.load(stage).store, UsdGeom.XformCache()
    prims = list(stage.Traverse(Usd.TraverseInstanceProxies()))
    assert sorted(store.path) == sorted(str(prim.GetPath()) for prim in prims)
    for prim in prims:
        row = store.index[str(prim.GetPath())]
        assert store.parent[row] == store.index.get(str(prim.GetParent().GetPath()), -1)
        assert store.is_instance_proxy()[row] == prim.IsInstanceProxy()
        assert store.world_transforms[row] == pytest.approx(np.array(cache.GetLocalToWorldTransform(prim)))


def test_inactive_abstract_and_undefined_prims_have_no_rows():
    others = (
        make_prim("Cube", "Off", COLLISION_API, metadata="active = false"),
        make_class("Kit"),
        'over "Over" {}',
    )
    assert load_prims(make_prim("Cube", "On", COLLISION_API), *others).store.path.tolist() == ["/On"]


def test_schemas_are_read_without_their_plugins():
    lines = "float physxRigidBody:linearDamping = 2", "int newton:maxHullVertices = 9"
    store = load_prims(
        make_prim("Cube", "Box", (RIGID_BODY_API, "PhysxRigidBodyAPI", "NewtonMeshCollisionAPI"), *lines)
    ).store
    assert store.has_schema("PhysxRigidBodyAPI")[0]
    assert store.has_schema(COLLISION_API)[0]
    assert get_column_by_path(store, "physxRigidBody:linearDamping") == {"/Box": 2}


def test_prims_that_differ_only_in_type_or_schemas_have_distinct_signatures():
    store = load_prims(
        make_prim("Cube", "A", COLLISION_API), make_prim("Sphere", "B", COLLISION_API), make_prim("Cube", "C")
    ).store
    assert store.get_type_names(np.arange(3)).tolist() == ["Cube", "Sphere", "Cube"]
    assert store.has_schema(COLLISION_API).tolist() == [True, True, False]
    store = load_prims(*(make_prim("Cube", f"P{i}", f"CollectionAPI:c{i % 20}") for i in range(60))).store
    assert store.signature.tolist() == list(range(20)) * 3


def test_visual_only_geometry_is_not_read():
    collider = make_prim("Xform", "Holder", COLLISION_API, make_prim("Mesh", "Part", (), WEDGE_ATTRIBUTES))
    store = load_prims(
        make_prim("Mesh", "Solid", COLLISION_API, WEDGE_ATTRIBUTES),
        make_prim("Mesh", "Drawn", (), WEDGE_ATTRIBUTES),
        collider,
    ).store
    assert set(get_column_by_path(store, "points")) == {"/Solid", "/Holder/Part"}


def test_the_members_of_a_merged_mesh_are_read():
    includes = "rel collection:collisionmeshes:includes = </Parts>"
    merged = make_prim("Xform", "Merged", (COLLISION_API, "PhysxMeshMergeCollisionAPI"), includes)
    store = load_prims(
        merged, make_prim("Xform", "Parts", (), make_prim("Mesh", "Part", (), WEDGE_ATTRIBUTES))
    ).store
    assert set(get_column_by_path(store, "points")) == {"/Parts/Part"}


def test_a_large_prototype_mesh_is_stored_once():
    points = f"point3f[] points = {[(i, 0, 0) for i in range(2000)]}"
    prototype_source = make_class("Kit", make_prim("Mesh", "Part", COLLISION_API, points))
    first, second = (
        load_prims(prototype_source, make_instance("A", "Kit"), make_instance("B", "Kit"))
        .store.columns["points"]
        .values
    )
    assert first is second
    assert first.shape == (2000, 3)


def test_a_large_mesh_is_shared_by_references_without_overrides():
    def format_points(x):
        return f"point3f[] points = {[(x, i, 0) for i in range(2000)]}"

    prototype_source = make_prim("Mesh", "Kit", COLLISION_API, format_points(1)).replace("def", "class", 1)
    lines = {"A": "", "B": format_points(2), "C": ""}
    store = load_prims(
        prototype_source,
        *(make_prim("Mesh", name, (), line, metadata="references = </Kit>") for name, line in lines.items()),
    ).store
    first, changed, last = store.columns["points"].values
    assert first is last
    assert (first[0, 0], changed[0, 0]) == (1, 2)


def test_a_binding_that_only_a_renderer_uses_is_not_read():
    binding = "rel material:binding = </Paint>"
    inner = make_prim(
        "Xform",
        "Body",
        (),
        make_prim("Cube", "Solid", COLLISION_API, binding),
        make_prim("Cube", "Drawn", (), binding),
    )
    store = load_prims(
        make_prim("Xform", "World", (), binding, inner), make_prim("PhysicsScene", "Scene", (), binding)
    ).store
    assert set(get_column_by_path(store, "material:binding")) == {"/World", "/World/Body/Solid", "/Scene"}


def test_targets_in_nested_instances_are_remapped_per_instance():
    part = make_prim("Cube", "Part", COLLISION_API, "rel material:binding:physics = </Inner/Rubber>")
    inner = make_class("Inner", part, make_prim("Material", "Rubber", "PhysicsMaterialAPI"))
    outer = make_class("Outer", make_instance("X", "Inner", position=(1, 0, 0)), make_instance("Y", "Inner"))
    store = load_prims(
        inner, outer, make_instance("A", "Outer", position=(0, 2, 0)), make_instance("B", "Outer")
    ).store
    expected = {f"/{a}/{b}/Part": (f"/{a}/{b}/Rubber",) for a in "AB" for b in "XY"}
    assert get_column_by_path(store, "material:binding:physics") == expected
    assert store.world_transforms[store.index["/A/X/Part"], 3].tolist() == [1, 2, 0, 1]


def test_an_empty_relationship_is_a_value_and_an_unset_one_is_not():
    pairs = {"Empty": " = []", "Unset": "", "Full": " = [</Empty>, </Unset>]"}
    prims = (
        make_prim("Cube", name, "PhysicsFilteredPairsAPI", f"rel physics:filteredPairs{targets}")
        for name, targets in pairs.items()
    )
    assert get_column_by_path(load_prims(*prims).store, "physics:filteredPairs") == {
        "/Empty": (),
        "/Full": ("/Empty", "/Unset"),
    }


def test_an_attribute_declared_with_no_value_is_not_authored():
    scene = make_prim(
        "PhysicsScene", "Scene", (), "float physics:gravityMagnitude", "vector3f physics:gravityDirection"
    )
    body = make_prim(
        "Xform", "Body", (RIGID_BODY_API, "PhysxRigidBodyAPI"), "float physxRigidBody:angularDamping = None"
    )
    store = load_prims(scene, body).store
    assert not any(len(column.rows) for column in store.columns.values())
    assert not list(store.notes)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("double physics:mass = 2.5", 2.5),
        ("int physics:mass = 3", 3),
        ("half physics:mass = 0.5", 0.5),
        ("double3 physics:centerOfMass = (1, 2, 3)", (1, 2, 3)),
        ("quatd physics:principalAxes = (0.8, 0.6, 0, 0)", (0.8, 0.6, 0, 0)),
        ("quath physics:principalAxes = (0, 0, 1, 0)", (0, 0, 1, 0)),
        ("point3d[] points = [(1, 2, 3)]", np.array([(1, 2, 3)])),
        ("int64[] faceVertexIndices = [4294967296]", [2**31 - 1]),
        ("float physxRigidBody:lockedPosAxis = 3", 3),
    ],
)
def test_a_convertible_type_is_read(line, expected):
    store = load_prims(
        make_prim("Mesh", "Part", (RIGID_BODY_API, COLLISION_API, MASS_API, "PhysxRigidBodyAPI"), line)
    ).store
    assert get_column_by_path(store, line.split()[1])["/Part"] == pytest.approx(expected)
    assert not list(store.notes)


@pytest.mark.parametrize(
    "line",
    [
        'string physics:mass = "heavy"',
        "rel physics:mass = </Good>",
        "rel physics:kinematicEnabled",
        "rel physxRigidBody:linearDamping = </Good>",
        "float[] physics:mass = [1]",
        "float physics:centerOfMass = 1",
        "float4 physics:principalAxes = (1, 0, 0, 0)",
        "float[] points = [1, 2, 3]",
        "float[] faceVertexCounts = [3]",
        "int orientation = 1",
        'token physics:kinematicEnabled = "true"',
        "float physxRigidBody:lockedPosAxis = nan",
        'string physics:filteredPairs = "/Good"',
        'string material:binding:physics = "/Good"',
    ],
)
def test_a_wrong_type_is_reported_and_other_prims_load(line):
    apis = RIGID_BODY_API, COLLISION_API, MASS_API, "PhysxRigidBodyAPI", "PhysicsFilteredPairsAPI"
    valid_prim = make_prim("Mesh", "Good", apis, WEDGE_ATTRIBUTES, "float physics:mass = 2")
    asset, name = load_prims(make_prim("Mesh", "Bad", apis, line), valid_prim), line.split()[1]
    assert [(note.kind.name, note.path, note.attribute) for note in asset.store.notes] == [
        ("wrong-type", "/Bad", name)
    ]
    assert "/Bad" not in get_column_by_path(asset.store, name)
    assert asset.masses.mass[asset.model.bodies.index["/Good"]] == 2


@pytest.mark.parametrize("line", ["matrix2d {} = ((1, 0), (0, 1))", "asset {} = @a@", 'string[] {} = ["a"]'])
def test_every_contract_attribute_is_reported_if_its_type_is_wrong(line):
    prims, expected = [], set()
    for index, schema in enumerate(SCHEMAS.values()):
        name = "".join(schema.instance_names[:1]).replace("*", "any")
        apis = [COLLISION_API, *([f"{schema.name}:{name}".strip(":")] if schema.is_api else [])]
        names = [attribute.get_full_name(name) for attribute in schema.columns]
        names = [attribute for attribute in names if not attribute.startswith(("customData", "metadata"))]
        prims.append(
            make_prim("Xform" if schema.is_api else schema.name, f"P{index}", apis, *map(line.format, names))
        )
        expected |= {(f"/P{index}", attribute) for attribute in names}
    notes = load_prims(*prims).model.notes
    assert {(note.path, note.attribute) for note in notes if note.kind.name == "wrong-type"} == expected


@pytest.mark.parametrize(
    "operation", ['string xformOp:translate = "up"', "double3 xformOp:translate = (nan, 0, 0)"]
)
def test_an_invalid_transform_does_not_affect_other_prims(operation):
    invalid_prim = make_prim(
        "Cube",
        "B",
        (RIGID_BODY_API, COLLISION_API),
        operation,
        'uniform token[] xformOpOrder = ["xformOp:translate"]',
    )
    first, last = (
        make_prim("Cube", name, RIGID_BODY_API, position=(0, 0, z)) for name, z in (("A", 1), ("C", 3))
    )
    model = load_prims(first, invalid_prim, last).model
    assert list_noted_paths(model.notes, "bad-transform") == ["/B"]
    assert model.bodies.position[:, 2].tolist() == [1, 3]


def test_a_reset_transform_ignores_its_ancestors():
    order = 'uniform token[] xformOpOrder = ["!resetXformStack!", "xformOp:translate"]'
    child = make_prim("Cube", "Child", RIGID_BODY_API, "double3 xformOp:translate = (1, 0, 0)", order)
    assert load_prims(
        make_prim("Xform", "Parent", (), child, position=(0, 0, 5))
    ).model.bodies.position.tolist() == [[1, 0, 0]]


def test_time_samples_are_read_at_the_start_and_noted():
    body = make_prim(
        "Xform", "Body", (RIGID_BODY_API, MASS_API), "float physics:mass.timeSamples = {0: 1, 20: 5}"
    )
    store = load_prims(body, header='metersPerUnit = 1\nupAxis = "Z"\nstartTimeCode = 10').store
    assert get_column_by_path(store, "physics:mass") == {"/Body": 3}
    assert list_noted_paths(store.notes, "time-samples-ignored") == ["/Body"]


def test_local_velocities_are_read_from_custom_data():
    flag = "customData = {dictionary physics = {bool localSpaceVelocities = 1}}"
    body = make_prim(
        "Xform",
        "Body",
        RIGID_BODY_API,
        "vector3f physics:velocity = (1, 0, 0)",
        rotation=(0, 0, 90),
        metadata=flag,
    )
    assert load_prims(body).model.bodies.velocity[0] == pytest.approx([0, 1, 0])


def test_binding_strength_and_collections_choose_the_material():
    def resolve_material_path(*lines):
        part = make_prim(
            "Cube", "Part", (COLLISION_API, "MaterialBindingAPI"), "rel material:binding:physics = </Own>"
        )
        group = make_prim("Xform", "Group", ("MaterialBindingAPI", "CollectionAPI:all"), *lines, part)
        model = load_prims(
            group, *(make_prim("Material", name, "PhysicsMaterialAPI") for name in ("Own", "Outer"))
        ).model
        return model.materials.path[model.colliders.material[0]]

    strength_metadata = ' (bindMaterialAs = "strongerThanDescendants")'
    collection_binding = "rel material:binding:collection:physics:all = [</Group.collection:all>, </Outer>]"
    assert resolve_material_path("rel material:binding:physics = </Outer>") == "/Own"
    assert resolve_material_path("rel material:binding:physics = </Outer>" + strength_metadata) == "/Outer"
    assert (
        resolve_material_path(
            "rel collection:all:includes = </Group/Part>", collection_binding + strength_metadata
        )
        == "/Outer"
    )


@pytest.mark.parametrize("specifier", ["def", "over", "class"])
def test_a_point_instancer_prototype_is_found_under_any_specifier(specifier):
    ball = make_prim("Xform", "Ball", RIGID_BODY_API, make_prim("Sphere", "Shape", COLLISION_API))
    model = load_prims(
        make_instancer("rel prototypes = </Shelf/Ball>"), f'{specifier} "Shelf" {{\n{ball}}}'
    ).model
    assert model.bodies.path.tolist() == ["/Heap[0]", "/Heap[2]"]
    assert model.colliders.body.tolist() == [0, 1]


def test_hidden_prototypes_inside_each_other_get_one_row_each():
    container = make_class(
        "Shelf", make_prim("Xform", "Ball", RIGID_BODY_API, make_prim("Sphere", "Shape", COLLISION_API))
    )
    store = load_prims(
        make_instancer("rel prototypes = [</Shelf/Ball/Shape>, </Shelf/Ball>, </Gone>]"), container
    ).store
    assert store.path.tolist() == ["/Heap", "/Shelf/Ball", "/Shelf/Ball/Shape"]
    assert store.parent.tolist() == [-1, -1, 1]


def test_a_point_instancer_may_be_inside_an_instance():
    container = f'over "Shelf" {{\n{make_prim("Sphere", "Ball", (RIGID_BODY_API, COLLISION_API))}}}'
    prototype_source = make_class("Kit", make_instancer("rel prototypes = </Kit/Heap/Shelf/Ball>", container))
    store = load_prims(prototype_source, make_instance("A", "Kit")).store
    assert get_column_by_path(store, "prototypes") == {"/A/Heap": ("/A/Heap/Shelf/Ball",)}
    assert store.path[store.has_schema(RIGID_BODY_API)].tolist() == ["/A/Heap/Shelf/Ball"]
    assert get_column_by_path(store, "metadata:inactiveIds")["/A/Heap"].tolist() == [1]


def test_instances_that_multiply_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PRIMS", limits.MAX_PRIMS._replace(max_count=1000))
    levels = [
        make_class(f"L{i}", *(make_instance(f"C{j}", f"L{i + 1}") for j in range(4))) for i in range(12)
    ]
    with pytest.raises(simwright.LimitError, match="past the limit of 1,000"):
        load_prims(*levels, make_class("L12"), make_instance("Top", "L0"))


def test_loading_does_not_change_the_stage_or_disable_gc():
    stage = make_stage(make_prim("Mesh", "Part", (RIGID_BODY_API, COLLISION_API), WEDGE_ATTRIBUTES))
    before = stage.ExportToString()
    assert len(simwright.load(stage).model.bodies) == 1
    assert stage.ExportToString() == before
    assert gc.isenabled()


def test_an_empty_stage_gives_an_empty_store():
    assert len(load_prims().store) == len(load_prims().model.bodies) == 0
