"""SDF contacts on three assemblies, beside MuJoCo's own mesh SDF, each with its error.

Both take the stages' 1 ms step. MuJoCo's script has an octree of depth 6, or of depth 7 with `--full`. Times
are CPU seconds; ours are with compiled kernels, and with an empty cache of fields.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import mujoco
import numpy as np

import simwright
from timing import IS_FULL_RUN, get_corpus_directory, print_table

SAMPLE_SECONDS = 0.01
THREAD_PITCH_METERS = 0.002
GEAR_RATIO = -18 / 36


def measure_peg_error(poses):
    return f"{1000 * abs(poses['Peg'][-1, 2]):.3f} mm from the floor"


def measure_nut_error(poses):
    turns, heights = compute_yaw_angles(poses["Nut"]) / (2 * np.pi), poses["Nut"][:, 2]
    pitch = (heights[-1] - heights[30]) / (turns[-1] - turns[30])
    return f"{abs(pitch / THREAD_PITCH_METERS - 1):.1%} of the pitch, in {abs(turns[-1]):.1f} turns"


def measure_gear_error(poses):
    pinion, gear = (compute_yaw_angles(poses[name]) for name in ("Pinion", "Gear"))
    return f"{abs((gear[-1] - gear[30]) / (pinion[-1] - pinion[30]) / GEAR_RATIO - 1):.2%} of the ratio"


def compute_yaw_angles(poses):
    return np.unwrap(2 * np.arctan2(poses[:, 6], poses[:, 3]))


def start_simwright(path):
    """Return a function that advances by one sample, and returns each body's position and quaternion."""
    simulation = simwright.load(path).simulation(engine="mujoco", ground=False)

    def advance():
        simulation.run(SAMPLE_SECONDS)
        return {Path(body).name: np.concatenate(simulation.pose(body)) for body in simulation.bodies}

    return advance


def start_mujoco(path):
    """Like `start_simwright`, for a plain MuJoCo model of the same meshes."""
    asset, spec = simwright.load(path), mujoco.MjSpec()
    source, poses = asset.model, asset.model.compute_collider_poses()
    spec.option.timestep, spec.option.integrator = 0.001, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.enableflags = mujoco.mjtEnableBit.mjENBL_DIAGEXACT  # without it, the gears diverge
    for row, (shape, body_row) in enumerate(zip(source.colliders.shape, source.colliders.body, strict=True)):
        name, friction = (
            Path(source.colliders.path[row]).name,
            source.materials.dynamic_friction[source.colliders.material[row]],
        )
        options = {"friction": (friction, 0, 0), "condim": 3 if friction else 1, "solref": (0.002, 1)}
        if shape == "plane":
            spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), **options)
            continue
        mesh = asset.shapes.cooked[source.colliders.recipe[row]].mesh
        spec.add_mesh(
            name=name,
            uservert=mesh.vertices.ravel(),
            userface=mesh.triangles.ravel(),
            octree_maxdepth=6 + IS_FULL_RUN,
            inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_EXACT,
        )
        body = spec.worldbody.add_body(name=name, pos=poses.position[row])
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_SDF, meshname=name, mass=asset.masses.mass[body_row], **options
        )
        if len(source.axes):
            body.add_joint(name=name, axis=(0, 0, 1))
            motor = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
            motor.set_to_velocity(source.axes.damping[body_row])
        elif body_row >= 0:
            body.add_freejoint()
    model = spec.compile()
    data = mujoco.MjData(model)
    data.ctrl = source.axes.target_velocity

    def advance():
        mujoco.mj_step(model, data, round(SAMPLE_SECONDS / model.opt.timestep))
        return {model.body(i).name: np.append(data.xpos[i], data.xquat[i]) for i in range(model.nbody)}

    return advance


def iter_rows(directory):
    sys.path.append(str(get_corpus_directory() / "tools"))
    from make_assembly import WRITERS

    WRITERS["peg_in_hole"](directory / "warm_up.usdc", diameter=0.02)
    start_simwright(directory / "warm_up.usdc")()
    for stage, seconds, measure_error in (
        ("peg_in_hole", 0.5, measure_peg_error),
        ("gear_pair", 1.0, measure_gear_error),
        ("nut_on_bolt", 1.2, measure_nut_error),
    ):
        WRITERS[stage](path := directory / f"{stage}.usdc")
        for name, start in (("simwright", start_simwright), ("MuJoCo's mesh SDF", start_mujoco)):
            start_time = time.process_time()
            advance = start(path)
            ready_time = time.process_time()
            samples = [advance() for _ in range(round(seconds / SAMPLE_SECONDS))]
            cost = (time.process_time() - ready_time) / seconds
            poses = {body: np.array([sample[body] for sample in samples]) for body in samples[0]}
            yield stage, name, ready_time - start_time, cost, measure_error(poses)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["SIMWRIGHT_CACHE"] = temporary_directory
        mujoco.set_mju_user_warning(print)  # instead of a log file
        header = "Stage", "Simulator", "Setup, s", "Each simulated second, s", "Error"
        print_table("SDF contacts", header, iter_rows(Path(temporary_directory)))
