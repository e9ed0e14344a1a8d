"""The rigid-body part of the PhysX population contract: a row for each attribute.

Population, defaults, unit conversion, clamps, the builders and the reference page all derive from it.
"""

from math import inf

from simwright.contract import units as u
from simwright.contract.actuation import MUJOCO_SCHEMAS, NEWTON_ACTUATOR_SCHEMAS
from simwright.contract.schema import (
    BOOL,
    DOUBLE,
    FLOAT,
    INT,
    INT64_ARRAY,
    INT_ARRAY,
    QUAT,
    QUAT_ARRAY,
    REL,
    TOKEN,
    VECTOR,
    VECTOR_ARRAY,
    Schema,
    SiDefault,
)
from simwright.contract.schema import Column as C

ZERO_VECTOR = (0.0, 0.0, 0.0)
AXIS_TOKENS = ("X", "Y", "Z")
TRANSLATION_AXES = ("transX", "transY", "transZ")
ROTATION_AXES = ("rotX", "rotY", "rotZ")
D6_AXES = (*TRANSLATION_AXES, *ROTATION_AXES)
SINGLE_DOF_INSTANCES = ("angular", "linear")
COMBINE_MODES = ("average", "min", "multiply", "max")  # in ascending priority (B93)
APPROXIMATIONS = (
    *("none", "meshSimplification", "convexHull", "convexDecomposition"),
    *("boundingSphere", "boundingCube", "sphereFill", "sdf"),
)
RIGID_BODY_API = "PhysicsRigidBodyAPI"
COLLISION_API = "PhysicsCollisionAPI"
MASS_API = "PhysicsMassAPI"
MESH_COLLISION_API = "PhysicsMeshCollisionAPI"
MESH_MERGE_API = "PhysxMeshMergeCollisionAPI"
ARTICULATION_ROOT_API = "PhysicsArticulationRootAPI"
JOINT_SCHEMA = "PhysicsJoint"

# fmt: off
_GPU_BUFFER_SIZES = {
    "TempBufferCapacity": 16777216, "MaxRigidContactCount": 524288, "MaxRigidPatchCount": 81920,
    "HeapCapacity": 67108864, "FoundLostPairsCapacity": 262144, "FoundLostAggregatePairsCapacity": 1024,
    "TotalAggregatePairsCapacity": 1024, "MaxDeformableVolumeContacts": 1048576,
    "MaxDeformableSurfaceContacts": 1048576, "MaxParticleContacts": 1048576, "CollisionStackSize": 67108864,
}
_SHAPE_AXIS = C("axis", TOKEN, "Z", tokens=AXIS_TOKENS)
_JOINT_AXIS = C("physics:axis", TOKEN, "X", tokens=AXIS_TOKENS)
_MARGIN = C("physxConvexGeometry:margin", FLOAT, 0.0, u.LENGTH, minimum=0, schema_optional=True)
_COLLECTION = (C("collection:<inst>:includes", REL), C("collection:<inst>:excludes", REL))

