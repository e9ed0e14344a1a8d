"""Select the mesh that each collider is fitted to: its own, or the visible meshes that it represents."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints, group_indices_by_key
from simwright.geometry import Pose, compose_transforms
from simwright.graph import label_connected_components
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import CUBE_CORNERS
from simwright.meshes.triangle_mesh import compute_aabb, concatenate_meshes, scale_mesh, transform_mesh
from simwright.model.model import Model
from simwright.model.tables import Polygons
from simwright.shapes.cook import group_colliders_by_recipe
from simwright.shapes.recipes import get_recipe_scale
from simwright.store.source import Source, VisualMeshes

_MIN_OVERLAP_FRACTION = 0.5  # of the smaller AABB, for a collider to represent a visible mesh
_AABB_PADDING_DIAGONALS = 0.01  # gives a flat mesh a volume
_MAX_SIZE_RATIO = 3.0  # between the diagonals of the colliders and of the visible meshes
_MERGEABLE_SHAPE_TYPES = ("convex_hull", "convex_decomposition", "bounding_box")
_MERGE_INVARIANT_COLUMNS = ("material", "group", "contact_offset", "rest_offset")


class FitTarget(NamedTuple):
    """A mesh to fit, and the colliders that share the fit."""

    geometry: Polygons  # in the coordinates of those colliders' own mesh
    colliders: Ints  # (n,) rows of `model.colliders` with one recipe
    merged_colliders: Ints  # (n, k) for each, the other colliders that represent the same visible meshes
    visual_paths: tuple[str, ...] = ()  # those meshes, for the first collider
    copy_visual_paths: tuple[tuple[str, ...], ...] = ()  # for each of the other colliders


def find_fit_targets(model: Model, source: Source | None) -> list[FitTarget]:
    """Return the targets that cover all mesh colliders, in the order of their paths."""
    targets = _find_visual_targets(model, source.get_visual_meshes()) if source and model.recipes else []
    matched_mask = np.zeros(len(model.colliders), bool)
    for target in targets:
        matched_mask[target.colliders] = matched_mask[target.merged_colliders] = True
    for index, recipe_rows in group_colliders_by_recipe(model).items():
        if len(rows := recipe_rows[~matched_mask[recipe_rows]]):
            targets.append(FitTarget(model.recipes[index].geometry, rows, np.empty((len(rows), 0), int)))
    return sorted(targets, key=lambda target: target.colliders[0])


def compute_collider_matrices(model: Model, rows: Ints) -> Floats:
    """Return the (n, 4, 4) matrices from the cooked coordinates of the colliders `rows` to world metres."""
    colliders = model.colliders
    body_poses = model.get_body_poses(colliders.body[rows])
    local = compose_transforms(colliders.position[rows], colliders.orientation[rows], colliders.scale[rows])
    return np.asarray(local @ compose_transforms(*body_poses))


def _find_visual_targets(model: Model, visuals: VisualMeshes) -> list[FitTarget]:
    """Return a target for each distinct arrangement of invisible mesh colliders and visible meshes."""
    recipe_indices = model.colliders.recipe
    matches_by_key = defaultdict(list)
    for rows, visual_rows in _iter_matches(model, visuals):
        if not _is_replaceable(model, rows):
            continue
        matrices = compute_collider_matrices(model, rows)
        to_cooked = np.linalg.inv(matrices[0])
        relative = np.concatenate([visuals.matrix[visual_rows], matrices]) @ to_cooked
        indices = *recipe_indices[rows].tolist(), -1, *visuals.mesh[visual_rows].tolist()
        matches_by_key[indices, (relative.round(6) + 0).tobytes()].append((rows, visual_rows, relative))
    targets = []
    for matches in matches_by_key.values():
        rows, visual_rows, relative = matches[0]
        parts = [Mesh(*visuals.meshes[index]) for index in visuals.mesh[visual_rows]]
        mesh = concatenate_meshes(list(map(transform_mesh, parts, relative.round(12), strict=False)))
        mesh = scale_mesh(mesh, 1 / get_recipe_scale(model.recipes[recipe_indices[rows[0]]]))
        instance_rows = np.array([match[0] for match in matches])
        paths, *copies = (tuple(visuals.path[match[1]]) for match in matches)
        targets.append(
            FitTarget(create_polygons(mesh), instance_rows[:, 0], instance_rows[:, 1:], paths, tuple(copies))
        )
    return targets


def create_polygons(mesh: Mesh) -> Polygons:
    """Return a triangle mesh as the geometry of a recipe."""
    return Polygons(mesh.vertices, np.full(len(mesh.triangles), 3), mesh.triangles.ravel(), np.zeros(0, int))


def _is_replaceable(model: Model, rows: Ints) -> bool:
    """Return whether one fit can replace the colliders `rows` without losing what is authored on them."""
    colliders = model.colliders
    if (colliders.recipe[rows] < 0).any() or not colliders.scale[rows].all():
        return False
    if any(slots is not None for slots in colliders.face_slots[rows]):
        return False
    if len(rows) == 1:
        return True
    filtered_sets = *model.filtered_pairs.colliders, *model.filtered_pairs.others
    return (
        all(shape_type in _MERGEABLE_SHAPE_TYPES for shape_type in colliders.shape[rows])
        and all(len(set(getattr(colliders, name)[rows].tolist())) == 1 for name in _MERGE_INVARIANT_COLUMNS)
        and all(np.isin(rows, members).sum() in (0, len(rows)) for members in filtered_sets)
    )


def _iter_matches(model: Model, visuals: VisualMeshes) -> Iterator[tuple[Ints, Ints]]:
    """Yield the rows of invisible colliders, and of the visible meshes that occupy the same space."""
    for rows, visual_rows in _iter_scopes(model, visuals):
        if (model.colliders.recipe[rows] < 0).all():
            continue
        # AABBs are compared in one collider's frame, so that the result does not depend on the body's pose.
        matrices = compute_collider_matrices(model, rows)
        pose = model.get_body_poses(model.colliders.body[rows[:1]])
        pose @= Pose(model.colliders.position[rows[:1]], model.colliders.orientation[rows[:1]])
        to_frame = compose_transforms(*pose.compute_inverse())[0]
        point_sets = [_get_collider_points(model, row) for row in rows.tolist()]
        point_sets += [visuals.meshes[index][0] for index in visuals.mesh[visual_rows]]
        all_matrices = np.concatenate([matrices, visuals.matrix[visual_rows]]) @ to_frame
        pairs = zip(point_sets, all_matrices, strict=True)
        aabbs = np.array([compute_aabb(points @ matrix[:3, :3] + matrix[3, :3]) for points, matrix in pairs])
        masks = (_compute_overlap_mask(aabb, aabbs[len(rows) :]) for aabb in aabbs[: len(rows)])
        first, second = np.array(list(masks)).nonzero()
        labels = label_connected_components(len(aabbs), first, second + len(rows))
        for _, members in group_indices_by_key(labels):
            sides = members[members < len(rows)], members[members >= len(rows)]
            if all(map(len, sides)):
                sizes = [np.linalg.norm(np.ptp(aabbs[side].reshape(-1, 3), axis=0)) for side in sides]
                if max(sizes) <= _MAX_SIZE_RATIO * min(sizes):
                    yield rows[sides[0]], visual_rows[sides[1] - len(rows)]


def _iter_scopes(model: Model, visuals: VisualMeshes) -> Iterator[tuple[Ints, Ints]]:
    """Group invisible colliders by their nearest ancestor with visible meshes of the same body.

    Yields the rows of each group, and those of the meshes. A mesh that is itself a collider is excluded.
    """
    colliders = model.colliders
    collider_paths, visible_paths = set(colliders.path.tolist()), set(visuals.path.tolist())
    visual_rows_by_scope, rows_by_scope = defaultdict(list), defaultdict(list)
    visual_bodies = model.find_owning_bodies(visuals.path.tolist()).tolist()
    for row, (path, body) in enumerate(zip(visuals.path.tolist(), visual_bodies, strict=True)):
        if path not in collider_paths and len(visuals.meshes[visuals.mesh[row]][1]):
            for ancestor in _iter_self_and_ancestors(path):
                visual_rows_by_scope[ancestor, body].append(row)
    for row in np.flatnonzero(colliders.enabled & ~colliders.trigger).tolist():
        if colliders.path[row] not in visible_paths:
            scopes = ((path, colliders.body[row]) for path in _iter_self_and_ancestors(colliders.path[row]))
            if scope := next((scope for scope in scopes if scope in visual_rows_by_scope), None):
                rows_by_scope[scope].append(row)
    for scope, rows in rows_by_scope.items():
        yield np.array(rows), np.array(visual_rows_by_scope[scope])


def _iter_self_and_ancestors(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path[: max(path.rfind("[" if path.endswith("]") else "/"), 0)]


def _get_collider_points(model: Model, row: int) -> Floats:
    """Return points that bound a collider, in its cooked coordinates."""
    colliders = model.colliders
    if colliders.recipe[row] < 0:
        size = colliders.size[row]
        return np.asarray(
            CUBE_CORNERS * (size + np.array([0, 0, size[0] * (colliders.shape[row] == "capsule")]))
        )
    recipe = model.recipes[colliders.recipe[row]]
    return np.asarray(recipe.geometry.points * get_recipe_scale(recipe))


def _compute_overlap_mask(aabb: Floats, others: Floats) -> Bools:
    """Return which (n, 2, 3) AABBs `others` share most of the smaller volume with the (2, 3) `aabb`."""
    size, other_sizes = aabb[1] - aabb[0], others[:, 1] - others[:, 0]
    diagonals = np.minimum(np.linalg.norm(size), np.linalg.norm(other_sizes, axis=1, keepdims=True))
    padding = 2 * _AABB_PADDING_DIAGONALS * diagonals
    overlaps = np.maximum(np.minimum(aabb[1], others[:, 1]) - np.maximum(aabb[0], others[:, 0]) + padding, 0)
    volumes = np.minimum((size + padding).prod(axis=1), (other_sizes + padding).prod(axis=1))
    return np.asarray(overlaps.prod(axis=1) > _MIN_OVERLAP_FRACTION * volumes)
