"""Markers for mass properties and joints: centres of mass, inertia boxes, joint axes and joint limits.

Markers are scaled by `body_sizes`, the AABB diagonal of each body.
"""

from functools import cache, partial
from itertools import product

import numpy as np

from simwright.arrays import Floats, Ints, take_or_default
from simwright.geometry import IDENTITY_QUATERNION, compose_transforms
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import create_primitive_mesh, revolve_profile
from simwright.model.model import Model
from simwright.model.tables import DISTANCE
from simwright.report.view.draw_list import DrawInstances, DrawList, RenderLayer
from simwright.shapes.tables import Masses

_JOINT_COLOR = (0.85, 0.1, 0.5)
_POINTER_COLOR = (1.0, 0.78, 0.1)
_FIXED_JOINT_COLOR = (0.45, 0.49, 0.56)
_MASS_COLOR = (1.0, 0.85, 0.15)
_INERTIA_COLOR = (0.5, 0.36, 0.95)
_ARC_SEGMENT_COUNT = 48
_SHAFT_RADIUS = 0.024  # relative to the marker's size
# Joint markers are modelled along Z, with the zero angle along X. These map Z to a joint's X, Y and Z.
_AXIS_ROTATIONS = np.array([np.eye(4)[order] for order in ([1, 2, 0, 3], [2, 0, 1, 3], [0, 1, 2, 3])])


def draw_mass_properties(draw_list: DrawList, model: Model, masses: Masses, body_sizes: Floats) -> None:
    """Add each dynamic body's centre of mass, and the solid box with the same mass and inertia."""
    rows = np.flatnonzero((model.bodies.motion == "dynamic") & (masses.mass > 0))
    center, axes, inertia = masses.center[rows], masses.axes[rows], masses.inertia[rows]
    create_markers = partial(DrawInstances, path=model.bodies.path[rows], body=rows)

    sphere = create_primitive_mesh("sphere", (1, 1, 1), segments=16)
    corners = sphere.vertices[sphere.triangles]
    darkening = 0.88 * (corners.mean(axis=1).prod(axis=1) > 0).repeat(3)  # alternate octants
    sphere = Mesh(corners.reshape(-1, 3), np.arange(len(darkening)).reshape(-1, 3))
    geometry = draw_list.add_geometry(sphere, darkening)
    matrix = compose_transforms(center, axes, 0.05 * _equalize_sizes(body_sizes[rows])[:, None])
    draw_list.add_instances("masses", create_markers(geometry=geometry, matrix=matrix, color=_MASS_COLOR))

    squared_half_extents = 1.5 * (inertia.sum(axis=1, keepdims=True) - 2 * inertia) / masses.mass[rows, None]
    geometry = draw_list.add_geometry(create_primitive_mesh("box", (1, 1, 1)), draw_edges=True)
    matrix = compose_transforms(center, axes, np.sqrt(np.maximum(squared_half_extents, 0)))
    draw_list.add_instances("inertia", create_markers(geometry=geometry, matrix=matrix, color=_INERTIA_COLOR))


