"""The drive of one axis."""

import math
from dataclasses import dataclass

from simwright.engines.physx.native import MAX_FLOAT32
from simwright.engines.protocol import DriveGains
from simwright.model.tables import Axes


@dataclass
class Drive:
    """The current gains and targets of a drive, in the units of `model.axes`."""

    gains: DriveGains
    position: float
    velocity: float

    @classmethod
    def from_axis(cls, axes: Axes, axis: int) -> Drive:
        """Create the authored drive of a row of `axes`."""
        columns = axes.stiffness, axes.damping, axes.max_effort, axes.acceleration_drive
        gains = DriveGains(*(column[axis].item() for column in columns))
        return cls(gains, axes.target_position[axis], axes.target_velocity[axis])

    def set_targets(self, position: float, velocity: float) -> None:
        """Set the targets, in metres or radians and per second. NaN is unchanged."""
        self.position = self.position if math.isnan(position) else position
        self.velocity = self.velocity if math.isnan(velocity) else velocity

    def set_gains(self, gains: DriveGains) -> None:
        """Set the gains. None is unchanged."""
        changes = {name: value for name, value in gains._asdict().items() if value is not None}
        self.gains = self.gains._replace(**changes)

    def get_properties(self) -> tuple[float | str, ...]:
        """Return the stiffness, damping, effort limit and mode, as the binding takes them."""
        values = (min(value or 0.0, MAX_FLOAT32) for value in self.gains[:3])
        return *values, "acceleration" if self.gains.acceleration else "force"
