"""Trial results, and the functions that create and aggregate them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from simwright.errors import OutputError, create_unknown_name_error
from simwright.files import AnyPath
from simwright.formatting import format_name_list, format_quantity

if TYPE_CHECKING:
    from simwright.pipeline import Pipeline
    from simwright.rules.findings import Finding
    from simwright.simulation.trajectory import Trajectory

type Verdict = Literal["pass", "fail", "skipped"]
VERDICTS: tuple[Verdict, ...] = ("pass", "fail", "skipped")
DISCLAIMER = "These verdicts come from simwright's own trials. They are not a SimReady certification."
_MAX_LISTED_PRIM_COUNT = 3


class FailureKind(Enum):
    """The symptom of a failure. `candidate_rules` maps each to the rules whose findings may explain it."""

    NO_COLLIDER = auto()
    PENETRATION = auto()
    NOT_FALLING = auto()
    NOT_SETTLING = auto()
    TIPPING = auto()
    INVALID_GRASP_LINE = auto()
    GRASP_SLIP = auto()
    FILLED_CAVITY = auto()
    BELT_VELOCITY = auto()
    BELT_WITHOUT_COLLIDER = auto()
    INITIAL_DISPLACEMENT = auto()
    IMMOBILE_JOINT = auto()
    OBSTRUCTED_JOINT = auto()
    CLEARANCE = auto()
    DRIVE_TRACKING = auto()
    LIMP_JOINT = auto()
    VELOCITY_LIMIT = auto()
    MIMIC_TRACKING = auto()
    DIVERGENCE = auto()


class TrialMetric(NamedTuple):
    """The measured value that decides a verdict, and its threshold."""

    measured: float
    threshold: float
    unit: str  # "m", "rad", "m/s", "rad/s", or "" for a count or a ratio

    @property
    def is_exceeded(self) -> bool:
        return self.measured > self.threshold

    def format_message(self, template: str) -> str:
        """Return `template` with its fields {measured} and {threshold} filled in."""
        return template.format(
            measured=format_quantity(self.measured, self.unit),
            threshold=format_quantity(self.threshold, self.unit),
        )


NONE_OF_ONE_REQUIRED = TrialMetric(0, 1, "")  # the metric of a missing collider, body or joint


@dataclass(frozen=True)
class TrialResult:
    """The result of one trial.

    Attributes:
        verdict: "pass", "fail" or "skipped".
        message: What was measured, or why the trial does not apply.
        name: The trial's name.
        path: The prim path of the body, joint or belt that was measured.
        measured: The value that decides the verdict, in `unit`.
        threshold: The limit on `measured`, in `unit`.
        unit: "m", "rad", "m/s", "rad/s", or "" for a count or a ratio.
        time: The time of a failure, in seconds from the start of the trial.
        finding: The finding of `check` that probably explains a failure.
        replay: The trajectory of a failure.
        asset: The asset under test.
        engine: The name of the engine that was selected for the asset.
        failure_kind: The symptom of a failure, from which `finding` is selected.
    """

    verdict: Verdict
    message: str
    name: str = ""
    path: str = ""
    measured: float | None = None
    threshold: float | None = None
    unit: str = ""
    time: float | None = None
    finding: Finding | None = None
    replay: Trajectory | None = field(default=None, repr=False, compare=False)
    asset: Pipeline | None = field(default=None, repr=False, compare=False)
    engine: str = ""
    failure_kind: FailureKind | None = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        text = f"{self.verdict} {self.name}: {self.message}"
        if finding := self.finding:
            text += f"\n  likely cause: {finding.code} {finding.name} at {finding.path}: {finding.message}"
        return text

    def save(self, path: AnyPath, *, force: bool = False) -> None:
        """Write the replay of a failure as a USD animation, in a new layer over the asset.

        Args:
            path: The output file.
            force: Whether to replace an existing file that is not an unedited animation of simwright.

        Raises:
            OutputError: If the result has no replay, or the file cannot be written.
        """
        from simwright.writers.animation import write_animation

        if not (self.replay and self.asset):
            raise OutputError(f"cannot write {path}: only a trial that failed in simulation has a replay")
        write_animation(self.asset, self.replay, path, force=force)

    def to_json(self) -> dict[str, Any]:
        """Return the trial's entry in the JSON report."""
        from simwright.engines.registry import describe_engine

        entry: dict[str, Any] = {"name": self.name, "verdict": self.verdict, "message": self.message}
        entry["engine"] = describe_engine(self.engine)
        if self.verdict != "skipped":
            entry |= {key: getattr(self, key) for key in ("path", "measured", "threshold", "unit", "time")}
        if self.verdict == "fail":
            entry["finding"] = self.finding and self.finding._asdict()
        return entry


