import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import psutil
import pytest

import library_jobs as jobs
from simwright.batch.library import LibraryConfig, run_library
from simwright.errors import InputError
from simwright.progress import use_progress_callback


def write_layer(directory, name, body='def "A" {}', header=""):
    path = directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#usda 1.0\n(\n{header}\n)\n{body}\n", encoding="utf-8")
    return path


def run_job(directory, job=jobs.list_prims_with_run_id, key="", files=(), **options):
    library = LibraryConfig((str(directory),), **{"jobs": 1} | options)
    outcomes = run_library(job, library, task_name="Reading", cache_key=key, dependency_files=files)
    return {os.path.relpath(outcome.asset, directory).replace(os.sep, "/"): outcome for outcome in outcomes}


def list_recomputed(before, after):
    return sorted(name for name in after if name not in before or after[name] != before[name])


def test_included_layers_are_not_assets(tmp_path):
    directory = tmp_path / "my library"
    variant_set = 'variantSet "v" = {\n"on" (references = @./parts/unselected.usda@</A>) {}\n"off" {}\n}'
    write_layer(directory, "robot.usda", f'def "R" (payload = @parts/load.usda@</A>) {{\n{variant_set}\n}}')
    write_layer(directory, "parts/load.usda", header="subLayers = [@../../outside.usda@]")
    write_layer(tmp_path, "outside.usda", header="subLayers = [@./my library/parts/deep.usda@]")
    write_layer(
        directory, "film.usda", 'def "F" (clips = {dictionary c = {asset[] assetPaths = [@./clip.usda@]}}) {}'
    )
    for name in ("parts/unselected.usda", "parts/deep.usda", "clip.usda", "кружка.usda", ".hidden/a.usda"):
        write_layer(directory, name)
    write_layer(directory, "ring/a.usda", header="subLayers = [@./b.usda@]")
    write_layer(directory, "ring/b.usda", header="subLayers = [@./a.usda@, @./0.usda@]")
    write_layer(directory, "ring/0.usda")
    (directory / "._robot.usda").write_bytes(b"\0\5\26\7")
    (directory / "notes.txt").write_text("")

    assert list(run_job(directory)) == ["film.usda", "ring/a.usda", "robot.usda", "кружка.usda"]
    assert len(run_job(directory, all_layers=True)) == 10


def test_an_explicit_file_is_processed_once(tmp_path):
    includer, part = (
        write_layer(tmp_path, "a.usda", header="subLayers = [@./b.usda@]"),
        write_layer(tmp_path, "b.usda"),
    )
    library = LibraryConfig(
        (str(part), str(tmp_path), str(tmp_path / "missing.usda"), str(part)), jobs=1, all_layers=True
    )
    outcomes = run_library(jobs.list_prim_names, library, task_name="Reading", cache_key=None)
    assert [outcome.asset for outcome in outcomes] == [
        str(includer),
        str(part),
        str(tmp_path / "missing.usda"),
    ]
    assert [bool(outcome.error) for outcome in outcomes] == [False, False, True]


def test_an_empty_directory_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no USD files"):
        run_job(tmp_path)


def test_a_failing_job_does_not_affect_other_assets(tmp_path, capfd):
    expected_causes = {
        "crashes": "crashed",
        "exits": "crashed",
        "hangs": "stopped after 3 s",
        "allocates": "out of memory",
        "refused": "invalid input",
        "buggy": "ZeroDivisionError",
    }
    valid_names = ["a", "prints", "d", "g", "i", "z"]
    for name in [*expected_causes, *valid_names]:
        write_layer(tmp_path, f"{name}.usda", f'def "{name}" {{}}')
    outcomes = run_job(tmp_path, jobs.list_prim_names, jobs=2, timeout=3, memory=0.4)

    assert list(outcomes) == sorted(f"{name}.usda" for name in [*expected_causes, *valid_names])
    assert [outcomes[f"{name}.usda"].result for name in valid_names] == [[name] for name in valid_names]
    for name, cause in expected_causes.items():
        assert cause in outcomes[f"{name}.usda"].error
        assert f"{name}.usda" in outcomes[f"{name}.usda"].error
    output = capfd.readouterr()
    assert not output.out
    assert "Traceback" not in output.err


def test_an_unexpected_error_holds_no_absolute_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (outcome,) = run_library(
        lambda path: Path(path).absolute().stat(), LibraryConfig(("a.usda",)), task_name="", cache_key=None
    )
    assert outcome.error.endswith(": 'a.usda'")


def test_a_rerun_recomputes_only_assets_whose_inputs_may_have_changed(tmp_path):
    write_layer(tmp_path, "same.usda")
    write_layer(tmp_path, "touched.usda")
    edited = write_layer(tmp_path, "edited.usda")
    write_layer(tmp_path, "whole.usda", "", "subLayers = [@./parts/middle.usda@]")
    write_layer(tmp_path, "parts/middle.usda", "", "subLayers = [@part.usda@]")
    write_layer(tmp_path, "parts/part.usda")
    write_layer(tmp_path, "waiting.usda", "", "subLayers = [@./late.usda@]")
    write_layer(tmp_path, "still_waiting.usda", "", "subLayers = [@./never.usda@]")
    write_layer(tmp_path, "losing.usda", "", "subLayers = [@./lost.usda@]")
    deleted_layer = write_layer(tmp_path, "lost.usda")
    write_layer(tmp_path, "searching.usda", "", "subLayers = [@anywhere.usda@]")
    write_layer(
        tmp_path,
        "computed.usda",
        "",
        'expressionVariables = {string N = "x"}\nsubLayers = [@`"./${N}.usda"`@]',
    )
    for name, text in (("packed", ""), ("leaky", f"(subLayers = [@{tmp_path.as_posix()}/late.usda@])")):
        with zipfile.ZipFile(tmp_path / f"{name}.usdz", "w") as package:
            package.writestr("root.usda", f"#usda 1.0\n{text}\n")
    before = run_job(tmp_path)

    write_layer(tmp_path, "touched.usda")
    status = edited.stat()
    write_layer(tmp_path, "edited.usda", 'def "B" {}')
    os.utime(edited, ns=(status.st_atime_ns, status.st_mtime_ns))
    write_layer(tmp_path, "parts/part.usda", 'def "C" {}')
    write_layer(tmp_path, "late.usda", 'def "D" {}')
    deleted_layer.unlink()
    after = run_job(tmp_path)

    uncacheable_names = ["computed.usda", "leaky.usdz", "searching.usda"]
    changed_names = ["edited.usda", "losing.usda", "waiting.usda", "whole.usda"]
    assert list_recomputed(before, after) == sorted(changed_names + uncacheable_names)
    assert [after[name].result[0] for name in changed_names] == [["B"], [], ["D"], ["C"]]


