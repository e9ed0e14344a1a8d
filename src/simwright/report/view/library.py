"""The HTML report of `check` or `test` on a library: tables that `web/src/library.js` sorts and filters."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import itemgetter
from os.path import commonprefix
from typing import Any

from simwright.diagnostics.note_type import SEVERITIES
from simwright.formatting import format_count
from simwright.report.json_encoding import ReportEntry
from simwright.report.trials import format_engine
from simwright.report.view.html_template import render_html_document
from simwright.report.view.packing import pack_page_data
from simwright.trials.results import DISCLAIMER

MAX_REPLAY_BYTES = 200_000_000  # per page; browsers fail on slightly larger pages
_DETAILS_TABLE_INDEX = 2  # the table that an asset, rule or trial cell links to
_VERDICTS = ("fail", "pass", "skipped")
_TRIAL_LABELS = {"fail": "failed", "pass": "passed"}
_CHECK_LABELS = {"error": "with errors", "warning": "with warnings only", "pass": "passed"}
_TONES_BY_STATUS = {  # in order of decreasing severity
    "unreadable": "error",
    "incomplete": "error",
    "not reached": "error",
    "error": "error",
    "fail": "error",
    "warning": "warning",
    "info": "info",
    "pass": "pass",
    "skipped": "skipped",
    "not checked": "skipped",
}

type TableRow = list[Any]


def render_library_page(entries: Iterable[ReportEntry]) -> str:
    """Render the asset `entries` of `check` or `test`. A trial's "replay" comes from `scene.pack_replay`."""
    report = _LibraryReport()
    for entry in entries:
        report.add_entry(entry)
    common_prefix = commonprefix([name for _, name, _ in report.assets])  # noqa: RUF071 - trimmed below
    directory = re.sub(r"[^/\\]*\Z", "", common_prefix)
    title = "Trial report" if report.has_trials else "Check report"
    counts = Counter(status for status, _, _ in report.assets)
    labels = (_TRIAL_LABELS if report.has_trials else _CHECK_LABELS).copy()
    labels |= {status: status for status in ("skipped", "incomplete", "unreadable") if counts[status]}
    data = {
        "title": title,
        "summary": format_count(len(report.assets), "asset") + (f" in {directory}" if directory else ""),
        "totals": [[key, _TONES_BY_STATUS[key], label, counts[key]] for key, label in labels.items()],
        "tables": report.build_tables(directory),
        "footnote": DISCLAIMER if report.has_trials else "",
    }
    return render_html_document(title, {"data": pack_page_data(data), **report.replays})


