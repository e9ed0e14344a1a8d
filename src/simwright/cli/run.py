"""`simwright run`."""

import click

from simwright.cli import options
from simwright.cli.app import EXIT_FAILURE


@click.command("run")
@options.asset_argument
@click.option(
    "--seconds", type=click.FloatRange(min=0), default=5.0, show_default=True, help="How long to simulate."
)
@options.ground_option
@options.engine_option
@options.step_rate_option
@click.option(
    "-o", "--output", metavar="ANIMATION.usd", help="Write a layer that plays the motion over the asset."
)
@click.option("--csv", metavar="TABLE.csv", help="Write every frame of every body and joint.")
@click.option(
    "--fps", type=click.FloatRange(min=0, min_open=True), help="Recorded frames per second.  [default: 60]"
)
@options.force_option
@options.variant_option
@options.settings_option
@options.create_format_option()
def run_simulation(
    asset_path: str,
    seconds: float,
    ground: bool | None,
    engine: str | None,
    step_rate: float | None,
    output: str | None,
    csv: str | None,
    fps: float | None,
    force: bool,
    variants: dict[str, str],
    settings_file: str | None,
    output_format: str,
) -> None:
    """Simulate an asset, and report what happened."""
    from pathlib import Path

    from simwright.asset import load
    from simwright.errors import SimulationError
    from simwright.files import check_output
    from simwright.report import run as report
    from simwright.report.json_encoding import format_json_document
    from simwright.report.run_csv import TrajectoryCsvFormat, write_csv
    from simwright.report.terminal import print_error, print_status, print_styled_lines
    from simwright.settings import load_settings
    from simwright.writers.animation import write_animation
    from simwright.writers.authoring import check_overlay

    if output and csv and Path(output).resolve() == Path(csv).resolve():
        raise click.UsageError("--output and --csv name the same file")
    engine = engine or load_settings(settings_file).engine
    asset = load(asset_path, variants=variants)
    if output:  # validate the outputs before the simulation runs
        check_overlay(asset.source, output, "animation", force=force)
    if csv:
        check_output(csv, TrajectoryCsvFormat(), asset.source.list_input_files(), force=force)
    simulation, error_message = asset.simulation(ground=ground, step_rate=step_rate, engine=engine), None
    simulation.record(fps)
    try:
        simulation.run(seconds)
    except SimulationError as error:  # the trajectory up to the divergence is still reported
        error_message = str(error)
    trajectory = simulation.trajectory()
    if output:
        write_animation(asset, trajectory, output, force=force)
    if csv:
        write_csv(trajectory, csv, force=force)
    if output_format == "json":
        click.echo(format_json_document(report.build_run_document(trajectory, asset.notes, error_message)))
    else:
        print_styled_lines(report.iter_summary_lines(trajectory, asset.notes), wrap=False)
    for output_path in filter(None, (output, csv)):
        print_status(f"Wrote {output_path}")
    if error_message:
        print_error(error_message)
        raise SystemExit(EXIT_FAILURE)
