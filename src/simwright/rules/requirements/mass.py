"""Requirements on mass, density and inertia."""

from typing import Any

import numpy as np

from simwright.arrays import Bools, take_or_default
from simwright.contract.table import COLLISION_API, MASS_API, RIGID_BODY_API
from simwright.pipeline import Pipeline
from simwright.rules import prims
from simwright.rules.rule import Report, declare_requirement, declare_rule
from simwright.store.store import Store

_TRIANGLE_INEQUALITY_TOLERANCE = 1e-4  # relative; a thin plate's largest moment is the sum of the other two


@declare_requirement(
    "RB.007", "rigid-body-mass", "error", "author physics:mass on the body, or on every one of its colliders"
)
def check_rigid_body_mass(asset: Pipeline, report: Report) -> None:
    """A body with no `physics:mass` has one on each of its colliders.

    Otherwise some of its mass is computed from volume and density, and changes whenever the collider does.
    This rule tests only that the attribute is authored; RB.011 tests its value.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]) {
    +    float physics:mass = 2
     }
    ```
    """
    store = asset.store
    has_mass = store.has_authored_value("physics:mass")
    is_in_massless_body = take_or_default(~has_mass, prims.find_authored_bodies(store), False)
    report(
        store.has_schema(COLLISION_API) & ~has_mass & is_in_massless_body,
        "Neither this collider nor its body has a physics:mass, so its mass is computed from its volume.",
    )


@declare_rule(
    "RB.008",
    "rigid-body-detailed-mass",
    "error",
    "correct physics:diagonalInertia or physics:principalAxes, or remove both",
)
def check_rigid_body_detailed_mass(asset: Pipeline, report: Report) -> None:
    """An authored inertia tensor is physically valid.

    The moments in `physics:diagonalInertia` satisfy the triangle inequality: none exceeds the sum of the
    other two. `physics:principalAxes` is a unit quaternion. A body that violates the inequality tumbles
    unrealistically, and MuJoCo rejects it.

    ```diff
     def Xform "Link" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
    -    float3 physics:diagonalInertia = (0.1, 0.1, 1)
    +    float3 physics:diagonalInertia = (0.6, 0.6, 1)
     }
    ```
    """
    store = asset.store
    if "physics:diagonalInertia" in store.columns:
        rows, moments = store.columns["physics:diagonalInertia"]
        max_moment = moments.max(axis=1)
        excess = 2 * max_moment - moments.sum(axis=1)
        is_invalid = excess > _TRIANGLE_INEQUALITY_TOLERANCE * np.abs(max_moment)
        report(
            rows[is_invalid],
            "physics:diagonalInertia {authored} is impossible: one moment exceeds the sum of the other two. "
            "The body will tumble unnaturally.",
            attribute="physics:diagonalInertia",
            authored=moments[is_invalid],
        )
    if "physics:principalAxes" in store.columns:
        rows, axes = store.columns["physics:principalAxes"]
        length = np.linalg.norm(axes, axis=1)
        is_invalid = (length > 1e-4) & (np.abs(length - 1) > 1e-4)
        report(
            rows[is_invalid],
            "physics:principalAxes has length {length}, so it is not a rotation. Some simulators reject it.",
            severity="warning" if report.profile == "default" else "error",
            attribute="physics:principalAxes",
            length=length[is_invalid],
        )


@declare_rule(
    "RB.011",
    "nested-rigid-body-mass",
    "error",
    "apply PhysicsMassAPI to the body and author a positive physics:mass",
)
def check_nested_rigid_body_mass(asset: Pipeline, report: Report) -> None:
    """Every body has a positive `physics:mass` on itself or on one of its own colliders.

    A nested body and its descendants do not count towards the enclosing body. A negative mass anywhere in a
    body fails. A body with no mass and no density gets the density of water.

    In the default profile this is only a warning for a body that is not dynamic or has an authored density,
    since such a body simulates as intended, unless one of its masses is negative.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]) {
    +    float physics:mass = 2
     }
    ```
    """
    store = asset.store
    is_body, body_rows = store.has_schema(RIGID_BODY_API), prims.find_authored_bodies(store)
    mass = prims.read_dense_column(store, "physics:mass", 0.0)
    has_positive_mass = _compute_mass_source_mask(store) & (mass > 0)
    lacks_mass = is_body & ~store.create_row_mask(body_rows[has_positive_mass])

    for row, value in prims.iter_authored_values(asset, "physics:mass", ~store.has_schema(MASS_API)):
        mass[row] = value if isinstance(value, int | float) else 0
    is_negative = (mass < 0) & (body_rows >= 0)
    report(
        is_negative,
        "physics:mass is {authored}. A negative mass is ignored.",
        help="author a positive physics:mass, or remove it",
        attribute="physics:mass",
        authored=mass[is_negative],
    )
    lacks_mass &= ~is_negative
    if not lacks_mass.any():
        return

    is_dynamic = prims.compute_dynamic_body_mask(store)
    has_density = store.create_row_mask(body_rows[_has_density(asset)])
    is_solid_collider = store.has_schema(COLLISION_API) & ~store.has_schema("PhysxTriggerAPI")
    has_collider = store.create_row_mask(body_rows[is_solid_collider])
    is_warning = (~is_dynamic | has_density) & ~store.create_row_mask(body_rows[is_negative])
    is_warning &= report.profile == "default"

    def report_missing_mass(mask: Bools, outcome: str, **fields: Any) -> None:
        message = f"Neither this body nor a collider of its own has a positive physics:mass. {outcome}"
        report(lacks_mass & mask & is_warning, message, severity="warning", **fields)
        report(lacks_mass & mask & ~is_warning, message, **fields)

    report_missing_mass(
        ~is_dynamic, "It is not dynamic, so it needs none to simulate, but SimReady asks for one."
    )
    report_missing_mass(  # the runner drops the default-mass note on bodies whose finding has `effective`
        is_dynamic & ~has_collider,
        "With no collider to compute one from, it weighs {effective} kg.",
        effective=float(store.units.kilograms_per_unit),
    )
    is_computed = is_dynamic & has_collider
    report_missing_mass(
        is_computed & has_density, "Its mass is computed from density, but SimReady asks for a mass."
    )
    report_missing_mass(
        is_computed & ~has_density, "The simulator will guess one, taking it for solid water."
    )


