"""PhysX's contact manifolds as the protocol's contacts and pair changes."""

from collections.abc import Container, Iterator
from typing import Any, NamedTuple

import numpy as np

from simwright.engines.protocol import CONTACT_TOLERANCE_METERS, ContactArrays, PairChange
from simwright.model.model import Model


class Contact(NamedTuple):
    """A row of `ContactArrays`."""

    bodies: tuple[int, int]
    colliders: tuple[int, int]
    position: Any  # relative to the engine's origin
    normal: Any
    depth: float
    force: float


class ContactReader:
    """Reads the contacts of a PhysX scene, whose shapes have the (body, collider) of `shape_owners`."""

    def __init__(
        self, model: Model, system: Any, shape_owners: dict[Any, tuple[int, int]], removed: Container[int]
    ) -> None:
        self._system, self._shape_owners, self._removed_bodies = system, shape_owners, removed
        self._rest_offsets = model.colliders.rest_offset.tolist()
        self._reported_colliders = {row for rows in model.contact_reports.colliders for row in rows.tolist()}
        self._pairs: dict[tuple[tuple[int, int], tuple[int, int]], int] = {}  # by (bodies, colliders)
        self._pair_count = 0
        self.pair_forces: dict[int, float] = {}  # in N, by the identifier of each reported pair that touches

    def get_contacts(self, body: int | None) -> ContactArrays:
        """Return the contacts of the last step: all, or those of `body`, which is then column 0."""
        contacts = sorted(self._read_contacts(body), key=lambda row: (*row[:2], *row.position.tolist()))
        bodies, colliders, position, normal, depth, force = list(zip(*contacts, strict=True)) or [()] * 6
        return ContactArrays(
            np.array(bodies, int).reshape(-1, 2),
            np.array(colliders, int).reshape(-1, 2),
            np.array(position, float).reshape(-1, 3),
            np.array(normal, float).reshape(-1, 3),
            np.array(depth, float),
            np.array(force, float),
        )

    def update_pairs(self) -> list[PairChange]:
        """Update `pair_forces` after a step, and return the reported pairs that began or ended in it."""
        if not self._reported_colliders:
            return []
        forces: dict[tuple[tuple[int, int], tuple[int, int]], float] = {}
        for contact in self._read_contacts(None):
            if not self._reported_colliders.isdisjoint(contact.colliders):
                key = contact.bodies, contact.colliders
                forces[key] = forces.get(key, 0.0) + contact.force
        changes = [
            PairChange(self._pairs.pop(key), False, key[1], key[0])
            for key in sorted(self._pairs.keys() - forces.keys())
        ]
        for key in sorted(forces.keys() - self._pairs.keys()):
            self._pairs[key] = self._pair_count
            changes.append(PairChange(self._pair_count, True, key[1], key[0]))
            self._pair_count += 1
        self.pair_forces = {self._pairs[key]: force for key, force in forces.items()}
        return changes

    def _read_contacts(self, body: int | None) -> Iterator[Contact]:
        step_seconds = self._system.timestep
        for manifold in self._system.get_contacts():
            first, second = (self._shape_owners[shape] for shape in manifold.shapes)
            if first[0] in self._removed_bodies or second[0] in self._removed_bodies:
                continue
            if body not in (None, first[0], second[0]) or not (points := manifold.points):
                continue
            deepest = min(points, key=lambda point: point.separation)
            depth = self._rest_offsets[first[1]] + self._rest_offsets[second[1]] - deepest.separation
            force = sum(float(point.impulse @ point.normal) for point in points) / step_seconds
            if force <= 0 and depth < -CONTACT_TOLERANCE_METERS:
                continue
            normal = -deepest.normal  # PhysX's points from the second shape to the first
            if second < first if body is None else second[0] == body:
                first, second, normal = second, first, -normal
            bodies, colliders = (first[0], second[0]), (first[1], second[1])
            yield Contact(bodies, colliders, deepest.position, normal, max(depth, 0.0), force)
