"""The comparison of two assets, from matching to the step response."""

import math
from collections.abc import Iterator

import numpy as np

from simwright.diffing.alignment import Alignment
from simwright.diffing.assembly import WORLD, Assembly
from simwright.diffing.contacts import compare_filters, compare_materials
from simwright.diffing.inputs import adopt_base
from simwright.diffing.joints import describe_joint_type, list_axis_pairs
from simwright.diffing.kinematics import compare_kinematics
from simwright.diffing.matching import Matching
from simwright.diffing.properties import (
    compare_bodies,
    compare_collider_properties,
    compare_native_settings,
    compare_scenes,
)
from simwright.diffing.results import Diff, Difference, Match, Skipped
from simwright.diffing.step_response import compare_step_responses, simulate_step_responses
from simwright.diffing.transmissions import compare_couplings, compare_keyframes, compare_tendons
from simwright.diffing.values import PathPair, Tolerance
from simwright.errors import InputError, SimulationError
from simwright.formatting import format_value
from simwright.interchange.description import Description

_LENGTH_SCALE_METERS = 0.1  # the relative tolerance is a fraction of this, for lengths
_FLOAT32_ERROR_FRACTION = 5e-7  # of the largest coordinate


def compare_descriptions(a: Description, b: Description, tolerance: float, step_response: bool) -> Diff:
    """Compare two assets. `tolerance` is relative, and `step_response` is whether to simulate them."""
    if not (isinstance(tolerance, float | int) and 0 < tolerance < 1):
        raise InputError(f"tolerance is {tolerance!r}; it must be a fraction above 0 and below 1")
    if not any(len(side.model.bodies) or len(side.model.colliders) for side in (a, b)):
        raise InputError(f"nothing to compare: neither {a.name} nor {b.name} has a rigid body or a collider")
    matching = Matching(Assembly(adopt_base(a, b)), Assembly(adopt_base(b, a)))
    extent = max(float(np.abs(side.linkage.poses.position).max()) for side in (matching.a, matching.b))
    tolerances = Tolerance(
        tolerance, math.hypot(tolerance * _LENGTH_SCALE_METERS, extent * _FLOAT32_ERROR_FRACTION)
    )
    alignment = Alignment(matching, tolerances)
    axis_map = {a: b for connection in matching.connections for a, b in list_axis_pairs(matching, connection)}
    overlays = alignment.overlays.values()
    collider_pairs = np.array([pair for overlay in overlays for pair in overlay.collider_pairs], int).reshape(
        -1, 2
    )
    differences = [
        *_iter_missing(matching),
        *compare_scenes(matching, tolerances),
        *compare_bodies(matching, tolerances),
        *alignment.differences,
        *compare_couplings(matching, axis_map, alignment.offsets, tolerances),
        *compare_tendons(matching, axis_map, alignment.offsets, tolerances),
        *compare_keyframes(matching, axis_map, alignment.offsets, tolerances),
        *compare_collider_properties(matching, collider_pairs, tolerances),
        *compare_materials(matching, collider_pairs, tolerances),
        *compare_filters(matching, collider_pairs),
        *compare_native_settings(matching, collider_pairs, axis_map, tolerances),
        *compare_kinematics(matching, alignment, tolerances),
    ]
    skipped = [Skipped(side.name, *omission) for side in (a, b) for omission in side.omissions]
    responses = []
    if step_response:
        try:
            responses = simulate_step_responses(matching, axis_map)
        except SimulationError as error:
            skipped.append(Skipped("", "/", f"the step response is not compared: {error.reason}"))
    differences += compare_step_responses(responses)
    return Diff(a.name, b.name, differences, list(_iter_matches(matching, axis_map)), responses, skipped)


def _iter_missing(matching: Matching) -> Iterator[Difference]:
    """Yield the parts and connections that only one asset has."""
    a, b = matching.a, matching.b
    unmatched_a = [connection for connection in a.connections if connection not in matching.connections]
    for side, matched_labels, named_links, connections in (
        (a, set(matching.parts), set(matching.links), unmatched_a),
        (b, set(matching.parts.values()), set(matching.links.values()), matching.unmatched_connections),
    ):
        order = slice(None, None, 1 if side is a else -1)
        for connection in connections:
            noun = f"{describe_joint_type(side, connection)} joint"
            yield PathPair(*(side.get_path(connection), "")[order]).describe_missing("joint", f": a {noun}")
        for label, part in side.parts.items():
            if label not in matched_labels:
                paths = PathPair(*(part.path, "")[order])
                if named_links.isdisjoint(part.links):
                    yield paths.describe_missing(
                        "body", f": {format_value(part.mass)} kg" if part.mass else ""
                    )
                else:
                    yield paths.describe_missing(
                        "separate body", ": in the other it is fixed to another body"
                    )


def _iter_matches(matching: Matching, axis_map: dict[int, int]) -> Iterator[Match]:
    a, b = matching.a.model, matching.b.model
    links = matching.links | dict(matching.get_link_pair(label) for label in matching.parts if label != WORLD)
    yield from (
        Match("body", a.bodies.path[row], b.bodies.path[other]) for row, other in sorted(links.items())
    )
    yield from dict.fromkeys(
        Match("joint", a.axes.path[row], b.axes.path[other]) for row, other in sorted(axis_map.items())
    )
