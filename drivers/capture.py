"""The process that holds a sound card. It stays in memory beside the daemon, so it imports almost nothing.

PortAudio can hang or abort when a card goes away, and lists the cards only once, so it lives where it
can be killed. Standard input is a socket of marshalled dicts. The process sends the list of cards, and then
answers each request to open a stream. Once an input is open, it sends blocks: flags, then interleaved
float32 frames. It then takes orders: `delay_s`, for which samples may wait, or `tone_hz` and `level`.
"""

import _thread
import ctypes
import marshal
import os
import select
import time

from .portaudio import CardStream, PortAudio, PortAudioError
from .speaker import Speaker

SOCKET = 0
FLAG_BYTES = 4
OVERFLOWED = 1
UNDERFLOWED = 2
# Within Linux's default limit for one message.
MAX_BLOCK_BYTES = 200_000
MAX_ORDER_BYTES = 4096
# The share of a buffer that one batch may take. The rest is room to be late.
INPUT_BUFFER_SHARE = 0.75
OUTPUT_BUFFER_SHARE = 0.5
# Time for the queued tone and its fade to be played, once the daemon has gone.
FADE_OUT_S = 1.0


def reply(**fields: object) -> None:
    os.write(SOCKET, marshal.dumps(fields))


def serve(speakers: list[Speaker]) -> None:
    try:
        portaudio = PortAudio()
    except OSError:
        return reply(error="PortAudio is not installed; install the package libportaudio2")
    except PortAudioError as error:
        return reply(error=f"PortAudio does not start ({error}); restart the sound server")
    reply(cards=portaudio.cards())
    while message := os.read(SOCKET, MAX_ORDER_BYTES):
        request = marshal.loads(message)
        # The sound servers' ALSA plugins read their device from the environment, when a stream starts.
        os.environ.update(environment := request.pop("environment"))
        try:
            stream = CardStream(portaudio, **request)
        except PortAudioError as error:
            reply(refusal=str(error))
            continue
        for name in environment:
            del os.environ[name]
        reply()
        if not request["output"]:
            return send_blocks(stream, speakers[0] if speakers else None)
        speakers.append(Speaker(stream))
    return None


def send_blocks(stream: CardStream, speaker: Speaker | None) -> None:
    period_s, frame_bytes = stream.period_frames / stream.rate_hz, 4 * stream.channels
    max_frames = MAX_BLOCK_BYTES // frame_bytes
    batch_limits_s = [INPUT_BUFFER_SHARE * stream.buffer_s, max_frames / stream.rate_hz]
    batch_limits_s += [OUTPUT_BUFFER_SHARE * speaker.buffer_s] if speaker else []
    max_periods = int(min(batch_limits_s) / period_s)
    block = bytearray(FLAG_BYTES + MAX_BLOCK_BYTES)
    address = ctypes.addressof(ctypes.c_char.from_buffer(block, FLAG_BYTES))
    # With no periods to wait, it reads each one as it comes.
    periods, backlog = 0, False
    while True:
        sent_s = time.monotonic()
        underflowed = speaker is not None and speaker.top_up()
        while True:
            # Sleep until just before the last period is due; the read then ends as that period arrives.
            sleep_s = 0.0 if backlog else sent_s + (periods - 0.5) * period_s - time.monotonic()
            if not select.select([SOCKET], [], [], max(0.0, sleep_s))[0]:
                break
            if not (message := os.read(SOCKET, MAX_ORDER_BYTES)):
                return
            order = marshal.loads(message)
            if "delay_s" in order:
                periods = min(round(order["delay_s"] / period_s), max_periods)
            elif speaker:
                speaker.play(**order)
        frames = int(max(periods - 0.5, 0.5) * stream.period_frames)
        overflowed = stream.read(address, frames)
        # A sound server's deliveries do not line up with periods, so take whatever else has come.
        waiting = stream.readable_frames()
        backlog = frames + waiting > max_frames
        if more := min(waiting, max_frames - frames):
            overflowed |= stream.read(address + frames * frame_bytes, more)
        block[0] = OVERFLOWED * overflowed | UNDERFLOWED * underflowed
        os.write(SOCKET, memoryview(block)[: FLAG_BYTES + (frames + more) * frame_bytes])


def exit_with_parent(speakers: list[Speaker]) -> None:
    hang_up = select.poll()
    hang_up.register(SOCKET, select.POLLHUP)
    hang_up.poll()
    time.sleep(FADE_OUT_S if speakers else 0.0)
    os._exit(0)


def main() -> None:
    speakers: list[Speaker] = []
    _thread.start_new_thread(exit_with_parent, (speakers,))
    try:
        try:
            serve(speakers)
        finally:
            for speaker in speakers:
                speaker.stop()
    finally:
        # A library's own exit handler can hang.
        os._exit(0)
