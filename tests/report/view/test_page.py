"""The page in a browser: what it draws, and what clicks and keys do."""

import json
from html import unescape

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.ndimage import binary_closing, binary_erosion

from browser_helpers import (
    capture_canvas,
    click_canvas,
    compute_hue_mask,
    compute_mask_centroid,
    decode_page_data,
)
from collider_meshes import make_cup_mesh, make_mesh_collider
from simwright.rules.findings import Finding
from simwright.simulation.simulate import simulate_asset
from simwright.simulation.simulation import Simulation
from simwright.viewing import render_asset_page
from stage_helpers import COLLISION_API, MASS_API, RIGID_BODY_API, WEDGE_ATTRIBUTES, load_prims, make_prim

FIRST_HULL_COLOR = "#56b4e9"
SECOND_HULL_COLOR = "#e69f00"
ACCENT_COLOR = "#1560d4"
HEAT_COLOR = "#9c2f7f"  # at three quarters of the heat map's range
MARKUP_TEXT = '</script><img src=x onerror="document.title=1"> & "größe" 箱'


@pytest.fixture(scope="module")
def asset():
    """A ball, in the first colour, that falls 2 m, and a cup, in the second, that collides as a hull."""
    ball = make_prim(
        "Sphere",
        "Ball",
        (RIGID_BODY_API, COLLISION_API, MASS_API),
        "double radius = 0.25",
        "float physics:mass = 3.5",
        position=(-1, 0, 2.25),
    )
    return load_prims(
        ball,
        make_mesh_collider("Cup", make_cup_mesh(0.3, 0.6, 0.03), "none", RIGID_BODY_API, position=(1, 0, 0)),
    )


@pytest.fixture(scope="module")
def html(asset):
    return render_asset_page(asset, trajectory=simulate_asset(asset, 1.0))


def test_a_click_on_a_finding_frames_and_outlines_its_prim(open_html, html):
    page = open_html(html)
    page.keyboard.press("v")
    image_before = capture_canvas(page)
    assert compute_hue_mask(image_before, ACCENT_COLOR).sum() < 50
    page.locator(".finding", has_text="mesh-becomes-hull").click()
    image_after = capture_canvas(page)

    center = np.array(image_after.shape[1::-1]) / 2
    outline_mask = np.linalg.norm(image_after - (0x15, 0x60, 0xD4), axis=2) < 20
    assert outline_mask.sum() > 500
    assert compute_mask_centroid(outline_mask) == pytest.approx(center, abs=25)
    assert (
        np.linalg.norm(compute_mask_centroid(compute_hue_mask(image_before, SECOND_HULL_COLOR)) - center) > 80
    )
    assert (
        np.ptp(np.argwhere(outline_mask), axis=0).prod()
        > 2 * compute_hue_mask(image_before, SECOND_HULL_COLOR).sum()
    )
    expect(page.locator(".inspector h2")).to_have_text("Cup")


def test_a_click_in_the_view_explains_the_prim_under_it(open_html, html):
    page = open_html(html)
    page.get_by_role("button", name="Meshes").click()
    image = capture_canvas(page)
    click_canvas(page, compute_mask_centroid(compute_hue_mask(image, FIRST_HULL_COLOR)))
    expect(page.locator(".inspector h2")).to_have_text("Ball")
    expect(page.locator(".inspector")).to_contain_text("3.5 kg")
    click_canvas(page, compute_mask_centroid(compute_hue_mask(image, SECOND_HULL_COLOR)))
    expect(page.locator(".inspector h2")).to_have_text("Cup")
    click_canvas(page, (5, 200))
    expect(page.locator(".inspector h2")).to_have_count(0)


def test_scrubbing_moves_what_is_drawn_and_the_plots(open_html, html):
    page = open_html(html)
    page.keyboard.press("v")
    heights = []
    for frame in ("0", "15", "30"):
        page.get_by_label("Time", exact=True).fill(frame)
        heights.append(
            (centroid := compute_mask_centroid(compute_hue_mask(capture_canvas(page), FIRST_HULL_COLOR)))[1]
        )
    assert (heights[2] - heights[0]) / (heights[1] - heights[0]) == pytest.approx(4, rel=0.15)  # as t squared

    click_canvas(page, centroid)
    speed, height = (float(text.split()[0]) for text in page.locator(".plot output").all_inner_texts())
    assert (speed, height) == pytest.approx((9.81 * 0.5, 2.25 - 9.81 * 0.5**2 / 2), abs=0.05)
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".clock")).to_have_text("1.00 / 1.00 s")


