"""PhysX solver settings: the solver type, iteration counts and friction thresholds (B32)."""

import math

import numpy as np

from simwright.arrays import Ints
from simwright.diagnostics.bodies import SOLVER_SETTING_OVERRIDDEN
from simwright.model.context import ParseContext
from simwright.model.schema_reader import SchemaView
from simwright.model.tables import SolverSettings


def parse_solver_settings(context: ParseContext) -> SolverSettings:
    """Return the effective solver settings of the simulated scene, and note those that PhysX overrides."""
    rows = context.scene_rows
    if not len(rows):
        return SolverSettings()
    scene = context.get_view("PhysxSceneAPI", rows)
    min_position, max_position = _parse_iteration_bounds(context, scene, "Position")
    min_velocity, max_velocity = _parse_iteration_bounds(context, scene, "Velocity")

    solver_type = scene["solverType"][0]
    is_tgs = solver_type == "TGS"
    key = "maxBiasCoefficient" if is_tgs else "enableExternalForcesEveryIteration"
    is_ignored = scene.is_authored(key) & (scene[key] > 0) & np.isfinite(scene[key])
    message = "PhysX's {solver} solver ignores {attribute} on a CPU."
    fields = {"attribute": scene.get_attribute_name(key), "solver": solver_type}
    context.add_note(SOLVER_SETTING_OVERRIDDEN, rows, is_ignored, message, **fields)
    return SolverSettings(
        type=solver_type,
        broadphase=scene["broadphaseType"][0],
        collision_system=scene["collisionSystem"][0],
        min_position_iterations=min_position,
        max_position_iterations=max_position,
        min_velocity_iterations=min_velocity,
        max_velocity_iterations=max_velocity,
        stabilization=bool(scene["enableStabilization"][0]),
        enhanced_determinism=bool(scene["enableEnhancedDeterminism"][0]),
        external_forces_every_iteration=is_tgs and bool(scene["enableExternalForcesEveryIteration"][0]),
        solve_articulation_contact_last=bool(scene["solveArticulationContactLast"][0]),
        friction_offset_threshold=float(scene["frictionOffsetThreshold"][0]),
        friction_correlation_distance=float(scene["frictionCorrelationDistance"][0]),
        max_bias_coefficient=math.inf if is_tgs else float(scene["maxBiasCoefficient"][0]),
    )


def read_iteration_counts(view: SchemaView, solver: SolverSettings) -> tuple[Ints, Ints]:
    """Return the position and velocity iteration counts in `view`, clamped to the scene's bounds."""
    position, velocity = view["solverPositionIterationCount"], view["solverVelocityIterationCount"]
    return (
        position.clip(solver.min_position_iterations, solver.max_position_iterations),
        velocity.clip(solver.min_velocity_iterations, solver.max_velocity_iterations),
    )


def _parse_iteration_bounds(context: ParseContext, scene: SchemaView, phase: str) -> tuple[int, int]:
    """Return the scene's minimum and maximum iteration count for `phase`, "Position" or "Velocity"."""
    min_key = f"min{phase}IterationCount"
    authored_min, max_count = int(scene[min_key][0]), int(scene[f"max{phase}IterationCount"][0])
    min_count = min(authored_min, max_count)
    message = "{attribute} is above the maximum, so PhysX lowers it to {effective}."
    fields = {
        "attribute": scene.get_attribute_name(min_key),
        "authored": authored_min,
        "effective": max_count,
    }
    context.add_note(SOLVER_SETTING_OVERRIDDEN, scene.rows, authored_min > max_count, message, **fields)

    bodies = context.get_view("PhysxRigidBodyAPI", context.list_rows_with_schema("PhysxRigidBodyAPI"))
    key = f"solver{phase}IterationCount"
    clamped = np.clip(bodies[key], min_count, max_count)
    is_clamped = bodies.is_authored(key) & (clamped != bodies[key])
    message = "{attribute} is {authored}, which PhysX clamps to the scene's bound of {effective}."
    fields = {"attribute": bodies.get_attribute_name(key), "authored": bodies[key], "effective": clamped}
    context.add_note(SOLVER_SETTING_OVERRIDDEN, bodies.rows, is_clamped, message, **fields)
    return min_count, max_count
