"""Primitive colliders: boxes, spheres, capsules, cylinders, cones and planes (B58 to B64)."""

from dataclasses import replace

import numpy as np

from simwright.arrays import Bools, Floats, Ints, Objects
from simwright.diagnostics.colliders import (
    APPROXIMATION_ON_PRIMITIVE,
    MIRRORED_SHAPE_TURNS_OVER,
    PLANE_IS_INFINITE,
    PLANE_ON_DYNAMIC_BODY,
    PLANE_TILTED_IN_BODY,
    ROUND_SHAPE_STAYS_ROUND,
)
from simwright.diagnostics.stage import VALUE_OUT_OF_RANGE
from simwright.geometry import IDENTITY_QUATERNION, multiply_quaternions, rotate_vectors
from simwright.model.context import ParseContext
from simwright.model.schema_reader import SchemaView
from simwright.model.tables import Colliders

_SHAPE_BY_TYPE = {"Plane": "plane", "Cube": "box", "Sphere": "sphere"}
_SHAPE_BY_TYPE |= {"Capsule": "capsule", "Cylinder": "cylinder", "Cone": "cone"}
_Z_TO_AXIS_ROTATIONS = np.array([(0.5, 0.5, 0.5, 0.5), (0.5, -0.5, -0.5, -0.5), IDENTITY_QUATERNION])
_FLIP_Z_ROTATION = (0.0, 1.0, 0.0, 0.0)


def to_axis_indices(tokens: Objects) -> Ints:
    """Convert the axis tokens X, Y and Z to 0, 1 and 2."""
    return np.asarray((tokens == "Y") + 2 * (tokens == "Z"))


def parse_primitives(
    context: ParseContext, colliders: Colliders, owner_rows: Ints, is_dynamic: Bools, is_merged: Bools
) -> Colliders:
    """Return `colliders` with the shape and size of each primitive. Other rows get the shape ""."""
    shape, size = np.full(len(colliders), "", object), np.zeros((len(colliders), 3))
    orientation, margin = colliders.orientation.copy(), np.zeros(len(colliders))
    for type_name, name in _SHAPE_BY_TYPE.items():
        indices = np.flatnonzero(context.has_schema(type_name)[colliders.row] & ~is_merged)
        if not len(indices):
            continue
        view, scale = context.get_view(type_name, colliders.row[indices]), np.abs(colliders.scale[indices])
        shape[indices] = name
        if name == "box":
            size[indices] = _read_length(context, view, "size")[:, None] / 2 * scale
        elif name == "sphere":
            size[indices] = _read_scaled_radius(context, view, scale)[:, None]
        else:
            axis = to_axis_indices(view["axis"])
            orientation[indices] = multiply_quaternions(orientation[indices], _Z_TO_AXIS_ROTATIONS[axis])
            if name == "plane":
                shape[indices[is_dynamic[indices]]] = ""
                _note_planes(context, colliders.take_rows(indices), axis, is_dynamic[indices])
            else:
                scale = np.take_along_axis(scale, (axis[:, None] + (1, 2, 0)) % 3, axis=1)  # the axis is last
                size[indices, :2] = _read_scaled_radius(context, view, scale[:, :2])[:, None]
                size[indices, 2] = _read_length(context, view, "height") / 2 * scale[:, 2]
                margin[indices] = 0.0 if name == "capsule" else view["margin"]
            if name in ("plane", "cone"):  # a reflection decomposes as -1 times a rotation, which flips these
                mirrored = indices[colliders.scale[indices, 0] < 0]
                orientation[mirrored] = multiply_quaternions(orientation[mirrored], _FLIP_Z_ROTATION)
                message = "This {shape} is mirrored. simwright keeps its rendered direction; PhysX flips it."
                rows, has_shape = colliders.row[mirrored], shape[mirrored] != ""
                context.add_note(MIRRORED_SHAPE_TURNS_OVER, rows, has_shape, message, shape=name)

    approximation = context.get_view("PhysicsMeshCollisionAPI", owner_rows)["approximation"]
    is_ignored = (approximation != "none") & (shape != "")
    message = (
        "{attribute} is {authored}, but only meshes are approximated: it collides as an exact {effective}."
    )
    fields = {"attribute": "physics:approximation", "authored": approximation, "effective": shape}
    context.add_note(APPROXIMATION_ON_PRIMITIVE, colliders.row, is_ignored, message, **fields)
    return replace(colliders, shape=shape, size=size, orientation=orientation, margin=margin)


def _read_length(context: ParseContext, view: SchemaView, key: str) -> Floats:
    lengths, authored = view[key], view.get_raw_values(key)
    message = "{attribute} is {authored}, which is negative, so its absolute value is used."
    context.add_note(VALUE_OUT_OF_RANGE, view.rows, lengths < 0, message, attribute=key, authored=authored)
    return np.abs(lengths)


def _read_scaled_radius(context: ParseContext, view: SchemaView, radial_scales: Floats) -> Floats:
    """Return each shape's radius multiplied by the largest of its `radial_scales`."""
    radius = _read_length(context, view, "radius")
    min_scale, max_scale = radial_scales.min(axis=1), radial_scales.max(axis=1)
    message = (
        "Its scale is not uniform, but the shape stays round: it collides with a radius of {effective} m, "
        "while its smallest rendered radius is {authored} m."
    )
    fields = {"attribute": "radius", "authored": radius * min_scale, "effective": radius * max_scale}
    context.add_note(ROUND_SHAPE_STAYS_ROUND, view.rows, min_scale < max_scale * 0.999, message, **fields)
    return np.asarray(radius * max_scale)


def _note_planes(context: ParseContext, planes: Colliders, axis: Ints, is_dynamic: Bools) -> None:
    store = context.store
    message = "A plane cannot be on a dynamic body, so it makes no shape."
    context.add_note(PLANE_ON_DYNAMIC_BODY, planes.row, is_dynamic, message)
    has_size = (store.has_authored_value("width") | store.has_authored_value("length"))[planes.row]
    has_size |= (np.abs(planes.scale - 1) > 1e-4).any(axis=1)
    message = "A plane collider is infinite: its width, length and scale affect only rendering."
    context.add_note(PLANE_IS_INFINITE, planes.row, has_size & ~is_dynamic, message)
    normal = np.eye(3)[axis]
    is_tilted = np.einsum("ni,ni->n", rotate_vectors(planes.orientation, normal), normal) < 1 - 1e-6
    is_tilted &= (axis > 0) & (planes.body >= 0) & ~is_dynamic
    message = (
        "This plane is tilted within its body. simwright keeps the tilt; PhysX-based simulators lose it."
    )
    context.add_note(PLANE_TILTED_IN_BODY, planes.row, is_tilted, message)