def test_hatching_and_heat_map_mark_the_volume_added_by_a_hull(open_html, html):
    page = open_html(html)
    overlay_image = capture_canvas(page)
    stripe_mask = np.abs(np.diff(overlay_image.sum(axis=2), append=0)) > 40
    lid_mask = binary_erosion(
        binary_closing(stripe_mask & compute_hue_mask(overlay_image, SECOND_HULL_COLOR), np.ones((1, 7))),
        np.ones((5, 9)),
    )
    page.keyboard.press("c")
    assert not compute_hue_mask(capture_canvas(page), SECOND_HULL_COLOR).any()
    page.keyboard.press("h")
    heat_mask = compute_hue_mask(capture_canvas(page), HEAT_COLOR)  # a ring on the lid
    assert compute_mask_centroid(heat_mask) == pytest.approx(compute_mask_centroid(lid_mask), abs=10)
    assert float(page.locator(".scale").inner_text().split()[1]) == pytest.approx(270, rel=0.05)
    page.keyboard.press("h")
    expect(page.get_by_role("button", pressed=True)).to_have_text(["Meshes"])


def test_the_keyboard_alone_finds_a_joint_and_plots_it(open_html):
    joint_attributes = 'rel physics:body1 = </Rig/Wheel>\nuniform token physics:axis = "Z"'
    drive = "float drive:angular:physics:targetVelocity = 30\nfloat drive:angular:physics:damping = 1e6"
    wheel = make_prim("Cube", "Wheel", (RIGID_BODY_API, COLLISION_API), "double size = 0.2")
    asset = load_prims(
        make_prim(
            "Xform",
            "Rig",
            (),
            wheel,
            make_prim("PhysicsRevoluteJoint", "Axle", "PhysicsDriveAPI:angular", joint_attributes, drive),
        )
    )
    page = open_html(render_asset_page(asset, trajectory=simulate_asset(asset, 1.0)))
    page.keyboard.press("/")
    page.keyboard.type("axl")
    expect(page.get_by_role("treeitem")).to_have_count(1)
    page.keyboard.press("Enter")
    page.get_by_label("Time", exact=True).press("End")
    assert float(page.locator(".plot output").inner_text().rstrip("°")) == pytest.approx(30, abs=1)
    page.get_by_label("Search prims").fill("")
    page.get_by_role("tree").press("ArrowUp")
    expect(page.locator(".inspector h2")).to_have_text("Wheel")


def test_a_spawned_body_is_drawn_only_while_it_exists(open_html, asset):
    simulation = Simulation(asset.model, asset.shapes, asset.masses)
    simulation.record()
    simulation.run(0.05)
    simulation.spawn("/Cup", position=(1, 0, 1.5))
    simulation.run(0.05)
    simulation.remove("/Ball")
    simulation.run(0.05)
    page = open_html(render_asset_page(asset, trajectory=simulation.trajectory()))
    page.keyboard.press("v")
    first = capture_canvas(page)
    page.get_by_label("Time", exact=True).press("End")
    last = capture_canvas(page)
    assert (
        compute_hue_mask(last, SECOND_HULL_COLOR).sum()
        > 1.8 * compute_hue_mask(first, SECOND_HULL_COLOR).sum()
    )
    assert (
        compute_hue_mask(first, FIRST_HULL_COLOR).any() and not compute_hue_mask(last, FIRST_HULL_COLOR).any()
    )


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_theme_follows_the_system_and_can_be_switched(open_html, html, scheme):
    page = open_html(html, color_scheme=scheme)
    first = np.median(capture_canvas(page))
    page.get_by_role("button", name="light and dark").click()
    dark, light = (first, np.median(capture_canvas(page)))[:: 1 if scheme == "dark" else -1]
    assert 10 < dark < 60 and light > 200


