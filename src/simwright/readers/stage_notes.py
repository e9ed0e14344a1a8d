"""Notes on the stage as a whole: composition errors, unloaded payloads and unauthored units."""

import re
from itertools import chain
from pathlib import Path

from pxr import Pcp, Sdf, Usd

from simwright.diagnostics.note_type import NoteType
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.stage import PART_NOT_LOADED, REFERENCE_TO_NOTHING, UNITS_NOT_AUTHORED
from simwright.readers.file_types import URL_PATTERN
from simwright.readers.layer_paths import LayerPaths
from simwright.readers.layers import decode_diagnostic, open_or_diagnose_layer
from simwright.readers.stage_source import StageSource


def record_stage_notes(source: StageSource, notes: NoteCollection) -> None:
    """Add notes on the missing parts and the unauthored units of `source` to `notes`."""
    stage = source.stage
    errors = stage.GetCompositionErrors()
    descriptions = (_describe_composition_error(error, source.layer_paths) for error in errors)
    for note_type, path, message in dict.fromkeys(descriptions):
        notes.add(note_type, _list_instance_paths(stage, path), "{message}", message=message)
    if stage.GetLoadRules() != Usd.StageLoadRules.LoadAll():
        paths = sorted(map(str, set(stage.FindLoadable()) - set(stage.GetLoadSet())))
        notes.add(PART_NOT_LOADED, paths, "The stage was opened without loading this prim's payload.")

    if source.get_stage_metadata("metersPerUnit") is None:
        message = "The root layer has no metersPerUnit, so lengths are read as centimetres."
        notes.add(UNITS_NOT_AUTHORED, "/", message, attribute="metersPerUnit", effective=0.01)
    authored, axis = source.get_stage_metadata("upAxis"), source.units.up_axis
    if authored != axis:
        problem = "has no upAxis" if authored is None else "has the upAxis `{authored}`"
        message = f"The root layer {problem}, so {{effective}} is up."
        notes.add(UNITS_NOT_AUTHORED, "/", message, attribute="upAxis", authored=authored, effective=axis)


def _list_instance_paths(stage: Usd.Stage, path: str) -> list[str]:
    """Return the equivalent of `path` in every instance. OpenUSD reports an error for only one of them."""
    prim = stage.GetPrimAtPath(path)
    if prim and prim.IsInstanceProxy():
        prim = prim.GetPrimInPrototype()
    if not prim or not prim.IsInPrototype():
        return [path]
    prototype, _, suffix = prim.GetPath().pathString[1:].partition("/")
    instances = stage.GetPrimAtPath(f"/{prototype}").GetInstances()
    roots = (_list_instance_paths(stage, instance.GetPath().pathString) for instance in instances)
    return [f"{root}/{suffix}" for root in chain.from_iterable(roots)]


def _describe_composition_error(error: Pcp.ErrorBase, layer_paths: LayerPaths) -> tuple[NoteType, str, str]:
    """Return the note type, prim path and message. The Python API gives asset paths only in the text."""
    text = re.sub(r",@anon:[^@]*@", "", decode_diagnostic(error.__str__))
    files, message = layer_paths.find_quoted_paths(text), None
    is_invalid_path = error.errorType in (Pcp.ErrorType_InvalidAssetPath, Pcp.ErrorType_InvalidSublayerPath)
    if is_invalid_path and len(files) > 1:
        message = _describe_unreadable_layer(files[0], files[1], layer_paths)
    if not message:
        for file in files:
            text = text.replace(f"@{file}@", f"@{layer_paths.format_path(file)}@")
        detail = " ".join(layer_paths.format_text(text).split()).rstrip(".")
        message = f"Part of the asset is missing. {detail}."
    path = error.rootSite.path.GetPrimPath().StripAllVariantSelections().pathString or "/"
    is_unresolved_prim = error.errorType == Pcp.ErrorType_UnresolvedPrimPath
    return REFERENCE_TO_NOTHING if is_unresolved_prim else PART_NOT_LOADED, path, message


def _describe_unreadable_layer(file: str, parent_file: str, layer_paths: LayerPaths) -> str | None:
    """Return why the layer `parent_file` cannot include `file`, or None if `file` can be read."""
    parent = Sdf.Layer.Find(parent_file)
    authored_paths = filter(None, parent.GetCompositionAssetDependencies() if parent else [])
    matches = (path for path in authored_paths if file in (path, parent.ComputeAbsolutePath(path)))
    authored_path = next(matches, layer_paths.format_path(file))
    cause = open_or_diagnose_layer(file if URL_PATTERN.match(file) else str(Path(parent_file).parent / file))
    if "\\" in file and not Path(file).is_absolute():
        cause = "its path has backslashes, which USD follows only on Windows. Write forward slashes"
    if not isinstance(cause, str):
        return None
    return f"{Path(parent_file).name} includes {authored_path}, which cannot be read: {cause}."
