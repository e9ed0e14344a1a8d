"""Matching by name, whatever case, punctuation and parent prims each format gave it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from simwright.interchange.description import Description

_MAX_KEY_COMPONENT_COUNT = 4
_SEPARATOR_PATTERN = re.compile(r"[\W_]+")


def normalize_name(name: str) -> str:
    """Return `name` without case and punctuation, which converters change."""
    return _SEPARATOR_PATTERN.sub("", name).casefold()


def _iter_keys(description: Description, path: str) -> Iterator[str]:
    """Yield the name at `path`, then that name after more and more of its ancestors' names."""
    key = ""
    for _ in range(_MAX_KEY_COMPONENT_COUNT):
        if path:
            key = normalize_name(description.get_name(path)) + key
            path = path.rpartition("/")[0]
            yield key


def match_by_name(
    a: Description, paths_a: Mapping[int, str], b: Description, paths_b: Mapping[int, str]
) -> dict[int, int]:
    """Pair the keys of `paths_a` and `paths_b` that have one path, or else a name that is unique in each."""
    index_by_path = {path: index for index, path in paths_b.items()}
    matches = {index: index_by_path.pop(path) for index, path in paths_a.items() if path in index_by_path}
    indices_by_key: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, (description, paths, matched) in enumerate(
        ((a, paths_a, matches), (b, paths_b, set(matches.values())))
    ):
        for index, path in paths.items():
            for key in () if index in matched else dict.fromkeys(_iter_keys(description, path)):
                indices_by_key[key][side].append(index)
    matched_b = set(matches.values())
    for key in sorted(indices_by_key, key=len, reverse=True):
        indices_a = [index for index in indices_by_key[key][0] if index not in matches]
        indices_b = [index for index in indices_by_key[key][1] if index not in matched_b]
        if len(indices_a) == len(indices_b) == 1:
            matches[indices_a[0]] = indices_b[0]
            matched_b.add(indices_b[0])
    return matches
