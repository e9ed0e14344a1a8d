"""`simwright prepare`."""

import os
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simwright.batch.library import LibraryConfig, run_library
from simwright.cli import options
from simwright.cli.app import EXIT_BAD_INPUT, EXIT_FAILURE, EXIT_INTERRUPTED
from simwright.cli.library_options import add_library_options, is_single_file

if TYPE_CHECKING:
    from simwright.preparing.options import PropOptions
    from simwright.preparing.results import PreparedProp

_LIBRARY_SUFFIX = ".usd"


@dataclass(frozen=True)
class PrepareJob:
    """A picklable job that prepares one model per call."""

    options: PropOptions
    output: str  # a file or, with `input_directory`, the directory that mirrors that one
    input_directory: str | None = None
    ambiguous_stems: frozenset[str] = frozenset()  # from `_get_stem_key`: several models have each

    def get_output_path(self, model: str) -> str:
        """Return the path of the prop for `model`. Models that differ only in suffix keep it in the name."""
        if self.input_directory is None:
            return self.output
        relative = Path(os.path.relpath(model, self.input_directory))
        stem = relative.name if _get_stem_key(model) in self.ambiguous_stems else relative.stem
        return str(Path(self.output, relative.with_name(stem + _LIBRARY_SUFFIX)))

    def __call__(self, model: str) -> PreparedProp:
        from simwright.preparing.prop import write_prop

        return write_prop(model, self.get_output_path(model), self.options)


@click.command("prepare", short_help="Make a prop of this model.")
@click.option(
    "--output",
    "-o",
    required=True,
    metavar="ASSET",
    type=click.Path(),
    help="The USD file to write; for several models, a directory.",
)
@click.option(
    "--mass", type=float, metavar="KG", help="The total mass.  [default: from the material's density]"
)
@click.option(
    "--material", metavar="NAME", help="Set density, friction and bounce: wood, plastic, steel, rubber…"
)
@click.option(
    "--units",
    type=click.Choice(["m", "cm", "mm", "in"]),
    help="The model's unit.  [default: its own, else m]",
)
@click.option(
    "--up",
    type=click.Choice(["Y", "Z"], case_sensitive=False),
    help="The model's up axis.  [default: its own, else Z]",
)
@click.option("--static/--dynamic", help="Whether the base is fixed.  [default: dynamic]")
@click.option("--revolute", multiple=True, metavar="PART,axis=A", help="A part that turns. May be repeated.")
@click.option(
    "--prismatic", multiple=True, metavar="PART,axis=A", help="A part that slides. May be repeated."
)
@click.option(
    "--fit", metavar="TOLERANCE", help="The colliders' tolerance, as in 2mm.  [default: 1% of the size]"
)
@click.option(
    "--max-pieces", type=click.IntRange(1, 2048), metavar="N", help="The most convex pieces in a body."
)
@click.option("--no-sdf", "allow_sdf", flag_value=False, default=True, help="Never let --fit choose an SDF.")
@options.force_option
@options.variant_option
@options.create_format_option()
@add_library_options
def prepare_models(library: LibraryConfig, output: str, output_format: str, **prop_arguments: Any) -> None:
    """Make a prop of a visual model: colliders, mass properties, a physics material and grasp lines.

    PATH is a USD file without physics, a GLB, glTF, OBJ, STL or PLY file, or a directory of them.

    A joint is PART,axis=A and optionally pivot, limits and parent, in the prop's axes (Z is up):

    \b
      --revolute Lid,axis=x,pivot=+y-z,limits=0:110
      --prismatic Drawer+Handle,axis=-y,limits=0:0.3
    """
    from simwright.batch.discovery import discover_model_files
    from simwright.preparing.prop import create_prop_options
    from simwright.report import prepare as report
    from simwright.report.terminal import print_error, print_status

    job, discovered = PrepareJob(create_prop_options(**prop_arguments), output), None
    if not is_single_file(library):
        _validate_output_directory(output, library.paths)
    if not library.is_in_process:
        discovered = discover_model_files(library.paths, excluded_directory=output)
    if discovered and not is_single_file(library):
        directories = (Path(path) if Path(path).is_dir() else Path(path).parent for path in library.paths)
        input_directory = os.path.commonpath([os.path.abspath(path) for path in directories])  # noqa: PTH100
        stem_counts = Counter(map(_get_stem_key, discovered.all_files))
        ambiguous_stems = frozenset(stem for stem, count in stem_counts.items() if count > 1)
        job = PrepareJob(job.options, output, input_directory, ambiguous_stems)
    outcomes = run_library(
        job,
        library,
        task_name="Preparing",
        cache_key=None,
        variants=prop_arguments["variants"],
        discovered=discovered,
    )

    entries, exit_code = [], 0
    for model, prop, error, *_ in outcomes:
        exit_code = max(exit_code, EXIT_BAD_INPUT if error else 0 if prop.findings.passed else EXIT_FAILURE)
        entries.append({"input": model, "error": error} if error else report.build_prop_entry(prop))
        if error:
            print_error(error)
        elif output_format == "text":
            report.print_prop_report(prop, is_alone=is_single_file(library))
    if output_format == "json":
        print(report.format_prepare_document(entries))
    elif not is_single_file(library):
        report.print_library_summary(entries, output)
    if outcomes.summary:
        print_status(outcomes.summary)
    sys.exit(EXIT_INTERRUPTED if outcomes.is_interrupted else exit_code)


def _get_stem_key(model: str) -> str:
    return str(Path(os.path.abspath(model)).with_suffix("")).casefold()  # noqa: PTH100


def _validate_output_directory(output: str, paths: tuple[str, ...]) -> None:
    from simwright.readers.file_types import USD_FILE_SUFFIXES

    if Path(output).is_file() or output.lower().endswith(USD_FILE_SUFFIXES):
        raise click.UsageError(f"for several models, --output must be a directory, not the file {output}")
    for path in paths:
        if Path(path).is_dir() and Path(path).resolve().is_relative_to(Path(output).resolve()):
            raise click.UsageError(f"--output must not be or contain the models' directory, {path}")
