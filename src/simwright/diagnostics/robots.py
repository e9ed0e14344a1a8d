"""Notes on the actuators, tendons, keyframes and stacked joints of converted robots."""

from simwright.diagnostics.note_type import NoteType

ROBOT_FEATURE_NOT_SIMULATED = NoteType(
    "SW130",
    "robot-feature-not-simulated",
    "warning",
    "correct it, or verify the robot in MuJoCo or Newton",
    page="""
    An actuator, a tendon or a keyframe is left out.

    simwright simulates motors, position servos and velocity servos on revolute joints, prismatic joints and
    fixed tendons. It leaves out muscles, neural controllers, actuators on sites and bodies, spatial tendons,
    `mjc:springdamper`, and keyframes whose vectors do not fit the robot. PhysX reads none of these.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body1 = </Arm>
     }
     def MjcActuator "Motor" {
    -    rel mjc:target = </Arm>
    +    rel mjc:target = </Hinge>
     }
    ```
    """,
)

ROBOT_FEATURE_APPROXIMATED = NoteType(
    "SW131",
    "robot-feature-approximated",
    "warning",
    "verify the response in MuJoCo or Newton, if the omitted term matters",
    page="""
    An actuator or a joint equality is simulated without one of its terms.

    An actuator becomes a drive, which has a stiffness, a damping and one symmetric effort limit. It has no
    activation dynamics, integral gain, delay or effort curve. A joint equality becomes a linear coupling.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body1 = </Arm>
     }
     def MjcActuator "Motor" {
         rel mjc:target = </Hinge>
    -    uniform token mjc:dynType = "filter"
     }
    ```
    """,
)

STACKED_JOINTS = NoteType(
    "SW132",
    "stacked-joints",
    "error",
    "put a light link between each two of the joints",
    page="""
    Several MuJoCo joints connect the same two bodies.

    In MuJoCo, and under `newton:jointsAddMobility`, each joint adds an axis to the body, as in a base that
    slides along X and Y and turns about Z. simwright simulates that, with virtual links of 0.01 g between
    the joints. In PhysX each joint removes the axes of the others, so the body cannot move.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    +def Xform "Carriage" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsPrismaticJoint "Slide" (apiSchemas = ["MjcJointAPI"]) {
    -    rel physics:body1 = </Base>
    +    rel physics:body1 = </Carriage>
     }
     def PhysicsRevoluteJoint "Turn" (apiSchemas = ["MjcJointAPI"]) {
    +    rel physics:body0 = </Carriage>
         rel physics:body1 = </Base>
     }
    ```
    """,
)

DRIVE_REPLACES_ACTUATOR = NoteType(
    "SW133",
    "drive-replaces-actuator",
    "info",
    "give both the same gains, if the robot must behave alike in PhysX and in MuJoCo",
    page="""
    A joint has both a drive and an actuator, with different gains.

    PhysX reads only the drive, and MuJoCo only the actuator. simwright uses the drive alone.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsPrismaticJoint "Slide" (apiSchemas = ["PhysicsDriveAPI:linear"]) {
         rel physics:body1 = </Arm>
    -    float drive:linear:physics:stiffness = 10
    +    float drive:linear:physics:stiffness = 500
     }
     def NewtonActuator "Servo" (apiSchemas = ["NewtonPDControlAPI"]) {
         rel newton:targets = </Slide>
         float newton:kp = 500
     }
    ```
    """,
)
