"""The model in MuJoCo's coordinates. MuJoCo simulates every joint in reduced coordinates."""

from dataclasses import replace

import numpy as np

from simwright.arrays import Bools
from simwright.engines.mujoco.cone_limits import compute_cone_axis_mask
from simwright.engines.topology import compute_constraining_mask
from simwright.model.model import Model


def create_tree_model(model: Model, driven_mask: Bools) -> Model:
    """Return a model whose forward kinematics has MuJoCo's coordinates, with drives on `driven_mask`.

    Every joint with a frame constraint is a tree joint, and a joint with a cone is a free ball.
    """
    is_articulated = compute_constraining_mask(model) & (model.joints.type != "distance")
    axes = replace(model.axes, driven=driven_mask)
    is_cone = compute_cone_axis_mask(replace(model, axes=axes))
    return replace(
        model,
        joints=replace(model.joints, articulation=np.where(is_articulated, 0, -1)),
        axes=replace(
            axes, lower=np.where(is_cone, -np.inf, axes.lower), upper=np.where(is_cone, np.inf, axes.upper)
        ),
    )
