"""Colliders as PhysX shapes."""

from typing import Any

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.simulation import COLLIDER_NOT_SIMULATED
from simwright.engines.physx.filters import compute_filter_words
from simwright.engines.physx.native import create_pose, physx
from simwright.geometry import IDENTITY_QUATERNION
from simwright.meshes.primitives import create_primitive_mesh
from simwright.model.model import Model
from simwright.shapes.tables import Shape, Shapes

_MIN_SIZE_METERS = 1e-6
_MAX_SIZE_METERS = 1e7
_CIRCLE_SEGMENT_COUNT = 64
_ROUNDED_CIRCLE_SEGMENT_COUNT = 24  # with a margin; a PhysX hull has at most 255 vertices
_X_TO_Z_QUATERNION = (0.5**0.5, 0.0, -(0.5**0.5), 0.0)  # PhysX's capsules and planes lie along X


class ShapeFactory:
    """Creates the PhysX shapes of a model's colliders."""

    def __init__(self, model: Model, shapes: Shapes, notes: NoteCollection) -> None:
        self._colliders, self._shapes, self._notes = model.colliders, shapes, notes
        self._filter_words = compute_filter_words(model).tolist()
        table = model.materials
        coefficients = np.column_stack([table.static_friction, table.dynamic_friction, table.restitution])
        self._materials = [physx.PhysxMaterial(*row) for row in coefficients.tolist()]

    def create_shapes(self, row: int, offset: Floats) -> list[Any]:
        """Create the shapes of a row of `model.colliders`, moved by `offset` metres in its body's frame."""
        table = self._colliders
        recipe, material = table.recipe[row], self._materials[table.material[row]]
        if not table.enabled[row] or (recipe >= 0 and not self._shapes.cooked[recipe]):
            return []
        if recipe >= 0 and (cooked := self._shapes.cooked[recipe]):
            pieces = _convert_cooked_shape(cooked, table.scale[row], table.double_sided[row], material)
        else:
            pieces = _convert_primitive(table.shape[row], table.size[row], table.margin[row], material)
        if not pieces:
            message = (
                "This collider is too small, too flat or too large to simulate, so it collides with nothing."
            )
            self._notes.add(COLLIDER_NOT_SIMULATED, table.path[row], message)
        pose = create_pose(table.position[row] + offset, table.orientation[row])
        for piece in pieces:
            piece.local_pose = pose * piece.local_pose
            piece.contact_offset = table.contact_offset[row]
            piece.rest_offset = table.rest_offset[row]
            piece.patch_radius = table.torsional_patch_radius[row]
            piece.min_patch_radius = table.min_torsional_patch_radius[row]
            piece.set_collision_groups(self._filter_words[row])
        return pieces


def _set_local_pose(piece: Any, position: Any = (0, 0, 0), orientation: Any = IDENTITY_QUATERNION) -> Any:
    piece.local_pose = create_pose(position, orientation)
    return piece


def _convert_primitive(shape_type: str, size: Floats, margin: float, material: Any) -> list[Any]:
    if shape_type == "plane":
        return [_set_local_pose(physx.PhysxCollisionShapePlane(material), orientation=_X_TO_Z_QUATERNION)]
    if not _MIN_SIZE_METERS <= size.max() <= _MAX_SIZE_METERS:
        return []
    size = np.maximum(size, _MIN_SIZE_METERS)
    if shape_type == "box":
        return [physx.PhysxCollisionShapeBox(size.tolist(), material)]
    if shape_type == "sphere":
        return [physx.PhysxCollisionShapeSphere(size[0], material)]
    if shape_type == "capsule":
        capsule = physx.PhysxCollisionShapeCapsule(size[0], size[2], material)
        return [_set_local_pose(capsule, orientation=_X_TO_Z_QUATERNION)]
    segment_count = _ROUNDED_CIRCLE_SEGMENT_COUNT if margin else _CIRCLE_SEGMENT_COUNT
    return _convert_hull(create_primitive_mesh(shape_type, size, margin, segment_count).vertices, material)


def _convert_cooked_shape(shape: Shape, scale: Floats, is_double_sided: bool, material: Any) -> list[Any]:
    if box := shape.box:
        pieces = _convert_primitive("box", box.half_extents * np.abs(scale), 0, material)
        return [_set_local_pose(piece, box.center * scale, box.orientation) for piece in pieces]
    if spheres := shape.spheres:
        radii = spheres.radii * np.abs(scale).max()
        return [
            _set_local_pose(piece, center)
            for center, radius in zip(spheres.centers * scale, radii, strict=True)
            for piece in _convert_primitive("sphere", np.full(3, radius), 0, material)
        ]
    if shape.mesh and not shape.hulls:
        vertices, triangles = shape.mesh.vertices * scale, shape.mesh.triangles
        sides = [triangles, triangles[:, ::-1]] if scale.prod() > 0 else [triangles[:, ::-1], triangles]
        # Only the front of a PhysX triangle collides.
        return [
            piece
            for side in sides[: 1 + is_double_sided]
            for piece in _convert_triangle_mesh(vertices, side, material)
        ]
    return [piece for hull in shape.hulls for piece in _convert_hull(hull.vertices * scale, material)]


def _convert_hull(vertices: Floats, material: Any) -> list[Any]:
    center, extent = vertices.mean(axis=0), np.ptp(vertices, axis=0).max()
    if not _MIN_SIZE_METERS <= extent <= _MAX_SIZE_METERS:
        return []
    try:  # PhysX's hull tolerances are absolute, so it cooks at unit size
        hull = physx.PhysxCollisionShapeConvexMesh((vertices - center) / extent, [extent] * 3, material)
    except RuntimeError:
        return []
    return [_set_local_pose(hull, center)]


def _convert_triangle_mesh(vertices: Floats, triangles: Ints, material: Any) -> list[Any]:
    center = vertices.mean(axis=0)
    try:
        piece = physx.PhysxCollisionShapeTriangleMesh(vertices - center, triangles, [1, 1, 1], material)
    except RuntimeError:
        return []
    return [_set_local_pose(piece, center)]
