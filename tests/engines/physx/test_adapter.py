import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from pytest import approx

from simulation_prims import (
    KINEMATIC_ENABLED,
    create_simulation,
    format_velocity,
    make_belt,
    make_box_body,
    make_floor,
    make_joint,
    make_revolute_joint,
)
from simwright.arrays import to_object_array
from simwright.engines.features import UnsupportedFeatureError
from simwright.engines.registry import load_engine
from simwright.errors import InputError
from simwright.model.pair_filter import PairFilter
from simwright.model.tables import FilteredPairs
from stage_helpers import load_prims, make_prim

filters = pytest.importorskip("simwright.engines.physx.filters")


def make_scene(*lines):
    return make_prim("PhysicsScene", "Scene", ["PhysxSceneAPI"], *lines)


def create_physx_simulation(*prims):
    return create_simulation(*prims, engine="physx")


def test_importing_prints_nothing_and_starts_no_process_or_connection():
    script = (
        "import sys\n"
        "events = ('os.system', 'subprocess.Popen', 'socket.connect')\n"
        "sys.addaudithook(lambda event, arguments: event in events and print(event, arguments))\n"
        "from simwright.engines.physx.native import physx\n"
        "sys.exit(physx.is_gpu_enabled())"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_without_the_extra_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setattr("simwright.engines.registry.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'pip install "\.\[physx\]"'):
        load_engine("physx")


def compute_stack_height(iteration_count, solver_type="TGS"):
    iterations = f"int physxRigidBody:solverPositionIterationCount = {iteration_count}"
    boxes = [
        make_box_body(f"B{i:02}", (0, 0, 0.05 + 0.1 * i), iterations, size=(0.1,) * 3) for i in range(20)
    ]
    scene = make_scene(f'uniform token physxScene:solverType = "{solver_type}"')
    simulation = create_physx_simulation(scene, make_floor(), *boxes)
    simulation.run(3)
    return simulation.pose("/B19").position[2]


def test_the_authored_iteration_count_and_solver_type_apply():
    assert compute_stack_height(255) == approx(1.95, abs=0.002)
    assert compute_stack_height(4) < 1
    assert compute_stack_height(64, "PGS") != compute_stack_height(64, "TGS")


def test_the_authored_depenetration_velocity_applies():
    box = make_box_body("B", (0, 0, 0.01), "float physxRigidBody:maxDepenetrationVelocity = 0.3")
    simulation = create_physx_simulation(make_floor(), box)
    simulation.run(0.1)
    assert simulation.pose("/B").position[2] == approx(0.01 + 0.3 * 0.1, abs=0.003)


@pytest.mark.parametrize("joint_type, axis", [("Fixed", None), ("Revolute", "Z"), ("Prismatic", "Y")])
@pytest.mark.parametrize("is_flipped", [False, True])
def test_a_standalone_joint_holds_its_locked_rotations_under_load(joint_type, axis, is_flipped):
    anchor = (-0.5, -0.2, 0)
    bodies, frame = (("B", None), "position0") if is_flipped else ((None, "B"), "position1")
    joint = make_joint(joint_type, "J", *bodies, axis=axis, **{frame: anchor})
    simulation = create_physx_simulation(make_box_body("B", (0.5, 0.2, 0), mass=20), joint)
    simulation.run(1)
    assert simulation.pose("/B").position == approx((0.5, 0.2, 0), abs=5e-4)


def test_an_unlimited_joint_counts_revolutions_in_and_outside_an_articulation():
    for apis in ([], ["PhysicsArticulationRootAPI"]):
        drive = "float drive:angular:physics:damping = 100\nfloat drive:angular:physics:targetVelocity = 720"
        joint = make_revolute_joint("J", None, "B", drive, axis="Z", apis=["PhysicsDriveAPI:angular", *apis])
        simulation = create_physx_simulation(make_box_body("B", (0, 0, 0)), joint)
        simulation.run(2)
        assert np.degrees(simulation.joint_state("/J").position) == approx(1440, rel=0.01)


def test_a_running_belt_reports_no_motion_of_its_own():
    simulation = create_physx_simulation(make_belt("Belt", (1, 0, 0)), make_box_body("B", (0, 0, 0.1)))
    simulation.run(1)
    assert simulation.velocity("/B").linear == approx((1, 0, 0), abs=0.002)
    assert simulation.velocity("/Belt").linear == approx((0, 0, 0), abs=1e-4)
    assert simulation.pose("/Belt").position == approx((0, 0, 0), abs=1e-6)


def test_a_call_that_the_binding_cannot_do_names_the_prim():
    root = make_revolute_joint("J", "Cart", "B", apis=["PhysicsArticulationRootAPI"])
    simulation = create_physx_simulation(
        make_box_body("Cart", (0, 0, 0), KINEMATIC_ENABLED),
        make_box_body("B", (0, 0, 0), format_velocity()),
        root,
    )
    with pytest.raises(UnsupportedFeatureError, match=r"/B: .* a surface velocity on a dynamic body"):
        simulation.set_surface_velocity("/B", linear=(1, 0, 0))
    with pytest.raises(UnsupportedFeatureError, match=r"/Cart: .* a kinematic body that moves"):
        simulation.move_kinematic("/Cart", (1, 0, 0))
        simulation.step()


def test_a_solver_setting_that_the_binding_lacks_is_noted():
    simulation = create_physx_simulation(make_scene("bool physxScene:enableStabilization = 1"))
    assert ["enableStabilization" in note.message for note in simulation.notes] == [True]


def create_filtered_model(body_count, pairs):
    model = load_prims(*(make_box_body(f"B{i:02}", (i, 0, 0)) for i in range(body_count))).model
    colliders, others = (to_object_array(np.array([pair[side]]) for pair in pairs) for side in (0, 1))
    paths = model.bodies.path[[first for first, _ in pairs]]
    return replace(model, filtered_pairs=FilteredPairs(path=paths, colliders=colliders, others=others))


@pytest.mark.parametrize("seed", range(5))
def test_the_filter_words_filter_exactly_the_authored_pairs(seed):
    generator = np.random.default_rng(seed)
    pairs = [pair for pair in combinations(range(12), 2) if generator.random() < 0.1 + 0.2 * seed]
    model = create_filtered_model(12, pairs)
    words, pair_filter = filters.compute_filter_words(model), PairFilter(model)
    for first, second in combinations(range(12), 2):
        a, b = words[first], words[second]
        collides = (a[0] & b[1] or a[1] & b[0]) and not (a[2] & b[2] and a[3] == b[3])
        assert bool(collides) == pair_filter.can_collide(first, second) == ((first, second) not in pairs)


def test_filtered_pairs_beyond_the_filter_bits_are_refused():
    with pytest.raises(UnsupportedFeatureError, match=r"/B00/Shape: .* 32 filter bits"):
        filters.compute_filter_words(create_filtered_model(34, [(0, other) for other in range(1, 34)]))
