from playwright.sync_api import expect

from browser_helpers import capture_canvas, compute_hue_mask, decode_page_data
from simwright.report.view import library
from stage_helpers import COLLISION_API, RIGID_BODY_API, make_prim, make_usda, run_cli

MARKUP_FILE_NAME = "<img src=x onerror=alert(1)></script>.usda"


def make_finding(code, severity):
    return {
        "code": code,
        "name": "rule",
        "severity": severity,
        "path": "/Cart",
        "message": MARKUP_FILE_NAME,
        "help": "",
    }


def locate_column(page, column_number):
    return page.locator(f"td:nth-child({column_number})")


def test_table_sorts_filters_and_links_to_findings(open_html):
    assets = [
        {"asset": "cart.usd", "findings": [make_finding("SW001", "warning")] * 10},
        {
            "asset": "cart.usda",
            "findings": [make_finding("RB.011", "error"), *[make_finding("SW001", "warning")] * 2],
        },
        {"asset": "clean.usda", "findings": []},
        {"asset": MARKUP_FILE_NAME, "error": "it is empty"},
    ]
    page = open_html(library.render_library_page(assets))
    expect(locate_column(page, 2)).to_have_text([MARKUP_FILE_NAME, "cart.usda", "cart.usd", "clean.usda"])
    for _ in range(2):
        page.get_by_role("button", name="Warnings").last.click()
    expect(locate_column(page, 4)).to_have_text(["10", "2", "0", "0"])
    page.get_by_role("button", name="1 unreadable").click()
    expect(locate_column(page, 2)).to_have_text([MARKUP_FILE_NAME])
    page.get_by_label("Status").select_option("")
    page.get_by_label("Filter").fill("CART")
    expect(locate_column(page, 2)).to_have_count(2)
    page.get_by_label("Status").select_option("warning")
    locate_column(page, 2).get_by_role("button").click()
    expect(locate_column(page, 5)).to_have_text([MARKUP_FILE_NAME] * 10)
    page.get_by_role("tab", name="Rules").click()
    expect(page.locator("tbody tr").last.locator("td")).to_have_text(["warning", "SW001", "rule", "2", "12"])
    expect(page.locator("img")).to_have_count(0)


def test_a_failed_trial_links_to_its_replay_and_back(open_html, tmp_path):
    collider = make_prim("Cube", "Foot", COLLISION_API, "double size = 0.1")
    contactless_body = make_prim(
        "Xform",
        "Ghost",
        (RIGID_BODY_API, "PhysxRigidBodyAPI"),
        "bool physxRigidBody:solveContact = false",
        collider,
    )
    (tmp_path / "ghost.usda").write_text(make_usda(contactless_body))
    result = run_cli("test", tmp_path / "ghost.usda", "--select", "ground_drop", "--format", "html")
    assert result.exit_code == 1
    page = open_html(result.stdout)
    page.get_by_role("button", name="ghost.usda").click()
    page.get_by_role("link", name="Replay").click()
    expect(page.locator(".viewer h1")).to_have_text("ghost.usda: ground_drop")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()  # it has played to its end
    page.get_by_label("Time", exact=True).press("Home")
    page.keyboard.press("v")
    assert compute_hue_mask(capture_canvas(page), "#56b4e9").sum() > 20
    page.get_by_role("link", name="Report").click()
    expect(locate_column(page, 3)).to_have_text(["ground_drop"])
    expect(page.locator("canvas")).to_have_count(0)


def test_replays_over_the_byte_limit_are_omitted_with_a_notice(monkeypatch):
    monkeypatch.setattr(library, "MAX_REPLAY_BYTES", 6)
    trial = {"name": "ground_drop", "verdict": "fail", "message": "fell through", "replay": "AAAA"}
    data = decode_page_data(library.render_library_page({"asset": name, "trials": [trial]} for name in "ab"))
    links = [row[-1] for row in data["tables"][-1]["rows"]]
    assert links == [{"text": "Replay", "replay": "replay-1"}, "left out: the page is full"]
