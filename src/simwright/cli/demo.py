"""`simwright demo`."""

from dataclasses import dataclass
from pathlib import Path

import click

from simwright.cli import options

# Each step is (caption, command line, output file name).
DEMO_STEPS = (
    ("What does the simulator make of it?", "explain cell.usda", ""),
    ("Is anything wrong? The bin looks open, but is not.", "check cell.usda", ""),
    (
        "What happens? The parcels ride the belt, and land on thin air.",
        "run cell.usda -o motion.usda",
        "motion.usda",
    ),
    ("Fix it, in a layer of its own.", "check cell.usda --fix fixed.usda", "fixed.usda"),
    ("What does the bin collide as now?", "cook fixed.usda", ""),
    ("Does it pass the runtime trials?", "test fixed.usda", ""),
    ("Show me the fault.", "view cell.usda -o cell.html", "cell.html"),
)


@dataclass(frozen=True)
class _PackagedFileFormat:
    """Recognizes an unedited copy of a packaged file by its text."""

    text: str

    def diagnose_conflict(self, file: Path) -> str | None:
        is_unedited = file.read_text("utf-8", "replace") == self.text
        return None if is_unedited else "it is not an unedited copy of the demo cell"

    def mark_file(self, file: Path) -> None:
        pass


@click.command("demo")
@click.argument("directory", metavar="[FOLDER]", default="simwright-demo", type=click.Path(file_okay=False))
@options.force_option
@options.create_format_option()
@click.pass_context
def run_demo(context: click.Context, directory: str, force: bool, output_format: str) -> None:
    """All of the above, on a packaged conveyor cell.

    Copies the cell into FOLDER, by default simwright-demo, and runs each command on it there.
    """
    import sys
    from contextlib import chdir, redirect_stdout
    from importlib.resources import files

    from simwright.files import OutputFormat, check_output, write_output
    from simwright.report.json_encoding import format_json_document
    from simwright.report.terminal import print_styled_lines
    from simwright.report.view.html_template import PAGE_TRAILER
    from simwright.writers.authoring import create_overlay_trailer

    output_directory = Path(directory)
    cell_text = (files("simwright") / "demo" / "cell.usda").read_text(encoding="utf-8")
    file_names = ["cell.usda", *(output_name for _, _, output_name in DEMO_STEPS if output_name)]
    asset_path = output_directory / "cell.usda"
    output_formats: dict[str, OutputFormat] = {
        "cell.usda": _PackagedFileFormat(cell_text),
        "motion.usda": create_overlay_trailer("animation", asset_path, output_directory / "motion.usda"),
        "fixed.usda": create_overlay_trailer("fix", asset_path, output_directory / "fixed.usda"),
        "cell.html": PAGE_TRAILER,
    }
    for name in file_names:
        check_output(output_directory / name, output_formats[name], force=force)
    with write_output(asset_path, output_formats[asset_path.name], force=force) as temporary_path:
        temporary_path.write_text(cell_text, encoding="utf-8")

    root_command = context.find_root().command
    with chdir(output_directory), redirect_stdout(sys.stderr if output_format == "json" else sys.stdout):
        for caption, command_line, output_name in DEMO_STEPS:
            command = f"{command_line} --force" if force and output_name else command_line
            print_styled_lines([[(f"# {caption}", "dim")], [(f"$ simwright {command}", "bold green")]])
            sys.stdout.flush()  # keep the caption ahead of the command's standard error
            try:
                root_command.main(command.split(), prog_name="simwright")
            except SystemExit as exit_error:
                if exit_error.code not in (0, 1):  # a finding or a failed trial is expected
                    raise
            print()
    if output_format == "json":
        file_paths = [str(output_directory / name) for name in file_names]
        click.echo(format_json_document({"folder": str(output_directory), "files": file_paths}))
    else:
        summary = f"The files are in {output_directory}: {', '.join(file_names)}."
        instruction = f"Open {output_directory / 'cell.html'} in a browser."
        print_styled_lines([[summary], [(instruction, "bold")]], wrap=False)
