"""One arm link has 0.1 kg m² about its joint, and gravity's moment on it when level is 2.45 N m."""

import csv
import math

import numpy as np
import pytest

import simwright
from simwright.robot_settings import parse_robot_settings
from stage_helpers import SI_HEADER, load_prims, make_prim, make_usda
from trial_assets import (
    make_arm_link,
    make_box_body,
    make_cart,
    make_driven_joint,
    make_hinge,
    make_joint,
    make_quadruped,
    make_robot,
    make_serial_arm,
)

LOAD = 2.4525
URDF_LIMITS = "custom float urdf:limit:effort = 2", "custom float urdf:limit:velocity = 1.5"
CENTIMETER_HEADER = 'metersPerUnit = 0.01\nkilogramsPerUnit = 0.001\nupAxis = "Z"'


@pytest.fixture
def tune_and_reload(tmp_path):
    """Return a function of prims that gives their tuning, and the tuned asset as loaded from its layer."""

    def tune(*prims, header=SI_HEADER, **options):
        (tmp_path / "robot.usda").write_text(make_usda(*prims, header=header))
        tuning = simwright.load(tmp_path / "robot.usda").tune_drives(tmp_path / "tuned.usda", **options)
        return tuning, simwright.load(tmp_path / "tuned.usda")

    return tune


def test_inertia_and_load_of_a_serial_arm():
    tuning = load_prims(make_serial_arm(None, None, None)).tune_drives()
    centers = [np.arange(count) * 0.5 + 0.25 for count in (3, 2, 1)]
    assert [joint.inertia for joint in tuning] == pytest.approx([(x**2 + 0.0375).sum() for x in centers])
    assert [joint.gravity_load for joint in tuning] == pytest.approx([9.81 * x.sum() for x in centers])


def test_worst_pose_is_found_from_a_folded_one():
    robot = parse_robot_settings({"pose": {"Joint0": -1.5, "Joint[12]": 1.2}})
    joint = load_prims(make_serial_arm(None, None, None)).tune_drives(
        settings=simwright.Settings(robot=robot)
    )[0]
    assert (joint.max_inertia, joint.gravity_load) == pytest.approx((2.3, 9.81 * 2.25), rel=0.01)
    assert joint.inertia < 1.5


def test_mimic_follower_adds_its_inertia_times_gearing_squared():
    mimic = (
        "rel physxMimicJoint:rotZ:referenceJoint = </Robot/Shoulder>",
        "float physxMimicJoint:rotZ:gearing = 2",
    )
    follower = make_joint("Follower", "Other", *mimic, apis=["PhysxMimicJointAPI:rotZ"], position=(0, 0, 1))
    robot = make_robot(make_driven_joint(10, 1), make_arm_link("Other", (0, 0, 1)), follower)
    assert [(joint.name, joint.inertia) for joint in load_prims(robot).tune_drives()] == [
        ("Shoulder", pytest.approx(0.5))
    ]


def test_authored_response_and_the_effect_of_the_step():
    tuning = load_prims(make_robot(make_driven_joint(1000, 0))).tune_drives(step_rate=50)
    response = tuning["Shoulder"].authored
    assert (response.natural_frequency, response.damping_ratio) == pytest.approx((100 / math.tau, 0))
    # Each implicit step turns the state by atan(w dt), and shrinks it by sqrt(1 + (w dt)²).
    angle, decay = math.atan(2), math.log(5) / 2
    assert response.stepped_frequency == pytest.approx(50 * math.hypot(angle, decay) / math.tau)
    assert response.stepped_damping_ratio == pytest.approx(decay / math.hypot(angle, decay))


def test_written_gains_give_the_chosen_step_response(tune_and_reload):
    _, asset = tune_and_reload(make_robot(make_joint("Shoulder", "Arm")), frequency=2, damping_ratio=0.3)
    simulation = asset.simulation(step_rate=1000, ground=False)
    simulation.set_joint_target("/Robot/Shoulder", 0.5)
    simulation.run(0.25 / math.sqrt(1 - 0.3**2))
    overshoot = math.exp(-math.pi * 0.3 / math.sqrt(1 - 0.3**2))
    assert simulation.joint_state("/Robot/Shoulder").position == pytest.approx(
        0.5 * (1 + overshoot), rel=0.01
    )


@pytest.mark.parametrize("header", [SI_HEADER, CENTIMETER_HEADER], ids=["si", "centimeters"])
@pytest.mark.parametrize("kind", ["Revolute", "Prismatic"])
def test_layer_holds_the_gains_and_urdf_limits_in_stage_units(tune_and_reload, header, kind):
    tuning, asset = tune_and_reload(
        make_robot(make_joint("J", "Arm", *URDF_LIMITS, kind=kind)), header=header, frequency=5
    )
    axes, inertia = asset.model.axes, tuning[0].inertia
    expected = inertia * (10 * math.pi) ** 2, inertia * 20 * math.pi, 2, 1.5
    assert (*axes.stiffness, *axes.damping, *axes.max_effort, *axes.max_velocity) == pytest.approx(
        expected, rel=1e-5
    )


