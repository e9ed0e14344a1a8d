"""Triangle meshes: input validation, vertex welding and basic geometric queries."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from simwright import limits
from simwright.arrays import Array, Bools, Floats, Ints
from simwright.errors import InputError
from simwright.meshes.mesh_types import Mesh

MAX_COORDINATE = 1e30  # fifth powers, as in an inertia, must stay finite
_BATCH_TRIANGLE_COUNT = 1 << 15  # bounds the memory used for a large mesh
_HASH_MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)


def validate_points(points: ArrayLike) -> Floats:
    """Return `points` as a contiguous (n, 3) float64 array. Raise `InputError` unless they are finite."""
    vertices = np.ascontiguousarray(_validate_rows(points, "points", "fiu", "numbers"), np.float64)
    if not max(-vertices.min(), vertices.max()) <= MAX_COORDINATE:
        bad_index = np.flatnonzero(~(np.abs(vertices) <= MAX_COORDINATE).all(axis=1))[0]
        point = vertices[bad_index].tolist()
        raise InputError(f"point {bad_index} is {point}: it must be finite and below {MAX_COORDINATE}")
    return vertices


def validate_mesh(points: ArrayLike, triangles: ArrayLike) -> Mesh:
    """Return a float64 and int64 mesh without unused points. Raise `InputError` for invalid arrays."""
    vertices = validate_points(points)
    return remove_unused_vertices(Mesh(vertices, validate_triangles(triangles, len(vertices))))


def validate_triangles(triangles: ArrayLike, point_count: int) -> Ints:
    """Return a contiguous (m, 3) int64 array. Raise `InputError` unless it indexes `point_count` points."""
    indices = _validate_rows(triangles, "triangles", "iu", "integers")
    limits.MAX_MESH_TRIANGLES.validate_count(len(indices))
    for index in (indices.min(), indices.max()):
        if not 0 <= index < point_count:
            raise InputError(f"a triangle uses point {index}, but there are {point_count:,} points")
    return np.ascontiguousarray(indices, np.int64)


def _validate_rows(values: ArrayLike, name: str, dtype_kinds: str, dtype_description: str) -> Array:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be an (n, 3) array, but its rows differ in length") from error
    if not array.size:
        raise InputError(f"there are no {name}")
    if array.ndim != 2 or array.shape[1] != 3:
        raise InputError(f"{name} must be an (n, 3) array, not one of shape {array.shape}")
    if array.dtype.kind not in dtype_kinds:
        raise InputError(f"{name} must be {dtype_description}, not {array.dtype}")
    return array


def triangle_mesh(points: ArrayLike, triangles: ArrayLike, *, weld_tolerance: float = 0.0) -> Mesh:
    """Return the welded mesh, without unused points and zero-area triangles.

    Args:
        points: The (n, 3) points, in any length unit.
        triangles: The (m, 3) point indices.
        weld_tolerance: Points that round to the same multiple of this length, in the unit of `points`,
            are merged. 0 merges only equal points.
    """
    return weld_vertices(validate_mesh(points, triangles), weld_tolerance)


def weld_vertices(mesh: Mesh, tolerance: float = 0.0) -> Mesh:
    """Apply `triangle_mesh` to a mesh that is already validated."""
    return weld_with_triangle_indices(mesh, tolerance)[0]


def weld_with_triangle_indices(mesh: Mesh, tolerance: float = 0.0) -> tuple[Mesh, Ints]:
    """Return the welded mesh and the indices of its source triangles. Raise `InputError` if none remains."""
    cells = np.round(mesh.vertices / tolerance) if tolerance > 1e-200 else mesh.vertices
    triangles = find_first_equal_rows(cells + 0.0)[mesh.triangles]
    x, y, z = compute_area_vectors(Mesh(mesh.vertices, triangles)).T
    triangle_indices = np.flatnonzero((x != 0) | (y != 0) | (z != 0))
    if not len(triangle_indices):
        raise InputError("no triangle has any area")
    welded = Mesh(mesh.vertices, triangles.take(triangle_indices, axis=0))
    return remove_unused_vertices(welded), triangle_indices


def find_first_equal_rows(rows: Array) -> Ints:
    """Return, for each row of three 64-bit values, the index of the first row with the same bits."""
    bits = np.ascontiguousarray(rows).view(np.uint64)
    order = np.argsort((bits ^ (bits >> np.uint64(29))) @ _HASH_MULTIPLIERS)
    x, y, z = bits.take(order, axis=0).T
    run_start_mask = np.concatenate([[True], (x[1:] != x[:-1]) | (y[1:] != y[:-1]) | (z[1:] != z[:-1])])
    first_indices = np.empty(len(rows), np.int64)
    run_minima = np.minimum.reduceat(order, np.flatnonzero(run_start_mask))
    first_indices[order] = run_minima[np.cumsum(run_start_mask) - 1]
    return first_indices


def find_first_occurrences(rows: Array) -> Bools:
    """Return a mask of the (n, 3) 64-bit rows that repeat no earlier row."""
    return np.asarray(find_first_equal_rows(rows) == np.arange(len(rows)))


def extrude_sheet(sheet: Mesh, offsets: Floats) -> Mesh:
    """Return the closed solid between `sheet` moved by `offsets`, along its normals, and by `-offsets`."""
    vertex_count = len(sheet.vertices)
    start, end = find_boundary_edges(sheet).T
    back_start, back_end = start + vertex_count, end + vertex_count
    walls = np.column_stack([end, start, back_start, end, back_start, back_end]).reshape(-1, 3)
    vertices = np.concatenate([sheet.vertices + offsets, sheet.vertices - offsets])
    return Mesh(vertices, np.concatenate([sheet.triangles, sheet.triangles[:, ::-1] + vertex_count, walls]))


def remove_unused_vertices(mesh: Mesh) -> Mesh:
    """Return the mesh without the points that no triangle uses."""
    used_mask = np.zeros(len(mesh.vertices), bool)
    used_mask[mesh.triangles] = True
    new_indices = np.cumsum(used_mask) - 1
    return mesh if used_mask.all() else Mesh(mesh.vertices[used_mask], (new_indices)[mesh.triangles])


def concatenate_meshes(meshes: Sequence[Mesh]) -> Mesh:
    """Combine `meshes` into one, without welding."""
    if len(meshes) == 1:
        return meshes[0]
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    triangles = [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(triangles))


def scale_mesh[M: Mesh](mesh: M, scale: ArrayLike) -> M:
    """Scale a mesh along its axes, and reverse its winding if `scale` mirrors it."""
    factors = np.broadcast_to(np.asarray(scale, float), 3)
    is_mirrored = np.count_nonzero(factors < 0) % 2
    triangles = np.ascontiguousarray(mesh.triangles[:, ::-1]) if is_mirrored else mesh.triangles
    return type(mesh)(mesh.vertices * factors, triangles)


def transform_mesh[M: Mesh](mesh: M, matrix: Floats) -> M:
    """Apply a 4×4 matrix to a mesh, and reverse its winding if the matrix mirrors it."""
    triangles = mesh.triangles[:, ::-1] if np.linalg.det(matrix) < 0 else mesh.triangles
    return type(mesh)(mesh.vertices @ matrix[:3, :3] + matrix[3, :3], np.ascontiguousarray(triangles))


def get_triangle_vertices(mesh: Mesh) -> tuple[Floats, Floats, Floats]:
    """Return the first, second and third point of every triangle."""
    a, b, c = mesh.vertices.take(mesh.triangles.T, axis=0)
    return a, b, c


def cross(a: Floats, b: Floats) -> Floats:
    """Compute `np.cross` of (n, 3) arrays, without its overhead."""
    (ax, ay, az), (bx, by, bz) = a.T, b.T
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]).T


def compute_area_vectors(mesh: Mesh) -> Floats:
    """Return each triangle's normal times its area."""
    area_vectors = np.empty((3, len(mesh.triangles))).T
    for start in range(0, len(area_vectors), _BATCH_TRIANGLE_COUNT):
        triangles = mesh.triangles[start : start + _BATCH_TRIANGLE_COUNT]
        a, b, c = get_triangle_vertices(Mesh(mesh.vertices, triangles))
        area_vectors[start : start + _BATCH_TRIANGLE_COUNT] = cross(b - a, c - a) / 2
    return area_vectors


