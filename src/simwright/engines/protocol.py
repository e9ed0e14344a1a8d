"""The `Engine` protocol, which each physics engine's adapter implements, and the records that cross it.

Conventions:

- Units are metres, kilograms, seconds and radians, on the stage's world axes. A quaternion is (w, x, y, z).
- A body index is a row of `model.bodies`, or a result of `add_body`; -1 is the static world. Collider, joint
  and axis indices are rows of `model.colliders`, `model.joints` and `model.axes`.
- A body's pose is that of its prim's origin. Its linear velocity is that of its centre of mass.
- Positions in a body state array are relative to `Engine.origin`. All other positions are in the world.
- The caller validates arguments: values are finite unless stated otherwise, directions and quaternions are
  normalized, and bodies exist and have the motion type that the method requires.
- The caller owns every array that is returned. An engine keeps no reference to an array that is passed in.
- Every setter wakes the bodies that it affects, and the getters reflect it without a step.

An engine simulates all that the model's tables describe, or else omits the `Feature`. The caller handles
prim paths, events, time-sampled transforms, `scene.stepped`, `scene.queries` and `bodies.retain_forces`.
"""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple, Protocol, runtime_checkable

from simwright.arrays import Bools, Floats, Ints
from simwright.diagnostics.notes import NoteCollection
from simwright.engines.features import Feature
from simwright.geometry import Pose
from simwright.model.model import Model
from simwright.shapes.tables import Masses, Shapes

# The layout of the last axis of a body state array.
POSITION_SLICE = slice(0, 3)
ORIENTATION_SLICE = slice(3, 7)
VELOCITY_SLICE = slice(7, 10)
ANGULAR_VELOCITY_SLICE = slice(10, 13)
POSE_SLICE = slice(0, 7)
TWIST_SLICE = slice(7, 13)
BODY_STATE_SIZE = 13

CONTACT_TOLERANCE_METERS = 1e-4  # colliders with no force between them touch if their gap is at most this

type Indices = Ints | Sequence[int]


class EngineInput(NamedTuple):
    """What an engine is built from."""

    model: Model  # its last collider may be the added ground plane
    shapes: Shapes
    masses: Masses
    step_rate: float  # in Hz; replaces `model.scene.step_rate`. An engine may subdivide a step
    animated_bodies: Ints  # kinematic bodies that start at `animated_poses`, not at their pose in the model
    animated_poses: Pose


class TreeLayout(NamedTuple):
    """The kinematic trees that an engine simulates in reduced coordinates.

    They may include joints outside articulations. A tree is identified by any index from 0.
    """

    body_trees: Ints  # by row of `model.bodies`: the tree that the body is a link of, or -1
    floating_root_mask: Bools  # by row of `model.bodies`: a link whose pose and velocity can be set
    removable_mask: Bools  # by row of `model.bodies`: `remove_body` accepts it
    axis_trees: Ints  # by row of `model.axes`: the tree that the axis is a DOF of, or -1


class StepResult(NamedTuple):
    """The bodies that `Engine.step` moved. An engine without sleep lists all non-static bodies."""

    moved_bodies: Ints  # awake in any of the steps, ascending
    awake_bodies: Ints  # awake in the last step, ascending; includes kinematic bodies that move
    states: Floats | None  # `get_body_states(awake_bodies)` if the engine already has it, else None


class PairChange(NamedTuple):
    """Two colliders that began or ceased to overlap (a trigger pair) or to be near (a contact pair).

    An engine reports each unfiltered pair in which a collider is a trigger or is listed in
    `model.contact_reports`; it may report others. A contact pair may begin before its colliders touch.
    Two non-dynamic colliders are a trigger pair unless both are static, and a contact pair only as
    `scene.report_kinematic_kinematic` and `scene.report_kinematic_static` allow. Sleep ends no pair. The
    pairs of a removed body end in the next step.
    """

    pair_id: int  # shared by a beginning and its end. The pieces of a collider may form several pairs
    has_begun: bool
    colliders: tuple[int, int]  # a copy of a body has the collider rows of its template
    bodies: tuple[int, int]


class BrokenJoint(NamedTuple):
    """A joint whose load exceeded `break_force` or `break_torque`, and which no longer constrains."""

    joint: int
    load: float  # the force in N if it exceeded `break_force`, else the torque in N m


