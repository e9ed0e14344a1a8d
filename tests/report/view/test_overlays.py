"""Several engines' runs on one page."""

import json
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from browser_helpers import capture_canvas, compute_hue_mask, compute_mask_centroid, decode_page_data
from simwright.simulation.simulation import Simulation
from simwright.viewing import render_asset_page
from stage_helpers import COLLISION_API, RIGID_BODY_API, load_prims, make_prim, make_usda, run_cli

MAIN_COLOR = "#56b4e9"
OVERLAY_COLOR = "#d93a0f"
BALL = make_prim(
    "Sphere", "Ball", (RIGID_BODY_API, COLLISION_API), "double radius = 0.25", position=(0, 0, 2.25)
)


def simulate_fall(asset, engine, gravity):
    model = replace(asset.model, scene=replace(asset.model.scene, gravity=(0, 0, -gravity)))
    simulation = Simulation(model, asset.shapes, asset.masses, ground=True, engine=engine)
    simulation.record()
    simulation.run(0.5)
    return simulation.trajectory()


def test_an_overlay_plays_in_its_colour_until_its_legend_entry_hides_it(open_html):
    asset = load_prims(BALL)
    main_run, overlay = simulate_fall(asset, "mujoco", 2), simulate_fall(asset, "rapier", 10)
    page = open_html(render_asset_page(asset, trajectory=main_run, overlays=[overlay]))
    page.keyboard.press("v")
    page.get_by_label("Time", exact=True).press("End")
    expect(page.locator(".engines .switch")).to_have_text(["mujoco", "rapier"])
    expect(page.locator(".plot polyline")).to_have_count(2)
    speeds = [float(text.split()[0]) for text in page.locator(".plot output").all_inner_texts()]
    assert speeds == pytest.approx([2 * 0.5, 10 * 0.5], rel=0.02)
    image = capture_canvas(page)
    main_mask, overlay_mask = compute_hue_mask(image, MAIN_COLOR), compute_hue_mask(image, OVERLAY_COLOR)
    assert overlay_mask.sum() > 2000
    assert compute_mask_centroid(overlay_mask)[1] > compute_mask_centroid(main_mask)[1] + 50  # it is lower

    page.get_by_role("button", name="rapier").click()
    expect(page.locator(".plot polyline")).to_have_count(1)
    image = capture_canvas(page)
    assert compute_hue_mask(image, OVERLAY_COLOR).sum() < 100  # the X axis of the gizmo
    assert compute_hue_mask(image, MAIN_COLOR).sum() == pytest.approx(main_mask.sum(), rel=0.05)


def test_a_single_playback_names_its_engine(open_html):
    asset = load_prims(BALL)
    page = open_html(render_asset_page(asset, trajectory=simulate_fall(asset, "rapier", 10)))
    expect(page.locator(".engines .switch")).to_have_text(["rapier"])


@pytest.mark.parametrize("command", ["view", "compare"])
def test_each_engine_has_a_run_in_the_given_order(command, tmp_path):
    asset_path, page_path = tmp_path / "ball.usda", tmp_path / "page.html"
    asset_path.write_text(make_usda(BALL))
    result = run_cli(command, asset_path, "--engines", "rapier,mujoco", "--seconds", 0.5, "-o", page_path)
    assert result.exit_code == 0
    data = decode_page_data(page_path.read_text())
    runs = [data["playback"], *data["overlays"]]
    assert [run["engine"] for run in runs] == ["rapier", "mujoco"]
    assert [np.max(run["maxSpeed"]) for run in runs] == pytest.approx([9.81 * 0.5] * 2, rel=0.02)


def test_an_engine_that_refuses_the_asset_is_a_notice(tmp_path):
    pytest.importorskip("simwright.engines.physx.engine")
    asset_path, page_path = tmp_path / "trigger.usda", tmp_path / "page.html"
    asset_path.write_text(make_usda(BALL, make_prim("Cube", "Zone", (COLLISION_API, "PhysxTriggerAPI"))))
    arguments = "--engines", "physx,rapier", "--seconds", 0.1, "-o", page_path, "--format", "json"
    report = json.loads(run_cli("view", asset_path, *arguments).stdout)
    assert [engine["name"] for engine in report["engines"]] == ["rapier"]
    data = decode_page_data(page_path.read_text())
    assert (data["playback"]["engine"], data["overlays"]) == ("rapier", [])
    assert "no playback on physx" in data["notices"][0] and "trigger" in data["notices"][0]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--engines", "mujoco"], "at least two"),
        (["--engines", "mujoco,rapeir"], "rapier"),
        (["--engines", "mujoco,rapier", "--engine", "rapier"], "either --engine or --engines"),
    ],
)
def test_invalid_engines_are_refused(arguments, expected_message, tmp_path):
    (tmp_path / "ball.usda").write_text(make_usda(BALL))
    result = run_cli("view", tmp_path / "ball.usda", *arguments)
    assert result.exit_code == 2 and expected_message in result.stderr
