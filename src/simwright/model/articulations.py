"""Articulations: the links and joints of each tree, and its root (B140 to B149)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Ints, take_or_default
from simwright.contract.table import ARTICULATION_ROOT_API
from simwright.diagnostics.articulations import (
    ARTICULATION_ROOT_IGNORED,
    ARTICULATION_THRESHOLDS_DIFFER,
    BASE_JOINT_FRAMES_IGNORED,
    FLOATING_BASE_TIED_TO_WORLD,
    IGNORED_IN_ARTICULATION,
    JOINT_CHILD_FIRST,
    JOINT_ORDER_DIFFERS,
    LOOP_IN_ARTICULATION,
    ROOT_JOINT_WELDED_BY_PHYSX,
)
from simwright.diagnostics.meshes import NEWTON_VALUE_OVERRIDDEN
from simwright.geometry import Pose
from simwright.model.articulation_graph import ARTICULATION_JOINT_TYPES, ArticulationGraph
from simwright.model.context import ParseContext
from simwright.model.row_maps import map_rows_to_indices
from simwright.model.solver import read_iteration_counts
from simwright.model.tables import Articulations, Bodies, Joints, SolverSettings
from simwright.model.unlimited import MAX_FINITE_VALUE
from simwright.store.store import Store

BASE_FRAME_TOLERANCE_METERS = 1e-3


class _ArticulationTrees(NamedTuple):
    api_rows: Ints  # by tree: the store row of the prim with the root API
    root_links: Ints  # by tree
    base_joints: Ints  # by tree; -1 for a floating base
    tree_by_body: Ints  # -1 for a body that is not a link
    parent_joints: Ints  # by body, or -1


def parse_articulations(
    context: ParseContext, solver: SolverSettings, bodies: Bodies, joints: Joints
) -> tuple[Articulations, Bodies, Joints]:
    """Return the articulations, and `bodies` and `joints` with their `articulation` column set."""
    api_rows = _select_root_api_rows(context, bodies)
    if not len(api_rows):
        return Articulations(), bodies, joints
    rows, root_links, base_joints, tree_by_body, parent_joints = _build_trees(
        context, bodies, joints, api_rows
    )
    physx = context.get_view("PhysxArticulationAPI", rows)
    position_iterations, velocity_iterations = read_iteration_counts(physx, solver)
    articulations = Articulations(
        path=context.store.path[rows],
        root=root_links,
        base_joint=base_joints,
        self_collision=_parse_self_collision(context, rows),
        sleep_threshold=physx["sleepThreshold"],
        position_iterations=position_iterations,
        velocity_iterations=velocity_iterations,
        stabilization_threshold=physx["stabilizationThreshold"],
    )
    message = "It leaves its sleep or stabilization threshold unauthored, where PhysX's default is faulty."
    is_unauthored = ~(physx.is_authored("sleepThreshold") & physx.is_authored("stabilizationThreshold"))
    attribute = physx.get_attribute_name("sleepThreshold")
    context.add_note(ARTICULATION_THRESHOLDS_DIFFER, rows, is_unauthored, message, attribute=attribute)

    # Of an articulation's links, only the root of a floating base takes an initial velocity (B42).
    is_free = ((tree_by_body < 0) | np.isin(np.arange(len(bodies)), root_links[base_joints < 0]))[:, None]
    linear, angular = bodies.velocity * is_free, bodies.angular_velocity * is_free
    bodies = replace(bodies, articulation=tree_by_body, velocity=linear, angular_velocity=angular)

    child_by_joint, child_links = np.full(len(joints), -1), np.flatnonzero(parent_joints >= 0)
    child_by_joint[parent_joints[child_links]] = child_links
    tree_by_joint = take_or_default(tree_by_body, child_by_joint, -1)
    is_reversed = (tree_by_joint >= 0) & (child_by_joint == joints.body0)
    joints = replace(joints, articulation=tree_by_joint, reversed=is_reversed)
    _note_topology(context, bodies, joints, articulations)
    joints = _clear_unsupported_joint_options(context, joints)
    return articulations, bodies, _align_base_joints(context, bodies, joints, base_joints[base_joints >= 0])


def _note_ignored_roots(
    context: ParseContext, rows: Ints, mask: Bools, reason: str, **fields: object
) -> None:
    message = f"This articulation root is ignored, because {reason}."
    context.add_note(
        ARTICULATION_ROOT_IGNORED, rows, mask, message, attribute=ARTICULATION_ROOT_API, **fields
    )


def _select_root_api_rows(context: ParseContext, bodies: Bodies) -> Ints:
    store, rows = context.store, context.list_rows_with_schema(ARTICULATION_ROOT_API)
    if not len(rows):
        return rows
    is_instance = context.template_row[rows] != rows
    _note_ignored_roots(context, rows, is_instance, "a point instance cannot be a link")
    rows = rows[~is_instance]
    ancestor_rows = store.find_ancestor(store.create_row_mask(rows))[rows]
    is_nested, ancestor_paths = ancestor_rows >= 0, take_or_default(store.path, ancestor_rows, "")
    _note_ignored_roots(context, rows, is_nested, "it is below another, {ancestor}", ancestor=ancestor_paths)
    is_immobile = store.create_row_mask(bodies.row[bodies.motion != "dynamic"])[rows] & ~is_nested
    _note_ignored_roots(context, rows, is_immobile, "it is on a static or kinematic body")
    is_enabled = context.get_view("PhysxArticulationAPI", rows)["articulationEnabled"]
    return np.asarray(rows[~is_nested & ~is_immobile & is_enabled])


def _list_seeds(context: ParseContext, bodies: Bodies, joints: Joints, api_rows: Ints) -> tuple[Ints, Ints]:
    """Return pairs of a root API row and a dynamic body to search from, in the order of `api_rows`."""
    store, root_by_row = context.store, map_rows_to_indices(context.store, api_rows)
    # The API on a body seeds only that body. On any other prim it seeds the bodies below, and a joint's own.
    is_subtree_root = (root_by_row >= 0) & ~store.create_row_mask(bodies.row)
    ancestor_roots = take_or_default(
        root_by_row, store.find_self_or_ancestor(is_subtree_root)[bodies.row], -1
    )
    body_roots = np.maximum(ancestor_roots, root_by_row[bodies.row])
    roots = np.concatenate([body_roots, root_by_row[joints.row].repeat(2)])
    seeds = np.concatenate([np.arange(len(bodies)), np.stack([joints.body0, joints.body1], axis=1).ravel()])
    order = np.flatnonzero((roots >= 0) & take_or_default(bodies.motion == "dynamic", seeds, False))
    order = order[np.argsort(roots[order], kind="stable")]
    return api_rows[roots[order]], seeds[order]


def _build_trees(context: ParseContext, bodies: Bodies, joints: Joints, api_rows: Ints) -> _ArticulationTrees:
    graph = ArticulationGraph(bodies, joints)
    rows, seeds = _list_seeds(context, bodies, joints, api_rows)
    # A body with no joints is a link only if it has the root API itself.
    is_link = ((graph.degree + graph.world_joint_count)[seeds] > 0) | (bodies.row[seeds] == rows)
    rows, seeds = rows[is_link], seeds[is_link]
    traversal = graph.search_breadth_first(seeds)
    tree_seeds = np.flatnonzero(traversal.seed[seeds] == np.arange(len(seeds)))
    rows, root_links = rows[tree_seeds], seeds[tree_seeds]
    tree_by_body = np.where(traversal.seed < 0, -1, np.searchsorted(tree_seeds, traversal.seed))

    # The API on a joint to the world makes that joint the base. On a prim that is not the body, B143 applies.
    api_joints = map_rows_to_indices(context.store, joints.row)[rows]
    base_joints = np.where(take_or_default(graph.anchored_body, api_joints, -1) == root_links, api_joints, -1)
    needs_root = (base_joints < 0) & (bodies.row[root_links] != rows)
    rootless_trees = np.where(take_or_default(needs_root, tree_by_body, False), tree_by_body, -1)
    root_links[needs_root] = graph.select_root_links(rootless_trees, traversal.distance)
    base_joints[needs_root] = graph.first_world_joint[root_links[needs_root]]
    parent_joints = (graph.search_breadth_first(root_links) if needs_root.any() else traversal).parent_joint
    parent_joints[root_links] = base_joints

    trees, world_joints = np.unique(take_or_default(tree_by_body, graph.anchored_body, -1), return_index=True)
    trees, world_joints = trees[trees >= 0], world_joints[trees >= 0]
    message = "With the root API on a body the base floats: {joint} is solved outside the articulation."
    fields = {"attribute": ARTICULATION_ROOT_API, "joint": joints.path[world_joints]}
    context.add_note(FLOATING_BASE_TIED_TO_WORLD, rows[trees], base_joints[trees] < 0, message, **fields)
    is_unused = ~context.store.create_row_mask(rows)[api_rows]
    _note_ignored_roots(context, api_rows, is_unused, "it reaches no jointed body that is not yet a link")
    return _ArticulationTrees(rows, root_links, base_joints, tree_by_body, parent_joints)


def _parse_self_collision(context: ParseContext, rows: Ints) -> Bools:
    physx, key = context.get_view("PhysxArticulationAPI", rows), "enabledSelfCollisions"
    newton_value = context.get_view("NewtonArticulationRootAPI", rows)["selfCollisionEnabled"]
    message = "{attribute} is false, but applying PhysxArticulationAPI turns self-collision back on."
    is_overridden = physx.is_present(key) & ~physx.is_authored(key) & ~newton_value
    fields = {"attribute": "newton:selfCollisionEnabled", "effective": True}
    context.add_note(NEWTON_VALUE_OVERRIDDEN, rows, is_overridden, message, **fields)
    return np.where(physx.is_present(key), physx[key], newton_value)


def _note_topology(
    context: ParseContext, bodies: Bodies, joints: Joints, articulations: Articulations
) -> None:
    """Note loops, movable base joints, reversed joints, and a DOF order that differs from authoring order."""
    rows, is_edge, is_movable = joints.row, joints.articulation >= 0, joints.type != "fixed"
    tree0, tree1 = (take_or_default(bodies.articulation, body, -1) for body in (joints.body0, joints.body1))
    is_loop = (tree0 >= 0) & (tree0 == tree1) & ~is_edge & ~joints.excluded
    message = (
        "This joint closes a loop, or duplicates another, inside an articulation. simwright solves it "
        "outside the tree; PhysX-based simulators refuse the articulation."
    )
    is_eligible = np.isin(joints.type, ARTICULATION_JOINT_TYPES)
    context.add_note(LOOP_IN_ARTICULATION, rows, is_loop & is_eligible, message)
    message = "A distance joint cannot be part of an articulation, so it is solved outside it."
    context.add_note(IGNORED_IN_ARTICULATION, rows, is_loop & (joints.type == "distance"), message)
    is_base = np.isin(np.arange(len(joints)), articulations.base_joint)
    message = "This {type} joint is an articulation's root. simwright lets it move; PhysX welds it."
    context.add_note(ROOT_JOINT_WELDED_BY_PHYSX, rows, is_base & is_movable, message, type=joints.type)
    message = (
        "Relative to the root link {root}, its body0 is the child, so PhysX-based simulators report its "
        "position with the opposite sign."
    )
    root_paths = take_or_default(bodies.path[articulations.root], joints.articulation, "")
    context.add_note(JOINT_CHILD_FIRST, rows, joints.reversed & is_movable, message, root=root_paths)

    order = np.flatnonzero(is_edge & is_movable)
    order = order[np.argsort(joints.articulation[order], kind="stable")]
    trees = joints.articulation[order]
    is_swapped = (np.diff(trees) == 0) & _is_authored_after(context.store, rows[order[:-1]], rows[order[1:]])
    is_reordered = np.bincount(trees[1:][is_swapped], minlength=len(articulations)) > 0
    message = "Its joints are numbered in the order of their paths, which differs from their authoring order."
    context.notes.add(JOINT_ORDER_DIFFERS, articulations.path[is_reordered], message)


def _is_authored_after(store: Store, rows: Ints, other_rows: Ints) -> Bools:
    """Return whether a traversal visits `rows` after `other_rows`. Only siblings are stored in order."""
    while (parents_differ := store.parent[rows] != store.parent[other_rows]).any():
        depth_difference = store.depth[rows] - store.depth[other_rows]
        rows = np.where(parents_differ & (depth_difference >= 0), store.parent[rows], rows)
        other_rows = np.where(parents_differ & (depth_difference <= 0), store.parent[other_rows], other_rows)
    return rows > other_rows


def _clear_unsupported_joint_options(context: ParseContext, joints: Joints) -> Joints:
    """Make the joints of articulations unbreakable, and disable collision between their bodies (B145)."""
    is_edge = joints.articulation >= 0
    message = "{attribute} has no effect on a joint of an articulation."
    for name, is_set in (
        ("physics:breakForce", joints.break_force < MAX_FINITE_VALUE),
        ("physics:breakTorque", joints.break_torque < MAX_FINITE_VALUE),
        ("physics:collisionEnabled", joints.collision),
    ):
        context.add_note(IGNORED_IN_ARTICULATION, joints.row, is_edge & is_set, message, attribute=name)
    return replace(
        joints,
        break_force=np.where(is_edge, np.inf, joints.break_force),
        break_torque=np.where(is_edge, np.inf, joints.break_torque),
        collision=joints.collision & ~is_edge,
    )


def _align_base_joints(context: ParseContext, bodies: Bodies, joints: Joints, base_joints: Ints) -> Joints:
    """Move the parent frame of each fixed base joint so that the root link keeps its authored pose (B144)."""
    base_joints = base_joints[joints.type[base_joints] == "fixed"]
    body_pairs = np.stack([joints.body0, joints.body1])
    positions = np.stack([joints.position0, joints.position1])
    orientations = np.stack([joints.orientation0, joints.orientation1])
    parent_sides = joints.reversed[base_joints].astype(int)
    parent, link = (parent_sides, base_joints), (1 - parent_sides, base_joints)
    link_frames = bodies.get_poses(body_pairs[link]) @ Pose(positions[link], orientations[link])
    parent_frames = bodies.get_poses(body_pairs[parent]).compute_inverse() @ link_frames
    is_moved = (
        np.linalg.norm(parent_frames.position - positions[parent], axis=1) > BASE_FRAME_TOLERANCE_METERS
    )
    message = "The frames of a fixed base's joint are ignored: the base stays where its transform puts it."
    context.add_note(BASE_JOINT_FRAMES_IGNORED, joints.row[base_joints], is_moved, message)
    positions[parent], orientations[parent] = parent_frames
    joints = replace(joints, position0=positions[0], orientation0=orientations[0])
    return replace(joints, position1=positions[1], orientation1=orientations[1])
