"""An asset as URDF. Joint positions are those of USD, and a link's origin is on its joint's axis."""

import math
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from simwright.arrays import Floats
from simwright.geometry import Pose, to_rotation_matrix
from simwright.interchange.body_pairs import list_filtered_body_pairs
from simwright.interchange.linkage import IDENTITY_POSE, Screw
from simwright.interchange.mjcf_context import UNBOUNDED_THRESHOLD_SI
from simwright.interchange.properties import MATERIAL_COLUMNS
from simwright.model.tables import Scene
from simwright.model.unlimited import UNLIMITED_SPEED_SI
from simwright.shapes.inertia import rotate_inertia_tensors
from simwright.writers.export.common_losses import record_common_losses, record_material_losses
from simwright.writers.export.convex_geoms import group_convex_geoms
from simwright.writers.export.mjcf_contacts import list_grouped_paths
from simwright.writers.export.names import Namespace
from simwright.writers.export.scene import ExportScene
from simwright.writers.export.xml_elements import (
    add_element,
    serialize_document,
    to_effort_limit,
    to_finite_range,
)

_CONNECTOR_MASS_FRACTION = 1e-5  # of the link after it; a moving link needs some mass
_MAX_POSITION_ERROR_SI = 1e-6
_INERTIA_INDICES = {"ixx": (0, 0), "ixy": (0, 1), "ixz": (0, 2), "iyy": (1, 1), "iyz": (1, 2), "izz": (2, 2)}


def create_urdf(scene: ExportScene) -> bytes:
    """Return the URDF document. One floating tree is the root itself; all else hangs from a link `world`."""
    record_common_losses(scene)
    writer = _UrdfWriter(scene)
    _record_losses(scene)
    return serialize_document(writer.root)


def _add_origin(parent: Element, pose: Pose) -> None:
    """Add `pose` with fixed-axis XYZ angles. Roll is taken after yaw, so it is exact at gimbal lock too."""
    m = to_rotation_matrix(pose.orientation)
    yaw = math.atan2(m[1, 0], m[0, 0]) if math.hypot(m[1, 0], m[0, 0]) > 1e-9 else 0.0
    cos, sin = math.cos(yaw), math.sin(yaw)
    pitch = math.atan2(-m[2, 0], cos * m[0, 0] + sin * m[1, 0])
    roll = math.atan2(sin * m[0, 2] - cos * m[1, 2], cos * m[1, 1] - sin * m[0, 1])
    add_element(parent, "origin", xyz=pose.position.round(12), rpy=np.round([roll, pitch, yaw], 12))


