"""The `simwright` command group. Each subcommand's module defers heavy imports until the command runs."""

import gc
import math
import os
import signal
import sys
import time
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import Any

import click

from simwright.errors import SimwrightError
from simwright.version import __version__

COMMAND_FUNCTION_NAMES = {
    "check": "check_assets",
    "explain": "explain_asset",
    "cook": "cook_asset",
    "prepare": "prepare_models",
    "run": "run_simulation",
    "test": "test_assets",
    "tune": "tune_asset",
    "compare": "compare_asset",
    "diff": "diff_assets",
    "export": "export_file",
    "view": "view_asset",
    "rule": "show_rules",
    "demo": "run_demo",
}
EXIT_FAILURE = 1
EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130
_DUPLICATE_SIGNAL_SECONDS = 1.0


class LazyCommandGroup(click.Group):
    """Imports each command from the module of the same name, and prints an exception as one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_FUNCTION_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        function_name = COMMAND_FUNCTION_NAMES.get(cmd_name)
        return getattr(import_module(f"simwright.cli.{cmd_name}"), function_name) if function_name else None

    def invoke(self, ctx: click.Context) -> Any:
        from simwright.report.terminal import print_error, show_progress

        try:
            with show_progress(), ExitStack() as exit_stack:
                exit_stack.callback(sys.stdout.flush)  # inside the try, so that ENOSPC is reported
                return super().invoke(ctx)
        except SimwrightError as error:
            print_error(str(error))
        except BrokenPipeError:
            raise  # the consumer closed the pipe; click exits without a message
        except OSError as error:
            print_error(f"{error.filename or 'cannot finish'}: {error.strerror or error}")
        except MemoryError:
            print_error("out of memory")
        except KeyboardInterrupt:
            print_error("interrupted")
            sys.exit(EXIT_INTERRUPTED)
        sys.exit(EXIT_BAD_INPUT)


@click.group(
    cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="simwright")
def app() -> None:
    """Find out whether a USD physics asset will simulate as you meant.

    Exit status: 0 fine; 1 an error-level finding, a failed trial, a disagreement or a difference; 2 bad
    usage, unreadable input, an engine that cannot run the asset, or nothing to examine; 130 interrupted.
    """


def _install_interrupt_handler() -> None:
    """Raise `KeyboardInterrupt` on SIGTERM as on SIGINT, so that temporary files are removed.

    Launchers such as `timeout` deliver one signal twice, and the duplicate must not abort the report.
    """
    last_signal_time = -math.inf

    def raise_interrupt(signal_number: int, frame: object) -> None:
        nonlocal last_signal_time
        if time.monotonic() - last_signal_time > _DUPLICATE_SIGNAL_SECONDS:
            last_signal_time = time.monotonic()
            raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, raise_interrupt)
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, raise_interrupt)


def main() -> None:
    """Run the command line."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    _install_interrupt_handler()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on small matrices its threads only busy-wait
    gc.set_threshold(200_000)  # loading allocates many objects and few reference cycles
    try:
        app(prog_name="simwright")
    finally:
        with suppress(OSError):  # a write error is already reported and must not recur at exit
            sys.stdout.close()
        gc.freeze()  # skip the full garbage collection at interpreter exit
