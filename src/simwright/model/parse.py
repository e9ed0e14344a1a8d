"""Parse a Store into a Model."""

from dataclasses import replace

import numpy as np

from simwright.contract.actuation import MJC_ACTUATOR, MJC_KEYFRAME, MJC_TENDON, NEWTON_ACTUATOR
from simwright.diagnostics.notes import NoteCollection
from simwright.model.actuated_drives import apply_actuators, merge_spring_drives
from simwright.model.actuators import parse_actuators
from simwright.model.articulations import parse_articulations
from simwright.model.authored_masses import parse_authored_masses
from simwright.model.bodies import parse_bodies
from simwright.model.colliders import parse_colliders
from simwright.model.collision_filters import (
    ColliderSelector,
    parse_collision_groups,
    parse_contact_reports,
    parse_filtered_pairs,
)
from simwright.model.context import ParseContext
from simwright.model.couplings import parse_couplings, resolve_gear_bodies
from simwright.model.drive_targets import wrap_drive_targets
from simwright.model.forces import parse_forces
from simwright.model.ignored import parse_dropped_joints, parse_ignored_belts
from simwright.model.instancers import expand_instancers
from simwright.model.joint_axes import parse_joint_axes
from simwright.model.joints import note_frames_at_world_origin, parse_joints
from simwright.model.keyframe_parser import parse_keyframes
from simwright.model.materials import parse_materials
from simwright.model.model import Model
from simwright.model.passive_joints import parse_passive_values
from simwright.model.scene import parse_scene
from simwright.model.solver import parse_solver_settings
from simwright.model.stacked_joints import split_joint_stacks
from simwright.model.surface_velocity import parse_surface_velocities
from simwright.model.tendons import parse_tendons
from simwright.model.unsupported import exclude_unsupported_prims
from simwright.model.unused_attributes import note_unused_attributes
from simwright.store.store import Store


def parse_model(store: Store) -> Model:
    """Return the rigid-body physics of `store` in SI units, with a note for each ignored or changed value."""
    notes = NoteCollection(store.notes)
    chained_store = split_joint_stacks(store, notes)
    context = expand_instancers(chained_store, notes)
    exclude_unsupported_prims(context)
    note_unused_attributes(context)
    solver = parse_solver_settings(context)
    scene = parse_scene(context)
    bodies = parse_bodies(context, solver)
    if chained_store is not store:
        template_rows = context.template_row[bodies.row]
        bodies = replace(bodies, virtual=template_rows >= len(store))

    colliders, recipes, skipped_count = parse_colliders(context, scene, bodies)
    materials, colliders = parse_materials(context, colliders, recipes)
    masses, bodies, colliders = parse_authored_masses(context, bodies, colliders)
    surface_velocities, spline_velocities = parse_surface_velocities(context, bodies)

    joints = resolve_gear_bodies(context, parse_joints(context, bodies))
    articulations, bodies, joints = parse_articulations(context, solver, bodies, joints)
    axes = parse_joint_axes(context, joints)
    note_frames_at_world_origin(context, bodies, joints, axes)

    selector = ColliderSelector(bodies, colliders, articulations)
    groups, colliders = parse_collision_groups(context, colliders, selector)
    forces = parse_forces(context, bodies)
    filtered_pairs = parse_filtered_pairs(context, selector)
    contact_reports = parse_contact_reports(context, selector)
    couplings = parse_couplings(context, bodies, joints, axes)

    belt_rows = bodies.row[np.concatenate([surface_velocities.body, spline_velocities.body])]
    ignored_belts, belt_by_collider = parse_ignored_belts(context.store, belt_rows, colliders.row)
    model = Model(
        scene=scene,
        solver=solver,
        bodies=bodies,
        authored_masses=masses,
        colliders=replace(colliders, ignored_belt=belt_by_collider),
        recipes=recipes,
        materials=materials,
        surface_velocities=surface_velocities,
        spline_velocities=spline_velocities,
        forces=forces,
        groups=groups,
        filtered_pairs=filtered_pairs,
        contact_reports=contact_reports,
        joints=joints,
        axes=parse_passive_values(context, joints, axes),
        couplings=couplings,
        articulations=articulations,
        ignored_belts=ignored_belts,
        dropped_joints=parse_dropped_joints(context.store, joints, axes, couplings),
        skipped_shapes=skipped_count,
        notes=context.notes,
        store=context.store,
    )
    return _parse_actuation(context, model)


def _parse_actuation(context: ParseContext, model: Model) -> Model:
    """Return `model` with its tendons, actuators and keyframes, and its drives' effective targets."""
    model = wrap_drive_targets(context, model)
    if not context.store.is_type(MJC_ACTUATOR, NEWTON_ACTUATOR, MJC_TENDON, MJC_KEYFRAME).any():
        return merge_spring_drives(model)
    model = replace(model, tendons=parse_tendons(context, model.joints, model.axes))
    actuators = parse_actuators(context, model)
    model = merge_spring_drives(apply_actuators(context, model, actuators))
    return replace(model, keyframes=parse_keyframes(context, model, actuators))
