import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import simwright
from simwright.geometry import normalize_vectors, to_rotation_matrix
from simwright.model import tables as t
from simwright.model.editing import replace_columns
from simwright.model.forward_kinematics import (
    compute_body_poses,
    compute_initial_body_poses,
    compute_initial_joint_positions,
)
from simwright.model.model import Model
from simwright.shapes.mass_properties import compute_mass_properties
from simwright.shapes.tables import Shapes
from simwright.simulation.simulation import Simulation
from stage_helpers import list_corpus_assets


def make_chain(axes_by_joint, axis_columns=(), **joint_columns):
    """Return a fixed-base serial chain whose joint `i` has the axes `axes_by_joint[i]`."""
    links = np.arange(len(axes_by_joint))
    axis_joints = np.repeat(links, [len(axes) for axes in axes_by_joint])
    joint_columns = {"type": "d6", "body0": links - 1, "body1": links, "articulation": 0} | joint_columns
    return Model(
        bodies=t.Bodies(path=[f"/Link{link}" for link in links], articulation=0),
        joints=t.Joints(path=[f"/Joint{link}" for link in links], **joint_columns),
        axes=t.Axes(
            path=[f"/Joint{joint}" for joint in axis_joints],
            joint=axis_joints,
            axis=np.concatenate(axes_by_joint),
            **dict(axis_columns),
        ),
        articulations=t.Articulations(path=["/Robot"], root=0, base_joint=0),
    )


def assert_matches_engine(model, shapes, masses):
    links = model.bodies.articulation >= 0
    expected = Simulation(model, shapes, masses, ground=False).states()
    position, orientation = compute_initial_body_poses(model)
    np.testing.assert_allclose(position[links], expected.position[links], atol=2e-5)
    np.testing.assert_allclose(
        to_rotation_matrix(orientation[links]), to_rotation_matrix(expected.orientation[links]), atol=2e-5
    )


def test_planar_arm_matches_closed_form_for_a_batch():
    model = make_chain([[t.ROT_Z], [t.ROT_Z], [t.TRANS_X]], position0=[(0, 0, 1), (2, 0, 0), (3, 0, 0)])
    positions = np.random.default_rng(0).uniform(-3, 3, (4, 5, 3))
    shoulder, elbow, extension = np.moveaxis(positions, -1, 0)
    expected = 2 * np.exp(1j * shoulder) + (3 + extension) * np.exp(1j * (shoulder + elbow))
    x, y, z = np.moveaxis(compute_body_poses(model, positions).position[..., 2, :], -1, 0)
    np.testing.assert_allclose(x + 1j * y, expected, atol=1e-12)
    np.testing.assert_allclose(z, 1)


def test_reversed_joint_moves_body0_in_opposite_direction():
    model = make_chain([[t.TRANS_X]], body0=0, body1=-1, reversed=True)
    assert compute_body_poses(model, np.array([0.25])).position.tolist() == [[-0.25, 0, 0]]


@pytest.mark.parametrize(
    ("joint_type", "upper", "expected"),
    [
        ("d6", np.inf, Rotation.from_rotvec([0.1, 0.2, 0.3])),
        ("d6", 1.0, Rotation.from_euler("XYZ", [0.1, 0.2, 0.3])),
        ("spherical", 1.0, Rotation.from_euler("ZYX", [0.3, 0.2, 0.1])),
        ("d6", [1.0, 2.0, 2.0], Rotation.from_euler("YXZ", [0.2, 0.1, 0.3])),
    ],
)
def test_multi_axis_rotation_order(joint_type, upper, expected):
    limits = {"lower": -np.array(upper), "upper": upper}
    model = make_chain([[t.ROT_X, t.ROT_Y, t.ROT_Z]], limits, type=joint_type)
    orientation = compute_body_poses(model, np.array([0.1, 0.2, 0.3])).orientation
    np.testing.assert_allclose(to_rotation_matrix(orientation[0]), expected.as_matrix(), atol=1e-12)
    posed_model = replace_columns(model, "bodies", orientation=orientation)
    np.testing.assert_allclose(compute_initial_joint_positions(posed_model), [0.1, 0.2, 0.3])


def test_initial_positions_are_clamped_into_hard_limits_only():
    columns = {"position": [3, 3, np.nan], "lower": 1, "upper": 2, "limit_stiffness": [0, 5, 0]}
    assert compute_initial_joint_positions(make_chain([[t.TRANS_X]] * 3, columns)).tolist() == [2, 3, 1]


@pytest.mark.parametrize("seed", range(8))
def test_random_chain_matches_engine(seed):
    random, links = np.random.default_rng(seed), np.arange(5)
    axes_by_joint = [np.sort(random.choice(6, random.integers(1, 7), replace=False)) for _ in links]
    axis_count = sum(map(len, axes_by_joint))
    upper = random.uniform(0.5, 3, axis_count) if seed % 2 else np.inf
    joint_states = np.where(random.random(axis_count) < 0.5, np.nan, random.normal(size=axis_count))
    is_reversed = random.random(5) < 0.5
    body0, body1 = np.where(is_reversed, [links, links - 1], [links - 1, links])
    frames = {f"position{side}": random.uniform(-0.3, 0.3, (5, 3)) for side in (0, 1)}
    frames |= {f"orientation{side}": normalize_vectors(random.normal(size=(5, 4))) for side in (0, 1)}
    columns = {"lower": -upper, "upper": upper, "position": joint_states}
    model = make_chain(axes_by_joint, columns, body0=body0, body1=body1, reversed=is_reversed, **frames)
    assert_matches_engine(model, Shapes([]), compute_mass_properties(model, Shapes([])))


def test_corpus_articulations_match_engine(corpus):
    assets = [asset for asset in map(simwright.load, list_corpus_assets(corpus)) if asset.model.articulations]
    assert assets
    for asset in assets:
        assert_matches_engine(asset.model, asset.shapes, asset.masses)
