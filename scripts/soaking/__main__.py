"""Runs the real daemon on a pseudo-terminal, with ZeroMQ, MQTT and clips, through hours of synthetic
gestures and injected faults. Fails if it leaks, or loses, repeats or invents a gesture."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle
from pathlib import Path
from typing import Any

from radard.progress import progress
from scripts.soaking.bench import Bench
from scripts.soaking.faults import FAULTS, Fault
from tests.rig.broker import Broker
from tests.rig.daemon import Daemon
from tests.rig.toy_gestures import FORMAT, SPEEDS_MPS, ToyBoard, perform

GESTURE_EVERY_S = 10
# This much stream time on either side of a fault is not "away from" it.
MARGIN_S = 5
MEMORY_GROWTH_MB = 5
# An idle daemon lets this much wait in its ring, so its stream time trails what was sent.
UNSEEN_S = 0.5

Message = dict[str, Any]
Resources = dict[str, float]


def steady_stretch(bench: Bench, duration_s: float, chance: random.Random, tally: Counter[str]) -> None:
    labels = chance.choices(list(SPEEDS_MPS), k=max(1, round(duration_s / GESTURE_EVERY_S)))
    recording = perform(labels, chance.getrandbits(32), MARGIN_S, GESTURE_EVERY_S - 0.5)
    bench.send(recording.samples)
    # Counted back from the end, since the fault before may have left a gap still to be noticed.
    began_s = bench.settle() - recording.duration_s
    heard = take_gestures(bench)
    for span in recording.annotations:
        middle_s = began_s + (span.start + span.stop) / 2 / FORMAT.sample_rate_hz
        matches = [each for each in covering(heard, middle_s) if each["gesture"] == span.label]
        tally[("lost", "delivered once", "repeated")[min(len(matches), 2)]] += 1
        if len(matches) != 1:
            print(f"{span.label} at {middle_s:.1f} s was delivered {len(matches)} times", file=sys.stderr)
        heard = [each for each in heard if each not in matches]
    for each in heard:
        print(f"{each['gesture']} at {each['start_s']:.1f} s was never made", file=sys.stderr)
    tally["false"] += len(heard)


def covering(messages: list[Message], at_s: float) -> list[Message]:
    return [each for each in messages if each["start_s"] <= at_s + UNSEEN_S and at_s <= each["end_s"]]


def strike(bench: Bench, fault: Fault, chance: random.Random, tally: Counter[str]) -> None:
    label = chance.choice(list(SPEEDS_MPS))
    recording = perform([label], chance.getrandbits(32), MARGIN_S, MARGIN_S)
    cut = chance.randrange(recording.annotations[0].start, recording.annotations[0].stop)
    fault(bench, recording.samples[:cut], recording.samples[cut:])
    bench.settle()
    heard = [each["gesture"] for each in take_gestures(bench)]
    tally["faults"] += 1
    if heard not in ([], [label]):
        tally["false"] += 1
        print(f"{fault.__name__}: {label} was heard as {heard}", file=sys.stderr)


def take_gestures(bench: Bench) -> list[Message]:
    heard: list[Message] = bench.daemon.received("gesture/")
    bench.daemon.messages.clear()
    return heard


def soak(bench: Bench, hours: float, faults: int) -> tuple[Counter[str], Resources, Resources]:
    """What became of the gestures, and the resources in use after an hour and at the end."""
    chance = random.Random(0)
    tally = Counter(dict.fromkeys(("faults", "delivered once", "lost", "repeated", "false"), 0))
    first_hour = None
    for number, fault in progress(zip(range(faults), cycle(FAULTS)), "faults", faults):
        strike(bench, fault, chance, tally)
        steady_stretch(bench, (number + 1) * 3600 * hours / faults - bench.status().stream_s, chance, tally)
        if not first_hour and bench.status().stream_s >= 3590:
            first_hour = bench.resources()
    last = bench.resources()
    return tally, first_hour or last, last


def main() -> int:
    parser = argparse.ArgumentParser("scripts/soak", description=__doc__)
    parser.add_argument("--hours", type=float, default=24, help="of stream time (default: 24)")
    parser.add_argument("--faults", type=int, default=100, help="spread evenly (default: 100)")
    args = parser.parse_args()
    began_s = time.monotonic()
    with (
        tempfile.TemporaryDirectory() as name,
        ToyBoard(folder := Path(name), "desk") as board,
        Broker(folder) as broker,
    ):
        sensor = board.sensor | {"keep_clips": True, "clips_max_mb": 2}
        tables: dict[str, dict[str, Any]] = {
            "mqtt": {"host": "127.0.0.1", "port": broker.port, "node": "soak"}
        }
        # After each pause, a stream this fast looks like a backlog, whose gestures would be dropped as late.
        tables["service"] = {"max_delay_s": 30}
        with Daemon(folder, [sensor], **tables) as daemon:
            bench = Bench(daemon, board, broker, sensor, tables)
            daemon.wait_state("no_data")
            tally, first_hour, last = soak(bench, args.hours, args.faults)
            status = bench.status()
        log_lines = len(daemon.log.splitlines())
    took_s = time.monotonic() - began_s
    print(f"{status.stream_s / 3600:.2f} h of stream time in {took_s:.0f} s; {log_lines} log lines")
    print(", ".join(f"{count} {what}" for what, count in tally.items()))
    print(status.counters)
    for what in last:
        print(f"{what}: {first_hour[what]} after the first hour, {last[what]} at the end")
    leaked = any(last[what] - first_hour[what] > MEMORY_GROWTH_MB * ("MB" in what) for what in last)
    passed = not (leaked or tally["lost"] or tally["repeated"] or tally["false"])
    print("passed" if passed else "FAILED")
    return 0 if passed else 1


sys.exit(main())
