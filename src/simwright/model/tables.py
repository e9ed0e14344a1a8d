"""The tables of a model, in metres, kilograms, seconds and radians, on the stage's own world axes.

Rows are sorted by path. An index of -1 means none. `row` indexes `Model.store`.
"""

from dataclasses import dataclass
from functools import cached_property
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints, Objects, take_or_default
from simwright.contract.simulators import ALL_SIMULATORS, MUJOCO, NEWTON
from simwright.contract.table import D6_AXES, SCHEMAS, ZERO_VECTOR
from simwright.geometry import IDENTITY_QUATERNION, Pose
from simwright.model.table_base import Table, define_column

UNIT_SCALE = (1.0, 1.0, 1.0)
AXIS_NAMES = (*D6_AXES, "distance")
TRANS_X, TRANS_Y, TRANS_Z, ROT_X, ROT_Y, ROT_Z, DISTANCE = range(7)
EARTH_GRAVITY_METERS_PER_SECOND_SQUARED: float = (
    SCHEMAS["PhysicsScene"].columns_by_key["gravityMagnitude"].fallback.value
)


@dataclass(frozen=True)
class Scene:
    """The simulated PhysicsScene, and the stage's units."""

    path: str = ""  # empty for the default scene (B30)
    gravity: tuple[float, float, float] = (0.0, 0.0, -EARTH_GRAVITY_METERS_PER_SECOND_SQUARED)
    up_axis: str = "Z"  # "Y" or "Z"
    meters_per_unit: float = 1.0
    kilograms_per_unit: float = 1.0
    step_rate: int = 60  # steps per second (B31)
    stepped: bool = True  # false if physxScene:updateType is Disabled: nothing moves
    sleeping: bool = True  # bodies may fall asleep
    queries: bool = True  # scene queries, such as raycasts, are enabled
    bounce_threshold: float = 1e-6  # the minimum impact speed for restitution
    report_kinematic_kinematic: bool = False  # B116
    report_kinematic_static: bool = False

    @property
    def up(self) -> Floats:
        """The up axis as a unit vector."""
        return np.array([0.0, 1.0, 0.0] if self.up_axis == "Y" else [0.0, 0.0, 1.0])


