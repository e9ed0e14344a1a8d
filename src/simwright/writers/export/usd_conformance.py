"""Making a flattened layer pass OpenUSD's validators. Each repair states what was simulated anyway."""

from collections import Counter

import numpy as np
from pxr import Gf, Sdf, Sdr, Usd, UsdGeom, UsdPhysics, UsdShade, UsdValidation

from simwright.pipeline import Pipeline
from simwright.writers.export.results import LossList

_MDL_COLOR_INPUTS = ("diffuse_color_constant", "diffuse_color", "base_color")
_ROUND_SHAPES = ("sphere", "capsule", "cylinder", "cone")


def repair_layer(layer: Sdf.Layer, asset: Pipeline, losses: LossList) -> None:
    """Edit `layer`, the flattened `asset`, where the validators reject what simulators accept."""
    stage, scene = Usd.Stage.Open(layer), asset.model.scene
    UsdGeom.SetStageMetersPerUnit(stage, scene.meters_per_unit)
    UsdGeom.SetStageUpAxis(stage, scene.up_axis)
    if not stage.GetDefaultPrim():
        paths = [*asset.model.bodies.path, *asset.model.colliders.path]
        layer.defaultPrim = Counter(path.split("/")[1].partition("[")[0] for path in paths).most_common(1)[0][
            0
        ]
    for prim in list(stage.TraverseAll()):
        if prim and prim.IsA(UsdShade.Material):
            _replace_mdl_shaders(UsdShade.Material(prim), losses)
        elif prim and prim.IsA(UsdShade.Shader):
            _repair_input_types(UsdShade.Shader(prim), layer)
        elif prim:
            _repair_bindings(prim)
    _complete_inertias(stage, asset)
    _remove_nonuniform_scales(stage, asset, losses)


def _replace_mdl_shaders(material: UsdShade.Material, losses: LossList) -> None:
    """Remove MDL shaders, whose modules USDZ cannot hold. A material with no other keeps their colour."""
    prim = material.GetPrim()
    stage = prim.GetStage()
    descendants = Usd.PrimRange(prim, Usd.PrimAllPrimsPredicate)
    if not (shaders := [child for child in descendants if child.HasAttribute("info:mdl:sourceAsset")]):
        return
    colors = (
        shader.GetAttribute(f"inputs:{name}").Get()
        for shader in shaders
        for name in _MDL_COLOR_INPUTS
        if shader.HasAttribute(f"inputs:{name}")
    )
    color = next((value for value in colors if isinstance(value, Gf.Vec3f)), None)
    paths = [shader.GetPath() for shader in shaders]
    for path in paths:
        stage.RemovePrim(path)
    for attribute in prim.GetAuthoredAttributes():
        if any(source.GetPrimPath() in paths for source in attribute.GetConnections()):
            prim.RemoveProperty(attribute.GetName())
    if not material.GetSurfaceAttr().HasAuthoredConnections():
        preview = UsdShade.Shader(stage.OverridePrim(paths[0]))
        preview.GetPrim().SetSpecifier(Sdf.SpecifierDef)
        preview.GetPrim().SetTypeName("Shader")
        preview.CreateIdAttr("UsdPreviewSurface")
        if color is not None:
            preview.CreateInput("diffuseColor", Sdf.ValueTypeNames.Color3f).Set(color)
        material.CreateSurfaceOutput().ConnectToSource(
            preview.CreateOutput("surface", Sdf.ValueTypeNames.Token)
        )
    losses.add([prim.GetPath().pathString], "appearance", "an MDL material becomes a preview surface")


def _repair_input_types(shader: UsdShade.Shader, layer: Sdf.Layer) -> None:
    """Give each input the type that its shader declares, where only the role differs, as for a normal."""
    node = Sdr.Registry().GetShaderNodeByIdentifier(shader.GetIdAttr().Get() or "")
    for shader_input in shader.GetInputs() if node else ():
        if declared := node.GetShaderInput(shader_input.GetBaseName()):
            expected, actual = declared.GetTypeAsSdfType().GetSdfType(), shader_input.GetTypeName()
            is_text = {str(expected), str(actual)} == {"string", "token"}
            spec = layer.GetAttributeAtPath(shader_input.GetAttr().GetPath())
            if spec and expected != actual and (is_text or expected.type == actual.type):
                value = spec.default
                spec.SetInfo("typeName", str(expected))
                if value is not None:
                    spec.default = value