def test_d6_axes_are_tuned_separately(tune_and_reload):
    locked_axes = "transX", "transY", "transZ", "rotX"
    lines = [
        f"float limit:{axis}:physics:{side}" for axis in locked_axes for side in ("low = 1", "high = -1")
    ]
    joint = make_joint(
        "Hip", "Arm", *lines, kind="", limits=None, apis=[f"PhysicsLimitAPI:{axis}" for axis in locked_axes]
    )
    tuning, asset = tune_and_reload(make_robot(joint), frequency=5)
    assert [joint.name for joint in tuning] == ["Hip:0", "Hip:1"]
    assert asset.model.axes.stiffness == pytest.approx([0.1 * (10 * math.pi) ** 2] * 2, rel=1e-5)


def test_overload_and_sag_are_warnings():
    robot = make_robot(make_hinge("Shoulder", "Arm", None, *URDF_LIMITS))
    overload, sag = load_prims(robot).tune_drives(frequency=1)[0].warnings
    assert "2.45 N m, above its maxForce of 2 N m" in overload
    assert f"{math.degrees(LOAD / (0.1 * math.tau**2)):.3g}°" in sag


@pytest.mark.parametrize(
    ("robot", "trials"),
    [
        (make_serial_arm(None, None, None), "hold_pose,drive_gains,full_range_sweep,state_accuracy"),
        (make_serial_arm(None, None, articulated=False), "hold_pose,drive_gains"),
        (
            make_robot(make_hinge("J", "Arm", None, "custom float urdf:limit:effort = 0.5", axis="Z")),
            "drive_gains",
        ),
        (make_quadruped((0, 0)), "hold_pose,stands"),
        (make_cart(None, "custom float urdf:limit:effort = 20"), "velocity_drive,ground_stability"),
    ],
    ids=["arm", "unarticulated", "saturated", "quadruped", "cart"],
)
def test_automatic_gains_pass_the_trials(tune_and_reload, robot, trials):
    results = tune_and_reload(robot)[1].test(select=trials)
    assert [str(result) for result in results if result.verdict != "pass"] == []


def test_wheel_carries_its_share_of_the_vehicle():
    joint = load_prims(make_cart()).tune_drives()[0]
    assert (joint.mode, joint.tuned.stiffness) == ("velocity", 0)
    assert joint.inertia == pytest.approx((0.4 + 24 / 4) * 0.1**2)


def test_passive_mechanism_beside_a_robot_is_left_alone():
    flap = make_serial_arm(None).replace("Robot", "Flap")
    assert [joint.path for joint in load_prims(make_serial_arm((10, 1)), flap).tune_drives()] == [
        "/Robot/Joint0"
    ]
    assert [
        joint.path for joint in load_prims(make_serial_arm((10, 1)), flap).tune_drives(joints="/Flap/.*")
    ] == ["/Flap/Joint0"]


def test_each_referenced_copy_is_tuned(tune_and_reload):
    prototype = make_serial_arm(None, fixed=False).replace("def Xform", "class Xform", 1)
    metadata = "references = </Robot>"
    copies = [
        make_prim("Xform", f"Copy{index}", (), metadata=metadata, position=(0, index, 0)) for index in (0, 1)
    ]
    _, asset = tune_and_reload(prototype, *copies, frequency=5)
    assert asset.model.axes.stiffness == pytest.approx([0.1 * (10 * math.pi) ** 2] * 2, rel=1e-5)


@pytest.mark.parametrize(
    ("prim", "options", "message"),
    [
        (make_box_body("Block"), {}, "no dynamic body is on"),
        (make_serial_arm(None), {"joints": "Elbow"}, 'matches "Elbow"'),
        (make_serial_arm(None), {"joints": "("}, "not a regular expression"),
        (make_serial_arm(None), {"frequency": math.nan}, "frequency must be"),
        (make_serial_arm(None), {"damping_ratio": -1}, "damping_ratio must be"),
    ],
    ids=["no joint", "no match", "bad pattern", "frequency", "damping ratio"],
)
def test_bad_input_is_refused(prim, options, message):
    with pytest.raises(simwright.InputError, match=message):
        load_prims(prim).tune_drives(**options)


def load_corpus_robot(corpus, name):
    with (corpus / "robots" / "SOURCES.tsv").open(encoding="utf-8") as stream:
        row = next(row for row in csv.DictReader(stream, delimiter="\t") if row["name"] == name)
    return simwright.load(corpus / "robots" / name / row["entry"]), corpus / "robots" / name / row[
        "source_entry"
    ]


def test_corpus_inertias_match_mujoco_on_the_source(corpus):
    import mujoco

    asset, source_file = load_corpus_robot(corpus, "xarm7")
    source = mujoco.MjModel.from_xml_path(str(source_file))
    for joint in asset.tune_drives(joints=r"joint\d"):
        assert joint.inertia == pytest.approx(source.dof_M0[source.joint(joint.name).dofadr[0]], rel=1e-3)


@pytest.mark.parametrize(("name", "trial"), [("so100", "hold_pose"), ("husky", "velocity_drive")])
def test_corpus_urdf_robot_is_limp_until_tuned(corpus, tmp_path, name, trial):
    asset = load_corpus_robot(corpus, name)[0]
    assert asset.test(select="hold_pose")[0].verdict == "fail"
    asset.tune_drives(tmp_path / "tuned.usda")
    assert simwright.load(tmp_path / "tuned.usda").test(select=trial)[0].verdict == "pass"
