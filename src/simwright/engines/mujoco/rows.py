"""Writing one constraint row of the solver.

A row's force is `(reference - acceleration) / compliance`, clamped to its bounds or its friction cone.
"""

import math

import numpy as np

from simwright.cooking.kernels.jit import kernel_helper
from simwright.cooking.kernels.vectors import max_scalar, min_scalar
from simwright.engines.mujoco.kernel_math import Record
from simwright.engines.mujoco.native import view_array

INACTIVE_REFERENCE = -1e9  # an acceleration that every unilateral row exceeds, so that it exerts no force
EQUALITY_ERROR_REDUCTION_FRACTION = 0.5  # in each step
_ERROR_REDUCTION_FRACTION = 0.3  # of a penetration, in each step


@kernel_helper
def write_row(data: Record, row: int, reference: float, compliance: float) -> None:
    """Set a row's reference acceleration and its compliance, which is an inverse mass."""
    view_array(data.efc_aref, np.float64)[row] = reference
    view_array(data.efc_R, np.float64)[row] = compliance
    view_array(data.efc_D, np.float64)[row] = 1 / compliance
    if data.nisland:
        island_row = view_array(data.map_efc2iefc, np.int32)[row]
        view_array(data.iefc_R, np.float64)[island_row] = compliance
        view_array(data.iefc_D, np.float64)[island_row] = 1 / compliance


@kernel_helper
def write_force_bound(data: Record, row: int, bound: float) -> None:
    """Set the maximum magnitude of the force of a friction-loss row."""
    view_array(data.efc_frictionloss, np.float64)[row] = bound
    if data.nisland:
        view_array(data.iefc_frictionloss, np.float64)[view_array(data.map_efc2iefc, np.int32)[row]] = bound


@kernel_helper
def compute_min_separation_velocity(gap: float, timestep: float, max_depenetration_velocity: float) -> float:
    """Return the lowest rate of `gap` that a rigid row allows: it may close exactly, or else must recover."""
    if gap > 0:
        return -gap / timestep
    return min_scalar(-_ERROR_REDUCTION_FRACTION * gap / timestep, max_depenetration_velocity)


@kernel_helper
def compute_rebound_velocity(gap: float, velocity: float, acceleration: float, restitution: float) -> float:
    """Return the velocity at `gap` after a bounce, or 0 if the rebound does not get that far.

    The bounce takes place at the start of the step in which the gap would close. This velocity gives it the
    energy of a bounce at the surface, under a constant `acceleration` of the gap.
    """
    work = -2 * acceleration * max_scalar(gap, 0.0)
    return math.sqrt(max_scalar(restitution**2 * (velocity**2 + work) - work, 0.0))


@kernel_helper
def compute_spring_row(
    gap: float, velocity: float, stiffness: float, damping: float, timestep: float
) -> tuple[float, float]:
    """Return the reference and the compliance of a unilateral spring and damper, integrated implicitly."""
    implicit_damping = damping + stiffness * timestep
    compliance = 1 / (implicit_damping * timestep)
    if gap + velocity * timestep > 0 and gap > 0:
        return INACTIVE_REFERENCE, compliance
    return (-stiffness * gap - implicit_damping * velocity) * compliance, compliance
