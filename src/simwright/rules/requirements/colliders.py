"""Requirements on colliders and their materials."""

import numpy as np

from simwright.arrays import Bools, take_or_default
from simwright.contract.table import COLLISION_API, MESH_COLLISION_API, MESH_MERGE_API, RIGID_BODY_API
from simwright.geometry import decompose_transforms
from simwright.pipeline import Pipeline
from simwright.rules import prims
from simwright.rules.rule import Report, declare_requirement
from simwright.store.store import Store

_ROUND_TYPES = ("Sphere", "Capsule", "Capsule_1", "Cylinder", "Cylinder_1", "Cone", "Points")


def _report_misplaced_mesh_api(store: Store, report: Report, is_allowed: Bools) -> None:
    report(
        store.has_schema(MESH_COLLISION_API) & ~is_allowed,
        "This prim has PhysicsMeshCollisionAPI but is not a Mesh, so some simulators ignore that schema.",
    )


def _report_mesh_api_without_collider(store: Store, report: Report) -> None:
    report(
        store.has_schema(MESH_COLLISION_API) & ~store.has_schema(COLLISION_API),
        "This prim has PhysicsMeshCollisionAPI without PhysicsCollisionAPI, so it is not a collider.",
        help="apply PhysicsCollisionAPI too",
    )


@declare_requirement(
    "RB.010", "invisible-collision-mesh-has-purpose-guide", "warning", 'set purpose to "guide"'
)
def check_invisible_collision_mesh_has_purpose_guide(asset: Pipeline, report: Report) -> None:
    """An invisible collider has the purpose `guide`.

    It collides either way, but tools distinguish collision geometry from visual geometry by its purpose,
    and making everything visible would render it.

    ```diff
     def Cube "Shape" (apiSchemas = ["PhysicsCollisionAPI"]) {
         token visibility = "invisible"
    +    uniform token purpose = "guide"
     }
    ```
    """
    store = asset.store
    visibilities = prims.iter_authored_values(asset, "visibility")
    is_invisible = store.create_row_mask([row for row, value in visibilities if str(value) == "invisible"])
    is_invisible_collider = store.has_schema(COLLISION_API) & (store.find_self_or_ancestor(is_invisible) >= 0)
    if is_invisible_collider.any():
        purposes = dict(prims.iter_authored_values(asset, "purpose"))
        is_guide = store.create_row_mask([row for row, value in purposes.items() if str(value) == "guide"])
        purpose_rows = store.find_self_or_ancestor(store.create_row_mask(list(purposes)))
        message = "This collider is invisible but its purpose is not guide, so tools treat it as a visual."
        report(is_invisible_collider & ~take_or_default(is_guide, purpose_rows, False), message)


@declare_requirement(
    "RB.COL.001", "collider-capability", "error", "apply PhysicsCollisionAPI to the geometry itself"
)
def check_collider_capability(asset: Pipeline, report: Report) -> None:
    """A prim with PhysicsCollisionAPI is a geometry prim (Gprim).

    UsdPhysics defines no shape for a collider on an Xform. PhysX uses the geometry below it, and other
    simulators create no shape.

    ```diff
    -def Xform "Box" (apiSchemas = ["PhysicsCollisionAPI"]) {
    -    def Cube "Shape" {}
    +def Xform "Box" {
    +    def Cube "Shape" (apiSchemas = ["PhysicsCollisionAPI"]) {}
     }
    ```
    """
    report(
        asset.store.has_schema(COLLISION_API) & ~prims.compute_gprim_mask(asset.store),
        "This collider is not a geometry prim, so some simulators make no shape for it.",
    )


@declare_requirement(
    "RB.COL.002",
    "mesh-collision-api",
    "error",
    "move PhysicsMeshCollisionAPI to the Mesh that collides, or remove it",
)
def check_mesh_collision_api(asset: Pipeline, report: Report) -> None:
    """PhysicsMeshCollisionAPI is on a Mesh that also has PhysicsCollisionAPI.

    On its own it does not create a collider.

    ```diff
    -def Mesh "Shape" (apiSchemas = ["PhysicsMeshCollisionAPI"]) {}
    +def Mesh "Shape" (apiSchemas = ["PhysicsMeshCollisionAPI", "PhysicsCollisionAPI"]) {}
    ```
    """
    _report_misplaced_mesh_api(asset.store, report, asset.store.is_type("Mesh"))
    _report_mesh_api_without_collider(asset.store, report)


