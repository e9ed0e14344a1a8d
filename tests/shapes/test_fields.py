import numpy as np
import pytest

import collider_meshes
from simwright import LimitError, cooking
from simwright.cooking.sdf_cooker import has_interior_sample
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import concatenate_meshes
from simwright.shapes.cook import cook_shapes
from simwright.shapes.mass_properties import compute_mass_properties
from stage_helpers import RIGID_BODY_API, load_prims, make_usda, run_cli

TETRAHEDRON = Mesh(0.1 * np.eye(4, 3, -1), np.array([(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)]))


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMWRIGHT_CACHE", str(tmp_path / "cache"))


def create_collider(mesh, resolution, *lines):
    setting = f"int physxSDFMeshCollision:sdfResolution = {resolution}"
    return collider_meshes.make_mesh_collider("C", mesh, "sdf", RIGID_BODY_API, setting, *lines)


def forbid_cookers(monkeypatch, *names):
    for name in names:
        monkeypatch.setattr(cooking, name, lambda *_, name=name, **__: pytest.fail(f"{name} was called"))


def test_mass_properties_need_neither_the_field_nor_the_hulls(monkeypatch, tmp_path):
    forbid_cookers(monkeypatch, "sdf", "convex_decomposition")
    file = tmp_path / "tetrahedron.usda"
    file.write_text(make_usda(create_collider(TETRAHEDRON, 100_000)))
    masses = load_prims(create_collider(TETRAHEDRON, 100_000)).masses
    assert masses.mass == pytest.approx([1 / 6])
    assert masses.center[0] == pytest.approx([0.025] * 3)
    assert np.sort(masses.inertia[0]) == pytest.approx(0.1**2 / 6 * np.array([1 / 16, 1 / 16, 1 / 10]))
    for command, *options in (["explain"], ["explain", "C"], ["check", "-v"]):
        assert "0.1666" in run_cli(command, file, *options).stdout


@pytest.mark.parametrize(("engine", "unused_cooker"), [("rapier", "sdf"), ("mujoco", "convex_decomposition")])
def test_an_engine_cooks_only_the_form_that_it_needs(engine, unused_cooker, monkeypatch):
    forbid_cookers(monkeypatch, unused_cooker)
    trajectory = load_prims(create_collider(TETRAHEDRON, 64)).simulate(0.5, engine=engine)
    assert trajectory.final.position[0] == pytest.approx([0, 0, 0], abs=1e-3)


def test_overlapping_parts_count_once_in_every_command():
    block = collider_meshes.make_box_mesh(0.4, 0.2, 0.1)
    asset = load_prims(
        create_collider(
            concatenate_meshes([block, Mesh(np.add(block.vertices, (0.2, 0, 0)), block.triangles)]), 64
        )
    )
    assert asset.masses.mass == pytest.approx([1000 * 0.6 * 0.2 * 0.1], rel=0.01)
    assert (
        compute_mass_properties(asset.model, cook_shapes(asset.model, quick=True)).mass == asset.masses.mass
    )


def test_the_field_is_cooked_on_request_at_the_authored_resolution():
    field = load_prims(create_collider(TETRAHEDRON, 50)).shapes.cooked[0].cook_field()
    assert field.cell == pytest.approx(0.1 / 50)
    assert field.sample([0.02, 0.02, -0.001]) == pytest.approx(0.001, abs=1e-4)


def test_static_sdf_cooks_each_form_once_on_request(monkeypatch):
    collider = collider_meshes.make_mesh_collider("C", collider_meshes.make_l_mesh(), "sdf")
    [shape] = load_prims(collider).shapes.cooked
    assert not shape.hulls
    hulls, field = shape.cook_hulls(), shape.cook_field()
    assert sum(map(collider_meshes.compute_volume, hulls)) == pytest.approx(0.004, rel=1e-3)
    forbid_cookers(monkeypatch, "sdf", "convex_decomposition")
    assert shape.cook_hulls() is hulls
    assert shape.cook_field() is field
    assert len(load_prims(collider).shapes.cooked[0].cook_hulls()) == len(hulls)  # from the disk cache
    assert np.array_equal(load_prims(collider).shapes.cooked[0].cook_field().values, field.values)


def test_sdf_over_cell_limit_has_mass():
    asset = load_prims(create_collider(TETRAHEDRON, 1250, "float physxSDFMeshCollision:sdfMargin = 1"))
    assert asset.masses.mass == pytest.approx([1 / 6])
    with pytest.raises(LimitError, match=r"/C: .* stored cells"):
        asset.cook()
    with pytest.raises(LimitError, match=r"/C: .* stored cells"):
        asset.simulation()


@pytest.mark.parametrize("resolution", [2, 4, 8, 16, 33])
def test_an_empty_field_is_predicted_without_cooking_it(resolution):
    plate = collider_meshes.make_box_mesh(0.4, 0.4, 0.002)
    plates = concatenate_meshes(
        [Mesh(np.add(plate.vertices, (0, 0, height)), plate.triangles) for height in (0, 0.13)]
    )
    for mesh in (
        plate,
        plates,
        collider_meshes.make_quad_mesh(),
        collider_meshes.make_torus_mesh(),
        collider_meshes.make_cup_mesh(wall_thickness=0.001),
        TETRAHEDRON,
    ):
        surface = cooking.sdf(mesh.vertices, mesh.triangles, resolution=resolution).surface()
        assert has_interior_sample(mesh, resolution) == bool(len(surface.triangles))
