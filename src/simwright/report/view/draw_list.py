"""The draw list of the page: deduplicated geometries, and render layers of their instances."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Array, Floats, Ints, group_indices_by_key
from simwright.geometry import normalize_vectors
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import (
    compute_aabb,
    compute_area_vectors,
    concatenate_meshes,
    transform_mesh,
)
from simwright.model.table_base import Table, define_column
from simwright.report.view.packing import quantize_floats

RenderLayer = Literal[
    "visuals", "colliders", "ghosts", "planes", "heat", "masses", "inertia", "joints", "limits", "belts"
]
_PRECISION_BITS = 17  # relative to the geometry's AABB: 1 mm in 200 m
_CREASE_ANGLE_COSINE = np.cos(np.radians(28))
_MAX_CREASE_TRIANGLE_COUNT = 200_000  # a larger mesh is drawn without edges


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DrawInstances(Table):
    """One row per drawn instance of a geometry. `path` is the prim that a click on it selects."""

    geometry: Any = define_column(0)
    body: Any = define_column(-1)
    matrix: Floats = define_column(np.eye(4))  # geometry to body frame, or to world if `body` is -1
    color: Any = define_column((0.5, 0.5, 0.5))  # sRGB
    # The palette index of the first hull, or the heat map's gain; -1 selects `color`.
    color_parameter: Any = define_column(-1.0)


class DrawList:
    """Collects geometries and instances, and serializes them for `web/src/layer.js`."""

    def __init__(self) -> None:
        self.meshes: list[Mesh] = []
        self._geometry_attributes: list[dict[str, Any]] = []
        self._aabbs: list[tuple[Floats, Floats]] = []
        self._layers: dict[RenderLayer, list[DrawInstances]] = {name: [] for name in get_args(RenderLayer)}

    def add_geometry(
        self, mesh: Mesh, values: Array | None = None, *, draw_edges: bool = False, max_value: float = 0.0
    ) -> int:
        """Add `mesh` and return its index. `values` is a hull index, distance or darkening per vertex."""
        self.meshes.append(mesh)
        self._aabbs.append(compute_aabb(mesh.vertices))
        edges = find_crease_edges(mesh) if draw_edges else None
        self._geometry_attributes.append({"values": values, "edges": edges, "maxValue": max_value})
        return len(self.meshes) - 1

    def add_instances(self, layer: RenderLayer, instances: DrawInstances) -> None:
        self._layers[layer].append(instances)

    def get_instances(self, *names: RenderLayer) -> DrawInstances:
        """Return the instances of the layers `names`."""
        return DrawInstances.concatenate_rows([part for name in names for part in self._layers[name]])

    def copy_body_instances(self, bodies: Ints, template_bodies: Ints, paths: ArrayLike) -> None:
        """Give each of the spawned `bodies` a copy of its template's instances, under its prim path."""
        for name in self._layers if len(bodies) else ():
            instances = self.get_instances(name)
            rows_by_body = dict(group_indices_by_key(instances.body))
            for body, template, path in zip(bodies, template_bodies, np.asarray(paths), strict=True):
                if template in rows_by_body:
                    copies = instances.take_rows(rows_by_body[template])
                    self.add_instances(name, replace(copies, path=np.full(len(copies), path), body=body))

    def merge_instances(self, instances: DrawInstances, rows: Ints) -> Mesh:
        """Merge `rows` of `instances`, which share a body, into one mesh in that body's frame."""
        return concatenate_meshes(
            [transform_mesh(self.meshes[instances.geometry[row]], instances.matrix[row]) for row in rows]
        )

    def compute_aabbs(self, instances: DrawInstances, frames: Floats | None = None) -> tuple[Floats, Floats]:
        """Compute each instance's AABB corners, in its body's frame or transformed by `frames`."""
        aabb_min, aabb_max = np.moveaxis(np.reshape(self._aabbs, (-1, 2, 3))[instances.geometry], 1, 0)
        matrix = instances.matrix if frames is None else instances.matrix @ frames
        basis = matrix[:, :3, :3]
        center = np.einsum("ni,nij->nj", (aabb_min + aabb_max) / 2, basis) + matrix[:, 3, :3]
        half_extents = np.einsum("ni,nij->nj", (aabb_max - aabb_min) / 2, np.abs(basis))
        return center - half_extents, center + half_extents

    def to_page_data(self, prim_indices: dict[str, int], origin: Floats) -> dict[str, Any]:
        """Serialize geometries and layers. For float32 precision, geometries and the world are recentred."""
        aabbs = np.reshape(self._aabbs, (-1, 2, 3))
        centers, half_extents = aabbs.mean(axis=1), np.ptp(aabbs, axis=1) / 2
        geometries = {}
        for index in np.unique(self.get_instances(*self._layers).geometry).tolist():
            mesh = self.meshes[index]
            points = quantize_floats(mesh.vertices - centers[index], _PRECISION_BITS, half_extents[index])
            triangles = mesh.triangles.astype(np.uint32)
            geometries[index] = {"points": points, "triangles": triangles, **self._geometry_attributes[index]}
        layers = {
            name: _serialize_layer(self.get_instances(name), centers, prim_indices, origin)
            for name in self._layers
        }
        return {"geometries": geometries, "layers": layers}


def _serialize_layer(
    instances: DrawInstances, centers: Floats, prim_indices: dict[str, int], origin: Floats
) -> dict[str, Any]:
    rows = instances.take_rows(np.argsort(instances.geometry, kind="stable"))
    matrix = rows.matrix[:, :, :3].copy()
    matrix[:, 3] += np.einsum("ni,nij->nj", centers[rows.geometry], matrix[:, :3])
    matrix[rows.body < 0, 3] -= origin
    owner_columns = rows.body + 1, [prim_indices[path] for path in rows.path.tolist()]
    columns = np.vstack([matrix.T.reshape(12, -1), *owner_columns, rows.color.T, rows.color_parameter])
    runs = np.column_stack(np.unique(rows.geometry, return_index=True, return_counts=True))
    return {"columns": columns, "runs": runs.tolist()}


def find_crease_edges(mesh: Mesh) -> Ints | None:
    """Find the (n, 2) boundary and crease edges of `mesh`, or return None if it is too large."""
    if len(mesh.triangles) > _MAX_CREASE_TRIANGLE_COUNT:
        return None
    edges = np.sort(mesh.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).astype(np.int64), axis=1)
    edge_keys = edges[:, 0] << 32 | edges[:, 1]
    _, first_indices, edge_indices = np.unique(edge_keys, return_index=True, return_inverse=True)
    normals = normalize_vectors(compute_area_vectors(mesh)).repeat(3, axis=0)
    is_crease = np.einsum("ij,ij->i", normals, normals[first_indices[edge_indices]]) < _CREASE_ANGLE_COSINE
    is_drawn = (np.bincount(edge_indices) == 1) | (np.bincount(edge_indices, is_crease) > 0)
    return np.asarray(edges[first_indices[is_drawn]], np.uint32)
