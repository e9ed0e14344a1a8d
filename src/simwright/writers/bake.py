"""Baking: a layer that replaces an asset's cooked colliders by their pieces.

The pieces inherit the mesh's transform, material and collision groups (see `baked_mesh`). Schemas and
properties that apply only to the collider prim itself move to the pieces, and mass properties to the body.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom

from simwright.arrays import take_or_default
from simwright.contract.lookup import BUILT_IN_API_SCHEMAS
from simwright.contract.table import COLLISION_API, MASS_API, MESH_MERGE_API, RIGID_BODY_API
from simwright.errors import InputError, OutputError
from simwright.files import AnyPath
from simwright.geometry import Pose, compose_transforms, decompose_transforms
from simwright.meshes.triangle_mesh import scale_mesh
from simwright.model.collider_masks import compute_dynamic_collider_mask
from simwright.model.tables import Recipe
from simwright.pipeline import Pipeline
from simwright.readers.populate import populate_store
from simwright.readers.prim_edits import PrimEdit
from simwright.readers.stage_source import StageSource
from simwright.shapes.cook import group_colliders_by_recipe
from simwright.shapes.measure import MeasuredCollider
from simwright.shapes.recipes import create_convex_union, create_source_mesh, get_recipe_scale
from simwright.shapes.source_signature import compute_source_signature
from simwright.shapes.tables import Shape
from simwright.writers import baked_mesh
from simwright.writers.authoring import write_overlay
from simwright.writers.colliders import (
    create_material_binding,
    create_mesh_collider_opinions,
    define_collider_prims,
    iter_mass_opinions,
)
from simwright.writers.opinions import Opinions, PropertyOpinion, relativize_instance_target
from simwright.writers.point_instances import resolve_prim_path
from simwright.writers.source_record import RecordSource
from simwright.writers.variant_scope import Alternative, author_in_variants, iter_alternatives

_INERTIA_ATTRIBUTES = {"physics:diagonalInertia", "physics:principalAxes"}  # valid only together
# Patterns of a collider's schemas and properties: those moved to its pieces, and those removed.
_MOVED_PATTERN = (
    r"(Physx|Newton|Mjc)CollisionAPI|PhysxTriggerAPI"
    r"|physics:collisionEnabled|physxCollision:.*|newton:contact.*"
)
_REMOVED_PATTERN = (
    r"\w*CollisionAPI|PhysxCookedDataAPI.*|physics:approximation|physx\w+Collision:.*|physxCookedData:.*"
    r"|newton:maxHullVertices|collection:collisionmeshes:.*"
)
# Further patterns for a collider that is not also a rigid body, to which these would belong.
_NON_BODY_MOVED_PATTERN = (
    r"PhysicsFilteredPairsAPI|PhysxContactReportAPI"
    r"|physics:(filteredPairs|simulationOwner)|physxContactReport:.*|mjc:.*"
)
_NON_BODY_REMOVED_PATTERN = r"\w+MassAPI|physics:(mass|density|centerOfMass|diagonalInertia|principalAxes)"


def bake_colliders(
    asset: Pipeline, path: AnyPath, fits: Sequence[MeasuredCollider] | None = None, *, force: bool = False
) -> int:
    """Write a layer at `path` with the cooked shapes of `asset`, or with `fits`, as plain colliders.

    Returns the number of replaced colliders.
    """
    with write_overlay(asset.source, path, "bake", force=force) as layer:
        assert isinstance(asset.source, StageSource)  # write_overlay has verified it
        if not len(asset.model.colliders):
            raise InputError(
                f"{asset.name} has no colliders to bake. To give a visual model physics, run "
                "`simwright prepare INPUT -o ASSET`"
            )
        baker = _ColliderBaker(asset, asset.source, layer, fits)
        for alternative in iter_alternatives(asset.source) if baker.replacements else ():
            baker.compare_alternative(alternative, path)
        author_in_variants(asset.source.stage, layer, baker.create_edits(), path)
    return len(baker.replacements) + len(baker.removed_rows)


class _ColliderBaker:
    def __init__(
        self, asset: Pipeline, source: StageSource, layer: Sdf.Layer, fits: Sequence[MeasuredCollider] | None
    ) -> None:
        self.asset, self.model, self.stage, self.layer = asset, asset.model, source.stage, layer
        self.dynamic_mask = compute_dynamic_collider_mask(self.model)
        self.is_fitted = fits is not None
        self.library_name = _find_unused_name(self.stage.GetPseudoRoot(), "_baked")
        self.library_shapes: dict[tuple[Shape, bool], tuple[Sdf.Path, tuple[str, ...]]] = {}
        self.visual_paths: dict[Sdf.Path, Sdf.Path] = {}  # the copy of each mesh that becomes an Xform
        self.variant_dependent_bodies: set[int] = set()  # their mass properties are not authored
        if fits is None:
            groups = group_colliders_by_recipe(self.model).items()
            cooked_shapes = [(rows, self.model.recipes[i], asset.shapes.cooked[i]) for i, rows in groups]
        else:
            cooked_shapes = [(fit.colliders, fit.recipe, fit.shape) for fit in fits]
        self.replacements: dict[int, tuple[Recipe, Shape]] = {
            row: (recipe, shape)
            for rows, recipe, shape in cooked_shapes
            for row in rows.tolist()
            if shape and not (self._is_own_mesh(row, recipe) and self._is_unchanged(row, recipe))
        }
        # For a replaced collider, the others that its pieces replace too.
        self.merged_rows: dict[int, list[int]] = {
            row: others
            for fit in fits or ()
            for row, others in zip(fit.colliders.tolist(), fit.merged_colliders.tolist(), strict=False)
        }
        self.fitted_visual_paths: dict[int, tuple[str, ...]] = {
            row: paths
            for fit in fits or ()
            for row, paths in zip(
                fit.colliders.tolist(), (fit.visual_paths, *fit.copy_visual_paths), strict=False
            )
        }
        self.signatures: dict[Shape, tuple[float, ...]] = {}  # of each shape's source mesh
        self.removed_rows = {row for others in self.merged_rows.values() for row in others}

    def _is_own_mesh(self, row: int, recipe: Recipe) -> bool:
        """Return whether `recipe` has the geometry of the collider at `row`, not that of a visible mesh."""
        return recipe.geometry is self.model.recipes[self.model.colliders.recipe[row]].geometry

    def _is_unchanged(self, row: int, recipe: Recipe) -> bool:
        return {recipe.shape, self.model.colliders.shape[row]} == {"triangle_mesh"}

    def compare_alternative(self, alternative: Alternative, path: AnyPath) -> None:
        """Record bodies whose mass differs under `alternative`. Raise `OutputError` if a collider does."""
        variant_asset = Pipeline(populate_store(alternative.source), alternative.source)
        colliders, bodies = self.model.colliders, self.model.bodies
        for owner, rows in self._collider_rows.items():
            if alternative.is_scoped(owner):
                continue
            for prim_path, row in rows.items():
                expected = _snapshot_collider(self.asset, colliders.path[row])
                actual = _snapshot_collider(variant_asset, colliders.path[row])
                if alternative.is_scoped(prim_path) or expected != actual:
                    raise OutputError(
                        f"cannot write {path}: the collider {owner} depends on {alternative.describe()}, "
                        f"which cannot scope an edit of that prim. Move the set to {owner} or an ancestor"
                    )
        for body in set(colliders.body[list(self.replacements)].tolist()) - {-1}:
            body_path = bodies.path[body]
            if alternative.is_scoped(resolve_prim_path(self.stage, body_path)):
                continue
            if _snapshot_mass(self.asset, body_path) != _snapshot_mass(variant_asset, body_path):
                self.variant_dependent_bodies.add(body)

    @cached_property
    def _collider_rows(self) -> dict[str, dict[str, int]]:
        """For each collider prim that is replaced, the row of each of its shapes by prim path."""
        colliders = self.model.colliders
        owners = [resolve_prim_path(self.stage, path) for path in colliders.owner.tolist()]
        replaced_rows = *self.replacements, *sorted(self.removed_rows)
        rows_by_owner: dict[str, dict[str, int]] = {owners[row]: {} for row in replaced_rows}
        for owner in list(rows_by_owner):
            ancestors = _iter_ancestor_colliders(self.stage.GetPrimAtPath(owner))
            rows_by_owner |= {ancestor: {} for ancestor in ancestors}
        for row, owner in enumerate(owners):
            if owner in rows_by_owner:
                rows_by_owner[owner].setdefault(resolve_prim_path(self.stage, colliders.path[row]), row)
        return rows_by_owner

    def create_edits(self) -> dict[str, PrimEdit]:
        """Create the edit of each prim path."""
        opinions: dict[str, Opinions] = defaultdict(Opinions)
        pieces_by_path: dict[str, tuple[_DefinePieces, int]] = {}
        for owner, rows in self._collider_rows.items():
            for path, edit in self._iter_collider_edits(owner, rows):
                if isinstance(edit, Opinions):
                    opinions[path] += edit
                else:
                    pieces_by_path[path] = edit, rows[path]
        for path, mass_opinions in self._iter_body_mass_edits():
            opinions[path] += mass_opinions
        edits: dict[str, PrimEdit] = dict(opinions)
        subtree_targets = baked_mesh.find_subtree_targets(self.stage) if pieces_by_path else set()
        for path, (pieces_edit, row) in pieces_by_path.items():
            prim, offset = self.stage.GetPrimAtPath(path), self._compute_shear_correction(row)
            if prim.IsA(UsdGeom.Gprim) and baked_mesh.is_sibling_equivalent(prim, subtree_targets):
                sibling_name = _find_unused_name(prim.GetParent(), f"{prim.GetName()}_Baked")
                sibling_path = f"{prim.GetParent().GetPath()}/{sibling_name}"
                transform = baked_mesh.read_transform(prim, offset)
                anchor = f"../{prim.GetName()}"
                record = self._record_source(row, anchor, offset)
                edits[sibling_path] = replace(pieces_edit, anchor=anchor, transform=transform, record=record)
                continue
            if prim.IsA(UsdGeom.Gprim):
                edits[path] = baked_mesh.ConvertToXform(opinions[path], self.library_name)
                edits |= self._move_visual(prim)
            child_path = f"{path}/{_find_unused_name(prim, 'Baked')}"
            transform, record = baked_mesh.create_transform(offset), self._record_source(row, "..", offset)
            edits[child_path] = replace(pieces_edit, transform=transform, record=record)
        return edits

    def _record_source(self, row: int, anchor: str, offset: Gf.Matrix4d) -> PrimEdit:
        """Create the edit that records the source of the pieces. `anchor` is their path to the mesh."""
        if offset != Gf.Matrix4d(1):  # the pieces are not in the mesh's frame
            return Opinions()
        (recipe, shape), mesh_path = self.replacements[row], self.model.colliders.path[row]
        if shape not in self.signatures:
            scale = get_recipe_scale(recipe)
            mesh = scale_mesh(create_source_mesh(recipe), 1 / np.where(scale, scale, 1))
            self.signatures[shape] = compute_source_signature(mesh) if len(mesh.triangles) else ()
        sources = [mesh_path] if self._is_own_mesh(row, recipe) else self.fitted_visual_paths.get(row, ())
        paths = tuple(
            posixpath.normpath(f"{anchor}/{posixpath.relpath(path, mesh_path)}") for path in sources
        )
        return RecordSource(self.signatures[shape], paths) if self.signatures[shape] and paths else Opinions()

    def _compute_shear_correction(self, row: int) -> Gf.Matrix4d:
        """Compute the local matrix that removes shear from a collider of spheres, as the simulator does."""
        colliders, (_, shape) = self.model.colliders, self.replacements[row]
        if not shape.spheres or "[" in colliders.path[row]:
            return Gf.Matrix4d(1)
        world_matrix = self.model.store.world_transforms[colliders.row[[row]]]
        if not decompose_transforms(world_matrix).sheared[0]:
            return Gf.Matrix4d(1)
        local_pose = Pose(colliders.position[[row]], colliders.orientation[[row]])
        pose = self.model.bodies.get_poses(colliders.body[[row]]) @ local_pose
        meters_per_unit = self.model.scene.meters_per_unit
        recipe_scale = get_recipe_scale(self.model.recipes[colliders.recipe[row]])
        scale = colliders.scale[row] * recipe_scale / meters_per_unit
        unsheared_matrix = compose_transforms(pose.position / meters_per_unit, pose.orientation, scale)
        return Gf.Matrix4d(unsheared_matrix[0] @ np.linalg.pinv(world_matrix[0]))

    def _move_visual(self, mesh: Usd.Prim) -> dict[str, PrimEdit]:
        """Return the edits that move the geometry and the GeomSubsets of `mesh` to a new child."""
        original = (mesh.GetPrimInPrototype() if mesh.IsInstanceProxy() else mesh).GetPath()
        if original not in self.visual_paths:
            self.visual_paths[original] = Sdf.Path(f"/{self.library_name}/Visual_{len(self.visual_paths)}")
            baked_mesh.copy_geometry(mesh, self.layer, self.visual_paths[original])
        subset_paths = (subset.GetPath().pathString for subset in baked_mesh.list_subsets(mesh))
        visual = baked_mesh.DefineVisual.from_mesh(mesh, self.visual_paths[original])
        visual_path = f"{mesh.GetPath()}/{_find_unused_name(mesh, 'Visual')}"
        return {**dict.fromkeys(subset_paths, baked_mesh.deactivate_prim), visual_path: visual}

    def _iter_body_mass_edits(self) -> Iterator[tuple[str, Opinions]]:
        """Yield the mass properties of each non-static body prim that has a replaced collider."""
        bodies = self.model.bodies
        rows = np.unique(self.model.colliders.body[list(self.replacements)])
        rows = rows[take_or_default(bodies.motion != "static", rows, False)]
        rows = np.setdiff1d(rows, list(self.variant_dependent_bodies))
        mass_opinions = iter_mass_opinions(self.model, self.asset.masses, rows)
        properties_by_prim = defaultdict(list)
        for path, opinions in zip(bodies.path[rows], mass_opinions, strict=True):
            properties_by_prim[resolve_prim_path(self.stage, path)].append(opinions.properties)
        # Point instances of different scales share a prototype, but only some of their mass properties.
        for path, (first, *others) in properties_by_prim.items():
            common = {opinion.name: opinion for opinion in first if all(opinion in other for other in others)}
            if not common.keys() >= _INERTIA_ATTRIBUTES:
                common = {name: common[name] for name in common if name not in _INERTIA_ATTRIBUTES}
            yield path, Opinions((MASS_API,), properties=tuple(common.values()))

    def _iter_collider_edits(
        self, owner: str, rows: dict[str, int]
    ) -> Iterator[tuple[str, Opinions | _DefinePieces]]:
        """Yield the edits that replace the collider `owner` by a collider for each shape or piece."""
        collider = self.stage.GetPrimAtPath(owner)
        schemas = _list_applied_schemas(collider)
        moved_pattern, removed_pattern = _MOVED_PATTERN, _REMOVED_PATTERN
        if RIGID_BODY_API not in schemas:
            moved_pattern += f"|{_NON_BODY_MOVED_PATTERN}"
            removed_pattern += f"|{_NON_BODY_REMOVED_PATTERN}"
        yield owner, Opinions.from_prim(collider, f"{moved_pattern}|{removed_pattern}").to_blocking_opinions()
        for path, row in rows.items():
            if row in self.removed_rows:
                continue
            prim = self.stage.GetPrimAtPath(path)
            opinions = Opinions.from_prim(collider, moved_pattern, prim) + self._bind_material(row, prim)
            yield path, self._create_shape_edit(row, opinions, MESH_MERGE_API in schemas)

    def _bind_material(self, row: int, prim: Usd.Prim) -> Opinions:
        """Bind the collider's material directly, since some parsers miss an inherited binding."""
        if not (material_path := self.model.materials.path[self.model.colliders.material[row]]):
            return Opinions()
        return create_material_binding(relativize_instance_target(prim, Sdf.Path(material_path)))

    def _create_shape_edit(self, row: int, opinions: Opinions, is_merged: bool) -> Opinions | _DefinePieces:
        colliders = self.model.colliders
        if row not in self.replacements:
            if colliders.recipe[row] >= 0:
                return opinions + create_mesh_collider_opinions("none")
            return opinions + Opinions((COLLISION_API,))
        recipe, shape = self.replacements[row]
        if "[" in colliders.path[row] or colliders.body[row] in self.variant_dependent_bodies:
            opinions += self._create_density_opinions(row, recipe, shape)
        resolution = dict(recipe.parameters).get("resolution", 0) if self.is_fitted else 0
        if self.dynamic_mask[row] and not self.is_fitted:
            shape = shape.with_hulls
        uses_hulls = bool(shape.hulls)
        is_in_place = self._is_own_mesh(row, recipe) and not is_merged
        if recipe.shape in ("sdf", "triangle_mesh") and not uses_hulls and is_in_place:
            return opinions + create_mesh_collider_opinions("sdf" if resolution else "none", resolution)
        if (shape, uses_hulls) not in self.library_shapes:
            shape_path = f"/{self.library_name}/Shape_{len(self.library_shapes)}"
            shape_spec = Sdf.CreatePrimInLayer(self.layer, shape_path)
            shape_spec.nameParent.specifier = Sdf.SpecifierClass
            pieces = define_collider_prims(shape_spec, recipe, shape, resolution)
            self.library_shapes[shape, uses_hulls] = shape_spec.path, tuple(piece.name for piece in pieces)
        if colliders.double_sided[row] and shape.mesh and not uses_hulls:
            opinions += Opinions(properties=(PropertyOpinion("doubleSided", "bool", True),))
        return _DefinePieces(opinions, *self.library_shapes[shape, uses_hulls])

    def _create_density_opinions(self, row: int, recipe: Recipe, shape: Shape) -> Opinions:
        """Author the density that gives the pieces the mass of the collider at `row`, at any scale."""
        colliders, scene = self.model.colliders, self.model.scene
        scale = colliders.scale[row] * get_recipe_scale(self.model.recipes[colliders.recipe[row]])
        convex_union = create_convex_union(shape)
        cooked_volume = convex_union.piece_moments[0].sum() if convex_union else shape.moments.volume
        volume = cooked_volume * (scale / get_recipe_scale(recipe)).prod()
        mass = self.asset.masses.collider_mass[[row, *self.merged_rows.get(row, ())]].sum()
        si_density = mass / (abs(volume) or np.inf)
        density = float(si_density * scene.meters_per_unit**3 / scene.kilograms_per_unit)
        return Opinions((MASS_API,), properties=(PropertyOpinion("physics:density", "float", density),))


