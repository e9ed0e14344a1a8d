"""Filtered pairs, collision groups and contact reports (B109 to B112, B116, B117)."""

from collections import defaultdict
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from simwright.arrays import Ints, Objects, group_indices_by_key, take_or_default, to_object_array
from simwright.diagnostics.contacts import (
    COLLIDER_IN_SEVERAL_GROUPS,
    CONTACT_REPORT_SILENT,
    FILTER_ON_OTHER_PRIM,
    GROUP_OPTION_IGNORED_BY_PHYSX,
    REPORT_THRESHOLD_OF_ONE,
)
from simwright.model.collections import find_collection_members
from simwright.model.context import ParseContext
from simwright.model.tables import Articulations, Bodies, Colliders, ContactReports, FilteredPairs, Groups
from simwright.store.subtree_index import SubtreeIndex

COLLISION_GROUP_SCHEMA = "PhysicsCollisionGroup"
FILTERED_PAIRS_API = "PhysicsFilteredPairsAPI"
CONTACT_REPORT_API = "PhysxContactReportAPI"
_NO_INDICES = np.zeros(0, np.int64)
_PLAIN = 1
_INVERTED = 2
_UNGROUPED = 4
# For each category of `Groups`, the categories that it filters if neither group lists the other.
_MASKS = {_PLAIN: _INVERTED, _INVERTED: _PLAIN | _INVERTED | _UNGROUPED, _UNGROUPED: _INVERTED}
_SCENE_INVERTED_MASKS = {_PLAIN: _PLAIN, _INVERTED: _UNGROUPED, _UNGROUPED: _INVERTED}


class ColliderSelector:
    """Resolves prim paths to rows of the collider table."""

    def __init__(self, bodies: Bodies, colliders: Colliders, articulations: Articulations) -> None:
        self.bodies, self.colliders, self.articulations = bodies, colliders, articulations
        self.resolve_targets = cache(self._resolve_targets)  # many prims may list the same large group

    @cached_property
    def subtree_index(self) -> SubtreeIndex:
        return SubtreeIndex(self.colliders.path)

    @cached_property
    def colliders_by_body(self) -> dict[str, Ints]:
        rows_by_body = dict(group_indices_by_key(self.colliders.body))
        return {
            path: rows_by_body.get(body, _NO_INDICES) for body, path in enumerate(self.bodies.path.tolist())
        }

    @cached_property
    def colliders_by_articulation(self) -> dict[str, Ints]:
        rows_by_path: dict[str, Ints] = {}
        articulation_indices = take_or_default(self.bodies.articulation, self.colliders.body, -1)
        for articulation, rows in group_indices_by_key(articulation_indices):
            if articulation >= 0:
                path = self.articulations.path[articulation]
                rows_by_path[path] = np.union1d(rows_by_path.get(path, _NO_INDICES), rows)
        return rows_by_path

    def find_owned_colliders(self, path: str) -> Ints | None:
        """Return the colliders of the body, articulation or collider at `path`, or None for other prims."""
        if path in self.colliders_by_body:
            return self.colliders_by_body[path]
        if path in self.colliders_by_articulation:
            return self.colliders_by_articulation[path]
        rows = self.subtree_index.find_in_subtrees([path])
        rows = rows[self.colliders.owner[rows] == path]
        return rows if len(rows) else None

    def _resolve_targets(self, paths: tuple[str, ...]) -> Ints:
        """Return the colliders that `paths` own. A prim that cannot own any selects all those below it."""
        row_lists: list[Ints] = [_NO_INDICES]
        for path in paths:
            rows = self.find_owned_colliders(path)
            row_lists.append(self.subtree_index.find_in_subtrees([path]) if rows is None else rows)
        return np.unique(np.concatenate(row_lists))


def parse_filtered_pairs(context: ParseContext, selector: ColliderSelector) -> FilteredPairs:
    """Return the collider lists that PhysicsFilteredPairsAPI prevents from colliding."""
    rows = context.list_rows_with_schema(FILTERED_PAIRS_API)
    if not len(rows):
        return FilteredPairs()
    targets = context.get_view(FILTERED_PAIRS_API, rows).get_ragged_values("filteredPairs")
    context.note_missing_targets(rows, "physics:filteredPairs", targets)
    paths = context.store.path[rows]
    collider_lists = to_object_array(map(selector.find_owned_colliders, paths))
    has_targets = np.array([bool(target_paths) for target_paths in targets], bool)
    is_owner = np.array([colliders is not None for colliders in collider_lists], bool)
    message = "{attribute} does nothing on a prim that is not a collider, a body or an articulation root."
    context.add_note(
        FILTER_ON_OTHER_PRIM, rows, has_targets & ~is_owner, message, attribute=FILTERED_PAIRS_API
    )
    is_valid = has_targets & is_owner
    other_lists = to_object_array(map(selector.resolve_targets, targets[is_valid]))
    return FilteredPairs(path=paths[is_valid], colliders=collider_lists[is_valid], others=other_lists)


