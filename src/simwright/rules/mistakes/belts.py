"""Rules for conveyors whose surface velocity is valid, but moves no cargo."""

import numpy as np

from simwright.arrays import Ints
from simwright.geometry import rotate_vectors
from simwright.model.collider_masks import compute_solid_collider_mask
from simwright.pipeline import Pipeline
from simwright.rules.measurements import (
    AabbArray,
    compute_body_aabbs,
    compute_jointed_mask,
    get_collider_aabbs,
    round_for_message,
)
from simwright.rules.rule import Report, declare_rule

_MIN_BELT_FRICTION = 0.03  # about the friction of ice on ice
_MAX_SUPPORT_GAP_METERS = 0.05  # below a belt that still counts as supported


def _find_running_belts(asset: Pipeline) -> Ints:
    """Return the indices of the bodies with a nonzero surface velocity."""
    velocities, splines = asset.model.surface_velocities, asset.model.spline_velocities
    is_running = velocities.enabled & (velocities.linear.any(axis=1) | velocities.angular.any(axis=1))
    return np.union1d(velocities.body[is_running], splines.body[splines.speed != 0])


@declare_rule(
    "SW414",
    "slippery-belt",
    "warning",
    "bind a physics material with a friction of about 0.5 or more",
    needs="model",
)
def check_slippery_belt(asset: Pipeline, report: Report) -> None:
    """A conveyor belt has almost no friction.

    A surface velocity moves cargo only through friction, and this belt's `physics:dynamicFriction` is under
    0.03. A physics material with no authored friction has a friction of 0.

    ```diff
     def Material "Rubber" (apiSchemas = ["PhysicsMaterialAPI"]) {
    +    float physics:staticFriction = 0.9
    +    float physics:dynamicFriction = 0.8
     }
     def Cube "Belt" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI",
                                    "PhysxSurfaceVelocityAPI"]) {
         bool physics:kinematicEnabled = true
         vector3f physxSurfaceVelocity:surfaceVelocity = (0.5, 0, 0)
         rel material:binding:physics = </Rubber>
     }
    ```
    """
    model, materials, colliders = asset.model, asset.model.materials, asset.model.colliders
    is_belt = np.isin(colliders.body, _find_running_belts(asset))
    rows = np.flatnonzero(is_belt & compute_solid_collider_mask(model))
    material_lists = [
        [material] if slot_materials is None else slot_materials
        for material, slot_materials in zip(
            colliders.material[rows], colliders.slot_materials[rows], strict=True
        )
    ]
    friction = materials.dynamic_friction
    roughest_materials = np.array([indices[friction[indices].argmax()] for indices in material_lists], int)
    is_slippery = friction[roughest_materials] < _MIN_BELT_FRICTION
    is_slippery &= ~np.isin(colliders.body[rows], colliders.body[rows[~is_slippery]])
    body_indices, first_indices = np.unique(colliders.body[rows[is_slippery]], return_index=True)
    material_indices = roughest_materials[is_slippery][first_indices]
    overrides_cargo = np.isin(materials.friction_combine[material_indices], ("min", "multiply"))
    report(
        model.bodies.path[body_indices],
        "This belt's material {material} has a dynamic friction of {friction}, so {outcome}.",
        material=materials.path[material_indices],
        friction=friction[material_indices],
        outcome=np.where(
            overrides_cargo, "it will carry nothing", "only the cargo's own friction can move it"
        ),
    )


@declare_rule(
    "SW420",
    "belt-without-collider",
    "warning",
    "apply PhysicsCollisionAPI to the belt's geometry",
    needs="model",
)
def check_belt_without_collider(asset: Pipeline, report: Report) -> None:
    """A conveyor belt has no collider to support its cargo.

    A surface velocity acts only through the colliders of its own body.

    ```diff
     def Xform "Belt" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysxSurfaceVelocityAPI"]) {
         bool physics:kinematicEnabled = true
         vector3f physxSurfaceVelocity:surfaceVelocity = (0.5, 0, 0)
    -    def Cube "Deck" {}
    +    def Cube "Deck" (apiSchemas = ["PhysicsCollisionAPI"]) {}
     }
    ```
    """
    model = asset.model
    solid_bodies = model.colliders.body[compute_solid_collider_mask(model)]
    belt_paths = model.bodies.path[np.setdiff1d(_find_running_belts(asset), solid_bodies)]
    report(belt_paths, "This belt has no solid collider, so cargo will fall through it.")


