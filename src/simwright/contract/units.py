"""Stage units, attribute units, and their conversion to SI."""

import math
from typing import NamedTuple


class StageUnits(NamedTuple):
    """metersPerUnit, kilogramsPerUnit and upAxis. The defaults are those of a hand-filled store (B25)."""

    meters_per_unit: float = 1.0
    kilograms_per_unit: float = 1.0
    up_axis: str = "Z"


class Unit(NamedTuple):
    """The unit of an attribute, as exponents of the stage's length unit, its mass unit and the degree."""

    si_symbol: str = ""
    length_exponent: int = 0
    mass_exponent: int = 0
    degree_exponent: int = 0

    def compute_si_factor(self, stage: StageUnits) -> float:
        """Return the factor that converts an authored value to SI units and radians."""
        length_factor = stage.meters_per_unit**self.length_exponent
        mass_factor = stage.kilograms_per_unit**self.mass_exponent
        return length_factor * mass_factor * math.radians(1) ** self.degree_exponent


DIMENSIONLESS = Unit()
FREQUENCY = Unit("1/s")
ANGLE = Unit("rad", degree_exponent=1)
ANGULAR_SPEED = Unit("rad/s", degree_exponent=1)
LENGTH = Unit("m", 1)
SPEED = Unit("m/s", 1)
ACCELERATION = Unit("m/s²", 1)
SPEED_SQUARED = Unit("m²/s²", 2)
MASS = Unit("kg", 0, 1)
DENSITY = Unit("kg/m³", -3, 1)
INERTIA = Unit("kg m²", 2, 1)
IMPULSE = Unit("N s", 1, 1)
FORCE = Unit("N", 1, 1)
TORQUE = Unit("N m", 2, 1)
STIFFNESS = Unit("N/m", 0, 1)
DAMPING = Unit("N s/m", 0, 1)
ANGULAR_STIFFNESS = Unit("N m/rad", 2, 1, -1)
ANGULAR_DAMPING = Unit("N m s/rad", 2, 1, -1)
STIFFNESS_PER_RADIAN = Unit("N m/rad", 2, 1)
DAMPING_PER_RADIAN = Unit("N m s/rad", 2, 1)
RADIANS_PER_SECOND = Unit("rad/s")
COMPILER_ANGLE = Unit("in mjc:compiler:angle")  # degrees or radians, as the scene selects
SPEED_PER_FORCE = Unit("m/s per N", 0, -1)
ANGULAR_SPEED_PER_TORQUE = Unit("rad/s per N m", -2, -1, 1)
ANGLE_PER_LENGTH = Unit("rad/m", -1, 0, 1)
MESH_LENGTH = Unit("mesh units")  # in a mesh's own coordinates, which the collider's scale converts (B71)
