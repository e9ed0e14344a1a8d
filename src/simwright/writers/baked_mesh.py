"""The placement of a baked mesh's pieces in the hierarchy, where a Gprim must not have Gprim descendants.

They normally go into a sibling of the mesh. If they must be below the mesh's own prim, that prim becomes an
Xform, and a child takes over its visual geometry.
"""

import re
from dataclasses import dataclass

from pxr import Gf, Sdf, Usd, UsdGeom

from simwright.contract.table import RIGID_BODY_API
from simwright.writers.opinions import Opinions, PropertyOpinion
from simwright.writers.variant_scope import get_selections

_SUBTREE_RELATIONSHIPS = re.compile(
    r"prototypes|physics:filteredPairs|physxContactReport:.*|collection:collider.*"
)
_SUBTREE_SCHEMAS = {RIGID_BODY_API, "PhysicsArticulationRootAPI"}


def find_subtree_targets(stage: Usd.Stage) -> set[Sdf.Path]:
    """Find the prims that a physics relationship targets to select the colliders at or below them."""
    return {
        target
        for prim in stage.Traverse(Usd.TraverseInstanceProxies())
        for name in filter(_SUBTREE_RELATIONSHIPS.fullmatch, prim.GetAuthoredPropertyNames())
        if prim.HasRelationship(name)
        for target in prim.GetRelationship(name).GetTargets()
    }


def is_sibling_equivalent(mesh: Usd.Prim, subtree_targets: set[Sdf.Path]) -> bool:
    """Return whether pieces in a sibling of `mesh` behave as they would below it."""
    return not (
        mesh.GetPath().IsRootPrimPath()  # a reference to the mesh would leave the sibling out
        or mesh.GetPath() in subtree_targets
        or _SUBTREE_SCHEMAS.intersection(mesh.GetAppliedSchemas())
        or get_selections(mesh)
        or UsdGeom.Xformable(mesh).TransformMightBeTimeVarying()
    )


def read_transform(prim: Usd.Prim, offset: Gf.Matrix4d) -> Opinions:
    """Return the opinions that give a sibling the transform of `prim`, after the local matrix `offset`."""
    xformable = UsdGeom.Xformable(prim)
    matrix = xformable.GetLocalTransformation(prim.GetStage().GetStartTimeCode())
    return create_transform(offset * matrix, xformable.GetResetXformStack())


def create_transform(matrix: Gf.Matrix4d, resets_stack: bool = False) -> Opinions:
    """Create the opinions that make `matrix` a prim's transform, in world space if `resets_stack`."""
    if matrix == Gf.Matrix4d(1) and not resets_stack:
        return Opinions()
    order = ("!resetXformStack!",) * resets_stack + ("xformOp:transform",)
    xform_op = PropertyOpinion("xformOp:transform", "matrix4d", matrix)
    return Opinions(properties=(xform_op, PropertyOpinion("xformOpOrder", "token[]", order, True)))


def list_subsets(mesh: Usd.Prim) -> list[Usd.Prim]:
    """List the GeomSubset children of `mesh`."""
    children = mesh.GetFilteredChildren(Usd.TraverseInstanceProxies())
    return [child for child in children if child.IsA(UsdGeom.Subset)]


def copy_geometry(mesh: Usd.Prim, layer: Sdf.Layer, path: Sdf.Path) -> None:
    """Define a prim at `path` in `layer` with the attributes and subsets of `mesh` that are not inherited."""
    temporary_stage = Usd.Stage.CreateInMemory()
    copy = temporary_stage.DefinePrim("/Copy", mesh.GetTypeName())
    names = set(copy.GetPropertyNames()) - set(UsdGeom.Xformable.GetSchemaAttributeNames())
    for attribute in mesh.GetAuthoredAttributes():
        if attribute.GetName() in names or attribute.GetName().startswith(("primvars:", "subsetFamily:")):
            attribute.FlattenTo(copy)
    for subset in list_subsets(mesh):
        subset_copy = temporary_stage.DefinePrim(f"/Copy/{subset.GetName()}", "GeomSubset")
        for attribute in subset.GetAuthoredAttributes():
            attribute.FlattenTo(subset_copy)
    Sdf.CreatePrimInLayer(layer, path)
    Sdf.CopySpec(temporary_stage.GetRootLayer(), copy.GetPath(), layer, path)


@dataclass(frozen=True)
class DefineVisual:
    """The edit that defines the child with a mesh's visual geometry, referenced from `copy_geometry`."""

    geometry: Sdf.Path
    skinning: Opinions
    subset_bindings: tuple[tuple[str, Opinions], ...]

    @classmethod
    def from_mesh(cls, mesh: Usd.Prim, geometry: Sdf.Path) -> DefineVisual:
        """Read the relationships of each `mesh` separately: their targets may be inside its own instance."""
        bindings = (
            (subset.GetName(), Opinions.from_prim(subset, "MaterialBindingAPI|material:binding.*", mesh))
            for subset in list_subsets(mesh)
        )
        return cls(geometry, Opinions.from_prim(mesh, "SkelBindingAPI|skel:.*"), tuple(bindings))

    def __call__(self, prim: Sdf.PrimSpec) -> None:
        prim.specifier = Sdf.SpecifierDef
        prim.referenceList.Prepend(Sdf.Reference(primPath=self.geometry))
        anchor = prim.path.StripAllVariantSelections().GetParentPath()
        self.skinning(prim, anchor)
        for name, binding in self.subset_bindings:
            binding(Sdf.PrimSpec(prim, name, Sdf.SpecifierOver), anchor)


@dataclass(frozen=True)
class ConvertToXform:
    """The edit that makes a Gprim an Xform, and authors `opinions` on it."""

    opinions: Opinions
    library: str  # the name of the class that holds what the layer references

    def __call__(self, prim: Sdf.PrimSpec) -> None:
        if prim.path.IsPrimVariantSelectionPath():  # the text format cannot give a variant a type
            xform_spec = Sdf.CreatePrimInLayer(prim.layer, f"/{self.library}/Xform")
            prim.referenceList.Prepend(Sdf.Reference(primPath=xform_spec.path))
            xform_spec.typeName = "Xform"
        else:
            prim.typeName = "Xform"
        self.opinions(prim)


def deactivate_prim(prim: Sdf.PrimSpec) -> None:
    """Deactivate `prim`, which removes it from the stage."""
    prim.active = False
