"""Libraries of small props: beside the SimReady validator, on one and two workers, and as they grow.

Each run is a whole command, start-up included, with an empty cache. The validator is run on a sample of the
assets, once for each, and its time is scaled to all of them. SIMREADY_PYTHON names the Python of an
environment that holds it: see check.py. `--full` takes the library to 10,000 assets.
"""

import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

from timing import IS_FULL_RUN, SIMWRIGHT_COMMAND, get_corpus_directory, measure_process, print_table

PROP_TEMPLATE = """#usda 1.0
(
    defaultPrim = "Prop"
    metersPerUnit = 1
    upAxis = "Z"
)
def Xform "Prop" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {{
    float physics:mass = {mass}
    def Mesh "Shell" (prepend apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {{
        uniform token physics:approximation = "convexHull"
        point3f[] points = {points}
        int[] faceVertexCounts = [4, 4, 4, 4, 4, 4]
        int[] faceVertexIndices = [0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3]
    }}
    def Sphere "Knob" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {{
        double radius = {radius}
    }}
}}
"""


def write_library(directory, count):
    """Write a directory of small props, no two with the same mesh."""
    sample_uniform = random.Random(count).uniform
    for index in range(count):
        x, y, z = (round(sample_uniform(0.02, 0.3), 4) for _ in range(3))
        points = [(i * x, j * y, k * z) for i in (-1, 1) for j in (-1, 1) for k in (-1, 1)]
        file = directory / f"{count}/{index // 100}/prop{index}.usda"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(
            PROP_TEMPLATE.format(mass=round(sample_uniform(0.5, 5), 2), points=points, radius=x / 2)
        )
    return directory / str(count)


def measure_wall_and_cpu(command, cache):
    """Return wall and CPU seconds. Memory is not polled, since that would slow a second worker."""
    start, start_times = time.perf_counter(), os.times()
    environment = os.environ | {"SIMWRIGHT_CACHE": str(cache)}
    result = subprocess.run([*map(str, command)], env=environment, capture_output=True, text=True)
    if result.returncode not in (0, 1):
        raise SystemExit(result.stderr)
    return time.perf_counter() - start, sum(os.times()[2:4]) - sum(start_times[2:4])


def compare_with_validator(assets, one_worker):
    if not (python := os.environ.get("SIMREADY_PYTHON")):
        print("\nThe SimReady validator is left out, as SIMREADY_PYTHON is not set.")
        return
    files = sorted(assets.rglob("*.usda"))
    sample = [
        measure_wall_and_cpu([python, get_corpus_directory() / "tools/peer_check.py", file], "")
        for file in files[:10]
    ]
    wall, cpu = (len(files) * sum(column) / len(sample) for column in zip(*sample, strict=True))
    rows = [
        (f"SimReady validator, once per asset (scaled from {len(sample)} runs)", wall, cpu, ""),
        ("`simwright check`, 1 worker", *one_worker, wall / one_worker[0]),
    ]
    print_table(
        f"Checking {len(files):,} small assets", ["Run", "Seconds", "CPU seconds", "Times as fast"], rows
    )


def compare_worker_counts(command, assets, directory):
    """Print how a second worker and a rerun compare with one worker, whose times are returned."""
    runs = {"1 worker": 1, "2 workers": 2, "2 workers, run again unchanged": 2}
    times = {
        name: measure_wall_and_cpu(
            [*SIMWRIGHT_COMMAND, command, assets, "--jobs", jobs], directory / f"cache-{command}-{jobs}"
        )
        for name, jobs in runs.items()
    }
    rows = [(name, wall, cpu, times["1 worker"][0] / wall) for name, (wall, cpu) in times.items()]
    header = ["Run", "Seconds", "CPU seconds", "Times one worker's speed"]
    print_table(f"`simwright {command}` on {int(assets.name):,} small assets", header, rows)
    return times["1 worker"]


def measure_scaling(directory):
    for count in (100, 10_000 if IS_FULL_RUN else 1000):
        command = [
            *SIMWRIGHT_COMMAND,
            "check",
            write_library(directory, count),
            "--jobs",
            2,
            "--format",
            "json",
        ]
        seconds, memory = measure_process(
            command, repeat_count=1, env={"SIMWRIGHT_CACHE": str(directory / f"cache-{count}")}
        )
        yield count, seconds, 1000 * seconds / count, memory


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        assets = write_library(directory, 1000)
        compare_with_validator(assets, compare_worker_counts("check", assets, directory))
        compare_worker_counts("test", write_library(directory, 60), directory)
        header = ["Assets", "Seconds", "ms an asset", "Peak MB, all processes"]
        print_table("Checking a growing library on 2 workers", header, measure_scaling(directory))
