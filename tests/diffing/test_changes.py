"""Any one changed value is found, and is reported at its cause."""

import math

import pytest
from pytest import approx

from mechanisms import create_mechanism, scale_value, write_mechanism
from simulation_prims import make_belt, make_box_body, make_joint, make_revolute_joint
from simwright import diff
from stage_helpers import WEDGE_ATTRIBUTES, load_prims, make_prim

# For each value of a mechanism: the quantity that reports it, and the name of the prim.
EXPECTED_BY_KEY = {
    "mass": ("mass", "link{}"),
    "center": ("center_of_mass", "link{}"),
    "moments": ("inertia", "link{}"),
    "position": ("pose", "link{}"),
    "rotation": ("pose", "link{}"),
    "axis": ("axis", "joint{}"),
    "lower": ("limits", "joint{}"),
    "upper": ("limits", "joint{}"),
    "stiffness": ("drive", "joint{}"),
    "damping": ("drive", "joint{}"),
    "max_effort": ("drive", "joint{}"),
    "target": ("drive", "joint{}"),
    "armature": ("armature", "joint{}"),
    "half_extents": ("collider", "link{}_shape"),
    "offset": ("collider", "link{}_shape"),
    "friction": ("material", "link{}_material"),
}


def list_causes(a, b):
    """Return the quantity and the prim's name of each difference that is not a consequence."""
    result = diff(a, b, step_response=False)
    return [
        (item.quantity, item.path.rpartition("/")[2])
        for item in result
        if item.attribute != "forward_kinematics"
    ]


@pytest.mark.parametrize("key", EXPECTED_BY_KEY)
@pytest.mark.parametrize(
    ("seed", "index", "suffix", "form"),
    [
        (0, 3, "usda", {}),
        (1, 4, "xml", {}),
        (2, 5, "usda", {"prefix": "part", "up_axis": "Y", "meters_per_unit": 0.01}),
    ],
)
def test_changed_value_is_named(tmp_path, key, seed, index, suffix, form):
    links = create_mechanism(seed)
    changed = write_mechanism(tmp_path / f"b.{suffix}", scale_value(links, index, key), **form)
    causes = list_causes(write_mechanism(tmp_path / "a.usda", links), changed)
    quantity, name = EXPECTED_BY_KEY[key]
    assert (quantity, name.format(index)) in causes
    assert all(str(index) in name for _, name in causes), "a neighbour is blamed"


@pytest.mark.parametrize("index", [0, 1, 2])
def test_changed_mass_names_its_link_among_fixed_ones(tmp_path, index):
    links = create_mechanism(0)
    a, b = (
        write_mechanism(tmp_path / "a.xml", links),
        write_mechanism(tmp_path / "b.usda", scale_value(links, index, "mass")),
    )
    difference = next(item for item in diff(a, b, step_response=False) if item.quantity == "mass")
    assert difference.path == f"/link{index}"
    assert difference.b - difference.a == approx(0.02 * links[index]["mass"], rel=1e-3)


def test_forward_kinematics_gives_the_offset_of_a_moved_link(tmp_path):
    links = create_mechanism(0)
    a, b = (
        write_mechanism(tmp_path / "a.urdf", links),
        write_mechanism(tmp_path / "b.urdf", scale_value(links, 3, "position", 1.1)),
    )
    (difference,) = [item for item in diff(a, b) if item.attribute == "forward_kinematics"]
    assert math.dist(difference.a, difference.b) == approx(0.1 * abs(links[3]["position"][0]), rel=1e-3)


def test_tolerance_hides_only_smaller_changes(tmp_path):
    links = create_mechanism(0)
    a, b = (
        write_mechanism(tmp_path / "a.usda", links),
        write_mechanism(tmp_path / "b.usda", scale_value(links, 3, "mass")),
    )
    assert not diff(a, b, tolerance=0.03, step_response=False)
    assert diff(a, b, tolerance=0.01, step_response=False)


def test_missing_link_is_named_in_either_direction(tmp_path):
    links = create_mechanism(0)
    a, b = write_mechanism(tmp_path / "a.usda", links), write_mechanism(tmp_path / "b.xml", links[:-1])
    assert list_causes(a, b) == list_causes(b, a) == [("missing", "joint5"), ("missing", "link5")]


