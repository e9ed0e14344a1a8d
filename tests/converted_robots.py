"""The converted robots of the corpus beside their MJCF sources, and a small arm in both formats."""

import csv

import mujoco
import numpy as np
from pxr import Sdf, Usd

import simwright
from parser_prims import make_api, make_body, make_joint, make_mass_api, make_scene, make_typed_prim
from stage_helpers import DATA_DIRECTORY, SI_HEADER, make_stage

ROBOT_DIRECTORY = DATA_DIRECTORY / "robots"
MJCF_ROBOTS = ("2f85", "xarm7", "barkour", "t1", "shadow", "tidybot", "cassie")


def get_robot_files(corpus, name):
    """Return the USD entry file of a robot and the source that it was converted from."""
    with (corpus / "robots" / "SOURCES.tsv").open(encoding="utf-8") as file:
        row = next(row for row in csv.DictReader(file, delimiter="\t") if row["name"] == name)
    return corpus / "robots" / name / row["entry"], corpus / "robots" / name / row["source_entry"]


def load_robot(corpus, name, usd_file=None):
    """Return a robot's asset with its source's first keyframe, that source, and its axes by MuJoCo joint."""
    entry, source_file = get_robot_files(corpus, name)
    source, stage = mujoco.MjModel.from_xml_path(str(source_file)), Usd.Stage.Open(str(usd_file or entry))
    if source.nkey:
        stage.SetEditTarget(stage.GetSessionLayer())
        keyframe = stage.DefinePrim(stage.GetDefaultPrim().GetPath().AppendChild("home"), "MjcKeyframe")
        for key, values in (("qpos", source.key_qpos[0]), ("ctrl", source.key_ctrl[0])):
            keyframe.CreateAttribute(f"mjc:{key}", Sdf.ValueTypeNames.DoubleArray).Set(values.tolist())
    asset = simwright.load(stage)
    axis_by_name = {get_source_name(stage, path): row for path, row in asset.model.axes.index.items()}
    joints = np.flatnonzero(source.jnt_type >= mujoco.mjtJoint.mjJNT_SLIDE.value)
    return asset, source, {joint: axis_by_name[source.joint(joint).name] for joint in joints.tolist()}


def get_source_name(stage, path):
    """Return the MJCF name of the prim at `path`, or "" for a virtual prim."""
    prim = stage.GetPrimAtPath(path)
    return (prim.GetMetadata("displayName") or prim.GetName()) if prim else ""


def make_arm(*prims, shoulder=(), elbow=(), header=SI_HEADER, angle="radian", meters=1.0, kilograms=1.0):
    """Return the stage of a fixed-base arm: a hinge about Z, then a slide along X, 0.5 m further out."""

    def make_link(name, x):
        inertia = tuple(moment / kilograms / meters**2 for moment in (0.01, 0.02, 0.025))
        mass = make_mass_api(mass=2 / kilograms, diagonalInertia=inertia, centerOfMass=(0.1 / meters, 0, 0))
        return make_body(name, mass, position=(x / meters, 0, 0))

    return make_stage(
        make_scene(make_api("MjcSceneAPI", angle=angle), gravityMagnitude=0),
        *(make_link(name, x) for name, x in (("Base", 0), ("Upper", 0), ("Lower", 0.5))),
        make_joint("Fixed", "Mount", None, "/Base", make_api("PhysicsArticulationRootAPI")),
        make_joint("Revolute", "Hinge", "/Base", "/Upper", *shoulder, axis="Z"),
        make_joint("Prismatic", "Slide", "/Upper", "/Lower", *elbow, localPos0=(0.5 / meters, 0, 0)),
        *prims,
        header=header,
    )


def make_mjcf_arm(shoulder="", elbow="", extra=""):
    """Return the arm of `make_arm` as a MuJoCo model, with attributes for its two joints."""
    inertial = '<inertial pos="0.1 0 0" mass="2" diaginertia="0.01 0.02 0.025"/>'
    return mujoco.MjModel.from_xml_string(f"""
        <mujoco><compiler angle="radian"/><option gravity="0 0 0" timestep="0.001" integrator="implicitfast"/>
        <worldbody><body>{inertial}<joint name="Hinge" axis="0 0 1" {shoulder}/>
        <body pos="0.5 0 0">{inertial}<joint name="Slide" type="slide" axis="1 0 0" {elbow}/></body>
        </body></worldbody>{extra}</mujoco>""")


def make_servo(name, target, stiffness, damping=0, **values):
    """Return an MjcActuator that is a position servo."""
    parameters = {"gainPrm": [stiffness], "biasType": "affine", "biasPrm": [0, -stiffness, -damping]}
    return make_typed_prim("MjcActuator", name, target=target, **parameters | values)


def make_tendon(coefficients=(1, 2), **values):
    """Return the fixed tendon /Tendon on both joints of the arm."""
    terms = {"path": ["/Hinge", "/Slide"], "coef": list(coefficients)}
    return make_typed_prim("MjcTendon", "Tendon", **{"type": "fixed"} | terms | values)


def compute_model_efforts(model, positions, velocities):
    """Return the effort of all drives, springs and viscous friction on each axis, as the tables define it."""

    def compute_drive_efforts(table, position, velocity):
        efforts = table.stiffness * (table.target_position - position)
        efforts = efforts + table.damping * (table.target_velocity - velocity)
        return efforts.clip(-table.max_effort, table.max_effort)

    axes, tendons = model.axes, model.tendons
    efforts = compute_drive_efforts(axes, positions, velocities)
    efforts += axes.spring_stiffness * (axes.spring_position - positions)
    efforts -= (axes.spring_damping + axes.viscous_friction) * velocities
    jacobian = np.zeros((len(tendons), len(axes)))
    for row, (columns, coefficients) in enumerate(zip(tendons.axes, tendons.coefficients, strict=True)):
        jacobian[row, columns] = coefficients
    lengths, speeds = jacobian @ positions, jacobian @ velocities
    forces = compute_drive_efforts(tendons, lengths, speeds) - tendons.spring_damping * speeds
    forces += tendons.spring_stiffness * (lengths.clip(tendons.spring_lower, tendons.spring_upper) - lengths)
    return efforts + forces @ jacobian


def assert_efforts_match(model, source, axis_by_joint, seed=0, control=None):
    """Assert that `model` and the MuJoCo model `source` give the same efforts in random states."""
    rng, data = np.random.default_rng(seed), mujoco.MjData(source)
    joints, rows = list(axis_by_joint), list(axis_by_joint.values())
    positions, velocities = np.zeros((2, len(model.axes)))
    data.ctrl = 0 if control is None else control
    for scale in (0.001, 0.03, 1):
        positions[rows], velocities[rows] = rng.normal(0, scale, (2, len(rows)))
        data.qpos[source.jnt_qposadr[joints]] = source.qpos0[source.jnt_qposadr[joints]] + positions[rows]
        data.qvel[source.jnt_dofadr[joints]] = velocities[rows]
        mujoco.mj_forward(source, data)
        expected = (data.qfrc_actuator + data.qfrc_spring + data.qfrc_damper)[source.jnt_dofadr[joints]]
        actual = compute_model_efforts(model, positions, velocities)[rows]
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)
