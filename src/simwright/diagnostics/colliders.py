"""Notes on colliders and their primitive shapes."""

from simwright.diagnostics.note_type import NoteType

UNSUPPORTED_SHAPE = NoteType(
    "SW025",
    "unsupported-shape",
    "error",
    "use a Cube, Sphere, Capsule, Cylinder, Cone, Plane or Mesh",
    page="""
    A collider's geometry type is not supported as a collision shape.

    No shape is created, so bodies pass through it.

    ```diff
    -def BasisCurves "Rail" (apiSchemas = ["PhysicsCollisionAPI"]) {}
    +def Capsule "Rail" (apiSchemas = ["PhysicsCollisionAPI"]) {}
    ```
    """,
)

COLLIDER_WITHOUT_GEOMETRY = NoteType(
    "SW026",
    "collider-without-geometry",
    "warning",
    "apply PhysicsCollisionAPI to the geometry itself",
    page="""
    A collider has no geometry at or below it.

    No shape is created. The geometry may be inactive, or in an unloaded payload or an unselected variant.

    ```diff
     def Xform "Box" (apiSchemas = ["PhysicsCollisionAPI"]) {
    +    def Cube "Shape" {}
     }
    ```
    """,
)

GEOMETRY_DEEP_BELOW_COLLIDER = NoteType(
    "SW027",
    "geometry-deep-below-collider",
    "warning",
    "apply PhysicsCollisionAPI to the geometry itself",
    page="""
    Geometry is more than one level below the Xform that has PhysicsCollisionAPI.

    simwright creates a shape for it. PhysX-based simulators may not, and then bodies pass through it.

    ```diff
    -def Xform "Box" (apiSchemas = ["PhysicsCollisionAPI"]) {
    +def Xform "Box" {
         def Xform "Parts" {
    -        def Cube "Shape" {}
    +        def Cube "Shape" (apiSchemas = ["PhysicsCollisionAPI"]) {}
         }
     }
    ```
    """,
)

COLLIDER_INSIDE_COLLIDER = NoteType(
    "SW028",
    "collider-inside-collider",
    "info",
    "remove PhysicsCollisionAPI from the parent, which has no geometry",
    page="""
    A collider's parent is a collider with no geometry of its own.

    simwright creates one shape. PhysX-based simulators create two, which doubles a computed mass.

    ```diff
    -def Xform "Box" (apiSchemas = ["PhysicsCollisionAPI"]) {
    +def Xform "Box" {
         def Cube "Shape" (apiSchemas = ["PhysicsCollisionAPI"]) {}
     }
    ```
    """,
)

SHEAR_DISCARDED = NoteType(
    "SW029",
    "shear-discarded",
    "warning",
    "do not rotate a prim below a non-uniformly scaled one",
    page="""
    A collider's world transform has shear.

    Shear results from rotating a prim below a non-uniform scale. A collision shape cannot be sheared, so it
    differs from the visual geometry.

    ```diff
     def Xform "Group" {
    -    float3 xformOp:scale = (3, 1, 1)
    +    float3 xformOp:scale = (3, 3, 3)
         uniform token[] xformOpOrder = ["xformOp:scale"]
         def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI"]) {
             float xformOp:rotateZ = 30
             uniform token[] xformOpOrder = ["xformOp:rotateZ"]
         }
     }
    ```
    """,
)

RESET_BELOW_BODY = NoteType(
    "SW030",
    "reset-below-body",
    "warning",
    "remove !resetXformStack! below the body",
    page="""
    The transform stack is reset between a collider and its body.

    simwright keeps the collider at its world transform. PhysX-based simulators apply the body's transform to
    it as well.

    ```diff
     def Xform "Box" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
         double3 xformOp:translate = (0, 0, 1)
         uniform token[] xformOpOrder = ["xformOp:translate"]
         def Cube "Shape" (apiSchemas = ["PhysicsCollisionAPI"]) {
    -        uniform token[] xformOpOrder = ["!resetXformStack!"]
         }
     }
    ```
    """,
)

COLLIDER_TOO_FAR_BELOW_BODY = NoteType(
    "SW031",
    "collider-too-far-below-body",
    "warning",
    "reduce the nesting depth between the collider and its body",
    page="""
    A collider is more than 63 levels below its body.

    The simulator searches no further for a rigid body, so the collider is static.

    ```diff
     def Xform "Box" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
    -    # a collider below 70 nested Xforms
    +    def Cube "Shape" (apiSchemas = ["PhysicsCollisionAPI"]) {}
     }
    ```
    """,
)

ZERO_SIZE_SHAPE = NoteType(
    "SW032",
    "zero-size-shape",
    "error",
    "give it a non-zero size and scale",
    page="""
    A collider's size or scale is zero along some axis.

    No shape is created.

    ```diff
     def Cube "Floor" (apiSchemas = ["PhysicsCollisionAPI"]) {
    -    float3 xformOp:scale = (5, 5, 0)
    +    float3 xformOp:scale = (5, 5, 0.1)
         uniform token[] xformOpOrder = ["xformOp:scale"]
     }
    ```
    """,
)

