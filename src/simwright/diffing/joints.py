"""The axes, limits, drives and passive dynamics of two connections."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from simwright.diffing.assembly import Assembly, Connection
from simwright.diffing.matching import Matching
from simwright.diffing.results import Difference
from simwright.diffing.values import PathPair, Tolerance, round_noise
from simwright.formatting import format_millimeters, format_value
from simwright.geometry import Pose
from simwright.interchange.linkage import Screw, find_ball_rows, is_ball
from simwright.model.tables import DISTANCE, Axes, Tendons
from simwright.model.unlimited import is_breakable, is_effort_limited, is_speed_limited

type JointValue = tuple[str, str, Any, str]
"""A quantity, an attribute, its value and its unit. `{q}` and `{f}` stand for position and effort units."""

_POSITION_UNIT = "{q}"
_FLOAT32_ERROR_FRACTION = 1e-6


def describe_joint_type(assembly: Assembly, connection: Connection) -> str:
    """Name the DOFs of a connection, as in "prismatic + revolute"."""
    if is_ball(assembly.model, connection.screws):
        return "spherical"
    return (
        " + ".join("revolute" if screw.is_angular else "prismatic" for screw in connection.screws)
        or "distance"
    )


def has_same_dofs(a: Connection, b: Connection) -> bool:
    """Return whether two connections have the same types of DOF in the same order."""
    return [screw.is_angular for screw in a.screws] == [screw.is_angular for screw in b.screws]


def list_axis_pairs(matching: Matching, connection: Connection) -> list[tuple[int, int]]:
    """Return the rows of `model.axes` of a matched connection of A, each with its counterpart in B."""
    other = matching.connections[connection]
    if not has_same_dofs(connection, other):
        return []
    if not connection.screws:
        return [
            (
                matching.a.linkage.list_rows(connection.joints[0])[-1],
                matching.b.linkage.list_rows(other.joints[0])[-1],
            )
        ]
    return [(first.row, second.row) for first, second in zip(connection.screws, other.screws, strict=True)]


def compare_axes(
    matching: Matching,
    connection: Connection,
    screws_b: Sequence[Screw],
    transform: Pose,
    tolerance: Tolerance,
) -> list[Difference]:
    """Compare where the DOFs of `connection` are with `screws_b`, which `transform` takes to A's world."""
    other = matching.connections[connection]
    paths = PathPair(matching.a.get_path(connection), matching.b.get_path(other))
    if not has_same_dofs(connection, other):
        types = describe_joint_type(matching.a, connection), describe_joint_type(matching.b, other)
        return [paths.describe_values("joint", "type", *types)]
    if not screws_b:
        return compare_anchors(
            paths, connection.parent_anchor, transform.transform_points(other.parent_anchor), tolerance
        )
    differences = []
    ball_rows, ball_rows_b = (
        find_ball_rows(matching.a.model, connection.screws),
        find_ball_rows(matching.b.model, screws_b),
    )
    for a, b in zip(connection.screws, (screw.transform(transform) for screw in screws_b), strict=True):
        paths = PathPair(matching.a.model.axes.path[a.row], matching.b.model.axes.path[b.row])
        if a.row in ball_rows or b.row in ball_rows_b:
            is_first = a.row in ball_rows[:1] if ball_rows else b.row == ball_rows_b[0]
            differences += compare_anchors(paths, a.anchor, b.anchor, tolerance) if is_first else []
            continue
        angle = 2 * math.atan2(
            np.linalg.norm(a.direction - b.direction), np.linalg.norm(a.direction + b.direction)
        )
        if angle > tolerance.relative:
            first, second = round_noise(a.direction), round_noise(b.direction)
            message = (
                f"{format_value(first)} in A, {format_value(second)} in B, {math.degrees(angle):.3g}° apart"
            )
            differences.append(paths.create_difference("axis", first, second, message, "direction"))
        if a.is_angular:  # the anchor may be anywhere on the line
            nearest = b.anchor + b.direction * (b.direction @ (a.anchor - b.anchor))
            differences += compare_anchors(paths, a.anchor, nearest, tolerance)
    return differences


def compare_anchors(paths: PathPair, a: np.ndarray, b: np.ndarray, tolerance: Tolerance) -> list[Difference]:
    """Compare two points through which a joint acts."""
    if (distance := float(np.linalg.norm(a - b))) <= tolerance.length:
        return []
    message = f"the joint's positions are {format_millimeters(distance)} apart"
    return [paths.create_difference("axis", round_noise(a), round_noise(b), message, "position")]


def compare_dynamics(
    matching: Matching, connection: Connection, offsets: Sequence[float], tolerance: Tolerance
) -> list[Difference]:
    """Compare everything but the geometry of a connection. `offsets` convert B's joint positions to A's."""
    axes_a, axes_b = matching.a.model.axes, matching.b.model.axes
    differences = []
    for (row_a, row_b), offset in zip(list_axis_pairs(matching, connection), offsets, strict=True):
        reference = axes_a.reference[row_a]
        differences += compare_joint_values(
            PathPair(axes_a.path[row_a], axes_b.path[row_b]),
            _iter_axis_values(axes_a, row_a, reference),
            _iter_axis_values(axes_b, row_b, reference + offset),
            bool(axes_a.angular[row_a]),
            tolerance,
        )
    other = matching.connections[connection]
    paths = PathPair(matching.a.get_path(connection), matching.b.get_path(other))
    values = _iter_connection_values(matching.a, connection), _iter_connection_values(matching.b, other)
    differences += compare_joint_values(paths, *values, False, tolerance)
    return list({(d.path, d.message): d for d in differences}.values())  # the axes of a ball are alike


