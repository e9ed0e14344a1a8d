"""Finding a prim from what a user calls it: its path, the end of its path, or its display name."""

from collections.abc import Collection

from simwright.errors import InputError
from simwright.formatting import format_name_list
from simwright.store.source import Source


def find_prim_path(name: str, paths: Collection[str], source: Source) -> str | None:
    """Return the one of `paths` that `name` identifies, or None.

    Raises:
        InputError: `name` identifies several.
    """
    if name in paths:
        return name
    suffix = "/" + name.strip("/")
    matches = [path for path in paths if path.endswith(suffix)]
    if not matches and name:
        matches = [path for path in paths if source.get_display_name(path) == name]
    if len(matches) > 1:
        raise InputError(f"{source.name}: {name!r} could be {format_name_list(matches)}")
    return matches[0] if matches else None
