"""The rules whose findings may explain each kind of failure. Import this lazily: it loads the rules."""

from simwright.diagnostics import (
    articulations,
    bodies,
    colliders,
    contacts,
    conveyors,
    joints,
    meshes,
    shapes,
    simulation,
    stage,
)
from simwright.diagnostics.note_type import NoteType
from simwright.rules.mistakes.belts import (
    check_belt_falls,
    check_belt_on_wrong_axis,
    check_belt_without_collider,
    check_slippery_belt,
)
from simwright.rules.mistakes.colliders import (
    check_body_without_collider,
    check_cavity_filled,
    check_collider_far_from_visual,
    check_no_physics,
)
from simwright.rules.mistakes.joints import (
    check_base_not_fixed,
    check_drive_without_force,
    check_extreme_mass_ratio,
    check_gain_per_radian,
    check_joint_frames_disagree,
    check_limit_in_radians,
)
from simwright.rules.mistakes.overlaps import (
    check_non_adjacent_collision_meshes_do_not_clash,
    check_starts_overlapping,
)
from simwright.rules.mistakes.scale_and_mass import (
    check_center_of_mass_outside,
    check_implausible_density,
    check_implausible_inertia,
    check_implausible_size,
)
from simwright.rules.requirements.bodies import check_rigid_body_capability
from simwright.rules.requirements.drives import check_mimic_api
from simwright.rules.requirements.isaac import check_graspable_vector_line
from simwright.rules.requirements.newton import check_newton_mimic_api
from simwright.rules.rule import RuleFunction, get_note_type
from simwright.trials.results import FailureKind

_MISSING_SHAPE = (
    meshes.EMPTY_MESH,
    meshes.INCONSISTENT_MESH,
    shapes.MESH_NOT_COOKED,
    colliders.UNSUPPORTED_SHAPE,
    colliders.ZERO_SIZE_SHAPE,
    stage.BAD_TRANSFORM,
    colliders.PLANE_ON_DYNAMIC_BODY,
    meshes.MERGED_MESH_ON_DYNAMIC_BODY,
    colliders.COLLIDER_WITHOUT_GEOMETRY,
    colliders.COLLIDER_TOO_FAR_BELOW_BODY,
    shapes.SDF_IS_EMPTY,
    simulation.COLLIDER_NOT_SIMULATED,
)
_BAD_SIZE = (stage.UNITS_NOT_AUTHORED, check_implausible_size)
_BAD_INERTIA = (check_implausible_inertia, shapes.INERTIA_NOT_POSITIVE, check_extreme_mass_ratio)
_BAD_JOINT = (
    check_joint_frames_disagree,
    joints.JOINT_PULLS_TO_ORIGIN,
    articulations.BASE_JOINT_FRAMES_IGNORED,
    joints.LIMITS_REVERSED,
    simulation.JOINT_MOVED_INTO_LIMITS,
)
_NO_COLLIDER = (
    *_MISSING_SHAPE,
    check_no_physics,
    check_body_without_collider,
    stage.ATTRIBUTE_WITHOUT_API,
    check_rigid_body_capability,
)
_BELT_VELOCITY = (
    conveyors.SURFACE_VELOCITY_IGNORED,
    stage.ATTRIBUTE_WITHOUT_API,
    stage.API_WITHOUT_BASE,
    conveyors.SPLINE_VELOCITY_OFF,
    stage.MISSING_TARGET,
    check_belt_without_collider,
    check_belt_falls,
    check_belt_on_wrong_axis,
    conveyors.SURFACE_VELOCITY_SCALED,
    check_slippery_belt,
    conveyors.SPLINE_CURVE_SCALED,
    contacts.FRICTION_NOT_AUTHORED,
    stage.WRONG_TYPE,
)

