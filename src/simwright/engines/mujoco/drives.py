"""The discretization of drives (B131).

A drive's effort is linear in the acceleration of its DOF, once part of its spring and damper is evaluated at
the end of the step. For an unbounded drive, the coefficient is extra armature. A bounded drive is a
friction-loss row of the solver instead, which clamps it exactly. Both are stable at any stiffness.
"""

import numpy as np

from simwright.arrays import Array, Floats, Ints
from simwright.engines.mujoco.records import UNBOUNDED

_MAX_INERTIA_RATIO = 1e7  # of a drive's to its DOF's. A stiffer drive is as rigid, and harms the solver


def compute_implicit_gains(
    stiffness: Floats, damping: Floats, inertia: Floats, timestep: float
) -> tuple[Floats, Floats]:
    """Return the damping and the inertia that are added by evaluating part of an effort after the step.

    A soft spring is explicit, so that it keeps its energy, and a weak damper is trapezoidal. Both become
    fully implicit where they are too fast for the step.
    """
    spring_ratio, damper_ratio = stiffness * timestep**2 / inertia, damping * timestep / inertia
    lead_gain = spring_ratio / (1 + spring_ratio) * stiffness * timestep
    return lead_gain, (lead_gain + (1 + damper_ratio) / (2 + damper_ratio) * damping) * timestep


def derive_drive_gains(axes: Array, rows: Ints, timestep: float) -> None:
    """Compute the coefficients of the drives of some AXIS records from their gains."""
    inertia = axes["inertia"][rows]
    scale = np.where(axes["acceleration_drive"][rows], inertia, 1)
    stiffness, damping = scale * axes["stiffness"][rows], scale * axes["damping"][rows]
    ratio = (stiffness * timestep + damping) * timestep / axes["locked_inertia"][rows]
    reduction = _MAX_INERTIA_RATIO / np.maximum(ratio, _MAX_INERTIA_RATIO)
    stiffness, damping = reduction * stiffness, reduction * damping
    lead_gain, drive_inertia = compute_implicit_gains(stiffness, damping, inertia, timestep)
    axes["position_gain"][rows], axes["velocity_gain"][rows] = stiffness, damping
    axes["lead_gain"][rows], axes["drive_inertia"][rows] = lead_gain, drive_inertia
    is_bounded = np.minimum(axes["max_effort"][rows], axes["actuator_velocity"][rows]) < UNBOUNDED
    axes["has_drive_row"][rows] = (is_bounded | (axes["dof"][rows] < 0)) & (drive_inertia > 0)
