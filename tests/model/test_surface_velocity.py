import numpy as np
import pytest

import simwright
from parser_prims import (
    CENTIMETER_HEADER,
    RADIANS_PER_DEGREE,
    assert_allclose,
    get_single_note,
    list_note_names,
    make_api,
    make_articulation_root,
    make_body,
    make_cube_collider,
    make_kinematic_body,
    make_mass_api,
    make_typed_prim,
    make_xform,
)
from simwright import PrimBatch, Store
from simwright.geometry import rotate_vectors
from stage_helpers import RIGID_BODY_API, list_noted_paths, load_prims

BELT, SPLINE = "PhysxSurfaceVelocityAPI", "PhysxSplinesSurfaceVelocityAPI"
LINE = {"points": [(0, 0, 0), (2, 0, 0)], "curveVertexCounts": [2], "type": "linear"}


def make_surface_velocity_api(**values):
    return make_api(BELT, **values)


def make_spline_belt(name, *parts, target="Curve", curve=LINE, **options):
    """Return a kinematic body with a child curve."""
    path = target if target.startswith("/") else f"/{name}/{target}"
    spline_api = make_api(SPLINE, surfaceVelocityMagnitude=-50, surfaceVelocityCurve=path)
    return make_kinematic_body(
        name, spline_api, make_typed_prim("BasisCurves", "Curve", **curve), *parts, **options
    )


def test_api_alone_is_enabled_local_and_zero_from_usd_or_a_store():
    store = Store()
    PrimBatch("/A").define("Xform").apply(RIGID_BODY_API).apply(BELT).write(store)
    for model in (load_prims(make_body("A", make_surface_velocity_api())).model, simwright.load(store).model):
        table = model.surface_velocities
        assert (table.enabled.tolist(), table.local_space.tolist()) == ([True], [True])
        assert_allclose([table.linear[0], table.angular[0]], np.zeros((2, 3)))
        assert list_note_names(model.notes) == {}


def test_b6_the_attributes_count_only_with_the_api_listed():
    model = load_prims(
        make_kinematic_body("A", "vector3f physxSurfaceVelocity:surfaceVelocity = (1, 0, 0)")
    ).model
    assert len(model.surface_velocities) == 0
    assert list_note_names(model.notes) == {"attribute-without-api": ["/A"]}


def test_b97_only_an_enabled_body_has_surface_velocity():
    moving = make_surface_velocity_api(surfaceVelocity=(1, 0, 0))
    readers = (
        make_body("Dynamic", moving),
        make_kinematic_body("Kinematic", moving),
        make_body("Link", moving, *make_articulation_root()),
    )
    others = (
        make_cube_collider("Static", moving),
        make_body("Disabled", moving, rigidBodyEnabled=False),
        make_body("Parent", make_cube_collider("Shape", moving)),
    )
    model = load_prims(
        *readers, *others, make_cube_collider("Off", make_surface_velocity_api(surfaceVelocityEnabled=False))
    ).model
    assert list(model.bodies.path[model.surface_velocities.body]) == ["/Dynamic", "/Kinematic", "/Link"]
    assert list_note_names(model.notes) == {
        "surface-velocity-ignored": ["/Disabled", "/Parent/Shape", "/Static"]
    }


@pytest.mark.parametrize(("local", "linear"), [(True, (2, 6, 12)), (False, (1, 2, 3))])
def test_b98_world_scale_multiplies_a_local_linear_velocity_and_rotation_never(local, linear):
    values = make_surface_velocity_api(
        surfaceVelocity=(100, 200, 300), surfaceAngularVelocity=(0, 0, 90), surfaceVelocityLocalSpace=local
    )
    inner = make_kinematic_body("A", values, scale=(1, 1.5, 2), rotation=(0, 0, 90))
    model = load_prims(make_xform("World", inner, scale=(2, 2, 2)), header=CENTIMETER_HEADER).model
    table = model.surface_velocities
    assert_allclose(
        [table.linear[0], table.unscaled_linear[0], table.angular[0]], [linear, (1, 2, 3), (0, 0, np.pi / 2)]
    )
    assert list_note_names(model.notes) == ({"surface-velocity-scaled": ["/World/A"]} if local else {})


