import numpy as np
import pytest
import trimesh
from pxr import Gf, UsdPhysics

import collider_meshes
import simwright
from simwright.geometry import to_rotation_matrix
from stage_helpers import (
    COLLISION_API,
    DATA_DIRECTORY,
    MASS_API,
    RIGID_BODY_API,
    WEDGE_ATTRIBUTES,
    list_noted_paths,
    load_prims,
    make_prim,
    make_stage,
)


def make_body(*children, apis=(), **placement):
    return make_prim("Xform", "B", [RIGID_BODY_API, *apis], *children, **placement)


def make_mass_body(*children, **placement):
    return make_body(*children, apis=[MASS_API], **placement)


def make_cube(name="C", apis=(), *lines, **placement):
    return make_prim("Cube", name, [COLLISION_API, *apis], "double size = 1", *lines, **placement)


def compute_inertia_tensor(masses, row=0):
    rotation = to_rotation_matrix(masses.axes[row])
    return rotation * masses.inertia[row] @ rotation.T


def test_default_density_is_water_in_any_units():
    asset = load_prims(
        make_body(make_cube(scale=(100, 100, 100))), header="metersPerUnit = 0.01\nkilogramsPerUnit = 0.001"
    )
    assert asset.masses.mass == pytest.approx([1000])
    assert asset.masses.inertia[0] == pytest.approx([1000 / 6] * 3)
    assert list_noted_paths(asset.masses.notes, "default-density") == ["/B"]


@pytest.mark.parametrize(
    ("collider_density", "body_density", "expected", "origin"),
    [(10, 20, 10, "density"), (0, 20, 20, "body density"), (0, 0, 30, "material")],
)
def test_density_precedence(collider_density, body_density, expected, origin):
    material = make_prim("Material", "M", "PhysicsMaterialAPI", "float physics:density = 30")
    binding = "rel material:binding:physics = </M>"
    collider = make_cube(
        "C", [MASS_API, "MaterialBindingAPI"], f"float physics:density = {collider_density}", binding
    )
    masses = load_prims(material, make_mass_body(f"float physics:density = {body_density}", collider)).masses
    assert (masses.mass[0], masses.collider_origin[0]) == (pytest.approx(expected), origin)
    assert not len(masses.notes)


@pytest.mark.parametrize(
    ("kind", "mesh"),
    [
        ("Sphere", trimesh.creation.icosphere(5, 0.3)),
        ("Cylinder", trimesh.creation.cylinder(0.3, 1.0, sections=256)),
        ("Capsule", trimesh.creation.capsule(1.0, 0.3, count=(128, 128))),
        ("Cone", trimesh.creation.cone(0.3, 1.0, sections=256).apply_translation((0, 0, -0.5))),
    ],
)
def test_round_primitives_agree_with_trimesh(kind, mesh):
    masses = load_prims(
        make_body(make_prim(kind, "C", COLLISION_API, "double radius = 0.3", "double height = 1"))
    ).masses
    assert masses.mass[0] == pytest.approx(1000 * mesh.volume, rel=3e-3)
    assert masses.center[0] == pytest.approx(mesh.center_mass, abs=1e-3)
    assert compute_inertia_tensor(masses) == pytest.approx(1000 * mesh.moment_inertia, rel=5e-3, abs=1e-6)


@pytest.mark.parametrize("seed", range(15))
def test_random_bodies_agree_with_openusd(seed):
    generator = np.random.default_rng(seed)
    sizes = generator.uniform(0.2, 2, (3, 3))
    authored = ["", "float physics:mass = 7", "float physics:density = 300"]
    cubes = [
        make_cube(
            f"C{i}",
            [MASS_API],
            generator.choice(authored),
            position=generator.normal(size=3),
            rotation=generator.uniform(0, 90, 3),
            scale=size,
        )
        for i, size in enumerate(sizes)
    ]
    inertia = "float3 physics:diagonalInertia = (3, 4, 5)" * (seed % 2)
    scene = make_stage(make_mass_body(generator.choice(authored), inertia, *cubes))
    asset = simwright.load(scene)

    def get_mass_information(collider):
        row = asset.model.colliders.index[str(collider.GetPath())]
        information, size = UsdPhysics.RigidBodyAPI.MassInformation(), sizes[row]
        information.volume = size.prod()
        information.inertia = Gf.Matrix3f(Gf.Vec3f(*(size.prod() * ((size**2).sum() - size**2) / 12)))
        information.centerOfMass = Gf.Vec3f(0)
        information.localPos = Gf.Vec3f(*asset.model.colliders.position[row])
        information.localRot = Gf.Quatf(*asset.model.colliders.orientation[row])
        return information

    mass, moments, center, axes = UsdPhysics.RigidBodyAPI(scene.GetPrimAtPath("/B")).ComputeMassProperties(
        get_mass_information
    )
    rotation = to_rotation_matrix([axes.real, *axes.imaginary])
    assert asset.masses.mass[0] == pytest.approx(mass, rel=1e-4)
    assert asset.masses.center[0] == pytest.approx(np.array(center), abs=1e-4)
    assert compute_inertia_tensor(asset.masses) == pytest.approx(
        rotation * np.array(moments) @ rotation.T, abs=2e-3 * max(moments)
    )


