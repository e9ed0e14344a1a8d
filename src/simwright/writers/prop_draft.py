"""A prop's layer before it has physics: one root Xform, in metres and Z-up, over or with the visual model."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade

from simwright.arrays import Floats
from simwright.errors import InputError, OutputError
from simwright.files import AnyPath, write_atomically
from simwright.meshes.visual_model import VisualModel
from simwright.readers.layers import suppress_usd_diagnostics
from simwright.readers.prim_edits import author_edits
from simwright.readers.stage_source import StageSource
from simwright.readers.visuals import read_visuals
from simwright.store.source import VisualMeshes
from simwright.writers import authoring
from simwright.writers.colliders import define_prim
from simwright.writers.opinions import Opinions, PropertyOpinion
from simwright.writers.visuals import TextureDirectory, define_visual_model, find_unused_name, make_prim_name

_STAGE_METADATA = {"upAxis": "Z", "metersPerUnit": 1.0, "kilogramsPerUnit": 1.0}
_RESET_OP = "!resetXformStack!"
_SIMILARITY_TOLERANCE = 1e-6


class PropDraft:
    """The layer of a prop, composed in memory. Paths are those of its stage."""

    def __init__(self, layer: Sdf.Layer, root: str, source: StageSource | None = None) -> None:
        for key, value in _STAGE_METADATA.items():
            layer.pseudoRoot.SetInfo(key, value)
        layer.defaultPrim = root.lstrip("/")
        self.layer, self.root, self.is_overlay = layer, root, source is not None
        self.stage = (
            Usd.Stage.Open(layer, source.stage.GetPathResolverContext()) if source else Usd.Stage.Open(layer)
        )
        self.time = Usd.TimeCode(self.stage.GetStartTimeCode())
        self.warnings: list[str] = []
        self._moves: list[tuple[Sdf.Path, Sdf.Path]] = []

    def read_visuals(self) -> VisualMeshes:
        """Read the visible geometry as it is composed now."""
        return read_visuals(self.stage, self.time, 1.0)

    def compute_world_matrix(self, path: str | Sdf.Path) -> Floats:
        """Compute the (4, 4) row-vector matrix of the prim at `path`."""
        return np.array(
            UsdGeom.XformCache(self.time).GetLocalToWorldTransform(self.stage.GetPrimAtPath(path))
        )

    def define_child(self, parent: str | Sdf.Path, stem: str, type_name: str) -> Sdf.PrimSpec:
        """Define a prim below `parent`, named `stem` unless that name is taken."""
        name = find_unused_name(stem, self.stage.GetPrimAtPath(parent).GetAllChildrenNames())
        return define_prim(Sdf.CreatePrimInLayer(self.layer, parent), name, type_name)

    def append_transform(self, path: str | Sdf.Path, matrix: Floats, label: str) -> None:
        """Apply `matrix`, as an xformOp named `label`, after the local transform of the prim at `path`."""
        prim = self.stage.GetPrimAtPath(path)
        if np.allclose(matrix, np.eye(4), rtol=0, atol=1e-12):
            return
        if not prim.IsA(UsdGeom.Xformable):
            if prim.GetTypeName() in ("", "Scope"):
                self._remove_instancing(prim.GetPath())
                for child in self.stage.GetPrimAtPath(path).GetChildren():
                    self.append_transform(child.GetPath(), matrix, label)
            return
        order = list(UsdGeom.Xformable(prim).GetXformOpOrderAttr().Get() or ())
        name = find_unused_name(f"xformOp:transform:{label}", order)
        order.insert(0, name)
        xform_op = PropertyOpinion(name, "matrix4d", Gf.Matrix4d(matrix))
        opinions = Opinions(
            properties=(xform_op, PropertyOpinion("xformOpOrder", "token[]", (*order,), True))
        )
        opinions(Sdf.CreatePrimInLayer(self.layer, path))

    def can_be_body(self, path: str | Sdf.Path) -> bool:
        """Return whether the prim at `path` is an Xform at rest, with no mirroring and a uniform scale."""
        prim = self.stage.GetPrimAtPath(path)
        if not prim.IsA(UsdGeom.Xform) or UsdGeom.Xformable(prim).TransformMightBeTimeVarying():
            return False
        linear = self.compute_world_matrix(path)[:3, :3]
        scales = np.linalg.svd(linear, compute_uv=False)
        return bool(np.linalg.det(linear) > 0 and np.ptp(scales) <= _SIMILARITY_TOLERANCE * scales.min())

    def create_body_prim(self, part_paths: Sequence[str], name: str) -> str:
        """Return the path of a prim that can be a body, and that holds the prims first at `part_paths`.

        That is the part itself if possible, and otherwise a new Xform called `name`. Call it for outer parts
        first. A prop that holds its own geometry gets no nested bodies, which older simulators reject.
        """
        paths = [self._follow_moves(path) for path in part_paths]
        for path in paths:
            self._remove_instancing(path.GetParentPath())
        first, root = paths[0], Sdf.Path(self.root)
        if len(paths) == 1 and self.can_be_body(first):
            self._remove_instancing(first)
            is_in_place = self.is_overlay or first.GetParentPath() == root
            return str(first if is_in_place else self._move_prim(first, root))
        parent = first.GetParentPath()
        body = self.define_child(
            parent if self.is_overlay and self.can_be_body(parent) else root, name, "Xform"
        )
        for path in paths:
            self._move_prim(path, body.path)
        return str(body.path)

    def _follow_moves(self, original_path: str) -> Sdf.Path:
        path = Sdf.Path(original_path)
        for old_path, new_path in self._moves:
            path = path.ReplacePrefix(old_path, new_path)
        return path

    def _remove_instancing(self, path: Sdf.Path) -> None:
        """Make the prim at `path` and its ancestors plain prims, whose children take opinions."""
        for prefix in path.GetPrefixes():
            if self.stage.GetPrimAtPath(prefix).IsInstance():
                Sdf.CreatePrimInLayer(self.layer, prefix).instanceable = False

    def _move_prim(self, path: Sdf.Path, parent: Sdf.Path) -> Sdf.Path:
        """Move a prim below `parent`, with its world transform unchanged, and return its new path.

        A layer cannot move the prims of its sublayer, so it references the original and deactivates it.
        """
        material = UsdShade.MaterialBindingAPI(self.stage.GetPrimAtPath(path)).ComputeBoundMaterial()[0]
        material_path = material and material.GetPath()
        old_matrix, new_matrix = map(self.compute_world_matrix, (path.GetParentPath(), parent))
        spec = self.define_child(parent, path.name, "")
        new_path = spec.path
        if self.is_overlay:
            spec.referenceList.Prepend(Sdf.Reference(primPath=path))
            spec.active, Sdf.CreatePrimInLayer(self.layer, path).active = True, False
        else:
            Sdf.CopySpec(self.layer, path, self.layer, new_path)
            self.stage.RemovePrim(path)
        self._moves.append((path, new_path))
        self.append_transform(new_path, old_matrix @ np.linalg.inv(new_matrix), "formerParent")
        binding = UsdShade.MaterialBindingAPI(self.stage.GetPrimAtPath(new_path))
        if material_path and not binding.ComputeBoundMaterial()[0]:  # it was inherited, or has moved
            authoring.edit_api_schemas(spec, add=["MaterialBindingAPI"])
            authoring.set_relationship_targets(spec, "material:binding", [material_path])
        return new_path

    def gather_roots(self, paths: Iterable[str]) -> None:
        """Move the root prims at `paths` below the prop's root, and redirect what targets them."""
        self._remove_instancing(Sdf.Path(self.root))
        for path in paths:
            self._move_prim(Sdf.Path(path), Sdf.Path(self.root))
        self.redirect_targets()

    def redirect_targets(self) -> None:
        """Make each relationship and connection that targets a moved prim target its new path."""
        if not self._moves or not self.is_overlay:
            return
        edits = {}
        for prim in self.stage.Traverse(Usd.TraverseInstanceProxies()):
            opinions = []
            for name in prim.GetAuthoredPropertyNames():
                is_relationship = prim.HasRelationship(name)
                targets = (
                    prim.GetRelationship(name).GetTargets()
                    if is_relationship
                    else prim.GetAttribute(name).GetConnections()
                )
                if (new_targets := [self._follow_moves(target) for target in targets]) == targets:
                    continue
                if is_relationship:
                    opinions.append(PropertyOpinion(name, "", tuple(new_targets)))
                elif not prim.IsInstanceProxy():
                    prim.GetAttribute(name).SetConnections(new_targets)
            if opinions:
                edits[str(prim.GetPath())] = Opinions(properties=tuple(opinions))
        author_edits(self.stage, self.layer, edits)

    def normalize_root(self, basis: Floats) -> None:
        """Make the root a plain Xform, and transform the model by `basis`.

        The correction is on the root's children: a scene that places the prop replaces the root's xformOps.
        """
        spec, prim = Sdf.CreatePrimInLayer(self.layer, self.root), self.stage.GetPrimAtPath(self.root)
        if not prim.IsA(UsdGeom.Xformable):
            spec.typeName = "Xform"
        if not Usd.ModelAPI(prim).GetKind():
            spec.kind = "component"
        if np.array_equal(basis, np.eye(4)) and self.can_be_body(self.root):
            return
        matrix = self.compute_world_matrix(self.root) @ basis
        Opinions(properties=(PropertyOpinion("xformOpOrder", "token[]", (), True),))(spec)
        for child in self.stage.GetPrimAtPath(self.root).GetChildren():
            self.append_transform(child.GetPath(), matrix, "toMeters")


