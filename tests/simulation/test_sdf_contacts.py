import mujoco
import numpy as np
import pytest
from pytest import approx

import assembly_meshes
from collider_meshes import make_box_mesh, make_cup_mesh, make_mesh_collider
from simulation_prims import (
    GRAVITY_DISABLED,
    KINEMATIC_ENABLED,
    NO_ANGULAR_DAMPING,
    create_simulation,
    format_float_attributes,
    format_material_binding,
    format_velocity,
    make_belt,
    make_body,
    make_box_body,
    make_box_collider,
    make_floor,
    make_material,
    make_quad_strip,
    make_sphere_body,
    record_trajectory,
)
from simwright.engines.features import Feature
from simwright.engines.registry import load_engine
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import concatenate_meshes
from stage_helpers import COLLISION_API, make_prim

CUBE = make_box_mesh(0.1, 0.1, 0.1)
SLAB = make_box_mesh(0.5, 0.5, 0.1)
CUP = make_cup_mesh(radius=0.05, height=0.1, wall_thickness=0.008)
PLANE = make_prim("Plane", "Floor", COLLISION_API)


@pytest.fixture(autouse=True)
def require_sdf_contacts(engine_name):
    if Feature.SDF_CONTACT not in load_engine(engine_name).features:
        pytest.skip(f"{engine_name} has no SDF contacts")


def make_sdf(name, mesh, *lines, resolution=64, apis=(), **transform):
    setting = f"int physxSDFMeshCollision:sdfResolution = {resolution}"
    return make_mesh_collider(name, mesh, "sdf", ["MaterialBindingAPI", *apis], setting, *lines, **transform)


def make_sdf_body(name, mesh, position, *lines, resolution=64, **options):
    return make_body(
        name, make_sdf("Shape", mesh, resolution=resolution), *lines, position=position, **options
    )


def compute_yaw_angles(trajectory, path):
    w, _, _, z = trajectory.orientation[path].T
    return np.unwrap(2 * np.arctan2(z, w))


def assert_at_rest(simulation, path, position, tolerance=2e-4):
    assert simulation.pose(path).position == approx(position, abs=tolerance)
    assert np.concatenate(simulation.velocity(path)) == approx(0, abs=0.01)


@pytest.mark.parametrize("diameter", [0.004, 0.016, 0.3])
@pytest.mark.parametrize("clearance_fraction", [1 / 64, -1 / 64])
def test_a_peg_falls_through_its_bore_only_if_it_fits(diameter, clearance_fraction):
    sleeve = assembly_meshes.make_sleeve_mesh(0.5 + clearance_fraction, 1.5, 2)
    peg, options = assembly_meshes.make_peg_mesh(0.5, 3), {"resolution": 128, "scale": (diameter,) * 3}
    simulation = create_simulation(
        PLANE,
        make_sdf_body("Sleeve", sleeve, (0, 0, 0), mass=6, **options),
        make_sdf_body("Peg", peg, (diameter / 128, 0, 2.5 * diameter), **options),
    )
    simulation.run(2 * diameter**0.5 + 0.1)
    expected_height = 0 if clearance_fraction > 0 else 2 * diameter
    assert simulation.pose("/Peg").position[2] == approx(expected_height, abs=0.02 * diameter)


@pytest.mark.parametrize("scale", [(0.016, 0.016, 0.016), (0.2, -0.2, 0.2)])
def test_a_nut_descends_its_pitch_in_each_turn(scale):
    pitch, ice = 1 / 6, format_material_binding("Ice")
    bolt, nut = assembly_meshes.make_bolt_mesh(0.5, pitch, 6), assembly_meshes.make_nut_mesh(0.52, pitch, 2)
    position = 0, 0, 4 * pitch * scale[2]
    simulation = create_simulation(
        make_material("Ice", 0, 0),
        make_sdf("Bolt", bolt, ice, resolution=96, scale=scale),
        make_body(
            "Nut",
            make_sdf("Shape", nut, ice, resolution=128, scale=scale),
            NO_ANGULAR_DAMPING,
            position=position,
        ),
    )
    trajectory = record_trajectory(simulation, 9.5 * scale[2] ** 0.5)
    turns, heights = compute_yaw_angles(trajectory, "/Nut") / (2 * np.pi), trajectory.position["/Nut"][:, 2]
    assert abs(turns[-1] - turns[5]) > 1
    assert (heights[-1] - heights[5]) / (turns[-1] - turns[5]) == approx(pitch * scale[1], rel=0.03)


