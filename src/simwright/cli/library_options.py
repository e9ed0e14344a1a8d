"""The arguments and options with which `check` and `test` process asset libraries."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from simwright.batch.library import DEFAULT_TIMEOUT_SECONDS, LibraryConfig

_POSITIVE_FLOAT = click.FloatRange(0, 1e9, min_open=True)
_OPTIONS = (
    click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(readable=False)),
    click.option(
        "--jobs", "-j", type=click.IntRange(1), metavar="N", help="Process count.  [default: one per core]"
    ),
    click.option(
        "--scheduler", metavar="ADDRESS", help="Use a Dask cluster whose workers see the same files."
    ),
    click.option(
        "--timeout",
        type=_POSITIVE_FLOAT,
        metavar="SECONDS",
        help=f"Time limit per asset.  [default: {DEFAULT_TIMEOUT_SECONDS:g}; none for a single file]",
    ),
    click.option("--memory", type=_POSITIVE_FLOAT, metavar="GB", help="Memory limit per asset."),
    click.option("--fresh", is_flag=True, help="Ignore the cached results of unchanged assets."),
    click.option("--all-layers", is_flag=True, help="Also process the layers that other files include."),
)


def add_library_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add PATH... and the library options to `command`, which receives them as one argument, `library`."""

    @wraps(command)
    def invoke_with_library(*arguments: Any, **options: Any) -> Any:
        field_names = options.keys() & {field.name for field in fields(LibraryConfig)}
        library = LibraryConfig(**{name: options.pop(name) for name in field_names})
        if library.jobs and library.scheduler:
            raise click.UsageError("--jobs is for local processes: omit it with --scheduler")
        return command(*arguments, library=library, **options)

    for option in reversed(_OPTIONS):
        option(invoke_with_library)
    return invoke_with_library


def is_single_file(library: LibraryConfig) -> bool:
    """Return whether `library.paths` is exactly one file, which gets the single-asset report."""
    return len(library.paths) == 1 and not Path(library.paths[0]).is_dir()
