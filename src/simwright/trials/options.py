"""The options that apply to every trial of a run. This module imports nothing heavy."""

from dataclasses import dataclass, field
from numbers import Real

from simwright.errors import InputError
from simwright.robot_settings import RobotSettings

DEFAULT_STEP_RATE_HZ = 240
MIN_STEP_RATE_HZ = 20  # the shortest phase of a trial lasts 0.05 s
MAX_STEP_RATE_HZ = 100_000


@dataclass(frozen=True)
class TrialOptions:
    """How the trials simulate.

    Attributes:
        engine: "mujoco", "rapier", "physx", or "auto" to choose by the features that the asset uses.
        step_rate: Steps a second, in Hz.
        robot: A keyframe, a pose and gains that replace those of the asset.
    """

    engine: str = "auto"
    step_rate: float = DEFAULT_STEP_RATE_HZ
    robot: RobotSettings = field(default_factory=RobotSettings)

    def __post_init__(self) -> None:
        if not (isinstance(self.step_rate, Real) and MIN_STEP_RATE_HZ <= self.step_rate <= MAX_STEP_RATE_HZ):
            bounds = f"{MIN_STEP_RATE_HZ} to {MAX_STEP_RATE_HZ:,} Hz"
            raise InputError(f"the trials need a step rate from {bounds}, not {self.step_rate!r}")