def test_changed_joint_type_is_named(tmp_path):
    links = create_mechanism(0)
    a = write_mechanism(tmp_path / "a.usda", links)
    links[3]["joint"] = "prismatic"
    assert list_causes(a, write_mechanism(tmp_path / "b.usda", links)) == [("joint", "joint3")]
    links[3]["joint"] = "fixed"
    assert ("missing", "joint3") in list_causes(a, write_mechanism(tmp_path / "c.usda", links))


SCENE_TEMPLATE = "\n".join(
    [
        make_prim("PhysicsScene", "Scene", "PhysxSceneAPI", "#scene"),
        make_prim("Material", "Rubber", ["PhysicsMaterialAPI", "PhysxMaterialAPI"], "#material"),
        make_prim(
            "Xform",
            "Prop",
            ["PhysicsRigidBodyAPI", "PhysxRigidBodyAPI", "PhysicsFilteredPairsAPI", "PhysxForceAPI"],
            "#body",
            make_prim(
                "Mesh",
                "Wedge",
                ["PhysicsCollisionAPI", "PhysxCollisionAPI", "PhysicsMeshCollisionAPI", "MaterialBindingAPI"],
                WEDGE_ATTRIBUTES,
                'token physics:approximation = "convexHull"',
                "rel material:binding:physics = </Rubber>",
                "#collider",
            ),
            position=(0, 0, 3),
        ),
        make_belt("Belt", (1.5, 0, 0)),
        make_box_body("Door", (0, 2, 1)),
        make_revolute_joint("Hinge", "Prop", "Door", "#joint", position0=(0, 2, -2)),
        make_box_body("Sign", (0, -2, 1)),
        make_joint("Fixed", "Nail", None, "Sign", "#weld", position0=(0, -2, 1)),
        make_box_body("Bob", (0, 5, 1)),
        make_joint("Distance", "Rope", None, "Bob", "float physics:maxDistance = 2.5", position0=(0, 5, 3)),
    ]
)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("#scene", "float physics:gravityMagnitude = 1.6", ("scene", "Scene")),
        ("#scene", "uint physxScene:timeStepsPerSecond = 120", ("scene", "Scene")),
        ("#scene", 'token physxScene:solverType = "PGS"', ("solver", "Scene")),
        ("#material", "float physics:restitution = 0.3", ("material", "Rubber")),
        ("#material", "float physics:density = 500", ("mass", "Prop")),
        ("#material", 'token physxMaterial:frictionCombineMode = "max"', ("material", "Rubber")),
        ("#body", "bool physics:kinematicEnabled = true", ("body", "Prop")),
        ("#body", "vector3f physics:velocity = (0, 0, 1)", ("initial_state", "Prop")),
        ("#body", "float physxRigidBody:linearDamping = 0.1", ("body", "Prop")),
        ("#body", "int physxRigidBody:lockedRotAxis = 2", ("body", "Prop")),
        ("#body", "int physxRigidBody:solverPositionIterationCount = 8", ("solver", "Prop")),
        ("#body", "vector3f physxForce:force = (1, 0, 0)", ("force", "Prop")),
        ("#body", "rel physics:filteredPairs = </Bob>", ("collision_filter", "Prop")),
        ("#collider", "float physxCollision:restOffset = 0.001", ("collider", "Wedge")),
        ("#collider", "float physxCollision:contactOffset = 0.1", ("collider", "Wedge")),
        ("#collider", "bool physics:collisionEnabled = false", ("missing", "Wedge")),
        ('"convexHull"', '"boundingCube"', ("collider", "Wedge")),
        ("(0.6, 0.1, 0)", "(0.6, 0.1, 0.001)", ("collider", "Wedge")),
        ("(1.5,", "(-1.5,", ("surface_velocity", "Belt")),
        ("#joint", "float physics:breakForce = 50", ("joint", "Hinge")),
        ("#joint", "bool physics:collisionEnabled = true", ("collision_filter", "Hinge")),
        ("#joint", "bool physics:jointEnabled = false", ("missing", "Hinge")),
        ("#weld", "float physics:breakTorque = 5", ("joint", "Sign")),
        ("#weld", "bool physics:jointEnabled = false", ("body", "Sign")),
        ("maxDistance = 2.5", "maxDistance = 2.6", ("limits", "Rope")),
    ],
)
def test_changed_usd_attribute_is_named(old, new, expected):
    assert SCENE_TEMPLATE.count(old) == 1
    assert expected in list_causes(load_prims(SCENE_TEMPLATE), load_prims(SCENE_TEMPLATE.replace(old, new)))