@pytest.mark.parametrize(("up", "unit"), [("Y", 0.001), ("Z", 1)])
def test_stage_up_axis_is_vertical_on_screen(open_html, up, unit):
    balls = [
        make_prim(
            "Sphere",
            name,
            (RIGID_BODY_API, COLLISION_API),
            f"double radius = {0.2 / unit}",
            position=np.eye(3)["XYZ".index(up)] * height / unit,
        )
        for name, height in (("A", 0), ("B", 1))
    ]
    page = open_html(render_asset_page(load_prims(*balls, header=f'metersPerUnit = {unit}\nupAxis = "{up}"')))
    page.keyboard.press("v")
    image = capture_canvas(page)
    offset_x, offset_y = compute_mask_centroid(
        compute_hue_mask(image, SECOND_HULL_COLOR)
    ) - compute_mask_centroid(compute_hue_mask(image, FIRST_HULL_COLOR))
    assert abs(offset_x) < 3 and offset_y < -100
    expect(page.locator(".corner")).to_contain_text("Grid 200 mm")


def test_findings_collapse_by_rule_and_support_arrow_keys(open_html):
    asset = load_prims(
        make_prim(
            "Xform", "Cart", RIGID_BODY_API, *(make_prim("Cube", name, COLLISION_API) for name in "ABC")
        )
    )
    findings = [Finding("SW001", "rule", "warning", f"/Cart/{name}", name, "", "", "") for name in "ABC"]
    page = open_html(render_asset_page(asset, findings=findings))
    expect(page.locator(".finding:visible")).to_have_count(1)
    page.locator(".finding").first.focus()
    for key in ("ArrowDown", "Enter", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(".inspector h2")).to_have_text("C")
    page.locator(".inspector").get_by_role("button", name="/Cart").press("Enter")
    expect(page.locator(".inspector h2")).to_have_text("Cart")


def test_missing_webgl_shows_an_alert_and_keeps_the_panels(open_html, html):
    page = open_html(html, init_script="HTMLCanvasElement.prototype.getContext = () => null")
    expect(page.get_by_role("alert")).to_contain_text("needs WebGL")
    page.locator(".finding", has_text="mesh-becomes-hull").click()
    expect(page.locator(".inspector h2")).to_have_text("Cup")
    expect(page.locator(".plot")).to_have_count(2)


def test_names_and_messages_are_not_parsed_as_markup(open_html):
    authored = f"uniform token physics:approximation = {json.dumps(MARKUP_TEXT, ensure_ascii=False)}"
    asset = load_prims(
        make_prim(
            "Mesh",
            "Größe箱",
            (RIGID_BODY_API, COLLISION_API, "PhysicsMeshCollisionAPI"),
            WEDGE_ATTRIBUTES,
            authored,
        )
    )
    asset.source.name = name = "<title>&<b>箱.usda"
    finding = Finding(MARKUP_TEXT, MARKUP_TEXT, "error", "/Größe箱", MARKUP_TEXT, MARKUP_TEXT, "", "")
    page = open_html(render_asset_page(asset, findings=[finding], notices=[MARKUP_TEXT]))
    page.locator(".finding").click()
    assert page.title() == f"{name} - simwright"
    expect(page.locator("h1")).to_have_text(name)
    expect(page.locator(".notice")).to_have_text(MARKUP_TEXT)
    expect(page.locator(".remark")).to_contain_text(MARKUP_TEXT)
    expect(page.locator(".inspector h2")).to_have_text("Größe箱")
    expect(page.locator(".inspector dd", has_text="</script><img src=x")).to_have_count(1)
    expect(page.locator("img, b")).to_have_count(0)


def test_the_notebook_frame_shows_the_same_view(open_html, asset):
    frame = open_html(asset._repr_html_()).frame_locator("iframe")
    frame.locator(".finding", has_text="mesh-becomes-hull").click()
    expect(frame.locator(".inspector h2")).to_have_text("Cup")
    expect(frame.locator("canvas")).to_be_visible()


def test_an_asset_and_its_trajectory_display_in_a_notebook(asset):
    static_html, playback_html = asset._repr_html_(), asset.simulate(seconds=0.5)._repr_html_()
    assert decode_page_data(unescape(static_html))["playback"] is None
    assert decode_page_data(unescape(playback_html))["playback"]["times"][-1] == pytest.approx(0.5)
