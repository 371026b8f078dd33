"""The real daemon, paced by the clock, on real radar recordings."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from radard.events import Gesture
from radard.recognition.model import load_model
from radard.recognition.recogniser import Recogniser
from radard.recordings.reader import open_recording, open_recordings
from radard.recordings.recording import Annotation, Recording
from tests.rig.daemon import Daemon
from tests.rig.needs import RADARD
from tests.rig.serial_board import SerialBoard
from tests.rig.sound_server import SoundServer

from .card_clock import CardClock
from .measuring import DATA, Bench, Meter, Row, run_command
from .wake_word import running_detector

STILL_HAND = DATA / "taps/test/static_hand"
GESTURES = DATA / "taps/mixed/spliced"
WALKERS = DATA / "taps/walker"
WARM_UP_S = 3.0
SENSORS = 16
STARTS = 5


@dataclass(frozen=True)
class Usage:
    percent: float
    detector_percent: float
    resident_mb: float
    proportional_mb: float

    def cpu_row(self, measure: str, share: float) -> Row:
        ratio = self.percent / self.detector_percent
        result = f"{self.percent:.2f}% of a core, {ratio:.2f} of the detector's {self.detector_percent:.2f}%"
        return Row(measure, result, f"{share:g} of pymicro-wakeword", ratio <= share)


def _sensor(bench: Bench, name: str = "desk", **keys: Any) -> dict[str, Any]:
    card = {"driver": "soundcard", "device": "radar"}
    return {"name": name, "carrier_hz": 60.5e9, "model": bench.model, **(keys or card)}


def _looped(recording: Recording, bench: Bench) -> np.ndarray:
    """Long enough for a measurement. Every other pass runs backward, so that there is no step."""
    samples = recording.samples[:]
    wanted = round((bench.seconds + WARM_UP_S + 3) * recording.format.sample_rate_hz)
    return np.pad(samples, ((0, max(0, wanted - len(samples))), (0, 0)), "symmetric")[:wanted]


def _in_turn(recordings: list[Recording], bench: Bench) -> Recording:
    """An equal share of each, cut between gestures."""
    parts, marks, at = [], list[Annotation](), 0
    for each in recordings:
        share = (bench.seconds + WARM_UP_S) / len(recordings) * each.format.sample_rate_hz
        lulls = ((before.stop + after.start) // 2 for before, after in pairwise(each.annotations))
        part = each.cut(0, min(lulls, key=lambda lull: abs(lull - share)))
        parts.append(part.samples[:])
        marks += [replace(mark, start=mark.start + at, stop=mark.stop + at) for mark in part.annotations]
        at += len(parts[-1])
    return replace(recordings[0], samples=np.concatenate(parts), annotations=tuple(marks))


def _receive(daemon: Daemon, seconds: float) -> None:
    end_s = time.monotonic() + seconds
    while (left_s := end_s - time.monotonic()) > 0:
        daemon.subscriber.poll(1000 * left_s + 1)
        daemon.received()


def _measure(daemon: Daemon, detector_pid: int, seconds: float) -> Usage:
    _receive(daemon, WARM_UP_S)
    ours, theirs = Meter(daemon.process.pid), Meter(detector_pid)
    _receive(daemon, seconds)
    usage = Usage(ours.core_percent(), theirs.core_percent(), *ours.memory_mb())
    if (status := daemon.status())["state"] != "ok":
        raise SystemExit(f"the sensor was not working: {status['problem']}")
    return usage


def _delay_row(bench: Bench, daemon: Daemon, recording: Recording, started_s: float) -> Row:
    """From the end of each annotation to the subscriber's receipt of its gesture."""
    rate_hz, heard_s = recording.format.sample_rate_hz, daemon.received()[-1]["received_s"] - started_s
    spans = [
        (span.label, span.start / rate_hz, span.stop / rate_hz)
        for span in recording.annotations
        if span.start / rate_hz > WARM_UP_S and span.stop / rate_hz < heard_s - 1
    ]

    def delays_ms(events: list[tuple[str, float]], only: str | None = None) -> list[float]:
        return [
            1000 * (time_s - end_s)
            for label, start_s, end_s in spans
            for gesture, time_s in events
            if gesture == label == (only or label) and (start_s + end_s) / 2 < time_s < end_s + 0.8
        ]

    live = [(each["gesture"], each["received_s"] - started_s) for each in daemon.received("gesture/")]
    replayed = Recogniser(load_model(bench.model), recording.format).run(recording.blocks())
    own_ms = delays_ms([(each.gesture, each.emitted_s) for each in replayed if isinstance(each, Gesture)])
    median_ms, worst_ms = np.percentile(delays_ms(live) or [np.nan], [50, 100])
    kinds = (f"{name} {np.median(ms):.0f}" for name in sorted(dict(live)) if (ms := delays_ms(live, name)))
    return Row(
        "The same: gesture's end to subscriber",
        f"median {median_ms:.0f} ms ({', '.join(kinds)}; {np.median(own_ms):.0f} in replay),"
        f" worst {worst_ms:.0f} ms; {len(delays_ms(live))} of {len(spans)} gestures",
        "median 150 ms",
        median_ms <= 150,
    )


def _spacing(recording: Recording) -> str:
    return f"a gesture every {recording.duration_s / len(recording.annotations):.1f} s"


