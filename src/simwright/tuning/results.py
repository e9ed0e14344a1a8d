"""The results of `tune`, in SI units and radians. This module imports nothing heavy."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

from simwright.errors import create_unknown_name_error


@dataclass(frozen=True)
class DriveResponse:
    """A drive's gains, and how its joint responds in the initial pose with the other joints locked.

    Attributes:
        stiffness: In N m/rad or N/m.
        damping: In N m s/rad or N s/m.
        natural_frequency: In Hz. For a velocity drive, its bandwidth.
        damping_ratio: With the joint's own viscous damping. None for a velocity drive.
        stepped_frequency: `natural_frequency` as an implicit integrator at the step rate reproduces it.
        stepped_damping_ratio: `damping_ratio` likewise.
    """

    stiffness: float
    damping: float
    natural_frequency: float
    damping_ratio: float | None
    stepped_frequency: float
    stepped_damping_ratio: float | None


@dataclass(frozen=True)
class TunedJoint:
    """The measurements and the gains of one joint axis.

    Attributes:
        path: The joint's prim path.
        name: Its name in Isaac Lab: the prim name, followed by ":0" to ":2" if the joint has several axes.
        unit: "rad" or "m".
        mode: "position", or "velocity" for a wheel.
        inertia: What it moves in the initial pose, in kg m² or kg, with its armature and mimic joints.
        max_inertia: The largest such inertia within the joint limits.
        gravity_load: The largest effort that gravity needs within the joint limits, in N m or N.
        max_effort: Its maxForce, in N m or N. It may be infinite.
        max_velocity: Its velocity limit, in rad/s or m/s. It may be infinite.
        authored: Its drive before tuning, or None if it has no gains.
        tuned: Its new drive.
        warnings: What the gains cannot cure.
    """

    path: str
    name: str
    unit: str
    mode: Literal["position", "velocity"]
    inertia: float
    max_inertia: float
    gravity_load: float
    max_effort: float
    max_velocity: float
    authored: DriveResponse | None
    tuned: DriveResponse
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class DriveTuning:
    """The tuned joints of one asset. Index it by position, prim path or name.

    Attributes:
        asset: The asset's name.
        step_rate: The step rate of the stepped responses, in Hz.
        joints: A `TunedJoint` for each axis.
    """

    asset: str
    step_rate: float
    joints: tuple[TunedJoint, ...]

    def __iter__(self) -> Iterator[TunedJoint]:
        return iter(self.joints)

    def __len__(self) -> int:
        return len(self.joints)

    def __getitem__(self, key: str | int) -> TunedJoint:
        if isinstance(key, int):
            return self.joints[key]
        joints_by_key = {name: joint for joint in reversed(self.joints) for name in (joint.name, joint.path)}
        if key not in joints_by_key:
            raise create_unknown_name_error("tuned joint", key, joints_by_key)
        return joints_by_key[key]

    def to_json(self) -> dict[str, Any]:
        """Return the body of the JSON report. A joint's entry holds the fields of `tuned` directly."""
        entries = [asdict(joint) for joint in self]
        for entry in entries:
            entry |= entry.pop("tuned")
        return {"asset": self.asset, "step_rate": self.step_rate, "joints": entries}
