"""Distance fields at resolution 256 beside OpenVDB, with the same cell and band. Both may use every core.

OpenVDB has no wheels. Make an environment with `micromamba create -p DIR -c conda-forge openvdb python`,
and set OPENVDB_PYTHON to its interpreter.

Accuracy is the fraction of distances within a fifth of a cell of libigl's exact ones: at grid samples
near the surface, and between them, at points scattered about a cell from it. The sign counts if the mesh is
watertight; otherwise there is no exact one. Memory is the peak of a whole process that cooks the mesh.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import trimesh

from real_meshes import MESH_DIRECTORIES, create_million_triangle_mesh, iter_meshes, require_modules
from simwright.cooking import sdf
from timing import IS_FULL_RUN, measure_call, measure_process, print_table

OPENVDB_SCRIPT = """
import sys, timeit, numpy, openvdb
saved = numpy.load(sys.argv[1])
points, triangles = saved["points"].astype("float32"), saved["triangles"].astype("uint32")
grid = dict(transform=openvdb.createLinearTransform(float(saved["cell"])), halfWidth=float(saved["band"]))
cook = lambda: openvdb.FloatGrid.createLevelSetFromPolygons(points, triangles=triangles, **grid)
print(min(timeit.repeat(cook, number=1, repeat=2)))
"""
MEMORY_SCRIPT = """
import sys, numpy, simwright.cooking
saved = numpy.load(sys.argv[1])
simwright.cooking.sdf(saved["points"], saved["triangles"])
"""
SAMPLE_COUNT = 10_000


def measure_accuracy(field, points, triangles):
    """Return the percentage of distances within a fifth of a cell: at grid samples, and between them."""
    import igl

    mesh = trimesh.Trimesh(points, triangles, process=False)
    off_grid_points = np.array(mesh.sample(SAMPLE_COUNT, seed=0)) + np.random.default_rng(0).normal(
        0, field.cell, (SAMPLE_COUNT, 3)
    )
    queries = np.vstack(
        [field.origin + np.rint((off_grid_points - field.origin) / field.cell) * field.cell, off_grid_points]
    )
    sampled, exact = (
        field.sample(queries),
        np.sqrt(igl.point_mesh_squared_distance(queries, points, triangles)[0]),
    )
    if mesh.is_watertight:
        exact[np.abs(igl.fast_winding_number(points, triangles, queries)) > 0.5] *= -1
    else:
        sampled = np.abs(sampled)
    fractions = (np.abs(sampled - exact) < field.cell / 5).reshape(2, -1).mean(axis=1)
    return "yes" if mesh.is_watertight else "no", *(f"{share:.2%}" for share in fractions)


def compare_meshes(named_meshes, mesh_file):
    """Yield a row for each mesh, then one of totals."""
    peer_python, totals = os.environ.get("OPENVDB_PYTHON"), np.zeros(2)
    for name, points, triangles in named_meshes:
        field = sdf(points, triangles)
        np.savez(mesh_file, points=points, triangles=triangles, cell=field.cell, band=field.band / field.cell)
        seconds = measure_call(partial(sdf, points, triangles), 2)
        peer_seconds = (
            float(subprocess.check_output([peer_python, "-c", OPENVDB_SCRIPT, mesh_file]))
            if peer_python
            else np.nan
        )
        totals += seconds, peer_seconds
        memory = measure_process([sys.executable, "-c", MEMORY_SCRIPT, mesh_file], 1)[1]
        speed = seconds, peer_seconds, peer_seconds / seconds
        yield name, len(triangles), *speed, memory, *measure_accuracy(field, points, triangles)
    if totals[0]:
        yield "**all**", "", *totals, totals[1] / totals[0], "", "", "", ""


def main():
    require_modules("igl")
    if not os.environ.get("OPENVDB_PYTHON"):
        print("\nOpenVDB is missing: set OPENVDB_PYTHON to an interpreter that has it.")
    sets = {directory: iter_meshes(directory) for directory in MESH_DIRECTORIES}
    if IS_FULL_RUN:
        sets["a million triangles"] = [("ring", *create_million_triangle_mesh())]
    header = [
        "mesh",
        "triangles",
        "seconds",
        "OpenVDB",
        "times faster",
        "MB",
        "watertight",
        "at samples",
        "between",
    ]
    with tempfile.TemporaryDirectory() as temporary_directory:
        for title, named_meshes in sets.items():
            print_table(
                f"Distance fields: {title}",
                header,
                compare_meshes(named_meshes, Path(temporary_directory) / "mesh.npz"),
            )


if __name__ == "__main__":
    main()
