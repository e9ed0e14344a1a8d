"""Simulation beside MuJoCo: belts, hulls and robot arms, and the cost of writing the animation.

simwright is timed through `asset.simulate`, which builds the world and records 60 frames a second. MuJoCo
is timed stepping a model that is already compiled, and copying its state 60 times a second.
"""

import runpy
import tempfile
import time
from functools import partial
from pathlib import Path

import mujoco
import numpy as np

import simwright
from simwright.geometry import to_rotation_matrix
from timing import IS_FULL_RUN, SIMWRIGHT_COMMAND, get_corpus_directory, measure_process, print_table

ARM_GAINS, ARM_TARGETS = (200.0, 10.0), (1.0, -0.7, 0.9, 0.5, -0.4, 0.8)
ARM_AXES = "ZYYXYX"


def time_call(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def format_numbers(values):
    return " ".join(map(str, np.ravel(values).tolist()))


def format_free_bodies_mjcf(asset):
    """Return the boxes, hulls and belts of a benchmark stage as MJCF."""
    model, poses = asset.model, asset.model.compute_collider_poses()
    belts = dict(zip(model.surface_velocities.body.tolist(), model.surface_velocities.linear, strict=True))
    meshes = [
        f'<mesh name="m{i}" vertex="{format_numbers(s.hulls[0].vertices)}"/>'
        for i, s in enumerate(asset.shapes.cooked)
    ]
    bodies = []
    for row, body in enumerate(model.colliders.body.tolist()):
        recipe, position_attribute = (
            model.colliders.recipe[row],
            f'pos="{format_numbers(poses.position[row])}"',
        )
        shape = (
            f'type="mesh" mesh="m{recipe}"'
            if recipe >= 0
            else f'type="box" size="{format_numbers(model.colliders.size[row])}"'
        )
        if body >= 0 and model.bodies.motion[body] == "dynamic":
            bodies.append(f'<body {position_attribute}><freejoint/><geom {shape} mass="1"/></body>')
        else:
            moving = f'surfacevel="{format_numbers(belts[body])} 0 0 0"' if body in belts else ""
            bodies.append(f"<geom {shape} {position_attribute} {moving}/>")
    return (
        '<mujoco><size memory="1G"/><default><geom friction="0.5"/></default>'
        f"<asset>{''.join(meshes)}</asset><worldbody>{''.join(bodies)}</worldbody></mujoco>"
    )


def run_mujoco(model, step, seconds, control=()):
    """The positions and orientations of its bodies at each sixtieth of a second, and the time taken."""
    model.opt.timestep = step
    data = mujoco.MjData(model)
    data.ctrl[:] = control
    frames, start = [], time.perf_counter()
    for frame in range(1, round(60 * seconds) + 1):
        mujoco.mj_step(model, data, round((frame / 60 - data.time) / step))
        frames.append((data.qpos.copy(), data.qvel.copy()))
    return frames, time.perf_counter() - start


def format_belt_error(asset, poses, velocity):
    return f"{np.abs(velocity[:, 0] - 1).max():.2%} off speed"


def format_penetration(asset, poses, velocity):
    model = asset.model
    recipes = model.colliders.recipe[model.colliders.recipe >= 0]
    ups = to_rotation_matrix(poses[:, 3:])[:, 2]
    lowest = min(
        z + (asset.shapes.cooked[r].hulls[0].vertices @ up).min()
        for z, up, r in zip(poses[:, 2], ups, recipes, strict=True)
    )
    return f"{max(-lowest, 0) * 1000:.1f} mm sunk"


def compare_free_bodies(directory, write_scene):
    for kind, format_error in (("belts", format_belt_error), ("hulls", format_penetration)):
        for count in (1000, 5000):
            seconds = (2 if count == 1000 else 1) * (2 if IS_FULL_RUN else 1)
            write_scene(kind, count, path := str(directory / f"{kind}{count}.usdc"))
            asset = simwright.load(path)
            dynamic, _ = asset.model.bodies.motion == "dynamic", asset.masses
            run, own_seconds = time_call(partial(asset.simulate, seconds))
            _, write_seconds = time_call(partial(asset.save_animation, run, directory / "out.usdc"))
            poses = np.hstack([run.final.position, run.final.orientation])[dynamic]
            row = [
                f"{kind} {count:,}",
                seconds,
                own_seconds,
                format_error(asset, poses, run.final.velocity[dynamic]),
                write_seconds,
            ]
            model = mujoco.MjModel.from_xml_string(format_free_bodies_mjcf(asset))
            for step in (0.002, 1 / 60):
                frames, peer_seconds = run_mujoco(model, step, seconds)
                position, velocity = frames[-1]
                row += [
                    peer_seconds,
                    peer_seconds / own_seconds,
                    format_error(asset, position.reshape(-1, 7), velocity.reshape(-1, 6)),
                ]
            yield row


def format_arms_usda(count):
    prims = []
    for arm in range(count):
        links = []
        for i, (axis, target) in enumerate(zip(ARM_AXES, ARM_TARGETS, strict=True)):
            parent = f"rel physics:body0 = </Arm{arm}/L{i - 1}>" if i else ""
            links.append(f"""
def Cube "L{i}" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysxRigidBodyAPI", "PhysicsMassAPI"]) {{
    float physics:mass = 1
    float3 physics:diagonalInertia = (0.002, 0.004, 0.004)
    float physxRigidBody:angularDamping = 0
    double3 xformOp:translate = ({0.1 + 0.2 * i}, {3 * arm}, 0)
    uniform token[] xformOpOrder = ["xformOp:translate"]
}}
def PhysicsRevoluteJoint "J{i}" (apiSchemas = ["PhysicsDriveAPI:angular"]) {{
    {parent}
    rel physics:body1 = </Arm{arm}/L{i}>
    uniform token physics:axis = "{axis}"
    point3f physics:localPos0 = {(0.1, 0, 0) if i else (0, 3 * arm, 0)}
    point3f physics:localPos1 = (-0.1, 0, 0)
    float drive:angular:physics:stiffness = {np.radians(ARM_GAINS[0])}
    float drive:angular:physics:damping = {np.radians(ARM_GAINS[1])}
    float drive:angular:physics:targetPosition = {np.degrees(target)}
}}""")
        prims.append(
            f'def Xform "Arm{arm}" (apiSchemas = ["PhysicsArticulationRootAPI"]) {{{"".join(links)}\n}}'
        )
    return '#usda 1.0\n(\nmetersPerUnit = 1\nupAxis = "Z"\n)\n' + "\n".join(prims)


def create_arms_model(count):
    bodies = motors = ""
    for arm in range(count):
        for i, axis in enumerate(ARM_AXES):
            bodies += f'<body pos="{"0.2 0 0" if i else f"0 {3 * arm} 0"}">'
            bodies += f'<joint name="j{arm}_{i}" axis="{format_numbers(np.eye(3)["XYZ".index(axis)])}"/>'
            bodies += '<inertial pos="0.1 0 0" mass="1" diaginertia="0.002 0.004 0.004"/>'
            motors += f'<position joint="j{arm}_{i}" kp="{ARM_GAINS[0]}" kv="{ARM_GAINS[1]}"/>'
        bodies += "</body>" * len(ARM_AXES)
    options = '<option integrator="implicitfast"/>'
    return mujoco.MjModel.from_xml_string(
        f"<mujoco>{options}<worldbody>{bodies}</worldbody><actuator>{motors}</actuator></mujoco>"
    )


def compare_arms(directory):
    """Errors are the largest in any joint at each tenth of the first 2 s, against MuJoCo at 12 kHz."""
    exact = np.array([q for q, _ in run_mujoco(create_arms_model(1), 1 / 12000, 2, ARM_TARGETS)[0]])

    def format_error(angles):
        return f"{np.degrees(np.abs(np.array(angles)[: len(exact), :6] - exact)[5::6].max()):.2f}°"

    for count in (1, 100):
        (path := directory / "arms.usda").write_text(format_arms_usda(count))
        asset = simwright.load(path)
        asset.simulate(0)
        run, own_seconds = time_call(partial(asset.simulate, 10))
        _, write_seconds = time_call(partial(asset.save_animation, run, directory / "out.usdc"))
        row = [f"arms {count}", 10, own_seconds, format_error(run.axis_position[1:]), write_seconds]
        for step in (0.002, 1 / 180):  # the longest step with an error under 1°
            frames, peer_seconds = run_mujoco(create_arms_model(count), step, 10, ARM_TARGETS * count)
            row += [peer_seconds, peer_seconds / own_seconds, format_error([q for q, _ in frames])]
        yield row


def measure_scaling(directory, write_scene):
    """Microseconds a body, which stay the same if time grows in proportion."""
    for count in (1000, 10_000, 100_000) if IS_FULL_RUN else (1000, 10_000):
        write_scene("belts", count, path := str(directory / f"large{count}.usdc"))
        asset = simwright.load(path)
        _ = asset.masses
        simulation, build_seconds = time_call(asset.simulation)
        simulation.record()
        _, step_seconds = time_call(partial(simulation.run, 0.1))
        recorded = sum(block.states.nbytes for block in simulation.trajectory().blocks)
        yield [count, build_seconds / count * 1e6, step_seconds / count / 6 * 1e6, recorded / count / 7]


def measure_commands(directory):
    assets = get_corpus_directory() / "assets"
    for path in (
        assets / "physx/kinematic_support.usda",
        assets / "ur5e_converted/ur5e.usda",
        directory / "belts1000.usdc",
    ):
        run = [*SIMWRIGHT_COMMAND, "run", path]
        yield [path.name, *measure_process(run, 2), *measure_process([*run, "-o", directory / "out.usdc"], 1)]


def main():
    header = ["Scene", "Simulated s", "simwright s", "Error", "Writing USD s"]
    peers = ["MuJoCo 2 ms s", "Ratio", "Error", "MuJoCo at its best s", "Ratio", "Error"]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_scene = runpy.run_path(str(get_corpus_directory() / "tools" / "make_scene.py"))["write"]
        write_scene("belts", 20, str(directory / "warm.usdc"))
        warm = simwright.load(directory / "warm.usdc")
        warm.save_animation(warm.simulate(0.1), directory / "out.usdc")
        print_table("Free bodies", header + peers, compare_free_bodies(directory, write_scene))
        print_table("Six-axis arms", header + peers, compare_arms(directory))
        costs = ["Bodies", "Building µs", "A step µs", "A frame, bytes"]
        print_table("Cost for each body on belts", costs, measure_scaling(directory, write_scene))
        print_table(
            "`simwright run`, 5 s", ["Asset", "s", "MB", "With -o s", "MB"], measure_commands(directory)
        )


if __name__ == "__main__":
    main()
