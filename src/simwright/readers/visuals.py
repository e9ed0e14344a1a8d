"""The visual meshes of a stage. Each prototype is read once, and equal geometry is stored once."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from pxr import Usd, UsdGeom, UsdShade, Vt

from simwright import limits
from simwright.arrays import Floats, Ints, Objects, group_indices_by_key, to_object_array
from simwright.errors import InputError, LimitError
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.primitives import create_primitive_mesh, revolve_profile
from simwright.meshes.triangle_mesh import MAX_COORDINATE, validate_mesh
from simwright.meshes.triangulate import triangulate_polygons
from simwright.store.source import VisualMeshes

type RgbColor = tuple[float, ...]
_NO_COLOR: RgbColor = (np.nan,) * 3
_COLOR_INPUTS = ("diffuseColor", "base_color", "diffuse_color_constant")  # preview surface, MaterialX, MDL
_MESH_ATTRIBUTES = ("points", "faceVertexCounts", "faceVertexIndices", "holeIndices")
_PRIMITIVE_ATTRIBUTES = {
    "Cube": ("size",),
    "Sphere": ("radius",),
    "Capsule": ("radius", "height", "axis"),
    "Cylinder": ("radius", "height", "axis"),
    "Cone": ("radius", "height", "axis"),
    "Capsule_1": ("radiusBottom", "radiusTop", "height", "axis"),
    "Cylinder_1": ("radiusBottom", "radiusTop", "height", "axis"),
    "Plane": ("width", "length", "axis"),
}
_AXIS_PERMUTATIONS = {"X": [2, 0, 1], "Y": [1, 2, 0]}  # from a shape along Z
_NON_VISUAL_TYPES = {"Material", "Shader", "GeomSubset"}


class _VisualTable(NamedTuple):
    """The visuals at or below a root prim, with paths and matrices relative to it."""

    path: Objects
    mesh: Ints
    matrix: Floats
    color: Floats

    def create_instances(self, paths: list[str], matrices: Floats, colors: Floats) -> _VisualTable:
        """Copy these visuals under each of `paths`. `colors` apply to the visuals that have none."""
        limits.MAX_PRIMS.validate_count(len(paths) * len(self.path), paths[0])
        return _VisualTable(
            np.add.outer(to_object_array(paths), self.path).ravel(),
            np.tile(self.mesh, len(paths)),
            (self.matrix @ matrices[:, None]).reshape(-1, 4, 4),
            np.where(np.isnan(self.color), colors[:, None], self.color).reshape(-1, 3),
        )


def read_visuals(stage: Usd.Stage, time: Usd.TimeCode, meters_per_unit: float) -> VisualMeshes:
    """Read the valid, visible meshes and primitives of default or render purpose, sorted by path."""
    reader = _VisualReader(time)
    with np.errstate(all="ignore"):
        table = reader.read_subtree(stage.GetPseudoRoot(), True)
        matrix = table.matrix * ([meters_per_unit] * 3 + [1])
    rows = np.argsort(table.path, kind="stable")
    rows = rows[(np.abs(matrix[rows]) < MAX_COORDINATE).all(axis=(1, 2))]
    return VisualMeshes(table.path[rows], table.mesh[rows], matrix[rows], table.color[rows], reader.meshes)


class _VisualReader:
    def __init__(self, time: Usd.TimeCode) -> None:
        self.time = time
        self.meshes: list[tuple[Floats, Ints]] = []
        self._xform_cache = UsdGeom.XformCache(time)
        self._mesh_rows: dict[Hashable, int] = {}
        self._subtree_tables: dict[tuple[Any, bool], _VisualTable] = {}
        self._material_colors: dict[Any, RgbColor | None] = {}

    def read_subtree(self, root: Usd.Prim, is_rendered: bool) -> _VisualTable:
        """Return the visuals at or below `root`, in its parent's frame.

        `is_rendered` is whether the purpose that `root` inherits is default or render.
        """
        key = root, is_rendered
        if key not in self._subtree_tables:
            self._subtree_tables[key] = _create_visual_table([])  # an instancer may be its own prototype
            self._subtree_tables[key] = self._traverse_subtree(root, is_rendered)
        return self._subtree_tables[key]

    def _traverse_subtree(self, root: Usd.Prim, is_rendered: bool) -> _VisualTable:
        prefix_length = len(root.GetPath().pathString.rstrip("/"))
        inherited = {"": (is_rendered, _NO_COLOR)}
        direct_entries, instance_tables = [], []
        entries_by_prototype = defaultdict(list)
        # An instancer's prototypes are often under an `over` or a class, which the stage itself skips.
        predicate = Usd.PrimIsActive & Usd.PrimIsLoaded & Usd.PrimHasDefiningSpecifier
        prims = iter(Usd.PrimRange(root, predicate if prefix_length else predicate & ~Usd.PrimIsAbstract))
        for prim in prims:
            type_name, authored_names = prim.GetTypeName(), prim.GetAuthoredPropertyNames()
            if type_name in _NON_VISUAL_TYPES or (
                "visibility" in authored_names and self._get_value(prim, "visibility") == "invisible"
            ):
                prims.PruneChildren()
                continue
            path = prim.GetPath().pathString[prefix_length:]
            is_rendered, color = inherited[path.rpartition("/")[0]]
            if "purpose" in authored_names and prim.GetAttribute("purpose").HasAuthoredValue():
                is_rendered = self._get_value(prim, "purpose") in ("default", "render")
            if "material:binding" in authored_names or "primvars:displayColor" in authored_names:
                color = self._read_bound_color(prim) or self._read_display_color(prim) or color
            inherited[path.rstrip("/")] = is_rendered, color

            if type_name == "PointInstancer":
                prims.PruneChildren()
                instance_tables += self._read_point_instances(prim, path, root, is_rendered, color)
            elif prim.IsInstance():
                matrix = self._compute_matrix(prim, root)
                entries_by_prototype[prim.GetPrototype(), is_rendered].append((path, -1, matrix, color))
            has_geometry = is_rendered and (type_name == "Mesh" or type_name in _PRIMITIVE_ATTRIBUTES)
            if has_geometry and (mesh := self._read_mesh(prim, type_name, authored_names)) >= 0:
                color = self._read_subset_color(prim, color) if type_name == "Mesh" else color
                direct_entries.append((path, mesh, self._compute_matrix(prim, root), color))

        for (prototype, is_rendered), entries in entries_by_prototype.items():
            roots, table = _create_visual_table(entries), self.read_subtree(prototype, is_rendered)
            instance_tables.append(table.create_instances(roots.path.tolist(), roots.matrix, roots.color))
        columns = zip(_create_visual_table(direct_entries), *instance_tables, strict=True)
        return _VisualTable(*map(np.concatenate, columns))

    def _get_value(self, prim: Usd.Prim, name: str) -> Any:
        return prim.GetAttribute(name).Get(self.time)

    def _compute_matrix(self, prim: Usd.Prim, root: Usd.Prim) -> Any:
        if root.IsPseudoRoot():
            return self._xform_cache.GetLocalToWorldTransform(prim)
        return self._xform_cache.ComputeRelativeTransform(prim, root.GetParent())[0]

    def _read_point_instances(
        self, prim: Usd.Prim, path: str, root: Usd.Prim, is_rendered: bool, color: RgbColor
    ) -> list[_VisualTable]:
        instancer = UsdGeom.PointInstancer(prim)
        targets = instancer.GetPrototypesRel().GetForwardedTargets()
        proto_indices = np.array(self._get_value(prim, "protoIndices") or (), np.int64)
        limits.MAX_POINT_INSTANCES.validate_count(len(proto_indices), prim.GetPath().pathString)
        if not len(proto_indices) or not 0 <= proto_indices.min() <= proto_indices.max() < len(targets):
            return []
        options = instancer.ExcludeProtoXform, instancer.IgnoreMask
        local_matrices = np.array(instancer.ComputeInstanceTransformsAtTime(self.time, self.time, *options))
        visible_mask = np.array(instancer.ComputeMaskAtTime(self.time) or [True] * len(proto_indices))
        if not len(proto_indices) == len(local_matrices) == len(visible_mask):
            return []
        matrices = local_matrices @ np.array(self._compute_matrix(prim, root))
        return [
            self.read_subtree(prototype, is_rendered).create_instances(
                [f"{path}[{i}]" for i in rows], matrices[rows], np.array([color]).repeat(len(rows), 0)
            )
            for proto_index, rows in group_indices_by_key(np.where(visible_mask, proto_indices, -1))
            if proto_index >= 0 and (prototype := prim.GetStage().GetPrimAtPath(targets[proto_index]))
        ]

    def _read_mesh(self, prim: Usd.Prim, type_name: str, names: list[str]) -> int:
        """Return the index in `meshes` of `prim`, whose authored properties are `names`, or -1 if invalid."""
        try:
            if type_name != "Mesh":
                sizes = [self._get_value(prim, name) for name in _PRIMITIVE_ATTRIBUTES[type_name]]
                create_mesh = partial(_tessellate_primitive, type_name, *sizes)
                return self._intern_mesh((type_name, *sizes), create_mesh)
            values = (name in names and self._get_value(prim, name) for name in _MESH_ATTRIBUTES)
            arrays = [np.asarray(value or ()) for value in values]
            is_left_handed = "orientation" in names and self._get_value(prim, "orientation") == "leftHanded"
            key = is_left_handed, *(blake2b(array.tobytes()).digest() for array in arrays)
            return self._intern_mesh(key, partial(_create_polygon_mesh, is_left_handed, *arrays))
        except LimitError as error:
            raise LimitError(f"{prim.GetPath()}: {error}") from error
        except InputError, TypeError:  # invalid geometry, or a value of the wrong type
            return -1

    def _intern_mesh(self, key: Hashable, create_mesh: Callable[[], Mesh]) -> int:
        if key not in self._mesh_rows:
            self._mesh_rows[key] = -1  # remains if the mesh is invalid
            raw_mesh = create_mesh()
            mesh = validate_mesh(raw_mesh.vertices, raw_mesh.triangles)
            self._mesh_rows[key] = len(self.meshes)
            self.meshes.append((mesh.vertices, mesh.triangles))
        return self._mesh_rows[key]

    def _read_display_color(self, prim: Usd.Prim) -> RgbColor | None:
        name = "primvars:displayColor"
        return _compute_mean_color(self._get_value(prim, name)) if prim.HasAttribute(name) else None

    def _read_bound_color(self, prim: Usd.Prim) -> RgbColor | None:
        binding = prim.GetRelationship("material:binding")
        for target in binding.GetTargets()[:1] if binding else ():
            if target not in self._material_colors:
                material = prim.GetStage().GetPrimAtPath(target)
                self._material_colors[target] = self._read_material_color(material)
            return self._material_colors[target]
        return None

    def _read_subset_color(self, mesh: Usd.Prim, default: RgbColor) -> RgbColor:
        """Return the color bound to the largest GeomSubset of `mesh` that has one, or `default`."""
        subsets = [child for child in mesh.GetChildren() if child.GetTypeName() == "GeomSubset"]
        subsets.sort(key=lambda subset: -np.size(self._get_value(subset, "indices")))
        return next(filter(None, map(self._read_bound_color, subsets)), default)

    def _read_material_color(self, material: Usd.Prim) -> RgbColor | None:
        for prim in Usd.PrimRange(material, Usd.TraverseInstanceProxies()) if material else ():
            for name in _COLOR_INPUTS if prim.GetTypeName() == "Shader" else ():
                if shader_input := UsdShade.Shader(prim).GetInput(name):
                    for attribute in shader_input.GetValueProducingAttributes():
                        return _compute_mean_color(attribute.Get(self.time))
        return None


def _create_visual_table(entries: list[tuple[str, int, Any, RgbColor]]) -> _VisualTable:
    paths, meshes, matrices, colors = zip(*entries, strict=True) if entries else ((), (), (), ())
    matrix = np.array(Vt.Matrix4dArray(matrices)).reshape(-1, 4, 4)
    color = np.array(colors).reshape(-1, 3)
    return _VisualTable(to_object_array(paths), np.array(meshes, np.int64), matrix, color)


def _compute_mean_color(value: Any) -> RgbColor | None:
    colors = np.asarray(value)
    is_color_array = colors.dtype.kind == "f" and colors.size and colors.shape[-1:] == (3,)
    return tuple(colors.reshape(-1, 3).mean(axis=0).tolist()) if is_color_array else None


def _create_polygon_mesh(
    is_left_handed: bool, points: Floats, counts: Ints, indices: Ints, holes: Ints
) -> Mesh:
    return Mesh(points, triangulate_polygons(points, counts, indices, holes, is_left_handed)[0])


def _tessellate_primitive(type_name: str, *sizes: Any) -> Mesh:
    if type_name == "Cube":
        return create_primitive_mesh("box", [sizes[0] / 2] * 3)
    if type_name == "Sphere":
        return create_primitive_mesh("sphere", sizes * 3)
    *lengths, axis = sizes
    if type_name == "Plane":
        width, length = lengths[:: 1 if axis == "Z" else -1]
        mesh = create_primitive_mesh("plane", (width / 2, length / 2, 0))
    elif type_name.endswith("_1"):
        bottom_radius, top_radius, height = lengths
        angles = np.linspace(0, np.pi / 2, 9 if type_name == "Capsule_1" else 1)
        arc = np.column_stack([np.cos(angles), np.sin(angles)])
        offset = (0, height / 2)
        bottom_cap = arc[::-1] * (bottom_radius, -bottom_radius) - offset
        mesh = revolve_profile(np.vstack([bottom_cap, arc * top_radius + offset]))
    else:
        radius, height = lengths
        mesh = create_primitive_mesh(type_name.lower(), (radius, radius, height / 2))
    return Mesh(mesh.vertices[:, _AXIS_PERMUTATIONS.get(axis, [0, 1, 2])], mesh.triangles)
