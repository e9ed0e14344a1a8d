"""The part of an asset that is cooked to explain one prim."""

from functools import cached_property

import numpy as np

from simwright.model.model import Model
from simwright.pipeline import Pipeline
from simwright.shapes.cook import cook_shapes
from simwright.shapes.tables import Shapes


class PartialPipeline(Pipeline):
    """A view of `asset` in which only the indices `recipes` of `model.recipes` are cooked.

    Masses and notes are valid only for the bodies and colliders that use no other recipe.
    """

    def __init__(self, asset: Pipeline, recipes: frozenset[int]) -> None:
        super().__init__(asset.store, asset.source)
        self._asset, self.recipes = asset, recipes

    @cached_property
    def model(self) -> Model:
        return self._asset.model

    @cached_property
    def shapes(self) -> Shapes:
        return cook_shapes(self.model, recipes=self.recipes, asset_name=self.name)


def find_required_recipes(model: Model, path: str) -> frozenset[int]:
    """Return the recipes that the facts and notes on the prim at `path` depend on: those of its body."""
    colliders = model.colliders
    prim_mask = (colliders.path == path) | (colliders.owner == path)
    bodies = np.append(colliders.body[prim_mask], model.bodies.index.get(path, -1))
    recipes = colliders.recipe[prim_mask | np.isin(colliders.body, bodies[bodies >= 0])]
    return frozenset(recipes[recipes >= 0].tolist())