@pytest.mark.parametrize("pinion_teeth, gear_teeth, module", [(18, 36, 0.002), (20, 13, 0.02)])
def test_gears_turn_at_their_tooth_ratio(pinion_teeth, gear_teeth, module):
    prims, center_distance = [], module * (pinion_teeth + gear_teeth) / 2
    for name, tooth_count, x, phase, damping, speed in (
        ("Pinion", pinion_teeth, 0, 0, 100, 180),
        ("Gear", gear_teeth, center_distance, np.pi + np.pi / gear_teeth, 1e-4, 0),
    ):
        mesh = assembly_meshes.make_gear_mesh(tooth_count, module, phase)
        gains = format_float_attributes("drive:angular:physics", damping=damping, targetVelocity=speed)
        lines = f"rel physics:body1 = </{name}>", f"point3f physics:localPos0 = ({x}, 0, 0)"
        prims += [
            make_sdf_body(name, mesh, (x, 0, 0), resolution=128),
            make_prim(
                "PhysicsRevoluteJoint",
                f"{name}Axle",
                "PhysicsDriveAPI:angular",
                *lines,
                'uniform token physics:axis = "Z"',
                gains,
            ),
        ]
    trajectory = record_trajectory(create_simulation(*prims), 1.2)
    pinion, gear = (compute_yaw_angles(trajectory, path)[12:] for path in ("/Pinion", "/Gear"))
    assert pinion[-1] - pinion[0] == approx(np.pi, rel=0.02)
    assert (gear[-1] - gear[0]) / np.pi == approx(-pinion_teeth / gear_teeth, rel=0.02)


def test_cups_nest_at_their_geometric_pitch():
    cup = assembly_meshes.make_tapered_cup_mesh()
    cups = [
        make_sdf_body(f"C{i}", cup, (0, 0, 0.001 + 0.02 * i), resolution=256, mass=0.03) for i in range(4)
    ]
    simulation = create_simulation(PLANE, *cups)
    simulation.run(0.8)
    heights = [simulation.pose(f"/C{i}").position[2] for i in range(4)]
    assert np.diff(heights) == approx(assembly_meshes.CUP_WALL_METERS / assembly_meshes.CUP_TAPER, rel=0.05)


@pytest.mark.parametrize(
    "floor",
    [
        PLANE,
        make_floor(),
        make_box_collider("Floor", (0.1, 0.1, 0.1), position=(0, 0, -0.05)),
        make_prim("Cylinder", "Floor", COLLISION_API, "double radius = 0.03", position=(0, 0, -1)),
        make_quad_strip("Floor", 40, 2),
        make_mesh_collider("Floor", CUBE, "none", position=(0, 0, -0.05)),
        make_mesh_collider("Floor", SLAB, "convexHull", position=(0, 0, -0.05)),
        make_sdf("Floor", SLAB, position=(0, 0, -0.05)),
        make_sdf("Floor", CUBE, position=(0, 0, -0.05)),
        make_sdf("Floor", CUBE, position=(0, 0, -0.025), scale=(-4, 2, 0.5)),
    ],
    ids=[
        "plane",
        "box",
        "flush box",
        "cylinder",
        "sheet",
        "flush mesh",
        "hull",
        "sdf",
        "flush sdf",
        "scaled",
    ],
)
def test_an_sdf_rests_on_every_collider_type_and_sleeps(floor):
    simulation = create_simulation(floor, make_sdf_body("B", CUBE, (0, 0, 0.3)))
    simulation.run(1.2)
    assert_at_rest(simulation, "/B", (0, 0, 0.05))
    assert simulation.is_asleep


@pytest.mark.parametrize(
    "shape, height",
    [
        (make_prim("Sphere", "S", COLLISION_API, "double radius = 0.02"), 0.02),
        (
            make_prim(
                "Capsule",
                "S",
                COLLISION_API,
                "double radius = 0.01",
                "double height = 0.04",
                rotation=(90, 0, 0),
            ),
            0.01,
        ),
        (make_prim("Cylinder", "S", COLLISION_API, "double radius = 0.02", "double height = 0.03"), 0.015),
        (
            make_prim(
                "Cylinder",
                "S",
                COLLISION_API,
                "double radius = 0.02",
                "double height = 0.03",
                rotation=(90, 0, 0),
            ),
            0.02,
        ),
        (make_prim("Cone", "S", COLLISION_API, "double radius = 0.02", "double height = 0.03"), 0.015),
        (make_box_collider("S", (0.04, 0.04, 0.02)), 0.01),
        (make_mesh_collider("S", CUBE, "convexHull", scale=(0.3, -0.3, 0.3)), 0.015),
    ],
    ids=["sphere", "capsule", "cylinder", "lying cylinder", "cone", "box", "hull"],
)
@pytest.mark.parametrize("cup_lines", [(), (KINEMATIC_ENABLED,)], ids=["dynamic", "kinematic"])
def test_every_convex_type_falls_to_the_bottom_of_an_sdf_cup(shape, height, cup_lines):
    simulation = create_simulation(
        PLANE,
        make_sdf_body("Cup", CUP, (0, 0, 0), *cup_lines),
        make_body("B", shape, position=(0, 0, 0.3), mass=0.1),
    )
    simulation.run(0.6)
    assert simulation.pose("/B").position == approx((0, 0, 0.008 + height), abs=5e-4)


