"""What refers to several joints: couplings, fixed tendons and keyframes."""

from collections.abc import Iterator

import numpy as np

from simwright.diffing.assembly import Assembly
from simwright.diffing.joints import JointValue, compare_joint_values, iter_drive_values
from simwright.diffing.matching import Matching
from simwright.diffing.names import match_by_name
from simwright.diffing.results import Difference
from simwright.diffing.values import PathPair, Tolerance

type AxisMap = dict[int, int]
"""The row of B's axes for each matched row of A's."""


def compare_couplings(
    matching: Matching, axis_map: AxisMap, offsets: dict[int, float], tolerance: Tolerance
) -> list[Difference]:
    """Compare mimic, gear and rack couplings. `offsets` convert B's joint positions to A's."""
    a, b = matching.a.model.couplings, matching.b.model.couplings
    rows_b = {(int(b.follower[row]), int(b.leader[row])): row for row in range(len(b))}
    differences = []
    for row, (follower, leader) in enumerate(zip(a.follower.tolist(), a.leader.tolist(), strict=True)):
        key = axis_map.get(follower, -1), axis_map.get(leader, -1)
        is_swapped = key not in rows_b
        if (other := rows_b.pop(key[::-1] if is_swapped else key, None)) is None:
            differences.append(PathPair(a.path[row], "").describe_missing("coupling"))
            continue
        gearing_b, offset_b = b.gearing[other], _get_absolute_offset(matching.b, other)
        if is_swapped and gearing_b:
            gearing_b, offset_b = 1 / gearing_b, offset_b / gearing_b
        offset_b -= offsets[follower] + gearing_b * offsets[leader]
        differences += compare_joint_values(
            PathPair(a.path[row], b.path[other]),
            _iter_coupling_values(matching.a, row, a.gearing[row], _get_absolute_offset(matching.a, row)),
            _iter_coupling_values(matching.b, other, gearing_b, offset_b),
            bool(matching.a.model.axes.angular[follower]),
            tolerance,
        )
    return differences + [PathPair("", b.path[row]).describe_missing("coupling") for row in rows_b.values()]


def _get_absolute_offset(assembly: Assembly, row: int) -> float:
    """Return the offset in q[follower] + gearing q[leader] + offset = 0, for a gear as for a mimic."""
    table, positions = assembly.model.couplings, assembly.linkage.joint_positions
    initial = positions[table.follower[row]] + table.gearing[row] * positions[table.leader[row]]
    return float(assembly.linkage.get_coupling_offset(row) - initial)


def _iter_coupling_values(
    assembly: Assembly, row: int, gearing: float, offset: float
) -> Iterator[JointValue]:
    table = assembly.model.couplings
    yield "coupling", "gearing", gearing, ""
    yield "coupling", "offset", offset, "{q}"
    yield "coupling", "natural_frequency", table.natural_frequency[row], "rad/s"
    if table.natural_frequency[row]:
        yield "coupling", "damping_ratio", table.damping_ratio[row], ""


def match_tendons(matching: Matching, axis_map: AxisMap) -> dict[int, int]:
    """Return the tendon of B over the same joints as each of A; of several, the one with its name."""
    a, b = matching.a.model.tendons, matching.b.model.tendons
    namesakes = match_by_name(
        matching.a.description, dict(enumerate(a.path)), matching.b.description, dict(enumerate(b.path))
    )
    rows_by_axes: dict[frozenset[int], list[int]] = {}
    for row, axes in enumerate(b.axes):
        rows_by_axes.setdefault(frozenset(axes.tolist()), []).append(row)
    matches = {}
    for row, axes in enumerate(a.axes):
        if rows := rows_by_axes.get(frozenset(axis_map.get(axis, -1) for axis in axes.tolist())):
            matches[row] = rows.pop(rows.index(namesakes[row]) if namesakes.get(row) in rows else 0)
    return matches


