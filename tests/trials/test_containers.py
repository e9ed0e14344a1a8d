import pytest

import collider_meshes
from stage_helpers import RIGID_BODY_API, make_prim
from trial_assets import make_box_body, make_cube_collider, run_single_trial

WALLS = [((0.4, 0.4, 0.02), (0, 0, 0.01))]
WALLS += [((0.02, 0.4, 0.3), (x, 0, 0.15)) for x in (-0.19, 0.19)]
WALLS += [((0.4, 0.02, 0.3), (0, y, 0.15)) for y in (-0.19, 0.19)]


def make_cup(approximation, apis=RIGID_BODY_API, **transform):
    return collider_meshes.make_mesh_collider(
        "Cup", collider_meshes.make_cup_mesh(), approximation, apis, **transform
    )


@pytest.mark.parametrize(("approximation", "apis"), [("convexDecomposition", RIGID_BODY_API), ("none", ())])
def test_concave_collider_passes(approximation, apis):
    result = run_single_trial("holds", make_cup(approximation, apis))
    assert (result.verdict, result.measured) == ("pass", pytest.approx(0.092, abs=0.005))


@pytest.mark.parametrize(
    ("approximation", "apis"),
    [("none", RIGID_BODY_API), ("convexHull", ()), ("boundingCube", RIGID_BODY_API)],
)
def test_convex_collider_on_cup_fails(approximation, apis):
    result = run_single_trial("holds", make_cup(approximation, apis, position=(5, 6, 7)))
    assert (result.verdict, result.finding.path) == ("fail", "/Cup")
    assert (result.measured, result.threshold) == (
        pytest.approx(0, abs=0.002),
        pytest.approx(0.75 * 0.092, rel=0.03),
    )


def test_result_is_independent_of_units_and_up_axis():
    result = run_single_trial(
        "holds",
        make_cup("none", (), rotation=(-90, 0, 0), scale=(100,) * 3),
        header='metersPerUnit = 0.01\nupAxis = "Y"',
    )
    assert (result.verdict, result.measured) == ("pass", pytest.approx(0.092, abs=0.002))


def make_bin(collider_indices, *children):
    walls = [
        make_cube_collider(f"Wall{i}", size, *([] if i in collider_indices else [()]), position=position)
        for i, (size, position) in enumerate(WALLS)
    ]
    return make_prim("Xform", "Bin", RIGID_BODY_API, *walls, *children)


def test_box_bin_fails_without_floor_or_with_filled_cavity():
    assert run_single_trial("holds", make_bin(range(5))).measured == pytest.approx(0.28, abs=0.002)
    assert "let a ball fall" in run_single_trial("holds", make_bin(range(1, 5))).message
    guide_collider = make_cube_collider(
        "Proxy",
        (0.4, 0.4, 0.2),
        "PhysicsCollisionAPI",
        'uniform token purpose = "guide"',
        position=(0, 0, 0.1),
    )
    half_full = run_single_trial("holds", make_bin((), guide_collider))
    assert (half_full.verdict, half_full.measured) == ("fail", pytest.approx(0.1, abs=0.002))
    assert half_full.message.endswith("It lies on /Bin/Proxy")


def test_mesh_without_open_top_cavity_is_skipped():
    ring = collider_meshes.make_mesh_collider(
        "Ring", collider_meshes.make_torus_mesh(), "convexHull", RIGID_BODY_API
    )
    for prop in (make_box_body("Block"), ring, make_cup("convexHull", rotation=(180, 0, 0))):
        assert run_single_trial("holds", prop).verdict == "skipped"


def test_bins_differing_only_in_collider_pose_are_both_tested():
    def make_lidded_bin(name, lid_height, x):
        walls = [
            make_cube_collider(f"Wall{index}", size, position=position)
            for index, (size, position) in enumerate(WALLS)
        ]
        lid = make_cube_collider(
            "Lid",
            (0.4, 0.4, 0.01),
            "PhysicsCollisionAPI",
            'token purpose = "guide"',
            position=(0, 0, lid_height),
        )
        return make_prim("Xform", name, RIGID_BODY_API, *walls, lid, position=(x, 0, 0))

    result = run_single_trial("holds", make_lidded_bin("Open", 0.005, 0), make_lidded_bin("Shut", 0.29, 1))
    assert (result.verdict, result.path) == ("fail", "/Shut")
