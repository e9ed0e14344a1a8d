"""MuJoCo's and Newton's actuators, each reduced to an affine law on one axis or tendon."""

from dataclasses import dataclass
from math import inf

import numpy as np

from simwright.arrays import Bools, Floats, Ints, take_or_default
from simwright.contract.actuation import MJC_ACTUATOR, NEWTON_ACTUATOR
from simwright.contract.simulators import MUJOCO, NEWTON
from simwright.diagnostics.robots import ROBOT_FEATURE_APPROXIMATED, ROBOT_FEATURE_NOT_SIMULATED
from simwright.model.authored_inertia import AuthoredInertia
from simwright.model.context import ParseContext
from simwright.model.model import Model
from simwright.model.mujoco_values import (
    compute_coordinate_units,
    find_single_dof_axes,
    get_joules_per_unit,
    read_parameters,
    read_range,
)
from simwright.model.schema_reader import SchemaView
from simwright.model.table_base import Table, define_column

_LEFT_OUT_MESSAGE = "This actuator is left out, because {reason}."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Actuators(Table):
    """A row for each simulated actuator: effort = bias + gain control - stiffness q - damping v, in SI."""

    transmission: Ints = define_column(-1)  # a row of the axes, or len(axes) + a row of the tendons
    readers: Ints = define_column(MUJOCO | NEWTON)
    bias: Floats = define_column(0.0)
    gain: Floats = define_column(0.0)
    stiffness: Floats = define_column(0.0)
    damping: Floats = define_column(0.0)
    min_control: Floats = define_column(-inf)
    max_control: Floats = define_column(inf)
    max_effort: Floats = define_column(inf)


def parse_actuators(context: ParseContext, model: Model) -> Actuators:
    """Return the actuators on the axes and tendons of `model`, and note those that are left out."""
    tables = [
        parse_table(context, model, rows)
        for schema, parse_table in ((MJC_ACTUATOR, _parse_mujoco), (NEWTON_ACTUATOR, _parse_newton))
        if len(rows := context.list_rows_with_schema(schema))
    ]
    return Actuators.concatenate_rows(tables)


