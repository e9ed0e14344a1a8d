from math import inf, nan

import numpy as np
import pytest

from parser_prims import (
    SQRT_HALF,
    assert_allclose,
    get_single_note,
    list_note_names,
    list_warning_names,
    make_api,
    make_body,
    make_cube_collider,
    make_mass_api,
    make_material,
    make_material_binding,
    make_mesh_collider,
    make_typed_prim,
    make_xform,
)
from simwright.geometry import to_rotation_matrix
from stage_helpers import COLLISION_API, load_prims

GRAMS_AND_CENTIMETRES = 'metersPerUnit = 0.01\nkilogramsPerUnit = 0.001\nupAxis = "Z"'


def compute_inertia_tensor(asset):
    """Return the first body's inertia tensor in its own axes."""
    axes = to_rotation_matrix(asset.masses.axes[0])
    return axes @ np.diag(asset.masses.inertia[0]) @ axes.T


def test_b27_values_are_converted_from_stage_units():
    values = make_mass_api(mass=500, density=2, centerOfMass=(10, 0, 0), diagonalInertia=(1e4, 2e4, 3e4))
    table = load_prims(make_body("A", values), header=GRAMS_AND_CENTIMETRES).model.authored_masses
    assert_allclose([table.mass[0], table.density[0]], [0.5, 2000])
    assert_allclose([table.center[0], table.inertia[0] * 1000], [(0.1, 0, 0), (1, 2, 3)])


def test_rows_are_in_the_order_of_their_paths_whatever_the_authoring_order():
    model = load_prims(
        make_body("B", make_mass_api(mass=4)),
        make_body(
            "A",
            make_cube_collider("T", make_mass_api(mass=3)),
            make_cube_collider("S", make_mass_api(mass=2)),
            make_mass_api(mass=1),
        ),
    ).model
    assert model.authored_masses.mass.tolist() == [1, 2, 3, 4]
    assert (model.bodies.authored_mass.tolist(), model.colliders.authored_mass.tolist()) == ([0, 3], [1, 2])


def test_b46_usds_fallbacks_are_unset_without_a_note():
    zeros = {"mass": 0, "density": 0, "diagonalInertia": (0, 0, 0), "principalAxes": (1e-6, 0, 0, 0)}
    model = load_prims(make_body("A", make_mass_api(centerOfMass=(-inf, -inf, -inf), **zeros))).model
    for column in ("mass", "density", "center", "inertia", "axes"):
        assert np.isnan(getattr(model.authored_masses, column)).all()
    assert list_note_names(model.notes) == {}


def test_b46_a_negative_mass_is_replaced_by_a_computed_one():
    asset = load_prims(make_body("A", make_cube_collider(), make_mass_api(mass=-3)))
    assert_allclose(asset.masses.mass, [1000])
    assert get_single_note(asset.model.notes, "value-out-of-range").attribute == "physics:mass"


@pytest.mark.parametrize("component", [-inf, inf, nan, 1e30])
def test_b46_a_centre_with_one_invalid_component_is_unset(component):
    asset = load_prims(
        make_body("A", make_cube_collider(position=(1, 0, 0)), make_mass_api(centerOfMass=(5, component, 0)))
    )
    assert_allclose(asset.masses.center, [(1, 0, 0)])
    assert get_single_note(asset.model.notes, "not-finite").attribute == "physics:centerOfMass"


def test_b47_density_is_the_colliders_the_bodys_the_materials_or_the_default():
    asset = load_prims(
        make_material("M", density=300),
        make_body(
            "A",
            make_cube_collider("S", make_mass_api(density=100), make_material_binding("/M")),
            make_mass_api(density=200),
        ),
        make_body("B", make_cube_collider("S", make_material_binding("/M")), make_mass_api(density=200)),
        make_body("C", make_cube_collider("S", make_material_binding("/M"))),
        make_body("D", make_cube_collider("S")),
    )
    assert_allclose(asset.masses.mass, [100, 200, 300, 1000])
    assert list_note_names(asset.notes) == {"default-density": ["/D"]}


def test_b47_default_density_is_the_same_in_any_units():
    assert_allclose(
        load_prims(make_body("A", make_cube_collider(size=10)), header=GRAMS_AND_CENTIMETRES).masses.mass, [1]
    )


def test_b48_mass_is_of_the_scaled_cooked_shape_and_overlaps_count_twice():
    octahedron = {
        "points": [(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)],
        "faceVertexCounts": [3] * 8,
        "faceVertexIndices": [v for i in range(4) for v in (i, (i + 1) % 4, 4, (i + 1) % 4, i, 5)],
    }
    hull = make_mesh_collider("S", approximation="convexHull", scale=(1, 2, 3), **octahedron)
    ball = make_mesh_collider("S", approximation="boundingSphere", **octahedron)
    asset = load_prims(
        make_body("A", hull),
        make_body("B", ball),
        make_body("C", make_cube_collider("S"), make_cube_collider("T")),
    )
    assert_allclose(asset.masses.mass, [8000, 4000 * np.pi / 3, 2000], 1e-4)