_SCENE = (
    Schema("PhysicsScene", (
        C("physics:gravityDirection", VECTOR, ZERO_VECTOR, physx_default=(0.0, 0.0, -1.0)),
        C("physics:gravityMagnitude", FLOAT, SiDefault(9.81), u.ACCELERATION, physx_default=9.81, allow_infinity=True),
    )),
    Schema("PhysxSceneAPI", (
        C("physxScene:timeStepsPerSecond", INT, 60, u.FREQUENCY, minimum=0),
        C("physxScene:solverType", TOKEN, "TGS", tokens=("TGS", "PGS"), solver_tuning=True),
        C("physxScene:broadphaseType", TOKEN, "GPU", tokens=("SAP", "MBP", "GPU"), solver_tuning=True),
        C("physxScene:collisionSystem", TOKEN, "PCM", tokens=("PCM", "SAT"), solver_tuning=True),
        C("physxScene:updateType", TOKEN, "Synchronous", tokens=("Synchronous", "Asynchronous", "Disabled")),
        C("physxScene:enableCCD", BOOL, False),
        C("physxScene:enableStabilization", BOOL, False, solver_tuning=True),
        C("physxScene:enableGPUDynamics", BOOL, True, solver_tuning=True),
        C("physxScene:enableEnhancedDeterminism", BOOL, False, solver_tuning=True),
        C("physxScene:enableExternalForcesEveryIteration", BOOL, True, solver_tuning=True),
        C("physxScene:invertCollisionGroupFilter", BOOL, False),
        C("physxScene:reportKinematicKinematicPairs", BOOL, False),
        C("physxScene:reportKinematicStaticPairs", BOOL, False),
        C("physxScene:enableSceneQuerySupport", BOOL, True),
        C("physxScene:solveArticulationContactLast", BOOL, False, solver_tuning=True),
        C("physxScene:disableSleeping", BOOL, False),
        C("physxScene:bounceThreshold", FLOAT, 0.0, u.SPEED, minimum=0),
        C("physxScene:frictionOffsetThreshold", FLOAT, SiDefault(0.04), u.LENGTH, minimum=0, solver_tuning=True),
        C("physxScene:frictionCorrelationDistance", FLOAT, SiDefault(0.025), u.LENGTH, minimum=0, solver_tuning=True),
        C("physxScene:maxBiasCoefficient", FLOAT, inf, minimum=0, solver_tuning=True),
        C("physxScene:minPositionIterationCount", INT, 1, absent_default=0, minimum=0, maximum=255, solver_tuning=True),
        C("physxScene:maxPositionIterationCount", INT, 255, minimum=0, maximum=255, solver_tuning=True),
        C("physxScene:minVelocityIterationCount", INT, 0, minimum=0, maximum=255, solver_tuning=True),
        C("physxScene:maxVelocityIterationCount", INT, 255, minimum=0, maximum=255, solver_tuning=True),
        *(C(f"physxScene:gpu{name}", INT, size, solver_tuning=True) for name, size in _GPU_BUFFER_SIZES.items()),
        C("physxScene:gpuMaxNumPartitions", INT, 8, minimum=1, maximum=32, solver_tuning=True),
        C("physxScene:envIdInBoundsBitCount", INT, -1, schema_optional=True, solver_tuning=True),
    ), applies_to="PhysicsScene"),
    Schema("PhysxSceneQuasistaticAPI", (
        C("physxSceneQuasistatic:enableQuasistatic", BOOL, True, absent_default=False),
        C("collection:quasistaticactors:includes", REL),
        C("collection:quasistaticactors:excludes", REL),
    ), applies_to="PhysicsScene"),
    Schema("NewtonSceneAPI", (
        C("newton:timeStepsPerSecond", INT, 1000, u.FREQUENCY, absent_default=60, minimum=1),
        C("newton:gravityEnabled", BOOL, True),
    ), applies_to="PhysicsScene", implicitly_applied=True),
)

_GEOMETRY = (
    Schema("Xform"),
    Schema("Scope"),
    Schema("Material"),
    Schema("Cube", (C("size", DOUBLE, 2.0, u.LENGTH, physx_default=1.0),)),
    Schema("Sphere", (C("radius", DOUBLE, 1.0, u.LENGTH),)),
    Schema("Capsule", (C("radius", DOUBLE, 0.5, u.LENGTH), C("height", DOUBLE, 1.0, u.LENGTH), _SHAPE_AXIS)),
    *(Schema(name, (C("radius", DOUBLE, 1.0, u.LENGTH), C("height", DOUBLE, 2.0, u.LENGTH), _SHAPE_AXIS, _MARGIN))
      for name in ("Cylinder", "Cone")),
    Schema("Plane", (_SHAPE_AXIS,)),
    Schema("Mesh", (
        C("points", VECTOR_ARRAY, unit=u.MESH_LENGTH),
        C("faceVertexIndices", INT_ARRAY),
        C("faceVertexCounts", INT_ARRAY),
        C("holeIndices", INT_ARRAY),
        C("doubleSided", BOOL, False),
        C("orientation", TOKEN, "rightHanded", tokens=("rightHanded", "leftHanded")),
        C("subdivisionScheme", TOKEN, "none", ignored=True),
    )),
    Schema("GeomSubset", (C("elementType", TOKEN, "face", absent_default=""), C("indices", INT_ARRAY))),
    Schema("BasisCurves", (
        C("points", VECTOR_ARRAY, unit=u.MESH_LENGTH),
        C("curveVertexCounts", INT_ARRAY),
        C("type", TOKEN, "cubic", tokens=("linear", "cubic")),
        C("basis", TOKEN, "bezier", absent_default="bspline", tokens=("bezier", "bspline", "catmullRom")),
        C("wrap", TOKEN, "nonperiodic", tokens=("nonperiodic", "periodic", "pinned")),
    )),
)

