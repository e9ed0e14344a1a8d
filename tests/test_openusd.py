"""The model and the mass properties, compared with OpenUSD's parser and `ComputeMassProperties`.

A difference is allowed only where a behaviour of the contract explains it, and is cited here.
"""

from collections import Counter

import numpy as np
import pytest
from pxr import Gf, Usd, UsdGeom, UsdPhysics, UsdShade
from scipy.spatial.transform import Rotation

import simwright
from random_scenes import RandomScene
from simwright.model.tables import AXIS_NAMES
from stage_helpers import list_corpus_assets

SHAPES_BY_TYPE = {
    "Cube": "box",
    "Sphere": "sphere",
    "Capsule": "capsule",
    "Cylinder": "cylinder",
    "Cone": "cone",
}
SHAPES_BY_TYPE |= {"Plane": "plane"}
SHAPES_BY_APPROXIMATION = {
    "none": "triangle_mesh",
    "convexHull": "convex_hull",
    "convexDecomposition": "convex_decomposition",
}
SHAPES_BY_APPROXIMATION |= {
    "meshSimplification": "simplified_mesh",
    "boundingCube": "bounding_box",
    "sdf": "sdf",
}
SHAPES_BY_APPROXIMATION |= {"boundingSphere": "bounding_sphere", "sphereFill": "sphere_fill"}
UNITS = [(1, 1, "Z"), (0.01, 1, "Y"), (0.001, 0.001, "Z"), (0.3048, 0.4536, "Y")]


def to_matrix(q):
    """Convert a (w, x, y, z) array or a Gf quaternion to a rotation matrix."""
    components = q if isinstance(q, np.ndarray) else (q.real, *q.imaginary)
    return Rotation.from_quat(np.array(components), scalar_first=True).as_matrix()


def to_axis_vector(axis):
    return np.eye(3)["XYZ".index(axis.name)]


