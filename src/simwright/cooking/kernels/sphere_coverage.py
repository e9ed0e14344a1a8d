"""Kernels that evaluate how spheres cover a voxel grid.

A sphere is a row of centre and radius, in voxels, and must lie within the grid. Its boundary is antialiased
over one voxel, so its coverage is continuous. `voxel_gains` is the gain from covering each voxel.
"""

import math

from simwright.arrays import Array
from simwright.cooking.kernels.jit import kernel, kernel_helper
from simwright.cooking.kernels.vectors import max_scalar, min_scalar


@kernel_helper
def _compute_voxel_range(center: float, squared_radius: float, size: int) -> tuple[int, int]:
    """Return the range of voxels along one axis that are within `sqrt(squared_radius)` of `center`."""
    radius = math.sqrt(max_scalar(squared_radius, 0.0))
    return math.ceil(max_scalar(center - radius, 0.0)), math.ceil(min_scalar(center + radius, size + 0.0))


@kernel
def compute_coverage_gain(
    spheres: Array, index: int, voxel_gains: Array, coverage: Array, commit: bool
) -> float:
    """Return the gain of sphere `index` over the existing `coverage`. With `commit`, add it to `coverage`."""
    x, y, z, outer = spheres[index, 0], spheres[index, 1], spheres[index, 2], spheres[index, 3] + 0.5
    gain = 0.0
    i0, i1 = _compute_voxel_range(x, outer * outer, voxel_gains.shape[0])
    for i in range(i0, i1):
        j0, j1 = _compute_voxel_range(y, outer * outer - (i - x) * (i - x), voxel_gains.shape[1])
        for j in range(j0, j1):
            squared_xy = (i - x) * (i - x) + (j - y) * (j - y)
            k0, k1 = _compute_voxel_range(z, outer * outer - squared_xy, voxel_gains.shape[2])
            for k in range(k0, k1):
                added = min_scalar(outer - math.sqrt(squared_xy + (k - z) * (k - z)), 1.0) - coverage[i, j, k]
                if added > 0:
                    gain += voxel_gains[i, j, k] * added
                    if commit:
                        coverage[i, j, k] += added
    return gain


@kernel
def accumulate_coverage_gradients(spheres: Array, voxel_gains: Array, coverage: Array, out: Array) -> None:
    """Add the total gain's gradient by each centre and radius to `out`, given all spheres' `coverage`."""
    for index in range(len(spheres)):
        x, y, z, outer = spheres[index, 0], spheres[index, 1], spheres[index, 2], spheres[index, 3] + 0.5
        i0, i1 = _compute_voxel_range(x, outer * outer, voxel_gains.shape[0])
        for i in range(i0, i1):
            j0, j1 = _compute_voxel_range(y, outer * outer - (i - x) * (i - x), voxel_gains.shape[1])
            for j in range(j0, j1):
                squared_xy = (i - x) * (i - x) + (j - y) * (j - y)
                k0, k1 = _compute_voxel_range(z, outer * outer - squared_xy, voxel_gains.shape[2])
                for k in range(k0, k1):
                    if coverage[i, j, k] >= 1:
                        continue
                    distance = math.sqrt(squared_xy + (k - z) * (k - z)) + 1e-9
                    if outer - distance >= coverage[i, j, k] - 1e-5:  # this sphere's own edge
                        weight = voxel_gains[i, j, k] / distance
                        out[index, 0] += weight * (i - x)
                        out[index, 1] += weight * (j - y)
                        out[index, 2] += weight * (k - z)
                        out[index, 3] += voxel_gains[i, j, k]
