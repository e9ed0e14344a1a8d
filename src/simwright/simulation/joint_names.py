"""The rows of `model.axes` for the names by which a script calls joints."""

from collections.abc import Sequence

import numpy as np

from simwright.arrays import Ints, group_indices_by_key
from simwright.errors import InputError, create_unknown_name_error
from simwright.model.model import Model
from simwright.model.tables import AXIS_NAMES
from simwright.simulation.validation import validate_prim_path
from simwright.store.prim_names import find_prim_path
from simwright.store.source import Source


def list_axis_names(model: Model) -> list[str]:
    """Return the joint path of each row of `model.axes`, with a suffix such as `:rotX` if it has several."""
    axes = model.axes
    rows = zip(axes.path, axes.axis, np.bincount(axes.joint)[axes.joint] > 1, strict=True)
    return [f"{path}:{AXIS_NAMES[axis]}" if needs_suffix else path for path, axis, needs_suffix in rows]


class AxisResolver:
    """Resolves and caches names, which a controller passes at every step."""

    def __init__(self, model: Model, source: Source) -> None:
        self._model, self._source = model, source
        self._rows_by_joint = {joint: rows.tolist() for joint, rows in group_indices_by_key(model.axes.joint)}
        self._cache: dict[tuple[str, str | None], int] = {}

    def resolve_axis(self, name: str, axis: str | None = None) -> int:
        """Return the row for the DOF `axis` of a joint, or for its only DOF. `name` may end in `:axis`."""
        key = validate_prim_path(name), axis
        if key not in self._cache:
            self._cache[key] = self._find_axis(*key)
        return self._cache[key]

    def resolve_axes(self, names: Sequence[str] | None) -> Ints:
        """Return the row for each of `names`, or all rows for None."""
        if isinstance(names, str):
            raise InputError(f"joints must be a list of names, not {names!r}")
        return (
            np.arange(len(self._model.axes))
            if names is None
            else np.array([*map(self.resolve_axis, names)], int)
        )

    def _find_axis(self, name: str, axis: str | None) -> int:
        joints, (stem, _, suffix) = self._model.joints, name.rpartition(":")
        if axis is None and suffix in AXIS_NAMES and stem:
            name, axis = stem, suffix
        if not (path := find_prim_path(name, joints.index, self._source)):
            raise create_unknown_name_error("joint", name, joints.index)
        rows = self._rows_by_joint.get(joints.index[path], [])
        if not rows:
            raise InputError(f"{path} is a {joints.type[joints.index[path]]} joint, with no axis that moves")
        if axis is None and len(rows) == 1:
            return int(rows[0])
        row_by_name: dict[str, int] = {AXIS_NAMES[self._model.axes.axis[row]]: row for row in rows}
        if axis is None:
            raise InputError(f"{path} has several axes: give axis= one of {', '.join(row_by_name)}")
        if axis not in row_by_name:
            raise create_unknown_name_error(f"axis of {path} called", axis, row_by_name)
        return row_by_name[axis]
