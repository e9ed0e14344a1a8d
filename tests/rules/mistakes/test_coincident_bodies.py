import numpy as np
import pytest

import collider_meshes
from clusters import create_boxes, load_clones, load_heap
from stage_helpers import RIGID_BODY_API, load_prims, make_prim


def list_findings(asset):
    return [finding for finding in asset.check() if finding.code == "SW430"]


@pytest.mark.parametrize(("count", "severity"), [(10, "warning"), (447, "warning"), (448, "error")])
def test_a_cluster_is_one_finding_that_names_its_bodies(count, severity):
    [finding] = list_findings(load_heap(count))
    assert (finding.path, finding.severity) == ("/B0", severity)
    assert f"{count} bodies (/B0, /B1, " in finding.message


def test_a_cluster_over_the_pair_limit_is_reported_despite_jitter():
    assert {finding.severity for finding in list_findings(load_heap(1000, jitter_meters=0.03))} == {"error"}


def test_each_cluster_is_reported():
    assert len(list_findings(load_prims(*create_boxes([(0, 0, 0), (5, 0, 0), (0, 5, 0)] * 12)))) == 3


@pytest.mark.parametrize("count", [20, 600])
def test_cloned_environments_are_not_reported(count):
    assert not list_findings(load_clones(count))


@pytest.mark.parametrize(
    ("line", "api"),
    [
        ("rel physics:filteredPairs = </World>", "PhysicsFilteredPairsAPI"),
        ("bool physics:kinematicEnabled = true", "PhysxRigidBodyAPI"),
        ("bool physics:collisionEnabled = false", "PhysxRigidBodyAPI"),
        ("bool physxRigidBody:solveContact = false", "PhysxRigidBodyAPI"),
        ("", "PhysxTriggerAPI"),
    ],
)
def test_non_colliding_bodies_are_not_reported(line, api):
    assert not list_findings(
        load_prims(make_prim("Xform", "World", (), *create_boxes([(0, 0, 0)] * 500, line, apis=[api])))
    )


def test_a_packed_block_of_touching_bodies_is_not_reported():
    assert not list_findings(load_prims(*create_boxes(0.1 * np.indices((9, 9, 9)).reshape(3, -1).T)))


@pytest.mark.parametrize(("scale_factor", "expected_count"), [(2, 0), (1, 1)])
def test_concentric_rings_are_reported_only_if_they_are_copies(scale_factor, expected_count):
    rings = [
        collider_meshes.make_mesh_collider(
            f"R{index}",
            collider_meshes.make_torus_mesh(),
            "convexDecomposition",
            RIGID_BODY_API,
            scale=[scale_factor**index] * 3,
        )
        for index in range(10)
    ]
    assert len(list_findings(load_prims(*rings))) == expected_count
