"""Mimic joints and viscous friction, against statics."""

import math

import pytest
from pytest import approx

from simulation_prims import (
    create_simulation,
    format_float_attributes,
    make_fixed_base,
    make_revolute_joint,
    make_sphere_body,
)
from simwright.engines.features import UnsupportedFeatureError
from simwright.engines.registry import describe_engine
from stage_helpers import list_noted_paths, make_prim

physx = pytest.importorskip("simwright.engines.physx.native").physx

LIMITS = format_float_attributes("physics", lowerLimit=-170, upperLimit=170)
STIFFNESS_PER_DEGREE = 1


def make_wheel(name, parent, inertia, *lines, axis="Z", apis=()):
    body = make_sphere_body(name, (0, 0, 0), f"float3 physics:diagonalInertia = {(inertia,) * 3}")
    return body + make_revolute_joint(f"{name}Axle", parent, name, *lines, axis=axis, apis=apis)


def create_mimic(leader_parent, follower_parent, gearing, follower_inertia=0.5, axis="Z"):
    drive = format_float_attributes("drive:angular:physics", stiffness=STIFFNESS_PER_DEGREE, damping=0.3)
    mimic = (
        "rel physxMimicJoint:rotZ:referenceJoint = </AAxle>",
        format_float_attributes("physxMimicJoint:rotZ", gearing=gearing),
    )
    return create_simulation(
        make_fixed_base(),
        make_wheel("A", leader_parent, 0.5, LIMITS, drive, axis=axis, apis=["PhysicsDriveAPI:angular"]),
        make_wheel("B", follower_parent, follower_inertia, LIMITS, *mimic, apis=["PhysxMimicJointAPI:rotZ"]),
        engine="physx",
    )


@pytest.mark.parametrize("follower_inertia", [0.02, 0.5])
@pytest.mark.parametrize("gearing", [-2, 0.5])
@pytest.mark.parametrize("parents", [("Base", "Base"), ("Base", "A"), ("B", "Base")])
def test_a_mimic_transmits_the_effort_that_virtual_work_gives(parents, gearing, follower_inertia):
    simulation, torque = create_mimic(*parents, gearing, follower_inertia), 5
    for _ in range(300):
        simulation.apply_force("/B", torque=(0, 0, torque))
        simulation.step()
    angle_ratio = -gearing + (parents[1] == "A")  # of B in the world to the leader's joint
    leader, follower = (math.degrees(simulation.joint_state(path).position) for path in ("/AAxle", "/BAxle"))
    assert leader == approx(torque * angle_ratio / STIFFNESS_PER_DEGREE, rel=0.02)
    assert follower == approx(-gearing * leader, abs=0.2)
    assert list_noted_paths(simulation.notes, "feature-approximated") == ["/BAxle"]


def test_a_mimic_that_a_tendon_would_transmit_wrongly_is_refused():
    with pytest.raises(UnsupportedFeatureError, match="parallel hinges"):
        create_mimic("Base", "A", -1, axis="X")


@pytest.mark.parametrize("solver", ["TGS", "PGS"])
@pytest.mark.parametrize("inertia", [0.001, 0.5])
def test_viscous_friction_gives_a_terminal_velocity_of_torque_over_coefficient(inertia, solver):
    friction = format_float_attributes("physxJointAxis:angular", viscousFrictionCoefficient=0.1)  # per degree
    wheel = make_wheel("A", "Base", inertia, friction, apis=["PhysxJointAxisAPI:angular"])
    solver_line = f'uniform token physxScene:solverType = "{solver}"'
    scene = make_prim("PhysicsScene", "Scene", ["PhysxSceneAPI"], solver_line)
    simulation = create_simulation(scene, make_fixed_base(), wheel, engine="physx")
    angles = []
    for _ in range(120):
        simulation.apply_force("/A", torque=(0, 0, 3))
        simulation.step()
        angles.append(math.degrees(simulation.joint_state("/AAxle").position))
    assert angles[-1] - angles[-61] == approx(3 / 0.1, rel=0.04)


def test_the_reported_version_is_that_of_physx():
    assert describe_engine("physx")["version"] == "5.3.1" and "5.3" in physx.version()
