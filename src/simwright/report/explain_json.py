"""The JSON report of `explain`: the model and its mass properties, in SI units and world axes."""

from collections import defaultdict

import numpy as np

from simwright.arrays import take_or_default
from simwright.explain.bodies import compute_world_surface_velocities
from simwright.explain.explainer import Explainer
from simwright.explain.joints import get_axis_instance_name
from simwright.geometry import Pose
from simwright.model.model import Model
from simwright.pipeline import Pipeline
from simwright.report.json_encoding import ReportEntry, build_note_entries, convert_columns_to_entries

_AXIS_FIELDS = (
    *("lower", "upper", "driven", "acceleration_drive", "stiffness", "damping", "max_effort"),
    *("target_position", "target_velocity", "max_velocity", "armature"),
    *("actuator", "direct_effort", "spring_stiffness", "spring_damping", "spring_position", "reference"),
)


def build_explain_document(asset: Pipeline, prim: str | None = None) -> ReportEntry:
    """Build the document of the whole asset or, with `prim`, of its subtree and with its facts."""
    model, masses = asset.model, asset.masses
    bodies, colliders, materials = model.bodies, model.colliders, model.materials
    articulations = model.articulations
    poses = model.compute_collider_poses()
    entries_by_key = {
        "bodies": convert_columns_to_entries(
            path=bodies.path,
            motion=bodies.motion,
            position=bodies.position,
            orientation=bodies.orientation,
            mass=masses.mass,
            mass_origin=masses.origin,
            center_of_mass=Pose(bodies.position, bodies.orientation).transform_points(masses.center),
            inertia=masses.inertia,
            principal_axes=masses.axes,
            articulation=take_or_default(articulations.path, bodies.articulation, None),
        ),
        "colliders": convert_columns_to_entries(
            path=colliders.path,
            body=take_or_default(bodies.path, colliders.body, None),
            shape=colliders.shape,
            position=poses.position,
            orientation=poses.orientation,
            half_extents=colliders.size,
            enabled=colliders.enabled,
            trigger=colliders.trigger,
            mass=masses.collider_mass,
            material=np.where(materials.path == "", np.array(None), materials.path)[colliders.material],
            static_friction=materials.static_friction[colliders.material],
            dynamic_friction=materials.dynamic_friction[colliders.material],
            restitution=materials.restitution[colliders.material],
        ),
        "joints": _build_joint_entries(model),
        "articulations": convert_columns_to_entries(
            path=articulations.path,
            root=bodies.path[articulations.root],
            fixed_base=articulations.base_joint >= 0,
        ),
        "belts": _build_belt_entries(model),
        "notes": build_note_entries(asset.notes),
    }
    header = {"asset": asset.name, "scene": vars(model.scene), "skipped_shapes": model.skipped_shapes}
    if prim is None:
        return header | entries_by_key
    explainer = Explainer(asset)
    path = explainer.resolve_prim_path(prim)
    prefixes = path.rstrip("/") + "/", path + "["  # the second is for point instances
    for entries in entries_by_key.values():
        entries[:] = [
            entry for entry in entries if entry["path"] == path or entry["path"].startswith(prefixes)
        ]
    facts = [fact._asdict() for fact in explainer.explain_prim(path)]
    return header | entries_by_key | {"prim": path, "facts": facts}


def _build_joint_entries(model: Model) -> list[ReportEntry]:
    joints, axes_by_joint, frames = model.joints, defaultdict(list), model.compute_joint_frames()
    axis_columns = {name: getattr(model.axes, name) for name in _AXIS_FIELDS}
    for row, entry in enumerate(convert_columns_to_entries(**axis_columns)):
        axes_by_joint[model.axes.joint[row]].append({"name": get_axis_instance_name(model, row), **entry})
    entries = convert_columns_to_entries(
        path=joints.path,
        type=joints.type,
        body0=take_or_default(model.bodies.path, joints.body0, None),
        body1=take_or_default(model.bodies.path, joints.body1, None),
        position=frames[0].position,
        orientation=frames[0].orientation,
        articulation=take_or_default(model.articulations.path, joints.articulation, None),
    )
    return [entry | {"axes": axes_by_joint[joint]} for joint, entry in enumerate(entries)]


def _build_belt_entries(model: Model) -> list[ReportEntry]:
    linear_velocities, angular_velocities = compute_world_surface_velocities(model)
    uniform_belts = convert_columns_to_entries(
        path=model.surface_velocities.path, velocity=linear_velocities, angular_velocity=angular_velocities
    )
    spline_belts = convert_columns_to_entries(
        path=model.spline_velocities.path, curve_speed=model.spline_velocities.speed
    )
    return sorted(uniform_belts + spline_belts, key=lambda entry: entry["path"])
