"""`prepare` on real meshes, and its readers beside trimesh. Times are CPU seconds, with an empty cache."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import trimesh

import simwright
from simwright.readers.mesh_files import read_visual_model
from timing import IS_FULL_RUN, get_corpus_directory, print_table

UNITS = {
    "bearing_block": "in",
    "gear": "mm",
    "machined_block": "in",
    "mug": "cm",
    "pallet": "in",
    "scan_bust": "in",
}


def measure_cpu_time(function, *arguments, **options):
    """Return the CPU seconds of one call, and its result."""
    start_time = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start_time, result


def measure_props(directory):
    files = sorted((get_corpus_directory() / "meshes").glob("*.ply"))
    simwright.prepare(files[0], directory / "warm_up.usd", fit="5mm")  # lets Numba compile
    for file in files:
        seconds, prop = measure_cpu_time(
            simwright.prepare, file, directory / f"{file.stem}.usd", units=UNITS.get(file.stem)
        )
        [body] = prop.bodies
        failures = [result.name for result in simwright.load(prop.output).test().failures]
        verdict = ", ".join(failures + ["check"] * (not prop.findings.passed)) or "none"
        yield [
            file.stem,
            f"{seconds:.2f}",
            str(body.pieces),
            f"{body.error / np.linalg.norm(prop.size):.1%}",
            verdict,
        ]


def measure_readers(directory):
    sphere = trimesh.creation.icosphere(8 if IS_FULL_RUN else 6)
    sphere.visual = trimesh.visual.TextureVisuals(uv=sphere.vertices[:, :2])
    for suffix in ("glb", "obj"):
        sphere.export(file := directory / f"sphere.{suffix}", include_normals=True)
        own, peer = (
            min(measure_cpu_time(read, file)[0] for _ in range(3))
            for read in (read_visual_model, trimesh.load_scene)
        )
        yield [suffix, f"{len(sphere.faces):,}", f"{own:.3f}", f"{peer:.3f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["SIMWRIGHT_CACHE"] = str(Path(temporary_directory, "cache"))
        header = ["format", "triangles", "simwright, s", "trimesh, s"]
        print_table(
            "Reading a model with UVs and normals", header, measure_readers(Path(temporary_directory))
        )
        header = ["mesh", "s", "pieces", "error, of the diagonal", "failed trials"]
        print_table("`prepare` with its defaults", header, measure_props(Path(temporary_directory)))
