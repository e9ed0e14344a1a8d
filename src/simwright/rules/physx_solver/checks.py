"""Rules that predict what PhysX's solver gets wrong. `docs/physx-predictions.md` has their measured rates."""

from simwright.pipeline import Pipeline
from simwright.rules.physx_solver.prediction import MAX_REMEDY_STEP_RATE_HZ, Prediction
from simwright.rules.rule import Report, declare_rule

_BODY_ITERATIONS = "physxRigidBody:solverPositionIterationCount to {} on its bodies"
_ARTICULATION_ITERATIONS = "physxArticulation:solverPositionIterationCount to {}"
_CCD_ADVICE = "set physxRigidBody:enableCCD on the body and physxScene:enableCCD on the scene"
_SAG_ADVICE = "add physxJoint:armature, or lower the drives' ratio of damping to stiffness"
_CHAIN_ADVICE = "put the chain in an articulation with PhysicsArticulationRootAPI"
_HEAVY_ADVICE = "bring the masses closer together"
_TALL_ADVICE = "make the stack lower, or merge its lower layers into one body"


def _report_predictions(
    asset: Pipeline, report: Report, predictions: list[Prediction], advice: str, iterations: str = ""
) -> None:
    """Report `predictions`. The help gives each remedy's settings, and then `advice` as the alternative."""
    for prediction in predictions:
        count, step_rate = prediction.remedy
        settings = [iterations.format(count)] * (count > 0)
        settings += [f"physxScene:timeStepsPerSecond to {step_rate}"] * (step_rate > 0)
        if settings:
            help_text = f"set {' and '.join(settings)}; or {advice}"
        elif iterations and asset.model.solver.type != "TGS":
            help_text = f"set physxScene:solverType to TGS; or {advice}"
        else:
            help_text = f"{advice}; no solver setting up to {MAX_REMEDY_STEP_RATE_HZ:,} Hz is enough"
        report(prediction.path, prediction.message, help=prediction.advice or help_text)


@declare_rule("SW501", "tunnels-in-physx", "warning", f"raise the step rate, or {_CCD_ADVICE}", needs="hulls")
def check_tunnels_in_physx(asset: Pipeline, report: Report) -> None:
    """A falling or thrown body passes through a thin collider in PhysX.

    PhysX looks for contacts once per step. The rule follows each free body from its initial state to the
    first static or kinematic collider in its path, and finds whether one step takes its centre beyond the
    middle of that collider, or behind a triangle of a mesh. Bodies with CCD are skipped.

    ```diff
     def PhysicsScene "Scene" (apiSchemas = ["PhysxSceneAPI"]) {
    +    uint physxScene:timeStepsPerSecond = 480
     }
     def Mesh "Shelf" (apiSchemas = ["PhysicsCollisionAPI"]) {
         # the points and faces of a sheet
     }
     def Sphere "Ball" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
         double radius = 0.01
         double3 xformOp:translate = (0.5, 0.3, 1)
         uniform token[] xformOpOrder = ["xformOp:translate"]
     }
    ```
    """
    from simwright.rules.physx_solver.tunnelling import predict_tunnelling

    _report_predictions(asset, report, predict_tunnelling(asset).certain, _CCD_ADVICE)


@declare_rule("SW507", "may-tunnel-in-physx", "info", f"raise the step rate, or {_CCD_ADVICE}", needs="hulls")
def check_may_tunnel_in_physx(asset: Pipeline, report: Report) -> None:
    """A body is fast enough to pass through a thin collider, and only the timing of the steps saves it.

    SW501 does not apply, because PhysX 5.3 happens to sample the body near the collider. A slightly different
    start, or another version of PhysX, samples it elsewhere. It is reported if at least 10% of such impacts
    are missed.

    ```diff
     def PhysicsScene "Scene" (apiSchemas = ["PhysxSceneAPI"]) {
    +    uint physxScene:timeStepsPerSecond = 480
     }
     def Mesh "Shelf" (apiSchemas = ["PhysicsCollisionAPI"]) {
         # the points and faces of a sheet
     }
     def Sphere "Ball" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
         double radius = 0.01
         double3 xformOp:translate = (0.5, 0.3, 1.045)
         uniform token[] xformOpOrder = ["xformOp:translate"]
     }
    ```
    """
    from simwright.rules.physx_solver.tunnelling import predict_tunnelling

    _report_predictions(asset, report, predict_tunnelling(asset).possible, _CCD_ADVICE)


