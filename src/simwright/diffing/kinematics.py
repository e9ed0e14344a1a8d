"""Forward kinematics of both assets at sampled joint positions: how far the differences move each part."""

import math

import numpy as np

from simwright.diffing.alignment import Alignment
from simwright.diffing.matching import Matching
from simwright.diffing.results import Difference
from simwright.diffing.values import PathPair, Tolerance, round_noise
from simwright.formatting import format_millimeters
from simwright.geometry import Pose, compute_rotation_vectors
from simwright.interchange.linkage import IDENTITY_POSE, find_ball_rows

SAMPLE_COUNT = 32
_UNLIMITED_TRAVEL_METERS = 0.5
_ACCUMULATION_FACTOR = 10  # deviations within the tolerance add up along a chain


def compare_kinematics(matching: Matching, alignment: Alignment, tolerance: Tolerance) -> list[Difference]:
    """Return, for each tree, the part that deviates most relative to its root, if beyond the tolerance."""
    random = np.random.default_rng(0)
    axes, positions = matching.a.model.axes, matching.a.linkage.joint_positions
    motions: dict[int, tuple[int, Pose, Pose]] = {}  # by part: its root, and its motion in A and in B
    worst_by_root: dict[int, tuple[float, Difference]] = {}
    for connection in alignment.tree:
        root_motions = connection.parent, IDENTITY_POSE, alignment.overlays[connection.parent].transform
        root, motion_a, motion_b = motions.get(connection.parent, root_motions)
        overlay = alignment.overlays[connection.child]
        screws = zip(
            connection.screws, matching.connections[connection].screws, overlay.displacements, strict=True
        )
        ball_rows = find_ball_rows(matching.a.model, connection.screws)
        for screw_a, screw_b, displacement in screws:
            travel = math.pi if screw_a.is_angular else _UNLIMITED_TRAVEL_METERS
            bounds = np.array([axes.lower[screw_a.row], axes.upper[screw_a.row]]) - positions[screw_a.row]
            lower, upper = np.sort(bounds.clip(-travel, travel))
            samples = random.uniform(lower, upper, SAMPLE_COUNT) * (screw_a.row not in ball_rows)
            motion_a = motion_a @ screw_a.compute_motion(samples)
            motion_b = motion_b @ screw_b.compute_motion(samples + displacement)
        motions[connection.child] = root, motion_a, motion_b

        part = matching.a.parts[connection.child]
        motion_b = motion_b @ overlay.transform.compute_inverse()
        points_a, points_b = motion_a.transform_points(part.center), motion_b.transform_points(part.center)
        distances = np.linalg.norm(points_a - points_b, axis=1)
        rotations = compute_rotation_vectors((motion_a.compute_inverse() @ motion_b).orientation)
        distance, angle = float(distances.max()), float(np.linalg.norm(rotations, axis=1).max())
        excess = max(distance / tolerance.length, angle / tolerance.relative)
        if excess > worst_by_root.get(root, (_ACCUMULATION_FACTOR,))[0]:
            message = (
                f"at {SAMPLE_COUNT} sampled joint positions, it is up to {format_millimeters(distance)} and "
                f"{round(math.degrees(angle), 3):.3g}° from its counterpart"
            )
            paths = PathPair(part.path, matching.b.parts[matching.parts[connection.child]].path)
            a, b = (round_noise(points[distances.argmax()]) for points in (points_a, points_b))
            worst_by_root[root] = excess, paths.create_difference("pose", a, b, message, "forward_kinematics")
    return [difference for _, difference in worst_by_root.values()]
