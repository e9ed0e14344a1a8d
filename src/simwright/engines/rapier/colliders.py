"""Rapier's colliders: the shapes of each of the model's colliders, with their materials and filters."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import rapier3d as rp

from simwright.arrays import group_indices_by_key
from simwright.contract.table import COMBINE_MODES
from simwright.engines.rapier.bindings import to_isometries
from simwright.engines.rapier.collision_filter import RapierCollisionFilter
from simwright.engines.rapier.materials import MaterialCombiner
from simwright.engines.rapier.shapes import RapierShape, compute_shape_pose, create_rapier_shapes
from simwright.engines.rapier.support_planes import SupportPlane, find_coplanar_colliders
from simwright.engines.rapier.world import RapierWorld
from simwright.geometry import Pose, rotate_vectors
from simwright.shapes.tables import Shapes

_COMBINE_RULES = {mode: getattr(rp.CoefficientCombineRule, mode.upper()) for mode in COMBINE_MODES}
# Contact clustering merges a collider's contacts into four. It is fast, but may leave a body rocking.
_MAX_SIMPLE_PIECE_COUNT = 16  # in one shape
_MAX_UNCLUSTERED_PIECE_COUNT = 1000  # in all shapes with more pieces than that


class RapierCollider(NamedTuple):
    """One Rapier collider, called a part, since a collider of the model may have several."""

    collider: int  # a row of the model's colliders
    body: int  # a row of the world's bodies, or -1
    material: int
    handle: rp.ColliderHandle
    rest_penetration: float  # a negative rest offset, which Rapier does not support
    has_default_contacts: bool  # neither that nor its material needs contact modification


class ColliderRegistry:
    """All colliders of a world."""

    def __init__(
        self,
        world: RapierWorld,
        shapes: Shapes,
        filters: RapierCollisionFilter,
        material_combiner: MaterialCombiner,
    ) -> None:
        self.world, self.filters, self.material_combiner = world, filters, material_combiner
        self.by_handle_index: dict[int, RapierCollider] = {}
        self.piece_count = 0  # of all colliders attached so far
        self.by_body: dict[int, list[RapierCollider]] = defaultdict(list)
        model = world.model
        self.support_planes: dict[int, SupportPlane] = {}  # by handle index
        self._is_coplanar = find_coplanar_colliders(model, shapes).tolist()
        self._rows_by_body = {
            body: rows.tolist() for body, rows in group_indices_by_key(model.colliders.body)
        }
        self._shapes_by_row = create_rapier_shapes(model, shapes, world.notes)
        piece_counts = [shape.piece_count for row_shapes in self._shapes_by_row for shape in row_shapes]
        complex_piece_count = sum(count for count in piece_counts if count > _MAX_SIMPLE_PIECE_COUNT)
        world.physics_world.integration_parameters.contact_clustering = (
            complex_piece_count > _MAX_UNCLUSTERED_PIECE_COUNT
        )
        self._poses = self._compute_local_poses()
        self._frames = to_isometries(*self._poses)
        self._builder_keys = self._create_builder_keys()
        self._builders: dict[Any, rp.ColliderBuilder] = {}
        # A plane is paired with every collider, which takes quadratic time unless it is added last.
        plane_bodies = set(model.colliders.body[model.colliders.shape == "plane"].tolist())
        for body in sorted(self._rows_by_body, key=plane_bodies.__contains__):
            self.attach_to_body(body)

    def attach_to_body(self, body: int) -> None:
        """Add the colliders of a body's template; -1 adds those that have no body."""
        world, table = self.world, self.world.model.colliders
        parent = world.handles[body] if body >= 0 else None
        for row in self._rows_by_body.get(world.template_indices[body] if body >= 0 else -1, ()):
            for shape in self._shapes_by_row[row]:
                material = self._builder_keys[row][0]
                if shape.material_slot >= 0:
                    material = int(table.slot_materials[row][shape.material_slot])
                key: tuple[Any, ...] = (id(shape), material, *self._builder_keys[row][1:])
                if key not in self._builders:
                    self._builders[key] = self._create_builder(shape, *key[1:])
                collider_pose = Pose(self._poses.position[row], self._poses.orientation[row])
                pose = compute_shape_pose(shape, collider_pose, self._frames[row])
                handle = world.physics_world.add_collider(self._builders[key].position(pose), parent)
                rest_penetration = max(-float(table.rest_offset[row]), 0.0)
                needs_modification = (
                    rest_penetration or self.material_combiner.needs_contact_modification[material]
                )
                part = RapierCollider(row, body, material, handle, rest_penetration, not needs_modification)
                self.by_handle_index[handle.index] = part
                self.by_body[body].append(part)
                self.piece_count += shape.piece_count
                if self._is_coplanar[row]:
                    self.add_support_plane(part)

    def add_support_plane(self, part: RapierCollider) -> None:
        """Enable contact modification on a collider, and align the normals of contacts with its top face."""
        world, collider = self.world, self.get_native_collider(part)
        collider.active_hooks |= rp.ActiveHooks.MODIFY_SOLVER_CONTACTS
        if world.model.colliders.shape[part.collider] != "plane":
            self.support_planes[part.handle.index] = SupportPlane(collider, world.physics_world.gravity)

    def detach_from_body(self, body: int) -> None:
        """Discard the records of the colliders of a body that is being removed."""
        for part in self.by_body.pop(body, ()):
            self.support_planes.pop(part.handle.index, None)

    def get_native_collider(self, part: RapierCollider) -> rp.Collider:
        """Return the live view of a collider."""
        return self.world.physics_world.colliders[part.handle]

    def _compute_local_poses(self) -> Pose:
        """Compute each collider's pose relative to its body or, if it has none, to `world.origin`."""
        table = self.world.model.colliders
        position = table.position - self.world.origin * (table.body < 0)[:, None]
        plane_mask = (table.shape == "plane") & (table.body < 0)
        # A static plane is positioned at its point nearest to the origin, for float32 precision.
        normals = rotate_vectors(table.orientation[plane_mask], (0, 0, 1))
        position[plane_mask] = normals * (normals * position[plane_mask]).sum(axis=1, keepdims=True)
        return Pose(position, table.orientation)

    def _create_builder_keys(self) -> list[tuple[Any, ...]]:
        model = self.world.model
        table = model.colliders
        solves_contacts = np.append(model.bodies.solve_contact, True)[table.body]
        columns = (
            table.material,
            table.trigger,
            table.rest_offset,
            solves_contacts,
            self.filters.group_bit_indices,
            self.filters.needs_filter_hook,
        )
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def _create_builder(
        self,
        shape: RapierShape,
        material: int,
        is_trigger: bool,
        rest_offset: float,
        solves_contacts: bool,
        mask_index: int,
        needs_filter_hook: bool,
    ) -> rp.ColliderBuilder:
        materials = self.world.model.materials
        needs_modification = self.material_combiner.needs_contact_modification[material] or rest_offset < 0
        hooks = rp.ActiveHooks.MODIFY_SOLVER_CONTACTS if needs_modification else rp.ActiveHooks.NONE
        if needs_filter_hook:
            hooks |= rp.ActiveHooks.FILTER_CONTACT_PAIRS | rp.ActiveHooks.FILTER_INTERSECTION_PAIR
        builder = (
            rp.Collider.new(shape.shape)
            .density(0.0)
            .friction(min(materials.dynamic_friction[material], 1e6))
            .restitution(materials.restitution[material])
            .friction_combine_rule(_COMBINE_RULES[materials.friction_combine[material]])
            .restitution_combine_rule(_COMBINE_RULES[materials.restitution_combine[material]])
            .contact_skin(max(rest_offset, 0.0))
            .collision_groups(self.filters.create_interaction_groups(mask_index))
            .active_hooks(hooks)
        )
        if is_trigger:
            builder = builder.sensor(True).active_events(rp.ActiveEvents.COLLISION_EVENTS)
            builder = builder.active_collision_types(
                rp.ActiveCollisionTypes.all() - rp.ActiveCollisionTypes.FIXED_FIXED
            )
        return builder if solves_contacts else builder.solver_groups(rp.InteractionGroups.none())
