"""The result or the error of a job on one asset."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from simwright.errors import SimwrightError

INTERRUPTED_REASON = "interrupted"

type JobFunction = Callable[[str], Any]
"""Takes an asset's path and returns a result. Both the job and its result can be pickled."""


class JobOutcome(NamedTuple):
    """One asset's result, or an `error` and a `result` of None."""

    asset: str
    result: Any = None
    error: str = ""
    partial_results: tuple[Any, ...] = ()  # with an error: what the job had published until then
    is_stopped: bool = False  # the job was interrupted, exceeded a limit or crashed

    @classmethod
    def from_stop(cls, asset: str, reason: str, partial_results: Iterable[Any] = ()) -> JobOutcome:
        """Create the outcome of a job that was stopped for `reason`, or never started."""
        return cls(asset, None, f"{asset}: {reason}", tuple(partial_results), is_stopped=True)


@dataclass(frozen=True)
class JobOutcomes:
    """The outcomes of a run, sorted by asset path. Each iteration fetches them lazily."""

    assets: list[str]
    fetch_outcome: Callable[[str], JobOutcome]
    summary: str = ""  # a status message on omitted layers and reused results, if any
    is_interrupted: bool = False  # by SIGINT or SIGTERM

    def __len__(self) -> int:
        return len(self.assets)

    def __iter__(self) -> Iterator[JobOutcome]:
        return map(self.fetch_outcome, self.assets)


def run_job_in_process(job: JobFunction, asset: str) -> JobOutcome:
    """Run `job` in this process. Any exception but KeyboardInterrupt becomes the asset's error."""
    try:
        return JobOutcome(asset, job(asset))
    except SimwrightError as error:
        return JobOutcome(asset, error=str(error))
    except MemoryError:
        return JobOutcome(asset, error=f"{asset}: out of memory")
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # the engine's panics are not Exceptions
        from traceback import extract_tb

        from simwright.readers.layer_paths import LayerPaths

        frame = extract_tb(error.__traceback__)[-1]
        location = f"{Path(frame.filename).name}:{frame.lineno}"
        cause = LayerPaths(asset, os.path.abspath(asset)).format_text(str(error))  # noqa: PTH100
        return JobOutcome(asset, error=f"{asset}: unexpected {type(error).__name__} at {location}: {cause}")
