"""The default scene of a glTF 2.0 file, in its default pose."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from simwright import limits
from simwright.arrays import Floats, Ints
from simwright.errors import InputError
from simwright.geometry import compose_transforms, normalize_vectors
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import validate_triangles
from simwright.meshes.visual_model import COLORS, NORMALS, Part, Primvar, Surface, VisualModel
from simwright.readers.mesh_formats.gltf_document import MALFORMED_JSON_ERRORS, GltfDocument
from simwright.readers.mesh_formats.gltf_materials import GltfMaterialReader, get_uv_primvar_name

_TRIANGLE_LIST, _TRIANGLE_STRIP, _TRIANGLE_FAN = 4, 5, 6
_DRACO = "KHR_draco_mesh_compression"
_INSTANCING = "EXT_mesh_gpu_instancing"
_COMPRESSION_NAMES = {
    _DRACO: "Draco",
    "EXT_meshopt_compression": "meshopt",
    "KHR_meshopt_compression": "meshopt",
}
_SUPPORTED_EXTENSION = re.compile(rf"{_INSTANCING}|KHR_mesh_quantization|\w+?_(materials|texture|lights)_\w+")
_VECTOR_PRIMVARS = {"NORMAL": NORMALS, "COLOR_0": COLORS}
_IDENTITY_TRS = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}


def read_gltf(file: Path) -> VisualModel:
    """Read a part for each node in the default scene of `file`. Raises `InputError`."""
    try:
        document = GltfDocument(file)
        for extension in document.root.get("extensionsRequired", []):
            _require_extension(extension)
        model = _SceneReader(document).read_model()
    except InputError:
        raise
    except MALFORMED_JSON_ERRORS as error:
        detail = f"missing or unknown {error}" if isinstance(error, KeyError) else error
        raise InputError(f"it is damaged, or is not glTF ({detail})") from error
    if not any(part.surfaces for part in model.parts):
        raise InputError("its default scene holds no faces")
    return model


def _require_extension(extension: str) -> None:
    if name := _COMPRESSION_NAMES.get(extension):
        raise InputError(f"its {name} compression ({extension}) is not supported. Export it uncompressed")
    if not _SUPPORTED_EXTENSION.fullmatch(extension):
        raise InputError(f"it requires the extension {extension}, which is not supported")


class _SceneReader:
    def __init__(self, document: GltfDocument) -> None:
        self.document, self.triangle_count = document, 0
        self.warnings: list[str] = []
        self.material_reader = GltfMaterialReader(document, self.warnings)
        self.world_matrices: dict[int, Floats] = {}  # of each node, for column vectors

    def read_model(self) -> VisualModel:
        parts = []
        for node_index, parent, matrix in self._list_nodes():
            node = self.document.get_item("nodes", node_index)
            mesh = self.document.get_item("meshes", node["mesh"]) if "mesh" in node else {"primitives": []}
            name = str(node.get("name") or mesh.get("name") or f"Node_{node_index}")
            surfaces = tuple(self._iter_surfaces(node, mesh, self.world_matrices[node_index]))
            parts.append(Part(name, surfaces, parent, matrix.T))
        if self.document.root.get("animations"):
            self.warnings.append("The animations are omitted: the prop is in the default pose.")
        return VisualModel(parts, self.warnings)

    def _list_nodes(self) -> list[tuple[int, int, Floats]]:
        """List each node's index, its parent's index in the list and its local matrix, parents first."""
        document, nodes = self.document, self.document.root.get("nodes", [])
        if document.root.get("scenes"):
            roots = document.get_item("scenes", document.root.get("scene", 0)).get("nodes", [])
        else:
            roots = sorted({*range(len(nodes))} - {i for node in nodes for i in node.get("children", [])})
        entries: list[tuple[int, int, Floats]] = []
        pending: list[tuple[int, int, Floats]] = [(index, -1, np.eye(4)) for index in roots]
        for index, parent, parent_matrix in pending:
            if index in self.world_matrices:
                raise InputError(f"it is damaged: nodes[{index}] has two parents, or is its own ancestor")
            node = document.get_item("nodes", index)
            matrix = np.reshape(node["matrix"], (4, 4)).T if "matrix" in node else _compose_matrices(node)[0]
            self.world_matrices[index] = world_matrix = parent_matrix @ matrix
            pending.extend((child, len(entries), world_matrix) for child in node.get("children", []))
            entries.append((index, parent, matrix.astype(np.float64)))
        return entries

    def _iter_surfaces(
        self, node: dict[str, Any], mesh: dict[str, Any], world_matrix: Floats
    ) -> Iterator[Surface]:
        """Yield each triangle primitive of `mesh`, with all its instances, in the frame of `node`."""
        document = self.document
        instancing = node.get("extensions", {}).get(_INSTANCING, {}).get("attributes", {})
        instance_trs = {name.lower(): document.read_accessor(index) for name, index in instancing.items()}
        matrices = _compose_matrices(instance_trs).mT
        for primitive in mesh["primitives"]:
            attributes = primitive["attributes"]
            if primitive.get("mode", _TRIANGLE_LIST) < _TRIANGLE_LIST or "POSITION" not in attributes:
                continue
            points = _read_points(document, primitive, node.get("weights", mesh.get("weights", [])))
            if not len(triangles := _read_triangles(document, primitive, len(points))):
                continue
            self.triangle_count += len(matrices) * len(triangles)
            limits.MAX_MESH_TRIANGLES.validate_count(self.triangle_count)
            limits.MAX_MESH_TRIANGLES.validate_count(len(matrices) * len(points) // 3)
            triangles = validate_triangles(triangles, len(points))
            primvars = self._read_primvars(attributes, len(points))
            material = None
            if "material" in primitive:
                material = self.material_reader.read_material(primitive["material"])
            if "skin" in node and "JOINTS_0" in attributes:  # its joints replace the node's transform
                skinning = _compute_skinning_matrices(document, node["skin"], attributes, self.world_matrices)
                linear = skinning[:, :3, :3]
                points = np.matvec(linear, points) + skinning[:, :3, 3]
                if NORMALS in primvars:
                    primvars[NORMALS] = Primvar(np.matvec(linear, primvars[NORMALS].values))
                surface = Surface(Mesh(points, triangles), primvars, material)
                yield surface.transform(np.linalg.inv(world_matrix).T[None])
            else:
                surface = Surface(Mesh(points, triangles), primvars, material)
                yield surface.transform(matrices) if instancing else surface

    def _read_primvars(self, attributes: dict[str, int], point_count: int) -> dict[str, Primvar]:
        primvars = {}
        for attribute, index in attributes.items():
            if uv_match := re.fullmatch(r"TEXCOORD_(\d+)", attribute):
                name, width = get_uv_primvar_name(int(uv_match[1])), 2
            elif attribute in _VECTOR_PRIMVARS:
                name, width = _VECTOR_PRIMVARS[attribute], 3
            else:
                continue
            values = self.document.read_accessor(index)[:, :width].astype(np.float64)
            if values.shape == (point_count, width) and np.isfinite(values).all():
                primvars[name] = Primvar(values * (1, -1) + (0, 1) if uv_match else values)
            else:
                self.warnings.append(
                    f"The {attribute} values in accessors[{index}] are invalid, and omitted."
                )
        return primvars


def _compose_matrices(properties: dict[str, Any]) -> Floats:
    """Compose (n, 4, 4) matrices from the translation, rotation and scale (1 or n each) in `properties`."""
    translation, rotation, scale = (
        np.array(properties.get(name, identity), float, ndmin=2) for name, identity in _IDENTITY_TRS.items()
    )
    orientation = normalize_vectors(rotation[:, [3, 0, 1, 2]], default=(1, 0, 0, 0))
    return compose_transforms(translation, orientation, scale).mT


def _read_points(document: GltfDocument, primitive: dict[str, Any], morph_weights: list[float]) -> Floats:
    index = primitive["attributes"]["POSITION"]
    has_draco = _DRACO in primitive.get("extensions", {})
    if has_draco and "bufferView" not in document.get_item("accessors", index):
        _require_extension(_DRACO)
    points = document.read_accessor(index).astype(np.float64)
    for weight, target in zip(morph_weights, primitive.get("targets", []), strict=False):
        if weight and "POSITION" in target:
            points += weight * document.read_accessor(target["POSITION"])
    return points


def _read_triangles(document: GltfDocument, primitive: dict[str, Any], point_count: int) -> Ints:
    has_indices = "indices" in primitive
    indices = document.read_accessor(primitive["indices"]).ravel() if has_indices else np.arange(point_count)
    mode = primitive.get("mode", _TRIANGLE_LIST)
    if mode == _TRIANGLE_LIST:
        return indices.reshape(-1, 3)
    first = np.arange(len(indices) - 2)
    corners = {
        _TRIANGLE_STRIP: (first, first + 1 + first % 2, first + 2 - first % 2),
        _TRIANGLE_FAN: (first + 1, first + 2, np.zeros_like(first)),
    }
    return np.asarray(indices[np.column_stack(corners[mode])])


def _compute_skinning_matrices(
    document: GltfDocument, skin_index: int, attributes: dict[str, int], world_matrices: dict[int, Floats]
) -> Floats:
    """Compute each vertex's (4, 4) matrix to world space, blended between the joints of a skin."""
    skin = document.get_item("skins", skin_index)
    matrices = np.array([world_matrices[joint] for joint in skin["joints"]])
    if "inverseBindMatrices" in skin:
        matrices @= document.read_accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4).mT[: len(matrices)]
    blended = np.zeros((1, 4, 4))
    for name in (name for name in attributes if name.startswith("JOINTS_")):
        joint_sets = document.read_accessor(attributes[name])
        weight_sets = document.read_accessor(attributes[name.replace("JOINTS", "WEIGHTS")])
        for joints, weights in zip(joint_sets.T, weight_sets.T, strict=True):
            blended = blended + weights[:, None, None] * matrices[joints]
    return blended
