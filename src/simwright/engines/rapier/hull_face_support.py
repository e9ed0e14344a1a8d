"""Support a convex hull that rests on a face of many vertices, such as the base of a can.

Rapier builds a manifold from only the first four vertices of a face. A large face therefore gets pyramids
inside the hull, whose quadrilateral bases together cover it.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from simwright.arrays import Floats, Ints
from simwright.geometry import normalize_vectors
from simwright.meshes.mesh_types import Hull

_MIN_COPLANAR_COSINE = np.cos(np.radians(0.5))  # between the triangles of a face
_MIN_MERGED_COSINE = np.cos(np.radians(2))  # between triangles that Rapier may merge into one face
_MIN_FACE_AREA_FRACTION = 0.02  # of the collider's surface area; a smaller face gets no pyramids
_MIN_BASE_AREA_FRACTION = 0.04  # of the largest base; a smaller base is omitted


def iter_support_pyramids(hulls: Sequence[Hull]) -> Iterator[Floats]:
    """Yield the vertices of each pyramid."""
    area_vectors = [np.cross(*np.diff(hull.vertices[hull.triangles.T], axis=0)) for hull in hulls]
    min_face_area = _MIN_FACE_AREA_FRACTION * sum(
        np.linalg.norm(hull_area_vectors, axis=1).sum() for hull_area_vectors in area_vectors
    )
    for hull, hull_area_vectors in zip(hulls, area_vectors, strict=True):
        areas, normals = np.linalg.norm(hull_area_vectors, axis=1), normalize_vectors(hull_area_vectors)
        cosines = normals @ normals.T if areas.sum() > min_face_area else np.zeros((0, len(areas)))
        while len(cosines) and (face_areas := (cosines > _MIN_COPLANAR_COSINE) @ areas).max() > min_face_area:
            seed = face_areas.argmax()
            corners = np.unique(hull.triangles[cosines[seed] > _MIN_COPLANAR_COSINE])
            merged_corners = np.unique(hull.triangles[cosines[seed] > _MIN_MERGED_COSINE])
            areas = areas * (cosines[seed] <= _MIN_COPLANAR_COSINE)
            for base in (
                _select_bases(hull.vertices[corners], normals[seed]) if len(merged_corners) > 4 else ()
            ):
                yield np.vstack([hull.vertices[corners[base]], hull.vertices.mean(axis=0)])


def _select_bases(corners: Floats, normal: Floats) -> list[Ints]:
    """Return quadrilaterals that cover most of a face: the largest, then one beyond each of its edges."""
    offsets = corners - corners.mean(axis=0)
    order = np.argsort(np.arctan2(np.cross(offsets[0], offsets) @ normal, offsets @ offsets[0]))
    points = offsets[order]
    # Twice the signed area of each triangle of corners.
    cross_products = np.cross(points[:, None], points) @ normal
    areas = cross_products[:, :, None] + cross_products[None] + cross_products.T[:, None]
    first, third = np.unravel_index(np.ptp(areas, axis=2).argmax(), cross_products.shape)
    main_base = np.unique([first, third, areas[first, third].argmin(), areas[first, third].argmax()])
    min_area = _MIN_BASE_AREA_FRACTION * np.ptp(areas[first, third])
    bases: list[Ints] = [order[main_base]]
    for start, end in zip(main_base, np.roll(main_base, -1), strict=True):
        gap = np.arange(start, end + len(order) * (end < start) + 1) % len(order)
        quad_areas = areas[start][np.ix_(gap, gap)] + areas[start, gap, end]
        if quad_areas.max() > min_area:
            second, third = np.unravel_index(quad_areas.argmax(), quad_areas.shape)
            bases.append(order[np.unique([start, gap[second], gap[third], end])])
    return bases
