"""What the binding cannot do, beyond the rows of `FEATURE_TABLE`."""

from typing import NoReturn

import numpy as np

from simwright.arrays import Ints
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.simulation import FEATURE_APPROXIMATED
from simwright.engines.features import create_unsupported_error
from simwright.model.model import Model
from simwright.model.tables import DISTANCE, SolverSettings

MOVING_BASE_DESCRIPTION = "an articulation on a kinematic body that moves"
# A belt moves during each step, and would pull the joint with it.
JOINTED_BELT_DESCRIPTION = "a surface velocity on a body with a joint outside an articulation"


def raise_unsupported(path: str, description: str) -> NoReturn:
    """Raise the error for the prim at `path`. `description` completes "the engine cannot simulate ..."."""
    raise create_unsupported_error(path, "physx", description)


def list_articulation_mounts(model: Model) -> Ints:
    """Return the non-dynamic bodies that an articulation's base is fixed to. PhysX fixes it to the world."""
    joints, base_joints = model.joints, model.articulations.base_joint
    rows = base_joints[base_joints >= 0]
    parents = np.where(joints.reversed[rows], joints.body1[rows], joints.body0[rows])
    return np.unique(parents[parents >= 0])


def list_jointed_bodies(model: Model) -> Ints:
    """Return the bodies, and -1 for the world, that have a joint outside an articulation."""
    is_standalone = model.joints.articulation < 0
    return np.union1d(model.joints.body0[is_standalone], model.joints.body1[is_standalone])


def validate_model(model: Model, animated_bodies: Ints, notes: NoteCollection) -> None:
    """Refuse a model that would be simulated wrongly, and note the solver settings that are lost."""
    bodies, axes, belts = model.bodies, model.axes, model.surface_velocities
    paths_by_description = {
        JOINTED_BELT_DESCRIPTION: belts.path[belts.enabled & np.isin(belts.body, list_jointed_bodies(model))],
        "a D6 joint with only a distance limit": axes.path[
            (axes.axis == DISTANCE) & (model.joints.type[axes.joint] == "d6")
        ],
        MOVING_BASE_DESCRIPTION: bodies.path[
            np.intersect1d(animated_bodies, list_articulation_mounts(model))
        ],
        "a link with locked axes": bodies.path[bodies.locked.any(axis=1) & (bodies.articulation >= 0)],
        "a quasistatic link": bodies.path[bodies.quasistatic & (bodies.articulation >= 0)],
        "stacked joints, which lock each other in PhysX: run `check --fix`": bodies.path[bodies.virtual],
    }
    for description, paths in paths_by_description.items():
        if len(paths):
            raise_unsupported(paths[0], description)
    solver, defaults = model.solver, SolverSettings()
    for attribute, is_set in (
        ("enableStabilization", solver.stabilization),
        ("solveArticulationContactLast", solver.solve_articulation_contact_last),
        ("maxBiasCoefficient", np.isfinite(solver.max_bias_coefficient)),
        (
            "frictionOffsetThreshold",
            not np.isclose(solver.friction_offset_threshold, defaults.friction_offset_threshold),
        ),
        (
            "frictionCorrelationDistance",
            not np.isclose(solver.friction_correlation_distance, defaults.friction_correlation_distance),
        ),
    ):
        if is_set:
            message = "The physx engine cannot pass on {attribute}, so PhysX's default applies."
            notes.add(FEATURE_APPROXIMATED, model.scene.path, message, attribute=f"physxScene:{attribute}")
