import numpy as np
import pytest

import collider_meshes
from simwright.meshes.primitives import create_primitive_mesh
from simwright.meshes.triangle_mesh import compute_area_vectors, find_boundary_edges

R, H, M = 0.5, 1.5, 0.1
UNIT_SPHERE_VOLUME = 4 / 3 * np.pi


@pytest.mark.parametrize(
    ("shape", "margin", "volume", "top"),
    [
        ("box", 0, 8 * R * R * H, H),
        ("sphere", 0, UNIT_SPHERE_VOLUME * R**3, R),
        ("capsule", 0, UNIT_SPHERE_VOLUME * R**3 + 2 * np.pi * R**2 * H, H + R),
        ("cylinder", 0, 2 * np.pi * R**2 * H, H),
        ("cone", 0, 2 / 3 * np.pi * R**2 * H, H),
        (
            "cylinder",
            M,
            np.pi * (2 * H * (R + M) ** 2 + 2 * M * R**2 + np.pi * R * M**2) + UNIT_SPHERE_VOLUME * M**3,
            H + M,
        ),
    ],
)
def test_each_primitive_is_closed_and_has_its_volume(shape, margin, volume, top):
    mesh = create_primitive_mesh(shape, (R, R, H), margin, segments=128)
    assert collider_meshes.compute_volume(mesh) == pytest.approx(volume, rel=2e-3)
    assert mesh.vertices[:, 2].max() == pytest.approx(top)
    assert len(find_boundary_edges(mesh)) == 0


def test_a_plane_faces_up():
    assert compute_area_vectors(create_primitive_mesh("plane", (2, 3, 0))).sum(axis=0).tolist() == [0, 0, 24]
