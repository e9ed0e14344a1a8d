"""Notes on joints, joint limits and drives."""

from simwright.diagnostics.note_type import NoteType

JOINT_TARGET_MISSING = NoteType(
    "SW072",
    "joint-target-missing",
    "error",
    "correct the path, or clear the relationship to attach the joint to the world",
    page="""
    A joint's `physics:body0` or `physics:body1` targets a prim that does not exist or is inactive.

    That side is attached to the world, which anchors the other body.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
    -    rel physics:body0 = </Bas>
    +    rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
     }
    ```
    """,
)

JOINT_TARGET_IS_NO_BODY = NoteType(
    "SW073",
    "joint-target-is-no-body",
    "info",
    "target a rigid body, unless the joint is meant to attach to the world",
    page="""
    A joint targets the asset's root prim or static geometry.

    That side is attached to the world, which is the usual way to mount a robot.

    ```diff
     def Xform "Robot" {
         def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
         def PhysicsFixedJoint "Mount" {
    -        rel physics:body0 = </Robot>
             rel physics:body1 = </Robot/Base>
         }
     }
    ```
    """,
)

JOINT_NOT_MADE = NoteType(
    "SW074",
    "joint-not-made",
    "error",
    "connect two different bodies, of which at least one can move",
    page="""
    A joint does not connect two different bodies, or neither of them can move.

    The joint is not created.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
    -    rel physics:body0 = </Arm>
    +    rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
     }
    ```
    """,
)

JOINT_PULLS_TO_ORIGIN = NoteType(
    "SW075",
    "joint-pulls-to-origin",
    "warning",
    "author the world side's localPos as a world position",
    page="""
    A joint to the world has no joint frame on the world side.

    That frame defaults to the world origin, so the body is pulled there when the simulation starts.

    ```diff
     def Xform "Door" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
         double3 xformOp:translate = (2, 0, 0)
         uniform token[] xformOpOrder = ["xformOp:translate"]
     }
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body1 = </Door>
    +    point3f physics:localPos0 = (2, 0, 0)
     }
    ```
    """,
)

JOINT_FRAME_SCALED = NoteType(
    "SW076",
    "joint-frame-scaled",
    "info",
    "no change is needed if the joint anchor is where you intended",
    page="""
    A joint's `localPos0` or `localPos1` is multiplied by its body's scale.

    UsdPhysics specifies this. Joint limits and drive targets are not scaled.

    ```diff
     def Cube "Door" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
    -    float3 xformOp:scale = (0.4, 0.02, 1)
    -    uniform token[] xformOpOrder = ["xformOp:scale"]
     }
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body1 = </Door>
         point3f physics:localPos1 = (1, 0, 0)
     }
    ```
    """,
)

NOT_A_JOINT = NoteType(
    "SW077",
    "not-a-joint",
    "error",
    "use one of the joint types, such as PhysicsRevoluteJoint",
    page="""
    A prim has `physics:body0` or `physics:body1`, but its type is not a joint type.

    No joint is created.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    -def Xform "Hinge" {
    +def PhysicsRevoluteJoint "Hinge" {
         rel physics:body1 = </Arm>
     }
    ```
    """,
)

INSTANCE_OF_OTHER_JOINT = NoteType(
    "SW087",
    "instance-of-other-joint",
    "warning",
    "use `angular` on a revolute joint and `linear` on a prismatic joint, or use a D6 joint",
    page="""
    A drive, joint limit or joint state is applied for an axis that its joint does not have.

    A revolute joint reads only the `angular` instance, a prismatic joint only `linear`, and a D6 joint
    `transX` to `rotZ`.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    -def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysicsDriveAPI:rotX"]) {
    +def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysicsDriveAPI:angular"]) {
         rel physics:body1 = </Arm>
     }
    ```
    """,
)

