"""One run over a library: discover its assets, reuse cached results, and run the job on the rest."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from simwright.batch.changed import find_includers
from simwright.batch.config import LibraryConfig
from simwright.batch.discovery import (
    DiscoveredFiles,
    LayerDependencyGraph,
    canonicalize_path,
    discover_usd_files,
    make_absolute_path,
)
from simwright.batch.entries import select_entries
from simwright.batch.executors import WorkerPool
from simwright.batch.outcomes import INTERRUPTED_REASON, JobFunction, JobOutcome, JobOutcomes
from simwright.batch.result_cache import FileHasher, FileStatusHasher, ResultCache, compute_code_fingerprint
from simwright.errors import InputError, OutputError
from simwright.files import AnyPath
from simwright.formatting import format_count
from simwright.progress import track_progress
from simwright.readers.summaries import Coverage, LayerDependencies


def run_library_in_workers(
    job: JobFunction,
    library: LibraryConfig,
    task_name: str,
    cache_key: str | None,
    dependency_files: Iterable[AnyPath],
    is_reusable: Callable[[Any], bool] | None,
    variants: dict[str, str],
    files: DiscoveredFiles | None,
) -> JobOutcomes:
    """Implement `run_library` with worker processes."""
    discovered, spool = files.select_layers() if files else discover_usd_files(library.paths), _OutcomeSpool()
    mesh_files = sorted({*files.all_files} - {*discovered.all_files}) if files else []
    code_fingerprint = compute_code_fingerprint(dependency_files)

    def create_cache(name: str, is_reusable: Callable[[Any], bool] | None = None) -> ResultCache:
        return ResultCache(f"{name} {library.scheduler}", code_fingerprint, library.fresh, is_reusable)

    with WorkerPool(library) as workers:
        if library.changed:
            scanner = _CachingRunner(workers, FileStatusHasher())
            scan_layers = partial(scanner.scan_layers, create_cache("includers"))
            includers = find_includers(discovered.all_files, scan_layers)
            discovered = discover_usd_files([*library.paths, *includers])
        runner = _CachingRunner(workers, FileHasher())
        graph, layer_errors = runner.build_dependency_graph(discovered, create_cache("includes"))
        if library.all_layers:
            assets = discovered.all_files
        else:
            cache = create_cache(f"coverage {variants}")
            coverages = runner.compute_coverages(discovered, graph, variants, cache, layer_errors)
            assets = select_entries(discovered, graph, coverages)
        omitted_count, assets = len(discovered.all_files) - len(assets), assets + mesh_files
        if not assets and not discovered.directory_errors:
            reason = "every USD file there is an animation that simwright wrote"
            raise InputError(f"no assets in {', '.join(library.paths)}: {reason}")
        errors = discovered.directory_errors | {
            asset: layer_errors[make_absolute_path(asset)].replace(make_absolute_path(asset), asset)
            for asset in assets
            if make_absolute_path(asset) in layer_errors
        }
        for asset, error in errors.items():
            spool.add_outcome(JobOutcome(asset, error=error))

        cache = create_cache(f"{task_name} {cache_key} {Path.cwd()}", is_reusable)
        list_inputs = graph.list_input_files if cache_key is not None else lambda asset: None
        reused_count, pending_assets = 0, sorted(asset for asset in assets if asset not in errors)
        is_interrupted = False
        try:
            outcomes = runner.iter_outcomes(job, pending_assets, cache, list_inputs)
            for outcome, is_reused in track_progress(outcomes, task_name, len(pending_assets)):
                spool.add_outcome(outcome)
                reused_count += is_reused
        except KeyboardInterrupt:
            is_interrupted = True
            for outcome in workers.interrupt_jobs():
                spool.add_outcome(outcome)
    summary = _format_summary(omitted_count, reused_count)
    return JobOutcomes(sorted({*assets, *errors}), spool.fetch_outcome, summary, is_interrupted)


class _CachingRunner:
    """Gets each result from a cache if possible, and otherwise from the workers."""

    def __init__(self, workers: WorkerPool, file_hasher: FileHasher) -> None:
        self.workers, self.file_hasher = workers, file_hasher

    def iter_outcomes(
        self,
        job: JobFunction,
        assets: list[str],
        cache: ResultCache,
        list_inputs: Callable[[str], list[str] | None],
    ) -> Iterator[tuple[JobOutcome, bool]]:
        """Yield each outcome, with its result pickled, and whether it was cached. Errors are not cached."""

        def compute_fingerprint(asset: str) -> bytes | None:
            files = list_inputs(asset)
            return None if files is None else self.file_hasher.compute_fingerprint(files)

        uncached_assets = []
        for asset in assets:
            if (result := cache.load_result(asset, compute_fingerprint(asset))) is None:
                uncached_assets.append(asset)
            else:
                yield JobOutcome(asset, result), True
        for outcome in self.workers.map_assets(job, uncached_assets):
            fingerprint = compute_fingerprint(outcome.asset)
            input_files = list_inputs(outcome.asset) or ()
            if fingerprint and not outcome.error and self.file_hasher.is_unmodified(input_files):
                cache.store_result(outcome.asset, fingerprint, outcome.result)
            yield outcome, False

    def build_dependency_graph(
        self, discovered: DiscoveredFiles, cache: ResultCache
    ) -> tuple[LayerDependencyGraph, dict[str, str]]:
        """Return the graph of all reachable layers, and the error of each whose scan hung or crashed."""
        graph, errors = LayerDependencyGraph(), dict[str, str]()
        layers = [make_absolute_path(file) for file in discovered.all_files]
        while layers:
            for layer, dependencies in self.scan_layers(cache, layers, errors):
                graph.add_layer(layer, dependencies)
            layers = graph.list_unscanned_layers()
        return graph, errors

    def scan_layers(
        self, cache: ResultCache, layers: list[str], errors: dict[str, str] | None = None
    ) -> Iterator[tuple[str, LayerDependencies]]:
        """Yield each of `layers` with its dependencies. A scan that hangs or crashes adds to `errors`."""
        outcomes = self.iter_outcomes(_scan_layer, layers, cache, lambda layer: [layer])
        for outcome, _ in track_progress(outcomes, "Finding assets", len(layers)):
            if outcome.error and errors is not None:
                errors[outcome.asset] = outcome.error
            yield outcome.asset, LayerDependencies(None) if outcome.error else pickle.loads(outcome.result)

    def compute_coverages(
        self,
        discovered: DiscoveredFiles,
        graph: LayerDependencyGraph,
        variants: dict[str, str],
        cache: ResultCache,
        errors: dict[str, str],
    ) -> dict[str, Coverage | None]:
        """Compute the coverage of each discovered file that includes another, or that another includes.

        A file that is in `errors` has none. One that hangs or crashes its reader is added to `errors`.
        """
        coverages: dict[str, Coverage | None] = {}
        files = {canonicalize_path(file): make_absolute_path(file) for file in discovered.all_files}

        def compose_files(layers: Iterable[str]) -> None:
            pending = sorted(set(layers) - coverages.keys() - errors.keys())
            job = partial(_compute_coverage, variants)
            outcomes = self.iter_outcomes(job, pending, cache, graph.list_input_files)
            for outcome, _ in track_progress(outcomes, "Composing assets", len(pending)):
                if outcome.error:
                    errors[outcome.asset] = outcome.error
                elif coverage := coverages.setdefault(outcome.asset, pickle.loads(outcome.result)):
                    graph.add_composed_layers(outcome.asset, coverage.layers)

        def list_included_files(key: str) -> list[str]:
            return [files[other] for other in graph.compute_closure(files[key]) - {key} if other in files]

        if len(files) > 1:
            includers = [
                key for key in files if list_included_files(key) or graph.list_input_files(files[key]) is None
            ]
            compose_files(files[key] for key in includers)
            compose_files(layer for key in includers for layer in list_included_files(key))
        return coverages


def _scan_layer(layer: str) -> LayerDependencies:
    from simwright.readers.dependencies import scan_layer_dependencies

    return scan_layer_dependencies(layer)


def _compute_coverage(variants: dict[str, str], file: str) -> Coverage | None:
    from simwright.readers.coverage import compute_coverage

    return compute_coverage(file, variants)


class _OutcomeSpool:
    """Outcomes in a temporary file, so that memory does not grow with the library."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._offsets: dict[str, int] = {}
        weakref.finalize(self, self._file.close)

    def add_outcome(self, outcome: JobOutcome) -> None:
        try:
            offset = self._file.seek(0, os.SEEK_END)
            pickle.dump(outcome, self._file)
            self._file.flush()
            self._offsets[outcome.asset] = offset
        except OSError as error:
            raise OutputError(f"cannot store results in {tempfile.gettempdir()}: {error.strerror}") from error

    def fetch_outcome(self, asset: str) -> JobOutcome:
        if asset not in self._offsets:
            return JobOutcome.from_stop(asset, INTERRUPTED_REASON)
        self._file.seek(self._offsets[asset])
        outcome: JobOutcome = pickle.load(self._file)
        if outcome.error:
            return outcome._replace(partial_results=tuple(map(pickle.loads, outcome.partial_results)))
        return outcome._replace(result=pickle.loads(outcome.result))


def _format_summary(omitted_count: int, reused_count: int) -> str:
    layers = format_count(omitted_count, "included or recorded layer")
    assets = format_count(reused_count, "unchanged asset")
    omitted = f"Left out {layers} (--all-layers includes them)." if omitted_count else ""
    reused = f"Reused the results of {assets} (--fresh recomputes them)." if reused_count else ""
    return f"{omitted} {reused}".strip()
