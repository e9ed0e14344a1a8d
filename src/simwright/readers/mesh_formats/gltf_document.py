"""The container of glTF 2.0: its JSON, buffers and accessors."""

import base64
import json
import os
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np

from simwright import limits
from simwright.arrays import Array
from simwright.errors import InputError

MALFORMED_JSON_ERRORS = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)
_GLB_HEADER = struct.Struct("<4sII")  # magic, version, file size
_CHUNK_HEADER = struct.Struct("<I4s")  # size, type
_COMPONENT_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_COMPONENT_COUNTS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class GltfDocument:
    """A .gltf or .glb file. `root` is its JSON, and buffers are loaded on first use."""

    def __init__(self, file: Path) -> None:
        data = file.read_bytes()
        chunks = _split_chunks(memoryview(data)) if data.startswith(b"glTF") else {b"JSON": memoryview(data)}
        try:
            self.root: dict[str, Any] = json.loads(bytes(chunks[b"JSON"]).decode("utf-8-sig", "replace"))
        except json.JSONDecodeError as error:
            raise InputError(f"it is cut short, or is not glTF: its JSON is invalid ({error})") from None
        if not (version := str(self.root.get("asset", {}).get("version", "2.0"))).startswith("2"):
            raise InputError(f"it is glTF {version}, and only glTF 2 is supported")
        self.directory = file.parent
        self._binary_chunk = chunks.get(b"BIN\0", memoryview(b""))
        self._buffers: dict[int, memoryview] = {}

    def get_item(self, collection: str, index: int) -> Any:
        """Return the object at `index` in a top-level array, such as "nodes"."""
        items = self.root.get(collection, [])
        if not 0 <= index < len(items):
            raise InputError(f"it is damaged: it refers to {collection}[{index}], and has {len(items):,}")
        return items[index]

    def read_accessor(self, index: int) -> Array:
        """Read the (count, components) values of an accessor, applying sparse storage and normalization."""
        accessor = self.get_item("accessors", index)
        shape = accessor["count"], _COMPONENT_COUNTS[accessor["type"]]
        dtype = _COMPONENT_TYPES[accessor["componentType"]]
        limits.MAX_MESH_TRIANGLES.validate_count(shape[0] // 3)
        has_view = "bufferView" in accessor
        values = self._view_values(accessor, shape, dtype) if has_view else np.zeros(shape, dtype)
        if sparse := accessor.get("sparse"):
            index_type = _COMPONENT_TYPES[sparse["indices"]["componentType"]]
            rows = self._view_values(sparse["indices"], (sparse["count"], 1), index_type)
            values = values.copy()
            values[rows.ravel()] = self._view_values(sparse["values"], (sparse["count"], shape[1]), dtype)
        if accessor.get("normalized") and values.dtype.kind != "f":
            return np.asarray(np.maximum(values / np.iinfo(dtype).max, -1))
        return values

    def read_embedded_bytes(self, image: dict[str, Any]) -> bytes:
        """Read an `image` that is a data URI or a buffer view."""
        if "uri" in image:
            return self._read_uri(image["uri"])
        return bytes(self._slice_buffer(self.get_item("bufferViews", image["bufferView"])))

    def _slice_buffer(self, view: dict[str, Any]) -> memoryview:
        start = view.get("byteOffset", 0)
        return self._load_buffer(view["buffer"])[start : start + view["byteLength"]]

    def _view_values(self, reference: dict[str, Any], shape: tuple[int, int], dtype: str) -> Array:
        view = self.get_item("bufferViews", reference["bufferView"])
        start, component_bytes = view.get("byteOffset", 0), np.dtype(dtype).itemsize
        data = self._slice_buffer(view)
        offset, stride = reference.get("byteOffset", 0), view.get("byteStride") or shape[1] * component_bytes
        end = offset + (shape[0] - 1) * stride + shape[1] * component_bytes
        if min(start, offset, stride) < 0 or end > len(data):
            raise InputError(f"it is damaged: an accessor exceeds bufferViews[{reference['bufferView']}]")
        return np.ndarray(shape, dtype, data, offset, (stride, component_bytes))

    def _load_buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            buffer = self.get_item("buffers", index)
            data = memoryview(self._read_uri(buffer["uri"])) if "uri" in buffer else self._binary_chunk
            if len(data) < (byte_count := buffer["byteLength"]):
                name = index if buffer.get("uri", "data:").startswith("data:") else buffer["uri"]
                raise InputError(f"its buffer {name} is cut short, at {len(data):,} of {byte_count:,} bytes")
            self._buffers[index] = data
        return self._buffers[index]

    def _read_uri(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        relative_path = Path(os.path.normpath(unquote(uri)))
        # Any bytes are valid geometry, so a foreign file could otherwise copy a private one into a bake.
        if urlsplit(uri).scheme or relative_path.anchor or ".." in relative_path.parts:
            raise InputError(
                f"its buffer {uri} is outside its directory. Move the buffer there, or export a .glb"
            )
        if not (buffer_file := self.directory / relative_path).is_file():
            raise InputError(f"its buffer {relative_path} is missing")
        data = buffer_file.read_bytes()
        if data.startswith(b"version https://git-lfs"):
            raise InputError(f"its buffer {relative_path} is a Git LFS pointer. Run `git lfs pull`")
        return data


def _split_chunks(data: memoryview) -> dict[bytes, memoryview]:
    """Return the first chunk of each type in a .glb file."""
    if len(data) < _GLB_HEADER.size:
        raise InputError("it is cut short, within its header")
    _, version, file_bytes = _GLB_HEADER.unpack_from(data)
    if version != 2:
        raise InputError(f"it is glTF {version}, and only glTF 2 is supported")
    if len(data) < file_bytes:
        raise InputError(f"it is cut short, at {len(data):,} of {file_bytes:,} bytes")
    chunks: dict[bytes, memoryview] = {}
    offset = _GLB_HEADER.size
    while (start := offset + _CHUNK_HEADER.size) <= file_bytes:
        chunk_bytes, chunk_type = _CHUNK_HEADER.unpack_from(data, offset)
        offset = start + chunk_bytes
        chunks.setdefault(chunk_type, data[start:offset])
    return chunks
