"""The asset path by which a new layer includes an asset, so that every dependency resolves as before."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from pxr import Ar, Tf, Usd, UsdUtils

from simwright.errors import InputError, OutputError
from simwright.files import AnyPath
from simwright.readers.file_types import USD_LAYER_SUFFIXES
from simwright.readers.layers import open_layer, suppress_usd_diagnostics


def choose_asset_path(stage: Usd.Stage, path: AnyPath) -> str:
    """Return the asset path by which a new layer at `path` includes the root layer of `stage`.

    OpenUSD normalizes paths without following symbolic links, so the layer has two anchors: its directory as
    given and its real directory. The result works from both, and is absolute only if no relative path does.
    Raises `OutputError` if a dependency, in any variant, resolves differently from the layer.
    """
    asset = _normalize_path(stage.GetRootLayer().realPath)
    real_directory = Path(os.path.realpath(path)).parent
    anchors = list(dict.fromkeys([real_directory, _normalize_path(path).parent]))
    if anchors == [asset.parent] and not os.path.lexists(path) and not stage.GetCompositionErrors():
        return f"./{asset.name}"  # same anchor and search path, and no dependency is at `path`
    targets = (asset, asset.parent.resolve() / asset.name)
    candidates = [format_relative_path(target, anchor) for anchor in anchors for target in targets]
    mismatch = None
    for candidate in dict.fromkeys([*sorted(candidates, key=len), asset.as_posix()]):
        if any(_normalize_path(anchor / candidate).resolve() != asset.resolve() for anchor in anchors):
            continue
        mismatches = (text for anchor in anchors for text in _iter_mismatches(stage, candidate, anchor, path))
        if (mismatch := next(mismatches, None)) is None:
            return candidate
    raise OutputError(f"cannot write {path}: {mismatch}")


def format_relative_path(file: Path, directory: Path) -> str:
    """Format `file` as an asset path anchored at `directory`. Both are absolute."""
    if file.anchor != directory.anchor:  # on another drive
        return file.as_posix()
    relative = Path(os.path.relpath(file, directory)).as_posix()
    return relative if relative.startswith("../") else f"./{relative}"


def _iter_mismatches(stage: Usd.Stage, asset_path: str, anchor: Path, output: AnyPath) -> Iterator[str]:
    """Describe each dependency that differs for a layer in `anchor` that includes `asset_path`.

    This reads the asset paths of each layer, and composes nothing.
    """
    search_path = os.environ.get("PXR_AR_DEFAULT_SEARCH_PATH", "")
    default_directories = [Path(directory) for directory in search_path.split(os.pathsep) if directory]
    contexts = stage.GetPathResolverContext().Get()
    search_paths = (item.GetSearchPath() for item in contexts if isinstance(item, Ar.DefaultResolverContext))
    stage_directories = [*map(Path, chain.from_iterable(search_paths)), *default_directories]
    root, real_output = _normalize_path(stage.GetRootLayer().realPath), Path(os.path.realpath(output))
    # The identifier of a layer found by search is relative. That covers paths computed by an expression.
    identifiers = (layer.identifier for layer in stage.GetUsedLayers() if not layer.anonymous)
    searched_identifiers = [identifier for identifier in identifiers if not Path(identifier).is_absolute()]
    pending, visited = [(root, _normalize_path(anchor / asset_path))], set[tuple[Path, Path]]()
    while pending:
        layer, relocated_layer = pair = pending.pop()
        if pair in visited:
            continue
        visited.add(pair)
        dependencies = _list_asset_paths(layer)
        for dependency in dependencies:
            expected = _resolve_asset_path(dependency, layer.parent, stage_directories)
            actual = _resolve_asset_path(dependency, relocated_layer.parent, [anchor, *default_directories])
            if real_output == expected.resolve():
                raise OutputError(
                    f"will not overwrite {output}: {layer.name} includes it. Choose another name"
                )
            if os.path.exists(expected) or os.path.exists(actual):  # noqa: PTH110 (it never raises)
                if expected.resolve() != actual.resolve():
                    yield _describe_mismatch(dependency, layer.name, root)
                elif expected.suffix.lower() in USD_LAYER_SUFFIXES:
                    pending.append((expected, actual))
    for dependency in searched_identifiers:
        expected = _resolve_asset_path(dependency, root.parent, stage_directories)
        actual = _resolve_asset_path(dependency, anchor, default_directories)
        if expected.exists() and expected.resolve() != actual.resolve():
            yield _describe_mismatch(dependency, "the asset", root)


def _describe_mismatch(dependency: str, includer: str, root: Path) -> str:
    return (
        f"{includer} includes @{dependency}@, a search path that resolves differently from the layer's "
        f"directory. Write the layer in the directory of {root.name}, or anchor that path with ./ or ../"
    )


def _list_asset_paths(file: Path) -> list[str]:
    """List the asset paths authored in `file`: none for a package or an unreadable layer."""
    try:
        with suppress_usd_diagnostics():
            if open_layer(file).GetFileFormat().IsPackage():
                return []
            return [path for paths in UsdUtils.ExtractExternalReferences(str(file)) for path in paths if path]
    except InputError, Tf.ErrorException, UnicodeError:
        return []


def _resolve_asset_path(asset_path: str, anchor: Path, search_directories: Sequence[Path]) -> Path:
    """Resolve as OpenUSD's default resolver does in any working directory, or return the anchored path."""
    file = Ar.SplitPackageRelativePathOuter(asset_path)[0]
    directories = [anchor] if file.startswith(("./", "../")) else [anchor, *search_directories]
    candidates = [_normalize_path(directory / file) for directory in directories]
    return next(filter(os.path.exists, candidates), candidates[0])


def _normalize_path(path: AnyPath) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (like OpenUSD, it must not follow links)
