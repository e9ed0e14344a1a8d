"""The tendons and actuators of a compiled MuJoCo model. An actuator is the drive of its joint or tendon."""

from typing import Any

import mujoco
import numpy as np

from simwright.arrays import Floats
from simwright.interchange.mjcf_constraints import add_loop_joint, get_site_attachment
from simwright.interchange.mjcf_context import MjcfContext, get_range
from simwright.model.tables import DISTANCE

_JOINT_TRANSMISSIONS = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))
_LINEAR_BIAS_TYPES = (int(mujoco.mjtBias.mjBIAS_NONE), int(mujoco.mjtBias.mjBIAS_AFFINE))


def read_tendons(context: MjcfContext) -> None:
    """Add each fixed tendon, and a distance joint for each limited tendon between two sites."""
    compiled = context.compiled
    for index in range(compiled.ntendon):
        path = context.create_path("/tendon", compiled.tendon(index).name, f"tendon_{index}")
        wraps = slice(start := compiled.tendon_adr[index], start + compiled.tendon_num[index])
        wrap_types, object_ids = compiled.wrap_type[wraps].tolist(), compiled.wrap_objid[wraps].tolist()
        lower, upper = get_range(compiled.tendon_limited[index], compiled.tendon_range[index])
        is_passive = not (compiled.tendon_stiffness[index] or compiled.tendon_damping[index])
        if wrap_types[0] == int(mujoco.mjtWrap.mjWRAP_JOINT):
            coefficients = compiled.wrap_prm[wraps].copy()
            reference = coefficients @ compiled.qpos0[compiled.jnt_qposadr[object_ids]]
            effort_range = get_range(compiled.tendon_actfrclimited[index], compiled.tendon_actfrcrange[index])
            context.tendon_rows[index] = context.add_row(
                "tendons",
                path,
                axes=np.array([context.axis_by_joint[joint_id] for joint_id in object_ids]),
                coefficients=coefficients,
                reference=reference,
                lower=lower - reference,
                upper=upper - reference,
                spring_stiffness=compiled.tendon_stiffness[index],
                spring_damping=compiled.tendon_damping[index],
                spring_lower=compiled.tendon_lengthspring[index, 0] - reference,
                spring_upper=compiled.tendon_lengthspring[index, 1] - reference,
                friction=compiled.tendon_frictionloss[index],
                armature=compiled.tendon_armature[index],
                max_effort=max(map(abs, effort_range)),
            )
        elif (
            wrap_types == [int(mujoco.mjtWrap.mjWRAP_SITE)] * 2
            and is_passive
            and compiled.tendon_limited[index]
        ):
            sides = (get_site_attachment(compiled, site_id) for site_id in object_ids)
            joint = add_loop_joint(context, path, "distance", *sides)
            context.add_row("axes", path, joint=joint, axis=DISTANCE, lower=lower, upper=upper)
        else:
            context.omit(path, "this spatial tendon is not compared")


def read_actuators(context: MjcfContext) -> None:
    """Make the linear actuators of each joint and fixed tendon its drive, at a control of 0."""
    compiled = context.compiled
    for index, transmission in enumerate(compiled.actuator_trntype.tolist()):
        target_id = int(compiled.actuator_trnid[index, 0])
        is_linear = (
            compiled.actuator_gaintype[index] == int(mujoco.mjtGain.mjGAIN_FIXED)
            and compiled.actuator_biastype[index] in _LINEAR_BIAS_TYPES
        )
        path = f"/actuator/{compiled.actuator(index).name or index}"
        if is_linear and transmission in _JOINT_TRANSMISSIONS and target_id in context.axis_by_joint:
            context.actuators["axes", context.axis_by_joint[target_id]].append(index)
        elif (
            is_linear and transmission == int(mujoco.mjtTrn.mjTRN_TENDON) and target_id in context.tendon_rows
        ):
            context.actuators["tendons", context.tendon_rows[target_id]].append(index)
        else:
            context.omit(path, "only a linear actuator on a hinge, a slide or a fixed tendon is compared")
            continue
        if compiled.actuator_dyntype[index] or compiled.actuator_delay[index]:
            context.omit(path, "its activation dynamics and delay are not compared")
    for (table_name, row), indices in context.actuators.items():
        _set_drive(compiled, indices, context.rows[table_name][row], is_tendon=table_name == "tendons")


def _set_drive(compiled: mujoco.MjModel, indices: list[int], row: dict[str, Any], is_tendon: bool) -> None:
    """Sum the actuators at `indices` into `row`: effort = constant - stiffness * qpos - damping * qvel."""
    stiffness = damping = max_effort = 0.0
    for index in indices:
        control, output = compiled.actuator_ctrladr[index], compiled.actuator_outadr[index]
        gear, gain = compiled.actuator_gear[output, 0], compiled.actuator_gainprm[index, 0]
        bias = compiled.actuator_biasprm[index, :3] * bool(compiled.actuator_biastype[index])
        control_range = np.array(
            get_range(compiled.actuator_ctrllimited[control], compiled.actuator_ctrlrange[control])
        )
        stiffness -= bias[1] * gear**2
        damping -= bias[2] * gear**2
        force_range = get_range(compiled.actuator_forcelimited[index], compiled.actuator_forcerange[index])
        if not bias[1:].any():
            force_range = np.clip(gain * control_range + bias[0] if gain else bias[:1], *force_range)
        max_effort += abs(gear) * max(map(abs, force_range)) if gear else 0.0
        if bias[1] and gear and gain and len(indices) == 1:
            targets = (gain * control_range + bias[0]) / (-bias[1] * gear) - row["reference"]
            row["min_target"], row["max_target"] = sorted(targets)
        row["armature"] += compiled.actuator_armature[index] * gear**2
        row["spring_damping" if is_tendon else "viscous_friction"] += (
            compiled.actuator_damping[index] * gear**2
        )
    row |= {"driven": True, "stiffness": stiffness, "damping": damping}
    row |= {"direct_effort": not (stiffness or damping), "max_effort": min(row["max_effort"], max_effort)}
    row["actuator"] = f"/actuator/{compiled.actuator(indices[0]).name or indices[0]}"
    row |= compute_targets(compiled, indices, row, np.zeros(compiled.nu))


def compute_targets(
    compiled: mujoco.MjModel, indices: list[int], row: dict[str, Any], controls: Floats
) -> dict[str, float]:
    """Return the target that `controls` give the drive in `row`, which the actuators at `indices` make."""
    constant = 0.0
    for index in indices:
        address, gear = (
            compiled.actuator_ctrladr[index],
            compiled.actuator_gear[compiled.actuator_outadr[index], 0],
        )
        control_range = get_range(
            compiled.actuator_ctrllimited[address], compiled.actuator_ctrlrange[address]
        )
        bias = compiled.actuator_biasprm[index, 0] * bool(compiled.actuator_biastype[index])
        constant += gear * (
            compiled.actuator_gainprm[index, 0] * np.clip(controls[address], *control_range) + bias
        )
    if row["stiffness"]:
        return {"target_position": constant / row["stiffness"] - row["reference"]}
    return {"target_velocity": constant / row["damping"]} if row["damping"] else {}
