"""The geometry of two parts' colliders: matched whole as authored, and otherwise piece by piece as cooked."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats
from simwright.diffing.assembly import Assembly
from simwright.diffing.names import normalize_name
from simwright.diffing.results import Difference
from simwright.diffing.solids import ColliderSolids, Solid, compute_deviation
from simwright.diffing.values import PathPair, Tolerance, round_noise
from simwright.formatting import format_millimeters
from simwright.geometry import Pose
from simwright.interchange.linkage import IDENTITY_POSE

_PIECE_SUFFIX_PATTERN = re.compile(r"piece\d+$")  # as `export` names the pieces of one collider
_UNIT_DEPENDENT_PARAMETERS = ("min_thickness", "weld_tolerance", "scale")

type ColliderSolid = tuple[int, Solid]
"""A row of `model.colliders`, and the whole collider or one piece of it."""


class ColliderComparison(NamedTuple):
    """The differences between two parts' colliders, and the rows of those that correspond."""

    differences: list[Difference]
    pairs: list[tuple[int, int]]


class _Leftover(NamedTuple):
    """A collider, or the pieces of one, with no equal on the other side."""

    name: str
    rows: list[int]
    solids: list[Solid]

    @property
    def signature(self) -> Floats:
        return np.asarray(np.max([solid.signature for solid in self.solids], axis=0))

    @property
    def bounds(self) -> Floats:
        corners = np.array([solid.bounds for solid in self.solids])
        return round_noise(np.array([corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)]))


