"""Colliders: the geometry that makes a shape, its body and its local pose (B35 to B40, B56, B57)."""

from dataclasses import replace

import numpy as np

from simwright.arrays import Bools, Ints, take_or_default
from simwright.contract.lookup import SHAPE_TYPES
from simwright.contract.table import COLLISION_API, MESH_MERGE_API, RIGID_BODY_API
from simwright.diagnostics.colliders import (
    COLLIDER_INSIDE_COLLIDER,
    COLLIDER_TOO_FAR_BELOW_BODY,
    COLLIDER_WITHOUT_GEOMETRY,
    DISABLED_TRIGGER,
    GEOMETRY_DEEP_BELOW_COLLIDER,
    MESH_CANNOT_BE_TRIGGER,
    RESET_BELOW_BODY,
    SHEAR_DISCARDED,
    UNSUPPORTED_SHAPE,
    ZERO_SIZE_SHAPE,
)
from simwright.geometry import DecomposedTransforms, Pose, decompose_transforms
from simwright.model.contact_offsets import parse_contact_offsets
from simwright.model.context import ParseContext
from simwright.model.mesh_colliders import parse_mesh_colliders
from simwright.model.primitives import parse_primitives
from simwright.model.scene import has_invalid_simulation_owner
from simwright.model.tables import Bodies, Colliders, Recipe, Scene

TRIGGER_API = "PhysxTriggerAPI"
_GUIDE_TYPES = ("BasisCurves", "NurbsCurves", "HermiteCurves", "Points")  # gprims with no surface to collide
_MAX_BODY_SEARCH_DEPTH = 64  # prims searched for a collider's body, from the collider itself upwards (B40)


def parse_colliders(
    context: ParseContext, scene: Scene, bodies: Bodies
) -> tuple[Colliders, list[Recipe], int]:
    """Return the colliders, with default materials; their cooking recipes; and the skipped shape count."""
    store = context.store
    rows, owner_rows, skipped_count = _find_geometry_rows(context)
    body_indices = _find_collider_bodies(context, bodies, rows)
    frames = context.decompose_world_transforms(rows)
    poses = _compute_local_poses(context, bodies, rows, body_indices, frames)
    physx = context.get_view("PhysxCollisionAPI", owner_rows)
    colliders = Colliders(
        path=store.path[rows],
        row=rows,
        owner=store.path[owner_rows],
        body=body_indices,
        position=poses.position,
        orientation=poses.orientation,
        scale=frames.scale,
        enabled=context.get_view(COLLISION_API, owner_rows)["collisionEnabled"],
        torsional_patch_radius=physx["torsionalPatchRadius"],
        min_torsional_patch_radius=physx["minTorsionalPatchRadius"],
    )
    is_dynamic = take_or_default(bodies.motion == "dynamic", body_indices, False)
    is_merged = (
        (rows == owner_rows) & context.has_schema(MESH_MERGE_API)[rows] & ~context.has_schema("Plane")[rows]
    )
    colliders = parse_primitives(context, colliders, owner_rows, is_dynamic, is_merged)
    colliders, recipes, mesh_extents = parse_mesh_colliders(
        context, colliders, owner_rows, is_dynamic, is_merged
    )

    has_shape, is_zero = colliders.shape != "", colliders.size == 0
    is_zero_primitive = is_zero[:, :2].any(axis=1) | (is_zero[:, 2] & (colliders.shape != "capsule"))
    is_degenerate = np.where(colliders.recipe >= 0, (frames.scale == 0).any(axis=1), is_zero_primitive)
    is_degenerate &= has_shape & (colliders.shape != "plane")
    message = "Its size or its scale is zero, so it makes no shape."
    context.add_note(ZERO_SIZE_SHAPE, rows, is_degenerate, message)

    contact_offset, rest_offset = parse_contact_offsets(context, scene, colliders, owner_rows, mesh_extents)
    is_trigger = _parse_triggers(context, colliders, owner_rows)
    colliders = replace(colliders, contact_offset=contact_offset, rest_offset=rest_offset, trigger=is_trigger)
    is_valid = has_shape & ~is_degenerate
    if is_valid.all():
        return colliders, recipes, skipped_count
    colliders = colliders.take_rows(is_valid)
    used_recipes = np.unique(colliders.recipe[colliders.recipe >= 0])
    recipe_indices = np.where(colliders.recipe < 0, -1, np.searchsorted(used_recipes, colliders.recipe))
    skipped_count += int((~is_valid).sum())
    return replace(colliders, recipe=recipe_indices), [recipes[i] for i in used_recipes], skipped_count


