"""Vectorized quaternion, pose and transform math. Quaternions are (w, x, y, z); leading axes broadcast.

A 4×4 matrix is laid out as in USD: it multiplies row vectors, and its last row is the translation.
A 3×3 rotation matrix multiplies column vectors.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Bools, Floats

IDENTITY_QUATERNION = (1.0, 0.0, 0.0, 0.0)
SHEAR_TOLERANCE_COSINE = 1e-4  # the largest cosine between two axes that are treated as orthogonal


def multiply_quaternions(a: ArrayLike, b: ArrayLike) -> Floats:
    """Return the Hamilton product `a * b`: the rotation `b` followed by the rotation `a`."""
    aw, ax, ay, az = np.moveaxis(np.asarray(a, float), -1, 0)
    bw, bx, by, bz = np.moveaxis(np.asarray(b, float), -1, 0)
    w = aw * bw - ax * bx - ay * by - az * bz
    x = aw * bx + ax * bw + ay * bz - az * by
    y = aw * by - ax * bz + ay * bw + az * bx
    z = aw * bz + ax * by - ay * bx + az * bw
    return np.stack([w, x, y, z], axis=-1)


def invert_quaternions(q: ArrayLike) -> Floats:
    """Return the conjugate, which is the inverse, of the unit quaternions `q`."""
    return np.asarray(np.asarray(q, float) * (1, -1, -1, -1))


def rotate_vectors(q: ArrayLike, vectors: ArrayLike) -> Floats:
    """Rotate `vectors` by the unit quaternions `q`."""
    q, v = np.asarray(q, float), np.asarray(vectors, float)
    doubled_cross = 2 * np.cross(q[..., 1:], v)
    return np.asarray(v + q[..., :1] * doubled_cross + np.cross(q[..., 1:], doubled_cross))


def create_axis_angle_quaternion(axis: ArrayLike, angle: ArrayLike) -> Floats:
    """Return the quaternion that rotates by `angle` radians about the unit vector `axis`."""
    half_angle = np.asarray(angle, float)[..., None] / 2
    vector = np.sin(half_angle) * np.asarray(axis, float)
    return np.concatenate([np.broadcast_to(np.cos(half_angle), (*vector.shape[:-1], 1)), vector], axis=-1)


def compute_rotation_vectors(q: ArrayLike) -> Floats:
    """Return the axis of each rotation, scaled by its angle of at most pi radians."""
    q = np.asarray(q, float)
    sines = np.linalg.norm(q[..., 1:], axis=-1, keepdims=True)
    angles = np.copysign(2 * np.arctan2(sines, np.abs(q[..., :1])), q[..., :1])
    return np.asarray(normalize_vectors(q[..., 1:]) * angles)


def normalize_vectors(vectors: ArrayLike, default: ArrayLike = 0.0) -> Floats:
    """Scale vectors or quaternions to unit length, substituting `default` for those of length 0."""
    v = np.asarray(vectors, float)
    length = np.linalg.norm(v, axis=-1, keepdims=True)
    return np.where(length > 0, v / np.where(length > 0, length, 1), default)


def to_rotation_matrix(q: ArrayLike) -> Floats:
    """Convert unit quaternions to 3×3 rotation matrices."""
    return np.swapaxes(rotate_vectors(np.asarray(q, float)[..., None, :], np.eye(3)), -1, -2)


def from_rotation_matrix(rotation: ArrayLike) -> Floats:
    """Convert 3×3 rotation matrices to unit quaternions with w >= 0."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(np.asarray(rotation, float), (-2, -1), (0, 1))
    # Candidate i is 4 * q[i] * q. The one with the largest q[i] is the best conditioned.
    candidates = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    best_indices = np.argmax([candidates[i, i] for i in range(4)], axis=0)
    best_candidates = np.take_along_axis(candidates, np.asarray(best_indices)[None, None], axis=0)[0]
    q = normalize_vectors(np.moveaxis(best_candidates, 0, -1))
    return np.where(q[..., :1] < 0, -q, q)


