"""Triangulation of USD polygon meshes: triangle fans, and ear clipping for concave faces."""

import numpy as np
from numpy.typing import ArrayLike

from simwright import limits
from simwright.arrays import Floats, Ints, concatenate_ranges
from simwright.diagnostics.cooking_notes import record_cooking_note
from simwright.diagnostics.shapes import CONCAVE_FACES, SHORT_FACES
from simwright.errors import InputError
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_area_vectors, validate_points

_MAX_REVERSED_AREA_FRACTION = 1e-4  # of a face, which its fan may cover from rounding alone


def triangulate_polygons(
    points: ArrayLike, counts: ArrayLike, indices: ArrayLike, holes: ArrayLike = (), left_handed: bool = False
) -> tuple[Ints, Ints]:
    """Return a polygon mesh's (m, 3) counter-clockwise triangles, and the source face index of each.

    The arguments are USD's points, faceVertexCounts, faceVertexIndices, holeIndices and orientation. Holes
    and faces with fewer than 3 vertices are skipped. A face becomes a fan about its first vertex, unless it
    is concave and the fan would cover area outside it.
    """
    vertices = validate_points(points)
    face_sizes, point_indices, hole_indices = (
        np.asarray(values, np.int64).ravel() for values in (counts, indices, holes)
    )
    if (face_sizes < 0).any() or face_sizes.sum() != len(point_indices):
        raise InputError(
            f"faceVertexCounts must be non-negative and sum to the {len(point_indices):,} faceVertexIndices; "
            f"the sum is {face_sizes.sum():,}"
        )
    if len(point_indices) and not 0 <= point_indices.min() <= point_indices.max() < len(vertices):
        raise InputError(f"faceVertexIndices has an index outside the {len(vertices):,} points")
    triangle_counts = np.maximum(face_sizes - 2, 0)
    triangle_counts[hole_indices[(hole_indices >= 0) & (hole_indices < len(face_sizes))]] = 0
    limits.MAX_MESH_TRIANGLES.validate_count(triangle_counts.sum())
    if short_count := np.count_nonzero((face_sizes > 0) & (face_sizes < 3)):
        record_cooking_note(
            SHORT_FACES,
            f"Faces with fewer than 3 vertices are left out: {short_count:,} of {len(face_sizes):,}. "
            "PhysX-based simulators misread every face that follows one.",
        )

    starts = np.cumsum(face_sizes) - face_sizes
    face_indices: Ints = np.repeat(np.arange(len(face_sizes)), triangle_counts)
    second_corners = concatenate_ranges(starts + 1, triangle_counts)
    apexes = point_indices[starts[face_indices]]
    triangles = np.column_stack([apexes, point_indices[second_corners], point_indices[second_corners + 1]])
    if triangle_counts.max(initial=0) > 1:
        triangles, face_indices = _retriangulate_concave_faces(
            vertices, triangles, face_indices, point_indices, starts, face_sizes
        )
    return (triangles[:, [0, 2, 1]] if left_handed else triangles), face_indices


def _retriangulate_concave_faces(
    vertices: Floats, triangles: Ints, face_indices: Ints, indices: Ints, starts: Ints, face_sizes: Ints
) -> tuple[Ints, Ints]:
    """Return the triangles and their face indices, with every self-overlapping fan replaced."""
    area_vectors = compute_area_vectors(Mesh(vertices, triangles))
    normals: Floats = np.column_stack(
        [np.bincount(face_indices, component, len(face_sizes)) for component in area_vectors.T]
    )
    signed_areas = np.einsum("ij,ij->i", area_vectors, normals.take(face_indices, axis=0))
    reversed_areas = np.bincount(face_indices, np.maximum(-signed_areas, 0), len(face_sizes))
    folded_mask = reversed_areas > _MAX_REVERSED_AREA_FRACTION * np.einsum("ij,ij->i", normals, normals)
    if not folded_mask.any():
        return triangles, face_indices
    record_cooking_note(
        CONCAVE_FACES,
        f"Concave faces are triangulated within their outline: {folded_mask.sum():,} of {len(face_sizes):,}. "
        "PhysX-based simulators fan them from their first vertex, which covers the notch.",
    )
    quads = np.flatnonzero(folded_mask & (face_sizes == 4))
    ngons = np.flatnonzero(folded_mask & (face_sizes > 4))
    fan_mask = ~folded_mask[face_indices]
    parts = [
        (triangles[fan_mask], face_indices[fan_mask]),
        (indices[np.add.outer(starts[quads], [1, 2, 3, 1, 3, 0])].reshape(-1, 3), quads.repeat(2)),
    ]
    if len(ngons):
        outlines = indices[concatenate_ranges(starts[ngons], face_sizes[ngons])]
        ears, polygon_indices = _clip_ears(vertices[outlines], face_sizes[ngons], normals[ngons])
        parts.append((outlines[ears], ngons[polygon_indices]))
    triangles, face_indices = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(face_indices, kind="stable")
    return triangles[order], face_indices[order]


def _clip_ears(outlines: Floats, face_sizes: Ints, normals: Floats) -> tuple[Ints, Ints]:
    """Ear-clip concatenated polygons. Return triangles that index `outlines`, and the polygon of each."""
    from mapbox_earcut import triangulate_float64

    axis = np.abs(normals).argmax(axis=1)
    plane_axes = (axis.repeat(face_sizes)[:, None] + np.array([1, 2])) % 3
    projected = np.take_along_axis(np.asarray(outlines, np.float64), plane_axes, axis=1)
    starts, rings = np.cumsum(face_sizes) - face_sizes, face_sizes.astype(np.uint32)[:, None]
    triangulations = [
        triangulate_float64(projected[start : start + size], ring)
        for start, size, ring in zip(starts.tolist(), face_sizes.tolist(), rings, strict=True)
    ]
    polygon_indices = np.repeat(np.arange(len(face_sizes)), [len(indices) // 3 for indices in triangulations])
    ears = np.concatenate(triangulations).reshape(-1, 3) + starts[polygon_indices, None]
    signed_areas = np.einsum("ij,ij->i", compute_area_vectors(Mesh(outlines, ears)), normals[polygon_indices])
    return np.where(signed_areas[:, None] < 0, ears[:, ::-1], ears), polygon_indices
