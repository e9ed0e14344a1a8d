"""Classify the outcome of each body in a trajectory."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats, Objects, compute_norms
from simwright.model.collider_masks import compute_fixed_collider_mask
from simwright.model.joint_graph import JointGraph
from simwright.shapes.collider_geometry import compute_exact_collider_aabbs
from simwright.simulation.trajectory import Trajectory

BODY_OUTCOMES = ("blew_up", "fell", "moving", "came_to_rest", "removed", "still")  # by descending severity

_MAX_REST_SPEED_METERS_PER_SECOND = 0.005
_MAX_REST_SPEED_RADIANS_PER_SECOND = 0.05
_MAX_STILL_DISTANCE_METERS = 1e-3
_MAX_STILL_ANGLE_RADIANS = 5e-3
_PLANE_MARGIN_METERS = 1.0  # a body this far below a plane's origin is not on it, unless the plane slopes
_MAX_UNEXPLAINED_SPEED_METERS_PER_SECOND = 50.0  # beyond what gravity and the initial velocities explain


class TrajectorySummary(NamedTuple):
    """A row for each body of the trajectory."""

    outcome: Objects  # one of `BODY_OUTCOMES`
    displacement: Floats  # metres from its authored or spawn position to its final one
    max_speed: Floats
    outcome_time: Floats  # the time at which it came to rest, or blew up


def summarize_trajectory(trajectory: Trajectory) -> TrajectorySummary:
    """Compute each body's outcome, displacement and maximum speed."""
    model, times, body_count = trajectory.model, trajectory.times, len(trajectory.path)
    outcome = np.full(body_count, "still", object)
    distance, max_speed, outcome_time = np.zeros((3, body_count))
    max_initial_speed = np.linalg.norm(model.bodies.velocity, axis=1).max(initial=0)
    max_plausible_speed = (
        _MAX_UNEXPLAINED_SPEED_METERS_PER_SECOND
        + 2 * max_initial_speed
        + np.linalg.norm(model.scene.gravity) * (times - times[0])
    )
    unforced_mask = (model.bodies.motion == "dynamic") & ~np.isin(
        np.arange(len(model.bodies)), model.forces.body
    )
    broken_joints = (event.path for event in trajectory.events if event.kind == "joint_break")
    unanchored_mask = JointGraph(model, broken_joints).unanchored_mask
    fall_height = _compute_fall_height(trajectory)
    for rows, (position, orientation, velocity, angular_velocity) in trajectory.batches(trajectory.moving):
        template = trajectory.template[rows]
        # A joint may move its bodies before the first frame.
        start = np.where((rows == template)[:, None], model.bodies.position[template], position[0])
        speed, displacement = compute_norms(velocity), compute_norms(position - start)
        is_moving = (speed > _MAX_REST_SPEED_METERS_PER_SECOND) | (
            compute_norms(angular_velocity) > _MAX_REST_SPEED_RADIANS_PER_SECOND
        )
        max_angle = 2 * compute_norms(orientation - orientation[0]).max(axis=0)
        is_too_fast = (speed > max_plausible_speed[:, None]) & unforced_mask[template]
        is_descending = velocity[-1] @ model.scene.up < -0.1
        masks = {
            "blew_up": is_too_fast.any(axis=0),
            "fell": unanchored_mask[template] & is_descending & (position[-1] @ model.scene.up < fall_height),
            "moving": is_moving[-1],
            "came_to_rest": (displacement.max(axis=0) > _MAX_STILL_DISTANCE_METERS)
            | (max_angle > _MAX_STILL_ANGLE_RADIANS),
        }
        outcome[rows] = np.select(list(masks.values()), list(masks), "still")
        distance[rows], max_speed[rows] = displacement[-1], speed.max(axis=0)
        rest_frames = np.where(is_moving.any(axis=0), len(times) - is_moving[::-1].argmax(axis=0), 0)
        outcome_frames = np.where(
            masks["blew_up"], is_too_fast.argmax(axis=0), rest_frames.clip(max=len(times) - 1)
        )
        outcome_time[rows] = times[outcome_frames]
    outcome[trajectory.removed < len(times)] = "removed"
    return TrajectorySummary(outcome, distance, max_speed, outcome_time)


def _compute_fall_height(trajectory: Trajectory) -> float:
    """Compute the height below which a body is under every collider that could have supported it."""
    if trajectory.ground is not None:
        return trajectory.ground - _PLANE_MARGIN_METERS
    model = trajectory.model
    table, up = model.colliders, int(model.scene.up.argmax())
    fixed_mask = compute_fixed_collider_mask(model)
    min_heights = compute_exact_collider_aabbs(model, trajectory.shapes)[0][:, up]
    plane_mask = table.shape == "plane"
    min_heights[plane_mask] = model.compute_collider_poses().position[plane_mask, up] - _PLANE_MARGIN_METERS
    heights = (
        min_heights[fixed_mask] if fixed_mask.any() else np.append(min_heights, model.bodies.position[:, up])
    )
    return float(np.nanmin(heights, initial=np.inf))
