"""Facts on a rigid body: its pose, its mass properties and their origins, and its surface velocity."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.explain.attributes import AttributeExplainer
from simwright.explain.facts import Fact, create_derived_fact, format_angle, format_vector, is_unit_scale
from simwright.formatting import format_name_list, format_number
from simwright.geometry import IDENTITY_QUATERNION, rotate_vectors
from simwright.model.model import Model

_MOTION_REASONS = {
    "dynamic": "forces and contacts move it",
    "kinematic": "physics:kinematicEnabled is true: it moves only as it is animated",
    "static": "physics:rigidBodyEnabled is false",
}
_MASS_REASONS = {
    "authored": "",
    "colliders": "the sum of its colliders",
    "default": "the default for no mass and no shape",
}
_DENSITY_REASONS = {
    "density": "its own density",
    "body density": "the body's density",
    "material": "its material's density",
    "default": "water's density, since none is authored",
}
_WEIGHTING_REASONS = _DENSITY_REASONS | {"default": "its volume", "mass": "its own physics:mass"}
_MAX_LISTED_COLLIDER_COUNT = 20


def iter_body_facts(attributes: AttributeExplainer, body: int, colliders: Ints) -> Iterator[Fact]:
    """Yield the motion type, pose and mass properties of `body`, whose collider rows are `colliders`."""
    model, create_fact = attributes.asset.model, partial(create_derived_fact, "Body")
    bodies = model.bodies
    yield create_fact("motion", bodies.motion[body], _MOTION_REASONS[bodies.motion[body]])
    yield create_fact("position", format_vector(bodies.position[body].tolist(), "m"), "in the world")
    if bodies.orientation[body, 0] < 1:
        yield create_fact("orientation", format_vector(bodies.orientation[body].tolist()), "w, x, y, z")
    if not is_unit_scale(scale := bodies.scale[body].tolist()):
        yield create_fact("scale", format_vector(scale), "applied to its shapes and joint frames")
    if (articulation := bodies.articulation[body]) >= 0:
        role = "the root link" if model.articulations.root[articulation] == body else "a link"
        yield create_fact("articulation", model.articulations.path[articulation], role)
    yield create_fact("colliders", format_name_list(model.colliders.path[colliders]) or "none")
    if bodies.motion[body] != "static":
        yield from _iter_mass_facts(attributes, body, colliders)


def _iter_mass_facts(attributes: AttributeExplainer, body: int, colliders: Ints) -> Iterator[Fact]:
    model, masses = attributes.asset.model, attributes.asset.masses
    explain = partial(attributes.explain_attribute, "Mass", int(model.bodies.row[body]))
    yield explain("physics:mass", format_number(masses.mass[body], "kg"), _MASS_REASONS[masses.origin[body]])

    colliders_by_mass = colliders[np.argsort(-masses.collider_mass[colliders], kind="stable")]
    for collider in colliders_by_mass[:_MAX_LISTED_COLLIDER_COUNT].tolist():
        name = model.colliders.path[collider].removeprefix(model.bodies.path[body]).lstrip("/")
        mass = format_number(masses.collider_mass[collider], "kg")
        why = describe_collider_mass_origin(attributes, collider)
        yield create_derived_fact("Mass", f"from {name or 'its shape'}", mass, why)
    if len(omitted := colliders_by_mass[_MAX_LISTED_COLLIDER_COUNT:]):
        mass = format_number(float(masses.collider_mass[omitted].sum()), "kg")
        yield create_derived_fact("Mass", f"from {len(omitted):,} more", mass)

    authored, authored_row = model.authored_masses, model.bodies.authored_mass[body]
    for name, values, unit, authored_values, authored_reason in (
        ("physics:centerOfMass", masses.center, "m", authored.center, "in the body's frame, times its scale"),
        ("physics:diagonalInertia", masses.inertia, "kg m²", authored.inertia, ""),
        ("physics:principalAxes", masses.axes, "", authored.axes, "normalised"),
    ):
        is_authored = authored_row >= 0 and np.isfinite(authored_values[authored_row, 0])
        why = authored_reason if is_authored else "from its colliders" if len(colliders) else "default"
        yield explain(name, format_vector(values[body].tolist(), unit), why)


def describe_collider_mass_origin(attributes: AttributeExplainer, collider: int) -> str:
    """Describe what the mass of `collider` is computed from."""
    masses, colliders = attributes.asset.masses, attributes.asset.model.colliders
    origin, volume = masses.collider_origin[collider], masses.collider_volume[collider]
    if colliders.trigger[collider]:
        return "nothing: a trigger has no mass"
    if masses.origin[colliders.body[collider]] == "authored":
        density = f": {format_number(masses.collider_mass[collider] / volume, 'kg/m³')}" if volume else ""
        return f"its fraction of the body's mass, by {_WEIGHTING_REASONS[origin]}{density}"
    if origin == "mass":
        return "its own physics:mass"
    density = format_number(masses.collider_density[collider], "kg/m³")
    return f"{format_number(volume, 'm³')} × {density}, {_DENSITY_REASONS[origin]}"


def compute_world_surface_velocities(model: Model) -> tuple[Floats, Floats]:
    """Return the linear and angular velocity of each row of `model.surface_velocities`, in world axes."""
    belts = model.surface_velocities
    rotations = np.where(
        belts.local_space[:, None], model.bodies.orientation[belts.body], IDENTITY_QUATERNION
    )
    linear, angular = rotate_vectors(rotations, belts.linear), rotate_vectors(rotations, belts.angular)
    return linear * belts.enabled[:, None], angular * belts.enabled[:, None]


def describe_surface_velocity(linear: Floats, angular: Floats) -> str:
    """Describe a surface velocity, given in world axes, as speeds and directions."""
    parts = []
    if speed := float(np.linalg.norm(linear)):
        parts.append(f"{format_number(speed, 'm/s')} along {_format_direction(linear / speed)}")
    if angular_speed := float(np.linalg.norm(angular)):
        parts.append(
            f"{format_angle(angular_speed, '/s')} about {_format_direction(angular / angular_speed)}"
        )
    return " and ".join(parts) or "stands still"


def _format_direction(direction: Floats) -> str:
    """Format a unit vector, by name if it is a world axis."""
    axis = int(np.abs(direction).argmax())
    if abs(direction[axis]) < 1 - 1e-9:
        return format_vector(direction)
    return f"world {'+' if direction[axis] > 0 else '-'}{'XYZ'[axis]}"


def iter_surface_velocity_facts(
    attributes: AttributeExplainer, belt: int, description: str
) -> Iterator[Fact]:
    """Yield the effective velocity of the row `belt` of `surface_velocities`, and how it is derived."""
    model = attributes.asset.model
    belts, body = model.surface_velocities, model.surface_velocities.body[belt]
    why = "its vectors are in the body's axes" if belts.local_space[belt] else "its vectors are in world axes"
    why = why if belts.enabled[belt] else "surfaceVelocityEnabled is false"
    yield create_derived_fact("Belt", "surface", description, why)
    if belts.promoted[belt]:
        name, why = "physics:velocity", "a kinematic body's velocity moves only its surface"
    else:
        name = "physxSurfaceVelocity:surfaceVelocity"
        is_scaled = not np.allclose(belts.linear[belt], belts.unscaled_linear[belt])
        why = f"× the body's scale, {format_vector(model.bodies.scale[body])}" if is_scaled else ""
    velocity = format_vector(belts.linear[belt], "m/s")
    yield attributes.explain_attribute("Belt", int(model.bodies.row[body]), name, velocity, why)
    if belts.angular[belt].any():
        pivot = format_vector(belts.pivot[belt], "m")
        yield create_derived_fact("Belt", "pivot", pivot, "where the body's origin starts")


def describe_spline_velocity(model: Model, belt: int) -> str:
    """Describe the speed, length and endpoints of the row `belt` of `spline_velocities`."""
    splines = model.spline_velocities
    curve, speed = splines.curve[belt], splines.speed[belt]
    endpoints = model.get_body_poses(splines.body[[belt]]).transform_points([curve.starts[0], curve.ends[-1]])
    start, end = map(format_vector, endpoints[::-1] if speed < 0 else endpoints)
    length = format_number(np.linalg.norm(curve.ends - curve.starts, axis=1).sum(), "m")
    return f"{format_number(abs(speed), 'm/s')} along a curve of {length}, from {start} to {end}"
