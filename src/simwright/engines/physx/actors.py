"""Bodies as PhysX actors."""

from typing import Any

import numpy as np

from simwright.arrays import Floats, group_indices_by_key
from simwright.diagnostics.notes import NoteCollection
from simwright.engines.physx.native import create_entity, create_pose, physx
from simwright.engines.physx.shapes import ShapeFactory
from simwright.engines.protocol import EngineInput

_MAX_SPEED_SI = 1e16  # PhysX stores the square of a speed limit as a float32
_MAX_IMPULSE_NEWTON_SECONDS = 1e32


class ActorFactory:
    """Creates the entities of a model's bodies.

    Attributes:
        shape_owners: For each PhysX shape, its body index and its row of `model.colliders`.
    """

    def __init__(self, engine_input: EngineInput, notes: NoteCollection) -> None:
        self._model, self._masses = engine_input.model, engine_input.masses
        self._shapes = ShapeFactory(self._model, engine_input.shapes, notes)
        self._colliders_by_body = dict(group_indices_by_key(self._model.colliders.body))
        self.shape_owners: dict[Any, tuple[int, int]] = {}

    def create_world_entities(self, origin: Floats) -> list[Any]:
        """Create an entity for each collider without a body, relative to `origin`, in metres."""
        entities = []
        for row in self._colliders_by_body.get(-1, ()):
            actor = physx.PhysxRigidStaticComponent()
            self._attach_collider(actor, -1, row, -origin)
            entities.append(create_entity(actor, create_pose()))
        return entities

    def create_actor(self, row: int, body: int) -> Any:
        """Create the actor, with index `body`, of a row of `model.bodies` that is not a link."""
        table = self._model.bodies
        actor = physx.PhysxRigidDynamicComponent()
        actor.kinematic = table.motion[row] != "dynamic"  # a static body can get a surface velocity
        actor.set_locked_motion_axes(table.locked[row].tolist())
        self.configure_solver(actor, table, row)
        self.configure_actor(actor, row, body)
        return actor

    def configure_solver(self, target: Any, table: Any, row: int) -> None:
        """Copy to an actor or an articulation the solver settings of its `row` of `table`."""
        target.solver_position_iterations = max(int(table.position_iterations[row]), 1)
        target.solver_velocity_iterations = int(table.velocity_iterations[row])
        target.sleep_threshold = table.sleep_threshold[row] * self._model.scene.sleeping

    def configure_actor(self, actor: Any, row: int, body: int) -> None:
        """Give an actor or a link, with index `body`, the mass and colliders of a row of `model.bodies`."""
        table, masses = self._model.bodies, self._masses
        actor.mass = masses.mass[row]
        actor.inertia = masses.inertia[row].tolist()
        actor.cmass_local_pose = create_pose(masses.center[row], masses.axes[row])
        actor.linear_damping = table.linear_damping[row]
        actor.angular_damping = table.angular_damping[row]
        actor.disable_gravity = not table.gravity[row]
        actor.max_linear_velocity = min(table.max_velocity[row], _MAX_SPEED_SI)
        actor.max_angular_velocity = min(table.max_angular_velocity[row], _MAX_SPEED_SI)
        actor.max_depenetration_velocity = min(table.max_depenetration_velocity[row], _MAX_SPEED_SI)
        actor.max_contact_impulse = min(table.max_contact_impulse[row], _MAX_IMPULSE_NEWTON_SECONDS)
        for collider in self._colliders_by_body.get(row, ()):
            self._attach_collider(actor, body, collider, np.zeros(3))

    def _attach_collider(self, actor: Any, body: int, collider: int, offset: Floats) -> None:
        for shape in self._shapes.create_shapes(collider, offset):
            actor.attach(shape)
            self.shape_owners[shape] = body, int(collider)
