import numpy as np
import pytest

import simwright
from random_scenes import WEDGE_FACES, WEDGE_POINTS
from simwright import InputError, PrimBatch, Store
from simwright.contract.table import SCHEMAS
from simwright.store.builders import ancestor_paths, format_builder_name, resolved_defaults, write_stage_units
from stage_helpers import list_noted_paths

WEDGE_TOPOLOGY = {"face_vertex_counts": WEDGE_FACES[0], "face_vertex_indices": WEDGE_FACES[1]}
BOX_PATHS = ["/World/A", "/World/B"]


def build_store(*batches):
    store = Store()
    for batch in batches:
        batch.write(store)
    return store


def make_box_bodies(**values):
    return PrimBatch(BOX_PATHS).define_cube(**values).apply_rigid_body().apply_collision()


def test_b20_values_are_per_path_or_broadcast():
    batch = make_box_bodies(size=[1, 2], position=(1, 2, 3), scale=[(1, 1, 1), (1, 2, 3)]).apply_mass(mass=4)
    asset = simwright.load(build_store(batch))
    assert asset.model.colliders.size.tolist() == [[0.5, 0.5, 0.5], [1, 2, 3]]
    assert asset.model.bodies.position.tolist() == [[1, 2, 3]] * 2
    assert asset.masses.mass.tolist() == [4, 4]


def test_transforms_compose_until_reset_transform():
    quarter_turn_about_z = np.array([[0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 5, 1]])
    world = PrimBatch("/World").define_xform(matrix=quarter_turn_about_z)
    store = build_store(make_box_bodies(position=(1, 0, 0), reset_transform=[False, True]), world)
    assert simwright.load(store).model.bodies.position == pytest.approx(np.array([(0, 1, 5), (1, 0, 0)]))


def test_shared_mesh_array_is_stored_once():
    batch = (
        PrimBatch(BOX_PATHS)
        .define_mesh(points=WEDGE_POINTS, **WEDGE_TOPOLOGY)
        .apply_rigid_body()
        .apply_collision()
    )
    store = build_store(batch)
    first, second = store.columns["points"].values
    assert first is second
    assert simwright.load(store).masses.mass == pytest.approx([1000 * 0.3 * 0.1 * 0.15 / 2] * 2)


@pytest.mark.parametrize("container_type", [list, np.array])
def test_mesh_arrays_can_be_per_prim(container_type):
    batch = PrimBatch(BOX_PATHS).define_mesh(
        points=container_type([WEDGE_POINTS, 2 * WEDGE_POINTS]), hole_indices=[[], [0]], **WEDGE_TOPOLOGY
    )
    model = simwright.load(build_store(batch.apply_collision())).model
    assert [recipe.geometry.points.max() for recipe in model.recipes] == pytest.approx([0.3, 0.6])
    assert [recipe.geometry.holes.tolist() for recipe in model.recipes] == [[], [0]]


def test_joints_take_targets_instances_and_degrees():
    joint = PrimBatch("/World/Hinge").define_revolute_joint(
        body0=BOX_PATHS[0], body1=[BOX_PATHS[1]], upper_limit=90
    )
    model = simwright.load(build_store(make_box_bodies(), joint.apply_drive("angular", stiffness=1))).model
    assert (model.joints.body0[0], model.joints.body1[0]) == (0, 1)
    assert (model.axes.upper[0], model.axes.stiffness[0]) == pytest.approx((np.pi / 2, 180 / np.pi))


def test_point_instancer_creates_bodies():
    ball = PrimBatch("/Heap/Ball").define_sphere().apply_rigid_body().apply_collision()
    arrays = {"proto_indices": [0, 0], "positions": [(0, 0, 1), (0, 0, 4)]}
    instancer = PrimBatch("/Heap").define_point_instancer(prototypes="/Heap/Ball", **arrays)
    assert simwright.load(build_store(ball, instancer)).model.bodies.position[:, 2].tolist() == [1, 4]


def test_asset_is_isolated_from_later_array_and_store_changes():
    position = np.ones((2, 3))
    batch = make_box_bodies(position=position)
    position[:] = 7
    store = build_store(batch)
    asset = simwright.load(store)
    make_box_bodies(position=(9, 9, 9), size=9).write(store)
    assert (asset.model.bodies.position == 1).all()
    assert (asset.model.colliders.size == 1).all()


def test_b17_write_preserves_omitted_columns():
    store = build_store(
        make_box_bodies(size=4),
        PrimBatch(BOX_PATHS[1]).define_cube(size=6),
        PrimBatch(BOX_PATHS).define_cube(),
    )
    model = simwright.load(store).model
    assert model.colliders.size[:, 0].tolist() == [2, 3]
    assert len(model.bodies) == 2
    assert not list_noted_paths(model.notes, "write-drops-schemas")


