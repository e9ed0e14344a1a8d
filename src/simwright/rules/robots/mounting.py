"""Rules for how a robot is attached to the world, and for the pose in which it starts."""

import re

import numpy as np

from simwright.arrays import Bools, Ints, take_or_default, to_object_array
from simwright.contract.table import ARTICULATION_ROOT_API
from simwright.geometry import rotate_vectors
from simwright.graph import label_connected_components
from simwright.model.forward_kinematics import compute_authored_joint_positions
from simwright.model.joint_graph import JointGraph
from simwright.model.model import Model
from simwright.pipeline import Pipeline
from simwright.rules.measurements import compute_dynamic_side_mask
from simwright.rules.robots.physx_losses import format_axis_position, format_axis_ranges
from simwright.rules.rule import Report, declare_rule

_LEG_NAME_PATTERN = re.compile(r"(?<![a-z])(?i:hip|knee|thigh|calf|shin|shank|ankle|foot|leg)")
_WHEEL_NAME_PATTERN = re.compile("wheel", re.IGNORECASE)
_MAX_WHEEL_COUNT = 12  # more are the rollers of a conveyor
_MAX_AXLE_TILT_SINE = 0.2
_MAX_AXLE_OFFSET_METERS = 0.01
_LIMIT_TOLERANCE_RADIANS = np.radians(1)
_LIMIT_TOLERANCE_METERS = 1e-3


def _find_world_welds(model: Model) -> tuple[Ints, Ints]:
    """Return the unbreakable fixed joints between the world and a dynamic body, and those bodies."""
    joints = model.joints
    is_weld = (joints.type == "fixed") & (np.minimum(joints.body0, joints.body1) < 0)
    is_weld &= np.isinf(joints.break_force) & np.isinf(joints.break_torque)
    rows = np.flatnonzero(is_weld & compute_dynamic_side_mask(model).any(axis=1))
    return rows, np.maximum(joints.body0, joints.body1)[rows]


def _label_rigid_clusters(model: Model) -> Ints:
    """Return a label for each body, which the dynamic bodies that are welded to each other share."""
    joints = model.joints
    is_weld = (joints.type == "fixed") & compute_dynamic_side_mask(model).all(axis=1)
    return label_connected_components(len(model.bodies), joints.body0[is_weld], joints.body1[is_weld])


@declare_rule(
    "SW526",
    "fixed-base-reads-as-floating",
    "warning",
    "move PhysicsArticulationRootAPI to this joint",
    needs="model",
)
def check_fixed_base_reads_as_floating(asset: Pipeline, report: Report) -> None:
    """A robot's root link is welded to the world, but PhysX makes its articulation a floating one.

    Converters put the articulation root on the base link. PhysX then solves the weld outside the tree,
    where it can stretch under load, and reports a floating base with six more DOFs.

    ```diff
    -def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
    -def PhysicsFixedJoint "Mount" {
    +def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    +def PhysicsFixedJoint "Mount" (apiSchemas = ["PhysicsArticulationRootAPI"]) {
         rel physics:body1 = </Base>
     }
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
     }
    ```
    """
    model, articulations = asset.model, asset.model.articulations
    welds, bodies = _find_world_welds(model)
    trees = model.bodies.articulation[bodies]
    is_floating = take_or_default(articulations.base_joint < 0, trees, False) & ~model.joints.excluded[welds]
    is_floating &= np.isin(trees, model.joints.articulation[model.axes.joint])
    if not is_floating.any():
        return
    clusters = _label_rigid_clusters(model)
    is_floating &= clusters[bodies] == clusters[take_or_default(articulations.root, trees, 0)]
    is_floating &= (trees >= 0) & (np.bincount(trees + 1)[trees + 1] == 1)
    is_floating &= ~np.isin(welds, [*_find_mobile_robot_welds(model), *_find_tool_welds(model)])
    report(
        model.joints.path[welds[is_floating]],
        "The articulation root is on {root}, so PhysX makes the base a floating one, which this joint holds "
        "only softly.",
        root=articulations.path[trees[is_floating]],
    )


