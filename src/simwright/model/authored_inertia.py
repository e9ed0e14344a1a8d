"""The inertia that an actuator moves, from authored mass properties alone, so before any cooking."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats, Ints, take_or_default
from simwright.geometry import IDENTITY_QUATERNION, multiply_quaternions, to_rotation_matrix
from simwright.model.model import Model
from simwright.model.tables import DISTANCE


class _TreeInertia(NamedTuple):
    column_by_axis: dict[int, int]
    inverse_matrix: Floats  # of the joint-space inertia
    is_complete: bool  # each link authors its mass and its inertia


class AuthoredInertia:
    """The joint-space inertia of each kinematic tree at the authored pose. A joint's body1 is its child."""

    def __init__(self, model: Model) -> None:
        self._model, bodies, joints, masses = model, model.bodies, model.joints, model.authored_masses
        mass, center, moments, principal_axes = (
            take_or_default(column, bodies.authored_mass, np.nan)
            for column in (masses.mass, masses.center, masses.inertia, masses.axes)
        )
        self._is_authored, self._mass = ~np.isnan(mass + moments.sum(axis=1)), np.nan_to_num(mass)
        self._centers = model.get_body_poses(np.arange(len(bodies))).transform_points(np.nan_to_num(center))
        principal_axes = np.where(np.isnan(principal_axes), IDENTITY_QUATERNION, principal_axes)
        rotations = to_rotation_matrix(multiply_quaternions(bodies.orientation, principal_axes))
        self._tensors = rotations * np.nan_to_num(moments)[:, None, :] @ rotations.transpose(0, 2, 1)
        self._frames = model.compute_joint_frames()[1]

        is_tree_joint = ~joints.excluded & (joints.body1 >= 0) & (joints.body0 != joints.body1)
        self._parent_joints = {
            int(joints.body1[joint]): int(joint) for joint in np.flatnonzero(is_tree_joint)
        }
        self._children: dict[int, list[int]] = {}
        for body, joint in self._parent_joints.items():
            self._children.setdefault(int(joints.body0[joint]), []).append(body)
        self._tree_by_body: dict[int, _TreeInertia] = {}

    def compute_effective_inertia(self, axes: Ints, coefficients: Floats) -> tuple[float, bool]:
        """Return the inertia of the coordinate sum(coefficients q[axes]), with all other DOFs free.

        The second result is false if a link that it moves has no authored mass or inertia, and so is omitted.
        """
        model, trees = self._model, {}
        for body in model.joints.body1[model.axes.joint[axes]].tolist():
            tree = self._tree_by_body.get(body) or self._compute_tree(body)
            trees[id(tree)] = tree
        inverse_inertia = 0.0
        for tree in trees.values():
            columns = np.array([tree.column_by_axis.get(axis, -1) for axis in axes.tolist()])
            weights, columns = coefficients[columns >= 0], columns[columns >= 0]
            inverse_inertia += float(weights @ tree.inverse_matrix[np.ix_(columns, columns)] @ weights)
        is_complete = inverse_inertia > 0 and all(tree.is_complete for tree in trees.values())
        return 1 / inverse_inertia if inverse_inertia > 0 else 0.0, is_complete

    def _compute_tree(self, body: int) -> _TreeInertia:
        """Compute and cache the tree that contains `body`."""
        joints, axes, ancestors = self._model.joints, self._model.axes, {body}
        while (joint := self._parent_joints.get(body)) is not None and joints.body0[joint] not in {
            -1
        } | ancestors:
            ancestors.add(body := int(joints.body0[joint]))
        is_floating = body not in self._parent_joints and self._model.bodies.motion[body] == "dynamic"

        # A twist is an angular velocity and the velocity at the world's origin. A link has its path's DOFs.
        twists, column_by_axis = list(np.eye(6)) if is_floating else [], {}
        links, columns_by_link = [body], {-1: list(range(len(twists)))}
        for link in links:
            joint = self._parent_joints.get(link, -1)
            columns = columns_by_link[link] = list(
                columns_by_link[joints.body0[joint] if link != body else -1]
            )
            rows = np.arange(*np.searchsorted(axes.joint, [joint, joint + 1]))
            for row in rows[axes.axis[rows] != DISTANCE].tolist():
                direction = to_rotation_matrix(self._frames.orientation[joint])[:, axes.axis[row] % 3]
                moment = np.cross(self._frames.position[joint], direction)
                column_by_axis[row] = len(twists)
                columns.append(len(twists))
                twists.append(np.r_[direction, moment] if axes.angular[row] else np.r_[0, 0, 0, direction])
            links += [child for child in self._children.get(link, ()) if child != body]
        matrix, twist_array = np.zeros((len(twists), len(twists))), np.reshape(twists, (-1, 6))
        for link in links:
            columns = columns_by_link[link]
            angular = twist_array[columns, :3]
            linear = twist_array[columns, 3:] + np.cross(angular, self._centers[link])
            block = self._mass[link] * linear @ linear.T + angular @ self._tensors[link] @ angular.T
            matrix[np.ix_(columns, columns)] += block
        columns = list(column_by_axis.values())
        matrix[columns, columns] += axes.armature[list(column_by_axis)]
        moving_links = [link for link in links if columns_by_link[link]]
        inverse_matrix = np.linalg.pinv(matrix, hermitian=True)
        tree = _TreeInertia(column_by_axis, inverse_matrix, bool(self._is_authored[moving_links].all()))
        self._tree_by_body |= dict.fromkeys(links, tree)
        return tree
