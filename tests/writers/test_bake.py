import numpy as np
import pytest
from pxr import Usd, UsdGeom, UsdPhysics, UsdShade

import collider_meshes
import simwright
from simwright import OutputError
from simwright.geometry import to_rotation_matrix
from simwright.shapes.collider_geometry import compute_exact_collider_aabbs
from stage_helpers import COLLISION_API, MASS_API, RIGID_BODY_API, SI_HEADER, make_prim, make_usda
from validators import list_validation_errors

RUBBER = make_prim(
    "Material",
    "Rubber",
    "PhysicsMaterialAPI",
    "float physics:dynamicFriction = 0.9",
    "float physics:density = 300",
)
MATERIAL_BINDING = "rel material:binding:physics = </Rubber>"
PLAIN_SHAPES = {"convex_hull", "sphere", "box", "triangle_mesh"}


@pytest.fixture
def bake_prims(tmp_path):
    """Return a function that loads an asset of the given prims, before and after baking."""

    def load_and_bake(*prims, tolerance=None, header=SI_HEADER):
        source = tmp_path / "asset.usda"
        source.write_text(text := make_usda(*prims, header=header))
        before = simwright.load(source)
        before.bake(tmp_path / "out" / "baked.usda", fit=tolerance)
        assert source.read_text() == text
        assert list_validation_errors(tmp_path / "out" / "baked.usda") <= list_validation_errors(source)
        return before, simwright.load(tmp_path / "out" / "baked.usda")

    return load_and_bake


def compute_inertia_tensors(masses):
    rotations = to_rotation_matrix(masses.axes)
    return rotations * masses.inertia[:, None] @ rotations.transpose(0, 2, 1)


def compute_scene_aabb(asset):
    aabb_mins, aabb_maxs = compute_exact_collider_aabbs(asset.model, asset.shapes)
    return np.array([np.nanmin(aabb_mins, axis=0), np.nanmax(aabb_maxs, axis=0)])


def assert_same_bodies(before, after, aabb_tolerance=1e-5):
    assert after.masses.mass == pytest.approx(before.masses.mass, rel=1e-5)
    assert after.masses.center == pytest.approx(before.masses.center, abs=1e-6)
    assert compute_inertia_tensors(after.masses) == pytest.approx(
        compute_inertia_tensors(before.masses), abs=1e-5 * before.masses.inertia.max(initial=0)
    )
    assert compute_scene_aabb(after) == pytest.approx(compute_scene_aabb(before), abs=aabb_tolerance)
    problem_types = [
        {note_type for note_type in asset.notes.count_by_type() if note_type.severity != "info"}
        for asset in (before, after)
    ]
    assert [note.message for note in after.notes.iter_by_type(*problem_types[1] - problem_types[0])] == []


@pytest.mark.parametrize("is_body", [False, True])
@pytest.mark.parametrize(
    "approximation",
    ["none", "convexHull", "convexDecomposition", "boundingSphere", "boundingCube", "sphereFill", "sdf"],
)
def test_every_approximation_keeps_its_shape_mass_and_material(bake_prims, approximation, is_body):
    placement = {"position": (10, 20, 30), "rotation": (10, 20, 30), "scale": (100, -150, 200)}
    apis = ["MaterialBindingAPI", *[RIGID_BODY_API] * is_body]
    collider = collider_meshes.make_mesh_collider(
        "C", collider_meshes.make_l_mesh(), approximation, apis, MATERIAL_BINDING, **placement
    )
    parent = make_prim(
        "Xform", "B", [RIGID_BODY_API] * (not is_body), collider, rotation=(0, 45, 0), scale=(2, 2, 2)
    )
    before, after = bake_prims(RUBBER, parent, header="metersPerUnit = 0.01\nkilogramsPerUnit = 0.001")
    colliders = after.model.colliders
    assert set(colliders.shape) <= PLAIN_SHAPES
    assert len(colliders) == before.shapes.cooked[0].with_hulls.pieces
    assert set(after.model.materials.path[colliders.material]) == {"/Rubber"}
    assert_same_bodies(before, after, 0.01 if approximation == "sdf" else 1e-5)


