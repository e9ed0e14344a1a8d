"""Cooking as users meet it: hulls beside Qhull, `simwright cook` beside a V-HACD script, and SDF mugs.

The robot's links are real meshes with the default decomposition. Each process is timed whole, after one run
that lets Numba compile. V-HACD is `pip install vhacdx`, at the same limits, threaded and in a process pool.
"""

import importlib.util
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import trimesh
from pxr import Sdf, Usd, UsdGeom, UsdPhysics, Vt
from scipy.spatial import ConvexHull

import simwright
from simwright import cooking
from timing import (
    IS_FULL_RUN,
    SIMWRIGHT_COMMAND,
    get_corpus_directory,
    measure_call,
    measure_process,
    print_table,
)

HULL_API = "PhysxConvexHullCollisionAPI"
LINK_MESH_NAMES = (
    "arm_link",
    "bearing_block",
    "bracket",
    "cad_soup",
    "gear",
    "leg_link",
    "machined_block",
    "mug",
    "scan_boot",
    "stool",
)

# What an importer does today, at PhysX's default limits. With more than one worker, a link to a process.
VHACD_SCRIPT = """
import sys
from concurrent.futures import ProcessPoolExecutor
import numpy as np, vhacdx
from pxr import Usd, UsdGeom

def decompose(mesh):
    points, triangles = mesh
    faces = np.column_stack([np.full(len(triangles), 3), triangles]).astype(np.uint32).ravel()
    limits = dict(maxConvexHulls=32, maxNumVerticesPerCH=64, resolution=500000)
    return vhacdx.compute_vhacd(points, faces, asyncACD=sys.argv[2] == "one", **limits)

if __name__ == "__main__":
    stage = Usd.Stage.Open(sys.argv[1])
    meshes = [UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh)]
    arrays = [
        (np.array(m.GetPointsAttr().Get(), float), np.reshape(m.GetFaceVertexIndicesAttr().Get(), (-1, 3)))
        for m in meshes
    ]
    print(len(list((map if sys.argv[2] == "one" else ProcessPoolExecutor().map)(decompose, arrays))))
"""


def load_real_mesh(name, size=None):
    """Load a mesh of the corpus; with `size`, centred and scaled to that diagonal."""
    mesh = trimesh.load_mesh(get_corpus_directory() / "meshes" / f"{name}.ply", process=False)
    return mesh.apply_translation(-mesh.bounds.mean(axis=0)).apply_scale(size / mesh.scale) if size else mesh


def create_stage():
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    UsdGeom.SetStageUpAxis(stage, "Z")
    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, "/World").GetPrim())
    return stage


def add_body(stage, path, mesh, approximation, api, position, rotation=(0, 0, 0)):
    body = UsdGeom.Xform.Define(stage, path)
    body.AddTranslateOp().Set(position)
    body.AddRotateXYZOp().Set(rotation)
    UsdPhysics.RigidBodyAPI.Apply(body.GetPrim())
    UsdPhysics.MassAPI.Apply(body.GetPrim()).CreateMassAttr(0.3)
    shape = UsdGeom.Mesh.Define(stage, f"{path}/Shape")
    shape.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(np.array(mesh.vertices)))
    shape.CreateFaceVertexCountsAttr([3] * len(mesh.faces))
    shape.CreateFaceVertexIndicesAttr(mesh.faces.ravel().tolist())
    UsdPhysics.CollisionAPI.Apply(shape.GetPrim())
    UsdPhysics.MeshCollisionAPI.Apply(shape.GetPrim()).CreateApproximationAttr(approximation)
    shape.GetPrim().AddAppliedSchema(api)


