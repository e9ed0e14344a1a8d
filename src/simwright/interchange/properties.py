"""The values of bodies and colliders other than mass and geometry, as columns that can be compared."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Array, take_or_default
from simwright.geometry import rotate_vectors
from simwright.model.model import Model
from simwright.model.tables import Articulations, Bodies, Colliders
from simwright.model.unlimited import is_breakable, is_speed_limited

# Solver tuning has no counterpart in another format.
_BODY_TUNING_COLUMNS = (
    *("sleep_threshold", "ccd", "speculative_ccd", "position_iterations", "velocity_iterations"),
    *("stabilization_threshold", "max_depenetration_velocity", "contact_slop_coefficient", "cfm_scale"),
)
_ARTICULATION_TUNING_COLUMNS = (
    *("sleep_threshold", "position_iterations", "velocity_iterations", "stabilization_threshold"),
)
_BODY_COLUMNS = (
    *("gravity", "linear_damping", "angular_damping", "max_angular_velocity", "max_contact_impulse"),
    *("gyroscopic", "solve_contact", "quasistatic", "retain_forces", "starts_asleep"),
)
MATERIAL_COLUMNS = (
    *("static_friction", "dynamic_friction", "restitution", "stiffness", "damping", "acceleration_spring"),
    *("friction_combine", "restitution_combine", "damping_combine"),
)
_DEFAULT_ROW = np.array([""], object)


class Property(NamedTuple):
    """One value for each row of a table. Those of shape (n, 3) are on world axes."""

    quantity: str
    attribute: str
    values: Array
    default: Array  # one row: what a file that does not mention it has
    is_tuning: bool = False


def list_body_properties(model: Model) -> list[Property]:
    """Return the properties of `model.bodies`, with those of their belts, forces and fixed joints."""
    bodies, defaults = model.bodies, Bodies(path=_DEFAULT_ROW)
    properties = [
        Property("body", name, getattr(bodies, name), getattr(defaults, name)) for name in _BODY_COLUMNS
    ]
    properties += [
        Property("solver", name, getattr(bodies, name), getattr(defaults, name), True)
        for name in _BODY_TUNING_COLUMNS
    ]
    is_root = np.isin(np.arange(len(bodies)), model.articulations.root)
    for name in _ARTICULATION_TUNING_COLUMNS:
        default = getattr(Articulations(path=_DEFAULT_ROW), name)
        values = take_or_default(
            getattr(model.articulations, name), np.where(is_root, bodies.articulation, -1), default
        )
        properties.append(Property("solver", f"articulation_{name}", values, default, True))

    def add_property(quantity: str, attribute: str, rows: Array, values: Array, default: float = 0.0) -> None:
        column = np.full((len(bodies), *values.shape[1:]), default, values.dtype)
        (np.minimum if default else np.add).at(column, rows, values)
        properties.append(
            Property(quantity, attribute, column, np.full((1, *values.shape[1:]), default, values.dtype))
        )

    all_rows = np.arange(len(bodies))
    max_velocity = np.where(is_speed_limited(bodies.max_velocity), bodies.max_velocity, np.inf)
    add_property("body", "max_velocity", all_rows, max_velocity, np.inf)
    add_property("body", "locked_translations", all_rows, bodies.locked[:, :3])
    add_property("body", "locked_rotations", all_rows, bodies.locked[:, 3:])
    add_property("initial_state", "velocity", all_rows, bodies.velocity)
    add_property("initial_state", "angular_velocity", all_rows, bodies.angular_velocity)

    def to_world_axes(rows: Array, vectors: Array, is_local: Array) -> Array:
        return np.where(is_local[:, None], rotate_vectors(bodies.orientation[rows], vectors), vectors)

    belts = model.surface_velocities.take_rows(model.surface_velocities.enabled)
    for name in ("linear", "angular"):
        vectors = to_world_axes(belts.body, getattr(belts, name), belts.local_space)
        add_property("surface_velocity", f"{name}_surface_velocity", belts.body, vectors)
    splines = model.spline_velocities
    add_property("surface_velocity", "speed_along_curve", splines.body, splines.speed)
    centroids = np.array([(curve.starts + curve.ends).mean(axis=0) / 2 for curve in splines.curve]).reshape(
        -1, 3
    )
    centroids = rotate_vectors(bodies.orientation[splines.body], centroids)
    add_property("surface_velocity", "curve_centroid", splines.body, centroids)
    forces = model.forces
    for name in ("force", "torque"):
        vectors = to_world_axes(forces.body, getattr(forces, name), ~forces.world_frame)
        add_property("force", name, forces.body, vectors * ~forces.acceleration[:, None])
        add_property("force", f"{name}_as_acceleration", forces.body, vectors * forces.acceleration[:, None])
    joints = model.joints
    is_weld = (joints.type == "fixed") & is_breakable(joints.break_force, joints.break_torque)
    welded_rows = np.where(joints.body1 >= 0, joints.body1, joints.body0)[is_weld]
    for name in ("break_force", "break_torque"):
        add_property("joint", f"{name}_of_fixed_joint", welded_rows, getattr(joints, name)[is_weld], np.inf)
    return properties


def list_collider_properties(model: Model) -> list[Property]:
    """Return the properties of `model.colliders`, other than their materials."""
    colliders, defaults, store = model.colliders, Colliders(path=_DEFAULT_ROW), model.store
    properties = [
        Property("collider", name, getattr(colliders, name), getattr(defaults, name), is_tuning)
        for name, is_tuning in (
            ("trigger", False),
            ("rest_offset", False),
            ("double_sided", True),
            ("torsional_patch_radius", True),
            ("min_torsional_patch_radius", True),
        )
    ]
    # The automatic contact offset follows from the size, which is compared already.
    is_authored = store.has_authored_value("physxCollision:contactOffset")
    is_authored = take_or_default(is_authored, store.find_rows(colliders.owner), False)
    offsets = np.where(is_authored, colliders.contact_offset, np.nan)
    return [*properties, Property("collider", "contact_offset", offsets, np.array([np.nan]), True)]
