"""What a prop keeps of a mesh file: parts, normals, UVs, materials and textures."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image
from pxr import Usd, UsdGeom, UsdShade

import simwright
from prop_models import apply_texture, make_box, make_chest_parts, write_model
from validators import list_validation_errors

TETRAHEDRON_POINTS = "v 0 0 0\nv 0.1 0 0\nv 0 0.1 0\nv 0 0 0.1\n"


def prepare_stage(model, **options):
    prop = simwright.prepare(model, model.parent / "out" / "prop.usda", **options)
    return prop, Usd.Stage.Open(prop.output)


def list_visual_meshes(stage):
    meshes = (UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh))
    return [mesh for mesh in meshes if mesh.ComputePurpose() == "default"]


def read_corner_values(mesh, name):
    primvar = UsdGeom.PrimvarsAPI(mesh).GetPrimvar(name)
    values = np.array(primvar.ComputeFlattened())
    return (
        values[np.array(mesh.GetFaceVertexIndicesAttr().Get())]
        if primvar.GetInterpolation() == "vertex"
        else values
    )


def read_corner_points(mesh):
    matrix = np.array(mesh.ComputeLocalToWorldTransform(0))
    return (
        np.array(mesh.GetPointsAttr().Get())[mesh.GetFaceVertexIndicesAttr().Get()] @ matrix[:3, :3]
        + matrix[3, :3]
    )


def get_surface_shader(mesh):
    return UsdShade.MaterialBindingAPI(mesh).ComputeBoundMaterial()[0].ComputeSurfaceSource()[0]


def get_connected_shader(shader, name):
    return UsdShade.Shader(shader.GetInput(name).GetConnectedSources()[0][0].source)


def write_gltf(path, material, node=None):
    """Write a box with `material`, whose textures[0] is the image beside the file."""
    box = make_box((0, 0, 0), (0.1, 0.1, 0.1))
    arrays = box.vertices.astype("<f4"), box.faces.astype("<u4"), box.vertices[:, :2].astype("<f4")
    layouts = ("VEC3", 5126, 8), ("SCALAR", 5125, 36), ("VEC2", 5126, 8)
    primitive = {"attributes": {"POSITION": 0, "TEXCOORD_0": 2}, "indices": 1, "material": 0}
    document = {
        "nodes": [{"mesh": 0, **(node or {})}],
        "meshes": [{"primitives": [primitive]}],
        "buffers": [
            {"uri": f"data:;base64,{base64.b64encode(a.tobytes()).decode()}", "byteLength": a.nbytes}
            for a in arrays
        ],
        "bufferViews": [{"buffer": index, "byteLength": a.nbytes} for index, a in enumerate(arrays)],
        "accessors": [
            {"bufferView": index, "type": kind, "componentType": component, "count": count}
            for index, (kind, component, count) in enumerate(layouts)
        ],
        "materials": [material],
        "textures": [{"source": 0}],
        "images": [{"uri": "my%20image.png"}],
    }
    Image.new("RGB", (2, 2), "red").save(path.with_name("my image.png"))
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("suffix", [".glb", ".obj"])
def test_parts_keep_their_uvs_normals_and_textures(tmp_path, suffix):
    colors = {"Ball": (200, 0, 0), "Base": (0, 0, 200)}
    ball = trimesh.creation.icosphere(2, 0.05).apply_translation((0, 0, 0.06))
    meshes = {"Ball": ball, "Base": make_box((-0.1, -0.2, 0), (0.1, 0.2, 0.02))}
    parts = {name: apply_texture(mesh, f"{name}Paint", colors[name]) for name, mesh in meshes.items()}
    prop, stage = prepare_stage(write_model(tmp_path / f"toy{suffix}", parts), fit="5mm")
    visuals = {mesh.GetPath().GetParentPath().name: mesh for mesh in list_visual_meshes(stage)}
    assert visuals.keys() == parts.keys()
    for name, mesh in visuals.items():
        assert read_corner_points(mesh) == pytest.approx(parts[name].triangles.reshape(-1, 3), abs=1e-6)
        assert read_corner_values(mesh, "st") == pytest.approx(
            read_corner_points(mesh)[:, :2] + 0.5, abs=1e-6
        )
        file = Path(
            get_connected_shader(get_surface_shader(mesh), "diffuseColor").GetInput("file").Get().resolvedPath
        )
        assert file.is_relative_to(tmp_path / "out")
        assert Image.open(file).convert("RGB").getpixel((0, 1)) == colors[name]
    radial_directions = (read_corner_points(visuals["Ball"]) - (0, 0, 0.06)) / 0.05
    assert read_corner_values(visuals["Ball"], "normals") == pytest.approx(radial_directions, abs=0.03)
    assert prop.warnings == ()
    assert list_validation_errors(prop.output) <= {
        "usdShadeValidators:ShaderSdrCompliance.MissingShaderIdInRegistry"
    }


def test_gltf_material_inputs_follow_the_specification(tmp_path):
    transform = {"offset": [0.1, 0.2], "rotation": 0.3, "scale": [2, 3]}
    material = {
        "pbrMetallicRoughness": {
            "baseColorFactor": [0.5, 0.25, 1, 0.75],
            "baseColorTexture": {"index": 0, "extensions": {"KHR_texture_transform": transform}},
            "metallicRoughnessTexture": {"index": 0},
        },
        "normalTexture": {"index": 0},
        "alphaMode": "MASK",
        "doubleSided": True,
    }
    _, stage = prepare_stage(write_gltf(tmp_path / "box.gltf", material))
    [mesh] = list_visual_meshes(stage)
    surface = get_surface_shader(mesh)
    channels = {
        name: surface.GetInput(name).GetConnectedSources()[0][0].sourceName
        for name in ("diffuseColor", "metallic", "roughness", "opacity")
    }
    assert channels == {"diffuseColor": "rgb", "metallic": "b", "roughness": "g", "opacity": "a"}
    assert (surface.GetInput("opacityThreshold").Get(), mesh.GetDoubleSidedAttr().Get()) == (0.5, True)
    assert get_connected_shader(surface, "normal").GetInput("sourceColorSpace").Get() == "raw"
    texture = get_connected_shader(surface, "diffuseColor")
    assert tuple(texture.GetInput("scale").Get()) == (0.5, 0.25, 1, 0.75)

    # Both transforms must reach the same texel. glTF's V points down, and it rotates the other way.
    scale, degrees, offset = (
        get_connected_shader(texture, "st").GetInput(name).Get()
        for name in ("scale", "rotation", "translation")
    )
    usd_uvs = read_corner_values(mesh, "st")
    usd_texels = (usd_uvs * scale) @ (1, 1j) * np.exp(1j * np.radians(degrees)) + complex(*offset)
    gltf_texels = ((usd_uvs * (1, -1) + (0, 1)) * (2, 3)) @ (1, 1j) * np.exp(-0.3j) + complex(0.1, 0.2)
    assert usd_texels == pytest.approx(gltf_texels.conj() + 1j, abs=1e-5)


def test_a_mirrored_node_has_a_positive_mass(tmp_path):
    model = write_gltf(tmp_path / "box.gltf", {}, {"scale": [-2, 1, 1]})
    assert prepare_stage(model)[0].mass == pytest.approx(2)


def test_obj_faces_keep_their_material_and_relative_indices(tmp_path):
    (tmp_path / "my looks.mtl").write_text("newmtl red\nKd 1 0 0\nd 0.5\nnewmtl blue paint\nKd 0 0 1\n")
    faces = "usemtl red\nf 1/1 3/-1 2/-2\nusemtl blue paint\nf 1//1 2//1 4//-1\n"
    faces += "usemtl red\nf 1/1 4/1 3/1\nf 2/2 3/2 4/2\n"
    (model := tmp_path / "wedge.obj").write_text(
        f"mtllib my looks.mtl\n{TETRAHEDRON_POINTS}vt 0 0\nvt 1 0\nvt 0 1\nvn 0 -1 0\n{faces}"
    )
    prop, stage = prepare_stage(model)
    red, blue = list_visual_meshes(stage)
    assert [tuple(get_surface_shader(mesh).GetInput("diffuseColor").Get()) for mesh in (red, blue)] == [
        (1, 0, 0),
        (0, 0, 1),
    ]
    assert read_corner_values(red, "st").tolist() == [[0, 0], [0, 1], [1, 0], *[[0, 0]] * 3, *[[1, 0]] * 3]
    assert read_corner_values(blue, "normals").tolist() == [[0, -1, 0]] * 3
    assert prop.mass == pytest.approx(1000 * 0.1**3 / 6)  # the two surfaces form one solid


@pytest.mark.parametrize(
    ("library", "cause"),
    [
        (None, "looks.mtl is missing"),
        ("map_Kd gone.png", "gone.png is missing"),
        ("map_Kd wedge.obj", "not in an image format"),
        ("Kd red", "not numbers"),
    ],
)
def test_an_unreadable_material_is_a_warning(tmp_path, library, cause):
    if library:
        (tmp_path / "looks.mtl").write_text(f"newmtl m\n{library}\n")
    (model := tmp_path / "wedge.obj").write_text(
        f"mtllib looks.mtl\nusemtl m\n{TETRAHEDRON_POINTS}f 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    )
    [warning] = prepare_stage(model)[0].warnings
    assert cause in warning


def test_an_image_outside_the_directory_is_referred_to_and_not_copied(tmp_path):
    Image.new("RGB", (1, 1)).save(tmp_path / "private.png")
    (directory := tmp_path / "model").mkdir()
    (directory / "looks.mtl").write_text("newmtl m\nmap_Kd -s 2 2 1 ../private.png\n")
    (directory / "wedge.obj").write_text(
        f"mtllib looks.mtl\nusemtl m\n{TETRAHEDRON_POINTS}f 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    )
    _, stage = prepare_stage(directory / "wedge.obj")
    texture = get_connected_shader(get_surface_shader(list_visual_meshes(stage)[0]), "diffuseColor")
    assert Path(texture.GetInput("file").Get().resolvedPath) == tmp_path / "private.png"
    assert [file.name for file in (directory / "out").iterdir()] == ["prop.usda"]


def test_ply_vertex_colors_become_linear(tmp_path):
    box = make_box((0, 0, 0), (0.1, 0.1, 0.1))
    box.visual.vertex_colors = (255, 188, 0, 255)
    box.export(tmp_path / "box.ply")
    _, stage = prepare_stage(tmp_path / "box.ply")
    assert read_corner_values(list_visual_meshes(stage)[0], "displayColor")[0] == pytest.approx(
        [1, 0.5, 0], abs=0.005
    )


def test_solids_of_a_text_stl_are_parts(tmp_path):
    solids = (
        trimesh.exchange.stl.export_stl_ascii(mesh).replace("solid ", f"solid {name}", 1)
        for name, mesh in make_chest_parts().items()
    )
    (model := tmp_path / "chest.stl").write_text("\n".join(solids))
    prop, _ = prepare_stage(model, revolute="Lid,axis=x")
    assert [body.path for body in prop.bodies] == ["/chest/Box", "/chest/Lid"]


def test_parts_with_equal_or_invalid_names_stay_distinct(tmp_path):
    document = json.loads((model := write_gltf(tmp_path / "box.gltf", {})).read_text())
    names = "Tür 1", "Tür 1", "Tür_1_2", "2/x", "Looks"
    document["nodes"] = [
        {"mesh": 0, "name": name, "translation": [0.1 * i, 0, 0]} for i, name in enumerate(names)
    ]
    model.write_text(json.dumps(document))
    _, stage = prepare_stage(model)
    part_names = [mesh.GetPath().GetParentPath().name for mesh in list_visual_meshes(stage)]
    assert part_names == ["Tür_1", "Tür_1_2", "Tür_1_2_2", "_2_x", "Looks"]


def test_an_edited_texture_is_not_overwritten(tmp_path):
    model = write_gltf(tmp_path / "box.gltf", {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}})
    for _ in range(2):
        simwright.prepare(model, tmp_path / "prop.usda")
    [texture] = (tmp_path / "prop_textures").iterdir()
    texture.write_bytes(b"edited")
    with pytest.raises(simwright.OutputError, match=texture.name):
        simwright.prepare(model, tmp_path / "prop.usda")
    assert texture.read_bytes() == b"edited"
    simwright.prepare(model, tmp_path / "prop.usda", force=True)
    assert texture.read_bytes() == (tmp_path / "my image.png").read_bytes()
