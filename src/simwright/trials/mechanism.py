"""One jointed assembly as a kinematic tree, and its classification: robot, wheeled or legged."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from simwright.arrays import Bools, Ints, group_indices_by_key
from simwright.engines.topology import build_topology
from simwright.model.editing import compute_selection_masks
from simwright.trials.axis_masks import (
    compute_loop_joint_mask,
    compute_movable_axis_mask,
    compute_tendon_axis_mask,
)
from simwright.trials.context import Assembly, TrialAabb, TrialContext
from simwright.trials.scene import TrialScene

MIN_ROBOT_CHAIN_LENGTH = 3  # revolute and prismatic joints in series
_MAX_UNIFORM_ARM_LENGTH = 7  # more joints in series, all with one range, are a chain or a cable
_MIN_LEG_JOINT_COUNT = 2
_MIN_SPRAWLED_LEG_COUNT = 4
_MAX_SPRAWL_GAP_RADIANS = 0.85 * np.pi  # between neighbouring legs, seen from the base
_FOOT_HEIGHT_FRACTION = 0.1  # of the robot's height; a limb that ends higher is an arm
_SOLE_HEIGHT_FRACTION = 0.02


class Mechanism:
    """An assembly in its initial pose, with a floating base fixed. Indices are rows of `model`.

    A link is a group of bodies that fixed joints hold together. It is identified by its topmost body, and
    the base link by -1.

    Attributes:
        model: The assembly and the bodies that it is anchored to. Every joint of the spanning tree is in
            articulation 0, so that forward kinematics applies to it.
        masses: The mass properties of its bodies.
        body_rows: The row in `context.model.bodies` of each body.
        axis_rows: The row in `context.model.axes` of each axis.
        edges: The tree's joints, parents first.
        links: The link of each body, and a last entry for the world.
    """

    def __init__(self, context: TrialContext, assembly: Assembly) -> None:
        self.context, self.assembly = context, assembly
        joints = context.model.joints
        jointed_bodies = np.concatenate([joints.body0[assembly.joints], joints.body1[assembly.joints]])
        self.body_rows = np.union1d(assembly.bodies, jointed_bodies[jointed_bodies >= 0])
        self.axis_rows = np.flatnonzero(compute_selection_masks(context.model, self.body_rows)["axes"])
        scene = TrialScene(context.initial_model, context.asset.masses).select_bodies(self.body_rows)
        model, self.masses = scene.model, scene.masses
        self._is_articulated = bool((model.joints.articulation >= 0).any())
        self._has_loop = bool(compute_loop_joint_mask(model).any())
        if not assembly.is_anchored:
            model = scene.replace_columns(
                "bodies", self.body_rows == assembly.base_body, motion="kinematic"
            ).model
        self.edges = build_topology(model, self.masses.mass, np.zeros(len(model.joints), bool)).tree_edges

        articulation, is_reversed = np.full(len(model.joints), -1), np.zeros(len(model.joints), bool)
        has_axis = np.isin(np.arange(len(model.joints)), model.axes.joint)
        self.links = np.full(len(model.bodies) + 1, -1)
        self._parent_links: dict[int, int] = {}
        self._link_joints: dict[int, int] = {}
        for joint, parent, child in self.edges:
            articulation[joint], is_reversed[joint] = 0, model.joints.body0[joint] == child
            self.links[child] = child if has_axis[joint] else self.links[parent]
            if has_axis[joint]:
                self._parent_links[child], self._link_joints[child] = int(self.links[parent]), joint
        self.model = replace(
            model, joints=replace(model.joints, articulation=articulation, reversed=is_reversed)
        )

    @property
    def base_path(self) -> str:
        """The path of the first body of the tree."""
        if self.assembly.is_anchored and self.edges:
            return str(self.model.bodies.path[self.edges[0].child])
        return str(self.context.model.bodies.path[self.assembly.base_body])

    @cached_property
    def movable_mask(self) -> Bools:
        """For each axis, whether it is in the tree and can be commanded."""
        is_in_tree = self.model.joints.articulation[self.model.axes.joint] >= 0
        return np.asarray(compute_movable_axis_mask(self.model) & is_in_tree)

    @cached_property
    def motor_mask(self) -> Bools:
        """For each axis, whether the asset gives it an actuator or a URDF effort limit."""
        axes, tendons = self.model.axes, self.model.tendons
        has_urdf_effort = np.isfinite(self.context.urdf_efforts[self.axis_rows])
        return np.asarray(
            (axes.actuator != "") | has_urdf_effort | compute_tendon_axis_mask(self.model, tendons.driven)
        )

    @cached_property
    def wheel_mask(self) -> Bools:
        """For each axis, whether it is one of at least two unlimited revolute joints with no joint beyond."""
        axes, parent_links = self.model.axes, set(self._parent_links.values())
        end_joints = [joint for link, joint in self._link_joints.items() if link not in parent_links]
        is_wheel = np.isin(axes.joint, end_joints) & (self.model.joints.type[axes.joint] == "revolute")
        is_wheel &= np.isinf(axes.lower) & np.isinf(axes.upper) & self.movable_mask
        return np.asarray(is_wheel & (is_wheel.sum() >= 2))

    @cached_property
    def limp_mask(self) -> Bools:
        """For each axis, whether it is a limited revolute or prismatic joint that nothing holds.

        In a mechanism with a loop, any joint may be held through the loop.
        """
        axes = self.model.axes
        is_held = (axes.stiffness > 0) | (axes.spring_stiffness > 0) | (axes.static_friction > 0)
        is_held |= compute_tendon_axis_mask(self.model, np.ones(len(self.model.tendons), bool))
        return np.asarray(self._limited_axis_mask & self.movable_mask & ~is_held & (not self._has_loop))

    @cached_property
    def _limited_axis_mask(self) -> Bools:
        axes = self.model.axes
        is_single_axis = np.isin(self.model.joints.type[axes.joint], ["revolute", "prismatic"])
        return np.asarray(is_single_axis & np.isfinite(axes.upper - axes.lower))

    @cached_property
    def is_robot(self) -> bool:
        """Whether the joints are meant to be driven, unlike those of a cabinet, a trolley or a rope."""
        model, store = self.model, self.context.model.store
        if self.motor_mask.any():
            return True
        base_row = self.context.model.bodies.row[self.assembly.base_body]
        if base_row >= 0 and store.find_self_or_ancestor(store.has_schema("IsaacRobotAPI"))[base_row] >= 0:
            return bool(self.movable_mask.any())
        if self.wheel_mask.any() and self.context.is_converted_from_urdf:
            return True
        is_counted = self.limp_mask | (self.movable_mask & model.axes.driven & (model.axes.stiffness > 0))
        serial_count = max(self._count_serial_joints(is_counted).values())
        distinct_range_count = len(np.unique(np.round(model.axes.upper - model.axes.lower, 4)[is_counted]))
        is_uniform_chain = serial_count > _MAX_UNIFORM_ARM_LENGTH and distinct_range_count == 1
        return self._is_articulated and serial_count >= MIN_ROBOT_CHAIN_LENGTH and not is_uniform_chain

    def _count_serial_joints(self, axis_mask: Bools) -> dict[int, int]:
        """Return for each link how many joints with an axis in `axis_mask` lie between it and the base."""
        counted_joints, counts = set(self.model.axes.joint[axis_mask].tolist()), {-1: 0}
        for link, parent in self._parent_links.items():
            counts[link] = counts[parent] + (self._link_joints[link] in counted_joints)
        return counts

    @cached_property
    def link_aabbs(self) -> dict[int, TrialAabb]:
        """The initial AABB of the colliders of each link that has any."""
        is_member = np.isin(self.body_rows, self.assembly.bodies)
        bodies = self.body_rows[is_member]
        return {
            link: self.context.compute_collider_aabb(bodies[indices])
            for link, indices in group_indices_by_key(self.links[:-1][is_member])
            if self.context.has_solid_collider(bodies[indices])
        }

    @cached_property
    def foot_links(self) -> Ints:
        """The links that a floating legged robot stands on; empty for any other mechanism.

        A limb has at least two limited joints. Limbs are legs if two of them end below the rest of the
        robot, or if four or more sprawl on all sides of a base that lies on the floor.
        """
        axes, no_links = self.model.axes, np.zeros(0, int)
        joint_counts = self._count_serial_joints(np.isfinite(axes.upper - axes.lower))
        if self.assembly.is_anchored or max(joint_counts.values()) < _MIN_LEG_JOINT_COUNT:
            return no_links
        if not (self.is_robot or (axes.stiffness > 0).any()):
            return no_links
        aabbs, inner_links = self.link_aabbs, {-1}
        for link in reversed(self._parent_links):
            if link in aabbs or link in inner_links:
                inner_links.add(self._parent_links[link])
        ends = [
            link for link in aabbs if link not in inner_links and joint_counts[link] >= _MIN_LEG_JOINT_COUNT
        ]
        if len(ends) < 2:
            return no_links
        bottoms = {link: float(aabb.min_corner[2]) for link, aabb in aabbs.items()}
        floor = min(bottoms.values())
        height = max(aabb.max_corner[2] for aabb in aabbs.values()) - floor
        feet = [link for link in ends if bottoms[link] <= floor + _FOOT_HEIGHT_FRACTION * height]
        is_raised = bottoms.get(-1, np.inf) > floor + 2 * _FOOT_HEIGHT_FRACTION * height
        if not (is_raised and len(feet) >= 2):
            return np.array(ends if self._are_sprawled(ends) else [], int)
        # A foot with toe joints is not the end of its limb.
        soles = [
            link
            for link in aabbs
            if joint_counts[link] > _MIN_LEG_JOINT_COUNT
            and bottoms[link] <= floor + _SOLE_HEIGHT_FRACTION * height
        ]
        return np.union1d(feet, soles).astype(int)

    def _are_sprawled(self, end_links: list[int]) -> bool:
        if len(end_links) < _MIN_SPRAWLED_LEG_COUNT or -1 not in self.link_aabbs:
            return False
        base = self.link_aabbs[-1]
        offsets = np.array([self.link_aabbs[link].center for link in end_links]) - base.center
        angles = np.sort(np.arctan2(offsets[:, 1], offsets[:, 0]))
        max_gap = np.diff(angles, append=angles[0] + 2 * np.pi).max()
        return bool(max_gap < _MAX_SPRAWL_GAP_RADIANS and (offsets[:, 2] <= base.size[2] / 2).all())
