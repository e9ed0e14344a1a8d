"""MuJoCo's keyframes, whose vectors follow MuJoCo's order of joints and actuators."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats, Ints, to_object_array
from simwright.contract.actuation import MJC_ACTUATOR, MJC_KEYFRAME
from simwright.diagnostics.robots import ROBOT_FEATURE_NOT_SIMULATED
from simwright.geometry import IDENTITY_QUATERNION, Pose, normalize_vectors, rotate_vectors
from simwright.model.actuators import Actuators, combine_actuators
from simwright.model.context import ParseContext
from simwright.model.forward_kinematics import compute_joint_positions
from simwright.model.joint_order import list_mujoco_coordinates, sort_by_traversal
from simwright.model.model import Model
from simwright.model.mujoco_values import compute_coordinate_units
from simwright.model.tables import Keyframes
from simwright.store.store import Store

# By joint type: the number of entries in qpos and in qvel.
_SIZES_BY_TYPE = {"free": (7, 6), "spherical": (4, 3), "revolute": (1, 1), "prismatic": (1, 1)}


class _Coordinate(NamedTuple):
    """One joint of MuJoCo's model, which has a free joint for each floating root."""

    body: int
    joint: int  # -1 for a free joint
    type: str


def parse_keyframes(context: ParseContext, model: Model, actuators: Actuators) -> Keyframes:
    """Return the keyframes whose vectors fit the robot around them, and note the others."""
    rows = context.list_rows_with_schema(MJC_KEYFRAME)
    if not len(rows):
        return Keyframes()
    parser, view = _KeyframeParser(context, model, actuators), context.get_view(MJC_KEYFRAME, rows)
    vectors = zip(*(view.get_ragged_values(key) for key in ("qpos", "qvel", "ctrl")), strict=True)
    tables = []
    for row, authored in zip(rows.tolist(), vectors, strict=True):
        qpos, qvel, ctrl = (np.zeros(0) if values is None else values for values in authored)
        tables += parser.parse_keyframe(row, qpos, qvel, ctrl)
    return Keyframes.concatenate_rows(tables)


def _list_ancestors(store: Store, row: int) -> list[int]:
    """Return the ancestors of `row`, nearest first, and last -1 for the stage."""
    ancestors = [int(store.parent[row])]
    while ancestors[-1] >= 0:
        ancestors.append(int(store.parent[ancestors[-1]]))
    return ancestors