ONE_SIDED_HINGE_LIMIT = NoteType(
    "SW088",
    "one-sided-hinge-limit",
    "info",
    "author both physics:lowerLimit and physics:upperLimit",
    page="""
    A revolute joint has only one of `physics:lowerLimit` and `physics:upperLimit`.

    simwright applies the joint limit, but some loaders leave such a joint unlimited.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body1 = </Arm>
         float physics:lowerLimit = 0
    +    float physics:upperLimit = 120
     }
    ```
    """,
)

LIMITS_REVERSED = NoteType(
    "SW089",
    "limits-reversed",
    "warning",
    "make the lower limit less than the upper limit",
    page="""
    A joint's lower limit is greater than its upper limit.

    That locks the joint.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body1 = </Arm>
    -    float physics:lowerLimit = 90
    +    float physics:lowerLimit = -90
         float physics:upperLimit = 0
     }
    ```
    """,
)

CONE_NEEDS_BOTH_ANGLES = NoteType(
    "SW090",
    "cone-needs-both-angles",
    "warning",
    "author both physics:coneAngle0Limit and physics:coneAngle1Limit, each 0 or more",
    page="""
    A spherical joint has only one of its two cone angle limits.

    Its swing is then unlimited.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsSphericalJoint "Shoulder" {
         rel physics:body1 = </Arm>
         float physics:coneAngle0Limit = 45
    +    float physics:coneAngle1Limit = 45
     }
    ```
    """,
)

SOFT_LIMIT_DIFFERS = NoteType(
    "SW091",
    "soft-limit-differs",
    "warning",
    "use a hard limit, or retune it for PhysX",
    page="""
    A soft angular joint limit behaves differently between simulators.

    Its stiffness and damping are declared per degree, but PhysX reads them per radian. The two swing axes of
    a D6 joint share one soft limit.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysxLimitAPI:angular"]) {
         rel physics:body1 = </Arm>
         float physics:lowerLimit = 0
         float physics:upperLimit = 90
    -    float physxLimit:angular:stiffness = 10
     }
    ```
    """,
)

GAINS_PER_DEGREE = NoteType(
    "SW092",
    "gains-per-degree",
    "info",
    "multiply gains that are per radian by pi / 180",
    page="""
    An angular drive's stiffness and damping are per degree.

    Most other tools specify them per radian, which is 57.3 times the value for the same drive. This note
    gives both, and SW409 reports gains that appear to be in the wrong unit.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysicsDriveAPI:angular"]) {
         rel physics:body1 = </Arm>
    -    float drive:angular:physics:stiffness = 10
     }
    ```
    """,
)

DRIVE_WITHOUT_GAINS = NoteType(
    "SW093",
    "drive-without-gains",
    "warning",
    "author a stiffness or a damping",
    page="""
    A drive has a target, but neither stiffness nor damping.

    It applies no force. `targetPosition` requires a stiffness, and `targetVelocity` requires a damping.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysicsDriveAPI:angular"]) {
         rel physics:body1 = </Arm>
         float drive:angular:physics:targetVelocity = 90
    +    float drive:angular:physics:damping = 10
     }
    ```
    """,
)

REMOVED_JOINT_ATTRIBUTE = NoteType(
    "SW095",
    "removed-joint-attribute",
    "warning",
    "author it with PhysxJointAxisAPI instead",
    page="""
    A joint has an attribute that current PhysX no longer reads.

    Omni PhysX reads `physxJoint:armature` and `physxJoint:jointFriction` up to `release/110.0`. The later
    population contract, which simwright follows, ignores them. Both read PhysxJointAxisAPI.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    -def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysxJointAPI"]) {
    -    float physxJoint:armature = 0.1
    +def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysxJointAxisAPI:angular"]) {
    +    float physxJointAxis:angular:armature = 0.1
         rel physics:body1 = </Arm>
     }
    ```
    """,
)

