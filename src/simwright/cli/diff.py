"""`simwright diff`."""

import click

from simwright.asset_diff import DEFAULT_TOLERANCE, diff
from simwright.cli import options
from simwright.cli.app import EXIT_FAILURE


@click.command("diff")
@click.argument("path_a", metavar="A", type=click.Path(readable=False))
@click.argument("path_b", metavar="B", type=click.Path(readable=False))
@click.option(
    "--tolerance",
    type=float,
    default=DEFAULT_TOLERANCE,
    show_default=True,
    metavar="FRACTION",
    help="Of each value; also in radians, and of 0.1 m for lengths.",
)
@click.option(
    "--step-response/--no-step-response", default=True, help="Simulate a step of every drive, or not."
)
@options.create_format_option()
def diff_assets(path_a: str, path_b: str, tolerance: float, step_response: bool, output_format: str) -> None:
    """What differs physically between two assets?

    Each is USD, MJCF or URDF. Units, up axis, instancing, fused fixed links and names make no difference.
    The exit status is 1 if anything differs.
    """
    from simwright.report import diff as report
    from simwright.report.json_encoding import format_json_document
    from simwright.report.terminal import print_styled_lines

    result = diff(path_a, path_b, tolerance=tolerance, step_response=step_response)
    if output_format == "json":
        click.echo(format_json_document(report.build_diff_document(result)))
    else:
        print_styled_lines(report.iter_diff_lines(result))
    if result:
        raise SystemExit(EXIT_FAILURE)
