"""Notes from opening a stage and reading its values."""

from simwright.diagnostics.note_type import NoteType

PART_NOT_LOADED = NoteType(
    "SW002",
    "part-not-loaded",
    "error",
    "correct the asset path, or restore the missing file",
    needs="stage",
    always_reported=True,
    page="""
    A sublayer, reference or payload could not be loaded.

    Its prims are missing from the stage, so no other result can be trusted. An asset with this finding never
    passes.

    ```diff
    -def Xform "Mug" (references = @mug_mc.usda@) {}
    +def Xform "Mug" (references = @mug_cm.usda@) {}
    ```
    """,
)

UNITS_NOT_AUTHORED = NoteType(
    "SW003",
    "units-not-authored",
    "warning",
    'author metersPerUnit and upAxis ("Y" or "Z") in the root layer',
    needs="stage",
    page="""
    The root layer does not author `metersPerUnit` or `upAxis`.

    USD then falls back to centimetres and Y up. Stage metadata in other layers is ignored.

    ```diff
    -(upAxis = "Z")
    +(upAxis = "Z"; metersPerUnit = 1)
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}
    ```
    """,
)

REFERENCE_TO_NOTHING = NoteType(
    "SW004",
    "reference-to-nothing",
    "error",
    "correct the prim path of the reference, or remove the reference",
    needs="stage",
    always_reported=True,
    page="""
    A reference or payload targets a prim that does not exist in its layer.

    That includes a reference with no prim path to a layer with no `defaultPrim`. The referenced prims are
    missing, so an asset with this finding never passes.

    ```diff
    -def Xform "Mug" (references = @mug_cm.usda@</Cup>) {}
    +def Xform "Mug" (references = @mug_cm.usda@</Mug>) {}
    ```
    """,
)

WRONG_TYPE = NoteType(
    "SW005",
    "wrong-type",
    "error",
    "declare the attribute with the type that its schema specifies",
    needs="stage",
    page="""
    An attribute is declared with a type that is incompatible with its schema.

    The attribute is ignored. A compatible type, such as `double` for `float`, is accepted.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
    -    string physics:mass = "2"
    +    float physics:mass = 2
     }
    ```
    """,
)

TIME_SAMPLES_IGNORED = NoteType(
    "SW006",
    "time-samples-ignored",
    "warning",
    "author a default value, and change it from a script during the simulation",
    needs="stage",
    page="""
    A physics attribute has time samples.

    Only its value at the start time is used. Time samples are simulated only for the transform of a kinematic
    body.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
    -    float physics:mass.timeSamples = {0: 2, 60: 1}
    +    float physics:mass = 2
     }
    ```
    """,
)

NOT_FINITE = NoteType(
    "SW007",
    "not-finite",
    "error",
    "author a finite number",
    page="""
    A value is NaN, or is infinite where infinity is not valid.

    The attribute's default is used instead.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
    -    float physics:mass = inf
    +    float physics:mass = 2
     }
    ```
    """,
)

VALUE_OUT_OF_RANGE = NoteType(
    "SW008",
    "value-out-of-range",
    "warning",
    "author a value within the range",
    page="""
    A value is outside the attribute's valid range.

    It is clamped or ignored. The message gives the effective value.

    ```diff
     def Material "Rubber" (apiSchemas = ["PhysicsMaterialAPI"]) {
    -    float physics:restitution = 80
    +    float physics:restitution = 0.8
     }
    ```
    """,
)

UNKNOWN_TOKEN = NoteType(
    "SW009",
    "unknown-token",
    "warning",
    "use one of the listed tokens, which are case-sensitive",
    page="""
    A token is not one of the attribute's allowed tokens.

    The default is used instead, so a misspelt `physics:approximation` gives a triangle mesh. The message
    suggests the closest allowed token.

    ```diff
     def Mesh "Rock" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {
    -    uniform token physics:approximation = "convexhull"
    +    uniform token physics:approximation = "convexHull"
         # the points and faces of a wedge
     }
    ```
    """,
)

SOLVER_TUNING_IGNORED = NoteType(
    "SW010",
    "solver-tuning-ignored",
    "info",
    "no change is needed; the attribute still applies in PhysX",
    page="""
    An attribute tunes PhysX's solver.

    The asset is valid. simwright uses a different solver, so the attribute has no effect in its simulations.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysxRigidBodyAPI"]) {
    -    int physxRigidBody:solverPositionIterationCount = 32
     }
    ```
    """,
)

