"""Building the SHAPE record of each geom, with the arrays that it points to."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from simwright.arrays import Array, Floats, Ints, group_indices_by_key
from simwright.cooking.kernels import bvh
from simwright.cooking.moments import compute_mesh_moments
from simwright.cooking.sdf_field import OUTSIDE_BRICK, DistanceField, get_quantization_scale
from simwright.engines.mujoco.concave import records
from simwright.engines.mujoco.concave.features import (
    Features,
    create_field_mesh,
    find_field_features,
    find_mesh_features,
)
from simwright.engines.mujoco.pieces import Geometry
from simwright.geometry import normalize_vectors
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import create_box_mesh
from simwright.meshes.triangle_mesh import compute_aabb, compute_area_vectors, scale_mesh

_RIM_POINT_COUNT = 12
_MIN_FACE_AREA_FRACTION = 0.02  # of a polytope's surface, for a triangle to get face points
_FACE_POINT_INSET_FRACTION = 0.2
_PLANE_EXTENT_METERS = 1e10
_PLANE_DECIMAL_COUNT = 7  # to which the normals of one face's triangles agree


class CollisionShape(NamedTuple):
    """A SHAPE record, as the values of its fields. It owns the arrays whose addresses the record holds."""

    values: dict[str, Any]
    arrays: dict[str, Array]

    def write_record(self, record: Any) -> None:
        """Fill in a SHAPE record."""
        for name, value in self.values.items():
            record[name] = value
        for name, array in self.arrays.items():
            record[name] = array.ctypes.data


def _create_face_points(mesh: Mesh) -> Floats:
    """Return points inside the corners of large faces. A corner flush with a field's side misses it."""
    areas = np.linalg.norm(compute_area_vectors(mesh), axis=1)
    corners = mesh.vertices[mesh.triangles[areas > _MIN_FACE_AREA_FRACTION * areas.sum()]]
    return np.asarray(
        corners + _FACE_POINT_INSET_FRACTION * (corners.mean(axis=1, keepdims=True) - corners)
    ).reshape(-1, 3)


def _create_convex_shape(shape_type: str, geometry: Any) -> CollisionShape:
    """Return a convex shape. `geometry` is a `Mesh` for a "hull", and otherwise its half extents."""
    if shape_type == "plane":
        extent = _PLANE_EXTENT_METERS
        return CollisionShape({"kind": records.PLANE, "center": (0, 0, -extent), "half_extents": extent}, {})
    if shape_type in ("hull", "box"):
        mesh = geometry if shape_type == "hull" else create_box_mesh(np.array(geometry))
        normals = normalize_vectors(compute_area_vectors(mesh))
        normals = normals[np.unique(normals.round(_PLANE_DECIMAL_COUNT), axis=0, return_index=True)[1]]
        normals = normals[normals.any(axis=1)]
        planes = np.column_stack([normals, (normals @ mesh.vertices.T).max(axis=1)])
        center, face_points = compute_mesh_moments(mesh).center, _create_face_points(mesh)
        values: dict[str, Any] = {
            "kind": records.POLYTOPE,
            "point_count": len(mesh.vertices),
            "face_point_count": len(face_points),
            "plane_count": len(planes),
        }
        arrays = {
            "points": np.vstack([mesh.vertices, face_points], dtype=float),
            "planes": np.ascontiguousarray(planes),
        }
        return CollisionShape(
            values | {"center": center, "half_extents": np.abs(mesh.vertices - center).max(axis=0)}, arrays
        )
    radius, half_length = geometry[0], 0.0 if shape_type == "sphere" else geometry[2]
    values = {"radius": radius, "half_length": half_length}
    if shape_type != "cylinder":
        half_extents = radius, radius, half_length + radius
        return CollisionShape(values | {"kind": records.CAPSULE, "half_extents": half_extents}, {})
    angles = np.arange(2 * _RIM_POINT_COUNT) * 2 * np.pi / _RIM_POINT_COUNT
    heights = np.repeat([-half_length, half_length], _RIM_POINT_COUNT)
    points = np.column_stack([radius * np.cos(angles), radius * np.sin(angles), heights])
    values |= {
        "kind": records.CYLINDER,
        "half_extents": (radius, radius, half_length),
        "point_count": len(points),
    }
    return CollisionShape(values, {"points": points})


def _create_mesh_shapes(mesh: Mesh, is_double_sided: bool, triangle_slots: Ints) -> dict[int, CollisionShape]:
    """Return a shape for each material slot of a scaled triangle mesh. Their seams have no edges."""
    features, shapes = find_mesh_features(mesh, is_double_sided), {}
    for slot, rows in group_indices_by_key(triangle_slots):
        triangles = np.zeros(len(rows), records.TRIANGLE)
        triangles["vertices"], triangles["is_convex_edge"] = (
            mesh.triangles[rows],
            features.convex_edge_mask[rows],
        )
        nodes, order = _build_nodes(mesh.vertices, triangles["vertices"])
        edge_mask = triangle_slots[features.edge_faces[:, 0]] == slot
        values, arrays = _create_feature_shape(features._replace(edges=features.edges[edge_mask]))
        values |= {"kind": records.TRIANGLE_MESH, "is_double_sided": is_double_sided}
        values |= {name: nodes[name][0] for name in ("center", "half_extents")}
        shapes[slot] = CollisionShape(
            values | {"triangle_node_count": len(nodes)},
            arrays | {"triangles": triangles[order], "triangle_nodes": nodes},
        )
    return shapes


