"""No report, in any format, holds an absolute path that the user did not give."""

import base64
import json
import re
import zlib
from contextlib import chdir, suppress
from pathlib import Path

import click
import pytest
from pxr import UsdUtils

import simwright
from simwright.cli.app import app
from stage_helpers import (
    COLLISION_API,
    RIGID_BODY_API,
    SI_HEADER,
    WEDGE_ATTRIBUTES,
    make_prim,
    make_usda,
    run_cli,
)

PRIVATE_NAME = "private_user"
PART = make_usda(
    make_prim("Xform", "Part", RIGID_BODY_API, make_prim("Mesh", "Shell", COLLISION_API, WEDGE_ATTRIBUTES))
)
BROKEN_ARCS = [
    "references = @./gone.usda@",
    "references = @../../gone.usda@",
    "payload = @./cut.usda@",
    "payload = @./damaged.usdc@",
    "payload = @./damaged.usdz@",
    "references = @./ansi.usda@",
    "references = @../parts/part.usda@",
    "references = @../parts/part.usda@</Nothing>",
    "references = @./packaged.usdz[gone.usda]@",
    "references = @./broken.usda@",
]
ASSET_NAMES = ["whole.usda", "broken.usda", "packaged.usdz", "cut.usda", "damaged.usdc", "damaged.usdz"]
COMMAND_OPTIONS = {
    "check": ["--verbose"],
    "explain": [],
    "cook": [],
    "run": ["--seconds", 0.05],
    "test": ["--select", "calm_start"],
    "view": ["-o", "page.html"],
}


def list_formats(command_name):
    command = app.get_command(click.Context(app), command_name)
    return next(parameter.type.choices for parameter in command.params if "--format" in parameter.opts)


@pytest.fixture
def project(tmp_path):
    root = tmp_path / f"{PRIVATE_NAME}@2  host" / "project"
    for name in ("assets", "parts", "work"):
        (root / name).mkdir(parents=True)
    (root / "parts/part.usda").write_text(PART)
    reference = make_prim("Xform", "Part", metadata="references = @../parts/part.usda@</Part>")
    (root / "assets/whole.usda").write_text(make_usda(reference))
    prims = [make_prim("Xform", f"Broken{index}", metadata=arc) for index, arc in enumerate(BROKEN_ARCS)]
    prims += [make_prim("Xform", "Cycle", metadata="references = @./broken.usda@</Cycle>")]
    header = SI_HEADER + "\nsubLayers = [@./gone.usda@, @./cut.usda@, @./broken.usda@]"
    (root / "assets/broken.usda").write_text(make_usda(reference, *prims, header=header))
    (root / "assets/cut.usda").write_text(PART[:-40])
    (root / "assets/ansi.usda").write_bytes(b"#usda 1.0\n# \xf6\n")
    (root / "assets/damaged.usdc").write_bytes(b"PXR-USDC" + bytes(200))
    (root / "assets/damaged.usdz").write_bytes(b"PK\x03\x04" + bytes(9))
    (root / "assets/mesh.obj").write_text(
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n"
    )
    UsdUtils.CreateNewUsdzPackage(str(root / "parts/part.usda"), str(root / "assets/packaged.usdz"))
    with chdir(root / "work"):
        yield root


def decompress_embedded_data(text):
    """Return `text` with the content of each compressed Base64 block in it appended."""
    for block in re.findall(r"[A-Za-z0-9+/]{200,}={0,2}", text):
        with suppress(ValueError, zlib.error):
            text += zlib.decompress(base64.b64decode(block), 32 + zlib.MAX_WBITS).decode(errors="replace")
    return text


def assert_no_absolute_path(*arguments):
    text = run_cli(*arguments).output
    assert text and "Usage:" not in text
    for file in Path.cwd().iterdir():
        text += file.read_text("utf-8", "replace")
        file.unlink()
    pattern = f".{{0,80}}(?:{PRIVATE_NAME}|{re.escape(str(Path(simwright.__file__).parent))}).{{0,80}}"
    text = decompress_embedded_data(text)
    has_path = PRIVATE_NAME in text or str(Path(simwright.__file__).parent) in text
    assert not has_path, (arguments, re.search(pattern, text)[0])


@pytest.mark.parametrize(
    ("command", "output_format"),
    [(command, output_format) for command in COMMAND_OPTIONS for output_format in list_formats(command)],
)
def test_a_report_on_a_file_holds_no_absolute_path(project, command, output_format):
    for name in ASSET_NAMES:
        assert_no_absolute_path(
            command, f"../assets/{name}", "--format", output_format, *COMMAND_OPTIONS[command]
        )


@pytest.mark.parametrize("output_format", list_formats("check"))
def test_a_report_on_a_directory_holds_no_absolute_path(project, output_format):
    assert_no_absolute_path("check", "../assets", "--format", output_format, "-j1")


@pytest.mark.parametrize("output_format", ["text", "json"])
@pytest.mark.parametrize(
    "arguments",
    [
        "explain ../assets/whole.usda /Part/Shell",
        "check ../assets/whole.usda --fix fixed.usda",
        "check ../assets/broken.usda --fix fixed.usda",
        "cook ../assets/whole.usda --bake baked.usda",
        "cook ../assets/mesh.obj --approximation convexHull --bake baked.usda",
        "run ../assets/whole.usda --seconds 0.05 -o animation.usda --csv poses.csv",
    ],
)
def test_a_written_file_and_its_report_hold_no_absolute_path(project, arguments, output_format):
    assert_no_absolute_path(*arguments.split(), "--format", output_format)


def test_a_layer_is_spelled_from_the_asset_path_as_given(project):
    for directory in (Path(".."), project):
        report = json.loads(
            run_cli("check", directory / "assets/whole.usda", "-v", "--format", "json").stdout
        )
        layers = {finding["layer"] for finding in report["assets"][0]["findings"] if finding["path"] != "/"}
        assert layers == {str(directory / "parts/part.usda")}


def test_a_missing_layer_is_named_as_it_is_authored(project):
    output = run_cli("check", "../assets/broken.usda", "--verbose").stdout
    assert "broken.usda includes ../../gone.usda, which cannot be read: no such file" in output
