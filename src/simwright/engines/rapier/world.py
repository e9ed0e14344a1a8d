"""Rapier's `PhysicsWorld` and its bodies, by row: the model's bodies, then the spawned copies."""

import json
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np
import rapier3d as rp

from simwright.arrays import Floats, Ints, compute_norms
from simwright.diagnostics.notes import NoteCollection
from simwright.engines.protocol import VELOCITY_SLICE, Indices
from simwright.engines.rapier.bindings import (
    CONTACT_PREDICTION_DISTANCE_ENGINE_UNITS,
    StepConfig,
    configure_solver,
    read_body_states,
    to_isometries,
    to_rapier_vector,
)
from simwright.engines.rapier.units import LENGTH_SCALE
from simwright.model.model import Model
from simwright.shapes.tables import Masses

_AUTHORED_SPECULATIVE_DISTANCE_ENGINE_UNITS = 10 * LENGTH_SCALE  # with enableSpeculativeCCD
_SPECULATIVE_SPEED_ENGINE_UNITS = 30 * LENGTH_SCALE  # without it, the look-ahead is a multiple of this speed
_BODY_TYPES = {
    "dynamic": rp.RigidBodyType.DYNAMIC,
    "kinematic": rp.RigidBodyType.KINEMATIC_POSITION_BASED,
    "static": rp.RigidBodyType.FIXED,
}


class RapierWorld:
    """A world in engine units. Rapier uses float32, so its positions are relative to `origin`, in metres.

    `sleep_speeds` has each body's sleep speed in m/s, or 0 if it never sleeps.
    """

    def __init__(
        self,
        model: Model,
        masses: Masses,
        step_config: StepConfig,
        notes: NoteCollection,
        origin: Floats,
        sleep_speeds: Floats,
    ) -> None:
        self.model, self.masses, self.step_config, self.notes = model, masses, step_config, notes
        self.origin, table = origin * LENGTH_SCALE, model.bodies
        self.physics_world = rp.PhysicsWorld(gravity=to_rapier_vector(model.scene.gravity))
        max_rest_offset = float(model.colliders.rest_offset.max(initial=0))
        configure_solver(self.physics_world, step_config, max_rest_offset)
        self._has_authored_ccd = bool(table.ccd.any())

        self.template_indices: list[int] = []  # by row: the row of `model.bodies`
        self.handles: list[rp.RigidBodyHandle] = []
        self.bodies: list[rp.RigidBody] = []  # live views
        self._removed_rows: set[int] = set()
        self._row_by_handle_index = np.full(len(table) + 16, -1)
        self._speculative_multiples: dict[int, float] = {}  # by row of a fast body
        self._builders = self._create_builders(sleep_speeds)
        max_threshold = max((activation.linear_threshold for _, activation in self._builders), default=0.0)
        self.max_sleep_speed = 2 * LENGTH_SCALE * max_threshold  # no faster body falls asleep
        for row, pose in enumerate(to_isometries(table.position - self.origin, table.orientation)):
            self.add_body(row, pose)
        self._set_initial_states()
        self.world_body_handle = self.add_auxiliary_body(rp.RigidBody.fixed())  # body -1 of a joint

    def add_body(self, template: int, pose: rp.Isometry3) -> int:
        """Add a body from a row of `model.bodies`, at rest and without colliders. Return its row."""
        builder, activation = self._builders[template]
        handle = self.physics_world.add_body(builder.position(pose))
        body = self.physics_world.rigid_bodies[handle]
        body.activation = activation
        row = len(self.bodies)
        self._register_handle(handle, row)
        self.template_indices.append(template)
        self.handles.append(handle)
        self.bodies.append(body)
        return row

    def add_auxiliary_body(self, builder: rp.RigidBodyBuilder) -> rp.RigidBodyHandle:
        """Add a body that has no row."""
        handle = self.physics_world.add_body(builder)
        self._register_handle(handle, -1)
        return handle

    def remove_body(self, row: int) -> None:
        """Remove a body and its colliders. Its last state remains readable."""
        detached_body = self.physics_world.remove_body(self.handles[row])
        assert detached_body is not None
        self.bodies[row] = detached_body
        self._removed_rows.add(row)

    def has_body(self, row: int) -> bool:
        """Return whether a body has not been removed. The world, -1, never is."""
        return row not in self._removed_rows

    def get_body_handle(self, row: int) -> rp.RigidBodyHandle:
        """Return a body's handle; -1 gives the world's."""
        return self.handles[row] if row >= 0 else self.world_body_handle

    def disable_sleep(self, row: int) -> None:
        """Wake a body, and keep it awake."""
        if row >= 0 and not self.bodies[row].is_fixed:
            self.bodies[row].wake_up()
            self.bodies[row].activation = rp.RigidBodyActivation.cannot_sleep()

    def find_awake_bodies(self) -> Ints:
        """Return the rows of the awake bodies, ascending."""
        handle_indices = np.fromiter(map(attrgetter("index"), self.physics_world.active_bodies()), np.int64)
        rows = self._row_by_handle_index[handle_indices]
        return np.sort(rows[rows >= 0])

    def get_body_states(self, rows: Indices) -> Floats:
        """Return (n, `BODY_STATE_SIZE`) states in engine units, with positions relative to `origin`."""
        return read_body_states(list(map(self.bodies.__getitem__, np.asarray(rows).tolist())))

    def update_speculative_ccd(self, rows: Ints, states: Floats) -> None:
        """Enable speculative contacts on the fast bodies among `rows`, which would penetrate or tunnel.

        They stay disabled on slow bodies, since with them Rapier drops a contact that has any gap. While a
        body exceeds `_SPECULATIVE_SPEED_ENGINE_UNITS`, fast bodies are also swept against fixed colliders.
        """
        dt = self.step_config.collision_dt
        min_speed = CONTACT_PREDICTION_DISTANCE_ENGINE_UNITS / 2 / dt
        speeds = compute_norms(states[:, VELOCITY_SLICE])
        fast_mask = (speeds > min_speed) & np.isfinite(speeds)
        fast_multiples = np.ceil(speeds[fast_mask] / _SPECULATIVE_SPEED_ENGINE_UNITS)
        multiples = dict(zip(rows[fast_mask].tolist(), fast_multiples.tolist(), strict=True))
        for row, _ in multiples.items() ^ self._speculative_multiples.items():
            is_authored = self.model.bodies.speculative_ccd[self.template_indices[row]]
            self.bodies[row].soft_ccd_prediction = max(
                multiples.get(row, 0) * _SPECULATIVE_SPEED_ENGINE_UNITS * dt,
                is_authored * _AUTHORED_SPECULATIVE_DISTANCE_ENGINE_UNITS,
            )
        self._speculative_multiples = multiples
        needs_sweeps = self._has_authored_ccd or fast_multiples.max(initial=0) > 1
        self.physics_world.integration_parameters.max_ccd_substeps = int(needs_sweeps)

    def patch_snapshot(self, edit: Callable[[list[Any]], None]) -> None:
        """Apply `edit` to the world's JSON snapshot, for features of Rapier that the bindings do not expose.

        Handles remain valid. Earlier views of bodies and joints do not.
        """
        snapshot = json.loads(self.physics_world.snapshot_json())
        edit(snapshot["payload"])
        self.physics_world = rp.PhysicsWorld.restore_json(json.dumps(snapshot))
        self.physics_world.set_num_threads(1)
        self.bodies = [self.physics_world.rigid_bodies[handle] for handle in self.handles]

    def _register_handle(self, handle: rp.RigidBodyHandle, row: int) -> None:
        if handle.index >= len(self._row_by_handle_index):
            padding = 0, handle.index + 1
            self._row_by_handle_index = np.pad(self._row_by_handle_index, padding, constant_values=-1)
        self._row_by_handle_index[handle.index] = row

    def _create_builders(
        self, sleep_speeds: Floats
    ) -> list[tuple[rp.RigidBodyBuilder, rp.RigidBodyActivation]]:
        """Create a builder for each row of `model.bodies`. Bodies with equal parameters share one."""
        table, masses = self.model.bodies, self.masses
        link_mask = table.articulation >= 0
        # A moment of 0 locks a free body's rotation, as in PhysX, but makes a mass matrix singular.
        min_link_moments = np.maximum(1e-6 * masses.inertia.max(axis=1, initial=0), 1e-12 * LENGTH_SCALE**2)
        inertia = np.maximum(masses.inertia, np.where(link_mask, min_link_moments, 0)[:, None])
        locked_bits = (table.locked @ (1 << np.arange(6))) * ~link_mask
        columns = (
            table.motion,
            *(map(tuple, vectors.tolist()) for vectors in (masses.center, masses.axes, inertia)),
            *(masses.mass, table.linear_damping, table.angular_damping, table.gravity, table.gyroscopic),
            *(table.ccd, table.speculative_ccd, locked_bits, sleep_speeds),
        )
        value_lists = (column.tolist() if isinstance(column, np.ndarray) else column for column in columns)
        keys = list(zip(*value_lists, strict=True))
        cache = {
            key: (_create_builder(*key[:-1]), _create_activation(key[-1])) for key in dict.fromkeys(keys)
        }
        return [cache[key] for key in keys]

    def _set_initial_states(self) -> None:
        table = self.model.bodies
        dynamic_mask = table.motion == "dynamic"
        moving_mask = dynamic_mask & (table.velocity.any(axis=1) | table.angular_velocity.any(axis=1))
        for row in np.flatnonzero(moving_mask):
            self.bodies[row].linvel = to_rapier_vector(table.velocity[row] * ~table.locked[row, :3])
            self.bodies[row].angvel = to_rapier_vector(table.angular_velocity[row] * ~table.locked[row, 3:])
        for row in np.flatnonzero(
            dynamic_mask & ~moving_mask & table.starts_asleep & self.model.scene.sleeping
        ):
            self.bodies[row].sleep()


