"""MuJoCo's contact points, gathered into pairs of geoms."""

from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from simwright.arrays import Array, Bools, Floats, Ints
from simwright.engines.protocol import CONTACT_TOLERANCE_METERS, PairChange

_PAIR_END_DISTANCE_METERS = 2e-3  # a contact pair that has begun lasts until its gap exceeds this


class GeomPairs(NamedTuple):
    """A row for each pair of geoms that has contact points. Its geometry is that of the deepest point."""

    geoms: Array  # (n, 2) GEOM records
    position: Floats
    normal: Floats
    gap: Floats
    force: Floats

    @property
    def touching_mask(self) -> Bools:
        return (self.gap <= CONTACT_TOLERANCE_METERS) | (self.force > 0)


def gather_geom_pairs(data: Any, geoms: Array) -> GeomPairs:
    """Reduce the contacts of an MjData to one row for each pair of geoms."""
    contacts = data.contact
    geom_ids, rows = contacts.geom, contacts.efc_address
    gaps = contacts.dist - geoms["rest_offset"][geom_ids].sum(axis=1)
    pair_indices = np.unique(geom_ids[:, 0].astype(np.int64) << 32 | geom_ids[:, 1], return_inverse=True)[1]
    forces = np.bincount(pair_indices, np.append(data.efc_force, 0)[rows])
    order = np.lexsort((gaps, pair_indices))
    deepest = order[np.diff(pair_indices[order], prepend=-1) > 0]
    return GeomPairs(
        geoms[geom_ids[deepest]], contacts.pos[deepest], contacts.frame[deepest, :3], gaps[deepest], forces
    )


class PairTracker:
    """Finds the trigger pairs and the reported contact pairs that begin and end."""

    def __init__(self, trigger_mask: Bools) -> None:
        self._trigger_mask, self._pair_ids = trigger_mask, count()
        self._pairs: dict[tuple[tuple[int, int], tuple[int, int]], int] = {}  # by bodies and colliders
        self.forces: dict[int, float | None] = {}  # by the id of a contact pair; None if it does not touch

    def update(self, pairs: GeomPairs, get_bodies: Callable[[Ints], Ints]) -> list[PairChange]:
        """Return the changes since the last call. `get_bodies` maps slots to body indices."""
        colliders = pairs.geoms["collider"]
        is_trigger, is_touching = self._trigger_mask[colliders].any(axis=1), pairs.touching_mask
        is_near = np.where(is_trigger, pairs.gap < 0, is_touching | (pairs.gap < _PAIR_END_DISTANCE_METERS))
        changes, previous_pairs, self._pairs, self.forces = [], self._pairs, {}, {}
        bodies = get_bodies(pairs.geoms["slot"])
        for row in np.flatnonzero(is_near & pairs.geoms["is_reported"].any(axis=1)):
            first, second = sorted(zip(bodies[row].tolist(), colliders[row].tolist(), strict=True))
            key = (first[0], second[0]), (first[1], second[1])
            if key not in self._pairs:
                pair_id = previous_pairs.pop(key, None)
                self._pairs[key] = next(self._pair_ids) if pair_id is None else pair_id
                if pair_id is None:
                    changes.append(PairChange(self._pairs[key], True, key[1], key[0]))
            if not is_trigger[row]:
                force = self.forces.get(self._pairs[key])
                self.forces[self._pairs[key]] = (
                    (force or 0.0) + float(pairs.force[row]) if is_touching[row] else force
                )
        return changes + [
            PairChange(pair_id, False, key[1], key[0]) for key, pair_id in previous_pairs.items()
        ]
