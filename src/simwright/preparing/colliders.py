"""Fitting a body's colliders, and computing the solid that gives it its mass properties."""

from typing import NamedTuple

import numpy as np

from simwright.cooking.enclosed_volume import compute_enclosed_moments
from simwright.cooking.moments import Moments, combine_moments
from simwright.errors import InputError
from simwright.formatting import round_significant
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import concatenate_meshes, find_boundary_edges, weld_vertices
from simwright.model.tables import Recipe
from simwright.preparing.bodies import BodyParts
from simwright.preparing.options import PropOptions
from simwright.shapes.collider_geometry import create_shape_meshes
from simwright.shapes.tables import Shape

DEFAULT_TOLERANCE_DIAGONALS = 0.01  # of a body's AABB
PREFERRED_MAX_PIECES = 64  # with the default tolerance
_JOINTED_TOLERANCE_DIAGONALS = 0.005  # parts that move past each other have narrow gaps
_MAX_SEPARATE_MESH_COUNT = 32
_MIN_ENCLOSED_FRACTION = 0.01  # of the colliders' volume: a mesh that encloses less is a sheet


class BodyColliders(NamedTuple):
    """The colliders of one body, in world metres."""

    shapes: list[tuple[str, Recipe, Shape]]  # each with a name
    error: float
    tolerance: float

    @property
    def piece_count(self) -> int:
        return sum(shape.pieces for _, _, shape in self.shapes)

    def create_mesh(self) -> Mesh:
        """Return the surfaces of all pieces as one mesh."""
        return concatenate_meshes(
            [mesh for _, _, shape in self.shapes for mesh in create_shape_meshes(shape)]
        )


def fit_body(body: BodyParts, options: PropOptions) -> BodyColliders:
    """Fit the colliders of `body`. The default tolerance is doubled if it would take many hulls."""
    is_dynamic = not options.is_static or body.request is not None
    if options.tolerance:
        return _fit_parts(body, options.tolerance, options.max_pieces, options.allow_sdf, is_dynamic)
    fraction = _JOINTED_TOLERANCE_DIAGONALS if options.joints else DEFAULT_TOLERANCE_DIAGONALS
    tolerance = round_significant(fraction * float(np.linalg.norm(np.ptp(body.mesh.vertices, axis=0))), 2)
    if options.max_pieces is not None or not is_dynamic:
        return _fit_parts(body, tolerance, options.max_pieces, False, is_dynamic)
    colliders = _fit_parts(body, tolerance, PREFERRED_MAX_PIECES, False, is_dynamic)
    if colliders.error <= tolerance:
        return colliders
    if colliders.error <= 2 * tolerance:
        return colliders._replace(tolerance=2 * tolerance)
    return _fit_parts(body, 2 * tolerance, None, False, is_dynamic)


def _fit_parts(
    body: BodyParts, tolerance: float, max_pieces: int | None, allow_sdf: bool, is_dynamic: bool
) -> BodyColliders:
    """Fit the geometry of `body` as a whole or, if that takes no more pieces, mesh by mesh."""
    from simwright.shapes.fit import fit_mesh

    def fit_meshes(meshes: dict[str, Mesh]) -> BodyColliders:
        fits = {
            path: fit_mesh(mesh, tolerance, max_pieces=max_pieces, allow_sdf=allow_sdf, is_dynamic=is_dynamic)
            for path, mesh in meshes.items()
        }
        shapes = [(_get_part_name(path), fit.recipe, fit.shape) for path, fit in fits.items()]
        return BodyColliders(shapes, max(fit.figures.error for fit in fits.values()), tolerance)

    whole = fit_meshes({body.name: weld_vertices(body.mesh)})
    if not 1 < len(body.meshes) <= min(whole.piece_count, _MAX_SEPARATE_MESH_COUNT):
        return whole
    try:
        meshes = {path: weld_vertices(mesh) for path, mesh in body.meshes.items()}
    except InputError:  # one has no area
        return whole
    if any(len(find_boundary_edges(mesh)) for mesh in meshes.values()):  # they may be patches of one solid
        return whole
    separate = fit_meshes(meshes)
    is_better = separate.piece_count <= whole.piece_count and separate.error <= max(tolerance, whole.error)
    return separate if is_better else whole


def _get_part_name(path: str) -> str:
    """Return the last name in `path` that says more than "Mesh"."""
    return path.partition("[")[0].removesuffix("/Mesh").rpartition("/")[2]


def compute_body_moments(body: BodyParts, colliders: BodyColliders) -> tuple[Moments, bool]:
    """Return the moments of the volume that `body` encloses and True, or else of its colliders and False."""
    collider_moments = combine_moments(
        *map(np.array, zip(*(shape.moments for _, _, shape in colliders.shapes), strict=True))
    )
    solid = compute_enclosed_moments(body.mesh)
    if solid and solid.volume > _MIN_ENCLOSED_FRACTION * collider_moments.volume:
        return solid, True
    return collider_moments, False