MESH_CANNOT_BE_TRIGGER = NoteType(
    "SW033",
    "mesh-cannot-be-trigger",
    "warning",
    "set physics:approximation to convexHull",
    page="""
    A trigger is a triangle mesh or an SDF mesh.

    Only primitives and convex shapes can be triggers, so it is a solid collider and reports no trigger
    events.

    ```diff
     def Mesh "Zone" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI", "PhysxTriggerAPI"]) {
    +    uniform token physics:approximation = "convexHull"
         # the points and faces of a wedge
     }
    ```
    """,
)

DISABLED_TRIGGER = NoteType(
    "SW034",
    "disabled-trigger",
    "warning",
    "set physics:collisionEnabled to true",
    page="""
    A trigger has `physics:collisionEnabled` set to false.

    It then reports no trigger events. A trigger applies no contact forces, so there is no need to disable its
    collision.

    ```diff
     def Cube "Zone" (apiSchemas = ["PhysicsCollisionAPI", "PhysxTriggerAPI"]) {
    -    bool physics:collisionEnabled = false
     }
    ```
    """,
)

ROUND_SHAPE_STAYS_ROUND = NoteType(
    "SW035",
    "round-shape-stays-round",
    "warning",
    "scale it uniformly, or use a mesh with the convexHull approximation",
    page="""
    A sphere, capsule, cylinder or cone has a non-uniform scale across its radius.

    Its cross-section stays circular, with the largest of those scale components, so the collision shape is
    wider than the visual geometry.

    ```diff
     def Sphere "Egg" (apiSchemas = ["PhysicsCollisionAPI"]) {
    -    float3 xformOp:scale = (1, 1, 2)
    +    float3 xformOp:scale = (2, 2, 2)
         uniform token[] xformOpOrder = ["xformOp:scale"]
     }
    ```
    """,
)

PLANE_ON_DYNAMIC_BODY = NoteType(
    "SW036",
    "plane-on-dynamic-body",
    "error",
    "use a thin Cube, or move the Plane out of the body",
    page="""
    A Plane collider belongs to a dynamic body.

    A plane is infinite and cannot be dynamic, so no shape is created.

    ```diff
    -def Plane "Sheet" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}
    +def Cube "Sheet" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}
    ```
    """,
)

PLANE_IS_INFINITE = NoteType(
    "SW037",
    "plane-is-infinite",
    "info",
    "use a thin Cube for a surface with edges",
    page="""
    A Plane collider has a `width`, a `length` or a scale.

    They affect only rendering: the collision plane is infinite.

    ```diff
     def Plane "Table" (apiSchemas = ["PhysicsCollisionAPI"]) {
    -    double width = 2
     }
    ```
    """,
)

PLANE_TILTED_IN_BODY = NoteType(
    "SW038",
    "plane-tilted-in-body",
    "warning",
    "rotate the body instead of the Plane inside it",
    page="""
    A Plane collider is rotated relative to its body.

    simwright keeps the rotation. PhysX-based simulators discard it.

    ```diff
     def Xform "Ramp" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
         bool physics:kinematicEnabled = true
    +    float xformOp:rotateX = 20
    +    uniform token[] xformOpOrder = ["xformOp:rotateX"]
         def Plane "Shape" (apiSchemas = ["PhysicsCollisionAPI"]) {
    -        float xformOp:rotateX = 20
    -        uniform token[] xformOpOrder = ["xformOp:rotateX"]
         }
     }
    ```
    """,
)

APPROXIMATION_ON_PRIMITIVE = NoteType(
    "SW039",
    "approximation-on-primitive",
    "info",
    "remove physics:approximation",
    page="""
    A primitive collider has a `physics:approximation`.

    Only meshes are approximated, so it collides as its exact shape.

    ```diff
     def Cylinder "Wheel" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {
    -    uniform token physics:approximation = "convexHull"
     }
    ```
    """,
)

OFFSETS_DISCARDED = NoteType(
    "SW040",
    "offsets-discarded",
    "warning",
    "make contactOffset larger than restOffset",
    page="""
    A collider's `contactOffset` is not greater than its `restOffset`.

    The simulator discards the rest offset, or both.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI", "PhysxCollisionAPI"]) {
         float physxCollision:restOffset = 0.01
    -    float physxCollision:contactOffset = 0.005
    +    float physxCollision:contactOffset = 0.02
     }
    ```
    """,
)

MIRRORED_SHAPE_TURNS_OVER = NoteType(
    "SW106",
    "mirrored-shape-turns-over",
    "warning",
    "rotate it instead of scaling it by -1",
    page="""
    A cone or a plane is mirrored by a negative scale.

    simwright matches the visual geometry. PhysX-based simulators can flip it, so that the cone's apex or the
    plane's normal points the opposite way.

    ```diff
     def Cone "Tip" (apiSchemas = ["PhysicsCollisionAPI"]) {
    -    float3 xformOp:scale = (-1, 1, 1)
    -    uniform token[] xformOpOrder = ["xformOp:scale"]
     }
    ```
    """,
)
