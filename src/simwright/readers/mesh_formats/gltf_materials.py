"""glTF's metallic-roughness materials, as the inputs of a UsdPreviewSurface."""

import math
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from simwright.errors import InputError
from simwright.meshes.visual_model import UVS, Image, Texture, VisualMaterial
from simwright.readers.mesh_formats.gltf_document import MALFORMED_JSON_ERRORS, GltfDocument
from simwright.readers.mesh_formats.images import read_image_file

_WRAP_MODES = {33071: "clamp", 33648: "mirror", 10497: "repeat"}
_SUFFIXES_BY_SIGNATURE = {b"\x89PNG": ".png", b"\xff\xd8\xff": ".jpg"}
_SPECULAR_GLOSSINESS = "KHR_materials_pbrSpecularGlossiness"
_CONVERTED_EXTENSIONS = ("KHR_materials_ior", "KHR_materials_emissive_strength", "KHR_materials_clearcoat")


def get_uv_primvar_name(set_index: int) -> str:
    """Return the primvar that holds the attribute TEXCOORD_`set_index`."""
    return f"{UVS}{set_index or ''}"


class GltfMaterialReader:
    """Converts each material and image once. What it cannot convert is appended to `warnings`."""

    def __init__(self, document: GltfDocument, warnings: list[str]) -> None:
        self._document, self._warnings = document, warnings
        self._materials: dict[int, VisualMaterial | None] = {}
        self._images: dict[int, Image] = {}

    def read_material(self, index: int) -> VisualMaterial | None:
        """Return materials[`index`], or None if it is damaged."""
        if index not in self._materials:
            try:
                self._materials[index] = self._convert_material(index)
            except MALFORMED_JSON_ERRORS as error:
                self._materials[index] = None
                self._warnings.append(f"materials[{index}] is damaged, and is omitted ({error}).")
        return self._materials[index]

    def _convert_material(self, index: int) -> VisualMaterial:
        material = self._document.get_item("materials", index)
        name, extensions = str(material.get("name") or f"Material_{index}"), material.get("extensions", {})
        pbr = material.get("pbrMetallicRoughness", {})
        if not pbr and (legacy := extensions.get(_SPECULAR_GLOSSINESS)):
            pbr = {f"baseColor{key[7:]}": value for key, value in legacy.items() if key.startswith("diffuse")}
            pbr |= {"metallicFactor": 0, "roughnessFactor": 1 - legacy.get("glossinessFactor", 1)}
        if omitted_extensions := [key for key in extensions if key not in _CONVERTED_EXTENSIONS]:
            self._warnings.append(f"UsdPreviewSurface cannot hold {', '.join(omitted_extensions)} of {name}.")

        red, green, blue, alpha = color = tuple(map(float, pbr.get("baseColorFactor", (1, 1, 1, 1))))
        metallic, roughness = float(pbr.get("metallicFactor", 1)), float(pbr.get("roughnessFactor", 1))
        strength = extensions.get("KHR_materials_emissive_strength", {}).get("emissiveStrength", 1)
        emissive = tuple(float(material.get("emissiveFactor", (0, 0, 0))[i] * strength) for i in range(3))
        constants: dict[str, Any] = {
            "diffuseColor": (red, green, blue),
            "metallic": metallic,
            "roughness": roughness,
        }
        if any(emissive):
            constants["emissiveColor"] = emissive
        if "ior" in (refraction := extensions.get("KHR_materials_ior", {})):
            constants["ior"] = float(refraction["ior"])
        if clearcoat := extensions.get("KHR_materials_clearcoat"):
            constants["clearcoat"] = float(clearcoat.get("clearcoatFactor", 0))
            constants["clearcoatRoughness"] = float(clearcoat.get("clearcoatRoughnessFactor", 0))

        normal, occlusion = material.get("normalTexture", {}), material.get("occlusionTexture", {})
        bump, shadow = float(normal.get("scale", 1)), float(occlusion.get("strength", 1))
        base_color, packed = pbr.get("baseColorTexture"), pbr.get("metallicRoughnessTexture")
        slots: dict[str, tuple[Any, dict[str, Any]]] = {
            "diffuseColor": (base_color, {"scale": color, "is_srgb": True}),
            "metallic": (packed, {"channels": "b", "scale": (metallic,) * 4}),
            "roughness": (packed, {"channels": "g", "scale": (roughness,) * 4}),
            "normal": (normal, {"scale": (2 * bump, 2 * bump, 2, 1), "bias": (-bump, -bump, -1, 0)}),
            "occlusion": (occlusion, {"channels": "r", "scale": (shadow,) * 4, "bias": (1 - shadow,) * 4}),
            "emissiveColor": (material.get("emissiveTexture"), {"scale": (*emissive, 1), "is_srgb": True}),
        }
        if (alpha_mode := material.get("alphaMode", "OPAQUE")) != "OPAQUE":
            constants["opacity"] = alpha
            slots["opacity"] = base_color, {"channels": "a", "scale": color, "is_srgb": True}
        if alpha_mode == "MASK":
            constants["opacityThreshold"] = float(material.get("alphaCutoff", 0.5))
        textures = {}
        for input_name, (reference, fields) in slots.items():
            try:
                if reference:
                    textures[input_name] = self._read_texture(reference)._replace(**fields)
            except InputError as error:
                self._warnings.append(f"The material {name} has no {input_name} texture: {error}.")
        return VisualMaterial(name, constants, textures, bool(material.get("doubleSided")))

    def _read_texture(self, reference: dict[str, Any]) -> Texture:
        texture = self._document.get_item("textures", reference["index"])
        if "source" not in texture:
            raise InputError(f"textures[{reference['index']}] is neither PNG nor JPEG")
        sampler = self._document.get_item("samplers", texture["sampler"]) if "sampler" in texture else {}
        wrap_s, wrap_t = (_WRAP_MODES.get(sampler.get(key, 0), "repeat") for key in ("wrapS", "wrapT"))
        transform = reference.get("extensions", {}).get("KHR_texture_transform", {})
        scale_u, scale_v = map(float, transform.get("scale", (1, 1)))
        (offset_u, offset_v), angle = transform.get("offset", (0, 0)), transform.get("rotation", 0)
        return Texture(
            self._read_image(texture["source"]),
            wrap_modes=(wrap_s, wrap_t),
            uv_primvar=get_uv_primvar_name(int(transform.get("texCoord", reference.get("texCoord", 0)))),
            uv_scale=(scale_u, scale_v),
            uv_rotation_degrees=math.degrees(angle),
            # glTF's V points down, so the transform is conjugated by the flip v → 1 - v.
            uv_translation=(offset_u + scale_v * math.sin(angle), 1 - offset_v - scale_v * math.cos(angle)),
        )

    def _read_image(self, index: int) -> Image:
        if index not in self._images:
            image = self._document.get_item("images", index)
            if not image.get("uri", "data:").startswith("data:"):
                self._images[index] = read_image_file(self._document.directory, unquote(image["uri"]))
            else:
                data = self._document.read_embedded_bytes(image)
                suffixes = [suffix for key, suffix in _SUFFIXES_BY_SIGNATURE.items() if data.startswith(key)]
                if not suffixes:
                    raise InputError(f"images[{index}] is neither PNG nor JPEG")
                self._images[index] = Image(Path(image.get("name") or "image").stem + suffixes[0], data)
        return self._images[index]
