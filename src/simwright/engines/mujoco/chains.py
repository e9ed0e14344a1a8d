"""Passive chains: joints in series that nothing drives, couples or damps. Their links whip."""

import math
from typing import Any

import mujoco
import numpy as np

from simwright.arrays import Bools, Floats
from simwright.engines.topology import Topology
from simwright.geometry import rotate_vectors
from simwright.model.model import Model

_MAX_LINKAGE_JOINT_COUNT = 3  # besides the one that closes the loop
_PEAK_LOAD_FACTOR = 3.0  # a pendulum's tension at the bottom of a swing from level, per weight
_MIN_ACCELERATION_SI = 9.81  # without gravity, drives and impacts make the tension
_ZIGZAG_STIFFNESS_FACTOR = 4.0  # of the mode in which neighbouring links turn opposite ways


def _compute_passive_joint_mask(model: Model) -> Bools:
    """Return, for each joint, whether it has a rotation that no damper, coupling or tendon holds."""
    axes, couplings = model.axes, model.couplings
    is_held = (axes.driven & (axes.damping > 0)) | (axes.spring_damping > 0)
    is_held[np.concatenate([couplings.follower, couplings.leader, *model.tendons.axes])] = True
    return np.isin(np.arange(len(model.joints)), axes.joint[axes.angular & ~is_held])


def has_passive_chain(model: Model, topology: Topology) -> bool:
    """Return whether a passive joint is carried by another."""
    is_passive, swinging_bodies = _compute_passive_joint_mask(model), set()
    inbound_edges = {edge.child: edge for edge in topology.tree_edges}
    for loop_edge in topology.loop_edges:  # a short loop is a linkage, whose joints move together
        loop_joints: set[int] = set()
        for body in (loop_edge.parent, loop_edge.child):
            while body in inbound_edges:
                loop_joints ^= {inbound_edges[body].joint}
                body = inbound_edges[body].parent
        if len(loop_joints) <= _MAX_LINKAGE_JOINT_COUNT:
            is_passive[list(loop_joints)] = False
    for edge in topology.tree_edges:
        if edge.parent in swinging_bodies and is_passive[edge.joint]:
            return True
        if edge.parent in swinging_bodies or is_passive[edge.joint]:
            swinging_bodies.add(edge.child)
    return False


def compute_tension_armature(model: Any) -> Floats:
    """Return the armature of each DOF of an MjModel that keeps a light link under a heavy load stable.

    Tension makes a link oscillate sideways, and an explicit step diverges if that is too fast. The armature
    slows only those oscillations. It is 0 elsewhere, and it vanishes with the square of the step.
    """
    anchors = np.vstack([model.jnt_pos, np.zeros(3)])[model.body_jntadr]
    child_distances = np.zeros(model.nbody)
    anchors_in_parents = model.body_pos + rotate_vectors(model.body_quat, anchors)
    np.maximum.at(child_distances, model.body_parentid, np.linalg.norm(anchors_in_parents, axis=1))
    lengths = np.linalg.norm(anchors, axis=1) + child_distances
    tensions = (
        _PEAK_LOAD_FACTOR * max(math.hypot(*model.opt.gravity), _MIN_ACCELERATION_SI) * model.body_subtreemass
    )
    stiffness = (_ZIGZAG_STIFFNESS_FACTOR * tensions * lengths)[model.dof_bodyid]
    is_rotation = np.isin(
        model.jnt_type[model.dof_jntid], [mujoco.mjtJoint.mjJNT_HINGE.value, mujoco.mjtJoint.mjJNT_BALL.value]
    )
    has_child = np.isin(model.dof_bodyid, model.body_parentid)
    armature = np.maximum(stiffness * model.opt.timestep**2 - 1 / model.dof_invweight0, 0)
    return np.asarray(armature * (is_rotation & has_child))
