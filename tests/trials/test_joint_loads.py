"""Inertias and gravity loads, against the derivatives of kinetic and potential energy."""

import numpy as np
import pytest

from simwright.geometry import compute_rotation_vectors, invert_quaternions, multiply_quaternions
from simwright.model.forward_kinematics import compute_body_poses
from simwright.trials.context import TrialContext
from simwright.trials.joint_loads import JointLoadModel
from simwright.trials.mechanism import Mechanism
from stage_helpers import load_prims, make_prim
from trial_assets import ARTICULATION_ROOT_API, make_box_body

GRAVITY = np.array([1.0, -2.0, -9.0])
STEP = 1e-6


def make_random_tree(random):
    parts = [make_box_body("Body0")]
    for index in range(1, 6):
        parts.append(
            make_box_body(f"Body{index}", random.uniform(0.05, 0.4, 3), position=random.normal(size=3))
        )
        bodies = random.permutation([index, random.integers(index)])
        lines = [f"rel physics:body{side} = </Robot/Body{body}>" for side, body in enumerate(bodies)]
        for side in (0, 1):
            rotation = random.normal(size=4)
            lines.append(f"point3f physics:localPos{side} = {tuple(random.normal(size=3).tolist())}")
            lines.append(
                f"quatf physics:localRot{side} = {tuple((rotation / np.linalg.norm(rotation)).tolist())}"
            )
        joint_type = random.choice(["Revolute", "Prismatic", "Spherical", "Fixed"], p=[0.4, 0.2, 0.3, 0.1])
        lines += [f"float physics:coneAngle{side}Limit = 60" for side in (0, 1) if joint_type == "Spherical"]
        parts.append(make_prim(f"Physics{joint_type}Joint", f"Joint{index}", (), *lines))
    return make_prim("Xform", "Robot", ARTICULATION_ROOT_API, *parts)


@pytest.mark.parametrize("seed", range(8))
def test_loads_are_derivatives_of_energy(seed):
    random = np.random.default_rng(seed)
    context = TrialContext(load_prims(make_random_tree(random)))
    mechanism = Mechanism(context, context.get_assembly(0))
    masses, axis_count = mechanism.masses, len(mechanism.model.axes)
    positions = random.uniform(-0.8, 0.8, (1, axis_count))
    before, after = (
        compute_body_poses(mechanism.model, positions + sign * STEP * np.eye(axis_count)) for sign in (-1, 1)
    )
    velocities = (after.transform_points(masses.center) - before.transform_points(masses.center)) / (2 * STEP)
    frames = [multiply_quaternions(poses.orientation, masses.axes) for poses in (before, after)]
    rates = compute_rotation_vectors(multiply_quaternions(invert_quaternions(frames[0]), frames[1])) / (
        2 * STEP
    )
    expected_inertia = (velocities**2).sum(axis=2) @ masses.mass + (rates**2 * masses.inertia).sum(
        axis=(1, 2)
    )

    loads = JointLoadModel(mechanism, GRAVITY).compute_loads(positions)
    np.testing.assert_allclose(loads.inertia[0], expected_inertia, rtol=1e-5)
    np.testing.assert_allclose(
        loads.gravity_effort[0], velocities @ GRAVITY @ masses.mass, rtol=1e-5, atol=1e-5
    )
