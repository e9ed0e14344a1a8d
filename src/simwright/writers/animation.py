"""Writing a trajectory as time samples in a layer over the asset."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, Vt

from simwright.arrays import Floats, Ints
from simwright.files import AnyPath
from simwright.geometry import IDENTITY_QUATERNION, Pose, compose_transforms, decompose_transforms
from simwright.model.model import Model
from simwright.pipeline import Pipeline
from simwright.progress import track_progress
from simwright.readers.stage_source import StageSource
from simwright.readers.summaries import ANIMATION_KEY
from simwright.simulation.trajectory import Trajectory
from simwright.writers.authoring import set_attribute, write_overlay
from simwright.writers.fixture_meshes import define_fixture_meshes
from simwright.writers.point_instances import POINT_INSTANCE_PATH, resolve_prim_path
from simwright.writers.time_samples import compute_keyframe_mask, write_time_samples

_POSITION_TOLERANCE_METERS = 1e-5
_QUATERNION_TOLERANCE = 1e-5  # per component
_POSES_PER_BATCH = 100_000
_PARENT_OP = "xformOp:transform:parent"
_TRANSLATE_OP = "xformOp:translate:run"
_ORIENT_OP = "xformOp:orient:run"
_SHAPE_OP = "xformOp:transform:shape"


def write_animation(asset: Pipeline, trajectory: Trajectory, path: AnyPath, *, force: bool = False) -> None:
    """Write a layer at `path` that plays `trajectory` over `asset`, whose own files are not modified."""
    with write_overlay(asset.source, path, "animation", force=force) as layer:
        assert isinstance(asset.source, StageSource)
        writer = _AnimationWriter(layer, asset.source.stage, trajectory)
        with Sdf.ChangeBlock():
            layer.startTimeCode, layer.endTimeCode = writer.time_codes[0], writer.time_codes[-1]
            layer.timeCodesPerSecond = writer.stage.GetTimeCodesPerSecond()
            layer.customLayerData = {**layer.customLayerData, ANIMATION_KEY: True}
            writer.write_trajectory(asset.model)


class _BodyPrims(NamedTuple):
    prim: Usd.Prim  # that has the body's geometry: for a spawned body, its template's
    parent: Usd.Prim


class _AnimationWriter:
    """Authors each body's translation and rotation, relative to its nearest animated ancestor body.

    Two constant xformOps surround those. `_PARENT_OP` cancels the transforms of the other ancestors, and
    `_SHAPE_OP` holds the body's own scale, shear and mirroring.
    """

    def __init__(self, layer: Sdf.Layer, stage: Usd.Stage, trajectory: Trajectory) -> None:
        self.layer, self.stage, self.trajectory = layer, stage, trajectory
        self.meters_per_unit = trajectory.model.scene.meters_per_unit
        self.time_codes = stage.GetStartTimeCode() + trajectory.times * stage.GetTimeCodesPerSecond()
        self.xform_cache = UsdGeom.XformCache(stage.GetStartTimeCode())
        self.animated_rows: dict[str, int] = {}  # by the path of each prim that gets a transform
        self._ancestor_rows: dict[Sdf.Path, int | None] = {}

    def write_trajectory(self, authored_model: Model) -> None:
        """Author the trajectory, whose model may be `authored_model` with bodies moved, added or removed."""
        trajectory, stage = self.trajectory, self.stage
        moving_rows = set(trajectory.moving.tolist())
        if trajectory.model is not authored_model:
            moving_rows = set(range(len(trajectory.path)))
            define_fixture_meshes(self.layer, trajectory.model, trajectory.shapes)
            self._hide_prims(set(authored_model.bodies.path.tolist()) - trajectory.index.keys())
        root, template_paths = stage.GetPseudoRoot(), trajectory.path[trajectory.template]
        prims_by_row: dict[int, _BodyPrims] = {}
        rows_by_instancer: dict[str, dict[int, int]] = defaultdict(dict)
        for row in np.argsort(trajectory.path, kind="stable").tolist():  # parents first
            path, is_spawned = trajectory.path[row], row >= len(trajectory.model.bodies)
            instance = POINT_INSTANCE_PATH.fullmatch(template_path := template_paths[row])
            if instance and not is_spawned:
                rows_by_instancer[instance["instancer"]].setdefault(int(instance["index"]), row)
                continue
            if instance:  # a copy references the whole prototype, and is a sibling of the instancer
                prototype_path = resolve_prim_path(stage, template_path.removesuffix(instance["suffix"]))
                prim, sibling = map(stage.GetPrimAtPath, (prototype_path, instance["instancer"]))
            else:
                prim = sibling = stage.GetPrimAtPath(template_path)
            parent = sibling.GetParent() if prim else root
            if is_spawned and prim:
                self._define_reference(path, prim)
            if row in moving_rows or self._find_animated_row(parent) != -1 or _is_time_varying(prim or root):
                self.animated_rows[path], prims_by_row[row] = row, _BodyPrims(prim or root, parent)
            self._write_visibility(row)
        if prims_by_row:
            self._write_transforms(prims_by_row)
        for path, rows in rows_by_instancer.items():
            self._write_instancer(UsdGeom.PointInstancer(stage.GetPrimAtPath(path)), rows)

    def _create_spec(self, path: str) -> Sdf.PrimSpec:
        """Create an over at `path`. Instances above it are de-instanced, since each moves differently."""
        prim = self.stage.GetPrimAtPath(path) or self.stage.GetPrimAtPath(Sdf.Path(path).GetParentPath())
        may_be_in_instance = prim and (prim.IsInstanceProxy() or prim.GetPath().pathString != path)
        while may_be_in_instance and not prim.IsPseudoRoot():
            if prim.IsInstance() and prim.GetPath().pathString != path:
                Sdf.CreatePrimInLayer(self.layer, prim.GetPath()).instanceable = False
            prim = prim.GetParent()
        return Sdf.CreatePrimInLayer(self.layer, path)

    def _define_reference(self, path: str, template: Usd.Prim) -> None:
        spec = self._create_spec(path)
        spec.specifier = Sdf.SpecifierDef
        spec.referenceList.Prepend(Sdf.Reference(primPath=template.GetPath()))

    def _hide_prims(self, paths: set[str]) -> None:
        """Make the prims at `paths` invisible, except for ancestors of the trajectory's bodies."""
        body_paths = [path for path in self.trajectory.path if not POINT_INSTANCE_PATH.fullmatch(path)]
        ancestor_paths = {prefix.pathString for path in body_paths for prefix in Sdf.Path(path).GetPrefixes()}
        for path in sorted(paths - ancestor_paths):
            if not POINT_INSTANCE_PATH.fullmatch(path):
                set_attribute(self._create_spec(path), "visibility", "token", UsdGeom.Tokens.invisible)

    def _write_visibility(self, row: int) -> None:
        """Make the body at `row` invisible before it is spawned and after it is removed."""
        trajectory, tokens, frame_count = self.trajectory, UsdGeom.Tokens, len(self.time_codes)
        start, end = int(trajectory.born[row]), int(trajectory.removed[row])
        if end < frame_count or row >= len(trajectory.model.bodies):
            frames = [frame for frame in sorted({0, start, end}) if frame < frame_count]
            values = [tokens.inherited if start <= frame < end else tokens.invisible for frame in frames]
            spec = self._create_spec(trajectory.path[row])
            write_time_samples(spec, "visibility", "token", self.time_codes[frames], values)

    def _find_animated_row(self, prim: Usd.Prim) -> int | None:
        """Return the row of the body that moves `prim`: -1 if static, None if the asset animates it."""
        path = prim.GetPath()
        if path not in self._ancestor_rows:
            if path.pathString in self.animated_rows:
                self._ancestor_rows[path] = self.animated_rows[path.pathString]
            elif _is_time_varying(prim):
                self._ancestor_rows[path] = None
            elif prim.IsPseudoRoot() or _has_reset_xform_stack(prim):
                self._ancestor_rows[path] = -1
            else:
                self._ancestor_rows[path] = self._find_animated_row(prim.GetParent())
        return self._ancestor_rows[path]

    def _compute_world_matrices(self, prims: list[Usd.Prim]) -> Floats:
        return np.array(Vt.Matrix4dArray([self.xform_cache.GetLocalToWorldTransform(prim) for prim in prims]))

    def _get_poses(self, rows: Ints) -> Pose:
        """Return the (frames, n) poses of the bodies at `rows`, in stage units. Row -1 is the world."""
        position, orientation, _, _ = self.trajectory.states(rows.clip(0))
        position[:, rows < 0], orientation[:, rows < 0] = 0, IDENTITY_QUATERNION
        return Pose(position / self.meters_per_unit, orientation)

    def _write_transforms(self, prims_by_row: dict[int, _BodyPrims]) -> None:
        trajectory, rows = self.trajectory, np.array(list(prims_by_row))
        world_matrices = self._compute_world_matrices([prim for prim, _ in prims_by_row.values()])
        parent_matrices = self._compute_world_matrices([parent for _, parent in prims_by_row.values()])
        rigid_matrices = _remove_scale_and_shear(world_matrices)
        shape_matrices = world_matrices @ np.linalg.inv(rigid_matrices)
        for index, template_row in enumerate(trajectory.template[rows]):
            if POINT_INSTANCE_PATH.fullmatch(trajectory.path[template_row]):
                shape_matrices[index] = np.diag([*trajectory.model.bodies.scale[template_row], 1])

        # Under a parent that has its own time samples, or a singular matrix, a body resets the xform stack.
        animated_rows = [self._find_animated_row(parent) for _, parent in prims_by_row.values()]
        reset_mask = np.array([row is None for row in animated_rows]) | (np.linalg.det(parent_matrices) == 0)
        ancestor_rows = np.where(reset_mask, -1, [-1 if row is None else row for row in animated_rows])
        parent_matrices[reset_mask] = np.eye(4)
        parent_inverses = np.linalg.inv(parent_matrices)
        index_by_row, nested_mask = {row: index for index, row in enumerate(prims_by_row)}, ancestor_rows >= 0
        ancestor_indices = [index_by_row[row] for row in ancestor_rows[nested_mask]]
        parent_inverses[nested_mask] = rigid_matrices[ancestor_indices] @ parent_inverses[nested_mask]
        parent_ops, shape_ops = _to_optional_matrices(parent_inverses), _to_optional_matrices(shape_matrices)

        batch_count = 1 + len(rows) * len(self.time_codes) // _POSES_PER_BATCH
        batches = [batch for batch in np.array_split(np.arange(len(rows)), batch_count) if len(batch)]
        position_tolerance = _POSITION_TOLERANCE_METERS / self.meters_per_unit
        for batch in track_progress(batches, "Writing", batch_count):
            poses = self._get_poses(rows[batch])
            if nested_mask[batch].any():
                poses = self._get_poses(ancestor_rows[batch]).compute_inverse() @ poses
            position_masks = compute_keyframe_mask(self.time_codes, poses.position, position_tolerance)
            rotation_masks = compute_keyframe_mask(self.time_codes, poses.orientation, _QUATERNION_TOLERANCE)
            for column, index in enumerate(batch.tolist()):
                spec = self._create_spec(trajectory.path[rows[index]])
                _write_xform_ops(spec, parent_ops[index], shape_ops[index], bool(reset_mask[index]))
                position_mask, rotation_mask = position_masks[:, column], rotation_masks[:, column]
                positions = Vt.Vec3dArray.FromNumpy(poses.position[position_mask, column])
                rotations = _to_quaternion_array(poses.orientation[rotation_mask, column])
                write_time_samples(spec, _TRANSLATE_OP, "double3", self.time_codes[position_mask], positions)
                write_time_samples(spec, _ORIENT_OP, "quatf", self.time_codes[rotation_mask], rotations)

    def _write_instancer(self, instancer: UsdGeom.PointInstancer, rows_by_instance: dict[int, int]) -> None:
        """Replace the arrays of `instancer`. Instances that are not bodies keep their transforms."""
        time, prim, frame_count = self.xform_cache.GetTime(), instancer.GetPrim(), len(self.time_codes)
        indices, rows = np.array(list(rows_by_instance)), np.array(list(rows_by_instance.values()))
        local_matrices, prototype_matrices = (
            np.array(instancer.ComputeInstanceTransformsAtTime(time, time, inclusion, instancer.IgnoreMask))
            for inclusion in (instancer.ExcludeProtoXform, instancer.IncludeProtoXform)
        )
        world_matrix = self._compute_world_matrices([prim])[0]
        if len(local_matrices) <= indices.max():  # USD computes no transforms for arrays of unequal length
            return
        body_matrices = _remove_scale_and_shear(prototype_matrices[indices] @ world_matrix)
        instance_to_body = local_matrices[indices] @ world_matrix @ np.linalg.inv(body_matrices)
        spec, poses = self._create_spec(prim.GetPath().pathString), self._get_poses(rows)
        if self._find_animated_row(prim) != -1:
            _write_xform_ops(spec, Gf.Matrix4d(world_matrix), None, resets_stack=True, is_animated=False)
        world_inverse, frames = np.linalg.pinv(world_matrix), []
        for position, orientation in track_progress(zip(*poses, strict=True), "Writing", frame_count):
            body_matrices = compose_transforms(position, orientation)
            local_matrices[indices] = instance_to_body @ body_matrices @ world_inverse
            frames.append([array.astype(np.float32) for array in decompose_transforms(local_matrices)[:3]])
        positions, orientations, scales = map(np.array, zip(*frames, strict=True))
        scales = scales[:1] if np.allclose(scales, scales[0], rtol=1e-5) else scales
        for name, type_name, values in (
            ("positions", "point3f[]", map(Vt.Vec3fArray.FromNumpy, positions)),
            ("orientationsf", "quatf[]", map(_to_quaternion_array, orientations)),
            ("orientations", "quath[]", (_to_quaternion_array(row, is_half=True) for row in orientations)),
            ("scales", "float3[]", map(Vt.Vec3fArray.FromNumpy, scales)),
        ):
            write_time_samples(spec, name, type_name, self.time_codes, values)
        for name in ("velocities", "angularVelocities", "accelerations"):
            set_attribute(spec, name, "vector3f[]", Sdf.ValueBlock())
        removal_frames = self.trajectory.removed[rows]
        if (removed_mask := removal_frames < frame_count).any():
            ids = np.array(instancer.GetIdsAttr().Get(time) or range(len(local_matrices)))[indices]
            invisible_ids = list(instancer.GetInvisibleIdsAttr().Get(time) or [])
            keyframes = np.union1d(0, removal_frames[removed_mask])
            id_lists = (invisible_ids + ids[removal_frames <= frame].tolist() for frame in keyframes)
            arrays = map(Vt.Int64Array, id_lists)
            write_time_samples(spec, "invisibleIds", "int64[]", self.time_codes[keyframes], arrays)


