"""Notes from cooking meshes and computing mass properties."""

from simwright.diagnostics.note_type import NoteType

CONCAVE_FACES = NoteType(
    "SW201",
    "concave-faces",
    "warning",
    "triangulate the mesh, so that every simulator gets the same surface",
    needs="hulls",
    page="""
    A collider's mesh has concave faces.

    simwright triangulates each face within its outline. PhysX-based simulators use a triangle fan from its
    first vertex, which can cover the concavity, so bodies rest on an invisible surface.

    ```diff
     def Mesh "Floor" (apiSchemas = ["PhysicsCollisionAPI"]) {
         point3f[] points = [(0, 0, 0), (2, 1, 0), (4, 0, 0), (2, 3, 0)]
    -    int[] faceVertexCounts = [4]
    -    int[] faceVertexIndices = [0, 1, 2, 3]
    +    int[] faceVertexCounts = [3, 3]
    +    int[] faceVertexIndices = [0, 1, 3, 1, 2, 3]
     }
    ```
    """,
)

SHORT_FACES = NoteType(
    "SW202",
    "short-faces",
    "warning",
    "remove the faces that have fewer than 3 vertices",
    needs="hulls",
    page="""
    A collider's mesh has faces with fewer than 3 vertices.

    simwright skips them. PhysX-based simulators do not advance past their `faceVertexIndices`, and misread
    every later face.

    ```diff
     def Mesh "Floor" (apiSchemas = ["PhysicsCollisionAPI"]) {
         point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
    -    int[] faceVertexCounts = [2, 3]
    -    int[] faceVertexIndices = [0, 1, 0, 1, 2]
    +    int[] faceVertexCounts = [3]
    +    int[] faceVertexIndices = [0, 1, 2]
     }
    ```
    """,
)

MESH_THICKENED = NoteType(
    "SW203",
    "mesh-thickened",
    "info",
    "model the mesh with its real thickness, or set its minThickness",
    needs="hulls",
    page="""
    A mesh with no volume is thickened for collision.

    A convex hull needs a volume, so a planar mesh becomes a slab, a line a rod and a point a cube, each as
    thick as the cooking API's `minThickness`. Any computed mass is that of the thickened shape.

    ```diff
     def Mesh "Card" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {
         uniform token physics:approximation = "convexHull"
    -    # the points and faces of a sheet
    +    # the points and faces of a wedge
     }
    ```
    """,
)

SDF_COLLIDES_AS_HULLS = NoteType(
    "SW204",
    "sdf-collides-as-hulls",
    "info",
    "pass --engine mujoco, which has SDF contacts",
    needs="simulation",
    page="""
    The Rapier engine has no contacts between signed distance fields (SDFs).

    On it, the SDF collider of a dynamic body is a fine convex decomposition, and any other is its triangles.
    Close fits, such as a peg in its bore, may jam. The asset is valid.

    ```diff
     def Mesh "Nut" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMeshCollisionAPI",
                                   "PhysxSDFMeshCollisionAPI"]) {
    -    uniform token physics:approximation = "sdf"
    +    uniform token physics:approximation = "convexHull"
         uniform int physxSDFMeshCollision:sdfResolution = 32
         # the points and faces of a wedge
     }
    ```
    """,
)

FLAT_BOUNDING_SHAPE = NoteType(
    "SW205",
    "flat-bounding-shape",
    "warning",
    "give the mesh a thickness, or use the approximation convexHull",
    needs="hulls",
    page="""
    A planar mesh uses the `boundingSphere` or `boundingCube` approximation.

    simwright creates the shape. PhysX-based simulators fit it to the mesh's convex hull, which is degenerate
    for a planar mesh, so they create no shape.

    ```diff
     def Mesh "Card" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {
         uniform token physics:approximation = "boundingCube"
    -    # the points and faces of a sheet
    +    # the points and faces of a wedge
     }
    ```
    """,
)

MESH_NOT_COOKED = NoteType(
    "SW206",
    "mesh-not-cooked",
    "error",
    "repair the mesh, or remove its PhysicsCollisionAPI",
    needs="hulls",
    page="""
    A mesh could not be cooked into a collision shape.

    Its body is simulated without it. The message gives the cause.

    ```diff
     def Mesh "Floor" (apiSchemas = ["PhysicsCollisionAPI"]) {
         point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
         int[] faceVertexCounts = [3]
         int[] faceVertexIndices = [0, 1, 2]
    -    int[] holeIndices = [0]
     }
    ```
    """,
)

