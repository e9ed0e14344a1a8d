"""The order in which each simulator numbers the joints of an articulation."""

from collections.abc import Iterable

import numpy as np

from simwright.contract.simulators import MUJOCO, NEWTON, PHYSX
from simwright.model.model import Model
from simwright.store.store import Store


def sort_by_traversal(store: Store, rows: Iterable[int]) -> list[int]:
    """Return the store rows `rows` in the order of a depth-first traversal of the stage."""

    def list_lineage(row: int) -> list[int]:
        lineage = [row]
        while (parent := int(store.parent[lineage[-1]])) >= 0:
            lineage.append(parent)
        return lineage[::-1]  # only siblings are stored in order

    return sorted(rows, key=list_lineage)


def _rank_by_traversal(store: Store, rows: Iterable[int]) -> dict[int, int]:
    return {row: rank for rank, row in enumerate(sort_by_traversal(store, rows))}


def list_mujoco_coordinates(model: Model) -> list[tuple[int, int]]:
    """Return the child body and the joint of each part of MuJoCo's qpos. A free joint is -1.

    MuJoCo visits bodies depth first, from body0 to body1, and siblings in the order of the stage.
    """
    bodies, joints = model.bodies, model.joints
    is_tree_joint = ~joints.excluded & np.isin(joints.type, ("fixed", "revolute", "prismatic", "spherical"))
    parent_joints = {int(joints.body1[joint]): int(joint) for joint in np.flatnonzero(is_tree_joint)}
    ranks = _rank_by_traversal(model.store, bodies.row.tolist())
    children: dict[int, list[int]] = {}
    for body in sorted(range(len(bodies)), key=lambda body: ranks[int(bodies.row[body])], reverse=True):
        children.setdefault(joints.body0[parent_joints[body]] if body in parent_joints else -1, []).append(
            body
        )
    coordinates, stack = [], list(children.get(-1, ()))
    while stack:
        joint = parent_joints.get(body := stack.pop(), -1)
        if joints.type[joint] != "fixed" if joint >= 0 else bodies.motion[body] == "dynamic":
            coordinates.append((body, joint))
        stack += children.get(body, ())
    return coordinates


def list_joint_orders(model: Model, articulation: int) -> dict[int, list[int]]:
    """Return, by simulator, the rows of the movable joints of one articulation in that simulator's order.

    PhysX goes breadth first with siblings by path. Newton goes depth first, with siblings in the order
    of their joints on the stage.
    """
    joints, root = model.joints, int(model.articulations.root[articulation])
    base_joint = int(model.articulations.base_joint[articulation])
    parents, children = np.where(joints.reversed, [joints.body1, joints.body0], [joints.body0, joints.body1])
    rows = np.flatnonzero(joints.articulation == articulation).tolist()
    joints_by_parent: dict[int, list[int]] = {}
    for joint in rows:
        joints_by_parent.setdefault(parents[joint], []).append(joint)
    first_joints = [base_joint] if base_joint >= 0 else joints_by_parent.get(root, [])

    breadth_first = list(first_joints)
    for joint in breadth_first:
        breadth_first += joints_by_parent.get(children[joint], ())
    ranks = _rank_by_traversal(model.store, joints.row[rows].tolist())
    depth_first, stack, siblings = [], list[int](), first_joints
    while stack := stack + sorted(siblings, key=lambda joint: -ranks[int(joints.row[joint])]):
        depth_first.append(stack.pop())
        siblings = joints_by_parent.get(children[depth_first[-1]], [])
    mujoco = [joint for _, joint in list_mujoco_coordinates(model) if joint >= 0]
    return {
        simulator: [j for j in order if joints.type[j] != "fixed" and joints.articulation[j] == articulation]
        for simulator, order in ((PHYSX, breadth_first), (MUJOCO, mujoco), (NEWTON, depth_first))
    }
