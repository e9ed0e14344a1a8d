"""Find, for each mesh collider, the cheapest approximation within a tolerance of the visible mesh."""

import re
import time
from dataclasses import replace

import numpy as np

from simwright.arrays import Floats
from simwright.cooking.cache import CookingCache, compute_cache_key
from simwright.cooking.convex_union import ConvexUnion
from simwright.errors import InputError
from simwright.meshes.length_units import METERS_PER_LENGTH_UNIT
from simwright.meshes.mesh_types import Hull, Mesh
from simwright.meshes.primitives import create_box_hull
from simwright.meshes.triangle_mesh import transform_mesh, validate_mesh
from simwright.model.collider_masks import compute_dynamic_collider_mask
from simwright.model.model import Model
from simwright.model.tables import Recipe
from simwright.shapes.cook import load_or_cook_shape
from simwright.shapes.fit_search import (
    AuthoredCollider,
    FitConstraints,
    FitSearch,
    MeshFit,
    create_fit_recipe,
)
from simwright.shapes.fit_targets import (
    FitTarget,
    compute_collider_matrices,
    create_polygons,
    find_fit_targets,
)
from simwright.shapes.measure import ApproximationMetrics, MeasuredCollider, compute_max_scale
from simwright.shapes.recipes import get_recipe_scale
from simwright.shapes.serialization import compute_recipe_key, deserialize_shape, serialize_shape
from simwright.shapes.tables import Shape
from simwright.shapes.tasks import map_with_progress
from simwright.store.source import Source

MAX_PIECE_BUDGET = 2048


def parse_tolerance(text: str | float) -> float:
    """Return a tolerance in metres, from a number of metres or from text such as "2mm"."""
    if isinstance(text, str):
        match = re.fullmatch(r"\s*((?:\d+[.]?\d*|[.]\d+)(?:e[+-]?\d+)?)\s*(\w+)\s*", text.lower())
        if not match or match[2] not in METERS_PER_LENGTH_UNIT:
            raise InputError(
                f"cannot read {text!r} as a length: write it as 2mm, 0.5cm, 0.01m, 100um or 0.1in"
            )
        text = float(match[1]) * METERS_PER_LENGTH_UNIT[match[2]]
    if not 0 < text < np.inf:
        raise InputError(f"the tolerance must be a finite length above 0, not {text:g} m")
    return text


def fit_mesh(
    mesh: Mesh,
    tolerance: str | float,
    *,
    max_pieces: int | None = None,
    allow_sdf: bool = True,
    is_dynamic: bool = True,
) -> MeshFit:
    """Return the cheapest approximation of `mesh`, whose points are in metres.

    `is_dynamic` is whether its body is. The other parameters are those of `fit_colliders`.
    """
    constraints = _create_constraints(tolerance, max_pieces, allow_sdf)._replace(is_dynamic=is_dynamic)
    geometry = create_polygons(validate_mesh(mesh.vertices, mesh.triangles))
    return _load_or_search_fit(Recipe(geometry, "", (("scale", (1.0, 1.0, 1.0)),)), constraints)


def fit_colliders(
    model: Model,
    tolerance: str | float,
    *,
    max_pieces: int | None = None,
    allow_sdf: bool = True,
    source: Source | None = None,
) -> list[MeasuredCollider]:
    """Return the cheapest approximation of each distinct mesh collider, in the order of their paths.

    Args:
        model: The parsed asset.
        tolerance: The maximum distance by which the collider may protrude from the mesh, or the mesh from the
            collider, in metres or as text such as "2mm". It holds for every instance, whatever its scale.
        max_pieces: The maximum number of convex pieces for each mesh. It takes precedence over `tolerance`,
            and excludes SDFs.
        allow_sdf: Whether a collider may be an SDF.
        source: The asset's source. If given, an invisible collider is fitted to the visible meshes that it
            represents, instead of to its own mesh.
    """
    user_constraints = _create_constraints(tolerance, max_pieces, allow_sdf)
    colliders, dynamic_mask = model.colliders, compute_dynamic_collider_mask(model)

    def fit_target(target: FitTarget) -> MeasuredCollider:
        rows = target.colliders
        recipe, scale = model.recipes[colliders.recipe[rows[0]]], compute_max_scale(model, rows)
        proportions = np.abs(colliders.scale[rows]) / scale
        constraints = user_constraints._replace(
            is_dynamic=bool(dynamic_mask[rows].any()),
            needs_convex=bool(colliders.trigger[rows].any()),
            needs_triangles=recipe.shape == "triangle_mesh"
            and any(slots is not None for slots in colliders.face_slots[rows]),
            is_similar=bool(np.ptp(proportions, axis=1).max() <= 1e-4),
        )
        scale_to_meters = tuple(float(f"{factor:.7g}") for factor in scale * get_recipe_scale(recipe))
        paths = colliders.path[rows].tolist()
        authored = _cook_authored_collider(model, target, scale)
        if authored and not _is_allowed(authored, constraints):
            authored = None
        try:
            base_recipe = Recipe(target.geometry, "", (("scale", scale_to_meters),))
            fit = _load_or_search_fit(base_recipe, constraints, authored)
        except InputError:
            return MeasuredCollider(paths, rows, recipe, None, ApproximationMetrics(), False)
        return MeasuredCollider(
            paths,
            rows,
            *fit,
            is_kept=bool(authored and fit.shape is authored.shape),
            visual_paths=target.visual_paths,
            copy_visual_paths=target.copy_visual_paths,
            merged_colliders=target.merged_colliders,
        )

    targets = find_fit_targets(model, source)
    return map_with_progress(fit_target, targets, "Fitting", len(targets))


