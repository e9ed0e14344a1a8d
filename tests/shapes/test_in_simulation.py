"""Concave colliders behave like their source meshes in a simulation."""

import numpy as np
import pytest
import trimesh

import collider_meshes
from simwright.meshes.mesh_types import Mesh
from stage_helpers import COLLISION_API, RIGID_BODY_API, load_prims, make_prim

GROUND = make_prim("Cube", "Ground", COLLISION_API, position=(0, 0, -1))
CONCAVE_APPROXIMATIONS = ["convexDecomposition", "sdf"]


def measure_rest_height(container, approximation):
    """Return the rest height of a ball dropped into a dynamic container: 0 at the ground, 1 at the rim."""
    aabb_min, aabb_max = container.vertices.min(axis=0), container.vertices.max(axis=0)
    radius = 0.12 * (aabb_max - aabb_min)[:2].min()
    ball = make_prim(
        "Sphere",
        "Ball",
        [RIGID_BODY_API, COLLISION_API],
        f"double radius = {radius}",
        position=(0.003, 0.002, aabb_max[2] + 2 * radius),
    )
    simulation = load_prims(
        GROUND,
        ball,
        collider_meshes.make_mesh_collider("Container", container, approximation, RIGID_BODY_API),
    ).simulation()
    simulation.run(2)
    position = (
        simulation.pose("/Container").compute_inverse().transform_points(simulation.pose("/Ball").position)
    )
    assert ((aabb_min < position) & (position < aabb_max))[:2].all()
    return (position[2] - radius) / aabb_max[2]


@pytest.mark.parametrize("approximation", CONCAVE_APPROXIMATIONS)
@pytest.mark.parametrize(("name", "scale"), [("mug", 0.01), ("bowl", 1), ("open_bin", 1)])
def test_ball_rests_inside_corpus_containers(corpus, name, scale, approximation):
    mesh = trimesh.load_mesh(corpus / "meshes" / f"{name}.ply", process=False)
    points = np.roll(mesh.vertices, 1, axis=1) * scale  # they are Y-up
    base = points[points[:, 2] < points[:, 2].min() + 0.002]
    points -= (*(base.min(axis=0) + base.max(axis=0))[:2] / 2, points[:, 2].min())
    assert 0 < measure_rest_height(Mesh(points, np.array(mesh.faces)), approximation) < 0.3


@pytest.mark.parametrize(
    ("approximation", "height"), [("convexDecomposition", 0.08), ("sdf", 0.08), ("convexHull", 1)]
)
def test_ball_enters_cup_unless_convex_hull(approximation, height):
    assert measure_rest_height(collider_meshes.make_cup_mesh(), approximation) == pytest.approx(
        height, abs=0.03
    )


@pytest.mark.parametrize("approximation", [*CONCAVE_APPROXIMATIONS, "sphereFill"])
def test_a_ring_drops_over_a_peg(approximation):
    peg = make_prim(
        "Cylinder", "Peg", COLLISION_API, "double radius = 0.035", "double height = 0.2", position=(0, 0, 0.1)
    )
    ring = collider_meshes.make_mesh_collider(
        "Ring", collider_meshes.make_torus_mesh(), approximation, RIGID_BODY_API, position=(0.001, 0, 0.25)
    )
    simulation = load_prims(GROUND, peg, ring).simulation()
    simulation.run(1.5)
    assert simulation.pose("/Ring").position == pytest.approx([0, 0, 0.01], abs=0.006)


@pytest.mark.parametrize(
    "approximation",
    ["none", "meshSimplification", "convexHull", "boundingCube", "sphereFill", *CONCAVE_APPROXIMATIONS],
)
@pytest.mark.parametrize("dynamic", [False, True])
def test_every_approximation_supports_plate(approximation, dynamic):
    block = collider_meshes.make_mesh_collider(
        "Block",
        collider_meshes.make_box_mesh(),
        approximation,
        [RIGID_BODY_API] * dynamic,
        position=(0, 0, 0.05),
        scale=(-1, 1, 1),
    )
    plate = make_prim(
        "Cube", "Plate", [RIGID_BODY_API, COLLISION_API], position=(0, 0, 0.13), scale=(0.15, 0.1, 0.01)
    )
    simulation = load_prims(GROUND, block, plate).simulation()
    simulation.run(1)
    assert simulation.pose("/Plate").position[2] == pytest.approx(
        0.11, abs=0.015 if approximation == "sphereFill" else 0.002
    )
