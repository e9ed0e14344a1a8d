"""Formatting of numbers, quantities and counts."""

import math
import subprocess
import sys

import numpy as np
import pytest

from simwright import formatting


def test_rounding_and_formatting_keep_their_significant_digits():
    rng = np.random.default_rng(0)
    for value in rng.normal(size=500) * 10.0 ** rng.integers(-15, 15, 500):
        rounded = formatting.round_significant(value, 3)
        assert rounded == pytest.approx(value, rel=5e-3, abs=0)
        assert formatting.round_significant(rounded, 3) == rounded
        assert float(formatting.format_value(value)) == pytest.approx(value, rel=5e-6, abs=0)
        assert float(formatting.format_number(value).replace(",", "")) == pytest.approx(
            value, rel=5e-5, abs=0
        )
        assert float(formatting.format_quantity(value, "")) == pytest.approx(value, rel=6e-3, abs=1e-5)


@pytest.mark.parametrize(
    ("function", "arguments", "expected_text"),
    [
        (formatting.format_value, [np.True_], "true"),
        (formatting.format_value, [-0.0], "0"),
        (formatting.format_value, [np.float32(0.1)], "0.1"),
        (formatting.format_value, [np.array([[1, 0.5]])], "((1, 0.5))"),
        (formatting.format_value, [("X", 12345678, False)], "(X, 12345678, false)"),
        (formatting.format_number, [123456.7, "kg"], "123,457 kg"),
        (formatting.format_quantity, [math.pi, "rad/s"], "180°/s"),
        (formatting.format_quantity, [-1e-7, "m"], "0 m"),
        (formatting.format_millimeters, [1.2344], "1,234 mm"),
        (formatting.format_millimeters, [0.0012344], "1.23 mm"),
        (formatting.format_millimeters, [math.nan], "-"),
        (formatting.format_count, [1, "body", "bodies"], "1 body"),
        (formatting.format_count, [2000, "joint"], "2,000 joints"),
        (formatting.format_name_list, ["ab", 2], "a, b"),
        (formatting.format_name_list, ["abcde", 2], "a, b and 3 more"),
    ],
)
def test_formatted_text(function, arguments, expected_text):
    assert function(*arguments) == expected_text


def test_import_loads_no_numpy():
    script = "import sys, simwright.formatting; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
