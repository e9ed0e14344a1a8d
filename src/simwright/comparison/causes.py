"""Select the finding of `check` that probably explains a disagreement."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.comparison.results import Disagreement
from simwright.diagnostics.notes import NoteCollection
from simwright.model.joint_graph import JointGraph
from simwright.pipeline import Pipeline
from simwright.rules.findings import Finding
from simwright.rules.runner import check_asset, convert_notes_to_findings
from simwright.shapes.collider_geometry import compute_exact_collider_aabbs

# Each list is in order of precedence.
_PHYSX_RULE_NAMES = (
    *("actuator-not-in-physx", "spring-not-in-physx", "tendon-not-in-physx", "joint-value-not-in-physx"),
    *("tunnels-in-physx", "sags-in-physx", "chain-yields-in-physx", "crushed-in-physx"),
    *("stack-falls-in-physx", "slips-in-physx", "may-tunnel-in-physx", "drive-target-wrapped"),
)
_STACK_RULE_NAMES = ("crushed-in-physx", "stack-falls-in-physx")  # they name one body of the stack
_GENERAL_RULE_NAMES = ("starts-overlapping",)
_SIMULATION_NOTE_NAMES = ("sdf-collides-as-hulls", "coupling-approximated", "feature-approximated")
_STACK_GAP_METERS = 0.02


class CauseFinder:
    """Attaches findings to the disagreements of `asset`. `notes` are each engine's simulation notes."""

    def __init__(self, asset: Pipeline, notes: Mapping[str, NoteCollection]) -> None:
        self._asset, self._model = asset, asset.model
        graph = JointGraph(asset.model)
        self._labels, self._anchored_mask = graph.body_labels, graph.anchored_mask
        findings = check_asset(asset, select=_PHYSX_RULE_NAMES + _GENERAL_RULE_NAMES)
        self._general_findings = self._index_findings(findings, _GENERAL_RULE_NAMES)
        self._findings_by_engine = {
            engine: self._index_findings(
                [*findings, *convert_notes_to_findings(asset, engine_notes)],
                _PHYSX_RULE_NAMES * (engine == "physx") + _SIMULATION_NOTE_NAMES,
            )
            for engine, engine_notes in notes.items()
        }

    def attach_cause(self, disagreement: Disagreement) -> Disagreement:
        """Return `disagreement` with the first candidate finding on its assembly, if there is one."""
        label = self._find_label(disagreement.path.partition(":")[0])
        indices = [self._findings_by_engine[engine] for engine in disagreement.engines]
        candidates = [index[label] for index in (*indices, self._general_findings) if label in index]
        order = _PHYSX_RULE_NAMES + _GENERAL_RULE_NAMES + _SIMULATION_NOTE_NAMES
        return disagreement._replace(
            finding=min(candidates, key=lambda finding: order.index(finding.name), default=None)
        )

    def _index_findings(self, findings: Iterable[Finding], names: tuple[str, ...]) -> dict[int, Finding]:
        """Return, by assembly label, the finding whose rule comes first in `names`."""
        index: dict[int, Finding] = {}
        candidates = (finding for finding in findings if finding.name in names)
        for finding in sorted(candidates, key=lambda finding: names.index(finding.name)):
            label = self._find_label(finding.path)
            # An approximated collider explains nothing about a mechanism that its joints hold up.
            is_collider_note = (
                finding.name in _SIMULATION_NOTE_NAMES and finding.path in self._model.colliders.index
            )
            if label < 0 or (is_collider_note and self._anchored_mask[label]):
                continue
            for key in self._list_stack_labels(label) if finding.name in _STACK_RULE_NAMES else [label]:
                index.setdefault(int(key), finding)
        return index

    def _find_label(self, path: str) -> int:
        """Return the assembly of a body, a prim below it, a joint or an articulation root; or -1."""
        model, labels = self._model, np.append(self._labels, -1)
        if (joint := model.joints.index.get(path)) is not None:
            return int(max(labels[model.joints.body0[joint]], labels[model.joints.body1[joint]]))
        if (articulation := model.articulations.index.get(path)) is not None:
            return int(labels[model.articulations.root[articulation]])
        return int(labels[model.find_owning_bodies([path])[0]])

    def _list_stack_labels(self, label: int) -> Ints:
        """Return the assemblies that initially touch `label`, directly or through other dynamic bodies."""
        aabb_min, aabb_max = self._aabbs
        labels = np.append(self._labels, -1)[self._model.colliders.body]
        is_member = labels == label
        queue = np.flatnonzero(is_member).tolist()
        for collider in queue:
            gaps = np.maximum(aabb_min - aabb_max[collider], aabb_min[collider] - aabb_max).max(axis=1)
            neighbors = np.flatnonzero((gaps < _STACK_GAP_METERS) & (labels >= 0) & ~is_member)
            is_member[neighbors] = True
            queue += neighbors.tolist()
        return np.unique(labels[is_member])

    @cached_property
    def _aabbs(self) -> tuple[Floats, Floats]:
        return compute_exact_collider_aabbs(self._model, self._asset.shapes)
