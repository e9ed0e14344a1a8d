"""Map collision groups and filtered pairs to interaction groups and the pair filter hook (B109, B111)."""

from collections.abc import Iterable

import numpy as np
import rapier3d as rp

from simwright.arrays import Ints
from simwright.model.model import Model
from simwright.model.pair_filter import PairFilter
from simwright.model.tables import Groups

_GROUP_BIT_COUNT = 30  # of Rapier's 32; the next bit is for all colliders without one
_BUCKET_COUNT = 23  # bits shared by isolated groups; a prime, so that periodic rows spread over all of them


class RapierCollisionFilter:
    """Gives the largest groups a bit each, of Rapier's 32. `is_pair_allowed` handles the rest in a hook.

    Many groups that filter each other by default, such as cloned environments, are hashed into buckets of
    one bit each. Rapier's broad phase then rejects most of their pairs before the hook.
    """

    def __init__(self, model: Model, extra_pairs: Iterable[tuple[Ints, Ints]] = ()) -> None:
        group, table = model.colliders.group, model.groups
        used_rows, collider_counts = np.unique(group[group >= 0], return_counts=True)
        filtering_rows = list(
            filter(table.has_filter, used_rows[np.argsort(-collider_counts, kind="stable")].tolist())
        )
        isolated = _find_isolated_groups(table, filtering_rows)
        if len(isolated) <= 2 * _GROUP_BIT_COUNT:
            isolated = {}
        dedicated_rows = filtering_rows[: _GROUP_BIT_COUNT - _BUCKET_COUNT * bool(isolated)]

        masks: dict[int, tuple[int, int]] = {}  # by group: its bit, and the bits that it is filtered from
        all_buckets = (1 << _GROUP_BIT_COUNT) - (1 << (_GROUP_BIT_COUNT - _BUCKET_COUNT))
        for row, member in isolated.items():
            partner_bits = {_get_bucket_bit(other) for other in table.unfiltered[member].tolist()}
            masks[row] = _get_bucket_bit(member), all_buckets - sum(1 << bit for bit in partner_bits)
        for group_bit, row in enumerate(dedicated_rows):
            filtered_bits = (bit for bit, other in enumerate(dedicated_rows) if table.is_filtered(row, other))
            masks[row] = group_bit, sum(1 << bit for bit in filtered_bits)
        self._masks = list(dict.fromkeys([(_GROUP_BIT_COUNT, 0), *masks.values()]))
        index_of_mask = {mask: index for index, mask in enumerate(self._masks)}
        mask_indices = np.zeros(len(table) + 1, np.int64)
        mask_indices[list(masks)] = [index_of_mask[mask] for mask in masks.values()]
        self.group_bit_indices = mask_indices[group]  # for each collider: an index of `_masks`
        self.needs_filter_hook = np.isin(group, filtering_rows[len(dedicated_rows) :])  # for each collider

        pair_filter = PairFilter(model, extra_pairs)
        self.is_pair_allowed = pair_filter.is_allowed
        for sides in pair_filter.pairs:
            self.needs_filter_hook[min(sides, key=len)] = True

    def is_tested(self, first: int, second: int) -> bool:
        """Return whether the interaction groups let two rows of `model.colliders` through the broad phase."""
        first_bit, first_mask = self._masks[self.group_bit_indices[first]]
        second_bit, second_mask = self._masks[self.group_bit_indices[second]]
        return not (first_mask >> second_bit & 1 or second_mask >> first_bit & 1)

    def create_interaction_groups(self, mask_index: int) -> rp.InteractionGroups:
        """Create the groups for a value of `group_bit_indices`."""
        bit, filtered_bits = self._masks[mask_index]
        return rp.InteractionGroups(rp.Group(1 << bit), rp.Group(0xFFFFFFFF & ~filtered_bits))


def _find_isolated_groups(table: Groups, rows: list[int]) -> dict[int, int]:
    """Map each of `rows` to a member group that filters its own category by default, if it has one.

    At most one category filters itself, so two such groups collide only if `unfiltered` lists the pair.
    """
    is_isolated = (table.category & table.filtered_categories) != 0
    return {
        row: member
        for row in rows
        for member in ([] if table.members[row] is None else table.members[row].tolist()) or [row]
        if is_isolated[member]
    }


def _get_bucket_bit(row: int) -> int:
    return _GROUP_BIT_COUNT - 1 - row % _BUCKET_COUNT
