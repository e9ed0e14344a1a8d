"""Each real asset's agreement with PhysX, as in docs/differences.md, and the adapter's cost per step."""

import time

import numpy as np

import simwright
from simwright.comparison.runner import compare_engines
from simwright.engines.registry import select_engine
from simwright.formatting import format_count, format_millimeters
from timing import get_corpus_directory, print_table

SECONDS = 3.0
STEP_COUNT = 120


def list_assets():
    corpus = get_corpus_directory()
    rows = (corpus / "assets" / "SOURCES.tsv").read_text("utf-8").splitlines()[1:]
    return [corpus / "assets" / row.split("\t")[0] for row in rows] + sorted(
        corpus.glob("robots/*/usd/*.usda")
    )


def format_largest_distance(runs):
    """Format the largest distance between a body's final positions in two runs."""
    if not runs:
        return "-"
    first, second = runs.values()
    if min(first.times[-1], second.times[-1]) < SECONDS - 1e-6:
        return "diverges"
    distance = np.linalg.norm(first.final.position - second.final.position, axis=1).max()
    return format_millimeters(round(distance, 4))


def iter_agreement_rows():
    for path in list_assets():
        asset = simwright.load(path)
        if not (asset.model.bodies.motion == "dynamic").any():
            continue
        engine = select_engine("auto", asset.model).name
        comparison = compare_engines(asset, [engine, "physx"], SECONDS, None)
        if reason := comparison.engines[1].skipped:
            result = f"refused: {reason.partition('cannot simulate ')[2]}"
        elif comparison.disagreements:
            result = format_count(len(comparison.disagreements), "disagreement")
        else:
            result = "agree" + ", chaotic" * bool(comparison.chaotic_paths)
        distances = (
            format_largest_distance(comparison.trajectories.get(name)) for name in ("authored", "drive_step")
        )
        yield f"`{path.name}`", engine, *distances, result


def create_box_pile(count):
    from pxr import Usd, UsdGeom, UsdPhysics

    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageUpAxis(stage, "Z")
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    for index, jitter in enumerate(np.random.default_rng(0).uniform(-0.04, 0.04, (count, 3))):
        cube = UsdGeom.Cube.Define(stage, f"/Box{index}")
        cube.CreateSizeAttr(0.2)
        cube.AddTranslateOp().Set(
            tuple(jitter + 0.3 * np.array([index % 10, index // 10 % 10, 1 + index // 100]))
        )
        UsdPhysics.RigidBodyAPI.Apply(cube.GetPrim())
        UsdPhysics.CollisionAPI.Apply(cube.GetPrim())
    return simwright.load(stage)


def measure_step_milliseconds(asset, engine, is_bare=False):
    """Return the CPU time of a step of 1/60 s. With `is_bare`, that of the binding's own call."""
    simulation = asset.simulation(engine=engine, step_rate=60)
    simulation.step()
    start = time.process_time()
    if is_bare:
        for _ in range(STEP_COUNT):
            simulation._engine._system.step()
    else:
        simulation.run(STEP_COUNT / 60)
    return (time.process_time() - start) / STEP_COUNT * 1000


def iter_speed_rows():
    arm = simwright.load(get_corpus_directory() / "assets/ur5e_converted/ur5e.usda")
    for name, asset in {"UR5e": arm, "1,000 piled boxes": create_box_pile(1000)}.items():
        yield name, measure_step_milliseconds(asset, "physx"), measure_step_milliseconds(asset, "physx", True)


if __name__ == "__main__":
    print_table("CPU time of a PhysX step, ms", ["Scene", "simwright", "SAPIEN alone"], iter_speed_rows())
    header = ["Asset", "`auto`", "As authored", "Drives stepped", "Result"]
    print_table("Agreement with PhysX", header, iter_agreement_rows())
