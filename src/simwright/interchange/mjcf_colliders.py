"""The colliding geoms of a compiled MuJoCo model, with their friction and their collision filters."""

from typing import Any

import mujoco
import numpy as np

from simwright.arrays import Floats
from simwright.geometry import Pose
from simwright.interchange.mjcf_context import MjcfContext
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import create_primitive_mesh
from simwright.meshes.triangle_mesh import remove_unused_vertices
from simwright.model.tables import Polygons, Recipe

# MuJoCo neither simplifies nor thickens a hull.
_HULL_PARAMETERS = (("max_vertices", 255), ("min_thickness", 1e-6))
_CONTACT_SETTINGS = tuple(
    f"geom_{name}" for name in ("condim", "priority", "solref", "solimp", "margin", "gap")
)


def read_colliders(context: MjcfContext) -> list[Recipe]:
    """Add the colliders, materials, groups and filtered pairs, and return the recipes of the meshes."""
    compiled = context.compiled
    is_colliding = (compiled.geom_contype | compiled.geom_conaffinity) != 0
    is_colliding[compiled.pair_geom1] = is_colliding[compiled.pair_geom2] = True
    recipes: list[Recipe] = []
    recipe_by_mesh: dict[int, int] = {}
    material_by_friction: dict[float, int] = {}
    group_by_masks: dict[tuple[int, int], int] = {}
    for geom_id in np.flatnonzero(is_colliding).tolist():
        shape = mujoco.mjtGeom(compiled.geom_type[geom_id]).name.removeprefix("mjGEOM_").lower()
        body_id, mesh_id = int(compiled.geom_bodyid[geom_id]), int(compiled.geom_dataid[geom_id])
        default_name = compiled.mesh(mesh_id).name.replace("/", "_") if shape == "mesh" else shape
        path = context.create_path(context.get_body_path(body_id), compiled.geom(geom_id).name, default_name)
        if shape in ("hfield", "sdf"):
            context.omit(path, f"a geom of type {shape} is not compared")
            continue
        pose, size = (
            Pose(compiled.geom_pos[geom_id], compiled.geom_quat[geom_id]),
            compiled.geom_size[geom_id],
        )
        columns: dict[str, Any] = {"shape": shape, "size": _get_half_extents(shape, size)}
        if shape in ("mesh", "ellipsoid"):
            if mesh_id not in recipe_by_mesh:
                recipe_by_mesh[mesh_id] = len(recipes)
                recipes.append(_create_hull_recipe(compiled, mesh_id))
            columns = {"shape": "convex_hull", "recipe": recipe_by_mesh[mesh_id]}
            columns |= {"scale": size} if shape == "ellipsoid" else {}
        context.record_settings(path, geom_id, *_CONTACT_SETTINGS)
        context.native_settings[path]["torsional_and_rolling_friction"] = compiled.geom_friction[geom_id, 1:]
        friction = float(compiled.geom_friction[geom_id, 0])
        if friction not in material_by_friction:
            frictions = {"static_friction": friction, "dynamic_friction": friction}
            material_by_friction[friction] = context.add_row("materials", path, **frictions)
        masks = int(compiled.geom_contype[geom_id]), int(compiled.geom_conaffinity[geom_id])
        context.add_row(
            "colliders",
            path,
            owner=path,
            body=body_id - 1,
            position=pose.position,
            orientation=pose.orientation,
            material=material_by_friction[friction],
            group=group_by_masks.setdefault(masks, len(group_by_masks)),
            **columns,
        )
    context.add_row("materials", "")
    _add_groups(context, list(group_by_masks))
    _add_excluded_pairs(context)
    return recipes


def _get_half_extents(shape: str, size: Floats) -> Floats:
    """Convert a geom's `size` to `Colliders.size`."""
    if shape in ("capsule", "cylinder"):
        return size[[0, 0, 1]]
    return {"sphere": size[[0, 0, 0]], "plane": np.zeros(3)}.get(shape, size)


def _create_hull_recipe(compiled: mujoco.MjModel, mesh_id: int) -> Recipe:
    """Return the recipe of a mesh's convex hull; for -1, that of the unit sphere."""
    if mesh_id < 0:
        mesh = create_primitive_mesh("sphere", np.ones(3), segments=20)
    else:
        vertices = compiled.mesh_vert[compiled.mesh_vertadr[mesh_id] :][: compiled.mesh_vertnum[mesh_id]]
        triangles = compiled.mesh_face[compiled.mesh_faceadr[mesh_id] :][: compiled.mesh_facenum[mesh_id]]
        if (address := compiled.mesh_graphadr[mesh_id]) >= 0:  # the hull's faces end its graph record
            vertex_count, face_count = compiled.mesh_graph[address : address + 2]
            start = address + 2 + 3 * vertex_count + 3 * face_count
            triangles = compiled.mesh_graph[start : start + 3 * face_count].reshape(-1, 3)
        mesh = remove_unused_vertices(Mesh(vertices.astype(float), triangles.astype(int)))
    polygons = Polygons(
        mesh.vertices, np.full(len(mesh.triangles), 3), mesh.triangles.ravel(), np.zeros(0, int)
    )
    return Recipe(polygons, "convex_hull", _HULL_PARAMETERS)


def _add_groups(context: MjcfContext, masks: list[tuple[int, int]]) -> None:
    """Add a collision group for each pair of contype and conaffinity in `masks`."""
    contypes, conaffinities = np.array(masks, int).reshape(-1, 2).T
    for contype, conaffinity in masks:
        filtered = np.flatnonzero((contype & conaffinities) | (conaffinity & contypes) == 0)
        context.add_row(
            "groups", f"/contype_{contype}_conaffinity_{conaffinity}", filtered=filtered, category=1
        )


def _add_excluded_pairs(context: MjcfContext) -> None:
    body_ids = np.array([row["body"] + 1 for row in context.rows["colliders"]], int)
    for signature in context.compiled.exclude_signature.tolist():
        first, second = divmod(signature & 0xFFFFFFFF, 1 << 16)
        colliders, others = np.flatnonzero(body_ids == first), np.flatnonzero(body_ids == second)
        context.add_row("filtered_pairs", context.get_body_path(first), colliders=colliders, others=others)
