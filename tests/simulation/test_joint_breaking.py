import pytest
from pytest import approx

from simulation_prims import (
    GRAVITY_DISABLED,
    GRAVITY_METERS_PER_SECOND_SQUARED,
    NO_ANGULAR_DAMPING,
    create_simulation,
    format_float_attributes,
    format_velocity,
    make_box_body,
    make_fixed_base,
    make_joint,
    make_sphere_body,
)


@pytest.mark.parametrize("articulated", [None, False, True])
@pytest.mark.parametrize("fraction", [0.95, 1.05])
@pytest.mark.parametrize(
    "name, load",
    [
        ("breakForce", 2 * GRAVITY_METERS_PER_SECOND_SQUARED),
        ("breakTorque", GRAVITY_METERS_PER_SECOND_SQUARED),
    ],
)
def test_a_bracket_breaks_at_its_load(name, load, fraction, articulated):
    lines = (
        format_float_attributes("physics", **{name: load * fraction}),
        "bool physics:excludeFromArticulation = 1",
    )
    base_name = None if articulated is None else "Base"
    prims = (
        make_box_body("Arm", (0.5, 0, 0), size=(1, 0.1, 0.1), mass=2),
        make_joint("Fixed", "J", base_name, "Arm", *lines, position1=(-0.5, 0, 0)),
    )
    simulation = create_simulation(*prims, make_fixed_base(articulated) if base_name else "")
    events = simulation.run(1)
    assert [(event.kind, event.path) for event in events] == [("joint_break", "/J")] * (fraction < 1)
    assert simulation.pose("/Arm").position[2] == approx(
        -GRAVITY_METERS_PER_SECOND_SQUARED / 2 * (fraction < 1), abs=0.2 if fraction < 1 else 1e-3
    )


@pytest.mark.parametrize("fraction", [0.95, 1.05])
@pytest.mark.parametrize("variant", ["Revolute", "Distance"])
def test_a_pendulum_released_horizontally_exerts_three_times_its_weight(variant, fraction):
    joint_options = {"position1": (-1, 0, 0), "axis": "Y"} if variant == "Revolute" else {}
    lines = (
        format_float_attributes("physics", breakForce=3 * GRAVITY_METERS_PER_SECOND_SQUARED * fraction),
        "" if joint_options else format_float_attributes("physics", maxDistance=1),
    )
    events = create_simulation(
        make_sphere_body("Bob", (1, 0, 0), NO_ANGULAR_DAMPING, radius=0.03),
        make_joint(variant, "J", None, "Bob", *lines, **joint_options),
    ).run(1)
    assert [event.time for event in events] == [approx(0.52, abs=0.03)] * (fraction < 1)


def test_an_impact_within_one_step_breaks_a_joint():
    hammer = make_sphere_body("Hammer", (-0.6, 0, 0), GRAVITY_DISABLED, format_velocity((3, 0, 0)), mass=5)
    simulation = create_simulation(
        hammer,
        make_box_body("Peg", (0, 0, 0)),
        make_joint("Fixed", "J", None, "Peg", format_float_attributes("physics", breakForce=500)),
    )
    assert [event.time for event in simulation.run(1)] == [approx(0.4 / 3, abs=0.01)]