def test_openusd_reads_the_same_colliders_and_material(bake_prims):
    collider = collider_meshes.make_mesh_collider(
        "C", collider_meshes.make_l_mesh(), "convexDecomposition", "MaterialBindingAPI", MATERIAL_BINDING
    )
    _, after = bake_prims(RUBBER, make_prim("Xform", "B", RIGID_BODY_API, collider))
    stage = Usd.Stage.Open(after.name)
    paths, shapes = UsdPhysics.UsdPhysicsLoadStageFromPrimRange(stage, ["/"])[UsdPhysics.ObjectType.MeshShape]
    assert [str(path) for path in paths] == ["/B/C_Baked/Hull_0", "/B/C_Baked/Hull_1"]
    assert {(shape.approximation, str(shape.rigidBody), *map(str, shape.materials)) for shape in shapes} == {
        ("convexHull", "/B", "/Rubber")
    }
    assert {UsdGeom.Imageable(stage.GetPrimAtPath(path)).ComputePurpose() for path in paths} == {"guide"}


def test_filters_offsets_triggers_and_collider_mass_are_preserved(bake_prims):
    lines = (
        "rel physics:filteredPairs = </Wall>",
        "float physxCollision:restOffset = 0.003",
        "float physics:mass = 2",
    )
    apis = ["PhysicsFilteredPairsAPI", "PhysxCollisionAPI", MASS_API]
    solid = collider_meshes.make_mesh_collider(
        "C", collider_meshes.make_l_mesh(), "convexDecomposition", apis, *lines
    )
    zone = collider_meshes.make_mesh_collider(
        "Zone", collider_meshes.make_sphere_mesh(), "boundingSphere", "PhysxTriggerAPI"
    )
    group = make_prim(
        "PhysicsCollisionGroup",
        "G",
        (),
        "rel collection:colliders:includes = </B/C>",
        "rel physics:filteredGroups = </G>",
    )
    before, after = bake_prims(
        make_prim("Xform", "B", RIGID_BODY_API, solid, zone), make_prim("Cube", "Wall", COLLISION_API), group
    )
    colliders, pairs = after.model.colliders, after.model.filtered_pairs
    assert colliders.rest_offset == pytest.approx([0.003, 0.003, 0, 0])
    assert colliders.trigger.tolist() == [False, False, True, False]
    assert (colliders.group >= 0).tolist() == [True, True, False, False]
    assert [(a.tolist(), b.tolist()) for a, b in zip(pairs.colliders, pairs.others, strict=True)] == [
        ([0], [3]),
        ([1], [3]),
    ]
    assert_same_bodies(before, after)


def test_a_collider_on_an_xform_keeps_its_primitives(bake_prims):
    approximation = 'uniform token physics:approximation = "convexDecomposition"'
    parts = (
        make_prim("Mesh", "M", (), collider_meshes.format_mesh_attributes(collider_meshes.make_l_mesh())),
        make_prim("Sphere", "S", (), position=(3, 0, 0)),
    )
    parent = make_prim(
        "Xform",
        "C",
        [COLLISION_API, collider_meshes.MESH_COLLISION_API, "MaterialBindingAPI"],
        approximation,
        MATERIAL_BINDING,
        *parts,
    )
    before, after = bake_prims(RUBBER, make_prim("Xform", "B", RIGID_BODY_API, parent))
    assert after.model.colliders.shape.tolist() == ["convex_hull", "convex_hull", "sphere"]
    assert set(after.model.materials.path[after.model.colliders.material]) == {"/Rubber"}
    assert_same_bodies(before, after)


