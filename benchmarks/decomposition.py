"""Convex decomposition beside V-HACD (`vhacdx`, in the `bench` extra), at 32 hulls of 64 vertices.

Both may use every core, and are timed in this process once Numba is loaded. The error and the coverage are
those of the corpus's `tools/score_hulls.py`: the mean two-sided distance in percent of the diagonal, and the
fraction of the interior in a hull. In the geometric mean, no mesh counts for more than 10 times closer.

The full run adds CoACD (`coacd`), which takes up to minutes for a mesh, on the held-out meshes.
"""

import runpy
import sys
import tempfile
import time
from functools import partial

import numpy as np

from real_meshes import (
    MESH_DIRECTORIES,
    create_million_triangle_mesh,
    iter_meshes,
    require_modules,
    run_coacd,
    run_vhacd,
)
from simwright.cooking import convex_decomposition
from timing import IS_FULL_RUN, get_corpus_directory, measure_call, measure_process, print_table

FIRST_CALL_SCRIPT = """
import numpy, simwright.cooking
tetrahedra = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3], [4, 6, 5], [4, 5, 7], [4, 7, 6], [5, 6, 7]]
points = numpy.eye(4, 3, -1)
simwright.cooking.convex_decomposition(numpy.vstack([points, points + 2]), tetrahedra)
"""


def compare_meshes(directory, score):
    """Yield a row for each mesh, then one of totals, means and the minimum coverage."""
    measurements = []
    for name, points, triangles in iter_meshes(directory):
        quality = score(
            points, triangles, [hull.vertices for hull in convex_decomposition(points, triangles)]
        )
        seconds = measure_call(partial(convex_decomposition, points, triangles), 2)
        peer_seconds, hulls = run_vhacd(points, triangles)
        peer_quality = score(points, triangles, hulls)
        error_ratio = peer_quality["mean"] / quality["mean"] if quality["mean"] else np.inf
        measurements.append(
            (seconds, peer_seconds, min(error_ratio, 10), quality["coverage"], peer_quality["coverage"])
        )
        speed = seconds, peer_seconds, peer_seconds / seconds
        yield (
            name,
            len(triangles),
            *speed,
            quality["mean"],
            peer_quality["mean"],
            error_ratio,
            *measurements[-1][3:],
        )
    if measurements:
        seconds, peer_seconds, error_ratio, *coverages = np.transpose(measurements)
        speed = seconds.sum(), peer_seconds.sum(), peer_seconds.sum() / seconds.sum()
        yield "**all**", "", *speed, "", "", np.exp(np.log(error_ratio).mean()), *np.nanmin(coverages, axis=1)


def compare_with_coacd(score):
    """Yield CPU times and 99th-percentile errors, at the hull count that CoACD returns."""
    for name, points, triangles in iter_meshes("robots"):
        peer_seconds, peer_hulls = run_coacd(points, triangles)
        start = time.process_time()
        hulls = convex_decomposition(points, triangles, max_hulls=len(peer_hulls))
        seconds = time.process_time() - start
        error = score(points, triangles, [hull.vertices for hull in hulls])["p99"]
        peer_error = score(points, triangles, peer_hulls)["p99"]
        speed = seconds, peer_seconds, peer_seconds / seconds
        yield name, len(peer_hulls), *speed, error, peer_error, peer_error / error


def measure_startup():
    with tempfile.TemporaryDirectory() as cache:
        for name in ("the first ever, which compiles", "any later one"):
            yield (
                name,
                *measure_process([sys.executable, "-c", FIRST_CALL_SCRIPT], 1, {"NUMBA_CACHE_DIR": cache}),
            )


def main():
    require_modules("vhacdx", "igl")
    score = runpy.run_path(str(get_corpus_directory() / "tools" / "score_hulls.py"))["score"]
    speed, error = ["seconds", "V-HACD", "times faster"], ["error %", "V-HACD", "times closer"]
    for directory in MESH_DIRECTORIES:
        header = ["mesh", "triangles", *speed, *error, "coverage", "V-HACD"]
        print_table(f"Convex decomposition: {directory}", header, compare_meshes(directory, score))
    print_table("A process that decomposes one small mesh", ["process", "seconds", "MB"], measure_startup())
    if IS_FULL_RUN:
        mesh = create_million_triangle_mesh()
        seconds, peer_seconds = measure_call(partial(convex_decomposition, *mesh), 1), run_vhacd(*mesh)[0]
        print_table(
            "A million triangles, decomposed", speed, [(seconds, peer_seconds, peer_seconds / seconds)]
        )
        require_modules("coacd")
        header = ["mesh", "hulls", "CPU s", "CoACD", "times faster", "p99 error %", "CoACD", "times closer"]
        print_table("Beside CoACD", header, compare_with_coacd(score))


if __name__ == "__main__":
    main()
