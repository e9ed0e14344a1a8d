"""Colliders as solids in world coordinates, and the distance between two solids' surfaces."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.geometry import Pose, normalize_vectors, rotate_vectors
from simwright.interchange.linkage import IDENTITY_POSE, Linkage, take_pose
from simwright.interchange.pieces import Piece, PieceCache
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import CUBE_CORNERS
from simwright.meshes.triangle_mesh import compute_area_vectors, scale_mesh
from simwright.shapes.recipes import create_source_mesh
from simwright.shapes.tables import Shapes

_DIRECTIONS = normalize_vectors(np.random.default_rng(0).normal(size=(256, 3)))
_SIGNATURE_DIRECTIONS = np.vstack([_DIRECTIONS[:2], np.eye(3), -np.eye(3)])
_DIRECTION_BATCH_SIZE = 32
_MAX_UNREDUCED_POINT_COUNT = 2000
_CONVEX = "convex"
_PLANE = "plane"
_Z_AXIS = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Solid:
    """A plane, a triangle mesh, or the convex hull of discs about `axis`, inflated by `radius`."""

    kind: str  # "convex", "plane", or the approximation that is made of the mesh
    points: Floats  # (n, 3) the vertices, or the centres of the discs
    axis: Floats  # the normal of the discs or of the plane
    normals: Floats = field(default_factory=lambda: np.zeros((0, 3)))  # of a convex solid's flat faces
    disc_radii: Floats = field(default_factory=lambda: np.zeros(1))  # one for each point, or one for all
    radius: float = 0.0
    triangles: Ints = field(default_factory=lambda: np.zeros((0, 3), int))

    def transform(self, pose: Pose) -> Solid:
        """Return this solid in the parent frame of `pose`."""
        if pose is IDENTITY_POSE:
            return self
        rotation = rotate_vectors(pose.orientation, np.eye(3))
        points = self.points @ rotation + pose.position
        return replace(self, points=points, axis=self.axis @ rotation, normals=self.normals @ rotation)

    def compute_support(self, directions: Floats) -> Floats:
        """Return how far the solid reaches along each unit direction, in metres."""
        supports = []
        for start in range(0, len(directions), _DIRECTION_BATCH_SIZE):
            batch = directions[start : start + _DIRECTION_BATCH_SIZE]
            heights = batch @ self.points.T
            if self.disc_radii.any():
                heights += np.linalg.norm(np.cross(batch, self.axis), axis=1, keepdims=True) * self.disc_radii
            supports.append(heights.max(axis=1))
        return np.concatenate(supports) + self.radius

    @cached_property
    def signature(self) -> Floats:
        """A few lengths, none of which differs between two solids by more than their surfaces do."""
        if self.kind == _PLANE:  # the point nearest the origin, and a tenth of a metre along the normal
            return np.asarray(
                _SIGNATURE_DIRECTIONS @ self.axis * (self.points[0] @ self.axis)
                + _SIGNATURE_DIRECTIONS[::-1] @ self.axis / 10
            )
        return self.compute_support(_SIGNATURE_DIRECTIONS)

    @property
    def bounds(self) -> Floats:
        """The minimum and maximum corners of the AABB; for a plane, a point and the normal."""
        if self.kind == _PLANE:
            return np.array([self.points[0], self.axis])
        return np.array([-self.signature[5:], self.signature[2:5]])


def compute_deviation(first: Solid, second: Solid, tolerance: float) -> float:
    """Return the Hausdorff distance of two solids of one kind, in metres, or any value within `tolerance`."""
    if _PLANE in (first.kind, second.kind):
        return float(np.abs(first.signature - second.signature).max())
    is_polyhedral = not (first.radius or second.radius or first.disc_radii.any() or second.disc_radii.any())
    if (
        is_polyhedral
        and first.points.shape == second.points.shape
        and np.array_equal(first.triangles, second.triangles)
    ):
        vertex_distance = float(np.linalg.norm(first.points - second.points, axis=1).max())
        if vertex_distance <= tolerance:
            return vertex_distance
    if first.kind == _CONVEX:
        directions = np.vstack([_DIRECTIONS, first.normals, second.normals])
        return float(np.abs(first.compute_support(directions) - second.compute_support(directions)).max())
    return max(_compute_max_distance(first, second), _compute_max_distance(second, first))


def _compute_max_distance(solid: Solid, other: Solid) -> float:
    """Return the largest distance from a vertex or a triangle's centroid of `solid` to the mesh `other`."""
    from simwright.cooking.kernels.triangle_bvh import TriangleBvh

    origin, scale = other.points.mean(axis=0), max(float(np.ptp(other.points, axis=0).max()), 1e-9)
    queries = np.vstack(
        [solid.points[np.unique(solid.triangles)], solid.points[solid.triangles].mean(axis=1)]
    )
    queries = (queries - origin) / scale
    closest = TriangleBvh(
        (other.points - origin) / scale, other.triangles.astype(np.int64)
    ).find_closest_points(queries)
    return scale * float(np.linalg.norm(closest - queries, axis=1).max())