class Pose(NamedTuple):
    """Rigid transforms. `a @ b` converts the pose `b` from the frame `a` to the parent frame of `a`."""

    position: Floats  # (..., 3)
    orientation: Floats  # (..., 4)

    def transform_points(self, points: ArrayLike) -> Floats:
        """Transform (..., 3) `points`, in the unit of `position`, from this frame to its parent frame."""
        return np.asarray(self.position + rotate_vectors(self.orientation, points))

    def compute_inverse(self) -> Pose:
        """Return the pose of the parent frame relative to this frame."""
        inverse_orientation = invert_quaternions(self.orientation)
        return Pose(-rotate_vectors(inverse_orientation, self.position), inverse_orientation)

    def __matmul__(self, other: Pose) -> Pose:
        return Pose(
            self.transform_points(other.position), multiply_quaternions(self.orientation, other.orientation)
        )


def compose_transforms(position: ArrayLike, orientation: ArrayLike, scale: ArrayLike = (1, 1, 1)) -> Floats:
    """Return the 4×4 matrices that scale, then rotate, then translate."""
    axes = np.swapaxes(to_rotation_matrix(orientation), -1, -2) * np.asarray(scale, float)[..., None]
    origin = np.asarray(position, float)
    matrices = np.zeros((*np.broadcast_shapes(axes.shape[:-2], origin.shape[:-1]), 4, 4))
    matrices[..., :3, :3], matrices[..., 3, :3], matrices[..., 3, 3] = axes, origin, 1
    return matrices


class DecomposedTransforms(NamedTuple):
    """The result of `decompose_transforms`, with a row for each matrix."""

    position: Floats  # (n, 3)
    orientation: Floats  # (n, 4)
    scale: Floats  # (n, 3); all three are negative in a mirrored matrix
    sheared: Bools  # (n,) the matrix has shear, which position, orientation and scale omit


def decompose_transforms(matrices: Floats) -> DecomposedTransforms:
    """Split finite (n, 4, 4) matrices into translation, proper rotation and scale."""
    x, y, z = matrices[:, 0, :3], matrices[:, 1, :3], matrices[:, 2, :3]
    lengths = np.sqrt(np.einsum("nij,nij->ni", matrices[:, :3, :3], matrices[:, :3, :3]))
    determinants = np.einsum("ni,ni->n", np.cross(x, y), z)
    scale = np.where(determinants[:, None] < 0, -lengths, lengths)
    axes = matrices[:, :3, :3] / np.where(scale == 0, 1, scale)[:, :, None]
    cosines = np.abs([np.einsum("ni,ni->n", axes[:, i], axes[:, i - 1]) for i in range(3)])
    sheared_mask = cosines.max(axis=0) > SHEAR_TOLERANCE_COSINE
    degenerate_mask = sheared_mask | (scale == 0).any(axis=1)
    if degenerate_mask.any():  # polar decomposition gives the nearest rotation
        mirror_signs = np.where(scale[degenerate_mask, :1, None] < 0, -1, 1)
        u, _, vt = np.linalg.svd(matrices[degenerate_mask, :3, :3] * mirror_signs)
        u[:, :, 2] *= np.sign(np.linalg.det(u @ vt))[:, None]
        axes[degenerate_mask] = u @ vt
        singular_values = _compute_singular_values(matrices[sheared_mask, :3, :3])
        scale[sheared_mask] = np.copysign(singular_values, scale[sheared_mask])
    orientation = from_rotation_matrix(np.swapaxes(axes, 1, 2))
    return DecomposedTransforms(matrices[:, 3, :3].copy(), orientation, scale, sheared_mask)


def _compute_singular_values(linear: Floats) -> Floats:
    """Return the singular values of (n, 3, 3) matrices, each on the axis that `Gf.Transform` assigns it.

    That is the order in which the Jacobi method leaves them, when it always rotates by the smaller angle.
    """
    rows = linear.copy()
    for sweep in range(7):
        gram = rows @ np.swapaxes(rows, 1, 2)
        threshold = np.abs(np.triu(gram, 1)).sum(axis=(1, 2)) * (0.2 / 9 if sweep < 3 else 0)
        for i, j in ((0, 1), (0, 2), (1, 2)):
            a, b = rows[:, i], rows[:, j]
            dot_product, norm_difference = (a * b).sum(axis=1), (b * b - a * a).sum(axis=1)
            angle = (
                np.arctan2(2 * dot_product * np.where(norm_difference < 0, -1, 1), np.abs(norm_difference))
                / 2
            )
            angle *= np.abs(dot_product) > threshold
            cos, sin = np.cos(angle)[:, None], np.sin(angle)[:, None]
            rows[:, i], rows[:, j] = cos * a - sin * b, sin * a + cos * b
    return np.asarray(np.linalg.norm(rows, axis=2))