def _parse_mujoco(context: ParseContext, model: Model, rows: Ints) -> Actuators:
    view, axes, tendons = context.get_view(MJC_ACTUATOR, rows), model.axes, model.tendons
    targets = view.get_first_targets("target").tolist()
    tendon_rows = np.array([tendons.index.get(path, -1) for path in targets])
    axis_rows = find_single_dof_axes(model.joints, axes, targets)
    transmission = np.where(tendon_rows >= 0, len(axes) + tendon_rows, axis_rows)
    gear, gain = (read_parameters(view, key, (1,))[:, 0] for key in ("gear", "gainPrm"))
    bias = read_parameters(view, "biasPrm", (0, 0, 0)) * (view["biasType"] == "affine")[:, None]
    has_damping_ratio = (bias[:, 2] > 0) & (gain == -bias[:, 1])
    mask_by_reason = {
        "mjc:target is not a simulated revolute joint, prismatic joint or fixed tendon": transmission < 0,
        "simwright simulates only the mjc:gainType `fixed`": view["gainType"] != "fixed",
        "simwright does not simulate muscles or user callbacks": (
            np.isin(view["biasType"], ("muscle", "user")) | np.isin(view["dynType"], ("muscle", "user"))
        ),
        "its mjc:gear is 0": gear == 0,
        "its mjc:biasPrm is a negative stiffness or damping": (
            (bias[:, 1] > 0) | ((bias[:, 2] > 0) & ~has_damping_ratio)
        ),
    }
    reasons = np.select(list(mask_by_reason.values()), list(mask_by_reason), "")
    context.add_note(ROBOT_FEATURE_NOT_SIMULATED, rows, reasons != "", _LEFT_OUT_MESSAGE, reason=reasons)
    is_valid = reasons == ""
    if not is_valid.any():
        return Actuators()
    rows, transmission, gear, gain, bias, has_damping_ratio = (
        values[is_valid] for values in (rows, transmission, gear, gain, bias, has_damping_ratio)
    )
    view = context.get_view(MJC_ACTUATOR, rows)
    message = "{attribute} is {authored}, which simwright leaves out: the control acts at once."
    fields = {"attribute": "mjc:dynType", "authored": view["dynType"]}
    context.add_note(ROBOT_FEATURE_APPROXIMATED, rows, view["dynType"] != "none", message, **fields)

    # The actuator's length is `moment` times MuJoCo's coordinate, and its effort is `moment` times its force.
    units = np.append(compute_coordinate_units(context, axes), np.ones(len(tendons)))[transmission]
    moment, reference = gear / units, np.append(axes.reference, tendons.reference)[transmission]
    effort_per_force = moment * get_joules_per_unit(context)
    stiffness, damping = -bias[:, 1:].T * moment * effort_per_force + 0.0
    if has_damping_ratio.any():
        inertia = _compute_inertias(context, model, rows[has_damping_ratio], transmission[has_damping_ratio])
        critical_damping = 2 * np.sqrt(stiffness[has_damping_ratio] * inertia)
        damping[has_damping_ratio] = bias[has_damping_ratio, 2] * critical_damping

    min_control, max_control = _read_control_range(view, model, transmission, units)
    force_range = np.array(read_range(view, "forceLimited", "forceRange"))
    is_motor = (stiffness == 0) & (damping == 0)
    controls = np.where(gain == 0, 0, [min_control, max_control])
    motor_range = np.sort(gain * controls + bias[:, 0], axis=0).clip(*force_range)
    min_force, max_force = np.abs(np.where(is_motor, motor_range, force_range))
    message = "Its force range is not symmetric. simwright applies the larger bound in both directions."
    context.add_note(ROBOT_FEATURE_APPROXIMATED, rows, ~np.isclose(min_force, max_force, 0.01), message)
    return Actuators(
        path=context.store.path[rows],
        transmission=transmission,
        bias=bias[:, 0] * effort_per_force - stiffness * reference,
        gain=gain * effort_per_force,
        stiffness=stiffness,
        damping=damping,
        min_control=min_control,
        max_control=max_control,
        max_effort=np.maximum(min_force, max_force) * np.abs(effort_per_force),
    )


def _read_control_range(view: SchemaView, model: Model, transmission: Ints, units: Floats) -> Floats:
    """Return the (2, n) bounds of mjc:ctrlRange, or of the target's range scaled by mjc:inheritRange."""
    limits = np.concatenate(
        [np.add([table.lower, table.upper], table.reference) for table in (model.axes, model.tendons)], axis=1
    )
    limits = limits[:, transmission] / units
    is_inherited: Bools = (view["inheritRange"] > 0) & np.isfinite(limits).all(axis=0)
    limits = np.where(is_inherited, limits, 0.0)
    inherited = limits.mean(axis=0) + (limits - limits.mean(axis=0)) * view["inheritRange"]
    return np.where(is_inherited, inherited, read_range(view, "ctrlLimited", "ctrlRange"))


def _compute_inertias(context: ParseContext, model: Model, rows: Ints, transmission: Ints) -> Floats:
    """Return the inertia from which MuJoCo 4 resolves each actuator's `dampratio` into a damping."""
    inertia, axis_count, tendons = AuthoredInertia(model), len(model.axes), model.tendons
    terms = (
        (np.array([row]), np.ones(1))
        if row < axis_count
        else (tendons.axes[row - axis_count], tendons.coefficients[row - axis_count])
        for row in transmission.tolist()
    )
    inertias, is_complete = np.array([inertia.compute_effective_inertia(*term) for term in terms]).T
    message = (
        "{attribute} gives a damping ratio, but a link that it moves has no authored mass or inertia. "
        "simwright omits that link, so the damping is lower than MuJoCo's."
    )
    mask = is_complete == 0
    context.add_note(ROBOT_FEATURE_APPROXIMATED, rows, mask, message, attribute="mjc:biasPrm")
    return np.asarray(inertias)


