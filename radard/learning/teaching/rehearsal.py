"""Simulated motion for the checks: what daily use adds to a lesson, and examples of shipped gestures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from radard.learning.teaching.excerpts import Excerpt
from radard.recordings.recording import Recording
from radard.simulator import VOCABULARIES, Scene, simulate
from radard.simulator.motions.bodies import someone
from radard.simulator.people import Passer, User
from radard.stream import Samples, StreamFormat

# Someone who eats and talks a metre from the sensor, against a hand at a quarter of that.
COMPANY_DB = -10.0
RETREAT_M = 0.25
RETREAT_S = 0.7
# The share of the retreat that the fingers, the wrist and the forearm make.
RETREAT_SHARES = np.array([1.0, 0.9, 0.7])
# Each simulated person makes every gesture this often.
PEOPLE = 3
ROUNDS = 2


def in_company(excerpts: Sequence[Excerpt]) -> Iterator[Excerpt]:
    passers: dict[StreamFormat, Passer] = {}
    for excerpt in excerpts:
        stream = replace(excerpt.recording.format, quadrature=True)
        if stream not in passers:
            rng, nearby = np.random.default_rng(0), partial(someone, nearest_m=0.5, farthest_m=1.2)
            passers[stream] = Passer(User(Scene("taps", stream), rng, rng), rng, [nearby])
        echo = passers[stream].read(len(excerpt.recording.samples))
        yield _with_echo(excerpt, (echo - echo.mean(axis=0)) / echo.std() * 10 ** (COMPANY_DB / 20))


def leaving(excerpt: Excerpt) -> Excerpt:
    """With a hand that goes back as soon as the motion is over."""
    stream = excerpt.recording.format
    after_s = (np.arange(len(excerpt.recording.samples)) - excerpt.mark.stop) / stream.sample_rate_hz
    progress = (1 - np.cos(np.pi * np.clip(after_s / RETREAT_S, 0, 1)))[:, None] / 2
    phases = -4 * np.pi * RETREAT_M * progress * RETREAT_SHARES / stream.wavelength_m
    # At twice the distance, the echo has a quarter of its amplitude.
    parts = np.exp(1j * phases) / (1 + progress) ** 2 - 1
    return _with_echo(excerpt, parts.sum(axis=1, keepdims=True) / np.sqrt(len(RETREAT_SHARES)))


@lru_cache(maxsize=2)
def shipped_examples(model: str | None, stream: StreamFormat) -> list[Recording]:
    """Takes of a shipped model's gestures. No other model has any."""
    if not (vocabulary := VOCABULARIES.get(model or "")):
        return []
    scenes = (Scene(str(model), stream, seed, gestures=vocabulary.labels) for seed in range(PEOPLE))
    return [simulate(scene, ROUNDS * len(vocabulary.labels)) for scene in scenes]


def _with_echo(excerpt: Excerpt, echo: Samples) -> Excerpt:
    """`echo` is in units of the marked motion's own."""
    recording, mark = excerpt.recording, excerpt.mark
    samples = recording.samples[:]
    moving, resting = samples[mark.start : mark.stop].var(axis=0), samples[: mark.start + 1].var(axis=0)
    echo = echo * np.sqrt(np.maximum(moving - resting, moving / 4))
    mixed = samples + (echo if recording.format.quadrature else np.sqrt(2) * echo.real)
    return Excerpt(replace(recording, samples=mixed.astype(np.complex64)))