class ColliderComparer:
    """Compares the colliders of the parts of `a` and `b`."""

    def __init__(self, a: Assembly, b: Assembly, tolerance: Tolerance) -> None:
        self._sides, self._tolerance = (a, b), tolerance
        self._solids = [ColliderSolids(side.linkage, side.description.shapes) for side in self._sides]

    def compare_colliders(self, rows_a: list[int], rows_b: list[int], transform: Pose) -> ColliderComparison:
        """Compare two lists of colliders. `transform` takes those of B to the world of A."""
        transforms = IDENTITY_POSE, transform
        authored = [
            [(row, solid.transform(pose)) for row in rows if (solid := solids.create_authored_solid(row))]
            for rows, solids, pose in zip((rows_a, rows_b), self._solids, transforms, strict=True)
        ]
        pairs, unmatched = self._match_solids(*authored)
        differences = [difference for pair in pairs for difference in self._compare_parameters(*pair)]
        cooked = [
            [(row, solid.transform(pose)) for row, _ in items for solid in solids.list_cooked_solids(row)]
            for items, solids, pose in zip(unmatched, self._solids, transforms, strict=True)
        ]
        piece_pairs, unmatched = self._match_solids(*cooked)
        leftovers = [self._group_leftovers(*items) for items in zip(self._sides, unmatched, strict=True)]
        for first, second in _pair_leftovers(*leftovers):
            differences.append(self._describe_leftovers(first, second))
            pairs += [(first.rows[0], row) for row in second.rows] if first and second else []
        return ColliderComparison(differences, list(dict.fromkeys(pairs + piece_pairs)))

    def _get_paths(self, row_a: int | None, row_b: int | None) -> PathPair:
        rows = zip(self._sides, (row_a, row_b), strict=True)
        return PathPair(*("" if row is None else side.model.colliders.path[row] for side, row in rows))

    def _match_solids(
        self, items_a: list[ColliderSolid], items_b: list[ColliderSolid]
    ) -> tuple[list[tuple[int, int]], tuple[list[ColliderSolid], list[ColliderSolid]]]:
        """Return the rows of the solids that are equal, and the solids of each side that have no equal."""
        tolerance = self._tolerance.length
        items_b = sorted(items_b, key=lambda item: item[1].signature[0])
        keys = np.array([solid.signature[0] for _, solid in items_b])
        pairs, unmatched_a, unmatched_b = [], [], dict(enumerate(items_b))
        for row, solid in items_a:
            window = range(*keys.searchsorted(solid.signature[0] + np.array([-tolerance, tolerance])))
            candidates = [index for index in window if index in unmatched_b]
            if len(candidates) > 1:  # coincident colliders may differ in material
                name = self._get_name(self._sides[0], row)
                candidates.sort(key=lambda index: self._get_name(self._sides[1], items_b[index][0]) != name)
            for index in candidates:
                other_row, other = items_b[index]
                is_similar = (
                    solid.kind == other.kind and np.abs(solid.signature - other.signature).max() <= tolerance
                )
                if is_similar and compute_deviation(solid, other, tolerance) <= tolerance:
                    pairs.append((row, other_row))
                    del unmatched_b[index]
                    break
            else:
                unmatched_a.append((row, solid))
        return pairs, (unmatched_a, list(unmatched_b.values()))

    def _compare_parameters(self, *rows: int) -> list[Difference]:
        """Compare the cooking parameters of two colliders that are made from equal meshes."""
        recipes = [side.model.colliders.recipe[row] for side, row in zip(self._sides, rows, strict=True)]
        if min(recipes) < 0 or any(side.description.file_format != "usd" for side in self._sides):
            return []
        a, b = (dict(side.model.recipes[i].parameters) for side, i in zip(self._sides, recipes, strict=True))
        names = [
            name for name in a if name in b and name not in _UNIT_DEPENDENT_PARAMETERS and a[name] != b[name]
        ]
        return [self._get_paths(*rows).describe_values("collider", name, a[name], b[name]) for name in names]

    @staticmethod
    def _get_name(side: Assembly, row: int) -> str:
        return _PIECE_SUFFIX_PATTERN.sub(
            "", normalize_name(side.description.get_name(side.model.colliders.path[row]))
        )

    def _group_leftovers(self, side: Assembly, items: list[ColliderSolid]) -> list[_Leftover]:
        leftovers: dict[str, _Leftover] = {}
        for row, solid in items:
            key = _PIECE_SUFFIX_PATTERN.sub("", side.model.colliders.path[row])
            leftover = leftovers.setdefault(key, _Leftover(self._get_name(side, row), [], []))
            leftover.rows.append(row)
            leftover.solids.append(solid)
        return list(leftovers.values())

    def _describe_leftovers(self, first: _Leftover | None, second: _Leftover | None) -> Difference:
        paths = self._get_paths(*(leftover.rows[0] if leftover else None for leftover in (first, second)))
        if not (first and second):
            return paths.describe_missing("collider")
        a, b = (
            {
                "shape": " + ".join(sorted(set(side.model.colliders.shape[leftover.rows]))),
                "pieces": len(leftover.solids),
                "bounds": leftover.bounds.tolist(),
            }
            for side, leftover in zip(self._sides, (first, second), strict=True)
        )
        labels = [
            f"{v['shape'].replace('_', ' ')}{f' ({v["pieces"]} pieces)' * (v['pieces'] > 1)}" for v in (a, b)
        ]
        message = labels[0] if labels[0] == labels[1] else f"{labels[0]} in A, {labels[1]} in B"
        if a["pieces"] == b["pieces"] == 1 and first.solids[0].kind == second.solids[0].kind:
            deviation = compute_deviation(first.solids[0], second.solids[0], 0.0)
            message += f": the surfaces are up to {format_millimeters(deviation)} apart"
        elif "plane" not in (a["shape"], b["shape"]):
            deviation = float(np.abs(first.signature - second.signature).max())
            is_resized = deviation > self._tolerance.length
            message += (
                f": the extents differ by {format_millimeters(deviation)}"
                if is_resized
                else ": the shapes differ within equal extents"
            )
        return paths.create_difference("collider", a, b, message, "geometry")


def _pair_leftovers(
    leftovers_a: Sequence[_Leftover], leftovers_b: Sequence[_Leftover]
) -> list[tuple[_Leftover | None, _Leftover | None]]:
    """Pair each leftover of A with the nearest of B that has its name, or else with the nearest."""
    signatures = np.array([leftover.signature for leftover in leftovers_b])
    indices_by_name: dict[str, list[int]] = defaultdict(list)
    for index, leftover in enumerate(leftovers_b):
        indices_by_name[leftover.name].append(index)
    is_free = np.ones(len(leftovers_b), bool)
    pairs: list[tuple[_Leftover | None, _Leftover | None]] = []
    for leftover in sorted(leftovers_a, key=lambda leftover: leftover.name not in indices_by_name):
        namesakes = [index for index in indices_by_name.get(leftover.name, ()) if is_free[index]]
        if not len(indices := np.array(namesakes or np.flatnonzero(is_free))):
            pairs.append((leftover, None))
            continue
        index = indices[np.abs(signatures[indices] - leftover.signature).max(axis=1).argmin()]
        is_free[index] = False
        pairs.append((leftover, leftovers_b[index]))
    return pairs + [(None, leftovers_b[index]) for index in np.flatnonzero(is_free).tolist()]
