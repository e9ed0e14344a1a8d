import numpy as np
import pytest
import trimesh

import collider_meshes
from simwright.cooking.cavity import find_cavity
from simwright.geometry import normalize_vectors, rotate_vectors
from simwright.meshes.mesh_types import Mesh


def test_cup_is_container_with_its_capacity():
    cavity = find_cavity(collider_meshes.make_cup_mesh())
    assert cavity.kind == "container"
    assert cavity.volume == pytest.approx(np.pi * 0.042**2 * 0.092, rel=0.15)
    assert np.hypot(*cavity.interior_points[:, :2].T).max() < 0.042


def test_open_box_without_thickness_is_container():
    box = collider_meshes.make_box_mesh()
    sides = box.triangles[box.vertices[box.triangles, 2].min(axis=1) < 0]
    assert find_cavity(Mesh(box.vertices, sides)).kind == "container"


def test_solid_without_end_cap_has_no_cavity():
    post = collider_meshes.make_box_mesh(0.1, 0.1, 0.4)
    assert not find_cavity(
        Mesh(post.vertices, post.triangles[post.vertices[post.triangles, 2].min(axis=1) < 0])
    )


def test_torus_has_hole():
    assert find_cavity(collider_meshes.make_torus_mesh()).kind == "hole"


@pytest.mark.parametrize("seed", range(8))
def test_cavity_detection_is_rotation_invariant(seed):
    rotation = normalize_vectors(np.random.default_rng(seed).normal(size=4))
    for mesh, has_cavity in [
        (collider_meshes.make_box_mesh(), False),
        (collider_meshes.make_sphere_mesh(), False),
        (collider_meshes.make_cup_mesh(), True),
    ]:
        assert bool(find_cavity(Mesh(rotate_vectors(rotation, mesh.vertices), mesh.triangles))) == has_cavity


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("mug", "container"),
        ("bowl", "container"),
        ("open_bin", "container"),
        ("pallet", "hole"),
        ("arm_link", None),
        ("machined_block", None),
        ("scan_boot", None),
    ],
)
def test_cavity_kind_of_corpus_meshes(corpus, name, kind):
    cavity = find_cavity(collider_meshes.from_trimesh(trimesh.load_mesh(corpus / "meshes" / f"{name}.ply")))
    assert (cavity and cavity.kind) == kind
