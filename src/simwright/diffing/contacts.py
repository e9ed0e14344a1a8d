"""How matched colliders make contact: their materials, and which pairs of them are filtered."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations_with_replacement, islice, product

import numpy as np

from simwright.arrays import Ints
from simwright.diffing.matching import Matching
from simwright.diffing.results import Difference
from simwright.diffing.values import PathPair, Tolerance
from simwright.formatting import format_name_list
from simwright.interchange.body_pairs import list_filtered_body_pairs
from simwright.interchange.description import get_leaf_name
from simwright.interchange.properties import MATERIAL_COLUMNS
from simwright.model.pair_filter import PairFilter

_MAX_PAIR_COUNT_PER_GROUP_PAIR = 10_000


def compare_materials(matching: Matching, pairs: Ints, tolerance: Tolerance) -> list[Difference]:
    """Compare the materials of the (n, 2) collider rows `pairs`. Each pair of materials is reported once."""
    model_a, model_b = matching.a.model, matching.b.model
    colliders_by_materials: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for row_a, row_b in pairs.tolist():
        materials = [
            np.atleast_1d(
                table.material[row]
                if table.face_slots[row] is None
                else table.slot_materials[row][table.face_slots[row]]
            )
            for table, row in ((model_a.colliders, row_a), (model_b.colliders, row_b))
        ]
        if len(materials[0]) == len(materials[1]):  # face by face
            keys = set(zip(materials[0].tolist(), materials[1].tolist(), strict=True))
        else:
            keys = set(product(set(materials[0].tolist()), set(materials[1].tolist())))
        for key in sorted(keys):
            colliders_by_materials[key].append((row_a, row_b))

    differences = []
    for (material_a, material_b), rows in colliders_by_materials.items():
        paths = PathPair(
            model_a.materials.path[material_a] or model_a.colliders.path[rows[0][0]],
            model_b.materials.path[material_b] or model_b.colliders.path[rows[0][1]],
        )
        for column in MATERIAL_COLUMNS:
            a, b = (
                getattr(model_a.materials, column)[material_a],
                getattr(model_b.materials, column)[material_b],
            )
            for difference in paths.compare_values("material", column, a, b, tolerance.relative):
                names = dict.fromkeys(get_leaf_name(model_a.colliders.path[row]) for row, _ in rows)
                message = f"{difference.message} (on {format_name_list(names, 3)})"
                differences.append(paths.create_difference("material", a, b, message, column))
    return differences


def compare_filters(matching: Matching, pairs: Ints) -> list[Difference]:
    """Report, body by body, the (n, 2) collider rows `pairs` that can collide in only one asset.

    Parts that share a joint are left to that joint's `collisionEnabled`, unless both assets are USD, where
    only the two jointed bodies are.
    """
    a, b = matching.a, matching.b
    filters = PairFilter(a.model), PairFilter(b.model)
    bodies = np.column_stack([a.model.colliders.body[pairs[:, 0]], b.model.colliders.body[pairs[:, 1]]])
    labels, labels_b = a.labels[bodies[:, 0]].tolist(), b.labels[bodies[:, 1]].tolist()
    dynamic_labels = {label for label, part in a.parts.items() if part.motion == "dynamic"}
    is_usd = a.description.file_format == b.description.file_format == "usd"
    jointed_parts = {frozenset((c.parent, c.child)) for c in a.connections if not is_usd or len(c.joints) > 1}
    rows = pairs.tolist()
    others_by_subject: dict[tuple[int, bool], dict[str, None]] = defaultdict(dict)
    first_indices: dict[tuple[int, bool], int] = {}
    for i, j in sorted({(min(pair), max(pair)) for pair in _iter_candidates(matching, pairs, bodies)}):
        parts = frozenset((labels[i], labels[j]))
        if (
            len(parts) == 1
            or labels_b[i] == labels_b[j]
            or parts in jointed_parts
            or not parts & dynamic_labels
        ):
            continue
        collides_a, collides_b = (
            f.can_collide(rows[i][side], rows[j][side]) for side, f in enumerate(filters)
        )
        if collides_a != collides_b and not any(
            f.is_jointed(rows[i][side], rows[j][side]) for side, f in enumerate(filters)
        ):
            key = (int(bodies[i, 0]) if bodies[i, 0] >= 0 else -1 - i), collides_a
            first_indices.setdefault(key, i)
            others_by_subject[key][_get_owner_path(matching, 0, rows[j][0])] = None

    differences = []
    for key, others in others_by_subject.items():
        paths = PathPair(
            *(_get_owner_path(matching, side, row) for side, row in enumerate(rows[first_indices[key]]))
        )
        names = format_name_list(map(get_leaf_name, others))
        message = f"only in {'A' if key[1] else 'B'} can it collide with {names}"
        values = (list(others), []) if key[1] else ([], list(others))
        differences.append(paths.create_difference("collision_filter", *values, message, "collides_with"))
    return differences


def _get_owner_path(matching: Matching, side: int, collider: int) -> str:
    """Return the path of a collider's body, or its own if it has none."""
    model = (matching.a, matching.b)[side].model
    body = model.colliders.body[collider]
    return str(model.bodies.path[body] if body >= 0 else model.colliders.path[collider])


def _iter_candidates(matching: Matching, pairs: Ints, bodies: Ints) -> Iterator[tuple[int, int]]:
    """Yield the pairs of indices into `pairs` that some filter of either asset applies to."""
    models = matching.a.model, matching.b.model
    for side, model in enumerate(models):
        indices_by_body: dict[int, list[int]] = defaultdict(list)
        for index, body in enumerate(bodies[:, side].tolist()):
            indices_by_body[body].append(index)
        for first, second in list_filtered_body_pairs(model):
            yield from product(indices_by_body[first], indices_by_body[second])
    indices_by_groups: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for index, rows in enumerate(pairs.tolist()):
        indices_by_groups[
            tuple(int(m.colliders.group[row]) for m, row in zip(models, rows, strict=True))
        ].append(index)
    for first_groups, second_groups in combinations_with_replacement(indices_by_groups, 2):
        verdicts = {
            model.groups.is_filtered(*groups)
            for model, *groups in zip(models, first_groups, second_groups, strict=True)
        }
        if len(verdicts) > 1:
            all_pairs = product(indices_by_groups[first_groups], indices_by_groups[second_groups])
            yield from islice(all_pairs, _MAX_PAIR_COUNT_PER_GROUP_PAIR)
