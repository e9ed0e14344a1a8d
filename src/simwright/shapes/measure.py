"""Measure the error of each cooked shape against its source mesh."""

from dataclasses import dataclass, field
from math import nan
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.cooking.cache import CookingCache, compute_cache_key
from simwright.errors import InputError
from simwright.meshes.mesh_types import Spheres
from simwright.meshes.primitives import create_box_hull
from simwright.meshes.triangle_mesh import compute_aabb, scale_mesh
from simwright.model.model import Model
from simwright.model.tables import Recipe
from simwright.shapes.cook import group_colliders_by_recipe, locate_limit_error
from simwright.shapes.fields import enforce_field_limit
from simwright.shapes.recipes import create_source_mesh
from simwright.shapes.serialization import compute_recipe_key
from simwright.shapes.tables import Shape, Shapes
from simwright.shapes.tasks import map_with_progress

if TYPE_CHECKING:
    from simwright.cooking.deviation import ColliderGeometry, ReferenceMesh

_MIN_PARALLEL_FACE_COUNT = 500  # for a smaller mesh, threads only contend for the GIL
_NEGLIGIBLE_WELD_FRACTION = 2e-4  # of a mesh's size: a smaller weld tolerance counts as exact


class ApproximationMetrics(NamedTuple):
    """A shape's error against its source mesh, in metres. NaN means unknown."""

    error: float = nan  # the maximum distance by which either surface protrudes from the other solid
    mean_error: float = nan
    volume_ratio: float = nan  # the shape's volume over the mesh's; unknown if the mesh encloses nothing


@dataclass(frozen=True, eq=False)
class MeasuredCollider:
    """One distinct mesh collider: a shape, and all the colliders that use it."""

    paths: list[str]
    colliders: Ints  # their rows of `model.colliders`
    recipe: Recipe  # its "scale" parameter, if any, maps the mesh's points to those of `shape`
    shape: Shape | None  # None if it could not be cooked
    figures: ApproximationMetrics  # of the largest instance
    within: bool | None = None  # for a fit: false if nothing met the tolerance, so this is only the closest
    is_kept: bool = False  # for a fit: the authored collider is the best, so this is its recipe and shape
    visual_paths: tuple[str, ...] = ()  # for a fit: the visible meshes of `figures`, if not its own
    copy_visual_paths: tuple[tuple[str, ...], ...] = ()  # for a fit: the same for each of `colliders[1:]`
    # For a fit: (len(colliders), k) rows of the other colliders that each of `colliders` replaces.
    merged_colliders: Ints = field(default_factory=lambda: np.empty((0, 0), np.int64))


def measure_colliders(model: Model, shapes: Shapes) -> list[MeasuredCollider]:
    """Return every distinct mesh collider with its metrics, in the order of their paths. They are cached."""
    groups = sorted(group_colliders_by_recipe(model).items(), key=lambda group: group[1][0])

    def measure_recipe(group: tuple[int, Ints]) -> MeasuredCollider:
        index, rows = group
        recipe, shape = model.recipes[index], shapes.cooked[index]
        if shape and shape.mesh and shape.field_parameters:
            with locate_limit_error(shapes.asset_name, model.colliders.path[rows[0]]):
                enforce_field_limit(shape.mesh, shape.field_parameters)
        scale = compute_max_scale(model, rows)
        metrics = load_or_compute_metrics(recipe, shape, scale) if shape else ApproximationMetrics()
        return MeasuredCollider(model.colliders.path[rows].tolist(), rows, recipe, shape, metrics)

    face_counts = (len(model.recipes[index].geometry.counts) for index, _ in groups)
    slow_count = sum(count >= _MIN_PARALLEL_FACE_COUNT for count in face_counts)
    return map_with_progress(measure_recipe, groups, "Measuring", slow_count)


def compute_max_scale(model: Model, colliders: Ints) -> Floats:
    """Return a scale under which every distance is at least as large as in any of `colliders`."""
    scale = np.abs(model.colliders.scale[colliders]).max(axis=0)
    return np.asarray(np.maximum(scale, 1e-6 * (scale.max() or 1e-6)))


def load_or_compute_metrics(recipe: Recipe, shape: Shape, scale: Floats) -> ApproximationMetrics:
    """Return a shape's metrics at `scale`. One cache entry serves all scales of the same proportions."""
    if recipe.shape == "triangle_mesh" and shape.mesh:
        aabb_min, aabb_max = compute_aabb(shape.mesh.vertices)
        weld_tolerance = dict(recipe.parameters).get("weld_tolerance", 0)
        if weld_tolerance <= _NEGLIGIBLE_WELD_FRACTION * (aabb_max - aabb_min).max():
            return ApproximationMetrics(0.0, 0.0, 1.0)
    if recipe.shape == "sdf" and not shape.field_surface:
        return ApproximationMetrics()
    max_factor = float(scale.max())
    proportions = np.array([float(f"{factor:.5g}") for factor in scale / max_factor])
    key = compute_cache_key("metrics", compute_recipe_key(recipe), proportions)
    cache = CookingCache()
    if not (metrics := cache.get(key)):
        from simwright.cooking.deviation import ReferenceMesh

        try:
            mesh = scale_mesh(create_source_mesh(recipe), proportions)
            metrics = compute_approximation_metrics(ReferenceMesh(mesh), shape, proportions)
        except InputError:  # points with no surface between them
            return ApproximationMetrics()
        cache.put(key, metrics)
    return ApproximationMetrics(*np.multiply(metrics, (max_factor, max_factor, 1)).tolist())


def compute_approximation_metrics(
    reference: ReferenceMesh, shape: Shape, proportions: Floats
) -> ApproximationMetrics:
    """Measure `shape`, scaled by `proportions`, against the `reference` of the already scaled mesh."""
    ratio = shape.volume_ratio
    if ratio == 1:  # otherwise its moments are the mesh's, and the ratio is known
        ratio = shape.moments.volume * float(proportions.prod()) / (reference.compute_volume() or nan)
    errors = reference.compute_deviation(create_collider_geometry(shape, proportions))
    return ApproximationMetrics(*errors, ratio)


def create_collider_geometry(shape: Shape, proportions: Floats) -> ColliderGeometry:
    """Return the geometry to measure for `shape`. For an SDF, that is its field's isosurface."""
    if shape.field_surface:
        return [scale_mesh(shape.field_surface, proportions)]
    if shape.mesh:
        return scale_mesh(shape.mesh, proportions)
    if shape.spheres:
        return Spheres(shape.spheres.centers * proportions, shape.spheres.radii * proportions.max())
    hulls = [create_box_hull(shape.box)] if shape.box else shape.hulls
    return [scale_mesh(hull, proportions) for hull in (hulls)]
