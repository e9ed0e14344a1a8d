"""Find assemblies that are physically identical, so that a trial runs on one of them only.

Two assemblies are duplicates if a translation and a rotation about the up axis map one onto the other:
its bodies, masses, colliders, materials, visuals, joints, drives, filters and, if it is anchored, the static
colliders within its reach. Every column of the model takes part unless it is excluded here, so an oversight
costs a repeated trial and never a missed one.
"""

from dataclasses import fields
from typing import Any

import numpy as np

from simwright.arrays import Array, Floats, Ints, group_indices_by_key, take_or_default
from simwright.geometry import (
    Pose,
    compose_transforms,
    from_rotation_matrix,
    normalize_vectors,
    to_rotation_matrix,
)
from simwright.model.editing import list_references
from simwright.model.table_base import Table, find_unique_rows
from simwright.trials.context import TrialContext

_POSE_DECIMALS = 6
_MANTISSA_BITS = 20
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_IDENTIFIER_COLUMNS = ("path", "row", "owner", "authored_mass", "ignored_belt", "actuator")
_BODY_STATE_COLUMNS = ("position", "orientation", "velocity", "angular_velocity")
_JOINT_FRAME_COLUMNS = ("position0", "orientation0", "position1", "orientation1")
_COLLIDER_PLACEMENT_COLUMNS = ("body", "position", "orientation")
# The column through which a row of each table belongs to an assembly, in dependency order.
_OWNER_COLUMNS = {
    "colliders": ("body", "bodies"),
    "articulations": ("root", "bodies"),
    "axes": ("joint", "joints"),
    "couplings": ("follower", "axes"),
    "forces": ("body", "bodies"),
    "surface_velocities": ("body", "bodies"),
    "spline_velocities": ("body", "bodies"),
}


def select_distinct_assemblies(context: TrialContext, labels: Ints, *extra_keys: Array) -> Ints:
    """Return the assemblies that are not duplicates of an earlier one.

    Args:
        context: The asset under test.
        labels: The label of each assembly, in ascending order.
        extra_keys: Further values, one for each assembly, in which duplicates must also agree.
    """
    if len(labels) < 2:
        return labels
    return labels[find_unique_rows([hash_assemblies(context)[labels], *extra_keys])[0]]


def hash_assemblies(context: TrialContext) -> Ints:
    """Return each assembly's hash, indexed by its label. Duplicates have equal hashes."""
    if context.assembly_hashes is None:
        context.assembly_hashes = _AssemblyHasher(context).compute_hashes()
    return context.assembly_hashes


def hash_rows(*columns: Array) -> Ints:
    """Return a 64-bit hash of each row of `columns`. Floats are compared to about six significant digits."""
    hashes = np.ones(len(columns[0]), np.uint64)
    for column in columns:
        for bits in np.atleast_2d(_quantize_column(column).reshape(len(hashes), -1).T) if len(hashes) else ():
            hashes = (hashes ^ bits) * _HASH_MULTIPLIER
            hashes ^= hashes >> np.uint64(29)
    return hashes


def round_coordinates(coordinates: Floats) -> Floats:
    """Round positions in metres, or entries of rotation matrices, to the precision of the comparison."""
    return np.round(coordinates, _POSE_DECIMALS)


def compute_heading_frames(poses: Pose, up: Floats) -> Pose:
    """Return for each pose the frame at its position whose Z is `up` and whose X follows its heading."""
    axes = np.swapaxes(to_rotation_matrix(poses.orientation), -1, -2)
    heading = axes[np.arange(len(axes)), (np.abs(axes @ up) < 0.8).argmax(axis=1)]
    forward = normalize_vectors(heading - np.outer(heading @ up, up))
    rotation = np.stack([forward, np.cross(up, forward), np.broadcast_to(up, forward.shape)], axis=-1)
    return Pose(poses.position, from_rotation_matrix(rotation))


