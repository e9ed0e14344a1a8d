"""Model to Shapes: cook each recipe once, or load it from the cache."""

from collections.abc import Container, Iterator
from contextlib import contextmanager

import numpy as np

from simwright.arrays import Ints, group_indices_by_key
from simwright.cooking.cache import CookingCache
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.shapes import MESH_NOT_COOKED
from simwright.errors import InputError, LimitError
from simwright.model.model import Model
from simwright.model.tables import Recipe
from simwright.shapes.fields import enforce_field_limit
from simwright.shapes.recipes import SLOW_SHAPE_TYPES, cook_recipe, create_placeholder_shape
from simwright.shapes.serialization import compute_recipe_key, deserialize_shape, serialize_shape
from simwright.shapes.tables import Shape, Shapes
from simwright.shapes.tasks import map_with_progress


def cook_shapes(
    model: Model, *, quick: bool = False, recipes: Container[int] | None = None, asset_name: str = ""
) -> Shapes:
    """Cook the mesh colliders. One that cannot be cooked gets a note, and does not stop the others.

    An SDF's field and hulls are cooked only when they are requested from its `Shape`.

    Args:
        model: The parsed asset.
        quick: Cook nothing slower than a hull: the source mesh is a placeholder for a decomposition, a
            sphere fill or a simplified mesh. Numba is then loaded only for the mass
            properties of an SDF that is not cached.
        recipes: The indices of `model.recipes` to cook; by default all. The other shapes are None.
        asset_name: The file name that a `LimitError` starts with.
    """
    colliders, cache = model.colliders, CookingCache()
    rows_by_recipe = {
        index: rows
        for index, rows in group_colliders_by_recipe(model).items()
        if recipes is None or index in recipes
    }

    def try_cook_recipe(index: int) -> Shape | str:
        recipe = model.recipes[index]
        try:
            with locate_limit_error(asset_name, colliders.path[rows_by_recipe[index][0]]):
                if quick and recipe.shape in SLOW_SHAPE_TYPES:
                    return create_placeholder_shape(recipe)
                return load_or_cook_shape(recipe, cache)
        except LimitError:
            raise
        except InputError as error:
            return str(error)

    slow_count = (
        0 if quick else sum(model.recipes[index].shape in SLOW_SHAPE_TYPES for index in rows_by_recipe)
    )
    shapes: list[Shape | None] = [None] * len(model.recipes)
    notes = NoteCollection()
    results = map_with_progress(try_cook_recipe, list(rows_by_recipe), "Cooking", slow_count)
    for index, result in zip(rows_by_recipe, results, strict=True):
        rows = rows_by_recipe[index]
        if isinstance(result, str):
            message = "This mesh cannot be cooked, so nothing collides with it: {cause}."
            notes.add(MESH_NOT_COOKED, colliders.path[rows], message, cause=result)
            continue
        shapes[index] = result
        for note_type, text in result.notes:
            notes.add(note_type, colliders.path[rows], "{text}", text=text)
    return Shapes(shapes, notes, asset_name)


def cook_fields(model: Model, shapes: Shapes) -> None:
    """Cook the field of every enabled SDF collider, in parallel. `Shape.cook_field()` then returns it."""
    table = model.colliders
    rows = np.flatnonzero(table.enabled & (table.shape == "sdf"))
    rows = rows[np.unique(table.recipe[rows], return_index=True)[1]]

    def cook_field(row: int) -> None:
        if (shape := shapes.cooked[table.recipe[row]]) and shape.mesh and shape.field_parameters:
            with locate_limit_error(shapes.asset_name, table.path[row]):
                enforce_field_limit(shape.mesh, shape.field_parameters)
                shape.cook_field()

    map_with_progress(cook_field, rows.tolist(), "Cooking", len(rows))


@contextmanager
def locate_limit_error(asset_name: str, prim_path: str) -> Iterator[None]:
    """Prefix the text of a `LimitError` from the block with `asset_name` and `prim_path`."""
    try:
        yield
    except LimitError as error:
        raise LimitError(": ".join(filter(None, (asset_name, prim_path, str(error))))) from error


def load_or_cook_shape(recipe: Recipe, cache: CookingCache) -> Shape:
    """Return a recipe's shape, from `cache` if possible. Raise `InputError` if it cannot be cooked."""
    if recipe.shape == "triangle_mesh":  # as fast to cook as to load
        return cook_recipe(recipe)
    key = compute_recipe_key(recipe)
    if entry := cache.get(key):
        return deserialize_shape(entry)
    shape = cook_recipe(recipe)
    cache.put(key, serialize_shape(shape))
    return shape


def group_colliders_by_recipe(model: Model) -> dict[int, Ints]:
    """Return the collider rows of each recipe that has any."""
    return {recipe: rows for recipe, rows in group_indices_by_key(model.colliders.recipe) if recipe >= 0}