class CollisionStep(NamedTuple):
    """What changed in one round of collision detection, of which a step has one or more."""

    time: float  # the simulated time at its end, rounded to 1e-9 s
    pair_changes: list[PairChange]
    broken_joints: list[BrokenJoint]


class JointStates(NamedTuple):
    """The coordinate of frame 1 relative to frame 0, and its rate, by row of `model.axes`."""

    position: Floats  # m or rad. The angle of a joint with one angular axis counts whole revolutions
    velocity: Floats  # m/s or rad/s


class DriveGains(NamedTuple):
    """Drive parameters. None keeps the current numeric value, even if `acceleration` changes."""

    stiffness: float | None  # N/m or N m/rad; 1/s² for an acceleration drive
    damping: float | None  # N s/m or N m s/rad; 1/s for an acceleration drive
    max_effort: float | None  # N or N m
    acceleration: bool | None  # the gains give an acceleration, not an effort


class ContactArrays(NamedTuple):
    """A row for each pair of colliders, or of their pieces, that touches. Triggers have no rows."""

    bodies: Ints  # (n, 2)
    colliders: Ints  # (n, 2)
    position: Floats  # (n, 3) the deepest point
    normal: Floats  # (n, 3) unit, from the first collider towards the second
    depth: Floats  # (n,) the penetration in m, at least 0, measured with the rest offsets added
    force: Floats  # (n,) the total normal force in N, over the last collision step


class RayHit(NamedTuple):
    """The first intersection of a ray."""

    body: int
    collider: int
    distance: float  # m
    normal: Floats  # the unit outward normal; unspecified if `distance` is 0


class DivergenceError(Exception):
    """A state became non-finite or implausibly fast, or the solver failed.

    An engine raises this instead of resetting or clamping the state. It is not stepped again, but its
    getters must still return.

    Attributes:
        body: The first body that is not finite, or else the fastest.
        time: The simulated time, in seconds, at which it was detected.
        cause: A clause that states what was detected, such as "its state is no longer finite".
        completed_step_count: The steps that the failing call completed before the failing step.
    """

    def __init__(self, body: int, time: float, cause: str, completed_step_count: int = 0) -> None:
        super().__init__(body, time, cause, completed_step_count)
        self.body, self.time, self.cause = body, time, cause
        self.completed_step_count = completed_step_count


