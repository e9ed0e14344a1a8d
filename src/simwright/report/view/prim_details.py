"""The page's data on prims: finding cards, and the facts of `explain`."""

from collections.abc import Sequence
from itertools import chain, islice
from pathlib import PurePath
from typing import Any

import numpy as np

from simwright.diagnostics.note_type import SEVERITIES
from simwright.explain.explainer import Explainer
from simwright.explain.facts import Fact
from simwright.pipeline import Pipeline
from simwright.progress import track_progress
from simwright.report.view.prim_tree import ViewerPrimTree
from simwright.rules.findings import Finding

MAX_EXPLAINED_PRIM_COUNT = 30_000  # for further prims the page refers to `simwright explain`


def build_finding_cards(findings: Sequence[Finding], tree: ViewerPrimTree) -> list[dict[str, Any]]:
    """Build a card per distinct finding, most severe first, listing all the prims that have it."""
    cards: dict[tuple[str, str, str], dict[str, Any]] = {}
    for finding in sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), finding.code)):
        if (key := (finding.code, finding.severity, finding.message)) not in cards:
            cards[key] = finding._asdict() | {"prims": []}
        if finding.path in tree.index:
            cards[key]["prims"].append(tree.index[finding.path])
    return list(cards.values())


def build_explanation_data(
    asset: Pipeline, tree: ViewerPrimTree, cards: list[dict[str, Any]]
) -> dict[str, Any]:
    """Build each prim's facts as a range of indices into the unique facts. Prims of `cards` have priority."""
    store = asset.model.store
    # A prim with no schema has few facts and is cheap to explain, so it does not count towards the limit.
    is_trivial = np.array([not signature.schemas for signature in store.signatures], bool)[store.signature]
    is_trivial[asset.model.colliders.row] = is_trivial[asset.model.joints.row] = False
    prioritized_paths = dict.fromkeys(chain((card["path"] for card in cards), store.path[~is_trivial]))
    omitted_paths = set(islice(prioritized_paths, MAX_EXPLAINED_PRIM_COUNT, None))

    fact_indices: dict[Fact, int] = {}

    def intern_facts(*facts: Fact) -> list[int]:
        return [fact_indices.setdefault(fact, len(fact_indices)) for fact in facts]

    explainer, rows, starts = Explainer(asset), [], [0]
    hint = f"run simwright explain {PurePath(asset.name).name} with this prim's path"
    limit = f"only {MAX_EXPLAINED_PRIM_COUNT:,} prims fit in the page"
    placeholder = Fact("Left out", "details", "", limit, hint)
    for path in track_progress(tree.paths, "Explaining", len(tree.paths)):
        if path in omitted_paths:
            rows += intern_facts(placeholder)
        elif path in store.index:
            rows += intern_facts(*explainer.explain_prim(path, include_defaults=False))
        starts.append(len(rows))
    return {
        "rows": [*map(format_fact_row, fact_indices)],
        "row": np.array(rows, np.int64),
        "start": np.array(starts),
    }


def format_fact_row(fact: Fact) -> tuple[str, str, str, str]:
    """Return the section, name, value and reason of `fact`, as the terminal report words them."""
    return fact.section, fact.name, fact.change, fact.why
