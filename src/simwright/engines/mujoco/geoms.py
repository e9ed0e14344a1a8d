"""Colliders as MuJoCo geoms."""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np

from simwright.arrays import Array, Floats, Ints
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.simulation import COLLIDER_NOT_SIMULATED
from simwright.engines.masks import compute_filter_classes
from simwright.engines.mujoco import records
from simwright.engines.mujoco.pieces import Geometry, Piece
from simwright.engines.mujoco.tables import get_prim_frames
from simwright.geometry import IDENTITY_QUATERNION, Pose
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import create_primitive_mesh
from simwright.meshes.triangle_mesh import compute_aabb, scale_mesh
from simwright.model.model import Model
from simwright.shapes.cook import cook_fields
from simwright.shapes.tables import Shape, Shapes

if TYPE_CHECKING:
    from simwright.engines.mujoco.concave.proxies import ConcaveColliders

SOLID_GROUP, HIDDEN_GROUP = 0, 1  # of geoms; rays pass through the second
MIN_SIZE_METERS, _MAX_SIZE_METERS = 1e-6, 1e7
_CONE_SEGMENT_COUNT = 64
_MASK_BIT_COUNT = 31
_MESH_INERTIA = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # unused, and the others reject a tiny volume
_TYPES = mujoco.mjtGeom


