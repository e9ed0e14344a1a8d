"""The prims of a stage as rows, with each prototype visited once however many instances it has."""

from collections.abc import Callable, Container
from itertools import chain
from operator import methodcaller
from typing import NamedTuple

import numpy as np
from pxr import Tf, Usd, UsdGeom

from simwright import limits
from simwright.arrays import Ints, Objects, concatenate_ranges, to_object_array
from simwright.readers.values import map_with_fallback
from simwright.store.store import PrimSignature, expand_built_in_schemas

_XFORMABLE_TYPE = Tf.Type.Find(UsdGeom.Xformable)
_GPRIM_TYPE = Tf.Type.Find(UsdGeom.Gprim)
_MAX_CACHED_TYPE_INFOS = 8  # per property list; Usd.PrimTypeInfo is unhashable, so lookup is linear
_IS_ACTIVE_AND_SPECIFIED = Usd.PrimIsActive & Usd.PrimHasDefiningSpecifier


class StagePrims(NamedTuple):
    """Every prim of a stage, instance proxies included, and the prim that each is read from."""

    path: Objects
    parent: Ints  # per row: the parent's row, or -1
    backing_index: Ints  # per row: an index into `prims`
    prims: Objects
    signature_index: Ints  # per prim: an index into `signatures`
    signatures: list[PrimSignature]


class _PrimTable(NamedTuple):
    """Prims without instance proxies. Tree 0 is below the pseudo-root, and each other below a prototype."""

    prim: Objects
    tree: Ints
    path: Objects  # from the root of its tree
    parent: Ints  # an index into the table of all prims, or -1 for a child of a tree's root


def traverse_stage(stage: Usd.Stage, name: str) -> StagePrims:
    """List every active, defined, loaded prim of `stage`. `name` identifies it in a `LimitError`."""
    roots = [stage.GetPseudoRoot(), *stage.GetPrototypes()]
    tree_count, classifier = len(roots), _SignatureClassifier()
    root_paths, root_parents = np.full(tree_count, "", object), np.full(tree_count, -1)
    root_table = _PrimTable(to_object_array(roots), np.arange(tree_count), root_paths, root_parents)
    table = _list_descendants(root_table, root_parents, 0, Usd.Prim.GetChildren, name)
    signature_indices = classifier.classify_prims(table.prim.tolist())
    signatures = classifier.signatures
    instancer_mask = np.array([signature.type == "PointInstancer" for signature in signatures], bool)
    if len(instancer_indices := np.flatnonzero(instancer_mask[signature_indices])):
        table = _append_hidden_prototypes(table, instancer_indices, name)
        hidden_prims = table.prim[len(signature_indices) :].tolist()
        signature_indices = np.concatenate([signature_indices, classifier.classify_prims(hidden_prims)])

    instance_mask = np.array([signature.instance for signature in signatures], bool)
    instance_indices = np.flatnonzero(instance_mask[signature_indices])
    prototypes = map(Usd.Prim.GetPrototype, table.prim[instance_indices].tolist())
    tree_by_root = {root: tree for tree, root in enumerate(roots)}
    prototype_trees = np.zeros(len(signature_indices), np.int64)
    prototype_trees[instance_indices] = [tree_by_root[prototype] for prototype in prototypes]
    row_columns = _expand_instances(table, prototype_trees, tree_count, name)
    return StagePrims(*row_columns, table.prim, signature_indices, list(signatures))


def _list_descendants(
    level: _PrimTable,
    level_indices: Ints,
    first_index: int,
    get_children: Callable[[Usd.Prim], list[Usd.Prim]],
    name: str,
) -> _PrimTable:
    """List the descendants of `level` breadth first, indexed from `first_index`.

    `level_indices` are the indices of the prims of `level`. Joining names is faster than `GetPath`.
    """
    levels = []
    while len(level.prim):
        child_lists = list(map(get_children, level.prim.tolist()))
        prims = list(chain.from_iterable(child_lists))
        limits.MAX_PRIMS.validate_count(first_index + len(prims), name)
        parent_rows = np.repeat(np.arange(len(child_lists)), list(map(len, child_lists)))
        paths = level.path[parent_rows] + "/" + to_object_array(map(Usd.Prim.GetName, prims))
        level = _PrimTable(to_object_array(prims), level.tree[parent_rows], paths, level_indices[parent_rows])
        level_indices, first_index = first_index + np.arange(len(prims)), first_index + len(prims)
        levels.append(level)
    return _concatenate_tables(levels)


def _concatenate_tables(tables: list[_PrimTable]) -> _PrimTable:
    return _PrimTable._make(map(np.concatenate, zip(*tables, strict=True)))


