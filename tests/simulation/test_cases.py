"""Each reported case behaves, when simulated, as its header states."""

import numpy as np
from pytest import approx

import simwright
from simwright.geometry import rotate_vectors
from stage_helpers import DATA_DIRECTORY


def simulate_case(name, seconds=2):
    return simwright.load(DATA_DIRECTORY / "cases" / f"{name}.usda").simulate(seconds)


def get_final_value(series, name):
    return series[f"/World/{name}"][-1]


def test_every_case_has_a_test():
    assert {f"test_{path.stem}" for path in (DATA_DIRECTORY / "cases").glob("*.usda")} <= globals().keys()


def test_all_purpose_material_binding():
    simulation = simwright.load(DATA_DIRECTORY / "cases" / "all_purpose_material_binding.usda").simulation()
    simulation.run(1.5)
    assert simulation.masses.mass == approx([4.8])
    simulation.set_velocity("/World/Box", (2, 0, 0))
    simulation.run(0.2)
    assert simulation.velocity("/World/Box").linear[0] == approx(2 - 0.2 * 9.81 * 0.7, abs=0.03)


def test_collider_mass_without_body_mass():
    simulation = simwright.load(DATA_DIRECTORY / "cases" / "collider_mass_without_body_mass.usda").simulation(
        ground=False
    )
    for name in ("Box", "Block"):
        simulation.apply_force(f"/World/{name}", (0, 0, 6000))
    simulation.step()
    speeds = [simulation.velocity(f"/World/{name}").linear[2] + 9.81 / 60 for name in ("Box", "Block")]
    assert speeds == approx([100 / 0.05, 100 / 4], rel=1e-3)


def test_concave_collider_keeps_its_cavity():
    position = simulate_case("concave_collider_keeps_its_cavity").position
    assert [get_final_value(position, "InOpen")[2], get_final_value(position, "OnFilled")[2]] == approx(
        [0.10, 0.35], abs=0.02
    )


def test_conveyor_reversed_and_turned():
    trajectory = simulate_case("conveyor_reversed_and_turned")
    assert get_final_value(trajectory.velocity, "Parcel") == approx((0, -0.5, 0), abs=0.002)
    assert trajectory.path[trajectory.moving].tolist() == ["/World/Parcel"]


def test_conveyor_stopped_still_collides():
    trajectory = simulate_case("conveyor_stopped_still_collides")
    assert get_final_value(trajectory.position, "Parcel") == approx((0, 0, 0.55), abs=1e-3)
    assert get_final_value(trajectory.velocity, "Parcel") == approx((0, 0, 0), abs=1e-4)
    assert trajectory.index["/World/Belt"] not in trajectory.moving


def test_conveyor_without_rigid_body():
    velocity = simulate_case("conveyor_without_rigid_body").velocity
    assert (*get_final_value(velocity, "OnDead"), *get_final_value(velocity, "OnLive")) == approx(
        (0, 0, 0, 0.5, 0, 0), abs=0.002
    )


def test_drive_gains_per_degree():
    trajectory = simulate_case("drive_gains_per_degree", 3)
    assert get_final_value(trajectory.position, "Arm") == approx((0.493, 0, 0.916), abs=0.001)
    assert abs(np.degrees(get_final_value(trajectory.joint_position, "Hinge"))) == approx(9.67, abs=0.03)


def test_four_bar_without_articulation():
    trajectory = simulate_case("four_bar_without_articulation", 3)
    position, orientation = trajectory.position["/World/Coupler"], trajectory.orientation["/World/Coupler"]
    assert np.linalg.norm(position - (0.2, 0, 1), axis=1) == approx(0.3, abs=0.001)
    assert np.abs(rotate_vectors(orientation, (1, 0, 0))[:, 2]).max() < np.radians(0.5)
    assert np.ptp(position[-90:, 0]) > 0.1


def test_gravity_on_millimetre_stage():
    trajectory = simulate_case("gravity_on_millimetre_stage")
    assert trajectory.velocity["/World/Part"][12] == approx((0, 0, -1.96), abs=0.005)
    assert get_final_value(trajectory.position, "Part") == approx((0, 0, 0.05), abs=1e-3)


def test_mirrored_mesh_collider():
    trajectory = simulate_case("mirrored_mesh_collider")
    for name in ("/World/Plain", "/World/Mirrored"):
        assert np.ptp(trajectory.position[name], axis=0).max() < 1e-3
        assert np.ptp(trajectory.orientation[name], axis=0).max() < 1e-3


def test_nested_rigid_bodies():
    trajectory = simulate_case("nested_rigid_bodies")
    assert trajectory.masses.mass == approx([5, 1.5])
    assert trajectory.position["/World/Base/Arm"][0] == approx((0, 0, 0.3))
    assert np.abs(trajectory.final.velocity).max() < 0.01


def test_one_fault_in_many_instances():
    trajectory = simulate_case("one_fault_in_many_instances")
    assert trajectory.masses.mass == approx([18] * 4)
    assert trajectory.final.position[:, 2] == approx([0] * 4, abs=1e-3)  # each hull on its base
