"""Bare OBJ, STL, PLY and glTF files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from simwright.errors import InputError
from simwright.files import AnyPath
from simwright.meshes.length_units import METERS_PER_LENGTH_UNIT
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import validate_mesh, validate_points, weld_vertices
from simwright.meshes.visual_model import VisualModel, create_basis_matrix
from simwright.readers.file_types import MESH_FILE_SUFFIXES
from simwright.readers.layers import diagnose_unreadable_file
from simwright.readers.mesh_formats.gltf import read_gltf
from simwright.readers.mesh_formats.obj import read_obj
from simwright.readers.mesh_formats.ply import read_ply
from simwright.readers.mesh_formats.stl import read_stl

_READERS = {".obj": read_obj, ".stl": read_stl, ".ply": read_ply, ".glb": read_gltf, ".gltf": read_gltf}


def is_mesh_file(file: AnyPath) -> bool:
    """Return whether `file` has the suffix of a mesh format."""
    return Path(file).suffix.lower() in MESH_FILE_SUFFIXES


def is_gltf_file(file: AnyPath) -> bool:
    """Return whether `file` is glTF, the only mesh format that defines its unit (m) and its up axis (Y)."""
    return _READERS.get(Path(file).suffix.lower()) is read_gltf


def read_visual_model(file: AnyPath, units: str = "m", up: str | None = None) -> VisualModel:
    """Read the parts, materials and textures of `file`, in metres and Z-up. Raises `InputError`.

    Args:
        file: An OBJ, STL, PLY or glTF file. Its extension selects the reader.
        units: The file's unit of length, such as "mm".
        up: The file's up axis, "Y" or "Z". The default is Y for glTF and otherwise Z.
    """
    basis = create_basis_matrix(METERS_PER_LENGTH_UNIT[units], up or ("Y" if is_gltf_file(file) else "Z"))
    with _locate_errors(file):
        if cause := diagnose_unreadable_file(os.fspath(file)):
            raise InputError(cause)
        model = _READERS[Path(file).suffix.lower()](Path(file))
        if not any(len(surface.mesh.triangles) for part in model.parts for surface in part.surfaces):
            raise InputError("it holds no faces")
        validate_points(model.merge_surfaces().vertices)
        return model.change_basis(basis)


def read_mesh_file(file: AnyPath, units: str = "m", up: str | None = None) -> Mesh:
    """Read all the triangles of `file` as one welded mesh. The arguments are those of `read_visual_model`."""
    mesh = read_visual_model(file, units, up).merge_surfaces()
    with _locate_errors(file):
        return weld_vertices(validate_mesh(mesh.vertices, mesh.triangles))


@contextmanager
def _locate_errors(file: AnyPath) -> Iterator[None]:
    """Name `file` in any error. NumPy does not warn, since coordinates are validated afterwards."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError as error:
        raise type(error)(f"cannot read {os.fspath(file)}: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(file)}: {error.strerror}") from error
