"""Vectorized queries on the authored prims of a store. Unlike the model, they see prims that it drops."""

from collections.abc import Iterator
from math import isfinite
from typing import Any, TypeGuard

import numpy as np

from simwright.arrays import Bools, Floats, Ints, Objects, take_or_default, to_object_array
from simwright.contract.lookup import JOINT_TYPES
from simwright.contract.table import COLLISION_API, RIGID_BODY_API
from simwright.pipeline import Pipeline
from simwright.rules.rule import NotChecked
from simwright.store.store import Store

JOINT_BODY_RELATIONSHIPS = ("physics:body0", "physics:body1")


def read_dense_column(store: Store, name: str, default: Any, dtype: Any = float) -> Any:
    """Return column `name` for every row, in stage units, with `default` where it is not authored."""
    values = np.full((len(store), *np.shape(default)), default, dtype)
    if name in store.columns:
        values[store.columns[name].rows] = store.columns[name].values
    return values


def read_bool_column(store: Store, name: str, default: bool) -> Bools:
    """Return boolean column `name` for every row, with `default` where it is not authored."""
    return np.asarray(read_dense_column(store, name, default, bool))


def iter_authored_values(asset: Pipeline, name: str, mask: Bools | None = None) -> Iterator[tuple[int, Any]]:
    """Yield the row and value of each prim in `mask` that authors `name`, with or without its schema."""
    store = asset.store
    is_authored = store.has_authored_value(name)
    rows = np.flatnonzero(is_authored if mask is None else is_authored & mask)
    is_published, values = store.read_column(name, rows)
    yield from zip(rows[is_published].tolist(), values.tolist(), strict=True)
    for row in rows[~is_published].tolist():
        if (value := asset.source.get_authored_value(store.path[row], name)) is not None:
            yield row, value


def read_targets(store: Store, name: str, rows: Ints) -> Objects:
    """Return the tuple of target paths of relationship `name` for each of `rows`."""
    targets = to_object_array(() for _ in rows)
    is_authored, values = store.read_column(name, rows)
    targets[is_authored] = values
    return targets


def read_first_targets(store: Store, name: str, rows: Ints) -> tuple[Objects, Ints]:
    """Return the first target of relationship `name` for `rows`: its path or "", and its row or -1."""
    paths = to_object_array(targets[0] if len(targets) else "" for targets in read_targets(store, name, rows))
    return paths, store.find_rows(paths.tolist())


def has_schema_instance(store: Store, schema: str) -> Bools:
    """Return the mask of prims that apply any instance of the multiple-apply `schema`."""
    return store.match_signatures(
        lambda signature: any(name.startswith(f"{schema}:") for name in signature.schemas)
    )


def compute_gprim_mask(store: Store) -> Bools:
    """Return the mask of geometry prims (UsdGeomGprim)."""
    return store.match_signatures(lambda signature: signature.gprim)


def compute_xformable_mask(store: Store) -> Bools:
    """Return the mask of prims that have a transform (UsdGeomXformable)."""
    return store.match_signatures(lambda signature: signature.xformable)


def compute_enabled_body_mask(store: Store) -> Bools:
    """Return the mask of rigid bodies that are dynamic or kinematic."""
    return store.has_schema(RIGID_BODY_API) & read_bool_column(store, "physics:rigidBodyEnabled", True)


def compute_dynamic_body_mask(store: Store) -> Bools:
    """Return the mask of rigid bodies that are authored as dynamic."""
    return compute_enabled_body_mask(store) & ~read_bool_column(store, "physics:kinematicEnabled", False)


def find_authored_bodies(store: Store) -> Ints:
    """Return for each row the nearest row at or above it with PhysicsRigidBodyAPI, or -1."""
    return store.find_self_or_ancestor(store.has_schema(RIGID_BODY_API))


def has_own_collider(store: Store) -> Bools:
    """Return the mask of bodies that own a collider. Colliders of nested bodies do not count."""
    return store.create_row_mask(find_authored_bodies(store)[store.has_schema(COLLISION_API)])


def compute_joint_mask(store: Store) -> Bools:
    """Return the mask of prims of any joint type."""
    return store.is_type(*JOINT_TYPES)


