"""Consistent triangle winding, and the connected shells of a mesh."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints
from simwright.cooking.kernels.triangle_bvh import TriangleBvh
from simwright.graph import label_connected_components
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_area_vectors


class MeshShells(NamedTuple):
    """Triangles with the majority winding of their shell, a component connected by manifold edges."""

    triangles: Ints  # (m, 3)
    shell_indices: Ints  # (m,) the shell of each triangle
    closed_mask: Bools  # (shells,)


def find_shells(triangles: Ints) -> MeshShells:
    """Group welded triangles into shells, and flip those whose winding disagrees with their shell."""
    triangle_count = len(triangles)
    first, second, conflict_mask = _find_adjacent_triangles(triangles)
    if conflict_mask.any():
        flip_mask = _find_minority_triangles(first, second, conflict_mask, triangle_count)
        triangles = np.where(flip_mask[:, None], triangles[:, ::-1], triangles)
    roots = label_connected_components(triangle_count, first, second)
    shell_indices = (np.cumsum(roots == np.arange(triangle_count)) - 1)[roots]  # consecutive from 0
    if 2 * len(first) == 3 * triangle_count and not conflict_mask.any():
        return MeshShells(triangles, shell_indices, np.ones(shell_indices.max() + 1, bool))
    boundary_hashes = np.zeros(shell_indices.max() + 1, np.int64)
    np.add.at(boundary_hashes, shell_indices, _hash_edges(triangles))
    return MeshShells(triangles, shell_indices, boundary_hashes == 0)


def _find_adjacent_triangles(triangles: Ints) -> tuple[Ints, Ints, Bools]:
    """Return the two triangles of each manifold edge, and whether they traverse it in the same direction."""
    start, keys = triangles.ravel(), triangles[:, [1, 2, 0]].ravel()
    keys = np.minimum(start, keys) << 32 | np.maximum(start, keys, out=keys)
    order = np.argsort(keys)
    keys = keys[order]
    repeat_mask = np.concatenate([[False], keys[1:] == keys[:-1], [False]])
    del keys  # these arrays are the peak of memory in cooking a large mesh
    manifold_mask = repeat_mask[1:-1] & ~repeat_mask[:-2] & ~repeat_mask[2:]
    first, second = order[:-1][manifold_mask], order[1:][manifold_mask]
    del order
    return first // 3, second // 3, start[first] == start[second]


def _find_minority_triangles(first: Ints, second: Ints, conflict_mask: Bools, triangle_count: int) -> Bools:
    """Return the mask of triangles to flip. In the graph of triangle sides, a shell has two components."""
    starts = np.concatenate([first, first + triangle_count])
    ends = np.concatenate([second + triangle_count * conflict_mask, second + triangle_count * ~conflict_mask])
    front, back = label_connected_components(2 * triangle_count, starts, ends).reshape(2, triangle_count)
    votes = np.bincount(front, minlength=2 * triangle_count)
    return np.asarray((votes[front] < votes[back]) | ((votes[front] == votes[back]) & (front > back)))


def _hash_edges(triangles: Ints) -> Ints:
    """Hash each triangle's edges. Opposite edges cancel, so the sum over a closed surface is zero."""
    u, v = np.random.default_rng(0).integers(2**63, size=(2, triangles.max() + 1))[:, triangles]
    return np.asarray((u * (v[:, [1, 2, 0]] - v[:, [2, 0, 1]])).sum(axis=1))


def orient_shells_outward(points: Floats, shells: MeshShells) -> tuple[Ints, float]:
    """Return the triangles with inverted shells flipped, except cavities, and the enclosed volume."""
    triangles, shell_indices = shells.triangles, shells.shell_indices
    triple_products = np.vecdot(compute_area_vectors(Mesh(points, triangles)), points[triangles[:, 0]])
    volumes = np.bincount(shell_indices, triple_products) / 3
    if volumes.sum() < 0:
        triangles, volumes = triangles[:, ::-1], -volumes
    inverted_mask = shells.closed_mask & (volumes < 0)
    if inverted_mask.any():
        representatives = np.empty(len(volumes), np.int64)
        representatives[shell_indices] = np.arange(len(shell_indices))
        other_shells = TriangleBvh(points, triangles[~inverted_mask[shell_indices]])
        centroids = points[triangles[representatives[inverted_mask]]].mean(axis=1)
        inverted_mask[inverted_mask] = other_shells.compute_winding_numbers(centroids) < 0.5
        triangles = np.where(inverted_mask[shell_indices, None], triangles[:, ::-1], triangles)
    return np.ascontiguousarray(triangles), float(np.where(inverted_mask, -volumes, volumes).sum())