@declare_requirement(
    "RB.COL.003",
    "collider-mesh",
    "error",
    "move PhysicsMeshCollisionAPI to the Mesh that collides, or remove it",
)
def check_collider_mesh(asset: Pipeline, report: Report) -> None:
    """Only a Mesh has PhysicsMeshCollisionAPI.

    This follows the requirement's text. SimReady's validator tests a round collider's local scale under
    this code instead; RB.COL.004 tests its world scale, which is what matters.

    ```diff
    -def Cube "Shape" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {}
    +def Cube "Shape" (apiSchemas = ["PhysicsCollisionAPI"]) {}
    ```
    """
    _report_misplaced_mesh_api(asset.store, report, asset.store.is_type("Mesh"))


@declare_requirement(
    "RB.COL.004",
    "collider-non-uniform-scale",
    "error",
    "scale it uniformly and set its radius and height, or use a mesh",
    alias="usdPhysics:ColliderNonUniformScale",
)
def check_collider_non_uniform_scale(asset: Pipeline, report: Report) -> None:
    """A sphere, capsule, cylinder, cone or Points collider has a uniform world scale.

    These shapes stay round under any scale. A negative (mirroring) scale is allowed.

    ```diff
     def Sphere "Ball" (apiSchemas = ["PhysicsCollisionAPI"]) {
    -    float3 xformOp:scale = (2, 2, 1)
    +    float3 xformOp:scale = (2, 2, 2)
         uniform token[] xformOpOrder = ["xformOp:scale"]
     }
    ```
    """
    store = asset.store
    is_round = store.has_schema(COLLISION_API) & store.is_type(*_ROUND_TYPES)
    rows, matrices = prims.get_finite_world_matrices(store, is_round)
    singular_values = np.linalg.svd(matrices[:, :3, :3], compute_uv=False)
    is_non_uniform = np.ptp(singular_values, axis=1) > 1e-5 * singular_values.min(axis=1)
    report(
        rows[is_non_uniform],
        "This {type} has the non-uniform world scale {scale}, which not every simulator applies.",
        type=store.get_type_names(rows[is_non_uniform]),
        scale=np.abs(decompose_transforms(matrices[is_non_uniform]).scale),
    )


@declare_requirement(
    "COL.001",
    "collider-approximation-sdf",
    "error",
    'set physics:approximation to "sdf" and apply PhysxSDFMeshCollisionAPI',
)
def check_collider_approximation_sdf(asset: Pipeline, report: Report) -> None:
    """Every collider with PhysicsMeshCollisionAPI uses a signed distance field (SDF).

    Only the first version of SimReady's PhysX features asks for this, and other engines have no `sdf`.

    ```diff
     def Mesh "Shape" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {
    -    uniform token physics:approximation = "convexHull"
    +    uniform token physics:approximation = "sdf"
     }
    ```
    """
    store = asset.store
    approximations = prims.read_dense_column(store, "physics:approximation", "none", object)
    is_mesh_collider = store.has_schema(COLLISION_API) & store.has_schema(MESH_COLLISION_API)
    is_not_sdf = is_mesh_collider & (approximations != "sdf")
    report(
        is_not_sdf,
        "physics:approximation is {authored}, but this requirement needs sdf.",
        attribute="physics:approximation",
        authored=approximations[is_not_sdf],
    )


@declare_requirement(
    "PHYSX.COL.001",
    "physx-collider-capability",
    "error",
    f"apply PhysicsCollisionAPI to the geometry itself, or merge it with {MESH_MERGE_API}",
)
def check_physx_collider_capability(asset: Pipeline, report: Report) -> None:
    """A collider is a geometry prim, or merges some with PhysxMeshMergeCollisionAPI.

    This is RB.COL.001 for assets that are meant for PhysX alone.

    ```diff
     def Xform "Box" (apiSchemas = ["PhysicsCollisionAPI", "PhysxMeshMergeCollisionAPI"]) {
    +    rel collection:collisionmeshes:includes = </Box/Shape>
         def Mesh "Shape" {}
     }
    ```
    """
    store, is_gprim = asset.store, prims.compute_gprim_mask(asset.store)
    lacks_geometry = store.has_schema(COLLISION_API) & ~is_gprim
    is_merging = lacks_geometry & store.has_schema(MESH_MERGE_API) & prims.compute_xformable_mask(store)
    message = "This collider is not a geometry prim, so some geometry may get no shape."
    report(lacks_geometry & ~is_merging, message)
    if is_merging.any():
        rows, contains_gprim = np.flatnonzero(is_merging), prims.include_ancestors(store, is_gprim)
        members = prims.read_targets(store, "collection:collisionmeshes:includes", rows)
        is_empty = [
            not take_or_default(contains_gprim, store.find_rows(paths), False).any() for paths in members
        ]
        report(
            rows[is_empty],
            "This collider's collisionmeshes collection holds no geometry, so there is nothing to merge.",
            help="add its meshes to collection:collisionmeshes:includes",
        )