def hash_collider_properties(context: TrialContext) -> Ints:
    """Return a hash of each collider's shape, materials and settings, whatever its body and pose."""
    if context.collider_hashes is None:
        model = context.model
        colliders, material_hashes = model.colliders, hash_rows(*_list_columns(model.materials))
        face_hashes = [
            0 if slots is None else hash(material_hashes[materials][slots].tobytes())
            for slots, materials in zip(colliders.face_slots, colliders.slot_materials, strict=True)
        ]
        excluded = (*_COLLIDER_PLACEMENT_COLUMNS, "group", "material", "face_slots", "slot_materials")
        context.collider_hashes = hash_rows(
            material_hashes[colliders.material], np.array(face_hashes), *_list_columns(colliders, *excluded)
        )
    return context.collider_hashes


class _AssemblyHasher:
    """Accumulates a hash for each assembly, indexed by its label. Rows of no assembly go to index -1."""

    def __init__(self, context: TrialContext) -> None:
        self.context, self.model = context, context.model
        graph, bodies = context.joint_graph, self.model.bodies
        self.labels = {"bodies": graph.body_labels, "joints": graph.joint_labels}
        for name, (column, target) in _OWNER_COLUMNS.items():
            owner_rows = getattr(getattr(self.model, name), column)
            self.labels[name] = take_or_default(self.labels[target], owner_rows, -1)
        self.ordinals = {name: _compute_ordinals(labels) for name, labels in self.labels.items()}
        self.frames = compute_heading_frames(Pose(bodies.position, bodies.orientation), self.model.scene.up)
        self.collision_groups: dict[int, list[int]] = {}  # of each assembly, in order of first use
        self.hashes = np.zeros(len(bodies) + 1, np.uint64)

    def compute_hashes(self) -> Ints:
        """Return each assembly's hash, indexed by its label."""
        model, masses = self.model, self.context.asset.masses
        bodies, colliders = model.bodies, model.colliders
        # Axis locks, forces and belts may be given in world axes, where the heading matters.
        uses_world_axes = bodies.locked.any(axis=1)
        uses_world_axes[np.concatenate([model.forces.body, model.surface_velocities.body])] = True
        self.add_table(
            "bodies",
            self.localize_poses(self.labels["bodies"], Pose(bodies.position, bodies.orientation)),
            bodies.orientation * uses_world_axes[:, None],
            *(masses.mass, masses.inertia, round_coordinates(masses.center), round_coordinates(masses.axes)),
            excluded=_BODY_STATE_COLUMNS,
        )
        self.add_hashes(
            self.labels["colliders"],
            self.ordinals["colliders"],
            take_or_default(self.ordinals["bodies"], colliders.body, -1),
            round_coordinates(compose_transforms(colliders.position, colliders.orientation)),
            hash_collider_properties(self.context),
        )
        joint_frames = (
            self.localize_poses(self.labels["joints"], poses) for poses in model.compute_joint_frames()
        )
        self.add_table("joints", *joint_frames, excluded=_JOINT_FRAME_COLUMNS)
        for name in _OWNER_COLUMNS.keys() - {"colliders"}:
            self.add_table(name)
        self.add_tendons()
        self.add_visuals()
        self.add_collision_groups()
        self.add_filtered_pairs()
        self.add_environment()
        return self.hashes

    def add_hashes(self, labels: Ints, *columns: Array) -> None:
        """Add the hash of each row of `columns` to the assembly in `labels`."""
        np.add.at(self.hashes, labels, hash_rows(*columns))

    def add_table(self, name: str, *extra_columns: Array, excluded: tuple[str, ...] = ()) -> None:
        """Add a table's rows, with each reference replaced by its ordinal within the assembly."""
        table, labels = getattr(self.model, name), self.labels[name]
        references = list_references(table)
        columns = _list_columns(table, *excluded, *references)
        for column_name, target in references.items():
            if target in self.labels:
                rows = getattr(table, column_name)
                is_internal = take_or_default(self.labels[target], rows, -1) == labels
                columns.append(np.where(is_internal, take_or_default(self.ordinals[target], rows, -1), -1))
        self.add_hashes(
            labels, np.full(len(table), hash(name)), self.ordinals[name], *columns, *extra_columns
        )

    def add_tendons(self) -> None:
        """Add each fixed tendon to the assemblies of its axes."""
        tendons = self.model.tendons
        hashes = hash_rows(*_list_columns(tendons, "axes", "coefficients"))
        for rows, coefficients, tendon_hash in zip(tendons.axes, tendons.coefficients, hashes, strict=True):
            columns = self.ordinals["axes"][rows], coefficients, np.full(len(rows), tendon_hash)
            self.add_hashes(self.labels["axes"][rows], *columns)

    def get_frames(self, labels: Ints) -> Pose:
        """Return the heading frame of each assembly in `labels`."""
        return Pose(self.frames.position[labels], self.frames.orientation[labels])

    def localize_poses(self, labels: Ints, poses: Pose) -> Floats:
        """Return world poses as rounded matrices in the heading frames of the assemblies in `labels`."""
        return round_coordinates(compose_transforms(*(self.get_frames(labels).compute_inverse() @ poses)))

    def add_visuals(self) -> None:
        """Add the visual meshes, whose bounding boxes the prop trials measure."""
        visuals = self.context.visuals
        bodies = self.model.find_owning_bodies(visuals.path.tolist())
        labels = take_or_default(self.labels["bodies"], bodies, -1)
        matrices = round_coordinates(
            visuals.matrix @ compose_transforms(*self.get_frames(labels).compute_inverse())
        )
        self.add_hashes(labels, take_or_default(self.ordinals["bodies"], bodies, -1), visuals.mesh, matrices)

    def add_collision_groups(self) -> None:
        """Add which of each assembly's collision groups are filtered against each other."""
        group_rows, is_filtered = self.model.colliders.group, self.model.groups.is_filtered
        for label, rows in group_indices_by_key(self.labels["colliders"]) if len(self.model.groups) else ():
            if label >= 0:
                groups = self.collision_groups[label] = list(dict.fromkeys(group_rows[rows].tolist()))
                filters = tuple(is_filtered(first, second) for first in groups for second in groups)
                key = hash((filters, *map(groups.index, group_rows[rows].tolist())))
                self.add_hashes(np.array([label]), np.array([key]))

    def add_filtered_pairs(self) -> None:
        """Add the filtered pairs within each assembly, and between it and static colliders."""
        pairs = self.model.filtered_pairs
        labels, ordinals = self.labels["colliders"], self.ordinals["colliders"]
        keys: list[tuple[int, int]] = []
        for sides in zip(pairs.colliders, pairs.others, strict=True):
            first, second = (
                {
                    label: hash((side[rows] if label < 0 else ~ordinals[side[rows]]).tobytes())
                    for label, rows in group_indices_by_key(labels[side])
                }
                for side in sides
            )
            for hashes, other in ((first, second), (second, first)):
                keys += [
                    (label, hash((side_hash, other.get(label, 0), other.get(-1, 0))))
                    for label, side_hash in hashes.items()
                    if label in other or -1 in other
                ]
        self.add_hashes(*np.array(keys, np.int64).reshape(-1, 2).T)

    def add_environment(self) -> None:
        """Add the static colliders that each anchored assembly can reach."""
        context, model = self.context, self.model
        graph, colliders = context.joint_graph, model.colliders
        static_rows = np.flatnonzero((self.labels["colliders"] < 0) & context.solid_collider_mask)
        anchored_labels = graph.labels[graph.anchored_mask[graph.labels]]
        if not len(static_rows) or not len(anchored_labels):
            return
        poses, reaches = model.compute_collider_poses(), self.compute_reaches()
        aabb_min, aabb_max = (corner[static_rows] for corner in context.collider_aabbs)
        is_belt = np.isin(colliders.body, [*model.surface_velocities.body, *model.spline_velocities.body])
        joint_bodies = np.column_stack([model.joints.body0, model.joints.body1])
        joints_by_label = dict(group_indices_by_key(self.labels["joints"]))
        for label in anchored_labels.tolist():
            center = self.frames.position[label] @ context.trial_basis
            distances = np.linalg.norm(np.clip(center, aabb_min, aabb_max) - center, axis=1)
            rows = static_rows[~(distances > reaches[label])]  # a plane has NaN
            labels = np.full(len(rows), label)
            matrices = self.localize_poses(labels, Pose(poses.position[rows], poses.orientation[rows]))
            # A joint filters its two bodies, and a belt moves what touches it.
            is_jointed = np.isin(colliders.body[rows], joint_bodies[joints_by_label.get(label, [])])
            belt_rows = np.where(is_belt[rows], rows, -1)
            geometry = _hash_reachable_geometry(
                colliders.shape[rows], colliders.size[rows], matrices, reaches[label]
            )
            groups = self.collision_groups.get(label, [])
            filters = [
                hash(tuple(model.groups.is_filtered(group, other) for group in groups))
                for other in colliders.group[rows].tolist()
            ]
            properties = hash_collider_properties(context)[rows]
            self.add_hashes(labels, geometry, properties, is_jointed, belt_rows, np.array(filters))

    def compute_reaches(self) -> Floats:
        """Return an upper bound, in metres, on how far each assembly gets from its first body's origin."""
        model, context = self.model, self.context
        bodies, joints, axes = model.bodies, model.joints, model.axes
        radii = np.zeros(len(bodies) + 1)  # of each body's colliders and joint frames, about its origin
        origins = take_or_default(bodies.position, model.colliders.body, 0.0) @ context.trial_basis
        offsets = np.maximum(*(np.abs(corner - origins) for corner in context.collider_aabbs))
        np.fmax.at(radii, model.colliders.body, np.linalg.norm(offsets, axis=1))
        np.fmax.at(radii, joints.body0, np.linalg.norm(joints.position0, axis=1))
        np.fmax.at(radii, joints.body1, np.linalg.norm(joints.position1, axis=1))
        reaches = np.zeros(len(bodies) + 1)
        np.add.at(reaches, self.labels["bodies"], 4 * radii[:-1])  # to the anchor, and from it
        travel = np.where(axes.angular, 0, np.maximum(np.abs(axes.lower), np.abs(axes.upper)))
        np.add.at(reaches, self.labels["axes"], 2 * travel)
        reaches[self.labels["bodies"][bodies.locked.any(axis=1)]] = np.inf
        return reaches


