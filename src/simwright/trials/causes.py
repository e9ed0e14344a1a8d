"""Select the finding of `check` that probably explains a failure.

The failure's kind gives the candidate rules. Of their findings, the nearest to the failed prim is selected.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simwright.rules.findings import Finding
from simwright.trials.context import TrialContext
from simwright.trials.results import TrialResult


def attach_probable_cause(context: TrialContext, result: TrialResult) -> TrialResult:
    """Return `result` with the finding that probably explains it, if it is a failure and there is one."""
    if result.failure_kind is None:
        return result

    from simwright.rules.runner import check_asset, convert_notes_to_findings
    from simwright.trials.candidate_rules import list_candidate_rules

    rule_names = [note_type.name for note_type in list_candidate_rules(result.failure_kind)]
    findings = list(check_asset(context.asset, select=sorted(set(rule_names))))
    if result.replay:
        findings += convert_notes_to_findings(context.asset, result.replay.notes)
    candidates = [finding for finding in findings if finding.name in rule_names]
    candidates.sort(key=lambda finding: rule_names.index(finding.name))
    return replace(result, finding=_find_nearest_finding(context, result.path, candidates))


def _find_nearest_finding(context: TrialContext, path: str, findings: list[Finding]) -> Finding | None:
    """Return the first of `findings` in the smallest neighborhood of `path` that contains any."""
    owning_bodies = context.model.find_owning_bodies(finding.path for finding in findings)
    for paths, bodies in _iter_neighborhoods(context, path):
        for finding, body in zip(findings, owning_bodies, strict=True):
            if finding.path in paths or (body in bodies and finding.path not in context.model.joints.index):
                return finding
    return next((item for item in findings if item.path == "/" or item.path.startswith(f"{path}/")), None)


def _iter_neighborhoods(context: TrialContext, path: str) -> Iterator[tuple[set[str], set[int]]]:
    """Yield growing sets of prim paths and of bodies around the body or joint at `path`."""
    bodies, joints = context.model.bodies, context.model.joints
    body_pairs = np.column_stack([joints.body0, joints.body1])
    is_joint = path in joints.index
    if is_joint:
        yield {path}, set()
        adjacent_bodies = {*body_pairs[joints.index[path]].tolist()} - {-1}
        yield set(), adjacent_bodies
    else:
        adjacent_bodies = {bodies.index[path]} if path in bodies.index else set()
        yield {path, *joints.path[np.isin(body_pairs, list(adjacent_bodies)).any(axis=1)]}, adjacent_bodies
    for body in adjacent_bodies:
        if context.joint_graph.body_labels[body] >= 0:
            assembly = context.get_assembly(body)
            yield set() if is_joint else set(joints.path[assembly.joints]), set(assembly.bodies.tolist())
