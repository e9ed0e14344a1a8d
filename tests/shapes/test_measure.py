import numpy as np
import pytest

import collider_meshes
from simwright.shapes.measure import measure_colliders
from stage_helpers import RIGID_BODY_API, load_prims


def measure_prims(*prims, **header):
    asset = load_prims(*prims, **header)
    return [row.figures for row in measure_colliders(asset.model, asset.shapes)]


def test_metrics_are_in_meters_for_largest_instance():
    # The hull's slanted face passes 0.2/3 from both sides of the elbow's notch.
    copies = (
        collider_meshes.make_mesh_collider(
            f"C{n}", collider_meshes.make_l_mesh(), "convexHull", scale=(n, n, n)
        )
        for n in (1, 300)
    )
    [metrics] = measure_prims(*copies, header="metersPerUnit = 0.01")
    assert metrics.error == pytest.approx(0.2, rel=0.01)
    assert metrics.volume_ratio == pytest.approx(1.25)


def test_scale_along_notch_does_not_change_error():
    [metrics] = measure_prims(
        collider_meshes.make_mesh_collider(
            "C", collider_meshes.make_l_mesh(), "convexHull", scale=(1, -1, 10)
        )
    )
    assert metrics.error == pytest.approx(0.2 / 3, rel=0.02)


def test_a_bounding_sphere_is_measured_against_the_scaled_mesh():
    [metrics] = measure_prims(
        collider_meshes.make_mesh_collider(
            "C", collider_meshes.make_box_mesh(1, 1, 1), "boundingSphere", scale=(2, 2, 2)
        )
    )
    assert metrics.error == pytest.approx(np.sqrt(3) - 1, rel=0.01)


def test_a_triangle_mesh_is_exact_and_a_sheet_has_no_volume():
    exact, slab = measure_prims(
        *(
            collider_meshes.make_mesh_collider(n, collider_meshes.make_quad_mesh(), kind)
            for n, kind in [["A", "none"], ["B", "convexHull"]]
        )
    )
    assert exact.error == 0
    assert slab.error == pytest.approx(0.0005, rel=0.01)
    assert np.isnan(slab.volume_ratio)


def test_sdf_error_is_below_one_cell():
    [metrics] = measure_prims(
        collider_meshes.make_mesh_collider(
            "C", collider_meshes.make_sphere_mesh(), "sdf", (), "int physxSDFMeshCollision:sdfResolution = 40"
        )
    )
    assert 0 < metrics.error < 0.2 / 40
    assert metrics.volume_ratio == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("mesh", "size"),
    [
        (collider_meshes.make_sphere_mesh(subdivisions=4), 0.2),
        (collider_meshes.make_cup_mesh(segments=96), 0.1),
    ],
)
def test_dynamic_sdf_error_is_below_one_cell(mesh, size):
    resolution = "int physxSDFMeshCollision:sdfResolution = 128"
    [metrics] = measure_prims(
        collider_meshes.make_mesh_collider("C", mesh, "sdf", RIGID_BODY_API, resolution)
    )
    assert metrics.error < size / 128
