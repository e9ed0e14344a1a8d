"""Requirements on rigid bodies."""

import numpy as np

from simwright.arrays import Ints, take_or_default
from simwright.contract.table import RIGID_BODY_API
from simwright.geometry import decompose_transforms
from simwright.pipeline import Pipeline
from simwright.rules import prims
from simwright.rules.rule import Report, declare_requirement
from simwright.store.store import Store


@declare_requirement(
    "RB.001",
    "rigid-body-capability",
    "error",
    "apply PhysicsRigidBodyAPI to the part that moves, at or below the default prim",
)
def check_rigid_body_capability(asset: Pipeline, report: Report) -> None:
    """The asset has a rigid body, at or below its default prim.

    Without one nothing in it moves. Kinematic and disabled bodies count.

    ```diff
    -def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI"]) {}
    +def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsRigidBodyAPI"]) {}
    ```
    """
    if not (asset.store.has_schema(RIGID_BODY_API) & prims.is_in_default_prim(asset)).any():
        report("/", "The asset has no rigid body, so nothing in it will move.")


@declare_requirement(
    "RB.003",
    "rigid-body-schema-application",
    "error",
    "make the prim an Xform",
    alias="usdPhysics:RigidBodyNonXformable",
)
def check_rigid_body_schema_application(asset: Pipeline, report: Report) -> None:
    """A prim with PhysicsRigidBodyAPI is Xformable.

    A Scope, a Material or a prim with no type has no pose for the simulator to move.

    ```diff
    -def Scope "Box" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    +def Xform "Box" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    ```
    """
    report(
        asset.store.has_schema(RIGID_BODY_API) & ~prims.compute_xformable_mask(asset.store),
        "This prim has PhysicsRigidBodyAPI, but its type has no transform, so it cannot move.",
    )


@declare_requirement(
    "RB.005",
    "rigid-body-no-instancing",
    "error",
    "put PhysicsRigidBodyAPI on the instance's root, or turn instanceable off",
    alias="usdPhysics:RigidBodyNonInstanceable",
)
def check_rigid_body_no_instancing(asset: Pipeline, report: Report) -> None:
    """No dynamic body is an instance proxy.

    Prims inside an instance share their values, so none can have a pose of its own. The instanceable prim
    itself may be a body.

    ```diff
     class Xform "Kit" {
         def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}
     }
    -def Xform "Copy" (references = </Kit>; instanceable = true) {}
    +def Xform "Copy" (references = </Kit>) {}
    ```
    """
    store = asset.store
    report(
        prims.compute_dynamic_body_mask(store) & store.is_instance_proxy(),
        "This body is inside an instance, so it is dropped.",
    )


def _find_nested_bodies(store: Store) -> tuple[Ints, Ints]:
    """Return the rows of enabled bodies that inherit an enabled body's transform, and of those ancestors."""
    is_enabled = prims.compute_enabled_body_mask(store)
    outer_rows = store.find_ancestor(is_enabled | store.resets)
    inner_rows = np.flatnonzero(is_enabled & ~store.resets & take_or_default(is_enabled, outer_rows, False))
    return inner_rows, outer_rows[inner_rows]


@declare_requirement(
    "RB.006",
    "rigid-body-no-nesting",
    "error",
    'move the body out, or start its xformOpOrder with "!resetXformStack!"',
)
def check_rigid_body_no_nesting(asset: Pipeline, report: Report) -> None:
    """No rigid body is nested in another, unless it resets its transform stack.

    Nesting is valid since OpenUSD 25.11, and no current profile asks for this. Select it if your assets
    must load in older simulators.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
         def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
    +        uniform token[] xformOpOrder = ["!resetXformStack!"]
         }
     }
    ```
    """
    inner_rows, outer_rows = _find_nested_bodies(asset.store)
    message = "This body is inside the body {outer}, which older simulators reject."
    report(inner_rows, message, outer=asset.store.path[outer_rows])


