"""Actuators, springs, tendons, equalities and keyframes in the model, against MuJoCo on the same robot."""

from math import inf

import mujoco
import numpy as np
import pytest

import simwright
from converted_robots import (
    MJCF_ROBOTS,
    ROBOT_DIRECTORY,
    assert_efforts_match,
    get_source_name,
    load_robot,
    make_arm,
    make_mjcf_arm,
    make_servo,
    make_tendon,
)
from parser_prims import (
    assert_allclose,
    get_single_note,
    list_warning_names,
    make_api,
    make_body,
    make_joint,
    make_typed_prim,
    make_xform,
)
from simwright.contract.simulators import MUJOCO, NEWTON
from simwright.model.authored_inertia import AuthoredInertia
from simwright.model.editing import select_bodies
from simwright.model.forward_kinematics import compute_body_poses
from simwright.model.joint_order import list_joint_orders
from simwright.model.keyframes import apply_keyframe
from simwright.model.physx_subset import select_physx_subset
from stage_helpers import load_prims

ARM_AXES = {0: 0, 1: 1}
LIMITS = ("float physics:lowerLimit = -90", "float physics:upperLimit = 90")


def parse_arm(*prims, **options):
    return simwright.load(make_arm(*prims, **options)).model


def format_numbers(values):
    return " ".join(map(str, values))


@pytest.mark.parametrize("seed", range(12))
def test_random_actuators_springs_and_tendons_give_mujocos_efforts(seed):
    rng = np.random.default_rng(seed)
    ref, springref, stiffness, damping, coefficients = rng.uniform(0.1, 2, (5, 2)).round(3).tolist()
    joint_apis = [
        [
            make_api(
                "MjcJointAPI", ref=ref[i], springref=springref[i], stiffness=stiffness[i], damping=damping[i]
            )
        ]
        for i in range(2)
    ]
    joint_attributes = [
        f'ref="{ref[i]}" springref="{springref[i]}" stiffness="{stiffness[i]}" damping="{damping[i]}"'
        for i in range(2)
    ]
    spring_length = [[-1, -1], [0.5, 0.5], [0.2, 3]][seed % 3]
    prims = [make_tendon(coefficients, stiffness=3, damping=0.5, springlength=spring_length)]
    elements, controls = "", rng.normal(0, 1, 3).round(3).tolist()
    for name, kind in (("Hinge", "joint"), ("Slide", "joint"), ("Tendon", "tendon")):
        gear, gain, offset = (rng.uniform(0.5, 3, 3) * rng.choice([-1, 1], 3)).round(3).tolist()
        bias = [offset, -float(rng.integers(0, 3)) * 10, -float(rng.integers(1, 4))]
        ranges = {"forceRangeMin": -8, "forceRangeMax": 8, "ctrlRangeMin": 0.1, "ctrlRangeMax": 0.9}
        prims.append(
            make_servo(f"A{name}", f"/{name}", 0, gear=[gear], gainPrm=[gain], biasPrm=bias, **ranges)
        )
        elements += f"""<general {kind}="{name}" gear="{gear}" gainprm="{gain}" biastype="affine"
            biasprm="{format_numbers(bias)}" forcerange="-8 8" ctrlrange="0.1 0.9"/>"""
    prims.append(make_typed_prim("MjcKeyframe", "Key", ctrl=controls))
    model = parse_arm(*prims, shoulder=joint_apis[0], elbow=joint_apis[1])
    source = make_mjcf_arm(
        *joint_attributes,
        f"""<tendon><fixed name="Tendon" stiffness="3" damping="0.5"
        springlength="{format_numbers(spring_length)}">
        <joint joint="Hinge" coef="{coefficients[0]}"/><joint joint="Slide" coef="{coefficients[1]}"/>
        </fixed></tendon><actuator>{elements}</actuator>""",
    )
    assert_efforts_match(model, source, ARM_AXES, seed)
    assert_efforts_match(apply_keyframe(model, "Key"), source, ARM_AXES, seed, controls)


