"""Requirements on articulations."""

import numpy as np

from simwright.arrays import Bools, take_or_default
from simwright.contract.table import ARTICULATION_ROOT_API, RIGID_BODY_API
from simwright.graph import DisjointSet, label_connected_components
from simwright.pipeline import Pipeline
from simwright.rules import prims
from simwright.rules.rule import Report, declare_requirement
from simwright.store.store import Store


@declare_requirement(
    "JT.ART.001",
    "articulation",
    "info",
    "apply PhysicsArticulationRootAPI to the root body, to the joint to the world, or above them",
    needs="model",
)
def check_articulation(asset: Pipeline, report: Report) -> None:
    """A chain of jointed bodies is an articulation.

    This is advice. Maximal-coordinate joints work, but they stretch under load, and an articulation's
    reduced-coordinate joints do not.

    ```diff
    -def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    +def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
     }
    ```
    """
    if not prims.compute_joint_mask(asset.store).any():
        return
    bodies, joints = asset.model.bodies, asset.model.joints
    is_free = (bodies.motion == "dynamic") & (bodies.articulation < 0)
    is_edge = take_or_default(is_free, joints.body0, False) & take_or_default(is_free, joints.body1, False)
    is_edge &= ~joints.excluded & ~np.isin(joints.type, ("distance", "gear", "rack"))
    labels = label_connected_components(len(bodies), joints.body0[is_edge], joints.body1[is_edge])
    message = "This body's chain of joints is in no articulation, so it can stretch under load."
    report(bodies.path[np.unique(labels[joints.body0[is_edge]])], message)


@declare_requirement(
    "JT.ART.002",
    "articulation-no-nesting",
    "error",
    "keep one PhysicsArticulationRootAPI",
    alias="usdPhysics:NestedArticulation",
)
def check_articulation_no_nesting(asset: Pipeline, report: Report) -> None:
    """No PhysicsArticulationRootAPI is nested below another.

    The inner one is ignored.

    ```diff
     def Xform "Robot" (apiSchemas = ["PhysicsArticulationRootAPI"]) {
    -    def Xform "Hand" (apiSchemas = ["PhysicsArticulationRootAPI"]) {}
    +    def Xform "Hand" {}
     }
    ```
    """
    store, is_root = asset.store, asset.store.has_schema(ARTICULATION_ROOT_API)
    outer_rows = store.find_ancestor(is_root)
    is_nested = is_root & (outer_rows >= 0)
    message = "This articulation root is below {outer}, so it is ignored."
    report(is_nested, message, outer=store.path[outer_rows[is_nested]])


@declare_requirement(
    "JT.ART.003",
    "articulation-not-on-kinematic-body",
    "error",
    "make the body dynamic, and attach it to the world with a fixed joint",
)
def check_articulation_not_on_kinematic_body(asset: Pipeline, report: Report) -> None:
    """An articulation root is not a kinematic body.

    The root would be ignored.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {
    -    bool physics:kinematicEnabled = true
     }
    ```
    """
    store, name = asset.store, "physics:kinematicEnabled"
    is_invalid = _compute_root_body_mask(store) & prims.read_bool_column(store, name, False)
    report(is_invalid, "This articulation root is on a kinematic body, so it is ignored.", attribute=name)


@declare_requirement(
    "JT.ART.004",
    "articulation-not-on-static-body",
    "error",
    "enable the body, and attach it to the world with a fixed joint",
    alias="usdPhysics:ArticulationOnStaticBody",
)
def check_articulation_not_on_static_body(asset: Pipeline, report: Report) -> None:
    """An articulation root is not a disabled body.

    The root would be ignored.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {
    -    bool physics:rigidBodyEnabled = false
     }
    ```
    """
    store, name = asset.store, "physics:rigidBodyEnabled"
    is_invalid = _compute_root_body_mask(store) & ~prims.read_bool_column(store, name, True)
    report(is_invalid, "This articulation root is on a disabled body, so it is ignored.", attribute=name)


def _compute_root_body_mask(store: Store) -> Bools:
    return store.has_schema(ARTICULATION_ROOT_API) & store.has_schema(RIGID_BODY_API)


@declare_requirement(
    "BA.001", "has-articulation-root", "error", "apply PhysicsArticulationRootAPI once for each robot"
)
def check_has_articulation_root(asset: Pipeline, report: Report) -> None:
    """A stage with joints has an articulation root, and only one for each mechanism.

    Controllers find a robot by its root. Two robots that are not jointed together may have one each.

    ```diff
    -def Xform "Robot" {
    +def Xform "Robot" (apiSchemas = ["PhysicsArticulationRootAPI"]) {
         def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
         def PhysicsFixedJoint "Mount" {
             rel physics:body1 = </Robot/Arm>
         }
     }
    ```
    """
    store, is_root = asset.store, asset.store.has_schema(ARTICULATION_ROOT_API)
    if not prims.compute_joint_mask(store).any() or is_root.sum() == 1:
        return
    if not is_root.any():
        report("/", "The stage has joints but no articulation root, so they are solved one by one.")
    claimed_labels: set[int] = set()
    for root_row, labels in _find_components_by_root(store).items():
        if not labels or labels & claimed_labels:
            report(store.path[root_row], "This articulation root is redundant: it has no joints of its own.")
        claimed_labels |= labels


def _find_components_by_root(store: Store) -> dict[int, set[int]]:
    """Return for each articulation root the labels of the jointed components at or below it."""
    joint_rows = np.flatnonzero(prims.compute_articulation_joint_mask(store))
    body_pairs = prims.find_joint_body_pairs(store, joint_rows)
    labels = label_connected_components(len(store), *body_pairs[(body_pairs >= 0).all(axis=1)].T)
    is_root = store.has_schema(ARTICULATION_ROOT_API)
    root_rows = store.find_self_or_ancestor(is_root)
    labels_by_root = {row: set[int]() for row in store.list_rows_by_path(is_root).tolist()}
    for joint_row, pair in zip(joint_rows.tolist(), body_pairs.tolist(), strict=True):
        for body_row in set(pair) - {-1}:
            for root_row in {root_rows[joint_row], root_rows[body_row]} - {-1}:
                labels_by_root[root_row].add(labels[body_row])
    return labels_by_root


@declare_requirement(
    "DJ.011", "no-articulation-loops", "error", "set physics:excludeFromArticulation on one joint of the loop"
)
def check_no_articulation_loops(asset: Pipeline, report: Report) -> None:
    """The joints that are not excluded from the articulation form a tree.

    An articulation cannot contain a closed kinematic loop. That includes a loop through a fixed joint or
    through the world, and two joints between one pair of bodies.

    ```diff
     def Xform "Door" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Lower" {
         rel physics:body1 = </Door>
     }
     def PhysicsRevoluteJoint "Upper" {
         rel physics:body1 = </Door>
    +    uniform bool physics:excludeFromArticulation = true
     }
    ```
    """
    store, components = asset.store, DisjointSet()
    is_coupling = store.is_type("PhysxPhysicsGearJoint", "PhysxPhysicsRackAndPinionJoint")
    rows = store.list_rows_by_path(prims.compute_articulation_joint_mask(store) & ~is_coupling)
    body_pairs = prims.find_joint_body_pairs(store, rows).tolist()
    closes_loop = [body0 != body1 and not components.merge_sets(body0, body1) for body0, body1 in body_pairs]
    report(
        rows[np.array(closes_loop, bool)], "This joint closes a loop, which is invalid in an articulation."
    )
