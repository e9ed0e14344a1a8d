"""Shapes to Masses: each body's mass, centre of mass and inertia, from PhysicsMassAPI and its colliders."""

import numpy as np

from simwright.arrays import Bools, Floats, Ints, Objects, take_or_default, to_object_array
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.shapes import (
    AXES_WITHOUT_INERTIA,
    COLLIDER_INERTIA_TURNED,
    DEFAULT_DENSITY,
    DEFAULT_INERTIA,
    DEFAULT_MASS,
    DISABLED_COLLIDER_ADDS_MASS,
    INERTIA_ABOUT_MOVED_CENTER,
    INERTIA_NOT_POSITIVE,
    INERTIA_ON_COMPUTED_AXES,
    PIECES_HEAVIER_THAN_MESH,
    SCALED_SPHERE_FILL,
)
from simwright.geometry import IDENTITY_QUATERNION, multiply_quaternions
from simwright.model.model import Model
from simwright.shapes.inertia import (
    MassProperties,
    compute_parallel_axis_term,
    compute_unit_density_properties,
    diagonalize_inertia_tensors,
    rotate_inertia_tensors,
)
from simwright.shapes.recipes import get_recipe_scale
from simwright.shapes.tables import Masses, Shapes

WATER_DENSITY_KG_PER_M3 = 1000.0
_DEFAULT_INERTIA_M2 = 0.4 * 0.1**2  # per kilogram, of a solid sphere with a radius of 0.1 m
_MIN_NOTED_INERTIA_FRACTION = 0.05  # of the largest moment: a smaller difference gets no note
_MIN_NOTED_PARALLEL_AXIS_FRACTION = 0.25  # of the inertia: a smaller increase in PhysX gets no note
_MIN_NOTED_VOLUME_RATIO = 1.1  # of the pieces to the mesh
# The range of a mass (kg) or a moment (kg m²) in which single precision holds it and its inverse.
_MIN_VALUE = 1e-30
_MAX_VALUE = 1e30
_DENSITY_SOURCES = to_object_array(["density", "body density", "material", "default", "mass"])
_DEFAULT_SOURCE_INDEX = 3
_MASS_SOURCE_INDEX = 4
_IDENTITY = np.eye(3)


def compute_mass_properties(model: Model, shapes: Shapes) -> Masses:
    """Compute the mass properties of every body. Masses and moments are always finite and positive."""
    bodies, colliders, notes = model.bodies, model.colliders, NoteCollection()
    unit_density = compute_unit_density_properties(model, shapes)
    density, source = _resolve_densities(model)
    rows = np.flatnonzero((colliders.body >= 0) & ~(colliders.trigger & colliders.enabled))
    body_rows = colliders.body[rows]
    computed_parts = unit_density.scale_density(density).take_rows(rows)
    parts, has_collider_mass = _apply_collider_mass_api(model, rows, computed_parts, notes)
    source[rows[has_collider_mass]] = _MASS_SOURCE_INDEX
    summed = parts.sum_by_group(body_rows, len(bodies))

    authored_mass = take_or_default(model.authored_masses.mass, bodies.authored_mass, np.nan)
    has_mass, has_collider_sum = ~np.isnan(authored_mass), summed.mass > _MIN_VALUE
    fallback_mass = np.where(has_collider_sum, summed.mass, model.scene.kilograms_per_unit)
    mass = np.where(has_mass, authored_mass, fallback_mass).clip(_MIN_VALUE, _MAX_VALUE)
    mass_ratio = np.where(has_collider_sum, mass / np.where(has_collider_sum, summed.mass, 1), 0)
    dynamic_mask = bodies.motion == "dynamic"
    scaled_sum = summed.scale_density(mass_ratio)
    center, inertia, axes = _resolve_body_inertias(model, mass, scaled_sum, dynamic_mask, notes)

    collider_mass = np.zeros(len(colliders))
    collider_mass[rows] = parts.mass * mass_ratio[body_rows]
    contributing_mask = (collider_mass > 0) & take_or_default(dynamic_mask & ~has_mass, colliders.body, False)
    default_mass_mask = dynamic_mask & ~has_mass & ~has_collider_sum
    _note_defaults(model, mass, default_mass_mask, contributing_mask, source == _DEFAULT_SOURCE_INDEX, notes)
    _note_oversized_pieces(model, shapes, contributing_mask & (source != _MASS_SOURCE_INDEX), notes)
    _note_scaled_spheres(model, notes)
    origin = to_object_array(["default", "colliders", "authored"])[np.where(has_mass, 2, has_collider_sum)]
    sources = _DENSITY_SOURCES[source]
    return Masses(
        mass, center, inertia, axes, origin, collider_mass, unit_density.mass, density, sources, notes
    )


