"""Scale a model to the engine's unit of length.

Rapier treats any two edges shorter than 0.019 units as parallel, so in metres a small box falls through
another. All lengths inside the adapter are multiplied by `LENGTH_SCALE`. Mass, time and angles are unchanged.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from simwright.arrays import Floats, to_object_array
from simwright.model.model import Model
from simwright.model.tables import Axes, Curve
from simwright.shapes.tables import Masses

LENGTH_SCALE = 64.0  # a power of two, so that conversions are exact
BODY_STATE_SCALE = np.repeat([LENGTH_SCALE, 1, LENGTH_SCALE, 1], [3, 4, 3, 3])
WRENCH_SCALE = np.repeat([LENGTH_SCALE, LENGTH_SCALE**2], 3)

# The exponent of length in the unit of each column that the adapter reads.
_LENGTH_EXPONENTS = {
    "bodies": {"position": 1, "velocity": 1, "max_velocity": 1},
    "colliders": {"position": 1, "size": 1, "margin": 1, "scale": 1, "rest_offset": 1},
    "surface_velocities": {"linear": 1, "pivot": 1},
    "spline_velocities": {"speed": 1},
    "forces": {"point": 1, "force": 1},
    "joints": {"position0": 1, "position1": 1},
}
_COORDINATE_COLUMNS = (
    *("lower", "upper", "position", "velocity", "target_position", "target_velocity"),
    "max_velocity",
)
_EFFORT_COLUMNS = ("max_effort", "static_friction", "dynamic_friction")
_GAIN_COLUMNS = ("armature", "viscous_friction")


class AxisUnitScales:
    """For each axis, the factors from SI units to engine units."""

    def __init__(self, axes: Axes) -> None:
        self.coordinate: Floats = np.where(axes.angular, 1.0, LENGTH_SCALE)  # also for its velocity
        self.effort: Floats = LENGTH_SCALE**2 / self.coordinate
        self.gain: Floats = self.effort / self.coordinate


def scale_to_engine_units(model: Model, masses: Masses) -> tuple[Model, Masses]:
    """Return `model` and `masses` in engine units. Cooked shapes are scaled through `colliders.scale`."""
    factors: dict[str, dict[str, Any]] = {
        table: {name: LENGTH_SCALE**exponent for name, exponent in exponents.items()}
        for table, exponents in _LENGTH_EXPONENTS.items()
    }
    factors["forces"]["torque"] = np.where(model.forces.acceleration, 1.0, LENGTH_SCALE**2)[:, None]
    units = AxisUnitScales(model.axes)
    factors["axes"] = {
        **dict.fromkeys(_COORDINATE_COLUMNS, units.coordinate),
        **dict.fromkeys(_EFFORT_COLUMNS, units.effort),
        **dict.fromkeys(_GAIN_COLUMNS, units.gain),
        **dict.fromkeys(("stiffness", "damping"), np.where(model.axes.acceleration_drive, 1.0, units.gain)),
    }
    follower, leader = units.coordinate[[model.couplings.follower, model.couplings.leader]]
    factors["couplings"] = {"gearing": follower / leader, "offset": follower}

    tables: dict[str, Any] = {}
    for name, columns in factors.items():
        table = getattr(model, name)
        tables[name] = replace(
            table, **{column: getattr(table, column) * factor for column, factor in columns.items()}
        )
    curves = (
        Curve(curve.starts * LENGTH_SCALE, curve.ends * LENGTH_SCALE, curve.centers * LENGTH_SCALE)
        for curve in model.spline_velocities.curve
    )
    tables["spline_velocities"] = replace(tables["spline_velocities"], curve=to_object_array(curves))
    x, y, z = (LENGTH_SCALE * component for component in model.scene.gravity)
    scene = replace(
        model.scene,
        gravity=(x, y, z),
        bounce_threshold=model.scene.bounce_threshold * LENGTH_SCALE,
    )
    masses = replace(masses, center=masses.center * LENGTH_SCALE, inertia=masses.inertia * LENGTH_SCALE**2)
    return replace(model, scene=scene, **tables), masses