def _find_geometry_rows(context: ParseContext) -> tuple[Ints, Ints, int]:
    """Return the rows that make shapes, the row of each one's collider prim, and the skipped row count."""
    store = context.store
    is_collider = store.has_schema(COLLISION_API) & context.simulated_mask
    static_rows = np.flatnonzero(is_collider & (context.body_index < 0))
    is_collider[static_rows[has_invalid_simulation_owner(context, COLLISION_API, static_rows)]] = False
    is_merged = store.has_schema(MESH_MERGE_API) & is_collider
    is_gprim = store.match_signatures(lambda signature: signature.gprim)
    has_geometry = is_collider & (is_gprim | is_merged)
    owner_rows = np.where(has_geometry, np.arange(len(store)), -1)

    # A compound collider is not a gprim. It takes all geometry below it, down to other bodies and colliders.
    is_compound = is_collider & ~has_geometry
    if is_compound.any():
        nearest_rows = store.find_self_or_ancestor(
            store.has_schema(COLLISION_API) | store.has_schema(RIGID_BODY_API)
        )
        has_surface = is_gprim & ~store.is_type(*_GUIDE_TYPES) & context.simulated_mask
        part_rows = np.flatnonzero(has_surface & take_or_default(is_compound, nearest_rows, False))
        owner_rows[part_rows] = nearest_rows[part_rows]
        _note_compounds(context, is_compound, part_rows, owner_rows[part_rows], np.flatnonzero(has_geometry))

    rows = store.list_rows_by_path(owner_rows >= 0)
    is_supported = (store.is_type(*SHAPE_TYPES) | is_merged)[rows]
    message = "A {authored} cannot be a collider, so it makes no shape."
    context.add_note(UNSUPPORTED_SHAPE, rows, ~is_supported, message, authored=store.get_type_names(rows))
    valid_rows = context.filter_valid_transforms(rows[is_supported])
    return valid_rows, owner_rows[valid_rows], len(rows) - len(valid_rows)


def _note_compounds(
    context: ParseContext, is_compound: Bools, part_rows: Ints, owner_rows: Ints, collider_rows: Ints
) -> None:
    """Note where PhysX treats a compound differently. `collider_rows` are colliders that have geometry."""
    store = context.store
    message = (
        "This geometry is not a direct child of the collider {owner}. simwright gives it a shape, but "
        "PhysX-based simulators may not."
    )
    is_deep = store.parent[part_rows] != owner_rows
    context.add_note(GEOMETRY_DEEP_BELOW_COLLIDER, part_rows, is_deep, message, owner=store.path[owner_rows])
    message = (
        "Its parent is a collider too. simwright makes one shape of it; PhysX-based simulators make two."
    )
    is_nested = take_or_default(is_compound, store.parent[collider_rows], False)
    context.add_note(COLLIDER_INSIDE_COLLIDER, collider_rows, is_nested, message)
    has_shapes = store.create_row_mask(
        np.concatenate([owner_rows, store.find_ancestor(is_compound)[collider_rows]])
    )
    message = "It has PhysicsCollisionAPI, but no geometry at or below it, so it makes no shape."
    context.add_note(COLLIDER_WITHOUT_GEOMETRY, np.flatnonzero(is_compound & ~has_shapes), True, message)


def _find_collider_bodies(context: ParseContext, bodies: Bodies, rows: Ints) -> Ints:
    store, body_indices = context.store, context.body_index[rows]
    has_body, body_depth = body_indices >= 0, take_or_default(store.depth[bodies.row], body_indices, 0)
    is_too_deep = has_body & (store.depth[rows] - body_depth >= _MAX_BODY_SEARCH_DEPTH)
    message = "Its body is more than 63 levels above it, too far to be found, so it stays fixed in the world."
    context.add_note(COLLIDER_TOO_FAR_BELOW_BODY, rows, is_too_deep, message)
    reset_depth = take_or_default(store.depth, store.find_self_or_ancestor(store.resets)[rows], -1)
    message = (
        "The xform stack is reset between it and its body. simwright keeps its rendered pose; PhysX-based "
        "simulators move it by the body's own transform."
    )
    context.add_note(RESET_BELOW_BODY, rows, has_body & (reset_depth > body_depth), message)
    return np.where(is_too_deep, -1, body_indices)


def _compute_local_poses(
    context: ParseContext, bodies: Bodies, rows: Ints, body_indices: Ints, frames: DecomposedTransforms
) -> Pose:
    """Return each collider's pose in its body's frame, given its world transform in `frames`."""
    poses = bodies.get_poses(body_indices).compute_inverse() @ Pose(frames.position, frames.orientation)
    message = (
        "Its transform has a shear, which is discarded, so the shape differs from the rendered geometry."
    )
    context.add_note(SHEAR_DISCARDED, rows, frames.sheared, message)
    # With a shear, the pose is decomposed from the matrix relative to the body (B36).
    is_invertible = (take_or_default(bodies.scale, body_indices, 1.0) != 0).all(axis=1)
    mask = frames.sheared & (body_indices >= 0) & is_invertible
    if mask.any():
        matrices, sheared_bodies = context.store.world_transforms, body_indices[mask]
        relative = decompose_transforms(
            matrices[rows[mask]] @ np.linalg.pinv(matrices[bodies.row[sheared_bodies]])
        )
        poses.position[mask] = relative.position * bodies.scale[sheared_bodies] * context.meters_per_unit
        poses.orientation[mask] = relative.orientation
    return poses


def _parse_triggers(context: ParseContext, colliders: Colliders, owner_rows: Ints) -> Bools:
    rows, has_api = colliders.row, context.store.has_schema(TRIGGER_API)[owner_rows]
    if not has_api.any():
        return has_api
    is_triangle_mesh = np.isin(colliders.shape, ["triangle_mesh", "simplified_mesh", "sdf"])
    message = "A triangle or SDF mesh cannot be a trigger, so it is an ordinary solid collider."
    context.add_note(MESH_CANNOT_BE_TRIGGER, rows, has_api & is_triangle_mesh, message, attribute=TRIGGER_API)
    message = "This trigger has collision disabled, so it reports nothing."
    context.add_note(DISABLED_TRIGGER, rows, has_api & ~colliders.enabled, message, attribute=TRIGGER_API)
    return np.asarray(has_api & ~is_triangle_mesh)
