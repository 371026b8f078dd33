"""The Python calls, in a process of their own, since they share their work only from one thread."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np

import radard

from .commands import simulate
from .measuring import Bench, Cost, Row, growth_rows, run_command

T = TypeVar("T")

BLOCK_S = 0.02


def from_python(bench: Bench) -> Iterator[Row]:
    def measure(folder: Path, times: int) -> dict[str, Cost]:
        simulate(folder / "takes", times)
        simulate(folder / "take", times, people=1)
        env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        timed = json.loads(run_command([sys.executable, "-m", __name__, folder], env).output)
        return {name: Cost(*seconds) for name, seconds in timed.items()}

    return growth_rows(measure, bench)


def time_calls(folder: Path) -> dict[str, tuple[float, float]]:
    """The wall time and the CPU time of each."""
    seconds, takes = {}, folder / "takes"

    def timed(name: str, call: Callable[[], T]) -> T:
        began_s, spent_s = time.monotonic(), sum(os.times()[:4])
        result = call()
        seconds[name] = time.monotonic() - began_s, sum(os.times()[:4]) - spent_s
        return result

    recording = timed(
        "`radard.read_recording`, with the imports", lambda: radard.read_recording(folder / "take")
    )
    samples, stream = recording.samples[:], recording.format
    blocks = np.array_split(samples, round(recording.duration_s / BLOCK_S))
    rates = {"sample_rate_hz": stream.sample_rate_hz, "carrier_hz": stream.carrier_hz}
    timed("`radard.recognise`", lambda: radard.recognise(samples, **rates, model="hand"))
    timed(
        "`radard.recognise_stream`, in blocks of 20 ms",
        lambda: list(radard.recognise_stream(blocks, **rates, model="hand")),
    )
    timed("`radard.spectrogram`", lambda: radard.spectrogram(recording))
    timed("`radard.features`", lambda: radard.features(takes))
    model = timed("`radard.train`", lambda: radard.train(takes))
    timed("`radard.save_model`", lambda: radard.save_model(model, folder / "taught.model"))
    timed("`radard.load_model`", lambda: radard.load_model(folder / "taught.model"))
    timed("`radard.evaluate`", lambda: radard.evaluate(takes, "hand"))
    timed("`radard.cross_validate`", lambda: radard.cross_validate(takes))
    return seconds


if __name__ == "__main__":
    print(json.dumps(time_calls(Path(sys.argv[1]))))
