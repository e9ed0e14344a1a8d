"""`load` and `Asset`, the entry points of the API: check, explain, cook, simulate, test and view.

Each method imports its dependencies when it is called, so loading an asset imports no engine.
"""

# With annotations as strings, `inspect.signature` works although their types are imported lazily.
from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from simwright.errors import InputError
from simwright.files import AnyPath, check_output
from simwright.pipeline import Pipeline
from simwright.store.store import Store

if TYPE_CHECKING:
    from simwright.comparison.results import Comparison
    from simwright.explain.explainer import Explainer
    from simwright.explain.facts import Fact
    from simwright.rules.findings import Findings
    from simwright.rules.fixing import Fixed
    from simwright.settings import Settings
    from simwright.shapes.measure import MeasuredCollider
    from simwright.simulation.simulation import Simulation
    from simwright.simulation.trajectory import Trajectory
    from simwright.trials.results import TrialResults
    from simwright.tuning.results import DriveTuning
    from simwright.writers.export.results import Exported

type Names = str | Iterable[str] | None


def _validate_names(parameter: str, names: object) -> tuple[str, ...]:
    """Return the value of the `select` or `ignore` parameter as a tuple of strings. None gives `()`."""
    if names is None:
        return ()
    items: list[Any] = (
        list(names) if isinstance(names, Iterable) and not isinstance(names, str | bytes) else [names]
    )
    for item in items:
        if not isinstance(item, str):
            raise InputError(f"{parameter} takes a string, an iterable of strings or None, not {item!r}")
    return tuple(items)


