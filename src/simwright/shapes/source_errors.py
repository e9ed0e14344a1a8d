"""The error of baked and mismatched colliders against their source, not against their own meshes."""

from dataclasses import replace
from itertools import chain
from math import nan

import numpy as np

from simwright.cooking.cache import CookingCache, compute_cache_key
from simwright.cooking.convex_union import ConvexUnion
from simwright.errors import InputError
from simwright.geometry import compose_transforms
from simwright.meshes.mesh_types import Hull, Mesh
from simwright.meshes.triangle_mesh import concatenate_meshes, transform_mesh
from simwright.model.model import Model
from simwright.model.tables import Recipe
from simwright.shapes.collider_geometry import create_collider_meshes
from simwright.shapes.collider_sources import ColliderGroup, ColliderSourceFinder
from simwright.shapes.fit_targets import create_polygons
from simwright.shapes.measure import ApproximationMetrics, MeasuredCollider
from simwright.shapes.tables import Shape, Shapes
from simwright.store.source import Source

_NON_CONVEX_SHAPE_TYPES = {"triangle_mesh", "simplified_mesh", "sdf"}


def measure_against_sources(
    model: Model, shapes: Shapes, source: Source, measured: list[MeasuredCollider]
) -> list[MeasuredCollider]:
    """Return `measured` with the error of each piece's whole group against that group's source meshes.

    Primitives, which have nothing to cook, get an entry if they no longer match their source.
    """
    finder, entries = ColliderSourceFinder(model, shapes, source), list(measured)
    entry_indices = {row: index for index, entry in enumerate(entries) for row in entry.colliders.tolist()}
    metrics_by_key: dict[object, ApproximationMetrics] = {}
    for group in chain(finder.iter_baked_groups(), finder.iter_mismatched_bodies()):
        indices = {entry_indices[row] for row in group.colliders.tolist() if row in entry_indices}
        if not group.sources or (not indices and group.status == "current"):
            continue
        colliders, paths = model.colliders, tuple(mesh.path for mesh in group.sources)
        sizes = np.append([colliders.scale[group.colliders], colliders.size[group.colliders]], group.gap)
        key = (
            *indices,
            -1,
            *(mesh.key for mesh in group.sources),
            group.status,
            (sizes.round(6) + 0).tobytes(),
        )
        if key not in metrics_by_key:
            metrics_by_key[key] = _load_or_compute_metrics(model, shapes, group)
        metrics = metrics_by_key[key]
        if not indices:
            entries.append(_create_primitive_entry(model, shapes, group, metrics))
        for index in indices:
            if metrics.error > np.nan_to_num(entries[index].figures.error):
                entries[index] = replace(entries[index], figures=metrics, visual_paths=paths)
    return sorted(entries, key=lambda entry: entry.colliders[0])


def _list_world_pieces(model: Model, shapes: Shapes, group: ColliderGroup) -> list[Mesh]:
    rows, colliders = group.colliders, model.colliders
    matrices = compose_transforms(colliders.position[rows], colliders.orientation[rows])
    matrices = matrices @ compose_transforms(*model.get_body_poses(colliders.body[rows]))
    return [
        transform_mesh(piece, matrix)
        for row, matrix in zip(rows.tolist(), matrices, strict=True)
        for piece in create_collider_meshes(model, shapes, row)
    ]


def _load_or_compute_metrics(model: Model, shapes: Shapes, group: ColliderGroup) -> ApproximationMetrics:
    mesh, pieces = group.create_source_mesh(), _list_world_pieces(model, shapes, group)
    arrays = (array for piece in (mesh, *pieces) for array in (piece.vertices, piece.triangles))
    key, cache = compute_cache_key("source metrics", *arrays), CookingCache()
    if not (metrics := cache.get(key)):
        from simwright.cooking.deviation import ReferenceMesh
        from simwright.cooking.enclosed_volume import compute_enclosed_moments

        hulls = [Hull(piece.vertices, piece.triangles) for piece in pieces]
        is_convex = _NON_CONVEX_SHAPE_TYPES.isdisjoint(model.colliders.shape[group.colliders])
        try:
            errors = ReferenceMesh(mesh).compute_deviation(hulls if is_convex else concatenate_meshes(pieces))
            solid = compute_enclosed_moments(mesh) if is_convex else None
        except InputError:  # points with no surface between them
            return ApproximationMetrics()
        ratio = ConvexUnion(hulls).compute_moments().volume / solid.volume if solid else nan
        cache.put(key, metrics := ApproximationMetrics(*errors, ratio))
    return ApproximationMetrics(*metrics)


def _create_primitive_entry(
    model: Model, shapes: Shapes, group: ColliderGroup, metrics: ApproximationMetrics
) -> MeasuredCollider:
    """Create the entry of primitives. Its recipe and its shape are in world metres."""
    hulls = tuple(Hull(piece.vertices, piece.triangles) for piece in _list_world_pieces(model, shapes, group))
    recipe = Recipe(
        create_polygons(group.create_source_mesh()), model.colliders.shape[group.colliders[0]], ()
    )
    shape = Shape(hulls=hulls, moments=ConvexUnion(hulls).compute_moments())
    paths, source_paths = (
        model.colliders.path[group.colliders].tolist(),
        tuple(mesh.path for mesh in group.sources),
    )
    return MeasuredCollider(paths, group.colliders, recipe, shape, metrics, visual_paths=source_paths)
