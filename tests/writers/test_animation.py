import numpy as np
import pytest
from pxr import Usd, UsdGeom
from pytest import approx

import simwright
from simulation_prims import (
    KINEMATIC_ENABLED,
    format_translation_samples,
    format_velocity,
    make_body,
    make_box_body,
    make_box_collider,
    make_floor,
    make_sphere_body,
)
from simwright.errors import OutputError
from simwright.geometry import compose_transforms
from simwright.writers.animation import write_animation
from simwright.writers.time_samples import compute_keyframe_mask
from stage_helpers import SI_HEADER, make_prim, make_usda
from validators import list_validation_errors

INITIAL_VELOCITY = format_velocity((1, 0, 2), (200, 100, 50))


def save_and_load(tmp_path, *prims, header=SI_HEADER):
    (path := tmp_path / "asset.usda").write_text(make_usda(*prims, header=header))
    return simwright.load(path)


def write_and_open_animation(asset, trajectory, tmp_path):
    write_animation(asset, trajectory, path := tmp_path / "out" / "run.usdc")
    assert list_validation_errors(path) <= list_validation_errors(asset.name)
    stage = Usd.Stage.Open(str(path))
    return stage, stage.GetStartTimeCode() + trajectory.times * stage.GetTimeCodesPerSecond()


def compute_world_matrix(stage, path, time_code):
    return np.array(UsdGeom.XformCache(time_code).GetLocalToWorldTransform(stage.GetPrimAtPath(path)))


def apply_body_motion(start, trajectory, path, frame):
    """Return the matrix `start`, moved rigidly with the body at `path` from frame 0 to `frame`."""
    poses = compose_transforms(
        trajectory.position[path] / trajectory.model.scene.meters_per_unit, trajectory.orientation[path]
    )
    return start @ np.linalg.inv(poses[0]) @ poses[frame]


SHARED_CLASS = make_prim(
    "Xform",
    "Shared",
    (),
    make_box_collider("Shape", (0.2, 0.3, 0.1)),
    make_box_body("Inner", (0, 1, 0), KINEMATIC_ENABLED),
).replace("def", "class", 1)
INSTANCE_METADATA = "prepend references = </Shared>\ninstanceable = true"
SCENES = {
    "plain": [make_box_body("A", (0, 0, 1), INITIAL_VELOCITY)],
    "mirrored": [make_box_body("A", (0, 0, 1), INITIAL_VELOCITY, scale=(-1, 2, 3), rotation=(10, 20, 30))],
    "sheared": [
        make_prim(
            "Xform",
            "P",
            (),
            make_box_body("A", (0, 0, 1), INITIAL_VELOCITY, rotation=(0, 30, 40)),
            scale=(1, 2, -0.5),
            rotation=(5, 0, 70),
        )
    ],
    "nested": [
        make_box_body(
            "A",
            (0, 0, 1),
            INITIAL_VELOCITY,
            make_prim(
                "Scope",
                "S",
                (),
                make_box_body("B", (2, 0, 0), format_velocity((0, 1, 0))),
                make_box_body("K", (0, 2, 0), KINEMATIC_ENABLED),
            ),
            scale=(2, 1, 1),
        )
    ],
    "reset": [
        make_box_body(
            "A",
            (0, 0, 1),
            INITIAL_VELOCITY,
            make_box_body("B", (2, 0, 0)).replace(
                'Order = ["xformOp:translate"]', 'Order = ["!resetXformStack!", "xformOp:translate"]'
            ),
        )
    ],
    "animated parent": [
        make_prim(
            "Xform",
            "P",
            (),
            format_translation_samples(24, (2, 0, 0)),
            make_box_body("A", (0, 0, 1)),
            make_box_body("K", (0, 3, 0), KINEMATIC_ENABLED),
        )
    ],
    "instanced": [
        SHARED_CLASS,
        make_body("A", INITIAL_VELOCITY, position=(0, 0, 1), metadata=INSTANCE_METADATA),
        make_body("B", position=(3, 0, 1), metadata=INSTANCE_METADATA),
    ],
}


@pytest.mark.parametrize("header", [SI_HEADER, 'metersPerUnit = 0.01\nupAxis = "Y"\ntimeCodesPerSecond = 48'])
@pytest.mark.parametrize("name", SCENES)
def test_animated_transforms_match_the_trajectory(name, header, tmp_path):
    asset = save_and_load(tmp_path, *SCENES[name], header=header)
    before = (tmp_path / "asset.usda").read_bytes()
    trajectory = asset.simulate(0.5, ground=False)
    stage, time_codes = write_and_open_animation(asset, trajectory, tmp_path)
    assert (tmp_path / "asset.usda").read_bytes() == before
    assert UsdGeom.GetStageMetersPerUnit(stage) == asset.model.scene.meters_per_unit
    assert stage.GetEndTimeCode() == approx(time_codes[-1])
    for path in trajectory.path:
        for frame in (0, 7, 30):
            expected = apply_body_motion(
                compute_world_matrix(asset.source.stage, path, 0), trajectory, path, frame
            )
            assert compute_world_matrix(stage, path, time_codes[frame]) == approx(
                expected, abs=2e-5 / asset.model.scene.meters_per_unit + 2e-4
            )