@declare_requirement(
    "PHYSX.COL.002",
    "physx-collider-mesh",
    "error",
    "move PhysicsMeshCollisionAPI to the Mesh that collides, or remove it",
)
def check_physx_collider_mesh(asset: Pipeline, report: Report) -> None:
    """PhysicsMeshCollisionAPI is on a Mesh collider, or on one that merges meshes.

    This is RB.COL.002 for assets that are meant for PhysX alone.

    ```diff
    -def Xform "Box" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {}
    +def Mesh "Box" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {}
    ```
    """
    store = asset.store
    _report_misplaced_mesh_api(store, report, store.is_type("Mesh") | store.has_schema(MESH_MERGE_API))
    _report_mesh_api_without_collider(store, report)


@declare_requirement(
    "PMT.001",
    "collider-material-binding",
    "error",
    "bind a Material with PhysicsMaterialAPI through material:binding:physics",
)
def check_collider_material_binding(asset: Pipeline, report: Report) -> None:
    """Every collider is bound to a physics material.

    Any binding that UsdPhysics honours counts: the collider's own, an ancestor's, one through a collection
    or an all-purpose one. Without a material each simulator chooses its own friction.

    ```diff
     def Material "Rubber" (apiSchemas = ["PhysicsMaterialAPI"]) {}
     def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI", "MaterialBindingAPI"]) {
    +    rel material:binding:physics = </Rubber>
     }
    ```
    """
    store = asset.store
    lacks_material = store.has_schema(COLLISION_API)
    if store.has_schema("PhysicsMaterialAPI").any():
        colliders = asset.model.colliders
        has_face_materials = np.array([slots is not None for slots in colliders.slot_materials], bool)
        is_unbound = (asset.model.materials.path[colliders.material] == "") & ~has_face_materials
        lacks_material &= store.create_row_mask(store.find_rows(colliders.owner[is_unbound].tolist()))
    report(
        lacks_material, "This collider has no physics material, so it gets the simulator's default friction."
    )


@declare_requirement(
    "usdPhysics:ColliderPlaneDynamic",
    "collider-plane-dynamic",
    "error",
    "move the plane out of the body, or use a thin Cube",
)
def check_collider_plane_dynamic(asset: Pipeline, report: Report) -> None:
    """No Plane collider belongs to a dynamic body.

    A plane is infinite, so it can have no mass.

    ```diff
    -def Plane "Floor" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsRigidBodyAPI"]) {}
    +def Plane "Floor" (apiSchemas = ["PhysicsCollisionAPI"]) {}
    ```
    """
    store = asset.store
    is_plane = store.is_type("Plane") & store.has_schema(COLLISION_API)
    is_plane &= prims.read_bool_column(store, "physics:collisionEnabled", True)
    frame_rows = store.find_self_or_ancestor(store.has_schema(RIGID_BODY_API) | store.resets)
    is_dynamic = take_or_default(prims.compute_dynamic_body_mask(store), frame_rows, False)
    report(is_plane & is_dynamic, "This infinite plane is on a dynamic body, which no simulator can move.")


@declare_requirement(
    "usdPhysics:ColliderSpherePointsDataMissing",
    "collider-sphere-points-data-missing",
    "error",
    "author points, and a width for each",
)
def check_collider_sphere_points_data_missing(asset: Pipeline, report: Report) -> None:
    """A Points collider has points, and a width for each or one constant width.

    Each point is a sphere whose diameter is its width.

    ```diff
     def Points "Beads" (apiSchemas = ["PhysicsCollisionAPI"]) {
         point3f[] points = [(0, 0, 0), (1, 0, 0)]
    +    float[] widths = [0.5, 0.5]
     }
    ```
    """
    store = asset.store
    for path in store.path[store.is_type("Points") & store.has_schema(COLLISION_API)]:
        names = ("points", "primvars:widths:indices", "primvars:widths", "widths")
        point_count, *width_counts = (
            prims.get_array_length(asset.source.get_authored_value(path, name)) for name in names
        )
        width_count = next(filter(None, width_counts), 0)
        if not point_count or width_count not in (1, point_count):
            message = "This collider has {points} points and {widths} widths, so it has no shape."
            report(path, message, points=point_count, widths=width_count)
