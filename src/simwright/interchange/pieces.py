"""A cooked collider as a list of primitives and meshes."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats
from simwright.geometry import Pose
from simwright.interchange.linkage import IDENTITY_POSE
from simwright.meshes.mesh_types import Hull, Mesh
from simwright.meshes.triangle_mesh import scale_mesh
from simwright.model.collider_masks import compute_dynamic_collider_mask
from simwright.model.model import Model
from simwright.shapes.collider_geometry import create_shape_meshes
from simwright.shapes.tables import Shapes


class Piece(NamedTuple):
    """One primitive, convex hull or triangle mesh, in metres."""

    shape: str  # a primitive type, "convex_hull" or "triangle_mesh"
    pose: Pose  # in its collider's frame
    size: Floats = np.zeros(3)  # a primitive's half extents, as in `Colliders.size`
    margin: float = 0.0
    mesh: Mesh | None = None


class PieceCache:
    """Splits the colliders of a model into pieces. Instances of one scaled shape share their list."""

    def __init__(self, model: Model, shapes: Shapes) -> None:
        self._model, self._shapes = model, shapes
        self._dynamic_mask = compute_dynamic_collider_mask(model)
        self._pieces_by_key: dict[tuple[int, bytes, bool], list[Piece]] = {}

    def list_pieces(self, collider: int) -> list[Piece]:
        """Return the pieces of a row of `model.colliders`: none if it could not be cooked."""
        table = self._model.colliders
        if table.recipe[collider] < 0:
            return [Piece(table.shape[collider], IDENTITY_POSE, table.size[collider], table.margin[collider])]
        key = int(table.recipe[collider]), table.scale[collider].tobytes(), bool(self._dynamic_mask[collider])
        if key not in self._pieces_by_key:
            self._pieces_by_key[key] = self._split_shape(key[0], table.scale[collider], is_dynamic=key[2])
        return self._pieces_by_key[key]

    def _split_shape(self, recipe: int, scale: Floats, is_dynamic: bool) -> list[Piece]:
        if not (shape := self._shapes.cooked[recipe]):
            return []
        factor = float(np.abs(scale).max())
        is_uniform = np.ptp(scale) <= 1e-6 * factor
        if shape.spheres and is_uniform:
            return [
                Piece("sphere", IDENTITY_POSE._replace(position=center * scale), np.full(3, radius * factor))
                for center, radius in zip(shape.spheres.centers, shape.spheres.radii, strict=True)
            ]
        if (box := shape.box) and is_uniform:
            return [Piece("box", Pose(box.center * scale, box.orientation), box.half_extents * factor)]
        meshes = [scale_mesh(mesh, scale) for mesh in create_shape_meshes(shape, prefer_hulls=is_dynamic)]
        shape_types = [
            "convex_hull" if isinstance(m, Hull) or shape.spheres else "triangle_mesh" for m in meshes
        ]
        return [Piece(name, IDENTITY_POSE, mesh=mesh) for name, mesh in zip(shape_types, meshes, strict=True)]
