"""Every prop and joint is tested, except those that are physically identical to one that is."""

import numpy as np
import pytest

from simwright.trials.context import TrialContext
from simwright.trials.duplicates import select_distinct_assemblies
from stage_helpers import COLLISION_API, MASS_API, RIGID_BODY_API, load_prims, make_prim
from trial_assets import (
    MATERIAL_BINDING_API,
    make_box_body,
    make_cube_collider,
    make_grasp_line,
    make_material,
    run_single_trial,
)

ARM_DEFAULTS = {
    "lever": 0.3,
    "mass": 1.0,
    "center": (0, 0, 0),
    "inertia": (1e-8, 1e-8, 1e-8),
    "stiffness": 1.0,
    "upper": 45.0,
    "offset": (0, 0, 0),
    "visual_size": 0.1,
    "material": "Rough",
    "tilt": 0.0,
}


def make_arm(name, position=(0, 0, 1), yaw=0.0, **overrides):
    """Return a box on a driven revolute joint to a static frame."""
    values = ARM_DEFAULTS | overrides
    link = make_prim(
        "Xform",
        "Link",
        [RIGID_BODY_API, MASS_API, MATERIAL_BINDING_API],
        f"float physics:mass = {values['mass']}",
        f"point3f physics:centerOfMass = {values['center']}",
        f"float3 physics:diagonalInertia = {values['inertia']}",
        f"rel material:binding:physics = </{values['material']}>",
        make_cube_collider("Box", (0.1,) * 3, position=values["offset"]),
        make_cube_collider("Visual", (values["visual_size"],) * 3, ()),
        position=(values["lever"], 0, 0),
    )
    joint = make_prim(
        "PhysicsRevoluteJoint",
        "Joint",
        "PhysicsDriveAPI:angular",
        f"rel physics:body0 = </{name}>",
        f"rel physics:body1 = </{name}/Link>",
        'uniform token physics:axis = "Y"',
        f"point3f physics:localPos1 = ({-values['lever']}, 0, 0)",
        "float physics:lowerLimit = -45",
        f"float physics:upperLimit = {values['upper']}",
        f"float drive:angular:physics:stiffness = {values['stiffness']}",
        "float drive:angular:physics:damping = 0.08",
    )
    return make_prim("Xform", name, (), link, joint, position=position, rotation=(values["tilt"], 0, yaw))


def count_distinct_assemblies(*prims):
    context = TrialContext(load_prims(*prims, make_material("Rough", 0.9), make_material("Smooth", 0.1)))
    return len(select_distinct_assemblies(context, context.joint_graph.labels))


@pytest.mark.parametrize("seed", range(5))
def test_translated_and_yawed_copies_on_one_floor_are_duplicates(seed):
    random = np.random.default_rng(seed)
    arms = [
        make_arm(f"Arm{index}", (*random.uniform(-20, 20, 2), 1), random.uniform(-180, 180))
        for index in range(8)
    ]
    assert (
        count_distinct_assemblies(make_cube_collider("Floor", (100, 100, 1), position=(0, 0, -0.5)), *arms)
        == 1
    )


@pytest.mark.parametrize(
    "overrides",
    [
        {"lever": 0.31},
        {"mass": 1.001},
        {"center": (0.01, 0, 0)},
        {"inertia": (2e-8, 2e-8, 2e-8)},
        {"stiffness": 1.01},
        {"upper": 44.0},
        {"offset": (0, 0.01, 0)},
        {"visual_size": 0.2},
        {"material": "Smooth"},
        {"tilt": 90.0},
    ],
    ids=lambda overrides: next(iter(overrides)),
)
def test_one_changed_value_makes_assembly_distinct(overrides):
    assert count_distinct_assemblies(make_arm("A"), make_arm("B", (5, 0, 1), **overrides)) == 2


def test_reachable_obstacle_makes_assembly_distinct():
    obstacle = make_prim(
        "Sphere", "Obstacle", COLLISION_API, "double radius = 0.05", position=(20.3, 0, 1.15)
    )
    assert count_distinct_assemblies(make_arm("A"), make_arm("B", (20, 0, 1)), obstacle) == 2


def test_filtered_pair_makes_assembly_distinct():
    filtered = "rel physics:filteredPairs = </Floor>"
    props = (
        make_box_body("A"),
        make_box_body("B", (0.1,) * 3, filtered, apis=["PhysicsFilteredPairsAPI"], position=(1, 0, 0)),
    )
    assert (
        count_distinct_assemblies(*props, make_cube_collider("Floor", (9, 9, 1), position=(0, 0, -0.55))) == 2
    )


def test_long_lever_fails_beside_balanced_arm():
    common = {"inertia": (0.002,) * 3}
    arms = make_arm("Balanced", lever=0, **common), make_arm("Long", (0, 3, 1), lever=1, **common)
    result = run_single_trial("drive_gains", *arms)
    assert (result.verdict, result.path) == ("fail", "/Long/Joint")


def test_last_of_many_props_is_tested():
    props = [
        make_box_body(f"B{index}", (0.1 + index / 1000,) * 3, position=(index, 0, 0)) for index in range(55)
    ]
    disable_gravity = "bool physxRigidBody:disableGravity = true"
    props.append(
        make_box_body("Z", (0.1,) * 3, disable_gravity, apis=["PhysxRigidBodyAPI"], position=(0, 5, 0))
    )
    result = run_single_trial("ground_drop", *props)
    assert (result.verdict, result.path) == ("fail", "/Z")
    assert result.replay


def test_unstable_prop_fails_among_many_props():
    props = [make_box_body(f"B{index}", position=(index % 15, index // 15, 0.05)) for index in range(220)]
    static = (
        make_cube_collider("Floor", (40,) * 3, position=(0, 0, -20)),
        make_cube_collider("Table", (1,) * 3, position=(-3, 0, 0.5)),
    )
    result = run_single_trial("stands", *static, *props, make_box_body("Vase", position=(-2.47, 0, 1.05)))
    assert (result.verdict, result.path) == ("fail", "/Vase")


def test_every_prop_with_grasp_line_is_tested():
    valid_line, offset_line = (
        make_grasp_line((-0.08, 0, 0), (0.08, 0, 0)),
        make_grasp_line((-0.08, 0.3, 0), (0.08, 0.3, 0)),
    )
    result = run_single_trial(
        "grasp_and_lift",
        make_box_body("A", (0.06,) * 3, valid_line),
        make_box_body("B", (0.06,) * 3, offset_line, position=(1, 0, 0)),
    )
    assert (result.verdict, result.path) == ("fail", "/B")


def test_collision_groups_are_compared_by_filter_effect():
    def make_group(name, member, filtered):
        lines = (
            f"rel collection:colliders:includes = <{member}>",
            f"rel physics:filteredGroups = <{filtered}>",
        )
        return make_prim("PhysicsCollisionGroup", name, (), *lines)

    arms = [make_arm(name, (index, 0, 1)) for index, name in enumerate("ABC")]
    floor = (
        make_cube_collider("Floor", (100, 100, 1), position=(0, 0, 0.3)),
        make_group("GFloor", "/Floor", "/GC"),
    )
    arm_groups = [make_group(f"G{a}", f"/{a}", f"/G{b}") for a, b in ("AB", "BC", "CA")]
    assert count_distinct_assemblies(*arms, *arm_groups) == 1
    assert count_distinct_assemblies(*arms, *arm_groups, *floor) == 2
