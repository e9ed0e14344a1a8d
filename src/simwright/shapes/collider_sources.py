"""The meshes that baked or hidden colliders stand for, and whether the colliders still match them.

`cook --bake` and `prepare` record a signature of the source. Colliders without one, such as those of an
earlier release or another tool, are compared with their source by their AABBs.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property
from hashlib import blake2b
from typing import Literal, NamedTuple

import numpy as np

from simwright.arrays import Bools, Floats, Ints, group_indices_by_key, take_or_default
from simwright.errors import InputError
from simwright.geometry import (
    Pose,
    compose_transforms,
    decompose_transforms,
    invert_quaternions,
    to_rotation_matrix,
)
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import compute_aabb, concatenate_meshes, transform_mesh, validate_mesh
from simwright.meshes.triangulate import triangulate_polygons
from simwright.model.model import Model
from simwright.shapes.collider_geometry import compute_exact_collider_aabbs
from simwright.shapes.source_signature import SIGNATURE_ATTRIBUTE, SOURCE_PATHS_ATTRIBUTE, is_signature_match
from simwright.shapes.tables import Shapes
from simwright.store.source import Source

_PIECE_PATH = re.compile(
    r"(?P<parent>.*)/(?P<group>(?:(?P<sibling>[^/]+)_)?Baked\d*|Colliders)/(?:Hull_\d+|Sphere_\d+|Box|Mesh)"
)
_MESH_ATTRIBUTES = ("points", "faceVertexCounts", "faceVertexIndices", "holeIndices")
# AABB gaps, as fractions of the longest edge, that an approximation alone does not explain.
_MAX_FINE_GAP_FRACTION = 0.08  # for hulls that follow the mesh
_MAX_COARSE_GAP_FRACTION = 0.3  # for primitives, a hull of few vertices, and hand-made colliders
_MAX_COARSE_HULL_VERTEX_COUNT = 16
_MAX_PRIMITIVE_SIZE_RATIO = 1.8  # of a bounding sphere's or box's longest AABB edge to the mesh's: over √3


class SourceMesh(NamedTuple):
    """One mesh that colliders stand for."""

    path: str
    key: Hashable  # equal for equal `mesh`
    mesh: Mesh
    matrix: Floats  # to world metres


class ColliderGroup(NamedTuple):
    """Colliders with one source."""

    path: str  # their common parent, or their body
    colliders: Ints  # rows of `model.colliders`
    sources: list[SourceMesh]
    status: Literal["current", "edited", "mismatched"]  # by its signature, or else by `gap`
    gap: float  # the largest distance between matching AABB faces, in metres; 0 if the signature matches

    def create_source_mesh(self) -> Mesh:
        """Return the sources as one mesh, in world metres."""
        return concatenate_meshes([transform_mesh(source.mesh, source.matrix) for source in self.sources])


class ColliderSourceFinder:
    """Finds the sources of an asset's colliders."""

    def __init__(self, model: Model, shapes: Shapes, source: Source) -> None:
        self.model, self.shapes, self.source, self.store = model, shapes, source, model.store
        self._signature_matches: dict[Hashable, bool] = {}
        self._aabbs: dict[Hashable, Floats] = {}

    def iter_baked_groups(self) -> Iterator[ColliderGroup]:
        """Yield the pieces of each baked mesh, and the colliders of each prepared body."""
        parents = self._baked_parent_rows
        if not (parents >= 0).any():
            return
        group_rows, group_indices = np.unique(parents, return_inverse=True)
        matrices = self.store.world_transforms[group_rows] * ([self.store.units.meters_per_unit] * 3 + [1])
        orientations = decompose_transforms(np.nan_to_num(matrices)).orientation
        collider_aabbs = self._compute_collider_aabbs(orientations[group_indices])
        for index, rows in group_indices_by_key(group_indices):
            if (row := int(group_rows[index])) < 0 or not abs(np.linalg.det(matrices[index])) > 0:
                continue
            path, sources = self.store.path[row], self._list_baked_sources(row)
            signature = self._read_signature(row)
            if not sources:
                if signature is not None and self._read_source_paths(row) is not None:
                    yield ColliderGroup(path, rows, [], "edited", np.nan)
            elif signature is not None and self._is_signature_match(signature, sources, matrices[index]):
                yield ColliderGroup(path, rows, sources, "current", 0.0)
            else:
                source_aabb = self._compute_source_aabb(sources, orientations[index])
                aabb, max_fraction = (
                    _unite_aabbs(collider_aabbs[rows]),
                    self._get_max_gap_fraction(rows, sources),
                )
                group = ColliderGroup(path, rows, sources, "edited", float(np.abs(aabb - source_aabb).max()))
                if signature is None:
                    is_mismatched = self._is_mismatched(rows, aabb, source_aabb, max_fraction)
                    group = group._replace(status="mismatched" if is_mismatched else "current")
                yield group

    def iter_mismatched_bodies(self) -> Iterator[ColliderGroup]:
        """Yield each free body whose colliders are hidden, are not baked, and miss its visible geometry.

        A body with a joint is left out: the colliders of a robot's link often cover only a part of it.
        """
        model, colliders, bodies = self.model, self.model.colliders, self.model.bodies
        solid_bodies = np.where(colliders.enabled & ~colliders.trigger, colliders.body, -1)
        excluded_bodies = model.joints.body0, model.joints.body1, colliders.body[self._baked_parent_rows >= 0]
        candidates = np.setdiff1d(solid_bodies, np.concatenate([[-1], *excluded_bodies]))
        candidates = candidates[bodies.motion[candidates] == "dynamic"]
        is_visual_only = self.store.match_signatures(lambda signature: signature.gprim)
        is_visual_only &= ~self.store.create_row_mask(colliders.row)
        if not len(candidates := np.intersect1d(candidates, model.map_rows_to_bodies()[is_visual_only])):
            return
        visible_mask: Bools = np.isin(colliders.row, self._visual_store_rows)
        candidates = np.setdiff1d(candidates, solid_bodies[visible_mask])
        visual_bodies = take_or_default(model.map_rows_to_bodies(), self._visual_store_rows, -1)
        visuals_by_body = dict(group_indices_by_key(visual_bodies))
        rows_by_body, visuals = dict(group_indices_by_key(solid_bodies)), self.source.get_visual_meshes()
        collider_aabbs = self._compute_collider_aabbs(model.get_body_poses(colliders.body).orientation)
        # Copies of a body that matches have the same values in their own frames, and are skipped.
        to_bodies = compose_transforms(*model.get_body_poses(visual_bodies).compute_inverse())
        visual_keys = (
            np.column_stack([visuals.mesh, (visuals.matrix @ to_bodies).reshape(-1, 16)]).round(6) + 0
        )
        collider_columns = (
            colliders.recipe,
            colliders.size,
            colliders.scale,
            colliders.position,
            colliders.orientation,
        )
        collider_keys, matching_keys = np.column_stack(collider_columns).round(6) + 0, set()
        for body in np.intersect1d(candidates, visual_bodies).tolist():
            rows, visual_indices = rows_by_body[body], visuals_by_body[body]
            key = collider_keys[rows].tobytes(), visual_keys[visual_indices].tobytes(), *colliders.shape[rows]
            if key in matching_keys:
                continue
            sources, aabb = (
                list(map(self._get_visual, visual_indices.tolist())),
                _unite_aabbs(collider_aabbs[rows]),
            )
            source_aabb = self._compute_source_aabb(sources, bodies.orientation[body])
            if self._is_mismatched(rows, aabb, source_aabb, _MAX_COARSE_GAP_FRACTION):
                gap = float(np.abs(aabb - source_aabb).max())
                yield ColliderGroup(bodies.path[body], rows, sources, "mismatched", gap)
            else:
                matching_keys.add(key)

    @cached_property
    def _signed_mask(self) -> Bools:
        return self.store.has_authored_value(SIGNATURE_ATTRIBUTE)

    @cached_property
    def _baked_parent_rows(self) -> Ints:
        """For each collider, the store row of the prim that holds its group of pieces, or -1."""
        colliders = self.model.colliders
        parents: Ints = take_or_default(self.store.find_ancestor(self._signed_mask), colliders.row, -1)
        for row, path in enumerate(colliders.path.tolist()):
            is_named = ("Baked" in path or "/Colliders/" in path) and parents[row] < 0
            if is_named and (match := _PIECE_PATH.fullmatch(path)):
                # An unsigned prop has this layout.
                siblings = (f"{match['parent']}/{name}" for name in ("Mesh", "PhysicsMaterial"))
                if match["group"] != "Colliders" or all(sibling in self.store.index for sibling in siblings):
                    parents[row] = self.store.parent[colliders.row[row]]
        return parents

    @cached_property
    def _visual_store_rows(self) -> Ints:
        return self.store.find_rows(self.source.get_visual_meshes().path.tolist())

    @cached_property
    def _visual_indices(self) -> dict[str, int]:
        return {path: index for index, path in enumerate(self.source.get_visual_meshes().path.tolist())}

    @cached_property
    def _visuals_by_prepared_body(self) -> dict[str, list[int]]:
        """The visual meshes below each parent of signed colliders that name no source paths."""
        is_prepared = self._signed_mask & ~self.store.has_authored_value(SOURCE_PATHS_ATTRIBUTE)
        body_paths = {path.rpartition("/")[0] for path in self.store.path[is_prepared].tolist()}
        visuals_by_body = defaultdict(list)
        for path, index in self._visual_indices.items():
            while path and path not in body_paths:
                path = path.rpartition("[" if path.endswith("]") else "/")[0]
            visuals_by_body[path].append(index)
        return visuals_by_body

    def _read_own_value(self, row: int, name: str) -> object:
        """Read an attribute of a store row. That of a point instance is on its prototype."""
        return self.source.get_authored_value(re.sub(r"\[\d+]", "", self.store.path[row]), name)

    def _read_signature(self, row: int) -> Floats | None:
        values = np.asarray(
            self._read_own_value(row, SIGNATURE_ATTRIBUTE) if self._signed_mask[row] else None
        )
        return values if values.dtype.kind == "f" else None

    def _read_source_paths(self, row: int) -> list[str] | None:
        if SOURCE_PATHS_ATTRIBUTE not in self.store.signatures[self.store.signature[row]].properties:
            return None
        relative_paths = np.ravel(np.asarray(self._read_own_value(row, SOURCE_PATHS_ATTRIBUTE)))
        if not all(isinstance(path, str) for path in relative_paths):
            return None
        return [posixpath.normpath(posixpath.join(self.store.path[row], path)) for path in relative_paths]

    def _list_baked_sources(self, row: int) -> list[SourceMesh]:
        parent, _, name = self.store.path[row].rpartition("/")
        if not self._signed_mask[row]:
            sibling = "Mesh" if name == "Colliders" else name.rpartition("_Baked")[0]
            paths = [f"{parent}/{sibling}" if sibling else parent]
        elif (recorded_paths := self._read_source_paths(row)) is None:
            return list(map(self._get_visual, self._visuals_by_prepared_body.get(parent, ())))
        else:
            paths = recorded_paths
        return [source for path in paths if (source := self._read_mesh(path))]

    def _get_visual(self, index: int) -> SourceMesh:
        visuals = self.source.get_visual_meshes()
        mesh_index = int(visuals.mesh[index])
        return SourceMesh(
            visuals.path[index], mesh_index, Mesh(*visuals.meshes[mesh_index]), visuals.matrix[index]
        )

    def _read_mesh(self, path: str) -> SourceMesh | None:
        """Read the mesh at `path`, even if it is hidden or a bake has made it an Xform."""
        if (index := self._visual_indices.get(path)) is not None:
            return self._get_visual(index)
        if (row := self.store.index.get(path)) is None:
            return None
        values = (self._read_own_value(row, name) for name in _MESH_ATTRIBUTES)
        points, counts, indices, holes = (np.asarray(() if value is None else value) for value in values)
        is_left_handed = self._read_own_value(row, "orientation") == "leftHanded"
        try:
            mesh = validate_mesh(
                points, triangulate_polygons(points, counts, indices, holes, is_left_handed)[0]
            )
        except InputError, TypeError, ValueError:
            return None
        key = blake2b(mesh.vertices.tobytes() + mesh.triangles.tobytes()).digest()
        return SourceMesh(
            path, key, mesh, self.store.world_transforms[row] * ([self.store.units.meters_per_unit] * 3 + [1])
        )

    def _is_signature_match(self, signature: Floats, sources: list[SourceMesh], group_matrix: Floats) -> bool:
        matrices = np.array([source.matrix for source in sources]) @ np.linalg.inv(group_matrix)
        key = signature.tobytes(), *(source.key for source in sources), (matrices.round(9) + 0).tobytes()
        if key not in self._signature_matches:
            meshes = [
                transform_mesh(source.mesh, matrix) for source, matrix in zip(sources, matrices, strict=True)
            ]
            self._signature_matches[key] = is_signature_match(signature, concatenate_meshes(meshes))
        return self._signature_matches[key]

    def _compute_collider_aabbs(self, orientations: Floats) -> Floats:
        """Compute each collider's (2, 3) AABB, in the axes of its row of `orientations`."""
        to_frames = Pose(np.zeros((len(orientations), 3)), invert_quaternions(orientations))
        poses = to_frames @ self.model.compute_collider_poses()
        return np.stack(compute_exact_collider_aabbs(self.model, self.shapes, poses), axis=1)

    def _compute_source_aabb(self, sources: list[SourceMesh], orientation: Floats) -> Floats:
        aabbs, rotation = [], to_rotation_matrix(orientation)
        for source in sources:
            matrix = source.matrix[:, :3] @ rotation
            if (key := (source.key, (matrix[:3].round(12) + 0).tobytes())) not in self._aabbs:
                self._aabbs[key] = np.array(compute_aabb(source.mesh.vertices @ matrix[:3]))
            aabbs.append(self._aabbs[key] + matrix[3])
        return _unite_aabbs(np.array(aabbs))

    def _get_max_gap_fraction(self, rows: Ints, sources: list[SourceMesh]) -> float:
        recipes = self.model.colliders.recipe[rows]
        if (recipes < 0).any():
            return _MAX_COARSE_GAP_FRACTION
        vertex_count = sum(len(self.model.recipes[recipe].geometry.points) for recipe in recipes.tolist())
        source_count = sum(len(source.mesh.vertices) for source in sources)
        is_coarse = vertex_count <= _MAX_COARSE_HULL_VERTEX_COUNT and source_count > 3 * vertex_count
        return _MAX_COARSE_GAP_FRACTION if is_coarse else _MAX_FINE_GAP_FRACTION

    def _is_mismatched(
        self, rows: Ints, collider_aabb: Floats, source_aabb: Floats, max_fraction: float
    ) -> bool:
        """Return whether either AABB protrudes too far. A primitive may protrude as far as a bounding one."""
        protrusions = (source_aabb - collider_aabb) * [[-1], [1]]
        collider_length, source_length = (np.ptp(aabb, axis=0).max() for aabb in (collider_aabb, source_aabb))
        if protrusions.max() > max_fraction * source_length:
            return True
        if all("hull" in shape or "decomposition" in shape for shape in self.model.colliders.shape[rows]):
            return bool(-protrusions.min() > max_fraction * collider_length)
        return bool(collider_length > _MAX_PRIMITIVE_SIZE_RATIO * source_length)


def _unite_aabbs(aabbs: Floats) -> Floats:
    return np.array([aabbs[:, 0].min(axis=0), aabbs[:, 1].max(axis=0)])
