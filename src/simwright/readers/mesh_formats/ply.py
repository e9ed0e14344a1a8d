"""PLY: ASCII, and binary of either byte order."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simwright.arrays import Array, Ints, concatenate_ranges
from simwright.errors import InputError
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.visual_model import (
    COLORS,
    NORMALS,
    UVS,
    Part,
    Primvar,
    Surface,
    Texture,
    VisualMaterial,
    VisualModel,
    decode_srgb,
)
from simwright.readers.mesh_formats.images import read_image_file
from simwright.readers.mesh_formats.polygons import triangulate_corners
from simwright.readers.mesh_formats.text import create_line_error

_HEADER_START = re.compile(rb"(\xef\xbb\xbf)?\s*ply\s", re.IGNORECASE)
_HEADER_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\r|\n)")
_TEXTURE_COMMENT = re.compile(r"^comment\s+TextureFile\s+(.*\S)", re.IGNORECASE | re.MULTILINE)
_VERTEX_PRIMVARS = (
    (NORMALS, ("nx", "ny", "nz")),
    (COLORS, ("red", "green", "blue")),
    *((UVS, names) for names in (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))),
)
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_C_TYPE_NAMES = ("char", "uchar", "short", "ushort", "int", "uint", "float", "double")
_TYPE_CODES = {
    **dict(zip(_C_TYPE_NAMES, "bBhHiIfd", strict=True)),
    **dict(zip(("int8", "int16", "int32", "int64", "float16", "float32", "float64"), "bhiqefd", strict=True)),
    **dict(zip(("uint8", "uint16", "uint32", "uint64"), "BHIQ", strict=True)),
}


class _PlyProperty(NamedTuple):
    """A column of an element. Its types are format strings of `struct`, which NumPy reads too."""

    name: str
    value_type: str
    length_type: str | None  # only a list has one


class _PlyElement(NamedTuple):
    name: str
    row_count: int
    properties: list[_PlyProperty]


class _PlyColumn(NamedTuple):
    values: Array  # for a list, those of all rows, concatenated
    lengths: Ints | None  # of each row's list


def read_ply(file: Path) -> VisualModel:
    """Read the faces of `file`, triangulated, as one part. Raises `InputError`."""
    data = file.read_bytes()
    if not _HEADER_START.match(data):
        raise InputError("it is not PLY: it does not start with `ply`")
    if not (header_end := _HEADER_END.search(data)):
        raise InputError("it is cut short: its header has no `end_header`")
    elements, is_ascii = _parse_header(data[: header_end.start()])
    body = _parse_ascii_body(data, header_end.end()) if is_ascii else memoryview(data)[header_end.end() :]
    tables, offset = {}, 0
    for element in elements:
        tables[element.name], offset = _read_element(body, offset, element)
    if bytes(body[offset:]).strip(b"" if is_ascii else b"\0\r\n "):
        raise InputError("it is damaged: it holds more values than its header declares")

    vertices, faces = tables.get("vertex", {}), tables.get("face", {})
    if "tristrips" in tables:
        raise InputError("its triangle strips are not supported. Export it with faces")
    indices, corner_counts = faces.get("vertex_indices") or faces.get("vertex_index") or (np.zeros(0), None)
    if corner_counts is None or not len(indices):
        raise InputError("it holds no faces")
    if any(axis not in vertices or vertices[axis].lengths is not None for axis in "xyz"):
        raise InputError("its vertex element lacks the property x, y or z")
    if indices.dtype.kind == "f" and not (np.isfinite(indices) & (indices == np.rint(indices))).all():
        raise InputError("it is damaged: a vertex index is not an integer")
    points = np.stack([vertices[axis].values for axis in "xyz"], axis=1, dtype=np.float64)
    triangles, corners, _ = triangulate_corners(points, corner_counts, indices.astype(np.int64))
    primvars = _collect_vertex_primvars(vertices)
    if (
        (uvs := faces.get("texcoord"))
        and uvs.lengths is not None
        and (uvs.lengths == 2 * corner_counts).all()
    ):
        primvars[UVS] = Primvar(uvs.values.astype(np.float64).reshape(-1, 2), corners)
    warnings: list[str] = []
    material = _read_material(file, data[: header_end.start()], warnings) if UVS in primvars else None
    return VisualModel([Part("", (Surface(Mesh(points, triangles), primvars, material),))], warnings)


def _collect_vertex_primvars(vertices: dict[str, _PlyColumn]) -> dict[str, Primvar]:
    primvars = {}
    for primvar, names in _VERTEX_PRIMVARS:
        if all(name in vertices and vertices[name].lengths is None for name in names):
            values = np.stack([vertices[name].values for name in names], axis=1, dtype=np.float64)
            primvars[primvar] = Primvar(decode_srgb(values) if primvar == COLORS else values)
    return primvars


def _read_material(file: Path, header: bytes, warnings: list[str]) -> VisualMaterial | None:
    """Return the material of the header's one `TextureFile` comment, or None."""
    try:
        match _TEXTURE_COMMENT.findall(header.decode(errors="replace")):
            case [name]:
                texture = Texture(read_image_file(file.parent, name), is_srgb=True)
                return VisualMaterial("Material", textures={"diffuseColor": texture})
            case [_, *_]:
                raise InputError("it has several textures")
    except InputError as error:
        warnings.append(f"The material is omitted: {error}.")
    return None


