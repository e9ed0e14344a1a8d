"""The SAPIEN binding, imported without side effects, and conversions to its types."""

import sys
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Floats
from simwright.geometry import IDENTITY_QUATERNION
from simwright.model.model import Model

MAX_FLOAT32 = float(np.finfo(np.float32).max)
MAX_LIMIT_SI = MAX_FLOAT32 / 3  # replaces an open bound of a joint limit (B126)
_HALF_SQRT2 = 0.5**0.5
# These rotate X onto X, Y and Z.
_AXIS_QUATERNIONS = ((1, 0, 0, 0), (_HALF_SQRT2, 0, 0, _HALF_SQRT2), (_HALF_SQRT2, 0, -_HALF_SQRT2, 0))
_REVERSAL_QUATERNION = (0, 0, 0, 1)
_TOLERANCE_LENGTH_METERS = 1.0
_TOLERANCE_METERS_PER_SECOND = 10.0
# This module of SAPIEN configures rendering: it runs nvidia-smi, sets environment variables and warns.
_RENDER_SETUP_MODULE = "sapien._vulkan_tricks"

sys.modules.setdefault(_RENDER_SETUP_MODULE, ModuleType(_RENDER_SETUP_MODULE))
import sapien as _sapien  # noqa: E402

sapien: Any = _sapien.pysapien
physx: Any = sapien.physx
sapien.set_log_level("off")

# The first instance fixes the tolerance scale while it lives. SAPIEN's default is a tenth of PhysX's.
_SDK = physx.PhysxEngine(_TOLERANCE_LENGTH_METERS, _TOLERANCE_METERS_PER_SECOND)


def create_system(model: Model, step_rate: float) -> Any:
    """Create a CPU PhysX scene with the model's solver settings, which steps at `step_rate` Hz."""
    previous_config = physx.get_scene_config()
    physx.set_scene_config(
        gravity=model.scene.gravity,
        bounce_threshold=model.scene.bounce_threshold,
        enable_pcm=model.solver.collision_system == "PCM",
        enable_tgs=model.solver.type == "TGS",
        enable_ccd=False,
        enable_enhanced_determinism=model.solver.enhanced_determinism,
        enable_friction_every_iteration=False,
        cpu_workers=0,
    )
    system = physx.PhysxCpuSystem()
    physx.set_scene_config(previous_config)
    system.timestep = 1 / step_rate
    return system


def create_pose(position: ArrayLike = (0, 0, 0), orientation: ArrayLike = IDENTITY_QUATERNION) -> Any:
    """Convert a position in metres and a (w, x, y, z) quaternion to a SAPIEN pose."""
    return sapien.Pose(np.asarray(position, np.float32), np.asarray(orientation, np.float32))


def create_joint_frames(
    model: Model, joint: int, axis: int | None, is_reversed: bool, origin: Floats
) -> list[Any]:
    """Return a joint's frames in its parent and its child, rotated so that its DOF is along or about X.

    Args:
        model: The model that has the joint.
        joint: Its row of `model.joints`.
        axis: Its only row of `model.axes`, or None.
        is_reversed: Whether body0 is the child. X is then negated, so the coordinate keeps its sign.
        origin: The engine's origin, in metres, which a frame in the world is relative to.
    """
    joints = model.joints
    rotation = create_pose((0, 0, 0), _AXIS_QUATERNIONS[0 if axis is None else model.axes.axis[axis] % 3])
    if is_reversed:
        rotation *= create_pose((0, 0, 0), _REVERSAL_QUATERNION)
    frames = [
        create_pose(positions[joint] - origin * (bodies[joint] < 0), orientations[joint]) * rotation
        for bodies, positions, orientations in (
            (joints.body0, joints.position0, joints.orientation0),
            (joints.body1, joints.position1, joints.orientation1),
        )
    ]
    return frames[::-1] if is_reversed else frames


def create_entity(component: Any, pose: Any) -> Any:
    """Create the SAPIEN entity that owns `component`, at `pose`."""
    entity = sapien.Entity()
    entity.add_component(component)
    entity.pose = pose
    return entity
