"""Helpers for the trials of props. A prop is an assembly that is not anchored to the world."""

import numpy as np

from simwright.arrays import Ints
from simwright.model.model import Model
from simwright.trials.context import TrialAabb, TrialContext
from simwright.trials.results import (
    NONE_OF_ONE_REQUIRED,
    FailureKind,
    TrialResult,
    append_detail,
    create_failed_result,
    create_skipped_result,
)
from simwright.trials.runner import POLL_INTERVAL_SECONDS, TrialFrames, TrialRunner
from simwright.trials.scene import TrialScene, create_floor


def create_no_prop_result(context: TrialContext) -> TrialResult:
    """Return the result for an asset that has no prop."""
    if len(context.joint_graph.labels):
        return create_skipped_result("It is anchored to the world")
    if context.solid_collider_mask.any():
        return create_skipped_result("It has no dynamic body")
    path, template = context.asset.source.default_prim or "/", "has no collider and no dynamic body"
    return create_failed_result(path, template, NONE_OF_ONE_REQUIRED, 0, FailureKind.NO_COLLIDER)


def append_prop_diagnosis(context: TrialContext, bodies: Ints, result: TrialResult) -> TrialResult:
    """Add to a failure that `bodies` have no collider or no gravity, if that is so."""
    if result.verdict != "fail":
        return result
    if not context.has_solid_collider(bodies):
        return append_detail(result, "It has no collider", FailureKind.NO_COLLIDER)
    has_gravity = context.model.bodies.gravity[bodies].any()
    return result if has_gravity else append_detail(result, "Gravity is disabled on it")


def create_isolated_scene(context: TrialContext, bodies: Ints, *, allow_sleep: bool = False) -> TrialScene:
    """Return a scene of only `bodies`, at rest under standard gravity, with its velocity drives stopped."""
    scene = context.full_scene.select_bodies(bodies).replace_columns("axes", target_velocity=0)
    return scene.reset_with_gravity(allow_sleep=allow_sleep)


def create_floor_below(
    context: TrialContext, aabb: TrialAabb, height: float, *, kinematic: bool = False
) -> Model:
    """Create a floor at `height` metres, centered below `aabb`."""
    pose = context.to_world_pose([*aabb.center[:2], height])
    return create_floor(pose, max(6 * aabb.diagonal, 0.5), kinematic=kinematic)


def run_until_bodies_settle(
    runner: TrialRunner, bodies: Ints, timeout: float, size: float, tolerance: float = 2e-5
) -> TrialFrames:
    """Simulate until `bodies` settle or `timeout` seconds pass, and return the frames.

    They have settled once, in one poll interval, no position changes by `tolerance * size` metres and no
    quaternion component by `tolerance`.
    """
    chunks = []
    for _ in range(round(timeout / POLL_INTERVAL_SECONDS)):
        chunks.append(runner.run_for_duration(POLL_INTERVAL_SECONDS))
        position, orientation = chunks[-1].get_poses(bodies)
        if max(np.ptp(position, axis=0).max() / (size or 1), np.ptp(orientation, axis=0).max()) < tolerance:
            break
    return TrialFrames(*map(np.concatenate, zip(*chunks, strict=True)))
