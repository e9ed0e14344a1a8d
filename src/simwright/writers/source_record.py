"""Recording on the parent of baked colliders what they were made from, so that `check` finds later edits."""

from dataclasses import dataclass

from pxr import Sdf

from simwright.shapes.source_signature import SIGNATURE_ATTRIBUTE, SOURCE_PATHS_ATTRIBUTE
from simwright.writers.authoring import set_attribute


@dataclass(frozen=True)
class RecordSource:
    """The edit that authors the signature of the source meshes."""

    signature: tuple[float, ...]  # in the frame of the edited prim
    paths: tuple[str, ...] = ()  # relative to that prim; by default, all visible geometry below its parent

    def __call__(self, prim: Sdf.PrimSpec) -> None:
        set_attribute(prim, SIGNATURE_ATTRIBUTE, "double[]", self.signature).custom = True
        if self.paths:
            set_attribute(prim, SOURCE_PATHS_ATTRIBUTE, "string[]", self.paths).custom = True