def test_a_damping_ratio_and_an_inherited_range_resolve_as_in_mujoco():
    prims = [make_servo(f"A{name}", f"/{name}", 50, -0.7, gear=[2]) for name in ("Slide", "Tendon")]
    model = parse_arm(
        make_servo("A", "/Hinge", 50, -0.7, inheritRange=0.5), *prims, make_tendon(), shoulder=LIMITS
    )
    source = make_mjcf_arm(
        f'range="{-np.pi / 2} {np.pi / 2}"',
        extra="""<tendon><fixed name="T"><joint joint="Hinge" coef="1"/><joint joint="Slide" coef="2"/>
        </fixed></tendon><actuator><position joint="Hinge" kp="50" dampratio="0.7" inheritrange="0.5"/>
        <position joint="Slide" kp="50" dampratio="0.7" gear="2"/>
        <position tendon="T" kp="50" dampratio="0.7" gear="2"/></actuator>""",
    )
    assert_efforts_match(model, source, ARM_AXES)
    assert_allclose([model.axes.min_target[0], model.axes.max_target[0]], source.actuator_ctrlrange[0])


def test_a_position_and_a_velocity_servo_on_one_joint_add_up():
    velocity_servo = make_servo("V", "/Hinge", 0, 4, gainPrm=[4])
    keyframe = make_typed_prim("MjcKeyframe", "Key", ctrl=[0.3, 2])
    model = apply_keyframe(parse_arm(make_servo("P", "/Hinge", 30, 1), velocity_servo, keyframe), "/Key")
    actuators = '<position joint="Hinge" kp="30" kv="1"/><velocity joint="Hinge" kv="4"/>'
    assert_efforts_match(
        model, make_mjcf_arm(extra=f"<actuator>{actuators}</actuator>"), ARM_AXES, 0, [0.3, 2]
    )


def test_values_in_other_stage_units_and_in_degrees_convert_to_si():
    model = parse_arm(
        make_servo("A", "/Hinge", 1e7, forceRangeMin=-2e7, forceRangeMax=2e7),
        make_servo("B", "/Slide", 1e3, forceRangeMin=-3e5, forceRangeMax=3e5),
        shoulder=[make_api("MjcJointAPI", ref=90)],
        elbow=[make_api("MjcJointAPI", ref=10)],
        header='metersPerUnit = 0.01\nkilogramsPerUnit = 0.001\nupAxis = "Z"',
        angle="degree",
        meters=0.01,
        kilograms=0.001,
    )
    axes = model.axes
    assert_allclose(
        [axes.stiffness, axes.max_effort, axes.target_position], [[1, 1], [2, 3], [-np.pi / 2, -0.1]]
    )


def test_a_motor_has_no_gains_and_its_limit_is_gear_times_control_range():
    motor = make_typed_prim("MjcActuator", "M", target="/Hinge", gear=[25], ctrlRangeMin=-4, ctrlRangeMax=4)
    axes = parse_arm(motor).axes
    assert (axes.direct_effort.tolist(), axes.driven.tolist()) == ([True, False], [True, False])
    assert (axes.max_effort[0], axes.stiffness[0], axes.damping[0]) == (100, 0, 0)


def test_a_newton_actuator_is_a_drive_with_gains_per_radian():
    apis = make_api("NewtonPDControlAPI", kp=200, kd=8), make_api("NewtonMaxEffortClampingAPI", maxEffort=40)
    model = parse_arm(make_typed_prim("NewtonActuator", "A", *apis, targets="/Hinge"))
    axes = model.axes
    assert (axes.stiffness[0], axes.damping[0], axes.max_effort[0], axes.drive_readers[0]) == (
        200,
        8,
        40,
        NEWTON,
    )
    assert not list_warning_names(model.notes)


