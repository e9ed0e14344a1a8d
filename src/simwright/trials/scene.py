"""A trial's scene: a part of the asset, and the fixtures (floor, ramp, gripper, parcels) added to it.

A fixture states all that it needs from an engine in the columns of its model.
"""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Floats, Ints, to_object_array
from simwright.geometry import (
    IDENTITY_QUATERNION,
    Pose,
    create_axis_angle_quaternion,
    from_rotation_matrix,
    normalize_vectors,
)
from simwright.model import editing
from simwright.model import tables as t
from simwright.model.model import Model
from simwright.model.table_base import Table
from simwright.model.tables import EARTH_GRAVITY_METERS_PER_SECOND_SQUARED
from simwright.shapes.mass_properties import compute_mass_properties
from simwright.shapes.tables import Masses, Shapes

FIXTURE_ROOT_PATH = "/SimwrightTrial"


@dataclass(frozen=True, eq=False)
class TrialScene:
    """A model and its mass properties. Every method returns a new scene."""

    model: Model
    masses: Masses

    def replace_columns(self, table_name: str, rows: Any = slice(None), **columns: ArrayLike) -> Self:
        """Assign `columns` to `rows` of the table `table_name`."""
        return replace(self, model=editing.replace_columns(self.model, table_name, rows, **columns))

    def replace_tables(self, **tables: Any) -> Self:
        """Replace fields of the model: whole tables, or `scene`."""
        return replace(self, model=replace(self.model, **tables))

    def reset_with_gravity(
        self, gravity: float = EARTH_GRAVITY_METERS_PER_SECOND_SQUARED, *, allow_sleep: bool = False
    ) -> Self:
        """Start every body awake and at rest under `gravity` m/s², whatever the PhysicsScene specifies."""
        scene = self.model.scene
        gravity_vector = tuple((-gravity * scene.up + 0.0).tolist())
        sleeping = allow_sleep and scene.sleeping
        scene = replace(scene, gravity=gravity_vector, stepped=True, queries=True, sleeping=sleeping)
        return (
            self.replace_columns("bodies", velocity=0, angular_velocity=0, starts_asleep=False)
            .replace_columns("axes", velocity=0)
            .replace_tables(scene=scene, contact_reports=t.ContactReports())
        )

    def disable_motion_sources(self) -> Self:
        """Remove surface velocities and forces, and zero each drive's target velocity."""
        return self.replace_columns("axes", target_velocity=0).replace_tables(
            forces=t.Forces(),
            surface_velocities=t.SurfaceVelocities(),
            spline_velocities=t.SplineVelocities(),
        )

    def select_bodies(self, bodies: Ints, static_colliders: ArrayLike = ()) -> Self:
        """Retain only the rows `bodies`, in row order, and the bodiless `static_colliders`."""
        masks = editing.compute_selection_masks(self.model, bodies, static_colliders)
        mass_columns = {
            name: column[masks["colliders" if name.startswith("collider") else "bodies"]]
            for name, column in _get_mass_columns(self.masses).items()
        }
        return type(self)(editing.select_bodies(self.model, bodies, static_colliders), Masses(**mass_columns))

    def add_fixture(self, fixture: Model) -> Self:
        """Append the rows of `fixture`, whose colliders are primitives and do not collide with each other."""
        group = create_fixture_table(t.Groups, ["Group"], filtered=to_object_array([np.array([0])]))
        fixture = replace(fixture, groups=group, colliders=replace(fixture.colliders, group=np.array(0)))
        fixture_columns = _get_mass_columns(compute_mass_properties(fixture, Shapes([])))
        mass_columns: dict[str, Any] = {
            name: np.concatenate([column, fixture_columns[name]])
            for name, column in _get_mass_columns(self.masses).items()
        }
        return type(self)(self.model.append_model(fixture), Masses(**mass_columns))

    def fix_base(self, body: int) -> Self:
        """Fix the unanchored `body` at its authored pose. If it is a link, it becomes the root."""
        return replace(self, model=editing.fix_base(self.model, body, f"{FIXTURE_ROOT_PATH}/Pin"))


def create_fixture_table[T: Table](table_type: type[T], names: list[str], **columns: Any) -> T:
    """Create a table with a row for each of `names`. A column is one value, or one value for each name."""
    return table_type(path=to_object_array(f"{FIXTURE_ROOT_PATH}/{name}" for name in names), **columns)


def compute_z_up_rotation(scene: t.Scene) -> Floats:
    """Return the rotation from the trial frame, whose +Z is up, to the stage's axes."""
    if scene.up_axis == "Y":
        return create_axis_angle_quaternion((1, 0, 0), -np.pi / 2)
    return np.array(IDENTITY_QUATERNION)


def compute_look_rotation(forward: Floats, up: Floats) -> Floats:
    """Return the orientation whose X is the unit vector `forward` and whose Z is closest to `up`."""
    reference = up if abs(up @ forward) < 0.999 else np.roll(up, 1)
    side = normalize_vectors(np.cross(reference, forward))
    return from_rotation_matrix(np.column_stack([forward, side, np.cross(forward, side)]))


def create_floor(pose: Pose, visual_size: float, *, kinematic: bool = False) -> Model:
    """Create an infinite plane whose normal is the +Z of `pose`. Replays draw it `visual_size` m wide."""
    plane = {"shape": "plane", "size": (visual_size / 2, visual_size / 2, 0)}
    material = create_fixture_table(t.Materials, ["FloorMaterial"], static_friction=0.5, dynamic_friction=0.4)
    if not kinematic:
        collider = create_fixture_table(t.Colliders, ["Floor"], **plane, **pose._asdict())
        return Model(colliders=collider, materials=material)
    body = create_fixture_table(t.Bodies, ["Floor"], motion="kinematic", **pose._asdict())
    collider = create_fixture_table(t.Colliders, ["Floor"], body=0, **plane)
    return Model(bodies=body, colliders=collider, materials=material)


def create_primitive_bodies(
    names: list[str], shape: str, size: ArrayLike, pose: Pose, **body_columns: Any
) -> Model:
    """Create bodies of one primitive collider each, with the default density and material."""
    bodies = create_fixture_table(t.Bodies, names, **pose._asdict(), **body_columns)
    colliders = create_fixture_table(t.Colliders, names, body=np.arange(len(names)), shape=shape, size=size)
    return Model(bodies=bodies, colliders=colliders)


def _get_mass_columns(masses: Masses) -> dict[str, Any]:
    return {column.name: getattr(masses, column.name) for column in fields(masses) if column.name != "notes"}
