"""The process that holds a sound card. It imports little, because it stays in memory beside the daemon.

PortAudio can hang or abort when a card goes away, and lists the cards only once, so it lives where it
can be killed. The one argument is a JSON request, or null to list the cards. Standard input is a socket
of messages. The reply is JSON; after it come blocks, each an overflow flag and interleaved float32 frames.
A message to this process says for how many seconds samples may wait.
"""

import _thread
import ctypes
import json
import os
import re
import select
import sys
import time
from typing import Any

SOCKET = 0
FLAG_BYTES = 4
# Within Linux's default limit for one message.
MAX_BLOCK_BYTES = 160_000
# Room to rest, or to be late, without an overflow. It adds no delay, as each block can be read when full.
BUFFERED_BLOCKS = 16
# Raw cards often offer nothing else, and a sound server would resample at more cost than we do.
USUAL_RATES_HZ = (48000, 44100)

Card = dict[str, Any]


class CaptureError(Exception):
    """Its message goes to the user."""


def stable_name(name: str) -> str:
    """Without ALSA's card number, which changes between boots."""
    return re.sub(r"\s*\((?:plug)?hw:\d+,\d+\)$", "", name)


def choose_card(wanted: str, cards: list[Card]) -> Card:
    part = stable_name(wanted).casefold()
    matches = (
        [card for card in cards if card["name"].casefold() == wanted.casefold()]
        or [card for card in cards if stable_name(card["name"]).casefold() == part]
        or [card for card in cards if part in card["name"].casefold()]
    )
    if not matches:
        raise CaptureError(
            f"the sound card {wanted!r} is absent or in use; plug it in, or see `radard devices`"
        )
    if len(matches) > 1:
        names = ", ".join(repr(card["name"]) for card in matches)
        raise CaptureError(f"several sound cards match {wanted!r}; set device to one of {names}")
    return matches[0]


def open_stream(card: Card, inputs: int, rate_hz: float, block_s: float) -> Any:
    import sounddevice

    if card["max_input_channels"] < inputs:
        raise CaptureError(
            f"the sound card {card['name']!r} has {card['max_input_channels']} of the {inputs} inputs needed;"
            " use a stereo line input, or for a one-channel sensor set quadrature = false"
        )
    # Asked for one channel, a stereo card may mix its two.
    channels = max(inputs, min(2, card["max_input_channels"]))
    offered = [*USUAL_RATES_HZ, rate_hz, card["default_samplerate"]]
    # PortAudio would cut this buffer into four periods, and a card hands over nothing less than a period.
    ctypes.CDLL("libportaudio.so.2").PaAlsa_SetNumPeriods(BUFFERED_BLOCKS)
    refusal = None
    for capture_hz in sorted(offered, key=lambda offer_hz: offer_hz < rate_hz):
        try:
            return sounddevice.RawInputStream(
                capture_hz,
                round(capture_hz * block_s),
                card["index"],
                channels,
                "float32",
                latency=(BUFFERED_BLOCKS - 1) * block_s,
            )
        except sounddevice.PortAudioError as error:
            refusal = refusal or error.args[0]
    raise CaptureError(f"the sound card {card['name']!r} cannot be opened: {refusal}")


def reply(**fields: Any) -> None:
    os.write(SOCKET, json.dumps(fields).encode())


def serve(request: dict[str, Any] | None) -> None:
    try:
        import sounddevice
    except OSError:
        raise CaptureError("PortAudio is not installed; install the package libportaudio2") from None

    cards = [card for card in sounddevice.query_devices() if card["max_input_channels"]]
    if request is None:
        reply(cards=cards)
        return
    stream = open_stream(choose_card(request.pop("device"), cards), **request)
    stream.start()
    reply(rate_hz=stream.samplerate, channels=stream.channels)
    send_blocks(stream)


def send_blocks(stream: Any) -> None:
    block_s = stream.blocksize / stream.samplerate
    most_frames = MAX_BLOCK_BYTES // (stream.channels * stream.samplesize)
    # A card may have granted less buffer than was asked for.
    most_blocks = int(min(0.7 * stream.latency / block_s, most_frames / stream.blocksize))
    blocks, backlog = 1, False
    while True:
        sent_s = time.monotonic()
        while True:
            # Rest until just before the last block is due; the read then ends as that block arrives.
            rest_s = 0.0 if backlog or blocks == 1 else sent_s + (blocks - 0.5) * block_s - time.monotonic()
            if not select.select([SOCKET], [], [], max(0.0, rest_s))[0]:
                break
            blocks = max(1, min(round(float(os.read(SOCKET, 64)) / block_s), most_blocks))
        due_frames = int((blocks - 0.5) * stream.blocksize)
        due, overflowed = stream.read(due_frames)
        # A sound server's deliveries do not line up with blocks, so take whatever else has come.
        spare_frames = stream.read_available
        backlog = due_frames + spare_frames > most_frames
        spare, overflowed_since = stream.read(min(spare_frames, most_frames - due_frames))
        os.writev(SOCKET, [(overflowed or overflowed_since).to_bytes(FLAG_BYTES), due, spare])


def exit_with_parent() -> None:
    hang_up = select.poll()
    hang_up.register(SOCKET, select.POLLHUP)
    hang_up.poll()
    os._exit(0)


if __name__ == "__main__":
    _thread.start_new_thread(exit_with_parent, ())
    try:
        serve(json.loads(sys.argv[1]))
    except CaptureError as error:
        reply(error=str(error))
    finally:
        # PortAudio's own exit handler can hang.
        os._exit(0)
