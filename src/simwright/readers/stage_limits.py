"""Size and depth limits, checked before OpenUSD parses or composes an asset, which cannot be interrupted."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pxr import Sdf, Tf

from simwright import limits
from simwright.errors import LimitError

_STRING_OR_COMMENT = re.compile(
    rb'""".*?"""|\'\'\'.*?\'\'\'|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'|#[^\n]*', re.DOTALL
)
_NON_BRACE_BYTES = bytes(set(range(256)) - set(b"{}"))
_BRACES_PER_LEVEL = 3  # a prim, a variant set and a variant
_EXACT_PRIM_COUNT = 300  # an estimate visits this many prims before it starts sampling
_SAMPLED_CHILD_COUNT = 3  # per prim, while sampling


def validate_nesting_depth(file: str) -> None:
    """Raise `LimitError` for a text layer so deeply nested that OpenUSD's parser might overflow its stack."""
    path = Path(file)
    if not path.is_file():
        return
    with path.open("rb") as stream:
        text = stream.read() if stream.read(5) == b"#usda" else b""
    max_depth = _BRACES_PER_LEVEL * limits.MAX_NESTING_LEVELS.max_count
    if (
        _compute_brace_depth(text) > max_depth
        and (depth := _compute_brace_depth(_STRING_OR_COMMENT.sub(b"", text))) > max_depth
    ):
        limits.MAX_NESTING_LEVELS.validate_count(depth, file)


def _compute_brace_depth(text: bytes) -> int:
    braces = np.frombuffer(text.translate(None, _NON_BRACE_BYTES), np.uint8)
    return int(np.where(braces == ord("{"), 1, -1).cumsum().max(initial=0))


class PrimCountEstimator:
    """Raises `LimitError` if composition arcs multiply the prims past `MAX_PRIMS`, using the layers alone.

    An unsampled count is a lower bound. Keep the object until the stage is open: it holds the layers, so that
    each is parsed once.
    """

    def __init__(self, name: str, root: Sdf.Layer) -> None:
        self._layers: dict[str, Sdf.Layer | None] = {root.identifier: root}
        self._counts_by_target: dict[tuple[Sdf.Layer, str, Sdf.Path], float] = {}
        self._budget = 0.0  # prims to visit before sampling starts
        try:
            if self._count_prims(root, _EXACT_PRIM_COUNT) > limits.MAX_PRIMS.max_count:
                limits.MAX_PRIMS.validate_count(self._count_prims(root, math.inf), name)
        except RecursionError:
            raise LimitError(f"{name}: its references are nested too deeply") from None

    def _count_prims(self, root: Sdf.Layer, budget: float) -> float:
        self._counts_by_target, self._budget = {}, budget
        return self._count_target_prims(root, "", Sdf.Path.absoluteRootPath, 0) - 1

    def _count_target_prims(self, includer: Sdf.Layer, file: str, path: Sdf.Path, depth: int) -> float:
        """Count the prims at the target of an arc in `includer`. A broken or cyclic arc has none."""
        key = includer, file, path
        if key not in self._counts_by_target:
            self._counts_by_target[key] = 0
            if layer := self._open_layer(includer, file):
                path = layer.GetDefaultPrimAsPath() if path.isEmpty else path
                spec = None if path.isEmpty else layer.GetPrimAtPath(path)
                prim_count = self._count_subtree_prims(layer, spec, depth) if spec else 0
                for sublayer in layer.subLayerPaths:
                    prim_count = max(prim_count, self._count_target_prims(layer, sublayer, path, depth))
                self._counts_by_target[key] = prim_count
        return self._counts_by_target[key]

    def _count_subtree_prims(self, layer: Sdf.Layer, spec: Sdf.PrimSpec, depth: int) -> float:
        if depth > limits.MAX_NESTING_LEVELS.max_count:
            return 1  # populate_store rejects the stage, and reports the exact depth
        keys = spec.ListInfoKeys()
        if "active" in keys and not spec.active:
            return 0
        children = spec.nameChildren
        self._budget -= len(children)
        stride = 1 if self._budget > 0 else max(1, len(children) // _SAMPLED_CHILD_COUNT)
        prim_count = 1.0
        for index in range(len(children) - 1, -1, -stride):
            prim_count += stride * self._count_subtree_prims(layer, children[index], depth + 1)
        for file, path in _iter_arc_targets(spec, keys):
            prim_count = max(prim_count, self._count_target_prims(layer, file, path, depth))
        return prim_count

    def _open_layer(self, includer: Sdf.Layer, file: str) -> Sdf.Layer | None:
        if not file:
            return includer
        if (identifier := includer.ComputeAbsolutePath(file)) not in self._layers:
            try:
                validate_nesting_depth(identifier)
                self._layers[identifier] = Sdf.Layer.FindOrOpen(identifier)
            except Tf.ErrorException, OSError, UnicodeError:
                self._layers[identifier] = None  # composition gets the same error, and reports it
        return self._layers[identifier]


def _iter_arc_targets(spec: Sdf.PrimSpec, keys: list[str]) -> Iterator[tuple[str, Sdf.Path]]:
    for key in keys:
        if key in ("references", "payload"):
            yield from ((arc.assetPath, arc.primPath) for arc in spec.GetInfo(key).GetAppliedItems())
        elif key in ("inheritPaths", "specializes"):
            yield from (("", path) for path in spec.GetInfo(key).GetAppliedItems())
