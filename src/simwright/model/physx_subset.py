"""The part of a model that PhysX reads."""

from dataclasses import replace

import numpy as np

from simwright.contract.simulators import ALL_SIMULATORS, PHYSX
from simwright.model.actuated_drives import DRIVE_COLUMNS
from simwright.model.editing import replace_columns
from simwright.model.model import Model
from simwright.model.tables import Axes, Keyframes, Tendons
from simwright.model.tendons import distribute_tendon_drive

_COLUMNS_BY_READERS_COLUMN = {
    "drive_readers": DRIVE_COLUMNS,
    "spring_readers": ("spring_stiffness", "spring_damping", "spring_position"),
    "soft_limit_readers": ("limit_stiffness", "limit_damping"),
    "armature_readers": ("armature",),
    "friction_readers": ("static_friction", "dynamic_friction"),
}


def select_physx_subset(model: Model) -> Model:
    """Return `model` without the values that only MuJoCo or Newton reads.

    Bodies, joints and axes keep their rows. Limits are as authored, without the shift by `reference`. A
    spring or a tendon's actuator that is also authored as drives becomes those drives. Virtual links remain,
    although PhysX has none: it locks the stacked joints that they separate.
    """
    tendons = model.tendons
    for tendon in np.flatnonzero(tendons.driven & (tendons.drive_readers & PHYSX > 0)).tolist():
        drives = distribute_tendon_drive(model, tendon).columns
        model = replace_columns(model, "axes", tendons.axes[tendon], driven=True, **drives)
    axes, defaults = model.axes, Axes(path=model.axes.path)
    columns = {
        name: np.where(getattr(axes, readers) & PHYSX, getattr(axes, name), getattr(defaults, name))
        for readers, names in _COLUMNS_BY_READERS_COLUMN.items()
        for name in (*names, readers)
    }
    axes = replace(axes, **columns)
    is_spring_drive = axes.spring_stiffness > 0
    axes = replace(
        axes,
        lower=axes.lower + axes.reference,
        upper=axes.upper + axes.reference,
        reference=defaults.reference,
        driven=axes.driven | is_spring_drive,
        stiffness=axes.stiffness + axes.spring_stiffness,
        damping=axes.damping + axes.spring_damping,
        target_position=np.where(
            is_spring_drive & (axes.stiffness == 0), axes.spring_position, axes.target_position
        ),
        spring_stiffness=defaults.spring_stiffness,
        spring_damping=defaults.spring_damping,
        spring_readers=np.array(ALL_SIMULATORS),
    )
    couplings = model.couplings.take_rows(model.couplings.readers & PHYSX > 0)
    return replace(model, axes=axes, couplings=couplings, tendons=Tendons(), keyframes=Keyframes())
