"""Trial names and trial selection. This module imports nothing heavy."""

from collections.abc import Iterable

from simwright.errors import InputError, create_unknown_name_error
from simwright.settings import split_names

TRIALS = {
    "calm_start": "calm_start:run_calm_start",
    "ground_drop": "drops:run_ground_drop",
    "ground_stability": "drops:run_ground_stability",
    "slope_drop": "drops:run_slope_drop",
    "stands": "static_stability:run_static_stability",
    "grasp_and_lift": "grasp:run_grasp_and_lift",
    "holds": "containers:run_containment",
    "belt_carries": "belts:run_belt_transport",
    "joint_movement": "joints:run_joint_movement",
    "joint_clearance": "clearance:run_joint_clearance",
    "hold_pose": "hold_pose:run_hold_pose",
    "drive_gains": "drives:run_drive_gains",
    "full_range_sweep": "drives:run_full_range_sweep",
    "state_accuracy": "drives:run_state_accuracy",
    "velocity_drive": "velocity_drives:run_velocity_drive",
    "velocity_limit": "drives:run_velocity_limit",
    "mimic": "joints:run_mimic",
}
"""Each trial's name, in execution order, and its `module:function` in this package."""

_MAX_SHOWN_REASON_COUNT = 3


def select_trials(
    select: str | Iterable[str] | None = (), ignore: str | Iterable[str] | None = ()
) -> list[str]:
    """Return the trials to run. Both arguments take names and prefixes, as lists or comma-separated."""
    selected_names = (_match_trial_names(select) or set(TRIALS)) - _match_trial_names(ignore)
    if not selected_names:
        raise InputError("every selected trial is also ignored, so there is none to run")
    return [name for name in TRIALS if name in selected_names]


def describe_skipped_run(skip_reasons: Iterable[str]) -> str:
    """Return the error message for a run in which every trial was skipped, for these `skip_reasons`."""
    reasons = list(dict.fromkeys(skip_reasons))[:_MAX_SHOWN_REASON_COUNT]
    return f"none of the selected trials applies: {'; '.join(reasons)}"


def _match_trial_names(prefixes: str | Iterable[str] | None) -> set[str]:
    names: set[str] = set()
    for prefix in split_names(prefixes) if isinstance(prefixes, str) else split_names(*prefixes or ()):
        matches = {name for name in TRIALS if name.startswith(prefix.lower().replace("-", "_"))}
        if not matches:
            raise create_unknown_name_error("trial", prefix, TRIALS)
        names |= matches
    return names
