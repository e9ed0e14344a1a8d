import numpy as np
import pytest
from pxr import Usd, UsdGeom

from stage_helpers import WEDGE_ATTRIBUTES, load_prims, make_prim


def compute_world_aabb(visuals, row):
    points = visuals.meshes[visuals.mesh[row]][0] @ visuals.matrix[row, :3, :3] + visuals.matrix[row, 3, :3]
    return np.array([points.min(axis=0), points.max(axis=0)])


def load_visuals(*prims, **options):
    return load_prims(*prims, **options).source.get_visual_meshes()


@pytest.mark.parametrize("axis", "XYZ")
@pytest.mark.parametrize(
    ("type_name", "sizes"),
    [
        ("Cube", {"size": 3}),
        ("Sphere", {"radius": 3}),
        ("Capsule", {"radius": 2, "height": 7}),
        ("Cylinder", {"radius": 2, "height": 7}),
        ("Cone", {"radius": 2, "height": 7}),
        ("Capsule_1", {"radiusTop": 2, "radiusBottom": 2, "height": 7}),
        ("Cylinder_1", {"radiusTop": 1, "radiusBottom": 2, "height": 7}),
        ("Plane", {"width": 2, "length": 7}),
    ],
)
def test_a_primitive_aabb_matches_the_openusd_extent(type_name, sizes, axis):
    lines = [f"double {name} = {size}" for name, size in sizes.items()] + [f'uniform token axis = "{axis}"']
    source = load_prims(make_prim(type_name, "Shape", (), *lines), header="metersPerUnit = 0.01").source
    shape = UsdGeom.Boundable(source.stage.GetPrimAtPath("/Shape"))
    extent = UsdGeom.Boundable.ComputeExtentFromPlugins(shape, Usd.TimeCode.Default())
    assert compute_world_aabb(source.get_visual_meshes(), 0) == pytest.approx(np.array(extent) * 0.01)


def test_invisible_guide_and_invalid_geometry_is_omitted():
    hidden, guide, render = (
        'token visibility = "invisible"',
        'token purpose = "guide"',
        'token purpose = "render"',
    )
    visuals = load_visuals(
        make_prim(
            "Xform", "Hidden", (), hidden, make_prim("Cube", "Cube", (), 'token visibility = "inherited"')
        ),
        make_prim(
            "Xform", "Guide", (), guide, make_prim("Cube", "Cube"), make_prim("Cube", "Render", (), render)
        ),
        make_prim("Cube", "Off", metadata="active = false"),
        make_prim("Cube", "Class").replace("def", "class"),
        make_prim("Mesh", "Empty"),
        make_prim("Mesh", "BadIndex", (), WEDGE_ATTRIBUTES.replace("[0, 1, 2,", "[0, 1, 9,")),
        make_prim("Mesh", "NotFinite", (), WEDGE_ATTRIBUTES.replace("0.6", "nan")),
        make_prim("Cube", "Nowhere", position=(np.inf, 0, 0)),
        make_prim("Mesh", "Wedge", (), WEDGE_ATTRIBUTES),
    )
    assert visuals.path.tolist() == ["/Guide/Render", "/Wedge"]


def test_instances_and_equal_meshes_share_one_geometry():
    source = make_prim(
        "Xform", "Source", (), make_prim("Mesh", "Wedge", (), WEDGE_ATTRIBUTES, position=(0, 0, 1))
    ).replace("def", "class", 1)
    instance_metadata = "instanceable = true\nreferences = </Source>"
    visuals = load_visuals(
        source,
        make_prim(
            "Xform",
            "A",
            (),
            "color3f[] primvars:displayColor = [(1, 0, 0)]",
            position=(5, 0, 0),
            metadata=instance_metadata,
        ),
        make_prim("Xform", "B", scale=(-2, 1, 1), metadata=instance_metadata),
        make_prim("Xform", "Guide", (), 'token purpose = "guide"', metadata=instance_metadata),
        make_prim("Mesh", "Plain", (), WEDGE_ATTRIBUTES),
    )
    assert visuals.path.tolist() == ["/A/Wedge", "/B/Wedge", "/Plain"]
    assert len(visuals.meshes) == 1
    assert compute_world_aabb(visuals, 0) == pytest.approx(np.array([(5, -0.1, 1), (5.6, 0.1, 1.3)]))
    assert compute_world_aabb(visuals, 1) == pytest.approx(np.array([(-1.2, -0.1, 1), (0, 0.1, 1.3)]))
    assert visuals.color[0].tolist() == [1, 0, 0]
    assert np.isnan(visuals.color[1]).all()


def test_point_instances_are_transformed_and_masked():
    prototype = make_prim(
        "Xform", "Part", (), make_prim("Cube", "Cube", position=(0, 1, 0)), position=(0, 0, 2)
    )
    instancer = """
    rel prototypes = [</Many/Prototypes/Part>, </Many>]
    int[] protoIndices = [0, 0, 0, 1]
    point3f[] positions = [(0, 0, 0), (10, 0, 0), (20, 0, 0), (30, 0, 0)]
    int64[] invisibleIds = [1]
    """
    visuals = load_visuals(
        make_prim(
            "PointInstancer",
            "Many",
            (),
            instancer,
            f'over "Prototypes" {{\n{prototype}}}',
            position=(1, 0, 0),
        )
    )
    assert visuals.path.tolist()[:2] == ["/Many[0]/Cube", "/Many[2]/Cube"]
    assert compute_world_aabb(visuals, 1).mean(axis=0) == pytest.approx((21, 1, 2))


def test_a_bound_preview_surface_gives_the_colour():
    shader = make_prim("Shader", "Surface", (), "color3f inputs:diffuseColor.connect = </Paint.inputs:tint>")
    visuals = load_visuals(
        make_prim("Material", "Paint", (), "color3f inputs:tint = (0, 0.5, 1)", shader),
        make_prim(
            "Xform",
            "Group",
            "MaterialBindingAPI",
            "rel material:binding = </Paint>",
            make_prim("Cube", "Cube"),
        ),
    )
    assert visuals.color.tolist() == [[0, 0.5, 1]]
