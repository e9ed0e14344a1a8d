"""The page's data, decoded without a browser."""

import numpy as np
import pytest

from browser_helpers import decode_page_data, iter_instance_vertices
from collider_meshes import (
    compute_volume,
    format_mesh_attributes,
    make_box_mesh,
    make_cup_mesh,
    make_mesh_collider,
    make_sphere_mesh,
)
from simwright.meshes.triangle_mesh import find_boundary_edges
from simwright.report.view import playback
from simwright.report.view.adaptive_subdivision import subdivide_and_sample_distance
from simwright.report.view.scene import pack_replay
from simwright.rules.findings import Finding
from simwright.simulation.simulate import simulate_asset
from simwright.viewing import render_asset_page, simulate_for_playback
from stage_helpers import COLLISION_API, MASS_API, RIGID_BODY_API, WEDGE_ATTRIBUTES, load_prims, make_prim

BELT_APIS = (RIGID_BODY_API, "PhysxSurfaceVelocityAPI")
KINEMATIC_ATTRIBUTE = "bool physics:kinematicEnabled = true"


def build_page_data(*prims, **options):
    return decode_page_data(render_asset_page(load_prims(*prims, **options), findings=[]))


def compute_extents(points):
    return np.ptp(points, axis=0)


def get_max_heat_distance(data):
    return max(
        data["geometries"][str(geometry)]["maxValue"] for geometry, _, _ in data["layers"]["heat"]["runs"]
    )


@pytest.mark.parametrize("seed", range(6))
def test_a_hull_lies_on_its_mesh_whatever_the_units_axis_mirroring_and_distance(seed):
    rng = np.random.default_rng(seed)
    unit, up = [1, 0.01, 0.001][seed % 3], "YZ"[seed % 2]
    scale = rng.uniform(1, 3, 3) * rng.choice([-1, 1], 3) / unit
    wedge = make_prim(
        "Mesh",
        "Wedge",
        COLLISION_API,
        WEDGE_ATTRIBUTES,
        position=rng.normal(size=3) / unit,
        rotation=rng.uniform(0, 360, 3),
        scale=scale,
    )
    body = make_prim(
        "Xform",
        "Body",
        RIGID_BODY_API,
        wedge,
        position=rng.normal(size=3) * 1e4 / unit,
        rotation=rng.uniform(0, 360, 3),
    )
    data = build_page_data(body, header=f'metersPerUnit = {unit}\nupAxis = "{up}"')

    (mesh,), (hull,), (center,) = (
        iter_instance_vertices(data, layer) for layer in ("visuals", "colliders", "masses")
    )
    assert np.linalg.norm(mesh[:, None] - hull, axis=2).min(axis=1).max() < 1e-5
    assert np.linalg.norm(mesh[1] - mesh[0]) == pytest.approx(0.6 * abs(scale[0]) * unit, abs=1e-5)
    assert center.mean(axis=0) == pytest.approx(mesh.mean(axis=0), abs=1e-5)  # a prism's centroid
    assert data["up"] == [0, up == "Y", up == "Z"]


def test_instances_share_one_geometry():
    source = make_prim(
        "Xform", "Source", (), make_mesh_collider("Ball", make_sphere_mesh(), "convexHull")
    ).replace("def", "class", 1)
    instance_metadata = "instanceable = true\nreferences = </Source>"
    data = build_page_data(
        source,
        *(
            make_prim("Xform", f"B{i}", RIGID_BODY_API, position=(i, 0, 0), metadata=instance_metadata)
            for i in range(50)
        ),
    )
    for layer in ("visuals", "colliders", "heat"):
        assert [count for _, _, count in data["layers"][layer]["runs"]] == [50]


def test_the_inertia_box_of_a_box_is_that_box():
    data = build_page_data(
        make_prim("Cube", "Box", (RIGID_BODY_API, COLLISION_API), "double size = 1", scale=(0.2, 0.5, 0.9))
    )
    assert compute_extents(next(iter_instance_vertices(data, "inertia"))) == pytest.approx(
        (0.2, 0.5, 0.9), abs=1e-5
    )


def test_heat_map_measures_added_volume():
    # The middle of the lid is as far from the rim as the cup's inner radius.
    assert get_max_heat_distance(
        build_page_data(make_mesh_collider("Cup", make_cup_mesh(), "convexHull", RIGID_BODY_API))
    ) == pytest.approx(0.042, rel=0.05)


