"""Tune the drives of an asset, and write them."""

import math
from collections.abc import Iterable, Iterator
from numbers import Real

import numpy as np

from simwright.arrays import Bools
from simwright.errors import InputError
from simwright.files import AnyPath
from simwright.formatting import format_quantity
from simwright.model.forward_kinematics import compute_initial_joint_positions
from simwright.model.unlimited import is_effort_limited, is_speed_limited
from simwright.pipeline import Pipeline
from simwright.progress import track_progress
from simwright.robot_settings import RobotSettings, validate_joint_pattern
from simwright.trials.context import TrialContext
from simwright.trials.duplicates import hash_assemblies
from simwright.trials.hold_pose import MAX_ERROR_METERS, MAX_ERROR_RADIANS
from simwright.trials.mechanism import Mechanism
from simwright.trials.options import TrialOptions
from simwright.trials.robot_overrides import match_joint_pattern
from simwright.trials.run import require_complete_asset
from simwright.tuning import gains, measurement
from simwright.tuning.gains import AxisDynamics
from simwright.tuning.results import DriveResponse, DriveTuning, TunedJoint
from simwright.writers.authoring import check_overlay
from simwright.writers.drives import write_drive_layer

_MIN_ARGUMENT_VALUE = 1e-6
_MAX_ARGUMENT_VALUE = 1e6


def tune_drives(
    asset: Pipeline,
    layer: AnyPath | None = None,
    *,
    frequency: float | None = None,
    damping_ratio: float | None = None,
    joints: Iterable[str] = (),
    step_rate: float | None = None,
    robot: RobotSettings | None = None,
    force: bool = False,
) -> DriveTuning:
    """Choose gains for the driven joints of an asset. `Asset.tune_drives` documents the parameters."""
    for name, value in (("frequency", frequency), ("damping_ratio", damping_ratio), ("step_rate", step_rate)):
        if value is not None and not (
            isinstance(value, Real) and _MIN_ARGUMENT_VALUE <= value <= _MAX_ARGUMENT_VALUE
        ):
            raise InputError(
                f"{name} must be from {_MIN_ARGUMENT_VALUE:g} to {_MAX_ARGUMENT_VALUE:g}, not {value!r}"
            )
    if layer is not None:
        check_overlay(asset.source, layer, "tuning", force=force)
    require_complete_asset(asset, "tune")
    context = TrialContext(asset, TrialOptions(robot=robot or RobotSettings()))
    tuner = _Tuner(context, frequency, damping_ratio, step_rate or context.model.scene.step_rate)
    joints_by_axis = dict(sorted(tuner.iter_tuned_joints(_select_axes(context, list(joints)))))
    if layer is not None:
        drives = [(axis, tuner.list_attribute_values(axis, joint)) for axis, joint in joints_by_axis.items()]
        write_drive_layer(asset.source, asset.model, drives, layer, force=force)
    return DriveTuning(asset.name, tuner.step_rate, tuple(joints_by_axis.values()))


def _select_axes(context: TrialContext, patterns: list[str]) -> list[tuple[Mechanism, Bools]]:
    """Return each mechanism with the mask of its axes to tune.

    Those are the axes that match `patterns`, or else the actuated ones, or if there are none, all.
    """
    labels = np.unique(context.axis_labels[context.axis_labels >= 0])
    mechanisms = [Mechanism(context, context.get_assembly(label)) for label in labels]
    masks = [measurement.compute_drivable_mask(mechanism) for mechanism in mechanisms]
    is_drivable = np.zeros(len(context.model.axes), bool)
    for mechanism, mask in zip(mechanisms, masks, strict=True):
        is_drivable[mechanism.axis_rows[mask]] = True
    matches = [
        match_joint_pattern(context.asset, validate_joint_pattern(text)) & is_drivable for text in patterns
    ]
    for pattern, is_match in zip(patterns, matches, strict=True):
        if not is_match.any():
            raise InputError(f'{context.asset.name}: no joint that can take a drive matches "{pattern}"')
    if patterns:
        masks = [np.any(matches, axis=0)[mechanism.axis_rows] for mechanism in mechanisms]
    else:
        actuated_masks = [measurement.compute_actuated_mask(mechanism) for mechanism in mechanisms]
        if any(mask.any() for mask in actuated_masks):
            masks = actuated_masks
        elif context.model.tendons.driven.any():
            raise InputError(
                f"{context.asset.name}: only tendons drive its joints. `simwright check --fix` writes them "
                "as joint drives, which can be tuned"
            )
    selection = [(mechanism, mask) for mechanism, mask in zip(mechanisms, masks, strict=True) if mask.any()]
    if not selection:
        raise InputError(
            f"{context.asset.name}: no dynamic body is on a revolute, prismatic or D6 joint to tune"
        )
    return selection