_MATERIALS = (
    Schema("MaterialBindingAPI", (
        C("material:binding:physics", REL, schema_optional=True),
        C("material:binding", REL, schema_optional=True),
        C("material:binding:physicsStronger", BOOL, False, schema_optional=True),
        C("material:binding:stronger", BOOL, False, schema_optional=True),
    )),
    Schema("PhysicsMaterialAPI", (
        C("physics:staticFriction", FLOAT, 0.0, physx_default=0.5, minimum=0),
        C("physics:dynamicFriction", FLOAT, 0.0, physx_default=0.5, minimum=0),
        C("physics:restitution", FLOAT, 0.0, minimum=0, maximum=1),
        C("physics:density", FLOAT, 0.0, u.DENSITY, ignore_negative=True),
    )),
    Schema("PhysxMaterialAPI", (
        *(C(f"physxMaterial:{what}CombineMode", TOKEN, "average", tokens=COMBINE_MODES)
          for what in ("friction", "restitution", "damping")),
        C("physxMaterial:compliantContactAccelerationSpring", BOOL, False),
        C("physxMaterial:compliantContactStiffness", FLOAT, 0.0, u.STIFFNESS, minimum=0),
        C("physxMaterial:compliantContactDamping", FLOAT, 0.0, u.DAMPING, minimum=0),
    ), base="PhysicsMaterialAPI"),
)

