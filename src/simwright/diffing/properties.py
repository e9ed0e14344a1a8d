"""The values of the scene, and those of matched bodies and colliders that are plain columns."""

from dataclasses import asdict

import numpy as np

from simwright.arrays import Ints
from simwright.diffing.assembly import WORLD
from simwright.diffing.matching import Matching
from simwright.diffing.results import Difference
from simwright.diffing.values import PathPair, Tolerance, find_unequal_rows, round_noise
from simwright.geometry import rotate_vectors
from simwright.interchange.properties import Property, list_body_properties, list_collider_properties
from simwright.model.tables import Scene

_SCENE_TUNING_FIELDS = (
    "stepped",
    "sleeping",
    "queries",
    "report_kinematic_kinematic",
    "report_kinematic_static",
)
_MIN_SPEED_METERS_PER_SECOND = 1e-5


def _is_usd_pair(matching: Matching) -> bool:
    return matching.a.description.file_format == matching.b.description.file_format == "usd"


def compare_scenes(matching: Matching, tolerance: Tolerance) -> list[Difference]:
    """Compare gravity and the step rate, which URDF lacks, and between USD assets the solver's settings."""
    a, b = matching.a.model, matching.b.model
    formats = matching.a.description.file_format, matching.b.description.file_format
    if "urdf" in formats:
        return []
    paths = PathPair(a.scene.path or "/", b.scene.path or "/")
    gravity = round_noise(matching.world_transform.transform_points(b.scene.gravity))
    differences = paths.compare_values(
        "scene", "gravity", list(a.scene.gravity), gravity, tolerance.relative, unit="m/s²"
    )
    # USD's default step rate says nothing about the time step that MuJoCo needs.
    if formats[0] == formats[1] or Scene.step_rate not in (a.scene.step_rate, b.scene.step_rate):
        differences += paths.compare_values(
            "scene", "step_rate", a.scene.step_rate, b.scene.step_rate, 0, unit="Hz"
        )
    if _is_usd_pair(matching):
        thresholds = a.scene.bounce_threshold, b.scene.bounce_threshold
        differences += paths.compare_values(
            "scene", "bounce_threshold", *thresholds, tolerance.relative, _MIN_SPEED_METERS_PER_SECOND, "m/s"
        )
        values_a, values_b = (
            asdict(m.solver) | {name: getattr(m.scene, name) for name in _SCENE_TUNING_FIELDS} for m in (a, b)
        )
        for name, value in values_a.items():
            differences += paths.compare_values("solver", name, value, values_b[name], tolerance.relative)
    return differences


def compare_bodies(matching: Matching, tolerance: Tolerance) -> list[Difference]:
    """Compare how matched parts move, and the properties of their links."""
    a, b = matching.a, matching.b
    differences, link_pairs = [], dict(matching.links)
    for label, label_b in matching.parts.items():
        if label != WORLD:
            link, link_b = matching.get_link_pair(label)
            link_pairs[link] = link_b
            paths = PathPair(a.model.bodies.path[link], b.model.bodies.path[link_b])
            if (motion := a.parts[label].motion) != (motion_b := b.parts[label_b].motion):
                differences.append(paths.describe_values("body", "motion", motion, motion_b))
    pairs = np.array(list(link_pairs.items()), int).reshape(-1, 2)
    for link, link_b in pairs[
        np.abs(a.linkage.gaps[pairs[:, 0]] - b.linkage.gaps[pairs[:, 1]]) > tolerance.length
    ]:
        gap, gap_b = round_noise(np.array([a.linkage.gaps[link], b.linkage.gaps[link_b]]))
        paths = PathPair(a.model.bodies.path[link], b.model.bodies.path[link_b])
        differences.append(
            paths.describe_values("initial_state", "distance_from_where_its_joints_hold_it", gap, gap_b, "m")
        )
    properties = list_body_properties(a.model), list_body_properties(b.model)
    return differences + _compare_properties(matching, "bodies", pairs, *properties, tolerance)


def compare_collider_properties(matching: Matching, pairs: Ints, tolerance: Tolerance) -> list[Difference]:
    """Compare the properties of the (n, 2) collider rows `pairs`."""
    properties = list_collider_properties(matching.a.model), list_collider_properties(matching.b.model)
    return _compare_properties(matching, "colliders", pairs, *properties, tolerance)


def compare_native_settings(
    matching: Matching, collider_pairs: Ints, axis_map: dict[int, int], tolerance: Tolerance
) -> list[Difference]:
    """Compare MuJoCo's solver settings of the scene, colliders, joints and couplings of two MJCF files."""
    a, b = matching.a.description, matching.b.description
    if not a.file_format == b.file_format == "mjcf":
        return []
    path_pairs = [
        ("/", "/"),
        *((a.model.colliders.path[row], b.model.colliders.path[other]) for row, other in collider_pairs),
        *((a.model.axes.path[row], b.model.axes.path[other]) for row, other in axis_map.items()),
        *((path, path) for path in a.model.couplings.path),
    ]
    differences = []
    for path, path_b in dict.fromkeys(path_pairs):
        settings, settings_b = a.native_settings.get(path, {}), b.native_settings.get(path_b, {})
        for name in filter(settings_b.__contains__, settings):
            if not np.allclose(settings[name], settings_b[name], rtol=tolerance.relative, atol=0):
                differences.append(
                    PathPair(path, path_b).describe_values("solver", name, settings[name], settings_b[name])
                )
    return differences


def _compare_properties(
    matching: Matching,
    table_name: str,
    pairs: Ints,
    properties_a: list[Property],
    properties_b: list[Property],
    tolerance: Tolerance,
) -> list[Difference]:
    paths_a, paths_b = (getattr(side.model, table_name).path for side in (matching.a, matching.b))
    differences = []
    for first, second in zip(properties_a, properties_b, strict=True):
        if first.is_tuning and not _is_usd_pair(matching):
            continue
        a, b = first.values[pairs[:, 0]], second.values[pairs[:, 1]]
        if a.ndim == 2:
            rotated = round_noise(rotate_vectors(matching.world_transform.orientation, b))
            a, b = (a, rotated != 0) if a.dtype == bool else (round_noise(a), rotated)
        is_unequal = find_unequal_rows(a, b, tolerance.relative)
        for index in np.flatnonzero(is_unequal):
            paths = PathPair(paths_a[pairs[index, 0]], paths_b[pairs[index, 1]])
            differences.append(paths.describe_values(first.quantity, first.attribute, a[index], b[index]))
    return list({(d.path, d.message): d for d in differences}.values())  # a collider may have many pieces
