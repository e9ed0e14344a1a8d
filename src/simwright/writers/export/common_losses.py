"""What neither MJCF nor URDF can hold."""

from collections.abc import Container

import numpy as np

from simwright.interchange.properties import list_body_properties, list_collider_properties
from simwright.model.tables import Materials
from simwright.model.unlimited import is_breakable, is_speed_limited
from simwright.writers.export.scene import ExportScene

_MAX_GAP_METERS = 5e-6


def record_common_losses(scene: ExportScene, held_attributes: Container[str] = ()) -> None:
    """Record the values that are not written, other than the body properties in `held_attributes`."""
    model, losses = scene.model, scene.losses
    bodies, axes, joints = model.bodies, model.axes, model.joints
    for table, properties in (
        (bodies, list_body_properties(model)),
        (model.colliders, list_collider_properties(model)),
    ):
        for item in properties:
            is_set = ~np.isclose(item.values, item.default, rtol=1e-5, atol=1e-12, equal_nan=True)
            paths = table.path[is_set.any(axis=1) if is_set.ndim > 1 else is_set]
            if item.is_tuning:
                losses.add(paths, "solver", "PhysX's solver settings are left out")
            elif item.attribute not in held_attributes and item.attribute != "trigger":
                losses.add(
                    paths, item.quantity, f"{_describe_attribute(item.quantity, item.attribute)} is left out"
                )
    losses.add(
        bodies.path[scene.linkage.gaps > _MAX_GAP_METERS],
        "initial_state",
        "it is moved to where its joints hold it",
    )
    kinematic_paths = bodies.path[bodies.motion == "kinematic"]
    is_animated = scene.asset.source.has_animated_transform(kinematic_paths.tolist())
    losses.add(kinematic_paths[is_animated], "body", "its animation is left out")

    is_breakable_joint = is_breakable(joints.break_force, joints.break_torque)
    losses.add(joints.path[is_breakable_joint], "joint", "the joint cannot break")
    losses.add(
        joints.path[joints.collision],
        "collision_filter",
        "the bodies of a joint do not collide with each other",
    )
    has_envelope = is_speed_limited(axes.actuator_velocity) | (
        axes.actuator_resistance + axes.actuator_gradient > 0
    )
    for mask, quantity, message in (
        (
            axes.limit_stiffness + axes.limit_damping + axes.limit_restitution > 0,
            "limits",
            "a soft or bouncing limit becomes a plain one",
        ),
        (
            axes.static_friction != axes.dynamic_friction,
            "friction",
            "static joint friction becomes equal to dynamic",
        ),
        (has_envelope, "drive", "the drive's performance envelope is left out"),
        (axes.velocity != 0, "initial_state", "the initial joint velocity is left out"),
    ):
        losses.add(axes.path[mask], quantity, message)
    losses.add(
        model.couplings.path[model.couplings.natural_frequency > 0],
        "coupling",
        "a compliant coupling becomes rigid",
    )
    losses.add(model.keyframes.path, "missing", "keyframes are left out")
    losses.add(model.contact_reports.path, "contact_report", "contact reports are left out")
    losses.add(model.dropped_joints.path, "missing", "a joint that is not simulated is left out")


def _describe_attribute(quantity: str, attribute: str) -> str:
    return {"initial_state": "the initial ", "surface_velocity": "the conveyor's "}.get(
        quantity, "its "
    ) + attribute.replace("_", " ")


def record_material_losses(scene: ExportScene, columns: tuple[str, ...], message: str) -> None:
    """Record the materials in use that have other than the default in any of `columns`."""
    materials, defaults = scene.model.materials, Materials(path=np.array([""], object))
    is_set = np.any([getattr(materials, name) != getattr(defaults, name) for name in columns], axis=0)
    scene.losses.add(materials.path[is_set & compute_used_material_mask(scene)], "material", message)


def compute_used_material_mask(scene: ExportScene) -> np.ndarray:
    """Return, for each material, whether a collider or one of its faces has it."""
    colliders = scene.model.colliders
    rows = np.concatenate(
        [colliders.material, *(rows for rows in colliders.slot_materials if rows is not None)]
    )
    return np.isin(np.arange(len(scene.model.materials)), rows)
