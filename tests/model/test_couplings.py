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
    make_joint,
    make_typed_prim,
    make_xform,
)
from simwright import PrimBatch, Store
from simwright.model.tables import AXIS_NAMES
from stage_helpers import RIGID_BODY_API, SI_HEADER, load_prims

GEAR, RACK = "PhysxPhysicsGearJoint", "PhysxPhysicsRackAndPinionJoint"
LIMITS = {"lowerLimit": -90, "upperLimit": 90}
MECHANISM = (
    *(make_body(name) for name in "ABC"),
    make_joint("Revolute", "HingeA", None, "/A"),
    make_joint("Revolute", "HingeB", "/B", None),
    make_joint("Prismatic", "Slider", None, "/C"),
)


def get_coupling_equation(model):
    """Return the follower, gearing, leader and offset of the one coupling."""
    table, paths = model.couplings, model.axes.path
    assert len(table) == 1
    return (
        paths[table.follower[0]],
        pytest.approx(table.gearing[0]),
        paths[table.leader[0]],
        pytest.approx(table.offset[0]),
    )


def load_mimic_robot(*parts, joint_type="Revolute", limits=LIMITS, articulated=True, header=SI_HEADER):
    """Load a follower joint with `parts`, and the revolute joint /R/Leader."""
    joints = (
        make_joint("Revolute", "Leader", "/R/A", "/R/B", **LIMITS),
        make_joint(joint_type, "Own", "/R/A", "/R/C", *parts, **limits),
    )
    return load_prims(
        make_xform(
            "R",
            *(make_articulation_root() if articulated else ()),
            *(make_body(name) for name in "ABC"),
            *joints,
        ),
        header=header,
    ).model


def make_mimic_api(axis="rotX", **values):
    return make_api(f"PhysxMimicJointAPI:{axis}", **{"referenceJoint": "/R/Leader"} | values)


def test_b137_gears_counter_rotate_and_take_the_bodies_of_their_joints():
    model = load_prims(
        *MECHANISM, make_typed_prim(GEAR, "Gear", hinge0="/HingeA", hinge1="/HingeB", gearRatio=3)
    ).model
    assert get_coupling_equation(model) == ("/HingeB", 3, "/HingeA", 0)
    assert (model.joints.body0[0], model.joints.body1[0], list_note_names(model.notes)) == (0, 1, {})


def test_b137_a_racks_ratio_is_in_degrees_per_length():
    model = load_prims(
        *MECHANISM,
        make_typed_prim(RACK, "Rack", hinge="/HingeA", prismatic="/Slider", ratio=9),
        header=CENTIMETER_HEADER,
    ).model
    assert get_coupling_equation(model) == ("/HingeA", -900 * RADIANS_PER_DEGREE, "/Slider", 0)


@pytest.mark.parametrize(
    ("joint_type", "targets"),
    [
        (GEAR, {"hinge0": "/HingeA"}),
        (GEAR, {"hinge0": "/HingeA", "hinge1": "/HingeA"}),
        (GEAR, {"hinge0": "/HingeA", "hinge1": "/Slider"}),
        (RACK, {"hinge": "/Slider", "prismatic": "/HingeA"}),
    ],
)
def test_b137_a_coupling_with_wrong_joint_types_is_dropped(joint_type, targets):
    model = load_prims(*MECHANISM, make_typed_prim(joint_type, "Bad", **targets)).model
    assert (len(model.joints), len(model.couplings), list_note_names(model.notes)) == (
        3,
        0,
        {"coupling-not-made": ["/Bad"]},
    )


def test_b138_an_absent_ratio_is_1():
    store = Store()
    PrimBatch(["/A", "/B"]).define("Xform").apply(RIGID_BODY_API).write(store)
    PrimBatch(["/J", "/K"]).define("PhysicsRevoluteJoint", body1=[["/A"], ["/B"]]).write(store)
    PrimBatch("/Gear").define(GEAR, hinge0=[["/J"]], hinge1=[["/K"]]).write(store)
    model = simwright.load(store).model
    assert (get_coupling_equation(model), list_note_names(model.notes)) == (
        ("/K", 1, "/J", 0),
        {"absent-column": ["/Gear"]},
    )


def test_b139_physxs_default_gearing_opposes_and_newtons_copies():
    assert get_coupling_equation(load_mimic_robot(make_mimic_api(offset=10))) == (
        "/R/Own",
        1,
        "/R/Leader",
        10 * RADIANS_PER_DEGREE,
    )
    assert get_coupling_equation(
        load_mimic_robot(make_api("NewtonMimicAPI", mimicJoint="/R/Leader", mimicCoef0=10))
    ) == (
        "/R/Own",
        -1,
        "/R/Leader",
        -10 * RADIANS_PER_DEGREE,
    )
    assert (
        len(
            load_mimic_robot(make_api("NewtonMimicAPI", mimicJoint="/R/Leader", mimicEnabled=False)).couplings
        )
        == 0
    )


def test_b139_each_coordinate_is_in_its_own_authored_unit():
    model = load_mimic_robot(
        make_mimic_api(gearing=2, offset=5, naturalFrequency=30, dampingRatio=0.5),
        joint_type="Prismatic",
        limits={},
        header=CENTIMETER_HEADER,
    )
    assert get_coupling_equation(model) == ("/R/Own", 0.02 / RADIANS_PER_DEGREE, "/R/Leader", 0.05)
    assert_allclose([model.couplings.natural_frequency[0], model.couplings.damping_ratio[0]], [30, 0.5])


def test_b139_physxs_form_takes_a_rotation_of_a_d6():
    model = load_mimic_robot(make_mimic_api("rotY"), joint_type="", limits={})
    assert AXIS_NAMES[model.axes.axis[model.couplings.follower[0]]] == "rotY"


@pytest.mark.parametrize(
    ("part", "options", "cause"),
    [
        (make_mimic_api(), {"articulated": False}, "not in an articulation"),
        (make_mimic_api(), {"limits": {}}, "lacks a limit"),
        (make_mimic_api(), {"joint_type": "Spherical", "limits": {}}, "not a revolute or prismatic"),
        (make_mimic_api(referenceJoint=[]), {}, "exactly one other"),
        (make_mimic_api(referenceJoint="/R/Own"), {}, "exactly one other"),
        (make_mimic_api(referenceJoint=["/R/Leader", "/R/A"]), {}, "exactly one other"),
        (
            make_api("NewtonMimicAPI", mimicJoint="/R/Leader"),
            {"joint_type": "", "limits": {}},
            "not a revolute or prismatic",
        ),
    ],
)
def test_b139_a_dropped_mimic_notes_the_reason(part, options, cause):
    model = load_mimic_robot(part, **options)
    assert len(model.couplings) == 0
    assert cause in get_single_note(model.notes, "coupling-not-made").message
