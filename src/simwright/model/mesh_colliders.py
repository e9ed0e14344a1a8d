"""Mesh colliders: the effective approximation of each, and its cooking recipe (B68 to B87)."""

from dataclasses import replace

import numpy as np

from simwright.arrays import Array, Bools, Floats, Ints, Objects
from simwright.diagnostics.meshes import (
    COOKING_API_UNUSED,
    COOKING_WITHOUT_ITS_API,
    DOUBLE_SIDED_MESH,
    EMPTY_MESH,
    MERGED_MESH_ON_DYNAMIC_BODY,
    MESH_BECOMES_HULL,
    NEWTON_VALUE_OVERRIDDEN,
    SDF_WITHOUT_RESOLUTION,
    SUBDIVISION_IGNORED,
    WELD_TOLERANCE_AMBIGUOUS,
)
from simwright.diagnostics.stage import VALUE_OUT_OF_RANGE
from simwright.model.collections import find_collection_members
from simwright.model.context import ParseContext
from simwright.model.polygons import compute_aabb_sizes, merge_polygons, read_polygons
from simwright.model.schema_reader import SchemaView
from simwright.model.table_base import find_unique_rows
from simwright.model.tables import Colliders, Polygons, Recipe
from simwright.store.subtree_index import SubtreeIndex

DEFAULT_SDF_RESOLUTION = 256
SHAPE_BY_APPROXIMATION = {
    "none": "triangle_mesh",
    "meshSimplification": "simplified_mesh",
    "convexHull": "convex_hull",
    "convexDecomposition": "convex_decomposition",
    "boundingSphere": "bounding_sphere",
    "boundingCube": "bounding_box",
    "sphereFill": "sphere_fill",
    "sdf": "sdf",
}
# For each shape: the API schema that holds its cooking parameters, and the column key of each parameter.
COOKING_API_BY_SHAPE = {
    "triangle_mesh": ("PhysxTriangleMeshCollisionAPI", {"weld_tolerance": "weldTolerance"}),
    "simplified_mesh": (
        "PhysxTriangleMeshSimplificationCollisionAPI",
        {"weld_tolerance": "weldTolerance", "metric": "metric"},
    ),
    "convex_hull": (
        "PhysxConvexHullCollisionAPI",
        {"max_vertices": "hullVertexLimit", "min_thickness": "minThickness"},
    ),
    "convex_decomposition": (
        "PhysxConvexDecompositionCollisionAPI",
        {
            "max_hulls": "maxConvexHulls",
            "max_vertices": "hullVertexLimit",
            "error_percentage": "errorPercentage",
            "voxel_resolution": "voxelResolution",
            "min_thickness": "minThickness",
            "shrink_wrap": "shrinkWrap",
        },
    ),
    "sphere_fill": (
        "PhysxSphereFillCollisionAPI",
        {
            "max_spheres": "maxSpheres",
            "seed_count": "seedCount",
            "voxel_resolution": "voxelResolution",
            "fill_mode": "fillMode",
        },
    ),
    "sdf": (
        "PhysxSDFMeshCollisionAPI",
        {
            "resolution": "sdfResolution",
            "subgrid_resolution": "sdfSubgridResolution",
            "bits": "sdfBitsPerSubgridPixel",
            "narrow_band": "sdfNarrowBandThickness",
            "margin": "sdfMargin",
            "remesh": "sdfEnableRemeshing",
            "reduction": "sdfTriangleCountReductionFactor",
        },
    ),
}


