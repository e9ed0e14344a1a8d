"""Requirements on the body relationships of joints."""

import numpy as np

from simwright.arrays import take_or_default
from simwright.pipeline import Pipeline
from simwright.rules import prims
from simwright.rules.prims import JOINT_BODY_RELATIONSHIPS
from simwright.rules.rule import Report, declare_requirement


@declare_requirement(
    "JT.001",
    "joint-capability",
    "error",
    "target a rigid body with physics:body0 or physics:body1, or remove the joint",
)
def check_joint_capability(asset: Pipeline, report: Report) -> None:
    """A joint targets at least one prim that exists.

    Otherwise it joins nothing.

    ```diff
     def Xform "Door" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
    +    rel physics:body1 = </Door>
     }
    ```
    """
    store = asset.store
    rows = np.flatnonzero(prims.compute_joint_mask(store))
    has_target = np.zeros(len(rows), bool)
    for relationship in JOINT_BODY_RELATIONSHIPS:
        target_lists = prims.read_targets(store, relationship, rows)
        has_target |= np.array([any(path in store.index for path in paths) for paths in target_lists], bool)
    report(rows[~has_target], "Neither side of this joint is a prim that exists, so it joins nothing.")


@declare_requirement(
    "JT.002",
    "joint-body-target-exists",
    "error",
    "correct the path, or clear it to mean the world",
    alias="usdPhysics:JointInvalidPrimRel",
)
def check_joint_body_target_exists(asset: Pipeline, report: Report) -> None:
    """The targets of `physics:body0` and `physics:body1` exist.

    A side with no target is the world. A side with an invalid path is treated as the world too, which fixes
    the other body in space.

    ```diff
     def Xform "Door" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
    -    rel physics:body1 = </Dor>
    +    rel physics:body1 = </Door>
     }
    ```
    """
    rows = np.flatnonzero(prims.compute_joint_mask(asset.store))
    for relationship in JOINT_BODY_RELATIONSHIPS:
        paths, target_rows = prims.read_first_targets(asset.store, relationship, rows)
        is_missing = (paths != "") & (paths != "/") & (target_rows < 0)
        report(
            rows[is_missing],
            "{attribute} targets {authored}, which is not an active prim, so that side is the world.",
            attribute=relationship,
            authored=paths[is_missing],
        )


@declare_requirement(
    "JT.003",
    "joint-no-multiple-body-targets",
    "error",
    "keep one target, and add a joint for each other",
    alias="usdPhysics:JointMultiplePrimsRel",
)
def check_joint_no_multiple_body_targets(asset: Pipeline, report: Report) -> None:
    """`physics:body0` and `physics:body1` each have at most one target.

    Only the first target is used.

    ```diff
     def Xform "Door" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
    -    rel physics:body1 = [</Door>, </Lid>]
    +    rel physics:body1 = </Door>
     }
    ```
    """
    rows = np.flatnonzero(prims.compute_joint_mask(asset.store))
    for relationship in JOINT_BODY_RELATIONSHIPS:
        target_counts = np.fromiter(map(len, prims.read_targets(asset.store, relationship, rows)), int)
        message = "{attribute} has {count} targets, and all but the first are ignored."
        has_several = target_counts > 1
        report(rows[has_several], message, attribute=relationship, count=target_counts[has_several])


@declare_requirement(
    "usdPhysics:JointRelNotXformable",
    "joint-rel-not-xformable",
    "error",
    "target the body, or a prim below it that has a transform",
)
def check_joint_rel_not_xformable(asset: Pipeline, report: Report) -> None:
    """The targets of `physics:body0` and `physics:body1` are Xformable.

    A joint's local frames are relative to its targets' transforms.

    ```diff
    -def Scope "Wall" {}
    +def Xform "Wall" {}
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body0 = </Wall>
     }
    ```
    """
    store = asset.store
    rows, is_xformable = np.flatnonzero(prims.compute_joint_mask(store)), prims.compute_xformable_mask(store)
    for relationship in JOINT_BODY_RELATIONSHIPS:
        paths, target_rows = prims.read_first_targets(store, relationship, rows)
        is_invalid = ~take_or_default(is_xformable, target_rows, True)
        message = "{attribute} targets {authored}, which has no transform for the joint's frame to follow."
        report(rows[is_invalid], message, attribute=relationship, authored=paths[is_invalid])


@declare_requirement(
    "usdPhysics:JointNoEnabledRigidBody",
    "joint-no-enabled-rigid-body",
    "error",
    "target an enabled rigid body, or remove the joint",
)
def check_joint_no_enabled_rigid_body(asset: Pipeline, report: Report) -> None:
    """An enabled joint has an enabled body on at least one side.

    A joint between two static prims has no effect.

    ```diff
    -def Xform "Door" {}
    +def Xform "Door" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body1 = </Door>
     }
    ```
    """
    store = asset.store
    rows = np.flatnonzero(prims.compute_enabled_joint_mask(store))
    is_in_body = store.find_self_or_ancestor(prims.compute_enabled_body_mask(store)) >= 0
    has_body0, has_body1 = (
        take_or_default(is_in_body, prims.read_first_targets(store, name, rows)[1], False)
        for name in JOINT_BODY_RELATIONSHIPS
    )
    message = "Neither side of this joint is an enabled rigid body, so it is not created."
    report(rows[~has_body0 & ~has_body1], message)