def test_b98_scale_across_the_belt_has_no_note():
    assert (
        list_note_names(
            load_prims(
                make_kinematic_body(
                    "A", make_surface_velocity_api(surfaceVelocity=(1, 0, 0)), scale=(1, 5, 0.1)
                )
            ).model.notes
        )
        == {}
    )


def test_b98_the_unscaled_velocity_survives_a_zero_scale():
    table = load_prims(
        make_kinematic_body("A", make_surface_velocity_api(surfaceVelocity=(1, 2, 3)), scale=(2, 0, 1))
    ).model.surface_velocities
    assert_allclose([table.linear[0], table.unscaled_linear[0]], [(2, 0, 3), (1, 2, 3)])


@pytest.mark.parametrize("scale", [(-1, 1, 1), (1, -1, 1), (1, 1, -1), (-1, -1, 1)])
def test_b98_a_mirrored_belt_runs_the_mirrored_way(scale):
    model = load_prims(
        make_kinematic_body("A", make_surface_velocity_api(surfaceVelocity=(1, 2, 3)), scale=scale)
    ).model
    assert_allclose(
        rotate_vectors(model.bodies.orientation, model.surface_velocities.linear),
        [np.multiply((1, 2, 3), scale)],
    )


@pytest.mark.parametrize(
    "values", [{"velocity": (1, 0, 0)}, {"angularVelocity": (0, 0, 1 / RADIANS_PER_DEGREE)}]
)
def test_b99_a_kinematic_bodys_velocity_becomes_a_world_space_surface_velocity(values):
    transform = {"scale": (5, 5, 5), "rotation": (0, 0, 90)}
    model = load_prims(
        make_kinematic_body("A", **values, **transform),
        make_kinematic_body("Still"),
        make_body("Dynamic", **values),
    ).model
    table = model.surface_velocities
    assert (list(table.path), table.enabled[0], table.local_space[0], table.promoted[0]) == (
        ["/A"],
        True,
        False,
        True,
    )
    assert_allclose(
        [table.linear[0], table.angular[0]],
        [(1, 0, 0), (0, 0, 0)] if "velocity" in values else [(0, 0, 0), (0, 0, 1)],
    )
    assert not model.bodies.velocity[0].any() and not model.bodies.angular_velocity[0].any()
    assert list_note_names(model.notes) == {"velocity-becomes-surface-velocity": ["/A"]}


@pytest.mark.parametrize("enabled", [True, False])
def test_b99_the_api_overrides_the_promotion_even_if_off_or_zero(enabled):
    model = load_prims(
        make_kinematic_body(
            "A",
            make_surface_velocity_api(surfaceVelocityEnabled=enabled),
            velocity=(1, 0, 0),
            angularVelocity=(0, 0, 9),
        )
    ).model
    table = model.surface_velocities
    assert (table.enabled[0], table.local_space[0], table.linear.any(), table.angular.any()) == (
        enabled,
        True,
        False,
        False,
    )
    assert list_note_names(model.notes) == {"kinematic-velocity-overridden": ["/A"]}


def test_b101_the_pivot_is_the_origin_at_creation_not_the_centre_of_mass():
    parts = (
        make_surface_velocity_api(surfaceAngularVelocity=(0, 0, 30)),
        make_mass_api(centerOfMass=(1, 0, 0)),
    )
    model = load_prims(
        make_body("A", *parts, position=(1, 2, 3)), make_kinematic_body("B", *parts, position=(4, 5, 6))
    ).model
    assert_allclose(model.surface_velocities.pivot, [(1, 2, 3), (4, 5, 6)])
    assert list_note_names(model.notes) == {"surface-pivot-stays-behind": ["/A"]}


