"""The fixture of the joint and drive trials: a mechanism with a fixed base, and one axis to command."""

from typing import NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints, group_indices_by_key
from simwright.model.editing import compute_selection_masks
from simwright.model.tables import EARTH_GRAVITY_METERS_PER_SECOND_SQUARED
from simwright.trials.context import Assembly, TrialContext
from simwright.trials.duplicates import hash_rows, select_distinct_assemblies
from simwright.trials.scene import TrialScene


class JointFixture(NamedTuple):
    """A scene, and the row in `scene.model.axes` of the axis under test."""

    context: TrialContext
    scene: TrialScene
    axis_rows: Ints  # the row in `context.model.axes` of each of the scene's axes
    axis: int

    @property
    def model_axis(self) -> int:
        """The row of the axis in `context.model.axes`."""
        return int(self.axis_rows[self.axis])

    def select_axis(self, model_axis: int) -> JointFixture:
        """Return the fixture for the row `model_axis` of `context.model.axes`, in the same assembly."""
        return self._replace(axis=int(np.searchsorted(self.axis_rows, model_axis)))

    def disable_gravity(self) -> JointFixture:
        return self._replace(scene=self.scene.reset_with_gravity(0))

    def disable_contacts(self) -> JointFixture:
        return self._replace(scene=self.scene.replace_columns("colliders", enabled=False))


def select_distinct_axes(context: TrialContext, axis_mask: Bools, *thresholds: Floats) -> list[int]:
    """Return the axes in `axis_mask` that move a dynamic body, without those of duplicate assemblies.

    Duplicates must also agree in `thresholds`, each of which has a value for every axis.
    """
    labels = context.axis_labels
    rows = np.flatnonzero(axis_mask & (labels >= 0))
    axis_hashes = hash_rows(axis_mask, *thresholds)
    keys = [hash(axis_hashes[rows[indices]].tobytes()) for _, indices in group_indices_by_key(labels[rows])]
    distinct_labels = select_distinct_assemblies(context, np.unique(labels[rows]), np.array(keys))
    return np.flatnonzero(axis_mask & np.isin(labels, distinct_labels)).tolist()


def group_axes_by_assembly(context: TrialContext, axes: list[int]) -> list[Ints]:
    """Split rows of `context.model.axes` into one ascending array for each assembly."""
    rows = np.array(axes, int)
    return [rows[indices] for _, indices in group_indices_by_key(context.axis_labels[rows])]


def create_fixed_base_scene(context: TrialContext, assembly: Assembly) -> tuple[TrialScene, Ints]:
    """Isolate `assembly`: in its environment if it is anchored, else with its base fixed.

    Returns:
        The scene, and the row in `context.model.bodies` of each of its bodies.
    """
    if assembly.is_anchored:
        return context.create_scene_with_environment(assembly.bodies)
    base_row = int(np.searchsorted(assembly.bodies, assembly.base_body))
    return context.full_scene.select_bodies(assembly.bodies).fix_base(base_row), assembly.bodies


def create_joint_fixture(
    context: TrialContext, axis: int, gravity: float = EARTH_GRAVITY_METERS_PER_SECOND_SQUARED
) -> JointFixture:
    """Return the fixture for the row `axis` of `context.model.axes`, at rest under `gravity` m/s²."""
    scene, bodies = create_fixed_base_scene(context, context.get_assembly(context.axis_labels[axis]))
    axis_rows = np.flatnonzero(compute_selection_masks(context.model, bodies)["axes"])
    return JointFixture(context, scene.reset_with_gravity(gravity), axis_rows, 0).select_axis(axis)
