"""Rules for colliders that are missing, or that do not match the visual geometry."""

import re

import numpy as np

from simwright.arrays import Ints, take_or_default, to_object_array
from simwright.contract.table import COLLISION_API
from simwright.diagnostics.meshes import MESH_BECOMES_HULL
from simwright.diagnostics.stage import MISSING_PART_TYPES
from simwright.model.collider_masks import compute_solid_collider_mask
from simwright.pipeline import Pipeline
from simwright.rules import prims
from simwright.rules.measurements import (
    compute_jointed_mask,
    compute_note_mask,
    compute_visual_aabbs,
    get_collider_aabbs,
    round_for_message,
)
from simwright.rules.rule import Report, declare_rule

_OUTCOME_BY_CAVITY = {
    "container": "cavity: objects will rest on top instead of going in",
    "hole": "hole: nothing will pass through it",
    "channel": "channel: objects will rest above it in mid-air",
}
_PHYSICS_NAME_PATTERN = re.compile("phys(ics|x)|newton|mjc", re.IGNORECASE)
_MAX_MINOR_CAVITY_FRACTION = 0.3  # of a collider's volume
_MAX_SIZE_RATIO = 3.0  # of the colliders' AABB diagonal to the visual geometry's
_MIN_SIZE_RATIO = 1 / 6


@declare_rule(
    "SW411",
    "cavity-filled",
    "warning",
    "set physics:approximation to convexDecomposition or sdf",
    needs="hulls",
)
def check_cavity_filled(asset: Pipeline, report: Report) -> None:
    """A collider's approximation fills in a cavity of its mesh.

    A convex hull, a bounding box or a bounding sphere makes a hollow mug, a ring or a tray solid. The finding
    is only info on an articulation link, whose shell is often hollow, and for a hole or channel that is a
    small fraction of the collider. SW001 covers a mesh whose `physics:approximation` did not request a hull.

    ```diff
     def Mesh "Bin" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {
    -    uniform token physics:approximation = "convexHull"
    +    uniform token physics:approximation = "convexDecomposition"
         # the points and faces of an open box
     }
    ```
    """
    model, colliders, shapes = asset.model, asset.model.colliders, asset.shapes.cooked
    recipe_cavities = to_object_array(shape.cavity if shape else "" for shape in shapes)
    recipe_fractions = np.array([shape.cavity_fraction if shape else 0.0 for shape in shapes])
    cavities = take_or_default(recipe_cavities, colliders.recipe, "")
    fractions = take_or_default(recipe_fractions, colliders.recipe, 0.0)
    is_link = take_or_default(model.bodies.articulation >= 0, colliders.body, False)
    is_major = ~is_link & ((cavities == "container") | (fractions > _MAX_MINOR_CAVITY_FRACTION))
    is_implicit_hull = compute_note_mask(model, MESH_BECOMES_HULL)[colliders.row]
    is_checked = compute_solid_collider_mask(model) & ~is_implicit_hull
    for cavity, outcome in _OUTCOME_BY_CAVITY.items():
        is_filled = (cavities == cavity) & is_checked
        for mask, is_minor in ((is_filled & is_major, False), (is_filled & ~is_major, True)):
            report(
                colliders.path[mask],
                f"This mesh collides as a {{shape}}, {{percent}}% of which fills in its {outcome}.",
                severity="info" if is_minor else None,
                attribute="physics:approximation",
                shape=to_object_array(shape.replace("_", " ") for shape in colliders.shape[mask]),
                percent=np.rint(100 * fractions[mask]),
                authored=cavity,
            )


