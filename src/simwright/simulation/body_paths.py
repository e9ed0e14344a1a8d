"""The prim paths of a simulation's bodies and colliders, including spawned copies."""

import re
from collections import Counter

from simwright.errors import InputError, create_unknown_name_error
from simwright.geometry import Pose, decompose_transforms
from simwright.model.model import Model
from simwright.simulation.validation import validate_prim_path
from simwright.store.prim_names import find_prim_path
from simwright.store.source import Source


class BodyPaths:
    """Maps an engine's body indices to paths and back: the model's bodies, then the spawned copies."""

    def __init__(self, model: Model, source: Source) -> None:
        self._model, self._source = model, source
        self.paths: list[str] = model.bodies.path.tolist()  # by body, including removed ones
        self.templates = list(range(len(self.paths)))  # by body: its row of `model.bodies`
        self.index_by_path = {path: body for body, path in enumerate(self.paths)}  # excluding removed ones
        self._frames: dict[str, tuple[str, Pose]] = {}  # by name: the path of its body, and its local pose
        self._copy_counts: Counter[str] = Counter()

    def resolve_body(self, path: str, *motions: str) -> int:
        """Return the index of an existing body. If `motions` are given, its motion type must be one."""
        body = self.index_by_path.get(path := validate_prim_path(path))
        if body is None:
            if path in self.paths:
                raise InputError(f"{path} has been removed")
            if not (match := find_prim_path(path, self.index_by_path, self._source)):
                raise create_unknown_name_error("body", path, self.index_by_path)
            body = self.index_by_path[match]
        if motions and (motion := self.get_motion(body)) not in motions:
            raise InputError(f"{path} is {motion}, and this call needs a {' or '.join(motions)} body")
        return body

    def resolve_frame(self, name: str) -> tuple[int, Pose | None]:
        """Return the body at or above a prim, and the prim's pose on it in metres; None for the body."""
        model, name = self._model, validate_prim_path(name)
        if name not in self._frames:
            is_body = name in self.index_by_path or find_prim_path(name, self.index_by_path, self._source)
            path = None if is_body else find_prim_path(name, model.store.index, self._source)
            if not path or (body := model.find_owning_bodies([path])[0]) < 0:
                return self.resolve_body(name), None
            # The store has the authored poses, whereas a keyframe may have moved the model's bodies.
            rows = [model.bodies.row[body], model.store.index[path]]
            position, orientation, *_ = decompose_transforms(model.store.world_transforms[rows])
            body_pose, prim_pose = map(Pose, position * model.scene.meters_per_unit, orientation, strict=True)
            self._frames[name] = self.paths[body], body_pose.compute_inverse() @ prim_pose
        body_path, local_pose = self._frames[name]
        return self.resolve_body(body_path), local_pose

    def get_motion(self, body: int) -> str:
        """Return "dynamic", "kinematic" or "static"."""
        return str(self._model.bodies.motion[self.templates[body]])

    def add_copy(self, template: int) -> str:
        """Append a copy of a row of `model.bodies`, and return its path, which no prim of the asset has."""
        stem = re.sub(r"\[(\d+)\]", r"_\1", self.paths[template])
        while True:
            self._copy_counts[stem] += 1
            path = f"{stem}_{self._copy_counts[stem]}"
            if path not in self._model.bodies.index and self._source.find_authoring_site(path) is None:
                break
        self.index_by_path[path] = len(self.paths)
        self.paths.append(path)
        self.templates.append(template)
        return path

    def get_body_path(self, body: int, collider: int) -> str:
        """Return the path of `body`, or that of `collider` if `body` is -1."""
        return self.paths[body] if body >= 0 else self.get_collider_path(body, collider)

    def get_collider_path(self, body: int, collider: int) -> str:
        """Return the path of the prim with PhysicsCollisionAPI, for a collider on `body`."""
        colliders = self._model.colliders
        return self.remap_spawned_path(colliders.owner[collider] or colliders.path[collider], body)

    def remap_spawned_path(self, path: str, body: int) -> str:
        """If `body` is a copy, replace its template's path at the start of `path` with its own."""
        if body < len(self._model.bodies):
            return path
        prefix = self.paths[self.templates[body]]
        return self.paths[body] + path.removeprefix(prefix) if path.startswith(prefix) else path
