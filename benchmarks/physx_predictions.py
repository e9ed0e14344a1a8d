"""The rates at which SW501 to SW506 predict failures in PhysX, on seeded, generated stages.

The constants of the rules are calibrated on the seeds from 0, which `--calibration` runs. The default is the
held-out seeds from 1,000,000. `--full` runs 400 stages of each kind instead of 100, `--pgs` uses the PGS
solver, and a rule's code selects its kind. Needs the `physx` extra.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import physx_stages
import simwright
from simwright.diagnostics.notes import NoteCollection
from simwright.engines.physx.actors import ActorFactory
from simwright.engines.physx.native import create_entity, create_pose, create_system, physx, sapien
from simwright.engines.protocol import EngineInput
from simwright.geometry import Pose
from simwright.rules.physx_solver import chains, friction, sag, stacks, tunnelling
from simwright.rules.physx_solver.prediction import MAX_POSITION_ERROR_METERS
from simwright.simulation.simulation import Simulation
from timing import IS_FULL_RUN, print_table

FIRST_HELD_OUT_SEED = 1_000_000
SOLVER_TYPE = "PGS" if "--pgs" in sys.argv else "TGS"
MIN_SLIDE_METERS = 0.01
PLANAR_MOTION_LOCKS = [False, True, False, True, False, True]


def compute_displacements(asset, poses):
    """Return how far each centre of mass has moved from the initial pose to `poses`."""
    initial_poses = asset.model.get_body_poses(np.arange(len(asset.model.bodies)))
    return poses.transform_points(asset.masses.center) - initial_poses.transform_points(asset.masses.center)


def iter_physx_displacements(asset, interval_seconds):
    simulation = Simulation(asset.model, asset.shapes, asset.masses, ground=False, engine="physx")
    while True:
        simulation.run(interval_seconds)
        states = simulation.states()
        yield compute_displacements(
            asset, Pose(states.position.reshape(-1, 3), states.orientation.reshape(-1, 4))
        )


def measure_drop(asset):
    """The part fails if its centre gets 10 cm behind the obstacle while it is within the obstacle's face."""
    model, samples = asset.model, iter_physx_displacements(asset, 1 / 30)
    row = model.colliders.index["/World/Obstacle"]
    to_obstacle = Pose(model.colliders.position[row], model.colliders.orientation[row]).compute_inverse()
    for _ in range(45):
        point = to_obstacle.transform_points(model.bodies.position[0] + next(samples)[0])
        if point[2] < -0.1:
            return np.abs(point[:2]).max() < 3.8, np.nan
    return False, np.nan


def measure_arm(asset):
    size = np.linalg.norm(next(iter_physx_displacements(asset, 2)), axis=1).max()
    return size >= MAX_POSITION_ERROR_METERS, size


