import numpy as np
import pytest

import collider_meshes
from simwright.geometry import Pose
from simwright.meshes.triangle_mesh import concatenate_meshes
from simwright.shapes.collider_geometry import compute_exact_collider_aabbs, create_collider_meshes
from stage_helpers import COLLISION_API, load_prims, make_prim


@pytest.mark.parametrize("seed", range(3))
def test_aabbs_match_collider_meshes(seed):
    generator = np.random.default_rng(seed)

    def sample_transform():
        return {
            "position": generator.normal(size=3),
            "rotation": generator.uniform(0, 360, 3),
            "scale": generator.uniform(0.5, 2, 3) * (1, -1, 1),
        }

    primitives = [
        make_prim(kind, kind, COLLISION_API, **sample_transform())
        for kind in ("Cube", "Sphere", "Capsule", "Cylinder", "Cone")
    ]
    approximations = ("none", "convexHull", "boundingCube", "boundingSphere")
    asset = load_prims(
        *primitives,
        *(
            collider_meshes.make_mesh_collider(
                kind, collider_meshes.make_l_mesh(), kind, **sample_transform()
            )
            for kind in approximations
        ),
    )
    aabb_mins, aabb_maxs = compute_exact_collider_aabbs(asset.model, asset.shapes)
    for row, pose in enumerate(zip(*asset.model.compute_collider_poses(), strict=True)):
        surface = concatenate_meshes(create_collider_meshes(asset.model, asset.shapes, row))
        points = Pose(*pose).transform_points(surface.vertices)
        assert collider_meshes.compute_volume(surface) > 0
        assert np.array([points.min(axis=0), points.max(axis=0)]) == pytest.approx(
            np.array([aabb_mins[row], aabb_maxs[row]]), abs=0.006 * (aabb_maxs[row] - aabb_mins[row]).max()
        )


def test_plane_aabb_is_nan():
    asset = load_prims(make_prim("Plane", "Ground", COLLISION_API))
    assert np.isnan(compute_exact_collider_aabbs(asset.model, asset.shapes)).all()
