"""`simwright rule`."""

import click

from simwright.cli import options


@click.command("rule")
@click.argument("code", required=False)
@options.create_format_option("markdown")
@options.plugin_option
def show_rules(code: str | None, output_format: str, plugins: tuple[str, ...]) -> None:
    """What does this code mean?

    CODE is a rule's code or name. A prefix, a profile or a word lists the matching rules. Without CODE,
    all rules are listed.
    """
    from simwright.errors import InputError
    from simwright.report import rule as report
    from simwright.report.json_encoding import format_json_document
    from simwright.rules.catalog import load_plugin, load_rules, resolve_rule_codes
    from simwright.rules.manual import search_rules
    from simwright.rules.profiles import UNIMPLEMENTED_REASONS

    for plugin in plugins:
        load_plugin(plugin)
    rules = search_rules(code) if code and code.strip(", ") else list(load_rules().values())
    if not rules:
        reason = UNIMPLEMENTED_REASONS[min(resolve_rule_codes(code or ""))]
        raise InputError(f"{code} is never checked: {reason}")
    if output_format == "json":
        print(format_json_document({"rules": [report.build_rule_entry(rule) for rule in rules]}))
    elif output_format == "markdown":
        print(report.format_rules_markdown(rules), end="")
    elif len(rules) == 1:
        report.print_rule_page(rules[0])
    else:
        report.print_rule_list(rules)
