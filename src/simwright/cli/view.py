"""`simwright view`."""

import sys
from pathlib import Path

import click

from simwright.cli import options
from simwright.diagnostics.stage import PART_NOT_LOADED, REFERENCE_TO_NOTHING


def validate_page_name(output: str | None) -> None:
    """Raise a usage error if `output`, the value of -o, is not the name of an HTML file."""
    if output is not None and Path(output).suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter("the page's name must end in .html", param_hint="-o")


@click.command("view")
@options.asset_argument
@click.option(
    "--output", "-o", metavar="PAGE.html", type=click.Path(), help="Write the page here, and do not open it."
)
@click.option(
    "--seconds",
    type=click.FloatRange(min=0),
    help="Duration of the playback; 0 for none. By default 5, for up to 2,000 bodies.",
)
@options.ground_option
@options.engine_option
@click.option("--engines", metavar="A,B", help="Play two or more engines' runs over each other.")
@options.force_option
@options.create_format_option()
@options.variant_option
@options.profile_option
@options.ignore_option
@options.settings_option
@options.plugin_option
def view_asset(
    asset_path: str,
    output: str | None,
    seconds: float | None,
    ground: bool | None,
    engine: str | None,
    engines: str | None,
    force: bool,
    output_format: str,
    variants: dict[str, str],
    profile: str | None,
    ignore: tuple[str, ...],
    settings_file: str | None,
    plugins: tuple[str, ...],
) -> None:
    """Show me.

    Writes one web page that works offline: the meshes and cooked colliders in 3D, the findings, and a
    simulation to play back. Without -o the page goes to a temporary directory and, at a terminal, opens in
    the browser.
    """
    import tempfile
    import webbrowser

    from simwright.asset import load
    from simwright.comparison.runner import validate_engine_names
    from simwright.engines.registry import describe_engine
    from simwright.files import check_output
    from simwright.report.json_encoding import format_json_document
    from simwright.report.terminal import escape_control_characters, print_status
    from simwright.report.view.html_template import PAGE_TRAILER, write_page
    from simwright.rules.catalog import load_plugin
    from simwright.settings import load_settings
    from simwright.viewing import render_asset_page, simulate_for_playback

    validate_page_name(output)
    if engine and engines is not None:
        raise click.UsageError("give either --engine or --engines")
    engine_names = [] if engines is None else validate_engine_names(engines)
    asset = load(asset_path, variants=variants)
    if output:
        check_output(output, PAGE_TRAILER, asset.source.list_input_files(), force=force)
    for plugin in plugins:
        load_plugin(plugin)
    settings = load_settings(settings_file)
    findings = asset.check(profile=profile, ignore=ignore, settings=settings)
    runs, notices = simulate_for_playback(asset, seconds, ground, engine_names or [engine or settings.engine])
    trajectory = runs[0] if runs else None
    composition_notes = asset.store.notes.iter_by_type(PART_NOT_LOADED, REFERENCE_TO_NOTHING)
    for notice in [*(f"{note.path}: {note.message}" for note in composition_notes), *notices]:
        print_status(notice)
    html = render_asset_page(
        asset,
        trajectory=trajectory,
        overlays=runs[1:],
        findings=findings,
        settings=settings,
        ignore=ignore,
        notices=notices,
    )
    page_path = Path(output or Path(tempfile.mkdtemp(prefix="simwright-"), f"{Path(asset_path).stem}.html"))
    write_page(page_path, html, force=force)
    click.echo(
        format_json_document(
            {
                "asset": asset_path,
                "page": str(page_path),
                "engine": describe_engine(trajectory.engine) if trajectory else None,
                "engines": [describe_engine(run.engine) for run in runs],
            }
        )
        if output_format == "json"
        else escape_control_characters(str(page_path))
    )
    if not output and sys.stdout.isatty() and not webbrowser.open(page_path.as_uri()):
        print_status("No browser was found: open the page yourself.")
