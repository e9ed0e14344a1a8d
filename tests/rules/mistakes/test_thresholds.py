"""Each rule distinguishes a mistake from the most similar valid asset."""

import numpy as np
import pytest

from stage_helpers import COLLISION_API, MASS_API, RIGID_BODY_API, SI_HEADER, load_prims, make_prim

CENTIMETER_HEADER = 'metersPerUnit = 0.01\nupAxis = "Y"'


def make_box(name, size, *lines, mass=None, **transform):
    mass_lines = [] if mass is None else [f"float physics:mass = {mass}"]
    return make_prim(
        "Cube",
        name,
        [RIGID_BODY_API, COLLISION_API, MASS_API],
        f"double size = {size}",
        *mass_lines,
        *lines,
        **transform,
    )


def make_revolute_joint(*lines, body0=""):
    relationships = [f"rel physics:body0 = <{body0}>"] * bool(body0) + ["rel physics:body1 = </Arm>"]
    return make_prim("PhysicsRevoluteJoint", "Hinge", "PhysicsDriveAPI:angular", *relationships, *lines)


def make_inertia_attribute(moment):
    return f"float3 physics:diagonalInertia = {(moment,) * 3}"


def make_body_with_visual(**transform):
    shape = make_prim("Cube", "Shape", COLLISION_API, 'uniform token purpose = "guide"', **transform)
    return [make_prim("Xform", "Box", RIGID_BODY_API, make_prim("Cube", "Look"), shape)]


def make_belt_with_friction(friction):
    lines = ["bool physics:kinematicEnabled = true", "rel material:binding:physics = </Top>"]
    lines += ["vector3f physxSurfaceVelocity:surfaceVelocity = (1, 0, 0)"]
    return [
        make_prim("Material", "Top", "PhysicsMaterialAPI", f"float physics:dynamicFriction = {friction}"),
        make_prim("Cube", "Belt", [RIGID_BODY_API, COLLISION_API, "PhysxSurfaceVelocityAPI"], *lines),
    ]


def make_driven_arm(gain):
    return [
        make_box("Arm", 1, mass=500),
        make_revolute_joint(f"float drive:angular:physics:stiffness = {gain}"),
    ]


def make_jointed_pair(mass):
    return [make_box("Arm", 1, mass=mass), make_box("Base", 1, mass=100), make_revolute_joint(body0="/Base")]


def make_rotated_arm(angles):
    return [make_box("Arm", 1, rotation=angles), make_revolute_joint()]


def make_robot(*parents, base="base_link", limit=170, fixed=False, lines=()):
    """Make links L1, L2…, each with a revolute joint to the link whose index is in `parents` (base: 0)."""
    names = [base, *(f"L{number + 1}" for number in range(len(parents)))]
    parts = [make_box(name, 0.1, mass=1) for name in names]
    parts += [make_prim("PhysicsFixedJoint", "Mount", (), f"rel physics:body1 = </R/{base}>")] * fixed
    for child, parent, limit_degrees in zip(
        names[1:], parents, np.broadcast_to(limit, len(parents)), strict=True
    ):
        relationships = f"rel physics:body0 = </R/{names[parent]}>", f"rel physics:body1 = </R/{child}>"
        limits = f"float physics:lowerLimit = {-limit_degrees}", f"float physics:upperLimit = {limit_degrees}"
        parts += [
            make_prim(
                "PhysicsRevoluteJoint",
                f"J{child}",
                "PhysicsDriveAPI:angular",
                *relationships,
                *limits,
                *lines,
            )
        ]
    return [make_prim("Xform", "R", "PhysicsArticulationRootAPI", *parts)]


def make_belt(velocity="Velocity = (1, 0, 0)", kinematic=1, scale=(2, 0.5, 0.05), **transform):
    lines = f"bool physics:kinematicEnabled = {kinematic}", f"vector3f physxSurfaceVelocity:surface{velocity}"
    apis = [RIGID_BODY_API, COLLISION_API, "PhysxSurfaceVelocityAPI"]
    return [make_prim("Cube", "Belt", apis, *lines, scale=scale, **transform)]


DYNAMIC_BELT = make_belt(kinematic=0, position=(0, 0, 1.05))
TABLE = make_prim("Cube", "Table", COLLISION_API)
VERTICAL_VELOCITY = "Velocity = (0, 0, 1)"
ROLL_VELOCITY = "AngularVelocity = (90, 0, 0)"


def make_arm_with_target(target):
    return [make_box("Arm", 1), make_revolute_joint(f"float drive:angular:physics:targetPosition = {target}")]


