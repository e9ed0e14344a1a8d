"""Conveyors: constant surface velocity and spline surface velocity (B97 to B101, B106 to B108)."""

import numpy as np

from simwright.arrays import Bools, Ints, take_or_default, to_object_array
from simwright.contract.table import RIGID_BODY_API
from simwright.diagnostics.conveyors import (
    ATTRIBUTE_NEVER_READ,
    KINEMATIC_VELOCITY_OVERRIDDEN,
    SPLINE_CURVE_SCALED,
    SPLINE_VELOCITY_OFF,
    SURFACE_PIVOT_STAYS_BEHIND,
    SURFACE_VELOCITY_IGNORED,
    SURFACE_VELOCITY_SCALED,
    VELOCITY_BECOMES_SURFACE_VELOCITY,
)
from simwright.diagnostics.meshes import INCONSISTENT_MESH
from simwright.geometry import DecomposedTransforms, Pose
from simwright.model.bodies import compute_world_velocities
from simwright.model.context import ParseContext
from simwright.model.curves import sample_curve
from simwright.model.schema_reader import MAX_VALUE_MAGNITUDE
from simwright.model.tables import Bodies, Curve, SplineVelocities, SurfaceVelocities

SURFACE_VELOCITY_API = "PhysxSurfaceVelocityAPI"
SPLINE_VELOCITY_API = "PhysxSplinesSurfaceVelocityAPI"
SURFACE_VELOCITY_APIS = (SURFACE_VELOCITY_API, SPLINE_VELOCITY_API)
_FORCE_BASED_ATTRIBUTE = "physxSplinesSurfaceVelocity:surfaceVelocityForceBased"


def parse_surface_velocities(
    context: ParseContext, bodies: Bodies
) -> tuple[SurfaceVelocities, SplineVelocities]:
    """Return the constant and the spline surface velocities."""
    if not (
        any(context.has_schema(api).any() for api in SURFACE_VELOCITY_APIS) or "kinematic" in bodies.motion
    ):
        return SurfaceVelocities(), SplineVelocities()
    is_movable = bodies.motion != "static"
    for api in SURFACE_VELOCITY_APIS:
        rows = context.list_rows_with_schema(api)
        rows = rows[context.get_view(api, rows)["surfaceVelocityEnabled"]]
        is_body = context.store.create_row_mask(bodies.row)[rows]
        reason = np.where(is_body, "its body is disabled", "this prim is not a rigid body")
        message = "{attribute} does nothing, because {reason}: the surface will not move."
        is_ignored = ~context.store.create_row_mask(bodies.row[is_movable])[rows]
        context.add_note(SURFACE_VELOCITY_IGNORED, rows, is_ignored, message, attribute=api, reason=reason)
    surfaces = _parse_constant_velocities(context, bodies, is_movable)
    return surfaces, _parse_spline_velocities(context, bodies, is_movable, surfaces.body[surfaces.enabled])


def _parse_constant_velocities(context: ParseContext, bodies: Bodies, is_movable: Bools) -> SurfaceVelocities:
    view = context.get_view(RIGID_BODY_API, bodies.row)
    has_velocity = view["velocity"].any(axis=1) | view["angularVelocity"].any(axis=1)
    has_kinematic_velocity = view["kinematicEnabled"] & has_velocity
    has_api = context.store.has_schema(SURFACE_VELOCITY_API)[bodies.row]
    body_indices = np.flatnonzero(is_movable & (has_kinematic_velocity | has_api))
    belts = bodies.take_rows(body_indices)
    rows, api = belts.row, context.get_view(SURFACE_VELOCITY_API, belts.row)
    is_promoted = (has_kinematic_velocity & ~has_api)[body_indices]
    message = (
        "A kinematic body does not move by its velocity: that becomes its surface velocity, as of a belt."
    )
    context.add_note(
        VELOCITY_BECOMES_SURFACE_VELOCITY, rows, is_promoted, message, attribute="physics:velocity"
    )
    is_overridden = (has_kinematic_velocity & has_api)[body_indices]
    message = "Its velocity would be a surface velocity, but PhysxSurfaceVelocityAPI replaces that entirely."
    context.add_note(
        KINEMATIC_VELOCITY_OVERRIDDEN, rows, is_overridden, message, attribute="physics:velocity"
    )

    frames = DecomposedTransforms(belts.position, belts.orientation, belts.scale, np.zeros(len(belts), bool))
    body_linear, body_angular = compute_world_velocities(context.get_view(RIGID_BODY_API, rows), frames)
    unscaled = np.where(is_promoted[:, None], body_linear, api["surfaceVelocity"])
    angular = np.where(is_promoted[:, None], body_angular, api["surfaceAngularVelocity"])
    is_enabled, is_local = api["surfaceVelocityEnabled"], api["surfaceVelocityLocalSpace"] & ~is_promoted
    linear = np.where(is_local[:, None], unscaled * belts.scale, unscaled)

    authored_speed, speed = np.linalg.norm(unscaled, axis=1), np.linalg.norm(linear, axis=1)
    is_scaled = is_enabled & ~np.isclose(authored_speed, speed, rtol=1e-3, atol=0)
    message = "The body's scale multiplies its local surface speed: {authored} m/s becomes {effective} m/s."
    fields = {"attribute": api.get_attribute_name("surfaceVelocity"), "authored": authored_speed}
    context.add_note(SURFACE_VELOCITY_SCALED, rows, is_scaled, message, effective=speed, **fields)
    message = "Its surface rotates about the body's initial position. That pivot does not move with the body."
    has_fixed_pivot = is_enabled & angular.any(axis=1) & (belts.motion == "dynamic")
    attribute = api.get_attribute_name("surfaceAngularVelocity")
    context.add_note(SURFACE_PIVOT_STAYS_BEHIND, rows, has_fixed_pivot, message, attribute=attribute)
    return SurfaceVelocities(
        path=belts.path,
        body=body_indices,
        enabled=is_enabled,
        local_space=is_local,
        linear=linear,
        unscaled_linear=unscaled,
        angular=angular,
        pivot=belts.position,
        promoted=is_promoted,
    )