def test_heat_map_measures_lost_volume():
    collider = make_prim("Cube", "Collider", COLLISION_API, "double size = 0.2", 'token purpose = "guide"')
    data = build_page_data(
        make_prim(
            "Xform",
            "Bar",
            RIGID_BODY_API,
            make_prim("Mesh", "Mesh", (), format_mesh_attributes(make_box_mesh(1.0, 0.2, 0.2))),
            collider,
        )
    )
    assert get_max_heat_distance(data) == pytest.approx(0.4, rel=1e-3)


def test_heat_map_ignores_faces_between_colliders():
    halves = [
        make_prim(
            "Cube",
            f"Half{i}",
            COLLISION_API,
            'token purpose = "guide"',
            position=(x, 0, 0),
            scale=(0.5, 1, 1),
        )
        for i, x in enumerate((-0.5, 0.5))
    ]
    assert (
        get_max_heat_distance(
            build_page_data(make_prim("Xform", "Block", RIGID_BODY_API, make_prim("Cube", "Mesh"), *halves))
        )
        < 1e-6
    )


@pytest.mark.parametrize("max_vertex_count", [300, 20_000])
def test_sampling_keeps_the_solid_closed_and_within_its_budget(max_vertex_count):
    def compute_distances(points):
        return np.linalg.norm(points - (0.2, 0.1, 0.5), axis=1)

    subdivided, values = subdivide_and_sample_distance(
        make_box_mesh(1, 1, 1), compute_distances, 1.0, max_vertex_count
    )
    assert 100 < len(subdivided.vertices) <= max_vertex_count
    assert compute_volume(subdivided) == pytest.approx(1)
    assert not len(find_boundary_edges(subdivided))
    interpolated = values[subdivided.triangles].mean(axis=1)
    assert interpolated == pytest.approx(
        compute_distances(subdivided.vertices[subdivided.triangles].mean(axis=1)), abs=0.1
    )


def test_sdf_is_drawn_as_its_isosurface():
    def measure_collider_length(resolution):
        needle = np.vstack(
            [
                make_box_mesh(0.2, 0.2, 0.2).vertices,
                make_box_mesh(0.8, 0.01, 0.01).vertices + np.array([0.5, 0.031, 0.031]),
            ]
        )
        mesh = type(make_box_mesh())(
            needle, np.vstack([make_box_mesh().triangles, make_box_mesh().triangles + 8])
        )
        setting = f"uniform int physxSDFMeshCollision:sdfResolution = {resolution}"
        data = build_page_data(make_mesh_collider("Part", mesh, "sdf", (), setting))
        return compute_extents(next(iter_instance_vertices(data, "colliders")))[0]

    assert measure_collider_length(200) == pytest.approx(1.0, abs=0.02)
    assert measure_collider_length(16) < 0.3


def test_belt_arrows_include_rotation_and_scale():
    speed = "vector3f physxSurfaceVelocity:surfaceVelocity = (0.25, 0, 0)"
    data = build_page_data(
        make_prim(
            "Cube",
            "Belt",
            (*BELT_APIS, COLLISION_API),
            KINEMATIC_ATTRIBUTE,
            speed,
            rotation=(0, 0, -90),
            scale=(2, 0.3, 0.05),
        )
    )
    arrows = np.array(list(iter_instance_vertices(data, "belts")))
    directions = arrows[:, 0] - arrows[:, 3:5].mean(axis=1)  # from the tail to the tip
    assert len(arrows) > 3
    assert np.allclose(directions / np.linalg.norm(directions, axis=1, keepdims=True), (0, -1, 0), atol=1e-4)
    assert arrows[..., 2] == pytest.approx(0.06, abs=0.01)  # on its top
    assert [label["text"] for label in data["labels"]] == ["0.5 m/s"]


def test_revolute_sector_spans_the_joint_limits():
    joint_attributes = 'rel physics:body1 = </Door>\nuniform token physics:axis = "Z"\n'
    limits = "float physics:lowerLimit = -20\nfloat physics:upperLimit = 70"
    data = build_page_data(
        make_prim("Cube", "Door", (RIGID_BODY_API, COLLISION_API)),
        make_prim("PhysicsRevoluteJoint", "Hinge", (), joint_attributes, limits),
    )
    (sector,) = iter_instance_vertices(data, "limits")
    needle = max(
        iter_instance_vertices(data, "joints"), key=lambda points: np.linalg.norm(points.mean(axis=0)[:2])
    ).mean(axis=0)
    relative_rotations = (sector[1:, 0] + 1j * sector[1:, 1]) / (needle[0] + 1j * needle[1])
    assert np.degrees(np.angle(relative_rotations[[0, -1]])) == pytest.approx((-20, 70), abs=0.5)
    assert compute_extents(sector)[2] < 1e-6


