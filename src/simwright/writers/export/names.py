"""Flat, unique names for formats that have no prim paths."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

_UNSAFE_PATTERN = re.compile(r"[^\w.-]+")


def sanitize_name(name: str) -> str:
    """Return `name` with only the characters that are safe in any format and in a file name."""
    return _UNSAFE_PATTERN.sub("_", name).strip(".")[:100] or "_"


class Namespace:
    """Hands out names, none of them twice."""

    def __init__(self, *reserved_names: str) -> None:
        self._counts = Counter(reserved_names)

    def claim_name(self, name: str) -> str:
        """Return `name`, with a number after it if it is taken."""
        candidate = name
        while candidate in self._counts:
            self._counts[name] += 1
            candidate = f"{name}_{self._counts[name]}"
        self._counts[candidate] = 1
        return candidate

    def claim_path_names(self, paths: Iterable[str], get_name: Callable[[str], str]) -> list[str]:
        """Name each prim path by the fewest last components that tell it from the others."""
        ancestors = list(paths)
        names, indices = [""] * len(ancestors), list(range(len(ancestors)))
        while indices:
            siblings = {
                ancestors[i]: (ancestors[i].rpartition("/")[0], get_name(ancestors[i])) for i in indices
            }
            sibling_counts = Counter(siblings.values())
            for index in indices:
                key = siblings[ancestors[index]]  # display names may repeat among siblings; prim names cannot
                component = sanitize_name(
                    key[1] if sibling_counts[key] == 1 else ancestors[index].rpartition("/")[2]
                )
                names[index] = f"{component}_{names[index]}" if names[index] else component
                ancestors[index] = ancestors[index].rpartition("/")[0]
            counts = Counter(names)
            indices = [index for index in indices if counts[names[index]] > 1 and ancestors[index]]
        return [self.claim_name(name) for name in names]
