"""A variant set with no selection must not let an empty asset pass."""

import pytest

import simwright
from stage_helpers import (
    COLLISION_API,
    list_corpus_assets,
    list_noted_paths,
    load_prims,
    make_prim,
    make_usda,
    run_cli,
)

SHAPE = make_prim("Cube", "Shape", COLLISION_API)
NOTE_NAME = "variant-not-selected"


def create_variant_prim(content, *children, selection=None, specifier="def"):
    metadata = 'prepend variantSets = "size"'
    metadata += "" if selection is None else f'\nvariants = {{string size = "{selection}"}}'
    variant_set = f'variantSet "size" = {{\n"large" {content}\n"none" {{}}\n}}'
    return specifier + make_prim(
        "Xform", "Crate", (), variant_set, *children, metadata=metadata
    ).removeprefix("def")


@pytest.mark.parametrize("selection", [None, "", "huge"])
@pytest.mark.parametrize(
    "content",
    [
        f"{{\n{SHAPE}}}",
        "(references = @./crate.usda@) {}",
        "(payload = @./crate.usda@) {}",
        '{\ndef PhysicsFixedJoint "Joint" {}\n}',
        f'(variantSets = "lid") {{\nvariantSet "lid" = {{\n"open" {{\n{SHAPE}}}\n}}\n}}',
    ],
)
def test_a_prim_left_empty_by_its_variant_set_fails_the_check(content, selection):
    findings = load_prims(
        create_variant_prim(content, make_prim("Scope", "Looks"), selection=selection)
    ).check()
    assert [(finding.code, finding.path) for finding in findings] == [("SW108", "/Crate")]
    assert "`size`" in findings[0].message and "large, none" in findings[0].message
    assert not findings.passed


@pytest.mark.parametrize(
    "text",
    [
        create_variant_prim(f"{{\n{SHAPE}}}", selection="large"),
        create_variant_prim(f"{{\n{SHAPE}}}", selection="none"),
        create_variant_prim(f"{{\n{SHAPE}}}", specifier="class"),
        create_variant_prim('{\ndef Material "Red" (references = @./red.usda@) {}\n}'),
        create_variant_prim("(references = @./colors.usda@) {}", SHAPE),
    ],
)
def test_a_selected_or_cosmetic_variant_set_is_not_reported(text):
    assert list_noted_paths(load_prims(text).store.notes, NOTE_NAME) == []


def test_every_instance_is_reported():
    template = make_prim("Xform", "Template", (), create_variant_prim(f"{{\n{SHAPE}}}")).replace(
        "def", "class", 1
    )
    instances = [
        make_prim("Xform", name, metadata="instanceable = true\nreferences = </Template>") for name in "AB"
    ]
    assert list_noted_paths(load_prims(template, *instances).store.notes, NOTE_NAME) == [
        "/A/Crate",
        "/B/Crate",
    ]


def test_a_selection_on_the_command_line_removes_the_finding(tmp_path):
    (file := tmp_path / "crate.usda").write_text(make_usda(create_variant_prim(f"{{\n{SHAPE}}}")))
    assert run_cli("check", file).exit_code == 1
    assert run_cli("check", file, "--variant", "size=large").exit_code == 0


def test_no_real_asset_is_reported(corpus):
    assert [
        file
        for file in list_corpus_assets(corpus)
        if list_noted_paths(simwright.load(file).store.notes, NOTE_NAME)
    ] == []