@dataclass
class _LibraryReport:
    has_trials: bool = False
    assets: list[tuple[str, str, Counter[str]]] = field(default_factory=list)  # status, name, counts
    counts_by_check: dict[tuple[str, ...], Counter[str]] = field(default_factory=dict)  # by rule or trial
    detail_rows: list[TableRow] = field(default_factory=list)
    replays: dict[str, str] = field(default_factory=dict)
    replay_bytes: int = 0
    engines_by_asset: dict[str, str] = field(default_factory=dict)

    def add_entry(self, entry: ReportEntry) -> None:
        asset = entry["asset"]
        if "not_reached" in entry:
            self.add_trials(asset, entry["trials"], status="incomplete")
            for name in entry["not_reached"]:
                self.detail_rows.append(["not reached", asset, name, "", entry["error"], ""])
        elif "error" in entry:
            self.assets.append(("unreadable", asset, Counter()))
            self.detail_rows.append(["unreadable", asset, "", "", entry["error"], ""])
        elif "trials" in entry:
            self.add_trials(asset, entry["trials"])
        else:
            self.add_findings(asset, entry["findings"], entry.get("not_checked", []))

    def add_findings(self, asset: str, findings: list[ReportEntry], not_checked: list[ReportEntry]) -> None:
        counts = Counter(finding["severity"] for finding in findings)
        self.assets.append((next(filter(counts.get, ("error", "warning")), "pass"), asset, counts))
        rule_keys = ((finding["severity"], finding["code"], finding.get("name", "")) for finding in findings)
        for rule_key, count in Counter(rule_keys).items():
            self.counts_by_check.setdefault(rule_key, Counter()).update(assets=1, findings=count)
        for finding in findings:
            message = _create_message_cell(finding["message"], "To fix", finding.get("help"))
            self.detail_rows.append([finding["severity"], asset, finding["code"], finding["path"], message])
        self.detail_rows += [["not checked", asset, rule["code"], "", rule["reason"]] for rule in not_checked]

    def add_trials(self, asset: str, trials: list[ReportEntry], status: str = "") -> None:
        self.has_trials = True
        self.engines_by_asset[asset] = format_engine(trials)
        counts = Counter(trial["verdict"] for trial in trials)
        self.assets.append((status or _get_worst_verdict(counts), asset, counts))
        for trial in trials:
            name, verdict, replay = trial["name"], trial["verdict"], self.embed_replay(trial.get("replay"))
            cause = trial.get("finding") and "{code} {name} at {path}".format_map(trial["finding"])
            message = _create_message_cell(trial["message"], "Likely cause", cause)
            self.counts_by_check.setdefault((name,), Counter())[verdict] += 1
            self.detail_rows.append([verdict, asset, name, trial.get("path") or "", message, replay])

    def embed_replay(self, replay: str | None) -> Any:
        if not replay:
            return ""
        if self.replay_bytes + len(replay) > MAX_REPLAY_BYTES:
            return "left out: the page is full"
        name = f"replay-{len(self.replays) + 1}"
        self.replays[f"data-{name}"] = replay
        self.replay_bytes += len(replay)
        return {"text": "Replay", "replay": name}

    def build_tables(self, directory: str) -> list[dict[str, Any]]:
        """Build the three tables, with asset paths relative to their common `directory`."""
        details = [
            [status, asset.removeprefix(directory), *rest] for status, asset, *rest in self.detail_rows
        ]
        get_counts = itemgetter(*(_VERDICTS if self.has_trials else SEVERITIES))
        count_titles = ["Failed", "Passed", "Skipped"] if self.has_trials else ["Errors", "Warnings", "Info"]
        rows = [
            [
                status,
                _create_link_cell(name.removeprefix(directory), 1),
                *get_counts(counts),
                self.engines_by_asset.get(name, ""),
            ]
            for status, name, counts in self.assets
        ]
        engine_titles = ["Engine"] if self.has_trials else []
        asset_table = _create_table("Assets", ["Status", "Asset", *count_titles, *engine_titles], rows)
        if self.has_trials:
            rows = [
                [_get_worst_verdict(counts), _create_link_cell(name, 2), *get_counts(counts)]
                for (name,), counts in sorted(self.counts_by_check.items())
            ]
            return [
                asset_table,
                _create_table("Trials", ["Verdict", "Trial", *count_titles], rows),
                _create_table("Results", ["Verdict", "Asset", "Trial", "Prim", "Message", "Replay"], details),
            ]
        rows = [
            [severity, _create_link_cell(code, 2), name, counts["assets"], counts["findings"]]
            for (severity, code, name), counts in sorted(self.counts_by_check.items())
        ]
        return [
            asset_table,
            _create_table("Rules", ["Severity", "Rule", "Name", "Assets", "Findings"], rows),
            _create_table("Findings", ["Severity", "Asset", "Rule", "Prim", "Message"], details),
        ]


def _get_worst_verdict(verdict_counts: Counter[str]) -> str:
    return next(filter(verdict_counts.get, _VERDICTS), "skipped")


def _create_status_cell(name: str) -> dict[str, Any]:
    return {"text": name, "tone": _TONES_BY_STATUS[name], "rank": list(_TONES_BY_STATUS).index(name)}


def _create_message_cell(message: str, label: str, detail: str | None) -> dict[str, Any]:
    """Create a cell with `message` and a secondary line `label: detail`."""
    return {"text": message, "detail": f"{label}: {detail}" if detail else ""}


def _create_link_cell(text: str, column: int) -> dict[str, Any]:
    """Create a cell that links to the rows of the details table whose `column` equals `text`."""
    return {"text": text, "find": {"table": _DETAILS_TABLE_INDEX, "column": column}}


def _create_table(title: str, columns: list[str], rows: list[TableRow]) -> dict[str, Any]:
    """Create a table sorted by its first column, which holds a key of `_TONES_BY_STATUS`."""
    rows = [[_create_status_cell(row[0]), *row[1 : len(columns)]] for row in rows]
    return {"title": title, "columns": columns, "rows": sorted(rows, key=lambda row: row[0]["rank"])}
