"""The command as a process: its limits, its signals and its streams."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from pxr import Vt

from simwright import limits
from stage_helpers import (
    COLLISION_API,
    RIGID_BODY_API,
    WEDGE_ATTRIBUTES,
    make_prim,
    make_stage,
    make_usda,
    run_cli,
)

SIMWRIGHT_COMMAND = [sys.executable, "-m", "simwright"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs resource limits and signals")


def run_with_resource_limits(*arguments, **resource_limits):
    """Run simwright in a subprocess under resource limits such as CPU=20."""
    import resource

    def apply_limits():
        for name, max_value in resource_limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (max_value, max_value))

    command = [*SIMWRIGHT_COMMAND, *map(str, arguments)]
    return subprocess.run(command, preexec_fn=apply_limits, capture_output=True, text=True, timeout=120)


def make_exponential_references(metadata=""):
    """Return a layer with nine levels of ten references each."""
    levels = [make_prim("Cube", "L0", COLLISION_API)]
    for level in range(1, 10):
        copies = [
            make_prim("Xform", f"c{i}", metadata=f"references = </L{level - 1}>\n{metadata}")
            for i in range(10)
        ]
        levels.append(make_prim("Xform", f"L{level}", (), *copies))
    return make_usda(*levels)


BALL_USDA = make_usda(make_prim("Sphere", "Ball", (RIGID_BODY_API, COLLISION_API)))
OVER_LIMIT_CASES = {
    "references": (make_exponential_references(), "prims"),
    "instances": (make_exponential_references("instanceable = true"), "prims"),
    "nesting": (make_usda('def "a" {\n' * 600 + "}\n" * 600), "levels of nesting"),
    "nesting that would crash the parser": (
        make_usda('def "a" {\n' * 100_000 + "}\n" * 100_000),
        "levels of nesting",
    ),
}


@posix_only
@pytest.mark.parametrize("case", OVER_LIMIT_CASES)
def test_an_asset_past_a_limit_is_refused_within_little_time_and_memory(case, tmp_path):
    text, limit_name = OVER_LIMIT_CASES[case]
    (tmp_path / "huge.usda").write_text(text)
    result = run_with_resource_limits("explain", tmp_path / "huge.usda", CPU=20, DATA=2 << 30)
    assert result.returncode == 2
    assert all(fragment in result.stderr for fragment in ("huge.usda", limit_name, "past the limit"))


def make_stage_over_triangle_limit():
    stage = make_stage(make_prim("Mesh", "Big", COLLISION_API, WEDGE_ATTRIBUTES))
    count = limits.MAX_MESH_TRIANGLES.max_count + 1
    stage.GetAttributeAtPath("/Big.faceVertexCounts").Set([count + 2])
    stage.GetAttributeAtPath("/Big.faceVertexIndices").Set(Vt.IntArray.FromNumpy(np.arange(count + 2) % 6))
    return stage


def make_stage_over_instance_limit():
    lines = "rel prototypes = </Big/Ball>", "int[] protoIndices", "point3f[] positions"
    stage = make_stage(
        make_prim(
            "PointInstancer", "Big", (), *lines, make_prim("Sphere", "Ball", (RIGID_BODY_API, COLLISION_API))
        )
    )
    stage.GetAttributeAtPath("/Big.protoIndices").Set(Vt.IntArray(limits.MAX_POINT_INSTANCES.max_count + 1))
    stage.GetAttributeAtPath("/Big.positions").Set(Vt.Vec3fArray(limits.MAX_POINT_INSTANCES.max_count + 1))
    return stage


def make_stage_over_sdf_cell_limit():
    apis = COLLISION_API, "PhysicsMeshCollisionAPI", "PhysxSDFMeshCollisionAPI"
    lines = ['token physics:approximation = "sdf"', "int physxSDFMeshCollision:sdfResolution = 1250"]
    lines += [f"float physxSDFMeshCollision:{name} = 1" for name in ("sdfMargin", "sdfNarrowBandThickness")]
    return make_stage(make_prim("Mesh", "Big", apis, WEDGE_ATTRIBUTES, *lines))


@posix_only
@pytest.mark.parametrize(
    "make_oversized_stage",
    [make_stage_over_triangle_limit, make_stage_over_instance_limit, make_stage_over_sdf_cell_limit],
)
def test_a_prim_past_a_limit_is_named_within_little_time_and_memory(make_oversized_stage, tmp_path):
    stage = make_oversized_stage()
    stage.GetRootLayer().Export(str(tmp_path / "huge.usdc"))
    result = run_with_resource_limits("cook", tmp_path / "huge.usdc", CPU=60, DATA=2 << 30)
    assert result.returncode == 2, result.stdout
    assert all(fragment in result.stderr for fragment in ("huge.usdc", "/Big", "past the limit"))


@posix_only
def test_a_run_past_the_limit_is_refused_before_it_starts(tmp_path):
    (tmp_path / "ball.usda").write_text(BALL_USDA)
    result = run_with_resource_limits(
        "run", tmp_path / "ball.usda", "--seconds", 1e9, "-o", tmp_path / "o.usda", CPU=20, DATA=2 << 30
    )
    assert result.returncode == 2 and "past the limit" in result.stderr


def test_braces_in_a_string_do_not_count_as_nesting(tmp_path):
    (tmp_path / "a.usda").write_text(make_usda(make_prim("Xform", "A", (), f'string note = "{"{" * 5000}"')))
    assert run_cli("explain", tmp_path / "a.usda").exit_code == 0


@posix_only
@pytest.mark.parametrize(
    ("command", "option", "name"),
    [
        ("run", "-o", "out.usda"),
        ("run", "-o", "out.usdc"),
        ("run", "--csv", "out.csv"),
        ("view", "-o", "out.html"),
    ],
)
def test_full_disk_preserves_the_previous_output(command, option, name, tmp_path):
    (tmp_path / "ball.usda").write_text(
        BALL_USDA.replace("{\n", "{\nvector3f physics:angularVelocity = (50, 9, 9)\n")
    )
    (tmp_path / name).write_text("old")
    result = run_with_resource_limits(
        command, tmp_path / "ball.usda", option, tmp_path / name, "--force", FSIZE=2000
    )
    assert result.returncode == 2 and f"cannot write {tmp_path / name}" in result.stderr, result.stderr
    assert "Traceback" not in result.stderr
    assert (tmp_path / name).read_text() == "old"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["ball.usda", name]


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_signal_during_a_write_leaves_no_file(name, tmp_path):
    slow_replace_script = (
        "import pathlib, signal, time, simwright.cli.app as app\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it\n"
        "pathlib.Path.replace = lambda *_: time.sleep(100)\n"
        "app.main()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", slow_replace_script, "demo", tmp_path], stderr=subprocess.PIPE, text=True
    ) as child:
        while not any(file.stat().st_size for file in tmp_path.iterdir()):
            assert child.poll() is None
            time.sleep(0.02)
        child.send_signal(getattr(signal, name))
        assert (child.stderr.read(), child.wait()) == ("error: interrupted\n", 130)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_standard_output_is_one_message(tmp_path):
    (tmp_path / "ball.usda").write_text(BALL_USDA)
    buffered_environment = os.environ | {"PYTHONUNBUFFERED": ""}
    with Path("/dev/full").open("w") as full_device:
        command = [*SIMWRIGHT_COMMAND, "explain", tmp_path / "ball.usda"]
        result = subprocess.run(
            command, stdout=full_device, stderr=subprocess.PIPE, text=True, env=buffered_environment
        )
    assert (result.returncode, result.stderr) == (2, "error: cannot finish: No space left on device\n")


@posix_only
def test_control_characters_in_a_file_name_are_escaped(tmp_path):
    (file := tmp_path / "\x1b[2J[bold]a.usda").write_text(BALL_USDA)
    for command in ("check", "explain", "cook", "run"):
        output = run_cli(command, file).output
        assert "\\x1b[2J[bold]a.usda" in output and "\x1b" not in output


def test_help_imports_no_heavy_module():
    script = (
        "import json, sys, simwright.cli.app as cli\n"
        "cli.app(['--help'], standalone_mode=False)\n"
        "print(json.dumps(list(sys.modules)), file=sys.stderr)"
    )
    module_names = json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True).stderr)
    assert "click" in module_names and not {"numpy", "pxr", "rich", "numba"} & set(module_names)


@pytest.mark.parametrize(
    ("words", "expected_completion"),
    [
        ("simwright expl", "plain,explain"),
        ("simwright check --format s", "plain,sarif"),
        ("simwright run a", "file,a"),
    ],
)
def test_the_shell_completes_commands_choices_and_files(words, expected_completion):
    completion_variables = {
        "_SIMWRIGHT_COMPLETE": "bash_complete",
        "COMP_WORDS": words,
        "COMP_CWORD": str(words.count(" ")),
    }
    result = subprocess.run(
        SIMWRIGHT_COMMAND, env=os.environ | completion_variables, capture_output=True, text=True
    )
    assert result.stdout.split() == [expected_completion]