def _parse_header(header: bytes) -> tuple[list[_PlyElement], bool]:
    """Return the elements, and whether the body is ASCII, in which case every type is parsed as float64."""
    elements: list[_PlyElement] = []
    encoding = ""

    def get_type(name: str) -> str:
        return "=d" if encoding == "ascii" else _BYTE_ORDERS[encoding] + _TYPE_CODES[name]

    for line_number, raw_line in enumerate(header.splitlines(), 1):
        line = raw_line.decode(errors="replace")
        try:
            match line.split():
                case ["format", encoding, *_]:
                    pass
                case ["element", name, row_count] if int(row_count) >= 0:
                    elements.append(_PlyElement(name, int(row_count), []))
                case ["property", "list", length_type, value_type, name]:
                    list_property = _PlyProperty(name, get_type(value_type), get_type(length_type))
                    elements[-1].properties.append(list_property)
                case ["property", value_type, name]:
                    elements[-1].properties.append(_PlyProperty(name, get_type(value_type), None))
                case ["element" | "property", *_]:
                    raise ValueError(line)
        except LookupError, ValueError:
            problem = f"is not valid in PLY of format {encoding!r}"
            raise create_line_error(line_number, line, problem) from None
    return elements, encoding == "ascii"


def _parse_ascii_body(data: bytes, start: int) -> memoryview:
    """Parse the numbers from the byte offset `start` on, as the bytes of a float64 array."""
    try:
        return memoryview(np.fromstring(data[start:].strip(), sep=" ").tobytes())
    except ValueError:
        first_number = len(data[:start].splitlines()) + 1
        for line_number, line in enumerate(data[start:].splitlines(), first_number):
            try:
                np.fromstring(line, sep=" ")
            except ValueError:
                problem = "must hold only numbers, with decimal points and separated by spaces"
                raise create_line_error(line_number, line.decode(errors="replace"), problem) from None
        raise


def _read_element(body: memoryview, start: int, element: _PlyElement) -> tuple[dict[str, _PlyColumn], int]:
    """Return the columns of the element at the byte offset `start`, and the offset at which it ends."""
    if not (element.row_count and element.properties):
        return {}, start
    row_bytes = next(_iter_row_ends(body, start, element)) - start
    end = start + row_bytes * element.row_count
    if end <= len(body) and (columns := _view_uniform_rows(body, start, row_bytes, element)):
        return columns, end

    boundaries = np.array([start, *_iter_row_ends(body, start, element)])
    columns, offsets = {}, boundaries[:-1]
    for name, value_type, length_type in element.properties:
        lengths, value_bytes = np.ones(element.row_count, np.int64), struct.calcsize(value_type)
        if length_type:
            lengths = _gather_values(body, length_type, offsets).astype(np.int64)
            offsets = offsets + struct.calcsize(length_type)
        list_indices = concatenate_ranges(np.zeros_like(lengths), lengths)
        values = _gather_values(body, value_type, offsets.repeat(lengths) + value_bytes * list_indices)
        columns[name] = _PlyColumn(values, lengths if length_type else None)
        offsets = offsets + value_bytes * lengths
    return columns, int(boundaries[-1])


def _view_uniform_rows(
    body: memoryview, offset: int, row_bytes: int, element: _PlyElement
) -> dict[str, _PlyColumn]:
    """Return the columns if every list is as long as in the first row, and otherwise none."""
    columns = {}
    for name, value_type, length_type in element.properties:
        lengths, width, value_bytes = None, 1, struct.calcsize(value_type)
        if length_type:
            stored_lengths: Array = np.ndarray(element.row_count, length_type, body, offset, (row_bytes,))
            if (stored_lengths != stored_lengths[0]).any():
                return {}
            lengths, width = stored_lengths.astype(np.int64), int(stored_lengths[0])
            offset += struct.calcsize(length_type)
        shape, strides = (element.row_count, width), (row_bytes, value_bytes)
        values: Array = np.ndarray(shape, value_type, body, offset, strides)
        columns[name] = _PlyColumn(values.ravel(), lengths)
        offset += width * value_bytes
    return columns


def _iter_row_ends(body: memoryview, offset: int, element: _PlyElement) -> Iterator[int]:
    """Yield the byte offset at which each row ends. A row's size depends on the lengths of its lists."""
    layout: list[tuple[Any, int]] = [
        (length_type and struct.Struct(length_type), struct.calcsize(value_type))
        for _, value_type, length_type in element.properties
    ]
    for row_index in range(element.row_count):
        for length_format, value_bytes in layout:
            length = 1
            if length_format and (offset := offset + length_format.size) <= len(body):
                (length,) = length_format.unpack_from(body, offset - length_format.size)
                if not (length >= 0 and length % 1 == 0):
                    problem = f"{element.name} {row_index:,} has a list of length {length}"
                    raise InputError(f"it is damaged: {problem}")
            offset += int(length) * value_bytes
        if offset > len(body):
            raise InputError(f"it is cut short, at {element.name} {row_index + 1:,} of {element.row_count:,}")
        yield offset


def _gather_values(body: memoryview, value_type: str, offsets: Ints) -> Array:
    """Read the values at the byte `offsets`, which need not be aligned."""
    offset_count = max(0, len(body) - struct.calcsize(value_type) + 1)
    at_every_offset: Array = np.ndarray(offset_count, value_type, body, strides=(1,))
    return at_every_offset[offsets]