def _hash_reachable_geometry(shapes: Array, sizes: Floats, matrices: Floats, reach: float) -> Ints:
    """Hash collider poses. Of a box or a plane, only the faces within `reach` metres of the origin count.

    So mechanisms at different positions on one large floor have the same environment.
    """
    normals = np.concatenate([matrices[:, :3, :3], -matrices[:, :3, :3]], axis=1)
    half_extents = np.tile(sizes * (shapes == "box")[:, None], 2)
    offsets = np.einsum("nfi,ni->nf", normals, matrices[:, 3, :3]) + half_extents
    is_reachable = np.where((shapes == "plane")[:, None], np.arange(6) == 2, True) & (offsets <= reach)
    face_hashes = hash_rows(normals.reshape(-1, 3), round_coordinates(offsets).ravel()).reshape(-1, 6)
    is_polyhedral = (shapes == "box") | (shapes == "plane")
    return np.where(is_polyhedral, (face_hashes * is_reachable).sum(axis=1), hash_rows(matrices))


def _list_columns(table: Table, *excluded: str) -> list[Any]:
    """Return the columns of `table`, except identifiers and `excluded`."""
    names = (column.name for column in fields(table))
    return [getattr(table, name) for name in names if name not in (*_IDENTIFIER_COLUMNS, *excluded)]


def _compute_ordinals(labels: Ints) -> Ints:
    """Return for each row how many earlier rows have its label."""
    order = np.argsort(labels, kind="stable")
    ordinals = np.empty(len(labels), np.int64)
    ordinals[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return ordinals


def _quantize_column(column: Array) -> Ints:
    """Return a column as unsigned integers that are equal where its values are."""
    if column.dtype == object:
        column = np.fromiter(map(hash, column), np.int64, len(column))
    if column.dtype.kind != "f":
        return column.astype(np.uint64)
    dropped_bits = np.uint64(52 - _MANTISSA_BITS)
    bits = np.where(np.isnan(column), np.nan, column.astype(float) + 0.0).view(np.uint64)
    return np.asarray((bits + (np.uint64(1) << dropped_bits - np.uint64(1))) >> dropped_bits)
