"""File variants give the reference file's result, or an error message that names the cause."""

import json
import os
import shutil

import pytest
from pxr import Sdf, UsdUtils

from stage_helpers import (
    COLLISION_API,
    MASS_API,
    RIGID_BODY_API,
    SI_HEADER,
    WEDGE_ATTRIBUTES,
    make_prim,
    make_usda,
    run_cli,
)

COMMANDS = ("check", "explain", "cook", "run", "test", "view")
parametrize_commands = pytest.mark.parametrize("command", COMMANDS)


def make_wedge_body(name="Wedge", mass="float physics:mass = 2", **transform):
    shell = make_prim("Mesh", "Shell", COLLISION_API, WEDGE_ATTRIBUTES)
    return make_prim("Xform", name, (RIGID_BODY_API, MASS_API), mass, shell, **transform)


REFERENCE_USDA = make_usda(make_wedge_body(), header=SI_HEADER + '\ndefaultPrim = "Wedge"')


def run_json_command(command, file):
    options = {"run": ["--seconds", 0.2], "test": ["--select", "calm_start,ground_drop"]}
    options["view"] = ["-o", os.environ["SIMWRIGHT_CACHE"] + "/page.html"]
    return run_cli(command, file, "--format", "json", *options.get(command, []))


def strip_volatile_fields(document):
    """Return `document` without file names, timings and cache state."""
    if isinstance(document, dict):
        volatile_keys = ("asset", "layer", "source", "seconds", "cached", "page", "bytes")
        return {
            key: strip_volatile_fields(value) for key, value in document.items() if key not in volatile_keys
        }
    return [strip_volatile_fields(item) for item in document] if isinstance(document, list) else document


def write_file_variant(file_variant, directory):
    reference_file = directory / "clean.usda"
    reference_file.write_text(REFERENCE_USDA)
    file = directory / file_variant if "." in file_variant else directory / "asset.usda"
    file.parent.mkdir(exist_ok=True)
    if file_variant.lower().endswith(".usdz"):
        UsdUtils.CreateNewUsdzPackage(str(reference_file), str(directory / "package.usdz"))
        (directory / "package.usdz").rename(file)
    elif file_variant.lower().endswith((".usdc", ".usd")):
        Sdf.Layer.FindOrOpen(str(reference_file)).Export(str(directory / "binary.usdc"))
        (directory / "binary.usdc").rename(file)
    else:
        replacements = {"crlf": ("\n", "\r\n"), "double": ("float physics", "double physics")}
        file.write_bytes(REFERENCE_USDA.replace(*replacements.get(file_variant, ("", ""))).encode())
    return reference_file, file


@parametrize_commands
@pytest.mark.parametrize(
    "file_variant",
    [
        "a.usdc",
        "a.usd",
        "a.usdz",
        "A.USDA",
        "A.USDC",
        "A.USDZ",
        "crlf",
        "double",
        "мой склад/倉庫 [1] #2.usda",
    ],
)
def test_file_variant_gives_the_reference_result(command, file_variant, tmp_path):
    expected, actual = (
        run_json_command(command, file) for file in write_file_variant(file_variant, tmp_path)
    )
    assert (expected.exit_code, actual.exit_code) == (0, 0), actual.stderr
    assert strip_volatile_fields(json.loads(actual.stdout)) == strip_volatile_fields(
        json.loads(expected.stdout)
    )


@parametrize_commands
def test_prim_names_may_be_unicode(command, tmp_path):
    (tmp_path / "latin.usda").write_text(make_usda(make_wedge_body()))
    (tmp_path / "other.usda").write_text(make_usda(make_wedge_body("Клин_楔")), encoding="utf-8")
    expected, actual = (run_json_command(command, tmp_path / name) for name in ("latin.usda", "other.usda"))
    renamed = json.dumps(json.loads(actual.stdout), ensure_ascii=False).replace("Клин_楔", "Wedge")
    assert strip_volatile_fields(json.loads(renamed)) == strip_volatile_fields(json.loads(expected.stdout))


@parametrize_commands
def test_nothing_is_written_beside_the_asset(command, tmp_path):
    (tmp_path / "asset.usda").write_text(REFERENCE_USDA)
    before = tmp_path.stat().st_mtime_ns
    tmp_path.chmod(0o555)
    try:
        assert run_json_command(command, tmp_path / "asset.usda").exit_code == 0
    finally:
        tmp_path.chmod(0o755)
    assert (tmp_path.stat().st_mtime_ns, (tmp_path / "asset.usda").read_text()) == (before, REFERENCE_USDA)


LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"
WINDOWS_1252 = '#usda 1.0\ndef "A" {\ncustom string note = "Größe"\n}'.encode("cp1252")
UNREADABLE_CASES = {
    "Git LFS pointer": ("a.usd", LFS_POINTER),
    "empty": ("a.usda", b""),
    "cut short": ("a.usda", REFERENCE_USDA[:-40].encode()),
    "line 3": ("a.usda", b'#usda 1.0\ndef "A" {\nfloat physics:mass = 2,5\n}'),
    "CR alone": ("a.usda", REFERENCE_USDA.replace("\n", "\r").encode()),
    "damaged": ("a.usdc", b"PXR-USDC" + bytes(30)),
    "damaged or": ("a.usdz", b"PK\x03\x04" + bytes(9)),
    "byte-order mark": ("a.usda", REFERENCE_USDA.encode("utf-8-sig")),
    "not UTF-8 (line 3": ("a.usda", WINDOWS_1252),
    "not UTF-8 (line 2": ("a.usd", "#usda 1.0\n# Größe\n".encode("cp1252")),
    "UTF-16": ("a.usda", REFERENCE_USDA.encode("utf-16")),
    "urdf-usd-converter": ("a.urdf", b'<?xml version="1.0"?>\n<robot name="arm"></robot>'),
    "mujoco-usd-converter": ("a.xml", b'<mujoco model="arm"></mujoco>'),
    "not a USD file": ("a.txt", b"hello"),
    "metersPerUnit is 0": ("a.usda", make_usda(make_wedge_body(), header="metersPerUnit = 0").encode()),
    "metersPerUnit is -1": ("a.usda", make_usda(make_wedge_body(), header="metersPerUnit = -1").encode()),
    "no such file": ("missing.usda", None),
}


@parametrize_commands
@pytest.mark.parametrize("cause", UNREADABLE_CASES)
def test_an_unreadable_file_gets_a_message_with_its_name_and_the_cause(command, cause, tmp_path):
    name, content = UNREADABLE_CASES[cause]
    if content is not None:
        (tmp_path / name).write_bytes(content)
    result = run_json_command(command, tmp_path / name)
    assert result.exit_code == 2
    assert name in result.output and cause in result.output


@parametrize_commands
def test_a_remote_address_is_not_fetched(command):
    result = run_json_command(command, "https://assets.invalid/mug.usd")
    assert result.exit_code == 2 and "remote address" in result.output


def make_usda_with_arc(arc):
    return make_usda(make_wedge_body(), make_prim("Xform", "Part", metadata=arc))


COMPOSITION_ERROR_CASES = {
    "payload": (make_usda_with_arc("payload = @./gone.usda@"), "no such file"),
    "reference": (make_usda_with_arc("references = @./gone.usda@"), "no such file"),
    "sublayer": (
        make_usda(make_wedge_body(), header=SI_HEADER + "\nsubLayers = [@./gone.usda@]"),
        "no such file",
    ),
    "pointer": (make_usda_with_arc("references = @./parts/pointer.usd@"), "Git LFS pointer"),
    "encoding": (make_usda_with_arc("references = @./parts/ansi.usda@</A>"), "not UTF-8 (line 3"),
    "sublayer encoding": (
        make_usda(make_wedge_body(), header=SI_HEADER + "\nsubLayers = [@./parts/ansi.usda@]"),
        "not UTF-8 (line 3",
    ),
    "syntax": (make_usda_with_arc("payload = @./parts/cut.usda@"), "syntax error"),
    "remote": (make_usda_with_arc("references = @omniverse://assets.invalid/a.usd@"), "remote address"),
    "cycle": (make_usda_with_arc("references = @./asset.usda@</Part>"), "ycle"),
    "sublayer cycle": (
        make_usda(make_wedge_body(), header=SI_HEADER + "\nsubLayers = [@./asset.usda@]"),
        "ycle",
    ),
    "backslashes": (make_usda_with_arc("references = @.\\parts\\clean.usda@"), "backslashes"),
    "no such prim": (make_usda_with_arc("references = @./parts/clean.usda@</Nothing>"), "/Nothing"),
}


