"""The grid of a signed distance field, which is known before the field is cooked. Needs only NumPy."""

import math
from typing import NamedTuple

import numpy as np

from simwright import limits
from simwright.arrays import Floats
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_aabb, compute_area_vectors

SAMPLE_OFFSET_CELLS = np.array([1.4142e-4, 1.7321e-4, 2.2361e-4])  # keeps samples off the mesh's own planes
_MIN_BAND_CELLS = 3.0
_MAX_BAND_CELLS = 32.0
_MIN_PADDING_CELLS = 2.0  # between the mesh and the grid's sides


class Grid(NamedTuple):
    """The layout of a field that is centred on its mesh's AABB."""

    cell: float  # the distance between samples, in the mesh's units
    band: float  # in cells
    center: Floats  # (3,) the centre of the AABB, in cells from the first sample
    brick_counts: tuple[int, ...]
    node_counts: tuple[int, ...]  # of the coarse grid


def plan_grid(mesh: Mesh, resolution: int, spacing: int, band: float, margin: float) -> Grid:
    """Return the grid of a mesh's field. Raises `LimitError` if the field would store too many cells.

    Args:
        mesh: The mesh, in any units.
        resolution: Cells along the longest edge of the mesh's AABB.
        spacing: Cells between the nodes of the coarse grid, at least 1.
        band: The narrow band's thickness, as a fraction of the AABB's diagonal.
        margin: How far the grid extends past the AABB, as a fraction of its diagonal.
    """
    aabb_min, aabb_max = compute_aabb(mesh.vertices)
    size = aabb_max - aabb_min
    cell = float(size.max()) / resolution
    diagonal_cells = math.hypot(*size) / cell
    band = min(max(band * diagonal_cells, _MIN_BAND_CELLS), _MAX_BAND_CELLS)
    half_cells = np.ceil(size / cell / 2 + max(margin * diagonal_cells, _MIN_PADDING_CELLS) - 1e-6)
    brick_counts = tuple(int(cells) // 2 + 1 for cells in half_cells)
    node_counts = tuple((4 * count - 1) // spacing + 2 for count in brick_counts)

    index_size = math.prod(brick_counts) + math.prod(node_counts)
    stored_cells = 64.0 * math.prod(brick_counts)
    if stored_cells + index_size > limits.MAX_SDF_CELLS.max_count:
        # Only the band around the surface is stored.
        area = np.linalg.norm(compute_area_vectors(Mesh(mesh.vertices / cell, mesh.triangles)), axis=1).sum()
        stored_cells = min(stored_cells, float(area) * (2 * band + 4))
    limits.MAX_SDF_CELLS.validate_count(stored_cells + index_size)
    return Grid(cell, band, half_cells + SAMPLE_OFFSET_CELLS, brick_counts, node_counts)
