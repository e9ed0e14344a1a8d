"""Real driven robots for 10 s, beside a plain MuJoCo script on their MJCF source at its default 2 ms step.

Both record the joints 60 times a second. "Holding" leaves the targets as authored. "Moving" sets every target
to a sine wave 60 times a second. simwright's time includes building its engine; MuJoCo's model is already
compiled. Each error is the largest in any joint, against MuJoCo at 12 kHz over the first 2 s. The processes
load the asset or compile the MJCF, and hold.
"""

import sys
from functools import partial

import mujoco
import numpy as np

import simwright
from timing import SIMWRIGHT_COMMAND, get_corpus_directory, measure_call, measure_process, print_table

ROBOTS = {"xarm7": "xarm7", "shadow": "right_hand", "tidybot": "base", "barkour": "barkour_vb"}
FRAME_RATE_HZ, ERROR_SECONDS = 60, 2
PLAIN_SCRIPT = """import sys, mujoco
model = mujoco.MjModel.from_xml_path(sys.argv[1])
model.opt.timestep = 0.002
mujoco.mj_step(model, mujoco.MjData(model), 5000)"""


def compute_targets(model, frame):
    """Return a small sine wave inside the range of each actuator."""
    lower, upper = np.where(model.actuator_ctrllimited[:, None], model.actuator_ctrlrange, (-1, 1)).T
    amplitude = 0.1 * np.where(upper > -lower, upper, lower).clip(-1, 1)
    return np.clip(0, lower, upper) + amplitude * (1 - np.cos(np.asarray(frame)[..., None] / 20))


def run_mujoco(model, actuators, timestep, seconds, is_moving):
    model.opt.timestep, data, positions = timestep, mujoco.MjData(model), []
    targets = compute_targets(model, np.arange(seconds * FRAME_RATE_HZ))[:, actuators]
    for frame, target in enumerate(targets, 1):
        if is_moving:
            data.ctrl[actuators] = target
        mujoco.mj_step(model, data, round((frame / FRAME_RATE_HZ - data.time) / timestep))
        positions.append(data.qpos.copy())
    return np.array(positions)[:, model.jnt_qposadr[model.actuator_trnid[actuators, 0]]]


def run_simwright(asset, model, actuators, seconds, is_moving):
    joints = [model.joint(joint).name for joint in model.actuator_trnid[actuators, 0]]
    simulation = asset.simulation(ground=False, step_rate=FRAME_RATE_HZ)
    names = [name.rpartition("/")[2] for name in simulation.joints]
    rows = [names.index(joint) for joint in joints]
    if not is_moving:
        simulation.record()
        simulation.run(seconds)
        return simulation.trajectory().axis_position[1:, rows]
    positions = []
    for target in compute_targets(model, np.arange(seconds * FRAME_RATE_HZ))[:, actuators]:
        simulation.set_joint_targets(target, joints=joints)
        simulation.step()
        positions.append(simulation.joint_states()[0])
    return np.array(positions)[:, rows]


def compare_robots():
    for name, source_name in ROBOTS.items():
        directory = get_corpus_directory() / "robots" / name
        usd_file, xml_file = next(directory.glob("usd/*.usda")), directory / "source" / f"{source_name}.xml"
        asset, model = simwright.load(usd_file), mujoco.MjModel.from_xml_path(str(xml_file))
        actuators = np.flatnonzero(model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT)
        for is_moving in (False, True):
            run_own, run_peer = (
                partial(run_simwright, asset, model, actuators),
                partial(run_mujoco, model, actuators),
            )
            expected = run_peer(1 / 12000, ERROR_SECONDS, is_moving)
            errors = [
                f"{np.degrees(np.abs(run(ERROR_SECONDS, is_moving) - expected).max()):.2f}°"
                for run in (run_own, partial(run_peer, 0.002))
            ]
            own, peer = (
                measure_call(partial(run, 10, is_moving)) for run in (run_own, partial(run_peer, 0.002))
            )
            row = [name, "moving" if is_moving else "holding", own, errors[0], peer, errors[1], peer / own]
            if not is_moving:
                commands = (
                    [*SIMWRIGHT_COMMAND, "run", usd_file, "--seconds", 10, "--no-ground"],
                    [sys.executable, "-c", PLAIN_SCRIPT, xml_file],
                )
                row += [measure_process(command, 1)[0] for command in commands]
            yield row + [""] * 2 * is_moving


if __name__ == "__main__":
    header = [
        "Robot",
        "Job",
        "simwright s",
        "Error",
        "MuJoCo s",
        "Error",
        "Ratio",
        "`run` s",
        "MuJoCo process s",
    ]
    print_table("Real robots, 10 s", header, compare_robots())
