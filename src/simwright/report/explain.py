"""The text report of `explain`: a one-screen summary of an asset, or the values of one prim."""

from collections.abc import Iterable
from itertools import chain, groupby

from rich.table import Table
from rich.text import Text

from simwright.diagnostics.notes import Note
from simwright.explain.explainer import Explainer
from simwright.explain.facts import Fact
from simwright.explain.overview import build_body_tree, iter_overview_facts
from simwright.formatting import format_count
from simwright.pipeline import Pipeline
from simwright.report.note_format import format_note_lines
from simwright.report.terminal import StyledLine, create_console, create_styled_text, print_styled_lines
from simwright.rules.findings import Finding
from simwright.store.store import Store

_MAX_TREE_LINE_COUNT = 18
_MAX_NOTE_TYPE_COUNT = 4


def print_asset_summary(asset: Pipeline) -> None:
    """Print the units, counts, belts, body tree and most severe notes of `asset`."""
    facts, notes = list(iter_overview_facts(asset)), asset.notes
    tree_rows = build_body_tree(asset, _MAX_TREE_LINE_COUNT)
    print_styled_lines([[(asset.name, "bold")]], wrap=False)
    _print_grid(
        [[(fact.name, "dim")], [fact.effective, (f"  ({fact.why})" if fact.why else "", "dim")]]
        for fact in facts
    )
    if tree_rows:
        print()
        _print_grid(
            [[" " * row.depth + "└ " * (row.depth > 0), (row.name, "cyan")], [row.detail]]
            for row in tree_rows
        )
    note_counts = list(notes.count_by_type().items())
    problem_counts = [(note_type, count) for note_type, count in note_counts if note_type.severity != "info"]
    visible_counts = problem_counts[:_MAX_NOTE_TYPE_COUNT] or note_counts[:2]
    lines: list[StyledLine] = [[]] if visible_counts else []
    for note_type, count in visible_counts:
        note = next(notes.iter_by_type(note_type))
        lines += format_note_lines(note, note.path, count)
    omitted_count = len(notes) - sum(count for _, count in visible_counts)
    prefix = f"{format_count(omitted_count, 'more note')}: `check -v` lists them. " if omitted_count else ""
    print_styled_lines([*lines, [(f"{prefix}Name a prim to see each of its values.", "dim")]], wrap=False)


def print_prim_explanation(
    explainer: Explainer, store: Store, path: str, findings: Iterable[Finding]
) -> None:
    """Print the authored and effective values of the prim `path`, its notes, and its `findings`."""
    facts = explainer.explain_prim(path)
    signature = store.signatures[store.signature[store.index[path]]]
    schema_names = ", ".join(filter(None, (signature.type, *signature.schemas)))
    print_styled_lines([[(path, "bold cyan"), "  ", (schema_names, "dim")]], wrap=False)
    for section, section_facts in groupby(facts, key=lambda fact: fact.section):
        print_styled_lines([[(section, "bold")]])
        _print_grid([[fact.name], [fact.change], [(_format_reason(fact), "dim")]] for fact in section_facts)
    if not facts:
        print("The simulator reads nothing from this prim but, at most, its transform.")
    notes = explainer.attributes.notes_by_path.get(path, [])
    note_codes = {note.code for note in notes}
    findings = [finding for finding in findings if finding.path == path and finding.code not in note_codes]
    for entry in chain[Note | Finding](notes, findings):
        print_styled_lines(format_note_lines(entry, path), wrap=False)


def _format_reason(fact: Fact) -> str:
    return "; ".join(filter(None, (fact.why, fact.read_by and f"read by {fact.read_by}")))


def _print_grid(rows: Iterable[list[StyledLine]]) -> None:
    """Print `rows` of cells in aligned columns, indented by two spaces and without trailing whitespace."""
    grid = Table.grid(padding=(0, 2))
    for row in rows:
        grid.add_row(*(create_styled_text(*cell) for cell in row))
    for column in grid.columns:
        column.overflow = "fold"
    console = create_console()
    for line in console.render_lines(grid, console.options.update_width(console.width - 2), pad=False):
        text = Text.assemble("  ", *((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        console.print(text, soft_wrap=True)