@declare_rule(
    "SW527",
    "mobile-robot-welded",
    "warning",
    "deactivate this joint, or set its physics:jointEnabled to false, unless it is a test stand",
    needs="model",
)
def check_mobile_robot_welded(asset: Pipeline, report: Report) -> None:
    """A robot with wheels or legs is welded to the world.

    URDF does not say whether a base is fixed, so converters weld every robot down. Wheels are end links on
    unlimited horizontal revolute joints below the robot, of which two share an axis or three are named as
    wheels. Legs are two or more chains of joints with names such as `hip`, `knee` or `foot`.

    ```diff
     def Xform "Chassis" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    -def PhysicsFixedJoint "Mount" {
    -    rel physics:body1 = </Chassis>
    -}
     def Xform "Left" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def Xform "Right" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "LeftWheel" {
         rel physics:body0 = </Chassis>
         rel physics:body1 = </Left>
         point3f physics:localPos0 = (-0.2, 0, -0.1)
     }
     def PhysicsRevoluteJoint "RightWheel" {
         rel physics:body0 = </Chassis>
         rel physics:body1 = </Right>
         point3f physics:localPos0 = (0.2, 0, -0.1)
     }
    ```
    """
    limbs_by_weld = _find_mobile_robot_welds(asset.model)
    report(
        asset.model.joints.path[list(limbs_by_weld)],
        "This joint welds a robot on {limbs} to the world, so the robot cannot travel.",
        limbs=to_object_array(limbs_by_weld.values()),
    )


def _find_mobile_robot_welds(model: Model) -> dict[int, str]:
    """Map each world weld of a wheeled or legged robot to a description such as "4 wheels"."""
    welds, bodies = _find_world_welds(model)
    joints, axes = model.joints, model.axes
    if not len(welds) or len(axes) < 2:
        return {}
    graph, clusters = JointGraph(model), _label_rigid_clusters(model)
    is_movable = (joints.type != "fixed") & ~joints.excluded & compute_dynamic_side_mask(model).all(axis=1)
    parents, children = clusters[joints.body0], clusters[joints.body1]
    is_end = is_movable & ~np.isin(children, parents[is_movable])
    joint_by_child = dict(
        zip(children[is_movable].tolist(), np.flatnonzero(is_movable).tolist(), strict=True)
    )

    frames, up = model.compute_joint_frames()[0], model.scene.up
    directions = rotate_vectors(frames.orientation, (1, 0, 0))
    is_axle = is_end & (joints.type == "revolute") & (np.abs(directions @ up) < _MAX_AXLE_TILT_SINE)
    is_axle &= np.isin(np.arange(len(joints)), axes.joint[np.isinf(axes.lower) & np.isinf(axes.upper)])
    collider_heights = model.compute_collider_poses().position @ up
    collider_labels = graph.get_labels(model.colliders.body)

    def has_name(joint: int, pattern: re.Pattern[str]) -> bool:
        paths = joints.path[joint], model.bodies.path[joints.body1[joint]]
        return any(pattern.search(path.rpartition("/")[2]) for path in paths)

    def is_leg(joint: int) -> bool:
        upper_joint = joint_by_child.get(parents[joint])
        return upper_joint is not None and any(has_name(j, _LEG_NAME_PATTERN) for j in (joint, upper_joint))

    def is_wheeled(rows: Ints, body: int) -> bool:
        offsets = frames.position[rows] - frames.position[rows, None]
        distances = np.linalg.norm(np.cross(offsets, directions[rows]), axis=2)
        is_apart = np.linalg.norm(offsets, axis=2) > _MAX_AXLE_OFFSET_METERS
        has_pair = (is_apart & (distances < _MAX_AXLE_OFFSET_METERS)).any()
        is_chassis = (collider_labels == graph.body_labels[body]) & ~np.isin(
            take_or_default(clusters, model.colliders.body, -1), children[rows]
        )
        heights = collider_heights[is_chassis] if is_chassis.any() else model.bodies.position[[body]] @ up
        is_below = (frames.position[rows] @ up).mean() < heights.mean()
        return bool(is_below and (has_pair or sum(has_name(row, _WHEEL_NAME_PATTERN) for row in rows) >= 3))

    limbs_by_weld = {}
    end_counts = np.bincount(graph.joint_labels[is_end], minlength=len(model.bodies))
    is_branched = end_counts[graph.body_labels[bodies]] >= 2
    for weld, body in zip(welds[is_branched].tolist(), bodies[is_branched].tolist(), strict=True):
        ends = np.flatnonzero(is_end & (graph.joint_labels == graph.body_labels[body]))
        if clusters[body] in joint_by_child:  # not the base
            continue
        if 2 <= len(wheels := ends[is_axle[ends]]) <= _MAX_WHEEL_COUNT and is_wheeled(wheels, body):
            limbs_by_weld[weld] = f"{len(wheels)} wheels"
        elif sum(map(is_leg, ends.tolist())) >= 2:
            limbs_by_weld[weld] = "legs"
    return limbs_by_weld


