"""The page's colours, as seen with each of the three kinds of colour blindness."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist

STYLE_SHEET = (Path(__file__).parents[3] / "web/src/base.css").read_text("utf-8")
# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
COLOR_VISION_MATRICES = {
    "typical": np.eye(3),
    "protanopia": [(0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)],
    "deuteranopia": [(0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)],
    "tritanopia": [(1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)],
}
LINEAR_RGB_TO_XYZ = np.array([(0.4124, 0.3576, 0.1805), (0.2126, 0.7152, 0.0722), (0.0193, 0.1192, 0.9505)])


def compute_perceived_colors(name, vision):
    """Return the colours of the CSS variable `name` in CIELAB, as perceived with `vision`."""
    hex_codes = re.findall(r"#(\w{6})", re.search(f"--{name}:(.*?);", STYLE_SHEET)[1])
    srgb = np.array([list(bytes.fromhex(code)) for code in hex_codes]) / 255
    linear = np.clip(((srgb + 0.055) / 1.055) ** 2.4 @ np.transpose(COLOR_VISION_MATRICES[vision]), 0, 1)
    x, y, z = np.cbrt(linear @ LINEAR_RGB_TO_XYZ.T / LINEAR_RGB_TO_XYZ.sum(axis=1)).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision", COLOR_VISION_MATRICES)
def test_hull_colors_are_distinct_and_heat_map_lightness_is_monotonic(vision):
    assert (
        pdist(compute_perceived_colors("hulls", vision)).min() > 12
    )  # about five just noticeable differences
    assert np.diff(compute_perceived_colors("ramp", vision)[:, 0]).max() < -8
