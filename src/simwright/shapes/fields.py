"""The forms of an SDF collider: its field, the field's isosurface and hulls. Each is cooked on request."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from simwright import cooking
from simwright.cooking.cache import CookingCache, compute_cache_key
from simwright.cooking.sdf_field import DistanceField
from simwright.cooking.sdf_grid import plan_grid
from simwright.diagnostics.cooking_notes import collect_cooking_notes
from simwright.meshes.mesh_types import Hull, Mesh

MAX_SDF_SURFACE_RESOLUTION = 512  # above this, a field's isosurface is too large to store
_MIN_HULL_BUDGET = 48
_MAX_HULL_BUDGET = 256


class SdfHulls(NamedTuple):
    """The convex decomposition of an SDF collider's mesh."""

    hulls: tuple[Hull, ...]
    seconds: float  # the cooking time
    cached: bool  # read from the disk cache


def enforce_field_limit(mesh: Mesh, parameters: Mapping[str, Any]) -> None:
    """Raise `LimitError` if `cooking.sdf` would, given a mesh and a recipe's `parameters`."""
    spacing = max(parameters["subgrid_resolution"], 1)
    plan_grid(mesh, parameters["resolution"], spacing, parameters["narrow_band"], parameters["margin"])


def load_or_cook_field(mesh: Mesh, parameters: Mapping[str, Any]) -> DistanceField:
    """Return a mesh's field for the keyword arguments of `cooking.sdf`. The result is cached on disk."""
    key = compute_cache_key("field", mesh.vertices, mesh.triangles, sorted(parameters.items()))
    cache = CookingCache()
    if entry := cache.get(key):
        return DistanceField(**entry)
    field = cooking.sdf(mesh.vertices, mesh.triangles, **parameters)
    cache.put(key, vars(field))
    return field


def cook_field_surface(mesh: Mesh, parameters: Mapping[str, Any]) -> Mesh | None:
    """Return the zero isosurface of a mesh's field, or None if it is empty. The result is cached on disk.

    Args:
        mesh: The mesh, in any units.
        parameters: Keyword arguments of `cooking.sdf`. The resolution is capped at
            `MAX_SDF_SURFACE_RESOLUTION`.
    """
    resolution = min(parameters["resolution"], MAX_SDF_SURFACE_RESOLUTION)
    # Neither the band nor the margin moves the isosurface.
    options = {**parameters, "resolution": resolution, "narrow_band": 0, "margin": 0}
    key = compute_cache_key("field surface", mesh.vertices, mesh.triangles, sorted(options.items()))
    cache = CookingCache()
    if not (entry := cache.get(key)):
        with collect_cooking_notes():
            entry = vars(cooking.sdf(mesh.vertices, mesh.triangles, **options).surface())
        cache.put(key, entry)
    return Mesh(**entry) if len(entry["triangles"]) else None


def cook_sdf_hulls(mesh: Mesh, resolution: int) -> SdfHulls:
    """Decompose `mesh` to within a few cells of an SDF of `resolution`. The result is cached on disk."""
    key, cache = compute_cache_key("field hulls", mesh.vertices, mesh.triangles, resolution), CookingCache()
    if entry := cache.get(key):
        return SdfHulls(tuple(Hull(**hull) for hull in entry["hulls"]), entry["seconds"], cached=True)
    start_time = time.perf_counter()
    max_hulls = int(np.clip(resolution // 2, _MIN_HULL_BUDGET, _MAX_HULL_BUDGET))
    decompose = partial(cooking.convex_decomposition, mesh.vertices, mesh.triangles, max_hulls=max_hulls)
    # Many hulls get few vertices each, so that they collide quickly.
    hulls = decompose(max_vertices=16, error_percentage=np.clip(100 / resolution, 0.01, 25))
    if len(hulls) != max_hulls:
        # The slower mode uses the remaining budget to split hulls that are too round for their vertex limit.
        tolerance = 1.5 * float(np.ptp(mesh.vertices, axis=0).max()) / resolution
        hulls = decompose(max_vertices=32, tolerance=tolerance)
    seconds = time.perf_counter() - start_time
    cache.put(key, {"hulls": [vars(hull) for hull in hulls], "seconds": seconds})
    return SdfHulls(tuple(hulls), seconds, cached=False)
