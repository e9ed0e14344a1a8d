import json

import numpy as np
import pytest
import trimesh
from pxr import Usd, UsdGeom

import collider_meshes
import simwright
from simwright.meshes.triangle_mesh import scale_mesh
from simwright.readers.mesh_files import read_mesh_file
from stage_helpers import COLLISION_API, RIGID_BODY_API, make_prim, make_usda, run_cli


@pytest.fixture
def kitchen_path(tmp_path):
    cups = [
        collider_meshes.make_mesh_collider(
            f"Cup{n}", collider_meshes.make_cup_mesh(), "none", RIGID_BODY_API, position=(n, 0, 0)
        )
        for n in (1, 2)
    ]
    path = tmp_path / "kitchen.usda"
    path.write_text(
        make_usda(
            *cups,
            collider_meshes.make_mesh_collider("Tray", collider_meshes.make_box_mesh(), "convexHull"),
            make_prim("Cube", "Floor", COLLISION_API),
        )
    )
    return path


def export_mesh(mesh, path, **options):
    trimesh.Trimesh(mesh.vertices, mesh.triangles).export(path, **options)
    return path


def test_the_table_shows_a_filled_cup_once(kitchen_path):
    result = run_cli("cook", kitchen_path)
    [row] = [line for line in result.stdout.splitlines() if line.endswith("/Cup1 and 1 copy")]
    assert result.exit_code == 0
    assert all(part in row for part in ("convex hull", "41.8 mm", "filled"))
    assert "--fit" in result.stdout


def test_json_lists_each_distinct_collider_with_its_metrics(kitchen_path):
    cup, tray = json.loads(run_cli("cook", kitchen_path, "--format", "json").stdout)["colliders"]
    assert (cup["paths"], cup["shape"], cup["cavity_filled"]) == (["/Cup1", "/Cup2"], "convex_hull", True)
    assert cup["volume_ratio"] == pytest.approx(1 / (1 - 0.84**2 * 0.92), rel=0.01)
    assert (tray["error"], tray["pieces"], tray["cavity_filled"]) == (0, 1, False)


def test_fitted_colliders_are_baked(kitchen_path, tmp_path):
    result = run_cli(
        "cook", kitchen_path, "--fit", "2mm", "--bake", tmp_path / "fitted.usd", "--format", "json"
    )
    cup, tray = json.loads(result.stdout)["colliders"]
    assert (cup["shape"], tray["shape"]) == ("convex_decomposition", "bounding_box")
    assert cup["error"] <= 0.002
    assert len(simwright.load(tmp_path / "fitted.usd").model.colliders) == 2 * cup["pieces"] + 2