SDF_IS_EMPTY = NoteType(
    "SW207",
    "sdf-is-empty",
    "warning",
    "raise sdfResolution, or give the mesh a thickness",
    needs="cooked",
    page="""
    A mesh is too thin for the resolution of its signed distance field (SDF).

    No sample lies inside the mesh, so the SDF is empty and bodies pass through it.

    ```diff
     def Mesh "Card" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI",
                                    "PhysxSDFMeshCollisionAPI"]) {
         uniform token physics:approximation = "sdf"
         uniform int physxSDFMeshCollision:sdfResolution = 32
    -    # the points and faces of a sheet
    +    # the points and faces of a wedge
     }
    ```
    """,
)

UNUSED_POINTS = NoteType(
    "SW208",
    "unused-points",
    "warning",
    "remove the points that no face uses",
    needs="hulls",
    page="""
    Points that no face uses enlarge a convex hull or a bounding shape.

    They are not rendered, but the shape encloses them too.

    ```diff
     def Mesh "Rock" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {
         uniform token physics:approximation = "convexHull"
    -    point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (5, 5, 5)]
    +    point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
         int[] faceVertexCounts = [3, 3, 3, 3]
         int[] faceVertexIndices = [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]
     }
    ```
    """,
)

PIECES_HEAVIER_THAN_MESH = NoteType(
    "SW209",
    "pieces-heavier-than-mesh",
    "info",
    "set physics:mass, with PhysicsMassAPI",
    needs="cooked",
    page="""
    A convex decomposition or sphere fill has a much larger volume than its mesh.

    simwright computes the body's mass from the mesh. PhysX-based simulators compute it from the pieces, so
    the body is heavier there.

    ```diff
     def Mesh "Bin" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMeshCollisionAPI",
                                   "PhysicsMassAPI", "PhysxConvexDecompositionCollisionAPI"]) {
    +    float physics:mass = 2
         uniform token physics:approximation = "convexDecomposition"
         int physxConvexDecompositionCollision:maxConvexHulls = 2
         # the points and faces of an open box
     }
    ```
    """,
)

DEFAULT_DENSITY = NoteType(
    "SW210",
    "default-density",
    "info",
    "set physics:mass or physics:density, with PhysicsMassAPI",
    needs="hulls",
    page="""
    A body's mass is computed from colliders that have no mass and no density.

    They get the default density of 1,000 kg/m³, so a 1 m cube has a mass of 1,000 kg. Unless every collider
    is cooked, the figure for a convex decomposition, sphere fill or SDF is that of the source mesh.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]) {
    +    float physics:mass = 40
     }
    ```
    """,
)

DEFAULT_MASS = NoteType(
    "SW211",
    "default-mass",
    "warning",
    "give the body a collider, or set physics:mass",
    needs="hulls",
    page="""
    A dynamic body has neither a mass nor a collider to compute one from.

    Its mass defaults to 1 in stage units, which in a small robot can exceed that of all other links. If
    RB.011 reports the same body, `check` shows only RB.011.

    ```diff
     def Xform "Link" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
    +    float physics:mass = 0.05
     }
    ```
    """,
)

DEFAULT_INERTIA = NoteType(
    "SW212",
    "default-inertia",
    "info",
    "give the body a collider, or set physics:diagonalInertia",
    needs="hulls",
    page="""
    A dynamic body has neither an inertia nor a collider to compute one from.

    It gets the inertia of a solid sphere with a radius of 0.1 m.

    ```diff
     def Xform "Link" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
         float physics:mass = 0.05
    +    float3 physics:diagonalInertia = (1e-5, 1e-5, 1e-5)
     }
    ```
    """,
)

