"""The variants of a model that are run: its scenarios, and small perturbations of each."""

from dataclasses import replace

import numpy as np

from simwright.arrays import Bools
from simwright.model.editing import replace_columns
from simwright.model.forward_kinematics import compute_initial_joint_positions
from simwright.model.model import Model

_STEP_RADIANS = 0.3
_STEP_METERS = 0.05
_MAX_STEP_RANGE_FRACTION = 0.25
_STEP_RADIANS_PER_SECOND = 1.0
_STEP_METERS_PER_SECOND = 0.1
_GRAVITY_FACTORS = (0.98, 1.02, 1.01)  # these shift each impact relative to the steps
_PERTURBATION_RADIANS_PER_SECOND = 0.1


def create_scenarios(model: Model) -> dict[str, Model]:
    """Return the model as "authored" and, if it has a drive with gains, with its targets stepped."""
    axes = model.axes
    is_limited = np.isfinite(axes.lower) | np.isfinite(axes.upper)
    is_position_drive = axes.driven & (axes.stiffness > 0)
    is_velocity_drive = axes.driven & ~is_position_drive & (axes.damping > 0) & ~is_limited
    if not (is_position_drive | is_velocity_drive).any():
        return {"authored": model}

    positions = compute_initial_joint_positions(model)
    steps = np.minimum(
        np.where(axes.angular, _STEP_RADIANS, _STEP_METERS),
        _MAX_STEP_RANGE_FRACTION * (axes.upper - axes.lower),
    )
    directions = np.where(axes.upper - positions >= positions - axes.lower, 1, -1)  # away from the near limit
    rate_steps = np.where(axes.angular, _STEP_RADIANS_PER_SECOND, _STEP_METERS_PER_SECOND)
    stepped_model = replace_columns(
        model,
        "axes",
        target_position=np.where(is_position_drive, positions + directions * steps, axes.target_position),
        target_velocity=axes.target_velocity + is_velocity_drive * rate_steps,
    )
    return {"authored": model, "drive_step": stepped_model}


def create_perturbed_models(model: Model, spin_mask: Bools) -> list[Model]:
    """Return copies of `model` with slightly different gravity, and a spin on the bodies in `spin_mask`.

    A body that stays at rest in some engine must not be in `spin_mask`: a spin would overcome its static
    friction or topple it, and hide the disagreement.
    """
    generator, models = np.random.default_rng(0), []
    for factor in _GRAVITY_FACTORS:
        spins = generator.uniform(-1, 1, (len(model.bodies), 3)) * _PERTURBATION_RADIANS_PER_SECOND
        angular_velocity = model.bodies.angular_velocity + spins * spin_mask[:, None]
        scene = replace(model.scene, gravity=tuple(np.multiply(model.scene.gravity, factor).tolist()))
        models.append(
            replace(replace_columns(model, "bodies", angular_velocity=angular_velocity), scene=scene)
        )
    return models
