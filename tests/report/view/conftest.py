import os
from contextlib import ExitStack

import pytest

from browser_helpers import CHROMIUM_PATH, launch_chromium, open_page


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM_PATH:
        is_required = os.environ.get("SIMWRIGHT_REQUIRE_BROWSER") == "1"
        (pytest.fail if is_required else pytest.skip)("there is no Chromium or Chrome on PATH")
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture
def open_html(browser, tmp_path):
    """A function that writes HTML to a file and opens it in the browser."""
    with ExitStack() as stack:

        def write_and_open(html, **options):
            path = tmp_path / "page.html"
            path.write_text(html, encoding="utf-8")
            return stack.enter_context(open_page(browser, path, **options))

        yield write_and_open
