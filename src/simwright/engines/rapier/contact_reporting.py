"""Read collision events and contact manifolds from Rapier, by collider and body index, in SI units."""

from itertools import count
from typing import NamedTuple

import numpy as np
import rapier3d as rp

from simwright.arrays import Floats
from simwright.engines.protocol import CONTACT_TOLERANCE_METERS, ContactArrays, PairChange
from simwright.engines.rapier.colliders import ColliderRegistry, RapierCollider
from simwright.engines.rapier.units import LENGTH_SCALE

type _HandlePair = tuple[rp.ColliderHandle, rp.ColliderHandle]


class _ContactRow(NamedTuple):
    """A row of `ContactArrays`."""

    bodies: tuple[int, int]
    colliders: tuple[int, int]
    position: Floats
    normal: Floats
    depth: float
    force: float


class ContactReporter:
    """Tracks the collider pairs for which Rapier emits events."""

    def __init__(self, colliders: ColliderRegistry) -> None:
        self.world, self.colliders = colliders.world, colliders
        self._collector = rp.ChannelEventCollector()
        self.world.physics_world.event_handler = self._collector  # type: ignore[assignment]
        self._pair_ids = count()
        self._change_by_handles: dict[_HandlePair, PairChange] = {}
        self._handles_by_pair_id: dict[int, _HandlePair] = {}
        collider_lists = self.world.model.contact_reports.colliders
        self._reporting_colliders = {row for rows in collider_lists for row in rows.tolist()}
        if self._reporting_colliders:
            self.enable_contact_events(list(colliders.by_handle_index.values()))

    @property
    def has_pairs(self) -> bool:
        """Whether any reported pair has begun and not ended."""
        return bool(self._change_by_handles)

    def enable_contact_events(self, parts: list[RapierCollider]) -> None:
        """Enable collision events on those of `parts` that have a contact report."""
        scene = self.world.model.scene
        for part in parts:
            if part.collider in self._reporting_colliders:
                collider = self.colliders.get_native_collider(part)
                collider.active_events = rp.ActiveEvents.COLLISION_EVENTS
                if scene.report_kinematic_kinematic:
                    collider.active_collision_types |= rp.ActiveCollisionTypes.KINEMATIC_KINEMATIC
                if scene.report_kinematic_static:
                    collider.active_collision_types |= rp.ActiveCollisionTypes.KINEMATIC_FIXED

    def drain_pair_changes(self) -> list[PairChange]:
        """Return the pairs that began or ended in the last collision step."""
        changes = []
        for event in self._collector.drain_collision_events():
            handles = event.collider1, event.collider2
            # Rapier may swap the two handles between the events of a pair.
            key = handles[::-1] if handles[::-1] in self._change_by_handles else handles
            if event.started and key not in self._change_by_handles:
                first, second = (self.colliders.by_handle_index[handle.index] for handle in key)
                colliders, bodies = (first.collider, second.collider), (first.body, second.body)
                change = PairChange(next(self._pair_ids), True, colliders, bodies)
                self._change_by_handles[key], self._handles_by_pair_id[change.pair_id] = change, key
                changes.append(change)
            elif not event.started and key in self._change_by_handles:
                change = self._change_by_handles.pop(key)
                del self._handles_by_pair_id[change.pair_id]
                changes.append(change._replace(has_begun=False))
        return changes

    def get_pair_force(self, pair_id: int) -> float | None:
        """Implement `Engine.get_pair_force`."""
        pair = self.world.physics_world.narrow_phase.contact_pair(*self._handles_by_pair_id[pair_id])
        contact = self._read_contact(pair) if pair else None
        return contact.force if contact else None

    def get_contacts(self, body: int | None) -> ContactArrays:
        """Return the contacts of `body`, with it as the first side, or all contacts."""
        narrow_phase = self.world.physics_world.narrow_phase
        if body is None:
            pairs = narrow_phase.contact_pairs()
        else:
            parts = self.colliders.by_body[body]
            pairs = [pair for part in parts for pair in narrow_phase.contact_pairs_with(part.handle)]
        rows = [
            row for pair in pairs if pair.has_any_active_contact and (row := self._read_contact(pair, body))
        ]
        return ContactArrays(
            np.array([row.bodies for row in rows], np.int64).reshape(-1, 2),
            np.array([row.colliders for row in rows], np.int64).reshape(-1, 2),
            np.array([row.position for row in rows]).reshape(-1, 3),
            np.array([row.normal for row in rows]).reshape(-1, 3),
            np.array([row.depth for row in rows]),
            np.array([row.force for row in rows]),
        )

    def _read_contact(self, pair: rp.ContactPair, first_body: int | None = None) -> _ContactRow | None:
        """Return a pair's deepest point, or None: Rapier also keeps separated pairs and removed colliders."""
        world, parts = self.world, self.colliders.by_handle_index
        first, second = parts[pair.collider1.index], parts[pair.collider2.index]
        points = [(point, manifold) for manifold in pair.manifolds for point in manifold.points]
        if not points or first.handle != pair.collider1 or second.handle != pair.collider2:
            return None
        if not (world.has_body(first.body) and world.has_body(second.body)):
            return None
        point, manifold = min(points, key=lambda entry: entry[0].dist)
        rest_offset = world.model.colliders.rest_offset[[first.collider, second.collider]].sum()
        depth = (rest_offset - point.dist) / LENGTH_SCALE
        force = pair.total_impulse_magnitude() / world.step_config.collision_dt / LENGTH_SCALE
        if depth < -CONTACT_TOLERANCE_METERS and not force:
            return None
        collider = self.colliders.get_native_collider(first)
        frame = collider.position
        if compound := collider.shape.as_compound():
            frame = frame * compound.shapes()[manifold.subshape1][0]
        position = (world.origin + frame.transform_point(point.local_p1).to_tuple()) / LENGTH_SCALE
        normal = np.array(manifold.data.normal.to_tuple())
        if second.body == first_body:
            first, second, normal = second, first, -normal
        bodies, colliders = (first.body, second.body), (first.collider, second.collider)
        return _ContactRow(bodies, colliders, position, normal, max(float(depth), 0.0), force)
