import numpy as np
import pytest
from pytest import approx

from collider_meshes import make_box_mesh, make_cup_mesh, make_mesh_collider
from simulation_prims import (
    GRAVITY_DISABLED,
    GRAVITY_METERS_PER_SECOND_SQUARED,
    KINEMATIC_ENABLED,
    NO_ANGULAR_DAMPING,
    create_simulation,
    format_material_binding,
    format_velocity,
    make_body,
    make_box_body,
    make_box_collider,
    make_material,
    make_sphere_body,
    record_trajectory,
)
from simwright.meshes.mesh_types import Mesh
from stage_helpers import COLLISION_API, make_prim

ICE = make_material("Ice", 0, 0, 0, 'uniform token physxMaterial:frictionCombineMode = "min"')
ROUND_LINES = "double radius = 0.05", "double height = 0.1"
SHAPES = {  # each reaches 0.05 below its origin
    "sphere": make_prim("Sphere", "S", COLLISION_API, ROUND_LINES[0]),
    "capsule": make_prim("Capsule", "S", COLLISION_API, *ROUND_LINES, rotation=(90, 0, 0)),
    "cylinder": make_prim("Cylinder", "S", COLLISION_API, *ROUND_LINES),
    "lying cylinder": make_prim("Cylinder", "S", COLLISION_API, *ROUND_LINES, rotation=(90, 0, 0)),
    "cone": make_prim("Cone", "S", COLLISION_API, *ROUND_LINES),
    "box": make_box_collider("S", (0.2, 0.15, 0.1), rotation=(0, 0, 20)),
    "hull": make_mesh_collider("S", make_box_mesh(0.2, 0.15, 0.1), "convexHull"),
}
each_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


@pytest.fixture(autouse=True)
def require_mujoco(engine_name):
    if engine_name != "mujoco":
        pytest.skip("these tolerances are those of the MuJoCo engine's own narrow phase")