@declare_rule(
    "SW502", "sags-in-physx", "warning", f"raise the iteration count, or {_SAG_ADVICE}", needs="hulls"
)
def check_sags_in_physx(asset: Pipeline, report: Report) -> None:
    """A fixed-base articulation with stiff drives sags in PhysX, whatever its stiffness.

    PhysX solves one drive at a time, so the iteration count and the step rate set the sag. The rule takes
    the pose that the drives' targets give, and reports a sag of 5 mm or more that also exceeds what the
    stiffness itself allows.

    ```diff
     def Xform "Arm" (apiSchemas = ["PhysicsArticulationRootAPI", "PhysxArticulationAPI"]) {
    -    int physxArticulation:solverPositionIterationCount = 4
    +    int physxArticulation:solverPositionIterationCount = 255
         def Xform "Base" (apiSchemas = ["PhysicsRigidBodyAPI"]) {}
         def Xform "Wrist" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
             float3 physics:diagonalInertia = (0.01, 0.01, 0.01)
         }
         def Xform "Load" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
             float physics:mass = 5
             point3f physics:centerOfMass = (0.5, 0, 0)
         }
         def PhysicsFixedJoint "Mount" {
             rel physics:body1 = </Arm/Base>
         }
         def PhysicsRevoluteJoint "Shoulder" (apiSchemas = ["PhysicsDriveAPI:angular"]) {
             rel physics:body0 = </Arm/Base>
             rel physics:body1 = </Arm/Wrist>
             uniform token physics:axis = "Y"
             float drive:angular:physics:stiffness = 100000
             float drive:angular:physics:damping = 1000
         }
         def PhysicsRevoluteJoint "Pitch" (apiSchemas = ["PhysicsDriveAPI:angular"]) {
             rel physics:body0 = </Arm/Wrist>
             rel physics:body1 = </Arm/Load>
             uniform token physics:axis = "Y"
             float drive:angular:physics:stiffness = 100000
             float drive:angular:physics:damping = 1000
         }
     }
    ```
    """
    from simwright.rules.physx_solver.sag import predict_sag

    _report_predictions(asset, report, predict_sag(asset), _SAG_ADVICE, _ARTICULATION_ITERATIONS)


@declare_rule("SW503", "chain-yields-in-physx", "warning", _CHAIN_ADVICE, needs="hulls")
def check_chain_yields_in_physx(asset: Pipeline, report: Report) -> None:
    """A loaded chain of joints outside any articulation stretches or folds in PhysX.

    PhysX solves each such joint from its two bodies alone, so light links give way under a heavy load. The
    rule covers trees that hang from one joint to the world or to an articulation, and reports a displacement
    of 5 mm or more on the joint that the tree hangs from.

    ```diff
     def Xform "Hook" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI", "PhysxRigidBodyAPI"]) {
         float physics:mass = 0.1
    +    int physxRigidBody:solverPositionIterationCount = 128
     }
     def Xform "Load" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
         float physics:mass = 50
     }
     def PhysicsSphericalJoint "Ceiling" {
         rel physics:body1 = </Hook>
     }
     def PhysicsSphericalJoint "Link" {
         rel physics:body0 = </Hook>
         rel physics:body1 = </Load>
     }
    ```
    """
    from simwright.rules.physx_solver.chains import predict_chain_errors

    _report_predictions(asset, report, predict_chain_errors(asset), _CHAIN_ADVICE, _BODY_ITERATIONS)


