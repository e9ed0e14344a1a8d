import sys
import time
from io import StringIO

import pytest

from simwright.progress import track_progress
from simwright.report import terminal


def capture_terminal_stderr(monkeypatch):
    stream = StringIO()
    stream.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_INTERACTIVE", "1")
    return stream


@pytest.mark.parametrize("task_name", ["Cooking", "Measuring"])
def test_progress_bar_opens_during_a_slow_first_step(monkeypatch, task_name):
    stream = capture_terminal_stderr(monkeypatch)
    monkeypatch.setattr(terminal, "_PROGRESS_DELAY_SECONDS", 0.01)
    deadline = time.monotonic() + 30
    with terminal.show_progress():
        for _ in track_progress([0], task_name, 1):
            list(track_progress([0, 1], "Nested", 2))
            while task_name not in stream.getvalue():
                assert time.monotonic() < deadline
                time.sleep(0.01)
    assert "Nested" not in stream.getvalue()


def test_progress_bar_stays_closed_for_a_fast_task(monkeypatch):
    stream = capture_terminal_stderr(monkeypatch)
    monkeypatch.setattr(terminal, "_PROGRESS_DELAY_SECONDS", 60)
    with terminal.show_progress():
        assert list(track_progress(range(3), "Cooking", 3)) == [0, 1, 2]
    assert stream.getvalue() == ""
