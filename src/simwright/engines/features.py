"""The features that only some engines simulate, and the prims of a model that use each."""

from collections.abc import Callable, Set
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Objects
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.shapes import SDF_COLLIDES_AS_HULLS
from simwright.diagnostics.simulation import COUPLING_APPROXIMATED, FEATURE_APPROXIMATED
from simwright.engines.masks import classify_colliders_by_filter, compute_breakable_mask, compute_geared_mask
from simwright.errors import SimulationError
from simwright.model.model import Model
from simwright.model.tables import DISTANCE
from simwright.model.unlimited import is_breakable

_MAX_FILTER_CLASS_COUNT = 600  # their matrix takes quadratic time
_MAX_BODY_COUNT = 20_000  # loading a MuJoCo model takes quadratic time
_MAX_SOFT_COUPLING_RADIANS_PER_SECOND = 240.0  # a coupling with a higher natural frequency counts as rigid
_MAX_FLOAT32_RADIUS_METERS = 50  # beyond it, float32 positions round a motion of 0.1 m/s by about 1% or more


class Feature(Enum):
    """A capability in which engines differ. `FEATURE_TABLE` describes each."""

    SURFACE_VELOCITY = auto()
    NONUNIFORM_SURFACE_VELOCITY = auto()
    TRIANGLE_MESH = auto()
    SDF_CONTACT = auto()
    EXACT_CYLINDER = auto()
    TRIGGER = auto()
    RESTITUTION = auto()
    STATIC_FRICTION = auto()
    COMBINE_MODE = auto()
    COMPLIANT_CONTACT = auto()
    PER_FACE_MATERIAL = auto()
    CCD = auto()
    LOCKED_AXIS = auto()
    STANDALONE_JOINT = auto()
    BREAKABLE_JOINT = auto()
    MULTI_AXIS_ARTICULATION_JOINT = auto()
    JOINT_FRICTION = auto()
    SOFT_JOINT_LIMIT = auto()
    JOINT_COUPLING = auto()
    CONE_LIMIT = auto()
    MANY_COLLISION_GROUPS = auto()
    MANY_BODIES = auto()
    ROTATION_LOCK_BETWEEN_DYNAMIC_BODIES = auto()
    MULTI_AXIS_STANDALONE_JOINT = auto()
    JOINTED_PAIR_COLLISION = auto()
    VISCOUS_JOINT_FRICTION = auto()
    DRIVE_ENVELOPE = auto()
    DYNAMIC_SURFACE_VELOCITY = auto()
    UNSOLVED_CONTACT = auto()
    NON_GYROSCOPIC_BODY = auto()
    KINEMATIC_CONTACT_REPORT = auto()
    MIN_DISTANCE_LIMIT = auto()
    SOFT_JOINT_COUPLING = auto()
    JOINT_SPRING = auto()
    TENDON = auto()
    WIDE_SCENE = auto()
    HULL_IMPACT = auto()
    THROWN_BODY_SLIDING = auto()


class FeatureSpec(NamedTuple):
    """A row of `FEATURE_TABLE`."""

    description: str  # completes "the engine cannot simulate ..."
    find_prims: Callable[[Model], Objects]  # the paths of the prims that use the feature


class UnsupportedFeatureError(SimulationError):
    """A model uses a feature that the selected engine lacks. `path` is the first prim that uses it."""


def create_unsupported_error(
    path: str, engine_name: str, description: str, asset_name: str = ""
) -> UnsupportedFeatureError:
    """Create the error for the prim at `path`. `description` completes "the engine cannot simulate ..."."""
    reason = f"{path}: the {engine_name} engine cannot simulate {description}"
    return UnsupportedFeatureError(reason, path=path, asset_name=asset_name)


def _find_colliders(model: Model, mask: Bools) -> Objects:
    return model.colliders.path[mask & model.colliders.enabled]


def _find_shapes(model: Model, *shapes: str) -> Objects:
    return _find_colliders(model, np.isin(model.colliders.shape, shapes))


def _find_bound_materials(model: Model, mask: Bools) -> Objects:
    colliders = model.colliders
    slot_rows = [rows for rows in colliders.slot_materials[colliders.enabled] if rows is not None]
    bound_rows = np.unique(np.concatenate([colliders.material[colliders.enabled], *slot_rows]))
    return model.materials.path[bound_rows[mask[bound_rows]]]


def _find_nonuniform_surfaces(model: Model) -> Objects:
    table = model.surface_velocities
    return np.append(table.path[table.enabled & table.angular.any(axis=1)], model.spline_velocities.path)


