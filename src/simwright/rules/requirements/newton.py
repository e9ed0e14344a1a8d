"""Requirements of SimReady's Newton features."""

from collections.abc import Callable, Mapping
from math import inf
from typing import Any, NamedTuple

import numpy as np

from simwright.arrays import Bools
from simwright.contract.actuation import MJC_ACTUATOR
from simwright.contract.table import ARTICULATION_ROOT_API, COLLISION_API
from simwright.pipeline import Pipeline
from simwright.rules import prims
from simwright.rules.prims import is_finite_number
from simwright.rules.requirements.authored_drives import (
    PRISMATIC_JOINT_TYPE,
    REVOLUTE_JOINT_TYPE,
    compute_driven_joint_mask,
    compute_movable_joint_mask,
    iter_authored_drives,
    report_invalid_max_force,
)
from simwright.rules.rule import Report, declare_requirement
from simwright.store.store import Store

_MESH_API = "NewtonMeshCollisionAPI"
_SDF_API = "NewtonSDFCollisionAPI"
_MIMIC_API = "NewtonMimicAPI"
_CONTROL_LAW_APIS = ("NewtonPDControlAPI", "NewtonPIDControlAPI", "NewtonNeuralControlAPI")


class _ValueConstraint(NamedTuple):
    """A predicate on an attribute's value, and its description for messages."""

    description: str
    is_satisfied: Callable[[Any], bool]


def _create_token_constraint(*tokens: str) -> _ValueConstraint:
    return _ValueConstraint(" or ".join(tokens), lambda value: isinstance(value, str) and value in tokens)


def _allow_infinities(constraint: _ValueConstraint, *infinities: float) -> _ValueConstraint:
    description = " or ".join([constraint.description, *map(str, infinities)])
    return _ValueConstraint(
        description,
        lambda value: constraint.is_satisfied(value) or (isinstance(value, float) and value in infinities),
    )


def _is_inertia(value: Any) -> bool:
    numbers = np.ravel(value).tolist()
    has_six_numbers = len(numbers) == 6 and all(map(is_finite_number, numbers))
    return not numbers or (has_six_numbers and min(numbers[:3]) >= 0)


_FINITE = _ValueConstraint("a finite number", is_finite_number)
_NON_NEGATIVE = _ValueConstraint(
    "a finite, non-negative number", lambda value: is_finite_number(value) and value >= 0
)
_POSITIVE = _ValueConstraint("a finite number above 0", lambda value: is_finite_number(value) and value > 0)
_BOOLEAN = _ValueConstraint("a bool", lambda value: isinstance(value, bool))

_SDF_CONSTRAINTS = {
    "contactMargin": _NON_NEGATIVE,
    **dict.fromkeys(("contactGap", "sdfPadding"), _allow_infinities(_NON_NEGATIVE, -inf)),
    "sdfMaxResolution": _ValueConstraint(
        "a positive multiple of 8", lambda value: _POSITIVE.is_satisfied(value) and value % 8 == 0
    ),
    **dict.fromkeys(("sdfTargetVoxelSize", "hydroelasticStiffness"), _POSITIVE),
    "sdfTextureFormat": _create_token_constraint("uint8", "uint16", "float32"),
    "hydroelasticEnabled": _BOOLEAN,
}
_MASS_CONSTRAINTS = {
    "inertia": _ValueConstraint(
        "empty, or six finite numbers of which the first three are not negative", _is_inertia
    ),
    "massModel": _create_token_constraint("solid", "shell"),
    "shellThickness": _allow_infinities(_POSITIVE, -inf),
}
_JOINT_CONSTRAINTS = {
    **dict.fromkeys(("armature", "damping", "friction"), _NON_NEGATIVE),
    "velocityLimit": _allow_infinities(_POSITIVE, inf),
    "limitStiffness": _allow_infinities(_NON_NEGATIVE, -inf, inf),
    "limitDamping": _allow_infinities(_NON_NEGATIVE, -inf),
}
_DRIVE_CONSTRAINTS = {
    **dict.fromkeys(("stiffness", "damping"), _NON_NEGATIVE),
    **dict.fromkeys(("targetPosition", "targetVelocity"), _FINITE),
}
_ACTUATOR_CONSTRAINTS = {
    **dict.fromkeys(("kp", "kd", "ki"), _NON_NEGATIVE),
    **dict.fromkeys(
        ("maxEffort", "maxMotorEffort", "saturationEffort"), _allow_infinities(_NON_NEGATIVE, inf)
    ),
    "constEffort": _FINITE,
    "delaySteps": _ValueConstraint("a non-negative integer", lambda value: type(value) is int and value >= 0),
}


