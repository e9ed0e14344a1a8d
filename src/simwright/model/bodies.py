"""Rigid bodies, and the prims that each one owns (B39 to B44, B151)."""

import numpy as np

from simwright.arrays import Bools, Floats, Ints, take_or_default, to_object_array
from simwright.contract.table import RIGID_BODY_API
from simwright.diagnostics.bodies import (
    BODY_INSIDE_INSTANCE,
    CCD_HAS_NO_EFFECT,
    DISABLED_BODY_STAYS_BEHIND,
    INITIAL_SPEED_CAPPED,
)
from simwright.geometry import DecomposedTransforms, rotate_vectors
from simwright.model.collections import find_collection_members
from simwright.model.context import ParseContext
from simwright.model.row_maps import map_rows_to_owners
from simwright.model.scene import has_invalid_simulation_owner
from simwright.model.schema_reader import SchemaView
from simwright.model.solver import read_iteration_counts
from simwright.model.tables import Bodies, SolverSettings
from simwright.store.subtree_index import SubtreeIndex

_MOTION_TYPES = to_object_array(["static", "kinematic", "dynamic"])


def parse_bodies(context: ParseContext, solver: SolverSettings) -> Bodies:
    """Return the bodies. Set `context.body_index`, and clear `context.simulated_mask` in dropped bodies."""
    store, rows = context.store, _select_simulated_bodies(context)
    view = context.get_view(RIGID_BODY_API, rows)
    is_enabled = view["rigidBodyEnabled"]
    physx = context.get_view("PhysxRigidBodyAPI", np.where(is_enabled, rows, -1))  # a static body ignores it
    is_dynamic = is_enabled & ~view["kinematicEnabled"]
    context.body_index = map_rows_to_owners(store, rows)

    ancestor_bodies = take_or_default(context.body_index, store.parent[rows], -1)
    is_detached = ~is_enabled & take_or_default(is_dynamic, ancestor_bodies, False)
    message = "This disabled body keeps its colliders, so they stay fixed while {ancestor} moves."
    ancestor_paths = take_or_default(store.path[rows], ancestor_bodies, "")
    context.add_note(DISABLED_BODY_STAYS_BEHIND, rows, is_detached, message, ancestor=ancestor_paths)

    frames = context.decompose_world_transforms(rows)
    linear, angular = (np.where(is_dynamic[:, None], v, 0.0) for v in compute_world_velocities(view, frames))
    for key, velocity, unit in (
        ("maxLinearVelocity", linear, "m/s"),
        ("maxAngularVelocity", angular, "rad/s"),
    ):
        speed = np.linalg.norm(velocity, axis=1)
        message = f"It starts at {{authored}} {unit}, but {{attribute}} caps that at {{effective}} {unit}."
        fields = {"attribute": physx.get_attribute_name(key), "authored": speed, "effective": physx[key]}
        context.add_note(INITIAL_SPEED_CAPPED, rows, speed > physx[key] * 1.0001, message, **fields)

    lock_bits = physx["lockedPosAxis"] | physx["lockedRotAxis"] << 3
    position_iterations, velocity_iterations = read_iteration_counts(physx, solver)
    return Bodies(
        path=store.path[rows],
        row=rows,
        motion=_MOTION_TYPES[is_enabled.astype(int) + is_dynamic],
        position=frames.position,
        orientation=frames.orientation,
        scale=frames.scale,
        velocity=linear,
        angular_velocity=angular,
        starts_asleep=view["startsAsleep"],
        linear_damping=physx["linearDamping"],
        angular_damping=physx["angularDamping"],
        max_velocity=physx["maxLinearVelocity"],
        max_angular_velocity=physx["maxAngularVelocity"],
        sleep_threshold=physx["sleepThreshold"],
        gravity=~physx["disableGravity"],
        gyroscopic=physx["enableGyroscopicForces"],
        ccd=_parse_swept_ccd(context, physx, is_dynamic),
        speculative_ccd=physx["enableSpeculativeCCD"],
        retain_forces=physx["retainAccelerations"],
        solve_contact=physx["solveContact"],
        quasistatic=_compute_quasistatic_mask(context, rows) & is_dynamic,
        locked=(lock_bits[:, None] >> np.arange(6) & 1).astype(bool),
        position_iterations=position_iterations,
        velocity_iterations=velocity_iterations,
        stabilization_threshold=physx["stabilizationThreshold"],
        max_depenetration_velocity=physx["maxDepenetrationVelocity"],
        max_contact_impulse=physx["maxContactImpulse"],
        contact_slop_coefficient=physx["contactSlopCoefficient"],
        cfm_scale=physx["cfmScale"],
    )


def compute_world_velocities(view: SchemaView, frames: DecomposedTransforms) -> tuple[Floats, Floats]:
    """Return the authored linear and angular velocities in world axes (B42)."""
    linear, angular, is_local = (
        view["velocity"],
        view["angularVelocity"],
        view["localSpaceVelocities"][:, None],
    )
    if is_local.any():
        linear = np.where(is_local, rotate_vectors(frames.orientation, linear * frames.scale), linear)
        angular = np.where(is_local, rotate_vectors(frames.orientation, angular), angular)
    return linear, angular


def _select_simulated_bodies(context: ParseContext) -> Ints:
    store, rows = context.store, context.list_rows_with_schema(RIGID_BODY_API)
    view = context.get_view(RIGID_BODY_API, rows)
    is_in_instance = view["rigidBodyEnabled"] & ~view["kinematicEnabled"] & store.is_instance_proxy()[rows]
    message = "A dynamic body inside an instance is dropped: its colliders go to a body above, or stay fixed."
    context.add_note(BODY_INSIDE_INSTANCE, rows, is_in_instance, message)
    candidate_rows = rows[~is_in_instance]
    rows = context.filter_valid_transforms(candidate_rows)
    rows = rows[~has_invalid_simulation_owner(context, RIGID_BODY_API, rows)]
    if len(rows) < len(candidate_rows):
        owner_rows = store.find_self_or_ancestor(store.create_row_mask(candidate_rows))
        is_owner_simulated = take_or_default(store.create_row_mask(rows), owner_rows, True)
        context.simulated_mask = context.simulated_mask & is_owner_simulated
    return rows


def _parse_swept_ccd(context: ParseContext, physx: SchemaView, is_dynamic: Bools) -> Bools:
    is_requested = physx["enableCCD"]
    is_scene_enabled = context.get_view("PhysxSceneAPI", context.scene_rows)["enableCCD"].any()
    fields = {"attribute": physx.get_attribute_name("enableCCD"), "effective": False}
    message = "{attribute} does nothing on a kinematic body, which has only speculative CCD."
    context.add_note(CCD_HAS_NO_EFFECT, physx.rows, is_requested & ~is_dynamic, message, **fields)
    is_eligible = is_requested & is_dynamic
    message = "{attribute} is on, but physxScene:enableCCD is not, so the body can tunnel through thin walls."
    context.add_note(CCD_HAS_NO_EFFECT, physx.rows, is_eligible & ~is_scene_enabled, message, **fields)
    return np.asarray(is_eligible & is_scene_enabled)


def _compute_quasistatic_mask(context: ParseContext, rows: Ints) -> Bools:
    view = context.get_view("PhysxSceneQuasistaticAPI", context.scene_rows)
    mask = np.full(len(rows), bool(view["enableQuasistatic"].any()))
    if mask.any() and view.get_ragged_values("includes")[0]:
        candidates = SubtreeIndex(context.store.path[rows])
        members = find_collection_members(context, int(view.rows[0]), "quasistaticactors", candidates)
        return np.isin(np.arange(len(rows)), members)
    return mask