def test_b22_write_replaces_schemas_and_transform_with_notes():
    store = build_store(
        make_box_bodies(position=(1, 1, 1)), PrimBatch(BOX_PATHS[1]).define_cube().apply_collision()
    )
    model = simwright.load(store).model
    assert model.bodies.path.tolist() == BOX_PATHS[:1]
    assert model.colliders.position[1].tolist() == [0, 0, 0]
    assert (
        list_noted_paths(model.notes, "write-drops-schemas")
        == list_noted_paths(model.notes, "write-drops-transform")
        == BOX_PATHS[1:]
    )


def test_b22_ancestors_are_added_and_never_overwritten():
    store = build_store(
        PrimBatch("/World").define_xform(position=(0, 0, 2)), PrimBatch("/World/A/B").define_cube()
    )
    assert store.path.tolist() == ["/World", "/World/A", "/World/A/B"]
    assert store.world_transforms[2, 3, 2] == 2
    assert ancestor_paths(["/b/c/d", "/a/z/y", "/e"]) == ["/a", "/b", "/a/z", "/b/c"]


def test_b17_delete_removes_columns_or_whole_subtrees():
    store = build_store(
        make_box_bodies(size=[4, 6]), PrimBatch("/World/A/Ball").define_sphere().apply_collision()
    )
    store.delete(BOX_PATHS[1], ["size"])
    assert simwright.load(store).model.colliders.size[:, 0].tolist() == [2, 1, 1]
    make_box_bodies(size=[4, 6]).write(store)
    store.delete(BOX_PATHS[0])
    colliders = simwright.load(store).model.colliders
    assert (colliders.path.tolist(), colliders.size[0, 0]) == (BOX_PATHS[1:], 3)
    with pytest.raises(InputError, match="no prim '/World/A'"):
        store.delete(BOX_PATHS[0])
    with pytest.raises(InputError, match="did you mean size"):
        store.delete(BOX_PATHS[1], "Size")


def test_b23_units_default_to_si():
    store = build_store(make_box_bodies(size=100))
    assert simwright.load(store).model.scene.gravity == (0, 0, -9.81)
    write_stage_units(store, meters_per_unit=0.01, up_axis="Y")
    asset = simwright.load(store)
    assert asset.model.scene.gravity == (0, -9.81, 0)
    assert asset.masses.mass == pytest.approx([1000, 1000])


def test_b23_resolved_defaults_follow_the_units():
    scene = resolved_defaults("PhysicsScene", meters_per_unit=0.01, up_axis="Y")
    assert scene == {"gravity_direction": (0, -1, 0), "gravity_magnitude": pytest.approx(981)}
    assert resolved_defaults("PhysxRigidBodyAPI", 0.01)["sleep_threshold"] == pytest.approx(5e-5 * 1000**2)
    assert resolved_defaults("Capsule") == {"radius": 0.5, "height": 1}


@pytest.mark.parametrize("schema", SCHEMAS.values(), ids=SCHEMAS)
def test_b20_every_schema_has_a_builder_that_accepts_its_defaults(schema):
    batch = PrimBatch("/Prim")
    if schema.is_api:
        batch.define(
            {"": "Mesh", "Xformable": "Mesh", "Joint": "PhysicsJoint"}.get(
                schema.applies_to, schema.applies_to
            )
        )
    instance = [name.replace("*", "any") for name in schema.instance_names[:1]]
    if schema.is_api and schema.base:
        batch.apply(schema.base, *instance)
    defaults = resolved_defaults(schema.name)
    store = build_store(getattr(batch, format_builder_name(schema))(*instance, **defaults))
    assert len(store.columns) == len(defaults)
    assert not list_noted_paths(simwright.load(store).model.notes, "not-finite")


def make_cubes():
    return PrimBatch(BOX_PATHS).define_cube()


def make_joint():
    return PrimBatch("/Joint").define_joint()


