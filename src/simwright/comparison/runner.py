"""Run an asset's scenarios on each engine, and collect the disagreements."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from simwright.comparison.causes import CauseFinder
from simwright.comparison.differences import Difference, compute_differences
from simwright.comparison.measurements import Measurement, measure_trajectory
from simwright.comparison.messages import describe_difference
from simwright.comparison.results import MIN_ENGINE_COUNT, ComparedEngine, Comparison, Disagreement
from simwright.comparison.scenarios import create_perturbed_models, create_scenarios
from simwright.engine_names import ENGINE_NAMES
from simwright.engines.features import UnsupportedFeatureError
from simwright.engines.registry import get_engine_version, load_engine
from simwright.errors import InputError, SimulationError, create_unknown_name_error
from simwright.model.joint_graph import JointGraph
from simwright.model.model import Model
from simwright.pipeline import Pipeline
from simwright.simulation.simulation import Simulation
from simwright.simulation.trajectory import Trajectory
from simwright.simulation.validation import validate_positive

_MIN_SPUN_TRAVEL_METERS = 0.02
_ANGULAR_BODY_QUANTITY = "orientation"
# A quantity is omitted for a body or an axis on which the other one already disagrees.
_PRIMARY_QUANTITIES = {"orientation": "position", "joint_range": "joint_position"}

type _Pair = tuple[str, str]


class _Run(NamedTuple):
    trajectory: Trajectory
    error: SimulationError | None  # the divergence that ended it


def compare_engines(
    asset: Pipeline, engines: Iterable[str] | None, seconds: float, ground: bool | None
) -> Comparison:
    """Run an asset on several engines, as authored and with its drives stepped, and compare the results.

    Args:
        asset: The asset to run.
        engines: The names of at least two engines, or None for all. One that cannot run it is skipped.
        seconds: The simulated duration of each run.
        ground: Whether to add a ground plane. None adds one if there is nothing to land on.

    Raises:
        InputError: An argument is invalid, or nothing in the asset can move.
    """
    names, seconds = validate_engine_names(engines), validate_positive("seconds", seconds)
    model = asset.model
    if not (model.bodies.motion == "dynamic").any():
        raise InputError(f"{asset.name}: there is nothing to compare: it has no dynamic body")
    if round(seconds * model.scene.step_rate) < 1:
        raise InputError(f"seconds is {seconds:g}, less than one step at {model.scene.step_rate} Hz")
    runner = _Runner(asset, seconds, ground)
    statuses, runs = [], {}
    for name in names:
        try:
            load_engine(name)
        except InputError as error:
            statuses.append(ComparedEngine(name, skipped=str(error)))
            continue
        try:
            runs[name] = runner.run_model(model, name)
            statuses.append(ComparedEngine(name, get_engine_version(name)))
        except UnsupportedFeatureError as error:
            statuses.append(ComparedEngine(name, get_engine_version(name), error.reason))

    trajectories, chaotic_paths = {}, set[str]()
    disagreements: dict[tuple[str, str], Disagreement] = {}
    for scenario, scenario_model in create_scenarios(model).items() if len(runs) >= MIN_ENGINE_COUNT else ():
        if scenario_model is not model:
            runs = {name: runner.run_model(scenario_model, name) for name in runs}
        trajectories[scenario] = {name: run.trajectory for name, run in runs.items()}
        differences = runner.compare_runs(scenario_model, runs)
        found = [
            *_iter_divergences(scenario, runs),
            *_list_disagreements(scenario, trajectories[scenario], differences, chaotic_paths),
        ]
        for disagreement in found:
            disagreements.setdefault((disagreement.path, disagreement.quantity), disagreement)
    results = list(disagreements.values())
    if results:
        cause_finder = CauseFinder(asset, {name: run.trajectory.notes for name, run in runs.items()})
        results = list(map(cause_finder.attach_cause, results))
    chaotic_paths -= {path for path, _ in disagreements}
    return Comparison(
        asset.name, seconds, tuple(statuses), tuple(results), tuple(sorted(chaotic_paths)), trajectories
    )


def validate_engine_names(engines: Iterable[str] | None) -> list[str]:
    """Return the distinct names in `engines`, which may be one comma-separated string. None is all."""
    if engines is None:
        return list(ENGINE_NAMES)
    names = list(dict.fromkeys(engines.split(",") if isinstance(engines, str) else engines))
    for name in names:
        if name not in ENGINE_NAMES:
            raise create_unknown_name_error("engine", str(name), ENGINE_NAMES)
    if len(names) < MIN_ENGINE_COUNT:
        raise InputError(f"engines must name at least two of {', '.join(ENGINE_NAMES)}")
    return names


class _PairDifferences(NamedTuple):
    measurements: Mapping[str, Mapping[str, Measurement]]  # of the unperturbed runs, by engine and quantity
    differences: Mapping[_Pair, Mapping[str, Difference]]  # by pair of engines and quantity


class _Runner(NamedTuple):
    asset: Pipeline
    seconds: float
    ground: bool | None

    def run_model(self, model: Model, engine: str) -> _Run:
        asset = self.asset
        simulation = Simulation(
            model, asset.shapes, asset.masses, source=asset.source, ground=self.ground, engine=engine
        )
        simulation.record()
        try:
            simulation.run(self.seconds)
        except UnsupportedFeatureError:
            raise
        except SimulationError as error:
            return _Run(simulation.trajectory(), error)
        return _Run(simulation.trajectory(), None)

    def compare_runs(self, model: Model, runs: Mapping[str, _Run]) -> _PairDifferences:
        """Compare each pair of the runs that finished. Perturbed runs are added only if a pair differs."""
        samples = {name: [measure_trajectory(run.trajectory)] for name, run in runs.items() if not run.error}

        def compare_pairs() -> dict[_Pair, dict[str, Difference]]:
            return {
                (first, second): compute_differences(
                    model, self.asset.masses, samples[first], samples[second]
                )
                for first, second in combinations(samples, 2)
            }

        differing_engines = {
            name
            for pair, differences in compare_pairs().items()
            if any(difference.exceeds_tolerance.any() for difference in differences.values())
            for name in pair
        }
        if differing_engines:
            travel = np.min([engine_runs[0]["position"].travel for engine_runs in samples.values()], axis=0)
            spin_mask = JointGraph(model).unanchored_mask & (travel > _MIN_SPUN_TRAVEL_METERS)
            for perturbed_model in create_perturbed_models(model, spin_mask):
                for name in differing_engines:
                    if not (run := self.run_model(perturbed_model, name)).error:
                        samples[name].append(measure_trajectory(run.trajectory))
        return _PairDifferences({name: sample[0] for name, sample in samples.items()}, compare_pairs())


def _iter_divergences(scenario: str, runs: Mapping[str, _Run]) -> Iterator[Disagreement]:
    """Yield a disagreement for each run that diverged. Its values are each engine's time of divergence."""
    times = {name: float(run.trajectory.times[-1]) if run.error else None for name, run in runs.items()}
    for name, (_, error) in runs.items():
        if error:
            other = min(runs.keys() - {name}, key=lambda other: (times[other] is not None, other))
            message = f"The run diverges in {name}: {error.reason}"
            yield Disagreement(error.path, "divergence", times, message, scenario, (other, name), np.inf, 0.0)