class _UrdfWriter:
    def __init__(self, scene: ExportScene) -> None:
        self._scene, self.root = scene, Element("robot", name=scene.name)
        self._geoms_by_body = group_convex_geoms(scene, ("sphere", "box", "cylinder"))
        self._frames: dict[int, Pose] = {-1: IDENTITY_POSE}  # of each link, in the world
        self._joints: dict[int, Element] = {}  # by row of `model.axes`
        self._geom_namespace = Namespace()
        self._color_names: dict[tuple[float, ...], str] = {}
        bodies, roots, edges = scene.model.bodies, scene.list_roots(), scene.linkage.topology.tree_edges
        is_grounded = -1 in self._geoms_by_body or any(edge.parent < 0 for edge in edges)
        if len(roots) == 1 and bodies.motion[roots[0]] == "dynamic" and not is_grounded:
            self._add_link(roots[0], IDENTITY_POSE._replace(position=scene.get_body_pose(roots[0]).position))
            scene.losses.add(
                bodies.path[roots], "pose", "URDF says neither where its root link is nor that it floats"
            )
            if -1 in scene.visuals_by_body:
                scene.losses.add(["/"], "appearance", "visible meshes on no body are left out")
        else:
            self._add_world(roots)
        for joint, parent, child in edges:
            self._add_chain(joint, parent, child)
        self._add_mimics()

    def _add_world(self, roots: list[int]) -> None:
        scene = self._scene
        add_element(self.root, "link", name="world")
        if (
            -1 in self._geoms_by_body or -1 in scene.visuals_by_body
        ):  # simulators ignore the world's own geometry
            name = scene.body_namespace.claim_name("static_geometry")
            self._add_geometry(add_element(self.root, "link", name=name), -1, IDENTITY_POSE)
            self._add_joint(
                scene.joint_namespace.claim_name(f"world_to_{name}"), "fixed", "world", name, IDENTITY_POSE
            )
        for body in roots:
            name, pose = scene.body_names[body], scene.get_body_pose(body)
            joint_type = "floating" if scene.model.bodies.motion[body] == "dynamic" else "fixed"
            self._add_link(body, pose)
            self._add_joint(
                scene.joint_namespace.claim_name(f"world_to_{name}"), joint_type, "world", name, pose
            )

    def _add_chain(self, joint: int, parent: int, child: int) -> None:
        """Add the link `child`, and a joint for each DOF from `parent`, with light links between them."""
        scene, pose = self._scene, self._scene.get_body_pose(child)
        screws, parent_name, parent_frame = (
            scene.list_screws(joint, parent),
            scene.body_names[parent],
            self._frames[parent],
        )
        if not screws:
            self._add_link(child, pose)
            self._add_joint(
                scene.joint_names[joint],
                "fixed",
                parent_name,
                scene.body_names[child],
                parent_frame.compute_inverse() @ pose,
            )
        for screw in screws:
            frame = pose._replace(position=screw.anchor) if screw.is_angular else pose
            if screw is screws[-1]:
                name = scene.body_names[child]
                self._add_link(child, frame)
            else:
                name = scene.body_namespace.claim_name(f"{scene.axis_names[screw.row]}_link")
                mass, moments = scene.compute_valid_inertia(child)
                tensor = np.eye(3) * moments.max() * _CONNECTOR_MASS_FRACTION
                _add_inertial(
                    add_element(self.root, "link", name=name),
                    mass * _CONNECTOR_MASS_FRACTION,
                    np.zeros(3),
                    tensor,
                )
            position = scene.linkage.joint_positions[screw.row]
            origin = parent_frame.compute_inverse() @ screw.compute_motion(-position) @ frame
            self._add_moving_joint(screw.transform(frame.compute_inverse()), parent_name, name, origin)
            parent_name, parent_frame = name, frame

    def _add_joint(self, name: str, joint_type: str, parent: str, child: str, origin: Pose) -> Element:
        element = add_element(self.root, "joint", name=name, type=joint_type)
        add_element(element, "parent", link=parent)
        add_element(element, "child", link=child)
        _add_origin(element, origin)
        return element

    def _add_moving_joint(self, screw: Screw, parent: str, child: str, origin: Pose) -> None:
        axes, row = self._scene.model.axes, screw.row
        bounds = to_finite_range(axes.lower[row], axes.upper[row])
        joint_type = "prismatic" if not screw.is_angular else "revolute" if bounds else "continuous"
        if joint_type == "prismatic" and not bounds:
            bounds = -UNBOUNDED_THRESHOLD_SI, UNBOUNDED_THRESHOLD_SI
        self._joints[row] = element = self._add_joint(
            self._scene.axis_names[row], joint_type, parent, child, origin
        )
        add_element(element, "axis", xyz=screw.direction.round(12))
        effort, speed = to_effort_limit(axes.max_effort[row]), min(axes.max_velocity[row], UNLIMITED_SPEED_SI)
        if (
            bounds or effort or speed < UNLIMITED_SPEED_SI
        ):  # the element requires both the effort and the speed
            limits = dict(zip(("lower", "upper"), bounds or (), strict=False))
            add_element(element, "limit", **limits, effort=effort or UNBOUNDED_THRESHOLD_SI, velocity=speed)
        damping = axes.viscous_friction[row] + axes.spring_damping[row]
        if damping or axes.dynamic_friction[row]:
            add_element(element, "dynamics", damping=damping, friction=axes.dynamic_friction[row])

    def _add_mimics(self) -> None:
        scene, table, positions = (
            self._scene,
            self._scene.model.couplings,
            self._scene.linkage.joint_positions,
        )
        for row, (follower, leader) in enumerate(
            zip(table.follower.tolist(), table.leader.tolist(), strict=True)
        ):
            if (
                not {follower, leader} <= self._joints.keys()
                or self._joints[follower].find("mimic") is not None
            ):
                scene.losses.add(
                    [table.path[row]], "missing", "a joint's second coupling, or one in a loop, is left out"
                )
                continue
            offset = (
                positions[follower]
                + table.gearing[row] * positions[leader]
                - scene.linkage.get_coupling_offset(row)
            )
            add_element(
                self._joints[follower],
                "mimic",
                joint=scene.axis_names[leader],
                multiplier=-table.gearing[row],
                offset=offset,
            )

    def _add_link(self, body: int, frame: Pose) -> None:
        scene, masses = self._scene, self._scene.asset.masses
        self._frames[body] = frame
        link, to_link = (
            add_element(self.root, "link", name=scene.body_names[body]),
            frame.compute_inverse() @ scene.get_body_pose(body),
        )
        if scene.model.bodies.motion[body] == "dynamic":
            mass, moments = scene.compute_valid_inertia(body)
            center, axes = to_link @ Pose(masses.center[body], masses.axes[body])
            _add_inertial(link, mass, center, rotate_inertia_tensors(axes[None], np.diag(moments)[None])[0])
        self._add_geometry(link, body, to_link)

    def _add_geometry(self, link: Element, body: int, to_link: Pose) -> None:
        for visual in self._scene.visuals_by_body.get(body, ()):
            element = add_element(link, "visual")
            _add_origin(element, to_link @ IDENTITY_POSE._replace(position=visual.position))
            add_element(add_element(element, "geometry"), "mesh", filename=visual.file)
            color_name = self._color_names.setdefault(visual.color, f"color_{len(self._color_names)}")
            add_element(add_element(element, "material", name=color_name), "color", rgba=visual.color)
        for name, _, piece, pose in self._geoms_by_body.get(body, ()):
            element = add_element(link, "collision", name=self._geom_namespace.claim_name(name))
            _add_origin(element, to_link @ pose)
            geometry, size = add_element(element, "geometry"), np.maximum(piece.size, 1e-9)
            if piece.mesh:
                add_element(geometry, "mesh", filename=self._scene.meshes.add_mesh(piece.mesh, name))
                continue
            dimensions: dict[str, Any] = {"size": 2 * size} if piece.shape == "box" else {"radius": size[0]}
            add_element(
                geometry, piece.shape, **dimensions, length=2 * size[2] if piece.shape == "cylinder" else None
            )


