"""The result of an export, as plain data."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Loss(NamedTuple):
    """Something that the file does not hold, or holds only approximately."""

    path: str
    quantity: str  # as `diff` reports it
    message: str


class LossList(list[Loss]):
    """The losses of one export."""

    def add(self, paths: Iterable[str], quantity: str, message: str) -> None:
        """Record one loss for each distinct prim path in `paths`."""
        self.extend(Loss(path, quantity, message) for path in dict.fromkeys(paths))


@dataclass(frozen=True)
class Exported:
    """The files that an export wrote, and what they lack."""

    file: str
    format: str  # "mjcf", "urdf", "usdz", "glb" or "obj"
    side_files: list[str]  # the meshes that `file` refers to
    losses: list[Loss]