def _find_combine_modes(model: Model) -> Objects:
    table = model.materials
    modes = np.stack([table.friction_combine, table.restitution_combine, table.damping_combine])
    return _find_bound_materials(model, (modes != "average").any(axis=0))


def _find_multi_axis_joints(model: Model) -> Objects:
    axis_counts = np.bincount(model.axes.joint, minlength=len(model.joints))
    return model.joints.path[(axis_counts > 1) & (model.joints.articulation >= 0)]


def _find_soft_limits(model: Model) -> Objects:
    axes = model.axes
    is_soft = (axes.limit_stiffness > 0) | (axes.limit_damping > 0) | (axes.limit_restitution > 0)
    return axes.path[is_soft & (np.isfinite(axes.lower) | np.isfinite(axes.upper))]


def _find_cone_limits(model: Model) -> Objects:
    axes, joints = model.axes, model.joints
    is_standalone_ball = (joints.type == "spherical") & (joints.articulation < 0)
    return np.asarray(axes.path[is_standalone_ball[axes.joint] & np.isfinite(axes.upper)])


def _find_many_groups(model: Model) -> Objects:
    is_exceeded = len(model.groups) and len(classify_colliders_by_filter(model)[1]) > _MAX_FILTER_CLASS_COUNT
    return model.groups.path[: int(is_exceeded)]


def _find_standalone_joints(model: Model, mask: Bools) -> Objects:
    return model.joints.path[mask & (model.joints.articulation < 0)]


def _find_dynamic_rotation_locks(model: Model) -> Objects:
    joints, is_dynamic = model.joints, np.append(model.bodies.motion == "dynamic", False)
    has_rotation_lock = np.isin(joints.type, ["fixed", "revolute", "prismatic", "d6"])
    return _find_standalone_joints(
        model, has_rotation_lock & is_dynamic[joints.body0] & is_dynamic[joints.body1]
    )


def _find_multi_axis_standalone_joints(model: Model) -> Objects:
    axis_counts = np.bincount(model.axes.joint, minlength=len(model.joints))
    return _find_standalone_joints(model, (axis_counts > 1) & (model.joints.type != "spherical"))


def _find_colliding_jointed_pairs(model: Model) -> Objects:
    joints = model.joints
    return _find_standalone_joints(model, joints.collision & (joints.body0 >= 0) & (joints.body1 >= 0))


def _find_drive_envelopes(model: Model) -> Objects:
    axes = model.axes
    return axes.path[np.isfinite(axes.actuator_velocity) | (axes.actuator_resistance > 0)]


def _find_dynamic_surfaces(model: Model) -> Objects:
    table, is_dynamic = model.surface_velocities, np.append(model.bodies.motion == "dynamic", False)
    return np.asarray(table.path[table.enabled & is_dynamic[table.body]])


def _find_non_gyroscopic_bodies(model: Model) -> Objects:
    bodies = model.bodies
    return np.asarray(
        bodies.path[~bodies.gyroscopic & (bodies.motion == "dynamic") & (bodies.articulation < 0)]
    )


def _find_kinematic_contact_reports(model: Model) -> Objects:
    scene = model.scene
    is_enabled = scene.report_kinematic_kinematic or scene.report_kinematic_static
    return model.contact_reports.path[: None if is_enabled else 0]


def _find_soft_couplings(model: Model) -> Objects:
    frequency = model.couplings.natural_frequency
    return model.couplings.path[(frequency > 0) & (frequency <= _MAX_SOFT_COUPLING_RADIANS_PER_SECOND)]


def _find_farthest_body(model: Model) -> Objects:
    """Return only the farthest body, since a wide scene may have thousands beyond the radius."""
    bodies = model.bodies
    rows = np.flatnonzero(bodies.motion == "dynamic")
    if not len(rows):
        return bodies.path[rows]
    distances = np.abs(bodies.position[rows] - np.median(bodies.position[rows], axis=0)).max(axis=1)
    return bodies.path[rows[distances >= max(distances.max(), _MAX_FLOAT32_RADIUS_METERS)][:1]]


def _find_free_colliders(model: Model, body_mask: Bools, shape_mask: Bools) -> Objects:
    """Return the first collider in `shape_mask` on a dynamic body in `body_mask` that is not a link."""
    is_free = body_mask & (model.bodies.motion == "dynamic") & (model.bodies.articulation < 0)
    colliders = model.colliders
    return _find_colliders(
        model, np.append(is_free, False)[colliders.body] & shape_mask & ~colliders.trigger
    )[:1]


