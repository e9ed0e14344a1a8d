import numpy as np
import pytest

from simwright import InputError
from simwright.diagnostics.cooking_notes import collect_cooking_notes
from simwright.geometry import normalize_vectors, rotate_vectors
from simwright.meshes.triangulate import triangulate_polygons

SQUARE = np.array([(0.0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])


def compute_area_vectors(points, triangles):
    a, b, c = points[triangles.T]
    return np.cross(b - a, c - a) / 2


def test_convex_face_becomes_fan_without_note():
    with collect_cooking_notes() as notes:
        triangles, faces = triangulate_polygons(SQUARE, [4], [0, 1, 2, 3])
    assert (triangles.tolist(), faces.tolist(), notes) == ([[0, 1, 2], [0, 2, 3]], [0, 0], [])


def test_left_handed_swaps_the_last_two_vertices():
    assert triangulate_polygons(SQUARE, [3], [0, 1, 2], left_handed=True)[0].tolist() == [[0, 2, 1]]


def test_hole_indices_are_skipped():
    triangles, faces = triangulate_polygons(SQUARE, [3, 3], [0, 1, 2, 0, 2, 3], holes=[0, 7])
    assert (triangles.tolist(), faces.tolist()) == ([[0, 2, 3]], [1])


def test_short_face_does_not_shift_later_faces():
    with collect_cooking_notes() as notes:
        triangles, faces = triangulate_polygons(SQUARE, [2, 3], [0, 1, 1, 2, 3])
    assert (triangles.tolist(), faces.tolist()) == ([[1, 2, 3]], [1])
    assert [note.kind.name for note in notes] == ["short-faces"]


def test_random_concave_faces_are_covered_exactly_once():
    generator = np.random.default_rng(1)
    counts, points, expected = generator.integers(4, 14, 300), [], []
    for count in counts:
        angles = (np.arange(count) + 0.4 * generator.random(count)) * 2 * np.pi / count
        x, y = generator.uniform(0.05, 1, count) * np.array([np.cos(angles), np.sin(angles)])
        rotation = normalize_vectors(generator.normal(size=4))
        points.append(rotate_vectors(rotation, np.column_stack([x, y, 0 * x])) + generator.normal(size=3))
        expected.append(rotate_vectors(rotation, [0, 0, (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2]))
    points = np.concatenate(points)
    with collect_cooking_notes() as notes:
        triangles, faces = triangulate_polygons(points, counts, np.arange(len(points)))
    area_vectors = compute_area_vectors(points, triangles)
    assert np.bincount(faces, np.linalg.norm(area_vectors, axis=1)) == pytest.approx(
        np.linalg.norm(expected, axis=1), 1e-3
    )
    assert np.column_stack([np.bincount(faces, component) for component in area_vectors.T]) == pytest.approx(
        np.array(expected)
    )
    assert [note.kind.name for note in notes] == ["concave-faces"]


@pytest.mark.parametrize(("counts", "indices"), [([4], [0, 1, 2]), ([3], [0, 1, 9]), ([-1, 4], [0, 1, 2])])
def test_inconsistent_arrays_are_rejected(counts, indices):
    with pytest.raises(InputError):
        triangulate_polygons(SQUARE, counts, indices)