def reject_fit_options(max_pieces: int | None, allow_sdf: bool) -> None:
    """Raise `InputError` unless both options have their defaults, for a call that has no tolerance."""
    if max_pieces is not None or not allow_sdf:
        raise InputError("max_pieces and allow_sdf require a tolerance, such as fit='2mm'")


def _create_constraints(tolerance: str | float, max_pieces: int | None, allow_sdf: bool) -> FitConstraints:
    if max_pieces is not None and max_pieces not in range(1, MAX_PIECE_BUDGET + 1):
        raise InputError(f"max_pieces must be an integer from 1 to {MAX_PIECE_BUDGET}, not {max_pieces!r}")
    budget = None if max_pieces is None else int(max_pieces)
    return FitConstraints(parse_tolerance(tolerance), budget, allow_sdf and not budget)


def _cook_authored_collider(model: Model, target: FitTarget, scale: Floats) -> AuthoredCollider | None:
    """Return the target's first collider, united with its merged ones, or None if one cannot be cooked."""
    rows = np.append(target.colliders[0], target.merged_colliders[0])
    recipes, cache = [model.recipes[index] for index in model.colliders.recipe[rows]], CookingCache()
    try:
        shapes = [load_or_cook_shape(recipe, cache) for recipe in recipes]
    except InputError:
        return None
    if len(rows) == 1:
        return AuthoredCollider(recipes[0], shapes[0], scale)
    matrices = compute_collider_matrices(model, rows)
    hulls: list[Hull] = []
    for shape, matrix in zip(shapes, matrices @ np.linalg.inv(matrices[0]), strict=True):
        pieces = [create_box_hull(shape.box)] if shape.box else shape.hulls
        hulls += [transform_mesh(piece, matrix) for piece in pieces]
    recipe_scale = tuple(get_recipe_scale(recipes[0]).tolist())
    recipe = Recipe(recipes[0].geometry, "convex_decomposition", (("scale", recipe_scale),))
    union = Shape(hulls=tuple(hulls), moments=ConvexUnion(hulls).compute_moments())
    return AuthoredCollider(recipe, union, scale)


def _is_allowed(authored: AuthoredCollider, constraints: FitConstraints) -> bool:
    if authored.recipe.shape == "sdf":
        return constraints.allow_sdf
    return authored.shape.pieces <= (constraints.max_pieces or np.inf)


def _load_or_search_fit(
    base_recipe: Recipe, constraints: FitConstraints, authored: AuthoredCollider | None = None
) -> MeshFit:
    """Return the best fit, from the cache if possible. If it is `authored`, it has that same `shape`."""
    key_parts: list[object] = ["fit", compute_recipe_key(base_recipe), constraints]
    if authored:
        key_parts += [compute_recipe_key(authored.recipe), *(hull.vertices for hull in authored.shape.hulls)]
    key, cache = compute_cache_key(*key_parts), CookingCache()
    if entry := cache.get(key):
        metrics, within, *fitted = entry
        if authored and not fitted:
            return MeshFit(authored.recipe, authored.shape, ApproximationMetrics(*metrics), within)
        shape_type, stored_parameters, shape = fitted
        parameters = {name: tuple(v) if isinstance(v, list) else v for name, v in stored_parameters}
        recipe = create_fit_recipe(base_recipe, shape_type, **parameters)
        return MeshFit(recipe, deserialize_shape(shape), ApproximationMetrics(*metrics), within)
    start_time = time.perf_counter()
    fit = FitSearch(base_recipe, constraints, authored).find_cheapest()
    entry = [fit.figures, fit.within]
    if not (authored and fit.shape is authored.shape):
        shape = replace(fit.shape, seconds=time.perf_counter() - start_time, field_parameters=None)
        fit = fit._replace(shape=shape)
        entry += [fit.recipe.shape, fit.recipe.parameters[1:], serialize_shape(shape)]
    cache.put(key, entry)
    return fit