def _resolve_densities(model: Model) -> tuple[Floats, Ints]:
    """Return each collider's density, and the index of the first of `_DENSITY_SOURCES` that provides one."""
    colliders, authored = model.colliders, model.authored_masses.density
    body_densities = take_or_default(authored, model.bodies.authored_mass, np.nan)
    candidates = np.array(
        [
            take_or_default(authored, colliders.authored_mass, np.nan),
            take_or_default(body_densities, colliders.body, np.nan),
            take_or_default(model.materials.density, colliders.material, np.nan),
            np.full(len(colliders), WATER_DENSITY_KG_PER_M3),
        ]
    )
    source = (candidates > 0).argmax(axis=0)
    return candidates[source, np.arange(len(colliders))], source


def _apply_collider_mass_api(
    model: Model, rows: Ints, parts: MassProperties, notes: NoteCollection
) -> tuple[MassProperties, Bools]:
    """Apply each collider's PhysicsMassAPI to `parts`. Also return the mask of those with an authored mass.

    The shapes of one collider prim divide its values in proportion to their volumes.
    """
    colliders = model.colliders
    api_indices = np.flatnonzero(colliders.authored_mass[rows] >= 0)
    keys = colliders.authored_mass[rows[api_indices]] * len(model.bodies) + colliders.body[rows[api_indices]]
    _, first_indices, group = np.unique(keys, return_index=True, return_inverse=True)
    authored = model.authored_masses.take_rows(colliders.authored_mass[rows[api_indices[first_indices]]])
    paths = authored.path

    members = parts.take_rows(api_indices)
    is_empty_group = np.bincount(group, members.mass, len(first_indices)) <= _MIN_VALUE
    is_point_mass = is_empty_group[group] & ~np.isnan(authored.mass)[group]
    members = members._replace(mass=np.where(is_point_mass, 1.0, members.mass))
    totals = members.sum_by_group(group, len(first_indices))
    fractions = members.mass / np.where(totals.mass > 0, totals.mass, 1)[group]
    density_factors = authored.mass / np.maximum(totals.mass, _MIN_VALUE)
    totals = totals.scale_density(np.nan_to_num(density_factors, nan=1.0))

    center = _resolve_centers(authored.center, totals, np.isnan(authored.inertia[:, 0]), paths, notes)
    tensor = totals.inertia_tensor
    has_inertia, has_axes = ~np.isnan(authored.inertia[:, 0]), ~np.isnan(authored.axes[:, 0])
    if len(inertia_rows := np.flatnonzero(has_inertia | has_axes)):
        computed_moments = diagonalize_inertia_tensors(tensor[inertia_rows])[0]
        moments = _resolve_moments(
            authored.inertia[inertia_rows], computed_moments, paths[inertia_rows], notes
        )
        local_axes = np.where(has_axes[inertia_rows, None], authored.axes[inertia_rows], IDENTITY_QUATERNION)
        rotations = multiply_quaternions(authored.frame[inertia_rows], local_axes)
        authored_tensors = rotate_inertia_tensors(rotations, moments[:, :, None] * _IDENTITY)
        # Axes with no inertia are most often the identity, which changes nothing.
        is_rotated = np.abs(local_axes[:, 0]) < 1 - 1e-6
        is_applied = has_inertia[inertia_rows] | is_rotated
        tensor[inertia_rows[is_applied]] = authored_tensors[is_applied]
        notes.add(
            COLLIDER_INERTIA_TURNED,
            paths[inertia_rows[is_rotated]],
            "This collider's inertia is rotated by principalAxes. PhysX-based simulators multiply only one "
            "side of the tensor by the rotation, so the body's angular motion differs there.",
            attribute="physics:principalAxes",
        )

    distributed = MassProperties(totals.mass, center, tensor).take_rows(group).scale_density(fractions)
    for column, values in zip(parts, distributed, strict=True):
        column[api_indices] = values
    has_collider_mass = np.zeros(len(rows), bool)
    has_collider_mass[api_indices] = ~np.isnan(authored.mass)[group]
    return parts, has_collider_mass