def _report_invalid_values(
    asset: Pipeline,
    report: Report,
    mask: Bools,
    constraints: Mapping[str, _ValueConstraint],
    prefix: str = "newton:",
) -> None:
    for key, constraint in constraints.items():
        for row, value in prims.iter_authored_values(asset, prefix + key, mask):
            if not constraint.is_satisfied(value):
                message = "{attribute} is {authored}, but Newton needs {expected}."
                fields = {"attribute": prefix + key, "authored": np.asarray(value).tolist()}
                report(asset.store.path[row], message, expected=constraint.description, **fields)


def _report_misplaced_schema(
    asset: Pipeline, report: Report, schema: str, is_allowed: Bools, description: str
) -> None:
    message = f"{schema} is on a prim that is not {description}, so Newton ignores it."
    help_text = f"move {schema} to {description}, or remove it"
    report(asset.store.has_schema(schema) & ~is_allowed, message, help=help_text)


@declare_requirement(
    "NEWTON.COL.001", "newton-collider-api", "error", f"apply exactly one of {_MESH_API} and {_SDF_API}"
)
def check_newton_collider_api(asset: Pipeline, report: Report) -> None:
    """A mesh collider selects either Newton's mesh collision or its SDF collision.

    NewtonMeshCollisionAPI belongs on a Mesh collider, and NewtonSDFCollisionAPI on any geometry collider.

    ```diff
    -def Mesh "Shape" (apiSchemas = ["PhysicsCollisionAPI"]) {}
    +def Mesh "Shape" (apiSchemas = ["PhysicsCollisionAPI", "NewtonMeshCollisionAPI"]) {}
    ```
    """
    store, is_collider = asset.store, asset.store.has_schema(COLLISION_API)
    is_mesh = is_collider & store.is_type("Mesh")
    has_mesh_api, has_sdf_api = store.has_schema(_MESH_API), store.has_schema(_SDF_API)
    report(is_mesh & ~has_mesh_api & ~has_sdf_api, f"This collider has neither {_MESH_API} nor {_SDF_API}.")
    report(is_mesh & has_mesh_api & has_sdf_api, f"This collider has both {_MESH_API} and {_SDF_API}.")
    _report_misplaced_schema(asset, report, _MESH_API, is_mesh, "a Mesh collider")
    is_shape = is_collider & prims.compute_gprim_mask(store)
    _report_misplaced_schema(asset, report, _SDF_API, is_shape, "a geometry collider")


@declare_requirement(
    "NEWTON.COL.002",
    "newton-sdf-attributes",
    "error",
    "correct the value, or remove it to take Newton's default",
)
def check_newton_sdf_attributes(asset: Pipeline, report: Report) -> None:
    """The attributes of NewtonSDFCollisionAPI are in range.

    Margins and padding are not negative, the resolution is a multiple of 8, and the narrow band's inner
    edge is below its outer one. Hydroelastic contact needs a resolution or a voxel size.

    ```diff
     def Cube "Shape" (apiSchemas = ["PhysicsCollisionAPI", "NewtonSDFCollisionAPI"]) {
    -    uniform int newton:sdfMaxResolution = 100
    +    uniform int newton:sdfMaxResolution = 96
     }
    ```
    """
    has_sdf_api = asset.store.has_schema(_SDF_API)
    _report_invalid_values(asset, report, has_sdf_api, _SDF_CONSTRAINTS)
    for row in np.flatnonzero(has_sdf_api).tolist():
        path, values = asset.store.path[row], prims.read_prefixed_values(asset, row, "newton:")
        inner, outer = values.get("sdfNarrowBandInner"), values.get("sdfNarrowBandOuter")
        if is_finite_number(inner) and is_finite_number(outer) and inner >= outer:
            report(path, f"The narrow band runs from {inner:g} to {outer:g}, so it is empty.")
        has_resolution = "sdfMaxResolution" in values or "sdfTargetVoxelSize" in values
        if values.get("hydroelasticEnabled") is True and not has_resolution:
            message = "Hydroelastic contact is on, but the SDF has no authored resolution or voxel size."
            report(path, message, severity="warning", help="author newton:sdfMaxResolution")


