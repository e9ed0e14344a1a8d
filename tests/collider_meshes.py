"""Test meshes with known volumes and cavities, and their USD text."""

import numpy as np
import trimesh

from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import revolve_profile
from simwright.meshes.triangle_mesh import concatenate_meshes
from stage_helpers import COLLISION_API, make_prim

MESH_COLLISION_API = "PhysicsMeshCollisionAPI"


def from_trimesh(mesh):
    return Mesh(np.array(mesh.vertices), np.array(mesh.faces))


def compute_volume(mesh):
    """Return the signed volume, by a formula that shares no code with simwright."""
    return np.linalg.det((mesh.vertices - mesh.vertices.mean(axis=0))[mesh.triangles]).sum() / 6


def make_box_mesh(x=0.4, y=0.2, z=0.1):
    return from_trimesh(trimesh.creation.box((x, y, z)))


def make_sphere_mesh(radius=0.1, subdivisions=3):
    return from_trimesh(trimesh.creation.icosphere(subdivisions, radius))


def make_torus_mesh(radius=0.05, thickness=0.01, sections=(32, 12)):
    return from_trimesh(trimesh.creation.torus(radius, thickness, *sections))


def make_cup_mesh(radius=0.05, height=0.1, wall_thickness=0.008, segments=32):
    """Return a cup that stands on z = 0 and opens towards +z."""
    inner_radius = radius - wall_thickness
    return revolve_profile(
        np.array([(radius, 0), (radius, height), (inner_radius, height), (inner_radius, wall_thickness)]),
        segments,
    )


def make_l_mesh():
    """Return an L-shaped prism of 0.3 by 0.2 by 0.1, with a volume of 0.004."""
    outline = np.array([(0, 0), (0.3, 0), (0.3, 0.1), (0.1, 0.1), (0.1, 0.2), (0, 0.2)])
    faces = np.array([(0, 1, 2), (0, 2, 3), (0, 3, 4), (0, 4, 5)])
    return from_trimesh(trimesh.creation.extrude_triangulation(outline, faces, 0.1))


def make_lattice_mesh():
    """Return 216 separate blocks, which fewer hulls cannot approximate."""
    block = make_box_mesh(0.01, 0.01, 0.01)
    return concatenate_meshes(
        [Mesh(block.vertices + 0.02 * np.array(index), block.triangles) for index in np.ndindex(6, 6, 6)]
    )


def make_quad_mesh():
    """Return a unit square in z = 0."""
    return Mesh(np.array([(0.0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]), np.array([(0, 1, 2), (0, 2, 3)]))


def format_mesh_attributes(mesh):
    """Return a mesh's attributes as USDA text."""
    return (
        f"point3f[] points = {[tuple(point) for point in mesh.vertices.tolist()]}\n"
        f"int[] faceVertexCounts = {[3] * len(mesh.triangles)}\n"
        f"int[] faceVertexIndices = {mesh.triangles.ravel().tolist()}\n"
    )


def make_mesh_collider(name, mesh, approximation, apis=(), *lines, **placement):
    """Return a Mesh prim with a collider, as USDA text."""
    approximation_line = f'uniform token physics:approximation = "{approximation}"'
    sdf_apis = ["PhysxSDFMeshCollisionAPI"] * (approximation == "sdf")
    apis = [COLLISION_API, MESH_COLLISION_API, *sdf_apis, *([apis] if isinstance(apis, str) else apis)]
    return make_prim(
        "Mesh", name, apis, format_mesh_attributes(mesh), approximation_line, *lines, **placement
    )