@dataclass(frozen=True)
class _DefinePieces:
    """The edit that defines a prim referencing the pieces of a mesh, which the layer stores once."""

    opinions: Opinions
    library_path: Sdf.Path
    piece_names: tuple[str, ...]
    anchor: str = ".."  # the mesh, to which the targets in `opinions` are relative
    transform: Opinions = field(default_factory=Opinions)
    record: PrimEdit = field(default_factory=Opinions)

    def __call__(self, prim: Sdf.PrimSpec) -> None:
        prim.specifier, prim.typeName = Sdf.SpecifierDef, "Xform"
        prim.referenceList.Prepend(Sdf.Reference(primPath=self.library_path))
        self.transform(prim)
        self.record(prim)
        mesh_path = Sdf.Path(self.anchor).MakeAbsolutePath(prim.path.StripAllVariantSelections())
        for name in self.piece_names if self.opinions != Opinions() else ():
            self.opinions(Sdf.PrimSpec(prim, name, Sdf.SpecifierOver), mesh_path)


def _snapshot_collider(asset: Pipeline, path: str) -> list[object]:
    """Return the inputs of the pieces of the collider at `path`, to compare between variants."""
    colliders, materials = asset.model.colliders, asset.model.materials
    if (row := colliders.index.get(path)) is None:
        return []
    shape = asset.shapes.cooked[colliders.recipe[row]] if colliders.recipe[row] >= 0 else None
    density = np.nan_to_num(materials.density[colliders.material[row]])
    moments = shape and [np.asarray(moment).tolist() for moment in shape.moments]
    return [colliders.shape[row], density, moments]


