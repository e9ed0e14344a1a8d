"""The conformance tests that PhysX 5.3.1 fails for a reason of its own. Each is a strict expected failure."""

_EULER = "one semi-implicit Euler step of 1/60 s"
_TGS_GRAVITY = "TGS adds gravity once a step, but solves a drive in every substep"
_SLEEP = "the articulation falls asleep before it settles"
_NO_CCD = "it has no CCD, and detects contacts only within the contact offset"
_ITERATIONS = "32 iterations do not converge"
_NO_FRICTION_EFFORT = "PhysX 5.3.1 has no joint friction effort"

_DEVIATIONS_BY_FILE = {
    "test_bodies.py": {
        "test_free_fall[physx-10]": "falls 5.396 m, not 4.905 m: one semi-implicit Euler step of 0.1 s",
        "test_free_fall[physx-60]": f"falls 4.987 m, not 4.905 m: {_EULER}",
        "test_velocity_limits": "1.570798 rad/s, not 1.570796 rad/s: the limit is applied in float32",
        "test_an_authored_sleep_threshold_stops_a_slow_body[physx-True]": (
            "stays at 0.3 m/s: the threshold is compared with velocities summed over 0.2 s"
        ),
        "test_a_quasistatic_body_does_not_accumulate_velocity": f"falls 0.1635 m, not 0.0818 m: {_EULER}",
    },
    "test_cases.py": {
        "test_drive_gains_per_degree": f"ends at a height of 0.9138 m, not 0.916 m: {_TGS_GRAVITY}",
    },
    "test_clusters.py": {
        "test_cloned_environments_at_one_position_stay_at_rest": (
            "is refused, with 179,700 pairs: collision groups apply after the broad phase"
        ),
    },
    "test_colliders.py": {
        f"test_a_sheet_holds_from_its_front_or_if_double_sided[physx-{parameters}-False]": (
            f"falls 5.01 m, not 4.905 m: {_EULER}, and the triangles' back ejects it by 23 mm"
        )
        for parameters in ("-transform2", 'uniform token orientation = "leftHanded"-transform3')
    },
    "test_joints.py": {
        "test_a_drive_sags_by_torque_over_stiffness[physx-1-True-True]": f"0.8% too little: {_SLEEP}",
        "test_a_drive_sags_by_torque_over_stiffness[physx-20-False-True]": f"11% too little: {_SLEEP}",
        "test_a_drive_sags_by_torque_over_stiffness[physx-20-True-True]": f"3.1% too much: {_SLEEP}",
        "test_a_prismatic_drive_sags_by_weight_over_stiffness[physx-acceleration-0.024525-True]": (
            f"24.81 mm, not 24.53 mm: {_TGS_GRAVITY}"
        ),
        "test_a_chain_and_a_driven_arm_agree_with_mujoco[physx-gains0-targets0-True]": (
            f"the tip of a swinging triple pendulum is 0.22 m off: {_EULER}"
        ),
        "test_an_axis_has_armature_friction_and_a_velocity_limit[physx-attributes1-0.49050000000000005]": (
            "0.416 m/s, not 0.49 m/s, at the end of a step: TGS adds gravity once, and damps in every substep"
        ),
        "test_an_axis_has_armature_friction_and_a_velocity_limit[physx-attributes2-0.5]": (
            "0.6635 m/s, not 0.5 m/s: the limit is applied before the step's gravity"
        ),
        **{
            f"test_an_axis_has_armature_friction_and_a_velocity_limit[physx-{parameters}]": (
                f"falls freely: {_NO_FRICTION_EFFORT}"
            )
            for parameters in ("attributes3-0", "attributes4-7.3100000000000005")
        },
        "test_a_stiff_drive_travels_at_its_velocity_limit": (
            "covers 1 m in 1 s, not 0.5 m: the limit is applied before the solver, so a drive exceeds it"
        ),
        "test_body_damping_acts_on_a_link": (
            "0.817 m/s, not 0.981 m/s: damping scales the velocity by 1 - c dt, after gravity"
        ),
    },
    "test_materials.py": {
        "test_static_friction_holds_where_dynamic_friction_would_not": (
            "slides 5.9 m: static friction is lost near its limit"
        ),
        "test_the_higher_ranked_combine_mode_wins[physx-average-0.5]": (
            f"slides 0.893 m, not 0.917 m: {_EULER}"
        ),
        "test_a_ball_bounces_to_e_squared_of_its_height[physx-0.5-0.5]": f"0.117 m, not 0.125 m: {_EULER}",
        "test_a_ball_bounces_to_e_squared_of_its_height[physx-0.5-1.0]": f"0.236 m, not 0.25 m: {_EULER}",
    },
    "test_simulation.py": {
        "test_a_script_can_give_a_joint_a_drive": f"sags 20.0 mm, not 19.6 mm: {_TGS_GRAVITY}",
        "test_a_scripted_run_records_lifetimes": f"falls 4.987 m, not 4.905 m: {_EULER}",
    },
    "test_small_and_fast_bodies.py": {
        "test_a_box_that_lands_flat_neither_sinks_in_nor_skids": f"sinks 16 to 232 mm: {_NO_CCD}",
        "test_a_falling_marble_does_not_pass_a_thin_floor[physx-sheet0]": f"passes: {_NO_CCD}",
        "test_a_falling_marble_does_not_pass_a_thin_floor[physx-sheet1]": f"passes: {_NO_CCD}",
        "test_a_light_box_bears_one_a_hundred_times_its_mass": "sinks 2.05 mm: 16 iterations do not converge",
    },
    "test_solver_accuracy.py": {
        "test_a_joint_on_its_limit_does_not_shake_its_neighbour": (
            f"reports a constant -0.38 rad/s, not 0: {_TGS_GRAVITY}"
        ),
        "test_only_a_load_above_the_drives_effort_moves_a_joint_off_its_limit[physx-150-0.05]": (
            "53.4 mm, not 50 mm: TGS adds a force once a step, but solves a drive in every substep"
        ),
        "test_a_yawed_box_slides_straight": f"slides 0.617 m, not 0.637 m: {_EULER}",
        "test_a_fast_box_stops_at_a_thin_wall[physx-60]": f"passes: {_NO_CCD}",
        "test_a_fast_box_stops_at_a_thin_wall[physx-300]": f"passes: {_NO_CCD}",
    },
    "test_stiff_joints.py": {
        "test_a_stiff_chain_holds_a_heavy_load_level[physx-damper]": f"drops 1.44 m: {_ITERATIONS}",
        "test_a_stiff_chain_holds_a_heavy_load_level[physx-limited damper]": f"drops 1.44 m: {_ITERATIONS}",
        "test_a_stiff_chain_holds_a_heavy_load_level[physx-servo]": f"drops 0.46 m: {_ITERATIONS}",
        "test_a_shoulder_yields_only_past_its_max_force[physx-drive-0.9]": (
            f"0.709 rad/s, not 0.646 rad/s: {_ITERATIONS}"
        ),
        "test_a_shoulder_yields_only_past_its_max_force[physx-drive-1.05]": (
            f"reports -0.058 rad/s, not 0: {_TGS_GRAVITY}"
        ),
        "test_a_stiff_chain_holds_a_heavy_load_level[physx-friction]": f"diverges: {_NO_FRICTION_EFFORT}",
        **{
            f"test_a_shoulder_yields_only_past_its_max_force[physx-friction-{fraction}]": (
                f"falls freely: {_NO_FRICTION_EFFORT}"
            )
            for fraction in (0.9, 1.05)
        },
        "test_a_stiff_chain_follows_targets_that_change_at_every_step": (
            f"is 4.2 mrad off in the first step: {_ITERATIONS}"
        ),
        "test_an_acceleration_drive_on_a_kinematic_base_reaches_its_speed": (
            "0.779 rad/s, not 0.785 rad/s: a standalone drive's gain scales with the inertia about the "
            "centre of mass, not about the joint"
        ),
    },
    "test_surface_velocity.py": {
        "test_a_slow_belt_keeps_carrying[physx-0.002]": "1.7% slow: it moves 2 µm a substep, in float32",
        "test_a_queue_against_a_stop_stands_still_and_leaves_when_it_goes": (
            "reports 15 mm/s, not under 3 mm/s: 1 velocity iteration does not converge"
        ),
        "test_b104_a_belts_end_applies_no_normal_velocity": (
            "records no note that only friction acts: the end faces of its belts do push"
        ),
    },
}

# By "file::test", with its parameters if only some of them fail: the measured figure and the reason.
PHYSX_DEVIATIONS = {
    f"{file_name}::{test_name}": reason
    for file_name, reasons in _DEVIATIONS_BY_FILE.items()
    for test_name, reason in reasons.items()
}
