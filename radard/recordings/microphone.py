"""A microphone's recording of a speaker's tone, as the samples of a Doppler sensor."""

from dataclasses import replace
from typing import Literal

import numpy as np

from radard.errors import RadardError
from radard.recordings.recording import BLOCK_SAMPLES, BREAK, Recording
from radard.stream import Gap
from radard.stream.tone import Demodulator, find_tone
from radard.stream.tone.spectrum import clearest_channel

# The tone is looked for in this many stretches of this length, as it may start after the recording.
SEARCHES = 6
SEARCH_S = 5.0
SHORTEST_S = 0.1


def demodulate(audio: Recording, tone_hz: float | Literal["auto"]) -> Recording:
    """The result is in memory, and takes 29 MB an hour."""
    rate_hz = audio.format.sample_rate_hz
    if audio.duration_s < SHORTEST_S:
        raise RadardError(f"it is too short to hold a tone; it needs {SHORTEST_S:g} s")
    found_hz, channel = _find(audio, None if tone_hz == "auto" else tone_hz)
    demodulator = Demodulator(rate_hz, found_hz)
    starts = range(0, len(audio.samples), BLOCK_SAMPLES)
    samples = np.concatenate(
        [demodulator.feed(audio.samples[at : at + BLOCK_SAMPLES].real[:, channel]) for at in starts]
    )
    scale = demodulator.format.sample_rate_hz / rate_hz
    marks = (
        replace(mark, start=int(mark.start * scale), stop=min(int(mark.stop * scale) + 1, len(samples)))
        for mark in audio.annotations
    )
    kept = tuple(mark for mark in marks if mark.start < mark.stop)
    echoes = replace(audio, format=demodulator.format, samples=samples, annotations=kept, breaks=(), gaps=())
    return echoes.with_gaps((round(index * scale), Gap(BREAK)) for index in audio.gaps_by_index())


def _find(audio: Recording, given_hz: float | None) -> tuple[float, int]:
    """The tone, and the channel that hears it best."""
    rate_hz = audio.format.sample_rate_hz
    size = round(SEARCH_S * rate_hz)
    for start in range(0, min(len(audio.samples), SEARCHES * size), size):
        frames = audio.samples[start : start + size].real
        if given_hz:
            return given_hz, clearest_channel(frames, rate_hz, given_hz) if given_hz < rate_hz / 2 else 0
        if tone_hz := next(filter(None, (find_tone(channel, rate_hz) for channel in frames.T)), None):
            return tone_hz, clearest_channel(frames, rate_hz, tone_hz)
    raise RadardError(
        "it holds no steady tone above 15 kHz. Give a lower one in hertz, such as --tone 12000;"
        " or record again at 44.1 kHz or more, with no noise filter and no lossy compression"
    )
