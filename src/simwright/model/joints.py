"""Joints: the two bodies and the two frames of each (B118 to B124)."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Ints, take_or_default, to_object_array
from simwright.contract.lookup import JOINT_TYPES
from simwright.contract.table import COLLISION_API, JOINT_SCHEMA
from simwright.diagnostics.joints import (
    JOINT_FRAME_SCALED,
    JOINT_NOT_MADE,
    JOINT_PULLS_TO_ORIGIN,
    JOINT_TARGET_IS_NO_BODY,
    JOINT_TARGET_LACKS_BODY,
    JOINT_TARGET_MISSING,
    NOT_A_JOINT,
)
from simwright.diagnostics.stage import VALUE_OUT_OF_RANGE
from simwright.geometry import IDENTITY_QUATERNION, Pose, multiply_quaternions, normalize_vectors
from simwright.model.context import ParseContext
from simwright.model.primitives import to_axis_indices
from simwright.model.tables import ROT_X, Axes, Bodies, Joints

JOINT_TYPE_BY_SCHEMA = {
    "PhysicsJoint": "d6",
    "PhysicsFixedJoint": "fixed",
    "PhysicsRevoluteJoint": "revolute",
    "PhysicsPrismaticJoint": "prismatic",
    "PhysicsSphericalJoint": "spherical",
    "PhysicsDistanceJoint": "distance",
    "PhysxPhysicsGearJoint": "gear",
    "PhysxPhysicsRackAndPinionJoint": "rack",
}
MOVABLE_JOINT_SCHEMAS = ("PhysicsRevoluteJoint", "PhysicsPrismaticJoint", "PhysicsSphericalJoint")
MAX_FRAME_GAP_METERS = 1e-3
_X_TO_AXIS_ROTATIONS = np.array([IDENTITY_QUATERNION, (0.5, 0.5, 0.5, 0.5), (0.5, -0.5, -0.5, -0.5)])


class _ParsedJointSide(NamedTuple):
    target_rows: Ints  # the store row of physics:body0 or physics:body1, or -1
    body: Ints
    frame: Pose  # in the body's frame, or the world's


def parse_joints(context: ParseContext, bodies: Bodies) -> Joints:
    """Return the joints that are created. Articulations are assigned later."""
    store = context.store
    is_joint = store.is_type(*JOINT_TYPES)
    has_targets = store.has_authored_value("physics:body0") | store.has_authored_value("physics:body1")
    mistyped_rows = np.flatnonzero(has_targets & ~is_joint)
    message = "It names bodies to join, but its type `{authored}` is not a joint type, so it joins nothing."
    context.add_note(NOT_A_JOINT, mistyped_rows, True, message, authored=store.get_type_names(mistyped_rows))
    rows = store.list_rows_by_path(is_joint & context.simulated_mask)
    rows = rows[context.get_view(JOINT_SCHEMA, rows)["jointEnabled"]]
    if not len(rows):
        return Joints()

    axis_indices = np.zeros(len(rows), np.int64)
    for schema in MOVABLE_JOINT_SCHEMAS:
        axis_indices += to_axis_indices(context.get_view(schema, rows)["axis"])
    side0, side1 = (_parse_side(context, bodies, rows, side, axis_indices) for side in "01")
    _note_bodiless_targets(context, bodies, rows, "physics:body0", side0, side1)
    _note_bodiless_targets(context, bodies, rows, "physics:body1", side1, side0)
    view = context.get_view(JOINT_SCHEMA, rows)
    joints = Joints(
        path=store.path[rows],
        row=rows,
        type=to_object_array(map(JOINT_TYPE_BY_SCHEMA.get, store.get_type_names(rows))),
        body0=side0.body,
        position0=side0.frame.position,
        orientation0=side0.frame.orientation,
        body1=side1.body,
        position1=side1.frame.position,
        orientation1=side1.frame.orientation,
        collision=view["collisionEnabled"],
        break_force=view["breakForce"],
        break_torque=view["breakTorque"],
        excluded=view["excludeFromArticulation"],
    )
    is_valid = _validate_body_pairs(context, bodies, joints)
    return joints if is_valid.all() else joints.take_rows(is_valid)


def _parse_side(
    context: ParseContext, bodies: Bodies, rows: Ints, side: str, axis_indices: Ints
) -> _ParsedJointSide:
    """Resolve the body and the frame of `side`, "0" or "1", of the joints at `rows`."""
    store, view = context.store, context.get_view(JOINT_SCHEMA, rows)
    paths = view.get_first_targets(f"body{side}")
    target_rows = store.find_rows(paths.tolist())
    reason = np.where(target_rows < 0, "is not an active prim", "has no usable transform")
    target_rows = np.where(take_or_default(context.valid_transform_mask, target_rows, False), target_rows, -1)
    is_missing = (target_rows < 0) & (paths != "") & (paths != "/")
    message = "{attribute} names {authored}, which {reason}, so that side is fixed to the world."
    fields = {"attribute": f"physics:body{side}", "authored": paths, "effective": "the world"}
    context.add_note(JOINT_TARGET_MISSING, rows, is_missing, message, reason=reason, **fields)
    body = take_or_default(np.where(context.simulated_mask, context.body_index, -1), target_rows, -1)

    position, rotation = view[f"localPos{side}"].copy(), view[f"localRot{side}"]
    message = "{attribute} is all zeros, which is not a rotation, so the identity is used."
    attribute = f"physics:localRot{side}"
    context.add_note(VALUE_OUT_OF_RANGE, rows, ~rotation.any(axis=1), message, attribute=attribute)
    rotation = normalize_vectors(rotation, IDENTITY_QUATERNION)
    orientation = multiply_quaternions(rotation, _X_TO_AXIS_ROTATIONS[axis_indices])

    is_body_prim = (body >= 0) & (take_or_default(bodies.row, body, -1) == target_rows)
    scale = take_or_default(bodies.scale, np.where(is_body_prim, body, -1), 1.0)
    is_scaled = (np.abs(position * (scale - 1)) > 1e-6).any(axis=1)
    message = "{attribute} is multiplied by the body's scale, to {effective} m. Limits and targets are not."
    fields = {"attribute": f"physics:localPos{side}", "effective": position * scale}
    context.add_note(JOINT_FRAME_SCALED, rows, is_scaled, message, **fields)
    position *= scale

    # A frame on any other prim is transformed to the world, and from there to the body.
    is_indirect = (target_rows >= 0) & ~is_body_prim
    if is_indirect.any():
        frames = context.decompose_world_transforms(target_rows[is_indirect])
        matrices = store.world_transforms[target_rows[is_indirect], :3, :3]
        world_position = frames.position + np.einsum("ni,nij->nj", position[is_indirect], matrices)
        world_orientation = multiply_quaternions(frames.orientation, orientation[is_indirect])
        world_to_body = bodies.get_poses(body[is_indirect]).compute_inverse()
        position[is_indirect], orientation[is_indirect] = world_to_body @ Pose(
            world_position, world_orientation
        )
    return _ParsedJointSide(target_rows, body, Pose(position, orientation))


def _note_bodiless_targets(
    context: ParseContext,
    bodies: Bodies,
    rows: Ints,
    name: str,
    side: _ParsedJointSide,
    other: _ParsedJointSide,
) -> None:
    """Note the targets of the relationship `name` that are in no body or collider: the world (B120)."""
    store = context.store
    indices = np.flatnonzero((side.target_rows >= 0) & (side.body < 0))
    if not len(indices):
        return
    is_collider = context.has_schema(COLLISION_API) & context.simulated_mask
    indices = indices[store.find_self_or_ancestor(is_collider)[side.target_rows[indices]] < 0]
    target_rows = side.target_rows[indices]
    paths, other_paths = store.path[target_rows], take_or_default(bodies.path, other.body[indices], "")
    # Converters target the asset's root to mean the world. A group of static colliders means it too.
    is_ancestor = np.array([b.startswith(a + "/") for a, b in zip(paths, other_paths, strict=True)], bool)
    nearest_targets = store.find_self_or_ancestor(store.create_row_mask(target_rows))
    has_static_colliders = store.create_row_mask(nearest_targets[is_collider & (context.body_index < 0)])
    has_mass = context.has_schema("PhysicsMassAPI")[target_rows]
    is_intended = (is_ancestor | has_static_colliders[target_rows]) & ~has_mass
    message = "{attribute} names {authored}, which is in no body, so that side is fixed to the world."
    fields = {"attribute": name, "authored": paths, "effective": "the world"}
    context.add_note(JOINT_TARGET_IS_NO_BODY, rows[indices], is_intended, message, **fields)
    context.add_note(JOINT_TARGET_LACKS_BODY, rows[indices], ~is_intended, message, **fields)


def _validate_body_pairs(context: ParseContext, bodies: Bodies, joints: Joints) -> Bools:
    """Return which joints connect two different bodies of which one can move (B122), and note the others."""
    is_movable0, is_movable1 = (
        take_or_default(bodies.motion != "static", body, False) for body in (joints.body0, joints.body1)
    )
    is_immobile = ~is_movable0 & ~is_movable1
    is_coupling = (joints.type == "gear") | (
        joints.type == "rack"
    )  # these get their bodies from other joints
    is_invalid = (is_immobile | (joints.body0 == joints.body1)) & ~is_coupling
    reason = np.where(is_immobile, "neither side is a body that can move", "both sides are the same body")
    message = "No joint is made, because {reason}."
    context.add_note(JOINT_NOT_MADE, joints.row, is_invalid, message, reason=reason)
    return np.asarray(~is_invalid)


def note_frames_at_world_origin(context: ParseContext, bodies: Bodies, joints: Joints, axes: Axes) -> None:
    """Note the joints whose unauthored world-side frame pulls a dynamic body to the world's origin (B121)."""
    sides = (joints.body0, joints.position0), (joints.body1, joints.position1)
    for side, (body, position) in enumerate(sides):
        indices = np.flatnonzero((body < 0) & ~position.any(axis=1))
        indices = indices[~np.isin(joints.type[indices], ["distance", "gear", "rack"])]
        if not len(indices):
            continue
        world_joints = joints.take_rows(indices)
        frame0 = bodies.get_poses(world_joints.body0) @ Pose(
            world_joints.position0, world_joints.orientation0
        )
        anchor1 = bodies.get_poses(world_joints.body1).transform_points(world_joints.position1)
        offsets = frame0.compute_inverse().transform_points(anchor1)
        free_axes = axes.take_rows(np.isin(axes.joint, indices) & (axes.axis < ROT_X))
        offsets[np.searchsorted(indices, free_axes.joint), free_axes.axis] = 0
        gap, other_bodies = (
            np.linalg.norm(offsets, axis=1),
            np.maximum(world_joints.body0, world_joints.body1),
        )
        is_pulled = (gap > MAX_FRAME_GAP_METERS) & (bodies.motion[other_bodies] == "dynamic")
        message = "{attribute} is the world's origin, so {body} is dragged {gap} m towards it at the start."
        fields = {"attribute": f"physics:localPos{side}", "body": bodies.path[other_bodies], "gap": gap}
        context.add_note(JOINT_PULLS_TO_ORIGIN, world_joints.row, is_pulled, message, **fields)
