"""Triangle meshes of the primitive shapes. A round shape's axis, a cone's tip and a plane's normal are +Z."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Floats
from simwright.errors import create_unknown_name_error
from simwright.geometry import Pose
from simwright.meshes.mesh_types import Box, Hull, Mesh, Spheres

PRIMITIVE_TYPES = ("sphere", "box", "capsule", "cylinder", "cone", "plane")
CUBE_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
_BOX_QUADS = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])


def create_primitive_mesh(shape: str, size: ArrayLike, margin: float = 0.0, segments: int = 32) -> Mesh:
    """Create a primitive with half extents `size`. A capsule's third half extent excludes its caps.

    `margin` inflates a cylinder or a cone. A plane becomes a rectangle. `segments`, a multiple of 4, is the
    number of sides of a circle.
    """
    half_extents = np.asarray(size, float)
    radius, height = half_extents[0], half_extents[2]
    if shape == "box":
        return create_box_mesh(half_extents)
    if shape == "plane":
        corners = CUBE_CORNERS[1::2] * (half_extents[0], half_extents[1], 0)
        return Mesh(corners, np.array([[0, 2, 3], [0, 3, 1]]))
    # A profile's corners, from the bottom up, each with the latitude range of its rounding.
    down, up, slope = -np.pi / 2, np.pi / 2, np.arctan2(radius, 2 * height)
    profiles = {
        "sphere": (radius, [(0, 0, down, up)]),
        "capsule": (radius, [(0, -height, down, 0), (0, height, 0, up)]),
        "cylinder": (margin, [(radius, -height, down, 0), (radius, height, 0, up)]),
        "cone": (margin, [(radius, -height, down, slope), (0, height, slope, up)]),
    }
    if shape not in profiles:
        raise create_unknown_name_error("primitive", shape, PRIMITIVE_TYPES)
    rounding_radius, profile = profiles[shape]
    arcs = []
    for x, z, start, end in profile:
        point_count = 1 + round((end - start) / (2 * np.pi) * segments + 0.49) if rounding_radius else 1
        latitudes = np.linspace(start, end, point_count)
        radii = x + rounding_radius * np.cos(latitudes)
        arcs.append(np.column_stack([radii, z + rounding_radius * np.sin(latitudes)]))
    return revolve_profile(np.concatenate(arcs), segments)


def create_box_mesh(half_extents: Floats) -> Mesh:
    """Create a box centred on the origin."""
    return Mesh(CUBE_CORNERS * half_extents, _BOX_QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def create_box_hull(box: Box) -> Hull:
    """Convert an oriented box to a hull."""
    mesh = create_box_mesh(box.half_extents)
    return Hull(Pose(box.center, box.orientation).transform_points(mesh.vertices), mesh.triangles)


def create_sphere_meshes(spheres: Spheres, segments: int = 32) -> list[Mesh]:
    """Create a mesh for each sphere. One sphere has `segments` sides; many have fewer each."""
    segment_count = 4 * max(round(segments / 4 / len(spheres.radii) ** 0.45), 3)
    unit_sphere = create_primitive_mesh("sphere", (1, 1, 1), segments=segment_count)
    rows = zip(spheres.centers, spheres.radii, strict=True)
    return [Mesh(center + radius * unit_sphere.vertices, unit_sphere.triangles) for center, radius in rows]


def revolve_profile(profile: Floats, segments: int = 32) -> Mesh:
    """Create the solid of revolution of (radius, height) points about Z. Both ends are joined to the axis."""
    poles = np.array([[0, 0, profile[0, 1]], [0, 0, profile[-1, 1]]])
    off_axis_mask = profile[:, 0] > 1e-12 * profile[:, 0].max()
    radii, heights = (profile[off_axis_mask] if off_axis_mask.any() else profile).T[:, :, None]
    angles = np.arange(segments) * (2 * np.pi / segments)
    rings = np.stack(np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights), axis=-1)
    ring_indices = 2 + np.arange(len(rings) * segments).reshape(-1, segments)
    next_indices = np.roll(ring_indices, -1, axis=1)
    a, b, c, d = ring_indices[:-1], next_indices[:-1], next_indices[1:], ring_indices[1:]
    bands = np.stack([a, b, c, a, c, d], axis=-1)
    bottom = np.column_stack([np.zeros(segments, int), next_indices[0], ring_indices[0]])
    top = np.column_stack([np.ones(segments, int), ring_indices[-1], next_indices[-1]])
    return Mesh(np.concatenate([poles, rings.reshape(-1, 3)]), np.vstack([bottom, bands.reshape(-1, 3), top]))
