"""The cooked colliders alone, as OBJ (Z-up) or GLB (Y-up), in metres and at the initial pose."""

import json
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from simwright.errors import InputError
from simwright.geometry import Pose
from simwright.interchange.linkage import Y_UP_TO_Z_UP
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import create_primitive_mesh
from simwright.shapes.collider_geometry import PLANE_HALF_EXTENT_METERS
from simwright.writers.export.mesh_library import format_obj
from simwright.writers.export.scene import ExportScene
from simwright.writers.export.trailers import PLAIN_TRAILER_BYTES

_GL_FLOAT = 5126
_GL_UNSIGNED_INT = 5125
_GL_ARRAY_BUFFER = 34962
_GL_ELEMENT_ARRAY_BUFFER = 34963


def _iter_meshes(scene: ExportScene) -> Iterator[tuple[str, Mesh, Pose]]:
    """Yield the name, the mesh and the world pose of each piece. Equal pieces share one mesh."""
    colliders, losses = scene.model.colliders, scene.losses
    if not (geoms := list(scene.iter_geoms())):
        raise InputError(f"nothing to export: {scene.asset.name} has no collider")
    losses.add(["/"], "missing", "only the colliders' shapes are written: no mass, joint, drive or material")
    primitives: dict[tuple[str, bytes, float], Mesh] = {}
    for name, collider, piece, pose in geoms:
        key = piece.shape, piece.size.tobytes(), piece.margin
        if not piece.mesh and key not in primitives:
            size = np.full(3, PLANE_HALF_EXTENT_METERS) if piece.shape == "plane" else piece.size
            primitives[key] = create_primitive_mesh(piece.shape, size, piece.margin)
        if not piece.mesh and piece.shape != "box":
            plane_message = f"a plane becomes a square {2 * PLANE_HALF_EXTENT_METERS:g} m wide"
            losses.add(
                [colliders.path[collider]],
                "collider",
                plane_message if piece.shape == "plane" else "a round shape becomes triangles",
            )
        yield name, piece.mesh or primitives[key], scene.get_body_pose(colliders.body[collider]) @ pose


def create_obj(scene: ExportScene) -> bytes:
    """Return an OBJ file with an object for each piece."""
    objects, first_index = [], 1
    for name, mesh, pose in _iter_meshes(scene):
        objects.append(
            f"o {name}\n{format_obj(Mesh(pose.transform_points(mesh.vertices), mesh.triangles), first_index)}"
        )
        first_index += len(mesh.vertices)
    return "".join(objects).encode()


def create_glb(scene: ExportScene) -> bytes:
    """Return a GLB file with a node for each piece. Its buffer ends with room for the checksum trailer."""
    tables: dict[str, list[dict[str, Any]]] = {"nodes": [], "meshes": [], "accessors": [], "bufferViews": []}
    buffer = bytearray()

    def add_accessor(array: np.ndarray, target: int, **fields: Any) -> int:
        index = len(tables["accessors"])
        tables["bufferViews"].append(
            {"buffer": 0, "byteOffset": len(buffer), "byteLength": array.nbytes, "target": target}
        )
        tables["accessors"].append({"bufferView": index, "count": len(array), **fields})
        buffer.extend(array.tobytes())
        return index

    index_by_mesh: dict[Mesh, int] = {}
    to_y_up = Y_UP_TO_Z_UP.compute_inverse()
    for name, mesh, pose in _iter_meshes(scene):
        if mesh not in index_by_mesh:
            points = mesh.vertices.astype("<f4")
            bounds = {"min": points.min(axis=0).tolist(), "max": points.max(axis=0).tolist()}
            positions = add_accessor(points, _GL_ARRAY_BUFFER, componentType=_GL_FLOAT, type="VEC3", **bounds)
            indices = add_accessor(
                mesh.triangles.astype("<u4").ravel(),
                _GL_ELEMENT_ARRAY_BUFFER,
                componentType=_GL_UNSIGNED_INT,
                type="SCALAR",
            )
            index_by_mesh[mesh] = len(tables["meshes"])
            tables["meshes"].append(
                {"name": name, "primitives": [{"attributes": {"POSITION": positions}, "indices": indices}]}
            )
        position, orientation = to_y_up @ pose
        rotation = np.roll(orientation, -1).clip(-1, 1).tolist()
        tables["nodes"].append(
            {
                "name": name,
                "mesh": index_by_mesh[mesh],
                "translation": position.tolist(),
                "rotation": rotation,
            }
        )

    buffer.extend(bytes(-(len(buffer) + PLAIN_TRAILER_BYTES) % 4))
    buffer_size = len(buffer) + PLAIN_TRAILER_BYTES
    document = {
        "asset": {"version": "2.0", "generator": "simwright"},
        "scene": 0,
        "scenes": [{"nodes": list(range(len(tables["nodes"])))}],
        "buffers": [{"byteLength": buffer_size}],
        **tables,
    }
    text = json.dumps(document, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", buffer_size, b"BIN\0")
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks) + buffer_size) + chunks + buffer
