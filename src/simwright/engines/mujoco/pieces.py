"""The description of one geom of a collider, before it is compiled."""

from typing import Any, NamedTuple

from simwright.geometry import IDENTITY_QUATERNION


class Geometry(NamedTuple):
    """What a geom is, for the concave narrow phase."""

    shape_type: str  # a primitive's, "hull", "sdf" or "triangle_mesh"
    source: Any  # a primitive's half extents, a hull's `Mesh` or a cooked `Shape`
    scale: Any = None  # of a cooked shape
    is_double_sided: bool = False
    triangle_slots: Any = None  # the material slot of each triangle


class Piece(NamedTuple):
    """One geom of a collider, in the collider's frame: a convex part, or the proxy of a concave one."""

    attributes: dict[str, Any]  # of `MjsBody.add_geom`
    radius: float
    geometry: Geometry
    position: Any = (0.0, 0.0, 0.0)
    orientation: Any = IDENTITY_QUATERNION
    is_proxy: bool = False
    material_slot: int = -1  # with per-face materials, that of the triangles which it stands for
