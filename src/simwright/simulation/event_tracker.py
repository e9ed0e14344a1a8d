"""Convert an engine's collider pairs into trigger and contact events between prims (B114, B116, B117)."""

from collections import Counter, defaultdict
from typing import NamedTuple

from simwright.engines.protocol import CollisionStep, Engine, PairChange
from simwright.model.model import Model
from simwright.simulation.body_paths import BodyPaths
from simwright.simulation.events import Event

type _PrimPair = tuple[str, str]  # `Event.path` and `Event.other`


class _ContactReport(NamedTuple):
    path: str
    partners: frozenset[int] | None
    threshold: float


class EventTracker:
    """Merges all collider pairs of two prims into one begin event and one end event."""

    def __init__(self, model: Model, engine: Engine, body_paths: BodyPaths) -> None:
        self._model, self._engine, self._body_paths = model, engine, body_paths
        self._events: list[Event] = []
        self._trigger_prims_by_pair: dict[int, _PrimPair] = {}
        self._overlap_counts: Counter[_PrimPair] = Counter()
        self._contact_prims_by_pair: dict[int, list[_PrimPair]] = defaultdict(list)
        self._contact_pairs: dict[_PrimPair, dict[int, PairChange]] = defaultdict(dict)  # by pair ID
        self._pending_thresholds: dict[_PrimPair, float] = {}  # near, but with no contact_begin yet
        self._reports_by_collider: dict[int, list[_ContactReport]] = defaultdict(list)
        table = model.contact_reports
        for row, path in enumerate(table.path):
            partners = None if table.partners[row] is None else frozenset(table.partners[row].tolist())
            report = _ContactReport(path, partners, table.threshold[row])
            for collider in table.colliders[row].tolist():
                self._reports_by_collider[collider].append(report)

    def handle_collision_step(self, step: CollisionStep) -> None:
        """Queue the events of a collision step. This is the `listener` of `Engine.step`."""
        is_trigger = self._model.colliders.trigger
        for change in step.pair_changes:
            first_is_trigger, second_is_trigger = (is_trigger[collider] for collider in change.colliders)
            if not change.has_begun:
                self._end_pair(change.pair_id, step.time)
            elif first_is_trigger != second_is_trigger:
                self._begin_trigger_pair(change, int(second_is_trigger), step.time)
            elif not first_is_trigger:
                self._begin_contact_pair(change)
        self._test_thresholds(step.time)
        for joint, load in step.broken_joints:
            self._events.append(Event(step.time, "joint_break", self._model.joints.path[joint], force=load))

    def drain_events(self) -> list[Event]:
        """Return the queued events, and clear the queue."""
        events, self._events = self._events, []
        return events

    def _begin_trigger_pair(self, change: PairChange, trigger_side: int, time: float) -> None:
        sides = list(zip(change.bodies, change.colliders, strict=True))
        trigger_path = self._body_paths.get_collider_path(*sides[trigger_side])
        prims = trigger_path, self._body_paths.get_body_path(*sides[1 - trigger_side])
        self._trigger_prims_by_pair[change.pair_id] = prims
        self._overlap_counts[prims] += 1
        if self._overlap_counts[prims] == 1:
            self._events.append(Event(time, "trigger_enter", *prims))

    def _begin_contact_pair(self, change: PairChange) -> None:
        sides = list(zip(change.bodies, change.colliders, strict=True))
        for (body, collider), (other_body, other_collider) in (sides, sides[::-1]):
            for path, partners, threshold in self._reports_by_collider.get(collider, ()):
                if partners is None or other_collider in partners:
                    other_path = self._body_paths.get_body_path(other_body, other_collider)
                    prims = self._body_paths.remap_spawned_path(path, body), other_path
                    if prims not in self._contact_pairs:
                        self._pending_thresholds[prims] = threshold
                    self._contact_pairs[prims][change.pair_id] = change
                    self._contact_prims_by_pair[change.pair_id].append(prims)

    def _end_pair(self, pair_id: int, time: float) -> None:
        if prims := self._trigger_prims_by_pair.pop(pair_id, None):
            self._overlap_counts[prims] -= 1
            if not self._overlap_counts[prims]:
                del self._overlap_counts[prims]
                self._events.append(Event(time, "trigger_exit", *prims))
        for prims in dict.fromkeys(self._contact_prims_by_pair.pop(pair_id, ())):
            del self._contact_pairs[prims][pair_id]
            if not self._contact_pairs[prims]:
                del self._contact_pairs[prims]
                if self._pending_thresholds.pop(prims, None) is None:
                    self._events.append(Event(time, "contact_end", *prims))

    def _test_thresholds(self, time: float) -> None:
        for prims, threshold in list(self._pending_thresholds.items()):
            forces = {
                change: force
                for change in self._contact_pairs[prims].values()
                if (force := self._engine.get_pair_force(change.pair_id)) is not None
            }
            total_force = sum(forces.values())
            if forces and (total_force >= threshold or not self._is_solved(next(iter(forces)))):
                del self._pending_thresholds[prims]
                self._events.append(Event(time, "contact_begin", *prims, total_force))

    def _is_solved(self, change: PairChange) -> bool:
        """Return whether the solver acts on a pair's contacts, so that they can have a force."""
        bodies = self._model.bodies
        rows = [self._body_paths.templates[body] for body in change.bodies if body >= 0]
        return bool(bodies.solve_contact[rows].all() and (bodies.motion[rows] == "dynamic").any())
