"""Turns a microphone's audio of a steady tone into the samples of a Doppler sensor."""

from radard.stream.tone.demodulator import Demodulator, tone_format
from radard.stream.tone.spectrum import find_tone

__all__ = ["Demodulator", "find_tone", "tone_format"]
