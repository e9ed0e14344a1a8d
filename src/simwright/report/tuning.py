"""The results of `tune` as a table, and as Isaac Lab's actuator configuration."""

import math
import re
from collections.abc import Callable, Iterator

from simwright.errors import OutputError
from simwright.formatting import format_count, round_significant
from simwright.report.terminal import SEVERITY_STYLES, StyledLine, print_count_table, print_styled_lines
from simwright.tuning.results import DriveResponse, DriveTuning, TunedJoint

_COLUMN_TITLES = ("inertia", "load", "maxForce", "before", "stiffness", "damping", "after", "stepped")
_ISAAC_LAB_FIELDS: dict[str, Callable[[TunedJoint], float]] = {
    "stiffness": lambda joint: joint.tuned.stiffness,
    "damping": lambda joint: joint.tuned.damping,
    "effort_limit_sim": lambda joint: joint.max_effort,
    "velocity_limit_sim": lambda joint: joint.max_velocity,
}
_ISAAC_LAB_UNLIMITED_VALUE = 1e9  # a joint that a table omits would get a limit of 0


def print_tuning(tuning: DriveTuning) -> None:
    """Print a row for each joint, a legend and the warnings."""
    has_unique_names = len({joint.name for joint in tuning}) == len(tuning)
    labels = [
        joint.name if has_unique_names else f"{joint.path.rpartition('/')[0]}/{joint.name}"
        for joint in tuning
    ]
    print_styled_lines([[(tuning.asset, "bold"), f": {format_count(len(tuning), 'drive')}"]])
    print_count_table(["joint"], _COLUMN_TITLES, map(_format_row, labels, tuning, strict=True))
    legend = (
        "Values are SI, per radian or per metre. load is the worst that gravity gives. before, after and "
        f"stepped (at {tuning.step_rate:g} Hz) are the natural frequency and the damping ratio."
    )
    warnings: Iterator[StyledLine] = (
        [("warning", SEVERITY_STYLES["warning"]), f" {label}: {warning}"]
        for label, joint in zip(labels, tuning, strict=True)
        for warning in joint.warnings
    )
    print_styled_lines([[(legend, "dim")], *warnings])


def _format_row(label: str, joint: TunedJoint) -> StyledLine:
    tuned = joint.tuned
    is_overloaded = joint.gravity_load > joint.max_effort
    return [
        label,
        _format_number(joint.inertia),
        (_format_number(round(joint.gravity_load, 6)), SEVERITY_STYLES["warning"] if is_overloaded else ""),
        _format_number(joint.max_effort),
        _format_response(joint.authored),
        _format_number(tuned.stiffness),
        _format_number(tuned.damping),
        _format_response(tuned),
        _format_frequency_and_ratio(tuned.stepped_frequency, tuned.stepped_damping_ratio),
    ]


def _format_number(value: float) -> str:
    return f"{round_significant(value, 3):g}" if math.isfinite(value) else "-"


def _format_response(response: DriveResponse | None) -> str:
    return (
        _format_frequency_and_ratio(response.natural_frequency, response.damping_ratio) if response else "-"
    )


def _format_frequency_and_ratio(frequency: float, damping_ratio: float | None) -> str:
    return (
        f"{_format_number(frequency)} Hz, {'velocity' if damping_ratio is None else f'{damping_ratio:.2f}'}"
    )


def format_isaac_lab_actuators(tuning: DriveTuning) -> str:
    """Return a Python module that defines `ACTUATORS`, for the `actuators` of an `ArticulationCfg`.

    Raises:
        OutputError: Two joints have one name and different values, which Isaac Lab cannot express.
    """
    joints_by_name: dict[str, TunedJoint] = {}
    for joint in tuning:
        first = joints_by_name.setdefault(joint.name, joint)
        if not all(math.isclose(get(first), get(joint), rel_tol=1e-3) for get in _ISAAC_LAB_FIELDS.values()):
            raise OutputError(
                f"{tuning.asset}: {first.path} and {joint.path} have one name but different gains, and "
                "Isaac Lab selects joints by name. Select one robot's joints with --joint"
            )
    lines = [
        '"""Actuators for Isaac Lab, in SI units, for ArticulationCfg(actuators=ACTUATORS)."""',
        "",
        "from isaaclab.actuators import ImplicitActuatorCfg",
        "",
        "ACTUATORS = {",
    ]
    for mode in ("position", "velocity"):
        if joints := [joint for joint in joints_by_name.values() if joint.mode == mode]:
            lines += _iter_actuator_group_lines(mode, joints)
    return "\n".join([*lines, "}", ""])


def _iter_actuator_group_lines(name: str, joints: list[TunedJoint]) -> Iterator[str]:
    patterns = [re.escape(joint.name) for joint in joints]
    yield f"    {name!r}: ImplicitActuatorCfg("
    yield f"        joint_names_expr={patterns!r},"
    for field, get_value in _ISAAC_LAB_FIELDS.items():
        values = [get_value(joint) for joint in joints]
        if any(map(math.isfinite, values)):
            yield f"        {field}={{"
            for pattern, value in zip(patterns, values, strict=True):
                number = round_significant(value, 6) if math.isfinite(value) else _ISAAC_LAB_UNLIMITED_VALUE
                yield f"            {pattern!r}: {number!r},"
            yield "        },"
    yield "    ),"
