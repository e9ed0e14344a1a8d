"""The contents of a mesh file: a hierarchy of parts with their surfaces, materials and textures."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.geometry import normalize_vectors
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import concatenate_meshes, transform_mesh

NORMALS, UVS, COLORS = "normals", "st", "displayColor"  # primvar names; further UV sets are st1, st2…


class Image(NamedTuple):
    """An encoded image to write beside a prop, or a file that the prop refers to where it is."""

    name: str  # a file name with a suffix
    content: bytes | Path


class Texture(NamedTuple):
    """The inputs of a UsdUVTexture: the value is `scale * texel + bias`, reduced to `channels`."""

    image: Image
    channels: str = "rgb"  # or one of r, g, b and a
    scale: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    bias: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    is_srgb: bool = False
    wrap_modes: tuple[str, str] = ("repeat", "repeat")
    uv_primvar: str = UVS
    uv_scale: tuple[float, ...] = (1.0, 1.0)
    uv_rotation_degrees: float = 0.0
    uv_translation: tuple[float, ...] = (0.0, 0.0)


@dataclass(frozen=True, eq=False)
class VisualMaterial:
    """The inputs of a UsdPreviewSurface, by name. A texture overrides the constant of the same name."""

    name: str
    constants: Mapping[str, float | tuple[float, ...]] = field(default_factory=dict)
    textures: Mapping[str, Texture] = field(default_factory=dict)
    is_double_sided: bool = False


class Primvar(NamedTuple):
    """A value for each vertex or, with `indices`, for each corner of each triangle."""

    values: Floats
    indices: Ints | None = None  # (m, 3)


@dataclass(frozen=True, eq=False)
class Surface:
    """Triangles with one material. UVs have their origin at the bottom left, and colours are linear."""

    mesh: Mesh
    primvars: Mapping[str, Primvar] = field(default_factory=dict)
    material: VisualMaterial | None = None

    def transform(self, matrices: Floats) -> Surface:
        """Return a copy for each of the (n, 4, 4) row-vector `matrices`, merged and facing outwards."""
        linear = matrices[:, :3, :3]
        mirrored_mask = np.linalg.det(linear) < 0

        def repeat_indices(indices: Ints, value_count: int) -> Ints:
            copies: Ints = indices + value_count * np.arange(len(matrices))[:, None, None]
            copies[mirrored_mask] = copies[mirrored_mask, :, ::-1]
            return copies.reshape(-1, 3)

        primvars = {}
        for name, (values, indices) in self.primvars.items():
            if name == NORMALS:
                copies = normalize_vectors(values @ np.linalg.pinv(linear).mT).reshape(-1, 3)
            else:
                copies = np.tile(values, (len(matrices), 1))
            primvars[name] = Primvar(
                copies, None if indices is None else repeat_indices(indices, len(values))
            )
        points = self.mesh.vertices @ linear + matrices[:, None, 3, :3]
        triangles = repeat_indices(self.mesh.triangles, len(self.mesh.vertices))
        return Surface(Mesh(points.reshape(-1, 3), triangles), primvars, self.material)


@dataclass(frozen=True, eq=False)
class Part:
    """A node of the hierarchy."""

    name: str
    surfaces: tuple[Surface, ...] = ()  # in its own frame
    parent: int = -1  # an earlier index of `VisualModel.parts`, or -1
    matrix: Floats = field(default_factory=lambda: np.eye(4))  # to its parent's frame, for row vectors


@dataclass(frozen=True, eq=False)
class VisualModel:
    """The parts of a file, and a message for each feature of it that they omit."""

    parts: list[Part]
    warnings: list[str] = field(default_factory=list)

    def compute_world_matrices(self) -> list[Floats]:
        """Compute each part's matrix to the model's frame."""
        matrices: list[Floats] = []
        for part in self.parts:
            matrices.append(part.matrix @ matrices[part.parent] if part.parent >= 0 else part.matrix)
        return matrices

    def merge_surfaces(self) -> Mesh:
        """Return all triangles as one mesh in the model's frame, without welding."""
        return concatenate_meshes(
            [
                transform_mesh(surface.mesh, matrix)
                for part, matrix in zip(self.parts, self.compute_world_matrices(), strict=True)
                for surface in part.surfaces
            ]
        )

    def change_basis(self, matrix: Floats) -> VisualModel:
        """Return the model transformed by `matrix`, with every part's frame in the new units and axes."""
        if np.array_equal(matrix, np.eye(4)):
            return self
        inverse = np.linalg.inv(matrix)
        parts = [
            replace(
                part,
                surfaces=tuple(surface.transform(matrix[None]) for surface in part.surfaces),
                matrix=inverse @ part.matrix @ matrix,
            )
            for part in self.parts
        ]
        return VisualModel(parts, self.warnings)


def create_basis_matrix(meters_per_unit: float, up_axis: str) -> Floats:
    """Create the (4, 4) row-vector matrix from a unit and an up axis, "Y" or "Z", to metres and Z-up."""
    matrix = np.eye(4)
    matrix[:3, :3] = [[1, 0, 0], [0, 0, 1], [0, -1, 0]] if up_axis == "Y" else np.eye(3)
    matrix[:3, :3] *= meters_per_unit
    return matrix


def decode_srgb(colors: Floats) -> Floats:
    """Convert sRGB `colors`, from 0 to 1 or else from 0 to 255, to linear RGB."""
    fractions = np.clip(np.nan_to_num(colors) / (255 if colors.max() > 1 else 1), 0, 1)
    return np.where(fractions <= 0.04045, fractions / 12.92, ((fractions + 0.055) / 1.055) ** 2.4)