def _add_inertial(link: Element, mass: float, center: Floats, tensor: Floats) -> None:
    inertial = add_element(link, "inertial")
    _add_origin(inertial, IDENTITY_POSE._replace(position=center))
    add_element(inertial, "mass", value=mass)
    tensor = np.where(np.abs(tensor) > 1e-14 * np.trace(tensor), tensor, 0)
    add_element(inertial, "inertia", **{name: tensor[index] for name, index in _INERTIA_INDICES.items()})


def _record_losses(scene: ExportScene) -> None:
    model, losses, topology = scene.model, scene.losses, scene.linkage.topology
    axes, bodies = model.axes, model.bodies
    losses.add(
        model.joints.path[[edge.joint for edge in topology.loop_edges]],
        "missing",
        "a joint that closes a loop is left out",
    )
    losses.add(axes.path[topology.distance_axes], "missing", "distance joints are left out")
    losses.add(model.tendons.path, "missing", "tendons are left out")
    start_errors = np.abs(scene.linkage.joint_positions - np.clip(0, axes.lower, axes.upper))
    is_in_tree = np.isin(axes.joint, [edge.joint for edge in topology.tree_edges])
    for mask, quantity, message in (
        (axes.driven, "drive", "drives are left out, except for their effort and speed limits"),
        (axes.spring_stiffness > 0, "spring", "joint springs are left out"),
        (axes.armature > 0, "armature", "armature is left out"),
        (
            start_errors > _MAX_POSITION_ERROR_SI,
            "initial_state",
            "the joint starts at 0, not at its initial position",
        ),
        (
            np.bincount(axes.joint)[axes.joint] > 1,
            "joint",
            "a joint with several DOFs becomes a chain of joints and light links",
        ),
    ):
        losses.add(axes.path[mask & is_in_tree], quantity, message)
    losses.add(bodies.path[bodies.motion == "kinematic"], "body", "a kinematic body becomes fixed")
    record_material_losses(scene, MATERIAL_COLUMNS, "physics materials are left out")
    if not np.allclose(scene.to_z_up.transform_points(model.scene.gravity), Scene.gravity, atol=0.01):
        losses.add([model.scene.path or "/"], "scene", "its gravity is left out")

    jointed_pairs = {frozenset(edge[1:]) for edge in (*topology.tree_edges, *topology.loop_edges)}
    filtered_bodies = {
        body
        for pair in list_filtered_body_pairs(model)
        if frozenset(pair) not in jointed_pairs
        for body in pair
    }
    paths = [*bodies.path[sorted(filtered_bodies - {-1})], *list_grouped_paths(scene)]
    paths += model.colliders.path[model.colliders.body < 0].tolist() if -1 in filtered_bodies else []
    losses.add(
        paths, "collision_filter", "collision groups, filtered pairs and disabled self-collision are left out"
    )
