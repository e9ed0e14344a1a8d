"""The elliptic cone limit of a spherical joint outside an articulation (B128).

The joint is a ball. Its limit row belongs to a tendon from the tip of the child's unit X axis to a
distant site on the parent. That site moves in each step, so that the tendon lies along the cone's normal.
"""

import math

import numpy as np

from simwright.arrays import Bools
from simwright.cooking.kernels.jit import kernel_helper
from simwright.cooking.kernels.vectors import add_scaled_vector, max_scalar, normalize_vector
from simwright.engines.mujoco.kernel_math import (
    Record,
    add_vectors,
    compose_rotations,
    conjugate_quaternion,
    read_quaternion,
    read_vector,
    rotate_vector,
    write_vector,
)
from simwright.engines.mujoco.native import view_array
from simwright.model.model import Model
from simwright.model.tables import ROT_X

SITE_DISTANCE_METERS = 1e3
_MIN_CONE_ANGLE_RADIANS = math.radians(1)  # one row cannot hold a narrower cone, so its axes get a limit each
_MIN_SWING_SINE = 1e-6


def compute_cone_axis_mask(model: Model) -> Bools:
    """Return, for each axis, whether it is one of the three of a joint that is simulated with a cone."""
    axes, joints = model.axes, model.joints
    is_swing = (axes.axis > ROT_X) & axes.angular
    is_cone = (joints.type == "spherical") & (joints.articulation < 0)
    is_cone &= np.isin(np.arange(len(joints)), axes.joint[is_swing & np.isfinite(axes.upper)])
    is_cone[axes.joint[axes.driven | (is_swing & (axes.upper < _MIN_CONE_ANGLE_RADIANS))]] = False
    return np.asarray(is_cone[axes.joint])


@kernel_helper
def update_cone(data: Record, world: Record, cone: Record) -> None:
    """Set a CONE's gap, and aim its site for the next step."""
    orientations, frame = view_array(data.xquat, np.float64), read_quaternion(cone.parent_orientation, 0)
    parent = compose_rotations(read_quaternion(orientations, 4 * cone.parent_body), frame)
    child_axis = rotate_vector(
        read_quaternion(orientations, 4 * cone.child_body), read_vector(cone.child_axis, 0)
    )
    x, y, z = rotate_vector(conjugate_quaternion(parent), child_axis)
    sine = max_scalar(math.sqrt(y * y + z * z), _MIN_SWING_SINE)
    swing = math.atan2(sine, x)
    y, z = (y / sine, z / sine) if sine > _MIN_SWING_SINE else (1.0, 0.0)
    # A swing about Z moves the tip along Y. The gradient is that of half the squared elliptic radius.
    gradient_y, gradient_z = y / cone.max_z_angle**2, z / cone.max_y_angle**2
    radial, tangential = gradient_y * y + gradient_z * z, (gradient_z * y - gradient_y * z) * swing / sine
    normal = normalize_vector(
        (-sine * radial, x * y * radial - z * tangential, x * z * radial + y * tangential)
    )
    site = add_scaled_vector((x, sine * y, sine * z), normal, -SITE_DISTANCE_METERS)
    position = add_vectors(read_vector(cone.parent_position, 0), rotate_vector(frame, site))
    write_vector(view_array(world.site_positions, np.float64), 3 * cone.site, position)
    # MuJoCo does not update the sites of a static body.
    offset = rotate_vector(read_quaternion(orientations, 4 * cone.parent_body), position)
    world_position = add_vectors(read_vector(view_array(data.xpos, np.float64), 3 * cone.parent_body), offset)
    write_vector(view_array(world.site_world_positions, np.float64), 3 * cone.site, world_position)
    cone.gap = (1 / math.sqrt(radial) - swing) * radial / math.sqrt(radial**2 + tangential**2)
