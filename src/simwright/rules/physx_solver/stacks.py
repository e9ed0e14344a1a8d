"""Stacks of free bodies that sink, are crushed or buckle in PhysX.

With n position iterations and a substep h, a contact that carries a force F is left with the acceleration
a = F (1/m₁ + 1/m₂) / 2 of its two bodies. It penetrates by a h² / β, where β = min(0.8, 2 / √n), and must
separate at a h, which maxDepenetrationVelocity caps. With moments of inertia for the masses, the same
compliance makes a column an elastic rod, which buckles under its own weight (Dunkerley's sum). The three
effects reinforce each other, so a stack fails if the norm of their indices reaches 1.
"""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats, Ints, compute_norms, group_indices_by_key
from simwright.graph import label_connected_components
from simwright.pipeline import Pipeline
from simwright.rules.physx_solver.compliance import Compliance
from simwright.rules.physx_solver.forest import compute_group_maxima, find_group_argmax, sum_root_paths
from simwright.rules.physx_solver.loads import compute_world_masses
from simwright.rules.physx_solver.prediction import (
    Prediction,
    find_remedies,
    format_length,
    format_settings,
)
from simwright.rules.physx_solver.supports import (
    cache_by_asset,
    compute_free_body_mask,
    compute_gravity_frame,
    get_supports,
)

MAX_SINKING_METERS = 0.01
_SINKING_FACTOR = 1.2  # calibrated, as is the next
_MAX_DEPENETRATION_FRACTION = 0.3
_MIN_HEAVY_MASS_RATIO = 2.5


class StackFailures(NamedTuple):
    """The failing stacks, by cause."""

    heavy: list[Prediction]  # a body is much heavier than one below it
    tall: list[Prediction]


class _Columns(NamedTuple):
    """For each body, sums over the contacts between it and the base of its stack."""

    labels: Ints  # of its stack
    parents: Ints  # the free body that carries most of it, or -1
    loads: Floats  # in newtons, on its own contacts
    separation_rates: Floats  # of its own contacts: a over the maximum depenetration velocity, in 1/s
    accelerations: Floats  # Σ a, in m/s²
    buckling_rates: Floats  # Σ of the overturning moment per radian over the moment of inertia, in 1/s²
    heights: Floats  # of its centre of mass


@cache_by_asset
def predict_stack_failures(asset: Pipeline) -> StackFailures:
    """Return a prediction for each stack that fails."""
    model, failures = asset.model, StackFailures([], [])
    columns = _measure_columns(asset)
    if columns is None:
        return failures
    labels, body_count = columns.labels, len(model.bodies)
    is_stacked = np.bincount(labels, minlength=body_count)[labels] > 1

    terms = np.column_stack([columns.accelerations, columns.separation_rates, columns.buckling_rates])
    stack_terms = np.nan_to_num(
        [compute_group_maxima(labels, term * is_stacked, body_count) for term in terms.T]
    )

    def compute_indices(iterations: Ints, step_rate: int) -> Floats:
        """Return the sinking, crushing and buckling index of each stack, as (3, n)."""
        compliance = Compliance(model.solver.type == "TGS", step_rate, iterations)
        sinking = _SINKING_FACTOR * compliance.contact / MAX_SINKING_METERS
        crushing = compliance.iteration_seconds / _MAX_DEPENETRATION_FRACTION
        return np.asarray(stack_terms * np.stack([sinking, crushing, compliance.contact]))

    def compute_failure_indices(iterations: Ints, step_rate: int) -> Floats:
        return compute_norms(compute_indices(iterations, step_rate).T)

    iterations = compute_group_maxima(labels, model.bodies.position_iterations, body_count)
    indices = compute_indices(iterations, model.scene.step_rate)
    members = np.flatnonzero(compute_norms(indices.T)[labels] >= 1)
    if not len(members):
        return failures
    remedies = find_remedies(model, iterations, compute_failure_indices)
    paths, masses = model.bodies.path, asset.masses.mass
    levels = sum_root_paths(columns.parents, np.ones(body_count))
    for label, member_indices in group_indices_by_key(labels[members]):
        bodies = members[member_indices]
        sinking, crushing, buckling = indices[:, label]
        # The body whose load is greatest for its mass, and the heaviest body above it.
        light = bodies[(columns.loads[bodies] / masses[bodies]).argmax()]
        above = bodies[columns.heights[bodies] >= columns.heights[light]]
        heavy, top = above[masses[above].argmax()], bodies[columns.heights[bodies].argmax()]
        is_heavy = masses[heavy] >= _MIN_HEAVY_MASS_RATIO * masses[light]
        moved = heavy if is_heavy else top
        if np.hypot(crushing, buckling) >= min(sinking, 1):
            size = columns.heights[moved] - columns.heights[bodies].min()
            cause = "crushes or ejects the light body" if is_heavy else "lets it buckle"
            outcome = f"{cause}, and {paths[moved]} falls by up to {format_length(size)}"
        else:
            size = sinking * MAX_SINKING_METERS
            outcome = f"lets {paths[top]} sink by about {format_length(size)}, and the stack jitters"
        subject = (
            f"This body of {masses[light]:.4g} kg carries {paths[heavy]}, of {masses[heavy]:.4g} kg."
            if is_heavy
            else f"This body is at the base of a stack of {levels[bodies].max():.0f} layers."
        )
        message = f"{subject} At {format_settings(model, iterations[label])}, PhysX {outcome}."
        path = paths[light if is_heavy else bodies[columns.heights[bodies].argmin()]]
        prediction = Prediction(path, size, message, remedies[label], tuple(paths[bodies]))
        (failures.heavy if is_heavy else failures.tall).append(prediction)
    return failures