def make_instancer():
    return make_prim(
        "PointInstancer",
        "Many",
        (),
        "rel prototypes = [</Many/Box>, </Many/Leaf>]",
        "int[] protoIndices = [0, 1, 0]",
        "point3f[] positions = [(0, 0, 1), (1, 0, 1), (2, 0, 1)]",
        "float3[] scales = [(1, 1, 1), (1, 1, 1), (1, 2, 1)]",
        "vector3f[] velocities = [(1, 0, 0), (0, 0, 0), (0, 1, 0)]",
        "vector3f[] angularVelocities = [(90, 0, 0), (0, 0, 0), (0, 40, 200)]",
        make_box_body("Box", (0, 0.2, 0), rotation=(0, 0, 90)),
        make_prim("Sphere", "Leaf"),
        position=(5, 0, 0),
        rotation=(0, 0, 30),
        scale=(2, 2, 2),
    )


def compute_instance_matrices(stage, time_code):
    instancer = UsdGeom.PointInstancer(stage.GetPrimAtPath("/Many"))
    return np.array(instancer.ComputeInstanceTransformsAtTime(time_code, time_code)) @ compute_world_matrix(
        stage, "/Many", time_code
    )


def test_point_instance_transforms_match_the_trajectory(tmp_path):
    asset = save_and_load(tmp_path, make_instancer())
    trajectory = asset.simulate(0.5, ground=False)
    stage, time_codes = write_and_open_animation(asset, trajectory, tmp_path)
    start, end = (
        compute_instance_matrices(asset.source.stage, 0),
        compute_instance_matrices(stage, time_codes[-1]),
    )
    assert end[1] == approx(start[1], abs=1e-5)
    for index in (0, 2):
        assert end[index] == approx(
            apply_body_motion(start[index], trajectory, f"/Many[{index}]", -1), abs=1e-4
        )
        assert end[index, 3, :3] == approx(trajectory.position[f"/Many[{index}]"][-1], abs=1e-4)


@pytest.mark.parametrize("template", ["/Ball", "/Many[2]"])
def test_spawned_bodies_are_visible_only_while_they_exist(template, tmp_path):
    asset = save_and_load(tmp_path, make_floor(), make_sphere_body("Ball", (0, 0, 1)), make_instancer())
    simulation = asset.simulation()
    simulation.record()
    simulation.remove(template)
    simulation.run(0.2)
    spawned_path = simulation.spawn(template, (0, 3, 2))
    simulation.run(0.2)
    simulation.remove(spawned_path)
    simulation.run(0.2)
    trajectory = simulation.trajectory()
    stage, time_codes = write_and_open_animation(asset, trajectory, tmp_path)
    shape = UsdGeom.Imageable(stage.GetPrimAtPath(f"{spawned_path}/Shape"))
    assert [shape.ComputeVisibility(time_codes[frame]) for frame in (5, 20, 30)] == [
        "invisible",
        "inherited",
        "invisible",
    ]
    assert compute_world_matrix(stage, spawned_path, time_codes[20])[3, :3] == approx(
        trajectory.position[spawned_path][20], abs=1e-4
    )


def test_the_asset_is_never_overwritten(tmp_path):
    asset = save_and_load(tmp_path, make_sphere_body("Ball", (0, 0, 1)))
    with pytest.raises(OutputError, match="will not overwrite"):
        write_animation(asset, asset.simulate(0.1), tmp_path / "asset.usda")


@pytest.mark.parametrize("frame_count", [1, 2, 33, 100])
def test_keyframes_interpolate_the_omitted_samples(frame_count):
    rng = np.random.default_rng(frame_count)
    times = np.cumsum(rng.uniform(0.5, 1, frame_count))
    values = np.stack(
        [times * 0, times, np.minimum(times, 20), 1e-4 * times**2, rng.random(frame_count)], axis=1
    )
    keyframe_mask = compute_keyframe_mask(times, values[..., None], 1e-3)
    for column, column_mask in zip(values.T, keyframe_mask.T, strict=True):
        assert np.interp(times, times[column_mask], column[column_mask]) == approx(column, abs=1e-3)
    assert keyframe_mask[:, 0].sum() == 1
    assert keyframe_mask[:, 1].sum() <= 7
