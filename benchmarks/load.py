"""From an open stage to `asset.model`, beside OpenUSD's C++ parser, a bare reading loop, and Newton.

Each figure is the best wall time of a few runs on one open stage. OpenUSD's includes reading every field of
its descriptors into Python; it reads no mesh arrays. `--full` adds 100,000 bodies, and takes about five
minutes. With SIMWRIGHT_CORPUS set, stages of its tools/make_scene.py and real assets are timed too.

Newton runs in the Python that NEWTON_PYTHON names, made with
`pip install newton==1.9.0 newton-usd-schemas usd-core scipy`.
"""

import os
import runpy
import subprocess
import tempfile
from dataclasses import fields
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np
from pxr import Tf, Usd, UsdGeom, UsdPhysics

import simwright
from load_stages import LAYOUTS, write_copies, write_stage
from simwright.model.table_base import Table
from timing import IS_FULL_RUN, get_corpus_directory, measure_call, print_table

HEADER = "Stage", "Bodies", "simwright ms", "OpenUSD ms", "Speed", "Bare loop ms", "Array bytes a prim"
GEOMETRY_ATTRIBUTES = {"size", "radius", "height", "axis", "points", "faceVertexCounts", "faceVertexIndices"}
NEWTON_SCRIPT = """
import sys, time, newton
from pxr import Usd
for file in sys.argv[1:]:  # the first is small, and takes Newton's start-up out of the figure
    stage, builder, start = Usd.Stage.Open(file), newton.ModelBuilder(), time.perf_counter()
    builder.add_usd(stage)
print(time.perf_counter() - start)
"""


def load_with_openusd(stage):
    """Run OpenUSD's parser, with every field of every descriptor read into Python."""
    descriptor_values = []
    for _, descriptors in UsdPhysics.UsdPhysicsLoadStageFromPrimRange(stage, ["/"]).values():
        descriptor_values += map(
            attrgetter(*(name for name in dir(descriptors[0]) if name[0] != "_")), descriptors
        )
    return descriptor_values


def read_raw_values(stage):
    """Read and discard each prim's path, type, schemas, transform and physics values."""
    cache = UsdGeom.XformCache()
    for root in (stage.GetPseudoRoot(), *stage.GetPrototypes()):
        for prim in Usd.PrimRange(root):
            _ = prim.GetPath().pathString, prim.GetTypeName(), prim.GetPrimTypeInfo().GetAppliedAPISchemas()
            for name in prim.GetAuthoredPropertyNames():
                if name == "xformOpOrder":
                    cache.GetLocalTransformation(prim)
                elif name.startswith(("physics:body", "material:binding")):
                    prim.GetRelationship(name).GetTargets()
                elif name.startswith("physics:") or name in GEOMETRY_ATTRIBUTES:
                    prim.GetAttribute(name).Get()


def compute_bytes_per_prim(model):
    """Return the array bytes per prim of the store and the model, excluding broadcast columns."""
    store = model.store
    arrays = [
        *vars(store).values(),
        *store.rows_by_depth,
        *(a for cells in store.columns.values() for a in cells),
    ]
    arrays += [getattr(t, f.name) for t in vars(model).values() if isinstance(t, Table) for f in fields(t)]
    return sum(a.nbytes for a in arrays if isinstance(a, np.ndarray) and a.strides[0]) // len(store)


def load_model(stage):
    return simwright.load(stage).model


def measure_stage(name, file, repeat_count):
    stage, models = Usd.Stage.Open(str(file)), []
    seconds = measure_call(lambda: models.append(load_model(stage)), repeat_count)
    with Tf.DiagnosticTrap() as warnings:
        peer_seconds, raw_seconds = (
            measure_call(partial(call, stage), repeat_count) for call in (load_with_openusd, read_raw_values)
        )
        warnings.ClearWarnings()
    times = seconds * 1e3, peer_seconds * 1e3, f"{peer_seconds / seconds:.2f}×", raw_seconds * 1e3
    return name, len(models[0].bodies), *times, compute_bytes_per_prim(models[0])


def measure_generated_stages(directory):
    repeat_count = {100: 5, 10_000: 2} | ({100_000: 1} if IS_FULL_RUN else {})
    for layout in LAYOUTS:
        for count in repeat_count:
            yield measure_stage(
                layout, write_stage(layout, count, directory / f"{layout}{count}.usdc"), repeat_count[count]
            )


def measure_corpus_stages(directory):
    tool = runpy.run_path(str(get_corpus_directory() / "tools" / "make_scene.py"))
    for kind in ("belts", "hulls"):  # its other two are the flat and instanced stages over again
        tool["write"](kind, 10_000, str(directory / f"{kind}.usdc"))
        yield measure_stage(kind, directory / f"{kind}.usdc", 2)
    for asset in ("newton/humanoid.usda", "panda_converted/panda.usda"):
        yield measure_stage(Path(asset).name, get_corpus_directory() / "assets" / asset, 5)
    fleet = write_copies(
        get_corpus_directory() / "assets/panda_converted/panda.usda", 100, directory / "fleet.usdc"
    )
    yield measure_stage("100 references to panda.usda", fleet, 2)


def compare_with_newton(directory):
    files = [str(directory / f"flat{count}.usdc") for count in (100, 10_000)]
    result = subprocess.run(
        [os.environ["NEWTON_PYTHON"], "-c", NEWTON_SCRIPT, *files], capture_output=True, check=True
    )
    peer_seconds, seconds = (
        float(result.stdout.split()[-1]),
        measure_call(partial(load_model, Usd.Stage.Open(files[1]))),
    )
    yield "flat", 10_000, seconds, peer_seconds, f"{peer_seconds / seconds:.0f}×"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        print_table("Loading", HEADER, measure_generated_stages(Path(temporary_directory)))
        if "SIMWRIGHT_CORPUS" in os.environ:
            print_table("Loading the corpus", HEADER, measure_corpus_stages(Path(temporary_directory)))
        if "NEWTON_PYTHON" in os.environ:
            header = "Stage", "Bodies", "simwright s", "Newton s", "Speed"
            print_table("Loading beside Newton", header, compare_with_newton(Path(temporary_directory)))
        else:
            print("\nNewton is skipped: set NEWTON_PYTHON to a Python that has it.")
