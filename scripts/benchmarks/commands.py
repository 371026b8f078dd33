"""The commands that work flat out, each as a whole process."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import soxr

from radard.recordings.reader import open_recording, open_recordings
from radard.recordings.recording import Recording
from radard.recordings.sigmf import write_sigmf
from radard.stream import join_channels
from tests.rig.needs import RADARD, SHARED

from .measuring import DATA, Bench, Row, run_command

BASELINE = [sys.executable, SHARED / "baseline.py"]
REPLAY_RATE_HZ = 12800
REPLAY_S = 1200
# It is slow, and its cost a second is steady.
BASELINE_S = 90
LARGE = 10


def replay(bench: Bench) -> Iterator[Row]:
    takes = open_recordings([DATA / "taps/test", DATA / "taps/train"])
    stereo = np.concatenate([take.samples[:] for take in takes]).view(np.float32)
    samples = join_channels(soxr.resample(stereo, takes[0].format.sample_rate_hz, REPLAY_RATE_HZ), True)
    samples = np.resize(samples, (REPLAY_S * REPLAY_RATE_HZ, 1))
    whole = Recording("taps", replace(takes[0].format, sample_rate_hz=REPLAY_RATE_HZ), samples)
    long = write_sigmf(bench.folder / "long", whole)
    short = write_sigmf(
        bench.folder / "short", replace(whole, samples=samples[: BASELINE_S * REPLAY_RATE_HZ])
    )

    ours = run_command([*RADARD, "replay", long, "--model", bench.model, "--json"])
    # SigMF lets this be left out when it is 1; the baseline does not.
    meta = json.loads(short.read_text())
    meta["global"]["core:num_channels"] = 1
    short.write_text(json.dumps(meta))
    model = bench.folder / "baseline.npz"
    run_command([*BASELINE, "train", DATA / "taps/train", "--output", model])
    # Without its start-up, which would weigh more on its shorter file than on ours.
    start_up_s = run_command([*BASELINE, "--help"]).cpu_s
    theirs_s = run_command([*BASELINE, "replay", short, "--model", model]).cpu_s - start_up_s
    our_speed, their_speed = REPLAY_S / ours.cpu_s, BASELINE_S / theirs_s
    yield Row(
        "Replay of 20 minutes of taps at 12.8 kHz, by CPU time",
        f"{our_speed:.0f} times real time, {our_speed / their_speed:.0f} times the baseline's"
        f" {their_speed:.1f}; {len(ours.output.splitlines())} events",
        "50 times baseline.py",
        our_speed >= 50 * their_speed,
    )


def scaling(bench: Bench) -> Iterator[Row]:
    usual, large = (_time_commands(bench, times) for times in (1, LARGE))
    for (measure, usual_s), large_s in zip(usual.items(), large.values(), strict=True):
        yield Row(f"{measure}; and {LARGE} times as much", f"{usual_s:.2f} s; {large_s:.2f} s of CPU")


def _time_commands(bench: Bench, times: int) -> dict[str, float]:
    folder = bench.folder / str(times)
    train, test = (_copies(DATA / "taps" / part, folder / part, times) for part in ("train", "test"))
    one_file = write_sigmf(folder / "mixed", _repeated(open_recording(DATA / "taps/mixed/spliced"), times))
    model = ["--model", bench.model, "--json"]
    commands = {
        "`train` on taps/train": ["train", train, "--output", folder / "embedding"],
        "`train --method knn` on taps/train": ["train", train, "--method", "knn", "--output", folder / "knn"],
        "`classify` taps/mixed": ["classify", one_file, *model],
        "`evaluate` taps/test": ["evaluate", test, *model],
        "`evaluate --curve` taps/test": ["evaluate", test, "--curve", *model],
        "`simulate hand`, 100 gestures": ["simulate", "hand", "--count", 100 * times, "-o", folder / "hand"],
    }
    return {measure: run_command([*RADARD, *command]).cpu_s for measure, command in commands.items()}


def _copies(source: Path, folder: Path, times: int) -> Path:
    """Each with noise of its own, 40 dB down, so that no two examples are identical."""
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    for number, take in enumerate(open_recordings([source]) * times):
        samples = take.samples[:]
        noise = random.normal(0, np.diff(samples.real, axis=0).std() / 100, (len(samples), 2))
        write_sigmf(folder / str(number), replace(take, samples=samples + join_channels(noise, True)))
    return folder


def _repeated(recording: Recording, times: int) -> Recording:
    offsets = range(0, times * len(recording.samples), len(recording.samples))
    spans = (
        replace(span, start=span.start + offset, stop=span.stop + offset)
        for offset in offsets
        for span in recording.annotations
    )
    return replace(recording, samples=np.tile(recording.samples[:], (times, 1)), annotations=tuple(spans))