def _resolve_body_inertias(
    model: Model, mass: Floats, computed: MassProperties, dynamic_mask: Bools, notes: NoteCollection
) -> tuple[Floats, Floats, Floats]:
    """Return each body's centre of mass, principal moments and principal axes."""
    paths, table, rows = model.bodies.path, model.authored_masses, model.bodies.authored_mass
    authored_center, authored_inertia, authored_axes = (
        take_or_default(column, rows, np.nan) for column in (table.center, table.inertia, table.axes)
    )
    has_inertia, has_axes = ~np.isnan(authored_inertia[:, 0]), ~np.isnan(authored_axes[:, 0])
    has_mass = ~np.isnan(take_or_default(table.mass, rows, np.nan))
    is_fully_authored = has_inertia & ~np.isnan(authored_center[:, 0]) & has_mass

    has_volume = np.einsum("nii->n", computed.inertia_tensor) > _MIN_VALUE
    computed_inertia_mask = dynamic_mask & has_volume & ~has_inertia
    center = _resolve_centers(authored_center, computed, computed_inertia_mask, paths, notes)
    tensors = computed.inertia_tensor * (has_volume & ~is_fully_authored)[:, None, None]
    moments, computed_axes = diagonalize_inertia_tensors(tensors)
    moments[is_fully_authored] = np.einsum("nii->ni", computed.inertia_tensor[is_fully_authored])
    moments = np.where(has_volume[:, None], moments, _DEFAULT_INERTIA_M2 * mass[:, None])
    notes.add(
        DEFAULT_INERTIA,
        paths[dynamic_mask & ~has_volume & ~has_inertia],
        "No collider gives this body a volume, so it has the inertia of a sphere with a radius of 0.1 m.",
        attribute="physics:diagonalInertia",
    )
    inertia = _resolve_moments(authored_inertia, moments, paths, notes)
    inertia = np.maximum(inertia, 1e-12 * inertia.max(axis=1, keepdims=True)).clip(_MIN_VALUE, _MAX_VALUE)
    axes = np.where(has_axes[:, None], authored_axes, computed_axes)

    mixed_rows = np.flatnonzero(dynamic_mask & (has_inertia != has_axes) & ~is_fully_authored)
    consistent_axes = np.where(has_axes[mixed_rows, None], computed_axes[mixed_rows], IDENTITY_QUATERNION)
    mixed_rows = mixed_rows[_is_tensor_different(inertia[mixed_rows], axes[mixed_rows], consistent_axes)]
    notes.add(
        INERTIA_ON_COMPUTED_AXES,
        paths[mixed_rows[has_inertia[mixed_rows]]],
        "diagonalInertia is applied along the colliders' principal axes, not along the body's axes.",
        attribute="physics:principalAxes",
        effective=axes[mixed_rows[has_inertia[mixed_rows]]],
    )
    notes.add(
        AXES_WITHOUT_INERTIA,
        paths[mixed_rows[has_axes[mixed_rows]]],
        "The moments computed from the colliders are applied along the authored principalAxes, "
        "so the body's inertia does not match its shape.",
        attribute="physics:diagonalInertia",
        effective=inertia[mixed_rows[has_axes[mixed_rows]]],
    )
    return center, inertia, axes


def _is_tensor_different(moments: Floats, axes: Floats, other_axes: Floats) -> Bools:
    """Return whether `moments` give noticeably different tensors along `axes` and along `other_axes`."""
    tensors, other_tensors = (
        rotate_inertia_tensors(rotation, moments[:, :, None] * _IDENTITY) for rotation in (axes, other_axes)
    )
    differences = np.abs(tensors - other_tensors).max(axis=(1, 2), initial=0)
    return np.asarray(differences > _MIN_NOTED_INERTIA_FRACTION * moments.max(axis=1))