class _Tuner:
    """Turns measured axes into `TunedJoint`s and attribute values. An axis is a row of the model."""

    def __init__(
        self, context: TrialContext, frequency: float | None, damping_ratio: float | None, step_rate: float
    ) -> None:
        self.context, self.frequency, self.damping_ratio, self.step_rate = (
            context,
            frequency,
            damping_ratio,
            step_rate,
        )
        self._axes = context.model.axes
        self._initial_positions = compute_initial_joint_positions(context.model)
        limits = np.minimum(self._axes.max_velocity, self._axes.authored_max_velocity)
        self._max_velocities = np.where(
            is_speed_limited(limits), limits, context.read_urdf_limits("velocity")
        )

    def iter_tuned_joints(self, selection: list[tuple[Mechanism, Bools]]) -> Iterator[tuple[int, TunedJoint]]:
        """Yield each selected axis with its result. Duplicate mechanisms are measured once."""
        dynamics_by_key: dict[tuple[int, bytes, bytes], list[AxisDynamics]] = {}
        for mechanism, mask in track_progress(selection, "Tuning", len(selection)):
            assembly_hash = (
                int(hash_assemblies(self.context)[mechanism.assembly.bodies[0]]) if len(selection) > 1 else 0
            )
            key = assembly_hash, mask.tobytes(), self.context.urdf_efforts[mechanism.axis_rows].tobytes()
            if key not in dynamics_by_key:
                dynamics_by_key[key] = measurement.measure_axes(mechanism, mask)
            axes, velocity_modes = (
                mechanism.axis_rows[mask],
                measurement.compute_velocity_mode_mask(mechanism)[mask],
            )
            for axis, dynamics, is_velocity in zip(
                axes.tolist(), dynamics_by_key[key], velocity_modes, strict=True
            ):
                yield axis, self._tune_axis(axis, dynamics, is_velocity_drive=bool(is_velocity))

    def _tune_axis(self, axis: int, dynamics: AxisDynamics, *, is_velocity_drive: bool) -> TunedJoint:
        axes, path = self._axes, self._axes.path[axis]
        if not 0 < dynamics.inertia < math.inf:
            raise InputError(
                f"{self.context.asset.name}: {path}: no gains suit an inertia of {dynamics.inertia:g}"
            )
        if not is_effort_limited(dynamics.max_effort):
            dynamics = dynamics._replace(max_effort=math.inf)
        if is_velocity_drive:
            stiffness, damping = 0.0, gains.choose_velocity_damping(dynamics, self.frequency)
        else:
            stiffness, damping = gains.choose_position_gains(dynamics, self.frequency, self.damping_ratio)
        tuned = gains.compute_drive_response(dynamics, stiffness, damping, self.step_rate)
        scale = dynamics.inertia if axes.acceleration_drive[axis] else 1
        authored_gains = float(scale * axes.stiffness[axis]), float(scale * axes.damping[axis])
        sibling_axes = np.flatnonzero(axes.joint == axes.joint[axis])
        return TunedJoint(
            path=path,
            name=path.rpartition("/")[2] + (f":{axis - sibling_axes[0]}" if len(sibling_axes) > 1 else ""),
            unit="rad" if dynamics.is_angular else "m",
            mode="velocity" if is_velocity_drive else "position",
            inertia=dynamics.inertia,
            max_inertia=dynamics.max_inertia,
            gravity_load=dynamics.gravity_load,
            max_effort=dynamics.max_effort,
            max_velocity=float(self._max_velocities[axis]),
            authored=gains.compute_drive_response(dynamics, *authored_gains, self.step_rate)
            if any(authored_gains)
            else None,
            tuned=tuned,
            warnings=tuple(self._iter_warnings(axis, dynamics, tuned)),
        )

    def _iter_warnings(self, axis: int, dynamics: AxisDynamics, tuned: DriveResponse) -> Iterator[str]:
        unit, effort_unit = ("rad", "N m") if dynamics.is_angular else ("m", "N")
        load_text = format_quantity(dynamics.gravity_load, effort_unit)
        if self._axes.driven[axis] and self._axes.max_effort[axis] == 0:
            yield "its maxForce of 0 would disable the drive, so it is replaced"
        if dynamics.gravity_load > dynamics.max_effort:
            limit_text = format_quantity(dynamics.max_effort, effort_unit)
            yield f"gravity needs up to {load_text}, above its maxForce of {limit_text}"
        sag = dynamics.gravity_load / tuned.stiffness if tuned.stiffness else 0
        if sag > (MAX_ERROR_RADIANS if dynamics.is_angular else MAX_ERROR_METERS):
            yield f"it sags by up to {format_quantity(sag, unit)} under {load_text}: raise the frequency"
        if self.frequency is not None and self.frequency > self.step_rate / 2:
            yield (
                f"{self.frequency:g} Hz is above half the step rate, so it responds at "
                f"{tuned.stepped_frequency:.3g} Hz"
            )

    def list_attribute_values(self, axis: int, joint: TunedJoint) -> dict[str, float]:
        """Return the drive's attributes in SI units. A drive that had no stiffness holds the initial pose."""
        axes, authored_axes = self._axes, self.context.asset.model.axes
        values = {"stiffness": joint.tuned.stiffness, "damping": joint.tuned.damping}
        if math.isfinite(joint.max_effort) or axes.max_effort[axis] == 0:
            values["maxForce"] = joint.max_effort
        if joint.mode == "position":
            has_target = authored_axes.stiffness[axis] > 0
            values["targetPosition"] = (
                authored_axes.target_position if has_target else self._initial_positions
            )[axis]
        if axes.target_velocity[axis]:
            values["targetVelocity"] = axes.target_velocity[axis]
        if math.isfinite(joint.max_velocity) and joint.max_velocity != authored_axes.max_velocity[axis]:
            values["maxJointVelocity"] = joint.max_velocity
        return values
