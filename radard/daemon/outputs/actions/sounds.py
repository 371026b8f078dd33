"""The feedback sounds. aplay plays each one, so no sound card is held open between them."""

import io
import os
import shutil
import wave

import numpy as np

from radard.daemon.outputs.actions.command import Command
from radard.daemon.outputs.actions.events import Facts
from radard.daemon.outputs.messages import Cue
from radard.errors import RadardError

RATE_HZ = 48_000
# Of full scale. With a sonar's loudest tone added, the sum does not clip.
PEAK = 0.5
# A sudden edge would reach up into a sonar's band.
FADE_S = 0.015
DEMO_PAUSE_S = 0.7
# Each note's pitch in hertz (0 is a rest) and its seconds. They differ in rhythm as well as in pitch.
# The speaker's cone modulates a sonar's tone, and from 700 Hz those sidebands fall outside its band.
TUNES: dict[str, tuple[tuple[float, float], ...]] = {
    Cue.HEARD: ((1568, 0.09),),
    Cue.ARMED: ((1047, 0.06), (1319, 0.06), (1760, 0.09)),
    Cue.NEARLY: ((1319, 0.08), (932, 0.14)),
    Cue.NOT_NOW: ((784, 0.07), (0, 0.07), (784, 0.07)),
}
DEMO_TUNE = tuple(note for tune in TUNES.values() for note in (*tune, (0, DEMO_PAUSE_S)))


def render(event: str, volume: float) -> bytes:
    """A WAV file of the event's sound. Any other event, as in `radard trigger`, gets each sound in turn."""
    notes = []
    for pitch_hz, length_s in TUNES.get(event, DEMO_TUNE):
        times_s = np.arange(round(length_s * RATE_HZ)) / RATE_HZ
        fade = np.minimum(np.minimum(times_s, length_s - times_s) / FADE_S, 1)
        notes.append(np.sin(np.pi / 2 * fade) ** 2 * np.sin(2 * np.pi * pitch_hz * times_s))
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
        file.writeframes(np.rint(np.concatenate(notes) * PEAK * volume * 32767).astype("<i2").tobytes())
    return content.getvalue()


class Sounds:
    def __init__(self, player: Command, volume: float) -> None:
        self._player, self._volume = player, volume

    def check(self) -> None:
        if not shutil.which("aplay"):
            raise RadardError("the sounds need aplay; run `sudo apt install alsa-utils`")

    def perform(self, facts: Facts, start_by_s: float) -> None:
        # Unlike a pipe, a file in memory takes the whole sound even if the player hangs.
        with os.fdopen(os.memfd_create("sound"), "w+b") as file:
            file.write(render(str(facts["event"]), self._volume))
            file.seek(0)
            self._player.run({}, file.fileno())
