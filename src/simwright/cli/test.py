"""`simwright test`."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from simwright.batch.library import LibraryConfig, run_library
from simwright.batch.outcomes import JobOutcome
from simwright.cli import options
from simwright.cli.app import EXIT_BAD_INPUT, EXIT_FAILURE, EXIT_INTERRUPTED
from simwright.cli.library_options import add_library_options, is_single_file
from simwright.errors import OutputError
from simwright.progress import publish_partial_result
from simwright.trials.options import DEFAULT_STEP_RATE_HZ, TrialOptions

if TYPE_CHECKING:
    from simwright.report.json_encoding import ReportEntry

_EXIT_CODES_BY_STATUS = {"error": EXIT_BAD_INPUT, "fail": EXIT_FAILURE}


@dataclass(frozen=True)
class TrialJob:
    """A picklable job that runs the trials on one asset per call, and returns the asset's JSON entry."""

    trial_names: tuple[str, ...]
    variants: dict[str, str]
    embed_replays: bool  # whether a failure's entry includes the packed replay for the HTML report
    output_directory: str | None  # for the animations of failures
    is_single_asset: bool  # if so, animation file names need no hash of the asset path
    force: bool = False  # whether an animation may replace a file that simwright did not write
    trial_options: TrialOptions = TrialOptions()  # noqa: RUF009 - it is frozen

    def __call__(self, path: str) -> ReportEntry:
        from simwright.asset import load
        from simwright.report.json_encoding import to_json_value
        from simwright.trials.run import iterate_trials
        from simwright.writers.authoring import check_overlay

        asset = load(path, variants=self.variants)
        animation_paths = self._get_animation_paths(path)
        for animation_path in animation_paths.values():
            check_overlay(asset.source, animation_path, "animation", force=self.force)
        trials = []
        for result in iterate_trials(asset, list(self.trial_names), self.trial_options):
            trial = to_json_value(result.to_json())
            if result.replay and animation_paths:
                trial["animation"] = animation_paths[result.name]
                result.save(trial["animation"], force=self.force)
            if result.replay and self.embed_replays:
                from simwright.report.view.scene import pack_replay

                trial["replay"] = pack_replay(
                    asset, result.replay, result.name, result.message, result.finding
                )
            trials.append(trial)
            publish_partial_result(trial)
        return {"asset": asset.name, "trials": trials}

    def create_entry(self, outcome: JobOutcome) -> ReportEntry:
        """Return the asset's JSON entry. After an interruption it has the completed trials and
        `not_reached`.
        """
        if not outcome.error:
            return dict(outcome.result)
        entry: ReportEntry = {"asset": outcome.asset, "error": outcome.error}
        if outcome.is_stopped or outcome.partial_results:
            entry["trials"] = list(outcome.partial_results)
            entry["not_reached"] = list(self.trial_names[len(outcome.partial_results) :])
        return entry

    def _get_animation_paths(self, path: str) -> dict[str, str]:
        """Return the output path of each trial's failure animation by trial name; empty without `--save`."""
        from simwright.batch.result_cache import hash_values

        if self.output_directory is None:
            return {}
        stem = Path(path).stem + ("" if self.is_single_asset else f"-{hash_values(path).hex()[:8]}")
        return {name: str(Path(self.output_directory, f"{stem}.{name}.usda")) for name in self.trial_names}


