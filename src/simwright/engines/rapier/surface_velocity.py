"""Surface velocities (conveyor belts): the velocity of a body's surface at a point (B100, B107)."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import rapier3d as rp

from simwright.engines.belt_notes import BeltNoteRecorder, SurfaceNote
from simwright.engines.rapier.bindings import (
    CONTACT_PREDICTION_DISTANCE_ENGINE_UNITS,
    ZERO_VECTOR,
    VectorTuple,
    to_rapier_vector,
)
from simwright.engines.rapier.colliders import ColliderRegistry
from simwright.engines.rapier.support_planes import SupportPlane
from simwright.model.surface_velocity_field import CurveVelocityField

_WAKE_PERIOD_SECONDS = 0.25  # a body falls asleep after 0.5 s at rest


@dataclass
class MovingSurface:
    """One body's surface velocity: linear and angular or, with a `curve_field`, a speed along a curve."""

    body: int
    pivot: rp.Vec3
    local_space: bool = True
    linear: rp.Vec3 = field(default_factory=rp.Vec3.zeros)
    angular: rp.Vec3 = field(default_factory=rp.Vec3.zeros)
    curve_field: CurveVelocityField | None = None
    speed: float = 0.0
    # Set by `update_pose`.
    pose: rp.Isometry3 = field(default_factory=rp.Isometry3)
    world_linear: rp.Vec3 = field(default_factory=rp.Vec3.zeros)
    world_angular: rp.Vec3 = field(default_factory=rp.Vec3.zeros)

    @property
    def is_nonuniform(self) -> bool:
        """Whether the velocity differs from point to point."""
        return self.curve_field is not None or self.angular.norm() > 0

    @property
    def is_moving(self) -> bool:
        """Whether the surface moves at all."""
        return bool(self.speed if self.curve_field else self.linear.norm() or self.angular.norm())

    def update_pose(self, pose: rp.Isometry3) -> None:
        """Rotate the velocities with the body, if they are in local space."""
        rotation = pose.rotation if self.local_space else rp.Rotation3()
        self.pose = pose
        self.world_linear = rotation.transform_vector(self.linear)
        self.world_angular = rotation.transform_vector(self.angular)

    def compute_velocities(self, points: Sequence[rp.Vec3], normal: rp.Vec3) -> list[rp.Vec3]:
        """Compute the surface velocity at the world positions `points` of a contact with `normal`."""
        if not self.curve_field:
            return [self.world_linear + self.world_angular.cross(point - self.pivot) for point in points]
        world_to_body = self.pose.inverse()
        local_points = np.array([world_to_body.transform_point(point).to_tuple() for point in points])
        local_normal = np.array(world_to_body.transform_vector(normal).to_tuple())
        velocities = self.speed * self.curve_field.compute_unit_speed_velocities(local_points, local_normal)
        return [self.pose.transform_vector(rp.Vec3(*velocity)) for velocity in velocities.tolist()]


