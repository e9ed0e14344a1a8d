"""Run trials on an asset."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pkgutil import resolve_name

from simwright.diagnostics.stage import MISSING_PART_TYPES
from simwright.engines.features import UnsupportedFeatureError
from simwright.errors import InputError
from simwright.pipeline import Pipeline
from simwright.progress import track_progress
from simwright.trials.catalog import TRIALS, describe_skipped_run, select_trials
from simwright.trials.causes import attach_probable_cause
from simwright.trials.context import TrialContext
from simwright.trials.options import TrialOptions
from simwright.trials.results import TrialResult, TrialResults, create_skipped_result
from simwright.trials.runner import TrialDivergedError
from simwright.trials.scene import FIXTURE_ROOT_PATH


def run_trials(
    asset: Pipeline,
    *,
    select: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    options: TrialOptions | None = None,
) -> TrialResults:
    """Run the runtime trials on an asset.

    Args:
        asset: The asset under test.
        select: Names or prefixes of the trials to run. By default, all run.
        ignore: Names or prefixes of the trials to leave out.
        options: The engine, the step rate, and a robot's pose and gains.

    Raises:
        InputError: If a part of the asset could not be loaded, since a verdict on the rest would mislead.
    """
    results = iterate_trials(asset, select_trials(select, ignore), options or TrialOptions())
    return TrialResults(asset.name, tuple(results))


def require_verdict(results: TrialResults) -> TrialResults:
    """Return `results`. Raise `InputError` if every trial in them was skipped."""
    if all(result.verdict == "skipped" for result in results):
        raise InputError(f"{results.asset}: {describe_skipped_run(result.message for result in results)}")
    return results


def require_complete_asset(asset: Pipeline, command: str) -> None:
    """Raise `InputError`, which names `command`, if a part of `asset` could not be loaded."""
    missing_part_codes = {note_type.code for note_type in MISSING_PART_TYPES}
    for note in asset.store.notes:
        if note.code in missing_part_codes:
            raise InputError(f"cannot {command} {asset.name}: {note.message}")


def iterate_trials(asset: Pipeline, names: list[str], options: TrialOptions) -> Iterator[TrialResult]:
    """Yield the result of each trial in `names`, with its probable cause, as soon as it is known."""
    require_complete_asset(asset, "test")
    context = TrialContext(asset, options)
    for name in track_progress(names, "Trials", len(names)):
        try:
            result = resolve_name(f"{__package__}.{TRIALS[name]}")(context)
        except TrialDivergedError as error:
            result = error.result
        except UnsupportedFeatureError as error:
            result = _create_unsupported_result(error)
        result = replace(result, name=name, asset=asset, engine=context.engine_name)
        yield attach_probable_cause(context, result)


def _create_unsupported_result(error: UnsupportedFeatureError) -> TrialResult:
    """Return a skip that names the feature, and whether the asset or the trial's fixture uses it."""
    reason = error.reason.removeprefix(f"{error.path}: ")
    user = "this trial's fixture" if error.path.startswith(FIXTURE_ROOT_PATH) else error.path
    return create_skipped_result(f"{reason[0].upper()}{reason[1:]}, which {user} needs")
