"""Collision filters as SAPIEN's four filter words.

Two shapes collide if word 0 of one shares a bit with word 1 of the other, unless their words 3 are equal and
their words 2 share a bit. Words 0 and 1 hold the collision groups. Word 3 identifies a connected set of
filtered pairs, and each bit of word 2 is a clique of that set.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from simwright.arrays import Ints, group_indices_by_key, take_or_default
from simwright.engines.masks import compute_filter_classes
from simwright.engines.physx.refusals import raise_unsupported
from simwright.graph import DisjointSet
from simwright.model.model import Model
from simwright.model.pair_filter import PairFilter

_MAX_CLASS_COUNT = 31
_MAX_CLIQUE_COUNT = 32
_MAX_SET_COUNT = 2**16


def compute_filter_words(model: Model) -> Ints:
    """Return the (n, 4) filter words of the colliders.

    Raises:
        UnsupportedFeatureError: The collision groups or filtered pairs need more bits than the words have.
    """
    classes, collides = compute_filter_classes(model)
    if len(collides) > _MAX_CLASS_COUNT:
        description = f"more than {_MAX_CLASS_COUNT} combinations of collision group and motion type"
        raise_unsupported(model.groups.path[0], description)
    bits = 1 << np.arange(len(collides))
    words = np.zeros((len(classes), 4), np.int64)
    words[:, 0], words[:, 1] = bits[classes], (collides @ bits)[classes]

    pair_filter = PairFilter(model)
    side_pairs = [(first.tolist(), second.tolist()) for first, second in pair_filter.pairs]
    articulations = take_or_default(model.bodies.articulation, model.colliders.body, -1)
    for articulation, rows in group_indices_by_key(articulations):
        if articulation >= 0 and not model.articulations.self_collision[articulation]:
            side_pairs.append((rows.tolist(),) * 2)
    for set_index, pairs in enumerate(_group_connected_pairs(side_pairs)):
        cliques = _cover_with_cliques(pairs, model.colliders.body, pair_filter.can_collide)
        if len(cliques) > _MAX_CLIQUE_COUNT or set_index >= _MAX_SET_COUNT:
            description = f"filtered pairs that need more than {_MAX_CLIQUE_COUNT} filter bits"
            raise_unsupported(model.colliders.path[pairs[0][0][0]], description)
        for bit, clique in enumerate(cliques):
            words[clique, 2] |= 1 << bit
            words[clique, 3] = set_index
    return words


type _SidePairs = list[tuple[list[int], list[int]]]


def _group_connected_pairs(side_pairs: _SidePairs) -> list[_SidePairs]:
    """Group pairs of collider lists so that no collider is in two groups."""
    side_pairs = [(first, second) for first, second in side_pairs if first and second]
    components = DisjointSet()
    for first, second in side_pairs:
        for collider in first + second:
            components.merge_sets(first[0], collider)
    pairs_by_root = defaultdict(list)
    for pair in side_pairs:
        pairs_by_root[components.find_root(pair[0][0])].append(pair)
    return list(pairs_by_root.values())


def _cover_with_cliques(
    pairs: _SidePairs, bodies: Ints, can_collide: Callable[[int, int], bool]
) -> list[list[int]]:
    """Return lists of mutually filtered colliders that cover `pairs`. Stop after one list too many."""
    # Colliders of one body that are in the same lists are equivalent, so the first represents them.
    signatures: dict[int, list[int]] = {}
    for index, side in enumerate(side for pair in pairs for side in pair):
        for collider in side:
            signatures.setdefault(collider, [bodies[collider]]).append(index)
    colliders_by_signature = defaultdict(list)
    for collider, signature in signatures.items():
        colliders_by_signature[tuple(signature)].append(collider)
    members = {colliders[0]: colliders for colliders in colliders_by_signature.values()}

    cliques: list[set[int]] = []
    for first_side, second_side in pairs:
        for first in filter(members.__contains__, first_side):
            for second in filter(members.__contains__, second_side):
                edge = {first, second}
                if bodies[first] == bodies[second] or any(edge <= clique for clique in cliques):
                    continue
                for clique in cliques:
                    if not any(can_collide(new, old) for new in edge - clique for old in clique):
                        clique |= edge
                        break
                else:
                    cliques.append(edge)
                if len(cliques) > _MAX_CLIQUE_COUNT:
                    return [[]] * len(cliques)
    return [[collider for key in clique for collider in members[key]] for clique in cliques]