def test_asset_without_meshes_reports_its_primitives(tmp_path):
    (path := tmp_path / "plain.usda").write_text(make_usda(make_prim("Cube", "C", COLLISION_API)))
    result = run_cli("cook", path, "--bake", tmp_path / "out.usda")
    assert (result.exit_code, "1 primitive" in result.stdout) == (0, True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--fit", "2"], "2mm"), (["--bake", "out.obj"], ".usda"), (["--units", "mm"], "bare mesh")],
)
def test_invalid_options_are_rejected_with_the_cause(kitchen_path, options, cause):
    result = run_cli("cook", kitchen_path, *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize("name", ["cup.obj", "Tasse à 2.STL", "cup.ply", "cup.glb"])
def test_a_bare_mesh_becomes_a_prop_that_passes_and_stands(tmp_path, name):
    cup = collider_meshes.make_cup_mesh()
    y_up = type(cup)(cup.vertices[:, [0, 2, 1]] * (1, 1, -1), cup.triangles)
    path = export_mesh(y_up if name.endswith("glb") else cup, tmp_path / name, file_type=name[-3:].lower())
    assert run_cli("cook", path, "--bake", tmp_path / "prop.usda").exit_code == 0
    prop = simwright.load(tmp_path / "prop.usda")
    assert set(prop.model.colliders.shape) == {"convex_hull"}
    assert prop.masses.mass == pytest.approx([1000 * collider_meshes.compute_volume(cup)], rel=1e-4)
    assert [finding.code for finding in prop.check() if finding.severity != "info"] == []
    stage = Usd.Stage.Open(prop.name)
    box = UsdGeom.BBoxCache(0, ["default"]).ComputeWorldBound(stage.GetDefaultPrim()).ComputeAlignedRange()
    assert np.array([box.min, box.max]) == pytest.approx(
        np.array([(-0.05, -0.05, 0), (0.05, 0.05, 0.1)]), abs=1e-6
    )


def test_units_and_mass_options_apply_to_a_bare_mesh(tmp_path):
    path = export_mesh(scale_mesh(collider_meshes.make_box_mesh(), 1000), tmp_path / "block.stl")
    assert "--units" in run_cli("cook", path).stderr
    run_cli("cook", path, "--units", "mm", "--mass", "2", "--fit", "1mm", "--bake", tmp_path / "prop.usdc")
    prop = simwright.load(tmp_path / "prop.usdc")
    assert (prop.model.colliders.shape.tolist(), prop.masses.mass.tolist()) == (["box"], [2])
    assert np.sort(prop.model.colliders.size[0]) == pytest.approx([0.05, 0.1, 0.2])


@pytest.mark.parametrize(
    ("name", "options"),
    [("m.obj", {"header": None}), ("m.stl", {"file_type": "stl_ascii"}), ("m.ply", {"encoding": "ascii"})],
)
def test_text_meshes_load_with_bom_and_crlf(tmp_path, name, options):
    path = export_mesh(collider_meshes.make_l_mesh(), tmp_path / name, **options)
    comment = b"# caf\xe9\n" * name.endswith("obj")
    path.write_bytes(b"\xef\xbb\xbf" + (path.read_bytes() + comment).replace(b"\n", b"\r\n"))
    [row] = json.loads(run_cli("cook", path, "--approximation", "convexHull", "--format", "json").stdout)[
        "colliders"
    ]
    assert row["volume_ratio"] == pytest.approx(1.25)


@pytest.mark.parametrize("extension", ["obj", "stl", "ply", "glb"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"\x00\xff junk" * 40, "not "),
        (None, "no such file"),
    ],
)
def test_a_bad_mesh_file_gets_one_message(tmp_path, extension, content, cause):
    path = tmp_path / f"bad.{extension}"
    if content is not None:
        path.write_bytes(content)
    result = run_cli("cook", path)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert path.name in result.stderr


@pytest.mark.parametrize("extension", ["stl", "ply", "glb"])
def test_a_truncated_mesh_file_is_refused(tmp_path, extension):
    path = export_mesh(collider_meshes.make_cup_mesh(), tmp_path / f"cut.{extension}")
    path.write_bytes(path.read_bytes()[:-500])
    assert run_cli("cook", path).exit_code == 2


def test_a_truncated_text_ply_is_refused(tmp_path):
    path = export_mesh(collider_meshes.make_cup_mesh(), tmp_path / "cut.ply", encoding="ascii")
    path.write_bytes(path.read_bytes()[:-500])
    assert "cut short" in run_cli("cook", path).stderr


@pytest.mark.parametrize("corner_format", ["{}", "{}/1/1", "-{}//1"])
def test_concave_obj_polygons_keep_their_area(tmp_path, corner_format):
    outline = [(3, 0), (3, 1), (1, 1), (1, 2), (0, 2), (0, 0)]
    points = [f"v {x} {y} {z}" for z in (0, 1) for x, y in outline][:: -1 if "-" in corner_format else 1]
    sides = [(i + 1, (i + 1) % 6 + 1, (i + 1) % 6 + 7, i + 7) for i in range(6)]
    faces = [(6, 5, 4, 3, 2, 1), (7, 8, 9, 10, 11, 12), sides[0][:3], (*sides[0][2:], 1), *sides[1:]]
    lines = [
        *points,
        "vt 0 0",
        "vn 0 0 1",
        *("f " + " ".join(map(corner_format.format, face)) for face in faces),
    ]
    (path := tmp_path / "elbow.obj").write_text("\n".join(lines))
    mesh = read_mesh_file(path)
    assert trimesh.Trimesh(mesh.vertices, mesh.triangles).area == pytest.approx(2 * 4 + 10)
