"""Notes on the physics scene, rigid bodies and point instancers."""

from simwright.diagnostics.note_type import NoteType

NO_SCENE = NoteType(
    "SW014",
    "no-scene",
    "info",
    "add a PhysicsScene if this is a complete scene, not a reusable asset",
    page="""
    The stage has rigid bodies but no PhysicsScene.

    A default scene is used, with Earth's gravity. That is correct for an asset that other scenes reference.

    ```diff
    +def PhysicsScene "Scene" {}
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    ```
    """,
)

SEVERAL_SCENES = NoteType(
    "SW015",
    "several-scenes",
    "warning",
    "keep one PhysicsScene, and deactivate the rest",
    page="""
    The stage has more than one PhysicsScene.

    simwright simulates everything in the scene with the most bodies, using its gravity and step rate. Extra
    scenes often come from referenced assets.

    ```diff
     def PhysicsScene "Scene" {}
    -def PhysicsScene "SceneOfTheRobot" {}
    ```
    """,
)

GRAVITY_PLACEHOLDER = NoteType(
    "SW016",
    "gravity-placeholder",
    "warning",
    "remove the attribute, or author an explicit direction or magnitude",
    page="""
    `physics:gravityDirection` or `physics:gravityMagnitude` is authored with a placeholder for its default.

    USD reads a zero direction as down, and a negative magnitude as Earth's gravity. PhysX-based simulators
    can use these values literally.

    ```diff
     def PhysicsScene "Scene" {
    -    float physics:gravityMagnitude = -9.81
    +    float physics:gravityMagnitude = 9.81
     }
    ```
    """,
)

GRAVITY_SWITCHED_OFF = NoteType(
    "SW017",
    "gravity-switched-off",
    "info",
    "set newton:gravityEnabled to true to enable gravity",
    page="""
    `newton:gravityEnabled` is false, which disables gravity.

    It overrides `physics:gravityMagnitude`.

    ```diff
     def PhysicsScene "Scene" (apiSchemas = ["NewtonSceneAPI"]) {
    -    bool newton:gravityEnabled = false
     }
    ```
    """,
)

STEP_RATE_REPLACED = NoteType(
    "SW018",
    "step-rate-replaced",
    "info",
    "author physxScene:timeStepsPerSecond",
    page="""
    The scene's effective step rate is not the `timeStepsPerSecond` that is authored.

    PhysxSceneAPI overrides `newton:timeStepsPerSecond` even at its default of 60 Hz, and NewtonSceneAPI alone
    defaults to 1,000 Hz.

    ```diff
     def PhysicsScene "Scene" (apiSchemas = ["PhysxSceneAPI", "NewtonSceneAPI"]) {
         int newton:timeStepsPerSecond = 240
    +    uint physxScene:timeStepsPerSecond = 240
     }
    ```
    """,
)

IMPLAUSIBLE_STEP_RATE = NoteType(
    "SW120",
    "implausible-step-rate",
    "warning",
    "set timeStepsPerSecond to a rate such as 60, 240 or 1000",
    page="""
    The scene's step rate is above 10,000 Hz or below 10 Hz.

    `timeStepsPerSecond` is a rate, not a duration. Above 10,000 Hz a simulation is far slower than real time,
    and `simwright run` rejects more than 50,000 steps. Below 10 Hz a body falls about 10 cm or more in its
    first step, so it tunnels through thin colliders in a simulator that detects collisions once per step.

    ```diff
     def PhysicsScene "Scene" (apiSchemas = ["PhysxSceneAPI"]) {
    -    uint physxScene:timeStepsPerSecond = 1000000
    +    uint physxScene:timeStepsPerSecond = 240
     }
    ```
    """,
)

OWNER_IS_NO_SCENE = NoteType(
    "SW019",
    "owner-is-no-scene",
    "error",
    "point physics:simulationOwner at a PhysicsScene, or clear it",
    page="""
    The `physics:simulationOwner` of a body or collider is not a PhysicsScene.

    The prim is excluded from the simulation.

    ```diff
     def PhysicsScene "Scene" {}
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
    -    rel physics:simulationOwner = </World/Scene>
    +    rel physics:simulationOwner = </Scene>
     }
    ```
    """,
)

SOLVER_SETTING_OVERRIDDEN = NoteType(
    "SW020",
    "solver-setting-overridden",
    "info",
    "make the solver settings consistent",
    page="""
    One of PhysX's solver settings overrides another.

    The scene's minimum and maximum clamp each body's solver iteration counts, and the TGS and PGS solvers
    ignore each other's options.

    ```diff
     def PhysicsScene "Scene" (apiSchemas = ["PhysxSceneAPI"]) {
         uniform uint physxScene:minPositionIterationCount = 16
    -    uniform uint physxScene:maxPositionIterationCount = 8
     }
    ```
    """,
)

BODY_INSIDE_INSTANCE = NoteType(
    "SW021",
    "body-inside-instance",
    "error",
    "apply PhysicsRigidBodyAPI to the instance's root, or above it",
    page="""
    A dynamic body is inside an instance.

    Instance proxies are read-only, so they cannot have their own pose. The body is dropped, and its colliders
    become static or belong to an ancestor body.

    ```diff
     class Xform "Kit" {
         def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}
     }
    -def Xform "Copy" (references = </Kit>; instanceable = true) {}
    +def Xform "Copy" (references = </Kit>) {}
    ```
    """,
)

