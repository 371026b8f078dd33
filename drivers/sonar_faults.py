"""Why a sonar's tone does not reach its microphone."""

import json
import re
import subprocess
from typing import Any

import numpy as np

from radard.stream import Floats
from radard.stream.tone.spectrum import Spectrum

PACTL_TIMEOUT_S = 2.0
LEAST_RATE_HZ = 44100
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
FADED = (
    f"the tone was heard and then faded, as it does behind an echo canceller or noise filter; {FILTER_CURE}"
)


def routing_fault(pid: int) -> str | None:
    """What PulseAudio or PipeWire knows: to a microphone, a muted speaker and headphones are alike."""
    try:
        listing = subprocess.run(
            ["pactl", "--format=json", "list"], capture_output=True, timeout=PACTL_TIMEOUT_S
        )
        server = json.loads(listing.stdout)
        playing, speaker = _route(server["sink_inputs"], server["sinks"], "sink", pid)
        recording, microphone = _route(server["source_outputs"], server["sources"], "source", pid)
    except (OSError, subprocess.TimeoutExpired, ValueError, LookupError):
        return None
    if _is_muted(playing) or _is_muted(speaker):
        return "the speaker is muted; unmute it, and raise its volume"
    if _is_muted(recording) or _is_muted(microphone):
        return "the microphone is muted; unmute it"
    for what, device in (("speaker", speaker), ("microphone", microphone)):
        rate = re.search(r"(\d+)Hz", device.get("sample_specification", ""))
        if rate and int(rate[1]) < LEAST_RATE_HZ and not _is_filter(device):
            return f"the {what}'s card stops at {int(rate[1]) / 2000:g} kHz, below the tone; {RATE_CURE}"
    form = speaker.get("properties", {}).get("device.form_factor")
    if re.search("headphone|headset", f"{speaker.get('active_port')} {form}", re.I):
        return "the tone goes to headphones; unplug them, or set output_device to the speaker"
    if _is_filter(speaker) or _is_filter(microphone):
        return f"an echo canceller or noise filter is in the tone's way; {FILTER_CURE}"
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


def _route(streams: list[Any], devices: list[Any], key: str, pid: int) -> tuple[Any, Any]:
    for stream in streams:
        if stream["properties"].get("application.process.id") == str(pid):
            return stream, {device["index"]: device for device in devices}[stream[key]]
    return {}, {}


def _is_filter(device: dict[str, Any]) -> bool:
    return bool(
        re.search("echo.?cancel|noise|easyeffects", f"{device.get('name')} {device.get('driver')}", re.I)
    )


def _is_muted(part: dict[str, Any]) -> bool:
    volumes = [channel["value"] for channel in part.get("volume", {}).values()]
    return bool(part.get("mute") or (volumes and not any(volumes)))