def test_cache_key_dependency_files_and_version_invalidate_the_cache(tmp_path, monkeypatch):
    write_layer(tmp_path, "a.usda")
    rule = tmp_path / "rule.py"
    rule.write_text("one")
    first = run_job(tmp_path, files=[rule])
    assert run_job(tmp_path, files=[rule]) == first
    results = [
        first,
        run_job(tmp_path, files=[rule], key="--variant a=b"),
        run_job(tmp_path, files=[rule], fresh=True),
    ]
    rule.write_text("two")
    results.append(run_job(tmp_path, files=[rule]))
    monkeypatch.setattr("simwright.version.__version__", "99")
    results.append(run_job(tmp_path, files=[rule]))
    assert len({result["a.usda"].result[1] for result in results}) == len(results)


def test_the_result_of_a_file_modified_during_the_run_is_not_cached(tmp_path):
    write_layer(tmp_path, "a.usda")
    before = run_job(tmp_path, jobs.list_prims_and_edit_file)
    write_layer(tmp_path, "a.usda")
    assert list_recomputed(before, run_job(tmp_path)) == ["a.usda"]


def test_an_interrupted_run_resumes(tmp_path):
    for index in range(12):
        write_layer(tmp_path, f"{index}.usda")

    def interrupt(task, done, total):
        if (task, done) == ("Reading", 5):
            raise KeyboardInterrupt

    with use_progress_callback(interrupt):
        interrupted = run_job(tmp_path)
    assert len(interrupted) == 12
    assert sum(not outcome.error for outcome in interrupted.values()) >= 5
    outcomes = run_library(
        jobs.list_prims_with_run_id,
        LibraryConfig((str(tmp_path),), jobs=1),
        task_name="Reading",
        cache_key="",
    )
    assert "5 unchanged assets" in outcomes.summary
    assert [outcome.result[0] for outcome in outcomes] == [["A"]] * 12


def test_a_damaged_or_unwritable_cache_changes_no_result(tmp_path, monkeypatch):
    write_layer(tmp_path, "assets/a.usda")
    monkeypatch.setenv("SIMWRIGHT_CACHE", str(tmp_path / "cache"))
    expected = run_job(tmp_path / "assets", jobs.list_prim_names)
    for cache_file in (tmp_path / "cache").glob("results/*"):
        cache_file.write_bytes(cache_file.read_bytes()[:-3])
    assert run_job(tmp_path / "assets", jobs.list_prim_names) == expected
    monkeypatch.setenv("SIMWRIGHT_CACHE", str(tmp_path / "assets/a.usda"))
    assert run_job(tmp_path / "assets", jobs.list_prim_names) == expected


def test_one_file_needs_no_pool():
    script = (
        "import sys; from simwright.batch.library import LibraryConfig, run_library;"
        "outcomes = run_library(len, LibraryConfig(('a.usda',)), task_name='', cache_key='');"
        "print([outcome.result for outcome in outcomes],"
        "{'loky', 'psutil', 'concurrent.futures'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[6] set()"


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_no_worker_outlives_an_interrupted_or_killed_run(tmp_path, name):
    for index in range(2):
        write_layer(tmp_path, f"{index}/waits.usda")
    script = (
        "import signal, library_jobs; from simwright.batch.library import LibraryConfig, run_library;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"library = LibraryConfig(({str(tmp_path)!r},), jobs=2);"
        "run_library(library_jobs.list_prim_names, library, task_name='', cache_key=None)"
    )
    parent = psutil.Popen(
        [sys.executable, "-c", script], cwd=Path(jobs.__file__).parent, stderr=subprocess.PIPE, text=True
    )
    assert [parent.stderr.readline() for _ in range(2)] == ["waiting\n"] * 2
    children = parent.children(recursive=True)
    parent.send_signal(getattr(signal, name))
    parent.communicate(timeout=60)  # the pipe closes once every process that holds it has gone
    assert len(children) >= 2
    assert not [
        child for child in psutil.wait_procs(children, 1)[1] if child.status() != psutil.STATUS_ZOMBIE
    ]


def test_is_reusable_rejects_a_cached_result(tmp_path):
    write_layer(tmp_path, "a.usda")
    write_layer(tmp_path, "b.usda", 'def "B" {}')
    before = run_job(tmp_path)
    library = LibraryConfig((str(tmp_path),), jobs=1)
    after = run_library(
        jobs.list_prims_with_run_id,
        library,
        task_name="Reading",
        cache_key="",
        is_reusable=lambda result: result[0] != ["B"],
    )
    assert [new == old for new, old in zip(after, before.values(), strict=True)] == [True, False]
