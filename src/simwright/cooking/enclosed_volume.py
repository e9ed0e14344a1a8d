"""The volume enclosed by a mesh whose shells may be open or overlap. Importing this loads Numba."""

import numpy as np

from simwright.cooking import moments, sampling
from simwright.cooking.kernels.orientation import find_shells
from simwright.cooking.kernels.solid_mesh import SolidMesh
from simwright.cooking.thicken import compute_principal_axes
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_aabb, weld_vertices

_BATCH_SAMPLE_COUNT = 8192
_MAX_BATCH_COUNT = 16
_TARGET_INTERIOR_COUNT = 3000
_MIN_INTERIOR_COUNT = 30


def compute_enclosed_moments(mesh: Mesh) -> moments.Moments | None:
    """Return the moments of the enclosed volume, counting overlaps once, or None if it is negligible.

    They are exact for one closed shell, and for any other mesh whose exact sums agree with samples.
    """
    mesh = weld_vertices(mesh)
    shells = find_shells(mesh.triangles)
    if shells.closed_mask.tolist() == [True]:
        return moments.compute_solid_moments(Mesh(mesh.vertices, shells.triangles))
    solid = SolidMesh(mesh)
    frames = (np.eye(3), compute_principal_axes(solid.points))
    axes = min(frames, key=lambda frame: np.ptp(solid.points @ frame.T, axis=0).prod())
    aabb_min, aabb_max = compute_aabb(solid.points @ axes.T)
    interior_points, sample_count = np.empty((0, 3)), 0
    while (
        len(interior_points) < _TARGET_INTERIOR_COUNT
        and sample_count < _BATCH_SAMPLE_COUNT * _MAX_BATCH_COUNT
    ):
        fractions = sampling.sample_unit_cube(_BATCH_SAMPLE_COUNT, start_index=sample_count)
        points = (aabb_min + fractions * (aabb_max - aabb_min)) @ axes
        interior_points = np.concatenate([interior_points, points[solid.is_enclosed(points)]])
        sample_count += _BATCH_SAMPLE_COUNT
    volume = float((aabb_max - aabb_min).prod() * len(interior_points) / sample_count)
    if len(interior_points) < _MIN_INTERIOR_COUNT or volume < 1e-7:
        return None
    sampled = moments.compute_point_moments(solid.to_mesh_space(interior_points), volume * solid.scale**3)
    capped = solid.create_capped_mesh()
    exact = moments.compute_solid_moments(Mesh(solid.to_mesh_space(capped.vertices), capped.triangles))
    sampling_error = len(interior_points) ** -0.5
    return exact if exact and abs(exact.volume / sampled.volume - 1) < sampling_error else sampled