@declare_requirement(
    "NEWTON.MAS.001",
    "newton-mass-attributes",
    "error",
    "correct the value, or remove it to take Newton's default",
)
def check_newton_mass_attributes(asset: Pipeline, report: Report) -> None:
    """NewtonMassAPI is on a prim with a transform, and its attributes are in range.

    The inertia is empty or six numbers, the mass model is `solid` or `shell`, and a shell has a thickness.

    ```diff
     def Xform "Can" (apiSchemas = ["NewtonMassAPI"]) {
    -    uniform token newton:massModel = "hollow"
    +    uniform token newton:massModel = "shell"
     }
    ```
    """
    is_xformable = prims.compute_xformable_mask(asset.store)
    _report_misplaced_schema(asset, report, "NewtonMassAPI", is_xformable, "a body or collider")
    _report_invalid_values(asset, report, np.ones_like(is_xformable), _MASS_CONSTRAINTS)


@declare_requirement(
    "NEWTON.MAT.001",
    "newton-material-attributes",
    "error",
    "move NewtonMaterialAPI to a Material with PhysicsMaterialAPI",
)
def check_newton_material_attributes(asset: Pipeline, report: Report) -> None:
    """NewtonMaterialAPI is on a physics material.

    Anywhere else it does nothing.

    ```diff
    -def Cube "Rubber" (apiSchemas = ["PhysicsMaterialAPI", "NewtonMaterialAPI"]) {}
    +def Material "Rubber" (apiSchemas = ["PhysicsMaterialAPI", "NewtonMaterialAPI"]) {}
    ```
    """
    is_material = asset.store.is_type("Material") & asset.store.has_schema("PhysicsMaterialAPI")
    _report_misplaced_schema(asset, report, "NewtonMaterialAPI", is_material, "a physics Material")


@declare_requirement(
    "NEWTON.BA.001",
    "newton-articulation-root-config",
    "error",
    "keep one articulation root, and author newton:selfCollisionEnabled on it",
)
def check_newton_articulation_root_config(asset: Pipeline, report: Report) -> None:
    """The stage has one articulation root, which authors `newton:selfCollisionEnabled`.

    Simulators differ in whether an articulation's links collide with each other by default.

    ```diff
     def Xform "Robot" (apiSchemas = ["PhysicsArticulationRootAPI", "NewtonArticulationRootAPI"]) {
    +    bool newton:selfCollisionEnabled = false
     }
    ```
    """
    store, is_root = asset.store, asset.store.has_schema(ARTICULATION_ROOT_API)
    if is_root.sum() != 1:
        report("/", f"The stage has {is_root.sum()} articulation roots, but Newton's feature requires one.")
    report(
        is_root & ~store.has_authored_value("newton:selfCollisionEnabled"),
        "This articulation root does not author newton:selfCollisionEnabled.",
    )
    _report_invalid_values(asset, report, is_root, {"selfCollisionEnabled": _BOOLEAN})


@declare_requirement(
    "NEWTON.DJ.001",
    "newton-joint-drive-api",
    "error",
    "give the joint a PhysicsDriveAPI with a finite maxForce, an actuator or NewtonMimicAPI",
)
def check_newton_joint_drive_api(asset: Pipeline, report: Report) -> None:
    """Each movable joint of a robot has a valid drive, a NewtonActuator or an MjcActuator, or is a mimic.

    A drive has a finite, positive `maxForce`, non-negative gains and finite targets. An actuator targets a
    revolute or prismatic joint and has one control law. Its angles are in radians, and a drive's in degrees.

    ```diff
     def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["PhysicsDriveAPI:angular"]) {
    +    float drive:angular:physics:maxForce = 40
     }
    ```
    """
    store = asset.store
    is_mimic = store.has_schema(_MIMIC_API) & prims.read_bool_column(store, "newton:mimicEnabled", True)
    is_mimic &= store.has_authored_value("newton:mimicJoint")
    has_actuator = store.create_row_mask(_validate_actuators(asset, report))
    has_actuator |= _compute_mujoco_actuated_mask(store)
    is_actuated = compute_driven_joint_mask(store) | is_mimic | has_actuator
    report(compute_movable_joint_mask(store) & ~is_actuated, "Nothing drives this joint in Newton.")
    for drive in iter_authored_drives(store):
        report_invalid_max_force(report, drive, drive.has_gains() | ~is_mimic[drive.rows])
        mask, prefix = store.create_row_mask(drive.rows), drive.format_attribute_name("")
        _report_invalid_values(asset, report, mask, _DRIVE_CONSTRAINTS, prefix)


