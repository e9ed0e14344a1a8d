"""The worker pool, which submits jobs to local processes or to a Dask cluster."""

import pickle
import sys
import sysconfig
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, chdir, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from simwright.batch.config import DEFAULT_TIMEOUT_SECONDS, LibraryConfig
from simwright.batch.outcomes import JobFunction, JobOutcome
from simwright.errors import InputError, SimwrightError

_CONNECT_TIMEOUT_SECONDS = 10
_WORKER_TIMEOUT_SECONDS = 60
_INTERRUPT_TIMEOUT_SECONDS = 10  # to collect the outcomes of stopped jobs
_QUEUED_JOBS_PER_WORKER = 4  # so that no worker idles between submissions

type _ExecutorContext = tuple[Executor, int, Callable[[], None]]
"""An executor, its number of concurrent jobs, and a function that stops them."""


class WorkerPool(ExitStack):
    """The workers of one run. They start when first needed, and stop when the `with` block ends."""

    def __init__(self, library: LibraryConfig) -> None:
        super().__init__()
        self.library = library
        self._pending_futures: set[Future[JobOutcome]] = set()
        self._stop_jobs: Callable[[], None] = lambda: None

    def map_assets(self, job: JobFunction, assets: Iterable[str]) -> Iterator[JobOutcome]:
        """Run `job` on `assets`, and yield each outcome, with its result pickled, in completion order."""
        pickled_job = pickle.dumps(job)
        for asset in assets:
            submit_job, worker_count = self._submitter
            self._pending_futures.add(submit_job(pickled_job, asset))
            if len(self._pending_futures) >= worker_count * _QUEUED_JOBS_PER_WORKER:
                yield from self._collect_outcomes()
        while self._pending_futures:
            yield from self._collect_outcomes()

    def interrupt_jobs(self) -> Iterator[JobOutcome]:
        """Stop every job, and yield the outcomes that `map_assets` has not, with their partial results."""
        self._stop_jobs()
        for future in wait(self._pending_futures, timeout=_INTERRUPT_TIMEOUT_SECONDS).done:
            if not future.cancelled() and future.exception() is None:
                yield future.result()

    def _collect_outcomes(self) -> Iterator[JobOutcome]:
        for future in wait(self._pending_futures, return_when=FIRST_COMPLETED).done:
            self._pending_futures.remove(future)
            try:
                outcome = future.result()
            except Exception as error:  # a job's own errors arrive as outcomes
                source = f"the cluster at {self.library.scheduler}" if self.library.scheduler else "a worker"
                raise SimwrightError(f"{source} failed: {type(error).__name__}: {error}") from error
            yield outcome

    @cached_property
    def _submitter(self) -> tuple[Callable[[bytes, str], Future[JobOutcome]], int]:
        """A function that submits a pickled job and an asset, and the number of concurrent jobs."""
        from simwright.batch.supervisor import WorkerConfig, run_job_in_child

        library, run_id = self.library, uuid.uuid4().hex
        memory_bytes = library.memory * 1e9 if library.memory else None
        timeout_seconds = library.timeout or DEFAULT_TIMEOUT_SECONDS
        config = WorkerConfig(run_id, str(Path.cwd()), timeout_seconds, memory_bytes)
        if library.scheduler:
            context = _connect_cluster(library.scheduler, run_id)
        else:
            context = _start_local_pool(library.jobs, run_id)
        executor, worker_count, self._stop_jobs = self.enter_context(context)
        return lambda job, asset: executor.submit(run_job_in_child, job, asset, config), worker_count


@contextmanager
def _start_local_pool(process_count: int | None, run_id: str) -> Iterator[_ExecutorContext]:
    from loky import cpu_count

    from simwright.batch.supervisor import stop_child_processes

    if sys.flags.ignore_environment:
        _start_resource_trackers()
    worker_count = process_count or cpu_count()
    with ThreadPoolExecutor(worker_count) as threads:
        try:
            yield threads, worker_count, lambda: stop_child_processes(run_id)
        finally:
            stop_child_processes(run_id)


def _start_resource_trackers() -> None:
    """Start loky's trackers in a trusted directory: they inherit `python -E`, and ignore PYTHONSAFEPATH."""
    from loky.backend.spawn import get_preparation_data

    with chdir(sysconfig.get_path("stdlib")):
        get_preparation_data("simwright", init_main_module=False)


@contextmanager
def _connect_cluster(address: str, run_id: str) -> Iterator[_ExecutorContext]:
    from simwright.batch.supervisor import stop_child_processes

    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'simwright[cluster]'") from error
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error

    def stop_jobs() -> None:
        with suppress(Exception):  # if the cluster is gone, so are the children
            client.run(stop_child_processes, run_id, on_error="ignore")

    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"the Dask scheduler at {address} has no workers") from error
        try:
            # Twice the current thread count, since an adaptive cluster grows with its load.
            yield client.get_executor(pure=False), 2 * max(sum(client.nthreads().values()), 1), stop_jobs
        finally:
            stop_jobs()
