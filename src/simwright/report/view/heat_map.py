"""The heat map of the distance between each body's colliders and its visual meshes.

Colliders are coloured by their distance to the meshes, which shows added volume. The parts of the meshes
outside the colliders are coloured by their distance to the colliders, which shows lost volume.
"""

from dataclasses import replace

import numpy as np

from simwright.arrays import Bools, Floats, Ints, group_indices_by_key
from simwright.errors import InputError
from simwright.geometry import IDENTITY_QUATERNION, compose_transforms, normalize_vectors
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import (
    compute_area_vectors,
    concatenate_meshes,
    remove_unused_vertices,
    weld_vertices,
)
from simwright.model.model import Model
from simwright.progress import track_progress
from simwright.report.view.adaptive_subdivision import subdivide_and_sample_distance
from simwright.report.view.draw_list import DrawInstances, DrawList
from simwright.report.view.packing import quantize_floats
from simwright.shapes.recipes import create_source_mesh
from simwright.threads import iter_parallel

MAX_MEASURED_BODY_COUNT = 400  # distinct bodies; the smallest of the rest are left grey
_TOTAL_VERTEX_BUDGET = 80_000  # after subdivision, for all colliders and again for all meshes
_MAX_GROUP_VERTEX_COUNT = 12_000
_TOLERANCE_FRACTION = 0.004  # of a body's size: a smaller gap or protrusion is ignored


def draw_heat_map(draw_list: DrawList, model: Model, colliders: DrawInstances) -> int:
    """Add the heat map for `colliders`, one row per model collider. Return the count of unmeasured ones."""
    table, visuals = model.colliders, draw_list.get_instances("visuals")
    is_solid = (colliders.geometry >= 0) & table.enabled & ~table.trigger
    # A standalone collider is compared with its own source mesh, not with its body's visual meshes.
    is_standalone = (table.body < 0) | ~np.isin(table.body, visuals.body)
    # Many scenes have only zero-error colliders: boxes and triangle meshes that are themselves visible.
    is_visible = np.fromiter((path in visuals.index for path in table.path), bool, len(table))
    is_exact = is_solid & is_visible & np.isin(table.shape, ("box", "triangle_mesh"))
    is_exact &= ~np.isin(table.body, table.body[is_solid & ~is_exact & (table.body >= 0)])
    is_exact |= is_solid & is_standalone & ((table.recipe < 0) | (table.shape == "triangle_mesh"))
    draw_list.add_instances("heat", replace(colliders.take_rows(is_exact), color_parameter=0.0))

    rows = np.flatnonzero(is_solid & ~is_exact)
    return _draw_groups(draw_list, model, colliders.take_rows(rows), table.recipe[rows], is_standalone[rows])