COUPLING_NOT_MADE = NoteType(
    "SW096",
    "coupling-not-made",
    "error",
    "target exactly one other joint, of the type that the message names",
    page="""
    A mimic, gear or rack-and-pinion joint does not target joints that it can couple.

    The coupling is not created, so the joints move independently. The message gives the cause.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Motor" {
         rel physics:body1 = </Base>
     }
     def PhysicsRevoluteJoint "Axle" {
         rel physics:body1 = </Arm>
     }
     def PhysxPhysicsGearJoint "Gear" {
         rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
         rel physics:hinge0 = </Motor>
    +    rel physics:hinge1 = </Axle>
     }
    ```
    """,
)

JOINT_TARGET_LACKS_BODY = NoteType(
    "SW104",
    "joint-target-lacks-body",
    "warning",
    "apply PhysicsRigidBodyAPI to it, or clear the target",
    page="""
    A joint targets a part that is not a rigid body.

    That side is attached to the world, so the part does not move and the other body is anchored to the world.

    ```diff
    -def Xform "Base" {}
    +def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
     }
    ```
    """,
)

HINGE_LIMIT_PAST_HALF_TURN = NoteType(
    "SW140",
    "hinge-limit-past-half-turn",
    "warning",
    "put the joint in an articulation, or rotate its frame so that the range is within ±180°",
    page="""
    A revolute joint outside an articulation has a limit beyond ±180°.

    simwright applies limits up to ±360°, as PhysX documents. PhysX itself clamps them to ±180°.

    ```diff
     def Xform "Dial" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body1 = </Dial>
    -    float physics:lowerLimit = 0
    -    float physics:upperLimit = 270
    +    float physics:lowerLimit = -135
    +    float physics:upperLimit = 135
     }
    ```
    """,
)

DRIVE_TARGET_WRAPPED = NoteType(
    "SW141",
    "drive-target-wrapped",
    "warning",
    "for more than one turn, use a joint with limits in an articulation, or a velocity target",
    page="""
    A revolute joint's position target is reduced by whole turns.

    In an articulation, the target of a joint with no limits is wrapped into one turn. Outside one, a
    joint takes the short way to its target, so it turns by at most 180°. simwright does as PhysX does.

    ```diff
     def Xform "Dial" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysicsDriveAPI:angular"]) {
         rel physics:body1 = </Dial>
         float drive:angular:physics:stiffness = 10
    -    float drive:angular:physics:targetPosition = 270
    +    float drive:angular:physics:targetPosition = -90
     }
    ```
    """,
)

CONE_ANGLES_SWAPPED = NoteType(
    "SW142",
    "cone-angles-swapped",
    "warning",
    "use a D6 joint with limits on rotY and rotZ, which every simulator reads alike",
    page="""
    A spherical joint has two different cone angles, which PhysX swaps.

    UsdPhysics defines `coneAngle0Limit` as the swing towards Y, if the axis is X, and simwright follows it.
    PhysX applies that angle to the rotation about Y, which is the swing towards Z.

    ```diff
     def Xform "Bob" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsSphericalJoint "Ball" {
         rel physics:body1 = </Bob>
    -    float physics:coneAngle0Limit = 10
    +    float physics:coneAngle0Limit = 60
         float physics:coneAngle1Limit = 60
     }
    ```
    """,
)

JOINT_FRICTION_REFUSED = NoteType(
    "SW143",
    "joint-friction-refused",
    "warning",
    "author a staticFrictionEffort of at least the dynamicFrictionEffort",
    page="""
    A joint's static friction effort is below its dynamic one.

    A checked build of PhysX refuses the pair, and the viscous friction that is set with it, so the joint has
    no friction at all. simwright does the same. An unauthored static effort is 0.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysxJointAxisAPI:angular"]) {
         rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
         float physxJointAxis:angular:dynamicFrictionEffort = 20
    +    float physxJointAxis:angular:staticFrictionEffort = 20
     }
    ```
    """,
)
