"""Array operations on mass properties: collider volumes, inertia tensors, sums and diagonalization."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats, Ints, group_indices_by_key
from simwright.cooking import moments
from simwright.geometry import IDENTITY_QUATERNION, rotate_vectors, to_rotation_matrix
from simwright.meshes.primitives import create_primitive_mesh
from simwright.model.model import Model
from simwright.shapes.tables import Shapes

_IDENTITY = np.eye(3)
_ROUNDED_SEGMENT_COUNT = 256  # of the mesh integrated for a cylinder or cone with a margin


class MassProperties(NamedTuple):
    """Masses or volumes, each with its centre of mass and its inertia tensor about that centre."""

    mass: Floats  # (n,)
    center: Floats  # (n, 3)
    inertia_tensor: Floats  # (n, 3, 3)

    def scale_density(self, factors: Floats) -> MassProperties:
        """Return the same solids with their densities multiplied by `factors`."""
        return MassProperties(self.mass * factors, self.center, self.inertia_tensor * factors[:, None, None])

    def take_rows(self, rows: Ints) -> MassProperties:
        """Return the solids in `rows`."""
        return MassProperties(*(column.take(rows, axis=0) for column in self))

    def sum_by_group(self, group_indices: Ints, group_count: int) -> MassProperties:
        """Combine the solids of each of `group_count` groups, by the parallel-axis theorem."""

        def sum_components(values: Floats) -> Floats:
            sums = [np.bincount(group_indices, component, group_count) for component in values]
            return np.array(sums, float).T

        total_mass = np.bincount(group_indices, self.mass, group_count).astype(float)
        center = sum_components(self.center.T * self.mass) / np.where(total_mass > 0, total_mass, 1)[:, None]
        offsets = self.center - center.take(group_indices, axis=0)
        tensors = self.inertia_tensor + compute_parallel_axis_term(self.mass, offsets)
        return MassProperties(total_mass, center, sum_components(tensors.reshape(-1, 9).T).reshape(-1, 3, 3))


def compute_parallel_axis_term(mass: Floats, offsets: Floats) -> Floats:
    """Return the inertia tensors of point masses at (n, 3) `offsets`."""
    return _to_inertia_tensors((offsets * mass[:, None])[:, :, None] * offsets[:, None, :])


def rotate_inertia_tensors(orientation: Floats, tensors: Floats) -> Floats:
    """Express `tensors`, given in frames rotated by `orientation`, in the parent frames."""
    rows = np.flatnonzero(orientation[:, 1:].any(axis=1))
    rotations, result = to_rotation_matrix(orientation[rows]), tensors.copy()
    result[rows] = rotations @ tensors[rows] @ np.ascontiguousarray(rotations.transpose(0, 2, 1))
    return result


def compute_unit_density_properties(model: Model, shapes: Shapes) -> MassProperties:
    """Return each collider's mass properties at a density of 1, in its body's frame.

    A plane, and a mesh that could not be cooked, have zero volume.
    """
    colliders = model.colliders
    volume, center, covariance = _compute_primitive_moments(model)
    mesh_rows = np.flatnonzero(colliders.recipe >= 0)
    if len(mesh_rows):
        zero_moments = moments.Moments(0.0, np.zeros(3), np.zeros((3, 3)))
        columns = zip(*(shape.moments if shape else zero_moments for shape in shapes.cooked), strict=True)
        volumes, centers, covariances = (np.array(column)[colliders.recipe[mesh_rows]] for column in columns)
        scale = colliders.scale[mesh_rows]
        volume[mesh_rows], center[mesh_rows] = volumes * np.abs(scale.prod(axis=1)), centers * scale
        covariance[mesh_rows] = covariances * scale[:, :, None] * scale[:, None, :]
    offset_rows = np.flatnonzero(center.any(axis=1))
    center[offset_rows] = rotate_vectors(colliders.orientation[offset_rows], center[offset_rows])
    local_tensors = _to_inertia_tensors(covariance) * volume[:, None, None]
    tensor = rotate_inertia_tensors(colliders.orientation, local_tensors)
    return MassProperties(volume, center + colliders.position, tensor)


def _to_inertia_tensors(covariances: Floats) -> Floats:
    return np.asarray(np.einsum("nii->n", covariances)[:, None, None] * _IDENTITY - covariances)


def _compute_primitive_moments(model: Model) -> tuple[Floats, Floats, Floats]:
    """Return each primitive's volume, centroid and covariance in its own frame; zeros for other colliders."""
    colliders = model.colliders
    volume = np.zeros(len(colliders))
    center, variances = np.zeros((2, len(colliders), 3))
    for shape in set(colliders.shape.tolist()) & {"box", "sphere", "capsule", "cylinder", "cone"}:
        rows = np.flatnonzero(colliders.shape == shape)
        size = colliders.size[rows]
        if shape == "box":
            volume[rows], variances[rows] = 8 * size.prod(axis=1), size**2 / 3
            continue
        volume[rows], center[rows, 2], radial_variance, variances[rows, 2] = _compute_round_moments(
            shape, size[:, 0], size[:, 2]
        )
        variances[rows, :2] = radial_variance[:, None]
        margin_rows = rows[colliders.margin[rows] > 0]
        dimensions = np.column_stack([colliders.size[margin_rows], colliders.margin[margin_rows]])
        unique_dimensions, inverse = np.unique(dimensions, axis=0, return_inverse=True)
        for index, members in group_indices_by_key(inverse.ravel()):
            mesh = create_primitive_mesh(
                shape, unique_dimensions[index, :3], unique_dimensions[index, 3], _ROUNDED_SEGMENT_COUNT
            )
            solid = moments.compute_mesh_moments(mesh)
            member_rows = margin_rows[members]
            volume[member_rows], center[member_rows, 2] = solid.volume, solid.center[2]
            variances[member_rows] = solid.covariance.diagonal()
    return volume, center, variances[:, :, None] * _IDENTITY


