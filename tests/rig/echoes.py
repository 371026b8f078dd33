"""Signals with known answers, made without the simulator."""

import numpy as np

from radard.events import Gesture
from radard.recognition.recogniser import Recogniser
from radard.recordings.recording import Annotation, Recording
from radard.stream import StreamFormat

FORMAT = StreamFormat(2000, 24e9)
NOISE = 0.002
# Each stroke is metres toward the sensor, and seconds.
STROKES = {
    "tap_in": [(0.06, 0.2), (-0.06, 0.25)],
    "tap_out": [(-0.06, 0.2), (0.06, 0.25)],
    "double_tap": [(0.06, 0.2), (-0.06, 0.22)] * 2,
    "zigzag": [(-0.12, 0.2), (0.03, 0.15), (-0.1, 0.2), (0.19, 0.3)],
    "reach": [(0.3, 0.6)],
    "withdraw": [(-0.3, 0.6)],
}


def noise(count, seed=0, receivers=1):
    pairs = np.random.default_rng(seed).standard_normal((count, receivers, 2), np.float32)
    return NOISE * pairs.view(np.complex64)[..., 0]


def tone(frequency_hz, count, stream=FORMAT):
    return np.exp(2j * np.pi * frequency_hz * np.arange(count) / stream.sample_rate_hz)[:, None]


def act(script, stream=FORMAT, seed=0, spread=0.0, strength=0.03):
    """`script` holds names of strokes, and seconds of rest. Taps are annotated."""
    random, rate_hz = np.random.default_rng(seed), stream.sample_rate_hz
    speeds, annotations = [], []
    for step in script:
        start = sum(map(len, speeds))
        if not isinstance(step, str):
            speeds.append(np.zeros(round(step * rate_hz)))
            continue
        size, pace = random.uniform(1 - spread, 1 + spread, 2)
        for metres, seconds in STROKES[step]:
            bell = np.sin(np.linspace(0, np.pi, round(seconds * pace * rate_hz))) ** 2
            speeds.append(size * metres * bell / bell.sum())
        if "tap" in step:
            annotations.append(Annotation(start, sum(map(len, speeds)), step))
    path_m = np.cumsum(np.concatenate(speeds))
    # Fingertip, knuckle and wrist.
    echo = sum(
        np.exp(4j * np.pi * share * path_m / stream.wavelength_m + 7j * share) for share in (1, 0.7, 0.4)
    )
    samples = (0.2 + 0.1j + strength * echo)[:, None] + noise(len(path_m), seed, stream.receivers)
    return Recording("acted", stream, samples.astype(np.complex64), tuple(annotations))


def spaced(labels, rest_s=1.0):
    return [1.5, *(step for label in labels for step in (label, rest_s))]


def findings(model, samples, stream=FORMAT, **options):
    items = samples if isinstance(samples, list) else [samples.astype(np.complex64)]
    return list(Recogniser(model, stream, **options).run(items))


def gestures(*args, **options):
    return [found.gesture for found in findings(*args, **options) if isinstance(found, Gesture)]
