"""Plays a sonar's tone, in the capture process. A sudden change would click, so every change is a fade."""

import math
import time
from array import array

from .portaudio import CardStream

FADE_S = 0.08


class Speaker:
    def __init__(self, stream: CardStream) -> None:
        self._stream, self._channels, self.buffer_s = stream, stream.channels, stream.buffer_s
        self._rate_hz = round(stream.rate_hz)
        self._frame_bytes = 4 * stream.channels
        self._tone_hz, self._level = 0, 0.0
        # Fades that are still to be written. The steady tone follows them, from this frame of its period.
        self._fades = bytearray()
        self._position = 0
        self._period = bytes(self._frame_bytes)

    def play(self, tone_hz: int, level: float) -> None:
        if tone_hz != self._tone_hz:
            self._fade_to(0.0)
            self._tone_hz, self._position = tone_hz, 0
        self._fade_to(level)
        self._period = self._render(0, [level] * (self._rate_hz // math.gcd(self._rate_hz, tone_hz)))

    def top_up(self) -> bool:
        """Fills the card's buffer. True after an underflow."""
        size = self._stream.writable_frames() * self._frame_bytes
        data, self._fades = self._fades[:size], self._fades[size:]
        start, rest = self._position * self._frame_bytes % len(self._period), size - len(data)
        data += memoryview(self._period * ((start + rest) // len(self._period) + 1))[start : start + rest]
        self._position += rest // self._frame_bytes
        return bool(size and self._stream.write(bytes(data)))

    def stop(self) -> None:
        """Returns when what was queued, and then a fade, has been played."""
        if self._level:
            self._fade_to(0.0)
            self._stream.write(bytes(self._fades))
            time.sleep(self.buffer_s + FADE_S)

    def _fade_to(self, level: float) -> None:
        if level == self._level:
            return
        count = round(FADE_S * self._rate_hz)
        shares = (math.sin(math.pi / 2 * frame / count) ** 2 for frame in range(count))
        levels = [self._level + (level - self._level) * share for share in shares]
        self._fades += self._render(self._position, levels)
        self._position += count
        self._level = level

    def _render(self, first: int, levels: list[float]) -> bytes:
        rate_hz = self._rate_hz
        wave = (
            level * math.sin(math.tau * (frame * self._tone_hz % rate_hz) / rate_hz)
            for frame, level in enumerate(levels, first)
        )
        return array("f", [value for value in wave for _ in range(self._channels)]).tobytes()