class OpenUsdComparison:
    """Lists unexplained differences in `mismatches`, and counts the others in `explained_counts`."""

    def __init__(self, stage):
        self.stage, self.asset = stage, simwright.load(stage)
        self.model, self.mismatches, self.explained_counts, self.compared_counts = (
            self.asset.model,
            [],
            Counter(),
            Counter(),
        )
        self.meters_per_unit = UsdGeom.GetStageMetersPerUnit(stage)
        self.kilograms_per_unit = UsdPhysics.GetStageKilogramsPerUnit(stage)
        self.bodies, self.shapes, self.joints, self.materials = {}, {}, {}, {}
        tables = {"Body": self.bodies, "Shape": self.shapes, "Joint": self.joints, "Material": self.materials}
        self.parsed = UsdPhysics.UsdPhysicsLoadStageFromPrimRange(stage, ["/"])
        for object_type, (paths, descriptors) in self.parsed.items():
            for table in (table for suffix, table in tables.items() if object_type.name.endswith(suffix)):
                table |= zip(map(str, paths), descriptors, strict=True)
        self.compare_scene()
        self.notes = {(note.kind.name, note.path) for note in self.asset.notes}

        for label, table_rows, descriptors_by_path, compare in (
            ("body", self.model.bodies, self.bodies, self.compare_body),
            ("shape", self.model.colliders, self.shapes, self.compare_shape),
            ("joint", self.model.joints, self.joints, self.compare_joint),
        ):
            for self.path in sorted({*table_rows.index, *descriptors_by_path}):
                is_valid = self.path in descriptors_by_path and descriptors_by_path[self.path].isValid
                if is_valid and self.path in table_rows.index:
                    self.compared_counts[label] += 1
                    compare(table_rows.index[self.path], descriptors_by_path[self.path])
                else:
                    self.compare_value(
                        f"{label} exists",
                        self.path in table_rows.index,
                        is_valid,
                        self.explain_missing_prim(),
                    )

    def compare_value(self, label, actual, expected, known_reason=None, tolerance=1e-5):
        if isinstance(actual, str):
            is_equal = actual == expected
        else:
            a, b = np.asarray(actual, float), np.asarray(expected, float)
            a, b = (np.where(np.abs(x) > 1e30, np.copysign(np.inf, x), x) for x in (a, b))
            is_equal = np.allclose(a, b, 1e-4, tolerance)
        if not is_equal and known_reason:
            self.explained_counts[known_reason] += 1
        elif not is_equal:
            self.mismatches.append(f"{self.path}: {label} is {actual} here and {expected} in OpenUSD")

    def get_noted_reason(self, name, behaviour):
        """Return `behaviour` as the reason for a difference, only if this prim has the note `name`."""
        return behaviour if (name, self.path) in self.notes else None

    def explain_missing_prim(self):
        row = self.model.colliders.index.get(self.path)
        if self.path in self.model.bodies.path[self.model.bodies.virtual]:
            return "a virtual link separates stacked joints"
        if "[" in self.path:
            return "B153: a point instancer makes bodies"
        if self.model.store.has_schema("PhysxMeshMergeCollisionAPI")[self.model.store.index[self.path]]:
            return "B87: a collider merges meshes"
        if row is not None and self.model.colliders.owner[row] != self.path:
            position = self.model.compute_collider_poses().position[row]
            self.compare_value(
                "position",
                position,
                np.array(self.get_world_transform(self.path).ExtractTranslation()) * self.meters_per_unit,
            )
            return "B57: a collider on an Xform takes the geometry below it"
        return None

    def compare_scene(self):
        _, scenes = self.parsed.get(UsdPhysics.ObjectType.Scene, ((), ()))
        for descriptor in (scene for scene in scenes if scene.primPath == self.model.scene.path):
            self.path = self.model.scene.path
            gravity = (
                np.array(descriptor.gravityDirection) * descriptor.gravityMagnitude * self.meters_per_unit
            )
            self.compare_value("gravity", self.model.scene.gravity, gravity)

    def compare_body(self, row, descriptor):
        bodies = self.model.bodies
        motion = "kinematic" if descriptor.kinematicBody else "dynamic"
        self.compare_value("motion", bodies.motion[row], motion if descriptor.rigidBodyEnabled else "static")
        self.compare_value(
            "position", bodies.position[row], np.array(descriptor.position) * self.meters_per_unit
        )
        self.compare_value("orientation", to_matrix(bodies.orientation[row]), to_matrix(descriptor.rotation))
        self.compare_value("scale", bodies.scale[row], descriptor.scale)
        self.compare_value("starts asleep", bodies.starts_asleep[row], descriptor.startsAsleep)
        velocity_reason = (
            None if bodies.motion[row] == "dynamic" else "B99: only a dynamic body takes a velocity"
        )
        if bodies.articulation[row] >= 0 and not bodies.velocity[row].any():
            velocity_reason = "B42: a link takes no velocity of its own"
        self.compare_value(
            "velocity",
            bodies.velocity[row],
            np.array(descriptor.linearVelocity) * self.meters_per_unit,
            velocity_reason,
        )
        self.compare_value(
            "angular velocity",
            bodies.angular_velocity[row],
            np.radians(descriptor.angularVelocity),
            velocity_reason,
        )
        self.compare_mass_properties(row)

    def compare_shape(self, row, descriptor):
        colliders, shape_type = self.model.colliders, descriptor.type.name.removesuffix("Shape")
        body = colliders.body[row]
        owner = self.model.bodies.path[body] if body >= 0 else ""
        self.compare_value(
            "body", owner, str(descriptor.rigidBody) if str(descriptor.rigidBody) in self.bodies else ""
        )
        self.compare_value("enabled", colliders.enabled[row], descriptor.collisionEnabled)
        position, orientation = (
            np.array(descriptor.localPos) * self.meters_per_unit,
            to_matrix(descriptor.localRot),
        )
        self.compare_value("position", colliders.position[row], position)
        actual_orientation = to_matrix(colliders.orientation[row])
        if shape_type in ("Cube", "Sphere", "Mesh"):
            self.compare_value("orientation", actual_orientation, orientation)
        else:
            # B38 leaves a mirrored cone or plane upside down, where simwright keeps it as it is rendered.
            self.compare_value(
                "axis",
                actual_orientation[:, 2],
                orientation @ to_axis_vector(descriptor.axis) * self.get_mirror_sign(descriptor),
            )
        if shape_type == "Mesh":
            promotion_reason = self.get_noted_reason(
                "mesh-becomes-hull", "B73: a dynamic triangle mesh becomes a hull"
            )
            self.compare_value(
                "shape",
                colliders.shape[row],
                SHAPES_BY_APPROXIMATION[descriptor.approximation],
                promotion_reason,
            )
            self.compare_value("scale", colliders.scale[row] / self.meters_per_unit, descriptor.meshScale)
        else:
            self.compare_value("shape", colliders.shape[row], SHAPES_BY_TYPE[shape_type])
            self.compare_value(
                "size", colliders.size[row], get_half_extents(descriptor) * self.meters_per_unit
            )
        material, materials = colliders.material[row], self.model.materials
        # OpenUSD's parser looks only at prims with MaterialBindingAPI, and the contract at all (B6, B89).
        binding = UsdShade.MaterialBindingAPI(self.stage.GetPrimAtPath(self.path))
        material_paths = (
            descriptor.materials[-1:] if binding else [binding.ComputeBoundMaterial("physics")[0].GetPath()]
        )
        bound_paths = [str(path) for path in material_paths if str(path) in self.materials]
        self.compare_value("material", materials.path[material], "".join(bound_paths))
        for material_descriptor in (self.materials[path] for path in bound_paths):
            values = materials.static_friction, materials.dynamic_friction, materials.restitution
            expected_values = (
                material_descriptor.staticFriction,
                material_descriptor.dynamicFriction,
                material_descriptor.restitution,
            )
            self.compare_value(
                "friction and restitution", [column[material] for column in values], expected_values
            )

    def get_world_transform(self, path):
        return UsdGeom.XformCache().GetLocalToWorldTransform(self.stage.GetPrimAtPath(path))

    def is_sheared(self, path):
        axes = np.array(self.get_world_transform(path))[:3, :3]
        return np.abs(np.triu(axes @ axes.T, 1)).max() > 1e-4 * (axes**2).sum()

    def get_mirror_sign(self, shape):
        """Return -1 for a mirrored cone or plane, whose axis has a direction, and otherwise 1."""
        is_directed = shape.type.name in ("ConeShape", "PlaneShape")
        return self.get_world_transform(shape.primPath).GetHandedness() if is_directed else 1

    def compare_joint(self, row, descriptor):
        joints, joint_type = self.model.joints, descriptor.type.name.removesuffix("Joint").lower()
        self.compare_value("type", joints.type[row], joint_type)
        self.compare_value("collision", joints.collision[row], descriptor.collisionEnabled)
        self.compare_value("excluded", joints.excluded[row], descriptor.excludeFromArticulation)
        self.compare_value(
            "break force",
            joints.break_force[row],
            descriptor.breakForce * self.kilograms_per_unit * self.meters_per_unit,
        )
        self.compare_value(
            "break torque",
            joints.break_torque[row],
            descriptor.breakTorque * self.kilograms_per_unit * self.meters_per_unit**2,
        )
        shift = "XYZ".index(descriptor.axis.name) if hasattr(descriptor, "axis") else 0
        for side in "01":
            if np.append(self.model.bodies.virtual, False)[getattr(joints, f"body{side}")[row]]:
                self.explained_counts["a virtual link separates stacked joints"] += 1
                continue
            body, path = getattr(joints, f"body{side}")[row], str(getattr(descriptor, f"body{side}"))
            position = np.array(getattr(descriptor, f"localPose{side}Position")) * self.meters_per_unit
            orientation = np.roll(
                to_matrix(getattr(descriptor, f"localPose{side}Orientation")), -shift, axis=1
            )
            if path in self.shapes and path not in self.bodies:  # a static collider is part of the world
                shape = self.shapes[path]
                position = (
                    np.array(shape.localPos) * self.meters_per_unit + to_matrix(shape.localRot) @ position
                )
                orientation, path = to_matrix(shape.localRot) @ orientation, ""
            self.compare_value(f"body{side}", self.model.bodies.path[body] if body >= 0 else "", path)
            target = str(getattr(descriptor, f"rel{side}"))
            shear_reason = "B35: shear is discarded" if target != path and self.is_sheared(target) else None
            self.compare_value(
                f"position{side}", getattr(joints, f"position{side}")[row], position, shear_reason
            )
            self.compare_value(
                f"orientation{side}",
                to_matrix(getattr(joints, f"orientation{side}")[row]),
                orientation,
                shear_reason,
            )

        axes = self.model.axes
        free_axes = {AXIS_NAMES[axes.axis[i]].lower(): i for i in np.flatnonzero(axes.joint == row)}
        if joint_type in ("revolute", "prismatic"):
            axis = free_axes["rotx" if joint_type == "revolute" else "transx"]
            self.compare_limit(axis, descriptor.limit)
            self.compare_drive(axis, descriptor.drive)
        elif joint_type == "spherical":
            cone = (
                np.radians([descriptor.limit.lower, descriptor.limit.upper])
                if descriptor.limit.enabled
                else np.inf
            )
            self.compare_value(
                "cone", axes.upper[[free_axes["rotz"], free_axes["roty"]]], cone
            )  # towards Y, then towards Z
        elif joint_type == "distance":
            distance_limits = axes.lower[free_axes["distance"]], axes.upper[free_axes["distance"]]
            self.compare_value(
                "minDistance",
                max(distance_limits[0], 0),
                descriptor.limit.lower * self.meters_per_unit if descriptor.minEnabled else 0,
            )
            self.compare_value(
                "maxDistance",
                distance_limits[1],
                descriptor.limit.upper * self.meters_per_unit if descriptor.maxEnabled else np.inf,
            )
        elif joint_type == "d6":
            limits = {pair.first.name.lower(): pair.second for pair in descriptor.jointLimits}
            locked = {name for name, limit in limits.items() if limit.lower > limit.upper}
            all_axes = {name.lower() for name in AXIS_NAMES[:6]}
            self.compare_value("locked axes", str(sorted(all_axes - set(free_axes))), str(sorted(locked)))
            for name in set(limits) & set(free_axes):
                self.compare_limit(free_axes[name], limits[name])
            for pair in (pair for pair in descriptor.jointDrives if pair.first.name.lower() in free_axes):
                self.compare_drive(free_axes[pair.first.name.lower()], pair.second)

    def compare_limit(self, axis, descriptor):
        axes = self.model.axes
        bounds = np.array([descriptor.lower, descriptor.upper] if descriptor.enabled else [-np.inf, np.inf])
        unit = np.radians(1) if axes.angular[axis] else self.meters_per_unit
        self.compare_value("limits", (axes.lower[axis], axes.upper[axis]), bounds * unit)

    def compare_drive(self, axis, descriptor):
        axes = self.model.axes
        reason = axes.actuator[axis] and "a MuJoCo actuator is the drive"
        self.compare_value("driven", axes.driven[axis], descriptor.enabled, reason)
        if descriptor.enabled:
            unit, effort = (
                (np.radians(1), self.meters_per_unit**2)
                if axes.angular[axis]
                else (self.meters_per_unit, self.meters_per_unit)
            )
            effort *= self.kilograms_per_unit
            gain = (
                (1 if axes.angular[axis] else self.meters_per_unit) / unit
                if descriptor.acceleration
                else effort / unit
            )
            self.compare_value("acceleration", axes.acceleration_drive[axis], descriptor.acceleration)
            self.compare_value("stiffness", axes.stiffness[axis], descriptor.stiffness * gain)
            self.compare_value("damping", axes.damping[axis], descriptor.damping * gain)
            self.compare_value("target", axes.target_position[axis], descriptor.targetPosition * unit)
            self.compare_value("target speed", axes.target_velocity[axis], descriptor.targetVelocity * unit)
            self.compare_value("maxForce", axes.max_effort[axis], descriptor.forceLimit * effort)

    def compare_mass_properties(self, row):
        masses, prim = self.asset.masses, self.stage.GetPrimAtPath(self.path)
        self.has_xform_collider = self.has_computed_inertia = False
        mass, moments, center, axes = UsdPhysics.RigidBodyAPI(prim).ComputeMassProperties(
            self.compute_shape_mass_information
        )
        known_reason = self.explain_mass_difference(row, mass)
        self.compare_value(
            "mass", masses.mass[row], mass * self.kilograms_per_unit, known_reason, tolerance=0
        )
        self.compare_value(
            "centre of mass", masses.center[row], np.array(center) * self.meters_per_unit, known_reason
        )
        actual_inertia = to_matrix(masses.axes[row]) * masses.inertia[row] @ to_matrix(masses.axes[row]).T
        # OpenUSD leaves the axes uninitialized if it computes no inertia and none are authored.
        authored_axes = UsdPhysics.MassAPI(prim).GetPrincipalAxesAttr().Get()
        has_axes = self.has_computed_inertia or (authored_axes and authored_axes.GetLength() > 0)
        axes = to_matrix(axes) if has_axes and abs(axes.GetLength() - 1) < 0.01 else np.eye(3)
        expected_inertia = (
            axes * np.array(moments) @ axes.T * self.kilograms_per_unit * self.meters_per_unit**2
        )
        if (
            np.isfinite(UsdPhysics.MassAPI(prim).GetCenterOfMassAttr().Get() or np.inf).all()
            and not known_reason
        ):
            min_eigenvalue, *other_eigenvalues = (
                np.linalg.eigvalsh(expected_inertia - actual_inertia) / expected_inertia.max()
            )
            if abs(min_eigenvalue) < 1e-3 and other_eigenvalues[0] == pytest.approx(
                other_eigenvalues[1], abs=1e-3
            ):
                known_reason = "B51: a moved centre adds no parallel-axis term"
        self.compare_value(
            "inertia", actual_inertia, expected_inertia, known_reason, tolerance=1e-3 * actual_inertia.max()
        )

    def explain_mass_difference(self, row, expected_mass):
        colliders = self.model.colliders.take_rows(self.model.colliders.body == row)
        if expected_mass < 0 and self.asset.masses.mass[row] == self.kilograms_per_unit:
            return "B54: a body with no collider has a mass of 1"
        if self.has_xform_collider:
            return "B57: a collider on an Xform takes the geometry below it"
        for material in filter(None, self.model.materials.path[colliders.material]):
            density = self.stage.GetPrimAtPath(material).GetAttribute("physics:density")
            if any(spec.typeName == "double" for spec in density.GetPropertyStack()):
                return "a double is read where a float is declared, which OpenUSD ignores"
        return None

    def compute_shape_mass_information(self, prim):
        """Return a shape's volume, centre and inertia at density 1, for `ComputeMassProperties`."""
        info, descriptor = UsdPhysics.RigidBodyAPI.MassInformation(), self.shapes.get(str(prim.GetPath()))
        row = self.model.colliders.index.get(str(prim.GetPath()))
        if descriptor is None or row is None or descriptor.type.name == "PlaneShape":
            self.has_xform_collider |= not prim.IsA(UsdGeom.Gprim)
            info.volume = -1.0
            return info
        self.has_computed_inertia = True
        if descriptor.type.name == "MeshShape":  # OpenUSD cooks nothing, so it is given what simwright cooked
            volume, center, covariance = self.asset.shapes.cooked[self.model.colliders.recipe[row]].moments
            transform = np.diag(descriptor.meshScale)
            volume *= abs(np.linalg.det(transform))
        else:
            volume, center, covariance = compute_primitive_moments(descriptor)
            shift = "ZXY".index(descriptor.axis.name) if hasattr(descriptor, "axis") else 0
            transform = np.roll(np.eye(3), shift, axis=0) * self.get_mirror_sign(descriptor)
        covariance = transform @ covariance @ transform.T
        info.volume, info.centerOfMass = float(volume), Gf.Vec3f(*(transform @ center).tolist())
        info.inertia = Gf.Matrix3f((volume * (np.trace(covariance) * np.eye(3) - covariance)).tolist())
        info.localPos, info.localRot = descriptor.localPos, descriptor.localRot
        return info


