"""A prop as a layer over a visual-only USD model, however that is organized."""

import numpy as np
import pytest
from pxr import Usd, UsdGeom, UsdShade

import simwright
from prop_models import format_usd_mesh, format_usd_model, make_box, make_chest_parts
from stage_helpers import make_prim, make_usda

BLOCK = make_box((0, 0, 0), (0.1, 0.2, 0.3))
SI_METADATA = 'metersPerUnit = 1; upAxis = "Z"'
DEFAULT_PRIM_METADATA = f'defaultPrim = "Model"; {SI_METADATA}'


def format_block(material):
    return format_usd_mesh("Block", BLOCK, f"rel material:binding = <{material}>")


LOOKS = 'def Scope "Looks" {\ndef Material "Paint" {}\n}\n'
BLOCK_WITH_LOOKS = format_block("/Model/Looks/Paint") + LOOKS
BLOCK_MODELS = {
    "scope_root": make_usda(f'def Scope "Model" {{\n{BLOCK_WITH_LOOKS}}}', header=DEFAULT_PRIM_METADATA),
    "mesh_root": make_usda(format_block("/Looks/Paint"), LOOKS, header=SI_METADATA),
    "materials_in_another_root": make_usda(
        f'def Xform "Model" {{\n{format_block("/Looks/Paint")}}}', LOOKS, header=DEFAULT_PRIM_METADATA
    ),
    "ground_outside_the_default_prim": make_usda(
        f'def Xform "Model" {{\n{BLOCK_WITH_LOOKS}}}', 'def Cube "Ground" {}', header=DEFAULT_PRIM_METADATA
    ),
    "material_beside_other_geometry": make_usda(
        f'def Xform "Model" {{\n{format_block("/Studio/Looks/Paint")}}}',
        f'def Xform "Studio" {{\ndef Cube "Ground" {{}}\n{LOOKS}}}',
        header=DEFAULT_PRIM_METADATA,
    ),
    "instanced_root": make_usda(
        f'class Xform "Kit" {{\n{format_block("/Kit/Looks/Paint")}{LOOKS}}}',
        'def Xform "Model" (references = </Kit>; instanceable = true) {}',
        header=DEFAULT_PRIM_METADATA,
    ),
    "centimeters_y_up": make_usda(
        make_prim(
            "Xform",
            "Model",
            (),
            f'def Scope "Geometry" {{\n{BLOCK_WITH_LOOKS.replace("/Model", "/Model/Geometry")}}}',
            rotation=(-90, 0, 0),
            scale=(100, 100, 100),
        ),
        header='defaultPrim = "Model"',
    ),
}


def compute_visual_aabb(stage):
    aabb = UsdGeom.BBoxCache(0, ["default"]).ComputeWorldBound(stage.GetPseudoRoot()).ComputeAlignedRange()
    return np.array([aabb.min, aabb.max])


def list_bound_material_names(stage):
    meshes = (prim for prim in stage.Traverse(Usd.TraverseInstanceProxies()) if prim.IsA(UsdGeom.Mesh))
    visuals = (prim for prim in meshes if UsdGeom.Mesh(prim).ComputePurpose() == "default")
    return [UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0].GetPath().name for prim in visuals]


def list_problems(path):
    return [finding for finding in simwright.load(path).check(profile="prop") if finding.severity != "info"]


@pytest.mark.parametrize("name", BLOCK_MODELS)
def test_any_layout_becomes_a_prop_that_a_scene_can_place(tmp_path, name):
    (model := tmp_path / "model.usda").write_text(BLOCK_MODELS[name])
    prop = simwright.prepare(model, tmp_path / "props" / "block.usda")
    assert model.read_text() == BLOCK_MODELS[name]
    assert list_problems(prop.output) == []

    reference = "references = @./props/block.usda@"
    (scene := tmp_path / "scene.usda").write_text(
        make_usda(make_prim("Xform", "Placed", position=(1, 0, 0), metadata=reference))
    )
    stage, asset = Usd.Stage.Open(str(scene)), simwright.load(scene)
    assert compute_visual_aabb(stage) == pytest.approx(BLOCK.bounds + np.array([1, 0, 0]), abs=1e-6)
    assert list_bound_material_names(stage) == ["Paint"]
    assert asset.masses.mass == pytest.approx([6])
    assert asset.model.compute_collider_poses().position == pytest.approx(np.array([[1.05, 0.1, 0.15]]))
    assert not asset.check(select="SW560")


