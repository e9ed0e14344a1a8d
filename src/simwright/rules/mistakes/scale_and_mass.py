"""Rules for implausible sizes, gravity and mass properties, which usually indicate a unit error."""

import numpy as np

from simwright.arrays import Bools, Floats, take_or_default
from simwright.contract.units import DENSITY
from simwright.pipeline import Pipeline
from simwright.rules import prims
from simwright.rules.measurements import AabbArray, compute_body_aabbs, get_collider_aabbs, round_for_message
from simwright.rules.rule import Report, declare_rule

_MAX_DENSITY_KG_PER_M3 = 1.1 * 22_600.0  # osmium, plus 10%
_FOAM_DENSITY_KG_PER_M3 = 10.0
_AIR_DENSITY_KG_PER_M3 = 1.2
_MIN_ASSET_SIZE_METERS = 0.003
_MIN_FINE_UNIT_ASSET_SIZE_METERS = 0.03  # on a stage in centimetres or finer
_MAX_BODY_SIZE_METERS = 25.0
_MAX_LIGHT_BODY_SIZE_METERS = 3.0  # for a body 100 times less dense than air
_MIN_INERTIA_FRACTION = 1e-3  # of the inertia of a solid block of the body's mass and size


@declare_rule(
    "SW403",
    "implausible-size",
    "warning",
    "set metersPerUnit to the unit that the asset was modelled in",
    needs="hulls",
)
def check_implausible_size(asset: Pipeline, report: Report) -> None:
    """The asset is so small or so large that its `metersPerUnit` is probably wrong.

    An asset is too small under 3 mm across, or under 3 cm if it is less than 3 units on a stage in
    centimetres or finer. It is too large if its median dynamic body is over 25 m, or over 3 m and 100 times
    less dense than air. It appears to fall in fast or slow motion, and a computed mass is off by the cube of
    the scale error.

    ```diff
    -(metersPerUnit = 1; upAxis = "Z")
    +(metersPerUnit = 0.001; upAxis = "Z")
     def Cylinder "Mug" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {
         double radius = 40
         double height = 95
     }
    ```
    """
    model, meters_per_unit = asset.model, asset.model.scene.meters_per_unit
    aabbs, prefix = get_collider_aabbs(asset), f"With metersPerUnit = {meters_per_unit:g}"
    asset_size = float(aabbs.compute_group_unions(np.zeros(len(model.colliders), int), 1).size.max())
    min_size = _MIN_ASSET_SIZE_METERS
    if meters_per_unit <= 0.01:
        min_size = max(min_size, min(_MIN_FINE_UNIT_ASSET_SIZE_METERS, 3 * meters_per_unit))
    if 0 < asset_size < min_size:
        hint = f" In metres it would be {asset_size / meters_per_unit:.3g} m." if meters_per_unit < 1 else ""
        report("/", f"{prefix}, the whole asset is {asset_size * 1000:.3g} mm across.{hint}")

    edge_lengths = aabbs.compute_group_unions(model.colliders.body, len(model.bodies)).size
    body_sizes = edge_lengths.max(axis=1, initial=0)
    rows = np.flatnonzero((body_sizes > 0) & (model.bodies.motion == "dynamic"))
    if not len(rows):
        return
    median_row = rows[body_sizes[rows].argsort()[(len(rows) - 1) // 2]]
    size, air_mass = body_sizes[median_row], edge_lengths[median_row].prod() * _AIR_DENSITY_KG_PER_M3
    if size > _MAX_BODY_SIZE_METERS or (
        size > _MAX_LIGHT_BODY_SIZE_METERS and asset.masses.mass[median_row] < air_mass / 100
    ):
        hint = f"In centimetres it would be {size / meters_per_unit / 100:.3g} m"
        report("/", f"{prefix}, the median dynamic body is {size:.3g} m across. {hint}.")


@declare_rule(
    "SW404",
    "implausible-gravity",
    "warning",
    "author physics:gravityMagnitude in stage units, or remove it for Earth's gravity",
    needs="model",
)
def check_implausible_gravity(asset: Pipeline, report: Report) -> None:
    """Gravity is Earth's, but in the wrong unit of length.

    `physics:gravityMagnitude` is in stage units: 9.81 on a stage in metres, and 981 on one in centimetres.

    ```diff
     (metersPerUnit = 0.01; upAxis = "Z")
     def PhysicsScene "Scene" {
    -    float physics:gravityMagnitude = 9.81
    +    float physics:gravityMagnitude = 981
     }
    ```
    """
    scene = asset.model.scene
    gravity = float(np.linalg.norm(scene.gravity))
    for factor in (0.001, 0.01, 100, 1000):
        if abs(gravity / factor - 9.81) < 0.25:
            report(
                scene.path,
                "Gravity is {effective} m/s², {factor} times Earth's, which on this stage is {earth}.",
                attribute="physics:gravityMagnitude",
                effective=gravity,
                factor=factor,
                earth=9.81 / scene.meters_per_unit,
            )


@declare_rule(
    "SW405",
    "implausible-density",
    "warning",
    "check the value's units and the collider's size",
    needs="hulls",
)
def check_implausible_density(asset: Pipeline, report: Report) -> None:
    """A `physics:density`, or a `physics:mass` relative to its body's size, is physically implausible.

    An authored density is below that of foam or above that of osmium, as when it is given in grams per cubic
    centimetre. Or a body is heavier than a block of osmium as large as all its geometry, or less dense than
    air, which is only info down to a tenth of air's density.

    ```diff
     def Material "Steel" (apiSchemas = ["PhysicsMaterialAPI"]) {
    -    float physics:density = 7.85
    +    float physics:density = 7850
     }
    ```
    """
    store, si_factor = asset.store, DENSITY.compute_si_factor(asset.store.units)
    authored_density = prims.read_dense_column(store, "physics:density", 0.0)
    density = authored_density * si_factor
    has_mass = prims.read_dense_column(store, "physics:mass", 0.0) > 0
    is_overridden = take_or_default(has_mass, prims.find_authored_bodies(store), False)
    is_used = (density > 0) & np.isfinite(density) & ~is_overridden
    for mask, comparison in (
        (is_used & (density > _MAX_DENSITY_KG_PER_M3), "heavier than any metal"),
        (is_used & (density < _FOAM_DENSITY_KG_PER_M3), "lighter than foam"),
    ):
        report(
            mask,
            "physics:density {authored} is {effective} kg/m³, {comparison}. Water is {water} on this stage.",
            help="author physics:density in stage units of mass per cubic stage unit",
            attribute="physics:density",
            authored=authored_density[mask],
            effective=round_for_message(density[mask]),
            comparison=comparison,
            water=1000 / si_factor,
        )
    _report_implausible_masses(asset, report)


def _report_implausible_masses(asset: Pipeline, report: Report) -> None:
    model, masses = asset.model, asset.masses
    bins, bin_count = model.colliders.body + 1, len(model.bodies) + 1  # bin 0 is the static colliders
    volume = np.bincount(bins, masses.collider_volume * (masses.collider_mass > 0), bin_count)[1:]
    has_collider_mass = np.bincount(bins, masses.collider_origin == "mass", bin_count)[1:] > 0
    is_authored = (masses.origin == "authored") | has_collider_mass
    is_checked = (model.bodies.motion == "dynamic") & is_authored & (volume > 0)
    density = masses.mass / volume
    is_heavy = is_checked & (density > _MAX_DENSITY_KG_PER_M3)
    if is_heavy.any():  # the colliders may cover only a part of the body, such as its feet
        aabb_volume = compute_body_aabbs(asset, include_visuals=True).size.prod(axis=1)
        is_heavy &= masses.mass > _MAX_DENSITY_KG_PER_M3 * aabb_volume
    is_light = is_checked & (density < _AIR_DENSITY_KG_PER_M3)
    is_very_light = is_checked & (density < _AIR_DENSITY_KG_PER_M3 / 12)
    for mask, comparison, is_minor in (
        (is_heavy, "denser than any metal", False),
        (is_very_light, "far lighter than air", False),
        (is_light & ~is_very_light, "lighter than air", True),
    ):
        report(
            model.bodies.path[mask],
            "{mass} kg in colliders of {volume} m³ is {density} kg/m³, {comparison}.",
            severity="info" if is_minor else None,
            attribute="physics:mass",
            mass=round_for_message(masses.mass[mask]),
            volume=round_for_message(volume[mask]),
            density=round_for_message(density[mask]),
            comparison=comparison,
        )


@declare_rule(
    "SW406",
    "implausible-inertia",
    "warning",
    "check physics:diagonalInertia's units, or remove it to have it computed",
    needs="hulls",
)
def check_implausible_inertia(asset: Pipeline, report: Report) -> None:
    """An authored `physics:diagonalInertia` is inconsistent with the body's mass and size.

    It is over twice the inertia that the body would have with all its mass at its farthest corner, or under a
    thousandth of that of a solid block. Such a body barely rotates, or spins far too fast.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]) {
         double size = 0.1
         float physics:mass = 1
    -    float3 physics:diagonalInertia = (16.7, 16.7, 16.7)
    +    float3 physics:diagonalInertia = (0.00167, 0.00167, 0.00167)
     }
    ```
    """
    model, masses = asset.model, asset.masses
    authored_inertia = take_or_default(
        model.authored_masses.inertia[:, 0], model.bodies.authored_mass, np.nan
    )
    is_checked = ~np.isnan(authored_inertia) & (model.bodies.motion == "dynamic")
    if not is_checked.any():
        return
    max_moment = masses.inertia.max(axis=1)
    block_moment = masses.mass * compute_body_aabbs(asset).diagonal_length ** 2 / 18
    is_too_large: Bools = is_checked & (max_moment > 2 * _compute_inertia_bound(asset, include_visuals=False))
    if is_too_large.any():
        is_too_large &= max_moment > 2 * _compute_inertia_bound(asset, include_visuals=True)
    is_too_small = is_checked & (max_moment < _MIN_INERTIA_FRACTION * block_moment)
    for mask, outcome in ((is_too_large, "barely rotate"), (is_too_small, "spin far too fast")):
        report(
            model.bodies.path[mask],
            "The largest moment of inertia is {moment} kg m², where a block of this mass and size has about "
            "{block}. The body will {outcome}.",
            attribute="physics:diagonalInertia",
            moment=round_for_message(max_moment[mask]),
            block=round_for_message(block_moment[mask]),
            outcome=outcome,
        )


@declare_rule(
    "SW415",
    "center-of-mass-outside",
    "warning",
    "give physics:centerOfMass in the body's own frame and stage units",
    needs="hulls",
)
def check_center_of_mass_outside(asset: Pipeline, report: Report) -> None:
    """An authored centre of mass lies far outside its body.

    `physics:centerOfMass` is farther from the AABB of all the body's geometry than a tenth of that AABB's
    diagonal. Such a body topples, or rolls upright by itself. The value may have been given in world
    coordinates.

    ```diff
     def Cube "Box" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI"]) {
         double3 xformOp:translate = (5, 0, 1)
         uniform token[] xformOpOrder = ["xformOp:translate"]
    -    point3f physics:centerOfMass = (5, 0, 0.8)
    +    point3f physics:centerOfMass = (0, 0, -0.2)
     }
    ```
    """
    model, bodies = asset.model, asset.model.bodies
    center = take_or_default(model.authored_masses.center, bodies.authored_mass, np.nan)
    center = model.get_body_poses(np.arange(len(bodies))).transform_points(center)
    is_outside = (bodies.motion == "dynamic") & ~np.isnan(center[:, 0])
    for include_visuals in (False, True):  # visual meshes are slow to read, and only remove findings
        if not is_outside.any():
            return
        aabbs = compute_body_aabbs(asset, include_visuals=include_visuals)
        gap = aabbs.compute_distance(AabbArray(center, center))
        is_outside &= gap > 0.1 * aabbs.diagonal_length
    report(
        bodies.path[is_outside],
        "The centre of mass lies {gap} m outside the body, so it will topple or swing unrealistically.",
        attribute="physics:centerOfMass",
        gap=round_for_message(gap[is_outside]),
    )


def _compute_inertia_bound(asset: Pipeline, *, include_visuals: bool) -> Floats:
    """Return each body's inertia if all its mass were at the AABB corner farthest from its centre of mass."""
    poses = asset.model.get_body_poses(np.arange(len(asset.model.bodies)))
    centers = poses.transform_points(asset.masses.center)
    aabb_min, aabb_max = compute_body_aabbs(asset, include_visuals=include_visuals)
    corner_offsets = np.maximum(aabb_max - centers, centers - aabb_min)
    return np.asarray(asset.masses.mass * (corner_offsets**2).sum(axis=1))