def get_half_extents(shape):
    """Return a shape's half extents, with the axis of a round shape last."""
    if shape.type.name in ("CubeShape", "PlaneShape"):
        return np.abs(getattr(shape, "halfExtents", (0, 0, 0)))
    return np.abs([shape.radius, shape.radius, getattr(shape, "halfHeight", shape.radius)])


def compute_primitive_moments(shape):
    """Return a primitive's volume, centre and covariance. A round one is integrated as discs along Z."""
    shape_type, size = shape.type.name.removesuffix("Shape"), get_half_extents(shape)
    if shape_type == "Cube":
        return 8 * size.prod(), np.zeros(3), np.diag(size**2 / 3)
    radius, half_height = size[0], 0 if shape_type == "Sphere" else size[2]
    half_length = half_height + radius * (shape_type in ("Sphere", "Capsule"))
    z = half_length * (np.arange(-2000, 2000) + 0.5) / 2000
    squared_radii = (
        (radius * (half_height - z) / (2 * half_height)) ** 2
        if shape_type == "Cone"
        else radius**2 - (abs(z) - half_height).clip(0) ** 2
    )
    volumes = np.pi * squared_radii * half_length / 2000
    center_z, radial_variance = np.average(z, weights=volumes), np.average(squared_radii / 4, weights=volumes)
    axial_variance = np.average((z - center_z) ** 2, weights=volumes)
    return (
        volumes.sum(),
        np.array([0, 0, center_z]),
        np.diag([radial_variance, radial_variance, axial_variance]),
    )


@pytest.mark.parametrize("seed", range(40))
def test_random_stages_agree_with_openusd(seed):
    scene = RandomScene(seed, *UNITS[seed % 4], sheared=seed % 5 == 4)
    comparison = OpenUsdComparison(scene.to_stage(instanced=seed % 3 == 0, shuffled=seed % 2))
    assert comparison.mismatches == []
    assert (comparison.compared_counts["body"], comparison.compared_counts["joint"]) == (8, 4)


@pytest.mark.parametrize("asset_index", range(33))
def test_real_assets_agree_with_openusd(corpus, asset_index):
    file = list_corpus_assets(corpus)[asset_index]
    comparison = OpenUsdComparison(Usd.Stage.Open(str(file)))
    assert comparison.mismatches == [], file.name
    assert comparison.compared_counts or comparison.explained_counts
