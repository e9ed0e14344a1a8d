"""Seeded random scenes, each of which can be written as a USD stage or built as a store."""

from dataclasses import dataclass, field, fields, is_dataclass

import numpy as np
from pxr import Gf, Sdf, Usd, Vt

from simwright import PrimBatch, Store
from simwright.contract.lookup import get_prim_declarations
from simwright.contract.schema import QUAT, QUAT_ARRAY, REL
from simwright.store.builders import to_snake_case, write_stage_units
from stage_helpers import COLLISION_API, MASS_API, RIGID_BODY_API

IDENTITY_QUATERNION = (1.0, 0.0, 0.0, 0.0)
Z_UP_TO_Y_UP = (0.5**0.5, -(0.5**0.5), 0.0, 0.0)
WEDGE_POINTS = np.array([(0, -1, 0), (6, -1, 0), (0, -1, 3), (0, 1, 0), (6, 1, 0), (0, 1, 3)]) * 0.05
WEDGE_FACES = [3, 3, 4, 4, 4], [0, 1, 2, 5, 4, 3, 0, 3, 4, 1, 1, 4, 5, 2, 2, 5, 3, 0]
JOINT_TYPE_STEMS = ("Fixed", "Revolute", "Prismatic", "Spherical", "Distance", "")
_QUATERNION_FIELDS = ("orientation", "orientation0", "orientation1", "axes", "frame")


@dataclass
class PrimDescription:
    path: str
    type: str
    apis: list = field(default_factory=list)
    values: dict = field(default_factory=dict)  # by full attribute name
    transform: dict = field(default_factory=dict)  # position, rotation and scale
    prototype_index: int | None = None  # prims with equal indices have identical descendants


