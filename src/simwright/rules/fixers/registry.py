"""The fixer of each rule that has one."""

from simwright.diagnostics.bodies import BODY_INSIDE_INSTANCE
from simwright.diagnostics.conveyors import SURFACE_VELOCITY_IGNORED, SURFACE_VELOCITY_SCALED
from simwright.diagnostics.meshes import MESH_BECOMES_HULL
from simwright.diagnostics.robots import STACKED_JOINTS
from simwright.diagnostics.stage import API_WITHOUT_BASE, ATTRIBUTE_WITHOUT_API, UNKNOWN_TOKEN
from simwright.rules.fixers import authoring, conveyors, robots, shapes
from simwright.rules.fixers.fix import Fixer
from simwright.rules.fixers.physx_solver import raise_solver_settings
from simwright.rules.mistakes.colliders import check_cavity_filled
from simwright.rules.mistakes.spelling import check_misspelt_attribute, check_misspelt_schema
from simwright.rules.physx_solver import checks as solver_checks
from simwright.rules.requirements.bodies import check_rigid_body_no_instancing
from simwright.rules.requirements.colliders import (
    check_invisible_collision_mesh_has_purpose_guide,
    check_mesh_collision_api,
    check_physx_collider_mesh,
)
from simwright.rules.requirements.mass import check_nested_rigid_body_mass, check_rigid_body_mass
from simwright.rules.robots import mounting, physx_losses
from simwright.rules.rule import get_note_type

FIXERS = {
    note_type.code: Fixer(function)
    for note_type, function in (
        (get_note_type(check_misspelt_schema), authoring.fix_name_case),
        (get_note_type(check_misspelt_attribute), authoring.fix_name_case),
        (UNKNOWN_TOKEN, authoring.fix_token_case),
        (BODY_INSIDE_INSTANCE, authoring.disable_instancing),
        (get_note_type(check_rigid_body_no_instancing), authoring.disable_instancing),
        (API_WITHOUT_BASE, authoring.apply_base_schema),
        (get_note_type(check_mesh_collision_api), authoring.apply_base_schema),
        (get_note_type(check_physx_collider_mesh), authoring.apply_base_schema),
        (ATTRIBUTE_WITHOUT_API, authoring.apply_missing_schema),
        (STACKED_JOINTS, robots.chain_stacked_joints),
        (get_note_type(mounting.check_fixed_base_reads_as_floating), robots.move_articulation_root),
        (get_note_type(physx_losses.check_limits_offset_by_ref), robots.shift_limits_by_ref),
        (get_note_type(physx_losses.check_joint_value_not_in_physx), robots.write_newton_joint_values),
        (get_note_type(physx_losses.check_equality_not_in_physx), robots.write_newton_mimics),
        (get_note_type(physx_losses.check_actuator_not_in_physx), robots.write_actuator_drives),
        (get_note_type(physx_losses.check_spring_not_in_physx), robots.write_spring_drives),
        (SURFACE_VELOCITY_IGNORED, conveyors.attach_surface_velocity_to_body),
        (SURFACE_VELOCITY_SCALED, conveyors.convert_surface_velocity_to_world),
        (MESH_BECOMES_HULL, shapes.set_approximation),
        (get_note_type(check_cavity_filled), shapes.set_approximation),
        (get_note_type(check_nested_rigid_body_mass), shapes.author_mass),
        (get_note_type(check_rigid_body_mass), shapes.author_mass),
        (get_note_type(check_invisible_collision_mesh_has_purpose_guide), authoring.set_guide_purpose),
        (get_note_type(solver_checks.check_tunnels_in_physx), raise_solver_settings),
        (get_note_type(solver_checks.check_sags_in_physx), raise_solver_settings),
        (get_note_type(solver_checks.check_chain_yields_in_physx), raise_solver_settings),
        (get_note_type(solver_checks.check_crushed_in_physx), raise_solver_settings),
        (get_note_type(solver_checks.check_stack_falls_in_physx), raise_solver_settings),
    )
}
"""The fixers by rule code, in execution order. Mass follows every fix that can change a collider."""

FOLLOW_UP_CODES = {SURFACE_VELOCITY_SCALED.code}
"""Rules whose findings are fixed only if another fix caused them. Existing ones may be intentional."""