class Asset(Pipeline):
    """A physics asset. Its `model`, `shapes` and `masses` are each computed on first use."""

    def __repr__(self) -> str:
        return f"<Asset {self.name}>"

    def check(
        self,
        *,
        profile: str | None = None,
        select: Names = (),
        ignore: Names = (),
        settings: Settings | None = None,
    ) -> Findings:
        """Run the rules, and return their findings: what is wrong, and what is silently replaced.

        Args:
            profile: "default", "prop", "robot" or "gripper". By default, that of `settings`.
            select: Rule codes, names or prefixes to run instead of the profile's.
            ignore: Rule codes, names or prefixes not to run.
            settings: The project's settings, as from `load_settings`. No file is read implicitly.
        """
        from simwright.rules.runner import check_asset

        select, ignore = _validate_names("select", select), _validate_names("ignore", ignore)
        return check_asset(self, profile=profile, select=select, ignore=ignore, settings=settings)

    def fix(
        self,
        layer: AnyPath,
        *,
        force: bool = False,
        profile: str | None = None,
        select: Names = (),
        ignore: Names = (),
        settings: Settings | None = None,
    ) -> Fixed:
        """Write a layer over the asset that applies every unambiguous fix.

        Args:
            layer: The path of the layer to write.
            force: Overwrite an existing `layer` even if it is not an unedited fix of this asset.
            profile: "default", "prop", "robot" or "gripper". By default, that of `settings`.
            select: Rule codes, names or prefixes to run instead of the profile's.
            ignore: Rule codes, names or prefixes not to run.
            settings: The project's settings, as from `load_settings`. No file is read implicitly.

        Raises:
            OutputError: `layer` cannot be written, or must not be overwritten.
        """
        from simwright.rules.fixing import fix_asset

        select, ignore = _validate_names("select", select), _validate_names("ignore", ignore)
        return fix_asset(
            self, layer, force=force, profile=profile, select=select, ignore=ignore, settings=settings
        )

    def explain(self, prim: str = "/") -> list[Fact]:
        """Return each value of a prim as authored and as simulated, with the reason for any difference.

        Args:
            prim: The prim path. The root, "/", gives the values of the whole asset.
        """
        return self._explainer.explain_prim(prim)

    @cached_property
    def _explainer(self) -> Explainer:
        from simwright.explain.explainer import Explainer

        return Explainer(self)

    def cook(
        self, fit: str | float | None = None, *, max_pieces: int | None = None, allow_sdf: bool = True
    ) -> list[MeasuredCollider]:
        """Cook each distinct mesh collider, and measure its deviation from its mesh.

        Args:
            fit: A tolerance, in metres or as a string such as "2mm". If given, each collider is the
                cheapest approximation within it, instead of the authored approximation.
            max_pieces: With `fit`, the maximum number of convex pieces for each mesh. It takes precedence
                over the tolerance, and excludes SDFs.
            allow_sdf: With `fit`, whether a collider may be an SDF.
        """
        from simwright.shapes.fit import fit_colliders, reject_fit_options
        from simwright.shapes.measure import measure_colliders
        from simwright.shapes.source_errors import measure_against_sources

        if fit is None:
            reject_fit_options(max_pieces, allow_sdf)
            measured = measure_colliders(self.model, self.shapes)
            return measure_against_sources(self.model, self.shapes, self.source, measured)
        return fit_colliders(self.model, fit, max_pieces=max_pieces, allow_sdf=allow_sdf, source=self.source)

    def bake(
        self,
        layer: AnyPath,
        fit: str | float | None = None,
        *,
        max_pieces: int | None = None,
        allow_sdf: bool = True,
        force: bool = False,
    ) -> int:
        """Write the shapes of `cook` as plain colliders, in a layer over the asset.

        Args:
            layer: The path of the layer to write.
            fit: A tolerance, in metres or as a string such as "2mm", as in `cook`.
            max_pieces: With `fit`, the maximum number of convex pieces for each mesh.
            allow_sdf: With `fit`, whether a collider may be an SDF.
            force: Overwrite an existing `layer` even if it is not an unedited bake of this asset.

        Returns:
            The number of colliders replaced.

        Raises:
            OutputError: `layer` cannot be written, or must not be overwritten.
        """
        from simwright.shapes.fit import reject_fit_options
        from simwright.writers.authoring import check_overlay
        from simwright.writers.bake import bake_colliders

        if fit is None:
            reject_fit_options(max_pieces, allow_sdf)
            return bake_colliders(self, layer, force=force)
        check_overlay(self.source, layer, "bake", force=force)
        fits = self.cook(fit, max_pieces=max_pieces, allow_sdf=allow_sdf)
        return bake_colliders(self, layer, fits, force=force)

    def export(self, file: AnyPath, *, force: bool = False) -> Exported:
        """Write the cooked asset for another simulator, and return what the format cannot hold.

        Args:
            file: The path to write. It ends in .xml (MJCF), .urdf or .usdz, or for the colliders alone in
                .glb or .obj.
            force: Overwrite an existing `file`, or a mesh beside it, even if it is not an unedited export.

        Raises:
            InputError: The asset has no rigid body or collider.
            OutputError: `file` cannot be written, or must not be overwritten.
        """
        from simwright.writers.export.exporter import export_asset

        return export_asset(self, file, force=force)

    def simulation(
        self, *, ground: bool | None = None, step_rate: float | None = None, engine: str = "auto"
    ) -> Simulation:
        """Create a simulation to step from a script.

        Args:
            ground: Whether to add a ground plane. By default, only if there is nothing to land on.
            step_rate: The step rate, in Hz. By default, the scene's `timeStepsPerSecond`.
            engine: "mujoco", "rapier", "physx", or "auto" to choose by the features that the asset uses.
        """
        from simwright.simulation.simulation import Simulation

        tables = self.model, self.shapes, self.masses
        simulation = Simulation(
            *tables, source=self.source, ground=ground, step_rate=step_rate, engine=engine
        )
        simulation.display = self._repr_html_
        return simulation

    def simulate(
        self,
        seconds: float = 5.0,
        *,
        ground: bool | None = None,
        fps: float | None = None,
        step_rate: float | None = None,
        engine: str = "auto",
    ) -> Trajectory:
        """Simulate the asset as authored, and return the recorded trajectory.

        Args:
            seconds: The simulated duration, in seconds.
            ground: Whether to add a ground plane. By default, only if there is nothing to land on.
            fps: The recording rate, in frames per second. By default, 60.
            step_rate: The step rate, in Hz. By default, the scene's `timeStepsPerSecond`.
            engine: "mujoco", "rapier", "physx", or "auto" to choose by the features that the asset uses.
        """
        from dataclasses import replace

        from simwright.simulation.simulate import simulate_asset

        trajectory = simulate_asset(self, seconds, ground=ground, fps=fps, step_rate=step_rate, engine=engine)
        return replace(trajectory, display=self._repr_html_)

    def save_animation(self, trajectory: Trajectory, layer: AnyPath, *, force: bool = False) -> None:
        """Write a layer over the asset that plays a trajectory in any USD viewer.

        Args:
            trajectory: A trajectory of this asset.
            layer: The path of the layer to write.
            force: Overwrite an existing `layer` even if it is not an unedited animation.

        Raises:
            OutputError: `layer` cannot be written, or must not be overwritten.
        """
        from simwright.writers.animation import write_animation

        write_animation(self, trajectory, layer, force=force)

    def test(
        self,
        *,
        select: Names = (),
        ignore: Names = (),
        engine: str = "auto",
        step_rate: float = 240,
        settings: Settings | None = None,
    ) -> TrialResults:
        """Run the runtime trials, and return their results.

        Args:
            select: Trial names or prefixes to run. By default, all.
            ignore: Trial names or prefixes not to run.
            engine: "mujoco", "rapier", "physx", or "auto" to choose by the features that the asset uses.
            step_rate: The step rate, in Hz.
            settings: The project's settings, as from `load_settings`. They give a robot's pose and gains, and
                the engine and the trials where the arguments do not. No file is read implicitly.
        """
        from simwright.settings import Settings
        from simwright.trials.options import TrialOptions
        from simwright.trials.run import require_verdict, run_trials

        select, ignore = _validate_names("select", select), _validate_names("ignore", ignore)
        settings = settings or Settings()
        if not select:
            select, ignore = settings.test.select, (*settings.test.ignore, *ignore)
        options = TrialOptions(settings.engine if engine == "auto" else engine, step_rate, settings.robot)
        return require_verdict(run_trials(self, select=select, ignore=ignore, options=options))

    def tune_drives(
        self,
        layer: AnyPath | None = None,
        *,
        frequency: float | None = None,
        damping_ratio: float | None = None,
        joints: Names = (),
        step_rate: float | None = None,
        settings: Settings | None = None,
        force: bool = False,
    ) -> DriveTuning:
        """Measure each driven joint's inertia and worst gravity load, and choose its gains.

        Args:
            layer: The path of a layer to write, which holds the gains over the asset. By default, none.
            frequency: The natural frequency, in Hz. By default 10, or more where gravity needs it.
            damping_ratio: The damping ratio. By default, at least 1 in every pose.
            joints: Regular expressions for the names or paths of the joints. By default, the driven ones.
            step_rate: The step rate of the reported response, in Hz. By default, the scene's.
            settings: The project's settings, for the robot's pose and limits. No file is read implicitly.
            force: Overwrite an existing `layer` even if it is not an unedited tuning of this asset.

        Raises:
            InputError: The asset has no joint to tune.
            OutputError: `layer` cannot be written, or must not be overwritten.
        """
        from simwright.tuning.tuner import tune_drives

        return tune_drives(
            self,
            layer,
            frequency=frequency,
            damping_ratio=damping_ratio,
            joints=_validate_names("joints", joints),
            step_rate=step_rate,
            robot=settings.robot if settings else None,
            force=force,
        )

    def compare_engines(
        self, engines: Names = None, seconds: float = 3.0, *, ground: bool | None = None
    ) -> Comparison:
        """Run the asset on several engines, as authored and with its drives stepped, and compare the runs.

        Args:
            engines: At least two of "mujoco", "rapier" and "physx". By default, all. An engine that is not
                installed or cannot run the asset is skipped, with the reason.
            seconds: The simulated duration of each run, in seconds.
            ground: Whether to add a ground plane. By default, only if there is nothing to land on.
        """
        from simwright.comparison.runner import compare_engines

        names = None if engines is None else ",".join(_validate_names("engines", engines))
        return compare_engines(self, names, seconds, ground)

    def view(self, page: AnyPath, trajectory: Trajectory | None = None, *, force: bool = False) -> None:
        """Write a self-contained HTML page that shows the asset as it is simulated.

        Args:
            page: The path of the HTML file to write.
            trajectory: A trajectory of this asset, for the page to play.
            force: Overwrite an existing `page` even if it is not an unedited page of simwright.

        Raises:
            OutputError: `page` cannot be written, or must not be overwritten.
        """
        from simwright.report.view.html_template import PAGE_TRAILER, write_page
        from simwright.viewing import render_asset_page

        check_output(page, PAGE_TRAILER, self.source.list_input_files(), force=force)
        write_page(page, render_asset_page(self, trajectory=trajectory), force=force)

    def _repr_html_(self, trajectory: Trajectory | None = None) -> str:
        from simwright.report.view.html_template import wrap_in_iframe
        from simwright.viewing import render_asset_page

        return wrap_in_iframe(render_asset_page(self, trajectory=trajectory))


def load(asset: AnyPath | Store | Any, *, variants: Mapping[str, str] | None = None) -> Asset:
    """Load an asset. The input is never modified.

    Args:
        asset: The path of a USD file, an open `Usd.Stage` or a `Store`.
        variants: The variant to select in each named variant set, wherever that set occurs.

    Raises:
        InputError: The file cannot be read.
    """
    if isinstance(asset, Store):
        return Asset(asset.copy())

    from simwright.readers.populate import populate_store
    from simwright.readers.stage import open_source

    source = open_source(asset, variants or {})
    return Asset(populate_store(source), source)