class ShapeFactory:
    """Creates shapes, which share the arrays of one field or one triangle mesh."""

    def __init__(self) -> None:
        self._create_field_mesh, self._convert_field = cache(create_field_mesh), cache(_convert_field)
        self._mesh_shapes: dict[int, dict[int, CollisionShape]] = {}  # by geometry, then by material slot

    def create_shape(self, geometry: Geometry, material_slot: int) -> CollisionShape:
        """Return the shape of `geometry`. For a triangle mesh, it has the triangles of `material_slot`."""
        shape_type, source, scale, is_double_sided, triangle_slots = geometry
        if shape_type == "sdf":
            return self._create_field_shape(source.mesh, source.cook_field(), scale)
        if shape_type != "triangle_mesh":
            return _create_convex_shape(shape_type, source)
        if id(geometry) not in self._mesh_shapes:
            mesh = scale_mesh(source.mesh, scale)
            self._mesh_shapes[id(geometry)] = _create_mesh_shapes(mesh, is_double_sided, triangle_slots)
        return self._mesh_shapes[id(geometry)][material_slot]

    def _create_field_shape(self, mesh: Mesh, field: DistanceField, scale: Floats) -> CollisionShape:
        """Return the shape of an SDF collider, from its unscaled mesh and field."""
        values, arrays = _create_feature_shape(
            find_field_features(self._create_field_mesh(mesh, field.cell), field, scale)
        )
        aabb_min, aabb_max = compute_aabb(mesh.vertices * scale)
        magnitudes = np.abs(scale)
        values |= {
            "kind": records.FIELD,
            "center": (aabb_min + aabb_max) / 2,
            "half_extents": (aabb_max - aabb_min) / 2,
            "brick_counts": field.table.shape,
            "seed_counts": field.nearest.shape[:3],
            "seed_spacing": field.spacing,
            "grid_scale": 1 / (field.cell * scale),
            "grid_offset": -field.origin / field.cell,
            "band_cells": field.band / field.cell,
            "cell_size": field.cell * magnitudes.max(),
            "cell_aspect": magnitudes.min() / magnitudes.max(),
        }
        return CollisionShape(values, arrays | self._convert_field(field))


def _convert_field(field: DistanceField) -> dict[str, Array]:
    """Return a field's arrays. Each brick gets its neighbours' first samples, so it holds whole cells."""
    values, max_value = field.values, records.MAX_FIELD_VALUE
    if values.dtype != np.int16:
        values = np.rint(values * np.float32(max_value / get_quantization_scale(values.dtype)))
    unstored_values = np.full(
        (2, 64), [[-max_value], [max_value]], np.int16
    )  # at INSIDE_BRICK and OUTSIDE_BRICK
    bricks = np.concatenate([values.astype(np.int16), unstored_values]).reshape(-1, 4, 4, 4)
    table = np.pad(field.table, (0, 1), constant_values=OUTSIDE_BRICK)
    stored_indices = np.argwhere(field.table >= 0)
    stored_indices = stored_indices[np.argsort(field.table[field.table >= 0])]
    padded_bricks = np.empty((len(values), 5, 5, 5), np.int16)
    for offset in np.ndindex(2, 2, 2):
        sources = bricks[:, *(slice(1 if step else 4) for step in offset)]
        neighbors = table[*(stored_indices + offset).T]
        padded_bricks[:, *(slice(4, 5) if step else slice(4) for step in offset)] = sources[neighbors]
    return {
        "brick_table": np.ascontiguousarray(field.table, np.int32),
        "brick_values": padded_bricks,
        "seeds": np.ascontiguousarray(field.nearest, np.float32),
    }


def _create_feature_shape(features: Features) -> CollisionShape:
    nodes, order = _build_nodes(features.vertices["position"], features.edges["vertices"])
    arrays = {"vertices": features.vertices, "neighbors": features.neighbors}
    return CollisionShape(
        {"edge_node_count": len(nodes)}, arrays | {"edges": features.edges[order], "edge_nodes": nodes}
    )


def _build_nodes(points: Floats, elements: Ints) -> tuple[Array, Ints]:
    """Return the NODE records of a BVH over edges or triangles, and the order in which it refers to them."""
    corners, order = points[elements.T], np.arange(len(elements))
    links, boxes = np.empty((2 * len(order), 3), np.int64), np.empty((2 * len(order), 6))
    aabbs, stack = (
        np.hstack([corners.min(axis=0), corners.max(axis=0)]),
        np.empty((bvh.TRAVERSAL_STACK_SIZE, 3), np.int64),
    )
    count = bvh.build_bvh(np.ascontiguousarray(aabbs), order, links, boxes, stack) if len(order) else 0
    links, boxes = links[:count], boxes[:count]
    # Keep only the root and the children of nodes that are too large for a leaf.
    parents = np.flatnonzero(links[:, 1] - links[:, 0] > records.MAX_LEAF_ELEMENT_COUNT)
    is_kept = np.arange(count) == 0
    is_kept[parents + 1] = is_kept[links[parents + 1, 2]] = True
    nodes = np.zeros(is_kept.sum(), records.NODE)
    nodes["center"], nodes["half_extents"] = boxes[is_kept, :3], boxes[is_kept, 3:]
    nodes["start"], nodes["stop"] = links[is_kept, :2].T
    nodes["next"] = np.cumsum(is_kept)[links[is_kept, 2] - 1]
    return nodes, order
