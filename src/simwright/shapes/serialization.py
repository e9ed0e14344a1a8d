"""Convert shapes to and from cache entries."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from simwright.cooking import cache
from simwright.cooking.moments import Moments
from simwright.diagnostics.catalog import NOTE_TYPES_BY_CODE
from simwright.diagnostics.cooking_notes import CookingNote
from simwright.diagnostics.note_type import NoteType
from simwright.meshes.mesh_types import Box, Hull, Mesh, Spheres
from simwright.model.tables import Recipe
from simwright.shapes.tables import Shape


def compute_recipe_key(recipe: Recipe) -> str:
    """Return the cache key of a recipe's shape."""
    polygons = recipe.geometry
    arrays = map(np.asarray, (polygons.points, polygons.counts, polygons.indices, polygons.holes))
    settings = polygons.left_handed, recipe.shape, sorted(recipe.parameters)
    return cache.compute_cache_key(*arrays, settings)


def serialize_shape(value: Any) -> Any:
    """Convert a shape, or one of its fields, to JSON types and arrays."""
    if isinstance(value, NoteType):
        return value.code
    if is_dataclass(value):
        return {field.name: serialize_shape(getattr(value, field.name)) for field in fields(value)}
    return [serialize_shape(item) for item in value] if isinstance(value, tuple) else value


def deserialize_shape(entry: dict[str, Any]) -> Shape:
    """Rebuild the shape that `serialize_shape` converted to `entry`."""
    geometry_types = {"mesh": Mesh, "spheres": Spheres, "box": Box}
    values = entry | {name: cls(**entry[name]) for name, cls in geometry_types.items() if entry[name]}
    values["hulls"] = tuple(Hull(**hull) for hull in entry["hulls"])
    values["moments"] = Moments(*entry["moments"])
    values["notes"] = tuple(CookingNote(NOTE_TYPES_BY_CODE[code], text) for code, text in entry["notes"])
    values["cached"] = True
    return Shape(**values)
