"""Seeded random mechanisms as plain data, and the same mechanism written by hand in each format and form."""

import copy
import math

import numpy as np
from scipy.spatial.transform import Rotation

from stage_helpers import make_prim, make_usda

Z_UP_TO_Y_UP = Rotation.from_euler("x", -90, degrees=True)


def create_mechanism(seed, link_count=6):
    """Return a tree of links. Link 0 is fixed to the world, and link 2 to its parent. All is SI.

    A link's position and rotation vector are relative to its parent, and its joint is at its origin.
    """
    random = np.random.default_rng(seed)

    def sample(low, high, count=None):
        return np.round(random.uniform(low, high, count), 3)

    return [
        {
            "parent": index - 1 if index < 4 else int(random.integers(index)),
            "joint": "fixed" if index in (0, 2) else "prismatic" if index == 4 else "revolute",
            "position": sample(0.1, 0.3, 3) * random.choice([-1, 1], 3),
            "rotation": sample(-1, 1, 3),
            "axis": sample(0.2, 1, 3) * random.choice([-1, 1], 3),
            "lower": sample(-1, -0.2),
            "upper": sample(0.2, 1),
            "stiffness": sample(200, 400),
            "damping": sample(20, 40),
            "max_effort": sample(100, 200),
            "target": sample(0.05, 0.1),
            "armature": sample(0.01, 0.1),
            "mass": sample(0.5, 3),
            "center": sample(0.01, 0.05, 3),
            "moments": sample(0.02, 0.03, 3),
            "half_extents": sample(0.02, 0.06, 3),
            "offset": sample(0.01, 0.05, 3),
            "friction": sample(0.3, 0.9),
        }
        for index in range(link_count)
    ]


def scale_value(links, index, key, factor=1.02):
    """Return a copy of `links` in which one number, the first of a vector, is multiplied by `factor`."""
    changed = copy.deepcopy(links)
    value = np.array(changed[index][key])
    value.flat[0] *= factor
    changed[index][key] = value if value.ndim else float(value)
    return changed


def _format_tuple(values):
    return str(tuple(map(float, values)))


def _format_list(values):
    return " ".join(map(repr, map(float, np.ravel(values))))


def _get_quaternion(rotation):
    return rotation.as_quat(scalar_first=True)


def _get_rotation(link):
    return Rotation.from_rotvec(link["rotation"])


def format_usda(links, meters_per_unit=1.0, kilograms_per_unit=1.0, up_axis="Z", prefix="", instanced=False):
    """Return the mechanism as a USD articulation with flat bodies. `prefix` renames and reorders them."""
    length, mass = 1 / meters_per_unit, 1 / kilograms_per_unit
    names = [f"{prefix}{len(links) - index}" if prefix else f"link{index}" for index in range(len(links))]
    world = np.zeros(3), Z_UP_TO_Y_UP if up_axis == "Y" else Rotation.identity()
    poses, prims, prototypes = [], [], []
    for index, (link, name) in enumerate(zip(links, names, strict=True)):
        parent_position, parent_rotation = poses[link["parent"]] if index else world
        position, rotation = (
            parent_position + parent_rotation.apply(link["position"]),
            parent_rotation * _get_rotation(link),
        )
        poses.append((position, rotation))
        frictions = (f"float physics:{kind}Friction = {link['friction']}" for kind in ("static", "dynamic"))
        prims.append(make_prim("Material", f"{name}_material", "PhysicsMaterialAPI", *frictions))
        shape = make_prim(
            "Cube",
            f"{name}_shape",
            "PhysicsCollisionAPI",
            position=link["offset"] * length,
            scale=link["half_extents"] * length,
        )
        if instanced:
            prototypes.append(f'class Xform "prototype{index}" {{\n{shape}}}\n')
            shape = make_prim(
                "Xform", "instance", metadata=f"instanceable = true\nreferences = </prototype{index}>"
            )
        prims.append(
            make_prim(
                "Xform",
                name,
                ["PhysicsRigidBodyAPI", "PhysicsMassAPI", "MaterialBindingAPI"],
                f"rel material:binding:physics = </Robot/{name}_material>",
                f"float physics:mass = {link['mass'] * mass}",
                f"point3f physics:centerOfMass = {_format_tuple(link['center'] * length)}",
                f"float3 physics:diagonalInertia = {_format_tuple(link['moments'] * mass * length**2)}",
                "quatf physics:principalAxes = (1, 0, 0, 0)",
                shape,
                position=position * length,
                rotation=rotation.as_euler("xyz", degrees=True),
            )
        )
        frame0 = (link["position"], _get_rotation(link)) if index else poses[0]
        parent_name = names[link["parent"]] if index else None
        joint_name = f"{name}_mount" if prefix else f"joint{index}"
        prims.append(_format_usd_joint(link, joint_name, parent_name, name, frame0, length, mass))
    header = (
        f'metersPerUnit = {meters_per_unit}\nkilogramsPerUnit = {kilograms_per_unit}\nupAxis = "{up_axis}"'
    )
    return make_usda(
        make_prim("Xform", "Robot", "PhysicsArticulationRootAPI", *prims), *prototypes, header=header
    )