def parse_mesh_colliders(
    context: ParseContext, colliders: Colliders, owner_rows: Ints, is_dynamic: Bools, is_merged: Bools
) -> tuple[Colliders, list[Recipe], Floats]:
    """Return `colliders` with each mesh's shape and recipe; the recipes; and the shortest AABB edges."""
    is_mesh = context.has_schema("Mesh")[colliders.row] & ~is_merged
    scale, min_extents = np.ones((len(colliders), 3)), np.zeros(len(colliders))
    if not (is_mesh | is_merged).any():
        return replace(colliders, scale=scale[:1]), [], min_extents

    mesh_indices = np.full(len(colliders), -1)
    meshes, mesh_indices[is_mesh] = read_polygons(context, colliders.row[is_mesh])
    mesh_indices[is_merged] = _append_merged_meshes(context, colliders.row[is_merged], meshes)
    indices = np.flatnonzero(mesh_indices >= 0)
    rows, shape = colliders.row[indices], colliders.shape.copy()
    shape[indices] = _select_shapes(
        context, rows, owner_rows[indices], is_dynamic[indices], is_merged[indices]
    )
    used_meshes, inverse = np.unique(mesh_indices[indices], return_inverse=True)
    aabb_sizes = compute_aabb_sizes([meshes[i] for i in used_meshes])[inverse]
    scale[indices] = colliders.scale[indices] * context.meters_per_unit
    min_extents[indices] = np.abs(aabb_sizes * scale[indices]).min(axis=1)

    recipe_indices = np.full(len(colliders), -1)
    recipes: list[Recipe] = []
    for name in sorted(set(shape[indices].tolist()) - {""}):
        mask = shape[indices] == name
        selected = indices[mask]
        parameters = _parse_parameters(
            context, name, rows[mask], owner_rows[selected], aabb_sizes[mask].max(axis=1)
        )
        cooking_scales = _extract_cooking_scales(name, scale, selected)
        first_indices, recipe_offsets = find_unique_rows(
            [mesh_indices[selected], *cooking_scales.T, *parameters.values()]
        )
        recipe_indices[selected] = len(recipes) + recipe_offsets
        columns = mesh_indices[selected], cooking_scales, *parameters.values()
        for mesh, cooking_scale, *values in zip(*(c[first_indices].tolist() for c in columns), strict=True):
            items = list(zip(parameters, values, strict=True))
            if name.startswith("bounding") or cooking_scale != [1, 1, 1]:
                items.append(("scale", tuple(cooking_scale)))
            recipes.append(Recipe(meshes[mesh], name, tuple(items)))

    is_double_sided = _parse_double_sided(context, colliders.row, shape)
    colliders = replace(
        colliders, shape=shape, recipe=recipe_indices, scale=scale, double_sided=is_double_sided
    )
    return colliders, recipes, min_extents


def _append_merged_meshes(context: ParseContext, rows: Ints, meshes: list[Polygons]) -> Ints:
    """Append each row's merged mesh to `meshes`, and return its index there, or -1 if it has no members."""
    store, mesh_indices = context.store, np.full(len(rows), -1)
    if not len(rows):
        return mesh_indices
    candidate_rows = store.list_rows_by_path(context.has_schema("Mesh") & context.valid_transform_mask)
    candidates = SubtreeIndex(store.path[candidate_rows])
    member_lists = [
        candidate_rows[find_collection_members(context, row, "collisionmeshes", candidates)]
        for row in rows.tolist()
    ]
    used_rows, source_by_row = np.unique(np.concatenate(member_lists)), np.full(len(store), -1)
    source_meshes, source_by_row[used_rows] = read_polygons(context, used_rows)

    mesh_by_key: dict[tuple[bytes, bytes], int] = {}  # instances merge the same meshes at the same transforms
    world_to_collider = np.linalg.pinv(store.world_transforms[rows])
    for index, member_rows in enumerate(member_lists):
        if len(valid_rows := member_rows[source_by_row[member_rows] >= 0]):
            sources = source_by_row[valid_rows]
            matrices = store.world_transforms[valid_rows] @ world_to_collider[index]
            key = sources.tobytes(), (matrices.round(9) + 0.0).tobytes()
            mesh_indices[index] = mesh_by_key.setdefault(key, len(meshes))
            if mesh_indices[index] == len(meshes):
                meshes.append(merge_polygons([source_meshes[i] for i in sources], matrices))
    message = "Its collisionmeshes collection holds no usable mesh, so it makes no shape."
    context.add_note(
        EMPTY_MESH, rows, mesh_indices < 0, message, attribute="collection:collisionmeshes:includes"
    )
    return mesh_indices