def _compute_mass_source_mask(store: Store) -> Bools:
    """Return the mask of bodies and colliders that have PhysicsMassAPI."""
    return store.has_schema(MASS_API) & (store.has_schema(RIGID_BODY_API) | store.has_schema(COLLISION_API))


def _has_density(asset: Pipeline) -> Bools:
    """Return the mask of bodies and colliders with a positive physics:density, or a material that has one."""
    store = asset.store
    is_positive: Bools = prims.read_dense_column(store, "physics:density", 0.0) > 0
    has_density = is_positive & _compute_mass_source_mask(store)
    if (is_positive & store.has_schema("PhysicsMaterialAPI")).any():
        colliders, materials = asset.model.colliders, asset.model.materials
        bound_paths = colliders.owner[materials.density[colliders.material] > 0]
        has_density |= store.create_row_mask(store.find_rows(bound_paths.tolist()))
    return has_density


def _compute_validated_mass_mask(store: Store) -> Bools:
    """Return the mask of prims whose PhysicsMassAPI OpenUSD's validators inspect."""
    is_body_or_gprim = store.has_schema(RIGID_BODY_API) | prims.compute_gprim_mask(store)
    return _compute_mass_source_mask(store) & is_body_or_gprim


def _report_negative_values(store: Store, report: Report, name: str) -> None:
    values = prims.read_dense_column(store, name, 0.0)
    is_invalid = _compute_validated_mass_mask(store) & (values < 0)
    message = "{attribute} is {authored}, so it is ignored."
    report(is_invalid, message, attribute=name, authored=values[is_invalid])


@declare_requirement(
    "usdPhysics:MassInvalidValues",
    "mass-invalid-values",
    "error",
    "author a positive physics:mass, or remove it",
)
def check_mass_invalid_values(asset: Pipeline, report: Report) -> None:
    """The `physics:mass` of a body or collider is not negative.

    The simulator computes a mass instead.

    ```diff
     def Xform "Link" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
    -    float physics:mass = -2
    +    float physics:mass = 2
     }
    ```
    """
    _report_negative_values(asset.store, report, "physics:mass")


@declare_requirement(
    "usdPhysics:DensityInvalidValues",
    "density-invalid-values",
    "error",
    "author a positive physics:density, or remove it",
)
def check_density_invalid_values(asset: Pipeline, report: Report) -> None:
    """The `physics:density` of a body or collider is not negative.

    The simulator uses the material's density instead, or that of water.

    ```diff
     def Xform "Link" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
    -    float physics:density = -700
    +    float physics:density = 700
     }
    ```
    """
    _report_negative_values(asset.store, report, "physics:density")


@declare_requirement(
    "usdPhysics:InertiaInvalidValues",
    "inertia-invalid-values",
    "error",
    "author three positive moments in physics:diagonalInertia and a unit quaternion in physics:principalAxes",
)
def check_inertia_invalid_values(asset: Pipeline, report: Report) -> None:
    """Inertia and principal axes are authored together, as positive moments and a unit quaternion.

    Both may also be all zero, which leaves them to be computed. With only one of them, the simulator
    pairs it with a computed value that belongs to other axes.

    ```diff
     def Xform "Link" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
         float3 physics:diagonalInertia = (0.6, 0.6, 1)
    +    quatf physics:principalAxes = (1, 0, 0, 0)
     }
    ```
    """
    store, names = asset.store, ("physics:diagonalInertia", "physics:principalAxes")
    rows = np.flatnonzero(_compute_validated_mass_mask(store))
    is_authored = [store.read_column(name, rows)[0] for name in names]
    for index, other_index in ((0, 1), (1, 0)):
        message = "{attribute} is authored without {missing}, so the two may not belong together."
        is_unpaired = is_authored[index] & ~is_authored[other_index]
        report(rows[is_unpaired], message, attribute=names[index], missing=names[other_index])

    rows = rows[is_authored[0] & is_authored[1]]
    moments = prims.read_dense_column(store, names[0], (0.0,) * 3)[rows]
    axes = prims.read_dense_column(store, names[1], (0.0,) * 4)[rows]
    is_unset = ~moments.any(axis=1) & ~axes.any(axis=1)
    is_unit_quaternion = np.abs(np.linalg.norm(axes, axis=1) - 1) <= 1e-5
    is_invalid = ~is_unset & ~((moments > 0).all(axis=1) & is_unit_quaternion)
    report(
        rows[is_invalid],
        "The inertia {authored} about the axes {axes} is invalid, so the simulator replaces part of it.",
        attribute=names[0],
        authored=moments[is_invalid],
        axes=axes[is_invalid],
    )
