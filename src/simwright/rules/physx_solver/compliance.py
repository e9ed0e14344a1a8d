"""The steady-state position error that PhysX's iterations leave per unit of unresolved acceleration.

Each iteration solves the constraints one after another, so each is left with the acceleration that the later
ones cause. TGS corrects positions after every iteration, over the step divided by the iteration count. PGS
corrects them over the whole step, so its errors fall only linearly with the count.
"""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats, Ints

_MAX_CONTACT_BIAS_FRACTION = 0.8


class Compliance(NamedTuple):
    """One solver configuration for each of several constraints."""

    is_tgs: bool
    step_rate: int  # in Hz
    iterations: Ints  # position iteration counts

    @property
    def iteration_seconds(self) -> Floats:
        """The share of a step that one iteration resolves."""
        return np.asarray(1 / (self.step_rate * np.maximum(self.iterations, 1)))

    @property
    def _correction_seconds(self) -> Floats | float:
        return self.iteration_seconds if self.is_tgs else 1 / self.step_rate

    @property
    def contact(self) -> Floats:
        """The compliance of a contact, in s²."""
        bias_fraction = 2 / np.sqrt(np.maximum(self.iterations, 1)) if self.is_tgs else 1.0
        bias_fraction = np.minimum(bias_fraction, _MAX_CONTACT_BIAS_FRACTION)
        return np.asarray(self.iteration_seconds * self._correction_seconds / bias_fraction)

    @property
    def locked_axis(self) -> Floats:
        """The compliance of a locked axis of a joint outside an articulation, in s²."""
        bias_fraction = 1 / np.sqrt(np.maximum(self.iterations, 1)) if self.is_tgs else 1.0
        return np.asarray(self.iteration_seconds * self._correction_seconds / bias_fraction)

    def compute_drive(self, damping_seconds: Floats) -> Floats:
        """Return the compliance, in s², of drives whose damping divided by stiffness is `damping_seconds`."""
        return self.iteration_seconds * (self._correction_seconds + damping_seconds)
