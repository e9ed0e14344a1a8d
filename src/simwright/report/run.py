"""The report of `run`, as text and JSON."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from simwright.arrays import Floats
from simwright.diagnostics.notes import NoteCollection
from simwright.diagnostics.stage import SOLVER_TUNING_IGNORED
from simwright.engines.registry import describe_engine
from simwright.formatting import format_count
from simwright.report.json_encoding import ReportEntry, build_note_entries, convert_columns_to_entries
from simwright.report.note_format import format_note_lines
from simwright.report.terminal import StyledLine
from simwright.simulation.diagnosis import diagnose_divergence
from simwright.simulation.events import Event
from simwright.simulation.summary import BODY_OUTCOMES, TrajectorySummary, summarize_trajectory
from simwright.simulation.trajectory import Trajectory

_MAX_SECTION_LINE_COUNT = 10  # further entries are only counted
_MAX_PATH_CHARACTERS = 44
_MIN_REPORTED_ANGULAR_SPEED_RADIANS_PER_SECOND = 0.02
_HEADINGS_BY_OUTCOME = {
    "blew_up": ("Blew up", "bold red"),
    "fell": ("Fell off", "bold yellow"),
    "moving": ("Still moving", "bold"),
    "came_to_rest": ("Came to rest", "bold"),
    "removed": ("Removed", "bold"),
    "still": ("Did not move", "bold"),
}
_EVENT_TEMPLATES = {
    "contact_begin": "{path} touched {other} with {force:.3g} N",
    "contact_end": "{path} parted from {other}",
    "trigger_enter": "{other} entered {path}",
    "trigger_exit": "{other} left {path}",
    "joint_break": "{path} broke under a load of {force:.3g}",
}


def build_run_document(
    trajectory: Trajectory, notes: NoteCollection, error: str | None = None
) -> ReportEntry:
    """Build the document: final state, body outcomes, events, and the asset's `notes` with the run's."""
    final, summary = trajectory.final, summarize_trajectory(trajectory)
    bodies = convert_columns_to_entries(path=trajectory.path, **final._asdict(), outcome=summary.outcome)
    axes = zip(trajectory.axis_names, trajectory.axis_position[-1], trajectory.axis_velocity[-1], strict=True)
    return {
        "asset": trajectory.source.name,
        "engine": describe_engine(trajectory.engine),
        "seconds": trajectory.times[-1],
        "ground": trajectory.ground,
        "bodies": sorted(bodies, key=lambda body: body["path"]),
        "joints": [
            {"path": path, "position": position, "velocity": velocity}
            for path, position, velocity in sorted(axes)
        ],
        "events": [event._asdict() for event in trajectory.events],
        "notes": build_note_entries(NoteCollection(notes, trajectory.notes)),
        **({"error": error} if error else {}),
    }


def iter_summary_lines(trajectory: Trajectory, notes: NoteCollection) -> Iterator[StyledLine]:
    """Yield the lines that `run` prints. `notes` are the asset's."""
    model, summary = trajectory.model, summarize_trajectory(trajectory)
    counts = format_count(len(trajectory.path), "body", "bodies"), format_count(len(model.joints), "joint")
    duration = f"{trajectory.times[-1]:.4g} s simulated in {trajectory.engine}"
    yield [(trajectory.source.name, "bold"), f": {', '.join(counts)}, {duration}"]
    if not (model.bodies.motion != "static").any():
        yield ["Nothing here can move: no prim is an enabled rigid body (PhysicsRigidBodyAPI)."]
    elif not model.scene.stepped:
        yield ["Nothing moves, because the scene's physxScene:updateType is Disabled."]
    for outcome in BODY_OUTCOMES:
        rows = np.flatnonzero(summary.outcome == outcome)
        if len(rows):
            listed_rows = rows[:_MAX_SECTION_LINE_COUNT]
            details = [
                (trajectory.path[row], _describe_outcome(trajectory, summary, row)) for row in listed_rows
            ]
            yield from _iter_section_lines(_HEADINGS_BY_OUTCOME[outcome], details, len(rows))
    if len(model.axes):
        details = list(_iter_joint_details(trajectory))
        yield from _iter_section_lines(("Joints", "bold"), details, len(model.axes))
    if trajectory.events:
        yield from _iter_event_lines(list(trajectory.events))
    yield from _iter_note_lines(trajectory.notes, notes)


def _iter_section_lines(
    heading: tuple[str, str], details: list[tuple[str, str]], total_count: int
) -> Iterator[StyledLine]:
    yield []
    yield [heading, (f" ({total_count:,})", "dim")]
    details = [(_abbreviate_path(name), detail) for name, detail in details]
    width = max(len(name) for name, _ in details)
    for name, detail in details:
        yield [f"  {name:{width}}  {detail}".rstrip()]
    if total_count > len(details):
        yield [(f"  and {total_count - len(details):,} more; --format json lists all", "dim")]


