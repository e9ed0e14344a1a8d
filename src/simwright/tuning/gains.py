"""Gains for one axis, as a second-order system. Units are SI and radians."""

import cmath
import math
from typing import NamedTuple

from simwright.tuning.results import DriveResponse

MIN_FREQUENCY_HZ = 10.0  # of automatic gains; a critically damped drive then lags by 0.03 s
MAX_SAG_RADIANS = 0.005
MAX_SAG_METERS = 0.001
_MAX_FRICTION_LAG_SECONDS = 0.02  # viscous friction over stiffness
_MAX_SPEED_LOSS_FRACTION = 0.02  # of a velocity drive, to friction
_REFERENCE_SPEED_SI = 1.0  # at which that loss is measured
_REFERENCE_STEP_SI = math.radians(30)
_MAX_SATURATED_OVERSHOOT_FRACTION = 0.25
_MIN_DRIVE_DAMPING_FRACTION = 0.1  # of the total, for a simulator that ignores the joint's own damping


class AxisDynamics(NamedTuple):
    """What the gains of one axis depend on."""

    is_angular: bool
    inertia: float  # in the initial pose
    max_inertia: float
    gravity_load: float
    passive_load: float  # the largest effort of its friction and its spring
    passive_damping: float
    min_stiffness: float  # for a leg to balance the robot
    max_effort: float
    travel: float  # the length of its range


def choose_position_gains(
    axis: AxisDynamics, frequency: float | None, damping_ratio: float | None
) -> tuple[float, float]:
    """Return the stiffness and the damping of a position drive.

    Args:
        axis: The axis.
        frequency: The natural frequency in the initial pose, in Hz. With None, the drive is stiff enough for
            `MIN_FREQUENCY_HZ` and for the allowed sag in every pose.
        damping_ratio: The damping ratio in the initial pose. With None, it is 1 at the largest inertia, or
            more if the effort limit would otherwise let a step overshoot.
    """
    if frequency is None:
        max_sag = MAX_SAG_RADIANS if axis.is_angular else MAX_SAG_METERS
        stiffness = max(
            axis.max_inertia * (math.tau * MIN_FREQUENCY_HZ) ** 2,
            (axis.gravity_load + axis.passive_load) / max_sag,
            axis.passive_damping / _MAX_FRICTION_LAG_SECONDS,
            axis.min_stiffness,
        )
    else:
        stiffness = axis.inertia * (math.tau * frequency) ** 2
    if frequency is None and damping_ratio is None:
        damping = max(2 * math.sqrt(stiffness * axis.max_inertia), stiffness * _compute_braking_lead(axis))
    else:
        damping = 2 * (1 if damping_ratio is None else damping_ratio) * math.sqrt(stiffness * axis.inertia)
    return stiffness, max(damping - axis.passive_damping, _MIN_DRIVE_DAMPING_FRACTION * damping)


def _compute_braking_lead(axis: AxisDynamics) -> float:
    """Return the damping over stiffness, in seconds, at which a saturated drive brakes early enough.

    It accelerates until its error is that many seconds of its speed, and then brakes over the same distance.
    """
    if not 0 < axis.max_effort < math.inf:
        return 0.0
    step = min(_REFERENCE_STEP_SI, axis.travel)
    acceleration_distance = step * (1 + _MAX_SATURATED_OVERSHOOT_FRACTION) / 2
    peak_speed = math.sqrt(2 * acceleration_distance * axis.max_effort / axis.max_inertia)
    return (step - acceleration_distance) / peak_speed


def choose_velocity_damping(axis: AxisDynamics, frequency: float | None) -> float:
    """Return the damping of a velocity drive whose bandwidth is `frequency` Hz, or with None, is ample."""
    if frequency is not None:
        return axis.inertia * math.tau * frequency
    resistance = axis.passive_damping + (axis.gravity_load + axis.passive_load) / _REFERENCE_SPEED_SI
    return max(axis.max_inertia * math.tau * MIN_FREQUENCY_HZ, resistance / _MAX_SPEED_LOSS_FRACTION)


def compute_drive_response(
    axis: AxisDynamics, stiffness: float, damping: float, step_rate: float
) -> DriveResponse:
    """Return the response of `axis` to a drive, in continuous time and at `step_rate` Hz.

    An implicit Euler step maps a pole s to 1 / (1 - s dt), whose logarithm is the pole that is observed.
    """
    decay_rate = (damping + axis.passive_damping) / axis.inertia
    if not stiffness:
        stepped_rate = math.log1p(decay_rate / step_rate) * step_rate
        return DriveResponse(0.0, damping, decay_rate / math.tau, None, stepped_rate / math.tau, None)
    squared_frequency = stiffness / axis.inertia
    fast_pole = -(decay_rate + cmath.sqrt(decay_rate**2 - 4 * squared_frequency)) / 2
    poles = fast_pole, squared_frequency / fast_pole
    stepped_poles = [-cmath.log(1 - pole / step_rate) * step_rate for pole in poles]
    stepped_poles = [stepped or pole for stepped, pole in zip(stepped_poles, poles, strict=True)]  # underflow
    return DriveResponse(stiffness, damping, *_describe_poles(*poles), *_describe_poles(*stepped_poles))


def _describe_poles(first: complex, second: complex) -> tuple[float, float]:
    """Return the natural frequency, in Hz, and the damping ratio of a pair of poles."""
    angular_frequency = math.sqrt(abs(first * second))
    return angular_frequency / math.tau, -(first + second).real / (2 * angular_frequency) + 0.0
