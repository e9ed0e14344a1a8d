"""Create Rapier's shapes for a model's colliders. Colliders with equal geometry and scale share them."""

from contextlib import suppress
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
import rapier3d as rp

from simwright.arrays import Floats, Ints, group_indices_by_key
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.simulation import COLLIDER_NOT_SIMULATED
from simwright.engines.rapier.bindings import to_isometry
from simwright.engines.rapier.hull_face_support import iter_support_pyramids
from simwright.engines.rapier.units import LENGTH_SCALE
from simwright.geometry import Pose
from simwright.meshes.mesh_types import Hull, Mesh
from simwright.meshes.triangle_mesh import scale_mesh
from simwright.model.collider_masks import compute_dynamic_collider_mask
from simwright.model.model import Model
from simwright.shapes.tables import Shape, Shapes

# The range in which float32 collision detection works.
_MIN_HALF_EXTENT_ENGINE_UNITS = 1e-6 * LENGTH_SCALE
_MAX_HALF_EXTENT_ENGINE_UNITS = 1e7 * LENGTH_SCALE
_Y_TO_Z_ROTATION = rp.Isometry3(
    rotation=rp.Rotation3(sqrt(0.5), sqrt(0.5), 0, 0)
)  # Rapier's cylinders and cones are along Y
_NO_TRIANGLES = np.zeros((0, 3), np.int64)


class RapierShape(NamedTuple):
    """A Rapier shape, in its collider's frame."""

    shape: rp.SharedShape
    center: Floats | None = None  # the position of the shape's origin
    local_rotation: rp.Isometry3 | None = None
    material_slot: int = -1  # with per-face materials
    piece_count: int = 1  # hulls, spheres or triangles


def create_rapier_shapes(model: Model, shapes: Shapes, notes: NoteCollection) -> list[list[RapierShape]]:
    """Create the shapes of each collider: none if it is disabled or its geometry is unusable."""
    table = model.colliders
    dynamic_mask = compute_dynamic_collider_mask(model)
    columns = table.shape, table.margin, table.recipe, table.double_sided, dynamic_mask, table.enabled
    sizes, scales = map(tuple, table.size.tolist()), map(tuple, table.scale.tolist())
    cache: dict[Any, list[RapierShape]] = {}
    shapes_by_row, unusable_rows = [], []
    rows = zip(
        *(column.tolist() for column in columns), sizes, scales, map(id, table.face_slots), strict=True
    )
    for row, key in enumerate(rows):
        shape_type, margin, recipe, double_sided, is_dynamic, enabled, size, scale, _ = key
        cooked = shapes.cooked[recipe] if recipe >= 0 else None
        if not enabled or (recipe >= 0 and cooked is None):
            cache[key] = []
        elif key not in cache:
            cache[key] = (
                _create_cooked_shapes(
                    cooked, np.array(scale), is_dynamic, double_sided, table.face_slots[row]
                )
                if cooked
                else _create_primitive(shape_type, size, margin)
            )
        if enabled and not cache[key] and (cooked or recipe < 0):
            unusable_rows.append(row)
        shapes_by_row.append(cache[key])
    message = "This collider is too small, too flat or too large to simulate, so it collides with nothing."
    notes.add(COLLIDER_NOT_SIMULATED, table.path[unusable_rows], message)
    return shapes_by_row


def _create_primitive(shape_type: str, size: tuple[float, float, float], margin: float) -> list[RapierShape]:
    if shape_type == "plane":
        return [RapierShape(rp.SharedShape.halfspace((0.0, 0.0, 1.0)))]
    if not _MIN_HALF_EXTENT_ENGINE_UNITS <= max(size) + margin <= _MAX_HALF_EXTENT_ENGINE_UNITS:
        return []
    x, y, z = (max(extent, _MIN_HALF_EXTENT_ENGINE_UNITS) for extent in size)
    if shape_type == "sphere":
        return [RapierShape(rp.SharedShape.ball(x))]
    if shape_type == "capsule":
        return [RapierShape(rp.SharedShape.capsule_z(z, x))]
    if shape_type == "box":
        return [RapierShape(rp.SharedShape.cuboid(x, y, z))]
    if margin:
        create_round_shape = (
            rp.SharedShape.round_cone if shape_type == "cone" else rp.SharedShape.round_cylinder
        )
        return [RapierShape(create_round_shape(z, x, margin), local_rotation=_Y_TO_Z_ROTATION)]
    create_shape = rp.SharedShape.cone if shape_type == "cone" else rp.SharedShape.cylinder
    return [RapierShape(create_shape(z, x), local_rotation=_Y_TO_Z_ROTATION)]


