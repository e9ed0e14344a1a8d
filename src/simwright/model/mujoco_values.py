"""Read MuJoCo's parameter arrays, ranges and angles from the store."""

import math
from collections.abc import Sequence

import numpy as np

from simwright.arrays import Bools, Floats, Ints, take_or_default, to_object_array
from simwright.model.context import ParseContext
from simwright.model.schema_reader import SchemaView
from simwright.model.tables import Axes, Joints


def read_parameters(view: SchemaView, key: str, defaults: Sequence[float]) -> Floats:
    """Return the leading entries of an array attribute, padded with `defaults`."""
    parameters = np.tile(np.array(defaults, float), (len(view.rows), 1))
    for index, values in enumerate(view.get_ragged_values(key).tolist()):
        if values is not None:
            parameters[index, : len(values)] = values[: len(defaults)]
    return parameters


def read_range(view: SchemaView, flag_key: str, range_key: str) -> tuple[Floats, Floats]:
    """Return the bounds of a range as authored, or infinite ones where it is disabled or empty."""
    lower, upper = view[f"{range_key}Min"], view[f"{range_key}Max"]
    is_limited = (view[flag_key] != "false") & (lower < upper)
    return np.where(is_limited, lower, -np.inf), np.where(is_limited, upper, np.inf)


def get_radians_per_compiler_angle(context: ParseContext) -> float:
    """Return the size in radians of the unit of mjc:ref and mjc:springref on a revolute joint."""
    angle_units = context.get_view("MjcSceneAPI", context.scene_rows)["angle"]
    return 1.0 if "radian" in angle_units else math.radians(1)


def get_joules_per_unit(context: ParseContext) -> float:
    """Return the stage's unit of energy, which is also its unit of torque, in joules."""
    return context.store.units.kilograms_per_unit * context.meters_per_unit**2


def compute_coordinate_units(context: ParseContext, axes: Axes) -> Floats:
    """Return, for each axis, the size in SI units of MuJoCo's qpos: a radian, or the stage's length unit."""
    return np.where(axes.angular, 1.0, context.meters_per_unit)


def find_single_dof_axes(joints: Joints, axes: Axes, paths: Sequence[str]) -> Ints:
    """Return the axis of the revolute or prismatic joint at each of `paths`, or -1."""
    indices = np.array([joints.index.get(path, -1) for path in paths], np.int64)
    types = take_or_default(joints.type, indices, "") if len(joints) else to_object_array("" for _ in paths)
    is_single_dof: Bools = (types == "revolute") | (types == "prismatic")
    return np.where(is_single_dof, np.searchsorted(axes.joint, indices), -1)
