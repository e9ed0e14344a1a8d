"""An asset's conveyors with their authored velocities, whether or not the simulator applies them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.model.editing import replace_columns
from simwright.model.surface_velocity_field import compute_ignored_belt_velocities, compute_surface_velocities
from simwright.trials.context import TrialContext


class AuthoredBelt(NamedTuple):
    """A prim with an authored surface velocity."""

    path: str
    colliders: Ints
    velocity_field: Callable[[Floats, Floats], Floats]  # from (n, 3) points and a surface normal, in m/s
    ignored_spline_speed: float = 0.0  # in m/s, along a curve that the simulator does not use


def find_belts(context: TrialContext) -> list[AuthoredBelt]:
    """Return every enabled conveyor with a nonzero velocity, sorted by path."""
    return sorted([*_iter_active_belts(context), *_iter_ignored_belts(context)], key=lambda belt: belt.path)


def _iter_active_belts(context: TrialContext) -> Iterator[AuthoredBelt]:
    model = context.model
    belts, splines = model.surface_velocities, model.spline_velocities
    # A uniform scale converts units. A non-uniform scale, which stretches a cube into a belt, also
    # multiplies the simulated speed, and the author did not intend that.
    scale = model.bodies.scale[belts.body]
    is_stretched = belts.local_space & (np.ptp(np.abs(scale), axis=1) > 1e-3 * np.abs(scale).max(axis=1))
    linear = np.where(is_stretched[:, None], belts.unscaled_linear * np.sign(scale), belts.linear)
    intended_model = replace_columns(model, "surface_velocities", linear=linear)
    is_moving = belts.enabled & (linear.any(axis=1) | belts.angular.any(axis=1))
    for body in np.union1d(belts.body[is_moving], splines.body[splines.speed != 0]).tolist():
        velocity_field = partial(compute_surface_velocities, intended_model, body)
        yield AuthoredBelt(model.bodies.path[body], context.get_solid_collider_rows(body), velocity_field)


def _iter_ignored_belts(context: TrialContext) -> Iterator[AuthoredBelt]:
    """Yield the prims whose authored velocity has no effect, as on a prim that is not a rigid body."""
    model, belts = context.model, context.model.ignored_belts
    for row, path in enumerate(belts.path):
        velocity_field = partial(compute_ignored_belt_velocities, model, row)
        if belts.linear[row].any() or belts.angular[row].any():
            colliders = np.flatnonzero((model.colliders.ignored_belt == row) & context.solid_collider_mask)
            yield AuthoredBelt(path, colliders, velocity_field)
        elif belts.spline_speed[row]:
            yield AuthoredBelt(path, np.zeros(0, int), velocity_field, abs(belts.spline_speed[row]))
