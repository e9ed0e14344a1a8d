from math import inf, pi

import numpy as np
import pytest

from parser_prims import (
    RADIANS_PER_DEGREE,
    assert_allclose,
    get_single_note,
    list_note_names,
    list_warning_names,
    make_api,
    make_articulation_root,
    make_body,
    make_joint,
)
from simwright.model.tables import AXIS_NAMES
from stage_helpers import SI_HEADER, load_prims

LIMIT, SOFT, DRIVE = "PhysicsLimitAPI:", "PhysxLimitAPI:", "PhysicsDriveAPI:"
STATE, AXIS, ENVELOPE = "PhysicsJointStateAPI:", "PhysxJointAxisAPI:", "PhysxDrivePerformanceEnvelopeAPI:"
NON_SI_HEADER = 'metersPerUnit = 0.1\nkilogramsPerUnit = 2\nupAxis = "Z"'
LOCKED = [make_api(LIMIT + name, low=1, high=-1) for name in AXIS_NAMES[:3]]


def parse_single_joint(joint_type, *parts, articulated=False, header=SI_HEADER, **values):
    """Return the axes of one joint between two bodies, and the notes."""
    root_body = make_body("A", *make_articulation_root()) if articulated else make_body("A")
    model = load_prims(
        root_body, make_body("B"), make_joint(joint_type, "J", "/A", "/B", *parts, **values), header=header
    ).model
    return model.axes, model.notes


def get_limits_by_axis(axes):
    """Return the limits of each DOF, with angles in degrees."""
    limits = (
        np.stack([axes.lower, axes.upper], axis=1) / np.where(axes.angular, RADIANS_PER_DEGREE, 1)[:, None]
    )
    return dict(zip((AXIS_NAMES[i] for i in axes.axis), map(tuple, limits.round(3).tolist()), strict=True))


@pytest.mark.parametrize(
    ("joint_type", "name"),
    [
        ("Revolute", DRIVE + "rotX"),
        ("Revolute", DRIVE + "linear"),
        ("Revolute", LIMIT + "rotX"),
        ("Prismatic", DRIVE + "angular"),
        ("Spherical", DRIVE + "rotY"),
        ("Spherical", STATE + "rotY"),
        ("Distance", DRIVE + "distance"),
        ("Fixed", DRIVE + "angular"),
        ("", DRIVE + "angular"),
        ("", DRIVE + "distance"),
        ("", STATE + "transX"),
    ],
)
def test_b125_b128_b133_a_joint_reads_only_its_own_instances(joint_type, name):
    axes, notes = parse_single_joint(joint_type, make_api(name))
    assert not axes.driven.any()
    assert list_note_names(notes) == {"instance-of-other-joint": ["/J"]}
    assert get_single_note(notes, "instance-of-other-joint").attribute == name


@pytest.mark.parametrize(
    ("values", "articulated", "limits", "names"),
    [
        ({}, False, (-inf, inf), []),
        ({"lowerLimit": -30, "upperLimit": 45}, False, (-30, 45), []),
        ({"lowerLimit": -3.4e38, "upperLimit": 3.4e38}, False, (-inf, inf), []),
        ({"lowerLimit": inf, "upperLimit": inf}, False, (-inf, inf), []),
        ({"lowerLimit": -30}, False, (-30, 360), ["one-sided-hinge-limit"]),
        ({"lowerLimit": -30}, True, (-30, inf), ["one-sided-hinge-limit"]),
        (
            {"lowerLimit": -720, "upperLimit": 720},
            False,
            (-360, 360),
            ["value-out-of-range", "hinge-limit-past-half-turn"],
        ),
        ({"lowerLimit": -180, "upperLimit": 180}, False, (-180, 180), []),
        ({"lowerLimit": -720, "upperLimit": 720}, True, (-720, 720), []),
        ({"lowerLimit": 10, "upperLimit": -10}, False, (0, 0), ["limits-reversed"]),
    ],
)
def test_b126_revolute_limits(values, articulated, limits, names):
    axes, notes = parse_single_joint("Revolute", articulated=articulated, **values)
    assert (get_limits_by_axis(axes), list(list_note_names(notes))) == ({"rotX": limits}, names)


def test_b126_a_prismatic_joint_may_have_one_open_bound():
    axes, notes = parse_single_joint("Prismatic", upperLimit=5, header=NON_SI_HEADER)
    assert (get_limits_by_axis(axes), list_note_names(notes)) == ({"transX": (-inf, 0.5)}, {})


