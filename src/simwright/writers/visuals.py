"""Authoring the parts of a mesh file as Xform and Mesh prims, with UsdPreviewSurface materials."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Tf, Vt

from simwright.meshes.visual_model import (
    COLORS,
    NORMALS,
    Image,
    Primvar,
    Surface,
    Texture,
    VisualMaterial,
    VisualModel,
)
from simwright.writers.asset_paths import format_relative_path
from simwright.writers.authoring import edit_api_schemas, set_attribute, set_relationship_targets
from simwright.writers.baked_mesh import create_transform
from simwright.writers.colliders import define_prim, set_mesh_geometry
from simwright.writers.opinions import Opinions, PropertyOpinion

MATERIAL_SCOPE_NAME = "Looks"
_PRIMVAR_TYPES = {NORMALS: "normal3f[]", COLORS: "color3f[]"}  # any other is a UV set
_SHADER_INPUT_TYPES = {"diffuseColor": "color3f", "emissiveColor": "color3f", "normal": "normal3f"}
_DIGEST_LENGTH = 8
_MAX_IMAGE_STEM_LENGTH = 64


def make_prim_name(text: str) -> str:
    """Convert `text` to a valid prim name, which keeps letters of any script."""
    name = re.sub(r"\W", "_", unicodedata.normalize("NFC", text))
    name = f"_{name}" if name[:1].isdigit() else name
    return name if Sdf.Path.IsValidIdentifier(name) else str(Tf.MakeValidIdentifier(name))


def find_unused_name(stem: str, used_names: Container[str]) -> str:
    """Return `stem`, with the lowest numeric suffix that makes it differ from `used_names`."""
    names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in used_names)


@dataclass(frozen=True)
class TextureDirectory:
    """The directory beside the layer `layer_file` that holds its images, and their content by file name."""

    layer_file: Path
    files: dict[Path, bytes]

    def add_image(self, image: Image) -> str:
        """Return the asset path of `image`. Its name holds a digest, so it never replaces another image."""
        if isinstance(image.content, Path):
            return format_relative_path(image.content, self.layer_file.parent)
        digest, name = hashlib.sha256(image.content).hexdigest()[:_DIGEST_LENGTH], Path(image.name)
        stem = make_prim_name(name.stem)[:_MAX_IMAGE_STEM_LENGTH]
        directory = self.layer_file.with_name(f"{make_prim_name(self.layer_file.stem)}_textures")
        self.files[file := directory / f"{stem}_{digest}{name.suffix.lower()}"] = image.content
        return format_relative_path(file, self.layer_file.parent)


def define_visual_model(root: Sdf.PrimSpec, model: VisualModel, textures: TextureDirectory) -> None:
    """Define each part of `model` below `root`. The surfaces of an unnamed part are children of `root`."""
    part_prims: list[Sdf.PrimSpec] = []
    define_child = _ChildDefiner()
    bindings: list[tuple[Sdf.PrimSpec, VisualMaterial, bool]] = []
    for part in model.parts:
        prim = part_prims[part.parent] if part.parent >= 0 else root
        if part.name:
            prim = define_child(prim, part.name, "Xform")
            create_transform(Gf.Matrix4d(part.matrix))(prim)
        part_prims.append(prim)
    for part, prim in zip(model.parts, part_prims, strict=True):  # after the parts, whose names come first
        for surface in part.surfaces:
            material = surface.material
            name = f"Mesh_{material.name}" if material and len(part.surfaces) > 1 else "Mesh"
            _set_surface(mesh := define_child(prim, name, "Mesh"), surface)
            if material:
                bindings.append((mesh, material, COLORS in surface.primvars))
    if not bindings:
        return
    scope, material_paths = define_child(root, MATERIAL_SCOPE_NAME, "Scope"), {}
    for mesh, material, has_colors in bindings:
        if (key := (material, has_colors)) not in material_paths:
            _set_material(
                prim := define_child(scope, material.name, "Material"), material, has_colors, textures
            )
            material_paths[key] = prim.path
        edit_api_schemas(mesh, add=["MaterialBindingAPI"])
        set_relationship_targets(mesh, "material:binding", [material_paths[key]])


class _ChildDefiner:
    """Defines prims with valid, unique names, in constant time however many siblings share a name."""

    def __init__(self) -> None:
        self._name_counts = Counter[tuple[Sdf.Path, str]]()

    def __call__(self, parent: Sdf.PrimSpec, text: str, type_name: str) -> Sdf.PrimSpec:
        name = stem = make_prim_name(text)
        while self._name_counts[parent.path, name]:
            self._name_counts[parent.path, stem] += 1
            name = f"{stem}_{self._name_counts[parent.path, stem]}"
        self._name_counts[parent.path, name] = 1
        return define_prim(parent, name, type_name)


def _set_surface(prim: Sdf.PrimSpec, surface: Surface) -> None:
    set_mesh_geometry(prim, surface.mesh)
    for name, (values, indices) in surface.primvars.items():
        if name == COLORS and surface.material:  # the two multiply, and the shader reads only the primvar
            values = values * surface.material.constants.get("diffuseColor", 1.0)
        _set_primvar(prim, name, Primvar(values, indices))
    if surface.material and surface.material.is_double_sided:
        Opinions(properties=(PropertyOpinion("doubleSided", "bool", True, True),))(prim)


def _set_primvar(prim: Sdf.PrimSpec, name: str, primvar: Primvar) -> None:
    array_type = Vt.Vec3fArray if name in _PRIMVAR_TYPES else Vt.Vec2fArray
    values = array_type.FromNumpy(primvar.values.astype(np.float32))
    attribute = set_attribute(prim, f"primvars:{name}", _PRIMVAR_TYPES.get(name, "texCoord2f[]"), values)
    attribute.SetInfo("interpolation", "vertex" if primvar.indices is None else "faceVarying")
    if primvar.indices is not None:
        indices = Vt.IntArray.FromNumpy(primvar.indices.astype(np.int32).ravel())
        set_attribute(prim, f"primvars:{name}:indices", "int[]", indices)


def _set_material(
    prim: Sdf.PrimSpec, material: VisualMaterial, has_colors: bool, textures: TextureDirectory
) -> None:
    inputs: dict[str, Any] = dict(material.constants)
    if has_colors and "diffuseColor" not in material.textures:
        inputs["diffuseColor"] = _define_primvar_reader(prim, COLORS, "float3")
    for name, texture in material.textures.items():
        inputs[name] = _define_texture(prim, name, texture, textures)
    typed_inputs = {name: (_SHADER_INPUT_TYPES.get(name, "float"), value) for name, value in inputs.items()}
    surface = _define_shader(prim, "Surface", "UsdPreviewSurface", typed_inputs, ("surface", "token"))
    set_attribute(prim, "outputs:surface", "token").connectionPathList.explicitItems = [surface]


def _define_primvar_reader(material: Sdf.PrimSpec, primvar: str, type_name: str) -> Sdf.Path:
    inputs = {"varname": ("string", primvar)}
    shader_id = f"UsdPrimvarReader_{type_name}"
    return _define_shader(material, f"{primvar}Reader", shader_id, inputs, ("result", type_name))


def _define_texture(
    material: Sdf.PrimSpec, name: str, texture: Texture, textures: TextureDirectory
) -> Sdf.Path:
    uvs = _define_primvar_reader(material, texture.uv_primvar, "float2")
    if (texture.uv_scale, texture.uv_rotation_degrees, texture.uv_translation) != ((1, 1), 0, (0, 0)):
        inputs: dict[str, tuple[str, Any]] = {
            "in": ("float2", uvs),
            "scale": ("float2", texture.uv_scale),
            "rotation": ("float", texture.uv_rotation_degrees),
            "translation": ("float2", texture.uv_translation),
        }
        uvs = _define_shader(material, f"{name}Transform", "UsdTransform2d", inputs, ("result", "float2"))
    inputs = {
        "file": ("asset", Sdf.AssetPath(textures.add_image(texture.image))),
        "st": ("float2", uvs),
        "wrapS": ("token", texture.wrap_modes[0]),
        "wrapT": ("token", texture.wrap_modes[1]),
        "scale": ("float4", texture.scale),
        "bias": ("float4", texture.bias),
        "sourceColorSpace": ("token", "sRGB" if texture.is_srgb else "raw"),
    }
    output = texture.channels, "float3" if texture.channels == "rgb" else "float"
    return _define_shader(material, f"{name}Texture", "UsdUVTexture", inputs, output)


def _define_shader(
    material: Sdf.PrimSpec,
    name: str,
    shader_id: str,
    inputs: dict[str, tuple[str, Any]],
    output: tuple[str, str],
) -> Sdf.Path:
    """Define a shader, and return the path of `output` (name, type). A path in `inputs` is a connection."""
    shader = material.nameChildren.get(name) or define_prim(material, name, "Shader")
    Opinions(properties=(PropertyOpinion("info:id", "token", shader_id, True),))(shader)
    for input_name, (type_name, value) in inputs.items():
        attribute = set_attribute(shader, f"inputs:{input_name}", type_name)
        if isinstance(value, Sdf.Path):
            attribute.connectionPathList.explicitItems = [value]
        else:
            attribute.default = value
    return set_attribute(shader, f"outputs:{output[0]}", output[1]).path
