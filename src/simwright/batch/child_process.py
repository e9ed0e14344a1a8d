"""The main loop of a worker process: it runs one job at a time, and exits with its parent."""

import os
import pickle
import signal
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection

from simwright.batch.outcomes import run_job_in_process
from simwright.progress import receive_partial_results

IDLE_TIMEOUT_SECONDS = 60  # an idle child exits, in case a cluster has lost its client
_load_job = cache(pickle.loads)


def serve_jobs(pipe: Connection, parent_sentinel: Connection, working_directory: str) -> None:
    """Signal readiness on `pipe`, then reply to each (job, asset) request on it.

    A reply is a tuple of the fields of a `JobOutcome`. Each partial result precedes it, as pickled bytes.
    Nothing is sent on `parent_sentinel`: it reaches EOF when the parent exits.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what an interrupt stops
    os.dup2(2, 1)  # keep a job's standard output out of the report
    threading.Thread(target=_exit_with_parent, args=(parent_sentinel,), daemon=True).start()
    with suppress(OSError):  # a cluster's worker may lack it, and needs it only for relative paths
        os.chdir(working_directory)
    for module in ("asset", "readers.dependencies", "readers.populate"):
        import_module(f"simwright.{module}")
    with suppress(EOFError, OSError), receive_partial_results(lambda value: pipe.send(pickle.dumps(value))):
        pipe.send(True)
        while pipe.poll(IDLE_TIMEOUT_SECONDS):
            pipe.send(_run_pickled_job(*pipe.recv()))


def _run_pickled_job(job: bytes, asset: str) -> tuple[object, ...]:
    return tuple(run_job_in_process(lambda path: pickle.dumps(_load_job(job)(path)), asset))


def _exit_with_parent(parent_sentinel: Connection) -> None:
    """Exit when the parent process does, even if it was killed."""
    with suppress(EOFError, OSError):
        parent_sentinel.recv()
    os._exit(1)
