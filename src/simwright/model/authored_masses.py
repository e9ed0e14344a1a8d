"""Mass properties authored with PhysicsMassAPI on bodies and colliders (B46, B50, B51)."""

from dataclasses import replace

import numpy as np

from simwright.arrays import Floats, Ints, take_or_default
from simwright.contract.table import COLLISION_API, MASS_API, RIGID_BODY_API
from simwright.diagnostics.bodies import MASS_ON_OTHER_PRIM
from simwright.diagnostics.stage import NOT_FINITE
from simwright.geometry import IDENTITY_QUATERNION, Pose, normalize_vectors
from simwright.model.context import ParseContext
from simwright.model.row_maps import map_rows_to_indices
from simwright.model.schema_reader import MAX_VALUE_MAGNITUDE, SchemaView
from simwright.model.tables import AuthoredMasses, Bodies, Colliders


def parse_authored_masses(
    context: ParseContext, bodies: Bodies, colliders: Colliders
) -> tuple[AuthoredMasses, Bodies, Colliders]:
    """Return the authored masses, and `bodies` and `colliders` with their `authored_mass` column set."""
    store, is_collider = context.store, context.has_schema(COLLISION_API)
    has_mass = context.has_schema(MASS_API) & context.simulated_mask
    _note_unused_masses(
        context, np.flatnonzero(has_mass & ~context.has_schema(RIGID_BODY_API) & ~is_collider)
    )

    owner_rows = store.find_self_or_ancestor(is_collider)[colliders.row]
    is_body, is_owner = store.create_row_mask(bodies.row), store.create_row_mask(owner_rows)
    rows = store.list_rows_by_path(has_mass & (is_body | is_owner) & context.valid_transform_mask)
    mass_by_row = map_rows_to_indices(store, rows)
    mass_by_collider = np.where(is_body[owner_rows], -1, mass_by_row[owner_rows])
    body_indices = context.body_index[rows]
    body_indices[mass_by_collider[mass_by_collider >= 0]] = colliders.body[mass_by_collider >= 0]

    # A collider prim's values are in its own frame. For a body prim, that frame is the identity.
    view, collider_masses = context.get_view(MASS_API, rows), np.flatnonzero(~is_body[rows])
    center = inertia = axes = np.array(np.nan)  # an unauthored column stays one broadcast value
    frame, scale = np.array(IDENTITY_QUATERNION), take_or_default(bodies.scale, body_indices, 1.0)
    if len(collider_masses):
        frames = context.decompose_world_transforms(rows[collider_masses])
        world_to_body = bodies.get_poses(body_indices[collider_masses]).compute_inverse()
        local_poses = world_to_body @ Pose(frames.position, frames.orientation)
        frame = np.tile(IDENTITY_QUATERNION, (len(rows), 1))
        frame[collider_masses], scale[collider_masses] = local_poses.orientation, frames.scale
    if view.is_authored("centerOfMass").any():
        center = _read_centers_of_mass(context, view) * scale
        if len(collider_masses):
            center[collider_masses] = local_poses.transform_points(center[collider_masses])
    if view.is_authored("diagonalInertia").any():
        moments = view["diagonalInertia"]
        inertia = np.where(moments.any(axis=1, keepdims=True), moments, np.nan)
    if view.is_authored("principalAxes").any():
        rotations = view["principalAxes"]
        is_nonzero = (np.abs(rotations) > 1e-5).any(axis=1, keepdims=True)
        axes = np.where(is_nonzero, normalize_vectors(rotations), np.nan)
    mass, density = (np.where(view[key] > 0, view[key], np.nan) for key in ("mass", "density"))
    masses = AuthoredMasses(
        path=store.path[rows],
        mass=mass,
        density=density,
        center=center,
        inertia=inertia,
        axes=axes,
        frame=frame,
    )
    bodies = replace(bodies, authored_mass=mass_by_row[bodies.row])
    return masses, bodies, replace(colliders, authored_mass=mass_by_collider)


def _read_centers_of_mass(context: ParseContext, view: SchemaView) -> Floats:
    """Return physics:centerOfMass, or NaN if unset. Note any invalid value other than (-inf, -inf, -inf)."""
    authored = view.get_raw_values("centerOfMass")
    is_unset = ~(np.abs(authored).max(axis=1) < MAX_VALUE_MAGNITUDE)
    message = "{attribute} is {authored}, which is not a usable point, so it is ignored."
    fields = {"attribute": view.get_attribute_name("centerOfMass"), "authored": authored}
    context.add_note(NOT_FINITE, view.rows, is_unset & ~np.isneginf(authored).all(axis=1), message, **fields)
    return np.where(is_unset[:, None], np.nan, view["centerOfMass"])


def _note_unused_masses(context: ParseContext, rows: Ints) -> None:
    if not len(rows):
        return
    view = context.get_view(MASS_API, rows)
    has_value = (view["mass"] > 0) | (view["density"] > 0) | view["diagonalInertia"].any(axis=1)
    has_value |= np.isfinite(view["centerOfMass"]).all(axis=1) & view["centerOfMass"].any(axis=1)
    message = "PhysicsMassAPI is read only on a body or a collider. This prim is neither, so it does nothing."
    context.add_note(MASS_ON_OTHER_PRIM, rows, has_value, message, attribute=MASS_API)
