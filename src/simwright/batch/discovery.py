"""Finding the USD files of a library, and the dependency graph of their layers."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from simwright.errors import InputError
from simwright.readers.file_types import MESH_FILE_SUFFIXES, URL_SCHEME_PATTERN, USD_FILE_SUFFIXES
from simwright.readers.summaries import LayerDependencies

_NON_FILE_PATH = re.compile(f"^`|^{URL_SCHEME_PATTERN}|#")  # an expression, a URL or a clip template


class DiscoveredFiles(NamedTuple):
    """The files of a library, each under the name by which it was reached."""

    explicit_files: list[str]  # given as files
    directory_files: list[str]  # found in the given directories
    directory_errors: dict[str, str]  # for each directory that could not be listed, the error

    @property
    def all_files(self) -> list[str]:
        """The explicit files, then the files found in directories."""
        return self.explicit_files + self.directory_files

    def select_layers(self) -> DiscoveredFiles:
        """Return these files without the mesh files, which include no others."""
        explicit_files, directory_files = (
            [file for file in files if not file.lower().endswith(MESH_FILE_SUFFIXES)] for files in self[:2]
        )
        return DiscoveredFiles(explicit_files, directory_files, self.directory_errors)


def discover_usd_files(paths: Iterable[str]) -> DiscoveredFiles:
    """Find the USD files at and below `paths`, each once. Hidden files and directories are skipped."""
    paths = list(paths)
    files = walk_directories(paths)
    if not any(files):
        raise InputError(f"no USD files ({', '.join(USD_FILE_SUFFIXES)}) in {', '.join(paths)}")
    return files


def discover_model_files(paths: Iterable[str], excluded_directory: str) -> DiscoveredFiles:
    """Find USD and mesh files as `discover_usd_files` does, but do not descend into `excluded_directory`."""
    paths, suffixes = list(paths), (*USD_FILE_SUFFIXES, *MESH_FILE_SUFFIXES)
    files = walk_directories(paths, suffixes, [excluded_directory])
    if not any(files):
        raise InputError(f"no models ({', '.join(suffixes)}) in {', '.join(paths)}")
    return files


def walk_directories(
    paths: list[str], suffixes: tuple[str, ...] = USD_FILE_SUFFIXES, excluded_paths: Iterable[str] = ()
) -> DiscoveredFiles:
    """Find the files with one of `suffixes` as `discover_usd_files` does, but allow an empty result."""
    files = DiscoveredFiles([], [], {})
    visited_paths = set(map(canonicalize_path, excluded_paths))

    def mark_visited(path: str) -> bool:
        """Record `path`, and return whether it is new."""
        is_new = (canonical_path := canonicalize_path(path)) not in visited_paths
        visited_paths.add(canonical_path)
        return is_new

    def filter_names(parent: str, names: list[str]) -> list[str]:
        visible_names = sorted(name for name in names if not name.startswith("."))
        return [name for name in visible_names if mark_visited(str(Path(parent, name)))]

    def record_error(error: OSError) -> None:
        files.directory_errors[error.filename] = f"cannot read {error.filename}: {error.strerror}"

    roots = [path for path in paths if Path(path).is_dir()]
    files.explicit_files.extend(path for path in paths if path not in roots and mark_visited(path))
    for root in filter(mark_visited, roots):
        for parent, directories, names in os.walk(root, onerror=record_error, followlinks=True):
            directories[:] = filter_names(parent, directories)
            matches = [name for name in names if name.lower().endswith(suffixes)]
            files.directory_files.extend(str(Path(parent, name)) for name in filter_names(parent, matches))
    return files


def canonicalize_path(path: str) -> str:
    """Return a path that is equal for every name of one file."""
    return os.path.normcase(os.path.realpath(path))


def make_absolute_path(path: str) -> str:
    """Normalize `path` as OpenUSD does: absolute, with symbolic links not followed."""
    return os.path.abspath(path)  # noqa: PTH100


class LayerDependencyGraph:
    """The files that each layer includes, in any variant. Keys are from `make_absolute_path`."""

    def __init__(self) -> None:
        self._included_files: dict[str, tuple[str, ...]] = {}
        self._unresolved_layers: set[str] = set()
        self._dependencies: dict[str, LayerDependencies] = {}
        self._composed_layers: dict[str, list[str]] = {}
        self._canonicalize_path = cache(canonicalize_path)

    def add_layer(self, layer: str, dependencies: LayerDependencies) -> None:
        """Record the asset paths authored in `layer`."""
        files = []
        for path in dependencies.paths or ():
            file = _anchor_path(layer, path)
            # OpenUSD looks elsewhere for "part.usd", unlike "./part.usd", if it is not beside its layer.
            is_search_path = not path.startswith(("./", "../")) and not os.path.exists(file)  # noqa: PTH110
            if is_search_path or _NON_FILE_PATH.search(path) or "\\" in path:
                self._unresolved_layers.add(layer)
            files.append(file)
        self._included_files[layer] = tuple(dict.fromkeys(files))
        self._dependencies[layer] = dependencies
        if dependencies.paths is None:
            self._unresolved_layers.add(layer)

    def add_composed_layers(self, asset: str, layers: list[str]) -> None:
        """Record the `layers` that `asset` composes, which search paths and expressions can obscure."""
        self._composed_layers[asset] = layers

    def list_unscanned_layers(self) -> list[str]:
        """List the included files that have not been passed to `add_layer`."""
        return sorted(set().union(*self._included_files.values()) - self._included_files.keys())

    def iter_reachable_layers(self, layer: str) -> Iterator[str]:
        """Yield `layer` and its transitive dependencies, each once."""
        visited, pending = {layer}, [layer]
        while pending:
            yield (file := pending.pop())
            unvisited = [included for included in self._included_files[file] if included not in visited]
            visited.update(unvisited)
            pending += unvisited

    def list_input_files(self, asset: str) -> list[str] | None:
        """List every file whose content or absence affects `asset`, or return None if that is unknown."""
        files = list(self.iter_reachable_layers(make_absolute_path(asset)))
        return files if self._unresolved_layers.isdisjoint(files) else None

    def compute_closure(self, layer: str) -> set[str]:
        """Return the canonical paths of `layer` and its transitive dependencies."""
        files = [*self.iter_reachable_layers(layer), *self._composed_layers.get(layer, ())]
        return set(map(self._canonicalize_path, files))

    def is_recording(self, layer: str) -> bool:
        """Return whether `layer` is an animation that simwright wrote."""
        return self._dependencies[layer].is_recording

    def find_referenced_files(self) -> set[str]:
        """Return the canonical paths of files included other than as a sublayer or default prim payload."""
        return {
            self._canonicalize_path(_anchor_path(layer, path))
            for layer, dependencies in self._dependencies.items()
            for path in set(dependencies.paths or ()) - dependencies.part_paths
        }

    def find_overlaid_files(self) -> set[str]:
        """Return the canonical paths of the files over which simwright wrote a layer, such as a fix."""
        return {
            self._canonicalize_path(_anchor_path(layer, path))
            for layer, dependencies in self._dependencies.items()
            if dependencies.is_generated
            for path in dependencies.part_paths
        }


def _anchor_path(layer: str, authored_path: str) -> str:
    return make_absolute_path(str(Path(layer).parent / authored_path.replace("\\", "/")))
