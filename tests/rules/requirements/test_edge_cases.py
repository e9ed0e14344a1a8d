"""Assets that SimReady's validator misjudges: valid ones that it fails, and invalid ones that it passes."""

import pytest

from simwright.rules.runner import check_asset
from stage_helpers import COLLISION_API, RIGID_BODY_API, load_prims, make_prim

ARTICULATION_ROOT_API = "PhysicsArticulationRootAPI"
DRIVE_API = "PhysicsDriveAPI:angular"
JOINT_STATE_API = "PhysicsJointStateAPI:angular"
RUBBER = make_prim("Material", "Rubber", "PhysicsMaterialAPI")
SHAPE = make_prim("Cube", "Shape", COLLISION_API)


def make_joint(name, body0, body1, *lines, joint_type="Revolute", apis=()):
    relationships = [f"rel physics:body{side} = <{path}>" for side, path in enumerate((body0, body1)) if path]
    return make_prim(f"Physics{joint_type}Joint", name, apis, *relationships, *lines)


def make_bodies(*names):
    return "".join(make_prim("Cube", name, RIGID_BODY_API) for name in names)


def make_robot(name):
    return make_prim(
        "Xform",
        name,
        ARTICULATION_ROOT_API,
        make_bodies("A", "B"),
        make_joint("Hinge", f"/{name}/A", f"/{name}/B"),
    )


def make_rotated_arm(state):
    hinge = make_joint(
        "Hinge", "/Base", "/Arm", f"float state:angular:physics:position = {state}", apis=JOINT_STATE_API
    )
    return [make_bodies("Base"), make_prim("Cube", "Arm", RIGID_BODY_API, rotation=(30, 0, 0)), hinge]


def make_mimic_joint(name, reference_path, *lines):
    reference = f"rel physxMimicJoint:rotX:referenceJoint = <{reference_path}>"
    return make_joint(name, "", "", reference, *lines, apis="PhysxMimicJointAPI:rotX")


def make_limit_attributes(lower, upper):
    return f"float physics:lowerLimit = {lower}\nfloat physics:upperLimit = {upper}"


COLLECTION_BINDING = """rel collection:grippy:includes = </Box/Shape>
rel material:binding:collection:physics:grippy = [</Box.collection:grippy>, </Rubber>]"""
VELOCITY_DRIVE_ATTRIBUTES = """float drive:angular:physics:maxForce = 5
float drive:angular:physics:damping = 1
float drive:angular:physics:targetVelocity = 360"""
RESET_XFORM_STACK = 'uniform token[] xformOpOrder = ["!resetXformStack!"]'
CASES = {
    "RB.012 a joint to a part of the body": (
        [
            make_prim(
                "Xform", "A", RIGID_BODY_API, SHAPE, make_prim("Mesh", "B", [RIGID_BODY_API, COLLISION_API])
            ),
            make_joint("J", "/A/Shape", "/A/B"),
        ],
        [],
    ),
    "RB.012 a disabled or detached inner body": (
        [
            make_prim(
                "Xform",
                "A",
                RIGID_BODY_API,
                make_prim("Cube", "B", RIGID_BODY_API, RESET_XFORM_STACK),
                make_prim("Cube", "C", RIGID_BODY_API, "bool physics:rigidBodyEnabled = 0"),
            )
        ],
        [],
    ),
    "RB.012 a disabled joint": (
        [
            make_prim("Xform", "A", RIGID_BODY_API, make_bodies("B")),
            make_joint("J", "/A", "/A/B", "bool physics:jointEnabled = 0"),
        ],
        ["/A/B"],
    ),
    "RB.013 a shapeless link": ([make_bodies("A"), make_joint("J", "", "/A")], []),
    "RB.013 only a nested body's collider": (
        [make_prim("Xform", "A", RIGID_BODY_API, make_prim("Xform", "B", RIGID_BODY_API, SHAPE))],
        ["/A"],
    ),
    "RB.COL a mirrored sphere": ([make_prim("Sphere", "Ball", COLLISION_API, scale=(-1, 1, 1))], []),
    "RB.010 a purpose from above": (
        [
            make_prim(
                "Xform", "A", (), 'token visibility = "invisible"', 'uniform token purpose = "guide"', SHAPE
            )
        ],
        [],
    ),
    "PMT.001 an inherited binding": (
        [
            RUBBER,
            make_prim(
                "Xform", "Box", "MaterialBindingAPI", "rel material:binding:physics = </Rubber>", SHAPE
            ),
        ],
        [],
    ),
    "PMT.001 a collection's binding": (
        [
            RUBBER,
            make_prim(
                "Xform", "Box", ["MaterialBindingAPI", "CollectionAPI:grippy"], COLLECTION_BINDING, SHAPE
            ),
        ],
        [],
    ),
    "PMT.001 a material with no physics": (
        [
            make_prim("Material", "Paint"),
            make_prim("Cube", "Box", COLLISION_API, "rel material:binding:physics = </Paint>"),
        ],
        ["/Box"],
    ),
    "BA.001 two robots": ([make_robot("Left"), make_robot("Right")], []),
    "BA.001 two roots of one robot": (
        [make_robot("Left"), make_robot("Right"), make_joint("J", "/Left/B", "/Right/A")],
        ["/Right"],
    ),
    "DJ.001 a wheel that starts turning": (
        [make_joint("Axle", "", "", VELOCITY_DRIVE_ATTRIBUTES, apis=[DRIVE_API, JOINT_STATE_API])],
        [],
    ),
    "DJ.002 a passive joint": ([make_joint("Caster", "", "")], []),
    "DJ.003 the right state": (make_rotated_arm(30), []),
    "DJ.003 the opposite state": (make_rotated_arm(-30), ["/Hinge"]),
    "DJ.007 limits that mirror": (
        [
            make_joint("A", "", "", make_limit_attributes(0, 40)),
            make_mimic_joint("B", "/A", make_limit_attributes(-40, 0)),
        ],
        [],
    ),
    "DJ.007 limits that do not": (
        [
            make_joint("A", "", "", make_limit_attributes(0, 40)),
            make_mimic_joint("B", "/A", make_limit_attributes(0, 40)),
        ],
        ["/B"],
    ),
    "DJ.007 a cycle": (
        [make_mimic_joint("A", "/B"), make_mimic_joint("B", "/C"), make_mimic_joint("C", "/A")],
        ["/C"],
    ),
    "DJ.011 a loop through the world and a weld": (
        [
            make_bodies("A", "B"),
            make_joint("J1", "", "/A"),
            make_joint("J2", "/A", "/B", joint_type="Fixed"),
            make_joint("J3", "", "/B"),
        ],
        ["/J3"],
    ),
    "HI.010 an over that is referenced": (
        ['over "Kit" {}', make_prim("Xform", "A", metadata="references = </Kit>")],
        [],
    ),
    "usdPhysics:ColliderPlane a plane that is detached": (
        [
            make_prim(
                "Xform", "A", RIGID_BODY_API, make_prim("Plane", "Floor", COLLISION_API, RESET_XFORM_STACK)
            )
        ],
        [],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_requirement_reports_exactly_the_expected_prims(case):
    prims, expected_paths = CASES[case]
    findings = check_asset(load_prims(*prims), select=case.split()[0])
    assert ([finding.path for finding in findings], findings.not_checked) == (expected_paths, ())