def test_b127_a_cone_limits_the_swing_towards_each_following_axis():
    axes, notes = parse_single_joint("Spherical", coneAngle0Limit=20, coneAngle1Limit=40)
    assert (get_limits_by_axis(axes), list_note_names(notes)) == (
        {"rotX": (-inf, inf), "rotY": (-40, 40), "rotZ": (-20, 20)},
        {"cone-angles-swapped": ["/J"]},
    )


@pytest.mark.parametrize("other", [{}, {"coneAngle1Limit": inf}])
def test_b127_one_cone_angle_limits_nothing(other):
    axes, notes = parse_single_joint("Spherical", coneAngle0Limit=20, **other)
    assert (set(get_limits_by_axis(axes).values()), list(list_note_names(notes))) == (
        {(-inf, inf)},
        ["cone-needs-both-angles"],
    )


def test_b128_a_d6_axis_is_free_locked_or_limited():
    limits = {"transX": (1, -1), "transY": (0, 2), "rotX": (1, -1), "rotY": (-270, 30), "distance": (0, 3)}
    axes, notes = parse_single_joint(
        "", *(make_api(LIMIT + name, low=low, high=high) for name, (low, high) in limits.items())
    )
    free = (-inf, inf)
    assert get_limits_by_axis(axes) == {
        "transY": (0, 2),
        "transZ": free,
        "rotY": (-180, 30),
        "rotZ": free,
        "distance": (-inf, 3),
    }
    assert list_note_names(notes) == {"value-out-of-range": ["/J"]}


def test_b128_a_d6_minimum_distance_is_noted():
    _, notes = parse_single_joint("", make_api(LIMIT + "distance", low=1, high=3))
    assert get_single_note(notes, "instance-of-other-joint").attribute == "limit:distance:physics:low"


def test_b128_the_two_swings_share_the_last_soft_limit():
    limits = [make_api(LIMIT + name, low=-10, high=10) for name in ("rotY", "rotZ")]
    axes, notes = parse_single_joint(
        "",
        *LOCKED,
        *limits,
        make_api(SOFT + "rotY", restitution=0.25),
        make_api(SOFT + "rotZ", restitution=0.5),
    )
    assert (axes.limit_restitution.tolist(), list(list_note_names(notes))) == (
        [0, 0.5, 0.5],
        ["soft-limit-differs"],
    )


@pytest.mark.parametrize(
    ("values", "limits"),
    [
        ({}, (-inf, inf)),
        ({"maxDistance": 2}, (-inf, 2)),
        ({"minDistance": 0}, (0, inf)),
        ({"minDistance": 3, "maxDistance": 2}, (2, 2)),
    ],
)
def test_b129_each_bound_of_a_distance_joint_is_on_if_not_negative(values, limits):
    axes, notes = parse_single_joint("Distance", **values)
    assert (get_limits_by_axis(axes), list(list_note_names(notes))) == (
        {"distance": limits},
        ["limits-reversed"] * (len(values) == 2),
    )


@pytest.mark.parametrize(("enabled", "gains"), [(True, (30, 40)), (False, (1, 2))])
def test_b129_a_distance_joints_spring(enabled, gains):
    spring = make_api(
        "PhysxPhysicsDistanceJointAPI", springEnabled=enabled, springStiffness=30, springDamping=40
    )
    axes, _ = parse_single_joint(
        "Distance", spring, make_api(SOFT + "distance", stiffness=1, damping=2), maxDistance=1
    )
    assert (axes.limit_stiffness[0], axes.limit_damping[0]) == gains


def test_b130_angular_soft_limits_are_per_degree_as_declared():
    soft = make_api(SOFT + "angular", stiffness=2, damping=1, bounceThreshold=180, restitution=1.5)
    axes, notes = parse_single_joint("Revolute", soft, lowerLimit=-9, upperLimit=9)
    actual = [axes.limit_stiffness, axes.limit_damping, axes.limit_bounce_threshold, axes.limit_restitution]
    assert_allclose(np.ravel(actual), [2 / RADIANS_PER_DEGREE, 1 / RADIANS_PER_DEGREE, pi, 1])
    assert list_note_names(notes) == {"soft-limit-differs": ["/J", "/J"], "value-out-of-range": ["/J"]}