def _compute_mujoco_actuated_mask(store: Store) -> Bools:
    """Return the mask of prims that an MjcActuator targets, directly or through a tendon's path."""
    _, target_rows = prims.read_first_targets(
        store, "mjc:target", np.flatnonzero(store.is_type(MJC_ACTUATOR))
    )
    tendon_paths = prims.read_targets(store, "mjc:path", target_rows[target_rows >= 0])
    joint_rows = store.find_rows(path for paths in tendon_paths for path in paths)
    return store.create_row_mask(np.concatenate([target_rows, joint_rows]))


def _validate_actuators(asset: Pipeline, report: Report) -> list[int]:
    """Report each invalid NewtonActuator, and return the rows of the prims that actuators target."""
    store, is_actuator = asset.store, asset.store.is_type("NewtonActuator")
    is_single_dof = store.is_type(REVOLUTE_JOINT_TYPE, PRISMATIC_JOINT_TYPE)
    target_rows = {
        row: store.index[path]
        for row, targets in prims.iter_authored_values(asset, "newton:targets", is_actuator)
        if len(targets) and (path := str(np.ravel(targets)[0])) in store.index
    }
    has_target = store.create_row_mask([row for row, target in target_rows.items() if is_single_dof[target]])
    message = "This actuator targets no revolute or prismatic joint."
    report(is_actuator & ~has_target, message, help="set newton:targets")
    has_one_law = store.match_signatures(
        lambda signature: sum(schema in signature.schemas for schema in _CONTROL_LAW_APIS) == 1
    )
    help_text = f"apply exactly one of {', '.join(_CONTROL_LAW_APIS)}"
    report(is_actuator & ~has_one_law, "This actuator does not have exactly one control law.", help=help_text)
    _report_invalid_values(asset, report, is_actuator, _ACTUATOR_CONSTRAINTS)
    return list(target_rows.values())


@declare_requirement(
    "NEWTON.DJ.002",
    "newton-joint-attributes",
    "error",
    "correct the value, or remove it to take Newton's default",
)
def check_newton_joint_attributes(asset: Pipeline, report: Report) -> None:
    """NewtonJointAPI and its attributes are on joints, and in range.

    Armature, damping, friction and a limit's gains are not negative, and the speed limit is positive.

    ```diff
     def PhysicsRevoluteJoint "Hinge" (apiSchemas = ["NewtonJointAPI"]) {
    -    float newton:armature = -0.1
    +    float newton:armature = 0.1
     }
    ```
    """
    store, is_joint = asset.store, prims.compute_joint_mask(asset.store)
    _report_misplaced_schema(asset, report, "NewtonJointAPI", is_joint, "a joint")
    _report_invalid_values(asset, report, is_joint, _JOINT_CONSTRAINTS)
    is_other_prim = ~is_joint & ~store.has_schema("NewtonJointAPI") & ~store.is_type("NewtonActuator")
    for name in (f"newton:{key}" for key in _JOINT_CONSTRAINTS):
        message = "{attribute} is on a prim that is not a joint, so Newton ignores it."
        is_misplaced = is_other_prim & store.has_authored_value(name)
        report(is_misplaced, message, help="move it to a joint", attribute=name)


@declare_requirement(
    "NEWTON.DJ.003",
    "newton-mimic-api",
    "error",
    "target one other joint with newton:mimicJoint, with finite coefficients",
)
def check_newton_mimic_api(asset: Pipeline, report: Report) -> None:
    """NewtonMimicAPI is on a joint that follows one other joint.

    Its position is `coef0 + coef1 * q`, so the signs are opposite to those of PhysxMimicJointAPI.

    ```diff
     def PhysicsRevoluteJoint "Left" {}
     def PhysicsRevoluteJoint "Right" (apiSchemas = ["NewtonMimicAPI"]) {
    +    rel newton:mimicJoint = </Left>
     }
    ```
    """
    store, is_joint = asset.store, prims.compute_joint_mask(asset.store)
    _report_misplaced_schema(asset, report, _MIMIC_API, is_joint, "a joint")
    rows = np.flatnonzero(store.has_schema(_MIMIC_API) & is_joint)
    for row, paths in zip(rows.tolist(), prims.read_targets(store, "newton:mimicJoint", rows), strict=True):
        reference_row = store.index.get(paths[0], row) if len(paths) == 1 else row
        if reference_row == row or not is_joint[reference_row]:
            report(store.path[row], "newton:mimicJoint is not one other joint, so this joint follows none.")
    constraints = {"mimicCoef0": _FINITE, "mimicCoef1": _FINITE, "mimicEnabled": _BOOLEAN}
    _report_invalid_values(asset, report, store.has_schema(_MIMIC_API), constraints)
