"""Three gestures that no model can confuse, for tests of everything except recognition."""

from functools import cache

import numpy as np

from radard.learning.training import train
from radard.recognition.model import save_model
from radard.recordings.recording import Annotation, Recording
from radard.stream import StreamFormat
from tests.rig.serial_board import SerialBoard

FORMAT = StreamFormat(1000, 24e9)
KEYS = {"sample_rate": FORMAT.sample_rate_hz, "carrier_hz": FORMAT.carrier_hz}
# The hand's speed over the gesture, from 0 to 1 of its length.
SPEEDS_MPS = {
    "push": lambda t: 0.8 * np.sin(np.pi * t),
    "pull": lambda t: -0.8 * np.sin(np.pi * t),
    "wave": lambda t: 0.8 * np.sin(4 * np.pi * t),
}


def perform(labels, seed=0, lead_in_s=1.5, rest_s=0.8, spread=0.03):
    """A recording of the gestures, 0.5 s or so each, in a quiet room."""
    random = np.random.default_rng(seed)
    rate_hz = FORMAT.sample_rate_hz
    parts, annotations = [np.zeros(round(lead_in_s * rate_hz))], []
    for label in labels:
        length, speed, skew = random.uniform(1 - spread, 1 + spread, 3)
        progress = np.linspace(0, 1, round(0.5 * length * rate_hz))
        path_m = np.cumsum(SPEEDS_MPS[label](progress**skew)) * speed / rate_hz
        start = sum(map(len, parts))
        annotations.append(Annotation(start, start + len(progress), label))
        echo = 0.1 * np.sin(np.pi * progress) ** 0.5 * np.exp(4j * np.pi * path_m / FORMAT.wavelength_m)
        parts += [np.nan_to_num(echo), np.zeros(round(rest_s * rate_hz))]
    signal = np.concatenate(parts)
    signal = signal + 0.002 * (random.standard_normal(len(signal)) + 1j * random.standard_normal(len(signal)))
    return Recording("toy", FORMAT, signal.astype(np.complex64)[:, None], tuple(annotations))


@cache
def _model(labels):
    return train([perform(labels * 6, seed, rest_s=seed / 100, spread=0.35) for seed in (80, 200)], "knn")


def write_model(path, labels=tuple(SPEEDS_MPS)):
    path.parent.mkdir(parents=True, exist_ok=True)
    save_model(_model(labels), path, overwrite=True)
    return path


class ToyBoard(SerialBoard):
    """`sensor` is its [[sensor]] table, with a model of the three gestures."""

    def __init__(self, folder, name, plugged=True):
        super().__init__(folder / f"{name}.tty", FORMAT.sample_rate_hz, "framed", plugged)
        self.sensor = {"name": name, "model": write_model(folder / "toy.model"), **self.settings, **KEYS}

    def fileno(self):
        return self._descriptors[0]

    def hurry(self, labels):
        """Perform at five times real time, and wait until it is done."""
        self.play(perform(labels).samples, rate_hz=5 * self.rate_hz)
        self.wait()

    def rest(self):
        self.play(perform([], lead_in_s=20).samples, loop=True)