def test_a_ball_rests_in_a_groove_of_an_sdf():
    groove = assembly_meshes.revolve_outline([(0.2, 0), (0.2, 0.1), (0.15, 0.05), (0.1, 0.1), (0.1, 0)], 128)
    simulation = create_simulation(
        make_sdf("Groove", groove), make_sphere_body("B", (0.15, 0, 0.1), radius=0.03)
    )
    simulation.run(0.5)
    assert simulation.pose("/B").position == approx((0.15, 0, 0.05 + 0.03 * 2**0.5), abs=5e-4)


@pytest.mark.parametrize("resolution, is_fin_kept", [(8, False), (128, True)])
def test_a_coarse_field_loses_a_thin_fin(resolution, is_fin_kept):
    fin = make_box_mesh(0.003, 0.08, 0.11)
    mesh = concatenate_meshes([CUBE, Mesh(fin.vertices + np.array([0.012, 0, 0.095]), fin.triangles)])
    simulation = create_simulation(
        make_sdf("Block", mesh, resolution=resolution),
        make_body("Lid", make_box_collider("Shape", (0.2, 0.2, 0.02)), position=(0.012, 0, 0.17)),
    )
    simulation.run(0.3)
    expected_height = approx(0.16, abs=0.002) if is_fin_kept else approx(0.06, abs=2 * 0.2 / resolution)
    assert simulation.pose("/Lid").position[2] == expected_height


@pytest.mark.parametrize(
    "wall",
    [
        make_box_collider("W", (0.005, 1, 1), position=(1, 0, 0)),
        make_sdf("W", CUBE, position=(1, 0, 0), scale=(0.2, 4, 4)),
    ],
    ids=["box", "sdf"],
)
def test_a_fast_sdf_does_not_tunnel(wall):
    simulation = create_simulation(
        wall, make_sdf_body("B", CUBE, (0, 0, 0), GRAVITY_DISABLED, format_velocity((30, 0, 0)))
    )
    simulation.run(0.1)
    assert simulation.pose("/B").position[0] < 0.95


@pytest.mark.parametrize(
    "body",
    [make_box_body, lambda *a, size: make_sdf_body(a[0], make_box_mesh(*size), *a[1:])],
    ids=["box", "sdf"],
)
def test_a_sliding_puck_stops_at_the_wall_of_an_sdf_tray(body):
    tray = assembly_meshes.revolve_outline(
        [(0, -0.02), (0.31, -0.02), (0.31, 0.05), (0.3, 0.05), (0.3, 0), (0, 0)]
    )
    puck = body("B", (0, 0, 0.002), format_velocity((4, 0, 0)), size=(0.04, 0.04, 0.004))
    trajectory = record_trajectory(create_simulation(make_sdf("Tray", tray, resolution=256), puck), 0.3)
    assert trajectory.position["/B"][:, 0].max() == approx(0.28, abs=0.003)


def test_a_fast_sdf_is_not_deflected_by_what_it_only_passes():
    simulation = create_simulation(
        make_sdf("Post", CUBE, position=(1.03, 0.104, 0.02)),
        make_sdf_body("B", CUBE, (0, 0, 0), GRAVITY_DISABLED, format_velocity((10, 0, 0))),
    )
    simulation.run(0.2)
    assert simulation.velocity("/B").linear == approx((10, 0, 0), abs=1e-3)


@pytest.mark.parametrize("rest_offset", [0.02, -0.002])
@pytest.mark.parametrize("margin", [0, 0.3])
def test_rest_offsets_add_to_the_gap_and_the_margin_does_not(rest_offset, margin):
    lines = f"float physxCollision:restOffset = {rest_offset}", "float physxCollision:contactOffset = 0.05"
    floor = make_sdf(
        "Floor",
        SLAB,
        *lines,
        f"float physxSDFMeshCollision:sdfMargin = {margin}",
        resolution=128,
        apis=["PhysxCollisionAPI"],
        position=(0, 0, -0.05),
    )
    simulation = create_simulation(floor, make_sdf_body("B", CUBE, (0, 0, 0.1)))
    simulation.run(0.5)
    assert_at_rest(simulation, "/B", (0, 0, 0.05 + rest_offset), 5e-4)


