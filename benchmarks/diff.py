"""`diff` and `export` on converted robots and on many bodies. The floor is what reading both files costs."""

import csv
import tempfile
import time
from pathlib import Path

import mujoco
import numpy as np

import simwright
from timing import IS_FULL_RUN, get_corpus_directory, print_table


def measure_cpu_seconds(call, *arguments, **options):
    """Return the shorter CPU time of two calls, so that imports and cooking are left out."""
    times = []
    for _ in range(2):
        start = time.process_time()
        call(*arguments, **options)
        times.append(time.process_time() - start)
    return min(times)


def read_both(source, usd):
    return mujoco.MjModel.from_xml_path(str(source)), simwright.load(usd).masses


def iter_robot_rows(output_directory):
    directory = get_corpus_directory() / "robots"
    for row in csv.DictReader((directory / "SOURCES.tsv").read_text().splitlines(), delimiter="\t"):
        source, usd = (directory / row["name"] / row[key] for key in ("source_entry", "entry"))
        outputs = [output_directory / f"{row['name']}.{suffix}" for suffix in ("xml", "urdf", "usdz")]
        yield (
            row["name"],
            measure_cpu_seconds(read_both, source, usd),
            measure_cpu_seconds(simwright.diff, source, usd, step_response=False),
            measure_cpu_seconds(simwright.diff, source, usd),
            *(measure_cpu_seconds(simwright.load(usd).export, output) for output in outputs),
        )


def create_boxes(count, name):
    store, positions = simwright.Store(), np.random.default_rng(0).uniform(0, 100, (count, 3))
    batch = simwright.PrimBatch(f"/{name}{index}" for index in range(count)).define_cube(position=positions)
    batch.apply_rigid_body().apply_collision().write(store)
    return simwright.load(store)


def iter_scaling_rows(output_directory):
    for count in (100, 1000, 10_000) if IS_FULL_RUN else (100, 1000):
        boxes, renamed = create_boxes(count, "Box"), create_boxes(count, "Crate")
        yield (
            count,
            measure_cpu_seconds(simwright.diff, boxes, boxes),
            measure_cpu_seconds(simwright.diff, boxes, renamed),
            measure_cpu_seconds(boxes.export, output_directory / "boxes.xml"),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        header = ["Robot", "Reading both", "diff", "With step response", "To MJCF", "To URDF", "To USDZ"]
        print_table("A robot against its source, in CPU seconds", header, iter_robot_rows(Path(name)))
        header = ["Bodies", "diff", "All renamed", "To MJCF"]
        print_table("Free boxes, in CPU seconds", header, iter_scaling_rows(Path(name)))
