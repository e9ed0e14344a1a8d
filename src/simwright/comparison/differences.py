"""The differences between two engines' runs, and the test that tells a disagreement from chaos."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats
from simwright.comparison.measurements import DISTANCE_FUNCTIONS, Measurement
from simwright.model.joint_graph import JointGraph
from simwright.model.model import Model
from simwright.shapes.tables import Masses

_SPREAD_FACTOR = 3.0  # a difference must exceed this multiple of the spread of one engine's perturbed runs
_MIN_TUMBLING_RADIANS = math.radians(20)

type Runs = Sequence[Mapping[str, Measurement]]
"""One engine's runs of one scenario: the unperturbed run, then any perturbed ones."""


class Difference(NamedTuple):
    """One quantity in two engines, with a row for each body or joint axis, in metres or radians."""

    distance: Floats
    tolerance: Floats
    is_chaotic: Bools  # perturbations or tumbling account for the distance

    @property
    def exceeds_tolerance(self) -> Bools:
        return self.distance > self.tolerance


def compute_differences(model: Model, masses: Masses, first: Runs, second: Runs) -> dict[str, Difference]:
    """Compare each quantity of the unperturbed runs, and classify it by the spread of the perturbed ones.

    Chaos is a property of the asset, so it shows in both engines: the smaller spread counts. A body that
    only one engine scatters, such as a box of a stack that collapses there, is a disagreement.
    """
    tumbling_mask = _find_tumbling_bodies(model, first[0]["orientation"], second[0]["orientation"])
    joints, is_tumbling = model.joints, np.append(tumbling_mask, False)
    tumbling_axis_mask = (is_tumbling[joints.body0] | is_tumbling[joints.body1])[model.axes.joint]
    differences = {}
    for quantity, compute_distances in DISTANCE_FUNCTIONS.items():
        series = [np.array([run[quantity].values for run in runs]) for runs in (first, second)]
        spreads = np.array([compute_distances(values, values[0]).max(axis=0) for values in series])
        distance = compute_distances(series[0][0], series[1][0])
        tolerance = np.minimum(first[0][quantity].tolerance, second[0][quantity].tolerance)
        is_chaotic = distance <= _SPREAD_FACTOR * spreads.min(axis=0)
        if quantity == "position":
            sizes = _compute_assembly_sizes(model, masses)
            heights = [values @ model.scene.up for values in series]
            gaps = np.maximum(*(a.min(axis=0) - b.max(axis=0) for a, b in (heights, heights[::-1])))
            # A tumbling body may land on any face, but not at a different level in every run.
            is_scattered = distance <= tolerance + 2 * sizes + _SPREAD_FACTOR * spreads.max(axis=0)
            is_chaotic = np.where(tumbling_mask, is_scattered & (gaps <= tolerance + sizes), is_chaotic)
        else:
            is_chaotic |= tumbling_mask if quantity == "orientation" else tumbling_axis_mask
        differences[quantity] = Difference(distance, tolerance, is_chaotic)
    return differences


def _find_tumbling_bodies(model: Model, first: Measurement, second: Measurement) -> Bools:
    """Return the bodies of the unanchored assemblies in which every body rotates in both engines."""
    graph = JointGraph(model)
    is_upright = np.minimum(first.travel, second.travel) < _MIN_TUMBLING_RADIANS
    return graph.unanchored_mask & ~np.isin(graph.body_labels, graph.body_labels[is_upright])


def _compute_assembly_sizes(model: Model, masses: Masses) -> Floats:
    """Return for each body a length, in metres, by which a change of resting face can move its origin."""
    labels = JointGraph(model).body_labels
    # The diagonal of the solid box that has the body's inertia.
    diagonals = np.sqrt(6 * masses.inertia.sum(axis=1) / np.where(masses.mass > 0, masses.mass, np.inf))
    sizes = diagonals + 2 * np.linalg.norm(masses.center, axis=1)
    return np.asarray(np.bincount(labels + 1, sizes)[labels + 1])
