import numpy as np
import pytest
from pytest import approx

from simulation_prims import (
    GRAVITY_METERS_PER_SECOND_SQUARED,
    create_simulation,
    make_body,
    make_box_body,
    make_floor,
    make_mesh_collider,
    make_quad_strip,
)
from simwright.errors import SimwrightError
from stage_helpers import COLLISION_API, WEDGE_ATTRIBUTES, list_noted_paths, make_prim


def measure_resting_height(shape, **transform):
    simulation = create_simulation(make_floor(), make_body("B", shape, position=(0, 0, 0.6), **transform))
    simulation.run(2)
    return simulation.pose("/B").position[2]


@pytest.mark.parametrize(
    "variant, axis, lines, height",
    [
        ("Capsule", "X", "", 0.3),
        ("Cylinder", "Z", "", 0.2),
        ("Cylinder", "Y", "", 0.3),
        ("Cone", "Z", "", 0.2),
        ("Cylinder", "Z", "float physxConvexGeometry:margin = 0.05", 0.25),
        ("Cylinder", "Z", "float physxCollision:restOffset = 0.01", 0.21),
        ("Cylinder", "Z", "float physxCollision:restOffset = -0.01", 0.19),
    ],
)
def test_a_primitive_rests_at_its_geometric_height(variant, axis, lines, height):
    sizes = f'double radius = 0.3\ndouble height = 0.4\nuniform token axis = "{axis}"'
    assert measure_resting_height(
        make_prim(variant, "Shape", [COLLISION_API, "PhysxCollisionAPI"], sizes, lines)
    ) == approx(height, abs=5e-4)


@pytest.mark.parametrize("scale", [(1, 1, 1), (-2, 1, 0.5)])
@pytest.mark.parametrize("approximation", ["convexHull", "convexDecomposition"])
def test_a_cooked_mesh_rests_on_its_base(approximation, scale):
    lines = WEDGE_ATTRIBUTES, f'uniform token physics:approximation = "{approximation}"'
    wedge = make_prim(
        "Mesh", "Shape", [COLLISION_API, "PhysicsMeshCollisionAPI"], *lines, position=(0, 0, -0.5)
    )
    assert measure_resting_height(wedge, scale=scale) == approx(0.5 * scale[2], abs=0.002)


@pytest.mark.parametrize(
    "lines, transform, is_supported",
    [
        ("", {}, True),
        ("", {"scale": (-1, 1, 1)}, True),
        ("", {"rotation": (180, 0, 0)}, False),
        ('uniform token orientation = "leftHanded"', {}, False),
        ("uniform bool doubleSided = true", {"rotation": (180, 0, 0)}, True),
    ],
)
def test_a_sheet_holds_from_its_front_or_if_double_sided(lines, transform, is_supported):
    simulation = create_simulation(
        make_quad_strip("Sheet", 2, 2, lines, **transform), make_box_body("B", (0, 0, 0.2))
    )
    simulation.run(1)
    height = simulation.pose("/B").position[2]
    assert (
        height == approx(0.1, abs=1e-3)
        if is_supported
        else height == approx(0.2 - GRAVITY_METERS_PER_SECOND_SQUARED / 2, rel=0.02)
    )


def test_a_collider_of_negligible_size_is_noted():
    assert list_noted_paths(
        create_simulation(make_box_body("B", (0, 0, 0), size=(1e-8, 1e-8, 1e-8))).notes,
        "collider-not-simulated",
    ) == ["/B/Shape"]


def create_degenerate_mesh(variant, rng):
    points, faces = rng.normal(size=(12, 3)), rng.integers(0, 12, (20, 3))
    points_by_variant = {
        "soup": points,
        "nan": np.where(rng.random((12, 3)) < 0.1, np.nan, points),
        "point": np.ones((12, 3)),
        "collinear": points[:, :1] * (1, 2, 3),
        "flat": points * (1, 1, 0),
        "sliver": points * (1, 1e-7, 1e-7),
        "huge": points * 1e18,
        "large": points * 1e5,
        "tiny": points * 1e-12,
        "small": points * 1e-5,
        "far": points * 0.1 + 1e6,
        "bad indices": points[:8],
    }
    return points_by_variant[variant], faces


@pytest.mark.parametrize(
    "approximation", ["none", "convexHull", "boundingCube", "boundingSphere", "convexDecomposition"]
)
@pytest.mark.parametrize(
    "variant",
    [
        "soup",
        "nan",
        "point",
        "collinear",
        "flat",
        "sliver",
        "huge",
        "large",
        "tiny",
        "small",
        "far",
        "bad indices",
    ],
)
def test_degenerate_meshes_never_panic(variant, approximation, capfd):
    rng = np.random.default_rng(len(variant))
    line = f'uniform token physics:approximation = "{approximation}"'
    shapes = [
        make_mesh_collider(
            f"M{i}",
            *create_degenerate_mesh(variant, rng),
            line,
            apis=["PhysicsMeshCollisionAPI"],
            scale=scale,
        )
        for i, scale in enumerate([(1, 1, 1), (1, -1, 0), (1, 1, 1), (1e-4, 1, -1)])
    ]
    prims = (
        *shapes[:2],
        make_body("A", shapes[2], position=(0, 0, 1)),
        make_body("B", shapes[3]),
        make_box_body("Box", (0, 0, 0.5)),
    )
    try:
        simulation = create_simulation(*prims, ground=True)
        simulation.run(0.5)
        assert np.isfinite(simulation.states().position).all()
    except SimwrightError as error:
        assert "solver failed" not in str(error)
    assert "panicked" not in capfd.readouterr().err
