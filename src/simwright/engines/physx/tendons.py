"""Mimic joints and viscous joint friction, which PhysX 5.3.1 lacks, as fixed tendons.

Three properties of PhysX's fixed tendons determine their use here:

- A joint's effort acts on its child link, and the reaction on the tendon's root link, not on the parent link.
- The length error and its rate are divided by the number of joints.
- Each joint scales its effort by an implicit factor from its own inertia. With a stiff tendon, the efforts
  are then not in the ratio of the coefficients. Tiny gains with large `recipCoefficient`s make each factor
  1, so that the spring is explicit, and its frequency is limited by the solver's substep.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from simwright.arrays import Floats
from simwright.engines.physx.refusals import raise_unsupported
from simwright.model.model import Model

_MAX_RADIANS_PER_SUBSTEP = 0.4  # of the spring's phase; stable until the inverse inertia is 4 times larger
_MAX_DAMPING_PER_SUBSTEP = 0.4  # the fraction of the velocity error that one substep removes
_EXPLICIT_GAIN_SCALE = 1e-6
_MIN_PARALLEL_COSINE = 1 - 1e-5


def create_tendons(model: Model, links: Mapping[int, Any], step_rate: float) -> None:
    """Add the tendons of `model` to its articulations, which must be posed and not yet in a scene.

    Args:
        model: The part of a model that PhysX reads.
        links: The link of each row of `model.bodies` that is in an articulation.
        step_rate: The scene's steps per second.
    """
    axes, joints = model.axes, model.joints
    children = np.where(joints.reversed, joints.body0, joints.body1)
    axis_links = {
        axis: links[children[joint]]
        for axis, joint in enumerate(axes.joint)
        if joints.articulation[joint] >= 0
    }
    for axis in np.flatnonzero(axes.viscous_friction > 0).tolist():
        if axis not in axis_links:
            raise_unsupported(axes.path[axis], "viscous joint friction outside an articulation")
        link = axis_links[axis]
        damping = axes.viscous_friction[axis] * _compute_gain_correction(model, link.articulation)
        link.articulation.create_fixed_tendon([link.parent, link], [0, 1], [0, 1], damping=damping)
    for row in range(len(model.couplings)):
        _create_mimic_tendon(model, row, axis_links, step_rate)


def _create_mimic_tendon(model: Model, row: int, axis_links: Mapping[int, Any], step_rate: float) -> None:
    couplings, axes = model.couplings, model.axes
    path, pair = couplings.path[row], [couplings.leader[row], couplings.follower[row]]
    if couplings.type[row] != "mimic":
        raise_unsupported(path, "a gear or rack joint")
    if not all(axis in axis_links for axis in pair):
        raise_unsupported(path, "a mimic joint outside an articulation")
    if (axes.angular & np.isinf(axes.lower) & np.isinf(axes.upper))[pair].any():
        raise_unsupported(path, "a mimic joint on a revolute joint without limits")
    if model.solver.type != "TGS":
        raise_unsupported(path, "a mimic joint with the PGS solver")

    first, second = (axis_links[axis] for axis in pair)
    coefficients = np.array([couplings.gearing[row], 1.0])
    if first.parent is second:
        first, second, coefficients = second, first, coefficients[::-1]
    efforts = coefficients.copy()
    if first.parent is not second.parent:
        cosine = _get_joint_axis(first)[1] @ _get_joint_axis(second)[1]
        if second.parent is not first or not axes.angular[pair].all() or abs(cosine) < _MIN_PARALLEL_COSINE:
            raise_unsupported(
                path, "a mimic of joints that neither share a parent link nor are consecutive parallel hinges"
            )
        if cosine < 0:
            raise_unsupported(path, "a mimic of consecutive hinges with opposite axes")
        efforts[0] -= efforts[1]  # the torque on the second link also acts on the first joint

    articulation = first.articulation
    inverse_inertia = _compute_inverse_inertia(
        articulation, {first: coefficients[0], second: coefficients[1]}
    )
    substep_rate = step_rate * articulation.solver_position_iterations
    frequency, damping_rate = _MAX_RADIANS_PER_SUBSTEP * substep_rate, _MAX_DAMPING_PER_SUBSTEP * substep_rate
    if 0 < couplings.natural_frequency[row] < frequency:
        frequency = couplings.natural_frequency[row]
        damping_rate = min(2 * couplings.damping_ratio[row] * frequency, damping_rate)
    gain = len(pair) * _EXPLICIT_GAIN_SCALE * _compute_gain_correction(model, articulation) / inverse_inertia
    articulation.create_fixed_tendon(
        [first.parent, first, second],
        [0, *coefficients],
        [0, *efforts / _EXPLICIT_GAIN_SCALE],
        offset=couplings.offset[row],
        stiffness=gain * frequency**2,
        damping=gain * damping_rate,
    )


def _compute_gain_correction(model: Model, articulation: Any) -> float:
    """Compute the factor that cancels the extra impulse of a tendon in each TGS velocity iteration."""
    substep_count: int = articulation.solver_position_iterations
    extra_count: int = articulation.solver_velocity_iterations if model.solver.type == "TGS" else 0
    return substep_count / (substep_count + extra_count)


def _get_joint_axis(link: Any) -> tuple[Floats, Floats]:
    """Return a point on the axis of the inbound joint of `link`, in metres, and the axis's direction."""
    frame = (link.entity_pose * link.joint.pose_in_child).to_transformation_matrix().astype(float)
    return frame[:3, 3], frame[:3, 0]


def _compute_inverse_inertia(articulation: Any, coefficients: Mapping[Any, float]) -> float:
    """Compute c M⁻¹ c in the current pose, where c has `coefficients` for the inbound joints of its links."""
    moving_links = [link for link in articulation.links if link.joint.dof]
    columns = {link: column for column, link in enumerate(moving_links)}
    base_dof_count = 0 if articulation.root.joint.type == "fixed" else 6
    armature = [link.joint.armature.item() for link in moving_links]
    mass_matrix = np.diag(armature + [0.0] * base_dof_count)
    for link in articulation.links:
        frame = (link.entity_pose * link.cmass_local_pose).to_transformation_matrix().astype(float)
        center, rotation = frame[:3, 3], frame[:3, :3]
        linear, angular = np.zeros((2, len(mass_matrix), 3))
        if base_dof_count:
            linear[-6:-3], linear[-3:], angular[-3:] = np.eye(3), np.cross(np.eye(3), center), np.eye(3)
        ancestor = link
        while ancestor is not None:
            if (column := columns.get(ancestor)) is not None:
                point, direction = _get_joint_axis(ancestor)
                if ancestor.joint.type == "prismatic":
                    linear[column] = direction
                else:
                    linear[column], angular[column] = np.cross(direction, center - point), direction
            ancestor = ancestor.parent
        angular = angular @ rotation
        mass_matrix += link.mass * linear @ linear.T + (angular * link.inertia) @ angular.T
    jacobian = np.array([coefficients.get(link, 0.0) for link in moving_links] + [0.0] * base_dof_count)
    return float(jacobian @ np.linalg.solve(mass_matrix, jacobian))