@dataclass
class RandomScene:
    """Nested, scaled and mirrored bodies, with joints. A seed gives the same physical scene in any units."""

    seed: int
    meters_per_unit: float = 1.0
    kilograms_per_unit: float = 1.0
    up_axis: str = "Z"
    sheared: bool = False  # non-uniform scales above rotated children

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        self.units_per_meter = 1 / self.meters_per_unit
        self.units_per_kilogram = 1 / self.kilograms_per_unit
        self.prims = []
        self.add_prim(
            "/World", "Xform", rotation=Z_UP_TO_Y_UP if self.up_axis == "Y" else IDENTITY_QUATERNION
        )
        self.add_prim("/World/Scene", "PhysicsScene")
        floor = {"position": (0, 0, -8 * self.units_per_meter), "scale": (60, 60, 1)}
        self.add_prim("/World/Floor", "Cube", [COLLISION_API], {"size": self.units_per_meter}, **floor)
        self.materials = [self.add_material(f"/World/Material{i}") for i in range(2)]
        parents, bodies = ["/World"], []
        for i in range(3):
            path = f"{self.sample_choice(parents)}/Group{i}"
            parents.append(self.add_prim(path, "Xform", **self.sample_transform(1.0)).path)
        for i in range(8):
            is_nested = bodies and self.sample_bool(0.2)
            bodies.append(
                self.add_body(f"{self.sample_choice(bodies if is_nested else parents)}/Body{i * 3}")
            )
        for i, type_stem in enumerate(self.rng.permutation(JOINT_TYPE_STEMS)[:4]):
            self.add_joint(
                f"/World/Joint{i}",
                type_stem,
                bodies[i] if self.sample_bool(0.85) else "/World",
                bodies[i + 1],
            )

    def add_prim(self, path, type_name, apis=(), values=(), prototype_index=None, **transform):
        self.prims.append(
            PrimDescription(path, type_name, list(apis), dict(values), transform, prototype_index)
        )
        return self.prims[-1]

    def sample_bool(self, probability):
        return self.rng.random() < probability

    def sample_choice(self, choices):
        return choices[self.rng.integers(len(choices))]

    def sample_uniform(self, low, high):
        return float(self.rng.uniform(low, high))

    def sample_vector(self, size):
        return self.rng.uniform(-size, size, 3)

    def sample_quaternion(self):
        q = self.rng.normal(size=4)
        return q / np.linalg.norm(q)

    def sample_transform(self, max_offset_meters, is_leaf=False):
        scale_factors, mirror_sign = self.rng.uniform(0.7, 1.4, 3), self.sample_choice([1, 1, 1, -1])
        scale = (scale_factors if is_leaf or self.sheared else scale_factors[[0, 0, 0]]) * (mirror_sign, 1, 1)
        return {
            "position": self.sample_vector(max_offset_meters * self.units_per_meter),
            "rotation": self.sample_quaternion(),
            "scale": scale,
        }

    def sample_density(self):
        return self.sample_uniform(200, 3000) * self.units_per_kilogram / self.units_per_meter**3

    def add_material(self, path):
        values = {
            "physics:staticFriction": self.sample_uniform(0.5, 1),
            "physics:density": self.sample_density(),
            "physics:dynamicFriction": self.sample_uniform(0, 0.5),
            "physics:restitution": self.sample_uniform(0, 1),
        }
        return self.add_prim(path, "Material", ["PhysicsMaterialAPI"], values).path

    def add_body(self, path):
        body = self.add_prim(path, "Xform", [RIGID_BODY_API, MASS_API], **self.sample_transform(2.0))
        optional = {
            "physics:mass": self.sample_uniform(1, 20) * self.units_per_kilogram,
            "physics:density": self.sample_density(),
            "physics:velocity": self.sample_vector(self.units_per_meter),
            "physics:angularVelocity": self.sample_vector(90),
            "material:binding:physics": (self.sample_choice(self.materials),),
        }
        body.values = {name: value for name, value in optional.items() if self.sample_bool(0.4)}
        if "material:binding:physics" in body.values:
            body.apis.append("MaterialBindingAPI")
        if self.sample_bool(0.3):
            body.values["physics:centerOfMass"] = self.sample_vector(0.1 * self.units_per_meter)
        if self.sample_bool(0.3):
            body.values["physics:diagonalInertia"] = (
                self.rng.uniform(0.2, 0.39, 3) * self.units_per_kilogram * self.units_per_meter**2
            )
            body.values["physics:principalAxes"] = self.sample_quaternion()
        if self.sample_bool(0.1):
            body.values["physics:kinematicEnabled"] = True
        if self.sample_bool(0.5):
            self.add_collider(f"{path}/Shape")
        prototype_index = int(self.rng.integers(3))
        self.add_prim(f"{path}/Kit", "Xform", prototype_index=prototype_index, **self.sample_transform(0.2))
        scene_rng, self.rng = self.rng, np.random.default_rng([self.seed, prototype_index])
        for i in range(1 + prototype_index):
            self.add_collider(f"{path}/Kit/Part{i}")
        self.rng = scene_rng
        return path

    def add_collider(self, path):
        type_name = self.sample_choice(["Cube", "Sphere", "Capsule", "Cylinder", "Cone", "Mesh"])
        prim = self.add_prim(path, type_name, [COLLISION_API], **self.sample_transform(0.3, is_leaf=True))
        size = self.sample_uniform(0.1, 0.2) * self.units_per_meter
        height = self.sample_uniform(0.2, 0.4) * self.units_per_meter
        axis = self.sample_choice("XYZ")
        if type_name == "Mesh":
            prim.apis.append("PhysicsMeshCollisionAPI")
            prim.values = {
                "points": WEDGE_POINTS * self.units_per_meter,
                "physics:approximation": self.sample_choice(["none", "convexHull"]),
            }
            prim.values["faceVertexCounts"], prim.values["faceVertexIndices"] = WEDGE_FACES
        else:
            prim.values = {"size" if type_name == "Cube" else "radius": size}
            prim.values |= {} if type_name in ("Cube", "Sphere") else {"height": height, "axis": axis}
        if self.sample_bool(0.3):
            prim.apis.append(MASS_API)
            mass_options = [
                ("physics:mass", self.sample_uniform(1, 5) * self.units_per_kilogram),
                ("physics:density", self.sample_density()),
            ]
            prim.values.update([self.sample_choice(mass_options)])

    def add_joint(self, path, type_stem, *body_paths):
        joint = self.add_prim(path, f"Physics{type_stem}Joint")
        values = joint.values
        for side, body_path in enumerate(body_paths):
            values[f"physics:body{side}"] = (
                f"{body_path}/Kit" if body_path != "/World" and self.sample_bool(0.2) else body_path,
            )
            values[f"physics:localPos{side}"] = self.sample_vector(0.3 * self.units_per_meter)
            values[f"physics:localRot{side}"] = self.sample_quaternion()
        values["physics:collisionEnabled"] = self.sample_bool(0.5)
        if self.sample_bool(0.3):
            values["physics:breakForce"] = (
                self.sample_uniform(1e7, 1e8) * self.units_per_kilogram * self.units_per_meter
            )
            values["physics:breakTorque"] = (
                self.sample_uniform(1e7, 1e8) * self.units_per_kilogram * self.units_per_meter**2
            )
        if type_stem in ("Revolute", "Prismatic", "Spherical"):
            values["physics:axis"] = self.sample_choice("XYZ")
        if type_stem in ("Revolute", "Prismatic"):
            low, high = self.add_drive(joint, "angular" if type_stem == "Revolute" else "linear")
            values["physics:lowerLimit"], values["physics:upperLimit"] = low, high
        elif type_stem == "Spherical":
            values |= {f"physics:coneAngle{i}Limit": self.sample_uniform(20, 80) for i in "01"}
        elif type_stem == "Distance":
            values |= {
                "physics:minDistance": 0.1 * self.units_per_meter,
                "physics:maxDistance": self.sample_uniform(1, 9) * self.units_per_meter,
            }
        elif not type_stem:
            for axis in self.rng.permutation(["transX", "transY", "transZ", "rotX", "rotY", "rotZ"])[:3]:
                joint.apis.append(f"PhysicsLimitAPI:{axis}")
                low, high = self.add_drive(joint, axis) if self.sample_bool(0.6) else (1.0, -1.0)
                values[f"limit:{axis}:physics:low"], values[f"limit:{axis}:physics:high"] = low, high

    def add_drive(self, joint, axis):
        """Add a drive, and return limits for its axis."""
        is_angular = axis.startswith(("rot", "angular"))
        position_range, effort = (
            (60, self.units_per_kilogram * self.units_per_meter**2)
            if is_angular
            else (self.units_per_meter, self.units_per_kilogram * self.units_per_meter)
        )
        gain = effort if is_angular else self.units_per_kilogram
        drive = {"stiffness": self.sample_uniform(1, 9) * gain, "damping": self.sample_uniform(0, 1) * gain}
        drive |= {
            "targetPosition": self.sample_uniform(-1, 1) * position_range / 2,
            "targetVelocity": self.sample_uniform(0, position_range),
        }
        drive["maxForce"] = self.sample_uniform(50, 99) * effort
        joint.apis.append(f"PhysicsDriveAPI:{axis}")
        joint.values |= {f"drive:{axis}:physics:{key}": value for key, value in drive.items()}
        return -self.sample_uniform(0.5, 1) * position_range, self.sample_uniform(0.5, 1) * position_range

    def to_stage(self, *, instanced=False, shuffled=False):
        """Write the scene as USD, optionally with native instances and with the prims in random order."""
        layer = Sdf.Layer.CreateAnonymous(".usda")
        header = {
            "metersPerUnit": self.meters_per_unit,
            "kilogramsPerUnit": self.kilograms_per_unit,
            "upAxis": self.up_axis,
        }
        for key, value in (header | {"defaultPrim": "World"}).items():
            layer.pseudoRoot.SetInfo(key, value)
        prototype_paths = {
            prim.path: f"/Kit{prim.prototype_index}"
            for prim in self.prims
            if instanced and prim.prototype_index is not None
        }
        order = np.random.default_rng(self.seed).permutation(len(self.prims))
        for prim in [self.prims[i] for i in order] if shuffled else self.prims:
            parent, _, name = prim.path.rpartition("/")
            spec = Sdf.CreatePrimInLayer(layer, f"{prototype_paths.get(parent, parent)}/{name}")
            if parent in prototype_paths:
                spec.nameParent.specifier = Sdf.SpecifierClass
            if prim.path in prototype_paths:
                spec.referenceList.Prepend(Sdf.Reference(primPath=prototype_paths[prim.path]))
                spec.instanceable = True
            if not spec.typeName:
                _author_prim(spec, prim)
        return Usd.Stage.Open(layer)

    def to_store(self):
        """Build the scene with `PrimBatch`."""
        store = Store()
        write_stage_units(store, self.meters_per_unit, self.kilograms_per_unit, self.up_axis)
        for prim in self.prims:
            columns = get_prim_declarations(prim.type, tuple(prim.apis))
            values_by_api = {name: {} for name in prim.apis}
            type_values = dict(prim.transform)
            for name, value in prim.values.items():
                declaration = columns[name]
                values_by_api.get(declaration.applied_name, type_values)[
                    to_snake_case(declaration.column.key)
                ] = [value]
            batch = PrimBatch(prim.path).define(prim.type, **type_values)
            for api, values in values_by_api.items():
                batch.apply(*api.split(":"), **values)
            batch.write(store)
        return store


