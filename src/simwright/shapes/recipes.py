"""Cook one recipe into one shape, with the cooker that `recipe.shape` names."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from simwright import cooking
from simwright.arrays import Floats, Ints
from simwright.cooking import moments
from simwright.cooking.cavity import find_cavity
from simwright.cooking.convex_union import ConvexUnion
from simwright.cooking.thicken import thicken_mesh
from simwright.diagnostics.cooking_notes import collect_cooking_notes, record_cooking_note
from simwright.diagnostics.shapes import FLAT_BOUNDING_SHAPE, SDF_IS_EMPTY, UNUSED_POINTS
from simwright.errors import InputError
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import create_box_hull
from simwright.meshes.triangle_mesh import (
    remove_unused_vertices,
    scale_mesh,
    validate_mesh,
    weld_with_triangle_indices,
)
from simwright.meshes.triangulate import triangulate_polygons
from simwright.model.tables import Recipe
from simwright.shapes.tables import Shape

SLOW_SHAPE_TYPES = frozenset({"convex_decomposition", "sphere_fill", "simplified_mesh"})  # slower than a hull

_MIN_ENCLOSED_FRACTION = 0.01  # of the pieces' volume: a mesh that encloses less is a sheet or a point


def create_source_mesh(recipe: Recipe) -> Mesh:
    """Return the triangle mesh from which a recipe is cooked, in the coordinates of its shape."""
    return _triangulate_recipe(recipe)[0]


def get_recipe_scale(recipe: Recipe) -> Floats:
    """Return the scale from a mesh's own coordinates to those of its shape."""
    return np.array(dict(recipe.parameters).get("scale", (1.0, 1.0, 1.0)), float)


def _triangulate_recipe(recipe: Recipe) -> tuple[Mesh, Ints]:
    polygons = recipe.geometry
    triangles, faces = triangulate_polygons(
        polygons.points, polygons.counts, polygons.indices, polygons.holes, polygons.left_handed
    )
    return scale_mesh(Mesh(polygons.points, triangles), get_recipe_scale(recipe)), faces


def cook_recipe(recipe: Recipe) -> Shape:
    """Cook a recipe, without an SDF's field or hulls. Raise `InputError` if it cannot be cooked."""
    start_time = time.perf_counter()
    parameters = {name: value for name, value in recipe.parameters if name != "scale"}
    with collect_cooking_notes() as notes:
        mesh, faces = _triangulate_recipe(recipe)
        if recipe.shape == "triangle_mesh":
            mesh = validate_mesh(mesh.vertices, mesh.triangles)
            welded, rows = weld_with_triangle_indices(mesh, parameters.get("weld_tolerance", 0.0))
            shape = Shape(mesh=welded, faces=faces[rows], moments=moments.compute_mesh_moments(welded))
        elif recipe.shape == "sdf":
            shape = _cook_sdf_mesh(mesh, **parameters)
        else:
            shape = annotate_filled_cavity(_COOKERS[recipe.shape](mesh, **parameters), mesh)
    return replace(shape, notes=tuple(notes), seconds=time.perf_counter() - start_time)


def create_placeholder_shape(recipe: Recipe) -> Shape:
    """Return the source mesh as a placeholder for a close approximation that is slow to cook."""
    with collect_cooking_notes() as notes:
        mesh = create_source_mesh(recipe)
        mesh = validate_mesh(mesh.vertices, mesh.triangles)
        if recipe.shape in ("convex_decomposition", "sphere_fill"):
            mesh = thicken_mesh(mesh, dict(recipe.parameters).get("min_thickness", np.nan))
    mesh_moments = moments.compute_mesh_moments(mesh)
    return Shape(mesh=mesh, moments=mesh_moments, is_placeholder=True, notes=tuple(notes))


def _cook_convex_hull(mesh: Mesh, **parameters: Any) -> Shape:
    _record_unused_points(mesh)
    hull = cooking.convex_hull(mesh.vertices, mesh.triangles if len(mesh.triangles) else None, **parameters)
    return Shape(hulls=(hull,), moments=moments.compute_mesh_moments(hull))


def _cook_decomposition(mesh: Mesh, **parameters: Any) -> Shape:
    hulls = tuple(cooking.convex_decomposition(mesh.vertices, mesh.triangles, **parameters))
    return _use_mesh_moments(mesh, Shape(hulls=hulls, moments=ConvexUnion(hulls).compute_moments()))


def _cook_sphere_fill(mesh: Mesh, **parameters: Any) -> Shape:
    spheres = cooking.sphere_fill(mesh.vertices, mesh.triangles, **parameters)
    return _use_mesh_moments(mesh, Shape(spheres=spheres, moments=ConvexUnion(spheres).compute_moments()))