_BODIES = (
    Schema(RIGID_BODY_API, (
        C("physics:rigidBodyEnabled", BOOL, True),
        C("physics:kinematicEnabled", BOOL, False),
        C("physics:startsAsleep", BOOL, False),
        C("physics:velocity", VECTOR, ZERO_VECTOR, u.SPEED),
        C("physics:angularVelocity", VECTOR, ZERO_VECTOR, u.ANGULAR_SPEED),
        C("customData:physics:localSpaceVelocities", BOOL, False),
        C("physics:simulationOwner", REL),
    ), applies_to="Xformable"),
    Schema("PhysxRigidBodyAPI", (
        C("physxRigidBody:linearDamping", FLOAT, 0.0, u.FREQUENCY, minimum=0),
        C("physxRigidBody:angularDamping", FLOAT, 0.05, u.FREQUENCY, minimum=0),
        C("physxRigidBody:maxLinearVelocity", FLOAT, inf, u.SPEED, minimum=0),
        C("physxRigidBody:maxAngularVelocity", FLOAT, 5729.58, u.ANGULAR_SPEED, ignore_negative=True, allow_infinity=True),
        C("physxRigidBody:sleepThreshold", FLOAT, SiDefault(0.005), u.SPEED_SQUARED, minimum=0),
        C("physxRigidBody:stabilizationThreshold", FLOAT, SiDefault(0.001), u.SPEED_SQUARED, minimum=0, solver_tuning=True),
        C("physxRigidBody:maxDepenetrationVelocity", FLOAT, SiDefault(3.0), u.SPEED, minimum=0, allow_infinity=True, solver_tuning=True),
        C("physxRigidBody:contactSlopCoefficient", FLOAT, 0.0, minimum=0, solver_tuning=True),
        C("physxRigidBody:maxContactImpulse", FLOAT, inf, u.IMPULSE, minimum=0, solver_tuning=True),
        C("physxRigidBody:cfmScale", FLOAT, 0.025, minimum=0, maximum=1, solver_tuning=True),
        C("physxRigidBody:solverPositionIterationCount", INT, 16, minimum=1, maximum=255, solver_tuning=True),
        C("physxRigidBody:solverVelocityIterationCount", INT, 1, minimum=0, maximum=255, solver_tuning=True),
        C("physxRigidBody:enableCCD", BOOL, False),
        C("physxRigidBody:enableSpeculativeCCD", BOOL, False),
        C("physxRigidBody:disableGravity", BOOL, False),
        C("physxRigidBody:retainAccelerations", BOOL, False),
        C("physxRigidBody:enableGyroscopicForces", BOOL, True),
        C("physxRigidBody:solveContact", BOOL, True),
        C("physxRigidBody:lockedPosAxis", INT, 0, minimum=0, maximum=7),
        C("physxRigidBody:lockedRotAxis", INT, 0, minimum=0, maximum=7),
    ), base=RIGID_BODY_API),
    Schema("PhysxForceAPI", (
        C("physxForce:forceEnabled", BOOL, True, absent_default=False),
        C("physxForce:worldFrameEnabled", BOOL, False),
        C("physxForce:force", VECTOR, ZERO_VECTOR, u.FORCE),
        C("physxForce:torque", VECTOR, ZERO_VECTOR, u.TORQUE),
        C("physxForce:mode", TOKEN, "acceleration", absent_default="force", tokens=("force", "acceleration")),
    ), applies_to="Xformable"),
    Schema("PhysicsMassAPI", (
        C("physics:mass", FLOAT, 0.0, u.MASS, ignore_negative=True),
        C("physics:density", FLOAT, 0.0, u.DENSITY, ignore_negative=True),
        C("physics:centerOfMass", VECTOR, (-inf, -inf, -inf), u.LENGTH, allow_infinity=True),
        C("physics:diagonalInertia", VECTOR, ZERO_VECTOR, u.INERTIA, minimum=0),
        C("physics:principalAxes", QUAT, (0.0, 0.0, 0.0, 0.0)),
    ), applies_to="Xformable"),
    Schema("PhysxSurfaceVelocityAPI", (
        C("physxSurfaceVelocity:surfaceVelocityEnabled", BOOL, True),
        C("physxSurfaceVelocity:surfaceVelocityLocalSpace", BOOL, True),
        C("physxSurfaceVelocity:surfaceVelocity", VECTOR, ZERO_VECTOR, u.SPEED),
        C("physxSurfaceVelocity:surfaceAngularVelocity", VECTOR, ZERO_VECTOR, u.ANGULAR_SPEED),
    ), base=RIGID_BODY_API),
    Schema("PhysxSplinesSurfaceVelocityAPI", (
        C("physxSplinesSurfaceVelocity:surfaceVelocityEnabled", BOOL, True),
        C("physxSplinesSurfaceVelocity:surfaceVelocityMagnitude", FLOAT, 0.0, u.SPEED),
        C("physxSplinesSurfaceVelocity:surfaceVelocityCurve", REL),
    ), base=RIGID_BODY_API),
)

