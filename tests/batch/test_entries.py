"""Which files are selected as assets: in a directory, when named, and with `--changed`."""

import os
import subprocess
from pathlib import Path

import pytest
from pxr import Sdf, UsdUtils

import library_jobs
from simwright.batch.library import LibraryConfig, run_library
from stage_helpers import SI_HEADER, make_prim, run_cli

BOX = 'def Cube "Box" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}'
PROP = f'def Xform "Root" {{\n{BOX}\n}}\ndef Scope "Looks" {{}}'


@pytest.fixture(autouse=True)
def change_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_layer(name, body="", metadata=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    text = f'#usda 1.0\n(\ndefaultPrim = "Root"\n{SI_HEADER}\n{metadata}\n)\n{body}\n'
    if name.endswith(".usdc"):
        layer = Sdf.Layer.CreateAnonymous(".usda")
        layer.ImportFromString(text)
        layer.Export(name)
    else:
        Path(name).write_text(text)


def create_variant_set(selection):
    variants = f'"empty" {{}}\n"full" (references = @./{selection}_variant.usda@) {{}}'
    metadata = f'variants = {{string kind = "{selection}"}}\nvariantSets = "kind"'
    return make_prim("", selection, (), f'variantSet "kind" = {{\n{variants}\n}}', metadata=metadata)


def run_job(*paths, variants=None, job=len, **options):
    library = LibraryConfig(paths, jobs=1, **options)
    outcomes = run_library(job, library, task_name="Reading", cache_key="", variants=variants)
    return {Path(outcome.asset).as_posix(): outcome.result for outcome in outcomes}


def test_a_file_is_omitted_only_if_all_its_physics_is_composed():
    covered = {
        "full_variant": create_variant_set("full"),
        "referenced": 'def "Referenced" (references = @./referenced.usda@) {}',
        "instanced": 'def "Instanced" (\ninstanceable = true\npayload = @./instanced.usda@\n) {}',
        "inherited": 'class "Base" (references = @./inherited.usda@) {}\ndef "B" (inherits = </Base>) {}',
    }
    uncovered = {
        "empty_variant": create_variant_set("empty"),
        "inactive": 'def "Inactive" (\nactive = false\nreferences = @./inactive.usda@\n) {}',
        "pruned": 'def "Pruned" (references = @./pruned.usda@) {\nover "Box" (active = false) {}\n}',
        "looks": 'def "Looks" (references = @./looks.usda@</Looks>) {}',
        "abstract": 'class "Abstract" (references = @./abstract.usda@) {}',
        "undefined": 'over "O" {\ndef "A" (\ninstanceable = true\nreferences = @./undefined.usda@\n) {}\n}',
        "attribute": 'def "Attribute" {\nasset source = @./attribute.usda@\n}',
    }
    for name in covered | uncovered:
        write_layer(f"{name}.usda", PROP)
    write_layer(".source/packed.usda", PROP)
    UsdUtils.CreateNewUsdzPackage(".source/packed.usda", "packed.usdz")
    packed = 'def "Packed" (references = @./packed.usdz@) {}'
    write_layer("scene.usda", "\n".join([*covered.values(), *uncovered.values(), packed]))
    assert run_job(".").keys() == {f"{name}.usda" for name in ("scene", *uncovered)}


def test_the_variant_option_decides_what_is_covered():
    write_layer("scene.usda", create_variant_set("full"))
    write_layer("full_variant.usda", metadata="subLayers = [@./physics.usda@]")
    write_layer("physics.usda", PROP)
    assert list(run_job(".")) == ["scene.usda"]
    assert list(run_job(".", variants={"kind": "empty"})) == ["full_variant.usda", "scene.usda"]


def test_a_corrupt_file_in_an_unselected_variant_is_selected():
    write_layer("scene.usda", create_variant_set("empty"))
    write_layer("empty_variant.usda", "def {")
    assert list(run_job(".")) == ["empty_variant.usda", "scene.usda"]


def test_an_explicit_part_is_omitted_and_an_explicit_prop_is_not():
    arcs = 'def "Root" (payload = @./payload.usda@) {\ndef "Prop" (references = @./prop.usda@) {}\n}'
    write_layer(
        "scene.usda",
        f'{arcs}\ndef "Mesh" (references = @./mesh.usda@) {{}}',
        "subLayers = [@./sublayer.usda@]",
    )
    write_layer("mesh.usda", 'def Mesh "Root" {}')
    for name in ("payload", "prop", "sublayer"):
        write_layer(f"{name}.usda", PROP)
    files = sorted(os.listdir())  # noqa: PTH208
    assert list(run_job(*files)) == ["prop.usda", "scene.usda"]
    assert list(run_job(*files, all_layers=True)) == files


def test_a_mass_in_a_stronger_layer_passes_and_a_fix_does_not_hide_its_asset():
    write_layer("part.usda", PROP)
    mass = (
        'over "Root" {\nover "Box" (prepend apiSchemas = ["PhysicsMassAPI"]) {\nfloat physics:mass = 1\n}\n}'
    )
    write_layer("asset.usda", mass, "subLayers = [@./part.usda@]")
    assert run_cli("check", "asset.usda", "part.usda", "-j1").exit_code == 0
    assert run_cli("check", "--changed", "part.usda", "-j1").exit_code == 0
    assert run_cli("check", "part.usda", "--fix", "fixed.usda").exit_code == 0
    assert run_cli("check", "--changed", "part.usda", "-j1").exit_code == 1


@pytest.mark.parametrize("has_git", [True, False])
def test_changed_finds_every_asset_that_includes_a_layer(has_git, monkeypatch):
    write_layer("parts [v2]/part.usda", PROP)
    write_layer("props/prop.usdc", metadata="subLayers = [@../parts [v2]/part.usda@]")
    write_layer("scenes/scene.usda", '# a@b\ndef "A" (references = @../props/prop.usdc@) {}')
    write_layer("searching.usda", metadata="subLayers = [@./layers/searching.usda@]")
    write_layer("layers/searching.usda", metadata="subLayers = [@parts [v2]/part.usda@]")
    expression = 'expressionVariables = {string N = "part"}\nsubLayers = [@`"./parts [v2]/${N}.usda"`@]'
    write_layer("computed.usda", metadata=expression)
    write_layer("other/part.usda", PROP)
    write_layer("other/unrelated.usda", metadata="subLayers = [@./part.usda@]")
    write_layer("other/corrupt.usda", "def {")
    expected = {"computed.usda", "props/prop.usdc", "scenes/scene.usda", "searching.usda"}
    if has_git:
        subprocess.run(["git", "init", "-q"], check=True)
        Path(".gitignore").write_text("build/")
        write_layer("build/ignored.usda", metadata="subLayers = [@../props/prop.usdc@]")
    assert run_job("parts [v2]/part.usda", changed=True).keys() == expected

    write_layer("props/prop.usdc", PROP)
    monkeypatch.chdir("props")
    expected = {"prop.usdc", "../scenes/scene.usda"} if has_git else {"prop.usdc"}
    assert run_job("prop.usdc", changed=True).keys() == expected


def test_no_result_is_reused_after_an_indirectly_named_layer_changes():
    clip_set = 'string templateAssetPath = "../parts/clip.#.usda"\nstring primPath = "/Root"\n'
    clip_set += "double templateStartTime = 1\ndouble templateEndTime = 2\ndouble templateStride = 1\n"
    write_layer(
        "library/template.usda", f'def "Root" (clips = {{dictionary default = {{\n{clip_set}}}}}) {{}}'
    )
    write_layer("library/bracket.usda", metadata="subLayers = [@../parts [v2]/part.usda@]")
    write_layer("library/arguments.usda", metadata="subLayers = [@../parts/part.usda:SDF_FORMAT_ARGS:a=b@]")
    write_layer("library/unchanged.usda", PROP)
    for name in ("parts [v2]/part.usda", "parts/part.usda"):
        write_layer(name)
    before = run_job("library", job=library_jobs.list_prims_with_run_id)
    for name in ("parts [v2]/part.usda", "parts/part.usda", "parts/clip.1.usda"):
        write_layer(name, PROP)
    after = run_job("library", job=library_jobs.list_prims_with_run_id)
    assert [name for name in after if after[name] == before[name]] == ["library/unchanged.usda"]


def test_no_result_is_reused_while_openusd_has_plugins(monkeypatch, tmp_path):
    write_layer("prop.usda", PROP)
    monkeypatch.setenv("PXR_PLUGINPATH_NAME", str(tmp_path / "plugins"))
    assert run_job(".", job=library_jobs.list_prims_with_run_id) != run_job(
        ".", job=library_jobs.list_prims_with_run_id
    )
