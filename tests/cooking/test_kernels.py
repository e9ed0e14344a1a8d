import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import ConvexHull

import cooking_meshes
from simwright.cooking.decomposition.approximate_hull import compute_approximate_hull
from simwright.cooking.kernels import compute_inside_mask, compute_surface_distances
from simwright.errors import InputError

MESHES = {
    "ring": cooking_meshes.make_torus(),
    "hole": cooking_meshes.remove_triangles_above(cooking_meshes.make_sphere(), 0.7),
    "soup": cooking_meshes.to_triangle_soup(cooking_meshes.make_open_bin(wall_thickness=0.2)),
    "overlap": cooking_meshes.concatenate_meshes(
        cooking_meshes.make_box(),
        cooking_meshes.remove_triangles_above(cooking_meshes.make_sphere(0.6, 2), 0.5),
    ),
    "touching": cooking_meshes.make_voxel_mesh(np.random.default_rng(0).random((3, 3, 3)) < 0.5),
    "cavity": cooking_meshes.concatenate_meshes(
        cooking_meshes.make_box(), (-cooking_meshes.make_sphere(0.4)[0], cooking_meshes.make_sphere()[1])
    ),
}


@pytest.mark.parametrize("name", MESHES)
def test_distances_are_exact(name):
    queries = cooking_meshes.sample_aabb_points(MESHES[name][0], 100, 0.5)
    assert compute_surface_distances(*MESHES[name], queries) == pytest.approx(
        cooking_meshes.compute_surface_distances(*MESHES[name], queries)
    )


@pytest.mark.parametrize("name", MESHES)
def test_inside_mask_matches_winding_number(name):
    queries = cooking_meshes.sample_aabb_points(MESHES[name][0], 600, 0.1)
    winding = cooking_meshes.compute_winding_numbers(*MESHES[name], queries)
    unambiguous_mask = np.abs(winding - 0.5) > 0.02
    assert np.array_equal(
        compute_inside_mask(*MESHES[name], queries)[unambiguous_mask], winding[unambiguous_mask] > 0.5
    )


def test_inverted_overlapping_shell_is_solid():
    points, triangles = cooking_meshes.make_box((0.8, 0.8, 0.8), position=(0.8, 0, 0))
    mesh = cooking_meshes.concatenate_meshes(cooking_meshes.make_box(), (points, triangles[:, ::-1]))
    assert compute_inside_mask(*mesh, [(0, 0, 0), (0.45, 0, 0), (1, 0, 0), (1.3, 0, 0)]).tolist() == [
        True,
        True,
        True,
        False,
    ]


@pytest.mark.parametrize("stride", [1, 7])
@pytest.mark.parametrize("name", ["ring", "hole"])
def test_duplicate_triangles_are_ignored(name, stride):
    points, triangles = MESHES[name]
    repeated, queries = (
        np.vstack([triangles, triangles[::stride, [1, 2, 0]]]),
        cooking_meshes.sample_aabb_points(points, 600, 0.1),
    )
    assert np.array_equal(
        compute_inside_mask(points, repeated, queries), compute_inside_mask(points, triangles, queries)
    )


def test_batched_empty_and_invalid_queries():
    queries = cooking_meshes.sample_aabb_points(cooking_meshes.make_box()[0], 30_000, 0.2)
    assert np.array_equal(
        compute_inside_mask(*cooking_meshes.make_box(), queries), np.abs(queries).max(axis=1) < 0.5
    )
    assert compute_surface_distances(*cooking_meshes.make_box(), np.empty((0, 3))).shape == (0,)
    with pytest.raises(InputError, match="finite"):
        compute_inside_mask(*cooking_meshes.make_box(), [(0, np.nan, 0)])


@pytest.mark.parametrize("seed", range(20))
def test_quickhull_matches_qhull(seed):
    generator = np.random.default_rng(seed)
    points = generator.integers(0, 4, (200, 3)) / 3 if seed % 2 else generator.normal(size=(200, 3))
    points = (
        points * generator.uniform(0.05, 1, 3) @ (cooking_meshes.OBLIQUE_ROTATION if seed % 3 else np.eye(3))
    )
    hull = compute_approximate_hull(points)
    assert hull.volume == pytest.approx(ConvexHull(points).volume, rel=1e-3)
    assert cooking_meshes.compute_volume(hull.vertices, hull.triangles) == pytest.approx(hull.volume)


def test_degenerate_meshes_pass_bounds_checks(tmp_path):
    numba_options = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    script = Path(cooking_meshes.__file__).with_name("degenerate_meshes.py")
    process = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", script],
        env=os.environ | numba_options,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert process.returncode == 0, process.stdout[-200:] + process.stderr


DRIVER_SCRIPT = """import sys, numpy
from doubling import double
values = numpy.ones(1)
double(values)
print(values[0], sum(double.stats.cache_hits.values()), "scipy.linalg" in sys.modules)"""


@pytest.fixture
def run_doubling_kernel(tmp_path):
    """Return a function that runs a kernel in a new process: its result, cache hits and compiler use."""
    imports = "from simwright.cooking.kernels.jit import kernel_helper, kernel\n"
    (tmp_path / "factors.py").write_text(imports + "@kernel_helper\ndef factor(): return 2\n")
    (tmp_path / "doubling.py").write_text(
        imports + "from factors import factor\n@kernel\ndef double(values): values[0] *= factor()\n"
    )
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home")}
    command = [sys.executable, "-B", "-c", DRIVER_SCRIPT]
    return lambda: subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()


def test_kernel_cache_is_invalidated_by_corruption_or_helper_change(run_doubling_kernel, tmp_path):
    assert run_doubling_kernel()[:2] == ["2.0", "0"]
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:20])
    assert run_doubling_kernel()[:2] == ["2.0", "0"]
    assert run_doubling_kernel() == ["2.0", "1", "False"]
    (tmp_path / "factors.py").write_text((tmp_path / "factors.py").read_text().replace("2", "3"))
    assert run_doubling_kernel()[:2] == ["3.0", "0"]


def test_kernel_cache_falls_back_to_user_directory(run_doubling_kernel, tmp_path):
    (tmp_path / "__pycache__").touch()  # a file at the directory's path blocks even a privileged user
    assert [run_doubling_kernel()[:2], run_doubling_kernel()[:2]] == [["2.0", "0"], ["2.0", "1"]]


def test_kernels_run_without_writable_cache(run_doubling_kernel, tmp_path):
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert run_doubling_kernel()[0] == "2.0"


def test_results_are_independent_of_thread_count():
    script = """import hashlib, pickle, numpy, trimesh
from simwright import cooking
ring = trimesh.creation.torus(1, 0.3, 250, 100)
mesh = ring.vertices + 0.02 * numpy.sin(9 * ring.vertices[:, ::-1]), ring.faces[20:]
for cooker in cooking.convex_decomposition, cooking.sdf, cooking.sphere_fill, cooking.simplify:
    print(hashlib.sha1(pickle.dumps(cooker(*mesh))).hexdigest())"""
    thread_variables = "NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"
    serial_output, parallel_output = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | dict.fromkeys(thread_variables, count)
        )
        for count in ("1", "4")
    )
    assert serial_output.split() == parallel_output.split()
