"""Run the checks and the simulation that an asset's web page shows, and pass the results to the report."""

from collections.abc import Sequence
from dataclasses import replace

from simwright.comparison.results import Comparison
from simwright.engines.features import UnsupportedFeatureError
from simwright.errors import LimitError, SimulationError
from simwright.pipeline import Pipeline
from simwright.report.view.scene import render_scene_page
from simwright.rules.catalog import load_rules
from simwright.rules.findings import Finding
from simwright.rules.runner import check_asset, convert_notes_to_findings, filter_ignored_notes
from simwright.settings import Settings, split_names
from simwright.simulation.trajectory import Trajectory

DEFAULT_PLAYBACK_SECONDS = 5.0
MAX_AUTO_PLAYBACK_BODY_COUNT = 2000  # a larger asset is simulated only if a duration is given
MAX_DISAGREEMENT_NOTICE_COUNT = 5


def render_asset_page(
    asset: Pipeline,
    *,
    trajectory: Trajectory | None = None,
    overlays: Sequence[Trajectory] = (),
    findings: Sequence[Finding] | None = None,
    settings: Settings | None = None,
    ignore: Sequence[str] = (),
    notices: Sequence[str] = (),
) -> str:
    """Return the self-contained HTML page of `asset`. If `findings` is None, the asset is checked.

    The notes of the slow cookers and of the runs, which a default check does not produce, are added to
    the findings unless `settings` or `ignore` exclude them. `notices` are shown above the findings.
    `overlays` are runs on other engines, which play translucently over `trajectory`.
    """
    settings = settings or Settings()
    if findings is None:
        findings = check_asset(asset, ignore=ignore, settings=settings)
    settings = replace(settings, ignore=(*settings.ignore, *split_names(*ignore)))
    slow_cooker_codes = {rule.code for rule in load_rules().values() if rule.needs == "cooked"}
    notes = [note for note in asset.shapes.notes if note.code in slow_cooker_codes]
    notes += [note for run in (trajectory, *overlays) if run for note in run.notes]
    note_findings = convert_notes_to_findings(asset, filter_ignored_notes(asset, notes, settings))
    findings = list(dict.fromkeys([*findings, *note_findings]))
    return render_scene_page(asset, trajectory, findings, notices, overlays)


def render_comparison_page(asset: Pipeline, comparison: Comparison) -> str:
    """Return the page that plays each engine's run of the scenario that has the first disagreement."""
    scenario = next((item.scenario for item in comparison.disagreements), "authored")
    runs = list(comparison.trajectories.get(scenario, {}).values())
    runs.sort(key=lambda run: -len(run.times))  # a run that diverged must not shorten the timeline
    notices = [
        f"There is no playback on {item.name}: {item.skipped}" for item in comparison.engines if item.skipped
    ]
    if scenario != "authored":
        notices.append(f"The playback is of the {scenario} scenario, not of the authored targets.")
    notices += [
        f"{item.path}: {item.message}" for item in comparison.disagreements[:MAX_DISAGREEMENT_NOTICE_COUNT]
    ]
    return render_asset_page(asset, trajectory=next(iter(runs), None), overlays=runs[1:], notices=notices)


def simulate_for_playback(
    asset: Pipeline, seconds: float | None, ground: bool | None, engines: Sequence[str] = ("auto",)
) -> tuple[list[Trajectory], list[str]]:
    """Return a trajectory for each of `engines` that runs `asset`, and notices that say why others do not.

    A failed simulation does not fail the page, unless a single named engine refuses the asset.
    """
    from simwright.simulation.simulate import simulate_asset

    motion = asset.model.bodies.motion
    if seconds == 0 or (seconds is None and (motion == "static").all()):
        return [], []
    if seconds is None and len(motion) > MAX_AUTO_PLAYBACK_BODY_COUNT:
        reason = f"with over {MAX_AUTO_PLAYBACK_BODY_COUNT:,} bodies, request it with --seconds."
        return [], [f"There is no playback: {reason}"]
    runs, notices = [], []
    for engine in engines:
        try:
            runs.append(
                simulate_asset(asset, seconds or DEFAULT_PLAYBACK_SECONDS, ground=ground, engine=engine)
            )
        except (SimulationError, LimitError) as error:
            if len(engines) > 1:
                notices.append(f"There is no playback on {engine}: {error}")
            elif engine != "auto" and isinstance(error, UnsupportedFeatureError):
                raise
            else:
                notices.append(f"There is no playback: {error}")
    return runs, notices
