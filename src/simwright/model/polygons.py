"""Validate, deduplicate and merge the arrays of meshes (B68, B87)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simwright import limits
from simwright.arrays import Array, Floats, Ints, concatenate_ranges, group_indices_by_key
from simwright.diagnostics.meshes import EMPTY_MESH, FACE_INDEX_OUT_OF_RANGE, INCONSISTENT_MESH
from simwright.diagnostics.note_type import NoteType
from simwright.formatting import format_value
from simwright.model.context import ParseContext
from simwright.model.schema_reader import MAX_VALUE_MAGNITUDE
from simwright.model.table_base import find_unique_rows
from simwright.model.tables import Polygons

_ARRAY_ATTRIBUTES = ("points", "faceVertexCounts", "faceVertexIndices", "holeIndices")
_NO_HOLES = np.zeros(0, np.int32)


class _MeshDefect(NamedTuple):
    note_type: NoteType
    attribute: str
    description: str


def read_polygons(context: ParseContext, rows: Ints) -> tuple[list[Polygons], Ints]:
    """Return the distinct meshes of `rows`, and each row's index into them: -1, with a note, if invalid."""
    view = context.get_view("Mesh", rows)
    columns = [view.get_ragged_values(key) for key in _ARRAY_ATTRIBUTES]
    left_handed_mask = view["orientation"] == "leftHanded"
    # Instances share their arrays, so compare identities before contents.
    array_ids = (np.fromiter(map(id, column), np.int64) for column in columns)
    first_indices, inverse = find_unique_rows([left_handed_mask, *array_ids])
    unique_columns = (column[first_indices].tolist() for column in (rows, left_handed_mask, *columns))
    meshes: list[Polygons] = []
    defects: dict[int, _MeshDefect] = {}
    index_by_content: dict[tuple[object, ...], int] = {}
    unique_indices = []
    for row, is_left_handed, *arrays in zip(*unique_columns, strict=True):
        content = (is_left_handed, *(None if array is None else array.tobytes() for array in arrays))
        unique_indices.append(index := index_by_content.setdefault(content, len(meshes)))
        if index == len(meshes):
            points, counts, indices, holes = arrays
            meshes.append(
                Polygons(points, counts, indices, _NO_HOLES if holes is None else holes, is_left_handed)
            )
            if defect := _find_defect(meshes[-1], context.store.path[row]):
                defects[index] = defect

    mesh_indices = np.array(unique_indices, np.int64)[inverse]
    defective = np.flatnonzero(np.array([index in defects for index in unique_indices], bool)[inverse])
    for index, group in group_indices_by_key(mesh_indices[defective]):
        (note_type, attribute, description), mesh = defects[index], meshes[index]
        if note_type is FACE_INDEX_OUT_OF_RANGE:
            meshes[index] = replace(
                mesh, holes=mesh.holes[(mesh.holes >= 0) & (mesh.holes < len(mesh.counts))]
            )
            message = "{attribute} {description}, which are ignored."
        else:
            mesh_indices[defective[group]] = -1
            message = "{attribute} {description}, so the mesh makes no shape."
        fields = {"attribute": attribute, "description": description}
        context.add_note(note_type, rows[defective[group]], True, message, **fields)
    return meshes, mesh_indices


def _find_defect(mesh: Polygons, path: str) -> _MeshDefect | None:
    arrays: tuple[Array | None, ...] = mesh.points, mesh.counts, mesh.indices
    for name, array in zip(_ARRAY_ATTRIBUTES, arrays, strict=False):
        if array is None or not len(array):
            return _MeshDefect(EMPTY_MESH, name, "is missing" if array is None else "is empty")
    limits.MAX_MESH_TRIANGLES.validate_count(len(mesh.indices) - 2 * len(mesh.counts), path)
    if not (is_finite := np.abs(mesh.points) < MAX_VALUE_MAGNITUDE).all():
        point_index = np.argmin(is_finite) // 3
        description = f"holds {format_value(mesh.points[point_index])} at index {point_index}"
        return _MeshDefect(INCONSISTENT_MESH, "points", description)
    if mesh.counts.min() < 0:
        return _MeshDefect(INCONSISTENT_MESH, "faceVertexCounts", f"holds {mesh.counts.min()}")
    if (index_count := int(mesh.counts.sum(dtype=np.int64))) != len(mesh.indices):
        description = f"adds up to {index_count}, but faceVertexIndices has {len(mesh.indices)} entries"
        return _MeshDefect(INCONSISTENT_MESH, "faceVertexCounts", description)
    for index in (mesh.indices.min(), mesh.indices.max()):
        if not 0 <= index < len(mesh.points):
            description = f"holds {index}, but there are {len(mesh.points)} points"
            return _MeshDefect(INCONSISTENT_MESH, "faceVertexIndices", description)
    if len(mesh.holes) and not 0 <= mesh.holes.min() <= mesh.holes.max() < len(mesh.counts):
        return _MeshDefect(FACE_INDEX_OUT_OF_RANGE, "holeIndices", "names faces that the mesh does not have")
    return None


def compute_aabb_sizes(meshes: list[Polygons]) -> Floats:
    """Return the (n, 3) edge lengths of each mesh's AABB."""
    if not meshes:
        return np.zeros((0, 3))
    points = np.concatenate([mesh.points.T for mesh in meshes], axis=1)
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes[:-1])])
    aabb_min, aabb_max = (bound.reduceat(points, starts, axis=1) for bound in (np.minimum, np.maximum))
    return np.asarray(aabb_max.T.astype(float) - aabb_min.T)


def merge_polygons(meshes: list[Polygons], matrices: Floats) -> Polygons:
    """Transform `meshes` by `matrices`, and merge them into one right-handed mesh."""
    points, indices, holes = [], [], []
    point_offset = face_offset = 0
    for mesh, matrix in zip(meshes, matrices, strict=True):
        vertex_indices = mesh.indices
        if mesh.left_handed != (np.linalg.det(matrix) < 0):  # reverse the winding of each face
            face_starts = np.cumsum(mesh.counts) - mesh.counts
            vertex_indices = vertex_indices[concatenate_ranges(face_starts[::-1], mesh.counts[::-1])][::-1]
        points.append(mesh.points @ matrix[:3, :3] + matrix[3, :3])
        indices.append(vertex_indices + point_offset)
        holes.append(mesh.holes + face_offset)
        point_offset, face_offset = point_offset + len(mesh.points), face_offset + len(mesh.counts)
    counts = np.concatenate([mesh.counts for mesh in meshes])
    return Polygons(np.concatenate(points), counts, np.concatenate(indices), np.concatenate(holes))
