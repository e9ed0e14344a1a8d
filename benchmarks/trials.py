"""All trials on real props and robots, once their colliders are cooked. No peer runs these on a CPU.

Each prop is a real mesh, set upright at a natural size. Its grasp line makes `grasp_and_lift` apply, which
is the longest trial, so it is timed with and without.
Robots with many drives follow, with `tune`. `--full` also times them on Rapier.
"""

import os
import tempfile
from pathlib import Path

import trimesh
from pxr import Usd, UsdGeom, UsdPhysics

import simwright
from timing import (
    IS_FULL_RUN,
    SIMWRIGHT_COMMAND,
    get_corpus_directory,
    measure_call,
    measure_process,
    print_table,
)

PROP_SIZES_METERS = {
    "mug": 0.12,
    "bowl": 0.2,
    "open_bin": 0.5,
    "stool": 0.5,
}  # Y-up meshes, and their longest edges
ASSETS = ["orbit_surgical/needle.usd", "physx/kinematic_support.usda", "panda_converted/panda.usda"]
ROBOTS = [
    "orbit_surgical/ecm.usd",
    "ur5e_converted/ur5e.usda",
    "leap_hand/leap_hand_right.usd",
    "newton/humanoid.usda",
]


def write_prop(name, size, approximation, directory):
    """Write a real mesh as a prop, with a grasp line across it."""
    mesh = trimesh.load(get_corpus_directory() / f"meshes/{name}.ply")
    points = (mesh.vertices - mesh.bounds.mean(axis=0)) * size / mesh.extents.max()
    stage = Usd.Stage.CreateNew(str(directory / f"{name}_{approximation}.usdc"))
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    UsdGeom.SetStageUpAxis(stage, "Y")
    UsdPhysics.RigidBodyAPI.Apply(UsdGeom.Xform.Define(stage, "/Prop").GetPrim())
    shape = UsdGeom.Mesh.Define(stage, "/Prop/Mesh")
    shape.CreatePointsAttr(points)
    shape.CreateFaceVertexCountsAttr([3] * len(mesh.faces))
    shape.CreateFaceVertexIndicesAttr(mesh.faces.ravel().tolist())
    UsdPhysics.CollisionAPI.Apply(shape.GetPrim())
    UsdPhysics.MeshCollisionAPI.Apply(shape.GetPrim()).CreateApproximationAttr(approximation)
    half_length = float(points[:, 2].max()) * 1.2
    line = UsdGeom.BasisCurves.Define(stage, "/Prop/grasp_identifier_01")
    line.CreatePointsAttr([(0, 0, -half_length), (0, 0, half_length)])
    stage.Save()
    return Path(stage.GetRootLayer().realPath)


def measure_asset(file):
    results = simwright.load(file).test()  # which cooks it
    trial_count = sum(result.verdict != "skipped" for result in results)
    seconds = measure_call(lambda: simwright.load(file).test(), repeat_count=1)
    has_grasp_line = results["grasp_and_lift"].verdict != "skipped"
    seconds_without_grasp = (
        measure_call(lambda: simwright.load(file).test(ignore="grasp"), repeat_count=1)
        if has_grasp_line
        else ""
    )
    return (
        file.name,
        trial_count,
        len(results.failures),
        seconds,
        seconds_without_grasp,
        measure_process([*SIMWRIGHT_COMMAND, "test", file], 1)[0],
    )


def measure_robot(file):
    asset = simwright.load(file)
    asset.test(select="calm_start")  # which cooks it
    return (
        file.name,
        len(asset.model.axes),
        measure_call(asset.test),
        measure_call(lambda: asset.test(engine="rapier"), repeat_count=1) if IS_FULL_RUN else "",
        measure_process([*SIMWRIGHT_COMMAND, "test", file], 1)[0],
        measure_call(asset.tune_drives),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["SIMWRIGHT_CACHE"] = temporary_directory
        kinds = "convexHull", "convexDecomposition"
        files = [
            write_prop(name, size, kind, Path(temporary_directory))
            for name, size in PROP_SIZES_METERS.items()
            for kind in kinds
        ]
        files += [get_corpus_directory() / "assets" / name for name in ASSETS]
        times = ["`load().test()`, s", "Without the grasp, s", "`simwright test`, s"]
        print_table(
            "All trials, once cooked", ["Asset", "Trials run", "Failed", *times], map(measure_asset, files)
        )
        titles = ["Robot", "Axes", "`test()`, s", "On Rapier, s", "`simwright test`, s", "`tune_drives()`, s"]
        robot_files = [get_corpus_directory() / "assets" / name for name in ROBOTS]
        print_table("Driven robots, once cooked", titles, map(measure_robot, robot_files))
