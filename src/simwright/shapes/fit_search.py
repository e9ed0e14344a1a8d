"""The search for the cheapest collider within a tolerance of one mesh.

Candidates are measured in order of cost: a primitive, a hull, the fewest hulls, and then an SDF or, if the
body is not dynamic, the triangle mesh. The authored collider takes its place in that order.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from simwright import cooking
from simwright.arrays import Floats
from simwright.cooking import moments, sampling
from simwright.cooking.convex_union import ConvexUnion
from simwright.cooking.round_shapes import ROUND_SHAPE_TYPES, RoundShape, fit_round_shapes
from simwright.cooking.thicken import DEFAULT_MIN_THICKNESS
from simwright.geometry import Pose, to_rotation_matrix
from simwright.meshes.mesh_types import Box, Hull, Spheres
from simwright.meshes.triangle_mesh import compute_aabb, remove_unused_vertices
from simwright.model.tables import Recipe
from simwright.shapes.fields import MAX_SDF_SURFACE_RESOLUTION
from simwright.shapes.measure import (
    ApproximationMetrics,
    compute_approximation_metrics,
    create_collider_geometry,
)
from simwright.shapes.recipes import annotate_filled_cavity, cook_recipe, create_source_mesh
from simwright.shapes.tables import Shape

MAX_HULL_COUNT = 1024  # if there is no budget, and no SDF or triangle mesh is possible
_MIN_MESH_COST_HULLS = 128  # up to this many hulls are cheaper than any SDF or new triangle mesh
_AUTHORED_MESH_COST_HULLS = 1.5  # an authored triangle mesh is exact, so only one convex piece replaces it
_HULL_VERTEX_COUNTS = (8, 16, 32, 64)
_UNIT_SCALE = np.ones(3)
_MAX_DECOMPOSITION_ATTEMPTS = 4  # with a decreasing tolerance
_EQUAL_ERROR_FACTOR = 1.05  # if nothing meets the tolerance, cost decides between errors this close
_MAX_INSET_FRACTION = 0.95  # of the tolerance
_MAX_INSET_ERROR_FACTOR = 3  # times the tolerance: no inset brings a primitive with a larger error within it
_MIN_CAPSULE_RATIO = 0.02  # half height over radius; a shorter capsule is a sphere
_PRIMITIVE_TYPES = ("bounding_sphere", "bounding_box", *ROUND_SHAPE_TYPES)


class FitConstraints(NamedTuple):
    """The constraints that the user and the colliders put on an approximation."""

    tolerance: float  # in metres
    max_pieces: int | None = None
    allow_sdf: bool = True
    is_dynamic: bool = True
    needs_convex: bool = False  # a trigger cannot be a mesh
    needs_triangles: bool = False  # for per-face materials
    is_similar: bool = True  # all scales have the same proportions, so a sphere stays a sphere


class AuthoredCollider(NamedTuple):
    """The collider that a fit would replace."""

    recipe: Recipe
    shape: Shape
    scale: Floats  # from the coordinates of `shape` to metres


class MeshFit(NamedTuple):
    """The cheapest approximation of a mesh."""

    recipe: Recipe  # its "scale" parameter maps the mesh's points to those of `shape`
    shape: Shape
    figures: ApproximationMetrics  # in metres
    within: bool  # false if nothing met the tolerance, so this is only the closest


class _Candidate(NamedTuple):
    recipe: Recipe
    shape: Shape
    error: float  # above the tolerance, only a lower bound
    scale: Floats = _UNIT_SCALE


def create_fit_recipe(base_recipe: Recipe, shape_type: str, **parameters: Any) -> Recipe:
    """Return the recipe of a `shape_type` with the geometry and the scale of `base_recipe`."""
    return Recipe(base_recipe.geometry, shape_type, (*base_recipe.parameters, *parameters.items()))


def _compute_cost(recipe: Recipe, shape: Shape) -> float:
    """Return a collider's approximate cost to simulate, in hulls of the maximum vertex count."""
    if recipe.shape in _PRIMITIVE_TYPES:
        return 0.0
    if recipe.shape == "sdf":
        return float(max(dict(recipe.parameters)["resolution"], _MIN_MESH_COST_HULLS))
    if shape.mesh:
        return _AUTHORED_MESH_COST_HULLS
    if len(shape.hulls) == 1:
        return min(len(shape.hulls[0].vertices) / _HULL_VERTEX_COUNTS[-1], 1.0)
    return shape.pieces