@declare_rule("SW421", "belt-falls", "warning", "set physics:kinematicEnabled to true", needs="hulls")
def check_belt_falls(asset: Pipeline, report: Report) -> None:
    """A conveyor belt is an unsupported dynamic body.

    A body is dynamic unless `physics:kinematicEnabled` is true. A belt is not reported if it has a joint, or
    if it is within 5 cm of height 0 or of a collider below it.

    ```diff
     def Cube "Belt" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI",
                                    "PhysxSurfaceVelocityAPI"]) {
    +    bool physics:kinematicEnabled = true
         vector3f physxSurfaceVelocity:surfaceVelocity = (0.5, 0, 0)
         double3 xformOp:translate = (0, 0, 2)
         uniform token[] xformOpOrder = ["xformOp:translate"]
     }
    ```
    """
    model, bodies, belts = asset.model, asset.model.bodies, _find_running_belts(asset)
    is_free = (bodies.motion == "dynamic") & bodies.gravity & ~compute_jointed_mask(model)
    free_belts = belts[is_free[belts]]
    if not len(free_belts) or min(model.scene.gravity) >= 0:
        return
    up_axis, collider_aabbs = np.argmin(model.scene.gravity), get_collider_aabbs(asset)
    aabb_min, aabb_max = collider_aabbs.compute_group_unions(model.colliders.body, len(bodies))

    def is_supported(belt: int) -> bool:
        distances = collider_aabbs.compute_distance(AabbArray(aabb_min[belt], aabb_max[belt]))
        is_below = collider_aabbs.aabb_min[:, up_axis] < aabb_min[belt, up_axis] - 1e-3
        return bool(((distances < _MAX_SUPPORT_GAP_METERS) & is_below).any())

    raised_belts = free_belts[aabb_min[free_belts, up_axis] > _MAX_SUPPORT_GAP_METERS]
    report(
        bodies.path[[belt for belt in raised_belts if not is_supported(belt)]],
        "This belt is a dynamic body with no joint and no collider below it, so it will fall.",
    )


@declare_rule(
    "SW422",
    "belt-on-wrong-axis",
    "warning",
    "make surfaceVelocity tangent to the belt, and surfaceAngularVelocity normal to it",
    needs="hulls",
)
def check_belt_on_wrong_axis(asset: Pipeline, report: Report) -> None:
    """A flat, horizontal conveyor belt's surface moves vertically, or rotates about a horizontal axis.

    Only motion tangent to a surface carries cargo. The usual causes are a surface velocity written for the
    other up axis, and a rotated body, since the velocity is in the body's local frame.

    ```diff
     def Cylinder "Belt" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI",
                                        "PhysxSurfaceVelocityAPI"]) {
         double height = 0.1
         bool physics:kinematicEnabled = true
    -    vector3f physxSurfaceVelocity:surfaceVelocity = (0, 0, 0.5)
    +    vector3f physxSurfaceVelocity:surfaceVelocity = (0.5, 0, 0)
     }
    ```
    """
    model, belts = asset.model, asset.model.surface_velocities
    if not len(belts) or not any(model.scene.gravity):
        return
    up_axis, sizes = np.abs(model.scene.gravity).argmax(), compute_body_aabbs(asset).size[belts.body]
    is_flat = belts.enabled & (2 * sizes[:, up_axis] < np.delete(sizes, up_axis, axis=1).min(axis=1))
    body_rotations = model.get_body_poses(belts.body).orientation
    rotations = np.where(belts.local_space[:, None], body_rotations, (1.0, 0, 0, 0))
    linear = np.abs(rotate_vectors(rotations, belts.linear))
    angular = np.abs(rotate_vectors(rotations, belts.angular))
    paths = model.bodies.path[belts.body]
    is_vertical = is_flat & (linear[:, up_axis] > 0.95 * np.linalg.norm(linear, axis=1))
    message = (
        "This belt is horizontal, but its surface moves vertically at {speed} m/s, so it moves no cargo."
    )
    report(paths[is_vertical], message, speed=round_for_message(linear[is_vertical, up_axis]))
    is_rolling = is_flat & (angular[:, up_axis] < 0.05 * np.linalg.norm(angular, axis=1))
    message = "This surface is horizontal, but so is its axis of rotation, so it does not act as a turntable."
    report(paths[is_rolling], message)