@parametrize_commands
@pytest.mark.parametrize("case", COMPOSITION_ERROR_CASES)
def test_composition_error_is_reported_and_fails_check(command, case, tmp_path):
    if case == "backslashes" and os.name == "nt":
        pytest.skip("Windows follows backslashes")
    text, cause = COMPOSITION_ERROR_CASES[case]
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "pointer.usd").write_bytes(LFS_POINTER)
    (tmp_path / "parts" / "ansi.usda").write_bytes(WINDOWS_1252)
    (tmp_path / "parts" / "cut.usda").write_text(REFERENCE_USDA[:-40])
    (tmp_path / "parts" / "clean.usda").write_text(REFERENCE_USDA)
    (tmp_path / "asset.usda").write_text(text)
    options = {"run": ["--seconds", 0.1], "view": ["-o", tmp_path / "page.html"]}
    result = run_cli(command, tmp_path / "asset.usda", *options.get(command, []))
    assert cause in result.output
    if command == "check":
        assert result.exit_code == run_cli("check", tmp_path / "asset.usda", "--select", "JT").exit_code == 1


SCENES = make_prim("PhysicsScene", "First"), make_prim("PhysicsScene", "Second")
EDGE_CASE_STAGES = {
    "no physics": make_usda(make_prim("Cube", "Cube")),
    "no prims": make_usda(),
    "several scenes": make_usda(*SCENES, make_wedge_body()),
    "time samples": make_usda(make_wedge_body(mass="float physics:mass.timeSamples = {0: 2, 10: 5}")),
    "zero scale": make_usda(make_wedge_body(scale=(1, 0, 1))),
    "far away": make_usda(make_wedge_body(position=(1e4, 1e4, 0))),
}


@parametrize_commands
@pytest.mark.parametrize("case", EDGE_CASE_STAGES)
def test_edge_case_stage_gets_a_complete_report(command, case, tmp_path):
    (tmp_path / "odd.usda").write_text(EDGE_CASE_STAGES[case])
    result = run_json_command(command, tmp_path / "odd.usda")
    may_fail = case == "zero scale" or (command == "test" and case.startswith("no "))
    assert result.exit_code in ((0, 1) if may_fail else (0,)), result.output
    assert json.loads(result.stdout)["format_version"] == 1


@pytest.mark.parametrize("case", ["several scenes", "time samples", "far away"])
def test_edge_case_stage_has_the_reference_mass_and_rest_pose(case, tmp_path):
    (tmp_path / "odd.usda").write_text(EDGE_CASE_STAGES[case])
    (body,) = json.loads(run_json_command("explain", tmp_path / "odd.usda").stdout)["bodies"]
    (final_body,) = json.loads(run_cli("run", tmp_path / "odd.usda", "--format", "json").stdout)["bodies"]
    assert body["mass"] == pytest.approx(2)
    assert final_body["position"][:2] == pytest.approx(body["position"][:2], abs=2e-3)
    assert final_body["orientation"] == pytest.approx([1, 0, 0, 0], abs=2e-3)


OUTPUT_OPTIONS = {"check": "--fix", "cook": "--bake", "run": "-o", "run ": "--csv"}


@pytest.mark.parametrize("command", OUTPUT_OPTIONS)
@pytest.mark.parametrize("target", ["asset.usda", "used.usda", "unselected.usda", "broken.usda", "link.usda"])
def test_no_command_overwrites_a_layer_of_its_input(command, target, tmp_path):
    variants = (
        '"a" (references = @./used.usda@) {}\n"b" (references = [@./unselected.usda@, @./broken.usda@]) {}'
    )
    metadata = 'variants = {string look = "a"}\nprepend variantSets = "look"'
    (tmp_path / "asset.usda").write_text(
        make_usda(make_prim("Xform", "A", (), f'variantSet "look" = {{\n{variants}\n}}', metadata=metadata))
    )
    (tmp_path / "used.usda").write_text(REFERENCE_USDA)
    (tmp_path / "broken.usda").write_text(REFERENCE_USDA[:-40])
    shutil.copy(tmp_path / "used.usda", tmp_path / "unselected.usda")
    os.link(tmp_path / "used.usda", tmp_path / "link.usda")
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    result = run_cli(command.strip(), tmp_path / "asset.usda", OUTPUT_OPTIONS[command], tmp_path / target)
    assert result.exit_code == 2 and "will not overwrite" in result.stderr
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before
