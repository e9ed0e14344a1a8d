"""The features of a concave shape that can touch a face: its convex vertices and edges."""

from typing import NamedTuple

import numpy as np

from simwright import cooking
from simwright.arrays import Array, Bools, Floats, Ints
from simwright.cooking.kernels.solid_mesh import SolidMesh
from simwright.cooking.kernels.triangle_bvh import TriangleBvh
from simwright.cooking.sdf_field import DistanceField
from simwright.engines.mujoco.concave import records
from simwright.engines.mujoco.concave.edge_contacts import MIN_FRONT_COSINE
from simwright.geometry import normalize_vectors
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_area_vectors, compute_row_norms, cross, scale_mesh

_MIN_DIHEDRAL_RADIANS = 2e-4
_MIN_FOLD_COSINE = 0.99  # between the tangents of two faces that are back to back
_MIN_FIELD_TRIANGLE_COUNT = 1000
_MAX_FIELD_TRIANGLE_COUNT = 20_000
_SIMPLIFICATION_RATIO = 0.7  # of the triangle counts of successive attempts
_SIMPLIFICATION_CELLS = 0.5  # for 99% of the vertices; twice this for all
_MAX_ROUNDING_CELLS = 1.8  # from a corner of a mesh to the nearest interior sample of its field
_MIN_SHARP_COSINE = -0.4  # between the tangents of an edge's faces
_FACE_POINT_INSET_CELLS = 2.0
_MIN_FACE_POINT_SPACING_CELLS = 16.0
_FACE_POINT_TOLERANCE_CELLS = 0.1
_MIN_FACE_POINT_COSINE = 0.9


class Features(NamedTuple):
    """The VERTEX and EDGE records of a mesh."""

    vertices: Array
    neighbors: Ints
    edges: Array
    edge_faces: Ints  # (edges, 2) the triangles on either side
    convex_edge_mask: Bools  # (triangles, 3)