@declare_requirement(
    "RB.009",
    "rigid-body-schema-no-skew-matrix",
    "error",
    "scale the prims above the body uniformly, and put any other scale on its geometry",
    alias="usdPhysics:RigidBodyOrientationScale",
)
def check_rigid_body_schema_no_skew_matrix(asset: Pipeline, report: Report) -> None:
    """A rigid body's world transform has no shear.

    Shear results from rotating a body under a parent with a non-uniform scale. The simulator discards it, so
    the colliders no longer match the visual geometry.

    ```diff
     def Xform "Group" {
    -    float3 xformOp:scale = (3, 1, 1)
    +    float3 xformOp:scale = (3, 3, 3)
         uniform token[] xformOpOrder = ["xformOp:scale"]
         def Xform "Box" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
             float xformOp:rotateZ = 30
             uniform token[] xformOpOrder = ["xformOp:rotateZ"]
         }
     }
    ```
    """
    rows, matrices = prims.get_finite_world_matrices(asset.store, asset.store.has_schema(RIGID_BODY_API))
    report(
        rows[decompose_transforms(matrices).sheared],
        "This body is sheared, so its colliders will not match its visual geometry.",
    )


@declare_requirement(
    "RB.012",
    "rigid-body-no-nesting-without-joint",
    "error",
    "add a joint between the two, or remove PhysicsRigidBodyAPI from the inner one",
)
def check_rigid_body_no_nesting_without_joint(asset: Pipeline, report: Report) -> None:
    """A nested rigid body has a joint to the body that encloses it.

    Nesting alone does not connect bodies, so the two move independently. A joint may target any prim of
    either body. A disabled body, or one that resets its transform stack, needs no joint.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
         def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    +    def PhysicsFixedJoint "Weld" {
    +        rel physics:body0 = </Base>
    +        rel physics:body1 = </Base/Arm>
    +    }
     }
    ```
    """
    store = asset.store
    inner_rows, outer_rows = _find_nested_bodies(store)
    body_pairs = prims.find_joint_body_pairs(store, np.flatnonzero(prims.compute_enabled_joint_mask(store)))
    jointed_pairs = set(map(frozenset, body_pairs.tolist()))
    is_unjointed = np.array(
        [{*pair} not in jointed_pairs for pair in zip(inner_rows.tolist(), outer_rows.tolist(), strict=True)],
        bool,
    )
    report(
        inner_rows[is_unjointed],
        "This body is inside the body {outer}, but no joint connects them, so it will not move with it.",
        outer=store.path[outer_rows[is_unjointed]],
    )


@declare_requirement(
    "RB.013", "rigid-body-collider", "error", "apply PhysicsCollisionAPI to the body's geometry"
)
def check_rigid_body_collider(asset: Pipeline, report: Report) -> None:
    """An enabled body has a collider of its own.

    Without one it passes through everything. A body that has a joint, such as a robot link with no
    geometry, needs none.

    ```diff
    -def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    +def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}
    ```
    """
    store = asset.store
    is_jointed = store.create_row_mask(
        prims.find_joint_body_pairs(store, np.flatnonzero(prims.compute_enabled_joint_mask(store))).ravel()
    )
    report(
        prims.compute_enabled_body_mask(store) & ~prims.has_own_collider(store) & ~is_jointed,
        "This body has no collider of its own, so it passes through everything.",
    )


@declare_requirement(
    "RB.MB.001",
    "rigid-body-multibody-capability",
    "error",
    "make each moving part a rigid body; an asset of one part needs no more",
)
def check_rigid_body_multibody_capability(asset: Pipeline, report: Report) -> None:
    """The asset has at least two bodies, at or below its default prim.

    This classifies the asset as multibody, so a single-body prop is expected to fail it.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    +def Xform "Lid" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    ```
    """
    if (asset.store.has_schema(RIGID_BODY_API) & prims.is_in_default_prim(asset)).sum() < 2:
        report("/", "The asset has fewer than two rigid bodies, so it is not a multibody asset.")