def _repair_bindings(prim: Usd.Prim) -> None:
    """Remove bindings to no material, and apply the schema and the family type that the others imply."""
    stage = prim.GetStage()
    for relationship in prim.GetAuthoredRelationships():
        if relationship.GetName().startswith("material:binding"):
            targets = relationship.GetTargets()
            if targets and stage.GetPrimAtPath(targets[-1].GetPrimPath()):
                UsdShade.MaterialBindingAPI.Apply(prim)
            else:
                prim.RemoveProperty(relationship.GetName())
    subset, family = UsdGeom.Subset(prim), UsdShade.Tokens.materialBind
    if subset and subset.GetFamilyNameAttr().Get() == family:
        mesh = UsdGeom.Imageable(prim.GetParent())
        if mesh and UsdGeom.Subset.GetFamilyType(mesh, family) == UsdGeom.Tokens.unrestricted:
            UsdGeom.Subset.SetFamilyType(mesh, family, UsdGeom.Tokens.nonOverlapping)


def _get_editable_prim(stage: Usd.Stage, path: str) -> Usd.Prim | None:
    prim = None if "[" in path else stage.GetPrimAtPath(path)
    return prim if prim and not prim.IsInstanceProxy() else None


def _complete_inertias(stage: Usd.Stage, asset: Pipeline) -> None:
    """Author the effective diagonalInertia and principalAxes of each body that has only one of them."""
    scene, masses = asset.model.scene, asset.masses
    for row, path in enumerate(asset.model.bodies.path):
        if (prim := _get_editable_prim(stage, path)) and prim.HasAPI(UsdPhysics.MassAPI):
            api = UsdPhysics.MassAPI(prim)
            moments, axes = api.GetDiagonalInertiaAttr(), api.GetPrincipalAxesAttr()
            has_moments, has_axes = any(moments.Get() or ()), bool(axes.Get() and axes.Get().GetLength())
            if has_moments != has_axes or (moments.HasAuthoredValue() != axes.HasAuthoredValue()):
                moments.Set(
                    Gf.Vec3f(*masses.inertia[row] / (scene.kilograms_per_unit * scene.meters_per_unit**2))
                )
                axes.Set(Gf.Quatf(*masses.axes[row].tolist()))


def _remove_nonuniform_scales(stage: Usd.Stage, asset: Pipeline, losses: LossList) -> None:
    """Give each round collider with a nonuniform scale its effective radius and height, and no scale."""
    colliders, meters_per_unit = asset.model.colliders, asset.model.scene.meters_per_unit
    for row in np.flatnonzero(np.isin(colliders.shape, _ROUND_SHAPES)):
        if not (prim := _get_editable_prim(stage, colliders.path[row])):
            continue
        xformable = UsdGeom.Xformable(prim)
        scale = np.linalg.norm(
            np.array(xformable.ComputeLocalToWorldTransform(Usd.TimeCode.Default()))[:3, :3], axis=1
        )
        if (
            np.ptp(scale) > 1e-5
            and scale.all()
            and not prim.GetChildren()
            and not prim.HasAPI(UsdPhysics.RigidBodyAPI)
        ):
            xformable.AddScaleOp(UsdGeom.XformOp.PrecisionDouble, "uniform").Set(Gf.Vec3d(*1 / scale))
            prim.GetAttribute("radius").Set(colliders.size[row, 0] / meters_per_unit)
            if prim.HasAttribute("height"):
                prim.GetAttribute("height").Set(2 * colliders.size[row, 2] / meters_per_unit)
            boundable = UsdGeom.Boundable(prim)
            boundable.CreateExtentAttr(boundable.ComputeExtentFromPlugins(boundable, Usd.TimeCode.Default()))
            losses.add(
                [colliders.path[row]], "appearance", "a stretched round collider is drawn as it collides"
            )


def record_validation_errors(stage: Usd.Stage, losses: LossList) -> None:
    """Record what the validators still reject, which only the asset's author can repair."""
    context = UsdValidation.ValidationContext(UsdValidation.ValidationRegistry().GetOrLoadAllValidators())
    for error in context.Validate(stage):
        prims = [site.GetPrim() for site in error.GetSites() if site.IsPrim()]
        paths = [prim.GetPath().pathString for prim in prims if prim] or ["/"]
        losses.add(
            paths, "validation", f"OpenUSD's validators report {error.GetName()}, a fault of the asset"
        )