def _parse_newton(context: ParseContext, model: Model, rows: Ints) -> Actuators:
    targets = context.get_view(NEWTON_ACTUATOR, rows).get_first_targets("targets").tolist()
    axis_rows = find_single_dof_axes(model.joints, model.axes, targets)
    is_angular = take_or_default(model.axes.angular, axis_rows, False)

    def read_values(schema: str, key: str) -> Floats:
        linear, angular = (context.get_view(schema, rows, angular=flag)[key] for flag in (False, True))
        return np.where(is_angular, angular, linear)

    is_pd, is_pid = (context.has_schema(f"Newton{law}ControlAPI")[rows] for law in ("PD", "PID"))
    mask_by_reason = {
        "newton:targets is not a simulated revolute or prismatic joint": axis_rows < 0,
        "it needs exactly one of NewtonPDControlAPI and NewtonPIDControlAPI": is_pd == is_pid,
    }
    reasons = np.select(list(mask_by_reason.values()), list(mask_by_reason), "")
    context.add_note(ROBOT_FEATURE_NOT_SIMULATED, rows, reasons != "", _LEFT_OUT_MESSAGE, reason=reasons)
    bias, stiffness, damping = (
        np.where(is_pd, read_values("NewtonPDControlAPI", key), read_values("NewtonPIDControlAPI", key))
        for key in ("constEffort", "kp", "kd")
    )
    motor_api, lookup_api = "NewtonDCMotorClampingAPI", "NewtonPositionBasedClampingAPI"
    for attribute, mask in {
        "newton:ki": read_values("NewtonPIDControlAPI", "ki") > 0,
        "newton:constEffort": (bias != 0) & (stiffness == 0) & (damping == 0),
        "newton:delaySteps": read_values("NewtonActuatorDelayAPI", "delaySteps") > 0,
        "newton:velocityLimit": np.isfinite(read_values(motor_api, "velocityLimit")),
        lookup_api: context.store.has_schema(lookup_api)[rows],
    }.items():
        message = "simwright simulates this actuator without {attribute}."
        context.add_note(
            ROBOT_FEATURE_APPROXIMATED, rows, mask & (reasons == ""), message, attribute=attribute
        )
    effort_limits = [read_values(motor_api, key) for key in ("maxMotorEffort", "saturationEffort")]
    actuators = Actuators(
        path=context.store.path[rows],
        transmission=axis_rows,
        readers=np.array(NEWTON),
        bias=bias,
        gain=np.where(stiffness > 0, stiffness, damping),
        stiffness=stiffness,
        damping=damping,
        max_effort=np.min([read_values("NewtonMaxEffortClampingAPI", "maxEffort"), *effort_limits], axis=0),
    )
    return actuators.take_rows(reasons == "")


def combine_actuators(actuators: Actuators, controls: Floats, count: int) -> dict[str, Floats]:
    """Return the drive columns of `count` transmissions, each the sum of its actuators at `controls`."""

    def sum_values(values: Floats) -> Floats:
        return np.bincount(actuators.transmission, values, count)

    def compute_target(control_values: Floats, mask: Bools, gains: Floats) -> Floats:
        efforts = actuators.bias + actuators.gain * np.where(actuators.gain == 0, 0, control_values)
        return np.asarray(sum_values(np.where(mask, efforts, 0)) / np.where(gains > 0, gains, 1))

    stiffness, damping = sum_values(actuators.stiffness), sum_values(actuators.damping)
    is_position = actuators.stiffness > 0
    is_velocity = ~is_position & (actuators.damping > 0)
    controls = controls.clip(actuators.min_control, actuators.max_control)
    control_range = np.array([actuators.min_control, actuators.max_control])
    lowest, highest = np.where(actuators.gain < 0, control_range[::-1], control_range)
    return {
        "stiffness": stiffness,
        "damping": damping,
        "max_effort": sum_values(actuators.max_effort),
        "target_position": compute_target(controls, is_position, stiffness),
        "target_velocity": compute_target(controls, is_velocity, damping),
        "min_target": np.where(stiffness > 0, compute_target(lowest, is_position, stiffness), -inf),
        "max_target": np.where(stiffness > 0, compute_target(highest, is_position, stiffness), inf),
    }
