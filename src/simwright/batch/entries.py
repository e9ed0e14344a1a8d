"""Selecting the files of a library that are checked or tested as assets."""

from collections.abc import Mapping

from simwright.batch.discovery import (
    DiscoveredFiles,
    LayerDependencyGraph,
    canonicalize_path,
    make_absolute_path,
)
from simwright.readers.summaries import Coverage


def select_entries(
    discovered: DiscoveredFiles, graph: LayerDependencyGraph, coverages: Mapping[str, Coverage | None]
) -> list[str]:
    """Return the files of `discovered` that are assets. `coverages` is keyed by absolute path.

    A file is omitted only if other selected files include it and compose all of its physics. An explicit file
    is selected even then if it is a standalone asset. Of a cycle, one file is selected. An animation layer in
    a directory is not an asset, and no animation layer replaces the asset that it includes.
    """
    assets = (file for file in discovered.directory_files if not graph.is_recording(make_absolute_path(file)))
    files = [*discovered.explicit_files, *assets]
    closures = {file: graph.compute_closure(make_absolute_path(file)) for file in files}
    explicit_files = set(discovered.explicit_files)
    referenced_files, overlaid_files = graph.find_referenced_files(), graph.find_overlaid_files()

    def is_standalone(file: str, coverage: Coverage) -> bool:
        is_prop = canonicalize_path(file) in referenced_files and coverage.has_body_or_collider
        return file in explicit_files and (is_prop or canonicalize_path(file) in overlaid_files)

    entries: list[str] = []
    included_files: set[str] = set()
    covered_specs: set[tuple[str, str, bool]] = set()
    # A file's closure is larger than that of any file it includes, so includers come first.
    for file in sorted(files, key=lambda file: -len(closures[file])):
        coverage = coverages.get(make_absolute_path(file))
        is_included = canonicalize_path(file) in included_files
        if is_included and coverage and coverage.specs <= covered_specs and not is_standalone(file, coverage):
            continue
        entries.append(file)
        if coverage is not None and not graph.is_recording(make_absolute_path(file)):
            included_files |= closures[file]
            covered_specs |= coverage.specs
    return entries