def test_instances_stay_instances_and_share_their_pieces(bake_prims):
    pair = "rel physics:filteredPairs = </Part/Pin>"
    collider = collider_meshes.make_mesh_collider(
        "C", collider_meshes.make_l_mesh(), "convexDecomposition", "PhysicsFilteredPairsAPI", pair
    )
    part = make_prim(
        "Xform", "Part", (), collider, make_prim("Sphere", "Pin", COLLISION_API, "double radius = 0.01")
    )
    metadata = "instanceable = true\nreferences = </Part>"
    instances = [
        make_prim(
            "Xform",
            f"B{index}",
            RIGID_BODY_API,
            position=(index, 0, 0),
            scale=(index, 1, 1),
            metadata=metadata,
        )
        for index in (1, 2, 3)
    ]
    before, after = bake_prims(part.replace("def", "class", 1), *instances)
    stage = Usd.Stage.Open(after.name)
    assert [len(prototype.GetInstances()) for prototype in stage.GetPrototypes()] == [3]
    assert len(after.model.colliders) == 9
    others = after.model.colliders.path[np.concatenate(after.model.filtered_pairs.others)]
    assert others.tolist() == [f"/B{index}/Pin" for index in (1, 1, 2, 2, 3, 3)]
    assert_same_bodies(before, after)


def test_point_instances_keep_their_masses(bake_prims):
    body = make_prim(
        "Xform",
        "Part",
        RIGID_BODY_API,
        collider_meshes.make_mesh_collider("C", collider_meshes.make_cup_mesh(), "convexDecomposition"),
    )
    lines = (
        "rel prototypes = </Heap/Part>\nint[] protoIndices = [0, 0]",
        "point3f[] positions = [(0, 0, 0), (1, 0, 0)]\nfloat3[] scales = [(1, 1, 1), (2, 2, 2)]",
    )
    before, after = bake_prims(make_prim("PointInstancer", "Heap", (), *lines, body))
    assert set(after.model.colliders.shape) == {"convex_hull"}
    assert after.masses.mass == pytest.approx(before.masses.mass, rel=1e-4)


def test_merged_meshes_are_baked_in_the_colliders_frame(bake_prims):
    parts = [
        make_prim(
            "Mesh",
            f"M{x}",
            (),
            collider_meshes.format_mesh_attributes(collider_meshes.make_box_mesh()),
            position=(x, 0, 0),
        )
        for x in (1, 2)
    ]
    lines = (
        'uniform token physics:approximation = "convexHull"',
        "rel collection:collisionmeshes:includes = </B/C>",
    )
    apis = [COLLISION_API, collider_meshes.MESH_COLLISION_API, "PhysxMeshMergeCollisionAPI"]
    before, after = bake_prims(
        make_prim(
            "Xform", "B", RIGID_BODY_API, make_prim("Xform", "C", apis, *lines, *parts, scale=(1, 2, 3))
        )
    )
    assert after.model.colliders.path.tolist() == ["/B/C/Baked/Hull_0"]
    assert_same_bodies(before, after)


def test_a_merged_collider_may_be_an_instance_itself(bake_prims):
    part = make_prim(
        "Xform",
        "Part",
        (),
        make_prim("Mesh", "M", (), collider_meshes.format_mesh_attributes(collider_meshes.make_box_mesh())),
    )
    lines = (
        'uniform token physics:approximation = "convexHull"',
        "rel collection:collisionmeshes:includes = </B/C>",
    )
    apis = [
        COLLISION_API,
        collider_meshes.MESH_COLLISION_API,
        "PhysxMeshMergeCollisionAPI",
        "MaterialBindingAPI",
    ]
    collider = make_prim(
        "Xform", "C", apis, *lines, MATERIAL_BINDING, metadata="instanceable = true\nreferences = </Part>"
    )
    before, after = bake_prims(RUBBER, part, make_prim("Xform", "B", RIGID_BODY_API, collider))
    assert after.model.colliders.path.tolist() == ["/B/C/Baked/Hull_0"]
    assert_same_bodies(before, after)