@click.command("test")
@click.option("--select", multiple=True, metavar="TRIALS", help="Run only these names or prefixes.")
@click.option("--ignore", multiple=True, metavar="TRIALS", help="Exclude these trials, as in ground,stands.")
@click.option(
    "--save",
    "output_directory",
    metavar="FOLDER",
    type=click.Path(),
    help="Save each failure as a USD animation.",
)
@options.force_option
@options.engine_option
@click.option(
    "--step-rate",
    type=float,
    default=DEFAULT_STEP_RATE_HZ,
    show_default=True,
    metavar="HZ",
    help="Steps per second.",
)
@click.option("--keyframe", metavar="NAME", help="Start a robot in this MjcKeyframe, not as authored.")
@click.option("--verbose", "-v", is_flag=True, help="With several assets, list passes and skips too.")
@options.create_format_option("junit", "html")
@options.variant_option
@options.settings_option
@add_library_options
def test_assets(
    library: LibraryConfig,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    output_directory: str | None,
    force: bool,
    engine: str | None,
    step_rate: float,
    keyframe: str | None,
    verbose: bool,
    output_format: str,
    variants: dict[str, str],
    settings_file: str | None,
) -> None:
    """Does it pass the runtime trials?

    PATH is a USD file or a directory of them. The trials are calm_start, ground_drop, ground_stability,
    slope_drop, stands, grasp_and_lift, holds, belt_carries, joint_movement, joint_clearance, hold_pose,
    drive_gains, full_range_sweep, state_accuracy, velocity_drive, velocity_limit and mimic. Those that do not
    apply are skipped, and at least one must.
    """
    from simwright.report.terminal import print_error, print_status
    from simwright.report.trials import get_asset_status
    from simwright.settings import load_settings
    from simwright.trials.catalog import describe_skipped_run, select_trials

    settings = load_settings(settings_file)
    robot = replace(settings.robot, keyframe=keyframe) if keyframe else settings.robot
    defaults, trial_options = settings.test, TrialOptions(engine or settings.engine, step_rate, robot)
    if not select:
        select, ignore = defaults.select, (*defaults.ignore, *ignore)
    trials = tuple(select_trials(select, ignore))
    is_single_asset = is_single_file(library)
    if output_directory and Path(output_directory).exists() and not Path(output_directory).is_dir():
        raise OutputError(f"cannot write animations to {output_directory}: it is not a directory")
    job = TrialJob(
        trials, variants, output_format == "html", output_directory, is_single_asset, force, trial_options
    )
    outcomes = run_library(
        job, library, task_name="Testing", cache_key=repr(job), is_reusable=_is_reusable, variants=variants
    )
    exit_code, skipped_asset_count = 0, 0
    skip_reasons: dict[str, None] = {}

    def iter_entries() -> Iterator[ReportEntry]:
        nonlocal exit_code, skipped_asset_count
        for outcome in outcomes:
            entry = job.create_entry(outcome)
            exit_code = max(exit_code, _EXIT_CODES_BY_STATUS.get(get_asset_status(entry), 0))
            if get_asset_status(entry) == "skipped":
                skipped_asset_count += 1
                skip_reasons.update(dict.fromkeys(trial["message"] for trial in entry["trials"]))
            if outcome.error and (is_single_asset or output_format != "text"):
                print_error(outcome.error)
            yield entry

    _print_entries(iter_entries(), output_format, verbose, is_single_asset)
    if skipped_asset_count == len(outcomes):
        print_error(f"{', '.join(library.paths)}: {describe_skipped_run(skip_reasons)}")
        exit_code = EXIT_BAD_INPUT
    if outcomes.summary:
        print_status(outcomes.summary)
    sys.exit(EXIT_INTERRUPTED if outcomes.is_interrupted else exit_code)


def _is_reusable(entry: ReportEntry) -> bool:
    """Return whether `entry` may be reused. Saved animations may have been deleted or edited since."""
    return not any("animation" in trial for trial in entry["trials"])


def _print_entries(
    entries: Iterable[ReportEntry], output_format: str, verbose: bool, is_single_asset: bool
) -> None:
    from simwright.report import trials

    if output_format == "html":
        from simwright.report.view.library import render_library_page

        print(render_library_page(entries))
    elif output_format == "json":
        sys.stdout.writelines(trials.iter_trials_json(entries))
    elif output_format == "junit":
        sys.stdout.writelines(trials.iter_trials_junit(entries))
    elif not is_single_asset:
        trials.print_library_trials(entries, verbose)
    elif "trials" in (entry := next(iter(entries))):
        trials.print_asset_trials(entry)
