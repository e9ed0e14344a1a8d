import numpy as np
import pytest

import collider_meshes
from simwright.cooking.thicken import thicken_mesh
from simwright.diagnostics.cooking_notes import collect_cooking_notes
from simwright.geometry import create_axis_angle_quaternion, rotate_vectors
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import find_boundary_edges, weld_vertices


@pytest.mark.parametrize("double_sided", [False, True])
def test_a_sheet_becomes_a_closed_slab(double_sided):
    sheet = collider_meshes.make_quad_mesh()
    triangles = np.vstack([sheet.triangles, sheet.triangles[:, ::-1]]) if double_sided else sheet.triangles
    tilted = (
        rotate_vectors(create_axis_angle_quaternion((0.6, 0.8, 0), 0.7), sheet.vertices)
        .astype(np.float32)
        .astype(float)
    )
    with collect_cooking_notes() as notes:
        slab = thicken_mesh(Mesh(tilted, triangles), 0.01)
    assert collider_meshes.compute_volume(slab) == pytest.approx(0.01, rel=1e-4)
    assert len(find_boundary_edges(weld_vertices(slab))) == 0
    assert [note.kind.name for note in notes] == ["mesh-thickened"]


def test_nearly_flat_sheet_is_thickened():
    sheet = collider_meshes.make_quad_mesh()
    sheet.vertices[3, 2] = 1e-4
    assert collider_meshes.compute_volume(thicken_mesh(sheet)) == pytest.approx(0.001, rel=1e-3)


def test_tiny_mesh_becomes_cube_with_minimum_thickness():
    assert collider_meshes.compute_volume(
        thicken_mesh(collider_meshes.make_box_mesh(4e-4, 1e-4, 2e-4))
    ) == pytest.approx(1e-9, abs=1e-15)
    assert collider_meshes.compute_volume(
        thicken_mesh(collider_meshes.make_box_mesh(1e-6, 1e-6, 1e-6), 0)
    ) == pytest.approx(1e-15, abs=1e-21)


def test_thin_closed_solid_is_unchanged():
    plate = collider_meshes.make_box_mesh(1, 1, 2e-4)
    assert thicken_mesh(plate) is plate