def _create_builder(
    motion: str,
    center: tuple[float, float, float],
    principal_axes: tuple[float, float, float, float],
    inertia: tuple[float, float, float],
    mass: float,
    linear_damping: float,
    angular_damping: float,
    has_gravity: bool,
    is_gyroscopic: bool,
    has_ccd: bool,
    has_speculative_ccd: bool,
    locked_bits: int,
) -> rp.RigidBodyBuilder:
    builder = rp.RigidBodyBuilder(_BODY_TYPES[motion]).allow_fast_rotation(True)
    builder = builder.soft_ccd_prediction(_AUTHORED_SPECULATIVE_DISTANCE_ENGINE_UNITS * has_speculative_ccd)
    if motion != "dynamic":
        return builder
    mass_properties = rp.MassProperties(center, mass, inertia, rp.Rotation3(*principal_axes))
    return (
        builder.additional_mass_properties(mass_properties)
        .linear_damping(linear_damping)
        .angular_damping(angular_damping)
        .gravity_scale(float(has_gravity))
        .gyroscopic_forces(is_gyroscopic)
        .ccd_enabled(has_ccd)
        .locked_axes(rp.LockedAxes(locked_bits))
    )


def _create_activation(speed: float) -> rp.RigidBodyActivation:
    if speed <= 0:
        return rp.RigidBodyActivation.cannot_sleep()
    activation = rp.RigidBodyActivation()
    activation.linear_threshold = speed / 2  # Rapier lets a body sleep at twice its threshold
    activation.angular_threshold = 10 * speed
    return activation
