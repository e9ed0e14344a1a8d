"""An asset as MJCF. qpos0 is its initial pose, and each joint's `ref` makes qpos its USD position."""

from collections import defaultdict
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from simwright.errors import OutputError
from simwright.geometry import Pose
from simwright.interchange.linkage import Screw, is_ball
from simwright.interchange.mjcf import report_mujoco_errors
from simwright.model.joint_coordinates import compute_joint_coordinates
from simwright.model.tables import DISTANCE, Scene
from simwright.writers.export.common_losses import record_common_losses
from simwright.writers.export.mjcf_contacts import GeomWriter, add_excluded_pairs
from simwright.writers.export.mjcf_drives import (
    add_actuators,
    add_couplings,
    add_tendons,
    get_joint_attributes,
)
from simwright.writers.export.scene import ExportScene
from simwright.writers.export.xml_elements import add_element, serialize_document, to_finite_range

_DEFAULT_STEP_RATE_HZ = 500  # MuJoCo's; its soft contacts are poor at USD's default of 60
_MAX_LOOP_ERROR_SI = 1e-5
_MAX_BODY_DEPTH = 490  # its XML parser stops at 500 levels
_CONSTRAINT_TIME_STEP_COUNT = 2.5  # MuJoCo's constraints are stable from 2


def create_mjcf(scene: ExportScene) -> bytes:
    """Return the MJCF document, which MuJoCo has compiled. Raises `OutputError` if MuJoCo refuses it."""
    model = scene.model
    record_common_losses(scene, held_attributes=("gravity",))
    root = Element("mujoco", model=scene.name)
    add_element(root, "compiler", angle="radian", inertiafromgeom="false")
    step_rate = _DEFAULT_STEP_RATE_HZ if model.scene.step_rate == Scene.step_rate else model.scene.step_rate
    gravity = scene.to_z_up.transform_points(model.scene.gravity)
    add_element(root, "option", timestep=1 / step_rate, gravity=gravity, integrator="implicitfast")
    defaults, stiff_reference = add_element(root, "default"), (_CONSTRAINT_TIME_STEP_COUNT / step_rate, 1)
    add_element(defaults, "equality", solref=stiff_reference, solimp=(0.99, 0.999, 0.001))
    sections = {
        tag: add_element(root, tag)
        for tag in ("asset", "worldbody", "contact", "equality", "tendon", "actuator")
    }

    tree = _TreeWriter(scene, sections)
    add_excluded_pairs(scene, sections["contact"])
    add_couplings(scene, sections["equality"], tree.scalar_axes)
    tendon_names = add_tendons(scene, sections["tendon"])
    compiled = _compile_document(scene, root)
    add_actuators(scene, sections["actuator"], tree.scalar_axes, tendon_names, compiled)
    for section in sections.values():
        if not len(section):
            root.remove(section)
    return serialize_document(root)


def _compile_document(scene: ExportScene, root: Element) -> mujoco.MjModel:
    with report_mujoco_errors(f"cannot write {scene.path}: MuJoCo refuses {scene.asset.name}", OutputError):
        return mujoco.MjModel.from_xml_string(serialize_document(root).decode(), scene.meshes.files)


