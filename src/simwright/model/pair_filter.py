"""Collision filtering of a pair: groups, filtered pairs, joints and self-collision (B109, B111)."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from simwright.arrays import Ints, take_or_default
from simwright.model.model import Model


class PairFilter:
    """An index of a model's collision filters. Its size is linear in the distinct collider lists.

    Every method takes two rows of `model.colliders`. `can_collide` applies all the filters; the other methods
    test one each, for callers that apply the rest in another way.

    Args:
        model: The model whose filters apply.
        extra_pairs: Further pairs of collider lists that do not collide.
    """

    def __init__(self, model: Model, extra_pairs: Iterable[tuple[Ints, Ints]] = ()) -> None:
        table = model.filtered_pairs
        self.pairs = [*zip(table.colliders, table.others, strict=True), *extra_pairs]
        self._model = model
        self._groups, self._is_group_filtered = model.colliders.group.tolist(), model.groups.is_filtered
        self._lists_by_collider: dict[int, set[int]] = defaultdict(set)
        self._opposite_lists: dict[int, set[int]] = defaultdict(set)
        # Prims with the same targets share one array, so a list is identified by its `id`.
        for key, colliders in {id(side): side for pair in self.pairs for side in pair}.items():
            for collider in colliders.tolist():
                self._lists_by_collider[collider].add(key)
        for first, second in self.pairs:
            self._opposite_lists[id(first)].add(id(second))
            self._opposite_lists[id(second)].add(id(first))

    def can_collide(self, first: int, second: int) -> bool:
        """Return whether the colliders are on different bodies and no filter of any type separates them."""
        return (
            self._bodies[first] != self._bodies[second]
            and not self.is_self_collision_filtered(first, second)
            and not self.is_joint_filtered(first, second)
            and self.is_allowed(first, second)
        )

    def is_allowed(self, first: int, second: int) -> bool:
        """Return whether neither a collision group nor a filtered pair separates the colliders."""
        if self._is_group_filtered(self._groups[first], self._groups[second]):
            return False
        second_lists = self._lists_by_collider[second]
        return all(
            self._opposite_lists[key].isdisjoint(second_lists) for key in self._lists_by_collider[first]
        )

    def is_jointed(self, first: int, second: int) -> bool:
        """Return whether any joint connects the colliders' bodies. A collider with no body is the world's."""
        return frozenset((self._bodies[first], self._bodies[second])) in self._collision_by_jointed_pair

    def is_joint_filtered(self, first: int, second: int) -> bool:
        """Return whether a joint with physics:collisionEnabled false connects the colliders' bodies."""
        body_pair = frozenset((self._bodies[first], self._bodies[second]))
        return not self._collision_by_jointed_pair.get(body_pair, True)

    def is_same_articulation(self, first: int, second: int) -> bool:
        """Return whether both colliders are on links of one articulation."""
        return 0 <= self._articulations[first] == self._articulations[second]

    def is_self_collision_filtered(self, first: int, second: int) -> bool:
        """Return whether both colliders are in one articulation that has self-collision disabled."""
        self_collision = self._model.articulations.self_collision
        return self.is_same_articulation(first, second) and not self_collision[self._articulations[first]]

    @cached_property
    def _bodies(self) -> list[int]:
        return list(self._model.colliders.body.tolist())

    @cached_property
    def _articulations(self) -> list[int]:
        return list(take_or_default(self._model.bodies.articulation, self._model.colliders.body, -1).tolist())

    @cached_property
    def _collision_by_jointed_pair(self) -> dict[frozenset[int], bool]:
        """For each pair of jointed bodies, whether all of its joints enable collision."""
        joints = self._model.joints
        body_pairs = map(frozenset, zip(joints.body0.tolist(), joints.body1.tolist(), strict=True))
        collision_by_pair: dict[frozenset[int], bool] = {}
        for body_pair, collision in zip(body_pairs, joints.collision.tolist(), strict=True):
            collision_by_pair[body_pair] = collision and collision_by_pair.get(body_pair, True)
        return collision_by_pair
