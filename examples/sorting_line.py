"""A sorting line: tall parcels are pushed off to one side, and flat ones ride to the end.

    python sorting_line.py [SECONDS] [ANIMATION.usd]

A source drops parcels on an infeed belt. A curve takes them to the sorter, where a photo-eye, set above
the flat parcels, times a pusher. Two triggers are the sinks.
"""

import random
import sys
from collections import Counter, deque
from pathlib import Path

import simwright

SPAWN_INTERVAL_SECONDS = 1.5
BELT_SPEED_METERS_PER_SECOND = 0.8
SENSOR_ORIGIN_METERS = (4.4, 2.2, 0.22)  # the origin of the photo-eye's ray
PUSHER_Y_METERS = 3.0
PUSH_DELAY_SECONDS = (PUSHER_Y_METERS - SENSOR_ORIGIN_METERS[1]) / BELT_SPEED_METERS_PER_SECOND
STROKE_METERS = 0.75
PUSH_DURATION_SECONDS = 0.45
TEMPLATES_BY_SINK = {"/Line/TallSink": "/Line/Tall", "/Line/FlatSink": "/Line/Flat"}


def main(seconds=60.0, animation=None):
    asset = simwright.load(Path(__file__).with_suffix(".usda"))
    simulation = asset.simulation()
    if animation:
        simulation.record(fps=30)
    for template in TEMPLATES_BY_SINK.values():
        simulation.remove(template)

    rng = random.Random(0)
    templates_by_parcel, arrival_times, counts = {}, [], Counter()
    push_times = deque()  # the start time of each pending push
    next_spawn_time, retract_time, was_blocked = 0.0, 0.0, False
    while simulation.time < seconds:
        if simulation.time >= next_spawn_time:
            template = rng.choice(list(TEMPLATES_BY_SINK.values()))
            parcel = simulation.spawn(template, position=(0.4, rng.uniform(-0.05, 0.05), 0.2))
            templates_by_parcel[parcel] = template
            next_spawn_time += SPAWN_INTERVAL_SECONDS

        is_blocked = simulation.raycast(SENSOR_ORIGIN_METERS, (1, 0, 0), max_distance=1.2) is not None
        if is_blocked and not was_blocked:
            push_times.append(simulation.time + PUSH_DELAY_SECONDS)
        was_blocked = is_blocked

        if push_times and simulation.time >= push_times[0]:
            retract_time = push_times.popleft() + PUSH_DURATION_SECONDS
        target_position = STROKE_METERS if simulation.time < retract_time else 0.0
        simulation.set_joint_target("/Line/Ram", position=target_position)

        for event in simulation.step():
            if event.kind == "trigger_enter" and event.other in templates_by_parcel:
                is_correct = templates_by_parcel.pop(event.other) == TEMPLATES_BY_SINK[event.path]
                counts[event.path, is_correct] += 1
                arrival_times.append(event.time)
                simulation.remove(event.other)

    for sink in TEMPLATES_BY_SINK:
        print(f"{sink}: {counts[sink, True]} right, {counts[sink, False]} wrong")
    print(f"still on the line: {len(templates_by_parcel)}")
    if len(arrival_times) > 1:
        throughput = 60 * (len(arrival_times) - 1) / (arrival_times[-1] - arrival_times[0])
        print(f"{throughput:.1f} parcels per minute")
    if animation:
        asset.save_animation(simulation.trajectory(), animation)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:2]), *sys.argv[2:3])