def _parse_spline_velocities(
    context: ParseContext, bodies: Bodies, is_movable: Bools, constant_velocity_bodies: Ints
) -> SplineVelocities:
    store, view = context.store, context.get_view(SPLINE_VELOCITY_API, bodies.row)
    body_indices = np.flatnonzero(is_movable & view.is_applied & view["surfaceVelocityEnabled"])
    view = context.get_view(SPLINE_VELOCITY_API, bodies.row[body_indices])
    message = "{attribute} is never read, by simwright or by PhysX."
    is_force_based = store.has_authored_value(_FORCE_BASED_ATTRIBUTE)[view.rows]
    context.add_note(
        ATTRIBUTE_NEVER_READ, view.rows, is_force_based, message, attribute=_FORCE_BASED_ATTRIBUTE
    )
    targets = view.get_first_targets("surfaceVelocityCurve")
    curve_rows = store.find_rows(targets.tolist())
    is_curve = take_or_default(
        context.has_schema("BasisCurves") & context.valid_transform_mask, curve_rows, False
    )
    is_overridden = np.isin(body_indices, constant_velocity_bodies)
    curves: list[Curve | None] = []
    for index, (body, target) in enumerate(zip(body_indices, targets, strict=True)):
        curve, path = None, bodies.path[body]
        if is_overridden[index]:
            reason = "constant surface velocity is enabled on the same body"
        elif not is_curve[index] or not target.startswith(path + "/"):
            reason = f"its curve, {target or 'which is not set'}, is not a BasisCurves prim below the body"
        else:
            reason = "its curve has too few usable points for its basis and wrap"
            curve = _parse_curve(
                context, curve_rows[[index]], Pose(bodies.position[body], bodies.orientation[body])
            )
        if curve is None:
            message = "{attribute} is switched off, because {reason}."
            context.notes.add(
                SPLINE_VELOCITY_OFF, path, message, attribute=SPLINE_VELOCITY_API, reason=reason
            )
        curves.append(curve)
    paths, speed = bodies.path[body_indices], view["surfaceVelocityMagnitude"]
    splines = SplineVelocities(path=paths, body=body_indices, speed=speed, curve=to_object_array(curves))
    return splines.take_rows(np.array([curve is not None for curve in curves], bool))


def _parse_curve(context: ParseContext, rows: Ints, body_pose: Pose) -> Curve | None:
    """Sample the one BasisCurves prim in `rows` in the frame `body_pose`. Return None if it is invalid."""
    view, matrix = context.get_view("BasisCurves", rows), context.store.world_transforms[rows[0]]
    points, counts = view.get_ragged_values("points")[0], view.get_ragged_values("curveVertexCounts")[0]
    if points is None:
        return None
    if not (np.abs(points) < MAX_VALUE_MAGNITUDE).all():
        context.add_note(
            INCONSISTENT_MESH, rows, True, "{attribute} holds unusable numbers.", attribute="points"
        )
        return None
    if counts is not None and (counts.sum() != len(points) or (counts < 0).any()):
        message = "{attribute} does not match the {count} points, so they are taken as one curve."
        context.add_note(
            INCONSISTENT_MESH, rows, True, message, attribute="curveVertexCounts", count=len(points)
        )
        counts = None
    message = "This curve is scaled. simwright applies the scale; PhysX-based simulators follow it unscaled."
    is_scaled = not np.allclose(context.decompose_world_transforms(rows).scale, 1, atol=1e-4)
    context.add_note(SPLINE_CURVE_SCALED, rows, is_scaled, message)
    world_points = (points @ matrix[:3, :3] + matrix[3, :3]) * context.meters_per_unit
    local_points = body_pose.compute_inverse().transform_points(world_points)
    parts = [local_points] if counts is None else np.split(local_points, np.cumsum(counts)[:-1])
    return sample_curve(parts, "linear" if view["type"][0] == "linear" else view["basis"][0], view["wrap"][0])
