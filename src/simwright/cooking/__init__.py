"""Cook collision shapes from mesh arrays.

These functions use no cache, and return the same result for any thread count. Lengths are in the
units of `points`. Names are imported on first use, so Numba and SciPy load only when needed.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simwright.cooking.bounding import bounding_box, bounding_sphere
    from simwright.cooking.decomposition import convex_decomposition
    from simwright.cooking.hull import convex_hull
    from simwright.cooking.sdf_cooker import sdf
    from simwright.cooking.sdf_field import DistanceField
    from simwright.cooking.simplification import simplify
    from simwright.cooking.sphere_filling import sphere_fill
    from simwright.meshes.mesh_types import Box, Hull, Mesh, Spheres
    from simwright.meshes.triangle_mesh import triangle_mesh

__all__ = [
    "Box",
    "DistanceField",
    "Hull",
    "Mesh",
    "Spheres",
    "bounding_box",
    "bounding_sphere",
    "convex_decomposition",
    "convex_hull",
    "sdf",
    "simplify",
    "sphere_fill",
    "triangle_mesh",
]

_EXPORTS_BY_MODULE = {
    "cooking.bounding": ("bounding_box", "bounding_sphere"),
    "cooking.decomposition": ("convex_decomposition",),
    "cooking.hull": ("convex_hull",),
    "cooking.sdf_cooker": ("sdf",),
    "cooking.sdf_field": ("DistanceField",),
    "cooking.simplification": ("simplify",),
    "cooking.sphere_filling": ("sphere_fill",),
    "meshes.mesh_types": ("Box", "Hull", "Mesh", "Spheres"),
    "meshes.triangle_mesh": ("triangle_mesh",),
}


def __getattr__(name: str) -> Any:
    for module, exports in _EXPORTS_BY_MODULE.items():
        if name in exports:
            return getattr(import_module(f"simwright.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
