"""The layers that a file includes through sublayers, references, payloads and value clips."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pxr import Ar, Sdf, Tf, UsdUtils

from simwright.errors import InputError
from simwright.files import ChecksumTrailer
from simwright.readers.composition_arcs import list_variant_specs
from simwright.readers.layers import open_layer, suppress_usd_diagnostics
from simwright.readers.summaries import ANIMATION_KEY, LayerDependencies


def scan_layer_dependencies(file: str) -> LayerDependencies:
    """Return the dependencies of the layer in `file`.

    `paths` is empty for a missing file. It is None for an unreadable file, and for a package that includes
    an external layer.
    """
    if not Path(file).exists():
        return LayerDependencies([])
    try:
        with suppress_usd_diagnostics():
            layer = open_layer(file)
            if layer.GetFileFormat().IsPackage():
                return LayerDependencies([] if _is_self_contained(layer) else None)
            # Only the second call finds clips, among textures. Only the first finds layers of any format.
            composition_paths = layer.GetCompositionAssetDependencies()
            sublayers, references, payloads = UsdUtils.ExtractExternalReferences(file)
            external_paths = filter(_is_layer, [*sublayers, *references, *payloads])
            asset_paths = {*composition_paths, *external_paths, *_iter_clip_templates(layer)} - {""}
            part_paths = [*layer.subLayerPaths, *sublayers, *_iter_default_prim_payloads(layer)]
            return LayerDependencies(
                sorted(set(map(_get_file_path, asset_paths))),
                frozenset(map(_get_file_path, part_paths)),
                is_recording=ANIMATION_KEY in layer.customLayerData,
                is_generated=ChecksumTrailer(None).diagnose_conflict(Path(file)) is None,
            )
    except InputError, Tf.ErrorException, UnicodeError:
        return LayerDependencies(None)


def _get_file_path(asset_path: str) -> str:
    """Return the part of `asset_path` that names a file on disk."""
    return str(Ar.SplitPackageRelativePathOuter(Sdf.Layer.SplitIdentifier(asset_path)[0])[0])


def _iter_clip_templates(layer: Sdf.Layer) -> Iterator[str]:
    """Yield each `templateAssetPath`. ExtractExternalReferences gives only the files that match one now."""
    specs = list(layer.rootPrims)
    while specs:
        spec = specs.pop()
        specs += [*spec.nameChildren, *list_variant_specs(spec)]
        for clip_set in spec.GetInfo("clips").values() if spec.HasInfo("clips") else ():
            if isinstance(clip_set, dict) and isinstance(template := clip_set.get("templateAssetPath"), str):
                yield template


def _iter_default_prim_payloads(layer: Sdf.Layer) -> Iterator[str]:
    path = layer.GetDefaultPrimAsPath()
    default_prim = None if path.isEmpty else layer.GetPrimAtPath(path)
    specs = [default_prim] if default_prim else []
    for spec in specs:
        specs += list_variant_specs(spec)
        yield from (payload.assetPath for payload in spec.GetInfo("payload").GetAppliedItems())


def iter_transitive_dependencies(layers: Iterable[Path]) -> Iterator[Path]:
    """Yield `layers` and every file that they include in any variant, whether or not it can be read."""
    pending = list(layers)
    visited = {layer.resolve() for layer in pending}
    yield from pending
    while pending:
        includer = pending.pop()
        for path in scan_layer_dependencies(str(includer)).paths or ():
            file = includer.parent / path.replace("\\", "/")
            if file.resolve() not in visited:
                visited.add(file.resolve())
                pending.append(file)
                yield file


def _is_layer(path: str) -> bool:
    return Path(path).suffix.lower().startswith(".usd")


def _is_self_contained(package: Sdf.Layer) -> bool:
    layers, _, missing = UsdUtils.ComputeAllDependencies(package.identifier)
    prefix = f"{package.identifier}["
    is_internal = all(layer == package or layer.identifier.startswith(prefix) for layer in layers)
    return is_internal and not any(_is_layer(path.rstrip("]")) for path in missing)