_CANDIDATES_BY_KIND: dict[FailureKind, tuple[NoteType | RuleFunction, ...]] = {
    FailureKind.NO_COLLIDER: _NO_COLLIDER,
    FailureKind.PENETRATION: (
        *_MISSING_SHAPE,
        check_collider_far_from_visual,
        check_body_without_collider,
        *_BAD_INERTIA,
        *_BAD_SIZE,
    ),
    FailureKind.NOT_FALLING: (
        check_collider_far_from_visual,
        check_cavity_filled,
        bodies.BODY_INSIDE_INSTANCE,
        check_rigid_body_capability,
    ),
    FailureKind.NOT_SETTLING: (
        check_center_of_mass_outside,
        stage.VALUE_OUT_OF_RANGE,
        *_BAD_JOINT,
        *_BAD_INERTIA,
        *_BAD_SIZE,
    ),
    FailureKind.TIPPING: (
        check_base_not_fixed,
        check_center_of_mass_outside,
        check_collider_far_from_visual,
        check_starts_overlapping,
        *_BAD_JOINT,
        *_BAD_INERTIA,
    ),
    FailureKind.INVALID_GRASP_LINE: (check_graspable_vector_line,),
    FailureKind.GRASP_SLIP: (
        check_collider_far_from_visual,
        contacts.FRICTION_NOT_AUTHORED,
        contacts.NOT_A_PHYSICS_MATERIAL,
        *_BAD_SIZE,
    ),
    FailureKind.FILLED_CAVITY: (
        meshes.MESH_BECOMES_HULL,
        meshes.SDF_WITHOUT_RESOLUTION,
        check_cavity_filled,
        stage.UNKNOWN_TOKEN,
        check_collider_far_from_visual,
    ),
    FailureKind.BELT_VELOCITY: _BELT_VELOCITY,
    FailureKind.INITIAL_DISPLACEMENT: (
        *_BAD_JOINT,
        check_starts_overlapping,
        check_non_adjacent_collision_meshes_do_not_clash,
        check_cavity_filled,
        meshes.MESH_BECOMES_HULL,
    ),
    FailureKind.IMMOBILE_JOINT: (
        joints.JOINT_NOT_MADE,
        joints.JOINT_TARGET_MISSING,
        check_drive_without_force,
        check_limit_in_radians,
        joints.LIMITS_REVERSED,
        *_BAD_JOINT,
        check_starts_overlapping,
        check_cavity_filled,
    ),
    FailureKind.OBSTRUCTED_JOINT: (
        check_starts_overlapping,
        check_non_adjacent_collision_meshes_do_not_clash,
        check_cavity_filled,
        meshes.MESH_BECOMES_HULL,
    ),
    FailureKind.CLEARANCE: _BAD_JOINT,
    FailureKind.DRIVE_TRACKING: (
        check_drive_without_force,
        check_gain_per_radian,
        check_limit_in_radians,
        stage.ATTRIBUTE_WITHOUT_API,
        *_BAD_SIZE,
        *_BAD_INERTIA,
    ),
    FailureKind.LIMP_JOINT: (
        joints.DRIVE_WITHOUT_GAINS,
        stage.ATTRIBUTE_WITHOUT_API,
        joints.INSTANCE_OF_OTHER_JOINT,
    ),
    FailureKind.VELOCITY_LIMIT: (articulations.NEEDS_ARTICULATION, stage.ATTRIBUTE_WITHOUT_API),
    FailureKind.MIMIC_TRACKING: (
        joints.COUPLING_NOT_MADE,
        stage.MISSING_TARGET,
        articulations.NEEDS_ARTICULATION,
        check_mimic_api,
        check_newton_mimic_api,
    ),
    FailureKind.DIVERGENCE: (
        stage.NOT_FINITE,
        stage.UNITS_NOT_AUTHORED,
        *_BAD_INERTIA,
        check_implausible_density,
        shapes.DEFAULT_MASS,
        check_implausible_size,
        *_BAD_JOINT,
        articulations.LOOP_IN_ARTICULATION,
        check_gain_per_radian,
    ),
    FailureKind.BELT_WITHOUT_COLLIDER: (*_NO_COLLIDER, *_BELT_VELOCITY),
}


def list_candidate_rules(kind: FailureKind) -> list[NoteType]:
    """Return the note types that may explain a failure of `kind`, the most probable first."""
    return [get_note_type(rule) if callable(rule) else rule for rule in _CANDIDATES_BY_KIND[kind]]