def _measure_columns(asset: Pipeline) -> _Columns | None:
    """Return None if no free body rests on another. Any other support, or none, counts as rigid ground."""
    model, is_free = asset.model, compute_free_body_mask(asset)
    if np.count_nonzero(is_free) < 2 or not any(model.scene.gravity):
        return None
    supports, body_count = get_supports(asset), len(is_free)
    mask = is_free[supports.upper]
    upper, lower = (
        supports.upper[mask],
        np.where(np.append(is_free, False)[supports.lower], supports.lower, -1)[mask],
    )
    if not (lower >= 0).any():
        return None
    # One edge for each pair of bodies, with its share of the upper body's load.
    keys, edge_indices = np.unique(upper * (body_count + 1) + lower + 1, return_inverse=True)
    upper, lower = keys // (body_count + 1), keys % (body_count + 1) - 1
    areas = np.bincount(edge_indices, supports.area[mask])
    shares = areas / np.bincount(upper, areas)[upper]

    frame = compute_gravity_frame(asset)
    masses = compute_world_masses(asset, model.get_body_poses(np.arange(body_count)))
    heights, weights = masses.center @ frame[2], compute_norms(masses.weight)
    is_edge = (lower >= 0) & (heights[lower] < heights[upper])  # which makes the graph acyclic
    upper, lower, shares = upper[is_edge], lower[is_edge], shares[is_edge]
    loads, moments = _propagate_loads(upper, lower, shares, weights, heights)
    base_heights = heights.copy()
    np.minimum.at(base_heights, supports.upper, supports.height)

    parents, support_shares = np.full(body_count, -1), np.zeros(body_count)
    main_edges = find_group_argmax(upper, shares)
    parents[upper[main_edges]], support_shares[upper[main_edges]] = lower[main_edges], shares[main_edges]
    # A body that spans several supports loads each with its share, and they brace it against tilting.
    is_single = np.where(parents >= 0, support_shares > 0.9, True)
    accelerations = loads * (1 / masses.mass + support_shares / masses.mass[parents]) / 2
    inverse_moments = np.einsum("ai,nij,aj->na", frame[:2], masses.compute_tensors(-1), frame[:2]).max(axis=1)
    tilt_responses = is_single * (inverse_moments + support_shares * inverse_moments[parents]) / 2
    buckling_rates = tilt_responses * np.maximum(moments - loads * base_heights, 0)
    max_speeds = model.bodies.max_depenetration_velocity
    max_speeds = np.minimum(max_speeds, np.where(parents >= 0, max_speeds[parents], np.inf))
    sums = sum_root_paths(parents, np.column_stack([accelerations, buckling_rates]))
    labels = label_connected_components(body_count, upper, lower)
    return _Columns(labels, parents, loads, accelerations / max_speeds, sums[:, 0], sums[:, 1], heights)


def _propagate_loads(upper: Ints, lower: Ints, shares: Floats, weights: Floats, heights: Floats) -> Floats:
    """Return the (2, n) weight that each body carries, its own included, and that weight times its height."""
    loads, moments = weights.tolist(), (weights * heights).tolist()
    order = np.argsort(-heights[upper], kind="stable")
    for source, target, share in zip(
        upper[order].tolist(), lower[order].tolist(), shares[order].tolist(), strict=True
    ):
        loads[target] += share * loads[source]
        moments[target] += share * moments[source]
    return np.array([loads, moments])
