"""`simwright export`."""

import click

from simwright.cli import options


@click.command("export")
@options.asset_argument
@click.option(
    "-o", "--output", required=True, metavar="FILE", help="A .xml (MJCF), .urdf, .usdz, .glb or .obj file."
)
@options.force_option
@options.variant_option
@options.create_format_option()
def export_file(
    asset_path: str, output: str, force: bool, variants: dict[str, str], output_format: str
) -> None:
    """Write the cooked asset for another simulator.

    MJCF, URDF and USDZ hold its bodies, joints and colliders; GLB and OBJ hold the colliders alone. Whatever
    the format cannot hold is named.
    """
    from simwright.asset import load
    from simwright.report import export as report
    from simwright.report.json_encoding import format_json_document
    from simwright.report.terminal import print_styled_lines
    from simwright.writers.export.exporter import export_asset

    result = export_asset(load(asset_path, variants=variants), output, force=force)
    if output_format == "json":
        click.echo(format_json_document(report.build_export_document(asset_path, result)))
    else:
        print_styled_lines(report.iter_export_lines(result))
