import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from simwright.model import tables as t
from simwright.model.joint_graph import JointGraph
from simwright.model.model import Model


def make_chain(anchor_type="revolute", link_type="revolute", base_motion="static", **body_columns):
    """Return the bodies Base, A and B, with the joints Anchor (Base to A) and Link (A to B)."""
    bodies = t.Bodies(path=["/Base", "/A", "/B"], motion=[base_motion, "dynamic", "dynamic"], **body_columns)
    joints = t.Joints(path=["/Anchor", "/Link"], type=[anchor_type, link_type], body0=[0, 1], body1=[1, 2])
    return Model(bodies=bodies, joints=joints)


@pytest.mark.parametrize("seed", range(10))
def test_components_match_scipy(seed):
    random, body_count = np.random.default_rng(seed), 200
    pairs = random.integers(body_count, size=(2, 150))
    pairs[0, :10] = -1
    bodies = t.Bodies(path=[f"/B{index}" for index in range(body_count)])
    joints = t.Joints(path=[f"/J{index}" for index in range(150)], body0=pairs[0], body1=pairs[1])
    graph = JointGraph(Model(bodies=bodies, joints=joints))

    adjacency = coo_array((np.ones(140), tuple(pairs[:, 10:])), (body_count, body_count))
    component_count, expected = connected_components(adjacency, directed=False)
    assert len(graph.labels) == component_count
    assert np.array_equal(graph.body_labels[:, None] == graph.body_labels, expected[:, None] == expected)
    assert graph.anchored_mask.tolist() == np.isin(expected, expected[pairs[1, :10]]).tolist()


@pytest.mark.parametrize(
    ("options", "broken_joints", "expected_labels", "expected_unanchored"),
    [
        ({}, [], [-1, 1, 1], []),
        ({"base_motion": "kinematic"}, [], [-1, 1, 1], []),
        ({"base_motion": "dynamic"}, [], [0, 0, 0], [0, 1, 2]),
        ({"anchor_type": "gear"}, [], [-1, 1, 1], [1, 2]),
        ({"anchor_type": "rack"}, [], [-1, 1, 1], [1, 2]),
        ({"link_type": "gear"}, [], [-1, 1, 1], []),
        ({}, ["/Anchor"], [-1, 1, 1], [1, 2]),
        ({}, ["/Link"], [-1, 1, 2], [2]),
        ({"locked": np.arange(6) == 2}, ["/Anchor"], [-1, 1, 1], []),
        ({"locked": np.arange(6) != 2}, ["/Anchor"], [-1, 1, 1], [1, 2]),
    ],
)
def test_anchoring(options, broken_joints, expected_labels, expected_unanchored):
    graph = JointGraph(make_chain(**options), broken_joints)
    assert graph.body_labels.tolist() == expected_labels
    assert np.flatnonzero(graph.unanchored_mask).tolist() == expected_unanchored


def test_empty_model_has_no_component():
    assert len(JointGraph(Model()).labels) == 0