def _create_cooked_shapes(
    shape: Shape,
    scale: Floats,
    is_dynamic: bool,
    double_sided: bool,
    face_slots: Ints | None,
) -> list[RapierShape]:
    if shape.box:
        (x, y, z), center = shape.box.half_extents * np.abs(scale), shape.box.center * scale
        rotation = to_isometry(orientation=shape.box.orientation)
        return [
            box._replace(center=center, local_rotation=rotation)
            for box in _create_primitive("box", (x, y, z), 0)
        ]
    if shape.spheres:
        centers, radii = shape.spheres.centers * scale, shape.spheres.radii * np.abs(scale).max()
        spheres = [
            sphere._replace(center=center)
            for center, radius in zip(centers, radii, strict=True)
            for sphere in _create_primitive("sphere", (radius, radius, radius), 0)
        ]
        return _create_compound(spheres)
    shape = shape.with_hulls if is_dynamic else shape  # Rapier has no SDF contacts
    if shape.mesh and not shape.hulls:
        if face_slots is None or shape.faces is None:
            return _create_triangle_mesh(shape.mesh, scale, double_sided)
        return [
            part._replace(material_slot=slot)
            for slot, rows in group_indices_by_key(face_slots[shape.faces])
            for part in _create_triangle_mesh(
                Mesh(shape.mesh.vertices, shape.mesh.triangles[rows]), scale, double_sided
            )
        ]
    hulls = [part for hull in shape.hulls for part in _create_convex_shape(hull, scale)]
    pyramids = (Hull(corners, _NO_TRIANGLES) for corners in iter_support_pyramids(shape.hulls))
    support_shapes = [part for pyramid in pyramids for part in _create_convex_shape(pyramid, scale)]
    return _create_compound(hulls + support_shapes)


def _create_compound(parts: list[RapierShape]) -> list[RapierShape]:
    if len(parts) < 2:
        return parts
    centers = np.array([part.center for part in parts])
    mean_center = centers.mean(axis=0)
    children: Any = [
        (to_isometry(center - mean_center), part.shape) for center, part in zip(centers, parts, strict=True)
    ]
    return [RapierShape(rp.SharedShape.compound(children), mean_center, piece_count=len(parts))]


def _center_mesh(mesh: Mesh, scale: Floats) -> tuple[Floats, Ints, Floats] | None:
    """Return the scaled mesh centred on its AABB, where float32 is most precise, and that centre."""
    mesh = scale_mesh(mesh, scale)
    points, triangles = mesh.vertices, mesh.triangles
    aabb_min, aabb_max = points.min(axis=0), points.max(axis=0)
    if not _MIN_HALF_EXTENT_ENGINE_UNITS <= (aabb_max - aabb_min).max() / 2 <= _MAX_HALF_EXTENT_ENGINE_UNITS:
        return None
    center = (aabb_min + aabb_max) / 2
    return (
        np.ascontiguousarray(points - center, np.float32),
        np.ascontiguousarray(triangles, np.uint32),
        center,
    )


def _create_convex_shape(hull: Hull, scale: Floats) -> list[RapierShape]:
    if (centered := _center_mesh(hull, scale)) and scale.all():
        points, triangles, center = centered
        with suppress(rp.RapierError, ValueError):
            if len(triangles):
                return [RapierShape(rp.SharedShape.convex_mesh(points, triangles), center)]
        with suppress(rp.RapierError, ValueError):
            return [RapierShape(rp.SharedShape.convex_hull(points), center)]
    return []


def _create_triangle_mesh(mesh: Mesh, scale: Floats, double_sided: bool) -> list[RapierShape]:
    if not len(mesh.triangles) or not (centered := _center_mesh(mesh, scale)):
        return []
    points, triangles, center = centered
    a, b, c = points[triangles.T]
    triangles = triangles[np.cross(b - a, c - a).any(axis=1)]
    if not len(triangles):
        return []
    flags = (
        rp.TriMeshFlags.FIX_INTERNAL_EDGES_TWO_SIDED if double_sided else rp.TriMeshFlags.FIX_INTERNAL_EDGES
    )
    return [RapierShape(rp.SharedShape.trimesh(points, triangles, flags), center, piece_count=len(triangles))]


def compute_shape_pose(part: RapierShape, pose: Pose, frame: rp.Isometry3) -> rp.Isometry3:
    """Compute a shape's pose from its collider's, given in float64 as `pose` and in float32 as `frame`."""
    if part.center is not None and np.abs(part.center).max() > 16 * LENGTH_SCALE:
        frame = to_isometry(pose.transform_points(part.center), pose.orientation)
    elif part.center is not None:
        frame = frame * rp.Isometry3.from_translation(*part.center.tolist())
    return frame * part.local_rotation if part.local_rotation else frame