class FitSearch:
    """The search among the candidates for the mesh of `base_recipe`, whose scale converts it to metres."""

    def __init__(
        self, base_recipe: Recipe, constraints: FitConstraints, authored: AuthoredCollider | None = None
    ) -> None:
        from simwright.cooking.deviation import ReferenceMesh

        self.base_recipe, self.constraints, self.authored = base_recipe, constraints, authored
        self.tolerance = constraints.tolerance
        self.mesh = mesh = remove_unused_vertices(create_source_mesh(base_recipe))
        self.arrays = (mesh.vertices, mesh.triangles)
        self.thickness = min(self.tolerance, DEFAULT_MIN_THICKNESS)
        self.reference = ReferenceMesh(self.mesh)

    def find_cheapest(self) -> MeshFit:
        """Return the first candidate within the tolerance or, if there is none, the closest."""
        rejected = []
        for candidate in self._iter_candidates():
            if self._is_within_tolerance(candidate):
                if self._is_authored_preferred(_compute_cost(candidate.recipe, candidate.shape)):
                    return self._authored_fit
                if (fit := self._create_fit(candidate)).within:
                    return fit
                candidate = candidate._replace(error=fit.figures.error)
            rejected.append(candidate)
        if self._is_authored_preferred(np.inf):
            return self._authored_fit
        if self.authored:
            rejected.insert(0, self._authored_candidate)
        max_error = _EQUAL_ERROR_FACTOR * min(candidate.error for candidate in rejected)
        closest = (candidate for candidate in rejected if candidate.error <= max_error)
        return self._create_fit(min(closest, key=lambda c: _compute_cost(c.recipe, c.shape)))

    def _is_authored_preferred(self, max_cost: float) -> bool:
        """Return whether the authored collider meets the tolerance and costs at most `max_cost`."""
        if not self.authored or _compute_cost(self.authored.recipe, self.authored.shape) > max_cost:
            return False
        return self._is_within_tolerance(self._authored_candidate) and self._authored_fit.within

    @cached_property
    def _authored_candidate(self) -> _Candidate:
        assert self.authored
        return self._measure_candidate(*self.authored)

    @cached_property
    def _authored_fit(self) -> MeshFit:
        return self._create_fit(self._authored_candidate)

    def _create_fit(self, candidate: _Candidate) -> MeshFit:
        """Compute a candidate's metrics. They use a different search, which may find a larger error."""
        recipe, shape, error, scale = candidate
        if self._is_exact(recipe):
            return MeshFit(recipe, shape, ApproximationMetrics(0.0, 0.0, 1.0), True)
        if error == np.inf:
            return MeshFit(recipe, shape, ApproximationMetrics(), False)
        metrics = compute_approximation_metrics(self.reference, shape, scale)
        metrics = metrics._replace(error=max(error, metrics.error))
        if not (self.authored and shape is self.authored.shape):
            shape = annotate_filled_cavity(shape, self.mesh)
        return MeshFit(recipe, shape, metrics, bool(metrics.error <= self.tolerance))

    def _iter_candidates(self) -> Iterator[_Candidate]:
        """Yield candidates by increasing cost. Stop where the authored collider is better than the rest."""
        constraints = self.constraints
        if not constraints.needs_triangles:
            yield from self._iter_convex_candidates()
            if constraints.max_pieces == 1 or self._is_authored_preferred(2):
                return
            if constraints.max_pieces or constraints.needs_convex:
                yield from self._iter_decompositions(constraints.max_pieces or MAX_HULL_COUNT, is_last=True)
                return
        if constraints.needs_triangles or not constraints.is_dynamic:
            if not constraints.needs_triangles:
                yield from self._iter_decompositions(_MIN_MESH_COST_HULLS)
            if not self._is_authored_preferred(_MIN_MESH_COST_HULLS):
                recipe = create_fit_recipe(self.base_recipe, "triangle_mesh")
                yield _Candidate(recipe, cook_recipe(recipe), 0.0)
            return
        if constraints.allow_sdf and (resolution := self._estimate_sdf_resolution()):
            yield from self._iter_decompositions(max(resolution, _MIN_MESH_COST_HULLS))
            yield from self._iter_sdfs(resolution)
        if not self._is_authored_preferred(_MIN_MESH_COST_HULLS):
            yield from self._iter_decompositions(MAX_HULL_COUNT, is_last=True)

    def _iter_convex_candidates(self) -> Iterator[_Candidate]:
        hull = self._create_hull_candidate(_HULL_VERTEX_COUNTS[-1])
        box = cooking.bounding_box(self.mesh.vertices, tightest=True)
        primitives = [*self._iter_spheres(), *self._iter_boxes(box), *self._iter_round_shapes(hull, box)]
        # They cost about the same, but they roll differently, so the closest comes first.
        yield from sorted(primitives, key=lambda candidate: candidate.error)
        if self._is_within_tolerance(hull):
            vertex_counts = (n for n in _HULL_VERTEX_COUNTS if n < len(hull.shape.hulls[0].vertices))
            yield from map(self._create_hull_candidate, vertex_counts)
        yield hull

    def _is_within_tolerance(self, candidate: _Candidate) -> bool:
        return candidate.error <= self.tolerance

    def _is_exact(self, recipe: Recipe) -> bool:
        return recipe.shape == "triangle_mesh" and recipe.geometry is self.base_recipe.geometry

    def _measure_candidate(self, recipe: Recipe, shape: Shape, scale: Floats = _UNIT_SCALE) -> _Candidate:
        if self._is_exact(recipe):
            return _Candidate(recipe, shape, 0.0, scale)
        if recipe.shape == "sdf" and not shape.field_surface:
            return _Candidate(recipe, shape, np.inf, scale)
        error = self.reference.compute_max_error(create_collider_geometry(shape, scale), self.tolerance)
        return _Candidate(recipe, shape, error, scale)

    def _measure_hulls(self, shape_type: str, hulls: Sequence[Hull], /, **parameters: Any) -> _Candidate:
        shape = Shape(hulls=tuple(hulls), moments=ConvexUnion(hulls).compute_moments())
        return self._measure_candidate(create_fit_recipe(self.base_recipe, shape_type, **parameters), shape)

    def _create_hull_candidate(self, max_vertices: int) -> _Candidate:
        hull = cooking.convex_hull(*self.arrays, max_vertices=max_vertices, min_thickness=self.thickness)
        return self._measure_hulls("convex_hull", [hull], max_vertices=max_vertices)

    def _iter_spheres(self) -> Iterator[_Candidate]:
        """Yield the bounding sphere, and then one with equal inward and outward errors."""
        if not self.constraints.is_similar:
            return
        bounds = cooking.bounding_sphere(self.mesh.vertices)
        inset = 0.0
        for _ in range(2):
            sphere = Spheres(bounds.centers, np.maximum(bounds.radii - inset, bounds.radii / 2))
            shape = Shape(spheres=sphere, moments=ConvexUnion(sphere).compute_moments())
            recipe = create_fit_recipe(self.base_recipe, "bounding_sphere")
            yield (candidate := self._measure_candidate(recipe, shape))
            if self._is_within_tolerance(candidate) or candidate.error > 2 * self.tolerance:
                return
            inset = candidate.error / 2

    def _iter_boxes(self, bounds: Box) -> Iterator[_Candidate]:
        """Yield the bounding box, and then inset boxes, from which bumps and rounded edges may protrude."""
        is_oblique = np.abs(to_rotation_matrix(bounds.orientation)).max(axis=0).min() < 1 - 1e-9
        if is_oblique and not self.constraints.is_similar:
            return
        max_inset = _MAX_INSET_FRACTION * self.tolerance
        max_insets = np.tile(np.minimum(max_inset, bounds.half_extents / 2), (2, 1))
        for insets in (0 * max_insets, np.minimum(self._measure_face_gaps(bounds), max_insets), max_insets):
            center = Pose(bounds.center, bounds.orientation).transform_points((insets[0] - insets[1]) / 2)
            box = Box(center, bounds.orientation, bounds.half_extents - insets.mean(axis=0))
            shape = Shape(box=box, moments=moments.compute_box_moments(box))
            recipe = create_fit_recipe(self.base_recipe, "bounding_box")
            yield (candidate := self._measure_candidate(recipe, shape))
            if not self._is_worth_insetting(candidate):
                return

    def _measure_face_gaps(self, box: Box) -> Floats:
        """Return the (2, 3) median distances to the mesh from a box's negative and positive faces."""
        points = np.tile(2 * sampling.sample_unit_cube(64) - 1, (2, 3, 1, 1))
        for axis in range(3):
            points[:, axis, :, axis] = [[-1], [1]]
        pose = Pose(box.center, box.orientation)
        face_points = pose.transform_points(points.reshape(-1, 3) * box.half_extents)
        return np.asarray(np.median(self.reference.compute_distances(face_points).reshape(2, 3, -1), axis=2))

    def _iter_round_shapes(self, hull: _Candidate, box: Box) -> Iterator[_Candidate]:
        """Yield the bounding capsule and cylinder, and then inset ones, from which treads may protrude."""
        if not self.constraints.is_similar:
            return
        max_protrusion = _MAX_INSET_ERROR_FACTOR * max(self.tolerance, hull.error)
        for bounds in fit_round_shapes(self.mesh.vertices, hull.shape.hulls[0], box):
            is_sphere = (
                bounds.shape_type == "capsule" and bounds.half_height < _MIN_CAPSULE_RATIO * bounds.radius
            )
            if is_sphere or bounds.estimate_protrusion(hull.shape.hulls[0].vertices) > max_protrusion:
                continue
            yield (candidate := self._measure_round_shape(bounds))
            max_inset = _MAX_INSET_FRACTION * self.tolerance
            for inset in (candidate.error / 2, max_inset / np.sqrt(2), max_inset):
                if self._is_worth_insetting(candidate):
                    yield (candidate := self._measure_round_shape(bounds.create_inset(float(inset))))

    def _measure_round_shape(self, shape: RoundShape) -> _Candidate:
        parameters = shape._asdict()
        candidate = self._measure_hulls(parameters.pop("shape_type"), [shape.create_hull()], **parameters)
        return candidate._replace(error=candidate.error + shape.tessellation_error)

    def _is_worth_insetting(self, candidate: _Candidate) -> bool:
        return self.tolerance < candidate.error <= _MAX_INSET_ERROR_FACTOR * self.tolerance

    def _iter_decompositions(self, max_hulls: int, is_last: bool = False) -> Iterator[_Candidate]:
        """Yield decompositions with a decreasing tolerance, since the cooker only estimates its error.

        If `max_hulls` is too few, yield the closest if this `is_last` of the candidates, and otherwise none.
        """
        from simwright.cooking.decomposition import decompose_within_tolerance

        target_error = self.tolerance
        for _ in range(_MAX_DECOMPOSITION_ATTEMPTS):
            if is_last:
                hulls = cooking.convex_decomposition(
                    *self.arrays, max_hulls=max_hulls, min_thickness=self.thickness, tolerance=target_error
                )
            elif not (
                hulls := decompose_within_tolerance(self.mesh, target_error, max_hulls, self.thickness)
            ):
                return
            yield (candidate := self._measure_hulls("convex_decomposition", hulls, max_hulls=len(hulls)))
            if len(hulls) > 0.9 * max_hulls or self._is_authored_preferred(len(hulls)):
                return
            target_error *= np.clip(0.95 * self.tolerance / max(candidate.error, self.tolerance), 0.6, 0.9)

    def _estimate_sdf_resolution(self) -> int | None:
        """Return the resolution for the tolerance and the mesh's walls, or None if it is too high."""
        aabb_min, aabb_max = compute_aabb(self.mesh.vertices)
        cell_size = min(1.5 * self.tolerance, self.reference.estimate_wall_thickness())
        size = float((aabb_max - aabb_min).max())
        return _round_resolution(size / cell_size) if size <= MAX_SDF_SURFACE_RESOLUTION * cell_size else None

    def _iter_sdfs(self, resolution: int) -> Iterator[_Candidate]:
        """Yield SDFs from `resolution` upwards, until a cell is smaller than the tolerance.

        An error that remains then comes from a sheet, which no resolution represents.
        """
        max_resolution = min(
            float(np.ptp(self.mesh.vertices, axis=0).max()) / self.tolerance, MAX_SDF_SURFACE_RESOLUTION
        )
        while not self._is_authored_preferred(resolution):
            recipe = create_fit_recipe(self.base_recipe, "sdf", resolution=resolution)
            yield (candidate := self._measure_candidate(recipe, cook_recipe(recipe)))
            if resolution >= max_resolution:
                return
            resolution = _round_resolution(
                resolution * np.clip(1.1 * candidate.error / self.tolerance, 1.5, 3)
            )


def _round_resolution(resolution: float) -> int:
    return int(np.clip(16 * np.ceil(resolution / 16), 32, MAX_SDF_SURFACE_RESOLUTION))
