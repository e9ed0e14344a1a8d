"""A fix or a bake changes only the variants that it was computed for."""

import itertools

import numpy as np
import pytest
from pxr import Usd

import collider_meshes
import simwright
from simwright import OutputError
from stage_helpers import COLLISION_API, DATA_DIRECTORY, MASS_API, RIGID_BODY_API, make_prim, make_usda
from validators import list_validation_errors

TOPOLOGY = (
    "int[] faceVertexCounts = [3, 3, 3, 3]\nint[] faceVertexIndices = [0, 2, 1, 0, 1, 3, 1, 2, 3, 2, 0, 3]"
)
CONVEX_HULL = 'uniform token physics:approximation = "convexHull"'
MESH_APIS = [COLLISION_API, collider_meshes.MESH_COLLISION_API]
EDGES_METERS = {"small": 0.1, "large": 1.0}


def format_points(edge):
    return f"point3f[] points = [(0, 0, 0), ({edge}, 0, 0), (0, {edge}, 0), (0, 0, {edge})]"


def format_variant_set(name, variants):
    body = "".join(f'"{variant}" {{\n{content}\n}}\n' for variant, content in variants.items())
    return f'variantSet "{name}" = {{\n{body}}}'


def format_selection(name, variant):
    return f'prepend variantSets = "{name}"\n' + f'variants = {{ string {name} = "{variant}" }}' * bool(
        variant
    )


def create_crate(name="Crate", selection="small", *shell_lines):
    """Create a body whose local mesh gets its points from the variant set `size`."""
    sizes = {key: f'over "Shell" {{\n{format_points(edge)}\n}}' for key, edge in EDGES_METERS.items()}
    apis = [*MESH_APIS, *["MaterialBindingAPI"] * bool(shell_lines)]
    shell = make_prim("Mesh", "Shell", apis, CONVEX_HULL, TOPOLOGY, *shell_lines)
    metadata = format_selection("size", selection)
    return make_prim(
        "Xform", name, [RIGID_BODY_API, MASS_API], shell, format_variant_set("size", sizes), metadata=metadata
    )


def create_sized_mesh(apis=MESH_APIS):
    sizes = format_variant_set("size", {key: format_points(edge) for key, edge in EDGES_METERS.items()})
    return make_prim(
        "Mesh", "Shell", apis, CONVEX_HULL, TOPOLOGY, sizes, metadata=format_selection("size", "small")
    )


def snapshot_stage(file, variants):
    """Return every traversed prim with its schemas and authored values."""
    stage = simwright.load(file, variants=variants).source.stage
    return {
        str(prim.GetPath()): (
            prim.GetTypeName(),
            sorted(prim.GetPrimTypeInfo().GetAppliedAPISchemas()),
            {attribute.GetName(): attribute.Get() for attribute in prim.GetAuthoredAttributes()},
            {
                relationship.GetName(): relationship.GetTargets()
                for relationship in prim.GetAuthoredRelationships()
            },
        )
        for prim in stage.Traverse(Usd.TraverseInstanceProxies())
    }


def write_layer(kind, asset_file, variants=None):
    """Write a fix or a bake, assert that it takes effect for `variants`, and return its path."""
    layer = asset_file.parent / "out" / f"{kind}.usda"
    asset = simwright.load(asset_file, variants=variants)
    if kind == "fix":
        assert asset.fix(layer, select="RB.011,SW021").changes
        assert not list(simwright.load(layer).check(select="RB.011"))
    else:
        assert asset.bake(layer)
        assert all("Baked/Hull_0" in path for path in simwright.load(layer).model.colliders.path)
    if len(asset.masses.mass):  # a body inside an instance exists only after the fix
        assert simwright.load(layer).masses.mass == pytest.approx(asset.masses.mass, rel=1e-5)
    assert list_validation_errors(layer) <= list_validation_errors(asset_file)
    return layer


def write_asset(directory, *prims):
    (file := directory / "asset.usda").write_text(make_usda(*prims))
    return file


@pytest.mark.parametrize("kind", ["fix", "bake"])
def test_the_large_crate_keeps_its_mass_and_collider(kind, tmp_path):
    (file := tmp_path / "crate.usda").write_text(
        (DATA_DIRECTORY / "crate_with_size_variants.usda").read_text()
    )
    large = simwright.load(write_layer(kind, file), variants={"size": "large"})
    assert large.masses.mass == pytest.approx([50])
    assert large.model.colliders.path.tolist() == ["/Crate/Shell"]
    assert large.shapes.cooked[0].moments.volume == pytest.approx(1 / 6)


INSTANCE_METADATA = "instanceable = true\nreferences = @./part.usda@"
LAYOUTS = {
    "local": [create_crate()],
    "referenced": [make_prim("Xform", "A", metadata="references = @./part.usda@</Part/Crate>")],
    "on_instances": [make_prim("Xform", name, metadata=INSTANCE_METADATA + "</Part/Crate>") for name in "AB"],
    "inside_instances": [make_prim("Xform", name, metadata=INSTANCE_METADATA + "</Part>") for name in "AB"],
    "on_mesh_body": [create_sized_mesh([*MESH_APIS, RIGID_BODY_API, MASS_API])],
    "material_in_another_root": [
        make_prim("Material", "Rubber", "PhysicsMaterialAPI", "float physics:density = 300"),
        create_crate("Crate", "small", "rel material:binding:physics = </Rubber>"),
    ],
}


