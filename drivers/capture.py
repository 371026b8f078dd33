"""The process that holds a sound card. It imports little, because it stays in memory beside the daemon.

PortAudio can hang or abort when a card goes away, and lists the cards only once, so it lives where it
can be killed. The one argument is a JSON request, or null to list the cards. Standard input is a socket
of messages. The reply is JSON; after it come blocks, each some flags and interleaved float32 frames.
A message to this process is JSON: `delay_s`, for which samples may wait, or a sonar's `tone_hz` and `level`.
"""

import _thread
import ctypes
import json
import os
import select
import sys
import time
from typing import Any

from .cards import CaptureError, Card, choose_card, locate
from .speaker import Speaker

SOCKET = 0
FLAG_BYTES = 4
OVERFLOWED, RAN_DRY = 1, 2
INPUT, OUTPUT = 0, 1
# Within Linux's default limit for one message.
MAX_BLOCK_BYTES = 160_000
# Room to rest, or to be late, without an overflow. It adds no delay, as each block can be read when full.
BUFFERED_BLOCKS = 16
# Raw cards often offer nothing else, and a sound server would resample at more cost than we do.
USUAL_RATES_HZ = (48000, 44100)
# Time for the queued tone and its fade to be played, once the daemon has gone.
FADE_OUT_S = 1.0


def open_stream(card: Card, inputs: int, rate_hz: float, block_s: float) -> Any:
    import sounddevice

    if card["max_input_channels"] < inputs:
        raise CaptureError(
            f"the sound card {card['name']!r} has {card['max_input_channels']} of the {inputs} inputs needed;"
            " use a stereo line input, or for a one-channel sensor set quadrature = false"
        )
    # Asked for one channel, a stereo card may mix its two.
    channels = max(inputs, min(2, card["max_input_channels"]))
    offered = sorted([*USUAL_RATES_HZ, rate_hz, card["default_samplerate"]], key=lambda hz: hz < rate_hz)
    return _open(sounddevice.RawInputStream, card, channels, offered, block_s)


def open_sonar(microphone: Card, loudspeaker: Card, rate_hz: float, block_s: float) -> tuple[Any, Speaker]:
    """`rate_hz` is the least that will do."""
    import sounddevice

    def open_card(kind: Any, card: Card, channels: Any) -> Any:
        try:
            return _open(kind, card, channels, [hz for hz in USUAL_RATES_HZ if hz >= rate_hz], block_s)
        except CaptureError:
            if card["default_samplerate"] >= rate_hz:
                raise
            raise CaptureError(
                f"the sound card {card['name']!r} stops at {card['default_samplerate'] / 2000:g} kHz,"
                " below the tone; use one that runs at 48 kHz, such as a laptop's own"
            ) from None

    inputs, outputs = min(2, microphone["max_input_channels"]), min(2, loudspeaker["max_output_channels"])
    if microphone["index"] == loudspeaker["index"]:
        recording = playing = open_card(sounddevice.RawStream, microphone, (inputs, outputs))
    else:
        recording = open_card(sounddevice.RawInputStream, microphone, inputs)
        playing = open_card(sounddevice.RawOutputStream, loudspeaker, outputs)
        playing.start()
    return recording, Speaker(playing, outputs, _side(playing.latency, OUTPUT))


def _open(kind: Any, card: Card, channels: Any, rates_hz: list[float], block_s: float) -> Any:
    import sounddevice

    # PortAudio would cut this buffer into four periods, and a card hands over nothing less than a period.
    ctypes.CDLL("libportaudio.so.2").PaAlsa_SetNumPeriods(BUFFERED_BLOCKS)
    refusal = None
    for rate_hz in rates_hz:
        try:
            block = round(rate_hz * block_s)
            return kind(rate_hz, block, card["index"], channels, "float32", (BUFFERED_BLOCKS - 1) * block_s)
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

    cards = locate(list(sounddevice.query_devices()))
    inputs = [card for card in cards if card["max_input_channels"]]
    outputs = [card for card in cards if card["max_output_channels"]]
    speaker = None
    if request is None:
        reply(inputs=inputs, outputs=outputs, default_input=sounddevice.default.device[0])
        return
    if "output_device" in request:
        device, output_device = request.pop("device"), request.pop("output_device")
        default_input, default_output = sounddevice.default.device
        microphone = choose_card(device, inputs) if device else _first(inputs, [default_input], "microphone")
        loudspeaker = (
            choose_card(output_device, outputs, "output_device")
            if output_device
            else _first(outputs, [microphone["index"], default_output], "speaker")
        )
        stream, speaker = open_sonar(microphone, loudspeaker, **request)
    else:
        stream = open_stream(choose_card(request.pop("device"), inputs), **request)
    stream.start()
    reply(rate_hz=stream.samplerate, channels=_side(stream.channels, INPUT))
    try:
        send_blocks(stream, speaker)
    finally:
        if speaker:
            speaker.stop()


def _first(cards: list[Card], indices: list[int], what: str) -> Card:
    for card in (card for index in indices for card in cards if card["index"] == index):
        return card
    raise CaptureError(f"there is no {what}, or it is in use; plug one in, or see `radard devices`")


def _side(value: Any, side: int) -> Any:
    """A duplex stream gives a pair."""
    return value[side] if isinstance(value, tuple) else value


def send_blocks(stream: Any, speaker: Speaker | None) -> None:
    block_s = stream.blocksize / stream.samplerate
    most_frames = MAX_BLOCK_BYTES // (4 * _side(stream.channels, INPUT))
    # A card may have granted less buffer than was asked for.
    queue_s = min(_side(stream.latency, INPUT), speaker.queue_s if speaker else float("inf"))
    most_blocks = int(min(0.7 * queue_s / block_s, most_frames / stream.blocksize))
    blocks, backlog = 1, False
    while True:
        sent_s = time.monotonic()
        ran_dry = speaker is not None and speaker.top_up()
        while True:
            # Rest until just before the last block is due; the read then ends as that block arrives.
            rest_s = 0.0 if backlog or blocks == 1 else sent_s + (blocks - 0.5) * block_s - time.monotonic()
            if not select.select([SOCKET], [], [], max(0.0, rest_s))[0]:
                break
            if not (message := os.read(SOCKET, 256)):
                return
            order = json.loads(message)
            if "delay_s" in order:
                blocks = max(1, min(round(order["delay_s"] / block_s), most_blocks))
            elif speaker:
                speaker.play(**order)
        due_frames = int((blocks - 0.5) * stream.blocksize)
        due, overflowed = stream.read(due_frames)
        # A sound server's deliveries do not line up with blocks, so take whatever else has come.
        spare_frames = stream.read_available
        backlog = due_frames + spare_frames > most_frames
        spare, overflowed_since = stream.read(min(spare_frames, most_frames - due_frames))
        flags = OVERFLOWED * (overflowed or overflowed_since) | RAN_DRY * ran_dry
        os.writev(SOCKET, [flags.to_bytes(FLAG_BYTES), due, spare])


def exit_with_parent(grace_s: float) -> None:
    hang_up = select.poll()
    hang_up.register(SOCKET, select.POLLHUP)
    hang_up.poll()
    time.sleep(grace_s)
    os._exit(0)


if __name__ == "__main__":
    asked = json.loads(sys.argv[1])
    _thread.start_new_thread(exit_with_parent, (FADE_OUT_S * ("output_device" in (asked or ())),))
    try:
        serve(asked)
    except CaptureError as error:
        reply(error=str(error))
    finally:
        # PortAudio's own exit handler can hang.
        os._exit(0)
