"""Notes on articulations."""

from simwright.diagnostics.note_type import NoteType

ARTICULATION_ROOT_IGNORED = NoteType(
    "SW078",
    "articulation-root-ignored",
    "warning",
    "keep one PhysicsArticulationRootAPI, on the base joint or on a dynamic body",
    page="""
    A prim with PhysicsArticulationRootAPI creates no articulation.

    It is below another articulation root, is on a body that is not dynamic, or reaches no jointed body. Its
    joints are solved as standalone joints, which can stretch under load.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {
    -    bool physics:kinematicEnabled = true
     }
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
         rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
     }
    ```
    """,
)

FLOATING_BASE_TIED_TO_WORLD = NoteType(
    "SW079",
    "floating-base-tied-to-world",
    "info",
    "apply PhysicsArticulationRootAPI to that joint for a fixed base",
    page="""
    An articulation has a floating base and a joint to the world.

    With the articulation root on a body, that joint is solved as a standalone joint, which can stretch under
    load.

    ```diff
    -def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
    -def PhysicsFixedJoint "Mount" {
    +def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    +def PhysicsFixedJoint "Mount" (apiSchemas = ["PhysicsArticulationRootAPI"]) {
         rel physics:body1 = </Base>
     }
    ```
    """,
)

ROOT_JOINT_WELDED_BY_PHYSX = NoteType(
    "SW080",
    "root-joint-welded-by-physx",
    "warning",
    "add a fixed base link, or exclude the joint from the articulation",
    page="""
    The joint between an articulation and the world is not a fixed joint.

    simwright simulates its DOFs. PhysX treats it as a fixed base, so there the first link cannot move.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    -def PhysicsRevoluteJoint "Mount" (apiSchemas = ["PhysicsArticulationRootAPI"]) {
    +def PhysicsFixedJoint "Mount" (apiSchemas = ["PhysicsArticulationRootAPI"]) {
         rel physics:body1 = </Arm>
     }
    ```
    """,
)

LOOP_IN_ARTICULATION = NoteType(
    "SW081",
    "loop-in-articulation",
    "error",
    "set physics:excludeFromArticulation on one joint of the loop",
    page="""
    A joint closes a kinematic loop in an articulation, or duplicates another joint.

    simwright solves it as a standalone joint. PhysX-based simulators reject the articulation.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Lower" {
         rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
     }
     def PhysicsRevoluteJoint "Upper" {
         rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
    +    uniform bool physics:excludeFromArticulation = true
     }
    ```
    """,
)

IGNORED_IN_ARTICULATION = NoteType(
    "SW082",
    "ignored-in-articulation",
    "warning",
    "set physics:excludeFromArticulation on the joint, or remove it",
    page="""
    An articulation joint uses a feature that only a standalone joint supports.

    An articulation joint cannot break, have a soft joint limit or enable collision between its two links, and
    a D6 joint in an articulation cannot translate.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsFixedJoint "Weld" {
         rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
         float physics:breakForce = 100
    +    uniform bool physics:excludeFromArticulation = true
     }
    ```
    """,
)

JOINT_CHILD_FIRST = NoteType(
    "SW083",
    "joint-child-first",
    "info",
    "make body0 the parent link and body1 the child",
    page="""
    An articulation joint has the child link as its `physics:body0`.

    It moves as authored, but PhysX-based simulators report its joint position with the opposite sign.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" {
    -    rel physics:body0 = </Arm>
    -    rel physics:body1 = </Base>
    +    rel physics:body0 = </Base>
    +    rel physics:body1 = </Arm>
     }
    ```
    """,
)

JOINT_ORDER_DIFFERS = NoteType(
    "SW084",
    "joint-order-differs",
    "info",
    "look joints up by name, or zero-pad the numbers in their names",
    page="""
    An articulation's joints are not authored in the lexicographic order of their paths.

    The simulator assigns DOF indices by path, so a controller that relies on the authoring order drives the
    wrong joints.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def Xform "Hand" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    -def PhysicsRevoluteJoint "Joint9" {
    +def PhysicsRevoluteJoint "Joint09" {
         rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
     }
     def PhysicsRevoluteJoint "Joint10" {
         rel physics:body0 = </Arm>
         rel physics:body1 = </Hand>
     }
    ```
    """,
)

ARTICULATION_THRESHOLDS_DIFFER = NoteType(
    "SW085",
    "articulation-thresholds-differ",
    "info",
    "author physxArticulation:sleepThreshold and physxArticulation:stabilizationThreshold",
    page="""
    An articulation does not author its `sleepThreshold` or `stabilizationThreshold`.

    PhysX's defaults for them are incorrect, so the articulation may sleep at a different time there.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI",
                                     "PhysxArticulationAPI"]) {
    +    float physxArticulation:sleepThreshold = 0.005
    +    float physxArticulation:stabilizationThreshold = 0.001
     }
    ```
    """,
)

BASE_JOINT_FRAMES_IGNORED = NoteType(
    "SW086",
    "base-joint-frames-ignored",
    "info",
    "position the base link with its own transform",
    page="""
    The two joint frames of a fixed base do not coincide.

    They are ignored, and the base link stays at its authored transform.

    ```diff
     def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
    +    double3 xformOp:translate = (0, 0, 1)
    +    uniform token[] xformOpOrder = ["xformOp:translate"]
     }
     def PhysicsFixedJoint "Mount" (apiSchemas = ["PhysicsArticulationRootAPI"]) {
         rel physics:body1 = </Base>
         point3f physics:localPos0 = (0, 0, 1)
     }
    ```
    """,
)

NEEDS_ARTICULATION = NoteType(
    "SW094",
    "needs-articulation",
    "warning",
    "apply PhysicsArticulationRootAPI above the mechanism",
    page="""
    A joint outside any articulation has a joint state, an armature, joint friction or a maximum velocity.

    These take effect only in an articulation.

    ```diff
    -def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    +def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
     def Xform "Arm" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
     def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysicsJointStateAPI:angular"]) {
         rel physics:body0 = </Base>
         rel physics:body1 = </Arm>
         float state:angular:physics:position = 30
     }
    ```
    """,
)
