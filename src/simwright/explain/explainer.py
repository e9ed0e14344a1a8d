"""Collect all facts on one prim."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from simwright.arrays import Floats, Ints, group_indices_by_key
from simwright.errors import InputError, find_closest_match
from simwright.explain.attributes import AttributeExplainer
from simwright.explain.bodies import (
    compute_world_surface_velocities,
    describe_spline_velocity,
    describe_surface_velocity,
    iter_body_facts,
    iter_surface_velocity_facts,
)
from simwright.explain.colliders import iter_collider_facts
from simwright.explain.facts import Fact, create_derived_fact, format_vector
from simwright.explain.joints import iter_joint_facts
from simwright.explain.overview import iter_overview_facts
from simwright.explain.robots import iter_joint_order_facts, iter_robot_facts
from simwright.explain.scope import PartialPipeline, find_required_recipes
from simwright.formatting import format_name_list, format_number
from simwright.geometry import Pose, normalize_vectors
from simwright.pipeline import Pipeline
from simwright.store.prim_names import find_prim_path

_MAX_SUGGESTION_CANDIDATE_COUNT = 5000


class Explainer:
    """Explains the prims of one asset. Its indexes are built once and shared by all prims."""

    def __init__(self, asset: Pipeline) -> None:
        self.asset, self.model, self.attributes = asset, asset.model, AttributeExplainer(asset)
        self._explained_paths: set[str] = set()

    def resolve_prim_path(self, prim: str) -> str:
        """Return the full path for `prim`, a path, a suffix of one or a display name. Raise `InputError`."""
        paths, query = self.model.store.index, prim.rstrip("/") or "/"
        if match := "/" if query == "/" else find_prim_path(query, paths, self.asset.source):
            return match
        query_name = query.rpartition("/")[2]
        path_by_name = {path.rpartition("/")[2]: path for path in reversed(paths)}
        superstrings = [name for name in path_by_name if query_name.casefold() in name.casefold()]
        suggestion = find_closest_match(query_name, superstrings[:_MAX_SUGGESTION_CANDIDATE_COUNT], 0)
        if not suggestion:
            suggestion = find_closest_match(query_name, list(path_by_name)[-_MAX_SUGGESTION_CANDIDATE_COUNT:])
        hint = f": did you mean {path_by_name[suggestion]}?" if suggestion else ""
        raise InputError(f"{self.asset.name}: no prim {prim!r}{hint}")

    def explain_prim(self, prim: str, include_defaults: bool = True) -> list[Fact]:
        """Return the facts on `prim`. Without `include_defaults`, unauthored attributes are omitted."""
        path = self.resolve_prim_path(prim)
        if path == "/":
            return list(iter_overview_facts(self.asset))
        self._select_scope(path)
        facts = list(self._iter_model_facts(path))
        row, explained_names = self.model.store.index[path], {fact.name for fact in facts}
        return [*facts, *self.attributes.iter_remaining_facts(row, explained_names, include_defaults)]

    def _select_scope(self, path: str) -> None:
        """Cook only what the first prim requires. From the second prim on, the whole asset is cooked once."""
        if not self._explained_paths:
            recipes = find_required_recipes(self.model, path)
            if len(recipes) < len(self.model.recipes):
                self.attributes = AttributeExplainer(PartialPipeline(self.asset, recipes))
        elif self.attributes.asset is not self.asset and path not in self._explained_paths:
            self.attributes = AttributeExplainer(self.asset)
        self._explained_paths.add(path)

    def _iter_model_facts(self, path: str) -> Iterator[Fact]:
        """Yield the facts from each table of the model that has a row for `path`."""
        model, attributes = self.model, self.attributes
        if path == model.scene.path:
            explain = partial(attributes.explain_attribute, "Scene", model.store.index[path])
            gravity = np.array(model.scene.gravity)
            yield explain("physics:gravityDirection", format_vector(normalize_vectors(gravity)))
            yield explain("physics:gravityMagnitude", format_number(float(np.linalg.norm(gravity)), "m/s²"))
            yield create_derived_fact("Scene", "step rate", f"{model.scene.step_rate:,} Hz")
        if (body := model.bodies.index.get(path)) is not None:
            yield from iter_body_facts(attributes, body, self._colliders_by_body.get(body, np.zeros(0, int)))
        if (belt := model.surface_velocities.index.get(path)) is not None:
            linear, angular = self._world_surface_velocities
            description = describe_surface_velocity(linear[belt], angular[belt])
            yield from iter_surface_velocity_facts(attributes, belt, description)
        if (belt := model.spline_velocities.index.get(path)) is not None:
            why = "faster outside a bend, slower inside"
            yield create_derived_fact("Belt", "surface", describe_spline_velocity(model, belt), why)
        if (collider := model.colliders.index.get(path)) is not None:
            yield from iter_collider_facts(attributes, collider)
        if shape_paths := self._shape_paths_by_owner.get(path):
            why = "one for each piece of geometry below it"
            yield create_derived_fact("Shape", "shapes", format_name_list(shape_paths), why)
        if (joint := model.joints.index.get(path)) is not None:
            yield from iter_joint_facts(attributes, joint, self._joint_frames)
        if (articulation := model.articulations.index.get(path)) is not None:
            root, base_joint = (
                model.articulations.root[articulation],
                model.articulations.base_joint[articulation],
            )
            why = (
                "its base floats"
                if base_joint < 0
                else f"its base is held by {model.joints.path[base_joint]}"
            )
            yield create_derived_fact("Articulation", "root link", model.bodies.path[root], why)
            yield from iter_joint_order_facts(model, articulation)
        if path in self._robot_paths:
            yield from iter_robot_facts(model, path)

    @cached_property
    def _robot_paths(self) -> set[str]:
        model = self.model
        return {*model.axes.actuator, *model.tendons.actuator, *model.tendons.path, *model.keyframes.path}

    @cached_property
    def _colliders_by_body(self) -> dict[int, Ints]:
        return dict(group_indices_by_key(self.model.colliders.body))

    @cached_property
    def _shape_paths_by_owner(self) -> dict[str, list[str]]:
        colliders, shape_paths = self.model.colliders, dict[str, list[str]]()
        for row in np.flatnonzero(colliders.owner != colliders.path):
            shape_paths.setdefault(colliders.owner[row], []).append(colliders.path[row])
        return shape_paths

    @cached_property
    def _world_surface_velocities(self) -> tuple[Floats, Floats]:
        return compute_world_surface_velocities(self.model)

    @cached_property
    def _joint_frames(self) -> tuple[Pose, Pose]:
        return self.model.compute_joint_frames()