def compute_enabled_joint_mask(store: Store) -> Bools:
    """Return the mask of joints whose physics:jointEnabled is true."""
    return compute_joint_mask(store) & read_bool_column(store, "physics:jointEnabled", True)


def compute_articulation_joint_mask(store: Store) -> Bools:
    """Return the mask of enabled joints without physics:excludeFromArticulation."""
    is_excluded = read_bool_column(store, "physics:excludeFromArticulation", False)
    return compute_enabled_joint_mask(store) & ~is_excluded


def find_joint_body_pairs(store: Store, joint_rows: Ints) -> Ints:
    """Return the (n, 2) rows of the bodies that own each joint's body0 and body1 targets, or -1."""
    target_rows = [read_first_targets(store, name, joint_rows)[1] for name in JOINT_BODY_RELATIONSHIPS]
    body_rows = find_authored_bodies(store)
    return np.column_stack([take_or_default(body_rows, rows, -1) for rows in target_rows])


def compute_default_prim_mask(asset: Pipeline) -> Bools:
    """Return the mask of the default prim alone, which is all false if there is none."""
    return asset.store.create_row_mask(asset.store.find_rows([asset.source.default_prim]))


def is_in_default_prim(asset: Pipeline) -> Bools:
    """Return the mask of the default prim's subtree, or of the whole stage if it has no default prim."""
    is_default = compute_default_prim_mask(asset)
    return asset.store.find_self_or_ancestor(is_default) >= 0 if is_default.any() else ~is_default


def get_finite_world_matrices(store: Store, mask: Bools) -> tuple[Ints, Floats]:
    """Return the rows in `mask` whose world matrix is finite, and those matrices."""
    rows = np.flatnonzero(mask)
    matrices = store.world_transforms[rows] if len(rows) else np.zeros((0, 4, 4))
    is_finite = np.isfinite(matrices).all(axis=(1, 2))
    return rows[is_finite], matrices[is_finite]


def resolve_prototype_path(store: Store, path: str) -> str:
    """Map a point instance's `path`, such as `/Instancer[3]/Part`, to its prototype. Keep any other."""
    if "[" not in path:
        return path
    instancer_path, _, remainder = path.partition("[")
    instance_index, _, suffix = remainder.partition("]")
    rows = store.find_rows([instancer_path])
    prefix = "" if store.signatures[store.signature[rows[0]]].type == "PointInstancer" else "physics:"
    prototype_paths = store.read_column(f"{prefix}prototypes", rows)[1][0]
    prototype_indices = store.read_column(f"{prefix}protoIndices", rows)[1][0]
    return f"{prototype_paths[prototype_indices[int(instance_index)]]}{suffix}"


def require_stage(asset: Pipeline) -> None:
    """Raise `NotChecked` if `asset` was built from arrays, and so has no layers to inspect."""
    if not asset.store.resolved:
        raise NotChecked("the asset is a store with no USD stage behind it")


def include_ancestors(store: Store, mask: Bools) -> Bools:
    """Return `mask` extended by all ancestors of its rows."""
    extended_mask = mask.copy()
    for rows in reversed(store.rows_by_depth[1:]):
        extended_mask[store.parent[rows[extended_mask[rows]]]] = True
    return extended_mask


def get_array_length(value: Any) -> int:
    """Return the length of an authored array, or 0 if `value` is not an array."""
    return len(value) if isinstance(value, np.ndarray | list | tuple) else 0


def is_finite_number(value: Any) -> TypeGuard[float]:
    """Return whether an authored `value` is a finite scalar other than a bool."""
    return isinstance(value, int | float) and not isinstance(value, bool) and isfinite(value)


def read_prefixed_values(asset: Pipeline, row: int, prefix: str) -> dict[str, Any]:
    """Return the authored values of `row` whose names start with `prefix`, keyed by the remaining suffix."""
    store, values = asset.store, {}
    for name in store.signatures[store.signature[row]].properties:
        if name.startswith(prefix):
            published = store.read_column(name, np.array([row]))[1].tolist()
            value = published[0] if published else asset.source.get_authored_value(store.path[row], name)
            values[name.removeprefix(prefix)] = value
    return {key: value for key, value in values.items() if value is not None}