class _TreeWriter:
    """Writes the bodies, their joints, and the constraints that close loops.

    A loop that MuJoCo has no equality for ends in a copy of its last body, with a share of the mass, which is
    welded to the original.
    """

    def __init__(self, scene: ExportScene, sections: dict[str, Element]) -> None:
        self._scene, self._sections = scene, sections
        self._geoms = GeomWriter(scene, sections["asset"])
        self._elements, self._depths = {-1: sections["worldbody"]}, {-1: 0}
        self.scalar_axes: set[int] = set()  # the rows of `model.axes` that are written as a hinge or a slide
        model, topology = scene.model, scene.linkage.topology
        loops = [(edge, scene.list_screws(edge.joint, edge.parent)) for edge in topology.loop_edges]
        self._copy_counts: dict[int, int] = defaultdict(int)
        for edge, screws in loops:
            self._copy_counts[edge.child] += not self._is_equality(screws)

        self._geoms.add_geoms(-1, sections["worldbody"])
        for body in scene.list_roots():
            element = self._add_body(body, -1, [])
            if model.bodies.motion[body] == "dynamic":
                element.insert(
                    1, Element("freejoint", name=scene.joint_namespace.claim_name(scene.body_names[body]))
                )
            elif model.bodies.motion[body] == "kinematic":
                element.set("mocap", "true")
        stacks: dict[
            int, tuple[int, list[Screw]]
        ] = {}  # by virtual link: the real parent, and the DOFs so far
        for joint, parent, child in topology.tree_edges:
            real_parent, screws = stacks.get(parent, (parent, []))
            screws = screws + scene.list_screws(joint, parent)
            if model.bodies.virtual[child]:
                stacks[child] = real_parent, screws
            else:
                self._add_body(child, real_parent, screws)
        for edge, screws in loops:
            self._close_loop(*edge, screws)
        for row in topology.distance_axes:
            self._add_distance_limit(row)

    def _is_equality(self, screws: list[Screw]) -> bool:
        axes, rows = self._scene.model.axes, [screw.row for screw in screws]
        is_passive = not (
            axes.armature[rows] + axes.viscous_friction[rows] + axes.dynamic_friction[rows]
        ).any()
        return not screws or (is_passive and is_ball(self._scene.model, screws))

    def _add_body(self, body: int, parent: int, screws: list[Screw], copy_name: str = "") -> Element:
        scene, masses, pose = self._scene, self._scene.asset.masses, self._scene.get_body_pose(body)
        depth = self._depths[parent] + 1
        if depth > _MAX_BODY_DEPTH:
            raise OutputError(
                f"cannot write {scene.path}: {scene.model.bodies.path[body]} is more than {_MAX_BODY_DEPTH} "
                "joints from its root, and MJCF cannot nest bodies that deep"
            )
        position, orientation = scene.get_body_pose(parent).compute_inverse() @ pose
        element = add_element(
            self._elements[parent],
            "body",
            name=copy_name or scene.body_names[body],
            pos=position,
            quat=orientation,
            gravcomp=None if scene.model.bodies.gravity[body] else 1,
        )
        if scene.model.bodies.motion[body] == "dynamic":
            (mass, moments), share = scene.compute_valid_inertia(body), 1 / (1 + self._copy_counts[body])
            frame = {"pos": masses.center[body], "quat": masses.axes[body]}
            add_element(element, "inertial", **frame, mass=mass * share, diaginertia=moments * share)
        self._add_joints(element, [screw.transform(pose.compute_inverse()) for screw in screws])
        if not copy_name:
            self._elements[body], self._depths[body] = element, depth
            self._geoms.add_geoms(body, element)
        return element

    def _add_joints(self, element: Element, screws: list[Screw]) -> None:
        """Add the DOFs `screws`, which are in the frame of the body `element`."""
        scene = self._scene
        has_ball = is_ball(scene.model, screws[-3:])
        for screw in screws[:-3] if has_ball else screws:
            joint_type, name = "hinge" if screw.is_angular else "slide", scene.axis_names[screw.row]
            geometry = {"pos": screw.anchor if screw.is_angular else None, "axis": screw.direction}
            add_element(
                element,
                "joint",
                name=name,
                type=joint_type,
                **geometry,
                **get_joint_attributes(scene, screw.row),
            )
            self.scalar_axes.add(screw.row)
        if has_ball:
            row = screws[-1].row
            attributes = get_joint_attributes(scene, row)
            passive = {key: attributes[key] for key in ("armature", "damping", "frictionloss")}
            name = scene.joint_names[scene.model.axes.joint[row]]
            add_element(element, "joint", name=name, type="ball", pos=screws[-1].anchor, **passive)

    def _close_loop(self, joint: int, parent: int, child: int, screws: list[Screw]) -> None:
        scene, name = self._scene, self._scene.joint_names[joint]
        if self._is_equality(screws):
            add_element(
                self._sections["equality"],
                "connect" if screws else "weld",
                name=name,
                **self._add_sites(joint),
            )
            return
        if not self._is_closed(joint):
            message = "this loop starts open or outside its limits, and is closed at the initial pose"
            scene.losses.add([scene.model.joints.path[joint]], "axis", message)
        copy_name = scene.body_namespace.claim_name(f"{scene.body_names[child]}_at_{name}")
        self._add_body(child, parent, screws, copy_name)
        add_element(
            self._sections["equality"], "weld", name=name, body1=scene.body_names[child], body2=copy_name
        )

    def _is_closed(self, joint: int) -> bool:
        """Return whether the initial pose satisfies the locked axes and the limits of `joint`."""
        linkage, axes = self._scene.linkage, self._scene.model.axes
        frame0, frame1 = (
            Pose(frame.position[[joint]], frame.orientation[[joint]]) for frame in linkage.frames
        )
        errors, rows = (
            compute_joint_coordinates(frame0.compute_inverse() @ frame1)[0],
            linkage.list_rows(joint),
        )
        positions = linkage.joint_positions[rows]
        errors[axes.axis[rows]] = positions - positions.clip(axes.lower[rows], axes.upper[rows])
        return bool(np.abs(errors[:DISTANCE]).max() < _MAX_LOOP_ERROR_SI)

    def _add_sites(self, joint: int) -> dict[str, str]:
        """Add a site at each frame of `joint`, and return the attributes that refer to them."""
        scene, joints, names = self._scene, self._scene.model.joints, {}
        sides = (
            (joints.body0, joints.position0, joints.orientation0),
            (joints.body1, joints.position1, joints.orientation1),
        )
        for side, (bodies, positions, orientations) in enumerate(sides):
            frame = Pose(positions[joint], orientations[joint])
            position, orientation = frame if bodies[joint] >= 0 else scene.to_z_up @ frame
            names[f"site{side + 1}"] = name = scene.joint_namespace.claim_name(
                f"{scene.joint_names[joint]}_frame{side}"
            )
            add_element(
                self._elements[bodies[joint]], "site", name=name, pos=position, quat=orientation, group=4
            )
        return names

    def _add_distance_limit(self, row: int) -> None:
        axes = self._scene.model.axes
        bounds = to_finite_range(max(axes.lower[row], 0.0), axes.upper[row])
        name = self._scene.axis_names[row]
        tendon = add_element(
            self._sections["tendon"], "spatial", name=name, limited="true", range=np.array(bounds)
        )
        for site in self._add_sites(axes.joint[row]).values():
            add_element(tendon, "site", site=site)