def measure_convex_hulls():
    meshes = {
        path.stem: load_real_mesh(path.stem)
        for path in sorted((get_corpus_directory() / "meshes").glob("*.ply"))
    }
    large_mesh = load_real_mesh("scan_boot").subdivide().subdivide()
    for name, group in {
        "the 16 real meshes": meshes.values(),
        "a scan of 640,000 triangles": [large_mesh],
    }.items():
        clouds = [np.array(mesh.vertices) for mesh in group]
        seconds_total = sum(measure_call(lambda p=p: cooking.convex_hull(p), 7) for p in clouds)
        peer_seconds = sum(measure_call(lambda p=p: ConvexHull(p, qhull_options="TA60"), 7) for p in clouds)
        exact_volumes = np.array([ConvexHull(p).volume for p in clouds])
        volume_fraction = np.mean(
            [ConvexHull(cooking.convex_hull(p).vertices).volume for p in clouds] / exact_volumes
        )
        peer_volume_fraction = np.mean(
            [ConvexHull(p, qhull_options="TA60").volume for p in clouds] / exact_volumes
        )
        yield (
            name,
            1e3 * seconds_total,
            1e3 * peer_seconds,
            peer_seconds / seconds_total,
            f"{volume_fraction:.1%}",
            f"{peer_volume_fraction:.1%}",
        )


def write_robot(directory):
    stage = create_stage()
    for index, name in enumerate(LINK_MESH_NAMES):
        path, api = f"/World/Link{index}", "PhysxConvexDecompositionCollisionAPI"
        add_body(stage, path, load_real_mesh(name, 0.3), "convexDecomposition", api, (0, 0, 0.3 * index))
        joint = UsdPhysics.RevoluteJoint.Define(stage, f"/World/Joint{index}")
        joint.CreateBody0Rel().SetTargets([Sdf.Path(f"/World/Link{index - 1}")] if index else [])
        joint.CreateBody1Rel().SetTargets([path])
        joint.CreateLocalPos0Attr((0, 0, 0.3 if index else 0))
    stage.Export(str(directory / "robot.usdc"))
    return directory / "robot.usdc"


def measure_cook_processes(directory):
    asset, cache = write_robot(directory), directory / "cache"
    env = {"SIMWRIGHT_CACHE": str(cache)}

    def measure_with_empty_cache(*options):
        shutil.rmtree(cache, ignore_errors=True)
        return measure_process([*SIMWRIGHT_COMMAND, "cook", asset, *options], 1, env)

    measure_with_empty_cache()  # Numba compiles once for each installation
    empty_cache_result = min(measure_with_empty_cache() for _ in range(3))
    yield "`cook`, empty cache", *empty_cache_result, ""
    full_cache_result, check = (
        measure_process([*SIMWRIGHT_COMMAND, command, asset], 5, env) for command in ("cook", "check")
    )
    yield "`cook`, full cache", *full_cache_result, f"{full_cache_result[0] - check[0]:+.2f} s on `check`"
    yield "`check`", *check, ""
    yield (
        "`cook --bake`, full cache",
        *measure_process([*SIMWRIGHT_COMMAND, "cook", asset, "--bake", directory / "baked.usd"], 3, env),
        "",
    )
    if IS_FULL_RUN:
        yield "`cook --fit 4mm`, empty cache", *measure_with_empty_cache("--fit", "4mm"), ""
    if not importlib.util.find_spec("vhacdx"):
        print("vhacdx is not installed, so V-HACD is skipped", file=sys.stderr)
        return
    script = directory / "vhacd_script.py"
    script.write_text(VHACD_SCRIPT)
    for mode, title in [
        ("one", "V-HACD script, with its own threads"),
        ("pool", "V-HACD script, a process to a core"),
    ]:
        peer_seconds = measure_process([sys.executable, script, asset, mode], 2 if IS_FULL_RUN else 1)
        yield (
            title,
            *peer_seconds,
            f"{peer_seconds[0] / empty_cache_result[0]:.1f}× `cook` with an empty cache",
        )


def measure_uncached_cook(asset, fit=None):
    """Return the CPU seconds and the result of `asset.cook(fit)` with an empty cache."""
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, SIMWRIGHT_CACHE=cache):
        start = time.process_time()
        rows = asset.cook(fit)
        return time.process_time() - start, rows


