"""The cookers' test meshes as (points, triangles), and reference queries that share no code with them."""

import numpy as np
import trimesh
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import collider_meshes
from simwright.meshes import triangle_mesh
from simwright.meshes.mesh_types import Mesh

OBLIQUE_ROTATION = Rotation.from_rotvec([0.3, -0.5, 0.7]).as_matrix()


def to_arrays(mesh):
    return mesh.vertices, mesh.triangles


def make_box(size=(1, 1, 1), position=(0, 0, 0)):
    points, triangles = to_arrays(collider_meshes.make_box_mesh(*size))
    return points + position, triangles


def make_sphere(radius=1.0, subdivisions=3):
    return to_arrays(collider_meshes.make_sphere_mesh(radius, subdivisions))


def make_torus():
    """Return a torus around z, with radii of 1 and 0.25."""
    return to_arrays(collider_meshes.make_torus_mesh(1, 0.25, (40, 16)))


def revolve_profile(profile):
    return to_arrays(collider_meshes.from_trimesh(trimesh.creation.revolve(profile, sections=40)))


def make_cup():
    """Return a cup that opens towards +z, with a radius of 1, a height of 2 and walls of 0.08."""
    return to_arrays(collider_meshes.make_cup_mesh(1, 2, 0.08, segments=40))


def make_bowl():
    """Return the lower half of a unit sphere, 0.04 thick."""
    angles = np.linspace(0, np.pi / 2, 12)
    arc = np.column_stack([np.sin(angles), -np.cos(angles)])
    return revolve_profile(np.vstack([arc, 0.96 * arc[::-1]]))


def make_voxel_mesh(filled, x=None, y=None, z=None):
    """Return the closed surface of the filled cells of a grid, whose lines are at x, y and z."""
    filled = np.pad(np.array(filled, int), 1)
    quads = []
    for axis in range(3):
        corners = (
            np.roll([(0, 0, 0), (0, 1, 0), (0, 1, 1), (0, 0, 1)], axis, axis=1) + np.eye(3, dtype=int)[axis]
        )
        for direction in (1, -1):
            quads += [
                cell - 1 + corners[::direction]
                for cell in np.argwhere(np.diff(filled, axis=axis) == -direction)
            ]
    nodes, quads = np.unique(np.reshape(quads, (-1, 3)), axis=0, return_inverse=True)
    columns = [n if lines is None else np.take(lines, n) for lines, n in zip((x, y, z), nodes.T, strict=True)]
    return np.column_stack(columns).astype(float), quads.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def make_open_bin(wall_thickness=0.03):
    """Return a unit cube, hollow and open towards +z."""
    filled = np.ones((3, 3, 2))
    filled[1, 1, 1] = 0
    grid_lines = [0, wall_thickness, 1 - wall_thickness, 1]
    return make_voxel_mesh(filled, grid_lines, grid_lines, [0, wall_thickness, 1])


def make_channel():
    """Return a U, open towards +z, with a floor at 0.05 and a volume of 0.018."""
    return make_voxel_mesh(
        [[[1, 1]], [[1, 0]], [[1, 1]]], [-0.2, -0.15, 0.15, 0.2], [-0.2, 0.2], [0, 0.05, 0.3]
    )


def concatenate_meshes(*meshes):
    return to_arrays(triangle_mesh.concatenate_meshes([Mesh(*mesh) for mesh in meshes]))


def remove_triangles_above(mesh, height):
    """Return `mesh` without the triangles whose centroid is above `height`."""
    points, triangles = mesh
    return points, triangles[points[triangles, 2].mean(axis=1) < height]


def to_triangle_soup(mesh):
    """Return `mesh` with three unshared points for every triangle."""
    points, triangles = mesh
    return points[triangles].reshape(-1, 3), np.arange(triangles.size).reshape(-1, 3)


def compute_volume(points, triangles):
    return collider_meshes.compute_volume(Mesh(points, triangles))


def compute_winding_numbers(points, triangles, queries):
    """Return the generalised winding number, summed over every triangle."""
    a, b, c = (points[triangles[:, k]] - np.asarray(queries)[:, None] for k in range(3))
    u, v, w = (np.linalg.norm(x, axis=2) for x in (a, b, c))
    denominator = u * v * w + np.vecdot(a, b) * w + np.vecdot(b, c) * u + np.vecdot(c, a) * v
    return np.arctan2(np.vecdot(a, np.cross(b, c)), denominator).sum(axis=1) / (2 * np.pi)


def compute_surface_distances(points, triangles, queries):
    mesh = trimesh.Trimesh(points, triangles, process=False)
    return trimesh.proximity.closest_point_naive(mesh, queries)[1]


def sample_aabb_points(points, count, margin=0.0, seed=0):
    """Return random points in the AABB of `points`, extended by `margin` times its size."""
    aabb_min, aabb_max = points.min(axis=0), points.max(axis=0)
    return aabb_min + (aabb_max - aabb_min) * np.random.default_rng(seed).uniform(
        -margin, 1 + margin, (count, 3)
    )


def is_inside_hulls(hulls, queries):
    planes = [ConvexHull(hull.vertices).equations for hull in hulls]
    return np.any([(np.asarray(queries) @ p[:, :3].T + p[:, 3] <= 1e-5).all(axis=1) for p in planes], axis=0)


def is_inside_spheres(spheres, queries):
    distances = np.linalg.norm(np.asarray(queries)[:, None] - spheres.centers, axis=2)
    return (distances < spheres.radii).any(axis=1)