class GeomTable:
    """The geoms of every collider of a model, in the frames of their slots.

    Attributes:
        records: A GEOM for each geom, with `slot` set to the row of `model.bodies`.
        rows_by_body: The indices into `records` for each row of `model.bodies`, and for -1.
        body_radii: The radius in metres that bounds each body's geoms about its slot's origin.
        concave: The SDF and triangle mesh colliders, or None if there are none.
        collision_functions: The context in which MuJoCo must detect collisions.
    """

    def __init__(
        self, model: Model, shapes: Shapes, slots: Array, origin: Floats, notes: NoteCollection
    ) -> None:
        self._mesh_vertices: list[Floats] = []
        colliders = model.colliders
        self._has_fields = bool((colliders.enabled & (colliders.shape == "sdf")).any())
        cook_fields(model, shapes)
        pieces_by_collider = self._create_pieces(model, shapes, notes)
        pieces = [piece for collider_pieces in pieces_by_collider for piece in collider_pieces]
        rows = np.repeat(
            np.arange(len(colliders)), [len(collider_pieces) for collider_pieces in pieces_by_collider]
        )
        bodies = colliders.body[rows]
        prim_frames = get_prim_frames(slots)
        body_frames = Pose(
            np.vstack([prim_frames.position, -origin])[bodies],
            np.vstack([prim_frames.orientation, IDENTITY_QUATERNION])[bodies],
        )
        piece_poses = Pose(
            np.reshape([piece.position for piece in pieces], (-1, 3)),
            np.reshape([piece.orientation for piece in pieces], (-1, 4)),
        )
        collider_poses = body_frames @ Pose(colliders.position[rows], colliders.orientation[rows])
        poses = collider_poses @ piece_poses
        proxy_mask = np.array([piece.is_proxy for piece in pieces], bool)
        self.concave: ConcaveColliders | None = None
        self.collision_functions: AbstractContextManager[None] = nullcontext()
        if proxy_mask.any():
            from simwright.engines.mujoco.concave import proxies

            sides = zip(collider_poses, poses, strict=True)  # a proxy's box is centred on its shape's AABB
            shape_poses = Pose(*(np.where(proxy_mask[:, None], *side) for side in sides))
            self.concave = proxies.ConcaveColliders(pieces, shape_poses, proxy_mask)
            self.collision_functions = proxies.COLLISION_FUNCTIONS
        self.body_radii = np.zeros(len(slots) + 1)
        np.maximum.at(
            self.body_radii, bodies, np.linalg.norm(poses.position, axis=1) + [p.radius for p in pieces]
        )

        self.records = geoms = np.zeros(len(rows), records.GEOM)
        geoms["slot"], geoms["collider"], geoms["material"] = bodies, rows, colliders.material[rows]
        for index in np.flatnonzero(proxy_mask):
            if (material_slot := pieces[index].material_slot) >= 0:
                geoms["material"][index] = colliders.slot_materials[rows[index]][material_slot]
        geoms["rest_offset"] = colliders.rest_offset[rows] + colliders.margin[rows]
        geoms["is_dynamic"] = np.append(slots["is_dynamic"], False)[bodies]
        geoms["is_solid"] = ~colliders.trigger[rows] & np.append(model.bodies.solve_contact, True)[bodies]
        no_rows, pairs = np.zeros(0, int), model.filtered_pairs
        is_reporting = np.isin(rows, np.concatenate([no_rows, *model.contact_reports.colliders]))
        geoms["is_reported"] = colliders.trigger[rows] | is_reporting
        self.has_reports = bool(geoms["is_reported"].any())
        geoms["has_filtered_pairs"] = np.isin(
            rows, np.concatenate([no_rows, *pairs.colliders, *pairs.others])
        )

        classes, collides = compute_filter_classes(model)
        self.class_matrix, geoms["filter_class"] = collides, classes[rows]
        bits = (
            1 << np.arange(len(collides)) % _MASK_BIT_COUNT
        )  # `pair_filter.py` separates classes that share one
        affinities = np.bitwise_or.reduce(collides * bits, axis=1)
        self.contypes, self.conaffinities = bits[classes[rows]], affinities[classes[rows]]
        self.groups = np.where(colliders.trigger[rows] | proxy_mask, HIDDEN_GROUP, SOLID_GROUP)
        columns = poses.position, poses.orientation, self.contypes, self.conaffinities, self.groups
        self._attributes = [
            piece.attributes
            | dict(zip(("pos", "quat", "contype", "conaffinity", "group"), values, strict=True))
            for piece, *values in zip(pieces, *(column.tolist() for column in columns), strict=True)
        ]
        self.rows_by_body: dict[int, list[int]] = {}
        for row, body in enumerate(bodies.tolist()):
            self.rows_by_body.setdefault(body, []).append(row)

    def add_meshes(self, spec: mujoco.MjSpec) -> None:
        """Add the convex meshes that the geoms refer to."""
        for index, vertices in enumerate(self._mesh_vertices):
            spec.add_mesh(name=str(index), uservert=vertices.ravel(), inertia=_MESH_INERTIA)

    def add_geoms(self, mj_body: mujoco.MjsBody, body: int) -> None:
        """Add to `mj_body` the geoms of a row of `model.bodies`, in the order of `rows_by_body`."""
        for row in self.rows_by_body.get(body, ()):
            mj_body.add_geom(**self._attributes[row])

    def _create_pieces(self, model: Model, shapes: Shapes, notes: NoteCollection) -> list[list[Piece]]:
        """Return each collider's pieces. Colliders of equal geometry and scale share them."""
        table = model.colliders
        sizes, scales = map(tuple, table.size.tolist()), map(tuple, table.scale.tolist())
        columns = table.shape.tolist(), table.recipe.tolist(), table.double_sided.tolist()
        keys = zip(*columns, sizes, scales, map(id, table.face_slots), strict=True)
        pieces_by_key: dict[Any, list[Piece]] = {}
        result: list[list[Piece]] = []
        unusable_rows = []
        for row, (key, is_enabled) in enumerate(zip(keys, table.enabled.tolist(), strict=True)):
            shape_type, recipe, is_double_sided, size, scale, _ = key
            shape = shapes.cooked[recipe] if recipe >= 0 else None
            if not is_enabled or (recipe >= 0 and not shape):
                result.append([])
                continue
            if key not in pieces_by_key and shape and shape.mesh:
                pieces_by_key[key] = _create_proxies(
                    shape, np.array(scale), is_double_sided, table.face_slots[row]
                )
            elif key not in pieces_by_key:
                pieces_by_key[key] = (
                    self._convert_shape(shape, np.array(scale))
                    if shape
                    else self._convert_primitive(shape_type, size)
                )
            result.append(pieces_by_key[key])
            if not result[-1]:
                unusable_rows.append(row)
        message = (
            "This collider is too small, too flat or too large to simulate, so it collides with nothing."
        )
        notes.add(COLLIDER_NOT_SIMULATED, table.path[unusable_rows], message)
        return result

    def _convert_primitive(self, shape_type: str, size: Any) -> list[Piece]:
        if shape_type == "plane":
            plane = Piece({"type": _TYPES.mjGEOM_PLANE, "size": (0, 0, 1)}, 0.0, Geometry("plane", size))
            # MuJoCo allows a plane only 4 contacts with a proxy, so SDFs collide with a proxy of the plane.
            return [plane, plane._replace(is_proxy=True)] if self._has_fields else [plane]
        if not MIN_SIZE_METERS <= max(size) <= _MAX_SIZE_METERS:
            return []
        x, y, z = (max(half_extent, MIN_SIZE_METERS) for half_extent in size)
        if shape_type == "cone":
            return self._convert_hull(create_primitive_mesh("cone", (x, y, z), 0, _CONE_SEGMENT_COUNT))
        geom_type, geom_size, radius = {
            "box": (_TYPES.mjGEOM_BOX, (x, y, z), (x * x + y * y + z * z) ** 0.5),
            "sphere": (_TYPES.mjGEOM_SPHERE, (x, 0, 0), x),
            "capsule": (_TYPES.mjGEOM_CAPSULE, (x, z, 0), x + z),
            "cylinder": (_TYPES.mjGEOM_CYLINDER, (x, z, 0), (x * x + z * z) ** 0.5),
        }[shape_type]
        return [Piece({"type": geom_type, "size": geom_size}, radius, Geometry(shape_type, (x, y, z)))]

    def _convert_shape(self, shape: Shape, scale: Floats) -> list[Piece]:
        if box := shape.box:
            pieces = self._convert_primitive("box", (box.half_extents * np.abs(scale)).tolist())
            return [
                piece._replace(position=box.center * scale, orientation=box.orientation) for piece in pieces
            ]
        if spheres := shape.spheres:
            return [
                piece._replace(position=center)
                for center, radius in zip(
                    spheres.centers * scale, spheres.radii * np.abs(scale).max(), strict=True
                )
                for piece in self._convert_primitive("sphere", (radius,) * 3)
            ]
        return [piece for hull in shape.hulls for piece in self._convert_hull(scale_mesh(hull, scale))]

    def _convert_hull(self, hull: Mesh) -> list[Piece]:
        center = hull.vertices.mean(axis=0)
        vertices = hull.vertices - center  # MuJoCo stores single precision
        extents = np.linalg.svd(vertices, compute_uv=False) / np.sqrt(len(vertices))
        if (
            len(vertices) < 4
            or extents[2] < max(MIN_SIZE_METERS, 1e-6 * extents[0])
            or extents[0] > _MAX_SIZE_METERS
        ):
            return []
        self._mesh_vertices.append(vertices)
        attributes = {"type": _TYPES.mjGEOM_MESH, "meshname": str(len(self._mesh_vertices) - 1)}
        geometry = Geometry("hull", Mesh(vertices, hull.triangles))
        return [Piece(attributes, float(np.linalg.norm(vertices, axis=1).max()), geometry, center)]