def check_prop_target(path: AnyPath, file: AnyPath, *, force: bool = False) -> None:
    """Raise `OutputError` if a prop made from the mesh `file` cannot be written to `path`."""
    trailer = authoring.create_trailer("prop", Path(file).name)
    authoring.check_layer_output(path, [file], force=force, trailer=trailer)


@contextmanager
def write_standalone_prop(
    model: VisualModel, file: AnyPath, path: AnyPath, *, force: bool
) -> Iterator[PropDraft]:
    """Yield a draft with the `model` of the mesh `file`, and write it with its textures at the end."""
    check_prop_target(path, file, force=force)
    layer, textures = Sdf.Layer.CreateAnonymous(".usdc"), TextureDirectory(Path(os.path.realpath(path)), {})
    root = define_prim(layer, make_prim_name(Path(file).stem), "Xform")
    root.kind = "component"
    define_visual_model(root, model, textures)
    new_files = {
        image: data
        for image, data in textures.files.items()
        if not image.is_file() or image.read_bytes() != data
    }
    for image in new_files:
        if image.exists() and not force:
            raise OutputError(
                f"will not overwrite {image}: it was edited after simwright wrote it. Choose another name "
                "for the prop, or replace it with --force (force=True in Python)"
            )
    draft = PropDraft(layer, str(root.path))
    draft.warnings += model.warnings
    yield draft
    for image, data in new_files.items():
        with write_atomically(image, [file]) as temporary_path:
            temporary_path.write_bytes(data)
    authoring.save_layer(layer, path, authoring.create_trailer("prop", Path(file).name), force=force)


