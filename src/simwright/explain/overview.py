"""Facts on a whole asset, and the tree of its bodies. Both fit one screen, whatever the asset's size."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from simwright.arrays import take_or_default
from simwright.explain.bodies import (
    compute_world_surface_velocities,
    describe_spline_velocity,
    describe_surface_velocity,
)
from simwright.explain.facts import Fact, create_derived_fact, format_vector
from simwright.formatting import format_number, format_value, round_significant
from simwright.model.model import Model
from simwright.pipeline import Pipeline

_LENGTH_UNIT_NAMES = {
    1.0: "metres",
    0.01: "centimetres",
    0.001: "millimetres",
    0.0254: "inches",
    0.3048: "feet",
}
_MAX_LISTED_BELT_COUNT = 3

_create_fact = partial(create_derived_fact, "Asset")


def iter_overview_facts(asset: Pipeline) -> Iterator[Fact]:
    """Yield the units, the gravity, the counts of bodies, colliders and joints, and the first belts."""
    model, scene = asset.model, asset.model.scene
    length_unit = _LENGTH_UNIT_NAMES.get(round(scene.meters_per_unit, 8))
    length_unit = length_unit or f"{format_number(scene.meters_per_unit)} m a unit"
    mass_unit = "kilograms" if scene.kilograms_per_unit == 1 else ""
    mass_unit = mass_unit or f"{format_number(scene.kilograms_per_unit)} kg a unit"
    missing_keys = [
        key for key in ("metersPerUnit", "upAxis") if asset.source.get_stage_metadata(key) is None
    ]
    why = f"by default: no {' or '.join(missing_keys)}" if missing_keys and model.store.resolved else ""
    yield _create_fact("units", f"{length_unit}, {mass_unit}, {scene.up_axis} up", why)
    gravity = f"{format_vector(scene.gravity, 'm/s²')}, stepped at {scene.step_rate:,} Hz"
    yield _create_fact("gravity", gravity, "" if scene.path else "by default: no PhysicsScene")

    is_dynamic = model.bodies.motion == "dynamic"
    why = (
        f"{format_number(asset.masses.mass[is_dynamic].sum(), 'kg')} of dynamic mass"
        if is_dynamic.any()
        else ""
    )
    yield _create_fact("bodies", _format_counts(model.bodies.motion), why)
    why = f"{model.skipped_shapes:,} more made no shape" if model.skipped_shapes else ""
    yield _create_fact("colliders", _format_counts(model.colliders.shape), why)
    if len(model.joints):
        is_driven = model.axes.driven & (model.axes.stiffness + model.axes.damping > 0)
        driven_count = len(np.unique(model.axes.joint[is_driven]))
        yield _create_fact("joints", _format_counts(model.joints.type), f"{driven_count:,} driven")
    if len(model.articulations):
        base_types = np.where(model.articulations.base_joint < 0, "floating", "fixed-base")
        yield _create_fact("articulations", _format_counts(base_types))
    yield from _iter_belt_facts(model)


def _format_counts(tokens: Iterable[str]) -> str:
    """Format how often each of `tokens` occurs, as in `3 box, 1 convex hull`."""
    counts = Counter(tokens).most_common()
    return ", ".join(f"{count:,} {token.replace('_', ' ')}" for token, count in counts) or "none"


def _iter_belt_facts(model: Model) -> Iterator[Fact]:
    belts, splines = model.surface_velocities, model.spline_velocities
    linear, angular = compute_world_surface_velocities(model)
    for row, path in enumerate(belts.path[:_MAX_LISTED_BELT_COUNT]):
        yield _create_fact("belt", describe_surface_velocity(linear[row], angular[row]), path)
    for row, path in enumerate(splines.path[: max(_MAX_LISTED_BELT_COUNT - len(belts), 0)]):
        yield _create_fact("belt", describe_spline_velocity(model, row), path)
    if (omitted_count := len(belts) + len(splines) - _MAX_LISTED_BELT_COUNT) > 0:
        yield _create_fact("", f"and {omitted_count:,} more")


class BodyTreeLine(NamedTuple):
    """A line of the body tree: one body, or a group of similar siblings."""

    depth: int
    name: str
    detail: str


def build_body_tree(asset: Pipeline, max_line_count: int) -> list[BodyTreeLine]:
    """Return the tree of bodies. A link's parent is its parent link; another body's is its ancestor body."""
    model = asset.model
    bodies, joints = model.bodies, model.joints
    parents = take_or_default(model.map_rows_to_bodies(), model.store.parent[bodies.row], -1)
    parents[bodies.articulation >= 0] = -1
    is_edge = joints.articulation >= 0
    child_links = np.where(joints.reversed, joints.body0, joints.body1)[is_edge]
    parent_links = np.where(joints.reversed, joints.body1, joints.body0)[is_edge]
    parents[child_links] = np.where(
        take_or_default(bodies.articulation, parent_links, -1) < 0, -1, parent_links
    )
    joint_types = np.full(len(bodies), "", object)
    joint_types[child_links] = joints.type[is_edge]
    children_by_parent = defaultdict(list)
    for body, parent in enumerate(parents.tolist()):
        children_by_parent[parent].append(body)

    def group_children(parent: int) -> list[list[int]]:
        """Group the children whose paths differ only in digits, if there are too many to list."""
        children, groups = children_by_parent[parent], defaultdict(list)
        for body in children:
            key = re.sub(r"\d+", "", bodies.path[body]) if len(children) > max_line_count // 2 else body
            groups[key, bodies.motion[body]].append(body)
        return list(groups.values())

    lines: list[BodyTreeLine] = []
    stack = [(0, group) for group in reversed(group_children(-1))]
    listed_count = 0
    while stack and len(lines) < max_line_count - 1:
        depth, group = stack.pop()
        body, masses = group[0], asset.masses.mass[group].tolist()
        name = bodies.path[body].rpartition("/")[2] if depth else bodies.path[body]
        name += f" and {len(group) - 1:,} like it" if len(group) > 1 else ""
        mass_bounds = sorted({round_significant(min(masses), 4), round_significant(max(masses), 4)})
        mass_range = f"{' to '.join(map(format_value, mass_bounds))} kg"
        detail = mass_range if bodies.motion[body] == "dynamic" else bodies.motion[body]
        detail += f", {joint_types[body]} joint" if joint_types[body] else ""
        detail += " (virtual: it separates stacked joints)" if bodies.virtual[body] else ""
        lines.append(BodyTreeLine(depth, name, detail))
        stack += [(depth + 1, child_group) for child_group in reversed(group_children(body))]
        listed_count += len(group)
    if listed_count < len(bodies):
        lines.append(BodyTreeLine(0, f"and {len(bodies) - listed_count:,} more", ""))
    return lines