def test_prismatic_and_distance_limits_are_drawn_to_scale():
    def build_joint_page_data(joint_type, *limits):
        lines = (f"float physics:{limit}" for limit in limits)
        joint = make_prim(joint_type, "Joint", (), "rel physics:body1 = </Load>", *lines)
        return build_page_data(
            make_prim("Cube", "Load", (RIGID_BODY_API, COLLISION_API), "double size = 0.1"), joint
        )

    (rail,) = iter_instance_vertices(
        build_joint_page_data("PhysicsPrismaticJoint", "lowerLimit = -0.3", "upperLimit = 0.8"), "limits"
    )
    assert (rail[:, 0].min(), rail[:, 0].max()) == pytest.approx((-0.3, 0.8), abs=1e-4)
    circles = np.vstack(
        list(
            iter_instance_vertices(
                build_joint_page_data("PhysicsDistanceJoint", "maxDistance = 1.5"), "joints"
            )
        )
    )
    assert compute_extents(circles) == pytest.approx((3, 3, 3), abs=1e-4)


def test_a_belt_on_its_edge_has_arrows_on_both_faces():
    speed = "vector3f physxSurfaceVelocity:surfaceVelocity = (1, 0, 0)"
    data = build_page_data(
        make_prim(
            "Cube", "Guide", (*BELT_APIS, COLLISION_API), KINEMATIC_ATTRIBUTE, speed, scale=(2, 0.02, 0.5)
        )
    )
    assert {arrow[0, 1] > 0 for arrow in iter_instance_vertices(data, "belts")} == {True, False}
    assert all(compute_extents(arrow)[2] > 0.2 for arrow in iter_instance_vertices(data, "belts"))


@pytest.mark.parametrize("scale", [0, 1e-12, 1e20, 1e200, float("nan")])
@pytest.mark.parametrize("apis", [(), (RIGID_BODY_API, COLLISION_API), (*BELT_APIS, COLLISION_API)])
@pytest.mark.filterwarnings("error")
def test_degenerate_scale_does_not_affect_other_prims(apis, scale):
    data = build_page_data(
        make_prim("Mesh", "Odd", apis, WEDGE_ATTRIBUTES, scale=(scale, 1, 1)),
        make_prim("Cube", "Rock", COLLISION_API),
    )
    assert ["size", "(2, 2, 2) m"] in [fact[1:3] for fact in get_prim_facts(data, "/Rock")]
    assert compute_extents(data["bounds"].reshape(2, 3)) == pytest.approx((2, 2, 2))


def test_scene_bounds_exclude_a_wide_floor():
    floor = make_prim("Cube", "Floor", COLLISION_API, position=(0, 0, -1), scale=(100, 100, 1))
    data = build_page_data(
        floor, make_prim("Cube", "Box", (RIGID_BODY_API, COLLISION_API, MASS_API), position=(0, 0, 1))
    )
    assert compute_extents(data["bounds"].reshape(2, 3)) == pytest.approx((2, 2, 2))


def test_a_long_run_keeps_its_first_and_last_frames(monkeypatch):
    monkeypatch.setattr(playback, "MAX_POSE_COUNT", 10)
    asset = load_prims(make_prim("Sphere", "Ball", (RIGID_BODY_API, COLLISION_API), position=(0, 0, 50)))
    playback_data = decode_page_data(render_asset_page(asset, trajectory=simulate_asset(asset, 1.0)))[
        "playback"
    ]
    assert playback_data["times"][[0, -1]] == pytest.approx((0, 1))
    assert len(playback_data["times"]) == 10
    assert playback_data["speed"] == pytest.approx(9.81 * playback_data["times"], abs=0.01)


def test_an_empty_or_static_asset_is_not_simulated():
    for asset in (load_prims(), load_prims(make_prim("Cube", "Rock", COLLISION_API))):
        assert simulate_for_playback(asset, None, None) == ([], [])
        assert decode_page_data(render_asset_page(asset))["playback"] is None