_COLLIDERS = (
    Schema(COLLISION_API, (C("physics:collisionEnabled", BOOL, True), C("physics:simulationOwner", REL))),
    Schema("PhysxCollisionAPI", (
        C("physxCollision:contactOffset", FLOAT, -inf, u.LENGTH, solver_tuning=True),
        C("physxCollision:restOffset", FLOAT, -inf, u.LENGTH),
        C("physxCollision:torsionalPatchRadius", FLOAT, 0.0, u.LENGTH, minimum=0, solver_tuning=True),
        C("physxCollision:minTorsionalPatchRadius", FLOAT, 0.0, u.LENGTH, minimum=0, solver_tuning=True),
    ), base=COLLISION_API),
    Schema("NewtonCollisionAPI", (
        C("newton:contactMargin", FLOAT, 0.0, u.LENGTH, absent_default=-inf, allow_infinity=True),
        C("newton:contactGap", FLOAT, -inf, u.LENGTH, solver_tuning=True),
    ), implicitly_applied=True),
    Schema("PhysicsMeshCollisionAPI", (
        C("physics:approximation", TOKEN, "none", tokens=APPROXIMATIONS),
    ), base=COLLISION_API),
    Schema("PhysxConvexHullCollisionAPI", (
        C("physxConvexHullCollision:minThickness", FLOAT, 0.001, u.MESH_LENGTH, minimum=1e-5),
        C("physxConvexHullCollision:hullVertexLimit", INT, 64, ignore_negative=True, minimum=8, maximum=64),
    ), base=COLLISION_API),
    Schema("PhysxConvexDecompositionCollisionAPI", (
        C("physxConvexDecompositionCollision:minThickness", FLOAT, 0.001, u.MESH_LENGTH, minimum=1e-5),
        C("physxConvexDecompositionCollision:maxConvexHulls", INT, 32, absent_default=16, ignore_negative=True, minimum=1, maximum=2048),
        C("physxConvexDecompositionCollision:hullVertexLimit", INT, 64, ignore_negative=True, minimum=8, maximum=64),
        C("physxConvexDecompositionCollision:voxelResolution", INT, 500_000,
          absent_default=100_000, ignore_negative=True, minimum=10_000, maximum=10_000_000),
        C("physxConvexDecompositionCollision:errorPercentage", FLOAT, 10.0, minimum=0.01, maximum=25),
        C("physxConvexDecompositionCollision:shrinkWrap", BOOL, False),
    ), base=COLLISION_API, implicitly_applied=True),
    Schema("PhysxTriangleMeshCollisionAPI", (
        C("physxTriangleMeshCollision:weldTolerance", FLOAT, -inf, u.MESH_LENGTH),
    ), base=COLLISION_API, implicitly_applied=True),
    Schema("PhysxTriangleMeshSimplificationCollisionAPI", (
        C("physxTriangleMeshSimplificationCollision:metric", FLOAT, 0.55, minimum=0, maximum=1),
        C("physxTriangleMeshSimplificationCollision:weldTolerance", FLOAT, -inf, u.MESH_LENGTH),
    ), base=COLLISION_API, implicitly_applied=True),
    Schema("PhysxSphereFillCollisionAPI", (
        C("physxSphereFillCollision:maxSpheres", INT, 128, ignore_negative=True, minimum=1, maximum=100_000),
        C("physxSphereFillCollision:seedCount", INT, 1000, ignore_negative=True, minimum=8, maximum=100_000),
        C("physxSphereFillCollision:voxelResolution", INT, 50_000,
          absent_default=100_000, ignore_negative=True, minimum=10_000, maximum=10_000_000),
        C("physxSphereFillCollision:fillMode", TOKEN, "flood", tokens=("flood", "raycast", "surface")),
    ), base=COLLISION_API, implicitly_applied=True),
    Schema("PhysxSDFMeshCollisionAPI", (
        C("physxSDFMeshCollision:sdfResolution", INT, 256, absent_default=0, maximum=1250),
        C("physxSDFMeshCollision:sdfSubgridResolution", INT, 6, ignore_negative=True),
        C("physxSDFMeshCollision:sdfBitsPerSubgridPixel", TOKEN, "BitsPerPixel16",
          tokens=("BitsPerPixel8", "BitsPerPixel16", "BitsPerPixel32")),
        C("physxSDFMeshCollision:sdfNarrowBandThickness", FLOAT, 0.01, absent_default=0.0, minimum=0),
        C("physxSDFMeshCollision:sdfMargin", FLOAT, 0.01, absent_default=0.0, minimum=0),
        C("physxSDFMeshCollision:sdfEnableRemeshing", BOOL, False),
        C("physxSDFMeshCollision:sdfTriangleCountReductionFactor", FLOAT, 1.0, absent_default=0.0, minimum=0, maximum=1),
    ), base=COLLISION_API),
    Schema("NewtonMeshCollisionAPI", (C("newton:maxHullVertices", INT, -1),), implicitly_applied=True),
    Schema("PhysxMeshMergeCollisionAPI", (
        C("collection:collisionmeshes:includes", REL),
        C("collection:collisionmeshes:excludes", REL),
    ), base=COLLISION_API),
    Schema("PhysxTriggerAPI", base=COLLISION_API),
)

_FILTERS = (
    Schema("PhysicsFilteredPairsAPI", (C("physics:filteredPairs", REL),)),
    Schema("PhysicsCollisionGroup", (
        C("physics:filteredGroups", REL),
        C("physics:invertFilteredGroups", BOOL, False),
        C("physics:mergeGroup", TOKEN, ""),
        C("collection:colliders:includes", REL),
        C("collection:colliders:excludes", REL),
        C("collection:colliders:expansionRule", TOKEN, "expandPrims"),
        C("collection:colliders:includeRoot", BOOL, False),
    )),
    Schema("CollectionAPI", _COLLECTION, instance_names=("*",)),
    Schema("PhysxContactReportAPI", (
        C("physxContactReport:threshold", FLOAT, 1.0, u.FORCE, minimum=0),
        C("physxContactReport:reportPairs", REL),
    )),
)

