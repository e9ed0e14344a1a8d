"""What the benchmarks of the heavy cookers share: the meshes, V-HACD and CoACD."""

import importlib.util
import sys
import time

import numpy as np
import trimesh

from timing import get_corpus_directory

MESH_DIRECTORIES = ("meshes", "robots")
# The decomposition's parameters are not tuned on these meshes of `robots`.
HELD_OUT_MESHES = (
    ("2f85", "follower.stl"),
    ("barkour", "handle.stl"),
    ("cassie", "hip-pitch.obj"),
    ("husky", "wheel.stl"),
    ("shadow", "palm.obj"),
    ("so100", "Base.stl"),
    ("t1", "H2.stl"),
    ("xarm7", "link4.stl"),
)


def require_modules(*modules):
    """End the benchmark, without failing, unless the modules are installed."""
    if missing := [module for module in modules if not importlib.util.find_spec(module)]:
        print(f"\nSkipped: {' and '.join(missing)} missing. Install the `bench` extra.")
        sys.exit()


def iter_meshes(directory):
    """Yield the name, points and triangles of each mesh in a directory of the corpus."""
    root = get_corpus_directory() / directory
    if directory == "robots":
        for robot, name in HELD_OUT_MESHES:
            mesh = trimesh.load_mesh(next((root / robot).rglob(name)))
            mesh.merge_vertices(merge_tex=True, merge_norm=True)
            yield f"{robot}/{name}", np.array(mesh.vertices), np.array(mesh.faces)
    for path in sorted(root.glob("*.ply")):
        mesh = trimesh.load_mesh(path, process=False)
        yield path.stem, np.array(mesh.vertices), np.array(mesh.faces)


def create_million_triangle_mesh():
    """Return the points and triangles of a bumpy ring with a million triangles."""
    ring = trimesh.creation.torus(1, 0.35, 1000, 500)
    return ring.vertices + 0.03 * np.sin(9 * ring.vertices[:, [1, 2, 0]]), np.array(ring.faces)


def run_vhacd(points, triangles):
    """Return V-HACD's seconds, on all threads at PhysX's default limits, and its hull vertices."""
    import vhacdx

    faces = np.column_stack([np.full(len(triangles), 3), triangles]).astype(np.uint32).ravel()
    start = time.perf_counter()
    hulls = vhacdx.compute_vhacd(
        points, faces, maxConvexHulls=32, maxNumVerticesPerCH=64, resolution=500_000, asyncACD=True
    )
    return time.perf_counter() - start, [vertices for vertices, _ in hulls]


def run_coacd(points, triangles):
    """Return CoACD's CPU seconds, at its defaults and at most 32 hulls, and its hull vertices."""
    import coacd

    coacd.set_log_level("error")
    start = time.process_time()
    hulls = coacd.run_coacd(coacd.Mesh(points, triangles), max_convex_hull=32, seed=0)
    return time.process_time() - start, [vertices for vertices, _ in hulls]
