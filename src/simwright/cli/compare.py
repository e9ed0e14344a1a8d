"""`simwright compare`."""

from pathlib import Path

import click

from simwright.cli import options
from simwright.cli.app import EXIT_FAILURE
from simwright.cli.view import validate_page_name


@click.command("compare")
@options.asset_argument
@click.option(
    "--engines",
    metavar="A,B",
    help="Two or more of mujoco, rapier and physx.  [default: all that can run it]",
)
@click.option(
    "--seconds",
    type=click.FloatRange(min=0, min_open=True),
    default=3.0,
    show_default=True,
    help="How long to simulate each run.",
)
@click.option(
    "--output", "-o", metavar="PAGE.html", type=click.Path(), help="Write a page that plays the runs."
)
@options.force_option
@options.ground_option
@options.variant_option
@options.create_format_option()
def compare_asset(
    asset_path: str,
    engines: str | None,
    seconds: float,
    output: str | None,
    force: bool,
    ground: bool | None,
    variants: dict[str, str],
    output_format: str,
) -> None:
    """Run an asset on each engine, and report where they disagree."""
    from simwright.asset import load
    from simwright.comparison.results import MIN_ENGINE_COUNT
    from simwright.comparison.runner import compare_engines
    from simwright.errors import InputError
    from simwright.files import check_output
    from simwright.report.compare import build_comparison_document, iter_comparison_lines
    from simwright.report.json_encoding import format_json_document
    from simwright.report.terminal import print_styled_lines
    from simwright.report.view.html_template import PAGE_TRAILER, write_page
    from simwright.viewing import render_comparison_page

    validate_page_name(output)
    asset = load(asset_path, variants=variants)
    if output:
        check_output(output, PAGE_TRAILER, asset.source.list_input_files(), force=force)
    comparison = compare_engines(asset, engines, seconds, ground)
    if output:
        write_page(Path(output), render_comparison_page(asset, comparison), force=force)
    if output_format == "json":
        click.echo(format_json_document(build_comparison_document(comparison)))
    else:
        print_styled_lines(iter_comparison_lines(comparison))
    skipped = [engine for engine in comparison.engines if engine.skipped]
    if skipped and (engines or len(comparison.compared_names) < MIN_ENGINE_COUNT):
        raise InputError(f"{comparison.asset}: cannot compare with {skipped[0].name}: {skipped[0].skipped}")
    if not comparison.passed:
        raise SystemExit(EXIT_FAILURE)