def test_overlapping_colliders_each_count_and_a_body_mass_only_scales_them():
    masses = load_prims(
        make_mass_body("float physics:mass = 4", make_cube("A"), make_cube("C", position=(0.5, 0, 0)))
    ).masses
    assert masses.collider_mass == pytest.approx([2, 2])
    assert masses.center[0] == pytest.approx([0.25, 0, 0])
    assert masses.inertia[0] == pytest.approx([4 / 6, 4 / 6 + 0.25, 4 / 6 + 0.25])


def test_the_shapes_of_one_collider_share_its_mass_by_volume():
    parts = (
        make_prim("Cube", "A", (), "double size = 1"),
        make_prim("Cube", "Z", (), "double size = 2", position=(9, 0, 0)),
    )
    masses = load_prims(
        make_body(make_prim("Xform", "C", [COLLISION_API, MASS_API], "float physics:mass = 18", *parts))
    ).masses
    assert masses.collider_mass == pytest.approx([2, 16])
    assert masses.center[0] == pytest.approx([8, 0, 0])


def test_trigger_has_no_mass_but_disabled_collider_does():
    asset = load_prims(
        make_body(
            make_cube("Off", (), "bool physics:collisionEnabled = 0"), make_cube("Zone", ["PhysxTriggerAPI"])
        )
    )
    assert asset.masses.collider_mass == pytest.approx([1000, 0])
    assert list_noted_paths(asset.masses.notes, "disabled-collider-adds-mass") == ["/B/Off"]


def test_authored_center_is_scaled_and_keeps_inertia():
    masses = load_prims(
        make_mass_body("point3f physics:centerOfMass = (0.4, 0, 0)", make_cube(), scale=(2, 2, 2))
    ).masses
    assert masses.center[0] == pytest.approx([0.8, 0, 0])
    assert masses.inertia[0] == pytest.approx([8000 * 4 / 6] * 3)
    assert list_noted_paths(masses.notes, "inertia-about-moved-center") == ["/B"]


@pytest.mark.parametrize("complete", [False, True])
def test_an_inertia_takes_the_colliders_axes_unless_mass_and_centre_are_authored_too(complete):
    other_attributes = "float physics:mass = 1\npoint3f physics:centerOfMass = (0, 0, 0)" * complete
    rotated_cube = make_cube(rotation=(0, 0, 30), scale=(3, 2, 1))
    masses = load_prims(
        make_mass_body("float3 physics:diagonalInertia = (1, 2, 2.5)", other_attributes, rotated_cube)
    ).masses
    half_angle = np.radians(0 if complete else 15)
    assert masses.inertia[0] == pytest.approx([1, 2, 2.5])
    assert masses.axes[0] == pytest.approx([np.cos(half_angle), 0, 0, np.sin(half_angle)], abs=1e-6)
    assert list_noted_paths(masses.notes, "inertia-on-computed-axes") == ["/B"] * (not complete)


def test_authored_axes_use_computed_moments():
    masses = load_prims(
        make_mass_body(
            "quatf physics:principalAxes = (0.70710678, 0, 0, 0.70710678)", make_cube(scale=(3, 2, 1))
        )
    ).masses
    assert compute_inertia_tensor(masses) == pytest.approx(np.diag([5000, 2500, 6500]), abs=0.01)
    assert list_noted_paths(masses.notes, "axes-without-inertia") == ["/B"]


def test_collider_inertia_is_rotated_by_similarity_transform():
    lines = (
        "float3 physics:diagonalInertia = (1, 2, 2.5)",
        "quatf physics:principalAxes = (0.70710678, 0, 0, 0.70710678)",
    )
    masses = load_prims(make_body(make_cube("C", [MASS_API], *lines, rotation=(90, 0, 0)))).masses
    assert compute_inertia_tensor(masses) == pytest.approx(np.diag([2, 2.5, 1]), abs=1e-5)
    assert list_noted_paths(masses.notes, "collider-inertia-turned") == ["/B/C"]


def test_a_moment_of_zero_is_computed():
    masses = load_prims(make_mass_body("float3 physics:diagonalInertia = (1, 0, -2)", make_cube())).masses
    assert masses.inertia[0] == pytest.approx([1, 1000 / 6, 1000 / 6])
    assert list_noted_paths(masses.notes, "inertia-not-positive") == ["/B"]


