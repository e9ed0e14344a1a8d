"""Copying the state at chosen substeps in the callback, so that recording a frame needs no Python."""

import numpy as np

from simwright.arrays import Array
from simwright.cooking.kernels.jit import kernel_helper
from simwright.engines.mujoco.kernel_math import Record, compute_prim_pose, compute_slot_twist
from simwright.engines.mujoco.native import view_array
from simwright.engines.mujoco.records import AXIS, SLOT
from simwright.engines.protocol import BODY_STATE_SIZE


@kernel_helper
def write_slot_state(
    model: Record, data: Record, slot: Record, values: Array, offset: int | np.int64
) -> None:
    """Write a slot's `BODY_STATE_SIZE` values at `offset`."""
    position, orientation = compute_prim_pose(data, slot)
    velocity, angular_velocity = compute_slot_twist(model, data, slot)
    state = position + orientation + velocity + angular_velocity
    for column in range(BODY_STATE_SIZE):
        values[offset + column] = state[column]


@kernel_helper
def write_due_sample(model: Record, data: Record, world: Record) -> None:
    """At the start of a substep, write the next sample if it is due: the body states, then the axes'."""
    index, substep = world.sample_index, world.substep_index
    world.substep_index += 1
    if index >= world.sample_count or view_array(world.sample_substeps, np.int64)[index] != substep:
        return
    world.sample_index += 1
    values = view_array(world.samples, np.float32)
    offset = index * (BODY_STATE_SIZE * world.slot_count + 2 * world.axis_count)
    for slot in range(world.slot_count):
        write_slot_state(model, data, view_array(world.slots, SLOT)[slot], values, offset)
        offset += BODY_STATE_SIZE
    for row in range(world.axis_count):
        axis = view_array(world.axes, AXIS)[row]
        if axis.dof >= 0:
            values[offset + row] = view_array(data.qpos, np.float64)[axis.qpos]
            values[offset + world.axis_count + row] = view_array(data.qvel, np.float64)[axis.dof]