INERTIA_ABOUT_MOVED_CENTER = NoteType(
    "SW213",
    "inertia-about-moved-center",
    "warning",
    "set physics:diagonalInertia together with physics:centerOfMass",
    needs="hulls",
    page="""
    `physics:centerOfMass` differs from the colliders' centre of mass, and no inertia is authored.

    simwright keeps the colliders' inertia. PhysX-based simulators add a parallel-axis term for the offset, so
    the inertia is larger there.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]) {
         float physics:mass = 40
         point3f physics:centerOfMass = (0, 0, -0.8)
    +    float3 physics:diagonalInertia = (15, 15, 26)
     }
    ```
    """,
)

INERTIA_ON_COMPUTED_AXES = NoteType(
    "SW214",
    "inertia-on-computed-axes",
    "warning",
    "set physics:principalAxes; (1, 0, 0, 0) selects the body's local axes",
    needs="hulls",
    page="""
    An authored `physics:diagonalInertia` is applied along the colliders' principal axes, not the body's axes.

    That happens when `physics:principalAxes` is unset, unless mass and centre of mass are authored too.

    ```diff
     def Mesh "Wedge" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]) {
         float3 physics:diagonalInertia = (0.15, 0.45, 0.42)
    +    quatf physics:principalAxes = (1, 0, 0, 0)
         # the points and faces of a wedge
     }
    ```
    """,
)

AXES_WITHOUT_INERTIA = NoteType(
    "SW215",
    "axes-without-inertia",
    "warning",
    "set physics:diagonalInertia, or remove physics:principalAxes",
    needs="hulls",
    page="""
    `physics:principalAxes` is authored without `physics:diagonalInertia`.

    The principal moments computed from the colliders belong to other axes, but are applied along the authored
    ones.

    ```diff
     def Mesh "Wedge" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]) {
    -    quatf physics:principalAxes = (0.7071068, 0, 0, 0.7071068)
         # the points and faces of a wedge
     }
    ```
    """,
)

COLLIDER_INERTIA_TURNED = NoteType(
    "SW216",
    "collider-inertia-turned",
    "warning",
    "author the inertia and its axes on the body instead",
    needs="hulls",
    page="""
    A collider authors its own `physics:principalAxes`.

    simwright rotates its inertia tensor to those axes (R D Rᵀ). PhysX-based simulators apply the rotation on
    one side only (R D), so the body rotates differently there.

    ```diff
     def Xform "Box" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
         def Cube "Shape" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMassAPI"]) {
             float3 physics:diagonalInertia = (2, 3, 4)
    -        quatf physics:principalAxes = (0.9238795, 0, 0, 0.3826834)
         }
     }
    ```
    """,
)

INERTIA_NOT_POSITIVE = NoteType(
    "SW217",
    "inertia-not-positive",
    "warning",
    "make all three components of physics:diagonalInertia positive",
    needs="hulls",
    page="""
    A component of `physics:diagonalInertia` is not positive.

    That is physically impossible, so it is computed from the colliders instead.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]) {
    -    float3 physics:diagonalInertia = (2, 2, 0)
    +    float3 physics:diagonalInertia = (2, 2, 1)
     }
    ```
    """,
)

DISABLED_COLLIDER_ADDS_MASS = NoteType(
    "SW218",
    "disabled-collider-adds-mass",
    "info",
    "set the body's physics:mass, or deactivate the collider",
    needs="hulls",
    page="""
    A collider with `physics:collisionEnabled` set to false still adds to its body's computed mass.

    Only inactive colliders and triggers add no mass.

    ```diff
     def Xform "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
    +    float physics:mass = 40
         def Cube "Old" (apiSchemas = ["PhysicsCollisionAPI"]) {
             bool physics:collisionEnabled = false
         }
     }
    ```
    """,
)

SCALED_SPHERE_FILL = NoteType(
    "SW219",
    "scaled-sphere-fill",
    "warning",
    "bake the scale into the mesh's points, or use convexDecomposition",
    needs="hulls",
    page="""
    A mesh with the `sphereFill` approximation is scaled.

    simwright applies the scale. PhysX-based simulators use only its largest component, and multiply a
    computed mass by the fourth power of that component.

    ```diff
     def Mesh "Rock" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {
         uniform token physics:approximation = "sphereFill"
    -    float3 xformOp:scale = (2, 2, 2)
    -    uniform token[] xformOpOrder = ["xformOp:scale"]
         # the points and faces of a wedge
     }
    ```
    """,
)
