"""Notes on mesh colliders and their approximations."""

from simwright.diagnostics.note_type import NoteType

MESH_BECOMES_HULL = NoteType(
    "SW001",
    "mesh-becomes-hull",
    "warning",
    "set physics:approximation to convexDecomposition or sdf",
    page="""
    A triangle mesh on a dynamic body collides as its convex hull.

    Only static and kinematic bodies can collide as triangle meshes. The hull fills every cavity, so a bin or
    a mug is solid.

    ```diff
     def Mesh "Bin" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {
    +    uniform token physics:approximation = "convexDecomposition"
         # the points and faces of an open box
     }
    ```
    """,
)

EMPTY_MESH = NoteType(
    "SW041",
    "empty-mesh",
    "error",
    "author points, faceVertexCounts and faceVertexIndices",
    page="""
    A mesh collider has no points or no faces.

    No shape is created, so bodies pass through it.

    ```diff
     def Mesh "Rock" (apiSchemas = ["PhysicsCollisionAPI"]) {
    +    # the points and faces of a wedge
     }
    ```
    """,
)

INCONSISTENT_MESH = NoteType(
    "SW042",
    "inconsistent-mesh",
    "error",
    "export the mesh again, or repair its arrays",
    page="""
    A mesh collider's topology arrays are inconsistent, or its points are not finite.

    No shape is created, so bodies pass through it.

    ```diff
     def Mesh "Floor" (apiSchemas = ["PhysicsCollisionAPI"]) {
         point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
         int[] faceVertexCounts = [3]
    -    int[] faceVertexIndices = [1, 2, 3]
    +    int[] faceVertexIndices = [0, 1, 2]
     }
    ```
    """,
)

FACE_INDEX_OUT_OF_RANGE = NoteType(
    "SW043",
    "face-index-out-of-range",
    "warning",
    "remove the face indices that are out of range",
    page="""
    `holeIndices` or a GeomSubset has face indices that are out of range.

    They are skipped. The indices were probably authored for another version of the mesh.

    ```diff
     def Mesh "Rock" (apiSchemas = ["PhysicsCollisionAPI"]) {
    -    int[] holeIndices = [12]
         # the points and faces of a wedge
     }
    ```
    """,
)

COOKING_API_UNUSED = NoteType(
    "SW044",
    "cooking-api-unused",
    "info",
    "set physics:approximation to the approximation that the API configures",
    page="""
    A cooking API schema is applied for an approximation other than the selected one.

    Only `physics:approximation` selects the shape, so the schema's values have no effect.

    ```diff
     def Mesh "Rock" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI",
                                    "PhysxConvexHullCollisionAPI"]) {
    +    uniform token physics:approximation = "convexHull"
         # the points and faces of a wedge
     }
    ```
    """,
)

COOKING_WITHOUT_ITS_API = NoteType(
    "SW045",
    "cooking-without-its-api",
    "info",
    "apply the API, and author its values",
    page="""
    A `convexDecomposition` or `sphereFill` collider does not have its cooking API schema.

    It is cooked with the parser's defaults instead of the schema's, such as 16 hulls instead of 32.

    ```diff
    -def Mesh "Rock" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {
    +def Mesh "Rock" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI",
    +                               "PhysxConvexDecompositionCollisionAPI"]) {
         uniform token physics:approximation = "convexDecomposition"
         # the points and faces of a wedge
     }
    ```
    """,
)

SDF_WITHOUT_RESOLUTION = NoteType(
    "SW046",
    "sdf-without-resolution",
    "warning",
    "apply PhysxSDFMeshCollisionAPI, with a positive resolution",
    page="""
    A mesh uses the `sdf` approximation without a positive `sdfResolution`.

    simwright cooks a default signed distance field. Depending on its version, PhysX does the same, creates a
    convex hull or creates no shape.

    ```diff
    -def Mesh "Nut" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {
    +def Mesh "Nut" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI",
    +                              "PhysxSDFMeshCollisionAPI"]) {
         uniform token physics:approximation = "sdf"
         # the points and faces of a wedge
     }
    ```
    """,
)

NEWTON_VALUE_OVERRIDDEN = NoteType(
    "SW047",
    "newton-value-overridden",
    "warning",
    "author the PhysX attribute as well",
    page="""
    A Newton attribute conflicts with a PhysX attribute, and the precedence is unexpected.

    The defaults of an applied PhysX schema override authored Newton values, and a PhysX value of 0 counts as
    unset.

    ```diff
     def Mesh "Rock" (apiSchemas = ["NewtonMeshCollisionAPI", "PhysxConvexHullCollisionAPI"]) {
         uniform token physics:approximation = "convexHull"
         int newton:maxHullVertices = 16
    +    int physxConvexHullCollision:hullVertexLimit = 16
         # the points and faces of a wedge
     }
    ```
    """,
)

DOUBLE_SIDED_MESH = NoteType(
    "SW048",
    "double-sided-mesh",
    "warning",
    "give the mesh a thickness",
    page="""
    A triangle-mesh collider is double-sided.

    simwright makes both sides collide. Newer PhysX ignores `doubleSided`, so there bodies pass through the
    back faces.

    ```diff
     def Mesh "Wall" (apiSchemas = ["PhysicsCollisionAPI"]) {
    -    uniform bool doubleSided = true
    -    # the points and faces of a sheet
    +    # the points and faces of a wedge
     }
    ```
    """,
)

WELD_TOLERANCE_AMBIGUOUS = NoteType(
    "SW049",
    "weld-tolerance-ambiguous",
    "info",
    "author a positive weldTolerance, or remove it",
    page="""
    `weldTolerance` is 0.

    That disables welding, although PhysX's documentation says that it welds identical points.

    ```diff
     def Mesh "Floor" (apiSchemas = ["PhysicsCollisionAPI", "PhysxTriangleMeshCollisionAPI"]) {
    -    float physxTriangleMeshCollision:weldTolerance = 0
         # the points and faces of a wedge
     }
    ```
    """,
)

MERGED_MESH_ON_DYNAMIC_BODY = NoteType(
    "SW050",
    "merged-mesh-on-dynamic-body",
    "error",
    "set physics:approximation to convexHull, convexDecomposition or sdf",
    page="""
    A merged mesh on a dynamic body has no approximation that a dynamic body supports.

    Unlike a single mesh, it does not fall back to a convex hull, so no shape is created.

    ```diff
     def Xform "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMeshCollisionAPI",
                                    "PhysxMeshMergeCollisionAPI"]) {
    +    uniform token physics:approximation = "convexHull"
         rel collection:collisionmeshes:includes = </Box/Part>
         def Mesh "Part" {
             # the points and faces of a wedge
         }
     }
    ```
    """,
)

SUBDIVISION_IGNORED = NoteType(
    "SW051",
    "subdivision-ignored",
    "info",
    "set subdivisionScheme to none, so that the rendered mesh matches the collider",
    page="""
    A mesh collider is rendered as a subdivision surface.

    It collides as its control mesh, which lies outside the rendered surface.

    ```diff
     def Mesh "Rock" (apiSchemas = ["PhysicsCollisionAPI"]) {
    -    uniform token subdivisionScheme = "catmullClark"
    +    uniform token subdivisionScheme = "none"
         # the points and faces of a wedge
     }
    ```
    """,
)
