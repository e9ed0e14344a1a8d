import json
import re
import shutil

import numpy as np
import pytest
import trimesh
from pxr import Sdf

import simwright
from prop_models import format_usd_model, make_box
from stage_helpers import COLLISION_API, RIGID_BODY_API, make_prim, make_usda, run_cli

BLOCK = make_box((0, 0, 0), (0.1, 0.1, 0.07))
TALL_BLOCK = make_box((0, 0, 0), (0.1, 0.1, 0.14))
HULL_APIS = COLLISION_API, "PhysicsMeshCollisionAPI"
HULL = 'uniform token physics:approximation = "convexHull"'
GUIDE = 'uniform token purpose = "guide"'


def format_mesh(name, mesh, apis=(), *lines, **transform):
    geometry = (
        f"point3f[] points = {list(map(tuple, mesh.vertices.tolist()))}",
        f"int[] faceVertexCounts = {[3] * len(mesh.faces)}",
        f"int[] faceVertexIndices = {mesh.faces.ravel().tolist()}",
    )
    return make_prim("Mesh", name, apis, *geometry, *lines, **transform)


def format_body(*children, name="Body", **transform):
    return make_prim("Xform", name, RIGID_BODY_API, *children, **transform)


def format_separate_collider(mesh, suffix="", **transform):
    collider = format_mesh(f"Hull{suffix}", make_box((0, 0, 0), (0.1, 0.1, 0.06)), HULL_APIS, HULL, GUIDE)
    return format_body(format_mesh(f"Look{suffix}", mesh), collider, name=f"Body{suffix}", **transform)


LAYOUTS = {  # each formats an asset with a mesh, and has the tolerance of its bake
    "child": (lambda mesh: format_body(format_mesh("Shell", mesh, HULL_APIS, HULL, scale=(1, 2, 1))), None),
    "mesh_as_body": (lambda mesh: format_mesh("Shell", mesh, (RIGID_BODY_API, *HULL_APIS), HULL), None),
    "hidden": (lambda mesh: format_body(format_mesh("Shell", mesh, HULL_APIS, HULL, GUIDE)), None),
    "fitted_box": (
        lambda mesh: format_body(format_mesh("Shell", mesh, HULL_APIS, HULL), rotation=(9, 8, 7)),
        "1mm",
    ),
    "fitted_to_visuals": (
        lambda mesh: "\n".join(format_separate_collider(mesh, n, position=(int(n), 0, 0)) for n in "12"),
        "1mm",
    ),
}


def list_codes(path):
    return [finding.code for finding in simwright.load(path).check() if finding.code.startswith("SW56")]


def measure_max_error(path):
    return max(
        row["error"] for row in json.loads(run_cli("cook", path, "--format", "json").stdout)["colliders"]
    )


def bake_layout(directory, name):
    format_asset, fit = LAYOUTS[name]

    def write_source(mesh):
        (directory / "source.usda").write_text(make_usda(format_asset(mesh)))

    write_source(BLOCK)
    simwright.load(directory / "source.usda").bake(directory / "baked.usda", fit)
    return directory / "baked.usda", write_source


@pytest.mark.parametrize("name", LAYOUTS)
def test_an_edit_after_the_bake_is_a_warning_with_the_true_error(tmp_path, name):
    baked, write_source = bake_layout(tmp_path, name)
    assert list_codes(baked) == []
    write_source(make_box((0, 0, 0), (0.1, 0.1, 0.0701)))
    assert set(list_codes(baked)) == {"SW560"}
    write_source(TALL_BLOCK)
    assert measure_max_error(baked) == pytest.approx(0.07, rel=0.01)
    assert "SW560" in run_cli("cook", baked).stdout


@pytest.mark.parametrize("name", ["child", "mesh_as_body", "hidden", "fitted_box"])
def test_a_bake_without_a_signature_is_compared_by_its_bounds(tmp_path, name):
    baked, write_source = bake_layout(tmp_path, name)
    baked.write_text(re.sub(r".*simwright:source.*\n", "", baked.read_text()))
    assert list_codes(baked) == []
    write_source(TALL_BLOCK)
    assert list_codes(baked) == ["SW560"]


