"""Thicken degenerate meshes (points, lines and sheets) so that they can be cooked as solids."""

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Floats
from simwright.diagnostics.cooking_notes import record_cooking_note
from simwright.diagnostics.shapes import MESH_THICKENED
from simwright.geometry import normalize_vectors
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import create_box_mesh
from simwright.meshes.triangle_mesh import (
    compute_aabb,
    compute_area_vectors,
    extrude_sheet,
    find_first_equal_rows,
    find_first_occurrences,
    validate_points,
    validate_triangles,
)

DEFAULT_MIN_THICKNESS = 0.001
_THICKNESS_FLOOR = 1e-5  # in the mesh's units
_MIN_FLAT_COSINE = 0.98  # between two normals of a flat mesh
_FLAT_ASPECT_RATIO = 1e-6  # a thinner mesh is flat, whatever its normals
_PRECHECK_SAMPLE_COUNT = 64  # enough triangles to show that most meshes are solid


def thicken_mesh(mesh: Mesh, min_thickness: float = DEFAULT_MIN_THICKNESS) -> Mesh:
    """Return `mesh` itself if it has a volume. A point becomes a cube, a line a rod and a sheet a slab."""
    thickness = max(min_thickness, _THICKNESS_FLOOR) if np.isfinite(min_thickness) else DEFAULT_MIN_THICKNESS
    sampled_triangles = mesh.triangles[:: 1 + len(mesh.triangles) // _PRECHECK_SAMPLE_COUNT]
    if _is_clearly_solid(mesh.vertices, Mesh(mesh.vertices, sampled_triangles), thickness):
        return mesh
    aabb_min, aabb_max = compute_aabb(mesh.vertices)
    center = (aabb_min + aabb_max) / 2
    axes = compute_principal_axes(mesh.vertices)
    obb_min, obb_max = compute_aabb((mesh.vertices - center) @ axes.T)
    thin_mask = obb_max - obb_min <= _FLAT_ASPECT_RATIO * (obb_max - obb_min).max()
    flat_thickness = 4 * _FLAT_ASPECT_RATIO * (obb_max - obb_min).max()
    thickness = max(thickness, flat_thickness, 1e-12 * np.abs(center).max())
    thickness_text = f"{thickness:g} in the mesh's units"
    if (aabb_max - aabb_min <= thickness / 2).all():
        record_cooking_note(
            MESH_THICKENED,
            f"This mesh is a point, so it collides as a cube with an edge of {thickness_text}.",
        )
        cube = create_box_mesh(np.full(3, thickness / 2))
        return Mesh(cube.vertices + center, cube.triangles)
    if thin_mask.sum() > 1:
        record_cooking_note(
            MESH_THICKENED,
            f"This mesh is a line, so it collides as a rod with a thickness of {thickness_text}.",
        )
        rod = create_box_mesh(np.maximum(obb_max - obb_min, thickness) / 2)
        return Mesh((rod.vertices + (obb_min + obb_max) / 2) @ axes + center, rod.triangles)
    if thin_mask.any() or _is_sheet(mesh, thickness):
        record_cooking_note(
            MESH_THICKENED,
            f"This mesh is flat, so it collides as a slab with a thickness of {thickness_text}.",
        )
        return _extrude_flat_mesh(mesh, axes[np.argmin(obb_max - obb_min)] * thickness / 2)
    return mesh


def thicken_points(
    points: ArrayLike, triangles: ArrayLike | None = None, min_thickness: float = DEFAULT_MIN_THICKNESS
) -> Floats:
    """Validate the arrays and return the thickened points, including those that no triangle uses."""
    vertices = validate_points(points)
    faces = np.zeros((0, 3), np.int64) if triangles is None else validate_triangles(triangles, len(vertices))
    return thicken_mesh(Mesh(vertices, faces), min_thickness).vertices


def compute_principal_axes(points: Floats) -> Floats:
    """Return the right-handed principal axes of `points` as rows, in order of increasing variance."""
    centered = points - points.mean(axis=0)
    axes = np.linalg.eigh(centered.T @ centered)[1].T
    return np.asarray(axes * np.sign(np.linalg.det(axes)))


def _is_clearly_solid(points: Floats, sampled_mesh: Mesh, thickness: float) -> bool:
    """Return whether a sample of the points and triangles shows that the mesh is neither tiny nor flat."""
    samples = points[:: 1 + len(points) // _PRECHECK_SAMPLE_COUNT]
    samples = samples - samples.mean(axis=0)
    min_variance, _, max_variance = np.linalg.eigvalsh(samples.T @ samples / len(samples))
    has_volume = min_variance > 1e-6 * max_variance
    if not has_volume or max_variance <= thickness**2:
        return False
    return bool(min_variance > thickness**2 or not _is_sheet(sampled_mesh, thickness))


def _is_sheet(mesh: Mesh, thickness: float) -> bool:
    """Return whether every triangle has the first one's normal and lies in its plane."""
    area_vectors = compute_area_vectors(mesh)
    valid_mask = area_vectors.any(axis=1)
    if not valid_mask.any():
        return False
    normals = normalize_vectors(area_vectors[valid_mask])
    heights = mesh.vertices[mesh.triangles[valid_mask, 0]] @ normals[0]
    is_parallel = (normals @ normals[0]).min() >= _MIN_FLAT_COSINE
    return bool(is_parallel and np.abs(heights - heights[0]).max() <= thickness / 2)


def _extrude_flat_mesh(mesh: Mesh, offset: Floats) -> Mesh:
    """Return a closed slab that extends by `offset` to each side of a flat mesh."""
    sheet = Mesh(mesh.vertices, find_first_equal_rows(mesh.vertices + 0.0)[mesh.triangles])
    if not len(sheet.triangles):
        return Mesh(np.concatenate([mesh.vertices + offset, mesh.vertices - offset]), sheet.triangles)
    flipped_mask = compute_area_vectors(sheet) @ offset < 0
    triangles = np.where(flipped_mask[:, None], sheet.triangles[:, ::-1], sheet.triangles)
    unique_mask = find_first_occurrences(np.sort(triangles, axis=1))  # a sheet may be double-sided
    return extrude_sheet(Mesh(mesh.vertices, triangles[unique_mask]), offset)