def _create_proxies(
    shape: Shape, scale: Floats, is_double_sided: bool, face_slots: Ints | None
) -> list[Piece]:
    """Return a box around an SDF, or around the triangles of each material slot of a triangle mesh."""
    assert shape.mesh
    vertices, triangles = shape.mesh.vertices * scale, shape.mesh.triangles
    size, is_field = np.ptp(vertices, axis=0).max(), shape.field_parameters is not None
    if not MIN_SIZE_METERS <= size <= _MAX_SIZE_METERS or (is_field and not scale.all()):
        return []
    slots = (
        np.full(len(triangles), -1) if face_slots is None or shape.faces is None else face_slots[shape.faces]
    )
    geometry, pieces = (
        Geometry("sdf" if is_field else "triangle_mesh", shape, scale, is_double_sided, slots),
        [],
    )
    for slot in np.unique(slots).tolist():
        aabb_min, aabb_max = compute_aabb(vertices[triangles[slots == slot].ravel()])
        half_extents = np.maximum((aabb_max - aabb_min) / 2, MIN_SIZE_METERS)
        attributes, center = {"type": _TYPES.mjGEOM_BOX, "size": half_extents}, (aabb_min + aabb_max) / 2
        pieces.append(
            Piece(attributes, math.hypot(*half_extents), geometry, center, is_proxy=True, material_slot=slot)
        )
    return pieces
