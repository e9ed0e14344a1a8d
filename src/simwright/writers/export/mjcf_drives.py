"""The joint dynamics, couplings, tendons and actuators of an MJCF document."""

from collections.abc import Container
from typing import Any
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from simwright.model.tables import DISTANCE, Axes, Tendons
from simwright.model.unlimited import is_speed_limited
from simwright.writers.export.names import Namespace
from simwright.writers.export.scene import ExportScene
from simwright.writers.export.xml_elements import add_element, to_effort_limit, to_finite_range


def _get_effort_range(max_effort: float) -> tuple[float, float] | None:
    limit = to_effort_limit(max_effort)
    return (-limit, limit) if limit else None


def get_joint_attributes(scene: ExportScene, row: int) -> dict[str, Any]:
    """Return the attributes of the joint of a row of `model.axes`, other than its name and geometry."""
    axes = scene.model.axes
    reference, stiffness = axes.reference[row], axes.spring_stiffness[row]
    return {
        "ref": round(scene.linkage.joint_positions[row] + reference, 9) or None,
        "range": to_finite_range(axes.lower[row] + reference, axes.upper[row] + reference),
        "armature": axes.armature[row] or None,
        "damping": axes.viscous_friction[row] + axes.spring_damping[row] or None,
        "frictionloss": axes.dynamic_friction[row] or None,
        "stiffness": stiffness or None,
        "springref": axes.spring_position[row] + reference if stiffness else None,
        "actuatorfrcrange": _get_effort_range(axes.max_effort[row]),
    }


def add_couplings(scene: ExportScene, equality: Element, scalar_axes: Container[int]) -> None:
    """Add a joint equality for each coupling of two of the `scalar_axes`."""
    table, names = scene.model.couplings, scene.axis_names
    for row, (follower, leader) in enumerate(
        zip(table.follower.tolist(), table.leader.tolist(), strict=True)
    ):
        if follower in scalar_axes and leader in scalar_axes:
            coefficients = -scene.linkage.get_coupling_offset(row), -table.gearing[row], 0, 0, 0
            add_element(
                equality, "joint", joint1=names[follower], joint2=names[leader], polycoef=coefficients
            )
        else:
            scene.losses.add([table.path[row]], "missing", "a coupling of a ball joint is left out")


def add_tendons(scene: ExportScene, section: Element) -> list[str]:
    """Add the fixed tendons, and return their names."""
    table = scene.model.tendons
    reserved_names = (tendon.get("name", "") for tendon in section)
    names = Namespace(*reserved_names).claim_path_names(table.path, scene.description.get_name)
    for row, name in enumerate(names):
        reference = _get_tendon_reference(scene, row)
        spring_range = np.array([table.spring_lower[row], table.spring_upper[row]]) + reference
        tendon = add_element(
            section,
            "fixed",
            name=name,
            range=to_finite_range(table.lower[row] + reference, table.upper[row] + reference),
            stiffness=table.spring_stiffness[row] or None,
            springlength=spring_range if table.spring_stiffness[row] else None,
            damping=table.spring_damping[row] or None,
            frictionloss=table.friction[row] or None,
            armature=table.armature[row] or None,
        )
        for axis, coefficient in zip(table.axes[row], table.coefficients[row], strict=True):
            add_element(tendon, "joint", joint=scene.axis_names[axis], coef=coefficient)
    return names


def _get_tendon_reference(scene: ExportScene, row: int) -> float:
    table = scene.model.tendons
    return float(table.coefficients[row] @ scene.model.axes.reference[table.axes[row]])


def add_actuators(
    scene: ExportScene,
    section: Element,
    scalar_axes: set[int],
    tendon_names: list[str],
    compiled: mujoco.MjModel,
) -> None:
    """Add an actuator for each drive. `compiled` gives the inertias that acceleration drives act on."""
    axes, tendons, losses, namespace = scene.model.axes, scene.model.tendons, scene.losses, Namespace()
    losses.add(axes.path[is_speed_limited(axes.max_velocity)], "drive", "the joint's speed limit is left out")
    is_scalar = np.isin(np.arange(len(axes)), list(scalar_axes))
    losses.add(
        axes.path[axes.driven & ~is_scalar & (axes.axis != DISTANCE)],
        "drive",
        "a ball joint's drive with no gains is left out",
    )
    for row in np.flatnonzero(axes.driven & is_scalar).tolist():
        name, gain_scale = scene.axis_names[row], 1.0
        if axes.acceleration_drive[row] and axes.stiffness[row] + axes.damping[row]:
            gain_scale = 1 / compiled.dof_invweight0[compiled.joint(name).dofadr[0]]
            losses.add(
                [axes.path[row]],
                "drive",
                "an acceleration drive becomes a force drive that equals it at the initial pose",
            )
        _add_actuator(
            section, axes, row, axes.reference[row], gain_scale, name=namespace.claim_name(name), joint=name
        )
    for row in np.flatnonzero(tendons.driven).tolist():
        name, reference = tendon_names[row], _get_tendon_reference(scene, row)
        effort_range = _get_effort_range(tendons.max_effort[row])
        _add_actuator(
            section,
            tendons,
            row,
            reference,
            1.0,
            name=namespace.claim_name(name),
            tendon=name,
            forcerange=effort_range,
        )


def _add_actuator(
    section: Element, table: Axes | Tendons, row: int, reference: float, gain_scale: float, **attributes: Any
) -> None:
    """Add an actuator whose control is the target, offset so that a control of 0 is the authored target."""
    stiffness, damping = table.stiffness[row] * gain_scale, table.damping[row] * gain_scale
    if not (stiffness or damping):
        add_element(section, "motor", **attributes)
        return
    target, bounds = table.target_velocity[row], np.array([-np.inf, np.inf])
    if stiffness:
        target = table.target_position[row] + reference + damping * target / stiffness
        bounds = np.array([table.min_target[row], table.max_target[row]]) + reference
    if abs(target - np.clip(0, *bounds)) < 1e-7:
        gains = {"kp": stiffness, "kv": damping} if stiffness else {"kv": damping}
        add_element(
            section,
            "position" if stiffness else "velocity",
            **attributes,
            **gains,
            ctrlrange=to_finite_range(*bounds),
        )
        return
    gain = stiffness or damping
    parameters = {"gainprm": gain, "biastype": "affine", "biasprm": (gain * target, -stiffness, -damping)}
    add_element(section, "general", **attributes, **parameters, ctrlrange=to_finite_range(*bounds - target))
