"""The model: the parsed physics of an asset, before cooking."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from simwright.arrays import Ints, take_or_default
from simwright.diagnostics.notes import NoteCollection
from simwright.geometry import Pose
from simwright.model import tables as t
from simwright.model.row_maps import map_rows_to_owners
from simwright.model.table_base import Table
from simwright.store.store import Store


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Tables of arrays, each described in `simwright.model.tables`."""

    scene: t.Scene = field(default_factory=t.Scene)
    solver: t.SolverSettings = field(default_factory=t.SolverSettings)
    bodies: t.Bodies = field(default_factory=t.Bodies)
    authored_masses: t.AuthoredMasses = field(default_factory=t.AuthoredMasses)
    colliders: t.Colliders = field(default_factory=t.Colliders)
    recipes: list[t.Recipe] = field(default_factory=list)
    materials: t.Materials = field(default_factory=lambda: t.Materials(path=np.array([""], object)))
    surface_velocities: t.SurfaceVelocities = field(default_factory=t.SurfaceVelocities)
    spline_velocities: t.SplineVelocities = field(default_factory=t.SplineVelocities)
    forces: t.Forces = field(default_factory=t.Forces)
    groups: t.Groups = field(default_factory=t.Groups)
    filtered_pairs: t.FilteredPairs = field(default_factory=t.FilteredPairs)
    contact_reports: t.ContactReports = field(default_factory=t.ContactReports)
    joints: t.Joints = field(default_factory=t.Joints)
    axes: t.Axes = field(default_factory=t.Axes)
    couplings: t.Couplings = field(default_factory=t.Couplings)
    tendons: t.Tendons = field(default_factory=t.Tendons)
    keyframes: t.Keyframes = field(default_factory=t.Keyframes)
    articulations: t.Articulations = field(default_factory=t.Articulations)
    ignored_belts: t.IgnoredBelts = field(default_factory=t.IgnoredBelts)
    dropped_joints: t.DroppedJoints = field(default_factory=t.DroppedJoints)
    skipped_shapes: int = 0  # the count of collider prims that made no shape
    notes: NoteCollection = field(default_factory=NoteCollection)
    store: Store = field(default_factory=Store)  # the asset's store, with point instances expanded

    def __repr__(self) -> str:
        return (
            f"<Model: {len(self.bodies)} bodies, {len(self.colliders)} colliders, {len(self.joints)} joints>"
        )

    def find_owning_bodies(self, paths: Iterable[str]) -> Ints:
        """Return the index of the body at or above each prim path, or -1.

        The prims need not be in `store`. The parent of a point instance, `/Instancer[3]`, is `/Instancer`.
        """
        body_by_path, bodies = self.bodies.index, []
        for path in paths:
            while path and path not in body_by_path:
                path = path[: max(path.rfind("[" if path.endswith("]") else "/"), 0)]
            bodies.append(body_by_path.get(path, -1))
        return np.array(bodies, np.int64)

    def map_rows_to_bodies(self) -> Ints:
        """Return, for each row of `store`, the index of the body at or above it, or -1."""
        body_by_row = map_rows_to_owners(self.store, self.bodies.row[self.bodies.row >= 0])
        return take_or_default(np.flatnonzero(self.bodies.row >= 0), body_by_row, -1)

    def get_body_poses(self, bodies: Ints) -> Pose:
        """Return the initial world poses, in metres, of the body indices `bodies`; -1 gives the identity."""
        return self.bodies.get_poses(bodies)

    def compute_collider_poses(self) -> Pose:
        """Return the initial world pose of every collider, in metres."""
        table = self.colliders
        return self.get_body_poses(table.body) @ Pose(table.position, table.orientation)

    def compute_joint_frames(self) -> tuple[Pose, Pose]:
        """Return frame 0 and frame 1 of every joint as initial world poses, in metres."""
        table = self.joints
        return (
            self.get_body_poses(table.body0) @ Pose(table.position0, table.orientation0),
            self.get_body_poses(table.body1) @ Pose(table.position1, table.orientation1),
        )

    def append_model(self, other: Model) -> Model:
        """Return this model with the rows of `other` appended. The scene and solver are this model's."""
        other = replace(
            other,
            bodies=replace(other.bodies, row=np.array(-1)),
            colliders=replace(other.colliders, row=np.array(-1)),
            joints=replace(other.joints, row=np.array(-1)),
        )
        tables = {f.name: table for f in fields(self) if isinstance(table := getattr(self, f.name), Table)}
        row_counts = {name: len(table) for name, table in tables.items()} | {"recipes": len(self.recipes)}
        offsets = [dict.fromkeys(row_counts, 0), row_counts]
        joined_tables: dict[str, Any] = {
            name: table.concatenate_rows([table, getattr(other, name)], offsets)
            for name, table in tables.items()
        }
        notes = NoteCollection(self.notes, other.notes)
        return replace(self, recipes=self.recipes + other.recipes, notes=notes, **joined_tables)