BAD_TRANSFORM = NoteType(
    "SW012",
    "bad-transform",
    "error",
    "correct the xformOps of this prim or an ancestor",
    page="""
    A prim's transform is not finite, is too large to simulate or cannot be read.

    The prim is excluded from the simulation.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI"]) {
    -    double3 xformOp:translate = (0, 0, nan)
    +    double3 xformOp:translate = (0, 0, 1)
         uniform token[] xformOpOrder = ["xformOp:translate"]
     }
    ```
    """,
)

MISSING_TARGET = NoteType(
    "SW013",
    "missing-target",
    "warning",
    "correct the path, or remove the target",
    page="""
    A relationship targets a prim that does not exist or is inactive.

    The target is skipped, so a collision filter or a collection covers fewer prims than it lists.

    ```diff
     def Cube "Lid" (apiSchemas = ["PhysicsCollisionAPI"]) {}
     def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI", "PhysicsFilteredPairsAPI"]) {
    -    rel physics:filteredPairs = </Top>
    +    rel physics:filteredPairs = </Lid>
     }
    ```
    """,
)

ATTRIBUTE_WITHOUT_API = NoteType(
    "SW099",
    "attribute-without-api",
    "warning",
    "add the schema to the prim's apiSchemas",
    page="""
    An attribute is authored on a prim that does not have its API schema applied.

    The simulator reads only the attributes of applied schemas, so the value has no effect.

    ```diff
    -def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI"]) {
    +def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
         float physics:mass = 2
     }
    ```
    """,
)

API_WITHOUT_BASE = NoteType(
    "SW100",
    "api-without-base",
    "warning",
    "apply the base API schema that it requires, or remove it",
    page="""
    An API schema is applied without the base API schema that it extends.

    On its own it creates no rigid body, collider or material.

    ```diff
    -def Mesh "Rock" (apiSchemas = ["PhysicsMeshCollisionAPI"]) {
    +def Mesh "Rock" (apiSchemas = ["PhysicsMeshCollisionAPI", "PhysicsCollisionAPI"]) {
         # the points and faces of a wedge
     }
    ```
    """,
)

WRONG_PRIM_TYPE = NoteType(
    "SW101",
    "wrong-prim-type",
    "info",
    "move it to a prim of a supported type, or remove it",
    page="""
    A schema or an attribute is on a prim type that does not support it.

    It has no effect there.

    ```diff
    -def Xform "World" (apiSchemas = ["PhysxSceneAPI"]) {}
    +def PhysicsScene "World" (apiSchemas = ["PhysxSceneAPI"]) {}
    ```
    """,
)

NOT_SIMULATED = NoteType(
    "SW102",
    "not-simulated",
    "warning",
    "test this part in a simulator that supports the feature",
    page="""
    The asset uses a feature that simwright does not simulate.

    Deformables, particles, vehicles, tendons and character controllers are excluded from checks and
    simulations.

    ```diff
    -def Xform "Car" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysxVehicleAPI"]) {}
    +def Xform "Car" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
    ```
    """,
)

OTHER_SIMULATORS_SCHEMA = NoteType(
    "SW103",
    "other-simulators-schema",
    "info",
    "no change is needed; the schema is for another engine",
    page="""
    A schema belongs to MuJoCo or Newton.

    The asset is valid. Neither simwright nor PhysX reads the schema, so their results may differ from that
    engine's.

    ```diff
    -def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI", "MjcCollisionAPI"]) {}
    +def Cube "Box" (apiSchemas = ["PhysicsCollisionAPI"]) {}
    ```
    """,
)

VARIANT_NOT_SELECTED = NoteType(
    "SW108",
    "variant-not-selected",
    "error",
    "author a selection in the prim's `variants`, or pass --variant SET=NAME",
    needs="stage",
    page="""
    A variant set has no selection, and its prim is empty without one.

    USD then composes none of the variants, so a simulator loads nothing there and their contents are not
    checked. Selecting a variant that the set does not have gives the same result. If the prim is meant to be
    empty, select an empty variant.

    ```diff
    -def Xform "Crate" (variantSets = "size") {
    +def Xform "Crate" (variantSets = "size"; variants = {string size = "large"}) {
         variantSet "size" = {
             "large" {
                 def Cube "Shape" (apiSchemas = ["PhysicsCollisionAPI"]) {}
             }
         }
     }
    ```
    """,
)

MISSING_PART_TYPES = (PART_NOT_LOADED, REFERENCE_TO_NOTHING)
"""The note types that report that a part of the asset did not load."""
