"""Authoring cooked shapes and mass properties with the standard UsdPhysics schemas."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pxr import Gf, Sdf, Vt

from simwright.arrays import Floats, Ints
from simwright.contract.table import COLLISION_API, MASS_API, MESH_COLLISION_API
from simwright.cooking.round_shapes import ROUND_SHAPE_TYPES
from simwright.cooking.thicken import DEFAULT_MIN_THICKNESS
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_aabb, scale_mesh
from simwright.model.model import Model
from simwright.model.tables import Recipe
from simwright.shapes.recipes import get_recipe_scale
from simwright.shapes.tables import Masses, Shape
from simwright.writers.authoring import edit_api_schemas, set_attribute
from simwright.writers.opinions import Opinions, PropertyOpinion

_MIN_THICKNESS_OVERRIDE = 1e-5  # in the mesh's local units


def iter_mass_opinions(model: Model, masses: Masses, body_rows: Ints) -> Iterator[Opinions]:
    """Yield the mass properties of each of `body_rows`, rounded to float32 so that copies compare equal."""
    meters_per_unit, kilograms_per_unit = model.scene.meters_per_unit, model.scene.kilograms_per_unit
    scale = model.bodies.scale * meters_per_unit
    columns = (
        masses.mass / kilograms_per_unit,
        masses.center.round(12) / np.where(scale, scale, 1),
        masses.inertia / (kilograms_per_unit * meters_per_unit**2),
        masses.axes.round(9),
    )
    rounded = ((column[body_rows].astype(np.float32) + 0).tolist() for column in columns)
    for mass, center, inertia, axes in zip(*rounded, strict=True):
        properties = (
            PropertyOpinion("physics:mass", "float", mass),
            PropertyOpinion("physics:centerOfMass", "point3f", tuple(center)),
            PropertyOpinion("physics:diagonalInertia", "float3", tuple(inertia)),
            PropertyOpinion("physics:principalAxes", "quatf", Gf.Quatf(*axes)),
        )
        yield Opinions((MASS_API,), properties=properties)


def create_material_binding(material: Sdf.Path) -> Opinions:
    """Create the opinions that bind the physics material at the path `material`."""
    binding = PropertyOpinion("material:binding:physics", "", (material,))
    return Opinions(("MaterialBindingAPI",), properties=(binding,))


def create_mesh_collider_opinions(approximation: str, resolution: int = 0) -> Opinions:
    """Create the opinions that make a Mesh prim a collider. A nonzero `resolution` sets sdfResolution."""
    token = PropertyOpinion("physics:approximation", "token", approximation, True)
    opinions = Opinions((COLLISION_API, MESH_COLLISION_API), properties=(token,))
    if resolution:
        sdf_resolution = PropertyOpinion("physxSDFMeshCollision:sdfResolution", "int", resolution, True)
        opinions += Opinions(("PhysxSDFMeshCollisionAPI",), properties=(sdf_resolution,))
    return opinions


def define_prim(parent: Sdf.PrimSpec | Sdf.Layer, name: str, type_name: str) -> Sdf.PrimSpec:
    """Define the prim `name` of type `type_name` below `parent`."""
    return Sdf.PrimSpec(parent, name, Sdf.SpecifierDef, type_name)


def set_mesh_geometry(prim: Sdf.PrimSpec, mesh: Mesh) -> None:
    """Author the points, topology and extent of `mesh` on a Mesh prim."""
    points = mesh.vertices.astype(np.float32)
    counts = np.full(len(mesh.triangles), 3, np.int32)
    indices = mesh.triangles.astype(np.int32).ravel()
    set_attribute(prim, "points", "point3f[]", Vt.Vec3fArray.FromNumpy(points))
    set_attribute(prim, "faceVertexCounts", "int[]", Vt.IntArray.FromNumpy(counts))
    set_attribute(prim, "faceVertexIndices", "int[]", Vt.IntArray.FromNumpy(indices))
    set_attribute(prim, "extent", "float3[]", Vt.Vec3fArray.FromNumpy(np.array(compute_aabb(points))))
    _set_uniform_attribute(prim, "subdivisionScheme", "token", "none")


def define_collider_prims(
    parent: Sdf.PrimSpec, recipe: Recipe, shape: Shape, resolution: int = 0
) -> list[Sdf.PrimSpec]:
    """Define a collider for each piece of a shape, in the coordinates of its mesh.

    A shape with a mesh and no hulls is a triangle mesh or, given a `resolution`, an SDF.
    """
    scale = get_recipe_scale(recipe)
    inverse_scale = 1 / np.where(scale, scale, 1)
    if recipe.shape in ROUND_SHAPE_TYPES:
        pieces = [_define_round_shape(parent, recipe, inverse_scale)]
    else:
        pieces = list(_define_pieces(parent, shape, inverse_scale, resolution))
    for piece in pieces:
        edit_api_schemas(piece, add=[COLLISION_API])
        _set_uniform_attribute(piece, "purpose", "token", "guide")
    return pieces


def _define_round_shape(parent: Sdf.PrimSpec, recipe: Recipe, inverse_scale: Floats) -> Sdf.PrimSpec:
    """Define the Capsule or Cylinder that the parameters of a fitted `recipe` describe."""
    parameters, type_name = dict(recipe.parameters), recipe.shape.title()
    radius, half_height = parameters["radius"], parameters["half_height"]
    half_extents = np.array([radius, radius, half_height + radius * (recipe.shape == "capsule")])
    prim = define_prim(parent, type_name, type_name)
    set_attribute(prim, "radius", "double", radius)
    set_attribute(prim, "height", "double", 2 * half_height)
    set_attribute(
        prim, "extent", "float3[]", Vt.Vec3fArray.FromNumpy(np.array([-half_extents, half_extents]))
    )
    _set_uniform_attribute(prim, "axis", "token", "Z")
    xform_ops = {"translate": parameters["center"], "orient": parameters["orientation"]}
    _set_transform(prim, inverse_scale, xform_ops)
    return prim


def _define_pieces(
    parent: Sdf.PrimSpec, shape: Shape, inverse_scale: Floats, resolution: int
) -> Iterator[Sdf.PrimSpec]:
    for index, hull in enumerate(shape.hulls):
        yield (prim := define_prim(parent, f"Hull_{index}", "Mesh"))
        set_mesh_geometry(prim, local_hull := scale_mesh(hull, inverse_scale))
        create_mesh_collider_opinions("convexHull")(prim)
        # With the default minThickness, the cooker would replace so small a hull by a cube.
        if np.ptp(local_hull.vertices, axis=0).max() <= DEFAULT_MIN_THICKNESS / 2:
            edit_api_schemas(prim, add=["PhysxConvexHullCollisionAPI"])
            set_attribute(prim, "physxConvexHullCollision:minThickness", "float", _MIN_THICKNESS_OVERRIDE)
    if shape.mesh and not shape.hulls:
        yield (prim := define_prim(parent, "Mesh", "Mesh"))
        set_mesh_geometry(prim, scale_mesh(shape.mesh, inverse_scale))
        create_mesh_collider_opinions("sdf" if resolution else "none", resolution)(prim)
    if spheres := shape.spheres:
        for index, (center, radius) in enumerate(zip(spheres.centers, spheres.radii.tolist(), strict=True)):
            yield (prim := define_prim(parent, f"Sphere_{index}", "Sphere"))
            set_attribute(prim, "radius", "double", radius)
            set_attribute(prim, "extent", "float3[]", [(-radius,) * 3, (radius,) * 3])
            _set_transform(prim, inverse_scale, {"translate": center})
    if box := shape.box:
        yield (prim := define_prim(parent, "Box", "Cube"))
        set_attribute(prim, "size", "double", 2.0)
        set_attribute(prim, "extent", "float3[]", [(-1, -1, -1), (1, 1, 1)])
        xform_ops = {"translate": box.center, "orient": box.orientation, "scale": box.half_extents}
        _set_transform(prim, inverse_scale, xform_ops)


def _set_transform(prim: Sdf.PrimSpec, inverse_scale: Floats, xform_ops: Mapping[str, ArrayLike]) -> None:
    """Author the xformOps of a primitive fitted to scaled points. `inverse_scale` keeps it undistorted."""
    if not np.allclose(inverse_scale, 1, rtol=1e-7, atol=0):
        xform_ops = {"scale:toMesh": inverse_scale, **xform_ops}
    for name, values in xform_ops.items():
        components = np.asarray(values).tolist()
        value = Gf.Quatd(*components) if name == "orient" else tuple(components)
        set_attribute(prim, f"xformOp:{name}", "quatd" if name == "orient" else "double3", value)
    _set_uniform_attribute(prim, "xformOpOrder", "token[]", [f"xformOp:{name}" for name in xform_ops])


def _set_uniform_attribute(prim: Sdf.PrimSpec, name: str, type_name: str, value: Any) -> None:
    Opinions(properties=(PropertyOpinion(name, type_name, value, True),))(prim)
