"""Opening a file or a stage as a `StageSource`, with its variants selected and its units validated."""

import math
import os
from collections.abc import Mapping

from pxr import Sdf, Tf, Usd, UsdGeom

from simwright.contract.units import StageUnits
from simwright.errors import InputError, create_unknown_name_error
from simwright.files import AnyPath
from simwright.readers.layer_paths import LayerPaths
from simwright.readers.layers import get_error_commentary, open_layer, reload_layer, suppress_usd_diagnostics
from simwright.readers.prim_edits import SelectVariants, author_edits
from simwright.readers.stage_limits import PrimCountEstimator
from simwright.readers.stage_source import StageSource


def open_source(asset: AnyPath | Usd.Stage, variants: Mapping[str, str]) -> StageSource:
    """Open a file or wrap a stage. `variants` are selected in a new session layer. Raises `InputError`."""
    if isinstance(asset, Usd.Stage):
        root = asset.GetRootLayer()
        name, stage = root.realPath or "stage", asset
        if variants:
            session = Sdf.Layer.CreateAnonymous()
            session.TransferContent(asset.GetSessionLayer() or session)
            stage = _compose_stage(name, root, session)
    elif isinstance(asset, str | os.PathLike):
        name = os.fspath(asset)
        stage = _compose_stage(name, open_layer(asset), Sdf.Layer.CreateAnonymous())
    else:
        raise InputError(f"cannot load a {type(asset).__name__}: pass a path, a Usd.Stage or a Store")
    _select_variants(name, stage, variants)
    return StageSource(name, stage, _read_stage_units(name, stage))


def _compose_stage(name: str, root: Sdf.Layer, session: Sdf.Layer) -> Usd.Stage:
    try:
        with suppress_usd_diagnostics():
            estimator = PrimCountEstimator(name, root)
            stage = Usd.Stage.Open(root, session)
            del estimator  # it kept the layers open, so that each was parsed once
            for layer in stage.GetUsedLayers():
                reload_layer(layer)
    except Tf.ErrorException as error:
        commentary = LayerPaths(name, root.realPath).format_text(get_error_commentary(error))
        raise InputError(f"cannot read {name}: {' '.join(commentary.split())}") from None
    return stage


def _read_stage_units(name: str, stage: Usd.Stage) -> StageUnits:
    units = {"metersPerUnit": UsdGeom.GetStageMetersPerUnit(stage)}
    units["kilogramsPerUnit"] = stage.GetMetadata("kilogramsPerUnit")
    for key, value in units.items():
        if not (math.isfinite(value) and 1e-12 <= value <= 1e12):
            raise InputError(f"cannot read {name}: its {key} is {value:g}; it must be between 1e-12 and 1e12")
    up_axis = "Y" if UsdGeom.GetStageUpAxis(stage) == "Y" else "Z"
    return StageUnits(units["metersPerUnit"], units["kilogramsPerUnit"], up_axis)


def _select_variants(name: str, stage: Usd.Stage, variants: Mapping[str, str]) -> None:
    available_variants: dict[str, set[str]] = {}
    attempted_sites: set[str] = set()
    while variants:  # a selection may reveal more variant sets
        edits = {}
        for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
            selections = []
            for set_name in prim.GetVariantSets().GetNames() if prim.HasVariantSets() else ():
                variant_set, variant = prim.GetVariantSet(set_name), variants.get(set_name, "")
                available_variants.setdefault(set_name, set()).update(names := variant_set.GetVariantNames())
                site = f"{prim.GetPath()}{{{set_name}}}"
                needs_selection = variant in names and variant != variant_set.GetVariantSelection()
                if needs_selection and site not in attempted_sites:
                    attempted_sites.add(site)
                    selections.append((set_name, variant))
            if selections:
                edits[prim.GetPath().pathString] = SelectVariants(tuple(selections))
        if not edits:
            break
        with suppress_usd_diagnostics():
            author_edits(stage, stage.GetSessionLayer(), edits)
    for set_name, variant in variants.items():
        if set_name not in available_variants:
            error = create_unknown_name_error("variant set", set_name, sorted(available_variants))
            raise InputError(f"{name}: {error}")
        if variant not in (names := sorted(available_variants[set_name])):
            raise InputError(f"{name}: {create_unknown_name_error(f'{set_name} variant', variant, names)}")
