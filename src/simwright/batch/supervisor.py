"""Running a job in a child process, which is killed if it exceeds its timeout or its memory limit.

Threads of the local pool and of a Dask worker both call `run_job_in_child`. Each call has exclusive use of
one child, so a crash loses only that asset. A shared process pool cannot do that: it breaks entirely when one
process dies, and cannot cancel a running task.
"""

import multiprocessing
import os
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psutil
from loky.backend import get_context

from simwright.batch.child_process import IDLE_TIMEOUT_SECONDS, serve_jobs
from simwright.batch.outcomes import INTERRUPTED_REASON, JobOutcome
from simwright.errors import InputError
from simwright.version import __version__

_POLL_INTERVAL_SECONDS = 0.1
_MIN_MEMORY_LIMIT_BYTES = 500e6
_AVAILABLE_MEMORY_FACTOR = 4  # the default memory limit, as a multiple of the memory still available
_CHILD_ENV = {
    "OPENBLAS_NUM_THREADS": "1",  # there is already one child per core
    "PXR_WORK_THREAD_LIMIT": "1",
    "TF_ENV_SETTING_ALERTS_ENABLED": "0",  # otherwise OpenUSD prints that limit
    "PYTHONFAULTHANDLER": "",  # a crash is reported as an error, without a stack dump
}


@dataclass(frozen=True)
class WorkerConfig:
    """The settings that all jobs of one run share."""

    run_id: str  # unique: runs share no children, since a child keeps the modules that it has imported
    working_directory: str  # the base of relative paths
    timeout_seconds: float
    memory_limit_bytes: float | None
    version: str = __version__


class _ChildLostError(Exception):
    """A child process has died, or has exceeded a limit and must be killed."""


@contextmanager
def _set_safe_path() -> Iterator[None]:
    """Keep the current directory out of `sys.path` in each interpreter that starts inside the block.

    loky starts its resource trackers with `python -c` and this process's environment, not a child's.
    """
    previous_value = os.environ.get("PYTHONSAFEPATH")
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        if previous_value is None:
            del os.environ["PYTHONSAFEPATH"]
        else:
            os.environ["PYTHONSAFEPATH"] = previous_value


class _ChildProcess:
    """A worker process. loky spawns it without running the user's main module again."""

    def __init__(self, config: WorkerConfig) -> None:
        # A daemon, such as a Dask worker, may not have children. These exit with their parent.
        multiprocessing.current_process().daemon = False
        context = get_context("loky")
        self.pipe, child_pipe = context.Pipe()
        sentinel_reader, self.sentinel_writer = context.Pipe(duplex=False)
        with child_pipe, sentinel_reader, _set_safe_path():
            arguments = child_pipe, sentinel_reader, config.working_directory
            self.process = context.Process(target=serve_jobs, args=arguments, env=_CHILD_ENV, daemon=True)
            self.process.start()
        self.config, self.is_ready, self.last_use_time = config, False, time.monotonic()

    def run_job(self, job: bytes, asset: str, partial_results: list[bytes]) -> JobOutcome:
        """Run `job`, appending to `partial_results`. Raises `_ChildLostError` if the process is unusable."""
        try:
            self.is_ready = self.is_ready or self.pipe.recv()  # startup does not count as job time
            deadline = time.monotonic() + self.config.timeout_seconds
            self.pipe.send((job, asset))
            while isinstance(message := self._receive_message(deadline), bytes):
                partial_results.append(message)
        except (EOFError, OSError, psutil.Error) as error:
            raise _ChildLostError("its worker process crashed, or was killed for lack of memory") from error
        self.last_use_time = time.monotonic()
        outcome = JobOutcome(*message)
        return outcome._replace(partial_results=tuple(partial_results)) if outcome.error else outcome

    def _receive_message(self, deadline: float) -> Any:
        """Wait for the next message. `deadline` is in seconds of `time.monotonic`."""
        while time.monotonic() < deadline:
            if self.pipe.poll(min(_POLL_INTERVAL_SECONDS, self.config.timeout_seconds)):
                return self.pipe.recv()
            limit_bytes = self.config.memory_limit_bytes or _compute_default_memory_limit()
            if psutil.Process(self.process.pid).memory_info().rss > limit_bytes:
                raise _ChildLostError(f"out of memory: stopped at over {limit_bytes / 1e9:.3g} GB")
        raise _ChildLostError(f"stopped after {self.config.timeout_seconds:g} s; --timeout allows more")

    def kill_process(self) -> None:
        with suppress(psutil.Error):
            if self.process.is_alive():
                psutil.Process(self.process.pid).kill()
        self.process.join()


def _compute_default_memory_limit() -> float:
    return float(max(_MIN_MEMORY_LIMIT_BYTES, _AVAILABLE_MEMORY_FACTOR * psutil.virtual_memory().available))


_lock = threading.Lock()
_idle_children: dict[str, list[_ChildProcess]] = defaultdict(list)  # by run_id
_busy_children: set[_ChildProcess] = set()
_stopped_run_ids: set[str] = set()


def run_job_in_child(job: bytes, asset: str, config: WorkerConfig) -> JobOutcome:
    """Run a pickled job on an asset in a child process. The outcome's results are still pickled."""
    if config.version != __version__:
        raise InputError(f"a worker has simwright {__version__}, and this is {config.version}")
    with _lock:
        if config.run_id in _stopped_run_ids:
            return JobOutcome.from_stop(asset, INTERRUPTED_REASON)
        idle_children = _idle_children[config.run_id]
        # A child that has been idle for long may be about to exit.
        while idle_children and time.monotonic() - idle_children[0].last_use_time > IDLE_TIMEOUT_SECONDS / 2:
            idle_children.pop(0).kill_process()
        child = idle_children.pop() if idle_children else _ChildProcess(config)
        _busy_children.add(child)
    partial_results: list[bytes] = []
    try:
        outcome = child.run_job(job, asset, partial_results)
    except _ChildLostError as error:
        with _lock:
            _busy_children.remove(child)
            child.kill_process()
        # A SIGTERM to the process group reaches the child before the parent can end the run.
        is_interrupted = config.run_id in _stopped_run_ids or child.process.exitcode == -signal.SIGTERM
        reason = INTERRUPTED_REASON if is_interrupted else str(error)
        return JobOutcome.from_stop(asset, reason, partial_results)
    with _lock:
        _busy_children.remove(child)
        idle_children.append(child)
    return outcome


def stop_child_processes(run_id: str) -> None:
    """Kill the idle and the busy children that this process has started for `run_id`."""
    with _lock:
        _stopped_run_ids.add(run_id)
        busy_children = [child for child in _busy_children if child.config.run_id == run_id]
        for child in _idle_children.pop(run_id, []) + busy_children:
            child.kill_process()
