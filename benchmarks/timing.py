"""What every benchmark shares: the corpus, timing of calls and processes, and the table."""

import gc
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

SIMWRIGHT_COMMAND = [sys.executable, "-m", "simwright"]
IS_FULL_RUN = "--full" in sys.argv
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every process would compile its imports again


def get_corpus_directory() -> Path:
    """Return the directory of outside data, which holds `assets`, `meshes` and `tools`."""
    directory = os.environ.get("SIMWRIGHT_CORPUS")
    if not directory:
        sys.exit("set SIMWRIGHT_CORPUS to the directory that holds assets/, meshes/ and tools/")
    return Path(directory)


def measure_call(call, repeat_count=3):
    """Return the shortest wall time of `call`, in seconds."""
    times = []
    for _ in range(repeat_count):
        gc.collect()
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def measure_process(command, repeat_count=3, env=None):
    """Return the shortest wall time in seconds, and the peak memory in MB, of a command and its children."""
    peak_bytes = 0

    def run_command():
        nonlocal peak_bytes
        child = psutil.Popen(
            [str(argument) for argument in command],
            env=os.environ | (env or {}),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        while child.poll() is None:
            try:
                peak_bytes = max(
                    peak_bytes, sum(p.memory_info().rss for p in [child, *child.children(recursive=True)])
                )
                child.wait(0.02)
            except psutil.Error:
                pass
        if child.returncode not in (0, 1):
            sys.exit(f"exit status {child.returncode} from {command}")

    return measure_call(run_command, repeat_count), peak_bytes / 1e6


def print_table(title, header, rows):
    """Print a Markdown table, each row as soon as it is ready."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        cells = [f"{cell:.3g}" if isinstance(cell, float) and cell < 1000 else cell for cell in row]
        cells = [cell if isinstance(cell, str) else f"{cell:,.0f}" for cell in cells]
        print(f"| {' | '.join(cells)} |", flush=True)