def get_prim_facts(data, name):
    """Return the facts of the prim whose last path segment is `name`."""
    prim, runs = data["prims"]["segment"].index(name), data["explanations"]
    return [runs["rows"][row] for row in runs["row"][runs["start"][prim] : runs["start"][prim + 1]]]


def test_explained_prim_limit_prioritizes_prims_with_findings(monkeypatch):
    monkeypatch.setattr("simwright.report.view.prim_details.MAX_EXPLAINED_PRIM_COUNT", 2)
    asset = load_prims(
        *(make_prim("Cube", name, (RIGID_BODY_API, COLLISION_API), "double size = 0.1") for name in "ABC")
    )
    data = decode_page_data(
        render_asset_page(asset, findings=[Finding("SW001", "rule", "error", "/C", "", "", "", "")])
    )
    for name in ("/A", "/C"):
        assert ["physics:mass", "1 kg"] in [fact[1:3] for fact in get_prim_facts(data, name)]
    assert "simwright explain" in get_prim_facts(data, "/B")[0][3]


def test_each_point_instance_is_a_body_with_its_own_facts_and_track():
    ball = make_prim("Sphere", "Ball", (RIGID_BODY_API, COLLISION_API), "double radius = 0.1")
    lines = "rel prototypes = </Many/Ball>", "int[] protoIndices = [0, 0]"
    asset = load_prims(
        make_prim("PointInstancer", "Many", (), *lines, "point3f[] positions = [(0, 0, 1), (3, 0, 2)]", ball)
    )
    data = decode_page_data(render_asset_page(asset, trajectory=simulate_asset(asset, 0.1)))
    for layer in ("visuals", "colliders"):
        first, second = (points.mean(axis=0) for points in iter_instance_vertices(data, layer))
        assert second - first == pytest.approx((3, 0, 1), abs=1e-4)
        assert data["layers"][layer]["columns"].reshape(18, -1)[12].tolist() == [1, 2]  # body indices
    assert ["position", "(3, 0, 2) m"] in [fact[1:3] for fact in get_prim_facts(data, "[1]")]


def test_replay_omits_static_colliders_removed_by_its_trial():
    contactless_body = (
        (RIGID_BODY_API, COLLISION_API, "PhysxRigidBodyAPI"),
        "bool physxRigidBody:solveContact = false",
    )
    asset = load_prims(
        make_prim("Cube", "Ghost", *contactless_body, "double size = 0.1"),
        make_prim("Cube", "Wall", COLLISION_API, position=(5, 0, 0)),
    )
    (result,) = asset.test(select="ground_drop")
    data = decode_page_data(f'id="data">{pack_replay(asset, result.replay, result.name, result.message)}<')
    assert [
        compute_extents(points).max() for points in iter_instance_vertices(data, "visuals")
    ] == pytest.approx([0.1], abs=1e-5)


def test_stopped_belt_has_a_zero_speed_label():
    data = build_page_data(
        make_prim(
            "Cube",
            "Belt",
            (*BELT_APIS, COLLISION_API),
            KINEMATIC_ATTRIBUTE,
            "bool physxSurfaceVelocity:surfaceVelocityEnabled = true",
        )
    )
    assert data["layerVisibility"]["belts"]
    assert [label["text"] for label in data["labels"]] == ["0 m/s"]


def test_heat_map_measures_largest_distinct_bodies_and_counts_the_rest(monkeypatch):
    monkeypatch.setattr("simwright.report.view.heat_map.MAX_MEASURED_BODY_COUNT", 2)
    cups = [
        make_mesh_collider(
            f"Cup{i}",
            make_cup_mesh(),
            "convexHull",
            RIGID_BODY_API if i else (),
            position=(i, 0, 0),
            scale=[size] * 3,
        )
        for i, size in enumerate((3, 2, 1, 2, 2))
    ]
    data = build_page_data(*cups)
    runs = [
        (count, data["geometries"][str(geometry)]["maxValue"])
        for geometry, _, count in data["layers"]["heat"]["runs"]
    ]
    assert np.array(runs) == pytest.approx(np.array([(1, 0), (1, 3 * 0.042), (3, 2 * 0.042)]), rel=0.05)
    assert "1 collider grey" in data["notices"][0]
