"""SimReady's profiles: Robotics-Prop 5.0.0, Robot-Body 4.0.0 and Robot-Gripper 4.0.0."""

from typing import NamedTuple


class Profile(NamedTuple):
    """The codes that a profile adds to the default rules. Findings of `optional` codes are info."""

    required: frozenset[str] = frozenset()
    optional: frozenset[str] = frozenset()


def _format_codes(family: str, *numbers: int) -> frozenset[str]:
    return frozenset(f"{family}.{number:03}" for number in numbers)


NON_PHYSICS_CODE = "NON-PHYSICS"

_CORE = _format_codes("HI", 1, 3, 4, 10) | _format_codes("UN", 6, 7) | {NON_PHYSICS_CODE}
_RIGID_BODY = _format_codes("RB", 1, 3, 5, 7, 9, 10) | _format_codes("RB.COL", 1, 2, 3, 4)
_MULTI_BODY = (
    _format_codes("RB.MB", 1)
    | _format_codes("JT", 1, 2, 3)
    | _format_codes("JT.ART", 2, 3, 4)
    | _format_codes("RB", 11, 12)
)
_PHYSX = _format_codes("PHYSX.COL", 1, 2) | _format_codes("RV", 1, 2, 3)
_NEWTON_VARIANTS = _format_codes("RV", 4, 5, 6, 10, 11)
_NEWTON = _format_codes("NEWTON.COL", 1, 2) | {"NEWTON.MAS.001", "NEWTON.MAT.001"} | _NEWTON_VARIANTS
_MUJOCO = _format_codes("MUJOCO.COL", 1, 2) | _format_codes("RV", 7, 8, 9)
_GRASP = frozenset({"PMT.001", "GSP.001"})
_NEWTON_ROBOT = _format_codes("NEWTON.DJ", 1, 2, 3) | {"DJ.011", "BA.001", "NEWTON.BA.001"}
_OTHER_ROBOT = _format_codes("DJ", *range(1, 11)) | {"BA.002", "MUJOCO.BA.001"}
_OTHER_ROBOT |= _format_codes("MUJOCO.DJ", 1, 2)
_ISAAC = _format_codes("RC", 5, 6, 7, 8, 9)
_GRIPPER = _format_codes("GR", 1, 2, 3, 4) | {"GR.ISA.001", "MUJOCO.GR.001"}

_ROBOT = Profile(
    _CORE | _RIGID_BODY | _MULTI_BODY | _NEWTON | _NEWTON_ROBOT, _PHYSX | _MUJOCO | _OTHER_ROBOT | _ISAAC
)
PROFILES = {
    "default": Profile(),
    "prop": Profile(_CORE | _RIGID_BODY, _MULTI_BODY | _PHYSX | _NEWTON | _MUJOCO | _GRASP),
    "robot": _ROBOT,
    "gripper": Profile(_ROBOT.required, _ROBOT.optional | _GRIPPER),
}

_UNIMPLEMENTED_REASON_BY_FAMILY = {
    "RV": "simwright does not check how an asset's engine variants are packaged",
    "RC": "simwright does not check Isaac Sim's layout of a robot",
    "MUJOCO": "simwright does not check MuJoCo's schemas",
    NON_PHYSICS_CODE: "simwright does not check SimReady's rules on names, files, materials and labels",
}
UNIMPLEMENTED_REASONS = {
    code: _UNIMPLEMENTED_REASON_BY_FAMILY[family]
    for profile in PROFILES.values()
    for code in sorted(profile.required | profile.optional)
    if (family := code.partition(".")[0]) in _UNIMPLEMENTED_REASON_BY_FAMILY
}
"""For each profile code that no rule implements, the reason that a report gives."""
