"""Assertions on trials, for pytest or any other test runner.

from simwright.testing import assert_passes

def test_mug():
    assert_passes("mug.usda", "ground_drop", "holds")
"""

from collections.abc import Iterable
from typing import Any

from simwright.asset import load
from simwright.pipeline import Pipeline
from simwright.trials.catalog import TRIALS
from simwright.trials.options import TrialOptions
from simwright.trials.results import TrialResult, TrialResults
from simwright.trials.run import run_trials

__all__ = ["TRIALS", "assert_fails", "assert_passes"]


def assert_passes(
    asset: Any, *trials: str, ignore: str | Iterable[str] = (), engine: str = "auto"
) -> TrialResults:
    """Assert that an asset passes the named trials or, with none named, all that apply.

    Args:
        asset: An `Asset`, or anything that `simwright.load` accepts.
        *trials: Names or prefixes of the trials to run.
        ignore: Names or prefixes of trials not to run.
        engine: The engine, as in `Asset.test`.

    Raises:
        AssertionError: A trial failed, a trial named in full was skipped, or every trial was skipped.
    """
    __tracebackhide__ = True
    results = run_trials(_ensure_loaded(asset), select=trials, ignore=ignore, options=TrialOptions(engine))
    skips = [result for result in results if result.verdict == "skipped"]
    unexpected_skips = [skip for skip in skips if skip.name in trials or len(skips) == len(results)]
    if problems := results.failures + unexpected_skips:
        raise AssertionError("\n".join([f"{results.asset} did not pass:", *map(str, problems)]))
    return results


def assert_fails(asset: Any, trial: str, *, engine: str = "auto") -> TrialResult:
    """Assert that an asset fails a trial, and return the failed result.

    Args:
        asset: An `Asset`, or anything that `simwright.load` accepts.
        trial: The name or prefix of the trial to run.
        engine: The engine, as in `Asset.test`.

    Raises:
        AssertionError: The trial passed or was skipped.
    """
    __tracebackhide__ = True
    results = run_trials(_ensure_loaded(asset), select=trial, options=TrialOptions(engine))
    if not results.failures:
        raise AssertionError("\n".join([f"{results.asset} did not fail:", *map(str, results)]))
    return results.failures[0]


def _ensure_loaded(asset: Any) -> Pipeline:
    return asset if isinstance(asset, Pipeline) else load(asset)