class _KeyframeParser:
    """A keyframe describes the nearest subtree above it whose joints and actuators fit its vectors."""

    def __init__(self, context: ParseContext, model: Model, actuators: Actuators) -> None:
        self.context, self.model, self.actuators, store = context, model, actuators, context.store
        self.units = compute_coordinate_units(context, model.axes)
        self.coordinates_by_scope: dict[int, list[_Coordinate]] = {}
        for body, joint in list_mujoco_coordinates(model):
            coordinate = _Coordinate(body, joint, model.joints.type[joint] if joint >= 0 else "free")
            for scope in (model.bodies.row[body], *_list_ancestors(store, model.bodies.row[body])):
                self.coordinates_by_scope.setdefault(scope, []).append(coordinate)
        self.actuators_by_scope: dict[int, list[int]] = {}  # -1 for one that is left out
        for row in sort_by_traversal(store, context.list_rows_with_schema(MJC_ACTUATOR).tolist()):
            for scope in _list_ancestors(store, row):
                self.actuators_by_scope.setdefault(scope, []).append(actuators.index.get(store.path[row], -1))

    def parse_keyframe(self, row: int, qpos: Floats, qvel: Floats, ctrl: Floats) -> list[Keyframes]:
        """Return the rows of one keyframe. An empty vector is omitted."""
        path, lengths = self.context.store.path[row], [len(qpos), len(qvel), len(ctrl)]
        for scope in _list_ancestors(self.context.store, row):
            coordinates = self.coordinates_by_scope.get(scope, [])
            indices = np.array(self.actuators_by_scope.get(scope, []), np.int64)
            sizes = np.array([(0, 0), *(_SIZES_BY_TYPE[entry.type] for entry in coordinates)]).cumsum(axis=0)
            expected = [*sizes[-1].tolist(), len(indices)]
            if all(length in (0, size) for length, size in zip(lengths, expected, strict=True)):
                tables = [self._parse_controls(path, indices, ctrl)] if len(ctrl) else []
                for coordinate, (qpos_index, qvel_index) in zip(coordinates, sizes.tolist(), strict=False):
                    velocities = qvel[qvel_index : qvel_index + 3] if len(qvel) else np.full(3, np.nan)
                    if len(qpos):
                        tables.append(
                            self._parse_state(path, scope, coordinate, qpos, qpos_index, velocities)
                        )
                return [_merge_axis_rows(Keyframes.concatenate_rows(tables))]
        reason = "mjc:qpos, mjc:qvel and mjc:ctrl have {} entries, where the stage needs {}"
        reason = reason.format(lengths, expected)
        message = "This keyframe is left out, because {reason}."
        self.context.notes.add(ROBOT_FEATURE_NOT_SIMULATED, path, message, reason=reason)
        return []

    def _parse_controls(self, path: str, indices: Ints, ctrl: Floats) -> Keyframes:
        actuators, axis_count = self.actuators.take_rows(indices[indices >= 0]), len(self.model.axes)
        columns = combine_actuators(actuators, ctrl[indices >= 0], axis_count + len(self.model.tendons))
        rows = np.flatnonzero((columns["stiffness"] > 0) | (columns["damping"] > 0))
        return Keyframes(
            path=to_object_array([path] * len(rows)),
            axis=np.where(rows < axis_count, rows, -1),
            tendon=np.where(rows < axis_count, -1, rows - axis_count),
            target_position=columns["target_position"][rows],
            target_velocity=columns["target_velocity"][rows],
        )

    def _parse_state(
        self, path: str, scope: int, coordinate: _Coordinate, qpos: Floats, index: int, velocities: Floats
    ) -> Keyframes:
        model, values = self.model, qpos[index : index + _SIZES_BY_TYPE[coordinate.type][0]]
        if coordinate.type == "free":
            pose = Pose(values[None, :3] * self.context.meters_per_unit, _to_unit_quaternion(values[3:]))
            if scope >= 0 and self.context.body_index[scope] < 0 and self.context.valid_transform_mask[scope]:
                frame = self.context.decompose_world_transforms(np.array([scope]))
                pose = Pose(frame.position, frame.orientation) @ pose
            return Keyframes(
                path=to_object_array([path]),
                body=np.array(coordinate.body),
                root_position=pose.position,
                root_orientation=pose.orientation,
            )
        rows = np.arange(*np.searchsorted(model.axes.joint, [coordinate.joint, coordinate.joint + 1]))
        if coordinate.type == "spherical":  # MuJoCo's rotation and velocity are in the child body's axes
            joints = model.joints
            frames = Pose(np.zeros((len(joints), 3)), joints.orientation1)
            inverse = frames.compute_inverse()
            rotations = inverse @ Pose(np.zeros((1, 3)), _to_unit_quaternion(values)) @ frames
            positions = compute_joint_positions(model, rotations)[rows]
            velocities = rotate_vectors(inverse.orientation[coordinate.joint], velocities)
        else:
            positions = values * self.units[rows] - model.axes.reference[rows]
            velocities = velocities[:1] * self.units[rows]
        return Keyframes(
            path=to_object_array([path] * len(rows)),
            axis=rows,
            qpos_index=np.array(index),
            position=positions,
            velocity=velocities,
        )


def _to_unit_quaternion(values: Floats) -> Floats:
    return normalize_vectors(values[None], IDENTITY_QUATERNION)


def _merge_axis_rows(table: Keyframes) -> Keyframes:
    """Return `table` with the targets of each axis moved to the row that holds its state, if it has one."""
    state_row_by_axis = {table.axis[row]: row for row in np.flatnonzero(table.qpos_index >= 0)}
    rows = np.array([state_row_by_axis.get(axis, row) for row, axis in enumerate(table.axis)], np.int64)
    is_merged = rows != np.arange(len(table))
    positions, velocities = table.target_position.copy(), table.target_velocity.copy()
    positions[rows[is_merged]], velocities[rows[is_merged]] = positions[is_merged], velocities[is_merged]
    return replace(table, target_position=positions, target_velocity=velocities).take_rows(~is_merged)
