"""Bodies at rest on a slope that static friction holds in theory, and that PhysX lets slide.

PhysX solves a contact patch's two friction anchors one after the other, each with half of the limit. The
first takes more than its share, drops to dynamic friction, and passes the overload to the second.
"""

import numpy as np

from simwright.arrays import Bools, Floats, Ints, compute_norms
from simwright.contract.table import COMBINE_MODES
from simwright.geometry import normalize_vectors
from simwright.model.tables import Materials
from simwright.pipeline import Pipeline
from simwright.rules.measurements import AabbArray
from simwright.rules.physx_solver.faces import (
    Faces,
    FreeBodies,
    compute_height_ranges,
    create_free_bodies,
    find_faces,
    find_hits,
)
from simwright.rules.physx_solver.prediction import Prediction, Remedy, format_length
from simwright.rules.physx_solver.supports import (
    compute_flat_face_mask,
    compute_free_body_mask,
    get_collider_boxes,
)

_SAFE_STATIC_FRICTION_FRACTION = 0.6  # no calibration stage slides below this
_MAX_GAP_METERS = 0.005
_MIN_OBSTACLE_COSINE = 0.5
_MIN_LEVEL_COSINE = 0.9999


def predict_slipping(asset: Pipeline) -> list[Prediction]:
    """Return a prediction for each body whose slope is just below its static friction coefficient."""
    model, materials, gravity = asset.model, asset.model.materials, np.array(asset.model.scene.gravity)
    if not (materials.static_friction > materials.dynamic_friction).any() or not gravity.any():
        return []
    table = model.bodies
    is_resting = (
        compute_free_body_mask(asset) & table.gravity & ~table.velocity.any(axis=1) & ~table.starts_asleep
    )
    if not is_resting.any():
        return []
    boxes = get_collider_boxes(asset)
    belts = np.concatenate([model.surface_velocities.body, model.spline_velocities.body])
    is_level = np.abs(normalize_vectors(gravity) @ boxes.rotation).max(axis=1) > _MIN_LEVEL_COSINE
    is_level &= np.isin(model.colliders.shape, ("box", "plane"))
    is_ramp = ~boxes.is_dynamic & ~is_level & ~np.isin(model.colliders.body, belts)
    if not is_ramp.any():
        return []
    bodies = create_free_bodies(asset, np.flatnonzero(is_resting))
    hits = find_hits(bodies, find_faces(asset, bodies, _compute_regions(bodies), np.flatnonzero(is_ramp)))[0]
    ramps = hits.select(np.unique(hits.bodies, return_index=True)[1])
    bodies = bodies.select(ramps.bodies)

    normal_accelerations = -ramps.normals @ gravity
    downhill = gravity + normal_accelerations[:, None] * ramps.normals
    slopes = compute_norms(downhill) / normal_accelerations
    pairs = model.colliders.material[np.stack([bodies.colliders, ramps.colliders])]
    static, dynamic = (
        _combine_friction(materials, values, pairs)
        for values in (materials.static_friction, materials.dynamic_friction)
    )
    half_heights = boxes.compute_half_extents(bodies.colliders, ramps.normals)
    half_widths = np.sqrt(np.abs(compute_norms(boxes.half_size[bodies.colliders]) ** 2 - half_heights**2))
    max_fractions = _compute_sustained_fractions(slopes / dynamic, half_heights / half_widths)
    indices = np.flatnonzero((slopes <= static) & (slopes > np.maximum(max_fractions * static, dynamic)))
    if not len(indices):
        return []
    is_free = _compute_free_to_slide_mask(
        asset, bodies.select(indices), ramps.select(indices), downhill[indices]
    )
    predictions = []
    for index in indices[is_free].tolist():
        slope, distance = slopes[index], normal_accelerations[index] * (slopes[index] - dynamic[index]) / 2
        message = (
            f"This body rests on {model.colliders.path[ramps.colliders[index]]}, whose slope of "
            f"{np.degrees(np.arctan(slope)):.1f}° takes {slope / static[index]:.0%} of the pair's static "
            f"friction of {static[index]:.3g}. PhysX lets go above about {max_fractions[index]:.0%}, so it "
            f"slides about {format_length(distance)} in the first second."
        )
        safe_static = np.ceil(100 * slope / _SAFE_STATIC_FRICTION_FRACTION) / 100
        safe_degrees = np.floor(np.degrees(np.arctan(_SAFE_STATIC_FRICTION_FRACTION * static[index])))
        advice = (
            f"raise the pair's static friction to {safe_static:g} or its dynamic friction to "
            f"{np.ceil(105 * slope) / 100:g}, or lower the slope to {safe_degrees:g}°"
        )
        predictions.append(
            Prediction(table.path[bodies.rows[index]], distance, message, Remedy(), advice=advice)
        )
    return predictions


def _compute_sustained_fractions(dynamic_overloads: Floats, aspect_ratios: Floats) -> Floats:
    """Return the fraction of static friction that PhysX sustains. The constants are a logistic fit.

    Args:
        dynamic_overloads: The slope over the dynamic coefficient. Near 1, the anchors recover from a slip.
        aspect_ratios: The body's height over the diagonal of its base.
    """
    recovery_terms = 0.008 / np.maximum(dynamic_overloads - 0.97, 0.02)
    return np.asarray(0.782 + recovery_terms - 0.174 * np.minimum(aspect_ratios, 0.6))


def _compute_regions(bodies: FreeBodies) -> AabbArray:
    extents = bodies.half_size + _MAX_GAP_METERS
    return AabbArray(bodies.center - extents, bodies.center + extents)


def _combine_friction(materials: Materials, values: Floats, pairs: Ints) -> Floats:
    """Combine `values` for each of the (2, n) `pairs` of materials, by the mode of higher rank (B93)."""
    ranks = np.array([COMBINE_MODES.index(mode) for mode in materials.friction_combine])[pairs].max(axis=0)
    operands = values[pairs]
    return np.asarray(
        np.choose(ranks, [operands.mean(0), operands.min(0), operands.prod(0), operands.max(0)])
    )


def _compute_free_to_slide_mask(asset: Pipeline, bodies: FreeBodies, ramps: Faces, downhill: Floats) -> Bools:
    """Return whether each body lies flat on its ramp, with no collider directly downhill of it."""
    gaps = compute_height_ranges(asset, bodies.rows, ramps)[0]
    is_free = (np.abs(gaps) <= _MAX_GAP_METERS) & compute_flat_face_mask(
        asset, bodies.colliders, ramps.normals
    )
    boxes = get_collider_boxes(asset)
    faces = find_faces(asset, bodies, _compute_regions(bodies), np.arange(len(boxes.center)))
    rows = bodies.colliders[faces.bodies]
    extents = boxes.compute_half_extents(rows, faces.normals)
    is_touching = np.abs(faces.compute_heights(boxes.center[rows]) - extents) <= _MAX_GAP_METERS
    is_opposing = (normalize_vectors(downhill)[faces.bodies] * faces.normals).sum(
        axis=1
    ) < -_MIN_OBSTACLE_COSINE
    is_free[faces.bodies[is_touching & is_opposing]] = False
    return np.asarray(is_free)
