"""Drive gains as a layer over the asset."""

from collections.abc import Iterable, Mapping

from simwright.contract.lookup import get_declarations_by_name
from simwright.files import AnyPath
from simwright.model.model import Model
from simwright.model.tables import AXIS_NAMES
from simwright.readers.stage_source import StageSource
from simwright.store.source import Source
from simwright.writers.authoring import check_overlay
from simwright.writers.fixes import write_fix_layer
from simwright.writers.opinions import Opinions, PropertyOpinion

_INSTANCE_BY_JOINT_TYPE = {"revolute": "angular", "prismatic": "linear"}
_MAX_VELOCITY_KEY = "maxJointVelocity"


def write_drive_layer(
    source: Source,
    model: Model,
    drives: Iterable[tuple[int, Mapping[str, float]]],
    path: AnyPath,
    *,
    force: bool = False,
) -> None:
    """Write a force drive for each of some axes, in the stage's units and in degrees.

    Args:
        source: The asset.
        model: Its model.
        drives: Each row of `model.axes` with SI values by attribute, such as "stiffness", "maxForce" or
            "maxJointVelocity".
        path: The layer to write.
        force: Overwrite an existing `path` even if it is not an unedited tuning of this asset.
    """
    check_overlay(source, path, "tuning", force=force)
    assert isinstance(source, StageSource)
    edits = [(model.axes.path[axis], _create_drive_opinions(model, axis, values)) for axis, values in drives]
    write_fix_layer(source, edits, path, force=force, kind="tuning")


def _create_drive_opinions(model: Model, axis: int, si_values: Mapping[str, float]) -> Opinions:
    axes = model.axes
    instance = _INSTANCE_BY_JOINT_TYPE.get(model.joints.type[axes.joint[axis]], AXIS_NAMES[axes.axis[axis]])
    schemas = [f"PhysicsDriveAPI:{instance}", *["PhysxJointAPI"] * (_MAX_VELOCITY_KEY in si_values)]
    properties = [PropertyOpinion(f"drive:{instance}:physics:type", "token", "force", is_uniform=True)]
    for key, si_value in si_values.items():
        name = f"physxJoint:{key}" if key == _MAX_VELOCITY_KEY else f"drive:{instance}:physics:{key}"
        unit = get_declarations_by_name()[name][-1].column.get_unit(bool(axes.angular[axis]))
        value = float(si_value / unit.compute_si_factor(model.store.units))
        properties.append(PropertyOpinion(name, "float", value))
    return Opinions(tuple(schemas), properties=tuple(properties))