def parse_contact_reports(context: ParseContext, selector: ColliderSelector) -> ContactReports:
    """Return the bodies, articulations and static colliders that have PhysxContactReportAPI."""
    rows = context.list_rows_with_schema(CONTACT_REPORT_API)
    if not len(rows):
        return ContactReports()
    view, paths = context.get_view(CONTACT_REPORT_API, rows), context.store.path[rows]
    collider_lists = to_object_array(
        selector.colliders_by_articulation.get(path, selector.find_owned_colliders(path)) for path in paths
    )
    actor_paths = selector.colliders_by_body.keys() | selector.colliders_by_articulation.keys()
    is_actor = np.array([path in actor_paths for path in paths], bool)
    is_owner = np.array([colliders is not None for colliders in collider_lists], bool)
    is_valid = is_owner & (is_actor | (context.body_index[rows] < 0))
    message = (
        "{attribute} reports nothing here: it works on a body, an articulation root or a static collider."
    )
    context.add_note(CONTACT_REPORT_SILENT, rows, ~is_valid, message, attribute=CONTACT_REPORT_API)
    partners = to_object_array(
        None if targets is None else selector.resolve_targets(targets)
        for targets in view.get_ragged_values("reportPairs")
    )
    is_empty = np.array([colliders is not None and not len(colliders) for colliders in partners], bool)
    message = "{attribute} is authored but names no collider, so no contact is reported."
    attribute = view.get_attribute_name("reportPairs")
    context.add_note(CONTACT_REPORT_SILENT, rows, is_valid & is_empty, message, attribute=attribute)

    is_authored = view.is_authored("threshold")
    message = "PhysX-based simulators take a threshold of exactly 1 as unauthored, and use {other} instead."
    is_ambiguous = is_authored & (view.get_raw_values("threshold") == 1) & (context.meters_per_unit != 1)
    fields = {"attribute": view.get_attribute_name("threshold"), "other": 1 / context.meters_per_unit}
    context.add_note(REPORT_THRESHOLD_OF_ONE, rows, is_ambiguous, message, **fields)
    threshold = np.where(is_authored, view["threshold"], context.store.units.kilograms_per_unit)
    reports = ContactReports(path=paths, colliders=collider_lists, partners=partners, threshold=threshold)
    return reports.take_rows(is_valid)


def parse_collision_groups(
    context: ParseContext, colliders: Colliders, selector: ColliderSelector
) -> tuple[Groups, Colliders]:
    """Return the collision groups as UsdPhysics defines them, and `colliders` with their `group` set."""
    store = context.store
    rows = store.list_rows_by_path(store.is_type(COLLISION_GROUP_SCHEMA))
    if not len(rows):
        return Groups(), colliders
    _note_options_ignored_by_physx(context, rows)
    merge_names, paths = context.get_view(COLLISION_GROUP_SCHEMA, rows)["mergeGroup"], store.path[rows]
    names = np.where(merge_names == "", paths, merge_names)
    _, first_prims, group_by_prim = np.unique(names, return_index=True, return_inverse=True)

    prims_by_collider: dict[int, list[int]] = defaultdict(list)
    for prim, row in enumerate(rows.tolist()):
        for collider in find_collection_members(context, row, "colliders", selector.subtree_index).tolist():
            prims_by_collider[collider].append(prim)
    shared = np.array([collider for collider, prims in prims_by_collider.items() if len(prims) > 1], np.int64)
    message = "It is in several collision groups. simwright applies them all; PhysX only the first."
    context.add_note(COLLIDER_IN_SEVERAL_GROUPS, colliders.row[shared], True, message)

    groups = _parse_group_filters(context, rows, group_by_prim, paths[first_prims])
    row_by_combination: dict[tuple[int, ...], int] = {
        (prim,): row for row, prim in enumerate(first_prims.tolist())
    }
    combinations: list[tuple[int, ...]] = []
    group_by_collider = np.full(len(colliders), groups.index.get("", -1))
    for collider, prims in prims_by_collider.items():
        if (combination := tuple(prims)) not in row_by_combination:
            row_by_combination[combination] = len(groups) + len(combinations)
            combinations.append(combination)
        group_by_collider[collider] = row_by_combination[combination]
    empty_lists = to_object_array(_NO_INDICES for _ in combinations)
    combined_groups = Groups(
        path=to_object_array(paths[prims[0]] for prims in combinations),
        filtered=empty_lists,
        unfiltered=empty_lists,
        members=to_object_array(np.unique(group_by_prim[list(prims)]) for prims in combinations),
    )
    return Groups.concatenate_rows([groups, combined_groups]), replace(colliders, group=group_by_collider)


