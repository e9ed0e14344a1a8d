"""Notes that only a simulation records."""

from simwright.diagnostics.note_type import NoteType

GROUND_ADDED = NoteType(
    "SW301",
    "ground-added",
    "info",
    "pass --no-ground, or ground=False, to simulate without it",
    needs="simulation",
    page="""
    The asset has nothing to land on, so a ground plane is added.

    It is at height 0, or below the asset if that is lower.

    ```diff
    +def Plane "Floor" (apiSchemas = ["PhysicsCollisionAPI"]) {}
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
         double3 xformOp:translate = (0, 0, 2)
         uniform token[] xformOpOrder = ["xformOp:translate"]
     }
    ```
    """,
)

COLLIDER_NOT_SIMULATED = NoteType(
    "SW302",
    "collider-not-simulated",
    "warning",
    "give the collider a non-zero size on every axis, and check its scale and the stage's units",
    needs="simulation",
    page="""
    A collider is too small, too flat or too large for the solver.

    It generates no contacts.

    ```diff
     def Sphere "Ball" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
    -    double radius = 1e-20
     }
    ```
    """,
)

BELT_DIFFERS_IN_PHYSX = NoteType(
    "SW303",
    "belt-differs-in-physx",
    "warning",
    "simwright simulates a physical belt; also test this asset in its target simulator",
    needs="simulation",
    page="""
    A surface velocity is in a configuration that PhysX simulates incorrectly.

    In PhysX, a belt on a dynamic body can drive its load backwards, and the end of a belt can push bodies
    away or pull them in. simwright applies a surface velocity only through friction.

    ```diff
     def Cube "Belt" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI",
                                    "PhysxSurfaceVelocityAPI"]) {
    +    bool physics:kinematicEnabled = true
         vector3f physxSurfaceVelocity:surfaceVelocity = (0.5, 0, 0)
     }
    ```
    """,
)

ARTICULATION_TOO_LARGE = NoteType(
    "SW304",
    "articulation-too-large",
    "warning",
    "split the articulation by setting physics:excludeFromArticulation on some of its joints",
    needs="simulation",
    page="""
    An articulation has more DOFs than the solver supports in one articulation.

    Its joints are solved as standalone joints. They may stretch, and have no initial joint state, armature or
    maximum velocity.

    ```diff
    -def Xform "Rope" (apiSchemas = ["PhysicsArticulationRootAPI"]) {
    +def Xform "Rope" {
         # a chain of 300 links with ball joints
     }
    ```
    """,
)

JOINT_MOVED_INTO_LIMITS = NoteType(
    "SW305",
    "joint-moved-into-limits",
    "info",
    "author the link transforms, or the joint state, within the joint limits",
    needs="simulation",
    page="""
    An articulation joint's initial position is outside its joint limits.

    It is clamped to the limit, so the robot does not start in its authored pose.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysicsJointStateAPI:angular"]) {
         rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
         float physics:lowerLimit = 10
         float physics:upperLimit = 90
    +    float state:angular:physics:position = 10
     }
    ```
    """,
)

COUPLING_APPROXIMATED = NoteType(
    "SW306",
    "coupling-approximated",
    "warning",
    "put breakForce and breakTorque on the joints that the gear or rack couples",
    needs="simulation",
    page="""
    A gear or rack-and-pinion joint has a breakForce or a breakTorque.

    The simulation ignores them, so the joint never breaks.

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
         rel physics:hinge0 = </Motor>
         rel physics:hinge1 = </Axle>
    -    float physics:breakTorque = 50
     }
    ```
    """,
)

FEATURE_APPROXIMATED = NoteType(
    "SW307",
    "feature-approximated",
    "warning",
    "select an engine that has the feature with --engine; the manual's page on engines lists them",
    needs="simulation",
    page="""
    The engine that runs the asset only approximates one of its features.

    `auto` selects an engine that has all of an asset's features if there is one, and otherwise the one that
    approximates fewest. The result for this prim may differ from the closed form.

    ```diff
     def Cube "Crate" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
         # with --engine rapier, it veers as it slides
    -    vector3f physics:velocity = (2, 0, 0)
     }
    ```
    """,
)
