"""USDZ, GLB and OBJ exports, judged by other readers, and the safety of every export's files."""

import shutil
import zipfile

import pytest
import trimesh
from numpy.testing import assert_allclose
from PIL import Image
from pxr import Usd

import simwright
from simulation_prims import make_box_body
from simwright import InputError, OutputError, diff
from simwright.writers.export.exporter import export_asset
from stage_helpers import DATA_DIRECTORY, list_corpus_assets, load_prims, make_prim, make_usda
from validators import list_validation_errors

BIN_PATH = DATA_DIRECTORY / "cases" / "concave_collider_keeps_its_cavity.usda"


def load_crate(size=(1, 2, 3)):
    return load_prims(make_box_body("Crate", (10, 0, 0), size=size))


def make_texture(name, file):
    return make_prim(
        "Shader", name, (), 'uniform token info:id = "UsdUVTexture"', f"asset inputs:file = @{file}@"
    )


def test_usdz_opens_alone_with_its_layers_and_textures(tmp_path):
    (source := tmp_path / "source").mkdir()
    for name in ("wood.png", "tile.1001.png", "tile.1002.png"):
        Image.new("RGB", (2, 2), "brown").save(source / name)
    (source / "notes.txt").write_text("private")
    textures = [
        make_texture(name, f"./{file}")
        for name, file in (
            ("Wood", "wood.png"),
            ("Tile", "tile.<UDIM>.png"),
            ("Lost", "lost.png"),
            ("Text", "notes.txt"),
        )
    ]
    mdl = make_prim(
        "Shader",
        "Mdl",
        (),
        'uniform token info:implementationSource = "sourceAsset"',
        "uniform asset info:mdl:sourceAsset = @OmniPBR.mdl@",
    )
    crate = make_box_body(
        "Crate",
        (0, 0, 1),
        "rel material:binding = </Crate/Look>",
        make_prim("Material", "Look", (), *textures, mdl),
    )
    (source / "part.usda").write_text(make_usda(crate))
    (source / "root.usda").write_text(
        make_usda(make_prim("Xform", "Prop", metadata="references = @./part.usda@</Crate>"))
    )
    asset = simwright.load(source / "root.usda")
    losses = export_asset(asset, package := tmp_path / "delivery" / "prop.usdz").losses
    assert not diff(asset, package)
    shutil.rmtree(source)

    assert list_validation_errors(package) == set()
    with zipfile.ZipFile(package) as archive:
        assert archive.testzip() is None and b"sha256" in archive.comment
        assert len(archive.namelist()) == 4
    stage = Usd.Stage.Open(str(package))
    assert (
        stage.GetAttributeAtPath("/Prop/Look/Wood.inputs:file")
        .Get()
        .resolvedPath.endswith("[media/wood.png]")
    )
    assert all(any(word in loss.message for loss in losses) for word in ("lost.png", "notes.txt", "MDL"))


def test_usdz_holds_the_cooked_pieces(tmp_path):
    asset = simwright.load(BIN_PATH)
    export_asset(asset, package := tmp_path / "bin.usdz")
    assert "convex_decomposition" in asset.model.colliders.shape
    assert "convex_decomposition" not in simwright.load(package).model.colliders.shape
    assert not diff(asset, package)


def test_real_assets_pass_the_validators_unchanged(corpus, tmp_path):
    for path in list_corpus_assets(corpus):
        if path.parent.name in ("openusd", "gz_usd", "omnidrones") or path.name == "ingenuity.usdz":
            asset = simwright.load(path)
            export_asset(asset, package := tmp_path / f"{path.stem}.usdz")
            assert list_validation_errors(package) == set(), path
            assert list(diff(asset, package, step_response=False)) == []


@pytest.mark.parametrize(("suffix", "extents"), [("obj", (1, 2, 3)), ("glb", (1, 3, 2))])
def test_collider_mesh_has_the_size_and_up_axis_of_its_format(tmp_path, suffix, extents):
    export_asset(load_crate(), path := tmp_path / f"crate.{suffix}")
    mesh = trimesh.load(path, force="mesh")
    assert_allclose(mesh.extents, extents, atol=1e-6)
    assert_allclose([*mesh.centroid, mesh.volume], [10, 0, 0, 6], atol=1e-5)


@pytest.mark.parametrize("suffix", ["xml", "urdf", "usdz", "glb", "obj"])
def test_only_an_unedited_export_is_replaced(tmp_path, suffix):
    export_asset(load_crate(), path := tmp_path / f"crate.{suffix}")
    export_asset(load_crate((2, 2, 2)), path)
    path.write_bytes(edited := path.read_bytes() + b" ")
    with pytest.raises(OutputError, match="will not overwrite"):
        export_asset(load_crate(), path)
    assert path.read_bytes() == edited
    export_asset(load_crate(), path, force=True)
    assert path.read_bytes() != edited


def test_edited_side_file_stops_the_export_before_any_write(tmp_path):
    result = export_asset(load_crate(), path := tmp_path / "crate.xml")
    (side_file,) = (tmp_path / "crate_meshes").iterdir()
    assert result.side_files == [str(side_file)]
    path.unlink()
    side_file.write_text("edited")
    with pytest.raises(OutputError, match=side_file.name):
        export_asset(load_crate(), path)
    assert side_file.read_text() == "edited" and not path.exists()


def test_later_export_leaves_the_meshes_of_an_earlier_one(tmp_path):
    export_asset(load_crate(), tmp_path / "crate.xml")
    contents = {file: file.read_bytes() for file in (tmp_path / "crate_meshes").iterdir()}
    export_asset(load_crate((2, 2, 2)), tmp_path / "crate.urdf")
    assert {file: file.read_bytes() for file in contents} == contents


def test_input_is_never_replaced(tmp_path):
    export_asset(load_crate(), path := tmp_path / "crate.usdz")
    with pytest.raises(OutputError, match="the asset is read from it"):
        export_asset(simwright.load(path), path, force=True)


def test_refusals_write_nothing(tmp_path):
    with pytest.raises(OutputError, match=r"must end in \.xml"):
        export_asset(load_crate(), tmp_path / "crate.fbx")
    with pytest.raises(InputError, match="no rigid body or collider"):
        export_asset(load_prims(make_prim("Cube", "Visual")), tmp_path / "crate.xml")
    assert list(tmp_path.iterdir()) == []
