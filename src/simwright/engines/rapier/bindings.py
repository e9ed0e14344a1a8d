"""Configure Rapier's solver, and convert values to and from its types."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import rapier3d as rp
from numpy.typing import ArrayLike

from simwright.arrays import Floats
from simwright.engines.protocol import ANGULAR_VELOCITY_SLICE, BODY_STATE_SIZE, POSE_SLICE, VELOCITY_SLICE
from simwright.engines.rapier.units import LENGTH_SCALE
from simwright.geometry import IDENTITY_QUATERNION
from simwright.model.unlimited import MAX_FINITE_VALUE

RIGID_MOTOR_GAIN = 1e15  # makes a motor act as a constraint
CONTACT_PREDICTION_DISTANCE_ENGINE_UNITS = 0.005 * LENGTH_SCALE  # speculative CCD adds to it
ZERO_VECTOR = rp.Vec3(0, 0, 0)
RAPIER_JOINT_AXES = (
    *(rp.JointAxis.LIN_X, rp.JointAxis.LIN_Y, rp.JointAxis.LIN_Z),
    *(rp.JointAxis.ANG_X, rp.JointAxis.ANG_Y, rp.JointAxis.ANG_Z),
)
_CONTACT_FREQUENCY_HZ = 240
_CONTACT_DAMPING_RATIO = 5
_ITERATION_COUNT = 4  # in a substep
_SERIALIZED_POSE_COLUMNS = np.array([6, 7, 8, 5, 2, 3, 4])  # x, y, z, then w, x, y, z

type VectorTuple = tuple[float, float, float]  # the bindings convert it three times as fast as an `rp.Vec3`


class StepConfig(NamedTuple):
    """The division of a step into collision steps (calls of `PhysicsWorld.step`) and solver substeps."""

    collision_step_count: int  # in a step
    substep_count: int  # in a collision step
    collision_dt: float  # seconds


def configure_solver(world: rp.PhysicsWorld, config: StepConfig, max_rest_offset: float) -> None:
    """Replace Rapier's defaults, which suit games, by values that the tests verify against closed forms."""
    world.set_num_threads(1)
    settings = world.integration_parameters
    settings.length_unit = LENGTH_SCALE
    settings.dt = config.collision_dt
    settings.num_solver_iterations = config.substep_count
    settings.contact_softness = rp.SpringCoefficients(_CONTACT_FREQUENCY_HZ, _CONTACT_DAMPING_RATIO)
    settings.static_contact_softness = rp.SpringCoefficients(
        2 * _CONTACT_FREQUENCY_HZ, _CONTACT_DAMPING_RATIO
    )
    settings.num_internal_pgs_iterations = settings.num_internal_stabilization_iterations = _ITERATION_COUNT
    prediction_distance = CONTACT_PREDICTION_DISTANCE_ENGINE_UNITS + 2 * max_rest_offset
    settings.normalized_prediction_distance = prediction_distance / LENGTH_SCALE
    settings.contact_recycling = False  # cached manifolds eject bodies from rotating surfaces
    settings.warmstart_joints = True
    settings.normalized_max_linear_velocity = 1e5
    settings.max_ccd_substeps = 0  # until `RapierWorld.update_speculative_ccd` needs sweeps


def clamp_to_finite(value: float) -> float:
    """Clamp `value` to ±`MAX_FINITE_VALUE`: infinity breaks Rapier's sums and JSON snapshots."""
    return max(-MAX_FINITE_VALUE, min(float(value), MAX_FINITE_VALUE))


def to_rapier_vector(values: ArrayLike) -> rp.Vec3:
    """Convert 3 numbers."""
    return rp.Vec3(*np.asarray(values, float).tolist())


def to_isometry(
    position: ArrayLike = (0, 0, 0), orientation: ArrayLike = IDENTITY_QUATERNION
) -> rp.Isometry3:
    """Convert a position and a (w, x, y, z) quaternion."""
    w, x, y, z = np.asarray(orientation, float).tolist()
    return rp.Isometry3(tuple(np.asarray(position, float).tolist()), (x, y, z, w))


def to_isometries(positions: Floats, orientations: Floats) -> list[rp.Isometry3]:
    """Convert (n, 3) positions and (n, 4) quaternions."""
    rotations = map(tuple, orientations[:, [1, 2, 3, 0]].tolist())
    return list(map(rp.Isometry3, map(tuple, positions.tolist()), rotations, strict=True))


def create_locked_axes_mask(free_axes: Iterable[int]) -> rp.JointAxesMask:
    """Create the mask that locks all six axes except `free_axes`."""
    return rp.JointAxesMask(0b111111 & ~sum(1 << axis for axis in free_axes))


def read_body_states(bodies: Sequence[rp.RigidBody]) -> Floats:
    """Return (n, `BODY_STATE_SIZE`) states in engine units.

    The bindings have no bulk getter. The next fastest is `to_bytes`: an 8-byte header, then float32 values.
    """
    pose, linear, angular = (
        b"".join(map(value_type.to_bytes, map(attrgetter(name), bodies)))
        for value_type, name in ((rp.Isometry3, "position"), (rp.Vec3, "linvel"), (rp.Vec3, "angvel"))
    )
    states = np.empty((len(bodies), BODY_STATE_SIZE))
    states[:, POSE_SLICE] = np.frombuffer(pose, "<f4").reshape(-1, 9)[:, _SERIALIZED_POSE_COLUMNS]
    states[:, VELOCITY_SLICE] = np.frombuffer(linear, "<f4").reshape(-1, 5)[:, 2:]
    states[:, ANGULAR_VELOCITY_SLICE] = np.frombuffer(angular, "<f4").reshape(-1, 5)[:, 2:]
    return states
