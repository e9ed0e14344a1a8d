"""The thresholds from which an authored speed limit, effort limit or break load means "no limit".

Exporters write a large finite number, such as 1e6 or FLT_MAX, where they mean infinity. Each predicate takes
a number or an array.
"""

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Bools

FLOAT_MAX_THRESHOLD = 0.5e38  # in stage units; FLT_MAX and its neighbours represent infinity (B126)
MAX_FINITE_VALUE = 1e30  # replaces infinity where that is invalid, as in a stiffness or in float32 sums
UNLIMITED_SPEED_SI = 1e4  # m/s or rad/s; 1e6 degrees per second is 1.7e4 rad/s
UNLIMITED_SPEED_STAGE_UNITS = 1e5  # stage units or degrees per second
UNLIMITED_EFFORT = 1e13  # a force or a torque
UNBREAKABLE_LOAD_SI = 1e15  # N or N m


def is_speed_limited(max_speed: ArrayLike, scale: ArrayLike = 1.0) -> Bools:
    """Return whether `max_speed`, in m/s or rad/s multiplied by an engine's unit `scale`, is a limit."""
    return np.asarray(np.less(max_speed, np.multiply(UNLIMITED_SPEED_SI, scale)))


def is_authored_speed_limited(max_speed: ArrayLike) -> Bools:
    """Return whether `max_speed`, in stage units or degrees per second, is a limit."""
    return np.asarray(np.less(max_speed, UNLIMITED_SPEED_STAGE_UNITS))


def is_effort_limited(max_effort: ArrayLike) -> Bools:
    """Return whether `max_effort`, a force or a torque in SI or engine units, is a limit."""
    return np.asarray(np.less(max_effort, UNLIMITED_EFFORT))


def is_breakable(break_force: ArrayLike, break_torque: ArrayLike = np.inf) -> Bools:
    """Return whether a joint with `break_force` in N and `break_torque` in N m can break."""
    return np.asarray(np.minimum(break_force, break_torque) < UNBREAKABLE_LOAD_SI)
