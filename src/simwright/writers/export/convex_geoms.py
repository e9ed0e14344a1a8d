"""Colliders for MJCF and URDF, whose simulators collide with a mesh as its convex hull."""

from collections import defaultdict
from collections.abc import Container, Iterator

import numpy as np

from simwright import cooking
from simwright.geometry import Pose
from simwright.interchange.linkage import IDENTITY_POSE
from simwright.interchange.pieces import Piece
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import create_primitive_mesh
from simwright.shapes.collider_geometry import PLANE_HALF_EXTENT_METERS
from simwright.writers.export.scene import ExportScene, Geom

_SLAB_HALF_THICKNESS_METERS = 0.5
_ROUNDED_SEGMENT_COUNT = 16  # of a cylinder or a cone with a margin, whose hull has several rings


def group_convex_geoms(scene: ExportScene, primitive_types: Container[str]) -> dict[int, list[Geom]]:
    """Return each body's geoms: convex hulls, and the primitives in `primitive_types`."""
    colliders = scene.model.colliders
    hulls_by_mesh: dict[Mesh, list[Piece]] = {}
    geoms_by_body: dict[int, list[Geom]] = defaultdict(list)
    for geom in scene.iter_geoms():
        piece, geoms = geom.piece, geoms_by_body[int(colliders.body[geom.collider])]
        if piece.shape == "convex_hull" or (piece.shape in primitive_types and not piece.margin):
            geoms.append(geom)
            if colliders.shape[geom.collider] == "sdf":
                scene.losses.add([colliders.path[geom.collider]], "collider", "an SDF becomes convex hulls")
            continue
        if piece.mesh:
            if piece.mesh not in hulls_by_mesh:
                hulls = cooking.convex_decomposition(piece.mesh.vertices, piece.mesh.triangles)
                hulls_by_mesh[piece.mesh] = [Piece("convex_hull", IDENTITY_POSE, mesh=hull) for hull in hulls]
            pieces, message = hulls_by_mesh[piece.mesh], "a triangle mesh or an SDF becomes convex hulls"
        else:
            pieces, message = _replace_primitive(piece)
        scene.losses.add([colliders.path[geom.collider]], "collider", message)
        geoms += _iter_replacements(geom, pieces)
    return geoms_by_body


def _replace_primitive(piece: Piece) -> tuple[list[Piece], str]:
    """Return the pieces that stand for a primitive that the format lacks, and how they differ."""

    def get_offset(height: float) -> Pose:
        return IDENTITY_POSE._replace(position=np.array([0.0, 0.0, height]))

    if piece.shape == "plane":
        size = np.array([PLANE_HALF_EXTENT_METERS, PLANE_HALF_EXTENT_METERS, _SLAB_HALF_THICKNESS_METERS])
        return [Piece("box", get_offset(-size[2]), size)], f"a plane becomes a box {2 * size[0]:g} m wide"
    if piece.shape == "capsule":
        caps = [Piece("sphere", get_offset(side * piece.size[2]), piece.size[[0, 0, 0]]) for side in (-1, 1)]
        return [
            Piece("cylinder", IDENTITY_POSE, piece.size),
            *caps,
        ], "a capsule becomes a cylinder and two spheres"
    options = {"segments": _ROUNDED_SEGMENT_COUNT} if piece.margin else {}
    mesh = create_primitive_mesh(piece.shape, piece.size, piece.margin, **options)
    return [
        Piece("convex_hull", IDENTITY_POSE, mesh=mesh)
    ], f"a {'rounded ' * bool(piece.margin)}{piece.shape} becomes a convex hull"


def _iter_replacements(geom: Geom, pieces: list[Piece]) -> Iterator[Geom]:
    for index, piece in enumerate(pieces):
        name = f"{geom.name}_piece{index}" if len(pieces) > 1 else geom.name
        yield Geom(name, geom.collider, piece, geom.pose @ piece.pose)
