"""Authored cooking parameters reach the cookers, with their defaults and clamps."""

import numpy as np
import pytest

import collider_meshes
from simwright.meshes.mesh_types import Mesh
from stage_helpers import load_prims

APIS = {
    "none": "TriangleMesh",
    "meshSimplification": "TriangleMeshSimplification",
    "convexHull": "ConvexHull",
    "convexDecomposition": "ConvexDecomposition",
    "sphereFill": "SphereFill",
    "sdf": "SDFMesh",
}


def cook_mesh(mesh, approximation, **values):
    """Cook `mesh`, with the approximation's API schema applied if any `values` are given."""
    api = APIS[approximation]
    lines = [
        f"{type(value).__name__} physx{api}Collision:{name} = {value:g}" for name, value in values.items()
    ]
    apis = [f"Physx{api}CollisionAPI"] * (bool(values) and approximation != "sdf")
    [shape] = load_prims(
        collider_meshes.make_mesh_collider("C", mesh, approximation, apis, *lines)
    ).shapes.cooked
    return shape


@pytest.mark.parametrize("approximation", ["convexHull", "convexDecomposition"])
@pytest.mark.parametrize(("authored", "limit"), [(-1, 64), (3, 8), (20, 20), (500, 64)])
def test_hull_vertex_limit_is_clamped(approximation, authored, limit):
    hulls = cook_mesh(collider_meshes.make_sphere_mesh(), approximation, hullVertexLimit=authored).hulls
    assert 0.9 * limit <= max(len(hull.vertices) for hull in hulls) <= limit


@pytest.mark.parametrize(
    ("values", "hulls"), [({}, 16), ({"minThickness": 0.001}, 32), ({"maxConvexHulls": 0}, 1)]
)
def test_max_convex_hulls_default_and_clamp(values, hulls):
    assert (
        cook_mesh(
            collider_meshes.make_cup_mesh(wall_thickness=0.002, segments=96), "convexDecomposition", **values
        ).pieces
        == hulls
    )


def test_smaller_error_percentage_gives_more_hulls():
    coarse, fine = (
        cook_mesh(collider_meshes.make_torus_mesh(), "convexDecomposition", errorPercentage=e)
        for e in (25.0, 1.0)
    )
    assert coarse.pieces < fine.pieces


@pytest.mark.parametrize("approximation", ["convexHull", "convexDecomposition"])
def test_a_sheet_gets_its_minimum_thickness(approximation):
    shape = cook_mesh(collider_meshes.make_quad_mesh(), approximation, minThickness=0.05)
    assert shape.moments.volume == pytest.approx(0.05, rel=1e-3)


@pytest.mark.parametrize(("metric", "triangles"), [(None, 704), (0.25, 320), (0.0, 32), (7.0, 1280)])
def test_simplification_metric_sets_triangle_count(metric, triangles):
    shape = cook_mesh(
        collider_meshes.make_sphere_mesh(),
        "meshSimplification",
        **{} if metric is None else {"metric": metric},
    )
    assert len(shape.mesh.triangles) == pytest.approx(triangles, abs=2)


@pytest.mark.parametrize(("tolerance", "points"), [(-1.0, 6), (0.01, 4)])
def test_weld_tolerance_merges_points(tolerance, points):
    corners = collider_meshes.make_quad_mesh().vertices[collider_meshes.make_quad_mesh().triangles]
    corners[1] += 0.001
    cracked = Mesh(corners.reshape(-1, 3), np.arange(6).reshape(2, 3))
    assert len(cook_mesh(cracked, "none", weldTolerance=tolerance).mesh.vertices) == points


@pytest.mark.parametrize(("authored", "spheres"), [(0, 1), (10, 10)])
def test_max_spheres_is_clamped(authored, spheres):
    assert cook_mesh(collider_meshes.make_l_mesh(), "sphereFill", maxSpheres=authored).pieces == spheres


def test_isosurface_triangle_count_follows_resolution():
    coarse, fine = (
        cook_mesh(collider_meshes.make_sphere_mesh(), "sdf", sdfResolution=r).field_surface for r in (20, 40)
    )
    assert len(fine.triangles) / len(coarse.triangles) == pytest.approx(4, rel=0.1)