def test_an_ancestor_collider_does_not_absorb_the_baked_mesh(bake_prims):
    inner = (
        collider_meshes.make_mesh_collider("C", collider_meshes.make_l_mesh(), "convexDecomposition"),
        make_prim("Sphere", "S", position=(3, 0, 0)),
    )
    before, after = bake_prims(make_prim("Xform", "B", [RIGID_BODY_API, COLLISION_API], *inner))
    assert after.model.colliders.path.tolist() == ["/B/C_Baked/Hull_0", "/B/C_Baked/Hull_1", "/B/S"]
    assert_same_bodies(before, after)


def test_real_assets_keep_their_bodies(corpus, tmp_path):
    for name in ("leap_hand/leap_hand_right.usd", "newton/cube_cylinder.usda", "panda_converted/panda.usda"):
        before = simwright.load(corpus / "assets" / name)
        before.bake(layer := tmp_path / f"{name[:3]}.usdc")
        assert_same_bodies(before, simwright.load(layer))


def test_static_meshes_keep_their_triangles(bake_prims):
    approximations = ("meshSimplification", "none", "sdf")
    before, after = bake_prims(
        *(
            collider_meshes.make_mesh_collider(name, collider_meshes.make_sphere_mesh(), name)
            for name in approximations
        )
    )
    assert after.model.colliders.path.tolist() == ["/meshSimplification/Baked/Mesh", "/none", "/sdf"]
    assert set(after.model.colliders.shape) == {"triangle_mesh"}
    assert compute_scene_aabb(after) == pytest.approx(compute_scene_aabb(before), abs=1e-6)


@pytest.mark.parametrize(
    ("mesh", "scale", "shape"),
    [
        (collider_meshes.make_box_mesh(), (1, -2, 3), "box"),
        (collider_meshes.make_sphere_mesh(), (-2, 2, 2), "sphere"),
        (collider_meshes.make_l_mesh(), (1, 2, 3), "convex_hull"),
    ],
)
def test_a_fit_is_baked_under_any_scale(bake_prims, mesh, scale, shape):
    collider = collider_meshes.make_mesh_collider(
        "C", mesh, "convexHull", RIGID_BODY_API, rotation=(10, 20, 30), scale=scale
    )
    before, after = bake_prims(collider, tolerance="2mm")
    assert set(after.model.colliders.shape) == {shape}
    assert_same_bodies(before, after, 0.015 if shape == "sphere" else 1e-5)


def test_a_fitted_sdf_is_written_as_one(bake_prims):
    _, after = bake_prims(
        collider_meshes.make_mesh_collider(
            "C", collider_meshes.make_lattice_mesh(), "convexHull", RIGID_BODY_API
        ),
        tolerance="2mm",
    )
    [recipe] = after.model.recipes
    assert (recipe.shape, after.model.colliders.path[0]) == ("sdf", "/C")
    assert 32 <= dict(recipe.parameters)["resolution"] <= 512


def test_a_baked_layer_can_be_baked_again_but_not_over_its_sources(bake_prims, tmp_path):
    before, after = bake_prims(
        collider_meshes.make_mesh_collider(
            "C", collider_meshes.make_l_mesh(), "convexDecomposition", RIGID_BODY_API
        )
    )
    after.bake(tmp_path / "again.usdc")
    assert_same_bodies(before, simwright.load(tmp_path / "again.usdc"))
    with pytest.raises(OutputError, match="will not overwrite"):
        after.bake(before.name)


@pytest.mark.parametrize(
    ("type_name", "value"),
    [
        ("double[]", "[0.02, 1]"),
        ("int[]", "[]"),
        ("token[]", '["a"]'),
        ("float3[]", "[(1, 2, 3)]"),
        ("string[]", '["a"]'),
    ],
)
def test_array_attributes_move_to_the_pieces(bake_prims, type_name, value):
    line = f"uniform {type_name} mjc:solref = {value}"
    before, after = bake_prims(
        make_prim(
            "Xform",
            "B",
            RIGID_BODY_API,
            collider_meshes.make_mesh_collider("C", collider_meshes.make_box_mesh(), "convexHull", (), line),
        )
    )
    expected = before.source.stage.GetAttributeAtPath("/B/C.mjc:solref").Get()
    assert after.source.stage.GetAttributeAtPath("/B/C_Baked/Hull_0.mjc:solref").Get() == expected


