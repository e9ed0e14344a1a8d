"""A loaded USD asset as a `Description`."""

from dataclasses import replace

import numpy as np

from simwright.interchange.description import Description, get_leaf_name
from simwright.pipeline import Pipeline


def describe_asset(asset: Pipeline) -> Description:
    """Describe `asset`. A joint with no drive has the effort limit that a URDF converter recorded."""
    model, source = asset.model, asset.source

    def get_name(path: str) -> str:
        return source.get_display_name(path) or get_leaf_name(path)

    max_effort = model.axes.max_effort.copy()
    for row in np.flatnonzero(np.isinf(max_effort) & ~model.axes.driven):
        effort = source.get_authored_value(model.axes.path[row], "urdf:limit:effort")
        if isinstance(effort, float) and effort > 0:
            max_effort[row] = effort
    model = replace(model, axes=replace(model.axes, max_effort=max_effort))
    return Description(asset.name, "usd", model, asset.shapes, asset.masses, get_name)
