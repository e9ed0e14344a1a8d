"""Masks over `model.axes`: which axes can be commanded, and what actuates them."""

import numpy as np

from simwright.arrays import Bools, Ints, take_or_default
from simwright.model import tables as t
from simwright.model.model import Model

_MIN_RANGE_SI = 1e-3  # rad or m; an axis with a narrower range is locked


def compute_servo_mask(model: Model) -> Bools:
    """Mark the axes that have a drive with stiffness. A passive spring is no drive."""
    return model.axes.driven & (model.axes.stiffness > 0)


def compute_velocity_drive_mask(model: Model) -> Bools:
    """Mark the axes that have a drive with damping and no stiffness."""
    return np.asarray(model.axes.driven & (model.axes.stiffness == 0) & (model.axes.damping > 0))


def compute_tendon_axis_mask(model: Model, tendon_mask: Bools) -> Bools:
    """Mark the axes of the tendons in `tendon_mask`."""
    rows = np.concatenate([np.zeros(0, int), *model.tendons.axes[tendon_mask]])
    return np.isin(np.arange(len(model.axes)), rows)


def compute_mimic_axis_mask(model: Model) -> Bools:
    """Mark the axes that follow another through a mimic coupling."""
    return np.isin(np.arange(len(model.axes)), model.couplings.follower[model.couplings.type == "mimic"])


def compute_loop_joint_mask(model: Model) -> Bools:
    """Mark the rows of `model.joints` that close a loop in an articulation."""
    joints = model.joints
    articulation0 = take_or_default(model.bodies.articulation, joints.body0, -1)
    articulation1 = take_or_default(model.bodies.articulation, joints.body1, -1)
    return np.asarray((articulation0 >= 0) & (articulation0 == articulation1) & (joints.articulation < 0))


def compute_independent_axis_mask(model: Model) -> Bools:
    """Mark the axes that can be commanded: none that closes a loop, and one of each group of mimic joints.

    That one is the leader, unless it has no drive with gains and a follower has.
    """
    axes, mimics = model.axes, model.couplings.take_rows(model.couplings.type == "mimic")
    is_dependent = compute_mimic_axis_mask(model)
    is_servo = compute_servo_mask(model)
    is_inverted = is_servo[mimics.follower] & ~is_servo[mimics.leader] & (mimics.gearing != 0)
    is_inverted &= ~is_dependent[mimics.leader]
    leaders, first_rows = np.unique(mimics.leader[is_inverted], return_index=True)
    is_dependent[leaders], is_dependent[mimics.follower[is_inverted][first_rows]] = True, False
    return np.asarray((axes.axis != t.DISTANCE) & ~compute_loop_joint_mask(model)[axes.joint] & ~is_dependent)


def compute_movable_axis_mask(model: Model) -> Bools:
    """Mark the independent axes that have a range to move in."""
    return compute_independent_axis_mask(model) & (model.axes.upper - model.axes.lower > _MIN_RANGE_SI)


def compute_position_drive_mask(model: Model) -> Bools:
    """Mark the movable axes that have a drive with stiffness."""
    return compute_movable_axis_mask(model) & compute_servo_mask(model)


def find_codriven_couplings(model: Model, leader: int) -> Ints:
    """Return the mimics of `leader` whose follower has a drive that stands for the same tendon actuator.

    One input commands both drives in the source, so a trial commands both too.
    """
    couplings, tendons = model.couplings, model.tendons
    has_leader = np.array([leader in rows for rows in tendons.axes], bool)
    is_codriven = compute_tendon_axis_mask(model, has_leader & (tendons.actuator != ""))
    is_codriven &= compute_servo_mask(model)
    is_led = (couplings.type == "mimic") & (couplings.leader == leader)
    return np.flatnonzero(is_led & is_codriven[couplings.follower])