def _find_free_hulls(model: Model) -> Objects:
    is_hull = np.isin(model.colliders.shape, ["convex_hull", "convex_decomposition"])
    return _find_free_colliders(model, np.ones(len(model.bodies), bool), is_hull)


def _find_thrown_bodies(model: Model) -> Objects:
    is_thrown = np.linalg.norm(np.cross(model.bodies.velocity, model.scene.gravity), axis=1) > 1e-6
    return _find_free_colliders(model, is_thrown, model.colliders.shape != "sphere")


FEATURE_TABLE = {
    Feature.SURFACE_VELOCITY: FeatureSpec(
        "a surface velocity (a conveyor belt)",
        lambda model: model.surface_velocities.path[model.surface_velocities.enabled],
    ),
    Feature.NONUNIFORM_SURFACE_VELOCITY: FeatureSpec(
        "an angular or spline surface velocity", _find_nonuniform_surfaces
    ),
    Feature.TRIANGLE_MESH: FeatureSpec(
        "a triangle mesh collider", lambda model: _find_shapes(model, "triangle_mesh", "simplified_mesh")
    ),
    Feature.SDF_CONTACT: FeatureSpec("an SDF collider", lambda model: _find_shapes(model, "sdf")),
    Feature.EXACT_CYLINDER: FeatureSpec(
        "an exact cylinder or cone collider", lambda model: _find_shapes(model, "cylinder", "cone")
    ),
    Feature.TRIGGER: FeatureSpec("a trigger", lambda model: _find_colliders(model, model.colliders.trigger)),
    Feature.RESTITUTION: FeatureSpec(
        "restitution", lambda model: _find_bound_materials(model, model.materials.restitution > 0)
    ),
    Feature.STATIC_FRICTION: FeatureSpec(
        "staticFriction above dynamicFriction",
        lambda model: _find_bound_materials(
            model, model.materials.static_friction > model.materials.dynamic_friction
        ),
    ),
    Feature.COMBINE_MODE: FeatureSpec("a material combine mode other than average", _find_combine_modes),
    Feature.COMPLIANT_CONTACT: FeatureSpec(
        "a compliant contact", lambda model: _find_bound_materials(model, model.materials.stiffness > 0)
    ),
    Feature.PER_FACE_MATERIAL: FeatureSpec(
        "per-face materials",
        lambda model: _find_colliders(
            model, np.array([slots is not None for slots in model.colliders.face_slots], bool)
        ),
    ),
    Feature.CCD: FeatureSpec(
        "per-body CCD", lambda model: model.bodies.path[model.bodies.ccd | model.bodies.speculative_ccd]
    ),
    Feature.LOCKED_AXIS: FeatureSpec(
        "a body with locked axes", lambda model: model.bodies.path[model.bodies.locked.any(axis=1)]
    ),
    Feature.STANDALONE_JOINT: FeatureSpec(
        "a joint outside an articulation", lambda model: model.joints.path[model.joints.articulation < 0]
    ),
    Feature.BREAKABLE_JOINT: FeatureSpec(
        "breakForce or breakTorque", lambda model: model.joints.path[compute_breakable_mask(model)]
    ),
    Feature.MULTI_AXIS_ARTICULATION_JOINT: FeatureSpec(
        "an articulation joint with several DOFs", _find_multi_axis_joints
    ),
    Feature.JOINT_FRICTION: FeatureSpec(
        "a joint friction effort",
        lambda model: model.axes.path[(model.axes.static_friction > 0) | (model.axes.dynamic_friction > 0)],
    ),
    Feature.SOFT_JOINT_LIMIT: FeatureSpec("a joint limit with a spring or restitution", _find_soft_limits),
    Feature.JOINT_COUPLING: FeatureSpec("a mimic, gear or rack joint", lambda model: model.couplings.path),
    Feature.SOFT_JOINT_COUPLING: FeatureSpec("a compliant mimic joint", _find_soft_couplings),
    Feature.JOINT_SPRING: FeatureSpec(
        "a passive joint spring or damper",
        lambda model: model.axes.path[(model.axes.spring_stiffness > 0) | (model.axes.spring_damping > 0)],
    ),
    Feature.TENDON: FeatureSpec("a fixed tendon", lambda model: model.tendons.path),
    Feature.MIN_DISTANCE_LIMIT: FeatureSpec(
        "a joint's minDistance",
        lambda model: model.axes.path[(model.axes.axis == DISTANCE) & (model.axes.lower > 0)],
    ),
    Feature.CONE_LIMIT: FeatureSpec(
        "a spherical joint's cone limit outside an articulation", _find_cone_limits
    ),
    Feature.ROTATION_LOCK_BETWEEN_DYNAMIC_BODIES: FeatureSpec(
        "a fixed, revolute, prismatic or D6 joint between two dynamic bodies outside an articulation",
        _find_dynamic_rotation_locks,
    ),
    Feature.MULTI_AXIS_STANDALONE_JOINT: FeatureSpec(
        "a D6 joint with several DOFs outside an articulation", _find_multi_axis_standalone_joints
    ),
    Feature.JOINTED_PAIR_COLLISION: FeatureSpec(
        "collision between the two bodies of a joint", _find_colliding_jointed_pairs
    ),
    Feature.VISCOUS_JOINT_FRICTION: FeatureSpec(
        "viscous joint friction", lambda model: model.axes.path[model.axes.viscous_friction > 0]
    ),
    Feature.DRIVE_ENVELOPE: FeatureSpec("a drive's performance envelope", _find_drive_envelopes),
    Feature.DYNAMIC_SURFACE_VELOCITY: FeatureSpec(
        "a surface velocity on a dynamic body", _find_dynamic_surfaces
    ),
    Feature.UNSOLVED_CONTACT: FeatureSpec(
        "a body with solveContact false", lambda model: model.bodies.path[~model.bodies.solve_contact]
    ),
    Feature.NON_GYROSCOPIC_BODY: FeatureSpec(
        "a body with enableGyroscopicForces false", _find_non_gyroscopic_bodies
    ),
    Feature.KINEMATIC_CONTACT_REPORT: FeatureSpec(
        "contact reports between non-dynamic bodies", _find_kinematic_contact_reports
    ),
    Feature.MANY_COLLISION_GROUPS: FeatureSpec(
        f"more than {_MAX_FILTER_CLASS_COUNT} combinations of collision group and motion type",
        _find_many_groups,
    ),
    Feature.HULL_IMPACT: FeatureSpec("the impact of a convex hull on its face", _find_free_hulls),
    Feature.THROWN_BODY_SLIDING: FeatureSpec(
        "the direction in which a thrown body slides", _find_thrown_bodies
    ),
    Feature.WIDE_SCENE: FeatureSpec(
        f"slow motion more than {_MAX_FLOAT32_RADIUS_METERS} m from the middle of the scene",
        _find_farthest_body,
    ),
    Feature.MANY_BODIES: FeatureSpec(
        f"more than {_MAX_BODY_COUNT:,} bodies", lambda model: model.bodies.path[_MAX_BODY_COUNT:]
    ),
}


