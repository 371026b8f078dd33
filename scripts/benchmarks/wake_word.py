"""The yardstick for an always-on detector: pymicro-wakeword, paced in 20 ms blocks of quiet noise."""

import itertools
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

BLOCK_S = 0.02
RATE_HZ = 16000


@contextmanager
def running_detector() -> Iterator[int]:
    """Yields its pid, once it has loaded."""
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE) as process:
        try:
            if not (process.stdout and process.stdout.readline()):
                raise SystemExit("pymicro-wakeword did not start")
            yield process.pid
        finally:
            process.kill()


def detect_for_ever() -> None:
    from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures, Model

    detector, front_end = MicroWakeWord.from_builtin(Model.OKAY_NABU), MicroWakeWordFeatures()
    noise = np.random.default_rng(0).normal(0, 100, (100, round(BLOCK_S * RATE_HZ))).astype("<i2")
    print("ready", flush=True)
    due_s = time.monotonic()
    for block in itertools.cycle([row.tobytes() for row in noise]):
        for features in front_end.process_streaming(block):
            detector.process_streaming(features)
        due_s += BLOCK_S
        time.sleep(max(0.0, due_s - time.monotonic()))


if __name__ == "__main__":
    detect_for_ever()
