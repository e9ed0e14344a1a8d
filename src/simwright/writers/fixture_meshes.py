"""Visual meshes for colliders that have no prim, such as the ground or the gripper of a trial."""

import numpy as np
from pxr import Sdf

from simwright.geometry import Pose
from simwright.meshes.mesh_types import Mesh
from simwright.model.model import Model
from simwright.shapes.collider_geometry import create_collider_meshes
from simwright.shapes.tables import Shapes
from simwright.writers.colliders import set_mesh_geometry


def define_fixture_meshes(layer: Sdf.Layer, model: Model, shapes: Shapes) -> None:
    """Define a Mesh for each collider of `model` that has no store row, below its body or in the world."""
    colliders = model.colliders
    for row in np.flatnonzero(colliders.row < 0).tolist():
        body = colliders.body[row]
        parent_path = Sdf.Path(model.bodies.path[body] if body >= 0 else colliders.path[row])
        pose = Pose(colliders.position[row], colliders.orientation[row])
        for index, piece in enumerate(create_collider_meshes(model, shapes, row)):
            spec = _define_mesh_with_ancestors(layer, parent_path.AppendChild(f"Shape_{row}_{index}"))
            points = pose.transform_points(piece.vertices) / model.scene.meters_per_unit
            set_mesh_geometry(spec, Mesh(points, piece.triangles))


def _define_mesh_with_ancestors(layer: Sdf.Layer, path: Sdf.Path) -> Sdf.PrimSpec:
    mesh = spec = Sdf.CreatePrimInLayer(layer, path)
    while spec:
        spec.specifier, spec.typeName = Sdf.SpecifierDef, "Mesh" if spec == mesh else "Xform"
        spec = spec.nameParent
    return mesh
