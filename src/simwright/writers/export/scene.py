"""What the writers of every format but USDZ share: names, poses, geometry and masses, in metres and Z-up."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats
from simwright.geometry import Pose, compose_transforms
from simwright.interchange.linkage import IDENTITY_POSE, Linkage, Screw, get_z_up_transform, take_pose
from simwright.interchange.pieces import Piece, PieceCache
from simwright.interchange.usd import describe_asset
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_area_vectors, remove_unused_vertices
from simwright.model.tables import AXIS_NAMES
from simwright.pipeline import Pipeline
from simwright.writers.export.mesh_library import MeshLibrary
from simwright.writers.export.names import Namespace, sanitize_name
from simwright.writers.export.results import LossList

_MIN_VALUE_SI = 1e-13  # of a mass or a moment; MuJoCo refuses 1e-15
_INERTIA_MARGIN_FRACTION = 2e-6  # keeps a flat body's moments valid after rounding
_MIN_MESH_VERTEX_COUNT = 4  # MuJoCo's
_DEFAULT_COLOR = (0.7, 0.7, 0.7)


class Geom(NamedTuple):
    """One piece of a collider."""

    name: str
    collider: int
    piece: Piece
    pose: Pose  # of the piece, in its body's frame or the exported world


class Visual(NamedTuple):
    """One visible mesh, on the axes of its body."""

    file: str
    position: Floats
    color: tuple[float, ...]  # sRGB, and an alpha of 1


class ExportScene:
    """An asset at the pose in which a simulation starts. Body -1 is the world.

    Attributes:
        body_names: One for each body, and last the world's.
        joint_names: One for each joint.
        axis_names: One for each DOF: its joint's, with the axis if the joint has several.
    """

    def __init__(self, asset: Pipeline, path: Path, losses: LossList) -> None:
        self.asset, self.path, self.losses = asset, path, losses
        self.description = describe_asset(asset)
        self.model = model = self.description.model
        self.linkage = Linkage(model, asset.masses)
        self.to_z_up = get_z_up_transform(model)
        self.name = sanitize_name(path.stem)
        self.meshes = MeshLibrary(f"{self.name}_meshes")
        self.body_namespace, self.joint_namespace = Namespace("world"), Namespace()
        get_name = self.description.get_name
        self.body_names = [*self.body_namespace.claim_path_names(model.bodies.path, get_name), "world"]
        self.joint_names = self.joint_namespace.claim_path_names(model.joints.path, get_name)
        axis_counts = np.bincount(model.axes.joint)
        self.axis_names = [
            self.joint_names[joint]
            if axis_counts[joint] == 1
            else self.joint_namespace.claim_name(f"{self.joint_names[joint]}_{AXIS_NAMES[axis]}")
            for joint, axis in zip(model.axes.joint, model.axes.axis, strict=True)
        ]

    def get_body_pose(self, body: int) -> Pose:
        """Return a body's pose in the exported world."""
        return self.to_z_up @ self.linkage.get_poses(body) if body >= 0 else IDENTITY_POSE

    def list_screws(self, joint: int, parent: int) -> list[Screw]:
        """Return a joint's DOFs from its body `parent`, in the exported world."""
        return [screw.transform(self.to_z_up) for screw in self.linkage.list_screws(joint, parent)]

    def list_roots(self) -> list[int]:
        """Return the bodies that no tree joint attaches to another or to the world."""
        children = {edge.child for edge in self.linkage.topology.tree_edges}
        return [body for body in range(len(self.model.bodies)) if body not in children]

    def compute_valid_inertia(self, body: int) -> tuple[float, Floats]:
        """Return a body's mass and principal moments, none of which exceeds the sum of the other two."""
        masses = self.asset.masses
        moments = np.maximum(masses.inertia[body], _MIN_VALUE_SI)
        valid_moments = np.minimum(moments, (moments.sum() - moments) * (1 - _INERTIA_MARGIN_FRACTION))
        if (valid_moments < moments * (1 - 10 * _INERTIA_MARGIN_FRACTION)).any():
            message = "its largest moment of inertia is reduced to the sum of the others, as in any real body"
            self.losses.add([self.model.bodies.path[body]], "inertia", message)
        return max(float(masses.mass[body]), _MIN_VALUE_SI), valid_moments

    def iter_geoms(self) -> Iterator[Geom]:
        """Yield every piece of every solid collider."""
        table, pieces = self.model.colliders, PieceCache(self.model, self.asset.shapes)
        self.losses.add(table.path[table.enabled & table.trigger], "missing", "triggers are left out")
        rows = np.flatnonzero(table.enabled & ~table.trigger).tolist()
        namespace, poses = Namespace(), Pose(table.position, table.orientation)
        for row, name in zip(
            rows, namespace.claim_path_names(table.path[rows], self.description.get_name), strict=True
        ):
            pose = take_pose(poses, row) if table.body[row] >= 0 else self.to_z_up @ take_pose(poses, row)
            if not (row_pieces := pieces.list_pieces(row)):
                self.losses.add([table.path[row]], "missing", "a mesh that cannot be cooked is left out")
            for index, piece in enumerate(row_pieces):
                piece_name = namespace.claim_name(f"{name}_piece{index}") if len(row_pieces) > 1 else name
                yield Geom(piece_name, row, piece, pose if piece.pose is IDENTITY_POSE else pose @ piece.pose)

    @cached_property
    def visuals_by_body(self) -> dict[int, list[Visual]]:
        """The visible meshes of each body. The first use adds them to `meshes`."""
        visuals, bodies = self.asset.source.get_visual_meshes(), self.model.bodies
        owners = self.model.find_owning_bodies(visuals.path)
        to_body = bodies.get_poses(owners).compute_inverse()
        to_body.orientation[owners < 0] = self.to_z_up.orientation
        matrices = visuals.matrix @ compose_transforms(*to_body)
        files: dict[tuple[int, bytes], str] = {}
        visuals_by_body: dict[int, list[Visual]] = defaultdict(list)
        for path, index, body, matrix, color in zip(
            visuals.path, visuals.mesh, owners.tolist(), matrices, visuals.color, strict=True
        ):
            linear = matrix[:3, :3]
            key = (
                index,
                (np.round(linear / max(np.abs(linear).max(), 1e-30), 6) + 0.0).tobytes()
                + np.float32(np.abs(linear).max()).tobytes(),
            )
            if key not in files:
                points, triangles = visuals.meshes[index]
                mesh = remove_unused_vertices(
                    Mesh(points @ linear, triangles[:, ::-1] if np.linalg.det(linear) < 0 else triangles)
                )
                is_valid = (
                    len(mesh.vertices) >= _MIN_MESH_VERTEX_COUNT
                    and np.abs(compute_area_vectors(mesh)).max() > 1e-12
                )
                files[key] = (
                    self.meshes.add_mesh(mesh, sanitize_name(self.description.get_name(path)))
                    if is_valid
                    else ""
                )
            if files[key]:
                rgb = _DEFAULT_COLOR if np.isnan(color).any() else color.clip(0, 1) ** (1 / 2.2)
                visuals_by_body[body].append(
                    Visual(files[key], matrix[3, :3], (*np.round(rgb, 3).tolist(), 1.0))
                )
            else:
                self.losses.add(
                    [path], "appearance", "a visible mesh with no area, or of one triangle, is left out"
                )
        if visuals_by_body:
            self.losses.add(
                ["/"], "appearance", "each visible mesh has one colour, and no texture or normals"
            )
        return visuals_by_body