def compute_row_norms(vectors: Floats) -> Floats:
    """Compute `np.linalg.norm` of each row, without its overhead."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def compute_aabb(points: Floats) -> tuple[Floats, Floats]:
    """Return the minimum and maximum corner of the points' axis-aligned bounding box."""
    columns = np.ascontiguousarray(points.T)
    return columns.min(axis=1), columns.max(axis=1)


def find_boundary_edges(mesh: Mesh) -> Ints:
    """Return the (n, 2) directed edges that no opposite edge cancels. A closed, welded mesh has none."""
    start, end = mesh.triangles.ravel(), mesh.triangles[:, [1, 2, 0]].ravel()
    keys = np.sort((np.minimum(start, end) << 32 | np.maximum(start, end)) << 1 | (start < end))
    run_starts = np.flatnonzero(np.diff(keys >> 1, prepend=-1))
    net_counts = np.add.reduceat(2 * (keys & 1) - 1, run_starts)
    edges = keys[run_starts[net_counts != 0]] >> 1
    pairs = np.column_stack([edges >> 32, edges & 0xFFFFFFFF])
    net_counts = net_counts[net_counts != 0]
    return np.where(net_counts[:, None] > 0, pairs, pairs[:, ::-1]).repeat(np.abs(net_counts), axis=0)
