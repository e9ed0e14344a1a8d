"""`Source`: lazy access to the data outside the contract, from the stage that a store was read from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints, Objects, to_object_array


class LayerSite(NamedTuple):
    """A prim spec to edit: a layer and a prim path in it."""

    layer: str  # its path, which is absolute only if the asset was given by an absolute path
    path: str


class UnitMismatch(NamedTuple):
    """A prim that references a layer with a different metersPerUnit."""

    path: str
    layer: str  # the file's name
    parent_ratio: float  # the layer's metersPerUnit over that of the referencing layer
    stage_ratio: float  # the layer's metersPerUnit over the stage's


@dataclass(frozen=True, eq=False)
class VisualMeshes:
    """Visual geometry: a row for each visible gprim. Identical meshes are stored once."""

    path: Objects = field(default_factory=lambda: to_object_array([]))
    mesh: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # indices into `meshes`
    matrix: Floats = field(default_factory=lambda: np.zeros((0, 4, 4)))  # mesh space to world metres
    color: Floats = field(default_factory=lambda: np.zeros((0, 3)))  # linear RGB, or NaN if none is given
    meshes: list[tuple[Floats, Ints]] = field(default_factory=list)  # points (n, 3) and triangles (m, 3)


class Source:
    """The empty source, for a store made by builders. `StageSource` overrides it for a USD stage."""

    name = "store"  # the asset's name in reports
    default_prim = ""  # its path, or "" if none is named

    @property
    def has_time_samples(self) -> bool:
        """Whether any attribute on the stage may be time-varying."""
        return False

    def list_layer_files(self) -> list[Path]:
        """Return every file that the asset is read from, the root layer first."""
        return []

    def list_input_files(self) -> Iterable[Path]:
        """Return every file that no output may overwrite: the layers, and those of unselected variants."""
        return []

    def get_stage_metadata(self, key: str) -> Any:
        """Return the stage metadata authored for `key`, such as "upAxis", or None."""
        return None

    def get_display_name(self, path: str) -> str:
        """Return a prim's displayName, or ""."""
        return ""

    def get_authored_value(self, path: str, name: str) -> Any:
        """Return an authored attribute as Python or NumPy data, a relationship's targets, or None."""
        return None

    def find_authoring_site(self, path: str, name: str = "") -> LayerSite | None:
        """Return the spec with the strongest opinion on property `name`, or else on the prim's physics.

        For an instance proxy, that is a spec of the prim that its prototype is composed from.
        """
        return None

    def has_explicit_targets(self, path: str, name: str) -> bool:
        """Return whether a layer authors the relationship as an explicit list, which hides weaker ones."""
        return False

    def find_unit_mismatches(self) -> list[UnitMismatch]:
        """Return each reference or payload across which metersPerUnit changes."""
        return []

    def find_undefined_overs(self) -> list[str]:
        """Return the topmost overs that have no definition and that no composition arc targets."""
        return []

    def has_animated_transform(self, paths: Sequence[str]) -> Bools:
        """Return, for each prim, whether its world transform has time samples."""
        return np.zeros(len(paths), bool)

    def compute_world_transforms(self, paths: Sequence[str], seconds: float) -> Floats:
        """Return (n, 4, 4) world matrices, in stage units, of animated prims `seconds` after the start."""
        return np.zeros((0, 4, 4))

    def get_visual_meshes(self) -> VisualMeshes:
        """Return the geometry that a renderer would draw."""
        return VisualMeshes()
