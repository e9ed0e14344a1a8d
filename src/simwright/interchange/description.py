"""`Description`: the physics of a USD, MJCF or URDF file, in the tables that all three share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from simwright.model.model import Model
from simwright.shapes.tables import Masses, Shapes

type FileFormat = Literal["usd", "mjcf", "urdf"]


class Omission(NamedTuple):
    """Something that was not compared, and why."""

    path: str
    message: str


def get_leaf_name(path: str) -> str:
    """Return the last component of a prim path."""
    return path.rpartition("/")[2]


@dataclass(frozen=True, eq=False)
class Description:
    """A parsed and cooked asset, in SI units."""

    name: str  # the file path, as it was given
    file_format: FileFormat
    model: Model
    shapes: Shapes
    masses: Masses
    get_name: Callable[[str], str] = get_leaf_name  # from a path to the name that its author gave it
    omissions: tuple[Omission, ...] = ()  # what the file has and the model cannot represent
    # By path, with "/" for the scene: settings that only another file of this format can be compared with.
    native_settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    unplaced_root: int = -1  # a URDF's root link, if the file gives neither its pose nor whether it is fixed
