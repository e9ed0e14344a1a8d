"""STL, binary and ASCII."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from simwright import limits
from simwright.arrays import Floats
from simwright.errors import InputError
from simwright.meshes.triangle_mesh import find_first_equal_rows, validate_mesh
from simwright.meshes.visual_model import Part, Surface, VisualModel
from simwright.readers.mesh_formats.text import NumberedLine, create_line_error, iter_lines, parse_points

_HEADER_BYTES = 84  # free text, then the triangle count
_RECORD = np.dtype([("normal", "<f4", 3), ("points", "<f4", (3, 3)), ("attribute", "<u2")])
_ASCII_START = re.compile(rb"(\xef\xbb\xbf)?\s*(solid[^\0]*)?", re.IGNORECASE)
_OUTSIDE_SOLID = 0
_TRANSITIONS = (  # for each parser state, the valid keywords and the state that each leads to
    {"solid": 1},
    {"facet": 2, "endsolid": _OUTSIDE_SOLID, "end": _OUTSIDE_SOLID, "color": 1},
    {"outer": 3},
    {"vertex": 4},
    {"vertex": 5},
    {"vertex": 6},
    {"endloop": 7},
    {"endfacet": 1},
)


def read_stl(file: Path) -> VisualModel:
    """Read a part for each solid in `file`, welded. Raises `InputError`."""
    with file.open("rb") as stream:
        header = stream.read(_HEADER_BYTES)
    if len(header) < _HEADER_BYTES:
        raise InputError(f"it holds no faces, is cut short, or is not STL: it has only {len(header)} bytes")
    declared_count = int.from_bytes(header[-4:], "little")
    stored_count = (file.stat().st_size - _HEADER_BYTES) // _RECORD.itemsize
    solids: list[tuple[int, str]] = []  # the index of the first point, and the name
    # A binary header may start with `solid` too, but then the size matches or the count has a zero byte.
    if declared_count != stored_count and _ASCII_START.fullmatch(header):
        points = parse_points(_iter_vertex_lines(file, solids))
    else:
        points = _read_binary_points(file, declared_count, stored_count)
    if not len(points):
        raise InputError("it holds no faces")
    starts, names = zip(*solids or [(0, "")], strict=True)
    parts = [
        Part(name, (Surface(validate_mesh(corners, find_first_equal_rows(corners + 0.0).reshape(-1, 3))),))
        for name, corners in zip(names, np.split(points, starts[1:]), strict=True)
        if len(corners)
    ]
    return VisualModel(parts)


def _read_binary_points(file: Path, declared_count: int, stored_count: int) -> Floats:
    if declared_count != stored_count:
        problem = "cut short" if stored_count < declared_count else "damaged"
        raise InputError(
            f"it is {problem}, or is not STL: it has no `solid` line, and as a binary file it declares "
            f"{declared_count:,} triangles and holds {stored_count:,}"
        )
    limits.MAX_MESH_TRIANGLES.validate_count(declared_count)
    records = np.fromfile(file, _RECORD, declared_count, offset=_HEADER_BYTES)
    return records["points"].astype(np.float64).reshape(-1, 3)


def _iter_vertex_lines(file: Path, solids: list[tuple[int, str]]) -> Iterator[NumberedLine]:
    """Yield the `vertex` lines of `file`, append to `solids`, and verify that every facet is complete."""
    state, line_number, point_count = _OUTSIDE_SOLID, 0, 0
    for line_number, line in iter_lines(file):
        if not (words := line.split(None, 1)):
            continue
        keyword = words[0].lower()
        if keyword in _TRANSITIONS[state]:
            state = _TRANSITIONS[state][keyword]
            if keyword == "vertex":
                point_count += 1
                yield line_number, line
            elif keyword == "solid":
                solids.append((point_count, "".join(words[1:]).strip()))
        elif keyword.strip("\0\x1a"):  # padding and the DOS end-of-file mark are not statements
            expected_keyword = next(iter(_TRANSITIONS[state]))
            problem = f"stands where `{expected_keyword}` is expected: the file is cut short or damaged"
            raise create_line_error(line_number, line, problem)
    if state != _OUTSIDE_SOLID:
        raise InputError(f"it is cut short: it ends at line {line_number}, before `endsolid`")