@pytest.mark.parametrize(
    ("prim", "name"),
    [
        (make_servo("X", "/Upper", 5), "not-simulated"),
        (make_servo("X", "/Hinge", 5, gainType="muscle"), "not-simulated"),
        (make_servo("X", "/Hinge", -5), "not-simulated"),
        (make_servo("X", "/Hinge", 5, dynType="filter"), "approximated"),
        (make_servo("X", "/Hinge", 5, forceRangeMax=3), "approximated"),
        (make_typed_prim("NewtonActuator", "X", targets="/Hinge"), "not-simulated"),
        (make_tendon(type="spatial").replace('"Tendon"', '"X"'), "not-simulated"),
        (make_tendon([1]).replace('"Tendon"', '"X"'), "not-simulated"),
        (make_tendon(indices=[0, 7]).replace('"Tendon"', '"X"'), "not-simulated"),
        (make_typed_prim("MjcKeyframe", "X", qpos=[1, 2, 3]), "not-simulated"),
    ],
)
def test_what_is_left_out_has_a_warning(prim, name):
    assert list_warning_names(parse_arm(prim).notes) == {f"robot-feature-{name}": ["/X"]}


def test_a_drive_replaces_an_actuator_and_is_not_added_to_it():
    model = parse_arm(
        make_servo("A", "/Slide", 500), elbow=[make_api("PhysicsDriveAPI:linear", stiffness=70)]
    )
    assert model.axes.stiffness.tolist() == [0, 70]
    assert get_single_note(model.notes, "drive-replaces-actuator").path == "/Slide"


def test_the_physx_subset_has_no_mujoco_or_newton_only_values():
    shoulder = (
        *LIMITS,
        make_api("MjcJointAPI", ref=0.5, stiffness=3, damping=1, armature=0.2, frictionloss=0.1),
        make_api("NewtonJointAPI", limitStiffness=10),
    )
    elbow = [make_api("MjcEqualityJointAPI", target="/Hinge", coef0=0.1, coef1=0.25)]
    model = parse_arm(make_servo("A", "/Hinge", 9), make_tendon(), shoulder=shoulder, elbow=elbow)
    assert_allclose([model.couplings.gearing, model.couplings.offset], [[-0.25], [-0.1]])
    assert_allclose(model.axes.limit_stiffness, [np.degrees(10), 0])
    assert_allclose([model.axes.armature[0], model.axes.dynamic_friction[0]], [0.2, 0.1])
    subset, plain = select_physx_subset(model), parse_arm(shoulder=LIMITS)
    for name in (
        *("lower", "upper", "driven", "stiffness", "damping", "spring_stiffness", "spring_damping"),
        *("armature", "static_friction", "dynamic_friction", "limit_stiffness", "max_effort"),
    ):
        assert_allclose(getattr(subset.axes, name), getattr(plain.axes, name))
    assert (len(subset.tendons), len(subset.couplings)) == (0, 0)


def test_a_tendon_is_removed_with_any_of_its_joints():
    model = parse_arm(make_tendon(), make_typed_prim("MjcKeyframe", "Key", qpos=[0.1, 0.2]))
    selection = select_bodies(model, np.array([model.bodies.index[path] for path in ("/Base", "/Upper")]))
    assert (len(selection.tendons), selection.keyframes.position.tolist()) == (0, [0.1])
    assert [rows.tolist() for rows in model.append_model(model).tendons.axes] == [[0, 1], [2, 3]]


def test_a_keyframe_describes_its_own_robot_where_that_is_placed():
    def make_robot(name, x):
        keyframe = make_typed_prim("MjcKeyframe", "home", qpos=[0, 0, 1, 1, 0, 0, 0])
        return make_xform(name, make_body("Body"), keyframe, position=(x, 0, 0))

    model = apply_keyframe(load_prims(make_robot("A", 2), make_robot("B", 5)).model, "/B/home")
    assert_allclose(model.bodies.position, [[2, 0, 0], [5, 0, 1]])


def test_built_in_schemas_apply_transitively():
    model = simwright.load(ROBOT_DIRECTORY / "built_in_schemas.usda").model
    assert (model.axes.armature.tolist(), model.scene.step_rate) == ([0.5], 500)
    assert simwright.load(ROBOT_DIRECTORY / "newton_sdf_collider.usda").model.colliders.shape.tolist() == [
        "box"
    ]