@declare_rule(
    "SW504", "crushed-in-physx", "warning", f"raise the iteration count, or {_HEAVY_ADVICE}", needs="hulls"
)
def check_crushed_in_physx(asset: Pipeline, report: Report) -> None:
    """A heavy body rests on a light one, which PhysX crushes or ejects.

    Each iteration passes on only as much force as the light body's mass allows. The rule covers free bodies
    that rest on level faces, and reports a collapse, or sinking by 10 mm or more.

    ```diff
     def Cube "Carton" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]) {
         double size = 0.2
    -    float physics:mass = 1
    +    float physics:mass = 50
     }
     def Cube "Safe" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]) {
         double size = 0.2
         float physics:mass = 500
         double3 xformOp:translate = (0, 0, 0.2)
         uniform token[] xformOpOrder = ["xformOp:translate"]
     }
    ```
    """
    from simwright.rules.physx_solver.stacks import predict_stack_failures

    _report_predictions(asset, report, predict_stack_failures(asset).heavy, _HEAVY_ADVICE, _BODY_ITERATIONS)


@declare_rule(
    "SW505", "stack-falls-in-physx", "warning", f"raise the iteration count, or {_TALL_ADVICE}", needs="hulls"
)
def check_stack_falls_in_physx(asset: Pipeline, report: Report) -> None:
    """A stack is too tall for its iteration count, so it buckles or sinks in PhysX.

    The unconverged contacts act as springs, and the column buckles under its own weight: at the defaults,
    from about 18 cubes of 10 cm. The rule covers free bodies that rest on level faces, and reports a
    collapse, or sinking by 10 mm or more. It does not see support from the sides.

    ```diff
     def PhysicsScene "Scene" (apiSchemas = ["PhysxSceneAPI"]) {
    -    uint physxScene:maxPositionIterationCount = 2
     }
     def PointInstancer "Stack" {
         rel prototypes = </Stack/Box>
         int[] protoIndices = [0, 0, 0, 0, 0, 0, 0, 0]
         point3f[] positions = [(0, 0, 0), (0, 0, 0.1), (0, 0, 0.2), (0, 0, 0.3),
                                (0, 0, 0.4), (0, 0, 0.5), (0, 0, 0.6), (0, 0, 0.7)]
         def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
             double size = 0.1
         }
     }
    ```
    """
    from simwright.rules.physx_solver.stacks import predict_stack_failures

    _report_predictions(asset, report, predict_stack_failures(asset).tall, _TALL_ADVICE, _BODY_ITERATIONS)


@declare_rule("SW506", "slips-in-physx", "warning", "raise the friction, or lower the slope", needs="hulls")
def check_slips_in_physx(asset: Pipeline, report: Report) -> None:
    """A body rests on a slope so near its static friction limit that PhysX lets it slide.

    PhysX sustains 70 to 80% of the static coefficient, and then falls back to the dynamic one. Neither
    iterations nor the step rate change that. There is no fix, since friction is a property of the materials.

    ```diff
     def PhysicsScene "Scene" {
         vector3f physics:gravityDirection = (0.5, 0, -0.866)
     }
     def Material "Rubber" (apiSchemas = ["PhysicsMaterialAPI"]) {
    -    float physics:staticFriction = 0.7
    +    float physics:staticFriction = 1.3
         float physics:dynamicFriction = 0.2
     }
     def Plane "Ramp" (apiSchemas = ["PhysicsCollisionAPI"]) {}
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "MaterialBindingAPI"]) {
         rel material:binding:physics = </Rubber>
         double3 xformOp:translate = (0, 0, 1)
         uniform token[] xformOpOrder = ["xformOp:translate"]
     }
    ```
    """
    from simwright.rules.physx_solver.friction import predict_slipping

    _report_predictions(asset, report, predict_slipping(asset), "")
