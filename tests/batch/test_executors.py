import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import library_jobs as jobs
from simwright.batch.library import LibraryConfig, run_library
from simwright.errors import InputError
from simwright.progress import use_progress_callback
from stage_helpers import RIGID_BODY_API, make_prim, make_usda, run_cli
from trial_assets import make_box_body

distributed = pytest.importorskip("distributed")

LOOPBACK_OPTIONS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def kill_process_tree(process):
    with suppress(psutil.NoSuchProcess):
        for member in [*process.children(recursive=True), process][::-1]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Yield the address of a scheduler on loopback, and its two workers, the second under a nanny."""
    directory = tmp_path_factory.mktemp("cluster")
    environment = os.environ | {"PYTHONPATH": str(Path(jobs.__file__).parent)}
    processes = []

    def start_dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK_OPTIONS]
        processes.append(psutil.Popen(command, cwd=directory, env=environment, stderr=subprocess.DEVNULL))
        return processes[-1]

    try:
        start_dask("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        address, deadline = None, time.monotonic() + 60
        while not address and time.monotonic() < deadline:
            time.sleep(0.1)
            with suppress(OSError, ValueError):
                address = json.loads((directory / "scheduler.json").read_text())["address"]
        assert address.startswith("tcp://127.0.0.1:")
        worker_arguments = ["worker", address, "--nthreads", "1", "--local-directory", str(directory)]
        workers = [start_dask(*worker_arguments, "--no-nanny"), start_dask(*worker_arguments)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, workers
    finally:
        for process in processes[::-1]:
            kill_process_tree(process)


def test_a_crash_on_a_cluster_does_not_affect_other_assets(cluster, tmp_path, monkeypatch):
    for name in ("a", "crashes", "d", "refused"):
        (tmp_path / f"{name}.usda").write_text(f'#usda 1.0\ndef "{name}" {{}}\n')
    monkeypatch.chdir(tmp_path)
    outcomes = run_library(
        jobs.list_prim_names, LibraryConfig((".",), scheduler=cluster[0]), task_name="Reading", cache_key=None
    )
    expected = [(["a"], False), (None, True), (["d"], False), (None, True)]
    assert [(outcome.result, bool(outcome.error)) for outcome in outcomes] == expected


def test_a_cluster_that_loses_a_worker_gives_the_report_of_a_serial_run(cluster, tmp_path, monkeypatch):
    address, workers = cluster
    for index in range(20):
        (tmp_path / f"box{index}.usda").write_text(
            make_usda(make_box_body("Box", (0.1, 0.1, 0.02 * (index + 1))))
        )
    (tmp_path / "ghost.usda").write_text(make_usda(make_prim("Cube", "Ghost", RIGID_BODY_API)))
    (tmp_path / "corrupt.usda").write_text("#usda 1.0\ndef {")
    monkeypatch.chdir(tmp_path)
    command = "test", ".", "--select", "stands", "--format", "json", "--fresh"
    serial_result, orphans = run_cli(*command, "--jobs", "1"), []

    def kill_worker(task, done, total):
        if (task, done) == ("Testing", 5):
            orphans.extend(workers[0].children())
            workers[0].kill()

    monkeypatch.setattr("simwright.report.terminal.show_progress", lambda: use_progress_callback(kill_worker))
    cluster_result = run_cli(*command, "--scheduler", address)

    assert (cluster_result.stdout, cluster_result.exit_code) == (serial_result.stdout, 2)
    assert [cluster_result.stdout.count(f'"{status}"') for status in ("pass", "fail")] == [20, 1]
    assert orphans, "the worker that was killed had child processes"


def test_an_invalid_scheduler_address_raises_input_error(tmp_path):
    (tmp_path / "a.usda").write_text("#usda 1.0\n")
    with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
        run_library(
            jobs.list_prim_names,
            LibraryConfig((str(tmp_path),), scheduler="nonsense://127.0.0.1:1"),
            task_name="",
            cache_key=None,
        )