def test_a_mesh_that_is_a_body_keeps_its_visual_in_each_instance(bake_prims):
    subset_lines = (
        'uniform token elementType = "face"\nuniform token familyName = "materialBind"',
        "int[] indices = [0]\nrel material:binding = </Part/Paint>",
    )
    lines = (
        'float[] primvars:wear = [0.5] (interpolation = "constant")',
        'uniform token subsetFamily:materialBind:familyType = "nonOverlapping"',
        make_prim("GeomSubset", "Top", "MaterialBindingAPI", *subset_lines),
    )
    mesh = collider_meshes.make_mesh_collider(
        "C", collider_meshes.make_box_mesh(), "convexHull", RIGID_BODY_API, *lines
    )
    part = make_prim("Xform", "Part", (), mesh, make_prim("Material", "Paint")).replace("def", "class", 1)
    metadata = "instanceable = true\nreferences = </Part>"
    before, after = bake_prims(
        part,
        *(make_prim("Xform", f"I{index}", position=(index, 0, 0), metadata=metadata) for index in (1, 2)),
    )
    stage = after.source.stage
    assert [len(prototype.GetInstances()) for prototype in stage.GetPrototypes()] == [2]
    original, visual = UsdGeom.Mesh.Get(before.source.stage, "/I2/C"), UsdGeom.Mesh.Get(stage, "/I2/C/Visual")
    assert visual.GetPointsAttr().Get() == original.GetPointsAttr().Get()
    assert visual.ComputeLocalToWorldTransform(0) == original.ComputeLocalToWorldTransform(0)
    assert UsdGeom.PrimvarsAPI(visual).GetPrimvar("wear").Get() == [0.5]
    [subset] = UsdGeom.Subset.GetAllGeomSubsets(visual)
    assert UsdShade.MaterialBindingAPI(subset).ComputeBoundMaterial()[0].GetPath() == "/I2/Paint"
    assert_same_bodies(before, after)


@pytest.mark.parametrize("name", ["robots/xarm7/usd/xarm7.usda", "assets/physx/kinematic_support.usda"])
def test_layers_over_real_assets_pass_the_validators(name, corpus, tmp_path):
    asset = simwright.load(corpus / name)
    asset.fix(tmp_path / "fixed.usdc")
    asset.bake(tmp_path / "baked.usdc")
    asset.save_animation(asset.simulate(0.05), tmp_path / "motion.usdc")
    expected = list_validation_errors(corpus / name)
    assert [list_validation_errors(layer) - expected for layer in tmp_path.iterdir()] == [set()] * 3
    assert_same_bodies(asset, simwright.load(tmp_path / "baked.usdc"))


@pytest.mark.parametrize("is_filtered", [False, True], ids=["sibling", "child"])
def test_a_sphere_is_undistorted_under_a_shear(bake_prims, is_filtered):
    collider = collider_meshes.make_mesh_collider(
        "C", collider_meshes.make_box_mesh(), "boundingSphere", position=(1, 2, 3), rotation=(0, 0, 30)
    )
    pair = ("PhysicsFilteredPairsAPI", "rel physics:filteredPairs = </B/C>") if is_filtered else ()
    wall = make_prim(
        "Cube", "Wall", [COLLISION_API, *pair[:1]], *pair[1:], "double size = 0.01", position=(2, 2, 3)
    )
    body = make_prim("Xform", "B", RIGID_BODY_API, collider, scale=(2, 1, 1))
    before, after = bake_prims(body, wall, header="metersPerUnit = 0.5")
    assert [rows.tolist() for rows in after.model.filtered_pairs.others] == [[0]] * is_filtered
    assert_same_bodies(before, after)