def test_b130_a_linear_or_inactive_soft_limit_has_no_note():
    assert (
        list_note_names(
            parse_single_joint("Prismatic", make_api(SOFT + "linear", stiffness=2), upperLimit=1)[1]
        )
        == {}
    )
    assert list_note_names(parse_single_joint("Revolute", make_api(SOFT + "angular", stiffness=2))[1]) == {}


def test_b131_applying_the_api_turns_a_drive_on_but_targets_need_gains():
    axes, notes = parse_single_joint("Revolute", make_api(DRIVE + "angular", targetPosition=10))
    assert (axes.driven[0], axes.max_effort[0], list_note_names(notes)) == (
        True,
        inf,
        {"drive-without-gains": ["/J"]},
    )
    axes, notes = parse_single_joint("Revolute", "float drive:angular:physics:stiffness = 5")
    assert (axes.driven[0], axes.stiffness[0], list_note_names(notes)) == (
        False,
        0,
        {"attribute-without-api": ["/J"]},
    )


@pytest.mark.parametrize(
    ("joint_type", "instance", "drive_type", "gain", "target", "effort"),
    [
        ("Revolute", "angular", "force", 0.02 / RADIANS_PER_DEGREE, RADIANS_PER_DEGREE, 0.02),
        ("Revolute", "angular", "Acceleration", 0.02 / RADIANS_PER_DEGREE, RADIANS_PER_DEGREE, 0.02),
        ("Revolute", "angular", "acceleration", 1 / RADIANS_PER_DEGREE, RADIANS_PER_DEGREE, 0.02),
        ("Prismatic", "linear", "force", 2, 0.1, 0.2),
        ("Prismatic", "linear", "acceleration", 1, 0.1, 0.2),
    ],
)
def test_b11_b131_b132_drive_values_in_si(joint_type, instance, drive_type, gain, target, effort):
    values = {"stiffness": 100, "damping": 10, "targetPosition": 30, "targetVelocity": -5, "maxForce": 7}
    axes, _ = parse_single_joint(
        joint_type, make_api(DRIVE + instance, type=drive_type, **values), header=NON_SI_HEADER
    )
    actual = [axes.stiffness, axes.damping, axes.target_position, axes.target_velocity, axes.max_effort]
    assert_allclose(np.ravel(actual), [100 * gain, 10 * gain, 30 * target, -5 * target, 7 * effort])
    assert axes.acceleration_drive[0] == (drive_type == "acceleration")


def test_b132_gains_per_degree_are_explained():
    _, notes = parse_single_joint("", *LOCKED, make_api(DRIVE + "rotY", stiffness=100))
    assert get_single_note(notes, "gains-per-degree").effective == pytest.approx(5729.58, abs=0.01)
    assert list_warning_names(notes) == {}


def test_b132_damping_per_degree_of_a_velocity_drive_is_explained():
    _, notes = parse_single_joint("Revolute", make_api(DRIVE + "angular", damping=1))
    assert get_single_note(notes, "gains-per-degree").effective == pytest.approx(57.29578)


def test_gain_of_flt_max_stays_finite():
    axes, notes = parse_single_joint("Prismatic", make_api(DRIVE + "linear", stiffness=3.4e38))
    assert (1e20 < axes.stiffness[0] < 1e38, list_note_names(notes)) == (True, {})


@pytest.mark.parametrize("articulated", [True, False])
def test_b133_state_and_armature_act_only_in_an_articulation(articulated):
    parts = make_api(STATE + "angular", position=90, velocity=-180), make_api(AXIS + "angular", armature=0.5)
    axes, notes = parse_single_joint("Revolute", *parts, articulated=articulated)
    assert_allclose(
        [axes.position[0], axes.velocity[0], axes.armature[0]],
        [pi / 2, -pi, 0.5] if articulated else [np.nan, 0, 0],
    )
    assert list_note_names(notes) == ({} if articulated else {"needs-articulation": ["/J", "/J"]})


NEWTON = make_api("NewtonJointAPI", armature=1, friction=2, damping=3)


