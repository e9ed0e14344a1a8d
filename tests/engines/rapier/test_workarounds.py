"""Each workaround is needed: a scene matches its closed form with it, and misses it without.

A failure of the second assertion after an upgrade of Rapier means that the workaround can be deleted.
"""

from math import radians

import numpy as np
import pytest

from simulation_prims import (
    GRAVITY_DISABLED,
    GRAVITY_METERS_PER_SECOND_SQUARED,
    create_simulation,
    format_float_attributes,
    format_material_binding,
    format_velocity,
    make_belt,
    make_body,
    make_box_body,
    make_fixed_base,
    make_floor,
    make_material,
    make_mesh_collider,
    make_prismatic_joint,
    make_quad_strip,
    make_revolute_joint,
    make_sphere_body,
    record_trajectory,
)

DRIVE_APIS = ["PhysicsDriveAPI:angular"]


def simulate(seconds, *prims):
    return record_trajectory(create_simulation(*prims, engine="rapier"), seconds)


def measure_far_motion_error():
    trajectory = simulate(
        1, make_sphere_body("B", (1e4, 0, 0), GRAVITY_DISABLED, format_velocity((0.01, 0, 0)))
    )
    return abs(trajectory.position["/B"][-1, 0] - 10_000.01)


def measure_tunnelling_error():
    trajectory = simulate(1.2, make_quad_strip("Sheet", 4, 2), make_sphere_body("B", (0, 0, 3), radius=0.005))
    return abs(trajectory.position["/B"][-1, 2] - 0.005)


def measure_can_drift():
    angles = np.arange(32) * np.pi / 16
    points = [(0.03 * np.cos(angle), 0.03 * np.sin(angle), z) for z in (0, 0.1) for angle in angles]
    walls = [(i, (i + 1) % 32, (i + 1) % 32 + 32, i + 32) for i in range(32)]
    approximation = 'uniform token physics:approximation = "convexHull"'
    faces = [range(32)[::-1], range(32, 64), *walls]
    hull = make_mesh_collider("Shape", points, faces, approximation, apis=["PhysicsMeshCollisionAPI"])
    return np.abs(
        simulate(2, make_floor(), make_body("Can", hull, position=(0, 0, 0.002))).position["/Can"][30:]
    ).max()


def measure_seam_velocity_error():
    belts = [make_belt(f"Belt{i}", (3, 0, 0), size=(1, 1, 0.1), position=(i, 0, 0)) for i in range(4)]
    parcel = make_box_body("B", (0, 0, 0.1), format_velocity((3, 0, 0)), size=(0.3, 0.2, 0.2))
    return np.abs(simulate(1, *belts, parcel).velocity["/B"] - (3, 0, 0)).max()


def measure_turntable_drift():
    table = make_belt("Table", (0, 0, 0), angular_degrees=(0, 0, 90), size=(4, 4, 0.1))
    positions = simulate(5, table, make_box_body("B", (1, 0, 0.05), size=(0.2, 0.2, 0.1))).position["/B"]
    return np.ptp(np.linalg.norm(positions[60:, :2], axis=1))


def measure_bounce_error():
    binding = format_material_binding("M")
    heights = np.linspace(0.05, 0.1, 6)
    balls = [make_sphere_body(f"B{i}", (i, 0, 0.1 + height), binding) for i, height in enumerate(heights)]
    states = simulate(0.5, make_material("M", 0.5, 0.5, 0.8), make_floor(binding), *balls).states()
    frame = 11  # after every first bounce, and before every second
    rebound_heights = states.position[frame, :, 2] - 0.1
    rebound_heights += states.velocity[frame, :, 2] ** 2 / (2 * GRAVITY_METERS_PER_SECOND_SQUARED)
    return np.abs(rebound_heights / (0.8**2 * heights) - 1).mean()


def simulate_chain(masses, drive_lines, articulated):
    prims = [make_fixed_base(articulated)]
    for i, mass in enumerate(masses):
        frames = {"position0": (0.15 * bool(i), 0, 0), "position1": (-0.15, 0, 0)}
        parent = f"L{i - 1}" if i else "Base"
        prims.append(make_box_body(f"L{i}", (0.3 * i + 0.15, 0, 0), size=(0.27, 0.03, 0.03), mass=mass))
        prims.append(make_revolute_joint(f"J{i}", parent, f"L{i}", drive_lines, apis=DRIVE_APIS, **frames))
    return simulate(1, *prims).position[f"/L{len(masses) - 1}"]