@pytest.mark.parametrize(("collider_density", "factor"), [((), 1), ((make_mass_api(mass=8),), 2)])
def test_b49_colliders_are_combined_and_a_bodys_mass_rescales_them(collider_density, factor):
    asset = load_prims(
        make_body(
            "A",
            make_cube_collider("S", make_mass_api(mass=1)),
            make_cube_collider("T", make_mass_api(mass=3), position=(4, 0, 0)),
            *collider_density,
        )
    )
    assert_allclose(asset.masses.mass, [4 * factor])
    assert_allclose(asset.masses.center, [(3, 0, 0)])
    assert_allclose(compute_inertia_tensor(asset), np.diag([4 / 6, 4 / 6 + 12, 4 / 6 + 12]) * factor)


def test_b50_mass_counts_only_on_bodies_and_colliders():
    unused_masses = (
        make_xform("G", make_mass_api(mass=5), make_cube_collider()),
        make_typed_prim("Cube", "Visual", make_mass_api(density=5)),
        make_xform("Idle", make_mass_api()),
    )
    asset = load_prims(make_body("A", *unused_masses))
    assert_allclose(asset.masses.mass, [1000])
    assert list_warning_names(asset.notes) == {"mass-on-other-prim": ["/A/G", "/A/Visual"]}


def test_b50_triggers_add_no_mass_but_disabled_colliders_do():
    disabled = make_typed_prim("Cube", "Off", make_api(COLLISION_API, collisionEnabled=False), size=1)
    asset = load_prims(
        make_body(
            "A", make_cube_collider(), make_cube_collider("Sensor", make_api("PhysxTriggerAPI")), disabled
        )
    )
    assert_allclose(asset.masses.mass, [2000])
    assert get_single_note(asset.notes, "disabled-collider-adds-mass").path == "/A/Off"


def test_b51_the_centre_is_scaled_but_mass_and_inertia_are_not():
    values = make_mass_api(mass=2, centerOfMass=(1, 1, 1), diagonalInertia=(3, 4, 5))
    asset = load_prims(make_body("A", make_cube_collider(), values, scale=(2, 3, 4)))
    assert_allclose([asset.masses.center[0], np.diag(compute_inertia_tensor(asset))], [(2, 3, 4), (3, 4, 5)])
    assert (asset.masses.mass[0], list_note_names(asset.notes)) == (2, {})


def test_b51_a_colliders_centre_is_in_its_own_scaled_frame():
    part = make_cube_collider(
        "S",
        make_mass_api(mass=1, centerOfMass=(1, 0, 0)),
        position=(0, 0, 1),
        rotation=(0, 0, 90),
        scale=(3, 1, 1),
    )
    assert_allclose(load_prims(make_body("A", part)).masses.center, [(0, 3, 1)])


def test_b51_moving_the_centre_adds_no_inertia():
    asset = load_prims(make_body("A", make_cube_collider(), make_mass_api(mass=6, centerOfMass=(1, 0, 0))))
    assert_allclose(compute_inertia_tensor(asset), np.eye(3))
    assert list_note_names(asset.notes) == {"inertia-about-moved-center": ["/A"]}


def test_b52_an_inertia_without_axes_lies_along_the_colliders():
    rod = make_cube_collider(scale=(4, 1, 2), rotation=(0, 0, 30))
    asset = load_prims(make_body("A", rod, make_mass_api(mass=1, diagonalInertia=(1, 2, 3))))
    along = np.array([0.75**0.5, 0.5, 0])
    assert_allclose(np.cross(compute_inertia_tensor(asset) @ along, along), (0, 0, 0))
    assert list_note_names(asset.notes) == {"inertia-on-computed-axes": ["/A"]}


def test_b53_a_colliders_inertia_is_rotated_as_a_tensor():
    values = make_mass_api(mass=1, diagonalInertia=(1, 2, 3), principalAxes=(SQRT_HALF, 0, 0, SQRT_HALF))
    asset = load_prims(make_body("A", make_cube_collider("S", values)))
    assert_allclose(compute_inertia_tensor(asset), np.diag([2, 1, 3]))
    assert list_note_names(asset.notes) == {"collider-inertia-turned": ["/A/S"]}


def test_b54_a_body_with_no_mass_source_has_one_stage_unit():
    asset = load_prims(make_body("A"), header=GRAMS_AND_CENTIMETRES)
    assert_allclose([asset.masses.mass[0] * 1000, *asset.masses.inertia[0] * 1000], [1, 0.004, 0.004, 0.004])
    assert list_warning_names(asset.notes) == {"default-mass": ["/A"]}


def test_b55_rb011_is_stricter_than_the_simulator():
    asset = load_prims(
        make_body("A", make_cube_collider(), make_mass_api(density=500)),
        make_body("B", make_cube_collider("S", make_mass_api(mass=2))),
    )
    assert_allclose(asset.masses.mass, [500, 2])
    assert [finding.path for finding in asset.check(select="RB.011")] == ["/A"]
