"""A URDF file as a `Description`. MuJoCo parses it; what MuJoCo drops or invents is corrected here."""

import os
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from simwright.errors import InputError
from simwright.files import AnyPath
from simwright.interchange.description import Description, get_leaf_name
from simwright.interchange.mjcf import describe_compiled_model, report_mujoco_errors
from simwright.interchange.mjcf_context import MjcfContext
from simwright.model.tables import Materials
from simwright.readers.mesh_files import is_mesh_file, read_mesh_file
from simwright.shapes.inertia import diagonalize_inertia_tensors

# MuJoCo refuses a moving link with no mass. These bounds only let it compile.
_MIN_MASS_KG = 1e-12
_MIN_INERTIA_KG_M2 = 1e-14
_PACKAGE_URI_PATTERN = re.compile(r"(?:package|model)://([^/]+)/(.*)")


def read_urdf(file: AnyPath) -> Description:
    """Read a URDF file and its collision meshes. Raises `InputError`.

    Unless the root link is named `world`, it floats at the origin and is the `unplaced_root`.
    """
    name = os.fspath(file)
    try:
        robot = ElementTree.parse(name).getroot()
    except ElementTree.ParseError as error:
        raise InputError(f"cannot read {name}: it is not well-formed XML: {error}") from error
    if any("xacro" in element.tag for element in robot.iter()):
        raise InputError(f"cannot read {name}: it has xacro macros. Expand them with xacro first")
    mesh_files = _simplify_geometry(robot, Path(name))
    has_world_link = any(link.get("name") == "world" for link in robot.findall("link"))
    with report_mujoco_errors(f"cannot read {name}"):
        spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, "unicode"))
        _load_meshes(spec, mesh_files)
        inertias = _extract_inertias(spec)
        spec.compiler.fusestatic = False
        spec.compiler.boundmass = max(spec.compiler.boundmass, _MIN_MASS_KG)
        spec.compiler.boundinertia = max(spec.compiler.boundinertia, _MIN_INERTIA_KG_M2)
        if not has_world_link:
            for root in spec.worldbody.bodies:
                root.add_freejoint()
        compiled = spec.compile()
    for body_name, (moments, axes) in inertias.items():
        body = compiled.body(body_name)
        body.inertia = moments
        mujoco.mju_mulQuat(body.iquat, body.iquat.copy(), axes)
    description = describe_compiled_model(name, "urdf", MjcfContext(compiled))

    model = description.model
    speed_by_name = _read_speed_limits(robot, name)
    max_velocity = np.array([speed_by_name.get(get_leaf_name(path), np.inf) for path in model.axes.path])
    model = replace(
        model,
        axes=replace(model.axes, max_velocity=max_velocity),
        materials=Materials(path=np.array([""], object)),  # URDF has no friction
        colliders=replace(model.colliders, material=np.array(0)),
    )
    return replace(
        description, model=model, unplaced_root=-1 if has_world_link or not len(model.bodies) else 0
    )


def _simplify_geometry(robot: ElementTree.Element, file: Path) -> dict[str, Path]:
    """Remove the visuals, give each collision mesh a distinct name, and return the file of each name."""
    compiler = robot.find("mujoco/compiler")
    mesh_directory = "" if compiler is None else compiler.get("meshdir", "")
    names_by_file: dict[Path, str] = {}
    for link in robot.findall("link"):
        for visual in link.findall("visual"):
            link.remove(visual)
        for mesh in link.findall("collision/geometry/mesh"):
            uri = mesh.get("filename", "")
            location = f"cannot read {file}: link {link.get('name')} collides with {uri}"
            if not is_mesh_file(uri):
                raise InputError(f"{location}, which is not an OBJ, STL, PLY or glTF file")
            if not (mesh_file := _resolve_mesh_uri(uri, file.parent, mesh_directory)):
                raise InputError(f"{location}, which is not found from the directory of the URDF file")
            if mesh_file not in names_by_file:
                stem = re.sub(r"\W", "_", mesh_file.stem)
                is_taken = f"{stem}.obj" in names_by_file.values()
                names_by_file[mesh_file] = f"{stem}_{len(names_by_file)}.obj" if is_taken else f"{stem}.obj"
            mesh.set("filename", names_by_file[mesh_file])
    return {name: mesh_file for mesh_file, name in names_by_file.items()}


def _resolve_mesh_uri(uri: str, directory: Path, mesh_directory: str) -> Path | None:
    """Find a mesh. A ROS package is `directory` or one of its ancestors, or is in one of them."""
    if match := _PACKAGE_URI_PATTERN.fullmatch(uri):
        roots = [directory, *directory.resolve().parents]
        candidates = [root / package / match[2] for package in (match[1], "") for root in roots]
    else:
        path = uri.removeprefix("file://")
        candidates = [directory / path, directory / mesh_directory / Path(path).name]
    return next(filter(os.path.isfile, candidates), None)


def _load_meshes(spec: mujoco.MjSpec, files_by_name: dict[str, Path]) -> None:
    """Replace each mesh's file by its arrays. MuJoCo reads neither text STL, PLY nor glTF."""
    for asset in spec.meshes:
        mesh = read_mesh_file(files_by_name[Path(asset.file).name], up="Z")
        asset.file, asset.uservert, asset.userface = "", mesh.vertices.ravel(), mesh.triangles.ravel()
        asset.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX


def _extract_inertias(spec: mujoco.MjSpec) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return each authored inertia as moments and axes, and leave one that MuJoCo accepts in its place.

    MuJoCo refuses moments that violate the triangle inequality, which many URDF files have.
    """
    inertias = {}
    for body in spec.bodies[1:]:
        if body.explicitinertial:
            is_diagonal = np.isnan(body.fullinertia[0])
            tensor = (
                np.diag(body.inertia) if is_diagonal else body.fullinertia[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]]
            )
            moments, axes = diagonalize_inertia_tensors(tensor[None])
            inertias[body.name] = moments[0], axes[0]
            body.fullinertia[0], body.inertia = np.nan, np.ones(3)
    return inertias


def _read_speed_limits(robot: ElementTree.Element, file_name: str) -> dict[str, float]:
    """Return the positive `velocity` of each joint's `limit`, by the last component of the joint's path."""
    speed_by_name = {}
    for joint in robot.findall("joint"):
        limit, name = joint.find("limit"), joint.get("name", "")
        try:
            speed = 0.0 if limit is None else float(limit.get("velocity", 0))
        except ValueError as error:
            raise InputError(
                f"cannot read {file_name}: the velocity of joint {name} is not a number"
            ) from error
        speed_by_name[name.replace("/", "_")] = speed if speed > 0 else np.inf
    return speed_by_name
