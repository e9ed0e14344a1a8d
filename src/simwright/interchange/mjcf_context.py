"""The state that the readers of a compiled MuJoCo model share: its kinematics, and the rows made so far."""

from collections import defaultdict
from dataclasses import fields
from typing import Any

import mujoco
import numpy as np

from simwright.arrays import Floats, to_object_array
from simwright.geometry import Pose
from simwright.interchange.description import Omission
from simwright.model.table_base import Table

UNBOUNDED_THRESHOLD_SI = 1e10  # neither MJCF nor URDF can write an infinite bound


class MjcfContext:
    """Collects the rows of a model's tables. MuJoCo's body `i` is row `i - 1`, so the world is -1."""

    def __init__(self, compiled: mujoco.MjModel) -> None:
        self.compiled = compiled
        self.data = mujoco.MjData(compiled)
        mujoco.mj_kinematics(compiled, self.data)
        self.rows: dict[str, list[dict[str, Any]]] = defaultdict(list)  # by table name
        self.axis_by_joint: dict[int, int] = {}  # from a hinge or a slide to its row of `axes`
        self.tendon_rows: dict[int, int] = {}  # from a fixed tendon to its row of `tendons`
        self.actuators: dict[tuple[str, int], list[int]] = defaultdict(list)  # by table name and row
        self.omissions: list[Omission] = []
        self.native_settings: dict[str, dict[str, Any]] = {}  # by path
        self._paths: set[str] = set()

    def add_row(self, table_name: str, path: str, **columns: Any) -> int:
        """Append a row, whose other columns keep their defaults, and return its index."""
        self.rows[table_name].append({"path": path, **columns})
        return len(self.rows[table_name]) - 1

    def create_path(self, parent_path: str, name: str, default_name: str) -> str:
        """Return an unused path for an element, which `default_name` names if its `name` is empty."""
        stem = path = f"{parent_path}/{name.replace('/', '_') or default_name}"
        suffix = 0
        while path in self._paths:
            suffix += 1
            path = f"{stem}_{suffix}"
        self._paths.add(path)
        return path

    def get_body_path(self, body_id: int) -> str:
        """Return the path of one of MuJoCo's bodies."""
        return str(self.rows["bodies"][body_id - 1]["path"]) if body_id else "/world"

    def get_body_pose(self, body_id: int) -> Pose:
        """Return the world pose of one of MuJoCo's bodies at qpos0."""
        return Pose(self.data.xpos[body_id].copy(), self.data.xquat[body_id].copy())

    def record_settings(self, path: str, index: int, *array_names: str) -> None:
        """Record row `index` of the compiled model's `array_names`, which tune MuJoCo's solver."""
        self.native_settings[path] = {name: getattr(self.compiled, name)[index] for name in array_names}

    def omit(self, path: str, message: str) -> None:
        """Record that the model does not represent something at `path`."""
        self.omissions.append(Omission(path, message))

    def build_table[T: Table](self, table_name: str, empty_table: T) -> T:
        """Return the rows of `table_name` as a table like `empty_table`, or that if there are none."""
        if not (rows := self.rows[table_name]):
            return empty_table
        columns: dict[str, Any] = {"path": to_object_array(row["path"] for row in rows)}
        for column in fields(empty_table)[1:]:
            if any(column.name in row for row in rows):
                default = column.metadata["default"]
                values = [row.get(column.name, default) for row in rows]
                columns[column.name] = to_object_array(values) if default is None else values
        return type(empty_table)(**columns)


def get_range(is_limited: bool, bounds: Floats) -> tuple[float, float]:
    """Return `bounds`, which are infinite unless `is_limited` or if they are huge."""
    lower = bounds[0] if is_limited and bounds[0] > -UNBOUNDED_THRESHOLD_SI else -np.inf
    upper = bounds[1] if is_limited and bounds[1] < UNBOUNDED_THRESHOLD_SI else np.inf
    return float(lower), float(upper)