def test_empty_body_has_one_stage_mass_unit():
    masses = load_prims(make_body(), header="metersPerUnit = 0.01\nkilogramsPerUnit = 2").masses
    assert (masses.mass[0], masses.origin[0]) == (2, "default")
    assert masses.inertia[0] == pytest.approx([0.008] * 3)
    assert list_noted_paths(masses.notes, "default-mass") == ["/B"]


@pytest.mark.parametrize("scale", [(0, 0, 0), (1, 1, 0), (1e-20,) * 3, (1e12,) * 3])
@pytest.mark.parametrize("mass", [0, 3])
def test_masses_are_always_finite_and_positive(scale, mass):
    wedge = make_prim("Mesh", "W", [COLLISION_API], WEDGE_ATTRIBUTES, scale=scale)
    masses = load_prims(
        make_body(make_cube("C", [MASS_API], f"float physics:mass = {mass}", scale=scale), wedge)
    ).masses
    values = np.concatenate([masses.mass, masses.inertia[0]]).astype(np.float32)
    assert (values > 0).all()
    assert np.isfinite([*values, *masses.center[0], *masses.axes[0]]).all()


def test_a_mirrored_wedge_has_a_mirrored_centre():
    asset = simwright.load(DATA_DIRECTORY / "cases" / "mirrored_mesh_collider.usda")
    rows = [asset.model.bodies.index[f"/World/{name}"] for name in ("Plain", "Mirrored")]
    assert asset.masses.mass[rows] == pytest.approx([18, 18])
    assert asset.masses.center[rows] == pytest.approx(np.array([(0.2, 0, 0.1), (-0.2, 0, 0.1)]), abs=1e-6)


def test_convex_hull_mass_uses_hull_volume():
    assert load_prims(
        collider_meshes.make_mesh_collider("B", collider_meshes.make_l_mesh(), "convexHull", RIGID_BODY_API)
    ).masses.mass == pytest.approx([5])


@pytest.mark.parametrize("scale", [(1, 1, 1), (2, -3, 1.5)])
@pytest.mark.parametrize("approximation", ["convexDecomposition", "sdf", "sphereFill"])
def test_mass_is_within_five_percent_of_mesh(approximation, scale):
    mesh = (
        collider_meshes.make_sphere_mesh() if approximation == "sphereFill" else collider_meshes.make_l_mesh()
    )
    asset = load_prims(make_body(collider_meshes.make_mesh_collider("C", mesh, approximation, scale=scale)))
    expected = trimesh.Trimesh(mesh.vertices, mesh.triangles).apply_scale(scale)
    assert asset.masses.mass[0] == pytest.approx(1000 * expected.volume, rel=0.05)
    assert asset.masses.center[0] == pytest.approx(expected.center_mass, abs=0.01 * expected.scale)
    assert compute_inertia_tensor(asset.masses) == pytest.approx(
        1000 * expected.moment_inertia, abs=100 * expected.moment_inertia.max()
    )
    scaled_spheres = approximation == "sphereFill" and scale != (1, 1, 1)
    assert list_noted_paths(asset.masses.notes, "scaled-sphere-fill") == ["/B/C"] * scaled_spheres


@pytest.mark.parametrize("approximation", ["convexDecomposition", "sphereFill"])
def test_thin_wall_mass_uses_mesh_volume(approximation):
    cup = collider_meshes.make_cup_mesh(wall_thickness=0.001, segments=96)
    asset = load_prims(collider_meshes.make_mesh_collider("C", cup, approximation, RIGID_BODY_API))
    assert asset.masses.mass == pytest.approx([1000 * collider_meshes.compute_volume(cup)], rel=1e-4)
    is_oversized = asset.shapes.cooked[0].volume_ratio > 1.1
    assert list_noted_paths(asset.masses.notes, "pieces-heavier-than-mesh") == ["/C"] * is_oversized
    assert is_oversized or approximation == "sphereFill"


@pytest.mark.parametrize("approximation", ["convexDecomposition", "sdf"])
@pytest.mark.parametrize("name", ["bearing_block", "bowl", "open_bin", "teapot"])
def test_corpus_mass_properties_match_trimesh(corpus, name, approximation):
    mesh = trimesh.load_mesh(corpus / "meshes" / f"{name}.ply", process=False)
    masses = load_prims(
        collider_meshes.make_mesh_collider(
            "C", collider_meshes.from_trimesh(mesh), approximation, RIGID_BODY_API
        )
    ).masses
    assert masses.mass == pytest.approx([1000 * mesh.volume], rel=0.02)
    assert np.sort(masses.inertia[0]) == pytest.approx(
        1000 * np.sort(mesh.principal_inertia_components), rel=0.02
    )