def measure_fits():
    stage, corpus = create_stage(), get_corpus_directory()
    add_body(stage, "/World/Bin", load_real_mesh("open_bin"), "convexHull", HULL_API, (0, 0, 0))
    measure_uncached_cook(simwright.load(stage), "50mm")  # loads the kernels
    for name, source, tolerance in [
        ("bin", stage, "2mm"),
        ("xArm7", corpus / "robots/xarm7/usd/xarm7.usda", "10mm"),
        ("rover", corpus / "assets/space_robotics_bench/leo_rover.usdc", "2mm"),
    ]:
        seconds, rows = measure_uncached_cook(simwright.load(source), tolerance)
        piece_count = sum(row.shape.pieces for row in rows if row.recipe.shape != "sdf")
        sdf_count = sum(row.recipe.shape == "sdf" for row in rows)
        yield name, tolerance, seconds, piece_count, sdf_count, 1e3 * max(row.figures.error for row in rows)


def measure_small_meshes():
    random, sphere = np.random.default_rng(0), trimesh.creation.icosphere(1, 0.05)
    for mesh_count in (300, 3000):
        stage = create_stage()
        for index in range(mesh_count):
            mesh = trimesh.Trimesh(sphere.vertices * random.uniform(0.85, 1.15, (42, 1)), sphere.faces)
            add_body(stage, f"/World/Rock{index}", mesh, "convexHull", HULL_API, (index, 0, 0))
        seconds, _ = measure_uncached_cook(simwright.load(stage))
        yield mesh_count, seconds, 1e3 * seconds / mesh_count


def measure_sdf_pile(seconds=4.0):
    stage, mug, random = create_stage(), load_real_mesh("mug", 0.168), np.random.default_rng(0)
    for index in range(10):
        position = (*random.uniform(-0.02, 0.02, 2).tolist(), 0.1 + 0.15 * index)
        rotation = tuple(random.uniform(0, 360, 3).tolist())
        add_body(stage, f"/World/Mug{index}", mug, "sdf", "PhysxSDFMeshCollisionAPI", position, rotation)
    for index, (x, y, z) in enumerate([(0, 0, -1), (1.11, 0, 0), (-1.11, 0, 0), (0, 1.11, 0), (0, -1.11, 0)]):
        wall = UsdGeom.Cube.Define(stage, f"/World/Wall{index}")
        wall.AddTranslateOp().Set((x, y, z))
        UsdPhysics.CollisionAPI.Apply(wall.GetPrim())
    asset = simwright.load(stage)
    simulation = asset.simulation()
    start = time.perf_counter()
    simulation.run(seconds)
    elapsed = time.perf_counter() - start
    pile_height = max(simulation.pose(path).position[2] for path in simulation.bodies)
    yield asset.shapes.cooked[0].pieces, seconds, elapsed, seconds / elapsed, pile_height


if __name__ == "__main__":
    header = ["input", "simwright, ms", "Qhull `TA60`, ms", "ratio", "volume kept", "by Qhull"]
    print_table("A hull of at most 64 vertices", header, measure_convex_hulls())
    header = ["asset", "tolerance", "CPU s", "convex pieces", "SDFs", "largest error, mm"]
    print_table("`cook --fit`, empty cache", header, measure_fits())
    print_table("Distinct meshes of 80 triangles", ["meshes", "CPU s", "ms each"], measure_small_meshes())
    header = ["hulls in a mug", "simulated s", "wall s", "× real time", "top of the pile, m"]
    print_table("Ten SDF mugs pile up in a shaft 0.22 m wide", header, measure_sdf_pile())
    with tempfile.TemporaryDirectory() as temporary_directory:
        print_table(
            "A robot with 10 decomposed links, as a process",
            ["", "s", "MB", ""],
            measure_cook_processes(Path(temporary_directory)),
        )
