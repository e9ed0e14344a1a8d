"""A model's tables as the record arrays of `records.py`, without the addresses that compiling assigns."""

import numpy as np

from simwright.arrays import Array, Floats, Ints
from simwright.contract.table import COMBINE_MODES
from simwright.engines.mujoco import records
from simwright.engines.mujoco.records import UNBOUNDED
from simwright.engines.sleep import compute_sleep_speeds
from simwright.geometry import IDENTITY_QUATERNION, Pose
from simwright.model.model import Model
from simwright.model.tables import DISTANCE
from simwright.model.unlimited import is_effort_limited, is_speed_limited
from simwright.shapes.tables import Masses

# MuJoCo needs a mass matrix that is positive definite.
_MIN_MASS_KILOGRAMS = 1e-12
_MIN_INERTIA_KILOGRAM_SQUARE_METERS = 1e-14
_MIN_INERTIA_FRACTION = 1e-6  # of the largest principal moment
_MIN_SLEEP_SPEED_METERS_PER_SECOND = 1e-30  # so that a body with no threshold can start asleep
_INFINITE_INERTIA_FACTOR = 1e9  # a principal moment of 0 stops a single body from rotating about that axis


def create_slot_records(model: Model, masses: Masses, origin: Floats) -> Array:
    """Return a SLOT for each row of `model.bodies`. Positions are relative to `origin`."""
    bodies, slots = model.bodies, np.zeros(len(model.bodies), records.SLOT)
    slots["is_active"], slots["is_dynamic"] = True, (is_dynamic := bodies.motion == "dynamic")
    inertial_frames = Pose(
        masses.center * is_dynamic[:, None], np.where(is_dynamic[:, None], masses.axes, IDENTITY_QUATERNION)
    )
    slots["prim_position"], slots["prim_orientation"] = inertial_frames.compute_inverse()
    slots["mass"] = np.maximum(masses.mass, _MIN_MASS_KILOGRAMS)
    max_moments = masses.inertia.max(axis=1, keepdims=True, initial=0)
    min_moments = np.maximum(_MIN_INERTIA_FRACTION * max_moments, _MIN_INERTIA_KILOGRAM_SQUARE_METERS)
    is_infinite = (masses.inertia == 0) & (bodies.articulation < 0)[:, None]
    infinite_moments = _INFINITE_INERTIA_FACTOR * slots["mass"][:, None]
    slots["inertia"] = np.where(is_infinite, infinite_moments, np.maximum(masses.inertia, min_moments))
    slots["gravity"] = np.outer(is_dynamic & bodies.gravity, model.scene.gravity)
    slots["has_gyroscopic_torque"] = bodies.gyroscopic
    slots["linear_damping"], slots["angular_damping"] = bodies.linear_damping, bodies.angular_damping
    slots["max_speed"] = np.minimum(bodies.max_velocity, UNBOUNDED)
    slots["max_angular_speed"] = np.minimum(bodies.max_angular_velocity, UNBOUNDED)
    slots["sleep_speed"] = (
        np.maximum(compute_sleep_speeds(model), _MIN_SLEEP_SPEED_METERS_PER_SECOND) * is_dynamic
    )

    force_counts = np.bincount(model.forces.body, minlength=len(bodies))
    slots["force_stop"] = np.cumsum(force_counts)
    slots["force_start"] = slots["force_stop"] - force_counts

    splines, surfaces = model.spline_velocities, model.surface_velocities
    slots["is_surface_local"], slots["surface_pivot"] = True, np.nan
    slots["is_surface_local"][surfaces.body] = surfaces.local_space
    slots["surface_pivot"][surfaces.body] = surfaces.pivot - origin
    slots["surface_linear"][surfaces.body] = surfaces.linear * surfaces.enabled[:, None]
    slots["surface_angular"][surfaces.body] = surfaces.angular * surfaces.enabled[:, None]
    segment_counts = np.array([len(curve.starts) for curve in splines.curve], int)
    slots["segment_stop"][splines.body] = np.cumsum(segment_counts)
    slots["segment_start"][splines.body] = np.cumsum(segment_counts) - segment_counts
    slots["surface_speed"][splines.body] = splines.speed
    slots["has_surface_velocity"] = compute_running_surface_mask(slots)
    return slots


def compute_running_surface_mask(slots: Array) -> Array:
    """Return, for each SLOT, whether its surface moves."""
    has_twist = slots["surface_linear"].any(axis=-1) | slots["surface_angular"].any(axis=-1)
    return np.asarray(has_twist | (slots["surface_speed"] != 0))


