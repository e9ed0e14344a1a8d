"""No output replaces a user's file, and a written layer composes as its asset does."""

import os
import random
import shutil
import stat
from pathlib import Path

import pytest
from pxr import Sdf, Usd

import collider_meshes
import simwright
from simwright import InputError, OutputError
from simwright.files import ChecksumTrailer, check_output, write_output
from stage_helpers import COLLISION_API, RIGID_BODY_API, SI_HEADER, make_prim, make_usda, run_cli

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs symbolic links and permission bits")
ASSET_USDA = make_usda(
    make_prim(
        "Xform",
        "B",
        RIGID_BODY_API,
        collider_meshes.make_mesh_collider("C", collider_meshes.make_box_mesh(), "convexHull"),
    )
)
TETRAHEDRON_OBJ = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n"
COMMANDS = [
    "check a.usda --fix out.usda",
    "cook a.usda --bake out.usda",
    "cook a.usda --bake out.usdc",
    "cook a.obj --bake out.usd",
    "run a.usda --seconds 0.05 -o out.usdc",
    "run a.usda --seconds 0.05 --csv out.csv",
    "view a.usda --seconds 0 -o out.html",
]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"a.usda": ASSET_USDA, "b.usda": ASSET_USDA, "a.obj": TETRAHEDRON_OBJ}.items():
        Path(name).write_text(text)


def assert_written(command):
    result = run_cli(*command.split())
    assert result.exit_code in (0, 1), result.stderr


def assert_refused(command, output, message="--force"):
    content = Path(output).read_bytes()
    result = run_cli(*command.split())
    assert result.exit_code == 2 and message in result.stderr
    assert Path(output).read_bytes() == content


@pytest.mark.parametrize("command", COMMANDS)
def test_only_an_unedited_output_is_replaced_without_force(command):
    output = Path(command.split()[-1])
    output.write_text(ASSET_USDA)
    assert_refused(command, output)
    assert_written(f"{command} --force")
    assert output.read_bytes() != ASSET_USDA.encode()
    assert_written(command)
    with output.open("ab") as stream:
        stream.write(b"# a comment\r\n")
    assert_refused(command, output)


@pytest.mark.parametrize("name", ["out.usda", "out.usdc"])
def test_an_edit_saved_by_openusd_is_kept(name):
    assert_written(command := f"cook a.usda --bake {name}")
    layer = Sdf.Layer.FindOrOpen(name)
    Sdf.CreatePrimInLayer(layer, "/Edit")
    layer.Save()
    assert Sdf.Layer.OpenAsAnonymous(name).GetPrimAtPath("/Edit")
    assert_refused(command, name)


def test_any_changed_byte_is_an_edit():
    rng, trailer, file = random.Random(0), ChecksumTrailer("fix of ./é\n.usda"), Path("out")
    with write_output(file, trailer) as temporary_path:
        temporary_path.write_bytes(rng.randbytes(100))
    check_output(file, trailer)
    content = file.read_bytes()
    for index in range(len(content)):
        file.write_bytes(
            content[:index] + bytes([content[index] ^ rng.randrange(1, 256)]) + content[index + 1 :]
        )
        with pytest.raises(OutputError, match="--force"):
            check_output(file, trailer)


def test_file_created_during_the_write_is_not_replaced():
    with (
        pytest.raises(OutputError, match="--force"),
        write_output("out", ChecksumTrailer("fix")) as temporary_path,
    ):
        temporary_path.write_text("output")
        Path("out").write_text("edit")
    assert Path("out").read_text() == "edit"


@pytest.mark.parametrize(
    "previous_command", ["check a.usda --fix", "cook b.usda --bake", "cook a.obj --bake"]
)
def test_a_fix_does_not_replace_another_kind_of_output_or_that_of_another_asset(previous_command):
    assert_written(f"{previous_command} out.usda")
    assert_refused("check --fix out.usda b.usda", "out.usda", "another output")
    assert_refused("run b.usda --csv out.usda", "out.usda")


def test_an_output_is_recognized_after_its_directory_is_copied(tmp_path):
    assert_written("cook a.usda --bake out/baked.usdc")
    shutil.copytree("out", "copy/out")
    shutil.copy("a.usda", "copy")
    assert_written("cook copy/a.usda --bake copy/out/baked.usdc")


@pytest.mark.parametrize("option", ["check a.usda --fix", "cook a.usda --bake", "run a.usda --csv"])
@pytest.mark.parametrize("output", ["a.usda", "missing/../a.usda"])
def test_force_never_replaces_an_input(option, output):
    assert_refused(f"{option} {output} --force", "a.usda", "will not overwrite")


def test_an_output_does_not_become_a_missing_part_of_its_asset():
    Path("root.usda").write_text(make_usda(header=f"{SI_HEADER}\nsubLayers = [@./a.usda@, @./part.usda@]"))
    with pytest.raises(OutputError, match="includes it"):
        simwright.load("root.usda").fix("part.usda")


