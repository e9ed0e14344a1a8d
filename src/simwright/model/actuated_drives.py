"""Make actuators the drives of their axes and tendons, and reconcile them with authored PhysicsDriveAPIs."""

from dataclasses import replace
from typing import Any

import numpy as np

from simwright.arrays import Array, Bools, Floats
from simwright.contract.actuation import MJC_JOINT_API, MJC_TENDON
from simwright.contract.simulators import ALL_SIMULATORS, PHYSX
from simwright.diagnostics.robots import DRIVE_REPLACES_ACTUATOR
from simwright.model.actuators import Actuators, combine_actuators
from simwright.model.context import ParseContext
from simwright.model.model import Model
from simwright.model.mujoco_values import compute_coordinate_units, get_joules_per_unit, read_range
from simwright.model.tables import Axes, Tendons
from simwright.model.tendons import distribute_tendon_drive

DRIVE_COLUMNS = (
    *("driven", "direct_effort", "stiffness", "damping", "max_effort"),
    *("target_position", "target_velocity"),
)
_COPY_RELATIVE_TOLERANCE = 1e-5  # drives are authored in single precision


def apply_actuators(context: ParseContext, model: Model, actuators: Actuators) -> Model:
    """Return `model` with `actuators` as drives. An authored drive that has gains replaces an actuator."""
    axes, axis_count = model.axes, len(model.axes)
    count = axis_count + len(model.tendons)
    columns: dict[str, Any] = combine_actuators(actuators, np.zeros(len(actuators)), count)
    columns["max_effort"] = np.minimum(columns["max_effort"], _read_total_effort_limits(context, model))
    columns["actuator"], readers = np.full(count, "", object), np.zeros(count, np.int64)
    order = np.argsort(actuators.stiffness, kind="stable")  # of several, the position servo names the drive
    columns["actuator"][actuators.transmission[order]] = actuators.path[order]
    np.bitwise_or.at(readers, actuators.transmission, actuators.readers)
    columns["driven"] = columns["actuator"] != ""
    columns["direct_effort"] = columns["driven"] & (columns["stiffness"] == 0) & (columns["damping"] == 0)

    axis_columns = {name: values[:axis_count] for name, values in columns.items()}
    has_actuator, has_gains = axis_columns["driven"], _has_gains(axes)
    is_different = ~_matches_drive(axes, slice(None), {k: axis_columns[k] for k in ("stiffness", "damping")})
    message = "Its PhysicsDriveAPI has other gains than {actuator}. simwright and PhysX use the drive's."
    mask, rows = has_actuator & has_gains & is_different, model.joints.row[axes.joint]
    context.add_note(DRIVE_REPLACES_ACTUATOR, rows, mask, message, actuator=axis_columns["actuator"])
    # A motor's drive in PhysX is one with no gains, which carries the effort limit.
    is_motor_copy = axis_columns["direct_effort"] & axes.driven & ~has_gains
    is_used = has_actuator & ~has_gains & ~is_motor_copy
    merged = {name: np.where(is_used, values, getattr(axes, name)) for name, values in axis_columns.items()}
    merged |= {name: axis_columns[name] for name in ("actuator", "min_target", "max_target")}
    merged["direct_effort"] |= is_motor_copy
    axes = replace(
        axes,
        acceleration_drive=axes.acceleration_drive & ~is_used,
        drive_readers=np.where(is_used, readers[:axis_count], ALL_SIMULATORS),
        **merged,
    )
    is_driven = columns["driven"][axis_count:]
    tendon_columns: dict[str, Any] = {
        name: np.where(is_driven, values[axis_count:], getattr(model.tendons, name))
        for name, values in columns.items()
    }
    return _reconcile_tendons(replace(model, axes=axes, tendons=replace(model.tendons, **tendon_columns)))


def merge_spring_drives(model: Model) -> Model:
    """Return `model` without each drive that only repeats its axis's spring for PhysX."""
    axes = model.axes
    if not axes.spring_stiffness.any():
        return model
    spring = {
        "stiffness": axes.spring_stiffness,
        "damping": axes.spring_damping,
        "target_position": axes.spring_position,
        "target_velocity": np.zeros(len(axes)),
    }
    is_copy = (axes.spring_stiffness > 0) & (axes.actuator == "") & np.isinf(axes.max_effort)
    is_copy &= _matches_drive(axes, slice(None), spring)
    axes = replace(axes, spring_readers=np.where(is_copy, ALL_SIMULATORS, axes.spring_readers))
    return replace(model, axes=clear_drives(axes, is_copy))


def clear_drives[T: (Axes, Tendons)](table: T, mask: Bools) -> T:
    """Return `table` with no drive on the rows in `mask`."""
    defaults = type(table)(path=table.path)
    columns: dict[str, Any] = {
        name: np.where(mask, getattr(defaults, name), getattr(table, name)) for name in DRIVE_COLUMNS
    }
    return replace(table, **columns)


def _has_gains(axes: Axes) -> Bools:
    return np.asarray((axes.stiffness > 0) | (axes.damping > 0))


def _matches_drive(axes: Axes, rows: Array | slice, columns: dict[str, Floats]) -> Bools:
    """Return whether each of `rows` has a force drive with the values in `columns`."""
    matches = [
        np.isclose(getattr(axes, name)[rows], values, _COPY_RELATIVE_TOLERANCE)
        for name, values in columns.items()
    ]
    return np.asarray(np.all(matches, axis=0) & axes.driven[rows] & ~axes.acceleration_drive[rows])


def _read_total_effort_limits(context: ParseContext, model: Model) -> Floats:
    """Return the bound of mjc:actuatorfrcrange on each axis and then on each tendon, in SI units."""
    views = (
        context.get_view(MJC_JOINT_API, model.joints.row[model.axes.joint]),
        context.get_view(MJC_TENDON, context.store.find_rows(model.tendons.path.tolist())),
    )
    bounds = np.concatenate([read_range(view, "actuatorfrclimited", "actuatorfrcrange") for view in views], 1)
    units = np.append(compute_coordinate_units(context, model.axes), np.ones(len(model.tendons)))
    return np.asarray(np.abs(bounds).max(axis=0) * get_joules_per_unit(context) / units)


def _reconcile_tendons(model: Model) -> Model:
    """Count each tendon's actuator once, if all its axes also have a PhysicsDriveAPI.

    Those drives replace the actuator, unless they are its inexact copy for PhysX: then the actuator acts.
    """
    axes, tendons = model.axes, model.tendons
    has_own_drive = axes.driven & (axes.actuator == "")
    is_replaced, is_copied = np.zeros((2, len(tendons)), bool)
    is_copy = np.zeros(len(axes), bool)
    for tendon in np.flatnonzero(tendons.driven).tolist():
        rows = tendons.axes[tendon]
        if not has_own_drive[rows].all():
            continue
        drives, has_gains = distribute_tendon_drive(model, tendon), _has_gains(axes)[rows].all()
        if _matches_drive(axes, rows, drives.columns).all() and not (drives.is_exact and has_gains):
            is_copied[tendon] = is_copy[rows] = True
        else:
            is_replaced[tendon] = has_gains
    readers = np.where(is_copied | is_replaced, tendons.drive_readers | PHYSX, tendons.drive_readers)
    tendons = clear_drives(replace(tendons, drive_readers=readers), is_replaced)
    return replace(model, axes=clear_drives(axes, is_copy), tendons=tendons)