def find_mesh_features(mesh: Mesh, is_double_sided: bool) -> Features:
    """Return every vertex of a welded mesh, and the edges that are convex, open or non-manifold."""
    starts, ends = mesh.triangles.ravel(), mesh.triangles[:, [1, 2, 0]].ravel()
    keys = np.minimum(starts, ends).astype(np.int64) << 32 | np.maximum(starts, ends)
    order = np.argsort(keys)
    is_shared = np.concatenate([[False], np.diff(keys[order]) == 0, [False]])  # with the previous half-edge
    pair_starts = np.flatnonzero(is_shared[1:-1] & ~is_shared[:-2] & ~is_shared[2:])
    twins = np.arange(len(keys))
    twins[order[pair_starts]], twins[order[pair_starts + 1]] = order[pair_starts + 1], order[pair_starts]
    rows = np.flatnonzero(twins >= np.arange(len(keys)))
    half_edges = np.stack([rows, twins[rows]])

    face_normals = normalize_vectors(compute_area_vectors(mesh))
    normals = face_normals[half_edges // 3]
    tangents = [
        normalize_vectors(cross(side_normals, mesh.vertices[ends[side]] - mesh.vertices[starts[side]]))
        for side, side_normals in zip(half_edges, normals, strict=True)
    ]
    bends = np.stack([np.vecdot(tangents[0], normals[1]), np.vecdot(tangents[1], normals[0])])
    is_convex = ((-np.abs(bends) if is_double_sided else bends) < -_MIN_DIHEDRAL_RADIANS).any(axis=0)
    is_convex |= np.vecdot(*tangents) > _MIN_FOLD_COSINE
    edges = np.zeros(is_convex.sum(), records.EDGE)
    edges["vertices"] = np.column_stack([starts[rows], ends[rows]])[is_convex]
    edges["tangents"] = np.hstack([side[is_convex] for side in tangents])
    edges["normal"] = 0 if is_double_sided else normals[:, is_convex].mean(axis=0)
    convex_edge_mask = np.zeros(len(keys), bool)
    convex_edge_mask[half_edges[:, is_convex]] = True

    vertices = _create_vertices(mesh.vertices, 0.0, MIN_FRONT_COSINE)
    for axis in range(0 if is_double_sided else 3):
        sums = np.bincount(starts, face_normals[:, axis].repeat(3), len(vertices))
        vertices["normal"][:, axis] = sums / np.bincount(starts, minlength=len(vertices)).clip(1)
    owners, neighbors = np.append(starts[rows], ends[rows]), np.append(ends[rows], starts[rows])
    neighbor_counts = np.bincount(owners, minlength=len(vertices))
    vertices["neighbor_stop"] = np.cumsum(neighbor_counts)
    vertices["neighbor_start"] = vertices["neighbor_stop"] - neighbor_counts
    neighbors = neighbors[np.argsort(owners)].astype(np.int32)
    return Features(vertices, neighbors, edges, half_edges.T[is_convex] // 3, convex_edge_mask.reshape(-1, 3))


def create_field_mesh(mesh: Mesh, cell_size: float) -> Mesh:
    """Return the outward-facing mesh whose features an SDF collider uses, in the units of `mesh`.

    The cost of a contact grows with its features, so the mesh is simplified while it stays within a fraction
    of `cell_size` of the original.
    """
    solid = SolidMesh(mesh)
    points, triangles, tolerance = (
        solid.points,
        solid.triangles,
        _SIMPLIFICATION_CELLS * cell_size / solid.scale,
    )
    surface, probes = TriangleBvh(points, triangles), points[:: len(points) // _MAX_FIELD_TRIANGLE_COUNT + 1]
    target_count = min(_SIMPLIFICATION_RATIO * len(triangles), _MAX_FIELD_TRIANGLE_COUNT)
    while target_count > _MIN_FIELD_TRIANGLE_COUNT:
        simplified = cooking.simplify(points, triangles, metric=min(target_count / len(triangles), 1))
        projected = surface.find_closest_points(simplified.vertices)
        errors = TriangleBvh(projected, simplified.triangles).compute_distances(probes)
        if (
            max(np.quantile(errors, 0.99), errors.max() / 2) > tolerance
            and target_count < _MAX_FIELD_TRIANGLE_COUNT
        ):
            break
        points, triangles, target_count = (
            projected,
            simplified.triangles,
            _SIMPLIFICATION_RATIO * target_count,
        )
    return Mesh(solid.to_mesh_space(points), triangles)


def find_field_features(mesh: Mesh, field: DistanceField, scale: Floats) -> Features:
    """Return the parts of the features of `create_field_mesh` that `field` preserves, at `scale`."""
    features = find_mesh_features(scale_mesh(mesh, scale), is_double_sided=False)
    edges, cell_size = features.edges, field.cell * np.abs(scale).max()
    starts, ends = features.vertices["position"][edges["vertices"].T]

    # Sample each edge once a cell. Each run of samples that are near the field's interior becomes an edge.
    counts = np.ceil(compute_row_norms((ends - starts) / scale) / field.cell).astype(int).clip(1) + 1
    owners = np.repeat(np.arange(len(edges)), counts)
    fractions = (np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]) / (counts - 1)[owners]
    samples = starts[owners] + fractions[:, None] * (ends - starts)[owners]
    is_kept = field.is_near_interior(samples / scale, _MAX_ROUNDING_CELLS)
    run_starts = np.flatnonzero(is_kept & ((fractions == 0) | ~np.roll(is_kept, 1)))
    run_ends = np.flatnonzero(is_kept & ((fractions == 1) | ~np.roll(is_kept, -1)))
    runs, edges = np.column_stack([run_starts, run_ends]), edges[owners[run_starts]]
    is_cut = fractions[runs] != (0, 1)
    cut_vertices = _create_vertices(samples[runs[is_cut]], 0.0, MIN_FRONT_COSINE)
    vertices = np.concatenate([features.vertices, cut_vertices])
    edges["vertices"][is_cut] = len(features.vertices) + np.arange(len(cut_vertices))
    # A lost neighbour must not hide a vertex.
    is_lost = ~field.is_near_interior(features.vertices["position"] / scale, _MAX_ROUNDING_CELLS)
    neighbor_counts = features.vertices["neighbor_stop"] - features.vertices["neighbor_start"]
    neighbors = np.where(
        is_lost[features.neighbors], np.arange(len(is_lost)).repeat(neighbor_counts), features.neighbors
    )

    face_vertices = _create_face_vertices(vertices, edges, cell_size)
    distances = field.sample(face_vertices["position"] / scale)
    face_vertices = face_vertices[np.abs(distances) < _FACE_POINT_TOLERANCE_CELLS * field.cell]
    face_edges = np.zeros(len(face_vertices), records.EDGE)
    face_edges["vertices"] = len(vertices) + np.arange(len(face_vertices))[:, None]
    return features._replace(
        vertices=np.concatenate([vertices, face_vertices]),
        neighbors=neighbors.astype(np.int32),
        edges=np.concatenate([edges, face_edges]),
    )


def _create_face_vertices(vertices: Array, edges: Array, cell_size: float) -> Array:
    """Return points on the faces beside sharp edges. A field rounds its edges, so flush ones do not touch."""
    tangents = edges["tangents"].reshape(-1, 2, 3)
    is_sharp = np.vecdot(tangents[:, 0], tangents[:, 1]) > _MIN_SHARP_COSINE
    tangents, (starts, ends) = tangents[is_sharp], vertices["position"][edges["vertices"][is_sharp].T]
    directions, inset = normalize_vectors(ends - starts), _FACE_POINT_INSET_CELLS * cell_size
    shifts = directions * np.minimum(inset, compute_row_norms(ends - starts) / 2)[:, None]
    points = np.stack([starts + shifts, ends - shifts])[:, :, None] + inset * tangents
    normals = normalize_vectors(np.cross(directions[:, None], tangents))
    normals *= np.sign(np.vecdot(normals, edges["normal"][is_sharp, None]))[..., None]
    points, normals = points.reshape(-1, 3), np.concatenate([normals, normals]).reshape(-1, 3)
    keys = np.hstack([points / (_MIN_FACE_POINT_SPACING_CELLS * cell_size), normals]).round() + 0.0
    rows = np.unique(keys, axis=0, return_index=True)[1]
    return _create_vertices(points[rows], normals[rows], _MIN_FACE_POINT_COSINE)


def _create_vertices(positions: Floats, normals: Floats | float, min_cosine: float) -> Array:
    vertices = np.zeros(len(positions), records.VERTEX)
    vertices["position"], vertices["normal"], vertices["min_cosine"] = positions, normals, min_cosine
    return vertices
