"""Notes on materials, collision filters and contact reports."""

from simwright.diagnostics.note_type import NoteType

NOT_A_PHYSICS_MATERIAL = NoteType(
    "SW052",
    "not-a-physics-material",
    "warning",
    "apply PhysicsMaterialAPI to the material, or bind another",
    page="""
    A physics material binding targets a prim that is missing or has no PhysicsMaterialAPI.

    The collider gets the default friction, restitution and density.

    ```diff
    -def Material "Rubber" {}
    +def Material "Rubber" (apiSchemas = ["PhysicsMaterialAPI"]) {}
     def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI", "MaterialBindingAPI"]) {
         rel material:binding:physics = </Rubber>
     }
    ```
    """,
)

FRICTION_NOT_AUTHORED = NoteType(
    "SW053",
    "friction-not-authored",
    "warning",
    "author physics:staticFriction and physics:dynamicFriction",
    page="""
    A physics material does not author `physics:staticFriction` or `physics:dynamicFriction`.

    The coefficient is then 0, not the 0.5 of a collider with no material, so bodies slide.

    ```diff
     def Material "Oak" (apiSchemas = ["PhysicsMaterialAPI"]) {
         float physics:density = 700
    +    float physics:staticFriction = 0.6
    +    float physics:dynamicFriction = 0.5
     }
     def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI", "MaterialBindingAPI"]) {
         rel material:binding:physics = </Oak>
     }
    ```
    """,
)

STATIC_FRICTION_RAISED = NoteType(
    "SW054",
    "static-friction-raised",
    "info",
    "set physics:staticFriction to at least physics:dynamicFriction",
    page="""
    A material's static friction is below its dynamic friction.

    In a contact, the static friction is raised to the dynamic friction. The two values may have been swapped.

    ```diff
     def Material "Oak" (apiSchemas = ["PhysicsMaterialAPI"]) {
    -    float physics:staticFriction = 0.4
    +    float physics:staticFriction = 0.6
         float physics:dynamicFriction = 0.5
     }
     def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI", "MaterialBindingAPI"]) {
         rel material:binding:physics = </Oak>
     }
    ```
    """,
)

COMBINE_MODE_OUTRANKED = NoteType(
    "SW055",
    "combine-mode-outranked",
    "info",
    "give materials that come into contact the same combine mode",
    page="""
    Another material on the stage has a combine mode with a higher priority than this one's.

    A contact uses the mode with the higher priority: `average` < `min` < `multiply` < `max`.

    ```diff
     def Material "Ice" (apiSchemas = ["PhysicsMaterialAPI", "PhysxMaterialAPI"]) {
         uniform token physxMaterial:frictionCombineMode = "min"
     }
     def Material "Rubber" (apiSchemas = ["PhysicsMaterialAPI", "PhysxMaterialAPI"]) {
    -    uniform token physxMaterial:frictionCombineMode = "max"
     }
     def Cube "Rink" (apiSchemas = ["PhysicsCollisionAPI", "MaterialBindingAPI"]) {
         rel material:binding:physics = </Ice>
     }
     def Cylinder "Puck" (apiSchemas = ["PhysicsCollisionAPI", "MaterialBindingAPI"]) {
         rel material:binding:physics = </Rubber>
     }
    ```
    """,
)

COMPLIANT_CONTACT_DISCARDS_RESTITUTION = NoteType(
    "SW056",
    "compliant-contact-discards-restitution",
    "warning",
    "tune the bounce with physxMaterial:compliantContactDamping",
    page="""
    A material has both a `compliantContactStiffness` and a restitution.

    Its contacts are springs. Their bounce depends on their damping, and the restitution is ignored.

    ```diff
     def Material "Foam" (apiSchemas = ["PhysicsMaterialAPI", "PhysxMaterialAPI"]) {
         float physxMaterial:compliantContactStiffness = 1000
    -    float physics:restitution = 0.5
     }
     def Cube "Mat" (apiSchemas = ["PhysicsCollisionAPI", "MaterialBindingAPI"]) {
         rel material:binding:physics = </Foam>
     }
    ```
    """,
)

