"""The compiled entry points: MuJoCo's control callback, and the reading of body states."""

import ctypes

import mujoco
import numba
import numpy as np

from simwright.arrays import Floats, Ints
from simwright.cooking.kernels.jit import compile_callback, kernel, kernel_helper
from simwright.engines.mujoco import native, records
from simwright.engines.mujoco.body_updates import update_bodies, update_margin, update_sleep_timers
from simwright.engines.mujoco.contact_rows import write_contact_rows
from simwright.engines.mujoco.joint_rows import apply_joint_forces
from simwright.engines.mujoco.kernel_math import Record, compute_length, compute_slot_twist
from simwright.engines.mujoco.native import MJ_DATA, MJ_MODEL, GlobalCallbacks, view_array
from simwright.engines.mujoco.pair_filter import is_mask_filtered, is_pair_rejected
from simwright.engines.mujoco.records import CALLBACK_TAG, SLOT, USERDATA_SIZE, WORLD
from simwright.engines.mujoco.sampling import write_slot_state

_NEWTON_SOLVER, _CG_SOLVER = int(mujoco.mjtSolver.mjSOL_NEWTON), int(mujoco.mjtSolver.mjSOL_CG)
_MAX_NEWTON_STIFFENING, _MAX_CG_STIFFENING = 100.0, 2.0
_MAX_NEWTON_DOF_COUNT = 600  # in an island. Factorizing a larger pile takes longer than iterating on it

# The compiled code holds the layouts of these modules' records, and of MuJoCo's structures.
KERNEL_CONSTANT_FILES = native.__file__, records.__file__, mujoco.__file__.replace("__init__", "_version")


@kernel_helper
def _is_own_model(model: Record, data: Record) -> bool:
    return bool(model.nuserdata == USERDATA_SIZE and view_array(data.userdata, np.float64)[0] == CALLBACK_TAG)


@kernel_helper
def _select_solver(data: Record, world: Record) -> None:
    max_dof_count = 0
    for island in range(data.nisland):
        max_dof_count = max(max_dof_count, view_array(data.island_nv, np.int32)[island])
    is_newton = max_dof_count <= _MAX_NEWTON_DOF_COUNT
    view_array(world.solver, np.int32)[0] = _NEWTON_SOLVER if is_newton else _CG_SOLVER
    world.max_stiffening = _MAX_NEWTON_STIFFENING if is_newton else _MAX_CG_STIFFENING


def _update_constraints(model_address: int, data_address: int) -> None:
    """Run between MuJoCo's velocity stage and its solver."""
    model, data = view_array(model_address, MJ_MODEL)[0], view_array(data_address, MJ_DATA)[0]
    if not _is_own_model(model, data):
        return
    userdata = view_array(data.userdata, np.int64)
    world = view_array(userdata[1], WORLD)[0]
    # MuJoCo solves a second time in a step in which a tree falls asleep.
    is_new_step = userdata[2] != 0 and data.time != world.last_step_time
    if is_new_step:
        world.last_step_time = data.time
    update_bodies(model, data, world, is_new_step)
    apply_joint_forces(data, world)
    _select_solver(data, world)
    write_contact_rows(model, data, world)
    if is_new_step:
        update_sleep_timers(model, data, world)


def _filter_pair(model_address: int, data_address: int, first: int, second: int) -> int:
    """Return 1 if two geoms from the broad phase are not to be tested."""
    model, data = view_array(model_address, MJ_MODEL)[0], view_array(data_address, MJ_DATA)[0]
    if is_mask_filtered(model, first, second):
        return 1
    if not _is_own_model(model, data):
        return 0
    world = view_array(view_array(data.userdata, np.int64)[1], WORLD)[0]
    return int(is_pair_rejected(model, data, world, first, second))


_ADDRESS_TYPES = numba.int64, numba.int64
CONSTRAINT_CALLBACK = GlobalCallbacks(
    mjcb_control=compile_callback(_update_constraints, _ADDRESS_TYPES),
    mjcb_contactfilter=compile_callback(
        _filter_pair, (*_ADDRESS_TYPES, numba.int32, numba.int32), numba.int32
    ),
    mju_user_warning=ctypes.CFUNCTYPE(None, ctypes.c_char_p)(len),  # MuJoCo would write a log file
)


@kernel
def read_slot_states(
    model_address: int, data_address: int, slots_address: int, indices: Ints, states: Floats
) -> None:
    """Fill (n, 13) `states` for the slots at `indices`, from an mjData whose velocities are computed."""
    model, data = view_array(model_address, MJ_MODEL)[0], view_array(data_address, MJ_DATA)[0]
    for row in range(len(indices)):
        slot = view_array(slots_address, SLOT)[indices[row]]
        write_slot_state(model, data, slot, states[row], np.int64(0))


@kernel
def update_slot_margins(model_address: int, data_address: int, world_address: int) -> None:
    """Set every slot's collision margin from an mjData whose velocities are computed."""
    model, data = view_array(model_address, MJ_MODEL)[0], view_array(data_address, MJ_DATA)[0]
    world = view_array(world_address, WORLD)[0]
    for index in range(world.slot_count):
        slot = view_array(world.slots, SLOT)[index]
        velocity, angular_velocity = compute_slot_twist(model, data, slot)
        update_margin(model, world, slot, velocity, compute_length(angular_velocity))