def _format_usd_joint(link, name, parent_name, child_name, frame0, length, mass):
    x_to_axis = Rotation.align_vectors(link["axis"], [1, 0, 0])[0]
    lines = [
        f"rel physics:body0 = </Robot/{parent_name}>" if parent_name else "",
        f"rel physics:body1 = </Robot/{child_name}>",
        f"point3f physics:localPos0 = {_format_tuple(frame0[0] * length)}",
        f"quatf physics:localRot0 = {_format_tuple(_get_quaternion(frame0[1] * x_to_axis))}",
        f"quatf physics:localRot1 = {_format_tuple(_get_quaternion(x_to_axis))}",
    ]
    if link["joint"] == "fixed":
        return make_prim("PhysicsFixedJoint", name, (), *lines)
    is_angular = link["joint"] == "revolute"
    instance, unit = ("angular", math.degrees(1)) if is_angular else ("linear", length)
    effort = mass * length ** (1 + is_angular)
    values = {
        "physics:lowerLimit": link["lower"] * unit,
        "physics:upperLimit": link["upper"] * unit,
        f"drive:{instance}:physics:stiffness": link["stiffness"] * effort / unit,
        f"drive:{instance}:physics:damping": link["damping"] * effort / unit,
        f"drive:{instance}:physics:maxForce": link["max_effort"] * effort,
        f"drive:{instance}:physics:targetPosition": link["target"] * unit,
        f"physxJointAxis:{instance}:armature": link["armature"] * mass * length ** (2 * is_angular),
    }
    lines += [f"float {attribute} = {value}" for attribute, value in values.items()]
    apis = [f"PhysicsDriveAPI:{instance}", f"PhysxJointAxisAPI:{instance}"]
    return make_prim(f"Physics{link['joint'].title()}Joint", name, apis, *lines)


def format_mjcf(links):
    """Return the mechanism as MJCF."""

    def format_body(index):
        link = links[index]
        joint = (
            f'<joint name="joint{index}" type="{"hinge" if link["joint"] == "revolute" else "slide"}" '
            f'axis="{_format_list(link["axis"])}" range="{link["lower"]} {link["upper"]}" '
            f'armature="{link["armature"]}"/>'
        )
        return (
            f'<body name="link{index}" pos="{_format_list(link["position"])}" '
            f'quat="{_format_list(_get_quaternion(_get_rotation(link)))}">'
            f"{joint * (link['joint'] != 'fixed')}"
            f'<inertial mass="{link["mass"]}" pos="{_format_list(link["center"])}" '
            f'diaginertia="{_format_list(link["moments"])}"/>'
            f'<geom name="link{index}_shape" type="box" size="{_format_list(link["half_extents"])}" '
            f'pos="{_format_list(link["offset"])}" friction="{link["friction"]}"/>'
            f"{''.join(format_body(i) for i, child in enumerate(links) if child['parent'] == index)}</body>"
        )

    actuators = "".join(
        f'<general joint="joint{index}" biastype="affine" gainprm="{link["stiffness"]}" '
        f'biasprm="{link["stiffness"] * link["target"]} {-link["stiffness"]} {-link["damping"]}" '
        f'forcerange="{-link["max_effort"]} {link["max_effort"]}"/>'
        for index, link in enumerate(links)
        if link["joint"] != "fixed"
    )
    tree = f"<worldbody>{format_body(0)}</worldbody>"
    return f'<mujoco><compiler angle="radian"/>{tree}<actuator>{actuators}</actuator></mujoco>'


def format_urdf(links):
    """Return the mechanism as URDF, which has no gains, armature or friction."""
    elements = ['<link name="world"/>']
    for index, link in enumerate(links):
        ixx, iyy, izz = link["moments"]
        elements.append(
            f'<link name="link{index}"><inertial><origin xyz="{_format_list(link["center"])}"/>'
            f'<mass value="{link["mass"]}"/>'
            f'<inertia ixx="{ixx}" iyy="{iyy}" izz="{izz}" ixy="0" ixz="0" iyz="0"/></inertial>'
            f'<collision name="link{index}_shape"><origin xyz="{_format_list(link["offset"])}"/>'
            f'<geometry><box size="{_format_list(2 * link["half_extents"])}"/></geometry></collision></link>'
            f'<joint name="joint{index}" type="{link["joint"]}"><child link="link{index}"/>'
            f'<parent link="{f"link{link['parent']}" if index else "world"}"/>'
            f'<origin xyz="{_format_list(link["position"])}" '
            f'rpy="{_format_list(_get_rotation(link).as_euler("xyz"))}"/>'
            f'<axis xyz="{_format_list(link["axis"])}"/>'
            f'<limit lower="{link["lower"]}" upper="{link["upper"]}" '
            f'effort="{link["max_effort"]}" velocity="0"/>'
            "</joint>"
        )
    return f'<robot name="mechanism">{"".join(elements)}</robot>'


FORMATTER_BY_SUFFIX = {"usda": format_usda, "xml": format_mjcf, "urdf": format_urdf}


def write_mechanism(path, links, **options):
    """Write `links` in the format of the extension of `path`, and return `path`."""
    path.write_text(FORMATTER_BY_SUFFIX[path.suffix[1:]](links, **options))
    return path


def list_corpus_robots(corpus):
    """Return the USD file and the source file of each converted robot, by name."""
    rows = [
        row.split("\t") for row in (corpus / "robots" / "SOURCES.tsv").read_text("utf-8").splitlines()[1:]
    ]
    return {
        name: (corpus / "robots" / name / usd, corpus / "robots" / name / source)
        for name, usd, source, *_ in rows
    }
