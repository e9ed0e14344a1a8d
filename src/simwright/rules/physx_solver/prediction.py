"""The result of a prediction, and the search for the solver settings that remove a predicted failure."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simwright.arrays import Floats, Ints

if TYPE_CHECKING:
    from simwright.model.model import Model

MAX_POSITION_ERROR_METERS = 0.005
"""The smallest sag, stretch or sinking that is reported."""

MAX_REMEDY_STEP_RATE_HZ = 1000
_ITERATION_COUNTS = (8, 16, 32, 64, 128, 255)
_MAX_REMEDY_FAILURE_INDEX = 0.6  # leaves a margin for the error of the models


class Remedy(NamedTuple):
    """The settings that remove a failure. 0 leaves a setting unchanged, so all 0 means that none does."""

    position_iterations: int = 0
    step_rate: int = 0  # in Hz


class Prediction(NamedTuple):
    """One predicted failure."""

    path: str  # of the prim to report
    size: float  # of the effect, in metres
    message: str
    remedy: Remedy
    iteration_paths: tuple[str, ...] = ()  # the bodies or the articulation that take the iteration count
    advice: str = ""  # a remedy that is no solver setting


def find_remedies(
    model: Model, iterations: Ints, compute_failure_indices: Callable[[Ints, int], Floats]
) -> list[Remedy]:
    """Return for each group the cheapest settings that remove its failure, preferring more iterations.

    Args:
        model: Gives the step rate and the scene's maximum iteration count.
        iterations: Each group's position iteration count.
        compute_failure_indices: Maps the groups' iteration counts and a step rate in Hz to one index for
            each group. An index of 1 or more is a failure.
    """
    if model.solver.type != "TGS":  # with PGS, these settings cure only half of the chains and stacks
        return [Remedy()] * len(iterations)
    step_rate, max_count = model.scene.step_rate, model.solver.max_position_iterations
    counts = sorted({min(count, max_count) for count in _ITERATION_COUNTS})
    candidates = [(count, step_rate) for count in counts]
    while (step_rate := 2 * step_rate) <= MAX_REMEDY_STEP_RATE_HZ:
        candidates.append((counts[-1], step_rate))
    remedies = np.zeros((len(iterations), 2), int)
    for count, step_rate in reversed(candidates):
        indices = compute_failure_indices(np.maximum(iterations, count), step_rate)
        remedies[indices <= _MAX_REMEDY_FAILURE_INDEX] = count, step_rate
    remedies[remedies[:, 0] <= iterations, 0] = 0
    remedies[remedies[:, 1] == model.scene.step_rate, 1] = 0
    return [Remedy(*row) for row in remedies.tolist()]


def format_length(meters: float) -> str:
    """Format an estimated length with two significant digits."""
    return f"{float(f'{meters:.2g}'):g} m" if meters >= 0.995 else f"{float(f'{1000 * meters:.2g}'):g} mm"


def format_settings(model: Model, iteration_count: int) -> str:
    """Format the settings that a prediction holds for."""
    return f"{iteration_count} {model.solver.type} position iterations and {model.scene.step_rate} Hz"
