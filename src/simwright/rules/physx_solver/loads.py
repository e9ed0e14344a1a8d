"""Mass properties in world axes, and the gravity load on the joints of a forest of bodies."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints, compute_norms
from simwright.geometry import Pose, multiply_quaternions, to_rotation_matrix
from simwright.model.tables import Axes
from simwright.pipeline import Pipeline
from simwright.rules.physx_solver.forest import sum_subtrees

_MAX_HELD_DEFLECTION = 0.2  # in radians or metres; a softer drive does not hold the pose
_MIN_UNBALANCED_LOAD_FRACTION = 0.02


class WorldMasses(NamedTuple):
    """Each body's mass properties in world axes, in SI units."""

    mass: Floats
    center: Floats  # (n, 3)
    inertia: Floats  # (n, 3) principal moments
    rotation: Floats  # (n, 3, 3) from the principal axes to the world
    weight: Floats  # (n, 3); zero if the body's gravity is disabled

    def compute_tensors(self, exponent: int = 1) -> Floats:
        """Return the (n, 3, 3) inertia tensors, or with an `exponent` of -1 their inverses."""
        return self.rotation * self.inertia[:, None, :] ** float(exponent) @ self.rotation.transpose(0, 2, 1)


def compute_world_masses(asset: Pipeline, poses: Pose) -> WorldMasses:
    """Return the mass properties of the bodies at the world `poses`."""
    model, masses = asset.model, asset.masses
    rotation = to_rotation_matrix(multiply_quaternions(poses.orientation, masses.axes))
    weight = np.outer(masses.mass * model.bodies.gravity, model.scene.gravity)
    return WorldMasses(masses.mass, poses.transform_points(masses.center), masses.inertia, rotation, weight)


def compute_subtree_wrenches(parents: Ints, weights: Floats, load_points: Floats, anchors: Floats) -> Floats:
    """Return the (n, 6) force in N and moment in N m about `anchors` of the `weights` of each subtree."""
    wrenches = sum_subtrees(parents, np.hstack([weights, np.cross(load_points, weights)]))
    wrenches[:, 3:] -= np.cross(anchors, wrenches[:, :3])
    return wrenches


def compute_unbalanced_mask(
    efforts: Floats, is_angular: Bools, children: Ints, parents: Ints, masses: WorldMasses, anchors: Floats
) -> Bools:
    """Return whether each gravity effort would move the subtree of `children` if its axis were free."""
    weights, centers = compute_norms(masses.weight), masses.center
    terms = np.column_stack([np.ones(len(centers)), centers, compute_norms(centers) ** 2])
    sums, points = sum_subtrees(parents, weights[:, None] * terms)[children], anchors[children]
    second_moments = sums[:, 4] - 2 * (sums[:, 1:4] * points).sum(1) + sums[:, 0] * (points**2).sum(1)
    max_efforts = np.where(is_angular, np.sqrt(np.abs(second_moments) * sums[:, 0]), sums[:, 0])
    return np.asarray(np.abs(efforts) > _MIN_UNBALANCED_LOAD_FRACTION * max_efforts + 1e-12)


def compute_held_mask(axes: Axes, efforts: Floats) -> Bools:
    """Return whether a position drive holds each axis near its target against its gravity effort."""
    magnitudes = np.abs(efforts)
    is_stiff = axes.acceleration_drive | (magnitudes <= _MAX_HELD_DEFLECTION * axes.stiffness)
    return np.asarray((axes.stiffness > 0) & is_stiff & (magnitudes <= axes.max_effort))


def limit_to_reach(displacement: float | Floats, reach: float | Floats) -> float:
    """Saturate a small-angle `displacement` at `reach`, in metres: an arm's load falls as it droops."""
    return float(displacement * reach / np.hypot(displacement, reach))