def compare_tendons(
    matching: Matching, axis_map: AxisMap, offsets: dict[int, float], tolerance: Tolerance
) -> list[Difference]:
    """Compare fixed tendons, with their actuators. `offsets` convert B's joint positions to A's."""
    a, b = matching.a.model.tendons, matching.b.model.tendons
    matches = match_tendons(matching, axis_map)
    differences = [
        PathPair(a.path[row], "").describe_missing("tendon") for row in range(len(a)) if row not in matches
    ]
    for row, other in matches.items():
        axes = a.axes[row].tolist()
        coefficients = np.array(
            [b.coefficients[other][b.axes[other] == axis_map[axis]].sum() for axis in axes]
        )
        offset = coefficients @ [offsets[axis] for axis in axes]
        differences += compare_joint_values(
            PathPair(a.path[row], b.path[other]),
            _iter_tendon_values(matching.a, row, a.coefficients[row], a.reference[row]),
            _iter_tendon_values(matching.b, other, coefficients, a.reference[row] + offset),
            bool(matching.a.model.axes.angular[axes[0]]),
            tolerance,
        )
    unmatched_rows = sorted(set(range(len(b))) - set(matches.values()))
    return differences + [PathPair("", b.path[row]).describe_missing("tendon") for row in unmatched_rows]


def _iter_tendon_values(
    assembly: Assembly, row: int, coefficients: np.ndarray, offset: float
) -> Iterator[JointValue]:
    table = assembly.model.tendons
    yield "tendon", "coefficients", coefficients.tolist(), ""
    yield from iter_drive_values(table, row, offset)
    if table.spring_stiffness[row]:
        yield (
            "spring",
            "spring_range",
            [float(table.spring_lower[row] + offset), float(table.spring_upper[row] + offset)],
            "{q}",
        )
    yield "friction", "viscous_friction", table.spring_damping[row], "{f} s/{q}"
    yield "friction", "friction", table.friction[row], "{f}"


def compare_keyframes(
    matching: Matching, axis_map: AxisMap, offsets: dict[int, float], tolerance: Tolerance
) -> list[Difference]:
    """Compare the keyframes of the same name. `offsets` convert B's joint positions to A's."""
    a, b = matching.a.model.keyframes, matching.b.model.keyframes
    paths_a, paths_b = ({row: path for path, row in table.index.items()} for table in (a, b))
    matches = match_by_name(matching.a.description, paths_a, matching.b.description, paths_b)
    differences = [
        PathPair(paths_a[row], "").describe_missing("keyframe") for row in paths_a if row not in matches
    ]
    differences += [
        PathPair("", paths_b[row]).describe_missing("keyframe")
        for row in paths_b
        if row not in matches.values()
    ]
    tendon_map = match_tendons(matching, axis_map)
    rows_b = {
        key: row
        for row, key in enumerate(
            zip(b.path, b.axis.tolist(), b.tendon.tolist(), b.body.tolist(), strict=True)
        )
    }
    for row, path in enumerate(a.path):
        if a.index[path] not in matches:
            continue
        paths = PathPair(path, paths_b[matches[a.index[path]]])
        axis, tendon, body = int(a.axis[row]), int(a.tendon[row]), int(a.body[row])
        key = paths.b, axis_map.get(axis, -1), tendon_map.get(tendon, -1), matching.links.get(body, -1)
        if (other := rows_b.get(key)) is None:
            continue
        model = matching.a.model
        owner = (
            model.axes.path[axis]
            if axis >= 0
            else model.tendons.path[tendon]
            if tendon >= 0
            else model.bodies.path[body]
        )
        for column in (
            "position",
            "velocity",
            "target_position",
            "target_velocity",
            "root_position",
            "root_orientation",
        ):
            first, second = getattr(a, column)[row], getattr(b, column)[other]
            if column in ("position", "target_position"):
                second = second + offsets.get(axis, 0.0)
            if not np.isnan([first, second]).any():
                attribute = f"{column} of {matching.a.description.get_name(owner)}"
                differences += paths.compare_values(
                    "keyframe", attribute, first, second, 0.0, tolerance.relative
                )
    return differences