GRIPPER_MJCF = """<mujoco><compiler angle="radian"/><worldbody>
  <body name="left" pos="0 1 0"><joint name="a" ref="0.1" range="-1 1" stiffness="2" springref="0.4"
    damping="0.31" frictionloss="0.07"/><geom size="0.1" pos="0.5 0 0"/></body>
  <body name="right" pos="0 -1 0"><joint name="b"/><geom size="0.1" pos="0.5 0 0" contype="1"/></body>
  <body name="rod" pos="2 0 0"><joint type="ball"/><geom size="0.1"/></body></worldbody>
  <tendon><fixed name="split"><joint joint="a" coef="0.5"/><joint joint="b" coef="0.25"/></fixed></tendon>
  <equality><joint name="mirror" joint1="b" joint2="a" polycoef="0.03 -1 0 0 0"/>
    <connect name="loop" body1="rod" body2="left" anchor="0 0.6 0"/></equality>
  <actuator><position tendon="split" kp="70" ctrlrange="-2 3"/>
    <motor joint="b" gear="9" ctrlrange="-1 1"/></actuator>
  <keyframe><key name="home" qpos="0.77 0 1 0 0 0"/></keyframe></mujoco>"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('ref="0.1"', 'ref="0.2"', ("limits", "a")),
        ('stiffness="2"', 'stiffness="3"', ("spring", "a")),
        ('springref="0.4"', 'springref="0.5"', ("spring", "a")),
        ("0.31", "0.32", ("friction", "a")),
        ("0.07", "0.08", ("friction", "a")),
        ("0.25", "0.26", ("tendon", "split")),
        ('kp="70"', 'kp="71"', ("drive", "split")),
        ("-2 3", "-2 4", ("drive", "split")),
        ('gear="9"', 'gear="8"', ("drive", "b")),
        ("0.03 -1", "0.03 1", ("coupling", "mirror")),
        ("0.03 -1", "0.04 -1", ("coupling", "mirror")),
        ("0 0.6 0", "0 0.7 0", ("axis", "loop")),
        ('name="loop"', 'name="loop" solref="0.005 1"', ("solver", "loop")),
        ('contype="1"', 'name="pad" condim="1"', ("solver", "sphere")),
        ("0.77", "0.78", ("keyframe", "home")),
        ('contype="1"', 'contype="2" conaffinity="2"', ("collision_filter", "left")),
    ],
)
def test_changed_mjcf_attribute_is_named(tmp_path, old, new, expected):
    assert GRIPPER_MJCF.count(f" {old}" if old.startswith("ref") else old) == 1
    (a := tmp_path / "a.xml").write_text(GRIPPER_MJCF)
    (b := tmp_path / "b.xml").write_text(GRIPPER_MJCF.replace(old, new))
    assert expected in list_causes(a, b)


def test_step_response_follows_the_critically_damped_solution(tmp_path):
    template = """<mujoco><worldbody><body name="disc"><inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>
        <joint name="spin"/></body></worldbody>
        <actuator><position joint="spin" kp="{}" kv="{}"/></actuator></mujoco>"""
    (a := tmp_path / "a.xml").write_text(template.format(20**2, 2 * 20))
    (b := tmp_path / "b.xml").write_text(template.format(5**2, 2 * 5))
    result = diff(a, b)
    (response,) = result.step_responses
    for frequency, curve in ((20, response.a), (5, response.b)):
        expected = [
            0.1 * (1 - (1 + frequency * time) * math.exp(-frequency * time)) for time in response.times
        ]
        assert curve == approx(expected, abs=0.002)
    assert [item.quantity for item in result] == ["drive", "drive", "step_response"]
    assert not diff(a, a)