def make_terrain(name, compute_height, *lines, count=21, **transform):
    """A sheet over -1 to 1 in X and Y, whose height is a function of both."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, count)] * 2, indexing="ij")
    corners = np.arange(count**2).reshape(count, count)[:-1, :-1].reshape(-1, 1)
    triangles = (corners + np.array([0, count, count + 1, 0, count + 1, 1])).reshape(-1, 3)
    mesh = Mesh(np.stack([x, y, compute_height(x, y)], axis=-1).reshape(-1, 3), triangles)
    return make_mesh_collider(name, mesh, "none", "MaterialBindingAPI", *lines, **transform)


def make_flat_sheet(name, *lines, **options):
    return make_terrain(name, lambda x, _: 0 * x, *lines, **options)


@each_shape
def test_a_body_lands_on_a_sheet_and_sleeps(shape):
    simulation = create_simulation(make_flat_sheet("Floor"), make_body("B", shape, position=(0, 0, 3)))
    simulation.run(1.8)
    assert simulation.pose("/B").position == approx((0, 0, 0.05), abs=2e-4)
    assert simulation.is_asleep


@each_shape
@pytest.mark.parametrize("is_tiled", [False, True], ids=["one sheet", "closed tiles"])
def test_a_body_slides_over_internal_edges_and_seams_without_bumps(shape, is_tiled):
    ice, tile = format_material_binding("Ice"), make_box_mesh(0.5, 2, 0.1)
    tiles = [
        make_mesh_collider(
            f"T{i}", tile, "none", "MaterialBindingAPI", ice, position=(i / 2 - 0.75, 0, -0.05)
        )
        for i in range(4)
    ]
    body = make_body("B", shape, format_velocity((1.3, 0.2, 0)), position=(-0.7, 0, 0.05))
    trajectory = record_trajectory(
        create_simulation(ICE, *(tiles if is_tiled else [make_flat_sheet("F", ice)]), body), 1
    )
    assert np.abs(trajectory.velocity["/B"][3:] - (1.3, 0.2, 0)).max() < 0.01


@each_shape
def test_a_fast_body_does_not_pass_a_sheet(shape):
    body = make_body("B", shape, GRAVITY_DISABLED, format_velocity((5, 0, -60)), position=(-0.1, 0, 2.1))
    trajectory = record_trajectory(create_simulation(make_flat_sheet("Floor"), body), 0.1)
    assert trajectory.position["/B"][:, 2].min() > 0.045


@pytest.mark.parametrize("name", ["sphere", "capsule", "lying cylinder"])
def test_a_round_body_rests_in_a_groove(name):
    groove = make_terrain("Groove", lambda x, _: np.abs(x))
    simulation = create_simulation(groove, make_body("B", SHAPES[name], position=(0, 0.02, 0.2)))
    simulation.run(1)
    assert simulation.pose("/B").position == approx((0, 0.02, 0.05 * 2**0.5), abs=2e-4)


@pytest.mark.parametrize("name", ["box", "hull", "cylinder", "capsule"])
def test_a_body_bridges_two_ridges(name):
    ridges = make_terrain("Ridges", lambda _, y: -np.abs(np.abs(y) - 0.1), scale=(1, 0.3, 1))
    simulation = create_simulation(ridges, make_body("B", SHAPES[name], position=(0.03, 0, 0.1)))
    simulation.run(1)
    assert simulation.pose("/B").position[:2] == approx((0.03, 0), abs=1e-3)
    assert simulation.pose("/B").position[2] == approx(0.05, abs=1e-4)


@pytest.mark.parametrize("overhang, is_supported", [(-0.01, True), (0.01, False)])
def test_a_box_tips_once_its_centre_is_past_an_edge(overhang, is_supported):
    simulation = create_simulation(
        make_flat_sheet("Table", count=2), make_box_body("B", (1 + overhang, 0, 0.1))
    )
    simulation.run(1.5)
    assert (simulation.pose("/B").position[2] == approx(0.1, abs=1e-4)) == is_supported


def test_a_box_rests_on_a_pedestal_of_its_own_size():
    pedestal = make_mesh_collider("Pedestal", make_box_mesh(0.2, 0.2, 0.2), "none", position=(0, 0, -0.1))
    simulation = create_simulation(pedestal, make_box_body("B", (0, 0, 0.15)))
    simulation.run(1)
    assert simulation.pose("/B").position == approx((0, 0, 0.1), abs=1e-4)


def test_a_ball_rolls_through_a_bowl_without_losing_energy():
    bowl = make_terrain("Bowl", lambda x, y: (x**2 + y**2) / 4, count=81)
    ball = make_sphere_body("B", (0.6, 0.01, 0.09 + 0.0525), NO_ANGULAR_DAMPING, radius=0.05)
    trajectory = record_trajectory(create_simulation(bowl, ball), 2.2)
    assert trajectory.position["/B"][:, 0].min() == approx(-0.6, rel=0.05)


def test_a_ball_rolls_down_a_slope_at_five_sevenths_of_the_sliding_acceleration():
    slope = make_terrain("Slope", lambda x, _: -0.1 * x)
    simulation = create_simulation(slope, make_sphere_body("B", (0, 0, 0.1 * 1.01**0.5), NO_ANGULAR_DAMPING))
    simulation.run(1)
    expected_speed = 5 / 7 * GRAVITY_METERS_PER_SECOND_SQUARED * 0.1 / 1.01**0.5
    assert np.linalg.norm(simulation.velocity("/B").linear) == approx(expected_speed, rel=0.01)


def test_a_shaken_kinematic_bin_keeps_its_contents():
    rng, bin_mesh = np.random.default_rng(0), make_cup_mesh(radius=0.3, height=2.0, wall_thickness=0.002)
    bodies = [
        make_body(
            f"B{i}", shape, position=(0, 0, 0.15 + 0.22 * i), rotation=tuple(rng.uniform(0, 360, 3).tolist())
        )
        for i, shape in enumerate(SHAPES.values())
    ]
    simulation = create_simulation(
        make_body("Bin", make_mesh_collider("S", bin_mesh, "none"), KINEMATIC_ENABLED), *bodies
    )
    for _ in range(120):
        simulation.move_kinematic("/Bin", (0.05 * (1 - np.cos(4 * np.pi * simulation.time)), 0, 0))
        simulation.step()
    offsets = (
        np.array([simulation.pose(f"/B{i}").position for i in range(len(SHAPES))])
        - simulation.pose("/Bin").position
    )
    assert offsets[:, 2].min() > 0.02
    assert np.hypot(*offsets[:, :2].T).max() < 0.28


def test_a_ray_hits_the_inside_of_a_bin():
    cup = make_mesh_collider("Bin", make_cup_mesh(radius=0.3, height=1.0, wall_thickness=0.01), "none")
    simulation = create_simulation(cup, make_sphere_body("B", (0.15, 0, 0.5), radius=0.05))
    hit = simulation.raycast((0, 0, 2), (0, 0, -1))
    assert (hit.collider, hit.distance) == ("/Bin", approx(1.99))
    assert hit.normal == approx((0, 0, 1))
    assert simulation.raycast((0.15, 0, 2), (0, 0, -1)).distance == approx(1.45)
    assert simulation.raycast((0.4, 0, 2), (0, 0, -1)) is None
