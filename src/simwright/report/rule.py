"""The rule manual: as terminal text, as JSON, and as docs/rules.md."""

from collections.abc import Iterator, Sequence

from simwright.diagnostics.catalog import NOTE_TYPES_BY_HEADING
from simwright.report.json_encoding import ReportEntry
from simwright.report.note_format import format_detail_line
from simwright.report.terminal import SEVERITY_STYLES, StyledLine, print_styled_lines
from simwright.rules.catalog import load_rules
from simwright.rules.manual import ManualPage, create_manual_page
from simwright.rules.profiles import UNIMPLEMENTED_REASONS
from simwright.rules.rule import RULE_MODULE_HEADINGS, Rule

_DIFF_STYLES = {"-": "red", "+": "green"}
_INTRODUCTION = """\
# Rules

Every rule of [`simwright check`](checking.md). `simwright rule CODE` prints one, and
`simwright rule --format markdown` writes this page from the rules' docstrings.

In an example, the `-` lines are the fault and the `+` lines are the cure. A stage is in metres and Z-up
unless it says otherwise.
"""


def print_rule_list(rules: Sequence[Rule]) -> None:
    """Print one line per rule, grouped by heading."""
    lines: list[StyledLine] = []
    for heading, heading_rules in _group_by_heading(rules):
        lines += [[], [(heading, "bold underline")]]
        lines += [[(rule.code, "bold"), f" {rule.name}  ", (rule.summary, "dim")] for rule in heading_rules]
    print_styled_lines(lines[1:])


def print_rule_page(rule: Rule) -> None:
    """Print one rule's page."""
    page = create_manual_page(rule)
    severity = page.rule.note_type.severity
    lines: list[StyledLine] = [
        [(severity, SEVERITY_STYLES[severity]), " ", (rule.code, "bold"), f" {rule.name}"],
        [],
    ]
    for paragraph in page.paragraphs:
        lines += [[f"  {paragraph}"], []]
    lines += [["  ", (line, _DIFF_STYLES.get(line[:1], ""))] for line in page.example_diff]
    lines += [[]] if page.example_diff else []
    lines += [format_detail_line(label.lower(), text) for label, text in _list_page_fields(page)]
    print_styled_lines(lines)


def build_rule_entry(rule: Rule) -> ReportEntry:
    """Build the JSON entry of `rule`."""
    page = create_manual_page(rule)
    return {
        **{key: getattr(page.rule.note_type, key) for key in ("code", "name", "severity", "help")},
        "summary": rule.summary,
        "description": "\n\n".join(page.paragraphs[1:]),
        "bad": page.format_example(is_fixed=False),
        "good": page.format_example(is_fixed=True),
        "checked": page.check_condition,
        "fix": page.fix_description or None,
    }


def format_rules_markdown(rules: Sequence[Rule]) -> str:
    """Return the Markdown reference page of `rules`."""
    parts = [_INTRODUCTION]
    for heading, heading_rules in _group_by_heading(rules):
        parts.append(f"## {heading}\n")
        parts += [_format_rule_section(create_manual_page(rule)) for rule in heading_rules]
    if len(rules) == len(load_rules()):
        parts += ["## Not checked\n", "The profiles list these codes, which reports show as not checked.\n"]
        codes_by_reason: dict[str, list[str]] = {}
        for code, reason in sorted(UNIMPLEMENTED_REASONS.items()):
            codes_by_reason.setdefault(reason, []).append(code)
        items = [f"- {', '.join(codes)}: {reason}.\n" for reason, codes in sorted(codes_by_reason.items())]
        parts.append("".join(items))
    return "\n".join(parts)


def _format_rule_section(page: ManualPage) -> str:
    example = ["\n".join(["```diff", *page.example_diff, "```"])] if page.example_diff else []
    labeled_texts = [("Severity", page.rule.note_type.severity), *_list_page_fields(page)]
    fields = "\n".join(f"- {label}: {text}" for label, text in labeled_texts)
    return "\n\n".join([f"### {page.rule.code} {page.rule.name}", *page.paragraphs, *example, fields]) + "\n"


def _list_page_fields(page: ManualPage) -> list[tuple[str, str]]:
    fields = {
        "Help": page.rule.note_type.help,
        "Fix": page.fix_description,
        "Checked": page.check_condition,
        "Also selected by": page.rule.alias,
    }
    return [(label, text) for label, text in fields.items() if text]


def _group_by_heading(rules: Sequence[Rule]) -> Iterator[tuple[str, list[Rule]]]:
    rules_by_heading: dict[str, list[Rule]] = {
        heading: [] for heading in (*NOTE_TYPES_BY_HEADING, *RULE_MODULE_HEADINGS.values())
    }
    for rule in sorted(rules, key=lambda rule: rule.code):
        rules_by_heading.setdefault(rule.heading, []).append(rule)
    return ((heading, heading_rules) for heading, heading_rules in rules_by_heading.items() if heading_rules)
