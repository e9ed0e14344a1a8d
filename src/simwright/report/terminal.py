"""Terminal output: results on standard output, messages and progress on standard error.

Rich's markup is disabled everywhere, so text from an asset is never interpreted. Style it as a `StyledLine`.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import Timer
from typing import TYPE_CHECKING

from simwright.progress import use_progress_callback, use_status_callback

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress
    from rich.text import Text

type StyledSpan = str | tuple[str, str]
"""Plain text, or (text, Rich style)."""
type StyledLine = Sequence[StyledSpan]

SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}
_CONTROL_CHARACTER_PATTERN = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_PROGRESS_DELAY_SECONDS = 0.3  # a task that finishes sooner shows no progress bar


def escape_control_characters(text: str) -> str:
    """Return `text` as one line, with control characters escaped so that a terminal cannot interpret them."""
    return _CONTROL_CHARACTER_PATTERN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def create_styled_text(*spans: StyledSpan) -> Text:
    """Create one line of Rich text from `spans`, with control characters escaped."""
    from rich.text import Text

    pairs = ((span, "") if isinstance(span, str) else span for span in spans)
    return Text.assemble(*((escape_control_characters(text), style) for text, style in pairs))


def create_console(stderr: bool = False) -> Console:
    """Create a console that respects NO_COLOR and does not wrap lines written to a pipe."""
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 10_000
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def print_styled_lines(lines: Iterable[StyledLine], *, wrap: bool = True) -> None:
    """Print `lines`. With `wrap`, a line wider than the terminal wraps at its own indentation.

    Output to a pipe bypasses Rich, whose import takes longer than a typical check.
    """
    if not (sys.stdout.isatty() or os.environ.get("FORCE_COLOR")):
        texts = ("".join(span if isinstance(span, str) else span[0] for span in line) for line in lines)
        sys.stdout.writelines(f"{escape_control_characters(text)}\n" for text in texts)
        return
    console = create_console()
    for line in lines:
        text = create_styled_text(*line)
        indent = len(text.plain) - len(text.plain.lstrip(" "))
        segments = text[indent:].wrap(console, max(console.width - indent, 20)) if wrap else [text[indent:]]
        for segment in segments:
            segment.rstrip()
            console.print(create_styled_text(" " * indent) + segment, soft_wrap=True)


def print_count_table(
    label_titles: Sequence[str], count_titles: Iterable[str], rows: Iterable[Iterable[StyledSpan]]
) -> None:
    """Print a table of left-aligned label columns and right-aligned count columns between blank lines."""
    from rich.table import Column, Table

    count_columns = (Column(title, justify="right") for title in count_titles)
    table = Table(*label_titles, *count_columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(create_styled_text, row))
    create_console().print("", table, "", sep="\n")


def format_error_line(message: str) -> StyledLine:
    """Return the line `error: MESSAGE`."""
    return [("error", SEVERITY_STYLES["error"]), ": ", message]


def print_status(message: str) -> None:
    """Print `message`, which is not part of the result, to standard error."""
    print(escape_control_characters(message), file=sys.stderr)


def print_error(message: str) -> None:
    """Print why the command failed to standard error."""
    create_console(stderr=True).print(create_styled_text(*format_error_line(message)), soft_wrap=True)


class _ProgressBar:
    """A progress callback that draws one bar, with the remaining time, for the outermost running task.

    A timer opens the bar, because a task's first step, such as cooking one mesh, may take many seconds.
    """

    def __init__(self) -> None:
        self._task_name, self._completed_count, self._status = "", 0, ""
        self._timer: Timer | None = None
        self._progress: Progress | None = None

    def __call__(self, task_name: str, completed_count: int, total_count: int) -> None:
        if self._timer and task_name != self._task_name:
            return
        self._task_name, self._completed_count = task_name, completed_count
        if completed_count >= total_count:
            self.close()
        elif self._progress:
            self._progress.update(self._progress.task_ids[0], completed=completed_count)
        elif not self._timer:
            self._timer = Timer(_PROGRESS_DELAY_SECONDS, self._open, [total_count])
            self._timer.start()

    def set_status(self, text: str) -> None:
        """Show `text` after the task's name."""
        self._status = text
        if progress := self._progress:
            progress.update(progress.task_ids[0], description=self._format_description())

    def _format_description(self) -> str:
        return escape_control_characters(": ".join(filter(None, (self._task_name, self._status))))

    def _open(self, total_count: int) -> None:
        from rich import progress as ui

        label = ui.TextColumn("{task.description}", markup=False)
        columns = ui.SpinnerColumn(), label, ui.BarColumn(), ui.MofNCompleteColumn(), ui.TimeRemainingColumn()
        console = create_console(stderr=True)
        progress = ui.Progress(*columns, console=console, transient=True, redirect_stdout=False)
        progress.add_task(self._format_description(), total=total_count, completed=self._completed_count)
        progress.start()
        self._progress = progress

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()  # it may be opening the bar
        if self._progress:
            self._progress.stop()
        self._timer = self._progress = None


@contextmanager
def show_progress() -> Iterator[None]:
    """Draw a progress bar for long tasks inside the block, if standard error is a terminal."""
    progress_bar = _ProgressBar()
    try:
        with (
            use_progress_callback(progress_bar if sys.stderr.isatty() else lambda *_: None),
            use_status_callback(progress_bar.set_status),
        ):
            yield
    finally:
        progress_bar.close()
