"""Simulate an asset in one call."""

from simwright.pipeline import Pipeline
from simwright.simulation.simulation import Simulation
from simwright.simulation.trajectory import Trajectory


def simulate_asset(
    asset: Pipeline,
    seconds: float = 5.0,
    *,
    ground: bool | None = None,
    fps: float | None = None,
    step_rate: float | None = None,
    engine: str = "auto",
) -> Trajectory:
    """Simulate an asset as authored, and return the recording.

    Args:
        asset: The loaded asset.
        seconds: The duration.
        ground: Whether to add a ground plane. By default, only if there is nothing to land on.
        fps: Recorded frames a second, by default 60.
        step_rate: Steps a second. By default, the scene's timeStepsPerSecond.
        engine: One of `ENGINE_CHOICES`.
    """
    simulation = Simulation(
        asset.model,
        asset.shapes,
        asset.masses,
        source=asset.source,
        ground=ground,
        step_rate=step_rate,
        engine=engine,
    )
    simulation.record(fps)
    simulation.run(seconds)
    return simulation.trajectory()