DISABLED_BODY_STAYS_BEHIND = NoteType(
    "SW022",
    "disabled-body-stays-behind",
    "warning",
    "remove PhysicsRigidBodyAPI from it, so that its colliders move with the ancestor body",
    page="""
    A disabled rigid body is nested in a dynamic body.

    Setting `physics:rigidBodyEnabled` to false does not transfer its colliders to the ancestor body. They
    become static.

    ```diff
     def Xform "Cart" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
    -    def Cube "Tray" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
    -        bool physics:rigidBodyEnabled = false
    -    }
    +    def Cube "Tray" (apiSchemas = ["PhysicsCollisionAPI"]) {}
     }
    ```
    """,
)

CCD_HAS_NO_EFFECT = NoteType(
    "SW023",
    "ccd-has-no-effect",
    "warning",
    "set physxScene:enableCCD, or use speculative CCD",
    page="""
    A body enables continuous collision detection (CCD), but it has no effect.

    The scene must also set `physxScene:enableCCD`, and the body must be dynamic. Without CCD a fast body can
    tunnel through thin colliders.

    ```diff
     def PhysicsScene "Scene" (apiSchemas = ["PhysxSceneAPI"]) {
    +    bool physxScene:enableCCD = true
     }
     def Sphere "Bullet" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysxRigidBodyAPI"]) {
         bool physxRigidBody:enableCCD = true
     }
    ```
    """,
)

INITIAL_SPEED_CAPPED = NoteType(
    "SW024",
    "initial-speed-capped",
    "warning",
    "raise physxRigidBody:maxLinearVelocity or maxAngularVelocity, with PhysxRigidBodyAPI",
    page="""
    A body's initial velocity exceeds its `maxLinearVelocity` or `maxAngularVelocity`.

    It is clamped in the first step. The default maximum angular velocity is 100 rad/s.

    ```diff
     def Cylinder "Top" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysxRigidBodyAPI"]) {
         vector3f physics:angularVelocity = (0, 0, 18000)
    +    float physxRigidBody:maxAngularVelocity = 20000
     }
    ```
    """,
)

MASS_ON_OTHER_PRIM = NoteType(
    "SW058",
    "mass-on-other-prim",
    "warning",
    "move the values to the body, or to a collider",
    page="""
    A mass or density is on a prim that is neither a rigid body nor a collider.

    It has no effect: mass properties are not inherited.

    ```diff
    -def Xform "Group" (apiSchemas = ["PhysicsMassAPI"]) {
    -    float physics:mass = 2
    -    def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    -}
    +def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
    +    float physics:mass = 2
    +}
    ```
    """,
)

FORCE_WITHOUT_DYNAMIC_BODY = NoteType(
    "SW066",
    "force-without-dynamic-body",
    "warning",
    "put the force on or below a dynamic body",
    page="""
    A prim with PhysxForceAPI has no dynamic body at or above it.

    The force is not applied.

    ```diff
    -def Xform "Rocket" (apiSchemas = ["PhysxForceAPI"]) {
    +def Xform "Rocket" (apiSchemas = ["PhysxForceAPI", "PhysicsRigidBodyAPI"]) {
         vector3f physxForce:force = (0, 0, 20)
     }
    ```
    """,
)

PROTOTYPE_IS_NO_BODY = NoteType(
    "SW097",
    "prototype-is-no-body",
    "warning",
    "apply PhysicsRigidBodyAPI to the prototype's root prim",
    page="""
    A PointInstancer's prototype contains physics but is not itself a rigid body.

    Its instances are rendered, but neither move nor collide.

    ```diff
     def PointInstancer "Rocks" {
         rel prototypes = </Rocks/Rock>
         int[] protoIndices = [0]
         point3f[] positions = [(0, 0, 0)]
    -    def Cube "Rock" (apiSchemas = ["PhysicsCollisionAPI"]) {}
    +    def Cube "Rock" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsRigidBodyAPI"]) {}
     }
    ```
    """,
)

INCONSISTENT_INSTANCER = NoteType(
    "SW098",
    "inconsistent-instancer",
    "error",
    "give each array one finite, valid entry per entry of protoIndices",
    page="""
    An instancer's arrays are inconsistent.

    An array whose length differs from that of `protoIndices` is replaced by its default, and an instance
    whose prototype index is out of range is dropped.

    ```diff
     def PointInstancer "Rocks" {
         rel prototypes = </Rocks/Rock>
         int[] protoIndices = [0, 0]
    -    point3f[] positions = [(0, 0, 0)]
    +    point3f[] positions = [(0, 0, 0), (3, 0, 0)]
         def Cube "Rock" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}
     }
    ```
    """,
)

JOINT_INSIDE_PROTOTYPE = NoteType(
    "SW105",
    "joint-inside-prototype",
    "warning",
    "use a PhysxPhysicsJointInstancer, or copies of the asset",
    page="""
    A joint is inside a PointInstancer's prototype.

    Only rigid bodies are instanced, so no instance has the joint.

    ```diff
     def PointInstancer "Signs" {
         rel prototypes = </Signs/Sign>
         int[] protoIndices = [0]
         point3f[] positions = [(0, 0, 0)]
         def Cube "Sign" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
    -        def PhysicsRevoluteJoint "Hinge" {
    -            rel physics:body1 = </Signs/Sign>
    -        }
         }
     }
    ```
    """,
)