class MovingSurfaceRegistry:
    """All surface velocities. `ContactModifier` reads `by_body` and `uniform_velocities`."""

    def __init__(self, colliders: ColliderRegistry) -> None:
        self.world, self.colliders = colliders.world, colliders
        self.by_body: dict[int, MovingSurface] = {}
        # By handle index, for support planes with default contacts and a uniform surface velocity: the plane,
        # the velocity and its negative. Both are None without a surface velocity.
        self.uniform_velocities: dict[int, tuple[SupportPlane, VectorTuple | None, VectorTuple | None]] = {
            index: (plane, None, None)
            for index, plane in colliders.support_planes.items()
            if colliders.by_handle_index[index].has_default_contacts
        }
        self._time_since_wake = 0.0
        self._belt_notes = BeltNoteRecorder(self.world.model, self.world.notes)
        model = self.world.model
        constant, splines = model.surface_velocities, model.spline_velocities
        for row, body in enumerate(splines.body.tolist()):
            curve_field = CurveVelocityField(splines.curve[row])
            self.set_surface(
                MovingSurface(body, ZERO_VECTOR, curve_field=curve_field, speed=float(splines.speed[row]))
            )
        for row, body in enumerate(constant.body.tolist()):
            pivot = to_rapier_vector(constant.pivot[row] - self.world.origin)
            is_local = bool(constant.local_space[row])
            if constant.enabled[row]:
                linear, angular = map(to_rapier_vector, (constant.linear[row], constant.angular[row]))
                self.set_surface(MovingSurface(body, pivot, is_local, linear, angular))
            elif body not in self.by_body:
                self.by_body[body] = MovingSurface(body, pivot, is_local)
        self._belt_notes.record_free_surfaces(
            body for body, surface in self.by_body.items() if surface.is_moving
        )

    def get_or_create_surface(self, body: int) -> MovingSurface:
        """Return the surface of `body`, or an unregistered one at rest. Pass it to `set_surface`."""
        return self.by_body.get(body) or MovingSurface(body, self.world.bodies[body].translation)

    def set_surface(self, surface: MovingSurface) -> None:
        """Add or update the surface velocity of `surface.body`."""
        self.by_body[surface.body] = surface
        for part in self.colliders.by_body[surface.body]:
            if part.handle.index not in self.colliders.support_planes:
                self.colliders.add_support_plane(part)
        if surface.is_nonuniform:  # the default model has one friction force for a manifold
            self.world.physics_world.integration_parameters.friction_model = rp.FrictionModel.COULOMB
        self._update_surface(surface)
        if surface.is_moving and self._wake_touching_bodies(surface):
            self.record_note(SurfaceNote.SLEEPING_BODIES, [surface.body])

    def record_note(self, note: SurfaceNote, bodies: list[int]) -> None:
        """Record `note` at most once for a body and all its copies."""
        self._belt_notes.record_note(note, (self.world.template_indices[body] for body in bodies))

    def copy_from_template(self, template: int, body: int) -> None:
        """Give a spawned body its template's surface."""
        if template in self.by_body:
            self.set_surface(
                replace(self.by_body[template], body=body, pivot=self.world.bodies[body].translation)
            )

    def remove_body(self, body: int) -> None:
        """Discard the records of a body that is being removed."""
        for part in self.colliders.by_body[body]:
            self.uniform_velocities.pop(part.handle.index, None)
        if body >= len(self.world.model.bodies):
            self.by_body.pop(body, None)

    def prepare_collision_step(self) -> None:
        """Update the surfaces whose body has moved, and keep the bodies on slow belts awake."""
        world = self.world
        self._time_since_wake += world.step_config.collision_dt
        is_wake_due = self._time_since_wake >= _WAKE_PERIOD_SECONDS
        if is_wake_due:
            self._time_since_wake = 0.0
        for surface in self.by_body.values():
            body = world.bodies[surface.body]
            if not surface.pose.bitwise_equal(body.position) and world.has_body(surface.body):
                self._update_surface(surface)
            if (
                is_wake_due
                and surface.is_moving
                and (surface.is_nonuniform or surface.linear.norm() < 2 * world.max_sleep_speed)
            ):
                self._wake_touching_bodies(surface)

    def _update_surface(self, surface: MovingSurface) -> None:
        body = self.world.bodies[surface.body]
        surface.update_pose(body.position)
        if (
            body.is_kinematic
            and surface.angular.norm()
            and (body.translation - surface.pivot).norm() > CONTACT_PREDICTION_DISTANCE_ENGINE_UNITS
        ):
            self.record_note(SurfaceNote.STATIONARY_PIVOT, [surface.body])
        for part in self.colliders.by_body[surface.body]:
            plane = self.colliders.support_planes.get(part.handle.index)
            if plane and not surface.is_nonuniform and part.has_default_contacts:
                velocity = surface.world_linear
                self.uniform_velocities[part.handle.index] = (
                    plane,
                    velocity.to_tuple(),
                    (-velocity).to_tuple(),
                )
            else:
                self.uniform_velocities.pop(part.handle.index, None)

    def _wake_touching_bodies(self, surface: MovingSurface) -> bool:
        """Wake the bodies that touch a surface (B105). Return whether any was asleep."""
        world, parts, was_asleep = self.world, self.colliders.by_handle_index, False
        for part in self.colliders.by_body[surface.body]:
            for pair in world.physics_world.narrow_phase.contact_pairs_with(part.handle):
                for handle in (pair.collider1, pair.collider2) if pair.has_any_active_contact else ():
                    body = parts[handle.index].body
                    if body >= 0 and world.has_body(body) and world.bodies[body].is_dynamic:
                        was_asleep |= world.bodies[body].is_sleeping
                        world.physics_world.wake_up(world.handles[body])
        return was_asleep