@declare_rule(
    "SW528",
    "tool-welded-to-world",
    "warning",
    "deactivate this joint, and remove the tool's own articulation root",
    needs="model",
)
def check_tool_welded_to_world(asset: Pipeline, report: Report) -> None:
    """A tool is mounted on a moving link, but still has its own weld to the world.

    A gripper that was converted alone is fixed to the world. Mounted on an arm, that joint holds the arm's
    last link still.

    ```diff
     def Xform "Wrist" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body1 = </Wrist>
     }
     def Xform "Gripper" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsFixedJoint "Flange" {
         rel physics:body0 = </Wrist>
         rel physics:body1 = </Gripper>
     }
    -def PhysicsFixedJoint "RootJoint" {
    -    rel physics:body1 = </Gripper>
    -}
    ```
    """
    joints, joint_by_weld = asset.model.joints, _find_tool_welds(asset.model)
    report(
        joints.path[list(joint_by_weld)],
        "This joint welds a mounted tool to the world, so {joint} cannot move it.",
        joint=joints.path[list(joint_by_weld.values())],
    )


def _find_tool_welds(model: Model) -> dict[int, int]:
    """Map each world weld of a tool to the movable joint that carries the link on which it is mounted."""
    welds, bodies = _find_world_welds(model)
    if not len(welds):
        return {}
    joints, clusters, graph = model.joints, _label_rigid_clusters(model), JointGraph(model)
    is_dynamic = compute_dynamic_side_mask(model)
    rows = np.flatnonzero(np.isin(joints.type, ("revolute", "prismatic", "spherical")) & is_dynamic[:, 1])
    joint_by_cluster = dict(zip(clusters[joints.body1[rows]].tolist(), rows.tolist(), strict=True))
    # The carrier has a base of its own: another anchor, or another articulation root.
    is_anchor: Bools = is_dynamic.sum(axis=1) == 1
    is_root = model.store.has_schema(ARTICULATION_ROOT_API)[model.bodies.row] & (graph.body_labels >= 0)
    anchor_counts, root_counts = (
        np.bincount(labels, minlength=len(clusters))
        for labels in (graph.joint_labels[is_anchor], graph.body_labels[is_root])
    )
    has_other_base = np.maximum(anchor_counts, root_counts)[graph.body_labels[bodies]] > 1
    return {
        weld: joint
        for weld, body in zip(welds[has_other_base].tolist(), bodies[has_other_base].tolist(), strict=True)
        if (joint := joint_by_cluster.get(clusters[body])) is not None and joints.body1[joint] != body
    }


@declare_rule(
    "SW529",
    "starts-outside-limits",
    "warning",
    "author a position within the limits with PhysicsJointStateAPI, or pose the links there",
    needs="model",
)
def check_starts_outside_limits(asset: Pipeline, report: Report) -> None:
    """A revolute or prismatic joint starts outside its limits.

    The simulator forces it into its range at once, which can throw the robot or tear a closed loop. The
    tolerance is 1° or 1 mm. An MJCF source often starts from a keyframe, which converters drop.

    ```diff
     def Xform "Shin" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Knee" {
         rel physics:body1 = </Shin>
    -    float physics:lowerLimit = 30
    +    float physics:lowerLimit = 0
         float physics:upperLimit = 140
     }
    ```
    """
    model, axes = asset.model, asset.model.axes
    is_checked = np.isin(model.joints.type, ("revolute", "prismatic"))[axes.joint]
    is_checked &= np.isfinite(axes.lower) | np.isfinite(axes.upper)
    is_checked &= (axes.limit_stiffness == 0) & (axes.limit_damping == 0)
    if not is_checked.any():
        return
    positions = np.where(np.isnan(axes.position), compute_authored_joint_positions(model), axes.position)
    tolerance = np.where(axes.angular, _LIMIT_TOLERANCE_RADIANS, _LIMIT_TOLERANCE_METERS)
    excess = np.maximum(axes.lower - positions, positions - axes.upper)
    rows = np.flatnonzero(is_checked & (excess > tolerance))
    rounded_positions = positions[rows].round(6) + 0.0
    report(
        axes.path[rows],
        "It starts at {position}, outside its range of {range}, so it will jump in the first steps.",
        position=to_object_array(
            map(format_axis_position, rounded_positions, axes.angular[rows], strict=True)
        ),
        range=format_axis_ranges(axes, rows),
    )
