"""Sphere fills of 128 spheres, timed beside V-HACD (`vhacdx`, in the `bench` extra) on the same mesh.

Volumes are counted with evenly spread points, which libigl's winding number puts in or out of the mesh.
A mesh is called solid if its area is at most three times that of a ball of its volume. The others are
thin walls, which so few spheres cannot follow; they are listed without the peer.
"""

from functools import partial

import numpy as np
import trimesh
from scipy.spatial import KDTree
from scipy.stats import qmc

from real_meshes import MESH_DIRECTORIES, iter_meshes, require_modules, run_vhacd
from simwright.cooking import sphere_fill
from timing import measure_call, print_table

SAMPLE_COUNT = 2**17


def score_spheres(spheres, points, triangles):
    """Return the covered fraction of the mesh, the fraction of the spheres outside it, and `is_solid`."""
    import igl

    radii = spheres.radii[:, None]
    extreme_points = np.vstack([points, spheres.centers - radii, spheres.centers + radii])
    size = np.ptp(extreme_points, axis=0)
    queries = extreme_points.min(axis=0) + size * qmc.Sobol(3, rng=0).random(SAMPLE_COUNT)
    inside = np.abs(igl.fast_winding_number(points, triangles, queries)) > 0.5
    covered = np.zeros(SAMPLE_COUNT, bool)
    for rows in KDTree(queries).query_ball_point(spheres.centers, spheres.radii):
        covered[rows] = True
    sphere_area = (36 * np.pi * (inside.mean() * size.prod()) ** 2) ** (1 / 3)
    is_solid = trimesh.Trimesh(points, triangles, process=False).area <= 3 * sphere_area
    return covered[inside].mean(), 1 - inside[covered].mean(), is_solid


def compare_meshes(directory):
    for name, points, triangles in iter_meshes(directory):
        spheres = sphere_fill(points, triangles)
        seconds = measure_call(partial(sphere_fill, points, triangles), 2)
        covered, outside, is_solid = score_spheres(spheres, points, triangles)
        peer = (
            (peer_seconds := run_vhacd(points, triangles)[0], peer_seconds / seconds)
            if is_solid
            else ("", "")
        )
        yield (
            name,
            "yes" if is_solid else "no",
            len(spheres.radii),
            f"{covered:.1%}",
            f"{outside:.1%}",
            seconds,
            *peer,
        )


def main():
    require_modules("vhacdx", "igl")
    header = ["mesh", "solid", "spheres", "covered", "outside", "seconds", "V-HACD", "times faster"]
    for directory in MESH_DIRECTORIES:
        print_table(f"Sphere fill: {directory}", header, compare_meshes(directory))


if __name__ == "__main__":
    main()
