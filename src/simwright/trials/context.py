"""The asset under test, and the derived data that several trials share.

Trials measure in the trial frame: the world frame, rotated so that Z is up whatever the stage's upAxis.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simwright.arrays import Bools, Floats, Ints, group_indices_by_key, take_or_default
from simwright.cooking.sampling import sample_unit_sphere
from simwright.engines.features import UnsupportedFeatureError
from simwright.engines.registry import select_engine
from simwright.geometry import Pose, to_rotation_matrix
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import concatenate_meshes
from simwright.model.editing import replace_columns
from simwright.model.forward_kinematics import compute_initial_body_poses
from simwright.model.joint_graph import JointGraph
from simwright.model.model import Model
from simwright.pipeline import Pipeline
from simwright.progress import track_progress
from simwright.shapes.collider_geometry import compute_exact_collider_aabbs, create_collider_meshes
from simwright.store.source import VisualMeshes
from simwright.trials.options import TrialOptions
from simwright.trials.results import TrialResult, aggregate_results
from simwright.trials.robot_overrides import apply_robot_settings
from simwright.trials.scene import TrialScene, compute_z_up_rotation

_SUPPORT_DIRECTIONS = np.vstack([np.eye(3), -np.eye(3), sample_unit_sphere(122)])
_CHUNK_POINT_COUNT = 1024  # the products with all directions then fit in a CPU cache


class Assembly(NamedTuple):
    """A connected component of the joint graph: one dynamic body, or several with their joints."""

    bodies: Ints  # in ascending order
    joints: Ints
    base_body: int  # the heaviest body that is no joint's body1
    is_anchored: bool


class TrialAabb(NamedTuple):
    """AABBs in the trial frame."""

    min_corner: Floats  # (..., 3)
    max_corner: Floats

    @property
    def center(self) -> Floats:
        return (self.min_corner + self.max_corner) / 2

    @property
    def size(self) -> Floats:
        return self.max_corner - self.min_corner

    @property
    def diagonal(self) -> float:
        return float(np.linalg.norm(self.size))


class TrialContext:
    """An asset, with its assemblies, initial poses and bounding geometry.

    Attributes:
        trial_basis: The matrix for which `world_point @ trial_basis` is in the trial frame.
        drop_results: The results of ground_drop and ground_stability, which share a simulation, by base body.
        assembly_hashes: The hash of each assembly by its label, once `duplicates` has computed it.
        collider_hashes: The hash of each collider's properties, likewise.
    """

    def __init__(self, asset: Pipeline, options: TrialOptions | None = None) -> None:
        options = options or TrialOptions()
        self.asset, self.options, self.step_rate = asset, options, options.step_rate
        self.model = apply_robot_settings(asset, options.robot)
        self.joint_graph = JointGraph(self.model)
        self.z_up_rotation = compute_z_up_rotation(self.model.scene)
        self.trial_basis = to_rotation_matrix(self.z_up_rotation)
        self.drop_results: dict[int, list[TrialResult]] = {}
        self.assembly_hashes: Ints | None = None
        self.collider_hashes: Ints | None = None
        self._support_points_by_body: dict[int, Floats] = {}

    @cached_property
    def engine_name(self) -> str:
        """The engine of every trial. It is chosen for the asset, whatever a fixture adds to it."""
        return select_engine(self.options.engine, self.model).name

    @cached_property
    def axis_labels(self) -> Ints:
        """The assembly label of each row of `model.axes`; -1 if it moves no dynamic body."""
        return self.joint_graph.joint_labels[self.model.axes.joint]

    @cached_property
    def urdf_efforts(self) -> Floats:
        return self.read_urdf_limits("effort")

    @cached_property
    def is_converted_from_urdf(self) -> bool:
        layer_data = self.asset.source.get_stage_metadata("customLayerData") or {}
        return "urdf" in str(layer_data.get("creator", "")).lower()

    def read_urdf_limits(self, name: str) -> Floats:
        """Return each axis's positive `urdf:limit:NAME`, which is in SI units on any stage, or infinity."""
        get_value = self.asset.source.get_authored_value
        values = [get_value(path, f"urdf:limit:{name}") for path in self.model.axes.path]
        return np.array([v if type(v) in (int, float) and v > 0 else np.inf for v in values], float)

    @cached_property
    def full_scene(self) -> TrialScene:
        """The asset as authored."""
        return TrialScene(self.model, self.asset.masses)

    @cached_property
    def solid_collider_mask(self) -> Bools:
        """For each collider, whether it has a shape and generates contact forces."""
        colliders = self.model.colliders
        is_recipe_cooked = np.array([shape is not None for shape in self.asset.shapes.cooked], bool)
        has_shape = take_or_default(is_recipe_cooked, colliders.recipe, True)
        solves_contact = take_or_default(self.model.bodies.solve_contact, colliders.body, True)
        return np.asarray(colliders.enabled & ~colliders.trigger & solves_contact & has_shape)

    @cached_property
    def solid_collider_labels(self) -> Ints:
        """The assembly label of each solid collider; -1 if it is static or kinematic."""
        return self.joint_graph.get_labels(self.model.colliders.body[self.solid_collider_mask])

    @cached_property
    def initial_model(self) -> Model:
        """The model with its articulation links at the poses where a simulation starts them."""
        if not len(self.model.articulations):
            return self.model
        position, orientation = compute_initial_body_poses(self.model)
        return replace_columns(self.model, "bodies", position=position, orientation=orientation)

    @cached_property
    def collider_aabbs(self) -> TrialAabb:
        """The initial AABB of each collider; NaN for a plane."""
        world_to_trial = Pose(np.zeros(3), self.z_up_rotation).compute_inverse()
        poses = world_to_trial @ self.initial_model.compute_collider_poses()
        return TrialAabb(*compute_exact_collider_aabbs(self.model, self.asset.shapes, poses))

    @cached_property
    def visuals(self) -> VisualMeshes:
        return self.asset.source.get_visual_meshes()

    @cached_property
    def visual_rows_by_body(self) -> dict[int, Ints]:
        """The rows of `visuals` of each body that has any. The key -1 holds those with no body."""
        return dict(group_indices_by_key(self.model.find_owning_bodies(self.visuals.path.tolist())))

    @cached_property
    def _collider_rows_by_body(self) -> dict[int, Ints]:
        return dict(group_indices_by_key(self.model.colliders.body))

    def get_assembly(self, body: int) -> Assembly:
        """Return the assembly that contains the dynamic `body`."""
        graph = self.joint_graph
        bodies = graph.list_bodies(graph.body_labels[body])
        joints = np.flatnonzero(graph.joint_labels == graph.body_labels[body])
        roots = np.setdiff1d(bodies, self.model.joints.body1[joints])
        candidates = roots if len(roots) else bodies
        base_body = candidates[self.asset.masses.mass[candidates].argmax()]
        return Assembly(bodies, joints, int(base_body), bool(graph.anchored_mask[body]))

    def get_visual_rows(self, body: int) -> Ints:
        """Return the rows of `visuals` that move with `body`, or for -1 those with no body."""
        return self.visual_rows_by_body.get(body, np.zeros(0, int))

    def get_solid_collider_rows(self, body: int) -> Ints:
        """Return the solid colliders of `body`, or for -1 those with no body."""
        rows = self._collider_rows_by_body.get(body, np.zeros(0, int))
        return rows[self.solid_collider_mask[rows]]

    def has_solid_collider(self, bodies: Ints) -> bool:
        return any(len(self.get_solid_collider_rows(body)) for body in bodies)

    def build_visual_mesh(self, rows: Ints) -> Mesh:
        """Merge `rows` of `visuals` into one mesh, in world coordinates."""
        visuals, meshes = self.visuals, []
        for row in rows:
            (points, triangles), matrix = visuals.meshes[visuals.mesh[row]], visuals.matrix[row]
            meshes.append(Mesh(points @ matrix[:3, :3] + matrix[3, :3], triangles))
        return concatenate_meshes(meshes)

    def compute_collider_poses(self, rows: Ints) -> Pose:
        """Return the authored world poses of the colliders `rows`."""
        colliders = self.model.colliders
        local_poses = Pose(colliders.position[rows], colliders.orientation[rows])
        return self.model.get_body_poses(colliders.body[rows]) @ local_poses

    def build_collider_meshes(self, rows: Ints) -> list[Mesh]:
        """Return the cooked shapes of the colliders `rows` as meshes, in world coordinates."""
        return [
            Mesh(Pose(position, orientation).transform_points(piece.vertices), piece.triangles)
            for row, position, orientation in zip(rows, *self.compute_collider_poses(rows), strict=True)
            for piece in create_collider_meshes(self.model, self.asset.shapes, row)
        ]

    def get_support_points(self, body: int) -> Floats:
        """Return the extreme points, in its frame, of the visuals of `body`, or else of its colliders.

        They are NaN for a body with neither.
        """
        if body not in self._support_points_by_body:
            if len(visual_rows := self.get_visual_rows(body)):
                meshes = [self.build_visual_mesh(visual_rows)]
            else:
                meshes = self.build_collider_meshes(self.get_solid_collider_rows(body))
            points = concatenate_meshes(meshes).vertices if meshes else np.full((1, 3), np.nan)
            points = _find_support_points(points, _SUPPORT_DIRECTIONS @ self.trial_basis.T)
            pose = Pose(self.model.bodies.position[body], self.model.bodies.orientation[body])
            self._support_points_by_body[body] = pose.compute_inverse().transform_points(points)
        return self._support_points_by_body[body]

    def transform_support_points(self, bodies: Ints, poses: Pose | None = None) -> Floats:
        """Return the support points of `bodies` as (..., points, 3) in the trial frame.

        `poses` has shape (..., bodies), and defaults to the initial poses.
        """
        position, orientation = poses or self.initial_model.get_body_poses(bodies)
        local_points = np.array([self.get_support_points(body) for body in bodies])
        has_geometry = ~np.isnan(local_points[:, 0, 0])
        if not has_geometry.any():
            return np.asarray(position @ self.trial_basis)
        rotations = np.swapaxes(to_rotation_matrix(orientation[..., has_geometry, :]), -1, -2)
        origins = position[..., has_geometry, :] @ self.trial_basis
        points = local_points[has_geometry] @ (rotations @ self.trial_basis) + origins[..., None, :]
        return np.asarray(points.reshape(*points.shape[:-3], -1, 3))

    def compute_aabb(self, bodies: Ints, poses: Pose | None = None) -> TrialAabb:
        """Return the AABB of the support points of `bodies`, initially or at each of `poses`."""
        points = np.ascontiguousarray(np.swapaxes(self.transform_support_points(bodies, poses), -1, -2))
        return TrialAabb(points.min(axis=-1), points.max(axis=-1))

    def compute_collider_aabb(self, bodies: Ints) -> TrialAabb:
        """Return the initial AABB of the colliders of `bodies`, or with none, of their support points."""
        rows = np.concatenate([self.get_solid_collider_rows(body) for body in bodies])
        aabb_min, aabb_max = (corner[rows] for corner in self.collider_aabbs)
        is_finite = np.isfinite(aabb_min).all(axis=1)
        if not is_finite.any():
            return self.compute_aabb(bodies)
        return TrialAabb(aabb_min[is_finite].min(axis=0), aabb_max[is_finite].max(axis=0))

    def to_world_pose(self, point: ArrayLike, orientation: Floats | None = None) -> Pose:
        """Return the world pose at `point` of the trial frame. `orientation` defaults to that frame's."""
        position = np.asarray(point, float) @ self.trial_basis.T
        return Pose(position, self.z_up_rotation if orientation is None else orientation)

    def create_scene_with_environment(self, bodies: Ints) -> tuple[TrialScene, Ints]:
        """Return a scene of `bodies` and all that is not dynamic, and the model row of each of its bodies."""
        body_rows = np.union1d(bodies, np.flatnonzero(self.joint_graph.body_labels < 0))
        return self.full_scene.select_bodies(
            body_rows, np.flatnonzero(self.model.colliders.body < 0)
        ), body_rows

    def run_for_each_prop(
        self,
        labels: Ints,
        run_trial: Callable[[Assembly], TrialResult],
        prior_results: Sequence[TrialResult] = (),
    ) -> TrialResult:
        """Apply `run_for_each` to the assemblies `labels`, starting with those that have no collider."""
        has_collider = np.isin(labels, self.solid_collider_labels)
        ordered_labels = labels[np.argsort(has_collider, kind="stable")].tolist()
        plural_noun = "props" if prior_results else "different props"
        return run_for_each(
            ordered_labels, lambda label: run_trial(self.get_assembly(label)), plural_noun, prior_results
        )


def run_for_each[T](
    items: Sequence[T],
    run_trial: Callable[[T], TrialResult],
    plural_noun: str,
    prior_results: Sequence[TrialResult] = (),
) -> TrialResult:
    """Aggregate `prior_results` and the result of each of `items`. Only the first failure has a replay."""
    results = list(prior_results)
    has_failure = any(result.verdict == "fail" for result in results)
    for item in track_progress(items, plural_noun.capitalize(), len(items)):
        try:
            result = run_trial(item)
        except UnsupportedFeatureError:
            if has_failure:  # the verdict is known without this item
                continue
            raise
        results.append(replace(result, replay=None) if has_failure else result)
        has_failure |= result.verdict == "fail"
    return aggregate_results(results, plural_noun)


def _find_support_points(points: Floats, directions: Floats) -> Floats:
    """Return the farthest of `points` along each of `directions`, in chunks that bound the memory."""
    while True:
        chunks = np.split(points, range(_CHUNK_POINT_COUNT, len(points), _CHUNK_POINT_COUNT))
        points = np.concatenate([chunk[(directions @ chunk.T).argmax(axis=1)] for chunk in chunks])
        if len(chunks) == 1:
            return points