def _compute_round_moments(shape: str, r: Floats, h: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return volume, centroid height, and radial and axial variance, for radius `r` and half height `h`."""
    cylinder_volume = 2 * np.pi * r**2 * h
    if shape == "cylinder":
        return cylinder_volume, 0 * h, r**2 / 4, h**2 / 3
    if shape == "cone":
        return cylinder_volume / 3, -h / 2, 3 / 20 * r**2, 3 / 20 * h**2
    if shape == "sphere":
        cylinder_volume, h = 0 * cylinder_volume, 0 * h
    volume = cylinder_volume + 4 / 3 * np.pi * r**3
    fraction = cylinder_volume / np.where(volume > 0, volume, 1)
    radial_variance = r**2 * (fraction / 4 + (1 - fraction) / 5)
    axial_variance = fraction * h**2 / 3 + (1 - fraction) * (h**2 + 3 / 4 * h * r + r**2 / 5)
    return (volume, 0 * h, radial_variance, axial_variance)


def diagonalize_inertia_tensors(tensors: Floats) -> tuple[Floats, Floats]:
    """Return the principal moments of symmetric `tensors`, and the quaternions of their principal axes.

    Jacobi's method, largest entry first, keeps the axes as close to the frame's as possible. That matters
    because an authored diagonalInertia is paired with them.
    """
    principal_moments = tensors[:, [0, 1, 2], [0, 1, 2]]
    axes = np.tile(IDENTITY_QUATERNION, (len(tensors), 1))
    products = tensors[:, [1, 2, 0], [2, 0, 1]]
    tolerances = 1e-9 * principal_moments.sum(axis=1)
    rows = np.flatnonzero(np.abs(products).max(axis=1, initial=0) > tolerances)
    # Row k of `off_diagonal` couples the other two axes, so a rotation about axis k zeroes it.
    diagonal = principal_moments[rows].T.copy()
    off_diagonal = products[rows].T.copy()
    row_tolerances = tolerances[rows]
    w, vector = np.ones(len(rows)), np.zeros((3, len(rows)))
    for step in range(72):
        k, i, j = step % 3, (step + 1) % 3, (step + 2) % 3
        magnitudes = np.abs(off_diagonal)
        if not k and (magnitudes <= row_tolerances).all():
            break
        largest_mask = (magnitudes[k] >= magnitudes[i]) & (magnitudes[k] >= magnitudes[j])
        pivot_rows = np.flatnonzero(largest_mask & (magnitudes[k] > row_tolerances))
        difference, product = diagonal[i, pivot_rows] - diagonal[j, pivot_rows], off_diagonal[k, pivot_rows]
        angle = np.arctan2(np.where(difference < 0, -2, 2) * product, np.abs(difference)) / 2
        c, s, shift = np.cos(angle), np.sin(angle), np.tan(angle) * product
        diagonal[i, pivot_rows] += shift
        diagonal[j, pivot_rows] -= shift
        a, b = off_diagonal[i, pivot_rows], off_diagonal[j, pivot_rows]
        off_diagonal[i, pivot_rows] = c * a - s * b
        off_diagonal[j, pivot_rows] = c * b + s * a
        off_diagonal[k, pivot_rows] = 0
        c, s = np.cos(angle / 2), np.sin(angle / 2)
        qw, qk, qi, qj = w[pivot_rows], vector[k, pivot_rows], vector[i, pivot_rows], vector[j, pivot_rows]
        w[pivot_rows], vector[k, pivot_rows] = qw * c - qk * s, qk * c + qw * s
        vector[i, pivot_rows], vector[j, pivot_rows] = qi * c + qj * s, qj * c - qi * s
    principal_moments[rows], axes[rows, 0], axes[rows, 1:] = diagonal.T, w, vector.T
    return principal_moments, axes
