"""The record arrays that the adapter shares with its callback, in SI units.

A slot is a MuJoCo body that simulates a row of `model.bodies` or a copy of one. The frame of a dynamic slot
is its principal inertial frame. An index of -1 means none. Kernels assume finite values, so `UNBOUNDED`
replaces infinity.
"""

from typing import Any

import numpy as np

UNBOUNDED = 1e30
CALLBACK_TAG = 7.2057594037927935e16  # in `mjData.userdata[0]`: the callback acts on this model
USERDATA_SIZE = 3  # the tag, the address of the WORLD record, and whether the MjData is stepped

_VECTOR = "f8", 3


def _create_dtype(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    return np.dtype(list(fields), align=True)


SLOT = _create_dtype(
    ("mj_body", "i4"),
    ("tree", "i4"),
    ("mocap", "i4"),
    ("free_dof", "i4"),  # the first DOF of its free joint
    ("free_qpos", "i4"),
    ("is_active", "?"),  # false for a spare or removed slot
    ("is_dynamic", "?"),
    ("is_movable", "?"),  # a kinematic body is static, which is cheaper, until it is first moved
    ("is_single", "?"),  # it has a free joint and no other joints
    ("is_awake", "?"),  # in the last step; a kinematic body only if it moved
    ("has_moved", "?"),  # it was awake in a step since this flag was cleared
    ("has_gyroscopic_torque", "?"),
    ("prim_position", *_VECTOR),  # the prim's pose in the slot's frame
    ("prim_orientation", "f8", 4),
    ("mass", "f8"),
    ("inertia", *_VECTOR),
    ("gravity", *_VECTOR),
    ("radius", "f8"),  # bounds its colliders about its origin
    ("linear_damping", "f8"),  # in 1/s
    ("angular_damping", "f8"),
    ("max_speed", "f8"),
    ("max_angular_speed", "f8"),
    ("sleep_speed", "f8"),  # 0 never sleeps
    ("travel", *_VECTOR),  # the part of its collision margin that is due to its linear velocity
    ("previous_velocity", *_VECTOR),
    ("previous_acceleration", *_VECTOR),
    ("kinematic_velocity", *_VECTOR),
    ("kinematic_angular_velocity", *_VECTOR),
    ("external_force", *_VECTOR),
    ("external_torque", *_VECTOR),
    ("force_start", "i4"),  # its range of FORCE records
    ("force_stop", "i4"),
    ("has_surface_velocity", "?"),
    ("is_surface_local", "?"),
    ("surface_linear", *_VECTOR),
    ("surface_angular", *_VECTOR),
    ("surface_pivot", *_VECTOR),
    ("surface_speed", "f8"),
    ("touches_other_surface", "?"),  # another running belt
    (
        "end_contact_seconds",
        "f8",
    ),  # for how long a body has touched it where its velocity is along the normal
    ("last_end_contact_time", "f8"),
    ("segment_start", "i4"),  # its range of SEGMENT records
    ("segment_stop", "i4"),
)

FORCE = _create_dtype(
    ("force", *_VECTOR),
    ("torque", *_VECTOR),
    ("arm", *_VECTOR),  # in the slot's frame
    ("is_world_frame", "?"),  # otherwise the vectors are in the prim's frame
    ("is_acceleration", "?"),
)

SEGMENT = _create_dtype(
    ("start", *_VECTOR),  # in the prim's frame
    ("tangent", *_VECTOR),
    ("length", "f8"),
    ("center", *_VECTOR),  # of curvature
    ("is_curved", "?"),
)

GEOM = _create_dtype(
    ("slot", "i4"),
    ("collider", "i4"),
    ("material", "i4"),
    ("filter_class", "i4"),
    ("rest_offset", "f8"),
    ("is_dynamic", "?"),
    ("is_solid", "?"),  # false for a trigger, and if its body has solveContact off
    ("is_reported", "?"),  # a trigger, or a collider with contact reports
    ("has_filtered_pairs", "?"),
)

MATERIAL = _create_dtype(
    *(
        (name, "f8")
        for name in ("static_friction", "dynamic_friction", "restitution", "stiffness", "damping")
    ),
    *((name, "i4") for name in ("friction_combine", "restitution_combine", "damping_combine")),
    ("acceleration_spring", "?"),
)

# These have the meaning of the columns of `model.axes`.
AXIS_COLUMNS = (
    *("lower", "upper", "limit_stiffness", "limit_damping", "limit_restitution", "limit_bounce_threshold"),
    *("stiffness", "damping", "max_effort", "target_position", "target_velocity", "max_velocity"),
    *("static_friction", "dynamic_friction", "actuator_velocity", "actuator_resistance", "actuator_gradient"),
)
# The rows of `model.axes`, then for each tendon: its actuator and limits, its spring, and its friction.
RECORDS_PER_TENDON = 3
AXIS = _create_dtype(
    *((name, "f8") for name in AXIS_COLUMNS),
    ("acceleration_drive", "?"),
    ("dof", "i4"),  # of its hinge or slide joint
    ("qpos", "i4"),
    ("cone", "i4"),  # the CONE record whose limit it has
    ("inertia", "f8"),  # that it moves while the other DOFs are free
    ("locked_inertia", "f8"),  # that it moves while the other DOFs are locked
    *((name, "f8") for name in ("spring_stiffness", "spring_position", "passive_damping")),
    ("dead_band", "f8"),  # a tendon's spring has no effort within this distance of `target_position`
    # The drive's effort is `position_gain * (target - q) + velocity_gain * (target - v) - lead_gain * v -
    # drive_inertia * acceleration`. `drives.py` derives these.
    *((name, "f8") for name in ("position_gain", "velocity_gain", "lead_gain", "drive_inertia")),
    ("has_drive_row", "?"),
)

CONE = _create_dtype(
    *((name, "i4") for name in ("parent_body", "child_body", "site")),  # MuJoCo's ids, of frames 0 and 1
    ("parent_position", *_VECTOR),  # of the joint's frame 0, in its MuJoCo body
    ("parent_orientation", "f8", 4),
    ("child_axis", *_VECTOR),  # the X axis of frame 1, in its MuJoCo body
    ("max_y_angle", "f8"),
    ("max_z_angle", "f8"),
    ("gap", "f8"),  # the angle from the X axis of frame 1 to the limit; negative beyond it
)

TREE = _create_dtype(("rest_seconds", "f8"))

WORLD = _create_dtype(
    ("timestep", "f8"),
    ("last_step_time", "f8"),
    ("divergence_time", "f8"),  # negative until a speed runs away
    ("divergence_slot", "i8"),
    ("gravity", *_VECTOR),
    ("up", *_VECTOR),
    ("bounce_threshold", "f8"),
    ("max_stiffening", "f8"),  # of a contact under load, for the current solver
    ("has_belt_notes", "?"),  # a slot has met a condition of `belt_notes.py` since this flag was cleared
    *((f"{name}_count", "i8") for name in ("slot", "axis", "filtered_pair", "sample", "cone", "class")),
    ("sample_index", "i8"),  # of the next sample
    ("substep_index", "i8"),  # counted like `sample_substeps`
    ("concave_query", "i8"),  # the address of the concave narrow phase's QUERY record, or 0
    # Addresses of arrays. The last three map MuJoCo's DOFs, joints and tendons to AXIS records.
    *((name, "i8") for name in ("slots", "forces", "segments", "geoms", "materials", "axes", "trees")),
    *(
        (name, "i8")
        for name in (
            "class_matrix",
            "solver",
            "cones",
            "site_positions",
            "site_world_positions",
            "samples",
            "sample_substeps",
        )
    ),
    *((name, "i8") for name in ("filtered_pairs", "dof_axes", "joint_axes", "tendon_axes")),
)