def _parse_group_filters(context: ParseContext, rows: Ints, group_by_prim: Ints, paths: Objects) -> Groups:
    """Return a row for each merged group. `group_by_prim` maps the prims in `rows` to indices of `paths`."""
    view = context.get_view(COLLISION_GROUP_SCHEMA, rows)
    group_by_path = dict(zip(context.store.path[rows], group_by_prim.tolist(), strict=True))
    target_lists = view.get_ragged_values("filteredGroups")
    context.note_missing_targets(rows, view.get_attribute_name("filteredGroups"), target_lists)
    denied: dict[int, set[int]] = defaultdict(set)
    allowed: dict[int, set[int]] = {}  # only inverted groups have an entry
    inverted_mask = view["invertFilteredGroups"]
    for group, targets, is_inverted in zip(group_by_prim.tolist(), target_lists, inverted_mask, strict=True):
        target_groups = {group_by_path[path] for path in targets or () if path in group_by_path}
        if is_inverted:
            allowed[group] = allowed.get(group, target_groups) & target_groups
        else:
            denied[group] |= target_groups

    def is_denied(group: int, other: int) -> bool:
        return other in denied.get(group, ()) or (group in allowed and other not in allowed[group])

    # An inverted group also filters the colliders in no group, so those then need a row too.
    categories = [_INVERTED if group in allowed else _PLAIN for group in range(len(paths))]
    categories += [_UNGROUPED] * bool(allowed)
    scene = context.get_view("PhysxSceneAPI", context.scene_rows)
    is_scene_inverted = bool(scene["invertCollisionGroupFilter"].any())
    masks = [(_SCENE_INVERTED_MASKS if is_scene_inverted else _MASKS)[category] for category in categories]
    if not allowed:
        masks = [mask & _PLAIN for mask in masks]
    filtered, unfiltered = ([set[int]() for _ in categories] for _ in range(2))
    for group, others in (*denied.items(), *allowed.items()):
        for other in others:
            is_filtered = (is_denied(group, other) or is_denied(other, group)) != is_scene_inverted
            if is_filtered != bool(masks[group] & categories[other]):
                exceptions = filtered if is_filtered else unfiltered
                exceptions[group].add(other)
                exceptions[other].add(group)
    return Groups(
        path=to_object_array([*paths, ""][: len(categories)]),
        filtered=to_object_array(np.array(sorted(others), np.int64) for others in filtered),
        unfiltered=to_object_array(np.array(sorted(others), np.int64) for others in unfiltered),
        category=np.array(categories),
        filtered_categories=np.array(masks),
        members=to_object_array(_NO_INDICES for _ in categories),
    )


def _note_options_ignored_by_physx(context: ParseContext, rows: Ints) -> None:
    view = context.get_view(COLLISION_GROUP_SCHEMA, rows)
    message = "simwright honours {attribute}, as UsdPhysics says. PhysX-based simulators ignore it."
    for key, is_used in (
        ("invertFilteredGroups", view["invertFilteredGroups"]),
        ("mergeGroup", view["mergeGroup"] != ""),
        ("expansionRule", view["expansionRule"] == "explicitOnly"),
        ("includeRoot", view["includeRoot"]),
    ):
        name = view.get_attribute_name(key)
        context.add_note(GROUP_OPTION_IGNORED_BY_PHYSX, rows, is_used, message, attribute=name)
    name = "collection:colliders:membershipExpression"
    message = "{attribute} is not read, by simwright or by PhysX-based simulators."
    is_authored = context.store.has_authored_value(name)[rows]
    context.add_note(GROUP_OPTION_IGNORED_BY_PHYSX, rows, is_authored, message, attribute=name)