@pytest.mark.parametrize(
    ("values", "expected", "has_note"),
    [
        ({}, (1, 2, 2, 3), False),
        ({"armature": 5, "viscousFrictionCoefficient": 6, "staticFrictionEffort": 7}, (5, 7, 0, 6), False),
        ({"armature": 0}, (1, 2, 2, 3), True),
    ],
)
def test_b134_newtons_values_replace_non_positive_physx_values(values, expected, has_note):
    axes, notes = parse_single_joint(
        "Revolute", NEWTON, make_api(AXIS + "angular", **values), articulated=True
    )
    assert_allclose(
        np.ravel(
            [
                axes.armature,
                axes.static_friction,
                axes.dynamic_friction,
                axes.viscous_friction * RADIANS_PER_DEGREE,
            ]
        ),
        expected,
    )
    assert list(list_note_names(notes)) == ["newton-value-overridden"] * has_note


def test_b133_b134_newtons_values_need_an_articulation_too():
    axes, notes = parse_single_joint("Revolute", NEWTON)
    assert (axes.armature[0], list_note_names(notes)) == (0, {"needs-articulation": ["/J"] * 3})


@pytest.mark.parametrize(("speed_limit", "names"), [(90, ["needs-articulation"] * 2), (1e6, [])])
def test_b133_a_speed_limit_needs_an_articulation_unless_unlimited(speed_limit, names):
    axes, notes = parse_single_joint(
        "Revolute",
        make_api(AXIS + "angular", maxJointVelocity=speed_limit),
        f"float physxJoint:maxJointVelocity = {speed_limit}",
    )
    assert (axes.max_velocity[0], [note.kind.name for note in notes if note.path == "/J"]) == (inf, names)


def test_b4_b6_b134_the_speed_limit_is_the_first_finite_one():
    speed_limits = (
        make_api(AXIS + "angular", maxJointVelocity=10),
        make_api("NewtonJointAPI", velocityLimit=20),
        "float physxJoint:maxJointVelocity = 30",
    )
    actual = [
        parse_single_joint("Revolute", *speed_limits[i:], articulated=True)[0].max_velocity[0]
        for i in range(4)
    ]
    assert_allclose(actual, np.multiply([10, 20, 30, inf], RADIANS_PER_DEGREE))
    assert_allclose(
        parse_single_joint("Revolute", make_api(AXIS + "angular"), speed_limits[2], articulated=True)[
            0
        ].max_velocity,
        [30 * RADIANS_PER_DEGREE],
    )


def test_b135_the_removed_apis_armature_and_friction_are_ignored():
    axes, notes = parse_single_joint(
        "Revolute", make_api("PhysxJointAPI", armature=1, jointFriction=2), articulated=True
    )
    assert (axes.armature[0], axes.static_friction[0]) == (0, 0)
    assert list_note_names(notes) == {"removed-joint-attribute": ["/J", "/J"]}


@pytest.mark.parametrize(
    ("joint_type", "instance", "unit"),
    [("Revolute", "angular", RADIANS_PER_DEGREE), ("Prismatic", "linear", 1)],
)
def test_b8_b136_an_envelope_needs_its_drive(joint_type, instance, unit):
    envelope = make_api(
        ENVELOPE + instance, maxActuatorVelocity=2, velocityDependentResistance=3, speedEffortGradient=4
    )
    axes, notes = parse_single_joint(joint_type, envelope, make_api(DRIVE + instance), articulated=True)
    assert_allclose(
        np.ravel([axes.actuator_velocity, axes.actuator_resistance, axes.actuator_gradient]),
        [2 * unit, 3 / unit, 4 * unit],
    )
    assert list_note_names(notes) == {}
    axes, notes = parse_single_joint(joint_type, envelope, articulated=True)
    assert (axes.actuator_velocity[0], list_note_names(notes)) == (inf, {"api-without-base": ["/J"]})


def test_b145_in_an_articulation_a_d6_only_rotates_and_limits_are_hard():
    limited = make_api(LIMIT + "rotX", low=-5, high=5), make_api(SOFT + "rotX", stiffness=9)
    axes, notes = parse_single_joint(
        "", *LOCKED[1:], make_api(LIMIT + "transX", low=0, high=1), *limited, articulated=True
    )
    assert (get_limits_by_axis(axes), axes.limit_stiffness.any()) == (
        {"rotX": (-5, 5), "rotY": (-inf, inf), "rotZ": (-inf, inf)},
        False,
    )
    assert list_note_names(notes) == {"ignored-in-articulation": ["/J", "/J"]}
    assert list_note_names(parse_single_joint("", *LOCKED, articulated=True)[1]) == {}
