"""Authoring a prop's bodies, colliders, material, joints and grasp lines. All inputs are in world metres."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pxr import Gf, Sdf, Vt

from simwright.arrays import Floats
from simwright.contract.table import MASS_API, RIGID_BODY_API
from simwright.cooking.moments import Moments
from simwright.geometry import from_rotation_matrix
from simwright.meshes.mesh_types import Mesh
from simwright.model.tables import Recipe
from simwright.shapes.inertia import diagonalize_inertia_tensors
from simwright.shapes.source_signature import compute_source_signature
from simwright.shapes.tables import Shape
from simwright.writers import colliders
from simwright.writers.baked_mesh import create_transform
from simwright.writers.opinions import Opinions, PropertyOpinion
from simwright.writers.prop_draft import PropDraft
from simwright.writers.source_record import RecordSource

type JointType = Literal["revolute", "prismatic"]

_GRASP_LINE_WIDTH_FRACTION = 0.01  # of its length


class PhysicsMaterial(NamedTuple):
    """The bulk and surface properties of a prop."""

    density: float  # in kg/m³
    static_friction: float
    dynamic_friction: float
    restitution: float


class JointGeometry(NamedTuple):
    """A joint at position 0."""

    type: JointType
    pivot: Floats  # (3,)
    axis: Floats  # (3,) a unit vector along X, Y or Z, of either sign
    limits: tuple[float, float] | None  # in radians or metres


def define_physics_material(draft: PropDraft, material: PhysicsMaterial) -> Sdf.Path:
    """Define `material` below the root, and return its path."""
    prim = draft.define_child(draft.root, "PhysicsMaterial", "Material")
    names = "density", "staticFriction", "dynamicFriction", "restitution"
    values = (
        PropertyOpinion(f"physics:{name}", "float", value)
        for name, value in zip(names, material, strict=True)
    )
    Opinions(("PhysicsMaterialAPI",), properties=tuple(values))(prim)
    return prim.path


def define_colliders(
    draft: PropDraft, body: str, source: Mesh, shapes: Sequence[tuple[str, Recipe, Shape]], material: Sdf.Path
) -> None:
    """Define the pieces of each named shape below `body`, and record the `source` that they fit."""
    parent = draft.define_child(body, "Colliders", "Xform")
    create_transform(Gf.Matrix4d(np.linalg.inv(draft.compute_world_matrix(body))))(parent)
    RecordSource(compute_source_signature(source))(parent)
    for name, recipe, shape in shapes:
        group = draft.define_child(parent.path, name, "Xform") if len(shapes) > 1 else parent
        with Sdf.ChangeBlock():
            resolution = dict(recipe.parameters).get("resolution", 0)
            for piece in colliders.define_collider_prims(group, recipe, shape, resolution):
                colliders.create_material_binding(material)(piece)


def apply_rigid_body(draft: PropDraft, body: str, mass: float, moments: Moments, *, is_static: bool) -> None:
    """Make `body` a rigid body of `mass` kilograms, distributed as `moments`. A static one is disabled."""
    center, rotation = _to_local_frame(draft, body, moments.center)
    covariance = rotation @ moments.covariance @ rotation.T
    inertia, axes = diagonalize_inertia_tensors(mass * (np.trace(covariance) * np.eye(3) - covariance)[None])
    properties = (
        *[PropertyOpinion("physics:rigidBodyEnabled", "bool", False)] * is_static,
        PropertyOpinion("physics:mass", "float", mass),
        PropertyOpinion("physics:centerOfMass", "point3f", center),
        PropertyOpinion("physics:diagonalInertia", "float3", tuple(inertia[0].tolist())),
        PropertyOpinion("physics:principalAxes", "quatf", Gf.Quatf(*(axes[0].round(9) + 0).tolist())),
    )
    Opinions((RIGID_BODY_API, MASS_API), properties=properties)(Sdf.CreatePrimInLayer(draft.layer, body))


def apply_articulation_root(draft: PropDraft, body: str) -> None:
    """Make `body` and the bodies jointed to it an articulation."""
    Opinions(("PhysicsArticulationRootAPI",))(Sdf.CreatePrimInLayer(draft.layer, body))


def define_joint(draft: PropDraft, parent: str, child: str, joint: JointGeometry) -> str:
    """Define `joint` from the body `parent` to the body `child`, and return its path."""
    prim = draft.define_child(child, "Joint", f"Physics{joint.type.title()}Joint")
    axis_index = int(np.abs(joint.axis).argmax())
    signs = np.ones(3)
    signs[[axis_index, axis_index - 1]] = joint.axis[axis_index]  # a half turn reverses the axis
    properties = [PropertyOpinion("physics:axis", "token", "XYZ"[axis_index], True)]
    for side, body in enumerate((parent, child)):
        position, rotation = _to_local_frame(draft, body, joint.pivot)
        orientation = from_rotation_matrix(rotation * signs).round(9) + 0
        properties += [
            PropertyOpinion(f"physics:body{side}", "", (Sdf.Path(body),)),
            PropertyOpinion(f"physics:localPos{side}", "point3f", position),
            PropertyOpinion(f"physics:localRot{side}", "quatf", Gf.Quatf(*orientation.tolist())),
        ]
    for name, limit in zip(("lowerLimit", "upperLimit"), joint.limits or (), strict=False):
        value = float(np.degrees(limit)) if joint.type == "revolute" else limit
        properties.append(PropertyOpinion(f"physics:{name}", "float", value))
    Opinions(properties=tuple(properties))(prim)
    return str(prim.path)


def define_grasp_line(draft: PropDraft, body: str, name: str, endpoints: Floats) -> str:
    """Define the grasp line `name` between the (2, 3) `endpoints` below `body`, and return its path."""
    prim = draft.define_child(body, name, "BasisCurves")
    points = np.array([_to_local_frame(draft, body, endpoint)[0] for endpoint in endpoints], np.float32)
    width = _GRASP_LINE_WIDTH_FRACTION * float(np.linalg.norm(points[1] - points[0]))
    extent = np.sort(points, axis=0) + np.array([[-width / 2], [width / 2]], np.float32)
    properties = (
        PropertyOpinion("type", "token", "linear", True),
        PropertyOpinion("purpose", "token", "guide", True),
        PropertyOpinion("curveVertexCounts", "int[]", (2,)),
        PropertyOpinion("points", "point3f[]", Vt.Vec3fArray.FromNumpy(points)),
        PropertyOpinion("widths", "float[]", (width, width)),
        PropertyOpinion("extent", "float3[]", Vt.Vec3fArray.FromNumpy(extent)),
    )
    Opinions(properties=properties)(prim)
    return str(prim.path)


def _to_local_frame(draft: PropDraft, body: str, point: Floats) -> tuple[tuple[float, ...], Floats]:
    """Return `point` in the scaled frame of `body`, and the rotation from the world's axes to the body's."""
    matrix = draft.compute_world_matrix(body)
    local_point = (point - matrix[3, :3]) @ np.linalg.inv(matrix[:3, :3])
    return tuple((local_point.round(12) + 0).tolist()), matrix[:3, :3] / np.linalg.norm(matrix[0, :3])