FACE_MATERIALS_LOST = NoteType(
    "SW057",
    "face-materials-lost",
    "warning",
    "split the collider by material, or bind one material to the whole collider",
    page="""
    A collider has per-face materials but is not a triangle mesh.

    No other approximation preserves the faces, so it gets the default material.

    ```diff
     def Material "Rubber" (apiSchemas = ["PhysicsMaterialAPI"]) {}
     def Mesh "Ramp" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {
    -    uniform token physics:approximation = "convexHull"
         # the points and faces of a wedge
         def GeomSubset "Tread" (apiSchemas = ["MaterialBindingAPI"]) {
             uniform token elementType = "face"
             int[] indices = [3]
             rel material:binding:physics = </Rubber>
         }
     }
    ```
    """,
)

GROUP_OPTION_IGNORED_BY_PHYSX = NoteType(
    "SW067",
    "group-option-ignored-by-physx",
    "warning",
    "list the members and the filtered groups explicitly",
    page="""
    A collision group uses an option that PhysX-based simulators ignore.

    simwright applies `physics:invertFilteredGroups`, `physics:mergeGroup` and `expansionRule`, as UsdPhysics
    specifies, so different pairs collide in those simulators.

    ```diff
     def PhysicsCollisionGroup "Ghosts" {
    -    bool physics:invertFilteredGroups = true
     }
    ```
    """,
)

COLLIDER_IN_SEVERAL_GROUPS = NoteType(
    "SW068",
    "collider-in-several-groups",
    "warning",
    "put each collider in one group only",
    page="""
    A collider is in more than one collision group.

    simwright applies the filters of all its groups. PhysX applies only those of the first group.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI"]) {}
     def PhysicsCollisionGroup "Cargo" {
         rel collection:colliders:includes = </Box>
     }
     def PhysicsCollisionGroup "Ghosts" {
    -    rel collection:colliders:includes = </Box>
     }
    ```
    """,
)

FILTER_ON_OTHER_PRIM = NoteType(
    "SW069",
    "filter-on-other-prim",
    "warning",
    "apply it to a collider, a body or an articulation root",
    page="""
    PhysicsFilteredPairsAPI is on a prim that is not a collider, a rigid body or an articulation root.

    No pair is filtered.

    ```diff
     def Cube "Lid" (apiSchemas = ["PhysicsCollisionAPI"]) {}
    -def Xform "Box" (apiSchemas = ["PhysicsFilteredPairsAPI"]) {
    +def Xform "Box" (apiSchemas = ["PhysicsFilteredPairsAPI", "PhysicsRigidBodyAPI"]) {
         rel physics:filteredPairs = </Lid>
         def Cube "Shape" (apiSchemas = ["PhysicsCollisionAPI"]) {}
     }
    ```
    """,
)

CONTACT_REPORT_SILENT = NoteType(
    "SW070",
    "contact-report-silent",
    "warning",
    "apply it to the body, and list only existing prims in reportPairs, or omit reportPairs",
    page="""
    A prim with PhysxContactReportAPI can never report a contact.

    The schema works on a rigid body, an articulation root or a static collider, and any targets of
    `reportPairs` must exist.

    ```diff
    -def Xform "Box" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
    -    def Cube "Shape" (apiSchemas = ["PhysicsCollisionAPI", "PhysxContactReportAPI"]) {}
    +def Xform "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysxContactReportAPI"]) {
    +    def Cube "Shape" (apiSchemas = ["PhysicsCollisionAPI"]) {}
     }
    ```
    """,
)

REPORT_THRESHOLD_OF_ONE = NoteType(
    "SW071",
    "report-threshold-of-one",
    "info",
    "author a threshold other than exactly 1",
    page="""
    `physxContactReport:threshold` is exactly 1, on a stage that is not in metres.

    PhysX-based simulators treat that value as unauthored, and use 1 N.

    ```diff
     (metersPerUnit = 0.01; upAxis = "Z")
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysxContactReportAPI"]) {
    -    float physxContactReport:threshold = 1
    +    float physxContactReport:threshold = 1.01
     }
    ```
    """,
)
