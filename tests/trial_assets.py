"""Small assets for the trials, written in metres with Z up."""

import math

import numpy as np

import simwright
from simwright.trials.options import TrialOptions
from simwright.trials.run import run_trials
from stage_helpers import COLLISION_API, MASS_API, RIGID_BODY_API, SI_HEADER, make_prim, make_stage

ARTICULATION_ROOT_API = "PhysicsArticulationRootAPI"
KINEMATIC_ENABLED = "bool physics:kinematicEnabled = true"
MATERIAL_BINDING_API, MATERIAL_BINDING = "MaterialBindingAPI", "rel material:binding:physics = </Stuff>"
SURFACE_VELOCITY_API = "PhysxSurfaceVelocityAPI"


def run_single_trial(name, *prims, header=SI_HEADER, **options):
    """Return the result of the trial `name` on a stage of `prims`. `options` are those of `TrialOptions`."""
    asset = simwright.load(make_stage(*prims, header=header))
    return run_trials(asset, select=name, options=TrialOptions(**options))[name]


def make_cube_collider(name, size, apis=COLLISION_API, *lines, position=None, rotation=None):
    return make_prim(
        "Cube", name, apis, "double size = 1", *lines, scale=size, position=position, rotation=rotation
    )


def make_box_body(name, size=(0.1, 0.1, 0.1), *lines, apis=(), position=None, rotation=None):
    """Return a rigid body with one box collider."""
    return make_prim(
        "Xform",
        name,
        [RIGID_BODY_API, *apis],
        *lines,
        make_cube_collider("Box", size),
        position=position,
        rotation=rotation,
    )


def make_material(name="Stuff", friction=0.5, restitution=0.0, combine="average"):
    return make_prim(
        "Material",
        name,
        ["PhysicsMaterialAPI", "PhysxMaterialAPI"],
        f"float physics:staticFriction = {friction}",
        f"float physics:dynamicFriction = {friction}",
        f"float physics:restitution = {restitution}",
        f'uniform token physxMaterial:frictionCombineMode = "{combine}"',
        f'uniform token physxMaterial:restitutionCombineMode = "{combine}"',
    )


def make_grasp_line(start, end, name="grasp_identifier_01"):
    return make_prim(
        "BasisCurves", name, (), f"point3f[] points = [{start}, {end}]", "int[] curveVertexCounts = [2]"
    )


def make_belt(
    name="Belt",
    velocity=(0.5, 0, 0),
    *lines,
    apis=(RIGID_BODY_API, SURFACE_VELOCITY_API),
    size=(3, 0.5, 0.1),
    **transform,
):
    velocity_attribute = f"vector3f physxSurfaceVelocity:surfaceVelocity = {velocity}"
    return make_prim(
        "Xform",
        name,
        apis,
        KINEMATIC_ENABLED,
        velocity_attribute,
        *lines,
        make_cube_collider("Top", size),
        **transform,
    )


def make_joint(
    name,
    child,
    *lines,
    kind="Revolute",
    apis=(),
    axis="Z",
    limits=(-90, 90),
    parent="Base",
    position=(0, 0, 0),
):
    body_lines = f"rel physics:body0 = </Robot/{parent}>", f"rel physics:body1 = </Robot/{child}>"
    limit_lines = [
        f"float physics:{side}Limit = {limit}"
        for side, limit in zip(("lower", "upper"), limits or (), strict=False)
    ]
    frame_lines = f'uniform token physics:axis = "{axis}"', f"point3f physics:localPos0 = {position}"
    return make_prim(f"Physics{kind}Joint", name, apis, *body_lines, *limit_lines, *frame_lines, *lines)


def make_driven_joint(stiffness, damping, *lines, kind="angular", apis=(), **options):
    """Return a driven joint from Base to Arm. The gains are per radian or per metre."""
    gain_scale = 0.017453292519943295 if kind == "angular" else 1
    gains = [
        f"float drive:{kind}:physics:{name} = {gain * gain_scale}"
        for name, gain in (("stiffness", stiffness), ("damping", damping))
    ]
    joint_type = "Revolute" if kind == "angular" else "Prismatic"
    return make_joint(
        "Shoulder", "Arm", *gains, *lines, kind=joint_type, apis=[f"PhysicsDriveAPI:{kind}", *apis], **options
    )


def make_arm_link(name="Arm", position=None):
    """Return a 1 kg bar along X, centered 0.25 m from its origin, with 0.1 kg m² about that origin."""
    mass = "float physics:mass = 1", "float3 physics:diagonalInertia = (0.001, 0.0375, 0.0375)"
    return make_prim(
        "Xform",
        name,
        [RIGID_BODY_API, MASS_API],
        *mass,
        make_cube_collider("Bar", (0.4, 0.04, 0.04), position=(0.25, 0, 0)),
        position=position,
    )


