"""`simwright view`: the time to write a page, its size, and the time until a browser has drawn it.

The command is timed as a process, after a first run that fills the cooking cache. The browser is the headless
Chromium on PATH, drawing 1440 × 860 pixels on the CPU, which is slower than any graphics card. Its time runs
from the start of navigation until the first frame can be read back.
"""

import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from browser_helpers import CHROMIUM_PATH, launch_chromium, open_page
from commands import write_ring_prop
from timing import IS_FULL_RUN, SIMWRIGHT_COMMAND, get_corpus_directory, measure_process, print_table

SCENES = [("instanced", 10_000, 0), ("hulls", 1_000, 5)]
LARGE_SCENES = [("belts", 1_000, 5), ("instanced", 100_000, 0)]
ASSETS = [
    "space_robotics_bench/leo_rover.usdc",
    "leap_hand/leap_hand_right.usd",
    "panda_converted/panda.usda",
]
HEADER = ["Asset", "Playback (s)", "Command (s)", "Memory (MB)", "Page (MB)", "Drawn after (s)"]
FIRST_FRAME_SCRIPT = """() => {
  const gl = document.querySelector("canvas").getContext("webgl2");
  gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
  return performance.now() / 1000;
}"""


def iter_cases(directory):
    for kind, count, seconds in SCENES + LARGE_SCENES * IS_FULL_RUN:
        path = directory / f"{kind}-{count}.usdc"
        subprocess.run(
            [sys.executable, get_corpus_directory() / "tools/make_scene.py", kind, str(count), path],
            check=True,
        )
        yield f"{kind}, {count:,} bodies", path, seconds
    for name in ASSETS:
        yield Path(name).name, get_corpus_directory() / "assets" / name, 5
    if IS_FULL_RUN:
        yield "1,000,000 triangles", write_ring_prop(1_000_000, str(directory / "ring.usdc")), 5


def measure_first_frame(browser, page):
    with open_page(browser, page, size=(1440, 860)) as tab:
        return tab.evaluate(FIRST_FRAME_SCRIPT)


def measure_pages(directory, browser):
    page = directory / "page.html"
    for name, path, seconds in iter_cases(directory):
        command_seconds, memory = measure_process(
            [*SIMWRIGHT_COMMAND, "view", path, "--seconds", seconds, "-o", page], repeat_count=2
        )
        first_frame_seconds = (
            min(measure_first_frame(browser, page) for _ in range(2)) if browser else "no Chromium"
        )
        yield name, seconds, command_seconds, memory, page.stat().st_size / 1e6, first_frame_seconds


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        launch_chromium() if CHROMIUM_PATH else nullcontext() as browser,
    ):
        print_table("view", HEADER, measure_pages(Path(temporary_directory), browser))