@contextmanager
def write_overlay_prop(
    source: StageSource, basis: Floats, path: AnyPath, *, force: bool
) -> Iterator[PropDraft]:
    """Yield a draft over the USD model `source`, transformed by `basis`, and write it when the block ends.

    The model is the default prim or, if that has no geometry, every root prim.
    """
    visuals, roots = source.get_visual_meshes(), source.stage.GetPseudoRoot().GetChildren()
    visual_roots = dict.fromkeys("/" + path.split("/")[1].partition("[")[0] for path in visuals.path)
    if not visual_roots:
        raise InputError(f"{source.name} has no visible geometry")
    model_roots = [source.default_prim] if source.default_prim in visual_roots else list(visual_roots)
    first_prim = source.stage.GetPrimAtPath(model_roots[0])
    is_root_usable = len(model_roots) == 1 and first_prim.GetTypeName() in ("", "Scope", "Xform", "SkelRoot")
    new_name = find_unused_name(
        make_prim_name(Path(source.name).stem), source.stage.GetPseudoRoot().GetAllChildrenNames()
    )
    root = model_roots[0] if is_root_usable else f"/{new_name}"
    other_roots = [prim for prim in roots if str(prim.GetPath()) not in (root, *model_roots)]
    libraries = [str(prim.GetPath()) for prim in other_roots if _is_material_library(prim)]
    omitted_roots = [str(prim.GetPath()) for prim in other_roots if str(prim.GetPath()) not in libraries]
    materials = _list_bound_materials(source.stage, model_roots, omitted_roots) if omitted_roots else []

    with authoring.write_overlay(source, path, "prop", force=force) as layer, suppress_usd_diagnostics():
        if not is_root_usable:
            define_prim(layer, new_name, "Xform")
        draft = PropDraft(layer, root, source)
        if omitted_roots:
            draft.warnings.append(
                f"These prims are outside the model, and deactivated: {', '.join(omitted_roots)}."
            )
        if source.has_time_samples:
            draft.warnings.append("The model is animated. Its colliders fit it at its start time.")
        draft.gather_roots([*(path for path in model_roots if path != root), *libraries, *materials])
        for omitted_root in omitted_roots:
            Sdf.CreatePrimInLayer(layer, omitted_root).active = False
        draft.normalize_root(basis)
        _reject_detached_prims(draft, source.name)
        yield draft


def _is_material_library(root: Usd.Prim) -> bool:
    prims = list(Usd.PrimRange(root, Usd.TraverseInstanceProxies()))
    return any(prim.IsA(UsdShade.Material) for prim in prims) and not any(
        prim.IsA(UsdGeom.Gprim) for prim in prims
    )


def _list_bound_materials(stage: Usd.Stage, model_roots: list[str], other_roots: list[str]) -> list[str]:
    """List the materials below `other_roots` that a prim below `model_roots` targets."""
    targets = (
        target
        for root in model_roots
        for prim in Usd.PrimRange(stage.GetPrimAtPath(root), Usd.TraverseInstanceProxies())
        for relationship in prim.GetAuthoredRelationships()
        for target in relationship.GetTargets()
        if str(target.GetPrefixes()[0]) in other_roots and UsdShade.Material(stage.GetPrimAtPath(target))
    )
    return list(dict.fromkeys(map(str, targets)))


def _reject_detached_prims(draft: PropDraft, name: str) -> None:
    for prim in Usd.PrimRange(draft.stage.GetPrimAtPath(draft.root), Usd.TraverseInstanceProxies()):
        if (
            prim.GetPath() != draft.root
            and (xformable := UsdGeom.Xformable(prim))
            and xformable.GetResetXformStack()
        ):
            raise InputError(f"{name}: {prim.GetPath()} has {_RESET_OP}, so it cannot move with the prop")