def _use_mesh_moments(mesh: Mesh, shape: Shape) -> Shape:
    """Give `shape` the moments of `mesh`: pieces around a thin, curved wall have far more volume than it."""
    from simwright.cooking.enclosed_volume import compute_enclosed_moments

    with suppress(InputError):  # it has no area, and was thickened
        solid = compute_enclosed_moments(mesh)
        if solid and solid.volume > _MIN_ENCLOSED_FRACTION * shape.moments.volume:
            return replace(shape, moments=solid, volume_ratio=shape.moments.volume / solid.volume)
    return shape


def _cook_simplified_mesh(mesh: Mesh, weld_tolerance: float = 0.0, **parameters: Any) -> Shape:
    mesh = cooking.triangle_mesh(mesh.vertices, mesh.triangles, weld_tolerance=weld_tolerance)
    simplified = cooking.simplify(mesh.vertices, mesh.triangles, **parameters)
    return Shape(mesh=simplified, moments=moments.compute_mesh_moments(simplified))


def _cook_bounding_sphere(mesh: Mesh) -> Shape:
    _record_bounding_notes(mesh)
    sphere = cooking.bounding_sphere(mesh.vertices)
    return Shape(spheres=sphere, moments=ConvexUnion(sphere).compute_moments())


def _cook_bounding_box(mesh: Mesh, tightest: bool = False) -> Shape:
    _record_bounding_notes(mesh)
    box = cooking.bounding_box(mesh.vertices, tightest=tightest)
    return Shape(box=box, moments=moments.compute_box_moments(box))


def _record_unused_points(mesh: Mesh) -> None:
    used_points = remove_unused_vertices(mesh).vertices
    if 0 < len(used_points) < len(mesh.vertices):
        with collect_cooking_notes():
            used_volume = moments.compute_mesh_moments(cooking.convex_hull(used_points)).volume
            full_volume = moments.compute_mesh_moments(cooking.convex_hull(mesh.vertices)).volume
        if full_volume > 1.02 * used_volume:
            record_cooking_note(
                UNUSED_POINTS,
                f"Points that no face uses make this collider {full_volume / used_volume - 1:.0%} larger.",
            )


def _record_bounding_notes(mesh: Mesh) -> None:
    _record_unused_points(mesh)
    points = Mesh(mesh.vertices, mesh.triangles[:0])
    with collect_cooking_notes():
        is_flat = thicken_mesh(points, 0.0) is not points
    if is_flat:
        record_cooking_note(
            FLAT_BOUNDING_SHAPE,
            "This mesh has no volume, so PhysX-based simulators make no bounding shape for it.",
        )


def _cook_sdf_mesh(mesh: Mesh, weld_tolerance: float = 0.0, **parameters: Any) -> Shape:
    """Return an SDF's shape. Its moments are those of the mesh's solid, so the field is not cooked."""
    from simwright.cooking.enclosed_volume import compute_enclosed_moments
    from simwright.cooking.sdf_cooker import has_interior_sample

    welded = cooking.triangle_mesh(mesh.vertices, mesh.triangles, weld_tolerance=weld_tolerance)
    solid, resolution = compute_enclosed_moments(welded), parameters["resolution"]
    if not has_interior_sample(welded, resolution):
        record_cooking_note(
            SDF_IS_EMPTY,
            f"No sample of this SDF is inside the mesh, which is too thin for sdfResolution {resolution}.",
        )
    solid = solid or moments.compute_mesh_moments(thicken_mesh(welded))
    return Shape(mesh=welded, field_parameters=parameters, moments=solid)


_COOKERS: dict[str, Callable[..., Shape]] = {
    "convex_hull": _cook_convex_hull,
    "convex_decomposition": _cook_decomposition,
    "sphere_fill": _cook_sphere_fill,
    "simplified_mesh": _cook_simplified_mesh,
    "bounding_sphere": _cook_bounding_sphere,
    "bounding_box": _cook_bounding_box,
}


def create_convex_union(shape: Shape) -> ConvexUnion | None:
    """Return the convex pieces of a shape, or None if it has none."""
    if shape.box:
        return ConvexUnion([create_box_hull(shape.box)])
    pieces = shape.spheres or shape.hulls
    return ConvexUnion(pieces) if pieces else None


def annotate_filled_cavity(shape: Shape, mesh: Mesh) -> Shape:
    """Return `shape` with `cavity` and `cavity_fraction` set if it fills a cavity of `mesh`."""
    union = create_convex_union(shape)
    if not union or not len(mesh.triangles):
        return shape
    volume = shape.moments.volume * shape.volume_ratio
    cavity = find_cavity(remove_unused_vertices(mesh), volume if shape.pieces == 1 else np.inf)
    if cavity is None or np.mean(union.count_containing_pieces(cavity.interior_points) > 0) < 0.5:
        return shape
    return replace(shape, cavity=cavity.kind, cavity_fraction=min(cavity.volume / volume, 1.0))
