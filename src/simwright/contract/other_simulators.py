"""The names of MuJoCo's and Newton's schemas that simwright does not simulate, and who reads each attribute.

The readers follow MuJoCo's USD decoder and Newton's importer as of August 2026. Newton reads the PhysX and
MuJoCo names only with its schema resolvers for them, or in its MuJoCo solver.
"""

import re
from functools import cache

from simwright.contract.lookup import BUILT_IN_API_SCHEMAS, get_declarations_by_name
from simwright.contract.simulators import MUJOCO, NEWTON, PHYSX
from simwright.contract.table import SCHEMAS

_KEYS_BY_PREFIX = {
    "mjc:": """
        act actDim actEarly actLimited actRange:max actRange:min actuatorgravcomp condim crankLength dynPrm
        gap group inertia jointInParent lengthRange:max lengthRange:min margin maxhullvert mpos mquat
        path:divisors path:segments priority refSite rgba rollingfriction shellinertia sideSites
        sideSites:indices sliderSite solimp solimpfriction solimplimit solmix solref solreffriction
        solreflimit torqueScale torsionalfriction width""",
    "mjc:compiler:": """
        alignFree autoLimits balanceInertia boundInertia boundMass fitAABB fuseStatic inertiaFromGeom
        inertiaGroupRange:max inertiaGroupRange:min saveInertial setTotalMass useThread""",
    "mjc:flag:": """
        actuation autoreset clampctrl constraint contact damper energy equality eulerdamp filterparent
        frictionloss fwdinv gravity invdiscrete island limit midphase multiccd nativeccd override refsafe
        sensor spring warmstart""",
    "mjc:option:": """
        actuatorgroupdisable ccd_iterations ccd_tolerance cone density impratio integrator iterations jacobian
        ls_iterations ls_tolerance magnetic noslip_iterations noslip_tolerance o_friction o_margin o_solimp
        o_solref sdf_initpoints sdf_iterations solver timestep tolerance viscosity wind""",
    "newton:": """
        contactAdhesion contactDamping contactFrictionGain contactStiffness contact_ka contact_kd contact_ke
        contact_kf hydroelasticEnabled hydroelasticStiffness inertia integralMax lookupEfforts lookupPositions
        massModel maxSolverIterations modelPath rollingFriction sdfMaxResolution sdfNarrowBandInner
        sdfNarrowBandOuter sdfPadding sdfTargetVoxelSize sdfTextureFormat shellThickness torsionalFriction""",
}
UNSIMULATED_ATTRIBUTES = tuple(
    prefix + key for prefix, keys in _KEYS_BY_PREFIX.items() for key in keys.split()
)
OTHER_SIMULATOR_SCHEMAS = tuple(
    name
    for name in dict.fromkeys([*SCHEMAS, *BUILT_IN_API_SCHEMAS, "MjcImageableAPI", "NewtonSiteAPI"])
    if name.startswith(("Mjc", "Newton"))
)

_GEOMETRY = r"size|radius|height|axis|points|faceVertex(Counts|Indices)|material:binding(:physics)?"
_SHARED_USD_PHYSICS = r"""physics:(gravity.+|mass|density|centerOfMass|diagonalInertia|principalAxes
    |dynamicFriction|collisionEnabled|approximation|filteredPairs|body[01]|local(Pos|Rot)[01]|axis
    |(lower|upper)Limit|jointEnabled|excludeFromArticulation)"""
_PATTERN_BY_SIMULATOR = {
    # Of the names in the contract table.
    PHYSX: r"""(?!mjc:|newton:|physxJoint:(armature|jointFriction)).+
        |newton:(timeStepsPerSecond|gravityEnabled|contact(Margin|Gap)|maxHullVertices|velocityLimit|armature
        |friction|damping|mimic.+|selfCollisionEnabled)""",
    MUJOCO: rf"""{_GEOMETRY}|{_SHARED_USD_PHYSICS}|mjc:.+
        |newton:(maxSolverIterations|timeStepsPerSecond|gravityEnabled|inertia|massModel|maxHullVertices
        |contact(Margin|Gap|Adhesion)|armature|damping|friction|(torsional|rolling)Friction
        |mimic(Joint|Coef[01]))""",
    NEWTON: rf"""{_GEOMETRY}|{_SHARED_USD_PHYSICS}|newton:(?!jointsAddMobility).+|(drive|limit|state):.+
        |physics:(staticFriction|restitution|(rigidBody|kinematic)Enabled|velocity|angularVelocity
        |(min|max)Distance|filteredGroups|invertFilteredGroups|mergeGroup)|collection:colliders:.+
        |physxArticulation:enabledSelfCollisions|physxCollision:(contact|rest)Offset
        |physxConvexHullCollision:hullVertexLimit|physxJoint:(armature|maxJointVelocity)
        |physxLimit:(?!cone|distance).+:(stiffness|damping)|physxMaterial:compliantContact(Stiffness|Damping)
        |physxMimicJoint:.+:(gearing|offset|referenceJoint)|physxRigidBody:(.+Damping|disableGravity)
        |physxScene:(timeStepsPerSecond|maxVelocityIterationCount)
        |mjc:(act(?!$).*|armature|(bias|gain|dyn)(Prm|Type)|condim|(ctrl|force)(Limited|Range:.+)|damping
        |flag:gravity|frictionloss|gap|gear|group|inheritRange|lengthRange:.+|limited|margin|maxhullvert
        |option:(ccd_.+|cone|density|impratio|integrator|iterations|jacobian|ls_.+|magnetic|sdf_.+|solver
        |timestep|tolerance|viscosity|wind)|path(:coef|:indices)?|priority|range:.+|ref|shellinertia|sol.+
        |(rolling|torsional)friction|spring(length|ref)|stiffness|target|torqueScale|type)""",
}


@cache
def get_attribute_readers(name: str) -> int:
    """Return the mask of the simulators that read the attribute `name`; 0 if the name is not known."""
    if name not in get_declarations_by_name() and name not in UNSIMULATED_ATTRIBUTES:
        return 0
    patterns = _PATTERN_BY_SIMULATOR.items()
    return sum(simulator for simulator, pattern in patterns if re.fullmatch(pattern, name, re.VERBOSE))