def _create_piece_solid(piece: Piece) -> Solid:
    """Return a piece in its collider's frame."""
    radius, ends = float(piece.size[0]), np.outer([-1, 1], _Z_AXIS) * piece.size[2]
    if piece.mesh and piece.shape == "triangle_mesh":
        solid = Solid(piece.shape, piece.mesh.vertices, _Z_AXIS, triangles=piece.mesh.triangles)
    elif piece.mesh:
        solid = Solid(
            _CONVEX,
            piece.mesh.vertices,
            _Z_AXIS,
            normalize_vectors(compute_area_vectors(piece.mesh), _Z_AXIS),
        )
    elif piece.shape == "box":
        solid = Solid(_CONVEX, CUBE_CORNERS * piece.size, _Z_AXIS, np.vstack([np.eye(3), -np.eye(3)]))
    elif piece.shape == "plane":
        solid = Solid(_PLANE, np.zeros((1, 3)), _Z_AXIS)
    elif piece.shape in ("sphere", "capsule"):
        solid = Solid(_CONVEX, ends * (piece.shape == "capsule"), _Z_AXIS, radius=radius)
    else:
        disc_radii = np.array([radius, radius * (piece.shape == "cylinder")])
        solid = Solid(_CONVEX, ends, _Z_AXIS, np.array([_Z_AXIS, -_Z_AXIS]), disc_radii, float(piece.margin))
    return solid.transform(piece.pose)


def _remove_interior_points(mesh: Mesh) -> Mesh:
    """Return only the vertices of a large mesh's exact convex hull, which have the same support."""
    if len(mesh.vertices) <= _MAX_UNREDUCED_POINT_COUNT:
        return mesh
    from scipy.spatial import ConvexHull, QhullError

    try:
        return Mesh(mesh.vertices[ConvexHull(mesh.vertices).vertices], mesh.triangles[:0])
    except QhullError:  # it is flat
        return mesh


class ColliderSolids:
    """The colliders of one asset as solids, at its assembled pose."""

    def __init__(self, linkage: Linkage, shapes: Shapes) -> None:
        self._model, table = linkage.model, linkage.model.colliders
        self._poses = linkage.get_poses(table.body) @ Pose(table.position, table.orientation)
        self._pieces = PieceCache(self._model, shapes)
        self._shapes = shapes
        self._source_meshes: dict[int, Mesh] = {}

    def list_cooked_solids(self, collider: int) -> list[Solid]:
        """Return a solid for each piece of the cooked collider."""
        pose = take_pose(self._poses, collider)
        return [_create_piece_solid(piece).transform(pose) for piece in self._pieces.list_pieces(collider)]

    def create_authored_solid(self, collider: int) -> Solid | None:
        """Return the collider before cooking, which depends on rounding. None if it cannot be cooked."""
        table = self._model.colliders
        recipe, shape = int(table.recipe[collider]), table.shape[collider]
        if recipe < 0:
            return self.list_cooked_solids(collider)[0]
        if not self._shapes.cooked[recipe]:
            return None
        if recipe not in self._source_meshes:
            mesh = create_source_mesh(self._model.recipes[recipe])
            self._source_meshes[recipe] = _remove_interior_points(mesh) if shape == "convex_hull" else mesh
        mesh = scale_mesh(self._source_meshes[recipe], table.scale[collider])
        if shape == "convex_hull" or not len(mesh.triangles):
            solid = replace(_create_piece_solid(self._pieces.list_pieces(collider)[0]), points=mesh.vertices)
        else:
            solid = Solid(shape, mesh.vertices, _Z_AXIS, triangles=mesh.triangles)
        return solid.transform(take_pose(self._poses, collider))
