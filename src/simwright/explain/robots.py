"""Facts on actuators, tendons and keyframes, and on each simulator's joint order."""

from collections.abc import Iterator

import numpy as np

from simwright.contract.simulators import SIMULATOR_NAMES, list_simulator_names
from simwright.explain.facts import (
    Fact,
    create_derived_fact,
    format_angle,
    format_column_value,
    format_vector,
)
from simwright.formatting import format_number
from simwright.model.joint_order import list_joint_orders
from simwright.model.model import Model
from simwright.model.tables import Axes, Tendons


def format_readers(mask: int) -> str:
    """Return the names of the simulators in `mask`, as a fact's `read_by`."""
    return ", ".join(list_simulator_names(mask))


def iter_joint_order_facts(model: Model, articulation: int) -> Iterator[Fact]:
    """Yield the order in which each simulator numbers the movable joints of the row `articulation`."""
    for simulator, joints in list_joint_orders(model, articulation).items():
        if joints:
            names = ", ".join(path.rpartition("/")[2] for path in model.joints.path[joints])
            yield create_derived_fact("Joint order", SIMULATOR_NAMES[simulator], names)


def iter_robot_facts(model: Model, path: str) -> Iterator[Fact]:
    """Yield what the actuator, tendon or keyframe at `path` does in the model."""
    axes, tendons, keyframes = model.axes, model.tendons, model.keyframes
    for table in (axes, tendons):
        for row in np.flatnonzero(table.actuator == path).tolist():
            yield create_derived_fact("Actuator", "drives", table.path[row])
            yield from iter_actuator_facts("Actuator", table, row)
    if (tendon := tendons.index.get(path)) is not None:
        for axis, coefficient in zip(tendons.axes[tendon], tendons.coefficients[tendon], strict=True):
            yield create_derived_fact("Tendon", "term", f"{format_number(coefficient)} × {axes.path[axis]}")
        if tendons.actuator[tendon]:
            yield create_derived_fact("Tendon", "actuator", tendons.actuator[tendon])
            yield from iter_actuator_facts("Tendon", tendons, tendon)
    for row in np.flatnonzero(keyframes.path == path).tolist():
        if (body := keyframes.body[row]) >= 0:
            position = format_vector(keyframes.root_position[row], "m")
            yield create_derived_fact("Keyframe", model.bodies.path[body].rpartition("/")[2], position)
        elif not np.isnan(position_value := keyframes.position[row]):
            axis = keyframes.axis[row]
            position = (
                format_angle(position_value) if axes.angular[axis] else format_number(position_value, "m")
            )
            yield create_derived_fact("Keyframe", axes.path[axis].rpartition("/")[2], position)


def iter_actuator_facts(section: str, table: Axes | Tendons, row: int) -> Iterator[Fact]:
    """Yield the drive of an axis or a tendon that has an actuator. A tendon's length has no unit."""
    if not table.driven[row]:
        yield create_derived_fact(section, "drive", "none", "the drives of its joints replace the actuator")
        return
    units = "", "", "", ""
    if isinstance(table, Axes):
        units = ("N m/rad", "N m s/rad", "rad", "N m") if table.angular[row] else ("N/m", "N s/m", "m", "N")
    values = table.stiffness[row], table.damping[row], table.target_position[row], table.max_effort[row]
    names, readers = (
        ("stiffness", "damping", "target", "max effort"),
        format_readers(table.drive_readers[row]),
    )
    if table.direct_effort[row]:
        yield Fact(section, "control", "", "an effort", "a motor has no gains", readers)
    for name, value, unit in list(zip(names, values, units, strict=True))[
        3 * int(table.direct_effort[row]) :
    ]:
        yield Fact(section, name, "", format_column_value(float(value), unit), "", readers)