CASES = {  # the rule code, the invalid prims, the valid prims and the stage header
    "a mug in metres, read as centimetres": (
        "SW403",
        [make_box("A", 0.1)],
        [make_box("A", 10)],
        CENTIMETER_HEADER,
    ),
    "a crate in centimetres, read as metres": ("SW403", [make_box("A", 60)], [make_box("A", 12)], SI_HEADER),
    "a mug in centimetres, read as metres": (
        "SW403",
        *([make_box("A", 9, mass=m)] for m in (0.3, 9000)),
        SI_HEADER,
    ),
    "denser than osmium": (
        "SW405",
        [make_box("A", 0.1, mass=100)],
        [make_box("A", 0.1, mass=19.3)],
        SI_HEADER,
    ),
    "grams for kilograms": (
        "SW405",
        [make_box("A", 0.5, mass=0.002)],
        [make_box("A", 0.5, mass=2)],
        SI_HEADER,
    ),
    "inertia in kg cm²": (
        "SW406",
        *([make_box("A", 0.1, make_inertia_attribute(i), mass=1)] for i in (16.7, 0.0028)),
        SI_HEADER,
    ),
    "a body rotated off its revolute axis": (
        "SW407",
        make_rotated_arm((0, 30, 0)),
        make_rotated_arm((30, 0, 0)),
        SI_HEADER,
    ),
    "a link of a gram": ("SW408", make_jointed_pair(0.001), make_jointed_pair(1), SI_HEADER),
    "a gain converted the wrong way": (
        "SW409",
        make_driven_arm(5729.578),
        make_driven_arm(100 / 57.29578),
        SI_HEADER,
    ),
    "a gain converted twice": (
        "SW409",
        make_driven_arm(400 / 57.29578**2),
        make_driven_arm(400 / 57.29578),
        SI_HEADER,
    ),
    "a collider offset from its visual": (
        "SW412",
        make_body_with_visual(position=(5, 0, 0)),
        make_body_with_visual(position=(0.2, 0, 0)),
        SI_HEADER,
    ),
    "a collider in other units": (
        "SW412",
        make_body_with_visual(scale=(0.01,) * 3),
        make_body_with_visual(scale=(0.8,) * 3),
        SI_HEADER,
    ),
    "a frictionless belt": ("SW414", make_belt_with_friction(0.01), make_belt_with_friction(0.2), SI_HEADER),
    "a target in radians": ("SW417", make_arm_with_target(-0.785), make_arm_with_target(2.1), SI_HEADER),
    "an arm that is not fixed": ("SW418", make_robot(0, 1), make_robot(0, 1, fixed=True), SI_HEADER),
    "an arm, not a walker": (
        "SW418",
        make_robot(0, 1, 2, base="ur_link0"),
        make_robot(0, 1, 0, 3),
        SI_HEADER,
    ),
    "an arm, not a hopper": ("SW418", make_robot(0, 1, 2), make_robot(0, 1, 2, base="torso"), SI_HEADER),
    "only visual geometry": (
        "SW419",
        [make_prim("Cube", "A")],
        [make_prim("Cube", "A"), make_prim("Cube", "B", COLLISION_API)],
        SI_HEADER,
    ),
    "a belt in mid-air, not on a table": ("SW421", DYNAMIC_BELT, [*DYNAMIC_BELT, TABLE], SI_HEADER),
    "a belt in mid-air, not on the floor": (
        "SW421",
        DYNAMIC_BELT,
        make_belt(kinematic=0, position=(0, 0, 0.05)),
        SI_HEADER,
    ),
    "a belt that runs upwards, not a lift": (
        "SW422",
        make_belt(VERTICAL_VELOCITY),
        make_belt(VERTICAL_VELOCITY, scale=(0.05, 0.5, 2)),
        SI_HEADER,
    ),
    "a belt for the other up axis": (
        "SW422",
        make_belt(VERTICAL_VELOCITY),
        make_belt(VERTICAL_VELOCITY, scale=(2, 0.05, 0.5), rotation=(90, 0, 0)),
        SI_HEADER,
    ),
    "a turntable, not a roller": (
        "SW422",
        make_belt(ROLL_VELOCITY),
        make_belt(ROLL_VELOCITY, scale=(0.5, 0.05, 0.05)),
        SI_HEADER,
    ),
    "interpenetrating bodies": (
        "SW416",
        *([make_box("A", 1), make_box("B", 1, position=(x, 0, 0))] for x in (0.9, 1)),
        SI_HEADER,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_mistake_is_a_warning_and_the_valid_asset_is_not_reported(name):
    code, invalid_prims, valid_prims, header = CASES[name]
    assert [finding.severity for finding in load_prims(*invalid_prims, header=header).check(select=code)] == [
        "warning"
    ]
    assert not load_prims(*valid_prims, header=header).check(select=code)


@pytest.mark.parametrize(
    ("limits", "expected_count"),
    [
        ((2.9, 1.76, 3.07), 3),
        ((2.9, 1.76), 0),
        ((166, 2.9, 1.76), 0),
        ((5.625,) * 3, 0),
        ((0.1, 0.2, 0.3), 0),
    ],
)
def test_an_articulation_with_only_narrow_limits_is_reported_as_radians(limits, expected_count):
    assert (
        len(load_prims(*make_robot(*range(len(limits)), limit=limits)).check(select="SW410"))
        == expected_count
    )


@pytest.mark.parametrize(("limit", "severity"), [(3.14, "warning"), (180, "info")])
def test_limits_in_radians_raise_the_severity_of_stiff_gains(limit, severity):
    arm = make_robot(0, limit=limit, fixed=True, lines=["float drive:angular:physics:stiffness = 5"])
    findings = load_prims(*arm).check(select="SW409")
    assert [(finding.code, finding.severity) for finding in findings] == [("SW409", severity)]


@pytest.mark.parametrize("apis", [[RIGID_BODY_API], [RIGID_BODY_API, COLLISION_API, "PhysxTriggerAPI"]])
def test_a_body_with_no_mass_and_no_solid_collider_is_one_finding(apis):
    asset = load_prims(make_prim("Cube", "Tool", apis))
    (finding,) = asset.check(select="RB.011,SW211")
    assert (finding.code, "weighs 1 kg" in finding.message) == ("RB.011", True)
    assert [finding.code for finding in asset.check(select="SW211")] == ["SW211"]