def test_stacked_joints_move_their_body_as_in_mujoco():
    api = make_api("MjcJointAPI")
    frames = {"localPos0": (1, 0.2, 0), "localPos1": (0, 0.2, 0)}
    model = load_prims(
        make_body("Base", make_api("PhysicsArticulationRootAPI")),
        make_body("Hand", position=(1, 0, 0)),
        make_joint("Revolute", "Yaw", "/Base", "/Hand", api, axis="Z", **frames),
        make_joint("Prismatic", "Reach", "/Base", "/Hand", api, localPos0=(1, 0, 0)),
        make_joint(
            "Revolute",
            "Pitch",
            "/Base",
            "/Hand",
            api,
            axis="Y",
            localPos0=(0.9, 0, 0),
            localPos1=(-0.1, 0, 0),
        ),
    ).model
    source = mujoco.MjModel.from_xml_string("""
        <mujoco><worldbody><body pos="1 0 0"><geom size="0.1"/><joint axis="0 0 1" pos="0 0.2 0"/>
        <joint type="slide" axis="1 0 0"/><joint axis="0 1 0" pos="-0.1 0 0"/></body></worldbody></mujoco>""")
    data = mujoco.MjData(source)
    data.qpos = 0.7, 0.3, -0.4
    mujoco.mj_kinematics(source, data)
    poses, hand = compute_body_poses(model, data.qpos[::-1]), model.bodies.index["/Hand"]  # axes are by path
    assert_allclose([*poses.position[hand], *poses.orientation[hand]], [*data.xpos[1], *data.xquat[1]])
    assert model.bodies.virtual.sum() == 2


@pytest.mark.parametrize("name", MJCF_ROBOTS)
def test_a_converted_robot_has_its_sources_efforts_limits_and_joint_order(corpus, name):
    asset, source, axis_by_joint = load_robot(corpus, name)
    model, joints, rows = asset.model, list(axis_by_joint), list(axis_by_joint.values())
    assert set(list_warning_names(model.notes)) <= {"stacked-joints"}
    assert_efforts_match(model, source, axis_by_joint)
    ranges = source.jnt_range[joints] - source.qpos0[source.jnt_qposadr[joints], None]
    expected = np.where(source.jnt_limited[joints, None], ranges, [-inf, inf])
    assert_allclose(np.column_stack([model.axes.lower, model.axes.upper])[rows], expected, 1e-5)
    for simulator in (MUJOCO, NEWTON):
        order = list_joint_orders(model, 0)[simulator]
        assert [joint for joint in order if model.joints.type[joint] != "spherical"] == [
            *model.axes.joint[rows]
        ]


@pytest.mark.parametrize("name", ["xarm7", "t1", "cassie"])
def test_a_keyframe_poses_each_link_and_target_as_in_mujoco(corpus, name):
    asset, source, axis_by_joint = load_robot(corpus, name)
    model, data = apply_keyframe(asset.model, "home"), mujoco.MjData(source)
    mujoco.mj_resetDataKeyframe(source, data, 0)
    mujoco.mj_kinematics(source, data)
    bodies = [source.body(get_source_name(asset.source.stage, path)).id for path in model.bodies.path]
    assert_allclose(model.bodies.position, data.xpos[bodies], 1e-4)
    assert_allclose(np.abs((model.bodies.orientation * data.xquat[bodies]).sum(axis=1)), np.ones(len(bodies)))
    assert_efforts_match(model, source, axis_by_joint, control=source.key_ctrl[0])


@pytest.mark.parametrize("name", ["xarm7", "t1", "tidybot", "shadow"])
def test_the_effective_inertia_of_each_joint_is_mujocos(corpus, name):
    asset, source, axis_by_joint = load_robot(corpus, name)
    inertia = AuthoredInertia(asset.model)
    actual = [
        inertia.compute_effective_inertia(np.array([row]), np.ones(1))[0] for row in axis_by_joint.values()
    ]
    np.testing.assert_allclose(
        actual, 1 / source.dof_invweight0[source.jnt_dofadr[list(axis_by_joint)]], rtol=0.01
    )
