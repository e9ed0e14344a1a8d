"""The geoms of an MJCF document, with their friction and their collision filters."""

from itertools import product
from pathlib import PurePosixPath
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from simwright.arrays import group_indices_by_key
from simwright.engines.masks import compute_filter_classes
from simwright.interchange.body_pairs import list_filtered_body_pairs
from simwright.interchange.properties import MATERIAL_COLUMNS
from simwright.model.collider_masks import compute_solid_collider_mask
from simwright.model.pair_filter import PairFilter
from simwright.writers.export.common_losses import compute_used_material_mask, record_material_losses
from simwright.writers.export.convex_geoms import group_convex_geoms
from simwright.writers.export.names import Namespace
from simwright.writers.export.scene import ExportScene
from simwright.writers.export.xml_elements import add_element

_MAX_CLASS_COUNT = 31  # the bits of contype
_VISUAL_GROUP = 2
_HIDDEN_GROUP = 3  # MuJoCo's viewer does not draw it at first
_SIZE_INDICES_BY_SHAPE = {"sphere": [0], "box": [0, 1, 2], "capsule": [0, 2], "cylinder": [0, 2], "plane": []}
_INFINITE_PLANE_SIZE = (0, 0, 1)


class GeomWriter:
    """Writes the colliding and the visible geoms of each body, and declares their meshes in `assets`."""

    def __init__(self, scene: ExportScene, assets: Element) -> None:
        self._scene, self._assets = scene, assets
        self._geoms_by_body = group_convex_geoms(scene, _SIZE_INDICES_BY_SHAPE)
        self._masks = _compute_contact_masks(scene)
        self._mesh_names: dict[str, str] = {}
        self._namespace = Namespace()
        _record_friction_losses(scene)

    def add_geoms(self, body: int, element: Element) -> None:
        """Add the geoms of `body` to its `element`."""
        scene, model = self._scene, self._scene.model
        for visual in scene.visuals_by_body.get(body, ()):
            appearance = {
                "mesh": self._declare_mesh(visual.file),
                "pos": visual.position,
                "rgba": visual.color,
            }
            add_element(
                element, "geom", type="mesh", **appearance, contype=0, conaffinity=0, group=_VISUAL_GROUP
            )
        for name, collider, piece, pose in self._geoms_by_body.get(body, ()):
            geometry: dict[str, Any]
            if piece.mesh:
                geometry = {
                    "type": "mesh",
                    "mesh": self._declare_mesh(scene.meshes.add_mesh(piece.mesh, name)),
                }
            else:
                size = (
                    _INFINITE_PLANE_SIZE
                    if piece.shape == "plane"
                    else np.maximum(piece.size[_SIZE_INDICES_BY_SHAPE[piece.shape]], 1e-9)
                )
                geometry = {"type": piece.shape, "size": size}
            add_element(
                element,
                "geom",
                name=self._namespace.claim_name(name),
                **geometry,
                pos=pose.position,
                quat=pose.orientation,
                friction=model.materials.dynamic_friction[model.colliders.material[collider]],
                group=_HIDDEN_GROUP if body in scene.visuals_by_body else None,
                **(self._masks[collider] if self._masks else {}),
            )

    def _declare_mesh(self, file: str) -> str:
        if file not in self._mesh_names:
            self._mesh_names[file] = PurePosixPath(file).stem
            add_element(
                self._assets, "mesh", name=self._mesh_names[file], file=file, inertia="shell"
            )  # it may be flat
        return self._mesh_names[file]


def _compute_contact_masks(scene: ExportScene) -> list[dict[str, int]]:
    """Return each collider's contype and conaffinity, or nothing if the defaults serve."""
    model = scene.model
    if not any(map(model.groups.has_filter, range(len(model.groups)))):
        return []
    classes, collides = compute_filter_classes(model)
    if len(collides) > _MAX_CLASS_COUNT:
        message = f"collision groups are left out: there are more than {_MAX_CLASS_COUNT} combinations"
        scene.losses.add(list_grouped_paths(scene), "collision_filter", message)
        return []
    bits = 1 << np.arange(len(collides))
    return [
        {"contype": int(bits[index]), "conaffinity": int(bits[collides[index]].sum())} for index in classes
    ]


def list_grouped_paths(scene: ExportScene) -> list[str]:
    """Return the bodies, and the colliders with no body, that a collision group filters."""
    model = scene.model
    has_filter = np.array([*map(model.groups.has_filter, range(len(model.groups))), False])
    rows = np.flatnonzero(has_filter[model.colliders.group])
    return [
        model.bodies.path[body] if (body := model.colliders.body[row]) >= 0 else model.colliders.path[row]
        for row in rows
    ]


def _record_friction_losses(scene: ExportScene) -> None:
    model, is_used = scene.model, compute_used_material_mask(scene)
    materials = model.materials
    paths = materials.path[is_used & (materials.static_friction != materials.dynamic_friction)]
    scene.losses.add(
        paths, "material", "static friction becomes equal to dynamic: MuJoCo has one coefficient"
    )
    record_material_losses(
        scene, MATERIAL_COLUMNS[2:], "restitution, compliance and combine modes are left out"
    )
    if len(set(materials.dynamic_friction[is_used].tolist())) > 1:
        scene.losses.add(["/"], "material", "where two materials touch, MuJoCo uses the higher friction")
    for row, slots in enumerate(model.colliders.slot_materials):
        if slots is not None:
            paths = [path or model.colliders.path[row] for path in materials.path[slots]]
            scene.losses.add(paths, "material", "a mesh has one material, not one for each face")


def add_excluded_pairs(scene: ExportScene, contact: Element) -> None:
    """Exclude each pair of bodies whose colliders are all filtered. If only some are, record a loss."""
    model, pair_filter = scene.model, PairFilter(scene.model)
    solid_rows = np.flatnonzero(compute_solid_collider_mask(model))
    rows_by_body = {
        body: solid_rows[i].tolist() for body, i in group_indices_by_key(model.colliders.body[solid_rows])
    }
    for pair in list_filtered_body_pairs(model):
        sides = [rows_by_body.get(body, []) for body in pair]
        if not any(pair_filter.can_collide(*rows) for rows in product(*sides)):
            add_element(contact, "exclude", body1=scene.body_names[pair[0]], body2=scene.body_names[pair[1]])
            continue
        paths = [
            *model.bodies.path[[body for body in pair if body >= 0]],
            *model.colliders.path[sides[0] if pair[0] < 0 else []],
        ]
        scene.losses.add(
            paths,
            "collision_filter",
            "a filtered pair of single colliders is left out: MuJoCo filters whole bodies",
        )