def measure_loose_chain(asset):
    """Run the joints as PhysX D6 joints, which the engine refuses because the binding cannot lock a swing.

    The bodies are locked to the XZ plane instead, in which a spherical joint is a revolute joint about Y.
    """
    model, joints = asset.model, asset.model.joints
    system = create_system(model, model.scene.step_rate)
    scene, no_poses = sapien.Scene([system]), Pose(np.zeros((0, 3)), np.zeros((0, 4)))
    engine_input = EngineInput(
        model, asset.shapes, asset.masses, model.scene.step_rate, np.zeros(0, int), no_poses
    )
    factory, actors, entities = ActorFactory(engine_input, NoteCollection()), [], []
    for row in range(len(model.bodies)):
        actors.append(factory.create_actor(row, row))
        actors[-1].set_locked_motion_axes(PLANAR_MOTION_LOCKS)
        for shape in actors[-1].collision_shapes:
            shape.set_collision_groups([0, 0, 0, 0])
        entities.append(
            create_entity(actors[-1], create_pose(model.bodies.position[row], model.bodies.orientation[row]))
        )
        scene.add_entity(entities[-1])
    for row in range(len(joints)):
        joint = physx.PhysxDriveComponent(actors[joints.body1[row]])
        if joints.body0[row] >= 0:
            joint.set_parent(actors[joints.body0[row]])
        joint.set_pose_in_parent(create_pose(joints.position0[row], joints.orientation0[row]))
        joint.set_pose_in_child(create_pose(joints.position1[row], joints.orientation1[row]))
        for set_limit in (joint.set_limit_x, joint.set_limit_y, joint.set_limit_z):
            set_limit(0, 0)
        if joints.type[row] == "revolute":
            axis = np.flatnonzero(model.axes.joint == row)[0]
            joint.set_drive_property_twist(model.axes.stiffness[axis], model.axes.damping[axis])
        entities[joints.body1[row]].add_component(joint)
    sizes = []
    for _ in range(2 * model.scene.step_rate):
        system.step()
        poses = Pose(
            np.array([entity.pose.p for entity in entities]), np.array([entity.pose.q for entity in entities])
        )
        sizes.append(np.linalg.norm(compute_displacements(asset, poses), axis=1).max())
    size = np.mean(sizes[len(sizes) // 2 :])
    return size >= MAX_POSITION_ERROR_METERS, size


def measure_stack(asset):
    """A stack fails if, within 4 s, a box drops by 10 mm or moves sideways by half of the smallest width."""
    samples = iter_physx_displacements(asset, 0.4)
    displacements = np.array([next(samples) for _ in range(10)])
    drop, sideways = -displacements[..., 2].min(), np.linalg.norm(displacements[..., :2], axis=2).max()
    half_widths = np.maximum(
        asset.model.colliders.size,
        asset.model.colliders.scale / 2 * (asset.model.colliders.recipe >= 0)[:, None],
    )
    return drop >= stacks.MAX_SINKING_METERS or sideways >= half_widths[
        asset.model.colliders.body >= 0, :2
    ].min(), drop


def measure_ramp(asset):
    size = np.linalg.norm(next(iter_physx_displacements(asset, 1)))
    return size >= MIN_SLIDE_METERS, size


def predict_stacks(asset):
    return [prediction for group in stacks.predict_stack_failures(asset) for prediction in group]


class Kind(NamedTuple):
    code: str
    generate: Callable
    predict: Callable
    measure: Callable  # returns whether the stage fails in PhysX, and the size of the effect in metres


KINDS = [
    Kind(
        "SW501",
        physx_stages.generate_drop,
        lambda asset: tunnelling.predict_tunnelling(asset).certain,
        measure_drop,
    ),
    Kind("SW502", physx_stages.generate_articulated_arm, sag.predict_sag, measure_arm),
    Kind("SW503", physx_stages.generate_loose_chain, chains.predict_chain_errors, measure_loose_chain),
    Kind("SW504", physx_stages.generate_heavy_on_light, predict_stacks, measure_stack),
    Kind("SW505", physx_stages.generate_tall_stack, predict_stacks, measure_stack),
    Kind("SW506", physx_stages.generate_ramp, friction.predict_slipping, measure_ramp),
]


class Rates(NamedTuple):
    stage_count: int
    failure_count: int
    found_count: int
    false_alarm_count: int  # reported stages that do not fail
    size_ratios: list  # predicted over measured
    cures: list  # for each fix, whether the fixed stage no longer fails


def evaluate_kind(kind, seeds, directory):
    outcomes, size_ratios, cures = [], [], []
    for seed in seeds:
        file, fixed_file = (
            directory / f"{kind.code}_{seed}.usda",
            directory / f"{kind.code}_{seed}_fixed.usda",
        )
        file.write_text(kind.generate(np.random.default_rng(seed)).replace('"TGS"', f'"{SOLVER_TYPE}"'))
        asset = simwright.load(file)
        predictions = kind.predict(asset)
        has_failed, size = kind.measure(asset)
        outcomes.append((has_failed, bool(asset.check(select=kind.code))))
        if has_failed and predictions:
            size_ratios.append(predictions[0].size / size)
            if asset.fix(fixed_file, select=kind.code).changes:
                cures.append(not kind.measure(simwright.load(fixed_file))[0])
    failed, reported = np.transpose(outcomes)
    counts = failed.sum(), np.sum(failed & reported), np.sum(reported & ~failed)
    return Rates(len(seeds), *counts, size_ratios, cures)


def format_row(code, rates):
    stage_count, failure_count, found_count, false_count, size_ratios, cures = rates
    report_count, (low, median, high) = found_count + false_count, np.percentile(size_ratios, [10, 50, 90])
    return [
        code,
        stage_count,
        f"{found_count} of {failure_count} ({found_count / failure_count:.0%})",
        f"{false_count} of {report_count} ({false_count / report_count:.0%})",
        f"{false_count / (stage_count - failure_count):.0%}",
        f"{median:.2f} ({low:.2f} to {high:.2f})" if np.isfinite(median) else "-",
        f"{sum(cures)} of {len(cures)}" if cures else "-",
    ]


if __name__ == "__main__":
    np.seterr(all="ignore")  # as `check` does for its rules
    is_calibration = "--calibration" in sys.argv
    first_seed = 0 if is_calibration else FIRST_HELD_OUT_SEED
    seeds = range(first_seed, first_seed + (400 if IS_FULL_RUN else 100))
    codes = [argument for argument in sys.argv[1:] if argument.startswith("SW")]
    header = [
        "Rule",
        "Stages",
        "Failures found",
        "False alarms",
        "Of sound stages",
        "Predicted / measured size",
        "Cured by the fix",
    ]
    with tempfile.TemporaryDirectory() as directory:
        rows = (
            format_row(kind.code, evaluate_kind(kind, seeds, Path(directory)))
            for kind in KINDS
            if kind.code in codes or not codes
        )
        print_table("Calibration stages" if is_calibration else "Held-out stages", header, rows)
