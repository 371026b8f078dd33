"""Replay beside the envelope method in a plain sliding window."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import soxr

from radard.recordings.reader import open_recordings
from radard.recordings.recording import Recording
from radard.recordings.sigmf import write_sigmf
from radard.stream import join_channels
from tests.rig.needs import RADARD, SHARED

from .measuring import DATA, Bench, Cost, Row, run_command

BASELINE = [sys.executable, SHARED / "baseline.py"]
REPLAY_RATE_HZ = 12800
REPLAY_S = 1200
# It is slow, and its cost a second is steady.
BASELINE_S = 90
RUNS = 3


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

    ours = _quickest([*RADARD, "replay", long, "--model", bench.model, "--json"])
    # SigMF lets this be left out when it is 1; the baseline does not.
    meta = json.loads(short.read_text())
    meta["global"]["core:num_channels"] = 1
    short.write_text(json.dumps(meta))
    model = bench.folder / "baseline.npz"
    run_command([*BASELINE, "train", DATA / "taps/train", "--output", model])
    # Without its start-up, which would weigh more on its shorter file than on ours.
    start_up_s = _quickest([*BASELINE, "--help"]).cpu_s
    theirs_s = _quickest([*BASELINE, "replay", short, "--model", model]).cpu_s - start_up_s
    our_speed, their_speed = REPLAY_S / ours.cpu_s, BASELINE_S / theirs_s
    yield Row(
        "Replay of 20 minutes of taps at 12.8 kHz, by CPU time",
        f"{our_speed:.0f} times real time, {our_speed / their_speed:.0f} times the baseline's"
        f" {their_speed:.1f}; {len(ours.output.splitlines())} events",
        "50 times baseline.py",
        our_speed >= 50 * their_speed,
    )


def _quickest(command: Sequence[object]) -> Cost:
    return min((run_command(command) for _ in range(RUNS)), key=lambda cost: cost.cpu_s)