def _resolve_centers(
    authored: Floats, computed: MassProperties, notable_mask: Bools, paths: Objects, notes: NoteCollection
) -> Floats:
    """Return authored centres of mass, else computed ones. No parallel-axis term is added to the inertia."""
    rows = np.flatnonzero(notable_mask & ~np.isnan(authored[:, 0]))
    offsets = authored[rows] - computed.center[rows]
    added_inertia = np.einsum("nii->n", compute_parallel_axis_term(computed.mass[rows], offsets))
    traces = np.einsum("nii->n", computed.inertia_tensor[rows])
    growth = added_inertia / np.maximum(traces, _MIN_VALUE)
    noted_mask = growth > _MIN_NOTED_PARALLEL_AXIS_FRACTION
    notes.add(
        INERTIA_ABOUT_MOVED_CENTER,
        paths[rows[noted_mask]],
        "The centre of mass is {distance} m from that of the colliders, and keeps their inertia. "
        "PhysX-based simulators add {percent}% to the inertia for that distance.",
        attribute="physics:centerOfMass",
        distance=np.linalg.norm(offsets[noted_mask], axis=1).round(6),
        percent=np.rint(100 * growth[noted_mask]),
    )
    return np.where(np.isnan(authored), computed.center, authored)


def _resolve_moments(authored: Floats, computed: Floats, paths: Objects, notes: NoteCollection) -> Floats:
    """Return authored moments, with computed ones wherever they are unset or not positive."""
    moments = np.where(authored > 0, authored, computed)
    invalid_mask = (authored <= 0).any(axis=1)
    notes.add(
        INERTIA_NOT_POSITIVE,
        paths[invalid_mask],
        "A moment of inertia is not positive, so it is computed instead: the moments are {effective} kg m².",
        attribute="physics:diagonalInertia",
        effective=moments[invalid_mask],
    )
    return moments


def _note_defaults(
    model: Model,
    mass: Floats,
    default_mass_mask: Bools,
    contributing_mask: Bools,
    default_density_mask: Bools,
    notes: NoteCollection,
) -> None:
    """Note default masses, default densities and disabled colliders that contribute to a body's mass."""
    bodies, colliders = model.bodies, model.colliders
    notes.add(
        DEFAULT_MASS,
        bodies.path[default_mass_mask],
        "This body has no mass, and no collider to compute one from, so its mass is {effective} kg.",
        attribute="physics:mass",
        effective=mass[default_mass_mask],
    )
    body_rows = colliders.body[contributing_mask & default_density_mask]
    rows = np.flatnonzero(np.bincount(body_rows, minlength=len(bodies)))
    notes.add(
        DEFAULT_DENSITY,
        bodies.path[rows],
        "Colliders with no mass or density get 1000 kg/m³, so this body's mass is {effective} kg.",
        attribute="physics:mass",
        effective=mass[rows],
    )
    notes.add(
        DISABLED_COLLIDER_ADDS_MASS,
        colliders.path[contributing_mask & ~colliders.enabled],
        "This collider is disabled, but it still adds to its body's mass.",
        attribute="physics:collisionEnabled",
    )


def _note_oversized_pieces(model: Model, shapes: Shapes, uses_density: Bools, notes: NoteCollection) -> None:
    shape_ratios = np.array([shape.volume_ratio if shape else 1.0 for shape in shapes.cooked])
    volume_ratio = take_or_default(shape_ratios, model.colliders.recipe, 1.0)
    rows = np.flatnonzero(uses_density & (volume_ratio > _MIN_NOTED_VOLUME_RATIO))
    notes.add(
        PIECES_HEAVIER_THAN_MESH,
        model.colliders.path[rows],
        "This collider's mass is that of its mesh, though its pieces have {factor} times the volume. "
        "PhysX-based simulators compute the mass from their own pieces, so it is likely higher there.",
        factor=volume_ratio[rows].round(1),
    )


def _note_scaled_spheres(model: Model, notes: NoteCollection) -> None:
    colliders = model.colliders
    rows = np.flatnonzero((colliders.shape == "sphere_fill") & (colliders.recipe >= 0))
    if len(rows):
        recipe_scales = np.array([get_recipe_scale(recipe) for recipe in model.recipes])
        recipe_scale = recipe_scales[colliders.recipe[rows]]
        scale = colliders.scale[rows] * recipe_scale / model.scene.meters_per_unit
        notes.add(
            SCALED_SPHERE_FILL,
            colliders.path[rows[np.abs(scale - 1).max(axis=1) > 1e-3]],
            "The spheres and their mass follow this mesh's scale. PhysX-based simulators use only its "
            "largest component, and make the mass grow with the fourth power of that.",
        )
