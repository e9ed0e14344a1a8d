"""Requirements on the annotations that Isaac Sim reads: robot schemas, grasp lines and gripper sites."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from simwright.arrays import Floats
from simwright.pipeline import Pipeline
from simwright.rules import prims
from simwright.rules.measurements import AabbArray, get_collider_aabbs
from simwright.rules.rule import Report, declare_requirement

_SOCKET_TYPE_ATTRIBUTE = "simready:attactment:socketType"  # the misspelling is SimReady's


def _report_missing_schema(asset: Pipeline, report: Report, schema: str) -> None:
    if prims.compute_joint_mask(asset.store).any() and not asset.store.has_schema(schema).any():
        report("/", f"The stage has joints but no prim has {schema}, so Isaac Sim's robot tools find none.")


@declare_requirement(
    "DJ.008", "robot-schema-joint-exist", "error", "apply IsaacJointAPI to the robot's joints"
)
def check_robot_schema_joint_exist(asset: Pipeline, report: Report) -> None:
    """A stage with joints has IsaacJointAPI on some prim.

    Isaac Sim's robot tools find joints by it.

    ```diff
    -def PhysicsRevoluteJoint "Hinge" {}
    +def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["IsaacJointAPI"]) {}
    ```
    """
    _report_missing_schema(asset, report, "IsaacJointAPI")


@declare_requirement(
    "DJ.009", "robot-schema-links-exist", "error", "apply IsaacLinkAPI to the robot's bodies"
)
def check_robot_schema_links_exist(asset: Pipeline, report: Report) -> None:
    """A stage with joints has IsaacLinkAPI on some prim.

    Isaac Sim's robot tools find links by it.

    ```diff
    -def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    +def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI", "IsaacLinkAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {}
    ```
    """
    _report_missing_schema(asset, report, "IsaacLinkAPI")


@declare_requirement(
    "DJ.010",
    "check-robot-relationships",
    "error",
    "on the default prim, prepend the robot's links and joints to these relationships",
)
def check_robot_relationships(asset: Pipeline, report: Report) -> None:
    """A default prim with IsaacRobotAPI lists its links and joints, in lists that others can add to.

    An explicit list hides what weaker layers add, such as the links of an attached gripper.

    ```diff
     (defaultPrim = "Robot")
     def Xform "Robot" (apiSchemas = ["IsaacRobotAPI"]) {
    -    rel isaac:physics:robotLinks = </Robot/Arm>
    +    prepend rel isaac:physics:robotLinks = </Robot/Arm>
         prepend rel isaac:physics:robotJoints = </Robot/Hinge>
     }
    ```
    """
    prims.require_stage(asset)
    store, path = asset.store, asset.source.default_prim
    if path not in store.index:
        report("/", "The stage has no default prim for the robot.", help="set defaultPrim on the root layer")
    elif store.has_schema("IsaacRobotAPI")[store.index[path]]:
        for name in ("isaac:physics:robotLinks", "isaac:physics:robotJoints"):
            if not store.has_authored_value(name)[store.index[path]]:
                report(path, "This robot has no {name}, so Isaac Sim's robot tools find none.", name=name)
            elif asset.source.has_explicit_targets(path, name):
                report(path, "{attribute} is an explicit list, which hides what others add.", attribute=name)


def _read_polyline(asset: Pipeline, row: int) -> Floats | None:
    """Return the local points of `row` if it is a BasisCurves with at least two, and otherwise None."""
    points: Any = asset.source.get_authored_value(asset.store.path[row], "points")
    is_curve = asset.store.signatures[asset.store.signature[row]].type == "BasisCurves"
    is_valid = is_curve and np.shape(points)[1:] == (3,) and len(points) > 1
    return np.asarray(points, float) if is_valid else None


@declare_requirement(
    "GSP.001",
    "graspable-vector-line",
    "error",
    "add a BasisCurves named grasp_identifier_01 through the object",
    needs="hulls",
)
def check_graspable_vector_line(asset: Pipeline, report: Report) -> None:
    """The asset has a grasp line, and each passes through the object.

    A grasp line is a BasisCurves below the default prim, with two or more points and a name that starts
    with `grasp_identifier`. A gripper's jaws close along it. It is tested against the colliders' AABBs.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI"]) {}
     def BasisCurves "grasp_identifier_01" {
    -    point3f[] points = [(-2, 0, 5), (2, 0, 5)]
    +    point3f[] points = [(-2, 0, 0), (2, 0, 0)]
     }
    ```
    """
    store = asset.store
    curve_rows = np.flatnonzero(store.is_type("BasisCurves") & prims.is_in_default_prim(asset)).tolist()
    line_rows = [
        row for row in curve_rows if store.path[row].rpartition("/")[2].startswith("grasp_identifier")
    ]
    if not line_rows:
        report("/", "The asset has no grasp line, so no grasp location is defined for a gripper.")
    for row in line_rows:
        if (points := _read_polyline(asset, row)) is None:
            report(store.path[row], "This grasp line has fewer than two points, so it has no direction.")
            continue
        matrix = store.world_transforms[row]
        world_points = (points @ matrix[:3, :3] + matrix[3, :3]) * store.units.meters_per_unit
        if len(asset.model.colliders) and not _is_polyline_intersecting(
            world_points, get_collider_aabbs(asset)
        ):
            report(store.path[row], "This grasp line misses every collider, so a gripper will grasp nothing.")


def _is_polyline_intersecting(points: Floats, aabbs: AabbArray) -> bool:
    """Return whether the polyline `points` intersects any of `aabbs`, by the slab method."""
    starts, segments = points[:-1, None, None], np.diff(points, axis=0)[:, None, None]
    plane_fractions = (np.stack(aabbs, axis=1) - starts) / np.where(segments == 0, 1e-300, segments)
    entry_fractions = plane_fractions.min(axis=2).max(axis=2)
    exit_fractions = plane_fractions.max(axis=2).min(axis=2)
    return bool((np.maximum(entry_fractions, 0) <= np.minimum(exit_fractions, 1)).any())


def _iter_gripper_sites(asset: Pipeline) -> Iterator[tuple[int, str]]:
    """Yield the row and path of each gripper site."""
    socket_types = prims.iter_authored_values(asset, _SOCKET_TYPE_ATTRIBUTE, prims.is_in_default_prim(asset))
    return ((row, asset.store.path[row]) for row, value in socket_types if str(value) == "Gripper")


def _report_missing_line(asset: Pipeline, report: Report, name: str) -> None:
    for _, path in _iter_gripper_sites(asset):
        rows = asset.store.find_rows([f"{path}/gripper_{name}", f"{path}/{name}"])
        points = _read_polyline(asset, rows[rows >= 0][0]) if (rows >= 0).any() else None
        if points is None or (points[0] == points[1]).all():
            report(path, f"This gripper site has no gripper_{name} line of two distinct points below it.")


@declare_requirement("GR.001", "gripper-socket-type", "error", "make the site an Xform")
def check_gripper_socket_type(asset: Pipeline, report: Report) -> None:
    """A gripper site is an Xform.

    A site is a prim whose `simready:attactment:socketType` (sic) is `Gripper`. It marks the point
    between the finger pads.

    ```diff
    -def Scope "Site" {
    +def Xform "Site" {
         token simready:attactment:socketType = "Gripper"
     }
    ```
    """
    is_xform = asset.store.is_type("Xform")
    paths = [path for row, path in _iter_gripper_sites(asset) if not is_xform[row]]
    report(paths, "This gripper site is not an Xform.")


@declare_requirement(
    "GR.002",
    "gripper-forward-axis",
    "error",
    "add a BasisCurves child named gripper_forward_axis, pointing out of the jaws",
)
def check_gripper_forward_axis(asset: Pipeline, report: Report) -> None:
    """A gripper site has a line that gives its direction of approach.

    It is a BasisCurves child named `gripper_forward_axis` or `forward_axis`.

    ```diff
     def Xform "Site" {
         token simready:attactment:socketType = "Gripper"
    +    def BasisCurves "gripper_forward_axis" {
    +        point3f[] points = [(0, 0, 0), (0, 0, 0.1)]
    +    }
     }
    ```
    """
    _report_missing_line(asset, report, "forward_axis")


@declare_requirement(
    "GR.003", "gripper-grip-line", "error", "add a BasisCurves child named gripper_grip_line"
)
def check_gripper_grip_line(asset: Pipeline, report: Report) -> None:
    """A gripper site has a line that gives the axis of its grip.

    It is a BasisCurves child named `gripper_grip_line` or `grip_line`.

    ```diff
     def Xform "Site" {
         token simready:attactment:socketType = "Gripper"
    +    def BasisCurves "gripper_grip_line" {
    +        point3f[] points = [(-0.04, 0, 0), (0.04, 0, 0)]
    +    }
     }
    ```
    """
    _report_missing_line(asset, report, "grip_line")


@declare_requirement(
    "GR.004", "gripper-max-opening", "error", "author gripper_maxOpening on the site, in metres"
)
def check_gripper_max_opening(asset: Pipeline, report: Report) -> None:
    """A gripper site has the maximum opening of its jaws.

    That is a positive `gripper_maxOpening` or `custom:maxOpening`, in metres.

    ```diff
     def Xform "Site" {
         token simready:attactment:socketType = "Gripper"
    +    float gripper_maxOpening = 0.08
     }
    ```
    """
    for row, path in _iter_gripper_sites(asset):
        values = prims.read_prefixed_values(asset, row, "")
        opening = values.get("gripper_maxOpening", values.get("custom:maxOpening"))
        if not (prims.is_finite_number(opening) and opening > 0):
            report(path, "This gripper site has no positive gripper_maxOpening or custom:maxOpening.")


@declare_requirement(
    "GR.ISA.001", "gripper-site-api", "error", "apply IsaacSiteAPI to the site and author isaac:Description"
)
def check_gripper_site_api(asset: Pipeline, report: Report) -> None:
    """A gripper site has IsaacSiteAPI and a description.

    Isaac Sim lists sites by them.

    ```diff
     def Xform "Site" (apiSchemas = ["IsaacSiteAPI"]) {
         token simready:attactment:socketType = "Gripper"
    +    string isaac:Description = "Between the pads"
     }
    ```
    """
    for row, path in _iter_gripper_sites(asset):
        description = str(asset.source.get_authored_value(path, "isaac:Description") or "").strip()
        if not (description and asset.store.has_schema("IsaacSiteAPI")[row]):
            report(path, "This gripper site lacks IsaacSiteAPI or isaac:Description, so Isaac Sim omits it.")
