"""Which physics opinions, of which layers, a file composes when it is opened as an asset."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cache

from pxr import Ar, Sdf, Usd

from simwright.contract.table import COLLISION_API, RIGID_BODY_API
from simwright.errors import InputError
from simwright.readers.layers import suppress_usd_diagnostics
from simwright.readers.stage import open_source
from simwright.readers.summaries import Coverage

_PHYSICS_NAME = re.compile("physics|physx|newton|mjc", re.IGNORECASE)
_BODY_OR_COLLIDER = frozenset({RIGID_BODY_API, COLLISION_API})
_ACTIVE_PRIMS = Usd.PrimIsActive & Usd.PrimIsLoaded & ~Usd.PrimIsAbstract


def compute_coverage(file: str, variants: Mapping[str, str]) -> Coverage | None:
    """Compute the coverage of `file` with `variants` selected, or None if it cannot be opened.

    A file that lacks one of the `variants` is composed with its authored selections.
    """
    try:
        source = open_source(file, variants)
    except InputError:
        return compute_coverage(file, {}) if variants else None

    @cache
    def format_layer_key(layer: Sdf.Layer) -> str:
        package, member = Ar.SplitPackageRelativePathOuter(layer.realPath)
        return f"{os.path.realpath(package)}[{member}]"

    specs, has_body_or_collider = set(), False
    with suppress_usd_diagnostics():
        for prim, is_defined in _walk_prims(source.stage):
            for spec in prim.GetPrimStack():
                schemas = spec.GetInfo("apiSchemas").GetAddedOrExplicitItems()
                if _PHYSICS_NAME.search(" ".join([spec.typeName, *schemas, *spec.properties.keys()])):
                    # A defined prim also covers the same spec where another stage has it as a bare over.
                    layer_key, path = format_layer_key(spec.layer), spec.path.pathString
                    specs |= {(layer_key, path, False), (layer_key, path, is_defined)}
                    has_body_or_collider |= is_defined and not _BODY_OR_COLLIDER.isdisjoint(schemas)
    return Coverage([str(layer) for layer in source.list_layer_files()], specs, has_body_or_collider)


def _walk_prims(stage: Usd.Stage) -> Iterator[tuple[Usd.Prim, bool]]:
    """Yield each active prim and whether it is defined. A prototype is visited once, not per instance."""
    roots = [(stage.GetPseudoRoot(), True)]
    visited = set(roots)
    for root, is_root_defined in roots:
        for prim in Usd.PrimRange(root, _ACTIVE_PRIMS):
            if prim == root:
                continue
            is_defined = is_root_defined and prim.IsDefined()
            yield prim, is_defined
            if prim.IsInstance() and (prototype := (prim.GetPrototype(), is_defined)) not in visited:
                visited.add(prototype)
                roots.append(prototype)