@declare_rule(
    "SW412",
    "collider-far-from-visual",
    "warning",
    "give the colliders the transform and size of the visual geometry",
    needs="hulls",
)
def check_collider_far_from_visual(asset: Pipeline, report: Report) -> None:
    """The colliders do not match the position or the size of the visual geometry.

    A body's colliders are separated from its visual geometry, or hidden colliders are over 3 times or under a
    sixth of its size. A hidden static collider is compared with its sibling geometry. The usual cause is a
    transform or a unit scale that only one of the two has.

    ```diff
     def Xform "Ball" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
         def Sphere "Look" {}
         def Sphere "Shape" (apiSchemas = ["PhysicsCollisionAPI"]) {
             uniform token purpose = "guide"
    -        double radius = 100
         }
     }
    ```
    """
    model, store, colliders = asset.model, asset.model.store, asset.model.colliders
    is_collider = store.create_row_mask(colliders.row)
    is_visual_only = prims.compute_gprim_mask(store) & ~store.has_schema(COLLISION_API) & ~is_collider
    if not is_visual_only.any() or not len(colliders):
        return
    object_rows = _map_rows_to_objects(asset)
    collider_objects = object_rows[colliders.row]
    if not np.intersect1d(object_rows[is_visual_only], collider_objects[collider_objects >= 0]).size:
        return
    mesh_rows, mesh_aabbs = compute_visual_aabbs(asset)
    solid_objects = np.where(colliders.trigger, -1, collider_objects)
    visual_objects = take_or_default(np.where(is_visual_only, object_rows, -1), mesh_rows, -1)
    collider_aabbs = get_collider_aabbs(asset).compute_group_unions(solid_objects, len(store))
    visual_aabbs = mesh_aabbs.compute_group_unions(visual_objects, len(store))
    visible_collider_rows = mesh_rows[take_or_default(is_collider, mesh_rows, False)]
    is_hidden = ~store.create_row_mask(take_or_default(object_rows, visible_collider_rows, -1))
    is_body = store.create_row_mask(model.bodies.row)

    gap = collider_aabbs.compute_distance(visual_aabbs)
    collider_size, visual_size = collider_aabbs.diagonal_length, visual_aabbs.diagonal_length
    is_far = np.where(
        is_hidden,
        gap > 0.1 * np.fmin(collider_size, visual_size),
        is_body & (gap > np.fmax(collider_size, visual_size)),
    )
    report(
        store.path[is_far],
        "The colliders here are {gap} m from the visual geometry, so contacts will be in the wrong place.",
        gap=round_for_message(gap[is_far]),
    )
    ratio = collider_size / visual_size
    max_ratio = np.where(is_body, _MAX_SIZE_RATIO, _MAX_SIZE_RATIO**2)
    is_missized = is_hidden & ~is_far & ((ratio > max_ratio) | (ratio < _MIN_SIZE_RATIO))
    report(
        store.path[is_missized],
        "The colliders here span {collider_size} m and the visual geometry {visual_size} m, so it will not "
        "collide as it looks.",
        collider_size=round_for_message(collider_size[is_missized]),
        visual_size=round_for_message(visual_size[is_missized]),
    )


def _map_rows_to_objects(asset: Pipeline) -> Ints:
    """Return for each row the row of the body or static object whose colliders and visuals must match, or -1.

    A static object is the parent of a static collider. A parent that also has bodies is a scene instead.
    """
    model, store = asset.model, asset.model.store
    body_rows = take_or_default(model.bodies.row, model.map_rows_to_bodies(), -1)
    static_rows = store.find_rows(model.colliders.owner[model.colliders.body < 0].tolist())
    is_static_object = store.create_row_mask(take_or_default(store.parent, static_rows, -1))
    is_static_object &= ~store.create_row_mask(store.parent[model.bodies.row])
    static_object_rows = np.where(take_or_default(is_static_object, store.parent, False), store.parent, -1)
    return np.where(body_rows >= 0, body_rows, static_object_rows)


@declare_rule(
    "SW413",
    "body-without-collider",
    "warning",
    "apply PhysicsCollisionAPI to the body's geometry",
    needs="model",
)
def check_body_without_collider(asset: Pipeline, report: Report) -> None:
    """A dynamic body with no joint has no collider.

    It falls through the floor. A body that has a joint, or whose gravity is disabled, is not reported.

    ```diff
     def Xform "Box" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
    -    def Cube "Shape" {}
    +    def Cube "Shape" (apiSchemas = ["PhysicsCollisionAPI"]) {}
     }
    ```
    """
    model, bodies = asset.model, asset.model.bodies
    has_collider = np.isin(np.arange(len(bodies)), model.colliders.body[compute_solid_collider_mask(model)])
    is_falling = (bodies.motion == "dynamic") & bodies.gravity & any(model.scene.gravity)
    is_falling &= ~compute_jointed_mask(model)
    message = "This body has no solid collider, so it will fall through everything."
    report(bodies.path[is_falling & ~has_collider], message)


@declare_rule(
    "SW419",
    "no-physics",
    "warning",
    "apply PhysicsCollisionAPI to its geometry, and PhysicsRigidBodyAPI if it moves",
)
def check_no_physics(asset: Pipeline, report: Report) -> None:
    """The asset has geometry, but no physics schemas or attributes.

    Most exporters write only visual geometry. Such an asset violates no other rule, yet a simulator ignores
    it, and objects pass through it. Check the layer or select the variant that adds the physics, if there is
    one. For scenery, ignore this rule.

    ```diff
    -def Cube "Crate" {}
    +def Cube "Crate" (apiSchemas = ["PhysicsCollisionAPI"]) {}
    ```
    """
    store = asset.store
    noted_codes = {note_type.code for note_type in store.notes.count_by_type()}
    if any(note_type.code in noted_codes for note_type in MISSING_PART_TYPES):
        return
    has_geometry = any(signature.gprim for signature in store.signatures)
    names = (name for entry in store.signatures for name in (entry.type, *entry.schemas, *entry.properties))
    if has_geometry and not any(map(_PHYSICS_NAME_PATTERN.search, names)):
        report("/", "Nothing in this asset is a collider or a body, so a simulator will leave it out.")
