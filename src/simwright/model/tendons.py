"""MuJoCo's fixed tendons, and the joint drives that stand for a tendon's actuator in PhysX."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats, Ints, to_object_array
from simwright.contract.actuation import MJC_TENDON
from simwright.diagnostics.robots import ROBOT_FEATURE_NOT_SIMULATED
from simwright.model.context import ParseContext
from simwright.model.model import Model
from simwright.model.mujoco_values import (
    compute_coordinate_units,
    find_single_dof_axes,
    get_joules_per_unit,
    read_parameters,
    read_range,
)
from simwright.model.tables import Axes, Joints, Tendons


def parse_tendons(context: ParseContext, joints: Joints, axes: Axes) -> Tendons:
    """Return the fixed tendons, without their actuators. A length is in the tendon's authored unit."""
    rows = context.list_rows_with_schema(MJC_TENDON)
    if not len(rows):
        return Tendons()
    view = context.get_view(MJC_TENDON, rows)
    paths, indices, coefficients = (view.get_ragged_values(key) for key in ("path", "indices", "coef"))
    terms = [
        _resolve_terms(joints, axes, *values) for values in zip(paths, indices, coefficients, strict=True)
    ]
    spring_lengths = read_parameters(view, "springlength", (-1, -1))
    reasons = np.select(
        [
            view["type"] != "fixed",
            np.array([term is None for term in terms]),
        ],
        [
            "simwright does not simulate spatial tendons",
            "mjc:path must list simulated revolute or prismatic joints, with an mjc:path:coef for each",
        ],
        "",
    )
    message = "This tendon is left out, because {reason}."
    context.add_note(ROBOT_FEATURE_NOT_SIMULATED, rows, reasons != "", message, reason=reasons)

    units, joules = compute_coordinate_units(context, axes), get_joules_per_unit(context)
    si_terms = [(term[0], term[1] / units[term[0]]) if term else (rows[:0], np.zeros(0)) for term in terms]
    reference = np.array([weights @ axes.reference[axis_rows] for axis_rows, weights in si_terms])
    # A spring length of -1 is the length at which every joint is at its mjc:springref.
    rest_lengths = np.array([weights @ axes.spring_position[axis_rows] for axis_rows, weights in si_terms])
    is_automatic = (spring_lengths == -1).all(axis=1, keepdims=True)
    spring_lengths = np.maximum.accumulate(spring_lengths, axis=1)  # one value is both bounds
    spring_lower, spring_upper = np.where(
        is_automatic, rest_lengths[:, None], spring_lengths - reference[:, None]
    ).T
    lower, upper = read_range(view, "limited", "range")
    tendons = Tendons(
        path=context.store.path[rows],
        axes=to_object_array(axis_rows for axis_rows, _ in si_terms),
        coefficients=to_object_array(weights for _, weights in si_terms),
        reference=reference,
        lower=lower - reference,
        upper=upper - reference,
        spring_stiffness=view["stiffness"] * joules,
        spring_damping=view["damping"] * joules,
        spring_lower=spring_lower,
        spring_upper=spring_upper,
        friction=view["frictionloss"] * joules,
        armature=view["armature"] * joules,
    )
    return tendons.take_rows(reasons == "")


def _resolve_terms(
    joints: Joints, axes: Axes, paths: tuple[str, ...] | None, indices: Ints | None, weights: Floats | None
) -> tuple[Ints, Floats] | None:
    """Return the distinct axes of one tendon and their authored coefficients, or None if it is invalid."""
    axis_rows = find_single_dof_axes(joints, axes, paths or ())
    if indices is None or not len(indices):
        indices = np.arange(len(axis_rows))
    if weights is None or len(weights) != len(indices):
        return None
    if not np.isin(indices, np.flatnonzero(axis_rows >= 0)).all():
        return None
    distinct_rows, inverse = np.unique(axis_rows[indices], return_inverse=True)
    summed_weights = np.bincount(inverse, weights)
    is_used = summed_weights != 0
    return (distinct_rows[is_used], summed_weights[is_used]) if is_used.any() else None


class TendonDrives(NamedTuple):
    """A drive for each axis of one tendon. The arrays are named as the columns of `Axes`."""

    is_exact: bool  # couplings leave the axes one DOF, so the drives are equivalent to the actuator
    columns: dict[str, Floats]


def distribute_tendon_drive(model: Model, tendon: int) -> TendonDrives:
    """Return the joint drives that match the actuator of the row `tendon` while its axes move together.

    The axes move in the ratios of their couplings, if those connect them all, and else of the coefficients.
    """
    tendons = model.tendons
    coefficients = tendons.coefficients[tendon]
    coupled_ratios = _find_coupled_ratios(model, tendons.axes[tendon])
    is_exact = coupled_ratios is not None and bool(coupled_ratios @ coefficients)
    ratios = coupled_ratios if coupled_ratios is not None and is_exact else coefficients
    length_ratio, squared_norm = ratios @ coefficients, ratios @ ratios
    gain_factors = np.full(len(ratios), length_ratio**2 / squared_norm)
    columns = {
        "stiffness": tendons.stiffness[tendon] * gain_factors,
        "damping": tendons.damping[tendon] * gain_factors,
        "max_effort": tendons.max_effort[tendon] * np.abs(ratios * length_ratio) / squared_norm,
        "target_position": tendons.target_position[tendon] * ratios / length_ratio,
        "target_velocity": tendons.target_velocity[tendon] * ratios / length_ratio,
    }
    return TendonDrives(is_exact, columns)


def _find_coupled_ratios(model: Model, axis_rows: Ints) -> Floats | None:
    """Return each axis's position over the first one's, or None unless couplings with no offset fix it."""
    couplings, ratios = model.couplings, {int(axis_rows[0]): 1.0}
    is_internal = np.isin(couplings.follower, axis_rows) & np.isin(couplings.leader, axis_rows)
    rows = np.flatnonzero(is_internal & (couplings.offset == 0) & (couplings.gearing != 0))
    for row in np.tile(rows, len(rows)):  # each pass reaches at least one more axis
        follower, leader = int(couplings.follower[row]), int(couplings.leader[row])
        if leader in ratios:
            ratios.setdefault(follower, -couplings.gearing[row] * ratios[leader])
        elif follower in ratios:
            ratios[leader] = -ratios[follower] / couplings.gearing[row]
    return np.array([ratios[axis] for axis in axis_rows.tolist()]) if len(ratios) == len(axis_rows) else None