def create_force_records(model: Model, slots: Array) -> Array:
    """Return the FORCE records, in the order of their bodies."""
    table = model.forces.take_rows(np.argsort(model.forces.body, kind="stable"))
    forces = np.zeros(len(table), records.FORCE)
    forces["force"], forces["torque"] = table.force, table.torque
    forces["arm"] = np.nan_to_num(get_prim_frames(slots[table.body]).transform_points(table.point))
    forces["is_world_frame"], forces["is_acceleration"] = table.world_frame, table.acceleration
    return forces


def get_prim_frames(slots: Array) -> Pose:
    """Return the pose of each SLOT's prim in the slot's frame."""
    return Pose(slots["prim_position"], slots["prim_orientation"])


def create_segment_records(model: Model) -> Array:
    """Return the SEGMENT records of all belts that follow a curve."""
    parts = [np.zeros(0, records.SEGMENT)]
    for curve in model.spline_velocities.curve:
        parts.append(segments := np.zeros(len(curve.starts), records.SEGMENT))
        segments["start"], segments["tangent"] = curve.starts, curve.tangents
        segments["length"] = np.linalg.norm(curve.ends - curve.starts, axis=1)
        segments["center"], segments["is_curved"] = (
            np.nan_to_num(curve.centers),
            np.isfinite(curve.centers[:, 0]),
        )
    return np.concatenate(parts, dtype=records.SEGMENT)


def create_material_records(model: Model) -> Array:
    """Return a MATERIAL for each row of `model.materials`."""
    materials = np.zeros(len(model.materials), records.MATERIAL)
    for name in records.MATERIAL.names or ():
        column = getattr(model.materials, name)
        materials[name] = list(map(COMBINE_MODES.index, column)) if column.dtype == object else column
    return materials


def create_axis_records(model: Model) -> Array:
    """Return the AXIS records of `model.axes` and `model.tendons`."""
    table, axes = model.axes, np.zeros(len(model.axes), records.AXIS)
    for name in records.AXIS_COLUMNS:
        axes[name] = getattr(table, name).clip(-UNBOUNDED, UNBOUNDED)
    axes["acceleration_drive"] = table.acceleration_drive
    for name in ("stiffness", "damping"):
        axes[name] *= table.driven & (table.axis != DISTANCE)
    for name in ("max_velocity", "actuator_velocity"):
        axes[name][~is_speed_limited(axes[name])] = UNBOUNDED
    axes["max_effort"][~is_effort_limited(axes["max_effort"])] = UNBOUNDED
    axes["static_friction"] = np.maximum(axes["static_friction"], axes["dynamic_friction"])
    axes["spring_stiffness"], axes["spring_position"] = table.spring_stiffness, table.spring_position
    return np.concatenate([axes, _create_tendon_records(model)], dtype=records.AXIS)


def _create_tendon_records(model: Model) -> Array:
    table, tendons = model.tendons, np.zeros((len(model.tendons), records.RECORDS_PER_TENDON), records.AXIS)
    for name in ("upper", "max_effort", "max_velocity", "actuator_velocity"):
        tendons[name] = UNBOUNDED
    tendons["lower"] = -UNBOUNDED
    actuators, springs, frictions = tendons.T
    for name in ("lower", "upper", "max_effort", "target_position", "target_velocity"):
        actuators[name] = getattr(table, name).clip(-UNBOUNDED, UNBOUNDED)
    actuators["stiffness"], actuators["damping"] = (
        table.stiffness * table.driven,
        table.damping * table.driven,
    )
    springs["stiffness"], springs["damping"] = table.spring_stiffness, table.spring_damping
    springs["target_position"] = (table.spring_upper + table.spring_lower) / 2
    springs["dead_band"] = (table.spring_upper - table.spring_lower) / 2
    frictions["static_friction"] = frictions["dynamic_friction"] = table.friction
    return tendons.ravel()


def list_filtered_pair_keys(model: Model) -> Ints:
    """Return `first << 32 | second`, ascending, for both orders of each collider pair in `filtered_pairs`."""
    table, keys = model.filtered_pairs, [np.zeros(0, np.int64)]
    for first, second in zip(table.colliders, table.others, strict=True):
        keys += [
            (a.astype(np.int64)[:, None] << 32 | b).ravel() for a, b in ((first, second), (second, first))
        ]
    return np.unique(np.concatenate(keys))