def test_an_sdf_belt_carries_an_sdf_parcel():
    belt = make_belt("Belt", (0.2, 0, 0), shape=make_sdf("Shape", SLAB, position=(0, 0, -0.05)))
    simulation = create_simulation(belt, make_sdf_body("B", CUBE, (-0.1, 0, 0.05)))
    simulation.run(0.7)
    assert simulation.velocity("/B").linear == approx((0.2, 0, 0), abs=0.002)


def test_a_moving_kinematic_cup_carries_a_ball():
    simulation = create_simulation(
        make_sdf_body("Cup", CUP, (0, 0, 0), KINEMATIC_ENABLED),
        make_sphere_body("B", (0, 0, 0.038), radius=0.03),
    )
    for _ in range(30):
        simulation.move_kinematic("/Cup", (0, 0, 2 * (simulation.time + simulation.dt)))
        simulation.step()
    assert simulation.pose("/B").position == approx((0, 0, 1.038), abs=0.002)


def test_contacts_of_an_sdf_bear_its_weight():
    simulation = create_simulation(
        make_sdf("Floor", SLAB, position=(0, 0, -0.05)), make_sdf_body("B", CUBE, (0, 0, 0.05), mass=2)
    )
    simulation.run(0.3)
    [contact] = simulation.contacts("/B")
    assert contact.force == approx(2 * 9.81, rel=0.01)
    assert np.abs(contact.normal) == approx((0, 0, 1), abs=0.01)


def test_an_sdf_reports_its_landing():
    body = make_sdf_body("B", CUP, (0, 0, 0.05), apis=["PhysxContactReportAPI"])
    [event] = create_simulation(make_quad_strip("Floor", 4, 2), body).run(0.3)
    assert (event.kind, event.path, event.other) == ("contact_begin", "/B", "/Floor")
    assert event.time == approx((2 * 0.05 / 9.81) ** 0.5, abs=0.01)


def test_a_body_passes_through_an_empty_field():
    plates = [Mesh(np.add(SLAB.vertices * (1, 1, 0.01), (0, 0, z)), SLAB.triangles) for z in (0, 0.13)]
    simulation = create_simulation(
        make_sdf("Plates", concatenate_meshes(plates), resolution=4), make_box_body("B", (0, 0, 0.3))
    )
    simulation.run(0.5)
    assert simulation.pose("/B").position[2] == approx(0.3 - 9.81 * 0.5**2 / 2, abs=0.02)


def test_a_trigger_detects_the_field_and_not_its_bounds():
    def list_trigger_events(x):
        trigger = make_box_collider("T", (0.02, 0.02, 0.02), apis=["PhysxTriggerAPI"], position=(x, 0, 0))
        ring = assembly_meshes.make_sleeve_mesh(0.05, 0.1, 0.05)
        return [
            event.kind
            for event in create_simulation(trigger, make_sdf_body("B", ring, (0, 0, 0.05))).run(0.4)
        ]

    assert list_trigger_events(0) == []
    assert list_trigger_events(0.075) == ["trigger_enter", "trigger_exit"]


def test_a_ray_hits_the_field_of_a_body_and_of_its_copy():
    simulation = create_simulation(make_sdf_body("Cup", CUP, (1, 0, 0), scale=(1, -1, 2)), PLANE)
    copy = simulation.spawn("/Cup", (2, 0, 0.01))
    simulation.run(0.3)
    for x, path in ((1, "/Cup"), (2, copy)):
        hit = simulation.raycast((x, 0, 1), (0, 0, -1))
        assert (hit.path, hit.distance) == (path, approx(1 - 0.016, abs=2e-4))
        assert hit.normal == approx((0, 0, 1), abs=0.01)
    assert simulation.raycast((1.046, 0, 0.1), (0, 0, -1)).distance == 0
    simulation.remove(copy)
    assert simulation.raycast((2, 0, 1), (0, 0, -1)).distance == approx(1)


def test_other_mujoco_models_keep_their_own_sdf_contacts():
    from simwright.engines.mujoco.concave.narrow_phase import COLLISION_FUNCTIONS

    spec = mujoco.MjSpec()
    spec.add_mesh(
        name="cube", uservert=CUBE.vertices.ravel(), userface=CUBE.triangles.ravel(), octree_maxdepth=3
    )
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_SDF, meshname="cube")
    body = spec.worldbody.add_body(pos=(0, 0, 0.09))
    body.add_freejoint()
    body.add_geom(size=(0.05, 0, 0))
    model = spec.compile()
    inside, outside = mujoco.MjData(model), mujoco.MjData(model)
    with COLLISION_FUNCTIONS:
        mujoco.mj_forward(model, inside)
    mujoco.mj_forward(model, outside)
    assert outside.ncon
    assert inside.contact.dist.tolist() == outside.contact.dist.tolist()