@dataclass(frozen=True)
class TrialResults:
    """The results of one asset, in execution order. Index it by position or by trial name."""

    asset: str
    results: tuple[TrialResult, ...]

    def __iter__(self) -> Iterator[TrialResult]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, name: str | int) -> TrialResult:
        if isinstance(name, int):
            return self.results[name]
        results_by_name = {result.name: result for result in self}
        if name not in results_by_name:
            raise create_unknown_name_error("result for the trial", name, results_by_name)
        return results_by_name[name]

    @property
    def engine(self) -> str:
        """The name of the engine that ran the trials."""
        return self.results[0].engine

    @property
    def failures(self) -> list[TrialResult]:
        """The trials that failed."""
        return [result for result in self if result.verdict == "fail"]

    @property
    def passed(self) -> bool:
        """Whether no trial failed."""
        return not self.failures

    def to_json(self) -> dict[str, Any]:
        """Return the asset's entry in the JSON report."""
        return {"asset": self.asset, "trials": [result.to_json() for result in self]}


def create_skipped_result(reason: str) -> TrialResult:
    """Return the result of a trial that does not apply."""
    return TrialResult("skipped", reason)


def create_passed_result(path: str, template: str, metric: TrialMetric) -> TrialResult:
    """Return a pass whose message is `path`, then `template` filled in from `metric`."""
    message = f"{path} {metric.format_message(template)}"
    measured, threshold = float(metric.measured), float(metric.threshold)
    return TrialResult("pass", message, path=path, measured=measured, threshold=threshold, unit=metric.unit)


def create_failed_result(
    path: str, template: str, metric: TrialMetric, time: float, kind: FailureKind | None
) -> TrialResult:
    """Return a failure at `time` seconds. With a `kind` of None, no probable cause is looked for."""
    result = create_passed_result(path, f"{template} (at {time:.2f} s)", metric)
    return replace(result, verdict="fail", time=round(float(time), 6), failure_kind=kind)


def append_detail(result: TrialResult, detail: str, kind: FailureKind | None = None) -> TrialResult:
    """Return `result` with the sentence `detail`, unless it is empty. `kind` replaces the failure's kind."""
    if not detail:
        return result
    return replace(result, message=f"{result.message}. {detail}", failure_kind=kind or result.failure_kind)


def aggregate_results(results: Sequence[TrialResult], plural_noun: str) -> TrialResult:
    """Combine results that must all pass into the first failure, or else the pass with the least margin."""
    verdicts = [result for result in results if result.verdict != "skipped"]
    failures = [result for result in verdicts if result.verdict == "fail"]
    if len(verdicts) < 2:
        return (verdicts or results)[0]
    if not failures:
        closest_pass = max(verdicts, key=_compute_threshold_ratio)
        return append_detail(closest_pass, f"{format_quantifier(len(verdicts))} {plural_noun} pass")
    other_paths = list(dict.fromkeys(failure.path for failure in failures))[1:]
    suffix = f", also {format_prim_names(other_paths)}" if other_paths else ""
    return append_detail(failures[0], f"Of {len(verdicts)} {plural_noun}, {len(failures)} failed{suffix}")


def format_quantifier(count: int) -> str:
    """Return "Both" or "All 3", to start a sentence about `count` items."""
    return "Both" if count == 2 else f"All {count}"


def format_prim_names(paths: Iterable[str]) -> str:
    """Return the prim names of the first few `paths`, and a count of the rest."""
    return format_name_list((path.rpartition("/")[2] for path in paths), _MAX_LISTED_PRIM_COUNT)


def _compute_threshold_ratio(result: TrialResult) -> float:
    """Return a ratio that rises from 0 to 1 as `measured` approaches `threshold` from either side."""
    smaller, larger = sorted(abs(value or 0) for value in (result.measured, result.threshold))
    return round(smaller / (larger or 1), 2)
