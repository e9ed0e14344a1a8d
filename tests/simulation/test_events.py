import pytest
from pytest import approx

from simulation_prims import (
    GRAVITY_DISABLED,
    GRAVITY_METERS_PER_SECOND_SQUARED,
    KINEMATIC_ENABLED,
    create_simulation,
    format_velocity,
    make_body,
    make_box_body,
    make_box_collider,
    make_floor,
    make_sphere_body,
)
from stage_helpers import make_prim

TRIGGER_PRIM = make_box_collider("Gate", (0.2, 1, 1), apis=["PhysxTriggerAPI"], position=(1, 0, 0))
CONTACT_REPORT_APIS = ["PhysxContactReportAPI"]


def test_a_body_of_two_shapes_enters_and_leaves_a_trigger_once():
    shapes = [
        make_box_collider(name, (0.2, 0.2, 0.2), position=(x, 0, 0))
        for name, x in (("Back", -0.1), ("Front", 0.1))
    ]
    simulation = create_simulation(
        TRIGGER_PRIM, make_body("B", GRAVITY_DISABLED, format_velocity((1, 0, 0)), *shapes)
    )
    events = simulation.run(2)
    assert [event[1:4] for event in events] == [
        ("trigger_enter", "/Gate", "/B"),
        ("trigger_exit", "/Gate", "/B"),
    ]
    assert [event.time for event in events] == approx([0.7, 1.3], abs=0.04)
    assert simulation.velocity("/B").linear[0] == approx(1)


def test_removing_a_body_leaves_its_trigger_though_another_replaces_it():
    simulation = create_simulation(TRIGGER_PRIM, make_sphere_body("B", (1, 0, 0), GRAVITY_DISABLED))
    simulation.step()
    simulation.remove("/B")
    copy = simulation.spawn("/B")
    assert {event[1:4] for event in simulation.run(0.1)} == {
        ("trigger_exit", "/Gate", "/B"),
        ("trigger_enter", "/Gate", copy),
    }


def test_a_filtered_pair_activates_no_trigger():
    filtered_body = make_sphere_body(
        "B",
        (1, 0, 0),
        GRAVITY_DISABLED,
        "rel physics:filteredPairs = </Gate>",
        apis=["PhysicsFilteredPairsAPI"],
    )
    assert create_simulation(TRIGGER_PRIM, filtered_body).run(0.2) == []


def test_contacts_are_reported_only_for_prims_with_a_contact_report():
    simulation = create_simulation(
        make_floor(),
        make_box_body("Loud", (0, 0, 0.6), apis=CONTACT_REPORT_APIS),
        make_box_body("Quiet", (1, 0, 0.6)),
    )
    (event,) = simulation.run(2)
    assert event[1:4] == ("contact_begin", "/Loud", "/Floor/Slab")
    assert event.time == approx((1 / GRAVITY_METERS_PER_SECOND_SQUARED) ** 0.5, abs=0.035)
    simulation.set_velocity("/Loud", (0, 0, 3))
    assert [event.kind for event in simulation.run(0.2)] == ["contact_end"]


@pytest.mark.parametrize(
    "line, count",
    [
        ("float physxContactReport:threshold = 15", 1),
        ("float physxContactReport:threshold = 30", 0),
        ("rel physxContactReport:reportPairs = </Floor/Slab>", 1),
        ("rel physxContactReport:reportPairs = </Other>", 0),
    ],
)
def test_a_report_has_a_threshold_and_partners(line, count):
    assert (
        len(
            create_simulation(
                make_floor(),
                make_box_body("B", (0, 0, 0.1), line, mass=2, apis=CONTACT_REPORT_APIS),
                make_box_body("Other", (1, 0, 0.1)),
            ).run(1)
        )
        == count
    )


@pytest.mark.parametrize("flag", [True, False])
def test_kinematic_contacts_need_the_scenes_flag(flag):
    scene = make_prim(
        "PhysicsScene", "Scene", "PhysxSceneAPI", f"bool physxScene:reportKinematicStaticPairs = {int(flag)}"
    )
    simulation = create_simulation(
        scene, make_floor(), make_box_body("Probe", (0, 0, 1), KINEMATIC_ENABLED, apis=CONTACT_REPORT_APIS)
    )
    simulation.move_kinematic("/Probe", (0, 0, 0.09))
    assert len(simulation.run(0.1)) == flag


def test_a_resting_contact_bears_the_weight():
    simulation = create_simulation(make_floor(), make_sphere_body("B", (1, 2, 0.1), mass=3))
    assert len(simulation.contacts()) == 1  # before any step, which must not disturb the run
    simulation.run(0.3)
    (contact,) = simulation.contacts("/B")
    assert (contact.other, contact.collider) == ("/Floor/Slab", "/B/Shape")
    assert (*contact.position, *contact.normal) == approx((1, 2, 0, 0, 0, -1), abs=1e-3)
    assert contact.force == approx(3 * GRAVITY_METERS_PER_SECOND_SQUARED, rel=0.01)


def test_rays_pass_triggers_and_reflect_changes_without_a_step():
    simulation = create_simulation(
        TRIGGER_PRIM,
        make_box_collider("Wall", (0.2, 1, 1), position=(3, 0, 0)),
        make_sphere_body("B", (2, 5, 0), GRAVITY_DISABLED),
    )
    hit = simulation.raycast((0, 0, 0), (2, 0, 0))
    assert (hit.path, hit.distance, *hit.normal) == ("/Wall", approx(2.9, abs=1e-5), -1, 0, 0)
    assert simulation.raycast((0, 0, 0), (1, 0, 0), max_distance=2) is None
    simulation.set_pose("/B", (2, 0, 0))
    assert simulation.raycast((0, 0, 0), (1, 0, 0)).position == approx((1.9, 0, 0))
    copy = simulation.spawn("/B", (0.5, 0, 0))
    assert simulation.raycast((0, 0, 0), (1, 0, 0))[:2] == (copy, f"{copy}/Shape")
    simulation.remove(copy)
    assert simulation.raycast((0, 0, 0), (1, 0, 0)).path == "/B"


def test_rays_hit_nothing_in_a_scene_without_queries():
    scene = make_prim("PhysicsScene", "Scene", "PhysxSceneAPI", "bool physxScene:enableSceneQuerySupport = 0")
    assert create_simulation(scene, make_floor()).raycast((0, 0, 1), (0, 0, -1)) is None
