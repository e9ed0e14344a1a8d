import numpy as np
import pytest

from clusters import create_boxes, load_clones, load_heap
from simulation_prims import GRAVITY_METERS_PER_SECOND_SQUARED, make_sphere_body
from simwright import LimitError
from stage_helpers import load_prims, make_prim


@pytest.mark.parametrize("jitter_meters", [0, 0.03])
def test_a_cluster_is_refused_with_its_cause_and_its_bodies(jitter_meters):
    with pytest.raises(LimitError, match=r"bodies \(/B\d+, .* start at one position.* 100,000.*SW430"):
        load_heap(1000, jitter_meters).simulation()


def test_several_clusters_count_together():
    with pytest.raises(LimitError, match="300 bodies"):
        load_prims(*create_boxes([(0, 0, 0), (5, 0, 0), (0, 5, 0)] * 300)).simulation()


def test_cloned_environments_at_one_position_stay_at_rest():
    positions = load_clones(600).simulate(0.1).final.position
    assert positions == pytest.approx(np.tile((0, 0, 0.05), (600, 1)), abs=1e-3)


def test_too_many_cloned_environments_are_refused_as_possibly_valid():
    with pytest.raises(LimitError, match=r"2,500 bodies .* may be valid"):
        load_clones(2500).simulation()


def test_a_high_step_rate_limits_only_long_runs_at_the_rate_of_the_scene():
    scene = make_prim(
        "PhysicsScene", "Scene", "PhysxSceneAPI", "uint physxScene:timeStepsPerSecond = 1000000"
    )
    asset = load_prims(scene, make_sphere_body("Ball", (0, 0, 10)))
    with pytest.raises(LimitError, match=r"/Scene: timeStepsPerSecond is 1,000,000.* limit of 50,000"):
        asset.simulate()
    assert asset.simulate(1e-4).velocity["/Ball"][-1, 2] == pytest.approx(
        -GRAVITY_METERS_PER_SECOND_SQUARED * 1e-4, rel=1e-3
    )
    simulation = asset.simulation(step_rate=60)
    simulation.run(1)
    assert simulation.velocity("/Ball").linear[2] == pytest.approx(
        -GRAVITY_METERS_PER_SECOND_SQUARED, rel=1e-3
    )
