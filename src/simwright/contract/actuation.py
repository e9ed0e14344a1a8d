"""The rows of the contract table from MuJoCo's and Newton's actuation schemas, which PhysX does not read.

They follow mjcPhysics as of mujoco-usd-converter 0.8, and newton-usd-schemas 0.6.
"""

from math import inf

from simwright.contract import units as u
from simwright.contract.schema import DOUBLE, DOUBLE_ARRAY, FLOAT, INT, INT_ARRAY, REL, TOKEN, Column, Schema

MJC_ACTUATOR = "MjcActuator"
MJC_JOINT_API = "MjcJointAPI"
MJC_JOINT_EQUALITY_API = "MjcEqualityJointAPI"
MJC_KEYFRAME = "MjcKeyframe"
MJC_TENDON = "MjcTendon"
NEWTON_ACTUATOR = "NewtonActuator"


def _define_range(flag: str, name: str) -> tuple[Column, ...]:
    """Return the columns of a MuJoCo range, and of the token that enables it."""
    bounds = (Column(f"mjc:{name}:{bound}", DOUBLE, 0.0, allow_infinity=True) for bound in ("min", "max"))
    return Column(f"mjc:{flag}", TOKEN, "auto", tokens=("auto", "true", "false")), *bounds


_DYNAMICS_TYPES = ("none", "integrator", "filter", "filterexact", "muscle", "user")

# fmt: off
_PD_COLUMNS = (
    Column("newton:constEffort", FLOAT, 0.0, u.FORCE, u.TORQUE),
    Column("newton:kp", FLOAT, 0.0, u.STIFFNESS, u.STIFFNESS_PER_RADIAN, minimum=0),
    Column("newton:kd", FLOAT, 0.0, u.DAMPING, u.DAMPING_PER_RADIAN, minimum=0),
)

MUJOCO_SCHEMAS = (
    Schema("MjcSceneAPI", (
        Column("mjc:compiler:angle", TOKEN, "degree", tokens=("degree", "radian")),
    ), applies_to="PhysicsScene"),
    Schema(MJC_JOINT_API, (
        Column("mjc:ref", DOUBLE, 0.0, u.LENGTH, u.COMPILER_ANGLE),
        Column("mjc:springref", DOUBLE, 0.0, u.LENGTH, u.COMPILER_ANGLE),
        Column("mjc:stiffness", DOUBLE, 0.0, u.STIFFNESS, u.STIFFNESS_PER_RADIAN, minimum=0),
        Column("mjc:damping", DOUBLE, 0.0, u.DAMPING, u.DAMPING_PER_RADIAN, minimum=0),
        Column("mjc:armature", DOUBLE, 0.0, u.MASS, u.INERTIA, minimum=0),
        Column("mjc:frictionloss", DOUBLE, 0.0, u.FORCE, u.TORQUE, minimum=0),
        Column("mjc:springdamper", DOUBLE_ARRAY),
        *_define_range("actuatorfrclimited", "actuatorfrcrange"),
    ), applies_to="Joint"),
    Schema(MJC_ACTUATOR, (
        Column("mjc:target", REL),
        Column("mjc:gear", DOUBLE_ARRAY),
        Column("mjc:gainType", TOKEN, "fixed", tokens=("fixed", "affine", "muscle", "user")),
        Column("mjc:gainPrm", DOUBLE_ARRAY),
        Column("mjc:biasType", TOKEN, "none", tokens=("none", "affine", "muscle", "user")),
        Column("mjc:biasPrm", DOUBLE_ARRAY),
        Column("mjc:dynType", TOKEN, "none", tokens=_DYNAMICS_TYPES),
        Column("mjc:inheritRange", DOUBLE, 0.0, minimum=0),
        *_define_range("ctrlLimited", "ctrlRange"),
        *_define_range("forceLimited", "forceRange"),
    )),
    Schema(MJC_TENDON, (
        Column("mjc:type", TOKEN, "spatial", tokens=("spatial", "fixed")),
        Column("mjc:path", REL),
        Column("mjc:path:indices", INT_ARRAY),
        Column("mjc:path:coef", DOUBLE_ARRAY),
        *(Column(f"mjc:{name}", DOUBLE, 0.0, minimum=0)
          for name in ("stiffness", "damping", "frictionloss", "armature")),
        Column("mjc:springlength", DOUBLE_ARRAY),
        *_define_range("limited", "range"),
        *_define_range("actuatorfrclimited", "actuatorfrcrange"),
    )),
    Schema(MJC_KEYFRAME, tuple(Column(f"mjc:{name}", DOUBLE_ARRAY) for name in ("qpos", "qvel", "ctrl"))),
    Schema("MjcEqualityAPI", (Column("mjc:target", REL),), applies_to="Joint"),
    Schema("MjcEqualityConnectAPI", applies_to="Joint"),
    Schema("MjcEqualityWeldAPI", applies_to="Joint"),
    Schema(MJC_JOINT_EQUALITY_API, (
        Column("mjc:target", REL),
        *(Column(f"mjc:coef{power}", DOUBLE, float(power == 1)) for power in range(5)),
    ), applies_to="Joint"),
)

NEWTON_ACTUATOR_SCHEMAS = (
    Schema(NEWTON_ACTUATOR, (Column("newton:targets", REL),)),
    *(Schema(name, columns, applies_to=NEWTON_ACTUATOR) for name, columns in {
        "NewtonActuatorControlBaseAPI": (),
        "NewtonActuatorClampingBaseAPI": (),
        "NewtonPDControlAPI": _PD_COLUMNS,
        "NewtonPIDControlAPI": (*_PD_COLUMNS, Column("newton:ki", FLOAT, 0.0, minimum=0)),
        "NewtonActuatorDelayAPI": (Column("newton:delaySteps", INT, 1, absent_default=0, minimum=0),),
        "NewtonMaxEffortClampingAPI": (Column("newton:maxEffort", FLOAT, inf, u.FORCE, u.TORQUE, minimum=0),),
        "NewtonDCMotorClampingAPI": (
            Column("newton:maxMotorEffort", FLOAT, inf, u.FORCE, u.TORQUE, minimum=0),
            Column("newton:saturationEffort", FLOAT, inf, u.FORCE, u.TORQUE, minimum=0),
            Column("newton:velocityLimit", FLOAT, inf, u.SPEED, u.RADIANS_PER_SECOND, minimum=0),
        ),
    }.items()),
)
# fmt: on
