"""Dividing a model's visible meshes into bodies: one for each joint, and the base."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import commonpath

from simwright import limits
from simwright.errors import InputError, create_unknown_name_error
from simwright.formatting import format_name_list
from simwright.meshes.mesh_types import Mesh
from simwright.meshes.triangle_mesh import concatenate_meshes, transform_mesh
from simwright.preparing.options import JointRequest
from simwright.writers.prop_draft import PropDraft
from simwright.writers.visuals import make_prim_name


@dataclass(frozen=True, eq=False)
class BodyParts:
    """The geometry that moves as one, in world metres."""

    part_paths: tuple[str, ...]  # the prims whose subtrees it holds, less those of other bodies
    meshes: dict[str, Mesh]  # by prim path
    request: JointRequest | None = None  # None for the base
    parent: int = -1  # the index of the body that its joint attaches it to

    @property
    def name(self) -> str:
        return self.part_paths[0].rpartition("/")[2]

    @cached_property
    def mesh(self) -> Mesh:
        """All of `meshes` as one, not welded."""
        return concatenate_meshes(list(self.meshes.values()))


def list_prefixes(path: str) -> list[str]:
    """List the prim paths from the root prim down to `path`. A point instance is its instancer."""
    names = path.partition("[")[0].split("/")
    return ["/".join(names[:end]) for end in range(2, len(names) + 1)]


def split_bodies(draft: PropDraft, requests: Sequence[JointRequest]) -> list[BodyParts]:
    """Return the base, and then the body of each of `requests`. Raises `InputError`."""
    visuals = draft.read_visuals()
    limits.MAX_MESH_TRIANGLES.validate_count(
        sum(len(visuals.meshes[index][1]) for index in visuals.mesh.tolist())
    )
    all_parts = list(dict.fromkeys(prefix for path in visuals.path for prefix in list_prefixes(path)[1:]))
    part_paths = [
        (draft.root,),
        *(tuple(_find_part(name, all_parts) for name in request.part_names) for request in requests),
    ]
    body_by_part: dict[str, int] = {}
    for index, paths in enumerate(part_paths):
        for path in paths:
            if path in body_by_part:
                raise InputError(f"the part {path} is named twice, and can have only one joint")
            body_by_part[path] = index

    def find_body(path: str) -> int:
        return next(
            body_by_part[prefix] for prefix in reversed(list_prefixes(path)) if prefix in body_by_part
        )

    meshes: list[dict[str, Mesh]] = [{} for _ in part_paths]
    for path, mesh_index, matrix in zip(visuals.path, visuals.mesh, visuals.matrix, strict=True):
        meshes[find_body(path)][path] = transform_mesh(Mesh(*visuals.meshes[mesh_index]), matrix)
    bodies = [BodyParts(part_paths[0], meshes[0])]
    for request, paths, body_meshes in zip(requests, part_paths[1:], meshes[1:], strict=True):
        enclosing_path = paths[0].rpartition("/")[0]
        parent = find_body(
            _find_part(request.parent_name, all_parts) if request.parent_name else enclosing_path
        )
        outer_paths = tuple(
            path for path in paths if not any(path.startswith(f"{other}/") for other in paths)
        )
        bodies.append(BodyParts(outer_paths, body_meshes, request, parent))
    _validate_tree(bodies)
    return bodies


def _find_part(name: str, part_paths: list[str]) -> str:
    """Return the outermost of `part_paths` that ends in `name`, which is one or more prim names."""
    suffix = "/" + "/".join(map(make_prim_name, name.strip("/").split("/")))
    matches = [path for path in part_paths if path.endswith(suffix)]
    matches = matches or [path for path in part_paths if path.casefold().endswith(suffix.casefold())]
    matches = [path for path in matches if not set(list_prefixes(path)[:-1]).intersection(matches)]
    if not matches:
        raise create_unknown_name_error(
            "part", name, dict.fromkeys(path.rpartition("/")[2] for path in part_paths)
        )
    if len(matches) > 1:
        raise InputError(
            f"several parts are called {name!r}: give one of the paths {format_name_list(matches)}"
        )
    return matches[0]


def _validate_tree(bodies: list[BodyParts]) -> None:
    for body in bodies:
        if not body.meshes:
            raise InputError(
                f"all the geometry of {body.name} is in parts with joints, so it has none of its own"
            )
        ancestor = body
        for _ in bodies:
            ancestor = bodies[max(ancestor.parent, 0)]
        if ancestor is not bodies[0]:
            raise InputError(f"the parents of {body.name} form a cycle, and never reach the base")


def create_body_prims(draft: PropDraft, bodies: list[BodyParts]) -> list[str]:
    """Give each of `bodies` a prim that holds its parts, and return their paths."""
    base, *moving_bodies = bodies
    moving_paths = [path for body in moving_bodies for path in body.part_paths]
    body_paths = {base: draft.root}
    if moving_bodies and draft.is_overlay:
        common_path = commonpath([list_prefixes(path)[-1] for path in base.meshes]).replace("\\", "/")
        if not any(path.startswith(f"{common_path}/") for path in moving_paths) and draft.can_be_body(
            common_path
        ):
            body_paths[base] = draft.create_body_prim([common_path], "Base")
    elif moving_bodies:
        top_level_paths = list(dict.fromkeys(list_prefixes(path)[1] for path in base.meshes))
        body_paths[base] = draft.create_body_prim(top_level_paths, "Base")
    for body in sorted(moving_bodies, key=lambda body: min(path.count("/") for path in body.part_paths)):
        body_paths[body] = draft.create_body_prim(body.part_paths, f"{body.name}_Body")
    draft.redirect_targets()
    return [body_paths[body] for body in bodies]