@pytest.mark.parametrize("kind", ["fix", "bake"])
@pytest.mark.parametrize("selected", [None, "large"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_other_variant_composes_as_in_the_asset(layout, selected, kind, tmp_path):
    (tmp_path / "part.usda").write_text(make_usda(make_prim("Xform", "Part", (), create_crate())))
    file = write_asset(tmp_path, *LAYOUTS[layout])
    layer = write_layer(kind, file, selected and {"size": selected})
    other = {"size": "small" if selected else "large"}
    assert snapshot_stage(layer, other) == snapshot_stage(file, other)
    if layout == "on_instances" or (layout, kind) == ("inside_instances", "bake"):
        stage = Usd.Stage.Open(str(layer))
        assert [len(prototype.GetInstances()) for prototype in stage.GetPrototypes()] == [2]


@pytest.mark.parametrize("kind", ["fix", "bake"])
def test_nested_and_ancestral_sets_all_scope_the_edit(kind, tmp_path):
    scales = {
        name: f'double3 xformOp:scale = {(scale,) * 3}\nuniform token[] xformOpOrder = ["xformOp:scale"]'
        for name, scale in (("single", 1), ("twice", 2))
    }
    nested = f'"on" ({format_selection("zoom", "twice")}) {{\n{format_variant_set("zoom", scales)}\n}}'
    outer = f'variantSet "mode" = {{\n{nested}\n"off" {{\n}}\n}}'
    file = write_asset(
        tmp_path, make_prim("Xform", "W", (), create_crate(), outer, metadata=format_selection("mode", "on"))
    )
    layer = write_layer(kind, file)
    outer_selections = [{"mode": "off"}, *({"mode": "on", "zoom": zoom} for zoom in scales)]
    for selection, size in itertools.product(outer_selections, EDGES_METERS):
        variants = selection | {"size": size}
        is_computed = variants == {"mode": "on", "zoom": "twice", "size": "small"}
        assert (snapshot_stage(layer, variants) == snapshot_stage(file, variants)) != is_computed


@pytest.mark.parametrize("kind", ["fix", "bake"])
def test_a_set_without_a_selection_scopes_the_edit(kind, tmp_path):
    shell = make_prim("Mesh", "Shell", MESH_APIS, CONVEX_HULL, TOPOLOGY, format_points(0.1))
    load_variant_set = format_variant_set("load", {"full": "float physics:mass = 50"})
    file = write_asset(
        tmp_path,
        make_prim(
            "Xform",
            "B",
            [RIGID_BODY_API, MASS_API],
            shell,
            load_variant_set,
            metadata=format_selection("load", ""),
        ),
    )
    layer = write_layer(kind, file)
    assert snapshot_stage(layer, {"load": "full"}) == snapshot_stage(file, {"load": "full"})


def test_a_selection_without_a_set_scopes_nothing(tmp_path):
    shell = make_prim("Mesh", "Shell", MESH_APIS, CONVEX_HULL, TOPOLOGY, format_points(0.1))
    file = write_asset(
        tmp_path, make_prim("Xform", "B", RIGID_BODY_API, shell, metadata='variants = { string gone = "x" }')
    )
    assert "variantSet" not in write_layer("bake", file).read_text()


def test_a_mass_that_depends_on_a_set_below_the_body_is_not_authored(tmp_path):
    file = write_asset(tmp_path, make_prim("Xform", "B", [RIGID_BODY_API, MASS_API], create_sized_mesh()))
    fixed = simwright.load(file).fix(tmp_path / "fixed.usda", select="RB.011")
    assert not fixed.changes and "variant set size of /B/Shell" in fixed.withheld[0].change
    for layer in (fixed.layer, write_layer("bake", file)):
        assert snapshot_stage(layer, {"size": "large"}) == snapshot_stage(file, {"size": "large"})
        assert simwright.load(layer, variants={"size": "large"}).masses.mass == pytest.approx([1000 / 6])


@pytest.mark.parametrize("kind", ["fix", "bake"])
def test_a_color_set_below_the_body_withholds_nothing(kind, tmp_path):
    colors = {
        variant: f"color3f[] primvars:displayColor = [{value}]"
        for variant, value in (("r", (1, 0, 0)), ("g", (0, 1, 0)))
    }
    label = make_prim(
        "Cube", "Label", (), format_variant_set("color", colors), metadata=format_selection("color", "r")
    )
    shell = make_prim("Mesh", "Shell", MESH_APIS, CONVEX_HULL, TOPOLOGY, format_points(0.1))
    layer = write_layer(
        kind, write_asset(tmp_path, make_prim("Xform", "B", [RIGID_BODY_API, MASS_API], shell, label))
    )
    assert np.allclose(simwright.load(layer, variants={"color": "g"}).masses.mass, 1 / 6)


def test_a_bake_that_would_remove_the_collider_of_another_variant_is_refused(tmp_path):
    file = write_asset(
        tmp_path, make_prim("Xform", "B", [RIGID_BODY_API, *MESH_APIS], CONVEX_HULL, create_sized_mesh(()))
    )
    with pytest.raises(OutputError, match="depends on the variant set size of /B/Shell"):
        simwright.load(file).bake(tmp_path / "baked.usda")
    assert list(tmp_path.iterdir()) == [file]
