import numpy as np
from pytest import approx

from simulation_prims import (
    GRAVITY_METERS_PER_SECOND_SQUARED,
    KINEMATIC_ENABLED,
    create_simulation,
    make_body,
    make_box_body,
    make_box_collider,
    make_floor,
    make_sphere_body,
)
from stage_helpers import make_prim


def make_group(name, members, filtered, *lines):
    includes = f"rel collection:colliders:includes = [{', '.join(f'</{member}>' for member in members)}]"
    filtered_groups = (
        f"rel physics:filteredGroups = [{', '.join(f'</{group_name}>' for group_name in filtered)}]"
    )
    return make_prim("PhysicsCollisionGroup", name, (), includes, filtered_groups, *lines)


def test_eighty_groups_filter_exactly_as_listed():
    count, rng = 40, np.random.default_rng(1)
    is_filtered = rng.random((count, count)) < 0.85  # for each ball and shelf
    prims = [
        make_box_collider(f"Shelf{j}", (50, 1, 0.3), position=(20, 0, -0.7 * j - 0.15)) for j in range(count)
    ]
    prims += [
        make_sphere_body(f"Ball{i}", (i, 0, 0.1), "float physxRigidBody:maxLinearVelocity = 5")
        for i in range(count)
    ]
    prims += [make_group(f"S{j}", [f"Shelf{j}"], []) for j in range(count)]
    prims += [
        make_group(f"B{i}", [f"Ball{i}"], [f"S{j}" for j in np.flatnonzero(is_filtered[i])])
        for i in range(count)
    ]
    simulation = create_simulation(*prims)
    simulation.run(6.5)
    for i in np.flatnonzero(~is_filtered.all(axis=1)):
        assert simulation.pose(f"/Ball{i}").position[2] == approx(
            0.1 - 0.7 * is_filtered[i].argmin(), abs=0.01
        )


def test_many_inverted_groups_collide_exactly_as_listed():
    count, generator = 40, np.random.default_rng(2)
    collides = generator.random((count, count)) < 0.1  # for each ball and shelf
    inverted = "bool physics:invertFilteredGroups = true"
    prims = []
    for index in range(count):
        shelves = [f"S{shelf}" for shelf in np.flatnonzero(collides[index])]
        balls = [f"B{ball_index}" for ball_index in np.flatnonzero(collides[:, index])]
        prims += [
            make_box_collider(f"Shelf{index}", (1, 1, 0.3), position=(0, 0, -0.7 * index - 0.15)),
            make_sphere_body(f"Ball{index}", (0, 0, 0.1), "float physxRigidBody:maxLinearVelocity = 5"),
            make_group(f"S{index}", [f"Shelf{index}"], balls, inverted),
            make_group(f"B{index}", [f"Ball{index}"], shelves, inverted),
        ]
    simulation = create_simulation(*prims)
    simulation.run(6.5)
    for index in np.flatnonzero(collides.any(axis=1)):
        expected_position = (0, 0, 0.1 - 0.7 * collides[index].argmax())
        assert simulation.pose(f"/Ball{index}").position == approx(expected_position, abs=0.01)


def test_a_filtered_pair_is_exact_to_the_collider_and_holds_for_copies():
    shelves = make_body(
        "Rack",
        KINEMATIC_ENABLED,
        make_box_collider("Upper", (4, 4, 0.1), position=(0, 0, 0.95)),
        make_box_collider("Lower", (4, 4, 0.1), position=(0, 0, -0.05)),
    )
    filtered_body = make_box_body(
        "Ghost", (0, 0, 1.2), "rel physics:filteredPairs = </Rack/Upper>", apis=["PhysicsFilteredPairsAPI"]
    )
    simulation = create_simulation(shelves, filtered_body, make_box_body("Plain", (1, 0, 1.2)))
    copy = simulation.spawn("/Ghost", (-1, 0, 1.2))
    simulation.run(1.5)
    assert [simulation.pose(path).position[2] for path in ("/Ghost", copy, "/Plain")] == approx(
        [0.1, 0.1, 1.1], abs=1e-3
    )


def test_disabled_colliders_and_unsolved_contacts_do_not_push():
    disabled_body = make_body(
        "Off",
        make_box_collider("Shape", (0.2, 0.2, 0.2), "bool physics:collisionEnabled = 0"),
        position=(1, 0, 0.1),
    )
    simulation = create_simulation(
        make_floor(),
        disabled_body,
        make_box_body("Unsolved", (0, 0, 0.1), "bool physxRigidBody:solveContact = 0"),
    )
    simulation.run(0.2)
    assert simulation.states().velocity[:, 2] == approx(-0.2 * GRAVITY_METERS_PER_SECOND_SQUARED, rel=1e-3)
    assert [contact.path for contact in simulation.contacts("/Unsolved")] == ["/Unsolved"]
    assert not simulation.contacts("/Off")
