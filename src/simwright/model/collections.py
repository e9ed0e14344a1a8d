"""Membership of USD collections."""

from typing import Any

import numpy as np

from simwright.arrays import Ints, to_object_array
from simwright.model.context import ParseContext
from simwright.store.subtree_index import SubtreeIndex


def find_collection_members(
    context: ParseContext, row: int, name: str, candidates: SubtreeIndex, visited: tuple[str, ...] = ()
) -> Ints:
    """Return the indices of the `candidates` in the collection `name` of the prim at `row`.

    The nearest include or exclude above a candidate decides. `visited` stops cycles of nested collections.
    """
    store, rows = context.store, np.array([row])

    def read_property(key: str, default: Any) -> Any:
        is_authored, values = store.read_column(f"collection:{name}:{key}", rows)
        return values[0] if is_authored[0] else default

    includes, excludes = read_property("includes", ()), read_property("excludes", ())
    context.note_missing_targets(rows, f"collection:{name}:includes", to_object_array([includes]))
    rules = [(path, True) for path in includes] + [(path, False) for path in excludes]
    rules += [("/", True)] if read_property("includeRoot", False) else []
    rules.sort(key=lambda rule: 0 if "." in rule[0] or rule[0] == "/" else rule[0].count("/"))  # by depth
    is_explicit_only = read_property("expansionRule", "") == "explicitOnly"

    members: set[int] = set()
    for target, is_included in rules:
        path, _, nested = target.partition(".collection:")
        if not nested:
            matches = candidates.find_exact(path) if is_explicit_only else candidates.find_in_subtrees([path])
        elif path in store.index and target not in visited:
            matches = find_collection_members(
                context, store.index[path], nested, candidates, (*visited, target)
            )
        else:
            continue
        (members.update if is_included else members.difference_update)(matches.tolist())
    return np.array(sorted(members), np.int64)
