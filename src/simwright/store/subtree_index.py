"""Binary search for the prim paths at or below a path."""

from bisect import bisect_left
from collections.abc import Iterable

import numpy as np

from simwright.arrays import Ints, Objects


class SubtreeIndex:
    """An index over sorted prim paths. Queries return indices into those paths."""

    def __init__(self, paths: Objects) -> None:
        self.paths: list[str] = paths.tolist()

    def _find_range(self, start: str, stop: str) -> Ints:
        return np.arange(bisect_left(self.paths, start), bisect_left(self.paths, stop))

    def find_exact(self, path: str) -> Ints:
        """Return the indices of the entries equal to `path`."""
        return self._find_range(path, path + "\0")

    def find_in_subtrees(self, roots: Iterable[str]) -> Ints:
        """Return the ascending, unique indices at or below any of `roots`, point instances included."""
        ranges: list[Ints] = [np.array([-1])]  # a sentinel, so that the first index is not a duplicate
        for root in roots:
            prefix = root.rstrip("/")
            ranges += [
                self.find_exact(root),
                self._find_range(prefix + "/", prefix + "0"),  # "0" follows "/" in ASCII
                self._find_range(prefix + "[", prefix + "\\"),
            ]
        indices = np.sort(np.concatenate(ranges))
        return indices[1:][indices[1:] > indices[:-1]]
