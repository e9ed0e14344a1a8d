"""`simwright tune`."""

import click

from simwright.cli import options


@click.command("tune")
@options.asset_argument
@click.option("-o", "--output", metavar="LAYER.usda", help="Write the gains as a layer over the asset.")
@click.option("--isaac-lab", "isaac_lab_file", metavar="FILE.py", help="Write them as Isaac Lab's actuators.")
@click.option(
    "--frequency",
    type=float,
    metavar="HZ",
    help="The natural frequency.  [default: 10, or more where gravity needs it]",
)
@click.option(
    "--damping-ratio", type=float, metavar="RATIO", help="1 is critical damping.  [default: at least 1]"
)
@click.option(
    "--joint",
    "joint_patterns",
    multiple=True,
    metavar="REGEX",
    help="Tune only the joints with such a name or path. May be repeated.",
)
@options.step_rate_option
@options.force_option
@options.variant_option
@options.settings_option
@options.create_format_option()
def tune_asset(
    asset_path: str,
    output: str | None,
    isaac_lab_file: str | None,
    frequency: float | None,
    damping_ratio: float | None,
    joint_patterns: tuple[str, ...],
    step_rate: float | None,
    force: bool,
    variants: dict[str, str],
    settings_file: str | None,
    output_format: str,
) -> None:
    """Which drive gains suit it?

    Measures each driven joint's inertia and worst gravity load, and chooses a stiffness and a damping.
    """
    from simwright.asset import load
    from simwright.files import ChecksumTrailer, check_output, write_output
    from simwright.report.json_encoding import format_json_document
    from simwright.report.terminal import print_status
    from simwright.report.tuning import format_isaac_lab_actuators, print_tuning
    from simwright.settings import load_settings
    from simwright.tuning.tuner import tune_drives

    if isaac_lab_file and not isaac_lab_file.endswith(".py"):
        raise click.BadParameter("the name must end in .py", param_hint="--isaac-lab")
    robot, asset = load_settings(settings_file).robot, load(asset_path, variants=variants)
    trailer = ChecksumTrailer("Isaac Lab actuators")
    if isaac_lab_file:  # validate it before the layer is written
        check_output(isaac_lab_file, trailer, asset.source.list_input_files(), force=force)
    tuning = tune_drives(
        asset,
        output,
        frequency=frequency,
        damping_ratio=damping_ratio,
        joints=joint_patterns,
        step_rate=step_rate,
        robot=robot,
        force=force,
    )
    if output_format == "json":
        click.echo(format_json_document(tuning.to_json()))
    else:
        print_tuning(tuning)
    if output:
        print_status(f"Wrote {output}")
    if isaac_lab_file:
        text = format_isaac_lab_actuators(tuning)
        with write_output(isaac_lab_file, trailer, force=force) as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")
        print_status(f"Wrote {isaac_lab_file}")
    if not (output or isaac_lab_file or output_format == "json"):
        print_status("Nothing was written: add -o LAYER.usda or --isaac-lab FILE.py")