def _select_shapes(
    context: ParseContext, rows: Ints, owner_rows: Ints, is_dynamic: Bools, is_merged: Bools
) -> Objects:
    """Return the shape that each mesh's physics:approximation results in, or "" for none."""
    authored = context.get_view("PhysicsMeshCollisionAPI", owner_rows)["approximation"]
    shape = np.full(len(rows), "", object)
    for approximation in set(authored.tolist()):
        shape[authored == approximation] = SHAPE_BY_APPROXIMATION[approximation]
    fields = {"attribute": "physics:approximation", "authored": authored}
    needs_hull = is_dynamic & ((authored == "none") | (authored == "meshSimplification"))
    message = (
        "This triangle mesh is on a dynamic body, so it collides as its convex hull: any hollow is filled in."
    )
    context.add_note(
        MESH_BECOMES_HULL, rows, needs_hull & ~is_merged, message, **fields, effective="convexHull"
    )
    message = "A merged mesh stays a triangle mesh, which a dynamic body cannot use, so it makes no shape."
    context.add_note(MERGED_MESH_ON_DYNAMIC_BODY, rows, needs_hull & is_merged, message, **fields)
    shape[needs_hull] = np.where(is_merged[needs_hull], "", "convex_hull")

    effective = np.where(needs_hull, "convexHull", authored)
    for name, (api, _) in COOKING_API_BY_SHAPE.items():
        has_api = context.store.has_schema(api)[owner_rows]
        if has_api.any():
            is_read = (shape == name) | ((shape == "sdf") & (name == "triangle_mesh"))
            is_unused = has_api & ~is_read & (shape != "")
            message = "{attribute} is not read: the approximation that is used is {effective}."
            context.add_note(COOKING_API_UNUSED, rows, is_unused, message, attribute=api, effective=effective)
    scheme = context.get_view("Mesh", rows)["subdivisionScheme"]
    message = "It is rendered subdivided ({authored}), but collides as its control mesh."
    is_subdivided = (scheme == "catmullClark") | (scheme == "loop")
    context.add_note(
        SUBDIVISION_IGNORED, rows, is_subdivided, message, attribute="subdivisionScheme", authored=scheme
    )
    return shape


def _parse_parameters(
    context: ParseContext, shape: str, rows: Ints, owner_rows: Ints, max_extents: Floats
) -> dict[str, Array]:
    """Return the cooking parameters of `shape`. `max_extents` is each mesh's longest unscaled AABB edge."""
    if shape not in COOKING_API_BY_SHAPE:
        return {}
    api, keys = COOKING_API_BY_SHAPE[shape]
    view = context.get_view(api, owner_rows)
    values = {name: view[key] for name, key in keys.items()}
    if "max_vertices" in values:
        values["max_vertices"] = _parse_hull_vertex_limit(context, rows, view)
    if shape == "sdf":
        values |= _parse_sdf_parameters(context, rows, view, values)
        view = context.get_view(COOKING_API_BY_SHAPE["triangle_mesh"][0], owner_rows)
    if shape in ("sdf", "triangle_mesh", "simplified_mesh"):
        tolerance, attribute = view["weldTolerance"], view.get_attribute_name("weldTolerance")
        message = "{attribute} is 0, which turns welding off. PhysX's documentation says that it welds."
        context.add_note(WELD_TOLERANCE_AMBIGUOUS, rows, tolerance == 0, message, attribute=attribute)
        automatic = np.minimum(1e-5 / context.meters_per_unit, 1e-4 * max_extents)
        values["weld_tolerance"] = np.where((tolerance < 0) | np.isinf(tolerance), automatic, tolerance)
    if "voxel_resolution" in values:
        used = "16 hulls and 100,000 voxels" if "max_hulls" in values else "100,000 voxels"
        message = "Without {attribute} it is cooked with {used}, which are not that schema's defaults."
        context.add_note(COOKING_WITHOUT_ITS_API, rows, ~view.is_applied, message, attribute=api, used=used)
    # Round to float32, so that a default and the same authored value give one recipe.
    return {name: v.astype(np.float32) if v.dtype == float else v for name, v in values.items()}