def make_robot(*parts, articulated=True, fixed=True):
    """Return a robot with a small 50 kg Base, an Arm, and the joints and links in `parts`."""
    mass_attributes = "float physics:mass = 50", "float3 physics:diagonalInertia = (5, 5, 5)"
    base = make_box_body("Base", (0.05,) * 3, *mass_attributes, apis=[MASS_API])
    base_joint = (
        make_prim("PhysicsFixedJoint", "Mount", (), "rel physics:body1 = </Robot/Base>") if fixed else ""
    )
    return make_prim(
        "Xform",
        "Robot",
        [ARTICULATION_ROOT_API] if articulated else (),
        base,
        make_arm_link(),
        base_joint,
        *parts,
    )


def make_drive_lines(stiffness, damping, target_velocity=0):
    """Return the attributes of an angular drive, from values per radian."""
    values = {"stiffness": math.radians(stiffness), "damping": math.radians(damping)}
    values["targetVelocity"] = math.degrees(target_velocity)
    return [f"float drive:angular:physics:{name} = {value}" for name, value in values.items()]


def make_hinge(name, child, gains=None, *lines, **options):
    """Return a revolute joint about Y. `gains` are the arguments of `make_drive_lines`, or None."""
    drive_lines, apis = (make_drive_lines(*gains), ["PhysicsDriveAPI:angular"]) if gains else ([], [])
    return make_joint(name, child, *drive_lines, *lines, apis=apis, **{"axis": "Y"} | options)


def make_serial_arm(*joint_gains, **options):
    """Return a level arm along X: an arm link every 0.5 m, on the joints Joint0, Joint1 and so on."""
    names = ["Base", "Arm", *(f"Link{index}" for index in range(1, len(joint_gains)))]
    links = [make_arm_link(name, (0.5 * index, 0, 0)) for index, name in enumerate(names[1:]) if index]
    joints = [
        make_hinge(
            f"Joint{index}", names[index + 1], gains, parent=names[index], position=(0.5 * bool(index), 0, 0)
        )
        for index, gains in enumerate(joint_gains)
    ]
    return make_robot(*links, *joints, **options)


def make_massive_box(name, size, mass, position):
    return make_box_body(name, size, f"float physics:mass = {mass}", apis=[MASS_API], position=position)


def make_cart(gains=None, *joint_lines):
    """Return a floating 20 kg chassis on four 1 kg spherical wheels of radius 0.1 m."""
    parts = [make_massive_box("Base", (0.6, 0.2, 0.05), 20, (0, 0, 0))]
    for index, position in enumerate((x, y, 0) for x in (-0.25, 0.25) for y in (-0.22, 0.22)):
        apis, lines = (
            [RIGID_BODY_API, COLLISION_API, MASS_API],
            ("double radius = 0.1", "float physics:mass = 1"),
        )
        parts.append(make_prim("Sphere", f"Wheel{index}", apis, *lines, position=position))
        parts.append(
            make_hinge(f"Axle{index}", f"Wheel{index}", gains, *joint_lines, limits=None, position=position)
        )
    return make_prim("Xform", "Robot", ARTICULATION_ROOT_API, *parts)


def make_quadruped(gains, *, is_sprawled=False):
    """Return a 5 kg torso on four legs of two 0.15 m links, which point down or else lie out to the sides."""
    parts = [make_massive_box("Base", (0.4, 0.2, 0.06), 5, (0, 0, 0))]
    for index, (x, side) in enumerate((x, side) for x in (-0.15, 0.15) for side in (-1, 1)):
        hip = np.array([x, 0.125 * side, 0])
        half_link = np.array((0, 0.075 * side, 0) if is_sprawled else (0, 0, -0.075))
        size = np.maximum(2 * np.abs(half_link), 0.04)
        for name, parent, center, parent_anchor in (
            (f"Thigh{index}", "Base", hip + half_link, hip),
            (f"Shin{index}", f"Thigh{index}", hip + 3 * half_link, half_link),
        ):
            child_anchor = f"point3f physics:localPos1 = {tuple((-half_link).tolist())}"
            frame = {"parent": parent, "position": tuple(parent_anchor.tolist()), "axis": "X"}
            parts += [
                make_massive_box(name, size, 0.3, center),
                make_hinge(f"{name}Joint", name, gains, child_anchor, **frame),
            ]
    return make_prim("Xform", "Robot", ARTICULATION_ROOT_API, *parts)