def _is_time_varying(prim: Usd.Prim) -> bool:
    return bool((xformable := UsdGeom.Xformable(prim)) and xformable.TransformMightBeTimeVarying())


def _has_reset_xform_stack(prim: Usd.Prim) -> bool:
    return bool((xformable := UsdGeom.Xformable(prim)) and xformable.GetResetXformStack())


def _remove_scale_and_shear(matrices: Floats) -> Floats:
    return compose_transforms(*decompose_transforms(matrices)[:2])


def _to_optional_matrices(matrices: Floats) -> list[Gf.Matrix4d | None]:
    """Convert `matrices`, with None for each identity, which needs no xformOp."""
    mask: Any = np.isclose(matrices, np.eye(4), rtol=0, atol=1e-9).all(axis=(1, 2))
    pairs = zip(mask, matrices, strict=True)
    return [None if is_identity else Gf.Matrix4d(matrix) for is_identity, matrix in pairs]


def _to_quaternion_array(quaternions: Floats, is_half: bool = False) -> Vt.QuatfArray | Vt.QuathArray:
    xyzw = np.ascontiguousarray(quaternions[:, [1, 2, 3, 0]], np.float16 if is_half else np.float32)
    return (Vt.QuathArray if is_half else Vt.QuatfArray).FromNumpy(xyzw)


def _write_xform_ops(
    spec: Sdf.PrimSpec, parent_matrix: Any, shape_matrix: Any, resets_stack: bool, is_animated: bool = True
) -> None:
    """Replace the xformOpOrder of `spec`, and author each constant matrix that is not None."""
    for name, matrix in ((_PARENT_OP, parent_matrix), (_SHAPE_OP, shape_matrix)):
        if matrix is not None:
            set_attribute(spec, name, "matrix4d", matrix)
    ops = {
        "!resetXformStack!": resets_stack,
        _PARENT_OP: parent_matrix is not None,
        _TRANSLATE_OP: is_animated,
        _ORIENT_OP: is_animated,
        _SHAPE_OP: shape_matrix is not None,
    }
    set_attribute(spec, "xformOpOrder", "token[]", [name for name, is_used in ops.items() if is_used])
