"""The options of a run over a library."""

from dataclasses import dataclass
from pathlib import Path

DEFAULT_TIMEOUT_SECONDS = 600.0


@dataclass(frozen=True)
class LibraryConfig:
    """The assets to process, where their jobs run, and the limits on each job."""

    paths: tuple[str, ...]  # files and directories
    jobs: int | None = None  # the number of local processes; by default, one per core
    scheduler: str | None = None  # the address of a Dask scheduler, used instead of local processes
    timeout: float | None = None  # seconds per asset; by default, DEFAULT_TIMEOUT_SECONDS
    memory: float | None = None  # gigabytes per asset; by default, most of the available memory
    fresh: bool = False  # ignore cached results
    all_layers: bool = False  # also process the files that other files include
    changed: bool = False  # also process the repository's assets that include `paths`

    @property
    def is_in_process(self) -> bool:
        """Whether this is one file with no limits, which needs no worker process."""
        needs_workers = self.scheduler or self.timeout or self.memory or self.changed
        return len(self.paths) == 1 and not needs_workers and not Path(self.paths[0]).is_dir()
