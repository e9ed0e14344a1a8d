"""Numbered lines, and columns of numbers, for the text formats."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from simwright.arrays import Floats
from simwright.errors import InputError

type NumberedLine = tuple[int, str]
_MAX_QUOTED_CHARACTERS = 60


def iter_lines(file: Path) -> Iterator[NumberedLine]:
    """Yield each line of `file` with its number, from 1. Names and comments may be in any 8-bit encoding."""
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        yield from enumerate(stream, 1)


def create_line_error(line_number: int, line: str, problem: str) -> InputError:
    """Create the error that quotes `line` and states its `problem`."""
    return InputError(f"line {line_number}, {line.strip()[:_MAX_QUOTED_CHARACTERS]!r}, {problem}")


def parse_points(lines: Iterable[NumberedLine]) -> Floats:
    """Parse the (n, 3) coordinates after the keyword on each of `lines`. Further columns are ignored."""
    current_line = 0, ""

    def iter_text() -> Iterator[str]:
        nonlocal current_line
        for current_line in lines:
            yield current_line[1]

    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # it warns of empty input
            return np.loadtxt(iter_text(), usecols=(1, 2, 3), ndmin=2)
    except InputError:
        raise
    except ValueError:
        problem = "does not hold 3 coordinates: the file is cut short or damaged"
        if "," in current_line[1]:
            problem = "has a comma: write numbers with a decimal point, and separate them with spaces"
        raise create_line_error(*current_line, problem) from None