def _parse_hull_vertex_limit(context: ParseContext, rows: Ints, view: SchemaView) -> Ints:
    limit, is_present = view["hullVertexLimit"], view.is_present("hullVertexLimit")
    newton_limit = context.get_view("NewtonMeshCollisionAPI", view.rows)["maxHullVertices"]
    fields = {"attribute": "newton:maxHullVertices", "authored": newton_limit}
    mask = is_present & ~view.is_authored("hullVertexLimit") & (newton_limit > 0) & (newton_limit < limit)
    message = "{attribute} is {authored}, but applying {api} sets the limit to {effective}."
    context.add_note(
        NEWTON_VALUE_OVERRIDDEN, rows, mask, message, effective=limit, api=view.schema.name, **fields
    )
    is_newton_used, clamped = ~is_present & (newton_limit > 0), np.clip(newton_limit, 8, 64)
    mask = is_newton_used & (clamped != newton_limit)
    message = "{attribute} is {authored}, which is out of range, so {effective} is used."
    context.add_note(VALUE_OUT_OF_RANGE, rows, mask, message, effective=clamped, **fields)
    return np.where(is_newton_used, clamped, limit)


def _parse_sdf_parameters(
    context: ParseContext, rows: Ints, view: SchemaView, values: dict[str, Array]
) -> dict[str, Array]:
    lacks_resolution = values["resolution"] <= 0
    message = (
        "Its approximation is sdf, but it has no resolution. simwright cooks a default field; depending on "
        "its version, PhysX does the same, makes a hull, or makes no shape."
    )
    fields = {"attribute": view.get_attribute_name("sdfResolution"), "effective": DEFAULT_SDF_RESOLUTION}
    context.add_note(SDF_WITHOUT_RESOLUTION, rows, lacks_resolution, message, **fields)
    parameters = {
        name: np.where(view.is_applied, values[name], view.schema.columns_by_key[key].fallback)
        for name, key in COOKING_API_BY_SHAPE["sdf"][1].items()
    }
    bits = np.select(
        [parameters["bits"] == "BitsPerPixel8", parameters["bits"] == "BitsPerPixel32"], [8, 32], 16
    )
    resolution = np.where(lacks_resolution, DEFAULT_SDF_RESOLUTION, values["resolution"])
    return parameters | {"resolution": resolution, "bits": bits}


def _extract_cooking_scales(shape: str, scale: Floats, indices: Ints) -> Floats:
    """Return the part of `scale[indices]` to apply before fitting spheres or a box (B71, B83).

    `scale` is modified in place to hold the remainder.
    """
    if shape not in ("bounding_sphere", "bounding_box", "sphere_fill"):
        return np.ones((len(indices), 3))
    remainder = (
        np.abs(scale[indices]).max(axis=1, keepdims=True) if shape == "sphere_fill" else np.ones((1, 1))
    )
    cooking_scales = (scale[indices] / np.where(remainder > 0, remainder, 1)).astype(np.float32)
    scale[indices] = remainder
    return cooking_scales


def _parse_double_sided(context: ParseContext, rows: Ints, shape: Objects) -> Bools:
    mask = context.get_view("Mesh", rows)["doubleSided"]
    mask = mask & ((shape == "triangle_mesh") | (shape == "simplified_mesh")) if mask.any() else mask
    message = "simwright makes both sides of this mesh collide. In newer PhysX only the front does."
    context.add_note(DOUBLE_SIDED_MESH, rows, mask, message, attribute="doubleSided")
    return mask