class Engine(Protocol):
    """One running simulation in one physics engine. Equal inputs and calls give bit-identical results."""

    name: ClassVar[str]  # its key in `simwright.engines.registry`
    features: ClassVar[frozenset[Feature]]  # simulated correctly: the conformance suite passes
    approximated_features: ClassVar[frozenset[Feature]]  # accepted, but replaced by an approximation
    origin: Floats  # (3,) constant. Near the bodies, so that states keep their precision as float32
    tree_layout: TreeLayout

    def __init__(self, engine_input: EngineInput, notes: NoteCollection) -> None:
        """Build the initial state at time 0. Add each approximation, now or later, to `notes`."""

    @staticmethod
    def create_broad_phase_filter(model: Model) -> Callable[[int, int], bool]:
        """Return a predicate of two collider rows: whether their overlap costs a pair in the broad phase.

        The caller uses it to refuse, before building, a scene that would take quadratic time.
        """

    def step(self, step_count: int, listener: Callable[[CollisionStep], None]) -> StepResult:
        """Advance by `step_count` steps, at least 1, with the same result as that many calls of one step.

        `listener` is called after each collision step in which a pair changed, a joint broke or a reported
        contact pair exists. It calls no method but `get_pair_force`. A model without triggers, contact
        reports and breakable joints therefore needs no Python between steps.

        Raises:
            DivergenceError: The simulation cannot continue.
        """

    def get_pair_force(self, pair_id: int) -> float | None:
        """Return the normal force, in N, of a contact pair that has not ended; None if it does not touch."""

    def get_body_states(self, bodies: Indices) -> Floats:
        """Return (n, `BODY_STATE_SIZE`) states. A removed body keeps its last state."""

    def set_body_states(self, bodies: Indices, states: Floats) -> None:
        """Teleport bodies or set their velocities. A `POSE_SLICE` or `TWIST_SLICE` of NaN is unchanged.

        A pose applies to a dynamic or kinematic body, and cancels its kinematic target. A twist applies to
        a dynamic body. A link must be a floating root: its tree moves with it, keeping its joint states.
        """

    def get_joint_states(self) -> JointStates:
        """Return the state of every axis. That of a broken joint is still measured between its bodies."""

    def get_joint_state(self, axis: int) -> tuple[float, float]:
        """Return one row of `get_joint_states`. A controller calls this at every step, so it must be fast."""

    def set_joint_states(
        self, axes: Indices, positions: Sequence[float], velocities: Sequence[float]
    ) -> None:
        """Set the coordinates and rates of DOFs of trees, moving the descendant links. NaN is unchanged."""

    def set_drive_targets(
        self, axes: Indices, positions: Sequence[float], velocities: Sequence[float]
    ) -> None:
        """Set the targets of driven axes until they are set again. NaN is unchanged.

        A drive's effort is `stiffness * (position - q) + damping * (velocity - dq/dt)`, clamped to
        `max_effort`. A broken joint ignores it. A controller calls this at every step, so it must be fast.
        """

    def set_drive_gains(self, axis: int, gains: DriveGains) -> None:
        """Change the drive of an axis, or create it from the axis's row. The axis is not `DISTANCE`."""

    def get_drive_efforts(self) -> Floats:
        """Return the effort of each axis's drive in the current state, in N or N m; 0 without a drive."""

    def set_kinematic_targets(self, bodies: Indices, poses: Pose) -> None:
        """Move kinematic bodies to `poses` at constant velocity during the next step, and then stop them.

        Contacts see that velocity, so the bodies push and carry others.
        """

    def set_external_wrenches(self, bodies: Indices, wrenches: Floats) -> None:
        """Replace all external wrenches. They act in every step until the next call, beside `model.forces`.

        `wrenches` is (n, 6): a force in N at the centre of mass of a dynamic body, then a torque in N m.
        """

    def set_surface_velocity(
        self, body: int, linear: Floats | None, angular: Floats | None, speed: float | None
    ) -> None:
        """Change a body's surface velocity, and wake what touches it. None is unchanged.

        `linear` (m/s) and `angular` (rad/s) are as in `model.surface_velocities`. `speed` (m/s) replaces
        them for a body of `model.spline_velocities`. A body without a surface velocity gets one in local
        space, with its pivot at the body's current position. A disabled one starts from zero.
        """

    def get_contacts(self, body: int | None = None) -> ContactArrays:
        """Return the contacts of the last collision step: all, or those of `body`, which is then column 0.

        Sleeping bodies keep their contacts, and removed bodies have none. Before the first step, return the
        contacts at the current poses with a force of 0, without affecting later steps.
        """

    def cast_ray(self, origin: Floats, direction: Floats, max_distance: float) -> RayHit | None:
        """Return the nearest hit within `max_distance` metres, on any enabled collider but a trigger.

        A ray that starts inside a solid collider hits it at distance 0.
        """

    def add_body(self, template: int, pose: Pose) -> int:
        """Add a copy of a row of `model.bodies`, at rest, and return its index: the next unused one.

        The copy has the template's colliders, filters, contact reports, forces and current surface
        velocity, but no joints. The template may have been removed.
        """

    def remove_body(self, body: int) -> None:
        """Remove a copy, or a body of `removable_mask`, with its joints. Its index is never reused."""

    def reset(self) -> None:
        """Return to the state after construction, undoing every setter, addition and removal."""

    def close(self) -> None:
        """Release the engine's resources. No method is called afterwards. Garbage collection also does it."""


class Samples(NamedTuple):
    """States after some of the steps of one call of `Engine.step`, in single precision."""

    body_states: Floats  # (samples, bodies, `BODY_STATE_SIZE`)
    axis_positions: Floats  # (samples, axes)
    axis_velocities: Floats


@runtime_checkable
class SamplingEngine(Protocol):
    """An engine that can copy its state between the steps of one call, which makes recording cheaper."""

    @property
    def can_sample(self) -> bool:
        """Whether `request_samples` may be called before the next call of `step`."""

    def request_samples(self, step_counts: Sequence[int]) -> None:
        """Make the next call of `step` copy the state after `step_counts`: ascending, and below its own."""

    def get_samples(self) -> Samples:
        """Return the requested samples. Those after a divergence are unspecified."""
