"""Why a sonar's tone does not reach its microphone."""

import numpy as np

from radard.stream import Floats
from radard.stream.tone.spectrum import Spectrum

from .sound_server import Node

MIN_RATE_HZ = 44100
# A room's own noise falls off more gently than this within 2 kHz.
CLIFF_DB = 20.0

RATE_CURE = "use a card that runs at 48 kHz, not a headset or a speakerphone"
FILTER_CURE = "turn it off, or set device and output_device to the microphone and speaker themselves"
UNHEARD = (
    "the microphone does not hear the tone; unmute the speaker and raise its volume, unplug any headphones,"
    " and turn off any echo canceller or noise filter"
)
SILENT = (
    "the microphone gives only silence; unmute it and the speaker, unplug any headphones,"
    " and turn off any echo canceller or noise filter"
)
FILTERED = f"an echo canceller or noise filter is in the tone's way; {FILTER_CURE}"
FADED = (
    f"the tone was heard and then faded, as it does behind an echo canceller or noise filter; {FILTER_CURE}"
)


def route_fault(speaker: Node | None, microphone: Node | None, allow_headphones: bool) -> str | None:
    """Why no tone may be played at all. None stands for a device that the sound server does not know."""
    if speaker and speaker.headphones and not allow_headphones:
        return (
            "the sound goes to headphones, so no tone is played; unplug them, or set output_device to the"
            " speaker, or set allow_headphones = true if that socket feeds a speaker"
        )
    if microphone and microphone.bluetooth:
        # Recording from it would also drop the headset's sound to call quality.
        return (
            "the microphone is a Bluetooth one, which cannot hear the tone; set device to the computer's own"
        )
    if speaker and speaker.muted:
        return "the speaker is muted; unmute it, and raise its volume"
    if microphone and microphone.muted:
        return "the microphone is muted; unmute it"
    for what, node in (("speaker", speaker), ("microphone", microphone)):
        if node and node.rate_hz and node.rate_hz < MIN_RATE_HZ and not node.filtered:
            return f"the {what}'s card stops at {node.rate_hz / 2000:g} kHz, below the tone; {RATE_CURE}"
    return None


def heard_fault(audio: Floats, rate_hz: float) -> str:
    """What the microphone's own sound says, where it holds no tone."""
    if not np.ptp(audio):
        return SILENT
    spectrum = Spectrum(audio, rate_hz)
    noise_db = {khz: 10 * np.log10(spectrum.noise(1000 * khz - 500)) for khz in range(3, 21)}
    for khz in range(17, 2, -1):
        if noise_db[khz] > max(noise_db[khz + 2], noise_db[20]) + CLIFF_DB:
            cure = f"turn off any echo canceller, or {RATE_CURE}"
            return f"the microphone's sound stops at about {khz} kHz, below the tone; {cure}"
    return UNHEARD
