"""Degenerate meshes in cooking, measuring, fitting, mass properties and simulation."""

import numpy as np
import pytest

import collider_meshes
import degenerate_meshes
from simwright import SimulationError
from simwright.meshes.mesh_types import Mesh
from simwright.model.mesh_colliders import SHAPE_BY_APPROXIMATION
from stage_helpers import COLLISION_API, RIGID_BODY_API, load_prims, make_prim

COARSE_SETTINGS = (
    "int physxSDFMeshCollision:sdfResolution = 16",
    "int physxSphereFillCollision:maxSpheres = 8",
    "int physxSphereFillCollision:voxelResolution = 10000",
    "int physxConvexDecompositionCollision:maxConvexHulls = 4",
)
APIS = ["PhysxSphereFillCollisionAPI", "PhysxConvexDecompositionCollisionAPI"]


def iter_degenerate_meshes(seed):
    generator = np.random.default_rng(seed)
    for _, points, triangles in (
        *degenerate_meshes.iter_cookable_meshes(generator),
        *degenerate_meshes.iter_zero_area_meshes(generator),
    ):
        yield Mesh(np.asarray(points, float), np.asarray(triangles))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("seed", "approximation"), list(enumerate(SHAPE_BY_APPROXIMATION)))
def test_degenerate_mesh_is_cooked_or_reported_and_simulates(seed, approximation):
    apis = APIS + [RIGID_BODY_API] * (approximation not in ("none", "meshSimplification"))
    for mesh in list(iter_degenerate_meshes(seed))[seed % 2 :: 2]:
        ball = make_prim(
            "Sphere",
            "Ball",
            [RIGID_BODY_API, COLLISION_API],
            position=(0, 0, mesh.vertices[:, 2].max() + 1.02),
        )
        asset = load_prims(
            ball, collider_meshes.make_mesh_collider("C", mesh, approximation, apis, *COARSE_SETTINGS)
        )
        errors = [row.figures.error for row in asset.cook() if row.shape]
        assert errors or any(note.severity == "error" and note.path == "/C" for note in asset.notes)
        assert not any(error < 0 or np.isinf(error) for error in errors)
        for values in (asset.masses.mass, asset.masses.inertia):
            assert ((values > 0) & np.isfinite(values)).all()
        try:
            assert all(np.isfinite(path).all() for path in asset.simulate(0.1).position.values())
        except SimulationError:  # which names the body
            assert np.abs(mesh.vertices).max() > 1e3


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_degenerate_mesh_is_fitted_unless_area_is_zero():
    for mesh in iter_degenerate_meshes(0):
        size = float(np.ptp(mesh.vertices.astype(np.float32), axis=0).max()) or 1
        for row in load_prims(collider_meshes.make_mesh_collider("C", mesh, "none")).cook(fit=0.2 * size):
            assert row.within if row.shape else np.linalg.matrix_rank(mesh.vertices - mesh.vertices[0]) < 2
