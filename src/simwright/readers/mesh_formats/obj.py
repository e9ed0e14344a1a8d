"""Wavefront OBJ."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats, Ints, group_indices_by_key
from simwright.errors import InputError
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.visual_model import (
    COLORS,
    NORMALS,
    UVS,
    Part,
    Primvar,
    Surface,
    VisualModel,
    decode_srgb,
)
from simwright.readers.mesh_formats.mtl import read_material_libraries
from simwright.readers.mesh_formats.polygons import triangulate_corners
from simwright.readers.mesh_formats.text import NumberedLine, create_line_error, iter_lines, parse_points

_CORNER_PRIMVARS = {"vt": (UVS, 2), "vn": (NORMALS, 3)}  # in the order of a corner's indices, with widths
_AFTER_VERTEX_INDEX = re.compile(r"/\S*")  # a corner's texture and normal indices
_VALID_CORNERS = re.compile(r"(\s+[-+]?0*[1-9][0-9]{0,17}(/\S*)?)*\s*", re.ASCII)


class _FaceGroup(NamedTuple):
    """The names in effect for a face."""

    object_name: str = ""
    group_name: str = ""
    material_name: str = ""


_GROUP_FIELDS = dict(zip(("o", "g", "usemtl"), _FaceGroup._fields, strict=True))


@dataclass
class _ObjStatements:
    """The statements of a file other than its vertex positions."""

    corners: list[str] = field(default_factory=list)  # for each face, the text after the keyword
    line_numbers: list[int] = field(default_factory=list)  # of each face
    value_counts: list[tuple[int, int, int]] = field(default_factory=list)  # v, vt and vn before each face
    group_starts: dict[int, _FaceGroup] = field(default_factory=lambda: {0: _FaceGroup()})  # by face index
    value_lines: dict[str, list[str]] = field(default_factory=lambda: {"vt": [], "vn": []})
    colored_vertex_lines: list[str] = field(default_factory=list)
    library_names: list[str] = field(default_factory=list)

    def create_error(self, index: int, problem: str) -> InputError:
        return create_line_error(self.line_numbers[index], f"f{self.corners[index]}", problem)


def read_obj(file: Path) -> VisualModel:
    """Read a part for each object and group in `file`, triangulated. Raises `InputError`."""
    faces = _ObjStatements()
    points = parse_points(_iter_vertex_lines(file, faces))
    if not faces.corners:
        raise InputError("it holds no faces, is cut short, or is not OBJ")
    corner_counts, indices = _parse_corners(faces)
    if corner_counts[-1] < 3:
        raise faces.create_error(-1, "has fewer than 3 vertices: the file is cut short")
    preceding_counts = np.repeat(faces.value_counts, corner_counts, axis=0)
    indices += np.where(indices < 0, preceding_counts[:, 0], -1)
    if len(invalid_corners := np.flatnonzero((indices < 0) | (indices >= len(points)))):
        face_index = int(np.searchsorted(np.cumsum(corner_counts), invalid_corners[0], side="right"))
        raise faces.create_error(face_index, f"uses a vertex that is not among the file's {len(points):,}")
    triangles, corners, face_indices = triangulate_corners(points, corner_counts, indices)

    model = VisualModel([])
    materials = read_material_libraries(file, faces.library_names, model.warnings)
    corner_values = _parse_corner_values(faces, preceding_counts[:, 1:], model.warnings)
    colors = _parse_columns(faces.colored_vertex_lines, range(4, 7))
    colors = decode_srgb(colors) if len(colors) == len(points) else colors[:0]
    surfaces: dict[_FaceGroup, Surface] = {}
    for group, rows in _group_triangles(faces, face_indices):
        used_points, used_triangles = _compact_values(points, triangles[rows])
        primvars = {COLORS: Primvar(colors[np.unique(triangles[rows])])} if len(colors) else {}
        for name, (values, value_indices) in corner_values.items():
            if (group_indices := value_indices[corners[rows]]).min() >= 0:
                primvars[name] = Primvar(*_compact_values(values, group_indices))
            elif group_indices.max() >= 0:
                model.warnings.append(f"Some faces of {'/'.join(group)} have no {name}, so all are omitted.")
        surfaces[group] = Surface(Mesh(used_points, used_triangles), primvars, materials.get(group[2]))
    model.parts.extend(_build_parts(surfaces))
    return model


def _group_triangles(faces: _ObjStatements, face_indices: Ints) -> Iterator[tuple[_FaceGroup, Ints]]:
    """Yield each distinct group with the indices of its triangles."""
    groups = list(dict.fromkeys(faces.group_starts.values()))
    index_by_group = {group: index for index, group in enumerate(groups)}
    run_groups = np.array([index_by_group[group] for group in faces.group_starts.values()])
    run_indices = np.searchsorted(list(faces.group_starts), face_indices, side="right") - 1
    return ((groups[index], rows) for index, rows in group_indices_by_key(run_groups[run_indices]))


def _compact_values(values: Floats, indices: Ints) -> tuple[Floats, Ints]:
    """Return the `values` that `indices` uses, and the indices into those."""
    used_indices, new_indices = np.unique(indices, return_inverse=True)
    return values[used_indices], new_indices.reshape(-1, 3)


def _build_parts(surfaces: dict[_FaceGroup, Surface]) -> list[Part]:
    """Build a part for each object, with a child for each of its groups."""
    surfaces_by_path: dict[tuple[str, ...], list[Surface]] = {}
    for (object_name, group_name, _), surface in surfaces.items():
        path = tuple(dict.fromkeys(filter(None, (object_name, group_name)))) or ("",)
        surfaces_by_path.setdefault(path[:1], [])
        surfaces_by_path.setdefault(path, []).append(surface)
    index_by_path = {path: index for index, path in enumerate(surfaces_by_path)}
    return [
        Part(path[-1], tuple(part_surfaces), index_by_path.get(path[:-1], -1))
        for path, part_surfaces in surfaces_by_path.items()
    ]


def _iter_vertex_lines(file: Path, faces: _ObjStatements) -> Iterator[NumberedLine]:
    """Yield the `v` statements of `file`, and append the others to `faces`."""
    lines, vertex_count, group = iter_lines(file), 0, _FaceGroup()
    line_number, line, keyword = 0, "", ""
    uv_lines, normal_lines = faces.value_lines.values()
    for line_number, line in lines:
        keyword, *words = line.split(None, 1) or [""]
        if keyword in ("v", "f"):
            statement = line.partition("#")[0].strip()
            while statement.endswith("\\"):
                statement = f"{statement[:-1]} {next(lines, (0, ''))[1].partition('#')[0].strip()}"
            if keyword == "v":
                if vertex_count == len(faces.colored_vertex_lines) and len(statement.split()) >= 7:
                    faces.colored_vertex_lines.append(statement)
                vertex_count += 1
                yield line_number, statement
            else:
                faces.corners.append(statement[1:])
                faces.line_numbers.append(line_number)
                faces.value_counts.append((vertex_count, len(uv_lines), len(normal_lines)))
        elif keyword in faces.value_lines:
            faces.value_lines[keyword].append(line)
        elif keyword in _GROUP_FIELDS:
            names = {"group_name": ""} if keyword == "o" else {}
            group = group._replace(**names, **{_GROUP_FIELDS[keyword]: "".join(words).strip()})
            faces.group_starts[len(faces.corners)] = group
        elif keyword == "mtllib":
            faces.library_names.append("".join(words).strip())
        elif keyword == "surf":
            raise create_line_error(line_number, line, "is a free-form surface. Export it as polygons")
        elif re.fullmatch(r"[^#\w]*[vVfF]([^A-Za-z_].*)?", keyword):
            # Skipping it like any unknown statement would shift the indices or leave a hole.
            raise create_line_error(line_number, line, "must start with `v` or `f` and a space")
    if keyword in ("v", "vn", "vt") and not line.endswith("\n"):
        raise create_line_error(line_number, line, "ends the file within its vertices: it is cut short")


def _parse_columns(lines: list[str], columns: range) -> Floats:
    """Parse `columns` of each of `lines`. The result is empty unless all hold finite numbers."""
    with suppress(ValueError):
        if lines and np.isfinite(values := np.loadtxt(lines, usecols=columns, ndmin=2)).all():
            return values
    return np.zeros((0, len(columns)))


def _parse_corner_values(
    faces: _ObjStatements, preceding_counts: Ints, warnings: list[str]
) -> dict[str, tuple[Floats, Ints]]:
    """Return the UVs and the normals, each with the index for every corner, or -1 where it has none."""
    if not any(faces.value_lines.values()):
        return {}
    text = " ".join(["", *faces.corners, ""]).replace("//", "/0/").replace("/ ", "/0 ")
    characters = np.frombuffer(text.encode(), np.uint8)
    is_space = characters <= ord(" ")
    corner_bounds = np.append(np.flatnonzero(is_space[:-1] & ~is_space[1:]), len(characters))
    slash_counts = np.diff(np.flatnonzero(characters == ord("/")).searchsorted(corner_bounds))
    numbers = np.zeros(0, np.int64)
    with suppress(ValueError):
        numbers = np.fromstring(text.replace("/", " "), np.int64, sep=" ")
    if len(numbers) != (slash_counts + 1).sum() or len(slash_counts) != len(preceding_counts):
        warnings.append("The UVs and normals are omitted: a face's indices of them are not integers.")
        return {}
    first_numbers, corner_values = np.cumsum(slash_counts + 1) - slash_counts - 1, {}
    for column, (keyword, (name, width)) in enumerate(_CORNER_PRIMVARS.items()):
        values = _parse_columns(faces.value_lines[keyword], range(1, width + 1))
        written = np.where(slash_counts > column, numbers.take(first_numbers + column + 1, mode="clip"), 0)
        indices = written + np.where(written < 0, preceding_counts[:, column], -1)
        if ((written != 0) & ((indices < 0) | (indices >= len(values)))).any():
            warnings.append(f"The `{keyword}` values are omitted: some are missing or are not numbers.")
        else:
            corner_values[name] = values, indices
    return corner_values


def _parse_corners(faces: _ObjStatements) -> tuple[Ints, Ints]:
    """Return each face's corner count, and the vertex index of every corner as it is written."""
    text = _AFTER_VERTEX_INDEX.sub("", " 0 ".join([*faces.corners, ""]))  # no vertex has the index 0
    try:
        values = np.fromstring(text, np.int64, sep=" ")
    except ValueError:
        values = np.zeros(0, np.int64)
    terminators = np.flatnonzero(values == 0)
    if len(terminators) != len(faces.corners):
        index = next(
            (i for i, corners in enumerate(faces.corners) if not _VALID_CORNERS.fullmatch(corners)), 0
        )
        raise faces.create_error(index, "has a vertex index that is 0 or is not an integer")
    return np.diff(terminators, prepend=-1) - 1, values[values != 0]
