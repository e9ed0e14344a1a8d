"""The `Source` of an open USD stage, for data that has no column in the store."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Ar, Sdf, Usd, UsdGeom

from simwright.arrays import Bools, Floats
from simwright.contract.units import StageUnits
from simwright.readers import composition_arcs
from simwright.readers.layer_paths import LayerPaths
from simwright.readers.layers import suppress_usd_diagnostics
from simwright.readers.values import to_matrix_array, to_python_value
from simwright.store.source import LayerSite, Source, UnitMismatch, VisualMeshes


class StageSource(Source):
    """Reads a stage on demand. Values with time samples are read at its start time."""

    def __init__(self, name: str, stage: Usd.Stage, units: StageUnits) -> None:
        self.name, self.stage, self.units = name, stage, units
        self.start_time_code = Usd.TimeCode(stage.GetStartTimeCode())
        default_prim_path = stage.GetRootLayer().GetDefaultPrimAsPath()
        self.default_prim = default_prim_path.pathString
        self.layer_paths = LayerPaths(name, stage.GetRootLayer().realPath)

    def get_prim(self, path: str) -> Usd.Prim | None:
        """Return the prim at `path`, or None. A point instance has no prim."""
        return None if "[" in path or not path else self.stage.GetPrimAtPath(path) or None

    @cached_property
    def has_time_samples(self) -> bool:
        layers = self.stage.GetUsedLayers()
        return self.stage.HasAuthoredTimeCodeRange() or any(layer.ListAllTimeSamples() for layer in layers)

    def list_layer_files(self) -> list[Path]:
        layers = [self.stage.GetRootLayer(), *self.stage.GetUsedLayers()]
        files = (Ar.SplitPackageRelativePathOuter(layer.realPath)[0] for layer in layers if layer.realPath)
        return [Path(file) for file in dict.fromkeys(files)]

    def list_input_files(self) -> Iterable[Path]:
        from simwright.readers.dependencies import iter_transitive_dependencies

        yield from iter_transitive_dependencies(self.list_layer_files())

    def get_stage_metadata(self, key: str) -> Any:
        return to_python_value(self.stage.GetMetadata(key)) if self.stage.HasAuthoredMetadata(key) else None

    def get_display_name(self, path: str) -> str:
        prim = self.get_prim(path)
        return str(prim.GetDisplayName()) if prim else ""

    def get_authored_value(self, path: str, name: str) -> Any:
        prim = self.get_prim(path)
        if prim and prim.HasRelationship(name):
            relationship = prim.GetRelationship(name)
            return to_python_value(relationship.GetTargets()) if relationship.HasAuthoredTargets() else None
        attribute = prim and prim.GetAttribute(name)
        if not attribute or not attribute.HasAuthoredValue():
            return None
        return to_python_value(attribute.Get(self.start_time_code))

    def find_authoring_site(self, path: str, name: str = "") -> LayerSite | None:
        if path == "/":
            return self._create_site(self.stage.GetRootLayer(), path)
        if not (prim := self.get_prim(path)):
            return None
        if name and prim.HasProperty(name) and (specs := prim.GetProperty(name).GetPropertyStack()):
            spec = specs[0]
        elif specs := prim.GetPrimStack():
            spec = max(specs, key=lambda spec: _rank_prim_spec(spec, name)) if len(specs) > 1 else specs[0]
        else:
            return None
        return self._create_site(spec.layer, spec.path.GetPrimPath().StripAllVariantSelections().pathString)

    def _create_site(self, layer: Sdf.Layer, path: str) -> LayerSite:
        return LayerSite(self.layer_paths.format_path(layer.realPath) or self.name, path)

    def has_explicit_targets(self, path: str, name: str) -> bool:
        prim = self.get_prim(path)
        specs = prim.GetRelationship(name).GetPropertyStack() if prim and prim.HasRelationship(name) else ()
        return any(spec.targetPathList.isExplicit for spec in specs)

    def find_unit_mismatches(self) -> list[UnitMismatch]:
        with suppress_usd_diagnostics():
            return list(composition_arcs.iter_unit_mismatches(self.stage, self.units.meters_per_unit))

    def find_undefined_overs(self) -> list[str]:
        return composition_arcs.find_undefined_overs(self.stage)

    def has_animated_transform(self, paths: Sequence[str]) -> Bools:
        if not self.has_time_samples:
            return super().has_animated_transform(paths)

        def is_animated(prim: Usd.Prim | None) -> bool:
            while prim and not prim.IsPseudoRoot():
                xformable = UsdGeom.Xformable(prim)
                if xformable and xformable.TransformMightBeTimeVarying():
                    return True
                prim = None if xformable and xformable.GetResetXformStack() else prim.GetParent()
            return False

        return np.array([is_animated(self.get_prim(path)) for path in paths], bool)

    def compute_world_transforms(self, paths: Sequence[str], seconds: float) -> Floats:
        time_code = self.start_time_code.GetValue() + seconds * self.stage.GetTimeCodesPerSecond()
        cache = UsdGeom.XformCache(time_code)
        return to_matrix_array([cache.GetLocalToWorldTransform(self.get_prim(path)) for path in paths])

    def get_visual_meshes(self) -> VisualMeshes:
        return self._visual_meshes

    @cached_property
    def _visual_meshes(self) -> VisualMeshes:
        from simwright.readers.visuals import read_visuals

        return read_visuals(self.stage, self.start_time_code, self.units.meters_per_unit)


def _rank_prim_spec(spec: Sdf.PrimSpec, schema: str) -> tuple[bool, bool, bool]:
    """Return a sort key that prefers the spec that authors a prim's physics, often in a separate layer."""
    schemas = spec.GetInfo("apiSchemas").GetAddedOrExplicitItems()
    return schema in schemas, any(name.startswith("Phys") for name in schemas), bool(spec.typeName)
