"""A mesh file as a stage with one rigid body, which `cook` reads like any asset."""

from pathlib import Path

from pxr import Sdf, Usd

from simwright.contract.table import MASS_API, RIGID_BODY_API
from simwright.errors import InputError
from simwright.files import AnyPath
from simwright.meshes.mesh_types import Mesh
from simwright.writers import authoring, colliders
from simwright.writers.visuals import make_prim_name

_SDF_RESOLUTION = 256
_MIN_MASS_KG = 1e-30
_MAX_MASS_KG = 1e30


def validate_mass(mass: float) -> None:
    """Raise `InputError` unless `mass`, in kilograms, is a positive number that single precision holds."""
    if not isinstance(mass, int | float) or not _MIN_MASS_KG < mass < _MAX_MASS_KG:
        raise InputError(f"the mass must be above 0 and finite, in kilograms, not {mass!r}")


def create_mesh_stage(file: AnyPath, mesh: Mesh, approximation: str, mass: float | None = None) -> Usd.Stage:
    """Create an in-memory stage with `mesh` as the collider of a dynamic body named after `file`.

    `mass` is in kilograms. None leaves it to the default density.
    """
    layer = Sdf.Layer.CreateAnonymous(".usdc")
    for key, value in {"upAxis": "Z", "metersPerUnit": 1.0}.items():
        layer.pseudoRoot.SetInfo(key, value)
    body = colliders.define_prim(layer, make_prim_name(Path(file).stem), "Xform")
    layer.defaultPrim = body.name
    authoring.edit_api_schemas(body, add=[RIGID_BODY_API])
    colliders.set_mesh_geometry(collider := colliders.define_prim(body, "Mesh", "Mesh"), mesh)
    resolution = _SDF_RESOLUTION if approximation == "sdf" else 0
    colliders.create_mesh_collider_opinions(approximation, resolution)(collider)
    if approximation == "convexDecomposition":
        authoring.edit_api_schemas(collider, add=["PhysxConvexDecompositionCollisionAPI"])
    if mass is not None:
        validate_mass(mass)
        authoring.edit_api_schemas(body, add=[MASS_API])
        authoring.set_attribute(body, "physics:mass", "float", mass)
    return Usd.Stage.Open(layer)
