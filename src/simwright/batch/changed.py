"""Finding the files of a repository that include changed layers, for `check --changed`."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from simwright.batch.discovery import canonicalize_path, make_absolute_path, walk_directories
from simwright.readers.file_types import USD_FILE_SUFFIXES
from simwright.readers.summaries import LayerDependencies
from simwright.report.repository import find_git_root

# A repository's configuration can name a program as core.fsmonitor, which ls-files would run.
_GIT_LIST_COMMAND = "git -c core.fsmonitor=false ls-files -z --cached --others --exclude-standard -- :/"
_MAX_PATH_BYTES = 1024
_PACKAGE_MEMBER_OR_ARGUMENTS = re.compile(rb"(?<=\.usdz)\[.*\]$|:sdf_format_args:.*")
_WILDCARD = re.compile(r"\$\{\w+\}|#+")  # an expression variable, or the time code in a clip template
_STRING_LITERAL = re.compile(r"""(["'])(.*?)\1""")


def find_includers(
    changed_files: list[str], scan_layers: Callable[[list[str]], Iterable[tuple[str, LayerDependencies]]]
) -> list[str]:
    """Find the repository's files that include any of `changed_files`, at any depth and in any variant.

    `scan_layers` parses layers, given by absolute path. A text layer is parsed only if it mentions the
    name of an affected file. The result is relative to the current directory.
    """
    layers = [make_absolute_path(file) for file in _list_repository_layers()]
    aliases = defaultdict(set)  # the paths of each file, through symbolic links
    for layer in (*layers, *map(make_absolute_path, changed_files)):
        aliases[canonicalize_path(layer)].add(layer)
    unparsed = {layer: _read_mentioned_stems(layer) for layer in layers}
    authored_paths: dict[str, list[str]] = {}
    affected_files = {canonicalize_path(file) for file in changed_files}
    frontier, includers = set(affected_files), []
    while frontier:
        targets = [alias for file in frontier for alias in aliases[file]]
        target_stems = {_get_stem(os.fsencode(target).rpartition(b"@")[2]) for target in targets}
        candidates = [layer for layer, stems in unparsed.items() if stems is None or stems & target_stems]
        for layer, dependencies in scan_layers(candidates):
            del unparsed[layer]
            authored_paths[layer] = dependencies.paths or []
        new_includers = [
            layer
            for layer, paths in authored_paths.items()
            if canonicalize_path(layer) not in affected_files
            and any(_can_resolve_to(layer, path, frontier, targets) for path in paths)
        ]
        includers += new_includers
        frontier = set(map(canonicalize_path, new_includers))
        affected_files |= frontier
    return sorted(map(os.path.relpath, includers))


def _list_repository_layers() -> list[str]:
    """List the USD files that Git does not ignore or, without Git, all below the repository root."""
    with suppress(OSError, subprocess.CalledProcessError):
        listing = subprocess.run(_GIT_LIST_COMMAND.split(), capture_output=True, check=True).stdout
        files = dict.fromkeys(os.fsdecode(listing).split("\0"))
        return [file for file in files if file.lower().endswith(USD_FILE_SUFFIXES) and Path(file).is_file()]
    return walk_directories([str(find_git_root(Path.cwd()) or Path.cwd())]).directory_files


def _read_mentioned_stems(layer: str) -> set[bytes] | None:
    """Return a superset of the file stems that a text `layer` includes, or None if it must be parsed."""
    with suppress(OSError), Path(layer).open("rb") as stream:
        if stream.read(5) == b"#usda":
            text = stream.read()
            if b"templateAssetPath" not in text and b"@`" not in text:
                return {_get_stem(segment[-_MAX_PATH_BYTES:]) for segment in text.split(b"@")[:-1]}
    return None


def _get_stem(path: bytes) -> bytes:
    """Return the lowercase file name in the asset path `path`, up to its USD suffix."""
    file = _PACKAGE_MEMBER_OR_ARGUMENTS.sub(b"", path.lower())
    return file.replace(b"\\", b"/").rpartition(b"/")[2].partition(b".usd")[0]


def _can_resolve_to(layer: str, authored_path: str, canonical_targets: set[str], targets: list[str]) -> bool:
    """Return whether `authored_path` in `layer` can resolve to one of `targets`."""
    file = make_absolute_path(str(Path(layer).parent / authored_path))
    if Path(file).exists():
        return canonicalize_path(file) in canonical_targets
    patterns = list(_iter_glob_patterns(layer, authored_path))
    return any(fnmatchcase(Path(target).as_posix(), pattern) for pattern in patterns for target in targets)


def _iter_glob_patterns(layer: str, authored_path: str) -> Iterator[str]:
    """Yield glob patterns for the files that a search path, expression or clip template can resolve to."""
    is_expression = authored_path.startswith("`")
    literals = [match[2] for match in _STRING_LITERAL.finditer(authored_path)] if is_expression else []
    for path in literals or [authored_path.strip("`")]:
        is_anchored = path.startswith(("./", "../")) or Path(path).is_absolute()
        anchored_path = Path(make_absolute_path(str(Path(layer).parent / path))).as_posix()
        pattern = anchored_path if is_anchored else f"*/{path}"
        yield _WILDCARD.sub("*", pattern.replace("[", "[[]"))
