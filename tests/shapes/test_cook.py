import subprocess
import sys

import numpy as np
import pytest

import collider_meshes
import simwright
from simwright.meshes.mesh_types import Mesh
from simwright.shapes.collider_geometry import create_shape_meshes
from simwright.shapes.cook import cook_shapes
from simwright.shapes.mass_properties import compute_mass_properties
from simwright.shapes.measure import measure_colliders
from stage_helpers import COLLISION_API, RIGID_BODY_API, list_noted_paths, load_prims, make_prim, make_usda

CACHED_APPROXIMATIONS = (
    "convexHull",
    "convexDecomposition",
    "boundingSphere",
    "boundingCube",
    "sphereFill",
    "sdf",
    "meshSimplification",
)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMWRIGHT_CACHE", str(tmp_path / "cache"))


def test_shape_is_shared_across_scales():
    asset = load_prims(
        *(
            collider_meshes.make_mesh_collider(
                f"C{n}", collider_meshes.make_cup_mesh(), "convexHull", scale=(n, 1, -2)
            )
            for n in (1, 2, 3)
        )
    )
    assert len(asset.shapes.cooked) == 1


@pytest.mark.parametrize("approximation", CACHED_APPROXIMATIONS)
def test_cache_round_trip_preserves_shape(approximation):
    coarse = "int physxSDFMeshCollision:sdfResolution = 32"
    model = load_prims(
        collider_meshes.make_mesh_collider("C", collider_meshes.make_cup_mesh(), approximation, (), coarse)
    ).model
    [first], [second] = cook_shapes(model).cooked, cook_shapes(model).cooked
    assert (first.cached, second.cached) == (False, True)
    assert (first.cavity, first.notes, first.moments.volume) == (
        second.cavity,
        second.notes,
        second.moments.volume,
    )
    for first_mesh, second_mesh in zip(create_shape_meshes(first), create_shape_meshes(second), strict=True):
        assert np.array_equal(first_mesh.vertices, second_mesh.vertices)
        assert np.array_equal(first_mesh.triangles, second_mesh.triangles)


def test_corrupt_entry_is_recooked(tmp_path):
    model = load_prims(
        collider_meshes.make_mesh_collider("C", collider_meshes.make_l_mesh(), "convexHull")
    ).model
    cook_shapes(model)
    [entry] = tmp_path.rglob("*.cooked")
    entry.write_bytes(entry.read_bytes()[:-40])
    [shape] = cook_shapes(model).cooked
    assert (shape.cached, shape.moments.volume) == (False, pytest.approx(0.005))
    assert cook_shapes(model).cooked[0].cached


def test_cached_notes_apply_to_every_collider():
    model = load_prims(
        *(
            collider_meshes.make_mesh_collider(name, collider_meshes.make_quad_mesh(), "convexHull")
            for name in "AB"
        )
    ).model
    assert [list_noted_paths(cook_shapes(model).notes, "mesh-thickened") for _ in range(2)] == [
        ["/A", "/B"]
    ] * 2


def test_uncookable_mesh_does_not_stop_others():
    line = Mesh(np.array([(0.0, 0, 0), (1, 0, 0), (2, 0, 0)]), np.array([(0, 1, 2)]))
    asset = load_prims(
        collider_meshes.make_mesh_collider("Bad", line, "none"),
        collider_meshes.make_mesh_collider("Good", collider_meshes.make_box_mesh(), "none"),
    )
    assert [bool(asset.shapes.cooked[recipe]) for recipe in asset.model.colliders.recipe] == [False, True]
    assert list_noted_paths(asset.shapes.notes, "mesh-not-cooked") == ["/Bad"]


def test_triangle_mesh_records_source_faces():
    lines = (
        "point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1)]",
        "int[] faceVertexCounts = [3, 3, 4]",
        "int[] faceVertexIndices = [0, 1, 4, 0, 0, 1, 0, 1, 2, 3]",
        "int[] holeIndices = [0]",
    )
    [shape] = load_prims(make_prim("Mesh", "C", COLLISION_API, *lines)).shapes.cooked
    assert (shape.faces.tolist(), len(shape.mesh.vertices)) == ([2, 2], 4)


@pytest.mark.parametrize(
    ("approximation", "cavity"), [("convexHull", "container"), ("convexDecomposition", "")]
)
def test_a_filled_cavity_is_found(approximation, cavity):
    assert (
        load_prims(collider_meshes.make_mesh_collider("C", collider_meshes.make_cup_mesh(), approximation))
        .shapes.cooked[0]
        .cavity
        == cavity
    )


def test_only_rapier_collides_an_sdf_as_hulls():
    l_mesh = collider_meshes.make_l_mesh()
    resolution = "int physxSDFMeshCollision:sdfResolution = 32"
    asset = load_prims(collider_meshes.make_mesh_collider("Free", l_mesh, "sdf", RIGID_BODY_API, resolution))
    assert not asset.shapes.cooked[0].hulls
    assert not list_noted_paths(asset.simulation().notes, "sdf-collides-as-hulls")
    assert list_noted_paths(asset.simulation(engine="rapier").notes, "sdf-collides-as-hulls") == ["/Free"]


def test_a_flat_mesh_gets_a_bounding_shape_and_a_warning():
    asset = load_prims(
        collider_meshes.make_mesh_collider("C", collider_meshes.make_quad_mesh(), "boundingCube")
    )
    assert np.sort(asset.shapes.cooked[0].box.half_extents) == pytest.approx([0.0005, 0.5, 0.5])
    assert list_noted_paths(asset.shapes.notes, "flat-bounding-shape") == ["/C"]


def test_quick_cooking_uses_source_mesh_mass():
    model = load_prims(
        collider_meshes.make_mesh_collider(
            "C", collider_meshes.make_l_mesh(), "convexDecomposition", RIGID_BODY_API
        )
    ).model
    shapes = cook_shapes(model, quick=True)
    assert shapes.cooked[0].is_placeholder
    assert compute_mass_properties(model, shapes).mass == pytest.approx([4])


def test_quick_cooking_and_cache_hits_do_not_load_numba(tmp_path):
    approximations = ("convexHull", "convexDecomposition", "boundingCube", "sphereFill")
    path = tmp_path / "asset.usda"
    path.write_text(
        make_usda(
            *(
                collider_meshes.make_mesh_collider(
                    approximation, collider_meshes.make_l_mesh(), approximation, RIGID_BODY_API
                )
                for approximation in approximations
            )
        )
    )

    def is_numba_loaded(call):
        imports = "from simwright.shapes.cook import cook_shapes; "
        imports += "from simwright.shapes.measure import measure_colliders"
        script = f"import sys, simwright; {imports}; m = simwright.load(sys.argv[1]).model; {call}"
        return subprocess.run(
            [sys.executable, "-c", f"{script}; sys.exit('numba' in sys.modules)", path]
        ).returncode

    assert not is_numba_loaded("cook_shapes(m, quick=True)")
    asset = simwright.load(path)
    measure_colliders(asset.model, asset.shapes)
    assert not is_numba_loaded("measure_colliders(m, cook_shapes(m))")


@pytest.mark.parametrize(("unused_point", "paths"), [((0, 0, 0), []), ((0, 0, 1), ["/C"])])
def test_unused_point_is_noted_if_it_enlarges_hull(unused_point, paths):
    block = collider_meshes.make_box_mesh()
    asset = load_prims(
        collider_meshes.make_mesh_collider(
            "C", Mesh(np.vstack([block.vertices, unused_point]), block.triangles), "convexHull"
        )
    )
    assert list_noted_paths(asset.shapes.notes, "unused-points") == paths
