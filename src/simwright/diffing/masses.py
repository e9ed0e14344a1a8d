"""The mass, centre of mass and inertia of two parts."""

from typing import Any

import numpy as np

from simwright.diffing.matching import Matching
from simwright.diffing.results import Difference
from simwright.diffing.values import PathPair, Tolerance, find_unequal_rows, round_noise
from simwright.formatting import format_millimeters, format_name_list, format_value
from simwright.geometry import Pose
from simwright.interchange.description import get_leaf_name
from simwright.shapes.inertia import rotate_inertia_tensors

_MASSLESS_KG = 1e-7  # a part this light has no meaningful centre or inertia


def compare_masses(matching: Matching, label: int, transform: Pose, tolerance: Tolerance) -> list[Difference]:
    """Compare the part `label` of A with its counterpart, which `transform` takes to the world of A."""
    a, b = matching.a.parts[label], matching.b.parts[matching.parts[label]]
    if not (a.mass and b.mass) or max(a.mass, b.mass) < _MASSLESS_KG:
        return []
    center = transform.transform_points(b.center)
    inertia = rotate_inertia_tensors(transform.orientation[None], b.inertia[None])[0]
    values: list[tuple[str, Any, Any, str]] = []
    if abs(a.mass - b.mass) > tolerance.relative * max(a.mass, b.mass):
        values.append(
            ("mass", a.mass, b.mass, f"{format_value(a.mass)} kg in A, {format_value(b.mass)} kg in B")
        )
    if (distance := float(np.linalg.norm(a.center - center))) > tolerance.length:
        message = f"the centres of mass are {format_millimeters(distance)} apart"
        values.append(("center_of_mass", round_noise(a.center), round_noise(center), message))
    if (fraction := _compute_inertia_deviation(a.inertia, inertia, tolerance.relative)) > tolerance.relative:
        moments = (format_value(np.linalg.eigvalsh(tensor)) for tensor in (a.inertia, inertia))
        message = "the tensors differ by {:.3g}%; principal moments: {} kg m² in A, {} kg m² in B"
        values.append(("inertia", a.inertia, inertia, message.format(100 * fraction, *moments)))
    if not values:
        return []
    paths, suffix = _locate_mass_change(matching, label, tolerance)
    return [paths.create_difference(quantity, x, y, message + suffix) for quantity, x, y, message in values]


def _compute_inertia_deviation(a: np.ndarray, b: np.ndarray, relative: float) -> float:
    """Return the largest relative difference of the moments about any one axis.

    A moment far below the largest is measured against that one's rounding error instead.
    """
    moments, axes = np.linalg.eigh((a + b) / 2)
    scaled_axes = axes / np.sqrt(np.maximum(moments, moments[-1] * min(1e-6 / relative, 1)))
    return float(np.abs(np.linalg.eigvalsh(scaled_axes.T @ (a - b) @ scaled_axes)).max())


def _locate_mass_change(matching: Matching, label: int, tolerance: Tolerance) -> tuple[PathPair, str]:
    """Return the paths of the heaviest link of a part whose own mass properties differ, and a remark."""
    a, b = matching.a, matching.b
    links, links_b = a.parts[label].links, b.parts[matching.parts[label]].links
    pairs = np.array(
        [(link, matching.links[link]) for link in links if matching.links.get(link) in links_b], int
    )
    pairs = pairs.reshape(-1, 2)
    is_changed = np.zeros(len(pairs), bool)
    for name in ("mass", "center", "inertia"):
        first, second = getattr(a.description.masses, name), getattr(b.description.masses, name)
        first, second = first[pairs[:, 0]], second[pairs[:, 1]]
        if name == "inertia":  # each format orders the principal moments in its own way
            first, second = np.sort(first), np.sort(second)
        is_changed |= find_unequal_rows(
            first, second, tolerance.relative, tolerance.length * (name == "center")
        )
    link, link_b = pairs[is_changed][0] if is_changed.any() else matching.get_link_pair(label)
    paths = PathPair(a.model.bodies.path[link], b.model.bodies.path[link_b])
    if (link_count := max(len(links), len(links_b))) == 1:
        return paths, ""
    changed_names = format_name_list(map(get_leaf_name, a.model.bodies.path[pairs[is_changed, 0]]))
    cause = f"; it differs in {changed_names}" if changed_names else ""
    return paths, f" (over {link_count} links fixed together{cause})"
