import math

import pytest

from stage_helpers import COLLISION_API, RIGID_BODY_API, make_prim
from trial_assets import (
    KINEMATIC_ENABLED,
    MATERIAL_BINDING,
    MATERIAL_BINDING_API,
    SURFACE_VELOCITY_API,
    make_belt,
    make_box_body,
    make_cube_collider,
    make_material,
    run_single_trial,
)


def run_belt_trial(*prims, **options):
    return run_single_trial("belt_carries", *prims, **options)


@pytest.mark.parametrize(
    "transform", [{}, {"rotation": (0, 0, 37)}, {"rotation": (0, -15, 0)}, {"scale": (-1, 1, 1)}]
)
@pytest.mark.parametrize("speed", [0.03, -2.0])
def test_parcel_reaches_belt_speed(transform, speed):
    result = run_belt_trial(
        make_belt(velocity=(speed, 0, 0), **transform), make_box_body("Cargo", position=(0, 0, 0.1))
    )
    assert (result.verdict, result.measured) == ("pass", pytest.approx(abs(speed), rel=0.05))


def test_result_is_independent_of_units_and_up_axis():
    result = run_belt_trial(
        make_belt(velocity=(0, 0, 50), size=(50, 10, 300)), header='metersPerUnit = 0.01\nupAxis = "Y"'
    )
    assert (result.verdict, result.threshold) == ("pass", pytest.approx(0.5))


def test_turntable_passes():
    angular_velocity = "vector3f physxSurfaceVelocity:surfaceAngularVelocity = (0, 0, 45)"
    disc = make_prim(
        "Cylinder",
        "Table",
        [RIGID_BODY_API, COLLISION_API, SURFACE_VELOCITY_API],
        KINEMATIC_ENABLED,
        angular_velocity,
        "double height = 0.1",
    )
    assert run_belt_trial(disc).verdict == "pass"


def test_spline_belt_passes():
    arc = [(round(math.cos(a / 10), 4), round(math.sin(a / 10), 4), 0.05) for a in range(16)]
    curve = make_prim(
        "BasisCurves",
        "Path",
        (),
        'uniform token type = "linear"',
        f"point3f[] points = {arc}",
        "int[] curveVertexCounts = [16]",
    )
    slats = [
        make_cube_collider(
            f"Slat{i}", (0.4, 0.13, 0.1), position=(x, y, 0), rotation=(0, 0, math.degrees(i / 10))
        )
        for i, (x, y, _) in enumerate(arc)
    ]
    spline = (
        "rel physxSplinesSurfaceVelocity:surfaceVelocityCurve = </Bend/Path>",
        "float physxSplinesSurfaceVelocity:surfaceVelocityMagnitude = 0.5",
    )
    result = run_belt_trial(
        make_prim(
            "Xform",
            "Bend",
            [RIGID_BODY_API, "PhysxSplinesSurfaceVelocityAPI"],
            KINEMATIC_ENABLED,
            *spline,
            curve,
            *slats,
        )
    )
    assert (result.verdict, result.measured) == ("pass", pytest.approx(0.5, rel=0.2))


def test_roller_bed_passes():
    size = 'uniform token axis = "Y"', "double radius = 0.025", "double height = 0.5"
    speed = "vector3f physxSurfaceVelocity:surfaceAngularVelocity = (0, 720, 0)"
    rollers = [
        make_prim(
            "Cylinder",
            f"Roller{i}",
            [RIGID_BODY_API, COLLISION_API, SURFACE_VELOCITY_API],
            KINEMATIC_ENABLED,
            speed,
            *size,
            position=(0.06 * i, 0, 0),
        )
        for i in range(12)
    ]
    result = run_belt_trial(*rollers)
    assert (result.verdict, result.threshold) == ("pass", pytest.approx(4 * math.pi * 0.025, rel=0.1))


def test_low_friction_belt_fails():
    result = run_belt_trial(
        make_belt(
            "Belt",
            (0.5, 0, 0),
            MATERIAL_BINDING,
            apis=[RIGID_BODY_API, SURFACE_VELOCITY_API, MATERIAL_BINDING_API],
        ),
        make_material(friction=0.004, combine="min"),
    )
    assert (result.verdict, result.threshold, result.time) == ("fail", pytest.approx(0.5), pytest.approx(5))
    assert result.measured == pytest.approx(0.004 * 9.81 * 5, rel=0.05)


@pytest.mark.parametrize("apis", [[SURFACE_VELOCITY_API], [RIGID_BODY_API]])
def test_belt_with_missing_api_fails(apis):
    result = run_belt_trial(make_belt("Valid", position=(0, 2, 0)), make_belt("Ignored", apis=apis))
    assert (result.verdict, result.path, result.finding.path) == ("fail", "/Ignored", "/Ignored")
    assert (result.measured, result.threshold) == (pytest.approx(0, abs=1e-3), pytest.approx(0.5))


def test_nonuniform_scale_multiplies_belt_speed():
    result = run_belt_trial(make_scaled_cube_belt(0.5, 3))
    assert (result.verdict, result.finding.path) == ("fail", "/Belt")
    assert (result.measured, result.threshold) == (pytest.approx(1.5, rel=0.02), pytest.approx(0.5))


def test_velocity_normal_to_belt_fails():
    assert run_belt_trial(make_belt(velocity=(0, 0, 0.5))).verdict == "fail"


def test_disabled_belt_is_skipped():
    assert run_belt_trial(make_belt(velocity=(0, 0, 0))).verdict == "skipped"
    assert (
        run_belt_trial(
            make_belt("Belt", (1, 0, 0), "bool physxSurfaceVelocity:surfaceVelocityEnabled = false")
        ).verdict
        == "skipped"
    )


def make_scaled_cube_belt(speed, length):
    velocity = f"vector3f physxSurfaceVelocity:surfaceVelocity = ({speed}, 0, 0)"
    return make_cube_collider(
        "Belt",
        (length, 0.5, 0.1),
        [RIGID_BODY_API, COLLISION_API, SURFACE_VELOCITY_API],
        KINEMATIC_ENABLED,
        velocity,
    )


def test_accelerating_through_authored_speed_fails():
    assert run_belt_trial(make_scaled_cube_belt(3, 4)).verdict == "fail"


def test_reaching_authored_speed_on_next_belt_fails():
    result = run_belt_trial(make_scaled_cube_belt(0.5, 2), make_belt("Next", position=(2.5, 0, 0)))
    assert (result.verdict, result.path, result.measured) == ("fail", "/Belt", pytest.approx(1, rel=0.02))


@pytest.mark.parametrize(("length", "speed"), [(0.3, 0.5), (0.6, 1.5), (40, 5)])
def test_short_and_long_belts_pass(length, speed):
    assert run_belt_trial(make_belt(velocity=(speed, 0, 0), size=(length, 0.3, 0.05))).verdict == "pass"
