"""The page's tree of prims."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from simwright.arrays import Ints
from simwright.diagnostics.note_type import SEVERITIES
from simwright.model.model import Model
from simwright.rules.findings import Finding


def get_parent_path(path: str) -> str:
    """Return the parent of `path`, or "". The parent of a point instance, `/Instancer[3]`, is its
    instancer.
    """
    return path[: max(path.rfind("[" if path.endswith("]") else "/"), 0)]


class ViewerPrimTree:
    """Prim paths and their ancestors in depth-first order, so that a subtree is a range of rows."""

    def __init__(self, paths: Iterable[str]) -> None:
        children: defaultdict[str, list[str]] = defaultdict(list)
        visited_paths = {"", "/"}
        for path in paths:
            while path not in visited_paths:
                visited_paths.add(path)
                children[parent := get_parent_path(path)].append(path)
                path = parent
        self.paths: list[str] = []
        self.parent_rows: list[int] = []
        stack = [(path, -1) for path in reversed(children[""])]
        while stack:
            path, parent_row = stack.pop()
            stack += [(child, len(self.paths)) for child in reversed(children.get(path, ()))]
            self.paths.append(path)
            self.parent_rows.append(parent_row)
        self.index = {path: row for row, path in enumerate(self.paths)}

    def map_rows_to_bodies(self, body_paths: Iterable[str]) -> Ints:
        """Return each row's index into `body_paths`, or -1. Unlike a model, these have spawned bodies."""
        body_by_path = {path: body for body, path in enumerate(body_paths)}
        bodies = [-1] * (len(self.paths) + 1)  # the last entry is for parent row -1
        for row, (path, parent_row) in enumerate(zip(self.paths, self.parent_rows, strict=True)):
            bodies[row] = body_by_path.get(path, bodies[parent_row])
        return np.array(bodies[:-1], np.int64)

    def to_page_data(self, model: Model, findings: Sequence[Finding]) -> dict[str, Any]:
        """Build the columns for `web/src/tree.js`. `segment` is a prim's path without its parent's."""
        store = model.store
        kinds = dict(zip(store.path, store.get_type_names(np.arange(len(store))), strict=True))
        for table, kind in ((model.colliders, "collider"), (model.bodies, "body"), (model.joints, "joint")):
            kinds |= dict.fromkeys(table.path, kind)
        ascending_findings = sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity))
        max_severities = {finding.path: finding.severity for finding in ascending_findings}
        return {
            "segment": [path[len(get_parent_path(path)) :] for path in self.paths],
            "parent": np.array(self.parent_rows, np.int64),
            "kind": [kinds.get(path, "") for path in self.paths],
            "severity": [max_severities.get(path, "") for path in self.paths],
        }