def find_used_features(model: Model, features: Set[Feature]) -> dict[Feature, Objects]:
    """Return those of `features` that `model` uses, each with the paths of its prims."""
    paths = {
        feature: spec.find_prims(model) for feature, spec in FEATURE_TABLE.items() if feature in features
    }
    return {feature: prim_paths for feature, prim_paths in paths.items() if len(prim_paths)}


def validate_features(model: Model, accepted: Set[Feature], engine_name: str, asset_name: str) -> None:
    """Raise `UnsupportedFeatureError`, naming a prim, if `model` uses a feature that is not in `accepted`."""
    for feature, paths in find_used_features(model, set(Feature) - accepted).items():
        raise create_unsupported_error(paths[0], engine_name, FEATURE_TABLE[feature].description, asset_name)


def note_approximations(
    model: Model, approximated: Set[Feature], engine_name: str, notes: NoteCollection
) -> None:
    """Add a note to `notes` for each prim that uses an `approximated` feature, or one that no engine has."""
    breakable_mask = is_breakable(model.joints.break_force, model.joints.break_torque)
    notes.add(
        COUPLING_APPROXIMATED,
        model.joints.path[breakable_mask & compute_geared_mask(model)],
        "breakForce and breakTorque are ignored on a gear or rack joint, so it never breaks.",
    )
    for feature, paths in find_used_features(model, approximated).items():
        note_type = SDF_COLLIDES_AS_HULLS if feature is Feature.SDF_CONTACT else FEATURE_APPROXIMATED
        message = "The {engine} engine only approximates {feature}."
        notes.add(
            note_type,
            np.unique(paths),
            message,
            engine=engine_name,
            feature=FEATURE_TABLE[feature].description,
        )