def _list_disagreements(
    scenario: str, trajectories: Mapping[str, Trajectory], result: _PairDifferences, chaotic_paths: set[str]
) -> list[Disagreement]:
    """Return the disagreements, each for its most different pair of engines. Add to `chaotic_paths`."""
    trajectory = next(iter(trajectories.values()))
    model, largest = trajectory.model, dict[tuple[str, str], Disagreement]()
    for pair, differences in result.differences.items():
        for quantity, difference in differences.items():
            is_joint = quantity.startswith("joint")
            paths = np.array(trajectory.axis_names, object) if is_joint else trajectory.path
            chaotic_paths.update(paths[difference.exceeds_tolerance & difference.is_chaotic])
            for row in np.flatnonzero(difference.exceeds_tolerance & ~difference.is_chaotic):
                distance, key = float(difference.distance[row]), (paths[row], quantity)
                if key in largest and largest[key].difference >= distance:
                    continue
                values = {
                    name: run[quantity].values[row].tolist() for name, run in result.measurements.items()
                }
                is_angular = model.axes.angular[row] if is_joint else quantity == _ANGULAR_BODY_QUANTITY
                pair_values = {name: values[name] for name in pair}
                message = describe_difference(quantity, pair_values, distance, is_angular, model.scene.up)
                tolerance = float(difference.tolerance[row])
                largest[key] = Disagreement(*key, values, message, scenario, pair, distance, tolerance)
    disagreements = (
        item
        for item in largest.values()
        if (item.path, _PRIMARY_QUANTITIES.get(item.quantity)) not in largest
    )
    return sorted(disagreements, key=lambda item: (-item.difference / item.tolerance, item.path))
