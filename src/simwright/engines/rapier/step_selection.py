"""Select the collision and substep rates that Rapier needs for a model to match closed-form solutions."""

import math

import numpy as np

from simwright.engines.rapier.bindings import StepConfig
from simwright.engines.rapier.units import LENGTH_SCALE
from simwright.model.model import Model
from simwright.model.unlimited import is_effort_limited
from simwright.shapes.tables import Masses

_MIN_SUBSTEP_RATE_HZ = 480
_MIN_COLLISION_RATE_HZ = 60
_MIN_CONTROL_RATE_HZ = 240  # the collision rate if an emulation is updated between collision steps
_SMALL_GYRATION_RADIUS_ENGINE_UNITS = 0.015 * LENGTH_SCALE


def select_step_config(model: Model, masses: Masses, step_rate: float) -> StepConfig:
    """Subdivide a step of `1 / step_rate` seconds. `model` and `masses` are in engine units."""
    collision_rate = _MIN_CONTROL_RATE_HZ if _is_rate_sensitive(model, masses) else _MIN_COLLISION_RATE_HZ
    substep_rate = _MIN_SUBSTEP_RATE_HZ * (2 if len(model.axes) else 1)
    collision_step_count = math.ceil(collision_rate / step_rate)
    actual_rate = step_rate * collision_step_count
    return StepConfig(collision_step_count, math.ceil(substep_rate / actual_rate), 1 / actual_rate)


def _is_rate_sensitive(model: Model, masses: Masses) -> bool:
    """Return whether the model has an effect whose error grows with `collision_dt`."""
    # A small sphere rolls away from its contact point.
    free_mask = (model.bodies.motion == "dynamic") & (model.bodies.articulation < 0)
    min_inertia = masses.inertia.min(axis=1, initial=np.inf)
    has_small_body = (min_inertia < masses.mass * _SMALL_GYRATION_RADIUS_ENGINE_UNITS**2)[free_mask].any()
    # Drives and joint friction are clamped to their maximum effort once in a collision step.
    axes = model.axes
    limited_drive_mask = (axes.damping > 0) & is_effort_limited(axes.max_effort)
    has_limited_chain = len(axes) > 1 and (limited_drive_mask | (axes.static_friction > 0)).any()
    # A body on a turntable slips after each update of its target velocity.
    has_turntable = model.surface_velocities.angular.any()
    # Restitution is delayed until the end of a collision step.
    return bool(has_small_body or has_limited_chain or has_turntable or model.materials.restitution.any())
