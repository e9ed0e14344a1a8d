"""Build a rule's manual page from its declaration, its profiles and its fixer."""

import re
from typing import NamedTuple

from simwright.errors import InputError
from simwright.rules.catalog import load_rules, resolve_rule_codes
from simwright.rules.fixers.registry import FIXERS
from simwright.rules.profiles import PROFILES
from simwright.rules.rule import Rule


class ManualPage(NamedTuple):
    """The sections of one rule's manual page."""

    rule: Rule
    paragraphs: list[str]  # the summary first
    example_diff: list[str]  # the lines of a diff from the failing example to the passing one
    check_condition: str  # when the rule runs
    fix_description: str  # what --fix does; empty if the rule has no fixer

    def format_example(self, is_fixed: bool) -> str:
        """Return the passing example if `is_fixed`, and otherwise the failing one."""
        omitted_prefix = "-" if is_fixed else "+"
        return "\n".join(line[1:] for line in self.example_diff if not line.startswith(omitted_prefix))


def create_manual_page(rule: Rule) -> ManualPage:
    """Split the Markdown page of `rule` into its sections."""
    leading_text, _, remainder = rule.manual_markdown.partition("```diff\n")
    example, _, trailing_text = remainder.partition("```")
    blocks = re.split(r"\n\s*\n", f"{leading_text}\n\n{trailing_text}")
    paragraphs = [" ".join(block.split()) for block in blocks if block.strip()]
    fix_description = FIXERS[rule.code].description if rule.code in FIXERS else ""
    check_condition = _describe_check_condition(rule)
    return ManualPage(rule, paragraphs, example.splitlines(), check_condition, fix_description)


def search_rules(name: str) -> list[Rule]:
    """Return the rules that `name` selects, or else those whose name or summary contains it."""
    rules = load_rules().values()
    try:
        codes = resolve_rule_codes(name)
    except InputError:
        codes = frozenset(r.code for r in rules if name.casefold() in f"{r.name} {r.summary}".casefold())
        if not codes:
            raise
    return [rule for rule in rules if rule.code in codes]


def _describe_check_condition(rule: Rule) -> str:
    if rule.note_type.always_reported:
        return "always, whatever is selected or ignored"
    if rule.needs == "simulation":
        return "by `simwright run`, not by `check`"
    if rule.is_default:
        return "in every profile"
    required = [name for name, profile in PROFILES.items() if rule.code in profile.required]
    optional = [name for name, profile in PROFILES.items() if rule.code in profile.optional]
    names_by_status = {"required": required, "optional": optional}
    clauses = [f"{status} in {', '.join(names)}" for status, names in names_by_status.items() if names]
    return "; ".join(clauses) or "only when selected"
