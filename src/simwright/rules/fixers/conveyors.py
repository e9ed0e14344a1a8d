"""Fixers for a surface velocity that the simulator ignores or scales."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from simwright.arrays import take_or_default
from simwright.contract.table import COLLISION_API, RIGID_BODY_API
from simwright.diagnostics.notes import Note
from simwright.geometry import decompose_transforms, invert_quaternions, rotate_vectors
from simwright.pipeline import Pipeline
from simwright.rules import prims
from simwright.rules.fixers.fix import Fix
from simwright.store.store import Store
from simwright.writers.opinions import Opinions, PropertyOpinion

SURFACE_VELOCITY_API = "PhysxSurfaceVelocityAPI"
SPLINES_SURFACE_VELOCITY_API = "PhysxSplinesSurfaceVelocityAPI"
_ATTRIBUTE_PREFIX = "physxSurfaceVelocity:surface"
_VECTOR_SUFFIXES = ("Velocity", "AngularVelocity")
_KINEMATIC_FLAGS = (
    PropertyOpinion("physics:rigidBodyEnabled", "bool", True),
    PropertyOpinion("physics:kinematicEnabled", "bool", True),
)


def attach_surface_velocity_to_body(
    asset: Pipeline, notes: list[Note], all_notes: list[Note]
) -> Iterator[Fix]:
    """Moves the surface velocity to the body if this is its only collider, and otherwise makes this prim a
    kinematic body.
    """
    store = asset.model.store
    body_rows, is_collider = prims.find_authored_bodies(store), store.has_schema(COLLISION_API)
    is_dynamic = prims.compute_dynamic_body_mask(store)
    is_belt = store.has_schema(SURFACE_VELOCITY_API) | store.has_schema(SPLINES_SURFACE_VELOCITY_API)
    belt_rows = store.find_self_or_ancestor(is_belt)
    has_collider = store.create_row_mask(belt_rows[is_collider])
    is_outside_belt = take_or_default(body_rows, belt_rows, -1) != body_rows
    has_other_colliders = store.create_row_mask(body_rows[is_collider & is_outside_belt])
    has_several_belts = np.bincount(body_rows[has_collider] + 1, minlength=len(store) + 1)[1:] > 1
    can_adopt = prims.compute_enabled_body_mask(store) & ~(has_other_colliders | has_several_belts | is_belt)
    for note in notes:
        path, row = note.path, store.index[note.path]
        body_row = body_rows[row]
        if not has_collider[row] or not store.signatures[store.signature[row]].xformable:
            continue
        if note.attribute == SURFACE_VELOCITY_API and body_row >= 0 and can_adopt[body_row]:
            values = _read_surface_velocity(asset, path)
            has_same_pivot = np.allclose(store.world_transforms[body_row, 3], store.world_transforms[row, 3])
            if has_same_pivot or not np.any(values.get("AngularVelocity", 0)):
                body_path, schemas = store.path[body_row], (SURFACE_VELOCITY_API,)
                body_values = _transform_surface_velocity(store, row, body_row, values)
                removal = Opinions((), schemas, _create_opinions(dict.fromkeys(values)))
                addition = Opinions(schemas, properties=_create_opinions(body_values))
                description = f"moved its surface velocity to the body {body_path}"
                yield Fix(note, description, {path: removal, body_path: addition})
                continue
        if body_row < 0 or not is_dynamic[body_row]:
            edit = Opinions((RIGID_BODY_API,), properties=_KINEMATIC_FLAGS)
            yield Fix(note, "made it a kinematic body", {path: edit})


def convert_surface_velocity_to_world(
    asset: Pipeline, notes: list[Note], all_notes: list[Note]
) -> Iterator[Fix]:
    """Only for a belt that another fix activated: rewrites its surface velocity in world space, so that it
    runs at the authored speed.
    """
    store = asset.model.store
    for note in notes:
        row = store.index[note.path]
        values = _transform_surface_velocity(store, row, row, _read_surface_velocity(asset, note.path))
        edit = Opinions(properties=_create_opinions(values))
        yield Fix(note, "gave its surface velocity in world axes, where no scale applies", {note.path: edit})


def _read_surface_velocity(asset: Pipeline, path: str) -> dict[str, Any]:
    """Return the authored surface velocity attributes of `path`, keyed by name suffix."""
    row = asset.store.index[prims.resolve_prototype_path(asset.store, path)]
    return prims.read_prefixed_values(asset, row, _ATTRIBUTE_PREFIX)


def _transform_surface_velocity(
    store: Store, row: int, body_row: int, values: dict[str, Any]
) -> dict[str, Any]:
    """Return the attribute values that give `body_row` the surface motion that `values` gives `row`."""
    if not values.get("VelocityLocalSpace", True):
        return values
    frames = decompose_transforms(store.world_transforms[[row, body_row]])
    local_vectors = np.array([values.get(suffix, (0, 0, 0)) for suffix in _VECTOR_SUFFIXES], float)
    local_vectors[0] *= np.sign(frames.scale[0])  # a mirror reverses the linear velocity
    world_vectors = rotate_vectors(frames.orientation[0], local_vectors)
    body_vectors = rotate_vectors(invert_quaternions(frames.orientation[1]), world_vectors)
    is_unscaled = np.allclose(body_vectors[0] * frames.scale[1], body_vectors[0], rtol=1e-3, atol=1e-9)
    linear, angular = (body_vectors if is_unscaled else world_vectors).round(9).tolist()
    return values | {"Velocity": linear, "AngularVelocity": angular, "VelocityLocalSpace": is_unscaled}


def _create_opinions(values: dict[str, Any]) -> tuple[PropertyOpinion, ...]:
    return tuple(
        PropertyOpinion(
            _ATTRIBUTE_PREFIX + suffix,
            "vector3f" if suffix in _VECTOR_SUFFIXES else "bool",
            tuple(value) if isinstance(value, list) else value,
        )
        for suffix, value in values.items()
    )
