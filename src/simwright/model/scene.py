"""The physics scene: gravity, the step rate and simulation owners (B28 to B32)."""

from dataclasses import replace

import numpy as np

from simwright.arrays import Bools, Ints
from simwright.contract.table import RIGID_BODY_API
from simwright.diagnostics.bodies import (
    GRAVITY_PLACEHOLDER,
    GRAVITY_SWITCHED_OFF,
    IMPLAUSIBLE_STEP_RATE,
    NO_SCENE,
    OWNER_IS_NO_SCENE,
    SEVERAL_SCENES,
    STEP_RATE_REPLACED,
)
from simwright.geometry import normalize_vectors
from simwright.limits import MAX_STEP_RATE_HZ
from simwright.model.context import ParseContext
from simwright.model.tables import EARTH_GRAVITY_METERS_PER_SECOND_SQUARED, Scene

MIN_STEP_RATE_HZ = 10
MIN_BOUNCE_THRESHOLD_STAGE_UNITS = 1e-6  # B32


def parse_scene(context: ParseContext) -> Scene:
    """Return the simulated scene, or a default scene if the stage has no PhysicsScene."""
    store, rows = context.store, context.scene_rows
    units = store.units
    scene = Scene("", (0, 0, 0), units.up_axis, units.meters_per_unit, units.kilograms_per_unit)
    if not len(rows):
        if store.has_schema(RIGID_BODY_API).any():
            context.notes.add(NO_SCENE, "/", "There is no PhysicsScene, so a default one is used.")
        gravity = 0.0 - EARTH_GRAVITY_METERS_PER_SECOND_SQUARED * scene.up  # the subtraction avoids -0.0
        return replace(scene, gravity=tuple(gravity.tolist()))

    path, all_rows = store.path[rows[0]], context.list_rows_with_schema("PhysicsScene")
    message = "Only one scene is simulated: everything runs in {scene}, with its gravity and step rate."
    context.add_note(SEVERAL_SCENES, all_rows, all_rows != rows[0], message, scene=path)
    physx = context.get_view("PhysxSceneAPI", rows)
    min_bounce_threshold = MIN_BOUNCE_THRESHOLD_STAGE_UNITS * context.meters_per_unit
    return replace(
        scene,
        path=path,
        gravity=_parse_gravity(context, rows, scene),
        step_rate=_parse_step_rate(context, rows),
        stepped=physx["updateType"][0] != "Disabled",
        sleeping=not physx["disableSleeping"][0],
        queries=bool(physx["enableSceneQuerySupport"][0]),
        bounce_threshold=max(float(physx["bounceThreshold"][0]), min_bounce_threshold),
        report_kinematic_kinematic=bool(physx["reportKinematicKinematicPairs"][0]),
        report_kinematic_static=bool(physx["reportKinematicStaticPairs"][0]),
    )


def _parse_gravity(context: ParseContext, rows: Ints, scene: Scene) -> tuple[float, float, float]:
    view = context.get_view("PhysicsScene", rows)
    direction, magnitude = view["gravityDirection"], view["gravityMagnitude"]
    is_default_magnitude = (magnitude < 0) | np.isinf(magnitude)
    message = "{attribute} is {authored}, which in USD means {meaning}. PhysX-based simulators {physx}."
    for key, is_placeholder, meaning, physx in (
        ("gravityDirection", ~direction.any(axis=1), "down the up axis", "switch gravity off"),
        ("gravityMagnitude", is_default_magnitude, "9.81 m/s²", "take it literally"),
    ):
        fields = {"attribute": view.get_attribute_name(key), "authored": view.get_raw_values(key)}
        mask = is_placeholder & view.is_authored(key)
        context.add_note(GRAVITY_PLACEHOLDER, rows, mask, message, meaning=meaning, physx=physx, **fields)
    is_enabled = context.get_view("NewtonSceneAPI", rows)["gravityEnabled"]
    message = "newton:gravityEnabled is false, so there is no gravity, whatever its magnitude."
    context.add_note(GRAVITY_SWITCHED_OFF, rows, ~is_enabled, message, attribute="newton:gravityEnabled")
    acceleration = EARTH_GRAVITY_METERS_PER_SECOND_SQUARED if is_default_magnitude[0] else magnitude[0]
    gravity = normalize_vectors(direction[0], -scene.up) * (acceleration * is_enabled[0])
    return tuple((gravity + 0.0).tolist())


def _parse_step_rate(context: ParseContext, rows: Ints) -> int:
    key = "timeStepsPerSecond"
    physx, newton = context.get_view("PhysxSceneAPI", rows), context.get_view("NewtonSceneAPI", rows)
    physx_rate, newton_rate = int(physx[key][0]), int(newton[key][0])
    attribute = physx.get_attribute_name(key)
    if physx.is_present(key)[0] and physx_rate:
        rate, reason = physx_rate, "PhysxSceneAPI overrides the authored Newton rate"
        is_replaced = newton.is_authored(key)[0] and newton_rate != rate
    elif newton.is_present(key)[0]:
        rate, reason = newton_rate, "NewtonSceneAPI sets it"
        attribute = newton.get_attribute_name(key)
        is_replaced = not newton.is_authored(key)[0] or physx.is_present(key)[0]
    else:
        rate, reason, is_replaced = max(physx_rate, 1), "a rate of 0 becomes 1", not physx_rate
    message = "The scene steps at {effective} Hz: {reason}."
    context.add_note(STEP_RATE_REPLACED, rows, is_replaced, message, effective=rate, reason=reason)
    fields = {"attribute": attribute, "rate": f"{rate:,}"}
    message = (
        f"{{attribute}} makes the scene step at {{rate}} Hz, above {MAX_STEP_RATE_HZ:,} Hz: "
        "it will simulate far slower than real time."
    )
    context.add_note(IMPLAUSIBLE_STEP_RATE, rows, rate > MAX_STEP_RATE_HZ, message, **fields)
    message = (
        f"{{attribute}} makes the scene step at {{rate}} Hz, below {MIN_STEP_RATE_HZ} Hz: "
        "in PhysX-based simulators, falling bodies will pass through colliders."
    )
    context.add_note(IMPLAUSIBLE_STEP_RATE, rows, rate < MIN_STEP_RATE_HZ, message, **fields)
    return rate


def has_invalid_simulation_owner(context: ParseContext, schema: str, rows: Ints) -> Bools:
    """Return which `rows` have a physics:simulationOwner with no scene among its targets (B30)."""
    store, view = context.store, context.get_view(schema, rows)
    if not view.is_authored("simulationOwner").any():
        return np.zeros(len(rows), bool)
    scene_paths = set(store.path[store.is_type("PhysicsScene")])
    owners = view.get_ragged_values("simulationOwner")
    is_invalid = np.array([bool(targets) and scene_paths.isdisjoint(targets) for targets in owners], bool)
    message = "{attribute} names {authored}, which is not a PhysicsScene, so the prim is not simulated."
    fields = {"attribute": "physics:simulationOwner", "authored": owners}
    context.add_note(OWNER_IS_NO_SCENE, rows, is_invalid, message, **fields)
    return is_invalid
