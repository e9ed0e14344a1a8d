"""Contact modification and pair filtering: the callbacks that Rapier makes during a step."""

import ctypes
from math import sqrt
from typing import Any

import rapier3d as rp

from simwright.engines.belt_notes import SurfaceNote
from simwright.engines.rapier.bindings import ZERO_VECTOR, VectorTuple
from simwright.engines.rapier.colliders import ColliderRegistry
from simwright.engines.rapier.support_planes import (
    MANIFOLD_REFRESH_OFFSET_ENGINE_UNITS,
    MIN_ALIGNED_NORMAL_COSINE,
)
from simwright.engines.rapier.surface_velocity import MovingSurface, MovingSurfaceRegistry
from simwright.engines.rapier.units import LENGTH_SCALE

_MAX_STATIC_SLIP_SPEED_ENGINE_UNITS = 0.02 * LENGTH_SCALE  # a slower contact has its static friction
_DIAGNOSIS_PERIOD_SECONDS = 0.2  # between tests for belt contacts that PhysX treats differently
_MIN_RETAIN_WORK_PIECE_STEPS = 1000  # collider pieces × collision steps, before `_retain_thread_state`


class ContactModifier:
    """Rapier's `PhysicsHooks`. They run on Rapier's worker thread while the calling thread waits."""

    def __init__(self, colliders: ColliderRegistry, surfaces: MovingSurfaceRegistry) -> None:
        self.world, self.colliders = colliders.world, colliders
        self._parts, self._material_combiner = colliders.by_handle_index, colliders.material_combiner
        self._surfaces = surfaces.by_body
        self._uniform_velocities, self._record_note = surfaces.uniform_velocities, surfaces.record_note
        self._fast_paths, self._support_planes = self._uniform_velocities, colliders.support_planes
        self._is_pair_allowed = colliders.filters.is_pair_allowed
        self._gravity = self.world.physics_world.gravity.norm()
        self._stale_normals: dict[int, VectorTuple] = {}  # by body: the plane's normal
        self._end_contact_steps: dict[tuple[int, int], int] = {}  # by pair: its last contact at a belt's end
        self._collision_step_count = 0
        self._diagnosis_period = max(
            1, round(_DIAGNOSIS_PERIOD_SECONDS / self.world.step_config.collision_dt)
        )
        self._is_diagnosis_due = self._is_retain_due = self._has_thread_state = False

    def prepare_collision_step(self) -> None:
        """Nudge the bodies that have stale manifolds, and decide whether the fast path may be used."""
        for row, up in self._stale_normals.items():
            if row >= 0 and self.world.bodies[row].is_dynamic:
                self.world.bodies[row].translation -= rp.Vec3(*up) * MANIFOLD_REFRESH_OFFSET_ENGINE_UNITS
        self._stale_normals.clear()
        self._collision_step_count += 1
        self._is_diagnosis_due = self._collision_step_count % self._diagnosis_period == 0
        work = self._collision_step_count * self.colliders.piece_count
        self._is_retain_due = not self._has_thread_state and work >= _MIN_RETAIN_WORK_PIECE_STEPS
        self._fast_paths = {} if self._is_retain_due else self._uniform_velocities

    def filter_contact_pair(self, context: rp.PairFilterContext) -> rp.SolverFlags | None:
        return rp.SolverFlags.default_() if self.filter_intersection_pair(context) else None

    def filter_intersection_pair(self, context: rp.PairFilterContext) -> bool:
        if self._is_retain_due:
            self._retain_thread_state()
        parts = self._parts
        return self._is_pair_allowed(
            parts[context.collider1.index].collider, parts[context.collider2.index].collider
        )

    def modify_solver_contacts(self, context: rp.ContactModificationContext) -> None:
        """Apply surface velocities and materials. The top face of a uniform belt takes a fast path."""
        first, second = context.collider1.index, context.collider2.index
        fast_paths = self._fast_paths
        if first in fast_paths:
            plane, velocity, _ = fast_paths[first]
            other_index, cosine = second, context.normal.dot(plane.up)
        elif second in fast_paths:
            plane, _, velocity = fast_paths[second]
            other_index, cosine = first, -context.normal.dot(plane.up)
        else:
            return self._modify_contacts(context, first, second)
        other_part, is_aligned = self._parts[other_index], cosine > MIN_ALIGNED_NORMAL_COSINE
        if not is_aligned or other_part.body in self._surfaces or not other_part.has_default_contacts:
            return self._modify_contacts(context, first, second)
        return None if velocity is None else context.set_tangent_velocity(velocity)

    def _retain_thread_state(self) -> None:
        """Keep a Python thread state for Rapier's worker thread.

        Otherwise PyO3 creates and destroys one for each callback, which costs five times the callback. A
        `PyGILState_Ensure` that is never released keeps it; the GIL is still released when the callback
        returns. The state, of a few kilobytes, leaks until the interpreter exits, so short runs skip this.
        """
        self._is_retain_due, self._has_thread_state = False, True
        ctypes.pythonapi.PyGILState_Ensure()

    def _modify_contacts(self, context: rp.ContactModificationContext, index1: int, index2: int) -> None:
        if self._is_retain_due:
            self._retain_thread_state()
        if not context.num_solver_contacts():  # a plane is paired with every piece, at any distance
            return
        for index, other, sign in ((index1, index2, 1), (index2, index1, -1)):
            plane = self._support_planes.get(index)
            if (
                plane
                and sign * context.normal.dot(plane.up) < MIN_ALIGNED_NORMAL_COSINE
                and plane.align_contact_normal(context, is_collider1=sign > 0)
            ):
                self._stale_normals[self._parts[other].body] = plane.up
        contacts = context.solver_contacts
        if not contacts:
            return
        first, second, normal = self._parts[index1], self._parts[index2], context.normal
        if rest_penetration := first.rest_penetration + second.rest_penetration:
            for index, contact in enumerate(contacts):
                context.set_solver_contact(index, dist=contact.dist + rest_penetration)
        bodies, handle1, handle2 = context.bodies, context.rigid_body1, context.rigid_body2
        body1, body2 = handle1 and bodies[handle1], handle2 and bodies[handle2]
        surface1, surface2 = self._surfaces.get(first.body), self._surfaces.get(second.body)
        # The solver drives the second body's velocity relative to the first to the target (B102, B103).
        target = ZERO_VECTOR
        if (surface1 and surface1.is_nonuniform) or (surface2 and surface2.is_nonuniform):
            points = [
                (contact.point.coords, _compute_relative_velocity(body1, body2, contact.point))
                for contact in contacts
            ]
            angular1, angular2 = (body.angvel if body else ZERO_VECTOR for body in (body1, body2))
            angular_velocity = angular2 - angular1.to_tuple()
            lookahead_time = self._compute_lookahead_time(points, angular_velocity.norm(), context.friction)
            targets = self._compute_target_velocities(surface1, surface2, points, normal, lookahead_time)
            for index, point_target in enumerate(targets):
                context.set_solver_contact(index, tangent_velocity=point_target)
            target = targets[0]
        elif surface1 or surface2:
            velocity1 = surface1.world_linear if surface1 else ZERO_VECTOR
            target = velocity1 - (surface2.world_linear if surface2 else ZERO_VECTOR)
            context.set_tangent_velocity(target)
        if self._is_diagnosis_due and min(contact.dist for contact in contacts) < 1e-3 * LENGTH_SCALE:
            self._diagnose_surface_contact((index1, index2), surface1, surface2, target, normal)

        material = self._material_combiner[first.material, second.material]
        if material.static_friction or material.has_restitution:
            relative_velocity = _compute_relative_velocity(body1, body2, contacts[0].point)
            if material.has_restitution:
                gap = min(contact.dist for contact in contacts)
                context.restitution *= self._compute_restitution_scale(
                    body1, body2, normal, gap, -relative_velocity.dot(normal)
                )
            if (
                material.static_friction
                and (relative_velocity - target).cross(normal).norm() < _MAX_STATIC_SLIP_SPEED_ENGINE_UNITS
            ):
                context.friction = material.static_friction

    def _compute_restitution_scale(
        self, first: Any, second: Any, normal: rp.Vec3, gap: float, closing_speed: float
    ) -> float:
        """Return the speed at impact divided by `closing_speed`, or 0 if that is below bounceThreshold.

        Rapier applies restitution to the speed at the start of the collision step, while a gap remains.
        """
        scene = self.world.model.scene
        if closing_speed <= scene.bounce_threshold:
            return 0.0
        gravity_scales = [body.gravity_scale if body and body.is_dynamic else 0.0 for body in (first, second)]
        squared_speed_gain = 2 * gap * normal.dot(scene.gravity) * (gravity_scales[0] - gravity_scales[1])
        return min(sqrt(max(1 + squared_speed_gain / closing_speed**2, 0.0)), 1.5)

    def _compute_lookahead_time(
        self, points: list[tuple[rp.Vec3, rp.Vec3]], angular_speed: float, friction: float
    ) -> float:
        """Return half a collision step, plus the lag of a body that friction accelerates to each new target.

        The lag is fitted to turntables. It grows with the square of the fraction of the available friction
        that the centripetal acceleration uses.
        """
        config = self.world.step_config
        speed = sum(velocity.norm() for _, velocity in points) / len(points)
        friction_fraction = min(speed * angular_speed / (friction * self._gravity + 1e-30), 1.0)
        return config.collision_dt * (0.5 + friction_fraction**2 * (1 - 0.5 / config.substep_count))

    def _compute_target_velocities(
        self,
        first: MovingSurface | None,
        second: MovingSurface | None,
        points: list[tuple[rp.Vec3, rp.Vec3]],
        normal: rp.Vec3,
        lookahead_time: float,
    ) -> list[rp.Vec3]:
        """Compute the target velocity at `points`, each a position and the bodies' relative velocity there.

        Each field is sampled where the other body will be after `lookahead_time`. A body that followed the
        tangent at its current position would spiral outwards.
        """
        targets = [ZERO_VECTOR] * len(points)
        for surface, sign in ((first, 1.0), (second, -1.0)):
            if surface:
                predicted_points = [point + velocity * (sign * lookahead_time) for point, velocity in points]
                velocities = surface.compute_velocities(predicted_points, normal)
                targets = [
                    target + velocity * sign for target, velocity in zip(targets, velocities, strict=True)
                ]
        return targets

    def _diagnose_surface_contact(
        self,
        pair: tuple[int, int],
        first: MovingSurface | None,
        second: MovingSurface | None,
        target: rp.Vec3,
        normal: rp.Vec3,
    ) -> None:
        moving_bodies = [surface.body for surface in (first, second) if surface and surface.is_moving]
        if len(moving_bodies) == 2:
            self._record_note(SurfaceNote.TWO_SURFACES, moving_bodies)
        elif abs(target.dot(normal)) > 0.9 * target.norm():
            # A body that only tips off the end is in contact for less than a period.
            step = self._collision_step_count
            elapsed_steps = step - self._end_contact_steps.get(pair, step)
            self._end_contact_steps[pair] = step
            if elapsed_steps == self._diagnosis_period:
                self._record_note(SurfaceNote.NORMAL_VELOCITY, moving_bodies)


def _compute_relative_velocity(first: Any, second: Any, point: rp.Point3) -> rp.Vec3:
    """Compute the velocity of `second` relative to `first` at `point`. A body of None is static."""
    coordinates = point.to_tuple()
    velocity: rp.Vec3 = second.velocity_at_point(coordinates) if second else ZERO_VECTOR
    return velocity - first.velocity_at_point(coordinates).to_tuple() if first else velocity
