"""The records that a simulation returns, in SI units on the stage's world axes."""

from typing import Literal, NamedTuple

from simwright.arrays import Floats

type EventKind = Literal["contact_begin", "contact_end", "trigger_enter", "trigger_exit", "joint_break"]


class Event(NamedTuple):
    """A contact, trigger or joint break event."""

    time: float
    kind: EventKind
    path: str  # the prim that reports contacts, the trigger or the joint
    other: str = ""  # the other body or, if the other collider has none, that collider
    force: float = 0.0  # N at a contact_begin; N or N m at a joint_break


class Contact(NamedTuple):
    """Two colliders that touch. `path` and `other` are their bodies or, without one, the colliders."""

    path: str
    other: str
    collider: str
    other_collider: str
    position: Floats  # of the deepest point
    normal: Floats  # from `path` towards `other`
    depth: float  # of the penetration, in metres
    force: float  # N along the normal, over the last step


class Hit(NamedTuple):
    """The first intersection of a ray."""

    path: str  # the body or, if there is none, the collider
    collider: str
    distance: float
    position: Floats
    normal: Floats


class Velocity(NamedTuple):
    """A body's velocity, in m/s and rad/s."""

    linear: Floats  # of its centre of mass
    angular: Floats


class JointState(NamedTuple):
    """The position of one joint axis, in metres or radians, and its velocity."""

    position: float
    velocity: float
