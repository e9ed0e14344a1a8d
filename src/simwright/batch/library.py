"""Running one job over files and directories of assets."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from simwright.batch.config import DEFAULT_TIMEOUT_SECONDS, LibraryConfig
from simwright.batch.outcomes import (
    INTERRUPTED_REASON,
    JobFunction,
    JobOutcome,
    JobOutcomes,
    run_job_in_process,
)
from simwright.files import AnyPath
from simwright.progress import receive_partial_results

if TYPE_CHECKING:
    from simwright.batch.discovery import DiscoveredFiles

__all__ = ["DEFAULT_TIMEOUT_SECONDS", "LibraryConfig", "run_library"]


def run_library(
    job: JobFunction,
    library: LibraryConfig,
    *,
    task_name: str,
    cache_key: str | None,
    dependency_files: Iterable[AnyPath] = (),
    is_reusable: Callable[[Any], bool] | None = None,
    variants: Mapping[str, str] | None = None,
    discovered: DiscoveredFiles | None = None,
) -> JobOutcomes:
    """Run `job` on each asset of `library`. A failure or an interrupt becomes that asset's error.

    A cached result is reused if the asset's layers, the installed code, `cache_key` and `dependency_files`
    are all unchanged.

    Args:
        job: Takes an asset's path and returns its result.
        library: The assets, the workers and their limits.
        task_name: The progress label, such as "Checking".
        cache_key: Identifies the job's settings. None disables the result cache.
        dependency_files: Other files that the job reads.
        is_reusable: Returns False for a cached result that must be recomputed.
        variants: The variant selections with which the job loads each asset.
        discovered: The files to choose from, mesh files too. By default, the USD files of `library`.
    """
    if library.is_in_process:
        return _run_in_process(job, library.paths[0])

    from simwright.batch.runner import run_library_in_workers

    return run_library_in_workers(
        job, library, task_name, cache_key, dependency_files, is_reusable, dict(variants or {}), discovered
    )


def _run_in_process(job: JobFunction, asset: str) -> JobOutcomes:
    partial_results: list[Any] = []
    try:
        with receive_partial_results(partial_results.append):
            outcome = run_job_in_process(job, asset)
    except KeyboardInterrupt:
        outcome = JobOutcome.from_stop(asset, INTERRUPTED_REASON, partial_results)
    if outcome.error:
        outcome = outcome._replace(partial_results=tuple(partial_results))
    return JobOutcomes([asset], lambda asset: outcome, is_interrupted=outcome.is_stopped)