def _abbreviate_path(path: str) -> str:
    """Drop the leading components of a long `path`, such as that of a nested robot link."""
    if len(path) <= _MAX_PATH_CHARACTERS or "/" not in path:
        return path
    slash_index = path.find("/", len(path) - _MAX_PATH_CHARACTERS)
    return "…" + path[slash_index if slash_index > 0 else path.rfind("/") :]


def _format_point(values: Floats) -> str:
    return f"({', '.join(f'{round(value, 3) + 0.0:.3f}' for value in values)})"


def _describe_outcome(trajectory: Trajectory, summary: TrajectorySummary, row: int) -> str:
    final, model, template = trajectory.final, trajectory.model, trajectory.template[row]
    position = f"at {_format_point(final.position[row])} m"
    displacement = f"{summary.displacement[row]:.3f} m from its start"
    time = f"{summary.outcome_time[row]:.2f} s"
    speed, angular_speed = np.linalg.norm(final.velocity[row]), np.linalg.norm(final.angular_velocity[row])
    match summary.outcome[row]:
        case "blew_up":
            cause = diagnose_divergence(model, trajectory.masses, template)
            return f"at {time}, reaching {summary.max_speed[row]:,.0f} m/s. Most likely {cause}"
        case "came_to_rest":
            return f"{position} after {time}, {displacement}"
        case "moving":
            is_rotating = angular_speed > _MIN_REPORTED_ANGULAR_SPEED_RADIANS_PER_SECOND
            rotation = f", turning at {np.degrees(angular_speed):,.0f}°/s" if is_rotating else ""
            return f"{position}, {speed:.2f} m/s{rotation}, {displacement}"
        case "fell":
            has_collider = (model.colliders.body == template).any()
            cause = "nothing below it" if has_collider else "no collider"
            return f"{position}, {speed:.2f} m/s, with {cause}"
    motion = model.bodies.motion[template]
    return position if motion == "dynamic" else f"{position}, {motion}"


def _iter_joint_details(trajectory: Trajectory) -> Iterator[tuple[str, str]]:
    """Yield the DOFs that end farthest from their drive target or, without one, from their start."""
    axes, (initial, final) = trajectory.model.axes, trajectory.axis_position[[0, -1]]
    deviations = np.abs(final - np.where(axes.stiffness > 0, axes.target_position, initial))
    for row in np.sort(np.argsort(-deviations, kind="stable")[:_MAX_SECTION_LINE_COUNT]).tolist():
        start, end, target = (
            f"{round(np.degrees(value), 1) + 0.0:.1f}°"
            if axes.angular[row]
            else f"{round(value, 4) + 0.0:.4f} m"
            for value in (float(initial[row]), float(final[row]), axes.target_position[row])
        )
        target_suffix = f", target {target}" if axes.stiffness[row] else ""
        yield trajectory.axis_names[row], f"{start} to {end}{target_suffix}"


def _iter_event_lines(events: list[Event]) -> Iterator[StyledLine]:
    prioritized_events = sorted(events, key=lambda event: event.kind != "joint_break")  # breaks first
    listed_events = sorted(prioritized_events[:_MAX_SECTION_LINE_COUNT], key=lambda event: event.time)
    details = [
        (f"{event.time:6.2f} s", _EVENT_TEMPLATES[event.kind].format(**event._asdict()))
        for event in listed_events
    ]
    yield from _iter_section_lines(("Events", "bold"), details, len(events))


def _iter_note_lines(run_notes: NoteCollection, asset_notes: NoteCollection) -> Iterator[StyledLine]:
    """Yield the ignored solver settings, `run_notes`, and the warnings and errors in `asset_notes`."""
    tuning_notes = asset_notes.iter_by_type(SOLVER_TUNING_IGNORED)
    if tuning_counts := Counter(note.attribute or note.message for note in tuning_notes):
        details = [
            (name, f"on {format_count(count, 'prim')}") for name, count in sorted(tuning_counts.items())
        ]
        heading = "PhysX solver settings that have no effect here", "bold"
        yield from _iter_section_lines(heading, details, len(details))
    asset_counts = asset_notes.count_by_type()
    problem_counts = {
        note_type: count for note_type, count in asset_counts.items() if note_type.severity != "info"
    }
    if len(run_notes) or problem_counts:
        yield []
    for notes, counts in ((run_notes, run_notes.count_by_type()), (asset_notes, problem_counts)):
        for note_type, count in counts.items():
            note = next(notes.iter_by_type(note_type))
            yield from format_note_lines(note, "" if note.path == "/" else note.path, count)
    if problem_counts:
        yield [("`simwright check` says more about these.", "dim")]