def compare_joint_values(
    paths: PathPair,
    values_a: Iterator[JointValue],
    values_b: Iterator[JointValue],
    is_angular: bool,
    tolerance: Tolerance,
) -> list[Difference]:
    """Compare the values that both sides have."""
    value_by_attribute = {attribute: value for _, attribute, value, _ in values_b}
    differences = []
    for quantity, attribute, a, unit in values_a:
        if attribute in value_by_attribute and a != (b := value_by_attribute[attribute]):
            relative, absolute = tolerance.relative, 0.0
            if unit == _POSITION_UNIT:
                relative, absolute = _FLOAT32_ERROR_FRACTION, tolerance.get_position_tolerance(is_angular)
            unit = unit.format(q="rad" if is_angular else "m", f="N m" if is_angular else "N")
            differences += paths.compare_values(quantity, attribute, a, b, relative, absolute, unit)
    return differences


def iter_drive_values(table: Axes | Tendons, row: int, offset: float) -> Iterator[JointValue]:
    """Yield the limits and the drive of an axis or a tendon, with `offset` added to each position."""
    is_distance = isinstance(table, Axes) and table.axis[row] == DISTANCE
    lower = max(table.lower[row], 0.0) if is_distance else table.lower[row]
    yield "limits", "limits", [float(lower + offset), float(table.upper[row] + offset)], _POSITION_UNIT
    stiffness, damping, max_effort = table.stiffness[row], table.damping[row], table.max_effort[row]
    yield "drive", "stiffness", stiffness, "{f}/{q}"
    yield "drive", "damping", damping, "{f} s/{q}"
    yield "drive", "max_effort", max_effort if is_effort_limited(max_effort) else np.inf, "{f}"
    if stiffness:  # a velocity target only moves the point at which the effort is 0
        target = table.target_position[row] + damping * table.target_velocity[row] / stiffness
        yield "drive", "target_position", target + offset, _POSITION_UNIT
    elif damping:
        yield "drive", "target_velocity", table.target_velocity[row], "{q}/s"
    else:
        yield "drive", "actuated", bool(table.driven[row]), ""
    if stiffness and table.actuator[row]:
        target_range = [float(table.min_target[row] + offset), float(table.max_target[row] + offset)]
        yield "drive", "target_range", target_range, _POSITION_UNIT
    yield "spring", "spring_stiffness", table.spring_stiffness[row], "{f}/{q}"
    yield "armature", "armature", table.armature[row], "{f} s²/{q}"


def _iter_axis_values(axes: Axes, row: int, offset: float) -> Iterator[JointValue]:
    yield from iter_drive_values(axes, row, offset)
    if axes.stiffness[row] or axes.damping[row]:
        yield "drive", "acceleration_drive", bool(axes.acceleration_drive[row]), ""
    for attribute, column, unit in (
        ("max_velocity", axes.max_velocity, "{q}/s"),
        ("max_actuator_velocity", axes.actuator_velocity, "{q}/s"),
    ):
        yield "drive", attribute, column[row] if is_speed_limited(column[row]) else np.inf, unit
    yield "drive", "velocity_dependent_resistance", axes.actuator_resistance[row], "{f} s/{q}"
    yield "drive", "speed_effort_gradient", axes.actuator_gradient[row], "{q}/s/({f})"
    if axes.spring_stiffness[row]:
        yield "spring", "spring_position", axes.spring_position[row] + offset, _POSITION_UNIT
    yield "friction", "viscous_friction", axes.viscous_friction[row] + axes.spring_damping[row], "{f} s/{q}"
    yield "friction", "static_friction", axes.static_friction[row], "{f}"
    yield "friction", "dynamic_friction", axes.dynamic_friction[row], "{f}"
    yield "limits", "limit_stiffness", axes.limit_stiffness[row], "{f}/{q}"
    yield "limits", "limit_damping", axes.limit_damping[row], "{f} s/{q}"
    yield "limits", "limit_restitution", axes.limit_restitution[row], ""
    if axes.limit_restitution[row]:
        yield "limits", "limit_bounce_threshold", axes.limit_bounce_threshold[row], "{q}/s"
    yield "initial_state", "velocity", axes.velocity[row], "{q}/s"


def _iter_connection_values(assembly: Assembly, connection: Connection) -> Iterator[JointValue]:
    joints, rows = assembly.model.joints, list(connection.joints)
    for attribute, column, unit in (
        ("break_force", joints.break_force, "N"),
        ("break_torque", joints.break_torque, "N m"),
    ):
        load = column[rows].min()
        yield "joint", attribute, load if is_breakable(load) else np.inf, unit
    if len(rows) == 1:
        yield "collision_filter", "collision_enabled", bool(joints.collision[rows[0]]), ""
