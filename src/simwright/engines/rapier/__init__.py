"""The adapter for Rapier. `engine` implements the protocol; the other modules work in engine units.

Each workaround is in one module, with its empirical constants and the defect that it avoids.

Defects, which `tests/engines/rapier` reproduces by disabling the workaround:

    world                 float32 loses slow motion far from the origin; fast bodies tunnel
    hull_face_support     a manifold uses only four vertices of a hull's face
    support_planes        ghost collisions and stale manifolds at the seams between colliders
    contact_modification  drift on turntables; restitution uses the speed before the impact;
                          a Python thread state is created for each callback
    joint_partition       impulse joints converge slowly with drives or high mass ratios
    joints, motors        angles are known modulo 2 pi; a motor on a link sees half the angle
    multibody             links' body damping is ignored
    multibody_damping     a chain of stiff motors sags

Defects and missing features that the conformance suite in `tests/simulation` covers:

    units                 edges shorter than 0.019 units count as parallel  test_small_and_fast_bodies
    step_selection        the default rates miss the closed forms           all
    materials             no static friction or bounceThreshold             test_materials
    collision_filter      32 group bits, and no filtered pairs              test_collision_filters
    joints                a rigid limit in a multibody chatters             test_solver_accuracy
    joint_friction        no static joint friction                          test_stiff_joints
    drives                no maxJointVelocity                               test_joints
                          a stiff motor overpowers a limit                  test_solver_accuracy
    forces                no per-body velocity limits                       test_bodies
    kinematic_bodies      a target is reached in one collision step         test_bodies

The features that it refuses or approximates are at the top of `engine`.
"""