def test_b100_a_carried_body_takes_the_velocity_at_its_position():
    values = make_surface_velocity_api(
        surfaceVelocity=(0.2, 0, 0), surfaceAngularVelocity=(0, 0, 0.05 / RADIANS_PER_DEGREE)
    )
    table = make_kinematic_body(
        "Table", values, make_cube_collider(scale=(20, 20, 1)), position=(1, 0, -0.5), rotation=(0, 0, 90)
    )
    simulation = load_prims(
        table, make_body("Box", make_cube_collider(size=0.2), position=(1, 4, 0.1))
    ).simulation()
    simulation.run(0.5)
    offset = simulation.pose("/Box")[0] - (1, 0, 0)
    assert_allclose(simulation.velocity("/Box")[0], np.add((0, 0.2, 0), np.cross((0, 0, 0.05), offset)), 5e-3)


def test_b106_a_spline_belt_keeps_its_signed_unscaled_speed():
    model = load_prims(
        make_spline_belt("A", position=(700, 0, 0), rotation=(0, 0, 90)), header=CENTIMETER_HEADER
    ).model
    table = model.spline_velocities
    assert_allclose(table.speed, [-0.5])
    assert_allclose([table.curve[0].starts, table.curve[0].ends], [[(0, 0, 0)], [(0.02, 0, 0)]])
    assert list_note_names(model.notes) == {}


def test_b106_constant_surface_velocity_switches_the_spline_off():
    belts = (
        make_spline_belt("A", make_surface_velocity_api()),
        make_spline_belt("B", velocity=(1, 0, 0)),
        make_spline_belt("C", make_surface_velocity_api(surfaceVelocityEnabled=False)),
    )
    model = load_prims(*belts).model
    assert list(model.spline_velocities.path) == ["/C"]
    assert list_noted_paths(model.notes, "spline-velocity-off") == ["/A", "/B"]


def test_b106_force_based_is_never_read():
    model = load_prims(
        make_spline_belt("A", "bool physxSplinesSurfaceVelocity:surfaceVelocityForceBased = true")
    ).model
    assert (len(model.spline_velocities), list_note_names(model.notes)) == (
        1,
        {"attribute-never-read": ["/A"]},
    )


def test_b106_b108_the_curve_must_be_a_usable_basis_curves_below_the_body():
    belts = (
        make_spline_belt("A", target="/Ab/Curve"),
        make_spline_belt("Ab"),
        make_spline_belt("B", make_cube_collider(), target="Shape"),
        make_spline_belt("C", target="Typo"),
        make_kinematic_body("D", make_api(SPLINE)),
        make_spline_belt("E", curve={}),
        make_spline_belt("F", curve=LINE | {"type": "cubic"}),
    )
    model = load_prims(*belts).model
    assert list(model.spline_velocities.path) == ["/Ab"]
    assert list_note_names(model.notes) == {"spline-velocity-off": ["/A", "/B", "/C", "/D", "/E", "/F"]}


def test_b108_a_scaled_curve_is_followed_with_its_scale():
    model = load_prims(make_spline_belt("A", scale=(3, 1, 1))).model
    assert_allclose(model.spline_velocities.curve[0].ends, [(6, 0, 0)])
    assert list_note_names(model.notes) == {"spline-curve-scaled": ["/A/Curve"]}


@pytest.mark.parametrize(
    ("name", "value"), [("curveVertexCounts", [5]), ("points", [(0, 0, 0), (np.nan, 0, 0)])]
)
def test_curves_bad_array_is_named(name, value):
    note = get_single_note(
        load_prims(make_spline_belt("A", curve=LINE | {name: value})).model.notes, "inconsistent-mesh"
    )
    assert (note.path, note.attribute) == ("/A/Curve", name)
