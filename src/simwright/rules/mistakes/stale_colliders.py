"""Rules for colliders that no longer match the mesh that they were made from."""

from simwright.diagnostics.notes import Note
from simwright.formatting import format_millimeters, format_name_list
from simwright.pipeline import Pipeline
from simwright.rules.rule import Report, declare_rule, get_note_type

_MIN_REPORTED_GAP_METERS = 1e-4


@declare_rule(
    "SW560",
    "stale-collider",
    "warning",
    "run `simwright cook --bake` or `simwright prepare` on the edited model again",
    needs="hulls",
)
def check_stale_collider(asset: Pipeline, report: Report) -> None:
    """A mesh was edited after its colliders were baked.

    The colliders and the mass properties are still those of the earlier mesh. `cook --bake` and `prepare`
    record a signature of the mesh, so any change of its shape, or of its transform relative to the colliders,
    is found. For a bake without a signature, only a change of its bounding box is: over 8% of the longest
    edge for hulls, and over 30% for primitives. `simwright cook` measures the error.

    ```diff
     def Mesh "Sign" {
    -    point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 2)]
    +    point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
         int[] faceVertexCounts = [3, 3, 3, 3]
         int[] faceVertexIndices = [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]
     }
     def Xform "Sign_Baked" {
         def Mesh "Hull_0" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {
             uniform token physics:approximation = "convexHull"
             point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
             int[] faceVertexCounts = [3, 3, 3, 3]
             int[] faceVertexIndices = [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]
         }
     }
    ```
    """
    from simwright.shapes.collider_sources import ColliderSourceFinder

    for group in ColliderSourceFinder(asset.model, asset.shapes, asset.source).iter_baked_groups():
        if group.status == "current":
            continue
        names, gap = format_name_list(mesh.path for mesh in group.sources), format_millimeters(group.gap)
        if not group.sources:
            message = "The mesh that these colliders were baked from has been removed or renamed."
        elif group.status == "mismatched":
            message = f"These baked colliders are {gap} off {names}, which has probably been edited since."
        else:
            detail = f" Their bounds are {gap} apart." if group.gap >= _MIN_REPORTED_GAP_METERS else ""
            message = f"The geometry has changed since these colliders were made from it: {names}.{detail}"
        report(group.path, message)


@declare_rule(
    "SW561",
    "collider-bounds-differ",
    "warning",
    "refit the colliders to the visible mesh, as with `simwright cook --fit 2mm --bake LAYER`",
    needs="hulls",
)
def check_collider_bounds_differ(asset: Pipeline, report: Report) -> None:
    """A body's hidden colliders and its visible geometry end in different places.

    Their bounding boxes, in the body's axes, differ on one side by over 30% of the longest edge. Usually the
    model was edited and its colliders were not. A bounding sphere or box may protrude further. A body with a
    joint is not reported, since the colliders of a robot's link often cover only a part of it.

    ```diff
     def Xform "Post" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
         def Cylinder "Look" {
             double height = 8
         }
         def Cylinder "Shape" (apiSchemas = ["PhysicsCollisionAPI"]) {
             uniform token purpose = "guide"
    -        double height = 2
    +        double height = 8
         }
     }
    ```
    """
    from simwright.shapes.collider_sources import ColliderSourceFinder

    for group in ColliderSourceFinder(asset.model, asset.shapes, asset.source).iter_mismatched_bodies():
        names, gap = format_name_list(mesh.path for mesh in group.sources), format_millimeters(group.gap)
        report(
            group.path,
            f"The colliders are {gap} off the visible {names}, so it will not collide as it looks.",
        )


def list_stale_collider_notes(asset: Pipeline) -> list[Note]:
    """Return the findings of this module's rules as notes, for the report of `cook`."""
    notes: list[Note] = []
    for check in (check_stale_collider, check_collider_bounds_differ):
        check(asset, report := Report(asset, get_note_type(check), "default"))
        notes += report.notes
    return notes