def draw_joints(draw_list: DrawList, model: Model, body_sizes: Floats, max_size: float) -> None:
    """Add each DOF's axis and joint limits on body0, and a pointer that moves with body1."""
    joints, axes = model.joints, model.axes
    bodies = joints.body0, joints.body1
    smaller_sizes = np.minimum(*(take_or_default(body_sizes, side_bodies, np.inf) for side_bodies in bodies))
    sizes = 0.36 * np.minimum(_equalize_sizes(np.minimum(smaller_sizes, max_size)), max_size)
    frames = (
        compose_transforms(joints.position0, joints.orientation0, sizes[:, None]),
        compose_transforms(joints.position1, joints.orientation1, sizes[:, None]),
    )

    def add_markers(
        layer: RenderLayer,
        geometry: int | Ints,
        rows: Ints,
        local_matrix: Floats,
        side: int = 0,
        color: tuple[float, ...] = _JOINT_COLOR,
    ) -> None:
        path, body, matrix = joints.path[rows], bodies[side][rows], local_matrix @ frames[side][rows]
        markers = DrawInstances(path=path, geometry=geometry, body=body, matrix=matrix, color=color)
        draw_list.add_instances(layer, markers)

    sphere = draw_list.add_geometry(create_primitive_mesh("sphere", (0.08, 0.08, 0.08), segments=12))
    has_dofs = np.isin(np.arange(len(joints)), axes.joint)
    add_markers("joints", sphere, np.flatnonzero(has_dofs), np.eye(4), side=1, color=_POINTER_COLOR)
    add_markers("joints", sphere, np.flatnonzero(~has_dofs), np.eye(4), side=1, color=_FIXED_JOINT_COLOR)

    # The minDistance and maxDistance of a distance joint are spheres, to scale, each drawn as three circles.
    distance_axes = axes.take_rows(axes.axis == DISTANCE)
    circle = draw_list.add_geometry(_create_ring(0.985, 1))
    add_markers("joints", sphere, distance_axes.joint, np.eye(4))
    for radii, rotation in product((distance_axes.lower, distance_axes.upper), _AXIS_ROTATIONS):
        is_limited = np.isfinite(radii) & (radii > 0)
        scales = (radii / sizes[distance_axes.joint])[is_limited, None]
        matrix = compose_transforms((0, 0, 0), IDENTITY_QUATERNION, scales) @ rotation
        add_markers("joints", circle, distance_axes.joint[is_limited], matrix)

    arrow_profile = np.array([(_SHAFT_RADIUS, -0.7), (_SHAFT_RADIUS, 0.76), (0.08, 0.76), (0, 1)])
    arrow = draw_list.add_geometry(revolve_profile(arrow_profile, 12))
    dofs = axes.take_rows(axes.axis != DISTANCE)
    add_markers("joints", arrow, dofs.joint, _AXIS_ROTATIONS[dofs.axis % 3])

    revolute = dofs.take_rows(dofs.angular)
    rotations = _AXIS_ROTATIONS[revolute.axis % 3]
    add_sector = cache(lambda *angles: draw_list.add_geometry(_create_sector(*angles), draw_edges=True))
    angle_limits = zip(revolute.lower.round(2), revolute.upper.round(2), strict=True)
    sectors = np.array([add_sector(lower, upper) for lower, upper in angle_limits], np.int64)
    add_markers("limits", sectors, revolute.joint, rotations)
    pointer = draw_list.add_geometry(revolve_profile(np.array([(_SHAFT_RADIUS, 0), (_SHAFT_RADIUS, 0.8)]), 8))
    pointer_rotations = _AXIS_ROTATIONS[0] @ rotations
    add_markers("joints", pointer, revolute.joint, pointer_rotations, side=1, color=_POINTER_COLOR)

    # A prismatic DOF's range is a rail, to scale, with a disc at each finite limit.
    prismatic = dofs.take_rows(~dofs.angular)
    rotations = _AXIS_ROTATIONS[prismatic.axis % 3]
    limits = np.array([prismatic.lower, prismatic.upper]) / sizes[prismatic.joint]
    lower, upper = np.where(np.isfinite(limits), limits, 0)
    scales = np.column_stack([np.ones((len(lower), 2)), upper - lower])
    rail = draw_list.add_geometry(revolve_profile(np.array([(0.06, 0), (0.06, 1)]), 12))
    matrix = compose_transforms(lower[:, None] * (0, 0, 1), IDENTITY_QUATERNION, scales) @ rotations
    add_markers("limits", rail, prismatic.joint, matrix)
    disc = draw_list.add_geometry(create_primitive_mesh("cylinder", (0.2, 0.2, 0.02), segments=16))
    for limit in limits:
        is_limited = np.isfinite(limit)
        translations = compose_transforms(limit[is_limited, None] * (0, 0, 1), IDENTITY_QUATERNION)
        add_markers("joints", disc, prismatic.joint[is_limited], translations @ rotations[is_limited])


def _equalize_sizes(sizes: Floats) -> Floats:
    """Move `sizes` towards their median, so that the markers of one asset have similar sizes."""
    median = np.median(sizes) if len(sizes) else 1.0
    return np.asarray(np.clip(np.sqrt(sizes * median), sizes / 4, 2 * sizes))


def _create_sector(lower: float, upper: float) -> Mesh:
    """Create the sector between two angles about Z in radians, or a ring if they span a full revolution."""
    if not upper - lower < 2 * np.pi:
        return _create_ring(0.64, 0.75)
    points = 0.75 * _compute_unit_circle_points(np.linspace(lower, upper, _ARC_SEGMENT_COUNT + 1))
    indices = np.arange(_ARC_SEGMENT_COUNT)
    return Mesh(np.vstack([(0, 0, 0), points]), np.column_stack([0 * indices, indices + 1, indices + 2]))


def _create_ring(inner_radius: float, outer_radius: float) -> Mesh:
    indices = np.arange(_ARC_SEGMENT_COUNT)
    points = _compute_unit_circle_points(indices * 2 * np.pi / _ARC_SEGMENT_COUNT)
    next_indices = (indices + 1) % _ARC_SEGMENT_COUNT
    inner_indices, next_inner_indices = indices + _ARC_SEGMENT_COUNT, next_indices + _ARC_SEGMENT_COUNT
    quads = np.column_stack(
        [indices, next_indices, next_inner_indices, indices, next_inner_indices, inner_indices]
    )
    return Mesh(np.vstack([outer_radius * points, inner_radius * points]), quads.reshape(-1, 3))


def _compute_unit_circle_points(angles: Floats) -> Floats:
    return np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