def test_an_edit_within_the_bounds_is_found_and_a_new_vertex_order_is_not(tmp_path):
    baked, write_source = bake_layout(tmp_path, "child")
    write_source(trimesh.Trimesh(BLOCK.vertices[::-1], 7 - BLOCK.faces, process=False).subdivide())
    assert list_codes(baked) == []
    dented = BLOCK.subdivide()
    dented.vertices[np.linalg.norm(dented.vertices - (0.05, 0.05, 0.07), axis=1).argmin(), 2] -= 0.005
    write_source(dented)
    assert list_codes(baked) == ["SW560"]


def test_moving_or_removing_the_mesh_leaves_its_pieces_stale(tmp_path):
    baked, _ = bake_layout(tmp_path, "child")
    for body in (
        format_body(format_mesh("Shell", BLOCK, position=(0.01, 0, 0), scale=(1, 2, 1))),
        format_body(),
    ):
        (tmp_path / "source.usda").write_text(make_usda(body))
        assert list_codes(baked) == ["SW560"]


def test_a_prepared_prop_is_stale_only_after_an_edit_however_it_is_placed(tmp_path):
    (model := tmp_path / "model.usda").write_text(format_usd_model({"Block": BLOCK}))
    simwright.prepare(model, tmp_path / "prop.usda")
    placement = {"position": (900, 2, 3), "rotation": (10, 20, 30), "scale": (2, 2, 2)}
    instance = make_prim(
        "Xform", "Copy", metadata="references = @./prop.usda@; instanceable = true", **placement
    )
    prototype = 'def Scope "Prototypes" {\ndef "Prop" (references = @./prop.usda@) {}\n}'
    points = "int[] protoIndices = [0, 0]", "point3f[] positions = [(0, 0, 0), (1, 0, 0)]"
    instancer = make_prim(
        "PointInstancer", "Many", (), "rel prototypes = </Many/Prototypes/Prop>", *points, prototype
    )
    (scene := tmp_path / "scene.usda").write_text(make_usda(instance, instancer))
    assert list_codes(scene) == []
    model.write_text(format_usd_model({"Block": TALL_BLOCK}))
    assert list_codes(scene) == ["SW560"] * 3
    assert measure_max_error(scene) == pytest.approx(0.14, rel=0.01)


@pytest.mark.parametrize(("visual", "collider"), [(TALL_BLOCK, BLOCK), (BLOCK, TALL_BLOCK)])
def test_a_hidden_hull_of_another_height_is_a_warning(tmp_path, visual, collider):
    body = format_body(
        format_mesh("Visual", visual),
        format_mesh("Hull", collider, HULL_APIS, HULL, GUIDE),
        rotation=(0, 45, 0),
    )
    (path := tmp_path / "prop.usda").write_text(make_usda(body))
    assert (list_codes(path), measure_max_error(path)) == (["SW561"], pytest.approx(0.07, rel=0.01))


def test_a_bounding_sphere_is_not_a_mismatch(tmp_path):
    rod = make_box((-0.1, -0.01, -0.01), (0.1, 0.01, 0.01))
    body = format_body(
        format_mesh("Visual", rod), make_prim("Sphere", "Ball", COLLISION_API, "double radius = 0.102", GUIDE)
    )
    (path := tmp_path / "prop.usda").write_text(make_usda(body))
    assert list_codes(path) == []


def test_a_released_bake_is_stale_after_an_edit(corpus, tmp_path):
    for name in ("cell.usda", "fixed.usda", "baked.usda"):
        shutil.copyfile(corpus / "released" / "d03c0d2" / name, tmp_path / name)
    assert list_codes(tmp_path / "baked.usda") == []
    layer = Sdf.Layer.FindOrOpen(str(tmp_path / "cell.usda"))
    points = layer.GetAttributeAtPath("/Cell/Bin/Shell.points")
    points.default = [(x, y, 1.2 * z) for x, y, z in points.default]
    layer.Save()
    assert list_codes(tmp_path / "baked.usda") == ["SW560"]
