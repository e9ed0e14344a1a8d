"""`simwright check` beside SimReady's validator, as whole processes on the same rules.

Each time is the best of a few runs, so the bytecode and cooking caches are warm. Memory is the
process's peak. The default profile has no peer; its time is shown to see that it grows with the asset.

SIMREADY_PYTHON names the Python of an environment that holds the validator. Install its
simready-foundation-tier-core with --no-deps, since one dependency of that is proprietary.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import simwright
from timing import (
    IS_FULL_RUN,
    SIMWRIGHT_COMMAND,
    get_corpus_directory,
    measure_call,
    measure_process,
    print_table,
)

COMMON_RULES = "RB,COL,JT,PMT"
SCENES = [("bodies", 10_000, "usdc"), ("hulls", 10_000, "usdc"), ("instanced", 10_000, "usdc")]
SCENES += [("bodies", 10_000, "usda"), ("bodies", 100_000, "usdc")] * IS_FULL_RUN
REAL_ASSETS = ["physx/kinematic_support.usda", "newton/humanoid.usda", "panda_converted/panda.usda"]
PEER_PYTHON = os.environ.get("SIMREADY_PYTHON")


def iter_assets(directory):
    """Yield each asset's name, file and repeat count."""
    for name in REAL_ASSETS:
        yield Path(name).name, get_corpus_directory() / "assets" / name, 4
    for kind, count, extension in SCENES:
        file = directory / f"{kind}{count}.{extension}"
        subprocess.run(
            [sys.executable, get_corpus_directory() / "tools/make_scene.py", kind, str(count), file],
            check=True,
        )
        yield f"{count:,} {kind}, {extension}", file, 2 if count < 100_000 else 1


def measure_asset(name, file, repeat_count):
    default_profile_seconds = measure_process([*SIMWRIGHT_COMMAND, "check", file], max(repeat_count // 2, 1))[
        0
    ]
    seconds, memory = measure_process(
        [*SIMWRIGHT_COMMAND, "check", file, "--select", COMMON_RULES, "--format", "json"], repeat_count
    )
    peer_result = (
        measure_process([PEER_PYTHON, get_corpus_directory() / "tools/peer_check.py", file], repeat_count)
        if PEER_PYTHON
        else None
    )
    peer_cells = (
        [peer_result[0], f"{peer_result[0] / seconds:.1f}×", memory, peer_result[1]]
        if peer_result
        else ["", "", memory, ""]
    )
    return [
        name,
        seconds,
        *peer_cells,
        default_profile_seconds,
        measure_call(lambda: simwright.load(file).check(), repeat_count),
    ]


def main():
    if not PEER_PYTHON:
        print("SimReady's validator is skipped: SIMREADY_PYTHON is not set")
    header = ["Asset", "simwright, s", "SimReady, s", "Speed-up", "simwright, MB", "SimReady, MB"]
    header += ["Default profile, s", "Default profile from Python, s"]
    with tempfile.TemporaryDirectory() as directory:
        os.environ["SIMWRIGHT_CACHE"] = str(Path(directory) / "cache")
        print_table(
            f"check --select {COMMON_RULES}",
            header,
            (measure_asset(*case) for case in iter_assets(Path(directory))),
        )
    print_table(
        "Start-up",
        ["Command", "s"],
        [["simwright --help", measure_process([*SIMWRIGHT_COMMAND, "--help"], 5)[0]]],
    )


if __name__ == "__main__":
    main()
