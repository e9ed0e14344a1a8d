"""The response of both assets to the same step of every drive's target, in the same engine."""

from dataclasses import replace

import numpy as np

from simwright.arrays import Floats
from simwright.diffing.assembly import Assembly
from simwright.diffing.matching import Matching
from simwright.diffing.results import Difference, StepResponse
from simwright.diffing.transmissions import AxisMap, match_tendons
from simwright.diffing.values import PathPair
from simwright.model.editing import fix_base, replace_columns
from simwright.model.joint_graph import JointGraph
from simwright.model.tables import DISTANCE, Axes, Tendons

STEP_RADIANS = 0.1
STEP_METERS = 0.01
MAX_DEVIATION_FRACTION = 0.2  # of the step: 0.02 rad or 2 mm
DURATION_SECONDS = 0.5
_STEP_RATE_HZ = 500
_SAMPLE_COUNT = 50


def simulate_step_responses(matching: Matching, axis_map: AxisMap) -> list[StepResponse]:
    """Return the response of each matched axis that has gains, or a tendon with gains, in either asset.

    Contacts are off and floating bases are held. Raises `SimulationError` if either asset cannot be run.
    """
    a, b = matching.a, matching.b
    is_servo_a, is_servo_b = _compute_servo_mask(a), _compute_servo_mask(b)
    rows = [row for row, other in axis_map.items() if is_servo_a[row] or is_servo_b[other]]
    if not rows:
        return []
    axes, rows_b = a.model.axes, [axis_map[row] for row in rows]
    positions = a.linkage.joint_positions[rows]
    sizes = np.where(axes.angular[rows], STEP_RADIANS, STEP_METERS)
    steps = np.where(
        axes.upper[rows] - positions >= np.minimum(positions - axes.lower[rows], sizes), sizes, -sizes
    )

    graph = JointGraph(a.model)
    roots = {*a.model.articulations.root.tolist()}
    bases = [
        max(graph.list_bodies(label).tolist(), key=roots.__contains__) for label in graph.unanchored_labels
    ]
    base_pairs = [
        matching.get_link_pair(int(a.labels[base])) for base in bases if a.labels[base] in matching.parts
    ]
    tendons = match_tendons(matching, axis_map)
    gravity = np.array(a.model.scene.gravity)
    gravity_b = matching.world_transform.compute_inverse().transform_points(gravity)
    first = _simulate_step(a, rows, steps, list(tendons), [pair[0] for pair in base_pairs], gravity)
    second = _simulate_step(
        b, rows_b, steps, list(tendons.values()), [pair[1] for pair in base_pairs], gravity_b
    )
    times = (np.arange(1, _SAMPLE_COUNT + 1) * DURATION_SECONDS / _SAMPLE_COUNT).tolist()
    return [
        StepResponse(
            axes.path[row], b.model.axes.path[other], "rad" if axes.angular[row] else "m", times, *curves
        )
        for row, other, *curves in zip(rows, rows_b, first.T.tolist(), second.T.tolist(), strict=True)
    ]


def compare_step_responses(responses: list[StepResponse]) -> list[Difference]:
    """Return a difference for each of `responses` whose two curves are too far apart."""
    differences = []
    for response in responses:
        step = STEP_RADIANS if response.unit == "rad" else STEP_METERS
        if response.max_deviation > MAX_DEVIATION_FRACTION * step:
            index = int(np.abs(np.subtract(response.a, response.b)).argmax())
            a, b, unit = response.a[index], response.b[index], response.unit
            message = (
                f"{response.times[index]:g} s after a step of {step:g} {unit}, "
                f"it has moved {a:.3g} {unit} in A, {b:.3g} {unit} in B"
            )
            differences.append(
                PathPair(response.path, response.path_b).create_difference("step_response", a, b, message)
            )
    return differences


def _has_gains(table: Axes | Tendons) -> np.ndarray:
    return np.asarray(table.driven & ((table.stiffness > 0) | (table.damping > 0)))


def _compute_servo_mask(assembly: Assembly) -> np.ndarray:
    axes, tendons = assembly.model.axes, assembly.model.tendons
    mask = _has_gains(axes) & (axes.axis != DISTANCE)
    for rows in tendons.axes[_has_gains(tendons)]:
        mask[rows] = True
    return np.asarray(mask)


def _simulate_step(
    assembly: Assembly, rows: list[int], steps: Floats, tendons: list[int], bases: list[int], gravity: Floats
) -> Floats:
    """Return the displacements of the axes `rows`, with shape (samples, axes), after they step by `steps`."""
    from simwright.simulation.simulation import Simulation

    model, description = assembly.model, assembly.description
    targets = assembly.linkage.joint_positions.copy()
    targets[rows] += steps
    # A velocity drive's step is the speed that covers it.
    speeds = np.where(model.axes.stiffness[rows] > 0, 0.0, steps / DURATION_SECONDS)
    model = replace_columns(model, "axes", rows, target_position=targets[rows], target_velocity=speeds)
    lengths = [model.tendons.coefficients[row] @ targets[model.tendons.axes[row]] for row in tendons]
    model = replace_columns(model, "tendons", tendons, target_position=lengths)
    model = replace_columns(model, "colliders", enabled=False)
    model = replace(
        model, scene=replace(model.scene, gravity=tuple(gravity.tolist()), sleeping=False, stepped=True)
    )
    graph = JointGraph(model)
    driven_labels = graph.joint_labels[model.axes.joint[rows]]
    for base in bases:
        if graph.unanchored_mask[base] and graph.body_labels[base] in driven_labels:
            model = fix_base(model, base, f"{model.bodies.path[base]}/step_response_base")
    simulation = Simulation(
        model, description.shapes, description.masses, ground=False, step_rate=_STEP_RATE_HZ
    )
    initial_positions, samples = simulation.joint_states()[0][rows], []
    for _ in range(_SAMPLE_COUNT):
        simulation.run(DURATION_SECONDS / _SAMPLE_COUNT)
        samples.append(simulation.joint_states()[0][rows])
    return np.asarray(np.array(samples) - initial_positions)
