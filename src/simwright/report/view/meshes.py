"""Add the visual meshes, the cooked colliders and the planes to a draw list."""

import numpy as np

from simwright import cooking
from simwright.arrays import Floats, Ints, group_indices_by_key, take_or_default
from simwright.geometry import compose_transforms
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import create_primitive_mesh
from simwright.meshes.triangle_mesh import concatenate_meshes
from simwright.model.model import Model
from simwright.report.view.draw_list import DrawInstances, DrawList
from simwright.shapes.collider_geometry import create_shape_meshes
from simwright.shapes.tables import Shapes
from simwright.store.source import VisualMeshes

_DEFAULT_VISUAL_COLOR = (0.8, 0.81, 0.83)  # for a mesh with no authored colour
_MAX_ISOSURFACE_TRIANGLE_COUNT = 40_000
_STATIC_COLLIDER_COLOR = (0.66, 0.71, 0.78)  # for a static collider of one piece


def draw_visuals(draw_list: DrawList, visuals: VisualMeshes, asset_model: Model, model: Model) -> None:
    """Add the visual meshes, which belong to the bodies of `asset_model`.

    `model` is the model shown. A trial's model may have moved or removed bodies, or removed static colliders.
    """
    asset_bodies = asset_model.find_owning_bodies(visuals.path)
    body_rows = np.array([model.bodies.index.get(path, -1) for path in asset_model.bodies.path], np.int64)
    bodies = take_or_default(body_rows, asset_bodies, -1)
    geometries = np.array([draw_list.add_geometry(Mesh(*mesh)) for mesh in visuals.meshes], np.int64)
    matrix = visuals.matrix @ compose_transforms(*asset_model.get_body_poses(asset_bodies).compute_inverse())
    # Lighter than authored, so that shading is visible on a black part and under a collider's colour.
    lightened_color = 0.22 + 0.7 * np.clip(visuals.color, 0, 1) ** (1 / 2.2)
    color = np.where(np.isnan(visuals.color), _DEFAULT_VISUAL_COLOR, lightened_color)
    instances = DrawInstances(
        path=visuals.path, geometry=geometries[visuals.mesh], body=bodies, matrix=matrix, color=color
    )
    static_paths = asset_model.colliders.path[asset_model.colliders.body < 0]
    has_all_static = all(path in model.colliders.index for path in static_paths)
    static_mask = np.array([has_all_static or path in model.colliders.index for path in visuals.path], bool)
    is_drawn = np.where(asset_bodies < 0, static_mask, bodies >= 0)
    draw_list.add_instances("visuals", instances.take_rows(is_drawn))


def draw_colliders(draw_list: DrawList, model: Model, shapes: Shapes) -> DrawInstances:
    """Add all colliders except planes. Return a row per collider, with geometry -1 if it has none.

    Triggers and disabled colliders, which generate no contacts, go to the translucent "ghosts" layer.
    """
    table = model.colliders
    geometry, piece_counts, scale = np.full(len(table), -1), np.ones(len(table), np.int64), table.scale.copy()
    for recipe, rows in group_indices_by_key(table.recipe):
        if recipe >= 0 and (shape := shapes.cooked[recipe]):
            isosurface = shape.field_surface
            parts = [_decimate_isosurface(isosurface)] if isosurface else create_shape_meshes(shape)
            vertex_counts = [len(part.vertices) for part in parts]
            hull_indices = np.arange(len(parts), dtype=np.uint8).repeat(vertex_counts)
            mesh, has_creases = concatenate_meshes(parts), not isosurface and not shape.spheres
            geometry[rows] = draw_list.add_geometry(mesh, hull_indices, draw_edges=has_creases)
            piece_counts[rows] = len(parts)
    for shape_type in sorted(set(table.shape[table.recipe < 0].tolist()) - {"plane"}):
        rows = np.flatnonzero(table.shape == shape_type)
        geometry[rows], scale[rows] = _add_primitive_geometries(
            draw_list, shape_type, table.size[rows], table.margin[rows]
        )

    is_static = take_or_default(model.bodies.motion, table.body, "static") == "static"
    is_solid = table.enabled & ~table.trigger
    color_counts = np.where(is_static & (piece_counts == 1) & is_solid, 0, piece_counts)
    instances = DrawInstances(
        path=table.path,
        geometry=geometry,
        body=table.body,
        matrix=compose_transforms(table.position, table.orientation, scale),
        color=_STATIC_COLLIDER_COLOR,
        color_parameter=np.where(color_counts > 0, (np.cumsum(color_counts) - color_counts) % 8, -1),
    )
    draw_list.add_instances("colliders", instances.take_rows((geometry >= 0) & is_solid))
    draw_list.add_instances("ghosts", instances.take_rows((geometry >= 0) & ~is_solid))
    return instances


def _decimate_isosurface(surface: Mesh) -> Mesh:
    """Decimate an SDF's isosurface, whose triangles are cell-sized even where it is flat."""
    fraction = _MAX_ISOSURFACE_TRIANGLE_COUNT / len(surface.triangles)
    return (
        surface if fraction >= 1 else cooking.simplify(surface.vertices, surface.triangles, metric=fraction)
    )


def _add_primitive_geometries(
    draw_list: DrawList, shape_type: str, size: Floats, margin: Floats
) -> tuple[Ints, Floats]:
    """Return each primitive's geometry and scale. Only rounded shapes need a geometry per proportion."""
    is_rounded = (margin > 0) | (shape_type == "capsule")
    scale = np.where(is_rounded[:, None], np.maximum(size[:, :1], 1e-9), size)
    relative_dimensions = np.column_stack([size, margin]) / np.maximum(scale[:, :1], 1e-9)
    proportions = np.where(is_rounded[:, None], relative_dimensions, (1, 1, 1, 0))
    unique_proportions, indices = np.unique(proportions.round(3), axis=0, return_inverse=True)
    meshes = [create_primitive_mesh(shape_type, row[:3], row[3]) for row in unique_proportions]
    geometries = np.array([draw_list.add_geometry(mesh, draw_edges=True) for mesh in meshes])
    return geometries[indices.ravel()], scale


def draw_planes(draw_list: DrawList, model: Model, center: Floats, radius: float) -> None:
    """Add each infinite plane as a disc of `radius` around the projection of `center` onto it."""
    table = model.colliders
    rows = np.flatnonzero((table.shape == "plane") & table.enabled)
    poses = model.compute_collider_poses()
    local_centers = poses.compute_inverse().transform_points(center)[rows] * (1, 1, 0)
    disc_matrix = compose_transforms(local_centers, (1, 0, 0, 0), [radius] * 3)
    matrix = disc_matrix @ compose_transforms(table.position[rows], table.orientation[rows])
    disc = draw_list.add_geometry(create_primitive_mesh("cone", (1, 1, 0), segments=96))
    path, body = table.path[rows], table.body[rows]
    planes = DrawInstances(path=path, geometry=disc, body=body, matrix=matrix, color=_STATIC_COLLIDER_COLOR)
    draw_list.add_instances("planes", planes)
