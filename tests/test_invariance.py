"""A physical scene gives the same results for any units, up axis, instancing and prim order."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import simwright
from random_scenes import RandomScene, list_differences
from stage_helpers import COLLISION_API, RIGID_BODY_API, list_noted_paths, load_prims, make_prim

SEEDS = range(6)
ENCODINGS = {
    "centimetres": ({"meters_per_unit": 0.01}, {}),
    "millimetres and grams": ({"meters_per_unit": 0.001, "kilograms_per_unit": 0.001}, {}),
    "feet and pounds": ({"meters_per_unit": 0.3048, "kilograms_per_unit": 0.4536}, {}),
    "instanced": ({}, {"instanced": True}),
    "shuffled": ({}, {"shuffled": True}),
    "Y up": ({"up_axis": "Y"}, {}),
    "all at once": ({"meters_per_unit": 0.01, "up_axis": "Y"}, {"instanced": True, "shuffled": True}),
}
# Meshes are cooked in their own coordinates (B71), and the minimum bounce threshold is in stage units (B32).
UNIT_DEPENDENT_FIELDS = ("recipes", "colliders.scale", "scene.bounce_threshold")
UNIT_DEPENDENT_FIELDS += ("scene.meters_per_unit", "scene.kilograms_per_unit")
UP_AXIS_DEPENDENT_FIELDS = ("scene.gravity", "scene.up_axis", "bodies.position", "bodies.orientation")
UP_AXIS_DEPENDENT_FIELDS += (
    "colliders.position",
    "colliders.orientation",
    "joints.position0",
    "joints.orientation0",
)

pytestmark = pytest.mark.filterwarnings("error")
parametrize_seeds_and_encodings = pytest.mark.parametrize(
    ("seed", "encoding"), [(seed, encoding) for seed in SEEDS for encoding in ENCODINGS]
)


def load_scene_at_rest(seed, encoding, predicate=lambda prim: True):
    """Load a scene with no initial velocities, which are in world axes and so depend on the up axis (B42)."""
    units, layout = ENCODINGS.get(encoding, ({}, {}))
    scene = RandomScene(seed, **units)
    scene.prims = list(filter(predicate, scene.prims))
    for prim in scene.prims:
        prim.values.pop("physics:velocity", None)
        prim.values.pop("physics:angularVelocity", None)
    return simwright.load(scene.to_stage(**layout))


@cache
def load_cached_asset(seed, encoding=None):
    return load_scene_at_rest(seed, encoding)


def to_z_up(vectors, model):
    """Convert world vectors to Z-up axes."""
    return Rotation.from_euler("x", 90 * (model.scene.up_axis == "Y"), degrees=True).apply(np.array(vectors))


def compute_inertia_tensors(masses):
    axes = Rotation.from_quat(masses.axes, scalar_first=True).as_matrix()
    return axes * masses.inertia[:, None, :] @ axes.transpose(0, 2, 1)


@parametrize_seeds_and_encodings
def test_model_is_invariant(seed, encoding):
    expected, actual, units = (
        load_cached_asset(seed).model,
        load_cached_asset(seed, encoding).model,
        ENCODINGS[encoding][0],
    )
    skip = (UNIT_DEPENDENT_FIELDS if "meters_per_unit" in units else ()) + (
        UP_AXIS_DEPENDENT_FIELDS if "up_axis" in units else ()
    )
    assert list_differences(expected, actual, skip=skip) == []
    assert to_z_up(actual.scene.gravity, actual) == pytest.approx(np.array([0, 0, -9.81]))
    for expected_pose, actual_pose in zip(
        *([m.compute_collider_poses(), *m.compute_joint_frames()] for m in (expected, actual)), strict=True
    ):
        for point in np.eye(4, 3):
            assert to_z_up(actual_pose.transform_points(point), actual) == pytest.approx(
                expected_pose.transform_points(point), abs=1e-5
            )


@parametrize_seeds_and_encodings
def test_mass_properties_are_invariant(seed, encoding):
    expected, actual = load_cached_asset(seed).masses, load_cached_asset(seed, encoding).masses
    assert actual.mass == pytest.approx(expected.mass, rel=1e-5)
    assert actual.center == pytest.approx(expected.center, abs=1e-5)
    assert compute_inertia_tensors(actual) == pytest.approx(
        compute_inertia_tensors(expected), rel=1e-4, abs=1e-5
    )


@parametrize_seeds_and_encodings
def test_findings_are_invariant(seed, encoding):
    expected, actual = (
        sorted((f.code, f.severity, f.path) for f in load_cached_asset(seed, x).check())
        for x in (None, encoding)
    )
    assert expected
    assert actual == expected


@cache
def simulate_free_fall(seed, encoding=None):
    """Return Z-up body positions after 0.2 s. Joints are omitted: their random frames do not coincide."""
    asset = load_scene_at_rest(seed, encoding, lambda prim: "Joint" not in prim.type)
    trajectory = asset.simulate(0.2, ground=False)
    return to_z_up([trajectory.position[path][-1] for path in asset.model.bodies.path], asset.model)


@parametrize_seeds_and_encodings
def test_short_simulation_is_invariant(seed, encoding):
    assert np.abs(simulate_free_fall(seed) - load_cached_asset(seed).model.bodies.position).max() > 0.15
    assert simulate_free_fall(seed, encoding) == pytest.approx(simulate_free_fall(seed), abs=2e-3)


@cache
def simulate_mechanism(encoding=None):
    """Return the Z-up positions after 1 s of a parcel on a belt, and of a slider on a driven arm."""
    units, layout = ENCODINGS.get(encoding, ({}, {}))
    scene = RandomScene(0, **units)
    m, kg, scene.prims = scene.units_per_meter, scene.units_per_kilogram, scene.prims[:2]

    def add_box(name, position, size, apis=(), values=()):
        scale = np.array(size) * m / 2
        scene.add_prim(
            f"/World/{name}",
            "Cube",
            [RIGID_BODY_API, COLLISION_API, *apis],
            values,
            position=position * m,
            scale=scale,
        )

    def add_driven_joint(joint_type, axis, body_paths, gain, target):
        drive = {"stiffness": gain, "damping": gain / 10, "targetPosition": target}
        values = {f"drive:{axis}:physics:{key}": value for key, value in drive.items()}
        values |= {f"physics:body{side}": (path,) for side, path in enumerate(body_paths)} | {
            "physics:axis": "Y"
        }
        scene.add_prim(
            f"/World/{joint_type}", f"Physics{joint_type}Joint", [f"PhysicsDriveAPI:{axis}"], values
        )
        return scene.prims[-1].values

    belt_values = {"physics:kinematicEnabled": True, "physxSurfaceVelocity:surfaceVelocity": (0.4, 0, 0)}
    add_box("Belt", np.array([0, 5, 0]), (4, 1, 0.2), ["PhysxSurfaceVelocityAPI"], belt_values)
    add_box("Parcel", np.array([0, 5, 0.3]), (0.2, 0.2, 0.2))
    add_box("Arm", np.array([0.5, 0, 0]), (1, 0.1, 0.1))
    add_box("Slider", np.array([0.5, 0, 0]), (0.1, 0.1, 0.1))
    revolute_values = add_driven_joint("Revolute", "angular", ("/World", "/World/Arm"), 5 * kg * m**2, -30)
    revolute_values["physics:localPos1"] = (-1, 0, 0)
    add_driven_joint("Prismatic", "linear", ("/World/Arm", "/World/Slider"), 100 * kg, 0.3 * m)
    asset = simwright.load(scene.to_stage(**layout))
    trajectory = asset.simulate(1, ground=False)
    return to_z_up([trajectory.position[f"/World/{name}"][-1] for name in ("Parcel", "Slider")], asset.model)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_drives_and_conveyors_are_invariant(encoding):
    parcel, slider = simulate_mechanism()
    assert parcel[0] > 0.5
    assert slider[1] == pytest.approx(0.3, abs=0.01)
    assert simulate_mechanism(encoding) == pytest.approx(simulate_mechanism(), abs=2e-3)


def test_b151_dynamic_body_inside_an_instance_is_dropped():
    prototype = make_prim(
        "Xform", "Kit", (), make_prim("Cube", "Box", (RIGID_BODY_API, COLLISION_API))
    ).replace("def", "class", 1)
    uninstanced, instanced = (
        load_prims(
            prototype, make_prim("Xform", "Copy", metadata=f"references = </Kit>\ninstanceable = {flag}")
        ).model
        for flag in ("false", "true")
    )
    assert (
        uninstanced.bodies.path.tolist()
        == list_noted_paths(instanced.notes, "body-inside-instance")
        == ["/Copy/Box"]
    )
    assert len(instanced.bodies) == 0


def test_b54_default_mass_depends_on_stage_units():
    in_grams = load_prims(
        make_prim("Xform", "Ghost", RIGID_BODY_API),
        header='metersPerUnit = 1\nkilogramsPerUnit = 0.001\nupAxis = "Z"',
    )
    assert in_grams.masses.mass == pytest.approx([0.001])
    assert list_noted_paths(in_grams.notes, "default-mass") == ["/Ghost"]