def _author_prim(spec, prim):
    spec.specifier, spec.typeName = Sdf.SpecifierDef, prim.type
    spec.SetInfo("apiSchemas", Sdf.TokenListOp.Create(prependedItems=prim.apis))

    def add_attribute(name, value_type, value):
        Sdf.AttributeSpec(spec, name, Sdf.ValueTypeNames.Find(value_type)).default = value

    for name, value in prim.values.items():
        value_type = get_prim_declarations(prim.type, tuple(prim.apis))[name].column.type
        if value_type is REL:
            Sdf.RelationshipSpec(spec, name, custom=False).targetPathList.explicitItems = list(value)
        elif value_type is QUAT:
            add_attribute(name, value_type.usd_name, Gf.Quatf(*map(float, value)))
        elif value_type is QUAT_ARRAY:
            add_attribute(name, "quatf[]", Vt.QuatfArray([Gf.Quatf(*map(float, q)) for q in value]))
        elif value_type.element_shape:
            vectors = [Gf.Vec3f(*map(float, v)) for v in np.reshape(value, (-1, 3))]
            add_attribute(name, value_type.usd_name, vectors if value_type.ragged else vectors[0])
        else:
            add_attribute(name, value_type.usd_name, np.asarray(value).tolist())
    operations = {"position": ("translate", Gf.Vec3d), "rotation": ("orient", Gf.Quatd)}
    order = []
    for key, (operation, gf_type) in (operations | {"scale": ("scale", Gf.Vec3d)}).items():
        if key in prim.transform:
            order.append(f"xformOp:{operation}")
            add_attribute(
                order[-1],
                "quatd" if gf_type is Gf.Quatd else "double3",
                gf_type(*map(float, prim.transform[key])),
            )
    if order:
        add_attribute("xformOpOrder", "token[]", order)


def list_differences(first, second, name="model", skip=()):
    """Return the names of the fields in which two models, or two parts of models, differ."""
    key = name.rpartition(".")[2]
    if key in ("row", "store", "notes") or name.removeprefix("model.") in skip:
        return []
    if is_dataclass(first) and type(first) is type(second):
        parts = (
            (getattr(first, part.name), getattr(second, part.name), f"{name}.{part.name}")
            for part in fields(first)
        )
    elif isinstance(first, list | tuple) or (isinstance(first, np.ndarray) and first.dtype == object):
        if second is None or len(first) != len(second):
            return [name]
        parts = ((a, b, name) for a, b in zip(first, second, strict=True))
    elif first is None or second is None or isinstance(first, str):
        return [] if type(first) is type(second) and first == second else [name]
    else:
        a, b = np.asarray(first, float), np.asarray(second, float)
        if a.shape == b.shape and key in _QUATERNION_FIELDS and a.ndim == 2:
            b = np.where((a * b).sum(axis=1, keepdims=True) < 0, -b, b)
        return [] if a.shape == b.shape and np.allclose(a, b, 1e-4, 1e-6, equal_nan=True) else [name]
    return sorted({difference for part in parts for difference in list_differences(*part, skip)})