def still_hand(bench: Bench) -> Iterator[Row]:
    recording = open_recording(STILL_HAND)
    with running_detector() as detector, SoundServer(bench.folder) as server:
        with Daemon(bench.folder, [_sensor(bench)], server.env) as daemon:
            server.play(_looped(recording, bench), recording.format.sample_rate_hz)
            usage = _measure(daemon, detector, bench.seconds)
        yield usage.cpu_row("Sound card at 48 kHz, hand still: CPU of every process", 0.5)
        result = f"{usage.resident_mb:.0f} MB resident ({usage.proportional_mb:.0f} MB proportional)"
        yield Row(
            "The same: memory of every process", result, "90 MB proportional", usage.proportional_mb <= 90
        )


def soundcard_gestures(bench: Bench) -> Iterator[Row]:
    scenes = {" among walkers": _in_turn(open_recordings([WALKERS]), bench), "": open_recording(GESTURES)}
    for company, recording in scenes.items():
        with running_detector() as detector, SoundServer(bench.folder) as server:
            with Daemon(bench.folder, [_sensor(bench)], server.env) as daemon:
                clock = CardClock(server)
                daemon.wait_state("zeros")
                server.play(_looped(recording, bench), recording.format.sample_rate_hz)
                usage = _measure(daemon, detector, bench.seconds)
                delay = _delay_row(bench, daemon, recording, clock.finish())
            yield from (usage.cpu_row(f"Sound card, {_spacing(recording)}{company}: CPU", 0.75), delay)


def serial_gestures(bench: Bench) -> Iterator[Row]:
    recording = open_recording(GESTURES)
    with running_detector() as detector, SerialBoard(bench.folder / "port") as board:
        with Daemon(bench.folder, [_sensor(bench, **board.settings)]) as daemon:
            board.play(_looped(recording, bench))
            usage = _measure(daemon, detector, bench.seconds)
            delay = _delay_row(bench, daemon, recording, board.started_s)
        yield from (usage.cpu_row(f"Serial CSV at 1 kHz, {_spacing(recording)}: CPU", 0.75), delay)


def many_sensors(bench: Bench) -> Iterator[Row]:
    for driver in ("serial", "soundcard"):
        (one, _), (many, statuses) = (_sensors(bench, driver, count) for count in (1, SENSORS))
        overruns, gestures = (
            [each["counters"][key] for each in statuses] for key in ("overruns", "gestures")
        )
        yield Row(
            f"{SENSORS} {driver} sensors in one daemon, all gesturing",
            f"{many.percent:.1f}% of a core, {many.percent / one.percent:.1f} times one;"
            f" {many.proportional_mb:.0f} MB proportional; {sum(overruns)} overruns;"
            f" {min(gestures)} to {max(gestures)} gestures each",
            f"no overrun, at most {SENSORS} times one",
            not any(overruns) and min(gestures) > 0 and many.percent <= SENSORS * one.percent,
        )


def _sensors(bench: Bench, driver: str, count: int) -> tuple[Usage, list[dict[str, Any]]]:
    recording, names = open_recording(GESTURES), [f"radar{number}" for number in range(count)]
    samples, rate_hz = recording.samples[:], recording.format.sample_rate_hz
    with ExitStack() as stack:
        detector = stack.enter_context(running_detector())
        if driver == "serial":
            boards = [stack.enter_context(SerialBoard(bench.folder / name)) for name in names]
            sensors = [
                _sensor(bench, name, **board.settings) for name, board in zip(names, boards, strict=True)
            ]
            daemon = stack.enter_context(Daemon(bench.folder, sensors))
            for board in boards:
                board.play(samples)
        else:
            server = stack.enter_context(SoundServer(bench.folder))
            sensors = [_sensor(bench, name) for name in names]
            daemon = stack.enter_context(Daemon(bench.folder, sensors, server.env))
            for name in names:
                daemon.wait_state("zeros", name)
            server.play(_looped(recording, bench), rate_hz)
        return _measure(daemon, detector, bench.seconds / 4), [daemon.status(name) for name in names]


def start_up(bench: Bench) -> Iterator[Row]:
    with SoundServer(bench.folder) as server:
        with Daemon(bench.folder, [_sensor(bench)], server.env) as daemon:
            daemon.stop()
            ready_s = np.median([_seconds_to_ready(daemon) for _ in range(STARTS)])
        yield Row("Start to READY=1, sound card", f"{ready_s:.2f} s", "1.5 s", ready_s <= 1.5)
    help_s = np.median([run_command([*RADARD, "--help"]).wall_s for _ in range(STARTS)])
    yield Row("`radard --help`", f"{help_s:.2f} s", "0.3 s", help_s <= 0.3)


def _seconds_to_ready(daemon: Daemon) -> float:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        # An abstract address of the kernel's choosing.
        manager.bind("")
        manager.settimeout(30)
        env = daemon.env | {"NOTIFY_SOCKET": f"@{manager.getsockname()[1:].decode()}"}
        began_s = time.monotonic()
        with subprocess.Popen(
            [*RADARD, "run", "-c", daemon.config], env=env, stderr=subprocess.DEVNULL
        ) as run:
            try:
                while b"READY=1" not in manager.recv(4096):
                    pass
                return time.monotonic() - began_s
            finally:
                run.terminate()
