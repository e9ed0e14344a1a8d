"""Open pages in a headless Chromium without network access, and inspect what they render."""

import base64
import io
import json
import re
import shutil
import zlib
from contextlib import contextmanager

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

CHROMIUM_EXECUTABLE_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
CHROMIUM_PATH = next(filter(None, map(shutil.which, CHROMIUM_EXECUTABLE_NAMES)), None)
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
]
TIMEOUT_MILLISECONDS = 60_000  # software rendering on a loaded machine is slow
_WAIT_TWO_FRAMES_SCRIPT = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@contextmanager
def launch_chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_FLAGS) as browser,
    ):
        yield browser


@contextmanager
def open_page(browser, path, size=(1200, 640), init_script="", **options):
    """Yield the page at `path` once it is ready. Assert that it logs no error and makes no request."""
    viewport = {"width": size[0], "height": size[1]}
    with browser.new_context(viewport=viewport, offline=True, reduced_motion="reduce", **options) as context:
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        page, errors = context.new_page(), []
        page.add_init_script(init_script)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda line: line.type == "error" and not init_script and errors.append(line.text))
        page.on("request", lambda request: request.is_navigation_request() or errors.append(request.url))
        page.goto(path.as_uri())
        frame = page.frame_locator("iframe") if page.locator("iframe").count() else page
        frame.locator("html[data-ready], [role=alert]").first.wait_for(state="attached")
        assert not errors, errors
        yield page
        assert not errors, errors


def wait_for_render(page):
    """Wait until pending changes are rendered."""
    page.evaluate(_WAIT_TWO_FRAMES_SCRIPT)


def capture_canvas(page):
    """Return the 3D view without its overlays, as a (height, width, 3) RGB array."""
    wait_for_render(page)
    screenshot = page.screenshot(
        clip=page.locator("canvas").bounding_box(), style=".stage > :not(canvas) { opacity: 0 }"
    )
    return np.asarray(Image.open(io.BytesIO(screenshot)).convert("RGB"), float)


def compute_hue_mask(image, color):
    """Return the mask of pixels with the hue of `color`, such as "#56b4e9", at any brightness."""
    rgb = np.array(list(bytes.fromhex(color[1:])), float)
    chroma, expected_chroma = image - image.mean(axis=2, keepdims=True), rgb - rgb.mean()
    chroma_norm = np.linalg.norm(chroma, axis=2)
    return (chroma_norm > 40) & (
        chroma @ expected_chroma > 0.995 * chroma_norm * np.linalg.norm(expected_chroma)
    )


def compute_mask_centroid(mask):
    """Return the (x, y) centroid of the pixels in `mask`."""
    assert mask.sum() > 10
    return np.argwhere(mask).mean(axis=0)[::-1]


def click_canvas(page, point):
    """Click a pixel of the 3D view."""
    page.locator("canvas").click(position={"x": float(point[0]), "y": float(point[1])})


def decode_page_data(html, name="data"):
    """Decode the packed data of the element `name` without a browser."""
    packed = re.search(f'id="{name}">([^<]*)<', html)[1]
    text, _, arrays = zlib.decompress(base64.b64decode(packed)).partition(b"\0")

    def decode_array(entry):
        if "$array" not in entry:
            return entry
        dtype, start, length = entry["$array"]
        item_size = np.dtype(dtype).itemsize
        byte_planes = np.frombuffer(arrays, np.uint8, item_size * length, start).reshape(item_size, -1)
        return byte_planes.T.copy().view(dtype).ravel()

    return json.loads(text, object_hook=decode_array)


def iter_instance_vertices(data, layer):
    """Yield the vertices of each instance in `layer`, in world axes relative to the page's origin."""
    rows = data["layers"][layer]["columns"].reshape(18, -1).T
    for geometry, first_row, count in data["layers"][layer]["runs"]:
        points = data["geometries"][str(geometry)]["points"].reshape(-1, 3)
        for row in rows[first_row : first_row + count]:
            matrix, pose = row[:12].reshape(3, 4), data["poses"].reshape(-1, 8)[int(row[12])]
            yield (Rotation.from_quat(pose[4:]).apply(points @ matrix[:, :3].T + matrix[:, 3]) + pose[:3])