@posix_only
def test_permissions_are_kept_and_a_read_only_file_is_refused():
    assert_written(command := "cook a.usda --bake out.usda")
    Path("out.usda").chmod(0o640)
    assert_written(command)
    assert stat.S_IMODE(Path("out.usda").stat().st_mode) == 0o640
    Path("out.usda").chmod(0o444)
    assert_refused(f"{command} --force", "out.usda", "read-only")


def test_each_python_writer_takes_force():
    asset = simwright.load("a.usda")
    trajectory = asset.simulate(0.05)
    for write in (
        asset.fix,
        asset.bake,
        asset.view,
        lambda *arguments, **options: asset.save_animation(trajectory, *arguments, **options),
    ):
        Path("b.usda").write_text(ASSET_USDA)
        with pytest.raises(OutputError, match="force=True"):
            write("b.usda")
        write("b.usda", force=True)
        assert Path("b.usda").read_text() != ASSET_USDA


@posix_only
@pytest.mark.parametrize("link", ["directory", "file", "asset"])
def test_a_layer_opens_through_a_link_and_from_its_real_directory(link):
    Path("big/disk").mkdir(parents=True)
    asset, output = "a.usda", "out/f.usda"
    if link == "file":
        Path(output := "f.usda").symlink_to("big/disk/f.usda")
    else:
        Path("out").symlink_to("big/disk")
    if link == "asset":  # `..` is the directory above the link, as OpenUSD reads it
        Path(asset := "out/root.usda").write_text(make_usda(header=f"{SI_HEADER}\nsubLayers = [@../a.usda@]"))
    simwright.load(asset).fix(output)
    for path in (output, "big/disk/f.usda"):
        assert simwright.load(path).model.colliders.path.tolist() == ["/B/C"]


@pytest.mark.parametrize("directory", [".", "asset"])
@pytest.mark.parametrize("selection", ["on", "off"])
def test_a_layer_that_would_lose_a_search_path_is_refused(directory, selection, tmp_path, monkeypatch):
    variants = 'variantSet "v" = {\n"off" {\n}\n"on" (references = @geo/box.usda@</G>) {\n}\n}'
    metadata = f'variantSets = "v"\nvariants = {{ string v = "{selection}" }}'
    layers = {
        "root.usda": make_prim("Xform", "W", metadata="references = @./parts/part.usda@</P>"),
        "parts/part.usda": make_prim("Xform", "P", RIGID_BODY_API, variants, metadata=metadata),
        "geo/box.usda": make_prim("Xform", "G", (), make_prim("Cube", "Box", COLLISION_API)),
    }
    for name, text in layers.items():
        (file := tmp_path / "asset" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(make_usda(text))
    monkeypatch.chdir(directory)
    asset = simwright.load(tmp_path / "asset/root.usda")
    with pytest.raises(OutputError, match=r"part\.usda includes @geo/box\.usda@"):
        asset.fix(tmp_path / "out/fixed.usda")
    assert not (tmp_path / "out").exists()
    with pytest.raises(OutputError, match="will not overwrite"):
        asset.fix(tmp_path / "asset/geo/box.usda", force=True)
    asset.fix(layer := tmp_path / "asset/fixed.usda")
    assert simwright.load(layer, variants={"v": "on"}).model.colliders.path.tolist() == ["/W/Box"]


def test_a_layer_over_unsaved_edits_is_refused():
    stage = Usd.Stage.Open("a.usda")
    stage.DefinePrim("/Unsaved", "Xform")
    with pytest.raises(OutputError, match=r"a\.usda has unsaved edits"):
        simwright.load(stage).fix("out.usda")


def test_layers_of_the_last_release_open_and_are_replaced_only_with_force(corpus):
    shutil.copytree(corpus / "released" / "d03c0d2", "old", copy_function=shutil.copyfile)
    Path("old").chmod(0o755)
    assert any("/Baked/Hull_" in path for path in simwright.load("old/baked.usda").model.colliders.path)
    assert run_cli("check", "old/baked.usda").exit_code == 0
    assert_refused(command := "check old/cell.usda --fix old/fixed.usda", "old/fixed.usda")
    assert_written(f"{command} --force")
    assert_written("run old/cell.usda --seconds 0.05 --csv old/motion.csv")


def test_none_selection_equals_the_default():
    asset = simwright.load("a.usda")
    assert list(asset.check(select=None, ignore=None)) == list(asset.check())
    assert asset.fix("out.usda", select=None, ignore=None).changes == asset.fix("out.usda").changes
    assert [result.name for result in asset.test(select=None, ignore="ground")] == [
        result.name for result in asset.test(ignore="ground")
    ]


@pytest.mark.parametrize("value", [3, [None], b"SW001", True])
@pytest.mark.parametrize("parameter", ["select", "ignore"])
def test_invalid_selection_type_names_the_parameter(parameter, value):
    asset = simwright.load("a.usda")
    for method in (asset.check, asset.test, lambda **options: asset.fix("out.usda", **options)):
        with pytest.raises(InputError, match=f"{parameter} takes a string"):
            method(**{parameter: value})