CHEST_MESHES = {name: format_usd_mesh("Shape", mesh) for name, mesh in make_chest_parts().items()}
PAINT = 'rel material:binding = </Model/Paint>\ndef Material "Paint" {}'


def format_chest(lid, *other_roots, **root_transform):
    box = make_prim("Xform", "Box", (), CHEST_MESHES["Box"])
    model = make_prim("Xform", "Model", "MaterialBindingAPI", box, lid, PAINT, **root_transform)
    return make_usda(
        model, *other_roots, header=DEFAULT_PRIM_METADATA if not root_transform else 'defaultPrim = "Model"'
    )


LID = make_prim("Xform", "Lid", (), CHEST_MESHES["Lid"])
CHEST_MODELS = {
    "xform": format_chest(LID),
    "mesh": format_usd_model(make_chest_parts()),
    "mirrored": format_chest(make_prim("Xform", "Lid", (), CHEST_MESHES["Lid"], scale=(-1, 1, 1))),
    "rotated": format_chest(make_prim("Xform", "Lid", (), CHEST_MESHES["Lid"], rotation=(0, 0, 180))),
    "scaled_cube": format_chest(make_prim("Cube", "Lid", position=(0, 0, 0.21), scale=(0.2, 0.15, 0.01))),
    "in_an_instance": format_chest(
        'def Xform "Top" (references = </Kit>; instanceable = true) {}', f'class Xform "Kit" {{\n{LID}\n}}'
    ),
    "centimeters_y_up": format_chest(LID, rotation=(-90, 0, 0), scale=(100, 100, 100)),
}


@pytest.mark.parametrize("name", CHEST_MODELS)
def test_any_prim_can_be_the_part_that_turns(tmp_path, name):
    (model := tmp_path / "model.usda").write_text(CHEST_MODELS[name])
    prop = simwright.prepare(model, tmp_path / "chest.usda", revolute="lid,axis=-x,pivot=+y-z,limits=0:110")
    stage, asset = Usd.Stage.Open(prop.output), simwright.load(prop.output)
    assert list_problems(prop.output) == []
    assert compute_visual_aabb(stage) == pytest.approx(
        np.array([(-0.2, -0.15, 0), (0.2, 0.15, 0.22)]), abs=1e-6
    )
    assert set(list_bound_material_names(stage)) == {"Paint"}
    for frames in asset.model.compute_joint_frames():
        assert frames.transform_points([(0, 0, 0), (1, 0, 0)]) == pytest.approx(
            np.array([(0, 0.15, 0.2), (-1, 0.15, 0.2)]), abs=1e-6
        )
    lid = asset.model.bodies.index[prop.bodies[1].path]
    center = asset.model.get_body_poses(np.array([lid])).transform_points(asset.masses.center[lid])
    assert (asset.masses.mass[lid], *center[0]) == pytest.approx((2.4, 0, 0, 0.21), abs=1e-5)


def test_the_selected_variant_is_prepared(tmp_path):
    variants = "\n".join(
        f'"{name}" {{\ndef Cube "Shape" {{\ndouble size = {size}\n}}\n}}'
        for name, size in (("small", 0.1), ("large", 0.2))
    )
    metadata = 'variants = {string size = "small"}; prepend variantSets = "size"'
    (model := tmp_path / "model.usda").write_text(
        make_usda(f'def Xform "Model" ({metadata}) {{\nvariantSet "size" = {{\n{variants}\n}}\n}}')
    )
    prop = simwright.prepare(model, tmp_path / "prop.usda", variants={"size": "large"})
    assert (prop.mass, list_problems(prop.output)) == (pytest.approx(8), [])
    assert simwright.load(prop.output, variants={"size": "small"}).check(select="SW560")


@pytest.mark.parametrize(
    ("prim", "cause"),
    [
        (make_prim("Cube", "Crate", "PhysicsCollisionAPI"), "already has physics"),
        ('def Xform "Empty" {}', "no visible geometry"),
        ('def Xform "Model" {\ndef Cube "A" {}\ndef "B" (references = @./gone.usda@) {}\n}', "incomplete"),
        (
            'def Xform "Model" {\ndef Cube "A" {\nuniform token[] xformOpOrder = ["!resetXformStack!"]\n}\n}',
            "resetXformStack",
        ),
    ],
)
def test_an_unsuitable_model_is_refused(tmp_path, prim, cause):
    (model := tmp_path / "model.usda").write_text(make_usda(prim))
    with pytest.raises(simwright.InputError, match=rf"model\.usda.*{cause}"):
        simwright.prepare(model, tmp_path / "prop.usda")
    assert not (tmp_path / "prop.usda").exists()
