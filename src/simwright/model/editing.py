"""Model editing that needs no engine. Each function returns a new model and leaves its input unchanged."""

from collections.abc import Container
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Bools, Ints, take_or_default, to_object_array
from simwright.model.model import Model
from simwright.model.table_base import Table
from simwright.model.tables import ContactReports, Joints

# In dependency order: a row is removed if it refers to a removed row of an earlier table.
_DEPENDENT_TABLES = (
    *("joints", "articulations", "axes", "couplings", "tendons", "keyframes"),
    *("surface_velocities", "spline_velocities", "forces", "filtered_pairs"),
)


def replace_columns(model: Model, table_name: str, rows: Any = slice(None), **columns: ArrayLike) -> Model:
    """Return `model` with `columns` assigned to `rows` (any NumPy index) of the table `table_name`."""
    table = getattr(model, table_name)
    new_columns = {name: getattr(table, name).copy() for name in columns}
    for name, values in columns.items():
        new_columns[name][rows] = values
    return replace(model, **{table_name: replace(table, **new_columns)})


def compute_selection_masks(model: Model, bodies: Ints, static_colliders: ArrayLike = ()) -> dict[str, Bools]:
    """Return, by table name, the rows that `select_bodies` retains for the same arguments."""
    masks = {"bodies": np.isin(np.arange(len(model.bodies)), bodies)}
    masks["colliders"] = take_or_default(masks["bodies"], model.colliders.body, False)
    masks["colliders"][np.asarray(static_colliders, int)] = True
    for table_name in _DEPENDENT_TABLES:
        table = getattr(model, table_name)
        mask = np.ones(len(table), bool)
        for column_name, target in list_references(table, masks).items():
            if (column := getattr(table, column_name)).dtype != object:
                mask &= take_or_default(masks[target], column, True)
            elif table_name == "tendons":
                mask &= np.array([masks[target][rows].all() for rows in column], bool)
        masks[table_name] = mask
    return masks


def select_bodies(model: Model, bodies: Ints, static_colliders: ArrayLike = ()) -> Model:
    """Return `model` with only the rows `bodies`, in row order, and the bodiless `static_colliders`.

    Joints, articulations and other rows that refer to a removed body are removed, as are contact reports.
    """
    masks = compute_selection_masks(model, bodies, static_colliders)
    row_maps = {name: np.where(mask, np.cumsum(mask) - 1, -1) for name, mask in masks.items()}
    tables: dict[str, Any] = {
        name: _remap_references(getattr(model, name).take_rows(mask), row_maps)
        for name, mask in masks.items()
    }
    return replace(model, contact_reports=ContactReports(), **tables)


def fix_base(model: Model, body: int, joint_path: str) -> Model:
    """Return `model` with the unanchored `body` fixed at its authored pose.

    A link of a floating articulation becomes its root, on a new fixed joint named `joint_path`. Any other
    body becomes kinematic.
    """
    bodies, joints = model.bodies, model.joints
    articulation = bodies.articulation[body]
    if articulation < 0:
        return replace_columns(model, "bodies", body, motion="kinematic")
    parents, children = np.where(joints.reversed, [joints.body1, joints.body0], [joints.body0, joints.body1])
    joint_by_child = {children[row]: row for row in np.flatnonzero(joints.articulation == articulation)}
    joints_to_root, link = [], body
    while link in joint_by_child:
        joints_to_root.append(joint_by_child[link])
        link = parents[joints_to_root[-1]]
    base_joint = Joints(
        path=to_object_array([joint_path]),
        body1=np.array(body),
        position0=bodies.position[body],
        orientation0=bodies.orientation[body],
        articulation=articulation,
    )
    model = replace(model, joints=Joints.concatenate_rows([joints, base_joint]))
    model = replace_columns(model, "joints", joints_to_root, reversed=~joints.reversed[joints_to_root])
    return replace_columns(model, "articulations", articulation, root=body, base_joint=len(joints))


def list_references(table: Table, target_tables: Container[str] | None = None) -> dict[str, str]:
    """Map each column of `table` that indexes one of `target_tables` (default: any) to that table's name."""
    references = {column.name: column.metadata.get("refers", "") for column in fields(table)}
    return {
        name: target
        for name, target in references.items()
        if target and (target_tables is None or target in target_tables)
    }


def _remap_references(table: Table, row_maps: dict[str, Ints]) -> Table:
    """Translate the indices in `table` through `row_maps`, which hold -1 for each removed row."""
    columns = {}
    for name, target in list_references(table, row_maps).items():
        column, row_map = getattr(table, name), row_maps[target]
        if column.dtype == object:
            columns[name] = to_object_array(row_map[rows][row_map[rows] >= 0] for rows in column)
        else:
            columns[name] = take_or_default(row_map, column, -1)
    return replace(table, **columns)