_JOINTS = (
    Schema(JOINT_SCHEMA, (
        *(column for side in "01" for column in (
            C(f"physics:body{side}", REL),
            C(f"physics:localPos{side}", VECTOR, ZERO_VECTOR, u.LENGTH),
            C(f"physics:localRot{side}", QUAT, (1.0, 0.0, 0.0, 0.0)),
        )),
        C("physics:jointEnabled", BOOL, True),
        C("physics:collisionEnabled", BOOL, False),
        C("physics:breakForce", FLOAT, inf, u.FORCE, ignore_negative=True),
        C("physics:breakTorque", FLOAT, inf, u.TORQUE, ignore_negative=True),
        C("physics:excludeFromArticulation", BOOL, False),
    )),
    Schema("PhysicsFixedJoint", base=JOINT_SCHEMA),
    *(Schema(name, (_JOINT_AXIS, C("physics:lowerLimit", FLOAT, -inf, unit), C("physics:upperLimit", FLOAT, inf, unit)),
             base=JOINT_SCHEMA)
      for name, unit in (("PhysicsRevoluteJoint", u.ANGLE), ("PhysicsPrismaticJoint", u.LENGTH))),
    Schema("PhysicsSphericalJoint", (
        _JOINT_AXIS,
        C("physics:coneAngle0Limit", FLOAT, -1.0, u.ANGLE, allow_infinity=True),
        C("physics:coneAngle1Limit", FLOAT, -1.0, u.ANGLE, allow_infinity=True),
    ), base=JOINT_SCHEMA),
    Schema("PhysicsDistanceJoint", (
        C("physics:minDistance", FLOAT, -1.0, u.LENGTH),
        C("physics:maxDistance", FLOAT, -1.0, u.LENGTH, allow_infinity=True),
    ), base=JOINT_SCHEMA),
    Schema("PhysxPhysicsDistanceJointAPI", (
        C("physxPhysicsDistanceJoint:springEnabled", BOOL, False),
        C("physxPhysicsDistanceJoint:springStiffness", FLOAT, 0.0, u.STIFFNESS, minimum=0),
        C("physxPhysicsDistanceJoint:springDamping", FLOAT, 0.0, u.DAMPING, minimum=0),
    ), applies_to="PhysicsDistanceJoint"),
    Schema("PhysxPhysicsGearJoint", (
        C("physics:gearRatio", FLOAT, 1.0, physx_default=0.0),
        C("physics:hinge0", REL),
        C("physics:hinge1", REL),
    ), base=JOINT_SCHEMA),
    Schema("PhysxPhysicsRackAndPinionJoint", (
        C("physics:ratio", FLOAT, 1.0, u.ANGLE_PER_LENGTH, physx_default=0.0),
        C("physics:hinge", REL),
        C("physics:prismatic", REL),
    ), base=JOINT_SCHEMA),
    Schema("PhysicsLimitAPI", (
        C("limit:<inst>:physics:low", FLOAT, -inf, u.LENGTH, u.ANGLE),
        C("limit:<inst>:physics:high", FLOAT, inf, u.LENGTH, u.ANGLE),
    ), applies_to="Joint", instance_names=(*D6_AXES, "distance")),
    Schema("PhysxLimitAPI", (
        C("physxLimit:<inst>:restitution", FLOAT, 0.0, minimum=0, maximum=1),
        C("physxLimit:<inst>:bounceThreshold", FLOAT, 0.0, u.SPEED, u.ANGULAR_SPEED, minimum=0),
        C("physxLimit:<inst>:stiffness", FLOAT, 0.0, u.STIFFNESS, u.ANGULAR_STIFFNESS, minimum=0),
        C("physxLimit:<inst>:damping", FLOAT, 0.0, u.DAMPING, u.ANGULAR_DAMPING, minimum=0),
    ), applies_to="Joint", instance_names=(*SINGLE_DOF_INSTANCES, "cone", "distance", *D6_AXES)),
    Schema("PhysicsDriveAPI", (
        C("drive:<inst>:physics:type", TOKEN, "force", tokens=("force", "acceleration")),
        C("drive:<inst>:physics:targetPosition", FLOAT, 0.0, u.LENGTH, u.ANGLE),
        C("drive:<inst>:physics:targetVelocity", FLOAT, 0.0, u.SPEED, u.ANGULAR_SPEED),
        C("drive:<inst>:physics:stiffness", FLOAT, 0.0, u.STIFFNESS, u.ANGULAR_STIFFNESS, minimum=0),
        C("drive:<inst>:physics:damping", FLOAT, 0.0, u.DAMPING, u.ANGULAR_DAMPING, minimum=0),
        C("drive:<inst>:physics:maxForce", FLOAT, inf, u.FORCE, u.TORQUE, ignore_negative=True),
    ), applies_to="Joint", instance_names=(*SINGLE_DOF_INSTANCES, *D6_AXES, "distance")),
    Schema("PhysxDrivePerformanceEnvelopeAPI", (
        C("physxDrivePerformanceEnvelope:<inst>:maxActuatorVelocity", FLOAT, inf, u.SPEED, u.ANGULAR_SPEED, minimum=0),
        C("physxDrivePerformanceEnvelope:<inst>:velocityDependentResistance", FLOAT, 0.0,
          u.DAMPING, u.ANGULAR_DAMPING, minimum=0),
        C("physxDrivePerformanceEnvelope:<inst>:speedEffortGradient", FLOAT, 0.0,
          u.SPEED_PER_FORCE, u.ANGULAR_SPEED_PER_TORQUE, minimum=0),
    ), base="PhysicsDriveAPI", applies_to="Joint", instance_names=(*SINGLE_DOF_INSTANCES, *ROTATION_AXES)),
    Schema("PhysicsJointStateAPI", (
        C("state:<inst>:physics:position", FLOAT, 0.0, u.LENGTH, u.ANGLE),
        C("state:<inst>:physics:velocity", FLOAT, 0.0, u.SPEED, u.ANGULAR_SPEED),
    ), applies_to="Joint", instance_names=(*SINGLE_DOF_INSTANCES, *D6_AXES)),
    Schema("PhysxJointAxisAPI", (
        C("physxJointAxis:<inst>:armature", FLOAT, 0.0, u.MASS, u.INERTIA, minimum=0),
        C("physxJointAxis:<inst>:maxJointVelocity", FLOAT, inf, u.SPEED, u.ANGULAR_SPEED, minimum=0),
        C("physxJointAxis:<inst>:staticFrictionEffort", FLOAT, 0.0, u.FORCE, u.TORQUE, minimum=0),
        C("physxJointAxis:<inst>:dynamicFrictionEffort", FLOAT, 0.0, u.FORCE, u.TORQUE, minimum=0),
        C("physxJointAxis:<inst>:viscousFrictionCoefficient", FLOAT, 0.0, u.DAMPING, u.ANGULAR_DAMPING, minimum=0),
    ), applies_to="Joint", instance_names=(*SINGLE_DOF_INSTANCES, *ROTATION_AXES)),
    Schema("PhysxJointAPI", (
        C("physxJoint:maxJointVelocity", FLOAT, inf, u.SPEED, u.ANGULAR_SPEED, minimum=0, schema_optional=True),
        C("physxJoint:armature", FLOAT, 0.0, schema_optional=True, ignored=True),
        C("physxJoint:jointFriction", FLOAT, 0.0, schema_optional=True, ignored=True),
    ), applies_to="Joint"),
    Schema("NewtonJointAPI", (
        C("newton:velocityLimit", FLOAT, inf, u.SPEED, u.ANGULAR_SPEED, minimum=0),
        C("newton:armature", FLOAT, 0.0, u.MASS, u.INERTIA, minimum=0),
        C("newton:friction", FLOAT, 0.0, u.FORCE, u.TORQUE, minimum=0),
        C("newton:damping", FLOAT, 0.0, u.DAMPING, u.ANGULAR_DAMPING, minimum=0),
        C("newton:limitStiffness", FLOAT, -inf, u.STIFFNESS, u.ANGULAR_STIFFNESS),
        C("newton:limitDamping", FLOAT, -inf, u.DAMPING, u.ANGULAR_DAMPING),
    ), applies_to="Joint", implicitly_applied=True),
    Schema("PhysxMimicJointAPI", (
        C("physxMimicJoint:<inst>:referenceJoint", REL),
        C("physxMimicJoint:<inst>:referenceJointAxis", TOKEN, "rotX", absent_default="", tokens=ROTATION_AXES),
        C("physxMimicJoint:<inst>:gearing", FLOAT, 1.0, absent_default=0.0),
        C("physxMimicJoint:<inst>:offset", FLOAT, 0.0, u.LENGTH, u.ANGLE),
        C("physxMimicJoint:<inst>:naturalFrequency", FLOAT, 0.0, u.FREQUENCY, minimum=0),
        C("physxMimicJoint:<inst>:dampingRatio", FLOAT, 0.0, minimum=0),
    ), applies_to="Joint", instance_names=ROTATION_AXES),
    Schema("NewtonMimicAPI", (
        C("newton:mimicEnabled", BOOL, True),
        C("newton:mimicJoint", REL),
        C("newton:mimicCoef0", FLOAT, 0.0, u.LENGTH, u.ANGLE),
        C("newton:mimicCoef1", FLOAT, 1.0),
    ), applies_to="Joint"),
)

