"""Wavefront MTL materials, as the inputs of a UsdPreviewSurface."""

import math
import os
import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from simwright.errors import InputError
from simwright.meshes.visual_model import Texture, VisualMaterial
from simwright.readers.mesh_formats.images import read_image_file
from simwright.readers.mesh_formats.text import iter_lines

_COLOR_INPUTS = {"kd": "diffuseColor", "ke": "emissiveColor"}
_SCALAR_INPUTS = {"d": "opacity", "ni": "ior", "pr": "roughness", "pm": "metallic", "pc": "clearcoat"}
_NORMAL_KEYWORDS = ("norm", "map_bump", "bump")  # exporters write a normal map under any of them
_TEXTURE_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+]?[\d.]+(?:e[-+]?\d+)?|on|off|[rgbmlz])(?=\s))+)\s+")


def read_material_libraries(
    obj_file: Path, library_names: Iterable[str], warnings: list[str]
) -> dict[str, VisualMaterial]:
    """Read the materials of each `mtllib` statement, by name. What is omitted is appended to `warnings`."""
    materials = {}
    for names in dict.fromkeys(library_names):
        # One statement holds several names, or one name with spaces.
        candidates = [*names.split(), names, PureWindowsPath(names).name]
        paths = (obj_file.parent / name.replace("\\", "/") for name in candidates)
        files = list(dict.fromkeys(filter(os.path.isfile, paths)))
        if not files:
            warnings.append(f"The material library {names} is missing.")
        for file in files:
            for name, statements in _read_statements(file).items():
                materials[name] = _convert_material(name, statements, obj_file.parent, file, warnings)
    return materials


def _read_statements(file: Path) -> dict[str, dict[str, str]]:
    """Return, for each material, the text after each of its lower-case keywords."""
    materials: dict[str, dict[str, str]] = {}
    statements: dict[str, str] = {}
    for _, line in iter_lines(file):
        keyword, text, *_ = *line.strip().split(None, 1), "", ""
        if keyword == "newmtl":
            statements = materials[text] = {}
        elif keyword and not keyword.startswith("#"):
            statements[keyword.lower()] = text
    return materials


def _convert_material(
    name: str, statements: dict[str, str], obj_directory: Path, file: Path, warnings: list[str]
) -> VisualMaterial:
    constants: dict[str, float | tuple[float, ...]] = {}
    textures: dict[str, Texture] = {}
    for keyword, text in statements.items():
        try:
            if keyword.startswith("map_") or keyword in _NORMAL_KEYWORDS:
                directory = file.parent if file.resolve().is_relative_to(obj_directory.resolve()) else None
                input_name, texture = _read_texture(keyword, text, directory or obj_directory)
                textures[input_name] = texture
            elif keyword in _COLOR_INPUTS:
                constants[_COLOR_INPUTS[keyword]] = (_parse_numbers(text) * 3)[:3]
            elif keyword in _SCALAR_INPUTS:
                constants[_SCALAR_INPUTS[keyword]] = _parse_numbers(text)[0]
            elif keyword == "tr":
                constants.setdefault("opacity", 1 - _parse_numbers(text)[0])
            elif keyword == "ns":  # the Blinn-Phong exponent of a GGX lobe is 2 / roughness⁴ - 2
                constants.setdefault("roughness", (2 / (max(_parse_numbers(text)[0], 0) + 2)) ** 0.25)
        except InputError as error:
            warnings.append(f"The material {name} omits its {keyword}: {error}.")
    if (opacity := textures.get("opacity")) and opacity.image == textures.get("diffuseColor", [None])[0]:
        textures["opacity"] = textures["diffuseColor"]._replace(channels="a")
    return VisualMaterial(name, constants, textures)


def _parse_numbers(text: str) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, text.partition("#")[0].split()))
    except ValueError:
        numbers = ()
    if not numbers or not all(map(math.isfinite, numbers)):
        raise InputError("its values are not numbers")
    return numbers


def _read_texture(keyword: str, text: str, directory: Path) -> tuple[str, Texture]:
    """Return the shader input that the statement `keyword` drives, and its texture."""
    color_input, scalar_input = _COLOR_INPUTS.get(keyword[4:]), _SCALAR_INPUTS.get(keyword[4:])
    if not (color_input or scalar_input or keyword in _NORMAL_KEYWORDS):
        raise InputError("UsdPreviewSurface has no such input")
    options = {}
    while match := _TEXTURE_OPTION.match(text):
        options[match[1]], text = match[2].strip(), text[match.end() :]
    wrap_mode = "clamp" if options.get("clamp") == "on" else "repeat"
    texture = Texture(
        read_image_file(directory, text.strip('"')),
        wrap_modes=(wrap_mode, wrap_mode),
        uv_scale=(*_parse_numbers(options.get("s", "1")), 1.0)[:2],
        uv_translation=(*_parse_numbers(options.get("o", "0")), 0.0)[:2],
    )
    if color_input:
        return color_input, texture._replace(is_srgb=True)
    if scalar_input:
        return scalar_input, texture._replace(channels="r")
    return "normal", texture._replace(scale=(2, 2, 2, 1), bias=(-1, -1, -1, 0))