INVALID_VALUE_CALLS = {
    "at least one path": lambda: PrimBatch([]),
    "'World/A' is not a prim path": lambda: PrimBatch(["World/A"]),
    "'/a b' is not a prim path": lambda: PrimBatch("/a b"),
    "/A is in the batch twice": lambda: PrimBatch(["/A", "/A"]),
    "levels of nesting": lambda: PrimBatch("/A" * 1000),
    "already a Cube": lambda: make_cubes().define_sphere(),
    "define method before applying": lambda: PrimBatch(BOX_PATHS).apply_collision(),
    "define method before write": lambda: PrimBatch(BOX_PATHS).write(Store()),
    "PhysicsRigidBodyAPI applies to Xformable prims, not to a Scope": lambda: (
        PrimBatch(BOX_PATHS).define_scope().apply_rigid_body()
    ),
    "needs an instance name": lambda: make_joint().apply_drive(),
    "did you mean rotX": lambda: make_joint().apply_drive("rotx"),
    "takes no instance": lambda: make_cubes().apply_mass("rotX"),
    "Scope has no transform": lambda: PrimBatch(BOX_PATHS).define_scope(position=(0, 0, 0)),
    "either a matrix": lambda: PrimBatch(BOX_PATHS).define_xform(matrix=np.eye(4), scale=(1, 1, 1)),
    "zero quaternion": lambda: PrimBatch(BOX_PATHS).define_xform(rotation=(0, 0, 0, 0)),
    r"size of Cube has shape \(3,\), but needs \(2,\)": lambda: make_box_bodies(size=[1, 2, 3]),
    "rows of different lengths": lambda: make_box_bodies(position=[(1, 2, 3), (1, 2)]),
    "3 rows, but needs one for each of the 2": lambda: PrimBatch(BOX_PATHS).define_joint(
        body0=["/a", "/b", "/c"]
    ),
    r"shape \(5, 2\), but needs \(n, 3\)": lambda: PrimBatch(BOX_PATHS).define_mesh(points=np.ones((5, 2))),
    "'A' is not a prim path": lambda: PrimBatch(BOX_PATHS).define_joint(body0="A"),
    "did you mean kinematic_enabled": lambda: make_cubes().apply_rigid_body(kinematic=True),
    "did you mean Cube": lambda: PrimBatch(BOX_PATHS).define("cube"),
    "needs PhysicsCollisionAPI": lambda: make_cubes().apply_physx_trigger().write(Store()),
    "needs PhysicsDriveAPI:rotX": lambda: build_store(
        make_joint().apply_drive("rotY").apply_physx_drive_performance_envelope("rotX")
    ),
    "meters_per_unit is 0": lambda: write_stage_units(Store(), 0),
    "no up axis 'X'": lambda: write_stage_units(Store(), up_axis="X"),
}
INVALID_TYPE_CALLS = {
    "size of Cube needs numbers": lambda: make_box_bodies(size="big"),
    "needs integers, not float64": lambda: PrimBatch(BOX_PATHS).define_mesh(face_vertex_counts=np.ones(3)),
    "needs booleans": lambda: make_cubes().apply_collision(collision_enabled=0.5),
    "needs strings": lambda: PrimBatch(BOX_PATHS).define_capsule(axis=[0, 1]),
    "cannot be a single int": lambda: PrimBatch(BOX_PATHS).define_joint(body0=1),
    "written to a Store": lambda: make_cubes().write("scene.usda"),
}


@pytest.mark.parametrize("message", [*INVALID_VALUE_CALLS, *INVALID_TYPE_CALLS])
def test_b21_invalid_call_raises_with_its_cause(message):
    with pytest.raises(TypeError if message in INVALID_TYPE_CALLS else ValueError, match=message) as raised:
        (INVALID_VALUE_CALLS | INVALID_TYPE_CALLS)[message]()
    assert isinstance(raised.value, InputError)


def test_unknown_builder_error_suggests_the_closest_name():
    with pytest.raises(AttributeError, match="did you mean apply_rigid_body"):
        make_cubes().apply_rigidbody()


def test_b21_value_ranges_are_validated_by_the_parser():
    overflowing_indices = np.array(WEDGE_FACES[1]) + 2**32
    mesh = PrimBatch("/Mesh").define_mesh(
        points=WEDGE_POINTS, **WEDGE_TOPOLOGY | {"face_vertex_indices": overflowing_indices}
    )
    store = build_store(
        make_box_bodies(position=[(0, 0, 0), (np.nan, 0, 0)]).apply_mass(mass=np.inf), mesh.apply_collision()
    )
    model = simwright.load(store).model
    assert model.bodies.path.tolist() == BOX_PATHS[:1]
    assert list_noted_paths(model.notes, "bad-transform") == BOX_PATHS[1:]
    assert list_noted_paths(model.notes, "not-finite") == BOX_PATHS
    assert list_noted_paths(model.notes, "inconsistent-mesh") == ["/Mesh"]


def test_built_scene_is_checked_explained_simulated_tested_and_viewed(tmp_path):
    floor = PrimBatch("/World/Floor").define_plane().apply_collision()
    batch = make_box_bodies(size=0.2, position=[(0, 0, 0.5), (1, 0, 0.5)]).apply_mass(mass=[1, 0])
    asset = simwright.load(build_store(floor, batch))
    assert [(f.code, f.path) for f in asset.check() if f.severity == "error"] == [("RB.011", BOX_PATHS[1])]
    assert "1 kg" in [fact.effective for fact in asset.explain(BOX_PATHS[0])]
    trajectory = asset.simulate(1.5)
    assert trajectory.position[BOX_PATHS[1]][-1] == pytest.approx([1, 0, 0.1], abs=2e-3)
    assert [result.verdict for result in asset.test(select="ground_drop").results] == ["pass"]
    asset.view(tmp_path / "scene.html", trajectory)
    assert (tmp_path / "scene.html").read_text(encoding="utf-8").lower().startswith("<!doctype html>")


def test_empty_store_loads():
    asset = simwright.load(Store())
    assert len(asset.model.bodies) == len(asset.masses.mass) == 0
