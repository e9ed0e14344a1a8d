"""An asset as one USDZ package: flattened, with its slow approximations baked and its textures inside."""

import struct
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from pxr import Ar, Sdf, Tf, Usd, UsdShade, UsdUtils

from simwright.errors import OutputError
from simwright.pipeline import Pipeline
from simwright.readers.layers import get_error_commentary, suppress_usd_diagnostics
from simwright.readers.populate import populate_store
from simwright.readers.stage import open_source
from simwright.readers.stage_source import StageSource
from simwright.shapes.recipes import SLOW_SHAPE_TYPES
from simwright.shapes.tables import Shapes
from simwright.writers.bake import bake_colliders
from simwright.writers.export.names import Namespace, sanitize_name
from simwright.writers.export.results import LossList
from simwright.writers.export.trailers import PLAIN_TRAILER_BYTES
from simwright.writers.export.usd_conformance import record_validation_errors, repair_layer

_MEDIA_SUFFIXES = (".png", ".jpg", ".jpeg", ".exr", ".avif", ".m4a", ".mp3", ".wav")  # all that USDZ allows
_UDIM_TOKEN = "<UDIM>"


def create_usdz(asset: Pipeline, path: Path, losses: LossList) -> bytes:
    """Return the package, whose last bytes announce the checksum trailer as the archive's comment."""
    if not isinstance(asset.source, StageSource):
        raise OutputError(
            f"cannot write {path}: only an asset that is loaded from USD can be written as USDZ"
        )
    try:
        with TemporaryDirectory() as directory_name, suppress_usd_diagnostics():
            directory = Path(directory_name)
            layer = _flatten_and_bake(asset, asset.source, directory, losses)
            repair_layer(layer, asset, losses)
            files = {f"{sanitize_name(path.stem)}.usdc": directory / "root.usdc"} | _collect_media(
                layer, directory, losses
            )
            layer.Export(str(directory / "root.usdc"))
            package = directory / "package.usdz"
            with Sdf.ZipFileWriter.CreateNew(str(package)) as writer:
                for name, file in files.items():
                    writer.AddFile(str(file), name)
            record_validation_errors(Usd.Stage.Open(str(package)), losses)
            return package.read_bytes()[:-2] + struct.pack("<H", PLAIN_TRAILER_BYTES)
    except Tf.ErrorException as error:
        raise OutputError(f"cannot write {path}: {' '.join(get_error_commentary(error).split())}") from None


def _flatten_and_bake(asset: Pipeline, source: StageSource, directory: Path, losses: LossList) -> Sdf.Layer:
    """Bake the approximations that each simulator would cook differently. Hulls and SDFs stay as authored."""
    prims = source.stage.Traverse(Usd.TraverseInstanceProxies())
    variant_paths = (prim.GetPath().pathString for prim in prims if prim.HasVariantSets())
    losses.add(variant_paths, "variants", "only the selected variants are kept")
    layer = source.stage.Flatten(addSourceFileComment=False)
    if SLOW_SHAPE_TYPES.isdisjoint(asset.model.colliders.shape.tolist()):
        return layer
    layer.Export(str(directory / "flat.usdc"))
    flat_source = open_source(directory / "flat.usdc", {})
    flat = Pipeline(populate_store(flat_source), flat_source)
    flat.masses  # noqa: B018 (they must come from all the shapes)
    shapes = zip(flat.model.recipes, flat.shapes.cooked, strict=True)
    flat.shapes = Shapes([shape if recipe.shape in SLOW_SHAPE_TYPES else None for recipe, shape in shapes])
    bake_colliders(flat, directory / "baked.usdc")
    return Usd.Stage.Open(str(directory / "baked.usdc")).Flatten(addSourceFileComment=False)


def _collect_media(layer: Sdf.Layer, directory: Path, losses: LossList) -> dict[str, Path]:
    """Copy the media of a flattened `layer` to `directory`, and return each copy by its name in the package.

    The layer's asset paths become those names, or empty where a file cannot be packaged.
    """
    files: dict[str, Path] = {}
    names_by_path, namespace, resolver = {"": ""}, Namespace(), Ar.GetResolver()

    def copy_media(asset_path: str) -> str:
        file = PurePosixPath(Ar.SplitPackageRelativePathInner(asset_path)[1] or asset_path)
        if file.suffix.lower() not in _MEDIA_SUFFIXES:
            losses.add(["/"], "appearance", f"{file.name} is left out: USDZ holds no file of that type")
            return ""
        is_tiled = UsdShade.UdimUtils.IsUdimIdentifier(asset_path)
        tiles = UsdShade.UdimUtils.ResolveUdimTilePaths(asset_path, layer) if is_tiled else [(asset_path, "")]
        stem = namespace.claim_name(sanitize_name(file.stem.replace(_UDIM_TOKEN, "")))
        name = f"media/{stem}{f'.{_UDIM_TOKEN}' * is_tiled}{file.suffix.lower()}"
        file_count = len(files)
        for tile_path, tile in tiles:
            if (resolved := resolver.Resolve(tile_path)) and (content := resolver.OpenAsset(resolved)):
                files[name.replace(_UDIM_TOKEN, tile)] = copy = directory / f"media_{len(files)}"
                copy.write_bytes(content.Read(content.GetSize(), 0) if content.GetSize() else b"")
        if len(files) == file_count:
            losses.add(["/"], "appearance", f"{file.name} is left out: the file is not found")
            return ""
        return f"./{name}"

    def get_packaged_path(asset_path: str) -> str:
        if asset_path not in names_by_path:
            names_by_path[asset_path] = copy_media(asset_path)
        return names_by_path[asset_path]

    UsdUtils.ModifyAssetPaths(layer, get_packaged_path)
    return files