def _draw_groups(
    draw_list: DrawList, model: Model, colliders: DrawInstances, recipes: Ints, is_standalone: Bools
) -> int:
    """Measure and draw each distinct group once. Return the count of unmeasured colliders.

    A group is a body's colliders and visual meshes, or a standalone collider and its source mesh.
    """
    keys = np.where(is_standalone, len(model.bodies) + np.arange(len(colliders)), colliders.body)
    unique_recipes, recipe_indices = np.unique(recipes[is_standalone], return_inverse=True)
    source_meshes = (create_source_mesh(model.recipes[recipe]) for recipe in unique_recipes)
    source_geometries = np.fromiter(map(draw_list.add_geometry, source_meshes), np.int64)
    sources = replace(colliders.take_rows(is_standalone), geometry=source_geometries[recipe_indices])
    visuals = draw_list.get_instances("visuals")
    visuals = visuals.take_rows(np.isin(visuals.body, keys))
    meshes = DrawInstances.concatenate_rows([visuals, sources])
    keys, first_rows, collider_groups, collider_counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    mesh_groups = np.concatenate([np.searchsorted(keys, visuals.body), collider_groups[is_standalone]])
    anchors = colliders.matrix[first_rows, 3, :3]
    hashes = [_hash_groups(colliders, collider_groups, anchors), _hash_groups(meshes, mesh_groups, anchors)]

    aabb_min, aabb_max = draw_list.compute_aabbs(colliders)
    sizes = np.bincount(collider_groups, (aabb_max - aabb_min).max(axis=1))
    labels = np.unique(np.column_stack(hashes), axis=0, return_inverse=True)[1].ravel()
    duplicate_sets = [groups for _, groups in group_indices_by_key(labels)]
    duplicate_sets = sorted(duplicate_sets, key=lambda groups: -sizes[groups[0]])[:MAX_MEASURED_BODY_COUNT]
    max_vertex_count = min(_TOTAL_VERTEX_BUDGET // max(len(duplicate_sets), 1), _MAX_GROUP_VERTEX_COUNT)

    def measure_group(groups: Ints) -> tuple[Mesh, Floats, float] | None:
        try:
            collider = draw_list.merge_instances(colliders, np.flatnonzero(collider_groups == groups[0]))
            mesh = draw_list.merge_instances(meshes, np.flatnonzero(mesh_groups == groups[0]))
            return _measure_distances(collider, mesh, max_vertex_count)
        except InputError:  # zero scale
            return None

    measurements = iter_parallel(measure_group, duplicate_sets)
    results = list(track_progress(measurements, "Measuring", len(duplicate_sets)))
    is_unmeasured = np.ones(len(keys), bool)
    for groups, result in zip(duplicate_sets, results, strict=True):
        if not result:
            continue
        surface, distances, max_distance = result
        is_unmeasured[groups] = False
        rows = first_rows[groups]
        body = colliders.body[rows]
        # The merged surface cannot tell a body's colliders apart, so a click on it selects the body.
        path = colliders.path[rows] if collider_counts[groups[0]] == 1 else model.bodies.path[body]
        geometry = draw_list.add_geometry(surface, distances, max_value=max_distance)
        matrix = compose_transforms(anchors[groups] - anchors[groups[0]], IDENTITY_QUATERNION)
        instances = DrawInstances(path=path, geometry=geometry, body=body, matrix=matrix, color_parameter=1.0)
        draw_list.add_instances("heat", instances)
    unmeasured = colliders.take_rows(is_unmeasured[collider_groups])
    draw_list.add_instances("heat", replace(unmeasured, color_parameter=-1.0))
    return len(unmeasured)


def _hash_groups(instances: DrawInstances, groups: Ints, anchors: Floats) -> Ints:
    """Hash each group's instances, so that groups that differ only by translation have equal hashes."""
    matrix = instances.matrix[:, :, :3].copy()
    matrix[:, 3] -= anchors[groups]
    rows = np.column_stack([instances.geometry, matrix.reshape(-1, 12).round(7) + 0.0])
    unique_rows, row_indices = np.unique(rows.view(f"V{13 * 8}").ravel(), return_inverse=True)
    hashes = np.zeros(len(anchors), np.int64)
    np.add.at(hashes, groups, np.random.default_rng(0).integers(2**63, size=len(unique_rows))[row_indices])
    return hashes


def _measure_distances(collider: Mesh, mesh: Mesh, max_vertex_count: int) -> tuple[Mesh, Floats, float]:
    """Return the surface to draw, its vertex distances, and the maximum distance at an exposed vertex."""
    from simwright.cooking.kernels.solid_mesh import SolidMesh
    from simwright.cooking.kernels.triangle_bvh import TriangleBvh

    # Work in the solid's normalized space, in which its size is 1.
    solid, mesh = SolidMesh(weld_vertices(collider)), weld_vertices(mesh)
    collider, mesh = (Mesh(solid.to_normalized(part.vertices), part.triangles) for part in (collider, mesh))

    def compute_protrusion(points: Floats) -> Floats:
        distances, is_outside = np.zeros(len(points)), ~solid.compute_inside_mask(points)
        distances[is_outside] = solid.compute_distances(points[is_outside])
        return distances

    mesh_bvh = TriangleBvh(mesh.vertices, mesh.triangles)
    collider, gaps = subdivide_and_sample_distance(
        collider, mesh_bvh.compute_distances, 1.0, max_vertex_count
    )
    # Faces between adjacent hulls lie deep inside the mesh, and do not count as error.
    area_vectors = compute_area_vectors(collider).repeat(3, axis=0)
    corners = collider.triangles.ravel()
    normals = np.column_stack([np.bincount(corners, column, len(gaps)) for column in area_vectors.T])
    probe_points = collider.vertices + _TOLERANCE_FRACTION * normalize_vectors(normals)
    is_exposed = ~solid.compute_inside_mask(probe_points)

    mesh_size = max(1.0, float(np.ptp(mesh.vertices, axis=0).max()))
    mesh, protrusions = subdivide_and_sample_distance(mesh, compute_protrusion, mesh_size, max_vertex_count)
    outside_triangles = mesh.triangles[(protrusions[mesh.triangles] > _TOLERANCE_FRACTION).any(axis=1)]
    surface = concatenate_meshes([collider, remove_unused_vertices(Mesh(mesh.vertices, outside_triangles))])
    surface = Mesh(solid.to_mesh_space(surface.vertices), surface.triangles)
    distances = np.concatenate([gaps, protrusions[np.unique(outside_triangles)]]) * solid.scale
    max_distance = max(gaps.max(initial=0, where=is_exposed), protrusions.max()) * solid.scale
    return surface, quantize_floats(distances, 8), float(max_distance)