_ARTICULATIONS = (
    Schema("PhysicsArticulationRootAPI"),
    Schema("PhysxArticulationAPI", (
        C("physxArticulation:articulationEnabled", BOOL, True),
        C("physxArticulation:sleepThreshold", FLOAT, SiDefault(0.005), u.SPEED_SQUARED, minimum=0),
        C("physxArticulation:stabilizationThreshold", FLOAT, SiDefault(0.001), u.SPEED_SQUARED, minimum=0, solver_tuning=True),
        C("physxArticulation:solverPositionIterationCount", INT, 32, minimum=1, maximum=255, solver_tuning=True),
        C("physxArticulation:solverVelocityIterationCount", INT, 1, minimum=0, maximum=255, solver_tuning=True),
        C("physxArticulation:enabledSelfCollisions", BOOL, True),
    ), base="PhysicsArticulationRootAPI"),
    Schema("NewtonArticulationRootAPI", (
        C("newton:selfCollisionEnabled", BOOL, True),
        C("newton:jointsAddMobility", BOOL, False),
    ), implicitly_applied=True),
)

_INSTANCERS = (
    Schema("PointInstancer", (
        C("prototypes", REL),
        C("protoIndices", INT_ARRAY),
        C("positions", VECTOR_ARRAY, unit=u.LENGTH),
        C("orientations", QUAT_ARRAY),
        C("orientationsf", QUAT_ARRAY),
        C("velocities", VECTOR_ARRAY, unit=u.SPEED),
        C("angularVelocities", VECTOR_ARRAY, unit=u.ANGULAR_SPEED),
        C("scales", VECTOR_ARRAY),
        C("ids", INT64_ARRAY),
        C("metadata:inactiveIds", INT64_ARRAY),
    )),
    Schema("PhysxPhysicsJointInstancer", (
        C("physics:prototypes", REL),
        C("physics:protoIndices", INT_ARRAY),
        *(column for side in "01" for column in (
            C(f"physics:body{side}s", REL),
            C(f"physics:body{side}Indices", INT_ARRAY),
            C(f"physics:localPos{side}s", VECTOR_ARRAY, unit=u.LENGTH),
            C(f"physics:localRot{side}s", QUAT_ARRAY),
        )),
    )),
)
# fmt: on

SCHEMAS_BY_SECTION = {
    "Scene": _SCENE,
    "Geometry": _GEOMETRY,
    "Materials": _MATERIALS,
    "Bodies": _BODIES,
    "Colliders": _COLLIDERS,
    "Filters and reports": _FILTERS,
    "Newton actuators": NEWTON_ACTUATOR_SCHEMAS,
    "Joints": _JOINTS,
    "Articulations": _ARTICULATIONS,
    "MuJoCo": MUJOCO_SCHEMAS,
    "Instancers": _INSTANCERS,
}
SCHEMAS = {schema.name: schema for section in SCHEMAS_BY_SECTION.values() for schema in section}