def measure_chain_sag():
    damper = format_float_attributes("drive:angular:physics", damping=1e6)
    return abs(simulate_chain((1, 1, 0.05, 0.05, 0.05, 10), damper, articulated=True)[-1, 2])


def measure_chain_stretch():
    return np.linalg.norm(simulate_chain((1, 1, 1, 1, 1000), "", articulated=False), axis=1).max() - 1.35


def measure_drive_on_link_error():
    gains = format_float_attributes("drive:angular:physics", stiffness=1, damping=0.1, targetPosition=40)
    joint = make_revolute_joint(
        "J", "Base", "B", gains, "bool physics:excludeFromArticulation = 1", apis=DRIVE_APIS
    )
    torque = 'vector3f physxForce:torque = (0, 5, 0)\nuniform token physxForce:mode = "force"'
    body = make_box_body("B", (0, 0, 0), torque, apis=["PhysxForceAPI"])
    return abs(simulate(2, make_fixed_base(), body, joint).joint_position["/J"][-1] - radians(40 + 5))


def measure_multi_turn_limit_error():
    limits = format_float_attributes("physics", lowerLimit=-10, upperLimit=355)
    wheel = make_box_body("B", (0, 0, 0), format_velocity(angular_degrees=(0, 360, 0)))
    return abs(
        simulate(2, wheel, make_revolute_joint("J", None, "B", limits)).joint_position["/J"].max()
        - radians(355)
    )


def measure_link_damping_error():
    link = make_box_body("B", (0, 0, 0), "float physxRigidBody:linearDamping = 10")
    velocity = simulate(1, make_fixed_base(), link, make_prismatic_joint("J", "Base", "B")).joint_velocity[
        "/J"
    ][-1]
    return abs(velocity + GRAVITY_METERS_PER_SECOND_SQUARED / 10)


def return_constant(value):
    return lambda *arguments, **keywords: value


# The attribute to replace, a replacement that disables the workaround, the error, and its tolerance.
WORKAROUNDS = [
    ("engine.compute_engine_origin", return_constant(np.zeros(3)), measure_far_motion_error, 2e-4),
    ("world.RapierWorld.update_speculative_ccd", return_constant(None), measure_tunnelling_error, 5e-4),
    ("shapes.iter_support_pyramids", return_constant(()), measure_can_drift, 5e-4),
    (
        "support_planes.SupportPlane.align_contact_normal",
        return_constant(False),
        measure_seam_velocity_error,
        0.02,
    ),
    ("contact_modification.MANIFOLD_REFRESH_OFFSET_ENGINE_UNITS", 0.0, measure_seam_velocity_error, 0.02),
    (
        "contact_modification.ContactModifier._compute_lookahead_time",
        return_constant(0.0),
        measure_turntable_drift,
        0.01,
    ),
    (
        "contact_modification.ContactModifier._compute_restitution_scale",
        return_constant(1.0),
        measure_bounce_error,
        0.04,
    ),
    ("multibody_damping.EffortLimitedDampers.is_stiff", return_constant(False), measure_chain_sag, 5e-4),
    ("joint_partition._MAX_IMPULSE_JOINT_MASS_RATIO", np.inf, measure_chain_stretch, 1e-3),
    (
        "joints.JointRegistry._has_half_angle_defect",
        return_constant(False),
        measure_drive_on_link_error,
        0.005,
    ),
    ("joints._MAX_NATIVE_LIMIT_RANGE_RADIANS", np.inf, measure_multi_turn_limit_error, 0.01),
    (
        "multibody.Multibody._compute_passive_damping",
        return_constant(np.zeros(1)),
        measure_link_damping_error,
        0.01,
    ),
]


@pytest.mark.parametrize(
    "target, replacement, measure_error, tolerance", WORKAROUNDS, ids=[row[0] for row in WORKAROUNDS]
)
def test_a_workaround_removes_an_error(target, replacement, measure_error, tolerance, monkeypatch):
    assert measure_error() < tolerance
    monkeypatch.setattr(f"simwright.engines.rapier.{target}", replacement)
    assert measure_error() > tolerance
