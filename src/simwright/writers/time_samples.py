"""Keyframe reduction, and fast authoring of time samples."""

from collections import deque
from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np
from pxr import Sdf

from simwright.arrays import Bools, Floats
from simwright.writers.authoring import set_attribute

_SPAN_FRAMES = (2, 8, 32)


def compute_keyframe_mask(times: Floats, values: Floats, tolerance: float) -> Bools:
    """Return the (frames, n) mask of the samples to keep of the (frames, n, k) `values`.

    Linear interpolation between them reproduces every omitted value within `tolerance`.
    """
    keyframe_mask = np.ones(values.shape[:2], bool)
    for span in _SPAN_FRAMES:
        end = (len(times) - 1) // span * span
        starts, deltas = values[:end:span], values[span : end + 1 : span] - values[:end:span]
        durations = times[span : end + 1 : span] - times[:end:span]
        errors = np.zeros(starts.shape)
        for offset in range(1, span):
            fractions = ((times[offset:end:span] - times[:end:span]) / durations)[:, None, None]
            np.maximum(errors, np.abs(starts + fractions * deltas - values[offset:end:span]), out=errors)
        linear_mask = (errors <= tolerance).all(axis=2)
        if not linear_mask.any():
            break
        for offset in range(1, span):
            keyframe_mask[offset:end:span] &= ~linear_mask
    keyframe_mask[1:] &= (np.ptp(values, axis=0) > tolerance).any(axis=1)
    return keyframe_mask


def write_time_samples(
    prim: Sdf.PrimSpec, name: str, type_name: str, time_codes: Floats, values: Iterable[Any]
) -> None:
    """Author the attribute `name`, with one of `values` at each of `time_codes`."""
    path = set_attribute(prim, name, type_name).path
    deque(map(prim.layer.SetTimeSample, repeat(path), time_codes.tolist(), values), maxlen=0)