def _snapshot_mass(asset: Pipeline, path: str) -> list[object]:
    if (row := asset.model.bodies.index.get(path)) is None:
        return []
    masses = asset.masses
    return [column[row].tolist() for column in (masses.mass, masses.center, masses.inertia, masses.axes)]


def _iter_ancestor_colliders(prim: Usd.Prim) -> Iterator[str]:
    """Yield the colliders of the same body that would absorb `prim` once it is not a collider itself."""
    while RIGID_BODY_API not in _list_applied_schemas(prim) and (prim := prim.GetParent()):
        schemas = _list_applied_schemas(prim)
        if COLLISION_API in schemas and MESH_MERGE_API not in schemas and not prim.IsA(UsdGeom.Gprim):
            yield prim.GetPath().pathString


def _list_applied_schemas(prim: Usd.Prim) -> list[str]:
    schemas = prim.GetPrimTypeInfo().GetAppliedAPISchemas()
    return [name for schema in schemas for name in (schema, *BUILT_IN_API_SCHEMAS.get(schema, ()))]


def _find_unused_name(parent: Usd.Prim, stem: str) -> str:
    used_names = set(parent.GetAllChildrenNames())
    names = (f"{stem}{number if number > 1 else ''}" for number in count(1))
    return next(name for name in names if name not in used_names)