@dataclass(frozen=True)
class SolverSettings:
    """The scene's effective PhysX solver settings (B32). The defaults apply without PhysxSceneAPI.

    `Bodies`, `Colliders` and `Articulations` end with the settings of single prims.
    """

    type: str = "TGS"  # TGS or PGS
    broadphase: str = "GPU"  # SAP, MBP or GPU
    collision_system: str = "PCM"  # PCM or SAT
    min_position_iterations: int = 0  # each minimum is at most its maximum
    max_position_iterations: int = 255
    min_velocity_iterations: int = 0
    max_velocity_iterations: int = 255
    stabilization: bool = False
    enhanced_determinism: bool = False
    external_forces_every_iteration: bool = True  # always false with PGS
    solve_articulation_contact_last: bool = False
    friction_offset_threshold: float = 0.04  # the largest contact separation that has friction
    friction_correlation_distance: float = 0.025  # closer contacts share a friction anchor
    max_bias_coefficient: float = inf  # always inf with TGS, which ignores it on a CPU


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Bodies(Table):
    """A row for each simulated prim with PhysicsRigidBodyAPI. A point instance is `/Instancer[3]`."""

    row: Ints = define_column(-1)
    motion: Objects = define_column("dynamic")  # "dynamic", "kinematic" or "static"
    position: Floats = define_column(ZERO_VECTOR)  # of the prim's origin, in the world
    orientation: Floats = define_column(IDENTITY_QUATERNION)
    scale: Floats = define_column(UNIT_SCALE)  # world scale; already applied to colliders and frames
    velocity: Floats = define_column(
        ZERO_VECTOR
    )  # initial, of a dynamic body's centre of mass, in world axes
    angular_velocity: Floats = define_column(ZERO_VECTOR)
    authored_mass: Ints = define_column(-1, "authored_masses")
    articulation: Ints = define_column(-1, "articulations")
    starts_asleep: Bools = define_column(False)
    linear_damping: Floats = define_column(0.0)
    angular_damping: Floats = define_column(0.05)
    max_velocity: Floats = define_column(inf)
    max_angular_velocity: Floats = define_column(100.0)
    sleep_threshold: Floats = define_column(0.005)  # kinetic energy per kilogram; 0 never sleeps
    gravity: Bools = define_column(True)
    gyroscopic: Bools = define_column(True)
    ccd: Bools = define_column(False)  # swept CCD; needs a dynamic body and the scene's flag (B44)
    speculative_ccd: Bools = define_column(False)
    retain_forces: Bools = define_column(False)  # an applied force persists after the step
    solve_contact: Bools = define_column(True)  # false: contacts are detected but not solved (B113)
    quasistatic: Bools = define_column(False)  # its velocity is zeroed after each step
    locked: Bools = define_column((False,) * 6)  # world translations X, Y, Z, then rotations
    virtual: Bools = define_column(False)  # a nearly massless link between stacked joints; not on the stage
    # PhysX solver settings. Iteration counts are clamped to the bounds in `SolverSettings`.
    position_iterations: Ints = define_column(16)
    velocity_iterations: Ints = define_column(1)
    stabilization_threshold: Floats = define_column(0.001)  # kinetic energy per kilogram
    max_depenetration_velocity: Floats = define_column(3.0)
    max_contact_impulse: Floats = define_column(inf)
    contact_slop_coefficient: Floats = define_column(0.0)
    cfm_scale: Floats = define_column(0.025)  # constraint force mixing, for articulation links

    def get_poses(self, rows: Ints) -> Pose:
        """Return the world poses of the bodies at `rows`; -1 gives the identity."""
        return Pose(
            take_or_default(self.position, rows, 0.0),
            take_or_default(self.orientation, rows, IDENTITY_QUATERNION),
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AuthoredMasses(Table):
    """A row for each body or collider prim with PhysicsMassAPI. NaN is unset (B46)."""

    mass: Floats = define_column(nan)
    density: Floats = define_column(nan)
    center: Floats = define_column((nan,) * 3)  # in the body's frame, with the prim's scale applied (B51)
    inertia: Floats = define_column((nan,) * 3)  # principal moments about the centre
    axes: Floats = define_column((nan,) * 4)  # from the principal axes to the prim's own
    frame: Floats = define_column(IDENTITY_QUATERNION)  # from the prim's axes to its body's


@dataclass(frozen=True, eq=False)
class Polygons:
    """A mesh as authored, unscaled. Its arrays are finite, not empty and mutually consistent."""

    points: Floats  # (n, 3)
    counts: Ints  # vertices in each face; a face of fewer than 3 makes no triangle
    indices: Ints
    holes: Ints  # the faces that are omitted
    left_handed: bool = False


class Recipe(NamedTuple):
    """One cooking job. Colliders with equal geometry and parameters share a recipe.

    The parameters, already clamped, by shape:

    - triangle_mesh: weld_tolerance (a distance; 0 is off)
    - simplified_mesh: weld_tolerance, metric
    - convex_hull: max_vertices, min_thickness
    - convex_decomposition: max_hulls, max_vertices, error_percentage, voxel_resolution, min_thickness,
      shrink_wrap
    - bounding_sphere, bounding_box: scale, which converts the points to metres before the fit (B71)
    - sphere_fill: max_spheres, seed_count, voxel_resolution, fill_mode
    - sdf: weld_tolerance, resolution, subgrid_resolution, bits, narrow_band, margin, remesh, reduction
    """

    geometry: Polygons
    shape: str
    parameters: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Colliders(Table):
    """A row for each shape. `path` is its geometry's prim."""

    row: Ints = define_column(-1)
    owner: Objects = define_column("")  # the prim with PhysicsCollisionAPI: `path`, or an Xform above it
    body: Ints = define_column(-1, "bodies")  # -1 for a static collider with no body
    shape: Objects = define_column("box")  # sphere, box, capsule, cylinder, cone, plane or a recipe's shape
    position: Floats = define_column(ZERO_VECTOR)  # in its body's frame, or the world's
    # The axis of a capsule or cylinder, the tip of a cone and the normal of a plane are +Z.
    orientation: Floats = define_column(IDENTITY_QUATERNION)
    size: Floats = define_column(ZERO_VECTOR)  # a primitive's half extents; a capsule's Z excludes its caps
    margin: Floats = define_column(0.0)  # inflates a cylinder or a cone (B62)
    recipe: Ints = define_column(-1, "recipes")
    scale: Floats = define_column(UNIT_SCALE)  # from cooked coordinates to metres; negative if mirrored
    double_sided: Bools = define_column(False)
    material: Ints = define_column(0, "materials")
    face_slots: Objects = define_column(None)  # with per-face materials: each polygon's slot (B95)
    slot_materials: Objects = define_column(None, "materials")  # by slot; the last is the mesh's own
    authored_mass: Ints = define_column(-1, "authored_masses")  # the owner's; -1 if the owner is a body
    enabled: Bools = define_column(True)
    trigger: Bools = define_column(False)
    contact_offset: Floats = define_column(0.02)
    rest_offset: Floats = define_column(0.0)
    group: Ints = define_column(-1, "groups")
    ignored_belt: Ints = define_column(-1, "ignored_belts")  # the nearest one at or above this prim
    # PhysX solver settings.
    torsional_patch_radius: Floats = define_column(0.0)
    min_torsional_patch_radius: Floats = define_column(0.0)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Materials(Table):
    """A row for each physics material, and a last one, with an empty path, for shapes with none (B90)."""

    static_friction: Floats = define_column(0.5)
    dynamic_friction: Floats = define_column(0.5)
    restitution: Floats = define_column(0.0)
    density: Floats = define_column(nan)  # NaN is unset
    friction_combine: Objects = define_column("average")  # average, min, multiply or max (B93)
    restitution_combine: Objects = define_column("average")
    damping_combine: Objects = define_column("average")
    stiffness: Floats = define_column(0.0)  # above 0, contact is a spring (B94)
    damping: Floats = define_column(0.0)
    acceleration_spring: Bools = define_column(False)  # stiffness and damping are per kilogram


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SurfaceVelocities(Table):
    """A row for each body with a constant surface velocity: s(p) = R linear + R angular × (p - pivot)."""

    body: Ints = define_column(-1, "bodies")
    enabled: Bools = define_column(True)
    local_space: Bools = define_column(True)  # R is the body's rotation; otherwise it is the identity
    linear: Floats = define_column(ZERO_VECTOR)  # multiplied by the body's scale, if in local space
    unscaled_linear: Floats = define_column(ZERO_VECTOR)  # before that multiplication
    angular: Floats = define_column(ZERO_VECTOR)
    pivot: Floats = define_column(ZERO_VECTOR)  # the body's initial world position (B101)
    promoted: Bools = define_column(False)  # from a kinematic body's physics:velocity (B99)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IgnoredBelts(Table):
    """A row for each prim whose authored surface velocity is ignored, as when it is not a rigid body.

    A velocity is zero if it is disabled or not finite. `Colliders.ignored_belt` assigns the colliders.
    """

    position: Floats = define_column(ZERO_VECTOR)  # of the prim, in the world; the pivot of `angular`
    orientation: Floats = define_column(IDENTITY_QUATERNION)
    local_space: Bools = define_column(True)  # the velocities are in the prim's axes, not the world's
    linear: Floats = define_column(ZERO_VECTOR)  # mirrored by a negative scale, but not scaled
    angular: Floats = define_column(ZERO_VECTOR)
    spline_speed: Floats = define_column(0.0)  # unsigned, along the authored curve


@dataclass(frozen=True, eq=False)
class Curve:
    """A curve sampled as line segments, in its body's frame."""

    starts: Floats  # (n, 3)
    ends: Floats  # (n, 3)
    centers: Floats  # (n, 3) of curvature; NaN where the curve is straight

    @cached_property
    def tangents(self) -> Floats:
        """(n, 3) unit directions."""
        segments = self.ends - self.starts
        return np.asarray(segments / np.linalg.norm(segments, axis=1, keepdims=True))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SplineVelocities(Table):
    """A row for each body whose surface runs along a curve (B107)."""

    body: Ints = define_column(-1, "bodies")
    speed: Floats = define_column(0.0)  # signed, on the curve itself
    curve: Objects = define_column(None)  # a Curve


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forces(Table):
    """A row for each enabled PhysxForceAPI on a dynamic body. It acts at every step (B45)."""

    body: Ints = define_column(-1, "bodies")
    point: Floats = define_column((nan,) * 3)  # in the body's frame; NaN is its centre of mass
    force: Floats = define_column(ZERO_VECTOR)
    torque: Floats = define_column(ZERO_VECTOR)
    world_frame: Bools = define_column(False)  # the vectors are in world axes; otherwise in the body's
    acceleration: Bools = define_column(False)  # the vectors are accelerations, independent of mass


class _GroupFilter(NamedTuple):
    category: int
    mask: int
    filtered: frozenset[int]
    unfiltered: frozenset[int]
    members: frozenset[int]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Groups(Table):
    """A row for each collision group, then for each combination of groups that some collider is in.

    Merged groups share a row, and `path` is the first prim. If any group is inverted, a row with an empty
    path represents the colliders in no group. An inverted filter is stored as a category mask with
    exceptions, so the table's size is linear in what is authored. `is_filtered` evaluates a pair of rows.
    """

    filtered: Objects = define_column(None, "groups")  # rows that are filtered despite the mask; symmetric
    unfiltered: Objects = define_column(None, "groups")  # rows that collide despite the mask; symmetric
    category: Ints = define_column(0)  # one bit: 1 for a plain group, 2 for an inverted one, 4 for no group
    filtered_categories: Ints = define_column(0)  # the mask: the categories that are filtered by default
    members: Objects = define_column(None, "groups")  # for a combination: the rows of its groups

    def is_filtered(self, first: int, second: int) -> bool:
        """Return whether the colliders of two rows are filtered from each other. Row -1 is never filtered."""
        if first < 0 or second < 0:
            return False
        get_filter = self._get_filter
        for member in get_filter(first).members:
            _, mask, filtered, unfiltered, _ = get_filter(member)
            for other in get_filter(second).members:
                if other in filtered or (mask & get_filter(other).category and other not in unfiltered):
                    return True
        return False

    def has_filter(self, row: int) -> bool:
        """Return whether `row` may be filtered against any row. If false, it collides with all others."""
        member_filters = map(self._get_filter, self._get_filter(row).members)
        return any(member.mask or member.filtered for member in member_filters)

    def _get_filter(self, row: int) -> _GroupFilter:
        """Return a row as Python sets, since `is_filtered` is called for each collider pair in each step."""
        if (group_filter := self._filter_cache.get(row)) is None:
            filtered, unfiltered, members = (
                frozenset(() if rows is None else rows.tolist())
                for rows in (self.filtered[row], self.unfiltered[row], self.members[row])
            )
            category, mask = int(self.category[row]), int(self.filtered_categories[row])
            group_filter = _GroupFilter(category, mask, filtered, unfiltered, members or frozenset([row]))
            self._filter_cache[row] = group_filter
        return group_filter

    @cached_property
    def _filter_cache(self) -> dict[int, _GroupFilter]:
        return {}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FilteredPairs(Table):
    """A row for each prim with filtered pairs: none of `colliders` collides with `others` (B109)."""

    colliders: Objects = define_column(None, "colliders")
    others: Objects = define_column(None, "colliders")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ContactReports(Table):
    """A row for each prim with PhysxContactReportAPI (B116)."""

    colliders: Objects = define_column(None, "colliders")
    partners: Objects = define_column(None, "colliders")  # None selects all
    threshold: Floats = define_column(1.0)  # the minimum force of a reported contact (B117)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Joints(Table):
    """A row for each simulated joint. Frames are rotated so that `physics:axis` is their X axis.

    A joint's coordinates are those of frame 1 relative to frame 0. Axes with no row in `Axes` are locked,
    except that distance, gear and rack joints lock nothing.
    """

    row: Ints = define_column(-1)
    type: Objects = define_column("fixed")  # fixed, revolute, prismatic, spherical, distance, d6, gear, rack
    body0: Ints = define_column(-1, "bodies")  # if -1, the frame is in world coordinates
    position0: Floats = define_column(ZERO_VECTOR)
    orientation0: Floats = define_column(IDENTITY_QUATERNION)
    body1: Ints = define_column(-1, "bodies")
    position1: Floats = define_column(ZERO_VECTOR)
    orientation1: Floats = define_column(IDENTITY_QUATERNION)
    collision: Bools = define_column(False)  # the two bodies collide with each other
    break_force: Floats = define_column(inf)
    break_torque: Floats = define_column(inf)
    excluded: Bools = define_column(False)  # authored as excluded from any articulation
    articulation: Ints = define_column(-1, "articulations")  # set on tree edges and the base joint
    reversed: Bools = define_column(False)  # in that tree, body0 is the child


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Axes(Table):
    """A row for each degree of freedom (DOF), sorted by joint. `path` is the joint's.

    On a spherical joint outside an articulation, the limits of ROT_Y and ROT_Z make one elliptical cone.
    A MuJoCo or Newton actuator on one joint is its drive. A `*_readers` column is a bit mask of the
    simulators that read those values (`simwright.contract.simulators`).
    """

    joint: Ints = define_column(-1, "joints")
    axis: Ints = define_column(ROT_X)  # into AXIS_NAMES
    lower: Floats = define_column(-inf)
    upper: Floats = define_column(inf)
    limit_stiffness: Floats = define_column(0.0)  # with this or the damping above 0, the limit is soft
    limit_damping: Floats = define_column(0.0)
    limit_restitution: Floats = define_column(0.0)
    limit_bounce_threshold: Floats = define_column(0.0)
    driven: Bools = define_column(False)  # a drive is applied, even one with no gains
    acceleration_drive: Bools = define_column(False)  # the gains give an acceleration, not an effort
    stiffness: Floats = define_column(0.0)
    damping: Floats = define_column(0.0)
    max_effort: Floats = define_column(inf)
    target_position: Floats = define_column(0.0)
    target_velocity: Floats = define_column(0.0)
    authored_max_velocity: Floats = define_column(inf)  # physxJoint:maxJointVelocity > 0, even if ignored
    actuator: Objects = define_column("")  # the path of the MjcActuator or NewtonActuator on this axis
    direct_effort: Bools = define_column(False)  # the drive is a motor: no gains, and its input is an effort
    min_target: Floats = define_column(-inf)  # the actuator's control range, as position targets
    max_target: Floats = define_column(inf)
    # A passive spring, in addition to the drive: effort = stiffness (spring_position - q) - damping v.
    spring_stiffness: Floats = define_column(0.0)
    spring_damping: Floats = define_column(0.0)  # in addition to `viscous_friction`
    spring_position: Floats = define_column(0.0)
    reference: Floats = define_column(0.0)  # mjc:ref. MuJoCo's qpos is q + reference; no other column has it
    drive_readers: Ints = define_column(ALL_SIMULATORS)
    spring_readers: Ints = define_column(ALL_SIMULATORS)  # PhysX: it is also authored as a drive
    soft_limit_readers: Ints = define_column(ALL_SIMULATORS)
    armature_readers: Ints = define_column(ALL_SIMULATORS)
    friction_readers: Ints = define_column(ALL_SIMULATORS)  # of the static and the dynamic friction
    # The rest keep their defaults outside articulations (B133).
    position: Floats = define_column(nan)  # initial; NaN keeps the bodies' authored poses
    velocity: Floats = define_column(0.0)
    armature: Floats = define_column(0.0)
    max_velocity: Floats = define_column(inf)
    static_friction: Floats = define_column(0.0)  # efforts
    dynamic_friction: Floats = define_column(0.0)
    viscous_friction: Floats = define_column(0.0)
    actuator_velocity: Floats = define_column(inf)  # the drive's envelope (B136)
    actuator_resistance: Floats = define_column(0.0)
    actuator_gradient: Floats = define_column(0.0)

    @property
    def angular(self) -> Bools:
        """For each row, whether the axis is a rotation."""
        return (self.axis >= ROT_X) & (self.axis <= ROT_Z)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Couplings(Table):
    """A row for each mimic, gear or rack: q[follower] + gearing q[leader] + offset = 0.

    Gears and racks measure each q from its initial value.
    """

    type: Objects = define_column("mimic")  # mimic, gear or rack
    follower: Ints = define_column(-1, "axes")
    leader: Ints = define_column(-1, "axes")
    gearing: Floats = define_column(1.0)
    offset: Floats = define_column(0.0)
    natural_frequency: Floats = define_column(0.0)  # 0 is a rigid coupling
    damping_ratio: Floats = define_column(0.0)
    readers: Ints = define_column(ALL_SIMULATORS)  # the simulators that make it


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tendons(Table):
    """A row for each fixed MjcTendon, which PhysX does not read. Its length is sum(coefficients q[axes]).

    An effort f on the tendon is an effort of f coefficients[i] on axes[i]. Columns that `Axes` also has
    mean the same here, with the length as the coordinate.
    """

    axes: Objects = define_column(None, "axes")  # of revolute and prismatic joints
    coefficients: Objects = define_column(None)
    reference: Floats = define_column(0.0)  # MuJoCo's length is this table's length + reference
    lower: Floats = define_column(-inf)
    upper: Floats = define_column(inf)
    spring_stiffness: Floats = define_column(0.0)
    spring_damping: Floats = define_column(0.0)
    spring_lower: Floats = define_column(0.0)  # the spring has no force between these lengths
    spring_upper: Floats = define_column(0.0)
    friction: Floats = define_column(0.0)  # an effort
    armature: Floats = define_column(0.0)
    actuator: Objects = define_column("")
    driven: Bools = define_column(False)
    direct_effort: Bools = define_column(False)
    stiffness: Floats = define_column(0.0)
    damping: Floats = define_column(0.0)
    max_effort: Floats = define_column(inf)
    target_position: Floats = define_column(0.0)
    target_velocity: Floats = define_column(0.0)
    min_target: Floats = define_column(-inf)
    max_target: Floats = define_column(inf)
    drive_readers: Ints = define_column(MUJOCO | NEWTON)  # PhysX: it is also authored as joint drives


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Keyframes(Table):
    """A row for each axis, tendon and floating root of each MjcKeyframe. `path` is the keyframe's.

    Exactly one of `axis`, `tendon` and `body` is set in a row. NaN is a value that the keyframe omits.
    `simwright.model.keyframes.apply_keyframe` gives the model in one keyframe's state.
    """

    axis: Ints = define_column(-1, "axes")
    tendon: Ints = define_column(-1, "tendons")
    body: Ints = define_column(-1, "bodies")
    qpos_index: Ints = define_column(-1)  # where the axis's joint starts in mjc:qpos
    position: Floats = define_column(nan)  # of the axis
    velocity: Floats = define_column(nan)
    target_position: Floats = define_column(nan)  # of the drive of the axis or the tendon
    target_velocity: Floats = define_column(nan)
    root_position: Floats = define_column((nan,) * 3)  # of the body, in the world
    root_orientation: Floats = define_column((nan,) * 4)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DroppedJoints(Table):
    """A row for each enabled revolute, prismatic or spherical joint, or mimic, that is not simulated."""

    type: Objects = define_column("revolute")  # revolute, prismatic, spherical or mimic


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Articulations(Table):
    """A row for each tree of links. `path` is the prim with the root API, which several may share."""

    root: Ints = define_column(-1, "bodies")
    base_joint: Ints = define_column(-1, "joints")  # to the world or a non-dynamic body; -1 if floating
    self_collision: Bools = define_column(True)
    sleep_threshold: Floats = define_column(0.005)
    # PhysX solver settings. Iteration counts are clamped to the bounds in `SolverSettings`.
    position_iterations: Ints = define_column(32)
    velocity_iterations: Ints = define_column(1)
    stabilization_threshold: Floats = define_column(0.001)  # kinetic energy per kilogram
