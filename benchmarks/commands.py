"""Every command and its Python call, at the usual size and at ten times that.

A command is timed as a process, with its peak memory. The Python call is timed in a running process, from
the file's name. Each starts with an empty cooking cache, and with Numba's kernels already compiled.
The bodies are the convex rocks of the corpus's `tools/make_scene.py`, and `run` simulates one second.
"""

import os
import runpy
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics, Vt

import simwright
from timing import (
    IS_FULL_RUN,
    SIMWRIGHT_COMMAND,
    get_corpus_directory,
    measure_call,
    measure_process,
    print_table,
)

CALLS = {
    "check": ([], lambda asset: asset.check()),
    "explain": ([], lambda asset: asset.explain()),
    "cook": ([], lambda asset: asset.cook()),
    "run": (["--seconds", 1], lambda asset: asset.simulate(1)),
    "test": ([], lambda asset: asset.test()),
    "view": (["--seconds", 0, "-o", "page.html"], lambda asset: asset.view("page.html")),
}


def write_ring_prop(triangle_count, path):
    """Write a prop: a fluted ring, 0.2 m across, that asks for a convex decomposition."""
    segment_count = round((triangle_count / 2) ** 0.5)
    major_angle, minor_angle = np.meshgrid(
        *[np.arange(segment_count) * 2 * np.pi / segment_count] * 2, indexing="ij"
    )
    minor_radius = 0.025 * (1 + 0.1 * np.sin(9 * major_angle))
    axis_distance = 0.075 + minor_radius * np.cos(minor_angle)
    points = np.stack(
        [
            axis_distance * np.cos(major_angle),
            axis_distance * np.sin(major_angle),
            minor_radius * np.sin(minor_angle),
        ],
        axis=-1,
    )
    vertex_indices = np.arange(segment_count * segment_count).reshape(segment_count, segment_count)
    quads = np.stack(
        [np.roll(vertex_indices, shift, (0, 1)) for shift in ((0, 0), (-1, 0), (-1, -1), (0, -1))], axis=-1
    )

    stage = Usd.Stage.CreateNew(path)
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    UsdGeom.SetStageUpAxis(stage, "Z")
    mesh = UsdGeom.Mesh.Define(stage, "/Ring")
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points.reshape(-1, 3)))
    mesh.CreateFaceVertexCountsAttr([4] * segment_count * segment_count)
    mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(quads.ravel()))
    UsdPhysics.RigidBodyAPI.Apply(mesh.GetPrim())
    UsdPhysics.CollisionAPI.Apply(mesh.GetPrim())
    UsdPhysics.MassAPI.Apply(mesh.GetPrim()).CreateMassAttr(0.5)
    UsdPhysics.MeshCollisionAPI.Apply(mesh.GetPrim()).CreateApproximationAttr("convexDecomposition")
    stage.Save()
    return path


def iter_inputs():
    write_scene = runpy.run_path(str(get_corpus_directory() / "tools" / "make_scene.py"))["write"]
    yield "the demo", str(Path(simwright.__file__).parent / "demo" / "cell.usda")
    for count in (10_000, 100_000)[: 1 + IS_FULL_RUN]:
        write_scene("hulls", count, f"bodies{count}.usdc")
        yield f"{count:,} bodies", f"bodies{count}.usdc"
    for count in (100_000, 1_000_000)[: 1 + IS_FULL_RUN]:
        yield f"{count:,} triangles", write_ring_prop(count, f"ring{count}.usdc")


def measure_commands(cache):
    for name, file in iter_inputs():
        for command, (options, call) in CALLS.items():
            if name == "the demo":
                call(simwright.load(file))  # excludes import time from the measurement
            shutil.rmtree(cache, ignore_errors=True)
            seconds, memory = measure_process([*SIMWRIGHT_COMMAND, command, file, *options], repeat_count=1)
            shutil.rmtree(cache, ignore_errors=True)
            api_seconds = measure_call(
                lambda call=call, file=file: call(simwright.load(file)), repeat_count=1
            )
            yield name, f"`{command}`", seconds, api_seconds, memory


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory, chdir(temporary_directory):
        os.environ["SIMWRIGHT_CACHE"] = str(Path(temporary_directory) / "cache")
        simwright.load(write_ring_prop(1000, "warm.usdc")).cook()
        header = ["Input", "Command", "Process (s)", "Python (s)", "Memory (MB)"]
        print_table("Every command", header, measure_commands(os.environ["SIMWRIGHT_CACHE"]))
