from math import inf, radians

import numpy as np

from simwright.model.unlimited import (
    is_authored_speed_limited,
    is_breakable,
    is_effort_limited,
    is_speed_limited,
)

FLT_MAX = float(np.finfo(np.float32).max)


def test_exporter_sentinels_are_unlimited_and_physical_values_are_not():
    assert is_speed_limited([100, radians(1e6), inf]).tolist() == [True, False, False]
    assert is_authored_speed_limited([5730, 1e6]).tolist() == [True, False]
    assert is_effort_limited([1e6, FLT_MAX]).tolist() == [True, False]
    assert is_breakable([1e6, FLT_MAX, inf], [inf, FLT_MAX, 10]).tolist() == [True, False, True]
