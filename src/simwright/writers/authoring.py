"""Writing layers over an asset, whose own files are never modified, and authoring property specs."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pxr import Sdf, Tf, Usd

from simwright.errors import OutputError
from simwright.files import AnyPath, ChecksumTrailer, check_output, validate_output_path, write_output
from simwright.readers.file_types import USD_LAYER_SUFFIXES
from simwright.readers.stage_source import StageSource
from simwright.readers.summaries import ANIMATION_KEY
from simwright.store.source import Source
from simwright.writers.asset_paths import choose_asset_path, format_relative_path

type LayerKind = Literal["fix", "tuning", "bake", "prop", "animation"]

_UNCOPIED_METADATA_KEYS = ("subLayers", "subLayerOffsets", "primChildren", "primOrder", "layerRelocates")


def create_trailer(kind: str, source_name: str = "") -> ChecksumTrailer:
    """Create the trailer of a layer that may replace only one of the same `kind` and `source_name`."""
    return ChecksumTrailer(f"{kind} of {source_name}" if source_name else kind)


def check_layer_output(
    path: AnyPath,
    inputs: Iterable[AnyPath] = (),
    *,
    force: bool = False,
    trailer: ChecksumTrailer | None = None,
) -> None:
    """Raise `OutputError` if a layer cannot be written to `path`. Call it before any long computation.

    Without `force`, an existing file must be an unedited output of simwright, with the label of `trailer`
    if that is given. None of the `inputs` is ever replaced.
    """
    validate_output_path(path, inputs)
    if Path(path).suffix.lower() not in USD_LAYER_SUFFIXES:
        raise OutputError(f"cannot write {path}: a layer's name must end in {', '.join(USD_LAYER_SUFFIXES)}")
    check_output(path, trailer or ChecksumTrailer(None), force=force)


def save_layer(layer: Sdf.Layer, path: AnyPath, trailer: ChecksumTrailer, *, force: bool = False) -> None:
    """Write `layer` atomically to `path`, which has passed `check_layer_output`."""
    with write_output(path, trailer, force=force) as temporary_path:
        temporary_path.touch()  # if the directory is unwritable, the OS error is clearer than USD's
        try:
            if not layer.Export(str(temporary_path)):
                raise OutputError(f"cannot write {path}")
        except Tf.ErrorException as error:
            raise OutputError(f"cannot write {path}: {error.args[0].commentary.strip()}") from None


def create_overlay_trailer(kind: LayerKind, asset: AnyPath, path: AnyPath) -> ChecksumTrailer:
    """Create the trailer of a layer at `path` over the file `asset`.

    A fix or a bake is opened in place of its asset, so it replaces only an earlier one of the same asset.
    """
    if kind == "animation":
        return create_trailer(kind)
    directory = Path(os.path.realpath(path)).parent
    return create_trailer(kind, format_relative_path(Path(os.path.realpath(asset)), directory))


def check_overlay(source: Source, path: AnyPath, kind: LayerKind, *, force: bool = False) -> str:
    """Raise `OutputError` if a layer over `source` cannot be written to `path`.

    Returns the asset path by which that layer includes the asset.
    """
    if not isinstance(source, StageSource) or source.stage.GetRootLayer().anonymous:
        raise OutputError(f"cannot write {path}: a layer can only go over an asset that is saved in a file")
    trailer = create_overlay_trailer(kind, source.stage.GetRootLayer().realPath, path)
    check_layer_output(path, source.list_input_files(), force=force, trailer=trailer)
    if cause := _diagnose_unsaved_state(source.stage):
        raise OutputError(f"cannot write {path}: it would not compose as the stage does, because {cause}")
    return choose_asset_path(source.stage, path)


def _diagnose_unsaved_state(stage: Usd.Stage) -> str | None:
    """Describe any state of `stage` that is in neither its files nor its session layer."""
    if muted_layers := stage.GetMutedLayers():
        return f"{Path(muted_layers[0]).name} is muted. Unmute it first"
    session = stage.GetSessionLayer()
    session_stack = set(stage.GetLayerStack()) - set(stage.GetLayerStack(includeSessionLayers=False))
    for layer in stage.GetUsedLayers():
        if layer == session:
            continue
        if layer in session_stack and layer.rootPrims:
            return "its session layer has sublayers. Move their opinions into the session layer"
        if layer not in session_stack and layer.dirty:
            return f"{layer.GetDisplayName() or 'an anonymous layer'} has unsaved edits. Save it first"
    return None


@contextmanager
def write_overlay(
    source: Source, path: AnyPath, kind: LayerKind = "fix", *, force: bool = False
) -> Iterator[Sdf.Layer]:
    """Yield a new layer with the asset as its sublayer, and write it to `path` when the block ends.

    It starts with the root layer's metadata, which USD reads from nowhere else, and the selected variants.
    Until then it includes the asset by identifier, so that it can be composed in memory.
    """
    asset_path = check_overlay(source, path, kind, force=force)
    assert isinstance(source, StageSource)
    root, layer = source.stage.GetRootLayer(), Sdf.Layer.CreateAnonymous(".usdc")
    if session := source.stage.GetSessionLayer():
        layer.TransferContent(session)
    for key in root.pseudoRoot.ListInfoKeys():
        if key not in _UNCOPIED_METADATA_KEYS and not layer.pseudoRoot.HasInfo(key):
            layer.pseudoRoot.SetInfo(key, root.pseudoRoot.GetInfo(key))
    if ANIMATION_KEY in (custom_data := layer.customLayerData):
        layer.customLayerData = {key: value for key, value in custom_data.items() if key != ANIMATION_KEY}
    layer.subLayerPaths = [root.identifier]
    yield layer
    if layer.subLayerPaths:
        layer.subLayerPaths = [asset_path]
    else:
        layer.UpdateCompositionAssetDependency(root.identifier, asset_path)
    save_layer(layer, path, create_overlay_trailer(kind, root.realPath, path), force=force)


def set_attribute(prim: Sdf.PrimSpec, name: str, type_name: str, value: Any = None) -> Sdf.AttributeSpec:
    """Declare an attribute of a USD type such as "float3", and set its default unless `value` is None."""
    attribute = prim.attributes.get(name) or Sdf.AttributeSpec(prim, name, Sdf.ValueTypeNames.Find(type_name))
    if value is not None:
        is_array = attribute.typeName.isArray and isinstance(value, tuple)
        attribute.default = attribute.typeName.type.pythonClass(value) if is_array else value
    return attribute


def set_relationship_targets(prim: Sdf.PrimSpec, name: str, targets: Iterable[str]) -> None:
    """Author a relationship that replaces any weaker one."""
    relationship = prim.relationships.get(name) or Sdf.RelationshipSpec(prim, name, custom=False)
    relationship.targetPathList.ClearEditsAndMakeExplicit()  # or an empty list would author nothing
    relationship.targetPathList.explicitItems = [Sdf.Path(target) for target in targets]


def edit_api_schemas(prim: Sdf.PrimSpec, add: Iterable[str] = (), remove: Iterable[str] = ()) -> None:
    """Apply and remove API schemas, whether or not they are registered with USD."""
    list_op, added, removed = prim.GetInfo("apiSchemas"), list(add), list(remove)
    prepended = [name for name in dict.fromkeys([*list_op.prependedItems, *added]) if name not in removed]
    deleted = [name for name in dict.fromkeys([*list_op.deletedItems, *removed]) if name not in added]
    prim.SetInfo("apiSchemas", Sdf.TokenListOp.Create(prependedItems=prepended, deletedItems=deleted))
