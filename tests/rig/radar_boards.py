"""Stand-ins for an A121's exploration server and for a K-LD7, on a pseudo-terminal or on TCP.

On a pseudo-terminal they hear and are heard only while the driver's baud rate is their own.
"""

import json
import os
import select
import socket
import struct
import termios
import threading
import time
import tty
from contextlib import suppress
from pathlib import Path

import numpy as np

from radard.stream import Gap

FIRST_BAUD = 115200
SPEEDS = {getattr(termios, f"B{baud}"): baud for baud in (FIRST_BAUD, 460800, 921600, 2000000, 3000000)}


class Board:
    """A `path` becomes a link to the port while it is plugged in. Without one, it listens on TCP."""

    def __init__(self, path=None):
        self.path = path and Path(path)
        self.baud, self.fastest_adapter_baud = FIRST_BAUD, 3_000_000
        self.commands = []
        # Changes the bytes of the frame with a given number.
        self.damage = lambda number, sent: sent
        self._address = ("127.0.0.1", 0)
        self._thread = None

    def __enter__(self):
        self.plug()
        return self

    def __exit__(self, *_):
        self.unplug()

    @property
    def device(self):
        return str(self.path or "socket://{}:{}".format(*self._address))

    def plug(self):
        self._unplugged = threading.Event()
        if self.path:
            self._end, self._port = os.openpty()
            tty.setraw(self._port)
            os.set_blocking(self._end, False)
            self.path.symlink_to(os.ttyname(self._port))
        else:
            self._server = socket.create_server(self._address)
            self._address = self._server.getsockname()
        self._thread = threading.Thread(
            target=self._serve_port if self.path else self._serve_tcp, daemon=True
        )
        self._thread.start()

    def unplug(self):
        if self._thread:
            self._unplugged.set()
            self._thread.join()
            self._thread = None

    def send(self, data):
        data = data if self._in_tune() else b"\xfe" * (len(data) // 8)
        while data and select.select([], [self._end], [], 0.5)[1]:
            data = data[os.write(self._end, data) :]

    def _in_tune(self):
        if not self.path:
            return True
        return SPEEDS.get(termios.tcgetattr(self._port)[5]) == self.baud <= self.fastest_adapter_baud

    def _serve_port(self):
        self._converse()
        self.path.unlink()
        os.close(self._end)
        os.close(self._port)

    def _serve_tcp(self):
        with self._server:
            while not self._unplugged.is_set():
                if select.select([self._server], [], [], 0.05)[0]:
                    with self._server.accept()[0] as connection, suppress(ConnectionError):
                        connection.setblocking(False)
                        self._end = connection.fileno()
                        self._converse()

    def _converse(self):
        self.reset()
        heard = b""
        while not self._unplugged.is_set():
            if select.select([self._end], [], [], self.work())[0]:
                if not (received := os.read(self._end, 4096)):
                    return
                heard = self.answer(heard + received) if self._in_tune() else b""


def a121_message(payload=b"", **header):
    size = {"payload_size": len(payload)} if payload else {}
    return json.dumps({"status": "ok"} | header | size, separators=(",", ":")).encode() + b"\n" + payload


def a121_frame(frame, tick, **flags):
    calm = {"frame_delayed": False, "calibration_needed": False, "data_saturated": False, "temperature": 25}
    return a121_message(frame.astype("<i2").tobytes(), result_info=[[calm | flags | {"tick": tick % 2**32}]])


class A121Server(Board):
    """Serves `frames`, of shape (frame, sweep, point, 2), at their `ticks_us`; or else noise."""

    def __init__(self, path=None, frames=None, ticks_us=None, version="a121-v1.12.0", speed=1):
        super().__init__(path)
        self.frames, self.ticks_us, self.version, self.speed = frames, ticks_us, version, speed
        self.connected, self.refusal = True, None
        # What the server says about the frame with a given number.
        self.flags = lambda number: {}
        self.configs, self.sent_frames = [], 0

    def reset(self):
        self.baud, self._started_s = FIRST_BAUD, None

    def answer(self, heard):
        *lines, rest = heard.split(b"\n")
        for request in map(json.loads, lines):
            self.commands.append(name := request.pop("cmd"))
            getattr(self, f"_{name}")(**request)
        return rest

    def work(self):
        """Sends what is due, and returns the time until more is."""
        # A pseudo-terminal passes on no break. The driver's return to the first baud rate stands for one.
        if self.path and SPEEDS.get(termios.tcgetattr(self._port)[5]) == FIRST_BAUD != self.baud:
            self._deaf_s = getattr(self, "_deaf_s", None) or time.monotonic()
            if time.monotonic() - self._deaf_s > 0.2:
                self.reset()
            return 0.01
        self._deaf_s = None
        number = self.sent_frames
        if self._started_s is None or (self.frames is not None and number >= len(self.frames)):
            return 0.02
        tick = self._tick_us(number)
        if (wait_s := self._started_s + (tick - self._first_tick) / 1e6 / self.speed - time.monotonic()) > 0:
            return wait_s
        noise = np.random.default_rng(number).normal(0, 50, (*self._shape, 2))
        frame = noise if self.frames is None else self.frames[number]
        self.send(self.damage(number, a121_frame(frame, tick, **self.flags(number))))
        self.sent_frames += 1
        return 0

    def _tick_us(self, number):
        return number * 1000 * self._shape[0] if self.ticks_us is None else int(self.ticks_us[number])

    def _get_system_info(self):
        facts = {"sensor": "a121", "rss_version": self.version, "sensor_count": 1, "ticks_per_second": 10**6}
        self.send(a121_message(system_info=facts | ({"max_baudrate": 2_000_000} if self.path else {})))

    def _get_sensor_info(self):
        self.send(a121_message(sensor_info=[{"connected": self.connected}]))

    def _set_uart_baudrate(self, baudrate):
        self.send(a121_message(message="set baudrate"))
        self.baud = baudrate

    def _setup(self, groups):
        ((sensor,),) = groups
        self.configs.append(config := sensor["config"])
        level = "ERROR" if self.refusal else "INFO"
        self.send(
            a121_message(status="log", level=level, timestamp=1, module="rss", log=self.refusal or "hello")
        )
        if self.refusal or self._started_s:
            self.send(a121_message(status="error", message="Failed to set up"))
            return
        self._shape = sweeps, points = config["sweeps_per_frame"], config["subsweeps"][0]["num_points"]
        sizes = {"frame_data_length": sweeps * points, "sweep_data_length": points}
        parts = {"subsweep_data_offset": [0], "subsweep_data_length": [points]}
        facts = {"calibration_temperature": 25, "base_step_length_m": 0.0025, "max_sweep_rate": 9000.0}
        self.send(a121_message(tick_period=0, metadata=[[sizes | parts | facts]]))

    def _start_streaming(self):
        self.send(a121_message(status="start"))
        if self.frames is None or self.sent_frames < len(self.frames):
            self._started_s, self._first_tick = time.monotonic(), self._tick_us(self.sent_frames)

    def _stop_streaming(self):
        self._started_s = None
        self.send(a121_message(status="stop"))


def kld7_packet(name, payload):
    return struct.pack("<4sI", name, len(payload)) + payload


def kld7_frame(samples, number):
    """A receding echo has a positive frequency. The other two blocks hold no echo."""
    blocks = np.zeros((3, 2, 256))
    blocks[0] = samples.real, -samples.imag
    counts = np.clip(np.rint((33250 + 32768 * blocks) / 16), 0, 4095) * 16
    return kld7_packet(b"RADC", counts.astype("<u2").tobytes()) + kld7_packet(
        b"DONE", struct.pack("<I", number)
    )


class Kld7Module(Board):
    """Gives `samples` 256 at a time. Paced, it drops a frame that was not asked for when it was done."""

    BAUDS = (FIRST_BAUD, 460800, 921600, 2_000_000, 3_000_000)

    def __init__(self, path, samples, paced=False, first_baud=FIRST_BAUD):
        super().__init__(path)
        self.frames = samples[: len(samples) // 256 * 256].reshape(-1, 256)
        self.paced, self.first_baud = paced, first_baud
        self.values, self.skipped, self.busy = {}, set(), 0
        self.next_frame = 0

    def reset(self):
        self.baud, self._asked, self._started_s = self.first_baud, False, None

    def answer(self, heard):
        while len(heard) >= 8 and len(heard) >= (end := 8 + struct.unpack_from("<I", heard, 4)[0]):
            name, value, heard = heard[:4].decode(), int.from_bytes(heard[8:end], "little"), heard[end:]
            self.commands.append(name)
            code = 5 if self.busy else int(name not in ("INIT", "GBYE", "RSPI", "RBFR", "GNFD"))
            self.busy = max(0, self.busy - 1)
            self.send(kld7_packet(b"RESP", bytes([code])))
            if not code:
                self.values[name] = value
                self.baud = {"INIT": self.BAUDS[value % 5], "GBYE": FIRST_BAUD}.get(name, self.baud)
                self._asked = name == "GNFD" and value == 0x21
        return heard

    def work(self):
        if self.paced and (self._asked or self._started_s):
            frame_s = 256 / (1117.5 * 2 ** self.values["RSPI"])
            self._started_s = self._started_s or time.monotonic() - self.next_frame * frame_s
            if (wait_s := self._started_s + (self.next_frame + 1) * frame_s - time.monotonic()) > 0:
                return wait_s
            if self._asked and wait_s < -frame_s / 2:
                # This thread was held up, which a real module never is.
                self._started_s -= wait_s
        elif not self._asked:
            return 0.05
        number, self.next_frame = self.next_frame, self.next_frame + 1
        if self._asked and number not in self.skipped:
            self._asked = False
            self.send(self.damage(number, kld7_frame(self.frames[number % len(self.frames)], number)))
        return 0


def read_stream(driver, samples, timeout_s=30):
    """What the driver gives, until stream time has reached this many samples."""
    items, deadline_s = [], time.monotonic() + timeout_s
    while samples > 0:
        assert time.monotonic() < deadline_s, f"{samples} samples are still missing"
        items.append(item := driver.read())
        samples -= item.lost_samples if isinstance(item, Gap) else len(item)
    return items


def gaps_in(items):
    return [item for item in items if isinstance(item, Gap)]


def samples_in(items):
    return np.concatenate([np.empty((0, 1), np.complex64), *(i for i in items if not isinstance(i, Gap))])[
        :, 0
    ]
