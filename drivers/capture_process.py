"""The daemon's end of the capture process. Nothing here waits without a deadline."""

import marshal
import math
import select
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from radard.driver import READ_TIMEOUT_S, Driver, SettingsT
from radard.errors import DeviceError
from radard.stream import Floats

from . import capture
from .cards import Card, locate

REPLY_TIMEOUT_S = 8.0
KILL_TIMEOUT_S = 0.5
REOPEN_AFTER_SILENCE_S = 3.0
# Raw cards often offer nothing else, and a sound server would resample at more cost than we do.
USUAL_RATES_HZ = (48000, 44100)
# A sound server wakes the capture process once in each period, even while that sleeps.
PERIOD_S = 0.04
# A delay that passes whole periods by less than this share of one does not wait for the next.
PERIOD_SLACK = 0.1
# Room to sleep, or to be late. It adds no delay, as each period can be read when it is full.
INPUT_PERIODS = 18
# What is in this buffer is still played after the tone was turned down.
OUTPUT_PERIODS = 10


class StreamRefusedError(DeviceError):
    """A card that is there takes none of the rates."""


class CaptureProcess:
    def __init__(self) -> None:
        folder = Path(capture.__file__).parent
        start = f"import sys; sys.path.append(sys.argv[2]); from {folder.name}.capture import main; main()"
        self._socket, other_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with other_end:
            self._process = subprocess.Popen(
                # -S skips site-packages' start-up code, which imports megabytes.
                [sys.executable, "-I", "-S", "-c", start, capture.__name__, folder.parent],
                stdin=other_end.fileno(),
                stdout=subprocess.DEVNULL,
                # ALSA floods it when a card is unplugged.
                stderr=subprocess.DEVNULL,
                # Ctrl-C is the daemon's to handle.
                process_group=0,
            )
        self.pid = self._process.pid
        self._socket.setblocking(False)
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)
        self._buffer = memoryview(bytearray(capture.FLAG_BYTES + capture.MAX_BLOCK_BYTES))
        self._plays = False

    def cards(self) -> tuple[list[Card], list[Card]]:
        """Those with inputs, and those with outputs. Call it once, before anything else."""
        cards = locate(self._reply()["cards"])
        inputs, outputs = ([card for card in cards if card[f"max_{s}_channels"]] for s in ("input", "output"))
        return inputs, outputs

    def open_stream(
        self, card: Card, channels: int, rates_hz: Iterable[float], *, output: bool, node: str | None = None
    ) -> float:
        """Returns the first of the rates that the card takes. `node` names a device of the sound server."""
        names = ("PIPEWIRE_NODE", "PULSE_SINK" if output else "PULSE_SOURCE") if node else ()
        # Or PipeWire would move the stream to a headset as soon as one is connected.
        environment = {"PIPEWIRE_PROPS": "{ node.dont-reconnect = true }"} | dict.fromkeys(names, node)
        refusal = None
        for rate_hz in rates_hz:
            self.send(
                environment=environment,
                output=output,
                index=card["index"],
                channels=channels,
                rate_hz=rate_hz,
                period_s=PERIOD_S,
                periods=OUTPUT_PERIODS if output else INPUT_PERIODS,
            )
            if "refusal" not in (answer := self._reply()):
                self._plays |= output
                return rate_hz
            refusal = refusal or answer["refusal"]
        raise StreamRefusedError(f"the sound card {card['name']!r} cannot be opened: {refusal}")

    def receive(self, timeout_s: float) -> memoryview | None:
        """One message, which is valid until the next."""
        if not self._poll.poll(1000 * timeout_s):
            return None
        with suppress(ConnectionError):
            if size := self._socket.recv_into(self._buffer):
                return self._buffer[:size]
        raise DeviceError("the sound card was lost; check its cable, and the sound server if there is one")

    def send(self, **order: Any) -> None:
        # If the process is gone or stuck, the reader is about to find out.
        with suppress(OSError):
            self._socket.send(marshal.dumps(order))

    def close(self) -> None:
        self._socket.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(capture.FADE_OUT_S if self._plays else 0.0)
        self._process.kill()
        # A process that is stuck in the kernel is collected later, by subprocess itself.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(KILL_TIMEOUT_S)

    def _reply(self) -> dict[str, Any]:
        if (message := self.receive(REPLY_TIMEOUT_S)) is None:
            raise DeviceError(
                "the sound system does not answer; restart the sound server, or replug the card"
            )
        fields: dict[str, Any] = marshal.loads(message)
        if "error" in fields:
            raise DeviceError(fields["error"])
        return fields


def list_cards() -> tuple[list[Card], list[Card]]:
    with closing(CaptureProcess()) as process:
        return process.cards()


class CaptureDriver(Driver[SettingsT]):
    """What the drivers of sound cards share."""

    def __init__(self, settings: SettingsT) -> None:
        super().__init__(settings)
        self._capture: CaptureProcess | None = None
        self._streaming = False
        self._delay_s = 0.0

    def allow_delay(self, delay_s: float) -> None:
        # Each order wakes the capture process, so send only those that change something.
        delay_s = math.ceil(delay_s / PERIOD_S - PERIOD_SLACK) * PERIOD_S
        if delay_s != self._delay_s:
            self._delay_s = delay_s
            if self._streaming and (process := self._capture):
                # marshal would send a numpy number as bytes.
                process.send(delay_s=float(delay_s))

    def close(self) -> None:
        self._streaming = False
        if self._capture:
            self._capture.close()
            self._capture = None

    @contextmanager
    def _opening(self) -> Iterator[CaptureProcess]:
        """The body must call `_open_input`. Samples come without delay until it ends."""
        self._capture = process = CaptureProcess()
        try:
            yield process
        except BaseException:
            self.close()
            raise
        self._streaming = True
        process.send(delay_s=float(self._delay_s))

    def _open_input(
        self, card: Card, channels: int, rates_hz: Iterable[float], node: str | None = None
    ) -> None:
        assert self._capture
        self._card_name, self._channels = card["name"], channels
        self._card_rate_hz = self._capture.open_stream(card, channels, rates_hz, output=False, node=node)
        # A card that opens and stays silent is not back yet.
        if self._capture.receive(REOPEN_AFTER_SILENCE_S) is None:
            raise self._silent()
        self._heard_s = time.monotonic()

    def _receive(self) -> tuple[Floats, int]:
        """A row for each frame, valid until the next call, and the block's flags. It may be empty."""
        assert self._capture, "the driver is not open"
        block = self._capture.receive(READ_TIMEOUT_S + self._delay_s)
        if block is None:
            if time.monotonic() - self._heard_s > REOPEN_AFTER_SILENCE_S:
                raise self._silent()
            return np.empty((0, self._channels), np.float32), 0
        self._heard_s = time.monotonic()
        return np.frombuffer(block, np.float32, offset=capture.FLAG_BYTES).reshape(-1, self._channels), block[
            0
        ]

    def _silent(self) -> DeviceError:
        return DeviceError(
            f"no data is arriving from the sound card {self._card_name!r};"
            " check its cable, and the sound server if there is one"
        )
