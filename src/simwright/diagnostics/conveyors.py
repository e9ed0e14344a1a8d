"""Notes on conveyors: constant and spline surface velocity."""

from simwright.diagnostics.note_type import NoteType

SURFACE_VELOCITY_IGNORED = NoteType(
    "SW059",
    "surface-velocity-ignored",
    "warning",
    "apply it to a prim that is a kinematic rigid body",
    page="""
    A surface velocity is on a prim that is not an enabled rigid body.

    It is ignored on a static collider and on a collider below the body, so the conveyor does not move
    anything.

    ```diff
    -def Cube "Belt" (apiSchemas = ["PhysicsCollisionAPI", "PhysxSurfaceVelocityAPI"]) {
    +def Cube "Belt" (apiSchemas = ["PhysicsCollisionAPI", "PhysxSurfaceVelocityAPI",
    +                               "PhysicsRigidBodyAPI"]) {
    +    bool physics:kinematicEnabled = true
         vector3f physxSurfaceVelocity:surfaceVelocity = (0.5, 0, 0)
     }
    ```
    """,
)

SURFACE_VELOCITY_SCALED = NoteType(
    "SW060",
    "surface-velocity-scaled",
    "warning",
    "divide it by the scale, or set surfaceVelocityLocalSpace to false and give it in world axes",
    page="""
    A conveyor's surface velocity is multiplied by its scale.

    This applies when `surfaceVelocityLocalSpace` is true, which is the default. A Cube scaled by 4 along its
    length runs 4 times as fast.

    ```diff
     def Cube "Belt" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI",
                                    "PhysxSurfaceVelocityAPI"]) {
         bool physics:kinematicEnabled = true
         vector3f physxSurfaceVelocity:surfaceVelocity = (0.5, 0, 0)
    +    bool physxSurfaceVelocity:surfaceVelocityLocalSpace = false
         float3 xformOp:scale = (4, 1, 0.1)
         uniform token[] xformOpOrder = ["xformOp:scale"]
     }
    ```
    """,
)

VELOCITY_BECOMES_SURFACE_VELOCITY = NoteType(
    "SW061",
    "velocity-becomes-surface-velocity",
    "info",
    "use PhysxSurfaceVelocityAPI, or animate the body",
    page="""
    A kinematic body has a `physics:velocity` or `physics:angularVelocity`.

    The body does not move. The value becomes its surface velocity, which is the legacy way to make a
    conveyor.

    ```diff
    -def Cube "Belt" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
    -    vector3f physics:velocity = (0.5, 0, 0)
    +def Cube "Belt" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI",
    +                               "PhysxSurfaceVelocityAPI"]) {
    +    vector3f physxSurfaceVelocity:surfaceVelocity = (0.5, 0, 0)
         bool physics:kinematicEnabled = true
     }
    ```
    """,
)

KINEMATIC_VELOCITY_OVERRIDDEN = NoteType(
    "SW062",
    "kinematic-velocity-overridden",
    "warning",
    "move the value to physxSurfaceVelocity:surfaceVelocity",
    page="""
    A kinematic body has both a velocity and PhysxSurfaceVelocityAPI.

    The schema's surface velocity overrides `physics:velocity` and `physics:angularVelocity`, even at its
    default of zero.

    ```diff
     def Cube "Belt" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI",
                                    "PhysxSurfaceVelocityAPI"]) {
         bool physics:kinematicEnabled = true
    -    vector3f physics:velocity = (0.5, 0, 0)
    +    vector3f physxSurfaceVelocity:surfaceVelocity = (0.5, 0, 0)
     }
    ```
    """,
)

SURFACE_PIVOT_STAYS_BEHIND = NoteType(
    "SW063",
    "surface-pivot-stays-behind",
    "warning",
    "keep the turntable's body stationary",
    page="""
    A dynamic body has an angular surface velocity.

    The surface rotates about the body's initial position, and that pivot does not follow the body.

    ```diff
     def Cylinder "Turntable" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI",
                                             "PhysxSurfaceVelocityAPI"]) {
    +    bool physics:kinematicEnabled = true
         vector3f physxSurfaceVelocity:surfaceAngularVelocity = (0, 0, 30)
     }
    ```
    """,
)

SPLINE_VELOCITY_OFF = NoteType(
    "SW064",
    "spline-velocity-off",
    "warning",
    "point surfaceVelocityCurve at a BasisCurves below the body, and disable constant surface velocity",
    page="""
    A spline surface velocity has no effect.

    Its `surfaceVelocityCurve` must be a valid BasisCurves below the body, and the body must have no constant
    surface velocity.

    ```diff
     def Xform "Bend" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysxSplinesSurfaceVelocityAPI"]) {
         bool physics:kinematicEnabled = true
         float physxSplinesSurfaceVelocity:surfaceVelocityMagnitude = 0.5
    +    rel physxSplinesSurfaceVelocity:surfaceVelocityCurve = </Bend/Path>
         def BasisCurves "Path" {
             uniform token type = "linear"
             point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0)]
         }
     }
    ```
    """,
)

SPLINE_CURVE_SCALED = NoteType(
    "SW065",
    "spline-curve-scaled",
    "warning",
    "bake the scale into the curve's points",
    page="""
    The curve of a spline surface velocity is scaled.

    simwright follows the scaled curve. PhysX-based simulators follow the unscaled curve.

    ```diff
     def Xform "Bend" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysxSplinesSurfaceVelocityAPI"]) {
         bool physics:kinematicEnabled = true
         rel physxSplinesSurfaceVelocity:surfaceVelocityCurve = </Bend/Path>
         def BasisCurves "Path" {
             uniform token type = "linear"
             point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0)]
    -        float3 xformOp:scale = (2, 2, 2)
    -        uniform token[] xformOpOrder = ["xformOp:scale"]
         }
     }
    ```
    """,
)

ATTRIBUTE_NEVER_READ = NoteType(
    "SW107",
    "attribute-never-read",
    "info",
    "remove the attribute",
    page="""
    An attribute is declared by its schema, but no simulator reads it.

    It has no effect.

    ```diff
     def Xform "Bend" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysxSplinesSurfaceVelocityAPI"]) {
         bool physics:kinematicEnabled = true
    -    bool physxSplinesSurfaceVelocity:surfaceVelocityForceBased = true
     }
    ```
    """,
)