def _append_hidden_prototypes(table: _PrimTable, indices: Ints, name: str) -> _PrimTable:
    """Append the prototypes of the PointInstancers at `indices` that are under an `over` or a class."""
    locations: dict[Usd.Prim, tuple[int, str]] = {}
    relationships = [prim.GetRelationship("prototypes") for prim in table.prim[indices]]
    target_lists = map_with_fallback(Usd.Relationship.GetTargets, relationships, ())
    for relationship, targets, tree in zip(relationships, target_lists, table.tree[indices], strict=True):
        for target in targets:
            prim, path = relationship.GetStage().GetPrimAtPath(target), target.pathString
            is_candidate = prim and _IS_ACTIVE_AND_SPECIFIED(prim) and not prim.IsInstanceProxy()
            if is_candidate and not Usd.PrimDefaultPredicate(prim):
                locations[prim] = (tree, path[path.index("/", 1) :]) if prim.IsInPrototype() else (0, path)
    roots = [(prim, *locations[prim], -1) for prim in locations if not _has_ancestor_in(prim, locations)]
    if not roots:
        return table
    prims, trees, paths, parents = zip(*roots, strict=True)
    level = _PrimTable(to_object_array(prims), np.array(trees), to_object_array(paths), np.array(parents))
    first_index = len(table.prim) + len(prims)
    level_indices = np.arange(len(table.prim), first_index)
    get_children = methodcaller("GetFilteredChildren", _IS_ACTIVE_AND_SPECIFIED)
    descendants = _list_descendants(level, level_indices, first_index, get_children, name)
    return _concatenate_tables([table, level, descendants])


def _has_ancestor_in(prim: Usd.Prim, prims: Container[Usd.Prim]) -> bool:
    while (prim := prim.GetParent()) and _IS_ACTIVE_AND_SPECIFIED(prim):
        if prim in prims:
            return True
    return False


def _expand_instances(
    table: _PrimTable, prototype_trees: Ints, tree_count: int, name: str
) -> tuple[Objects, Ints, Ints]:
    """Return the path, parent and backing prim of each row, with a prototype's tree under each instance."""
    prims_by_tree = np.argsort(table.tree, kind="stable")
    ranks = np.argsort(prims_by_tree)
    tree_sizes = np.bincount(table.tree, minlength=tree_count)
    tree_starts = np.cumsum(tree_sizes) - tree_sizes
    levels, row_count = [], 0
    instance_rows, trees = np.array([-1]), np.array([0])
    while len(instance_rows):  # one level of nested instancing per iteration
        sizes = tree_sizes[trees]
        limits.MAX_PRIMS.validate_count(row_count + sizes.sum(), name)
        backing = prims_by_tree[concatenate_ranges(tree_starts[trees], sizes)]
        root_rows = np.repeat(instance_rows, sizes)
        rows = row_count + np.arange(len(backing))
        parent_indices = table.parent[backing]
        parent_rows = np.where(parent_indices < 0, root_rows, rows + ranks[parent_indices] - ranks[backing])
        levels.append((root_rows, parent_rows, backing))
        instance_indices = np.flatnonzero(prototype_trees[backing])
        instance_rows, trees = rows[instance_indices], prototype_trees[backing[instance_indices]]
        row_count += len(rows)

    paths = table.path[levels[0][2]]
    for root_rows, _, backing in levels[1:]:
        paths = np.concatenate([paths, paths[root_rows] + table.path[backing]])
    _, parent_rows, backing = map(np.concatenate, zip(*levels, strict=True))
    return paths, parent_rows, backing


class _SignatureClassifier:
    """Assigns an index to each distinct prim signature."""

    def __init__(self) -> None:
        self.signatures: dict[PrimSignature, int] = {}
        self._cache: dict[tuple[object, ...], list[tuple[Usd.PrimTypeInfo, int]]] = {}

    def classify_prims(self, prims: list[Usd.Prim]) -> Ints:
        """Return the signature index of each prim."""
        indices, previous_traits, index = [], None, -1
        getters = Usd.Prim.GetAuthoredPropertyNames, Usd.Prim.IsInstance, Usd.Prim.GetPrimTypeInfo
        prim_traits = zip(*(map(getter, prims) for getter in getters), strict=True)
        for prim, traits in zip(prims, prim_traits, strict=True):
            if traits != previous_traits:  # siblings mostly match, and comparing is faster than hashing
                previous_traits, index = traits, self._intern_signature(prim, *traits)
            indices.append(index)
        return np.array(indices, np.int64)

    def _intern_signature(
        self, prim: Usd.Prim, names: list[str], is_instance: bool, info: Usd.PrimTypeInfo
    ) -> int:
        key = is_instance, *names
        cache_entries = self._cache.get(key, [])
        for cached_info, index in cache_entries:
            if cached_info == info:
                return index
        # The type info lists what is authored, whether or not a plugin has registered those schemas.
        schemas = expand_built_in_schemas(info.GetAppliedAPISchemas())
        flags = prim.IsA(_XFORMABLE_TYPE), prim.IsA(_GPRIM_TYPE), is_instance
        signature = PrimSignature(prim.GetTypeName(), schemas, tuple(names), *flags)
        index = self.signatures.setdefault(signature, len(self.signatures))
        self._cache[key] = [(info, index), *cache_entries[:_MAX_CACHED_TYPE_INFOS]]
        return index
